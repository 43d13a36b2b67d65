"""What a scorer makes of the order of the rows, which a resample changes.

Scoring the same rows in other orders sorts scorers into three kinds:

- One that ignores the order, or only breaks ties by it, can be resampled.
- One that holds an array of row values, or reads the very next row, cannot, and is
  refused. A resample parts each row from its value, and makes it its own neighbour.
- Any other gets a warning. It may only subsample, or break ties that probes cannot
  undo, such as those among values that it has rounded.
"""

import math
from collections.abc import Sequence

import numpy as np

from .. import _streams, _tuning
from .._results._note import Note
from .._utils._types import UserData
from ._lookup import ROUTING_ADVICE, Metric
from ._probes import (
    any_column_varies,
    break_ties,
    probes_like,
    random_order,
    scores_in_orders,
    scores_on_rows,
    scores_with_untied_features,
    scores_with_untied_truth,
)
from ._responses import StoredResponses
from ._target import Target


def position_note(
    metric: Metric,
    responses: StoredResponses,
    X: UserData | None,
    target: Target,
    units: np.ndarray,
    n_all_rows: int,
) -> Note | None:
    """Refuse a scorer that a resample would mislead, or note that it may be one.

    `responses`, `X` and `target` are those of one fold, out of `n_all_rows`. A scorer
    may read the order within each of the (rows,) `units`, as those are drawn whole.
    """
    probes = probes_like(responses, target)
    if not _reads_positions(metric, probes, X, target, units):
        return None

    finding = (
        f"The scorer {metric.name!r} gives another score when the same rows are "
        "reordered"
    )
    if _holds_row_values(metric, probes, X, target, n_all_rows):
        raise ValueError(
            f"{finding}, and fails on more rows. So it seems to hold its own array of "
            f"row values, which a resample cannot follow. {ROUTING_ADVICE}"
        )
    if _reads_neighbours(metric, probes, X, target, units):
        raise ValueError(
            f"{finding}: it reads neighbouring rows, which a resample parts. Give it "
            f"what it needs of them, such as each previous value. {ROUTING_ADVICE}"
        )
    text = (
        f"{finding}. If it pairs the rows with values of its own, or reads them as a "
        "sequence, the result can be wrong: pass what it needs of each row by metadata "
        "routing, or as sample_weight. Breaking ties or taking a subsample is allowed."
    )
    return Note(text, "scorer_reads_order")


# Scorers that cannot be resampled


def _holds_row_values(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    n_all_rows: int,
) -> bool:
    """Return whether a scorer fails once it has more rows than the user has."""
    positions = np.arange(len(target))
    # A whole copy lies beyond the user's rows, as the scorer may look up only a few.
    n_copies = math.ceil(n_all_rows / len(target)) + 1
    too_many = np.tile(positions, n_copies)
    on_too_many = scores_on_rows(metric, probes, X, target, [too_many])
    if not np.isnan(on_too_many).all():
        return False
    # It may have failed only because rows were repeated, as a pandas join can.
    with_one_repeat = np.append(0, positions[:-1])
    on_one_repeat = scores_on_rows(metric, probes, X, target, [with_one_repeat])
    return not np.isnan(on_one_repeat).all()


def _reads_neighbours(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray,
) -> bool:
    """Return whether it matters that a resample puts a row's copies side by side.

    Each trial takes a random half of the units twice, once as ``a a b b c c`` and once
    as ``a b c c a b``. It matters if the scores differ the same way in every trial, and
    on average by more than their spread over the halves, which is a standard error.
    """
    rng = _streams.probe_orders()
    side_by_side = []
    apart = []
    for _ in range(_tuning.N_NEIGHBOUR_TRIALS):
        is_drawn_unit = rng.permutation(units.max() + 1) % 2 == 0
        drawn = np.flatnonzero(is_drawn_unit[units])
        in_one_order = drawn[random_order(units[drawn], rng)]
        in_another_order = drawn[random_order(units[drawn], rng)]
        side_by_side.append(in_one_order.repeat(2))
        apart.append(np.concatenate([in_one_order, in_another_order]))

    scores = scores_on_rows(metric, probes, X, target, [*side_by_side, *apart])
    defined = scores[:, np.isfinite(scores).all(axis=0)]
    if_side_by_side, if_apart = np.split(defined, 2)
    changes = if_side_by_side - if_apart
    is_consistent = (changes > 0).all(axis=0) | (changes < 0).all(axis=0)
    is_large = np.abs(changes.mean(axis=0)) > if_apart.std(axis=0)
    of_suspect_probes = defined[:, is_consistent & is_large]
    exceeds_rounding = any_column_varies(of_suspect_probes)
    return exceeds_rounding


# Breaking ties by position


def can_score_ties(
    metric: Metric, tied: StoredResponses, X: UserData | None, target: Target
) -> bool:
    """Return whether responses that are all `tied` have a score that means anything.

    A correlation has none, and the precision of the top ten is that of any ten rows.
    """
    scores = scores_in_orders(metric, [tied], X, target)
    if np.isnan(scores).all():
        return False
    if not any_column_varies(scores):
        return True
    # The order matters, but the ties that it breaks may be those of the truth.
    untied = scores_with_untied_truth(metric, [tied], X, target, and_predictions=False)
    if (
        untied is not None
        and np.isfinite(untied).any()
        and not any_column_varies(untied)
    ):
        return True
    # If it matters without ties too, then they are not the cause, and it is for
    # `position_note` to judge the scorer.
    probes = probes_like(tied, target)
    return not _ties_in_y_explain_order(metric, probes, X, target)


def _reads_positions(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray,
) -> bool:
    """Return whether the score depends on the rows' order, beyond breaking ties."""
    if not any_column_varies(scores_in_orders(metric, probes, X, target, units)):
        return False
    if _ties_in_y_explain_order(metric, probes, X, target, units):
        return False
    return not _ignores_order(
        scores_with_untied_features(metric, probes, X, target, units)
    )


def _ties_in_y_explain_order(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray | None = None,
) -> bool:
    """Return whether order stops mattering without ties in responses or the truth."""
    untied, untied_target = break_ties(probes, target)
    if _ignores_order(scores_in_orders(metric, untied, X, untied_target, units)):
        return True
    return _ignores_order(scores_with_untied_truth(metric, probes, X, target, units))


def _ignores_order(scores: np.ndarray | None) -> bool:
    """Return whether these (orders, scores) show that the order is ignored."""
    if scores is None or any_column_varies(scores):
        return False
    # A scorer that tests for equality finds all noisy probes alike. They show nothing.
    probes_differ = any_column_varies(scores.T)
    return probes_differ
