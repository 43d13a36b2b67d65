"""`PeriodGrid`: where rows lie in time, in the two ways that a lag is counted.

`_predictions/_period_grid.py` finds it, and a `Timeline` looks earlier rows up on it.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._utils._lags import MONTH, describe_lag


class Calendar(NamedTuple):
    """Time as a duration counts it: weekends and closed hours pass too."""

    ticks: np.ndarray  # (rows,) whole numbers from zero
    tick: timedelta  # the length of one

    def count(self, duration: timedelta) -> int:
        """Return the ticks in a lag or a season, which must be a whole number."""
        ratio = duration / self.tick
        n_ticks = round(ratio)
        # The tolerance lets 30 days be a month, and 365 days be twelve.
        is_whole = n_ticks >= 1 and abs(ratio - n_ticks) < _tuning.GAP_TOLERANCE
        is_in_months = not duration % MONTH
        has_monthly_ticks = not self.tick % MONTH
        if is_whole and (has_monthly_ticks or not is_in_months):
            return n_ticks
        nearest = max(n_ticks, 1) * self.tick
        raise ValueError(
            f"A lag or season of {describe_lag(duration)} does not lead from one "
            f"period to another, as they lie on a grid of {describe_lag(self.tick)}. "
            f"Use a multiple of that, such as {describe_lag(nearest)}, or a whole "
            "number of periods."
        )


class Cycle(NamedTuple):
    """How many steps make a day or a week."""

    name: str
    n_steps: int


class PeriodGrid(NamedTuple):
    """Each row's place in time.

    Attributes
    ----------
    steps : (rows,) whole numbers from zero, which a lag that is a number counts. They
        rise with time within a series, but series may start their steps on other days.
    calendar : What a lag that is a duration counts; None unless the periods are dates
        or durations.
    is_uneven : Whether the periods lie on no grid, so that only their order counts.
    is_stray : (rows,) true at a time that is closed as a rule, such as one Saturday
        among business days; None if no row is. A stray row shares the step of the next
        open time, and no count of steps leads to it.
    doubtful_cycle : The length of a day or a week, if the user may expect another.
    """

    steps: np.ndarray
    calendar: Calendar | None = None
    is_uneven: bool = False
    is_stray: np.ndarray | None = None
    doubtful_cycle: Cycle | None = None
