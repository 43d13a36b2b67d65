"""Rows in time: which row of the same series came some periods earlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._metrics._target import Target
from .._utils._types import Label

# With no more (series, step) pairs than this for each row, a table of all the pairs is
# small enough to sort the rows by.
_MOST_PAIRS_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's series and period: first any history, then the rows of the data.

    Time is counted in two ways. A *period* is a rank among the times that occur. A
    *step* also counts the times that have no row. So if days 1, 2 and 4 have rows,
    their periods are 0, 1 and 2, and their steps are 0, 1 and 3.

    Attributes
    ----------
    target : The targets and weights of all the rows.
    series : (rows,) numbered from zero; None for one series.
    periods : (rows,) the period of each row.
    labels : (periods,) as the user gave them; None if only the rows' order is known.
    n_history : The number of rows of history, which come before those of the data.
    steps : (periods,) the step of each period; None if steps and periods are the same.
    is_uneven : Whether the periods lie on no grid, so that only their order counts.
    """

    target: Target
    series: np.ndarray | None
    periods: np.ndarray
    labels: Sequence[Label] | None
    n_history: int = 0
    steps: np.ndarray | None = None
    is_uneven: bool = False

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
        return self.periods if self.steps is None else self.steps[self.periods]

    @cached_property
    def n_series(self) -> int:
        """The number of series, in the history and the data together."""
        return int(self.series_codes.max()) + 1

    @cached_property
    def n_steps(self) -> int:
        """The number of steps from the first row to the last."""
        return int(self.row_steps.max()) + 1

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
        """(rows,) numbers that sort by series and then time, and rise by one a step."""
        return self.series_codes * self.n_steps + self.row_steps

    @cached_property
    def _sorted_rows(self) -> np.ndarray:
        """(rows,) the rows in the order of their keys."""
        n_rows = len(self.periods)
        n_possible_keys = self.n_series * self.n_steps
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
            f"of {which_row} is repeated. Merge such rows, or {fix}."
        )

    def earlier(self, lag: int) -> np.ndarray:
        """Return for each row the latest row of its series `lag` or more steps before.

        The result is (rows,), with -1 where the series has no such row.
        """
        lag = min(lag, self.n_steps)  # a longer one finds nothing either
        keys = self._sorted_keys
        n_rows = len(keys)

        # Among the sorted rows, each wants the last whose key is `lag` or more below
        # its own. Unless there is a gap, that is simply `lag` places back. Searching
        # for the others alone is 2 to 4 times faster, on a million rows.
        places = np.arange(-lag, n_rows - lag)
        needs_search = np.ones(n_rows, dtype=bool)
        needs_search[lag:] = keys[lag:] - keys[:-lag] != lag
        wanted_keys = keys[needs_search] - lag
        places[needs_search] = np.searchsorted(keys, wanted_keys, side="right") - 1

        # Go back from places in the sorted order to rows.
        sorted_rows = self._sorted_rows
        earlier_rows = np.empty_like(sorted_rows)
        earlier_rows[sorted_rows] = sorted_rows[places]
        earlier_rows[sorted_rows[places < 0]] = -1

        # From the start of a series, a lag reaches into the series sorted before it.
        is_same_series = self.series_codes[earlier_rows] == self.series_codes
        return np.where(is_same_series, earlier_rows, -1)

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

    def mean_change(self, rows: np.ndarray, season: int, power: int) -> np.ndarray:
        """Return (series, outputs) the mean of ``|y[t] - y[t - season]| ** power``.

        This is the error of the seasonal naive forecast within the training `rows`. It
        scales each series' errors in MASE, with `power` 1 (Hyndman and Koehler, 2006),
        and in RMSSE, with `power` 2.

        A pair counts if both of its rows are among `rows`, exactly `season` steps
        apart. A series with no such pair gets zero.
        """
        is_training = np.zeros(len(self.periods), dtype=bool)
        is_training[rows] = True
        earlier_rows = self.earlier(season)[rows]
        is_pair = (earlier_rows >= 0) & is_training[earlier_rows]
        is_pair &= self.row_steps[rows] - self.row_steps[earlier_rows] == season
        later_rows = rows[is_pair]
        earlier_rows = earlier_rows[is_pair]

        y = self.target.y
        changes = np.abs(y[later_rows] - y[earlier_rows]) ** power  # (pairs, outputs)
        series = self.series_codes[later_rows]
        n_pairs = np.bincount(series, minlength=self.n_series)
        sums_by_output = [
            np.bincount(series, weights=output, minlength=self.n_series)
            for output in changes.T
        ]
        means_by_output = np.array(sums_by_output) / np.maximum(n_pairs, 1)
        return means_by_output.T
