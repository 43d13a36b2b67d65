"""Joining the models' responses with those of the baselines that ignore features."""

from collections.abc import Sequence

import numpy as np

from .._baselines._constants import Constants, constant_predictors
from .._metrics._lookup import levels_of
from .._metrics._responses import Predictor
from .._metrics._target import Fold
from .._results._note import Note
from ._constant_fits import constants_for_held_out
from ._design import Dependence, decide_design
from ._forecasts import as_forecasts
from ._hindsight import with_hindsight
from ._predictions import Predictions, keep_rows
from ._quantiles import disorder_notes
from ._recalibrated import with_recalibrated
from ._rolling import as_rolling_backtest
from ._splits import SplitPlan
from ._task import Task


def assemble_held_out(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Constants | None,
    notes: Sequence[Note] = (),
    *,
    mismatch: str | None = None,
) -> Predictions:
    """Return the predictions with all of the task's rows as one held-out fold.

    `constants` are the trivial baselines as fitted on the training rows, or None if
    those rows are unknown. `mismatch` says why they may be too weak for these rows.
    """
    target = task.data.target
    folds = [Fold(np.arange(len(target)), target)]
    if task.origins is not None:  # its constants differ from cutoff to cutoff
        no_constants: Constants = {metric.name: [] for metric in task.metrics}
        return assemble(task, folds, models, rivals, [no_constants], notes)
    fits, fitting_notes = constants_for_held_out(task, constants, mismatch)
    return assemble(task, folds, models, rivals, fits, [*notes, *fitting_notes])


def assemble(
    task: Task,
    folds: Sequence[Fold],
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Sequence[Constants],
    notes: Sequence[Note],
    plan: SplitPlan | None = None,
    *,
    can_refit: bool = False,
) -> Predictions:
    """Add the baselines that ignore X, and keep the rows that all can be scored on.

    `constants` holds one fit of the trivial baselines, or one for each fold. Without a
    `plan` of splits, any training rows are those of the task's history. `can_refit`
    says that the models were fitted here, and so can be fitted on thirds too.
    """
    trivial = constant_predictors(constants, folds, task.baselines)
    baselines = {
        metric_name: [*predictors, *rivals]
        for metric_name, predictors in trivial.items()
    }
    design = decide_design(
        task.options,
        declares_order=task.declares_order,
        has_groups=task.data.groups is not None,
        n_splits=len(folds),
        splits_forward=plan is not None and plan.is_forward,
        splitter=None if plan is None else plan.name,
        can_refit=can_refit,
    )
    predictions = Predictions(
        data=task.data,
        design=design,
        folds=folds,
        metrics=task.metrics,
        models=models,
        baselines=baselines,
        rivals=[rival.name for rival in rivals],
        segments=task.segments,
        slices=task.slices,
        notes=[
            *notes,
            *task.segment_notes,
            *disorder_notes([*models, *rivals], levels_of(task.metrics)),
        ],
    )

    target = task.data.target
    if target.weights is None:
        has_weight = np.ones(len(target), dtype=bool)
    else:
        has_weight = target.weights > 0
    if task.origins is not None:
        predictions = as_rolling_backtest(predictions, task, task.origins, has_weight)
    else:
        if design.dependence is Dependence.ORDERED:
            predictions = as_forecasts(predictions, task, plan, has_weight)
        else:
            predictions = keep_rows(predictions, has_weight)
        predictions = with_hindsight(predictions, task.baselines)
    return with_recalibrated(predictions, task)
