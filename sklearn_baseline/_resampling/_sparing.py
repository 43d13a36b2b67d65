"""Resampling a scorer that has no kernel, in few calls and with no false repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._inference._replicates import Draws
from .._metrics._quiet import quiet
from .._metrics._scorers import ScorerStatistic
from ._folds import ScoredRows
from ._schemes import Partition, Scheme

# Takes a generator and a number of resamples; returns (units, resamples) counts.
Draw = Callable[[np.random.Generator, int], np.ndarray]
# The engine: takes a statistic, a draw, their number and a partition; returns the
# scores of the resamples and of the jackknife.
Run = Callable[..., tuple[np.ndarray, np.ndarray]]

# Each fold is scored on at least this many resamples.
_SMALLEST_POOL = 100
# Fewer resamples give no interval, so the scorer need not be fit for one.
_FEWEST_FOR_INTERVAL = 10
_N_PROBES = 24


@dataclass(frozen=True, eq=False)
class FoldScorers:
    """The mean over folds of what a scorer gives for each.

    Attributes
    ----------
    spans : For each fold, the rows of the counts that are its units.
    checks : For each fold, what refuses a scorer that cannot be resampled.
    sees_names : Whether the scorer is given anything that could name a row or a group.
    is_total : Whether the score grows with the number of rows, as a total profit does.
    """

    folds: Sequence[ScoredRows]
    spans: Sequence[Any]
    statistics: Sequence[ScorerStatistic]
    checks: Sequence[Callable[[], None]]
    sees_names: bool
    is_total: bool = False

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the (predictors, resamples) scores of (units, resamples) counts."""
        return self._average(self._by_fold(counts))

    def _drawn(self, counts: np.ndarray) -> np.ndarray:
        """Return the mean count of each fold's units, as (folds, resamples)."""
        return np.array([counts[span].mean(axis=0) for span in self.spans])

    def _by_fold(self, counts: np.ndarray) -> np.ndarray:
        """Return (folds, 2 + predictors, resamples): draws, weight, then the scores."""
        pairs = zip(self.spans, self.statistics, strict=True)
        scores = [statistic(counts[span]) for span, statistic in pairs]
        return np.concatenate([self._drawn(counts)[:, np.newaxis], scores], axis=1)

    def _average(self, by_fold: np.ndarray) -> np.ndarray:
        """Count each fold by how much of it was drawn, as `FoldAverage` does."""
        drawn, weights, scores = np.split(by_fold, [1, 2], axis=1)
        observed = np.array([own.observed for own in self.statistics])[..., np.newaxis]
        shares = ~np.isnan(scores) * weights / observed[:, :1]
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = np.where(
                shares > 0, scores / drawn if self.is_total else scores, 0
            )
            means = (scores * (shares / shares.sum(axis=0))).sum(axis=0)
        # A resample may lose a fold's score, but the sample itself must have all.
        return np.where(np.isnan(observed[:, 1:]).any(axis=0), np.nan, means)

    def bootstrap(
        self,
        scheme: Scheme,
        partition: Partition,
        n_resamples: int,
        run: Run,
        rng: np.random.Generator,
    ) -> Draws:
        """Score the sample and its resamples, with the engine's `run`."""
        observed = self(scheme.observed())[:, 0]
        draw: Draw = scheme.draw
        scorers, stretch = self, None
        if n_resamples >= _FEWEST_FOR_INTERVAL:
            largest = int(np.argmax([own.n_units for own in self.statistics]))
            self.checks[largest]()
            statistic = self.statistics[largest]
            merges = self.sees_names and _merges_repeats(statistic, scheme, rng)
            scorers = replace(self, is_total=_is_total(statistic, merges, rng))
            if merges:
                draw, stretch = _half_samples(partition, scheme.n_draws)
        # The folds' pools add up to half of the resamples; a third, if each is dear.
        thrift = 3 if max(own.most_calls for own in self.statistics) > 2 else 2
        pool = max(n_resamples // (thrift * len(self.folds)), _SMALLEST_POOL)
        if pool < n_resamples and _independent(self.folds, scheme):
            resampled, jackknifed = scorers._recombined(
                draw, partition, pool, n_resamples, run, rng
            )
        else:
            resampled, jackknifed = run(scorers, draw, n_resamples, partition)
        if stretch is not None:
            # Half of the rows show a score's spread, but may have another level.
            with quiet():
                finite = np.where(np.isfinite(resampled), resampled, np.nan)
                spread = resampled - np.nanmean(finite, axis=1, keepdims=True)
                resampled = observed[:, np.newaxis] + stretch * spread
        return Draws(observed, resampled, jackknifed)

    def _recombined(
        self,
        draw: Draw,
        partition: Partition,
        pool: int,
        n_resamples: int,
        run: Run,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what `run` would, from a `pool` of resamples for each fold."""
        # Each fold gets units of its own, though it may share a bucket with others.
        units = [np.arange(len(partition.parts))[span] for span in self.spans]
        ends = np.cumsum([0, *map(len, units)])
        apart = replace(self, spans=[slice(*pair) for pair in pairwise(ends)])
        pooled, jackknifed = run(
            apart._by_fold,
            partial(_draw_units, draw, np.concatenate(units)),
            pool,
            _within_folds(partition, units),
        )
        quick = {"jackknife": False, "vectorised": True, "n_jobs": 1, "verbose": 0}
        drawn, _ = run(self._drawn, draw, n_resamples, partition, **quick)
        return self._average(_recombine(pooled, drawn, rng)), self._average(jackknifed)


def _merges_repeats(
    statistic: ScorerStatistic, scheme: Scheme, rng: np.random.Generator
) -> bool:
    """Return whether a unit that is drawn twice fails to count as two.

    Repeating some units in place of others should move a score as far as the reverse
    does, the other way. It does not if the scorer gathers the rows by a query's name.
    """
    n_units, observed = statistic.n_units, statistic.observed[1:, np.newaxis]
    grouped = _has_structure(scheme) and scheme.n_units < len(scheme.target)
    ranks = rng.random((n_units, _N_PROBES if grouped else 2)).argsort(axis=0)
    n_chosen = max(n_units // 6, 1)
    more, fewer = ranks < n_chosen, ranks >= n_units - n_chosen

    def moves(counts: np.ndarray) -> np.ndarray:
        scores = statistic(counts)
        # With these weights, opposite moves of a mean cancel exactly.
        with np.errstate(invalid="ignore"):
            return (scores[1:] - observed) * scores[0]

    def size(values: np.ndarray) -> float:
        return float(np.abs(values[np.isfinite(values)]).sum())

    left_out = moves(1 - more[:, :2])
    try:
        repeated = moves(1 + more[:, :2])
    except Exception:  # as pandas raises for repeated labels
        return True
    refused = np.isnan(repeated[0]).all() and np.isfinite(observed[0, 0])
    if refused or size(repeated) < 1e-9 * size(left_out):
        return True
    if not grouped:
        return False
    up, down = moves(1 + more - fewer), moves(1 - more + fewer)
    return size(up + down) > 0.55 * size(up - down)


def _has_structure(scheme: Scheme) -> bool:
    return scheme.groups is not None or scheme.periods is not None


def _is_total(
    statistic: ScorerStatistic, merges: bool, rng: np.random.Generator
) -> bool:
    """Return whether the scores of two samples add up to the score of both."""
    observed = statistic.observed[1:]
    if merges:
        half = rng.permutation(statistic.n_units) % 2
        parts = statistic(np.column_stack([half, 1 - half]))[1:].sum(axis=1)
    else:
        parts = statistic(np.full((statistic.n_units, 1), 2))[1:, 0] / 2
    known = np.isfinite(parts) & np.isfinite(observed)
    gap = np.abs(parts[known] - observed[known]).sum()
    return bool(gap < 0.2 * np.abs(observed[known]).sum())


def _half_samples(partition: Partition, n_draws: int) -> tuple[Draw, float]:
    """Return draws of half the parts, without replacement (Politis and Romano, 1994).

    Also return the factor that gives their scores the spread of a bootstrap's.
    """
    n = min(partition.n_parts, n_draws)
    parts, kept = partition.parts * n // partition.n_parts, max(n // 2, 1)
    stretch = np.sqrt(kept * (n - 1) / (n * max(n - kept, 1)))
    return partial(_draw_parts, parts, n, kept), float(stretch)


def _draw_parts(
    parts: np.ndarray, n: int, kept: int, rng: np.random.Generator, n_resamples: int
) -> np.ndarray:
    return (rng.random((n, n_resamples)).argsort(axis=0) < kept).view(np.uint8)[parts]


def _draw_units(
    draw: Draw, units: np.ndarray, rng: np.random.Generator, n_resamples: int
) -> np.ndarray:
    return draw(rng, n_resamples)[units]


def _independent(folds: Sequence[ScoredRows], scheme: Scheme) -> bool:
    """Return whether there are several folds that share no evidence."""
    if len(folds) == 1:
        return False
    members: list[Any] = [fold.rows for fold in folds]
    if _has_structure(scheme):
        members = [np.unique(np.asarray(fold.units)) for fold in folds]
    return bool(np.bincount(np.concatenate(members)).max() == 1)


def _within_folds(partition: Partition, units: Sequence[np.ndarray]) -> Partition:
    """Return the partition of each fold's `units`, one fold after another.

    Random parts are dealt again, so that leaving one out changes one fold, not all.
    """
    parts, n_parts = partition.parts, partition.n_parts
    joined = parts[np.concatenate(units)]
    if n_parts < len(parts) and (np.diff(parts) < 0).any():
        fold = np.arange(len(units)).repeat([len(own) for own in units])
        joined = np.lexsort([joined, fold]).argsort() * n_parts // len(joined)
    return replace(partition, parts=joined)


def _recombine(
    pooled: np.ndarray, drawn: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Make many resamples out of each fold's (2 + predictors, pool) scores.

    Given how much of each fold a resample has `drawn`, (folds, resamples), the folds
    are independent. So each can take any scores of its own from a draw of that size.
    """
    n_pooled, n_resamples = pooled.shape[-1], drawn.shape[-1]
    ranks = np.arange(n_resamples) * n_pooled // n_resamples
    combined = np.empty((*pooled.shape[:2], n_resamples))
    for own, scores, sizes in zip(combined, pooled, drawn, strict=True):
        order = np.lexsort([rng.random(n_resamples), sizes])
        own[:, order] = scores[:, np.argsort(scores[0], kind="stable")[ranks]]
    return combined
