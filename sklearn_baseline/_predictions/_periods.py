"""Reading `periods`, and putting training rows and held-out rows on one timeline."""

import re
from collections.abc import Sequence
from datetime import UTC, date, timedelta
from typing import Any, NamedTuple, TypedDict

import numpy as np

from .._baselines._timeline import Timeline
from .._metrics._target import Target
from .._utils._columns import distinct_values
from .._utils._groups import hash_groups, names_by_code, read_groups
from .._utils._inputs import check_length
from ._data import Data

_DIGITS = re.compile(r"\d+")


class Periods(NamedTuple):
    """Each row's place in time."""

    ranks: np.ndarray  # (rows,) positions in `values`
    values: np.ndarray  # (periods,) sorted: numbers, times in UTC, strings or tuples
    labels: Sequence[Any]  # (periods,) as the user wrote them


class History(TypedDict):
    """The training rows that forecasts' baselines read. It is pickled: a plain dict."""

    y: np.ndarray
    weights: np.ndarray | None
    series: np.ndarray | None  # (rows,) hashed names
    periods: np.ndarray | None  # (rows,) as in `Periods.values`


def read_periods(name: str, periods: Any, n_rows: int) -> Periods | None:
    """Rank the distinct periods, whatever sortable values they are."""
    if periods is None:
        return None
    shape = getattr(periods, "shape", (n_rows,) * isinstance(periods, Sequence))
    if isinstance(periods, str) or shape[1:] not in ((), (1,)) or not shape:
        raise ValueError(
            f"{name} must be one date or number for each row, but it is a "
            f"{type(periods).__name__} of shape {shape}. Pass one column."
        )
    check_length(name, periods, n_rows, "the target")
    try:
        codes, labels = distinct_values(periods)
        if codes.min() < 0:
            raise ValueError(
                f"{name} is missing in {np.count_nonzero(codes < 0)} row(s), first at "
                f"position {np.argmin(codes)}. Give each a period, or remove those "
                "rows."
            )
        if getattr(getattr(labels, "dtype", None), "ordered", False):
            values = np.asarray(labels.codes)  # categories have their own order
        else:
            values = _comparable(name, labels)
        values, first, ranks = np.unique(values, return_index=True, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"{name} cannot be sorted ({error}). Use one kind of value: numbers, "
            "pandas periods, or dates that all have a time zone or all have none."
        ) from error
    return Periods(ranks[codes], values, [labels[i] for i in first])


def _comparable(name: str, labels: Any) -> np.ndarray:
    """Return distinct periods as an array that sorts in time order."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iufmM":
        return labels
    labels = list(labels)
    min(labels)  # raises TypeError for kinds that cannot be compared
    if isinstance(labels[0], str):
        # Only digits of fixed width, with the year first, sort as time does.
        forms = {_DIGITS.sub(lambda run: "0" * len(run[0]), text) for text in labels}
        runs = _DIGITS.findall(labels[0])
        if len(forms) > 1 or (len(runs) > 1 and len(runs[0]) < 4):
            raise ValueError(
                f"{name} holds text such as {labels[0][:30]!r}, whose alphabetical "
                "order may not be that of time. Convert it to dates, as with "
                "pandas.to_datetime, or to an ordered categorical."
            )
    if hasattr(labels[0], "start_time"):
        labels = [period.start_time for period in labels]
    if getattr(labels[0], "tzinfo", None):
        labels = [time.astimezone(UTC).replace(tzinfo=None) for time in labels]
    if isinstance(labels[0], date):
        return np.array([time.isoformat() for time in labels], dtype="datetime64")
    if isinstance(labels[0], timedelta):
        return np.array(labels, dtype="timedelta64[us]")
    if isinstance(labels[0], tuple):
        return np.fromiter(labels, object)
    return np.array(labels)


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
        timeline = Timeline(target, series, periods.ranks, periods.labels)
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
    if history["periods"] is None:
        ranks = np.r_[:n_earlier, n_earlier + timeline.periods]
        labels: Any = periods and [None] * n_earlier + list(periods.labels)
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
        ranks, places = _joint_codes(history["periods"], periods.values, periods.ranks)
        labels = [None] * (ranks.max() + 1)
        for place, label in zip(places, periods.labels, strict=True):
            labels[place] = label
    weights = history["weights"]
    joined = Target(
        np.concatenate([target.encode("the training targets", history["y"]), target.y]),
        None if weights is None else np.r_[weights, np.ones(len(target))],
        target.classes,
    )
    timeline = Timeline(joined, series, ranks, labels, n_earlier)
    _check_follows(timeline)
    return timeline


def _joint_codes(
    earlier: Any, values: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rank (rows,) `earlier` values and then ``values[codes]`` together.

    Also return the rank of each of `values`.
    """
    own, distinct = distinct_values(earlier)
    ranks = np.unique(
        np.concatenate([_comparable("periods", distinct), values]), return_inverse=True
    )[1]
    places = ranks[len(distinct) :]
    return np.r_[ranks[own], places[codes]], places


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
        raise ValueError(
            f"{early.sum():,} held-out row(s), from period {first} on, precede or "
            "share the last training period of their series, so the model has seen "
            "their future. Hold out later periods than those that it was trained on."
        )
