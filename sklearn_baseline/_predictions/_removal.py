"""Removing a feature, by putting a constant in its columns.

The table keeps its shape, names and dtypes, so a pipeline that picks columns by name
runs as it is. The constants are those of one training row: a logarithm, a ratio or an
encoder takes them as it takes that row, and joined columns agree with each other.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils._columns import DistinctValues, distinct_values
from .._utils._inputs import count_rows, take_rows, to_numpy
from .._utils._layers import comes_from
from .._utils._tables import is_pandas
from .._utils._types import Estimator, UserData

# A typical row is looked for among this many, if one of them has no missing value.
_ROWS_SEARCHED = 100


class Removal(NamedTuple):
    """What a rival lacks: one of the table's features."""

    feature: int  # its position among all of them, whichever are judged
    columns: tuple[int, ...]


def column_at(X: UserData, position: int) -> UserData:
    """Return one column of a frame, an array, a sparse matrix or a list of rows."""
    if is_pandas(X):
        return X.iloc[:, position]
    if comes_from("polars", X):
        return X.to_series(position)
    if comes_from("pyarrow", X):
        return X.column(position)
    if sparse.issparse(X):
        return X[:, [position]].toarray().ravel()
    if isinstance(X, list | tuple):
        return [row[position] for row in X]
    return np.asanyarray(X)[:, position]


def simple_values(column: UserData) -> DistinctValues | None:
    """Return a column's distinct values; None if its cells are lists or the like."""
    try:
        distinct = distinct_values(column)
    except (TypeError, NotImplementedError):  # lists and dicts have no hash
        return None
    # Cells that are arrays of one length would be coded entry by entry.
    return distinct if len(distinct.codes) == count_rows(column) else None


def numbers_in(column: UserData, codes: np.ndarray) -> np.ndarray | None:
    """Return (rows,) floats if a column holds numbers, dates or durations; else None.

    They are NaN where the column's (rows,) `codes` are -1, for a missing value.
    """
    is_present = codes >= 0
    present = to_numpy(column).ravel()[is_present]
    if present.dtype.kind in "mM":
        present = present.view(np.int64)
    elif present.dtype == object:
        present = _numbers_of_objects(present)
    if present.dtype.kind not in "biuf":
        return None
    numbers = np.full(len(codes), np.nan)
    numbers[is_present] = present
    return numbers


def _numbers_of_objects(values: np.ndarray) -> np.ndarray:
    """Return Python objects as floats, or as they are if they are not numbers."""
    # Text such as "02134" would convert, but names a category.
    if any(isinstance(value, str | bytes) for value in values):
        return values
    with suppress(TypeError, ValueError, OverflowError):
        return values.astype(float)
    with suppress(AttributeError):  # times with a zone
        return np.array([value.timestamp() for value in values])
    return values


def typical_row(X: UserData, columns: Sequence[int]) -> UserData:
    """Return, as a table of one row, a row of `X` that is typical in these `columns`.

    It is among those with the fewest missing values there. In the first column it has
    the median number, or the commonest category.
    """
    n_rows = count_rows(X)
    searched = X
    if n_rows > _ROWS_SEARCHED:
        spaced = np.linspace(0, n_rows - 1, _ROWS_SEARCHED).astype(int)
        searched = take_rows(X, spaced)
    n_missing = _count_missing(searched, columns)
    if n_missing.min() > 0 and searched is not X:
        searched = X
        n_missing = _count_missing(searched, columns)

    candidates = np.flatnonzero(n_missing == n_missing.min())
    first_column = take_rows(column_at(searched, columns[0]), candidates)
    chosen = _typical_position(first_column, prefers_zero=sparse.issparse(X))
    return take_rows(searched, candidates[[chosen]])


def _count_missing(X: UserData, columns: Sequence[int]) -> np.ndarray:
    """Return (rows,) in how many of the `columns` each is missing, or is empty text."""
    n_missing = np.zeros(count_rows(X), dtype=int)
    for position in columns:
        distinct = simple_values(column_at(X, position))
        if distinct is None:
            continue
        codes, values = distinct
        n_missing += codes < 0
        if getattr(values, "dtype", np.dtype(object)).kind in "OU":
            for code, value in enumerate(values):
                if isinstance(value, str) and not value.strip():
                    n_missing += codes == code
    return n_missing


