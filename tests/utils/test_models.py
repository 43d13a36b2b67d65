"""Any model that scikit-learn takes is scored as scikit-learn scores it."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification, make_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    TweedieRegressor,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_baseline import (
    BaselineComparator,
    ScaledError,
    compare_models,
    compare_predictions,
    compare_search,
    make_baseline_scorer,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

pytestmark = pytest.mark.filterwarnings(
    "ignore:OptunaSearchCV is experimental", "ignore:.*optuna.terminator"
)

QUICK = {"n_resamples": 100, "random_state": 0}
X, y = make_classification(150, 5, n_informative=3, random_state=0)
X_reg, y_reg = make_regression(150, 4, noise=30, random_state=0)
X_reg += 3
weights = np.linspace(0.1, 3, 150)
MAE = "neg_mean_absolute_error"


def quick(model, **options):
    return BaselineComparator(model, **{"cv": KFold(3), **QUICK, **options})


def catboost(kind, **params):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return getattr(pytest.importorskip("catboost"), kind)(
        iterations=5, **quiet, **params
    )


def booster(package, kind, **params):
    return getattr(pytest.importorskip(package), kind)(
        n_estimators=5, n_jobs=1, **params
    )


def optuna_search(**options):
    optuna = pytest.importorskip("optuna")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return pytest.importorskip("optuna_integration").OptunaSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"max_depth": optuna.distributions.IntDistribution(1, 9)},
        **{"n_trials": 2, "cv": 2, "random_state": 0, **options},
    )


def sampled(last):
    # It can lag behind the newest scikit-learn.
    pytest.importorskip("imblearn", exc_type=ImportError)
    from imblearn.pipeline import make_pipeline
    from imblearn.under_sampling import RandomUnderSampler

    return make_pipeline(StandardScaler(), RandomUnderSampler(random_state=0), last)


@pytest.mark.parametrize(
    ("build", "target", "scoring"),
    [
        (lambda: catboost("CatBoostClassifier"), y, None),
        (lambda: catboost("CatBoostClassifier"), y == 1, None),
        (
            lambda: catboost("CatBoostClassifier"),
            np.array([*"abc"])[y + (X[:, 0] > 0)],
            None,
        ),
        (lambda: catboost("CatBoostClassifier"), y, "roc_auc"),
        (lambda: catboost("CatBoostRegressor"), X[:, 0], MAE),
        (lambda: booster("lightgbm", "LGBMClassifier", verbose=-1), y, None),
        (lambda: booster("xgboost", "XGBClassifier"), y, "neg_log_loss"),
        (optuna_search, y, None),
        (lambda: optuna_search(scoring="balanced_accuracy"), y, None),
        (lambda: sampled(LogisticRegression()), y, None),
        (lambda: sampled(LogisticRegression()), y, "average_precision"),
    ],
)
def test_third_party_models_score_as_in_cross_val_score(build, target, scoring):
    model = build()
    expected = cross_val_score(model, X, target, cv=KFold(3), scoring=scoring).mean()
    comparator = quick(model, scoring=scoring).fit(X, target)
    ranking = compare_models([model], X, target, cv=KFold(3), scoring=scoring, **QUICK)
    assert comparator.comparison_.model.estimate == pytest.approx(expected)
    assert ranking[ranking.best].model.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("params", "target"),
    [({}, X[:, 0]), ({"loss_function": "MultiRMSE"}, X[:, :2] * [1, 9])],
)
def test_catboosts_own_r2(params, target):
    model = catboost("CatBoostRegressor", **params).fit(X, target)
    result = quick(FrozenEstimator(model)).fit(X, target).comparison_
    assert result.model.estimate == pytest.approx(model.score(X, target))


def test_optunas_search_offers_only_what_its_model_has():
    search = optuna_search(n_trials=4).fit(X, y)
    comparator = quick(optuna_search(), scoring="roc_auc").fit(X, y)
    assert comparator.comparison_.beats_baseline
    assert cross_val_score(
        comparator.set_params(cv="skip"), X, y, scoring="f1", cv=2
    ).all()
    ranking = compare_search(search, X, y, **QUICK)
    assert len(ranking) == 4
    assert ranking[ranking.best].model.estimate == pytest.approx(search.best_score_)


def test_the_scorer_behind_a_sampler():
    gain = make_baseline_scorer("roc_auc", statistic="difference")
    model = sampled(quick(LogisticRegression(), scoring="roc_auc", cv="skip"))
    expected = cross_val_score(sampled(LogisticRegression()), X, y, scoring="roc_auc")
    assert cross_val_score(model, X, y, scoring=gain) == pytest.approx(expected - 0.5)


@pytest.mark.parametrize("hold", [np.array, pd.DataFrame])
@pytest.mark.parametrize(
    "build",
    [
        lambda copy: LinearRegression(copy_X=copy),
        lambda copy: make_pipeline(StandardScaler(copy=copy), Ridge()),
        lambda copy: PLSRegression(copy=copy),
    ],
)
def test_a_model_that_writes_into_its_input(build, hold):
    def results(copy):
        features, target = hold(X_reg.copy()), y_reg.copy()
        options = {"baselines": {"rival": Ridge(50)}, "output": "predictions"}
        comparator = quick(build(copy), scoring=MAE, **options).fit(features, target)
        found = [*comparator.compare(features[:99], target[:99]).difference]
        found += comparator.transform(features)[0].tolist()
        np.testing.assert_array_equal(features, X_reg)
        np.testing.assert_array_equal(target, y_reg)
        return found

    assert results(False) == pytest.approx(results(True))


class Buffered(Ridge):
    buffer = np.empty(150)

    def predict(self, X):
        self.buffer[: len(X)] = super().predict(X)
        return self.buffer[: len(X)]


def test_a_model_that_reuses_its_output():
    first, second = (
        quick(kind(), baselines={"rival": kind(99)}, scoring=MAE).fit(X_reg, y_reg)
        for kind in (Buffered, Ridge)
    )
    assert first.comparison_.difference == second.comparison_.difference


class Offset(RegressorMixin, BaseEstimator):
    def fit(self, X, y, offset=None):
        self.offset_ = offset + 0
        return self

    def predict(self, X):
        return X[:, 0] + self.offset_


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (Offset(), "offset"),
        (make_pipeline(StandardScaler(), Offset()), "offset__offset"),
        (GridSearchCV(Offset(), {}, cv=2), "offset"),
        (
            GridSearchCV(Pipeline([("m", Ridge())]), {"m": [Offset()]}, cv=2),
            "m__offset",
        ),
        (TransformedTargetRegressor(Offset()), "offset"),
    ],
)
def test_each_estimator_gets_the_parameters_that_it_takes(model, name):
    others = [Ridge(), make_pipeline(Ridge()), GridSearchCV(Ridge(), {}, cv=2)]
    quick(model, baselines=others).fit(X_reg, y_reg, **{name: 2.0})
    quick(Ridge(), baselines=model).fit(X_reg, y_reg, **{name: 2.0})
    ranking = compare_models(
        [model, *others], X_reg, y_reg, params={name: 2.0}, cv=2, **QUICK
    )
    assert not ranking.failed
    with pytest.raises(TypeError, match="takes the keyword argument 'ofset'"):
        quick(model, baselines=others).fit(X_reg, y_reg, ofset=2.0)
    with pytest.raises(TypeError, match="takes the keyword argument 'ofset'"):
        compare_models([model, *others], X_reg, y_reg, params={"ofset": 2.0})


def test_routed_parameters_may_be_for_a_rival_alone():
    with config_context(enable_metadata_routing=True):
        comparator = quick(Ridge(), baselines=Offset().set_fit_request(offset=True))
        pipeline = make_pipeline(comparator).fit(X_reg, y_reg, offset=2.0)
        assert pipeline[-1].baselines_["Offset"].offset_ == 2
        with pytest.raises(TypeError, match="ofset"):
            comparator.fit(X_reg, y_reg, ofset=2.0)


def test_early_stopping_against_a_plain_rival():
    model = booster("xgboost", "XGBClassifier", early_stopping_rounds=2)
    comparator = quick(model, baselines=LogisticRegression())
    comparator.fit(X[:120], y[:120], eval_set=[(X[120:], y[120:])], verbose=False)
    assert comparator.estimator_.evals_result()


counts = np.random.default_rng(0).poisson(np.exp(X[:, 0] / 2 + 1)) + 0.5


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(TweedieRegressor(), {"power": [1.5, 2]}, cv=2),
        GridSearchCV(Pipeline([("m", Ridge())]), {"m": [PoissonRegressor()]}, cv=2),
    ],
)
def test_a_search_is_scored_by_the_metric_of_the_model_it_chose(search):
    fitted = clone(search).fit(X, counts)
    frozen = quick(FrozenEstimator(fitted)).fit(X, counts).comparison_
    assert frozen.model.estimate == pytest.approx(fitted.score(X, counts))
    comparator = quick(search).fit(X, counts)
    assert comparator.comparison_.metric == frozen.metric
    held_out = comparator.compare(X[:99], counts[:99])
    assert held_out.model.estimate == pytest.approx(fitted.score(X[:99], counts[:99]))
    gain = make_baseline_scorer(statistic="difference")
    assert gain(fitted, X, counts) == pytest.approx(fitted.score(X, counts))
    assert gain(comparator, X[:99], counts[:99]) == pytest.approx(
        held_out.difference.estimate
    )
    with pytest.raises(ValueError, match="own score depends on"):
        compare_models([search], X, counts)
    with pytest.raises(ValueError, match="own score depends on"):
        quick(search, refit=False).fit(X, counts)


class Forward:
    """A splitter from another library."""

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        yield from TimeSeriesSplit(2).split(X)


time = np.arange(300.0)[:, np.newaxis]
walk = np.random.default_rng(0).normal(size=300).cumsum()


def neighbours(cv):
    return GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 3]}, cv=cv)


@pytest.mark.parametrize(
    "model",
    [
        neighbours(TimeSeriesSplit(2)),
        make_pipeline(StandardScaler(), neighbours(Forward())),
        LassoCV(cv=TimeSeriesSplit(2)),
    ],
)
def test_an_inner_time_splitter_means_ordered_rows(model):
    result = quick(model, cv=3, scoring=MAE).fit(time, walk).comparison_
    ranking = compare_models([model], time, walk, cv=3, scoring=MAE, **QUICK)
    for own in (result, ranking[ranking.best]):
        assert own.procedure.splitter == "TimeSeriesSplit"
        assert own.procedure.resampling == "blocks"
        assert not own.beats_baseline


def test_a_time_splitter_in_a_fitted_search_means_ordered_rows():
    search = neighbours(TimeSeriesSplit(2)).fit(time[:200], walk[:200])
    frozen = quick(FrozenEstimator(search)).fit(time[200:], walk[200:])
    assert frozen.comparison_.procedure.resampling == "blocks"
    ranking = compare_search(search, time[:200], walk[:200], cv=3, **QUICK)
    assert ranking[ranking.best].procedure.splitter == "TimeSeriesSplit"
    with pytest.warns(WeakEvidenceWarning, match="trains on rows later"):
        quick(search, cv=KFold(3, shuffle=True)).fit(time, walk)


class ByGroup(Forward):
    def split(self, X, y=None, groups=None):
        yield from GroupKFold(2).split(X, y, groups)


@pytest.mark.parametrize("wrap", [clone, make_pipeline, TransformedTargetRegressor])
def test_groups_reach_any_splitter_inside_a_search(wrap):
    model = wrap(GridSearchCV(Ridge(), {"alpha": [1.0]}, cv=ByGroup()))
    comparator = quick(model, cv=3).fit(X_reg, y_reg, groups=np.arange(150) // 3)
    assert comparator.comparison_.procedure.resampling == "groups"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (RegressorChain(Ridge()), "sample_weight"),
        (TransformedTargetRegressor(), "sample_weight"),
        (TransformedTargetRegressor(make_pipeline(Ridge())), "ridge__sample_weight"),
        (MultiOutputRegressor(make_pipeline(Ridge())), "ridge__sample_weight"),
    ],
)
def test_weights_reach_the_model_in_a_wrapper(model, keyword):
    target = np.column_stack([y_reg, y_reg**2])
    comparator = quick(model, cv="skip").fit(X_reg, target, sample_weight=weights)
    expected = clone(model).fit(X_reg, target, **{keyword: weights})
    assert comparator.predict(X_reg) == pytest.approx(expected.predict(X_reg))


class Interrupted(Ridge):
    def fit(self, X, y):
        if len(X) == self.max_iter:
            raise KeyboardInterrupt
        return super().fit(X, y)


@pytest.mark.parametrize("n_rows", [100, 150])  # in a fold, and in the refit
def test_an_interrupted_fit_changes_nothing(n_rows):
    comparator = quick(Ridge(), baselines=Interrupted(max_iter=n_rows))
    before = dict(vars(comparator.fit(X_reg[:90, :2], y_reg[:90])))
    with pytest.raises(KeyboardInterrupt):
        comparator.fit(X_reg, y_reg)
    assert vars(comparator).keys() == before.keys()
    assert all(vars(comparator)[name] is value for name, value in before.items())


def test_a_ranking_never_swaps_the_warning_filters_of_the_process():
    filters, same = warnings.filters, []

    class Watching(Ridge):
        def fit(self, X, y):
            same.append(warnings.filters is filters)
            return super().fit(X, y)

    compare_models([Watching()], X_reg, y_reg, cv=2, **QUICK)
    assert set(same) == {True}


def test_leave_one_out_keeps_no_training_positions():
    values = np.arange(2000.0)
    tracemalloc.start()
    compare_predictions(values, values + 1, folds=values, scoring=MAE, **QUICK)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 2000**2 / 2  # half of what those alone would take
    options = {"cv": LeaveOneOut(), "scoring": MAE}
    expected = cross_val_score(Ridge(), X_reg[:60], y_reg[:60], **options).mean()
    result = quick(Ridge(), **options).fit(X_reg[:60], y_reg[:60]).comparison_
    assert result.model.estimate == pytest.approx(expected)


class Seasonal(Ridge):
    def fit(self, X, y, periods=None):
        self.periods_ = periods
        return super().fit(X, y)


class Open(Ridge):
    def fit(self, X, y, **keywords):
        self.periods_ = keywords.get("periods")
        return super().fit(X, y)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("searched", [False, True])
def test_a_model_whose_fit_names_periods_receives_them(routing, searched):
    with config_context(enable_metadata_routing=routing):
        model = Seasonal().set_fit_request(periods=True) if routing else Seasonal()
        model = GridSearchCV(model, {}, cv=2) if searched else model
        for periods, ordered in [(12, False), (np.arange(150), True)]:
            comparator = quick(model, cv=2, baselines=Ridge(9))
            comparator.fit(X_reg, y_reg, periods=periods)
            inner = getattr(
                comparator.estimator_, "best_estimator_", comparator.estimator_
            )
            assert np.array_equal(inner.periods_, periods)
            assert (comparator.comparison_.procedure.resampling == "blocks") == ordered


def test_open_keywords_get_only_the_periods_that_are_not_ours():
    comparator = quick(Open(), cv="skip")
    assert comparator.fit(X_reg, y_reg, periods=[7, 365]).estimator_.periods_ == [
        7,
        365,
    ]
    assert (
        comparator.fit(X_reg, y_reg, periods=np.arange(150)).estimator_.periods_ is None
    )
    with pytest.raises(ValueError, match="for each row"):
        quick(Ridge()).fit(X_reg, y_reg, periods=12)


def test_the_scorer_takes_periods_by_routing():
    order, gain = (
        np.random.default_rng(0).permutation(300),
        make_baseline_scorer(statistic="difference"),
    )
    comparator = quick(Ridge(), cv="skip", scoring=ScaledError())
    split = np.flatnonzero(order < 200), np.flatnonzero(order >= 200)
    with config_context(enable_metadata_routing=True):
        (score,) = cross_val_score(
            comparator,
            time[order],
            walk[order],
            cv=[split],
            scoring=gain,
            params={"periods": order},
        )
    expected = comparator.fit(time[:200], walk[:200]).compare(time[200:], walk[200:])
    assert score == pytest.approx(expected.difference.estimate)
