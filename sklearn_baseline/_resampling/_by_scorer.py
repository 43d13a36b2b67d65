"""Scoring resamples by calling the scorer itself, where a metric has no kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._scorers import (
    ScorerStatistic,
    perfect_responses,
    score_or_nan,
    stored_score,
)
from .._utils._inputs import take_rows
from .._utils._types import UserData
from ._folds import ScoredFold
from ._schemes import Scheme


@dataclass(frozen=True, eq=False)
class FoldScorers:
    """The mean over folds of what a scorer gives for each, on a batch of resamples.

    Attributes
    ----------
    features : For each fold, its rows of X, if the scorer can read them.
    statistics : For each fold, what gives its total weight and then each score.
    spans : For each fold, the rows of the counts that are its units.
    is_total : Whether the score grows with the number of rows, as a total profit does.
    """

    metric: Metric
    folds: Sequence[ScoredFold]
    features: Sequence[UserData]
    statistics: Sequence[ScorerStatistic]
    spans: Sequence[slice | np.ndarray]
    is_total: bool = False

    @property
    def largest_fold(self) -> int:
        """The position of the fold with the most units, on which probes are scored."""
        return int(np.argmax([statistic.n_units for statistic in self.statistics]))

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the (predictors, resamples) scores of (units, resamples) counts."""
        return self.average(self.by_fold(counts))

    def sample_scores(self, scheme: Scheme) -> np.ndarray:
        """Return (predictors, folds) the score of the sample itself on each fold."""
        return np.column_stack(
            [statistic.observed[1:] for statistic in self.statistics]
        )

    def mean_counts(self, counts: np.ndarray) -> np.ndarray:
        """Return (folds, resamples) the mean count of each fold's units."""
        return np.array([counts[span].mean(axis=0) for span in self.spans])

    def by_fold(self, counts: np.ndarray) -> np.ndarray:
        """Return a (folds, 2 + predictors, resamples) table, which the engine can join.

        For each fold it has the mean count, the weight drawn, and then each score.
        """
        outputs = [
            statistic(counts[span])
            for span, statistic in zip(self.spans, self.statistics, strict=True)
        ]
        mean_counts = self.mean_counts(counts)[:, np.newaxis]
        return np.concatenate([mean_counts, outputs], axis=1)

    def average(self, by_fold: np.ndarray) -> np.ndarray:
        """Return the (predictors, resamples) means of such a table over its folds.

        A fold counts by the share of its weight that a resample drew, as with a kernel.
        """
        mean_counts, drawn_weights, scores = np.split(by_fold, [1, 2], axis=1)
        observed = np.array([statistic.observed for statistic in self.statistics])
        sample_weights, sample_scores = np.split(observed[..., np.newaxis], [1], axis=1)

        shares = np.where(np.isnan(scores), 0.0, drawn_weights / sample_weights)
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.is_total:  # a fold that drew more rows is not thereby better
                scores = scores / mean_counts
            scores = np.where(shares > 0, scores, 0)
            means = (scores * (shares / shares.sum(axis=0))).sum(axis=0)
        # A resample may lose a fold's score, but the sample itself must have them all.
        return np.where(np.isnan(sample_scores).any(axis=0), np.nan, means)


class ScorerSetup(NamedTuple):
    """A scorer's statistic, and what calling it on the sample has shown."""

    statistic: FoldScorers
    kept: list[int]  # the positions of the predictors that it scores
    perfect: float  # the score of a model that is always right


def set_up_scorer(
    metric: Metric,
    folds: Sequence[ScoredFold],
    predictors: Sequence[Predictor],
    n_models: int,
    X: UserData,
) -> ScorerSetup:
    """Score the sample, and leave out any baseline of our choice with no score."""
    # Only a plain callable can read the features.
    reads_features = X is not None and metric.is_plain_callable
    features = [take_rows(X, fold.rows) if reads_features else None for fold in folds]

    observed = np.empty((len(folds), len(predictors)))
    perfect_by_fold = []
    for split, fold in enumerate(folds):
        for position, predictor in enumerate(predictors):
            arguments = (metric, fold.responses[position], features[split], fold.target)
            if predictor.optional:
                observed[split, position] = score_or_nan(stored_score, *arguments)
            else:  # the error of a predictor that the user chose must reach them
                observed[split, position] = stored_score(*arguments)
        flawless = perfect_responses(fold.target)
        perfect = score_or_nan(
            stored_score, metric, flawless, features[split], fold.target
        )
        perfect_by_fold.append(perfect)

    has_score = np.isfinite(observed.sum(axis=0))
    kept = [
        position
        for position, predictor in enumerate(predictors)
        if has_score[position] or not predictor.optional
    ]
    if len(kept) == n_models:  # keep the baselines, so that a note can name them
        kept = list(range(len(predictors)))

    statistics = []
    for split, fold in enumerate(folds):
        statistic = ScorerStatistic(
            metric,
            [fold.responses[position] for position in kept],
            observed[split, kept].tolist(),
            features[split],
            fold.target,
            fold.span.place_of_row,
        )
        statistics.append(statistic)
    spans = [fold.span.units for fold in folds]
    scorers = FoldScorers(metric, folds, features, statistics, spans)
    return ScorerSetup(scorers, kept, float(np.mean(perfect_by_fold)))
