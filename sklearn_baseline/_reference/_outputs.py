"""Reading a model's outputs on a given scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_array

from .._attribution._tables import rows_of
from .._utils._calls import call, private_copy
from .._utils._inputs import as_array, check_length, count_rows
from .._utils._layers import comes_from, estimator_type, innermost, innermost_input
from .._utils._types import Estimator, UserData
from . import _tuning
from ._calibrator import without_calibration
from ._types import ScaleOption

# How each boosting library's `predict` is asked for raw margins.
_RAW_MARGIN_KEYWORDS: dict[str, dict[str, str | bool]] = {
    "catboost": {"prediction_type": "RawFormulaVal"},
    "lightgbm": {"raw_score": True},
    "xgboost": {"output_margin": True},
}

_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": np.asarray,
    "logistic": expit,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


class Scale(NamedTuple):
    """A scale, and the recipe that reads a model's outputs on it.

    `ReferenceBackground` pickles these fields by name.

    Attributes
    ----------
    name : str or callable
        "response", "log", "logit", "probability" or "margin"; "output" for the source's
        values as they are; or the user's function ``scale(estimator, X)``.
    source : str
        Where the raw values come from: a method of the model, such as "predict_proba";
        "booster" for a boosting library's raw margin; "network" for the last layer of a
        neural network; or "callable" for the user's function.
    factor : float
        What the raw values are multiplied by to give logits.
    one_vs_rest : bool
        Whether each raw column is one class's own logit against the rest.
    uncalibrated : bool
        Whether all this applies to the model inside a calibration.
    """

    name: ScaleOption
    source: str
    factor: float = 1.0
    one_vs_rest: bool = False
    uncalibrated: bool = False


def predicts_classes(model: Estimator) -> bool:
    """Return whether `model` is a classifier, or a search over one."""
    return estimator_type(model) == "classifier"


def outputs_are_of_classes(model: Estimator, scale: Scale) -> bool:
    """Return whether each output belongs to a class. A user's function's need not."""
    return predicts_classes(model) and not callable(scale.name)


def class_labels(model: Estimator) -> list[object]:
    """Return a classifier's classes as plain Python values."""
    return np.asarray(model.classes_).tolist()


def is_booster(model: Estimator) -> bool:
    """Return whether `model` comes from CatBoost, LightGBM or XGBoost."""
    return any(comes_from(package, model) for package in _RAW_MARGIN_KEYWORDS)


def probe_rows(X: UserData) -> UserData:
    """Return the first few rows, on which to see what form a model's answers take."""
    n_rows = min(count_rows(X), _tuning.PROBE_ROWS)
    return rows_of(X, np.arange(n_rows))


def scoring_model(model: Estimator, scale: Scale) -> Estimator:
    """Return the model that gives the outputs: `model`, or that in its calibration."""
    return without_calibration(model) if scale.uncalibrated else model


def read_outputs(model: Estimator, X: UserData, scale: Scale) -> np.ndarray:
    """Return the model's finite outputs, of shape (n_rows,) or (n_rows, n_outputs)."""
    if callable(scale.name):
        # The function may write into its input, or reuse the memory of its result.
        returned = private_copy(scale.name(model, private_copy(X)))
        outputs = as_outputs("scale(estimator, X)", returned)
        check_length("scale(estimator, X)", outputs, count_rows(X))
    else:
        raw = read_raw(scoring_model(model, scale), X, scale.source)
        outputs = as_outputs("the model's output", _put_on_scale(raw, scale))

    # A y of one column makes some models answer in a column, which is still one output.
    if outputs.shape[1:] == (1,):
        return outputs[:, 0]
    return outputs


def as_outputs(name: str, values: UserData) -> np.ndarray:
    """Return `values` as finite numbers, of shape (n_rows,) or (n_rows, n_outputs)."""
    outputs = as_array(name, values)
    if outputs.dtype.kind not in "biuf" or outputs.ndim > 2 or outputs.size == 0:
        raise ValueError(
            f"{name} must be numbers of shape (n_samples,) or (n_samples, n_outputs) "
            f"with at least one row, got shape {outputs.shape} and dtype "
            f"{outputs.dtype}. Use scores, not class labels."
        )
    return outputs


