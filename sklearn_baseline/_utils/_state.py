"""Pickles that record the version of their state, so that later releases open them."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, ClassVar

# One version serves pickles and JSON. Release 0.1.0 wrote version 1, and its pickles
# do not record it.
STATE_VERSION = 2

State = dict[str, Any]
Migrations = Mapping[int, Callable[[State], State]]


class Versioned:
    """Records the version of its state in a pickle, and migrates an older state.

    A constructor's parameter that an older state lacks gets its default. For any other
    change, `_migrations` maps a version to a function that takes the attributes as
    that version stored them, and returns them as the next one does.

    List it before `BaseEstimator` among the bases.
    """

    _migrations: ClassVar[Migrations] = {}

    def __getstate__(self) -> State:
        return {**vars(self), "_state_version": STATE_VERSION}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        version = state.pop("_state_version", 1)
        check_version(type(self).__name__, version)
        if version < STATE_VERSION:
            state = _defaults(type(self)) | migrate(type(self), state, version)
        vars(self).update(state)


def check_version(name: str, version: int) -> None:
    """Refuse what a later release has stored, as its meaning is unknown."""
    if version > STATE_VERSION:
        raise ValueError(
            f"This {name} is in format version {version}, but this sklearn_baseline "
            f"reads versions up to {STATE_VERSION}. Upgrade sklearn_baseline."
        )


def migrate(cls: type[Versioned], state: State, version: int) -> State:
    """Return the attributes of a `cls`, stored at `version`, as they are stored now."""
    for step in range(version, STATE_VERSION):
        if step in cls._migrations:
            state = cls._migrations[step](state)
    return state


def _defaults(cls: type) -> State:
    """Return the default of each parameter of `cls`, and of those that it inherits."""
    return {
        name: parameter.default
        for base in reversed(cls.__mro__)
        if issubclass(base, Versioned) and "__init__" in vars(base)
        for name, parameter in signature(base.__init__).parameters.items()
        if parameter.default is not parameter.empty
    }
