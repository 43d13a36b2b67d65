"""Splits of the rows, from `cv` or from stored folds, with notes on what they leak."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._baselines._timeline import Timeline
from .._metrics._target import Split
from .._results._note import Note
from .._utils._groups import group_names
from .._utils._inputs import as_array, check_length
from .._utils._types import CvOption, UserData
from ._splitters import RawSplit, run_cv
from ._task import Task

# This many splits are stored as they come, and only later ones are packed.
_UNPACKED_SPLITS = 50
# Time and memory grow with the number of folds times the number of rows.
_MOST_GIVEN_FOLDS = 20_000


class SplitPlan(NamedTuple):
    """All of the splits of one comparison."""

    splits: Sequence[Split]
    name: str  # of the splitter, for reports
    is_forward: bool  # every split trains on the past and tests on the future
    notes: list[Note]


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


def splits_of_folds(folds: UserData, task: Task) -> SplitPlan | None:
    """Return the splits that tested each row in its fold; None for only one fold.

    Ordered folds that follow one another are a backtest. Its positions are on the
    task's timeline, where any training rows come first.
    """
    fold_of_row = _read_folds(folds, len(task.data.target))
    fold_sizes = np.bincount(fold_of_row)
    if len(fold_sizes) == 1:
        return None
    rows_by_fold = np.argsort(fold_of_row, kind="stable")
    tests = np.split(rows_by_fold, fold_sizes.cumsum()[:-1])

    if task.declares_order:
        successive_tests = _in_succession(tests, task.timeline)
        if successive_tests is not None:
            backtest = _backtest_splits(successive_tests, task.timeline.n_history)
            splits = PackedSplits(backtest)
            return SplitPlan(splits, "given folds", is_forward=True, notes=[])

    splits = PackedSplits(
        Split(np.flatnonzero(fold_of_row != fold), test)
        for fold, test in enumerate(tests)
    )
    notes = _leak_notes(task, splits, is_forward=False)
    return SplitPlan(splits, "given folds", is_forward=False, notes=notes)


def _read_folds(folds: UserData, n_rows: int) -> np.ndarray:
    """Check the `folds` argument, and return (rows,) folds numbered from zero."""
    folds = group_names(folds)
    if np.ndim(folds) == 0 or folds.size != len(folds):
        raise ValueError(
            "folds must hold the fold of each row, such as [0, 1, 2, 0, ...], and not "
            "their number, a splitter or a list of splits."
        )
    check_length("folds", folds, n_rows, "y_true")
    folds = as_array("folds", folds).ravel()
    names, fold_of_row = np.unique(folds, return_inverse=True)
    if names.dtype.kind in "if" and names[0] < 0:
        raise ValueError(
            f"folds holds {names[0]}, which marks rows that were never tested. Remove "
            "those rows, or number the folds from zero."
        )
    if len(names) > _MOST_GIVEN_FOLDS:
        raise ValueError(
            f"folds has {len(names):,} different values, but the limit is "
            f"{_MOST_GIVEN_FOLDS:,}. Pass each row's fold, and not its position."
        )
    return fold_of_row


def _in_succession(
    tests: Sequence[np.ndarray], timeline: Timeline
) -> list[np.ndarray] | None:
    """Return the folds on the timeline, earliest first; None if any two overlap."""
    time = timeline.periods
    on_timeline = [timeline.n_history + test for test in tests]
    on_timeline.sort(key=lambda test: time[test].min())
    for earlier, later in pairwise(on_timeline):
        if time[earlier].max() >= time[later].min():
            return None
    return on_timeline


def _backtest_splits(tests: Sequence[np.ndarray], n_history: int) -> Iterator[Split]:
    """Yield splits that train on `n_history` rows of history and all earlier folds."""
    rows = np.concatenate([np.arange(n_history), *tests])
    n_known = n_history
    for test in tests:
        yield Split(rows[:n_known], test)
        n_known += len(test)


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
