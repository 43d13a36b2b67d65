"""Weights that are requested under an alias, and routed values of the wrong length."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, KFold

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    make_baseline_scorer,
)

N = 120
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
Y = X[:, 0] + RNG.normal(size=N)
WEIGHTS = RNG.gamma(1.0, size=N)
QUICK = {"n_resamples": 50, "random_state": 0}


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def aliased(requester):
    return requester.set_score_request(sample_weight="alias")


def plain_r2(model, X, y, sample_weight=None):
    return r2_score(y, model.predict(X), sample_weight=sample_weight)


REQUESTS = {
    "scorer": lambda: (Ridge(), aliased(get_scorer("r2"))),
    "baseline scorer": lambda: (Ridge(), aliased(make_baseline_scorer("r2"))),
    "of a callable": lambda: (Ridge(), aliased(make_baseline_scorer(plain_r2))),
    "model": lambda: (aliased(Ridge()), None),
    "searched model": lambda: (GridSearchCV(aliased(Ridge()), {"alpha": [1]}), None),
}


@pytest.mark.parametrize("requester", REQUESTS)
def test_weights_under_an_alias_weight_the_scores(requester):
    model, scoring = REQUESTS[requester]()
    expected = [
        plain_r2(Ridge().fit(X[train], Y[train]), X[test], Y[test], WEIGHTS[test])
        for train, test in KFold(2).split(X)
    ]
    options = {"scoring": scoring, "cv": KFold(2), **QUICK}
    comparator = BaselineComparator(model, **options).fit(X, Y, alias=WEIGHTS)
    assert comparator.comparison_.model.estimate == pytest.approx(np.mean(expected))
    ranking = compare_models({"a": model}, X, Y, params={"alias": WEIGHTS}, **options)
    assert ranking["a"].model.estimate == pytest.approx(np.mean(expected))

    held_out = comparator.compare(X + 1, Y, alias=WEIGHTS)
    expected = plain_r2(comparator, X + 1, Y, WEIGHTS)
    assert held_out.model.estimate == pytest.approx(expected)


def test_an_alias_leaves_the_users_scorer_as_it_was():
    inner = get_scorer("r2").set_score_request(sample_weight=False)
    scoring = aliased(make_baseline_scorer(inner))
    compare_predictions(Y, X[:, 0], scoring=scoring, params={"alias": WEIGHTS}, **QUICK)
    assert inner.get_metadata_routing().score.requests == {"sample_weight": False}


@pytest.mark.parametrize("requester", [*REQUESTS, "fit"])
def test_a_routed_value_that_is_too_short_is_named(requester):
    if requester == "fit":
        model, scoring = Ridge().set_fit_request(sample_weight="alias"), None
    else:
        model, scoring = REQUESTS[requester]()
    comparator = BaselineComparator(model, scoring=scoring, **QUICK)
    with pytest.raises(ValueError, match=r"alias has length 115 but . has 120 rows"):
        comparator.fit(X, Y, alias=WEIGHTS[:-5])


def test_a_short_value_that_is_meant_whole_is_passed_whole():
    def cost(y, predicted, costs):
        return -np.mean(np.where(predicted > y, *costs))

    scorer = make_scorer(cost).set_score_request(costs=True)
    params = {"costs": [1, 3]}
    result = compare_predictions(Y, X[:, 0], scoring=scorer, params=params, **QUICK)
    assert result.model.estimate == pytest.approx(cost(Y, X[:, 0], [1, 3]))
