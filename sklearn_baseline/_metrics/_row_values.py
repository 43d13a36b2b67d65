"""What a scorer knows of each row: routed values, the index of `y`, or its position.

The first two follow the rows into a resample. A position cannot, so a scorer that
depends on one is found out by scoring the same rows in other orders. The responses
that are scored for such a test are called probes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .. import _streams, _tuning
from .._utils._inputs import is_per_row
from .._utils._types import Scorer, UserData
from ._lookup import ROUTING_ADVICE, Metric
from ._quiet import quiet
from ._responses import Responses, StoredResponses
from ._scorer_parts import scorer_parts
from ._scorers import perfect_responses
from ._stand_in import GIVEN_Y, BoundScorer, ScorerInput, bind, scorer_input
from ._target import Target

# Scores that differ by less than this share of the largest differ by rounding alone,
# as a sum in single precision does when it is reordered.
_SAME_SCORE_WITHIN = 1e-5
# The share of noise that breaks a probe's ties: more than rounding, but too little to
# change which predictions are good.
_TIE_BREAKING_NOISE = 1e-4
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


def _needs_given_y(metric: Metric, X: UserData | None, target: Target) -> bool:
    """Return whether the scorer needs `y` as the user holds it, and not as an array.

    An array is quicker, and a scorer that writes ``y[positions]`` needs one.
    """
    perfect = perfect_responses(target, anywhere=True)
    probes, _ = _break_ties([perfect, _shuffled(perfect, target)], target)
    reading_array = replace(metric, reads_given_y=False)
    reading_given = replace(metric, reads_given_y=True)
    with_array = _scores_in_orders(reading_array, probes, X, target)
    with_given = _scores_in_orders(reading_given, probes, X, target)

    if np.isnan(with_array).all():
        return True
    # A scorer that takes positions for labels of the index fails, or reads other rows.
    if np.isnan(with_given).all() or _any_column_varies(with_given):
        return False
    # It works with both, so it needs the user's `y` only if that changes its scores.
    if with_array.shape != with_given.shape:
        return True
    return _any_column_varies(np.vstack([with_array, with_given]))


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
            f"rows, or hold its own array of row values. {ROUTING_ADVICE}"
        )


def can_score_ties(
    metric: Metric, tied: StoredResponses, X: UserData | None, target: Target
) -> bool:
    """Return whether responses that are all `tied` have a score that means anything.

    A correlation has none, and the precision of the top ten is that of any ten rows.
    """
    scores = _scores_in_orders(metric, [tied], X, target)
    if np.isnan(scores).all():
        return False
    if not _any_column_varies(scores):
        return True
    # The order matters. If it does so without ties too, then ties are not the cause,
    # and it is for `check_order` to judge the scorer.
    return _reads_positions(metric, tied, X, target)


def _reads_positions(
    metric: Metric,
    responses: StoredResponses,
    X: UserData | None,
    target: Target,
    units: np.ndarray | None = None,
) -> bool:
    """Return whether the score depends on the rows' order, beyond breaking ties."""
    # One model could hide the dependence, so a useless and a perfect one join it.
    all_perfect = perfect_responses(target).by_method
    perfect = {method: all_perfect[method] for method in responses.by_method}
    probes = [
        responses,
        _shuffled(responses, target),
        StoredResponses(perfect, responses.model),
    ]
    if not _any_column_varies(_scores_in_orders(metric, probes, X, target, units)):
        return False

    probes, target = _break_ties(probes, target)
    scores = _scores_in_orders(metric, probes, X, target, units)
    if _any_column_varies(scores):
        return True
    # A scorer that tests for equality finds all noisy probes alike. They then show
    # nothing, and the first finding stands.
    tells_probes_apart = _any_column_varies(scores.T)
    return not tells_probes_apart


