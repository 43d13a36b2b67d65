"""Whether any weighting of the rows has f0 as its mean output.

One does exactly when f0 lies in the convex hull of the outputs. `points` are whitened
outputs of shape (n_rows, n_dimensions), with f0 at the origin.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ..exceptions import InfeasibleReferenceError
from . import _tuning
from ._geometry import WhitenedOutputs, length

# SciPy's default limit on iterations is 3 for each unknown. This one is generous.
_NNLS_ITERATIONS_PER_UNKNOWN = 100
_MOST_COORDINATES_SHOWN = 12


class HullPoint(NamedTuple):
    """A point of the convex hull, as rows with positive weights that sum to one."""

    rows: np.ndarray
    weights: np.ndarray


def nearest_hull_point(points: np.ndarray) -> HullPoint:
    """Return the point of the convex hull of `points` that is nearest to the origin.

    It is a mean of at most one row more than there are dimensions. So the problem is
    solved on a small working set, which takes in any rows that could improve it. The
    search ends with a proof either way: weights whose mean is the origin, or a plane
    through their mean that has no row on the origin's side (Wolfe, 1976).
    """
    n_rows, n_dimensions = points.shape
    if n_dimensions == 0:
        # The outputs are constant, so any one row is the whole hull.
        return HullPoint(rows=np.zeros(1, dtype=int), weights=np.ones(1))

    batch_size = min(_tuning.HULL_BATCH_PER_DIMENSION * n_dimensions, n_rows)
    if n_dimensions == 1:
        # The hull is the interval between the two extremes.
        rows = np.unique([points.argmin(), points.argmax()])
    else:
        stride = max(n_rows // (_tuning.HULL_FIRST_BATCHES * batch_size), 1)
        rows = np.arange(0, n_rows, stride)

    while True:
        weights = _weights_of_nearest_mean(points[rows])
        nearest = weights @ points[rows]
        distance = length(nearest)
        if distance <= _tuning.HULL_TOLERANCE or n_dimensions == 1:
            break

        # Measured along the direction of `nearest`, the origin is at height zero and
        # the plane at `distance`. Only a row below the plane can bring the mean nearer.
        heights = points @ (nearest / distance)
        heights[rows] = np.inf  # these are in the working set already
        lowest = np.argpartition(heights, batch_size - 1)[:batch_size]
        is_below = heights[lowest] < distance * (1 - _tuning.PLANE_TOLERANCE)
        if not is_below.any():
            break
        rows = np.concatenate([rows, lowest[is_below]])

    is_used = weights > 0
    return HullPoint(rows[is_used], weights[is_used])


def _weights_of_nearest_mean(points: np.ndarray) -> np.ndarray:
    """Return the weights w >= 0 with sum(w) = 1 that minimise ``|w @ points|``.

    Non-negative least squares minimises ``|w @ points|² + (sum(w) - 1)²``. That pulls
    the weights' sum below one, but keeps their proportions.
    """
    n_rows, n_dimensions = points.shape
    # Coordinates of at most one are of the same size as the equation for the sum.
    largest = np.abs(points).max()
    if largest == 0:
        largest = 1
    system = np.vstack([points.T / largest, np.ones(n_rows)])
    right_side = np.append(np.zeros(n_dimensions), 1)
    most_iterations = _NNLS_ITERATIONS_PER_UNKNOWN * max(system.shape)
    weights, _ = nnls(system, right_side, maxiter=most_iterations)
    return weights / weights.sum()


def _is_origin(hull_point: HullPoint, points: np.ndarray) -> bool:
    """Return whether this weighted mean of `points` is the origin, but for rounding."""
    mean = hull_point.weights @ points[hull_point.rows]
    return length(mean) <= _tuning.HULL_TOLERANCE


def surrounds_origin(points: np.ndarray) -> bool:
    """Return whether the origin lies in the convex hull of `points`."""
    return _is_origin(nearest_hull_point(points), points)


def check_reachable(
    whitened: WhitenedOutputs, outputs: np.ndarray, f0: np.ndarray, advice: str
) -> None:
    """Refuse an f0 outside the convex hull of the outputs, and say what is inside.

    `outputs` (n_rows, n_outputs) and `f0` (n_outputs,) are in the user's units, for the
    message. `advice` starts its last sentence.
    """
    nearest = nearest_hull_point(whitened.points)
    if whitened.spans_f0 and _is_origin(nearest, whitened.points):
        return

    if len(f0) == 1:
        low, high = outputs.min(), outputs.max()
        digits = _digits_to_tell_apart(f0, np.clip(f0, low, high))
        reach = f"The reachable range is {low:.{digits}g} to {high:.{digits}g}."
    else:
        nearest_output = nearest.weights @ outputs[nearest.rows]
        digits = _digits_to_tell_apart(f0, nearest_output)
        reach = f"The nearest reachable point is {_format(nearest_output, digits)}."
        if not whitened.spans_f0:
            reach += (
                f" The {len(f0)} outputs vary in only {whitened.points.shape[1]} "
                "dimensions (centred logits, for one, always sum to zero)."
            )
    raise InfeasibleReferenceError(
        f"f0={_format(f0, digits)} is out of reach: no weighting of the {len(outputs)} "
        f"reference rows has it as its mean output. {reach} {advice}, or add rows "
        "whose outputs lie beyond f0."
    )


def _digits_to_tell_apart(first: np.ndarray, second: np.ndarray) -> int:
    """Return enough significant digits for two vectors to print differently."""
    for digits in (6, 12):
        if _format(first, digits) != _format(second, digits):
            return digits
    return 17  # all the digits of a float


def _format(vector: np.ndarray, digits: int) -> str:
    """Return a vector as a number, or as a list that is cut short if it is long."""
    shown = [f"{value:.{digits}g}" for value in vector[:_MOST_COORDINATES_SHOWN]]
    if len(vector) == 1:
        return shown[0]
    if len(vector) > len(shown):
        shown.append(f"and {len(vector) - len(shown)} more")
    return f"[{', '.join(shown)}]"
