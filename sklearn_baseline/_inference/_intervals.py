"""From a bootstrap distribution to the ends of an interval, at any level."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .._results._values import Interval
from ._adjustments import (
    HalfWidths,
    median_allowance,
    skewness_correction,
    student_expansion,
    tail_extrapolation,
    within_limits,
)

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
    limits: tuple[float, float] = (-np.inf, np.inf)

    def ends(self, tail: Any) -> tuple[Any, Any]:
        """Return the ends that each leave out `tail`, a probability or an array."""
        if not (np.isfinite(self.estimate) and len(self.distribution)):
            return np.nan * tail, np.nan * tail
        if self.method == "auto":
            down, up = within_limits(self.estimate, self.half_widths(tail), self.limits)
            return self.estimate - down, self.estimate + up
        if self.method == "bca":
            return self._bca(ndtri(tail)), self._bca(-ndtri(tail))
        low, high = self.quantile(tail), self.quantile(1 - tail)
        if self.method == "basic":
            return 2 * self.estimate - high, 2 * self.estimate - low
        return low, high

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

        nearer, stretch = tail_extrapolation(tail, len(self.distribution))
        percentiles = self.quantile(nearer), self.quantile(1 - nearer)
        widths = median_allowance(self.estimate, self.quantile(0.5), *percentiles)
        error = self.skewness_multiplier * self.standard_error
        skew = skewness_correction(tail, error, skewness, self.least_skewness)
        expansion = student_expansion(tail, self.size, degrees_of_freedom)
        down, up = self.fold_factor * expansion * (np.multiply(widths, stretch) + skew)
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
        """The estimate's skewness, and the degrees of freedom of its variance."""
        values = self.jackknifed[np.isfinite(self.jackknifed)]
        if len(values) < 3 or np.ptp(values) <= 1e-13 * np.abs(values).max():
            return 0.0, np.inf
        influence = (values.mean() - values) / np.ptp(values)
        influence /= np.linalg.norm(influence)
        excess = np.sum(influence**4) - 1 / len(values)
        return float(np.sum(influence**3)), 2 / max(excess, 1e-12)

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
