"""The splitter that the `cv` option stands for, and how it is called."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import zip_longest
from numbers import Real
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from sklearn import model_selection
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import get_routing_for_object

from .._results._note import Note
from .._utils._inputs import is_integer, take_rows
from .._utils._routing import is_from_sklearn, may_use_groups
from .._utils._types import CvOption, UserData
from .._utils._warn import brief, warn
from ._data import Data
from ._periods import Periods
from ._task import Task

# What cv=None means, as in scikit-learn.
_DEFAULT_N_FOLDS = 5
# Arithmetic on a greater number of folds could overflow a 64-bit integer.
_INTEGER_LIMIT = 2**62
_STRATIFIED_SPLITTERS = (
    model_selection.StratifiedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.StratifiedShuffleSplit,
)
# The class in which `check_cv` wraps a list of splits, which has no public name.
_LISTED_SPLITS = type(model_selection.check_cv([]))

# The training rows and the test rows of a split, as they come and not yet checked.
RawSplit: TypeAlias = Iterable[UserData]


class Splitter(Protocol):
    """An object that splits rows, as those of `sklearn.model_selection` do."""

    def split(
        self, X: UserData, y: UserData, groups: UserData = None
    ) -> Iterable[RawSplit]: ...


class RawSplits(NamedTuple):
    """The splits that a `cv` makes, with a note if they are fewer than it asks for."""

    splits: Iterable[RawSplit]
    name: str  # of the splitter, for reports
    notes: list[Note]


def check_cv(cv: CvOption) -> None:
    """Refuse a `cv` of no known form."""
    if is_integer(cv):
        is_valid = 2 <= cv < _INTEGER_LIMIT
    elif isinstance(cv, Real):
        is_valid = 0 < float(cv) < 1
    elif isinstance(cv, str | type):  # these may have a `split`, but are no splitters
        is_valid = False
    else:
        is_valid = cv is None or hasattr(cv, "split") or hasattr(cv, "__iter__")
    if not is_valid:
        raise ValueError(
            f"Unknown cv={brief(cv)}. Use 2 or more folds, a share of rows to hold out "
            "such as 0.25, a splitter such as KFold(), a list of splits, or 'skip' in "
            "a BaselineComparator."
        )


def run_cv(cv: CvOption, task: Task) -> RawSplits:
    """Return the splits of the rows that a `cv`, which passed `check_cv`, asks for."""
    if cv is None:
        cv = _DEFAULT_N_FOLDS
    if isinstance(cv, Real):
        if task.declares_order:
            return _forward_splits(cv, task)
        return _random_splits(cv, task)
    if isinstance(cv, _LISTED_SPLITS):
        cv = cv.split()
    if not hasattr(cv, "split"):
        return RawSplits(cv, "listed splits", [])

    splitter = _seeded(cv, task.options.seed)
    splits: Iterable[RawSplit]
    if task.periods is not None and _splits_periods(splitter, task.data, task.periods):
        splits = _split_whole_periods(splitter, task.data, task.periods)
    else:
        splits = _split_rows(splitter, task.data)
    name = type(splitter).__name__
    return RawSplits(splits, "listed splits" if name.startswith("_") else name, [])


# A number of folds, or a share of rows


def _random_splits(cv: CvOption, task: Task) -> RawSplits:
    """Return `cv` shuffled folds, or one split that holds out a random share `cv`."""
    data = task.data
    if data.groups is None:
        units, n_units = "rows", len(data.target)
    else:
        units, n_units = "groups", int(data.groups.max()) + 1
    if n_units < 2:
        raise ValueError(
            f"Cannot split n_samples={len(data.target)} with only one of the {units}. "
            "Pass more, or use cv='skip' and then compare on held-out rows."
        )

    seed = task.options.seed
    notes = []
    if not is_integer(cv):
        splitter = _random_hold_out(cv, data, seed)
    elif cv <= n_units:
        splitter = _random_folds(cv, data, seed)
    else:
        splitter = _random_folds(n_units, data, seed)
        text = f"There are only {n_units} {units}, so as many folds were used."
        notes.append(Note(text, "fewer_folds"))

    if data.groups is None:
        splits = splitter.split(data.X, data.target.y)
    elif isinstance(splitter, model_selection.StratifiedGroupKFold):
        splits = splitter.split(data.X, data.target.y, _renumbered(data.groups, seed))
    else:
        splits = splitter.split(data.X, data.target.y, data.groups)
    return RawSplits(splits, type(splitter).__name__, notes)


def _renumbered(groups: np.ndarray, seed: int) -> np.ndarray:
    """Number the (rows,) groups at random, which shuffles a `StratifiedGroupKFold`.

    Before scikit-learn 1.8, its own `shuffle` parts the groups from their class counts,
    so that it does not stratify. These are the draws of the later versions, so the
    folds are theirs for the same seed.
    """
    shuffled_groups = check_random_state(seed).permutation(groups.max() + 1)
    place_of_group = np.argsort(shuffled_groups)
    return place_of_group[groups]


def _forward_splits(cv: CvOption, task: Task) -> RawSplits:
    """Return the default splits of ordered rows, which keep any periods whole."""
    splitter = _forward_splitter(cv, task)
    if task.periods is None:
        splits = splitter.split(task.data.X, task.data.target.y)
    else:
        splits = _split_whole_periods(splitter, task.data, task.periods)
    return RawSplits(splits, type(splitter).__name__, [])


def _forward_splitter(cv: float, task: Task) -> Splitter:
    """Return `cv` forward splits, or one that holds out the last share `cv`."""
    units = "rows" if task.periods is None else "periods"
    n_units = task.time_of_rows.max() + 1

    # Each fold needs at least one unit to test.
    n_tested = int(cv) if is_integer(cv) else int(np.ceil(cv * n_units))
    if n_units <= n_tested:
        raise ValueError(
            f"cv={cv} leaves none of the {n_units} {units} to train on first. Pass "
            f"more {units}, or a smaller cv."
        )
    if is_integer(cv):
        return model_selection.TimeSeriesSplit(cv)
    test_fold = np.full(n_units, -1)  # -1 marks those that are never tested
    test_fold[n_units - n_tested :] = 0
    return model_selection.PredefinedSplit(test_fold)


def _random_hold_out(share: float, data: Data, seed: int) -> Splitter:
    """Return one split that tests a share of the groups, or else of the rows."""
    if data.groups is not None:
        splitter_class = model_selection.GroupShuffleSplit
    elif _can_stratify_hold_out(share, data):
        splitter_class = model_selection.StratifiedShuffleSplit
    else:
        splitter_class = model_selection.ShuffleSplit
    return splitter_class(n_splits=1, test_size=share, random_state=seed)


def _can_stratify_hold_out(share: float, data: Data) -> bool:
    """Return whether every class can be on both sides of the split."""
    class_sizes = _class_sizes(data)
    if class_sizes is None or 1 in class_sizes:
        return False
    n_test = int(np.ceil(share * len(data.target)))
    n_train = len(data.target) - n_test
    return len(class_sizes) <= min(n_test, n_train)


def _random_folds(n_folds: int, data: Data, seed: int) -> Splitter:
    """Return shuffled folds that keep groups whole, stratified where that can be."""
    class_sizes = _class_sizes(data)
    # scikit-learn refuses to stratify if every class has fewer rows than folds.
    can_stratify = class_sizes is not None and class_sizes.max() >= n_folds
    has_groups = data.groups is not None
    if can_stratify and has_groups:
        return model_selection.StratifiedGroupKFold(n_folds)  # see `_renumbered`
    if can_stratify:
        splitter_class = model_selection.StratifiedKFold
    elif has_groups:
        splitter_class = model_selection.GroupKFold
    else:
        splitter_class = model_selection.KFold
    return splitter_class(n_folds, shuffle=True, random_state=seed)


def _class_sizes(data: Data) -> np.ndarray | None:
    """Count the rows of each class; None for a regression or several outputs."""
    y = data.target.y
    return np.bincount(y) if y.ndim == 1 else None


# The user's own splitter


def _seeded(splitter: CvOption, seed: int) -> Splitter:
    """Return the user's splitter or, if it draws at random, a copy with a seed.

    The copy leaves the splitter's own random state, and NumPy's, untouched.
    """
    if not hasattr(splitter, "random_state"):
        return splitter
    copy = deepcopy(splitter)
    if copy.random_state is None:
        copy.random_state = seed
    return copy


def _split_rows(splitter: Splitter, data: Data) -> Iterable[RawSplit]:
    """Show the splitter every row, with the user's y and groups, not their codes."""
    groups = data.metadata.get("groups")
    # A splitter that does not use groups would only warn that it ignores them.
    if groups is not None and may_use_groups(splitter):
        return splitter.split(data.X, data.y, groups)
    return splitter.split(data.X, data.y)


