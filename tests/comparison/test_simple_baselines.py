"""The simple baselines in a comparison, and the notes on one column."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from sklearn_baseline import (
    BaselineComparator,
    QuantileLoss,
    SimpleClassifier,
    SimpleRegressor,
    compare_models,
    compare_predictions,
)
from sklearn_baseline._predictions import _seed_trials

QUICK = {"n_resamples": 200, "random_state": 0}
NAMES = ["linear model", "small tree", "best column"]
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["a", "b", "c"])
AMOUNT = X.sum(axis=1).to_numpy() + RNG.normal(size=400)
Y = AMOUNT > 0
LEAKY = X.assign(refund=Y + RNG.normal(size=400) / 10)


def fit(model, X, y, baselines="best_column", metadata=None, **options):
    comparator = BaselineComparator(model, baselines=baselines, **QUICK | options)
    return comparator.fit(X, y, **metadata or {})


def notes(comparison):
    return {note.code: note for note in comparison.notes}


def keeping(columns):
    kept = make_column_transformer((StandardScaler(with_mean=False), columns))
    return make_pipeline(kept, LogisticRegression())


@pytest.mark.parametrize(
    ("baselines", "names"),
    [
        ("simple", NAMES),
        (["linear", "simple", "simple"], NAMES),
        ({"all": "simple"}, NAMES),
        ({"mine": "tree"}, ["mine"]),
        (SimpleRegressor("tree"), ["small tree"]),
    ],
)
def test_names(baselines, names):
    comparator = fit(LinearRegression(), X, AMOUNT, baselines, cv="skip")
    assert list(comparator.baselines_) == names


def test_scores_are_those_of_cross_validation_with_any_number_of_jobs():
    features, labels = load_iris(return_X_y=True)
    options = {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "neg_log_loss"}
    result = fit(GaussianNB(), features, labels, "simple", **options).comparison_
    for strategy, name in zip(["linear", "tree", "best_column"], NAMES, strict=True):
        scores = cross_val_score(
            SimpleClassifier(strategy), features, labels, **options
        )
        assert result.baselines[name].estimate == pytest.approx(scores.mean())
    again = fit(GaussianNB(), features, labels, "simple", n_jobs=2, **options)
    assert again.comparison_ == result


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss"])
def test_a_leak_is_named_out_of_fold_and_on_held_out_rows(scoring):
    comparator = fit(LogisticRegression(), LEAKY[:300], Y[:300], scoring=scoring)
    for comparison in comparator.comparison_, comparator.compare(LEAKY[300:], Y[300:]):
        note = notes(comparison)["one_column_suffices"]
        assert note.startswith("The column 'refund' alone")
        assert "folds" not in note


def test_a_leak_is_named_though_the_other_columns_add_a_little():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 3))
    survived = features.sum(axis=1) + rng.normal(size=3000) > 0
    has_boat = survived & (rng.random(3000) < 0.98)
    table = np.column_stack([features, has_boat])
    comparison = fit(
        LogisticRegression(), table, survived, scoring="roc_auc"
    ).comparison_
    assert comparison.verdict == "better"
    assert "position 3" in notes(comparison)["one_column_suffices"]


def test_a_leak_is_named_beside_a_frozen_model():
    model = FrozenEstimator(LogisticRegression().fit(LEAKY[:200], Y[:200]))
    rival = FrozenEstimator(SimpleClassifier("best_column").fit(LEAKY[:200], Y[:200]))
    comparison = fit(model, LEAKY[200:], Y[200:], rival).comparison_
    assert "'refund'" in notes(comparison)["one_column_suffices"]


def test_the_note_says_when_folds_disagree():
    copies = AMOUNT[:, np.newaxis] + np.random.default_rng(3).normal(size=(400, 9)) / 20
    comparison = fit(LinearRegression(), copies, AMOUNT).comparison_
    assert "of 5 folds; the others chose [" in notes(comparison)["one_column_suffices"]


@pytest.mark.parametrize(
    "table",
    [
        LEAKY,
        pl.DataFrame(LEAKY.to_dict("list")),
        LEAKY.to_numpy(),
        LEAKY.to_numpy().tolist(),
        sparse.csr_matrix(LEAKY.to_numpy()),
    ],
)
def test_a_leak_is_blamed_only_on_a_model_that_uses_it(table):
    models = {"drops": keeping([0, 1, 2]), "uses": keeping([0, 3])}
    ranking = compare_models(models, table, Y, baselines="best_column", **QUICK)
    codes = {"column_unused", "one_column_suffices"}
    assert codes & set(notes(ranking["drops"])) == {"column_unused"}
    assert codes & set(notes(ranking["uses"])) == {"one_column_suffices"}


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_no_note_where_a_strong_column_is_clearly_beaten(scoring):
    features, labels = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    comparison = fit(model, features, labels, scoring=scoring).comparison_
    assert comparison.verdict == "better"
    assert "one_column_suffices" not in notes(comparison)


def test_no_note_where_the_only_column_is_weak():
    comparison = fit(LinearRegression(), X[["a"]], AMOUNT).comparison_
    assert "one_column_suffices" not in notes(comparison)


def test_they_are_neither_misaligned_nor_lucky(monkeypatch):
    monkeypatch.delattr(_seed_trials, "cross_predict")  # so that a trial would fail
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    comparison = fit(model, X, X.a * X.b, "simple").comparison_
    assert comparison.verdict == "better"
    assert not {"rival_uninformative", "seed_luck"} & set(notes(comparison))


BATCH = np.arange(400) // 20


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("metadata", "cv"),
    [
        ({"groups": BATCH}, 5),
        ({"groups": BATCH}, GroupKFold(4)),
        ({"periods": BATCH}, 3),
        ({"periods": BATCH}, 0.3),
        ({}, TimeSeriesSplit(3)),
    ],
)
def test_the_inner_choice_is_split_as_the_comparison_is(routing, metadata, cv):
    table = pd.DataFrame({"batch": BATCH.astype(str), "a": X.a})
    y = 1.5 * X.a + 2 * np.random.default_rng(0).normal(size=20)[BATCH]
    model = make_pipeline(
        make_column_transformer(("passthrough", ["a"])), LinearRegression()
    )
    with config_context(enable_metadata_routing=routing):
        comparator = fit(model, table, y, metadata=metadata, cv=cv)
    assert comparator.baselines_["best column"].column_ == "a"
    comparison = comparator.comparison_
    assert abs(comparison.difference.estimate) < 0.15


def test_weights_reach_them():
    weights = np.where(np.arange(400) < 100, 100.0, 1.0)
    y = np.where(weights > 1, X.a, X.b)
    comparator = fit(LinearRegression(), X, y, metadata={"sample_weight": weights})
    assert comparator.baselines_["best column"].column_ == "a"


def test_faulty_periods_are_not_taken_for_their_keyword():
    with pytest.raises(ValueError, match="periods"):
        fit(LinearRegression(), X, AMOUNT, metadata={"periods": BATCH[:10]})


@pytest.mark.parametrize(
    "rows", [["a text"] * 400, np.zeros((400, 4, 4)), [{"a": 1}] * 400, X.a]
)
def test_what_is_no_table_is_refused(rows):
    with pytest.raises(ValueError, match="need X to be a table"):
        fit(DummyClassifier(), rows, Y, "simple")


def test_kernels_quantiles_and_stored_predictions_are_refused():
    with pytest.raises(ValueError, match="precomputed kernel"):
        fit(SVC(kernel="precomputed"), np.eye(400), Y, "simple")
    with pytest.raises(ValueError, match="predict a mean"):
        fit(LinearRegression(), X, AMOUNT, "tree", scoring=QuantileLoss([0.9]))
    with pytest.raises(ValueError, match=r"'best column'\] need features"):
        compare_predictions(Y, Y, baselines=["auto", "simple"])
