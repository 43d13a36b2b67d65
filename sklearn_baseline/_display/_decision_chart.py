"""The picture of a decision curve: net benefit and the lead, against the threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from ._chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    AxisLimits,
    Chart,
    Mark,
    Polyline,
    Ribbon,
    UprightWhisker,
    ValueAxis,
    drawable,
    is_drawable,
    limits_around,
)
from ._curves import Curve, curve_of
from ._numbers import format_exact
from ._phrases import curve_label, interval_heading, lead_rows
from ._styles import verdict_style

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._values import Interval

# Other baselines than the two policies take these in turn, and any more are grey.
_BASELINE_COLORS = (ORANGE, GREEN)
_POLICIES = {"treat all": PURPLE, "treat none": GREY}
# The axis of net benefit reaches below zero by this share of its top. "Treat all" falls
# without limit, and would otherwise flatten the rest.
_DEPTH_BELOW_ZERO = 0.15
# An interval runs off the axis where it is this many times as long as is usual.
_LONGEST_INTERVAL = 1.5
# The height of each panel, in lines of text.
_PANEL_HEIGHT = 13


def decision_chart(comparison: Comparison) -> Chart:
    """Return the net benefits of one curve, above the lead and its verdict at each."""
    curve = curve_of(comparison)
    thresholds = [result.threshold or 0.0 for result in curve]
    x_limits = limits_around(thresholds)

    interval = interval_heading(comparison.procedure)
    lead_marks, lead_limits = _lead_marks(curve, thresholds, x_limits)
    lead_panel = Chart(
        marks=lead_marks,
        x_label=f"Threshold probability (bands are {interval}s)",
        x_limits=x_limits,
        least_row_height=_PANEL_HEIGHT,
        y_axis=ValueAxis("Lead over the best baseline", lead_limits),
    )
    score_marks, score_limits = _score_marks(curve, thresholds, comparison.model_name)
    label = curve_label(curve)
    return replace(
        lead_panel,
        marks=score_marks,
        x_label="",
        y_axis=ValueAxis(label[0].upper() + label[1:], score_limits),
        below=lead_panel,
    )


def _score_marks(
    curve: Curve, thresholds: Sequence[float], model_name: str
) -> tuple[list[Mark], AxisLimits]:
    """Return a line for each predictor, a band for each model, and their limits."""
    model = dict(zip(thresholds, (result.model for result in curve), strict=True))
    by_baseline: dict[str, dict[float, Interval]] = {}
    for threshold, result in zip(thresholds, curve, strict=True):
        for baseline in result.against:
            by_baseline.setdefault(baseline.name, {})[threshold] = baseline.score

    scores = [each for line in (model, *by_baseline.values()) for each in line.values()]
    top = float(drawable([score.high for score in scores]).max(initial=0))
    if top == 0:  # no score is defined
        top = 1.0
    limits = limits_around([-_DEPTH_BELOW_ZERO * top, top])

    marks: list[Mark] = []
    others = sorted(name for name in by_baseline if name not in _POLICIES)
    for place, name in enumerate(others):
        color = _BASELINE_COLORS[place] if place < len(_BASELINE_COLORS) else GREY
        if name in curve[0].rivals:
            marks += _band(by_baseline[name], color, limits)
        marks += _line(by_baseline[name], color, name, limits)
    for name, color in _POLICIES.items():
        if name in by_baseline:
            is_dashed = name == "treat all"
            marks += _line(by_baseline[name], color, name, limits, dashed=is_dashed)
    marks += _band(model, BLUE, limits)
    marks += _line(model, BLUE, model_name, limits)
    return marks, limits


def _lead_marks(
    curve: Curve, thresholds: Sequence[float], x_limits: AxisLimits
) -> tuple[list[Mark], AxisLimits]:
    """Return zero, any margin, the lead's band and a dot for each verdict."""
    rows = [lead_rows("", result)[0] for result in curve]
    leads = [row.baseline.difference for row in rows]
    margins = [result.margin for result in curve]
    limits = _lead_limits(leads, max(margins))

    marks: list[Mark] = [Polyline(xs=x_limits, ys=[0, 0], color=GREY)]
    if max(margins) > 0 and is_drawable(max(margins)):
        xs: Sequence[float] = thresholds
        legend = "Margin"
        if len(set(margins)) == 1:
            xs, margins = x_limits, margins[:1] * 2
            legend += f" ±{format_exact(margins[0])}"
        for sign in (-1, 1):
            ys = [sign * margin for margin in margins]
            marks.append(Polyline(xs=xs, ys=ys, color=GREY, dashed=True, legend=legend))

    marks += _band(dict(zip(thresholds, leads, strict=True)), BLUE, limits)
    for threshold, row, (lead, _, _) in zip(thresholds, rows, leads, strict=True):
        if is_drawable(lead):
            style = verdict_style(row)._asdict()
            marks.append(
                UprightWhisker(x=threshold, y=lead, low=lead, high=lead, **style)
            )
    return marks, limits


