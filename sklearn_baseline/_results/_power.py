"""Power: the rows that a difference needs, and the difference that these rows can show.

A true difference is shown with probability `power` when it clears the margin by
``z + z_power`` standard errors, and a standard error shrinks as the root of the rows.

The standard error is read from the interval, as its half-width over ``z``. So it has
the interval's allowances for groups, folds and a small sample. The last would fade on
more rows, but it is kept: a small sample's spread is uncertain too, and an estimate
that is too low costs more power than one that is too high gains.
"""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._display._numbers import format_exact
from .._display._phrases import is_unbeatable
from .._utils._warn import brief

# Fewer effective units than this get a note, and half as many get no verdict.
_FEWEST_UNITS = 10


def rows_needed(result: Any, difference: float | None, power: float) -> int:
    """Return the rows on which a `MetricResult` would show this true `difference`."""
    observed = result.against[0][2].estimate
    if obstacle := _obstacle(result):
        raise ValueError(
            f"Cannot estimate the rows needed on {result.label}. {obstacle}"
        )
    if not (_is_number(power) and result.tail < power < 1):
        raise ValueError(
            f"power={brief(power)} must be a probability below 1 and above the rate of "
            "false wins, such as 0.8."
        )
    whose = "The observed difference" if difference is None else "A difference"
    difference = observed if difference is None else difference
    if not (_is_number(difference) and math.isfinite(difference)):
        raise ValueError(
            f"difference={brief(difference)} must be a number in the units of "
            f"{result.label}, positive where the model is better; or None."
        )
    if abs(difference) <= result.margin:
        raise ValueError(
            f"{whose} of {difference:.3g} is inside the margin of "
            f"{format_exact(result.margin)}, so no number of rows would show it. Pass "
            "a difference beyond the margin, or compare again with a smaller margin."
        )
    if difference > 0 and is_unbeatable(result):
        raise ValueError(
            f"No model can beat {result.against[0][0]} on {result.label}, however many "
            "rows there are. Use another metric, or compare with a rival alone."
        )
    ahead, needed = _clearances(result, power, wins=difference > 0)
    shortfall = float(np.max(needed / (abs(difference) + ahead - result.margin)))
    if not shortfall < 1e9:
        raise ValueError(
            f"{whose} of {difference:.3g} is too near the margin for any real number "
            "of rows to show it. Pass a larger difference."
        )
    growth = shortfall**2
    return math.ceil(result.n_rows * max(growth, _FEWEST_UNITS / result.effective_size))


def detectable_difference(result: Any, power: float) -> float:
    """Return the least true lead that a `MetricResult`'s rows would show, or NaN."""
    if _obstacle(result) or is_unbeatable(result):
        return math.nan
    ahead, needed = _clearances(result, power, wins=True)
    return result.margin + float(np.max(needed - ahead))


def _clearances(
    result: Any, power: float, *, wins: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each lead beyond the first, and by how much it must clear the margin.

    Both have shape (n_baselines,) for a win, which must be over all of them, and shape
    (1,) for a loss, which is to the strongest.
    """
    leads = np.array([tuple(lead) for _, _, lead in result.against])
    estimate, low, high = (leads if wins else leads[:1]).T
    half_width = np.maximum(estimate - low if wins else high - estimate, 0)
    error = half_width / -ndtri(result.tail)
    # What rule="overlap" asks beyond the interval of the difference.
    stricter = max(leads[:, 1].min() - result._lowest_lead, 0)
    return estimate - estimate[0], half_width + stricter + ndtri(power) * error


def _obstacle(result: Any) -> str | None:
    """Return why the spread of the difference is unknown, if it is."""
    if result._withholding_notes:
        return (
            f"These rows give no verdict to start from: {result._withholding_notes[0]}"
        )
    if not (result.n_rows and result.effective_size and 0 < (result.tail or 0) < 0.5):
        return "This result lacks a usable n_rows, tail or effective_size."
    leads = np.array([tuple(lead) for _, _, lead in result.against])
    finite = np.isfinite(leads).all() and np.isfinite(result._lowest_lead)
    if not finite:
        return "The ends of a difference are not known. Compare again, on more rows."
    if not np.ptp(leads, axis=1).any():
        return "The difference does not vary on these rows. Score more rows first."
    return None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
