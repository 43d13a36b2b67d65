"""The large-sample form of an area under a curve: its tangent at the observed weights.

A long curve is slow to accumulate for every resample. But an area is a smooth function
of the rows' weights, so on many rows its first-order expansion serves instead:

    area(weights) = area(observed) + sum(gradient * (weights - observed)).

This equals the area on the sample, and differs from it on a resample by a term of order
1 / rows. It is a plain sum over the rows, so it needs no curve for each resample. For
ROC AUC its variance is DeLong's.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from .. import _tuning
from ._curves import Area, BinnedCurve, curve_kernel
from ._kernel import Kernel
from ._target import Target

_TINY = np.finfo(float).tiny


def tangent_kernel(score: float, gradient: np.ndarray, observed_total: float) -> Kernel:
    """Return the kernel of a `score` that has this (rows,) gradient in the weights.

    An area stays the same when all the weights are multiplied by one number. So
    ``sum(gradient * observed)`` is zero, and a resample's weights can be rescaled to
    the `observed_total`.
    """

    def finish(total: np.ndarray, gradient_sums: np.ndarray) -> np.ndarray:
        return score + gradient_sums[0] * observed_total / total

    return Kernel((gradient,), finish)


def totals_from_here_on(values: np.ndarray) -> np.ndarray:
    """Return the total of each of the (bins,) values and of all those after it."""
    return np.cumsum(values[::-1])[::-1]


def large_curve_kernel(
    curves: Iterator[BinnedCurve], area: Area, target: Target
) -> Kernel:
    """Return the exact kernel of short curves, or the tangent of long ones."""
    most_bins = _tuning.MOST_EXACT_BINS
    if target.has_many_models:
        most_bins = _tuning.MOST_EXACT_BINS_WITH_MANY_MODELS

    # The curves come one at a time, so that long ones are never all in memory.
    first_curves = []
    n_bins = 0
    for curve in curves:
        first_curves.append(curve)
        n_bins += curve.positives.width
        if n_bins > most_bins:
            return _tangent_of_average(chain(first_curves, curves), area, target)
    return curve_kernel(first_curves, area)


class _AreaWithSlopes(NamedTuple):
    """One curve's area, and its derivatives by the weights in each bin."""

    value: float
    by_positives: np.ndarray  # (bins,)
    by_negatives: np.ndarray  # (bins,)
    by_total: float = 0.0  # by the weight of all the curve's rows, in a bin or not


def _tangent_of_average(
    curves: Iterable[BinnedCurve], area: Area, target: Target
) -> Kernel:
    """Return the tangent of ``score = sum(share * area) / sum(share)``, over curves.

    A curve's share is one or, in a weighted average, the weight of its positives. By
    the quotient rule, the score's derivative d by one row's weight is

        (sum(share * d(area) + area * d(share)) - score * sum(d(share))) / sum(share).
    """
    area_sum = 0.0
    share_sum = 0.0
    gradient = np.zeros(len(target))  # of `area_sum`, until the last step
    share_gradient = np.zeros(len(target))
    for curve in curves:
        positives = curve.positives.column_sums(target.weights)
        negatives = curve.negatives.column_sums(target.weights)
        positive_weight = positives.sum()
        negative_weight = float(area.negative_weight(target.total, positive_weight))
        share = positive_weight if area.weighted else 1.0
        share_sum += share

        if positive_weight == 0 or (area.roc and negative_weight == 0):
            # Its share is one, or in a weighted average zero if it has no positives.
            # With no negatives the area is NaN, whatever its share.
            if share != 0:
                area_sum += area.if_undefined
            continue

        if area.roc:
            slopes = _roc_slopes(positives, negatives, negative_weight)
            # A row adds to the total once for each time that it is in the curve.
            gradient += share * slopes.by_total * area.copies
        else:
            slopes = _precision_slopes(positives, negatives)
        area_sum += share * slopes.value

        by_positives = slopes.by_positives
        if area.weighted:
            # A positive also adds to its curve's share.
            by_positives = by_positives + slopes.value / share
            curve.positives.add_to_rows(share_gradient, np.ones(len(positives)))
        curve.positives.add_to_rows(gradient, share * by_positives)
        curve.negatives.add_to_rows(gradient, share * slopes.by_negatives)

    score = area_sum / share_sum if share_sum != 0 else np.nan
    if area.weighted:
        gradient -= score * share_gradient
    if share_sum != 0:
        gradient /= share_sum
    return tangent_kernel(score, gradient, target.total)


def _roc_slopes(
    positives: np.ndarray, negatives: np.ndarray, negative_weight: float
) -> _AreaWithSlopes:
    """Return the ROC area of the (bins,) weights of positives and negatives.

    The area is ``1 - sum(positives * false positive rate) / sum(positives)``.
    """
    positive_weight = positives.sum()
    false_positive_rate = np.cumsum(negatives) / negative_weight
    misordered = (positives * false_positive_rate).sum() / positive_weight
    value = 1 - misordered

    # Most negatives may be in no bin, so their weight is the total less the positives.
    # It divides every rate: a row adds to it, unless that row is a positive.
    by_total = (1 - value) / negative_weight
    # A positive helps if fewer negatives outrank it than outrank the average positive.
    by_positives = (misordered - false_positive_rate) / positive_weight - by_total
    # A negative harms by the share of the positives that it outranks.
    share_outranked = totals_from_here_on(positives) / positive_weight
    by_negatives = -share_outranked / negative_weight
    return _AreaWithSlopes(value, by_positives, by_negatives, by_total)


def _precision_slopes(positives: np.ndarray, negatives: np.ndarray) -> _AreaWithSlopes:
    """Return the average precision of the (bins,) weights of positives and negatives.

    That is ``sum(positives * precision) / sum(positives)``.
    """
    positive_weight = positives.sum()
    true_positives = np.cumsum(positives)
    passed = np.maximum(true_positives + np.cumsum(negatives), _TINY)
    precision = true_positives / passed
    value = (positives * precision).sum() / positive_weight

    # A row changes the precision of its own bin and of every later one: a positive by
    # (1 - precision) / passed, and a negative by -precision / passed.
    leverage = positives / passed
    raised = totals_from_here_on(leverage * (1 - precision))
    lowered = totals_from_here_on(leverage * precision)
    # A positive also brings its own precision into the average.
    by_positives = (precision - value + raised) / positive_weight
    by_negatives = -lowered / positive_weight
    return _AreaWithSlopes(value, by_positives, by_negatives)
