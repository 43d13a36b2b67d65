"""The quantiles of any resample, from values that are sorted only once.

The rows are tallied by distinct value. A resample's weight at each value is then a sum,
and its quantile is where the running total of those passes a share of the whole.
"""

from typing import NamedTuple

import numpy as np

from .. import _tuning
from ._fast_sums import BinLayout, count_true
from ._kernel import CANCELLATION_TOLERANCE, WEIGHT_TOLERANCE
from ._tally import Tally
from ._target import Target
from ._trivial import weighted_quantile


class RankedValues(NamedTuple):
    """Values as `numpy.unique` ranks them."""

    distinct: np.ndarray  # in rising order
    ranks: np.ndarray  # each row's position among those


def rank_values(values: np.ndarray, target: Target, level: float) -> RankedValues:
    """Rank the (rows,) values, well enough to find any resample's `level` quantile."""
    if target.is_large:
        values = _clip_to_reach(values, target.weights, level)
    return RankedValues(*np.unique(values, return_inverse=True))


def _clip_to_reach(
    values: np.ndarray, weights: np.ndarray | None, level: float
) -> np.ndarray:
    """Clip the values to the range in which any resample's `level` quantile lies."""
    if level == 1:
        n_kept = min(_tuning.LARGEST_VALUES_KEPT, len(values))
        least_kept = np.partition(values, -n_kept)[-n_kept]
        return np.maximum(values, least_kept)

    # Over resamples, the share p of the weight w below a value has a standard deviation
    # of sqrt(p (1 - p)) * norm(w) / sum(w). It is greatest at p = 1/2.
    w = np.ones(len(values)) if weights is None else weights
    greatest_deviation = 0.5 * np.linalg.norm(w) / w.sum()
    reach = _tuning.QUANTILE_REACH * greatest_deviation
    low_level, high_level = np.clip([level - reach, level + reach], 0, 1)
    low = weighted_quantile(values, weights, low_level)
    high = weighted_quantile(values, weights, high_level)
    return np.clip(values, low, high)


class SortedValues:
    """Some (rows,) values in order, ready to give any resample's `level` quantile.

    A kernel takes `tally` as its terms. The other methods take the sums of those terms,
    and return a (resamples,) array.
    """

    def __init__(self, values: np.ndarray, target: Target, level: float) -> None:
        self._level = level
        self._distinct, ranks = rank_values(values, target, level)
        self._layout = BinLayout([len(self._distinct)])
        self._positions = self._layout.position(ranks)

    def tally(self, values: np.ndarray | None = None) -> Tally:
        """Return the terms that sum the rows' weights, or `values`, at each rank."""
        return Tally(self._positions, self._layout.width, values)

    def quantile(self, weights: np.ndarray) -> np.ndarray:
        """Return each resample's quantile, from the sums of ``tally()``.

        If exactly the wanted weight lies at or below one value, the quantile is halfway
        to the next, as the median of an even number of rows is.
        """
        weight_so_far = self._layout.running_totals(weights)
        wanted = self._level * weight_so_far[-1]
        lower = self._first_rank_past(weight_so_far < wanted * (1 - WEIGHT_TOLERANCE))
        upper = self._first_rank_past(weight_so_far <= wanted * (1 + WEIGHT_TOLERANCE))
        return (self._distinct[lower] + self._distinct[upper]) / 2

    def least_pinball_loss(self, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """Return the total pinball loss of each resample's own quantile.

        `weights` are the sums of ``tally()``, and `sums` those of ``tally(values)``.
        For the quantile q at the level alpha, the loss is

            alpha * sum(y - q) + sum(q - y, over the rows with y <= q).
        """
        alpha = self._level
        weight_so_far = self._layout.running_totals(weights)
        sum_so_far = self._layout.running_totals(sums)
        total_weight = weight_so_far[-1]
        total_sum = sum_so_far[-1]

        ranks = self._first_rank_past(weight_so_far < alpha * total_weight)
        q = self._distinct[ranks]
        # This picks each resample's own quantile from a (bins, resamples) array.
        at_q = (self._layout.position(ranks), np.arange(len(ranks)))

        loss = alpha * (total_sum - q * total_weight)
        loss += q * weight_so_far[at_q] - sum_so_far[at_q]
        # Rows that were clipped down to q lie above it, so take them out of that sum.
        loss += np.maximum(sums[at_q] - q * weights[at_q], 0)

        rounding_error = CANCELLATION_TOLERANCE * np.abs(q) * total_weight
        return np.where(loss > rounding_error, loss, 0.0)

    def _first_rank_past(self, falls_short: np.ndarray) -> np.ndarray:
        """Return the first rank whose running total does not fall short.

        `falls_short` is (bins, resamples). Running totals only rise, so the bins that
        fall short are the first ones, and it is enough to count them.
        """
        return np.minimum(count_true(falls_short), len(self._distinct) - 1)
