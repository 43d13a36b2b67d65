"""Finding the scale on which a model is explained, and a verified way to read it."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier

from .._results._note import Note
from .._utils._calls import call
from .._utils._inputs import check_option
from .._utils._layers import estimator_type, innermost, layer_with_methods
from .._utils._types import Estimator, UserData
from . import _tuning
from ._calibrator import (
    check_may_be_calibrated,
    read_calibration,
    without_calibration,
)
from ._outputs import (
    Scale,
    is_booster,
    predicts_classes,
    probe_rows,
    read_raw,
    to_logits,
)
from ._types import ScaleOption

_REGRESSOR_SCALES = ("response", "log")
_CLASSIFIER_SCALES = ("logit", "probability", "margin", "uncalibrated")
_PROBABILITY = Scale("probability", "predict_proba")

# Their probabilities are shares of votes, with exact zeros and so no finite logit.
_VOTING_CLASSIFIERS = (
    DecisionTreeClassifier,
    RandomForestClassifier,
    ExtraTreesClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
)


class ScaleChoice(NamedTuple):
    """The scale for a model, with a note if it is not the one a user would expect."""

    scale: Scale
    notes: tuple[Note, ...] = ()


def check_scale(scale: ScaleOption, estimator: Estimator) -> None:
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

    check_option("scale", scale, ("auto", *_REGRESSOR_SCALES, *_CLASSIFIER_SCALES))
    model_type = estimator_type(estimator)
    if model_type not in ("classifier", "regressor"):
        raise ValueError(
            f"{type(estimator).__name__} is neither a classifier nor a regressor, so "
            "say what to explain: pass a function scale(estimator, X) as scale."
        )
    allowed = _CLASSIFIER_SCALES if model_type == "classifier" else _REGRESSOR_SCALES
    if scale != "auto" and scale not in allowed:
        raise ValueError(
            f"scale={scale!r} does not apply to a {model_type}. Use 'auto' or one of "
            f"{', '.join(map(repr, allowed))}."
        )
    if scale == "uncalibrated":
        check_may_be_calibrated(estimator)


def find_scale(model: Estimator, X: UserData, scale: ScaleOption) -> ScaleChoice:
    """Resolve the `scale` option for a fitted model, and verify the result on `X`."""
    if callable(scale):
        return ScaleChoice(Scale(scale, "callable"))
    if scale == "uncalibrated":
        return _find_uncalibrated_scale(model, X)
    if predicts_classes(model):
        return _find_classifier_scale(model, X, scale)
    name = "response" if scale == "auto" else scale
    return ScaleChoice(Scale(name, "predict"))


def _find_uncalibrated_scale(model: Estimator, X: UserData) -> ScaleChoice:
    """Return the scale on which to explain the model inside a calibration."""
    inner_model = without_calibration(model)
    if len(inner_model.classes_) != len(model.classes_):
        raise ValueError(
            f"The model inside the calibration knows {len(inner_model.classes_)} "
            f"classes, but was calibrated on {len(model.classes_)}. Calibrate it on "
            "rows of all its classes, and of no others."
        )
    scale, notes = _find_classifier_scale(inner_model, X, "auto")

    # To map f0 back, the calibration's input must be computable from the outputs.
    if read_calibration(model).calibration.reads_probabilities:
        # An SVC's probabilities come from a fit of their own, not from its margin.
        if scale.name == "margin" and scale.source == "decision_function":
            scale = _PROBABILITY
    else:
        # Probabilities may have lost some of the margin, but a multiple of it has not.
        is_multiple = scale.source in ("decision_function", "booster")
        if scale.one_vs_rest or not is_multiple:
            scale, notes = _margin_scale(inner_model), ()
    return ScaleChoice(scale._replace(uncalibrated=True), notes)


def _find_classifier_scale(model: Estimator, X: UserData, scale: str) -> ScaleChoice:
    """Resolve a classifier's scale. "auto" is the logit, where there is one."""
    first_rows = probe_rows(X)
    _check_predicts_one_of_several_classes(model, first_rows)
    has_probabilities = _has_probabilities(model, first_rows)
    inner = innermost(model)
    model_name = type(inner).__name__

    if scale == "auto":
        # An SVC's probabilities are an afterthought that its predictions ignore.
        if not has_probabilities or isinstance(inner, SVC | NuSVC):
            scale = "margin"
        elif _gives_exact_zeros(inner):
            scale = "probability"

    if scale == "margin":
        return ScaleChoice(_margin_scale(model))
    if not has_probabilities:
        raise ValueError(
            f"scale={scale!r} needs probabilities, but {model_name} has no "
            "predict_proba whose rows are shares of one: its scores are a bare margin. "
            "Use scale='margin', or wrap the model in CalibratedClassifierCV."
        )
    if scale == "probability":
        return ScaleChoice(_PROBABILITY)

    logit_scale = find_logit_scale(model, X)
    if logit_scale is not None:
        return ScaleChoice(logit_scale)

    # The model has no finite logits. That is an error if the user asked for them.
    reason = (
        f"{model_name} gives some rows a probability of exactly zero, with no finite "
        "logit"
    )
    if scale == "logit":
        raise ValueError(
            f"{reason}, and clipping is arbitrary. Use scale='probability'."
        )
    if is_booster(inner):
        # Under a hinge objective, predict_proba returns hard labels.
        return ScaleChoice(_margin_scale(model))
    note = Note(f"{reason}, so its probabilities are explained.", "no_finite_logit")
    return ScaleChoice(_PROBABILITY, notes=(note,))


