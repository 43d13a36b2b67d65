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
    Ribbon,
    Tick,
    UprightWhisker,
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

# The lines above the plot hold any legend, and then the name of any y axis.
_TOP_LINE_Y = 10.5
# An entry of the legend is a sample of its mark, then its text, then a gap.
_SAMPLE_WIDTH = 16
_SAMPLE_HEIGHT = 13
_LEGEND_TEXT_OFFSET = 21
_LEGEND_GAP = 15

_MOST_TICK_STEPS = 7
_DASHES = ' stroke-dasharray="5 3"'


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
    # Panels have the same margins, so that their x axes line up.
    left = max(_left_margin(panel) for panel in chart.panels)
    height = 0.0
    elements = []
    for panel in chart.panels:
        viewport = _plot_area(panel, left)
        shapes = "".join(_panel(panel, viewport))
        elements.append(f'<g transform="translate(0 {height:.0f})">{shapes}</g>')
        height += viewport.bottom + _LINE_HEIGHT

    # Three lines beneath the plot hold the ticks' labels and the name of the x axis.
    height += 2 * _LINE_HEIGHT
    x_label = visible(chart.panels[-1].x_label)
    return (
        f'<svg viewBox="0 0 {_WIDTH} {height:.0f}" role="img" '
        f'aria-label="{escape(x_label)}" font-size="12.5" fill="currentColor">'
        f"{''.join(elements)}</svg>"
    )


def _panel(chart: Chart, viewport: _Viewport) -> list[str]:
    """Return the elements of one panel. Later ones are drawn over earlier ones."""
    elements = []
    if chart.y_axis is not None:
        elements += _y_axis(chart.y_axis.label, _y_ticks(chart), viewport)
    elements += _x_axis(chart, viewport)
    elements += _row_labels(chart, viewport)
    elements += [_mark(mark, viewport) for mark in chart.marks]
    return elements + _legend(chart)


def _y_ticks(chart: Chart) -> list[Tick]:
    return [] if chart.y_axis is None else _round_ticks(chart.y_axis.limits)


def _overhang(chart: Chart) -> float:
    """Return how far the label of a tick at an end of the x axis sticks out."""
    longest_label = max((len(tick.label) for tick in chart.x_ticks), default=0)
    return min(_CHARACTER_WIDTH * longest_label / 2, _WIDTH / 4)


def _left_margin(chart: Chart) -> float:
    """Return the room that the labels need on the left of the marks."""
    labels = [line for lines in chart.row_labels for line in lines]
    labels += [tick.label for tick in _y_ticks(chart)]
    longest_label = max((len(label) for label in labels), default=0)
    return max(_SIDE_PADDING + _CHARACTER_WIDTH * longest_label, _overhang(chart))


def _plot_area(chart: Chart, left: float) -> _Viewport:
    """Return the rectangle for the marks, which leaves room for the text around it."""
    n_top_lines = len(_legend_lines(chart)) + (chart.y_axis is not None)
    return _Viewport(
        left=left,
        right=_WIDTH - max(_SIDE_PADDING, _overhang(chart)),
        top=(n_top_lines + 1) * _LINE_HEIGHT if n_top_lines else _TOP_PADDING,
        height=_LINE_HEIGHT * chart.row_height * len(chart.row_names),
        x_limits=chart.x_limits,
        y_top=chart.y_top,
        y_bottom=chart.y_bottom,
    )


# Axes and labels


def _y_axis(label: str, ticks: list[Tick], viewport: _Viewport) -> list[str]:
    """Return the name of a y axis, and a grid line and a label for each tick."""
    label_y = viewport.top - 2 * _LINE_HEIGHT + _TOP_LINE_Y
    elements = [_text(visible(label), viewport.left, label_y, anchor="start")]
    for tick in ticks:
        y = viewport.y(tick.position)
        elements.append(_grid_line(f"M{viewport.left:.1f} {y}H{viewport.right}"))
        elements.append(_text(tick.label, viewport.left - _LABEL_GAP, y, anchor="end"))
    return elements


def _x_axis(chart: Chart, viewport: _Viewport) -> list[str]:
    """Return a grid line for each tick and, in the lowest panel, the axis's text."""
    ticks = chart.x_ticks if chart.x_ticks else _round_ticks(chart.x_limits)
    label_y = viewport.bottom + 0.8 * _LINE_HEIGHT
    lines = []
    texts = []
    for tick in ticks:
        x = viewport.x(tick.position)
        lines.append(_grid_line(f"M{x} {viewport.top}V{viewport.bottom:.1f}"))
        texts.append(_text(visible(tick.label), x, label_y, anchor="middle"))
    if chart.below is not None:
        return lines

    middle = (viewport.left + viewport.right) / 2
    name_y = viewport.bottom + 2.1 * _LINE_HEIGHT
    name = _text(visible(chart.x_label), middle, name_y, anchor="middle")
    return [*lines, *texts, name]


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
    if isinstance(mark, Whisker | UprightWhisker):
        return _whisker(mark, viewport)
    if isinstance(mark, Bars):
        return _bars(mark, viewport)
    if isinstance(mark, VerticalLines):
        return _vertical_lines(mark, viewport)
    if isinstance(mark, Polyline):
        return _polyline(mark, viewport)
    if isinstance(mark, Ribbon):
        return _ribbon(mark, viewport)
    if isinstance(mark, EdgeText):
        return _edge_text(mark, viewport)
    raise TypeError(f"Cannot draw {mark!r}.")


