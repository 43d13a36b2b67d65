"""Exact Shapley values of a linear model.

An encoded column adds the same to the output whichever other columns are replaced. So,
with weights w_b on the background rows b, column c of a row x contributes

    slope_c * (x_c - sum over b of w_b * b_c),

and a feature contributes the sum over the columns that come from it (Lundberg and Lee,
NeurIPS 2017).
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from .._utils._types import Estimator, UserData
from ._tables import as_dense

Matrix: TypeAlias = np.ndarray | sparse.spmatrix | sparse.sparray


def read_slopes(model: Estimator) -> np.ndarray | None:
    """Return the model's slopes (n_encoded, n_raw), or None if it has none."""
    # These two add up counts times log probabilities, and so are linear too.
    if isinstance(model, ComplementNB | MultinomialNB):
        slopes = getattr(model, "feature_log_prob_", None)
    else:
        slopes = getattr(model, "coef_", None)
    if slopes is None:
        return None
    return np.atleast_2d(as_dense(slopes)).T


class LinearRoute:
    """The contributions under a linear model, against one background.

    Parameters
    ----------
    slopes : ndarray of shape (n_encoded, n_outputs)
        The slopes, on the explained scale.
    feature_of_encoded : ndarray of shape (n_encoded,)
        The feature that each encoded column comes from.
    n_features : int
        The number of features, some of which the model may not see.
    background : table of shape (n_background, n_encoded)
        The background's rows, encoded.
    precision : float
        The relative error that rounding may leave in the model's own outputs.

    Attributes
    ----------
    magnitude : float
        The largest sum of absolute terms in a background row's output.
    """

    name = "linear"

    def __init__(
        self,
        slopes: np.ndarray,
        feature_of_encoded: np.ndarray,
        n_features: int,
        background: UserData,
        precision: float,
    ) -> None:
        self.slopes = slopes
        self.n_features = n_features
        self.precision = precision
        self.to_terms = _map_to_terms(slopes, feature_of_encoded, n_features)
        inputs = self.read_inputs(background)
        self.background_terms = inputs @ self.to_terms
        self.magnitude = (abs(inputs) @ np.abs(slopes)).max()

    def read_inputs(self, encoded: UserData) -> Matrix:
        """Return encoded rows as floats (n_rows, n_encoded), sparse if they were."""
        if sparse.issparse(encoded):
            return encoded.astype(float)
        return as_dense(encoded).astype(float)

    def outputs(self, inputs: Matrix) -> np.ndarray:
        """Return the outputs up to a constant, of shape (n_rows, n_outputs)."""
        return inputs @ self.slopes

    def contributions(self, inputs: Matrix, weights: np.ndarray) -> np.ndarray:
        """Return contributions of shape (n_rows, n_features, n_outputs, n_parts).

        `weights` of shape (n_background, n_parts) weighs the background in each part.
        """
        terms = as_dense(inputs @ self.to_terms)
        part_totals = weights.sum(axis=0)
        by_part = terms[..., None] * part_totals - self.background_terms.T @ weights
        n_outputs = self.slopes.shape[1]
        return by_part.reshape(len(terms), self.n_features, n_outputs, -1)


def _map_to_terms(
    slopes: np.ndarray, feature_of_encoded: np.ndarray, n_features: int
) -> sparse.csr_matrix:
    """Return the matrix that turns encoded rows into each feature's term per output.

    A term is the sum of slope times value over the feature's columns. The matrix has
    shape (n_encoded, n_features * n_outputs).
    """
    n_encoded, n_outputs = slopes.shape
    column, output = np.indices(slopes.shape).reshape(2, -1)
    term = feature_of_encoded[column] * n_outputs + output
    shape = (n_encoded, n_features * n_outputs)
    return sparse.csr_matrix((slopes.ravel(), (column, term)), shape)
