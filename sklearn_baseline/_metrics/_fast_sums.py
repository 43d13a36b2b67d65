"""Quick forms of matrix products and running totals. Nothing here is statistics.

Each says which plain expression it equals, and how much longer a whole comparison
takes with that expression in its place. Except for `SparseProduct` and `count_true`,
which add whole numbers, they fix the order of floating-point additions. So a change to
them, or to their sizes, can change the last bits of a result.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ceil

import numpy as np
from scipy import sparse

# A dense product does about this many multiplications in the time of a sparse one.
_DENSE_SPEEDUP = 12
# A dense matrix with more elements than this must be half full, to bound memory.
_MOST_DENSE_ELEMENTS = 2**23

# BLAS does this many multiplications in place, and more by way of a copy.
_SMALL_PRODUCT = 10**6
# With fewer terms than this, it is the counts that must fit the cache.
_FEWEST_TERMS = 6
# Cutting a product into pieces of fewer units than this costs more than it saves.
_FEWEST_UNITS_PER_PIECE = 32

# Packing a matrix with fewer entries than this costs more than it saves.
_FEWEST_PACKED_ENTRIES = 5000
# A byte holds the sum of this many counts of up to 17, which a bootstrap's count all
# but never exceeds.
_MOST_PACKED_ADDENDS = 15
_BYTE_MAX = np.iinfo(np.uint8).max
_BYTES_PER_WORD = 8

# A running total takes this many additions of long arrays: see `BinLayout`.
_BINS_PER_CHUNK = 16


def dense_or_sparse(
    values: np.ndarray | None,
    rows: np.ndarray,
    columns: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray | sparse.csr_array:
    """Return ``csr_array((values, (rows, columns)), shape)``, dense if that is quicker.

    `values` of None means all ones. If the matrix is always sparse, ROC AUC on a
    million rows takes 1.3 times as long.
    """
    n_rows, n_columns = shape
    n_elements = n_rows * n_columns
    n_entries = len(rows)
    dense_is_quicker = n_elements <= _DENSE_SPEEDUP * n_entries
    dense_fits = n_elements <= max(_MOST_DENSE_ELEMENTS, 2 * n_entries)
    if dense_is_quicker and dense_fits:
        flat_positions = rows * n_columns + columns
        flat = np.bincount(flat_positions, weights=values, minlength=n_elements)
        return flat.reshape(shape)

    if values is None:
        values = np.ones(n_entries)
    return sparse.csr_array((values.astype(float, copy=False), (rows, columns)), shape)


def dense_product(terms: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return (terms, units) ``terms @ counts``, in pieces that fit the cache.

    In one piece, R² with 10,000 to 100,000 resampled rows takes 1.2 to 1.3 times as
    long.
    """
    n_terms = len(terms)
    n_units, n_resamples = counts.shape
    units_per_piece = _SMALL_PRODUCT // (max(n_terms, _FEWEST_TERMS) * n_resamples)
    if units_per_piece < _FEWEST_UNITS_PER_PIECE:
        units_per_piece = n_units

    sums = np.zeros((n_terms, n_resamples))
    for start in range(0, n_units, units_per_piece):
        piece = slice(start, start + units_per_piece)
        # Unlike `@`, `np.dot` releases the GIL however small the result.
        sums += np.dot(terms[:, piece], counts[piece].astype(float, copy=False))
    return sums


class SparseProduct:
    """Computes ``terms @ counts`` for sparse (sums, units) terms and any counts.

    Most bins of a curve add up the counts of a few rows. Such a sum fits in a byte, so
    the bytes of eight resamples can be added as one 64-bit word, with no carry between
    them. Without this packing, ROC AUC and average precision with 100,000 resampled
    rows take 1.7 times as long.
    """

    def __init__(self, terms: sparse.csr_array) -> None:
        self._terms = terms
        self._packed: sparse.csr_array | None = None
        if terms.nnz < _FEWEST_PACKED_ENTRIES:
            return

        # A sum can be packed if it has few entries, and they are all exactly one.
        addends = terms.copy()
        addends.data = np.where(terms.data == 1, 1, np.inf)
        is_packed = addends @ np.ones(terms.shape[1]) <= _MOST_PACKED_ADDENDS
        if terms[np.flatnonzero(is_packed)].nnz <= terms.nnz / 2:
            return
        packed = sparse.csr_array(terms * is_packed[:, np.newaxis], dtype=np.uint64)
        packed.eliminate_zeros()
        self._packed = packed

        # The other sums are a plain product, over only the units that they hold.
        self._other_sums = np.flatnonzero(~is_packed)
        other_terms = terms[self._other_sums]
        self._other_units = np.unique(other_terms.indices)
        self._other_terms = other_terms[:, self._other_units]

    def __matmul__(self, counts: np.ndarray) -> np.ndarray:
        if self._packed is None or not _sums_fit_bytes(counts):
            return self._terms @ counts
        n_resamples = counts.shape[1]
        words = self._packed @ _as_words(counts)
        sums = words.view(np.uint8)[:, :n_resamples].astype(float)
        sums[self._other_sums] = self._other_terms @ counts[self._other_units]
        return sums


