"""Reference predictions against their formulas, and the questions that are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn import ensemble, linear_model
from sklearn.datasets import make_regression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from sklearn_baseline import Probability, ReferenceBackground, background
from sklearn_baseline._reference._threshold import _tuned_pos_label

from ._helpers import centred, data, fit

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


def test_binary_rules():
    X, y = data()
    model = LogisticRegression().fit(X, y)
    for f0, expected in [
        ("mean_score", model.decision_function(X).mean()),
        ("mean_outcome", logit(np.mean(y[:200] == "b"))),
        ("mean_probability", logit(model.predict_proba(X[:200])[:, 1].mean())),
        ("threshold", 0),
        (Probability(0.3), logit(0.3)),
        (Probability([0.7, 0.3]), logit(0.3)),
        (Probability({"b": 0.3, "a": 0.7}), logit(0.3)),
        (DummyClassifier(), logit(np.mean(y[:200] == "b"))),
        (DummyClassifier(strategy="uniform"), 0),
        (-0.5, -0.5),
    ]:
        rows = slice(None if f0 == "mean_score" else 200)
        assert_allclose(fit(FrozenEstimator(model), X[rows], y[rows], f0).f0_, expected)


def test_multiclass_rules():
    X, y = data(3)
    chosen, frequencies = np.array([0.2, 0.3, 0.5]), np.unique(y, return_counts=True)[1]
    for f0, shares in [
        ("mean_outcome", frequencies),
        (Probability(chosen), chosen),
        (Probability({"c": 0.5, "a": 0.2, "b": 0.3}), chosen),
        (centred(np.log(chosen)), chosen),
    ]:
        assert_allclose(
            fit(LogisticRegression(), X, y, f0).f0_, centred(np.log(shares))
        )


def test_a_series_of_probabilities_is_read_by_label():
    shares = pytest.importorskip("pandas").Series({"b": 0.9, "a": 0.1})
    assert_allclose(
        fit(LogisticRegression(), *data(), Probability(shares)).f0_, logit(0.9)
    )


def test_a_class_of_frequency_zero_needs_smoothing():
    X, y = data(3)
    reference = ReferenceBackground(LogisticRegression(), f0="mean_outcome")
    with pytest.raises(ValueError, match=r"\['b'\] a probability of zero.*smoothing"):
        reference.fit(X, y, subgroup=y != "b")
    reference.set_params(smoothing=20).fit(X, y, subgroup=y != "b")
    counts = np.array([np.sum(y == "a"), 0, np.sum(y == "c")])
    assert_allclose(reference.f0_, centred(np.log(counts + 20)))


@pytest.mark.parametrize("scale", ["logit", "probability"])
@pytest.mark.parametrize("positive", ["a", "b"])
@pytest.mark.parametrize("method", ["auto", "decision_function"])
@pytest.mark.parametrize("tuned", [False, True])
def test_threshold_is_where_the_prediction_changes(tuned, method, positive, scale):
    X, y = data()
    inner = (
        ensemble.AdaBoostClassifier(n_estimators=3) if tuned else LogisticRegression()
    )
    if tuned:
        scorer = make_scorer(f1_score, pos_label=positive)
        model = TunedThresholdClassifierCV(inner, scoring=scorer, cv=0.5, thresholds=9)
    else:
        model = FixedThresholdClassifier(inner, threshold=0.3, pos_label=positive)
    model = make_pipeline(StandardScaler(), model.set_params(response_method=method))
    reference = fit(model, X, y, "threshold", scale=scale)
    threshold = reference.estimator_[-1].best_threshold_ if tuned else 0.3
    expected = logit(threshold) if method == "auto" else threshold
    expected *= 1 if positive == "b" else -1
    assert_allclose(reference.f0_, expected if scale == "logit" else expit(expected))


def test_a_tuned_threshold_of_unknown_class_is_refused():
    with pytest.raises(ValueError, match="best_threshold_"):
        _tuned_pos_label(TunedThresholdClassifierCV(LogisticRegression()))


def test_regression_rules_on_the_response_and_log_scales():
    X, y = make_regression(300, 3, noise=30, random_state=0)
    y = np.exp(y / 200)
    biased = FrozenEstimator(linear_model.PoissonRegressor(alpha=0).fit(X, 1.1 * y))
    for scale, link in [("auto", np.asarray), ("log", np.log)]:
        for f0, expected in [
            ("mean_score", link(biased.predict(X)).mean()),
            ("mean_outcome", link(y.mean())),
            (DummyRegressor(strategy="median"), link(np.median(y))),
        ]:
            assert_allclose(fit(biased, X, y, f0, scale=scale).f0_, expected)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (SVC(decision_function_shape="ovo"), {}, "pairs of classes"),
        (
            ensemble.StackingClassifier(
                [("bayes", GaussianNB())], SVC(decision_function_shape="ovo"), cv=2
            ),
            {},
            "pairs of classes",
        ),
        (LinearSVC(), {"scale": "logit"}, "no predict_proba"),
        (GaussianNB(), {"scale": "margin"}, "no decision_function"),
        (GaussianNB(), {"scale": "response"}, "does not apply to a classifier"),
        (GaussianNB(), {"scale": "odds"}, "Unknown scale"),
        (GaussianNB(), {"scale": lambda X: X}, r"scale\(estimator, X\)"),
        (GaussianNB(), {"scale": lambda m, X: X, "f0": "threshold"}, "callable scale"),
        (GaussianNB(), {"f0": "mean"}, "Unknown f0"),
        (GaussianNB(), {"f0": None}, "f0 must be one of"),
        (GaussianNB(), {"f0": "threshold"}, "binary classifier"),
        (GaussianNB(), {"f0": Probability(0.3)}, "one probability for each class"),
        (GaussianNB(), {"f0": Probability({7: 1})}, "one probability for each class"),
        (GaussianNB(), {"f0": Probability([0, 0.5, 0.5])}, "no finite logit"),
        (GaussianNB(), {"f0": [0.2, 0.3, 0.5]}, "must sum to zero"),
        (GaussianNB(), {"f0": DummyClassifier(strategy="stratified")}, "at random"),
        (GaussianNB(), {"f0": DummyRegressor()}, "does not apply to a classifier"),
        (GaussianNB(), {"smoothing": -1}, "smoothing must be"),
        (Ridge(), {"f0": Probability(0.3)}, "does not apply to a regressor"),
        (Ridge(), {"scale": "log"}, "positive predictions"),
        (StandardScaler(), {}, "neither a classifier nor a regressor"),
    ],
)
def test_questions_without_an_answer_are_refused(model, options, message):
    X, y = data(3)
    with pytest.raises(ValueError, match=message):
        fit(model, X, np.unique(y, return_inverse=True)[1] - 1, **options)


@pytest.mark.parametrize("value", [1.2, -0.1, np.nan, "a", [0.2, 0.2], [[1.0]], {}])
def test_impossible_probabilities_are_refused(value):
    with pytest.raises(ValueError, match=r"between 0 and 1|sum to one"):
        Probability(value)


def test_a_series_as_f0_is_read_by_label():
    pd = pytest.importorskip("pandas")
    X, y = data(3)
    shares = pd.Series({"c": 0.5, "a": 0.2, "b": 0.3})
    reference = fit(GaussianNB(), X, y, shares, scale="probability")
    assert_allclose(reference.f0_, [0.2, 0.3, 0.5])
    outputs = pd.DataFrame(X[:, :3], columns=list("abc"))
    assert_allclose(fit(Ridge(), X, outputs, shares).f0_, [0.2, 0.3, 0.5])
    plain = background(outputs, shares, X, weighting="kernel")
    assert_allclose(plain.f0, [0.2, 0.3, 0.5])
    assert plain.output_names == ("a", "b", "c")
    with pytest.raises(ValueError, match="Use the same labels"):
        fit(Ridge(), X, outputs, shares.rename({"c": "z"}))


def test_the_question_and_a_refusal_speak_the_users_terms():
    X, y = data()

    def diagnostics(*arguments):
        return fit(*arguments).background_.diagnostics

    cautious = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    assert (
        "near a 30% chance of 'b' (-0.8473 on this scale)"
        in diagnostics(cautious, X, y, "threshold").question
    )
    for unit, f0 in [(1, 2019.45), (50_000, 288_312)]:
        question = diagnostics(Ridge(), X, f0 + unit * X[:, 0], f0).question
        assert f"rather than cases near {f0}," in question
    assert "few rows" in background([1, 2, 3], 2, X[:3]).diagnostics.notes[0]
    with pytest.raises(ValueError, match=r"1e-10% chance.*As probabilities"):
        fit(LogisticRegression(), X, y, Probability(1e-12))
    with pytest.raises(TypeError, match="function background"):
        fit(object(), X, y)
