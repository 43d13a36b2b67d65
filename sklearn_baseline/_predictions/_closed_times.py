"""Weekends and closed hours: times that have no rows as a rule, and so are not steps.

Times are whole ticks here, on a regular grid. A *slot* is a tick's place in a week, or
in a day: Saturday, or Monday at nine.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._baselines._grid import Cycle

_HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_DAYS_IN_WEEK = 7
# A week of finer ticks has too many slots to keep a table of.
_SHORTEST_TICK = timedelta(seconds=1)


class OpenSteps(NamedTuple):
    """Some distinct times, counted without the closed ones."""

    steps: np.ndarray  # (times,)
    ticks: np.ndarray  # (times,) by the local clock
    is_stray: np.ndarray  # (times,) whether it is in a closed slot
    doubtful_cycle: Cycle | None = None


def every_tick_a_step(ticks: np.ndarray) -> OpenSteps:
    """Count the times as if none were closed."""
    return OpenSteps(ticks, ticks, np.zeros(len(ticks), dtype=bool))


def skip_closed_times(ticks: np.ndarray, tick: timedelta) -> OpenSteps:
    """Count the sorted, distinct (times,) `ticks`, each of which is `tick` long."""
    has_gaps = ticks[-1] >= len(ticks)
    if not has_gaps or not _SHORTEST_TICK <= tick <= _DAY or _DAY % tick:
        return every_tick_a_step(ticks)
    if tick == _DAY:
        return _skip_closed_weekdays(ticks)
    return _skip_closed_hours(ticks, tick)


def _skip_closed_weekdays(days: np.ndarray) -> OpenSteps:
    """Count business days, so that Monday is one step after Friday."""
    if len(days) < _tuning.FEWEST_DATES_FOR_WEEKDAYS:
        return every_tick_a_step(days)
    is_open = _open_slots(days, _DAYS_IN_WEEK)
    counted = _count_open_slots(days, is_open)

    # A weekday that has rows now and then may be thought of as open, or as closed.
    n_dates = np.bincount(days % _DAYS_IN_WEEK)
    is_rare = (n_dates > 0) & (n_dates <= _tuning.RARE_WEEKDAY_SHARE * n_dates.max())
    if is_rare.any():
        return counted._replace(doubtful_cycle=Cycle("week", int(is_open.sum())))
    return counted


def _skip_closed_hours(ticks: np.ndarray, tick: timedelta) -> OpenSteps:
    """Count opening hours, so that a day's first is one step after the last before."""
    ticks_in_day = _DAY // tick
    days = _day_of_each_tick(ticks, ticks_in_day)
    n_days = len(np.unique(days))
    skips_days = days[-1] - days[0] >= n_days
    if n_days >= _tuning.FEWEST_DATES_FOR_WEEKDAYS:
        name, n_slots = "week", _DAYS_IN_WEEK * ticks_in_day
    elif n_days >= _tuning.FEWEST_DAYS_FOR_HOURS and not skips_days:
        name, n_slots = "day", ticks_in_day
    else:
        return every_tick_a_step(ticks)

    local_ticks = _undo_clock_changes(ticks, days, ticks_in_day, max(_HOUR // tick, 1))
    is_open = _open_slots(local_ticks, n_slots)
    if is_open.mean() < _tuning.LEAST_FILLED_GRID:
        counted = _count_open_slots(local_ticks, is_open)
        return counted._replace(doubtful_cycle=Cycle(name, int(is_open.sum())))

    # A few closed hours cannot be told from missing ones, so they are steps too.
    counted = every_tick_a_step(ticks)
    closed_each_day = _DAY * int(np.count_nonzero(~is_open)) / n_slots
    if closed_each_day >= _HOUR:
        return counted._replace(doubtful_cycle=Cycle("day", ticks_in_day))
    return counted


def _day_of_each_tick(ticks: np.ndarray, ticks_in_day: int) -> np.ndarray:
    """Number the days, which change in the middle of the longest closed stretch."""
    slots = np.unique(ticks % ticks_in_day)
    gaps = np.diff(slots, append=slots[0] + ticks_in_day)
    longest = np.argmax(gaps)
    first_slot = slots[longest] + (gaps[longest] + 1) // 2
    return (ticks - first_slot) // ticks_in_day


def _undo_clock_changes(
    ticks: np.ndarray, days: np.ndarray, ticks_in_day: int, ticks_in_hour: int
) -> np.ndarray:
    """Shift the days that open and close an hour off the usual, as in summer in UTC.

    The shift is read from the times, since they often come in UTC with no time zone.
    """
    _, firsts, n_ticks = np.unique(days, return_index=True, return_counts=True)
    openings = ticks[firsts] - days[firsts] * ticks_in_day
    lengths = ticks[firsts + n_ticks - 1] - ticks[firsts]

    # Only a day of the usual length shows the clock: others may lack their first rows.
    has_usual_length = lengths == _most_frequent(lengths)
    shifts = openings - _most_frequent(openings[has_usual_length])
    shows_clock = has_usual_length & np.isin(np.abs(shifts), [0, ticks_in_hour])

    # Any other day has the clock of the last that showed it, or else of the first.
    showing_days = np.where(shows_clock, np.arange(len(firsts)), np.argmax(shows_clock))
    shifts = shifts[np.maximum.accumulate(showing_days)]
    local_ticks = ticks - shifts.repeat(n_ticks)
    if (np.diff(local_ticks) <= 0).any():  # the nights are too short for any shift
        return ticks
    return local_ticks - local_ticks[0]


def _most_frequent(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[np.argmax(counts)])


def _open_slots(ticks: np.ndarray, n_slots: int) -> np.ndarray:
    """Return (slots,) false for those that never have a row, or only a stray one."""
    slots = ticks % n_slots
    counts = np.bincount(slots, minlength=n_slots)
    most_strays = _tuning.STRAY_SHARE * counts.max()
    # In a few weeks, one row may be all that chance left, unless some slot has none.
    if counts.max() >= _tuning.FEWEST_CYCLES_FOR_STRAY and counts.min() == 0:
        most_strays = max(most_strays, 1)
    is_open = counts > most_strays

    # Three in a row are no accident: a shop may have begun to open on Sundays.
    starts_run = np.isin(ticks + n_slots, ticks) & np.isin(ticks + 2 * n_slots, ticks)
    is_open[slots[starts_run]] = True
    return is_open


def _count_open_slots(ticks: np.ndarray, is_open: np.ndarray) -> OpenSteps:
    """Give each tick, as its step, the number of open ticks before it."""
    cycles, slots = np.divmod(ticks, len(is_open))
    n_open_before = np.cumsum(is_open) - is_open
    steps = cycles * is_open.sum() + n_open_before[slots]
    return OpenSteps(steps, ticks, is_stray=~is_open[slots])
