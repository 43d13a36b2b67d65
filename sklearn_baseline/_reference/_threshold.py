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
    if len(model.classes_) != 2:
        raise ValueError(
            "f0='threshold' needs a binary classifier, but this one has "
            f"{len(model.classes_)} classes. For the point where all classes tie, use "
            "a Probability with equal shares."
        )

    wrappers = [
        layer for layer in layers(model) if isinstance(layer, THRESHOLD_CLASSIFIERS)
    ]
    if wrappers:
        # The outermost one has the last word.
        threshold = _put_on_scale(_read_threshold(wrappers[0]), model, X, scale)
    elif scale.name == "probability":
        threshold = 0.5
    else:
        threshold = 0.0

    tolerance = _tuning.THRESHOLD_TOLERANCE * (1 + abs(threshold))
    is_clear_of_threshold = np.abs(outputs - threshold) > tolerance
    predicts_second = np.asarray(call(model, "predict", X)) == model.classes_[1]
    disagrees = predicts_second != (outputs > threshold)
    if not np.isfinite(threshold) or disagrees[is_clear_of_threshold].any():
        raise ValueError(
            f"f0='threshold' would be {threshold:.4g} on the {scale.name} scale, but "
            "the model's predictions do not change class there. Use the scale on which "
            "the model decides, or give f0 as a number or a Probability."
        )
    return float(threshold)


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
