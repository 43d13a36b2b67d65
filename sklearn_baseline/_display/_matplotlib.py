"""A chart on matplotlib axes."""

from typing import Any

from .._utils._extras import import_extra
from ._chart import Bars, Chart, Curve, Lines, Mark, Whisker, Words
from ._report import visible

_INCHES_PER_LINE = 0.17


def draw(chart: Chart, ax: Any = None) -> Any:
    """Draw the chart on `ax`, or on a new figure of a fitting size; return the axes."""
    labels = chart.labels
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", extra="plot", needed_by="plot")
        longest = max((len(line) for label in labels for line in label), default=0)
        height = 1.2 + _INCHES_PER_LINE * chart.lines_per_row * len(labels)
        size = (5.8 + 0.08 * longest, height)
        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    elif not hasattr(ax, "hlines"):
        raise TypeError(
            f"ax is a {type(ax).__name__}. Pass one matplotlib Axes or None, and any "
            "other option by name."
        )
    artists = {id(mark): _draw_mark(mark, ax) for mark in chart.marks}
    ax.set(xlim=chart.limits, ylim=chart.y_limits)
    ax.set_xlabel(visible(chart.axis), parse_math=False)
    if chart.ticks:
        positions, texts = zip(*chart.ticks, strict=True)
        ax.set_xticks(positions, map(visible, texts), parse_math=False)
    if chart.scale:
        ax.set_ylabel(visible(chart.scale[0]), parse_math=False)
    else:
        ax.set_yticks(range(len(labels)), map("\n".join, labels), parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right", "top"]].set_visible(False)
    ax.grid(axis="both" if chart.scale else "x", alpha=0.25)
    ax.set_axisbelow(True)
    if chart.legend:
        legend = ax.legend(
            [artists[id(mark)] for mark in chart.legend.values()],
            list(chart.legend),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=4,
            frameon=False,
            fontsize="small",
            columnspacing=1.2,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def _draw_mark(mark: Mark, ax: Any) -> Any:
    color = mark.color
    match mark:
        case Whisker(y, x, low, high, filled):
            ax.hlines(y, low, high, color=color, linewidth=2)
            face = color if filled else ax.get_facecolor()
            return ax.plot(x, y, "o", color=color, markerfacecolor=face, zorder=3)[0]
        case Bars(y, edges, heights):
            style = {"fill": True, "color": color, "alpha": 0.55, "linewidth": 0}
            return ax.stairs(y - heights, edges, baseline=y, **style)
        case Lines(xs, top, bottom, dashed):
            style = {"color": color, "linestyle": "--" if dashed else "-"}
            return ax.vlines(xs, top, bottom, linewidth=1.2, **style)
        case Curve(xs, ys):
            return ax.plot(xs, ys, color=color, linewidth=1.6)[0]
        case Words(y, text, right):
            style = {"ha": "right" if right else "left", "va": "center", "color": color}
            edge = ax.get_yaxis_transform()
            return ax.text(float(right), y, text, transform=edge, **style)
