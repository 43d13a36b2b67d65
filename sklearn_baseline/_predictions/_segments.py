"""Reading `segments`: the rows that share each value of each column, with a name."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from .._results._note import Note
from .._utils._columns import DistinctValues, distinct_values
from .._utils._inputs import check_length, count_rows, is_arrow_column, to_numpy
from .._utils._tables import column_names
from .._utils._types import Label, UserData
from .._utils._warn import brief

# Each segment is resampled by itself, and more suggest a continuous column.
MAX_SEGMENTS = 1000
# A column with more distinct numbers than this is taken for a measurement. The hours of
# a day and the days of a month are not.
_MOST_NUMERIC_SEGMENTS = 31
# If some of the numbers are not whole, fewer are enough.
_MOST_FRACTIONAL_SEGMENTS = 12

_PASS_VALUES = (
    "Pass the values for each row, as in segments=X['region'] or X[['region', 'plan']]."
)
_REPEATED_NAME = "segments repeats a column's name. Give each its own."


class _SegmentColumn(NamedTuple):
    """One column of `segments`."""

    heading: Label  # None if it has no name
    values: UserData


class _SegmentRows(NamedTuple):
    """The positions of the rows that have one value, and that value as text."""

    value: str
    rows: np.ndarray


def read_segments(segments: UserData, n_rows: int) -> dict[str, np.ndarray]:
    """Return the positions of each segment's rows, by names such as "region=north"."""
    rows_by_name: dict[str, np.ndarray] = {}
    for heading, column in _columns(segments, n_rows):
        codes, values = _read_column(heading, column, n_rows)
        _check_count(len(rows_by_name) + len(values), heading)
        for value, rows in _rows_of_each_value(codes, values):
            name = value if heading is None else f"{heading}={value}"
            if name in rows_by_name:
                raise ValueError(
                    f"Two segments would be named {name[:80]!r}. Give each column of "
                    "segments its own name, and values of one type."
                )
            rows_by_name[name] = rows
    return rows_by_name


def numeric_segment_notes(segments: UserData, n_rows: int) -> list[Note]:
    """Return a note on each numeric column that makes a segment of each of many values.

    `segments` must have passed `read_segments`.
    """
    notes = []
    for heading, column in _columns(segments, n_rows):
        values = distinct_values(column).values
        if _are_measurements(values):
            name = "segments" if heading is None else f"The column {brief(heading)}"
            text = (
                f"{name} holds numbers, and each of its {len(values):,} values became "
                "a segment. So many small segments can hide a loss. Bin it, as with "
                "pandas.qcut, or pass it as slices= to search for where the model is "
                "worse. If the numbers are labels, pass them as strings."
            )
            notes.append(Note(text, "numeric_segments"))
    return notes


def _are_measurements(values: UserData) -> bool:
    """Return whether a column's distinct values are many numbers, and not labels."""
    if hasattr(values, "categories"):
        return False
    if not all(isinstance(value, Real) for value in values):
        return False
    if all(value % 1 == 0 for value in values if abs(value) < np.inf):
        return len(values) > _MOST_NUMERIC_SEGMENTS
    return len(values) > _MOST_FRACTIONAL_SEGMENTS


def _read_column(heading: Label, column: UserData, n_rows: int) -> DistinctValues:
    """Code one column, which must hold a single value for each row."""
    name = "segments" if heading is None else f"segments[{brief(heading)}]"
    if not _holds_values(column):
        raise ValueError(f"{name} is {brief(column)}. {_PASS_VALUES}")
    if count_rows(column) < n_rows and _may_be_names(column):
        raise ValueError(
            f"{name} has length {len(column)} but the target has {n_rows} rows. If "
            f"{brief(list(column))} are names of columns, pass the columns themselves, "
            f"as in segments=X[{brief(list(column))}]. Else pass a value for each row."
        )
    check_length(name, column, n_rows, "the target")

    try:
        distinct = distinct_values(column)
    except TypeError:  # lists, arrays and dicts have no hash
        distinct = None
    if distinct is None or len(distinct.codes) != n_rows:
        raise ValueError(
            f"{name} does not hold one plain value for each row. To judge several "
            "columns one by one, give each its own name in a dict or a table. To judge "
            "their combinations, make a tuple of each row."
        )
    return distinct


def _holds_values(data: UserData) -> bool:
    """Return whether `data` is a container, and not one value, a text or a dict."""
    if isinstance(data, str | bytes | Mapping):
        return False
    if hasattr(data, "shape"):
        return len(data.shape) > 0
    return hasattr(data, "__len__")


def _may_be_names(column: UserData) -> bool:
    """Return whether a column holds only texts that all differ, as names do."""
    if len(getattr(column, "shape", ())) > 1 or count_rows(column) == 0:
        return False
    are_texts = all(isinstance(value, str) for value in column)
    return are_texts and len(set(column)) == len(column)


