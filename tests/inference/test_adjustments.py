"""Each adjustment moves an interval to a known truth, so none can be switched off."""

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

from sklearn_baseline import BaselineComparator, compare_predictions
from sklearn_baseline._inference._adjustments import Ends
from sklearn_baseline._inference._bootstrap import Bootstrap
from sklearn_baseline._inference._effective_size import (
    autocorrelation_time,
    kish_size,
    satterthwaite_size,
)
from sklearn_baseline._inference._intervals import Quantity, ends, half_widths

Z = stats.norm.isf(0.025)


def normal(n_resamples=20_000, estimate=0.0, scale=1.0, size=1e9, **others):
    """A quantity whose resamples are the quantiles of a normal around zero."""
    resampled = stats.norm.ppf((np.arange(n_resamples) + 0.5) / n_resamples)
    bootstrap = Bootstrap(estimate, scale * resampled, np.zeros(0))
    return Quantity(bootstrap=bootstrap, method="auto", effective_size=size, **others)


def test_with_nothing_to_adjust_it_is_the_percentile_interval():
    assert ends(normal(), 0.025) == pytest.approx((-Z, Z), rel=1e-3)


def test_a_far_tail_reaches_beyond_the_resamples():
    z = stats.norm.isf(1e-6)
    assert ends(normal(1000), 1e-6) == pytest.approx((-z, z), rel=0.01)


def test_a_bias_leaves_room_for_the_percentile_and_the_basic_interval():
    assert ends(normal(estimate=-0.3), 0.025) == pytest.approx((-0.3 - Z, Z), rel=1e-3)


def test_a_small_sample_gets_students_interval():
    sample = np.random.default_rng(0).normal(size=6)
    sample -= sample.mean()
    mean = normal(scale=sample.std() / np.sqrt(6), size=6)
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert ends(mean, 0.025) == pytest.approx(tuple(expected), rel=1e-3)


def test_a_skewed_mean_reaches_as_far_as_the_bootstrap_t():
    n = 200
    sample = stats.expon.ppf((np.arange(n) + 0.5) / n)
    drawn = np.random.default_rng(0).choice(sample, (40_000, n))
    t = (drawn.mean(axis=1) - sample.mean()) / drawn.std(axis=1)
    expected = -np.quantile(t, 0.025) * sample.std()
    jackknifed = (sample.sum() - sample) / (n - 1)
    bootstrap = Bootstrap(sample.mean(), drawn.mean(axis=1), jackknifed)
    mean = Quantity(bootstrap=bootstrap, method="auto", effective_size=n)
    assert half_widths(mean, 0.025).up == pytest.approx(expected, rel=0.03)


def test_the_interval_stops_at_its_limits():
    assert ends(normal(limits=Ends(-1, 0.5)), 0.025) == (-1, 0.5)


def test_no_mistakes_give_wilsons_interval():
    y = [0, 1] * 10
    expected = stats.binomtest(20, 20).proportion_ci(method="wilson")
    found = compare_predictions(y, y, random_state=0).model
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def added_skewness(losses, scoring, power):
    """Return the skewness that the calibrated end of a mean loss allows for."""
    y = np.linspace(-100, 100, len(losses))
    options = {"scoring": scoring, "n_resamples": 20_000, "random_state": 0}
    ours, plain = (
        compare_predictions(y, y + losses ** (1 / power), method=m, **options).model
        for m in ("auto", "percentile")
    )
    # The short side has no correction, so it shows the factor common to both.
    factor = (ours.high - ours.estimate) / (plain.high - plain.estimate)
    added = (plain.low - ours.estimate) - (ours.low - ours.estimate) / factor
    return added / (losses.std() * (Z**2 + 2) / 6) * len(losses)


@pytest.mark.parametrize(
    ("scoring", "power", "multiplier"),
    [("neg_mean_absolute_error", 1, 3), ("neg_mean_squared_error", 2, 5)],
)
def test_an_unbounded_loss_is_more_skewed_than_it_looks(scoring, power, multiplier):
    losses = stats.expon.ppf((np.arange(200) + 0.5) / 200)
    found = added_skewness(losses, scoring, power)
    assert found == pytest.approx(multiplier * stats.skew(losses), rel=0.1)


def test_a_loss_that_looks_symmetric_gets_the_least_skewness():
    found = added_skewness(np.linspace(1, 2, 200), "neg_mean_absolute_error", 1)
    assert found == pytest.approx(3 * 1.5, rel=0.1)


def test_effective_sizes():
    everyone, weights = np.ones(4, bool), np.array([1.0, 1, 1, 3])
    assert kish_size(everyone, weights, None) == pytest.approx(36 / 12)
    assert kish_size(everyone, weights, np.array([0, 0, 0, 1])) == pytest.approx(2)
    assert satterthwaite_size(np.array([7.0, 7, 7])) == pytest.approx(21)
    noise = np.random.default_rng(0).normal(size=200_000)
    assert autocorrelation_time(np.convolve(noise, np.ones(5))) == pytest.approx(
        5, 0.05
    )


def test_folds_widen_the_interval():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    comparator = BaselineComparator(DummyRegressor(), scoring="neg_mean_absolute_error")
    ours, plain = (
        comparator.set_params(method=method, random_state=0)
        .fit(X, X[:, 0])
        .comparison_.model
        for method in ("auto", "percentile")
    )
    ratio = (ours.high - ours.estimate) / (plain.high - plain.estimate)
    assert ratio == pytest.approx(np.sqrt(2), rel=0.03)
