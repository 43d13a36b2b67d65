"""Contributions in the forms that users take away: SHAP's objects, and reasons."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from .._utils._extras import import_extra
from .._utils._features import Features
from .._utils._tables import is_pandas
from .._utils._types import UserData
from .._utils._warn import warn
from . import _tuning
from ._features import shown_values
from ._records import Attribution
from ._tables import as_dense, categories_by_column, columns_of, is_numeric

if TYPE_CHECKING:
    from ._explanation import Explanation

_MISSING_AS_TEXT = ("nan", "<NA>", "NaT")


def as_explanation(
    attribution: Attribution,
    base: np.ndarray,
    X: UserData,
    features: Features,
    index: UserData | None,
    output_names: Sequence[str] | None,
) -> "Explanation":
    """Return the contributions for the rows `X` as a `shap.Explanation`.

    `base` of shape (n_outputs,) is the background's mean output, and `index` is the
    rows' pandas index, if any. Without `output_names` there is one output, which gets
    no axis.
    """
    from ._explanation import Explanation  # shap is optional, so not at the top

    columns = shown_values(columns_of(X), features)
    if all(column.dtype != object for column in columns):
        data = np.array(columns, dtype=float).T
        display_data = None
    else:
        data, labels = _codes_and_labels(columns, _category_orders(X, features))
        display_data = _wrap_labels(labels, data)

    outputs = slice(None) if output_names else 0
    explanation = Explanation(
        attribution.contributions[..., outputs],
        base_values=np.tile(base, (len(data), 1))[:, outputs],
        data=data,
        display_data=display_data,
        feature_names=list(features.names),
        output_names=list(output_names) if output_names else None,
        error_std=attribution.errors[..., outputs],
    )
    explanation.instance_names = None if index is None else index.tolist()
    explanation.route = attribution.route
    explanation.route_reason = attribution.route_reason
    return explanation


def _category_orders(X: UserData, features: Features) -> dict[int, list[str]]:
    """Return the categories of each feature that is a pandas categorical, in order."""
    orders = {}
    for position, categories in categories_by_column(X).items():
        feature = features.feature_of_column[position]
        orders[feature] = [str(category) for category in categories]
    return orders


def _codes_and_labels(
    columns: list[np.ndarray], category_orders: dict[int, list[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return numbers for SHAP's plots to draw, and the values to label them with.

    Both have shape (n_rows, n_features). A numeric column is itself in both. Any other
    is labelled by its texts, which are numbered in the order of its categories, if it
    has any, and then alphabetically.
    """
    numbers = np.empty((len(columns), len(columns[0])))
    labels = np.empty(numbers.shape, dtype=object)
    for feature, column in enumerate(columns):
        if column.dtype != object:
            numbers[feature] = column
            labels[feature] = column
            continue
        # The plots take a column for categorical only if every value is a string.
        texts = [value if type(value) is str else _as_text(value) for value in column]
        present = set(texts)
        order = [text for text in category_orders.get(feature, ()) if text in present]
        order += sorted(present.difference(order))
        code_of = {text: code for code, text in enumerate(order)}
        numbers[feature] = [code_of[text] for text in texts]
        labels[feature] = texts
    return numbers.T, labels.T


def _as_text(value: object) -> str:
    """Return a value as a string, with "missing" for each kind of missing value."""
    text = str(value)
    return "missing" if text in _MISSING_AS_TEXT else text


def _wrap_labels(labels: np.ndarray, numbers: np.ndarray) -> object:
    """Return `labels` in SHAP's container, which learns their shape from `numbers`."""
    # Given an array of objects, it would visit every entry to find the shape. That
    # takes 0.7 s for a million entries, and this takes no time.
    slicer = import_extra("slicer", extra="shap", needed_by="explain")
    container = slicer.Obj(numbers)
    container.o = labels
    return container


