"""Kernels: every metric as a function of weighted sums over the rows.

A resample is a vector of counts, so the sums of a whole batch of resamples are one
matrix product. Ranking metrics and quantiles fit too: their terms are sparse, with a
column for each threshold, and their `finish` accumulates along those columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from ._fast_sums import SparseProduct, dense_or_sparse, dense_product
from ._tally import Tally

# Sums that should cancel leave rounding error, which must not be divided by. What is
# left counts as zero below this share of the sums.
CANCELLATION_TOLERANCE = 1e-13
# The same weight, added up in two orders, can differ by this share. It allows for the
# long chains of additions in a running total.
WEIGHT_TOLERANCE = 1e-12

# The most sums to hold in memory at once, however many classes or thresholds there are.
_MOST_SUMS = 2**21

# A (rows,) vector, a (rows, columns) matrix, or a sparse matrix of that shape.
Terms: TypeAlias = np.ndarray | Tally


@dataclass(frozen=True, eq=False)
class Kernel:
    """One predictor's value of a metric, on any resample of one set of rows.

    Attributes
    ----------
    terms : What is summed. A row counts by its weight, times the number of times that
        the resample drew it.
    finish : ``finish(total, *sums)`` returns the (resamples,) values of the metric.
        `total` is the (resamples,) weight of all the rows. It is followed by the
        (columns, resamples) sums of each of the `terms`, in order. A resample on which
        the metric is undefined gets NaN.
    losses : Each row's (rows,) loss, where that has no upper limit. It shows whether a
        few rows dominate the score.
    """

    terms: tuple[Terms, ...]
    finish: Callable[..., np.ndarray]
    losses: np.ndarray | None = None


def mean_of(values: np.ndarray, *, unbounded: bool = False) -> Kernel:
    """Return the kernel of the weighted mean of (rows,) values.

    `unbounded` says that the values are losses with no upper limit.
    """
    losses = values if unbounded else None
    return Kernel((values,), _finish_mean, losses)


def _finish_mean(total: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return sums[0] / total


def divide(
    numerator: np.ndarray | float,
    denominator: np.ndarray | float,
    otherwise: np.ndarray | float,
) -> np.ndarray:
    """Return ``numerator / denominator``, or `otherwise` where that divides by zero."""
    is_defined = denominator != 0
    quotient = numerator / np.where(is_defined, denominator, 1)
    return np.where(is_defined, quotient, otherwise)


def subtract_or_zero(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Return ``whole - part``, or exactly zero where only rounding error is left."""
    rest = whole - part
    return np.where(rest > CANCELLATION_TOLERANCE * whole, rest, 0.0)


def sum_by_unit(
    terms: Terms, weights: np.ndarray | None, units: np.ndarray | None, n_units: int
) -> np.ndarray | sparse.csr_array:
    """Return the (columns, units) weighted sums of `terms` over the rows of each unit.

    `units` gives each row's unit, or is None when the rows are the units.
    """
    if isinstance(terms, Tally):
        if units is None:
            units = np.arange(n_units)
        return dense_or_sparse(
            terms.weighted_values(weights),
            rows=terms.columns,
            columns=terms.at_entries(units),
            shape=(terms.width, n_units),
        )

    columns = terms.reshape(len(terms), -1).T
    if weights is not None:
        columns = columns * weights
    if units is None:
        return columns
    return np.array([np.bincount(units, column, n_units) for column in columns])


class _PreparedKernel(NamedTuple):
    """A kernel's `finish`, and where the sums of each of its terms come from."""

    finish: Callable[..., np.ndarray]
    # Some rows of the dense product that all kernels share, or a product of its own.
    sources: list[slice | SparseProduct]


class KernelStatistic:
    """Scores several kernels on batches of resamples of the same rows.

    `weights` are the rows' (rows,) weights, if they have any. `units` gives each row's
    resampling unit, or is None when the rows are the units.
    """

    def __init__(
        self,
        kernels: Sequence[Kernel],
        n_rows: int,
        weights: np.ndarray | None,
        units: np.ndarray | None,
    ) -> None:
        if units is None:
            unit_weights = np.ones(n_rows) if weights is None else weights
        else:
            unit_weights = np.bincount(units, weights)
        n_units = len(unit_weights)

        # Terms of the target alone are one object in all kernels, and are summed once.
        terms_by_id = {id(terms): terms for kernel in kernels for terms in kernel.terms}

        # All dense terms are stacked in one matrix, whose first row gives the total.
        dense_matrices = [unit_weights[np.newaxis]]
        n_dense_sums = 1
        most_sparse_sums = 0
        source_by_id: dict[int, slice | SparseProduct] = {}
        for key, terms in terms_by_id.items():
            matrix = sum_by_unit(terms, weights, units, n_units)
            n_sums = matrix.shape[0]
            if sparse.issparse(matrix):
                source_by_id[key] = SparseProduct(matrix)
                most_sparse_sums = max(most_sparse_sums, n_sums)
            else:
                source_by_id[key] = slice(n_dense_sums, n_dense_sums + n_sums)
                dense_matrices.append(matrix)
                n_dense_sums += n_sums
        self._dense_terms = np.concatenate(dense_matrices, dtype=float)
        self._batch_size = max(1, _MOST_SUMS // max(n_dense_sums, most_sparse_sums))

        self._kernels = []
        for kernel in kernels:
            sources = [source_by_id[id(terms)] for terms in kernel.terms]
            self._kernels.append(_PreparedKernel(kernel.finish, sources))

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Score the resamples whose (units, resamples) `counts` are given.

        The result is (1 + kernels, resamples): the total weight of each resample, then
        each kernel's value in the metric's own sign.
        """
        batches = []
        with np.errstate(divide="ignore", invalid="ignore"):
            for start in range(0, counts.shape[1], self._batch_size):
                batches.append(self._score(counts[:, start : start + self._batch_size]))
        return np.hstack(batches)

    def _score(self, counts: np.ndarray) -> np.ndarray:
        dense_sums = dense_product(self._dense_terms, counts)
        total = dense_sums[0]
        values = []
        for kernel in self._kernels:
            sums = []
            for source in kernel.sources:
                if isinstance(source, slice):
                    sums.append(dense_sums[source])
                else:
                    sums.append(source @ counts)
            values.append(kernel.finish(total, *sums))
        return np.vstack([total, *values])
