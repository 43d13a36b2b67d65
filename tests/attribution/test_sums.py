"""Models made of models, against Shapley values from their definition."""

import pickle
import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import calibration
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_baseline import background
from sklearn_baseline._attribution import _members, _sums
from tests.reference._helpers import CALIBRATES_LOGITS

from ._helpers import FRAME, HOLED, SIGNAL, TARGETS, X, check, fit, make, pd, shapley

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning",
    "ignore:X does not have valid feature names",
)
TREE = DecisionTreeRegressor(max_depth=4, random_state=0)
SORTER = DecisionTreeClassifier(max_depth=4, random_state=0)
FOREST = make("forest", "binary", max_depth=4)
BOOSTING = make("boosting", "binary")
LOGISTIC = LogisticRegression()
DRAWS = {"n_estimators": 5, "random_state": 0}
REPEATS = DRAWS | {"max_features": 3, "bootstrap_features": True}


def named(*models):
    return [(f"m{position}", model) for position, model in enumerate(models)]


def vote(*models, **options):
    return VotingRegressor(named(*models), **options)


def soft_vote(*models, **options):
    return VotingClassifier(named(*models), voting="soft", **options)


def stack(*models, **options):
    options = {"final_estimator": Ridge()} | options
    return StackingRegressor(named(*models), cv=2, **options)


def class_stack(*models, **options):
    options = {"final_estimator": LOGISTIC} | options
    return StackingClassifier(named(*models), cv=2, **options)


def calibrated(model, **options):
    return CalibratedClassifierCV(model, **({"cv": 2, "ensemble": False} | options))


def scaled(model):
    return make_pipeline(pre.StandardScaler(), model)


def target_through(model, transformer=None, **options):
    return TransformedTargetRegressor(model, transformer=transformer, **options)


LOGGED = target_through(TREE, func=np.log, inverse_func=np.exp)
MARGINS = {"stack_method": "decision_function"}
SUMS = {
    "vote": (vote(Ridge(), "drop", TREE, weights=[1, 5, 3]), "number", "auto"),
    "vote with a constant": (vote(DummyRegressor(), TREE), "number", "auto"),
    "vote of constants": (vote(DummyRegressor()), "number", "auto"),
    "vote that ignores one": (vote(SVR(), TREE, weights=[0, 1]), "number", "auto"),
    "soft vote": (soft_vote(SORTER, FOREST, weights=[1, 2]), "binary", "probability"),
    "soft vote of three": (soft_vote(SORTER, FOREST), "classes", "probability"),
    "bagged trees": (BaggingRegressor(**REPEATS), "number", "auto"),
    "bagged forests": (BaggingRegressor(make("forest"), **REPEATS), "number", "auto"),
    "bagged slopes": (BaggingRegressor(Ridge(), **REPEATS), "two numbers", "auto"),
    "bagged pipelines": (BaggingRegressor(scaled(TREE), **REPEATS), "number", "auto"),
    "bagged classifiers": (BaggingClassifier(**REPEATS), "classes", "auto"),
    "bagged margins": (BaggingClassifier(LOGISTIC, **REPEATS), "classes", "margin"),
    "stack": (stack(Ridge(), "drop", TREE), "number", "auto"),
    "stack that passes through": (
        stack(scaled(TREE), final_estimator=scaled(Ridge()), passthrough=True),
        "number",
        "auto",
    ),
    "stack with a log link": (
        stack(Ridge(), TREE, final_estimator=PoissonRegressor()),
        "number",
        "log",
    ),
    "stack of shares": (class_stack(SORTER, FOREST), "binary", "auto"),
    "stack of three shares": (
        class_stack(FOREST, RidgeClassifier(), passthrough=True),
        "classes",
        "auto",
    ),
    "stack of margins": (class_stack(LOGISTIC, BOOSTING, **MARGINS), "binary", "auto"),
    "outputs": (MultiOutputRegressor(TREE), "two numbers", "auto"),
    "against the rest": (OneVsRestClassifier(BOOSTING), "classes", "margin"),
    "against the other": (OneVsRestClassifier(LOGISTIC), "binary", "auto"),
    "against the other's share": (OneVsRestClassifier(SORTER), "binary", "probability"),
    "RFE": (RFE(LOGISTIC, n_features_to_select=2), "classes", "auto"),
    "RFECV": (RFECV(TREE, cv=2), "number", "auto"),
    "RFE with a log link": (RFE(PoissonRegressor()), "number", "log"),
    "scaled target": (target_through(TREE, pre.RobustScaler()), "two numbers", "auto"),
    "target scaled twice": (
        target_through(Ridge(), scaled(pre.MinMaxScaler((0, 50)))),
        "number",
        "auto",
    ),
    "target as it is": (target_through(TREE), "two numbers", "auto"),
    "logged target": (LOGGED, "number", "log"),
    "calibrated margin": (calibrated(scaled(LinearSVC())), "binary", "auto"),
    "calibrated stack": (scaled(calibrated(class_stack(FOREST))), "binary", "auto"),
    "searched": (
        GridSearchCV(vote(Ridge(), TREE), {"weights": [[1, 2], [2, 1]]}, cv=2),
        "number",
        "auto",
    ),
}


