"""Predictions that the user has stored, joined with those of their baselines.

`_stored_arrays` sorts the arrays and finds the classes, and `_score_responses` makes
predictors of them. `_entries` finds the fold and the row of each entry. Here they are
scored as one held-out set, or dealt into folds.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._baselines._option import Baselines, read_baselines
from .._metrics._lookup import check_requested, named_scorers
from .._metrics._responses import Predictor
from .._metrics._target import Fold, Target
from .._results._note import Note, has_any_code
from .._utils._inputs import check_length
from .._utils._options import Options
from .._utils._tables import index_notes, output_notes
from .._utils._types import BaselinesOption, Metadata, ScoringOption, UserData
from ._assembly import assemble, assemble_held_out
from ._constant_fits import (
    WEIGHTS_DIFFER,
    constants_for_backtest,
    constants_for_splits,
    constants_of_history,
)
from ._data import Data, gather_metadata, make_data
from ._entries import Entries, check_order_is_clear, one_per_row, read_entries
from ._held_out import seen_group_notes
from ._history import History, as_history
from ._periods import read_periods
from ._predictions import Predictions
from ._recalibrated import check_recalibration
from ._repeated_rows import repeated_row_notes
from ._score_columns import ScoreContext, is_order_in_doubt
from ._score_responses import read_predictors
from ._segments import as_table, read_segments
from ._slices import read_slices
from ._splits import SplitPlan, are_windows, splits_of_folds
from ._stored_arrays import StoredArrays, default_scorers, read_stored_arrays
from ._task import Task, make_task


class StoredArguments(NamedTuple):
    """What comes with stored predictions; see `compare_predictions` for each."""

    y_true: UserData
    folds: UserData
    row_ids: UserData
    threshold: float | None
    y_train: UserData
    baselines: BaselinesOption
    scoring: ScoringOption
    sample_weight: UserData
    groups: UserData
    periods: UserData
    cutoffs: UserData
    segments: UserData
    slices: UserData
    groups_train: UserData
    periods_train: UserData
    labels: UserData
    params: Metadata | None


def read_arguments(given: Mapping[str, UserData]) -> StoredArguments:
    """Pick these among the arguments of an entry point; any it lacks are None."""
    return StoredArguments._make(given.get(name) for name in StoredArguments._fields)


def predict_from_stored(
    models: Mapping[str, UserData], arguments: StoredArguments, options: Options
) -> Predictions:
    """Check each model's stored predictions, and add those of the baselines.

    Each of `models` is an array, or a dict with "y_pred", "y_score" or both.
    """
    if arguments.cutoffs is not None and arguments.folds is not None:
        raise ValueError(
            "cutoffs already says what each forecast was trained on. Leave folds out."
        )
    if arguments.folds is None and options.fold_factor != "auto":
        raise ValueError(
            "fold_factor widens the intervals of out-of-fold predictions, but these "
            "have no folds. Pass each row's fold as folds=, or leave fold_factor out."
        )
    scorers = None if arguments.scoring is None else named_scorers(arguments.scoring)
    metadata = gather_metadata(arguments._asdict())
    if arguments.params:
        check_requested(scorers, arguments.params)
    arrays = read_stored_arrays(
        arguments.y_true,
        models,
        _stored_rivals(arguments.baselines),
        y_train=arguments.y_train,
        labels=arguments.labels,
        pos_label=options.pos_label,
        threshold=arguments.threshold,
        scorers=scorers,
    )
    entries = read_entries(arguments.folds, arguments.row_ids, len(arrays.y_true))
    data = _data_of_rows(arguments, arrays, metadata, entries)
    if not scorers:
        scorers = default_scorers(arrays.models, data.target, arguments.threshold)
    baselines = _read_featureless_baselines(arguments.baselines, arrays)

    history = _read_history(arrays.y_train, arguments)
    # Without periods, grouped rows cannot be put on a timeline after the training rows.
    has_undated_groups = data.groups is not None and arguments.periods is None
    task = make_task(
        data,
        scorers,
        baselines,
        options,
        periods=None if arguments.periods is None else data.metadata["periods"],
        cutoffs=arguments.cutoffs,
        segments=None if arguments.segments is None else data.metadata["segments"],
        slices=None if arguments.slices is None else data.metadata["slices"],
        history=None if has_undated_groups else history,
    )
    check_recalibration(task, len(models))
    if task.declares_order and task.periods is None:
        check_order_is_clear(entries)

    # The predictions are read entry by entry, and only then dealt into the folds.
    context = ScoreContext(
        target=data.target if entries.rows is None else data.target.take(entries.rows),
        metrics=task.metrics,
        labels=arrays.labels,
        pos_label=options.pos_label,
        threshold=arguments.threshold,
        order_in_doubt=is_order_in_doubt(arguments.y_true, arrays.y_true, scorers),
    )
    predictors, score_notes = read_predictors([*arrays.models, *arrays.rivals], context)
    model_predictors = predictors[: len(models)]
    rival_predictors = predictors[len(models) :]

    notes = [*arrays.notes, *score_notes, *_index_notes(arguments, arrays, metadata)]
    tables = {
        "y_true": arguments.y_true,
        **arrays.as_given,
        "y_train": arguments.y_train,
    }
    notes += output_notes(tables, arrays.outputs)
    if history is not None and history["series"] is not None and task.periods is None:
        notes += seen_group_notes(task, history["series"])

    if task.periods is not None and task.origins is None and entries.rows is None:
        notes += _repeated_period_notes(task)

    if entries.folds is None:
        return _as_held_out(
            task, model_predictors, rival_predictors, arrays.y_train, notes
        )
    # Copies of a row that share a group or a period are resampled together anyway.
    if entries.rows is None and data.groups is None and task.periods is None:
        given = [arguments.y_true, arguments.folds, *arrays.as_given.values()]
        inspected = [model_predictors[0], *rival_predictors]
        notes += repeated_row_notes(data.target, entries.folds, inspected, given)
    return _as_folds(
        task, model_predictors, rival_predictors, entries, arrays.y_train, notes
    )


def _data_of_rows(
    arguments: StoredArguments,
    arrays: StoredArrays,
    metadata: Metadata,
    entries: Entries,
) -> Data:
    """Return the truth and its metadata, once for each distinct row."""
    given_y = arguments.y_true
    labels = arrays.y_true
    if entries.rows is not None:
        n_entries = len(labels)
        # Checked as they came, so that any error speaks of the user's own positions.
        of_entries = make_data(None, given_y, labels, arrays.classes, (), metadata)
        read_periods("periods", arguments.periods, n_entries)
        read_segments(arguments.segments, n_entries)
        read_slices(arguments.slices, n_entries)
        metadata = dict(of_entries.metadata)
        if arguments.segments is not None:
            metadata["segments"] = as_table(arguments.segments, n_entries)

        labels = one_per_row("y_true", labels, entries)
        given_y = one_per_row("y_true", given_y, entries)
        metadata = {
            name: one_per_row(name, values, entries)
            for name, values in metadata.items()
        }
    return make_data(None, given_y, labels, arrays.classes, arrays.outputs, metadata)


def _stored_rivals(baselines: BaselinesOption) -> dict[str, UserData]:
    """Return the baselines that are stored predictions, by name.

    They are needed to find the classes, without which the others cannot be read.
    """
    if not isinstance(baselines, Mapping):
        return {}
    arrays = {
        name: baseline
        for name, baseline in baselines.items()
        if not isinstance(baseline, str) and not hasattr(baseline, "fit")
    }
    if not arrays:
        return {}
    return read_baselines(arrays, classify=False).stored


def _read_featureless_baselines(
    option: BaselinesOption, arrays: StoredArrays
) -> Baselines:
    """Read the `baselines` option, and refuse any that would need X."""
    baselines = read_baselines(option, classify=bool(arrays.classes))
    if baselines.models:
        raise ValueError(
            f"The baselines {list(baselines.models)} need features, which are not "
            "given here. Pass their predictions, as in baselines={'name': y_pred}, or "
            "give X to BaselineComparator or compare_models."
        )
    return baselines


def _read_history(
    y_train: np.ndarray | None, arguments: StoredArguments
) -> History | None:
    """Return the training rows, with any of their series and periods."""
    groups = arguments.groups_train
    periods = arguments.periods_train
    if y_train is None:
        if groups is not None or periods is not None:
            raise ValueError(
                "groups_train and periods_train describe y_train. Pass y_train too."
            )
        return None
    if periods is not None and arguments.periods is None:
        raise ValueError(
            "periods_train needs the held-out rows' periods: pass periods=."
        )
    if groups is not None:
        check_length("groups_train", groups, len(y_train), "y_train")
    ranked_periods = read_periods("periods_train", periods, len(y_train))
    return as_history(y_train, groups=groups, periods=ranked_periods)


def _index_notes(
    arguments: StoredArguments, arrays: StoredArrays, metadata: Metadata
) -> list[Note]:
    """Return a note if pandas inputs for the same rows have them in other orders."""
    of_scored_rows = {
        "y_true": arguments.y_true,
        "folds": arguments.folds,
        "row_ids": arguments.row_ids,
        "cutoffs": arguments.cutoffs,
        **arrays.as_given,
        **metadata,
    }
    notes = index_notes(of_scored_rows)
    if notes:
        return notes
    of_training_rows = {
        "y_train": arguments.y_train,
        "groups_train": arguments.groups_train,
        "periods_train": arguments.periods_train,
    }
    return index_notes(of_training_rows)


def _repeated_period_notes(task: Task) -> list[Note]:
    """Return a note if the rows look like overlapping windows with no `cutoffs`."""
    rows, repeats = task.timeline.repeats(first_row=task.timeline.n_history)
    if not len(rows):
        return []
    # Without series, many rows in a period are usual. Copies of one truth are not.
    y = task.timeline.target.y
    if task.data.groups is None and not np.array_equal(y[rows], y[repeats]):
        return []
    text = (
        f"{len(rows):,} row(s) repeat a series and period, as in the overlapping "
        "windows of a rolling backtest. The baselines then know less than the model "
        "did. Pass the last period known for each forecast as cutoffs=, and no folds."
    )
    return [Note(text, "repeated_periods")]


def _check_folds_follow_history(task: Task, plan: SplitPlan) -> None:
    """Refuse y_train beside folds, unless they are a backtest that follows it."""
    if not plan.is_forward or task.history is None:
        raise ValueError(
            "With folds, the other folds are the training rows, so leave y_train out. "
            "For a backtest, whose folds follow y_train and one another in time, pass "
            "periods= or resampling='blocks'. If its windows overlap, pass cutoffs= in "
            "place of folds."
        )


def _as_held_out(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    y_train: np.ndarray | None,
    notes: Sequence[Note],
) -> Predictions:
    """Treat all rows as held out, with trivial baselines from any `y_train`."""
    if y_train is None or task.origins is not None:
        return assemble_held_out(task, models, rivals, constants=None, notes=notes)

    target = task.data.target
    training = Target(target.encode("y_train", y_train), None, target.classes)
    constants = constants_of_history(task, training, np.arange(len(training)))
    if target.classes and target.frequencies[training.frequencies == 0].any():
        mismatch = "y_train lacks a class that y_true has"
    elif target.is_weighted:
        mismatch = WEIGHTS_DIFFER  # y_train comes without weights
    else:
        mismatch = None
    return assemble_held_out(task, models, rivals, constants, notes, mismatch=mismatch)


def _as_folds(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    entries: Entries,
    y_train: np.ndarray | None,
    notes: Sequence[Note],
) -> Predictions:
    """Deal everyone's responses into the folds, and fit the constants for those."""
    entries_by_fold = entries.by_fold()
    tests = [entries.rows_of(positions) for positions in entries_by_fold]
    plan, fold_of_split = splits_of_folds(tests, task)
    if y_train is not None:
        _check_folds_follow_history(task, plan)

    entries_by_split = [entries_by_fold[fold] for fold in fold_of_split]
    folds = []
    for fold in fold_of_split:
        folds.append(Fold(tests[fold], task.data.target.take(tests[fold])))

    # Overlapping windows do not train on one another, as other folds would.
    has_repeats = has_any_code(notes, {"repeated_periods"})
    if not (has_repeats and are_windows(tests, task.time_of_rows)):
        notes = [*notes, *plan.notes]
    if plan.is_forward:
        constants, backtest_notes = constants_for_backtest(task, plan)
        notes = [*notes, *backtest_notes]
    else:
        constants = constants_for_splits(task, plan, folds)

    models = [_dealt_into(entries_by_split, model) for model in models]
    rivals = [_dealt_into(entries_by_split, rival) for rival in rivals]
    return assemble(task, folds, models, rivals, constants, notes, plan)


def _dealt_into(
    entries_by_split: Sequence[np.ndarray], predictor: Predictor
) -> Predictor:
    """Divide a predictor's responses on all entries into one set for each split."""
    (on_all_entries,) = predictor.responses
    responses = [on_all_entries.take(positions) for positions in entries_by_split]
    return predictor._replace(responses=responses)
