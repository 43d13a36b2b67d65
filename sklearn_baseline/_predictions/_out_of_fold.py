"""Predictions from cross-validation, or from frozen models on the rows as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, cast

import numpy as np
from sklearn.frozen import FrozenEstimator

from .. import _tuning
from .._baselines._constants import Constants
from .._metrics._responses import StoredResponses, per_label
from .._metrics._target import Fold
from .._results._note import Note
from .._streams import Fits
from .._utils._layers import components, is_frozen
from .._utils._types import CvOption, Estimator, Label
from ._assembly import assemble, assemble_held_out
from ._constant_fits import constants_for_splits
from ._fitting import EstimatorResponses, check_methods, cross_predict, predict_all_rows
from ._predictions import Predictions
from ._recalibrated import check_recalibration
from ._seed_trials import try_other_seeds
from ._splits import SplitPlan, make_splits
from ._splitters import check_cv
from ._task import Task
from ._thirds import fit_on_thirds, predictions_of_thirds


class OutOfFold(NamedTuple):
    """The predictions of the models that answered, and the errors of the others."""

    predictions: Predictions
    errors: dict[str, Exception]


def predict_out_of_fold(
    task: Task,
    models: Mapping[str, Estimator],
    cv: CvOption,
    *,
    may_fail: bool = False,
    fitted: Mapping[str, list[Estimator]] | None = None,
) -> OutOfFold:
    """Cross-validate the models, or score frozen ones on the rows as they are.

    With `may_fail`, a model that raises is set aside and returned with its error. One
    that is in `fitted`, as fitted on each of the splits in `cv`, is not fitted again.
    """
    check_cv(cv)
    check_recalibration(task, len(models))
    if fitted and task.options.reseed:
        raise ValueError(
            f"reseed=True cannot reseed {list(fitted)}, which cross_validate has "
            "fitted already. Pass the estimators themselves, or leave reseed out."
        )
    for name, rival in task.baselines.models.items():
        check_methods(task.metrics, rival, name, is_rival=True)
    if not may_fail:
        for name, model in models.items():
            check_methods(task.metrics, model, name)

    if not fitted and any(is_frozen(model) for model in models.values()):
        return _predict_frozen(task, models, may_fail)
    return _cross_validate(task, models, cv, may_fail, fitted)


def _cross_validate(
    task: Task,
    models: Mapping[str, Estimator],
    cv: CvOption,
    may_fail: bool,
    fitted: Mapping[str, list[Estimator]] | None,
) -> OutOfFold:
    """Predict each fold, and make the further fits that the design asks for."""
    data = task.data
    rivals = task.baselines.models
    plan = make_splits(cv, task)
    folds = [Fold(split.test, data.target.take(split.test)) for split in plan.splits]
    notes = [
        *data.notes,
        *plan.notes,
        *_partly_frozen_notes(models),
        *_partly_frozen_notes({} if task.removals else rivals),  # else it is the model
    ]
    # The constants are quick to fit, so any error of theirs comes early.
    constants = constants_for_splits(task, plan, folds)

    n_estimators = len(models) + len(rivals)
    task.options.announce(
        f"Fitting {n_estimators} estimator(s) on {len(folds)} split(s)"
    )
    predicted = cross_predict(
        # The best column is chosen on inner splits of the same kind as these.
        replace(task, declares_order=plan.is_forward),
        models,
        plan.splits,
        fitted=fitted,
        reseed_as=Fits.FOLDS if task.options.reseed else None,
        models_may_fail=may_fail,
        rivals_may_fail=False,
        check_scorers=True,
    )
    if len(predicted.rivals) < len(rivals):  # one that failed needs no further fits
        answered = {rival.name: rivals[rival.name] for rival in predicted.rivals}
        task = replace(task, baselines=replace(task.baselines, models=answered))
    predictions = assemble(
        task,
        folds,
        predicted.models,
        predicted.rivals,
        constants,
        notes,
        plan,
        can_refit=not fitted,
    )

    survivors = {model.name: models[model.name] for model in predicted.models}
    design = predictions.design
    if design.fold_factor.wants_thirds:
        predictions = _with_thirds(predictions, task, survivors, constants[0])
    elif design.tries_other_seeds:
        trials = _forward_seed_trials(task, survivors, plan, predicted, constants)
        predictions = replace(predictions, seed_trials=trials)
    return OutOfFold(predictions, predicted.errors)


def _with_thirds(
    predictions: Predictions,
    task: Task,
    models: Mapping[str, Estimator],
    constants: Constants,
) -> Predictions:
    """Add the fits on thirds and, if the design asks, the same with other seeds."""
    fits = fit_on_thirds(task, models)
    if fits is None:
        return predictions
    thirds = predictions_of_thirds(task, fits, constants)
    trials = None
    if predictions.design.tries_other_seeds:
        trials = try_other_seeds(task, models, fits.splits, fits.predicted, [constants])
    return replace(predictions, thirds=thirds, seed_trials=trials)


def _forward_seed_trials(
    task: Task,
    models: Mapping[str, Estimator],
    plan: SplitPlan,
    predicted: EstimatorResponses,
    constants: Sequence[Constants],
) -> Predictions | None:
    """Try other seeds on the first few forward splits."""
    splits = list(islice(plan.splits, _tuning.FORWARD_SEED_TRIALS))
    shorter_plan = plan._replace(splits=splits)
    try:
        return try_other_seeds(
            task, models, splits, predicted, constants[: len(splits)], shorter_plan
        )
    except ValueError:  # these splits alone have no row that a long lag can score
        return None


def _partly_frozen_notes(estimators: Mapping[str, Estimator]) -> list[Note]:
    """Return a note on each estimator of which some part was fitted elsewhere."""
    notes = []
    for name, estimator in estimators.items():
        if any(isinstance(part, FrozenEstimator) for part in components(estimator)):
            text = (
                f"{name} is frozen, in whole or in part, and that part was not "
                "refitted on the folds. Its score is too high if it was trained on "
                "these rows."
            )
            notes.append(Note(text, "partly_frozen"))
    return notes


def _predict_frozen(
    task: Task, models: Mapping[str, Estimator], may_fail: bool
) -> OutOfFold:
    """Score frozen models and rivals with all of the rows as their held-out set."""
    estimators = [*models.items(), *task.baselines.models.items()]
    not_frozen = [name for name, estimator in estimators if not is_frozen(estimator)]
    if not_frozen:
        raise ValueError(
            "A frozen model is scored on these rows as a held-out set, so "
            f"{not_frozen} have no rows to be fitted on. Fit them on the training "
            "rows, and wrap each in FrozenEstimator too."
        )

    predicted = predict_all_rows(task, models, models_may_fail=may_fail)
    text = (
        "The model is frozen, so it was not cross-validated: these rows are its "
        "held-out set. The result holds only if it was not trained on them."
    )
    notes = [*task.data.notes, Note(text, "frozen_model")]
    predictions = assemble_held_out(
        task, predicted.models, predicted.rivals, constants=None, notes=notes
    )
    return OutOfFold(predictions, predicted.errors)


def cv_predictions_table(
    predictions: Predictions, pos_label: Label
) -> dict[str, np.ndarray]:
    """Return the first model's predictions as a table, for `cv_predictions_`.

    It has a row for each scored row of each split. The columns are "row", "split" and
    "y_true", then "y_pred" and "y_score" if the metrics asked the model for them.
    """
    target = predictions.data.target
    folds = predictions.folds
    rows = np.concatenate([fold.rows for fold in folds])
    fold_sizes = [len(fold.rows) for fold in folds]
    columns = {
        "row": rows,
        "split": np.repeat(np.arange(len(folds)), fold_sizes),
        "y_true": target.decode(target.y[rows]),
    }

    responses = _join_folds(predictions.models[0].responses)
    if "predict" in responses:
        columns["y_pred"] = target.decode(responses["predict"])
    scores = responses.get("predict_proba", responses.get("decision_function"))
    if scores is not None:
        if target.kind == "binary":
            # A lone score is read back as that of the positive class.
            positive = target.position(pos_label)
            if scores.ndim == 2:
                scores = scores[:, positive]
            elif positive < target.n_classes - 1:  # decision values favour the last
                scores = -scores
        elif target.kind == "multilabel":
            scores = per_label(scores, target)
        columns["y_score"] = scores
    return columns


def _join_folds(by_fold: Sequence[StoredResponses]) -> dict[str, np.ndarray]:
    """Concatenate a model's responses, for each method that every fold has."""
    joined = {}
    for method in by_fold[0].by_method:
        if all(method in stored.by_method for stored in by_fold):
            arrays = [stored.by_method[method] for stored in by_fold]
            # Only a baseline's response can be a `Guess` instead of an array.
            joined[method] = np.concatenate(cast(list[np.ndarray], arrays))
    return joined
