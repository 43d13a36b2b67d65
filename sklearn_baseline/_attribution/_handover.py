"""Values in the forms that users take away: SHAP's objects, and a table of reasons."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._utils._extras import import_extra
from .._utils._tables import is_pandas
from ._explainer import Attribution
from ._features import Features, feature_values
from ._tables import as_cells, columns_of, is_categorical


def as_explanation(
    found: Attribution,
    base: np.ndarray,
    X: Any,
    features: Features,
    index: Any,
    output_names: Sequence[str] | None,
) -> Any:
    """Return a `shap.Explanation`, with no axis for outputs unless they are named."""
    from ._explanation import Explanation

    outputs = slice(None) if output_names else 0
    data, shown = _data(
        feature_values(columns_of(X), features), _category_orders(X, features)
    )
    display_data = None
    if shown is not None:
        # SHAP's container would visit every cell of an object array to find its shape.
        slicer = import_extra("slicer", extra="shap", needed_by="explain")
        display_data = slicer.Obj(data)
        display_data.o = shown
    explanation = Explanation(
        found.values[..., outputs],
        base_values=np.tile(base, (len(data), 1))[:, outputs],
        data=data,
        display_data=display_data,
        feature_names=list(features.names),
        output_names=list(output_names) if output_names else None,
        error_std=found.errors[..., outputs],
    )
    explanation.instance_names = None if index is None else index.tolist()
    explanation.route = found.route
    return explanation


def _category_orders(X: Any, features: Features) -> dict[int, list[str]]:
    """Return the categories of each feature that is a pandas categorical, in order."""
    dtypes = X.dtypes if is_pandas(X) else ()
    return {
        owner: list(map(str, dtype.categories))
        for owner, dtype in zip(features.owners, dtypes, strict=False)
        if is_categorical(dtype)
    }


def _data(
    columns: list[np.ndarray], orders: dict[int, list[str]]
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return numbers for SHAP's plots to draw, and the values to label them with."""
    if all(column.dtype != object for column in columns):
        return np.array(columns, dtype=float).T, None
    data = np.empty((len(columns), len(columns[0])))
    shown = np.empty(data.shape, dtype=object)
    for j, column in enumerate(columns):
        if column.dtype != object:
            data[j] = shown[j] = column
            continue
        # The plots take a column for categorical only if every value is a string.
        texts = [value if type(value) is str else _text(value) for value in column]
        seen = set(texts)
        order = [text for text in orders.get(j, ()) if text in seen]
        order += sorted(seen.difference(order))
        codes = {text: code for code, text in enumerate(order)}
        data[j], shown[j] = list(map(codes.__getitem__, texts)), texts
    return data.T, shown.T


def _text(value: Any) -> str:
    return "missing" if (text := str(value)) in ("nan", "<NA>", "NaT") else text


def as_reasons(
    found: Attribution,
    f0: np.ndarray,
    X: Any,
    features: Features,
    index: Any,
    outputs: np.ndarray,
    top: int,
) -> Any:
    """Return the `top` features of each row, for its entry in `outputs` (n_rows,)."""
    pandas = import_extra("pandas", extra="pandas", needed_by="reasons")
    rows, top = np.arange(len(outputs)), min(top, len(features.names))
    values, errors = found.values[rows, :, outputs], found.errors[rows, :, outputs]
    side = np.where(found.scores[rows, outputs] >= f0[outputs], 1, -1)
    best = np.argsort(-side[:, None] * values, axis=1, kind="stable")[:, :top].ravel()
    rows, shown = rows.repeat(top), np.empty(len(best), dtype=object)
    columns = feature_values(columns_of(X), features)
    for feature in np.unique(best):
        shown[best == feature] = columns[feature][rows[best == feature]]
    return pandas.DataFrame(
        {
            "row": rows if index is None else index.to_flat_index()[rows],
            "rank": np.tile(np.arange(1, top + 1), len(outputs)),
            "feature": np.array(features.names, dtype=object)[best],
            "value": pandas.Series(shown, dtype=object),
            "contribution": values[rows, best],
            "standard_error": errors[rows, best],
        }
    )


def as_masker(
    rows: Any, weights: np.ndarray, is_reproduced: Callable[[Any], bool]
) -> Any:
    """Return a SHAP masker that holds every one of these equally weighted rows."""
    shap = import_extra("shap", extra="shap", needed_by="masker")
    if np.ptp(weights) > 1e-12:
        raise ValueError(
            "SHAP's maskers take no weights, and without them this background is not "
            "neutral. Use explain, which honours the weights, or weighting='equal'."
        )
    cells = as_cells(rows)
    if cells.dtype.kind not in "biuf" or cells.ndim != 2:
        raise ValueError(
            "SHAP's maskers take only numeric columns. Use explain, which handles "
            "strings, categoricals and texts."
        )
    if sparse.issparse(rows) and not is_reproduced(cells):
        raise ValueError(
            "SHAP's maskers hold dense rows, which this model scores differently "
            "from sparse ones, as XGBoost does. Use explain, which keeps them sparse."
        )
    if hasattr(rows, "columns"):
        pandas = import_extra("pandas", extra="shap", needed_by="masker")
        cells = pandas.DataFrame(cells, columns=rows.columns)
    return shap.maskers.Independent(cells, max_samples=len(weights))
