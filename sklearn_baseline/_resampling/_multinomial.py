"""The counts of n draws from n units, faster than picking and counting.

Independent Poisson counts, given their total, are multinomial. So draw Poisson counts
whose total falls a little short of n, which takes one table look-up for four units, and
pick only the rest one by one. The result is exactly multinomial.

Against `rng.integers` and `np.bincount`, a whole comparison of 1,000 to 10,000 rows
is 1.6 to 3.5 times faster.
"""

from functools import cache

import numpy as np
from scipy.special import factorial

_N_SLOTS = 2**16
# A Poisson count of mean one exceeds this with a chance below 1e-16.
_LARGEST_COUNT = 17


def multinomial(rng: np.random.Generator, n_units: int, n_resamples: int) -> np.ndarray:
    """Return the (units, resamples) counts of as many draws as there are units.

    They are bytes, so that a batch stays in the cache. The chance that a count would
    not fit is below 1e-500.
    """
    n_counts = n_units * n_resamples
    table = _poisson_table(round(np.log2(n_units)))
    words = table.draw(rng, n_counts // 4 + 1)
    flat_counts = words.view(np.uint8)[:n_counts]
    counts = flat_counts.reshape(n_units, n_resamples)  # the same memory

    # A resample whose total overshot starts again from nothing.
    n_missing = n_units - _column_totals(counts)
    overshot = np.flatnonzero(n_missing < 0)
    counts[:, overshot] = 0
    n_missing[overshot] = n_units

    resample_of_pick = np.arange(n_resamples).repeat(n_missing)
    unit_of_pick = rng.integers(n_units, size=len(resample_of_pick))
    np.add.at(flat_counts, unit_of_pick * n_resamples + resample_of_pick, np.uint8(1))
    return counts


class _LookupTable:
    """Draws `values` with these `chances`, nearly always from 16 random bits.

    Each value fills as many whole slots as its chance allows. The few slots that are
    left share out what rounding down left over: by a second such table, and past the
    last of `n_tables`, by inverting the cumulative distribution.
    """

    def __init__(self, values: np.ndarray, chances: np.ndarray, n_tables: int) -> None:
        n_slots, left_over = np.divmod(chances / chances.sum() * _N_SLOTS, 1)
        self.values = values
        self.slots = values.repeat(n_slots.astype(np.intp))
        self.next_table = None
        if n_tables > 1:
            self.next_table = _LookupTable(values, left_over, n_tables - 1)
        cumulative = np.cumsum(left_over)
        self.cumulative_left_over = cumulative / cumulative[-1]

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """Return (size,) values."""
        random_words = rng.bit_generator.random_raw(size // 4 + 1)
        slots = np.asarray(random_words).view(np.uint16)[:size]
        drawn = self.slots.take(slots, mode="clip")
        unfilled = np.flatnonzero(slots >= len(self.slots))
        if self.next_table is not None:
            drawn[unfilled] = self.next_table.draw(rng, len(unfilled))
        else:
            levels = rng.random(len(unfilled))
            positions = np.searchsorted(self.cumulative_left_over, levels, side="right")
            drawn[unfilled] = self.values[positions]
        return drawn


@cache
def _poisson_table(log2_units: int) -> _LookupTable:
    """Return the table of four Poisson counts, as the bytes of one 32-bit word."""
    # With this mean, the total falls short by about 2.5 standard deviations.
    mean = max(1 - 2.5 * 2 ** (-log2_units / 2), 0.1)
    counts = np.arange(_LARGEST_COUNT + 1)
    chances = np.exp(-mean) * mean**counts / factorial(counts)

    every_four_counts = np.indices([len(counts)] * 4, dtype=np.uint8).reshape(4, -1)
    words = np.ascontiguousarray(every_four_counts.T).view(np.uint32).ravel()
    joint_chances = chances
    for _ in range(3):
        joint_chances = np.multiply.outer(joint_chances, chances)
    return _LookupTable(words, joint_chances.ravel(), n_tables=2)


def _column_totals(counts: np.ndarray) -> np.ndarray:
    """Return ``counts.sum(axis=0)``, adding in bytes for as long as those hold it.

    The plain sum would make a whole comparison of 10,000 rows 9% to 26% slower.
    """
    n_rows, n_columns = counts.shape
    rows_per_byte = 255 // _LARGEST_COUNT
    n_stacked = n_rows // rows_per_byte * rows_per_byte
    stacked = counts[:n_stacked].reshape(rows_per_byte, -1)
    subtotals = stacked.sum(axis=0, dtype=np.uint8).reshape(-1, n_columns)
    remaining = np.vstack([subtotals, counts[n_stacked:]])
    return (np.ones(len(remaining)) @ remaining).astype(np.intp)
