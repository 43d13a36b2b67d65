"""How far probabilities are from calibrated: intercept, slope, bins, and the note.

With z the logit of a probability p, the intercept a and the slope b come from two
logistic regressions (Cox, 1958; Van Calster et al., 2016)::

    logit P(event) = a + z
    logit P(event) = c + b z

Every standard error is the larger of two. One is that of independent rows, from the
binomial variance. The other is the jackknife's, which sees groups and time, but is too
small where a sample happens to have few events.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from .. import _tuning
from .._results._calibration import Calibration
from .._results._values import Interval
from ._jackknife import cosine_standard_error, jackknife_standard_error

# The precisions of weak normal priors about a calibrated model. They keep a fit finite
# where no event occurred, or where the predictions separate the rows.
_INTERCEPT_PRECISION = 0.01
_SLOPE_PRECISION = 0.25
# No intercept is needed beyond this, as the logits themselves are limited.
_LARGEST_INTERCEPT = 100.0
_MOST_NEWTON_STEPS = 50


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """A model's probabilities of one event, in narrow cells from low to high.

    Attributes
    ----------
    event : Its name.
    n_candidates : The events among which it was picked for being most off.
    weights : (parts, cells) the weight of the rows, by the parts of the jackknife.
    predicted, occurred : The same weights, times the probability and times the event.
    limits : What stands for a probability of 0, and of 1, in a logit.
    tilt : How far cross-validation alone lowers the slope's score, in weights.
    spread, highest_prediction : As in `Calibration`.
    n_rows, n_units : The effective number of rows, and of what is resampled.
    n_periods : Their number, if the parts follow one another in time.
    """

    event: str
    n_candidates: int
    weights: np.ndarray
    predicted: np.ndarray
    occurred: np.ndarray
    limits: tuple[float, float]
    tilt: float
    spread: np.ndarray
    highest_prediction: float
    n_rows: float
    n_units: float
    n_periods: int | None

    @cached_property
    def rows_per_weight(self) -> float:
        """The factor that turns weights into effective rows."""
        return self.n_rows / self.weights.sum()

    @cached_property
    def sizes(self) -> np.ndarray:
        """(cells,) the effective rows in each cell."""
        return self.weights.sum(axis=0) * self.rows_per_weight

    @cached_property
    def events(self) -> np.ndarray:
        """(cells,) the effective rows in which the event occurred."""
        return self.occurred.sum(axis=0) * self.rows_per_weight

    @cached_property
    def proba(self) -> np.ndarray:
        """(cells,) the mean probability in each cell."""
        return self.predicted.sum(axis=0) / self.weights.sum(axis=0)

    @cached_property
    def logits(self) -> np.ndarray:
        """(cells,) the logit of each cell's mean probability."""
        return logit(np.clip(self.proba, *self.limits))

    def surprises(self, expected: np.ndarray) -> np.ndarray:
        """Return (parts, cells) the events less those `expected` at (cells,) rates."""
        return (self.occurred - self.weights * expected) * self.rows_per_weight

    def half_width(self, by_part: np.ndarray, variance: float, tail: float) -> float:
        """Return the half-width of a sum's interval, from its (parts,) terms.

        `variance` is the sum's, were the rows independent.
        """
        # The sum as estimated without each part: n times the mean of the other parts.
        n_parts = len(by_part)
        without_each = n_parts * (by_part.sum() - by_part) / max(n_parts - 1, 1)
        if self.n_periods is None:
            error = jackknife_standard_error(without_each)
        else:
            error = cosine_standard_error(without_each, self.n_periods)
        degrees = max(min(error.degrees_of_freedom, self.n_units - 1), 1)
        return float(-stdtrit(degrees, tail) * max(error.value, np.sqrt(variance)))


class Assessment(NamedTuple):
    """The calibration of one event, and whether it is clearly and materially off."""

    calibration: Calibration
    is_off: bool


def assess(events: Sequence[Cells], tail: float, rival: str | None) -> list[Assessment]:
    """Describe each of a model's events, with intervals that leave out `tail`.

    `rival` is the name of the model's recalibration, if that is a baseline.
    """
    assessments = []
    for cells in events:
        slope, fitted = _slope(cells, tail)
        every_cell = np.ones(len(cells.sizes), dtype=bool)
        bins = _bins(cells)
        calibration = Calibration(
            event=cells.event,
            mean_prediction=_mean_prediction(cells, every_cell),
            rate=_rate(cells, every_cell, tail),
            intercept=_intercept(cells, tail),
            slope=slope,
            bins=tuple(
                (_mean_prediction(cells, each), _rate(cells, each, tail))
                for each in bins
            ),
            spread=tuple(cells.spread.tolist()),
            highest_prediction=cells.highest_prediction,
            rival=rival,
        )
        error_rate = _tuning.MISCALIBRATED_ERROR_RATE / len(events) / cells.n_candidates
        is_off = _is_off(cells, fitted, bins, error_rate)
        assessments.append(Assessment(calibration, is_off))
    return assessments


