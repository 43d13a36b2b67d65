"""The model inside a calibration, and f0 mapped back through it."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from sklearn_baseline import Probability, ReferenceBackground
from sklearn_baseline.exceptions import InfeasibleReferenceError

from ._helpers import CALIBRATES_LOGITS, data

X, y = data()
HAS_TEMPERATURE = "temperature" in CalibratedClassifierCV.__doc__
METHODS = ["sigmoid", "isotonic", *["temperature"] * HAS_TEMPERATURE]
# Under the modified Huber loss the margin is linear, but the probability is clipped.
HUBER_ROUTE = "enumeration" if CALIBRATES_LOGITS else "linear"
needs_temperature = pytest.mark.skipif(not HAS_TEMPERATURE, reason="an older release")


def calibrated(model, method="sigmoid"):
    return CalibratedClassifierCV(model, method=method, ensemble=False, cv=2)


def fit(model, f0, X=X, y=y):
    options = {"scale": "uncalibrated", "weighting": "calibrated"}
    return ReferenceBackground(model, f0=f0, **options).fit(X, y)


def codes(reference):
    return [note.code for note in reference.background_.diagnostics.notes]


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Its margin is its first column, so a row can be made for any margin."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X, dtype=float)[:, 0]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def steps(method="isotonic", sign=1):
    """Return a model and its rows, whose chances are 0.1, 0.5 and 0.9 in three runs."""
    margins = np.repeat([0.0, 1, 2, 3, 4, 5], 10)
    labels = np.tile(np.arange(10), 6) < np.repeat([1, 1, 5, 5, 9, 9], 10)
    rows = sign * margins[:, None]
    frozen = FrozenEstimator(FirstColumn().fit(rows, labels))
    model = CalibratedClassifierCV(frozen, method=method).fit(rows, labels)
    return model, sign * np.linspace(0, 5, 201)[:, None]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("inner", "route"),
    [
        (LogisticRegression(), "linear"),
        (LinearSVC(), "linear"),
        (SGDClassifier("modified_huber", alpha=1, random_state=0), HUBER_ROUTE),
        (GradientBoostingClassifier(loss="exponential", n_estimators=10), "tree"),
        (RandomForestClassifier(10, max_depth=3, random_state=0), "tree"),
        (GaussianNB(), "enumeration"),
    ],
)
def test_f0_divides_the_rows_as_its_probability_does(inner, route, method):
    reference = fit(calibrated(inner, method), Probability(0.37))
    chances = reference.predict_proba(X)[:, 1]
    assert ((reference.transform(X)[:, 0] > 0) == (chances > 0.37)).all()
    assert reference.scale_ == "uncalibrated"
    question = reference.background_.diagnostics.question
    assert "uncalibrated" in question and "37% chance of 'b' after calibr" in question
    pytest.importorskip("shap")
    assert reference.explain(X[:1]).route == route


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.11, 0.89), st.sampled_from(["sigmoid", "isotonic"]))
def test_a_row_at_f0_gets_the_probability(probability, method):
    model, rows = steps(method)
    reference = fit(FrozenEstimator(model), Probability(probability), rows, None)
    assert model.predict_proba([[reference.f0_]])[0, 1] == pytest.approx(probability)


@pytest.mark.filterwarnings("ignore:.*probability.*deprecated:FutureWarning")
@pytest.mark.parametrize("method", METHODS)
def test_an_svc_with_probabilities_is_read_as_its_calibration_reads_it(method):
    inner = SVC(probability=True, random_state=0)
    reference = fit(calibrated(inner, method), Probability(0.37))
    chances = reference.predict_proba(X)[:, 1]
    assert ((reference.transform(X)[:, 0] > 0) == (chances > 0.37)).all()


def wrapped_models():
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    outside = make_pipeline(StandardScaler(), calibrated(LogisticRegression()))
    return [
        calibrated(scaled),
        outside,
        CalibratedClassifierCV(FrozenEstimator(scaled.fit(X, y))),
        CalibratedClassifierCV(FrozenEstimator(scaled), ensemble=True, cv=2),
        FrozenEstimator(make_pipeline(*dict(outside.steps).values()).fit(X, y)),
        FixedThresholdClassifier(outside, threshold=0.7, pos_label="a"),
        TunedThresholdClassifierCV(calibrated(scaled, "isotonic"), cv=2),
        GridSearchCV(calibrated(scaled), {"method": ["isotonic"]}, cv=2),
    ]


@pytest.mark.parametrize("model", wrapped_models())
def test_wrappers_inside_and_outside_are_looked_through(model):
    bare = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    reference = pickle.loads(pickle.dumps(fit(model, "threshold")))
    assert_allclose(reference.model_output(X), bare.decision_function(X))
    is_above = reference.transform(X)[:, 0] > 1e-9
    is_clear = abs(reference.transform(X)[:, 0]) > 1e-9
    assert (is_above == (reference.predict(X) == "b"))[is_clear].all()

    pytest.importorskip("shap")
    background = reference.background_
    mean_row = background.weights @ background.rows
    expected = (X[:3] - mean_row) * bare[-1].coef_ / bare[0].scale_
    assert_allclose(reference.explain(X[:3]).values, expected, atol=1e-10)
    copy = pickle.loads(pickle.dumps(background))
    assert_allclose(
        copy.explain(reference.estimator_, X[:3]).values, expected, atol=1e-10
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_calibrated_booster_is_explained_as_the_bare_one(library, method):
    pytest.importorskip("shap")
    module = pytest.importorskip(library)
    kind = module.LGBMClassifier if library == "lightgbm" else module.XGBClassifier
    booster = FrozenEstimator(
        kind(n_estimators=8, verbosity=0).fit(X[::2], y[::2] == "b")
    )
    model = CalibratedClassifierCV(booster, method=method).fit(X[1::2], y[1::2] == "b")
    reference = fit(FrozenEstimator(model), Probability(0.37), y=None)
    bare = ReferenceBackground(booster, f0=reference.f0_, weighting="calibrated").fit(X)
    explanation = reference.explain(X[:5])
    assert explanation.route == "tree"
    assert_allclose(explanation.values, bare.explain(X[:5]).values)
    is_above = reference.transform(X)[:, 0] > 0
    assert (is_above == (model.predict_proba(X)[:, 1] > 0.37)).all()


def test_plateaus_and_unreachable_probabilities():
    model, rows = steps()
    frozen = FrozenEstimator(model)
    middle = fit(frozen, Probability(0.5), rows, None)
    assert middle.f0_ == pytest.approx(2.5) and "f0_on_plateau" in codes(middle)
    on_ramp = fit(frozen, Probability(0.2), rows, None)
    assert on_ramp.f0_ == pytest.approx(1.25) and "f0_on_plateau" not in codes(on_ramp)

    # A tie goes to the first class, but a fixed threshold counts for the second.
    assert fit(frozen, "threshold", rows, None).f0_ == pytest.approx(3)
    fixed = FixedThresholdClassifier(frozen, threshold=0.5)
    assert fit(fixed, "threshold", rows, rows[:, 0] > 2).f0_ == pytest.approx(2)
    with pytest.raises(InfeasibleReferenceError, match=r"range from 0\.1 to 0\.9"):
        fit(frozen, Probability(0.95), rows, None)


def test_a_decreasing_calibration_warns_and_a_flat_one_is_refused():
    model, rows = steps("sigmoid", sign=-1)
    for f0, chance in [(Probability(0.3), 0.3), ("threshold", 0.5)]:
        with pytest.warns(UserWarning, match="decreasing"):
            reference = fit(FrozenEstimator(model), f0, rows, None)
        assert "calibration_reversed" in codes(reference)
        assert model.predict_proba([[reference.f0_]])[0, 1] == pytest.approx(chance)
    model, rows = steps("isotonic", sign=-1)
    with pytest.raises(ValueError, match="is flat"):
        fit(FrozenEstimator(model), "mean_score", rows, None)


@needs_temperature
@pytest.mark.parametrize(
    "inner",
    [
        LogisticRegression(),
        LinearSVC(),
        GaussianNB(),
        RandomForestClassifier(9, max_depth=3),
    ],
)
def test_temperature_is_undone_for_several_classes(inner):
    X, y = data(3)
    model = FrozenEstimator(calibrated(inner, "temperature").fit(X, y))
    # The background's mean is then that of a real row, up to a shift of all margins.
    row = X[[np.argmax(model.predict_proba(X).min(axis=1))]]
    reference = fit(model, Probability(model.predict_proba(row)[0]), X, y)
    assert np.ptp(reference.transform(row)) < 1e-8
    assert reference.background_.output_names == ("a", "b", "c")
    pytest.importorskip("pandas")
    predicted = reference.predict(X[:1])[0]
    assert reference.reasons(X[:1]).equals(reference.reasons(X[:1], output=predicted))


def test_other_calibrations_of_several_classes_take_only_scores():
    X, y = data(3)
    model = calibrated(LogisticRegression())
    logits = LogisticRegression().fit(X, y).decision_function(X)
    assert_allclose(fit(model, "mean_score", X, y).model_output(X), logits, atol=1e-9)
    with pytest.raises(ValueError, match="cannot be mapped back"):
        fit(model, "mean_outcome", X, y)


def test_the_mean_outcome_is_a_calibrated_probability():
    reference = fit(calibrated(LogisticRegression()), "mean_outcome")
    log_odds = logit(reference.predict_proba(X)[:, 1])
    line = np.polyfit(reference.model_output(X), log_odds, 1)
    assert np.polyval(line, reference.f0_) == pytest.approx(logit(np.mean(y == "b")))


def test_what_holds_no_one_calibrated_model_is_refused():
    several = CalibratedClassifierCV(LogisticRegression())
    # With no y these could not be fitted, so the refusal comes first.
    for model, message in [
        (several, "ensemble=False"),
        (
            FrozenEstimator(CalibratedClassifierCV(LinearSVC()).fit(X, y)),
            "ensemble=False",
        ),
        (LogisticRegression(), "has none"),
        (FrozenEstimator(LogisticRegression().fit(X, y)), "has none"),
        (Ridge(), "does not apply to a regressor"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(model, "mean_score", y=None)


def test_a_calibration_that_is_not_the_whole_story_is_refused():
    class Shrunk(CalibratedClassifierCV):
        def predict_proba(self, X):
            return 0.25 + super().predict_proba(X) / 2

    with pytest.raises(ValueError, match="does not give the model's own"):
        fit(Shrunk(LogisticRegression(), ensemble=False), Probability(0.4))


def test_a_frozen_model_that_is_fitted_again_is_not_explained_as_it_was():
    pytest.importorskip("shap")
    model = calibrated(LogisticRegression()).fit(X, y)
    reference = fit(FrozenEstimator(model), "mean_score")
    reference.explain(X[:1])
    model.fit(X[:100], y[:100])
    with pytest.raises(ValueError, match="fitted again"):
        reference.explain(X[:1])
