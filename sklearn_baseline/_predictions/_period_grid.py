"""Finding the regular grid on which periods lie, so that a lag can count its gaps.

If a day is missing from daily data, "seven periods earlier" must still be a week. The
periods are first measured in *ticks* of one length, such as days or months. The ticks
that are not closed, as weekends may be, are then the steps.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._baselines._grid import Calendar, PeriodGrid
from .._utils._lags import MONTH
from ._closed_times import every_tick_a_step, skip_closed_times
from ._period_text import values_of_text

# Dates and durations are measured in microseconds.
_MICROSECOND = timedelta(microseconds=1)
_HOUR = timedelta(hours=1) / _MICROSECOND
_DAY = timedelta(days=1) / _MICROSECOND
_WEEK = timedelta(weeks=1) / _MICROSECOND
_MONTH = MONTH / _MICROSECOND
# The ticks of all series, laid end to end, must fit in a 64-bit integer.
_MOST_TICKS = 2**60


class _Times(NamedTuple):
    """The distinct periods, as distances."""

    elapsed: np.ndarray  # (periods,) since the first or, for dates, since its midnight
    are_dates: bool
    have_unit: bool  # whether they are dates or durations, and not plain numbers


def find_grid(
    values: np.ndarray, ranks: np.ndarray, series: np.ndarray | None
) -> PeriodGrid:
    """Return each row's place on the grid of the periods.

    `values` are the sorted, distinct (periods,) values. `ranks` is (rows,) each row's
    position among them, and `series` is (rows,) numbered from zero, or None for one.
    """
    if values.dtype.kind == "U":
        text_values = values_of_text(values)
        if text_values is None:  # no gap would show
            return PeriodGrid(ranks, is_uneven=True)
        values = text_values
    if values.dtype.kind not in "iufmM":  # tuples, say, which have only an order
        return PeriodGrid(ranks)
    if not np.isfinite(values).all():
        return PeriodGrid(ranks, is_uneven=True)

    times = _measure(values)
    n_series = 1 if series is None else int(series.max()) + 1
    shared = _shared_grid(times, ranks, n_series)
    # Series that take turns would each have at most half of the periods.
    filled = len(ranks) / (n_series * len(values))
    if series is None or (filled >= _tuning.LEAST_FILLED_GRID and not shared.is_uneven):
        return shared
    return _staggered_grid(times, ranks, series) or shared


def _measure(values: np.ndarray) -> _Times:
    """Return sorted numbers, dates or durations as distances."""
    if values.dtype.kind in "iuf":
        elapsed = (values.astype(np.longdouble) - values[0]).astype(float)
        return _Times(elapsed, are_dates=False, have_unit=False)

    unit, _ = np.datetime_data(values.dtype)
    if unit in ("Y", "M"):  # NumPy does not divide these by a fixed length
        values = values.astype(f"{values.dtype.kind}8[s]")
    are_dates = values.dtype.kind == "M"
    origin = values[0].astype("datetime64[D]") if are_dates else values[0]
    elapsed = (values - origin) / np.timedelta64(1, "us")
    return _Times(elapsed, are_dates, have_unit=True)


def _shared_grid(times: _Times, ranks: np.ndarray, n_series: int) -> PeriodGrid:
    """Return the grid of all periods together, if each gap is near to whole ticks."""
    gaps = np.diff(times.elapsed)
    if len(gaps) == 0:
        return PeriodGrid(ranks, _fine_calendar(times, ranks, n_series))

    tick = _tick_length(gaps, times)
    n_ticks = np.rint(gaps / tick)
    is_near_whole = np.abs(gaps / tick - n_ticks) < _tuning.GAP_TOLERANCE * n_ticks
    if times.are_dates and tick > 2 * _HOUR:
        is_near_whole |= np.abs(gaps - n_ticks * tick) == _HOUR  # the clocks changed
        is_near_whole &= n_ticks >= 1
    if (n_ticks == 1).all() and not is_near_whole.all():
        # None is skipped, so their order counts rightly, though they are not regular.
        return PeriodGrid(ranks, _fine_calendar(times, ranks, n_series))
    if not is_near_whole.all() or n_ticks.sum() * n_series > _MOST_TICKS:
        return PeriodGrid(ranks, _fine_calendar(times, ranks, n_series), is_uneven=True)
    ticks = np.concatenate([[0], n_ticks.cumsum()]).astype(np.int64)
    return _grid_of_ticks(ticks, ranks, tick, times)


def _tick_length(gaps: np.ndarray, times: _Times) -> float:
    """Return the usual gap, so exactly that a long gap can be divided by it."""
    middle = (len(gaps) - 1) // 2  # the lower median is a real gap
    median = float(np.partition(gaps, middle)[middle])
    single_gaps = gaps[np.rint(gaps / median) == 1]
    if times.have_unit:
        # The days on which clocks change are an hour off.
        slack = _HOUR if median >= _DAY - _HOUR else 0
        whole_days = np.rint(median / _DAY) * _DAY
        if slack and (_remainders(gaps, whole_days) <= slack).all():
            return float(whole_days)
        whole_months = np.rint(median / _MONTH) * _MONTH
        mean_error = abs(single_gaps.mean() - whole_months)
        if whole_months and mean_error < _tuning.MONTH_TOLERANCE * _MONTH:
            return float(whole_months)
    if np.mean(single_gaps == median) > 0.5:
        return median
    return float(single_gaps.mean())  # the times are rounded, or they jitter


def _remainders(lengths: np.ndarray, unit: float) -> np.ndarray:
    """Return how far each length is from a whole number of `unit`."""
    return np.abs(lengths - np.rint(lengths / unit) * unit)


def _grid_of_ticks(
    ticks: np.ndarray, ranks: np.ndarray, tick: float, times: _Times
) -> PeriodGrid:
    """Return the grid of rows at ``ticks[ranks]``, where `ticks` rise from zero."""
    counted = every_tick_a_step(ticks)
    calendar = None
    if times.have_unit:
        duration = max(tick * _MICROSECOND, _MICROSECOND)
        if times.are_dates:
            counted = skip_closed_times(ticks, duration)
        # Ticks that are shorter than any lag can be are counted in microseconds.
        calendar_ticks = counted.ticks if tick >= 1 else (ticks * tick).astype(np.int64)
        calendar = Calendar(calendar_ticks[ranks], duration)

    # A sparse grid is more likely a code, such as 202412, or closed for whole seasons.
    gaps = np.diff(counted.steps[~counted.is_stray])
    # But dates may have one long break, which is more than a night or a weekend.
    may_have_break = times.are_dates and len(gaps) >= _tuning.FEWEST_GAPS_FOR_A_BREAK
    if may_have_break and gaps.max() * tick > _WEEK:
        gaps = np.delete(gaps, np.argmax(gaps))
    if len(gaps) < _tuning.LEAST_FILLED_GRID * gaps.sum():
        return PeriodGrid(ranks, calendar, is_uneven=True)
    return PeriodGrid(
        counted.steps[ranks],
        calendar,
        is_stray=counted.is_stray[ranks] if counted.is_stray.any() else None,
        doubtful_cycle=counted.doubtful_cycle,
    )


def _fine_calendar(times: _Times, ranks: np.ndarray, n_series: int) -> Calendar | None:
    """Return a calendar for periods on no grid: in months, days, or less."""
    if not times.have_unit:
        return None
    elapsed = times.elapsed - times.elapsed[0]
    for tick, slack in [(_MONTH, _tuning.MONTH_TOLERANCE * _MONTH), (_DAY, _HOUR)]:
        ticks = np.rint(elapsed / tick).astype(np.int64)
        are_distinct = len(ticks) > 1 and (np.diff(ticks) > 0).all()
        if are_distinct and (_remainders(elapsed, tick) <= slack).all():
            return Calendar(ticks[ranks], tick * _MICROSECOND)

    tick = 1
    while elapsed[-1] / tick * n_series > _MOST_TICKS:
        tick *= 10
    ticks = np.rint(elapsed / tick).astype(np.int64)
    return Calendar(ticks[ranks], tick * _MICROSECOND)


def _staggered_grid(
    times: _Times, ranks: np.ndarray, series: np.ndarray
) -> PeriodGrid | None:
    """Return the grid of series that have one spacing, but each its own start.

    Such are weekly series that fall on different weekdays. For others it is None.
    """
    # The distinct pairs of series and period, sorted by series and then time.
    n_periods = len(times.elapsed)
    row_keys = series.astype(np.int64) * n_periods + ranks
    keys = np.sort(row_keys)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    pair_series, pair_ranks = np.divmod(keys, n_periods)
    elapsed = times.elapsed[pair_ranks]
    is_first = np.diff(pair_series, prepend=-1) > 0
    continues = ~is_first[1:]

    gaps = np.diff(elapsed)[continues]
    if len(gaps) <= is_first.sum():  # the series are too short to show a spacing
        return None
    tick = _tick_length(gaps, times)
    is_near_whole = _remainders(gaps, tick) < _tuning.GAP_TOLERANCE * tick
    is_whole = is_near_whole & (gaps > tick / 2)
    if is_whole.mean() < _tuning.LEAST_REGULAR_GAPS:
        return None

    # Each series is moved back by its phase: the part of a tick by which it is late.
    firsts = np.flatnonzero(is_first)
    n_pairs = np.diff(firsts, append=len(keys))
    starts = elapsed[firsts] / tick
    first_ticks = np.floor(starts + _tuning.GAP_TOLERANCE)
    phases = starts - first_ticks
    pair_ticks = np.rint(elapsed / tick - phases.repeat(n_pairs)).astype(np.int64)
    ticks = np.unique(pair_ticks)
    are_in_phase = np.ptp(phases) < _tuning.GAP_TOLERANCE
    if are_in_phase and len(ticks) >= _tuning.LEAST_REGULAR_GAPS * n_periods:
        return None

    pair_of_row = np.searchsorted(keys, row_keys)
    tick_ranks = np.searchsorted(ticks, pair_ticks)
    if (np.diff(pair_ticks)[continues] > 0).all():
        return _grid_of_ticks(ticks - ticks[0], tick_ranks[pair_of_row], tick, times)

    # Some series has two rows in one tick, so each counts the periods that it has.
    steps = np.arange(len(keys)) + (tick_ranks[firsts] - firsts).repeat(n_pairs)
    calendar = _fine_calendar(times, ranks, int(series.max()) + 1)
    return PeriodGrid(steps[pair_of_row], calendar, is_uneven=True)
