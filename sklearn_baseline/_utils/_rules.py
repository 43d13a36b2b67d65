"""Rules on the columns of a table, such as ``plan=basic & tenure<=12``."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ._inputs import has_entries, is_arrow_column
from ._raw_table import (
    Column,
    as_labels,
    as_numbers,
    as_table,
    label_text,
    raw_column,
    read_values,
)
from ._tables import column_names, is_numbering
from ._types import UserData
from ._warn import brief

# The types of the value that each operator takes.
OPERATORS: dict[str, tuple[type, ...]] = {
    "<=": (float,),
    ">": (float,),
    "=": (float, str),
    "missing": (type(None),),
}


class Condition(NamedTuple):
    """One test of one column. A missing value passes only the test "missing"."""

    column: str
    operator: str  # one of `OPERATORS`
    value: str | float | None  # a `label_text`, a number, or a time in seconds


def named_columns(name: str, table: UserData) -> Iterator[tuple[str, UserData]]:
    """Yield the heading and the values of each column of the argument `name`.

    It is a table, a dict of columns or one column. Columns without names are x0, x1...
    """
    if isinstance(table, Mapping):
        headings = [str(heading) for heading in table]
        columns = (_one_column(name, column) for column in table.values())
    elif _is_one_column(table):
        (heading,) = column_names(table) or [""]
        headings = [str(heading) or "x0"]
        columns = (_one_column(name, column) for column in [table])
    else:
        table = _as_table(name, table)
        headings = [str(heading) for heading in column_names(table)]
        if is_numbering(headings):
            headings = [f"x{position}" for position in range(table.shape[1])]
        columns = (raw_column(table, position) for position in range(len(headings)))
    if len(set(headings)) < len(headings):
        raise ValueError(f"{name} repeats a column's name. Give each its own.")
    yield from zip(headings, columns, strict=True)


def _is_one_column(data: UserData) -> bool:
    if isinstance(data, list | tuple):
        return not (data and has_entries(data[0]))
    if sparse.issparse(data):
        return False
    return is_arrow_column(data) or len(getattr(data, "shape", ())) == 1


def _one_column(name: str, column: UserData) -> UserData:
    if not _is_one_column(column):
        raise ValueError(f"Each column of {name} must hold one value for each row.")
    if isinstance(column, list | tuple):
        return np.fromiter(column, dtype=object, count=len(column))
    return column


def _as_table(name: str, data: UserData) -> UserData:
    try:
        return as_table(data)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a table, a dict of columns or one column, but it is "
            f"{brief(data)}. Pass the values of each row, as in X[['plan', 'tenure']]."
        ) from None


def rows_that_meet(conditions: tuple[Condition, ...], table: UserData) -> np.ndarray:
    """Return the (rows,) mask of the rows of `table` that meet every condition."""
    wanted = {condition.column for condition in conditions}
    headings = []
    columns = {}
    for heading, values in named_columns("X", table):
        headings.append(heading)
        if heading in wanted:
            columns[heading] = read_values(values)
    if lacking := sorted(wanted.difference(columns)):
        raise ValueError(
            f"The rule needs the column(s) {lacking}, but X has {brief(headings)}. "
            "Pass a table with the columns that were given as slices=."
        )
    masks = [_meets(condition, columns[condition.column]) for condition in conditions]
    return np.logical_and.reduce(masks)


def _meets(condition: Condition, column: Column) -> np.ndarray:
    """Return the (rows,) mask of the values that meet one condition."""
    if condition.operator == "missing":
        return _is_missing(column)
    if isinstance(condition.value, str):
        codes, labels = as_labels(column)
        is_match = [label_text(label) == condition.value for label in labels]
        return np.array([*is_match, False])[codes]  # the last serves the code -1

    numbers = as_numbers(column)
    if (np.isnan(numbers) & ~_is_missing(column)).any():
        raise ValueError(
            f"The rule compares {condition.column!r} with a number or a time, but X "
            "has other values there. Give it the type that it had in slices=."
        )
    assert condition.value is not None
    if condition.operator == "<=":
        return numbers <= condition.value
    if condition.operator == ">":
        return numbers > condition.value
    return numbers == condition.value


def _is_missing(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return np.isnan(column)
    return column.codes < 0
