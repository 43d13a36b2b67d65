"""Joining the models' answers with those of the baselines that ignore the features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._baselines._constants import Constants, constant_predictors, with_best_for
from .._baselines._naive import OWN_CONSTANT, Pair, naive_predictors, repeated
from .._baselines._timeline import Timeline
from .._metrics._definition import ErrorScale
from .._metrics._responses import Predictor, StoredResponses
from .._metrics._scaled import SERIES
from .._metrics._target import Fold
from .._results._note import Note
from ._design import Dependence, decide_design
from ._predictions import Predictions
from ._splits import Splits
from ._task import Task

REWEIGHTED = "The training rows were not weighted as these are"


def held_out(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Constants | None,
    notes: Sequence[Note] = (),
    *,
    mismatch: str | None = None,
) -> Predictions:
    """Return the predictions on all rows, fitting any missing `constants` on them.

    `mismatch` says why the `constants` may be too weak for these rows.
    """
    target = task.data.target
    if constants is None:
        constants = task.fit_constants(ordered=False)
        if any(constants.values()):
            text = (
                "No training labels were given, so the trivial baselines were fitted "
                "on the evaluated labels. That can only flatter them."
            )
            notes = [*notes, Note(text, "baselines_fitted_on_test")]
    elif task.baselines.auto and (
        again := [m for m in task.metrics if mismatch or m.reads_row_values]
    ):
        mismatch = mismatch or "The scorer reads values of the evaluated rows"
        best = with_best_for(constants, again, target, task.data.X, "evaluated rows")
        constants = {**constants, **best}
        text = (
            f"{mismatch}, so the best trivial answer for the evaluated rows is a "
            "baseline too."
        )
        notes = [*notes, Note(text, "baseline_added")]
    folds = [Fold(np.arange(len(target)), target)]
    return assemble(task, folds, models, rivals, [constants], notes)


def assemble(
    task: Task,
    folds: Sequence[Fold],
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Sequence[Constants],
    notes: Sequence[Note],
    splits: Splits | None = None,
    *,
    can_refit: bool = False,
) -> Predictions:
    """Add the baselines that ignore X, and keep the rows that all can be scored on.

    Without `splits`, any training rows are those of the task's history.
    """
    dummies = constant_predictors(constants, folds, task.baselines)
    design = decide_design(
        task.options,
        is_ordered=task.is_ordered,
        has_groups=task.data.groups is not None,
        n_splits=len(folds),
        splits_forward=splits is not None and splits.forward,
        splitter=None if splits is None else splits.name,
        can_refit=can_refit,
    )
    predictions = Predictions(
        design=design,
        data=task.data,
        folds=folds,
        metrics=task.metrics,
        models=models,
        baselines={metric: [*own, *rivals] for metric, own in dummies.items()},
        rivals=[rival.name for rival in rivals],
        segments=task.segments,
        notes=notes,
    )
    target = task.data.target
    wanted = (
        np.ones(len(target), bool) if target.weights is None else target.weights > 0
    )
    if design.dependence is Dependence.ORDERED:
        return _as_forecasts(predictions, task, splits, wanted)
    return predictions.keeping(wanted)


def _as_forecasts(
    predictions: Predictions, task: Task, splits: Splits | None, wanted: np.ndarray
) -> Predictions:
    """Add the naive baselines and the scales of errors, and keep the `wanted` rows."""
    timeline, notes, folds = task.timeline, list(predictions.notes), predictions.folds
    n_earlier, lags = (
        timeline.n_earlier,
        [own.lag for own in task.baselines.lagged.values()],
    )
    periods, tested = timeline.periods[n_earlier:], np.zeros_like(wanted)
    pairs = (
        splits.pairs if splits else [(np.arange(n_earlier), n_earlier + folds[0].rows)]
    )
    for fold in folds:
        tested[fold.rows] = wanted[fold.rows]
    blind = timeline.clock[n_earlier:] < max(lags, default=0)
    if blind[tested].any():
        units = "period" if task.periods else "row"
        text = (
            f"The first {len(np.unique(periods[blind]))} {units}(s) have no earlier "
            "target to lag from, and are not scored."
        )
        notes.append(Note(text, "no_history"))
    tested &= ~blind
    if not tested.any():
        return predictions.keeping(tested)  # which says why it cannot
    if n_earlier and timeline.periods[:n_earlier].max() >= periods.min():
        text = (
            "Some series were trained on periods in which others are tested, so the "
            "model and the overall constants have seen part of that future."
        )
        notes.append(Note(text, "trained_on_future"))

    if (
        timeline.is_uneven
        and max([*lags, *(own.season for own in task.error_scales)], default=1) > 1
    ):
        text = (
            "The periods are unevenly spaced, so lags and seasons count those that "
            "occur in the data. If some are only missing, a seasonal lag is out of "
            "step after each gap: number the periods yourself."
        )
        notes.append(Note(text, "uneven_periods"))

    baselines, lacking = {}, np.zeros_like(tested)
    for metric in task.metrics:
        naive, own = naive_predictors(
            task.baselines, metric, timeline, pairs, splits.forward if splits else True
        )
        baselines[metric.name] = [*predictions.baselines[metric.name], *naive]
        lacking |= own[n_earlier:]
    if n_lacking := np.count_nonzero(lacking & tested):
        text = (
            f"{n_lacking:,} row(s) have no history in their series, so the naive "
            "baselines answer them with the overall constant."
        )
        notes.append(Note(text, "series_without_history"))
    for scaled in task.error_scales:
        folds = _with_scales(scaled, timeline, folds, pairs, notes)

    predictions = replace(
        predictions, folds=folds, baselines=baselines, timeline=timeline, notes=notes
    )
    if not len(pairs[0][0]):
        text = (
            "Each series' constant was fitted on the evaluated rows. That flatters it "
            "too much to call the model worse or equivalent: pass the training rows."
        )
        fitted_on_test = {OWN_CONSTANT: Note(text, "series_fitted_on_test")}
        predictions = replace(predictions, fitted_on_test=fitted_on_test)
    if 1 in lags or timeline.has_repeats:
        return predictions.keeping(tested)
    earlier = timeline.earlier(1)
    previous = {
        m.name: [
            Predictor(
                "previous value",
                [
                    StoredResponses(repeated(m, timeline, earlier[t])[0])
                    for _, t in pairs
                ],
            )
        ]
        for m in task.metrics
    }
    if (known := tested & (earlier[n_earlier:] >= 0)).any():
        against = replace(predictions, baselines=previous).keeping(known)
        predictions = replace(predictions, against_previous_value=against)
    return predictions.keeping(tested)


def _with_scales(
    scaled: ErrorScale,
    timeline: Timeline,
    folds: Sequence[Fold],
    pairs: Sequence[Pair],
    notes: list[Note],
) -> list[Fold]:
    """Give each test row its series' scale, from the training rows of its split."""
    found, unscaled = [], set()
    for (rows, target), (train, test) in zip(folds, pairs, strict=True):
        series = timeline.series_codes[test]
        scales = timeline.mean_change(train, scaled.season, scaled.power)[series]
        if not scales.any(axis=0).all():
            raise ValueError(
                f"{scaled.asked_by} has no scale: no series changes over "
                f"{scaled.season} period(s) in a split's {len(train):,} training rows. "
                "Use a shorter season, a cv whose first split is longer, or in "
                "compare_predictions a longer y_train."
            )
        unscaled.update(series[~scales.all(axis=1)].tolist())
        metadata = {**target.metadata, scaled.key: scales, SERIES: series}
        found.append(Fold(rows, replace(target, metadata=metadata)))
    if unscaled:
        label = "RMSSE" if scaled.power == 2 else "MASE"
        text = (
            f"{len(unscaled):,} series never change in their training rows, or have "
            f"too few, so they are left out of {label}."
        )
        notes.append(Note(text, "series_without_scale"))
    return found
