"""What a comparator keeps from its training rows, and its use on held-out rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, NotRequired, TypedDict

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from .._baselines._constants import Constants
from .._baselines._lagged import LaggedTarget
from .._baselines._option import Baselines, describe
from .._metrics._lookup import levels_of
from .._metrics._trivial import Trivial
from .._results._note import Note
from .._utils._calls import fit_clone
from .._utils._groups import count_known, hash_groups, names_by_code
from .._utils._inputs import is_per_row, take_rows
from .._utils._layers import is_frozen
from .._utils._options import Options
from .._utils._types import Estimator, Metadata, Scorer, UserData
from ._assembly import assemble_held_out
from ._constant_fits import WEIGHTS_DIFFER, constants_of_rows
from ._data import Data, are_classifiers, read_data
from ._fitting import predict_all_rows
from ._history import History, as_history
from ._predictions import Predictions
from ._recalibrated import check_recalibration
from ._task import Task, make_task

# With all of y, this many rows of X tell one data set from another. Saved models hold
# fingerprints, so the number cannot change.
_FINGERPRINT_ROWS = 5


class Training(TypedDict):
    """What is known of the training rows. It is pickled, so it is a plain dict."""

    constants: dict[str, list[str]]  # the names of each metric's trivial baselines
    given: list[str]  # the names of those that the user asked for
    auto: bool  # whether "auto" was among the baselines
    ordered: bool  # whether the rows were in time order
    weighted: bool  # whether their weights differed
    n_outputs: int
    outputs: list[str]  # their names, if they have any
    fingerprint: str  # a hash that tells whether the same rows come back
    groups: np.ndarray  # hashed, so that a saved model holds no identifiers
    history: History | None  # only where a forecast's baselines or scales need it
    recalibrated: NotRequired[str]  # the name of that baseline, if it was asked for


class FittedBaselines(NamedTuple):
    """Every baseline as fitted on all rows, and the record of those rows."""

    by_name: dict[str, Estimator]
    training: Training


def refit(estimator: Estimator, task: Task) -> Estimator:
    """Return a clone of `estimator`, fitted on all rows, in time order if any."""
    data = task.data
    fit_params = task.fit_params(estimator)
    # The columns of a precomputed kernel must stay in the order that the user knows.
    if task.periods is None or get_tags(estimator).input_tags.pairwise:
        return fit_clone(estimator, data.X, data.y, fit_params)

    rows = np.argsort(task.periods.ranks, kind="stable")
    X = take_rows(data.X, rows)
    y = take_rows(data.y, rows)
    sorted_params = {}
    for name, value in fit_params.items():
        if is_per_row(value, len(rows)):
            value = take_rows(value, rows)
        sorted_params[name] = value
    return fit_clone(estimator, X, y, sorted_params)


def fit_baselines(task: Task, *, ordered: bool) -> FittedBaselines:
    """Fit every baseline on all rows, and record what held-out rows will need.

    `ordered` says whether the rows are in time order: as the design has it, or as the
    task does if the rows were never split.
    """
    data = task.data
    fitted = {}
    constant_names = {}
    constants = constants_of_rows(task, add_last_value=ordered)
    for metric_name, of_metric in constants.items():
        constant_names[metric_name] = [constant.name for constant in of_metric]
        for constant in of_metric:
            fitted[constant.name] = constant.dummy
    for name, rival in task.baselines.models.items():
        fitted[name] = refit(rival, replace(task, declares_order=ordered))
    fitted.update(_fit_lagged(task))

    training = Training(
        constants=constant_names,
        given=list(task.baselines.dummies),
        auto=task.baselines.auto,
        ordered=ordered,
        weighted=data.target.is_weighted,
        n_outputs=data.target.y[0].size,
        outputs=list(data.target.outputs),
        fingerprint=_fingerprints(data)[0],
        groups=hash_groups(_distinct_group_names(data)),
        history=_history_to_keep(task, ordered),
    )
    if task.baselines.recalibrated is not None:
        training["recalibrated"] = task.baselines.recalibrated
    return FittedBaselines(fitted, training)


def _fit_lagged(task: Task) -> dict[str, LaggedTarget]:
    """Fit a clone of each lagged baseline on the targets in time order."""
    lagged = task.baselines.lagged
    y = task.data.y
    if lagged and task.periods is not None:
        y = take_rows(y, np.argsort(task.periods.ranks, kind="stable"))
    return {name: clone(baseline).fit(None, y) for name, baseline in lagged.items()}


def _history_to_keep(task: Task, ordered: bool) -> History | None:
    """Return a copy of the training targets, if later forecasts will need them."""
    # Without periods, grouped rows have no naive forecast to take the errors of.
    needs_errors = ordered and levels_of(task.metrics) and task.data.groups is None
    if task.periods is None and not task.error_scales and not needs_errors:
        return None
    target = task.data.target
    y = target.decode(target.y).copy()
    weights = None if target.weights is None else target.weights.copy()
    return as_history(y, weights, task.data.metadata.get("groups"), task.periods)


def predict_held_out(
    model: Estimator,
    fitted: Mapping[str, Estimator],
    training: Training,
    X: UserData,
    y: UserData,
    metadata: Metadata,
    *,
    scorers: Mapping[str, Scorer],
    options: Options,
    metrics_are_new: bool,
) -> Predictions:
    """Return the predictions of a fitted model and its baselines on new rows.

    `fitted` and `training` are what `fit_baselines` returned. `metrics_are_new` says
    that the `scorers` are others than those for which the baselines were fitted.
    """
    baselines = _sort_baselines(fitted, training)
    data = read_data(
        X,
        y,
        metadata,
        classify=are_classifiers([model]),
        fitted=[model, *baselines.models.values()],
        outputs=training["outputs"],
    )
    task = make_task(
        data,
        scorers,
        baselines,
        options,
        periods=metadata.get("periods"),
        segments=metadata.get("segments"),
        slices=metadata.get("slices"),
        history=_kept_history(training, baselines),
        model_is_ordered=training["ordered"],
    )
    check_recalibration(task, n_models=1)
    constants = _trained_constants(task, fitted, training, metrics_are_new)
    answers = predict_all_rows(task, {describe(model): model}, models_may_fail=False)

    notes = list(data.notes)
    # A frozen model was not fitted on the comparator's training rows.
    if not is_frozen(model):
        notes += _seen_rows_notes(task, training)

    if metrics_are_new:
        mismatch = "No baseline was fitted for this metric"
    elif training["weighted"] != data.target.is_weighted:
        mismatch = WEIGHTS_DIFFER
    else:
        mismatch = None
    return assemble_held_out(
        task, answers.models, answers.rivals, constants, notes, mismatch=mismatch
    )


def _all_constant_names(training: Training) -> list[str]:
    """Return the names of the trivial baselines of all metrics, sorted."""
    names: set[str] = set()
    for of_metric in training["constants"].values():
        names.update(of_metric)
    return sorted(names)


def _sort_baselines(fitted: Mapping[str, Estimator], training: Training) -> Baselines:
    """Sort the fitted baselines back into the kinds that the user asked for."""
    constant_names = _all_constant_names(training)
    lagged = {}
    rivals = {}
    for name, baseline in fitted.items():
        if name in constant_names:
            continue
        if isinstance(baseline, LaggedTarget):
            lagged[name] = baseline
        else:
            rivals[name] = baseline
    dummies = {name: fitted[name] for name in training["given"]}
    return Baselines(
        auto=training["auto"],
        dummies=dummies,
        lagged=lagged,
        models=rivals,
        stored={},
        recalibrated=training.get("recalibrated"),
    )


def _kept_history(training: Training, baselines: Baselines) -> History | None:
    """Return the recorded history, or else the longest that a lagged baseline holds."""
    if training["history"] is not None or not baselines.lagged:
        return training["history"]
    histories = [baseline.history_ for baseline in baselines.lagged.values()]
    return as_history(max(histories, key=len))


def _trained_constants(
    task: Task,
    fitted: Mapping[str, Estimator],
    training: Training,
    metrics_are_new: bool,
) -> Constants:
    """Return each metric's fitted trivial baselines; a new metric gets all."""
    metric_names = [metric.name for metric in task.metrics]
    if metrics_are_new:
        names_by_metric = dict.fromkeys(metric_names, _all_constant_names(training))
    else:
        names_by_metric = training["constants"]
    unknown = [name for name in metric_names if name not in names_by_metric]
    if unknown:
        raise ValueError(
            f"No baselines were fitted for {unknown}. Add them to `scoring`, and fit "
            "again."
        )

    constants = {}
    for metric_name in metric_names:
        constants[metric_name] = [
            Trivial(name, rule=name, dummy=fitted[name])
            for name in names_by_metric[metric_name]
        ]
    return constants


