"""Regression metrics that depend on the order of the errors or of the targets."""

from functools import partial
from typing import Any

import numpy as np

from . import _trivial
from ._definition import Definition, Kind, NoKernel, defines
from ._kernel import Kernel
from ._regression import explained, mix, output_weights, pinball
from ._tally import Runs, Tally
from ._target import Target
from ._trivial import Trivial


def _ranks(
    values: np.ndarray, target: Target, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values, and each row's position among them.

    On large data, values that no resample's quantile can reach are merged at each end.
    """
    if target.is_large and level == 1:
        values = np.maximum(
            values, np.partition(values, -min(64, len(values)))[-64:][0]
        )
    elif target.is_large:
        weights = np.ones(len(values)) if target.weights is None else target.weights
        reach = 4 * np.linalg.norm(weights) / weights.sum()  # 8 standard deviations
        ends = np.clip([level - reach, level + reach], 0, 1)
        low, high = (
            _trivial.weighted_quantile(values, target.weights, q) for q in ends
        )
        values = np.clip(values, low, high)
    return np.unique(values, return_inverse=True)


class _Ranked:
    """Some rows' values in order, ready to give the quantiles of any resample."""

    def __init__(self, values: np.ndarray, target: Target, level: float) -> None:
        self._levels, ranks = _ranks(values, target, level)
        self._runs = Runs(len(self._levels))
        self._places = self._runs.place(ranks)

    def tally(self, values: np.ndarray | None = None) -> Tally:
        """Return the terms that sum the rows' weights, or `values`, at each level."""
        return Tally(self._places, self._runs.width, values)

    def _first(self, unreached: np.ndarray) -> np.ndarray:
        """Return the rank of the first level that is reached, in each resample."""
        ranks = np.einsum("ij->j", unreached.view(np.uint8), dtype=np.int32)
        return np.minimum(ranks, len(self._levels) - 1)

    def median(self, mass: np.ndarray) -> np.ndarray:
        """Return each resample's median."""
        below = self._runs.so_far(mass)
        half = below[-1] / 2
        lower = self._first(below < half * (1 - 1e-12))
        upper = self._first(below <= half * (1 + 1e-12))
        return (self._levels[lower] + self._levels[upper]) / 2

    def least_pinball(
        self, mass: np.ndarray, sums: np.ndarray, alpha: float
    ) -> np.ndarray:
        """Return the pinball loss of each resample's own `alpha` quantile."""
        below, sum_below = self._runs.so_far(mass), self._runs.so_far(sums)
        rank = self._first(below < alpha * below[-1])
        quantile, at = (
            self._levels[rank],
            (self._runs.place(rank), np.arange(len(rank))),
        )
        loss = alpha * (sum_below[-1] - quantile * below[-1])
        loss += quantile * below[at] - sum_below[at]
        # Rows that were merged into the highest level are not below it.
        loss += np.maximum(sums[at] - quantile * mass[at], 0)
        return np.where(loss > 1e-13 * np.abs(quantile) * below[-1], loss, 0.0)


def _densest_half(y: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the middle of the shortest range that holds over half of the weight."""
    order = np.argsort(y)
    y, mass = y[order], np.ones(len(y)) if weights is None else weights[order]
    below = np.cumsum(mass)
    ends = np.searchsorted(below, below - mass + below[-1] / 2, side="right")
    ends = ends[ends < len(y)]
    start = np.argmin(y[ends] - y[: len(ends)])
    return (y[start] + y[ends[start]]) / 2


@defines("median_absolute_error")
def _median_error(target: Target, multioutput: Any = "uniform_average") -> Definition:
    label = "median absolute error"
    shares = output_weights(target, label, multioutput)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        ranked = [_Ranked(e, target, 0.5) for e in np.abs(target.y - predicted).T]

        def finish(total: np.ndarray, *masses: np.ndarray) -> np.ndarray:
            pairs = zip(ranked, masses, strict=True)
            return shares @ [errors.median(mass) for errors, mass in pairs]

        return Kernel(tuple(errors.tally() for errors in ranked), finish)

    def best(target: Target) -> Trivial:
        values = np.array([_densest_half(y, target.weights) for y in target.y.T])
        return _trivial.constant(target, values, "middle of the densest half")

    return Definition(
        label=label,
        kernel=kernel,
        trivial=best,
        best=0.0,
        worst=np.inf,
        kind=Kind.QUANTILE,
        reads="values",
    )


@defines("max_error")
def _max_error(target: Target) -> Definition:
    label = "maximum error"
    if len(output_weights(target, label, "uniform_average")) > 1:
        raise NoKernel

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        levels, at = _ranks(np.abs(target.y - predicted)[:, 0], target, 1)

        def finish(total: np.ndarray, mass: np.ndarray) -> np.ndarray:
            return levels[::-1][np.argmax(mass[::-1] > 0, axis=0)]

        return Kernel((Tally(at, len(levels)),), finish)

    def best(target: Target) -> Trivial:
        y = target.y if target.weights is None else target.y[target.weights > 0]
        return _trivial.constant(
            target, (y.min(axis=0) + y.max(axis=0)) / 2, "midrange"
        )

    return Definition(
        label=label,
        kernel=kernel,
        trivial=best,
        best=0.0,
        worst=np.inf,
        kind=Kind.QUANTILE,
        reads="values",
        caveat=(
            "The maximum error rests on a single row, and resampling cannot show the "
            "larger errors that new rows will bring: do not rely on its intervals."
        ),
    )


@defines("d2_pinball_score")
def _d2_pinball(
    target: Target, alpha: float = 0.5, multioutput: Any = "uniform_average"
) -> Definition:
    label = "D² (absolute error)" if alpha == 0.5 else f"D² (pinball at {alpha:g})"
    shares = output_weights(target, label, multioutput)
    if not 0 < alpha < 1:
        raise NoKernel

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        losses = pinball(target.y, predicted, alpha)
        outputs = target.moments[0].T
        ranked = [_Ranked(y, target, alpha) for y in outputs]
        terms: list[Any] = [losses]
        for own, y in zip(ranked, outputs, strict=True):
            terms += [own.tally(), own.tally(y)]

        def finish(total: np.ndarray, loss: np.ndarray, *sums: Any) -> np.ndarray:
            triples = zip(ranked, sums[::2], sums[1::2], strict=True)
            null = np.array([y.least_pinball(m, s, alpha) for y, m, s in triples])
            return shares @ explained(loss, null)

        return Kernel(tuple(terms), finish, mix(losses, shares))

    return Definition(
        label=label,
        kernel=kernel,
        trivial=partial(_trivial.quantile, level=alpha),
        best=1.0,
        worst=-np.inf,
        kind=Kind.EXPLAINED,
        heavy_tailed=True,
        reads="values",
        pooled=True,
    )


@defines("d2_absolute_error_score")
def _d2_absolute(target: Target, multioutput: Any = "uniform_average") -> Definition:
    return _d2_pinball(target, 0.5, multioutput)
