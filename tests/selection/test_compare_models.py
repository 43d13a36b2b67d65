"""`compare_models`, against scikit-learn's scores and the comparator's intervals."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.datasets import load_diabetes, make_classification
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import BaselineComparator, Ranking, compare_models
from sklearn_baseline.exceptions import WeakEvidenceWarning

X, y = load_diabetes(return_X_y=True)
MAE = "neg_mean_absolute_error"
QUICK = {"n_resamples": 300, "random_state": 0}


class Column(ClassifierMixin, BaseEstimator):
    """Scores each row by one of its columns."""

    n_fits = 0

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        type(self).n_fits += 1
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, self.column]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


class Shifted(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.ridge_ = Ridge(alpha=0.1).fit(X, y)
        return self

    def predict(self, X):
        return self.ridge_.predict(X) + self.shift


def columns(shifts, n_rows=200, seed=0):
    """Return a frozen model for each column, whose classes lie `shifts` apart."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n_rows) % 2
    scores = rng.normal(size=(n_rows, len(shifts))) + np.outer(labels - 0.5, shifts)
    models = {
        str(i): FrozenEstimator(Column(i).fit(scores, labels))
        for i in range(len(shifts))
    }
    return models, scores, labels


def three():
    return {
        "tree": DecisionTreeRegressor(random_state=0),
        "ridge": Ridge(alpha=0.1),
        "light": Ridge(alpha=0.01),
    }


def test_scores_are_scikit_learns_and_the_first_metric_ranks():
    cv = KFold(4, shuffle=True, random_state=0)
    ranking = compare_models(three(), X, y, cv=cv, scoring=[MAE, "r2"], **QUICK)
    true = {
        k: cross_val_score(m, X, y, cv=cv, scoring=MAE).mean()
        for k, m in three().items()
    }
    assert list(ranking) == sorted(true, key=true.get, reverse=True)
    for name, score in true.items():
        assert ranking[name].model.estimate == pytest.approx(score, rel=1e-3)
        assert ranking[name].metrics == (MAE, "r2")
    assert set(ranking.tied_with_best) == {"ridge", "light"}
    assert set(ranking.beating_baseline) == {"ridge", "light"}
    assert pickle.loads(pickle.dumps(ranking)) == ranking
    assert Ranking.from_json(ranking.to_json()) == ranking


@pytest.mark.parametrize("method", ["auto", "percentile", "bca"])
def test_one_model_needs_no_correction(method):
    ranking = compare_models([Ridge()], X, y, method=method, **QUICK)
    alone = BaselineComparator(Ridge(), method=method, **QUICK).fit(X, y).comparison_
    assert ranking["Ridge"] == alone
    assert ranking.selection_adjusted_score == pytest.approx(alone.model.estimate)


def test_a_pair_is_the_comparison_of_one_with_the_other():
    models = three()
    ranking = compare_models(models, X, y, **QUICK)
    comparator = BaselineComparator(models["ridge"], baselines=models["tree"], **QUICK)
    expected = tuple(comparator.fit(X, y).comparison_.difference)
    assert tuple(ranking.difference("ridge", "tree")) == pytest.approx(expected)


def test_identical_models_tie_and_cost_nothing():
    ranking = compare_models({str(i): Ridge() for i in range(22)}, X, y, **QUICK)
    alone = compare_models([Ridge()], X, y, **QUICK)["Ridge"]
    assert ranking.tied_with_best == tuple(map(str, range(22)))
    assert tuple(ranking["7"].difference) == pytest.approx(tuple(alone.difference))
    assert ranking.selection_adjusted_score == pytest.approx(alone.model.estimate)
    for pair in [("0", "1"), ("20", "21")]:
        assert tuple(ranking.difference(*pair)) == pytest.approx((0, 0, 0), abs=1e-9)


@pytest.mark.parametrize("rule", ["paired", "overlap"])
@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "bca"])
def test_the_luckiest_of_many_is_not_called_better(method, rule):
    models, scores, labels = columns([0] * 30, seed=1)
    options = {"scoring": "roc_auc", "method": method, "rule": rule, "random_state": 0}
    ranking = compare_models(models, scores, labels, **options)
    alone = compare_models([models[ranking.best]], scores, labels, **options)
    assert alone.beating_baseline
    assert not ranking.beating_baseline
    assert 8 < ranking[ranking.best].p_value / alone[alone.best].p_value < 40
    optimism = ranking[ranking.best].model.estimate - 0.5
    assert abs(ranking.selection_adjusted_score - 0.5) < optimism / 2


