"""The formula of each step from a percentile interval to the calibrated one.

`_intervals.py` applies them in order. Throughout, `tail` is the probability that one
end leaves out, and ``z`` is its upper normal quantile: 1.96 for a tail of 0.025.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from .. import _tuning
from ._jackknife import influence

# One number, or one for each of several tails. A p-value tries many tails at once.
Floats: TypeAlias = float | np.ndarray


class HalfWidths(NamedTuple):
    """The distances from an estimate down to its lower end, and up to its upper."""

    down: Floats
    up: Floats


class Ends(NamedTuple):
    """The two ends of an interval."""

    low: Floats
    high: Floats


class LeastSkewness(NamedTuple):
    """The skewness to allow for on each side, however symmetric the sample looks."""

    down: float = 0.0
    up: float = 0.0


class FarTail(NamedTuple):
    """A tail that the resamples can show, and the factor from it to the wanted one."""

    shown: Floats
    stretch: Floats


def far_tail(tail: Floats, n_resamples: int) -> FarTail:
    """Return how to reach a `tail` that too few resamples lie in.

    A nearer quantile is read instead, and its half-width is stretched by
    ``z / z_nearer``, as a normal one would be (Efron and Tibshirani, 1993, section
    19.3). The usual 95% interval is always read directly.
    """
    smallest_shown = min(0.025, _tuning.FEWEST_TAIL_RESAMPLES / n_resamples)
    shown = np.maximum(tail, smallest_shown)
    # The cap only keeps the unused ratios near a tail of 0.5 from dividing by zero.
    ratio = ndtri(tail) / ndtri(np.minimum(shown, 0.4))
    return FarTail(shown, stretch=np.where(shown > tail, ratio, 1.0))


def median_allowance(estimate: float, median: float, percentiles: Ends) -> HalfWidths:
    """Measure each percentile from the estimate or the median, whichever is further.

    The resamples' median differs from the estimate when that is biased. The percentile
    interval doubles such a bias, and the basic interval removes it (Hesterberg, 2015).
    This leaves room for either to be right.
    """
    down = max(estimate, median) - percentiles.low
    up = percentiles.high - min(estimate, median)
    return HalfWidths(down, up)


def skew_allowance(
    tail: Floats, standard_error: float, skewness: float, least: LeastSkewness
) -> HalfWidths:
    """Return what to add on the side of the long tail: ``|g| (z**2 + 2) / 6`` errors.

    ``g`` is the estimate's skewness, or the `least` on that side. That is how far the
    end of a bootstrap-t interval lies beyond a percentile, to second order (Hall,
    1988). Without it, the true value falls on the long side too often.
    """
    z = -ndtri(tail)
    # Past a tail of 0.5 the ends have crossed the estimate, and nothing is added.
    per_skewness = np.where(z > 0, standard_error * (z**2 + 2) / 6, 0.0)
    down = per_skewness * max(-skewness, least.down)
    up = per_skewness * max(skewness, least.up)
    return HalfWidths(down, up)


def least_skewness(n_units: float) -> float:
    """Return ``1.5 / sqrt(n)``: the skewness of a mean of n losses of skewness 1.5.

    A loss with no ceiling is skewed even where a small sample looks symmetric.
    """
    return _tuning.LEAST_SKEWNESS / np.sqrt(n_units)


def small_sample_factor(
    tail: Floats, effective_size: float, degrees_of_freedom: float
) -> Floats:
    """Return ``sqrt(m / (m - 1)) t / z`` for an effective size m (Hesterberg, 2015).

    A bootstrap divides its variance by m rather than m - 1, and treats it as known.
    This undoes both. Student's t has m - 1 degrees of freedom, or the fewer
    `degrees_of_freedom` that heavy tails leave.
    """
    m = max(effective_size, 2.0)
    degrees_of_freedom = min(m - 1, degrees_of_freedom)
    return np.sqrt(m / (m - 1)) * student_factor(tail, degrees_of_freedom)


def student_factor(tail: Floats, degrees_of_freedom: float) -> Floats:
    """Return ``t / z``, for a variance that is itself uncertain (Student, 1908)."""
    t = stdtrit(max(degrees_of_freedom, 1.0), tail)
    return t / ndtri(tail)


def measure_fold_factor(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return the fold factor ``sqrt(1 + s)``; None if the fits do not show it.

    Out of fold, each row both tests a model and trains the others, which resampling
    stored predictions cannot see (Bayle, Bayle, Janson and Mackey, 2020). If a chance
    likeness of rows a and b helps the model trained on a to predict b, it also helps
    the one trained on b to predict a. Resampling takes those two gains as independent,
    but they move together. So the share ``s`` of the variance that comes from such
    pairs, and so from the training rows, counts twice: ``(1 - s) + 2 s``.

    `first` and `second` are (resamples,) values of one quantity on the same test rows,
    under two fits on disjoint training rows. What they do not have in common comes from
    those rows, so ``s = Var(first - second) / (Var(first) + Var(second))``, at most 1.
    """
    is_defined = np.isfinite(first) & np.isfinite(second)
    if is_defined.mean() < 0.5:
        return None
    both = np.array([first[is_defined], second[is_defined]])
    if both.any():
        both /= np.abs(both).max()  # squares can overflow
    total_variance = both.var(axis=1).sum()
    if not total_variance > 1e-24:  # values that never vary cannot show stability
        return _tuning.GREATEST_FOLD_FACTOR
    training_share = min(np.var(both[0] - both[1]) / total_variance, 1)
    return float(np.sqrt(1 + training_share))


