"""The baseline "recalibrated": a model's own probabilities, recalibrated on other rows.

The scored rows are cut into parts, and each part is answered by a map that was fitted
without it. No model is fitted again, so stored predictions serve as well as estimators.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _streams, _tuning
from .._baselines._recalibration import fit_recalibration, log_probabilities
from .._metrics._responses import Predictor, StoredResponses
from .._metrics._target import ONE_OUTPUT, Fold, Split, Target
from ._design import Dependence
from ._predictions import Predictions
from ._task import Task


def check_recalibration(task: Task, n_models: int) -> None:
    """Refuse, before any fit, a task in which "recalibrated" can show nothing."""
    if task.baselines.recalibrated is None:
        return
    kind = task.data.target.kind
    if kind not in ONE_OUTPUT:
        raise ValueError(
            "The baseline 'recalibrated' needs the probabilities of one set of "
            f"classes, but the target is {kind}. Compare one output at a time."
        )
    for metric in task.metrics:
        if metric.is_plain_callable:
            raise ValueError(
                "The baseline 'recalibrated' has only probabilities, but the scorer "
                f"{metric.name!r} may ask for anything. Build it with "
                "make_scorer(..., response_method='predict_proba')."
            )
        if not metric.scores_probabilities:
            raise ValueError(
                f"The metric {metric.name!r} ignores calibration, as it reads only "
                "labels or the order of scores, so the baseline 'recalibrated' can "
                "show nothing. Use scoring='neg_brier_score', 'neg_log_loss' or "
                "NetBenefit(...), and compare any other metric apart."
            )
    if n_models > 1:
        raise ValueError(
            "The baseline 'recalibrated' differs from model to model, but ranked "
            "models share their baselines. Rank them against others, such as "
            "baselines='auto', and then compare the chosen one with its recalibration."
        )


def with_recalibrated(predictions: Predictions, task: Task) -> Predictions:
    """Add the recalibration of each model as a rival, if the task asks for it."""
    name = task.baselines.recalibrated
    if name is None:
        return predictions

    # An entry is one prediction. Repeated folds have several entries for each row.
    rows = np.concatenate([fold.rows for fold in predictions.folds])
    if predictions.design.dependence is Dependence.ORDERED:
        splits = _splits_in_time(rows, task)
    else:
        splits = _splits_at_random(rows, task)
    if not splits:
        raise ValueError(
            "The baseline 'recalibrated' has no other rows to learn from. It needs "
            "several groups, or in time some scored rows that were known before "
            "others were predicted. Score more groups, periods or cutoffs."
        )

    target = task.data.target.take(rows)
    rivals = []
    for model in predictions.models:
        proba = _recalibrate(_probabilities_of(model), target, splits)
        responses = _by_fold(proba, predictions.folds)
        rivals.append(Predictor(name, responses, is_recalibration=True))
    baselines = {
        metric_name: [*predictors, *rivals]
        for metric_name, predictors in predictions.baselines.items()
    }
    return replace(predictions, baselines=baselines, rivals=[*predictions.rivals, name])


def _splits_at_random(rows: np.ndarray, task: Task) -> list[Split]:
    """Deal the entries into fifths. A group stays whole, as do the copies of a row."""
    groups = task.data.groups
    names_of_units = rows if groups is None else groups[rows]
    units, unit_of_entry = np.unique(names_of_units, return_inverse=True)
    if len(units) < 2:
        return []
    n_parts = min(_tuning.RECALIBRATION_PARTS, len(units))
    dealing_order = _streams.recalibration_parts(task.options.seed).permutation(
        len(units)
    )
    part_of_entry = dealing_order[unit_of_entry] % n_parts

    splits = []
    for part in range(n_parts):
        is_in_part = part_of_entry == part
        splits.append(Split(np.flatnonzero(~is_in_part), np.flatnonzero(is_in_part)))
    return splits


def _splits_in_time(rows: np.ndarray, task: Task) -> list[Split]:
    """Cut the entries into stretches of time, each trained on what was known before.

    A stretch before which no scored row was known gets no split.
    """
    origins = task.origins
    if origins is None:
        period = task.time_of_rows[rows]
        last_known = period - 1
    else:
        # Both count the periods of all that is known, which includes any history.
        place_of_truth = origins.truths[rows]
        period = origins.known.periods[place_of_truth]
        last_known = origins.cutoffs[origins.of_forecast[rows]]

    moments = np.unique(last_known)
    n_stretches = min(_tuning.RECALIBRATION_STRETCHES, len(moments))
    splits = []
    for stretch in np.array_split(moments, n_stretches):
        first, last = stretch[0], stretch[-1]
        train = np.flatnonzero(period <= first)
        test = np.flatnonzero((first <= last_known) & (last_known <= last))
        if len(train):
            splits.append(Split(train, test))
    return splits


def _probabilities_of(model: Predictor) -> np.ndarray:
    """Return the model's (entries, classes) probabilities, fold after fold."""
    by_fold = [stored.by_method.get("predict_proba") for stored in model.responses]
    if any(proba is None for proba in by_fold):
        raise ValueError(
            f"The baseline 'recalibrated' needs probabilities, which {model.name} does "
            "not supply. Use a model with predict_proba, or pass them as y_score."
        )
    return np.concatenate([np.asarray(proba) for proba in by_fold])


def _recalibrate(
    proba: np.ndarray, target: Target, splits: Sequence[Split]
) -> np.ndarray:
    """Return the recalibrated `proba`. An entry that no split tests keeps its own."""
    log_proba = log_probabilities(proba)
    weights = target.weights_or_ones
    # They keep their precision, by which the log loss limits the cost of a zero.
    recalibrated = proba.copy()
    for train, test in splits:
        fitted = fit_recalibration(log_proba[train], target.y[train], weights[train])
        recalibrated[test] = fitted.apply(log_proba[test])
    return recalibrated


def _by_fold(proba: np.ndarray, folds: Sequence[Fold]) -> list[StoredResponses]:
    """Cut the (entries, classes) probabilities back into the folds."""
    fold_ends = np.cumsum([len(fold.rows) for fold in folds])
    parts = np.split(proba, fold_ends[:-1])
    return [StoredResponses({"predict_proba": part}) for part in parts]
