"""Calibrated probabilities, and the outputs of the model inside that give them.

With scale="uncalibrated" the outputs are the inner model's, but users still think in
calibrated probabilities. For two classes the probability is a monotone function of the
output, so f0 is found by searching along it. For more, only temperature scaling can be
undone: the other methods treat each class by itself and then divide by the sum, which
gives the same probabilities for many outputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._attribution._tables import rows_of
from .._results._note import Note
from .._utils._calls import call
from .._utils._types import Estimator, UserData
from .._utils._warn import warn
from ..exceptions import InfeasibleReferenceError
from . import _tuning
from ._calibrator import Calibrator, read_calibration
from ._outputs import Scale, centre_logits

# Each round of a search looks at this many outputs, and keeps one step between them.
# Eight rounds narrow the range by 2**-64, which is beyond a float's precision.
_GRID_SIZE = 257
_SEARCH_ROUNDS = 8


class Plateau(NamedTuple):
    """The least and the greatest output with one probability, which may be the same."""

    low: float
    high: float


@dataclass(frozen=True)
class CalibrationLink:
    """A calibration, as a function of the inner model's outputs on a scale.

    `outputs`, of shape (n_rows,) or (n_rows, n_classes), are the population's.
    """

    calibration: Calibrator
    scale: Scale
    outputs: np.ndarray

    @property
    def is_invertible(self) -> bool:
        """Whether outputs and calibrated probabilities determine each other."""
        has_one_temperature = len(self.calibration.inverse_temperatures) == 1
        return self.outputs.ndim == 1 or has_one_temperature

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities, in the shape of `outputs`."""
        responses = outputs.astype(float)
        if self.scale.name == "logit":
            if not self.calibration.reads_probabilities:
                responses = responses / self.scale.factor
            elif outputs.ndim == 1:
                responses = expit(responses)
            else:
                responses = softmax(responses, axis=1)
        return self.calibration.probabilities(responses)

    def output_for(self, shares: np.ndarray) -> np.ndarray:
        """Return outputs (n_classes,) with these probabilities, for several classes."""
        if not self.is_invertible:
            raise ValueError(
                "With more than two classes, this calibration gives the same "
                "probabilities for many uncalibrated scores, so f0 cannot be mapped "
                "back through it. Use f0='mean_score' or numbers on the inner model's "
                "scale, or calibrate with method='temperature' and ensemble=False."
            )
        if (shares == 0).any():
            raise InfeasibleReferenceError(
                "f0 gives a class a probability of zero, which temperature scaling "
                "never does. Choose probabilities above zero, or set smoothing."
            )

        responses = self.calibration.responses_for(shares)
        if self.scale.name == "probability":
            return responses
        if self.calibration.reads_probabilities:
            return centre_logits(np.log(responses))
        if self.scale.name == "logit":
            return self.scale.factor * centre_logits(responses)
        # A shift that all margins share changes no probability. Take the population's.
        return centre_logits(responses) + self.outputs.mean()

    def plateau_at(self, probability: float) -> Plateau:
        """Return the outputs, within the population's, that have this probability."""
        lowest, highest = self._range()
        at_lowest, at_highest = self.probabilities(np.array([lowest, highest]))
        least, greatest = sorted([at_lowest, at_highest])
        rounding = _tuning.PLATEAU_TOLERANCE * probability
        if not least - rounding <= probability <= greatest + rounding:
            raise InfeasibleReferenceError(
                f"f0 is a calibrated probability of {probability:.6g}, which is out of "
                f"reach: those of the reference rows range from {least:.6g} to "
                f"{greatest:.6g}. Choose one in that range, or use f0='mean_score'."
            )

        direction = -1 if at_highest < at_lowest else 1

        def excess(outputs: np.ndarray) -> np.ndarray:
            return direction * (self.probabilities(outputs) - probability)

        low = _first_output(lambda grid: excess(grid) >= -rounding, lowest, highest)
        high = _first_output(lambda grid: excess(grid) > rounding, lowest, highest)
        if high - low <= _tuning.NARROWEST_PLATEAU * self.outputs.std():
            low = high = (low + high) / 2
        return Plateau(low, high)

    def steps(self) -> np.ndarray:
        """Return the changes in probability along a grid of one output's range."""
        return np.diff(self.probabilities(np.linspace(*self._range(), _GRID_SIZE)))

    def _range(self) -> tuple[float, float]:
        """Return the least and the greatest output."""
        return float(self.outputs.min()), float(self.outputs.max())