def _check_count(n_segments: int, heading: Label) -> None:
    """Refuse too many segments, naming the column that passes the limit."""
    if n_segments > MAX_SEGMENTS:
        culprit = "" if heading is None else f", with the column {heading!r},"
        raise ValueError(
            f"segments{culprit} makes {n_segments:,} segments, but the limit is "
            f"{MAX_SEGMENTS:,}. Bin a continuous column first, as with pandas.qcut."
        )


def as_table(segments: UserData, n_rows: int) -> UserData:
    """Return a list of columns as a dict of them, and any other `segments` as given."""
    is_list = isinstance(segments, list | tuple)
    if not is_list or len(segments) in (0, n_rows):
        return segments
    for column in segments:
        if not _holds_values(column) or count_rows(column) != n_rows:
            return segments

    table = {}
    for number, column in enumerate(segments):
        names = column_names(column)
        heading = names[0] if names and names[0] != "" else f"x{number}"
        if heading in table:
            raise ValueError(_REPEATED_NAME)
        table[heading] = column
    return table


def _columns(segments: UserData, n_rows: int) -> list[_SegmentColumn]:
    """Return the columns of a dict, a table, an array, a series or a list."""
    if segments is None:
        return []
    segments = as_table(segments, n_rows)
    if isinstance(segments, Mapping):
        return [_SegmentColumn(name, column) for name, column in segments.items()]
    if hasattr(segments, "columns") and hasattr(segments, "__len__"):
        # In Arrow, `columns` holds the values.
        names = getattr(segments, "column_names", segments.columns)
        if len(set(names)) < len(names):
            raise ValueError(_REPEATED_NAME)
        return [_SegmentColumn(name, segments[name]) for name in names]
    if isinstance(segments, Sequence) and not isinstance(segments, str):
        # A tuple is one value, as it is in `groups`.
        if not segments or not isinstance(segments[0], list | np.ndarray):
            return [_SegmentColumn(None, segments)]
        segments = _stack_rows(segments)
    elif is_arrow_column(segments):
        segments = to_numpy(segments)
    return _columns_of_array(segments)


def _stack_rows(rows: Sequence[UserData]) -> np.ndarray:
    """Return a list of rows as a table, in which each value keeps its type."""
    widths = {len(row) if _holds_values(row) else 0 for row in rows}
    if len(widths) > 1:
        raise ValueError(
            f"segments holds lists of different lengths, {brief(sorted(widths))}. Give "
            "each row one value for each column, with None where it is missing."
        )
    return np.array([list(row) for row in rows], dtype=object)


def _columns_of_array(segments: UserData) -> list[_SegmentColumn]:
    """Return a series under its name, or an array's columns as x0, x1 and so on."""
    n_dimensions = len(getattr(segments, "shape", ()))
    if n_dimensions == 1:
        name = getattr(segments, "name", None)
        heading = None if name == "" else name  # a polars series with no name
        return [_SegmentColumn(heading, segments)]
    if n_dimensions > 2:
        raise ValueError(f"segments has shape {segments.shape}. {_PASS_VALUES}")
    if n_dimensions == 0:
        raise ValueError(f"segments is a {type(segments).__name__}. {_PASS_VALUES}")
    columns = to_numpy(segments).T
    if len(columns) == 1:
        return [_SegmentColumn(None, columns[0])]
    return [
        _SegmentColumn(f"x{number}", column) for number, column in enumerate(columns)
    ]


def _rows_of_each_value(codes: np.ndarray, values: UserData) -> list[_SegmentRows]:
    """Return one column's segments in the order of reports, any missing rows last.

    `codes` is (rows,) positions in the distinct `values`, or -1 where missing.
    """
    rows_by_code = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[rows_by_code], np.arange(len(values)))
    missing_rows, *rows_of_code = np.split(rows_by_code, starts)

    segments = [
        _SegmentRows(_as_text(values[code]), rows_of_code[code])
        for code in _report_order(values)
    ]
    if len(missing_rows):
        is_taken = any(segment.value == "missing" for segment in segments)
        name = "(missing)" if is_taken else "missing"
        segments.append(_SegmentRows(name, missing_rows))
    return segments


def _as_text(value: Label) -> str:
    """Write a value for a segment's name, and a whole number without a decimal."""
    # One missing value turns a column of whole numbers into floats.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _report_order(values: UserData) -> list[int]:
    """Return the order of categories as declared, of numbers by size, else by name."""
    if hasattr(values, "categories") and hasattr(values, "codes"):
        keys = values.codes
    elif all(isinstance(value, Real) for value in values):
        keys = list(values)
    else:
        keys = [str(value) for value in values]
    return sorted(range(len(values)), key=lambda code: keys[code])