# The intercept and the slope


def _intercept(cells: Cells, tail: float) -> Interval:
    """Return the shift of the logits at which as many events are expected as seen."""

    def surplus_of_events(shift: float) -> float:
        expected = cells.sizes @ expit(cells.logits + shift)
        return cells.events.sum() - expected - _INTERCEPT_PRECISION * shift

    shift = brentq(surplus_of_events, -_LARGEST_INTERCEPT, _LARGEST_INTERCEPT)
    fitted = expit(cells.logits + shift)
    information = cells.sizes @ (fitted * (1 - fitted)) + _INTERCEPT_PRECISION
    # To first order, a part moves the estimate by its surprise over the information.
    moves = cells.surprises(fitted).sum(axis=1) / information
    half_width = cells.half_width(moves, 1 / information, tail)
    return Interval(shift, shift - half_width, shift + half_width)


class _Slope(NamedTuple):
    interval: Interval
    fitted: np.ndarray  # (cells,) the regression's own probabilities


def _slope(cells: Cells, tail: float) -> _Slope:
    """Regress the event on the logits, by Newton's method."""
    mean_logit = np.average(cells.logits, weights=cells.sizes)
    design = np.column_stack([np.ones(len(cells.sizes)), cells.logits - mean_logit])
    calibrated = np.array([mean_logit, 1.0])
    precisions = np.array([_INTERCEPT_PRECISION, _SLOPE_PRECISION])

    def loss(coefficients: np.ndarray) -> float:
        logits = design @ coefficients
        log_loss = cells.sizes @ np.logaddexp(0, logits) - cells.events @ logits
        return log_loss + precisions @ (coefficients - calibrated) ** 2 / 2

    # A calibrated start would be a poor one for a model that is far too sure.
    coefficients = np.zeros(2)
    for _ in range(_MOST_NEWTON_STEPS):
        fitted = expit(design @ coefficients)
        gradient = (cells.events - cells.sizes * fitted) @ design
        gradient -= precisions * (coefficients - calibrated)
        variances = cells.sizes * fitted * (1 - fitted)
        information = (design.T * variances) @ design + np.diag(precisions)
        covariance = np.linalg.inv(information)
        step = covariance @ gradient
        if step @ gradient < 1e-8:  # it is under 1e-4 standard errors
            break
        # Far from the solution, a whole step can overshoot.
        while step @ gradient > 1e-3 and loss(coefficients + step) > loss(coefficients):
            step /= 2
        coefficients += step

    if len(cells.sizes) == 1:
        return _Slope(Interval(np.nan, np.nan, np.nan), fitted)
    slope = float(coefficients[1])
    moves = cells.surprises(fitted) @ (design @ covariance[1])
    half_width = cells.half_width(moves, covariance[1, 1], tail)
    tilt = float(cells.tilt * cells.rows_per_weight * covariance[1, 1])
    interval = Interval(slope, slope - half_width, slope + half_width + tilt)
    return _Slope(interval, fitted)


# The bins


def _bins(cells: Cells) -> list[np.ndarray]:
    """Join the cells into bins, and return the (cells,) mask of each, lowest first.

    Bins of equal weight would all lie near zero for a rare event, and bins of equal
    width would be nearly empty. So these are equal steps of the mean of the two.
    """
    most_bins = int(cells.n_rows / _tuning.FEWEST_ROWS_IN_BIN)
    n_steps = int(np.clip(most_bins, 2, _tuning.RELIABILITY_BINS))
    by_weight = (cells.sizes.cumsum() - cells.sizes / 2) / cells.sizes.sum()
    span = np.ptp(cells.proba)
    by_width = (cells.proba - cells.proba.min()) / span if span > 0 else by_weight
    step = np.minimum((by_weight + by_width) / 2 * n_steps, n_steps - 1).astype(int)

    # From the top down, a step with too few rows joins the next.
    bins = []
    is_in_bin = np.zeros(len(step), dtype=bool)
    for number in np.unique(step)[::-1]:
        is_in_bin = is_in_bin | (step == number)
        if round(cells.sizes @ is_in_bin) >= _tuning.FEWEST_ROWS_IN_BIN:
            bins.append(is_in_bin)
            is_in_bin = np.zeros(len(step), dtype=bool)
    if not bins:
        return [is_in_bin]
    bins[-1] = bins[-1] | is_in_bin
    return bins[::-1]


