"""Room for the bias of a scorer, which its resamples or other orders of the rows show.

Some statistics read noise as signal. A binned calibration error is above zero for a
calibrated model, and so is the mutual information of unrelated labels. A resample adds
the sample's noise once more, so its score moves further the same way, and that shift
shows the bias (Efron and Tibshirani, 1993, chapter 10).

Others gain from the order of the rows. The precision of the top tenth breaks ties by
position, so on rows that are sorted by the truth it flatters a model with many ties.
"""

import math

import numpy as np

from .. import _tuning
from ._adjustments import HalfWidths
from ._bootstrap import Bootstrap
from ._replicates import Replicates

NO_BIAS = HalfWidths(0.0, 0.0)
_ROUNDING_SHARE = 1e-6  # of a score, as a scorer may work in single precision


class Biases:
    """What the resamples show of the bias of each predictor's score.

    A metric with a kernel, our own fast form of it, is left alone: the rules for its
    intervals were measured. Every score is signed so that higher is better.

    Attributes
    ----------
    biased : The positions of the predictors whose bias stands out. A trivial baseline
        is never among them, as it has no features to find patterns in.
    """

    def __init__(self, replicates: Replicates) -> None:
        observed, resampled, jackknifed = replicates.scores
        self.biased: set[int] = set()
        self._corrections = np.zeros(len(observed))
        self._observed = observed
        self._other_orders = replicates.other_orders
        self._order_decides_ties = False
        if self._other_orders is not None:
            changes_if_tied = self._other_orders.changes_if_tied
            self._order_decides_ties = _order_stands_out(changes_if_tied)
        has_kernel = replicates.metric.reads is not None  # only a kernel declares that
        if has_kernel:
            return

        perfect = replicates.metric.perfect
        for position, predictor in enumerate(replicates.predictors):
            score = Bootstrap(
                observed[position], resampled[position], jackknifed[position]
            )
            has_resamples = score.n_defined >= _tuning.FEWEST_TAIL_RESAMPLES
            if not has_resamples or not np.isfinite(score.estimate):
                continue
            self._corrections[position] = _correction(score, perfect)
            if not predictor.is_trivial and _stands_out(score, perfect):
                self.biased.add(position)

    def in_score(self, predictor: int) -> HalfWidths:
        """Return how far to move out the ends of one predictor's score."""
        for_noise = self._corrections[predictor] if predictor in self.biased else 0.0
        return _room_for(for_noise, self.order_correction(predictor))

    def in_lead(self, model: int, baseline: int) -> HalfWidths:
        """Return how far to move out the ends of a model's score minus a baseline's.

        If either is biased then both are corrected, so a bias that they share cancels.
        """
        for_noise = 0.0
        if model in self.biased or baseline in self.biased:
            for_noise = self._corrections[model] - self._corrections[baseline]
        return _room_for(for_noise, self.order_correction(model, baseline))

    def order_correction(self, predictor: int, baseline: int | None = None) -> float:
        """Return how far random orders move a score, or its lead over a `baseline`.

        That is zero if the given order looks like one more random order, whose luck the
        resamples show. Otherwise they may not show it, as they keep the given order. So
        the correction is the mean change, and ``ORDER_SPREADS`` standard deviations.
        """
        if self._other_orders is None:
            return 0.0
        changes = self._other_orders.changes[predictor]
        if baseline is not None:
            with np.errstate(invalid="ignore"):  # a score can be infinite
                changes = changes - self._other_orders.changes[baseline]
        changes = changes[np.isfinite(changes)]
        if len(changes) < 2:
            return 0.0
        if not (self._order_decides_ties or _order_stands_out(changes)):
            return 0.0

        mean_change = float(changes.mean())
        if abs(mean_change) <= _ROUNDING_SHARE * abs(self._observed[predictor]):
            return 0.0
        spread = _tuning.ORDER_SPREADS * float(changes.std(ddof=1))
        return mean_change + math.copysign(spread, mean_change)


def _order_stands_out(changes: np.ndarray) -> bool:
    """Return whether (orders,) changes of a score average far beyond their spread."""
    changes = changes[np.isfinite(changes)]
    if len(changes) < 2:
        return False
    return bool(abs(changes.mean()) > _tuning.ORDER_STANDS_OUT * changes.std(ddof=1))


def _room_for(*corrections: float) -> HalfWidths:
    """Return what makes an interval hold with any one correction, and without any.

    They are not added up, as an order that stands out can also shift the resamples.
    """
    return HalfWidths(down=max(0.0, -min(corrections)), up=max(0.0, *corrections))


def _shift(score: Bootstrap) -> float:
    """Return how far the resamples' mean and their median both are from the estimate.

    Either alone can stray without a bias: the mean if the score is skewed, and the
    median if it takes few values.
    """
    by_mean = score.distribution.mean() - score.estimate
    by_median = score.quantile(0.5) - score.estimate
    return float(np.median([by_mean, by_median, 0.0]))


def _stands_out(score: Bootstrap, perfect: float) -> bool:
    """Return whether the shift is large beside both the score's error and its size."""
    # The median of n normal values has a standard error of 1.25 / sqrt(n) of theirs.
    resampling_noise = 1.25 / np.sqrt(score.n_defined)
    by_error = (_tuning.BIASED_SHIFT + resampling_noise) * score.standard_error
    # What noise inflates may be the score itself, or its gap to a perfect one.
    size = np.fmin(abs(score.estimate), abs(perfect - score.estimate))
    by_size = _tuning.BIASED_SHARE * size
    rounding = _ROUNDING_SHARE * abs(score.estimate)
    return bool(abs(_shift(score)) > max(by_error, by_size, rounding))


def _correction(score: Bootstrap, perfect: float) -> float:
    """Return ``-BIAS_PER_SHIFT * shift``, at most the way to a `perfect` score."""
    correction = -_tuning.BIAS_PER_SHIFT * _shift(score)
    if score.estimate <= perfect:  # else this scorer does not stop there
        return min(correction, perfect - score.estimate)
    return correction