@pytest.mark.parametrize("case", SUMS)
def test_values_match_the_definition(case):
    model, target, scale = SUMS[case]
    check(fit(model, X, TARGETS[target], scale=scale), X[:2], "sum")


def regressors(members):
    several = st.lists(members, min_size=1, max_size=2)
    return st.one_of(
        several.map(lambda models: vote(*models, weights=[3, -1][: len(models)])),
        st.builds(
            lambda models, through: stack(*models, passthrough=through),
            several,
            st.booleans(),
        ),
        # A pipeline keeps bagging from passing weights, which some members refuse.
        members.map(lambda model: BaggingRegressor(scaled(model), 2, random_state=0)),
        members.map(lambda model: target_through(model, pre.MaxAbsScaler())),
        members.map(lambda model: make_pipeline(pre.SplineTransformer(2, 1), model)),
    )


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.recursive(st.sampled_from([Ridge(), TREE]), regressors, max_leaves=4))
def test_any_nesting_matches_the_definition(model):
    check(fit(vote(model), X, SIGNAL, size=5), X[:1], "sum")


@pytest.mark.parametrize("family", ["histogram", "lightgbm", "xgboost", "catboost"])
def test_boosters_as_members_with_missing_values(family):
    booster = make(family)
    imputed = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
    model = vote(
        booster, imputed, BaggingRegressor(booster, 2, max_features=3, random_state=0)
    )
    atol = 3e-6 if family == "xgboost" else 1e-11
    check(fit(model, HOLED, SIGNAL), HOLED[:3], "sum", atol)


@pytest.mark.parametrize("family", ["histogram", "lightgbm", "xgboost", "catboost"])
def test_a_calibrated_booster_is_a_sum_unless_its_probability_is_calibrated(family):
    booster = make(family, "binary")
    reference = fit(calibrated(booster), X, TARGETS["binary"])
    if CALIBRATES_LOGITS or hasattr(booster, "decision_function"):
        check(reference, X[:2], "sum", 3e-6 if family == "xgboost" else 1e-11)
    else:
        reason = check(reference, X[:2], "enumeration", 3e-6).route_reason
        assert "probabilities of" in reason and "scale='uncalibrated'" in reason


@pytest.mark.parametrize("average", [FOREST, soft_vote(FOREST, SORTER)])
def test_calibrated_trees_are_a_sum_unless_their_logit_is_calibrated(average):
    reference = fit(calibrated(average), X, TARGETS["binary"])
    if CALIBRATES_LOGITS:
        reason = check(reference, X[:2], "enumeration").route_reason
        assert "probabilities of" in reason and "scale='uncalibrated'" in reason
    else:
        check(reference, X[:2], "sum")


def test_a_calibrated_logit_that_is_twice_the_margin_is_not_misread():
    booster = make("boosting", "binary", loss="exponential")
    reference = fit(calibrated(booster), X, TARGETS["binary"])
    if CALIBRATES_LOGITS:
        reason = check(reference, X[:2], "enumeration").route_reason
        assert "scale='uncalibrated'" in reason
    else:
        check(reference, X[:2], "sum")


def test_a_frozen_model_that_is_calibrated_on_string_labels():
    y = np.array(["stays", "goes"])[TARGETS["binary"]]
    frozen = FrozenEstimator(make("boosting", "binary").fit(X[:150], y[:150]))
    check(fit(CalibratedClassifierCV(frozen), X[150:], y[150:]), X[:2], "sum")


