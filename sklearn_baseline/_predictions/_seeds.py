"""Finding the seeds inside an estimator, and giving it fresh ones."""

from collections.abc import Iterator, Mapping
from inspect import signature
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._utils._inputs import is_integer
from .._utils._layers import comes_from
from .._utils._types import Estimator

# scikit-learn's name, other libraries', and those of LightGBM's separate streams.
_SEED_NAMES = (
    "random_state",
    "random_seed",
    "seed",
    "bagging_seed",
    "data_random_seed",
    "drop_seed",
    "extra_seed",
    "feature_fraction_seed",
    "objective_seed",
)
# To these libraries, no seed means a fixed default and not a fresh one.
_ALWAYS_SEEDED = ("catboost", "lightgbm", "xgboost")
# Every library takes a seed that fits in a signed 32-bit integer.
_SEED_LIMIT = 2**31 - 1


class SeedParameter(NamedTuple):
    """One seed, and the estimator or splitter that holds it."""

    holder: Estimator
    name: str
    value: object


def has_fixed_seed(estimator: Estimator) -> bool:
    """Return whether some part of it would make the same random draws in every fit.

    A generator counts as fixed, because each clone gets a copy in the same state.
    """
    for holder, _, value in _seed_parameters(estimator):
        if value is not None:
            return True
        if any(comes_from(library, holder) for library in _ALWAYS_SEEDED):
            return True
    return False


def reseeded_clone(estimator: Estimator, rng: np.random.Generator) -> Estimator:
    """Return an unfitted clone, with each of its seeds drawn from `rng`."""
    model = clone(estimator)
    for holder, name, value in list(_seed_parameters(model)):
        number = int(rng.integers(_SEED_LIMIT))
        seed: object = number
        if isinstance(value, np.random.RandomState):
            seed = np.random.RandomState(number)
        elif isinstance(value, np.random.Generator):
            seed = np.random.Generator(np.random.PCG64(number))

        if hasattr(holder, "set_params"):
            holder.set_params(**{name: seed})
        else:
            setattr(holder, name, seed)
    return model


def _seed_parameters(part: object) -> Iterator[SeedParameter]:
    """Yield the seeds in `part` at any depth: in steps, splitters and a grid's models.

    A grid's own list of seeds is left as it is: choosing among them is its recipe.
    """
    if isinstance(part, type):
        return
    if isinstance(part, Mapping):
        part = list(part.values())
    if isinstance(part, list | tuple):
        for item in part:
            yield from _seed_parameters(item)
    elif hasattr(part, "get_params"):
        yield from _estimator_seeds(part)
    elif hasattr(part, "get_n_splits") and hasattr(part, "random_state"):
        yield SeedParameter(part, "random_state", part.random_state)


def _estimator_seeds(estimator: Estimator) -> Iterator[SeedParameter]:
    """Yield an estimator's own seeds, and those inside its other parameters."""
    # One that is its own clone, as a FrozenEstimator is, is still the caller's.
    # Cloning is slow, so it is tried only where a class has its own way.
    cloning = getattr(type(estimator), "__sklearn_clone__", None)
    if cloning is not BaseEstimator.__sklearn_clone__ and clone(estimator) is estimator:
        return

    parameters = estimator.get_params(deep=False)
    for name, value in parameters.items():
        is_generator = isinstance(value, np.random.RandomState | np.random.Generator)
        can_be_seed = value is None or is_integer(value) or is_generator
        if name in _SEED_NAMES and can_be_seed:
            yield SeedParameter(estimator, name, value)
        else:
            yield from _seed_parameters(value)

    # CatBoost lists only the parameters that were set.
    lists_a_seed = any(name in parameters for name in _SEED_NAMES)
    if not lists_a_seed and "random_seed" in signature(type(estimator)).parameters:
        yield SeedParameter(estimator, "random_seed", None)
