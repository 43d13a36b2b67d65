"""A picture as a few kinds of mark, for matplotlib and for SVG to draw alike.

The x axis is in the data's units. The y axis counts rows downwards: row ``i`` lies
between ``i - 0.5`` and ``i + 0.5``. A chart with a `scale` has no rows, and its y axis
is in the data's units too.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._report import visible

# Mid tones from Okabe and Ito's palette: distinct on white, on black and to all eyes.
BLUE, ORANGE, GREY = "#2b8cd0", "#d9730d", "#8a9099"
_LABEL_WIDTH, _LABEL_LINES = 42, 3


@dataclass(frozen=True, kw_only=True)
class Mark:
    """Something drawn in one colour; `legend` names it, if it needs a name."""

    color: str
    legend: str = ""


@dataclass(frozen=True)
class Whisker(Mark):
    """A dot on a horizontal line."""

    y: float
    x: float
    low: float
    high: float
    filled: bool = True


@dataclass(frozen=True)
class Bars(Mark):
    """A histogram that stands on `y`, with heights in rows."""

    y: float
    edges: np.ndarray
    heights: np.ndarray


@dataclass(frozen=True)
class Lines(Mark):
    """Vertical lines."""

    xs: Sequence[float]
    top: float
    bottom: float
    dashed: bool = False


@dataclass(frozen=True)
class Curve(Mark):
    """A line through points."""

    xs: Sequence[float]
    ys: Sequence[float]


@dataclass(frozen=True)
class Words(Mark):
    """Text at the left or right edge of a row, for what cannot be drawn there."""

    y: float
    text: str
    right: bool = False


@dataclass(frozen=True)
class Chart:
    """Marks on labelled rows, each at least `row_height` lines of text high.

    Attributes
    ----------
    scale : The name and the limits of a y axis, in place of rows.
    ticks : Positions on the x axis with their labels, in place of round numbers.
    """

    axis: str
    rows: Sequence[str]
    marks: Sequence[Mark]
    limits: tuple[float, float]
    row_height: float = 1.6
    scale: tuple[str, float, float] | None = None
    ticks: Sequence[tuple[float, str]] = ()

    @property
    def y_limits(self) -> tuple[float, float]:
        """The y at the bottom, and the y at the top."""
        return self.scale[1:] if self.scale else (len(self.rows) - 0.5, -0.5)

    @property
    def labels(self) -> list[list[str]]:
        """The lines of each row's label."""
        return [_label_lines(visible(row)) for row in self.rows]

    @property
    def lines_per_row(self) -> float:
        """The height of a row, in lines of text."""
        return max(self.row_height, max(map(len, self.labels)) + 0.4)

    @property
    def legend(self) -> dict[str, Mark]:
        """One mark for each entry of the legend."""
        return {visible(mark.legend): mark for mark in self.marks if mark.legend}


def _label_lines(label: str) -> list[str]:
    lines = textwrap.wrap(label, _LABEL_WIDTH)
    if len(lines) <= _LABEL_LINES:
        return lines
    # The candidates of a search often differ only at the end.
    # Cut at a space where there is one, as half of a number reads as another number.
    end = label[1 - _LABEL_WIDTH :]
    return [*lines[: _LABEL_LINES - 1], "…" + end[max(end.find(" "), 0) :]]


def limits_around(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """Return limits that hold the finite `values`, with room to spare."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    spare = 0.05 * (high - low if high - low > 1e-12 * size else size or 1.0)
    return float(low - spare), float(high + spare)
