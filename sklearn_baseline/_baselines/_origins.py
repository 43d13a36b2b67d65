"""What was known when each forecast of a rolling backtest was made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._running import Prefixes
from ._timeline import Timeline


@dataclass(frozen=True, eq=False)
class Origins:
    """The origins of some forecasts. An *origin* is one series at one cutoff.

    Attributes
    ----------
    known : Every training or scored value once, sorted by series and then by time.
    prefixes : For each origin, the rows of `known` in its series up to its cutoff.
    cutoffs : (origins,) the last period of `known` that is not after the cutoff, or -1.
    is_stale : (origins,) whether its latest known value is older than its cutoff.
    of_forecast : (forecasts,) the origin of each row of the data.
    truths : (forecasts,) the row of `known` that each forecast is about.
    horizons : (forecasts,) the steps from the cutoff to that row.
    """

    known: Timeline
    prefixes: Prefixes
    cutoffs: np.ndarray
    is_stale: np.ndarray
    of_forecast: np.ndarray
    truths: np.ndarray
    horizons: np.ndarray

    @cached_property
    def last_known(self) -> np.ndarray:
        """(forecasts,) the series' latest row of `known` at the cutoff, or -1."""
        prefixes = self.prefixes
        last_rows = np.where(prefixes.lengths > 0, prefixes.stops - 1, -1)
        return last_rows[self.of_forecast]

    @cached_property
    def distinct_cutoffs(self) -> np.ndarray:
        """(cutoffs,) the distinct `cutoffs`, in order."""
        return np.unique(self.cutoffs)

    @cached_property
    def cutoff_of_forecast(self) -> np.ndarray:
        """(forecasts,) the position of each one's cutoff in `distinct_cutoffs`."""
        return np.searchsorted(self.distinct_cutoffs, self.cutoffs)[self.of_forecast]
