"""The function that scores every predictor on a batch of resamples."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from .._metrics._kernel import Kernel, KernelStatistic
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._row_values import check_order
from .._metrics._scorers import (
    ScorerStatistic,
    perfect_responses,
    stored_score,
    tentative,
)
from .._utils._inputs import take_rows
from ._folds import FoldAverage, ScoredRows, Scoring, answer_for
from ._schemes import Scheme
from ._sparing import FoldScorers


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
    scores = np.empty((len(folds), len(predictors)))
    perfect = []
    for own, fold, rows in zip(scores, folds, features, strict=True):
        for i, predictor in enumerate(predictors):
            score = partial(stored_score, metric, fold.responses[i], rows, fold.target)
            # The error of a predictor that the user chose must reach them.
            own[i] = tentative(score) if predictor.optional else score()
        flawless = perfect_responses(fold.target)
        perfect.append(tentative(stored_score, metric, flawless, rows, fold.target))
    defined = np.isfinite(scores.sum(axis=0))
    kept = [i for i, own in enumerate(predictors) if defined[i] or not own.optional]
    if len(kept) == n_models:
        kept = list(range(len(predictors)))
    statistics, checks = [], []
    for own, fold, rows in zip(scores, folds, features, strict=True):
        responses, where = (
            [fold.responses[i] for i in kept],
            (rows, fold.target, fold.span[1]),
        )
        statistics.append(
            ScorerStatistic(metric, responses, own[kept].tolist(), *where)
        )
        checks.append(partial(check_order, metric, responses[0], *where))
    sees_names = metric.parts is None or metric.reads_row_values
    return Scoring(
        FoldScorers(folds, [s.span[0] for s in folds], statistics, checks, sees_names),
        kept,
        float(np.mean(perfect)),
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
