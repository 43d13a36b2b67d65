"""Exact Shapley values for linear and tree models, without predicting mixed rows."""

from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble, preprocessing
from sklearn.base import is_classifier
from sklearn.impute import SimpleImputer
from sklearn.tree import DecisionTreeRegressor

from .._utils._layers import comes_from, innermost, innermost_input, transformers
from ._scales import VOTING_TREES, Scale, centre
from ._tables import Table, as_cells

# Steps that treat each column by itself leave every column's Shapley value as it is.
_COLUMNWISE = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
    SimpleImputer,
)
_ADDED_TREES = (
    DecisionTreeRegressor,
    ensemble.ExtraTreesRegressor,
    ensemble.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor,
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
    ensemble.RandomForestRegressor,
)
# TreeExplainer numbers a tree's nodes with 16-bit integers when given a background.
_MOST_NODES = 2**15 - 1


def shortcut_values(
    shap: ModuleType, model: Any, scale: Scale, table: Table, weights: np.ndarray
) -> np.ndarray | None:
    """Return values of shape (n_explained, n_columns, n_outputs), if there is a way.

    They are a proposal: the caller checks that they add up to the model's scores.
    """
    inner = innermost(model)
    if isinstance(inner, VOTING_TREES):
        is_sum = scale.name == "probability"
    else:
        is_raw = scale.source in ("predict", "decision_function", "booster")
        is_sum = is_raw and not scale.one_vs_rest
    is_tree = isinstance(inner, (*VOTING_TREES, *_ADDED_TREES)) or any(
        comes_from(package, inner) for package in ("lightgbm", "xgboost")
    )
    if not (is_sum and table.is_numeric and (is_tree or hasattr(inner, "coef_"))):
        return None
    if is_tree and _is_misread(inner):
        return None
    steps = transformers(model)
    if any(
        not isinstance(step, _COLUMNWISE) or getattr(step, "add_indicator", False)
        for step in steps
    ):
        return None
    rows = innermost_input(model, table.whole()) if steps else table.cells
    cells = as_cells(rows).astype(float)
    if cells.shape != table.cells.shape:
        return None
    if comes_from("xgboost", inner):
        # It reads these cells as missing, which SHAP knows only as NaN.
        cells[cells == inner.missing] = np.nan
        if sparse.issparse(rows) if steps else table.is_sparse:
            cells[cells == 0] = np.nan
    background, X = np.split(cells, [len(weights)])
    if is_tree:
        values = _tree_values(shap, inner, background, weights, X)
    else:
        values = _linear_values(inner, background, weights, X)
    if values is None or not is_classifier(inner):
        return values
    if scale.name == "logit" and values.shape[2] > 1:
        values = centre(values).reshape(*X.shape, -1)
    return scale.factor * (values[..., 1:] if values.shape[2] == 2 else values)


def _is_misread(trees: Any) -> bool:
    """Return whether the trees have nodes that SHAP takes for plain numeric ones.

    Adding up does not expose that: a node may be reached only by mixtures of two rows.
    """
    if comes_from("lightgbm", trees):
        text = trees.booster_.model_to_string()
        marks = ("\ncat_threshold=", "\nis_linear=1", "[zero_as_missing: 1]")
        return any(mark in text for mark in marks)
    if comes_from("xgboost", trees):
        return "c" in (trees.get_booster().feature_types or ())
    return getattr(trees, "is_categorical_", None) is not None


def _linear_values(
    model: Any, background: np.ndarray, weights: np.ndarray, X: np.ndarray
) -> np.ndarray | None:
    coefficients = np.atleast_2d(as_cells(model.coef_))
    if coefficients.shape[1] != X.shape[1]:
        return None
    return (X - weights @ background)[:, :, None] * coefficients.T


def _tree_values(
    shap: ModuleType,
    model: Any,
    background: np.ndarray,
    weights: np.ndarray,
    X: np.ndarray,
) -> np.ndarray | None:
    # SHAP rounds the thresholds to float32. Rounding the rows alike keeps a value that
    # equals a threshold on its own side.
    background, X = (rows.astype(np.float32).astype(float) for rows in (background, X))
    try:
        explainer = shap.TreeExplainer(
            model, background[:1], feature_perturbation="interventional"
        )
        if explainer.model.values.shape[1] > _MOST_NODES:
            return None
        # Values are linear in the background, so rows of one weight go in together.
        # Replacing the explainer's rows spares parsing the trees for each weight.
        values = np.zeros(1)
        for weight in np.unique(weights):
            rows = background[weights == weight]
            explainer.data, explainer.data_missing = rows, np.isnan(rows)
            part = explainer.shap_values(X, check_additivity=False)
            values = values + weight * len(rows) * part.reshape(*X.shape, -1)
    except Exception:
        # SHAP declines models in several ways, none of them an error of the model's:
        # multiclass gradient boosting, linear boosters, unknown losses.
        return None
    return values
