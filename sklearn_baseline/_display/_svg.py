"""A chart as inline SVG, which needs no library and takes the page's text colour.

In an SVG path, ``M x y`` moves to a point, ``L x y`` draws a line to one, ``H x`` and
``V y`` draw a horizontal and a vertical line, and ``z`` closes the shape. All lengths
here are in pixels, from the top left corner.
"""

import math
from dataclasses import dataclass, replace
from html import escape

import numpy as np

from ._chart import (
    AxisLimits,
    Bars,
    Chart,
    EdgeText,
    Mark,
    Polyline,
    Tick,
    VerticalLines,
    Whisker,
)
from ._numbers import format_number
from ._report import visible

_WIDTH = 720
_SIDE_PADDING = 24
_TOP_PADDING = 4
_LINE_HEIGHT = 15
# The reader's font is not known, so text is measured by a generous mean width.
_CHARACTER_WIDTH = 7.4
# From the middle of a line of text down to the line on which its letters stand.
_TEXT_DROP = 4
# Between the plot and the labels on its left.
_LABEL_GAP = 10

# The line above the plot holds the legend, or the name of a y axis.
_TOP_LINE_Y = 10.5
# An entry of the legend is a sample of its mark, then its text, then a gap.
_SAMPLE_WIDTH = 16
_SAMPLE_HEIGHT = 13
_LEGEND_TEXT_OFFSET = 21
_LEGEND_GAP = 15

_MOST_TICK_STEPS = 7


@dataclass(frozen=True, kw_only=True)
class _Viewport:
    """A rectangle of pixels, and the chart's coordinates at its edges."""

    left: float
    right: float
    top: float
    height: float
    x_limits: AxisLimits
    y_top: float
    y_bottom: float

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def x(self, value: float) -> float:
        """Return the pixel of an x, to a tenth. One beyond an edge is at that edge."""
        low, high = self.x_limits
        share = (value - low) / (high - low)
        share = min(max(share, 0), 1)
        return round(float(self.left + share * (self.right - self.left)), 1)

    def y(self, value: float) -> float:
        """Return the pixel of a y, to a tenth."""
        share = (value - self.y_top) / (self.y_bottom - self.y_top)
        return round(float(self.top + share * self.height), 1)


def as_svg(chart: Chart) -> str:
    """Return the chart as an `svg` element."""
    y_ticks = [] if chart.y_axis is None else _round_ticks(chart.y_axis.limits)
    viewport = _plot_area(chart, y_ticks)
    x_label = visible(chart.x_label)

    # Later elements are drawn over earlier ones.
    elements = []
    if chart.y_axis is not None:
        elements += _y_axis(chart.y_axis.label, y_ticks, viewport)
    elements += _x_ticks(chart, viewport)
    elements += _row_labels(chart, viewport)
    elements += [_mark(mark, viewport) for mark in chart.marks]

    # Three lines beneath the plot hold the ticks' labels and the name of the x axis.
    middle = (viewport.left + viewport.right) / 2
    x_label_y = viewport.bottom + 2.1 * _LINE_HEIGHT
    elements.append(_text(x_label, middle, x_label_y, anchor="middle"))
    total_height = viewport.bottom + 3 * _LINE_HEIGHT

    elements += _legend(chart)
    return (
        f'<svg viewBox="0 0 {_WIDTH} {total_height:.0f}" role="img" '
        f'aria-label="{escape(x_label)}" font-size="12.5" fill="currentColor">'
        f"{''.join(elements)}</svg>"
    )


