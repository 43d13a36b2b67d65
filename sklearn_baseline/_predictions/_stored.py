"""Predictions that the user has stored, with the answers of their baselines."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._baselines._constants import fit_constants
from .._baselines._option import read_baselines
from .._metrics._answers import Predictor, Responses
from .._metrics._classes import find_classes
from .._metrics._lookup import named_scorers
from .._metrics._target import make_target
from .._utils._groups import read_groups
from .._utils._inputs import as_array, as_weights, check_length, read_labels
from .._utils._options import Options
from ._assembly import REWEIGHTED, held_out
from ._data import Data
from ._held_out import seen_groups
from ._periods import History, as_history, read_periods
from ._predictions import Predictions
from ._reading import Reader, is_classification
from ._task import in_time_order, make_task


def predict_from_stored(
    y_true: Any,
    y_pred: Any,
    y_score: Any,
    *,
    y_train: Any,
    baselines: Any,
    scoring: Any,
    sample_weight: Any,
    groups: Any,
    periods: Any,
    segments: Any,
    groups_train: Any,
    periods_train: Any,
    labels: Any,
    pos_label: Any,
    name: str,
    options: Options,
) -> Predictions:
    """Check the arguments of `compare_predictions`, and add the baselines' answers."""
    if y_pred is None and y_score is None:
        raise ValueError("There is nothing to compare. Pass y_pred, y_score or both.")
    true = read_labels("y_true", y_true)
    predicted = None if y_pred is None else read_labels("y_pred", y_pred)
    train = None if y_train is None else read_labels("y_train", y_train)
    order = None if labels is None else as_array("labels", labels)
    if predicted is not None:
        check_length("y_pred", predicted, len(true), "y_true")

    scorers = None if scoring is None else named_scorers(scoring)
    declared = any(given is not None for given in (y_score, labels, pos_label))
    classify = declared or is_classification(true, predicted, scorers)
    known = [array for array in (true, predicted, train, order) if array is not None]
    classes = find_classes(*known) if classify else ()
    if pos_label is not None and len(classes[0]) == 1:  # these rows may lack it
        classes = find_classes(*known, np.array([pos_label]))
    target = make_target(true, as_weights(sample_weight, len(true)), classes)
    if scorers is None:
        by_score = "roc_auc_ovr" if target.kind == "multiclass" else "roc_auc"
        by_label = "accuracy" if classify else "r2"
        scorers = named_scorers(by_score if predicted is None else by_label)

    given = read_baselines(baselines, classify=classify)
    if given.models:
        raise ValueError(
            f"The baselines {list(given.models)} need features, which are not given "
            "here. Pass their predictions, as in baselines={'name': y_pred}."
        )
    data = Data(None, true, {"groups": groups}, target, read_groups(groups, len(true)))
    history = _history(train, groups_train, periods_train, periods)
    dated = periods is not None or groups is None
    task = make_task(
        data,
        scorers,
        given,
        options,
        pos_label,
        periods=periods,
        segments=segments,
        history=history if dated else None,
    )

    reader = Reader(target, task.metrics, order, pos_label)
    answers = reader.answers(predicted, y_score)
    stored = {key: reader.baseline(key, value) for key, value in given.stored.items()}
    for key, own in [(name, answers), *stored.items()]:
        for metric in task.metrics:
            metric.methods_of(key, own.__contains__)
    constants, mismatch = None, REWEIGHTED if target.is_weighted else None
    if train is not None:
        trained = replace(
            target, y=target.encode("y_train", train), weights=None, metadata={}
        )
        if classify and ((trained.frequencies == 0) & (target.frequencies > 0)).any():
            mismatch = "y_train lacks a class that y_true has"
        ordered = task.ordered
        if periods_train is not None:
            rows, ordered = in_time_order(task.timeline, np.arange(len(train)))
            trained = trained.take(rows)
        constants = fit_constants(given, task.metrics, trained, None, ordered=ordered)
    notes = reader.notes
    if history and history["series"] is not None and periods is None:
        notes += seen_groups(task, history["series"])
    rivals = [Predictor(key, [Responses(own)]) for key, own in stored.items()]
    model = Predictor(name, [Responses(answers)])
    return held_out(task, [model], rivals, constants, notes, mismatch=mismatch)


def _history(
    y: np.ndarray | None, groups: Any, periods: Any, later_periods: Any
) -> History | None:
    """Return the training rows, with any of their series and periods."""
    if y is None:
        if groups is not None or periods is not None:
            raise ValueError(
                "groups_train and periods_train describe y_train. Pass y_train too."
            )
        return None
    if periods is not None and later_periods is None:
        raise ValueError(
            "periods_train needs the held-out rows' periods: pass periods=."
        )
    if groups is not None:
        check_length("groups_train", groups, len(y), "y_train")
    return as_history(y, None, groups, read_periods("periods_train", periods, len(y)))
