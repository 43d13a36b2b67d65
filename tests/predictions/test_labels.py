"""Labels in another coding, abstentions, and values that only look like classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from sklearn_baseline import BaselineComparator, compare_models
from sklearn_baseline._predictions._label_coding import label_notes
from sklearn_baseline.exceptions import WeakEvidenceWarning

from ._helpers import QUICK, N, X, codes, predicted, proba, run, words, y


@pytest.mark.parametrize(
    ("true", "given"),
    [
        (words[y], {"y_pred": np.array(["no", "Yes"])[predicted]}),
        (words[y], {"y_pred": np.array(["N", "Y"])[predicted]}),
        (y + 1, {"y_pred": predicted}),
        (2 * y - 1, {"y_pred": predicted, "scoring": "f1"}),
        (words[y], {"y_pred": words[y], "y_train": np.array(["No", "Yes"])[y]}),
        (np.arange(N) % 4 + 1, {"y_pred": np.arange(N) % 4}),
        (np.arange(N) % 4 + 1, {"y_pred": np.arange(N) % 4 % 3}),
    ],
)
def test_labels_in_another_coding_are_refused(true, given):
    with pytest.raises(ValueError, match="another coding"):
        run(true, **given)


def test_training_labels_that_may_be_in_another_coding_warn():
    comparator = BaselineComparator(LogisticRegression(), cv="skip", **QUICK).fit(X, y)
    frozen = FrozenEstimator(comparator.estimator_)
    for call in (
        lambda: comparator.compare(X, y + 1),
        lambda: compare_models([frozen], X, 2 * y - 1, **QUICK)["LogisticRegression"],
        lambda: run(y + 1, predicted + 1, y_train=y),
    ):
        with pytest.warns(WeakEvidenceWarning, match="another coding"):
            assert "coding_differs" in codes(call())


@pytest.mark.parametrize(
    ("true", "given"),
    [
        (words[y], np.where(proba > 0.6, "yes", "unsure")),
        (words[y], np.where(proba < 0.4, "no", "unsure")),
        (words[y], np.full(N, "unsure")),
        (y, np.where(proba < 0.4, 0, -1)),
        (y, np.where(proba > 0.6, 1, 99)),
        (y, np.where(proba > 0.6, 1, -1)),
        (2 * y - 1, np.where(proba > 0.6, 1, 0)),
        (words[y], np.where(proba > 0.6, "skip", "unsure")),
        (np.arange(N) % 3, np.array([-1, 1, 2])[np.arange(N) % 3]),
    ],
)
def test_an_abstention_is_a_mistake_even_if_a_class_is_never_predicted(true, given):
    with pytest.warns(WeakEvidenceWarning, match="scored as different classes"):
        result = run(true, given)
    assert result.model.estimate == pytest.approx(metrics.accuracy_score(true, given))


@pytest.mark.parametrize("dtype", [str, bytes, object])
def test_amounts_as_text_are_refused(dtype):
    true, given = (X[:, column].astype(str).astype(dtype) for column in (0, 1))
    with pytest.raises(ValueError, match="numbers as text"):
        run(true, given)


def test_a_scorer_may_read_amounts_as_text():
    def absolute(y, given):
        return -np.abs(y.astype(float) - given.astype(float)).mean()

    true, given = X[:, 0].astype(str), X[:, 1].astype(str)
    with pytest.warns(WeakEvidenceWarning, match="scored as different classes"):
        result = run(true, given, scoring=metrics.make_scorer(absolute))
    assert result.model.estimate == pytest.approx(absolute(true, given))


def test_an_abstention_in_a_macro_average_warns():
    rival = np.r_[-1, y[1:]]
    with pytest.warns(WeakEvidenceWarning, match="class that scores zero"):
        result = run(y, predicted, baselines={"old": rival}, scoring="f1_macro")
    assert "unknown_label_averaged" in codes(result.check())
    scorer = metrics.make_scorer(metrics.f1_score, average="macro", labels=[0, 1])
    mended = run(y, predicted, baselines={"old": rival}, scoring=scorer)
    assert mended.verdict == "worse"
    assert "unknown_label_averaged" not in codes(mended)


def test_a_note_on_one_output_hides_no_fault_of_another():
    grades = np.arange(N) % 3
    true = np.column_stack([grades, grades + 1])
    given = np.column_stack([np.where(grades == 0, 9, grades), grades])
    with pytest.raises(ValueError, match="another coding"):
        run(true, given)


def test_classes_may_look_like_amounts():
    stars = np.array(["3.5", "4.5"])
    assert run(stars[y], stars[predicted]).model.estimate == np.mean(y == predicted)


def test_labels_that_are_only_rare_or_arbitrary_are_scored():
    rare = np.r_[2, predicted[1:]]
    assert run(y, rare).model.estimate == np.mean(y == rare)
    assert "unknown_labels" in codes(run(np.r_[3, y[1:]], rare))
    assert run(y + 1, predicted, labels=[0, 1, 2]).verdict == "worse"
    assert not label_notes(
        "y_pred", y + 5, y, {"ari": metrics.get_scorer("rand_score")}
    )


def test_probabilities_against_other_values_than_0_and_1():
    with pytest.raises(ValueError, match="probabilities as y_score"):
        run(2 * y - 1, proba)
    with pytest.warns(WeakEvidenceWarning, match="compare them with y_true == 1"):
        run(2 * y - 1, proba, scoring="neg_mean_squared_error")


@pytest.mark.parametrize("hold", [pd.Series, np.ndarray.tolist])
def test_durations_are_not_classes(hold):
    durations = hold((np.arange(N) % 9).astype("timedelta64[D]"))
    with pytest.raises(ValueError, match="Convert dates and durations"):
        run(durations, durations)


@pytest.mark.parametrize(("dtype", "n_values"), [("m8[D]", 2), ("M8[D]", 4)])
def test_a_few_times_are_classes_with_a_warning(dtype, n_values):
    true, given = np.arange(N) % n_values, np.arange(N) % 3 % n_values
    with pytest.warns(WeakEvidenceWarning, match="scored as classes"):
        result = run(true.astype(dtype), given.astype(dtype))
    assert result.model.estimate == np.mean(true == given)
    named = run(true.astype(dtype), given.astype(dtype), scoring="accuracy")
    assert "times_as_classes" not in codes(named)


def test_many_dates_need_a_scorer():
    dates = np.arange(N).astype("M8[D]")
    with pytest.raises(ValueError, match="Convert dates and durations"):
        run(dates, dates + 1)
    days_off = metrics.make_scorer(lambda y, p: -np.abs(y - p).astype(float).mean())
    swapped = dates[np.arange(N) ^ 1]  # each with its neighbour
    assert run(dates, swapped, scoring=days_off).model.estimate == -1
