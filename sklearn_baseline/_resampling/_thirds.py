"""Scoring the fits on thirds of the rows, from which the fold factor is measured."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .. import _tuning
from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._folds import response_for
from ._layout import lay_out
from ._notes import is_constant
from ._scoring import PreparedMetric, bootstrap, prepare_metric


def score_thirds(
    predictions: Predictions, prepared: PreparedMetric, options: Options
) -> np.ndarray | None:
    """Return (2, predictors, resamples) the scores of two fits of each predictor.

    Stage 1 has fitted each model on each third of the rows alone, so every row has two
    predictions from independent fits. Both are scored here on the same resamples. The
    predictors are those of the main `prepared`; one with no such pair of fits gets NaN.
    """
    if predictions.thirds is None:
        return None
    thirds = with_same_models(predictions.thirds, predictions)
    if not thirds.models:
        return None
    metric = prepared.metric
    if metric.definition is None:
        n_resamples = _tuning.THIRDS_RESAMPLES_WITHOUT_KERNEL
    else:
        n_resamples = _tuning.THIRDS_RESAMPLES
    try:
        prepared_thirds = prepare_metric(thirds, metric, lay_out(thirds, options))
        scores = bootstrap(prepared_thirds, options, n_resamples, wants_jackknife=False)
    except Exception:  # the metric refuses some of these predictions
        return None

    # The two fits of a predictor share its name, but a model and a baseline may too.
    positions_of_fits = defaultdict(list)
    for position, fit in enumerate(prepared_thirds.predictors):
        responses = [response_for(metric, fit.name, stored) for stored in fit.responses]
        # A model that learnt nothing from a third looks stable, but need not be.
        if fit.trivial or not is_constant(responses):
            is_model = position < len(thirds.models)
            positions_of_fits[is_model, fit.name].append(position)

    paired_scores = np.full((2, len(prepared.predictors), n_resamples), np.nan)
    for position, predictor in enumerate(prepared.predictors):
        is_model = position < len(predictions.models)
        fits = positions_of_fits[is_model, predictor.name]
        # A trivial baseline is fitted once, and stands for both.
        if len(fits) == 2 or (len(fits) == 1 and predictor.trivial):
            paired_scores[:, position] = scores.resampled[fits]
    return paired_scores


def with_same_models(other: Predictions, main: Predictions) -> Predictions:
    """Return the `other` predictions without the models that `main` has dropped."""
    names = {model.name for model in main.models}
    models = [model for model in other.models if model.name in names]
    return replace(other, models=models)
