"""The distinct values of a column, in whichever container it comes."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from ._inputs import to_numpy


def distinct_values(column: Any) -> tuple[np.ndarray, Any]:
    """Return (rows,) codes, -1 where missing, and the distinct values they number."""
    if hasattr(column, "factorize"):  # pandas, which is quick for each of its dtypes
        return column.factorize()
    if not isinstance(column, Sequence):
        column = to_numpy(column).ravel()
    if isinstance(column, np.ndarray) and column.dtype != object:
        # Rows often come in runs of one value, which need only one look each.
        starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])
        values, codes = np.unique(column[starts], return_inverse=True)
        values = values[values == values]  # NaN and NaT sort last
        codes[codes >= len(values)] = -1
        return codes.repeat(np.diff(starts, append=len(column))), values
    found: dict[Any, int] = {}
    codes = np.array([found.setdefault(value, len(found)) for value in column])
    known = np.array([not is_missing(value) for value in found])
    return np.where(known, known.cumsum() - 1, -1)[codes], list(compress(found, known))


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, NaT or NA."""
    same = value == value  # NaN and NaT differ from themselves, and NA will not say
    return value is None or not isinstance(same, bool | np.bool_) or not same
