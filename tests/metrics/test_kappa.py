"""Weighted kappa equals scikit-learn's, whichever classes a resample holds."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score

from sklearn_baseline import BaselineComparator, compare_predictions
from sklearn_baseline._metrics._kernel import KernelStatistic
from sklearn_baseline._metrics._lookup import find_metrics
from sklearn_baseline._metrics._responses import repeat
from sklearn_baseline._metrics._target import Target

GRADES = np.array([1, 2, 4, 5, 9, 10])
QUADRATIC = make_scorer(cohen_kappa_score, weights="quadratic")


def scikit_learn(y, predicted, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return cohen_kappa_score(y, predicted, **keywords)
        except ValueError:  # no row has a listed class
            return np.nan


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
@pytest.mark.parametrize("labels", [None, [10, 4, 1, 2, 9, 5], range(12), [9, 3, 1, 4]])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("constant", [False, True])
def test_resamples_that_lack_classes(weights, labels, weighted, constant):
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(6, size=(2, 12))
    predicted = repeat(2, 12) if constant else predicted
    target = Target(y, rng.lognormal(size=12) if weighted else None, (GRADES,))
    keywords = {"weights": weights, "labels": labels and list(labels)}
    (metric,) = find_metrics({"k": make_scorer(cohen_kappa_score, **keywords)}, target)
    kernel = metric.definition.kernel_of(target, predicted)

    draws = [rng.integers(12, size=size) for size in [1, 2, 3, 5, 12] * 6]
    counts = np.column_stack([np.bincount(rows, minlength=12) for rows in draws])
    scores = KernelStatistic([kernel], 12, target.weights, None)(counts * 1.0)[1]
    expected = [
        scikit_learn(
            GRADES[y[rows]],
            GRADES[predicted[rows]],
            sample_weight=target.take(rows).weights,
            **keywords,
        )
        for rows in draws
    ]
    assert_allclose(scores, expected, atol=1e-12)


def test_labels_give_names_their_order():
    names = np.array(["low", "medium", "high"])
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    predicted = np.clip(y + rng.integers(-1, 2, size=3000), 0, 2)
    scorer = make_scorer(cohen_kappa_score, weights="linear", labels=names)
    result = compare_predictions(
        names[y], names[predicted], scoring=scorer, baselines=["auto", "uniform"]
    )
    expected = cohen_kappa_score(y, predicted, weights="linear")
    assert result.model.estimate == pytest.approx(expected)
    assert result.results[0].label == "linear kappa"
    assert [score.estimate for score in result.baselines.values()] == [0, 0]


def test_out_of_fold_it_is_the_cross_validated_score():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.digitize(X.sum(axis=1), [-1, 0, 1])
    model, cv = LogisticRegression(), StratifiedKFold(4)
    comparator = BaselineComparator(model, scoring=QUADRATIC, cv=cv).fit(X[:, :1], y)
    expected = cross_val_score(model, X[:, :1], y, scoring=QUADRATIC, cv=cv).mean()
    assert comparator.comparison_.model.estimate == pytest.approx(expected)


def test_a_regression_target_is_left_to_the_scorer():
    target = Target(np.arange(6.0)[:, np.newaxis], None, ())
    assert find_metrics({"k": QUADRATIC}, target)[0].definition is None


def test_a_scorer_that_rewards_disagreement_runs_without_the_kernel():
    y, predicted = np.random.default_rng(0).integers(3, size=(2, 60))
    scorer = make_scorer(cohen_kappa_score, weights="linear", greater_is_better=False)
    comparison = compare_predictions(y, predicted, scoring=scorer, n_resamples=50)
    expected = -cohen_kappa_score(y, predicted, weights="linear")
    assert comparison.model.estimate == pytest.approx(expected)
