"""The picture of a rolling backtest: the scores and the lead, against the horizon."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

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
    Tick,
    UprightWhisker,
    ValueAxis,
    drawable,
    is_drawable,
    limits_around,
)
from ._horizons import Horizon, horizons_of
from ._numbers import format_exact
from ._phrases import (
    LeadRow,
    as_shown,
    better_direction,
    interval_heading,
    lead_rows,
    metric_heading,
)
from ._styles import verdict_style

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._values import MetricResult

# The baselines take these in turn. Any beyond the last are grey, and share a name.
_BASELINE_COLORS = (ORANGE, GREEN, PURPLE)
# A baseline is left off the axis if it always lies farther out than this many times
# the span of zero, the model and the baselines that it is compared with.
_FARTHEST_BASELINE = 4
# An interval runs off the axis where it is this many times as long as is usual.
_LONGEST_INTERVAL = 1.5
# The characters of tick labels that fit side by side on the axis.
_TICK_CHARACTERS = 68
# An arrowhead's half width and its length, as shares of the two axes.
_ARROW_WIDTH = 0.008
_ARROW_LENGTH = 0.05
# The height of each panel, in lines of text.
_PANEL_HEIGHT = 12


class _Point(NamedTuple):
    """One horizon's figures on the metric that is drawn."""

    horizon: Horizon
    lead: LeadRow


def horizons_chart(comparison: Comparison, metric_position: int, label: str) -> Chart:
    """Return the scores at each horizon, above the lead and its verdict there."""
    whole = comparison.results[metric_position]
    horizons = horizons_of(comparison)
    points = []
    for horizon in horizons:
        result = comparison.segments[horizon.name].results[metric_position]
        points.append(_Point(horizon, lead_rows(horizon.name, result)[0]))

    x_limits = _horizon_limits(horizons)
    lead_marks, lead_limits = _lead_marks(points, whole.margin, x_limits)
    interval = interval_heading(comparison.procedure)
    lead_panel = Chart(
        marks=lead_marks,
        x_label=f"Horizon in periods, with corrected {interval}s",
        x_limits=x_limits,
        x_ticks=_horizon_ticks(horizons, x_limits),
        least_row_height=_PANEL_HEIGHT,
        y_axis=ValueAxis(f"Model {better_direction(whole)} by", lead_limits),
    )
    score_marks, score_limits = _score_marks(points, comparison.model_name, whole)
    return replace(
        lead_panel,
        marks=score_marks,
        x_label="",
        y_axis=ValueAxis(metric_heading(whole, label), score_limits),
        below=lead_panel,
    )


# The axis of horizons


def _horizon_limits(horizons: Sequence[Horizon]) -> AxisLimits:
    """Return limits that leave at least half a period at each end."""
    first, last = horizons[0].first, horizons[-1].last
    padded = limits_around([0, last - first])
    padding = max(-padded.low, 0.5)
    return AxisLimits(first - padding, last + padding)


def _horizon_ticks(horizons: Sequence[Horizon], limits: AxisLimits) -> list[Tick]:
    """Return a tick in the middle of each horizon or range whose label has room."""
    character_width = (limits.high - limits.low) / _TICK_CHARACTERS
    ticks = []
    taken_until = -np.inf
    for horizon in horizons:
        half_width = character_width * (len(horizon.label) + 1) / 2  # with a gap
        if horizon.middle - half_width >= taken_until:
            ticks.append(Tick(horizon.middle, horizon.label))
            taken_until = horizon.middle + half_width
    return ticks


# The scores


