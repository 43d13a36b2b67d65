"""Turning `cv` into train and test rows, and checking what the splits allow."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as selection
from sklearn.utils.metadata_routing import get_routing_for_object

from .. import _streams
from .._baselines._naive import Pair
from .._results._note import Note
from .._utils._groups import group_names
from .._utils._inputs import as_array, check_length, is_integer, take_rows
from .._utils._routing import may_use_groups
from .._utils._warn import brief
from ._data import Data
from ._periods import Periods
from ._task import Task

_FEW_SPLITS = 50
_MOST_FOLDS = 20_000
_BY_CLASS = (
    selection.StratifiedKFold,
    selection.RepeatedStratifiedKFold,
    selection.StratifiedShuffleSplit,
)


class Pairs(Sequence[Pair]):
    """Train and test positions. Of many splits, sorted training rows are kept as bits.

    Leave-one-out would otherwise take eight bytes for each pair of rows.
    """

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._stored: list[tuple[np.ndarray, np.ndarray, bool]] = []
        for train, test in pairs:
            many = len(self._stored) >= _FEW_SPLITS
            if packed := bool(many and len(train) and (np.diff(train) > 0).all()):
                train = np.packbits(np.bincount(train))
            self._stored.append((train, test, packed))

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, split: Any) -> Any:
        train, test, packed = self._stored[split]
        return np.flatnonzero(
            np.unpackbits(train).view(bool)
        ) if packed else train, test


class Splits(NamedTuple):
    """The train and test positions of each split."""

    pairs: Pairs
    name: str
    forward: bool  # every split trains on the past and tests on the future
    notes: list[Note]


def check_cv(cv: Any) -> None:
    """Refuse a `cv` of no known form."""
    if is_integer(cv):
        valid = 2 <= cv < 2**62
    elif isinstance(cv, Real):
        valid = 0 < float(cv) < 1
    elif isinstance(cv, str | type):
        valid = False
    else:
        valid = cv is None or hasattr(cv, "split") or hasattr(cv, "__iter__")
    if not valid:
        raise ValueError(
            f"Unknown cv={brief(cv)}. Use 2 or more folds, a share of rows to hold out "
            "such as 0.25, a splitter such as KFold(), a list of splits, or 'skip' in "
            "a BaselineComparator."
        )


def make_splits(cv: Any, task: Task) -> Splits:
    """Return the splits of the rows. Any periods are split whole."""
    check_cv(cv)
    data, ordered, seed = task.data, task.is_ordered, task.options.seed
    notes: list[Note] = []
    rows = np.arange(len(data.target))
    time = task.periods.ranks if task.periods else rows
    found: Any = cv
    if cv is None or isinstance(cv, Real):
        cv = 5 if cv is None else cv
        if ordered:
            splitter = _forward(
                cv, time.max() + 1, "periods" if task.periods else "rows"
            )
        else:
            splitter = _shuffled(cv, data, seed, notes)
        found = _split(splitter, data.X, data.target.y, data.groups, task.periods)
    elif hasattr(splitter := cv, "split"):
        if hasattr(cv, "random_state"):  # leave its state, and NumPy's, untouched
            splitter = deepcopy(cv)
            if splitter.random_state is None:
                splitter.random_state = seed
        found = _split(
            splitter, data.X, data.y, data.metadata.get("groups"), task.periods
        )
    else:
        splitter = None
    pairs = Pairs(_read_split(split, rows) for split in found)
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise ValueError(
            "cv gave no splits, or one with no rows. A generator of splits can be used "
            "only once: pass list(splits), or the splitter itself."
        )
    name = type(splitter).__name__
    name = "listed splits" if splitter is None or name.startswith("_") else name
    # A single split with its test rows last is as likely to be a plain hold-out.
    forward = all(time[train].max() < time[test].min() for train, test in pairs) and (
        ordered or len(pairs) > 1
    )
    return Splits(pairs, name, forward, notes + _leaks(task, pairs, forward))


def splits_of_folds(folds: Any, task: Task) -> Splits | None:
    """Return the splits that tested each row in its fold; None for only one fold.

    Ordered folds that follow one another are a backtest. Its positions are on the
    task's timeline, where any training rows come first.
    """
    if np.ndim(folds := group_names(folds)) == 0 or folds.size != len(folds):
        raise ValueError(
            "folds must hold the fold of each row, such as [0, 1, 2, 0, ...], and not "
            "their number, a splitter or a list of splits."
        )
    check_length("folds", folds, len(task.data.target), "y_true")
    names, codes = np.unique(as_array("folds", folds).ravel(), return_inverse=True)
    if names.dtype.kind in "if" and names[0] < 0:
        raise ValueError(
            f"folds holds {names[0]}, which marks rows that were never tested. Remove "
            "those rows, or number the folds from zero."
        )
    if len(names) > _MOST_FOLDS:
        raise ValueError(
            f"folds has {len(names):,} different values, but the limit is "
            f"{_MOST_FOLDS:,}. Pass each row's fold, and not its position."
        )
    if len(names) == 1:
        return None
    tests = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    if task.is_ordered:
        time, n_earlier = task.timeline.periods, task.timeline.n_earlier
        later = sorted(
            (n_earlier + test for test in tests), key=lambda t: time[t].min()
        )
        if all(time[a].max() < time[b].min() for a, b in pairwise(later)):
            known = np.concatenate([np.arange(n_earlier), *later])
            starts = accumulate(map(len, later), initial=n_earlier)
            pairs = Pairs(
                (known[:k], test) for k, test in zip(starts, later, strict=False)
            )
            return Splits(pairs, "given folds", True, [])
    pairs = Pairs((np.flatnonzero(codes != k), test) for k, test in enumerate(tests))
    return Splits(pairs, "given folds", False, _leaks(task, pairs, False))


def _leaks(task: Task, pairs: Pairs, forward: bool) -> list[Note]:
    """Return a note on each way in which the training rows give the test rows away."""
    data, rows, notes = task.data, np.arange(len(task.data.target)), []
    if _shared(rows, pairs):
        text = (
            "The splitter puts some rows in both the training and the test set, which "
            "flatters the model. Use splits that keep them apart."
        )
        notes.append(Note(text, "rows_in_both_sets"))
    elif forward and data.groups is not None and task.timeline.series is not None:
        pass  # the question is about later periods of these same series
    elif data.groups is not None and (n_shared := _shared(data.groups, pairs)):
        text = (
            f"The splitter puts {n_shared} of {data.groups.max() + 1} groups on both "
            "sides of a split, so the score may not hold for new groups. Use an "
            "integer cv or GroupKFold to keep each group on one side."
        )
        notes.append(Note(text, "groups_in_both_sets"))
    if task.is_ordered and not forward:
        text = (
            "The rows are in time order, but the splitter trains on rows later than "
            "some that it tests, which flatters a forecast. Use an integer cv or "
            "TimeSeriesSplit."
        )
        notes.append(Note(text, "trained_on_future"))
    return notes


def _split(splitter: Any, X: Any, y: Any, groups: Any, periods: Periods | None) -> Any:
    by_group = get_routing_for_object(splitter).consumes("split", ["groups"])
    n_listed = len(getattr(splitter, "test_fold", ()))
    if periods and not (
        by_group or isinstance(splitter, _BY_CLASS) or n_listed == len(periods.ranks)
    ):
        return _split_periods(splitter, X, y, periods.ranks)
    if not may_use_groups(splitter):
        groups = None  # it would only warn that it ignores them
    return splitter.split(X, y) if groups is None else splitter.split(X, y, groups)


def _split_periods(
    splitter: Any, X: Any, y: Any, ranks: np.ndarray
) -> Iterator[list[np.ndarray]]:
    """Show the splitter one row of each period, and yield all rows, in time order."""
    order = np.argsort(ranks, kind="stable")
    shown = order[np.flatnonzero(np.diff(ranks[order], prepend=-1))]
    for split in splitter.split(take_rows(X, shown), take_rows(y, shown)):
        yield [order[np.isin(ranks[order], side, kind="table")] for side in split]


def _forward(cv: Any, n: int, units: str) -> Any:
    """Return the splitter that trains on the past, among `n` rows or periods."""
    n_test = cv if is_integer(cv) else int(np.ceil(cv * n))
    if n <= n_test:
        raise ValueError(
            f"cv={cv} leaves none of the {n} {units} to train on first. Pass more "
            f"{units}, or a smaller cv."
        )
    if is_integer(cv):
        return selection.TimeSeriesSplit(cv)
    return selection.PredefinedSplit(np.repeat([-1, 0], [n - n_test, n_test]))


def _read_split(split: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        train, test = (np.asarray(side) for side in split)
        return rows[train] if len(train) else train, rows[test] if len(test) else test
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv gave a split that is not a pair of positions among {len(rows)} rows "
            f"({error}). Pass a list of (train, test) pairs, by position and not by "
            "index label."
        ) from error


def _shared(labels: np.ndarray, pairs: Pairs) -> int:
    """Count the labels that some split both trains and tests on."""
    shared = np.zeros(labels.max() + 1, dtype=bool)
    for train, test in pairs:
        trained = np.zeros_like(shared)
        trained[labels[train]] = True
        shared[labels[test]] |= trained[labels[test]]
    return int(shared.sum())


def _shuffled(cv: Any, data: Data, seed: int, notes: list[Note]) -> Any:
    """Return the splitter that a number of folds, or a share of rows, stands for."""
    target, groups = data.target, data.groups
    units, n_units = (
        ("rows", len(target)) if groups is None else ("groups", groups.max() + 1)
    )
    if n_units < 2:
        raise ValueError(
            f"Cannot split n_samples={len(target)} with only one of the {units}. Pass "
            "more, or use cv='skip' and then compare on held-out rows."
        )
    sizes = np.bincount(target.y) if target.y.ndim == 1 else np.zeros(1, dtype=int)
    if not is_integer(cv):
        n_test = int(np.ceil(cv * len(target)))
        kind: Any = selection.ShuffleSplit
        if groups is not None:
            kind = selection.GroupShuffleSplit
        elif (
            sizes.any()
            and 1 not in sizes
            and len(sizes) <= min(n_test, len(target) - n_test)
        ):
            kind = selection.StratifiedShuffleSplit
        return kind(n_splits=1, test_size=cv, random_state=seed)
    if n_units < cv:
        notes.append(
            Note(
                f"There are only {n_units} {units}, so as many folds were used.",
                "fewer_folds",
            )
        )
        cv = int(n_units)
    if sizes.max() >= cv:
        kind = (
            selection.StratifiedKFold
            if groups is None
            else selection.StratifiedGroupKFold
        )
    else:
        kind = selection.KFold if groups is None else selection.GroupKFold
    return kind(cv, shuffle=True, random_state=seed)


def thirds(data: Data, seed: int) -> list[np.ndarray]:
    """Deal the rows, or their groups, into three parts, each class evenly."""
    rng = _streams.thirds(seed)
    if data.groups is None:
        units, y = np.arange(len(data.target)), data.target.y
        strata = y if y.ndim == 1 else np.zeros_like(units)
    else:
        units = data.groups
        sizes = np.bincount(units)
        y = data.target.y if data.target.y.ndim == 1 else np.zeros_like(units)
        strata = np.rint(np.bincount(units, y) / sizes)
    order = np.lexsort([rng.random(len(strata)), strata])
    part = (np.argsort(order) % 3)[units]
    return [np.flatnonzero(part == k) for k in range(3)]
