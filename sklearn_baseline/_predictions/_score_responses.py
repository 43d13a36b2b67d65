"""Turning stored labels and scores into the responses that a fitted model would give.

A y_pred stands for `predict`. A y_score stands for `predict_proba` if it holds
probabilities, and else for `decision_function`. A threshold makes labels of it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._metrics._lookup import levels_of
from .._metrics._responses import Predictor, Responses, StoredResponses, read_predicted
from .._metrics._target import Target
from .._results._note import Note, one_of_each_code
from .._utils._inputs import as_array, check_length
from .._utils._tables import output_order
from .._utils._types import UserData
from .._utils._warn import brief, warn
from ._score_columns import (
    ScoreContext,
    column_order,
    heading_notes,
    scored_class,
    thresholded_class,
)
from ._stored_arrays import StoredPredictor

# Rows of scores that sum to 1 within this are probabilities, rounded for storage.
_PROBABILITY_SUM_TOLERANCE = 1e-3
# The kinds of target whose outputs each have two classes.
_KINDS_WITH_THRESHOLD = ("binary", "multilabel")


class ReadPredictors(NamedTuple):
    """Predictors with responses on all rows, and a note on any assumption made."""

    predictors: list[Predictor]
    notes: list[Note]


class _ReadScores(NamedTuple):
    """One y_score by response method, and a note on any assumption made."""

    by_method: dict[str, np.ndarray]
    # (rows, columns) a score for each class of each output, or for each of several
    # labels. A threshold cuts these, since a decision value may merge two columns.
    columns: np.ndarray
    notes: list[Note]


class _ThresholdUse(NamedTuple):
    """What the threshold is compared with, which must be alike for all predictors."""

    positive: int  # the position of the class whose score must reach it
    on_probabilities: bool
    notes: list[Note]


def read_predictors(
    stored_predictors: Sequence[StoredPredictor], context: ScoreContext
) -> ReadPredictors:
    """Give each predictor its responses; refuse one that lacks what a metric reads."""
    threshold = context.threshold
    levels = levels_of(context.metrics)
    predictors = []
    notes = []
    first_use = None
    for stored in stored_predictors:
        score_name = f"y_score{stored.whose}"
        responses: Responses = {}
        scores = None
        if stored.y_score is not None:
            scores = _read_scores(score_name, stored.y_score, context)
            responses.update(scores.by_method)
            notes += scores.notes

        if stored.y_pred is not None:
            pred_name = f"y_pred{stored.whose}"
            _check_yes_is_clear(pred_name, stored.y_pred, context)
            responses["predict"] = read_predicted(
                pred_name, stored.y_pred, context.target, levels
            )
        elif scores is not None and threshold is not None:
            use = _threshold_use(score_name, stored.y_score, scores, threshold, context)
            if first_use is None:
                first_use = use
            _check_same_use(score_name, use, first_use)
            responses["predict"] = _cut(scores.columns, threshold, use, context.target)
            notes += use.notes
        else:
            _check_no_labels_needed(score_name, context)

        for metric in context.metrics:
            metric.methods_of(stored.name, responses.__contains__)  # raises if lacking
        predictors.append(Predictor(stored.name, [StoredResponses(responses)]))
    # Each note says which class a score was read as, so the last of a code will do.
    last_first = notes[::-1]
    return ReadPredictors(predictors, one_of_each_code(last_first))


def _check_yes_is_clear(name: str, y_pred: np.ndarray, context: ScoreContext) -> None:
    """Refuse booleans whose True could mean "treat", or else the class 1."""
    decisions = [metric.decision for metric in context.metrics if metric.decision]
    if not decisions or y_pred.dtype != bool:
        return
    classes = context.target.classes[0]
    if classes.dtype != bool and any(classes[each.positive] == 0 for each in decisions):
        raise ValueError(
            f"{name} holds booleans, but the class to treat is 0. So True could mean "
            "'treat' or the class 1. Pass labels, as in np.where(is_treated, 0, 1)."
        )


def _read_scores(name: str, y_score: UserData, context: ScoreContext) -> _ReadScores:
    """Return the responses that a `y_score` stands for."""
    target = context.target
    has_several_outputs = len(target.classes) > 1
    if has_several_outputs and isinstance(y_score, list) and np.ndim(y_score[0]) == 2:
        y_score = _join_outputs(name, y_score, context)
    scores = _as_float_table(name, y_score, len(target))

    has_two_classes = len(target.classes) == 1 and target.n_classes == 2
    if has_two_classes and scores.shape[1] == 1:
        return _read_one_column(name, y_score, scores[:, 0], context)
    return _read_column_per_class(name, y_score, scores, context)


def _join_outputs(
    name: str, tables: Sequence[UserData], context: ScoreContext
) -> np.ndarray:
    """Join a table for each output, as a multi-output `predict_proba` returns them."""
    classes_by_output = context.target.classes
    if len(tables) != len(classes_by_output):
        raise ValueError(
            f"{name} lists {len(tables)} arrays, but there are "
            f"{len(classes_by_output)} outputs. Give one for each."
        )
    ordered_tables = []
    for table, classes in zip(tables, classes_by_output, strict=True):
        scores = as_array(name, table)
        ordered_tables.append(scores[:, column_order(name, table, classes, context)])
    return np.hstack(ordered_tables)


def _as_float_table(name: str, y_score: UserData, n_rows: int) -> np.ndarray:
    """Return `y_score` as (rows, columns) floats, which keep their precision."""
    scores = as_array(name, y_score)
    check_length(name, scores, n_rows, "y_true")
    if scores.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be numbers that score classes. Use y_pred for the rest."
        )
    scores = scores.astype(np.result_type(scores, 1.0), copy=False)
    return scores.reshape(len(scores), -1)


def _read_one_column(
    name: str, y_score: UserData, score: np.ndarray, context: ScoreContext
) -> _ReadScores:
    """Return the responses for the (rows,) `score` of one of two classes."""
    is_probability = _is_between_0_and_1(score)
    if not is_probability:
        _check_no_probabilities_needed(name, "has values outside 0 to 1", context)
    chosen = scored_class(y_score, context)
    is_of_second_class = chosen.position == 1

    other_score = 1 - score if is_probability else -score
    in_order = [other_score, score] if is_of_second_class else [score, other_score]
    columns = np.stack(in_order).T

    # Ranking reads the decision values: 1 - p would merge the smallest scores.
    by_method = {"decision_function": score if is_of_second_class else -score}
    if is_probability:
        by_method["predict_proba"] = columns
    return _ReadScores(by_method, columns, chosen.notes)


def _read_column_per_class(
    name: str, y_score: UserData, scores: np.ndarray, context: ScoreContext
) -> _ReadScores:
    """Return the responses for `scores` with a column for each class, or each label."""
    target = context.target
    _check_width(name, scores.shape[1], target)
    are_probabilities = _is_between_0_and_1(scores)
    has_one_output = len(target.classes) == 1
    notes = []
    if has_one_output:
        order = column_order(name, y_score, target.classes[0], context)
        scores = scores[:, order]
        notes = heading_notes(name, y_score, order, context)
    else:
        scores = scores[:, output_order(y_score, target.outputs)]

    if not are_probabilities:
        _check_no_probabilities_needed(name, "has values outside 0 to 1", context)
    elif has_one_output and not _rows_sum_to_1(scores):
        _check_no_probabilities_needed(name, "has rows that do not sum to 1", context)
    else:
        return _ReadScores({"predict_proba": scores}, scores, notes)

    decisions = scores[:, 1] - scores[:, 0] if target.kind == "binary" else scores
    return _ReadScores({"decision_function": decisions}, scores, notes)


def _is_between_0_and_1(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def _rows_sum_to_1(scores: np.ndarray) -> bool:
    return np.allclose(scores.sum(axis=1), 1, atol=_PROBABILITY_SUM_TOLERANCE)


def _check_width(name: str, n_columns: int, target: Target) -> None:
    """Refuse scores without a column for each class, or for each of several labels."""
    n_classes = sum(len(classes) for classes in target.classes)
    is_per_class = n_columns == n_classes > 1
    is_per_label = target.kind == "multilabel" and n_columns == len(target.classes)
    if not is_per_class and not is_per_label:
        classes = np.hstack(target.classes).tolist()
        raise ValueError(
            f"{name} has {n_columns} column(s), but there are {n_classes} class(es), "
            f"{brief(classes)}. Give one column for each class, and list them in "
            "`labels` if some never appear. If one is an abstention, compare the "
            "labels and the scores in separate calls."
        )


def _check_no_probabilities_needed(
    name: str, fault: str, context: ScoreContext
) -> None:
    """Refuse a metric that needs probabilities, which a `fault` shows these are not."""
    for metric in context.metrics:
        if metric.decision is not None:
            raise ValueError(
                f"NetBenefit needs probabilities, but {name} {fault}. Pass "
                "probabilities, or else only the yes or no of a rule, as labels."
            )
        if metric.scorer_parts is not None and metric.scorer_parts.methods == (
            "predict_proba",
        ):
            raise ValueError(
                f"The metric {metric.name!r} needs predict_proba, but {name} "
                f"{fault}. Pass probabilities, and if they were rounded, divide "
                "each row by its sum."
            )


def _check_no_labels_needed(name: str, context: ScoreContext) -> None:
    """Refuse a metric that needs labels, of a predictor that has only scores."""
    if context.target.kind in _KINDS_WITH_THRESHOLD:
        remedy = "Cut them, as with threshold=0.5, or pass labels as y_pred"
    else:
        remedy = "Pass labels as y_pred, such as the class with the highest score"
    for metric in context.metrics:
        parts = metric.scorer_parts
        if parts is not None and parts.methods == ("predict",):
            raise ValueError(
                f"The metric {metric.name!r} needs labels, but {name} holds scores. "
                f"{remedy}, or use a metric of scores, such as ROC AUC."
            )


def _threshold_use(
    name: str,
    y_score: UserData,
    scores: _ReadScores,
    threshold: float,
    context: ScoreContext,
) -> _ThresholdUse:
    """Decide what of one predictor's scores the threshold is compared with."""
    kind = context.target.kind
    if kind not in _KINDS_WITH_THRESHOLD:
        raise ValueError(
            f"threshold divides two classes, but the target is {kind}. Pass "
            "labels as y_pred instead."
        )
    # Two columns need not sum to 1 for each to be a probability, as of two sigmoids.
    on_probabilities = _is_between_0_and_1(scores.columns)
    if on_probabilities and not 0 <= threshold <= 1:
        raise ValueError(
            f"{name} holds probabilities, but threshold={threshold:g}. Use a "
            "threshold between 0 and 1."
        )
    if kind == "multilabel":
        positive = _thresholded_class_of_labels(name, scores.columns, context)
        return _ThresholdUse(positive, on_probabilities, [])
    chosen = thresholded_class(y_score, context)
    return _ThresholdUse(chosen.position, on_probabilities, chosen.notes)


