"""SHAP's Explanation, with its route and its rows' labels. Importing it needs shap."""

import copy

import numpy as np

from .._utils._extras import import_extra
from .._utils._types import Label

shap = import_extra("shap", extra="shap", needed_by="explain")


class Explanation(shap.Explanation):  # type: ignore[name-defined]
    """A `shap.Explanation` that keeps `instance_names` out of SHAP's own indexing.

    There, ``explanation[0]`` would be the row labelled 0 rather than the first row, and
    ``explanation[0].abs`` would fail. Slices keep the names and the route. Arithmetic,
    copies and pickles give a plain `shap.Explanation`, without the names.
    """

    # This hides SHAP's property of the same name. It is a list of labels, or one label
    # once a row has been chosen, or None.
    instance_names: list[Label] | Label | None = None
    route: str
    route_reason: str | None = None

    def __copy__(self) -> object:
        """Return a plain `shap.Explanation`. SHAP's arithmetic starts with a copy."""
        plain = object.__new__(shap.Explanation)
        vars(plain).update(vars(self))
        del vars(plain)["instance_names"]
        return copy.copy(plain)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as a plain `shap.Explanation`, which loads without this package."""
        route = {"route": self.route, "route_reason": self.route_reason}
        state = vars(copy.copy(self)) | route
        return object.__new__, (shap.Explanation,), state

    def __getitem__(self, item: object) -> "Explanation":
        """Index as SHAP does, and hand on the route and the chosen rows' labels."""
        selection = super().__getitem__(item)
        names = self.instance_names
        if isinstance(names, list):  # or else one row has been chosen already
            rows = item[0] if isinstance(item, tuple) else item
            names = _select_labels(names, rows)
        selection.__class__ = Explanation
        selection.instance_names = names
        selection.route = self.route
        selection.route_reason = self.route_reason
        return selection


def _select_labels(labels: list[Label], rows: object) -> list[Label] | Label | None:
    """Return the labels of the indexed `rows`, or None for an unknown kind of index."""
    if rows is Ellipsis:
        return labels
    if isinstance(rows, int | np.integer | slice):
        return labels[rows]
    if isinstance(rows, list | np.ndarray):
        positions = np.arange(len(labels))[rows]  # `rows` may be a mask
        return [labels[position] for position in positions]
    return None
