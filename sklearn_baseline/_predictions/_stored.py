"""Predictions that the user has stored, with the answers of their baselines."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._baselines._constants import Constants, fit_constants, with_best_for
from .._baselines._option import read_baselines
from .._metrics._lookup import check_requested, named_scorers
from .._metrics._responses import Predictor
from .._metrics._target import Fold, Target
from .._results._note import Note
from .._utils._inputs import check_length
from .._utils._options import Options
from .._utils._tables import index_notes
from ._assembly import REWEIGHTED, assemble, held_out
from ._data import gather_metadata, make_data
from ._entries import default_scorers, order_in_doubt, read_entries
from ._held_out import seen_groups
from ._history import History, as_history
from ._out_of_fold import constants_of_splits
from ._periods import read_periods
from ._predictions import Predictions
from ._reading import Reader
from ._splits import Splits, splits_of_folds
from ._task import Task, in_time_order, make_task


class Arguments(NamedTuple):
    """What comes with stored predictions; see `compare_predictions` for each."""

    y_true: Any
    folds: Any
    threshold: Any
    y_train: Any
    baselines: Any
    scoring: Any
    sample_weight: Any
    groups: Any
    periods: Any
    segments: Any
    groups_train: Any
    periods_train: Any
    labels: Any
    params: Mapping[str, Any] | None


def read_arguments(given: Mapping[str, Any]) -> Arguments:
    """Return the `Arguments` among those of an entry point."""
    return Arguments(*map(given.get, Arguments._fields))


def predict_from_stored(
    models: Mapping[str, Any], arguments: Arguments, options: Options
) -> Predictions:
    """Check each model's stored predictions, and add the baselines' answers."""
    scorers = None if arguments.scoring is None else named_scorers(arguments.scoring)
    metadata = gather_metadata(arguments._asdict())
    check_requested(scorers, arguments.params or {})
    pos_label = options.pos_label
    rivals = _stored_rivals(arguments.baselines)
    found = read_entries(
        arguments.y_true,
        models,
        rivals,
        y_train=arguments.y_train,
        labels=arguments.labels,
        pos_label=pos_label,
        threshold=arguments.threshold,
        scorers=scorers,
    )
    data = make_data(
        None, arguments.y_true, found.true, found.classes, found.outputs, metadata
    )
    scorers = scorers or default_scorers(found.models, data.target, arguments.threshold)
    given = read_baselines(arguments.baselines, classify=bool(found.classes))
    if given.models:
        raise ValueError(
            f"The baselines {list(given.models)} need features, which are not given "
            "here. Pass their predictions, as in baselines={'name': y_pred}."
        )
    periods = arguments.periods
    history = _history(
        found.train, arguments.groups_train, arguments.periods_train, periods
    )
    task = make_task(
        data,
        scorers,
        given,
        options,
        periods=periods,
        segments=arguments.segments,
        history=history if periods is not None or data.groups is None else None,
    )

    in_doubt = order_in_doubt(arguments.y_true, found.true, scorers)
    threshold = arguments.threshold
    reader = Reader(
        data.target, task.metrics, found.labels, pos_label, threshold, in_doubt
    )
    ours = list(map(reader.predictor, models, found.models))
    theirs = list(map(reader.predictor, rivals, found.rivals))
    notes = found.notes + reader.notes + _index_notes(arguments, found.given | metadata)
    if history and history["series"] is not None and periods is None:
        notes += seen_groups(task, history["series"])
    splits = None if arguments.folds is None else splits_of_folds(arguments.folds, task)
    if splits is None:
        return _held_out(task, ours, theirs, found.train, notes)
    if history and not (splits.forward and task.history):
        raise ValueError(
            "With folds, the other folds are the training rows, so leave y_train out. "
            "For a backtest, whose folds follow y_train and one another in time, pass "
            "periods= or resampling='blocks'."
        )
    return _out_of_fold(task, ours, theirs, splits, notes)


def _stored_rivals(baselines: Any) -> dict[str, Any]:
    """Return the stored ones, which are needed before the classes are known."""
    named = baselines.items() if isinstance(baselines, Mapping) else ()
    others = {k: v for k, v in named if not (isinstance(v, str) or hasattr(v, "fit"))}
    return read_baselines(others, classify=False).stored if others else {}


def _index_notes(arguments: Arguments, inputs: Mapping[str, Any]) -> list[Note]:
    scored = {"y_true": arguments.y_true, "folds": arguments.folds, **inputs}
    trained = {k: v for k, v in arguments._asdict().items() if k.endswith("_train")}
    return index_notes(scored) or index_notes(trained)


def _trained_constants(task: Task, target: Target, rows: np.ndarray) -> Constants:
    """Fit the Dummy baselines on these `rows` of the training targets and the data."""
    ordered = task.is_ordered
    if task.periods:
        rows, ordered = in_time_order(task.timeline, rows)
    return fit_constants(
        task.baselines, task.metrics, target.take(rows), None, ordered=ordered
    )


def _held_out(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    y_train: np.ndarray | None,
    notes: Sequence[Note],
) -> Predictions:
    target = task.data.target
    constants, mismatch = None, REWEIGHTED if target.is_weighted else None
    if y_train is not None:
        trained = Target(target.encode("y_train", y_train), None, target.classes)
        constants = _trained_constants(task, trained, np.arange(len(trained)))
        if target.classes and target.frequencies[trained.frequencies == 0].any():
            mismatch = "y_train lacks a class that y_true has"
    return held_out(task, models, rivals, constants, notes, mismatch=mismatch)


def _out_of_fold(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    splits: Splits,
    notes: Sequence[Note],
) -> Predictions:
    """Deal everyone's answers into the folds, and fit the constants for those."""
    target, notes = task.data.target, [*notes, *splits.notes]
    n_earlier = task.timeline.n_earlier if task.history else 0
    tests = [test - n_earlier for _, test in splits.pairs]
    folds = [Fold(rows, target.take(rows)) for rows in tests]
    if task.history:
        constants = _backtest_constants(task, splits)
    elif splits.forward:
        trains = [tests[0], *(train for train, _ in splits.pairs if len(train))]
        constants = [task.fit_constants(rows, ordered=True) for rows in trains]
        if any(constants[0].values()):
            text = (
                "The first fold has no earlier rows, so its trivial baselines were "
                "fitted on its own. That flatters them: pass y_train."
            )
            notes.append(Note(text, "baselines_fitted_on_test"))
    else:
        constants = constants_of_splits(task, splits, folds)

    def dealt(predictors: Sequence[Predictor]) -> list[Predictor]:
        return [
            own._replace(responses=[own.responses[0].take(rows) for rows in tests])
            for own in predictors
        ]

    return assemble(
        task,
        folds,
        dealt(models),
        dealt(rivals),
        constants,
        notes,
        splits,
        can_refit=False,
    )


