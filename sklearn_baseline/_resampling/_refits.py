"""Scoring the further fits of stage 1: those on thirds, and those with other seeds.

Both kinds list each estimator twice, and both are small. Their scores are matched to
the predictors of the main comparison.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._inference._replicates import Scores, SeedTrials
from .._metrics._lookup import Metric
from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._between_folds import jackknife_folds
from ._folds import response_for
from ._layout import lay_out
from ._notes import is_constant
from ._scoring import PreparedMetric, bootstrap, prepare_metric


class ScoredRefits(NamedTuple):
    """Further fits, scored on a few resamples."""

    predictions: Predictions
    prepared: PreparedMetric
    scores: Scores


def score_thirds(
    predictions: Predictions, prepared: PreparedMetric, options: Options
) -> np.ndarray | None:
    """Return (2, predictors, resamples) the scores of two fits of each predictor.

    Stage 1 has fitted each model on each third of the rows alone, so every row has two
    predictions from independent fits. Both are scored here on the same resamples. A
    predictor with no such pair of fits gets NaN.
    """
    metric = prepared.metric
    thirds = _score_refits(predictions.thirds, predictions, metric, options)
    if thirds is None or not thirds.predictions.models:
        return None

    resampled = thirds.scores.resampled
    paired_scores = np.full((2, len(prepared.predictors), resampled.shape[1]), np.nan)
    for position, fits in enumerate(_positions_of_fits(predictions, prepared, thirds)):
        if prepared.predictors[position].trivial:
            if fits:  # it is fitted once, and stands for both
                paired_scores[:, position] = resampled[fits]
        # A model that learnt nothing from a third looks stable, but need not be.
        elif len(fits) == 2 and all(_varies(thirds.prepared, fit) for fit in fits):
            paired_scores[:, position] = resampled[fits]
    return paired_scores


def _varies(prepared: PreparedMetric, position: int) -> bool:
    """Return whether a predictor gives the rows of some fold different responses."""
    predictor = prepared.predictors[position]
    responses = [
        response_for(prepared.metric, predictor.name, stored)
        for stored in predictor.responses
    ]
    return not is_constant(responses)


def score_seed_trials(
    predictions: Predictions, prepared: PreparedMetric, options: Options
) -> SeedTrials | None:
    """Return how each predictor's score changed with other seeds; 0 if it has none."""
    trials = _score_refits(
        predictions.seed_trials, predictions, prepared.metric, options
    )
    if trials is None:
        return None
    by_fold = jackknife_folds(trials.predictions, trials.prepared)
    if by_fold is None:
        return None

    fits_by_predictor = _positions_of_fits(predictions, prepared, trials)
    return SeedTrials(
        observed=_changes(trials.scores.observed, fits_by_predictor),
        resampled=_changes(trials.scores.resampled, fits_by_predictor),
        without_folds=_changes(by_fold.without_folds, fits_by_predictor),
    )


def _changes(scores: np.ndarray, fits_by_predictor: list[list[int]]) -> np.ndarray:
    """Return (predictors, ...) the second fit's score minus the first's, or zero."""
    changes = np.zeros((len(fits_by_predictor), *scores.shape[1:]))
    for position, fits in enumerate(fits_by_predictor):
        if len(fits) == 2:
            own_seeds, other_seeds = scores[fits]
            with np.errstate(invalid="ignore"):  # a score can be infinite
                changes[position] = other_seeds - own_seeds
    return changes


def _score_refits(
    refits: Predictions | None, main: Predictions, metric: Metric, options: Options
) -> ScoredRefits | None:
    """Score `refits`, if there are any and the metric takes them."""
    if refits is None:
        return None
    refits = with_same_models(refits, main)
    if metric.definition is None:
        n_resamples = _tuning.REFIT_RESAMPLES_WITHOUT_KERNEL
    else:
        n_resamples = _tuning.REFIT_RESAMPLES
    try:
        prepared = prepare_metric(refits, metric, lay_out(refits, options))
        scores = bootstrap(prepared, options, n_resamples, wants_jackknife=False)
    except Exception:  # the metric refuses some of these predictions
        return None
    return ScoredRefits(refits, prepared, scores)


def _positions_of_fits(
    main: Predictions, prepared: PreparedMetric, refits: ScoredRefits
) -> list[list[int]]:
    """Return the places among `refits` of each predictor of the `main` comparison."""
    # The fits of a predictor share its name, but a model and a baseline may too.
    positions = defaultdict(list)
    for position, fit in enumerate(refits.prepared.predictors):
        is_model = position < len(refits.predictions.models)
        positions[is_model, fit.name].append(position)
    return [
        positions[position < len(main.models), predictor.name]
        for position, predictor in enumerate(prepared.predictors)
    ]


def with_same_models(other: Predictions, main: Predictions) -> Predictions:
    """Return the `other` predictions without the models that `main` has dropped."""
    names = {model.name for model in main.models}
    models = [model for model in other.models if model.name in names]
    return replace(other, models=models)
