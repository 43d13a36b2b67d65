"""Finding the scale on which a model is explained, and reading scores on it."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_array

from .._attribution._tables import rows_of
from .._results._note import Note
from .._utils._calls import call, private_copy
from .._utils._inputs import as_array, check_length, check_option, count_rows
from .._utils._layers import (
    comes_from,
    estimator_type,
    innermost,
    innermost_input,
    responder,
)

# Their probabilities are shares of votes, with exact zeros and so no finite logit.
_VOTERS = (
    DecisionTreeClassifier,
    RandomForestClassifier,
    ExtraTreesClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
)

# How each library's `predict` is asked for raw scores.
_RAW_SCORES: dict[str, dict[str, Any]] = {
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
    """A scale, and the recipe that reads a model's scores on it.

    `source` is a method of the model, or "callable", "booster" (the raw margin) or
    "network" (the last layer). `factor` multiplies it, and `one_vs_rest` says that its
    columns are each class's own logit against the rest.
    """

    name: Any
    source: str
    factor: float = 1.0
    one_vs_rest: bool = False


def predicts_classes(model: Any) -> bool:
    """Return whether `model` is a classifier, or a search over one."""
    return estimator_type(model) == "classifier"


def _has(model: Any, method: str) -> bool:
    return hasattr(responder(model), method)


def check_scale(scale: Any, estimator: Any) -> None:
    """Refuse, before fitting, a scale that this kind of estimator cannot have."""
    if not hasattr(estimator, "fit"):
        raise TypeError(
            f"{type(estimator).__name__} is not a scikit-learn estimator. Pass its "
            "outputs to the function background instead."
        )
    if callable(scale):
        try:
            inspect.signature(scale).bind(estimator, None)
        except TypeError as error:
            raise ValueError(
                "A callable scale is called as scale(estimator, X), with the fitted "
                "estimator, and returns the scores to explain."
            ) from error
        return
    for_classes, for_numbers = ("logit", "probability", "margin"), ("response", "log")
    check_option("scale", scale, ("auto", *for_numbers, *for_classes))
    if predicts_classes(estimator):
        kind, options = "a classifier", for_classes
    elif estimator_type(estimator) == "regressor":
        kind, options = "a regressor", for_numbers  # type: ignore[assignment]
    else:
        raise ValueError(
            f"{type(estimator).__name__} is neither a classifier nor a regressor, so "
            "say what to explain: pass a function scale(estimator, X) as scale."
        )
    if scale not in ("auto", *options):
        raise ValueError(
            f"scale={scale!r} does not apply to {kind}. Use 'auto' or one of "
            f"{', '.join(map(repr, options))}."
        )


def find_scale(model: Any, X: Any, scale: Any) -> tuple[Scale, tuple[Note, ...]]:
    """Return the recipe for `scale`, verified on `X`, with notes on the choice."""
    if callable(scale):
        return Scale(scale, "callable"), ()
    if not predicts_classes(model):
        return Scale("response" if scale == "auto" else scale, "predict"), ()
    first_rows = rows_of(X, np.arange(min(count_rows(X), 100)))
    _check_classes(model, first_rows)
    inner = innermost(model)
    name = type(inner).__name__
    has_probabilities = _has_probabilities(model, first_rows)
    if scale == "auto":
        # An SVC's probabilities are an afterthought that its predictions ignore.
        if not has_probabilities or isinstance(inner, SVC | NuSVC):
            scale = "margin"
        elif isinstance(inner, _VOTERS) or _is_huber(inner):
            scale = "probability"
    if scale == "margin":
        return _margin(model), ()
    if not has_probabilities:
        raise ValueError(
            f"scale={scale!r} needs probabilities, but {name} has no predict_proba "
            "whose rows are shares of one: its scores are a bare margin. Use "
            "scale='margin', or wrap the model in CalibratedClassifierCV."
        )
    if scale == "probability":
        return Scale("probability", "predict_proba"), ()
    if logit := find_logit(model, X):
        return logit, ()
    if scale == "auto" and _is_booster(inner):
        # Under a hinge objective, predict_proba returns hard labels.
        return _margin(model), ()
    reason = (
        f"{name} gives some rows a probability of exactly zero, with no finite logit"
    )
    if scale == "logit":
        raise ValueError(
            f"{reason}, and clipping is arbitrary. Use scale='probability'."
        )
    note = Note(f"{reason}, so its probabilities are explained.", "no_finite_logit")
    return Scale("probability", "predict_proba"), (note,)


def _is_huber(model: Any) -> bool:
    return getattr(model, "loss", None) == "modified_huber"


def _check_classes(model: Any, X: Any) -> None:
    # Many multilabel models have the `classes_` of an ordinary classifier. XGBoost's
    # softmax over two classes only predicts like one of them.
    is_softmax = getattr(innermost(model), "objective", None) == "multi:softprob"
    if not is_softmax and np.shape(call(model, "predict", X))[1:] not in ((), (1,)):
        raise ValueError(
            "The model predicts several labels for each row, which share no one scale. "
            "Explain one label's model, or pass a function scale(estimator, X) as "
            "scale."
        )
    if len(model.classes_) < 2:
        raise ValueError(
            "The model knows only one class, so it has no score to explain. Fit it on "
            "at least two classes."
        )


def _has_probabilities(model: Any, X: Any) -> bool:
    if not _has(model, "predict_proba"):
        return False
    # Under a raw, custom or one-vs-all objective, a booster returns something else.
    shares = np.asarray(call(model, "predict_proba", X))
    return shares.ndim == 2 and not (
        (shares < 0).any() or (np.abs(shares.sum(axis=1) - 1) > 1e-3).any()
    )


def _margin(model: Any) -> Scale:
    inner = innermost(model)
    if _is_booster(inner):
        return Scale("margin", "booster")
    if not _has(model, "decision_function"):
        raise ValueError(
            f"{type(inner).__name__} has no decision_function, so it has no margin. "
            "Use scale='probability' if it has predict_proba, or else pass a function "
            "scale(estimator, X): hard labels cannot be explained."
        )
    if len(model.classes_) > 2 and _scores_pairs(model):
        raise ValueError(
            "With decision_function_shape='ovo' the scores belong to pairs of classes, "
            "not to classes. Use decision_function_shape='ovr'."
        )
    return Scale("margin", "decision_function")


def _scores_pairs(model: Any) -> bool:
    """Return whether the decision function has a column for each pair of classes."""
    inner = innermost(model)
    if isinstance(inner, OneVsOneClassifier | OneVsRestClassifier):
        return False
    for name in ("final_estimator", "estimator"):
        if (scorer := getattr(inner, name, None)) is not None:
            return _scores_pairs(scorer)
    return getattr(inner, "decision_function_shape", None) == "ovo"


def _is_booster(model: Any) -> bool:
    return any(comes_from(package, model) for package in _RAW_SCORES)


def find_logit(model: Any, X: Any) -> Scale | None:
    """Return a recipe for finite logits that reproduce `predict_proba`, if any does."""
    probabilities = np.asarray(call(model, "predict_proba", X))
    for scale, logits in _candidates(model, X):
        if _reproduces(logits, probabilities):
            return scale
    # Log probabilities are logits by definition, but a model that also has a decision
    # function may clip them, as LinearDiscriminantAnalysis does.
    if _has(model, "predict_log_proba") and not _has(model, "decision_function"):
        with np.errstate(divide="ignore"):
            if np.isfinite(call(model, "predict_log_proba", X)).all():
                return Scale("logit", "predict_log_proba")
    return Scale("logit", "predict_proba") if (probabilities > 0).all() else None


def _candidates(model: Any, X: Any) -> Iterator[tuple[Scale, np.ndarray]]:
    inner = innermost(model)
    if _is_booster(inner):
        source = "booster"
    elif isinstance(inner, MLPClassifier):
        source = "network"
    elif _has(model, "decision_function"):
        source = "decision_function"
    else:
        return
    raw = _read(model, X, source).astype(float)
    factors = (1, getattr(inner, "sigmoid", 1), 2, 1 / (len(model.classes_) - 1))
    for one_vs_rest in (False, True)[: raw.ndim]:
        for factor in dict.fromkeys(map(float, factors)):
            scale = Scale("logit", source, factor, one_vs_rest)
            yield scale, _to_logits(raw, scale)


def _reproduces(logits: np.ndarray, probabilities: np.ndarray) -> bool:
    if logits.ndim == 1:
        logits = np.column_stack([-logits / 2, logits / 2])
    if logits.shape != probabilities.shape:
        return False
    limits = np.finfo(probabilities.dtype)
    # Near one, every large logit looks right; near zero, `1 - p` has lost its digits.
    telling = (probabilities > np.sqrt(limits.eps)) & (probabilities < 0.99)
    cancellation = 1 / probabilities[telling]
    if not telling.any():
        # Values this small cannot have come from a subtraction, so they are accurate.
        telling = (probabilities > 1e3 * limits.tiny) & (probabilities < limits.eps / 8)
        cancellation = np.zeros(telling.sum())
    expected = np.log(probabilities[telling].astype(float))
    error = np.abs(log_softmax(logits, axis=1)[telling] - expected)
    size = np.abs(logits).max(axis=1)[np.nonzero(telling)[0]]
    tolerance = 1e-7 + 16 * limits.eps * (cancellation + size)
    return bool(telling.any() and (error <= tolerance).all())


def possible_scales(model: Any, X: Any) -> Iterator[Scale]:
    """Yield the ways to read an estimator or a booster, likeliest first."""
    raw = "booster" if _is_booster(innermost(model)) else "decision_function"
    if raw == "booster" or _has(model, raw):
        yield from (Scale("margin", raw), Scale("logit", raw))
    if _has(model, "predict_proba"):
        yield Scale("probability", "predict_proba")
        yield Scale("output", "predict_proba")
        if logit := find_logit(model, X):
            yield logit
    if (predictions := _read(model, X, "predict")).dtype.kind in "biuf":
        yield Scale("response", "predict")
        if (predictions > 0).all():
            yield Scale("log", "predict")


def linear_part(scale: Scale, raw: np.ndarray) -> np.ndarray:
    """Return changes in raw outputs (n, n_raw) as changes on the scale (n, K).

    That holds only if the scale is linear in them, which the caller must check.
    """
    if scale.name == "logit" and raw.shape[1] > 1:
        raw = centre(raw).reshape(len(raw), -1)
    elif scale.name == "probability" and raw.shape[1] == 2:
        raw = raw[:, 1:]
    return scale.factor * raw


def read_scores(model: Any, X: Any, scale: Scale) -> np.ndarray:
    """Return the model's finite scores for `X`, of shape (n,) or (n, K)."""
    if scale.source == "callable":
        scores = private_copy(scale.name(model, private_copy(X)))
        scores = as_outputs("scale(estimator, X)", scores)
        check_length("scale(estimator, X)", scores, count_rows(X))
    else:
        scores = as_outputs("the model's output", _on_scale(model, X, scale))
    # A y of one column makes some models answer in a column, which is still one output.
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def as_outputs(name: str, outputs: Any) -> np.ndarray:
    """Return finite numbers of shape (n,) or (n, K)."""
    outputs = as_array(name, outputs)
    if outputs.dtype.kind not in "biuf" or outputs.ndim > 2 or not outputs.size:
        raise ValueError(
            f"{name} must be numbers of shape (n_samples,) or (n_samples, n_outputs) "
            f"with at least one row, got shape {outputs.shape} and dtype "
            f"{outputs.dtype}. Use scores, not class labels."
        )
    return outputs


