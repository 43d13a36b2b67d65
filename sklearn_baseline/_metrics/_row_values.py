"""What a scorer knows of each row: routed values, or the index of `y`.

Both follow the rows into a resample. Trial calls, or probes, show which it needs.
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
from ._lookup import Metric
from ._probes import (
    any_column_varies,
    break_ties,
    scores_in_orders,
    shuffled,
)
from ._quiet import quiet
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
