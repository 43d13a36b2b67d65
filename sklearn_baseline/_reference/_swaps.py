"""Balancing a subset by swapping some of its rows for spare ones.

`points` are whitened outputs of shape (n_rows, n_dimensions), with f0 at the origin. A
subset's imbalance is the sum of its points, which the search brings towards zero.

Single swaps soon stall when there are several outputs. The search then pairs up swaps
that nearly cancel, pairs up those pairs, and so on, as in Wagner's (2002) generalised
birthday algorithm.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from . import _tuning
from ._geometry import fingerprints, length, squared_norms

# `_smallest_entries` finds its cut-off in a sample of the table. That pays if it wants
# at least this many entries, and the table has this many times as many.
_SAMPLE_FEWEST_WANTED = 16
_SAMPLE_ABOVE_RATIO = 64
# The sample is every 13th entry, and one passes the cut-off for every 10 that are
# wanted. So the whole table yields 13 for every 10, which leaves room for chance.
_SAMPLE_STRIDE = 13
_WANTED_PER_SAMPLED = 10


def improve_by_swaps(
    points: np.ndarray,
    subset: np.ndarray,
    spare_rows: np.ndarray,
    total_limit: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return `subset`, with rows swapped for `spare_rows` to reduce its imbalance.

    Its total squared distance from the origin stays within `total_limit`.
    """
    # Rows with equal outputs are interchangeable, so the search sees each distinct
    # output once, as a value of which it holds some copies.
    rows = np.concatenate([subset, rng.permutation(spare_rows)])
    _, first_row_of_value, value_of_row = np.unique(
        fingerprints(points[rows]), return_index=True, return_inverse=True
    )
    values = points[rows[first_row_of_value]]
    supply = np.bincount(value_of_row)
    held = np.bincount(value_of_row[: len(subset)], minlength=len(supply))

    held = _SwapSearch(values, held, supply, total_limit, rng).run()

    # Take the first copies of each value. Those already in the subset come first.
    by_value = np.argsort(value_of_row, kind="stable")
    first_copy = np.cumsum(supply) - supply
    copy_number = np.arange(len(rows)) - np.repeat(first_copy, supply)
    is_held = copy_number < np.repeat(held, supply)
    return rows[by_value[is_held]]


class _Moves(NamedTuple):
    """Alternative moves, each of which is one or more swaps that are made together.

    Attributes
    ----------
    leaving, entering : ndarray of shape (n_moves, n_swaps)
        The values that lose a copy, and those that gain one.
    shift : ndarray of shape (n_moves, n_dimensions)
        The change in the imbalance.
    cost : ndarray of shape (n_moves,)
        The change in the total squared distance.
    """

    leaving: np.ndarray
    entering: np.ndarray
    shift: np.ndarray
    cost: np.ndarray

    @property
    def is_empty(self) -> bool:
        return len(self.cost) == 0

    def take(self, positions: np.ndarray) -> "_Moves":
        """Return the moves at these positions."""
        # With three outputs, `take` makes a background 10% faster than indexing does.
        return _Moves(
            leaving=self.leaving.take(positions, axis=0),
            entering=self.entering.take(positions, axis=0),
            shift=self.shift.take(positions, axis=0),
            cost=self.cost.take(positions),
        )