def read_raw(model: Estimator, X: UserData, source: str) -> np.ndarray:
    """Return a method's result, a booster's margins or a network's last layer."""
    if hasattr(model, "inplace_predict"):
        # This is XGBoost's own Booster, whose `predict` takes no ordinary tables.
        predict_type = "margin" if source == "booster" else "value"
        return model.inplace_predict(X, predict_type=predict_type)
    if source == "booster":
        return _raw_margins(innermost(model), innermost_input(model, X))
    if source == "network":
        return _last_layer(innermost(model), innermost_input(model, X))
    # `predict_log_proba` may take the log of zero, which is reported later.
    with np.errstate(divide="ignore"):
        return np.asarray(call(model, source, X))


def _raw_margins(booster: Estimator, X: UserData) -> np.ndarray:
    """Return the sums of a booster's trees, before its link function."""
    package = next(name for name in _RAW_MARGIN_KEYWORDS if comes_from(name, booster))
    return booster.predict(private_copy(X), **_RAW_MARGIN_KEYWORDS[package])


def _last_layer(network: MLPClassifier, X: UserData) -> np.ndarray:
    """Return the network's logits, which stay finite where its probabilities round."""
    network.predict(X)  # only for its own checks of the columns
    values = check_array(X, accept_sparse=True, dtype=float)
    activation = _ACTIVATIONS[network.activation]
    for layer, coefficients in enumerate(network.coefs_):
        if layer > 0:
            values = activation(values)
        values = safe_sparse_dot(values, coefficients) + network.intercepts_[layer]
    return values.ravel() if values.shape[1] == 1 else values


def _put_on_scale(raw: np.ndarray, scale: Scale) -> np.ndarray:
    """Turn the raw values of `scale.source` into outputs on the scale."""
    if scale.name == "probability" and raw.shape[1] == 2:
        return raw[:, 1]
    if scale.name == "logit":
        return to_logits(raw.astype(float), scale)
    if scale.name == "log":
        if (raw <= 0).any():
            raise ValueError(
                "scale='log' needs positive predictions, but the model predicts "
                f"{raw.min():.4g}. Use scale='response'."
            )
        return np.log(raw.astype(float))
    return raw


def to_logits(raw: np.ndarray, scale: Scale) -> np.ndarray:
    """Turn raw values into log-odds (n_rows,) or centred logits (n_rows, n_classes)."""
    if scale.source == "predict_proba":
        with np.errstate(divide="ignore"):
            raw = np.log(raw)
    if np.isinf(raw).any():
        raise ValueError(
            "The model gives some rows a probability of exactly zero, so their logits "
            "are infinite. Use scale='probability'."
        )

    logits = scale.factor * raw
    if scale.one_vs_rest:
        # Such a model divides each class's expit by their sum, which is the softmax of
        # their logarithms.
        logits = log_expit(logits)
    return logits if logits.ndim == 1 else centre_logits(logits)


def centre_logits(logits: np.ndarray) -> np.ndarray:
    """Remove the shift that all classes' logits share, which changes no probability.

    The classes are on the last axis. Two become one number, the log-odds of the second.
    More become logits that sum to zero.
    """
    if logits.shape[-1] == 2:
        return logits[..., 1] - logits[..., 0]
    return logits - logits.mean(axis=-1, keepdims=True)


def changes_on_scale(scale: Scale, raw_changes: np.ndarray) -> np.ndarray:
    """Turn changes in raw values (n, n_raw) into changes in outputs (n, n_outputs).

    The exact routes to Shapley values use this on a model's slopes or leaves. It holds
    only if the scale is linear in the raw values, which the caller must check.
    """
    n_changes, n_raw = raw_changes.shape
    if scale.name == "logit" and n_raw > 1:
        raw_changes = centre_logits(raw_changes).reshape(n_changes, -1)
    elif scale.name == "probability" and n_raw == 2:
        raw_changes = raw_changes[:, 1:]
    return scale.factor * raw_changes
