"""Reading each system's scores of the items, and checking that they line up."""

from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from .._metrics._item_scores import Bounds
from .._utils._inputs import count_rows, has_entries, to_numpy
from .._utils._tables import is_pandas, named_inputs
from .._utils._types import UserData
from .._utils._warn import brief


class ItemScores(NamedTuple):
    """One system's scores."""

    argument: str  # what errors call them
    table: np.ndarray  # (items, repeats)
    labels: UserData  # the items' pandas index, or None

    def name_items(self, is_named: np.ndarray) -> str:
        """Return "2 item(s): ['q3', 'q7']" for an (items,) mask."""
        positions = np.flatnonzero(is_named)
        count = f"{len(positions):,} item(s)"
        if self.labels is None:
            return f"{count}, at the positions {brief(positions.tolist())}"
        return f"{count}: {brief(self.labels[positions].tolist())}"


def read_item_scores(argument: str, given: UserData) -> ItemScores:
    """Return one system's scores as floats, and refuse any that is not finite."""
    labels = given.index if is_pandas(given) else None
    if isinstance(given, Mapping | str) or not np.iterable(given):
        raise TypeError(
            f"{argument} is {brief(given)}. Pass one number for each item, or one row "
            "of repeats, as a list, an array, a series or a frame."
        )
    try:
        array = to_numpy(given)
    except ValueError as error:
        raise ValueError(
            f"The items of {argument} have unequal numbers of repeats. Pass the mean "
            "of each item's repeats, with their bounds."
        ) from error
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(
            f"{argument} has the shape {array.shape}. Pass one number for each item, "
            "or one row of repeats."
        )

    table = _as_floats(argument, array.reshape(len(array), -1))
    scores = ItemScores(argument, table, labels)
    is_missing = np.isnan(table).any(axis=1)
    if is_missing.any():
        raise ValueError(
            f"{argument} lacks a score for {scores.name_items(is_missing)}. Give a "
            "failed attempt the score that it deserves, or remove those items from "
            "every system."
        )
    is_infinite = np.isinf(table).any(axis=1)
    if is_infinite.any():
        raise ValueError(
            f"{argument} is infinite for {scores.name_items(is_infinite)}, so it has "
            "no mean. Cap the scores of every system at one limit."
        )
    return scores


def _as_floats(argument: str, table: np.ndarray) -> np.ndarray:
    """Return a table of numbers as floats, with NaN for any missing value."""
    if table.dtype.kind in "biuf":
        return table.astype(float)
    floats = np.full(table.shape, np.nan)
    for position, value in np.ndenumerate(table):
        if is_number(value):
            floats[position] = value
        elif value is not None and type(value).__name__ != "NAType":
            raise TypeError(
                f"{argument} holds {brief(value)} at position {position[0]}, which is "
                "not a number. Convert each score to one, such as 1 for a pass and 0 "
                "for a failure."
            )
    return floats


def is_number(value: object) -> bool:
    """Return whether `value` is a real number or a boolean, and not a duration."""
    return isinstance(value, Real | np.bool_) and not isinstance(value, np.timedelta64)


# Lining the items up


def check_same_items(inputs: Mapping[str, UserData]) -> None:
    """Refuse pandas inputs whose indices disagree, and any of another length.

    The first of the `inputs` is a system's scores.
    """
    named = list(named_inputs(inputs))
    indices = [(name, data.index) for name, data in named if is_pandas(data)]
    for name, index in indices[1:]:
        _check_same_index(name, index, *indices[0])

    first_name, first = named[0]
    n_items = count_rows(first)
    for name, data in inputs.items():
        # These may be lists of columns, so their own readers check them.
        if name in ("segments", "slices"):
            continue
        if has_entries(data) and count_rows(data) != n_items:
            raise ValueError(
                f"{name} has {count_rows(data):,} items, but {first_name} has "
                f"{n_items:,}. Give each the same items, in the same order."
            )


