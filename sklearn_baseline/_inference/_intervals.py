"""From a bootstrap distribution to the ends of an interval, at any level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .._results._values import Interval
from ._adjustments import (
    Ends,
    HalfWidths,
    median_allowance,
    skewness_correction,
    student_expansion,
    student_ratio,
    tail_extrapolation,
    within_limits,
)
from ._jackknife import moments

# Takes tail probabilities; returns the least half-widths that each allows.
Floor = Callable[[Any], HalfWidths]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """One quantity on the sample, on (resamples,) and on (parts,) jackknife samples.

    Attributes
    ----------
    size : The effective number of independent observations.
    fold_factor, skewness_multiplier : The values of those adjustments.
    least_skewness : The skewness to allow for downwards and upwards, whatever is seen.
    floor : The least half-widths of the calibrated interval.
    student : A standard error and its degrees of freedom, in place of percentiles.
    last_steps : Each takes a tail and the calibrated ends, and returns new ends.
    limits : The lowest and the highest value that the quantity can take.
    """

    estimate: float
    resampled: np.ndarray
    jackknifed: np.ndarray
    method: str
    size: float
    fold_factor: float = 1.0
    skewness_multiplier: float = 1.0
    least_skewness: tuple[float, float] = (0.0, 0.0)
    floor: Floor | None = None
    student: tuple[float, float] | None = None
    last_steps: Sequence[Callable[[Any, Ends], Ends]] = ()
    limits: tuple[float, float] = (-np.inf, np.inf)

    def ends(self, tail: Any) -> Ends:
        """Return the ends that each leave out `tail`, a probability or an array."""
        if not (np.isfinite(self.estimate) and len(self.distribution)):
            return np.nan * tail, np.nan * tail
        if self.method == "auto":
            down, up = self.half_widths(tail)
            ends = self.estimate - down, self.estimate + up
            for step in self.last_steps:
                ends = step(tail, ends)
        elif self.method == "bca":
            ends = self._bca(ndtri(tail)), self._bca(-ndtri(tail))
        else:
            ends = self.quantile(tail), self.quantile(1 - tail)
            if self.method == "basic":
                ends = 2 * self.estimate - ends[1], 2 * self.estimate - ends[0]
        return within_limits(self.estimate, ends, self.limits)

    def interval(self, tail: Any) -> Interval:
        """Return the estimate with the ends that each leave out one probability."""
        low, high = self.ends(tail)
        # Adding zero turns -0.0 into 0.0.
        return Interval(self.estimate + 0.0, float(low) + 0.0, float(high) + 0.0)

    def half_widths(self, tail: Any) -> HalfWidths:
        """Return the calibrated half-widths: the percentiles, adjusted step by step."""
        if not len(self.distribution):
            return np.nan * tail, np.nan * tail
        tail = np.where(tail == 0.5, 0.4999, tail)  # where t / z is 0 / 0
        skewness, degrees_of_freedom = self._moments

        if self.student is None:
            error = self.standard_error
            nearer, stretch = tail_extrapolation(tail, len(self.distribution))
            percentiles = self.quantile(nearer), self.quantile(1 - nearer)
            median = self.quantile(0.5)
            widths = np.multiply(
                median_allowance(self.estimate, median, *percentiles), stretch
            )
            expansion = student_expansion(tail, self.size, degrees_of_freedom)
        else:
            error, own = self.student
            widths = -ndtri(tail) * error
            expansion = student_ratio(tail, min(own, degrees_of_freedom, self.size - 1))
        error *= self.skewness_multiplier
        skew = skewness_correction(tail, error, skewness, self.least_skewness)
        down, up = self.fold_factor * expansion * (widths + np.array(skew))
        if self.floor is None:
            return down, up
        least_down, least_up = np.where(tail < 0.5, self.floor(tail), -np.inf)
        return np.maximum(down, least_down), np.maximum(up, least_up)

    def _bca(self, z: Any) -> Any:
        """The BCa end, with the acceleration from a grouped jackknife (Efron, 1987)."""
        values, n = self.distribution, len(self.distribution)
        slack = 1e-12 * max(abs(self.estimate), np.ptp(values))
        below = np.searchsorted(values, [self.estimate - slack, self.estimate + slack])
        bias = ndtri(np.clip(below.mean() / n, 0.5 / n, 1 - 0.5 / n))
        stretch = np.maximum(1 - self._moments[0] / 6 * (bias + z), 1e-9)
        return self.quantile(ndtr(bias + (bias + z) / stretch))

    @cached_property
    def distribution(self) -> np.ndarray:
        """The sorted values of the resamples in which the quantity is defined."""
        return np.sort(self.resampled[np.isfinite(self.resampled)])

    @cached_property
    def _moments(self) -> tuple[float, float]:
        return moments(self.jackknifed)

    def quantile(self, levels: Any) -> Any:
        """Return quantiles of the distribution, as `numpy.quantile` would."""
        return np.interp(levels, self._positions, self.distribution)

    def thinned(self, size: int) -> tuple[float, ...]:
        """Return at most `size` evenly spaced quantiles of the distribution."""
        levels = np.linspace(0, 1, min(size, len(self.distribution)))
        return tuple(self.quantile(levels).tolist() if len(levels) else ())

    @cached_property
    def standard_error(self) -> float:
        scale = np.abs(self.distribution[[0, -1]]).max() or 1.0  # squares can overflow
        return float(scale * (self.distribution / scale).std())

    @cached_property
    def _positions(self) -> np.ndarray:
        return np.linspace(0, 1, len(self.distribution))