def _typical_position(column: UserData, *, prefers_zero: bool) -> int:
    """Return the position of a column's median number, or of its commonest category."""
    distinct = simple_values(column)
    if distinct is None:
        return 0
    codes = distinct.codes
    numbers = numbers_in(column, codes)
    if numbers is None:
        commonest = np.bincount(codes + 1).argmax() - 1
        return int(np.argmax(codes == commonest))
    if prefers_zero and (numbers == 0).any():  # a count of zero is a word left out
        return int(np.argmax(numbers == 0))
    n_present = np.count_nonzero(~np.isnan(numbers))
    return int(np.argsort(numbers, kind="stable")[n_present // 2])


def with_constants(X: UserData, columns: Sequence[int], row: UserData) -> UserData:
    """Return a new `X` whose `columns` hold, throughout, the values of the one `row`.

    It may share its other columns with `X`, which is left as it is.
    """
    repeats = np.zeros(count_rows(X), dtype=np.intp)
    if sparse.issparse(X):
        return _sparse_with_constants(X, columns, row)
    if is_pandas(X):
        # Without the index, nothing is aligned by its labels, which may repeat.
        frame = X.reset_index(drop=True)
        for position in columns:
            constant = column_at(row, position).take(repeats)
            frame.isetitem(position, constant.reset_index(drop=True))
        frame.index = X.index
        return frame
    if comes_from("polars", X):
        constants = [column_at(row, position).gather(repeats) for position in columns]
        return X.with_columns(constants)
    if comes_from("pyarrow", X):
        for position in columns:
            constant = column_at(row, position).take(repeats)
            X = X.set_column(position, X.schema.field(position), constant)
        return X
    if isinstance(X, list | tuple):
        return [_row_with_constants(cells, columns, row[0]) for cells in X]

    array = np.array(X, subok=True)
    source = row if isinstance(row, np.ndarray) else to_numpy(row)
    array[:, list(columns)] = source[:, list(columns)]
    return array


def _row_with_constants(
    cells: UserData, columns: Sequence[int], source: UserData
) -> UserData:
    """Return a copy of one row of a list, with the `columns` of the row `source`."""
    copied = cells.copy() if isinstance(cells, np.ndarray) else list(cells)
    for position in columns:
        copied[position] = source[position]
    if isinstance(cells, tuple):
        return getattr(type(cells), "_make", tuple)(copied)  # a named tuple stays one
    return copied


def _sparse_with_constants(
    X: UserData, columns: Sequence[int], row: UserData
) -> UserData:
    """Drop the entries of the `columns`, and add any constant that is not zero."""
    emptied = X.tocsr(copy=True)
    emptied.data[np.isin(emptied.indices, columns)] = 0
    emptied.eliminate_zeros()

    constants = row.tocsr(copy=True)
    constants.data[~np.isin(constants.indices, columns)] = 0
    constants.eliminate_zeros()
    if constants.nnz:
        emptied = emptied + constants[np.zeros(X.shape[0], dtype=np.intp)]
    return emptied.asformat(X.format)


@dataclass(frozen=True, eq=False)
class FittedWithout:
    """A model that was fitted without some columns, and never gets to see them.

    A scorer that changes X asks this again, with rows that hold the real values.
    """

    model: Estimator
    columns: Sequence[int]
    row: UserData

    def _ask(self, method: str, X: UserData) -> UserData:
        respond: Callable[[UserData], UserData] = getattr(self.model, method)
        return respond(with_constants(X, self.columns, self.row))

    def predict(self, X: UserData) -> UserData:
        """Return the model's predictions."""
        return self._ask("predict", X)

    def predict_proba(self, X: UserData) -> UserData:
        """Return the model's probabilities."""
        return self._ask("predict_proba", X)

    def predict_log_proba(self, X: UserData) -> UserData:
        """Return their logarithms."""
        return self._ask("predict_log_proba", X)

    def decision_function(self, X: UserData) -> UserData:
        """Return the model's decision values."""
        return self._ask("decision_function", X)
