"""Probes: responses that are scored in several orders, to learn what a scorer reads.

A scorer that sorts breaks ties by position, and so depends on the order of the rows
without reading it. Probes without ties tell the two apart.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .. import _streams, _tuning
from .._utils._tables import is_pandas
from .._utils._types import UserData
from ._lookup import Metric
from ._quiet import quiet
from ._responses import Responses, StoredResponses
from ._scorers import perfect_responses
from ._stand_in import GIVEN_Y, BoundScorer, ScorerInput, bind, scorer_input
from ._target import Target

# Scores that differ by less than this share of the largest differ by rounding alone,
# as a sum in single precision does when it is reordered.
_SAME_SCORE_WITHIN = 1e-5
# The share of noise that breaks a probe's ties: more than rounding, but too little to
# change which predictions are good.
_TIE_BREAKING_NOISE = 1e-4
# A small step in the truth or the features changes a score by less than this share of
# the largest, unless the scorer tests for exact values.
_UNMOVED_SCORE_WITHIN = 1e-3


# Scoring probes


def scores_in_orders(
    metric: Metric,
    probes: Iterable[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray | None = None,
) -> np.ndarray:
    """Return `scores_on_rows` for all the rows: as given, and in a few other orders.

    The rows of one of the (rows,) `units` keep their own order.
    """
    if units is None:
        units = np.arange(len(target))
    rng = _streams.probe_orders()
    orders = list(given_and_random_orders(units, _tuning.N_PROBE_ORDERS, rng))
    return scores_on_rows(metric, probes, X, target, orders)


def given_and_random_orders(
    units: np.ndarray, n_orders: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the rows' positions in `n_orders` orders, the given one first."""
    yield np.arange(len(units))
    for _ in range(n_orders - 1):
        yield random_order(units, rng)


