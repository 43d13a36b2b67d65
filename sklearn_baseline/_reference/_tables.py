"""Rows as columns that can be mixed, in whatever container the model expects."""

from typing import Any

import numpy as np
from scipy import sparse

from .._utils._extras import import_extra
from .._utils._layers import comes_from


class Table:
    """The background's rows, followed by the rows to explain.

    Attributes
    ----------
    cells : ndarray of shape (n_rows, n_columns)
        The values: numbers if they all are, or else objects. Missing values are NaN.
    """

    def __init__(self, background: Any, X: Any) -> None:
        self.is_sparse = sparse.issparse(background)
        self._library = next(
            (name for name in ("pandas", "polars") if comes_from(name, background)),
            None,
        )
        if self._library is None:
            self.cells = np.concatenate([as_cells(background), as_cells(X)])
            return
        self._module = import_extra(self._library, extra="shap", needed_by="explain")
        stack = self._stack_pandas if self._library == "pandas" else self._stack_polars
        self._frame = stack(background, X)
        self.cells = as_cells(self._frame)

    def _stack_pandas(self, background: Any, X: Any) -> Any:
        if not comes_from("pandas", X):
            names = getattr(X, "columns", background.columns)
            X = self._module.DataFrame(as_cells(X), columns=names).infer_objects()
        if not X.columns.equals(background.columns):
            X = X[background.columns]
        frame = self._module.concat([background, X], ignore_index=True)
        # Concatenation forgets categoricals whose categories differ.
        for name, dtype in background.dtypes.items():
            if dtype == "category" and frame[name].dtype != dtype:
                seen = dict.fromkeys([*dtype.categories, *frame[name].dropna()])
                frame[name] = frame[name].astype(type(dtype)(list(seen), dtype.ordered))
        return frame

    def _stack_polars(self, background: Any, X: Any) -> Any:
        if not comes_from("polars", X):
            names = list(getattr(X, "columns", background.columns))
            X = self._module.DataFrame(as_cells(X).tolist(), names, orient="row")
        parts = [background, X.select(background.columns)]
        return self._module.concat(parts, how="vertical_relaxed")

    @property
    def is_numeric(self) -> bool:
        """Whether every column holds plain numbers."""
        return self.cells.dtype.kind in "biuf"

    def mix(self, sources: np.ndarray, columns: np.ndarray) -> Any:
        """Return rows in which row i has `columns[i, j]` from row `sources[i, j]`.

        Only a sparse table may leave columns out or reorder them.
        """
        if self._library == "pandas":
            series = [
                self._frame.iloc[:, j].take(rows).reset_index(drop=True)
                for j, rows in enumerate(sources.T)
            ]
            return self._module.concat(series, axis=1)
        if self._library == "polars":
            pairs = zip(self._frame.get_columns(), sources.T, strict=True)
            return self._module.DataFrame(
                [column.gather(rows) for column, rows in pairs]
            )
        cells = self.cells[sources, columns]
        if not self.is_sparse:
            return cells
        row, place = np.nonzero(cells)
        positions = (row.astype(np.int32), columns[row, place].astype(np.int32))
        shape = (len(cells), self.cells.shape[1])
        return sparse.csr_matrix((cells[row, place], positions), shape)

    def whole(self) -> Any:
        """Return all the rows, unmixed, in the model's container."""
        return self.mix(*np.indices(self.cells.shape))


def has_columns(rows: Any) -> bool:
    """Return whether `rows` is a table, rather than texts or other single objects."""
    if hasattr(rows, "shape"):
        return len(rows.shape) == 2
    return np.ndim(rows[0]) == 1


def as_cells(rows: Any) -> np.ndarray:
    """Return rows from any container as a dense array."""
    if sparse.issparse(rows):
        return rows.toarray()
    if comes_from("pandas", rows):
        if all(dtype.kind in "biuf" for dtype in rows.dtypes):
            return rows.to_numpy(dtype=float, na_value=np.nan)
        return rows.astype(object).where(rows.notna(), np.nan).to_numpy()
    cells = np.asarray(rows)
    # NumPy would turn the numbers in a list of mixed rows into strings.
    is_mixed = cells.dtype.kind == "U" and not isinstance(rows, np.ndarray)
    return np.asarray(rows, dtype=object) if is_mixed else cells
