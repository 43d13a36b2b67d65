"""Ranking rules of one or two conditions by a shortfall that each row has.

A rule scores ``sum(shortfalls) / sqrt(rows)``. The rows are summed once into the bins
of each pair of columns, and every rule on that pair is a sum of those bins. So the cost
is linear in the rows, and does not depend on the number of distinct values.
"""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _tuning
from .._predictions._slices import BinnedColumn


class Term(NamedTuple):
    """One condition of a rule, by its column's position and its own in that."""

    column: int
    condition: int


Rule: TypeAlias = tuple[Term, ...]


class RankedRules(NamedTuple):
    """The best few rules of each column and pair, best first, and the number tried."""

    rules: list[Rule]
    n_tried: int


def rank_rules(
    columns: Sequence[BinnedColumn], rows: np.ndarray, shortfalls: Sequence[np.ndarray]
) -> RankedRules:
    """Rank the rules that have a shortfall on these `rows`, by their largest one."""
    bins = [column.bin_of_row[rows] for column in columns]
    values = [shortfall[rows] for shortfall in shortfalls]
    means = np.array([value.mean() for value in values])
    fewest_rows = max(_tuning.SLICE_FEWEST_ROWS, _tuning.SLICE_LEAST_SHARE * len(rows))
    scored: list[tuple[float, Rule]] = []
    n_tried = 0

    unevenness = []
    for position, column in enumerate(columns):
        by_bin = _sums_by_bin(bins[position], column.holds.shape[1], values)
        sums = by_bin @ column.holds.T
        n_tried += int(np.count_nonzero(sums[0] >= fewest_rows))
        for score, (condition,) in _best(sums, fewest_rows):
            scored.append((score, (Term(position, condition),)))
        # A column can matter in a pair even if the model wins in each of its bins.
        sums[1:] -= np.outer(means, sums[0])
        unevenness.append(_scores(sums, fewest_rows).max())

    most_uneven = np.argsort(np.negative(unevenness), kind="stable")
    paired = sorted(most_uneven[: _tuning.SLICE_MOST_PAIRED_COLUMNS].tolist())
    # A column is paired with itself too, which gives ranges.
    for first, second in combinations_with_replacement(paired, 2):
        first_holds, second_holds = columns[first].holds, columns[second].holds
        shape = (first_holds.shape[1], second_holds.shape[1])
        cells = bins[first].astype(np.intp) * shape[1] + bins[second]
        by_cell = _sums_by_bin(cells, math.prod(shape), values).reshape(-1, *shape)
        sums = first_holds @ by_cell @ second_holds.T
        if first == second:
            sums = np.triu(sums, k=1)
        n_tried += int(np.count_nonzero(sums[0] >= fewest_rows))
        for score, conditions in _best(sums, fewest_rows):
            rule = (Term(first, conditions[0]), Term(second, conditions[1]))
            scored.append((score * discount(rule), rule))

    scored.sort(key=lambda pair: -pair[0])
    return RankedRules([rule for _, rule in scored], n_tried)


def discount(rule: Rule) -> float:
    """Return the factor for a rule's score that gives a near tie to the shorter."""
    return _tuning.SLICE_PAIR_DISCOUNT ** (len(rule) - 1)


def _sums_by_bin(
    bins: np.ndarray, n_bins: int, values: Sequence[np.ndarray]
) -> np.ndarray:
    """Return (1 + values, bins) the number of rows, and then each value's sum."""
    sums = [np.bincount(bins, value, n_bins) for value in [None, *values]]
    return np.array(sums, dtype=float)


def _scores(sums: np.ndarray, fewest_rows: float) -> np.ndarray:
    """Return each rule's score from its count and its sums; zero if it is too small."""
    counts = sums[0]
    largest = sums[1:].max(axis=0, initial=0)
    return np.where(counts >= fewest_rows, largest / np.sqrt(np.maximum(counts, 1)), 0)


def _best(sums: np.ndarray, fewest_rows: float) -> list[tuple[float, list[int]]]:
    """Return the few highest scores above zero, each with its position."""
    scores = _scores(sums, fewest_rows)
    best = []
    for flat in np.argsort(-scores, axis=None, kind="stable")[: _tuning.SLICES_TESTED]:
        position = np.unravel_index(flat, scores.shape)
        if scores[position] > 0:
            best.append((float(scores[position]), [int(each) for each in position]))
    return best
