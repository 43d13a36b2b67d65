"""Means and quantiles of what each of many series had seen by each of many times.

The values are sorted by series and then by time, so what is known at one time is a
prefix of a series' run of rows. All prefixes are summarised at once, in a time that
hardly depends on their number.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._metrics._kernel import WEIGHT_TOLERANCE


class Prefixes(NamedTuple):
    """Stretches ``values[start:stop]`` that each begin where a run of rows begins."""

    run_edges: np.ndarray  # (runs + 1,) where each run starts, and where the last ends
    starts: np.ndarray  # (prefixes,)
    stops: np.ndarray  # (prefixes,)

    @property
    def lengths(self) -> np.ndarray:
        """(prefixes,) the number of rows in each."""
        return self.stops - self.starts

    def select(self, is_wanted: np.ndarray) -> "Prefixes":
        """Return those of the prefixes for which the mask is true."""
        return Prefixes(self.run_edges, self.starts[is_wanted], self.stops[is_wanted])

    def among(self, is_kept: np.ndarray) -> "Prefixes":
        """Return the same prefixes, as positions among the kept rows alone."""
        n_kept_before = np.concatenate([[0], is_kept.cumsum()])
        return Prefixes(*(n_kept_before[positions] for positions in self))


def running_means(values: np.ndarray, prefixes: Prefixes) -> np.ndarray:
    """Return (prefixes, columns) the means of (rows, columns) values; 0 if empty."""
    # One sum over all runs would lose a small series' digits behind a large one's.
    sums = np.zeros((len(values) + 1, values.shape[1]))
    for start, stop in pairwise(prefixes.run_edges.tolist()):
        np.cumsum(values[start:stop], axis=0, out=sums[start + 1 : stop + 1])

    lengths = prefixes.lengths[:, np.newaxis]
    return np.where(lengths > 0, sums[prefixes.stops] / np.maximum(lengths, 1), 0.0)


def running_quantiles(
    values: np.ndarray, prefixes: Prefixes, levels: np.ndarray
) -> np.ndarray:
    """Return (prefixes, levels) the quantiles of (rows,) values; 0 if empty.

    Each is the least value with that share at or below it, or halfway to the next where
    the share is exact. That minimises the pinball loss, and gives the usual median.
    """
    quantiles = np.zeros((len(prefixes.starts), len(levels)))
    is_filled = prefixes.lengths > 0
    if not is_filled.any():
        return quantiles
    starts = prefixes.starts[is_filled, np.newaxis]
    stops = prefixes.stops[is_filled, np.newaxis]

    # The two orders are the same, unless the share is exact.
    wanted = (stops - starts) * levels
    just_around = np.stack(
        [wanted * (1 - WEIGHT_TOLERANCE), wanted * (1 + WEIGHT_TOLERANCE)]
    )
    orders = np.minimum(just_around.astype(np.intp), stops - starts - 1)

    sorted_values, ranks = _sort_each_run(values, prefixes.run_edges)
    chosen_ranks = _smallest_in_stretches(ranks, starts, stops, orders)
    quantiles[is_filled] = sorted_values[starts + chosen_ranks].mean(axis=0)
    return quantiles


def _sort_each_run(
    values: np.ndarray, run_edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values sorted within each run, and each row's rank within its run."""
    order = np.empty(len(values), dtype=np.intp)
    for start, stop in pairwise(run_edges.tolist()):
        order[start:stop] = values[start:stop].argsort()

    run_start_of_row = run_edges[:-1].repeat(np.diff(run_edges))
    order += run_start_of_row
    longest = np.diff(run_edges).max()
    ranks = np.empty(len(values), dtype=np.min_scalar_type(longest))
    ranks[order] = np.arange(len(values)) - run_start_of_row
    return values[order], ranks


def _smallest_in_stretches(
    ranks: np.ndarray, starts: np.ndarray, stops: np.ndarray, orders: np.ndarray
) -> np.ndarray:
    """Return ``sorted(ranks[start:stop])[order]`` for every stretch at once.

    The answer is found bit by bit, from the highest. If a stretch has more than `order`
    ranks in which the bit is 0, the answer is one of those. Otherwise it is among the
    others. Moving all ranks with a 0 to the front, in order, leaves either kind as a
    stretch again. This is the query of a wavelet matrix.
    """
    answers = np.zeros_like(orders)
    n_zeros_before = np.zeros(len(ranks) + 1, dtype=np.min_scalar_type(-len(ranks) - 1))
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_zero = ranks & (1 << bit) == 0
        np.cumsum(is_zero, out=n_zeros_before[1:])
        zeros_start = n_zeros_before[starts]
        zeros_stop = n_zeros_before[stops]
        n_zeros = zeros_stop - zeros_start

        is_one = orders >= n_zeros
        answers += is_one << bit
        orders = orders - is_one * n_zeros
        first_one = n_zeros_before[-1]
        starts = np.where(is_one, first_one + (starts - zeros_start), zeros_start)
        stops = np.where(is_one, first_one + (stops - zeros_stop), zeros_stop)
        ranks = np.concatenate([ranks.compress(is_zero), ranks.compress(~is_zero)])
    return answers