def _plot_area(chart: Chart, y_ticks: list[Tick]) -> _Viewport:
    """Return the rectangle for the marks, which leaves room for the text around it."""
    left_labels = [line for lines in chart.row_labels for line in lines]
    left_labels += [tick.label for tick in y_ticks]
    longest_left_label = max((len(label) for label in left_labels), default=0)
    room_for_labels = _SIDE_PADDING + _CHARACTER_WIDTH * longest_left_label

    # The label of a tick at an end of the x axis sticks out by half its width.
    longest_tick_label = max((len(tick.label) for tick in chart.x_ticks), default=0)
    overhang = min(_CHARACTER_WIDTH * longest_tick_label / 2, _WIDTH / 4)

    has_top_line = bool(chart.legend) or chart.y_axis is not None
    return _Viewport(
        left=max(room_for_labels, overhang),
        right=_WIDTH - max(_SIDE_PADDING, overhang),
        top=2 * _LINE_HEIGHT if has_top_line else _TOP_PADDING,
        height=_LINE_HEIGHT * chart.row_height * len(chart.row_names),
        x_limits=chart.x_limits,
        y_top=chart.y_top,
        y_bottom=chart.y_bottom,
    )


# Axes and labels


def _y_axis(label: str, ticks: list[Tick], viewport: _Viewport) -> list[str]:
    """Return the name of a y axis, and a grid line and a label for each tick."""
    elements = [_text(visible(label), viewport.left, _TOP_LINE_Y, anchor="start")]
    for tick in ticks:
        y = viewport.y(tick.position)
        elements.append(_grid_line(f"M{viewport.left:.1f} {y}H{viewport.right}"))
        elements.append(_text(tick.label, viewport.left - _LABEL_GAP, y, anchor="end"))
    return elements


def _x_ticks(chart: Chart, viewport: _Viewport) -> list[str]:
    """Return a grid line and a label for each tick of the x axis."""
    ticks = chart.x_ticks if chart.x_ticks else _round_ticks(chart.x_limits)
    label_y = viewport.bottom + 0.8 * _LINE_HEIGHT
    elements = []
    for tick in ticks:
        x = viewport.x(tick.position)
        elements.append(_grid_line(f"M{x} {viewport.top}V{viewport.bottom:.1f}"))
        elements.append(_text(visible(tick.label), x, label_y, anchor="middle"))
    return elements


def _round_ticks(limits: AxisLimits) -> list[Tick]:
    """Return ticks between the limits, at a step of 1, 2 or 5 times a power of ten."""
    span = limits.high - limits.low
    exponent = math.floor(math.log10(span / _MOST_TICK_STEPS))
    # Take the smallest step that is not needed too many times.
    for multiple in (1, 2, 5, 10):
        step = multiple * 10.0**exponent
        if span / step <= _MOST_TICK_STEPS:
            break
    decimals = -exponent
    if multiple == 10:
        decimals -= 1

    first = math.ceil(limits.low / step)
    last = math.floor(limits.high / step)
    positions = [n_steps * step for n_steps in range(first, last + 1)]
    return [Tick(position, format_number(position, decimals)) for position in positions]


def _row_labels(chart: Chart, viewport: _Viewport) -> list[str]:
    """Return the lines of each row's label, centred on the row."""
    x = viewport.left - _LABEL_GAP
    elements = []
    for row, lines in enumerate(chart.row_labels):
        first_y = viewport.y(row) - _LINE_HEIGHT * (len(lines) - 1) / 2
        for line_number, line in enumerate(lines):
            y = first_y + line_number * _LINE_HEIGHT
            elements.append(_text(line, x, y, anchor="end"))
    return elements


def _grid_line(path: str) -> str:
    return f'<path d="{path}" stroke="currentColor" opacity=".15"/>'


def _text(text: str, x: float, y: float, anchor: str) -> str:
    """Return `text` centred on `y`, with its "start", "middle" or "end" at `x`."""
    place = f'x="{x:.0f}" y="{y + _TEXT_DROP:.0f}" text-anchor="{anchor}"'
    return f"<text {place}>{escape(text)}</text>"


# Marks


def _mark(mark: Mark, viewport: _Viewport) -> str:
    """Return the element that draws one mark of any kind."""
    if isinstance(mark, Whisker):
        return _whisker(mark, viewport)
    if isinstance(mark, Bars):
        return _bars(mark, viewport)
    if isinstance(mark, VerticalLines):
        return _vertical_lines(mark, viewport)
    if isinstance(mark, Polyline):
        return _polyline(mark, viewport)
    if isinstance(mark, EdgeText):
        return _edge_text(mark, viewport)
    raise TypeError(f"Cannot draw {mark!r}.")