def _first_output(
    holds: Callable[[np.ndarray], np.ndarray], low: float, high: float
) -> float:
    """Return the output from which a condition holds, or `high` if it never does."""
    for _ in range(_SEARCH_ROUNDS):
        grid = np.linspace(low, high, _GRID_SIZE)
        holding = np.flatnonzero(holds(grid))
        if len(holding) == 0:
            return high
        if holding[0] == 0:
            return low
        low, high = grid[holding[0] - 1], grid[holding[0]]
    return float(high)


def find_link(
    model: Estimator,
    X: UserData,
    outputs: np.ndarray,
    population_outputs: np.ndarray,
    scale: Scale,
) -> CalibrationLink:
    """Return the model's calibration. If f0 can pass through it, check it on `X`."""
    calibration = read_calibration(model).calibration
    link = CalibrationLink(calibration, scale, population_outputs)
    if not link.is_invertible:
        return link

    # Rows from all along the first output check the whole of the calibration.
    in_order = np.argsort(outputs.reshape(len(outputs), -1)[:, 0])
    picks = np.linspace(0, len(outputs) - 1, _tuning.PROBE_ROWS).astype(int)
    rows = in_order[np.unique(picks)]
    expected = np.asarray(call(model, "predict_proba", rows_of(X, rows)))
    if outputs.ndim == 1:
        expected = expected[:, 1]
    misses = np.abs(link.probabilities(outputs[rows]) - expected)
    if not (misses <= _tuning.CALIBRATION_TOLERANCE).all():
        raise ValueError(
            f"The calibration of the inner model's {scale.name} does not give the "
            "model's own probabilities, so scale='uncalibrated' would explain "
            "something else. Use scale='auto'."
        )
    return link


def check_is_monotone(link: CalibrationLink) -> tuple[Note, ...]:
    """Warn and return a note if a higher output means a lower probability.

    A calibration that ignores the output, or that rises and falls, is refused.
    """
    if link.outputs.ndim > 1 or np.ptp(link.outputs) == 0:
        return ()
    steps = link.steps()
    rounding = _tuning.NEGLIGIBLE_STEP * np.abs(steps).max()
    rises = (steps > rounding).any()
    falls = (steps < -rounding).any()
    if rises == falls:
        shape = "both rises and falls" if rises else "is flat"
        raise ValueError(
            f"The calibration {shape} over the reference rows, so the inner model's "
            "scores do not explain its probabilities. Check that the model predicts "
            "the rows that it was calibrated on, or use scale='auto'."
        )
    if rises:
        return ()
    text = (
        "The calibration is decreasing: it turns a higher score of the inner model "
        "into a lower probability. So a positive contribution lowers the probability."
    )
    warn(text)
    return (Note(text, "calibration_reversed"),)


def plateau_notes(plateau: Plateau, f0: float) -> tuple[Note, ...]:
    """Return a note if `f0` is only one of the outputs that have its probability."""
    if plateau.low == plateau.high:
        return ()
    text = (
        "The calibration gives the same probability to every score from "
        f"{plateau.low:.4g} to {plateau.high:.4g}, of which f0 is {f0:.4g}. So rows "
        "with that probability lie on either side. For another, give f0 as a number."
    )
    return (Note(text, "f0_on_plateau"),)