def _on_scale(model: Any, X: Any, scale: Scale) -> np.ndarray:
    scores = _read(model, X, scale.source)
    if scale.name == "probability" and scores.shape[1] == 2:
        scores = scores[:, 1]
    elif scale.name == "logit":
        scores = _to_logits(scores.astype(float), scale)
    elif scale.name == "log":
        if (scores <= 0).any():
            raise ValueError(
                "scale='log' needs positive predictions, but the model predicts "
                f"{scores.min():.4g}. Use scale='response'."
            )
        scores = np.log(scores.astype(float))
    return scores


def _read(model: Any, X: Any, source: str) -> np.ndarray:
    inner = innermost(model)
    if hasattr(model, "inplace_predict"):  # XGBoost's own Booster predicts no tables
        kind = "margin" if source == "booster" else "value"
        return model.inplace_predict(X, predict_type=kind)
    if source == "booster":
        (keywords,) = (v for k, v in _RAW_SCORES.items() if comes_from(k, inner))
        return inner.predict(private_copy(innermost_input(model, X)), **keywords)
    if source == "network":
        return _last_layer(inner, innermost_input(model, X))
    with np.errstate(divide="ignore"):
        return np.asarray(call(model, source, X))


def _last_layer(network: MLPClassifier, X: Any) -> np.ndarray:
    """Return the network's logits, which stay finite where its probabilities round."""
    network.predict(X)  # its own checks of the columns
    values = check_array(X, accept_sparse=True, dtype=float)
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    for depth, (coefficients, intercept) in enumerate(layers):
        if depth:
            values = _ACTIVATIONS[network.activation](values)
        values = safe_sparse_dot(values, coefficients) + intercept
    return values.ravel() if values.shape[1] == 1 else values


def _to_logits(raw: np.ndarray, scale: Scale) -> np.ndarray:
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
        logits = log_expit(logits)
    return logits if logits.ndim == 1 else centre(logits)


def centre(logits: np.ndarray) -> np.ndarray:
    """Return the log-odds of two classes' logits, or more classes' centred logits."""
    if logits.shape[-1] == 2:
        return logits[..., 1] - logits[..., 0]
    return logits - logits.mean(axis=-1, keepdims=True)
