"""The pictures of a comparison, of a ranking and of features."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._chart import (
    BLUE,
    GREY,
    ORANGE,
    AxisLimits,
    Bars,
    Chart,
    EdgeText,
    Mark,
    Polyline,
    Tick,
    ValueAxis,
    VerticalLines,
    Whisker,
    drawable,
    is_drawable,
    limits_around,
)
from ._features import by_standing, starred_names
from ._horizon_chart import horizons_chart
from ._horizons import horizons_of
from ._numbers import Rounding, format_exact
from ._phrases import (
    as_shown,
    better_direction,
    interval_heading,
    lead_rows,
    metric_heading,
    metric_label,
)
from ._segments import ordered_segments
from ._short_names import with_short_names
from ._styles import STANDING_STYLES, WhiskerStyle, verdict_style

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._features import FeatureComparison
    from .._results._ranking import Ranking
    from .._results._values import Interval, MetricResult, Procedure


class _ScoreRow(NamedTuple):
    """A model's or a baseline's row in a chart of scores."""

    name: str
    score: Interval  # as people read it, so a loss is positive
    style: WhiskerStyle


# A score is left off the axis if it lies farther out than this many times the span of
# the best model and the strongest baseline.
_FARTHEST_SCORE = 4

# The one row of the difference chart reaches from y = -0.5 at the top to 0.5. The
# histogram fills most of it, above the interval.
_HISTOGRAM_TOP = -0.46
_HISTOGRAM_BASE = 0.32
_HISTOGRAM_HEIGHT = 0.78
_INTERVAL_Y = 0.41
_MOST_BINS = 30
# Resamples whose range is a smaller share of the axis than this are drawn as one line.
_NARROWEST_HISTOGRAM = 1e-9

# The characters of tick labels that fit side by side on an axis.
_TICK_CHARACTERS = 56
_MOST_TIME_TICKS = 7
# The room at each end of the time axis, as a share of its length.
_TIME_PADDING = 0.02

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:")
# What a timestamp can do without, from its end inwards.
_NEEDLESS_ENDINGS = (
    re.compile(r"([+-]\d\d:\d\d|Z)$"),  # the time zone
    re.compile(r"\.0+$"),  # no fraction of a second
    re.compile(r":00$"),  # no seconds
    re.compile(r"[ T]00:00$"),  # midnight
)


def comparison_charts(comparison: Comparison, metric_position: int) -> dict[str, Chart]:
    """Return the pictures that a comparison has for one metric, by `plot`'s `kind`."""
    result = comparison.results[metric_position]
    label = metric_label(result, comparison.results)
    procedure = comparison.procedure

    model = _ScoreRow(
        comparison.model_name,
        as_shown(result.model, result),
        WhiskerStyle("Model", BLUE),
    )
    charts = {
        "scores": _scores_chart([model], result, label, procedure),
        "difference": _difference_chart(result, label, procedure),
    }
    if horizons_of(comparison):
        charts["horizons"] = horizons_chart(comparison, metric_position, label)
    if comparison.segments:
        charts["segments"] = _segments_chart(comparison, metric_position, label)
    if result.cumulative:
        charts["time"] = _time_chart(result, label)
    return charts


def ranking_chart(ranking: Ranking) -> Chart:
    """Return the scores on the first metric, marking the models tied with the best."""
    ranking = with_short_names(ranking)
    tied = ranking.tied_with_best
    leading = WhiskerStyle("Tied with the best" if len(tied) > 1 else "Best", BLUE)
    behind = WhiskerStyle("Behind the best", BLUE, filled=False)

    best = ranking.comparisons[0].results[0]
    models = []
    for comparison in ranking.comparisons:
        name = comparison.model_name
        style = leading if name in tied else behind
        models.append(
            _ScoreRow(name, as_shown(comparison.results[0].model, best), style)
        )
    return _scores_chart(models, best, best.label, ranking.procedure)


def features_chart(features: FeatureComparison, metric_position: int) -> Chart:
    """Return a forest plot of the gains on one metric, in the order of the report."""
    first = features.comparisons[0]
    whole = first.results[metric_position]
    comparisons = dict(features.feature_results)
    shown_names = starred_names(features)

    values_to_show = [0.0, whole.margin]
    for comparison in comparisons.values():
        values_to_show.extend(comparison.results[metric_position].strongest.difference)
    limits = limits_around(values_to_show)

    marks: list[Mark] = [_lines_across([0.0], len(features), color=GREY)]
    if whole.margin > 0 and is_drawable(whole.margin):
        legend = f"Margin {format_exact(whole.margin)}"
        line = _lines_across([whole.margin], len(features), color=GREY, legend=legend)
        marks.append(replace(line, dashed=True))
    row_names: list[str] = []
    for standing, names in by_standing(features).items():
        for name in names:
            gain = comparisons[name].results[metric_position].strongest.difference
            style = STANDING_STYLES[standing]
            marks.append(_interval_mark(gain, len(row_names), limits, style))
            row_names.append(shown_names[name])

    label = metric_label(whole, first.results)
    x_label = f"How much {better_direction(whole)} the {label} is with the feature"
    if features.overlaps:
        x_label += " (* overlaps)"
    return Chart(marks=marks, x_label=x_label, x_limits=limits, row_names=row_names)


