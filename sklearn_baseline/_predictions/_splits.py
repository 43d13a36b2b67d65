"""Turning `cv` into train and test rows, and checking what the splits allow."""

from copy import deepcopy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as selection
from sklearn.utils.metadata_routing import get_routing_for_object

from .._results._note import Note
from .._utils._inputs import is_integer
from ._data import Data


class Splits(NamedTuple):
    """The train and test positions of each split."""

    pairs: list[tuple[np.ndarray, np.ndarray]]
    name: str
    forward: bool  # every split trains on the past and tests on the future
    notes: list[Note]


def check_cv(cv: Any) -> None:
    """Refuse a `cv` of no known form."""
    if isinstance(cv, Real):
        valid = float(cv) >= 2 if is_integer(cv) else 0 < float(cv) < 1
    elif isinstance(cv, str | type):
        valid = False
    else:
        valid = cv is None or hasattr(cv, "split") or hasattr(cv, "__iter__")
    if not valid:
        raise ValueError(
            f"Unknown cv={cv!r}. Use 2 or more folds, a share of rows to hold out such "
            "as 0.25, a splitter such as KFold(), a list of splits, or 'skip' in a "
            "BaselineComparator."
        )


def make_splits(cv: Any, data: Data, *, ordered: bool, seed: int) -> Splits:
    """Return the splits; `ordered` says that the rows are known to be in time order."""
    check_cv(cv)
    notes: list[Note] = []
    if cv is None or isinstance(cv, Real):
        splitter = _choose(5 if cv is None else cv, data, ordered, seed, notes)
        found = _split(splitter, data.X, data.target.y, data.groups)
    elif hasattr(splitter := cv, "split"):
        if hasattr(cv, "random_state"):  # leave its state, and NumPy's, untouched
            splitter = deepcopy(cv)
            if splitter.random_state is None:
                splitter.random_state = seed
        found = _split(splitter, data.X, data.y, data.metadata.get("groups"))
    else:
        splitter, found = None, cv
    rows = np.arange(len(data.target))
    pairs = [_read_split(split, rows) for split in found]
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise ValueError(
            "cv gave no splits, or one with no rows. A generator of splits can be used "
            "only once: pass list(splits), or the splitter itself."
        )
    name = type(splitter).__name__
    name = "listed splits" if splitter is None or name.startswith("_") else name
    # A single split with its test rows last is as likely to be a plain hold-out.
    forward = all(train.max() < test.min() for train, test in pairs) and (
        ordered or len(pairs) > 1
    )
    if _shared(rows, pairs):
        text = (
            "The splitter puts some rows in both the training and the test set, which "
            "flatters the model. Use splits that keep them apart."
        )
        notes.append(Note(text, "rows_in_both_sets"))
    elif data.groups is not None and (n_shared := _shared(data.groups, pairs)):
        text = (
            f"The splitter puts {n_shared} of {data.groups.max() + 1} groups on both "
            "sides of a split, so the score may not hold for new groups. Use an "
            "integer cv or GroupKFold to keep each group on one side."
        )
        notes.append(Note(text, "groups_in_both_sets"))
    if ordered and not forward:
        text = (
            "The rows are in time order, but the splitter trains on rows later than "
            "some that it tests, which flatters a forecast. Use an integer cv or "
            "TimeSeriesSplit."
        )
        notes.append(Note(text, "trained_on_future"))
    return Splits(pairs, name, forward, notes)


def _split(splitter: Any, X: Any, y: Any, groups: Any) -> Any:
    stock = type(splitter).__module__.startswith("sklearn.")
    if stock and not get_routing_for_object(splitter).consumes("split", ["groups"]):
        groups = None  # it would only warn that it ignores them
    return splitter.split(X, y) if groups is None else splitter.split(X, y, groups)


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


def _shared(labels: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]) -> int:
    """Count the labels that some split both trains and tests on."""
    shared = np.zeros(labels.max() + 1, dtype=bool)
    for train, test in pairs:
        trained = np.zeros_like(shared)
        trained[labels[train]] = True
        shared[labels[test]] |= trained[labels[test]]
    return int(shared.sum())


def _choose(cv: Any, data: Data, ordered: bool, seed: int, notes: list[Note]) -> Any:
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
        if ordered:
            return selection.PredefinedSplit(
                np.repeat([-1, 0], [len(target) - n_test, n_test])
            )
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
    if ordered:
        return selection.TimeSeriesSplit(cv)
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
