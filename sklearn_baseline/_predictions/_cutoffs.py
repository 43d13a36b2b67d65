"""Reading `cutoffs`: what each forecast of a rolling backtest knew, and how far ahead.

A value is *known* at a cutoff if it is a training or a scored value of that period or
an earlier one. Overlapping windows score a value several times, but it is known once.
"""

from typing import NamedTuple

import numpy as np

from .._baselines._grid import PeriodGrid
from .._baselines._origins import Origins
from .._baselines._running import Prefixes
from .._baselines._timeline import Timeline
from .._metrics._target import Target
from .._utils._columns import DistinctKeys, distinct_keys, distinct_values
from .._utils._types import UserData
from .._utils._warn import brief
from ._data import Data
from ._history import History, joint_series
from ._period_grid import find_grid
from ._periods import Periods, read_periods

# Forecasting libraries often return the truth in single precision.
_SAME_VALUE_TOLERANCE = 1e-6
# A number of steps that falls short of a whole one by less than this is whole.
_ROUNDING_ERROR = 1e-9


class _Times(NamedTuple):
    """The history's periods, the data's and the cutoffs, ranked among all of them."""

    values: np.ndarray  # (times,) sorted and distinct
    of_history: np.ndarray  # (history rows,) positions in `values`
    of_data: np.ndarray  # (rows,)
    of_cutoffs: np.ndarray  # (rows,)


class _Places(NamedTuple):
    """Pairs of a series and a time, sorted in that order."""

    series: np.ndarray
    times: np.ndarray  # positions in `_Times.values`


def read_origins(
    cutoffs: UserData, data: Data, periods: Periods | None, history: History | None
) -> Origins | None:
    """Check the cutoffs, and gather what was known at each."""
    if cutoffs is None:
        return None
    if periods is None:
        raise ValueError(
            "cutoffs needs the period that each row forecasts: pass periods= too."
        )
    ranked_cutoffs = read_periods("cutoffs", cutoffs, len(data.target))
    assert ranked_cutoffs is not None
    _check_same_kind(periods, ranked_cutoffs)
    times = _rank_times(history, periods, ranked_cutoffs)
    _check_rows_follow_cutoffs(times, periods, ranked_cutoffs)

    # The rows are now those of the history, and then those of the data.
    n_history = len(times.of_history)
    row_times = np.concatenate([times.of_history, times.of_data])
    series = data.groups if history is None else joint_series(history, data, periods)
    row_series = np.zeros_like(row_times) if series is None else series
    _check_series_have_history(row_series, n_history)

    # A key sorts by series and then by time. Each distinct one is a known value.
    n_times = len(times.values)
    n_series = int(row_series.max()) + 1
    values = distinct_keys(row_series * n_times + row_times, n_series * n_times)
    value_places = _Places(*np.divmod(values.keys, n_times))
    target = _known_target(data.target, history, values)
    known = _timeline(target, value_places, times, is_panel=series is not None)
    truths = values.of_row[n_history:]

    # An origin knows the values of its series whose keys are not above its own.
    origin_keys = row_series[n_history:] * n_times + times.of_cutoffs
    origins = distinct_keys(origin_keys, n_series * n_times)
    origin_places = _Places(*np.divmod(origins.keys, n_times))
    run_edges = np.searchsorted(value_places.series, np.arange(n_series + 1))
    stops = np.searchsorted(values.keys, origins.keys, side="right")
    prefixes = Prefixes(run_edges, run_edges[origin_places.series], stops)
    _check_no_repeats(origins.of_row, truths - stops[origins.of_row])

    steps = _cutoff_steps(known, prefixes, value_places, origin_places, times)
    # Where the periods lie on no grid, a row may share the step of its cutoff.
    horizons = np.maximum(known.row_steps[truths] - steps[origins.of_row], 1)
    known_times = times.values[_has_value(value_places, times)]
    cutoff_values = times.values[origin_places.times]
    last_periods = np.searchsorted(known_times, cutoff_values, side="right") - 1
    is_stale = _is_stale(known, prefixes, steps, value_places, origin_places)
    return Origins(
        known=known,
        prefixes=prefixes,
        cutoffs=last_periods,
        is_stale=is_stale,
        of_forecast=origins.of_row,
        truths=truths,
        horizons=horizons,
        history_differs=_history_differs(times, row_series),
    )


def _history_differs(times: _Times, row_series: np.ndarray) -> bool:
    """Return whether a series' history passes its scored rows, but shares no period.

    That happens when one table dates a month by its start, and the other by its end.
    """
    is_in_history = np.bincount(times.of_history, minlength=len(times.values)) > 0
    if is_in_history[times.of_data].any():
        return False
    n_history = len(times.of_history)
    last_of_history = np.full(row_series.max() + 1, -1)
    np.maximum.at(last_of_history, row_series[:n_history], times.of_history)
    return bool((times.of_data < last_of_history[row_series[n_history:]]).any())


