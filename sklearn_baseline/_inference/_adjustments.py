"""What turns a percentile interval into the calibrated one: a function for each step.

A `tail` is the probability that one end leaves out, as a number or an array, and ``z``
is its normal quantile. Half-widths are a pair: below the estimate, and above it.
"""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

HalfWidths = tuple[Any, Any]

# These three were set by simulation, and benchmarks/calibration checks them.
LEAST_SKEWNESS = 1.5
UNBOUNDED_MULTIPLIER = 3
SQUARED_MULTIPLIER = 5


def tail_extrapolation(tail: Any, n_resamples: int) -> tuple[Any, Any]:
    """Return a nearer tail that the resamples can show, and ``z / z_nearer``.

    Fewer than 20 resamples beyond a quantile cannot place it, so a nearer quantile is
    stretched as a normal one would be (Efron and Tibshirani, 1993, section 19.3).
    """
    nearer = np.maximum(tail, min(0.025, 20 / n_resamples))
    ratio = ndtri(tail) / ndtri(np.minimum(nearer, 0.4))
    return nearer, np.where(nearer > tail, ratio, 1.0)


def median_allowance(estimate: float, median: float, low: Any, high: Any) -> HalfWidths:
    """Measure each percentile from the estimate or the median, whichever is further.

    The percentile interval doubles a bias and the basic interval removes it
    (Hesterberg, 2015). This leaves room for either to be right.
    """
    return max(estimate, median) - low, high - min(estimate, median)


def skewness_correction(
    tail: Any, standard_error: float, skewness: float, least: tuple[float, float]
) -> HalfWidths:
    """Return what to add on the side of the long tail: ``|g| (z**2 + 2) / 6`` errors.

    That is how far a bootstrap-t end lies beyond a percentile, to second order (Hall,
    1988). ``g`` is the estimate's skewness, or the `least` downwards and upwards.
    """
    z = -ndtri(tail)
    step = standard_error * (z**2 + 2) / 6 * (z > 0)
    return step * max(-skewness, least[0]), step * max(skewness, least[1])


def skewness_multiplier(*, unbounded: bool, squared: bool) -> float:
    """Return how far a sample understates the skewness of a loss, as a factor.

    A sample that lacks its worst rows also hides their skew (Hesterberg, 2015), most
    of all in one model's `squared` error: in a difference, an outlier costs both.
    """
    if not unbounded:
        return 1
    return SQUARED_MULTIPLIER if squared else UNBOUNDED_MULTIPLIER


def least_skewness(n_units: float) -> float:
    """Return ``1.5 / sqrt(n)``: that of a mean of n losses whose own skewness is 1.5.

    A loss with no ceiling is skewed even where a small sample looks symmetric.
    """
    return LEAST_SKEWNESS / np.sqrt(n_units)


def student_expansion(tail: Any, size: float, degrees_of_freedom: float) -> Any:
    """Return ``sqrt(m / (m - 1)) t / z`` for an effective size m (Hesterberg, 2015).

    Student's t has m - 1 degrees of freedom, or fewer where the tails are heavy.
    """
    m = max(size, 2.0)
    t = -stdtrit(max(min(m - 1, degrees_of_freedom), 1.0), tail)
    return np.sqrt(m / (m - 1)) * t / -ndtri(tail)


def fold_factor(n_splits: int) -> float:
    """Return ``sqrt(2)`` for several splits, whose errors are correlated.

    Each row both trains and tests, which resampling predictions cannot see (Bates,
    Hastie and Tibshirani, 2021). For a useless model that doubles the variance.
    """
    return np.sqrt(2) if n_splits > 1 else 1.0


def unseen_outcomes(
    tail: Any, score: float, floor: float, ceiling: float, n_trials: float
) -> HalfWidths:
    """Return how far a score moves if a share ``z**2 / (n + z**2)`` goes to each limit.

    So common can an outcome be that never showed in n trials (Wilson, 1927). Without
    this, 20 right out of 20 would give an interval of no width.
    """
    z = np.maximum(-ndtri(tail), 0.0)
    share = z**2 / (n_trials + z**2)
    return share * (score - floor), share * (ceiling - score)


def within_limits(
    estimate: float, half_widths: HalfWidths, limits: tuple[float, float]
) -> HalfWidths:
    """Cut the half-widths at the lowest and the highest value that can occur."""
    (down, up), (lowest, highest) = half_widths, limits
    # The estimate itself can pass a limit, by rounding.
    return (
        np.minimum(down, max(estimate - lowest, 0)),
        np.minimum(up, max(highest - estimate, 0)),
    )
