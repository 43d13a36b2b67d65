"""Sorting the arrays that the user stored into labels, amounts and scores.

This finds the classes, if there are any. The columns of a score can be matched with
them only afterwards, so each y_score passes through as it came.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from .._metrics._classes import distinct, find_classes
from .._metrics._lookup import compared_by, named_scorers
from .._metrics._scorer_parts import scorer_parts
from .._metrics._target import Target
from .._results._note import Note, one_of_each_code
from .._utils._inputs import as_array, check_length, is_text, read_targets
from .._utils._tables import output_names
from .._utils._types import Label, Scorer, UserData
from .._utils._warn import brief
from ._label_coding import label_notes, value_notes
from ._target_type import has_fractions, is_classification, time_notes

# A bound that refuses NaN and infinity, and also integers too large for a float.
_LARGEST_THRESHOLD = 1e300


class GivenPredictions(NamedTuple):
    """One model's or rival's stored predictions, as they came."""

    name: str
    whose: str  # what follows "y_pred" or "y_score" in messages, such as " of 'ridge'"
    arrays: dict[str, UserData]  # under "y_pred", "y_score" or both
    is_bare: bool  # it came with no key, so what stands as "y_pred" may be scores


class StoredPredictor(NamedTuple):
    """One model's or rival's stored predictions, told apart into labels and scores."""

    name: str
    whose: str
    y_pred: np.ndarray | None
    y_score: UserData  # as given, or None


class StoredArrays(NamedTuple):
    """The arguments that hold labels or amounts, with their columns in one order."""

    y_true: np.ndarray
    y_train: np.ndarray | None
    labels: np.ndarray | None
    models: list[StoredPredictor]
    rivals: list[StoredPredictor]
    classes: tuple[np.ndarray, ...]  # of each output; none for a regression
    outputs: tuple[str, ...]  # the names of several outputs, if they have any
    as_given: dict[str, UserData]  # each array of predictions, by its name in messages
    notes: list[Note]


def read_stored_arrays(
    y_true: UserData,
    models: Mapping[str, UserData],
    rivals: Mapping[str, UserData],
    *,
    y_train: UserData,
    labels: UserData,
    pos_label: Label,
    threshold: float | None,
    scorers: Mapping[str, Scorer] | None,
) -> StoredArrays:
    """Read the truth and everyone's predictions, and find any classes among them.

    Each of `models` and `rivals` is an array, or a dict with "y_pred" or "y_score".
    """
    given = _given_predictions(models, rivals)
    n_models = len(models)

    y_preds = [stored.arrays["y_pred"] for stored in given if "y_pred" in stored.arrays]
    outputs = output_names(y_true, *y_preds, y_train)
    y_true = read_targets("y_true", y_true, outputs)
    if y_train is not None:
        y_train = read_targets("y_train", y_train, outputs)
    if labels is not None:
        labels = as_array("labels", labels)
    real_labels = [array for array in (y_true, y_train, labels) if array is not None]
    predictors = [_read_y_pred(stored, y_true, outputs, scorers) for stored in given]

    # Only classes have labels, a positive class, a threshold or scores.
    classify = any(option is not None for option in (labels, pos_label, threshold))
    if any(model.y_score is not None for model in predictors[:n_models]):
        classify = True
    notes = []
    if not classify:
        classify = _predict_classes(predictors[:n_models], y_true, scorers)
        if classify and scorers is None:
            notes += time_notes(y_true)
    if classify:
        needs_labels = threshold is None and _may_read_labels(
            scorers, predictors[:n_models]
        )
        predictors = [
            _with_bare_scores_moved(predictor, stored, real_labels, needs_labels)
            for predictor, stored in zip(predictors, given, strict=True)
        ]
        for predictor in predictors:
            _check_not_scores(predictor, y_true)
    if threshold is not None:
        _check_threshold(threshold, predictors[:n_models], predictors[n_models:])

    classes: tuple[np.ndarray, ...] = ()
    if classify:
        notes += _label_coding_notes(y_true, y_train, labels, predictors, scorers)
        classes = _all_classes(real_labels, predictors, pos_label)
    else:
        notes += _value_coding_notes(y_true, predictors)
    return StoredArrays(
        y_true=y_true,
        y_train=y_train,
        labels=labels,
        models=predictors[:n_models],
        rivals=predictors[n_models:],
        classes=classes,
        outputs=outputs,
        as_given=_by_name_in_messages(given),
        notes=one_of_each_code(notes),
    )


def _given_predictions(
    models: Mapping[str, UserData], rivals: Mapping[str, UserData]
) -> list[GivenPredictions]:
    """Return the predictions of the models and then the rivals, in one form."""
    given = []
    for name, stored in models.items():
        whose = f" of {name!r}" if len(models) > 1 else ""
        given.append(_with_keys(name, whose, stored))
    for name, stored in rivals.items():
        given.append(_with_keys(name, f" of the baseline {name!r}", stored))
    return given


def _with_keys(name: str, whose: str, stored: UserData) -> GivenPredictions:
    """Check the keys of one model's predictions. A bare array stands as "y_pred"."""
    is_bare = not isinstance(stored, Mapping)
    if is_bare:
        stored = {"y_pred": stored}
    arrays = {key: array for key, array in stored.items() if array is not None}
    unknown_keys = set(stored) - {"y_pred", "y_score"}
    if unknown_keys or not arrays:
        raise ValueError(
            f"The predictions{whose} have the keys {brief(list(stored))}. Pass an "
            "array that is not None as 'y_pred', as 'y_score' or as both."
        )
    return GivenPredictions(name, whose, arrays, is_bare)


