"""The quick products equal plain ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_baseline._metrics._kernel import SparseProduct, dense_product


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
