"""Fitting each model on each split and storing its predictions, once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._metrics._answers import Responses, ask
from .._metrics._lookup import Metric, methods_needed
from .._metrics._scorers import check_stored
from .._metrics._target import Target
from .._utils._calls import private_copy
from .._utils._inputs import count_rows, take_rows
from .._utils._layers import components, is_search, responder
from .._utils._options import Options
from .._utils._routing import fit_params_of_each
from ._data import Data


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
) -> Responses:
    """Ask a fitted model for what the metrics read."""
    methods = methods_needed(metrics, responder(model), type(model).__name__)
    answers = ask(model, X, methods, target)
    callables = [metric for metric in metrics if metric.parts is None]
    # Only a plain callable can need the model again, so no other keeps it in memory.
    stored = Responses(answers, model if callables else None)
    for metric in callables if check else ():
        check_stored(metric, stored, private_copy(X), target)
    return stored


def cross_predict(
    estimators: Sequence[Any],
    data: Data,
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    metrics: Sequence[Metric],
    options: Options,
    n_may_fail: int = 0,
) -> list[list[Responses | Exception]]:
    """Return each estimator's answers on each split; the first few may fail."""
    options.announce(f"Fitting {len(estimators)} estimator(s) on {len(pairs)} split(s)")
    params = fit_params_of_each(estimators, data.metadata)
    results = Parallel(options.n_jobs, verbose=10 * bool(options.verbose))(
        delayed(_fit_and_ask)(
            clone(estimator),
            data.X,
            data.y,
            params[i],
            pair,
            data.target.take(pair[1]),
            metrics,
            check=split == 0,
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
    params: Mapping[str, Any],
    pair: tuple[np.ndarray, np.ndarray],
    tested: Target,
    metrics: Sequence[Metric],
    *,
    check: bool,
    may_fail: bool,
) -> Responses | Exception:
    train, test = pair
    n_rows = count_rows(X)
    try:
        X_train, X_test = take_rows(X, train), take_rows(X, test)
        if get_tags(model).input_tags.pairwise:
            if np.shape(X) != (n_rows, n_rows):
                raise ValueError(
                    "A precomputed kernel or distance matrix must be square, but X has "
                    f"shape {np.shape(X)}. Pass the matrix between all of the rows."
                )
            if isinstance(X, list):
                X_train, X_test = np.asarray(X_train), np.asarray(X_test)
            X_train = _safe_indexing(X_train, train, axis=1)
            X_test = _safe_indexing(X_test, train, axis=1)
        params = {
            key: take_rows(value, train) if _is_per_row(value, n_rows) else value
            for key, value in params.items()
        }
        model.fit(X_train, take_rows(y, train), **params)
        return store_responses(model, X_test, tested, metrics, check=check)
    except Exception as error:
        if may_fail:
            return error
        raise


def _is_per_row(value: Any, n_rows: int) -> bool:
    sized = getattr(value, "shape", None) or isinstance(value, list | tuple)
    return bool(sized) and count_rows(value) == n_rows