def _by_name_in_messages(given: Sequence[GivenPredictions]) -> dict[str, UserData]:
    """Return every array under a name such as "y_pred of 'ridge'"."""
    arrays = {}
    for stored in given:
        for key, array in stored.arrays.items():
            arrays[f"{key}{stored.whose}"] = array
    return arrays


def _read_y_pred(
    stored: GivenPredictions,
    y_true: np.ndarray,
    outputs: Sequence[str],
    scorers: Mapping[str, Scorer] | None,
) -> StoredPredictor:
    """Check one model's y_pred, and put its columns in the order of `outputs`."""
    y_pred = stored.arrays.get("y_pred")
    y_score = stored.arrays.get("y_score")
    if y_pred is None and _rank_items(scorers, y_true):
        # NDCG's own name for its predictions is y_score.
        y_pred = y_score
        y_score = None
    if y_pred is not None:
        name = f"y_pred{stored.whose}"
        y_pred = read_targets(name, y_pred, outputs)
        check_length(name, y_pred, len(y_true), "y_true")
    return StoredPredictor(stored.name, stored.whose, y_pred, y_score)


def _rank_items(scorers: Mapping[str, Scorer] | None, y_true: np.ndarray) -> bool:
    """Return whether all metrics rank the several items of each row, as NDCG does."""
    return compared_by(scorers) == {"items"} and y_true[0].size > 1


def _predict_classes(
    models: Sequence[StoredPredictor],
    y_true: np.ndarray,
    scorers: Mapping[str, Scorer] | None,
) -> bool:
    """Return whether models that have only a y_pred predict classes."""
    y_preds = [model.y_pred for model in models if model.y_pred is not None]
    return is_classification(y_true, y_preds, scorers)


def _may_read_labels(
    scorers: Mapping[str, Scorer] | None, models: Sequence[StoredPredictor]
) -> bool:
    """Return whether any metric, or else the default one, may read labels."""
    if scorers is None:
        return all(model.y_pred is not None for model in models)
    for scorer in scorers.values():
        parts = scorer_parts(scorer)
        if parts is None or "predict" in parts.methods:
            return True
    return False


def _with_bare_scores_moved(
    predictor: StoredPredictor,
    stored: GivenPredictions,
    real_labels: Sequence[np.ndarray],
    needs_labels: bool,
) -> StoredPredictor:
    """Make a y_score of an array that came with no key, if it holds scores."""
    if not stored.is_bare or predictor.y_pred is None:
        return predictor
    if not _are_scores(predictor.y_pred, real_labels, needs_labels):
        return predictor
    return predictor._replace(y_pred=None, y_score=stored.arrays["y_pred"])


