"""Scores without each of some parts, other than those that the scheme leaves out."""

from dataclasses import replace

import numpy as np

from .. import _tuning
from .._inference._replicates import CrossJackknife
from .._predictions._predictions import Predictions
from ._by_kernel import build_kernels, fold_kernels
from ._by_scorer import set_up_scorer
from ._scoring import PreparedMetric


def without_each_part(
    predictions: Predictions, prepared: PreparedMetric, part_of_row: np.ndarray
) -> np.ndarray:
    """Return (predictors, parts) the score of all rows together, less those of a part.

    `part_of_row` numbers the rows of the only, or pooled, fold of `prepared`.
    """
    metric = prepared.metric
    # With the parts as units, a resample that counts all but one is the wanted score.
    folds = [replace(prepared.folds[0], units=part_of_row)]
    all_but_one = 1 - np.eye(part_of_row.max() + 1, dtype=np.uint8)

    if metric.definition is None:
        X = predictions.data.X
        n_models = len(predictions.models)
        setup = set_up_scorer(metric, folds, prepared.predictors, n_models, X)
        return setup.statistic(all_but_one)
    kernels = list(build_kernels(metric, folds, prepared.predictors).values())
    return fold_kernels(metric, prepared.scheme, folds, kernels)(all_but_one)


def cross_jackknives(
    predictions: Predictions, prepared: PreparedMetric, n_periods: int
) -> list[CrossJackknife]:
    """Return a backtest's jackknives that cut across its `n_periods` scored periods.

    The forecasts from one cutoff share a start, and so can be off together for a whole
    window. That shows between the cutoffs or, in a single window, between the series.
    """
    if predictions.cutoff_of_row is None:
        return []
    rows = predictions.folds[0].rows
    jackknives = []

    cutoffs, n_cutoffs = _numbered(predictions.cutoff_of_row[rows])
    # At one horizon, the cutoffs are the periods over again.
    if n_cutoffs > 1 and not _are_the_periods(predictions, cutoffs, n_periods):
        scores = without_each_part(predictions, prepared, _parts(cutoffs, n_cutoffs))
        jackknives.append(CrossJackknife(scores, n_in_time=n_cutoffs))

    groups = predictions.data.groups
    if predictions.design.has_one_window and groups is not None:
        series, n_series = _numbered(groups[rows])
        if n_series > 1:
            scores = without_each_part(predictions, prepared, _parts(series, n_series))
            jackknives.append(CrossJackknife(scores, n_in_time=None))
    return jackknives


def _are_the_periods(
    predictions: Predictions, cutoffs: np.ndarray, n_periods: int
) -> bool:
    """Return whether each of the scored rows' `cutoffs` has one period of its own."""
    if cutoffs.max() + 1 != n_periods:
        return False
    assert predictions.timeline is not None
    periods, _ = _numbered(predictions.timeline.periods[predictions.folds[0].rows])
    return np.array_equal(periods, cutoffs)


def _numbered(codes: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the (rows,) codes that occur from zero, in order, and count them."""
    occurs = np.bincount(codes) > 0
    return (occurs.cumsum() - 1)[codes], int(occurs.sum())


def _parts(numbers: np.ndarray, n_numbers: int) -> np.ndarray:
    """Join successive numbers into as many parts as a jackknife may have."""
    return numbers * min(n_numbers, _tuning.MOST_PARTS) // n_numbers
