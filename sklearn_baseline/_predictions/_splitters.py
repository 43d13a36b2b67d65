"""The splitter that the `cv` option stands for, and how it is called."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from numbers import Real
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from sklearn import model_selection
from sklearn.utils.metadata_routing import get_routing_for_object

from .._results._note import Note
from .._utils._inputs import is_integer, take_rows
from .._utils._routing import may_use_groups
from .._utils._types import CvOption, UserData
from .._utils._warn import brief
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

# The training rows and the test rows of a split, as they come and not yet checked.
RawSplit: TypeAlias = Iterable[UserData]


class Splitter(Protocol):
    """An object that splits rows, as those of `sklearn.model_selection` do."""

    def split(
        self, X: UserData, y: UserData, groups: UserData = None
    ) -> Iterable[RawSplit]: ...


class DefaultSplitter(NamedTuple):
    """The splitter that a number stands for, with a note if it has fewer folds."""

    splitter: Splitter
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


def default_splitter(cv: CvOption, task: Task) -> DefaultSplitter:
    """Return the splitter for a number of folds, a share of rows, or None.

    Ordered rows are split forward in time, and others at random.
    """
    if cv is None:
        cv = _DEFAULT_N_FOLDS
    if task.declares_order:
        return DefaultSplitter(_forward_splitter(cv, task), [])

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
    if not is_integer(cv):
        return DefaultSplitter(_random_hold_out(cv, data, seed), [])
    if cv <= n_units:
        return DefaultSplitter(_random_folds(cv, data, seed), [])
    text = f"There are only {n_units} {units}, so as many folds were used."
    notes = [Note(text, "fewer_folds")]
    return DefaultSplitter(_random_folds(n_units, data, seed), notes)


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
        splitter_class = model_selection.StratifiedGroupKFold
    elif can_stratify:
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


def seeded_splitter(splitter: CvOption, seed: int) -> Splitter:
    """Return the user's splitter or, if it draws at random, a copy with a seed.

    The copy leaves the splitter's own random state, and NumPy's, untouched.
    """
    if not hasattr(splitter, "random_state"):
        return splitter
    copy = deepcopy(splitter)
    if copy.random_state is None:
        copy.random_state = seed
    return copy


def run_splitter(
    splitter: Splitter,
    X: UserData,
    y: UserData,
    groups: UserData,
    periods: Periods | None,
) -> Iterable[RawSplit]:
    """Return the splitter's splits of the rows. If it can, it splits whole periods."""
    if periods is not None and not _needs_every_row(splitter, len(periods.ranks)):
        return _split_whole_periods(splitter, X, y, periods.ranks)
    # A splitter that does not use groups would only warn that it ignores them.
    if groups is not None and may_use_groups(splitter):
        return splitter.split(X, y, groups)
    return splitter.split(X, y)


def _needs_every_row(splitter: Splitter, n_rows: int) -> bool:
    """Return whether a splitter goes by each row's group, class or listed fold."""
    by_group = bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    by_class = isinstance(splitter, _STRATIFIED_SPLITTERS)
    by_listed_fold = len(getattr(splitter, "test_fold", ())) == n_rows
    return by_group or by_class or by_listed_fold


def _split_whole_periods(
    splitter: Splitter, X: UserData, y: UserData, period_of_row: np.ndarray
) -> Iterator[RawSplit]:
    """Show the splitter one row of each period, and yield all rows, in time order."""
    rows_in_time = np.argsort(period_of_row, kind="stable")
    sorted_periods = period_of_row[rows_in_time]
    period_starts = np.flatnonzero(np.diff(sorted_periods, prepend=-1))
    shown = rows_in_time[period_starts]

    # A position among the shown rows is the rank of a period.
    for split in splitter.split(take_rows(X, shown), take_rows(y, shown)):
        yield [
            rows_in_time[np.isin(sorted_periods, periods, kind="table")]
            for periods in split
        ]
