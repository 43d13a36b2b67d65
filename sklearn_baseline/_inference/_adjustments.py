"""What turns a percentile interval into the calibrated one: a function for each step.

A `tail` is the probability that one end leaves out, as a number or an array, and ``z``
is its normal quantile. Half-widths are a pair: below the estimate, and above it.
"""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from ._jackknife import influence

HalfWidths = tuple[Any, Any]
Ends = tuple[Any, Any]

# These three were set by simulation, and benchmarks/calibration checks them.
LEAST_SKEWNESS = 1.5
UNBOUNDED_MULTIPLIER = 3
SQUARED_MULTIPLIER = 5
# That of a model whose score depends on its training rows alone.
GREATEST_FOLD_FACTOR = float(np.sqrt(2))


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
    return np.sqrt(m / (m - 1)) * student_ratio(tail, min(m - 1, degrees_of_freedom))


def student_ratio(tail: Any, degrees_of_freedom: float) -> Any:
    """Return ``t / z``, for a variance that is itself uncertain (Student, 1908)."""
    return stdtrit(max(degrees_of_freedom, 1.0), tail) / ndtri(tail)


def fold_factor(first: np.ndarray, second: np.ndarray) -> float:
    """Return ``sqrt(1 + s)``, from (resamples,) values under two independent fits.

    Each row both trains and tests, which resampling predictions cannot see (Bayle,
    Bayle, Janson and Mackey, 2020). That counts twice the share s of the variance
    which comes from the training rows: ``Var(first - second) / (Var(first) +
    Var(second))``. It is NaN where the fits do not show it.
    """
    defined = np.isfinite(first) & np.isfinite(second)
    if defined.mean() < 0.5:
        return np.nan
    pair = np.array([first[defined], second[defined]])
    pair /= np.abs(pair).max() or 1.0  # squares can overflow
    total = pair.var(axis=1).sum()
    share = min(np.var(pair[0] - pair[1]) / total, 1) if total > 1e-24 else 1.0
    return float(np.sqrt(1 + share))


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


def missed_outright(tail: Any, score: float, n_positives: float) -> Any:
    """Return how far an area falls if a share ``1 - tail ** (1 / m)`` is ranked last.

    That many positives can be missed outright, though none of m in the sample was
    (Clopper and Pearson, 1934).
    """
    return score * (1 - tail ** (1 / max(n_positives, 1.0)))


def mcnemar_floor(
    tail: Any, difference: float, n_discordant: int, mass: float
) -> HalfWidths:
    """Return the exact half-width towards zero, where the exact interval holds zero.

    A difference of accuracies rests on the units where two classifiers disagree, which
    hold a share `mass` of the score (McNemar, 1947). The leader's share of those has
    Clopper and Pearson's interval.
    """
    if not difference or not n_discordant:
        return 0.0 * tail, 0.0 * tail
    wins = n_discordant * min(1 + abs(difference) / mass, 2) / 2
    nearer = mass * (2 * betaincinv(wins, n_discordant - wins + 1, tail) - 1)
    width = np.where(nearer <= 0, abs(difference) - nearer, 0.0)
    return (width, 0.0 * width) if difference > 0 else (0.0 * width, width)


def agree_with_ratio(ends: Ends, skill: Ends, gap: float, least_gap: Any) -> Ends:
    """Move the `ends` of a difference to the side of zero where those of `skill` are.

    The difference is skill times the baseline's loss, `gap`. Where a few large groups
    or periods make that uncertain, skill can still be steady. An end is then as far
    from zero as skill's, times the lower end of the gap.
    """
    (low, high), (least, most) = ends, skill
    return (
        np.where(
            least > 0, np.maximum(low, least * least_gap), np.minimum(low, least * gap)
        ),
        np.where(
            most < 0, np.minimum(high, most * least_gap), np.maximum(high, most * gap)
        ),
    )


def capped_lead(leads: np.ndarray, jackknifed: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the sum over parts of the lesser of two leads, and its jackknife values.

    `leads` is (2,) and `jackknifed` (2, parts). A weak baseline, such as one period's
    value, loses by far more at some times than at others. That spread hides a lead
    which is never in doubt. The capped lead lacks it, and is never the greater.
    """
    n_parts = jackknifed.shape[1]
    shares = [
        lead / n_parts + influence(own)
        for lead, own in zip(leads, jackknifed, strict=True)
    ]
    capped = np.min(shares, axis=0)
    return float(capped.sum()), (capped.sum() - capped) * n_parts / max(n_parts - 1, 1)


def within_limits(estimate: float, ends: Ends, limits: tuple[float, float]) -> Ends:
    """Cut the ends at the lowest and the highest value that can occur."""
    # The estimate itself can pass a limit, by rounding.
    low, high = np.clip(ends, min(limits[0], estimate), max(limits[1], estimate))
    return low, high