class _SwapSearch:
    """A greedy search for how many copies of each distinct output to hold.

    Parameters
    ----------
    values : ndarray of shape (n_values, n_dimensions)
        The distinct points.
    held : ndarray of shape (n_values,)
        The copies of each that are in the subset. The search changes this array.
    supply : ndarray of shape (n_values,)
        The copies of each that exist, in the subset or spare.
    total_limit : float
        The largest total squared distance that the subset may have.
    rng : Generator
        Picks the values that may leave, if there are too many to try.
    """

    def __init__(
        self,
        values: np.ndarray,
        held: np.ndarray,
        supply: np.ndarray,
        total_limit: float,
        rng: np.random.Generator,
    ) -> None:
        self.values = values
        self.squared_distances = squared_norms(values)
        self.held = held
        self.supply = supply
        self.total_limit = total_limit
        self.rng = rng

    @property
    def imbalance(self) -> np.ndarray:
        """The sum of the subset's points."""
        return self.held @ self.values

    @property
    def budget(self) -> float:
        """How much the total squared distance may still grow."""
        return self.total_limit - self.held @ self.squared_distances

    def run(self) -> np.ndarray:
        """Make moves until the subset balances or none helps, and return `held`."""
        size = self.held.sum()
        negligible = _tuning.NEGLIGIBLE_RESIDUAL * size
        comfortable = _tuning.COMFORTABLE_RESIDUAL * size

        while length(self.imbalance) > negligible:
            best_swap = self._single_swaps(self.imbalance, count=1)
            if self._try_first(best_swap):
                continue
            if not self._try_first(self._compound_moves(negligible)):
                break
            # Another compound move pays only while the imbalance is still large.
            if length(self.imbalance) < comfortable:
                break
        return self.held

    def _try_first(self, moves: _Moves) -> bool:
        """Make the first of `moves` if it reduces the imbalance, and say if it did."""
        if moves.is_empty:
            return False
        imbalance = self.imbalance
        if length(imbalance + moves.shift[0]) > _tuning.PROGRESS * length(imbalance):
            return False
        # Unlike `-=` and `+=`, these count a value as often as the move names it.
        np.subtract.at(self.held, moves.leaving[0], 1)
        np.add.at(self.held, moves.entering[0], 1)
        return True

    def _compound_moves(self, negligible: float) -> _Moves:
        """Return moves of several swaps that cancel the imbalance, the best first.

        Two lists are kept: correcting moves, which nearly cancel the imbalance, and
        fine moves, which change nearly nothing. Each round adds fine moves to the
        correcting ones, to trim what those leave. The fine moves are paired with each
        other too, and so get finer. A `negligible` remainder ends the rounds.
        """
        imbalance = self.imbalance
        zero = np.zeros_like(imbalance)
        correcting = self._single_swaps(imbalance, _tuning.KEPT_MOVES)
        fine = self._single_swaps(zero, _tuning.KEPT_MOVES)

        best_moves = correcting
        best_remainder = np.inf
        for round_number in range(_tuning.PAIRING_ROUNDS):
            if round_number > 0:
                fine = self._pair_up(fine, fine, zero)
            correcting = self._pair_up(correcting, fine, imbalance)
            if correcting.is_empty:
                break
            remainder = length(imbalance + correcting.shift[0])
            if remainder < _tuning.PROGRESS * best_remainder:
                best_moves = correcting
                best_remainder = remainder
            if remainder <= negligible:
                break
        return best_moves

    def _single_swaps(self, imbalance: np.ndarray, count: int) -> _Moves:
        """Return up to `count` affordable swaps that best cancel `imbalance`."""
        can_leave = np.flatnonzero(self.held)
        if len(can_leave) > _tuning.MOST_LEAVING_ROWS:
            can_leave = self.rng.choice(
                can_leave, _tuning.MOST_LEAVING_ROWS, replace=False
            )
        can_enter = np.flatnonzero(self.held < self.supply)

        # A table of what each swap leaves: |imbalance - leaving + entering|².
        remainders = _squared_lengths_of_sums(
            imbalance - self.values[can_leave], self.values[can_enter]
        )
        farthest_affordable = self.budget + self.squared_distances[can_leave]
        is_too_far = self.squared_distances[can_enter] > farthest_affordable[:, None]
        remainders[is_too_far] = np.inf

        n_shortlisted = _tuning.SWAPS_SHORTLISTED_PER_KEPT * count
        table_rows, table_columns = _smallest_entries(remainders, n_shortlisted)
        leaving = can_leave[table_rows]
        entering = can_enter[table_columns]
        moves = _Moves(
            leaving=leaving[:, None],
            entering=entering[:, None],
            shift=self.values[entering] - self.values[leaving],
            cost=self.squared_distances[entering] - self.squared_distances[leaving],
        )
        return _best_moves(moves, moves.cost <= self.budget, imbalance, count)

    def _pair_up(self, first: _Moves, second: _Moves, imbalance: np.ndarray) -> _Moves:
        """Return the pairs, one move from each list, that best cancel `imbalance`."""
        remainders = _squared_lengths_of_sums(imbalance + first.shift, second.shift)
        n_shortlisted = _tuning.PAIRS_SHORTLISTED_PER_KEPT * _tuning.KEPT_MOVES
        table_rows, table_columns = _smallest_entries(remainders, n_shortlisted)
        first = first.take(table_rows)
        second = second.take(table_columns)
        moves = _Moves(
            leaving=np.hstack([first.leaving, second.leaving]),
            entering=np.hstack([first.entering, second.entering]),
            shift=first.shift + second.shift,
            cost=first.cost + second.cost,
        )
        is_possible = (
            (moves.cost <= self.budget)
            & _has_enough_copies(moves.leaving, self.held)
            & _has_enough_copies(moves.entering, self.supply - self.held)
        )
        return _best_moves(moves, is_possible, imbalance, _tuning.KEPT_MOVES)


