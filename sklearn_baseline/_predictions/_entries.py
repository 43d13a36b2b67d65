"""Reading `folds` and `row_ids`: the fold and the row of each stored prediction.

An *entry* is one position in the user's arrays. Repeated or shuffled splits test a row
several times, so it has several entries. From here on it is one row in several folds,
just as when an estimator is cross-validated.
"""

from typing import NamedTuple

import numpy as np

from .._utils._columns import distinct_values
from .._utils._groups import group_names, in_order_of_appearance
from .._utils._inputs import as_array, check_length, is_per_row, take_rows
from .._utils._types import UserData
from .._utils._warn import brief

# Time and memory grow with the number of folds times the number of rows.
_MOST_GIVEN_FOLDS = 20_000


class Entries(NamedTuple):
    """The fold and the row of each entry, both numbered from zero."""

    folds: np.ndarray | None  # (entries,) None if all are one held-out set
    rows: np.ndarray | None  # (entries,) None if each entry is the row at its position

    def first_of_each_row(self) -> np.ndarray:
        """Return the (rows,) position of each row's first entry."""
        _, first_entries = np.unique(np.asarray(self.rows), return_index=True)
        return first_entries

    def rows_of(self, entries: np.ndarray) -> np.ndarray:
        """Return the row of each of these entries."""
        return entries if self.rows is None else self.rows[entries]

    def by_fold(self) -> list[np.ndarray]:
        """Return the positions of each fold's entries, in the order given."""
        folds = np.asarray(self.folds)
        fold_ends = np.bincount(folds).cumsum()
        return np.split(np.argsort(folds, kind="stable"), fold_ends[:-1])


def read_entries(folds: UserData, row_ids: UserData, n_entries: int) -> Entries:
    """Check the arguments `folds` and `row_ids`, either of which may be None."""
    fold_of_entry = None if folds is None else _read_folds(folds, n_entries)
    row_of_entry = None if row_ids is None else _read_row_ids(row_ids, n_entries)

    if row_of_entry is not None and row_of_entry.max() + 1 < n_entries:
        if fold_of_entry is None:
            raise ValueError(
                "row_ids gives some rows several predictions, but there are no folds. "
                "Pass the split of each prediction as folds=. For held-out rows that "
                "depend on each other, pass groups= instead."
            )
        fold_of_entry = _with_repeats_apart(fold_of_entry, row_of_entry)

    if fold_of_entry is None or fold_of_entry.max() == 0:
        return Entries(folds=None, rows=None)
    if fold_of_entry.max() >= _MOST_GIVEN_FOLDS:
        raise ValueError(
            f"folds has {fold_of_entry.max() + 1:,} different values, but the limit is "
            f"{_MOST_GIVEN_FOLDS:,}. Pass each row's fold, and not its position."
        )
    return Entries(fold_of_entry, row_of_entry)


def _read_folds(folds: UserData, n_entries: int) -> np.ndarray:
    """Check the `folds` argument, and return (entries,) folds numbered from zero."""
    folds = group_names(folds)
    if np.ndim(folds) == 0 or folds.size != len(folds):
        raise ValueError(
            "folds must hold the fold of each row, such as [0, 1, 2, 0, ...], and not "
            "their number, a splitter or a list of splits."
        )
    check_length("folds", folds, n_entries, "y_true")
    folds = as_array("folds", folds).ravel()
    names, fold_of_entry = np.unique(folds, return_inverse=True)
    if names.dtype.kind in "if" and names[0] < 0:
        raise ValueError(
            f"folds holds {names[0]}, which marks rows that were never tested. Remove "
            "those rows, or number the folds from zero."
        )
    return fold_of_entry


def _read_row_ids(row_ids: UserData, n_entries: int) -> np.ndarray:
    """Check `row_ids`, and return (entries,) rows numbered from zero.

    Numbers and dates are ranked, so that positions in X give the order of X. Any other
    ids are numbered as they appear.
    """
    ids = group_names(row_ids)
    if ids.ndim == 0 or ids.size != len(ids):
        raise ValueError(
            "row_ids must hold one id for each prediction, such as its row's position "
            "in X. Where several columns identify a row, make a tuple of them."
        )
    check_length("row_ids", ids, n_entries, "y_true")
    try:
        codes = distinct_values(ids).codes
    except TypeError as error:
        raise ValueError(
            f"row_ids must be numbers, strings, dates or tuples ({error})."
        ) from error
    if codes.min() < 0:
        raise ValueError(
            f"row_ids is missing in {np.count_nonzero(codes < 0):,} place(s), first at "
            f"position {np.argmin(codes)}. Give every prediction the id of its row."
        )
    if ids.dtype.kind in "iufmM":
        return codes  # `distinct_values` sorts these
    return in_order_of_appearance(codes)


