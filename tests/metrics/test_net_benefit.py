"""`NetBenefit`: its value, its place in scikit-learn, and the input that it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.svm import LinearSVC

from sklearn_baseline import (
    BaselineComparator,
    NetBenefit,
    compare_predictions,
    make_baseline_scorer,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2))
RISK = expit(2 * X[:, 0] - 1)
Y = (RNG.random(400) < RISK).astype(int)
WEIGHTS = RNG.uniform(0.5, 2, 400)
WORDS = np.array(["well", "ill"])[Y]  # the positive class sorts first
QUICK = {"n_resamples": 99, "random_state": 0}


def textbook(y, is_treated, threshold, weights=None):
    counts = confusion_matrix(
        np.asarray(y, int),
        np.asarray(is_treated, int),
        labels=[0, 1],
        sample_weight=weights,
    )
    return (counts[1, 1] - counts[0, 1] * threshold / (1 - threshold)) / counts.sum()


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    rows=st.lists(
        st.tuples(st.booleans(), st.integers(0, 10), st.integers(1, 4), st.booleans()),
        min_size=3,
        max_size=40,
    ),
    tenths=st.sets(st.integers(1, 9), min_size=1, max_size=3),
)
def test_every_score_is_the_textbook_one(rows, tenths):
    y, risk_in_tenths, weights, rule = map(np.array, zip(*rows, strict=True))
    comparison = compare_predictions(
        y,
        y_score=risk_in_tenths / 10,
        baselines={"auto": "auto", "rule": rule},
        sample_weight=weights,
        scoring=NetBenefit([0.1 * tenth for tenth in tenths]),  # 0.1 * 3 is not 0.3
        **QUICK,
    )
    for tenth in tenths:
        at = comparison[f"net_benefit@{tenth / 10}"]
        treated = {"rule": rule, "treat all": y | True, "treat none": y & False}
        expected = {
            name: textbook(y, mask, tenth / 10, weights)
            for name, mask in treated.items()
        }
        scores = {name: score.estimate for name, score in at.baselines.items()}
        assert scores == pytest.approx(expected)
        own = textbook(y, risk_in_tenths >= tenth, tenth / 10, weights)
        assert at.model.estimate == pytest.approx(own)


def test_any_labels_give_the_result_of_zeros_and_ones():
    rule = X[:, 0] > 0

    def results(y, rule, scoring, **options):
        baselines = {"auto": "auto", "rule": rule}
        comparison = compare_predictions(
            y, y_score=RISK, baselines=baselines, scoring=scoring, **options, **QUICK
        )
        return comparison.model, dict(comparison.differences), comparison.verdict

    plain = NetBenefit(0.3)
    expected = results(Y, rule.astype(int), plain)
    rule_in_words = pd.Series(np.where(rule, "ill", "well"), dtype="category")
    assert results(Y == 1, rule, plain) == expected
    assert results(WORDS, rule_in_words, plain, pos_label="ill") == expected
    assert results(WORDS, rule, NetBenefit(0.3, pos_label="ill")) == expected
    assert results(1 - Y, 1 - rule, NetBenefit(0.3, pos_label=0)) == expected
    with pytest.raises(ValueError, match="True could mean 'treat' or the class 1"):
        results(1 - Y, rule, NetBenefit(0.3, pos_label=0))
    with pytest.raises(ValueError, match=r"scoring=NetBenefit\(0.2\)"):
        results(Y, rule, "net_benefit")


def test_a_model_with_a_bare_margin_is_refused():
    with pytest.raises(ValueError, match="LinearSVC has no predict_proba"):
        BaselineComparator(LinearSVC(), scoring=NetBenefit(0.3)).fit(X, Y)
    with pytest.raises(ValueError, match="LinearSVC has no predict_proba"):
        NetBenefit(0.3)(LinearSVC().fit(X, Y), X, Y)


def test_folds_agree_with_cross_validate_for_models_and_rules():
    scorer = NetBenefit(0.3, pos_label="ill")
    comparator = BaselineComparator(
        LogisticRegression(),
        baselines=["auto", LinearSVC(), "stratified"],
        scoring=scorer,
        cv=StratifiedKFold(4),
        **QUICK,
    )
    comparison = comparator.fit(X, WORDS).comparison_
    of_labels = make_scorer(
        lambda y, labels: textbook(y == "ill", labels == "ill", 0.3)
    )
    for model, scoring, score in [
        (LogisticRegression(), scorer, comparison.model),
        (LinearSVC(), of_labels, comparison.baselines["LinearSVC"]),
    ]:
        scores = cross_validate(model, X, WORDS, scoring=scoring, cv=4)["test_score"]
        assert score.estimate == pytest.approx(scores.mean())
    assert "labels_as_decisions" in [note.code for note in comparison.notes]
    guess = comparison.baselines["stratified"].estimate
    assert guess == pytest.approx(Y.mean() * textbook(Y, Y >= 0, 0.3))

    held_out = pickle.loads(pickle.dumps(comparator)).compare(
        X[:200] + 0.1, WORDS[:200]
    )
    is_treated = comparator.predict_proba(X[:200] + 0.1)[:, 0] >= 0.3
    assert held_out.model.estimate == pytest.approx(textbook(Y[:200], is_treated, 0.3))


def test_a_search_routes_weights_to_it():
    train, test = np.arange(200), np.arange(200, 400)
    with config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        search = GridSearchCV(
            model, {"max_iter": [100]}, scoring=NetBenefit(0.3), cv=[(train, test)]
        )
        search = clone(search).fit(X, Y, sample_weight=WEIGHTS)
    risk = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
    expected = textbook(Y[test], risk >= 0.3, 0.3, WEIGHTS[test])
    assert search.best_score_ == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(search)).scoring == NetBenefit(0.3)


def test_skill_is_measured_towards_treating_just_the_positives():
    scoring = NetBenefit(0.6)
    comparison = compare_predictions(Y, y_score=RISK, scoring=scoring, **QUICK)
    expected = textbook(Y, RISK >= 0.6, 0.6) / Y.mean()
    assert comparison.skill.estimate == pytest.approx(expected)
    assert compare_predictions(Y, Y, scoring=scoring, **QUICK).skill.estimate == 1


@pytest.mark.parametrize(
    ("scoring", "keys"),
    [
        (
            [NetBenefit(0.2), "roc_auc", NetBenefit([0.1, 0.2])],
            ("net_benefit@0.2", "roc_auc", "net_benefit@0.1"),
        ),
        ({NetBenefit(np.float32(0.2)), "roc_auc"}, ("net_benefit@0.2", "roc_auc")),
        (
            {"one": NetBenefit(0.2), "two": NetBenefit([0.1, 0.2]), "auc": "roc_auc"},
            ("one", "two@0.1", "two@0.2", "auc"),
        ),
    ],
)
def test_keys(scoring, keys):
    assert (
        compare_predictions(Y, y_score=RISK, scoring=scoring, **QUICK).metrics == keys
    )


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        *((value, "strictly between") for value in (0, 1, 20, np.nan, [0.1, -0.1])),
        *((value, "must be a number") for value in ([], "0.2", None, True, [[0.1]])),
        ([0.1, 0.1], "repeat"),
    ],
)
def test_bad_thresholds_are_refused(thresholds, message):
    with pytest.raises(ValueError, match=message):
        NetBenefit(thresholds)


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        (
            Y,
            {"y_score": X[:, 0]},
            "needs probabilities, but y_score has values outside",
        ),
        (Y, {"y_score": RISK, "baselines": {"points": 3 * Y + 1}}, "baseline 'points'"),
        (Y, {"y_pred": RISK}, "y_score"),
        (np.arange(400) % 3, {"y_score": np.full((400, 3), 1 / 3)}, "multiclass"),
        (WORDS, {"y_score": RISK}, "pos_label='ill'"),
    ],
)
def test_bad_predictions_are_refused(y, arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(y, scoring=NetBenefit(0.2), **arguments)


def test_what_needs_one_number_refuses_a_curve_or_a_regression():
    curve = NetBenefit([0.1, 0.2])
    with pytest.raises(ValueError, match="has 2 thresholds"):
        curve(LogisticRegression().fit(X, Y), X, Y)
    with pytest.raises(ValueError, match="has 2 thresholds"):
        make_baseline_scorer(curve)
    for scoring in (curve, [curve, "roc_auc"]):
        fitted = BaselineComparator(LogisticRegression(), scoring=scoring, cv="skip")
        with pytest.raises(ValueError, match="has 2 thresholds"):
            make_baseline_scorer()(fitted.fit(X, Y), X, Y)
    with pytest.raises(ValueError, match="regression"):
        BaselineComparator(LinearRegression(), scoring=curve).fit(X, RISK)
