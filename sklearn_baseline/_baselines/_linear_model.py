"""The baseline "linear": a ridge or logistic regression on every column."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from .. import _tuning
from .._utils._raw_table import Column, as_numbers, read_column
from .._utils._types import Estimator, UserData
from ._cells import Cells, Outcomes, cell_of_rows, indicators, learn_cells

# Up to this many terms, a dense matrix is the quicker, and Ridge solves it exactly.
_MOST_DENSE_TERMS = 64
_MOST_ITERATIONS = 1000


class Scale(TypedDict):
    """How a column of numbers is standardized."""

    least: float  # the finite extremes, which stand in for the infinities
    greatest: float
    mean: float
    deviation: float
    has_missing: bool
    has_infinite: bool


class LinearModel(TypedDict):
    """A fitted linear model, and how it makes its terms from a table."""

    scales: dict[int, Scale]  # by position, of the columns of numbers
    cells: dict[int, Cells]  # by position, of the columns of labels
    magnitudes: np.ndarray | None  # in place of both, for a sparse matrix
    model: Estimator | None  # None if there was nothing to learn
    mean: np.ndarray  # (outputs,)
    floors: np.ndarray  # (outputs,) the least amounts that it predicts


def fit_linear(table: UserData, outcomes: Outcomes) -> LinearModel:
    """Fit on standardized numbers, one-hot labels, and flags for what is not finite."""
    linear = LinearModel(
        scales={},
        cells={},
        magnitudes=None,
        model=None,
        mean=outcomes.mean,
        floors=_floors(outcomes),
    )
    columns = {}
    if sparse.issparse(table):
        linear["magnitudes"] = _magnitudes(table)
    else:
        for position in range(table.shape[1]):
            column = columns[position] = read_column(table, position)
            if isinstance(column, np.ndarray):
                linear["scales"][position] = _learn_scale(column, outcomes.weights)
            else:
                most_labels = _tuning.SIMPLE_LINEAR_LABELS
                linear["cells"][position] = learn_cells(column, most_labels=most_labels)

    if outcomes.are_classes:
        if np.count_nonzero(outcomes.mean) < 2:
            return linear
        model = LogisticRegression(max_iter=_MOST_ITERATIONS)
        y = outcomes.values.argmax(axis=1)
    else:
        model = Ridge(tol=1e-8)
        y = outcomes.values
    terms = _terms(linear, table, columns)
    linear["model"] = model.fit(terms, y, sample_weight=outcomes.weights)
    return linear


def predict_linear(
    linear: LinearModel, table: UserData, positions: Sequence[int]
) -> np.ndarray:
    """Return the (rows, outputs) means. The trained columns are at `positions`."""
    n_rows = table.shape[0]
    model = linear["model"]
    if model is None:
        return np.tile(linear["mean"], (n_rows, 1))

    columns = {
        trained: read_column(table, positions[trained])
        for trained in [*linear["scales"], *linear["cells"]]
    }
    terms = _terms(linear, table, columns)
    if isinstance(model, Ridge):
        return np.maximum(model.predict(terms).reshape(n_rows, -1), linear["floors"])
    probabilities = np.zeros((n_rows, len(linear["mean"])))
    probabilities[:, model.classes_] = model.predict_proba(terms)
    return probabilities


def _floors(outcomes: Outcomes) -> np.ndarray:
    """Return a small positive floor for each output that is never negative.

    A line can cross zero, where the deviances and the log errors have no value.
    """
    floors = np.full(outcomes.values.shape[1], -np.inf)
    for output, values in enumerate(outcomes.values.T):
        if values.min() >= 0 and values.max() > 0:
            small = _tuning.SIMPLE_FLOOR_SHARE * outcomes.mean[output]
            floors[output] = min(small, values[values > 0].min())
    return floors


def _learn_scale(numbers: np.ndarray, weights: np.ndarray) -> Scale:
    is_finite = np.isfinite(numbers)
    finite = numbers[is_finite]
    least, greatest = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    if least == greatest:
        mean, deviation = least, np.inf  # so that its term is always zero
    else:
        size = max(-least, greatest)  # dividing by it keeps the squares finite
        shares = weights[is_finite] / weights[is_finite].sum()
        mean = shares @ finite
        deviation = size * np.sqrt(shares @ (finite / size - mean / size) ** 2)
    return Scale(
        least=float(least),
        greatest=float(greatest),
        mean=float(mean),
        deviation=float(deviation),
        has_missing=bool(np.isnan(numbers).any()),
        has_infinite=bool(np.isinf(numbers).any()),
    )


def _terms(
    linear: LinearModel, table: UserData, columns: dict[int, Column]
) -> np.ndarray | sparse.csr_matrix:
    """Return the (rows, terms) matrix that the model reads."""
    if linear["magnitudes"] is not None:
        return _sparse_terms(table, linear["magnitudes"])

    n_rows = table.shape[0]
    of_numbers = []
    for position, scale in linear["scales"].items():
        numbers = as_numbers(columns[position])
        filled = np.nan_to_num(
            numbers, nan=scale["mean"], neginf=scale["least"], posinf=scale["greatest"]
        )
        of_numbers.append((filled - scale["mean"]) / scale["deviation"])
        if scale["has_missing"]:
            of_numbers.append(np.isnan(numbers))
        if scale["has_infinite"]:
            of_numbers.append(np.isinf(numbers))
    dense = np.array(of_numbers, dtype=float).reshape(-1, n_rows).T

    of_labels = []
    for position, cells in linear["cells"].items():
        cell_of_row = cell_of_rows(columns[position], cells)
        of_labels.append(indicators(cell_of_row, cells["count"], np.ones(n_rows)))
    if sum(block.shape[1] for block in of_labels) <= _MOST_DENSE_TERMS:
        return np.hstack([dense, *(block.toarray() for block in of_labels)])
    return sparse.hstack([sparse.csr_matrix(dense), *of_labels], format="csr")


def _magnitudes(matrix: sparse.csc_matrix) -> np.ndarray:
    """Return each column's greatest finite size, or 1. Centring would fill it in."""
    sizes = abs(matrix)
    sizes.data[~np.isfinite(sizes.data)] = 0
    magnitudes = sizes.max(axis=0).toarray().ravel()
    return np.where(magnitudes > 0, magnitudes, 1.0)


def _sparse_terms(table: UserData, magnitudes: np.ndarray) -> sparse.csr_matrix:
    """Return the scaled columns, and then a flag for the missing values of each."""
    scaled = sparse.csr_matrix(table, dtype=float, copy=True)
    is_missing = scaled.copy()
    is_missing.data = np.isnan(scaled.data).astype(float)
    is_missing.eliminate_zeros()
    scaled.data /= magnitudes[scaled.indices]
    scaled.data = np.nan_to_num(scaled.data, nan=0, neginf=-1, posinf=1)
    return sparse.hstack([scaled, is_missing], format="csr")
