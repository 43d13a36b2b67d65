"""Checking a set of candidates, and taking them through one shared task."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._baselines._option import distinct_names
from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._metrics._lookup import named_scorers, scorer_parts
from .._metrics._own_score import require_fixed_score
from .._predictions._cross_validated import first_model
from .._predictions._data import classifies
from .._predictions._fitting import check_methods
from .._predictions._out_of_fold import predict_out_of_fold
from .._predictions._task import task_of_estimators
from .._results._ranking import Ranking
from .._utils._layers import is_frozen, layers, with_last_step
from .._utils._options import Options
from .._utils._warn import brief
from ._rank import rank, require_survivor


def named_models(models: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the models by name, from a dict or from a list.

    Also return the results of `cross_validate` among them. Their first fitted model
    stands for each of those.
    """
    if isinstance(models, list | tuple):
        names = distinct_names([first_model(model) for model in models])
        models = dict(zip(names, models, strict=True))
    if not isinstance(models, Mapping):
        raise TypeError(
            f"models is a {type(models).__name__}. Pass a dict of estimators by name, "
            "or a list of them; for a fitted search, use compare_search."
        )
    if isinstance(models.get("fit_time"), np.ndarray):
        raise TypeError(
            "models is one result of cross_validate. Pass a dict or a list of them."
        )
    check_names("models", models)
    estimators = {name: first_model(model) for name, model in models.items()}
    classifies(estimators.values())
    return estimators, {k: v for k, v in models.items() if isinstance(v, Mapping)}


def check_names(argument: str, models: Mapping[Any, Any]) -> None:
    """Refuse an empty set of models, or names that are not text."""
    if not models:
        raise ValueError(f"{argument} is empty. Pass at least one model.")
    if unnamed := [name for name in models if not isinstance(name, str)]:
        raise TypeError(
            f"The model name {brief(unnamed[0])} is not a string. Use strings."
        )


def _bare(model: Any) -> Any:
    """Drop a comparator, which would cross-validate again inside every fold."""

    def through(layer: Any) -> bool:
        compares = isinstance(layer, BaselineComparator) and not is_frozen(layer)
        return compares or isinstance(layer, Pipeline)

    *outer, last = layers(model, through, fitted=False)
    return with_last_step(outer, last)


def scorer_identity(scorer: Any) -> Any:
    """Return a value that is equal for two scorers that compute the same thing."""
    if parts := scorer_parts(scorer):
        return parts.function, parts.sign, repr(parts.keywords), parts.methods
    if isinstance(scorer, partial) and scorer.args and hasattr(scorer.args[0], "score"):
        return scorer.func, type(scorer.args[0]).score  # an estimator's own method
    return scorer


def shared_scorers(scoring: Any, models: Mapping[str, Any]) -> dict[str, Any]:
    """Return the scorers, which must be the same for every model."""
    seen = None
    for name, model in models.items():
        require_fixed_score(name, model, scoring)
        scorers = named_scorers(scoring, model)
        identity = list(map(scorer_identity, scorers.values()))
        if seen is None:
            first, shared, seen = name, scorers, identity
        elif identity != seen:
            same_name = scorers.keys() == shared.keys()
            other = "the same with other arguments" if same_name else list(scorers)
            raise ValueError(
                f"The own score of {first!r} is {list(shared)} but that of {name!r} is "
                f"{other}, so they cannot be ranked by it. Pass "
                "`scoring`, such as 'accuracy' or 'r2'."
            )
    return shared


def rank_candidates(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    *,
    scoring: Any,
    baselines: Any,
    cv: Any,
    options: Options,
    unseen: UnscoredCandidates,
    first_metric: str | None = None,
    fitted: Mapping[str, list[Any]] | None = None,
    search: Any = None,
) -> Ranking:
    """Fit the models on shared splits and rank them, setting aside any that fail.

    Those in `fitted` have been fitted on each split. `search` is where they came from.
    """
    scorers, fitted = shared_scorers(scoring, models), fitted or {}
    models = {name: _bare(model) for name, model in models.items()}
    task = task_of_estimators(
        [model for name, model in models.items() if name not in fitted],
        X,
        y,
        metadata,
        scorers=scorers,
        baselines=baselines,
        options=options,
        trained=[models[name] for name in fitted] if search is None else [search],
    )
    # Only now are the keys of a scorer that returns a dict known.
    metrics = sorted(task.metrics, key=lambda metric: metric.name != first_metric)
    unable: dict[str, Exception] = {}
    for name, model in models.items():
        try:
            check_methods(metrics, model, name)
        except ValueError as error:
            unable[name] = error
    able = {name: model for name, model in models.items() if name not in unable}
    require_survivor(len(able), unable)
    predictions, errors = predict_out_of_fold(
        replace(task, metrics=metrics), able, cv, may_fail=True, fitted=fitted
    )
    return rank(predictions, options, unable | errors, unseen)