@pytest.mark.skipif(
    not hasattr(calibration, "_TemperatureScaling"), reason="scikit-learn 1.8 added it"
)
@pytest.mark.parametrize("target", ["binary", "classes"])
def test_a_temperature(target):
    model = calibrated(BOOSTING, method="temperature")
    check(fit(model, X, TARGETS[target]), X[:2], "sum")


def test_log_odds_that_have_lost_digits_to_probabilities_near_one():
    reference = fit(calibrated(LOGISTIC), X, TARGETS["binary"])
    far = X[:1] + np.array([22, 0, 0, 0])
    assert 20 < reference.model_output(far)[0] < 30
    check(reference, far, "sum", atol=1e-3)


def test_bagged_members_that_missed_a_class():
    # Bagging draws rows for a member that takes no weights.
    class Unweighted(DecisionTreeClassifier):
        def fit(self, X, y):
            return super().fit(X, y)

    y = np.array(["a", "b", "c"])[np.digitize(SIGNAL, [-2, 0])]
    model = BaggingClassifier(Unweighted(), 12, max_samples=10, random_state=0)
    reference = fit(model, X, y, scale="probability")
    known = {tuple(member.classes_) for member in reference.estimator_.estimators_}
    assert {(1, 2), (0, 1, 2)} <= known
    check(reference, X[:2], "sum")


def test_bagged_trees_share_one_route(monkeypatch):
    made = []
    route = _sums.TreeRoute
    monkeypatch.setattr(_sums, "TreeRoute", lambda *a: made.append(a) or route(*a))
    check(fit(BaggingRegressor(**REPEATS), HOLED, SIGNAL), HOLED[:3], "sum")
    assert len(made) == 1


def test_several_labels_against_the_rest():
    labels = np.column_stack([SIGNAL > 0, X[:, 1] > 0, X[:, 2] > 1]).astype(int)
    model = OneVsRestClassifier(SORTER).fit(X, labels)
    shares = model.predict_proba(X)
    found = background(shares, shares.mean(axis=0), X, size=20)
    explanation = found.explain(model, X[:1])
    assert explanation.route == "sum"
    expected = shapley(model.predict_proba, found, X[:1])
    assert_allclose(explanation.values[0], expected, atol=1e-12)


def test_both_columns_of_bagged_probabilities():
    model = BaggingClassifier(SORTER, **REPEATS).fit(X, TARGETS["binary"])
    shares = model.predict_proba(X)
    found = background(shares, shares.mean(axis=0), X, size=20)
    explanation = found.explain(model, X[:1])
    assert explanation.route == "sum"
    expected = shapley(model.predict_proba, found, X[:1])
    assert_allclose(explanation.values[0], expected, atol=1e-12)


def test_members_with_their_own_preprocessing_of_a_frame():
    words = ["town", "kind"]
    one_hot = make_column_transformer(
        (pre.OneHotEncoder(), words), (SimpleImputer(), ["debt", "age"])
    )
    codes = make_column_transformer(
        ("passthrough", ["debt"]), (pre.OrdinalEncoder(), words)
    )
    model = stack(
        make_pipeline(one_hot, BaggingRegressor(Ridge(), **DRAWS, max_features=0.7)),
        make_pipeline(codes, RFE(TREE, n_features_to_select=2)),
    )
    reference = fit(model, FRAME, SIGNAL)
    values = check(reference, FRAME[:2], "sum").values
    check(reference, FRAME[:1], "sum", features={"w": words}, owners=[0, 1, 0, 2])
    reasons = reference.reasons(FRAME[:1], top=4).set_index("feature")
    assert_allclose(reasons["contribution"][list(FRAME)], values[0], atol=1e-12)


def test_standard_errors_equal_those_of_enumeration():
    model = vote(Ridge(), BaggingRegressor(**REPEATS))
    by_sum = fit(model, X, SIGNAL).reasons(X[:2])
    by_subsets = fit(model, X, SIGNAL, scale=lambda m, X: m.predict(X)).reasons(X[:2])
    assert (by_sum.attrs["route"], by_subsets.attrs["route"]) == ("sum", "enumeration")
    pd.testing.assert_frame_equal(by_sum, by_subsets, atol=1e-11)