def _is_stale(
    known: Timeline,
    prefixes: Prefixes,
    steps: np.ndarray,
    values: _Places,
    origins: _Places,
) -> np.ndarray:
    """Return (origins,) whether the series' latest value is from before the cutoff."""
    assert known.grid is not None
    last_rows = prefixes.stops - 1
    if known.grid.is_uneven:  # no step is then ever missing, so the times decide
        is_older = values.times[last_rows] < origins.times
    else:
        is_older = known.row_steps[last_rows] < steps
    return is_older & (prefixes.lengths > 0)


def _rank_times(history: History | None, periods: Periods, cutoffs: Periods) -> _Times:
    """Rank the history's periods, the data's and the cutoffs together."""
    history_codes = np.empty(0, dtype=np.intp)
    history_values = periods.values[:0]
    if history is not None:
        if history["periods"] is None:
            raise ValueError(
                "With cutoffs, y_train needs its periods, to tell what was known when. "
                "Pass periods_train=."
            )
        history_codes, distinct = distinct_values(history["periods"])
        history_values = np.fromiter(distinct, history["periods"].dtype)
        if _kind(history_values) != _kind(periods.values):
            raise ValueError(
                f"periods_train is {history_values.dtype} but periods is "
                f"{periods.values.dtype}. Use one kind of value for both."
            )

    values = np.unique(np.concatenate([history_values, periods.values, cutoffs.values]))
    return _Times(
        values,
        of_history=np.searchsorted(values, history_values)[history_codes],
        of_data=np.searchsorted(values, periods.values)[periods.ranks],
        of_cutoffs=np.searchsorted(values, cutoffs.values)[cutoffs.ranks],
    )


def _kind(values: np.ndarray) -> str:
    """Return the letter of an array's kind, which is the same for all numbers."""
    return "f" if values.dtype.kind in "iuf" else values.dtype.kind


def _has_value(places: _Places, times: _Times) -> np.ndarray:
    """Return (times,) whether any series has a value then, which a cutoff may not."""
    return np.bincount(places.times, minlength=len(times.values)) > 0


def _timeline(
    target: Target, places: _Places, times: _Times, *, is_panel: bool
) -> Timeline:
    """Return the timeline of the known values."""
    has_value = _has_value(places, times)
    period_values = times.values[has_value]
    periods = (has_value.cumsum() - 1)[places.times]
    series = places.series if is_panel else None
    grid = find_grid(period_values, periods, series)
    return Timeline(target, series, periods, list(period_values), grid=grid)


def _known_target(
    scored: Target, history: History | None, values: DistinctKeys
) -> Target:
    """Return each known value once, and refuse rows that disagree about one."""
    y = scored.y
    if history is not None:
        y = np.concatenate([scored.encode("y_train", history["y"]), y])
    n_history = len(y) - len(scored)

    # The first row of each stands for it, so a training value comes before a copy.
    first_rows = np.full(len(values.keys), len(y))
    np.minimum.at(first_rows, values.of_row, np.arange(len(y)))
    known_y = y[first_rows]

    copies = known_y[values.of_row]
    unequal = np.flatnonzero((y != copies).reshape(len(y), -1).any(axis=1))
    is_close = np.isclose(y[unequal], copies[unequal], _SAME_VALUE_TOLERANCE, atol=0)
    conflicting = unequal[~is_close.all(axis=tuple(range(1, y.ndim)))]
    if len(conflicting):
        row = conflicting[0]
        pair = scored.decode(np.array([copies[row], y[row]])).tolist()
        first = _describe_row(first_rows[values.of_row[row]], n_history)
        raise ValueError(
            f"{first} and {_describe_row(row, n_history)} are of the same series and "
            f"period, but their values differ: {brief(pair)}. If they are different "
            "series, pass groups=. Otherwise check that each array is in the order of "
            "its periods, and that neither was rounded."
        )
    return Target(known_y, None, scored.classes)


def _describe_row(row: int, n_history: int) -> str:
    if row < n_history:
        return f"y_train[{row}]"
    return f"y_true[{row - n_history}]"


