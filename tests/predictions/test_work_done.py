"""Predictions and fits that already exist give the verdict that fitting again would."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import (
    BaselineComparator,
    compare_models,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

QUICK = {"n_resamples": 200, "random_state": 0}
UNMEASURED = {**QUICK, "fold_factor": 2**0.5}
MAE = "neg_mean_absolute_error"
X, y = make_regression(150, 4, noise=60, random_state=0)
X_cls, labels = make_classification(150, 5, weights=[0.7], flip_y=0.1, random_state=0)
cv = KFold(3, shuffle=True, random_state=0)
folds = np.empty(150, dtype=int)
for k, (_, test) in enumerate(cv.split(X)):
    folds[test] = k
MODELS = {"ridge": Ridge(), "tree": DecisionTreeRegressor(random_state=0)}
STORED = {name: cross_val_predict(own, X, y, cv=cv) for name, own in MODELS.items()}
classifier = LogisticRegression().fit(X_cls[::2], labels[::2])
proba = classifier.predict_proba(X_cls)[:, 1]


def figures(comparison):
    return [*comparison.model, *comparison.difference, comparison.p_value]


def assert_same(ranking, expected):
    assert list(ranking) == list(expected)
    assert ranking.tied_with_best == expected.tied_with_best
    assert ranking.selection_adjusted_score == pytest.approx(
        expected.selection_adjusted_score
    )
    for name in expected:
        assert figures(ranking[name]) == pytest.approx(figures(expected[name]))


def codes(result):
    return {note.code for note in result.notes}


def validated(model, X=X, y=y, cv=cv, **options):
    return cross_validate(
        model, X, y, cv=cv, return_estimator=True, return_indices=True, **options
    )


@pytest.mark.parametrize("scoring", ["r2", MAE])
@pytest.mark.parametrize("hold", [np.asarray, lambda k: [f"fold {i}" for i in k]])
def test_out_of_fold_predictions(scoring, hold):
    expected = BaselineComparator(Ridge(), cv=cv, scoring=scoring, **UNMEASURED).fit(
        X, y
    )
    result = compare_predictions(
        y, STORED["ridge"], folds=hold(folds), scoring=scoring, **QUICK
    )
    assert figures(result) == pytest.approx(figures(expected.comparison_))
    assert (result.procedure.evaluation, result.procedure.n_splits) == (
        "out of fold",
        3,
    )


def test_folds_that_split_a_group():
    with pytest.warns(WeakEvidenceWarning, match="on both sides"):
        compare_predictions(
            y, STORED["ridge"], folds=folds, groups=np.arange(150) // 3, **QUICK
        )


def test_a_backtest_has_the_baselines_of_forward_splits():
    walk, options = y.cumsum(), {"scoring": MAE, "resampling": "blocks", **QUICK}
    comparator = BaselineComparator(
        Ridge(), cv=TimeSeriesSplit(4), store_predictions=True, **options
    )
    stored = comparator.fit(X, walk).cv_predictions_
    given = stored["y_true"], stored["y_pred"]
    result = compare_predictions(
        *given, folds=stored["split"], y_train=walk[:30], **options
    )
    assert result.baseline_name == comparator.comparison_.baseline_name
    assert figures(result) == pytest.approx(figures(comparator.comparison_))
    alone = compare_predictions(*given, folds=stored["split"], **options)
    assert "baselines_fitted_on_test" in codes(alone)
    assert set(alone.baselines) == set(result.baselines)
    with pytest.warns(WeakEvidenceWarning, match="trains on rows later"):
        compare_predictions(y, STORED["ridge"], folds=folds, **options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (folds[1:], "folds has length 149"),
        (folds - 1, "never tested"),
        (np.r_[np.nan, folds[1:]], "folds contains NaN"),
        (3, "fold of each row"),
        (cv, "fold of each row"),
    ],
)
def test_bad_folds(given, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(y, y, folds=given)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_threshold_cuts_as_scikit_learn_does(positive, columns):
    both = classifier.predict_proba(X_cls)
    scores, threshold = both[:, positive] if columns == 1 else both, both[3, positive]
    model = FixedThresholdClassifier(
        FrozenEstimator(classifier), threshold=threshold, pos_label=positive
    )
    expected = model.fit(X_cls, labels).predict(X_cls)
    old = both[:, positive] ** 2
    result = compare_predictions(
        labels,
        y_score=scores,
        threshold=threshold,
        pos_label=positive,
        baselines={"old": old, "fixed": {"y_score": old, "y_pred": labels}},
        scoring="f1",
        **QUICK,
    )
    cut = np.where(old >= threshold, positive, 1 - positive)
    assert result.model.estimate == pytest.approx(
        metrics.f1_score(labels, expected, pos_label=positive)
    )
    assert result.baselines["old"].estimate == pytest.approx(
        metrics.f1_score(labels, cut, pos_label=positive)
    )
    assert result.baselines["fixed"].estimate == 1


def test_a_threshold_for_decision_values_named_classes_and_several_labels():
    def score(*args, **options):
        return compare_predictions(*args, **options, **QUICK).model.estimate

    decisions, names = (
        classifier.decision_function(X_cls),
        np.array(["stay", "churn"])[labels],
    )
    assert score(labels, y_score=decisions, threshold=-1) == pytest.approx(
        np.mean((decisions >= -1) == labels)
    )
    f1 = metrics.make_scorer(metrics.f1_score, pos_label="churn")
    assert score(names, y_score=proba, threshold=0.3, scoring=f1) == pytest.approx(
        metrics.f1_score(labels, proba >= 0.3)
    )
    table, scores = np.c_[labels, 1 - labels], np.c_[proba, 1 - proba]
    assert score(
        table, y_score=scores, threshold=0.3, scoring="f1_micro"
    ) == pytest.approx(metrics.f1_score(table, scores >= 0.3, average="micro"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y_pred": labels, "y_score": proba}, "has labels already"),
        ({"y_pred": labels}, "no y_score"),
        ({"y_score": proba, "threshold": np.nan}, "finite number"),
        ({"y_score": proba, "threshold": 30}, "between 0 and 1"),
        (
            {"y_score": proba, "baselines": {"card": np.rint(100 * proba)}},
            "cannot serve both",
        ),
        ({"y_score": np.eye(3)[folds], "labels": [0, 1, 2]}, "two classes"),
    ],
)
def test_bad_thresholds(given, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(labels, **{"threshold": 0.3, **given})


@pytest.mark.parametrize("hold", [dict, pd.DataFrame])
def test_ranking_stored_predictions(hold):
    expected = compare_models(MODELS, X, y, cv=cv, scoring=MAE, **UNMEASURED)
    assert_same(
        rank_predictions(y, hold(STORED), folds=folds, scoring=MAE, **QUICK), expected
    )


def test_ranking_scores_and_labels():
    models = {"a": classifier, "b": LogisticRegression().fit(X_cls[:9], labels[:9])}
    frozen = {name: FrozenEstimator(own) for name, own in models.items()}
    expected = compare_models(frozen, X_cls, labels, scoring="roc_auc", **QUICK)
    stored = {"a": {"y_score": proba}, "b": models["b"].predict_proba(X_cls)}
    assert_same(rank_predictions(labels, stored, **QUICK), expected)
    mixed = {"a": {"y_score": proba}, "b": {"y_pred": models["b"].predict(X_cls)}}
    assert_same(
        rank_predictions(labels, mixed, threshold=0.5, **QUICK),
        compare_models(frozen, X_cls, labels, **QUICK),
    )
    with pytest.raises(ValueError, match="Pass `threshold`"):
        rank_predictions(labels, mixed)


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ({}, {}, "empty"),
        ([y], {}, "Pass a dict"),
        ({1: y}, {}, "not a string"),
        ({"a": y, "b": y[1:]}, {}, "y_pred of 'b' has length 149"),
        ({"a": {"pred": y}}, {}, "have the keys"),
        ({"a": y, "b": None}, {}, "not None"),
        (STORED, {"folds": folds, "y_train": y}, "leave y_train out"),
        (STORED, {"n_candidates": 1}, "at least the 2"),
        (STORED, {"n_candidates": 10**30}, "at most"),
    ],
)
def test_bad_rankings(predictions, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rank_predictions(y, predictions, **options)


def test_the_best_of_many_unseen_tries_is_not_called_better():
    noise = np.random.default_rng(0).random((500, 150))
    best = max(noise, key=lambda scores: np.corrcoef(scores, labels)[0, 1])
    stored = {"best": {"y_score": best}}
    assert rank_predictions(labels, stored, **QUICK).beating_baseline
    ranking = rank_predictions(labels, stored, n_candidates=500, **QUICK)
    assert not ranking.beating_baseline
    assert ranking.n_candidates == 500
    assert "optimism_remains" in codes(ranking)


class Counted(Ridge):
    n_fits = 0

    def fit(self, X, y):
        Counted.n_fits += 1
        return super().fit(X, y)


@pytest.mark.parametrize(
    "cv",
    [cv, RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), TimeSeriesSplit(3)],
)
def test_results_of_cross_validate_are_not_fitted_again(cv):
    models = {**MODELS, "ridge": Counted()}
    options = {"scoring": MAE, "baselines": Ridge(500), "n_candidates": 9}
    factor = QUICK if isinstance(cv, TimeSeriesSplit) else UNMEASURED
    expected = compare_models(models, X, y, cv=cv, **options, **factor)
    results = {name: validated(model, cv=cv) for name, model in models.items()}
    Counted.n_fits = 0
    for given in (results, {**results, "tree": models["tree"]}):
        ranking = compare_models(given, X, y, **options, **QUICK)
        assert_same(ranking, expected)
    assert (Counted.n_fits, ranking.n_candidates) == (0, 9)


def test_results_in_a_list_and_on_a_precomputed_kernel():
    kernel = X_cls @ X_cls.T
    result = validated(SVC(kernel="precomputed"), kernel, labels)
    ranking = compare_models([result], kernel, labels, **QUICK)
    assert ranking["SVC"].model.estimate == pytest.approx(result["test_score"].mean())


def test_results_on_other_rows_are_noticed():
    results = {"tree": validated(MODELS["tree"])}
    for scoring in (None, "neg_mean_absolute_error"):
        found = compare_models(results, X, y, scoring=scoring, **QUICK)["tree"]
        assert "cv_score_differs" not in codes(found)
    with pytest.warns(WeakEvidenceWarning, match="same rows, in the same order"):
        found = compare_models(results, X[::-1], y[::-1], scoring="r2", **QUICK)["tree"]
    assert "cv_score_differs" in codes(found)
    with pytest.warns(WeakEvidenceWarning, match="same rows, in the same order"):
        compare_models(results, X[::-1], y[::-1], **QUICK)
    for rows in (np.arange(99), np.arange(200) % 150):
        with pytest.raises(ValueError, match="cross-validated on 150 rows"):
            compare_models(results, X[rows], y[rows])


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (validated(Ridge(), cv=3), {}, "different splits"),
        (validated(Ridge(), cv=4), {}, "different splits"),
        (cross_validate(Ridge(), X, y), {}, "return_indices=True"),
        (Ridge(), {"cv": 3}, "Leave cv out"),
    ],
)
def test_bad_results(other, options, message):
    with pytest.raises(ValueError, match=message):
        compare_models({"a": validated(Ridge()), "b": other}, X, y, **options)


@pytest.mark.parametrize(
    ("model", "method"),
    [(LogisticRegression(), "predict_proba"), (LinearSVC(), "decision_function")],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_our_own_predictions_are_kept_on_request(model, method, n_classes):
    names = np.array([*"abc"])[labels + (X_cls[:, 0] > 0) * (n_classes - 2)]
    by_score = "neg_log_loss" if method == "predict_proba" else "roc_auc"
    by_score = (
        metrics.make_scorer(metrics.top_k_accuracy_score, k=2, response_method=method)
        if (by_score, n_classes) == ("roc_auc", 3)
        else by_score
    )
    options = {"scoring": {"labels": "accuracy", "scores": by_score}, **QUICK}
    comparator = BaselineComparator(
        model, cv=cv, store_predictions=True, fold_factor=2**0.5, **options
    )
    stored = pickle.loads(pickle.dumps(comparator.fit(X_cls, names))).cv_predictions_
    rows, scores = (
        stored["row"],
        cross_val_predict(model, X_cls, names, cv=cv, method=method),
    )
    assert list(stored) == ["row", "split", "y_true", "y_pred", "y_score"]
    assert (stored["split"] == folds[rows]).all()
    assert (stored["y_true"] == names[rows]).all()
    assert (
        stored["y_pred"] == cross_val_predict(model, X_cls, names, cv=cv)[rows]
    ).all()
    assert stored["y_score"] == pytest.approx(
        (scores[:, 1] if scores.shape[1:] == (2,) else scores)[rows]
    )
    again = compare_predictions(
        stored["y_true"],
        stored["y_pred"],
        y_score=stored["y_score"],
        folds=stored["split"],
        **options,
    )
    assert again["scores"].model.estimate == pytest.approx(
        comparator.comparison_["scores"].model.estimate
    )
    assert not hasattr(
        comparator.set_params(store_predictions=False).fit(X_cls, names),
        "cv_predictions_",
    )
