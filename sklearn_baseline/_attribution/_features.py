"""The features that are explained: the values to show, and their slots."""

import numpy as np

from .._utils._features import Features


def shown_values(columns: list[np.ndarray], features: Features) -> list[np.ndarray]:
    """Return what to show as each feature's value, given each column's (n_rows,)."""
    shown = []
    for positions in features.columns_of_features():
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
