"""ROC and precision-recall curves as sums: sort once, then accumulate counts.

A curve only turns at a positive's score, so rows are binned between those scores.
The curves of all classes or labels lie together in one matrix.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ._kernel import Kernel, divide
from ._tally import Runs, Tally
from ._target import Target

_TINY = np.finfo(float).tiny


class Curve(NamedTuple):
    """The bins of the positive and of the negative rows, from the highest score down.

    A bin's negatives rank above its positives. Those below every positive are left
    out, as they count only through the total weight.
    """

    positives: Tally
    negatives: Tally


class Area(NamedTuple):
    """Which area to take under each curve, and how to average the curves."""

    roc: bool  # or else average precision
    weighted: bool  # by each curve's positives, or else equally
    n_curves: int
    copies: int = 1  # how often each row appears in a curve

    @property
    def empty(self) -> float:
        """The average precision of a curve with no positives.

        Alone it is undefined. Among others it counts as zero, as in scikit-learn.
        """
        return 0.0 if self.n_curves > 1 else np.nan

    def negatives(self, total: Any, positives: Any) -> Any:
        """Return the weight of the negatives, free of rounding error at zero."""
        rest = self.copies * total - positives
        return np.where(rest > 1e-12 * positives, rest, 0.0)

    def average(self, areas: np.ndarray, positives: np.ndarray) -> np.ndarray:
        """Return the average of (curves, resamples) areas."""
        if not self.weighted:
            return areas.mean(axis=0)
        summed = np.where(positives > 0, positives * areas, 0.0).sum(axis=0)
        return divide(summed, positives.sum(axis=0), np.nan)


def bin_curve(
    scores: np.ndarray, positive: np.ndarray, *, roc: bool, copies: int = 1
) -> Curve:
    """Return the curve of these scores, of which each row has `copies` in a run."""
    rows = np.flatnonzero(scores >= scores[positive].min(initial=scores.max()))
    rows = rows[np.argsort(scores[rows])[::-1]]
    positive = positive[rows]
    bins, tied = _bins(scores[rows], positive, roc)
    rows //= copies
    width = int(bins[-1]) + 2
    positives = Tally(bins[positive], width, rows=rows[positive])
    bins, rows, tied = bins[~positive], rows[~positive], tied[~positive]
    if not (roc and tied.any()):
        return Curve(positives, Tally(bins, width, rows=rows))
    # Half of a tied negative ranks above the positives, and half below.
    shares = np.concatenate([np.where(tied, 0.5, 1.0), np.full(tied.sum(), 0.5)])
    bins, rows = np.append(bins, bins[tied] + 1), np.append(rows, rows[tied])
    return Curve(positives, Tally(bins, width, shares, rows))


def _bins(
    scores: np.ndarray, positive: np.ndarray, roc: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bin of each sorted score, and whether a positive has that score."""
    level = np.zeros(len(scores), dtype=np.intp)
    np.cumsum(scores[1:] != scores[:-1], out=level[1:])
    has_positive, has_negative = np.zeros((2, len(scores) + 1), dtype=bool)
    has_positive[level[positive]] = has_negative[level[~positive]] = True
    ends = has_positive[:-1]
    if roc:  # positives with no negative among them can share a bin
        ends = ends & (has_negative[:-1] | has_negative[1:])
    return (np.cumsum(ends) - ends)[level], has_positive[level]


def join(curves: Sequence[Curve]) -> tuple[Runs, Curve]:
    """Return several curves as one, and the layout of its bins."""
    runs = Runs([curve.positives.width for curve in curves])

    def side(tallies: Sequence[Any]) -> Tally:
        columns = [runs.place(tally.columns, i) for i, tally in enumerate(tallies)]
        values = None
        if any(tally.values is not None for tally in tallies):
            values = np.concatenate(
                [
                    np.ones(len(t.rows)) if t.values is None else t.values
                    for t in tallies
                ]
            )
        rows = np.concatenate([tally.rows for tally in tallies])
        return Tally(np.concatenate(columns), runs.width, values, rows)

    return runs, Curve(*map(side, zip(*curves, strict=True)))


def curve_kernel(curves: Sequence[Curve], area: Area) -> Kernel:
    """Return the kernel of the average area under these curves."""
    runs, terms = join(curves)

    def roc(total: np.ndarray, positives: Any, negatives: Any) -> np.ndarray:
        steps = zip(runs.steps(positives), runs.sweep(negatives), strict=True)
        missed: Any = sum(hits * above for hits, above in steps)
        n_positive = runs.total(positives)
        pairs = n_positive * area.negatives(total, n_positive)
        return area.average(1 - divide(runs.total(missed), pairs, np.nan), n_positive)

    def precision(total: np.ndarray, positives: Any, negatives: Any) -> np.ndarray:
        summed: Any = 0.0
        sweeps = runs.steps(positives), runs.sweep(positives), runs.sweep(negatives)
        for hits, true, false in zip(*sweeps, strict=True):
            term = true + false
            np.divide(true, np.maximum(term, _TINY, out=term), out=term)
            summed += np.multiply(term, hits, out=term)
        n_positive = runs.total(positives)
        areas = divide(runs.total(summed), n_positive, area.empty)
        return area.average(areas, n_positive)

    return Kernel(terms, roc if area.roc else precision)