def _whisker(mark: Whisker, viewport: _Viewport) -> str:
    y = viewport.y(mark.y)
    fill = mark.color if mark.filled else "none"
    line = f'<path d="M{viewport.x(mark.low)} {y}H{viewport.x(mark.high)}"/>'
    dot = f'<circle cx="{viewport.x(mark.x)}" cy="{y}" r="4" fill="{fill}"/>'
    return f'<g stroke="{mark.color}" stroke-width="2">{line}{dot}</g>'


def _bars(mark: Bars, viewport: _Viewport) -> str:
    # One outline: from the base, along the top of each bar, and back to the base.
    base = viewport.y(mark.y)
    path = f"M{viewport.x(mark.edges[0])} {base}"
    for height, right_edge in zip(mark.heights, mark.edges[1:], strict=True):
        path += f"V{viewport.y(mark.y - height)}H{viewport.x(right_edge)}"
    path += f"V{base}z"
    return f'<path d="{path}" fill="{mark.color}" opacity=".55"/>'


def _vertical_lines(mark: VerticalLines, viewport: _Viewport) -> str:
    top = viewport.y(mark.top)
    bottom = viewport.y(mark.bottom)
    # Lines that fall together are written once, which keeps a long rug small.
    distinct_xs = dict.fromkeys(viewport.x(value) for value in mark.xs)
    path = "".join(f"M{x} {top}V{bottom}" for x in distinct_xs)
    dashes = ' stroke-dasharray="5 3"' if mark.dashed else ""
    return f'<path d="{path}" stroke="{mark.color}" stroke-width="1.5"{dashes}/>'


def _polyline(mark: Polyline, viewport: _Viewport) -> str:
    points = [
        f"{viewport.x(x)} {viewport.y(y)}"
        for x, y in zip(mark.xs, mark.ys, strict=True)
    ]
    path = "M" + "L".join(points)
    return f'<path d="{path}" stroke="{mark.color}" stroke-width="2" fill="none"/>'


def _edge_text(mark: EdgeText, viewport: _Viewport) -> str:
    y = viewport.y(mark.y)
    if mark.at_right:
        text = _text(mark.text, viewport.right, y, anchor="end")
    else:
        text = _text(mark.text, viewport.left, y, anchor="start")
    return f'<g fill="{mark.color}">{text}</g>'


# The legend


def _legend(chart: Chart) -> list[str]:
    """Return the entries of the legend, in a line that ends at the top right."""
    widths = {
        text: _LEGEND_TEXT_OFFSET + _LEGEND_GAP + _CHARACTER_WIDTH * len(text)
        for text in chart.legend
    }
    left = _WIDTH - sum(widths.values())
    elements = []
    for text, mark in chart.legend.items():
        # The sample is drawn as a tiny chart of one row, with x from 0 to 1.
        viewport = _Viewport(
            left=left,
            right=left + _SAMPLE_WIDTH,
            top=_TOP_PADDING,
            height=_SAMPLE_HEIGHT,
            x_limits=AxisLimits(0, 1),
            y_top=-0.5,
            y_bottom=0.5,
        )
        elements.append(_mark(_legend_sample(mark), viewport))
        text_x = left + _LEGEND_TEXT_OFFSET
        elements.append(_text(text, text_x, _TOP_LINE_Y, anchor="start"))
        left += widths[text]
    return elements


def _legend_sample(mark: Mark) -> Mark:
    """Return a mark of the same look that fills one row, with x from 0 to 1."""
    if isinstance(mark, Whisker):
        return replace(mark, y=0, x=0.5, low=0, high=1)
    if isinstance(mark, Bars):
        return replace(mark, y=0.4, edges=np.array([0, 1]), heights=np.array([0.8]))
    if isinstance(mark, VerticalLines):
        return replace(mark, xs=[0.8], top=-0.5, bottom=0.5)
    return mark