def _sums_fit_bytes(counts: np.ndarray) -> bool:
    """Return whether the counts are bytes, and no packed sum of them can overflow."""
    if counts.dtype != np.uint8:
        return False
    return int(counts.max()) * _MOST_PACKED_ADDENDS <= _BYTE_MAX


def _as_words(counts: np.ndarray) -> np.ndarray:
    """View (units, resamples) bytes as 64-bit words, padded with zeros to fill them."""
    n_missing = -counts.shape[1] % _BYTES_PER_WORD
    if n_missing:
        counts = np.pad(counts, [(0, 0), (0, n_missing)])
    return np.ascontiguousarray(counts).view(np.uint64)


def count_true(flags: np.ndarray) -> np.ndarray:
    """Return ``np.count_nonzero(flags, axis=0)`` for a matrix of booleans.

    With that expression, the median absolute error takes 1.2 to 1.3 times as long.
    """
    return np.einsum("ij->j", flags.view(np.uint8), dtype=np.int32)


class BinLayout:
    """Stores some sequences of ordered bins so that their running totals are quick.

    `np.cumsum` adds one number at a time. So each sequence is padded with empty bins
    and cut into chunks. The first bins of all the chunks are stored together, as one
    layer, then the second bins, and so on. With chunks of three, the bins 0 to 5 would
    be stored as 0 3, 1 4, 2 5. A running total then takes one addition for each layer.

    With `np.cumsum`, ROC AUC with 10,000 to 100,000 resampled rows takes 1.2 times as
    long, average precision 1.5 times, and the median absolute error 1.9 times.

    `lengths` gives the number of bins in each sequence. The methods take (`width`,
    resamples) values, with each bin at its `position`.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        n_chunks = np.array([ceil(length / _BINS_PER_CHUNK) for length in lengths])
        self._n_sequences = len(lengths)
        self._chunks_per_sequence = n_chunks
        self._first_chunks = np.cumsum(n_chunks) - n_chunks
        self._n_chunks = int(n_chunks.sum())
        self.width = _BINS_PER_CHUNK * self._n_chunks

    def position(self, bins: np.ndarray, sequence: int = 0) -> np.ndarray:
        """Return where these bins of one sequence are stored."""
        chunks = bins // _BINS_PER_CHUNK
        layers = bins - chunks * _BINS_PER_CHUNK
        return layers * self._n_chunks + (chunks + self._first_chunks[sequence])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Return the (sequences, resamples) total of each sequence."""
        if self._n_sequences == 1:
            return np.ones((1, len(values))) @ values
        chunk_totals = self._layers(values).sum(axis=0)
        return np.add.reduceat(chunk_totals, self._first_chunks, axis=0)

    def running_totals(self, values: np.ndarray) -> np.ndarray:
        """Return the total of each bin and of those before it in its sequence.

        The result's last row is the total of the whole last sequence.
        """
        result = np.empty(values.shape)
        result_layers = self._layers(result)
        for layer, running in enumerate(self._running_totals_by_layer(values)):
            result_layers[layer] = running
        return result

    def weighted_totals(
        self,
        weights: np.ndarray,
        function: Callable[..., np.ndarray],
        *values: np.ndarray,
    ) -> np.ndarray:
        """Return the `totals` of ``weights * function(*map(running_totals, values))``.

        `function` must work element by element, as it is given one layer at a time,
        which stays in the cache. On whole arrays, average precision with 100,000
        resampled rows takes 1.15 times as long.
        """
        by_layer = [self._running_totals_by_layer(array) for array in values]
        chunk_totals = np.zeros((self._n_chunks, weights.shape[1]))
        for layer_weights in self._layers(weights):
            running = [next(layers) for layers in by_layer]
            chunk_totals += layer_weights * function(*running)
        # One total for each chunk is laid out as a single layer is.
        return self.totals(chunk_totals)

    def _layers(self, values: np.ndarray) -> np.ndarray:
        """View the values as (layers, chunks, resamples)."""
        return values.reshape(-1, self._n_chunks, values.shape[1])

    def _running_totals_by_layer(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each layer's running totals, in one array that each step overwrites."""
        layers = self._layers(values)

        # Each chunk starts from the total of the earlier chunks of its sequence.
        running = np.zeros(layers.shape[1:])
        np.cumsum(layers.sum(axis=0)[:-1], axis=0, out=running[1:])
        if self._n_sequences > 1:
            earlier_sequences = running[self._first_chunks]
            running -= earlier_sequences.repeat(self._chunks_per_sequence, axis=0)

        for layer in layers:
            running += layer
            yield running
