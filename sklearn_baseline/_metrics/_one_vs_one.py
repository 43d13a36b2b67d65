"""One-vs-one ROC AUC (Hand and Till, 2001), with no loop over pairs of classes.

The AUC of class a against class b is one minus the weight of the misordered pairs of
their rows, where each row weighs its share of its own class. So with those shares as
weights, the one-vs-rest curve of a sums its misordered pairs with all other classes.

A weighted average counts a pair of classes by the sum of their sizes. A row's share
times its class's size is its plain weight. So that average takes two sums: one with
plain weights for the positives, and one with plain weights for the negatives.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ._curves import BinnedCurve, join_curves
from ._kernel import Kernel, divide, sum_by_unit
from ._tally import Tally
from ._tangents import tangent_kernel, totals_from_here_on
from ._target import Target

Weights = TypeVar("Weights")


def _weightings(
    plain: Weights, shares: Weights, *, weighted: bool
) -> list[tuple[Weights, Weights]]:
    """Return how the positives and how the negatives weigh, in each sum to be taken."""
    if weighted:
        return [(plain, shares), (shares, plain)]
    return [(shares, shares)]


def _weight_of_pairs(class_sizes: np.ndarray, *, weighted: bool) -> np.ndarray:
    """Return the total weight of the ordered pairs of classes that are present.

    `class_sizes` holds the weight of each class, along its first axis.
    """
    n_present = np.count_nonzero(class_sizes, axis=0)
    if weighted:
        # Each class's size counts for every other class, in both orders.
        return (n_present - 1) * (2 * class_sizes.sum(axis=0))
    return (n_present - 1) * n_present


def one_vs_one_kernel(
    curves: Sequence[BinnedCurve], target: Target, *, weighted: bool
) -> Kernel:
    """Return the exact kernel, from each class's one-vs-rest curve.

    A row's share of its class differs from one resample to the next. So the terms give
    the size of each class and the weight of each row, and `finish` does the binning.
    """
    n_rows = len(target)
    layout, joined = join_curves(curves)
    # These (bins, rows) matrices add up any weights of the rows by bin.
    bin_positives = sum_by_unit(joined.positives, None, None, n_rows)
    bin_negatives = sum_by_unit(joined.negatives, None, None, n_rows)

    def finish(
        total: np.ndarray, class_sizes: np.ndarray, row_weights: np.ndarray
    ) -> np.ndarray:
        shares = row_weights * divide(1.0, class_sizes, 0.0)[target.y]
        misordered = np.zeros(len(total))
        for of_positives, of_negatives in _weightings(
            row_weights, shares, weighted=weighted
        ):
            positives = bin_positives @ of_positives
            negatives_above = layout.running_totals(bin_negatives @ of_negatives)
            misordered += np.einsum("ij,ij->j", positives, negatives_above)
        pairs = _weight_of_pairs(class_sizes, weighted=weighted)
        return 1 - divide(misordered, pairs, np.nan)

    each_row = Tally(np.arange(n_rows), n_rows)
    return Kernel((target.members, each_row), finish)


class _WeightsWithGradient(NamedTuple):
    """(rows,) weights, and the derivative by each of the weight of misordered pairs."""

    weights: np.ndarray
    gradient: np.ndarray  # filled in place, curve by curve


def one_vs_one_tangent(
    curves: Iterable[BinnedCurve], target: Target, *, weighted: bool
) -> Kernel:
    """Return the large-sample kernel: the score's tangent at the observed weights."""
    n_rows = len(target)
    row_weights = target.weights_or_ones
    class_sizes = np.bincount(target.y, row_weights, minlength=target.n_classes)
    inverse_size = divide(1.0, class_sizes, 0.0)[target.y]
    plain = _WeightsWithGradient(row_weights, np.zeros(n_rows))
    shares = _WeightsWithGradient(row_weights * inverse_size, np.zeros(n_rows))

    misordered = 0.0
    for curve in curves:
        for of_positives, of_negatives in _weightings(plain, shares, weighted=weighted):
            positives = curve.positives.column_sums(of_positives.weights)
            negatives = curve.negatives.column_sums(of_negatives.weights)
            negatives_above = np.cumsum(negatives)
            positives_below = totals_from_here_on(positives)
            misordered += (positives * negatives_above).sum()
            # A row adds a misordered pair for each row that is on its wrong side.
            curve.positives.add_to_rows(of_positives.gradient, negatives_above)
            curve.negatives.add_to_rows(of_negatives.gradient, positives_below)

    # The chain rule: a row's share grows at the expense of the rest of its class.
    class_means = np.bincount(target.y, shares.weights * shares.gradient)
    gradient = plain.gradient + inverse_size * (shares.gradient - class_means[target.y])
    if weighted:
        # The quotient rule: the weight of the pairs is in proportion to the total.
        gradient -= misordered / target.total

    pairs = float(_weight_of_pairs(class_sizes, weighted=weighted))
    if pairs == 0:  # only one class is present
        pairs = np.nan
    return tangent_kernel(1 - misordered / pairs, -gradient / pairs, target.total)
