"""Which scheme suits the design, and which of its units each scored row belongs to."""

from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._metrics._target import Target
from .._predictions._design import Dependence
from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._blocks import Blocks
from ._schemes import Buckets, Groups, Rows, Scheme, Stratified

SCHEMES: dict[str, type[Scheme]] = {
    scheme.name: scheme for scheme in (Rows, Stratified, Buckets, Groups, Blocks)
}


class Layout(NamedTuple):
    """A scheme, and the unit of each row of each fold.

    A row that several splits test has one unit in all of them, so that repeating the
    folds does not pass for more evidence.
    """

    scheme: Scheme
    # For each fold, (rows,) units; None if its rows are all the units, in order.
    fold_units: list[np.ndarray | None]


def lay_out(predictions: Predictions, options: Options) -> Layout:
    """Choose the scheme, and give it each scored row once."""
    data = predictions.data
    folds = predictions.folds
    design = predictions.design

    rows = folds[0].rows
    is_one_sorted_fold = len(folds) == 1 and (rows[1:] > rows[:-1]).all()
    if is_one_sorted_fold:
        scheme_class = _scheme_class(options, design.dependence, len(rows))
        scheme = _make_scheme(scheme_class, predictions, options, rows, folds[0].target)
        return Layout(scheme, [scheme.units])

    tested = np.concatenate([fold.rows for fold in folds])
    rows, first_tested = np.unique(tested, return_index=True)
    scheme_class = _scheme_class(options, design.dependence, len(rows))
    if not scheme_class.needs_time_order:
        # Fold after fold, so that a fold's counts are a slice, and need no copy.
        rows = tested[np.sort(first_tested)]
    target = data.target.take(rows)
    scheme = _make_scheme(scheme_class, predictions, options, rows, target)

    unit_of_row = np.empty(len(data.target), dtype=np.intp)
    unit_of_row[rows] = np.arange(len(rows)) if scheme.units is None else scheme.units
    return Layout(scheme, [unit_of_row[fold.rows] for fold in folds])


def _scheme_class(
    options: Options, dependence: Dependence, n_rows: int
) -> type[Scheme]:
    """Return the scheme that the user asked for, or the one that suits the rows."""
    if options.resampling != "auto":
        return SCHEMES[options.resampling]
    if dependence is Dependence.ORDERED:
        return Blocks
    if dependence is Dependence.GROUPED:
        return Groups
    return Buckets if n_rows > _tuning.BUCKETS_ABOVE else Rows


def _make_scheme(
    scheme_class: type[Scheme],
    predictions: Predictions,
    options: Options,
    rows: np.ndarray,
    target: Target,
) -> Scheme:
    """Return the scheme for these distinct `rows` of the data, which have `target`."""
    groups = None
    if predictions.data.groups is not None:
        groups = predictions.data.groups[rows]
    periods = None
    if predictions.timeline is not None:
        timeline = predictions.timeline
        periods = timeline.periods[timeline.n_history + rows]
    return scheme_class(target, groups, periods, options.block_size, options.seed)