def _squared_lengths_of_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the table of |a + b|², for every row a of `first` and b of `second`.

    As ``2 a·b + |a|² + |b|²`` it is one matrix product, which is 20 times as fast as
    broadcasting for 400 by 400 vectors in three dimensions.
    """
    left = np.column_stack([2 * first, squared_norms(first), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), squared_norms(second)])
    return left @ right.T


def _smallest_entries(table: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the smallest entries: `count`, or a few fewer."""
    entries = table.ravel()
    if count >= _SAMPLE_FEWEST_WANTED and len(entries) > _SAMPLE_ABOVE_RATIO * count:
        # A sample places the cut-off well enough, and is 2.5 times as fast on a table
        # of 400 by 400.
        rank = count // _WANTED_PER_SAMPLED
        cutoff = np.partition(entries[::_SAMPLE_STRIDE], rank)[rank]
        positions = np.flatnonzero(entries <= cutoff)
        entries = entries[positions]
    else:
        positions = np.arange(len(entries))
    if len(entries) > count:
        positions = positions[np.argpartition(entries, count)[:count]]

    n_columns = max(table.shape[1], 1)  # an empty table must not divide by zero
    return np.divmod(positions, n_columns)


def _has_enough_copies(wanted: np.ndarray, available: np.ndarray) -> np.ndarray:
    """Return, for each move, whether it names no value more often than is available.

    `wanted` (n_moves, n_swaps) holds positions in `available` (n_values,).
    """
    # Sorted, a move's repeats are neighbours. The loop walks all the moves at once.
    columns = np.sort(wanted, axis=1).T
    has_enough = available[columns[0]] > 0
    times_named = 1
    for previous, current in pairwise(columns):
        # The count goes on along a run of one value, and restarts at a new value.
        is_repeat = current == previous
        times_named = 1 + times_named * is_repeat
        has_enough &= times_named <= available[current]
    return has_enough


def _best_moves(
    moves: _Moves, is_possible: np.ndarray, imbalance: np.ndarray, count: int
) -> _Moves:
    """Return up to `count` possible moves, those that leave the least imbalance first.

    Of moves with the same shift, only the cheapest is kept.
    """
    possible = np.flatnonzero(is_possible)
    by_cost = possible[np.argsort(moves.cost[possible])]
    _, first_of_shift = np.unique(fingerprints(moves.shift)[by_cost], return_index=True)
    distinct = by_cost[first_of_shift]
    remainders = squared_norms(imbalance + moves.shift.take(distinct, axis=0))
    return moves.take(distinct[np.argsort(remainders)[:count]])
