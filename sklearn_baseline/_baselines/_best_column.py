"""The baseline "best_column": the one column that predicts best by itself.

Each column answers with the mean outcome of its cells. They are compared by squared
error, which for classes is the Brier score, on parts of the training rows that are held
out in turn. So a column gains nothing by memorising rows, groups or the past.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from sklearn.utils import shuffle

from .. import _tuning
from .._utils._raw_table import Column, as_numbers, read_column
from .._utils._types import UserData
from ._cells import (
    MISSING,
    Cells,
    Outcomes,
    cell_means,
    cell_of_rows,
    cell_totals,
    cells_between,
    learn_cells,
    promising_columns,
    range_starts,
)
from ._linear_model import LinearModel, fit_linear, predict_linear

# A column must remove this share of the constant's error. Less is only rounding.
_LEAST_GAIN = 1e-9


class BestColumn(TypedDict):
    """The chosen column, and the answer for each of its values."""

    position: int | None  # None if no column beats a constant
    cells: Cells | None
    means: np.ndarray  # (cells, outputs); one row if there is no column
    line: LinearModel | None  # in place of the means, if it predicts better


class InnerSplits(NamedTuple):
    """Splits of the training rows. Each tests on one part, and trains on others."""

    part_of_row: np.ndarray  # (rows,)
    tested: np.ndarray  # (splits,) the part that each tests on
    trains_on: np.ndarray  # (splits, parts) of bool

    @property
    def n_parts(self) -> int:
        """The number of parts."""
        return self.trains_on.shape[1]


def inner_splits(
    n_rows: int, groups: np.ndarray | None, times: np.ndarray | None
) -> InnerSplits:
    """Split forward in time, or else by group, or else by row.

    `groups` and `times` are (rows,) numbers. A single one of either cannot be split.
    """
    is_forward = False
    unit_of_row = np.arange(n_rows)
    if times is not None and np.ptp(times) > 0:
        is_forward = True
        _, unit_of_row = np.unique(times, return_inverse=True)
    elif groups is not None and np.ptp(groups) > 0:
        _, unit_of_row = np.unique(groups, return_inverse=True)

    n_units = int(unit_of_row.max()) + 1
    n_parts = min(_tuning.SIMPLE_INNER_PARTS, n_units)
    part_of_unit = np.arange(n_units) * n_parts // n_units
    parts = np.arange(n_parts)
    if is_forward:
        tested = parts[1:]
        trains_on = parts < tested[:, np.newaxis]
    else:
        part_of_unit = shuffle(part_of_unit, random_state=0)
        tested = parts
        trains_on = parts != tested[:, np.newaxis]
    return InnerSplits(part_of_unit[unit_of_row], tested, trains_on)


def fit_best_column(
    table: UserData, outcomes: Outcomes, splits: InnerSplits
) -> BestColumn:
    """Choose the column, and the cells or the line, with the least held-out error."""
    constant = outcomes.mean[np.newaxis]
    best = BestColumn(position=None, cells=None, means=constant, line=None)
    if splits.n_parts < 2:
        return best

    # Errors are differences of sums, which a large mean would swamp.
    centred = outcomes._replace(values=outcomes.values - constant)
    total_error = centred.weights @ (centred.values**2).sum(axis=1)
    in_one_cell = cell_totals(splits.part_of_row, splits.n_parts, centred)
    best_gain = _gain(in_one_cell[:, np.newaxis], splits) + _LEAST_GAIN * total_error
    for position in promising_columns(table, outcomes):
        for cells, totals in _cuts(read_column(table, position), centred, splits):
            gain = _gain(totals, splits)
            if gain > best_gain:
                best_gain = gain
                best["position"], best["cells"] = position, cells

    if best["position"] is None or best["cells"] is None:
        return best
    column = read_column(table, best["position"])
    cell_of_row = cell_of_rows(column, best["cells"])
    totals = cell_totals(cell_of_row, best["cells"]["count"], outcomes)
    best["means"] = cell_means(totals)
    # Steps fit a straight line poorly, and a leak is often the target in other units.
    if isinstance(column, np.ndarray):
        as_table = column[:, np.newaxis]
        if _gain_of_line(as_table, outcomes, splits) > best_gain:
            best["line"] = fit_linear(as_table, outcomes)
    return best


def predict_best_column(
    best: BestColumn, table: UserData, positions: Sequence[int]
) -> np.ndarray:
    """Return the (rows, outputs) means. The trained columns are at `positions`."""
    if best["position"] is None or best["cells"] is None:
        return best["means"].repeat(table.shape[0], axis=0)
    column = read_column(table, positions[best["position"]])
    if best["line"] is not None:
        return predict_linear(best["line"], as_numbers(column)[:, np.newaxis], [0])
    return best["means"][cell_of_rows(column, best["cells"])]


def _cuts(
    column: Column, outcomes: Outcomes, splits: InnerSplits
) -> Iterator[tuple[Cells, np.ndarray]]:
    """Yield each way to cut a column, with its (parts, cells, 1 + outputs) totals."""
    finest = learn_cells(column)
    n_cells = finest["count"]
    cell_of_row = cell_of_rows(column, finest)
    part_and_cell = splits.part_of_row * n_cells + cell_of_row
    totals = cell_totals(part_and_cell, splits.n_parts * n_cells, outcomes)
    totals = totals.reshape(splits.n_parts, n_cells, -1)
    if finest["edges"] is None:
        yield finest, totals
        return

    # Wider ranges join the finest, so the rows need not be read again.
    rows_in_range = np.bincount(cell_of_row, minlength=n_cells)[MISSING + 1 :]
    for n_ranges in _tuning.SIMPLE_RANGES:
        starts = range_starts(rows_in_range, n_ranges)
        first_cells = np.concatenate([[MISSING], starts + 1])
        cells = cells_between(finest["edges"][starts[1:] - 1])
        yield cells, np.add.reduceat(totals, first_cells, axis=1)


def _gain(totals: np.ndarray, splits: InnerSplits) -> float:
    """Return the held-out squared error that the cells' means remove, against zero.

    In a cell whose answer is m:  sum w y² - sum w (y - m)² = 2 m sum w y - m² sum w
    """
    trained = np.tensordot(splits.trains_on.astype(float), totals, axes=1)
    means = cell_means(trained)
    tested = totals[splits.tested]
    weights, sums = tested[..., :1], tested[..., 1:]
    return float(np.sum(2 * means * sums - means**2 * weights))


def _gain_of_line(table: np.ndarray, outcomes: Outcomes, splits: InnerSplits) -> float:
    """Return the held-out squared error that a line removes, against the mean."""
    gain = 0.0
    for part, trains_on in zip(splits.tested, splits.trains_on, strict=True):
        train = np.flatnonzero(trains_on[splits.part_of_row])
        test = np.flatnonzero(splits.part_of_row == part)
        line = fit_linear(table[train], outcomes.take(train))
        tested = outcomes.take(test)
        mean_errors = (tested.values - outcomes.mean) ** 2
        line_errors = (tested.values - predict_linear(line, table[test], [0])) ** 2
        gain += tested.weights @ (mean_errors - line_errors).sum(axis=1)
    return float(gain)
