"""Silencing the warnings of one thread, and of no other.

`warnings.catch_warnings` swaps the filters of the whole process, so two threads that
use it can leave every warning switched off. The filter here matches nothing outside
the block that added it.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np

_IS_QUIET = ContextVar("is_quiet", default=False)


class _MatchesIfQuiet(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _IS_QUIET.get()


class _Silenced(Warning, metaclass=_MatchesIfQuiet):
    """Every warning inside `quiet`, and none outside it."""


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore this thread's warnings, NumPy's floating-point ones too."""
    filters: Any = warnings.filters
    entry, token = ("ignore", None, _Silenced, None, 0), _IS_QUIET.set(True)
    filters.insert(0, entry)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _IS_QUIET.reset(token)
        with suppress(ValueError):  # someone has reset the filters meanwhile
            filters.remove(entry)
