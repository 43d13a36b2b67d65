"""Sparse terms, for kernels that sum the rows by class, by rank or by series."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Tally:
    """A sparse (rows, `width`) matrix, as entries that each add a row to a column.

    ``Tally(y, n_classes)`` adds each row to the column of its class, so its weighted
    sums are the sizes of the classes. Unlike a SciPy matrix it costs nothing to make,
    which matters on small folds.

    Attributes
    ----------
    columns : The (entries,) column of each entry.
    width : The number of columns.
    values : The (entries,) value of each entry. None means all ones.
    rows : The (entries,) row of each entry. None means one entry for each row, in
        order.
    """

    columns: np.ndarray
    width: int
    values: np.ndarray | None = None
    rows: np.ndarray | None = None

    def at_entries(self, per_row: np.ndarray) -> np.ndarray:
        """Look up each entry's row in a (rows,) array."""
        return per_row if self.rows is None else per_row[self.rows]

    def weighted_values(self, weights: np.ndarray | None) -> np.ndarray | None:
        """Return each entry's value times its row's weight. None means all ones."""
        if weights is None:
            return self.values
        if self.values is None:
            return self.at_entries(weights)
        return self.at_entries(weights) * self.values

    def column_sums(self, weights: np.ndarray | None) -> np.ndarray:
        """Return ``weights @ matrix``, the (`width`,) weighted sums of the columns."""
        sums = np.bincount(
            self.columns, weights=self.weighted_values(weights), minlength=self.width
        )
        return sums.astype(float, copy=False)

    def add_to_rows(self, per_row: np.ndarray, per_column: np.ndarray) -> None:
        """Add ``matrix @ per_column`` to the (rows,) array `per_row`, in place."""
        products = per_column[self.columns]
        if self.values is not None:
            products *= self.values
        rows = np.arange(len(per_row)) if self.rows is None else self.rows
        np.add.at(per_row, rows, products)
