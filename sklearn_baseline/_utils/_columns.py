"""The distinct values of a column, in whichever container it comes."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ._inputs import to_numpy
from ._types import Label, UserData


class DistinctValues(NamedTuple):
    """A column as codes, such that row `i` holds ``values[codes[i]]``."""

    codes: np.ndarray  # (rows,) -1 where the value is missing
    values: UserData  # an array, a list or a pandas index, in no promised order


def distinct_values(column: UserData) -> DistinctValues:
    """Return the distinct values of a column, and a code for each row."""
    if hasattr(column, "factorize"):  # pandas, which is quick for each of its dtypes
        codes, values = column.factorize()
        # Where Arrow holds the values, a NaN or a null category is coded as a value.
        if is_arrow_backed(column):
            return _without_missing(codes, values)
        return DistinctValues(codes, values)
    if isinstance(column, Sequence):
        return _distinct_by_hashing(column)
    array = to_numpy(column).ravel()
    if array.dtype == object:
        return _distinct_by_hashing(array)
    return _distinct_by_sorting(array)


def is_arrow_backed(column: UserData) -> bool:
    """Return whether a pandas column has an `ArrowDtype`."""
    return hasattr(getattr(column, "dtype", None), "pyarrow_dtype")


def _distinct_by_sorting(column: np.ndarray) -> DistinctValues:
    """Code an array of numbers, dates or fixed-width strings."""
    # Rows often come in runs of one value, so only the first of each run is sorted.
    # That is 5 to 13 times faster on a million rows in runs of a thousand, and
    # 1.5 times slower where there are no runs.
    starts_run = np.concatenate([[True], column[1:] != column[:-1]])
    run_starts = np.flatnonzero(starts_run)
    run_lengths = np.diff(run_starts, append=len(column))
    values, run_codes = np.unique(column[run_starts], return_inverse=True)

    # NaN and NaT differ from themselves. They sort last, so they have the last codes.
    values = values[values == values]
    run_codes[run_codes >= len(values)] = -1
    return DistinctValues(run_codes.repeat(run_lengths), values)


def _distinct_by_hashing(column: Iterable[Label]) -> DistinctValues:
    """Code Python objects, which need not be sortable, in order of appearance."""
    code_of: dict[Label, int] = {}
    codes = np.array([code_of.setdefault(value, len(code_of)) for value in column])
    return _without_missing(codes, code_of)


def _without_missing(codes: np.ndarray, values: Collection[Label]) -> DistinctValues:
    """Give the code -1 to the `values` that are missing, and number the rest again."""
    is_present = np.array([not _is_missing(value) for value in values], dtype=bool)
    present_values = list(compress(values, is_present))
    # The last entry serves the rows whose code is -1 already.
    new_codes = np.full(len(values) + 1, -1)
    new_codes[np.flatnonzero(is_present)] = np.arange(len(present_values))
    return DistinctValues(new_codes[codes], present_values)


def _is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, NaT or NA."""
    if value is None:
        return True
    # NaN and NaT differ from themselves, and comparing pandas' NA gives NA again.
    equals_itself = value == value
    return not isinstance(equals_itself, bool | np.bool_) or not equals_itself
