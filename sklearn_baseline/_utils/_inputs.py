"""Reading rows, targets, weights and options in the forms that users hold them.

Where a function takes a `name`, that is what its errors call the argument.
"""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import chain
from numbers import Integral, Real
from types import UnionType

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable  # both are documented as public

from ._layers import comes_from
from ._tables import output_order
from ._types import Label, Seed, UserData
from ._warn import brief

# NumPy gives every string the room of the longest, so longer ones stay objects.
_LONGEST_TEXT = 32
_BYTES_PER_CHARACTER = 4

# scikit-learn takes seeds below the first number. Those that we draw lie below the
# second, so that they fit a signed 32-bit integer.
_SEED_LIMIT = 2**32
_DRAWN_SEED_LIMIT = 2**31 - 1

TIMES_AS_NUMBERS = (
    "Convert dates and durations to numbers in a unit of your choice, as in "
    "durations / np.timedelta64(1, 'D')."
)


# Rows, in the user's own container


def count_rows(data: UserData) -> int:
    """Return the number of rows of an array, frame, sparse matrix or list."""
    if getattr(data, "shape", None):
        return int(data.shape[0])
    if hasattr(data, "__len__"):
        return len(data)
    return len(np.asarray(data))


def take_rows(data: UserData, rows: np.ndarray) -> UserData:
    """Return the rows at these positions, in the container that `data` came in."""
    if type(data) is np.ndarray:  # 100 times faster than scikit-learn on a small fold
        return data[rows]
    if comes_from("pyarrow", data):  # older scikit-learn takes Arrow arrays for lists
        return data.take(rows)
    (data,) = indexable(data)  # some sparse formats cannot be indexed
    return _safe_indexing(data, rows)


def has_entries(value: UserData) -> bool:
    """Return whether `value` is an array, a table or a list, and not a single value."""
    has_axes = bool(getattr(value, "shape", None))
    return has_axes or isinstance(value, list | tuple) or is_arrow_column(value)


def is_per_row(value: UserData, n_rows: int) -> bool:
    """Return whether `value` has an entry for each row, and so is split with them."""
    return has_entries(value) and count_rows(value) == n_rows


def is_arrow_column(value: object) -> bool:
    """Return whether `value` is an Arrow array, chunked or not; it has no `shape`."""
    return comes_from("pyarrow", value) and hasattr(value, "null_count")


def check_length(name: str, data: UserData, n_rows: int, reference: str = "X") -> None:
    """Refuse `data` unless it has one entry for each of the `n_rows` of `reference`."""
    length = count_rows(data)
    if length != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has length {length} but "
            f"{reference} has {n_rows} rows. Pass one entry of {name} for each row."
        )


# Single values


def check_option(name: str, value: object, options: Collection[str]) -> None:
    """Refuse a value that is not one of the named options."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(repr(option) for option in options)
        raise ValueError(f"Unknown {name}={brief(value)}. Use one of {listed}.")


def is_integer(value: object) -> bool:
    """Return whether `value` is of an integer type other than bool."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_interval(value: object) -> bool:
    """Return whether `value` is one of the labels that `pandas.cut` makes."""
    return comes_from("pandas", value) and type(value).__name__ == "Interval"


def as_seed(random_state: Seed) -> int:
    """Return the one integer from which all randomness follows.

    NumPy's global generator is neither read nor advanced: None gives a fresh seed.
    """
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_DRAWN_SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        generator = np.random.default_rng(random_state)
        return int(generator.integers(_DRAWN_SEED_LIMIT))
    if is_integer(random_state) and 0 <= random_state < _SEED_LIMIT:
        return int(random_state)
    raise ValueError(
        "random_state must be an integer from 0 to 2**32 - 1, a RandomState, a "
        f"Generator or None, got {brief(random_state)}."
    )


# Converting to arrays


def to_numpy(data: UserData) -> np.ndarray:
    """Return any container as an array, without padding strings or making new ones.

    A missing value stays missing: it becomes NaN, NaT, NA or None.
    """
    if sparse.issparse(data):
        return data.toarray()
    if isinstance(data, list | tuple):
        # Left to itself, NumPy would turn a NaN among strings into the label "nan".
        dtype = object if _has_text(data) else None
        return np.asarray(data, dtype=dtype)
    if comes_from("polars", data):
        data = data.to_numpy()
    elif comes_from("pyarrow", data):
        data = _arrow_to_numpy(data)
    elif np.ma.isMaskedArray(data) and np.ma.is_masked(data):
        data = np.where(data.mask, np.array(None), data.data)

    array = np.asarray(data)
    n_characters = array.itemsize // _BYTES_PER_CHARACTER
    is_long_text = array.dtype.kind == "U" and n_characters > _LONGEST_TEXT
    is_variable_width_text = array.dtype.kind == "T"
    if is_long_text or is_variable_width_text:
        return array.astype(object)
    return array


