"""Resampling a scorer that has no kernel: soundly, and in few calls.

Nothing is known of such a scorer, so a few probes come first. One that merges repeated
rows gets half-samples, which repeat none. And as every call is slow, folds that share
no evidence are each scored on a small pool of resamples, which are then recombined.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .. import _streams, _tuning
from .._inference._replicates import Scores
from .._metrics._quiet import quiet
from .._metrics._scorers import ScorerStatistic
from ._by_scorer import FoldScorers
from ._engine import Draw, Engine, Replicated
from ._folds import ScoredFold
from ._schemes import Partition, Scheme

# Fewer resamples give no interval, so the scorer need not be fit for one.
FEWEST_FOR_INTERVAL = 10


def bootstrap_scorer(
    scorers: FoldScorers,
    scheme: Scheme,
    partition: Partition,
    n_resamples: int,
    engine: Engine,
) -> Scores:
    """Score the sample, its resamples, and the sample without each part."""
    rng = _streams.scorer_resampling(engine.seed)
    observed = scorers(scheme.observed())[:, 0]

    merges_repeats = False
    if n_resamples >= FEWEST_FOR_INTERVAL:
        probed = scorers.statistics[scorers.largest_fold]
        # To merge rows, a scorer must be given something that could name them.
        if scorers.metric.is_plain_callable or scorers.metric.reads_row_values:
            merges_repeats = _merges_repeats(probed, scheme, rng)
        scorers = replace(scorers, is_total=_is_total(probed, merges_repeats, rng))

    half_samples = HalfSamples(partition, scheme.n_draws)
    draw: Draw = half_samples.draw if merges_repeats else scheme.draw
    pool_size = _pool_size(scorers, n_resamples)
    if pool_size < n_resamples and _are_independent(scorers.folds, scheme):
        resampled, jackknifed = _run_in_pools(
            scorers, draw, partition, pool_size, n_resamples, engine, rng
        )
    else:
        resampled, jackknifed = engine.run(scorers, draw, n_resamples, partition)
    if merges_repeats:
        resampled = half_samples.as_bootstrap(observed, resampled)
    return Scores(observed, resampled, jackknifed)


# Probes


def _merges_repeats(
    statistic: ScorerStatistic, scheme: Scheme, rng: np.random.Generator
) -> bool:
    """Return whether a unit that is drawn twice fails to count as two.

    That happens if the scorer gathers rows by name, as one that averages over queries
    does. Its bootstrap would then have the wrong spread.
    """
    n_units = statistic.n_units
    has_groups = scheme.has_dependent_rows and scheme.n_units < len(scheme.target)
    # Each probe picks two separate sixths of the units.
    n_probes = _tuning.N_GROUP_PROBES if has_groups else 2
    ranks = rng.random((n_units, n_probes)).argsort(axis=0)
    n_picked = max(n_units // 6, 1)
    picked = ranks < n_picked
    others = ranks >= n_units - n_picked

    # Repeating some units should move the score about as far as leaving them out does.
    on_leaving_out = _score_changes(statistic, 1 - picked[:, :2])
    try:
        on_repeating = _score_changes(statistic, 1 + picked[:, :2])
    except Exception:  # as pandas raises for repeated labels
        return True
    model_has_score = np.isfinite(statistic.observed[1])
    if model_has_score and np.isnan(on_repeating[0]).all():
        return True
    if _total_size(on_repeating) < 1e-9 * _total_size(on_leaving_out):
        return True
    if not has_groups:
        return False

    # Repeating some groups in place of others should move the score as far as the
    # reverse does, the other way, so that the two changes nearly cancel.
    forwards = _score_changes(statistic, 1 + picked - others)
    backwards = _score_changes(statistic, 1 - picked + others)
    uncancelled = _total_size(forwards + backwards)
    return uncancelled > _tuning.MERGED_ASYMMETRY * _total_size(forwards - backwards)


def _score_changes(statistic: ScorerStatistic, counts: np.ndarray) -> np.ndarray:
    """Return (predictors, probes) how far these counts move each score, times weight.

    With that weight, opposite changes of a mean cancel exactly.
    """
    output = statistic(counts)
    drawn_weight, scores = output[0], output[1:]
    with np.errstate(invalid="ignore"):
        return (scores - statistic.observed[1:, np.newaxis]) * drawn_weight


def _total_size(changes: np.ndarray) -> float:
    return float(np.abs(changes[np.isfinite(changes)]).sum())


def _is_total(
    statistic: ScorerStatistic, merges_repeats: bool, rng: np.random.Generator
) -> bool:
    """Return whether the scores of two samples add up to the score of both."""
    if merges_repeats:
        in_first_half = rng.permutation(statistic.n_units) % 2
        halves = np.column_stack([in_first_half, 1 - in_first_half])
        if_total = statistic(halves)[1:].sum(axis=1)
    else:
        every_unit_twice = np.full((statistic.n_units, 1), 2)
        if_total = statistic(every_unit_twice)[1:, 0] / 2

    observed = statistic.observed[1:]
    is_known = np.isfinite(if_total) & np.isfinite(observed)
    mismatch = np.abs(if_total[is_known] - observed[is_known]).sum()
    return bool(mismatch < _tuning.TOTAL_TOLERANCE * np.abs(observed[is_known]).sum())


# Half-samples


@dataclass(frozen=True, eq=False)
class HalfSamples:
    """Draws half of the parts, without replacement (Politis and Romano, 1994)."""

    partition: Partition
    n_draws: int  # the scheme's: parts are joined until they are as long as its blocks

    @property
    def n_parts(self) -> int:
        return min(self.partition.n_parts, self.n_draws)

    @property
    def n_kept(self) -> int:
        return max(self.n_parts // 2, 1)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        """Return (units, resamples) counts of zero and one."""
        part_of_unit = self.partition.parts * self.n_parts // self.partition.n_parts
        ranks = rng.random((self.n_parts, n_resamples)).argsort(axis=0)
        is_kept = ranks < self.n_kept
        return is_kept.astype(np.uint8)[part_of_unit]

    def as_bootstrap(self, observed: np.ndarray, resampled: np.ndarray) -> np.ndarray:
        """Give (predictors, resamples) scores the level and spread of a bootstrap's.

        A mean of k parts out of n has ``n (n - k) / (k (n - 1))`` times the variance of
        a bootstrap's. Half of the rows may also give the score another level, so the
        scores are centred on the `observed` ones.
        """
        n, k = self.n_parts, self.n_kept
        stretch = float(np.sqrt(k * (n - 1) / (n * max(n - k, 1))))
        with quiet():
            finite = np.where(np.isfinite(resampled), resampled, np.nan)
            deviations = resampled - np.nanmean(finite, axis=1, keepdims=True)
            return observed[:, np.newaxis] + stretch * deviations


# Pools of resamples for each fold


def _pool_size(scorers: FoldScorers, n_resamples: int) -> int:
    """Return the resamples to score in each fold.

    Together they are half of `n_resamples`, or a third if a score takes several calls.
    """
    most_calls = max(statistic.most_calls for statistic in scorers.statistics)
    divisor = 3 if most_calls > 2 else 2
    return max(n_resamples // (divisor * len(scorers.folds)), _tuning.SMALLEST_POOL)


def _are_independent(folds: Sequence[ScoredFold], scheme: Scheme) -> bool:
    """Return whether there are several folds, which share no row, group or period."""
    if len(folds) == 1:
        return False
    if scheme.has_dependent_rows:
        members = [np.unique(np.asarray(fold.units)) for fold in folds]
    else:
        members = [fold.rows for fold in folds]
    return bool(np.bincount(np.concatenate(members)).max() == 1)


@dataclass(frozen=True, eq=False)
class _DrawForUnits:
    """Draws as the scheme does, and lists the counts of `units`, which may repeat."""

    draw: Draw
    units: np.ndarray

    def __call__(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        return self.draw(rng, n_resamples)[self.units]


def _run_in_pools(
    scorers: FoldScorers,
    draw: Draw,
    partition: Partition,
    pool_size: int,
    n_resamples: int,
    engine: Engine,
    rng: np.random.Generator,
) -> Replicated:
    """Return what `engine.run` would, from only `pool_size` resamples of each fold."""
    # Each fold gets its own copy of its units, as it may share a bucket with others.
    every_unit = np.arange(len(partition.parts))
    fold_units = [every_unit[span] for span in scorers.spans]
    bounds = np.cumsum([0, *map(len, fold_units)])
    spans = [slice(start, stop) for start, stop in pairwise(bounds)]
    pools = engine.run(
        replace(scorers, spans=spans).by_fold,
        _DrawForUnits(draw, np.concatenate(fold_units)),
        pool_size,
        _partition_within_folds(partition, fold_units),
    )

    # The full number of resamples is drawn too, but only to see how much of each fold
    # they hold, which takes no call of the scorer.
    quick_engine = Engine(
        n_units=engine.n_units,
        is_vectorised=True,
        wants_jackknife=False,
        seed=engine.seed,
        n_jobs=1,
    )
    sizes = quick_engine.run(scorers.mean_counts, draw, n_resamples, partition)
    recombined = _recombine(pools.resampled, sizes.resampled, rng)
    return Replicated(scorers.average(recombined), scorers.average(pools.jackknifed))


def _partition_within_folds(
    partition: Partition, fold_units: Sequence[np.ndarray]
) -> Partition:
    """Return the partition of the folds' units, listed one fold after another.

    Random parts are dealt again, each within one fold, so that leaving one out takes
    one call of the scorer and not one for every fold.
    """
    parts = partition.parts[np.concatenate(fold_units)]
    has_shared_parts = partition.n_parts < len(partition.parts)
    is_random = (np.diff(partition.parts) < 0).any()
    if has_shared_parts and is_random:
        fold_sizes = [len(units) for units in fold_units]
        fold_of_unit = np.arange(len(fold_units)).repeat(fold_sizes)
        ranks = np.lexsort([parts, fold_of_unit]).argsort()
        parts = ranks * partition.n_parts // len(parts)
    return replace(partition, parts=parts)


def _recombine(
    pools: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Make many resamples out of each fold's pool, as a table of `by_fold`.

    `pools` is such a table too, and `sizes` is (folds, resamples) the mean count of
    each fold in each resample. Given those sizes, the folds are independent. So each
    can take from its pool a draw of about that size: they are matched by rank.
    """
    n_folds, n_columns, pool_size = pools.shape
    n_resamples = sizes.shape[-1]
    matching_ranks = np.arange(n_resamples) * pool_size // n_resamples
    recombined = np.empty((n_folds, n_columns, n_resamples))
    for fold, pool in enumerate(pools):
        pool_by_size = np.argsort(pool[0], kind="stable")
        tie_breaks = rng.random(n_resamples)
        resamples_by_size = np.lexsort([tie_breaks, sizes[fold]])
        recombined[fold][:, resamples_by_size] = pool[:, pool_by_size[matching_ranks]]
    return recombined
