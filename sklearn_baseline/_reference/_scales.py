"""Finding the scale on which a model is explained, and reading scores on it."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_array

from .._results._note import Note
from .._utils._inputs import check_length, check_option, count_rows
from .._utils._layers import comes_from, innermost, innermost_input
from ._background import as_outputs, rows_of

# Their probabilities are shares of votes, with exact zeros and so no finite logit.
VOTING_TREES = (DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier)
_VOTERS = (*VOTING_TREES, KNeighborsClassifier, RadiusNeighborsClassifier)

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
    if is_classifier(estimator):
        kind, options = "a classifier", for_classes
    elif is_regressor(estimator):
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
    if not is_classifier(model):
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
    if not is_softmax and np.shape(model.predict(X))[1:] not in ((), (1,)):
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
    if not hasattr(model, "predict_proba"):
        return False
    # Under a raw, custom or one-vs-all objective, a booster returns something else.
    shares = np.asarray(model.predict_proba(X))
    return shares.ndim == 2 and not (
        (shares < 0).any() or (np.abs(shares.sum(axis=1) - 1) > 1e-3).any()
    )


def _margin(model: Any) -> Scale:
    inner = innermost(model)
    if _is_booster(inner):
        return Scale("margin", "booster")
    if not hasattr(model, "decision_function"):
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
    return comes_from("xgboost", model) or comes_from("lightgbm", model)


def find_logit(model: Any, X: Any) -> Scale | None:
    """Return a recipe for finite logits that reproduce `predict_proba`, if any does."""
    probabilities = np.asarray(model.predict_proba(X))
    for scale, logits in _candidates(model, X):
        if _reproduces(logits, probabilities):
            return scale
    # Log probabilities are logits by definition, but a model that also has a decision
    # function may clip them, as LinearDiscriminantAnalysis does.
    if hasattr(model, "predict_log_proba") and not hasattr(model, "decision_function"):
        with np.errstate(divide="ignore"):
            if np.isfinite(model.predict_log_proba(X)).all():
                return Scale("logit", "predict_log_proba")
    return Scale("logit", "predict_proba") if (probabilities > 0).all() else None


def _candidates(model: Any, X: Any) -> Iterator[tuple[Scale, np.ndarray]]:
    inner = innermost(model)
    if _is_booster(inner):
        source = "booster"
    elif isinstance(inner, MLPClassifier):
        source = "network"
    elif hasattr(model, "decision_function"):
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


def read_scores(model: Any, X: Any, scale: Scale) -> np.ndarray:
    """Return the model's finite scores for `X`, of shape (n,) or (n, K)."""
    if scale.source == "callable":
        scores = as_outputs("scale(estimator, X)", scale.name(model, X))
        check_length("scale(estimator, X)", scores, count_rows(X))
    else:
        scores = as_outputs("the model's output", _on_scale(model, X, scale))
    # A y of one column makes some models answer in a column, which is still one output.
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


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
    if source == "booster":
        keyword = "output_margin" if comes_from("xgboost", inner) else "raw_score"
        return inner.predict(innermost_input(model, X), **{keyword: True})
    if source == "network":
        return _last_layer(inner, innermost_input(model, X))
    with np.errstate(divide="ignore"):
        return np.asarray(getattr(model, source)(X))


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