def _lead_limits(leads: Sequence[Interval], margin: float) -> AxisLimits:
    """Return limits that hold the margin, every lead, and the usual intervals."""
    values = [-margin, margin, *(lead.estimate for lead in leads)]
    lengths = drawable([lead.high - lead.low for lead in leads])
    if len(lengths):
        reach = _LONGEST_INTERVAL * float(np.median(lengths))
        for estimate, low, high in leads:
            values += [end for end in (low, high) if abs(end - estimate) <= reach]
    return limits_around(values)


def _band(
    intervals: dict[float, Interval], color: str, limits: AxisLimits
) -> list[Mark]:
    """Return the band of these intervals, by threshold, cut at the limits."""
    xs = [x for x, each in intervals.items() if not np.isnan(tuple(each)).any()]
    if not xs:
        return []
    # A withheld end is infinite, and is drawn at the edge.
    ends = np.array([(intervals[x].low, intervals[x].high) for x in xs])
    lows, highs = np.nan_to_num(ends.T, neginf=limits.low, posinf=limits.high)
    if len(xs) == 1:  # a band would have no width
        ys = np.clip([*lows, *highs], *limits).tolist()
        return [Polyline(xs=xs * 2, ys=ys, color=color)]

    # With a corner wherever an edge leaves the axis, cutting it keeps its slope.
    corners = set(xs)
    for edge, level in product((lows, highs), limits):
        corners.update(_crossings(xs, edge, level))
    at = sorted(corners)
    lows, highs = (np.clip(np.interp(at, xs, edge), *limits) for edge in (lows, highs))
    return [Ribbon(xs=at, lows=lows.tolist(), highs=highs.tolist(), color=color)]


def _crossings(xs: Sequence[float], ys: np.ndarray, level: float) -> list[float]:
    """Return each x at which the line through these points passes a level."""
    crossings = []
    for (left_x, left_y), (right_x, right_y) in pairwise(zip(xs, ys, strict=True)):
        if (left_y < level) != (right_y < level):
            share = (level - left_y) / (right_y - left_y)
            crossings.append(float(left_x + share * (right_x - left_x)))
    return crossings


def _line(
    scores: dict[float, Interval],
    color: str,
    legend: str,
    limits: AxisLimits,
    *,
    dashed: bool = False,
) -> list[Polyline]:
    """Return the pieces of a line through these scores that lie on the axis."""
    xs = [x for x, score in scores.items() if is_drawable(score.estimate)]
    ys = np.array([scores[x].estimate for x in xs])
    points = list(zip(xs, ys.tolist(), strict=True))
    points += [(x, limits.low) for x in _crossings(xs, ys, limits.low)]
    runs = groupby(sorted(points), key=lambda point: point[1] >= limits.low)
    pieces = [list(run) for is_on_axis, run in runs if is_on_axis]

    if not pieces:
        pieces = [[]]  # it keeps its place in the legend
        legend += " (off the axis)"
    return [
        Polyline(
            xs=[x for x, _ in piece],
            ys=[y for _, y in piece],
            color=color,
            legend=legend,
            dashed=dashed,
            has_dots=len(xs) == 1,
        )
        for piece in pieces
    ]