# Scores


def _scores_chart(
    models: Sequence[_ScoreRow], best: MetricResult, label: str, procedure: Procedure
) -> Chart:
    """Return a row for each model, then one for each baseline of the `best` model."""
    baseline_style = WhiskerStyle("Baseline", ORANGE)
    baselines = [
        _ScoreRow(baseline.name, as_shown(baseline.score, best), baseline_style)
        for baseline in best.against
    ]
    rows = [*models, *baselines]
    strongest_score = baselines[0].score

    # One diverged model must not squeeze all the others into a point.
    core = limits_around([*models[0].score, *strongest_score])
    reach = _FARTHEST_SCORE * (core.high - core.low)
    values_to_show: list[float] = []
    for row in rows:
        if core.low - reach <= row.score.estimate <= core.high + reach:
            values_to_show.extend(row.score)
    limits = limits_around(values_to_show)

    marks: list[Mark] = []
    if is_drawable(strongest_score.estimate):
        line = _lines_across([strongest_score.estimate], len(rows), color=ORANGE)
        marks.append(replace(line, dashed=True))
    for position, row in enumerate(rows):
        marks.append(_interval_mark(row.score, position, limits, row.style))

    return Chart(
        marks=marks,
        x_label=f"{metric_heading(best, label)}, with {interval_heading(procedure)}s",
        x_limits=limits,
        row_names=[row.name for row in rows],
    )


def _interval_mark(
    interval: Interval, y: float, limits: AxisLimits, style: WhiskerStyle
) -> Mark:
    """Return an interval's whisker, or its estimate as text if that is off the axis."""
    estimate = interval.estimate
    if limits.low <= estimate <= limits.high:
        # An undefined end gets no line, and a far one stops at the edge.
        ends = np.nan_to_num([interval.low, interval.high], nan=estimate)
        low, high = np.clip(ends, limits.low, limits.high)
        return Whisker(
            y=y,
            x=estimate,
            low=low,
            high=high,
            filled=style.filled,
            color=style.color,
            legend=style.legend,
        )

    text = Rounding.suited_to(interval).format(interval, size=abs(estimate)).estimate
    if estimate > limits.high:
        return EdgeText(y=y, text=f"{text} →", at_right=True, color=style.color)
    if estimate < limits.low:
        text = f"← {text}"
    return EdgeText(y=y, text=text, at_right=False, color=style.color)


def _lines_across(
    xs: Sequence[float], n_rows: int, *, color: str, legend: str = ""
) -> VerticalLines:
    """Return vertical lines through every row of a chart."""
    return VerticalLines(
        xs=xs, top=-0.5, bottom=n_rows - 0.5, color=color, legend=legend
    )


# Differences


def _difference_chart(result: MetricResult, label: str, procedure: Procedure) -> Chart:
    """Return the resampled lead over the strongest baseline, against zero."""
    lead = result.strongest.difference
    resampled = drawable(result.distribution)
    always_shown = [*lead, -result.margin, result.margin]
    limits = limits_around([*resampled, *always_shown])

    marks: list[Mark] = []
    if len(resampled) > 0:
        if np.ptp(resampled) > _NARROWEST_HISTOGRAM * (limits.high - limits.low):
            histogram = _histogram_of(resampled)
            marks.append(histogram)
            limits = limits_around([*histogram.edges, *always_shown])
        else:
            spike = VerticalLines(
                xs=[resampled[0]],
                top=_HISTOGRAM_TOP,
                bottom=_HISTOGRAM_BASE,
                color=GREY,
                legend="Resamples",
            )
            marks.append(spike)

    style = WhiskerStyle(interval_heading(procedure), BLUE)
    marks.append(_interval_mark(lead, _INTERVAL_Y, limits, style))
    marks.append(_lines_across([0.0], n_rows=1, color=ORANGE, legend="No difference"))
    if result.margin > 0:
        marks.append(_margin_lines(result.margin, n_rows=1, color=ORANGE))

    return Chart(
        marks=marks,
        x_label=_lead_axis_label(result, label, {result.strongest.name}),
        x_limits=limits,
        least_row_height=9,
    )


def _histogram_of(resampled: np.ndarray) -> Bars:
    """Return the histogram of the resampled leads, scaled to fill the chart's row."""
    counts, edges = np.histogram(resampled, _bin_edges(resampled))
    heights = _HISTOGRAM_HEIGHT * counts / counts.max()
    return Bars(
        y=_HISTOGRAM_BASE, edges=edges, heights=heights, color=GREY, legend="Resamples"
    )


