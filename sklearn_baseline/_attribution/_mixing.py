"""Making mixtures of rows, in whatever container the model expects."""

from types import ModuleType

import numpy as np
from scipy import sparse

from .._utils._layers import comes_from
from .._utils._types import UserData
from ._tables import as_dense, frame_library, is_categorical, stack_polars


class RowMixer:
    """The background's rows, followed by other rows, ready to be mixed by column.

    The other rows, `X`, must have been made to `conform` to the background.

    Attributes
    ----------
    dense : ndarray of shape (n_rows, n_columns)
        All the rows: numbers if every value is one, or else objects. Missing values
        are NaN.
    is_sparse : bool
        Whether the background is sparse, and so the mixtures will be.
    """

    def __init__(self, background: UserData, X: UserData) -> None:
        self.is_sparse = sparse.issparse(background)
        self._library = frame_library(background)
        if self._library is None:
            self.dense = np.concatenate([as_dense(background), as_dense(X)])
            return

        # A frame is mixed as a frame, so that each column keeps its type.
        if comes_from("polars", background):
            self._frame = stack_polars(self._library, background, X)
        else:
            self._frame = _stack_pandas(self._library, background, X)
        self.dense = as_dense(self._frame)

    def mix(self, sources: np.ndarray, columns: np.ndarray | None = None) -> UserData:
        """Return mixtures, where mixture m has its column c from row `sources[m, c]`.

        If the rows are sparse, `sources` may cover only the columns that `columns`, of
        the same shape, lists for each mixture. The others are left empty. For any other
        container, `columns` must be all of them in order, which is the default.
        """
        if self._library is not None:
            return _mix_frame(self._library, self._frame, sources)

        n_columns = self.dense.shape[1]
        if columns is None:
            columns = np.broadcast_to(np.arange(n_columns), sources.shape)
        entries = self.dense[sources, columns]
        if not self.is_sparse:
            return entries

        row, position = np.nonzero(entries)
        column = columns[row, position]
        # Some of scikit-learn's models take only 32-bit indices.
        indices = (row.astype(np.int32), column.astype(np.int32))
        shape = (len(entries), n_columns)
        return sparse.csr_matrix((entries[row, position], indices), shape)


def _stack_pandas(pandas: ModuleType, top: UserData, bottom: UserData) -> UserData:
    """Return one pandas frame below another, with their columns paired by position."""
    stacked = []
    for (_, upper), (_, lower) in zip(top.items(), bottom.items(), strict=True):
        # Concatenation forgets categoricals unless their categories agree.
        if is_categorical(upper.dtype):
            upper = upper.astype(lower.dtype)
        column = pandas.concat([upper, lower], ignore_index=True)
        stacked.append(column.rename(upper.name))
    return pandas.concat(stacked, axis=1)


def _mix_frame(library: ModuleType, frame: UserData, sources: np.ndarray) -> UserData:
    """Return a pandas or polars frame with column c from the rows `sources[:, c]`."""
    mixed = []
    if comes_from("polars", frame):
        for column, rows in zip(frame.get_columns(), sources.T, strict=True):
            mixed.append(column.gather(rows))
        return library.DataFrame(mixed)

    for (_, column), rows in zip(frame.items(), sources.T, strict=True):
        mixed.append(column.take(rows).reset_index(drop=True))
    return library.concat(mixed, axis=1)