def _cutoff_steps(
    known: Timeline,
    prefixes: Prefixes,
    values: _Places,
    origins: _Places,
    times: _Times,
) -> np.ndarray:
    """Return (origins,) the last step of the known values' grid by each cutoff."""
    assert known.grid is not None
    last_rows = prefixes.stops - 1
    has_value = (prefixes.lengths > 0) & (values.times[last_rows] == origins.times)
    last_steps = _steps_reached(known.grid)[last_rows]
    if has_value.all():
        return last_steps

    # A cutoff in a gap has a step of its own, if it lies on the same grid.
    n_values = len(values.times)
    series = None
    if known.is_panel:
        series = np.concatenate([values.series, origins.series])
    ranks = np.concatenate([values.times, origins.times])
    grid = find_grid(times.values, ranks, series)
    shifts = grid.steps[:n_values] - known.row_steps
    if not grid.is_uneven and not np.ptp(shifts):
        return _steps_reached(grid)[n_values:] - shifts[0]

    # Otherwise it splits the steps between its series' values as it splits their time.
    next_steps = known.row_steps[prefixes.stops]
    steps = np.where(has_value, last_steps, next_steps - 1)
    if times.values.dtype.kind in "iufmM":
        is_between = (prefixes.lengths > 0) & ~has_value
        last_times = times.values[values.times[last_rows[is_between]]]
        next_times = times.values[values.times[prefixes.stops[is_between]]]
        cutoff_times = times.values[origins.times[is_between]]
        shares = (cutoff_times - last_times) / (next_times - last_times)
        n_steps = (next_steps - last_steps)[is_between]
        n_passed = np.floor(shares * n_steps + _ROUNDING_ERROR)
        steps[is_between] = last_steps[is_between] + n_passed
    return steps


def _steps_reached(grid: PeriodGrid) -> np.ndarray:
    """Return (rows,) the last step that is not after each row."""
    # A stray row, such as a Saturday, is filed under the step of the day after it.
    return grid.steps if grid.is_stray is None else grid.steps - grid.is_stray


# Checks


def _check_same_kind(periods: Periods, cutoffs: Periods) -> None:
    """Refuse cutoffs that cannot be placed among the periods without a guess."""
    period, cutoff = periods.labels[0], cutoffs.labels[0]
    is_alike = (
        _kind(periods.values) == _kind(cutoffs.values)
        and periods.has_time_zone == cutoffs.has_time_zone
        # A pandas period counts from its start, but a month is often dated by its end.
        and hasattr(period, "start_time") == hasattr(cutoff, "start_time")
    )
    if not is_alike:
        raise ValueError(
            f"periods holds values such as {brief(period)}, but cutoffs such as "
            f"{brief(cutoff)}. Use one kind of value for both, and give both a time "
            "zone or neither."
        )

    if periods.values.dtype.kind == "i":  # as the codes of ordered categories are
        value_of_label = dict(zip(periods.labels, periods.values, strict=True))
        for label, value in zip(cutoffs.labels, cutoffs.values, strict=True):
            if value_of_label.get(label, value) != value:
                raise ValueError(
                    "periods and cutoffs are ordered categories, but not of the same "
                    "list. Give both the same dtype."
                )


def _check_rows_follow_cutoffs(
    times: _Times, periods: Periods, cutoffs: Periods
) -> None:
    early_rows = np.flatnonzero(times.of_data <= times.of_cutoffs)
    if not len(early_rows):
        return
    row = early_rows[0]
    raise ValueError(
        f"{len(early_rows):,} row(s) are at or before their cutoff, so their truth was "
        f"known. Row {row} has the period {periods.labels[periods.ranks[row]]} and the "
        f"cutoff {cutoffs.labels[cutoffs.ranks[row]]}. A cutoff is the last period "
        "that was known, and not the first that was forecast. Remove any fitted values."
    )


def _check_series_have_history(row_series: np.ndarray, n_history: int) -> None:
    """Refuse a history, the first `n_history` rows, that has no series of the data."""
    has_history = np.zeros(row_series.max() + 1, dtype=bool)
    has_history[row_series[:n_history]] = True
    if n_history and not has_history[row_series[n_history:]].any():
        raise ValueError(
            "No name in groups occurs in groups_train, so no series has a history. "
            "Name the series alike in both, or leave y_train out."
        )


def _check_no_repeats(origins: np.ndarray, places_after_cutoff: np.ndarray) -> None:
    """Refuse two forecasts of one value from one origin. Both arrays are (rows,)."""
    n_places = int(places_after_cutoff.max()) + 1
    keys = origins * n_places + places_after_cutoff
    forecasts = distinct_keys(keys, (int(origins.max()) + 1) * n_places)
    if len(forecasts.keys) == len(keys):
        return
    repeated = np.argmax(np.bincount(forecasts.of_row) > 1)
    first, second = np.flatnonzero(forecasts.of_row == repeated)[:2]
    raise ValueError(
        f"Rows {first} and {second} have the same series, period and cutoff. Give each "
        "model or quantile a column of its own, and pass each row's series as groups=."
    )
