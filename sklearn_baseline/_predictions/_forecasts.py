"""What predictions of ordered rows need besides: naive forecasts, and error scales.

Rows are numbered in two ways here. A `Split` holds positions on the timeline, where
`timeline.n_history` rows of history come first. Folds and masks cover the data alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._baselines._known_errors import Repeats
from .._baselines._naive import SERIES_CONSTANT, naive_predictors, repeat_targets
from .._baselines._timeline import Timeline
from .._metrics._definition import ErrorScale
from .._metrics._responses import Predictor, StoredResponses
from .._metrics._scaled import SERIES
from .._metrics._target import Fold, Split
from .._results._note import Note
from .._utils._lags import describe_lag
from ._period_notes import period_notes
from ._predictions import NO_ROW_LEFT, Predictions, keep_rows
from ._quantiles import few_error_notes
from ._splits import SplitPlan
from ._task import Task


def as_forecasts(
    predictions: Predictions, task: Task, plan: SplitPlan | None, has_weight: np.ndarray
) -> Predictions:
    """Add the naive forecasts and error scales, and keep the rows that can be scored.

    Those are the test rows that are true in the (rows,) mask `has_weight`, and late
    enough for every lag. Without a `plan`, the rows are held out from any history.
    """
    timeline = task.timeline
    if plan is None:
        plan = _history_as_training(timeline, predictions.folds[0])

    is_tested = np.zeros_like(has_weight)
    for fold in predictions.folds:
        is_tested[fold.rows] = has_weight[fold.rows]
    is_too_early = np.zeros_like(has_weight)
    for lag in task.lags:
        is_too_early |= timeline.is_too_early(lag)[timeline.n_history :]
    is_scored = is_tested & ~is_too_early
    if not is_scored.any():
        raise ValueError(NO_ROW_LEFT)

    notes = [
        *predictions.notes,
        *_too_early_notes(task, is_too_early, is_tested),
        *_overlap_notes(timeline),
        *period_notes(task, timeline),
    ]
    predictions = replace(predictions, timeline=timeline, notes=notes)
    predictions = _with_naive_forecasts(predictions, task, plan, is_scored)
    for error_scale in task.error_scales:
        predictions = _with_scales(predictions, error_scale, timeline, plan.splits)

    # The previous value may be a baseline already, and is undefined where a series has
    # several rows in one period.
    if 1 not in task.lags and not timeline.has_repeats:
        against = _against_previous_value(predictions, timeline, plan.splits, is_scored)
        predictions = replace(predictions, against_previous_value=against)
    return keep_rows(predictions, is_scored)


def _history_as_training(timeline: Timeline, fold: Fold) -> SplitPlan:
    """Return the one split that trains on any history, and tests the held-out fold."""
    train = np.arange(timeline.n_history)
    test = timeline.n_history + fold.rows
    return SplitPlan([Split(train, test)], name="held out", is_forward=True, notes=[])


def _too_early_notes(
    task: Task, is_too_early: np.ndarray, is_tested: np.ndarray
) -> list[Note]:
    """Return a note if some test rows come before the longest lag has a value."""
    if not is_too_early[is_tested].any():
        return []
    periods = task.timeline.periods[task.timeline.n_history :]
    n_too_early = len(np.unique(periods[is_too_early]))
    unit = "row" if task.periods is None else "period"
    text = (
        f"The first {n_too_early} {unit}(s) have no earlier target to lag from, and "
        "are not scored."
    )
    return [Note(text, "no_history")]


def _overlap_notes(timeline: Timeline) -> list[Note]:
    """Return a note if one series' history reaches into another's held-out periods."""
    training_periods = timeline.periods[: timeline.n_history]
    held_out_periods = timeline.periods[timeline.n_history :]
    if not len(training_periods) or training_periods.max() < held_out_periods.min():
        return []
    text = (
        "Some series were trained on periods in which others are tested, so the "
        "model and the overall constants have seen part of that future."
    )
    return [Note(text, "trained_on_future")]


def _with_naive_forecasts(
    predictions: Predictions, task: Task, plan: SplitPlan, is_scored: np.ndarray
) -> Predictions:
    """Add each metric's naive forecasts to its baselines, and note their limits."""
    timeline = task.timeline
    baselines = {}
    lacks_history = np.zeros_like(is_scored)
    lacks_errors = np.zeros_like(is_scored)
    for metric in task.metrics:
        naive = naive_predictors(
            task.baselines, metric, timeline, plan.splits, plan.is_forward
        )
        baselines[metric.name] = [
            *predictions.baselines[metric.name],
            *naive.predictors,
        ]
        lacks_history |= naive.lacks_history[timeline.n_history :]
        lacks_errors |= naive.lacks_errors[timeline.n_history :]

    notes = [*predictions.notes, *few_error_notes(lacks_errors & is_scored)]
    n_lacking = np.count_nonzero(lacks_history & is_scored)
    if n_lacking:
        text = (
            f"{n_lacking:,} row(s) have no history in their series, so the naive "
            "baselines answer them with the overall constant."
        )
        notes.append(Note(text, "series_without_history"))

    fitted_on_test = {}
    if not len(plan.splits[0].train):
        text = (
            "Each series' constant was fitted on the evaluated rows. That flatters it "
            "too much to call the model worse or equivalent: pass the training rows."
        )
        fitted_on_test[SERIES_CONSTANT] = Note(text, "series_fitted_on_test")
    return replace(
        predictions, baselines=baselines, notes=notes, fitted_on_test=fitted_on_test
    )


