"""Cells: sets of training rows that all get the same answer, their mean outcome.

A cell is a range of numbers, a label, a column's missing values, or a leaf of a tree.
What is learnt is kept in plain dicts, because it is pickled.
"""

from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from .. import _tuning
from .._utils._raw_table import Column, as_labels, as_numbers, label_text
from .._utils._types import UserData

# The first cell of every column. Among labels, the second holds the rare and the new.
MISSING = 0
_RARE = 1


class Outcomes(NamedTuple):
    """What the training rows are to predict. The mean of a class is its probability."""

    values: np.ndarray  # (rows, outputs) amounts, or (rows, classes) zeros and ones
    weights: np.ndarray  # (rows,) positive, with a mean of one
    are_classes: bool

    @property
    def mean(self) -> np.ndarray:
        """(outputs,) the weighted mean of all rows."""
        return self.weights @ self.values / self.weights.sum()

    def take(self, rows: np.ndarray) -> "Outcomes":
        """Return the outcomes of these rows."""
        return Outcomes(self.values[rows], self.weights[rows], self.are_classes)


class Cells(TypedDict):
    """How one column is cut into cells. It has either `edges` or `labels`."""

    edges: np.ndarray | None  # the least number of each range but the first
    labels: dict[str, int] | None  # the cell of each label that has its own
    count: int  # of all the cells


def learn_cells(column: Column, *, most_labels: int | None = None) -> Cells:
    """Cut numbers into narrow ranges, or give each common label a cell."""
    if isinstance(column, np.ndarray):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        starts = range_starts(counts, _tuning.SIMPLE_RANGES[-1])[1:]
        below, above = values[starts - 1], values[starts]
        with np.errstate(invalid="ignore"):  # between the two infinities
            halfway = below / 2 + above / 2
        return cells_between(np.where(halfway > below, halfway, above))

    codes = column.codes[column.codes >= 0]
    counts = np.bincount(codes, minlength=len(column.values))
    common = np.flatnonzero(counts >= _tuning.SIMPLE_LEAST_ROWS)
    distinct = list(column.values) if len(common) else []
    # Ties go by the text, so that the container's own order decides nothing.
    ranked = sorted((-counts[code], label_text(distinct[code])) for code in common)
    labels: dict[str, int] = {}
    for _, text in ranked[:most_labels]:
        labels.setdefault(text, _RARE + 1 + len(labels))
    return Cells(edges=None, labels=labels, count=_RARE + 1 + len(labels))


def cells_between(edges: np.ndarray) -> Cells:
    """Return the cell for missing values, and the ranges that the `edges` divide."""
    return Cells(edges=edges, labels=None, count=len(edges) + 2)


def range_starts(counts: np.ndarray, most_ranges: int) -> np.ndarray:
    """Join sorted values into ranges of about equal size; return where each starts.

    `counts` are the rows that have each value. A value belongs where its middle row
    does, so that a very common one, such as zero, has a range to itself.
    """
    if len(counts) <= most_ranges:
        return np.arange(len(counts))
    middle_rank = np.cumsum(counts) - counts / 2
    range_of_value = np.floor(middle_rank / counts.sum() * most_ranges)
    return np.flatnonzero(np.diff(range_of_value, prepend=-1))


def cell_of_rows(column: Column, cells: Cells) -> np.ndarray:
    """Return the (rows,) cell of each value."""
    if cells["edges"] is not None:
        numbers = as_numbers(column)
        ranges = np.searchsorted(cells["edges"], numbers, side="right")
        return np.where(np.isnan(numbers), MISSING, ranges + 1)

    codes, values = as_labels(column)
    labels = cells["labels"]
    if not labels:  # as in an identifier, whose many values need not be read
        return np.where(codes < 0, MISSING, _RARE)
    cell_of_code = [labels.get(label_text(value), _RARE) for value in list(values)]
    return np.array([*cell_of_code, MISSING])[codes]  # the last serves the code -1


def indicators(
    cell_of_row: np.ndarray, n_cells: int, values: np.ndarray
) -> sparse.csr_matrix:
    """Return the (rows, cells) matrix that has each row's value in its own cell."""
    n_rows = len(cell_of_row)
    row_starts = np.arange(n_rows + 1)
    return sparse.csr_matrix((values, cell_of_row, row_starts), (n_rows, n_cells))


def cell_totals(
    cell_of_row: np.ndarray, n_cells: int, outcomes: Outcomes
) -> np.ndarray:
    """Return (cells, 1 + outputs): each cell's weight, then its weighted outcomes."""
    weights = np.bincount(cell_of_row, outcomes.weights, minlength=n_cells)
    sums = indicators(cell_of_row, n_cells, outcomes.weights).T @ outcomes.values
    return np.column_stack([weights, sums])


def cell_means(totals: np.ndarray) -> np.ndarray:
    """Return the (..., cells, outputs) means, from totals as `cell_totals` has them.

        mean = (sum + m * overall mean) / (weight + m)

    So an empty cell gets the overall mean, and no class a probability of zero. This is
    the m-estimate of Cestnik (1990).
    """
    weights, sums = totals[..., :1], totals[..., 1:]
    overall = sums.sum(axis=-2, keepdims=True) / weights.sum(axis=-2, keepdims=True)
    prior_rows = _tuning.SIMPLE_PRIOR_ROWS
    return (sums + prior_rows * overall) / (weights + prior_rows)


def promising_columns(table: UserData, outcomes: Outcomes) -> list[int]:
    """Return the positions of all columns, or the most promising of a sparse matrix.

    A sparse matrix can have too many to read one by one. Its columns are ranked by the
    squared error that a line through their values, or through whether they are zero or
    missing, removes: covariance² / variance.
    """
    n_columns = table.shape[1]
    if not sparse.issparse(table) or n_columns <= _tuning.SIMPLE_SPARSE_COLUMNS:
        return list(range(n_columns))

    shares = outcomes.weights / outcomes.weights.sum()
    residuals = shares[:, np.newaxis] * (outcomes.values - outcomes.mean)
    finite = np.where(np.isfinite(table.data), table.data, 0)
    gains = np.zeros(n_columns)
    for entries in (finite, table.data != 0, np.isnan(table.data)):
        layout = (entries.astype(float), table.indices, table.indptr)
        matrix = sparse.csc_matrix(layout, table.shape)
        variances = matrix.power(2).T @ shares - (matrix.T @ shares) ** 2
        squared_covariances = ((matrix.T @ residuals) ** 2).sum(axis=1)
        variances[variances <= 0] = np.inf
        gains = np.fmax(gains, squared_covariances / variances)
    best_first = np.argsort(-gains, kind="stable")
    return sorted(best_first[: _tuning.SIMPLE_SPARSE_COLUMNS].tolist())
