"""Periods that are written as text: their order, and the times that they stand for.

Text stays text in `Periods` and in a `History`, and is read as time only once both are
joined: "2024-12" is a month, unless "2024-13" comes after it.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

import numpy as np

_DIGITS = re.compile(r"\d+")
_DIGITS_IN_YEAR = 4
# A 64-bit integer holds any number of so many digits.
_MOST_DIGITS = 18
_MONTHS_IN_QUARTER = 3

_YEAR = r"([12]\d{3})"
_DATE = re.compile(_YEAR + r"[-/._]?(\d\d)[-/._]?(\d\d)([ T]\d\d.*)?")
_MONTH = re.compile(_YEAR + r"[-/._ ]?[Mm]?(\d\d)")
_QUARTER = re.compile(_YEAR + r"[-/._ ]?[Qq]([1-4])")
_WEEK = re.compile(_YEAR + r"[-/._ ]?[Ww](\d\d)")

# By their number of digits, the dates that can pass for text with the year first.
_OTHER_ORDERS = {
    6: ("%y%m%d", "%d%m%y", "%m%d%y", "%m%Y"),
    8: ("%d%m%Y", "%m%d%Y", "%Y%d%m"),
}


def check_text_sorts_as_time(name: str, texts: Sequence[str]) -> None:
    """Refuse text unless it differs only in digits of fixed width, the year first."""
    # "2024-03" and "2025-11" both have the pattern "0000-00".
    patterns = {_DIGITS.sub(_as_zeros, text) for text in texts}
    numbers = _DIGITS.findall(texts[0])
    year_is_not_first = len(numbers) > 1 and len(numbers[0]) < _DIGITS_IN_YEAR
    if len(patterns) > 1 or year_is_not_first:
        raise ValueError(
            f"{name} holds text such as {texts[0][:30]!r}, whose alphabetical "
            "order may not be that of time. Convert it to dates, as with "
            "pandas.to_datetime, or to an ordered categorical."
        )


def _as_zeros(digits: re.Match[str]) -> str:
    return "0" * len(digits.group())


def zoned_times(texts: Sequence[str]) -> list[datetime] | None:
    """Return the times, if each text is an ISO time with an offset from UTC."""
    first = _read_all(_read_date, texts[:1])
    if first is None or first[0].tzinfo is None:
        return None
    times = _read_all(_read_date, texts)
    if times is None or any(time.tzinfo is None for time in times):
        return None
    return times


def values_of_text(texts: np.ndarray) -> np.ndarray | None:
    """Return sorted, distinct texts as rising dates or numbers; None if they are not.

    "2024-03-01", "2024-03", "2024Q1" and "2024-W09" are dates, and "day 07" is 7.
    """
    values = _dates_of_text(texts)
    if values is None:
        values = _numbers_of_text(texts)
    if values is None or (values[1:] <= values[:-1]).any():
        return None
    return values


def seems_out_of_order(texts: np.ndarray) -> bool:
    """Return whether sorted texts look like dates that are not in time order."""
    if _dates_of_text(texts) is not None:
        return False
    digits = ["".join(_DIGITS.findall(text)) for text in texts]
    readings = []
    for layout in _OTHER_ORDERS.get(len(digits[0]), ()):
        dates = _read_all(partial(_read_by_layout, layout), digits)
        if dates is not None:
            readings.append(dates)
    if not readings:
        return False
    # A wrong reading takes the days for months or years, and so spreads the dates out.
    likeliest = min(readings, key=lambda dates: max(dates) - min(dates))
    return likeliest != sorted(likeliest)


def _dates_of_text(texts: np.ndarray) -> np.ndarray | None:
    for read in (_read_date, _read_month, _read_quarter, _read_week):
        dates = _read_all(read, texts.tolist())
        if dates is not None and all(date.tzinfo is None for date in dates):
            return np.array(dates, dtype="datetime64[us]")
    return None


def _numbers_of_text(texts: np.ndarray) -> np.ndarray | None:
    numbers = [_DIGITS.findall(text) for text in texts]
    if any(len(found) != 1 or len(found[0]) > _MOST_DIGITS for found in numbers):
        return None
    return np.array([int(number) for (number,) in numbers])


def _read_all(
    read: Callable[[str], datetime], texts: Sequence[str]
) -> list[datetime] | None:
    """Return each text as `read` reads it, or None if it refuses any."""
    try:
        return [read(text) for text in texts]
    except ValueError:
        return None


def _fields(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.fullmatch(text)
    if match is None:
        raise ValueError(text)
    return match.groups(default="")


def _read_date(text: str) -> datetime:
    year, month, day, time = _fields(_DATE, text)
    return datetime.fromisoformat(f"{year}-{month}-{day}{time}")


def _read_month(text: str) -> datetime:
    year, month = _fields(_MONTH, text)
    return datetime(int(year), int(month), 1)


def _read_quarter(text: str) -> datetime:
    year, quarter = _fields(_QUARTER, text)
    return datetime(int(year), _MONTHS_IN_QUARTER * (int(quarter) - 1) + 1, 1)


def _read_week(text: str) -> datetime:
    year, week = _fields(_WEEK, text)
    return datetime.fromisocalendar(int(year), int(week), 1)


def _read_by_layout(layout: str, text: str) -> datetime:
    return datetime.strptime(text, layout)
