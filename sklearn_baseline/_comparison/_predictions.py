"""`compare_predictions`: a verdict from stored predictions, with no estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._metrics._lookup import named_scorers
from .._metrics._stand_in import Replay
from .._metrics._target import find_classes, make_target
from .._results._comparison import Comparison
from .._utils._inputs import as_array, as_seed, as_weights, check_length
from ._baselines import fit_constants, read_baselines
from ._data import Data, read_groups, read_labels
from ._evaluation import Contender
from ._settings import Settings
from ._stored import Reader, is_classification
from ._study import REWEIGHTED, held_out, make_study
from ._verdict import conclude


def compare_predictions(
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    y_train: Any = None,
    baselines: Any = "auto",
    scoring: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    name: str = "the model",
    resampling: str = "auto",
    block_size: int | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: str = "auto",
    rule: str = "paired",
    margin: float | Mapping[str, float] = 0.0,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = None,
) -> Comparison:
    """Tell whether predictions on held-out rows beat the baselines.

    The rows must be a true held-out set. Pooled out-of-fold predictions vary more than
    their resamples show: for those, use :class:`BaselineComparator`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true targets.
    y_pred : array-like of the same shape, default=None
        Predicted values or labels.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        Probabilities or decision values: the positive class's, or a column for each
        class in sorted order. A frame or series whose columns are named after the
        classes is read by name. Give `y_pred`, `y_score` or both.
    y_train : array-like, default=None
        The training targets, to fit the trivial baselines on. Without them they are
        fitted on `y_true`, and a note says so. With `sample_weight`, the best trivial
        answer for the weighted `y_true` is a baseline too.
    baselines : str, Dummy estimator, LaggedTarget, list or dict, default="auto"
        As in :class:`BaselineComparator`. A dict may also map a name to stored
        predictions: an array of labels, values or scores, or a dict with the keys
        ``"y_pred"`` and ``"y_score"``.
    scoring : str, callable, list, tuple, set or dict, default=None
        As in :func:`~sklearn.model_selection.cross_validate`. None is R² for values,
        accuracy for labels, and ROC AUC for scores alone.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for scoring.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group are resampled together.
    labels : array-like, default=None
        All the classes, in the order of the columns of `y_score`. Needed only if some
        appear in no other argument, or if the columns are not sorted.
    pos_label : label, default=None
        The positive class, for metrics such as ``"f1"`` and for a one-column `y_score`.
        By default it is the one that the metrics name, or else the greater label.
    name : str, default="the model"
        What to call the model in reports.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
n_jobs, verbose, random_state
        As in :class:`BaselineComparator`.

    Returns
    -------
    Comparison
        The scores, their intervals and the verdict.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y_true = ["stay"] * 90 + ["churn"] * 10
    >>> y_pred = ["stay"] * 98 + ["churn"] * 2
    >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
    >>> comparison.model.estimate, comparison.baseline_name, comparison.verdict
    (0.92, "always 'stay'", 'inconclusive')
    """
    settings = Settings(
        resampling=resampling,
        block_size=block_size,
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        method=method,
        rule=rule,
        margin=margin,
        n_jobs=n_jobs,
        verbose=verbose,
        seed=as_seed(random_state),
    )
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
    study = make_study(
        data, scorers, replace(given, lagged=lagged), settings, pos_label
    )

    reader = Reader(target, study.metrics, order, pos_label)
    answers = reader.answers(predicted, y_score)
    stored = {key: reader.baseline(key, value) for key, value in given.stored.items()}
    for key, own in [(name, answers), *stored.items()]:
        for metric in study.metrics:
            metric.methods_of(key, own.__contains__)
    constants, mismatch = None, REWEIGHTED if target.is_weighted else None
    if train is not None:
        trained = replace(target, y=target.encode("y_train", train), weights=None)
        if classify and ((trained.frequencies == 0) & (target.frequencies > 0)).any():
            mismatch = "y_train lacks a class that y_true has"
        constants = fit_constants(
            given, study.metrics, trained, None, ordered=study.ordered
        )
    rivals = [Contender(key, [Replay(own)]) for key, own in stored.items()]
    model = Contender(name, [Replay(answers)])
    evaluation = held_out(
        study, [model], rivals, constants, reader.notes, mismatch=mismatch
    )
    return conclude(evaluation, settings)
