"""Warnings that point at the user's own line, and values short enough to quote."""

import inspect
import reprlib
import warnings
from types import FrameType

# This package, and those whose frames can lie between it and the user's code.
_LIBRARIES = ("sklearn_baseline", "sklearn", "joblib", "contextlib")

# How much of a value a message quotes.
_MOST_ENTRIES = 10
_LONGEST_ENTRY = 60
_LONGEST_QUOTE = 200
_MOST_INTEGER_BITS = 1000


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest frame outside this package and those that call it."""
    frame = inspect.currentframe()
    stacklevel = 1
    while frame is not None and _package_of(frame) in _LIBRARIES:
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(text, category, stacklevel=stacklevel)


def _package_of(frame: FrameType) -> str:
    module = frame.f_globals.get("__name__", "")
    return module.partition(".")[0]


def brief(value: object) -> str:
    """Return `repr(value)` for a message, on one line and cut short if it is long."""
    # Python refuses to print an integer of very many digits.
    if isinstance(value, int) and value.bit_length() > _MOST_INTEGER_BITS:
        return "<a huge integer>"

    printer = reprlib.Repr()
    printer.maxlist = printer.maxtuple = printer.maxdict = _MOST_ENTRIES
    printer.maxstring = printer.maxother = _LONGEST_ENTRY
    lines = printer.repr(value).splitlines()
    text = " ".join(line.strip() for line in lines)
    if len(text) > _LONGEST_QUOTE:
        return f"{text[:_LONGEST_QUOTE]}..."
    return text
