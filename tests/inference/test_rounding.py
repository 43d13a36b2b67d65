"""A perfect baseline is seen as one, though its weighted sums round."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, mean_tweedie_deviance, recall_score

from sklearn_baseline import compare_predictions, make_baseline_scorer
from sklearn_baseline.exceptions import WeakEvidenceWarning

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.WeakEvidenceWarning"
)
N = 300
TWEEDIE = make_scorer(mean_tweedie_deviance, greater_is_better=False, power=1.5)


def own_accuracy(y, labels, sample_weight):
    return (sample_weight / sample_weight.sum()) @ (y == labels)


def assert_perfect_baseline(y, rng, **options):
    weights = rng.lognormal(size=len(y))
    result = compare_predictions(
        y, sample_weight=weights, n_resamples=50, random_state=0, **options
    )
    assert "perfect_baseline" in [note.code for note in result.notes]
    assert np.isnan(result.skill.estimate)


@pytest.mark.parametrize("folds", [None, np.arange(N) % 3])
@pytest.mark.parametrize(
    "scoring",
    ["accuracy", "recall", "f1_macro", "matthews_corrcoef", make_scorer(own_accuracy)],
)
def test_a_flawless_rival(scoring, folds):
    for rng in map(np.random.default_rng, range(5)):
        y, labels = rng.integers(2, size=(2, N))
        options = {"baselines": {"old": y}, "scoring": scoring, "folds": folds}
        assert_perfect_baseline(y, rng, y_pred=labels, **options)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "neg_log_loss"])
def test_flawless_probabilities(scoring):
    for rng in map(np.random.default_rng, range(5)):
        y = rng.integers(2, size=N)
        options = {"baselines": {"old": {"y_score": 1.0 * y}}, "scoring": scoring}
        assert_perfect_baseline(y, rng, y_score=rng.random(N), **options)


@pytest.mark.parametrize("baselines", ["auto", "mean"])
@pytest.mark.parametrize(
    "scoring", ["neg_mean_squared_error", "neg_mean_squared_log_error", TWEEDIE]
)
def test_the_mean_of_a_constant_target(scoring, baselines):
    for rng in map(np.random.default_rng, range(5)):
        y = np.full(N, rng.lognormal())
        options = {"baselines": baselines, "scoring": scoring}
        assert_perfect_baseline(y, rng, y_pred=y + rng.random(N), **options)


def test_the_scorer_warns_of_a_perfect_baseline():
    for rng in map(np.random.default_rng, range(8)):
        X, y = rng.normal(size=(N, 1)), rng.integers(2, size=N)
        model = LogisticRegression().fit(X, y)
        scorer = make_baseline_scorer(make_scorer(recall_score, average="binary"))
        with pytest.warns(WeakEvidenceWarning, match="already perfect"):
            assert np.isnan(scorer(model, X, y, sample_weight=rng.lognormal(size=N)))


def test_resamples_in_which_the_baseline_is_perfect_have_no_skill():
    for rng in map(np.random.default_rng, range(5)):
        y = rng.integers(2, size=N)
        old, new = y ^ (np.arange(N) < 1), y ^ (np.arange(N) < 30)
        weights = rng.uniform(1, 2, N)
        result = compare_predictions(
            y, new, baselines={"old": old}, sample_weight=weights, random_state=0
        )
        assert result.skill.low > -1e4


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "r2"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (1, 1e-9), (0, 1e-30)])
def test_tiny_losses_are_real(scoring, offset, scale):
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=(2, N))
    weights = rng.lognormal(size=N)
    options = {"scoring": scoring, "sample_weight": weights, "random_state": 0}
    usual = compare_predictions(y, y + noise / 2, **options)
    tiny = compare_predictions(
        offset + scale * y, offset + scale * (y + noise / 2), **options
    )
    assert tiny.skill.estimate == pytest.approx(usual.skill.estimate, rel=1e-5)
    assert tuple(tiny.skill) == pytest.approx(tuple(usual.skill), abs=1e-5)
    assert tiny.verdict == usual.verdict == "better"
