"""Scoring the sample in other orders, for a scorer that may depend on the order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._metrics._probes import any_column_varies, random_order
from .._metrics._quiet import quiet
from .._metrics._row_order import order_notes
from .._results._note import Note
from .._utils._options import Options
from ._by_scorer import FoldScorers
from ._folds import ScoredFold
from ._scorer_bootstrap import FEWEST_FOR_INTERVAL
from ._scoring import PreparedMetric, observed_scores


class OrderCheck(NamedTuple):
    """What other orders of the rows have shown of a metric."""

    reordered: np.ndarray | None  # (predictors, orders) the scores, if any changed
    notes: Sequence[Note]

    @property
    def reads_positions(self) -> bool:
        """Whether the scorer depends on the order in a way that ties do not explain."""
        return bool(self.notes)


def check_order(
    prepared: PreparedMetric, n_all_rows: int, options: Options
) -> OrderCheck:
    """Refuse a scorer that cannot be resampled, and score any other in other orders."""
    scorers = prepared.statistic
    gives_interval = options.n_resamples >= FEWEST_FOR_INTERVAL
    if not isinstance(scorers, FoldScorers) or not gives_interval:
        return OrderCheck(reordered=None, notes=[])

    # One model on one fold is enough to show what kind of scorer this is.
    largest = int(np.argmax([statistic.n_units for statistic in scorers.statistics]))
    fold = scorers.folds[largest]
    notes = order_notes(
        scorers.metric,
        fold.responses[0],
        scorers.features[largest],
        fold.target,
        _unit_of_row(fold),
        n_all_rows,
    )

    # Few scorers depend on the order, so a few orders are tried before many.
    rng = _streams.other_orders(options.seed)
    in_a_few = _score_in_random_orders(scorers, _tuning.N_PROBE_ORDERS - 1, rng)
    with_given_order = np.column_stack([observed_scores(prepared), in_a_few])
    if not any_column_varies(with_given_order.T):
        return OrderCheck(reordered=None, notes=notes)
    reordered = _score_in_random_orders(scorers, _tuning.N_OTHER_ORDERS, rng)
    return OrderCheck(reordered, notes)


def _score_in_random_orders(
    scorers: FoldScorers, n_orders: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (predictors, orders) the mean over folds, with each fold's units shuffled.

    The scores are NaN if the scorer raises, as one that asks for sorted dates does.
    """
    n_predictors = len(scorers.statistics[0].observed) - 1  # the first is the weight
    by_fold = []
    with quiet():
        for fold, statistic in zip(scorers.folds, scorers.statistics, strict=True):
            units = _unit_of_row(fold)
            by_order = []
            for _ in range(n_orders):
                order = random_order(units, rng)
                try:
                    by_order.append(statistic.score_rows(order))
                except Exception:  # resamples keep the given order, so they may work
                    by_order.append([np.nan] * n_predictors)
            by_fold.append(by_order)
        return np.mean(by_fold, axis=0).T


def _unit_of_row(fold: ScoredFold) -> np.ndarray:
    """Return (rows,) each row's unit, numbered from zero within the fold."""
    place_of_row = fold.span.place_of_row
    return np.arange(len(fold.target)) if place_of_row is None else place_of_row