def agree_with_skill(ends: Ends, skill: Ends, gap: float, least_gap: Floats) -> Ends:
    """Move the `ends` of a difference to the side of zero where those of `skill` are.

    The difference is skill times the baseline's loss, the `gap`. Where a few large
    groups or periods make that loss uncertain, skill can still be steady. So an end of
    skill that excludes zero is multiplied by `least_gap`, the lower end of the gap, and
    the difference excludes at least as much. One that does not exclude zero is
    multiplied by the gap, and the difference reaches at least as far.
    """
    low = np.where(
        skill.low > 0,
        np.maximum(ends.low, skill.low * least_gap),
        np.minimum(ends.low, skill.low * gap),
    )
    high = np.where(
        skill.high < 0,
        np.minimum(ends.high, skill.high * least_gap),
        np.maximum(ends.high, skill.high * gap),
    )
    return Ends(low, high)


class CappedLead(NamedTuple):
    """A capped lead on the sample, and without each of (parts,)."""

    estimate: float
    jackknifed: np.ndarray


def capped_lead(leads: np.ndarray, jackknifed: np.ndarray) -> CappedLead:
    """Return the sum, over parts in time, of the lesser of two leads in each part.

    A weak baseline, such as one period's value, loses by far more at some times than at
    others. That spread hides a lead which is never in doubt. Capped at the lead over
    the strongest baseline, it lacks that spread, and is never the greater: so its lower
    end is one for the real lead too.

    `leads` is (2,), and `jackknifed` is (2, parts).
    """
    n_parts = jackknifed.shape[1]
    first_by_part = leads[0] / n_parts + influence(jackknifed[0])
    second_by_part = leads[1] / n_parts + influence(jackknifed[1])
    capped_by_part = np.minimum(first_by_part, second_by_part)
    total = capped_by_part.sum()
    # Without one part, the others are scaled up to the whole.
    without_each = (total - capped_by_part) * n_parts / max(n_parts - 1, 1)
    return CappedLead(float(total), without_each)


def within_limits(estimate: float, ends: Ends, limits: Ends) -> Ends:
    """Cut the ends at the lowest and the highest value that can occur."""
    # The estimate itself can pass a limit, by rounding.
    lowest = min(limits.low, estimate)
    highest = max(limits.high, estimate)
    return Ends(*np.clip(np.array(ends), lowest, highest))
