"""Checking a set of candidates, and taking them through one shared task."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from .._baselines._option import distinct_names
from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._metrics._lookup import RequestingCallable, named_scorers
from .._metrics._own_score import require_fixed_score
from .._metrics._scorer_parts import scorer_parts
from .._predictions._cross_validated import CrossValidateResult, first_model
from .._predictions._data import are_classifiers
from .._predictions._fitting import check_methods
from .._predictions._out_of_fold import predict_out_of_fold
from .._predictions._task import task_of_estimators
from .._results._ranking import Ranking
from .._utils._layers import is_frozen, layers, with_last_step
from .._utils._options import Options
from .._utils._types import (
    BaselinesOption,
    CvOption,
    Estimator,
    Metadata,
    Scorer,
    ScoringOption,
    UserData,
)
from .._utils._warn import brief
from ._rank import rank, require_survivor


class NamedModels(NamedTuple):
    """The models by name, and the results of `cross_validate` among them."""

    estimators: dict[str, Estimator]  # for such a result, its first fitted model
    cv_results: dict[str, CrossValidateResult]


def named_models(models: object) -> NamedModels:
    """Read the argument `models`: a dict, or a list that is named by class."""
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
    are_classifiers(estimators.values())  # refuses a mix of classifiers and regressors
    cv_results = {
        name: model for name, model in models.items() if isinstance(model, Mapping)
    }
    return NamedModels(estimators, cv_results)


def check_names(argument: str, names: Collection[object]) -> None:
    """Refuse an empty set of models, or names that are not text."""
    if not names:
        raise ValueError(f"{argument} is empty. Pass at least one model.")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(
                f"The model name {brief(name)} is not a string. Use strings."
            )


def rank_candidates(
    models: Mapping[str, Estimator],
    X: UserData,
    y: UserData,
    metadata: Metadata,
    *,
    scoring: ScoringOption,
    baselines: BaselinesOption,
    cv: CvOption,
    options: Options,
    unscored: UnscoredCandidates,
    first_metric: str | None = None,
    fitted_on_splits: Mapping[str, list[Estimator]] | None = None,
    search: Estimator = None,
) -> Ranking:
    """Fit the models on shared splits and rank them, setting aside any that fail.

    `first_metric` names the one that ranks. `fitted_on_splits` has the models that are
    fitted already, on each split. `search` is the fitted search that they came from.
    """
    fitted_on_splits = fitted_on_splits or {}
    scorers = _shared_scorers(scoring, models)
    models = {name: without_comparator(model) for name, model in models.items()}
    to_fit = [model for name, model in models.items() if name not in fitted_on_splits]
    if search is None:
        trained = [models[name] for name in fitted_on_splits]
    else:
        trained = [search]
    task = task_of_estimators(
        to_fit,
        X,
        y,
        metadata,
        scorers=scorers,
        baselines=baselines,
        options=options,
        trained=trained,
    )
    # Only now are the keys of a scorer that returns a dict known.
    metrics = sorted(task.metrics, key=lambda metric: metric.name != first_metric)
    task = replace(task, metrics=metrics)

    usable = {}
    errors: dict[str, Exception] = {}
    for name, model in models.items():
        try:
            check_methods(metrics, model, name)
        except ValueError as error:
            errors[name] = error
        else:
            usable[name] = model
    require_survivor(len(usable), errors)

    predictions, fit_errors = predict_out_of_fold(
        task, usable, cv, may_fail=True, fitted=fitted_on_splits
    )
    return rank(predictions, options, errors | fit_errors, unscored)


def without_comparator(model: Estimator) -> Estimator:
    """Drop a comparator, which would cross-validate again inside every fold."""

    def may_hold_model(layer: Estimator) -> bool:
        if isinstance(layer, BaselineComparator):
            return not is_frozen(layer)
        return isinstance(layer, Pipeline)

    *outer_layers, inner_model = layers(model, may_hold_model, fitted=False)
    return with_last_step(outer_layers, inner_model)


def _shared_scorers(
    scoring: ScoringOption, models: Mapping[str, Estimator]
) -> dict[str, Scorer]:
    """Return the scorers, which must be the same for every model."""
    first_name = next(iter(models))
    shared: dict[str, Scorer] = {}
    for name, model in models.items():
        require_fixed_score(name, model, scoring)
        scorers = named_scorers(scoring, model)
        if name == first_name:
            shared = scorers
        elif _identities(scorers) != _identities(shared):
            differing = str(list(scorers))
            if scorers.keys() == shared.keys():
                differing = "the same with other arguments"
            raise ValueError(
                f"The own score of {first_name!r} is {list(shared)} but that of "
                f"{name!r} is {differing}, so they cannot be ranked by it. Pass "
                "`scoring`, such as 'accuracy' or 'r2'."
            )
    return shared


def _identities(scorers: Mapping[str, Scorer]) -> list[object]:
    return [scorer_identity(scorer) for scorer in scorers.values()]


def scorer_identity(scorer: Scorer) -> object:
    """Return a value that is equal for two scorers that compute the same thing."""
    if isinstance(scorer, RequestingCallable):
        scorer = scorer.scorer
    parts = scorer_parts(scorer)
    if parts is not None:
        return parts.function, parts.sign, repr(parts.keywords), parts.methods
    if isinstance(scorer, partial) and scorer.args and hasattr(scorer.args[0], "score"):
        # An estimator's `score` method, which is the same for all of its class.
        return scorer.func, type(scorer.args[0]).score
    return scorer