def _are_scores(
    values: np.ndarray, real_labels: Sequence[np.ndarray], needs_labels: bool
) -> bool:
    """Return whether `values` are scores. The first of `real_labels` is y_true."""
    if is_text(values):
        return False
    y_true = real_labels[0]
    has_other_width = values[0].size != y_true[0].size
    if has_other_width or has_fractions(values):
        return True
    if needs_labels:
        return False
    # Whole numbers that are not the classes can be points on a scorecard.
    classes = set(np.hstack(find_classes(*real_labels)).tolist())
    return any(value not in classes for value in distinct(values.ravel()).tolist())


def _check_not_scores(predictor: StoredPredictor, y_true: np.ndarray) -> None:
    """Refuse a y_pred of fractions, which cannot be labels of the classes."""
    if predictor.y_pred is None or has_fractions(y_true):
        return  # if the truth has fractions, it is that which `find_classes` refuses
    if has_fractions(predictor.y_pred):
        raise ValueError(
            f"y_pred{predictor.whose} holds fractions, which cannot be class labels. "
            "Pass probabilities as y_score. For a metric of labels, such as 'f1', cut "
            "those of two classes, as with threshold=0.5."
        )


def _check_threshold(
    threshold: object,
    models: Sequence[StoredPredictor],
    rivals: Sequence[StoredPredictor],
) -> None:
    """Refuse a threshold that is no number, or that has no labels to make."""
    is_number = isinstance(threshold, Real)
    if not (is_number and abs(cast(float, threshold)) < _LARGEST_THRESHOLD):
        raise ValueError(f"threshold={brief(threshold)} must be a finite number.")
    for model in models:
        if model.y_pred is not None and model.y_score is not None:
            raise ValueError(
                f"y_score{model.whose} has labels already, in y_pred. Leave out either "
                "those or the threshold."
            )
    if all(predictor.y_pred is not None for predictor in [*models, *rivals]):
        raise ValueError("threshold has no y_score to cut. Pass one, or leave it out.")


def _label_coding_notes(
    y_true: np.ndarray,
    y_train: np.ndarray | None,
    labels: np.ndarray | None,
    predictors: Sequence[StoredPredictor],
    scorers: Mapping[str, Scorer] | None,
) -> list[Note]:
    """Check that y_train and each y_pred write the classes as `y_true` does."""
    notes = []
    declared = [] if labels is None else [labels]
    if y_train is not None:
        notes += label_notes("y_train", y_train, y_true, scorers, declared=declared)
        declared.append(y_train)
    for predictor in predictors:
        if predictor.y_pred is not None:
            name = f"y_pred{predictor.whose}"
            notes += label_notes(
                name, predictor.y_pred, y_true, scorers, declared=declared, paired=True
            )
    return notes


def _value_coding_notes(
    y_true: np.ndarray, predictors: Sequence[StoredPredictor]
) -> list[Note]:
    """Return a note on each y_pred of a regression that seems to be probabilities."""
    notes = []
    for predictor in predictors:
        if predictor.y_pred is not None:
            notes += value_notes(f"y_pred{predictor.whose}", predictor.y_pred, y_true)
    return notes


def _all_classes(
    real_labels: Sequence[np.ndarray],
    predictors: Sequence[StoredPredictor],
    pos_label: Label,
) -> tuple[np.ndarray, ...]:
    """Return each output's classes, whether they are real or only predicted."""
    arrays = list(real_labels)
    for predictor in predictors:
        if predictor.y_pred is not None:
            arrays.append(predictor.y_pred)
    classes = find_classes(*arrays)
    if pos_label is not None and len(classes[0]) == 1:
        # These rows may lack the positive class.
        classes = find_classes(*arrays, np.array([pos_label]))
    return classes


def default_scorers(
    models: Sequence[StoredPredictor], target: Target, threshold: float | None
) -> dict[str, Scorer]:
    """Return R² for amounts, accuracy for labels, and ROC AUC for scores alone."""
    all_have_y_pred = all(model.y_pred is not None for model in models)
    if all_have_y_pred or threshold is not None:
        metric_name = "accuracy" if target.classes else "r2"
    elif all(model.y_score is not None for model in models):
        metric_name = "roc_auc_ovr" if target.kind == "multiclass" else "roc_auc"
    else:
        raise ValueError(
            "Some models have only labels and others only scores, so no metric suits "
            "them all. Pass `threshold` to turn the scores into labels."
        )
    return named_scorers(metric_name)
