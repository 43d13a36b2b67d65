"""Reading `segments`."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._utils._columns import distinct_values
from .._utils._inputs import check_length, to_numpy
from .._utils._layers import comes_from

MAX_SEGMENTS = 1000


def read_segments(segments: Any, n_rows: int) -> dict[str, np.ndarray]:
    """Return the positions of each segment's rows, by name."""
    found: dict[str, np.ndarray] = {}
    for heading, column in _columns(segments):
        check_length("segments", column, n_rows, "the target")
        codes, values = distinct_values(column)
        if (n_segments := len(found) + len(values)) > MAX_SEGMENTS:
            which = "" if heading is None else f", with the column {heading!r},"
            raise ValueError(
                f"segments{which} makes {n_segments:,} segments, but the limit is "
                f"{MAX_SEGMENTS:,}. Bin a continuous column first, as with pandas.qcut."
            )
        rows = np.argsort(codes, kind="stable")
        members = np.split(rows, np.searchsorted(codes[rows], np.arange(len(values))))
        named = [(_name(values[i]), members[i + 1]) for i in _in_order(values)]
        if len(members[0]):
            named.append(
                ("(missing)" if "missing" in dict(named) else "missing", members[0])
            )
        for value, own in named:
            name = value if heading is None else f"{heading}={value}"
            if name in found:
                raise ValueError(
                    f"Two segments would be named {name[:80]!r}. Give each column of "
                    "segments its own name, and values of one type."
                )
            found[name] = own
    return found


def _columns(segments: Any) -> list[tuple[Any, Any]]:
    """Return each column with its name, or with None."""
    if segments is None:
        return []
    if isinstance(segments, Mapping):
        return list(segments.items())
    if hasattr(segments, "columns"):
        names = getattr(segments, "column_names", segments.columns)
        if len(set(names)) < len(names):
            raise ValueError("segments repeats a column's name. Give each its own.")
        return [(name, segments[name]) for name in names]
    if isinstance(segments, Sequence) and not isinstance(segments, str):
        if len(segments) and isinstance(segments[0], list):
            return _columns(np.array(segments, dtype=object))
        return [(None, segments)]
    if comes_from("pyarrow", segments):
        segments = to_numpy(segments)
    n_dimensions = len(getattr(segments, "shape", ()))
    if n_dimensions == 1:
        name = getattr(segments, "name", None)
        return [(None if name == "" else name, segments)]
    if n_dimensions != 2:
        raise ValueError(
            f"segments is a {type(segments).__name__}. Pass the values for each row, "
            "as in segments=X['region'] or X[['region', 'plan']]."
        )
    columns = to_numpy(segments).T
    return [(f"x{i}" if len(columns) > 1 else None, c) for i, c in enumerate(columns)]


def _name(value: Any) -> str:
    # A missing value turns whole numbers into floats.
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def _in_order(values: Any) -> list[int]:
    """Return the order of categories as declared, of numbers by size, else by name."""
    keys = getattr(values, "codes", None) if hasattr(values, "categories") else None
    if keys is None:
        numeric = all(isinstance(value, Real) for value in values)
        keys = [value if numeric else str(value) for value in values]
    return sorted(range(len(values)), key=keys.__getitem__)
