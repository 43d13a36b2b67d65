"""Rows as columns that can be mixed, in whatever container the model expects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._utils._extras import import_extra
from .._utils._inputs import count_rows, take_rows
from .._utils._layers import comes_from
from .._utils._tables import column_names, is_pandas
from .._utils._warn import brief


def _library(rows: Any) -> Any:
    """Return the module of a pandas or polars frame, or None for anything else."""
    for name in ("pandas", "polars"):
        if comes_from(name, rows):
            return import_extra(name, extra="shap", needed_by="explain")
    return None


def column_labels(data: Any) -> tuple[str, ...]:
    """Return the names of a frame's columns, or none for any other container."""
    return (
        tuple(map(str, column_names(data))) if _library(data) and data.shape[1:] else ()
    )


def has_columns(rows: Any) -> bool:
    """Return whether `rows` is a table, rather than texts or other single objects."""
    if hasattr(rows, "shape"):
        return len(rows.shape) == 2
    return np.ndim(rows[0]) == 1


def is_categorical(dtype: Any) -> bool:
    """Return whether this is the dtype of a pandas categorical."""
    return dtype.name == "category"


def rows_of(X: Any, indices: np.ndarray) -> Any:
    """Return the rows at these positions, in the container and sparse format of X."""
    if not sparse.issparse(X):
        return take_rows(X, indices)
    sliceable = X.format in ("csr", "csc", "lil", "dok")
    return (X if sliceable else X.tocsr())[indices].asformat(X.format)


def as_cells(rows: Any) -> np.ndarray:
    """Return rows from any container as a dense array, of numbers if they all are."""
    if sparse.issparse(rows):
        return rows.toarray()
    if is_pandas(rows) and all(d.kind in "biuf" for d in rows.dtypes):
        return rows.to_numpy(dtype=float, na_value=np.nan)
    if _library(rows):
        return np.array(columns_of(rows)).T
    cells = np.asarray(rows)
    # NumPy would turn the numbers in a list of mixed rows into strings.
    is_mixed = cells.dtype.kind == "U" and not isinstance(rows, np.ndarray)
    return np.asarray(rows, dtype=object) if is_mixed else cells


def columns_of(rows: Any) -> list[np.ndarray]:
    """Return each column as numbers, or else as objects with NaN where missing."""
    if is_pandas(rows):
        columns = [_from_pandas(column) for _, column in rows.items()]
    elif comes_from("polars", rows):
        columns = [column.to_numpy() for column in rows.get_columns()]
    else:
        columns = list(as_cells(rows).T)
    return [c if c.dtype.kind in "biuf" else _from_objects(c) for c in columns]


def _from_pandas(column: Any) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(column.isna(), np.nan, column.to_numpy(dtype=object))


def _from_objects(column: np.ndarray) -> np.ndarray:
    column = column.astype(object, copy=False)
    kinds = set(map(type, column))
    if all(issubclass(kind, int | float | np.number | None) for kind in kinds):
        return column.astype(float)
    if type(None) in kinds:
        return np.where([value is None for value in column], np.nan, column)
    return column


def conform(X: Any, background: Any) -> Any:
    """Return the rows to explain in a form that can be mixed with the background's."""
    library = _library(background) if has_columns(background) else None
    if isinstance(X, Mapping):
        X = _one_row(X, background, library)
    if isinstance(X, str) or not count_rows(X):
        raise ValueError("X has no rows. Pass a table or a list of at least one row.")
    if not has_columns(background):
        return X
    if not has_columns(X):
        raise ValueError(
            "X must be a table of rows, even to explain only one. Select it with "
            "X[[0]] or X.iloc[[0]], or pass a dict of its columns."
        )
    X = by_name(X, column_labels(background))
    if (width := np.shape(X[:1] if isinstance(X, list) else X)[1]) != (
        expected := np.shape(background)[1]
    ):
        raise ValueError(
            f"X has {width} features, but the background has {expected}. Pass the "
            "same columns as to fit."
        )
    if library is None:
        return X.tocsr() if sparse.issparse(X) else X
    if comes_from("polars", background):
        if not comes_from("polars", X):
            X = library.DataFrame(
                as_cells(X).tolist(), background.columns, orient="row"
            )
        return library.concat([background.head(0), X], how="vertical_relaxed")
    if not is_pandas(X):
        X = library.DataFrame(as_cells(X), columns=background.columns).infer_objects()
    return _with_categories(X, background)


