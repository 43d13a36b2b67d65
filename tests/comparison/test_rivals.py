"""The note on a rival that is no better than a trivial baseline."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.metrics import make_scorer

from sklearn_baseline import BaselineComparator, compare_predictions, rank_predictions


def risks(seed, n_rows=1000, old_noise=1.0):
    rng = np.random.default_rng(seed)
    risk, luck, noise = rng.normal(size=(3, n_rows))
    return risk + luck > 0, expit(risk), expit(risk + old_noise * noise)


def rival_notes(result):
    return [note for note in result.notes if note.code == "rival_uninformative"]


def judged(y, new, old, **options):
    options = {"baselines": {"old": old}, "scoring": "roc_auc"} | options
    return compare_predictions(y, y_score=new, n_resamples=200, **options)


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "average_precision", "neg_log_loss", "neg_brier_score"]
)
@pytest.mark.parametrize("with_auto", [False, True])
def test_a_misaligned_file_is_noted(scoring, with_auto):
    y, new, old = risks(0)
    baselines = {"old": np.sort(old)} | ({"auto": "auto"} if with_auto else {})
    comparison = judged(y, new, None, baselines=baselines, scoring=scoring)
    (note,) = rival_notes(comparison)
    assert comparison.verdict == "better"
    assert note.startswith("old is not clearly better than a trivial baseline")
    assert "misalignment" in note


def test_misaligned_files_are_nearly_always_noted_and_weak_rivals_are_not():
    n_misaligned = n_weak = 0
    for seed in range(40):
        y, new, old = risks(seed, n_rows=2000, old_noise=2.5)
        n_misaligned += len(rival_notes(judged(y, new, old[::-1], random_state=seed)))
        n_weak += len(rival_notes(judged(y, new, old, random_state=seed)))
    assert n_misaligned >= 39
    assert n_weak == 0


def test_there_is_no_note_where_the_model_shows_no_skill_either():
    n_noted = 0
    for seed in range(40):
        y, new, old = risks(seed, n_rows=300)
        comparison = judged(y, new[::-1], old[::-1], random_state=seed)
        n_noted += len(rival_notes(comparison))
    assert n_noted <= 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"folds": np.arange(600) % 3},
        {"groups": np.arange(600) // 4},
        {"periods": np.arange(600)},
        {"sample_weight": np.arange(600) % 3},
        {"scoring": make_scorer(lambda y, p: -np.mean(np.abs(y - p) ** 1.5))},
    ],
    ids=lambda options: next(iter(options), "plain"),
)
def test_only_the_misaligned_rival_is_named(options):
    y, noise = np.random.default_rng(0).normal(size=(2, 600))
    baselines = {"sound": y + noise / 2, "shifted": np.roll(y + noise / 2, 1)}
    comparison = compare_predictions(
        y, y + noise / 3, baselines=baselines, n_resamples=100, **options
    )
    assert [note.split()[0] for note in rival_notes(comparison)] == ["shifted"]


def test_a_constant_rival_is_not_called_misaligned():
    y, new, _ = risks(0)
    (note,) = rival_notes(judged(y, new, np.full(len(y), 0.5)))
    assert "same answer" in note
    assert "misalignment" not in note


def test_a_frozen_rival_with_swapped_columns_is_noted():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0]
    old = FrozenEstimator(LinearRegression().fit(X[:, ::-1], y))
    comparator = BaselineComparator(LinearRegression(), baselines={"old": old})
    assert rival_notes(comparator.fit(X, y).comparison_)
    assert rival_notes(comparator.compare(-X, -y))


def test_in_a_ranking_the_models_with_skill_get_the_note():
    y, new, old = risks(0)
    models = {"useless": {"y_score": np.full(len(y), 0.5)}, "new": {"y_score": new}}
    ranking = rank_predictions(
        y, models, baselines={"old": old[::-1]}, scoring="neg_brier_score"
    )
    assert rival_notes(ranking["new"])
    assert not rival_notes(ranking["useless"])


def test_a_scorer_that_refuses_constants_still_gets_its_verdict():
    def strict(y_true, y_pred):
        if np.ptp(y_pred) == 0:
            raise RuntimeError("constant predictions")
        return -np.mean(np.abs(y_true - y_pred))

    y, noise = np.random.default_rng(0).normal(size=(2, 200))
    comparison = compare_predictions(
        y,
        y + noise / 4,
        baselines={"old": y + noise},
        scoring=make_scorer(strict),
        n_resamples=100,
    )
    assert comparison.verdict == "better"
