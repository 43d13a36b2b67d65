"""Checking a set of candidates, and taking them through one shared task."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from .._baselines._option import distinct_names
from .._comparison._comparator import BaselineComparator
from .._inference._selection import Unseen
from .._metrics._lookup import named_scorers, scorer_parts
from .._predictions._data import classifies
from .._predictions._fitting import check_methods
from .._predictions._out_of_fold import predict_out_of_fold
from .._predictions._task import task_of_estimators
from .._results._ranking import Ranking
from .._utils._layers import is_frozen, layers, with_last_step
from .._utils._options import Options
from .._utils._routing import check_taken
from .._utils._warn import brief
from ._rank import rank, require_survivor


def named_models(models: Any) -> dict[str, Any]:
    """Return the models by name, from a dict or from a list."""
    if isinstance(models, list | tuple):
        models = dict(zip(distinct_names(models), models, strict=True))
    if not isinstance(models, Mapping):
        raise TypeError(
            f"models is a {type(models).__name__}. Pass a dict of estimators by name, "
            "or a list of them; for a fitted search, use compare_search."
        )
    if not models:
        raise ValueError("models is empty. Pass at least one estimator.")
    if unnamed := [name for name in models if not isinstance(name, str)]:
        raise TypeError(
            f"The model name {brief(unnamed[0])} is not a string. Use strings."
        )
    classifies(models.values())
    return dict(models)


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
        scorers = named_scorers(scoring, model)
        identity = list(map(scorer_identity, scorers.values()))
        if seen is None:
            first, shared, seen = name, scorers, identity
        elif identity != seen:
            raise ValueError(
                f"The own score of {first!r} is {list(shared)} but that of {name!r} is "
                f"another, {list(scorers)}, so they cannot be ranked by it. Pass "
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
    unseen: Unseen,
    first_metric: str | None = None,
) -> Ranking:
    """Fit the models on shared splits and rank them, setting aside any that fail."""
    scorers = shared_scorers(scoring, models)
    models = {name: _bare(model) for name, model in models.items()}
    task = task_of_estimators(
        list(models.values()),
        X,
        y,
        metadata,
        scorers=scorers,
        baselines=baselines,
        options=options,
    )
    check_taken([*models.values(), *task.baselines.models.values()], metadata)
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
        replace(task, metrics=metrics), able, cv, may_fail=True
    )
    return rank(predictions, options, unable | errors, unseen)


def gather_metadata(sample_weight: Any, groups: Any, params: Any) -> dict[str, Any]:
    """Return everything that comes with the rows, by keyword."""
    metadata = {"sample_weight": sample_weight, "groups": groups}
    if twice := sorted(metadata.keys() & dict(params or {})):
        raise ValueError(
            f"params holds {twice[0]!r}, which the scores need too. Pass it as the "
            f"argument {twice[0]}= instead."
        )
    return {**metadata, **(params or {})}