def _check_same_index(
    name: str, index: UserData, first_name: str, first_index: UserData
) -> None:
    if index.equals(first_index):
        return
    index = index.to_flat_index()
    first_index = first_index.to_flat_index()
    lacking = first_index[~first_index.isin(index)].tolist()
    extra = index[~index.isin(first_index)].tolist()

    faults = []
    if lacking:
        faults.append(f"lacks {len(lacking):,} item(s), {brief(lacking)}")
    if extra:
        faults.append(f"has {len(extra):,} other item(s), {brief(extra)}")
    if not faults and len(index) != len(first_index):
        repeated = first_index[first_index.duplicated()].append(
            index[index.duplicated()]
        )
        faults.append(
            f"repeats the items {brief(repeated.unique().tolist())} unlike it"
        )
    if not faults:
        moved = first_index[np.asarray(first_index != index)].tolist()
        if not moved:  # the same labels, in another type of index
            return
        faults.append(f"has {len(moved):,} item(s) in other places, {brief(moved)}")
    raise ValueError(
        f"The index of {name} disagrees with that of {first_name}: it "
        f"{', and '.join(faults)}. Select the same items in the same order with .loc, "
        "or pass arrays to pair them by position."
    )


def check_items_are_distinct(scores: ItemScores) -> None:
    """Refuse an index that lists an item twice, as each would count as a new item."""
    if scores.labels is None or scores.labels.is_unique:
        return
    repeated = scores.labels[scores.labels.duplicated()].unique().tolist()
    raise ValueError(
        f"The index of {scores.argument} repeats {len(repeated):,} item(s): "
        f"{brief(repeated)}. If those are repeats, pass the index as groups=, or give "
        "each item one row of repeats. If they are different items, reset the index."
    )


# Bounds


def read_bounds(
    bounds: UserData, greater_is_better: bool, systems: list[ItemScores]
) -> Bounds:
    """Return the limits of a score, and refuse any score beyond them.

    Without `bounds`, scores that are all 0 or 1 have those limits, and others none.
    """
    if not isinstance(greater_is_better, bool | np.bool_):
        raise ValueError(
            f"greater_is_better={brief(greater_is_better)} must be True, or False for "
            "a loss."
        )
    if bounds is not None:
        low, high = _given_limits(bounds, greater_is_better)
    elif all(np.isin(system.table, (0, 1)).all() for system in systems):
        low, high = 0.0, 1.0
    else:
        low, high = -np.inf, np.inf

    for system in systems:
        is_outside = (system.table.min(axis=1) < low) | (
            system.table.max(axis=1) > high
        )
        if is_outside.any():
            raise ValueError(
                f"{system.argument} is outside bounds={brief(bounds)} for "
                f"{system.name_items(is_outside)}. Correct the scores or the bounds."
            )
    if greater_is_better:
        return Bounds(worst=low, best=high)
    return Bounds(worst=high, best=low)


def _given_limits(bounds: UserData, greater_is_better: bool) -> tuple[float, float]:
    """Return the lower and the higher of the user's `bounds`."""
    ends = list(bounds) if has_entries(bounds) else []
    is_pair = len(ends) == 2 and all(is_number(end) for end in ends)
    if not is_pair or not min(ends) < max(ends):
        raise ValueError(
            f"bounds={brief(bounds)} must be two different numbers: the worst and the "
            "best possible score, such as (1, 5). Use numpy.inf for an open end."
        )
    worst, best = map(float, ends)
    if greater_is_better and worst > best:
        raise ValueError(
            f"bounds={brief(bounds)} says that the best score is the lower one. Pass "
            "greater_is_better=False, or put the worst score first."
        )
    return min(worst, best), max(worst, best)


def read_fixed_score(argument: str, number: float, bounds: Bounds) -> float:
    """Return a baseline that is a number, if it is one that a system could score."""
    low, high = sorted(bounds)
    is_boolean = isinstance(number, bool | np.bool_)
    if is_boolean or not np.isfinite(float(number)) or not low <= number <= high:
        raise ValueError(
            f"{argument} is {brief(number)}, but must be a finite number from {low:g} "
            f"to {high:g}. Give it in the units of the scores, or pass other bounds."
        )
    return float(number)