def _whisker(mark: Whisker | UprightWhisker, viewport: _Viewport) -> str:
    x = viewport.x(mark.x)
    y = viewport.y(mark.y)
    if isinstance(mark, Whisker):
        line = f'<path d="M{viewport.x(mark.low)} {y}H{viewport.x(mark.high)}"/>'
    else:
        line = f'<path d="M{x} {viewport.y(mark.low)}V{viewport.y(mark.high)}"/>'
    fill = mark.color if mark.filled else "none"
    dot = f'<circle cx="{x}" cy="{y}" r="4" fill="{fill}"/>'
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
    dashes = _DASHES if mark.dashed else ""
    return f'<path d="{path}" stroke="{mark.color}" stroke-width="1.5"{dashes}/>'


def _polyline(mark: Polyline, viewport: _Viewport) -> str:
    points = [
        (viewport.x(x), viewport.y(y)) for x, y in zip(mark.xs, mark.ys, strict=True)
    ]
    if not points:
        return ""
    path = "M" + "L".join(f"{x} {y}" for x, y in points)
    dashes = _DASHES if mark.dashed else ""
    stroke = f'stroke="{mark.color}" stroke-width="2"{dashes}'
    elements = [f'<path d="{path}" {stroke} fill="none"/>']
    if mark.has_dots:
        for x, y in points:
            elements.append(f'<circle cx="{x}" cy="{y}" r="3" fill="{mark.color}"/>')
    return "".join(elements)


def _ribbon(mark: Ribbon, viewport: _Viewport) -> str:
    # One outline: along the lower line, and back along the upper one.
    lower = list(zip(mark.xs, mark.lows, strict=True))
    upper = list(zip(mark.xs, mark.highs, strict=True))
    points = [f"{viewport.x(x)} {viewport.y(y)}" for x, y in [*lower, *upper[::-1]]]
    return f'<path d="M{"L".join(points)}z" fill="{mark.color}" opacity=".18"/>'


def _edge_text(mark: EdgeText, viewport: _Viewport) -> str:
    y = viewport.y(mark.y)
    if mark.at_right:
        text = _text(mark.text, viewport.right, y, anchor="end")
    else:
        text = _text(mark.text, viewport.left, y, anchor="start")
    return f'<g fill="{mark.color}">{text}</g>'


# The legend


def _entry_width(text: str) -> float:
    return _LEGEND_TEXT_OFFSET + _LEGEND_GAP + _CHARACTER_WIDTH * len(text)


def _legend_lines(chart: Chart) -> list[list[str]]:
    """Return the texts of the legend, in as many lines as they need."""
    lines: list[list[str]] = []
    for text in chart.legend:
        if lines and sum(map(_entry_width, [*lines[-1], text])) <= _WIDTH:
            lines[-1].append(text)
        else:
            lines.append([text])
    return lines


def _legend(chart: Chart) -> list[str]:
    """Return the entries of the legend, in lines that end at the top right."""
    elements = []
    for line_number, texts in enumerate(_legend_lines(chart)):
        drop = line_number * _LINE_HEIGHT
        left = _WIDTH - sum(map(_entry_width, texts))
        for text in texts:
            # The sample is drawn as a tiny chart of one row, with x from 0 to 1.
            viewport = _Viewport(
                left=left,
                right=left + _SAMPLE_WIDTH,
                top=_TOP_PADDING + drop,
                height=_SAMPLE_HEIGHT,
                x_limits=AxisLimits(0, 1),
                y_top=-0.5,
                y_bottom=0.5,
            )
            elements.append(_mark(_legend_sample(chart.legend[text]), viewport))
            text_x = left + _LEGEND_TEXT_OFFSET
            elements.append(_text(text, text_x, _TOP_LINE_Y + drop, anchor="start"))
            left += _entry_width(text)
    return elements


def _legend_sample(mark: Mark) -> Mark:
    """Return a mark of the same look that fills one row, with x from 0 to 1."""
    if isinstance(mark, Whisker):
        return replace(mark, y=0, x=0.5, low=0, high=1)
    if isinstance(mark, UprightWhisker):
        return replace(mark, x=0.5, y=0, low=-0.5, high=0.5)
    if isinstance(mark, Polyline):
        return replace(mark, xs=[0, 1], ys=[0, 0], has_dots=False)
    if isinstance(mark, Bars):
        return replace(mark, y=0.4, edges=np.array([0, 1]), heights=np.array([0.8]))
    if isinstance(mark, VerticalLines):
        return replace(mark, xs=[0.8], top=-0.5, bottom=0.5)
    return mark
