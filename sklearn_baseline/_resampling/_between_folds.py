"""Scores without each fold in turn, which show the luck of each fold's fits."""

from collections.abc import Sequence

import numpy as np

from .. import _tuning
from .._inference._replicates import FoldJackknife
from .._metrics._target import Fold
from .._predictions._predictions import Predictions
from ._other_parts import without_each_part
from ._scoring import PreparedMetric


def jackknife_folds(
    predictions: Predictions, prepared: PreparedMetric
) -> FoldJackknife | None:
    """Return every predictor's score without each fold; None if they are too small.

    Where each fit predicts only a few rows, its luck is among the differences between
    rows, and resampling has seen it already.
    """
    folds = predictions.folds
    n_tested = sum(len(fold.rows) for fold in folds)
    if len(folds) < 2 or n_tested < _tuning.SMALLEST_FOLD * len(folds):
        return None
    is_pooled = len(prepared.folds) == 1
    if is_pooled:
        # The pooled rows lie fold after fold.
        fold_of_row = np.arange(len(folds)).repeat([len(fold.rows) for fold in folds])
        scores = without_each_part(predictions, prepared, fold_of_row)
    else:
        by_fold = prepared.statistic.sample_scores(prepared.scheme)
        with np.errstate(invalid="ignore"):  # a score can be infinite
            scores = (by_fold.sum(axis=1, keepdims=True) - by_fold) / (len(folds) - 1)
    return FoldJackknife(scores, _row_error_ratio(folds))


def _row_error_ratio(folds: Sequence[Fold]) -> float:
    """Return the error between folds that rows alone cause, over the bootstrap's error.

    It is 1 if no row is in two folds. Otherwise the folds share their rows' noise, and
    differ less: repeating them r times gives about ``1 / sqrt(r)``. For a mean over k
    folds of m rows, in which a row has the weight w, its square is::

        (sum(1 / m) - k sum(w**2)) / (k (k - 1) sum(w**2))
    """
    k = len(folds)
    sizes = np.array([len(fold.rows) for fold in folds])
    rows = np.concatenate([fold.rows for fold in folds])
    row_weights = np.bincount(rows, weights=np.repeat(1 / (k * sizes), sizes))
    squares = row_weights @ row_weights
    ratio = (np.sum(1 / sizes) - k * squares) / (k * (k - 1) * squares)
    return float(np.sqrt(max(ratio, 0)))
