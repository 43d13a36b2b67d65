"""ROC and precision-recall curves as sums: sort once, then accumulate counts.

A curve only turns at a positive row's score, so the rows are binned between those
scores. A resample changes the weight in each bin, but never the order of the bins. Its
area then follows from running totals over the bins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._fast_sums import BinLayout
from ._kernel import WEIGHT_TOLERANCE, Kernel, divide
from ._tally import Tally

_TINY = np.finfo(float).tiny


class BinnedCurve(NamedTuple):
    """The bins of the positive and of the negative rows, from the highest score down.

    A bin's negatives rank above its positives. Those below every positive are left
    out, as they count only through the total weight.
    """

    positives: Tally
    negatives: Tally


class Area(NamedTuple):
    """Which area to take under each curve, and how to average the curves."""

    roc: bool  # or else average precision
    weighted: bool  # by each curve's weight of positives, or else equally
    n_curves: int
    copies: int = 1  # how often each row appears in a curve: see `bin_curve`

    @property
    def if_undefined(self) -> float:
        """The area of a curve that lacks positives or, if it is a ROC curve, negatives.

        Among other curves, an average precision counts as zero, as in scikit-learn.
        """
        if self.roc or self.n_curves == 1:
            return np.nan
        return 0.0

    def negative_weight(
        self, total: np.ndarray | float, positive_weight: np.ndarray
    ) -> np.ndarray:
        """Return the weight of each curve's negatives, exactly zero if it has none."""
        rest = self.copies * total - positive_weight
        return np.where(rest > WEIGHT_TOLERANCE * positive_weight, rest, 0.0)

    def average(self, areas: np.ndarray, positive_weight: np.ndarray) -> np.ndarray:
        """Return the (resamples,) average of (curves, resamples) areas."""
        if not self.weighted:
            return areas.mean(axis=0)
        # A curve with no positives has no weight, so its area may be undefined.
        weighted_areas = np.where(positive_weight > 0, positive_weight * areas, 0.0)
        return divide(weighted_areas.sum(axis=0), positive_weight.sum(axis=0), np.nan)


# Binning


def bin_curve(
    scores: np.ndarray, is_positive: np.ndarray, *, roc: bool, copies: int = 1
) -> BinnedCurve:
    """Sort the scores, and bin them for a ROC or a precision-recall curve.

    Both arrays are (rows * copies,). In a micro average each row appears once for each
    class, and those `copies` follow each other.
    """
    lowest_positive = scores[is_positive].min(initial=scores.max())
    kept = np.flatnonzero(scores >= lowest_positive)
    order = kept[np.argsort(scores[kept])[::-1]]
    is_positive = is_positive[order]
    is_negative = ~is_positive
    bins, ties_a_positive = _assign_bins(scores[order], is_positive, roc=roc)
    rows = order // copies
    width = int(bins[-1]) + 2  # with one more bin, for ties with the last
    positives = Tally(bins[is_positive], width, rows=rows[is_positive])

    negative_bins = bins[is_negative]
    negative_rows = rows[is_negative]
    is_tied = ties_a_positive[is_negative]
    # For precision, a tied negative passes the threshold with the positives of its bin.
    if not roc or not is_tied.any():
        return BinnedCurve(positives, Tally(negative_bins, width, rows=negative_rows))

    # For ROC, half of it ranks above them. The other half goes into the next bin.
    first_shares = np.where(is_tied, 0.5, 1.0)
    second_shares = np.full(is_tied.sum(), 0.5)
    negatives = Tally(
        np.concatenate([negative_bins, negative_bins[is_tied] + 1]),
        width,
        values=np.concatenate([first_shares, second_shares]),
        rows=np.concatenate([negative_rows, negative_rows[is_tied]]),
    )
    return BinnedCurve(positives, negatives)


