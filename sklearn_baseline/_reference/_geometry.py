"""Whitened output space with f0 at the origin, and whether the rows can reach it.

`points` are of shape (n_rows, n_dimensions) throughout.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ..exceptions import InfeasibleReferenceError

# Misses, in standard deviations: the most that counts as neutral, and as exact.
NEUTRAL = 0.01
EXACT = 1e-10

# A direction this much narrower than the widest one is rounding, not signal.
_FLAT = 1e-6
_RUN = 2**15
_LARGEST = 1e150  # its square is still finite

_TOUCHING = EXACT / 10


@dataclass(frozen=True)
class Space:
    """The outputs as seen from f0, in units in which their covariance is the identity.

    Directions in which the outputs do not vary are dropped. `spans_f0` says whether
    f0 agrees with the outputs in all of those. `per_spread` is one over each output's
    standard deviation, or zero for a constant output.
    """

    points: np.ndarray
    spans_f0: bool
    per_spread: np.ndarray


def whiten(
    outputs: np.ndarray, f0: np.ndarray, weights: np.ndarray | None, eps: float
) -> Space:
    """Whiten `outputs` of shape (n, K), which were rounded to a precision of `eps`."""
    largest = max(outputs.max(), -outputs.min())
    if max(largest, np.abs(f0).max()) > _LARGEST or 0 < largest < 1 / _LARGEST:
        raise ValueError(
            f"The outputs reach {largest:.3g} and f0 {np.abs(f0).max():.3g}, but "
            "distances need sizes from 1e-150 to 1e150. Check f0, or use other units."
        )
    # One contiguous row per output is the fast layout. Subtracting an observed value
    # first makes a constant output exactly zero, however large it is.
    centred = np.subtract(outputs.T, outputs[0][:, None], order="C")
    shift = np.average(centred, axis=1, weights=weights)
    centred -= shift[:, None]
    if weights is None:
        covariance = centred @ centred.T / len(outputs)
    else:
        covariance = (centred * (weights / weights.sum())) @ centred.T
    spread = np.sqrt(np.diag(covariance))
    rounding = 8 * eps * (np.abs(outputs[0] + shift) + spread)

    # Correlations, so that outputs in very different units count alike.
    varies = spread > rounding
    inverse = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    variances, axes = np.linalg.eigh(covariance * np.outer(inverse, inverse))
    noise = np.maximum(_FLAT, (rounding * inverse) @ np.abs(axes))
    kept = variances > noise**2
    widths, axes = np.sqrt(variances[kept]), axes[:, kept]
    whitening = inverse[:, None] * axes / widths
    colouring = (spread[:, None] * axes * widths).T

    offset = (f0 - outputs[0]) - shift
    off_span = offset - offset @ whitening @ colouring
    # A mean that was summed naively can be off by far more than one rounding.
    slack = np.where(varies, 10 * _FLAT * spread + rounding, 1e-11 * np.abs(f0))
    centred -= offset[:, None]
    if whitening.shape == (1, 1):
        centred *= whitening  # in place, which is several times faster than a product
    else:
        # In place too, by runs: fresh memory for all the rows costs more than this.
        for run in np.array_split(centred, centred.size // _RUN + 1, axis=1):
            run[: len(widths)] = whitening.T @ run
        centred = centred[: len(widths)]
    return Space(
        points=centred.T,
        per_spread=inverse,
        spans_f0=bool((np.abs(off_span) <= np.maximum(slack, rounding)).all()),
    )


def squared_norms(points: np.ndarray) -> np.ndarray:
    """Return each point's squared distance from the origin."""
    return np.einsum("ij,ij->i", points, points)


def kth_smallest(values: np.ndarray, count: int) -> float:
    """Return the value that `count` of the `values` do not exceed."""
    count = min(count, len(values))
    if len(values) > 64 * count:
        # Any subset gives an upper bound, which spares partitioning everything.
        values = values[values <= np.partition(values[::16], count - 1)[count - 1]]
    return float(np.partition(values, count - 1)[count - 1])


