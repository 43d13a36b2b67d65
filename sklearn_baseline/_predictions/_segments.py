"""Reading `segments`: the rows that share each value of each column, with a name."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from .._utils._columns import distinct_values
from .._utils._inputs import check_length, to_numpy
from .._utils._layers import comes_from
from .._utils._types import Label, UserData

# Each segment is resampled by itself, and more suggest a continuous column.
MAX_SEGMENTS = 1000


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
    for heading, column in _columns(segments):
        check_length("segments", column, n_rows, "the target")
        codes, values = distinct_values(column)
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


def _check_count(n_segments: int, heading: Label) -> None:
    """Refuse too many segments, naming the column that passes the limit."""
    if n_segments > MAX_SEGMENTS:
        culprit = "" if heading is None else f", with the column {heading!r},"
        raise ValueError(
            f"segments{culprit} makes {n_segments:,} segments, but the limit is "
            f"{MAX_SEGMENTS:,}. Bin a continuous column first, as with pandas.qcut."
        )


def _columns(segments: UserData) -> list[_SegmentColumn]:
    """Return the columns of a dict, a table, an array, a series or a list."""
    if segments is None:
        return []
    if isinstance(segments, Mapping):
        return [_SegmentColumn(name, column) for name, column in segments.items()]
    if hasattr(segments, "columns"):
        # In Arrow, `columns` holds the values.
        names = getattr(segments, "column_names", segments.columns)
        if len(set(names)) < len(names):
            raise ValueError("segments repeats a column's name. Give each its own.")
        return [_SegmentColumn(name, segments[name]) for name in names]
    if isinstance(segments, Sequence) and not isinstance(segments, str):
        is_list_of_rows = len(segments) > 0 and isinstance(segments[0], list)
        if not is_list_of_rows:
            return [_SegmentColumn(None, segments)]
        segments = np.array(segments, dtype=object)
    elif comes_from("pyarrow", segments):
        segments = to_numpy(segments)
    return _columns_of_array(segments)


def _columns_of_array(segments: UserData) -> list[_SegmentColumn]:
    """Return a series under its name, or an array's columns as x0, x1 and so on."""
    n_dimensions = len(getattr(segments, "shape", ()))
    if n_dimensions == 1:
        name = getattr(segments, "name", None)
        heading = None if name == "" else name  # a polars series with no name
        return [_SegmentColumn(heading, segments)]
    if n_dimensions != 2:
        raise ValueError(
            f"segments is a {type(segments).__name__}. Pass the values for each row, "
            "as in segments=X['region'] or X[['region', 'plan']]."
        )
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