def _with_repeats_apart(folds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give each repeat its own folds, if their numbers start again in each.

    That shows as a row that is twice in one fold. A row's first entry is then of the
    first repeat, and so on. All three arrays are (entries,).
    """
    n_folds = folds.max() + 1
    _, first_entries = np.unique(rows * n_folds + folds, return_index=True)
    if len(first_entries) == len(rows):
        return folds

    entries_per_row = np.bincount(rows)
    if entries_per_row.min() == entries_per_row.max():
        # (rows, repeats) the positions of each row's entries.
        table = np.argsort(rows, kind="stable").reshape(len(entries_per_row), -1)
        if _follow_the_repeats(table, folds):
            repeats = np.empty_like(folds)
            repeats[table] = np.arange(table.shape[1])
            return np.unique(repeats * n_folds + folds, return_inverse=True)[1]

    position = np.setdiff1d(np.arange(len(rows)), first_entries)[0]
    raise ValueError(
        f"row_ids puts a row twice in one fold, first at position {position}, and the "
        "order of the predictions does not show their repeats. Give each split its own "
        "number, as in folds=repeat * n_folds + fold, and remove any duplicates."
    )


def _follow_the_repeats(table: np.ndarray, folds: np.ndarray) -> bool:
    """Return whether the columns of a (rows, repeats) table of entries are the repeats.

    They are if the entries come repeat after repeat, or row after row.
    """
    come_by_repeat = (table.max(axis=0)[:-1] < table.min(axis=0)[1:]).all()
    if come_by_repeat:
        return True
    come_by_row = (np.diff(table) == 1).all()
    # Sorting each row's entries by fold mixes the repeats up.
    steps = np.diff(folds[table])
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool(come_by_row and not (is_monotone and steps.any()))


def check_order_is_clear(entries: Entries) -> None:
    """Refuse ids that sort unlike the entries, where the order of the rows is time."""
    if entries.rows is not None and (np.diff(entries.first_of_each_row()) < 0).any():
        raise ValueError(
            "The rows are in time order, but row_ids sorts them unlike the order in "
            "which they come, so either could be that of time. Pass periods=, which "
            "may be the row_ids themselves."
        )


def one_per_row(name: str, values: UserData, entries: Entries) -> UserData:
    """Return each row's value in the user's container; refuse entries that differ.

    A dict is read column by column. Whatever has no value for each entry stays whole.
    """
    if entries.rows is None:
        return values
    if isinstance(values, dict):
        columns = {
            key: one_per_row(f"{name}[{brief(key)}]", column, entries)
            for key, column in values.items()
        }
        has_changed = any(columns[key] is not values[key] for key in values)
        return columns if has_changed else values

    first_entries = entries.first_of_each_row()
    if not is_per_row(values, len(entries.rows)):
        if is_per_row(values, len(first_entries)):
            # It would pass for the rows' values, in an order that the user cannot know.
            check_length(name, values, len(entries.rows), "y_true")
        return values

    first_of_entry = first_entries[entries.rows]
    differs = _differs_from(group_names(values), first_of_entry)
    if differs.any():
        position = int(np.argmax(differs))
        raise ValueError(
            f"row_ids gives the positions {first_of_entry[position]} and {position} "
            f"to one row, but they differ in {name}. Give different rows different "
            f"ids, and put {name} in the order of the predictions."
        )
    return take_rows(values, first_entries)


def _differs_from(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (entries,) whether each differs from the one at its place in `others`."""
    try:
        # As codes, missing values are equal to each other.
        codes = distinct_values(values).codes.reshape(len(values), -1)
    except TypeError:  # lists and arrays have no hash
        pairs = zip(values, values[others], strict=True)
        return np.array([not np.array_equal(value, other) for value, other in pairs])
    return (codes != codes[others]).any(axis=1)
