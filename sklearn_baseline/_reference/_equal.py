"""Choosing a subset of rows near f0 whose plain mean is f0.

A linear programme gives a start, and swaps close the remaining gap. Single swaps soon
stall when there are several outputs. The search then pairs up swaps that nearly cancel,
pairs up those pairs, and so on, as in Wagner's (2002) generalised birthday algorithm.
Outputs that take few values are settled by enumerating their counts.

Throughout, `points` of shape (n_rows, n_dimensions) are whitened outputs with f0 at the
origin, and a subset is an array of positions in them.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from ._geometry import NEUTRAL, fingerprints, smallest, squared_norms

_CANDIDATES = 800
# Beyond this the programme takes minutes, so the search starts from the nearest rows.
MOST_DIMENSIONS = 64

_CLOSE_ENOUGH = 1e-7
_ROUNDS = 4
_MOST_SWAPS = 2**_ROUNDS
_KEPT = 400
_MOST_LEAVING = 200
_PROGRESS = 0.9999  # a gap must shrink by more than rounding, or ties would cycle

_MOST_VALUES = 24
_MOST_OPEN = 6000


def miss(points: np.ndarray, rows: np.ndarray) -> float:
    """Return how far the plain mean of these rows lies from the origin."""
    return float(np.linalg.norm(points[rows].mean(axis=0)))


def equal_subset(
    points: np.ndarray,
    sample_weight: np.ndarray | None,
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return `size` rows near the origin whose mean is as close to it as possible."""
    if sample_weight is None:
        return _subset(points, size, rng)
    # Equal weights cannot carry a sample weight, so it sets a row's chance of being
    # eligible instead. More rows become eligible only if neutrality needs them.
    ranks = rng.random(len(points)) / sample_weight
    certain = np.partition(sample_weight, -size)[-size]
    count = int(np.count_nonzero(ranks <= 1 / certain))
    while True:
        eligible = smallest(ranks, count, rng)
        rows = eligible[_subset(points[eligible], size, rng)]
        if count >= len(points) or miss(points, rows) <= NEUTRAL:
            return rows
        count *= 2


