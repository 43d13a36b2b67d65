"""A picture as a few kinds of mark, for matplotlib and for SVG to draw alike.

The x axis is in the data's units. The y axis counts rows downwards: row ``i`` lies
between ``i - 0.5`` and ``i + 0.5``. A chart with a `y_axis` has no rows, and its y axis
is in the data's units too.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._report import visible

# Mid tones from Okabe and Ito's palette: distinct on white, on black and to all eyes.
BLUE = "#2b8cd0"
ORANGE = "#d9730d"
GREEN = "#12a17a"
PURPLE = "#c46fa0"
GREY = "#8a9099"

# The most characters in a line of a row's label, and the most lines.
_LABEL_WIDTH = 42
_MOST_LABEL_LINES = 3
# The most characters in an entry of the legend.
_LEGEND_WIDTH = 72
# The space between the labels of two rows, in lines of text.
_LABEL_SPACING = 0.4
# The room at each end of an axis, as a share of the range of its values.
_AXIS_PADDING = 0.05
# A range this small, as a share of the values' size, is floating-point error.
_NEGLIGIBLE_RANGE = 1e-12
# Placing ticks and pixels overflows on a larger value, or on a narrower range.
_LARGEST_DRAWN = 1e300
_NARROWEST_RANGE = 1e-280


class AxisLimits(NamedTuple):
    """The values at the two ends of an axis."""

    low: float
    high: float


class Tick(NamedTuple):
    """A labelled position on an axis."""

    position: float
    label: str


class ValueAxis(NamedTuple):
    """A y axis in the data's units, in place of rows."""

    label: str
    limits: AxisLimits


@dataclass(frozen=True, kw_only=True)
class Mark:
    """Something drawn in one colour; `legend` names it, if it needs a name."""

    color: str
    legend: str = ""


@dataclass(frozen=True, kw_only=True)
class Whisker(Mark):
    """A dot at `x`, on a horizontal line from `low` to `high`."""

    y: float
    x: float
    low: float
    high: float
    filled: bool = True


@dataclass(frozen=True, kw_only=True)
class UprightWhisker(Mark):
    """A dot at `y`, on a vertical line from `low` to `high`."""

    x: float
    y: float
    low: float
    high: float
    filled: bool = True


@dataclass(frozen=True, kw_only=True)
class Bars(Mark):
    """A histogram that stands on `y`, with heights in rows."""

    y: float
    edges: np.ndarray  # shape (n_bars + 1,)
    heights: np.ndarray  # shape (n_bars,)


@dataclass(frozen=True, kw_only=True)
class VerticalLines(Mark):
    """A line from `top` to `bottom` at each of `xs`."""

    xs: Sequence[float]
    top: float
    bottom: float
    dashed: bool = False


@dataclass(frozen=True, kw_only=True)
class Polyline(Mark):
    """A line through points."""

    xs: Sequence[float]
    ys: Sequence[float]
    dashed: bool = False
    has_dots: bool = False


@dataclass(frozen=True, kw_only=True)
class Ribbon(Mark):
    """A pale area between two lines, which pass through `lows` and `highs`."""

    xs: Sequence[float]
    lows: Sequence[float]
    highs: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class EdgeText(Mark):
    """Text at the left or right edge of a row, for what cannot be drawn there."""

    y: float
    text: str
    at_right: bool


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Marks on labelled rows.

    Attributes
    ----------
    marks : sequence of Mark
        What to draw, from the back to the front.
    x_label : str
        The name of the x axis.
    x_limits : AxisLimits
        Its two ends.
    x_ticks : sequence of Tick
        Its ticks. By default they are round numbers.
    row_names : sequence of str
        The name of each row, from the top. By default there is one row with no name.
    least_row_height : float
        In lines of text. Rows are higher where their labels need it.
    y_axis : ValueAxis or None
        A y axis in the data's units, which takes the place of the one row.
    below : Chart or None
        A second panel with the same x axis, which is then labelled beneath that one.
    """

    marks: Sequence[Mark]
    x_label: str
    x_limits: AxisLimits
    x_ticks: Sequence[Tick] = ()
    row_names: Sequence[str] = ("",)
    least_row_height: float = 1.6
    y_axis: ValueAxis | None = None
    below: "Chart | None" = None

    @property
    def panels(self) -> list["Chart"]:
        """This chart, and any below it."""
        return [self] if self.below is None else [self, *self.below.panels]

    @property
    def y_bottom(self) -> float:
        """The y at the bottom edge."""
        if self.y_axis is None:
            return len(self.row_names) - 0.5
        return self.y_axis.limits.low

    @property
    def y_top(self) -> float:
        """The y at the top edge."""
        if self.y_axis is None:
            return -0.5
        return self.y_axis.limits.high

    @property
    def row_labels(self) -> list[list[str]]:
        """Each row's name, as the lines in which it is written."""
        return [_label_lines(visible(name)) for name in self.row_names]

    @property
    def row_height(self) -> float:
        """The height of every row, in lines of text."""
        most_lines = max(len(lines) for lines in self.row_labels)
        return max(self.least_row_height, most_lines + _LABEL_SPACING)

    @property
    def legend(self) -> dict[str, Mark]:
        """One mark for each entry of the legend, by its text."""
        return {legend_text(mark): mark for mark in self.marks if mark.legend}


def legend_text(mark: Mark) -> str:
    """Return the mark's name in one line, without its middle if it is too long."""
    text = visible(mark.legend)
    if len(text) <= _LEGEND_WIDTH:
        return text
    n_kept = _LEGEND_WIDTH // 2
    return f"{text[:n_kept]}…{text[-n_kept:]}"


def _label_lines(name: str) -> list[str]:
    """Wrap a row's name, and leave out its middle if it takes too many lines."""
    lines = textwrap.wrap(name, _LABEL_WIDTH)
    if len(lines) <= _MOST_LABEL_LINES:
        return lines

    # The candidates of a search often differ only at the end, so the end is kept.
    n_kept = _LABEL_WIDTH - len("…")
    ending = name[-n_kept:]
    # Cut at a space where there is one, as half of a number reads as another number.
    if " " in ending:
        ending = ending[ending.index(" ") :]
    return [*lines[: _MOST_LABEL_LINES - 1], f"…{ending}"]


def is_drawable(value: float) -> bool:
    """Return whether an axis can reach `value`: it is not NaN, infinite or nearly."""
    return abs(value) <= _LARGEST_DRAWN


def drawable(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return those of the `values` that an axis can reach."""
    array = np.asarray(values, dtype=float)
    return array[np.abs(array) <= _LARGEST_DRAWN]


def limits_around(values: Sequence[float] | np.ndarray) -> AxisLimits:
    """Return limits that hold the drawable `values`, with room to spare."""
    shown = drawable(values)
    if len(shown) == 0:
        shown = np.array([0.0, 1.0])
    low = shown.min()
    high = shown.max()

    # An axis must have a width, even around a single value.
    size = max(abs(low), abs(high))
    if high - low > _NEGLIGIBLE_RANGE * size:
        extent = high - low
    elif size > 0:
        extent = size
    else:
        extent = 1.0
    padding = _AXIS_PADDING * max(extent, _NARROWEST_RANGE)
    return AxisLimits(float(low - padding), float(high + padding))
