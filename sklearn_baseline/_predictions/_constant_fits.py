"""Choosing the rows on which the trivial baselines are fitted, and fitting them.

One fit is a `Constants`: the fitted Dummy estimators of each metric. A trivial baseline
must not be weaker than it need be, or a useless model would beat it. So wherever the
training rows may mislead it, the best answer for the scored rows is added.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._baselines._constants import Constants, fit_constants, with_best_for
from .._baselines._timeline import Timeline
from .._metrics._target import Fold, Target
from .._results._note import Note
from .._utils._inputs import take_rows
from ._splits import SplitPlan
from ._task import Task

# A reason why constants from the training rows may be too weak for the scored rows.
WEIGHTS_DIFFER = "The training rows were not weighted as these are"


class ConstantFits(NamedTuple):
    """One fit for all folds or one for each, and what the user must know of them."""

    fits: list[Constants]
    notes: list[Note]


def constants_of_rows(
    task: Task, rows: np.ndarray | None = None, *, add_last_value: bool
) -> Constants:
    """Fit the trivial baselines on these rows of the data, or on all.

    With `add_last_value`, the latest target among the rows is a baseline too, unless
    the periods show that no single row is the latest.
    """
    target = task.data.target
    X = task.data.X
    if add_last_value and task.periods is not None:
        if rows is None:
            rows = np.arange(len(target))
        rows = _in_time_order(task.timeline, rows)
        add_last_value = _has_one_last_value(task.timeline, rows)

    if rows is not None:
        target = target.take(rows)
        if not target.total:
            raise ValueError(
                "Every training row of a split has zero weight. Remove the rows "
                "of zero weight, or use another cv."
            )
        reads_features = any(metric.is_plain_callable for metric in task.metrics)
        X = take_rows(X, rows) if reads_features else None
    return fit_constants(
        task.baselines, task.metrics, target, X, add_last_value=add_last_value
    )


def constants_of_history(task: Task, target: Target, rows: np.ndarray) -> Constants:
    """Fit the trivial baselines on these `rows` of a `target` that starts with y_train.

    If the task is ordered, the latest of those targets is a baseline too.
    """
    add_last_value = task.declares_order
    if task.periods is not None:
        rows = _in_time_order(task.timeline, rows)
        add_last_value = _has_one_last_value(task.timeline, rows)
    return fit_constants(
        task.baselines,
        task.metrics,
        target.take(rows),
        None,
        add_last_value=add_last_value,
    )


def _in_time_order(timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Sort the rows of one series by period. Those of a panel need no order."""
    if timeline.is_panel:
        return rows
    return rows[np.argsort(timeline.periods[rows], kind="stable")]


def _has_one_last_value(timeline: Timeline, sorted_rows: np.ndarray) -> bool:
    """Return whether the rows are one series, whose last period has a single row."""
    if timeline.is_panel:
        return False
    if len(sorted_rows) < 2:
        return True
    next_to_last, last = timeline.periods[sorted_rows[-2:]]
    return bool(next_to_last < last)


def constants_for_held_out(
    task: Task, trained: Constants | None, mismatch: str | None
) -> ConstantFits:
    """Return the trivial baselines for rows that are all held out.

    `trained` were fitted on the training rows, and are None if those are unknown.
    `mismatch` says why they may be too weak for the held-out rows, if they may.
    """
    if trained is None:
        constants = constants_of_rows(task, add_last_value=False)
        if not any(constants.values()):
            return ConstantFits([constants], [])
        text = (
            "No training labels were given, so the trivial baselines were fitted "
            "on the evaluated labels. That can only flatter them."
        )
        return ConstantFits([constants], [Note(text, "baselines_fitted_on_test")])

    if mismatch:
        affected = list(task.metrics)
    else:
        affected = [metric for metric in task.metrics if metric.reads_row_values]
        mismatch = "The scorer reads values of the evaluated rows"
    if not task.baselines.auto or not affected:
        return ConstantFits([trained], [])

    data = task.data
    extended = with_best_for(trained, affected, data.target, data.X, "evaluated rows")
    text = (
        f"{mismatch}, so the best trivial answer for the evaluated rows is a "
        "baseline too."
    )
    return ConstantFits([{**trained, **extended}], [Note(text, "baseline_added")])


