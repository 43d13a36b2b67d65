"""Luck in fitting: what a difference between fitted models owes to their random draws.

Two fits of one recipe differ, by their seeds or by which rows they saw. Resampling the
test rows cannot see that one fit was the luckier, and more rows make it no smaller. So
without this, enough rows call one of two identical forests the better.
"""

import numpy as np
from scipy.special import stdtrit

from .. import _tuning
from ._adjustments import Floats, HalfWidths
from ._jackknife import StandardError, jackknife_standard_error
from ._replicates import SeedTrials


def luck_error(
    without_folds: np.ndarray, row_error: float, measured_fold_factor: float | None
) -> StandardError | None:
    """Return the standard error that luck adds to a difference; None if none shows.

    Each of k folds has fits of its own, so their luck shows between the folds. The
    jackknife of the (folds,) values `without_folds` gives the variance between them,
    ``vb``. For a mean over folds, that is the variance of their differences over k.
    Rows alone would give it ``v``, the square of `row_error`. Luck is the rest::

        max(vb - c v, 0), with k - 1 degrees of freedom

    On a few folds, ``vb`` often exceeds ``v`` by chance. So c is 2 for models whose
    `measured_fold_factor` shows them to be stable, as those have little luck. It falls
    to 1 for unstable ones, and where nothing was measured. Where luck dwarfs the rows'
    error, the interval is that of a t-test on the folds.
    """
    defined = without_folds[np.isfinite(without_folds)]
    if len(defined) < 2:
        return None
    between_folds = jackknife_standard_error(defined)

    c = 1.0
    if measured_fold_factor is not None:
        stable_share = max(2 - measured_fold_factor**2, 0)
        c += (_tuning.STABLE_FOLD_VARIANCE_RATIO - 1) * stable_share
    explained = np.sqrt(c) * row_error
    if not between_folds.value > explained:
        return None
    # This is the root of vb - c v, but squares can overflow.
    luck = between_folds.value * np.sqrt(1 - (explained / between_folds.value) ** 2)
    return between_folds._replace(value=float(luck))


def seed_error(trials: SeedTrials, model: int, rival: int) -> StandardError | None:
    """Return how far a lead varies with the two seeds; None if it is not seen to.

    The seeds are drawn apart, so their variances add. Estimating each by itself is
    steadier than estimating that of the lead, in which two changes can cancel.
    """
    variance = _seed_variance(trials, model) + _seed_variance(trials, rival)
    if not variance > 0:
        return None
    # It only decides a note, so its own uncertainty is left out.
    return StandardError(float(np.sqrt(variance)), degrees_of_freedom=np.inf)


def _seed_variance(trials: SeedTrials, predictor: int) -> float:
    """Return the variance of one predictor's score over its seeds, or zero if unknown.

    Each of k fits was made again with other seeds, which changed its score by ``d``.
    That is the gap between two draws of the seeds, so one draw's variance is half of
    ``mean(d**2)``, less what the fit's test rows alone explain::

        (mean(d)**2 + (k - 1) vb - k v) / 2

    Here ``vb`` and ``v`` are the variances of ``mean(d)`` between the fits, and over
    resamples of the rows. The first two terms add up to ``mean(d**2)``, in a form that
    also suits a metric whose folds are pooled.
    """
    without_folds = trials.without_folds[predictor]
    resampled = trials.resampled[predictor]
    resampled = resampled[np.isfinite(resampled)]
    if len(resampled) < 2 or not np.isfinite(without_folds).all():
        return 0.0
    k = len(without_folds)
    vb = jackknife_standard_error(without_folds).value ** 2
    mean_square = trials.observed[predictor] ** 2 + (k - 1) * vb
    return float(max(mean_square - k * resampled.var(), 0) / 2)


def with_luck(widths: HalfWidths, luck: StandardError, tail: Floats) -> HalfWidths:
    """Widen each half-width ``h`` to ``sqrt(h**2 + (t luck)**2)``, as variances add.

    Each source keeps its own quantile, as in Banerjee's (1961) cautious interval for
    two means of unequal variance.
    """
    # SciPy's t quantile takes no infinite degrees of freedom.
    t = stdtrit(min(luck.degrees_of_freedom, 1e6), tail)
    # Past a tail of 0.5 the half-widths are negative, and stay so.
    down = np.copysign(np.hypot(widths.down, t * luck.value), widths.down)
    up = np.copysign(np.hypot(widths.up, t * luck.value), widths.up)
    return HalfWidths(down, up)
