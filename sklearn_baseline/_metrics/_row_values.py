"""What a scorer knows of each row: routed values, the index of `y`, or its position.

The first two follow the rows into a resample. A position cannot, so a scorer that
depends on one is found out by scoring the same rows in other orders. The responses
that are scored for such a test are called probes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._utils._inputs import (
    check_length,
    count_rows,
    has_entries,
    is_per_row,
    take_rows,
)
from .._utils._types import Scorer, UserData
from ._lookup import ROUTING_ADVICE, Metric
from ._probes import (
    any_column_varies,
    break_ties,
    probes_like,
    scores_in_orders,
    scores_with_untied_features,
    scores_with_untied_truth,
    shuffled,
)
from ._quiet import quiet
from ._responses import StoredResponses
from ._scorer_parts import scorer_parts
from ._scorers import perfect_responses
from ._stand_in import GIVEN_Y
from ._target import Target

# Added to whole numbers, this keeps their order but makes none of them a class.
_FRACTIONAL_SHIFT = 0.25


# Values that follow the rows


def with_row_values(
    metrics: Sequence[Metric],
    target: Target,
    X: UserData | None,
    y: UserData,
    metadata: Mapping[str, UserData],
) -> tuple[list[Metric], Target]:
    """Return the metrics, told what their scorers read, and a target that carries it.

    `y` is the target as the user holds it, and `metadata` has the user's keywords.
    """
    given = {keyword: value for keyword, value in metadata.items() if value is not None}
    prepared = []
    for metric in metrics:
        metric, target = _route(metric, target, given)
        _check_whole_values(metric, X, target, given)

        # Only a series or a frame can tell a scorer more than an array does.
        if metric.definition is None and hasattr(y, "to_numpy"):
            target_with_y = replace(target, metadata={**target.metadata, GIVEN_Y: y})
            if _needs_given_y(metric, X, target_with_y):
                metric = replace(metric, reads_given_y=True)
                target = target_with_y
        prepared.append(metric)
    return prepared, target


def _route(
    metric: Metric, target: Target, given: Mapping[str, UserData]
) -> tuple[Metric, Target]:
    """Hand out the `given` keywords that a scorer requests.

    One with a value for each row goes to the target, to be resampled with the rows.
    Any other goes to the metric, to be passed whole.
    """
    if not any(keyword in given for keyword in metric.routes.values()):
        return metric, target

    routes = {}
    row_values = {}
    whole_values = {}
    for parameter, keyword in metric.routes.items():
        if keyword not in given:
            routes[parameter] = keyword  # other rows may yet come with it
        elif is_per_row(given[keyword], len(target)):
            routes[parameter] = keyword
            row_values[keyword] = given[keyword]
        else:
            whole_values[parameter] = given[keyword]

    # No kernel reads routed values, so the scorer itself must run.
    metric = replace(metric, definition=None, routes=routes, keywords=whole_values)
    target = replace(target, metadata={**target.metadata, **row_values})
    return metric, target


def _check_whole_values(
    metric: Metric, X: UserData | None, target: Target, given: Mapping[str, UserData]
) -> None:
    """Refuse a routed value that the scorer reads by row, if it has another length.

    A value of any length may be meant whole, as a matrix of costs is. It is not if the
    scorer fails with it, but works once it has an entry for each row.
    """
    arrays = {
        parameter: value
        for parameter, value in metric.keywords.items()
        if has_entries(value) and count_rows(value) > 0
    }
    if not arrays:
        return
    probes = [perfect_responses(target, anywhere=True)]
    if not np.isnan(scores_in_orders(metric, probes, X, target)).all():
        return

    for parameter, value in arrays.items():
        one_for_each_row = take_rows(value, np.arange(len(target)) % count_rows(value))
        mended = replace(
            metric, keywords=metric.keywords | {parameter: one_for_each_row}
        )
        if not np.isnan(scores_in_orders(mended, probes, X, target)).all():
            keyword = next(name for name in given if given[name] is value)
            check_length(keyword, value, len(target), "y")


def _needs_given_y(metric: Metric, X: UserData | None, target: Target) -> bool:
    """Return whether the scorer needs `y` as the user holds it, and not as an array.

    An array is quicker, and a scorer that writes ``y[positions]`` needs one.
    """
    perfect = perfect_responses(target, anywhere=True)
    probes, _ = break_ties([perfect, shuffled(perfect, target)], target)
    reading_array = replace(metric, reads_given_y=False)
    reading_given = replace(metric, reads_given_y=True)
    with_array = scores_in_orders(reading_array, probes, X, target)
    with_given = scores_in_orders(reading_given, probes, X, target)

    if np.isnan(with_array).all():
        return True
    # A scorer that takes positions for labels of the index fails, or reads other rows.
    if np.isnan(with_given).all() or any_column_varies(with_given):
        return False
    # It works with both, so it needs the user's `y` only if that changes its scores.
    if with_array.shape != with_given.shape:
        return True
    return any_column_varies(np.vstack([with_array, with_given]))


# What a scorer makes of the order of the rows


def check_order(
    metric: Metric,
    responses: StoredResponses,
    X: UserData | None,
    target: Target,
    units: np.ndarray | None,
) -> None:
    """Refuse a scorer that reads the rows' positions, which a resample changes.

    It may read the order within each of the (rows,) `units`, as those are drawn whole.
    """
    if _reads_positions(metric, responses, X, target, units):
        raise ValueError(
            f"The scorer {metric.name!r} gives another score when the same rows are "
            "reordered, so it cannot be resampled. It may be random, read neighbouring "
            "rows, sort by values that it has rounded, or hold its own array of row "
            f"values. {ROUTING_ADVICE}"
        )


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
    # `check_order` to judge the scorer.
    probes = probes_like(tied, target)
    return not _ties_in_y_explain_order(metric, probes, X, target)


def _reads_positions(
    metric: Metric,
    responses: StoredResponses,
    X: UserData | None,
    target: Target,
    units: np.ndarray | None,
) -> bool:
    """Return whether the score depends on the rows' order, beyond breaking ties."""
    probes = probes_like(responses, target)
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
    return any_column_varies(scores.T)


# What a scorer makes of the order of the predictions


def reads_ranks(scorer: Scorer, y: np.ndarray) -> bool:
    """Return whether a scorer reads the order of predictions, as a correlation does.

    Whole numbers in the (rows,) targets `y` are then amounts, and not classes. Such a
    scorer ignores a shift of perfect predictions, but not their reversal.
    """
    parts = scorer_parts(scorer)
    # Two values are classes, whatever the scorer.
    if parts is None or y.dtype.kind not in "iuf" or len(np.unique(y)) <= 2:
        return False
    y = y.astype(float)

    def score(predicted: np.ndarray) -> float:
        return float(parts.function(y.copy(), predicted, **parts.keywords))

    with quiet():
        try:
            if_perfect = score(y.copy())
            if_shifted = score(y + _FRACTIONAL_SHIFT)
            if_reversed = score(-y)
        except Exception:  # a probe's error is a finding; a real one comes later
            return False
    ignores_shift = np.isclose(if_perfect, if_shifted)
    ignores_reversal = np.isclose(if_perfect, if_reversed)
    return bool(ignores_shift and not ignores_reversal)
