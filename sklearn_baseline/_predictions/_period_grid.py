"""Finding the regular grid on which periods lie, so that a lag can count its gaps.

If a day is missing from daily data, "seven periods earlier" must still be a week.
"""

from typing import NamedTuple

import numpy as np

from .. import _tuning

_DAYS_IN_WEEK = 7


class PeriodGrid(NamedTuple):
    """How periods are spaced. By default, each is one step after the one before."""

    steps: np.ndarray | None = None  # (periods,) since the first, if some are skipped
    is_uneven: bool = False  # they lie on no grid, so only their order counts


def find_grid(values: np.ndarray) -> PeriodGrid:
    """Return the spacing of the sorted, distinct (periods,) `values`.

    One step is the median gap between successive periods. They lie on a grid if every
    gap is close to a whole number of steps, and if they fill enough of it.
    """
    has_distances = values.dtype.kind in "iufmM"  # numbers, durations or dates
    if not has_distances or len(values) <= 2:  # a single gap is regular
        return PeriodGrid()

    gaps = np.diff(values)
    step = np.sort(gaps)[(len(gaps) - 1) // 2]  # the lower median is a real gap
    gaps_in_steps = gaps / step
    whole_steps = np.rint(gaps_in_steps)
    if (whole_steps == 1).all():
        return PeriodGrid()
    is_near_whole = (
        np.abs(gaps_in_steps - whole_steps) < _tuning.GAP_TOLERANCE * whole_steps
    )
    if not is_near_whole.all():
        return PeriodGrid(is_uneven=True)

    if values.dtype.kind == "M" and len(values) >= _tuning.FEWEST_DATES_FOR_WEEKDAYS:
        days = (values - values[0]) / np.timedelta64(1, "D")
        step_is_a_day = np.allclose(
            np.diff(days), whole_steps, atol=_tuning.DAY_TOLERANCE
        )
        if step_is_a_day:
            whole_steps = _gaps_in_open_days(np.rint(days).astype(int))

    # A sparser grid is more likely a code, such as 202412, or has closed hours.
    if len(whole_steps) < _tuning.LEAST_FILLED_GRID * whole_steps.sum():
        return PeriodGrid(is_uneven=True)
    steps = np.concatenate([[0], whole_steps.cumsum()])
    return PeriodGrid(steps=steps.astype(np.intp))


def _gaps_in_open_days(days: np.ndarray) -> np.ndarray:
    """Return the gaps between day numbers, skipping weekdays that never have a row.

    Those weekdays are closed, and not missing: Monday is then one step after Friday.
    """
    week, weekday = np.divmod(days, _DAYS_IN_WEEK)
    open_weekdays, place_in_week = np.unique(weekday, return_inverse=True)
    return np.diff(week * len(open_weekdays) + place_in_week)
