"""Handing a background over to SHAP."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from .._utils._extras import import_extra
from .._utils._inputs import count_rows
from .._utils._layers import layers
from ._background import column_labels
from ._result import Background
from ._scales import Scale, read_scores
from ._shapley import Game
from ._shortcuts import shortcut_values
from ._tables import Table, as_cells, has_columns

# The relative error that a sum of float32 numbers can gather.
_ROUNDING = 2e-6


def explain(
    model: Any, scale: Scale, background: Background, X: Any, n_permutations: int
) -> Any:
    """Return a `shap.Explanation` of the scores for `X` against `background`."""
    shap = import_extra("shap", extra="shap", needed_by="explain")
    rows = background.rows
    _check_like(rows, X)
    scores = read_scores(model, X, scale).astype(float)
    names = list(column_labels(rows) or column_labels(X))
    if not has_columns(rows):
        vectoriser, model = _split_off_vectoriser(model, scale)
        rows, X = vectoriser.transform(rows), vectoriser.transform(X)
        names = list(map(str, vectoriser.get_feature_names_out()))
    table = Table(rows, X)
    totals = (scores - background.mean_output).reshape(len(scores), -1)

    proposal = shortcut_values(shap, model, scale, table, background.weights)
    values, pending = _verified(proposal, totals, table, background)
    score = partial(read_scores, model, scale=scale)
    for row in np.flatnonzero(pending).tolist():
        game = Game(score, table, background.weights, len(background) + row)
        values[row] = game.shapley_values(n_permutations, background.diagnostics.seed)
    values = _without_rounding(values, totals, background)

    is_scalar = scores.ndim == 1
    return shap.Explanation(
        values[..., 0] if is_scalar else values,
        base_values=np.broadcast_to(background.mean_output, scores.shape).copy(),
        data=table.cells[len(background) :],
        feature_names=names or [f"x{j}" for j in range(values.shape[1])],
        output_names=None if is_scalar else list(background.output_names),
    )


def _check_like(rows: Any, X: Any) -> None:
    """Refuse an X whose rows cannot be mixed with the background's `rows`."""
    if not count_rows(X):
        raise ValueError("X has no rows. Pass at least one row to explain.")
    if has_columns(rows) and not has_columns(X):
        raise ValueError(
            "X must be a table of rows, even to explain only one. Select it with "
            "X[[0]] or X.iloc[[0]]."
        )
    given = column_labels(X)
    if given and (missing := [c for c in column_labels(rows) if c not in given]):
        raise ValueError(
            f"X lacks the columns {missing}. Pass the same columns as to fit."
        )


def _split_off_vectoriser(model: Any, scale: Scale) -> tuple[Any, Any]:
    """Return the first step of a pipeline over texts, and the model that follows it."""
    pipeline = next((m for m in layers(model) if isinstance(m, Pipeline)), None)
    if (
        pipeline is None
        or callable(scale.name)
        or len(pipeline) < 2
        or not hasattr(pipeline[0], "get_feature_names_out")
    ):
        raise ValueError(
            "explain needs rows with columns, or else a built-in scale and a Pipeline "
            "that starts with a vectoriser that names its columns. Vectorise the rows "
            "first, and wrap only the model that follows."
        )
    return pipeline[0], pipeline[1:]


def _verified(
    proposal: np.ndarray | None,
    totals: np.ndarray,
    table: Table,
    background: Background,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values so far, and which rows are still to be explained."""
    shape = (len(totals), table.cells.shape[1], totals.shape[1])
    if proposal is not None and proposal.shape == shape:
        # Trees are explained in float32, so allow for its rounding and no more.
        size = np.abs(proposal).sum(axis=1) + background.output_sample.std(axis=0)
        # Outputs far from zero are rounded more, but must not hide a real miss.
        offset = _ROUNDING * np.abs(background.mean_output)
        tolerance = 1e-5 * size + np.minimum(offset, 1e-3 * size)
        misses = (np.abs(totals - proposal.sum(axis=1)) > tolerance).any(axis=1)
        # A few misses are rows that SHAP sends down the wrong side of a split. Many
        # mean that it has misread the model, and that the rest agree only by chance.
        if np.isfinite(proposal).all() and misses.mean() <= 0.1:
            return proposal, misses
    return np.zeros(shape), np.ones(len(totals), dtype=bool)


def _without_rounding(
    values: np.ndarray, totals: np.ndarray, background: Background
) -> np.ndarray:
    """Share out what rounding has left over, and refuse anything larger."""
    left_over = totals - values.sum(axis=1)
    sizes = np.abs(values).sum(axis=1)
    size = sizes + np.abs(totals) + background.output_sample.std(axis=0)
    offset = _ROUNDING * np.abs(background.outputs).max(axis=0)
    if (np.abs(left_over) > 1e-4 * size.max(axis=0) + offset).any():
        raise ValueError(
            "The attributions do not add up, because the model scores the same row "
            "differently from one call to the next. Pass X as it was passed to fit, "
            "with its columns in the same order and sparse only if it was then. The "
            "model's predictions must not be random or depend on the other rows."
        )
    shares = np.divide(left_over, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return values + np.abs(values) * shares[:, None]


def make_masker(background: Background, score: Callable[[Any], np.ndarray]) -> Any:
    """Return a SHAP masker that holds every row of an equally weighted background."""
    shap = import_extra("shap", extra="shap", needed_by="masker")
    if np.ptp(background.weights) > 1e-12:
        raise ValueError(
            "SHAP's maskers take no weights, and without them this background is not "
            "neutral. Use explain, which honours the weights, or weighting='equal'."
        )
    rows = as_cells(background.rows)
    if rows.dtype.kind not in "biuf" or rows.ndim != 2:
        raise ValueError(
            "SHAP's maskers take only numeric columns. Use explain, which handles "
            "strings, categoricals and texts."
        )
    if sparse.issparse(background.rows):
        outputs = background.outputs
        rounding = 1e-4 * np.abs(outputs).max() + 1e-4 * background.output_sample.std()
        if np.abs(score(rows) - outputs).max() > rounding:
            raise ValueError(
                "SHAP's maskers hold dense rows, which this model scores differently "
                "from sparse ones, as XGBoost does. Use explain, which keeps them "
                "sparse."
            )
    if hasattr(background.rows, "columns"):
        pandas = import_extra("pandas", extra="shap", needed_by="masker")
        rows = pandas.DataFrame(rows, columns=background.rows.columns)
    return shap.maskers.Independent(rows, max_samples=len(background))
