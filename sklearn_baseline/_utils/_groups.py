"""Reading `groups`, and recognising them in other data."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np

from ._columns import distinct_values
from ._inputs import as_array, check_length, to_numpy
from ._tables import is_pandas
from ._warn import brief


def group_names(groups: Any) -> np.ndarray:
    """Return `groups` as an array, in which a tuple is one name."""
    if isinstance(groups, list | tuple) and any(isinstance(g, tuple) for g in groups):
        return np.fromiter(groups, dtype=object, count=len(groups))
    return to_numpy(groups)


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Number the groups in order of appearance, so that their names do not matter."""
    if groups is None:
        return None
    if is_pandas(groups) and groups.ndim == 1 and not groups.hasnans:
        groups = groups.factorize()[0]  # much faster, above all for categories
    labels = group_names(groups)
    if labels.dtype == object and labels.ndim and labels.size:
        labels = _number_objects(labels)
    labels = as_array("groups", labels)
    check_length("groups", labels, n_rows, "y")
    if labels.size != n_rows:
        raise ValueError(
            f"groups has shape {labels.shape}. Pass one group for each row."
        )
    return in_order_of_appearance(labels.ravel())


def _number_objects(groups: np.ndarray) -> np.ndarray:
    """Number names of any hashable type, such as dates, periods or tuples."""
    codes, _ = distinct_values(groups)
    if codes.min(initial=0) < 0:
        raise ValueError(
            "Input groups contains missing values: found "
            f"{brief(groups.flat[codes.argmin()])}. Give every row a group, or remove "
            "those rows."
        )
    return codes.reshape(groups.shape)


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """Number the distinct values among (rows,) labels from zero, as they appear."""
    n_rows = len(labels)
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < 2 * n_rows:
        codes = labels.astype(np.intp, copy=False)  # they index a table, with no sort
    else:
        codes = np.unique(labels, return_inverse=True)[1]
    return np.argsort(np.argsort(first_rows(codes)))[codes]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the first position of each number; the length, for one that is absent."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def names_by_code(groups: Any, codes: np.ndarray) -> np.ndarray:
    """Return the name of each group, in the order of `read_groups`' `codes`."""
    first = first_rows(codes)
    if is_pandas(groups):
        return group_names(groups.iloc[first]).ravel()
    return group_names(groups).ravel()[first]


def hash_groups(names: Iterable[Any]) -> np.ndarray:
    """Return a hash of each name's value, so that a saved model holds no identifier."""
    return _hashes(_spellings(name)[0] for name in names)


def count_known(names: Iterable[Any], hashes: np.ndarray) -> int:
    """Count the names that are among the `hashes`, whatever their types."""
    # Version 0.1 hashed each name as its type prints it, so every spelling is tried.
    spellings = [{*_spellings(name), str(name)} for name in names]
    owners = np.repeat(np.arange(len(spellings)), [len(own) for own in spellings])
    known = np.isin(_hashes(text for own in spellings for text in own), hashes)
    return len(np.unique(owners[known]))


def _hashes(texts: Iterable[str]) -> np.ndarray:
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8").copy()


def _spellings(name: Any) -> list[str]:
    """Return how equal values print, starting with a form that they all share."""
    if isinstance(name, tuple):
        return [str(tuple(_spellings(part)[0] for part in name))]
    if isinstance(name, bytes):
        return [name.decode(errors="backslashreplace")]
    if isinstance(name, date | np.datetime64):
        if isinstance(name, datetime) and name.tzinfo:
            name = name.astimezone(UTC).replace(tzinfo=None)
        moment = np.datetime64(name)
        units: Any = ("auto", "s", "ms", "us", "ns")
        texts = [str(np.datetime_as_string(moment, unit)) for unit in units]
        return [*texts, *(texts[1].replace("T", " ") + zone for zone in ("", "+00:00"))]
    if (
        isinstance(name, Real | Decimal | np.bool_)
        and np.asarray(name).dtype.kind != "m"
    ):
        number: Any = name
        if abs(number) < np.inf and number == (whole := int(number)):
            return [str(whole), f"{whole}.0", *[str(bool(whole))] * (whole in (0, 1))]
    return [str(name)]
