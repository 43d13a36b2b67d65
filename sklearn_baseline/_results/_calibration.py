"""`Calibration`: how predicted probabilities compare with observed rates."""

from dataclasses import dataclass, field

from .._utils._state import Versioned
from ._values import Interval


@dataclass(frozen=True, kw_only=True)
class Calibration(Versioned):
    """How a model's probabilities of one event compare with its observed rates.

    It holds bins, and never rows. Its intervals allow for groups and time, but they
    only describe. A model that is "worse" against ``baselines="recalibrated"`` is shown
    to gain by recalibrating.

    Attributes
    ----------
    event : str
        What the probabilities are of, such as ``"class 1"`` or ``"the likeliest
        class"``.
    mean_prediction : float
        Their weighted mean.
    rate : Interval
        The weighted share of the rows in which the event occurred.
    intercept : Interval
        What to add to the logits so that their mean probability is the rate. It is 0
        if they are calibrated, and negative if they are too high.
    slope : Interval
        The slope of a logistic regression of the event on the logits. It is 1 if they
        are calibrated, and below 1 if they are too extreme. It is NaN if they never
        vary. Where they hardly do, a weak prior keeps it within about 4 of 1.
    bins : tuple of (float, Interval)
        The mean prediction and the rate in each of at most ten bins, from low
        predictions to high.
    spread : tuple of float
        The share of the weight in each of some equal steps, from a probability of zero
        to `highest_prediction`.
    highest_prediction : float
        The highest of the probabilities.
    rival : str or None
        The name of the baseline ``"recalibrated"``, if the comparison has it.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import compare_predictions
    >>> risk, luck = np.random.default_rng(0).random((2, 2000))
    >>> comparison = compare_predictions(
    ...     luck < risk**2, y_score=risk, scoring="neg_brier_score", random_state=0
    ... )
    >>> calibration = comparison.calibration
    >>> round(calibration.mean_prediction, 1), round(calibration.rate.estimate, 1)
    (0.5, 0.3)
    >>> calibration.intercept.high < 0
    True
    """

    event: str
    mean_prediction: float
    rate: Interval
    intercept: Interval
    slope: Interval
    bins: tuple[tuple[float, Interval], ...] = field(repr=False)
    spread: tuple[float, ...] = field(repr=False)
    highest_prediction: float = field(repr=False)
    rival: str | None = None
