"""Reading a binary classifier's own decision threshold."""

from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.model_selection import FixedThresholdClassifier

from .._utils._layers import THRESHOLD_CLASSIFIERS, layers
from ._scales import Scale, find_logit


def threshold_score(model: Any, X: Any, scores: np.ndarray, scale: Scale) -> float:
    """Return the score at which the predicted class changes, checked on `X`."""
    if len(model.classes_) != 2:
        raise ValueError(
            f"f0='threshold' needs a binary classifier, but this one has "
            f"{len(model.classes_)} classes. For the point where all classes tie, use "
            "a Probability with equal shares."
        )
    thresholded = [m for m in layers(model) if isinstance(m, THRESHOLD_CLASSIFIERS)]
    if thresholded:
        score = _to_scale(*_own_threshold(thresholded[0]), model, X, scale)
    else:
        score = 0.5 if scale.name == "probability" else 0.0
    is_clear = np.abs(scores - score) > 1e-5 * (1 + abs(score))
    is_second = np.asarray(model.predict(X)) == model.classes_[1]
    if not np.isfinite(score) or (is_second != (scores > score))[is_clear].any():
        raise ValueError(
            f"f0='threshold' would be {score:.4g} on the {scale.name} scale, but the "
            "model's predictions do not change class there. Use the scale on which the "
            "model decides, or give f0 as a number or a Probability."
        )
    return float(score)


def _own_threshold(classifier: Any) -> tuple[float, bool]:
    """Return the threshold for the second class, and whether it is a probability."""
    method = classifier.response_method
    is_probability = method == "predict_proba" or (
        method == "auto" and hasattr(classifier, "predict_proba")
    )
    if isinstance(classifier, FixedThresholdClassifier):
        threshold, positive = classifier.threshold, classifier.pos_label
        if threshold == "auto":
            threshold = 0.5 if is_probability else 0.0
    else:
        threshold, positive = classifier.best_threshold_, _tuned_pos_label(classifier)
    if positive is not None and positive == classifier.classes_[0]:
        threshold = 1 - threshold if is_probability else -threshold
    return float(threshold), is_probability


def _tuned_pos_label(classifier: Any) -> Any:
    # scikit-learn keeps this only on its private scorer.
    try:
        return classifier._curve_scorer._get_pos_label()
    except AttributeError as error:
        raise ValueError(
            "This version of scikit-learn does not say which class the tuned threshold "
            "refers to. Give f0 as a Probability or a number, from best_threshold_."
        ) from error


def _to_scale(
    threshold: float, is_probability: bool, model: Any, X: Any, scale: Scale
) -> float:
    if scale.name == ("probability" if is_probability else "margin"):
        return threshold
    if is_probability and scale.name == "logit":
        return logit(threshold)
    if not is_probability:
        link = scale if scale.name == "logit" else find_logit(model, X)
        if link is not None and link.source in ("decision_function", "booster"):
            log_odds = link.factor * threshold
            return log_odds if scale.name == "logit" else expit(log_odds)
    own = "probability" if is_probability else "margin"
    raise ValueError(
        f"The model's threshold is a {own}, which has no verified counterpart on the "
        f"{scale.name} scale. Use scale={own!r}."
    )
