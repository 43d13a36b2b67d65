"""Numbers with as many digits as their uncertainty supports."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .._results._values import Interval

UNDEFINED = "undefined"

# Sizes outside this range are written with an exponent, to spare a run of zeros.
_SMALLEST_PLAIN = 1e-4
_LARGEST_PLAIN = 1e7
# Zero is written as "0" where it would need more decimals than this.
_MOST_DECIMALS_OF_ZERO = 6
# A figure this small, as a share of the largest beside it, is floating-point error.
_RELATIVE_NOISE = 1e-13
# These many significant digits tell any two floats apart.
_DIGITS_IN_A_FLOAT = 17


class IntervalText(NamedTuple):
    """An interval as two cells of a table, such as "43.1" and "[38.9, 47.5]"."""

    estimate: str
    ends: str  # empty if both are undefined


@dataclass(frozen=True)
class Rounding:
    """The rounding that the figures of one table share.

    Attributes
    ----------
    decimals : int
        The decimals of every figure whose own width does not call for others. A
        negative number rounds to tens, hundreds and so on.
    noise : float
        The size up to which a figure is floating-point error, and is shown as zero.
    """

    decimals: int
    noise: float

    @classmethod
    def suited_to(cls, *intervals: Interval) -> Rounding:
        """Return the rounding that suits the first of the intervals to have a width."""
        size = _largest_size(value for interval in intervals for value in interval)
        # A vast end must not make noise of the estimates.
        estimates = (interval.estimate for interval in intervals)
        noise = _RELATIVE_NOISE * (_largest_size(estimates) or size)
        for interval in intervals:
            decimals = _decimals_for_width(interval, noise)
            if decimals is not None:
                return cls(decimals, noise)
        return cls(_decimals_for_three_digits(size), noise)

    def format(
        self, interval: Interval, thresholds: Sequence[float] = (), size: float = 0.0
    ) -> IntervalText:
        """Round the interval, keeping each end on its own side of the `thresholds`.

        However wide it is, a figure as large as `size` keeps three digits.
        """
        decimals = self._decimals_for(interval)
        if self.noise < size < math.inf:
            decimals = max(decimals, _decimals_for_three_digits(size))
        estimate = format_number(self._without_noise(interval.estimate), decimals)
        low = format_number(self._without_noise(interval.low), decimals, thresholds)
        high = format_number(self._without_noise(interval.high), decimals, thresholds)
        if low == high == UNDEFINED:
            return IntervalText(estimate, ends="")
        return IntervalText(estimate, ends=f"[{low}, {high}]")

    def _decimals_for(self, interval: Interval) -> int:
        """Return the shared decimals, unless they are far from suiting the interval."""
        ideal = _decimals_for_width(interval, self.noise)
        if ideal is not None:
            # Stay within one decimal of the ideal.
            at_least_enough = max(self.decimals, ideal - 1)
            return min(at_least_enough, ideal + 1)
        if all(math.isfinite(value) for value in interval):
            return self.decimals
        # There is no width to go by, and the estimate may be vast.
        size = _largest_size(interval)
        return min(self.decimals, _decimals_for_three_digits(size))

    def _without_noise(self, value: float) -> float:
        return 0.0 if abs(value) <= self.noise else value


def _largest_size(values: Iterable[float]) -> float:
    """Return the largest absolute value that is finite, or 0 if there is none."""
    sizes = [abs(value) for value in values if math.isfinite(value)]
    return max(sizes, default=0.0)


def _decimals_for_two_digits(size: float) -> int:
    """Return the decimals that show two significant digits of a positive `size`."""
    # The small addition makes 0.09999999999 count as 0.1.
    exponent = math.floor(math.log10(size) + 1e-9)
    return 1 - exponent


def _decimals_for_three_digits(size: float) -> int:
    """Return the decimals that show three significant digits, or zero as "0.000"."""
    if size == 0:
        return 3
    return _decimals_for_two_digits(size) + 1


def _decimals_for_width(interval: Interval, noise: float) -> int | None:
    """Return the decimals that show two digits of the standard error, if there is one.

    A 95% interval is about four standard errors wide.
    """
    # Dividing first keeps the width of a vast interval from overflowing.
    standard_error = interval.high / 4 - interval.low / 4
    if noise < standard_error < math.inf:
        return _decimals_for_two_digits(standard_error)
    return None


def format_number(value: float, decimals: int, thresholds: Sequence[float] = ()) -> str:
    """Round `value`, but never onto or across one of the `thresholds`."""
    value = float(value)
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return str(value)

    try:
        while _rounding_changes_side(value, decimals, thresholds):
            decimals += 1
        rounded = round(value, decimals)
    except OverflowError:  # rounded up past the largest float
        return f"{value:.3g}"

    if rounded == 0:  # which may be -0.0, so it is not printed itself
        if 0 < decimals <= _MOST_DECIMALS_OF_ZERO:
            return f"{0:.{decimals}f}"
        return "0"
    if _SMALLEST_PLAIN <= abs(rounded) < _LARGEST_PLAIN:
        return f"{rounded:,.{max(decimals, 0)}f}"
    return _with_exponent(rounded, decimals)


def _rounding_changes_side(
    value: float, decimals: int, thresholds: Sequence[float]
) -> bool:
    """Return whether rounding would move `value` onto, off or across a threshold."""
    for threshold in thresholds:
        rounded = round(value, decimals)
        if (rounded > threshold) != (value > threshold):
            return True
        if (rounded < threshold) != (value < threshold):
            return True
    return False


def _with_exponent(value: float, decimals: int) -> str:
    """Return "4.05e-8", as precise as `value` would be with this many decimals."""
    _, exact_exponent = f"{value:.16e}".split("e")
    mantissa_decimals = max(int(exact_exponent) + decimals, 0)
    mantissa, exponent = f"{value:.{mantissa_decimals}e}".split("e")
    return f"{mantissa}e{int(exponent)}"  # without Python's "+" and leading zero


def format_interval(
    interval: Interval, spec: str = "", thresholds: Sequence[float] = ()
) -> str:
    """Return "estimate [low, high]".

    Each number has the format `spec` if there is one. Otherwise the digits follow the
    interval's width, and the ends stay on their own side of the `thresholds`.
    """
    if spec:
        estimate, low, high = (format(value, spec) for value in interval)
        return f"{estimate} [{low}, {high}]"
    # A loss stops at zero, so a wide interval of one reaches far out on one side only.
    estimate_size = abs(interval.estimate)
    is_one_sided = interval.low >= 0 or interval.high <= 0
    is_lopsided = is_one_sided and interval.high - interval.low > 2 * estimate_size
    size = max(estimate_size, 1.0) if is_lopsided else 0.0
    text = Rounding.suited_to(interval).format(interval, thresholds, size)
    return f"{text.estimate} {text.ends}".strip()


def format_exact(value: float) -> str:
    """Return a number that the user chose, such as a margin, without rounding it."""
    # Twelve digits keep what was typed, and drop the error of floating point.
    return f"{value + 0.0:,.12g}"  # adding zero turns -0.0 into 0.0


def format_rough(value: float, above: float) -> str:
    """Return `value`, with two digits of the amount by which it is `above` another."""
    excess = abs(value - above)
    if excess == 0:
        return format_number(value, decimals=1)
    return format_number(value, _decimals_for_two_digits(excess))


def format_p_value(p_value: float, tail: float, n_resamples: int) -> str:
    """Return "p = ..." or "p < ...", on the same side of `tail` as the p-value itself.

    It has two digits, or as many more as that takes. The least p-value that the
    resamples can show, ``1 / (n_resamples + 1)``, is given as a bound.
    """
    is_bound = p_value <= 1 / (n_resamples + 1)
    is_significant = p_value < tail
    shown_tail = float(format_exact(tail))  # (1 - 0.95) / 2 is not quite 0.025

    for n_digits in range(2, _DIGITS_IN_A_FLOAT + 1):
        if is_bound:
            # A bound stays true only if it is rounded up.
            rounding_up = Context(prec=n_digits, rounding=ROUND_CEILING)
            bound = rounding_up.create_decimal(repr(float(p_value)))
            if float(bound) <= shown_tail or not is_significant:
                return f"p < {bound.normalize():f}"
        else:
            rounded = float(f"{p_value:.{n_digits}g}")
            if rounded != shown_tail:
                return f"p = {rounded:.{n_digits}g}"

    # No number of digits tells the p-value from the tail.
    relation = "<" if is_significant else "="
    return f"p {relation} {format_exact(shown_tail)}"