def _mean_prediction(cells: Cells, is_included: np.ndarray) -> float:
    mean = np.average(cells.proba[is_included], weights=cells.sizes[is_included])
    return min(float(mean), 1.0)  # it can exceed 1 by rounding


def _rate(cells: Cells, is_included: np.ndarray, tail: float) -> Interval:
    """Return the event's rate r in some cells, with Wilson's interval.

    The usual half-width h would come from ``z**2 / n = h**2 / (r (1 - r))``. That ratio
    is put into Wilson's formula, so that the interval allows for dependent rows (Kott,
    Andersson and Nerman, 2001). A rate of 0 or 1 cannot show how they depend, so then
    each group or period counts as one row.
    """
    size = cells.sizes[is_included].sum()
    rate = min(float(cells.events[is_included].sum() / size), 1.0)
    row_variance = rate * (1 - rate)
    if row_variance > 0:
        weights = cells.weights @ is_included
        occurred = cells.occurred @ is_included
        moves = (occurred - rate * weights) / weights.sum()
        half_width = cells.half_width(moves, row_variance / size, tail)
        ratio = half_width**2 / row_variance
    else:
        n_units = min(size, cells.n_units)
        ratio = stdtrit(max(cells.n_units - 1, 1), tail) ** 2 / n_units

    centre = (rate + ratio / 2) / (1 + ratio)
    reach = np.sqrt(ratio * row_variance + ratio**2 / 4) / (1 + ratio)
    # The limits matter only for rounding.
    low = np.clip(centre - reach, 0, rate)
    high = np.clip(centre + reach, rate, 1)
    return Interval(rate, float(low), float(high))


# Whether the probabilities are off


def _is_off(
    cells: Cells, fitted: np.ndarray, bins: Sequence[np.ndarray], error_rate: float
) -> bool:
    """Return whether the probabilities are off, both clearly and materially.

    A small shift s of the logit moves a probability by ``s p (1 - p)``. So errors
    matter if they add up to a fixed share of ``sum(p (1 - p))``, which suits rare
    events too. They are those from the regression's `fitted` probabilities, or else
    those of the `bins` that are clearly off. The intercept, the slope and the bins each
    get a third of the `error_rate`.
    """
    if cells.n_units < _tuning.NO_VERDICT_BELOW:
        return False
    tail = error_rate / 3 / 2
    variances = cells.sizes * cells.proba * (1 - cells.proba)
    material = _tuning.MATERIAL_LOGIT_SHIFT * variances.sum()

    if cells.sizes @ np.abs(fitted - cells.proba) > material:
        if _is_clearly_not_zero(cells, np.ones(len(fitted)), tail):
            return True
        if len(fitted) > 1 and _has_wrong_slope(cells, tail):
            return True

    surprises = cells.surprises(cells.proba).sum(axis=0)
    errors = np.array([abs(surprises @ is_in_bin) for is_in_bin in bins])
    # The folds' tilt would set bins apart too, where it is all that varies.
    if errors.sum() <= material or _is_mostly_tilt(cells):
        return False
    is_clear = [_is_clearly_not_zero(cells, each, tail / len(bins)) for each in bins]
    return bool(errors @ is_clear > material)


def _has_wrong_slope(cells: Cells, tail: float) -> bool:
    """Return whether ``sum((y - p) (z - mean(z)))`` is clearly not zero."""
    contrast = cells.logits - np.average(cells.logits, weights=_null_variances(cells))
    tilt = cells.tilt * cells.rows_per_weight
    return _is_clearly_not_zero(cells, contrast, tail, lowered_by=tilt)


def _is_mostly_tilt(cells: Cells) -> bool:
    """Return whether the folds' tilt is as large as all that the logits explain."""
    variances = _null_variances(cells)
    contrast = cells.logits - np.average(cells.logits, weights=variances)
    return bool(cells.tilt * cells.rows_per_weight > variances @ contrast**2)


def _null_variances(cells: Cells) -> np.ndarray:
    """Return (cells,) the variance of the events, were the probabilities right."""
    proba = expit(cells.logits)  # never quite 0 or 1
    return cells.sizes * proba * (1 - proba)


def _is_clearly_not_zero(
    cells: Cells, contrast: np.ndarray, tail: float, lowered_by: float = 0.0
) -> bool:
    """Return whether a score test rejects that ``sum((y - p) contrast)`` has mean zero.

    `contrast` has a value for each cell. Unlike the intervals, such a test holds where
    no event occurred. A sum may be negative by `lowered_by` without being wrong.
    """
    by_part = cells.surprises(cells.proba) @ contrast
    half_width = cells.half_width(by_part, _null_variances(cells) @ contrast**2, tail)
    return not -half_width - lowered_by <= by_part.sum() <= half_width
