"""Splits that part the classes, and searches that leave their model open."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_baseline import BaselineComparator, compare_search, make_baseline_scorer
from sklearn_baseline.exceptions import WeakEvidenceWarning

X, Y = load_iris(return_X_y=True)
QUICK = {"n_resamples": 50, "random_state": 0}


def test_skill_on_a_fold_with_a_class_that_the_model_never_saw():
    model = LogisticRegression(max_iter=1000)
    accuracy = cross_val_score(model, X, Y, cv=KFold(2))
    with pytest.warns(WeakEvidenceWarning, match="scored as different classes"):
        skill = cross_val_score(
            model, X, Y, cv=KFold(2), scoring=make_baseline_scorer()
        )
    # Two thirds of each fold are of one class.
    assert skill == pytest.approx((accuracy - 2 / 3) / (1 / 3))


def open_search(placeholder, models):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", placeholder)])
    folds = KFold(3, shuffle=True, random_state=0)
    return GridSearchCV(pipeline, {"model": models}, scoring="accuracy", cv=folds)


@pytest.mark.parametrize("placeholder", ["passthrough", None])
def test_a_search_may_choose_the_last_step(placeholder):
    search = open_search(placeholder, [LogisticRegression(), GaussianNB()])
    folds = KFold(2, shuffle=True, random_state=1)
    comparator = BaselineComparator(search, cv=folds, **QUICK).fit(X, Y)
    expected = np.mean(cross_val_score(search, X, Y, cv=folds))
    assert comparator.comparison_.model.estimate == pytest.approx(expected)

    ranking = compare_search(search.fit(X, Y), X, Y, **QUICK)
    assert ranking[ranking.best].model.estimate == pytest.approx(search.best_score_)


def test_last_steps_of_two_kinds_are_refused():
    search = open_search("passthrough", [LogisticRegression(), Ridge()])
    with pytest.raises(ValueError, match="models of one kind"):
        BaselineComparator(search).fit(X, Y)


@pytest.mark.parametrize("wrapper", [FrozenEstimator(None), GridSearchCV(None, {})])
def test_a_wrapper_around_none_is_named(wrapper):
    with pytest.raises(TypeError, match="holds None"):
        BaselineComparator(wrapper).fit(X, Y)
