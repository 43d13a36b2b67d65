"""The `baselines` option: the names that it takes, and how one is added."""

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    compare_search,
    rank_predictions,
)
from sklearn_baseline._baselines import _naive
from sklearn_baseline._baselines._option import NAMED_BASELINES, NamedBaseline

QUICK = {"n_resamples": 100, "random_state": 0}
X, y = make_regression(120, 3, noise=30, random_state=0)


@pytest.fixture
def with_linear(monkeypatch):
    linear = NamedBaseline(classifier=LogisticRegression, regressor=LinearRegression)
    monkeypatch.setitem(NAMED_BASELINES, "line", linear)


@pytest.mark.usefixtures("with_linear")
@pytest.mark.parametrize(
    ("model", "target", "rival"),
    [
        (Ridge(50), y, LinearRegression()),
        (LogisticRegression(fit_intercept=False), y > 0, LogisticRegression()),
    ],
)
def test_a_new_name_for_any_estimator_is_a_rival(model, target, rival):
    def results(baselines):
        options = {"baselines": baselines, **QUICK}
        comparator = BaselineComparator(model, **options).fit(X[:80], target[:80])
        assert type(comparator.baselines_["line"]) is type(rival)
        return [
            comparator.comparison_,
            comparator.compare(X[80:], target[80:]),
            compare_models([model], X, target, **options),
        ]

    assert results(["auto", "line"]) == results({"auto": "auto", "line": rival})


@pytest.mark.usefixtures("with_linear")
def test_a_named_rival_needs_features():
    with pytest.raises(ValueError, match=r"\['line'\] need features"):
        compare_predictions(y, y + 1, baselines="line")


@pytest.mark.usefixtures("with_linear")
@pytest.mark.parametrize(
    ("target", "listed"),
    [
        (y, "('mean', 'median', 'linear', 'tree', 'best_column', 'line')"),
        (y > 0, "('most_frequent', 'prior', 'stratified', 'uniform', 'linear', 'tree'"),
    ],
)
def test_an_unknown_name_lists_those_that_suit_the_target(target, listed):
    with pytest.raises(ValueError, match="Unknown baseline 'liner'") as raised:
        compare_predictions(target, target, baselines="liner")
    assert listed in str(raised.value)


def test_a_new_naive_forecast_is_one_function_and_one_line(monkeypatch):
    def first_values(metric, backtest):
        ((train, test),) = backtest.splits
        first = np.full(len(test), train[0])
        repeats = _naive.Repeats(test, sources=first, last_known=first)
        return [_naive.repeat_targets(metric, backtest.timeline, repeats)]

    monkeypatch.setitem(_naive.AUTO_FORECASTS, "first value", first_values)
    comparison = compare_predictions(
        y[60:],
        y[60:] + 1,
        y_train=y[:60],
        periods=np.arange(60),
        scoring="neg_mean_absolute_error",
        **QUICK,
    )
    expected = -np.abs(y[60:] - y[0]).mean()
    assert comparison.baselines["first value"].estimate == pytest.approx(expected)


@pytest.mark.parametrize("baselines", [None, [None], ["auto", None], {"old": None}])
@pytest.mark.parametrize(
    "entry_point",
    [
        lambda **options: BaselineComparator(Ridge(), **options).fit(X, y),
        lambda **options: compare_models([Ridge()], X, y, **options),
        lambda **options: compare_predictions(y, y + 1, **options),
        lambda **options: rank_predictions(y, {"a": y + 1}, **options),
    ],
)
def test_none_is_refused_with_the_fix(entry_point, baselines):
    with pytest.raises(ValueError, match=r"None is not a baseline.*baselines='auto'"):
        entry_point(baselines=baselines)


def test_none_is_the_default_of_a_search_but_no_entry():
    search = GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2).fit(X, y)
    default = compare_search(search, X, y, baselines=None, **QUICK)
    assert default == compare_search(search, X, y, baselines="auto", **QUICK)
    with pytest.raises(ValueError, match="None is not a baseline"):
        compare_search(search, X, y, baselines=[None])
