"""Kernel weights around f0, and the exponential tilt that makes their mean exact.

`points` are whitened outputs of shape (n_rows, n_dimensions), with f0 at the origin.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._results._note import Note
from . import _tuning
from ._geometry import kth_smallest, length, positions_of_smallest, squared_norms
from ._hull import nearest_hull_point, surrounds_origin


class SmoothingKernel(NamedTuple):
    """How weight falls with a row's distance u from f0, measured in bandwidths.

    `weight` is a function of u². It applies where u is below `reach`.
    """

    reach: float
    weight: Callable[[np.ndarray], np.ndarray]


KERNELS = {
    "gaussian": SmoothingKernel(_tuning.GAUSSIAN_REACH, lambda u2: np.exp(-u2 / 2)),
    "epanechnikov": SmoothingKernel(1.0, lambda u2: 1 - u2),
    "uniform": SmoothingKernel(1.0, np.ones_like),
}


@dataclass(frozen=True)
class WeightedRows:
    """The rows chosen for a background, with what the diagnostics say of the choice.

    Attributes
    ----------
    rows, weights : ndarray of shape (n_chosen,)
        Positions in the population, and their weights.
    bandwidth : float or None
        The kernel's final bandwidth, or None for equal weights.
    widening : float
        That bandwidth over the first one tried.
    notes : tuple of Note
        What the user may want to know.
    problems : tuple of Note
        What the user must be warned of.
    """

    rows: np.ndarray
    weights: np.ndarray
    bandwidth: float | None = None
    widening: float = 1.0
    notes: tuple[Note, ...] = ()
    problems: tuple[Note, ...] = ()


def effective_size(weights: np.ndarray) -> float:
    """Return Kish's effective number of rows, ``sum(w)² / sum(w²)``."""
    return float(weights.sum() ** 2 / (weights @ weights))


