"""The record that stage 1 hands on, and its restriction to some of the rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._baselines._constants import constant_predictors, fit_constants
from .._baselines._option import Baselines
from .._baselines._timeline import Timeline
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._target import Fold
from .._results._note import Note
from .._utils._inputs import take_rows
from ._data import Data
from ._design import Design
from ._slices import BinnedColumn

NO_ROW_LEFT = (
    "No test row is left to score: each has zero weight or no earlier row to lag from. "
    "Check sample_weight, cv and the lag."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """What every model and baseline answered, on each split's test rows.

    Attributes
    ----------
    data : All of the rows, whether or not they are scored.
    design : How the rows depend on each other, and how they were split.
    folds : The scored rows of each split.
    metrics : What the predictors are to be scored by.
    models : The models, each with its responses on every fold.
    baselines : By the name of each metric, its baselines, rivals included.
    timeline : The rows in time, if they are ordered.
    cutoff_of_row : In a rolling backtest, (rows,) each one's cutoff, numbered in time.
    rivals : The names of the baselines that are other models.
    fitted_on_test : By name, a note on each baseline that has seen the scored rows.
    against_previous_value : For ordered rows, the same predictions with each row's
        previous value as the only baseline.
    thirds : Two more predictions of each row, by models fitted on separate thirds.
        Each model and each rival is listed twice in a row.
    seed_trials : A few fits made again with other seeds. Each model and each rival with
        a fixed seed is listed twice in a row: with its own seeds, and with the others.
    whole : For one segment's predictions, those of all the rows.
    segments : The positions of each segment's rows, by name.
    slices : The columns to search for slices; None if there is to be no search.
    notes : What limits any result that is made from these predictions.
    """

    data: Data
    design: Design
    folds: Sequence[Fold]
    metrics: Sequence[Metric]
    models: Sequence[Predictor]
    baselines: Mapping[str, Sequence[Predictor]]
    timeline: Timeline | None = None
    cutoff_of_row: np.ndarray | None = None
    rivals: Collection[str] = ()
    fitted_on_test: Mapping[str, Note] = field(default_factory=dict)
    against_previous_value: "Predictions | None" = None
    thirds: "Predictions | None" = None
    seed_trials: "Predictions | None" = None
    whole: "Predictions | None" = None
    segments: Mapping[str, np.ndarray] = field(default_factory=dict)
    slices: Sequence[BinnedColumn] | None = None
    notes: Sequence[Note] = ()


def keep_rows(predictions: Predictions, is_kept: np.ndarray) -> Predictions:
    """Return the predictions on the rows where the (rows,) mask `is_kept` is true.

    A fold that is left with no row is dropped. `data` stays whole.
    """
    if is_kept.all():
        return predictions

    folds = []
    kept_in_fold = {}  # by the number of each remaining fold, positions within it
    for number, fold in enumerate(predictions.folds):
        kept = np.flatnonzero(is_kept[fold.rows])
        if len(kept):
            kept_in_fold[number] = kept
            folds.append(Fold(fold.rows[kept], fold.target.take(kept)))
    if not folds:
        raise ValueError(NO_ROW_LEFT)

    design = predictions.design
    if len(folds) == 1:
        design = design.on_one_fold()
    models = _keep_responses(predictions.models, kept_in_fold)
    baselines = {
        metric_name: _keep_responses(predictors, kept_in_fold)
        for metric_name, predictors in predictions.baselines.items()
    }
    return replace(
        predictions, design=design, folds=folds, models=models, baselines=baselines
    )


def _keep_responses(
    predictors: Sequence[Predictor], kept_in_fold: Mapping[int, np.ndarray]
) -> list[Predictor]:
    """Cut each predictor's responses down to these folds, and these rows of each."""
    restricted = []
    for predictor in predictors:
        responses = [
            predictor.responses[number].take(kept)
            for number, kept in kept_in_fold.items()
        ]
        restricted.append(predictor._replace(responses=responses))
    return restricted


