"""The rows of one comparison, checked and encoded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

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
    read_targets,
    take_rows,
    to_numpy,
)
from .._utils._layers import estimator_type, innermost, is_search
from .._utils._tables import index_notes, output_names, output_notes
from .._utils._types import Estimator, Metadata, UserData
from .._utils._warn import brief
from ._label_coding import label_notes


@dataclass(frozen=True, eq=False)
class Data:
    """The rows as the user gave them, for the models, and encoded, for the scores.

    Attributes
    ----------
    X, y : As given. `X` is None for stored predictions.
    metadata : The keywords that came with the rows.
    target : `y` and its weights, encoded.
    groups : (rows,) each row's group, numbered from zero in order of appearance.
    notes : On how the inputs were paired and read.
    """

    X: UserData
    y: UserData
    metadata: Metadata
    target: Target
    groups: np.ndarray | None
    notes: Sequence[Note] = ()


def are_classifiers(estimators: Iterable[Estimator]) -> bool:
    """Return True for classifiers and False for regressors; refuse any other mix."""
    kinds = set()
    for estimator in estimators:
        if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
            raise TypeError(
                f"{brief(estimator)} is not a scikit-learn estimator. Pass an "
                "instance, such as Ridge(), or use compare_predictions on its "
                "predictions."
            )
        _check_holds_a_model(estimator)
        kind = estimator_type(estimator)
        if kind not in ("classifier", "regressor"):
            raise ValueError(
                f"{type(estimator).__name__} is neither a classifier nor a regressor. "
                "Inherit from ClassifierMixin or RegressorMixin, or use "
                "compare_predictions on its predictions."
            )
        kinds.add(kind)
    if len(kinds) > 1:
        raise ValueError(
            "The models and baselines mix classifiers and regressors. Use one kind."
        )
    return kinds.pop() == "classifier"


def _check_holds_a_model(estimator: Estimator) -> None:
    """Refuse a search, a Pipeline or a frozen estimator with no model at its core."""
    core = innermost(estimator, fitted=False)
    is_wrapper = isinstance(core, FrozenEstimator) or is_search(core)
    if is_wrapper and getattr(core, "estimator", core) is None:
        raise TypeError(
            f"{type(core).__name__} holds None and not a model. Give it an estimator, "
            "such as Ridge()."
        )
    if isinstance(core, Pipeline) and estimator_type(estimator) is None:
        raise ValueError(
            "The Pipeline is neither a classifier nor a regressor, as it does not end "
            "in one. Make a model its last step, or search over models of one kind for "
            "that step."
        )


def read_data(
    X: UserData,
    y: UserData,
    metadata: Metadata,
    *,
    classify: bool,
    fitted: Iterable[Estimator] = (),
    outputs: Sequence[str] = (),
) -> Data:
    """Check the rows. The classes are those of `y` and of any `fitted` estimators.

    `outputs` names the columns of `y` in the order that those estimators learnt them.
    """
    labels = read_targets("y", y, outputs)
    check_length("y", labels, count_rows(X))
    notes = index_notes({"X": X, "y": y, **metadata})
    notes += output_notes({"y": y}, outputs)

    classes: tuple[np.ndarray, ...] = ()
    if classify:
        first_row = to_numpy(take_rows(y, np.arange(1)))
        if is_interval(first_row.flat[0]):
            y = labels  # as text, since classifiers refuse those of `pandas.cut`
        classes, coding_notes = _classes_with_those_learnt(labels, list(fitted))
        notes += coding_notes
    if not outputs:
        outputs = output_names(y)
    data = make_data(X, y, labels, classes, outputs, metadata)
    return replace(data, notes=notes)


def _classes_with_those_learnt(
    labels: np.ndarray, models: Sequence[Estimator]
) -> tuple[tuple[np.ndarray, ...], list[Note]]:
    """Return each output's classes, among the `labels` and the fitted `models`' own.

    With them come notes on any model that may write the classes in another coding.
    """
    learnt = [_classes_as_rows(model.classes_, labels) for model in models]
    notes = []
    for model, model_labels in zip(models, learnt, strict=True):
        name = f"{type(model).__name__}.classes_"
        for note in label_notes(name, model_labels, labels, None):
            if note not in notes:
                notes.append(note)
    return find_classes(labels, *learnt), notes


def _classes_as_rows(classes: UserData, labels: np.ndarray) -> np.ndarray:
    """Return rows shaped like `labels` in which each of a model's `classes_` occurs."""
    has_one_output = labels.size == len(labels)
    if has_one_output:
        return as_array("classes_", classes)
    if not isinstance(classes, list):
        # A multilabel model lists its column numbers, so it adds no class.
        return labels[:1]
    # Each output has its own classes. The shorter lists are repeated to one length.
    n_rows = max(len(of_output) for of_output in classes)
    columns = [
        np.resize(as_array("classes_", of_output), n_rows) for of_output in classes
    ]
    return np.column_stack(columns)


def make_data(
    X: UserData,
    y: UserData,
    labels: np.ndarray,
    classes: tuple[np.ndarray, ...],
    outputs: Sequence[str],
    metadata: Metadata,
) -> Data:
    """Encode the `labels` that were read from `y`, with their weights and groups."""
    weights = as_weights(metadata.get("sample_weight"), len(labels))
    target = make_target(labels, weights, classes)
    target = replace(target, outputs=tuple(outputs))

    metadata = {**metadata, "sample_weight": weights}
    if isinstance(metadata.get("groups"), list | tuple):
        # A splitter would take a list of tuples for a table.
        metadata["groups"] = group_names(metadata["groups"])
    groups = read_groups(metadata.get("groups"), len(labels))
    return Data(X, y, metadata, target, groups)


def gather_metadata(arguments: Mapping[str, UserData]) -> Metadata:
    """Return all that comes with the rows, among the arguments of an entry point.

    That is the weights, groups, periods, segments and slices, and all of `params`.
    """
    names = ("sample_weight", "groups", "periods", "segments", "slices")
    metadata = {name: arguments.get(name) for name in names}
    params = arguments["params"]
    if not params:
        return metadata

    for name in names:
        # A model may have `periods`, `segments` or `slices` of its own.
        is_description = name in ("periods", "segments", "slices")
        may_be_the_models = is_description and metadata[name] is None
        if name in params and not may_be_the_models:
            raise ValueError(
                f"params holds {name!r}, which the scores need too. Pass it only as "
                f"the argument {name}=."
            )
    return {**metadata, **params}