def partial_roc_kernel(
    scores: np.ndarray, positive: np.ndarray, limit: float
) -> Kernel:
    """Return the kernel of the ROC area up to a false positive rate of `limit`.

    It is standardised so that chance is a half (McClish, 1989).
    """
    rows = np.argsort(scores)[::-1]
    positive = positive[rows]
    bins, tied = _bins(scores[rows], positive, True)
    sides = positive, ~positive & ~tied, ~positive & tied
    terms = tuple(Tally(bins[s], int(bins[-1]) + 1, rows=rows[s]) for s in sides)

    def finish(total: np.ndarray, hits: Any, above: Any, level: Any) -> np.ndarray:
        # The false positive rate climbs to `end` while a bin's positives are passed.
        end = np.cumsum(above + level, axis=0)
        n_positive, n_negative = hits.sum(axis=0), end[-1]
        cut = limit * n_negative
        reach = np.searchsorted((end > cut).all(axis=1), True) + 1
        hits, level, end = hits[:reach], level[:reach], end[:reach]
        low, high = np.minimum(end - level, cut), np.minimum(end, cut)
        areas = hits * (cut - (low + high) / 2) * divide(high - low, level, 1.0)
        area = divide(areas.sum(axis=0), n_positive * n_negative, np.nan)
        return (1 + (area - limit**2 / 2) / (limit - limit**2 / 2)) / 2

    return Kernel(terms, finish)


# Curves with few turns have few positives, or few distinct scores: keep them exact.
_MAX_EXACT_BINS = 2048
_MAX_CROWDED_BINS = 128


def tangent(score: float, influence: np.ndarray, total: float) -> Kernel:
    """Return the kernel of a score that moves by `influence` for each row's weight."""
    return Kernel((influence,), lambda drawn, sums: score + sums[0] * total / drawn)


def to_come(values: np.ndarray) -> np.ndarray:
    """Return the total from each bin to the last."""
    return np.cumsum(values[::-1])[::-1]


def large_curve_kernel(curves: Iterator[Curve], area: Area, target: Target) -> Kernel:
    """Return the exact kernel of short curves, or the tangent of long ones.

    The tangent at the observed weights equals the area on the sample, and differs from
    it on a resample by a term of order 1 / rows. It is a plain sum of each row's
    influence, so it needs no curve for each resample. For ROC AUC it is DeLong's.
    """
    seen, n_bins = [], 0
    for curve in curves:
        seen.append(curve)
        n_bins += curve.positives.width
        if n_bins > (_MAX_CROWDED_BINS if target.has_many_models else _MAX_EXACT_BINS):
            return _linearised(chain(seen, curves), area, target)
    return curve_kernel(seen, area)


def _linearised(curves: Iterator[Curve], area: Area, target: Target) -> Kernel:
    weights, total = target.weights, target.total
    influence, memberships = np.zeros((2, len(target)))
    summed = shares = 0.0
    for curve in curves:
        positives, negatives = (side.sums(weights) for side in curve)
        n_positive = positives.sum()
        n_negative = float(area.negatives(total, n_positive))
        share = n_positive if area.weighted else 1.0
        shares += share
        if not n_positive or (area.roc and not n_negative):
            summed += share and (np.nan if area.roc else area.empty)
            continue
        if area.roc:
            value, *slopes = _roc(positives, negatives, n_negative)
            # Every row that is not a positive adds to the weight of the negatives.
            dilution = (1 - value) / n_negative
            influence += share * dilution * area.copies
            slopes[0] -= dilution
        else:
            value, *slopes = _precision(positives, negatives)
        summed += share * value
        if area.weighted:  # a positive also adds to its curve's share
            slopes[0] += value / share
            curve.positives.add_to(memberships, np.ones(len(positives)))
        for side, slope in zip(curve, slopes, strict=True):
            side.add_to(influence, share * slope)
    score = summed / shares if shares else np.nan
    if area.weighted:
        influence -= score * memberships
    influence /= shares or 1.0
    return tangent(score, influence, total)


def _roc(
    positives: np.ndarray, negatives: np.ndarray, n_negative: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the area, and how it grows with each bin's positives and negatives."""
    n_positive = positives.sum()
    above = np.cumsum(negatives) / n_negative
    missed = (positives * above).sum() / n_positive
    below = to_come(positives) / n_positive
    return 1 - missed, (missed - above) / n_positive, -below / n_negative


def _precision(
    positives: np.ndarray, negatives: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """As `_roc`, for the average precision."""
    n_positive, true = positives.sum(), np.cumsum(positives)
    ranked = np.maximum(true + np.cumsum(negatives), np.finfo(float).tiny)
    precision, pull = true / ranked, positives / ranked
    value = (positives * precision).sum() / n_positive
    return (
        value,
        (precision - value + to_come(pull * (1 - precision))) / n_positive,
        -to_come(pull * precision) / n_positive,
    )
