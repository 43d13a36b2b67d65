"""What a comparator keeps from its training rows, and its use on held-out rows."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypedDict

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from .._baselines._lagged import LaggedTarget
from .._baselines._option import Baselines, describe
from .._metrics._responses import Predictor
from .._metrics._trivial import Trivial
from .._results._note import Note
from .._utils._calls import fit_clone
from .._utils._groups import count_known, hash_groups, names_by_code
from .._utils._inputs import is_per_row, take_rows
from .._utils._layers import is_frozen
from .._utils._options import Options
from ._assembly import REWEIGHTED, held_out
from ._data import Data, classifies, read_data
from ._fitting import store_responses
from ._history import History, as_history
from ._predictions import Predictions
from ._task import Task, make_task


class Training(TypedDict):
    """What is known of the training rows. It is pickled, so it is a plain dict."""

    constants: dict[str, list[str]]  # the names of each metric's Dummy baselines
    given: list[str]  # those that the user asked for
    auto: bool
    ordered: bool
    weighted: bool
    n_outputs: int
    outputs: list[str]  # their names, if they have any
    fingerprint: str
    groups: np.ndarray  # hashed, so that a saved model holds no identifiers
    history: History | None  # only where a forecast's baselines or scales need it


def refit(estimator: Any, task: Task) -> Any:
    """Return a clone of `estimator`, fitted on all rows, in time order if any."""
    X, y, params = task.data.X, task.data.y, task.fit_params(estimator)
    # The columns of a precomputed kernel must stay in the order that the user knows.
    if task.periods and not get_tags(estimator).input_tags.pairwise:
        rows = np.argsort(task.periods.ranks, kind="stable")
        X, y = take_rows(X, rows), take_rows(y, rows)
        params = {
            k: take_rows(v, rows) if is_per_row(v, len(rows)) else v
            for k, v in params.items()
        }
    return fit_clone(estimator, X, y, params)


def fit_baselines(task: Task, *, ordered: bool) -> tuple[dict[str, Any], Training]:
    """Return every baseline fitted on all rows, and the record of those rows."""
    data, given = task.data, task.baselines
    constants, y_in_order = task.fit_constants(ordered=ordered), data.y
    if task.periods and given.lagged:
        y_in_order = take_rows(data.y, np.argsort(task.periods.ranks, kind="stable"))
    fitted = {
        **{own.name: own.dummy for some in constants.values() for own in some},
        **{name: refit(model, task) for name, model in given.models.items()},
        **{
            name: clone(lag).fit(None, y_in_order) for name, lag in given.lagged.items()
        },
    }
    history = None
    if task.periods or task.error_scales:
        target, groups = data.target, data.metadata.get("groups")
        weights = None if target.weights is None else target.weights.copy()
        history = as_history(
            target.decode(target.y).copy(), weights, groups, task.periods
        )
    return fitted, Training(
        constants={key: [own.name for own in some] for key, some in constants.items()},
        given=list(given.dummies),
        auto=given.auto,
        ordered=ordered,
        weighted=data.target.is_weighted,
        n_outputs=data.target.y[0].size,
        outputs=list(data.target.outputs),
        fingerprint=_fingerprints(data)[0],
        groups=hash_groups(_group_names(data)),
        history=history,
    )


def predict_held_out(
    model: Any,
    fitted: Mapping[str, Any],
    training: Training,
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    *,
    scorers: Mapping[str, Any],
    options: Options,
    foreign: bool,
) -> Predictions:
    """Answer on new rows; `foreign` metrics are ones that had no baselines fitted."""
    names = training["constants"]
    constant = sorted({name for some in names.values() for name in some})
    others = {k: v for k, v in fitted.items() if k not in constant}
    lagged = {k: v for k, v in others.items() if isinstance(v, LaggedTarget)}
    rivals = {k: v for k, v in others.items() if k not in lagged}
    data = read_data(
        X,
        y,
        metadata,
        classify=classifies([model]),
        fitted=[model, *rivals.values()],
        outputs=training["outputs"],
    )
    dummies = {name: fitted[name] for name in training["given"]}
    baselines = Baselines(training["auto"], dummies, lagged, rivals, {})
    history = training["history"]
    if history is None and lagged:
        history = as_history(max((lag.history_ for lag in lagged.values()), key=len))
    task = make_task(
        data,
        scorers,
        baselines,
        options,
        periods=metadata.get("periods"),
        segments=metadata.get("segments"),
        history=history,
        model_is_ordered=training["ordered"],
    )
    mismatch = REWEIGHTED if training["weighted"] != data.target.is_weighted else None
    if foreign:
        mismatch = "No baseline was fitted for this metric"
        names = {metric.name: constant for metric in task.metrics}
    if new := [metric.name for metric in task.metrics if metric.name not in names]:
        raise ValueError(
            f"No baselines were fitted for {new}. Add them to `scoring`, and fit again."
        )
    constants = {
        metric.name: [Trivial(name, name, fitted[name]) for name in names[metric.name]]
        for metric in task.metrics
    }
    first, *rest = (
        Predictor(name, [store_responses(estimator, X, task.data.target, task.metrics)])
        for name, estimator in [(describe(model), model), *rivals.items()]
    )
    notes = [*data.notes, *([] if is_frozen(model) else _leaks(task, training))]
    return held_out(task, [first], rest, constants, notes, mismatch=mismatch)


def _leaks(task: Task, training: Training) -> list[Note]:
    """Return a note if the model has seen these rows, or their groups."""
    if training["fingerprint"] in _fingerprints(task.data):
        text = (
            "These are the rows that the model was fitted on, which flatters it. "
            "Compare on held-out rows."
        )
        return [Note(text, "rows_in_both_sets")]
    return seen_groups(task, training["groups"])


def seen_groups(task: Task, trained: np.ndarray) -> list[Note]:
    """Return a note if groups that are not series over time were `trained` on."""
    if not len(trained) or (task.is_ordered and task.timeline.series is not None):
        return []
    groups = _group_names(task.data)
    if not (n_seen := count_known(groups, trained)):
        return []
    text = (
        f"The model was fitted on rows from {n_seen} of these {len(groups)} groups, so "
        "the score may not hold for new groups. Hold out whole groups, and give "
        "different groups different names."
    )
    return [Note(text, "groups_in_both_sets")]


def _fingerprints(data: Data) -> list[str]:
    """Return cheap hashes that tell whether the same rows have come back.

    The first is that of their values, where they are numbers in any container.
    """
    y = data.target.y
    rows = take_rows(data.X, np.arange(min(5, len(y))))
    hashes = [joblib.hash((y, rows))]
    with suppress(TypeError, ValueError):
        values = np.ascontiguousarray(rows, dtype=float)
        hashes.insert(0, joblib.hash((np.ascontiguousarray(y), values)))
    return hashes


def _group_names(data: Data) -> np.ndarray:
    if data.groups is None:
        return np.empty(0)
    return names_by_code(data.metadata["groups"], data.groups)