def _has_method(model: Estimator, method: str) -> bool:
    """Return whether `model` really has a method, which a search may only claim."""
    return hasattr(layer_with_methods(model), method)


def _gives_exact_zeros(classifier: Estimator) -> bool:
    """Return whether this type of model gives probabilities of zero by design."""
    if isinstance(classifier, _VOTING_CLASSIFIERS):
        return True
    # Under this loss, a probability is the margin clipped to an interval.
    return getattr(classifier, "loss", None) == "modified_huber"


def _check_predicts_one_of_several_classes(model: Estimator, X: UserData) -> None:
    """Refuse a multilabel classifier, and one that knows a single class."""
    # Many multilabel models have the `classes_` of an ordinary classifier, so only
    # their predictions tell. XGBoost's softmax over two classes predicts two columns
    # as they do, but is not one of them.
    is_softmax = getattr(innermost(model), "objective", None) == "multi:softprob"
    if not is_softmax:
        shape_of_one_prediction = np.shape(call(model, "predict", X))[1:]
        if shape_of_one_prediction not in ((), (1,)):
            raise ValueError(
                "The model predicts several labels for each row, which share no one "
                "scale. Explain one label's model, or pass a function "
                "scale(estimator, X) as scale."
            )
    if len(model.classes_) < 2:
        raise ValueError(
            "The model knows only one class, so it has no score to explain. Fit it on "
            "at least two classes."
        )


def _has_probabilities(model: Estimator, X: UserData) -> bool:
    """Return whether `predict_proba` exists, and gives rows that are shares of one."""
    if not _has_method(model, "predict_proba"):
        return False
    # Under a raw, custom or one-vs-all objective, a booster returns something else.
    shares = np.asarray(call(model, "predict_proba", X))
    if shares.ndim != 2 or (shares < 0).any():
        return False
    sum_errors = np.abs(shares.sum(axis=1) - 1)
    return not (sum_errors > _tuning.PROBABILITY_SUM_TOLERANCE).any()


# Margins


def _margin_scale(model: Estimator) -> Scale:
    """Return the way to read a classifier's margins, if it has one for each class."""
    inner = innermost(model)
    if is_booster(inner):
        return Scale("margin", "booster")
    if not _has_method(model, "decision_function"):
        raise ValueError(
            f"{type(inner).__name__} has no decision_function, so it has no margin. "
            "Use scale='probability' if it has predict_proba, as a vote does with "
            "voting='soft'. Or else pass a function scale(estimator, X): hard labels "
            "cannot be explained."
        )
    if len(model.classes_) > 2 and _has_pairwise_margins(model):
        raise ValueError(
            "With decision_function_shape='ovo' the scores belong to pairs of classes, "
            "not to classes. Use decision_function_shape='ovr'."
        )
    return Scale("margin", "decision_function")


def _has_pairwise_margins(model: Estimator) -> bool:
    """Return whether the decision function has a column for each pair of classes."""
    inner = innermost(model)
    # These give a column for each class, whatever their members give.
    if isinstance(inner, OneVsOneClassifier | OneVsRestClassifier):
        return False
    # Other ensembles, such as stacking and bagging, have their member's columns.
    for parameter in ("final_estimator", "estimator"):
        member = getattr(inner, parameter, None)
        if member is not None:
            return _has_pairwise_margins(member)
    return getattr(inner, "decision_function_shape", None) == "ovo"


# Logits