def _scores_in_orders(
    metric: Metric,
    probes: Iterable[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray | None = None,
) -> np.ndarray:
    """Score each probe with the rows in several orders, and return (orders, scores).

    A probe has a column for each score that the scorer returns, or one column of NaN if
    the scorer raises. The rows of one of the (rows,) `units` keep their own order.
    """
    if units is None:
        units = np.arange(len(target))
    rng = _streams.probe_orders()
    rows = scorer_input(metric, X, target)
    orders = [rows]
    for _ in range(_tuning.N_PROBE_ORDERS - 1):
        place_of_unit = rng.permutation(units.max() + 1)
        orders.append(rows.take(np.argsort(place_of_unit[units], kind="stable")))

    columns = []
    with quiet():
        for probe in probes:
            try:
                columns.append(_score_each(bind(metric, probe, target), orders))
            except Exception:  # a probe's error is a finding; a real one comes later
                columns.append(np.full((_tuning.N_PROBE_ORDERS, 1), np.nan))
    return np.hstack(columns)


def _score_each(scorer: BoundScorer, orders: Sequence[ScorerInput]) -> np.ndarray:
    """Return the (orders, scores) outputs of a scorer, which may return a dict."""
    outputs = []
    for rows in orders:
        output = scorer(rows)
        outputs.append(list(output.values()) if isinstance(output, Mapping) else output)
    return np.array(outputs, dtype=float).reshape(len(orders), -1)


def _any_column_varies(scores: np.ndarray) -> bool:
    """Return whether a column whose scores are all finite varies beyond rounding."""
    finite = scores[:, np.isfinite(scores).all(axis=0)]
    rounding_error = _SAME_SCORE_WITHIN * np.abs(finite).max(initial=0)
    return bool((np.ptp(finite, axis=0) > rounding_error).any())


# Making probes


def _shuffled(responses: StoredResponses, target: Target) -> StoredResponses:
    """Deal the responses to other rows, which makes a useless model of any."""
    return responses.take(_streams.probe_shuffle().permutation(len(target)))


def _break_ties(
    probes: Sequence[StoredResponses], target: Target
) -> tuple[list[StoredResponses], Target]:
    """Return the probes with a little noise, so that no rows tie, and their target.

    Predicted labels can take no noise. But if they are numbers, such as points on a
    scale, and there is no other response, the target becomes a regression's.
    """
    are_numbers = all(classes.dtype.kind in "iuf" for classes in target.classes)
    if are_numbers and set(probes[0].by_method) == {"predict"}:
        as_regression = []
        for probe in probes:
            predicted = _as_amounts(np.asarray(probe.by_method["predict"]), target)
            as_regression.append(StoredResponses({"predict": predicted}, probe.model))
        probes = as_regression
        target = replace(target, y=_as_amounts(target.y, target), classes=())

    rng = _streams.probe_noise()
    untied = []
    for probe in probes:
        noisy: Responses = {
            method: _with_noise(np.asarray(response), method, target, rng)
            for method, response in probe.by_method.items()
        }
        untied.append(StoredResponses(noisy, probe.model))
    return untied, target


def _as_amounts(encoded: np.ndarray, target: Target) -> np.ndarray:
    """Return encoded labels as the (rows, outputs) numbers that they stand for."""
    return target.decode(encoded).reshape(len(target), -1).astype(float)


def _with_noise(
    response: np.ndarray, method: str, target: Target, rng: np.random.Generator
) -> np.ndarray:
    """Mix a little noise of the response's own scale into it, unless it is labels."""
    if method == "predict" and target.classes:
        return response
    scale = np.abs(response).max()
    if scale == 0:
        scale = 1.0
    noise = rng.random(response.shape) * scale
    if method == "predict_proba" and target.y.ndim == 1:
        noise /= noise.sum(axis=1, keepdims=True)  # so that each row still sums to one
    kept = (1 - _TIE_BREAKING_NOISE) * response.astype(float)
    return kept + _TIE_BREAKING_NOISE * noise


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