def _subset(points: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    if size == len(points):
        return np.arange(size)
    rows, prices = _balanced_start(points, size, rng)
    tied = 2 * len(np.unique(fingerprints(points[rows]))) <= size
    start = squared_norms(points[rows]).sum()
    # Locality is given up in steps, and beyond the first only to become neutral.
    # Tied outputs have no rows slightly farther out, so they take the steps anyway.
    good_enough = _CLOSE_ENOUGH
    for growth in (1.45, 4.0, np.inf):
        if miss(points, rows) <= good_enough:
            return rows
        limit = growth * max(start, _CLOSE_ENOUGH**2)
        affordable = prices <= (limit - start) / np.clip(size / 10, 1, _MOST_SWAPS)
        affordable[rows] = False
        others = _candidates(points, prices, np.flatnonzero(affordable), tied, rng)
        rows = _improve_by_swaps(points, rows, others, limit, rng)
        good_enough = NEUTRAL / 100 if tied else NEUTRAL
    return rows if miss(points, rows) <= NEUTRAL else _last_resort(points, rows, rng)


def _last_resort(
    points: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the best of `rows` and of subsets too far from it for swaps to find."""
    rivals = [rows, _improve_by_counts(points, rows, rng)]
    for rival in _around_hole(points, rows):
        others = np.setdiff1d(
            np.append(rows, rng.choice(len(points), _CANDIDATES)), rival
        )
        rivals.append(_improve_by_swaps(points, rival, others, np.inf, rng))
    # Rounded, so that the more local rows win unless a rival is really better.
    return min(rivals, key=lambda rival: round(miss(points, rival), 9))


def _around_hole(points: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield fresh starts for a subset that is stuck at a hole in the outputs.

    Moving a row across a wide hole overshoots, so swaps never try it. With and without
    that move, each side's rows slide along the gap's direction to where they balance.
    """
    heights = points @ points[rows].sum(axis=0)
    order = np.argsort(heights)
    low, high = np.split(order, [np.diff(heights[order]).argmax() + 1])
    held_low = int(np.count_nonzero(heights[rows] <= heights[low[-1]]))
    places = np.sin(np.linspace(0, np.pi / 2, 200))[:, None] ** 2  # finest in the tails
    for n_low in range(held_low, min(held_low + 1, len(low), len(rows)) + 1):
        windows = np.hstack(
            [
                side[(places * (len(side) - count)).astype(int) + np.arange(count)]
                for side, count in ((low, n_low), (high, len(rows) - n_low))
            ]
        )
        yield windows[np.abs(heights[windows].sum(axis=1)).argmin()]


def _balanced_start(
    points: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest rows that nearly balance, and each row's price to bring in.

    With fractions of rows allowed, the least total squared distance at a mean of zero
    is a linear programme, whose answer has only a few fractions to round. It is solved
    on a small pool, which takes in any row that the dual prices show to be missing.
    """
    squared = squared_norms(points)
    pool = smallest(squared, 3 * size, rng)
    nearest = pool[np.argsort(squared[pool], kind="stable")[:size]]
    gap, total = size * miss(points, nearest), squared[nearest].sum()
    # One output that is off balance only by chance is a few swaps from neutral.
    is_chance = points.shape[1] == 1 and size >= 50 and gap**2 <= 6 * total
    if is_chance or points.shape[1] > MOST_DIMENSIONS or gap <= size * _CLOSE_ENOUGH:
        squared -= squared[nearest].max()
        return nearest, squared
    while True:
        shares, slope, level = _relaxed_subset(points[pool], size)
        prices = np.dot(points, -slope)
        prices += squared
        prices -= level
        is_missing = prices < 0
        is_missing[pool] = False
        missing = np.flatnonzero(is_missing)
        missing = missing[smallest(prices[missing], size, rng)]
        if -prices[missing].sum() <= 0.02 * (shares @ squared[pool]):
            return pool[np.argsort(-shares, kind="stable")[:size]], prices
        pool = np.concatenate([pool, missing])


def _relaxed_subset(
    points: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, float]:
    n_rows, n_dimensions = points.shape
    unit = np.abs(points).max()
    # Costly slack in each direction keeps the programme solvable when no subset of
    # this size balances, and then yields the one that comes closest.
    slack = np.eye(n_dimensions + 1, n_dimensions)
    solution = linprog(
        np.append(squared_norms(points / unit), np.full(2 * n_dimensions, 1e4)),
        A_eq=np.hstack([np.vstack([points.T / unit, np.ones(n_rows)]), slack, -slack]),
        b_eq=np.append(np.zeros(n_dimensions), size),
        bounds=np.repeat([[0, 1], [0, np.inf]], [n_rows, 2 * n_dimensions], axis=0),
        options={"presolve": False},
    )
    if not solution.success:
        raise RuntimeError(f"Balancing the background failed: {solution.message}")
    duals = solution.eqlin.marginals
    return solution.x[:n_rows], duals[:-1] * unit, duals[-1] * unit**2


def _candidates(
    points: np.ndarray,
    prices: np.ndarray,
    rows: np.ndarray,
    tied: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the cheapest of `rows` for fine steps, and a random few for long ones."""
    if tied:
        # Copies of one output would crowd out all the others.
        rows = rng.permutation(rows)
        keys = fingerprints(points[rows])
        order = np.argsort(keys, kind="stable")
        copy_number = np.arange(len(rows)) - np.searchsorted(keys[order], keys[order])
        return rows[order[smallest(copy_number, 2 * _CANDIDATES, rng)]]
    if len(rows) <= _CANDIDATES:
        return rows
    cheapest = rows[smallest(prices[rows], 3 * _CANDIDATES // 4, rng)]
    return np.union1d(cheapest, rng.choice(rows, _CANDIDATES // 4, replace=False))


class _Moves(NamedTuple):
    """Alternative sets of swaps: the outputs that leave and enter, and their effect."""

    leaving: np.ndarray
    entering: np.ndarray
    shift: np.ndarray
    cost: np.ndarray

    def take(self, which: np.ndarray) -> "_Moves":
        return _Moves(*(field.take(which, axis=0) for field in self))


def _improve_by_swaps(
    points: np.ndarray,
    chosen: np.ndarray,
    others: np.ndarray,
    limit: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Swap `chosen` rows for `others`, keeping their summed squares within `limit`."""
    rows = np.concatenate([chosen, rng.permutation(others)])
    _, first, kinds = np.unique(
        fingerprints(points[rows]), return_index=True, return_inverse=True
    )
    supply = np.bincount(kinds)
    held = np.bincount(kinds[: len(chosen)], minlength=len(supply))
    held = _Search(points[rows[first]], held, supply, limit, rng).run()
    order = np.argsort(kinds, kind="stable")
    copy_number = np.arange(len(rows)) - np.repeat(np.cumsum(supply) - supply, supply)
    return rows[order[copy_number < np.repeat(held, supply)]]


class _Search:
    """How many copies of each distinct output are held, out of those in supply."""

    def __init__(
        self,
        points: np.ndarray,
        held: np.ndarray,
        supply: np.ndarray,
        limit: float,
        rng: np.random.Generator,
    ) -> None:
        self.points, self.squared = points, squared_norms(points)
        self.held, self.supply, self.limit, self.rng = held, supply, limit, rng

    @property
    def gap(self) -> np.ndarray:
        return self.held @ self.points

    @property
    def allowance(self) -> float:
        return self.limit - self.held @ self.squared

    def run(self) -> np.ndarray:
        close_enough = _CLOSE_ENOUGH * self.held.sum()
        while (before := _length(self.gap)) > close_enough:
            if self._apply(self._single_swaps(self.gap, 1)):
                continue
            self._apply(self._compound_move(close_enough))
            # Another search pays only while the gap is still wide.
            after = _length(self.gap)
            if after == before or after < NEUTRAL / 4 * self.held.sum():
                break
        return self.held

    def _apply(self, moves: _Moves) -> bool:
        """Make the first of `moves`, if it narrows the gap."""
        if not len(moves.cost):
            return False
        if _length(self.gap + moves.shift[0]) > _PROGRESS * _length(self.gap):
            return False
        np.subtract.at(self.held, moves.leaving[0], 1)
        np.add.at(self.held, moves.entering[0], 1)
        return True

    def _compound_move(self, close_enough: float) -> _Moves:
        # Moves that nearly close the gap, joined to moves that change nearly nothing.
        gap, origin = self.gap, np.zeros_like(self.gap)
        best = closing = self._single_swaps(gap, _KEPT)
        idle = self._single_swaps(origin, _KEPT)
        narrowest = np.inf
        for round_ in range(_ROUNDS):
            if round_:
                idle = self._join(idle, idle, origin)
            closing = self._join(closing, idle, gap)
            if not len(closing.cost):
                break
            if (left := _length(gap + closing.shift[0])) < _PROGRESS * narrowest:
                best, narrowest = closing, left
            if left <= close_enough:
                break
        return best

    def _single_swaps(self, gap: np.ndarray, count: int) -> _Moves:
        leaving = np.flatnonzero(self.held)
        if len(leaving) > _MOST_LEAVING:
            leaving = self.rng.choice(leaving, _MOST_LEAVING, replace=False)
        entering = np.flatnonzero(self.held < self.supply)
        sums = _squared_sums(gap - self.points[leaving], self.points[entering])
        ceiling = self.allowance + self.squared[leaving]
        sums[self.squared[entering] > ceiling[:, None]] = np.inf
        first, second = _least_entries(sums, 2 * count)
        leaving, entering = leaving[first], entering[second]
        moves = _Moves(
            leaving[:, None],
            entering[:, None],
            self.points[entering] - self.points[leaving],
            self.squared[entering] - self.squared[leaving],
        )
        return _best(moves, moves.cost <= self.allowance, gap, count)

    def _join(self, left: _Moves, right: _Moves, gap: np.ndarray) -> _Moves:
        sums = _squared_sums(gap + left.shift, right.shift)
        first, second = _least_entries(sums, 5 * _KEPT)
        left, right = left.take(first), right.take(second)
        moves = _Moves(
            np.hstack([left.leaving, right.leaving]),
            np.hstack([left.entering, right.entering]),
            left.shift + right.shift,
            left.cost + right.cost,
        )
        possible = (
            (moves.cost <= self.allowance)
            & _in_stock(moves.leaving, self.held)
            & _in_stock(moves.entering, self.supply - self.held)
        )
        return _best(moves, possible, gap, _KEPT)


def _length(vector: np.ndarray) -> float:
    return float(np.linalg.norm(vector))


def _squared_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return |a + b|² for every a in `first` and b in `second`, by one product."""
    left = np.column_stack([2 * first, squared_norms(first), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), squared_norms(second)])
    return left @ right.T


def _least_entries(matrix: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    flat = matrix.ravel()
    if len(flat) > 64 * count > 1000:
        # A sample places the cut well enough, at a fraction of the cost.
        least = np.flatnonzero(
            flat <= np.partition(flat[::13], count // 10)[count // 10]
        )
        flat = flat[least]
    else:
        least = np.arange(len(flat))
    if len(flat) > count:
        least = least[np.argpartition(flat, count)[:count]]
    return np.divmod(least, max(matrix.shape[1], 1))


def _in_stock(wanted: np.ndarray, stock: np.ndarray) -> np.ndarray:
    """Return which rows of `wanted` name no output more often than `stock` has it."""
    wanted = np.sort(wanted, axis=1).T
    copies, enough = 1, stock[wanted[0]] > 0
    for previous, current in pairwise(wanted):
        copies = 1 + copies * (current == previous)
        enough &= copies <= stock[current]
    return enough


def _best(moves: _Moves, possible: np.ndarray, gap: np.ndarray, count: int) -> _Moves:
    """Return the moves that leave the least gap; of equal moves, the cheapest."""
    by_cost = np.flatnonzero(possible)[np.argsort(moves.cost[possible])]
    _, first = np.unique(fingerprints(moves.shift)[by_cost], return_index=True)
    distinct = by_cost[first]
    left = squared_norms(gap + moves.shift.take(distinct, axis=0))
    return moves.take(distinct[np.argsort(left)[:count]])


def _improve_by_counts(
    points: np.ndarray, chosen: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a subset with a mean nearer to the origin, or else `chosen` itself."""
    _, first, kinds, supply = np.unique(
        fingerprints(points), return_index=True, return_inverse=True, return_counts=True
    )
    if not 1 < len(supply) <= _MOST_VALUES:
        return chosen
    commonest = np.argsort(-supply)
    bound = float(np.linalg.norm(points[chosen].sum(axis=0)))
    counts = _best_counts(
        points[first[commonest]], supply[commonest], len(chosen), bound
    )
    if counts is None:
        return chosen
    return np.concatenate(
        [
            rng.choice(np.flatnonzero(kinds == kind), count, replace=False)
            for kind, count in zip(commonest, counts, strict=True)
        ]
    )


def _best_counts(
    values: np.ndarray, supply: np.ndarray, size: int, bound: float
) -> np.ndarray | None:
    """Return the counts with the shortest sum of `values`, if it is below `bound`.

    In a triangular basis each count adds one term to the squared length, so a partial
    choice that exceeds the bound can be dropped (Fincke and Pohst, 1985). The search
    is exhaustive unless more than `_MOST_OPEN` partial choices remain at once.
    """
    # The first value takes whatever the others leave of `size`.
    system = np.column_stack([(values[1:] - values[0]).T, size * values[0]])
    factor = np.linalg.qr(np.pad(system, ((0, len(values)), (0, 0)))).R
    counts, errors = np.zeros((1, 0), dtype=int), factor[-1:, -1] ** 2
    for level in reversed(range(len(values) - 1)):
        options = np.arange(min(supply[level + 1], size) + 1)
        settled = counts @ factor[level, level + 1 : -1] + factor[level, -1]
        terms = (settled[:, None] + factor[level, level] * options) ** 2
        totals = errors[:, None] + terms
        left = size - counts.sum(axis=1, keepdims=True) - options
        room = supply[: level + 1].sum()
        parent, option = np.nonzero((totals < bound**2) & (left >= 0) & (left <= room))
        errors = totals[parent, option]
        best = np.argsort(errors)[:_MOST_OPEN]
        counts = np.column_stack([option[best], counts[parent[best]]])
        errors = errors[best]
    return np.append(size - counts[0].sum(), counts[0]) if len(counts) else None