def _assign_bins(
    scores: np.ndarray, is_positive: np.ndarray, *, roc: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bin of each of the falling `scores`, and whether a positive has it."""
    # Each distinct score is a threshold. Number them from the highest.
    thresholds = np.zeros(len(scores), dtype=np.intp)
    thresholds[1:] = np.cumsum(scores[1:] != scores[:-1])

    # A bin ends at each threshold that a positive has.
    has_positive = np.zeros(len(scores), dtype=bool)
    has_positive[thresholds[is_positive]] = True
    ends_bin = has_positive
    if roc:
        # But positives with no negative among them are outranked by the same negatives.
        # So the bin goes on, unless this threshold or the next has a negative.
        has_negative = np.zeros(len(scores) + 1, dtype=bool)
        has_negative[thresholds[~is_positive]] = True
        ends_bin = has_positive & (has_negative[:-1] | has_negative[1:])

    n_bins_ended_before = np.cumsum(ends_bin) - ends_bin
    return n_bins_ended_before[thresholds], has_positive[thresholds]


def join_curves(curves: Sequence[BinnedCurve]) -> tuple[BinLayout, BinnedCurve]:
    """Return a layout with a sequence of bins for each curve, and the curves in it."""
    layout = BinLayout([curve.positives.width for curve in curves])
    positives = _join_tallies([curve.positives for curve in curves], layout)
    negatives = _join_tallies([curve.negatives for curve in curves], layout)
    return layout, BinnedCurve(positives, negatives)


def _join_tallies(tallies: Sequence[Tally], layout: BinLayout) -> Tally:
    """Return the entries of each curve's tally as one, at their places in `layout`."""
    columns = np.concatenate(
        [layout.position(tally.columns, curve) for curve, tally in enumerate(tallies)]
    )
    rows = np.concatenate([np.asarray(tally.rows) for tally in tallies])
    if all(tally.values is None for tally in tallies):
        return Tally(columns, layout.width, rows=rows)

    values = []
    for tally in tallies:
        if tally.values is None:
            values.append(np.ones(len(tally.columns)))
        else:
            values.append(tally.values)
    return Tally(columns, layout.width, np.concatenate(values), rows)


# Areas


def curve_kernel(curves: Sequence[BinnedCurve], area: Area) -> Kernel:
    """Return the exact kernel of the average area under these curves.

    Its terms sum the weight of the positives, and of the negatives, in each bin.
    """
    layout, joined = join_curves(curves)

    def finish(
        total: np.ndarray, positives: np.ndarray, negatives: np.ndarray
    ) -> np.ndarray:
        positive_weight = layout.totals(positives)
        if area.roc:
            # One minus the share of the pairs in which the negative ranks higher.
            misordered = layout.weighted_totals(positives, _unchanged, negatives)
            pairs = positive_weight * area.negative_weight(total, positive_weight)
            areas = 1 - divide(misordered, pairs, area.if_undefined)
        else:
            # The mean, over the positives, of the precision at their own score.
            summed = layout.weighted_totals(positives, _precision, positives, negatives)
            areas = divide(summed, positive_weight, area.if_undefined)
        return area.average(areas, positive_weight)

    return Kernel((joined.positives, joined.negatives), finish)


def _unchanged(false_positives: np.ndarray) -> np.ndarray:
    return false_positives


def _precision(true_positives: np.ndarray, false_positives: np.ndarray) -> np.ndarray:
    """Return the precision at a threshold, which is zero if no row passes it."""
    return true_positives / np.maximum(true_positives + false_positives, _TINY)


def partial_roc_kernel(
    scores: np.ndarray, is_positive: np.ndarray, max_fpr: float
) -> Kernel:
    """Return the kernel of the ROC area up to a false positive rate of `max_fpr`.

    Both arrays are (rows,). The terms sum three weights in each bin: of the positives,
    of the negatives above them, and of the negatives tied with them.

    Each positive adds a strip to the area, from the false positive rate at which it is
    passed to `max_fpr`. The area is then standardised, so that the diagonal scores a
    half and a perfect curve one (McClish, 1989).
    """
    order = np.argsort(scores)[::-1]
    is_positive = is_positive[order]
    bins, ties_a_positive = _assign_bins(scores[order], is_positive, roc=True)
    n_bins = int(bins[-1]) + 1
    is_above = ~is_positive & ~ties_a_positive
    is_tied = ~is_positive & ties_a_positive
    terms = tuple(
        Tally(bins[chosen], n_bins, rows=order[chosen])
        for chosen in (is_positive, is_above, is_tied)
    )

    def finish(
        total: np.ndarray, positives: np.ndarray, above: np.ndarray, tied: np.ndarray
    ) -> np.ndarray:
        false_positives = np.cumsum(above + tied, axis=0)
        positive_weight = positives.sum(axis=0)
        negative_weight = false_positives[-1]
        limit = max_fpr * negative_weight

        # Once every resample is past its limit, the later bins add nothing.
        all_are_past = (false_positives > limit).all(axis=1)
        useful = slice(np.searchsorted(all_are_past, True) + 1)
        strips = _strip_areas(
            positives[useful], tied[useful], false_positives[useful], limit
        )
        area = divide(strips.sum(axis=0), positive_weight * negative_weight, np.nan)

        diagonal_area = max_fpr**2 / 2
        return (1 + (area - diagonal_area) / (max_fpr - diagonal_area)) / 2

    return Kernel(terms, finish)


def _strip_areas(
    positives: np.ndarray,
    tied: np.ndarray,
    false_positives: np.ndarray,
    limit: np.ndarray,
) -> np.ndarray:
    """Return the area that each bin's positives add, up to `limit` false positives.

    The arrays are (bins, resamples) weights. A bin's positives are passed at an even
    pace along with its `tied` negatives, which bring the count to `false_positives`.
    """
    start = np.minimum(false_positives - tied, limit)
    end = np.minimum(false_positives, limit)
    mean_length = limit - (start + end) / 2
    share_within_limit = divide(end - start, tied, otherwise=1.0)
    return positives * mean_length * share_within_limit
