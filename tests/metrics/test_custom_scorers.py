"""A scorer of the user's own gets the right interval, in few calls."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    make_baseline_scorer,
)
from sklearn_baseline._metrics._quiet import quiet

N = 600
RNG = np.random.default_rng(5)
X = RNG.normal(size=(N, 2))
Y = X[:, 0] + RNG.normal(size=N)
CLASSES = np.digitize(Y, [-1, 0.5])
WORTH = RNG.lognormal(size=N)
MAE = "neg_mean_absolute_error"
QUICK = {"n_resamples": 200, "random_state": 0}


def width(interval):
    return interval.high - interval.low


def absolute(y, predicted):
    return -np.abs(y - predicted).mean()


def macro_f1(y, labels):
    sizes = np.bincount(y, minlength=3) + np.bincount(labels, minlength=3)
    return np.mean(2 * np.bincount(y, y == labels, 3) / sizes)


def correlation(y, predicted):
    return np.corrcoef(y, predicted)[0, 1]


@pytest.mark.parametrize(
    ("model", "y", "function", "kernel", "cv", "data"),
    [
        (Ridge(), Y, absolute, MAE, 5, {}),
        (Ridge(), Y, absolute, MAE, 5, {"groups": np.arange(N) // 20}),
        (Ridge(), Y, absolute, MAE, TimeSeriesSplit(5), {}),
        (LogisticRegression(), CLASSES, macro_f1, "f1_macro", 5, {}),
    ],
    ids=["rows", "groups", "ordered", "random baseline"],
)
def test_few_calls_give_the_kernels_interval(model, y, function, kernel, cv, data):
    calls = []

    def counted(y, predicted):
        calls.append(None)
        return function(y, predicted)

    scoring = {"own": make_scorer(counted), "kernel": kernel}
    comparator = BaselineComparator(model, scoring=scoring, cv=cv, random_state=0)
    result = comparator.fit(X, y, **data).comparison_
    own, exact = result["own"], result["kernel"]
    assert len(calls) <= 10_000
    assert own.model.estimate == pytest.approx(exact.model.estimate)
    slack = 0.15 * width(exact.difference)
    assert_allclose([*own.difference], [*exact.difference], atol=slack)


def test_buckets_that_span_the_folds_cost_no_more_calls():
    features, calls = np.tile(X, (8, 1)), []
    y = features[:, 0] + np.random.default_rng(1).normal(size=8 * N)
    scorer = make_scorer(lambda y, p: calls.append(None) or absolute(y, p))
    comparator = BaselineComparator(
        Ridge(), scoring={"own": scorer, MAE: MAE}, resampling="buckets", random_state=0
    )
    result = comparator.fit(features, y).comparison_
    assert len(calls) < 6000
    exact = result[MAE].difference
    assert_allclose([*result["own"].difference], [*exact], atol=0.1 * width(exact))


def test_recombined_folds_do_not_depend_on_n_jobs():
    comparator = BaselineComparator(Ridge(), scoring=make_scorer(absolute), **QUICK)
    serial = comparator.fit(X, Y).comparison_
    with joblib.parallel_config("threading"):
        assert comparator.set_params(n_jobs=2).fit(X, Y).comparison_ == serial


def test_a_total_varies_with_the_rows_and_not_with_the_size_of_a_fold():
    scoring = {
        "total": make_scorer(lambda y, p: np.sum(100 - np.abs(y - p))),
        "mean": make_scorer(absolute),
    }
    comparator = BaselineComparator(Ridge(), scoring=scoring, cv=3, **QUICK)
    total, mean = comparator.fit(X, Y).comparison_.results
    assert width(total.model) == pytest.approx(N / 3 * width(mean.model), rel=0.1)


@pytest.mark.parametrize("how", ["mean", "sum"])
def test_a_scorer_that_gathers_rows_by_query(how):
    query = np.arange(N) // 6
    features = np.column_stack([X, query])
    model = FrozenEstimator(Ridge().fit(features, Y))

    def by_query(model, X, y):
        worst = np.zeros(N // 6)
        np.maximum.at(worst, X[:, -1].astype(int), np.abs(model.predict(X) - y))
        return -getattr(np, how)(worst[worst > 0])

    comparator = BaselineComparator(model, scoring=by_query, n_resamples=1000)
    comparator.set_params(method="percentile", random_state=0)
    result = comparator.fit(features, Y, groups=query).comparison_
    worst = np.abs(model.predict(features) - Y).reshape(-1, 6).max(axis=1)
    expected = 2 * 1.96 * stats.sem(worst) * (len(worst) if how == "sum" else 1)
    assert width(result.model) == pytest.approx(expected, rel=0.08)


def test_a_scorer_that_refuses_repeated_labels():
    frame, worth = pd.DataFrame(X[:200]), pd.Series(WORTH[:200])
    model = FrozenEstimator(Ridge().fit(X, Y))

    def joined(model, X, y):
        errors = pd.Series(np.abs(model.predict(X) - y), X.index)
        return -(errors.reindex(worth.index) * worth).mean()

    comparator = BaselineComparator(model, scoring=joined, method="percentile", **QUICK)
    result = comparator.fit(frame, Y[:200]).comparison_
    losses = np.abs(model.predict(X) - Y)[:200] * worth
    assert width(result.model) == pytest.approx(3.92 * stats.sem(losses), rel=0.2)


CLOSURES = {
    "values": (Y, X[:, 0], lambda y, p: -np.mean(WORTH * np.abs(y - p))),
    "cut to length": (Y, Y, lambda y, p: -np.mean(WORTH[: len(y)] * np.abs(y - p))),
    "labels": (Y > 0, X[:, 0] > 0, lambda y, p: np.mean(WORTH * (y == p))),
    "grades": (CLASSES, CLASSES[::-1], lambda y, p: np.mean(WORTH * (y == p))),
    "neighbours": (Y, X[:, 0], lambda y, p: np.mean(np.diff(y) * np.diff(p) > 0)),
}


@pytest.mark.parametrize("kind", CLOSURES)
def test_a_scorer_that_reads_positions_is_refused(kind):
    y, predicted, function = CLOSURES[kind]
    with pytest.raises(ValueError, match=r"reordered.*metadata routing"):
        compare_predictions(y, predicted, scoring=make_scorer(function), **QUICK)


def test_a_closure_is_refused_wherever_it_would_be_resampled():
    scorer, model = make_scorer(CLOSURES["values"][2]), Ridge().fit(X, Y)
    fitted = BaselineComparator(Ridge(), scoring=scorer, cv="skip").fit(X, Y)
    for run in (
        lambda: fitted.compare(X, Y),
        lambda: compare_models([FrozenEstimator(model)], X, Y, scoring=scorer),
        lambda: make_baseline_scorer(scorer, statistic="low")(model, X, Y),
        lambda: BaselineComparator(Ridge(), scoring=scorer).fit(X, Y),
    ):
        with pytest.raises(ValueError, match="metadata routing"):
            run()
    assert make_baseline_scorer(scorer)(model, X, Y) > 0


@pytest.mark.parametrize("whole", [False, True])
def test_ties_at_the_top_are_no_closure_and_give_no_baseline_luck(whole):
    def top_tenth(y, scores):
        return y[np.argsort(-scores, kind="stable")[: len(y) // 10]].mean()

    order = np.argsort(-Y)  # so that a constant would pick the best rows
    y, scores = Y[order], X[order, 0].round()
    if whole:
        y, scores = y.clip(-2, 2).round().astype(int), scores.clip(-2, 2).astype(int)
    result = compare_predictions(y, scores, scoring=make_scorer(top_tenth), **QUICK)
    assert result.verdict == "better"
    assert result.baseline.estimate == pytest.approx(y.mean(), abs=0.1)


@pytest.mark.parametrize("groups", [None, np.arange(N) // 3])
def test_a_rough_score_gets_the_same_interval_from_a_plain_callable(groups):
    def top_fifty(y, scores):
        return y[np.argsort(-scores)[:50]].mean()

    model = FrozenEstimator(Ridge().fit(X, Y))
    made, plain = (
        BaselineComparator(model, scoring=scoring, method="percentile", **QUICK)
        .fit(X, Y, groups=groups)
        .comparison_.model
        for scoring in (
            make_scorer(top_fifty),
            lambda m, X, y: top_fifty(y, m.predict(X)),
        )
    )
    assert_allclose([*plain], [*made], atol=0.2 * width(made))


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: stats.spearmanr(y, p)[0],
        lambda y, p: stats.kendalltau(y, p)[0],
        correlation,
    ],
    ids=["Spearman", "Kendall", "Pearson"],
)
def test_the_baseline_of_a_correlation_is_a_random_ranking(function):
    options = {"scoring": make_scorer(function), "n_resamples": 60, "random_state": 0}
    result = compare_predictions(Y[:99], X[:99, 0], method="percentile", **options)
    assert (result.verdict, result.baseline_name) == ("better", "random ranking")
    assert [*result.baseline] == [0, 0, 0]
    assert result.difference.estimate == pytest.approx(function(Y[:99], X[:99, 0]))


def test_a_correlation_in_every_entry_point():
    scorer = make_scorer(correlation)
    options = {"scoring": scorer, "n_resamples": 60, "random_state": 0}
    fitted = BaselineComparator(Ridge(), cv=3, **options).fit(X[:300], Y[:300])
    ordered = BaselineComparator(Ridge(), cv=TimeSeriesSplit(2), **options).fit(X, Y)
    for result in (
        fitted.comparison_,
        fitted.compare(X[300:], Y[300:]),
        ordered.comparison_,
        compare_models({"ridge": Ridge()}, X, Y, cv=2, **options)["ridge"],
    ):
        assert (result.verdict, result.baseline.estimate) == ("better", 0)
    expected = correlation(Y, fitted.predict(X))
    assert make_baseline_scorer(scorer)(fitted, X, Y) == pytest.approx(expected)
    assert make_baseline_scorer(MAE)(fitted, X, Y) > 0


def textbook_f1(true, said):
    """Undefined for a class that is never predicted."""
    precision, recall = true[said].mean(), said[true].mean()
    return 2 * precision * recall / (precision + recall)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (textbook_f1, "always True"),
        (
            lambda y, said: textbook_f1(y, said) + textbook_f1(~y, ~said),
            "random guess by class frequency",
        ),
    ],
)
def test_a_constant_with_no_score_hides_no_stronger_baseline(function, name):
    result = compare_predictions(Y > 1, Y > 1, scoring=make_scorer(function), **QUICK)
    assert result.baseline_name == name


def test_a_random_guess_scores_its_expectation():
    y, scorer = Y > 0.5, make_scorer(lambda y, labels: np.mean(y & labels))
    result = compare_predictions(y, y, scoring=scorer, baselines="stratified", **QUICK)
    assert result.baseline.estimate == pytest.approx(y.mean() ** 2, abs=0.002)


@pytest.mark.parametrize(
    "name",
    ["neg_mean_squared_error", "neg_median_absolute_error", "explained_variance"],
)
def test_boolean_labels_under_a_regression_metric(name):
    booleans, numbers = (
        BaselineComparator(LogisticRegression(), scoring=name, cv=2, random_state=0)
        .set_params(n_resamples=45, method="percentile")
        .fit(X, y)
        .comparison_
        for y in (Y > 0, (Y > 0).astype(int))
    )
    assert_allclose([*booleans.difference], [*numbers.difference])


def test_listed_classes_are_guessed_among_themselves():
    y = np.repeat(np.arange(40), np.arange(45, 5, -1))
    scorer = make_scorer(metrics.f1_score, labels=[30], average="macro")
    result = compare_predictions(y, y, scoring=scorer, **QUICK)
    assert result.baseline_name == "always 30"
    share = np.mean(y == 30)
    assert result.baseline.estimate == pytest.approx(2 * share / (1 + share))


def test_a_wrong_result_is_named_and_not_printed():
    with pytest.raises(TypeError, match="type ndarray") as caught:
        compare_predictions(Y, Y, scoring=make_scorer(np.subtract))
    assert len(str(caught.value)) < 120
    with pytest.raises(ValueError, match="a list of names") as caught:
        compare_predictions(Y, Y, scoring=list(Y))
    assert len(str(caught.value)) < 400


def test_quiet_silences_one_thread_alone():
    entered, done = Event(), Event()

    def wait_quietly():
        with quiet():
            warnings.warn("unheard", stacklevel=1)
            entered.set()
            done.wait(10)

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor() as pool:
        warnings.simplefilter("always")
        waiting = pool.submit(wait_quietly)
        entered.wait(10)
        warnings.warn("heard", stacklevel=1)
        done.set()
        waiting.result()
    assert [str(warning.message) for warning in caught] == ["heard"]


def blas_threads():
    return [
        own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"
    ]


def test_resampling_in_threads_changes_no_global_state():
    barrier, seen = Barrier(2), []

    def watching(y, predicted):
        if len(np.unique(y)) < len(y) and len(seen) < 2:  # both are in a resample
            barrier.wait(10)
            seen.append(blas_threads())
            barrier.wait(10)
        return absolute(y, predicted)

    def run(_):
        return compare_predictions(Y, X[:, 0], scoring=make_scorer(watching), **QUICK)

    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before, filters = blas_threads(), list(warnings.filters)
        first, second = pool.map(run, range(2))
        assert seen == [before, before] and blas_threads() == before
    assert first == second
    assert warnings.filters == filters
