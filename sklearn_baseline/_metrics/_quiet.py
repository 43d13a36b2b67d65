"""Silencing the warnings of one thread, and of no other.

`warnings.catch_warnings` swaps the filters of the whole process, so two threads that
use it can leave every warning switched off. The filter here matches nothing outside
the block that added it.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import cast

import numpy as np

_IS_QUIET = ContextVar("is_quiet", default=False)


class _MatchesIfQuiet(type):
    """Decides ``issubclass(category, cls)``, by which a filter matches a warning."""

    def __subclasscheck__(cls, subclass: type) -> bool:
        return _IS_QUIET.get()


class _Silenced(Warning, metaclass=_MatchesIfQuiet):
    """The category of every warning inside `quiet`, and of none outside it."""


# A filter is (action, message, category, module, line number).
_IGNORE_IF_QUIET = ("ignore", None, _Silenced, None, 0)


@contextmanager
def quiet() -> Iterator[None]:
    """Ignore this thread's warnings, NumPy's floating-point ones too."""
    # Each block adds and removes a copy of its own, which `simplefilter` would merge.
    filters = cast(list, warnings.filters)
    token = _IS_QUIET.set(True)
    filters.insert(0, _IGNORE_IF_QUIET)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _IS_QUIET.reset(token)
        with suppress(ValueError):  # someone has reset the filters meanwhile
            filters.remove(_IGNORE_IF_QUIET)
