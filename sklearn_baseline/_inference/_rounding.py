"""Making a score exactly perfect where only rounding keeps it from that.

A weighted hit rate is one sum of weights over another, and the two can round apart.
Skill would then divide by a gap of 1e-16, on the sample or on a resample.
"""

from dataclasses import replace

import numpy as np

from ._replicates import MetricTraits, Replicates, Scores

# The same weights, added up in two orders, can differ by this share.
_SUM_ROUNDING = 1e-12
# A few operations on numbers near 1 can be off by this much.
_LAST_DIGITS = 1e-15


def with_exact_perfect_scores(replicates: Replicates) -> Replicates:
    """Return the replicates, with any rounding taken off their perfect scores."""
    perfect = replicates.metric.perfect
    if not np.isfinite(perfect):
        return replicates
    tolerance = _rounding_at_perfect(replicates.metric)

    def made_exact(scores: np.ndarray) -> np.ndarray:
        return np.where(np.abs(scores - perfect) <= tolerance, perfect, scores)

    return replace(replicates, scores=Scores(*map(made_exact, replicates.scores)))


def _rounding_at_perfect(metric: MetricTraits) -> float:
    """Return how far rounding can leave a flawless predictor from the perfect score.

    For a loss that is zero, as its terms all are. So however small the scale of a
    target is, no loss on it is hidden.
    """
    if metric.is_explained_share and metric.reads == "values":
        return _LAST_DIGITS  # one minus such a loss, but averaged over the outputs
    is_log_loss = metric.reads == "probabilities" and metric.is_unbounded
    if is_log_loss and metric.perfect == 0:
        return _LAST_DIGITS  # scikit-learn keeps a probability off 1 by the last digit
    return _SUM_ROUNDING * abs(metric.perfect)
