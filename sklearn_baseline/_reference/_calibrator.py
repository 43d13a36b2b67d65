"""Taking a `CalibratedClassifierCV` apart: the model inside, and its calibration."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from .._utils._calibrated_folds import CalibratedScore, calibrated_folds
from .._utils._inputs import is_integer
from .._utils._layers import is_search, layers, with_last_step
from .._utils._types import Estimator

_NO_CALIBRATION = (
    "scale='uncalibrated' explains the model inside a CalibratedClassifierCV, but this "
    "{name} has none. Use scale='auto'."
)
_SEVERAL_MODELS = (
    "scale='uncalibrated' explains the one model inside a calibration, but this "
    "CalibratedClassifierCV averages several, each with its own calibration, so no one "
    "score decides its probability. Fit it with ensemble=False, or around a "
    "FrozenEstimator. To explain it as it is, more slowly, use scale='auto'."
)


@dataclass(frozen=True)
class Calibrator:
    """The function from a model's responses to calibrated probabilities.

    Attributes
    ----------
    calibrators : list
        For each fold, the calibrator of the second of two classes, or the temperature
        of all classes. Their probabilities are averaged. More classes under another
        method are not covered, and `_uncalibrated.py` refuses them.
    inverse_temperatures : list of float
        For temperature scaling, each fold's factor on the logits. Otherwise empty.
    reads : {"margin", "probability", "logit"}
        What the calibrators take. The response is the model's `decision_function` for
        the first, and its `predict_proba` for the others.
    """

    calibrators: list[Estimator]
    inverse_temperatures: list[float]
    reads: CalibratedScore

    @property
    def reads_probabilities(self) -> bool:
        """Whether the response is the model's `predict_proba`."""
        return self.reads != "margin"

    def probabilities(self, responses: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities, in the shape of `responses`.

        That is (n,) for the second of two classes, or (n, n_classes) for more classes
        under temperature scaling.
        """
        if responses.ndim == 2 or not self.inverse_temperatures:
            return self._mean_over_folds(responses)
        # A temperature takes a column for each class, even if there are only two.
        first_class = 1 - responses if self.reads_probabilities else -responses
        both_classes = np.column_stack([first_class, responses])
        return self._mean_over_folds(both_classes)[:, 1]

    def responses_for(self, probabilities: np.ndarray) -> np.ndarray:
        """Return responses (n_classes,) that one temperature turns into these."""
        (inverse_temperature,) = self.inverse_temperatures
        logits = np.log(probabilities) / inverse_temperature
        return softmax(logits) if self.reads_probabilities else logits

    def _mean_over_folds(self, responses: np.ndarray) -> np.ndarray:
        """Return the mean of the folds' probabilities, in the shape of `responses`."""
        scores = responses
        if self.reads == "logit":
            # This is scikit-learn's own clipping, which is part of the model.
            eps = np.finfo(float).eps
            shares = np.clip(responses, eps, 1 - eps)
            scores = logit(shares) if shares.ndim == 1 else np.log(shares)
        by_fold = [calibrator.predict(scores) for calibrator in self.calibrators]
        return np.mean(by_fold, axis=0, dtype=float)


class CalibratedParts(NamedTuple):
    """The fitted model inside a calibration, and that calibration."""

    estimator: Estimator
    calibration: Calibrator


def check_may_be_calibrated(estimator: Estimator) -> None:
    """Refuse, before fitting, what is sure not to hold one calibrated model."""
    stack = list(layers(estimator, fitted=False))
    # A search may change any of this, and a frozen model is looked at in a moment.
    if any(is_search(layer) or isinstance(layer, FrozenEstimator) for layer in stack):
        return
    calibrated = stack[-1]
    if not isinstance(calibrated, CalibratedClassifierCV):
        raise ValueError(_NO_CALIBRATION.format(name=type(estimator).__name__))

    has_several_folds = calibrated.cv is None or is_integer(calibrated.cv)
    is_refitted = not isinstance(calibrated.estimator, FrozenEstimator)
    if calibrated.ensemble and has_several_folds and is_refitted:
        raise ValueError(_SEVERAL_MODELS)


def read_calibration(model: Estimator) -> CalibratedParts:
    """Return the parts of the calibrated classifier in a fitted `model`, or raise."""
    *_, calibrated = layers(model)
    if not isinstance(calibrated, CalibratedClassifierCV):
        raise ValueError(_NO_CALIBRATION.format(name=type(model).__name__))

    folds = calibrated_folds(calibrated)
    if folds is None:
        raise ValueError(
            "This version of scikit-learn does not show the parts of a "
            "CalibratedClassifierCV where they are expected. Use scale='auto'."
        )
    calibrators = [fold.calibrator for fold in folds]
    inverse_temperatures = []
    if calibrated.method == "temperature":
        inverse_temperatures = [fold.factor for fold in folds]

    # Every fold has the same frozen model, even if it was copied between processes.
    estimator = folds[0].estimator
    if len(folds) > 1 and not isinstance(calibrated.estimator, FrozenEstimator):
        raise ValueError(_SEVERAL_MODELS)
    calibration = Calibrator(calibrators, inverse_temperatures, folds[0].reads)
    return CalibratedParts(estimator, calibration)


def without_calibration(model: Estimator) -> Estimator:
    """Return the model inside the calibration, behind any preprocessing outside it."""
    *outer_layers, _ = layers(model)
    return with_last_step(outer_layers, read_calibration(model).estimator)
