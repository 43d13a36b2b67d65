"""Reading `groups`, and recognising the same groups in other data.

A group has a *name*, which is the user's value, and a *code*, which is its number from
zero. A fitted model keeps only a *hash* of each name, so that it holds no identifier.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import blake2b
from numbers import Real

import numpy as np

from ._columns import distinct_values
from ._inputs import as_array, check_length, to_numpy
from ._tables import is_pandas
from ._types import Label, UserData
from ._warn import brief

# Whole numbers below this multiple of the number of rows can index a small table.
_MOST_CODES_PER_ROW = 2


def group_names(groups: UserData) -> np.ndarray:
    """Return `groups` as an array, in which a tuple is one name and not a row."""
    is_sequence = isinstance(groups, list | tuple)
    if is_sequence and any(isinstance(name, tuple) for name in groups):
        return np.fromiter(groups, dtype=object, count=len(groups))
    return to_numpy(groups)


def read_groups(groups: UserData, n_rows: int) -> np.ndarray | None:
    """Check `groups`, and return the (rows,) code of each row's group.

    Codes follow the order of appearance, so that no result depends on the names.
    """
    if groups is None:
        return None
    # pandas codes a million strings 8 times faster, and categories 20 times.
    if is_pandas(groups) and groups.ndim == 1:
        codes = distinct_values(groups).codes
        if (codes >= 0).all():  # else the missing value is reported below
            groups = codes

    names = group_names(groups)
    if names.dtype == object and names.ndim > 0 and names.size > 0:
        names = _code_objects(names)
    names = as_array("groups", names)
    check_length("groups", names, n_rows, "y")
    if names.size != n_rows:
        raise ValueError(
            f"groups has shape {names.shape}. Pass one group for each row."
        )
    return in_order_of_appearance(names.ravel())


def _code_objects(names: np.ndarray) -> np.ndarray:
    """Replace names of any hashable type, such as dates or tuples, by numbers."""
    codes = distinct_values(names).codes
    if (codes < 0).any():
        first_missing = names.flat[codes.argmin()]
        raise ValueError(
            f"Input groups contains missing values: found {brief(first_missing)}. "
            "Give every row a group, or remove those rows."
        )
    return codes.reshape(names.shape)


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """Number the distinct values among (rows,) labels from zero, as they appear.

    For example, ``[7, 3, 7, 5]`` gives ``[0, 1, 0, 2]``.
    """
    limit = _MOST_CODES_PER_ROW * len(labels)
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() < limit:
        # These serve as codes with no sort, which is 10 times faster on a million rows.
        codes = labels.astype(np.intp, copy=False)
    else:
        _, codes = np.unique(labels, return_inverse=True)

    codes_as_they_appear = np.argsort(_first_rows(codes))
    rank_of_code = np.argsort(codes_as_they_appear)
    return rank_of_code[codes]


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the first row of each code; an unused code gets the number of rows."""
    n_rows = len(codes)
    first_rows = np.full(codes.max() + 1, n_rows)
    np.minimum.at(first_rows, codes, np.arange(n_rows))
    return first_rows


def names_by_code(groups: UserData, codes: np.ndarray) -> np.ndarray:
    """Return the (groups,) name of each code that `read_groups` gave these `groups`."""
    first_rows = _first_rows(codes)
    if is_pandas(groups):  # only the rows that are needed get converted
        return group_names(groups.iloc[first_rows]).ravel()
    return group_names(groups).ravel()[first_rows]


def hash_groups(names: Iterable[Label]) -> np.ndarray:
    """Return a hash of each name. Equal values, such as 1 and 1.0, get the same."""
    return _hash_texts(_standard_spelling(name) for name in names)


def count_known(names: Iterable[Label], hashes: np.ndarray) -> int:
    """Count the names that are among the `hashes`, whatever their types."""
    # A model saved by version 0.1 holds the hash of each name as its type prints it,
    # so every spelling is tried.
    texts = []
    name_positions = []
    for position, name in enumerate(names):
        for text in {*_spellings(name), str(name)}:
            texts.append(text)
            name_positions.append(position)

    is_known = np.isin(_hash_texts(texts), hashes)
    known_positions = np.array(name_positions)[is_known]
    return len(np.unique(known_positions))


def _hash_texts(texts: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each text, the same on every machine and in every run."""
    digests = [blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), dtype="<u8").copy()


def _standard_spelling(name: Label) -> str:
    """Return a text that all values equal to `name` share, whatever their types."""
    return _spellings(name)[0]


def _spellings(name: Label) -> list[str]:
    """Return the ways in which values equal to `name` print, the standard one first."""
    if isinstance(name, tuple):
        parts = tuple(_standard_spelling(part) for part in name)
        return [str(parts)]
    if isinstance(name, bytes):
        return [name.decode(errors="backslashreplace")]
    if isinstance(name, date | np.datetime64):
        return _date_spellings(name)
    if _is_whole_number(name):
        whole = int(name)
        spellings = [str(whole), f"{whole}.0"]
        if whole in (0, 1):
            spellings.append(str(bool(whole)))
        return spellings
    return [str(name)]


def _is_whole_number(name: Label) -> bool:
    """Return whether `name` is a number, of any type, that equals an integer."""
    is_number = isinstance(name, Real | Decimal | np.bool_)
    is_duration = isinstance(name, np.timedelta64)  # which NumPy counts as an integer
    if not is_number or is_duration:
        return False
    return abs(name) < np.inf and name == int(name)


def _date_spellings(moment: date | np.datetime64) -> list[str]:
    """Return a date or a time as NumPy, pandas and Python print it, shortest first."""
    if isinstance(moment, datetime) and moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    moment = np.datetime64(moment)

    by_numpy = [
        str(np.datetime_as_string(moment, unit))
        for unit in ("auto", "s", "ms", "us", "ns")
    ]
    # pandas and Python print seconds, after a space, and then any time zone.
    by_python = str(np.datetime_as_string(moment, "s")).replace("T", " ")
    return [*by_numpy, by_python, f"{by_python}+00:00"]
