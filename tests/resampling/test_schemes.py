"""Each scheme draws the distribution that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_baseline._metrics._target import Target
from sklearn_baseline._resampling._blocks import Blocks
from sklearn_baseline._resampling._multinomial import _poisson_table
from sklearn_baseline._resampling._schemes import Cells, Rows, Stratified


def rows(n):
    return Target(np.zeros((n, 1)), None, ())


def assert_follows(values, chances):
    """Chi-squared test that `values` are 0, 1, ... with these chances."""
    observed = np.bincount(values.astype(int).ravel(), minlength=len(chances))
    expected = chances * values.size
    common = expected >= 10
    rest = values.size - observed[common].sum(), values.size - expected[common].sum()
    statistic = ((observed - expected)[common] ** 2 / expected[common]).sum()
    statistic += (rest[0] - rest[1]) ** 2 / max(rest[1], 1)
    assert stats.chi2.sf(statistic, common.sum()) > 1e-4


@pytest.mark.parametrize("level", [0, 3, 8, 30])
def test_the_table_holds_the_poisson_chances_exactly(level):
    first = _poisson_table(level)
    fours, chances, left = np.sort(first.values), 0, 1
    for table in (first, first.next_table):
        slots = np.bincount(np.searchsorted(fours, table.slots), minlength=len(fours))
        chances, left = chances + left * slots / 2**16, left * (1 - slots.sum() / 2**16)
    chances += (
        left * np.diff(table.cumulative_left_over, prepend=0)[np.argsort(table.values)]
    )
    mean = max(1 - 2.5 * 2 ** (-level / 2), 0.1)
    # SciPy 1.11 works in single precision on small integer types.
    counts = fours.view(np.uint8).reshape(-1, 4).astype(int)
    expected = stats.poisson.pmf(counts, mean).prod(axis=1)
    assert_allclose(chances, expected, rtol=0, atol=1e-14)
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("n", [1, 2, 7, 12, 50, 1001])
def test_rows_are_multinomial(n):
    counts = Rows(rows(n)).draw(np.random.default_rng(0), 2_000_000 // max(n, 20))
    assert_array_equal(counts.sum(axis=0), n)
    # The count of any set of units is binomial: this tests their dependence too.
    for units in [slice(0, 1), slice(n - 1, n), slice(0, 2), slice(0, n, 2)]:
        share = len(counts[units]) / n
        chances = stats.binom.pmf(np.arange(n + 1), n, share)
        assert_follows(counts[units].sum(axis=0), chances)
    assert_allclose((counts == 0).mean(), (1 - 1 / n) ** n, atol=2e-3)


def test_neighbouring_resamples_are_independent():
    counts = Rows(rows(200)).draw(np.random.default_rng(0), 10_000)
    assert (
        abs(np.corrcoef(counts[:, ::2].ravel(), counts[:, 1::2].ravel())[0, 1]) < 4e-3
    )


def test_strata_keep_their_sizes():
    strata = np.random.default_rng(0).permutation(np.repeat([0, 2, 5], [1, 9, 40]))
    counts = Stratified(Target(strata, None, (np.arange(6),))).draw(
        np.random.default_rng(1), 20_000
    )
    for stratum in (0, 2, 5):
        own = counts[strata == stratum]
        assert_array_equal(own.sum(axis=0), len(own))
        chances = stats.binom.pmf(np.arange(len(own) + 1), len(own), 1 / len(own))
        assert_follows(own[-1], chances)


def test_cells_count_as_their_rows_would():
    scheme = Cells(rows(1000), sizes=np.array([1, 30, 969]))
    counts = scheme.draw(np.random.default_rng(0), 20_000)
    assert_array_equal(counts.sum(axis=0), 1000)
    assert_follows(counts[1], stats.binom.pmf(np.arange(1001), 1000, 0.03))


@pytest.mark.parametrize(("n", "size"), [(10, 3), (10, 10), (12, 4), (7, 1), (1, 1)])
def test_blocks_are_runs_that_wrap_around(n, size):
    starts = np.random.default_rng(0).integers(n, size=(50, -(-n // size)))
    drawn = (starts[:, :, None] + np.arange(size)).reshape(50, -1)[:, :n] % n
    expected = np.array([np.bincount(own, minlength=n) for own in drawn]).T
    assert_array_equal(
        Blocks(rows(n), given_block_size=size).draw(np.random.default_rng(0), 50),
        expected,
    )


@pytest.mark.parametrize(
    "scheme",
    [
        Rows(rows(7)),
        Rows(rows(900)),
        Blocks(rows(95), given_block_size=10),
        Cells(rows(1000), sizes=np.array([5, 999])),
    ],
)
def test_the_jackknife_leaves_each_row_out_once(scheme):
    partition = scheme.partition(np.random.default_rng(0))
    halves = [(0, 3), (3, partition.n_parts)]
    left_out = scheme.observed() - np.hstack([partition.without(*h) for h in halves])
    assert left_out.min() == 0
    assert_array_equal(left_out.sum(axis=1), scheme.observed()[:, 0])