class Neighbourhoods:
    """Kernel-weighted sets of rows around the origin, of any width.

    A row's weight is the kernel's, times any `sample_weight`. If `bandwidth` is None,
    the first one tried is that which holds a default number of rows.
    """

    def __init__(
        self,
        points: np.ndarray,
        sample_weight: np.ndarray | None,
        kernel: str,
        bandwidth: float | None,
    ) -> None:
        self.points = points
        self.sample_weight = sample_weight
        self.squared_distances = squared_norms(points)
        self.kernel = KERNELS[kernel]

        n_rows, n_dimensions = points.shape
        self.default_count = max(
            _tuning.NEIGHBOURS_FEWEST,
            _tuning.NEIGHBOURS_PER_DIMENSION * n_dimensions,
            int(_tuning.NEIGHBOURS_PER_ROOT_ROW * np.sqrt(n_rows)),
        )
        self.has_default_bandwidth = bandwidth is None
        if bandwidth is None:
            bandwidth = self._bandwidth_holding(self.default_count)
        self.first_bandwidth = bandwidth

    def kernel_weighted(self) -> WeightedRows:
        """Return the kernel weights, widened only if they reach no row at all."""
        neighbourhood = self._within(self.first_bandwidth)
        if len(neighbourhood.rows) == 0:
            return self._doubled(neighbourhood)
        return neighbourhood

    def calibrated(self, size: int | None, rng: np.random.Generator) -> WeightedRows:
        """Return at most `size` rows, with weights whose mean point is the origin."""
        # Weights can reach only what their rows surround.
        neighbourhood = self.kernel_weighted()
        while self._can_grow(neighbourhood):
            if surrounds_origin(self.points[neighbourhood.rows]):
                break
            neighbourhood = self._doubled(neighbourhood)

        calibrated = _calibrate(self.points, neighbourhood)
        if self.has_default_bandwidth:
            calibrated = self._spread_weight(neighbourhood, calibrated)
            if size is None:
                size = _tuning.MOST_SWELLING * self.default_count

        if size is None or len(calibrated.rows) <= size:
            return calibrated
        text = (
            "The rows are a weighted draw from a neighbourhood of "
            f"{len(calibrated.rows):,}."
        )
        thinned = _thin(self.points, calibrated, size, rng, text)
        return _calibrate(self.points, thinned)

    def _spread_weight(
        self, neighbourhood: WeightedRows, calibrated: WeightedRows
    ) -> WeightedRows:
        """Calibrate wider neighbourhoods while the effective size is small and growing.

        With f0 at the very edge of a neighbourhood, a few rows carry everything.
        """
        while self._can_grow(neighbourhood):
            current_size = effective_size(calibrated.weights)
            if current_size >= _tuning.WANTED_EFFECTIVE_SIZE:
                break
            neighbourhood = self._doubled(neighbourhood)
            wider = _calibrate(self.points, neighbourhood)
            wider_size = effective_size(wider.weights)
            if wider_size < _tuning.LEAST_WIDENING_GAIN * current_size:
                break
            calibrated = wider
        return calibrated

    def _can_grow(self, neighbourhood: WeightedRows) -> bool:
        """Return whether any row lies outside this neighbourhood."""
        return len(neighbourhood.rows) < len(self.points)

    def _doubled(self, neighbourhood: WeightedRows) -> WeightedRows:
        """Return the neighbourhood that holds twice as many rows."""
        count = max(2 * len(neighbourhood.rows), _tuning.FEWEST_AFTER_WIDENING)
        return self._within(self._bandwidth_holding(count))

    def _bandwidth_holding(self, count: int) -> float:
        """Return the bandwidth at which the kernel reaches the nearest `count` rows."""
        last_distance = np.sqrt(kth_smallest(self.squared_distances, count))
        radius = max(_tuning.RADIUS_FACTOR * last_distance, _tuning.SMALLEST_RADIUS)
        return float(radius / self.kernel.reach)

    def _within(self, bandwidth: float) -> WeightedRows:
        """Return the rows that the kernel reaches, with weights that sum to one."""
        radius = self.kernel.reach * bandwidth
        rows = np.flatnonzero(self.squared_distances < radius**2)
        weights = self.kernel.weight(self.squared_distances[rows] / bandwidth**2)
        if self.sample_weight is not None:
            weights = weights * self.sample_weight[rows]
        return WeightedRows(
            rows,
            weights / weights.sum(),
            bandwidth=bandwidth,
            widening=bandwidth / self.first_bandwidth,
        )


def tilted_population(
    points: np.ndarray,
    sample_weight: np.ndarray | None,
    size: int | None,
    rng: np.random.Generator,
) -> WeightedRows:
    """Return every row, weighted just enough for the mean point to be the origin.

    This is calibration with an infinite bandwidth, at which every kernel is flat. If
    there are more rows than `size`, or than a default, that many are drawn from them.
    """
    n_rows, n_dimensions = points.shape
    prior = np.ones(n_rows) if sample_weight is None else sample_weight
    every_row = WeightedRows(np.arange(n_rows), prior / prior.sum(), bandwidth=np.inf)
    tilted = _calibrate(points, every_row)

    if size is None:
        for_dimensions = _tuning.NEIGHBOURS_PER_DIMENSION * n_dimensions
        size = max(_tuning.POPULATION_MOST_ROWS, for_dimensions)
    if len(tilted.rows) <= size:
        return tilted

    text = (
        f"The rows are a weighted draw from the population of {n_rows:,}, which keeps "
        "explanations quick. They still average to f0. Raise size to keep more."
    )
    return _calibrate(points, _thin(points, tilted, size, rng, text))