def smallest(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of the `count` smallest values, with ties drawn by lot."""
    if count >= len(values):
        return rng.permutation(len(values))
    limit = kth_smallest(values, count)
    rows = np.flatnonzero(values <= limit)
    tied = values[rows] == limit
    drawn = rng.choice(rows[tied], count - np.count_nonzero(~tied), replace=False)
    return rng.permutation(np.concatenate([rows[~tied], drawn]))


def fingerprints(points: np.ndarray) -> np.ndarray:
    """Return one number for each point, which is equal only for equal points."""
    # The logarithms make a direction that no lattice of outputs is aligned with.
    direction = 1 / np.log(np.arange(points.shape[1]) + np.pi)
    return (points @ direction).round(12)


def nearest_mixture(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and weights of the convex hull's nearest point to the origin.

    At most one row more than there are dimensions is needed. The search ends with a
    proof either way: weights whose mean is the origin, or a plane through their mean
    that has no row on the origin's side (Wolfe, 1976).
    """
    n_rows, n_dimensions = points.shape
    if n_dimensions == 0:
        return np.zeros(1, dtype=int), np.ones(1)
    batch = min(4 * n_dimensions, n_rows)
    if n_dimensions == 1:
        rows = np.unique([points.argmin(), points.argmax()])
    else:
        rows = np.arange(0, n_rows, max(n_rows // (4 * batch), 1))
    while True:
        weights = _nearest_weights(points[rows])
        nearest = weights @ points[rows]
        distance = np.linalg.norm(nearest)
        if distance <= _TOUCHING or n_dimensions == 1:
            break
        heights = points @ (nearest / distance)
        heights[rows] = np.inf
        lowest = np.argpartition(heights, batch - 1)[:batch]
        below = lowest[heights[lowest] < distance * (1 - 1e-9)]
        if not len(below):
            break
        rows = np.concatenate([rows, below])
    return rows[weights > 0], weights[weights > 0]


def _nearest_weights(points: np.ndarray) -> np.ndarray:
    # Least squares pulls the weights' sum below one, but keeps their proportions.
    system = np.vstack([points.T / (np.abs(points).max() or 1), np.ones(len(points))])
    target = np.append(np.zeros(points.shape[1]), 1)
    weights, _ = nnls(system, target, maxiter=100 * max(system.shape))
    return weights / weights.sum()


def surrounds(points: np.ndarray) -> bool:
    """Return whether the origin lies in the convex hull of `points`."""
    rows, weights = nearest_mixture(points)
    return bool(np.linalg.norm(weights @ points[rows]) <= _TOUCHING)


def check_reachable(
    space: Space, outputs: np.ndarray, f0: np.ndarray, advice: str
) -> None:
    """Refuse an f0 outside the convex hull of the outputs, and say what is inside."""
    rows, weights = nearest_mixture(space.points)
    if space.spans_f0 and np.linalg.norm(weights @ space.points[rows]) <= _TOUCHING:
        return
    if len(f0) == 1:
        low, high = outputs.min(), outputs.max()
        digits = _digits_to_tell_apart(f0, np.clip(f0, low, high))
        reach = f"The reachable range is {low:.{digits}g} to {high:.{digits}g}."
    else:
        nearest = weights @ outputs[rows]
        digits = _digits_to_tell_apart(f0, nearest)
        reach = f"The nearest reachable point is {_format(nearest, digits)}."
        if not space.spans_f0:
            reach += (
                f" The {len(f0)} outputs vary in only {space.points.shape[1]} "
                "dimensions (centred logits, for one, always sum to zero)."
            )
    raise InfeasibleReferenceError(
        f"f0={_format(f0, digits)} is out of reach: no weighting of the {len(outputs)} "
        f"reference rows has it as its mean output. {reach} {advice}, or add rows "
        "whose outputs lie beyond f0."
    )


def _digits_to_tell_apart(first: np.ndarray, second: np.ndarray) -> int:
    return next((n for n in (6, 12) if _format(first, n) != _format(second, n)), 17)


def _format(point: np.ndarray, digits: int) -> str:
    text = ", ".join(f"{value:.{digits}g}" for value in point[:12])
    text += f", and {len(point) - 12} more" * (len(point) > 12)
    return text if len(point) == 1 else f"[{text}]"