def by_name(X: Any, labels: tuple[str, ...]) -> Any:
    """Return the columns of a frame that have these labels, in their order."""
    given = column_labels(X)
    if not labels or not given or given == labels:
        return X
    places = dict(zip(given, X.columns, strict=True))
    if missing := [label for label in labels if label not in places]:
        raise ValueError(
            f"X lacks the columns {brief(missing)}. Pass the same columns as to fit."
        )
    return X[[places[label] for label in labels]]


def _one_row(row: Mapping[Any, Any], background: Any, library: Any) -> Any:
    if not has_columns(background):
        return [row]
    if library is None or any(np.ndim(value) for value in row.values()):
        raise ValueError(
            "A dict is read as one row, with one value for each named column of the "
            "frame that the background came from. Otherwise pass a table of rows."
        )
    X = library.DataFrame({name: [value] for name, value in row.items()})
    if is_pandas(background):
        # A lone missing value says nothing about the type of its column.
        for name in X.columns[X.isna().iloc[0]].intersection(background.columns):
            X[name] = background[name].iloc[:0].reset_index(drop=True).reindex([0])
    return X


def _with_categories(X: Any, background: Any) -> Any:
    """Return a pandas frame whose categoricals start with the background's codes."""
    X = X.copy(deep=False)
    for place, (dtype, own) in enumerate(zip(background.dtypes, X.dtypes, strict=True)):
        if not is_categorical(dtype):
            continue
        if not is_categorical(own) or not own.categories.equals(dtype.categories):
            column = X.iloc[:, place].astype(object)
            seen = dict.fromkeys([*dtype.categories, *column.dropna().unique()])
            if len(seen) > len(dtype.categories):
                dtype = type(dtype)(list(seen), dtype.ordered)
            X.isetitem(place, column.astype(dtype))
    return X


class Table:
    """The background's rows, followed by rows that `conform` to them.

    Attributes
    ----------
    cells : ndarray of shape (n_rows, n_columns)
        The values: numbers if they all are, or else objects. Missing values are NaN.
    """

    def __init__(self, background: Any, X: Any) -> None:
        self.is_sparse, self._library = (
            sparse.issparse(background),
            _library(background),
        )
        if self._library is None:
            self.cells = np.concatenate([as_cells(background), as_cells(X)])
            return
        if comes_from("polars", background):
            frame = self._library.concat([background, X], how="vertical_relaxed")
        else:
            pairs = zip(background.items(), X.items(), strict=True)
            stacked = [self._stack(first, second) for (_, first), (_, second) in pairs]
            frame = self._library.concat(stacked, axis=1)
        self._frame, self.cells = frame, as_cells(frame)

    def _stack(self, first: Any, second: Any) -> Any:
        # Concatenation forgets categoricals unless their categories agree.
        if is_categorical(first.dtype):
            first = first.astype(second.dtype)
        return self._library.concat([first, second], ignore_index=True).rename(
            first.name
        )

    def mix(self, sources: np.ndarray, columns: np.ndarray) -> Any:
        """Return rows in which row i has `columns[i, j]` from row `sources[i, j]`.

        Only a sparse table may leave columns out or reorder them.
        """
        if self._library is None:
            cells = self.cells[sources, columns]
            if not self.is_sparse:
                return cells
            row, place = np.nonzero(cells)
            positions = (row.astype(np.int32), columns[row, place].astype(np.int32))
            shape = (len(cells), self.cells.shape[1])
            return sparse.csr_matrix((cells[row, place], positions), shape)
        if comes_from("polars", self._frame):
            pairs = zip(self._frame.get_columns(), sources.T, strict=True)
            return self._library.DataFrame([column.gather(at) for column, at in pairs])
        series = [
            column.take(at).reset_index(drop=True)
            for (_, column), at in zip(self._frame.items(), sources.T, strict=True)
        ]
        return self._library.concat(series, axis=1)
