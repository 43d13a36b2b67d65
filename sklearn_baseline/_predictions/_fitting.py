"""Fitting each model on each split and storing its predictions, once."""

from collections.abc import Mapping, Sequence
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, parallel

from .._metrics._lookup import Metric, methods_needed
from .._metrics._responses import StoredResponses, ask
from .._metrics._scorers import check_stored
from .._metrics._target import Target
from .._utils._calls import private_copy
from .._utils._inputs import count_rows, is_per_row, take_rows
from .._utils._layers import components, is_search, responder
from ._task import Task


def has_frozen_part(estimator: Any) -> bool:
    """Return whether any of `estimator` was fitted elsewhere."""
    return any(isinstance(part, FrozenEstimator) for part in components(estimator))


def check_methods(metrics: Sequence[Metric], estimator: Any, name: str) -> None:
    """Refuse, before it is fitted, an estimator that cannot supply some metric."""
    # A stack gains its methods by fitting, and a search may pick a model with more.
    if hasattr(estimator, "predict") and not any(map(is_search, components(estimator))):
        methods_needed(metrics, estimator, name)


def store_responses(
    model: Any, X: Any, target: Target, metrics: Sequence[Metric], *, check: bool = True
) -> StoredResponses:
    """Ask a fitted model for what the metrics read."""
    methods = methods_needed(metrics, responder(model), type(model).__name__)
    answers = ask(model, X, methods, target)
    callables = [metric for metric in metrics if metric.parts is None]
    # Only a plain callable can need the model again, so no other keeps it in memory.
    stored = StoredResponses(answers, model if callables else None)
    for metric in callables if check else ():
        check_stored(metric, stored, private_copy(X), target)
    return stored


def cross_predict(
    estimators: Sequence[Any],
    task: Task,
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    n_may_fail: int = 0,
    *,
    check: bool = True,
) -> list[list[StoredResponses | Exception]]:
    """Return each estimator's answers on each split; the first few may fail.

    A list among the `estimators` holds one that is already fitted for each split.
    """
    data, options = task.data, task.options
    params = [None if isinstance(e, list) else task.fit_params(e) for e in estimators]
    # scikit-learn's brings its settings to workers by resetting the warning filters,
    # which in this process would race with the caller's other threads.
    runner = parallel if joblib.effective_n_jobs(options.n_jobs) > 1 else joblib
    results = runner.Parallel(options.n_jobs, verbose=10 * bool(options.verbose))(
        runner.delayed(_fit_and_ask)(
            estimator[split] if params[i] is None else clone(estimator),
            data.X,
            data.y,
            params[i],
            pair,
            data.target.take(pair[1]),
            task.metrics,
            check=check and split == 0,
            may_fail=i < n_may_fail,
        )
        for i, estimator in enumerate(estimators)
        for split, pair in enumerate(pairs)
    )
    return [results[i : i + len(pairs)] for i in range(0, len(results), len(pairs))]


def _fit_and_ask(
    model: Any,
    X: Any,
    y: Any,
    params: Mapping[str, Any] | None,  # None if the model is fitted already
    pair: tuple[np.ndarray, np.ndarray],
    tested: Target,
    metrics: Sequence[Metric],
    *,
    check: bool,
    may_fail: bool,
) -> StoredResponses | Exception:
    train, test = pair
    n_rows = count_rows(X)
    try:
        if params is not None:
            params = {
                key: take_rows(own, train)
                if is_per_row(own, n_rows)
                else private_copy(own)
                for key, own in params.items()
            }
            model.fit(_rows_for(model, X, train, train), take_rows(y, train), **params)
        X_test = _rows_for(model, X, test, train)
        return store_responses(model, X_test, tested, metrics, check=check)
    except Exception as error:
        if may_fail:
            return error
        raise


def _rows_for(model: Any, X: Any, rows: np.ndarray, train: np.ndarray) -> Any:
    """Return these rows; of a precomputed kernel, only the `train` columns."""
    if not get_tags(model).input_tags.pairwise:
        return take_rows(X, rows)
    if np.shape(X) != (count_rows(X),) * 2:
        raise ValueError(
            "A precomputed kernel or distance matrix must be square, but X has shape "
            f"{np.shape(X)}. Pass the matrix between all of the rows."
        )
    taken = take_rows(X, rows)
    return _safe_indexing(
        np.asarray(taken) if isinstance(X, list) else taken, train, axis=1
    )
