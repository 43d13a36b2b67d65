"""The rows of one comparison, checked and encoded."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._metrics._target import Target, find_classes, make_target
from .._utils._inputs import as_array, as_weights, check_length, count_rows


@dataclass(frozen=True, eq=False)
class Data:
    """`X`, `y` and `metadata` as the user gave them, and what we score by."""

    X: Any
    y: Any
    metadata: dict[str, Any]
    target: Target
    groups: np.ndarray | None  # each row's group, numbered from zero


def read_labels(name: str, y: Any) -> np.ndarray:
    """Return targets or predicted labels as an array of one or two dimensions."""
    if y is None:
        raise ValueError(
            f"A comparison requires {name} to be passed, but the target {name} is None."
        )
    labels = as_array(name, y)
    if labels.ndim > 2 or not labels.size:
        raise ValueError(
            f"{name} has shape {labels.shape}. Pass at least one row, with one column "
            "for each output."
        )
    return labels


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
    _, first, codes = np.unique(labels.ravel(), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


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


def classifies(estimators: Iterable[Any]) -> bool:
    """Return whether these estimators are all classifiers, or all regressors."""
    kinds = set()
    for estimator in estimators:
        if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
            raise TypeError(
                f"{estimator!r} is not a scikit-learn estimator. Pass an instance, "
                "such as Ridge(), or use compare_predictions on its predictions."
            )
        kind = get_tags(estimator).estimator_type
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
