"""compare_predictions reads stored predictions as users hold them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from sklearn_baseline import compare_predictions
from sklearn_baseline.exceptions import WeakEvidenceWarning

rng = np.random.default_rng(0)
y = (rng.random(200) < 0.3).astype(int)
margin = rng.normal(size=200) + 2 * y - 1.5
proba, names = expit(margin), np.array(["stay", "churn"])[y]
y3 = rng.integers(3, size=200)
proba3 = softmax(rng.normal(size=(200, 3)) + np.eye(3)[y3], axis=1)


def run(*args, **options):
    return compare_predictions(*args, n_resamples=100, random_state=0, **options)


@pytest.mark.parametrize(
    "scores", [margin, proba, np.column_stack([1 - proba, proba]), list(proba)]
)
def test_every_form_of_binary_score(scores):
    result = run(y, y_score=scores)
    assert result.metric == "roc_auc"
    assert result.model.estimate == pytest.approx(metrics.roc_auc_score(y, margin))


def test_a_named_positive_class_owns_the_one_column():
    scoring = ["average_precision", "roc_auc", "neg_log_loss", "f1"]
    predicted = margin > 0
    clean = run(y, predicted, y_score=proba, scoring=scoring)
    named = run(
        names,
        np.where(predicted, "churn", "stay"),
        y_score=proba,
        scoring=scoring,
        pos_label="churn",
    )
    for metric in scoring:
        assert named[metric].difference.estimate == pytest.approx(
            clean[metric].difference.estimate
        )
    assert named["f1"].baseline_name == "always 'churn'"
    scorer = metrics.make_scorer(
        metrics.average_precision_score,
        response_method="predict_proba",
        pos_label="churn",
    )
    assert run(names, y_score=proba, scoring=scorer).model.estimate == pytest.approx(
        clean.model.estimate
    )


def test_labels_give_the_order_of_the_columns():
    result = run(
        y3, y_score=proba3[:, [2, 0, 1]], labels=[2, 0, 1], scoring="neg_log_loss"
    )
    assert result.model.estimate == pytest.approx(-metrics.log_loss(y3, proba3))


def test_stored_baselines():
    old = expit(margin + rng.normal(size=200))
    baselines = {"old": {"y_pred": old > 0.5, "y_score": old}, "trivial": "auto"}
    result = run(
        y, margin > 0, y_score=proba, scoring=["roc_auc", "f1"], baselines=baselines
    )
    assert result.baselines["old"].estimate == pytest.approx(
        metrics.roc_auc_score(y, old)
    )
    assert result["f1"].baselines["old"].estimate == pytest.approx(
        metrics.f1_score(y, old > 0.5)
    )
    assert "always 1" in result["f1"].baselines
    assert (
        run(y, y_score=proba, baselines={"old": old}).baseline
        == result.baselines["old"]
    )


def test_says_when_baselines_saw_the_evaluated_labels():
    assert "evaluated labels" in run(margin, margin / 2).notes[0]
    result = run(margin, margin / 2, y_train=[5.0, 6.5])
    assert (result.notes, result.baseline_name) == ((), "mean = 5.75")


def test_whole_number_amounts_are_a_regression_if_anything_says_so():
    amounts = rng.integers(300, size=200)
    assert run(amounts, amounts + margin).metric == "r2"
    assert (
        run(amounts, amounts + 1, scoring="neg_mean_absolute_error").model.estimate
        == -1
    )
    with pytest.raises(ValueError, match="classes or amounts"):
        run(amounts, amounts + 1)


def test_a_comparison_is_immutable_and_has_no_truth_value():
    result = run(y, margin > 0)
    with pytest.raises(AttributeError):
        result.verdict = "better"
    with pytest.raises(TypeError):
        result.baselines["new"] = result.model
    with pytest.raises(TypeError, match="beats_baseline"):
        bool(result)
    with pytest.raises(KeyError, match="accuracy"):
        result["f1"]


@pytest.mark.parametrize(
    "scoring", [{"own": "f1"}, metrics.make_scorer(metrics.f1_score, labels=[0])]
)
def test_pos_label_reaches_every_scorer(scoring):
    result = run(y, margin > 0, scoring=scoring, pos_label=0, method="percentile")
    assert result.model.estimate == pytest.approx(
        metrics.f1_score(y, margin > 0, pos_label=0)
    )


@pytest.mark.parametrize(
    "scores",
    [pd.DataFrame({"stay": 1 - proba, "churn": proba}), pd.Series(proba, name="churn")],
)
def test_columns_named_after_the_classes_are_read_by_name(scores):
    assert run(names, y_score=scores).model.estimate == pytest.approx(
        metrics.roc_auc_score(y, proba)
    )


def test_says_whose_score_an_unnamed_column_was_taken_for():
    assert "score of 'stay'" in run(names, y_score=proba).notes[0]


def test_the_positive_class_may_be_absent():
    with pytest.warns(WeakEvidenceWarning):
        result = run(["stay"] * 200, y_score=proba, pos_label="churn")
    assert result.verdict == "inconclusive"


def test_a_stored_baseline_may_be_a_scorecard():
    points = np.rint(100 * proba)
    result = run(y, y_score=proba, baselines={"card": points})
    assert result.baseline.estimate == pytest.approx(metrics.roc_auc_score(y, points))


def test_a_baseline_may_have_the_name_of_an_automatic_one():
    result = run(y, y, baselines={"trivial": "auto", "always 0": y})
    assert set(result.baselines) == {"always 0", "always 0 (auto)"}


def test_a_constant_cannot_win_by_knowing_the_weights():
    weights = np.where(y, 6.0, 1.0)
    constant = np.full(200, np.average(y, weights=weights))
    result = run(
        y, y_score=constant, y_train=y, sample_weight=weights, scoring="neg_log_loss"
    )
    assert result.baseline_name == "class frequencies (evaluated rows)"
    assert not result.beats_baseline


def test_the_search_reaches_rare_amounts():
    def cost(true, predicted):
        return np.mean(np.maximum(9 * (true - predicted), predicted - true))

    amounts = np.r_[np.arange(25).repeat(4), 100 + np.arange(100)]
    scorer = metrics.make_scorer(cost, greater_is_better=False)
    best = min(cost(amounts, constant) for constant in amounts)
    result = run(amounts, amounts, scoring=scorer)
    assert result.baseline.estimate == pytest.approx(-best, rel=0.01)


def test_a_constant_cannot_win_on_a_class_that_y_train_lacks():
    uniform = np.full((200, 3), 1 / 3)
    result = run(y3, y_score=uniform, y_train=y, scoring="neg_log_loss")
    assert not result.beats_baseline
    assert "lacks a class" in result.notes[0]


def test_decimals_are_numbers_and_a_mask_is_not_ignored():
    y, predicted = np.arange(30) / 4, np.arange(30) / 5
    decimals = compare_predictions(list(map(Decimal, y)), predicted, random_state=0)
    assert decimals == compare_predictions(y, predicted, random_state=0)
    with pytest.raises(ValueError, match="masked entries"):
        compare_predictions(np.ma.masked_less(y, 1), predicted)
