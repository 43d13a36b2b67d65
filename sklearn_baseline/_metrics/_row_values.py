"""What a scorer knows of each row: routed values, the index of `y`, or its position.

The first two follow the rows into a resample. A position cannot, so a scorer that
depends on one is found out by scoring the same rows in other orders.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _streams
from .._utils._inputs import is_per_row
from ._lookup import ROUTE_IT, Metric, scorer_parts
from ._quiet import quiet
from ._responses import Responses, StoredResponses
from ._scorers import GIVEN_Y, bind, perfect_responses, rows_of
from ._target import Target

_N_ORDERS = 4


def with_row_values(
    metrics: Sequence[Metric],
    target: Target,
    X: Any,
    y: Any,
    metadata: Mapping[str, Any],
) -> tuple[list[Metric], Target]:
    """Give each scorer what it reads, and return the target that carries it."""
    given = {name: value for name, value in metadata.items() if value is not None}
    prepared: list[Metric] = []
    for metric in metrics:
        routed = {p: name for p, name in metric.routes.items() if name in given}
        whole = {
            parameter: given[name]
            for parameter, name in routed.items()
            if not is_per_row(given[name], len(target))
        }
        if routed:
            routes = {p: name for p, name in metric.routes.items() if p not in whole}
            metric = replace(metric, definition=None, routes=routes, keywords=whole)
        values = {name: given[name] for p, name in routed.items() if p not in whole}
        target = replace(target, metadata={**target.metadata, **values})
        if metric.definition is None and hasattr(y, "to_numpy"):
            with_y = replace(target, metadata={**target.metadata, GIVEN_Y: y})
            if _needs_given_y(metric, X, with_y):
                metric, target = replace(metric, reads_given_y=True), with_y
        prepared.append(metric)
    return prepared, target


def _in_orders(
    metric: Metric,
    probes: Iterable[StoredResponses],
    X: Any,
    target: Target,
    units: np.ndarray | None = None,
) -> np.ndarray:
    """Return (orders, scores) with the rows in several orders; NaN where it raises.

    The rows of one of the (rows,) `units` keep their own order.
    """
    units = np.arange(len(target)) if units is None else units
    rng, rows = _streams.probe_orders(), rows_of(metric, X, target)
    places = [rng.permutation(units.max() + 1)[units] for _ in range(_N_ORDERS - 1)]
    orders = [rows, *(rows.take(np.argsort(own, kind="stable")) for own in places)]
    scores = []
    with quiet():
        for probe in probes:
            try:
                outputs = list(map(bind(metric, probe, target), orders))
                values = [
                    [*o.values()] if isinstance(o, Mapping) else o for o in outputs
                ]
                scores.append(np.array(values, dtype=float).reshape(_N_ORDERS, -1))
            except Exception:  # a probe's error is an answer; a real one comes later
                scores.append(np.full((_N_ORDERS, 1), np.nan))
    return np.hstack(scores)


def _vary(scores: np.ndarray) -> bool:
    """Return whether a column's finite scores differ by more than rounding."""
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    return bool((np.ptp(scores, axis=0) > 1e-5 * np.abs(scores).max(initial=0)).any())


def _shuffled(responses: StoredResponses, target: Target) -> StoredResponses:
    return responses.take(_streams.probe_shuffle().permutation(len(target)))


def _untied(
    probes: Sequence[StoredResponses], target: Target
) -> tuple[list[StoredResponses], Target]:
    """Add a little noise to the answers, so that no two rows are tied."""
    rng = _streams.probe_noise()
    amounts = all(classes.dtype.kind in "iuf" for classes in target.classes)
    if amounts and set(probes[0].by_method) == {"predict"}:  # such as points on a scale

        def decoded(values: Any) -> np.ndarray:
            return target.decode(values).reshape(len(target), -1).astype(float)

        probes = [
            probe._replace(by_method={"predict": decoded(probe.by_method["predict"])})
            for probe in probes
        ]
        target = replace(target, y=decoded(target.y), classes=())

    def jitter(method: str, values: Any) -> np.ndarray:
        if method == "predict" and target.classes:
            return values
        noise = rng.random(values.shape) * (np.abs(values).max() or 1.0)
        if method == "predict_proba" and target.y.ndim == 1:
            noise /= noise.sum(axis=1, keepdims=True)
        return (1 - 1e-4) * values.astype(float) + 1e-4 * noise

    def untie(answers: Responses) -> Responses:
        return {method: jitter(method, values) for method, values in answers.items()}

    return [
        probe._replace(by_method=untie(probe.by_method)) for probe in probes
    ], target


def _needs_given_y(metric: Metric, X: Any, target: Target) -> bool:
    """Return whether the scorer needs `y` as the user holds it, and not as an array.

    An array is quicker, and a scorer that writes ``y[positions]`` needs one.
    """
    perfect = perfect_responses(target, anywhere=True)
    probes, _ = _untied([perfect, _shuffled(perfect, target)], target)
    plain, given = (
        _in_orders(replace(metric, reads_given_y=reads), probes, X, target)
        for reads in (False, True)
    )
    if np.isnan(plain).all():
        return True
    if np.isnan(given).all() or _vary(given):
        return False
    return plain.shape != given.shape or _vary(np.vstack([plain, given]))


def reads_positions(
    metric: Metric,
    responses: StoredResponses,
    X: Any,
    target: Target,
    units: np.ndarray | None = None,
) -> bool:
    """Return whether the score depends on the rows' order, beyond breaking ties."""
    perfect = perfect_responses(target).by_method
    probes = [
        responses,
        _shuffled(responses, target),
        responses._replace(by_method={m: perfect[m] for m in responses.by_method}),
    ]
    if not _vary(_in_orders(metric, probes, X, target, units)):
        return False
    probes, target = _untied(probes, target)
    scores = _in_orders(metric, probes, X, target, units)
    # A scorer that tests for equality finds all noisy answers alike: they show nothing.
    return _vary(scores) or not _vary(scores.T)


def check_order(
    metric: Metric, responses: StoredResponses, X: Any, target: Target, units: Any
) -> None:
    """Refuse a scorer that a resample would mislead."""
    if reads_positions(metric, responses, X, target, units):
        raise ValueError(
            f"The scorer {metric.name!r} gives another score when the same rows are "
            "reordered, so it cannot be resampled. It may be random, read neighbouring "
            f"rows, or hold its own array of row values. {ROUTE_IT}"
        )


def scores_ties(metric: Metric, tied: StoredResponses, X: Any, target: Target) -> bool:
    """Return whether answers that are all `tied` have a score that means anything.

    A correlation has none, and the precision of the top ten is that of any ten rows.
    """
    scores = _in_orders(metric, [tied], X, target)
    if np.isnan(scores).all():
        return False
    return not _vary(scores) or reads_positions(metric, tied, X, target)


def reads_ranks(scorer: Any, y: np.ndarray) -> bool:
    """Return whether a scorer reads the order of predictions, as a correlation does.

    Whole numbers in the (rows,) targets `y` are then amounts, and not classes.
    """
    parts = scorer_parts(scorer)
    if parts is None or y.dtype.kind not in "iuf" or len(np.unique(y)) < 3:
        return False
    y = y.astype(float)
    with quiet():
        try:
            same, shifted, opposed = (
                float(parts.function(y.copy(), own, **parts.keywords))
                for own in (y.copy(), y + 0.25, -y)
            )
        except Exception:  # a probe's error is an answer; a real one comes later
            return False
    return bool(np.isclose(same, shifted) and not np.isclose(same, opposed))
