"""Fitting each estimator on each split and storing its responses, once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags, parallel  # all documented as public

from .._baselines._simple import strategy_of
from .._metrics._lookup import Metric, levels_of, methods_needed
from .._metrics._net_benefit import check_scores_are_probabilities
from .._metrics._responses import Predictor, StoredResponses, collect_responses
from .._metrics._scorers import check_stored
from .._metrics._target import Split, Target
from .._streams import Fits, model_seeds
from .._utils._calls import private_copy
from .._utils._inputs import count_rows, is_per_row, take_rows
from .._utils._layers import components, is_search, layer_with_methods
from .._utils._types import Estimator, Metadata, UserData
from ._chosen_columns import has_best_column, with_chosen_columns
from ._removal import FittedWithout, Removal, typical_row, with_constants
from ._seeds import reseeded_clone
from ._task import Task

# The level at which joblib reports each job that finishes.
_JOBLIB_PROGRESS = 10

# What one estimator gave on one split: its responses, or the error that it raised.
_Outcome: TypeAlias = StoredResponses | Exception


class EstimatorResponses(NamedTuple):
    """The estimators that answered on every split, and those that failed."""

    models: list[Predictor]
    rivals: list[Predictor]
    errors: dict[str, Exception]  # the first error of each that failed, by name


class _Recipe(NamedTuple):
    """How to come by one estimator's fit on each split."""

    estimator: Estimator
    fit_params: Metadata | None  # None if it is fitted already
    fitted: Sequence[Estimator] | None  # if so, its fit on each split
    may_fail: bool
    removal: Removal | None = None  # the feature that it is fitted without


def check_methods(
    metrics: Sequence[Metric],
    estimator: Estimator,
    name: str,
    *,
    is_rival: bool = False,
) -> None:
    """Refuse, before it is fitted, an estimator that cannot supply some metric."""
    # A stack gains its methods by fitting, and a search may pick a model with more.
    if not hasattr(estimator, "predict"):
        return
    if any(is_search(part) for part in components(estimator)):
        return
    methods_needed(metrics, estimator, name)  # raises if one is missing
    if not is_rival and any(metric.decision is not None for metric in metrics):
        check_scores_are_probabilities(estimator, name)


def store_responses(
    model: Estimator,
    X: UserData,
    target: Target,
    metrics: Sequence[Metric],
    *,
    check: bool = True,
    keep: bool = False,
) -> StoredResponses:
    """Ask a fitted model for what the metrics read.

    With `check`, refuse a scorer that cannot be computed from those responses. With
    `keep`, they hold the model too, as those of the best column always do.
    """
    methods = methods_needed(metrics, layer_with_methods(model), type(model).__name__)
    responses = collect_responses(model, X, methods, target, levels_of(metrics))

    # Only a plain callable can need the model again, so no other keeps it in memory.
    plain_callables = [metric for metric in metrics if metric.is_plain_callable]
    if not plain_callables:
        keep = keep or strategy_of(model) == "best_column"
        return StoredResponses(responses, model if keep else None)
    stored = StoredResponses(responses, model)
    if check:
        for metric in plain_callables:
            check_stored(metric, stored, private_copy(X), target)
    return stored


def predict_all_rows(
    task: Task, models: Mapping[str, Estimator], *, models_may_fail: bool
) -> EstimatorResponses:
    """Ask the models and the task's rivals, all fitted already, about every row."""
    data = task.data
    model_outcomes: dict[str, list[_Outcome]] = {}
    for name, model in models.items():
        try:
            model_outcomes[name] = [
                store_responses(model, data.X, data.target, task.metrics, keep=True)
            ]
        except Exception as error:
            if not models_may_fail:
                raise
            model_outcomes[name] = [error]
    rival_outcomes = {
        name: [store_responses(rival, data.X, data.target, task.metrics)]
        for name, rival in task.baselines.models.items()
    }
    predicted = _sort_outcomes(model_outcomes, rival_outcomes)
    return _with_columns(predicted, task, np.arange(len(data.target)))


def cross_predict(
    task: Task,
    models: Mapping[str, Estimator],
    splits: Sequence[Split],
    *,
    fitted: Mapping[str, Sequence[Estimator]] | None = None,
    reseed_as: Fits | None,
    models_may_fail: bool,
    rivals_may_fail: bool,
    check_scorers: bool,
) -> EstimatorResponses:
    """Fit the models and the task's rivals on each split, and predict its test rows.

    A model that is named in `fitted` has its fit on each split there. With `reseed_as`,
    each fit gets fresh seeds from the stream of that kind. An estimator that may fail
    is left out if it raises, as is any that lacks a feature. With `check_scorers`, each
    plain callable is tried on the responses of the first split.
    """
    rivals = task.baselines.models
    recipes = []
    for name, model in models.items():
        if fitted is not None and name in fitted:
            recipes.append(_Recipe(model, None, fitted[name], models_may_fail))
        else:
            fit_params = task.fit_params(model)
            recipes.append(_Recipe(model, fit_params, None, models_may_fail))
    for name, rival in rivals.items():
        removal = task.removals.get(name)
        may_fail = rivals_may_fail or removal is not None
        recipes.append(_Recipe(rival, task.fit_params(rival), None, may_fail, removal))

    # scikit-learn's Parallel brings its settings to workers by resetting the warning
    # filters, which in this process would race with the caller's other threads.
    n_jobs = task.options.n_jobs
    library = parallel if joblib.effective_n_jobs(n_jobs) > 1 else joblib
    verbose = _JOBLIB_PROGRESS if task.options.verbose else 0
    jobs = _jobs(task, recipes, splits, reseed_as, check_scorers)
    outcomes = library.Parallel(n_jobs, verbose=verbose)(
        library.delayed(job)() for job in jobs
    )

    # The outcomes come in the order of the jobs: all splits of one recipe together.
    starts = range(0, len(outcomes), len(splits))
    by_recipe = [outcomes[start : start + len(splits)] for start in starts]
    model_outcomes = dict(zip(models, by_recipe[: len(models)], strict=True))
    rival_outcomes = dict(zip(rivals, by_recipe[len(models) :], strict=True))
    predicted = _sort_outcomes(model_outcomes, rival_outcomes)
    return _with_columns(predicted, task, splits[0].test)


