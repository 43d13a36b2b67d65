"""Which segments of a rolling backtest are its horizons, and how to name several."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ._english import listed

if TYPE_CHECKING:
    from .._results._comparison import Comparison

_NAME = re.compile(r"horizon=(\d+)(?:-(\d+))?")


class Horizon(NamedTuple):
    """The segment of one horizon, or of a range of them."""

    name: str
    first: int
    last: int

    @property
    def is_range(self) -> bool:
        return self.first < self.last

    @property
    def middle(self) -> float:
        return (self.first + self.last) / 2

    @property
    def label(self) -> str:
        """Its number, or "1–14"."""
        return f"{self.first}–{self.last}" if self.is_range else str(self.first)


def horizons_of(comparison: Comparison) -> list[Horizon]:
    """Return the segments that `cutoffs` made, from the nearest to the farthest."""
    # Without cutoffs, a user's own column may be named "horizon".
    if comparison.procedure.n_cutoffs is None:
        return []
    horizons = []
    for name in comparison.segments:
        if match := _NAME.fullmatch(name):
            first, last = match.groups(default=match[1])
            horizons.append(Horizon(name, int(first), int(last)))
    return horizons


def has_only_horizons(comparison: Comparison) -> bool:
    """Return whether it has segments, and all of them are horizons."""
    return 0 < len(horizons_of(comparison)) == len(comparison.segments)


def horizons_in_words(names: Collection[str], comparison: Comparison) -> str:
    """Return "horizons 1 to 3 and 7" for its horizons among the `names`."""
    horizons = horizons_of(comparison)
    chosen = [horizon for horizon in horizons if horizon.name in names]
    if chosen[0].first == chosen[-1].last:
        return f"horizon {chosen[0].first}"
    if chosen == horizons:
        return "every horizon"

    parts = []
    for is_chosen, neighbours in groupby(horizons, lambda horizon: horizon in chosen):
        if is_chosen:
            run = list(neighbours)
            first, last = run[0].first, run[-1].last
            parts.append(f"{first} to {last}" if first < last else str(first))
    return f"horizons {listed(parts)}"
