"""A threshold cuts the positive class's own score, however the scores are held."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

from sklearn_baseline import compare_predictions, rank_predictions

QUICK = {"n_resamples": 100, "random_state": 0}
rng = np.random.default_rng(0)
y = rng.integers(2, size=200)
# Two sigmoids, which do not sum to 1.
SCORES = 0.7 * rng.random((200, 2)) + 0.3 * np.eye(2)[y]
LABELS = rng.integers(2, size=(200, 3))
TABLES = [0.7 * rng.random((200, 2)) + 0.3 * np.eye(2)[label] for label in LABELS.T]


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize("positive", [0, 1])
def test_two_columns_that_do_not_sum_to_1(scale, positive):
    options = {"threshold": 0.4 * scale, "pos_label": positive, "scoring": "f1"}
    result = compare_predictions(y, y_score=scale * SCORES, **options, **QUICK)
    expected = f1_score(y == positive, SCORES[:, positive] >= 0.4)
    assert result.model.estimate == pytest.approx(expected)


def test_named_columns_and_rivals_in_other_forms():
    names = np.array(["stay", "churn"])
    frame = pd.DataFrame(SCORES, columns=names)
    rivals = {"bare": frame[["churn", "stay"]], "lone": {"y_score": SCORES[:, 1]}}
    result = compare_predictions(
        names[y],
        y_score=frame,
        baselines=rivals,
        threshold=0.4,
        pos_label="churn",
        scoring="f1",
        **QUICK,
    )
    estimates = [score.estimate for score in (result.model, *result.baselines.values())]
    assert estimates == pytest.approx([f1_score(y, SCORES[:, 1] >= 0.4)] * 3)


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_table_for_each_label(scale, positive):
    options = {"threshold": 0.4 * scale, "pos_label": positive}
    tables = [scale * table for table in TABLES]
    result = compare_predictions(LABELS, y_score=tables, **options, **QUICK)
    is_positive = np.column_stack([table[:, positive] >= 0.4 for table in TABLES])
    expected = accuracy_score(positive == LABELS, is_positive)
    assert result.model.estimate == pytest.approx(expected)


def test_a_column_for_each_label_says_that_it_ignores_pos_label():
    scores = np.column_stack([table[:, 1] for table in TABLES])
    with pytest.warns(UserWarning, match="ignores pos_label=0"):
        compare_predictions(LABELS, y_score=scores, threshold=0.4, pos_label=0, **QUICK)


@pytest.mark.parametrize(
    "given",
    [
        {"y_pred": SCORES[:, 1]},
        {"y_pred": SCORES},
        {"y_score": SCORES[:, 1]},
        {"y_pred": y, "baselines": {"old": SCORES[:, 1]}},
    ],
)
def test_a_metric_of_labels_points_to_the_threshold(given):
    with pytest.raises(ValueError, match=r"threshold=0\.5"):
        compare_predictions(y, scoring="f1", **given)


def test_a_ranking_points_to_the_threshold_only_for_two_classes():
    with pytest.raises(ValueError, match=r"of 'a' holds scores.*threshold=0\.5"):
        rank_predictions(y, {"a": SCORES[:, 1], "b": y}, scoring="f1")
    three_classes = np.arange(200) % 3
    with pytest.raises(ValueError, match="class with the highest score"):
        rank_predictions(three_classes, {"a": LABELS / 3}, scoring="f1_macro")
