"""What a report says of calibration: its note, its table, and the reliability plot."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ._chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Bars,
    Chart,
    Mark,
    Polyline,
    UprightWhisker,
    ValueAxis,
    limits_around,
)
from ._numbers import format_interval
from ._phrases import interval_heading
from ._report import Table

if TYPE_CHECKING:
    from .._results._calibration import Calibration
    from .._results._comparison import Comparison

# The tallest bar of the spread of predictions, as a share of the plot's height.
_SPREAD_HEIGHT = 0.18
# In lines of text. It makes the plot about square.
_CHART_HEIGHT = 22


def miscalibrated_text(calibration: Calibration) -> str:
    """Return the note on probabilities that are clearly and materially off."""
    figures = (
        f"their mean is {_probability(calibration.mean_prediction)} against a rate of "
        f"{_probability(calibration.rate.estimate)}"
    )
    if not math.isnan(calibration.slope.estimate):
        figures += f", and their slope is {calibration.slope.estimate:.2f} (1 is right)"
    fix = (
        "Before acting on them, recalibrate the model on rows like these, as with "
        "CalibratedClassifierCV."
    )
    if calibration.slope.high < 0:
        fix = "Check that they are those of that class, and not of another."
    return (
        f"The probabilities of {calibration.event} are {_fault(calibration)}: "
        f"{figures}. {fix}"
    )


def _probability(value: float) -> str:
    """Return three decimals, or more to show how near a value is to 0 or 1."""
    nearness = min(value, 1 - value)
    if nearness <= 0:
        return f"{value:.0f}"
    decimals = int(np.clip(1 - math.floor(math.log10(nearness)), 3, 8))
    return f"{value:.{decimals}f}"


def _fault(calibration: Calibration) -> str:
    """Return what the intervals show to be wrong, as in "too high and too extreme"."""
    faults = []
    if calibration.mean_prediction > calibration.rate.high:
        faults.append("too high")
    elif calibration.mean_prediction < calibration.rate.low:
        faults.append("too low")
    if calibration.slope.high < 0:
        faults.append("reversed")
    elif calibration.slope.high < 1:
        faults.append("too extreme")
    elif calibration.slope.low > 1:
        faults.append("too timid")
    if not faults:
        return "off in places (see the reliability plot)"
    return " and ".join(faults)


def calibration_tables(comparison: Comparison) -> list[Table]:
    """Return the table of calibration, if the model faces its own recalibration."""
    calibration = comparison.calibration
    if calibration is None or calibration.rival is None:
        return []
    rows = []
    for each in comparison.calibrations:
        rows.append(
            (
                each.event,
                _probability(each.mean_prediction),
                _probability(each.rate.estimate),
                format_interval(each.intercept, thresholds=[0.0]),
                format_interval(each.slope, thresholds=[1.0]),
            )
        )
    footers = [
        "Calibrated probabilities have an intercept of 0 and a slope of 1. A lower "
        "intercept means too high, and a lower slope too extreme.",
        f'Against {calibration.rival}, "worse" means that recalibrating would improve '
        'the score. "Better" means only that there is nothing to gain by doing so '
        "on these rows, as it adds noise. Neither says that the model is useful.",
    ]
    header = ("Probability of", "Mean", "Rate", "Intercept", "Slope")
    return [Table(header=header, rows=rows, align="lrrll", footers=footers)]


def reliability_chart(comparison: Comparison) -> Chart:
    """Return observed against predicted rates, above the spread of the predictions."""
    calibrations = comparison.calibrations
    # Rare events get a short axis, or all their bins would lie in one corner.
    values = [each.highest_prediction for each in calibrations]
    values += [rate.high for each in calibrations for _, rate in each.bins]
    top = max(values)
    limits = limits_around([0.0, top])

    marks: list[Mark] = []
    for calibration, color in zip(calibrations, (BLUE, GREEN), strict=False):
        bar_color = GREY if len(calibrations) == 1 else color
        marks.append(_spread_bars(calibration, _SPREAD_HEIGHT * top, bar_color))
    marks.append(
        Polyline(
            xs=[0, top], ys=[0, top], dashed=True, color=ORANGE, legend="Calibrated"
        )
    )
    for calibration, color in zip(calibrations, (BLUE, GREEN), strict=False):
        marks += _bin_marks(calibration, color)

    intervals = f"{interval_heading(comparison.procedure)}s"
    return Chart(
        marks=marks,
        x_label="Predicted probability",
        x_limits=limits,
        least_row_height=_CHART_HEIGHT,
        y_axis=ValueAxis(f"Observed rate, with {intervals}", limits),
    )


def _spread_bars(calibration: Calibration, tallest: float, color: str) -> Bars:
    """Return the histogram of the predictions, standing on a rate of zero."""
    shares = np.array(calibration.spread)
    edges = np.linspace(0, calibration.highest_prediction, len(shares) + 1)
    # Bars are measured on an axis that counts downwards, and this one counts upwards.
    heights = -tallest * shares / shares.max()
    legend = "Spread of predictions" if color == GREY else ""
    return Bars(y=0.0, edges=edges, heights=heights, color=color, legend=legend)


def _bin_marks(calibration: Calibration, color: str) -> list[Mark]:
    """Return a line through the bins, and a whisker for each."""
    predictions = [prediction for prediction, _ in calibration.bins]
    rates = [rate.estimate for _, rate in calibration.bins]
    legend = calibration.event[:1].upper() + calibration.event[1:]
    marks: list[Mark] = [Polyline(xs=predictions, ys=rates, color=color, legend=legend)]
    for prediction, rate in calibration.bins:
        marks.append(
            UprightWhisker(
                x=prediction, y=rate.estimate, low=rate.low, high=rate.high, color=color
            )
        )
    return marks
