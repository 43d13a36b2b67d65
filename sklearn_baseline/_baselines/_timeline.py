"""Rows in time: which row of the same series came some periods earlier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._metrics._target import Target


@dataclass(frozen=True, eq=False)
class Timeline:
    """Any training rows from elsewhere, then the rows of the data.

    Attributes
    ----------
    series : (rows,) numbered from zero; None for one series.
    periods : (rows,) the rank of each row's period among those that occur.
    labels : (periods,) as the user gave them; None if only the rows' order is known.
    n_earlier : The number of rows before those of the data.
    steps : (periods,) the time since the first, in steps, if some steps have no row.
    is_uneven : Whether the periods lie on no grid, so that only their order counts.
    """

    target: Target
    series: np.ndarray | None
    periods: np.ndarray
    labels: Sequence[Any] | None
    n_earlier: int = 0
    steps: np.ndarray | None = None
    is_uneven: bool = False

    @property
    def is_panel(self) -> bool:
        """Whether the user has given both series and periods."""
        return self.series is not None and self.labels is not None

    @cached_property
    def series_codes(self) -> np.ndarray:
        """(rows,) the series, or zeros."""
        return np.zeros_like(self.periods) if self.series is None else self.series

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The numbers of steps and of series."""
        return int(self.clock.max()) + 1, int(self.series_codes.max()) + 1

    @cached_property
    def clock(self) -> np.ndarray:
        """(rows,) the time in steps, which is what a lag counts."""
        return self.periods if self.steps is None else self.steps[self.periods]

    def label(self, period: int) -> str:
        """Return a period of the data as people read it; without dates, its number."""
        if self.labels is None:
            return str(period + 1 - self.periods[self.n_earlier :].min())
        label = self.labels[period]
        if isinstance(label, np.datetime64):
            return str(np.datetime_as_string(label, unit="auto"))
        return str(label).removesuffix(" 00:00:00")

    @cached_property
    def _keys(self) -> np.ndarray:
        """(rows,) numbers that sort the rows by series, and then by period."""
        return self.series_codes * self.shape[0] + self.clock

    @cached_property
    def _order(self) -> np.ndarray:
        n_rows, n_cells = len(self.periods), math.prod(self.shape)
        if n_cells <= 4 * n_rows:  # a nearly full table needs no sorting
            cells = np.full(n_cells, -1)
            cells[self._keys] = np.arange(n_rows)
            if len(order := cells[cells >= 0]) == n_rows:
                return order
        return np.argsort(self._keys, kind="stable")

    @cached_property
    def _sorted_keys(self) -> np.ndarray:
        return self._keys[self._order]

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some series has several rows in one period."""
        return bool((self._sorted_keys[1:] == self._sorted_keys[:-1]).any())

    def require_single_rows(self, needed_by: str) -> None:
        """Refuse a series with several rows in one period."""
        if self.has_repeats:
            row = self._order[np.argmin(np.diff(self._sorted_keys)) + 1]
            where = (
                f"held-out row {row - self.n_earlier}"
                if self.n_earlier
                else f"row {row}"
            )
            where = f"training row {row}" if row < self.n_earlier else where
            fix = (
                "pass each row's series as groups"
                if self.series is None
                else "give each series its own name in groups"
            )
            raise ValueError(
                f"{needed_by} needs one row for each series and period, but the pair "
                f"of {where} is repeated. Merge such rows, or {fix}."
            )

    def earlier(self, lag: int) -> np.ndarray:
        """Return (rows,) the series' latest row `lag` or more periods ago, or -1."""
        keys, order, lag = self._sorted_keys, self._order, min(lag, self.shape[0])
        found = np.arange(-lag, len(keys) - lag)
        # That is right wherever the series has no gap.
        unsure = np.r_[:lag, lag + np.flatnonzero(keys[lag:] - keys[:-lag] != lag)]
        unsure = unsure[unsure < len(keys)]
        found[unsure] = np.searchsorted(keys, keys[unsure] - lag, side="right") - 1
        rows = np.empty_like(order)
        rows[order] = order[found]
        rows[order[found < 0]] = -1
        return np.where(self.series_codes[rows] == self.series_codes, rows, -1)

    def latest(self, rows: np.ndarray) -> np.ndarray:
        """Return (series,) the last of these `rows` in each series, or -1."""
        periods, series = self.periods[rows], self.series_codes[rows]
        last, found = np.full((2, self.shape[1]), -1)
        np.maximum.at(last, series, periods)
        is_last = periods == last[series]
        found[series[is_last]] = rows[is_last]
        return found

    def mean_change(self, rows: np.ndarray, season: int, power: int) -> np.ndarray:
        """Return (series, outputs) the mean of ``|y[t] - y[t - season]| ** power``.

        Both periods must be among these `rows`. It is zero for a series with no pair.
        """
        earlier, known = self.earlier(season)[rows], np.zeros(len(self.periods), bool)
        known[rows] = True
        paired = (earlier >= 0) & known[earlier]
        paired &= self.clock[rows] - self.clock[earlier] == season
        rows, earlier, n_series = rows[paired], earlier[paired], self.shape[1]
        changes = np.abs(self.target.y[rows] - self.target.y[earlier]) ** power
        series = self.series_codes[rows]
        sums = [np.bincount(series, column, n_series) for column in changes.T]
        return (sums / np.maximum(np.bincount(series, minlength=n_series), 1)).T
