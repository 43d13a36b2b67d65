"""A statistic that reads noise as signal does not decide a verdict by that."""

import numpy as np
import pytest
from sklearn.metrics import make_scorer

from sklearn_baseline import compare_predictions

QUICK = {"n_resamples": 200, "random_state": 0}


def binned_error(y, proba):
    bins = np.minimum((10 * proba).astype(int), 9)
    return np.abs(np.bincount(bins, y - proba)).sum() / len(y)


CALIBRATION = make_scorer(
    binned_error, response_method="predict_proba", greater_is_better=False
)


def calibrated(seed, n_rows=500):
    rng = np.random.default_rng(seed)
    proba = rng.beta(2, 2, n_rows)
    return (rng.random(n_rows) < proba).astype(int), proba


def is_noted(result):
    return "biased_statistic" in [note.code for note in result.notes]


@pytest.mark.parametrize(
    "options", [{}, {"folds": np.arange(500) % 5}, {"method": "percentile"}]
)
def test_a_calibrated_model_is_not_worse(options):
    for y, proba in map(calibrated, range(4)):
        result = compare_predictions(
            y, y_score=proba, scoring=CALIBRATION, **options, **QUICK
        )
        assert is_noted(result)
        assert result.verdict == "inconclusive"


def test_a_miscalibrated_model_is_still_decided():
    y, proba = calibrated(0, 1000)
    options = {"scoring": CALIBRATION, **QUICK}
    assert compare_predictions(y, y_score=proba**2, **options).verdict == "worse"
    result = compare_predictions(
        y, y_score=proba, baselines={"old": proba**2}, **options
    )
    assert is_noted(result)
    assert result.verdict == "better"


def test_a_bias_that_is_shared_cancels():
    y, proba = calibrated(0)
    options = {"baselines": {"old": proba}, "scoring": CALIBRATION, **QUICK}
    result = compare_predictions(y, y_score=proba, **options)
    assert tuple(result.difference) == (0, 0, 0)


def test_more_clusters_of_noise_are_not_better():
    rng = np.random.default_rng(0)
    y, many = rng.integers(10, size=(2, 300))
    options = {"baselines": {"old": rng.integers(2, size=300)}, **QUICK}
    result = compare_predictions(y, many, scoring="mutual_info_score", **options)
    assert is_noted(result)
    assert result.verdict == "inconclusive"
    assert result.skill.low < 0


@pytest.mark.parametrize("summary", [np.mean, np.median, np.max])
@pytest.mark.parametrize("n_rows", [25, 300])
def test_ordinary_scorers_get_no_note(summary, n_rows):
    scorer = make_scorer(lambda y, p: summary(abs(y - p)), greater_is_better=False)
    for seed in range(4):
        y, noise = np.random.default_rng(seed).normal(size=(2, n_rows))
        options = {"scoring": scorer, "baselines": "mean", **QUICK}
        assert not is_noted(compare_predictions(y, y + noise, **options))


def test_a_slight_bias_on_small_folds_gets_no_note():
    scorer = make_scorer(lambda y, p: 1 - np.mean((y - p) ** 2) / y.var())
    options = {"scoring": scorer, "baselines": "mean", "folds": np.arange(1000) % 20}
    y, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert not is_noted(compare_predictions(y, y + 0.5 * noise, **options, **QUICK))
