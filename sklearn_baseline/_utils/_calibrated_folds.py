"""The one look into the undocumented classes of a `CalibratedClassifierCV`."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import sklearn

from ._types import Estimator

CalibratedScore: TypeAlias = Literal["margin", "probability", "logit"]

_SKLEARN_RELEASE = tuple(int(part) for part in sklearn.__version__.split(".")[:2])


class CalibratedFold(NamedTuple):
    """One fitted classifier, and what turns its scores s into probabilities.

    Attributes
    ----------
    estimator : The classifier.
    calibrator : That of the second of two classes, or the temperature of all classes.
        With more classes and another method, it is only that of the first class.
    factor : For a sigmoid, the slope of the logit on s. For a temperature, its inverse.
        NaN for any other method.
    reads : What s is: the classifier's "margin", its "probability", or the "logit" of
        that probability.
    """

    estimator: Estimator
    calibrator: Estimator
    factor: float
    reads: CalibratedScore


def calibrated_folds(model: Estimator) -> list[CalibratedFold] | None:
    """Return the folds of a fitted model, or None if scikit-learn has moved them."""
    folds = []
    try:
        for fold in model.calibrated_classifiers_:
            calibrator = fold.calibrators[0]
            factor = np.nan
            if model.method == "sigmoid":  # it gives 1 / (1 + exp(a * s + b))
                factor = -float(calibrator.a_)
            elif model.method == "temperature":
                factor = float(calibrator.beta_)
            reads = _calibrated_score(fold.estimator, model.method)
            folds.append(CalibratedFold(fold.estimator, calibrator, factor, reads))
    except (AttributeError, LookupError):
        return None
    return folds


def _calibrated_score(classifier: Estimator, method: str) -> CalibratedScore:
    """Return which of a classifier's scores scikit-learn hands to a calibrator.

    It prefers the margin before release 1.10, and the probabilities from then on.
    """
    if _SKLEARN_RELEASE < (1, 10):
        return "margin" if hasattr(classifier, "decision_function") else "probability"
    if not hasattr(classifier, "predict_proba"):
        return "margin"
    return "probability" if method == "isotonic" else "logit"
