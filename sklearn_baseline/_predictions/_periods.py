"""Reading `periods`: each row's place in time, in any values that can be sorted."""

from collections.abc import Sequence
from datetime import UTC, date, timedelta
from typing import NamedTuple

import numpy as np

from .._utils._columns import distinct_values, is_arrow_backed
from .._utils._inputs import check_length, is_arrow_column
from .._utils._types import Label, UserData
from ._period_text import check_text_sorts_as_time, zoned_times


class Periods(NamedTuple):
    """Each row's place in time."""

    ranks: np.ndarray  # (rows,) positions in `values`
    values: np.ndarray  # (periods,) sorted: numbers, times in UTC, strings or tuples
    labels: Sequence[Label]  # (periods,) as the user wrote them
    has_time_zone: bool = False


def read_periods(name: str, periods: UserData, n_rows: int) -> Periods | None:
    """Rank the distinct periods. `name` is that of the argument, for messages."""
    if periods is None:
        return None
    periods = _unwrap_pandas_periods(periods)
    _check_one_column(name, periods, n_rows)
    check_length(name, periods, n_rows, "the target")
    try:
        label_of_row, labels = distinct_values(periods)
        _check_none_missing(name, label_of_row)
        sortable = _sortable_values(name, periods, labels)
        # Two labels can be one period, as is one moment in two time zones.
        values, first_label, rank_of_label = np.unique(
            sortable, return_index=True, return_inverse=True
        )
    except TypeError as error:
        raise ValueError(
            f"{name} cannot be sorted ({error}). Use one kind of value: numbers, "
            "pandas periods, or dates that all have a time zone or all have none."
        ) from error
    sorted_labels = [labels[position] for position in first_label]
    has_time_zone = values.dtype.kind == "M" and _has_time_zone(periods, labels[0])
    return Periods(rank_of_label[label_of_row], values, sorted_labels, has_time_zone)


def _unwrap_pandas_periods(periods: UserData) -> UserData:
    """Return pandas periods that Arrow holds as pandas does; other columns as they are.

    Arrow would give bare ordinals for them, and cannot find the distinct ones.
    """
    pandas_dtype = getattr(periods, "dtype", None)
    arrow_type = getattr(pandas_dtype, "pyarrow_dtype", getattr(periods, "type", None))
    if getattr(arrow_type, "extension_name", None) != "pandas.period":
        return periods
    if pandas_dtype is not None:
        values: UserData = getattr(periods, "array", periods)
        periods = values.__arrow_array__()
    return periods.to_pandas()


def _has_time_zone(periods: UserData, label: Label) -> bool:
    """Return whether a column of dates, one of which is `label`, has a time zone."""
    if isinstance(label, str):  # only text with an offset from UTC is read as dates
        return True
    # polars and Arrow give their times in UTC, and keep the zone in the column's type.
    polars_zone = getattr(getattr(periods, "dtype", None), "time_zone", None)
    arrow_zone = getattr(getattr(periods, "type", None), "tz", None)
    return bool(getattr(label, "tzinfo", None) or polars_zone or arrow_zone)


def _check_one_column(name: str, periods: UserData, n_rows: int) -> None:
    """Refuse a single value, a text, or a table of several columns."""
    if hasattr(periods, "shape"):
        shape = periods.shape
    elif isinstance(periods, Sequence) or is_arrow_column(periods):
        shape = (n_rows,)  # its length is checked later
    else:
        shape = ()
    is_column = len(shape) == 1 or shape[1:] == (1,)
    if isinstance(periods, str) or not is_column:
        raise ValueError(
            f"{name} must be one date or number for each row, but it is a "
            f"{type(periods).__name__} of shape {shape}. Pass one column."
        )


def _check_none_missing(name: str, codes: np.ndarray) -> None:
    """Refuse rows that have no period, whose code is -1."""
    if codes.min() < 0:
        raise ValueError(
            f"{name} is missing in {np.count_nonzero(codes < 0)} row(s), first at "
            f"position {np.argmin(codes)}. Give each a period, or remove those rows."
        )


def _sortable_values(name: str, periods: UserData, labels: UserData) -> np.ndarray:
    """Return a value that sorts in time order for each of the distinct `labels`."""
    # Ordered categories, of pandas, polars or Arrow, declare their own order.
    labels_dtype = getattr(labels, "dtype", None)
    if getattr(labels_dtype, "ordered", False):
        return np.asarray(labels.codes)
    column_dtype = getattr(periods, "dtype", None)
    if type(column_dtype).__name__ == "Enum":
        categories = list(periods.dtype.categories)
    else:
        categories = _order_of_arrow_dictionary(periods)
    if categories:
        return np.array([categories.index(label) for label in labels])
    return comparable_periods(name, labels)


def _order_of_arrow_dictionary(periods: UserData) -> list[Label]:
    """Return an ordered dictionary's categories, if their values sort otherwise."""
    if is_arrow_backed(periods):
        values: UserData = getattr(periods, "array", periods)
        periods = values.__arrow_array__()
    if not is_arrow_column(periods) or not getattr(periods.type, "ordered", False):
        return []
    chunks = getattr(periods, "chunks", [periods])
    dictionaries = [chunk.dictionary for chunk in chunks if len(chunk)]
    if not all(dictionary.equals(dictionaries[0]) for dictionary in dictionaries):
        return []  # the chunks declare no one order
    categories = dictionaries[0].drop_null().to_pylist()
    return [] if categories == sorted(categories) else categories


def comparable_periods(name: str, labels: UserData) -> np.ndarray:
    """Return distinct periods as an array that sorts in time order."""
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "iufmM":
        return labels  # numbers, durations or dates
    labels = list(labels)
    min(labels)  # raises TypeError for kinds that cannot be compared

    if isinstance(labels[0], str):
        # Offsets from UTC change with the clocks, so such text does not sort as time.
        labels = zoned_times(labels) or labels
    if isinstance(labels[0], str):
        check_text_sorts_as_time(name, labels)
    if hasattr(labels[0], "start_time"):  # pandas periods
        labels = [period.start_time for period in labels]
    if getattr(labels[0], "tzinfo", None):
        labels = [time.astimezone(UTC).replace(tzinfo=None) for time in labels]

    if isinstance(labels[0], date):
        return np.array([time.isoformat() for time in labels], dtype="datetime64")
    if isinstance(labels[0], timedelta):
        return np.array(labels, dtype="timedelta64[us]")
    if isinstance(labels[0], tuple):
        return np.fromiter(labels, object)  # `np.array` would make a table of them
    return np.array(labels)
