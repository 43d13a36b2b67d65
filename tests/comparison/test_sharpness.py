"""Intervals as narrow as the truth allows: folds, counts, unequal groups and limits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import BaselineComparator, compare_models, compare_predictions
from sklearn_baseline._inference._adjustments import measure_fold_factor

MAE, MSE = "neg_mean_absolute_error", "neg_mean_squared_error"
rng = np.random.default_rng(0)
X = rng.normal(size=(900, 3))
y = X[:, 0] + rng.normal(size=900)


def result(model, target=y, groups=None, **options):
    comparator = BaselineComparator(model, refit=False, random_state=0, **options)
    return comparator.fit(X, target, groups=groups).comparison_.results[0]


def codes(found):
    return {note.code for note in found.notes}


def test_the_factor_runs_from_one_to_the_root_of_two():
    first, second = np.random.default_rng(0).normal(size=(2, 100_000))
    assert measure_fold_factor(first, first) == 1
    assert measure_fold_factor(first, second) == pytest.approx(np.sqrt(2), abs=0.01)
    assert measure_fold_factor(first, first + second) == pytest.approx(
        np.sqrt(4 / 3), abs=0.01
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "neg_median_absolute_error"},
        {
            "scoring": make_scorer(lambda a, b: -np.abs(a - b).mean()),
            "n_resamples": 100,
        },
        {"groups": np.arange(900) // 5},
        {"cv": RepeatedKFold(n_repeats=2, random_state=0)},
    ],
)
def test_a_stable_model_has_a_smaller_factor_than_an_unstable_one(options):
    stable = result(LinearRegression(), **options)
    unstable = result(DecisionTreeRegressor(random_state=0), **options)
    assert 1 <= stable.fold_factor < 1.15 < unstable.fold_factor <= np.sqrt(2)
    assert "fold_factor_assumed" not in codes(stable) | codes(unstable)


def test_a_number_scales_the_interval_and_leaves_the_estimate():
    one, two = (
        result(LogisticRegression(), y > 0, scoring="roc_auc", fold_factor=f)
        for f in (1, 2)
    )
    assert (one.model.estimate, two.fold_factor) == (two.model.estimate, 2)
    assert two.model.high - two.model.low == pytest.approx(
        2 * (one.model.high - one.model.low)
    )


@pytest.mark.parametrize(
    "model", [KNeighborsRegressor(400), DecisionTreeRegressor(min_samples_leaf=200)]
)
def test_a_model_that_needs_more_than_a_third_gets_the_widest_factor(model):
    found = result(model)
    assert found.fold_factor == np.sqrt(2) and "fold_factor_assumed" in codes(found)


def test_each_ranked_model_has_its_own_factor():
    models = [
        LinearRegression(),
        DecisionTreeRegressor(random_state=0),
        KNeighborsRegressor(400),
    ]
    ranking = compare_models(models, X, y, random_state=0)
    for model in models:
        found = ranking[type(model).__name__].results[0]
        assert found.fold_factor == pytest.approx(result(model).fold_factor)


@pytest.mark.parametrize("factor", [0.5, "sqrt", np.nan, None, True, 10**400])
def test_a_bad_factor(factor):
    with pytest.raises(ValueError, match="fold_factor"):
        result(LinearRegression(), fold_factor=factor)


@pytest.mark.parametrize(
    "scoring", ["accuracy", "recall", "recall_weighted", "f1_micro"]
)
def test_pass_or_fail_items_get_the_binomial_interval(scoring):
    passed = (np.arange(300) < 206) * 1
    rival = np.r_[np.zeros(30, int), passed[30:-6], np.ones(6, int)]
    found = compare_predictions(
        np.ones(300, int),
        passed,
        baselines={"old": rival},
        scoring=scoring,
        random_state=0,
    )
    exact = stats.binomtest(206, 300).proportion_ci()
    assert (found.model.low, found.model.high) == pytest.approx(tuple(exact), abs=0.01)
    assert found.beats_baseline


@pytest.mark.parametrize("losses", [0, 1, 3, 10])
def test_a_difference_of_accuracies_follows_mcnemars_exact_test(losses):
    for wins in range(losses + 3, 2 * losses + 12):
        truth = (np.arange(400) < wins) * 1
        predicted = (np.arange(400) < wins + losses) * 1
        found = compare_predictions(truth, predicted, random_state=0)
        p = stats.binomtest(wins, wins + losses, alternative="greater").pvalue
        if not 0.01 < p < 0.025:
            assert found.beats_baseline == (p < 0.025), wins


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_a_perfect_area_allows_for_positives_missed_outright(scoring):
    found = compare_predictions(
        [0] * 10 + [1] * 10, y_score=np.arange(20), scoring=scoring, random_state=0
    )
    assert found.model.low == pytest.approx(stats.binomtest(10, 10).proportion_ci().low)


def test_reversed_scores_are_noted():
    for sign in (1, -1):
        found = compare_predictions(y > 0, y_score=sign * X[:, 0], random_state=0)
        assert ("scores_reversed" in codes(found)) == (sign < 0)


@pytest.mark.parametrize(
    "scoring", ["r2", MSE, MAE, make_scorer(lambda a, b: -np.mean((a - b) ** 2))]
)
def test_a_steady_ratio_wins_among_groups_of_very_unequal_size(scoring):
    rng, groups = np.random.default_rng(3), np.arange(1200) // 30
    sales = np.exp(1.5 * rng.normal(size=40))[groups] * rng.lognormal(0, 0.2, 1200)
    forecast = sales * rng.lognormal(0, 0.2, 1200)
    found = compare_predictions(
        sales, forecast, groups=groups, scoring=scoring, random_state=0
    )
    assert found.beats_baseline and found.difference.low > 0 < found.skill.low
    assert "unequal_groups" in codes(found)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    st.integers(0, 10**6),
    st.integers(12, 60),
    st.sampled_from(["auto", "basic", "percentile", "bca"]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_intervals_hold_only_possible_values(seed, n, method, grouped):
    rng = np.random.default_rng(seed)
    values, labels = rng.lognormal(0, 2, n), np.arange(n) < rng.integers(1, n // 2)
    options = {"method": method, "n_resamples": 200, "random_state": 0}
    options["groups"] = np.arange(n) // 2 if grouped else None
    r2 = compare_predictions(values, values * rng.lognormal(0, 0.1, n), **options)
    assert r2.baseline.high <= 1e-12 and r2.model.high <= 1 and r2.skill.high <= 1
    balanced = compare_predictions(
        labels, labels ^ (rng.random(n) < 0.1), scoring="balanced_accuracy", **options
    )
    assert [*balanced.baseline] == pytest.approx([0.5] * 3)
    assert balanced.difference.high <= 0.5 + 1e-12 and balanced.skill.high <= 1
