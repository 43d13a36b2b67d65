"""The options for choosing a background, and the checks of their values."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from .._utils._inputs import check_option, is_integer
from .._utils._warn import brief
from ._weighted import KERNELS

# A float holds every whole number up to this one.
_LARGEST_COUNT = 2**53
# Between these, a number can be squared, and divided by, without overflow.
_SMALLEST_POSITIVE = 1e-100
_LARGEST_POSITIVE = 1e100


@dataclass(frozen=True)
class BackgroundOptions:
    """The checked arguments of `background` that say how to choose and weight rows."""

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
        if not self.takes_whole_population:
            check_positive_or_none("bandwidth", self.bandwidth)
        elif self.weighting != "calibrated":
            raise ValueError(
                "bandwidth=inf takes the whole population, whose mean output "
                f"weighting={self.weighting!r} cannot move to f0. Use "
                "weighting='calibrated'."
            )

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

    @property
    def takes_whole_population(self) -> bool:
        """Whether the reference is every row, and not the rows near f0."""
        return isinstance(self.bandwidth, Real) and bool(self.bandwidth == np.inf)

    def check_size(self, n_rows: int) -> None:
        """Refuse an equally weighted background larger than its population."""
        if self.weighting == "equal" and self.size is not None and self.size > n_rows:
            raise ValueError(
                f"size={self.size} is more than the {n_rows} reference rows. Use a "
                "smaller size, or leave it as None."
            )


def check_count(name: str, value: int, most: int = _LARGEST_COUNT) -> None:
    """Refuse anything but a whole number from one to `most`."""
    if not is_integer(value) or value < 1:
        raise ValueError(f"{name} must be a positive integer, got {brief(value)}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, got {brief(value)}.")


def check_positive_or_none(name: str, value: float | None) -> None:
    """Refuse anything but None, or a positive number that is safe to compute with."""
    if value is None:
        return
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not 0 < value < np.inf:
        raise ValueError(
            f"{name} must be a positive number or None, got {brief(value)}."
        )
    if not _SMALLEST_POSITIVE <= value <= _LARGEST_POSITIVE:
        raise ValueError(
            f"{name} must lie between 1e-100 and 1e100, got {brief(value)}."
        )