def _score_marks(
    points: Sequence[_Point], model_name: str, whole: MetricResult
) -> tuple[list[Mark], AxisLimits]:
    """Return a line for the model and for each baseline, and limits that hold them."""
    model_scores = {}
    scores_by_baseline: dict[str, dict[float, float]] = {}
    for horizon, lead in points:
        model_scores[horizon.middle] = as_shown(lead.result.model, whole).estimate
        for baseline in lead.result.against:
            scores = scores_by_baseline.setdefault(baseline.name, {})
            scores[horizon.middle] = as_shown(baseline.score, whole).estimate

    # The baselines that decide a verdict come first, and so have colours of their own.
    opponents = [point.lead.baseline for point in points]
    deciding = [baseline.name for baseline in (whole.strongest, *opponents)]
    names = dict.fromkeys([*deciding, *scores_by_baseline])

    opponent_scores = [as_shown(each.score, whole).estimate for each in opponents]
    core = limits_around([0, *model_scores.values(), *opponent_scores])
    reach = _FARTHEST_BASELINE * (core.high - core.low)

    lines = [_line_through(model_scores, BLUE, model_name)]
    for place, name in enumerate(names):
        scores = scores_by_baseline.get(name, {})
        color = _BASELINE_COLORS[place] if place < len(_BASELINE_COLORS) else GREY
        legend = name
        if color == GREY and len(names) > len(_BASELINE_COLORS) + 1:
            legend = "other baselines"
        # One hopeless baseline must not squeeze the others into a line.
        if not any(core.low - reach <= y <= core.high + reach for y in scores.values()):
            scores = {}
            legend = f"{name} (off the axis)"
        lines.append(replace(_line_through(scores, color, legend), dashed=True))
    return [*lines], limits_around([y for line in lines for y in line.ys])


def _line_through(scores: dict[float, float], color: str, legend: str) -> Polyline:
    """Return a line through those of the `scores`, by horizon, that can be drawn."""
    xs = [x for x, score in scores.items() if is_drawable(score)]
    ys = [scores[x] for x in xs]
    return Polyline(xs=xs, ys=ys, color=color, legend=legend, has_dots=True)


# The lead


def _lead_marks(
    points: Sequence[_Point], margin: float, x_limits: AxisLimits
) -> tuple[list[Mark], AxisLimits]:
    """Return zero, any margin and each horizon's lead, and limits that hold them."""
    limits = _lead_limits([point.lead for point in points], margin)
    marks: list[Mark] = [Polyline(xs=x_limits, ys=[0, 0], color=GREY)]
    if margin > 0 and is_drawable(margin):
        legend = f"Margin ±{format_exact(margin)}"
        marks += [
            Polyline(xs=x_limits, ys=[y, y], color=GREY, dashed=True, legend=legend)
            for y in (-margin, margin)
        ]

    for horizon, lead in points:
        estimate, *ends = lead.baseline.difference
        if not is_drawable(estimate):
            continue
        style = verdict_style(lead)
        if horizon.is_range:
            xs = [horizon.first, horizon.last]
            marks.append(Polyline(xs=xs, ys=[estimate] * 2, color=style.color))
        # An undefined end gets no line, and a far one stops at the edge.
        low, high = np.clip(np.nan_to_num(ends, nan=estimate), *limits)
        whisker = UprightWhisker(
            x=horizon.middle, y=estimate, low=low, high=high, **style._asdict()
        )
        marks += [whisker, *_arrowheads(whisker, x_limits, limits)]
    return marks, limits


def _arrowheads(
    whisker: UprightWhisker, x_limits: AxisLimits, y_limits: AxisLimits
) -> list[Polyline]:
    """Return an arrowhead at each end of an interval that runs off the axis."""
    width = _ARROW_WIDTH * (x_limits.high - x_limits.low)
    xs = [whisker.x - width, whisker.x, whisker.x + width]
    heads = []
    for edge, other_edge in (y_limits, y_limits[::-1]):
        if edge in (whisker.low, whisker.high):
            base = edge + _ARROW_LENGTH * (other_edge - edge)
            heads.append(Polyline(xs=xs, ys=[base, edge, base], color=whisker.color))
    return heads


def _lead_limits(leads: Sequence[LeadRow], margin: float) -> AxisLimits:
    """Return limits that hold the margin, every lead, and the usual intervals."""
    values = [-margin, margin, *(lead.baseline.difference.estimate for lead in leads)]
    # A horizon with no verdict can have any interval, and must not set the axis.
    judged = [
        lead.baseline.difference for lead in leads if not lead.result._is_withheld
    ]
    lengths = drawable([interval.high - interval.low for interval in judged])
    if len(lengths):
        reach = _LONGEST_INTERVAL * float(np.median(lengths))
        for estimate, low, high in judged:
            values += [end for end in (low, high) if abs(end - estimate) <= reach]
    return limits_around(values)