@pytest.mark.parametrize("form", ["csr", "list", "nullable", "polars"])
def test_any_container_equals_an_array(form):
    dense = np.maximum(X, 0).round(2)
    convert = {
        "csr": sparse.csr_matrix,
        "list": np.ndarray.tolist,
        "nullable": lambda rows: pd.DataFrame(
            rows, columns=list("abcd"), dtype="Float64"
        ),
        "polars": lambda rows: pytest.importorskip("polars").DataFrame(rows),
    }[form]
    ridge = Ridge(solver="lsqr", tol=1e-14)
    model = vote(
        BaggingRegressor(TREE, **REPEATS), RFE(ridge), BaggingRegressor(ridge, **DRAWS)
    )
    frozen = FrozenEstimator(model.fit(convert(dense), SIGNAL))
    reference = fit(frozen, convert(dense), None)
    explanation = reference.explain(convert(dense[:1]))
    assert explanation.route == "sum"
    chosen = reference.background_
    as_array = SimpleNamespace(rows=dense[chosen.indices], weights=chosen.weights)
    expected = shapley(lambda rows: model.predict(convert(rows)), as_array, dense[:1])
    assert_allclose(explanation.values[0], expected, atol=1e-11)


@pytest.mark.parametrize("target", ["number", "two numbers", "binary", "classes"])
@pytest.mark.parametrize("marker", [np.nan, 0.5])
def test_the_linear_booster_of_xgboost(target, marker):
    rows = np.where(np.isnan(HOLED), marker, HOLED)
    model = make("xgboost", target, booster="gblinear", missing=marker)
    check(fit(model, rows, TARGETS[target]), rows[:3], "linear", 3e-6)


# When there is no such route


class OwnVote(VotingRegressor):
    def predict(self, X):
        return super().predict(X).clip(max=50)


def clip(values):
    return values.clip(max=50)


OBSTACLES = [
    (SVR(), "number", "auto", "SVR is not known to be a sum"),
    (Ridge(), "number", lambda model, X: model.predict(X), "A function gives"),
    (PoissonRegressor(), "number", "auto", "PoissonRegressor.*use scale='log'"),
    (TREE, "number", "log", "use scale='response'"),
    (LOGISTIC, "binary", "probability", "use scale='logit'"),
    (make_pipeline(PCA(2), Ridge()), "number", "auto", "PCA may make a column"),
    (make("boosting", init=Ridge()), "number", "auto", "init=None"),
    (OwnVote(named(TREE)), "number", "auto", "OwnVote has its own code"),
    (vote(TREE, SVR()), "number", "auto", "SVR in VotingRegressor is not known"),
    (vote(TREE, PoissonRegressor()), "number", "auto", "PoissonRegressor in Voting"),
    (vote(TREE, make_pipeline(PCA(2), Ridge())), "number", "auto", "PCA may make"),
    (vote(TREE, TREE), "number", "log", "log of an average.*scale='response'"),
    (
        soft_vote(LOGISTIC, FOREST),
        "binary",
        "probability",
        "LogisticRegression in Voting",
    ),
    (
        soft_vote(FOREST, BOOSTING),
        "binary",
        "auto",
        "Nor would.*GradientBoostingClassifier in",
    ),
    (BaggingClassifier(LOGISTIC, 2), "binary", "auto", "Use scale='margin'"),
    (BaggingClassifier(LinearSVC(), 2), "binary", "probability", "hard votes"),
    (stack(Ridge(), final_estimator=SVR()), "number", "auto", "last step, SVR in"),
    (class_stack(FOREST), "binary", "probability", "Use scale='logit'"),
    (class_stack(LOGISTIC), "binary", "auto", "stack_method='decision_function'"),
    (class_stack(FOREST, stack_method="predict"), "binary", "auto", "hard labels"),
    (OneVsRestClassifier(LOGISTIC), "classes", "auto", "Use scale='margin'"),
    (LOGGED, "number", "auto", "Use scale='log'"),
    (
        target_through(TREE, func=clip, inverse_func=clip),
        "number",
        "auto",
        "not known to be linear",
    ),
    (calibrated(BOOSTING, ensemble=True), "binary", "auto", "with ensemble=False.$"),
    (
        calibrated(BOOSTING, ensemble=True),
        "classes",
        "auto",
        "ensemble=False and use scale='uncalibrated'",
    ),
    (
        calibrated(BOOSTING, method="isotonic"),
        "binary",
        "probability",
        "isotonic.*scale='uncalibrated'",
    ),
    (calibrated(BOOSTING), "binary", "probability", "use scale='logit'"),
    (
        calibrated(SVC(), ensemble=True),
        "binary",
        "auto",
        "SVC in Calibr.* is not known",
    ),
    (BaggingClassifier(GaussianNB(), 2), "binary", "auto", "NB in Bagg.* is not known"),
    (soft_vote(calibrated(FOREST)), "binary", "probability", "calibrate the whole"),
]


@pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)
@pytest.mark.parametrize(
    ("model", "target", "scale", "reason"),
    OBSTACLES,
    ids=[case[3] for case in OBSTACLES],
)
def test_the_step_in_the_way_is_named_without_a_warning(model, target, scale, reason):
    reference = fit(model, X, TARGETS[target], scale=scale)
    assert re.search(reason, check(reference, X[:1], "enumeration").route_reason)


@pytest.mark.parametrize(
    ("family", "options", "remedy"),
    [
        ("lightgbm", {"linear_tree": True}, "linear_tree=False"),
        ("xgboost", {"multi_strategy": "multi_output_tree"}, "one_output_per_tree"),
    ],
)
def test_trees_that_are_not_read_name_the_option(family, options, remedy):
    y = TARGETS["two numbers" if family == "xgboost" else "number"]
    assert remedy in fit(make(family, **options), X, y).explain(X[:1]).route_reason


def test_a_wrong_lineage_in_a_member_is_not_trusted(monkeypatch):
    def reverse(steps, features, labels):
        return features[::-1] if steps else features

    monkeypatch.setattr(_sums, "trace_features", reverse)
    reference = fit(vote(scaled(Ridge()), TREE), X, SIGNAL)
    assert "(StandardScaler)" in check(reference, X[:1], "enumeration").route_reason


def test_where_the_reason_is_found(capsys):
    reference = fit(vote(TREE, SVR()), X, SIGNAL)
    explanation = reference.explain(X[:2])
    reason = explanation.route_reason
    assert not capsys.readouterr().out
    assert explanation[0].route_reason == reason
    assert pickle.loads(pickle.dumps(explanation)).route_reason == reason
    attrs = reference.reasons(X[:1], verbose=1).attrs
    assert (attrs["route"], attrs["route_reason"]) == ("enumeration", reason)
    assert reason in capsys.readouterr().out


def test_misread_weights_are_not_trusted(monkeypatch):
    inner = _members.Member.inner
    monkeypatch.setattr(
        _members.Member, "inner", lambda self, model, _: inner(self, model, 0.5)
    )
    model = vote(Ridge(), TREE, weights=[1, 1.001])
    check(fit(model, X, SIGNAL), X[:1], "enumeration")


def test_a_member_that_never_varies_does_not_vouch_for_its_scale():
    corners = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(50, axis=0)
    rows = np.column_stack([corners, X[:200, 0]])
    counts = make("histogram", loss="poisson")
    counts.fit(rows * [1, 1, 0], 2.0 + 5 * (corners[:, 0] > corners[:, 1]))
    model = vote(FrozenEstimator(counts), Ridge()).fit(rows, SIGNAL[:200])
    outputs = model.predict(rows[:50])
    found = background(outputs, outputs.mean(), rows[:50], size=10)
    with pytest.warns(UserWarning, match="sum route does not reproduce"):
        explanation = found.explain(model, rows[-1:])
    assert "does not reproduce" in explanation.route_reason
    assert_allclose(explanation.values[0], shapley(model.predict, found, rows[-1:]))


def test_a_calibration_whose_attributes_have_moved(monkeypatch):
    reference = fit(calibrated(LOGISTIC), X, TARGETS["binary"])
    calibrator = reference.estimator_.calibrated_classifiers_[0].calibrators[0]
    monkeypatch.setattr(
        calibrator, "predict", pickle.loads(pickle.dumps(calibrator)).predict
    )
    del calibrator.a_
    assert "cannot be read" in check(reference, X[:1], "enumeration").route_reason