def _split_some_rows(
    splitter: Splitter, data: Data, rows: np.ndarray
) -> Iterable[RawSplit]:
    """Show the splitter only these rows. Its splits are positions among them."""
    return splitter.split(take_rows(data.X, rows), take_rows(data.y, rows))


def _splits_periods(splitter: Splitter, data: Data, periods: Periods) -> bool:
    """Return whether a splitter can split whole periods, and need not see every row."""
    by_group = bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    by_class = isinstance(splitter, _STRATIFIED_SPLITTERS)
    if by_group or by_class:
        return False
    if hasattr(splitter, "test_fold"):  # a fold for each row, or for each period
        return len(splitter.test_fold) != len(periods.ranks)
    if is_from_sklearn(type(splitter)) or not _is_fixed(splitter, data, periods):
        return True

    if not _may_number_periods(splitter, data, periods):
        return False
    rows_are_periods = np.array_equal(periods.ranks, np.arange(len(periods.ranks)))
    if not rows_are_periods:
        warn(
            f"{type(splitter).__name__} gives the same splits whatever it is shown. "
            "They were read as positions among the sorted periods. If they are "
            "positions of rows, pass them as a list: cv=list(splitter.split(X, y))."
        )
    return True


def _is_fixed(splitter: Splitter, data: Data, periods: Periods) -> bool:
    """Return whether a splitter splits all of the rows, and no others differently.

    One that holds fixed positions ignores the rows that it is shown, or fails on them.
    """
    rows = np.arange(len(periods.ranks))
    try:
        for _ in _split_rows(deepcopy(splitter), data):
            break
    except Exception:  # a probe's error is a finding; a real one comes later
        return False

    first_half = rows[: len(rows) // 2]
    for shown in (_first_row_of_each(periods), first_half, rows.repeat(2)):
        try:
            of_all_rows = _split_rows(deepcopy(splitter), data)
            of_shown_rows = _split_some_rows(deepcopy(splitter), data, shown)
            if not _have_same_tests(of_all_rows, of_shown_rows):
                return False
        except Exception:
            continue
    return True


def _have_same_tests(first: Iterable[RawSplit], second: Iterable[RawSplit]) -> bool:
    """Return whether two runs of a splitter test the same positions, split by split."""
    for first_split, second_split in zip_longest(first, second):
        if first_split is None or second_split is None:
            return False
        # The training rows may be "all the others", which depend on what was shown.
        _, first_test = first_split
        _, second_test = second_split
        if not np.array_equal(first_test, second_test):
            return False
    return True


def _may_number_periods(splitter: Splitter, data: Data, periods: Periods) -> bool:
    """Return whether a splitter's fixed positions make sense as those of periods."""
    n_periods = len(periods.values)
    has_row_per_period = n_periods == len(periods.ranks)
    for split in _split_rows(deepcopy(splitter), data):
        train, test = (_as_positions(side) for side in split)
        if not _are_below(train, n_periods) or not _are_below(test, n_periods):
            return False
        # Every position is then both a row and a period, so the range shows nothing.
        if has_row_per_period and train.max(initial=0) >= test.min(initial=n_periods):
            return False
    return True


def _as_positions(side: UserData) -> np.ndarray:
    """Return the training or the test side of a split as positions, if it is a mask."""
    side = np.asarray(side)
    return np.flatnonzero(side) if side.dtype == bool else side


def _are_below(positions: np.ndarray, limit: int) -> bool:
    """Return whether all of the positions lie from zero to just below `limit`."""
    return bool(((positions >= 0) & (positions < limit)).all())


def _first_row_of_each(periods: Periods) -> np.ndarray:
    """Return the (periods,) position of each period's first row, earliest first."""
    _, first_rows = np.unique(periods.ranks, return_index=True)
    return first_rows


def _split_whole_periods(
    splitter: Splitter, data: Data, periods: Periods
) -> Iterator[RawSplit]:
    """Show the splitter one row of each period, and yield all rows, in time order."""
    rows_in_time = np.argsort(periods.ranks, kind="stable")
    sorted_periods = periods.ranks[rows_in_time]
    n_periods = len(periods.values)

    # A position among the shown rows is the rank of a period.
    for split in _split_some_rows(splitter, data, _first_row_of_each(periods)):
        sides = [_as_positions(side) for side in split]
        if not all(_are_below(side, n_periods) for side in sides):
            warn(
                f"{type(splitter).__name__} was shown one row for each of {n_periods} "
                "periods, but gave other positions too, which were left out. If they "
                "are positions of rows, pass its splits as a list."
            )
        yield [
            rows_in_time[np.isin(sorted_periods, side, kind="table")] for side in sides
        ]
