"""What was known when each forecast of a rolling backtest was made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._metrics._target import Target
from ._running import Prefixes
from ._timeline import Timeline


@dataclass(frozen=True, eq=False)
class Origins:
    """The origins of some forecasts. An *origin* is one series at one cutoff.

    Attributes
    ----------
    known : Every training or scored value once, sorted by series and then by time.
        Later values are in it too, so an origin may read only its prefix.
    prefixes : For each origin, the rows of `known` in its series up to its cutoff.
    cutoffs : (origins,) the rank of the last period of `known` by the cutoff, or -1.
    is_stale : (origins,) whether its latest known value is older than its cutoff.
    of_forecast : (forecasts,) the origin of each row of the data.
    truths : (forecasts,) the row of `known` that each forecast is about.
    horizons : (forecasts,) the steps from the cutoff to that row.
    history_differs : Whether the history overlaps the data in time, but on no period.
    """

    known: Timeline
    prefixes: Prefixes
    cutoffs: np.ndarray
    is_stale: np.ndarray
    of_forecast: np.ndarray
    truths: np.ndarray
    horizons: np.ndarray
    history_differs: bool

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

    @cached_property
    def pooled(self) -> tuple[Target, Prefixes]:
        """All series' values as one run in time, with each distinct cutoff's prefix."""
        # NumPy sorts the narrowest integers several times faster.
        periods = self.known.periods.astype(np.min_scalar_type(self.known.n_periods))
        in_time_order = np.argsort(periods, kind="stable")
        n_known_by = np.concatenate([[0], np.bincount(periods).cumsum()])
        stops = n_known_by[self.distinct_cutoffs + 1]
        prefixes = Prefixes(np.array([0, len(periods)]), np.zeros_like(stops), stops)
        return self.known.target.take(in_time_order), prefixes
