"""The few thresholds of a decision curve on which its side checks are made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._metrics._lookup import Metric, find_metrics
from .._metrics._net_benefit import NetBenefit
from .._predictions._predictions import Predictions
from .._results._curves import group_by_curve

# Slices are sought at the thresholds that lie these shares of the way along a curve.
_SEARCHED_AT = (0.25, 0.5, 0.75)
# A rate is rounded to this many decimals, so that one just short of 1 counts as 1.
_RATE_DECIMALS = 9


def metrics_to_search(metrics: Sequence[Metric]) -> list[Metric]:
    """Return the metrics on which to seek slices: all but most of a curve's.

    Neighbouring thresholds would find much the same rules, and each rule that is tested
    costs the others power. Those that are found are still tested at every threshold.
    """
    kept: set[int] = set()
    for positions in group_by_curve(metric.curve_key for metric in metrics):
        rising = sorted(positions, key=lambda each: metrics[each].threshold or 0.0)
        kept.update(rising[int(share * len(rising))] for share in _SEARCHED_AT)
    return [metrics[position] for position in sorted(kept)]


def at_rate_of_positives(predictions: Predictions, metric: Metric) -> Predictions:
    """Return the predictions with one net benefit, whose threshold is that rate.

    There "treat all" ties with "treat none", and any informative rival beats both. Far
    from it even a sound rule does not, which would be no sign of a fault in the rival.
    """
    assert metric.decision is not None and isinstance(metric.scorer, NetBenefit)
    rates = [metric.decision.rate(fold.target) for fold in predictions.folds]
    rate = round(float(np.mean(rates)), _RATE_DECIMALS)
    if 0 < rate < 1:
        # It keeps its key, and so its baselines.
        scorers = {metric.name: replace(metric.scorer, thresholds=rate)}
        (metric,) = find_metrics(scorers, predictions.data.target)
    return replace(predictions, metrics=[metric], seed_trials=None)