def _bin_edges(values: np.ndarray) -> np.ndarray:
    """Return the edges of equal bins for `values`, of shape (n_values,), which vary.

    A lead in accuracy is a multiple of ``1 / n_rows``, so it lies on a grid. Bins that
    held now two points of the grid and now three would look like a comb. So each bin
    is a whole number of the grid's steps wide, and its edges fall between the points.
    """
    lowest = values.min()
    span = np.ptp(values)
    # From here on, the values run from 0 to 1. Rounding joins those that differ by
    # floating-point error alone.
    scaled = np.round((values - lowest) / span, 9)
    distinct, counts = np.unique(scaled, return_counts=True)

    is_repeated = counts > 1
    repeated = distinct[is_repeated]
    most_are_repeats = counts[is_repeated].sum() > len(values) / 2
    least_width = 1 / _MOST_BINS
    is_grid = len(repeated) > 1 and most_are_repeats
    step = np.diff(repeated).min() if is_grid else least_width

    width = step * math.ceil(least_width / step)
    return lowest + span * np.arange(-step / 2, 1 + width, width)


def _margin_lines(margin: float, n_rows: int, color: str) -> VerticalLines:
    """Return a dashed line at the margin on each side of zero."""
    legend = f"Margin ±{format_exact(margin)}"
    xs = [-margin, margin] if is_drawable(margin) else []
    lines = _lines_across(xs, n_rows, color=color, legend=legend)
    return replace(lines, dashed=True)


def _lead_axis_label(result: MetricResult, label: str, baseline_names: set[str]) -> str:
    """Return "How much lower the model's MAE is than the baseline's".

    It names a rival if that is the only one among the `baseline_names` that are drawn.
    """
    name, *other_names = baseline_names
    if name in result.rivals and not other_names:
        other = f"that of {name}"
    else:
        other = "the baseline's"
    return f"How much {better_direction(result)} the model's {label} is than {other}"


def _segments_chart(comparison: Comparison, metric_position: int, label: str) -> Chart:
    """Return a forest plot of the lead on all rows, and then in each segment."""
    whole = comparison.results[metric_position]
    rows = lead_rows(f"All {comparison.procedure._row_noun}s", whole)
    for name in ordered_segments(comparison, metric_position):
        segment = comparison.segments[name]
        rows += lead_rows(name, segment.results[metric_position])

    values_to_show = [*rows[0].baseline.difference, -whole.margin, whole.margin]
    for row in rows:
        # A segment with no verdict can have any interval, and must not set the axis.
        if not row.result._is_withheld:
            values_to_show.extend(row.baseline.difference)
    limits = limits_around(values_to_show)

    marks: list[Mark] = [_lines_across([0.0], len(rows), color=GREY)]
    if whole.margin > 0:
        marks.append(_margin_lines(whole.margin, len(rows), color=GREY))
    for position, row in enumerate(rows):
        style = verdict_style(row)
        marks.append(_interval_mark(row.baseline.difference, position, limits, style))

    return Chart(
        marks=marks,
        x_label=_lead_axis_label(whole, label, {row.baseline.name for row in rows}),
        x_limits=limits,
        row_names=[row.label for row in rows],
    )


# Time


def _time_chart(result: MetricResult, label: str) -> Chart:
    """Return the lead as it was gathered: the model wins wherever the line rises.

    The periods are evenly spaced, so x is a period's position among them.
    """
    periods = [period for period, _ in result.cumulative]
    totals = [total for _, total in result.cumulative]
    last_position = len(periods) - 1
    right_end = max(last_position, 1)  # a single period still needs an axis

    xs = [position for position, total in enumerate(totals) if is_drawable(total)]
    ys = [totals[position] for position in xs]
    zero_line = Polyline(xs=[0, right_end], ys=[0, 0], color=ORANGE)
    lead_line = Polyline(xs=xs, ys=ys, color=BLUE)

    opponent = result.strongest.name if result._strongest_is_rival else "the baseline"
    return Chart(
        marks=[zero_line, lead_line],
        x_label=f"A rise is a win over {opponent}",
        x_limits=AxisLimits(
            low=-_TIME_PADDING * last_position, high=(1 + _TIME_PADDING) * right_end
        ),
        x_ticks=_time_ticks(periods),
        least_row_height=13,
        y_axis=ValueAxis(f"Cumulative lead in {label}", limits_around([0, *totals])),
    )


def _time_ticks(periods: list[str]) -> list[Tick]:
    """Return as many evenly spaced ticks as fit, from the first period to the last."""
    labels = _shorten_timestamps(periods)
    characters_per_tick = max(len(label) for label in labels) + 2  # with a gap
    n_ticks = np.clip(_TICK_CHARACTERS // characters_per_tick, 2, _MOST_TIME_TICKS)
    evenly_spaced = np.linspace(0, len(labels) - 1, n_ticks)
    positions = np.unique(evenly_spaced.round().astype(int))
    return [Tick(position, labels[position]) for position in positions.tolist()]


def _shorten_timestamps(labels: list[str]) -> list[str]:
    """Return timestamps without their zone, nor the zeros that they all end in."""
    if not all(_TIMESTAMP.match(label) for label in labels):
        return labels
    for ending in _NEEDLESS_ENDINGS:
        if all(ending.search(label) for label in labels):
            labels = [ending.sub("", label) for label in labels]
    return labels
