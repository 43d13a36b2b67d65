"""Splits of the rows, from `cv` or from stored folds, with notes on what they leak."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._metrics._target import Split
from .._results._note import Note
from .._utils._types import CvOption
from ._splitters import RawSplit, run_cv
from ._task import Task

# This many splits are stored as they come, and only later ones are packed.
_UNPACKED_SPLITS = 50


class SplitPlan(NamedTuple):
    """All of the splits of one comparison."""

    splits: Sequence[Split]
    name: str  # of the splitter, for reports
    is_forward: bool  # every split trains on the past and tests on the future
    notes: list[Note]


class GivenSplits(NamedTuple):
    """The splits of stored folds, which in a backtest are sorted by time."""

    plan: SplitPlan
    fold_of_split: np.ndarray  # (splits,)


class PackedSplits(Sequence[Split]):
    """A list of splits that, when they are many, keeps training rows as bit masks.

    Leave-one-out on 5,000 rows then takes 7 MB, and not 200 MB.
    """

    def __init__(self, splits: Iterable[Split]) -> None:
        self._splits: list[Split] = []
        self._is_packed: list[bool] = []
        for train, test in splits:
            are_many = len(self._splits) >= _UNPACKED_SPLITS
            # A mask would lose the order of unsorted rows, and any repeats.
            is_packed = are_many and len(train) > 0 and _is_increasing(train)
            if is_packed:
                mask = np.bincount(train)
                train = np.packbits(mask)
            self._splits.append(Split(train, test))
            self._is_packed.append(is_packed)

    def __len__(self) -> int:
        return len(self._splits)

    def __getitem__(self, number: int) -> Split:  # type: ignore[override]  # no slices
        split = self._splits[number]
        if not self._is_packed[number]:
            return split
        mask = np.unpackbits(split.train).view(bool)
        return Split(np.flatnonzero(mask), split.test)


def _is_increasing(rows: np.ndarray) -> bool:
    return bool((np.diff(rows) > 0).all())


def make_splits(cv: CvOption, task: Task) -> SplitPlan:
    """Return the splits that a `cv`, which has passed `check_cv`, makes of the rows."""
    raw = run_cv(cv, task)
    rows = np.arange(len(task.data.target))
    splits = PackedSplits(_read_split(raw_split, rows) for raw_split in raw.splits)
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError(
            "cv gave no splits, or one with no rows. A generator of splits can be used "
            "only once: pass list(splits), or the splitter itself."
        )

    is_forward = _are_forward(splits, task)
    leak_notes = _leak_notes(task, splits, is_forward)
    return SplitPlan(splits, raw.name, is_forward, [*raw.notes, *leak_notes])


def _read_split(raw_split: RawSplit, rows: np.ndarray) -> Split:
    """Return a split as positions among all `rows`, or refuse it."""
    try:
        train, test = (np.asarray(side) for side in raw_split)
        # Indexing checks the range, and resolves masks and negative positions.
        if len(train):
            train = rows[train]
        if len(test):
            test = rows[test]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv gave a split that is not a pair of positions among {len(rows)} rows "
            f"({error}). Pass a list of (train, test) pairs, by position and not by "
            "index label."
        ) from error
    return Split(train, test)


def _are_forward(splits: Sequence[Split], task: Task) -> bool:
    """Return whether every split tests only rows later than all that it trains on."""
    # A single split with its test rows last is as likely to be a plain hold-out.
    if len(splits) == 1 and not task.declares_order:
        return False
    time = task.time_of_rows
    return all(time[split.train].max() < time[split.test].min() for split in splits)


def splits_of_folds(tests: Sequence[np.ndarray], task: Task) -> GivenSplits:
    """Return splits that test these rows, one for each stored fold. They may overlap.

    Ordered folds that are each a whole stretch of time are a backtest. Its positions
    are on the task's timeline, where any training rows come first.
    """
    if task.declares_order:
        timeline = task.timeline
        time = timeline.periods[timeline.n_history :]
        if _are_whole_stretches(tests, time):
            order = np.argsort([time[test].min() for test in tests], kind="stable")
            in_time = [tests[fold] for fold in order]
            splits = PackedSplits(_backtest_splits(in_time, time, timeline.n_history))
            plan = SplitPlan(splits, "given folds", is_forward=True, notes=[])
            return GivenSplits(plan, order)

    rows = np.arange(len(task.data.target))
    splits = PackedSplits(Split(np.delete(rows, test), test) for test in tests)
    notes = _leak_notes(task, splits, is_forward=False)
    tests_each_row_once = sum(len(test) for test in tests) == len(rows)
    if tests_each_row_once:
        notes = [_with_hint_of_repeats(note) for note in notes]
    plan = SplitPlan(splits, "given folds", is_forward=False, notes=notes)
    return GivenSplits(plan, np.arange(len(tests)))


def _with_hint_of_repeats(note: Note) -> Note:
    """Name the other cause of groups in several stored folds: undeclared repeats."""
    if note.code != "groups_in_both_sets":
        return note
    hint = "If the folds were only repeated, pass each prediction's row as row_ids=."
    return Note(f"{note} {hint}", note.code)


def _are_whole_stretches(tests: Sequence[np.ndarray], time: np.ndarray) -> bool:
    """Return whether each fold has every row from its first period to its last.

    `time` is the (rows,) rank of each row's period.
    """
    sorted_time = np.sort(time)
    for test in tests:
        start = np.searchsorted(sorted_time, time[test].min(), side="left")
        stop = np.searchsorted(sorted_time, time[test].max(), side="right")
        if stop - start > len(test):
            return False
    return True


def _backtest_splits(
    tests: Sequence[np.ndarray], time: np.ndarray, n_history: int
) -> Iterator[Split]:
    """Yield splits that train on `n_history` rows of history and all earlier rows.

    The `tests` come earliest first, and `time` ranks each row's period.
    """
    starts = [time[test].min() for test in tests]
    # In this order, the training rows of every split are a slice, and need no copy.
    n_folds_started = np.searchsorted(starts, time, side="right")
    by_start = np.argsort(n_folds_started, kind="stable")
    rows = np.concatenate([np.arange(n_history), n_history + by_start])

    n_earlier_rows = np.searchsorted(np.sort(time), starts)
    for test, n_earlier in zip(tests, n_earlier_rows, strict=True):
        yield Split(rows[: n_history + n_earlier], n_history + test)


def _leak_notes(task: Task, splits: Sequence[Split], is_forward: bool) -> list[Note]:
    """Return a note on each way in which the training rows give the test rows away."""
    rows = np.arange(len(task.data.target))
    if _count_on_both_sides(rows, splits):
        text = (
            "The splitter puts some rows in both the training and the test set, which "
            "flatters the model. Use splits that keep them apart."
        )
        notes = [Note(text, "rows_in_both_sets")]
    else:
        notes = _shared_group_notes(task, splits, is_forward)

    if task.declares_order and not is_forward:
        text = (
            "The rows are in time order, but the splitter trains on rows later than "
            "some that it tests, which flatters a forecast. Use an integer cv or "
            "TimeSeriesSplit."
        )
        notes.append(Note(text, "trained_on_future"))
    return notes


def _shared_group_notes(
    task: Task, splits: Sequence[Split], is_forward: bool
) -> list[Note]:
    """Return a note if a split both trains and tests on some group."""
    groups = task.data.groups
    if groups is None:
        return []
    if is_forward and task.timeline.series is not None:
        return []  # the question is about later periods of these same series
    n_shared = _count_on_both_sides(groups, splits)
    if not n_shared:
        return []
    text = (
        f"The splitter puts {n_shared} of {groups.max() + 1} groups on both "
        "sides of a split, so the score may not hold for new groups. Use an "
        "integer cv or GroupKFold to keep each group on one side."
    )
    return [Note(text, "groups_in_both_sets")]


def _count_on_both_sides(unit_of_row: np.ndarray, splits: Sequence[Split]) -> int:
    """Count the units, rows or groups, that some split both trains and tests on."""
    is_shared = np.zeros(unit_of_row.max() + 1, dtype=bool)
    for split in splits:
        is_trained_on = np.zeros_like(is_shared)
        is_trained_on[unit_of_row[split.train]] = True
        tested_units = unit_of_row[split.test]
        is_shared[tested_units] |= is_trained_on[tested_units]
    return int(is_shared.sum())
