"""Choosing a subset of rows near f0 whose plain mean is f0.

1. A linear programme gives a start that is near f0 and nearly balanced.
2. Swaps (`_swaps.py`) remove the remaining imbalance.
3. If they fail, the search crosses the widest hole in the outputs, and enumerates the
   counts of outputs that take few values (`_counts.py`).

`points` are whitened outputs of shape (n_rows, n_dimensions), with f0 at the origin. A
subset is an array of positions in them. Its imbalance is the sum of its points, and its
residual is the length of their mean.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from . import _tuning
from ._counts import improve_by_counts
from ._geometry import fingerprints, length, positions_of_smallest, squared_norms
from ._swaps import improve_by_swaps


class _StartingSubset(NamedTuple):
    """A subset, and for every row of the population the price of bringing it in.

    A price estimates how much the subset's total squared distance would grow.
    """

    rows: np.ndarray
    prices: np.ndarray


class _FractionalSubset(NamedTuple):
    """The linear programme's solution: a share of each row, and the dual values.

    `balance_duals` (n_dimensions,) belongs to the constraints that the points sum to
    zero, and `size_dual` to the one that the shares sum to the size.
    """

    shares: np.ndarray
    balance_duals: np.ndarray
    size_dual: float


def subset_residual(points: np.ndarray, rows: np.ndarray) -> float:
    """Return how far the plain mean of these rows lies from the origin."""
    return length(points[rows].mean(axis=0))


def equal_subset(
    points: np.ndarray,
    sample_weight: np.ndarray | None,
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return `size` rows near the origin whose mean is as close to it as can be found.

    Equal weights cannot carry a `sample_weight`, so it sets a row's chance of being
    eligible instead.
    """
    if sample_weight is None:
        return _search(points, size, rng)

    # A row is eligible with the chance min(1, weight / certain_weight). That makes the
    # `size` heaviest rows certain, so there are always enough.
    lottery_numbers = rng.random(len(points)) / sample_weight
    certain_weight = np.partition(sample_weight, -size)[-size]
    n_eligible = int(np.count_nonzero(lottery_numbers <= 1 / certain_weight))

    # More rows become eligible only if neutrality needs them.
    while True:
        eligible = positions_of_smallest(lottery_numbers, n_eligible, rng)
        rows = eligible[_search(points[eligible], size, rng)]
        if n_eligible >= len(points):
            return rows
        if subset_residual(points, rows) <= _tuning.NEUTRAL:
            return rows
        n_eligible *= 2