def as_reasons(
    attribution: Attribution,
    f0: np.ndarray,
    X: UserData,
    features: Features,
    index: UserData | None,
    outputs: np.ndarray,
    top: int,
) -> UserData:
    """Return a pandas frame of the `top` reasons for each row of `X`.

    A row's reasons are the features that push its output furthest to the side of `f0`
    on which it lies. `outputs` of shape (n_rows,) says which output that is for each
    row, and `index` is the rows' pandas index, if any.
    """
    pandas = import_extra("pandas", extra="pandas", needed_by="reasons")
    n_rows = len(outputs)
    n_reasons = min(top, len(features.names))
    rows = np.arange(n_rows)
    contributions = attribution.contributions[rows, :, outputs]
    errors = attribution.errors[rows, :, outputs]

    side = np.where(attribution.outputs[rows, outputs] >= f0[outputs], 1, -1)
    pushes = side[:, None] * contributions
    strongest_first = np.argsort(-pushes, axis=1, kind="stable")

    # The frame has a line for each reason of each row.
    row_of_line = rows.repeat(n_reasons)
    feature_of_line = strongest_first[:, :n_reasons].ravel()
    columns = shown_values(columns_of(X), features)
    shown = np.empty(len(feature_of_line), dtype=object)
    for feature in np.unique(feature_of_line):
        lines = feature_of_line == feature
        shown[lines] = columns[feature][row_of_line[lines]]
    row_labels = rows if index is None else index.to_flat_index()

    frame = pandas.DataFrame(
        {
            "row": row_labels[row_of_line],
            "rank": np.tile(np.arange(1, n_reasons + 1), n_rows),
            "feature": np.array(features.names, dtype=object)[feature_of_line],
            "value": pandas.Series(shown, dtype=object),
            "contribution": contributions[row_of_line, feature_of_line],
            "standard_error": errors[row_of_line, feature_of_line],
        }
    )
    frame.attrs.update(route=attribution.route, route_reason=attribution.route_reason)
    return frame


def as_masker(
    rows: UserData, weights: np.ndarray, is_reproduced: Callable[[UserData], bool]
) -> object:
    """Return a SHAP masker that holds every one of these equally weighted rows.

    ``is_reproduced(table)`` says whether the model gives the background's outputs for
    the same rows in another form.
    """
    shap = import_extra("shap", extra="shap", needed_by="masker")
    if np.ptp(weights) > _tuning.EQUAL_WEIGHTS_ATOL:
        raise ValueError(
            "SHAP's maskers take no weights, and without them this background is not "
            "neutral. Use explain, which honours the weights, or weighting='equal'."
        )
    dense = as_dense(rows)
    if not is_numeric(dense.dtype) or dense.ndim != 2:
        raise ValueError(
            "SHAP's maskers take only numeric columns. Use explain, which handles "
            "strings, categoricals and texts."
        )
    if sparse.issparse(rows) and not is_reproduced(dense):
        raise ValueError(
            "SHAP's maskers hold dense rows, which this model scores differently "
            "from sparse ones, as XGBoost does. Use explain, which keeps them sparse."
        )

    # SHAP's mixtures are floats, whatever it is given.
    floats = dense if dense.dtype.kind == "f" else dense.astype(float)
    if hasattr(rows, "columns"):
        pandas = import_extra("pandas", extra="shap", needed_by="masker")
        floats = pandas.DataFrame(floats, columns=rows.columns)
    # SHAP's TreeExplainer takes only SHAP's own class, so that is used where it can be.
    if is_reproduced(floats):
        return shap.maskers.Independent(floats, max_samples=len(weights))

    if is_pandas(rows):
        from ._masker import TypedMasker  # shap is optional, so not at the top

        masker = TypedMasker(floats, rows)
        if is_reproduced(masker.with_types(floats)):
            return masker
    warn(
        "SHAP's maskers mix rows as floats, in an array or a pandas frame, and from "
        "those this model does not give its outputs. Convert them in the function that "
        "you hand to SHAP, or use explain, which keeps the rows as they are."
    )
    return shap.maskers.Independent(floats, max_samples=len(weights))
