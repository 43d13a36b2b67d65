"""Finding earlier rows of the same series, among whole-numbered positions in time."""

from functools import cached_property

import numpy as np


class Axis:
    """Rows at whole positions in time, such as their steps.

    Parameters
    ----------
    series : (rows,) numbered from zero.
    positions : (rows,) from zero.
    sources : The rows that may be found, sorted by series and then time.
    """

    def __init__(
        self, series: np.ndarray, positions: np.ndarray, sources: np.ndarray
    ) -> None:
        self.series = series
        self.positions = positions
        self.sources = sources
        self.length = int(positions.max()) + 1
        # These sort by series and then time, and rise by one with each position.
        self._keys = series.astype(np.int64, copy=False) * self.length + positions
        self._source_keys = self._keys[sources]

    @cached_property
    def _places(self) -> np.ndarray:
        """(rows,) each row's place among the sources, or -1 if it is not one."""
        places = np.full(len(self.positions), -1)
        places[self.sources] = np.arange(len(self.sources))
        return places

    def earlier(self, lag: int) -> np.ndarray:
        """Return (rows,) the latest source `lag` or more before each row, or -1."""
        lag = min(lag, self.length)  # a longer one finds nothing either
        wanted_keys = self._keys - lag

        # Unless there is a gap, the source is simply `lag` places back. Searching for
        # the others alone is 2 to 4 times faster, on a million rows.
        places = np.maximum(self._places - lag, 0)
        needs_search = self._source_keys[places] != wanted_keys
        n_up_to_key = np.searchsorted(
            self._source_keys, wanted_keys[needs_search], side="right"
        )
        places[needs_search] = n_up_to_key - 1

        # From the start of a series, a lag reaches into the series sorted before it.
        earlier_rows = self.sources[places]
        is_found = (places >= 0) & (self.series[earlier_rows] == self.series)
        return np.where(is_found, earlier_rows, -1)

    def exactly_earlier(self, lag: int) -> np.ndarray:
        """Return (rows,) the source exactly `lag` before each source, or else -1."""
        earlier_rows = self.earlier(lag)
        is_exact = self.positions - self.positions[earlier_rows] == lag
        return np.where(is_exact & (self._places >= 0), earlier_rows, -1)

    def earlier_by_multiple(
        self, lag: int, rows: np.ndarray, last_known: np.ndarray
    ) -> np.ndarray:
        """Return the latest source a multiple of `lag` before each of `rows`, or -1.

        It is no later than that row's entry in `last_known`, where -1 allows none.
        """
        lag = min(lag, self.length)
        known_places = self._places[last_known]
        # A row that is no source comes before the source that shares its position.
        last_positions = self.positions[last_known] - (known_places < 0)

        # The nearest multiple is lag * ceil(horizon / lag).
        positions = self.positions[rows]
        horizons = np.maximum(positions - last_positions, 1)
        distances = (horizons + lag - 1) // lag * lag
        wanted = positions - distances
        may_exist = (last_known >= 0) & (wanted >= 0)

        # Unless there is a gap, it is as many places as positions before the last.
        places = np.clip(known_places - (last_positions - wanted), 0, known_places)
        is_there = self._source_keys[places] == self._keys[rows] - distances
        found = np.where(may_exist & is_there, self.sources[places], -1)

        needs_search = may_exist & ~is_there
        if needs_search.any():
            found[needs_search] = self._latest_in_phase(
                lag, self.series[rows[needs_search]], wanted[needs_search]
            )
        return found

    def _latest_in_phase(
        self, lag: int, series: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        """Return the latest source at each position, or a multiple of `lag` before."""
        n_seasons = self.length // lag + 1

        def keys_by_phase(series: np.ndarray, positions: np.ndarray) -> np.ndarray:
            """Return keys that sort by series, then place in the season, then time."""
            season, phase = np.divmod(positions, lag)
            return (series.astype(np.int64) * lag + phase) * n_seasons + season

        keys = keys_by_phase(self.series[self.sources], self.positions[self.sources])
        order = np.argsort(keys, kind="stable")
        sorted_keys = keys[order]
        wanted_keys = keys_by_phase(series, positions)
        places = np.searchsorted(sorted_keys, wanted_keys, side="right") - 1

        is_in_phase = sorted_keys[places] // n_seasons == wanted_keys // n_seasons
        return np.where((places >= 0) & is_in_phase, self.sources[order[places]], -1)
