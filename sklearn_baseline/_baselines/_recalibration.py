"""Recalibrating probabilities: a temperature, and a shift for each class.

The probabilities p of a row become::

    q = softmax(slope * log(p) + shifts)

For two classes that is a logistic regression on the model's logit (Cox, 1958). For
more, it is temperature scaling with biases (Alexandari, Kundaje and Shrikumar, 2020).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from .._metrics._responses import least_probability


class Recalibration(NamedTuple):
    """A map from log probabilities to new probabilities."""

    slope: float
    shifts: np.ndarray  # (classes,)

    def apply(self, log_proba: np.ndarray) -> np.ndarray:
        """Return the (rows, classes) recalibrated probabilities."""
        return softmax(self.slope * log_proba + self.shifts, axis=1)


def log_probabilities(proba: np.ndarray) -> np.ndarray:
    """Return the finite logarithms of (rows, classes) probabilities."""
    proba = proba.astype(float, copy=False)
    return np.log(np.maximum(proba, least_probability(proba)))


def fit_recalibration(
    log_proba: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Recalibration:
    """Return the map of least log loss on rows with the (rows,) class codes `y`.

    A weak penalty draws it towards the identity, so that it stays finite where the
    classes are separated, or one is absent. With k classes, it is::

        ((slope - 1)**2 + k / 2 * sum(shifts**2)) / 2

    The factor k / 2 keeps the noise of many shifts from hiding a wrong temperature.

    The slope is never negative. Out of fold, a group with many events is predicted by a
    fit that lacked them, so reversing the predictions would give its labels away.
    """
    n_rows, n_classes = log_proba.shape
    # The weights add up to Kish's effective number of rows, whatever their unit.
    weights = weights * weights.sum() / (weights @ weights)
    total = weights.sum()
    # With classes first, the sums over classes run along whole rows of memory.
    by_class = np.ascontiguousarray(log_proba.T)
    observed_log_sum = weights @ log_proba[np.arange(n_rows), y]
    observed_counts = np.bincount(y, weights, minlength=n_classes)

    # The parameters are the slope, and then the shifts.
    identity = np.append(1.0, np.zeros(n_classes))
    precisions = np.append(1.0, np.full(n_classes, n_classes / 2))
    observed = np.append(observed_log_sum, observed_counts)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = parameters[0] * by_class + parameters[1:, np.newaxis]
        largest = logits.max(axis=0)
        odds = np.exp(logits - largest)
        sum_of_odds = odds.sum(axis=0)
        log_loss = weights @ (largest + np.log(sum_of_odds)) - parameters @ observed

        # As in any exponential family, the gradient is expected less observed.
        weighted_proba = odds * (weights / sum_of_odds)
        expected_log_sum = np.vdot(weighted_proba, by_class)
        expected = np.append(expected_log_sum, weighted_proba.sum(axis=1))

        change = parameters - identity
        loss = log_loss + precisions @ change**2 / 2
        gradient = expected - observed + precisions * change
        return loss / total, gradient / total

    # The default tolerances would stop early on a rare class, whose loss is tiny.
    tolerances = {"ftol": 1e-13, "gtol": 1e-3 / total}
    fit = minimize(
        loss_and_gradient,
        identity,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] + [(None, None)] * n_classes,
        options=tolerances,
    )
    return Recalibration(slope=float(fit.x[0]), shifts=fit.x[1:])
