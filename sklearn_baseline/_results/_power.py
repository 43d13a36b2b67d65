"""Power: the rows that a difference needs, and the difference that these rows can show.

A true difference is shown with probability `power` when it clears the margin by
``z + z_power`` standard errors. Here ``z`` is the normal quantile that leaves out the
interval's tail, and ``z_power`` is the normal quantile at `power`. A standard error
shrinks as the square root of the number of rows.

The standard error is read from the interval, as its half-width over ``z``. So it has
the interval's allowances for groups, folds and a small sample. The last would fade on
more rows, but it is kept: a small sample's spread is uncertain too, and an estimate
that is too low costs more power than one that is too high gains.
"""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from .. import _tuning
from .._display._numbers import format_exact
from .._utils._warn import brief

if TYPE_CHECKING:
    from ._values import MetricResult

# The conventional chance of detecting a true difference.
USUAL_POWER = 0.8

# A standard error that must shrink by more needs over 1e18 times as many rows.
_MOST_SHRINKAGE = 1e9


class _Precision(NamedTuple):
    """What a result records of its sample, once that is known to be usable."""

    n_rows: int
    effective_size: float
    tail: float


class _UnknownSpreadError(ValueError):
    """A result does not show how much its differences vary. The message says why."""


# Vast figures overflow to a shrinkage that is not finite, which is refused by name.
@np.errstate(all="ignore")
def rows_needed(result: MetricResult, difference: float | None, power: float) -> int:
    """Return the rows on which a true `difference` gets its verdict with this `power`.

    Against each baseline the standard error must shrink by the factor

        shrinkage = clearance / (|difference| + head start - margin),

    which takes ``shrinkage ** 2`` times as many rows. The largest factor decides.
    `_clearances` and `_head_starts` define those two terms. A `difference` of None is
    the observed one.
    """
    try:
        precision = _precision_of(result)
    except _UnknownSpreadError as reason:
        raise ValueError(
            f"Cannot estimate the rows needed on {result.label}. {reason}"
        ) from None
    _check_power(power, precision.tail)

    if difference is None:
        subject = "The observed difference"
        difference = result.strongest.difference.estimate
    else:
        subject = "A difference"
    _check_difference(difference, result, subject)

    # A win must be over every baseline, but a loss is to the strongest alone.
    is_win = difference > 0
    clearances = _clearances(result, precision.tail, power, is_win=is_win)
    head_starts = _head_starts(result) if is_win else 0.0
    beyond_margin = abs(difference) + head_starts - result.margin
    shrinkage = float(np.max(clearances / beyond_margin))
    if not abs(shrinkage) < _MOST_SHRINKAGE:
        raise ValueError(
            f"{subject} of {difference:.3g} is too near the margin for any real number "
            "of rows to show it. Pass a larger difference."
        )

    # However large the difference, a verdict needs enough effective units.
    least_growth = _tuning.FEW_UNITS_BELOW / precision.effective_size
    growth = max(shrinkage**2, least_growth)
    return math.ceil(precision.n_rows * growth)


# Vast figures overflow to a difference that is not finite, which reports leave out.
@np.errstate(all="ignore")
def detectable_difference(result: MetricResult, power: float) -> float:
    """Return the least true lead that as many rows call "better" with this `power`.

    It is ``margin + clearance - head start``, against the baseline for which that is
    largest: the difference at which `rows_needed` asks for no more rows. It is NaN
    where that function has no answer.
    """
    try:
        precision = _precision_of(result)
    except _UnknownSpreadError:
        return math.nan
    if result._is_unbeatable:
        return math.nan
    clearances = _clearances(result, precision.tail, power, is_win=True)
    return result.margin + float(np.max(clearances - _head_starts(result)))


def _clearances(
    result: MetricResult, tail: float, power: float, *, is_win: bool
) -> np.ndarray:
    """Return how far beyond the margin a true difference must be, on these rows.

    The clearance is ``(z + z_power) * standard error``, where ``z * standard error``
    is the half-width on the side of the margin. For a win there is one for each
    baseline, of shape (n_baselines,). For a loss there is the strongest's, of shape
    (1,).
    """
    leads = [baseline.difference for baseline in result.against]
    if is_win:
        distances_to_end = [lead.estimate - lead.low for lead in leads]
    else:
        lead = result.strongest.difference
        distances_to_end = [lead.high - lead.estimate]
    half_widths = np.maximum(distances_to_end, 0)
    z = -ndtri(tail)
    standard_errors = half_widths / z

    # rule="overlap" asks for more than the interval of the difference does.
    paired_lower_end = min(lead.low for lead in leads)
    extra_for_rule = max(paired_lower_end - result._deciding_lower_end, 0)

    return half_widths + extra_for_rule + ndtri(power) * standard_errors


def _head_starts(result: MetricResult) -> np.ndarray:
    """Return how much larger the lead over each baseline is than over the strongest.

    The shape is (n_baselines,). These amounts are taken to hold on new rows too.
    """
    leads = np.array([baseline.difference.estimate for baseline in result.against])
    return leads - result.strongest.difference.estimate


def _precision_of(result: MetricResult) -> _Precision:
    """Return the result's sizes and tail, or raise if its intervals are of no use."""
    if result._is_withheld:
        raise _UnknownSpreadError(
            f"These rows give no verdict to start from: {result._withholding_notes[0]}"
        )

    # A result that a user has built may lack these.
    if (
        result.n_rows is None
        or result.effective_size is None
        or result.tail is None
        or result.n_rows < 1
        or not result.effective_size >= 1
        or not 0 < result.tail < 0.5
    ):
        raise _UnknownSpreadError(
            "This result lacks a usable n_rows, tail or effective_size."
        )

    # A row for each baseline: the estimate of the lead, and its two ends.
    leads = np.array([tuple(baseline.difference) for baseline in result.against])
    if not np.isfinite(leads).all() or not np.isfinite(result._deciding_lower_end):
        raise _UnknownSpreadError(
            "The ends of a difference are not known. Compare again, on more rows."
        )
    widths = np.ptp(leads, axis=1)
    if not widths.any():
        raise _UnknownSpreadError(
            "The difference does not vary on these rows. Score more rows first."
        )
    return _Precision(result.n_rows, result.effective_size, result.tail)


def _check_power(power: float, tail: float) -> None:
    """Refuse a power that needs no rows at all, or that no number of rows reaches."""
    if not _is_number(power) or not tail < power < 1:
        raise ValueError(
            f"power={brief(power)} must be a probability below 1 and above the rate of "
            "false wins, such as 0.8."
        )


def _check_difference(difference: float, result: MetricResult, subject: str) -> None:
    """Refuse a difference that no rows could show; `subject` names it in the error."""
    if not _is_number(difference) or not math.isfinite(difference):
        raise ValueError(
            f"difference={brief(difference)} must be a number in the units of "
            f"{result.label}, positive where the model is better; or None."
        )
    if abs(difference) <= result.margin:
        raise ValueError(
            f"{subject} of {difference:.3g} is inside the margin of "
            f"{format_exact(result.margin)}, so no number of rows would show it. Pass "
            "a difference beyond the margin, or compare again with a smaller margin."
        )
    if difference > 0 and result._is_unbeatable:
        raise ValueError(
            f"No model can beat {result.strongest.name} on {result.label}, however "
            "many rows there are. Use another metric, or compare with a rival alone."
        )


def _is_number(value: object) -> bool:
    """Return whether `value` is a real number and not a bool."""
    return isinstance(value, Real) and not isinstance(value, bool)
