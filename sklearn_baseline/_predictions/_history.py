"""Putting training rows and held-out rows on one timeline."""

from collections.abc import Sequence
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from .._baselines._grid import PeriodGrid
from .._baselines._timeline import Timeline
from .._metrics._target import Target
from .._results._note import Note
from .._utils._columns import distinct_values
from .._utils._groups import hash_groups, names_by_code, read_groups
from .._utils._types import Label, UserData
from ._data import Data
from ._period_grid import find_grid
from ._period_text import seems_out_of_order
from ._periods import Periods, comparable_periods


class History(TypedDict):
    """The training rows that forecasts' baselines read. It is pickled: a plain dict."""

    y: np.ndarray
    weights: np.ndarray | None
    series: np.ndarray | None  # (rows,) hashed names
    periods: np.ndarray | None  # (rows,) as in `Periods.values`
    has_time_zone: NotRequired[bool]  # of its periods; older pickles do not say


class _JointPeriods(NamedTuple):
    """The periods of the history's rows and then the data's, as a `Timeline` needs."""

    ranks: np.ndarray  # (rows,)
    labels: Sequence[Label] | None  # (periods,) with None for the history's own
    grid: PeriodGrid | None


class _JointRanks(NamedTuple):
    """Two columns, one after the other, numbered by their sorted distinct values."""

    ranks: np.ndarray  # (rows,) positions in `values`
    values: np.ndarray


def as_history(
    y: np.ndarray,
    weights: np.ndarray | None = None,
    groups: UserData = None,
    periods: Periods | None = None,
) -> History:
    """Return the record of some training rows, whose `groups` are their series."""
    history = History(y=y, weights=weights, series=None, periods=None)
    codes = read_groups(groups, len(y))
    if codes is not None:
        history["series"] = _hashed_names(groups, codes)[codes]
    if periods is not None:
        history["periods"] = periods.values[periods.ranks]
        history["has_time_zone"] = periods.has_time_zone
    return history


def _hashed_names(groups: UserData, codes: np.ndarray) -> np.ndarray:
    """Return the (groups,) hash of each name, so that a saved model holds none."""
    return hash_groups(names_by_code(groups, codes))


def make_timeline(
    data: Data, periods: Periods | None, history: History | None
) -> Timeline:
    """Return the rows of `history`, then those of `data`, as series in time."""
    if history is None:
        return _timeline_of_data(data, periods)

    n_history = len(history["y"])
    series = joint_series(history, data, periods)
    if history["periods"] is None:
        joint = _after_undated_history(n_history, _timeline_of_data(data, periods))
    elif periods is None:
        data_timeline = _timeline_of_data(data, periods)
        joint = _undated_after_history(history["periods"], data_timeline)
    else:
        joint = _merge_dates(history["periods"], periods, series)
    timeline = Timeline(
        target=_joint_target(history, data.target),
        series=series,
        periods=joint.ranks,
        labels=joint.labels,
        n_history=n_history,
        grid=joint.grid,
    )
    _check_follows_history(timeline, periods, history)
    return timeline


def reading_notes(periods: Periods | None, history: History | None) -> list[Note]:
    """Return a note on each sign that the periods were put in a wrong order."""
    if periods is None:
        return []
    notes = []
    if history is not None and _only_one_has_time_zone(periods, history):
        zoned, plain = "training", "held-out"
        if periods.has_time_zone:
            zoned, plain = plain, zoned
        text = (
            f"The {zoned} periods have a time zone but the {plain} ones have none, so "
            "those were read as UTC. Give both a time zone, or neither."
        )
        notes.append(Note(text, "time_zone_missing"))

    if periods.values.dtype.kind == "U":
        texts = periods.values
        if history is not None and history["periods"] is not None:
            texts = np.union1d(distinct_values(history["periods"]).values, texts)
        if seems_out_of_order(texts):
            text = (
                f"The periods are text such as {str(texts[-1])!r}, which looks like "
                "dates that do not sort in time order. They were taken in alphabetical "
                "order. Convert them to dates, as with pandas.to_datetime."
            )
            notes.append(Note(text, "text_out_of_order"))
    return notes


def _only_one_has_time_zone(periods: Periods, history: History) -> bool:
    history_has_one = history.get("has_time_zone", periods.has_time_zone)
    return history_has_one != periods.has_time_zone


def _timeline_of_data(data: Data, periods: Periods | None) -> Timeline:
    """Return the timeline of the data alone. Without periods, row order is time."""
    target = data.target
    groups = data.groups
    if periods is not None:
        return Timeline(
            target,
            series=groups,
            periods=periods.ranks,
            labels=periods.labels,
            grid=find_grid(periods.values, periods.ranks, groups),
        )
    if groups is None:
        rows = np.arange(len(target))
        return Timeline(target, series=None, periods=rows, labels=None)
    if (np.diff(groups) >= 0).all():
        # Groups that come one after another, as days do, are the periods of one series.
        return Timeline(target, series=None, periods=groups, labels=None)
    return Timeline(
        target, series=groups, periods=_implied_periods(groups), labels=None
    )


def _implied_periods(series: np.ndarray) -> np.ndarray:
    """Return (rows,) periods for interleaved series in time order, but with no dates.

    A period lasts until some series comes round again, so the series a, b, c, a, c, a
    have the periods 0, 0, 0, 1, 1, 2.
    """
    # For each row, the next row of its series, or `n_rows` if there is none.
    n_rows = len(series)
    by_series = np.argsort(series, kind="stable")
    continues = np.diff(series[by_series]) == 0
    next_in_series = np.full(n_rows, n_rows)
    next_in_series[by_series[:-1]] = np.where(continues, by_series[1:], n_rows)

    # A period that starts at some row ends at the first repeat of any row from there.
    next_start = np.minimum.accumulate(next_in_series[::-1])[::-1]
    starts_period = np.zeros(n_rows, dtype=np.intp)
    start = next_start[0]
    while start < n_rows:
        starts_period[start] = 1
        start = next_start[start]
    return starts_period.cumsum()


