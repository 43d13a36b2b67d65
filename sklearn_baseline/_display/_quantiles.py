"""The table of how many truths lie below each predicted quantile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ._report import Table

if TYPE_CHECKING:
    from .._results._comparison import Comparison

# As many columns as fit beside a model's name.
_MOST_LEVELS = 9


def quantile_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    """Return a table with a row for each model, or none if no metric has levels."""
    levels = list(comparisons[0].shares_below)
    if not levels:
        return []
    spaced = np.linspace(0, len(levels) - 1, min(len(levels), _MOST_LEVELS))
    shown = [levels[round(position)] for position in spaced]

    rows = []
    for comparison in comparisons:
        shares = comparison.shares_below
        cells = [f"{shares[level]:.1%}" for level in shown]
        rows.append((comparison.model_name, *cells))

    footer = "The share of truths at or below each quantile should be near its level."
    if len(shown) < len(levels):
        footer += f" These are {len(shown)} of {len(levels)}; shares_below has all."
    header = ("Truths below quantile", *(f"{100 * level:g}%" for level in shown))
    align = "l" + "r" * len(shown)
    return [Table(header=header, rows=rows, align=align, footers=[footer])]
