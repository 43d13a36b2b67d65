"""Promises of stage 1 that no public result shows directly."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

from sklearn_baseline import BaselineComparator
from sklearn_baseline._metrics._lookup import named_scorers
from sklearn_baseline._predictions._history import _implied_periods
from sklearn_baseline._predictions._out_of_fold import predict_out_of_fold
from sklearn_baseline._predictions._task import task_of_estimators
from sklearn_baseline._utils._options import read_options

N_ROWS = 31  # so that the thirds differ in size
X = np.arange(N_ROWS, dtype=float)[:, np.newaxis]
y = np.random.default_rng(0).normal(size=N_ROWS)
OPTIONS = read_options(vars(BaselineComparator(Ridge(), random_state=0)))


def regression_task(options=OPTIONS, baselines="auto"):
    scorers = named_scorers("r2")
    return task_of_estimators(
        [Ridge()], X, y, {}, scorers=scorers, baselines=baselines, options=options
    )


@pytest.mark.parametrize("pos_label", [0, 1, "churn"])
def test_a_regression_has_no_positive_class(pos_label):
    with pytest.raises(ValueError, match=r"is a regression.*Leave pos_label out"):
        regression_task(replace(OPTIONS, pos_label=pos_label))


class Witness(RegressorMixin, BaseEstimator):
    """Predicts 100 times its first training row, plus the row it is asked about."""

    def fit(self, X, y):
        self.first_row_ = X.min()
        return self

    def predict(self, X):
        return 100 * self.first_row_ + X[:, 0]


def test_each_third_is_predicted_by_the_next_fit_and_then_the_previous():
    task = regression_task(baselines={"rival": Witness()})
    models = {"b": Witness(), "a": Witness()}
    thirds = predict_out_of_fold(task, models, cv=5).predictions.thirds

    predictors = [*thirds.models, *thirds.baselines["r2"]]
    names = [predictor.name for predictor in predictors]
    assert names == ["b", "b", "a", "a", "rival", "rival"]
    for predictor, offset in zip(predictors, [1, -1] * 3, strict=True):
        for third, fold in enumerate(thirds.folds):
            trained_on = thirds.folds[(third + offset) % 3].rows
            predicted = predictor.responses[third].by_method["predict"].ravel()
            assert (predicted == 100 * trained_on.min() + fold.rows).all()


def test_an_undated_period_lasts_until_a_series_comes_round_again():
    series = np.array([0, 1, 2, 0, 2, 0])
    assert _implied_periods(series).tolist() == [0, 0, 0, 1, 1, 2]
