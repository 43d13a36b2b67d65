"""A chart as inline SVG, which needs no library and takes the page's text colour."""

import math
from dataclasses import dataclass
from html import escape

import numpy as np

from ._chart import Bars, Chart, Curve, Lines, Mark, Whisker, Words
from ._numbers import format_number
from ._report import visible

_WIDTH, _LINE, _CHARACTER = 720, 15, 7.4  # pixels


@dataclass(frozen=True)
class _Frame:
    """Where the chart's coordinates fall, in pixels."""

    limits: tuple[float, float]
    left: float
    right: float
    top: float
    height: float
    y_limits: tuple[float, float] = (0.5, -0.5)

    def x(self, value: float) -> str:
        low, high = self.limits
        share = min(max((value - low) / (high - low), 0), 1)
        return f"{self.left + share * (self.right - self.left):.1f}"

    def y(self, value: float) -> str:
        bottom, top = self.y_limits
        return f"{self.top + (value - top) / (bottom - top) * self.height:.1f}"


def as_svg(chart: Chart) -> str:
    """Return the chart as an `svg` element."""
    labels, axis = chart.labels, visible(chart.axis)
    levels = _ticks(*chart.y_limits) if chart.scale else []
    texts = [*(line for label in labels for line in label), *(t for _, t in levels)]
    longest_tick = max((len(text) for _, text in chart.ticks), default=0)
    overhang = min(_CHARACTER * longest_tick / 2, _WIDTH / 4)
    frame = _Frame(
        chart.limits,
        left=max(24 + _CHARACTER * max(map(len, texts), default=0), overhang),
        right=_WIDTH - max(24, overhang),
        top=2 * _LINE if chart.legend or chart.scale else 4,
        height=_LINE * chart.lines_per_row * len(labels),
        y_limits=chart.y_limits,
    )
    bottom = frame.top + frame.height
    parts = []
    if chart.scale:
        parts.append(_text(visible(chart.scale[0]), frame.left, 10.5, "start"))
    for value, text in levels:
        path = f"M{frame.left:.1f} {frame.y(value)}H{frame.right}"
        parts.append(f'<path d="{path}" stroke="currentColor" opacity=".15"/>')
        parts.append(_text(text, frame.left - 10, float(frame.y(value)), "end"))
    for value, text in chart.ticks or _ticks(*chart.limits):
        x = frame.x(value)
        path = f"M{x} {frame.top}V{bottom:.1f}"
        parts.append(f'<path d="{path}" stroke="currentColor" opacity=".15"/>')
        parts.append(_text(visible(text), x, bottom + 0.8 * _LINE, "middle"))
    for row, label in enumerate(labels):
        first = float(frame.y(row)) - _LINE * (len(label) - 1) / 2
        for i, line in enumerate(label):
            parts.append(_text(line, frame.left - 10, first + i * _LINE, "end"))
    parts += [_mark(mark, frame) for mark in chart.marks]
    middle = (frame.left + frame.right) / 2
    parts += [_text(axis, middle, bottom + 2.1 * _LINE, "middle"), *_legend(chart)]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {bottom + 3 * _LINE:.0f}" role="img" '
        f'aria-label="{escape(axis)}" font-size="12.5" fill="currentColor">'
        f"{''.join(parts)}</svg>"
    )


def _text(text: str, x: float | str, y: float, anchor: str) -> str:
    place = f'x="{float(x):.0f}" y="{y + 4:.0f}" text-anchor="{anchor}"'
    return f"<text {place}>{escape(text)}</text>"


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Return round values between the limits, each with its label."""
    power = math.floor(math.log10((high - low) / 7))
    multiple = next(m for m in (1, 2, 5, 10) if (high - low) / (m * 10.0**power) <= 7)
    step, decimals = multiple * 10.0**power, -power - (multiple == 10)
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(n * step, format_number(n * step, decimals)) for n in counts]


def _mark(mark: Mark, frame: _Frame) -> str:
    x, y, color = frame.x, frame.y, mark.color
    match mark:
        case Whisker(row, estimate, low, high, filled):
            fill = color if filled else "none"
            return (
                f'<g stroke="{color}" stroke-width="2">'
                f'<path d="M{x(low)} {y(row)}H{x(high)}"/>'
                f'<circle cx="{x(estimate)}" cy="{y(row)}" r="4" fill="{fill}"/></g>'
            )
        case Bars(row, edges, heights):
            steps = "".join(
                f"V{y(row - height)}H{x(edge)}"
                for height, edge in zip(heights, edges[1:], strict=True)
            )
            path = f"M{x(edges[0])} {y(row)}{steps}V{y(row)}z"
            return f'<path d="{path}" fill="{color}" opacity=".55"/>'
        case Lines(xs, top, bottom, dashed):
            path = "".join(dict.fromkeys(f"M{x(v)} {y(top)}V{y(bottom)}" for v in xs))
            dashes = ' stroke-dasharray="5 3"' * dashed
            return f'<path d="{path}" stroke="{color}" stroke-width="1.5"{dashes}/>'
        case Curve(xs, ys):
            path = "L".join(f"{x(a)} {y(b)}" for a, b in zip(xs, ys, strict=True))
            return f'<path d="M{path}" stroke="{color}" stroke-width="2" fill="none"/>'
        case Words(row, text, right):
            edge, anchor = (frame.right, "end") if right else (frame.left, "start")
            return f'<g fill="{color}">{_text(text, edge, float(y(row)), anchor)}</g>'
    raise TypeError(f"Cannot draw {mark!r}.")


def _legend(chart: Chart) -> list[str]:
    widths = [36 + _CHARACTER * len(name) for name in chart.legend]
    left, parts = _WIDTH - sum(widths), []
    for (name, mark), width in zip(chart.legend.items(), widths, strict=True):
        color, sample = mark.color, mark
        match mark:
            case Whisker():
                sample = Whisker(0, 0.5, 0, 1, mark.filled, color=color)
            case Bars():
                sample = Bars(0.4, np.array([0, 1]), np.array([0.8]), color=color)
            case Lines():
                sample = Lines([0.8], -0.5, 0.5, mark.dashed, color=color)
        frame = _Frame((0, 1), left, left + 16, top=4, height=13)
        parts += [_mark(sample, frame), _text(name, left + 21, 10.5, "start")]
        left += width
    return parts
