"""The true values or labels, encoded once for every metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils._inputs import as_array, take_rows
from .._utils._tables import output_order
from .._utils._types import Label, UserData
from .._utils._warn import brief
from ._classes import locate
from ._tally import Tally

# Kernels multiply up to four sums of weights, which must stay in a float's range.
_LEAST_WEIGHT_SCALE = 1e-50
_GREATEST_WEIGHT_SCALE = 1e50

# Sets of values of `Target.kind`, for metrics to say what they can score.
ONE_OUTPUT = ("binary", "multiclass")
ONE_OUTPUT_OR_MULTILABEL = (*ONE_OUTPUT, "multilabel")


class Moments(NamedTuple):
    """Two (rows, outputs) terms whose sums give the variance of any resample."""

    centred: np.ndarray
    squared: np.ndarray


def moments(values: np.ndarray) -> Moments:
    """Return (rows, outputs) values less their mean, and the squares of those."""
    # Centring first keeps the precision of values such as 1e9 plus or minus 1.
    centred = values - values.mean(axis=0)
    return Moments(centred, centred**2)


@dataclass(frozen=True, eq=False)
class Target:
    """The true values or labels of some rows, with their weights.

    Attributes
    ----------
    y : For regression, (rows, outputs) floats. For classification, each label's code,
        which is its position in `classes`: (rows,) for one output, and else (rows,
        outputs). So ``y.ndim == 1`` means a binary or multiclass target.
    weights : The (rows,) weights, or None.
    classes : The sorted classes of each output. It is empty for regression.
    outputs : The names of several outputs, if they have any.
    is_large : Whether these are very many independent rows, on which a kernel may use
        its large-sample form.
    has_many_models : Whether so many models are scored that even a curve of a few
        hundred bins is too slow.
    holds_items : Whether the rows are items with given scores, so that `y` is no truth.
    metadata : Further values for each row, in any container. They follow the rows in
        `take`.
    """

    y: np.ndarray
    weights: np.ndarray | None
    classes: tuple[np.ndarray, ...]
    outputs: tuple[str, ...] = ()
    is_large: bool = False
    has_many_models: bool = False
    holds_items: bool = False
    metadata: Mapping[str, UserData] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def kind(self) -> str:
        """One of "regression", "binary", "multiclass", "multilabel", "multi-output"."""
        if not self.classes:
            return "regression"
        is_two_valued = all(len(classes) <= 2 for classes in self.classes)
        if len(self.classes) == 1:
            return "binary" if is_two_valued else "multiclass"
        return "multilabel" if is_two_valued else "multi-output"

    @property
    def row_noun(self) -> str:
        """What notes call a row."""
        return "item" if self.holds_items else "row"

    @property
    def n_classes(self) -> int:
        """The number of classes of a single output."""
        return len(self.classes[0])

    @property
    def is_weighted(self) -> bool:
        """Whether some of the rows that count weigh more than others."""
        if self.weights is None:
            return False
        return bool(np.ptp(self.weights[self.weights > 0]))

    @cached_property
    def is_constant(self) -> bool:
        """Whether all the rows have the same class, labels or values."""
        # The first few rows settle it for nearly every target.
        if (self.y[:100] != self.y[0]).any():
            return False
        return bool((self.y == self.y[0]).all())

    def describe_first(self) -> str:
        """Return the first row's target in words, such as "the class 1"."""
        noun = "class" if self.y.ndim == 1 else "target"
        return f"the {noun} {brief(self.decode(self.y[:1]).tolist()[0])}"

    @cached_property
    def indicator(self) -> np.ndarray | sparse.csr_array:
        """A (rows, classes or labels) matrix, which is one where the row belongs."""
        if self.y.ndim == 2:
            return self.y
        n_rows = len(self)
        row_starts = np.arange(n_rows + 1)
        return sparse.csr_array(
            (np.ones(n_rows), self.y, row_starts), shape=(n_rows, self.n_classes)
        )

    @cached_property
    def members(self) -> np.ndarray | Tally:
        """The `indicator` as terms of a kernel, whose sums are the classes' weights."""
        if self.y.ndim == 2:
            return self.y
        return Tally(self.y, self.n_classes)

    @cached_property
    def total(self) -> float:
        """The weight of all the rows."""
        if self.weights is None:
            return float(len(self))
        return float(self.weights.sum())

    @property
    def weights_or_ones(self) -> np.ndarray:
        """The (rows,) weights, which are all one if none were given."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The weighted share of the rows in each class, or with each label."""
        if self.y.ndim == 2:
            shares = np.average(self.y, axis=0, weights=self.weights)
            # Rounding must not suggest that some row lacks a label which all have.
            return np.where(self.y.all(axis=0), 1.0, shares)
        class_weights = np.bincount(self.y, self.weights, minlength=self.n_classes)
        return class_weights / class_weights.sum()

    @cached_property
    def moments(self) -> Moments:
        """The centred values of a regression's target, and their squares."""
        return moments(self.y)

    def take(self, rows: np.ndarray | slice) -> "Target":
        """Return the target of these rows."""
        weights = None if self.weights is None else self.weights[rows]
        metadata = {}
        for name, values in self.metadata.items():
            if isinstance(rows, slice):
                metadata[name] = values[rows]
            else:
                metadata[name] = take_rows(values, rows)
        return replace(self, y=self.y[rows], weights=weights, metadata=metadata)

    def position(self, label: Label) -> int:
        """Return the code of the positive class `label`. None means the last class."""
        classes = self.classes[0].tolist()
        if label is None:
            return len(classes) - 1
        if label not in classes:
            rarest = brief(classes[np.argmin(self.frequencies)])
            raise ValueError(
                f"pos_label={brief(label)} is not a valid label: the classes are "
                f"{brief(classes)}. Name the positive class, such as the rarest, "
                f"{rarest}: pass pos_label={rarest}, or y == {rarest} as the target."
            )
        return classes.index(label)

    def encode(self, name: str, values: UserData) -> np.ndarray:
        """Return predictions in the encoding of `y`. Errors call them by `name`."""
        array = as_array(name, values)
        table = array.reshape(len(array), -1)
        n_outputs = self.y.shape[1] if self.y.ndim == 2 else 1
        if table.shape[1] != n_outputs:
            raise ValueError(
                f"{name} has {table.shape[1]} columns but y has {n_outputs}. Give "
                "one prediction for each output; class probabilities belong in "
                "y_score, and quantiles need scoring=QuantileLoss(levels)."
            )
        table = table[:, output_order(values, self.outputs)]
        if not self.classes:
            return _as_floats(name, table)

        codes = [
            locate(name, labels, classes)
            for labels, classes in zip(table.T, self.classes, strict=True)
        ]
        return stack_outputs(codes)

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Return encoded targets or predictions as scikit-learn would show them."""
        if not self.classes:
            return values[:, 0] if values.shape[1] == 1 else values
        if values.ndim == 1:
            return self.classes[0][values]
        labels = [
            classes[codes]
            for codes, classes in zip(values.T, self.classes, strict=True)
        ]
        return np.column_stack(labels)


class Split(NamedTuple):
    """The positions of one split's training rows and of its test rows."""

    train: np.ndarray
    test: np.ndarray


class Fold(NamedTuple):
    """The test rows of one split: their positions in the data, and their target."""

    rows: np.ndarray
    target: Target


def make_target(
    y: np.ndarray, weights: np.ndarray | None, classes: tuple[np.ndarray, ...]
) -> Target:
    """Encode `y`, as returned by `as_array`. Empty `classes` mean regression."""
    if weights is not None:
        largest = weights.max()
        if not _LEAST_WEIGHT_SCALE < largest < _GREATEST_WEIGHT_SCALE:
            raise ValueError(
                f"The largest sample_weight is {largest:.3g}, so products of weights "
                "would leave the range of a float. Divide the weights by the largest."
            )
    table = y.reshape(len(y), -1)
    unencoded = Target(table, weights, classes)
    return replace(unencoded, y=unencoded.encode("y", table))


def stack_outputs(codes: list[np.ndarray]) -> np.ndarray:
    """Join each output's (rows,) codes in the shape that `Target.y` has."""
    return codes[0] if len(codes) == 1 else np.column_stack(codes)


def _as_floats(name: str, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold numbers for a regression, got {array.dtype}. Convert it "
            "to numbers, or use a classification model and metric."
        )
    return array.astype(float, copy=False)