def constants_for_splits(
    task: Task, plan: SplitPlan, folds: Sequence[Fold]
) -> list[Constants]:
    """Fit the trivial baselines once for all of the splits, or once for each."""
    if plan.is_forward:
        # The future must stay unseen, so each split has its own.
        return [
            constants_of_rows(task, np.sort(split.train), add_last_value=True)
            for split in plan.splits
        ]
    if len(folds) == 1:
        return [constants_of_rows(task, plan.splits[0].train, add_last_value=False)]

    # One constant from all of y can only flatter the baseline. Refitting it on each
    # split would weaken it: holding out high values lowers the mean of the rest.
    constants = constants_of_rows(task, add_last_value=False)
    weighted_folds = [fold for fold in folds if fold.target.total]
    if task.baselines.auto and _are_uneven(weighted_folds):
        constants = _with_best_for_equal_folds(constants, task, weighted_folds)
    return [constants]


def _are_uneven(folds: Sequence[Fold]) -> bool:
    """Return whether the heaviest fold weighs much more than the lightest."""
    if not folds:
        return False
    totals = [fold.target.total for fold in folds]
    return max(totals) > _tuning.UNEVEN_FOLDS_RATIO * min(totals)


def _with_best_for_equal_folds(
    constants: Constants, task: Task, folds: Sequence[Fold]
) -> Constants:
    """Add the trivial answer that is best for the mean of the folds' scores.

    In that mean, the rows of a small fold count for more: each row's weight is in
    effect divided by the total weight of its fold.
    """
    target = task.data.target
    weights = np.zeros(len(target))
    for fold in folds:
        weights[fold.rows] += 1 / fold.target.total
    if target.weights is not None:
        weights = weights * target.weights

    averaged_metrics = [
        metric
        for metric in task.metrics
        if metric.definition is None or not metric.definition.pooled
    ]
    reweighted = replace(target, weights=weights)
    extended = with_best_for(
        constants, averaged_metrics, reweighted, task.data.X, "folds weighted equally"
    )
    return {**constants, **extended}


def constants_for_backtest(task: Task, plan: SplitPlan) -> ConstantFits:
    """Fit the trivial baselines of each stored fold on the rows that came before it."""
    if task.history is not None:
        return ConstantFits(_backtest_after_history(task, plan), [])

    fits = []
    for split in plan.splits:
        # Nothing comes before the first fold.
        rows = split.train if len(split.train) else split.test
        fits.append(constants_of_rows(task, rows, add_last_value=True))
    if not any(fits[0].values()):
        return ConstantFits(fits, [])
    text = (
        "The first fold has no earlier rows, so its trivial baselines were "
        "fitted on its own. That flatters them: pass y_train."
    )
    return ConstantFits(fits, [Note(text, "baselines_fitted_on_test")])


def _backtest_after_history(task: Task, plan: SplitPlan) -> list[Constants]:
    """Fit each fold's trivial baselines on y_train and the folds before it."""
    fits = [
        constants_of_history(task, task.timeline.target, split.train)
        for split in plan.splits
    ]

    # The timeline has no weights or routed values, which a constant could exploit.
    target = task.data.target
    affected = [
        metric
        for metric in task.metrics
        if target.is_weighted or metric.reads_row_values
    ]
    if not task.baselines.auto or not affected:
        return fits
    no_constants: Constants = {metric.name: [] for metric in affected}
    best = with_best_for(no_constants, affected, target, None, "evaluated rows")

    extended_fits: list[Constants] = []
    for fit in fits:
        extended = {name: [*fit[name], *added] for name, added in best.items()}
        extended_fits.append({**fit, **extended})
    return extended_fits
