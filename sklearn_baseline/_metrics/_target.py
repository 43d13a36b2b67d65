"""The true answers, encoded once for every metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils._inputs import as_array, take_rows
from .._utils._tables import output_order
from .._utils._warn import brief
from ._classes import locate
from ._tally import Tally


@dataclass(frozen=True, eq=False)
class Target:
    """Targets and their weights.

    `y` holds floats of shape (rows, outputs) for regression. For classification it
    holds positions in `classes`: (rows,) for one output, else (rows, outputs).
    """

    y: np.ndarray
    weights: np.ndarray | None
    classes: tuple[np.ndarray, ...]  # one array for each output; none for regression
    outputs: tuple[Any, ...] = ()  # the names of several outputs, if they have any
    # Very many independent rows, on which a kernel may use its large-sample form.
    is_large: bool = False
    # Scored for so many models that even a curve of a few hundred turns is too slow.
    has_many_models: bool = False
    # Further values for each row, in any container. They follow the rows in `take`.
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def kind(self) -> str:
        """Regression, binary, multiclass, multilabel or multi-output."""
        if not self.classes:
            return "regression"
        two_valued = all(len(classes) <= 2 for classes in self.classes)
        if len(self.classes) == 1:
            return "binary" if two_valued else "multiclass"
        return "multilabel" if two_valued else "multi-output"

    @property
    def n_classes(self) -> int:
        """The number of classes of a single output."""
        return len(self.classes[0])

    @property
    def is_weighted(self) -> bool:
        """Whether some of the rows that count weigh more than others."""
        weights = self.weights
        return weights is not None and bool(np.ptp(weights[weights > 0]))

    @cached_property
    def indicator(self) -> Any:
        """(rows, classes or labels): one where the row belongs."""
        return self.y if self.y.ndim == 2 else one_hot(self.y, self.n_classes)

    @cached_property
    def members(self) -> Any:
        """The `indicator` as the terms of a kernel."""
        return self.y if self.y.ndim == 2 else Tally(self.y, self.n_classes)

    @cached_property
    def total(self) -> float:
        """The weight of all the rows."""
        return float(len(self) if self.weights is None else self.weights.sum())

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The weighted share of the rows in each class, or with each label."""
        if self.y.ndim == 2:
            return np.average(self.y, axis=0, weights=self.weights)
        mass = np.bincount(self.y, self.weights, minlength=self.n_classes)
        return mass / mass.sum()

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The centred targets of a regression, and their squares."""
        return moments(self.y)

    def take(self, rows: np.ndarray | slice) -> "Target":
        """Return the target of these rows."""
        weights = None if self.weights is None else self.weights[rows]
        metadata = {
            name: values[rows] if isinstance(rows, slice) else take_rows(values, rows)
            for name, values in self.metadata.items()
        }
        return replace(self, y=self.y[rows], weights=weights, metadata=metadata)

    def position(self, label: Any) -> int:
        """Return the position of the positive class `label`; None is the last."""
        classes = self.classes[0].tolist()
        if label is None:
            return len(classes) - 1
        if label not in classes:
            rare = brief(classes[np.argmin(self.frequencies)])
            raise ValueError(
                f"pos_label={brief(label)} is not a valid label: the classes are "
                f"{brief(classes)}. Name the positive class, such as the rarest, "
                f"{rare}: pass y == {rare} as the target, or pos_label={rare} to "
                "make_scorer."
            )
        return classes.index(label)

    def encode(self, name: str, values: Any) -> np.ndarray:
        """Return predictions in the encoding of `y`."""
        array = as_array(name, values)
        columns = array.reshape(len(array), -1)
        n_outputs = self.y.shape[1] if self.y.ndim == 2 else 1
        if columns.shape[1] != n_outputs:
            raise ValueError(
                f"{name} has {columns.shape[1]} columns but y has {n_outputs}. Give "
                "one prediction for each output; class probabilities belong in y_score."
            )
        columns = columns[:, output_order(name, values, self.outputs)]
        if not self.classes:
            return _as_floats(name, columns)
        pairs = zip(columns.T, self.classes, strict=True)
        codes = [locate(name, column, classes) for column, classes in pairs]
        return codes[0] if n_outputs == 1 else np.column_stack(codes)

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Return encoded targets or predictions as scikit-learn would show them."""
        if not self.classes:
            return values[:, 0] if values.shape[1] == 1 else values
        if values.ndim == 1:
            return self.classes[0][values]
        pairs = zip(values.T, self.classes, strict=True)
        return np.column_stack([classes[column] for column, classes in pairs])


def make_target(
    y: np.ndarray, weights: np.ndarray | None, classes: tuple[np.ndarray, ...]
) -> Target:
    """Encode `y`, as returned by `as_array`; no `classes` means regression."""
    if weights is not None and not 1e-50 < weights.max() < 1e50:
        raise ValueError(
            f"The largest sample_weight is {weights.max():.3g}, so products of weights "
            "would leave the range of a float. Divide the weights by the largest."
        )
    columns = y.reshape(len(y), -1)
    shape = Target(columns, weights, classes)
    return replace(shape, y=shape.encode("y", columns))


def one_hot(columns: np.ndarray, width: int, values: Any = 1.0) -> sparse.csr_array:
    """Return a (rows, width) matrix with one entry in each row."""
    n_rows = len(columns)
    data = np.broadcast_to(values, n_rows).astype(float)
    return sparse.csr_array((data, columns, np.arange(n_rows + 1)), (n_rows, width))


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred values and their squares, whose sums give a variance."""
    # Centring first keeps the precision of values such as 1e9 plus or minus 1.
    centred = values - values.mean(axis=0)
    return centred, centred**2


def _as_floats(name: str, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold numbers for a regression, got {array.dtype}. Convert it "
            "to numbers, or use a classification model and metric."
        )
    return array.astype(float, copy=False)


class Fold(NamedTuple):
    """The test rows of one split: their positions in the data, and their target."""

    rows: np.ndarray
    target: Target
