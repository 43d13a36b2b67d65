"""Reasons and their errors, and what SHAP's objects and plots are given."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import background
from sklearn_baseline._attribution import _tuning

from ._helpers import FRAME, SIGNAL, TARGETS, X, fit, pd

shap = pytest.importorskip("shap")
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)
LABELS = np.array(["no", "yes", "maybe"])
MIXED = FRAME.assign(
    town=FRAME["town"].mask(np.arange(300) % 5 == 0),
    kind=pd.Categorical(FRAME["kind"], ["rent", "own", "other"], ordered=True),
    band=pd.cut(X[:, 1], [-9, -1, 1, 9]),
)


def boosted(target):
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["town", "kind"]),
        ("passthrough", ["age", "debt"]),
    )
    model = make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=5))
    return fit(model, MIXED, LABELS[TARGETS[target]])


def test_reasons_push_each_row_to_its_own_side(monkeypatch):
    reference, rows = boosted("binary"), MIXED[:30]
    values = reference.explain(rows).values
    monkeypatch.setitem(sys.modules, "shap", None)
    reasons = reference.reasons(rows, top=2)
    assert " ".join(reasons) == "row rank feature value contribution standard_error"
    assert_array_equal(reasons["row"], rows.index.repeat(2))
    assert reasons["rank"].tolist() == [1, 2] * 30
    above = reference.transform(rows) > 0
    assert 0 < above.sum() < 30
    ordered = np.sort(values, axis=1)
    expected = np.where(above, ordered[:, :-3:-1], ordered[:, :2])
    assert_allclose(reasons["contribution"], expected.ravel(), atol=1e-12)
    shown = [rows[name].iloc[i // 2] for i, name in enumerate(reasons["feature"])]
    assert reasons["value"].equals(pd.Series(shown, dtype=object))
    other = reference.reasons(rows, top=2, output="no")
    assert other.equals(reasons.assign(contribution=-reasons["contribution"]))
    assert len(reference.reasons(rows.iloc[0].to_dict(), top=99)) == 5


def test_several_outputs_default_to_the_predicted_class():
    reference = fit(LogisticRegression(), X, LABELS[TARGETS["classes"]])
    reasons, predicted = reference.reasons(X[:20], top=1), reference.predict(X[:20])
    for label in LABELS:
        named = reference.reasons(X[:20], top=1, output=label)
        assert (predicted == label).any()
        assert named[predicted == label].equals(reasons[predicted == label])
    with pytest.raises(ValueError, match=r"Unknown output='Yes'.*'maybe'"):
        reference.reasons(X[:1], output="Yes")
    with pytest.raises(ValueError, match="top must be"):
        reference.reasons(X[:1], top=0)


def test_a_regressor_of_several_outputs_must_be_told_which():
    reference = fit(
        Ridge(), X, pd.DataFrame(TARGETS["two numbers"], columns=["a", "b"])
    )
    with pytest.raises(ValueError, match="output is one of"):
        reference.reasons(X[:1])
    reasons = reference.reasons(X[:1], output="b")
    assert reasons.equals(reference.reasons(X[:1], output=1))
    assert_allclose(reasons["contribution"].sum(), reference.transform(X[:1])[0, 1])


@pytest.mark.parametrize(
    "model", [Ridge(), DecisionTreeRegressor(random_state=0), SVR()]
)
def test_with_one_row_in_each_part_the_error_is_that_of_a_mean(model, monkeypatch):
    monkeypatch.setattr(
        _tuning, "LARGEST_SHARE_TABLE", 80
    )  # tables, and histograms too
    frozen = FrozenEstimator(model.fit(X, SIGNAL))
    each = [fit(frozen, X[[i]], None).explain(X[-1:]).values[0] for i in range(10)]
    reference = fit(frozen, X[:10], None, weighting="equal", size=10)
    reasons = reference.reasons(X[-1:]).sort_values("feature")
    assert_allclose(reasons["standard_error"], np.std(each, axis=0, ddof=1) / 10**0.5)
    assert fit(frozen, X[:1], None).reasons(X[-1:])["standard_error"].isna().all()


def test_errors_match_the_spread_between_backgrounds():
    frozen, rng = FrozenEstimator(Ridge().fit(X, SIGNAL)), np.random.default_rng(0)
    reasons = pd.concat(
        fit(frozen, rng.normal(size=(1000, 4)), None, f0=0, size=None).reasons(X[:1])
        for _ in range(40)
    ).groupby("feature")
    ratios = reasons["standard_error"].mean() / reasons["contribution"].std()
    assert 0.8 < ratios.mean() < 1.25


def test_the_index_names_the_rows_but_numbers_stay_positions():
    frame = pd.DataFrame(X, index=np.arange(300)[::-1])
    explanation = fit(Ridge(), frame, SIGNAL).explain(frame[-5:])
    assert explanation.instance_names == [4, 3, 2, 1, 0]
    assert (
        isinstance(explanation, shap.Explanation) and explanation.display_data is None
    )
    for shown in (
        explanation,
        explanation.abs,
        pickle.loads(pickle.dumps(explanation)),
    ):
        assert_array_equal(abs(shown[0].values), abs(explanation.values[0]))
    assert b"sklearn_baseline" not in pickle.dumps(explanation)
    part = explanation[1:][[0, 2]]
    assert (part.instance_names, part[1].instance_names, part.route) == (
        [3, 1],
        1,
        "linear",
    )
    assert explanation[0][1].values == explanation.values[0, 1]
    assert explanation[0].abs.shape == (4,)
    assert explanation[:, explanation.abs.mean(0).argsort[-1]].instance_names[0] == 4


@pytest.mark.parametrize("target", ["binary", "classes"])
def test_every_plot_draws_with_strings_and_missing_values(target):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    found = boosted(target).explain(MIXED[:40])
    assert found.display_data[0, 0] == "missing"
    assert_array_equal(found.data[:, 2], MIXED["kind"].cat.codes[:40])
    if target == "classes":
        found = found[:, :, "yes"]
    for plot, shown, options in [
        ("waterfall", found[1], {}),
        ("force", found[1], {"matplotlib": True}),
        ("bar", found, {}),
        ("beeswarm", found, {}),
        ("violin", found, {}),
        ("heatmap", found, {}),
        ("scatter", found[:, "town"], {"color": found[:, "age"]}),
        ("scatter", found[:, "age"], {"color": found[:, "town"]}),
        ("scatter", found[:, "town"], {"color": found}),
    ][: 9 if target == "binary" else 4]:
        getattr(shap.plots, plot)(shown, show=False, **options)
        texts = [text.get_text() for text in pyplot.gcf().findobj(pyplot.Text)]
        pyplot.close("all")
        assert any("town" in text for text in texts), plot
        assert plot != "scatter" or {"Ely", "missing"} <= set(texts)


@pytest.mark.parametrize("dtype", ["category", "int64", "Int64"])
def test_the_masker_keeps_the_types_that_the_model_needs(dtype):
    frame = pd.DataFrame({"grade": np.where(X[:, 0] > 0, 30, 10), "size": X[:, 1]})
    frame = frame.astype({"grade": dtype})
    # As text, 30.0 is not 30, so floats would silently be an unknown grade.
    as_text = FunctionTransformer(lambda columns: columns.astype(str))
    grades = make_pipeline(as_text, OneHotEncoder(handle_unknown="ignore"))
    encoder = make_column_transformer((grades, ["grade"]), ("passthrough", ["size"]))
    reference = fit(make_pipeline(encoder, Ridge()), frame, SIGNAL, weighting="equal")
    masker = reference.masker()
    (mixed,) = masker(np.array([False, True]), np.array([10.0, 0.5]))
    assert mixed["grade"].tolist() == reference.background_.rows["grade"].tolist()
    assert mixed.dtypes.equals(frame.dtypes)
    explainer = shap.PermutationExplainer(reference.model_output, masker)
    theirs = explainer(frame[:3].astype(float))
    assert_allclose(theirs.values, reference.explain(frame[:3]).values, atol=1e-10)
    with pytest.raises(ValueError, match="cannot hold"):
        explainer(frame[:1].astype(float) + 0.5)


def test_the_masker_serves_a_booster_with_integer_categories():
    lightgbm = pytest.importorskip("lightgbm")
    grade = pd.Categorical(np.where(X[:, 0] > 0, 30, 10), [30, 20, 10])
    frame = pd.DataFrame({"grade": grade, "size": X[:, 1]})
    frame.loc[::9, "grade"] = np.nan
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1)
    reference = fit(model, frame, SIGNAL, weighting="equal")
    theirs = shap.PermutationExplainer(reference.model_output, reference.masker())(
        frame[:3]
    )
    assert_allclose(theirs.values, reference.explain(frame[:3]).values, atol=1e-10)


def test_the_masker_warns_of_a_model_that_needs_polars():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(X, schema=list("abcd"))
    # A pandas frame has `select` too, but reads no polars expression.
    first_column = FunctionTransformer(lambda rows: rows.select(polars.col("a")))
    model = make_pipeline(first_column, Ridge())
    with pytest.warns(UserWarning, match="or use explain"):
        fit(model, frame, SIGNAL, weighting="equal").masker()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_mistyped_category_is_named(library, recwarn):
    plans = np.where(X[:, 0] > 0, "pro", "basic")
    frame = pd.DataFrame({"plan": pd.Categorical(plans), "use": X[:, 1]})
    if library == "polars":
        polars = pytest.importorskip("polars")
        plan = polars.Series(plans.tolist(), dtype=polars.Enum(["basic", "pro"]))
        frame = polars.DataFrame({"plan": plan, "use": X[:, 1]})

    def model(rows):
        return np.asarray(rows["use"]) + np.isin(list(rows["plan"]), ["pro"])

    found = background(model(frame), 0.5, frame, size=20)
    found.explain(model, {"plan": "pro", "use": 1.0})
    assert not [each for each in recwarn if "spelling" in str(each.message)]
    with pytest.warns(UserWarning, match=r"'plan' has \['Pro'\].*spelling"):
        found.explain(model, {"plan": "Pro", "use": 1.0})
