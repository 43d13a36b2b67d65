"""Warnings that point at the user's own line, and values short enough to quote."""

import inspect
import reprlib
import warnings
from typing import Any

_LIBRARIES = ("sklearn_baseline", "sklearn", "joblib", "contextlib")


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest frame outside this package and those that call it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def brief(value: Any) -> str:
    """Return `repr(value)` for a message, on one line and cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 1000:  # repr may refuse it
        return "<a huge integer>"
    short = reprlib.Repr()
    short.maxlist = short.maxtuple = short.maxdict = 10
    short.maxstring = short.maxother = 60
    text = " ".join(line.strip() for line in short.repr(value).splitlines())
    return text if len(text) <= 200 else f"{text[:200]}..."
