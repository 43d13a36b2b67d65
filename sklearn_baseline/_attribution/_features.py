"""Features: the columns that are explained, each alone or several as one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._utils._inputs import is_integer
from .._utils._warn import brief


class Features(NamedTuple):
    """The features' names, the columns' names, and the feature of each column."""

    names: tuple[str, ...]
    columns: tuple[str, ...]
    owners: tuple[int, ...]


def group_columns(columns: Sequence[str], groups: Any) -> Features:
    """Return each group as a feature, at its first column, and the rest alone."""
    if groups is None:
        return Features(tuple(columns), tuple(columns), tuple(range(len(columns))))
    if not isinstance(groups, Mapping):
        raise TypeError(
            "features must map a name to the columns that it stands for, such as "
            f"{{'colour': ['colour_red', 'colour_blue']}}, got {brief(groups)}."
        )
    places = {column: place for place, column in enumerate(columns)}
    names, first = list(columns), np.arange(len(columns))
    taken: set[int] = set()
    for name, members in groups.items():
        if isinstance(members, str) or not isinstance(members, Iterable):
            members = [members]
        if not (
            chosen := [_place(name, member, places, len(columns)) for member in members]
        ):
            raise ValueError(f"features[{brief(name)}] is empty. List its columns.")
        if shared := taken.intersection(chosen):
            raise ValueError(
                f"The column {brief(columns[min(shared)])} is in two groups of "
                "features. Leave it in only one."
            )
        taken.update(chosen)
        first[chosen], names[min(chosen)] = min(chosen), str(name)
    leaders, owners = np.unique(first, return_inverse=True)
    names = [names[leader] for leader in leaders]
    if clashes := [name for name in groups if names.count(str(name)) > 1]:
        raise ValueError(
            f"features names a group {brief(clashes[0])}, as is a column outside that "
            "group. Rename the group, or add the column to it."
        )
    return Features(tuple(names), tuple(columns), tuple(owners.tolist()))


def _place(group: Any, member: Any, places: dict[str, int], n_columns: int) -> int:
    if str(member) in places:
        return places[str(member)]
    if is_integer(member) and 0 <= member < n_columns:
        return int(member)
    raise ValueError(
        f"features[{brief(group)}] lists {brief(member)}, which is not a column. Use "
        f"positions below {n_columns}, or the names {brief(list(places))}."
    )


def rank_distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct labels within each row of shape (n, width).

    Return each entry's number, and each row's distinct labels, padded with zeros.
    """
    row = np.arange(len(labels))[:, None]
    order = labels.argsort(axis=1)
    ordered = labels[row, order]
    ranks = (np.diff(ordered, axis=1, prepend=ordered[:, :1]) > 0).cumsum(axis=1)
    numbers, distinct = np.empty_like(ranks), np.zeros((len(row), ranks.max() + 1), int)
    numbers[row, order], distinct[row, ranks] = ranks, ordered
    return numbers, distinct


def feature_values(columns: list[np.ndarray], features: Features) -> list[np.ndarray]:
    """Return what to show as each feature's value, given each column's (n_rows,)."""
    members: list[list[int]] = [[] for _ in features.names]
    for column, owner in enumerate(features.owners):
        members[owner].append(column)
    return [
        _joined([columns[j] for j in group], [features.columns[j] for j in group])
        for group in members
    ]


def _joined(columns: list[np.ndarray], names: list[str]) -> np.ndarray:
    """Return a group's values as text: for indicators, the one that is set."""
    if len(columns) == 1:
        return columns[0]
    if all(column.dtype != object for column in columns):
        cells = np.column_stack(columns)
        if np.isin(cells, (0, 1)).all() and (cells.sum(axis=1) <= 1).all():
            shown = np.array(["none", *names], dtype=object)
            return shown[(cells @ np.arange(1, len(shown))).astype(int)]
    texts = [
        ", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in row)
        for row in zip(*columns, strict=True)
    ]
    return np.array(texts, dtype=object)
