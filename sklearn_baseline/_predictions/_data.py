"""The rows of one comparison, checked and encoded."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._metrics._classes import find_classes
from .._metrics._target import Target, make_target
from .._utils._groups import read_groups
from .._utils._inputs import as_array, as_weights, check_length, count_rows, read_labels
from .._utils._layers import estimator_type
from .._utils._warn import brief


@dataclass(frozen=True, eq=False)
class Data:
    """`X`, `y` and `metadata` as the user gave them, and what we score by."""

    X: Any
    y: Any
    metadata: dict[str, Any]
    target: Target
    groups: np.ndarray | None  # each row's group, numbered from zero


def classifies(estimators: Iterable[Any]) -> bool:
    """Return whether these estimators are all classifiers, or all regressors."""
    kinds = set()
    for estimator in estimators:
        if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
            raise TypeError(
                f"{brief(estimator)} is not a scikit-learn estimator. Pass an "
                "instance, such as Ridge(), or use compare_predictions on its "
                "predictions."
            )
        kind = estimator_type(estimator)
        if kind not in ("classifier", "regressor"):
            raise ValueError(
                f"{type(estimator).__name__} is neither a classifier nor a regressor. "
                "Inherit from ClassifierMixin or RegressorMixin, or use "
                "compare_predictions on its predictions."
            )
        kinds.add(kind == "classifier")
    if len(kinds) > 1:
        raise ValueError(
            "The models and baselines mix classifiers and regressors. Use one kind."
        )
    return kinds.pop()


def read_data(
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    *,
    classify: bool,
    fitted: Iterable[Any] = (),
) -> Data:
    """Check the rows. The classes are those of `y` and of any `fitted` estimators."""
    labels = read_labels("y", y)
    check_length("y", labels, count_rows(X))
    weights = as_weights(metadata.get("sample_weight"), len(labels))
    classes: tuple[np.ndarray, ...] = ()
    if classify:
        known = [_as_rows(model.classes_, labels) for model in fitted]
        classes = find_classes(labels, *known)
    target = make_target(labels, weights, classes)
    groups = read_groups(metadata.get("groups"), len(labels))
    return Data(X, y, {**metadata, "sample_weight": weights}, target, groups)


def _as_rows(classes: Any, labels: np.ndarray) -> np.ndarray:
    """Return rows of labels in which each of a model's `classes_` appears."""
    if labels.size == len(labels):
        return as_array("classes_", classes)
    if not isinstance(classes, list):  # the column numbers of a multilabel model
        return labels[:1]
    longest = max(map(len, classes))
    return np.column_stack(
        [np.resize(as_array("classes_", c), longest) for c in classes]
    )
