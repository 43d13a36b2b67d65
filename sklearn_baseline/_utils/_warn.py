"""Warnings that point at the user's own line, however deep they arise."""

import inspect
import warnings

_LIBRARIES = ("sklearn_baseline", "sklearn", "joblib", "contextlib")


def warn(text: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest frame outside this package and those that call it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)
