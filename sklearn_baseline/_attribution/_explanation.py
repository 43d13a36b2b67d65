"""SHAP's Explanation, with its route and its rows' labels. Importing it needs shap."""

import copy
from typing import Any

import numpy as np

from .._utils._extras import import_extra

shap = import_extra("shap", extra="shap", needed_by="explain")


class Explanation(shap.Explanation):  # type: ignore[name-defined]
    """A `shap.Explanation` that keeps `instance_names` out of SHAP's own indexing.

    There, ``explanation[0]`` would be the row labelled 0 rather than the first row, and
    ``explanation[0].abs`` would fail. Slices keep the names and the route. Arithmetic,
    copies and pickles give a plain `shap.Explanation`, without the names.
    """

    instance_names: Any = None
    route: str

    def __copy__(self) -> Any:
        plain = object.__new__(shap.Explanation)
        vars(plain).update(vars(self))
        del vars(plain)["instance_names"]
        return copy.copy(plain)

    def __reduce__(self) -> tuple[Any, ...]:
        state = vars(copy.copy(self)) | {"route": self.route}
        return object.__new__, (shap.Explanation,), state

    def __getitem__(self, item: Any) -> Any:
        part, names = super().__getitem__(item), self.instance_names
        if isinstance(names, list):  # or else one row has been chosen already
            rows = item[0] if isinstance(item, tuple) else item
            if isinstance(rows, int | np.integer | slice):
                names = names[rows]
            elif isinstance(rows, list | np.ndarray):
                names = [names[row] for row in np.arange(len(names))[rows]]
            elif rows is not Ellipsis:
                names = None
        part.__class__ = Explanation
        part.instance_names, part.route = names, self.route
        return part