def _search(points: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the best subset of `size` rows that the module's three steps find."""
    if size == len(points):
        return np.arange(size)

    rows, prices = _balanced_start(points, size, rng)
    n_distinct = len(np.unique(fingerprints(points[rows])))
    is_tied = n_distinct <= size / 2

    # Rows that all lie on f0 have a total of zero, which no factor would raise.
    start_total = squared_norms(points[rows]).sum()
    positive_total = max(start_total, _tuning.NEGLIGIBLE_RESIDUAL**2)
    n_swaps = np.clip(size / _tuning.ROWS_PER_SWAP, 1, _tuning.MOST_SWAPS_PER_MOVE)

    # Locality is given up in steps: each allows a larger total squared distance.
    wanted_residual = _tuning.NEGLIGIBLE_RESIDUAL
    for growth in _tuning.DISTANCE_GROWTH_STEPS:
        if subset_residual(points, rows) <= wanted_residual:
            return rows
        total_limit = growth * positive_total
        is_affordable = prices <= (total_limit - start_total) / n_swaps
        is_affordable[rows] = False  # these are in the subset already
        affordable = np.flatnonzero(is_affordable)
        if is_tied:
            spare_rows = _spare_rows_of_each_value(points, affordable, rng)
        else:
            spare_rows = _cheap_and_random_spare_rows(prices, affordable, rng)
        rows = improve_by_swaps(points, rows, spare_rows, total_limit, rng)

        # The later steps are taken only to become neutral. But tied outputs have no
        # rows slightly farther out, so they take those steps anyway.
        wanted_residual = _tuning.TIED_RESIDUAL if is_tied else _tuning.NEUTRAL

    if subset_residual(points, rows) <= _tuning.NEUTRAL:
        return rows
    return _last_resort(points, rows, rng)


# The start


def _balanced_start(
    points: np.ndarray, size: int, rng: np.random.Generator
) -> _StartingSubset:
    """Return the nearest `size` rows that nearly balance, and every row's price.

    With fractions of rows allowed, the least total squared distance at a mean of zero
    is a linear programme, whose answer has only a few fractions to round. It is solved
    by column generation: on a small pool of rows, which takes in any row whose reduced
    cost is negative. That reduced cost is the row's price:

        price = |point|² - point @ balance_duals - size_dual
    """
    squared_distances = squared_norms(points)
    pool = positions_of_smallest(squared_distances, _tuning.POOL_PER_ROW * size, rng)
    nearest = pool[np.argsort(squared_distances[pool], kind="stable")[:size]]
    if _can_start_from(points, nearest, squared_distances):
        # A row's price is then how much farther out it lies than the row it displaces.
        prices = squared_distances  # reused, to spare a copy for all the rows
        prices -= squared_distances[nearest].max()
        return _StartingSubset(nearest, prices)

    while True:
        solution = _solve_fractional_subset(points[pool], size)
        # With one dimension, `dot` is three times as fast as `@` on a million rows.
        prices = np.dot(points, -solution.balance_duals)
        prices += squared_distances
        prices -= solution.size_dual

        would_improve = prices < 0
        would_improve[pool] = False
        improving = np.flatnonzero(would_improve)
        new_rows = improving[positions_of_smallest(prices[improving], size, rng)]

        possible_gain = -prices[new_rows].sum()
        total = solution.shares @ squared_distances[pool]
        if possible_gain <= _tuning.POOL_LEAST_GAIN * total:
            largest_shares = np.argsort(-solution.shares, kind="stable")[:size]
            return _StartingSubset(pool[largest_shares], prices)
        pool = np.concatenate([pool, new_rows])


def _can_start_from(
    points: np.ndarray, nearest: np.ndarray, squared_distances: np.ndarray
) -> bool:
    """Return whether to skip the linear programme, and start from the nearest rows."""
    size = len(nearest)
    n_dimensions = points.shape[1]
    if n_dimensions > _tuning.MOST_DIMENSIONS:
        return True

    imbalance = size * subset_residual(points, nearest)
    if imbalance <= size * _tuning.NEGLIGIBLE_RESIDUAL:
        return True

    # One output that is off balance only by chance is a few swaps from neutral. If each
    # row fell on a random side of f0, this would be the variance of the imbalance.
    chance_variance = squared_distances[nearest].sum()
    return (
        n_dimensions == 1
        and size >= _tuning.CHANCE_FEWEST_ROWS
        and imbalance**2 <= _tuning.CHANCE_SQUARED_Z * chance_variance
    )


def _solve_fractional_subset(points: np.ndarray, size: int) -> _FractionalSubset:
    """Solve the linear programme for a share of each row, between zero and one.

        minimise    sum(share * |point|²) + cost * sum(shortfall + excess)
        subject to  sum(share * point) + shortfall - excess = 0
                    sum(share) = size

    The costly slack in each direction keeps the programme solvable when no subset of
    this size balances, and then yields the one that comes closest.
    """
    n_rows, n_dimensions = points.shape
    n_slacks = 2 * n_dimensions
    # The solver's tolerances are absolute, so coordinates are scaled to at most one.
    largest = np.abs(points).max()
    scaled = points / largest

    # The variables are the shares, then the shortfalls, then the excesses.
    costs = np.append(squared_norms(scaled), np.full(n_slacks, _tuning.IMBALANCE_COST))
    bounds = np.repeat([[0, 1], [0, np.inf]], [n_rows, n_slacks], axis=0)
    # The constraints are the balance in each dimension, then the size.
    share_columns = np.vstack([scaled.T, np.ones(n_rows)])
    slack_columns = np.eye(n_dimensions + 1, n_dimensions)
    solution = linprog(
        costs,
        A_eq=np.hstack([share_columns, slack_columns, -slack_columns]),
        b_eq=np.append(np.zeros(n_dimensions), size),
        bounds=bounds,
        options={"presolve": False},
    )
    if not solution.success:
        raise RuntimeError(f"Balancing the background failed: {solution.message}")

    duals = solution.eqlin.marginals
    return _FractionalSubset(
        shares=solution.x[:n_rows],
        balance_duals=duals[:-1] * largest,
        size_dual=duals[-1] * largest**2,
    )


# The spare rows that swaps may bring in


def _cheap_and_random_spare_rows(
    prices: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the cheapest of `rows` for fine steps, and a random few for long ones."""
    if len(rows) <= _tuning.SPARE_ROWS:
        return rows
    cheapest = rows[positions_of_smallest(prices[rows], _tuning.CHEAP_SPARE_ROWS, rng)]
    drawn = rng.choice(rows, _tuning.RANDOM_SPARE_ROWS, replace=False)
    return np.union1d(cheapest, drawn)


def _spare_rows_of_each_value(
    points: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return some of `rows`: a copy of each distinct output, a second, and so on.

    If they were chosen by price, the copies of one output would crowd out all others.
    """
    rows = rng.permutation(rows)
    keys = fingerprints(points[rows])
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    first_copy = np.searchsorted(sorted_keys, sorted_keys)
    copy_number = np.arange(len(rows)) - first_copy
    earliest_copies = positions_of_smallest(copy_number, _tuning.TIED_SPARE_ROWS, rng)
    return rows[order[earliest_copies]]


# When the swaps are stuck


def _last_resort(
    points: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the best of `rows` and of subsets too far from it for swaps to find."""
    subsets = [rows, improve_by_counts(points, rows, rng)]
    for start in _starts_around_hole(points, rows):
        drawn = rng.choice(len(points), _tuning.SPARE_ROWS)
        spare_rows = np.setdiff1d(np.append(rows, drawn), start)
        subsets.append(improve_by_swaps(points, start, spare_rows, np.inf, rng))

    # Rounded, so that the more local rows win unless a later subset is really better.
    residuals = [
        round(subset_residual(points, subset), _tuning.RESIDUAL_DECIMALS)
        for subset in subsets
    ]
    return subsets[np.argmin(residuals)]


def _starts_around_hole(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Return fresh starts for a subset that is stuck at a hole in the outputs.

    Moving a row across a wide hole overshoots, so swaps never try it. One start makes
    that move, and one does not. In both, each side of the hole gives a window of
    neighbouring rows, and the two windows slide together to where they balance best.
    """
    # A row's height is its position along the imbalance, so the subset is too high.
    heights = points @ points[rows].sum(axis=0)
    order = np.argsort(heights)
    first_above = np.diff(heights[order]).argmax() + 1
    below, above = order[:first_above], order[first_above:]

    size = len(rows)
    now_below = int(np.count_nonzero(heights[rows] <= heights[below[-1]]))
    most_below = min(now_below + 1, len(below), size)
    starts = []
    for n_below in range(now_below, most_below + 1):
        subsets = np.hstack([_windows(below, n_below), _windows(above, size - n_below)])
        imbalances = np.abs(heights[subsets].sum(axis=1))
        starts.append(subsets[imbalances.argmin()])
    return starts


def _windows(rows: np.ndarray, width: int) -> np.ndarray:
    """Return runs of successive `rows`, first to last: shape (n_positions, width)."""
    # From zero to one, in steps that are finest at the ends, where outputs are sparse.
    fractions = np.sin(np.linspace(0, np.pi / 2, _tuning.WINDOW_POSITIONS)) ** 2
    window_starts = (fractions * (len(rows) - width)).astype(int)
    return rows[window_starts[:, None] + np.arange(width)]
