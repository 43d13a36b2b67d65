"""Which seeds are found, and which fits get fresh ones."""

import pickle
from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_regression
from sklearn.ensemble import BaggingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import ExtraTreeRegressor

from sklearn_baseline import BaselineComparator, compare_models, compare_search
from sklearn_baseline._predictions._seeds import has_fixed_seed, reseeded_clone

X, y = make_regression(150, 4, noise=20, random_state=0)
MAE = "neg_mean_absolute_error"
CV = KFold(5, shuffle=True, random_state=0)
QUICK = {"scoring": MAE, "cv": CV, "n_resamples": 100, "random_state": 0}


class Recording(RegressorMixin, BaseEstimator):
    fits: ClassVar = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.fits.append((len(X), self.random_state))
        self.model_ = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture
def fits():
    Recording.fits.clear()
    return Recording.fits


def tree(seed=0):
    return ExtraTreeRegressor(random_state=seed)


def test_every_seed_at_any_depth_is_replaced_in_a_clone():
    search = GridSearchCV(
        make_pipeline(GaussianRandomProjection(2, random_state=0), tree()),
        {"extratreeregressor": [tree(), BaggingRegressor(tree())]},
        cv=KFold(2, shuffle=True, random_state=0),
    )
    before = pickle.dumps(search)
    new = reseeded_clone(search, np.random.default_rng(0))
    alone, bagged = new.param_grid["extratreeregressor"]
    holders = [*new.estimator, new.cv, alone, bagged, bagged.estimator]
    seeds = {holder.random_state for holder in holders}
    assert len(seeds - {0, None}) == len(holders)
    assert pickle.dumps(search) == before


def test_a_frozen_model_keeps_its_seed():
    fitted = tree(3).fit(X, y)
    vote = VotingRegressor([("old", FrozenEstimator(fitted)), ("new", tree(None))])
    reseeded_clone(vote, np.random.default_rng(0))
    assert fitted.random_state == 3
    assert not has_fixed_seed(vote)


def test_a_generator_is_a_fixed_seed_and_stays_a_generator():
    model = tree(np.random.RandomState(0))
    new = reseeded_clone(model, np.random.default_rng(0))
    assert has_fixed_seed(model)
    assert new.random_state.rand() != np.random.RandomState(0).rand()


@pytest.mark.parametrize(
    ("library", "name", "parameters"),
    [
        ("lightgbm", "LGBMRegressor", {"colsample_bytree": 0.5, "verbose": -1}),
        ("xgboost", "XGBRegressor", {"colsample_bytree": 0.5}),
        ("catboost", "CatBoostRegressor", {"verbose": 0, "allow_writing_files": False}),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_booster_without_a_seed_has_a_fixed_one(library, name, parameters):
    model = getattr(pytest.importorskip(library), name)(n_estimators=5, **parameters)
    reseeded = reseeded_clone(model, np.random.default_rng(0))
    first, second = model.fit(X, y).predict(X), model.fit(X, y).predict(X)
    assert np.array_equal(first, second)
    assert has_fixed_seed(model)
    assert not np.array_equal(first, reseeded.fit(X, y).predict(X))


def test_the_default_keeps_the_seeds_and_so_the_scores_of_cross_val_score():
    comparator = BaselineComparator(tree(1), baselines={"old": tree(2)}, **QUICK)
    comparison = comparator.fit(X, y).comparison_
    for seed, score in [(1, comparison.model), (2, comparison.baseline)]:
        expected = cross_val_score(tree(seed), X, y, cv=CV, scoring=MAE).mean()
        assert score.estimate == pytest.approx(expected)


def test_each_fit_gets_its_own_seed_but_the_final_one(fits):
    model = Recording(7)
    comparator = BaselineComparator(
        model, baselines={"old": Recording(7)}, reseed=True, **QUICK
    ).fit(X, y)
    on_part = [seed for n_rows, seed in fits if n_rows < len(X)]
    assert len(set(on_part) - {7}) == len(on_part) == 2 * (5 + 3)
    assert {seed for n_rows, seed in fits if n_rows == len(X)} == {7}
    assert model.random_state == comparator.estimator_.random_state == 7


@pytest.mark.parametrize(
    ("seed", "options", "n_fits"),
    [
        (0, {}, 5 + 3),
        (0, {"baselines": LinearRegression()}, 5 + 3 + 3),
        (None, {"baselines": LinearRegression()}, 5 + 3),
        (0, {"baselines": LinearRegression(), "fold_factor": 1.2}, 5),
    ],
)
def test_other_seeds_are_tried_only_where_they_can_matter(fits, seed, options, n_fits):
    BaselineComparator(Recording(seed), refit=False, **QUICK, **options).fit(X, y)
    assert len(fits) == n_fits


@pytest.mark.parametrize("reseed", [False, True])
def test_the_seed_alone_decides_the_result(reseed):
    def run(**options):
        comparator = BaselineComparator(
            tree(1), baselines={"old": tree(2)}, reseed=reseed, **QUICK | options
        )
        return comparator.fit(X, y).comparison_

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert run().to_json() == run(n_jobs=2).to_json()
    assert (run().model.estimate != run(random_state=1).model.estimate) == reseed
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_a_search_over_seeds_has_no_winner_once_reseeded(fits):
    search = GridSearchCV(Recording(), {"random_state": [0, 1]}, cv=CV).fit(X, y)
    fits.clear()
    ranking = compare_search(search, X, y, reseed=True, random_state=0)
    assert len(ranking.tied_with_best) == 2
    assert len({seed for _, seed in fits}) == len(fits)


def test_the_procedure_records_what_was_done_to_the_folds():
    comparator = BaselineComparator(tree(), reseed=True, fold_factor=1.2, **QUICK)
    procedure = comparator.fit(X, y).comparison_.procedure
    assert procedure.reseeded and procedure.fold_factor_given
    held_out = comparator.compare(X + 1, y).procedure
    assert not held_out.reseeded and not held_out.fold_factor_given


def test_fits_that_are_done_cannot_be_reseeded():
    done = cross_validate(tree(), X, y, return_estimator=True, return_indices=True)
    with pytest.raises(ValueError, match="cross_validate has fitted already"):
        compare_models({"tree": done}, X, y, reseed=True)


def test_reseed_is_no_seed():
    with pytest.raises(ValueError, match="reseed=42 must be True or False"):
        BaselineComparator(tree(), reseed=42).fit(X, y)