def _arrow_to_numpy(data: UserData) -> np.ndarray:
    """Convert an Arrow column or table, and keep the nulls of its dictionaries."""
    if getattr(data, "columns", None):
        return np.stack([_arrow_to_numpy(column) for column in data.columns], axis=1)
    # Arrow converts a whole chunked dictionary column as if each null were its last
    # category. It converts a single chunk rightly.
    chunks = [chunk for chunk in getattr(data, "chunks", ()) if len(chunk)]
    if chunks and hasattr(chunks[0], "dictionary"):
        return np.concatenate([np.asarray(chunk) for chunk in chunks])
    return np.asarray(data)


def _has_text(rows: Sequence[UserData]) -> bool:
    """Return whether a list, or a list of lists, holds a string."""
    is_nested = all(isinstance(row, list | tuple) for row in rows)
    entries = chain.from_iterable(rows) if is_nested else rows
    types = set(map(type, entries))
    return any(issubclass(entry_type, str) for entry_type in types)


def is_text(array: np.ndarray) -> bool:
    """Return whether an array from `as_array` holds strings."""
    return array.dtype.kind in "USO"


def as_array(name: str, data: UserData) -> np.ndarray:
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
        array = _convert_objects(name, array)
    if array.dtype.kind in "fmM":  # floats, durations and dates
        _check_finite(name, array)
    return array


def _check_finite(name: str, array: np.ndarray) -> None:
    is_finite = np.isfinite(array)
    if not is_finite.all():
        bad_rows = np.unique(np.nonzero(~is_finite)[0])
        raise ValueError(
            f"Input {name} contains NaN or infinity in {len(bad_rows)} of {len(array)} "
            f"rows, first at position {bad_rows[0]}. Remove those rows or fill them in."
        )


def _convert_objects(name: str, array: np.ndarray) -> np.ndarray:
    """Return an array of Python objects as numbers or strings, or refuse a mixture."""
    types = set(map(type, array.flat))
    if len(types) == 1 and is_interval(array.flat[0]):
        # Printing each distinct interval only once is 5 times faster.
        print_each = np.frompyfunc(cache(str), nin=1, nout=1)
        array = print_each(array)
        types = {str}

    def holds_only(allowed: type | UnionType) -> bool:
        return all(issubclass(entry_type, allowed) for entry_type in types)

    if holds_only(str):
        longest = max((len(text) for text in set(array.flat)), default=0)
        return array if longest > _LONGEST_TEXT else array.astype(str)
    if holds_only(Real | np.bool_):
        return np.array(array.tolist())  # NumPy picks bool, integer or float
    if holds_only(Real | Decimal):
        return array.astype(float)

    type_names = ", ".join(sorted(entry_type.__name__ for entry_type in types))
    if holds_only(date | timedelta):
        raise ValueError(
            f"Input {name} holds {type_names} values. {TIMES_AS_NUMBERS} If they "
            "are classes, convert them to text."
        )
    raise ValueError(
        f"Input {name} contains missing values (NaN, None or NA), or types that are "
        f"mixed or not supported: found {type_names}. Remove or fill in those rows, so "
        "that it holds only numbers or only strings."
    )


def as_weights(sample_weight: UserData, n_rows: int) -> np.ndarray | None:
    """Return `sample_weight` as (rows,) non-negative floats that are not all zero."""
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

    is_negative = weights < 0
    if is_negative.any():
        raise ValueError(
            "sample_weight has negative values, first at position "
            f"{np.argmax(is_negative)}. Use weights of zero or more."
        )
    if not weights.any():
        raise ValueError(
            "Every sample_weight is zero. Give at least one row a non-zero weight."
        )
    return weights.astype(float, copy=False)


def read_targets(name: str, y: UserData, outputs: Sequence[Label] = ()) -> np.ndarray:
    """Return targets or predictions as a checked (rows,) or (rows, outputs) array.

    If `y` names its columns, they are put in the order of the names in `outputs`.
    """
    if y is None:
        raise ValueError(
            f"A comparison requires {name} to be passed, but the target {name} is None."
        )
    labels = as_array(name, y)
    if labels.ndim > 2 or labels.size == 0:
        raise ValueError(
            f"{name} has shape {labels.shape}. Pass at least one row, with one column "
            "for each output."
        )
    if labels.ndim == 1:
        return labels
    return labels[:, output_order(y, outputs)]
