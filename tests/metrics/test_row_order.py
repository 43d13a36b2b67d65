"""A scorer that reads the rows' order is refused only if a resample misleads it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

N = 400
RNG = np.random.default_rng(3)
SIGNAL = RNG.normal(size=N)
X = SIGNAL[:, np.newaxis]
Y = SIGNAL + 0.5 * RNG.normal(size=N)
NOISE = RNG.normal(size=N)
WORTH = np.maximum(Y, 0)
QUICK = {"n_resamples": 200, "random_state": 0}


def codes(result):
    return {note.code for note in result.notes}


def top(values):
    return np.argsort(np.asarray(values), kind="stable")[-len(values) // 10 :]


def truth_of_top(y, predicted):
    return y[top(predicted)].mean()


def subsampled_error(y, predicted):
    is_drawn = np.random.default_rng(0).random(len(y)) < 0.5
    return -np.abs(y - predicted)[is_drawn].mean()


HARMLESS = {
    "rounded top": lambda y, p: truth_of_top(y, p.round()),
    "clipped truth": lambda y, p: -np.abs(y - p)[top(y.clip(max=0.5))].mean(),
    "seeded subsample": subsampled_error,
    "every other row": lambda y, p: -np.abs(y - p)[::2].mean(),
    "recency": lambda y, p: -np.average(np.abs(y - p), weights=np.arange(len(y))),
}


@pytest.mark.parametrize("groups", [None, np.arange(N) // 5])
@pytest.mark.parametrize("name", HARMLESS)
def test_a_scorer_that_is_only_suspect_gives_its_verdict_with_a_warning(name, groups):
    function = HARMLESS[name]
    with pytest.warns(WeakEvidenceWarning, match="reordered.*metadata routing"):
        result = compare_predictions(
            Y,
            SIGNAL,
            scoring=make_scorer(function),
            groups=groups,
            baselines="mean",
            **QUICK,
        )
    assert result.model.estimate == pytest.approx(function(Y, SIGNAL))
    assert result.verdict == "better"
    assert "scorer_reads_order" in codes(Comparison.from_json(result.to_json()))
    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        result.require("better")


@pytest.mark.parametrize("name", HARMLESS)
def test_such_a_scorer_on_folds_equals_cross_val_score(name):
    options = {"scoring": make_scorer(HARMLESS[name]), "cv": KFold(3)}
    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        result = BaselineComparator(Ridge(), **options, **QUICK).fit(X, Y).comparison_
    expected = cross_val_score(Ridge(), X, Y, **options).mean()
    assert result.model.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("groups", "are_unequal"),
    [
        (np.arange(N) // 5, False),
        (np.where(np.arange(N) < 200, np.arange(N) // 40, np.arange(N)), True),
    ],
)
def test_a_subsample_does_not_make_equal_groups_look_unequal(groups, are_unequal):
    scorer = make_scorer(subsampled_error)
    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        result = compare_predictions(Y, SIGNAL, scoring=scorer, groups=groups, **QUICK)
    assert ("unequal_groups" in codes(result)) == are_unequal


def test_the_top_of_a_truth_in_words():
    true, predicted = np.where([Y > 0, SIGNAL > 0], "yes", "no")

    def hits(y, labels):
        return np.mean((y == labels)[top(y)])

    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        result = compare_predictions(
            true, predicted, scoring=make_scorer(hits), **QUICK
        )
    assert result.model.estimate == pytest.approx(hits(true, predicted))


@pytest.mark.parametrize("folds", [None, np.arange(N) % 4])
@pytest.mark.parametrize("sign", [1, -1])
def test_rows_sorted_by_the_truth_decide_nothing_for_a_useless_model(sign, folds):
    order = np.argsort(sign * Y)
    y, useless = Y[order], (NOISE > 0) + 0.5
    result = compare_predictions(
        y, useless, scoring=make_scorer(truth_of_top), folds=folds, **QUICK
    )
    assert sign * result.difference.estimate > 1  # all of it from breaking ties
    assert result.verdict == "inconclusive"
    assert result.model.low < y.mean() < result.model.high
    assert "order_changes_score" in codes(result)


def test_sorted_rows_favour_neither_a_rival_nor_a_candidate_that_ties():
    order = np.argsort(Y)
    y, useless = Y[order], (NOISE > 0) + 0.5
    weak = (SIGNAL + 3 * np.roll(NOISE, 1))[order]
    options = {"scoring": make_scorer(truth_of_top), **QUICK}
    result = compare_predictions(y, weak, baselines={"old": useless}, **options)
    assert result.difference.estimate < -0.5
    assert result.verdict == "inconclusive"
    ranking = rank_predictions(y, {"weak": weak, "useless": useless}, **options)
    assert "weak" in ranking.tied_with_best
    assert "useless" not in ranking.beating_baseline


def test_sorted_rows_do_not_make_unequal_models_equivalent():
    # The coarse model's top tenth is drawn from rows of which 93% are positive.
    y = np.r_[np.zeros(260), np.ones(140)].astype(int)
    coarse = np.where(np.arange(N) >= 250, 0.9, 0.1)
    fine = np.linspace(0, 1, N)
    scorer = make_scorer(truth_of_top, response_method="predict_proba")
    result = compare_predictions(
        y, y_score=coarse, baselines={"old": fine}, scoring=scorer, margin=0.02, **QUICK
    )
    assert result.difference.estimate == 0
    assert result.difference.low < 140 / 150 - 1
    assert not result.check("non_inferior")


def test_sorted_rows_do_not_make_a_constant_unbeatable():
    order = np.argsort(Y)
    y, chances = (Y[order] > 0).astype(int), 1 / (1 + np.exp(-3 * SIGNAL[order]))
    scorer = make_scorer(
        lambda y, p: truth_of_top(y, p.round(1)), response_method="predict_proba"
    )
    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        result = compare_predictions(y, y_score=chances, scoring=scorer, **QUICK)
    assert result.verdict == "inconclusive"
    assert result.difference.high > 1 - y.mean()
    assert "perfect_baseline" not in codes(result)


def test_rows_in_a_random_order_are_left_alone():
    scorer = make_scorer(truth_of_top)
    result = compare_predictions(Y, SIGNAL.round() + 0.5, scoring=scorer, **QUICK)
    assert codes(result) == {"baselines_fitted_on_test"}


def test_an_array_that_fits_any_length_warns_and_gets_room_for_its_true_interval():
    def zipped(y, predicted):
        pairs = zip(WORTH, np.abs(y - predicted), strict=False)
        return -np.mean([worth * error for worth, error in pairs])

    with pytest.warns(WeakEvidenceWarning, match="metadata routing"):
        result = compare_predictions(
            Y, SIGNAL / 2, scoring=make_scorer(zipped), baselines="mean", **QUICK
        )
    losses = WORTH * np.abs(Y - SIGNAL / 2)
    half_width = 1.96 * losses.std() / np.sqrt(N)
    assert result.model.low < -losses.mean() - half_width
    assert result.model.high > -losses.mean() + half_width


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: -np.mean(WORTH[: len(y)] * np.abs(y - p)),
        lambda y, p: np.mean(WORTH[top(p)] * y[top(p)]),
    ],
    ids=["cut to length", "looked up"],
)
def test_an_array_that_fits_each_fold_is_refused(function):
    comparator = BaselineComparator(
        Ridge(), scoring=make_scorer(function), cv=3, **QUICK
    )
    with pytest.raises(ValueError, match="its own array of row values"):
        comparator.fit(X, Y)


@pytest.mark.parametrize(
    "function",
    [
        lambda y, p: np.mean(np.diff(y) * np.diff(p) > 0),
        lambda y, p: -np.abs(y - p).mean() / np.abs(np.diff(y)).mean(),
        lambda y, p: np.mean(y * np.sign(p)) - np.abs(np.diff(np.sign(p))).mean(),
    ],
    ids=["direction", "scaled error", "cost of trading"],
)
def test_reading_neighbours_is_refused(function):
    with pytest.raises(ValueError, match="reads neighbouring rows"):
        compare_predictions(Y, SIGNAL, scoring=make_scorer(function), **QUICK)


def test_refusing_repeated_labels_is_not_taken_for_an_array():
    def joined(model, X, y):
        if not X.index.is_unique:
            raise ValueError("Repeated labels.")
        return subsampled_error(y, model.predict(X))

    frame = pd.DataFrame(X)
    model = FrozenEstimator(Ridge().fit(frame, Y))
    with pytest.warns(WeakEvidenceWarning, match="reordered"):
        comparator = BaselineComparator(model, scoring=joined, **QUICK).fit(frame, Y)
    assert comparator.comparison_.verdict == "better"


def test_a_scorer_may_insist_on_the_given_order():
    def in_time(model, X, y):
        assert X.index.is_monotonic_increasing
        return -np.abs(y - model.predict(X)).mean()

    frame = pd.DataFrame(X)
    model = FrozenEstimator(Ridge().fit(frame, Y))
    comparator = BaselineComparator(model, scoring=in_time, **QUICK).fit(frame, Y)
    assert comparator.comparison_.verdict == "better"
