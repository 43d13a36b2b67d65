"""The simple baselines, as estimators of raw tables."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_baseline import SimpleClassifier, SimpleRegressor

N = 200
RNG = np.random.default_rng(0)
Y = RNG.random(N) < 0.5
NOISE = RNG.normal(size=N)
DAYS = pd.Series(pd.to_timedelta(100 * Y + RNG.integers(20, size=N), unit="D"))
DATES = pd.Timestamp("2020-01-01") + DAYS
WORDS = pd.Series(np.where(Y, "yes", "no"))
IDENTIFIERS = pd.Series([f"row {row}" for row in range(N)])
# Each of these gives Y away.
TELLING = {
    "float": pd.Series(10 * Y + NOISE),
    "huge": pd.Series((10 * Y + NOISE) * 1e300),
    "boolean": pd.Series(Y),
    "nullable boolean": pd.Series(Y, dtype="boolean").mask(~Y),
    "nullable integer": pd.Series(Y, dtype="Int64").mask(~Y),
    "missing number": pd.Series(NOISE).mask(Y),
    "missing text": IDENTIFIERS.mask(Y),
    "missing date": DATES.mask(Y),
    "infinite": pd.Series(np.where(Y, np.inf, NOISE)),
    "string": WORDS,
    "category": WORDS.astype("category"),
    "numbered category": pd.Series(Y.astype(int)).astype("category"),
    "date": DATES,
    "zoned date": DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "duration": DAYS,
    "day": pd.Series([date(2020 + int(y), 1, 1) for y in Y]),
    "decimal": pd.Series([Decimal(int(y)) for y in Y]),
    "period": DATES.dt.to_period("D"),
    "mixed": pd.Series(["a" if y else 1 for y in Y]),
    "lists": pd.Series([[1, 2] if y else [3] for y in Y]),
}
USELESS = {
    "noise": NOISE[::-1],
    "identifier": IDENTIFIERS,
    "empty": np.nan,
    "none": None,
    "constant": 7,
}
strategies = pytest.mark.parametrize("strategy", ["linear", "tree", "best_column"])


def as_polars(frame):
    columns = {}
    for name, column in frame.items():
        columns[name] = [None if pd.isna(value) else value for value in column]
    return pl.DataFrame(columns)


@strategies
@pytest.mark.parametrize("kind", TELLING)
def test_every_kind_of_column_is_read(strategy, kind):
    X = pd.DataFrame({**USELESS, kind: TELLING[kind]})
    model = SimpleClassifier(strategy).fit(X[:150], Y[:150])
    assert model.score(X[150:], Y[150:]) > 0.97
    if strategy == "best_column":
        assert model.column_ == kind


@strategies
@pytest.mark.parametrize(
    "convert",
    [
        as_polars,
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: pytest.importorskip("pyarrow").table(frame),
        lambda frame: (
            pytest.importorskip("pyarrow")
            .table(frame)
            .to_pandas(types_mapper=pd.ArrowDtype)
        ),
    ],
)
def test_the_container_does_not_matter(strategy, convert):
    kinds = ["missing number", "missing text", "missing date", "category", "duration"]
    kinds += ["zoned date", "day", "nullable boolean"]
    X = pd.DataFrame({**USELESS, **{kind: TELLING[kind] for kind in kinds}})
    y = DAYS.dt.days + NOISE
    model = SimpleRegressor(strategy).fit(X, y)
    assert_allclose(model.predict(convert(X)), model.predict(X))
    refitted = SimpleRegressor(strategy).fit(convert(X), y)
    assert_allclose(refitted.predict(convert(X)), model.predict(X))


@strategies
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("tell", [1.0, np.nan, np.inf])
def test_a_wide_sparse_matrix(strategy, container, tell):
    X = (np.random.default_rng(0).random((N, 500)) < 0.02).astype(float)
    X[:, 400] = np.where(Y, tell, 0)
    model = SimpleClassifier(strategy).fit(container(X[:150]), Y[:150])
    assert model.score(container(X[150:]), Y[150:]) == 1
    assert model.score(X[150:], Y[150:]) == 1


def test_on_numbers_they_are_scikit_learns_models():
    X, y = load_diabetes(return_X_y=True)
    ridge = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    assert_allclose(SimpleRegressor().fit(X, y).predict(X), ridge.predict(X))

    X, y = load_iris(return_X_y=True)
    logistic = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    simple = SimpleClassifier().fit(X, y)
    assert_allclose(simple.predict_proba(X), logistic.predict_proba(X), atol=1e-6)
    logistic, simple = logistic.fit(X, y == 1), simple.fit(X, y == 1)
    assert_allclose(simple.decision_function(X), logistic.decision_function(X))
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=5).fit(X, y)
    assert_array_equal(SimpleClassifier("tree").fit(X, y).predict(X), tree.predict(X))


def test_the_best_of_300_noise_columns_scores_chance():
    X = np.random.default_rng(1).normal(size=(N, 300))
    model = SimpleClassifier("best_column")
    assert abs(cross_val_score(model, X, Y, scoring="roc_auc").mean() - 0.5) < 0.08


def test_the_best_column_follows_a_line_into_a_long_tail():
    y = np.exp(2 * NOISE)
    X = np.column_stack([NOISE[::-1], 100 * y + 1e9])
    assert cross_val_score(SimpleRegressor("best_column"), X, y).min() > 0.99


def test_a_groups_name_does_not_win_by_memorising():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 20
    signal = rng.normal(size=600)
    y = signal + 2 * rng.normal(size=30)[groups]
    X = pd.DataFrame({"patient": groups.astype(str), "signal": signal})
    model = SimpleRegressor("best_column")
    assert model.fit(X, y).column_ == "patient"
    assert model.fit(X, y, groups=groups).column_ == "signal"
    assert model.fit(X, y, periods=groups).column_ == "signal"


@strategies
def test_weights_count_by_their_ratios_and_none_means_absent(strategy):
    X = np.column_stack([NOISE, NOISE[::-1]])
    is_early = np.arange(N) < 60
    y = np.where(is_early, X[:, 0], X[:, 1])

    def predictions(X_train, y_train, weights):
        return SimpleRegressor(strategy).fit(X_train, y_train, weights).predict(X)

    assert_allclose(predictions(X, y, is_early), predictions(X[:60], y[:60], None))
    weights = np.where(is_early, 100.0, 1.0)
    weighted = predictions(X, y, weights)
    assert_allclose(predictions(X, y, weights / 2**20), weighted)
    assert np.corrcoef(weighted, X[:, 0])[0, 1] > 0.85


@strategies
def test_tables_and_targets_with_nothing_to_learn(strategy):
    X = pd.DataFrame(USELESS).drop(columns="noise")
    predicted = SimpleRegressor(strategy).fit(X, NOISE).predict(X)
    assert_allclose(predicted, NOISE.mean())
    assert set(SimpleClassifier(strategy).fit(X, ["a"] * N).predict(X)) == {"a"}
    assert SimpleRegressor(strategy).fit([[1.0]], [3.0]).predict([[2.0]]) == 3


@strategies
def test_several_outputs(strategy):
    X = np.column_stack([NOISE, NOISE[::-1]])
    y = np.column_stack([NOISE, -2 * NOISE])
    assert SimpleRegressor(strategy).fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match="one class for each row, but y has 2 columns"):
        SimpleClassifier(strategy).fit(X, y > 0)


@strategies
def test_counts_get_positive_predictions(strategy):
    X = NOISE[:, np.newaxis]
    counts = np.floor(np.exp(NOISE))
    assert SimpleRegressor(strategy).fit(X, counts).predict(X).min() > 0


@strategies
def test_columns_are_found_by_name_and_no_identifier_is_kept(strategy):
    X = pd.DataFrame({**USELESS, "word": WORDS})
    model = SimpleClassifier(strategy).fit(X, Y)
    assert_array_equal(model.predict(X[X.columns[::-1]]), Y)
    with pytest.raises(ValueError, match=r"lacks the columns \['word'\]"):
        model.predict(X.drop(columns="word"))
    assert b"row 1" not in pickle.dumps(model)
