"""Features: the columns that are explained, each alone or several as one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._utils._inputs import is_integer
from .._utils._types import Label, UserData
from .._utils._warn import brief


class Features(NamedTuple):
    """The features' names, the columns' names, and which feature has each column."""

    names: tuple[str, ...]
    columns: tuple[str, ...]
    feature_of_column: tuple[int, ...]


def define_features(columns: Sequence[str], joined: object) -> Features:
    """Return the features that result from the user's `features` option, `joined`.

    The option is None, or maps a name to the columns to join under it. A joined feature
    stands where its first column stood, and every other column is a feature by itself.
    """
    if joined is None:
        return Features(tuple(columns), tuple(columns), tuple(range(len(columns))))
    if not isinstance(joined, Mapping):
        raise TypeError(
            "features must map a name to the columns that it stands for, such as "
            f"{{'colour': ['colour_red', 'colour_blue']}}, got {brief(joined)}."
        )

    # For now, a feature is known by the position of its first column.
    first_column = np.arange(len(columns))
    name_at = list(columns)
    position_of = {column: position for position, column in enumerate(columns)}
    already_joined: set[int] = set()
    for name, members in joined.items():
        positions = _find_columns(name, members, position_of, len(columns))
        repeated = already_joined.intersection(positions)
        if repeated:
            raise ValueError(
                f"The column {brief(columns[min(repeated)])} is in two groups of "
                "features. Leave it in only one."
            )
        already_joined.update(positions)
        first_column[positions] = min(positions)
        name_at[min(positions)] = str(name)

    firsts, feature_of_column = np.unique(first_column, return_inverse=True)
    names = [name_at[first] for first in firsts]
    for name in joined:
        if names.count(str(name)) > 1:
            raise ValueError(
                f"features names a group {brief(name)}, as is a column outside that "
                "group. Rename the group, or add the column to it."
            )
    return Features(tuple(names), tuple(columns), tuple(feature_of_column.tolist()))


def _find_columns(
    feature: Label, members: UserData, position_of: dict[str, int], n_columns: int
) -> list[int]:
    """Return the positions of a feature's columns, given by name or by position."""
    if isinstance(members, str) or not isinstance(members, Iterable):
        members = [members]
    positions = []
    for member in members:
        if str(member) in position_of:
            positions.append(position_of[str(member)])
        elif is_integer(member) and 0 <= member < n_columns:
            positions.append(int(member))
        else:
            raise ValueError(
                f"features[{brief(feature)}] lists {brief(member)}, which is not a "
                f"column. Use positions below {n_columns}, or the names "
                f"{brief(list(position_of))}."
            )
    if not positions:
        raise ValueError(f"features[{brief(feature)}] is empty. List its columns.")
    return positions


def shown_values(columns: list[np.ndarray], features: Features) -> list[np.ndarray]:
    """Return what to show as each feature's value, given each column's (n_rows,)."""
    columns_of_feature: list[list[int]] = [[] for _ in features.names]
    for position, feature in enumerate(features.feature_of_column):
        columns_of_feature[feature].append(position)

    shown = []
    for positions in columns_of_feature:
        members = [columns[position] for position in positions]
        if len(members) == 1:
            shown.append(members[0])
        elif _are_indicators(members):
            names = [features.columns[position] for position in positions]
            shown.append(_name_of_set_indicator(members, names))
        else:
            shown.append(_listed_values(members))
    return shown


def _are_indicators(columns: list[np.ndarray]) -> bool:
    """Return whether the columns are zeros and ones, with at most one 1 in a row."""
    if any(column.dtype == object for column in columns):
        return False
    table = np.column_stack(columns)
    return bool(np.isin(table, (0, 1)).all() and (table.sum(axis=1) <= 1).all())


def _name_of_set_indicator(columns: list[np.ndarray], names: list[str]) -> np.ndarray:
    """Return, for each row, the name of the column that is 1, or else "none"."""
    labels = np.array(["none", *names], dtype=object)
    codes = np.column_stack(columns) @ np.arange(1, len(labels))
    return labels[codes.astype(int)]


def _listed_values(columns: list[np.ndarray]) -> np.ndarray:
    """Return each row's values as one text, such as "Ely, 41.5"."""
    texts = []
    for row in zip(*columns, strict=True):
        words = [f"{item:g}" if isinstance(item, float) else str(item) for item in row]
        texts.append(", ".join(words))
    return np.array(texts, dtype=object)


def assign_slots(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct features in each row of `features` from zero, in order.

    A path in a tree, or a sparse row, involves only a few of the features. Numbering
    those few, as *slots*, keeps the arrays that are indexed by them narrow.

    Returns
    -------
    slots : ndarray of the shape of `features`
        The slot of each entry. Entries with the same feature share one.
    feature_of_slot : ndarray of shape (n_rows, n_slots)
        Each row's distinct features, padded with zeros.

    Examples
    --------
    >>> slots, feature_of_slot = assign_slots(np.array([[7, 2, 7], [5, 5, 5]]))
    >>> slots.tolist(), feature_of_slot.tolist()
    ([[1, 0, 1], [0, 0, 0]], [[2, 7], [5, 0]])
    """
    row = np.arange(len(features))[:, None]
    order = features.argsort(axis=1)
    sorted_features = features[row, order]
    is_new = np.diff(sorted_features, axis=1, prepend=sorted_features[:, :1]) > 0
    sorted_slots = is_new.cumsum(axis=1)

    slots = np.empty_like(sorted_slots)
    slots[row, order] = sorted_slots
    feature_of_slot = np.zeros((len(features), sorted_slots.max() + 1), dtype=int)
    feature_of_slot[row, sorted_slots] = sorted_features
    return slots, feature_of_slot
