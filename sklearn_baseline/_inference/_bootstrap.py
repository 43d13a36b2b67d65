"""The bootstrap distribution of one quantity, and the summaries of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._adjustments import Floats
from ._jackknife import Shape, shape


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """One quantity on the sample, on (resamples,), and without each of (parts,)."""

    estimate: float
    resampled: np.ndarray
    jackknifed: np.ndarray

    @cached_property
    def distribution(self) -> np.ndarray:
        """The sorted values of the resamples in which the quantity is defined."""
        return np.sort(self.resampled[np.isfinite(self.resampled)])

    @property
    def n_defined(self) -> int:
        """The number of those resamples."""
        return len(self.distribution)

    @cached_property
    def standard_error(self) -> float:
        """The standard deviation of the distribution."""
        largest = np.abs(self.distribution[[0, -1]]).max()
        if largest == 0:
            return 0.0
        # Scaled, since squares can overflow.
        return float(largest * (self.distribution / largest).std())

    @cached_property
    def shape(self) -> Shape:
        """The skewness and the weight of the tails, from the jackknife."""
        return shape(self.jackknifed)

    def quantile(self, levels: Floats) -> Floats:
        """Return what `numpy.quantile` would, without sorting again for each call."""
        return np.interp(levels, self._levels, self.distribution)

    def spaced_quantiles(self, at_most: int) -> tuple[float, ...]:
        """Return evenly spaced quantiles, which stand for the distribution in plots."""
        if not self.n_defined:
            return ()
        levels = np.linspace(0, 1, min(at_most, self.n_defined))
        return tuple(np.asarray(self.quantile(levels)).tolist())

    @cached_property
    def _levels(self) -> np.ndarray:
        return np.linspace(0, 1, self.n_defined)
