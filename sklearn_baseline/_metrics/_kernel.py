"""Kernels: every metric as a function of weighted sums over rows.

A resample is a vector of counts, so the sums of a whole batch of resamples are one
matrix product. Ranking metrics and quantiles fit too: their terms are sparse, with a
column for each threshold, and their `finish` accumulates along those columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ._tally import Tally

# The most sums to hold at once, however many classes or thresholds there are.
_MAX_SUMS = 2**21
# A dense product does about this many multiplications in the time of a sparse one.
_DENSE_SPEED = 12
_MAX_DENSE = 2**23


@dataclass(frozen=True, eq=False)
class Kernel:
    """One model's score on any resample of one set of rows.

    Each of `terms` has a row for each scored row: a vector, a matrix or a
    `Tally`. `finish` takes the total weight of each resample, then the weighted sums of
    each of the terms as (columns, resamples), and returns a score for each resample.
    """

    terms: tuple[Any, ...]
    finish: Callable[..., np.ndarray]
    losses: np.ndarray | None = None  # each row's loss, where that has no upper limit


def mean_of(values: np.ndarray, *, unbounded: bool = False) -> Kernel:
    """Return the kernel of the weighted mean of one value for each row."""
    return Kernel((values,), _mean, values if unbounded else None)


def _mean(total: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return sums[0] / total


def divide(top: Any, bottom: Any, otherwise: Any) -> np.ndarray:
    """Return ``top / bottom``, or `otherwise` where `bottom` is zero."""
    return np.where(bottom != 0, top / np.where(bottom != 0, bottom, 1), otherwise)


def by_unit(
    terms: Any, weights: np.ndarray | None, units: np.ndarray | None, n_units: int
) -> Any:
    """Return each unit's weighted sum of `terms`, as (columns, units)."""
    if not isinstance(terms, Tally):
        columns = terms.reshape(len(terms), -1).T
        columns = columns if weights is None else columns * weights
        if units is None:
            return columns
        return np.array([np.bincount(units, column, n_units) for column in columns])
    values, shape = terms.weighted(weights), (terms.width, n_units)
    owners = terms.at_entries(np.arange(n_units) if units is None else units)
    size = terms.width * n_units
    if size <= min(_DENSE_SPEED * len(owners), max(_MAX_DENSE, 2 * len(owners))):
        cells = terms.columns * n_units
        cells += owners
        return np.bincount(cells, values, size).reshape(shape)
    values = (
        np.ones(len(owners)) if values is None else values.astype(float, copy=False)
    )
    return sparse.csr_array((values, (terms.columns, owners)), shape)


class KernelStatistic:
    """Scores several kernels on batches of resamples of the same rows.

    `units` gives each row's resampling unit, or is None when rows are the units.
    """

    def __init__(
        self,
        kernels: Sequence[Kernel],
        n_rows: int,
        weights: np.ndarray | None,
        units: np.ndarray | None,
    ) -> None:
        n_units = n_rows if units is None else int(units.max()) + 1
        if units is None:
            mass = np.ones(n_rows) if weights is None else weights
        else:
            mass = np.bincount(units, weights)

        # Terms that depend only on the target are shared, and summed once.
        distinct = {id(terms): terms for kernel in kernels for terms in kernel.terms}
        dense, n_dense = [mass[np.newaxis]], 1
        self._sparse: list[SparseProduct] = []
        widest = 0
        places: dict[int, tuple[int, slice]] = {}
        for key, terms in distinct.items():
            block = by_unit(terms, weights, units, n_units)
            if sparse.issparse(block):
                self._sparse.append(SparseProduct(block))
                widest = max(widest, block.shape[0])
                places[key] = len(self._sparse), slice(None)
            else:
                dense.append(block)
                places[key] = 0, slice(n_dense, n_dense := n_dense + len(block))
        self._dense = np.concatenate(dense, dtype=float)
        self._finishes = [
            (kernel.finish, [places[id(terms)] for terms in kernel.terms])
            for kernel in kernels
        ]
        self._step = max(1, _MAX_SUMS // max(n_dense, widest))

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the total weight, then each score, for (units, resamples) counts."""
        steps = range(0, counts.shape[1], self._step)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.hstack(
                [self._score(counts[:, i : i + self._step]) for i in steps]
            )

    def _score(self, counts: np.ndarray) -> np.ndarray:
        dense = dense_product(self._dense, counts)

        def sums(block: int, columns: slice) -> np.ndarray:
            return self._sparse[block - 1] @ counts if block else dense[columns]

        scores = [
            finish(dense[0], *(sums(*place) for place in places))
            for finish, places in self._finishes
        ]
        return np.vstack([dense[0], *scores])


# BLAS multiplies matrices this small in place, and larger ones by way of a copy.
_SMALL_PRODUCT = 10**6
_MANY_ENTRIES = 5000
_SMALL_SUM = 15


def dense_product(terms: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return ``terms @ counts``; if the terms are few, by runs that fit the cache."""
    step = _SMALL_PRODUCT // (max(len(terms), 6) * counts.shape[1])
    if step < 32:
        step = len(counts)
    sums = np.zeros((len(terms), counts.shape[1]))
    for i in range(0, len(counts), step):
        run = counts[i : i + step].astype(float, copy=False)
        # Unlike `@`, this releases the GIL however small the result.
        sums += np.dot(terms[:, i : i + step], run)
    return sums


class SparseProduct:
    """Multiplies sparse terms by counts, eight resamples in one addition if it can.

    Most bins of a curve add up the counts of a few rows. Such a sum fits in a byte, so
    eight bytes can be added as one 64-bit word, with no carry between them.
    """

    def __init__(self, terms: sparse.csr_array) -> None:
        self._terms, self._packed = terms, None
        if terms.nnz < _MANY_ENTRIES:
            return
        large = terms.copy()
        large.data = np.where(terms.data == 1, 1, np.inf)
        small = large @ np.ones(terms.shape[1]) <= _SMALL_SUM
        if terms[np.flatnonzero(small)].nnz > terms.nnz / 2:
            packed = sparse.csr_array(terms * small[:, np.newaxis], dtype=np.uint64)
            packed.eliminate_zeros()
            self._packed, self._others = packed, np.flatnonzero(~small)
            self._units = np.unique(terms[self._others].indices)
            self._rest = terms[self._others][:, self._units]

    def __matmul__(self, counts: np.ndarray) -> np.ndarray:
        if (
            self._packed is None
            or counts.dtype != np.uint8
            or int(counts.max()) * _SMALL_SUM > 255
        ):
            return self._terms @ counts
        width = counts.shape[1]
        padded = np.pad(counts, [(0, 0), (0, -width % 8)]) if width % 8 else counts
        words = self._packed @ np.ascontiguousarray(padded).view(np.uint64)
        sums = words.view(np.uint8)[:, :width].astype(float)
        sums[self._others] = self._rest @ counts[self._units]
        return sums