def random_order(units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of rows, with their (rows,) `units` shuffled whole."""
    place_of_unit = rng.permutation(units.max() + 1)
    return np.argsort(place_of_unit[units], kind="stable")


def scores_on_rows(
    metric: Metric,
    probes: Iterable[StoredResponses],
    X: UserData | None,
    target: Target,
    selections: Sequence[np.ndarray],
) -> np.ndarray:
    """Score each probe on each array of row positions; return (selections, scores).

    A probe has a column for each score that the scorer returns, or one column of NaN if
    the scorer raises.
    """
    all_rows = scorer_input(metric, X, target)
    columns = []
    with quiet():
        for probe in probes:
            try:
                scorer = bind(metric, probe, target)
                columns.append(_score_each(scorer, all_rows, selections))
            except Exception:  # a probe's error is a finding; a real one comes later
                columns.append(np.full((len(selections), 1), np.nan))
    return np.hstack(columns)


def _score_each(
    scorer: BoundScorer, all_rows: ScorerInput, selections: Sequence[np.ndarray]
) -> np.ndarray:
    """Return the (selections, scores) outputs of a scorer, which may return a dict."""
    outputs = []
    for selection in selections:
        output = scorer(all_rows.take(selection))
        outputs.append(list(output.values()) if isinstance(output, Mapping) else output)
    return np.array(outputs, dtype=float).reshape(len(selections), -1)


def any_column_varies(scores: np.ndarray) -> bool:
    """Return whether a column whose scores are all finite varies beyond rounding."""
    finite = scores[:, np.isfinite(scores).all(axis=0)]
    rounding_error = _SAME_SCORE_WITHIN * np.abs(finite).max(initial=0)
    return bool((np.ptp(finite, axis=0) > rounding_error).any())


def scores_with_untied_truth(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray | None = None,
    *,
    and_predictions: bool = True,
) -> np.ndarray | None:
    """Return `scores_in_orders` with no ties in the truth, or None if it cannot be.

    Predicted values move with their row's truth, so that a right one stays right.
    """
    y = scorer_input(metric, X, target).y
    if np.asarray(y).dtype.kind not in "biuf":
        return None
    probes, target = _as_regression(probes, target)
    if and_predictions and target.classes:
        probes, target = break_ties(probes, target)
    step = _small_step(np.asarray(y))
    reading_given = replace(metric, reads_given_y=True)

    def scores_if_moved(shares: np.ndarray) -> np.ndarray:
        moved_y = _moved(y, step * shares)
        moved_target = replace(target, metadata={**target.metadata, GIVEN_Y: moved_y})
        moved = list(probes)
        if and_predictions and not target.classes:
            for position, probe in enumerate(probes):
                predicted = _moved(
                    np.asarray(probe.by_method["predict"]), step * shares
                )
                moved[position] = StoredResponses({"predict": predicted}, probe.model)
        return scores_in_orders(reading_given, moved, X, moved_target, units)

    return _scores_if_untied(scores_if_moved, len(target))


def scores_with_untied_features(
    metric: Metric,
    probes: Sequence[StoredResponses],
    X: UserData | None,
    target: Target,
    units: np.ndarray | None,
) -> np.ndarray | None:
    """Return `scores_in_orders` with no ties in numeric features, or None."""
    if X is None or not metric.is_plain_callable:
        return None
    is_numeric_array = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
    is_frame = hasattr(X, "select_dtypes")
    if not (is_numeric_array or is_frame):
        return None

    def scores_if_moved(shares: np.ndarray) -> np.ndarray:
        if is_numeric_array:
            moved = _moved(X, _small_step(X) * shares)
        else:
            moved = X.copy()
            for name, column in X.select_dtypes("number").items():
                step = _small_step(column.to_numpy(float, na_value=np.nan))
                moved[name] = _moved(column, step * shares)
        return scores_in_orders(metric, probes, moved, target, units)

    return _scores_if_untied(scores_if_moved, len(target))


def _scores_if_untied(
    scores_if_moved: Callable[[np.ndarray], np.ndarray], n_rows: int
) -> np.ndarray | None:
    """Return the scores once each row has moved by its own (rows,) share of a step.

    Moving all rows alike keeps their ties. If that changes the scores, the scorer tests
    for exact values, as in ``y == 1``. Noise would then switch off a part of it, which
    may be the part that reads positions, so the result is None.
    """
    unmoved = scores_if_moved(np.zeros(n_rows))
    moved_alike = scores_if_moved(np.ones(n_rows))
    if unmoved.shape != moved_alike.shape:
        return None
    largest = np.abs(unmoved[np.isfinite(unmoved)]).max(initial=0)
    tolerance = _UNMOVED_SCORE_WITHIN * largest
    if not np.allclose(unmoved, moved_alike, rtol=0, atol=tolerance, equal_nan=True):
        return None
    return scores_if_moved(_streams.probe_noise().permutation(n_rows) / n_rows)


# Making probes


def shuffled(responses: StoredResponses, target: Target) -> StoredResponses:
    """Deal the responses to other rows, which makes a useless model of any."""
    return responses.take(_streams.probe_shuffle().permutation(len(target)))


def probes_like(responses: StoredResponses, target: Target) -> list[StoredResponses]:
    """Return `responses`, and a useless and a perfect model's by the same methods.

    One model alone could hide that a score depends on the order.
    """
    all_perfect = perfect_responses(target).by_method
    perfect = {method: all_perfect[method] for method in responses.by_method}
    return [
        responses,
        shuffled(responses, target),
        StoredResponses(perfect, responses.model),
    ]


def _small_step(values: np.ndarray) -> float:
    """Return a distance that is small beside the usual gap between distinct values."""
    gaps = np.diff(np.unique(values[np.isfinite(values)].astype(float)))
    usual_gap = float(np.median(gaps)) if len(gaps) else 1.0
    return _TIE_BREAKING_NOISE * usual_gap


def _moved(values: UserData, distances: np.ndarray) -> UserData:
    """Add each of the (rows,) `distances` to its row of an array, series or frame."""
    by_row = distances.reshape(-1, *[1] * (np.ndim(values) - 1))
    moves = np.broadcast_to(by_row, np.shape(values))
    return (values.astype(float) if is_pandas(values) else np.asarray(values)) + moves


def _as_regression(
    probes: Sequence[StoredResponses], target: Target
) -> tuple[Sequence[StoredResponses], Target]:
    """Return the probes and the target as a regression's, if they can be.

    They can if the labels are numbers, such as points on a scale, and there is no other
    response than `predict`.
    """
    are_numbers = all(classes.dtype.kind in "iuf" for classes in target.classes)
    if not are_numbers or set(probes[0].by_method) != {"predict"}:
        return probes, target
    as_regression = []
    for probe in probes:
        predicted = _as_amounts(np.asarray(probe.by_method["predict"]), target)
        as_regression.append(StoredResponses({"predict": predicted}, probe.model))
    return as_regression, replace(target, y=_as_amounts(target.y, target), classes=())


def break_ties(
    probes: Sequence[StoredResponses], target: Target
) -> tuple[list[StoredResponses], Target]:
    """Return the probes with a little noise, so that no rows tie, and their target.

    Predicted labels can take no noise, unless they can be read as amounts.
    """
    probes, target = _as_regression(probes, target)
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
