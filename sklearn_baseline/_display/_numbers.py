"""Numbers with as many digits as their uncertainty supports."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

Triple = Iterable[float]  # an estimate, and the low and high ends of its interval
UNDEFINED = "undefined"


def _magnitude(values: Iterable[float]) -> float:
    return max((abs(value) for value in values if math.isfinite(value)), default=0.0)


def _decimals_for(size: float) -> int:
    """Return the decimals that show two significant digits of `size`."""
    return 1 - math.floor(math.log10(size) + 1e-9)


def _side(value: float, threshold: float) -> int:
    return int(value > threshold) - int(value < threshold)


def format_number(value: float, decimals: int, thresholds: Sequence[float] = ()) -> str:
    """Round `value`, but never onto or across one of the `thresholds`."""
    value = float(value)
    if not math.isfinite(value):
        return UNDEFINED if math.isnan(value) else str(value)
    while any(_side(round(value, decimals), t) != _side(value, t) for t in thresholds):
        decimals += 1
    try:
        value = round(value, decimals) + 0.0
    except OverflowError:  # rounded up past the largest float
        return f"{value:.3g}"
    if value == 0:
        return f"{0:.{decimals if 0 < decimals <= 6 else 0}f}"
    if 1e-4 <= abs(value) < 1e7:
        return f"{value:,.{max(decimals, 0)}f}"
    exponent = int(f"{value:.16e}".partition("e")[2])
    digits, _, power = f"{value:.{max(exponent + decimals, 0)}e}".partition("e")
    return f"{digits}e{int(power)}"


@dataclass(frozen=True)
class Digits:
    """The rounding that the figures of one table share.

    Attributes
    ----------
    decimals : The decimals of every figure whose own width does not call for others.
    noise : The size below which a figure is floating-point error.
    """

    decimals: int
    noise: float

    @classmethod
    def following(cls, *intervals: Triple) -> "Digits":
        """Follow the first of these intervals that has a width."""
        magnitude = _magnitude(value for interval in intervals for value in interval)
        default = cls(_decimals_for(magnitude or 0.1) + 1, 1e-13 * magnitude)
        wanted = (default._wanted(interval) for interval in intervals)
        decimals = next((d for d in wanted if d is not None), default.decimals)
        return cls(decimals, default.noise)

    def _wanted(self, interval: Triple) -> int | None:
        _, low, high = interval
        deviation = high / 4 - low / 4  # about one standard error
        return _decimals_for(deviation) if self.noise < deviation < math.inf else None

    def cells(
        self, interval: Triple, thresholds: Sequence[float] = ()
    ) -> tuple[str, str]:
        """Return the estimate and "[low, high]", with the ends true to `thresholds`."""
        decimals, wanted = self.decimals, self._wanted(interval)
        if wanted is not None:
            decimals = min(max(decimals, wanted - 1), wanted + 1)
        elif not all(map(math.isfinite, interval)):  # no width to go by
            decimals = min(decimals, _decimals_for(_magnitude(interval) or 0.1) + 1)
        estimate, *ends = (0.0 if abs(v) <= self.noise else v for v in interval)
        low, high = (format_number(end, decimals, thresholds) for end in ends)
        text = "" if low == high == UNDEFINED else f"[{low}, {high}]"
        return format_number(estimate, decimals), text


def format_interval(interval: Triple, spec: str = "") -> str:
    """Return "estimate [low, high]", each in the format `spec` if there is one."""
    if spec:
        estimate, low, high = (format(value, spec) for value in interval)
        return f"{estimate} [{low}, {high}]"
    return " ".join(Digits.following(interval).cells(interval)).strip()


def format_exact(value: float) -> str:
    """Return a number that the user chose, such as a margin, without rounding it."""
    return f"{value:,.12g}"


def format_rough(value: float, above: float = 0.0) -> str:
    """Return `value` with two digits of the amount by which it is `above` another."""
    return format_number(value, _decimals_for(abs(value - above) or 1.0))


def format_p_value(p: float, tail: float, n_resamples: int) -> str:
    """Return "p = ..." or "p < ...", on the same side of `tail` as `p` itself."""
    at_floor, significant = p <= 1 / (n_resamples + 1), p < tail
    tail = float(format_exact(tail))  # (1 - 0.95) / 2 is not quite 0.025
    for digits in range(2, 18):
        if at_floor:
            bound = Context(digits, ROUND_CEILING).create_decimal(repr(float(p)))
            if float(bound) <= tail or not significant:
                return f"p < {bound.normalize():f}"
        elif (shown := float(f"{p:.{digits}g}")) != tail:
            return f"p = {shown:.{digits}g}"
    return f"p {'<' if significant else '='} {format_exact(tail)}"
