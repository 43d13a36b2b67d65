"""Values for each row reach a scorer, and are resampled with their rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, ndcg_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    compare_search,
    make_baseline_scorer,
)

N = 150
RNG = np.random.default_rng(6)
X = RNG.normal(size=(N, 2))
Y = X[:, 0] + RNG.normal(size=N)
WORTH = RNG.lognormal(size=N)
INDEX = RNG.permutation(N) + 1000
MODEL = Ridge().fit(X[:20], Y[:20])
MAE = "neg_mean_absolute_error"
FOLDS = KFold(3)
QUICK = {"n_resamples": 50, "method": "percentile", "random_state": 0}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def cost(y, predicted, worth, unit=1):
    return unit * np.average(np.abs(y - predicted), weights=worth)


def by_worth(**requests):
    scorer = make_scorer(cost, greater_is_better=False)
    return scorer.set_score_request(**requests or {"worth": True})


def assert_as_weighted(result, predicted):
    """Routed worth must act as weights do, on the same resamples."""
    scorer = make_scorer(lambda y, p, sample_weight: -cost(y, p, sample_weight))
    weighted, exact = (
        compare_predictions(Y, predicted, scoring=own, sample_weight=WORTH, **QUICK)
        for own in (scorer, MAE)
    )
    assert_allclose([*result.model], [*weighted.model])
    assert result.model.estimate == pytest.approx(exact.model.estimate)
    assert result.baseline.estimate == pytest.approx(exact.baseline.estimate, 2e-3)


@pytest.mark.parametrize("hold", [np.asarray, list, lambda v: pd.Series(v, INDEX)])
@pytest.mark.parametrize("y_train", [None, Y[:20] + 5])
def test_stored_predictions(hold, y_train):
    result = compare_predictions(
        Y,
        X[:, 0],
        y_train=y_train,
        scoring=by_worth(),
        params={"worth": hold(WORTH)},
        **QUICK,
    )
    assert_as_weighted(result, X[:, 0])


@pytest.mark.parametrize("trained_with", [{}, {"worth": WORTH[:20]}])
def test_held_out_rows(trained_with):
    comparator = BaselineComparator(Ridge(), scoring=by_worth(), cv="skip", **QUICK)
    comparator.fit(X[:20], Y[:20], **trained_with)
    assert_as_weighted(comparator.compare(X, Y, worth=WORTH), MODEL.predict(X))
    with pytest.raises(TypeError, match="No scorer requests the keyword 'wroth'"):
        comparator.compare(X, Y, wroth=WORTH)
    with pytest.raises(TypeError, match="metadata routing"):
        comparator.compare(X, Y)


def test_an_alias_and_a_value_for_all_rows():
    scorer, params = by_worth(worth="spend", unit=True), {"spend": WORTH, "unit": 2}
    result = compare_predictions(Y, X[:, 0], scoring=scorer, params=params, **QUICK)
    assert result.model.estimate == pytest.approx(-cost(Y, X[:, 0], WORTH, 2))


def test_weights_under_another_name_reach_a_stock_scorer():
    scorer = get_scorer(MAE).set_score_request(sample_weight="worth")
    comparator = BaselineComparator(FrozenEstimator(MODEL), scoring=scorer, **QUICK)
    assert_as_weighted(comparator.fit(X, Y, worth=WORTH).comparison_, MODEL.predict(X))


def test_every_entry_point_agrees_with_cross_val_score():
    options, params = {"scoring": by_worth(), "cv": FOLDS}, {"worth": WORTH}
    expected = cross_val_score(Ridge(), X, Y, params=params, **options).mean()
    comparator = BaselineComparator(Ridge(), **options, **QUICK)
    search = GridSearchCV(Ridge(), {"alpha": [1.0]}, **options).fit(X, Y, **params)
    ranking = compare_search(search, X, Y, params=params, **QUICK)
    scale = StandardScaler(with_mean=False, with_std=False)
    for result in (
        make_pipeline(scale, comparator).fit(X, Y, **params)[-1].comparison_,
        compare_models({"a": Ridge()}, X, Y, params=params, **options, **QUICK)["a"],
        ranking[ranking.best],
    ):
        assert result.model.estimate == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(comparator)).comparison_ == comparator.comparison_


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_baseline_scorer_passes_its_requests_on(wrapped):
    model = BaselineComparator(Ridge(), cv="skip") if wrapped else Ridge()
    scorer = make_baseline_scorer(by_worth(), statistic="difference")
    found = cross_val_score(
        model, X, Y, scoring=scorer, cv=FOLDS, params={"worth": WORTH}
    )
    for lead, (train, test) in zip(found, FOLDS.split(X), strict=True):
        predicted = Ridge().fit(X[train], Y[train]).predict(X[test])
        best = min(cost(Y[test], constant, WORTH[test]) for constant in Y[test])
        assert lead == pytest.approx(
            best - cost(Y[test], predicted, WORTH[test]), abs=2e-3
        )


def test_a_sensitive_attribute_in_words():
    def gap(y, chance, sex):
        errors = (y - chance) ** 2
        return -max(errors[sex == "f"].mean(), errors[sex == "m"].mean())

    scorer = make_scorer(gap, response_method="predict_proba")
    options = {"scoring": scorer.set_score_request(sex=True), "cv": FOLDS}
    params = {"sex": np.where(WORTH > 1, "f", "m")}
    expected = cross_val_score(LogisticRegression(), X, Y > 0, params=params, **options)
    comparator = BaselineComparator(LogisticRegression(), **options, **QUICK)
    result = comparator.fit(X, Y > 0, **params).comparison_
    assert result.model.estimate == pytest.approx(expected.mean())


def test_routed_groups_are_never_repeated():
    def worst(y, predicted, groups):
        errors = np.zeros(N // 3)
        np.maximum.at(errors, groups, np.abs(y - predicted))
        return -errors[errors > 0].mean()

    result = compare_predictions(
        Y,
        X[:, 0],
        scoring=make_scorer(worst).set_score_request(groups=True),
        groups=np.arange(N) // 3,
        **QUICK | {"n_resamples": 1000},
    )
    error = stats.sem(np.abs(Y - X[:, 0]).reshape(-1, 3).max(axis=1))
    assert result.model.high - result.model.low == pytest.approx(3.92 * error, rel=0.08)


WORTH_BY_LABEL = pd.Series(WORTH, INDEX).sort_index()


def by_index(y, predicted):
    return -cost(y, predicted, WORTH_BY_LABEL.loc[y.index])


def test_a_scorer_that_reads_the_index():
    y, scorer = pd.Series(Y, INDEX), make_scorer(by_index)
    for y_train in (None, y[:20]):
        result = compare_predictions(
            y, X[:, 0], y_train=y_train, scoring=scorer, **QUICK
        )
        assert_as_weighted(result, X[:, 0])

    def plain(model, X, y):
        return {"cost": by_index(y, model.predict(X))}

    expected = cross_val_score(Ridge(), X, y, scoring=scorer, cv=FOLDS).mean()
    for scoring in (scorer, plain):
        comparator = BaselineComparator(Ridge(), scoring=scoring, cv=FOLDS, **QUICK)
        assert comparator.fit(X, y).comparison_.model.estimate == pytest.approx(
            expected
        )
        comparator.set_params(cv="skip").fit(X[:20], y[:20])
        assert_as_weighted(comparator.compare(X, y), MODEL.predict(X))
    assert make_baseline_scorer(scorer)(MODEL, X, y) > 0


def test_a_scorer_that_reads_by_position_still_gets_an_array():
    scorer = make_scorer(lambda y, scores: y[np.argsort(-scores)[:15]].mean())
    plain, series = (
        compare_predictions(y, X[:, 0], scoring=scorer, **QUICK)
        for y in (Y, pd.Series(Y, INDEX - 1000))
    )
    assert plain == series


def test_a_correlation_of_whole_ranks():
    ranks, predicted = stats.rankdata([Y, X[:, 0]], axis=1).astype(int)
    scorer = make_scorer(lambda y, p: stats.spearmanr(y, p)[0])
    result = compare_predictions(ranks, predicted, scoring=scorer, **QUICK)
    assert (result.verdict, result.baseline.estimate) == ("better", 0)


@pytest.mark.parametrize("argument", ["y_pred", "y_score"])
def test_ndcg_with_a_row_for_each_query(argument):
    rng = np.random.default_rng(0)
    relevance = rng.binomial(3, np.linspace(0.2, 0.5, 5), (N, 5))
    scores, scorer = relevance + rng.normal(size=(N, 5)), make_scorer(ndcg_score, k=3)
    result = compare_predictions(
        relevance, scoring=scorer, **{argument: scores}, **QUICK
    )
    assert result.verdict == "better"
    assert result.model.estimate == pytest.approx(ndcg_score(relevance, scores, k=3))
    fixed = np.tile(np.arange(5), (N, 1))
    assert result.baseline.estimate >= ndcg_score(relevance, fixed, k=3) - 1e-12