def _with_columns(
    predicted: EstimatorResponses, task: Task, first_rows: np.ndarray
) -> EstimatorResponses:
    """Record what the best column chose, and which models ignore that column."""
    models, rivals = with_chosen_columns(
        task, predicted.models, predicted.rivals, first_rows
    )
    return predicted._replace(models=models, rivals=rivals)


def _jobs(
    task: Task,
    recipes: Sequence[_Recipe],
    splits: Sequence[Split],
    reseed_as: Fits | None,
    check_scorers: bool,
) -> Iterator[Callable[[], _Outcome]]:
    """Yield a job for each recipe and split, lazily, so that few fits are in memory."""
    data = task.data
    seed = task.options.seed
    for position, recipe in enumerate(recipes):
        if recipe.removal is not None:
            # Its seeds must not depend on which other features are judged.
            position = 1 + recipe.removal.feature
        for number, split in enumerate(splits):
            if recipe.fitted is not None:
                model = recipe.fitted[number]
            elif reseed_as is None:
                model = clone(recipe.estimator)
            else:
                rng = model_seeds(seed, reseed_as, position, number)
                model = reseeded_clone(recipe.estimator, rng)
            yield partial(
                _fit_and_predict,
                model,
                data.X,
                data.y,
                recipe.fit_params,
                split,
                data.target.take(split.test),
                task.metrics,
                check=check_scorers and number == 0,
                keep=check_scorers and number == 0 and has_best_column(task),
                may_fail=recipe.may_fail,
                removal=recipe.removal,
            )


def _fit_and_predict(
    model: Estimator,
    X: UserData,
    y: UserData,
    fit_params: Metadata | None,
    split: Split,
    test_target: Target,
    metrics: Sequence[Metric],
    *,
    check: bool,
    keep: bool,
    may_fail: bool,
    removal: Removal | None,
) -> _Outcome:
    """Fit `model` on a split, unless `fit_params` is None; predict the test rows."""
    n_rows = count_rows(X)
    try:
        if fit_params is not None:
            train_params = _params_of_rows(fit_params, split.train, n_rows)
            X_train = _features_of_rows(model, X, split.train, split.train)
            if removal is not None:
                row = typical_row(X_train, removal.columns)
                X_train = with_constants(X_train, removal.columns, row)
            model.fit(X_train, take_rows(y, split.train), **train_params)
        X_test = _features_of_rows(model, X, split.test, split.train)
        if removal is None:
            return store_responses(
                model, X_test, test_target, metrics, check=check, keep=keep
            )

        X_test = with_constants(X_test, removal.columns, row)
        stored = store_responses(model, X_test, test_target, metrics, check=False)
        if stored.model is None:
            return stored
        return stored._replace(model=FittedWithout(model, removal.columns, row))
    except Exception as error:
        if not may_fail:
            raise
        if removal is not None:
            _forget_frames(error)
        return error


def _forget_frames(error: BaseException | None) -> None:
    """Drop the tracebacks of an error and its causes, which hold a copy of the rows."""
    while error is not None and error.__traceback__ is not None:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__


def _params_of_rows(fit_params: Metadata, rows: np.ndarray, n_rows: int) -> Metadata:
    """Take these `rows` of each keyword that has a value per row; copy the others."""
    taken = {}
    for name, value in fit_params.items():
        if is_per_row(value, n_rows):
            taken[name] = take_rows(value, rows)
        else:
            taken[name] = private_copy(value)
    return taken


def _features_of_rows(
    model: Estimator, X: UserData, rows: np.ndarray, train: np.ndarray
) -> UserData:
    """Return these rows of X; of a precomputed kernel, only the `train` columns."""
    if not get_tags(model).input_tags.pairwise:
        return take_rows(X, rows)
    n_rows = count_rows(X)
    if np.shape(X) != (n_rows, n_rows):
        raise ValueError(
            "A precomputed kernel or distance matrix must be square, but X has shape "
            f"{np.shape(X)}. Pass the matrix between all of the rows."
        )
    kernel_rows = take_rows(X, rows)
    if isinstance(X, list):
        kernel_rows = np.asarray(kernel_rows)
    return _safe_indexing(kernel_rows, train, axis=1)


def _sort_outcomes(
    model_outcomes: Mapping[str, Sequence[_Outcome]],
    rival_outcomes: Mapping[str, Sequence[_Outcome]],
) -> EstimatorResponses:
    """Separate the estimators that answered on every split from those that failed."""
    errors = {}
    for name, outcomes in [*model_outcomes.items(), *rival_outcomes.items()]:
        failures = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
        if failures:
            errors[name] = failures[0]
    return EstimatorResponses(
        _succeeded(model_outcomes), _succeeded(rival_outcomes), errors
    )


def _succeeded(outcomes_by_name: Mapping[str, Sequence[_Outcome]]) -> list[Predictor]:
    """Return a predictor for each estimator that answered on every split."""
    predictors = []
    for name, outcomes in outcomes_by_name.items():
        responses = [item for item in outcomes if isinstance(item, StoredResponses)]
        if len(responses) == len(outcomes):
            predictors.append(Predictor(name, responses))
    return predictors
