"""The rows of one comparison, checked and encoded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._metrics._classes import find_classes
from .._metrics._target import Target, make_target
from .._results._note import Note
from .._utils._groups import group_names, read_groups
from .._utils._inputs import (
    as_array,
    as_weights,
    check_length,
    count_rows,
    is_interval,
    read_labels,
    take_rows,
    to_numpy,
)
from .._utils._layers import estimator_type
from .._utils._tables import index_notes, output_names
from .._utils._warn import brief
from ._coding import label_notes


@dataclass(frozen=True, eq=False)
class Data:
    """`X`, `y` and `metadata` as the user gave them, and what we score by."""

    X: Any
    y: Any
    metadata: dict[str, Any]
    target: Target
    groups: np.ndarray | None  # each row's group, numbered from zero
    notes: Sequence[Note] = ()  # on how the inputs were paired and read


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
    outputs: Sequence[str] = (),
) -> Data:
    """Check the rows. The classes are those of `y` and of any `fitted` estimators.

    `outputs` names the columns of `y` in the order that those estimators learnt them.
    """
    labels = read_labels("y", y, outputs)
    check_length("y", labels, count_rows(X))
    notes = index_notes({"X": X, "y": y, **metadata})
    classes: tuple[np.ndarray, ...] = ()
    if classify:
        if is_interval(to_numpy(take_rows(y, np.arange(1))).flat[0]):
            y = labels  # as text, since classifiers refuse those of `pandas.cut`
        known = [(model, _as_rows(model.classes_, labels)) for model in fitted]
        for model, own in known:
            label_notes(f"{type(model).__name__}.classes_", own, labels, None)
        classes = find_classes(labels, *(own for _, own in known))
    data = make_data(X, y, labels, classes, outputs or output_names(y), metadata)
    return replace(data, notes=notes)


def make_data(
    X: Any,
    y: Any,
    labels: np.ndarray,
    classes: tuple[np.ndarray, ...],
    outputs: Sequence[str],
    metadata: dict[str, Any],
) -> Data:
    """Encode the `labels` that were read from `y`, with their weights and groups."""
    weights = as_weights(metadata.get("sample_weight"), len(labels))
    target = replace(make_target(labels, weights, classes), outputs=tuple(outputs))
    metadata = {**metadata, "sample_weight": weights}
    if isinstance(groups := metadata.get("groups"), list | tuple):
        # A splitter would take a list of tuples for a table.
        groups = metadata["groups"] = group_names(groups)
    return Data(X, y, metadata, target, read_groups(groups, len(labels)))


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


def gather_metadata(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return all that comes with the rows, among the arguments of an entry point."""
    names = ("sample_weight", "groups", "periods", "segments")
    metadata, params = {k: arguments.get(k) for k in names}, arguments["params"] or {}
    for name in names:
        # A model may have `periods` or `segments` of its own.
        if name in params and (name in names[:2] or metadata[name] is not None):
            raise ValueError(
                f"params holds {name!r}, which the scores need too. Pass it only as "
                f"the argument {name}=."
            )
    return {**metadata, **params}
