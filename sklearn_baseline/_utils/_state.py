"""Pickles that record the version of their state, so that later releases open them."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any, ClassVar

# One version serves pickles and JSON. Release 0.1.0 wrote version 1, and its pickles
# do not record it. Release 0.2.0 wrote version 2.
STATE_VERSION = 3

# An object's attributes, by name.
State = dict[str, Any]
# For a version, the function that turns its state into that of the next version.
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
            migrated = migrate(type(self), state, version)
            state = _parameter_defaults(type(self)) | migrated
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
    for older_version in range(version, STATE_VERSION):
        if older_version in cls._migrations:
            to_next_version = cls._migrations[older_version]
            state = to_next_version(state)
    return state


def _parameter_defaults(cls: type[Versioned]) -> State:
    """Return the default of each constructor parameter of `cls` and of its bases."""
    defaults = {}
    # A user's subclass may not list a parameter that its base has gained. The bases
    # come first, so that a subclass's default replaces theirs.
    for base in reversed(cls.__mro__):
        if not issubclass(base, Versioned) or "__init__" not in vars(base):
            continue
        for name, parameter in signature(base.__init__).parameters.items():
            if parameter.default is not parameter.empty:
                defaults[name] = parameter.default
    return defaults