def _thin(
    points: np.ndarray,
    full: WeightedRows,
    size: int,
    rng: np.random.Generator,
    note_text: str,
) -> WeightedRows:
    """Draw `size` rows that stand for `full` and still surround the origin.

    This is priority sampling (Duffield, Lund and Thorup, 2007). Each row draws the
    number ``uniform / weight``, and the smallest numbers are kept. With t the smallest
    that is not, a kept row gets the weight ``max(weight, 1 / t)``, which makes weighted
    sums unbiased, unless rows must be forced in to surround the origin. Either way,
    these weights are still to be tilted to f0.
    """
    points = points[full.rows]
    n_rows, n_dimensions = points.shape
    lottery_numbers = rng.random(n_rows) / full.weights
    least_weight = 1 / kth_smallest(lottery_numbers, size + 1)
    kept = positions_of_smallest(lottery_numbers, size, rng)

    if not surrounds_origin(points[kept]):
        # A few rows suffice to surround it, so those are made sure to win.
        corners = nearest_hull_point(points).rows
        if len(corners) > size:
            raise ValueError(
                f"size={size} is too small for an exact background: the outputs have "
                f"{n_dimensions} dimension(s). Use size={n_dimensions + 1} or more."
            )
        lottery_numbers[corners] = -1
        kept = positions_of_smallest(lottery_numbers, size, rng)

    return replace(
        full,
        rows=full.rows[kept],
        weights=np.maximum(full.weights[kept], least_weight),
        notes=(*full.notes, Note(note_text, "background_thinned")),
    )


def _calibrate(points: np.ndarray, prior: WeightedRows) -> WeightedRows:
    """Reweight rows that surround the origin, so that it becomes their mean."""
    points = points[prior.rows]
    weights = _tilt(points, prior.weights)
    kept = np.flatnonzero(weights > _tuning.NEGLIGIBLE_WEIGHT / len(weights))
    weights = weights[kept] / weights[kept].sum()
    if length(weights @ points[kept]) > _tuning.LARGEST_TILT_RESIDUAL:
        # On the hull's boundary the tilt is infinite, but the corners are still exact.
        corners = nearest_hull_point(points)
        note = Note("f0 lies on the edge of what the rows can reach.", "f0_on_edge")
        return replace(
            prior,
            rows=prior.rows[corners.rows],
            weights=corners.weights,
            notes=(*prior.notes, note),
        )
    return replace(prior, rows=prior.rows[kept], weights=weights)


def _tilt(points: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the weights nearest to `prior`, in relative entropy, with a mean of zero.

    They are proportional to ``prior * exp(points @ slope)``, for the slope that
    minimises the sum of these terms (entropy balancing: Hainmueller, 2012). That is a
    convex problem, solved by Newton's method with backtracking. Relative to the sum,
    its gradient is the points' weighted mean, and its Hessian is their second moment.
    """
    log_weights = np.log(prior)
    weights = softmax(log_weights)
    for _ in range(_tuning.NEWTON_MOST_STEPS):
        gradient = weights @ points
        residual = np.linalg.norm(gradient)
        if residual < _tuning.NEWTON_RESIDUAL:
            break

        # Moments about the origin and a little damping keep the step finite when one
        # row holds nearly all the weight.
        hessian = (points.T * weights) @ points
        curvatures, axes = np.linalg.eigh(hessian)
        damped_curvatures = (
            np.maximum(curvatures, 0)
            + _tuning.CURVATURE_DAMPING * curvatures[-1]
            + _tuning.RESIDUAL_DAMPING * residual**2
        )
        slope_change = axes @ (-(gradient @ axes) / damped_curvatures)
        log_weight_change = points @ slope_change

        step = _step_length(weights, log_weight_change)
        if step == 0:
            break
        log_weights += step * log_weight_change
        log_weights -= log_weights.max()
        weights = softmax(log_weights)
    return weights


def _step_length(weights: np.ndarray, change: np.ndarray) -> float:
    """Return the share of Newton's step to take, or zero if none is a descent.

    The objective is ``sum(weights * exp(step * change))``. The step is halved until
    that falls by enough of what its derivative promises (Armijo's condition).
    """
    derivative = weights @ change
    step = 1.0
    largest_change = change.max()
    if largest_change > _tuning.LARGEST_LOG_STEP:
        step = _tuning.LARGEST_LOG_STEP / largest_change

    for _ in range(_tuning.MOST_HALVINGS):
        # expm1 still sees a decrease far below the rounding of the sum itself.
        actual = weights @ np.expm1(step * change)
        required = _tuning.SUFFICIENT_DECREASE * step * derivative
        if actual <= required < 0:
            return step
        step /= 2
    return 0.0
