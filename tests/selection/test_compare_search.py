"""`compare_search` and `one_standard_error`, on real searches."""

import pickle

import numpy as np
import pytest
from scipy.stats import randint
from sklearn.datasets import load_diabetes
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_search,
    make_baseline_scorer,
    one_standard_error,
)

X, y = load_diabetes(return_X_y=True)
X, y = X[:240], y[:240]  # equal folds, so that every average of them agrees
MAE = "neg_mean_absolute_error"
QUICK = {"n_resamples": 200, "random_state": 0}
ALPHAS = [0.01, 0.1, 1.0, 10.0]


class Counted(Ridge):
    n_fits = 0

    def fit(self, X, y, sample_weight=None):
        Counted.n_fits += 1
        return super().fit(X, y, sample_weight)


def grid(**options):
    options = {"scoring": MAE, "cv": 3, **options}
    return GridSearchCV(Counted(), {"alpha": np.array(ALPHAS)}, **options)


def test_the_searchs_own_scores_come_back():
    search = grid().fit(X, y)
    before = pickle.dumps(search)
    ranking = compare_search(search, X, y, **QUICK)
    scores = [ranking[f"alpha={alpha}"].model.estimate for alpha in ALPHAS]
    assert scores == pytest.approx(search.cv_results_["mean_test_score"])
    assert ranking.notes == ()
    assert pickle.dumps(search) == before


def test_other_targets_than_the_searchs_are_pointed_out():
    ranking = compare_search(grid().fit(X, np.log(y)), X, y, top=1, **QUICK)
    assert "those of the search" in ranking.notes[0]


def test_grouped_splits():
    groups = np.arange(len(y)) % 30
    search = grid(cv=GroupKFold(3)).fit(X, y, groups=groups)
    ranking = compare_search(search, X, y, groups=groups, **QUICK)
    assert ranking[ranking.best].model.estimate == pytest.approx(search.best_score_)
    assert ranking.procedure.resampling == "groups"
    with pytest.raises(ValueError, match="Pass them again"):
        compare_search(search, X, y)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_one_seed_gives_one_ranking_whatever_shuffles_the_folds(state):
    search = grid(cv=KFold(2, shuffle=True, random_state=state)).fit(X, y)
    before = pickle.dumps(search)
    first, second = (compare_search(search, X, y, top=1, **QUICK) for _ in range(2))
    assert first == second
    assert pickle.dumps(search) == before


def test_a_comparators_blocks_are_kept_and_its_margin_is_pointed_out():
    search = grid(cv=TimeSeriesSplit(2))
    comparator = BaselineComparator(search, cv="skip", block_size=10, margin=30)
    ranking = compare_search(comparator.fit(X, y), X, y, top=1, **QUICK)
    assert ranking.procedure.block_size == 10
    assert "margin=30, which this ranking does not use" in ranking.notes[0]
    own = compare_search(comparator, X, y, top=1, block_size=8, margin=1, **QUICK)
    assert own.procedure.block_size == 8
    assert "margin" not in " ".join(own.notes)


@pytest.mark.parametrize(
    ("alphas", "names"),
    [
        ([1 / 3, 0.1 + 0.2, 0.123456], ["0.3333", "0.3", "0.123456"]),
        ([1 / 3, 1 / 3 + 1e-5], ["0.33333", "0.33334"]),
    ],
)
def test_drawn_floats_are_rounded_but_kept_apart(alphas, names):
    search = GridSearchCV(Ridge(), {"alpha": alphas}, cv=2).fit(X, y)
    assert set(compare_search(search, X, y, **QUICK)) == {f"alpha={n}" for n in names}


def test_a_halving_search_keeps_candidates_of_one_name_apart():
    pipeline = Pipeline([("keep", FunctionTransformer()), ("model", Ridge(0.1))])
    space = {"keep__func": [lambda X: X[:, 1:2], lambda X: X]}
    search = HalvingGridSearchCV(pipeline, space, factor=2, cv=2, random_state=0)
    ranking = compare_search(search.fit(X, y), X, y, **QUICK)
    assert ranking.tied_with_best == ("keep__func=<lambda> #2",)


def both(model, X, y):
    errors = model.predict(X) - y
    return {"bias": -abs(errors.mean()), "mae": -abs(errors).mean()}


@pytest.mark.parametrize(
    ("scoring", "refit", "metrics"),
    [
        (["r2", MAE], MAE, (MAE, "r2")),
        ({"a": "r2", "b": MAE}, "b", ("b", "a")),
        (["r2", MAE], False, ("r2", MAE)),
        (["r2", MAE], one_standard_error(len, metric=MAE), (MAE, "r2")),
        (both, "mae", ("mae", "bias")),
        (None, True, ("r2",)),
        (make_baseline_scorer(MAE), True, (MAE,)),
        ({"a": "r2", "skill": make_baseline_scorer(MAE)}, "skill", (MAE, "a")),
    ],
)
def test_the_refit_metric_ranks(scoring, refit, metrics):
    search = grid(scoring=scoring, refit=refit, cv=2).fit(X, y)
    ranking = compare_search(search, X, y, top=1, n_resamples=40)
    assert ranking[ranking.best].metrics == metrics


