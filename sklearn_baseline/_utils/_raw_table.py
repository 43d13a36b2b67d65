"""Reading each column of a raw table, in any container, as numbers or as labels."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Real

import numpy as np
from scipy import sparse

from ._columns import DistinctValues, distinct_values
from ._inputs import to_numpy
from ._layers import comes_from
from ._tables import column_names, is_pandas
from ._types import Label, UserData

# Numbers are (rows,) floats, with NaN where one is missing.
Column = np.ndarray | DistinctValues


def as_table(X: UserData) -> UserData:
    """Return `X` as a frame, a 2-D array or a CSC matrix; refuse what is no table."""
    table = X
    if sparse.issparse(X) and X.ndim == 2:
        table = sparse.csc_matrix(X, dtype=float, copy=True)
        table.sum_duplicates()
    elif isinstance(X, list | tuple):
        table = np.array(X, dtype=object)  # so that each column keeps its own type
    elif isinstance(X, np.ndarray) or not column_names(X):
        table = to_numpy(X)

    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(
            "The simple baselines need X to be a table of rows and columns, but this "
            f"{type(X).__name__} has the shape {shape}. For texts, images or other "
            "objects, pass a small estimator that can read them as a baseline instead."
        )
    return table


def read_column(table: UserData, position: int) -> Column:
    """Return a column as numbers if it holds only those or times, else as labels."""
    return read_values(raw_column(table, position))


def raw_column(table: UserData, position: int) -> UserData:
    """Return one column of a table, in the table's own kind of container."""
    if sparse.issparse(table):
        return table[:, [position]].toarray().ravel()
    if is_pandas(table):
        return table.iloc[:, position]
    if comes_from("pyarrow", table):
        return table.column(position)
    if comes_from("polars", table):
        return table.to_series(position)
    return table[:, position]


def read_values(column: UserData) -> Column:
    """Read a series or a one-dimensional array, as `read_column` does."""
    if is_pandas(column):
        return _read_pandas(column)
    if comes_from("polars", column):
        if column.dtype.is_nested():
            return _read_objects(column.to_list())
        return _read_array(column.to_numpy())
    return _read_array(to_numpy(column))


def _read_pandas(series: UserData) -> Column:
    kind = series.dtype.kind
    if series.dtype.name == "category":  # labels, even if they are numbers
        return distinct_values(series)
    if kind in "biuf":
        return series.to_numpy(dtype=float, na_value=np.nan)
    if getattr(series.dtype, "tz", None) is not None:
        series = series.dt.tz_convert(None)  # to UTC
    if kind in "Mm" and isinstance(series.dtype, np.dtype):
        return _read_array(series.to_numpy())
    return _read_objects(series)


def _read_array(array: np.ndarray) -> Column:
    kind = array.dtype.kind
    if kind in "biuf":
        return array.astype(float)
    if kind == "M":
        return (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if kind == "m":
        return array / np.timedelta64(1, "s")
    if kind in "US":
        # An array of strings has no other way to hold a column of numbers.
        with suppress(ValueError):
            return array.astype(float)
    return _read_objects(array)


def _read_objects(objects: UserData) -> Column:
    try:
        column = distinct_values(objects)
    except (TypeError, NotImplementedError):  # lists and dicts cannot be hashed
        texts = [str(each) if hasattr(each, "__len__") else each for each in objects]
        column = distinct_values(texts)
    if all(_as_number(value) is not None for value in column.values):
        return as_numbers(column)
    return column


def _as_number(value: object) -> float | None:
    """Return a number as a float and a time in seconds; None for anything else."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(as_numbers(_read_array(np.array([value])))[0])
    if isinstance(value, float | Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    value = getattr(value, "start_time", value)  # of a pandas period
    if isinstance(value, datetime):
        # Python would read a time without a zone in the machine's own.
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC).timestamp()
    return None


def as_numbers(column: Column) -> np.ndarray:
    """Return the (rows,) numbers of a column. Any other value counts as missing."""
    if isinstance(column, np.ndarray):
        return column
    numbers = [_as_number(value) for value in column.values]
    # None becomes NaN. The last entry serves the code -1.
    return np.array([*numbers, None], dtype=float)[column.codes]


def as_labels(column: Column) -> DistinctValues:
    """Return a column as labels, whatever it holds."""
    if isinstance(column, np.ndarray):
        return distinct_values(column)
    return column


def label_text(value: Label) -> str:
    """Return a label as text that is the same in any container, as for 1 and 1.0."""
    if isinstance(value, str):
        return str(value)
    number = _as_number(value)
    return str(value if number is None else number)


def text_names(table: UserData) -> list[str]:
    """Return the names of the columns if they are distinct strings, and else none."""
    names: Sequence[Label] = column_names(table)
    if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
        return [str(name) for name in names]
    return []


def with_column_reordered(X: UserData, position: int, order: np.ndarray) -> UserData:
    """Return a copy of `X`, in its own container, with one column's rows in `order`."""
    if sparse.issparse(X):
        matrix = X.tocsc()
        moved = matrix[:, [position]][order]
        parts = [matrix[:, :position], moved, matrix[:, position + 1 :]]
        return sparse.hstack(parts, format=X.format)
    if is_pandas(X):
        frame = X.copy()
        frame.isetitem(position, X.iloc[order, position].set_axis(X.index))
        return frame
    if comes_from("polars", X):
        return X.with_columns(X.to_series(position).gather(order))
    if comes_from("pyarrow", X):
        return X.set_column(position, X.field(position), X.column(position).take(order))
    array = as_table(X).copy()
    array[:, position] = array[order, position]
    return array.tolist() if isinstance(X, list | tuple) else array
