"""Scorers without a kernel run on stored predictions, and agree with kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import check_scoring, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_baseline import BaselineComparator, compare_predictions
from sklearn_baseline._metrics._lookup import named_scorers
from sklearn_baseline._metrics._scorer_parts import scorer_parts

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.WeakEvidenceWarning"
)

X, LABELS = make_classification(90, n_features=4, flip_y=0.2, random_state=0)
AMOUNTS = np.exp(X[:, 0] / 2 + np.random.default_rng(0).normal(0, 0.3, 90))
WEIGHTS = np.random.default_rng(1).lognormal(0, 0.5, 90)
QUICK = {"n_resamples": 20, "method": "percentile", "random_state": 0}
FOLDS = KFold(3)


def compare(model, y, scoring, **options):
    comparator = BaselineComparator(
        model, scoring=scoring, cv=FOLDS, refit=False, **QUICK
    )
    return comparator.fit(X, y, **options).comparison_


def opaque(function):
    """Hide a metric's identity, so that it has no kernel."""
    return lambda y, response, sample_weight=None: function(
        y, response, sample_weight=sample_weight
    )


@pytest.mark.parametrize(
    "options", [{}, {"sample_weight": WEIGHTS}, {"groups": np.arange(90) // 3}]
)
@pytest.mark.parametrize(
    ("name", "function", "how"),
    [
        ("f1", metrics.f1_score, {}),
        ("roc_auc", metrics.roc_auc_score, {"response_method": "predict_proba"}),
        (
            "neg_mean_absolute_error",
            metrics.mean_absolute_error,
            {"greater_is_better": False},
        ),
    ],
)
def test_the_scorer_agrees_with_its_kernel(name, function, how, options):
    model, y = (Ridge(), AMOUNTS) if "error" in name else (GaussianNB(), LABELS)
    scoring = {name: name, "slow": make_scorer(opaque(function), **how)}
    result = compare(model, y, scoring, **options)
    assert_allclose([*result["slow"].model], [*result[name].model], rtol=1e-10)
    # The search comes close to the baseline that is known to be best.
    slow, fast = result["slow"].baseline.estimate, result[name].baseline.estimate
    assert slow == pytest.approx(fast, abs=0.05 if name == "roc_auc" else 0.005)


def profit(model, X, y):
    return float(np.mean((model.predict(X) == y) * np.abs(X[:, 1])))


def several(model, X, y):
    return {"profit": profit(model, X, y), "sure": model.predict_proba(X)[:, 1] @ y}


class Counting(GaussianNB):
    calls = 0

    def predict(self, X):
        Counting.calls += 1
        return super().predict(X)


class OwnScore(GaussianNB):
    def score(self, X, y, sample_weight=None):
        return profit(self, X, y)


class OwnMean(GaussianNB):
    def score(self, X, y, sample_weight=None):
        return np.mean(self.predict_proba(X)[np.arange(len(y)), y])


def test_a_score_of_features_that_only_the_pipeline_sees_is_refused():
    with pytest.raises(ValueError, match="cannot be resampled"):
        compare(make_pipeline(StandardScaler(), OwnScore()), LABELS, None)


def test_a_scorer_that_reads_the_features_sees_the_resampled_rows():
    model = FrozenEstimator(GaussianNB().fit(X, LABELS))
    earned = (model.predict(X) == LABELS) * np.abs(X[:, 1])
    expected = compare_predictions(
        0 * earned, earned, scoring="neg_mean_absolute_error", **QUICK
    )
    result = compare(model, LABELS, profit)
    assert_allclose([*result.model], -np.array([*expected.model])[[0, 2, 1]])


def test_a_dict_of_scores_gives_a_metric_for_each_key():
    result = compare(GaussianNB(), LABELS, several)
    for key in ("profit", "sure"):
        scores = cross_val_score(
            GaussianNB(),
            X,
            LABELS,
            cv=FOLDS,
            scoring=lambda *a, key=key: several(*a)[key],
        )
        assert result[key].model.estimate == pytest.approx(scores.mean())


@pytest.mark.parametrize(
    ("scoring", "n_checks"), [("accuracy", 0), ("rand_score", 0), (profit, 1)]
)
def test_each_fold_is_predicted_once(scoring, n_checks):
    Counting.calls = 0
    compare(Counting(), LABELS, scoring)
    assert Counting.calls == 3 + n_checks


@pytest.mark.parametrize(
    "model", [OwnScore(), make_pipeline(StandardScaler(), OwnMean())]
)
def test_a_score_method_of_the_users_own(model):
    expected = cross_val_score(model, X, LABELS, cv=FOLDS).mean()
    assert compare(model, LABELS, None).model.estimate == pytest.approx(expected)


def test_a_scorer_that_ignores_the_predictions_is_refused():
    with pytest.raises(AttributeError, match="coef_"):
        compare(Ridge(), AMOUNTS, lambda model, X, y: model.coef_.sum())
    with pytest.raises(TypeError, match="never asked for predictions"):
        compare(Ridge(), AMOUNTS, lambda model, X, y: 1.0)


def test_arguments_that_no_kernel_covers_are_honoured():
    y, labels = np.arange(90) % 3, np.arange(90) // 2 % 3
    for function, keywords in [
        (metrics.cohen_kappa_score, {"labels": [0, 1]}),
        (metrics.f1_score, {"average": "macro", "zero_division": np.nan}),
        (metrics.accuracy_score, {"normalize": False}),
    ]:
        scorer = make_scorer(function, **keywords)
        result = compare_predictions(
            y, labels, scoring=scorer, baselines="prior", **QUICK
        )
        assert result.model.estimate == pytest.approx(function(y, labels, **keywords))


def _search(**options):
    return GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=2, **options)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (KNeighborsClassifier(), LABELS),
        (DummyClassifier(), LABELS),
        (RFE(RidgeClassifier()), LABELS),
        (RFECV(RidgeClassifier(), cv=2, scoring="f1"), LABELS),
        (linear_model.LogisticRegressionCV(Cs=2, cv=2), LABELS),
        (linear_model.LogisticRegressionCV(Cs=2, cv=2, scoring="roc_auc"), LABELS),
        (linear_model.RidgeCV(scoring="neg_mean_absolute_error"), AMOUNTS),
        (linear_model.RANSACRegressor(random_state=0), AMOUNTS),
        (
            linear_model.RANSACRegressor(
                linear_model.GammaRegressor(), min_samples=60, max_trials=2
            ),
            AMOUNTS,
        ),
        (linear_model.PoissonRegressor(), AMOUNTS),
        (linear_model.GammaRegressor(), AMOUNTS),
        (linear_model.TweedieRegressor(power=1.5), AMOUNTS),
        (linear_model.TweedieRegressor(), AMOUNTS),
        (DummyRegressor(strategy="median"), AMOUNTS),
        (PLSRegression(), AMOUNTS),
        (make_pipeline(StandardScaler(), linear_model.GammaRegressor()), AMOUNTS),
        (_search(), AMOUNTS),
        (_search(scoring="neg_max_error"), AMOUNTS),
        (_search(scoring=["r2", "neg_max_error"], refit="neg_max_error"), AMOUNTS),
        (_search(scoring={"a": "r2", "b": "neg_max_error"}, refit="b"), AMOUNTS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_default_metric_is_the_estimators_own_score(model, y):
    (scorer,) = named_scorers(None, model).values()
    assert scorer_parts(scorer) is not None
    model.fit(X, y)
    assert check_scoring(model, scorer)(model, X, y) == pytest.approx(model.score(X, y))