def test_top_limits_the_fits_but_not_the_correction():
    search = grid().fit(X, y)
    Counted.n_fits = 0
    top = compare_search(search, X, y, top=1, fold_factor=2**0.5, **QUICK)
    assert (Counted.n_fits, len(top), top.n_candidates) == (3, 1, 4)
    strict = compare_models(
        [search.best_estimator_],
        X,
        y,
        scoring=MAE,
        cv=list(search_splits()),
        confidence_level=1 - 0.05 / 4,
        fold_factor=2**0.5,
        **QUICK,
    )
    expected = pytest.approx(tuple(strict[strict.best].difference))
    assert tuple(top[top.best].difference) == expected
    assert "1 of the search's 4" in top.notes[0]


def search_splits():
    rows = np.arange(len(y))
    return ((np.setdiff1d(rows, test), test) for test in np.split(rows, 3))


def test_the_adjusted_score_allows_for_those_left_out():
    rng = np.random.default_rng(0)
    noise, target = rng.normal(size=(120, 10)), rng.normal(size=120)
    tree = DecisionTreeRegressor(max_features=1)
    search = GridSearchCV(tree, {"random_state": range(20)}, scoring=MAE, cv=4)
    search.fit(noise, target)
    full, top = (compare_search(search, noise, target, top=k, **QUICK) for k in (20, 1))
    cuts = [search.best_score_ - r.selection_adjusted_score for r in (full, top)]
    assert cuts[1] == pytest.approx(cuts[0], rel=0.4)
    other = compare_search(search, noise, target, top=1, scoring="r2", **QUICK)
    assert any("still optimistic" in note for note in other.notes)


@pytest.mark.parametrize(
    "resources", [{}, {"resource": "max_leaf_nodes", "max_resources": 8}]
)
def test_a_halving_search_counts_each_candidate_once(resources):
    search = HalvingGridSearchCV(
        DecisionTreeRegressor(random_state=0),
        {"min_samples_leaf": [1, 3, 9, 27]},
        factor=2,
        cv=2,
        scoring=MAE,
        random_state=0,
        **resources,
    ).fit(X, y)
    ranking = compare_search(search, X, y, **QUICK)
    assert set(ranking) == {f"min_samples_leaf={n}" for n in (1, 3, 9, 27)}
    top = compare_search(search, X, y, top=1, **QUICK)
    assert top.best == f"min_samples_leaf={search.best_params_['min_samples_leaf']}"
    assert top[top.best].model.estimate == pytest.approx(search.best_score_)
    assert ranking.n_candidates == top.n_candidates == 4
    assert not any("itself chose" in note for note in top.notes)


def test_repeated_draws_are_numbered_and_tie():
    search = RandomizedSearchCV(Ridge(), {"alpha": randint(1, 2)}, n_iter=2).fit(X, y)
    ranking = compare_search(search, X, y, **QUICK)
    assert ranking.tied_with_best == ("alpha=1 #1", "alpha=1 #2")


def test_estimators_and_functions_as_parameters():
    ridge = Ridge()
    pipeline = Pipeline([("pick", SelectKBest(k=3)), ("model", Ridge())])
    space = {"model": [ridge], "model__alpha": [0.1, 9.0]}
    search = GridSearchCV(pipeline, {**space, "pick__score_func": [f_regression]})
    ranking = compare_search(search.fit(X, y), X, y, **QUICK)
    name = "model=Ridge(), model__alpha=0.1, pick__score_func=f_regression"
    assert ranking.tied_with_best == (name,)
    assert vars(ridge) == vars(Ridge())


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_candidate_that_failed_in_the_search():
    with pytest.warns(FitFailedWarning):
        search = GridSearchCV(Ridge(), {"alpha": [-1, 1]}).fit(X, y)
    with pytest.warns(FitFailedWarning):
        assert list(compare_search(search, X, y, **QUICK).failed) == ["alpha=-1"]
    top = compare_search(search, X, y, top=1, **QUICK)
    assert top.best == "alpha=1"
    assert "still optimistic" not in " ".join(top.notes)


def test_a_search_over_a_comparator_costs_no_more_fits():
    Counted.n_fits = 0
    plain = grid().fit(X, y)
    n_plain, Counted.n_fits = Counted.n_fits, 0
    comparator = BaselineComparator(Counted(), cv="skip", baselines="median")
    search = GridSearchCV(comparator, {"estimator__alpha": ALPHAS}, scoring=MAE, cv=3)
    search.fit(X, y)
    assert Counted.n_fits == n_plain == 13
    ranking = compare_search(search, X, y, **QUICK)
    assert ranking[ranking.best].model.estimate == pytest.approx(plain.best_score_)
    assert list(ranking[ranking.best].baselines) == ["median"]


