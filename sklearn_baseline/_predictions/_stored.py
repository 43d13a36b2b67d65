"""Predictions that the user has stored, with the answers of their baselines."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._baselines._constants import fit_constants
from .._baselines._option import read_baselines
from .._metrics._answers import Predictor, Responses
from .._metrics._lookup import named_scorers
from .._metrics._target import find_classes, make_target
from .._utils._groups import read_groups
from .._utils._inputs import as_array, as_weights, check_length, read_labels
from .._utils._options import Options
from ._assembly import REWEIGHTED, Predictions, held_out
from ._data import Data
from ._reading import Reader, is_classification
from ._task import make_task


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
    lagged = {key: clone(lag) for key, lag in given.lagged.items()}
    if train is not None:
        lagged = {key: lag.fit(None, train) for key, lag in lagged.items()}
    data = Data(None, true, {}, target, read_groups(groups, len(true)))
    task = make_task(data, scorers, replace(given, lagged=lagged), options, pos_label)

    reader = Reader(target, task.metrics, order, pos_label)
    answers = reader.answers(predicted, y_score)
    stored = {key: reader.baseline(key, value) for key, value in given.stored.items()}
    for key, own in [(name, answers), *stored.items()]:
        for metric in task.metrics:
            metric.methods_of(key, own.__contains__)
    constants, mismatch = None, REWEIGHTED if target.is_weighted else None
    if train is not None:
        trained = replace(target, y=target.encode("y_train", train), weights=None)
        if classify and ((trained.frequencies == 0) & (target.frequencies > 0)).any():
            mismatch = "y_train lacks a class that y_true has"
        constants = fit_constants(
            given, task.metrics, trained, None, ordered=task.ordered
        )
    rivals = [Predictor(key, [Responses(own)]) for key, own in stored.items()]
    model = Predictor(name, [Responses(answers)])
    return held_out(task, [model], rivals, constants, reader.notes, mismatch=mismatch)
