"""Room for the bias of a scorer whose resamples sit far from its estimate.

Some statistics read noise as signal. A binned calibration error is above zero for a
calibrated model, and so is the mutual information of unrelated labels. A resample adds
the sample's noise once more, so its score moves further the same way, and that shift
shows the bias (Efron and Tibshirani, 1993, chapter 10).
"""

import numpy as np

from .. import _tuning
from ._adjustments import HalfWidths
from ._bootstrap import Bootstrap
from ._replicates import Replicates

NO_BIAS = HalfWidths(0.0, 0.0)


class Biases:
    """What the resamples show of the bias of each predictor's score.

    A metric with a kernel is left alone, as the rules for its intervals were measured.

    Attributes
    ----------
    biased : The positions of the predictors whose bias stands out. A trivial baseline
        is never among them, as it has no features to find patterns in.
    """

    def __init__(self, replicates: Replicates) -> None:
        observed, resampled, jackknifed = replicates.scores
        self.biased: set[int] = set()
        self._corrections = np.zeros(len(observed))
        if replicates.metric.reads is not None:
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
        if predictor not in self.biased:
            return NO_BIAS
        return _room_for(self._corrections[predictor])

    def in_lead(self, model: int, baseline: int) -> HalfWidths:
        """Return how far to move out the ends of a model's score minus a baseline's.

        If either is biased then both are corrected, so a bias that they share cancels.
        """
        if self.biased.isdisjoint((model, baseline)):
            return NO_BIAS
        return _room_for(self._corrections[model] - self._corrections[baseline])


def _room_for(correction: float) -> HalfWidths:
    """Return what makes an interval hold both with a correction and without it."""
    return HalfWidths(down=max(0.0, -correction), up=max(0.0, correction))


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
    rounding = 1e-6 * abs(score.estimate)  # a scorer may work in single precision
    return bool(abs(_shift(score)) > max(by_error, by_size, rounding))


def _correction(score: Bootstrap, perfect: float) -> float:
    """Return ``-BIAS_PER_SHIFT * shift``, at most the way to a `perfect` score."""
    correction = -_tuning.BIAS_PER_SHIFT * _shift(score)
    if score.estimate <= perfect:  # else this scorer does not stop there
        return min(correction, perfect - score.estimate)
    return correction
