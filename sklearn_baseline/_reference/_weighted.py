"""Kernel weights around f0, and the exponential tilt that makes them exact."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from .._results._note import Note
from ._geometry import (
    EXACT,
    kth_smallest,
    nearest_mixture,
    smallest,
    squared_norms,
    surrounds,
)

# How many bandwidths each kernel reaches, and its shape over the squared distance.
KERNELS: dict[str, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "gaussian": (3.0, lambda squared: np.exp(-squared / 2)),
    "epanechnikov": (1.0, lambda squared: 1 - squared),
    "uniform": (1.0, np.ones_like),
}

# Below this effective size, weight has collapsed onto a few rows.
FEW_ROWS = 10


@dataclass(frozen=True)
class Selection:
    """Rows and their weights, with the bandwidth and how far it was widened."""

    rows: np.ndarray
    weights: np.ndarray
    bandwidth: float | None = None
    widening: float = 1.0
    notes: tuple[Note, ...] = ()


def effective_size(weights: np.ndarray) -> float:
    """Return Kish's effective number of rows."""
    return float(weights.sum() ** 2 / (weights @ weights))


class Neighbourhoods:
    """Kernel-weighted sets of rows around the origin, of any width."""

    def __init__(
        self,
        points: np.ndarray,
        sample_weight: np.ndarray | None,
        kernel: str,
        bandwidth: float | None,
    ) -> None:
        self.points, self.sample_weight = points, sample_weight
        self.squared = squared_norms(points)
        self.reach, self.shape = KERNELS[kernel]
        # The count grows and the width shrinks with the rows, as in any local
        # estimate, but slowly: an explainer pays for every row.
        n_rows, n_dimensions = points.shape
        self.usual_count = max(100, 20 * n_dimensions, int(2 * np.sqrt(n_rows)))
        self.automatic = bandwidth is None
        self.bandwidth = bandwidth or self._bandwidth_holding(self.usual_count)

    def _bandwidth_holding(self, count: int) -> float:
        # A little beyond the last row, which would otherwise get no weight.
        radius = 1.001 * np.sqrt(kth_smallest(self.squared, count))
        return float(max(radius, EXACT / 100) / self.reach)

    def _within(self, bandwidth: float) -> Selection:
        rows = np.flatnonzero(self.squared < (self.reach * bandwidth) ** 2)
        weights = self.shape(self.squared[rows] / bandwidth**2)
        if self.sample_weight is not None:
            weights = weights * self.sample_weight[rows]
        widening = bandwidth / self.bandwidth
        return Selection(rows, weights / weights.sum(), bandwidth, widening)

    def _wider(self, selection: Selection) -> Selection:
        return self._within(self._bandwidth_holding(max(2 * len(selection.rows), 20)))

    def kernel(self) -> Selection:
        """Return the kernel weights, widened only if they reach no row at all."""
        selection = self._within(self.bandwidth)
        return selection if len(selection.rows) else self._wider(selection)

    def calibrated(self, size: int | None, rng: np.random.Generator) -> Selection:
        """Return at most `size` rows, with weights whose mean is the origin."""
        n_rows = len(self.points)
        near = self.kernel()
        while len(near.rows) < n_rows and not surrounds(self.points[near.rows]):
            near = self._wider(near)
        best = _calibrate(self.points, near)
        # With f0 at the very edge of the neighbourhood, a few rows carry everything.
        while self.automatic and len(near.rows) < n_rows:
            if (current := effective_size(best.weights)) >= 3 * FEW_ROWS:
                break
            near = self._wider(near)
            wider = _calibrate(self.points, near)
            if effective_size(wider.weights) < 1.05 * current:
                break
            best = wider
        if size is None and self.automatic:
            size = 4 * self.usual_count  # ties and holes can draw in most of the data
        if size is None or len(best.rows) <= size:
            return best
        return _calibrate(self.points, _thin(self.points, best, size, rng))


def _thin(
    points: np.ndarray, full: Selection, size: int, rng: np.random.Generator
) -> Selection:
    """Draw `size` rows that stand for `full` and still surround the origin.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    points = points[full.rows]
    ranks = rng.random(len(points)) / full.weights
    floor = 1 / kth_smallest(ranks, size + 1)
    kept = smallest(ranks, size, rng)
    if not surrounds(points[kept]):
        corners, _ = nearest_mixture(points)
        if len(corners) > size:
            raise ValueError(
                f"size={size} is too small for an exact background: the outputs have "
                f"{points.shape[1]} dimensions. Use size={points.shape[1] + 1} or more."
            )
        ranks[corners] = -1
        kept = smallest(ranks, size, rng)
    weights = np.maximum(full.weights[kept], floor)
    note = Note(
        f"The rows are a weighted draw from a neighbourhood of {len(points):,}.",
        "background_thinned",
    )
    return replace(
        full, rows=full.rows[kept], weights=weights, notes=(*full.notes, note)
    )


def _calibrate(points: np.ndarray, prior: Selection) -> Selection:
    points = points[prior.rows]
    weights = _tilt(points, prior.weights)
    kept = np.flatnonzero(weights > 1e-3 * EXACT / len(weights))
    weights, notes = weights[kept] / weights[kept].sum(), prior.notes
    if np.linalg.norm(weights @ points[kept]) > EXACT / 2:
        # On the hull's boundary the tilt is infinite, but the corners are still exact.
        kept, weights = nearest_mixture(points)
        notes += (
            Note("f0 lies on the edge of what the rows can reach.", "f0_on_edge"),
        )
    return replace(prior, rows=prior.rows[kept], weights=weights, notes=notes)


def _tilt(points: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the weights nearest to `prior`, in relative entropy, with mean zero.

    They are `prior * exp(points @ slope)`, for the slope that minimises their sum:
    a convex problem, solved by Newton's method with backtracking.
    """
    logits = np.log(prior)
    weights = softmax(logits)
    for _ in range(200):
        mean = weights @ points
        if (miss := np.linalg.norm(mean)) < 1e-4 * EXACT:
            break
        # Moments about the origin and a little damping keep the step finite when
        # one row holds nearly all the weight.
        values, axes = np.linalg.eigh((points.T * weights) @ points)
        values = np.maximum(values, 0) + 1e-15 * values[-1] + 1e-6 * miss**2
        change = points @ (axes @ (-(mean @ axes) / values))
        step = _step_length(weights, change)
        if step == 0:
            break
        logits += step * change
        logits -= logits.max()
        weights = softmax(logits)
    return weights


def _step_length(weights: np.ndarray, change: np.ndarray) -> float:
    slope = weights @ change
    step = min(1.0, 30 / max(change.max(), 1e-300))
    for _ in range(40):
        # expm1 still sees a decrease far below the rounding of the sum itself.
        if weights @ np.expm1(step * change) <= 0.1 * step * slope < 0:
            return step
        step /= 2
    return 0.0
