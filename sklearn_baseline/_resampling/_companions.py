"""Scores beside the main ones: of the fits on thirds, and of the previous value."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from .._metrics._lookup import Metric
from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._choice import choose_scheme
from ._diagnostics import is_constant
from ._folds import answer_for
from ._scoring import Scored, score

# The resamples that measure the factor for folds.
_KERNEL_REFITS, _SCORER_REFITS = 500, 100


def score_refits(
    predictions: Predictions, scored: Scored, options: Options
) -> np.ndarray | None:
    """Return (2, predictors, resamples) scores of the two predictions of each row.

    They are NaN for a predictor that has none, or that learnt nothing from a third.
    """
    if (refits := predictions.thirds) is None:
        return None
    metric, n_models = scored.metric, len(predictions.models)
    n_resamples = _KERNEL_REFITS if metric.definition else _SCORER_REFITS
    names = {model.name for model in predictions.models}  # less any that have failed
    refits = replace(refits, models=[m for m in refits.models if m.name in names])
    if not refits.models:
        return None
    try:
        again = score(refits, metric, *choose_scheme(refits, options))
        resampled = again.draw(options, n_resamples, jackknife=False).resampled
    except Exception:  # the metric refuses some of these predictions
        return None
    places = defaultdict(list)
    for i, predictor in enumerate(again.predictors):
        answers = [answer_for(metric, predictor.name, r) for r in predictor.responses]
        if predictor.trivial or not is_constant(answers):
            places[i < len(refits.models), predictor.name].append(i)
    found = np.full((2, len(scored.predictors), n_resamples), np.nan)
    for i, predictor in enumerate(scored.predictors):
        own = places[i < n_models, predictor.name]
        if len(own) == 2 or (own and predictor.trivial):  # a constant is fitted once
            found[:, i] = resampled[own]
    return found


def beaten_by_previous(
    predictions: Predictions, metric: Metric, options: Options
) -> set[str]:
    """Return the names of the models that score below the previous value."""
    if (against := predictions.against_previous_value) is None:
        return set()
    names = {model.name for model in predictions.models}
    against = replace(against, models=[m for m in against.models if m.name in names])
    try:
        scored = score(against, metric, *choose_scheme(against, options))
    except ValueError:  # the metric cannot score it, as a deviance cannot score zero
        return set()
    *models, previous = scored.scoring.statistic(scored.scheme.observed())[:, 0]
    lower = np.less(models, previous) & ~np.isclose(models, previous, 1e-9, 0)
    return {model.name for model in compress(against.models, lower)}
