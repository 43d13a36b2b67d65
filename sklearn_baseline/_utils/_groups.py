"""Reading `groups`."""

from typing import Any

import numpy as np

from ._inputs import as_array, check_length


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Number the groups in order of appearance, so that their names do not matter."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.dtype == object or (
        labels.dtype.kind == "U" and isinstance(groups, list)
    ):
        labels = _number_objects(np.asarray(groups, dtype=object))
    labels = as_array("groups", labels)
    check_length("groups", labels, n_rows, "y")
    if labels.size != n_rows:
        raise ValueError(
            f"groups has shape {labels.shape}. Pass one group for each row."
        )
    return in_order_of_appearance(labels.ravel())


def _number_objects(groups: np.ndarray) -> np.ndarray:
    """Number names of any hashable type, such as dates, periods or tuples."""
    numbers: dict[Any, int] = {}
    codes = [numbers.setdefault(name, len(numbers)) for name in groups.flat]
    for name in numbers:
        # NaN and NaT differ from themselves, and NA will not say.
        if (
            name is None
            or not isinstance(same := name == name, bool | np.bool_)
            or not same
        ):
            raise ValueError(
                f"Input groups contains missing values: found {name!r}. Give every "
                "row a group, or remove those rows."
            )
    return np.reshape(codes, groups.shape)


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    """Number the distinct values among (rows,) labels from zero, as they appear."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