def _seen_rows_notes(task: Task, training: Training) -> list[Note]:
    """Return a note if the model has seen these rows, or their groups."""
    if training["fingerprint"] in _fingerprints(task.data):
        text = (
            "These are the rows that the model was fitted on, which flatters it. "
            "Compare on held-out rows."
        )
        return [Note(text, "rows_in_both_sets")]
    if len(training["groups"]) and task.data.groups is None and not task.declares_order:
        text = (
            "The model was fitted with groups, but these rows have none. So they count "
            "as independent, and a group in both sets cannot be seen. Pass groups=."
        )
        return [Note(text, "groups_ignored")]
    return seen_group_notes(task, training["groups"])


def seen_group_notes(task: Task, trained_groups: np.ndarray) -> list[Note]:
    """Return a note if some of the task's groups are among these hashed names."""
    if not len(trained_groups):
        return []
    if task.declares_order and task.timeline.series is not None:
        return []  # the question is about later periods of these same series
    groups = _distinct_group_names(task.data)
    n_seen = count_known(groups, trained_groups)
    if not n_seen:
        return []
    text = (
        f"The model was fitted on rows from {n_seen} of these {len(groups)} groups, so "
        "the score may not hold for new groups. Hold out whole groups, and give "
        "different groups different names."
    )
    return [Note(text, "groups_in_both_sets")]


def _fingerprints(data: Data) -> list[str]:
    """Return cheap hashes that tell whether the same rows have come back.

    The first is the one to record. If the features are numbers, it hashes their values,
    and so is the same in any container.
    """
    y = data.target.y
    first_rows = take_rows(data.X, np.arange(min(_FINGERPRINT_ROWS, len(y))))
    as_given = joblib.hash((y, first_rows))
    try:
        values = np.ascontiguousarray(first_rows, dtype=float)
    except (TypeError, ValueError):
        return [as_given]
    as_numbers = joblib.hash((np.ascontiguousarray(y), values))
    return [as_numbers, as_given]


def _distinct_group_names(data: Data) -> np.ndarray:
    """Return the (groups,) names as the user wrote them; empty without groups."""
    if data.groups is None:
        return np.empty(0)
    return names_by_code(data.metadata["groups"], data.groups)
