"""One-vs-one ROC AUC (Hand and Till, 2001), with no loop over pairs of classes.

The AUC of one class against another counts misordered pairs of rows, each row weighing
its share of its own class. So with those shares as weights, one one-vs-rest curve sums
a class's AUCs against all the others.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._curves import Curve, join, tangent, to_come
from ._kernel import Kernel, by_unit, divide
from ._tally import Tally
from ._target import Target


def _sides(mass: Any, shares: Any, weighted: bool) -> list[tuple[Any, Any]]:
    """Return the weights of the positives and of the negatives, for each term.

    A weighted average counts a pair of classes by the sum of their sizes.
    """
    return [(mass, shares), (shares, mass)] if weighted else [(shares, shares)]


def _n_pairs(sizes: np.ndarray, weighted: bool) -> Any:
    """Return the total weight of the ordered pairs of classes that are present."""
    n_present = np.count_nonzero(sizes, axis=0)
    return (n_present - 1) * (2 * sizes.sum(axis=0) if weighted else n_present)


def pairs_kernel(curves: Sequence[Curve], target: Target, weighted: bool) -> Kernel:
    """Return the exact kernel, from each class's one-vs-rest curve."""
    n_rows, y = len(target), target.y
    runs, sides = join(curves)
    positives, negatives = (by_unit(side, None, None, n_rows) for side in sides)

    def finish(total: np.ndarray, sizes: np.ndarray, mass: np.ndarray) -> np.ndarray:
        shares = mass * divide(1.0, sizes, 0.0)[y]
        missed = sum(
            np.einsum("ij,ij->j", positives @ first, runs.so_far(negatives @ second))
            for first, second in _sides(mass, shares, weighted)
        )
        return 1 - divide(missed, _n_pairs(sizes, weighted), np.nan)

    return Kernel((target.members, Tally(np.arange(n_rows), n_rows)), finish)


def large_pairs_kernel(
    curves: Iterable[Curve], target: Target, weighted: bool
) -> Kernel:
    """Return the tangent of the same score at the observed weights."""
    y, sizes = target.y, target.members.sums(target.weights)
    mass = np.ones(len(y)) if target.weights is None else target.weights
    per_mass = divide(1.0, sizes, 0.0)[y]
    shares = mass * per_mass
    # How the misordered weight grows with each row's mass, and with its share.
    by_mass, by_share = np.zeros((2, len(y)))
    missed = 0.0
    for positives, negatives in curves:
        for (first, by_first), (second, by_second) in _sides(
            (mass, by_mass), (shares, by_share), weighted
        ):
            own, above = positives.sums(first), np.cumsum(negatives.sums(second))
            missed += (own * above).sum()
            positives.add_to(by_first, above)
            negatives.add_to(by_second, to_come(own))
    n_pairs = _n_pairs(sizes, weighted) or np.nan
    # A row's share grows at the expense of the rest of its class.
    growth = by_mass + per_mass * (by_share - np.bincount(y, shares * by_share)[y])
    if weighted:
        growth -= missed / target.total
    return tangent(1 - missed / n_pairs, -growth / n_pairs, target.total)
