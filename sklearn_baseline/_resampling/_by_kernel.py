"""Scoring resamples with a metric's kernel: a matrix product for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._metrics._kernel import Kernel, KernelStatistic
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._scorers import score_or_nan, stored_score
from ._folds import ScoredFold, response_for
from ._schemes import Scheme

# A user's own scorer is checked against its kernel on this many rows.
_N_CHECKED_ROWS = 500


@dataclass(frozen=True, eq=False)
class FoldKernels:
    """The mean over folds of every predictor's score, on any batch of resamples.

    Attributes
    ----------
    statistics : For each fold, what gives its total weight and then each metric value.
    signs : What turns metric values into scores: 1 or -1, or for each of (predictors,
        1) that or NaN, where a predictor has no value on some fold of the sample.
    """

    folds: Sequence[ScoredFold]
    statistics: Sequence[KernelStatistic]
    signs: int | np.ndarray

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the (predictors, resamples) scores of (units, resamples) counts.

        A fold counts by the share of its weight that a resample drew, so that one drawn
        row is worth as much in any fold. One that has no value there is left out.
        """
        if len(self.folds) == 1:
            output = self.statistics[0](counts[self.folds[0].span.units])
            drawn_weight, values = output[0], output[1:]
            return np.where(drawn_weight > 0, self.signs * values, np.nan)

        weighted_sum = np.zeros(1)
        total_share = np.zeros(1)
        for fold, statistic in zip(self.folds, self.statistics, strict=True):
            output = statistic(counts[fold.span.units])
            drawn_weight, values = output[0], output[1:]
            share = np.where(np.isnan(values), 0.0, drawn_weight / fold.total_weight)
            weighted_sum = weighted_sum + np.where(share > 0, values, 0) * share
            total_share = total_share + share
        total_share = np.where(total_share > 0, total_share, np.nan)
        return self.signs * weighted_sum / total_share

    def sample_scores(self, scheme: Scheme) -> np.ndarray:
        """Return (predictors, folds) the score of the sample itself on each fold."""
        sample = scheme.observed()
        values = [
            statistic(sample[fold.span.units])[1:]
            for fold, statistic in zip(self.folds, self.statistics, strict=True)
        ]
        return self.signs * np.hstack(values)


def build_kernels(
    metric: Metric, folds: Sequence[ScoredFold], predictors: Sequence[Predictor]
) -> dict[int, list[Kernel]]:
    """Return each predictor's kernel on each fold, by the predictor's position.

    A baseline that we chose is left out if the metric refuses it, as a deviance refuses
    a prediction of zero. But one such baseline must remain.
    """
    assert metric.definition is not None
    n_optional = sum(predictor.optional for predictor in predictors)
    kernels: dict[int, list[Kernel]] = {
        position: [] for position in range(len(predictors))
    }
    refused = set()
    for fold in folds:
        for position, predictor in enumerate(predictors):
            response = response_for(metric, predictor.name, fold.responses[position])
            try:
                kernel = metric.definition.kernel_of(fold.target, response)
            except ValueError as error:
                refused.add(position)
                if not predictor.optional or len(refused) == n_optional:
                    raise ValueError(
                        f"Cannot score {predictor.name}. {error}"
                    ) from None
            else:
                kernels[position].append(kernel)
    for position in refused:
        del kernels[position]
    return kernels


def fold_kernels(
    metric: Metric,
    scheme: Scheme,
    folds: Sequence[ScoredFold],
    kernels: Sequence[Sequence[Kernel]],
) -> FoldKernels:
    """Return the statistic of `kernels`: for each predictor, one on each fold."""
    statistics = []
    for split, fold in enumerate(folds):
        statistic = KernelStatistic(
            [by_fold[split] for by_fold in kernels],
            len(fold.rows),
            fold.target.weights,
            fold.span.place_of_row,
        )
        statistics.append(statistic)
    over_folds = FoldKernels(folds, statistics, metric.sign)
    if len(folds) == 1:
        return over_folds

    # A resample may lose a fold's score, but the sample itself must have them all.
    is_undefined = np.isnan(over_folds.sample_scores(scheme)).any(axis=1, keepdims=True)
    return FoldKernels(folds, statistics, np.where(is_undefined, np.nan, metric.sign))


def weighted_losses(
    folds: Sequence[ScoredFold], kernels: Sequence[Kernel]
) -> np.ndarray | None:
    """Return one predictor's (rows,) losses times their weights, fold after fold.

    It is None for a metric that has no unbounded loss for each row.
    """
    by_fold = []
    for fold, kernel in zip(folds, kernels, strict=True):
        if kernel.losses is None:
            return None
        if fold.target.weights is None:
            by_fold.append(kernel.losses)
        else:
            by_fold.append(kernel.losses * fold.target.weights)
    return by_fold[0] if len(by_fold) == 1 else np.concatenate(by_fold)


def kernel_agrees(metric: Metric, fold: ScoredFold) -> bool:
    """Confirm the kernel of a user's own `make_scorer` against it, on a few rows."""
    if metric.definition is None or metric.is_stock:
        return True
    spaced = np.linspace(0, len(fold.rows) - 1, _N_CHECKED_ROWS)
    rows = np.unique(spaced.astype(np.intp))
    target = fold.target.take(rows)
    stored = fold.responses[0].take(rows)
    by_scorer = score_or_nan(stored_score, metric, stored, None, target)
    if np.isnan(by_scorer):
        return True

    response = response_for(metric, "the model", stored)
    kernel = metric.definition.kernel_of(target, response)
    statistic = KernelStatistic([kernel], len(rows), target.weights, None)
    _, value = statistic(np.ones((len(rows), 1)))[:, 0]
    # A scorer may work in single precision.
    tolerance = 1e-4 * max(abs(by_scorer), 1e-6)
    return not abs(metric.sign * value - by_scorer) > tolerance
