"""The baseline "recalibrated": what it learns from, its verdicts, and its errors."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, make_scorer
from sklearn.model_selection import LeaveOneGroupOut, RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    NetBenefit,
    compare_models,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline._baselines._recalibration import (
    fit_recalibration,
    log_probabilities,
)
from sklearn_baseline._comparison import _compare_predictions

QUICK = {"n_resamples": 200, "random_state": 0}
AGAINST = {"scoring": "neg_brier_score", "baselines": "recalibrated", **QUICK}

rng = np.random.default_rng(0)
RISK = expit(-1 + 1.2 * rng.normal(size=3000))
Y = rng.random(3000) < RISK
TOO_HIGH = expit(logit(RISK) + 0.5)
X_RARE, Y_RARE = make_classification(
    1500, 5, weights=[0.8], class_sep=0.6, random_state=0
)
BALANCED = LogisticRegression(class_weight="balanced")


@pytest.fixture
def rival_of(monkeypatch):
    """Return a function that gives the rival's probability of each entry."""
    monkeypatch.setattr(_compare_predictions, "compare", lambda stored, _: stored)

    def rival_of(y, y_score, **options):
        predictions = compare_predictions(y, y_score=y_score, **AGAINST, **options)
        (rival,) = predictions.baselines["neg_brier_score"]
        by_fold = [stored.by_method["predict_proba"] for stored in rival.responses]
        return np.concatenate(by_fold)[:, 1]

    return rival_of


def test_two_classes_get_a_logistic_regression():
    weights = np.random.default_rng(1).lognormal(size=len(Y))
    proba = np.column_stack([1 - TOO_HIGH, TOO_HIGH])
    fitted = fit_recalibration(np.log(proba), Y.astype(int), weights)
    logits = logit(TOO_HIGH)[:, None]
    # Weights this large make scikit-learn's penalty negligible.
    expected = LogisticRegression().fit(logits, Y, 1000 * weights).predict_proba(logits)
    np.testing.assert_allclose(fitted.apply(np.log(proba)), expected, atol=0.002)


def test_several_classes_recover_a_temperature_and_shifts():
    rng = np.random.default_rng(2)
    logits = 1.5 * rng.normal(size=(20_000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    distorted = np.log(softmax(2 * logits + [1, 0, 0, -1], axis=1))
    fitted = fit_recalibration(distorted, y, np.ones(len(y)))
    assert fitted.slope == pytest.approx(0.5, abs=0.02)
    np.testing.assert_allclose(fitted.shifts, [-0.5, 0, 0, 0.5], atol=0.05)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 60), st.floats(0, 80))
def test_a_fit_is_finite_and_no_worse_on_its_own_rows(seed, n_classes, n_rows, scale):
    rng = np.random.default_rng(seed)
    proba = softmax(scale * rng.normal(size=(n_rows, n_classes)), axis=1).round(3)
    y = rng.integers(n_classes, size=n_rows)
    log_proba = log_probabilities(proba)
    after = fit_recalibration(log_proba, y, np.ones(n_rows)).apply(log_proba)
    before = softmax(log_proba, axis=1)
    np.testing.assert_allclose(after.sum(axis=1), 1)
    rows = np.arange(n_rows)
    assert np.log(after[rows, y]).sum() >= np.log(before[rows, y]).sum() - 1e-9


def test_shifted_logits_lose_about_what_the_true_risks_would_gain():
    comparison = compare_predictions(Y, y_score=TOO_HIGH, **AGAINST)
    true_loss = np.mean((Y - RISK) ** 2) - np.mean((Y - TOO_HIGH) ** 2)
    assert comparison.verdict == "worse"
    assert comparison.difference.estimate == pytest.approx(true_loss, abs=0.001)
    assert compare_predictions(Y, y_score=RISK, **AGAINST).verdict != "worse"


def test_the_report_says_what_the_verdict_means_also_from_json():
    comparison = compare_predictions(Y, y_score=TOO_HIGH, **AGAINST)
    restored = Comparison.from_json(comparison.to_json())
    text = " ".join(str(restored).split())
    assert text.startswith("The model is worse than its recalibration")
    assert '"Better" means only that there is nothing to gain' in text
    assert repr(comparison.calibration.intercept) in text
    assert repr(comparison.calibration.slope) in text


