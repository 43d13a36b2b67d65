"""Quantile levels, and predictions that have a column for each of them."""

from numbers import Real
from typing import TypeAlias

import numpy as np

from .. import _tuning
from .._utils._inputs import as_array
from .._utils._types import UserData
from .._utils._warn import brief

# Rising shares between 0 and 1. A metric of point predictions has none.
Levels: TypeAlias = tuple[float, ...]


def read_levels(levels: UserData) -> Levels:
    """Return the `levels` of a `QuantileLoss` as floats, or refuse them."""
    given = np.atleast_1d(np.asarray(levels, dtype=object)).tolist()
    if not given or not all(isinstance(level, Real) for level in given):
        raise ValueError(
            f"levels={brief(levels)} must list one or more numbers, as in "
            "QuantileLoss([0.1, 0.5, 0.9])."
        )
    if not all(0 < level < 1 for level in given):
        raise ValueError(
            f"levels={brief(levels)} must lie strictly between 0 and 1. For the ends "
            "of an 80% interval and its median, pass [0.1, 0.5, 0.9]."
        )
    if (np.diff(given) <= 0).any():
        raise ValueError(
            f"levels={brief(levels)} must rise, with no repeats. Sort them, and put "
            "the columns of the predictions in the same order."
        )
    return tuple(float(level) for level in given)


def read_quantiles(name: str, values: UserData, levels: Levels) -> np.ndarray:
    """Return predictions as (rows, levels) floats. Errors call them by `name`."""
    array = as_array(name, values)
    table = array.reshape(len(array), -1)
    if table.shape[1] != len(levels):
        raise ValueError(
            f"{name} has shape {array.shape}, but QuantileLoss has the "
            f"{len(levels)} level(s) {brief(list(levels))}. Give a row for each truth, "
            "and a column for each level, in that order."
        )
    if table.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold numbers for QuantileLoss, got {table.dtype}. Convert "
            "it to numbers."
        )
    return table.astype(float, copy=False)


def describe_disorder(name: str, quantiles: np.ndarray, levels: Levels) -> str | None:
    """Return a message if the (rows, levels) quantiles mostly fall at some level.

    Quantiles that were fitted one by one cross now and then, which is no sign of it.
    """
    steps = np.diff(quantiles, axis=1)
    n_falls = np.count_nonzero(steps < 0, axis=0)
    n_rises = np.count_nonzero(steps > 0, axis=0)
    is_falling = n_falls > _tuning.FALLS_PER_RISE * n_rises
    if not is_falling.any():
        return None
    first = int(np.argmax(is_falling))
    order = "in reverse order" if is_falling.all() else "out of order"
    return (
        f"The columns of {name} seem to be {order}: that for level {levels[first]:g} "
        f"is above that for {levels[first + 1]:g} in {n_falls[first]:,} of "
        f"{len(quantiles):,} rows. They are scored as given, so put them in the order "
        "of the levels, lowest first."
    )
