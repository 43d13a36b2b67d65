"""Exact Shapley values of a linear model.

An encoded column adds the same to the output whichever other columns are replaced. So,
with weights w_b on the background rows b, column c of a row x contributes

    slope_c * (x_c - sum over b of w_b * b_c),

and a feature contributes the sum over the columns that come from it (Lundberg and Lee,
NeurIPS 2017).
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, MultinomialNB

from .._utils._layers import comes_from
from .._utils._types import Estimator, UserData
from . import _tuning
from ._tables import as_dense
from ._xgboost import read_linear_booster

Matrix: TypeAlias = np.ndarray | sparse.spmatrix | sparse.sparray


class PlainSlopes(NamedTuple):
    """The slopes that give a linear model's raw outputs, less a constant.

    Attributes
    ----------
    slopes : ndarray of shape (n_encoded, n_raw)
        The slopes, as float64.
    precision : float
        The relative error that rounding may leave in the model's own outputs.
    missing_marker : float or None
        If the model skips missing values, the number that marks one, beside NaN.
    """

    slopes: np.ndarray
    precision: float
    missing_marker: float | None = None

    @property
    def n_raw(self) -> int:
        return self.slopes.shape[1]


def read_slopes(model: Estimator) -> PlainSlopes | None:
    """Return the model's slopes, or None if it has none."""
    if isinstance(model, PlainSlopes):  # those on the columns that a stack passes on
        return model
    if comes_from("xgboost", model):
        slopes = read_linear_booster(model)
        if slopes is None:
            return None
        # Rounding errors add up over the columns as a random walk does.
        precision = _tuning.FLOAT32_ROUNDING * np.sqrt(len(slopes))
        return PlainSlopes(slopes, precision, getattr(model, "missing", np.nan))

    # These two add up counts times log probabilities, and so are linear too.
    if isinstance(model, ComplementNB | MultinomialNB):
        slopes = getattr(model, "feature_log_prob_", None)
    else:
        slopes = getattr(model, "coef_", None)
    if slopes is None:
        return None
    slopes = np.atleast_2d(as_dense(slopes)).T
    is_float32 = slopes.dtype == np.float32
    precision = _tuning.FLOAT32_ROUNDING if is_float32 else _tuning.FLOAT64_ROUNDING
    return PlainSlopes(slopes.astype(float), precision)


class LinearRoute:
    """The contributions under a linear model, against one background.

    Parameters
    ----------
    model : PlainSlopes
        The slopes.
    link : ndarray of shape (n_raw, n_outputs)
        Maps the model's raw outputs to those explained.
    feature_of_encoded : ndarray of shape (n_encoded,)
        The feature that each encoded column comes from.
    n_features : int
        The number of features, some of which the model may not see.
    background : table of shape (n_background, n_encoded)
        The background's rows, encoded.

    Attributes
    ----------
    magnitude : float
        The largest sum of absolute terms in a background row's output.
    precision : float
        The relative error that rounding may leave in the model's own outputs.
    """

    name = "linear"

    def __init__(
        self,
        model: PlainSlopes,
        link: np.ndarray,
        feature_of_encoded: np.ndarray,
        n_features: int,
        background: UserData,
    ) -> None:
        slopes = model.slopes @ link
        self.slopes = slopes
        self.n_features = n_features
        self.precision = model.precision
        self.missing_marker = model.missing_marker
        self.to_terms = _map_to_terms(slopes, feature_of_encoded, n_features)
        inputs = self.read_inputs(background)
        self.background_terms = inputs @ self.to_terms
        self.magnitude = (abs(inputs) @ np.abs(slopes)).max()

    def read_inputs(self, encoded: UserData) -> Matrix:
        """Return encoded rows as floats (n_rows, n_encoded), sparse if they were."""
        if sparse.issparse(encoded):
            inputs = encoded.tocsr().astype(float)
            values = inputs.data
        else:
            inputs = values = as_dense(encoded).astype(float)
        if self.missing_marker is not None:
            # To skip a value is to count it as zero. `values` is a view of a copy.
            is_marked = values.astype(np.float32) == np.float32(self.missing_marker)
            values[is_marked | np.isnan(values)] = 0
        return inputs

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