def _thresholded_class_of_labels(
    name: str, columns: np.ndarray, context: ScoreContext
) -> int:
    """Return which of each label's two classes must reach the threshold."""
    target = context.target
    if context.pos_label is None or target.position(context.pos_label) == 1:
        return 1
    has_same_classes = all(
        np.array_equal(classes, target.classes[0]) for classes in target.classes
    )
    if has_same_classes and not _is_one_per_output(columns, target):
        return 0
    warn(
        f"The threshold ignores pos_label={brief(context.pos_label)}: {name} was read "
        "as the scores of each output's greater label. If they are those of pos_label, "
        f"pass y_true == {brief(context.pos_label)} as the target."
    )
    return 1


def _is_one_per_output(columns: np.ndarray, target: Target) -> bool:
    return columns.shape[1] == len(target.classes)


def _check_same_use(name: str, use: _ThresholdUse, first_use: _ThresholdUse) -> None:
    """Refuse scores for which the threshold would mean something else than at first."""
    if use.positive != first_use.positive:
        raise ValueError(
            f"{name} is the score of another class than the first model's, so the "
            "threshold is ambiguous. Pass pos_label, and each model's score for it."
        )
    if use.on_probabilities != first_use.on_probabilities:
        holds = "holds" if use.on_probabilities else "does not hold"
        raise ValueError(
            f"{name} {holds} probabilities, unlike the first model's, so one threshold "
            "cannot serve both. Pass its labels as y_pred."
        )


def _cut(
    columns: np.ndarray, threshold: float, use: _ThresholdUse, target: Target
) -> np.ndarray:
    """Return encoded labels: positive where that class's column reaches `threshold`."""
    if target.kind == "binary":
        positive_score = columns[:, use.positive]
    elif _is_one_per_output(columns, target):
        positive_score = columns
    else:
        positive_score = columns[:, use.positive :: 2]  # each label has two columns
    negative = 1 - use.positive
    return np.where(positive_score >= float(threshold), use.positive, negative)