def with_rivals(predictions: Predictions, names: Collection[str]) -> Predictions:
    """Return the predictions without any rival but those of these `names`."""
    dropped = set(predictions.rivals).difference(names)
    baselines = {
        metric_name: [each for each in predictors if each.name not in dropped]
        for metric_name, predictors in predictions.baselines.items()
    }
    rivals = [rival for rival in predictions.rivals if rival not in dropped]
    thirds = predictions.thirds
    trials = predictions.seed_trials
    return replace(
        predictions,
        baselines=baselines,
        rivals=rivals,
        thirds=None if thirds is None else with_rivals(thirds, names),
        seed_trials=None if trials is None else with_rivals(trials, names),
    )


def segment_predictions(
    predictions: Predictions, rows: np.ndarray
) -> Predictions | None:
    """Return the predictions in one segment; None if none of its `rows` is scored.

    Knowing the segment is not skill within it, so it has its own best constants.
    """
    in_segment = np.zeros(len(predictions.data.target), dtype=bool)
    in_segment[rows] = True
    if not any(in_segment[fold.rows].any() for fold in predictions.folds):
        return None
    return _with_refitted_constants(part_predictions(predictions, in_segment))


def part_predictions(predictions: Predictions, is_kept: np.ndarray) -> Predictions:
    """Return the predictions in a (rows,) mask, with the baselines as they are."""
    part = replace(
        predictions,
        design=predictions.design.within_segment(),
        against_previous_value=None,
        thirds=None,
        seed_trials=None,
        segments={},
        slices=None,
        whole=predictions,
    )
    return keep_rows(part, is_kept)


def _with_refitted_constants(segment: Predictions) -> Predictions:
    """Replace the "auto" constants by those that are best for the scored rows."""
    baselines = {}
    for metric in segment.metrics:
        inherited = segment.baselines[metric.name]
        kept = [baseline for baseline in inherited if not _is_auto_constant(baseline)]
        if len(kept) == len(inherited):
            baselines[metric.name] = kept
            continue
        taken_names = {baseline.name for baseline in kept}
        constants = _auto_constants(segment, metric, taken_names)
        baselines[metric.name] = [*constants, *kept]
    return replace(segment, baselines=baselines)


def _is_auto_constant(baseline: Predictor) -> bool:
    """Return whether "auto" added this trivial baseline, the last value aside."""
    return baseline.trivial and baseline.optional and not baseline.follows_time


def against_constants(predictions: Predictions, metric: Metric) -> Predictions:
    """Return the same rows with one metric, its best constants, and no model yet."""
    design = replace(predictions.design.within_segment(), counts_luck=False)
    return Predictions(
        data=predictions.data,
        design=design,
        folds=predictions.folds,
        metrics=[metric],
        models=[],
        baselines={metric.name: _auto_constants(predictions, metric, set())},
        timeline=predictions.timeline,
        cutoff_of_row=predictions.cutoff_of_row,
    )


def _auto_constants(
    predictions: Predictions, metric: Metric, taken_names: set[str]
) -> list[Predictor]:
    """Fit the "auto" baselines on the scored rows, under names that are not taken."""
    data = predictions.data
    folds = predictions.folds
    is_scored = np.zeros(len(data.target), dtype=bool)
    for fold in folds:
        is_scored[fold.rows] = True
    scored_rows = np.flatnonzero(is_scored)
    target = data.target.take(scored_rows)
    reads_features = metric.is_plain_callable and data.X is not None
    X = take_rows(data.X, scored_rows) if reads_features else None

    # Listing the names as those of stored baselines reserves them, and fits nothing.
    only_auto = Baselines(
        auto=True, dummies={}, lagged={}, models={}, stored=dict.fromkeys(taken_names)
    )
    constants = fit_constants(only_auto, [metric], target, X, add_last_value=False)
    return constant_predictors([constants], folds, only_auto)[metric.name]
