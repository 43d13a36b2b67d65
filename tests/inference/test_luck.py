"""Luck in fitting: the formulas, and the verdicts on twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline._inference._adjustments import HalfWidths
from sklearn_baseline._inference._luck import luck_error, with_luck
from sklearn_baseline._metrics._target import Fold
from sklearn_baseline._resampling._between_folds import _row_error_ratio

MAE = "neg_mean_absolute_error"
QUICK = {"scoring": MAE, "n_resamples": 200}


class Lucky(RegressorMixin, BaseEstimator):
    """Its one feature, off by an amount that only the seed decides."""

    def __init__(self, bias=2.0, luck=0.3, random_state=None):
        self.bias = bias
        self.luck = luck
        self.random_state = random_state

    def fit(self, X, y):
        rng = np.random.default_rng(self.random_state)
        self.offset_ = self.bias + self.luck * rng.normal()
        return self

    def predict(self, X):
        return X[:, 0] + self.offset_


def table(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    X = rng.normal(scale=10, size=(n_rows, 1))
    return X, X[:, 0] + rng.normal(scale=0.3, size=n_rows)


def codes(result):
    return {note.code for note in result.notes}


def against_rival(seed, rival_bias=2.0, **options):
    comparator = BaselineComparator(
        Lucky(random_state=2 * seed),
        baselines={"rival": Lucky(rival_bias, random_state=2 * seed + 1)},
        random_state=seed,
        **QUICK | options,
    )
    return comparator.fit(*table(seed)).comparison_


def stored_twins(seed, n_folds=5):
    """Return the truth, each row's fold, and predictions whose luck is the fold's."""
    X, y = table(seed)
    folds = np.arange(len(y)) % n_folds
    offsets = np.random.default_rng([seed, 1]).normal(2, 0.3, size=(2, n_folds))
    return y, folds, X[:, 0] + offsets[:, folds]


def without_each(values):
    return (values.sum() - values) / (len(values) - 1)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 20), st.floats(0, 1))
def test_luck_is_the_variance_between_folds_that_rows_leave(seed, k, row_error):
    differences = np.random.default_rng(seed).normal(size=k)
    excess = stats.sem(differences) ** 2 - row_error**2
    luck = luck_error(without_each(differences), row_error, None)
    if excess <= 0:
        assert luck is None
    else:
        assert luck.value == pytest.approx(np.sqrt(excess))
        assert luck.degrees_of_freedom == k - 1


def test_stable_models_are_spared_chance_variation_between_folds():
    differences = np.random.default_rng(0).normal(size=5)
    row_error = stats.sem(differences) / np.sqrt(1.5)
    assert luck_error(without_each(differences), row_error, 1.0) is None
    assert luck_error(without_each(differences), row_error, 2**0.5) is not None


def test_luck_alone_gives_the_t_interval_of_the_folds():
    differences = np.random.default_rng(0).normal(size=7)
    luck = luck_error(without_each(differences), 0.0, None)
    down, up = with_luck(HalfWidths(0.0, 0.0), luck, 0.025)
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert differences.mean() - down == pytest.approx(interval.low)
    assert differences.mean() + up == pytest.approx(interval.high)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        RepeatedKFold(n_splits=3, n_repeats=4, random_state=0),
        ShuffleSplit(6, test_size=0.4, random_state=0),
    ],
)
def test_the_rows_share_of_the_variance_between_folds_matches_simulation(cv):
    tests = [test for _, test in cv.split(np.zeros(120))]
    noise = np.random.default_rng(0).normal(size=(120, 20_000))
    by_fold = np.array([noise[test].mean(axis=0) for test in tests])
    between = by_fold.var(axis=0, ddof=1).mean() / len(tests)
    simulated = np.sqrt(between / by_fold.mean(axis=0).var())
    ratio = _row_error_ratio([Fold(test, None) for test in tests])
    assert ratio == pytest.approx(simulated, rel=0.03)


@pytest.mark.parametrize(
    "scoring", [MAE, make_scorer(lambda y, p: -mean_absolute_error(y, p))]
)
def test_stored_folds_get_the_t_interval_where_luck_is_all(scoring):
    y, folds, (new, old) = stored_twins(0)
    comparison = compare_predictions(
        y, new, folds=folds, baselines={"old": old}, scoring=scoring, n_resamples=200
    )
    leads = np.abs(y - old) - np.abs(y - new)
    by_fold = [leads[folds == fold].mean() for fold in range(5)]
    expected = stats.ttest_1samp(by_fold, 0).confidence_interval()
    assert tuple(comparison.difference)[1:] == pytest.approx(tuple(expected), rel=0.02)


def test_pooled_metrics_count_luck_too():
    y, folds, (new, old) = stored_twins(0)
    comparison = compare_predictions(
        y,
        new,
        folds=folds,
        baselines={"old": old},
        scoring="neg_mean_squared_error",
        random_state=0,
    )
    leads = (y - old) ** 2 - (y - new) ** 2
    by_fold = [leads[folds == fold].mean() for fold in range(5)]
    expected = stats.ttest_1samp(by_fold, 0).confidence_interval()
    assert tuple(comparison.difference)[1:] == pytest.approx(tuple(expected), rel=0.05)


@pytest.mark.parametrize(
    "cv",
    [5, RepeatedKFold(n_splits=3, n_repeats=3), ShuffleSplit(6), TimeSeriesSplit(5)],
    ids=lambda cv: type(cv).__name__,
)
def test_reseeded_twins_are_seldom_decided(cv):
    results = [against_rival(seed, cv=cv, reseed=True) for seed in range(30)]
    assert sum(result.verdict != "inconclusive" for result in results) <= 4
    # Rows alone would have decided most of them.
    if not isinstance(cv, TimeSeriesSplit):  # the cosine test sees much of it anyway
        assert sum("fit_luck" in codes(result) for result in results) >= 20


def test_luck_counts_in_segments_in_rankings_and_by_overlap():
    n_decided = np.zeros(3)
    for seed in range(25):
        y, folds, (new, old) = stored_twins(seed)
        options = {"folds": folds, "random_state": seed, **QUICK}
        comparison = compare_predictions(
            y, new, baselines={"old": old}, segments=y > 0, rule="overlap", **options
        )
        ranking = rank_predictions(y, {"new": new, "old": old}, **options)
        segments = comparison.segments.values()
        n_decided += [
            comparison.verdict != "inconclusive",
            any(segment.verdict != "inconclusive" for segment in segments),
            len(ranking.tied_with_best) == 1,
        ]
    assert n_decided.max() <= 4


def test_pairs_far_down_a_ranking_count_luck():
    y, folds, (new, old) = stored_twins(0)
    leaders = {str(number): y + number / 100 for number in range(20)}
    options = {"folds": folds, "random_state": 0, **QUICK}
    ranking = rank_predictions(y, {**leaders, "new": new, "old": old}, **options)
    alone = rank_predictions(y, {"new": new, "old": old}, **options)
    assert "approximate_pairs" in codes(ranking)
    expected = tuple(alone.difference("new", "old"))
    assert tuple(ranking.difference("new", "old")) == pytest.approx(expected, rel=0.05)


def test_a_trivial_baseline_and_a_textbook_interval_get_no_luck():
    y, folds, (new, old) = stored_twins(0)
    options = {"folds": folds, "random_state": 0, **QUICK}
    alone = compare_predictions(y, new, baselines="median", **options)
    both = {"median": "median", "old": old}
    with_rival = compare_predictions(y, new, baselines=both, **options)
    over_median = with_rival.results[0].against[1].difference
    assert tuple(over_median) == pytest.approx(tuple(alone.difference), rel=1e-9)

    options["baselines"] = {"old": old}
    textbook = compare_predictions(y, new, method="percentile", **options).difference
    default = compare_predictions(y, new, **options).difference
    assert textbook.high - textbook.low < (default.high - default.low) / 5


@pytest.mark.parametrize("cv", [5, TimeSeriesSplit(5)], ids=["folds", "forward"])
def test_twins_with_fixed_seeds_are_seldom_decided_without_the_note(cv):
    results = [against_rival(seed, cv=cv) for seed in range(30)]
    decided = [result for result in results if result.verdict != "inconclusive"]
    assert len(decided) >= 25
    assert sum("seed_luck" not in codes(result) for result in decided) <= 5


def test_the_note_on_seeds_names_the_remedy_and_spares_plain_leads():
    (note,) = [note for note in against_rival(0).notes if note.code == "seed_luck"]
    assert "reseed=True" in note
    assert "rival" in note
    for seed in range(10):
        plain = against_rival(seed, rival_bias=6.0)
        assert plain.verdict == "better"
        assert "seed_luck" not in codes(plain)
    assert against_rival(0, rival_bias=6.0, reseed=True).verdict == "better"


def test_a_ranking_says_when_seeds_may_have_picked_its_winner():
    models = {str(seed): Lucky(random_state=seed) for seed in range(2)}
    models["weak"] = Lucky(bias=7.0, random_state=2)
    fixed = compare_models(models, *table(0), random_state=0, **QUICK)
    (note,) = [note for note in fixed.notes if note.code == "seed_luck"]
    assert len(fixed.tied_with_best) == 1
    assert "weak" not in note
    assert "clearly ahead" not in str(fixed)

    reseeded = compare_models(models, *table(0), reseed=True, random_state=0, **QUICK)
    assert set(reseeded.tied_with_best) == {"0", "1"}
    assert "seed_luck" not in codes(reseeded)
