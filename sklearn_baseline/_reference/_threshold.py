"""The output at which a binary classifier's prediction changes: f0="threshold"."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from .._utils._calls import call
from .._utils._layers import THRESHOLD_CLASSIFIERS, layers
from .._utils._types import Estimator, Label, UserData
from . import _tuning
from ._outputs import Scale
from ._scales import find_logit_scale
from ._uncalibrated import CalibrationLink


class _DecisionThreshold(NamedTuple):
    """The probability or margin above which the second class is predicted."""

    value: float
    is_probability: bool


def output_at_threshold(
    model: Estimator, X: UserData, outputs: np.ndarray, scale: Scale
) -> float:
    """Return the output at which the predicted class changes.

    The answer is checked against the model's predictions for `X`, whose `outputs` on
    the scale have shape (n_rows,).
    """
    own_threshold = _own_threshold(model)
    if own_threshold is not None:
        threshold = _put_on_scale(own_threshold, model, X, scale)
    elif scale.name == "probability":
        threshold = 0.5
    else:
        threshold = 0.0

    predicts_second = np.asarray(call(model, "predict", X)) == model.classes_[1]
    if not _separates(threshold, outputs, predicts_second):
        raise ValueError(
            f"f0='threshold' would be {threshold:.4g} on the {scale.name} scale, but "
            "the model's predictions do not change class there. Use the scale on which "
            "the model decides, or give f0 as a number on this scale, such as "
            f"f0={threshold if np.isfinite(threshold) else 0:.4g}."
        )
    return float(threshold)


def uncalibrated_threshold(
    model: Estimator, X: UserData, outputs: np.ndarray, link: CalibrationLink
) -> float:
    """Return the output of the model inside a calibration at which the class changes.

    A whole plateau of outputs may have the threshold's probability. They all get one
    class, so the change is at one of its ends, and the predictions for `X` tell which.
    """
    # A calibrated classifier has no margins, so any threshold is a probability.
    own_threshold = _own_threshold(model)
    probability = 0.5 if own_threshold is None else own_threshold.value

    is_above = np.asarray(call(model, "predict", X)) == model.classes_[1]
    if link.steps().sum() < 0:
        is_above = ~is_above
    plateau = link.plateau_at(probability)
    for threshold in (plateau.low, plateau.high):
        if _separates(threshold, outputs, is_above):
            return threshold
    raise ValueError(
        f"f0='threshold' would be a calibrated probability of {probability:.4g}, but "
        "the model's predictions do not change class there. Give f0 as a number or a "
        "Probability."
    )


def _separates(threshold: float, outputs: np.ndarray, is_above: np.ndarray) -> bool:
    """Return whether just these outputs lie above `threshold`, but for rounding."""
    if not np.isfinite(threshold):
        return False
    tolerance = _tuning.THRESHOLD_TOLERANCE * (1 + abs(threshold))
    is_clear_of_threshold = np.abs(outputs - threshold) > tolerance
    disagrees = is_above != (outputs > threshold)
    return not disagrees[is_clear_of_threshold].any()


def _own_threshold(model: Estimator) -> _DecisionThreshold | None:
    """Return the threshold that a binary model was given, if it was given one."""
    if len(model.classes_) != 2:
        raise ValueError(
            "f0='threshold' needs a binary classifier, but this one has "
            f"{len(model.classes_)} classes. For the point where all classes tie, use "
            "a Probability with equal shares."
        )
    # The outermost one has the last word.
    for layer in layers(model):
        if isinstance(layer, THRESHOLD_CLASSIFIERS):
            return _read_threshold(layer)
    return None


def _read_threshold(
    classifier: FixedThresholdClassifier | TunedThresholdClassifierCV,
) -> _DecisionThreshold:
    """Return a classifier's fixed or tuned threshold, restated for its second class."""
    if classifier.response_method == "auto":
        is_probability = hasattr(classifier, "predict_proba")
    else:
        is_probability = classifier.response_method == "predict_proba"

    if isinstance(classifier, FixedThresholdClassifier):
        value = classifier.threshold
        if value == "auto":
            value = 0.5 if is_probability else 0.0
        pos_label = classifier.pos_label
    else:
        value = classifier.best_threshold_
        pos_label = _tuned_pos_label(classifier)

    if pos_label is not None and pos_label == classifier.classes_[0]:
        value = 1 - value if is_probability else -value
    return _DecisionThreshold(float(value), is_probability)


def _tuned_pos_label(classifier: TunedThresholdClassifierCV) -> Label:
    """Return the class that a tuned threshold refers to, or None for the second."""
    # scikit-learn keeps this only on its private scorer.
    try:
        return classifier._curve_scorer._get_pos_label()
    except AttributeError as error:
        raise ValueError(
            "This version of scikit-learn does not say which class the tuned threshold "
            "refers to. Give f0 as a Probability or a number, from best_threshold_."
        ) from error


def _put_on_scale(
    threshold: _DecisionThreshold, model: Estimator, X: UserData, scale: Scale
) -> float:
    """Return the threshold on `scale`, if a verified link leads there from its own."""
    threshold_scale = "probability" if threshold.is_probability else "margin"
    if scale.name == threshold_scale:
        return threshold.value

    if threshold.is_probability:
        if scale.name == "logit":
            return logit(threshold.value)
    else:
        # A margin has a counterpart only if the model's log-odds are a multiple of it.
        logit_scale = scale if scale.name == "logit" else find_logit_scale(model, X)
        margin_sources = ("decision_function", "booster")
        if logit_scale is not None and logit_scale.source in margin_sources:
            log_odds = logit_scale.factor * threshold.value
            return log_odds if scale.name == "logit" else expit(log_odds)

    raise ValueError(
        f"The model's threshold is a {threshold_scale}, which has no verified "
        f"counterpart on the {scale.name} scale. Use scale={threshold_scale!r}."
    )
