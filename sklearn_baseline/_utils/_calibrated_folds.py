"""The one look into the undocumented classes of a `CalibratedClassifierCV`."""

from typing import NamedTuple

import numpy as np

from ._types import Estimator


class CalibratedFold(NamedTuple):
    """One fitted classifier, and what turns its scores s into probabilities.

    Attributes
    ----------
    estimator : The classifier.
    calibrator : That of the second of two classes, or the one that all classes share.
    factor : For a sigmoid, the slope of the logit on s. For a temperature, its inverse.
        NaN for any other method.
    """

    estimator: Estimator
    calibrator: Estimator
    factor: float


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
            folds.append(CalibratedFold(fold.estimator, calibrator, factor))
    except (AttributeError, LookupError):
        return None
    return folds