def find_logit_scale(model: Estimator, X: UserData) -> Scale | None:
    """Return a way to read finite logits that reproduce `predict_proba`, if any does.

    Raw values come first, as they stay finite where probabilities round to zero or one.
    """
    probabilities = np.asarray(call(model, "predict_proba", X))
    source = _source_of_raw_logits(model)
    if source is not None:
        raw = read_raw(model, X, source).astype(float)
        for scale in _conventions_for_logits(model, source, raw):
            if _logits_reproduce(to_logits(raw, scale), probabilities):
                return scale

    # Log probabilities are logits by definition, but a model that also has a decision
    # function may clip them, as LinearDiscriminantAnalysis does.
    may_clip = _has_method(model, "decision_function")
    if _has_method(model, "predict_log_proba") and not may_clip:
        with np.errstate(divide="ignore"):
            log_probabilities = call(model, "predict_log_proba", X)
        if np.isfinite(log_probabilities).all():
            return Scale("logit", "predict_log_proba")

    if (probabilities > 0).all():
        return Scale("logit", "predict_proba")
    return None


def _source_of_raw_logits(model: Estimator) -> str | None:
    """Return the `Scale.source` of the raw values behind the probabilities, if any."""
    inner = innermost(model)
    if is_booster(inner):
        return "booster"
    if isinstance(inner, MLPClassifier):
        return "network"
    if _has_method(model, "decision_function"):
        return "decision_function"
    return None


def _conventions_for_logits(
    model: Estimator, source: str, raw: np.ndarray
) -> list[Scale]:
    """Return the known ways in which raw values stand for logits, likeliest first."""
    factors = [
        1.0,
        float(getattr(innermost(model), "sigmoid", 1)),  # a parameter of LightGBM
        2.0,  # the exponential loss fits half of the log-odds
        1 / (len(model.classes_) - 1),  # AdaBoost
    ]
    distinct_factors = list(dict.fromkeys(factors))

    scales = [Scale("logit", source, factor) for factor in distinct_factors]
    if raw.ndim > 1:
        for factor in distinct_factors:
            scales.append(Scale("logit", source, factor, one_vs_rest=True))
    return scales


def _logits_reproduce(logits: np.ndarray, probabilities: np.ndarray) -> bool:
    """Return whether ``softmax(logits)`` is `probabilities`, but for rounding.

    `probabilities` has shape (n_rows, n_classes). So has `logits`, unless it holds the
    log-odds of two classes. They are compared in log space, and only where a
    probability is accurate enough to tell right logits from wrong ones.
    """
    if logits.ndim == 1:
        logits = np.column_stack([-logits / 2, logits / 2])
    if logits.shape != probabilities.shape:
        return False

    # Near one, every large logit looks right. Near zero, a probability that was
    # computed as `1 - p` has lost digits: its log is off by about eps / probability.
    precision = np.finfo(probabilities.dtype)
    is_accurate = probabilities > np.sqrt(precision.eps)
    is_informative = is_accurate & (probabilities < _tuning.SATURATED_PROBABILITY)
    if is_informative.any():
        cancellation = 1 / probabilities[is_informative]
    else:
        # Values far below eps cannot have come from a subtraction, so they are accurate
        # unless they are close to underflow.
        is_clear_of_underflow = probabilities > 1e3 * precision.tiny
        is_informative = is_clear_of_underflow & (probabilities < precision.eps / 8)
        if not is_informative.any():
            return False
        cancellation = np.zeros(is_informative.sum())

    expected = np.log(probabilities[is_informative].astype(float))
    errors = np.abs(log_softmax(logits, axis=1)[is_informative] - expected)

    # The rounding of a softmax also grows with the largest logit in its row.
    informative_rows, _ = np.nonzero(is_informative)
    largest_logits = np.abs(logits).max(axis=1)[informative_rows]
    rounding = _tuning.LOGIT_ROUNDINGS * precision.eps * (cancellation + largest_logits)
    return bool((errors <= _tuning.LOGIT_TOLERANCE + rounding).all())


def possible_scales(model: Estimator, X: UserData) -> Iterator[Scale]:
    """Yield the ways to read an estimator or a booster, likeliest first.

    Each is worked out only when it is asked for, as some need predictions for `X`.
    """
    if is_booster(innermost(model)):
        yield Scale("margin", "booster")
        yield Scale("logit", "booster")
    elif _has_method(model, "decision_function"):
        yield Scale("margin", "decision_function")
        yield Scale("logit", "decision_function")

    if _has_method(model, "predict_proba"):
        yield _PROBABILITY
        yield Scale("output", "predict_proba")  # both columns, for two classes
        logit_scale = find_logit_scale(model, X)
        if logit_scale is not None:
            yield logit_scale

    predictions = read_raw(model, X, "predict")
    if predictions.dtype.kind in "biuf":
        yield Scale("response", "predict")
        if (predictions > 0).all():
            yield Scale("log", "predict")

    if isinstance(innermost(model), CalibratedClassifierCV):
        # If it holds several models, no scale is left, which the caller reports.
        with suppress(ValueError):
            yield _find_uncalibrated_scale(model, X).scale
