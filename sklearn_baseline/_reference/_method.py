"""The options for choosing a background, and the selection that they lead to."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .. import _streams
from .._results._note import Note
from .._utils._inputs import check_option, is_integer
from .._utils._warn import brief
from ._equal import MOST_DIMENSIONS, equal_subset, miss
from ._geometry import NEUTRAL
from ._weighted import FEW_ROWS, KERNELS, Neighbourhoods, Selection, effective_size

_DEFAULT_SIZE = 100


@dataclass(frozen=True)
class Method:
    """The checked options that say how to choose and weight the rows."""

    weighting: str
    size: int | None
    kernel: str
    bandwidth: float | None
    seed: int

    def __post_init__(self) -> None:
        check_option("weighting", self.weighting, ("equal", "kernel", "calibrated"))
        check_option("kernel", self.kernel, KERNELS)
        if self.size is not None:
            check_count("size", self.size)
        check_positive("bandwidth", self.bandwidth)
        if self.weighting == "kernel" and self.size is not None:
            raise ValueError(
                "size does not apply to weighting='kernel'. Set bandwidth instead, or "
                "use weighting='calibrated', which takes size as a cap."
            )
        if self.weighting == "equal" and self.bandwidth is not None:
            raise ValueError(
                "bandwidth does not apply to weighting='equal'. Set size instead, or "
                "use weighting='calibrated'."
            )

    def check_size(self, n_rows: int) -> None:
        """Refuse an equally weighted background larger than its population."""
        if self.weighting == "equal" and self.size is not None and self.size > n_rows:
            raise ValueError(
                f"size={self.size} is more than the {n_rows} reference rows. Use a "
                "smaller size, or leave it as None."
            )

    def select(
        self, points: np.ndarray, sample_weight: np.ndarray | None
    ) -> tuple[Selection, list[Note]]:
        """Return the weighted rows, and the problems that deserve a warning."""
        if self.weighting == "equal":
            return self._equal(points, sample_weight)
        around = Neighbourhoods(points, sample_weight, self.kernel, self.bandwidth)
        if self.weighting == "kernel":
            chosen = around.kernel()
        else:
            chosen = around.calibrated(self.size, _streams.background_rows(self.seed))
        problems = []
        if (residual := np.linalg.norm(chosen.weights @ points[chosen.rows])) > 0.1:
            text = (
                f"Kernel weights miss f0 by {residual:.2g} standard deviations. Use "
                "weighting='calibrated' to meet it exactly."
            )
            problems.append(Note(text, "not_neutral"))
        effective = effective_size(chosen.weights)
        if effective < min(FEW_ROWS, (self.size or len(points)) / 2):
            text = (
                f"Weight has collapsed onto a few rows: the effective size is "
                f"{effective:.1f}, and one row holds {chosen.weights.max():.0%}. "
                "Explanations will reflect those rows' quirks. Use an f0 nearer the "
                "bulk of the outputs, more rows, or a larger bandwidth or size."
            )
            problems.append(Note(text, "weight_collapsed"))
        return chosen, problems

    def _equal(
        self, points: np.ndarray, sample_weight: np.ndarray | None
    ) -> tuple[Selection, list[Note]]:
        def subset(size: int) -> Selection:
            rng = _streams.background_rows(self.seed)
            rows = equal_subset(points, sample_weight, size, rng)
            return Selection(rows, np.full(size, 1 / size))

        size = int(self.size or min(_DEFAULT_SIZE, len(points)))
        chosen = subset(size)
        if (residual := miss(points, chosen.rows)) <= NEUTRAL:
            return chosen, []
        # Fewer rows reach farther into a tail; more rows allow finer steps.
        remedy = "weighting='calibrated' meets it exactly"
        for other in (size // 2, 2 * size, size // 4, 4 * size, size // 8):
            if points.shape[1] > MOST_DIMENSIONS or not FEW_ROWS <= other <= len(
                points
            ):
                continue
            if miss(points, (resized := subset(other)).rows) <= NEUTRAL:
                if self.size is None and len(points) < 2 * _DEFAULT_SIZE:
                    text = f"The background has {other} rows, as {size} would miss f0."
                    return replace(
                        resized, notes=(Note(text, "background_resized"),)
                    ), []
                remedy = f"size={other} is neutral, and {remedy}"
                break
        text = (
            f"{size} equally weighted rows miss f0 by {residual:.2g} standard "
            f"deviations, and so will an explanation's base value. Instead, {remedy}."
        )
        return chosen, [Note(text, "not_neutral")]


def check_count(name: str, value: Any, most: int = 2**53) -> None:
    """Refuse anything but a whole number from one to `most`."""
    if not is_integer(value) or value < 1:
        raise ValueError(f"{name} must be a positive integer, got {brief(value)}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, got {brief(value)}.")


def check_positive(name: str, value: Any) -> None:
    """Refuse an optional number that is not above zero, or is absurd."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 < value < np.inf):
        raise ValueError(
            f"{name} must be a positive number or None, got {brief(value)}."
        )
    if value is not None and not 1e-100 <= value <= 1e100:
        raise ValueError(
            f"{name} must lie between 1e-100 and 1e100, got {brief(value)}."
        )
