"""Explanations, against Shapley values computed from their definition."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import BaselineComparator, background
from sklearn_baseline._attribution import _sums, _trees, _tuning

from ._helpers import FRAME, SIGNAL, TARGETS, X, by_definition, check, fit, pd, shapley

shap = pytest.importorskip("shap")
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)

few = {"n_estimators": 5, "random_state": 0}
CASES = [
    (Ridge(), "two numbers", "auto", "linear"),
    (
        make_pipeline(StandardScaler(), LogisticRegression()),
        "classes",
        "auto",
        "linear",
    ),
    (SVC(kernel="linear"), "binary", "auto", "linear"),
    (linear_model.PoissonRegressor(), "number", "log", "linear"),
    (linear_model.PoissonRegressor(), "number", "auto", "enumeration"),
    (LogisticRegression(), "binary", "probability", "enumeration"),
    (
        linear_model.SGDClassifier("log_loss", random_state=0),
        "classes",
        "auto",
        "enumeration",
    ),
    (SVC(kernel="linear"), "classes", "auto", "enumeration"),
    (SVR(), "number", "auto", "enumeration"),
    (GaussianNB(), "classes", "auto", "enumeration"),
]


@pytest.mark.parametrize(("model", "target", "scale", "route"), CASES, ids=str)
def test_values_match_the_definition(model, target, scale, route):
    reference = fit(model, X, TARGETS[target], scale=scale)
    explanation = check(reference, X[:3], route)
    assert_allclose(explanation.base_values[0], reference.f0_, atol=1e-7)


def test_a_linear_model_in_float32():
    single = X.astype(np.float32)
    check(fit(Ridge(), single, SIGNAL.astype(np.float32)), single[:3], "linear", 2e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_rule_on_three_columns_is_not_missed(seed):
    rows = np.random.default_rng(0).normal(size=(300, 10))
    rows[0, :3] = 9

    def rule(X):
        return X[:, 9] + 50 * ((X[:, 0] > 8) & (X[:, 1] > 8) & (X[:, 2] == rows[7, 2]))

    found = background(rule(rows[1:41]), 0, rows[1:41], random_state=seed, size=40)
    values = found.explain(rule, rows[:1]).values[0]
    assert_allclose(values, shapley(rule, found, rows[:1]), atol=1e-12)
    assert_allclose(values[:3], 50 / 40 * np.array([1, 1, -2]) / 6)


@pytest.fixture(scope="module")
def sampled():
    wide = np.random.default_rng(1).normal(size=(300, 11))
    model = make_pipeline(Normalizer(), Ridge())
    return fit(model, wide, wide @ np.arange(11), size=10), wide


def test_sampled_values_are_seeded_and_leave_global_state_alone(sampled, capsys):
    reference, wide = sampled
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    explanation = reference.explain(wide[:3])
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert explanation.route == "sampling" and not capsys.readouterr().out
    assert_allclose(reference.explain(wide[1:2]).values[0], explanation.values[1])
    with joblib.parallel_config("threading"):
        again = reference.explain(wide[:3], n_jobs=2, verbose=1)
    assert_array_equal(again.values, explanation.values)
    assert capsys.readouterr().out.endswith("Explained 3 of 3 rows\n")


def test_sampling_errors_are_the_size_of_the_misses(sampled):
    reference, wide = sampled
    explanation = reference.explain(wide[:10], n_permutations=200)
    misses = explanation.values - [by_definition(reference, row) for row in wide[:10]]
    assert 0.7 < (misses / explanation.error_std).std() < 1.3


def test_a_missed_f0_shows_in_the_base_value():
    reference = fit(Ridge(), X, SIGNAL, f0=2.0, weighting="equal", size=250)
    base = reference.explain(X[:1]).base_values[0]
    assert_allclose(base, reference.predict(reference.background_.rows).mean())
    assert base < 1


def test_the_masker_keeps_every_row():
    model = ensemble.GradientBoostingRegressor(**few)
    reference = fit(model, X, SIGNAL, weighting="equal", size=150)
    theirs = shap.TreeExplainer(reference.estimator_, reference.masker())(X[:5])
    ours = reference.explain(X[:5])
    assert_allclose(theirs.base_values, ours.base_values, atol=1e-7)
    assert_allclose(theirs.values, ours.values, atol=1e-6)
    with pytest.raises(ValueError, match="take no weights"):
        fit(model, X, SIGNAL).masker()


def mixed_frame():
    frame = pd.DataFrame(
        {
            "town": np.where(X[:, 0] > 0, "Ely", "Rye"),
            "kind": pd.Categorical(np.where(X[:, 1] > 0, "own", "rent")),
            "age": pd.array(np.round(40 + 10 * X[:, 2]), dtype="Int64"),
        },
        index=np.arange(300)[::-1] // 2,
    )
    frame.iloc[::9, 2] = pd.NA
    return frame


def mixed_model(model):
    encoder = (OneHotEncoder(sparse_output=False), [0, 1])
    return make_pipeline(
        make_column_transformer(encoder, (SimpleImputer(), [2])), model
    )


@pytest.mark.parametrize("form", ["pandas", "polars", "objects"])
def test_string_columns_equal_their_codes(form):
    frame = mixed_frame()
    ages = frame["age"].to_numpy(float, na_value=np.nan)
    codes = np.column_stack([X[:, 0] > 0, X[:, 1] <= 0, ages])
    codes[:, 0] = 1 - codes[:, 0]
    model = mixed_model(SVR(gamma=0.05))
    expected = by_definition(fit(model, codes, SIGNAL), codes[0])
    if form == "polars":
        pl = pytest.importorskip("polars")
        strings = {name: frame[name].tolist() for name in ("town", "kind")}
        frame = pl.DataFrame(strings | {"age": pl.Series(ages).fill_nan(None)})
    elif form == "objects":
        frame = frame.assign(age=ages).to_numpy()
    explanation = fit(model, frame, SIGNAL).explain(frame[:2])
    assert_allclose(explanation.values[0], expected, atol=1e-9)
    assert explanation.display_data[0, 0] == "Ely"
    if form != "objects":
        assert explanation.feature_names == ["town", "kind", "age"]


@pytest.mark.parametrize("model", [Ridge(solver="lsqr", tol=1e-12), SVR(gamma=0.3)])
def test_sparse_rows_equal_dense_rows(model):
    dense = np.maximum(X, 0)
    rows = sparse.csr_matrix(dense)
    expected = by_definition(fit(model, dense, SIGNAL), dense[0])
    assert_allclose(
        fit(model, rows, SIGNAL).explain(rows[:1]).values[0], expected, atol=1e-8
    )


@pytest.mark.parametrize("model", [LogisticRegression(), MultinomialNB()])
def test_texts_are_explained_by_their_words(model):
    words = [f"word{i:02}" for i in range(30)]
    drawn = np.random.default_rng(0).choice(words, (300, 4))
    texts, y = [" ".join(row) for row in drawn], drawn[:, 0] < "word15"
    reference = fit(make_pipeline(CountVectorizer(), model), texts, y)
    vectoriser, fitted = reference.estimator_
    if isinstance(fitted, MultinomialNB):
        slopes = np.diff(fitted.feature_log_prob_, axis=0)
    else:
        slopes = fitted.coef_
    background = reference.background_
    typical = background.weights @ vectoriser.transform(background.rows)
    expected = slopes * (vectoriser.transform(texts[:2]).toarray() - typical)
    explanation = reference.explain(texts[:2])
    assert (explanation.feature_names, explanation.route) == (words, "linear")
    assert_allclose(explanation.values, expected, atol=1e-10)


def test_texts_without_named_columns_are_refused_with_the_fix():
    texts = ["good day", "bad day", "good good", "bad"] * 10
    model = make_pipeline(HashingVectorizer(n_features=8), Ridge())
    with pytest.raises(ValueError, match="Vectorise the rows first"):
        fit(model, texts, [1, 0, 1, 0] * 10).explain(texts)


def test_random_predictions_are_refused():
    noise = np.random.default_rng(0)
    reference = fit(Ridge(), X, SIGNAL, scale=lambda _, X: noise.normal(size=len(X)))
    with pytest.raises(ValueError, match="do not add up"):
        reference.explain(X[:1])


def test_integrated_gradients_take_the_background_as_it_is():
    unifiedig = pytest.importorskip("unifiedig")
    X, y = load_diabetes(return_X_y=True)
    reference = fit(Ridge(), X, y, f0=140)
    result = unifiedig.Explainer(reference.estimator_, reference.background_)(X[:3])
    assert_allclose(result.values.sum(axis=1), reference.predict(X[:3]) - 140)


def test_a_comparator_is_looked_through():
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=300, n_jobs=1)
    model = BaselineComparator(
        FixedThresholdClassifier(booster, threshold=0.2), cv="skip"
    )
    reference = fit(model, X, TARGETS["binary"], f0="threshold")
    assert_allclose(reference.f0_, np.log(0.2 / 0.8))
    check(reference, X[:20], "tree", 2e-5)


def test_a_target_of_one_column_is_one_output():
    model = linear_model.LinearRegression()
    column, flat = fit(model, X, SIGNAL[:, None]), fit(model, X, SIGNAL)
    assert isinstance(column.f0_, float)
    assert_allclose(column.explain(X[:2]).values, flat.explain(X[:2]).values)


def test_rows_unlike_the_background_are_refused_with_the_fix():
    frame = pd.DataFrame(X, columns=list("abcd"))
    reference = fit(Ridge(), frame, SIGNAL)
    for rows, message in [
        (frame.iloc[0], "even to explain only one"),
        (frame[:0], "no rows"),
        (X[:, :3], "X has 3 features"),
        (frame[:2].to_dict("list"), "A dict is read as one row"),
        (frame.drop(columns="c"), r"lacks the columns \['c'\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            reference.explain(rows)
    for name, value in [
        ("n_permutations", None),
        ("n_permutations", 10**30),
        ("n_jobs", 0),
    ]:
        with pytest.raises(ValueError, match=f"{name} must be"):
            reference.explain(frame, **{name: value})


@pytest.mark.parametrize("form", ["pandas", "polars"])
@pytest.mark.parametrize("model", [Ridge(), SVR()], ids=str)
def test_a_row_in_any_form(form, model):
    frame = mixed_frame()
    row = {"age": None, "kind": frame["kind"].iloc[0], "town": frame["town"].iloc[0]}
    if form == "polars":
        columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
        frame = pytest.importorskip("polars").DataFrame(columns)
    reference = fit(mixed_model(model), frame, SIGNAL)
    expected = reference.explain(frame[:1]).values
    listed = [[row["town"], row["kind"], np.nan]]
    for same in (row, row | {"id": 7}, frame[["age", "kind", "town"]][:1], listed):
        assert_allclose(reference.explain(same).values, expected)


def test_rows_are_worked_through_in_chunks(monkeypatch):
    reference = fit(DecisionTreeRegressor(max_depth=4), X, SIGNAL)
    expected = reference.explain(X).values
    monkeypatch.setattr(_tuning, "ENTRIES_PER_CHUNK", 100)
    assert_allclose(reference.explain(X).values, expected, atol=1e-14)


def test_work_is_done_once_stays_out_of_pickles_and_ends_with_a_refit(monkeypatch):
    reference = fit(DecisionTreeRegressor(max_depth=4), X, SIGNAL)
    size = len(pickle.dumps(reference))
    first = reference.explain(X[:2]).values
    assert len(pickle.dumps(reference)) == size
    with monkeypatch.context() as patch:
        patch.setattr(_sums, "read_forest", None)
        patch.setattr(_trees, "summarise_background", None)
        assert_array_equal(reference.explain(X[:2]).values, first)
    check(reference.fit(X, -(SIGNAL**2)), X[:2], "tree")


def test_a_model_that_its_owner_fits_again_is_read_again():
    # Full trees give the training rows the same outputs, however they are grown.
    model = DecisionTreeRegressor(splitter="random", random_state=0).fit(X, SIGNAL)
    found, frozen = (
        background(SIGNAL, 0, X, size=20),
        fit(FrozenEstimator(model), X, None),
    )
    found.explain(model, X[:1]), frozen.explain(X[:1])
    model.set_params(random_state=1).fit(X, SIGNAL)
    expected = shapley(model.predict, found, X[:1])
    assert_allclose(found.explain(model, X[:1]).values[0], expected, atol=1e-12)
    check(frozen, X[:1], "tree")
    with pytest.raises(ValueError, match="does not give the outputs"):
        found.explain(model.fit(X, -SIGNAL), X[:1])


@pytest.mark.parametrize(
    ("score", "route"),
    [
        (lambda model, X: model.decision_function(X), "linear"),
        (lambda model, X: model.predict_proba(X)[:, 1], "enumeration"),
        (lambda model, X: model.predict_proba(X), "enumeration"),
    ],
)
def test_a_background_explains_an_estimator_on_the_scale_of_its_outputs(score, route):
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", [3]))
    model = make_pipeline(encoder, LogisticRegression()).fit(FRAME, TARGETS["binary"])
    outputs = score(model, FRAME)
    found = background(outputs, outputs.mean(axis=0), FRAME, size=20)
    explanation = found.explain(model, FRAME[:1])
    assert explanation.route == route
    expected = shapley(lambda X: score(model, X), found, FRAME[:1])
    assert_allclose(explanation.values[0], expected, atol=1e-12)
    with pytest.raises(TypeError, match="model must be"):
        found.explain(FRAME, model)
