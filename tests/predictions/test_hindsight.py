"""A coin flip does not win because the scored rows are unlike the training rows."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit

from sklearn_baseline import (
    BaselineComparator,
    compare_predictions,
    make_baseline_scorer,
)

N = 200
COIN = np.random.default_rng(0).integers(2, size=N)
ONES = np.ones(N, dtype=int)
MOSTLY_ZEROS = (np.arange(N) % 10 == 0).astype(int)
X = np.zeros((N, 1))
FLIPPER = DummyClassifier(strategy="uniform", random_state=0)
QUICK = {"n_resamples": 100, "random_state": 0}


def codes(result):
    return {note.code for note in result.notes}


def assert_held_back(result):
    assert result.verdict == "inconclusive"
    assert {"baseline_added", "baseline_in_hindsight"} <= codes(result)
    assert result.baseline_name.endswith("(in hindsight)")


@pytest.mark.parametrize("y", [ONES, 1 - MOSTLY_ZEROS], ids=["all", "nearly all"])
@pytest.mark.parametrize(
    "scoring", ["accuracy", "f1_weighted", make_scorer(lambda y, p: np.mean(y == p))]
)
def test_stored_labels(y, scoring):
    assert_held_back(
        compare_predictions(y, COIN, y_train=MOSTLY_ZEROS, scoring=scoring, **QUICK)
    )


def test_stored_probabilities():
    options = {"y_train": MOSTLY_ZEROS, "scoring": "neg_log_loss", **QUICK}
    halves = 0.45 + COIN / 10
    assert_held_back(compare_predictions(1 - MOSTLY_ZEROS, y_score=halves, **options))


def test_a_constant_regression_target():
    options = {"y_train": np.arange(N) / N, "scoring": "neg_mean_absolute_error"}
    assert_held_back(compare_predictions(3.3 * ONES, 3.1 + COIN / 3, **options))


def test_held_out_rows_and_one_split():
    comparator = BaselineComparator(FLIPPER, scoring="accuracy", **QUICK)
    assert_held_back(comparator.fit(X, MOSTLY_ZEROS).compare(X, ONES))
    # The scorer keeps to the trained baselines, so a fold of one class has a skill.
    skill = make_baseline_scorer()(comparator, X, ONES)
    assert skill == pytest.approx(comparator.predict(X).mean())

    comparator.set_params(cv=PredefinedSplit(np.repeat([-1, 0], N)))
    comparator.fit(np.vstack([X, X]), np.hstack([MOSTLY_ZEROS, ONES]))
    assert_held_back(comparator.comparison_)


def test_forward_splits():
    y = np.hstack([MOSTLY_ZEROS, MOSTLY_ZEROS, ONES])
    cv = TimeSeriesSplit(2, test_size=N // 2)
    comparator = BaselineComparator(FLIPPER, scoring="accuracy", cv=cv, **QUICK)
    assert_held_back(comparator.fit(np.zeros((3 * N, 1)), y).comparison_)


def test_a_model_that_beats_hindsight_still_wins():
    y = (np.arange(N) % 4 > 0).astype(int)
    result = compare_predictions(y, y, y_train=MOSTLY_ZEROS, **QUICK)
    assert result.verdict == "better"


def test_a_model_that_loses_to_a_trained_baseline_is_still_worse():
    y = (np.arange(N) % 3 > 0).astype(int)
    result = compare_predictions(y, 1 - y, y_train=MOSTLY_ZEROS, **QUICK)
    assert result.verdict == "worse"


def test_nothing_is_added_if_training_chose_well_enough():
    nearly_even = (np.arange(N) < 110).astype(int)
    for y in (1 - ONES, nearly_even):
        result = compare_predictions(y, COIN, y_train=MOSTLY_ZEROS, **QUICK)
        assert list(result.baselines) == ["always 0"]
        assert "baseline_added" not in codes(result)


def test_weights_of_zero_do_not_hide_it():
    y = 1 - MOSTLY_ZEROS
    options = {"y_train": MOSTLY_ZEROS, "sample_weight": y, **QUICK}
    assert_held_back(compare_predictions(y, COIN, **options))


def test_without_auto_a_note_names_the_cause():
    y = np.hstack([ONES, MOSTLY_ZEROS])
    options = {"y_train": MOSTLY_ZEROS, "baselines": "most_frequent", **QUICK}
    segments = np.repeat(["a", "b"], N)
    result = compare_predictions(y, np.tile(COIN, 2), segments=segments, **options)
    assert "constant_target" in codes(result.segments["a"])
    assert "constant_target" not in codes(result) | codes(result.segments["b"])
