"""Exact Shapley values of a linear model: slopes times departures from the mean row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from ._readers import DOUBLE, SINGLE
from ._tables import as_cells


def read_slopes(model: Any) -> np.ndarray | None:
    """Return slopes of shape (n_encoded, n_raw_outputs), if the model has any."""
    counts = isinstance(model, ComplementNB | MultinomialNB)
    slopes = getattr(model, "feature_log_prob_" if counts else "coef_", None)
    return None if slopes is None else np.atleast_2d(as_cells(slopes)).T


class LinearRoute:
    """The values of `slopes`, against background rows in the model's own encoding.

    `origins` of shape (n_encoded,) gives the feature that each column comes from.
    """

    name = "linear"

    def __init__(
        self,
        slopes: np.ndarray,
        origins: np.ndarray,
        n_features: int,
        background: Any,
        is_single: bool,
    ) -> None:
        self.slopes, self.shape = slopes, (n_features, slopes.shape[1])
        column, output = np.indices(slopes.shape).reshape(2, -1)
        places = (column, origins[column] * slopes.shape[1] + output)
        shape = (len(slopes), n_features * slopes.shape[1])
        self.spread = sparse.csr_matrix((slopes.ravel(), places), shape)
        cells = self.read(background)
        self.background = cells @ self.spread
        self.magnitude = (abs(cells) @ np.abs(slopes)).max()
        self.precision = SINGLE if is_single else DOUBLE

    def read(self, encoded: Any) -> Any:
        """Return the cells as floats, of shape (n_rows, n_encoded), sparse or not."""
        return (encoded if sparse.issparse(encoded) else as_cells(encoded)).astype(
            float
        )

    def outputs(self, cells: Any) -> np.ndarray:
        """Return the outputs up to a constant, of shape (n_rows, n_outputs)."""
        return cells @ self.slopes

    def values(self, cells: Any, weights: np.ndarray) -> np.ndarray:
        """Return values of shape (n_rows, n_features, n_outputs, n_parts).

        `weights` of shape (n_background, n_parts) weighs the rows once for each part.
        """
        terms = as_cells(cells @ self.spread)[..., None]
        values = terms * weights.sum(axis=0) - self.background.T @ weights
        return values.reshape(len(values), *self.shape, -1)
