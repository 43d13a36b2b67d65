"""A lag or a season: a number of steps, or a duration."""

from datetime import timedelta
from numbers import Real
from typing import TypeAlias

import numpy as np

from ._inputs import is_integer
from ._warn import brief

# As users give it. A pandas Timedelta is a `timedelta`.
Lag: TypeAlias = int | timedelta | np.timedelta64

# The mean month of the Gregorian calendar, which is also NumPy's.
MONTH = timedelta(days=365.2425) / 12

# Far beyond any real series, and far from overflowing a period's 64-bit integer.
_LONGEST_LAG = 10**9
_LONGEST_DURATION = timedelta(days=10**7)

_UNITS = {
    "month": MONTH,
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
    "millisecond": timedelta(milliseconds=1),
    "microsecond": timedelta(microseconds=1),
}


def read_lag(lag: Lag, name: str = "lag") -> int | timedelta:
    """Return an int or a plain `timedelta`; refuse a lag that would not look back."""
    if isinstance(lag, timedelta | np.timedelta64):  # NumPy's is also an integer
        duration = _as_timedelta(lag)
        if duration is not None and timedelta(0) < duration <= _LONGEST_DURATION:
            return duration
    elif is_integer(lag) and 1 <= lag <= _LONGEST_LAG:
        return int(lag)
    elif not isinstance(lag, Real):
        raise ValueError(
            f"{name}={brief(lag)} is neither a whole number nor a duration. Pass one "
            "number of periods, such as 12, or a duration, such as timedelta(days=7)."
        )
    raise ValueError(
        f"{name}={brief(lag)} would not look back at an earlier row. Use a whole "
        f"number of rows or periods, from 1 to {_LONGEST_LAG:,}, or a positive "
        "duration in whole microseconds, such as timedelta(days=7)."
    )


def _as_timedelta(duration: timedelta | np.timedelta64) -> timedelta | None:
    """Return a duration as a plain `timedelta`, or None if that cannot hold it."""
    if isinstance(duration, timedelta):
        plain = timedelta(duration.days, duration.seconds, duration.microseconds)
        return plain if plain == duration else None

    unit, _ = np.datetime_data(duration.dtype)
    if unit == "generic" or np.isnat(duration):
        return None
    if unit in ("Y", "M"):
        duration = duration.astype("timedelta64[s]")
    microseconds = duration.astype("timedelta64[us]")
    if microseconds.astype(duration.dtype) != duration:  # it overflowed, or was cut
        return None
    return timedelta(microseconds=int(microseconds.astype(np.int64)))


def describe_lag(lag: Lag, steps: str = "periods") -> str:
    """Return a lag in words, such as "7 days". A number is counted in `steps`."""
    if not isinstance(lag, timedelta | np.timedelta64):
        return f"{lag} {steps}"
    duration = read_lag(lag)
    assert isinstance(duration, timedelta)
    unit = next(unit for unit, length in _UNITS.items() if not duration % length)
    count = duration // _UNITS[unit]
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"
