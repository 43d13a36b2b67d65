"""Intervals for ordered rows, against closed forms and a published example."""

import random

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer

from sklearn_baseline import BaselineComparator, compare_predictions
from sklearn_baseline._inference._jackknife import cosine_standard_error

MAE, MSE = "neg_mean_absolute_error", "neg_mean_squared_error"


def jackknife_of_mean(values):
    return (values.sum() - values) / (len(values) - 1)


def test_the_cosine_standard_error_is_the_published_one():
    values, n, v = np.random.default_rng(1).normal(size=150), 150, 11
    cosines = np.cos(np.pi * np.outer(np.arange(1, v + 1), (np.arange(n) + 0.5) / n))
    variance = np.mean((np.sqrt(2 / n) * cosines @ values) ** 2)
    found = cosine_standard_error(jackknife_of_mean(values), n)
    assert found == pytest.approx((np.sqrt(variance / n), v))


def test_a_long_memory_leaves_fewer_degrees_of_freedom():
    noise = np.random.default_rng(0).normal(size=200)
    found = [
        cosine_standard_error(jackknife_of_mean(values), 200)[1]
        for values in (noise, lfilter([1], [1, -0.92], noise), np.arange(200.0))
    ]
    assert found == [13, 3, 3]
    assert cosine_standard_error(jackknife_of_mean(np.arange(20.0)), 20)[1] == 1.5


@pytest.mark.parametrize("scoring", [MAE, "neg_median_absolute_error"])
def test_the_width_follows_the_memory_of_the_differences(scoring):
    """The target wanders, but the errors do not."""
    rng, options = np.random.default_rng(0), {"scoring": scoring, "random_state": 0}
    y = rng.normal(size=5000).cumsum()
    new, old = y + rng.normal(size=(2, 5000))
    ordered, plain = (
        compare_predictions(
            y, new, baselines={"old": old}, periods=t, **options
        ).difference
        for t in (np.arange(5000), None)
    )
    assert ordered.high - ordered.low == pytest.approx(plain.high - plain.low, rel=0.3)


def test_shared_shocks_do_not_make_a_tie_a_win():
    rng, wins = np.random.default_rng(0), 0
    periods, series = np.divmod(np.arange(600), 30)
    for _ in range(100):
        new, old = rng.normal(size=(2, 20))[:, periods] + rng.normal(size=(2, 600)) / 2
        wins += compare_predictions(
            np.zeros(600),
            new,
            baselines={"old": old},
            scoring=MAE,
            groups=series,
            periods=periods,
            n_resamples=50,
            random_state=0,
        ).beats_baseline
    assert wins <= 6


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize(
    "scoring",
    [MAE, "neg_median_absolute_error", make_scorer(lambda a, b: -np.abs(a - b).mean())],
)
def test_following_a_trend_is_a_plain_win(noise, scoring):
    y = np.arange(200) + 0.5
    forecast = y[100:] + noise * np.random.default_rng(0).normal(size=100)
    found = compare_predictions(
        y[100:],
        forecast,
        y_train=y[:100],
        periods=y[100:],
        scoring=scoring,
        n_resamples=200,
        random_state=0,
    )
    assert found.beats_baseline and found.skill.low < 1 and found.model.high <= 0


def test_an_erratic_last_value_does_not_hide_a_plain_win():
    rng = np.random.default_rng(0)
    comparator = BaselineComparator(Ridge(), n_resamples=100, random_state=0)
    for X in rng.normal(size=(8, 3000, 2)):
        comparator.fit(X[:, :1], X[:, 0] / 2 + X[:, 1], periods=np.arange(3000))
        assert comparator.comparison_.beats_baseline


@pytest.mark.parametrize(
    ("scoring", "power", "statistic", "two_sided"),
    [(MAE, 1, 1.3275742446, 0.1873719562), (MSE, 2, 1.2112523589, 0.2286821038)],
)
def test_a_published_diebold_mariano_example(scoring, power, statistic, two_sided):
    """The example of github.com/johntwk/Diebold-Mariano-Test, by John Tsang."""
    rng, orders = random.Random(123), []
    for _ in range(3):  # shuffled as Python 2 did it
        pool, order = list(range(100)), []
        while pool:
            i = int(rng.random() * len(pool))
            order.append(pool[i])
            pool[i] = pool[-1]
            pool.pop()
        orders.append(order)
    y, first, second = np.array(orders, dtype=float)
    gains = np.abs(y - first) ** power - np.abs(y - second) ** power
    assert stats.ttest_1samp(gains, 0).statistic == pytest.approx(statistic)

    options = {"baselines": {"first": first}, "scoring": scoring, "random_state": 0}
    # The example takes the differences to be uncorrelated, as blocks of one row do.
    alike = compare_predictions(y, second, block_size=1, n_resamples=20_000, **options)
    assert alike.p_value == pytest.approx(two_sided / 2, abs=0.02)
    default = compare_predictions(y, second, periods=np.arange(100), **options)
    assert default.p_value == pytest.approx(two_sided / 2, abs=0.06)