def joint_series(
    history: History, data: Data, periods: Periods | None
) -> np.ndarray | None:
    """Number the series of the history's rows and the data's alike; None for one."""
    if history["series"] is None and data.groups is None:
        return None
    if (
        history["series"] is None
        or history["periods"] is None
        or data.groups is None
        or periods is None
    ):
        raise ValueError(
            "A panel needs groups and periods for its training rows and for its "
            "held-out rows. Pass both to fit and to compare, or pass groups_train "
            "and periods_train with y_train."
        )
    names = _hashed_names(data.metadata["groups"], data.groups)
    return _rank_together(history["series"], names, data.groups).ranks


def _after_undated_history(n_history: int, data_timeline: Timeline) -> _JointPeriods:
    """Give each row of a history without dates a period, just before the data's."""
    earlier = np.arange(n_history)
    ranks = np.concatenate([earlier, n_history + data_timeline.periods])
    labels = None
    if data_timeline.labels is not None:
        labels = [None] * n_history + list(data_timeline.labels)
    grid = data_timeline.grid
    if grid is not None:
        is_stray = grid.is_stray
        if is_stray is not None:
            is_stray = np.concatenate([np.zeros(n_history, dtype=bool), is_stray])
        steps = np.concatenate([earlier, n_history + grid.steps])
        grid = grid._replace(steps=steps, calendar=None, is_stray=is_stray)
    return _JointPeriods(ranks, labels, grid)


def _undated_after_history(
    history_periods: np.ndarray, data_timeline: Timeline
) -> _JointPeriods:
    """Put data that have no dates just after the last period of the history."""
    values, earlier = np.unique(history_periods, return_inverse=True)
    ranks = np.concatenate([earlier, len(values) + data_timeline.periods])
    return _JointPeriods(ranks, labels=None, grid=None)


def _merge_dates(
    history_periods: np.ndarray, periods: Periods, series: np.ndarray | None
) -> _JointPeriods:
    """Rank the periods of the history and of the data together, by their values."""
    if history_periods.dtype.kind == "U" and periods.has_time_zone:
        # An older pickle holds times with an offset from UTC as text.
        codes, texts = distinct_values(history_periods)
        history_periods = comparable_periods("periods", texts)[codes]
    kinds = {history_periods.dtype.kind, periods.values.dtype.kind}
    are_both_numbers = kinds <= {"i", "u", "f"}
    if len(kinds) > 1 and not are_both_numbers:
        raise ValueError(
            f"The training periods are {history_periods.dtype} but the held-out "
            f"ones are {periods.values.dtype}. Use one kind of value for both."
        )
    joint = _rank_together(history_periods, periods.values, periods.ranks)

    labels: list[Label] = [None] * len(joint.values)
    joint_ranks = np.searchsorted(joint.values, periods.values)
    for rank, label in zip(joint_ranks, periods.labels, strict=True):
        labels[rank] = label
    grid = find_grid(joint.values, joint.ranks, series)
    return _JointPeriods(joint.ranks, labels, grid)


def _rank_together(
    earlier: np.ndarray, later_values: np.ndarray, later_codes: np.ndarray
) -> _JointRanks:
    """Rank the (rows,) `earlier` values and then ``later_values[later_codes]``."""
    # Only the distinct values are sorted, and each row looks its rank up.
    earlier_codes, earlier_values = distinct_values(earlier)
    both = np.concatenate([comparable_periods("periods", earlier_values), later_values])
    values, rank_of_value = np.unique(both, return_inverse=True)
    earlier_ranks = rank_of_value[: len(earlier_values)][earlier_codes]
    later_ranks = rank_of_value[len(earlier_values) :][later_codes]
    return _JointRanks(np.concatenate([earlier_ranks, later_ranks]), values)


def _joint_target(history: History, target: Target) -> Target:
    """Return the history's targets and then the data's, whose weights count as one."""
    earlier = target.encode("the training targets", history["y"])
    weights = None
    if history["weights"] is not None:
        weights = np.concatenate([history["weights"], np.ones(len(target))])
    return Target(np.concatenate([earlier, target.y]), weights, target.classes)


def _check_follows_history(
    timeline: Timeline, given: Periods | None, history: History
) -> None:
    """Refuse held-out rows that are not later than their own series' training rows."""
    training = slice(None, timeline.n_history)
    held_out = slice(timeline.n_history, None)
    series = timeline.series_codes
    periods = timeline.periods

    last_trained = np.full(series.max() + 1, -1)  # a period for each series
    np.maximum.at(last_trained, series[training], periods[training])
    is_early = periods[held_out] <= last_trained[series[held_out]]
    if not is_early.any():
        return

    first_early = timeline.label(periods[held_out][is_early].min())
    message = (
        f"{is_early.sum():,} held-out row(s), from period {first_early} on, precede or "
        "share the last training period of their series, so the model has seen "
        "their future. Hold out later periods than those that it was trained on. For "
        "the stored table of a rolling backtest, pass cutoffs=."
    )
    causes = reading_notes(given, history)
    if given is not None and not causes and isinstance(given.labels[-1], str):
        message += " Ordered categories must be the same list for both."
    raise ValueError(" ".join([message, *causes]))
