"""The names of columns pair them with outputs or classes, or give a message."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, Ridge

from sklearn_baseline import BaselineComparator
from sklearn_baseline.exceptions import WeakEvidenceWarning

from ._helpers import AUC, QUICK, N, X, codes, figures, proba, run, words, y


def test_outputs_are_matched_by_name_for_scores_and_after_a_fit():
    true = pd.DataFrame(X[:, :2] > 0, columns=["a", "b"])
    scores = pd.DataFrame(expit(X[:, [1, 0]]), columns=["b", "a"])
    assert run(true, y_score=scores).model.estimate == 1
    target = pd.DataFrame(X[:, :2] * [1, 9], columns=["a", "b"])
    comparator = BaselineComparator(Ridge(), cv="skip", **QUICK).fit(
        X[:60], target[:60]
    )
    expected = comparator.compare(X[60:], target[60:])
    reordered = comparator.compare(X[60:], target[60:][["b", "a"]])
    assert figures(reordered) == pytest.approx(figures(expected))
    numbered = pd.DataFrame(target.to_numpy())
    assert run(numbered, numbered[[1, 0]]).model.estimate == 1
    assert run(target, numbered).model.estimate == 1


@pytest.mark.parametrize(
    ("true_names", "names"),
    [
        (["a", "b"], ["b", "c"]),
        (["a", "b"], ["a", "a"]),
        ([1, 0], [0, 1]),
        (["a", "b"], ["B_pred", "A_pred"]),
    ],
)
def test_names_that_contradict_the_positions_of_outputs_warn(true_names, names):
    values = X[:, :2] * [1, 9]
    true, other = (pd.DataFrame(values, columns=each) for each in (true_names, names))
    comparator = BaselineComparator(LinearRegression(), cv="skip", **QUICK)
    comparator.fit(X[:60], true[:60])
    for call in (
        lambda: run(true, other),
        lambda: run(true, values, y_train=other),
        lambda: run(true, values, baselines={"old": other}),
        lambda: comparator.compare(X[60:], other[60:]),
    ):
        with pytest.warns(WeakEvidenceWarning, match="paired by position"):
            result = call()
        assert "output_names_differ" in codes(result)
        assert result.model.estimate == pytest.approx(1)


@pytest.mark.parametrize(
    ("true", "headings"),
    [
        (words[y], ["Yes", " NO"]),
        (words[y], ["P(yes)", "P(no)"]),
        (y == 1, ["proba_1", "proba_0"]),
        (y == 1, ["is_True", "is_False"]),
        (y.astype(str), [1, 0]),
    ],
)
def test_headings_that_spell_the_classes_otherwise(true, headings):
    scores = pd.DataFrame(np.column_stack([proba, 1 - proba]), columns=headings)
    assert run(true, y_score=scores).model.estimate == pytest.approx(AUC)


def test_headings_that_name_only_some_classes():
    scores = pd.DataFrame({"yes": proba, "other": 1 - proba})
    for unclear in (scores, scores.set_axis([1, 0], axis=1)):
        with pytest.raises(ValueError, match="cannot be matched with the classes"):
            run(words[y], y_score=unclear)
    assert run(
        words[y], y_score=scores, labels=["yes", "no"]
    ).model.estimate == pytest.approx(AUC)


def test_whose_score_a_series_is():
    for name, pos_label in [("No", None), ("yes", "no")]:
        result = run(
            words[y], y_score=pd.Series(1 - proba, name=name), pos_label=pos_label
        )
        assert result.model.estimate == pytest.approx(AUC)
    assert "positive_class_assumed" in codes(run(y, y_score=pd.Series(proba, name=0)))


@pytest.mark.parametrize(
    ("true", "headings"),
    [(y, [1, 2]), (y + 1, [2, 3]), (y + 1, ["2", "4"]), (y, [0, 0])],
)
def test_score_columns_may_keep_the_headings_of_their_source(true, headings):
    scores = pd.DataFrame(np.column_stack([1 - proba, proba]), columns=headings)
    assert run(true, y_score=scores).model.estimate == pytest.approx(AUC)


def test_outputs_with_a_suffix_in_the_same_order_need_no_note():
    true = pd.DataFrame(X[:, :2], columns=["a", "b"])
    assert "output_names_differ" not in codes(run(true, true.add_suffix("_pred")))


@pytest.mark.parametrize(
    ("classes", "headings"),
    [
        ([str(number) for number in range(12)], list(range(12))),
        (["low risk", "mid risk", "high risk"], ["low_risk", "mid_risk", "high_risk"]),
    ],
)
def test_headings_that_suggest_another_order_warn(classes, headings):
    positions = np.arange(N) % len(classes)
    true = np.array(classes)[positions]
    scores = pd.DataFrame(np.eye(len(classes))[positions], columns=headings)
    with pytest.warns(WeakEvidenceWarning, match="suggest another order"):
        run(true, y_score=scores)
    mended = run(true, y_score=scores, labels=classes)
    assert mended.model.estimate == 1
    assert "score_headings_ignored" not in codes(mended)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_headings_may_be_dates(unit):
    dates = np.array(["2020-01-01", "2021-01-01"], dtype=f"M8[{unit}]")
    scores = pd.DataFrame(np.column_stack([proba, 1 - proba]), columns=dates[::-1])
    assert run(dates[y], y_score=scores).model.estimate == pytest.approx(AUC)


def test_a_series_named_after_a_class_that_is_a_number():
    assert run(
        y + 2, y_score=pd.Series(1 - proba, name=2)
    ).model.estimate == pytest.approx(AUC)
    with pytest.warns(WeakEvidenceWarning, match="read as the score of 2"):
        run(y + 1, y_score=pd.Series(proba, name=1))