def test_a_textbook_interval_gives_no_verdict_beyond_its_resamples():
    models, scores, labels = columns([2] * 15)
    options = {"scoring": "roc_auc", **QUICK}
    with pytest.warns(WeakEvidenceWarning, match="needs n_resamples of at least"):
        ranking = compare_models(models, scores, labels, method="basic", **options)
    assert not ranking.beating_baseline
    assert len(compare_models(models, scores, labels, **options).beating_baseline) == 15


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    shifts=st.lists(st.sampled_from([0, 0.4, 0.6, 1, 30]), min_size=2, max_size=6),
    scoring=st.sampled_from(["roc_auc", "accuracy", "f1"]),
    seed=st.integers(0, 99),
)
def test_a_ranking_is_never_at_odds_with_itself(shifts, scoring, seed):
    models, scores, labels = columns(shifts, 100, seed)
    ranking = compare_models(models, scores, labels, scoring=scoring, **QUICK)
    best = ranking.best
    assert ranking.tied_with_best[0] == best
    assert ranking.selection_adjusted_score <= ranking[best].model.estimate
    for name in ranking:
        own = ranking[name]
        assert own.beats_baseline == (own.p_value < 0.025)
        assert own.beats_baseline == all(d.low > 0 for d in own.differences.values())
        assert name in ranking.tied_with_best or ranking.difference(best, name).low > 0
        alone = compare_models([models[name]], scores, labels, scoring=scoring, **QUICK)
        assert own.difference.low <= alone[alone.best].difference.low + 1e-12


def test_ties_allow_for_the_number_of_rivals():
    models, scores, labels = columns([0.8] * 25)
    ranking = compare_models(models, scores, labels, scoring="roc_auc", **QUICK)
    apart = {k for k in ranking if ranking.difference(ranking.best, k).low > 0}
    assert apart & set(ranking.tied_with_best)


def test_the_margin_widens_the_ties():
    ranking = compare_models(three(), X, y, margin=5, **QUICK)
    assert len(ranking.tied_with_best) == 3


def test_many_models_on_many_rows_agree_with_two_alone():
    models, scores, labels = columns(np.linspace(1.5, 0, 23), 1000)
    options = {"scoring": "roc_auc", "n_resamples": 1000, "random_state": 0}
    ranking = compare_models(models, scores, labels, **options)
    a, b = list(ranking)[-2:]
    two = compare_models({a: models[a], b: models[b]}, scores, labels, **options)
    assert tuple(ranking[a].model) == pytest.approx(tuple(two[a].model), abs=0.002)
    expected = pytest.approx(tuple(two.difference(a, b)), abs=0.005)
    assert tuple(ranking.difference(a, b)) == expected
    assert any("approximate" in note for note in ranking.notes)


def undefined_if_negative(y_true, y_pred):
    return np.nan if y_pred.min() < 0 else -np.abs(y_true - y_pred).mean()


def refuses_negative(y_true, y_pred):
    if y_pred.min() < 0:
        raise RuntimeError("negative amounts")
    return -np.abs(y_true - y_pred).mean()


@pytest.mark.parametrize(
    ("bad", "scoring", "message"),
    [
        (Ridge(alpha=-1), MAE, "alpha"),
        (Shifted(np.nan), MAE, "NaN"),
        (Shifted(-500), "neg_mean_poisson_deviance", "Poisson"),
        (Shifted(-500), [MAE, "neg_mean_poisson_deviance"], "Poisson"),
        (Shifted(-500), make_scorer(undefined_if_negative), "undefined"),
        (Shifted(-500), make_scorer(refuses_negative), "negative amounts"),
    ],
)
def test_a_failure_is_reported_and_the_rest_are_ranked(bad, scoring, message):
    good = {"ridge": Ridge(), "light": Ridge(alpha=0.1)}
    options = {"scoring": scoring, "cv": 2, "n_resamples": 50, "random_state": 0}
    with pytest.warns(FitFailedWarning, match="1 of 3 models failed"):
        ranking = compare_models({"bad": bad, **good}, X, y, **options)
    assert message in ranking.failed["bad"]
    without = compare_models(good, X, y, **options)
    assert list(ranking) == list(without)
    expected = pytest.approx(tuple(without["ridge"].difference), rel=0.03)
    assert tuple(ranking["ridge"].difference) == expected
    with pytest.raises(ValueError, match=f"All 1 model.*{message}"):
        compare_models({"bad": bad}, X, y, **options)


def test_a_model_without_probabilities_is_set_aside():
    data = make_classification(random_state=0)
    models = [RidgeClassifier(), GaussianNB()]
    with pytest.warns(FitFailedWarning):
        ranking = compare_models(models, *data, scoring="neg_brier_score", **QUICK)
    assert list(ranking) == ["GaussianNB"]
    assert "predict_proba" in ranking.failed["RidgeClassifier"]


