"""A chart on matplotlib axes.

Labels hold users' names, so they are set with ``parse_math=False``: matplotlib would
otherwise read "$x$" as mathematics.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._utils._extras import import_extra
from ._chart import (
    Bars,
    Chart,
    EdgeText,
    Mark,
    Polyline,
    Ribbon,
    UprightWhisker,
    VerticalLines,
    Whisker,
    legend_text,
)
from ._report import visible

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# In inches. A new figure has a fixed part, and grows with its rows and their labels.
_FIXED_WIDTH = 5.8
_FIXED_HEIGHT = 1.2
_CHARACTER_WIDTH = 0.08
_LINE_HEIGHT = 0.17
# A second panel needs room for its legend, and the horizons for their labels.
_PANEL_WIDTH = 1.0
_PANEL_HEIGHT = 0.5

# The characters that fit in a line of the legend, and those that a sample takes.
_LEGEND_CHARACTERS = 96
_SAMPLE_CHARACTERS = 7
_MOST_LEGEND_COLUMNS = 4


def draw(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw the chart on `ax`, or on a new figure of a fitting size; return the axes."""
    if ax is None:
        ax = _new_axes(chart)
    elif not hasattr(ax, "hlines"):
        raise TypeError(
            f"ax is a {type(ax).__name__}. Pass one matplotlib Axes or None, and any "
            "other option by name."
        )

    if chart.below is not None:
        draw(chart.below, _split_off_lower_half(ax))

    artists_by_legend = {}
    for mark in chart.marks:
        artist = _draw_mark(mark, ax)
        if mark.legend:
            artists_by_legend[legend_text(mark)] = artist

    _set_up_axes(chart, ax)
    if artists_by_legend:
        _add_legend(artists_by_legend, ax)
    return ax


def _new_axes(chart: Chart) -> Axes:
    """Return the axes of a new figure, with room for the chart's rows and labels."""
    pyplot = import_extra("matplotlib.pyplot", extra="plot", needed_by="plot")
    line_lengths = [len(line) for lines in chart.row_labels for line in lines]
    width = _FIXED_WIDTH + _CHARACTER_WIDTH * max(line_lengths, default=0)
    height = _FIXED_HEIGHT + _LINE_HEIGHT * chart.row_height * len(chart.row_names)
    for panel in chart.panels[1:]:
        width += _PANEL_WIDTH
        height += _PANEL_HEIGHT + _LINE_HEIGHT * panel.row_height
    _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    return ax


def _split_off_lower_half(ax: Axes) -> Axes:
    """Shrink `ax` to the top of its place, and return new axes in the rest."""
    place = ax.get_subplotspec()
    if place is None:  # axes that were placed by hand
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position((left, bottom + 0.58 * height, width, 0.42 * height))
        return ax.figure.add_axes((left, bottom, width, 0.42 * height), sharex=ax)

    # A layout engine makes room for the lower legend by itself.
    gap = None if ax.figure.get_layout_engine() else 0.3
    halves = place.subgridspec(2, 1, hspace=gap)
    ax.set_subplotspec(halves[0])
    return ax.figure.add_subplot(halves[1], sharex=ax)


def _set_up_axes(chart: Chart, ax: Axes) -> None:
    """Give the axes their limits, labels, ticks and grid."""
    ax.set_xlim(chart.x_limits.low, chart.x_limits.high)
    ax.set_ylim(chart.y_bottom, chart.y_top)

    ax.set_xlabel(visible(chart.x_label), parse_math=False)
    if chart.x_ticks:
        positions = [tick.position for tick in chart.x_ticks]
        labels = [visible(tick.label) for tick in chart.x_ticks]
        ax.set_xticks(positions, labels, parse_math=False)

    if chart.y_axis is None:
        labels = ["\n".join(lines) for lines in chart.row_labels]
        ax.set_yticks(range(len(labels)), labels, parse_math=False)
        ax.grid(axis="x", alpha=0.25)
    else:
        ax.set_ylabel(visible(chart.y_axis.label), parse_math=False)
        ax.grid(axis="both", alpha=0.25)

    if chart.below is not None:
        ax.tick_params(axis="x", labelbottom=False)
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right", "top"]].set_visible(False)


def _add_legend(artists_by_text: Mapping[str, Artist], ax: Axes) -> None:
    """Put the legend above the axes, where it hides no mark."""
    widest = _SAMPLE_CHARACTERS + max(len(text) for text in artists_by_text)
    n_columns = min(_LEGEND_CHARACTERS // widest, _MOST_LEGEND_COLUMNS)
    legend = ax.legend(
        list(artists_by_text.values()),
        list(artists_by_text),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=n_columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_mark(mark: Mark, ax: Axes) -> Artist:
    """Draw one mark, and return the artist that stands for it in a legend."""
    color = mark.color
    if isinstance(mark, Whisker | UprightWhisker):
        if isinstance(mark, Whisker):
            ax.hlines(mark.y, mark.low, mark.high, color=color, linewidth=2)
        else:
            ax.vlines(mark.x, mark.low, mark.high, color=color, linewidth=2)
        face_color = color if mark.filled else ax.get_facecolor()
        (dot,) = ax.plot(
            mark.x, mark.y, "o", color=color, markerfacecolor=face_color, zorder=3
        )
        return dot

    if isinstance(mark, Bars):
        tops = mark.y - mark.heights  # y counts downwards
        return ax.stairs(
            tops,
            mark.edges,
            baseline=mark.y,
            fill=True,
            color=color,
            alpha=0.55,
            linewidth=0,
        )

    if isinstance(mark, VerticalLines):
        style = "--" if mark.dashed else "-"
        return ax.vlines(
            mark.xs, mark.top, mark.bottom, color=color, linestyle=style, linewidth=1.2
        )

    if isinstance(mark, Polyline):
        (line,) = ax.plot(
            mark.xs,
            mark.ys,
            color=color,
            linewidth=1.6,
            linestyle="--" if mark.dashed else "-",
            marker="." if mark.has_dots else "",
        )
        return line

    if isinstance(mark, Ribbon):
        return ax.fill_between(
            mark.xs, mark.lows, mark.highs, color=color, alpha=0.18, linewidth=0
        )

    if isinstance(mark, EdgeText):
        # With this transform, x runs from 0 at the left edge to 1 at the right.
        return ax.text(
            1.0 if mark.at_right else 0.0,
            mark.y,
            mark.text,
            transform=ax.get_yaxis_transform(),
            horizontalalignment="right" if mark.at_right else "left",
            verticalalignment="center",
            color=color,
        )
    raise TypeError(f"Cannot draw {mark!r}.")
