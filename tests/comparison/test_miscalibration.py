"""`Comparison.calibration`, the note on it, and the reliability plot."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from sklearn_baseline import Comparison, compare_predictions, rank_predictions
from sklearn_baseline.exceptions import WeakEvidenceWarning

BRIER = {"scoring": "neg_brier_score", "n_resamples": 50, "random_state": 0}


def draw(n_rows, seed=0, centre=-1.0):
    rng = np.random.default_rng(seed)
    risk = expit(centre + 1.2 * rng.normal(size=n_rows))
    return rng.random(n_rows) < risk, risk


def compare(y, y_score, **options):
    return compare_predictions(y, y_score=y_score, **(BRIER | options))


def notes_of(comparison):
    return [note for note in comparison.notes if note.code == "miscalibrated"]


Y, RISK = draw(3000)
TOO_HIGH = expit(logit(RISK) + 0.5)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_figures_are_those_of_logistic_regressions_on_the_rows(is_weighted):
    weights = np.random.default_rng(1).lognormal(sigma=0.5 * is_weighted, size=len(Y))
    logits = 1.6 * logit(RISK) + 1
    options = {"sample_weight": weights} if is_weighted else {}
    calibration = compare(Y, expit(logits), **options).calibration

    regression = LogisticRegression(tol=1e-8).fit(logits[:, None], Y, 1000 * weights)
    intercept = brentq(lambda shift: weights @ (Y - expit(logits + shift)), -5, 5)
    assert calibration.slope.estimate == pytest.approx(regression.coef_[0, 0], abs=1e-3)
    assert calibration.intercept.estimate == pytest.approx(intercept, abs=1e-3)
    mean = np.average(expit(logits), weights=weights)
    assert calibration.mean_prediction == pytest.approx(mean)
    assert calibration.rate.estimate == pytest.approx(np.average(Y, weights=weights))
    top = calibration.highest_prediction
    counts, _ = np.histogram(expit(logits), 40, (0, top), weights=weights)
    np.testing.assert_allclose(calibration.spread, counts / counts.sum(), atol=1e-3)


def test_bins_of_a_few_distinct_predictions_have_wilsons_intervals():
    levels = np.repeat([0.1, 0.4, 0.8], 60)
    y = np.random.default_rng(2).random(len(levels)) < levels
    y[:60] = False
    bins = compare(y, levels).calibration.bins
    assert [prediction for prediction, _ in bins] == pytest.approx([0.1, 0.4, 0.8])
    for (_, rate), outcomes in zip(bins, y.reshape(3, 60), strict=True):
        wilson = binomtest(int(outcomes.sum()), 60).proportion_ci(method="wilson")
        assert tuple(rate) == pytest.approx((outcomes.mean(), *wilson), abs=0.002)


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize("keyword", ["groups", "periods", "row_ids"])
@pytest.mark.filterwarnings("ignore:.* repeat a series and period")
def test_copies_of_rows_are_no_more_evidence(keyword):
    y, risk = Y[:600], RISK[:600]
    rows = np.tile(np.arange(600), 4)
    options = {keyword: rows}
    if keyword == "row_ids":
        options["folds"] = np.repeat(np.arange(8), 300)
    once = compare(y, risk).calibration
    copied = compare(y[rows], risk[rows], **options).calibration
    for name in ("rate", "intercept", "slope"):
        ratio = width(getattr(copied, name)) / width(getattr(once, name))
        assert 0.75 < ratio < 1.3


@pytest.mark.parametrize(
    ("logits", "fault"),
    [
        (logit(RISK) + 0.5, "too high:"),
        (logit(RISK) - 0.5, "too low:"),
        (2 * logit(RISK) + 0.5, "too extreme:"),
        (0.5 * logit(RISK) - 0.3, "too timid:"),
        (np.zeros(len(Y)), "too high:"),
    ],
)
def test_the_note_names_the_fault_the_figures_and_the_fix(logits, fault):
    (note,) = notes_of(compare(Y, expit(logits)))
    assert fault in note
    assert f"{expit(logits).mean():.3f} against a rate of {Y.mean():.3f}" in note
    assert "CalibratedClassifierCV" in note


def test_the_other_class_is_not_to_be_recalibrated():
    (note,) = notes_of(compare(Y, 1 - RISK))
    assert "reversed" in note
    assert "not of another" in note


def test_a_curve_that_winds_about_the_diagonal_gets_the_note():
    rng = np.random.default_rng(4)
    proba = rng.uniform(0.2, 0.8, 5000)
    y = rng.random(5000) < proba + 0.15 * np.cos(4 * np.pi * (proba - 0.2) / 0.6)
    (note,) = notes_of(compare(y, proba))
    assert "off in places" in note


def test_one_tiny_probability_does_not_change_what_zeros_stand_for():
    votes = np.random.default_rng(5).binomial(10, RISK) / 10
    nudged = votes.copy()
    nudged[np.flatnonzero((votes == 0) & ~Y)[0]] = 1e-12
    assert compare(Y, nudged).calibration.slope == compare(Y, votes).calibration.slope


def test_the_bins_of_a_rare_event_reach_its_higher_risks():
    y, risk = draw(20_000, centre=-4.5)
    predictions = [prediction for prediction, _ in compare(y, risk).calibration.bins]
    assert sum(prediction > np.quantile(risk, 0.95) for prediction in predictions) >= 3


def test_calibrated_models_seldom_get_the_note():
    studies = [draw(150, seed, centre=-2.5) for seed in range(100)]
    assert sum(bool(notes_of(compare(*study))) for study in studies) <= 4


def test_a_clear_but_slight_fault_gets_no_note():
    y, risk = draw(200_000)
    comparison = compare(y, expit(logit(risk) + 0.1))
    assert comparison.calibration.intercept.high < 0
    assert not notes_of(comparison)


def test_a_rare_event_is_judged_by_its_own_size():
    y, risk = draw(100_000, centre=-6.5)
    assert notes_of(compare(y, np.minimum(2 * risk, 1)))
    assert not notes_of(compare(y, risk))


def test_only_metrics_of_probabilities_get_the_note():
    comparison = compare(Y, TOO_HIGH, scoring=["roc_auc", "neg_log_loss"])
    assert not notes_of(comparison["roc_auc"])
    assert notes_of(comparison["neg_log_loss"])
    assert compare(Y, TOO_HIGH, scoring="roc_auc").calibration is None


def test_a_gate_passes_but_shows_the_note():
    with pytest.warns(WeakEvidenceWarning, match="too high"):
        compare(Y, TOO_HIGH).require("better")


def test_a_favoured_class_and_a_favoured_label_are_named():
    rng = np.random.default_rng(3)
    logits = rng.normal(size=(3000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    shift = np.array([0, 0, 0.7, 0])
    options = {"scoring": "neg_log_loss"}
    assert not notes_of(compare(y, softmax(logits, axis=1), **options))
    shifted = compare(y, softmax(logits + shift, axis=1), **options)
    assert "class 2 are too high" in notes_of(shifted)[-1]
    accuracy = np.mean((logits + shift).argmax(axis=1) == y)
    assert shifted.calibration.rate.estimate == pytest.approx(accuracy)

    labels = (rng.random(logits.shape) < expit(logits)).astype(int)
    (note,) = notes_of(compare(labels, expit(logits + shift)))
    assert "label 2 are too high" in note


def test_each_segment_and_each_ranked_model_has_its_own():
    is_late = np.arange(len(Y)) >= 1500
    comparison = compare(Y, np.where(is_late, TOO_HIGH, RISK), segments=is_late)
    early, late = (segment.calibration for segment in comparison.segments.values())
    assert early.mean_prediction == pytest.approx(RISK[~is_late].mean())
    assert late.mean_prediction == pytest.approx(TOO_HIGH[is_late].mean())

    scores = {str(shift): expit(logit(RISK) + shift) for shift in (2, 0, 1, 3)}
    models = {name: {"y_score": score} for name, score in scores.items()}
    ranking = rank_predictions(Y, models, **BRIER)
    for name, score in scores.items():
        assert ranking[name].calibration.mean_prediction == pytest.approx(score.mean())
        assert bool(notes_of(ranking[name])) == (name != "0")
    text = " ".join(str(ranking).split())
    assert text.count("CalibratedClassifierCV") == text.count("off too") == 1


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(1, 80),
    scale=st.sampled_from([0, 1e-9, 1, 50, 1000]),
    centre=st.sampled_from([-800, -30, 0, 30, 800]),
    rate=st.sampled_from([0, 0.3, 1]),
    dtype=st.sampled_from([np.float16, np.float32, float]),
)
@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_probabilities_give_figures_that_can_be_stored_and_drawn(
    seed, n_rows, scale, centre, rate, dtype
):
    rng = np.random.default_rng(seed)
    proba = expit(centre + scale * rng.normal(size=n_rows)).astype(dtype)
    y = rng.random(n_rows) < rate
    comparison = compare(y, proba, labels=[False, True])
    calibration = comparison.calibration
    assert calibration.rate.low <= y.mean() <= calibration.rate.high
    mean = proba.mean(dtype=float)
    assert calibration.mean_prediction == pytest.approx(mean, abs=1e-3)
    assert np.isfinite(tuple(calibration.intercept)).all()
    assert Comparison.from_json(comparison.to_json()).calibration == calibration
    assert "Predicted probability" in comparison.to_html()


def test_the_plot_is_drawn_from_stored_bins():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    comparison = compare(Y, TOO_HIGH)
    stored = comparison.to_json()
    assert len(json.dumps(json.loads(stored)["calibrations"])) < 3000

    ax = Comparison.from_json(stored).plot(kind="reliability")
    diagonal, curve = ax.lines[:2]
    np.testing.assert_array_equal(diagonal.get_xdata(), diagonal.get_ydata())
    predicted, observed = curve.get_xydata().T
    assert len(predicted) == 10
    np.testing.assert_allclose(observed, expit(logit(predicted) - 0.5), atol=0.07)
    pyplot.close(ax.figure)

    with pytest.raises(ValueError, match="no scored probabilities"):
        compare(Y, RISK, scoring="roc_auc").plot(kind="reliability")


@pytest.mark.parametrize(
    "damage", [{"mean_prediction": 2}, {"spread": []}, {"highest_prediction": None}]
)
def test_damaged_json_is_refused(damage):
    data = json.loads(compare(Y, RISK).to_json())
    data["calibrations"][0].update(damage)
    with pytest.raises(ValueError, match=r"damaged: Comparison.calibrations\[0\]"):
        Comparison.from_json(json.dumps(data))
