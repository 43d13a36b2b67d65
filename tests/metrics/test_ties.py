"""A scorer may break ties by position, but may not read positions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer

from sklearn_baseline import BaselineComparator, compare_predictions

N = 300
RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=N)
MEANS = np.exp(SIGNAL)
COUNTS = RNG.poisson(MEANS)
BOUGHT = (COUNTS > 1).astype(int)
CHANCES = MEANS / (1 + MEANS)
WORTH = RNG.lognormal(size=N)
QUICK = {"n_resamples": 100, "random_state": 0}


def top(values):
    return np.argsort(np.asarray(values))[-len(values) // 10 :]


def error_of_top(y, predicted):
    return -np.mean(np.abs(np.asarray(y) - predicted)[top(y)])


def overlap(y, predicted):
    return np.isin(top(y), top(predicted)).mean()


def hits_in_top(y, predicted):
    return np.mean((np.asarray(y) == predicted)[top(y)])


@pytest.mark.parametrize("hold", [np.asarray, pd.Series])
@pytest.mark.parametrize(
    ("function", "y", "predicted"),
    [
        (error_of_top, COUNTS.astype(float), MEANS),
        (overlap, COUNTS / 2, MEANS),
        (hits_in_top, COUNTS.clip(0, 2), MEANS.round().clip(0, 2).astype(int)),
    ],
)
def test_the_top_tenth_of_a_truth_with_ties(function, y, predicted, hold):
    scorer = make_scorer(function)
    result = compare_predictions(hold(y), predicted, scoring=scorer, **QUICK)
    assert result.model.estimate == pytest.approx(function(y, predicted))


def test_the_top_tenth_of_classes_by_their_probabilities():
    scorer = make_scorer(error_of_top, response_method="predict_proba")
    result = compare_predictions(BOUGHT, y_score=CHANCES, scoring=scorer, **QUICK)
    assert result.model.estimate == pytest.approx(error_of_top(BOUGHT, CHANCES))


def test_a_constant_gains_nothing_from_rows_sorted_by_the_truth():
    order = np.argsort(COUNTS)
    result = compare_predictions(
        COUNTS[order] / 2, MEANS[order], scoring=make_scorer(overlap), **QUICK
    )
    assert result.baseline.estimate == pytest.approx(0.1, abs=0.05)
    assert result.verdict == "better"


@pytest.mark.parametrize("hold", [np.asarray, pd.DataFrame])
def test_the_top_tenth_of_a_feature_with_ties(hold):
    def error_of_largest(model, X, y):
        return -np.mean(np.abs(y - model.predict(X))[top(np.asarray(X)[:, 0])])

    X = hold(SIGNAL.round()[:, np.newaxis])
    model = Ridge().fit(X, MEANS)
    comparator = BaselineComparator(
        FrozenEstimator(model), scoring=error_of_largest, **QUICK
    )
    result = comparator.fit(X, MEANS).comparison_
    assert result.model.estimate == pytest.approx(error_of_largest(model, X, MEANS))


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: np.sum(WORTH * (y == 1) * p) - np.sum(p),
        lambda y, p: np.sum(WORTH * y.astype(bool) * p) - np.sum(p),
        lambda y, p: np.mean(p[(WORTH > 1) & (y == 1)]),
        lambda y, p: -np.mean((WORTH * np.abs(y - p))[top(y)]),
    ],
    ids=["equal to one", "as boolean", "recall of some", "worth of the top"],
)
def test_untying_the_truth_hides_no_array_that_a_scorer_holds(function):
    scorer = make_scorer(function, response_method="predict_proba")
    with pytest.raises(ValueError, match="reordered"):
        compare_predictions(BOUGHT, y_score=CHANCES, scoring=scorer, **QUICK)
