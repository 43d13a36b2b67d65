"""The quick products and running totals equal plain ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_baseline._metrics._fast_sums import (
    BinLayout,
    SparseProduct,
    count_true,
    dense_product,
)


@pytest.mark.parametrize("width", [1, 8, 13, 24])
@pytest.mark.parametrize("highest", [3, 17, 18, 255])
def test_packed_sums_never_carry(width, highest):
    rng = np.random.default_rng(0)
    sizes = np.r_[rng.integers(4, size=5000), 15, 16, 400]
    bins = np.arange(len(sizes)).repeat(sizes)
    values = np.r_[0.5, 2.0, -1.0, np.ones(len(bins) - 3)]
    terms = sparse.csr_array((values, (bins, rng.permutation(len(bins)))))
    product = SparseProduct(terms)
    assert product._packed is not None
    full = np.full((len(bins), width), highest, dtype=np.uint8)
    for counts in (full, rng.integers(full, endpoint=True, dtype=np.uint8)):
        assert_array_equal(product @ counts, terms @ counts.astype(float))


@pytest.mark.parametrize("n_terms", [1, 3, 5000])
def test_runs_add_up_to_the_whole_product(n_terms):
    rng = np.random.default_rng(0)
    terms = rng.random((n_terms, 1001))
    counts = rng.integers(256, size=(1001, 100), dtype=np.uint8)
    assert_allclose(dense_product(terms, counts), terms @ counts.astype(float))


def test_counting_flags_does_not_overflow_a_byte():
    flags = np.random.default_rng(0).random((1000, 3)) < 0.9
    assert_array_equal(count_true(flags), np.count_nonzero(flags, axis=0))


@pytest.mark.parametrize("lengths", [[1], [16], [300], [15, 1, 17, 40]])
def test_running_totals(lengths):
    rng = np.random.default_rng(0)
    layout = BinLayout(lengths)
    positions = [
        layout.position(np.arange(length), sequence)
        for sequence, length in enumerate(lengths)
    ]
    values = np.zeros((layout.width, 3))
    values[np.concatenate(positions)] = rng.random((sum(lengths), 3))

    running = layout.running_totals(values)
    totals = layout.totals(values)
    weighted = layout.weighted_totals(values, np.square, values)
    for sequence, bins in enumerate(positions):
        expected = values[bins].cumsum(axis=0)
        assert_allclose(running[bins], expected, 1e-12)
        assert_allclose(totals[sequence], values[bins].sum(axis=0), 1e-12)
        assert_allclose(weighted[sequence], (values[bins] * expected**2).sum(axis=0))