def _backtest_constants(task: Task, splits: Splits) -> list[Constants]:
    """Fit each fold's Dummy baselines on `y_train` and the folds before it."""
    target, known = task.data.target, task.timeline.target
    fits = [_trained_constants(task, known, train) for train, _ in splits.pairs]
    # Those rows have no weights or routed values, which a constant could exploit.
    again = [m for m in task.metrics if target.is_weighted or m.reads_row_values]
    if not (task.baselines.auto and again):
        return fits
    none = dict.fromkeys(fits[0], ())
    best = with_best_for(none, again, target, None, "evaluated rows")
    return [{k: [*own, *best.get(k, ())] for k, own in fit.items()} for fit in fits]


def _history(
    y: np.ndarray | None, groups: Any, periods: Any, later_periods: Any
) -> History | None:
    """Return the training rows, with any of their series and periods."""
    if y is None:
        if groups is not None or periods is not None:
            raise ValueError(
                "groups_train and periods_train describe y_train. Pass y_train too."
            )
        return None
    if periods is not None and later_periods is None:
        raise ValueError(
            "periods_train needs the held-out rows' periods: pass periods=."
        )
    if groups is not None:
        check_length("groups_train", groups, len(y), "y_train")
    return as_history(y, None, groups, read_periods("periods_train", periods, len(y)))
