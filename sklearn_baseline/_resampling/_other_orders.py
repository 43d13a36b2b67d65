"""Scoring the sample in other orders, for a scorer that may depend on the order."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._inference._replicates import OtherOrders
from .._metrics._lookup import Metric
from .._metrics._probes import any_column_varies, given_and_random_orders
from .._metrics._quiet import quiet
from .._metrics._row_order import position_note
from .._metrics._scorers import ScorerStatistic
from .._results._note import Note
from .._utils._options import Options
from .._utils._types import UserData
from ._by_scorer import FoldScorers
from ._folds import ScoredFold
from ._scorer_bootstrap import FEWEST_FOR_INTERVAL
from ._scoring import PreparedMetric


class OrderCheck(NamedTuple):
    """What other orders of the rows have shown of a metric."""

    position_note: Note | None = None  # if it reads the order beyond breaking ties
    other_orders: OtherOrders | None = None  # None if the order changes no score


def check_order(
    prepared: PreparedMetric, n_all_rows: int, options: Options
) -> OrderCheck:
    """Refuse a scorer that cannot be resampled, and score any other in other orders."""
    scorers = prepared.statistic
    gives_interval = options.n_resamples >= FEWEST_FOR_INTERVAL
    if not isinstance(scorers, FoldScorers) or not gives_interval:
        return OrderCheck()

    # One model on one fold is enough to show what kind of scorer this is.
    largest = scorers.largest_fold
    fold = scorers.folds[largest]
    note = position_note(
        scorers.metric,
        fold.responses[0],
        scorers.features[largest],
        fold.target,
        _unit_of_row(fold),
        n_all_rows,
    )
    other_orders = _try_other_orders(scorers, _streams.other_orders(options.seed))
    return OrderCheck(note, other_orders)


def _try_other_orders(
    scorers: FoldScorers, rng: np.random.Generator
) -> OtherOrders | None:
    """Return how random orders change each predictor's score; None if they do not."""
    # Few scorers depend on the order, so a few orders are tried before many.
    folds = scorers.folds
    in_a_few = _score_in_orders(folds, scorers.statistics, _tuning.N_PROBE_ORDERS, rng)
    if not any_column_varies(in_a_few):
        return None
    n_orders = 1 + _tuning.N_OTHER_ORDERS
    scores = _score_in_orders(folds, scorers.statistics, n_orders, rng)

    # The order's effect on a good model can be too small to stand out, and yet decide a
    # close comparison. It is plainest where all rows tie.
    all_tied = [
        _with_all_rows_tied(scorers.metric, fold, X)
        for fold, X in zip(folds, scorers.features, strict=True)
    ]
    if_tied = _score_in_orders(folds, all_tied, n_orders, rng)
    changes_if_tied = np.zeros(_tuning.N_OTHER_ORDERS)
    if any_column_varies(if_tied):  # by more than rounding
        changes_if_tied = if_tied[1:, 0] - if_tied[0, 0]

    with np.errstate(invalid="ignore"):  # a score can be infinite
        changes = scores[1:] - scores[0]
    return OtherOrders(changes.T, changes_if_tied)


def _with_all_rows_tied(
    metric: Metric, fold: ScoredFold, X: UserData
) -> ScorerStatistic:
    """Return what scores a probe that gives every row the model's first response."""
    first_row = np.zeros(len(fold.target), dtype=np.intp)
    tied = fold.responses[0].take(first_row)
    unknown_score = np.nan  # only a resample or a guess would need it
    units = fold.span.place_of_row
    return ScorerStatistic(metric, [tied], [unknown_score], X, fold.target, units)


def _score_in_orders(
    folds: Sequence[ScoredFold],
    statistics: Sequence[ScorerStatistic],
    n_orders: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (orders, predictors) the mean score over folds, in the given order first.

    Each other order shuffles the units within each fold. The scores are NaN if the
    scorer raises, as one that asks for sorted dates does.
    """
    scores = np.full((len(folds), n_orders, statistics[0].n_predictors), np.nan)
    with quiet():
        for split, fold in enumerate(folds):
            orders = given_and_random_orders(_unit_of_row(fold), n_orders, rng)
            for trial, order in enumerate(orders):
                # Resamples keep the given order, so they may work where this fails.
                with suppress(Exception):
                    scores[split, trial] = statistics[split].score_rows(order)
        return scores.mean(axis=0)


def _unit_of_row(fold: ScoredFold) -> np.ndarray:
    """Return (rows,) each row's unit, numbered from zero within the fold."""
    place_of_row = fold.span.place_of_row
    return np.arange(len(fold.target)) if place_of_row is None else place_of_row
