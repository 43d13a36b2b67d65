"""Running means and quantiles equal NumPy's on every prefix of every series."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_baseline._baselines._running import (
    Prefixes,
    running_means,
    running_quantiles,
)

QUICK = settings(max_examples=40, derandomize=True, deadline=None, database=None)
# Small whole numbers make ties, and a run may be empty.
VALUES = st.integers(-3, 3).map(float) | st.floats(-1e6, 1e6, allow_subnormal=False)
RUNS = st.lists(st.lists(VALUES, max_size=20), min_size=1, max_size=4)
# These are exact in binary, so NumPy too sees where a share is met exactly.
LEVELS = np.arange(9) / 8


def every_prefix(runs):
    """Return the runs end to end, and all their prefixes in a shuffled order."""
    edges = np.cumsum([0, *map(len, runs)])
    pairs = [
        (start, start + length)
        for start, run in zip(edges, runs, strict=False)
        for length in range(len(run) + 1)
    ]
    starts, stops = np.random.default_rng(0).permutation(pairs).T
    return np.concatenate(runs), Prefixes(edges, starts, stops)


def stretches(values, prefixes):
    return [values[a:b] for a, b in zip(prefixes.starts, prefixes.stops, strict=True)]


def numpy_quantiles(values, prefixes):
    return [
        np.quantile(past, LEVELS, method="averaged_inverted_cdf")
        if len(past)
        else np.zeros_like(LEVELS)
        for past in stretches(values, prefixes)
    ]


@QUICK
@given(RUNS)
def test_means_equal_numpy(runs):
    values, prefixes = every_prefix(runs)
    columns = np.column_stack([values, np.abs(values)])
    expected = [
        past.mean(axis=0) if len(past) else [0, 0]
        for past in stretches(columns, prefixes)
    ]
    assert_allclose(running_means(columns, prefixes), expected, atol=1e-8)


@QUICK
@given(RUNS)
def test_quantiles_equal_numpy(runs):
    values, prefixes = every_prefix(runs)
    found = running_quantiles(values, prefixes, LEVELS)
    assert_allclose(found, numpy_quantiles(values, prefixes), atol=1e-8)


@QUICK
@given(RUNS)
def test_prefixes_among_some_rows_hold_just_those(runs):
    values, prefixes = every_prefix(runs)
    kept = stretches(values[values > 0], prefixes.among(values > 0))
    for found, past in zip(kept, stretches(values, prefixes), strict=True):
        assert_array_equal(found, past[past > 0])


@pytest.mark.parametrize("length", [127, 128, 255, 256, 257, 32_767, 32_768, 65_536])
def test_quantiles_at_the_limits_of_small_integer_types(length):
    values = np.random.default_rng(0).normal(size=length)
    stops = np.array([1, length // 2, length - 1, length])
    prefixes = Prefixes(np.array([0, length]), np.zeros_like(stops), stops)
    found = running_quantiles(values, prefixes, LEVELS)
    assert_allclose(found, numpy_quantiles(values, prefixes))


def test_a_share_that_is_exact_but_for_rounding_is_met_halfway():
    values = np.arange(1.0, 101)  # 100 * 0.07 is above 7, and 100 * 0.29 below 29
    prefixes = Prefixes(np.array([0, 100]), np.array([0]), np.array([100]))
    found = running_quantiles(values, prefixes, np.array([0.07, 0.29]))
    assert_array_equal(found, [[7.5, 29.5]])


def test_a_small_series_keeps_its_digits_behind_a_large_one():
    values = np.array([[1e18], [1e18], [1e-3], [3e-3]])
    prefixes = Prefixes(np.array([0, 2, 4]), np.array([2]), np.array([4]))
    assert_allclose(running_means(values, prefixes), [[2e-3]])
