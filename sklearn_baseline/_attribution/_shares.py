"""Each feature's share of a leaf's value, from a row's pattern and the background's.

A pattern is the set of a leaf's slots, or features, on which a row fails a test of the
leaf's path. It has a bit for each slot, packed into bytes. For a row's pattern R and a
background row's pattern B, of sizes r and b, the share of slot j is

    q * ([j in B] / b - [j in R] / r),

where q is 1 / comb(r + b, b), or zero if R and B overlap. `_trees` derives this. The
shares here are sums of that over the background's rows, by their weights. There is a
sum for each *part* of the background: the rows that the jackknife leaves out together.
"""

from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import comb

from . import _tuning
from ._paths import BITS_PER_BYTE


class ShareTable(NamedTuple):
    """The shares of every pattern that a row can have, for leaves with few slots."""

    table: np.ndarray  # (n_slots, n_leaves, 2**n_slots, n_parts)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def shares(self, patterns: np.ndarray) -> np.ndarray:
        """Return the shares (n_slots, n_leaves, n_rows, n_parts) of rows' patterns.

        `patterns` has shape (n_leaves, 1, n_rows): each fits in one byte.
        """
        return _look_up(self.table, patterns[:, 0])


class PatternHistogram(NamedTuple):
    """The background's distinct patterns and their weights, for leaves with many slots.

    A leaf with fewer distinct patterns than another is padded with weights of zero.
    """

    n_slots: int
    patterns: np.ndarray  # (n_leaves, n_bytes, n_distinct)
    weights: np.ndarray  # (n_leaves, n_distinct, n_parts)

    @property
    def nbytes(self) -> int:
        return self.patterns.nbytes + self.weights.nbytes

    def shares(self, patterns: np.ndarray) -> np.ndarray:
        """Return the shares (n_slots, n_leaves, n_rows, n_parts) of rows' patterns.

        `patterns` has shape (n_leaves, n_bytes, n_rows). They are tabulated here, but
        only those that occur.
        """
        distinct, pattern_of_row = _distinct_patterns(patterns)
        n_patterns = distinct.shape[2]
        n_leaves, n_in_background, n_parts = self.weights.shape
        table = np.empty((self.n_slots, n_leaves, n_patterns, n_parts))

        entries_per_leaf = n_in_background * max(n_patterns, self.n_slots)
        leaves_per_pass = max(_tuning.PAIRS_PER_PASS // entries_per_leaf, 1)
        for start in range(0, n_leaves, leaves_per_pass):
            leaves = slice(start, start + leaves_per_pass)
            gains, losses = _gains_and_losses(
                _unpack(distinct[leaves], self.n_slots),
                _unpack(self.patterns[leaves], self.n_slots),
                self.weights[leaves],
            )
            table[:, leaves] = gains
            table[:, leaves] -= losses
        return _look_up(table, pattern_of_row)


BackgroundSummary: TypeAlias = ShareTable | PatternHistogram


def summarise_background(
    patterns: np.ndarray, n_slots: int, weights: np.ndarray
) -> BackgroundSummary:
    """Return all that a batch of leaves needs to know of the background.

    `patterns` of shape (n_leaves, n_bytes, n_background) has the background's patterns,
    and `weights` of shape (n_background, n_parts) weighs them in each part.
    """
    n_leaves = len(patterns)
    n_parts = weights.shape[1]
    n_possible = 2**n_slots
    if n_slots > BITS_PER_BYTE or n_possible * n_parts > _tuning.LARGEST_SHARE_TABLE:
        distinct, pattern_of_row = _distinct_patterns(patterns)
        totals = _total_weights(pattern_of_row, distinct.shape[2], weights)
        return PatternHistogram(n_slots, distinct, totals)

    # A pattern of one byte is its own number. The sum over the background's patterns,
    # for every leaf and part at once, is then a matrix product.
    totals = _total_weights(patterns[:, 0], n_possible, weights)
    totals = totals.transpose(0, 2, 1).reshape(n_leaves * n_parts, n_possible)
    table = totals @ _shares_of_all_pairs(n_slots)
    table = table.reshape(n_slots, n_leaves, n_parts, n_possible)
    return ShareTable(np.ascontiguousarray(table.transpose(0, 1, 3, 2)))


def _look_up(table: np.ndarray, pattern_of_row: np.ndarray) -> np.ndarray:
    """Return each row's shares, of shape (n_slots, n_leaves, n_rows, n_parts).

    `table` has shape (n_slots, n_leaves, n_patterns, n_parts), and `pattern_of_row`, of
    shape (n_leaves, n_rows), has positions along its third axis.
    """
    n_slots, n_leaves, n_patterns, n_parts = table.shape
    # With `take` on one merged axis in place of indexing, boosted trees are explained
    # in half the time.
    merged = table.reshape(n_slots, n_leaves * n_patterns, n_parts)
    leaf_starts = np.arange(0, n_leaves * n_patterns, n_patterns)
    return merged.take(pattern_of_row + leaf_starts[:, None], axis=1)


def _total_weights(
    pattern_of_row: np.ndarray, n_patterns: int, weights: np.ndarray
) -> np.ndarray:
    """Return the weight of each pattern at each leaf: (n_leaves, n_patterns, n_parts).

    `pattern_of_row` has shape (n_leaves, n_rows), and `weights` (n_rows, n_parts).
    """
    # Each leaf gets bins of its own, so that one count serves all the leaves.
    n_leaves = len(pattern_of_row)
    n_bins = n_leaves * n_patterns
    leaf_starts = np.arange(0, n_bins, n_patterns)
    bins = (pattern_of_row + leaf_starts[:, None]).ravel()
    totals = []
    for part_weights in weights.T:
        for_all_leaves = np.tile(part_weights, n_leaves)
        totals.append(np.bincount(bins, for_all_leaves, minlength=n_bins))
    return np.stack(totals, axis=1).reshape(n_leaves, n_patterns, -1)


def _distinct_patterns(patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do what `np.unique` does for patterns (n_leaves, n_bytes, n_rows), at every leaf.

    Returns
    -------
    distinct : ndarray of shape (n_leaves, n_bytes, n_distinct)
        Each leaf's distinct patterns, padded with empty ones.
    pattern_of_row : ndarray of shape (n_leaves, n_rows)
        Which of those each row has.
    """
    n_leaves, n_bytes, n_rows = patterns.shape
    if n_rows == 1:  # saves 15% of the time of explaining one row of a deep forest
        return patterns, np.zeros((n_leaves, 1), dtype=int)

    # Sort each leaf's rows by pattern. `order` indexes leaves and rows as one axis.
    by_byte = patterns.transpose(1, 0, 2)
    order = np.lexsort(by_byte) + n_rows * np.arange(n_leaves)[:, None]
    in_order = by_byte.reshape(n_bytes, -1).take(order, axis=1)

    # Number the runs of equal patterns, and hand the numbers back to the rows.
    starts_run = np.ones((n_leaves, n_rows), dtype=bool)
    starts_run[:, 1:] = (in_order[..., 1:] != in_order[..., :-1]).any(axis=0)
    run_numbers = starts_run.cumsum(axis=1) - 1
    pattern_of_row = np.empty(n_leaves * n_rows, dtype=int)
    pattern_of_row[order] = run_numbers

    n_distinct = run_numbers[:, -1].max() + 1
    distinct = np.zeros((n_leaves, n_bytes, n_distinct), dtype=np.uint8)
    leaf, run_start = np.nonzero(starts_run)
    distinct[leaf, :, run_numbers[leaf, run_start]] = in_order[:, leaf, run_start].T
    return distinct, pattern_of_row.reshape(n_leaves, n_rows)


def _unpack(patterns: np.ndarray, n_slots: int) -> np.ndarray:
    """Return patterns (..., n_bytes, n) as zeros and ones (..., n_slots, n)."""
    *leading, n_bytes, n_patterns = patterns.shape
    bit_positions = np.arange(BITS_PER_BYTE, dtype=np.uint8)
    bits = (patterns[..., None, :] >> bit_positions[:, None]) & 1
    bits = bits.reshape(*leading, n_bytes * BITS_PER_BYTE, n_patterns)
    return bits[..., :n_slots, :]


# The cache saves a tenth of the time of explaining one row of a deep forest.
@lru_cache(maxsize=64)
def _order_chances(n_slots: int) -> np.ndarray:
    """Return q[r, b], the chance that b given features all come before r others."""
    r, b = np.ogrid[: n_slots + 1, : n_slots + 1]
    return 1 / comb(r + b, b)


# The cache saves 15% of a first call on boosted trees. It holds at most 6 MB.
@cache
def _shares_of_all_pairs(n_slots: int) -> np.ndarray:
    """Return the share of slot j for all patterns B and R of one byte, as [j, B, R]."""
    all_patterns = np.arange(2**n_slots, dtype=np.uint8)
    has_slot = _unpack(all_patterns[None], n_slots).astype(int)  # [j, pattern]
    sizes = has_slot.sum(axis=0)
    r = sizes[None, :]
    b = sizes[:, None]
    is_disjoint = has_slot.T @ has_slot == 0
    q = _order_chances(n_slots)[r, b] * is_disjoint

    # [j in pattern] / its size, which is zero for the empty pattern.
    fractions = has_slot / sizes.clip(min=1)
    return q * (fractions[:, :, None] - fractions[:, None, :])


def _gains_and_losses(
    in_row: np.ndarray, in_background: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the two terms of the shares of patterns R, summed over the patterns B.

    With the weights w, and q as in the module's formula, the share of slot j is

        gain - loss = sum(q * w * [j in B] / b) - [j in R] * sum(q * w) / r,

    so that both sums are matrix products with q.

    Parameters
    ----------
    in_row : ndarray of shape (n_leaves, n_slots, n_patterns)
        One where a row's pattern has a slot, and else zero.
    in_background : ndarray of shape (n_leaves, n_slots, n_in_background)
        The same for the background's patterns.
    weights : ndarray of shape (n_leaves, n_in_background, n_parts)
        The weights of the background's patterns.

    Returns
    -------
    gains, losses : ndarray of shape (n_slots, n_leaves, n_patterns, n_parts)
    """
    n_leaves, n_slots, n_patterns = in_row.shape
    _, n_in_background, n_parts = weights.shape
    r = in_row.sum(axis=1, dtype=int)
    b = in_background.sum(axis=1, dtype=int)

    # q has shape (n_leaves, n_patterns, n_in_background). Indexing by b and then by r
    # copies whole rows, which saves a third of the time of explaining a deep forest.
    chances_by_r = _order_chances(n_slots)[:, b]
    q = chances_by_r[r, np.arange(n_leaves)[:, None]]
    # Overlaps are counted exactly in float32, which saves another tenth.
    in_row = in_row.astype(np.float32)
    in_background = in_background.astype(np.float32)
    is_disjoint = in_row.transpose(0, 2, 1) @ in_background == 0
    q *= is_disjoint

    # An empty pattern has no slot to gain or lose, so any divisor will do for it.
    weights_over_b = weights / b.clip(min=1)[..., None]
    # w * [j in B] / b, of shape (n_leaves, n_in_background, n_slots, n_parts)
    terms = in_background.transpose(0, 2, 1)[..., None] * weights_over_b[:, :, None]
    gains = q @ terms.reshape(n_leaves, n_in_background, n_slots * n_parts)
    gains = gains.reshape(n_leaves, n_patterns, n_slots, n_parts)

    loss_per_slot = q @ weights / r.clip(min=1)[..., None]
    losses = in_row.transpose(1, 0, 2)[..., None] * loss_per_slot
    return gains.transpose(2, 0, 1, 3), losses
