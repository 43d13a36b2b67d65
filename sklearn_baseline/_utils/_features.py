"""Features: the columns of a table, each alone or several as one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ._inputs import is_integer
from ._types import Label, UserData
from ._warn import brief


class Features(NamedTuple):
    """The features' names, the columns' names, and which feature has each column."""

    names: tuple[str, ...]
    columns: tuple[str, ...]
    feature_of_column: tuple[int, ...]

    def columns_of_features(self) -> list[tuple[int, ...]]:
        """Return the positions of each feature's columns."""
        positions: list[list[int]] = [[] for _ in self.names]
        for position, feature in enumerate(self.feature_of_column):
            positions[feature].append(position)
        return [tuple(of_feature) for of_feature in positions]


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
