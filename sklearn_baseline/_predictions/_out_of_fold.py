"""Predictions from cross-validation, or from frozen models on the rows as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _streams, _tuning
from .._baselines._constants import Constants, with_best_for
from .._metrics._responses import Predictor, StoredResponses, per_label
from .._metrics._target import Fold
from .._results._note import Note
from .._utils._layers import is_frozen
from ._assembly import assemble, held_out
from ._data import Data
from ._fitting import check_methods, cross_predict, has_frozen_part, store_responses
from ._predictions import Predictions
from ._splits import Splits, check_cv, make_splits, thirds
from ._task import Task


def predict_out_of_fold(
    task: Task,
    models: Mapping[str, Any],
    cv: Any,
    *,
    may_fail: bool = False,
    fitted: Mapping[str, list[Any]] | None = None,
) -> tuple[Predictions, dict[str, Exception]]:
    """Cross-validate the models, or score frozen ones on the rows as they are.

    With `may_fail`, a model that raises is set aside and returned with its error. One
    that is in `fitted`, as fitted on each of the splits in `cv`, is not fitted again.
    """
    check_cv(cv)
    data, rivals = task.data, task.baselines.models
    for name, estimator in [*rivals.items(), *({} if may_fail else models).items()]:
        check_methods(task.metrics, estimator, name)
    fitted = fitted or {}
    if not fitted and any(map(is_frozen, models.values())):
        return _predict_frozen(task, models, may_fail)

    splits = make_splits(cv, task)
    notes = [*data.notes, *splits.notes]
    for name, estimator in [*models.items(), *rivals.items()]:
        if has_frozen_part(estimator):
            text = (
                f"{name} is frozen, in whole or in part, and that part was not "
                "refitted on the folds. Its score is too high if it was trained on "
                "these rows."
            )
            notes.append(Note(text, "partly_frozen"))
    folds = [Fold(test, data.target.take(test)) for _, test in splits.pairs]
    constants = constants_of_splits(task, splits, folds)  # any error comes early
    estimators = [*(fitted.get(k, own) for k, own in models.items()), *rivals.values()]
    options = task.options
    options.announce(f"Fitting {len(estimators)} estimator(s) on {len(folds)} split(s)")
    answers = cross_predict(estimators, task, splits.pairs, len(models) * may_fail)
    predictors, errors = _sort_out(list(models), answers[: len(models)])
    others, _ = _sort_out(list(rivals), answers[len(models) :])
    predictions = assemble(
        task, folds, predictors, others, constants, notes, splits, can_refit=not fitted
    )
    if predictions.design.fold_factor.is_measured:
        survivors = {name: m for name, m in models.items() if name not in errors}
        refits = _refit_on_thirds(task, survivors, constants[0])
        predictions = replace(predictions, thirds=refits)
    return predictions, errors


def _refit_on_thirds(
    task: Task, models: Mapping[str, Any], constants: Constants
) -> Predictions | None:
    """Fit each model on each third of the rows alone, and predict the other two.

    Each row then has two predictions, from independent models that never saw it. A
    model that cannot be fitted so is left out.
    """
    data, rivals = task.data, task.baselines.models
    parts = thirds(data, task.options.seed)
    if not all(map(len, parts)):
        return None
    # A few thousand predictions show the instability as well as all would.
    rng = _streams.rows_tested_in_thirds(task.options.seed)
    tests = [_thinned(rows, data, rng) for rows in parts]
    pairs = [(parts[k], np.r_[tests[k - 1], tests[k - 2]]) for k in range(3)]
    estimators = [*models.values(), *rivals.values()]
    task.options.announce("Fitting on each third of the rows, to measure stability")
    answers = cross_predict(estimators, task, pairs, len(estimators), check=False)

    def twice(names: Sequence[str], results: Sequence[Any]) -> list[Predictor]:
        found = []
        for name, fits, *_ in _sort_out(names, results)[0]:
            # Third k is the start of the next fit's test rows, and the end of the
            # other's.
            first = [fits[k - 2].take(np.arange(len(tests[k]))) for k in range(3)]
            second = [fits[k - 1].take(np.arange(-len(tests[k]), 0)) for k in range(3)]
            found += [Predictor(name, first), Predictor(name, second)]
        return found

    if not (predictors := twice(list(models), answers[: len(models)])):
        return None
    folds = [Fold(rows, data.target.take(rows)) for rows in tests]
    others = twice(list(rivals), answers[len(models) :])
    return assemble(task, folds, predictors, others, [constants], ())


def _thinned(rows: np.ndarray, data: Data, rng: np.random.Generator) -> np.ndarray:
    """Return a random share of these rows, with enough of even the rarest class."""
    shares = data.target.frequencies if data.target.classes else np.ones(1)
    n_needed = max(
        _tuning.THIRD_TEST_ROWS,
        _tuning.THIRD_TEST_ROWS_PER_CLASS / shares[shares > 0].min(initial=1),
    )
    if len(rows) <= n_needed or data.groups is not None:
        return rows
    return np.sort(rng.choice(rows, int(n_needed), replace=False))


def constants_of_splits(
    task: Task, splits: Splits, folds: Sequence[Fold]
) -> list[Constants]:
    """Fit the Dummy baselines once for all of the splits, or once for each."""
    if splits.forward:  # the future must stay unseen
        trains = (np.sort(train) for train, _ in splits.pairs)
        return [task.fit_constants(rows, ordered=True) for rows in trains]
    if len(folds) == 1:
        return [task.fit_constants(splits.pairs[0][0], ordered=False)]
    # A constant from all of y can only flatter the baseline; one refitted on each fold
    # leans against that fold's test rows.
    constants, target = task.fit_constants(ordered=False), task.data.target
    folds = [fold for fold in folds if fold.target.total]
    totals = [fold.target.total for fold in folds]
    if (
        task.baselines.auto
        and folds
        and max(totals) > _tuning.UNEVEN_FOLDS_RATIO * min(totals)
    ):
        # In a mean over folds, the rows of a small fold count for more.
        shares = np.zeros(len(target))
        for fold in folds:
            shares[fold.rows] += 1 / fold.target.total
        weights = shares if target.weights is None else shares * target.weights
        averaged = [
            m for m in task.metrics if not (m.definition and m.definition.pooled)
        ]
        levelled = replace(target, weights=weights)
        best = with_best_for(
            constants, averaged, levelled, task.data.X, "folds weighted equally"
        )
        constants = {**constants, **best}
    return [constants]


def _predict_frozen(
    task: Task, models: Mapping[str, Any], may_fail: bool
) -> tuple[Predictions, dict[str, Exception]]:
    data, rivals = task.data, task.baselines.models
    if thawed := [
        name for name, e in [*models.items(), *rivals.items()] if not is_frozen(e)
    ]:
        raise ValueError(
            f"A frozen model is scored on these rows as a held-out set, so {thawed} "
            "have no rows to be fitted on. Fit them on the training rows, and wrap "
            "each in FrozenEstimator too."
        )

    def answer(model: Any, may_fail: bool) -> list[StoredResponses | Exception]:
        try:
            return [store_responses(model, data.X, data.target, task.metrics)]
        except Exception as error:
            if may_fail:
                return [error]
            raise

    predictors, errors = _sort_out(
        list(models), [answer(m, may_fail) for m in models.values()]
    )
    fixed, _ = _sort_out(list(rivals), [answer(m, False) for m in rivals.values()])
    text = (
        "The model is frozen, so it was not cross-validated: these rows are its "
        "held-out set. The result holds only if it was not trained on them."
    )
    notes = [*data.notes, Note(text, "frozen_model")]
    return held_out(task, predictors, fixed, None, notes), errors


def _sort_out(
    names: Sequence[str], answers: Sequence[Sequence[StoredResponses | Exception]]
) -> tuple[list[Predictor], dict[str, Exception]]:
    predictors, errors = [], {}
    for name, results in zip(names, answers, strict=True):
        if failures := [result for result in results if isinstance(result, Exception)]:
            errors[name] = failures[0]
        else:
            predictors.append(
                Predictor(name, [r for r in results if isinstance(r, StoredResponses)])
            )
    return predictors, errors


def as_columns(predictions: Predictions) -> dict[str, np.ndarray]:
    """Return the first model's answers on the scored rows of every split, by column."""
    target, folds = predictions.data.target, predictions.folds
    rows = np.concatenate([fold.rows for fold in folds])
    answers: list[Any] = [own.by_method for own in predictions.models[0].responses]
    joined = {
        method: np.concatenate([own[method] for own in answers])
        for method in answers[0]
        if all(method in own for own in answers)
    }
    columns = {
        "row": rows,
        "split": np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds]),
        "y_true": target.decode(target.y[rows]),
    }
    if "predict" in joined:
        columns["y_pred"] = target.decode(joined["predict"])
    scores = joined.get("predict_proba", joined.get("decision_function"))
    if scores is not None:
        if target.kind == "binary" and scores.ndim == 2:
            scores = scores[:, -1]
        elif target.kind == "multilabel":
            scores = per_label(scores, target)
        columns["y_score"] = scores
    return columns