def test_a_search_inside_a_pipeline_inside_a_comparator():
    pipeline = make_pipeline(StandardScaler(), grid())
    comparator = BaselineComparator(pipeline, cv="skip").fit(X, y)
    ranking = compare_search(comparator, X, y, **QUICK)
    whole = make_pipeline(StandardScaler(), Ridge())
    same = GridSearchCV(whole, {"ridge__alpha": ALPHAS}, scoring=MAE, cv=3).fit(X, y)
    assert ranking[ranking.best].model.estimate == pytest.approx(same.best_score_)


def test_bad_input():
    with pytest.raises(NotFittedError):
        compare_search(grid(), X, y)
    with pytest.raises(TypeError, match="not a search"):
        compare_search(Ridge().fit(X, y), X, y)
    with pytest.raises(TypeError, match="not a search"):
        compare_search(TunedThresholdClassifierCV(Ridge()), X, y)
    for top in (0, 1.5, True):
        with pytest.raises(ValueError, match="top="):
            compare_search(grid(), X, y, top=top)


def results(rows, metric="score"):
    scores = np.array(list(rows.values()), dtype=float)
    return {
        "params": [{"size": size} for size in rows],
        f"mean_test_{metric}": scores.mean(axis=1),
        **{f"split{i}_test_{metric}": split for i, split in enumerate(scores.T)},
    }


# Its variance is 2.5: an error of 0.71 as it stands, and 1.06 for overlapping folds.
BEST = np.array([8, 9, 10, 11, 12])


def test_the_error_allows_for_overlapping_folds():
    table = results({4: BEST, 3: BEST - 0.7, 2: BEST - 1.05, 1: BEST - 1.07})
    assert one_standard_error("size")(table) == 2
    assert one_standard_error("size", test_size=0.5)(table) == 3
    assert one_standard_error(lambda p: -p["size"])(table) == 0
    assert one_standard_error(lambda p: (0, p["size"] % 2))(table) == 0


def test_failures_are_passed_over_and_none_is_unbounded():
    table = results({1: [np.nan, 99, 99, 99, 99], None: BEST, 50: BEST - 1})
    assert one_standard_error("size")(table) == 2


@pytest.mark.parametrize("unlimited", [-1, 0])
def test_a_boosters_unlimited_depth_is_not_the_simplest(unlimited):
    table = results({1: BEST, 2: BEST})
    table["params"] = [{"max_depth": unlimited}, {"max_depth": 3}]
    assert one_standard_error("max_depth")(table) == 1


@pytest.mark.parametrize("name", ["alpha", "lasso__alpha", "min_samples_leaf"])
def test_a_penalty_by_name_gets_a_warning(name):
    with pytest.warns(UserWarning, match="most complex model"):
        one_standard_error(name)


def test_the_rule_reads_only_the_last_round_of_a_halving_search():
    table = results({1: BEST + 9, 2: BEST, 3: BEST}) | {"iter": [0, 1, 1]}
    assert one_standard_error("size")(table) == 1


def test_the_rule_reads_the_first_metric_or_the_one_named():
    table = results({1: BEST, 2: BEST + 9}, "a") | results({1: BEST, 2: BEST}, "b")
    assert one_standard_error("size")(table) == 1
    assert one_standard_error("size", metric="b")(table) == 0


def test_the_rule_in_a_search():
    space = {"max_depth": [None, 6, 3, 2, 1]}
    search = GridSearchCV(
        DecisionTreeRegressor(random_state=0),
        space,
        refit=one_standard_error("max_depth"),
    )
    search = pickle.loads(pickle.dumps(search)).fit(X, y)
    best = space["max_depth"][search.cv_results_["mean_test_score"].argmax()]
    assert search.best_params_["max_depth"] < best
    assert "search itself chose" in compare_search(search, X, y, **QUICK).notes[0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({1: BEST}, {"complexity": "depth"}, "no parameter 'depth'"),
        ({1: BEST}, {"metric": "f1"}, "no metric 'f1'"),
        ({1: BEST}, {"test_size": 20}, "test_size"),
        ({"big": BEST}, {}, "not a number"),
        ({1: [1]}, {}, "One split"),
        ({1: [np.nan, 1]}, {}, "No candidate"),
    ],
)
def test_the_rule_refuses(rows, options, message):
    with pytest.raises(ValueError, match=message):
        one_standard_error(**{"complexity": "size", **options})(results(rows))


@pytest.mark.parametrize(
    ("name", "values"),
    [("xgb__max_leaves", [0, 8]), ("max_features", [1.0, 3]), ("C", [2, 0.5])],
)
def test_the_simplest_value_is_not_always_the_smallest(name, values):
    table = results({1: BEST, 2: BEST}) | {"params": [{name: v} for v in values]}
    assert one_standard_error(name)(table) == 1


def test_counts_among_shares_need_a_function():
    table = results({1: BEST, 2: BEST})
    table["params"] = [{"max_features": 0.5}, {"max_features": 3}]
    with pytest.raises(ValueError, match="order is in doubt"):
        one_standard_error("max_features")(table)


def test_the_frame_has_a_column_for_each_parameter():
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2]}).fit(X, y)
    frame = compare_search(search, X, y, **QUICK).to_frame()
    assert [f"max_depth={v}" for v in frame["param_max_depth"]] == list(frame["model"])
