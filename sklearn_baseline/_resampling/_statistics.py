"""The function that scores every predictor on a batch of resamples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from .._metrics._answers import Predictor, Responses
from .._metrics._kernel import Kernel, KernelStatistic
from .._metrics._lookup import Metric
from .._metrics._scorers import (
    ScorerStatistic,
    perfect_responses,
    stored_score,
    tentative,
)
from .._utils._inputs import take_rows
from ._folds import FoldAverage, ScoredRows, Scoring, Statistic, answer_for
from ._schemes import Scheme


def by_kernel(
    metric: Metric,
    folds: Sequence[ScoredRows],
    predictors: Sequence[Predictor],
    scheme: Scheme,
) -> Scoring:
    """Score with the metric's kernel, leaving out optional baselines that have none."""
    assert metric.definition is not None
    kernels: list[dict[int, Kernel]] = [{} for _ in folds]
    aside = set()
    n_optional = sum(predictor.optional for predictor in predictors)
    for fold, own in zip(folds, kernels, strict=True):
        for i, predictor in enumerate(predictors):
            answer = answer_for(metric, predictor.name, fold.responses[i])
            try:
                own[i] = metric.definition.kernel_of(fold.target, answer)
            except ValueError as error:
                aside.add(i)
                if not predictor.optional or len(aside) == n_optional:
                    text = f"Cannot score {predictor.name}. {error}"
                    raise ValueError(text) from None
    kept = [i for i in range(len(predictors)) if i not in aside]
    pairs = list(zip(folds, kernels, strict=True))
    statistics = [
        KernelStatistic(
            [own[i] for i in kept], len(s.rows), s.target.weights, s.span[1]
        )
        for s, own in pairs
    ]
    return Scoring(
        FoldAverage(folds, statistics, scheme.observed(), metric.sign),
        kept,
        metric.sign * metric.definition.best,
        [[(own[i].losses, s.target.weights) for s, own in pairs] for i in kept],
    )


def by_scorer(
    metric: Metric,
    folds: Sequence[ScoredRows],
    predictors: Sequence[Predictor],
    scheme: Scheme,
    X: Any,
    n_models: int,
) -> Scoring:
    """Call the scorer itself, leaving out optional baselines that it cannot score."""
    # Only a plain callable can read the features.
    features = [
        None if X is None or metric.parts else take_rows(X, s.rows) for s in folds
    ]
    aside = set()
    for fold, rows in zip(folds, features, strict=True):
        for i, predictor in enumerate(predictors):
            arguments = metric, fold.responses[i], rows, fold.target
            if not predictor.optional:
                stored_score(*arguments)  # so that its error reaches the user
            elif not np.isfinite(tentative(stored_score, *arguments)):
                aside.add(i)
    if len(aside) == len(predictors) - n_models:
        aside = set()
    kept = [i for i in range(len(predictors)) if i not in aside]

    def average(responses: Sequence[Sequence[Responses]]) -> Statistic:
        statistics = [
            ScorerStatistic(metric, own, rows, fold.target, fold.span[1])
            for fold, own, rows in zip(folds, responses, features, strict=True)
        ]
        return FoldAverage(folds, statistics, scheme.observed(), 1)

    flawless = average([[perfect_responses(fold.target)] for fold in folds])
    return Scoring(
        average([[fold.responses[i] for i in kept] for fold in folds]),
        kept,
        float(flawless(scheme.observed())[0, 0]),
        [[] for _ in kept],
    )


def kernel_agrees(metric: Metric, fold: ScoredRows) -> bool:
    """Confirm the kernel of a user's own `make_scorer` against it, on a few rows."""
    if metric.definition is None or metric.name in get_scorer_names():
        return True
    rows = np.unique(np.linspace(0, len(fold.rows) - 1, 500).astype(np.intp))
    target = fold.target.take(rows)
    stored = fold.responses[0].take(rows)
    real = tentative(stored_score, metric, stored, None, target)
    if np.isnan(real):
        return True
    kernel = metric.definition.kernel_of(
        target, answer_for(metric, "the model", stored)
    )
    ours = KernelStatistic([kernel], len(rows), target.weights, None)(
        np.ones((len(rows), 1))
    )
    return not abs(metric.sign * ours[1, 0] - real) > 1e-4 * max(abs(real), 1e-6)
