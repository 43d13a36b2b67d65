"""Rows in time: which row of the same series came some periods earlier."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import numpy as np

from .._metrics._target import Target
from .._utils._lags import Lag, describe_lag, read_lag
from .._utils._types import Label
from ._axis import Axis
from ._grid import PeriodGrid
from ._running import Prefixes

# With no more (series, period) pairs than this for each row, a table of all the
# pairs is small enough to sort the rows by.
_MOST_PAIRS_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's series and period. Any `n_history` rows come before the data's.

    Time is counted in two ways. A *period* is a rank among the times that occur. A
    *step* also counts the times that have no row. So if days 1, 2 and 4 have rows,
    their periods are 0, 1 and 2, and their steps are 0, 1 and 3. A lag is a number of
    steps, or a duration.

    Attributes
    ----------
    target : The targets and weights of all the rows.
    series : (rows,) numbered from zero; None for one series.
    periods : (rows,) the period of each row.
    labels : (periods,) as the user gave them; None if only the rows' order is known.
    n_history : The number of rows of history, which come before those of the data.
    grid : Each row's step and date; None if the periods have only an order.
    """

    target: Target
    series: np.ndarray | None
    periods: np.ndarray
    labels: Sequence[Label] | None
    n_history: int = 0
    grid: PeriodGrid | None = None
    # Each split asks for the same seasons again.
    _rows_by_season: dict[int | timedelta, np.ndarray] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def is_panel(self) -> bool:
        """Whether the user has given both series and periods."""
        return self.series is not None and self.labels is not None

    @cached_property
    def series_codes(self) -> np.ndarray:
        """(rows,) each row's series, which is zero if there is only one."""
        return np.zeros_like(self.periods) if self.series is None else self.series

    @cached_property
    def row_steps(self) -> np.ndarray:
        """(rows,) each row's step, which is what a lag counts."""
        return self.periods if self.grid is None else self.grid.steps

    @cached_property
    def n_series(self) -> int:
        """The number of series, in the history and the data together."""
        return int(self.series_codes.max()) + 1

    @cached_property
    def n_periods(self) -> int:
        """The number of periods, in the history and the data together."""
        return int(self.periods.max()) + 1

    def label(self, period: int) -> str:
        """Return a period of the data as people read it."""
        if self.labels is None:
            # Without dates, the periods of the data are counted from one.
            first_period = self.periods[self.n_history :].min()
            return str(period + 1 - first_period)
        label = self.labels[period]
        if isinstance(label, np.datetime64):
            return str(np.datetime_as_string(label, unit="auto"))
        return str(label).removesuffix(" 00:00:00")

    @cached_property
    def _keys(self) -> np.ndarray:
        """(rows,) numbers that sort by series and then time."""
        return self.series_codes * self.n_periods + self.periods

    @cached_property
    def _sorted_rows(self) -> np.ndarray:
        """(rows,) the rows in the order of their keys."""
        n_rows = len(self.periods)
        n_possible_keys = self.n_series * self.n_periods
        if n_possible_keys <= _MOST_PAIRS_PER_ROW * n_rows:
            # Put each row in a table at its key, and read the table in order. On a
            # million rows that beats a sort: 2 times if by date, 20 times if shuffled.
            row_of_key = np.full(n_possible_keys, -1)
            row_of_key[self._keys] = np.arange(n_rows)
            sorted_rows = row_of_key[row_of_key >= 0]
            if len(sorted_rows) == n_rows:  # or else rows with one key were lost
                return sorted_rows
        return np.argsort(self._keys, kind="stable")

    @cached_property
    def _sorted_keys(self) -> np.ndarray:
        return self._keys[self._sorted_rows]

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some series has several rows in one period."""
        keys = self._sorted_keys
        return bool((keys[1:] == keys[:-1]).any())

    def repeats(self, first_row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of rows from `first_row` on that share a series and a period."""
        places = np.flatnonzero(np.diff(self._sorted_keys) == 0)
        earlier_rows = self._sorted_rows[places]
        later_rows = self._sorted_rows[places + 1]
        is_wanted = earlier_rows >= first_row
        return earlier_rows[is_wanted], later_rows[is_wanted]

    def require_single_rows(self, needed_by: str) -> None:
        """Refuse repeats of a series and period. The error names `needed_by`."""
        if not self.has_repeats:
            return

        first_repeat = np.argmin(np.diff(self._sorted_keys)) + 1
        row = self._sorted_rows[first_repeat]
        if self.n_history == 0:
            which_row = f"row {row}"
        elif row < self.n_history:
            which_row = f"training row {row}"
        else:
            which_row = f"held-out row {row - self.n_history}"

        if self.series is None:
            fix = "pass each row's series as groups"
        else:
            fix = "give each series its own name in groups"
        raise ValueError(
            f"{needed_by} needs one row for each series and period, but the pair "
            f"of {which_row} is repeated. Merge such rows, or {fix}. For the "
            "overlapping windows of a stored backtest, pass cutoffs=."
        )

    @cached_property
    def _step_axis(self) -> Axis:
        sources = self._sorted_rows
        if self.grid is not None and self.grid.is_stray is not None:
            sources = sources[~self.grid.is_stray[sources]]
        return Axis(self.series_codes, self.row_steps, sources)

    @cached_property
    def _calendar_axis(self) -> Axis:
        assert self.grid is not None and self.grid.calendar is not None
        return Axis(self.series_codes, self.grid.calendar.ticks, self._sorted_rows)

    def _measure(self, lag: Lag) -> tuple[Axis, int]:
        """Return the axis along which `lag` is counted, and its length there."""
        lag = read_lag(lag)
        if not isinstance(lag, timedelta):
            return self._step_axis, lag
        if self.grid is None or self.grid.calendar is None:
            raise ValueError(
                f"A lag or season of {describe_lag(lag)} needs periods that are dates "
                "or durations, for the training rows too. Pass those as periods= (and "
                "periods_train=), or use a whole number of rows or periods."
            )
        return self._calendar_axis, self.grid.calendar.count(lag)

    def check_lag(self, lag: Lag) -> None:
        """Refuse a duration that these periods cannot measure."""
        self._measure(lag)

    def steps_in(self, lag: Lag) -> int:
        """Return how many steps `lag` spans; for a duration, the usual number."""
        lag = read_lag(lag)
        if not isinstance(lag, timedelta):
            return lag
        earlier_rows = self.earlier(lag)
        spans = (self.row_steps - self.row_steps[earlier_rows])[earlier_rows >= 0]
        return max(int(np.median(spans)), 1) if len(spans) else 1

    def is_too_early(self, lag: Lag) -> np.ndarray:
        """Return (rows,) true where no series has a row as long as `lag` before."""
        axis, length = self._measure(lag)
        return axis.positions < length

    def earlier(self, lag: Lag) -> np.ndarray:
        """Return for each row the latest row of its series `lag` or more before.

        The result is (rows,), with -1 where the series has no such row.
        """
        axis, length = self._measure(lag)
        return axis.earlier(length)

    def earlier_by_multiple(
        self, lag: Lag, rows: np.ndarray, last_known: np.ndarray
    ) -> np.ndarray:
        """Return the row that the seasonal naive forecast repeats, for each of `rows`.

        That is the latest row of its series that is a whole multiple of `lag` earlier,
        and no later than its entry in `last_known`, a row of that series or -1. Where
        there is none, the result is -1.
        """
        axis, length = self._measure(lag)
        return axis.earlier_by_multiple(length, rows, last_known)

    def latest(self, rows: np.ndarray) -> np.ndarray:
        """Return (series,) the last of these `rows` in each series, or -1."""
        periods = self.periods[rows]
        series = self.series_codes[rows]
        last_period = np.full(self.n_series, -1)
        np.maximum.at(last_period, series, periods)

        is_last = periods == last_period[series]
        last_row = np.full(self.n_series, -1)
        last_row[series[is_last]] = rows[is_last]
        return last_row

    def _season_before(self, season: Lag) -> np.ndarray:
        """Return (rows,) the row of the same series exactly a season before, or -1."""
        season = read_lag(season, "season")
        if season not in self._rows_by_season:
            axis, length = self._measure(season)
            self._rows_by_season[season] = axis.exactly_earlier(length)
        return self._rows_by_season[season]

    def changes(self, season: Lag, power: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's ``|y[t] - y[t - season]| ** power``, and if it has one.

        The changes are (rows, outputs). The mask is (rows,), and is false, with changes
        of zero, where the series has no row exactly one season before.
        """
        earlier_rows = self._season_before(season)
        is_pair = earlier_rows >= 0
        y = self.target.y
        changes = np.abs(y - y[earlier_rows]) ** power
        changes[~is_pair] = 0
        return changes, is_pair

    def known_errors(
        self, distance: int, last_known: np.ndarray
    ) -> tuple[np.ndarray, Prefixes]:
        """Return one output's ``y[t] - y[t - distance]``, by series and then time.

        With them comes, for each of the rows `last_known`, the prefix of those of its
        series up to that row. The `distance` counts steps.
        """
        rows = self._sorted_rows
        earlier_rows = self._step_axis.exactly_earlier(distance)[rows]
        is_pair = earlier_rows >= 0
        y = self.target.y[:, 0]
        errors = y[rows[is_pair]] - y[earlier_rows[is_pair]]

        first_keys = np.arange(self.n_series + 1) * self.n_periods
        run_edges = np.searchsorted(self._sorted_keys, first_keys)
        starts = run_edges[self.series_codes[last_known]]
        stops = np.searchsorted(self._sorted_keys, self._keys[last_known], side="right")
        return errors, Prefixes(run_edges, starts, stops).among(is_pair)

    def mean_change(self, rows: np.ndarray, season: Lag, power: int) -> np.ndarray:
        """Return (series, outputs) the mean of ``|y[t] - y[t - season]| ** power``.

        This is the error of the seasonal naive forecast within the training `rows`. It
        scales each series' errors in MASE, with `power` 1 (Hyndman and Koehler, 2006),
        and in RMSSE, with `power` 2.

        A pair counts if both of its rows are among `rows`, exactly one season apart.
        A series with no such pair gets zero.
        """
        is_training = np.zeros(len(self.periods), dtype=bool)
        is_training[rows] = True
        changes, is_pair = self.changes(season, power)
        starts_in_training = is_training[self._season_before(season)]
        later_rows = rows[(is_pair & starts_in_training)[rows]]

        series = self.series_codes[later_rows]
        n_pairs = np.bincount(series, minlength=self.n_series)
        sums_by_output = [
            np.bincount(series, weights=output, minlength=self.n_series)
            for output in changes[later_rows].T
        ]
        means_by_output = np.array(sums_by_output) / np.maximum(n_pairs, 1)
        return means_by_output.T