def flipped(rows):
    y = Y.copy()
    y[rows] = ~y[rows]
    return y


def test_a_row_does_not_learn_from_its_own_label(rival_of):
    changed = rival_of(flipped([7]), TOO_HIGH) != rival_of(Y, TOO_HIGH)
    assert not changed[7]
    assert changed.sum() == 2400


def test_a_group_does_not_learn_from_itself(rival_of):
    groups = np.arange(len(Y)) % 50
    before = rival_of(Y, TOO_HIGH, groups=groups)
    changed = rival_of(flipped(groups == 3), TOO_HIGH, groups=groups) != before
    assert not changed[groups == 3].any()
    assert changed.sum() == 2400


def test_a_row_does_not_learn_from_its_copies(rival_of):
    row_ids = np.tile(np.arange(len(Y)), 2)
    folds = np.repeat(np.arange(4), len(Y) // 2)
    options = {"row_ids": row_ids, "folds": folds}
    before = rival_of(Y[row_ids], TOO_HIGH[row_ids], **options)
    changed = rival_of(flipped([7])[row_ids], TOO_HIGH[row_ids], **options) != before
    assert changed.any()
    assert not changed[row_ids == 7].any()


def test_ordered_rows_learn_only_from_the_past(rival_of):
    periods = np.random.default_rng(3).permutation(len(Y)) // 10
    before = rival_of(Y, TOO_HIGH, periods=periods)
    changed = rival_of(flipped(periods >= 150), TOO_HIGH, periods=periods) != before
    assert not changed[periods <= 150].any()
    assert changed[periods >= 165].all()
    np.testing.assert_array_equal(before[periods < 15], TOO_HIGH[periods < 15])


def test_a_backtest_learns_only_what_each_cutoff_knew(rival_of):
    series, periods = np.divmod(np.arange(len(Y)), 100)
    cutoffs = periods // 10 * 10 - 1
    options = {"groups": series, "periods": periods, "cutoffs": cutoffs}
    before = rival_of(Y, TOO_HIGH, **options)
    changed = rival_of(flipped(periods == 52), TOO_HIGH, **options) != before
    np.testing.assert_array_equal(changed, cutoffs >= 52)


def test_rows_without_weight_and_the_unit_of_weights_change_nothing(rival_of):
    weights = (np.arange(len(Y)) % 3).astype(float)
    before = rival_of(Y, TOO_HIGH, sample_weight=weights)
    after = rival_of(flipped(weights == 0), TOO_HIGH, sample_weight=1e6 * weights)
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_text_labels_and_either_column_give_the_same_result():
    labels = np.where(Y, "churn", "stay")
    plain = compare_predictions(Y, y_score=TOO_HIGH, **AGAINST)
    named = compare_predictions(labels, y_score=TOO_HIGH, pos_label="churn", **AGAINST)
    assert tuple(named.difference) == pytest.approx(tuple(plain.difference), abs=1e-6)
    assert named.calibration.event == "class 'churn'"
    assert named.calibration.rate.estimate == pytest.approx(Y.mean())


@pytest.mark.parametrize(
    "cv", [5, RepeatedKFold(n_splits=3, n_repeats=2), TimeSeriesSplit(4)], ids=str
)
def test_an_estimator_with_balanced_weights_is_worse(cv):
    comparator = BaselineComparator(BALANCED, cv=cv, **AGAINST).fit(X_RARE, Y_RARE)
    assert comparator.comparison_.verdict == "worse"


@pytest.mark.parametrize("seed", range(3))
def test_leaving_out_a_group_does_not_give_its_labels_away(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(20), 100)
    y = rng.random(2000) < expit(rng.normal(size=20))[groups]
    comparator = BaselineComparator(
        LogisticRegression(), cv=LeaveOneGroupOut(), fold_factor=1, **AGAINST
    )
    comparison = comparator.fit(
        rng.normal(size=(2000, 1)), y, groups=groups
    ).comparison_
    assert -comparison.baseline.estimate > 0.99 * y.var()
    assert "miscalibrated" not in [note.code for note in comparison.notes]
    assert comparison.calibration.slope.high > 1


def test_held_out_frozen_and_stored_predictions_agree():
    train, test = slice(700), slice(700, None)
    comparator = BaselineComparator(BALANCED, cv="skip", **AGAINST)
    comparator.fit(X_RARE[train], Y_RARE[train])
    held_out = pickle.loads(pickle.dumps(comparator)).compare(
        X_RARE[test], Y_RARE[test]
    )
    frozen = BaselineComparator(FrozenEstimator(comparator.estimator_), **AGAINST)
    frozen.fit(X_RARE[test], Y_RARE[test])
    proba = comparator.predict_proba(X_RARE[test])
    stored = compare_predictions(Y_RARE[test], y_score=proba, **AGAINST)
    assert held_out.difference == frozen.comparison_.difference == stored.difference


def test_it_joins_other_baselines_under_any_name_with_no_luck_of_seeds():
    forest = RandomForestClassifier(3, max_depth=2, random_state=0)
    baselines = {"auto": "auto", "Platt": "recalibrated", "bayes": GaussianNB()}
    options = AGAINST | {"baselines": baselines}
    comparison = BaselineComparator(forest, **options).fit(X_RARE, Y_RARE).comparison_
    assert set(comparison.baselines) == {"class frequencies", "Platt", "bayes"}
    assert comparison.calibration.rival == "Platt"
    luck = [note for note in comparison.notes if note.code == "seed_luck"]
    assert not any("Platt" in note for note in luck)


def test_several_classes_and_a_scorer_of_the_user():
    rng = np.random.default_rng(4)
    logits = rng.normal(size=(600, 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    def own_loss(y_true, proba):
        return log_loss(y_true, proba, labels=[0, 1, 2])

    own = make_scorer(
        own_loss, response_method="predict_proba", greater_is_better=False
    )
    options = AGAINST | {"scoring": {"own": own, "stock": "neg_log_loss"}}
    comparison = compare_predictions(y, y_score=softmax(3 * logits, axis=1), **options)
    assert comparison["own"].verdict == comparison["stock"].verdict == "worse"
    lead = comparison["stock"].difference.estimate
    assert comparison["own"].difference.estimate == pytest.approx(lead)


def test_net_benefit_shows_the_thresholds_at_which_recalibrating_pays():
    labels = np.where(Y, "churn", "stay")
    too_high = expit(logit(RISK) + 1.5)
    options = AGAINST | {"scoring": NetBenefit([0.001, 0.3, 0.5], pos_label="churn")}
    proba = np.column_stack([too_high, 1 - too_high])
    curve = compare_predictions(labels, y_score=proba, **options)
    assert [curve[key].verdict for key in curve] == ["inconclusive", "worse", "worse"]
    text = " ".join(str(curve).split())
    assert "worse than its recalibration at 0.3 to 0.5" in text
    assert text.count("Intercept") == text.count("class 'churn' are too high") == 1
    with pytest.raises(ValueError, match="needs probabilities, which the model"):
        compare_predictions(labels, labels, **options)


def highest_probability(model, X, y):
    return model.predict_proba(X).max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "roc_auc"}, "'roc_auc' ignores calibration"),
        ({"scoring": None}, "'roc_auc' ignores calibration"),
        ({"scoring": ["neg_log_loss", "f1"], "threshold": 0.5}, "'f1' ignores calib"),
        ({"scoring": highest_probability}, "response_method='predict_proba'"),
        ({"groups": np.zeros(len(Y))}, "no other rows to learn from"),
        ({"periods": np.zeros(len(Y))}, "no other rows to learn from"),
        ({"y_score": logit(RISK)}, "values outside 0 to 1"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(Y, **({"y_score": RISK} | AGAINST | options))


def test_regression_several_labels_and_several_models_are_refused():
    with pytest.raises(ValueError, match="this is a regression"):
        BaselineComparator(Ridge(), baselines="recalibrated").fit(X_RARE, Y_RARE)
    labels = np.column_stack([Y, ~Y, Y]).astype(int)
    with pytest.raises(ValueError, match="target is multilabel"):
        compare_predictions(labels, y_score=labels * 0.5, **AGAINST)
    scores = {"a": {"y_score": RISK}, "b": {"y_score": TOO_HIGH}}
    with pytest.raises(ValueError, match="differs from model to model"):
        rank_predictions(Y, scores, **AGAINST)
    with pytest.raises(ValueError, match="differs from model to model"):
        compare_models([BALANCED, GaussianNB()], X_RARE, Y_RARE, **AGAINST)