def _with_scales(
    predictions: Predictions,
    error_scale: ErrorScale,
    timeline: Timeline,
    splits: Sequence[Split],
) -> Predictions:
    """Give each test row the scale by which MASE or RMSSE divides its error.

    That is the mean of ``|y[t] - y[t - season]| ** power`` over the training rows of
    its series, in its split (Hyndman and Koehler, 2006). The (rows, outputs) scales
    and the (rows,) series go into the metadata of each fold's target.
    """
    folds = []
    unscaled_series = set()
    for fold, split in zip(predictions.folds, splits, strict=True):
        series = timeline.series_codes[split.test]
        scale_of_series = timeline.mean_change(
            split.train, error_scale.season, error_scale.power
        )
        scales = scale_of_series[series]
        output_has_scale = scales.any(axis=0)
        if not output_has_scale.all():
            raise ValueError(
                f"{error_scale.asked_by} has no scale: no series changes over "
                f"{describe_lag(error_scale.season, 'period(s)')} in a split's "
                f"{len(split.train):,} training rows. Use a shorter season, a cv whose "
                "first split is longer, or in compare_predictions a longer y_train."
            )
        row_has_scale = scales.all(axis=1)
        unscaled_series.update(series[~row_has_scale].tolist())
        metadata = {**fold.target.metadata, error_scale.key: scales, SERIES: series}
        folds.append(Fold(fold.rows, replace(fold.target, metadata=metadata)))

    notes = list(predictions.notes)
    if unscaled_series:
        label = "RMSSE" if error_scale.power == 2 else "MASE"
        text = (
            f"{len(unscaled_series):,} series never change in their training rows, or "
            f"have too few, so they are left out of {label}."
        )
        notes.append(Note(text, "series_without_scale"))
    return replace(predictions, folds=folds, notes=notes)


def _against_previous_value(
    predictions: Predictions,
    timeline: Timeline,
    splits: Sequence[Split],
    is_scored: np.ndarray,
) -> Predictions | None:
    """Return the predictions with each row's previous value as the only baseline.

    A later stage tells the user if a model loses to it. Only the scored rows that have
    a previous value are kept; if none has, the result is None.
    """
    previous_row = timeline.earlier(1)  # -1 where there is none
    is_comparable = is_scored & (previous_row[timeline.n_history :] >= 0)
    if not is_comparable.any():
        return None

    baselines = {}
    for metric in predictions.metrics:
        responses = []
        for split in splits:
            sources = previous_row[split.test]
            repeats = Repeats(split.test, sources, last_known=sources)
            forecast = repeat_targets(metric, timeline, repeats)
            responses.append(StoredResponses(forecast.responses))
        baselines[metric.name] = [Predictor("previous value", responses)]
    return keep_rows(replace(predictions, baselines=baselines), is_comparable)