def test_constant_models_tie_and_beat_nothing():
    models = [DummyRegressor(strategy="constant", constant=y.mean())] * 2
    ranking = compare_models(models, X, y, **QUICK)
    assert len(ranking.tied_with_best) == 2
    assert not ranking.beating_baseline


def test_too_little_evidence_separates_nothing_and_warns_once():
    models, scores, labels = columns([30, -30, 0], 6)
    with pytest.warns(WeakEvidenceWarning) as caught:
        ranking = compare_models(models, scores, labels, scoring="f1", **QUICK)
    assert len(caught) == 1
    assert len(ranking.tied_with_best) == 3


def test_a_warning_from_every_model_is_given_once():
    models = [KNeighborsRegressor(k) for k in (5, 10, 20)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compare_models(models, X, y, sample_weight=np.ones(len(y)), **QUICK)
    assert ["takes no sample_weight" in str(w.message) for w in caught] == [True]
    assert caught[0].filename == __file__


def test_each_model_is_fitted_once_for_each_fold():
    _, scores, labels = columns([1, 1])
    Column.n_fits = 0
    compare_models([Column(0), BaselineComparator(Column(1))], scores, labels, **QUICK)
    assert Column.n_fits == 2 * (5 + 3)  # and on each third, for the factor for folds
    Column.n_fits = 0
    compare_models([Column(0), Column(1)], scores, labels, fold_factor=1.2, **QUICK)
    assert Column.n_fits == 2 * 5


def test_groups_weights_and_frames():
    rng = np.random.default_rng(0)
    groups, weights = np.arange(len(y)) % 40, rng.uniform(1, 3, len(y))
    index = rng.permutation(len(y))
    ranking = compare_models(
        three(),
        pd.DataFrame(X, index=index),
        pd.Series(y, index=index),
        cv=GroupKFold(2),
        scoring=MAE,
        groups=groups,
        sample_weight=weights,
        **QUICK,
    )
    errors = []
    for train, test in GroupKFold(2).split(X, y, groups):
        model = Ridge(alpha=0.1).fit(X[train], y[train], weights[train])
        predicted = model.predict(X[test])
        errors += [mean_absolute_error(y[test], predicted, sample_weight=weights[test])]
    assert ranking.procedure.resampling == "groups"
    assert ranking["ridge"].model.estimate == pytest.approx(-np.mean(errors), rel=1e-3)


def test_time_series_are_resampled_in_blocks():
    ranking = compare_models(three(), X, y, cv=TimeSeriesSplit(3), **QUICK)
    assert ranking.procedure.resampling == "blocks"
    assert "last training value" in ranking["ridge"].baselines


def test_workers_do_not_change_the_ranking():
    serial = compare_models(three(), X, y, **QUICK)
    assert compare_models(three(), X, y, n_jobs=2, **QUICK) == serial


def test_routing_refuses_metadata_that_no_model_wants():
    with config_context(enable_metadata_routing=True), pytest.raises(TypeError):
        compare_models(three(), X, y, params={"colour": y})


@pytest.mark.parametrize(
    ("models", "options", "error", "message"),
    [
        ({}, {}, ValueError, "empty"),
        (Ridge(), {}, TypeError, "dict of estimators"),
        ({1: Ridge()}, {}, TypeError, "not a string"),
        ([Ridge], {}, TypeError, "instance"),
        ([Ridge(), LogisticRegression()], {}, ValueError, "mix"),
        ([Ridge(), PoissonRegressor()], {}, ValueError, "Pass `scoring`"),
        ([Ridge(), FrozenEstimator(Ridge().fit(X, y))], {}, ValueError, "frozen"),
        ([Ridge()], {"cv": "skip"}, ValueError, "cv="),
        ([Ridge()], {"params": {"groups": y}}, ValueError, "groups="),
    ],
)
def test_bad_input(models, options, error, message):
    with pytest.raises(error, match=message):
        compare_models(models, X, y, **options)


def test_one_models_comparison_says_that_it_is_corrected():
    ranking = compare_models([Ridge(0.1), Ridge()], X, y, cv=2, **QUICK)
    for result in (ranking, ranking[ranking.best]):
        assert result.to_markdown().count("the choice among 2 candidates") == 1
    with pytest.raises(TypeError, match="beating_baseline"):
        bool(ranking)


def test_a_stack_that_gains_its_methods_by_fitting_is_ranked():
    X, y = make_classification(random_state=0)
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert not compare_models({"stack": stack}, X, y, cv=2, scoring="roc_auc").failed
