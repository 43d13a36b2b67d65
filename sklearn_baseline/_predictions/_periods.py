"""Reading `periods`."""

import re
from collections.abc import Sequence
from datetime import UTC, date, timedelta
from typing import Any, NamedTuple

import numpy as np

from .._utils._columns import distinct_values
from .._utils._inputs import check_length

_DIGITS = re.compile(r"\d+")


class Periods(NamedTuple):
    """Each row's place in time."""

    ranks: np.ndarray  # (rows,) positions in `values`
    values: np.ndarray  # (periods,) sorted: numbers, times in UTC, strings or tuples
    labels: Sequence[Any]  # (periods,) as the user wrote them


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
        elif type(getattr(periods, "dtype", None)).__name__ == "Enum":  # of polars
            values = np.array(list(map(list(periods.dtype.categories).index, labels)))
        else:
            values = comparable_periods(name, labels)
        values, first, ranks = np.unique(values, return_index=True, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"{name} cannot be sorted ({error}). Use one kind of value: numbers, "
            "pandas periods, or dates that all have a time zone or all have none."
        ) from error
    return Periods(ranks[codes], values, [labels[i] for i in first])


def comparable_periods(name: str, labels: Any) -> np.ndarray:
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
