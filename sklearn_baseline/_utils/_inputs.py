"""Reading rows, targets, weights and options in the forms that users hold them."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable  # both are documented as public

from ._layers import comes_from
from ._tables import output_order
from ._warn import brief

# NumPy gives every string the room of the longest, so longer ones stay objects.
_LONGEST_TEXT = 32
TIMES_AS_NUMBERS = (
    "Convert dates and durations to numbers in a unit of your choice, as in "
    "durations / np.timedelta64(1, 'D')."
)


def count_rows(data: Any) -> int:
    """Return the number of rows of an array, frame, sparse matrix or list."""
    if getattr(data, "shape", None):
        return int(data.shape[0])
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """Return the rows at these positions, in the container that `data` came in."""
    if type(data) is np.ndarray:
        return data[rows]
    return _safe_indexing(indexable(data)[0], rows)


def is_per_row(value: Any, n_rows: int) -> bool:
    """Return whether `value` has an entry for each row, and so follows the rows."""
    sized = getattr(value, "shape", None) or isinstance(value, list | tuple)
    return bool(sized) and count_rows(value) == n_rows


def check_length(name: str, data: Any, n_rows: int, reference: str = "X") -> None:
    """Refuse `data` unless it has one entry for each row of `reference`."""
    if (length := count_rows(data)) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has length {length} but "
            f"{reference} has {n_rows} rows. Pass one entry of {name} for each row."
        )


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    """Refuse a value that is not one of the named options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(
            f"Unknown {name}={brief(value)}. Use one of "
            f"{', '.join(map(repr, options))}."
        )


def is_integer(value: Any) -> bool:
    """Return whether `value` is a whole number and not a bool."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def as_seed(random_state: Any) -> int:
    """Return the one integer from which all randomness follows.

    NumPy's global generator is neither read nor advanced.
    """
    if is_integer(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator | None):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    raise ValueError(
        "random_state must be an integer from 0 to 2**32 - 1, a RandomState, a "
        f"Generator or None, got {brief(random_state)}."
    )


def to_numpy(data: Any) -> np.ndarray:
    """Return any container as an array, without padding strings or making new ones."""
    if sparse.issparse(data):
        return data.toarray()
    if isinstance(data, list | tuple):
        # NumPy would turn a NaN among strings into the label "nan".
        nested = len(data) and all(isinstance(row, list | tuple) for row in data)
        types = set(map(type, chain.from_iterable(data) if nested else data))
        has_text = any(issubclass(kind, str) for kind in types)
        return np.asarray(data, dtype=object if has_text else None)
    array = np.asarray(data.to_numpy() if comes_from("polars", data) else data)
    is_long = array.dtype.kind == "U" and array.itemsize > 4 * _LONGEST_TEXT
    return array.astype(object) if is_long or array.dtype.kind == "T" else array


def is_text(array: np.ndarray) -> bool:
    """Return whether an array from `as_array` holds strings."""
    return array.dtype.kind in "USO"


def is_interval(value: Any) -> bool:
    """Return whether `value` is one of the labels that `pandas.cut` makes."""
    return comes_from("pandas", value) and type(value).__name__ == "Interval"


def as_array(name: str, data: Any) -> np.ndarray:
    """Return `data` as an array of numbers or of strings, with nothing missing."""
    if np.ma.isMaskedArray(data) and np.ma.is_masked(data):
        raise ValueError(
            f"Input {name} has masked entries. Remove those rows or fill them in."
        )
    array = to_numpy(data)
    if array.ndim == 0:
        raise ValueError(f"{name} must have one entry for each row, got {brief(data)}.")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: pass real numbers as {name}.")
    if array.dtype == object:
        array = _from_objects(name, array)
    if array.dtype.kind in "fmM" and not (finite := np.isfinite(array)).all():
        rows = np.unique(np.nonzero(~finite)[0])
        raise ValueError(
            f"Input {name} contains NaN or infinity in {len(rows)} of {len(array)} "
            f"rows, first at position {rows[0]}. Remove those rows or fill them in."
        )
    return array


def _from_objects(name: str, array: np.ndarray) -> np.ndarray:
    types = set(map(type, array.flat))
    if len(types) == 1 and is_interval(array.flat[0]):
        array, types = np.frompyfunc(cache(str), 1, 1)(array), {str}
    if all(issubclass(kind, str) for kind in types):
        longest = max(map(len, set(array.flat)), default=0)
        return array if longest > _LONGEST_TEXT else array.astype(str)
    if all(issubclass(kind, Real | np.bool_) for kind in types):
        return np.array(array.tolist())
    if all(issubclass(kind, Real | Decimal) for kind in types):
        return array.astype(float)
    found = ", ".join(sorted(kind.__name__ for kind in types))
    if all(issubclass(kind, date | timedelta) for kind in types):
        raise ValueError(f"Input {name} holds {found} values. {TIMES_AS_NUMBERS}")
    raise ValueError(
        f"Input {name} contains missing values (NaN, None or NA), or types that are "
        f"mixed or not supported: found {found}. Remove or fill in those rows, so that "
        "it holds only numbers or only strings."
    )


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return `sample_weight` as non-negative floats that are not all zero."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_array("sample_weight", sample_weight)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise ValueError(
            "sample_weight must be one number for each row, got an array of shape "
            f"{weights.shape} and dtype {weights.dtype}."
        )
    check_length("sample_weight", weights, n_rows, "the data")
    if (weights < 0).any():
        raise ValueError(
            f"sample_weight has negative values, first at position "
            f"{np.argmax(weights < 0)}. Use weights of zero or more."
        )
    if not weights.any():
        raise ValueError(
            "Every sample_weight is zero. Give at least one row a non-zero weight."
        )
    return weights.astype(float, copy=False)


def read_labels(name: str, y: Any, outputs: Sequence[Any] = ()) -> np.ndarray:
    """Return targets or predictions as (rows,), or with columns as in `outputs`."""
    if y is None:
        raise ValueError(
            f"A comparison requires {name} to be passed, but the target {name} is None."
        )
    labels = as_array(name, y)
    if labels.ndim > 2 or not labels.size:
        raise ValueError(
            f"{name} has shape {labels.shape}. Pass at least one row, with one column "
            "for each output."
        )
    return labels if labels.ndim == 1 else labels[:, output_order(name, y, outputs)]
