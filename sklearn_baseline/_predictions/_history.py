"""Putting training rows and held-out rows on one timeline."""

from typing import Any, TypedDict

import numpy as np

from .. import _tuning
from .._baselines._timeline import Timeline
from .._metrics._target import Target
from .._utils._columns import distinct_values
from .._utils._groups import hash_groups, names_by_code, read_groups
from ._data import Data
from ._periods import Periods, comparable_periods


class History(TypedDict):
    """The training rows that forecasts' baselines read. It is pickled: a plain dict."""

    y: np.ndarray
    weights: np.ndarray | None
    series: np.ndarray | None  # (rows,) hashed names
    periods: np.ndarray | None  # (rows,) as in `Periods.values`


def hashed_names(groups: Any, codes: np.ndarray) -> np.ndarray:
    """Return the (groups,) hash of each name, so that a saved model holds none."""
    return hash_groups(names_by_code(groups, codes))


def as_history(
    y: np.ndarray,
    weights: np.ndarray | None = None,
    groups: Any = None,
    periods: Periods | None = None,
) -> History:
    """Return the record of some training rows."""
    codes = read_groups(groups, len(y))
    return History(
        y=y,
        weights=weights,
        series=None if codes is None else hashed_names(groups, codes)[codes],
        periods=None if periods is None else periods.values[periods.ranks],
    )


def make_timeline(
    data: Data, periods: Periods | None, history: History | None
) -> Timeline:
    """Return the rows of `history`, then those of `data`, as series in time."""
    series, target = data.groups, data.target
    if periods is not None:
        timeline = Timeline(
            target, series, periods.ranks, periods.labels, **_grid(periods.values)
        )
    elif series is not None:
        timeline = _implied_panel(target, series)
    else:
        timeline = Timeline(target, None, np.arange(len(target)), None)
    if history is None:
        return timeline

    if history["series"] is not None or series is not None:
        if any(
            v is None for v in (series, periods, history["series"], history["periods"])
        ):
            raise ValueError(
                "A panel needs groups and periods for its training rows and for its "
                "held-out rows. Pass both to fit and to compare, or pass groups_train "
                "and periods_train with y_train."
            )
        assert series is not None
        series = _joint_codes(
            history["series"], hashed_names(data.metadata["groups"], series), series
        )[0]
    n_earlier = len(history["y"])
    grid: dict[str, Any] = {}
    if history["periods"] is None:
        ranks = np.r_[:n_earlier, n_earlier + timeline.periods]
        labels: Any = periods and [None] * n_earlier + list(periods.labels)
        if timeline.steps is not None:
            grid = {"steps": np.r_[:n_earlier, n_earlier + timeline.steps]}
        grid["is_uneven"] = timeline.is_uneven
    elif periods is None:
        earlier = np.unique(history["periods"], return_inverse=True)[1]
        ranks, labels = np.r_[earlier, earlier.max() + 1 + timeline.periods], None
    else:
        kinds = {
            v.dtype.kind.translate(str.maketrans("uf", "ii"))
            for v in (history["periods"], periods.values)
        }
        if len(kinds) > 1:
            raise ValueError(
                f"The training periods are {history['periods'].dtype} but the held-out "
                f"ones are {periods.values.dtype}. Use one kind of value for both."
            )
        ranks, values = _joint_codes(history["periods"], periods.values, periods.ranks)
        labels, grid = [None] * len(values), _grid(values)
        places = np.searchsorted(values, periods.values)
        for place, label in zip(places, periods.labels, strict=True):
            labels[place] = label
    weights = history["weights"]
    joined = Target(
        np.concatenate([target.encode("the training targets", history["y"]), target.y]),
        None if weights is None else np.r_[weights, np.ones(len(target))],
        target.classes,
    )
    timeline = Timeline(joined, series, ranks, labels, n_earlier, **grid)
    _check_follows(timeline)
    return timeline


def _joint_codes(
    earlier: Any, values: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rank (rows,) `earlier` values and then ``values[codes]`` together.

    Also return the sorted distinct values of both.
    """
    own, distinct = distinct_values(earlier)
    both = np.concatenate([comparable_periods("periods", distinct), values])
    joint, ranks = np.unique(both, return_inverse=True)
    return np.r_[ranks[own], ranks[len(distinct) :][codes]], joint


def _grid(values: np.ndarray) -> dict[str, Any]:
    """Return `Timeline`'s `steps` or `is_uneven`, for sorted (periods,) values."""
    if values.dtype.kind not in "iufmM" or len(values) < 3:
        return {}
    gaps = np.diff(values)
    gaps = gaps / np.sort(gaps)[(len(gaps) - 1) // 2]
    # Months differ in length, and so do the days on which clocks change.
    whole = np.rint(gaps)
    if (whole == 1).all():
        return {}
    on_grid = (np.abs(gaps - whole) < 0.12 * whole).all()
    if on_grid and values.dtype.kind == "M" and len(values) > 10:
        days = (values - values[0]) / np.timedelta64(1, "D")
        if np.allclose(np.diff(days), whole, atol=0.05):
            # Weekdays on which there is never a row are closed, and not missing.
            weeks, weekday = np.divmod(np.rint(days).astype(int), 7)
            open_days, place = np.unique(weekday, return_inverse=True)
            whole = np.diff(weeks * len(open_days) + place)
    # A sparser grid is more likely a code, such as 202412, or has closed hours.
    if not on_grid or len(whole) < _tuning.LEAST_FILLED_GRID * whole.sum():
        return {"is_uneven": True}
    return {"steps": np.r_[0, whole.cumsum()].astype(np.intp)}


def _implied_panel(target: Target, groups: np.ndarray) -> Timeline:
    """Return the timeline of grouped rows that are in time order, but have no dates."""
    if (np.diff(groups) >= 0).all():  # one group after another, as days are
        return Timeline(target, None, groups, None)
    # A period lasts until some series comes round again.
    order, n_rows = np.argsort(groups, kind="stable"), len(groups)
    following = np.full(n_rows, n_rows)
    following[order[:-1]] = np.where(np.diff(groups[order]) == 0, order[1:], n_rows)
    ends = np.minimum.accumulate(following[::-1])[::-1]
    periods, start = np.zeros(n_rows, dtype=np.intp), 0
    while (start := ends[start]) < n_rows:
        periods[start] = 1
    return Timeline(target, groups, periods.cumsum(), None)


def _check_follows(timeline: Timeline) -> None:
    """Refuse held-out rows that are not later than their own series' training rows."""
    n, series = timeline.n_earlier, timeline.series_codes
    latest = np.full(series.max() + 1, -1)
    np.maximum.at(latest, series[:n], timeline.periods[:n])
    if (early := timeline.periods[n:] <= latest[series[n:]]).any():
        first = timeline.label(timeline.periods[n:][early].min())
        named = timeline.labels is not None and isinstance(
            timeline.labels[timeline.periods[-1]], str
        )
        raise ValueError(
            f"{early.sum():,} held-out row(s), from period {first} on, precede or "
            "share the last training period of their series, so the model has seen "
            "their future. Hold out later periods than those that it was trained on."
            + (" Ordered categories must be the same list for both." if named else "")
        )
