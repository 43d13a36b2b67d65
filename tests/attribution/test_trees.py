"""The tree route, for each library, against Shapley values from their definition."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_baseline import background
from sklearn_baseline._attribution import _sums, _tuning
from sklearn_baseline._attribution._obstacle import NoRouteError
from sklearn_baseline._attribution._readers import read_forest

from ._helpers import (
    FRAME,
    HOLED,
    SIGNAL,
    TARGETS,
    X,
    by_definition,
    check,
    fit,
    make,
    shapley,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)
CATEGORIES = FRAME.astype({"town": "category", "kind": "category"})
CATEGORIES.iloc[::11, 0] = np.nan
BAGGED = {"boosting_type": "rf", "colsample_bytree": 0.7}
VECTORS = {"multi_strategy": "multi_output_tree"}
FAMILIES = ["forest", "histogram", "lightgbm", "xgboost", "catboost"]


def rounding(family):
    return 3e-6 if family == "xgboost" else 1e-11


@pytest.mark.parametrize("target", ["number", "binary", "classes"])
@pytest.mark.parametrize("family", FAMILIES)
def test_missing_values(family, target):
    reference = fit(make(family, target), HOLED, TARGETS[target])
    check(reference, HOLED[:4], "tree", rounding(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_missing_values_that_training_never_saw(family):
    check(fit(make(family), X + 0.5, SIGNAL), HOLED[:6], "tree", rounding(family))


@pytest.mark.parametrize("family", [*FAMILIES, "boosting"])
def test_rows_on_and_beside_thresholds(family):
    reference = fit(make(family), X.round(1), SIGNAL)
    forest = read_forest(reference.estimator_, reads_raw_outputs=False)
    rng = np.random.default_rng(0)
    cuts = [
        forest.threshold[(forest.column == j) & (forest.left >= 0)] for j in range(4)
    ]
    on = np.column_stack([rng.choice(cut, 4) for cut in cuts])
    single = on.astype(np.float32)
    beside = [np.nextafter(rows, side) for rows in (on, single) for side in (-9, 9)]
    check(reference, np.vstack([on, single, *beside]), "tree", rounding(family))


def test_iris_whose_thresholds_float32_would_move():
    X, y = load_iris(return_X_y=True)
    check(fit(DecisionTreeClassifier(random_state=0), X, y), X[::3], "tree")


@pytest.mark.parametrize("target", ["number", "classes"])
@pytest.mark.parametrize("family", ["histogram", "lightgbm", "xgboost"])
def test_native_categories(family, target):
    options = {"enable_categorical": True} if family == "xgboost" else {}
    if family == "lightgbm":
        options = {"max_cat_to_onehot": 1, "min_data_per_group": 5}
    reference = fit(make(family, target, **options), CATEGORIES, TARGETS[target])
    expected = check(reference, CATEGORIES[:6], "tree", rounding(family)).values
    recoded = CATEGORIES[1:3].astype({"town": str}).astype({"town": "category"})
    assert_allclose(reference.explain(recoded).values, expected[1:3])
    assert_allclose(
        reference.explain(CATEGORIES.iloc[0].to_dict()).values, expected[:1]
    )


@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_a_background_whose_categories_have_other_codes_than_in_training(family):
    options = {"enable_categorical": True} if family == "xgboost" else {}
    frame = CATEGORIES.assign(
        town=CATEGORIES["town"].cat.rename_categories({"Åre": "Are"})
    )
    model = make(family, **options).fit(frame, SIGNAL)
    frame["town"] = frame["town"].cat.reorder_categories(["Rye", "Are", "Hove", "Ely"])
    found = background(model.predict(frame), 0, frame, size=20)
    explanation = found.explain(model, frame[1:2])
    assert explanation.route == "tree"
    expected = shapley(model.predict, found, frame[1:2])
    assert_allclose(explanation.values[0], expected, atol=rounding(family))


@pytest.mark.parametrize(
    ("family", "target", "options", "scale", "route"),
    [
        ("forest", "two numbers", {}, "auto", "tree"),
        ("forest", "number", {}, "log", "enumeration"),
        ("boosting", "classes", {}, "auto", "tree"),
        ("boosting", "binary", {"loss": "exponential"}, "auto", "tree"),
        ("boosting", "binary", {}, "probability", "enumeration"),
        ("boosting", "number", {"init": Ridge()}, "auto", "enumeration"),
        ("histogram", "number", {"loss": "poisson"}, "log", "tree"),
        ("histogram", "number", {"loss": "poisson"}, "auto", "enumeration"),
        ("lightgbm", "binary", {"sigmoid": 2}, "auto", "tree"),
        ("lightgbm", "number", {"zero_as_missing": True}, "auto", "tree"),
        ("lightgbm", "number", {"boosting_type": "dart"}, "auto", "tree"),
        ("lightgbm", "number", BAGGED, "auto", "tree"),
        ("lightgbm", "binary", BAGGED, "auto", "tree"),
        ("lightgbm", "number", {"min_child_samples": 999}, "auto", "tree"),
        ("lightgbm", "number", {"linear_tree": True}, "auto", "enumeration"),
        ("xgboost", "two numbers", {}, "auto", "tree"),
        ("xgboost", "number", {"missing": 0}, "auto", "tree"),
        ("xgboost", "number", {"booster": "dart", "rate_drop": 0.5}, "auto", "tree"),
        ("xgboost", "classes", {"num_parallel_tree": 2}, "auto", "tree"),
        ("xgboost", "number", {"tree_method": "exact", "gamma": 0.3}, "auto", "tree"),
        ("xgboost", "number", {"objective": "count:poisson"}, "log", "tree"),
        ("xgboost", "two numbers", VECTORS, "auto", "enumeration"),
        ("catboost", "classes", {"grow_policy": "Lossguide"}, "auto", "tree"),
        ("catboost", "number", {"grow_policy": "Depthwise"}, "auto", "tree"),
        ("catboost", "two numbers", {"loss_function": "MultiRMSE"}, "auto", "tree"),
    ],
    ids=str,
)  # fmt: skip
def test_options_that_change_how_trees_are_read(family, target, options, scale, route):
    rows = np.where(np.abs(X) < 0.3, 0, X)
    reference = fit(make(family, target, **options), rows, TARGETS[target], scale=scale)
    check(reference, rows[:4], route, rounding(family))


def test_catboost_with_missing_values_on_top_or_with_categories():
    check(fit(make("catboost", nan_mode="Max"), HOLED, SIGNAL), HOLED[:4], "tree")
    model = make("catboost", cat_features=("town", "kind"))
    check(fit(model, FRAME, SIGNAL), FRAME[:2], "enumeration")


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "catboost"])
def test_early_stopping(family):
    options = {"learning_rate": 0.9, "early_stopping_rounds": 3}
    model = make(family, **options).set_params(
        **{"iterations" if family == "catboost" else "n_estimators": 50}
    )
    model.fit(X[:200], SIGNAL[:200], eval_set=[(X[200:], SIGNAL[200:])])
    found = background(model.predict(X), 0, X, size=20)
    explanation = found.explain(model, X[:1])
    assert explanation.route == "tree"
    expected = shapley(model.predict, found, X[:1])
    assert_allclose(explanation.values[0], expected, atol=rounding(family))


@pytest.mark.parametrize("target", ["binary", "classes"])
@pytest.mark.parametrize("family", ["lightgbm", "xgboost"])
def test_native_boosters_on_the_scale_of_the_outputs(family, target):
    model = make(family, target).fit(X, TARGETS[target])
    if family == "lightgbm":
        booster, raw = model.booster_, lambda X: model.predict(X, raw_score=True)
    else:
        booster, raw = (
            model.get_booster(),
            lambda X: model.predict(X, output_margin=True),
        )
    scores = [(raw, "tree")]
    if target == "classes":
        scores += [(lambda X: raw(X) - raw(X).mean(axis=1, keepdims=True), "tree")]
    else:
        scores += [(lambda X: model.predict_proba(X)[:, 1], "enumeration")]
    for score, route in scores:
        found = background(score(X), score(X).mean(axis=0), X, size=20)
        explanation = found.explain(booster, X[:1])
        assert explanation.route == route
        assert_allclose(explanation.values[0], shapley(score, found, X[:1]), atol=3e-6)


def test_xgboost_reads_absent_cells_as_missing():
    model, filled = make("xgboost"), np.abs(X) > 0.7
    rows, holed = sparse.csr_matrix(X * filled), np.where(filled, X, np.nan)
    explanation = fit(model, rows, SIGNAL).explain(rows[:1])
    assert explanation.route == "tree"
    expected = by_definition(fit(model, holed, SIGNAL), holed[0])
    assert_allclose(explanation.values[0], expected, atol=5e-6)
    with pytest.raises(ValueError, match="keeps them sparse"):
        fit(model, rows, SIGNAL, weighting="equal").masker()
    assert fit(Ridge(), rows, SIGNAL, weighting="equal").masker().data.shape == (20, 4)


def test_a_categorical_split_that_only_mixed_rows_reach():
    model = make("lightgbm", n_estimators=1, learning_rate=1, categorical_column=[1])
    codes = np.random.default_rng(0).integers(0, [2, 4], (2000, 2)).astype(float)
    y = codes[:, 0] * (5 + 2 * (codes[:, 1] == 2))
    reference = fit(model, codes, y, weighting="equal", f0=1e-3)
    check(
        reference, np.array([[1, 2], [1, 2.5], [1, -1], [1, 99], [1, np.nan]]), "tree"
    )


def test_splits_that_float32_cannot_see_and_outputs_far_from_zero():
    fine, times = 1 + 1e-9 * X, X + np.array([1.7e9, 0, 0, 0])
    check(fit(make("histogram"), fine, SIGNAL), fine[:3], "tree")
    check(fit(make("histogram"), times, SIGNAL + 1e6), times[:3], "tree", 1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_paths_that_test_more_features_than_fit_in_a_byte(seed, monkeypatch):
    for name, value in [
        ("LEAVES_PER_SECTION", 300),
        ("ROWS_PER_PASS", 2),
        ("KEPT_BYTES", 10**5),
    ]:
        monkeypatch.setattr(_tuning, name, value)
    rng = np.random.default_rng(seed)
    wide = (rng.random((600, 11)) < 0.25).astype(float)
    model = ensemble.ExtraTreesRegressor(3, random_state=seed)
    reference = fit(model, wide, rng.normal(size=600), size=12)
    values = check(reference, wide[:3], "tree").values
    assert_allclose(reference.explain(wide[2:3]).values, values[2:], atol=1e-13)


def test_a_path_through_a_hundred_features():
    # The tree asks whether any column is set, so the set ones share the answer.
    rows = np.vstack([np.eye(100), np.zeros((100, 100))])
    model = DecisionTreeRegressor().fit(rows, rows.any(axis=1))
    assert model.get_depth() == 100
    row = (np.arange(100) % 9 == 0)[None].astype(float)
    explanation = background(model.predict(rows), 0, rows, size=10).explain(model, row)
    assert explanation.route == "tree"
    assert_allclose(explanation.values, row / row.sum(), atol=1e-12)


def test_scores_that_never_vary_do_not_vouch_for_a_scale():
    corners = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(50, axis=0)
    y = 2.0 + 5 * (corners[:, 0] > corners[:, 1])
    model = DecisionTreeRegressor().fit(corners, y)
    found = background(np.log(model.predict(corners[:50])), np.log(2), corners[:50])
    with pytest.warns(UserWarning, match="does not reproduce"):
        values = found.explain(model, corners[-1:]).values
    assert_allclose(values[0], np.log(3.5) * np.array([0.5, -0.5]))


def test_a_misread_model_is_not_trusted(monkeypatch):
    def misread(**changes):
        def read(*arguments):
            forest = read_forest(*arguments)
            return forest._replace(
                **{k: f(getattr(forest, k)) for k, f in changes.items()}
            )

        monkeypatch.setattr(_sums, "read_forest", read)
        return fit(make("forest"), X, SIGNAL)

    check(misread(threshold=lambda cuts: cuts + 0.1), X[:2], "enumeration")
    with pytest.warns(UserWarning, match="does not reproduce"):
        check(misread(missing_left=np.logical_not), HOLED[:2], "enumeration")


def test_private_attributes_that_have_moved_give_no_forest():
    model = make("histogram").fit(X, SIGNAL)
    assert read_forest(model, reads_raw_outputs=False).n_trees == 6
    del model._predictors
    with pytest.raises(NoRouteError, match="form that cannot be read"):
        read_forest(model, reads_raw_outputs=False)


def polars_frame(kind):
    pl = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    towns = FRAME["town"].tolist()
    towns[11::11] = [None] * len(towns[11::11])
    dtype = pl.Enum(["Rye", "Ely", "Åre", "Hove"]) if kind == "Enum" else pl.Categorical
    town = pl.Series(towns, dtype=dtype)
    return pl, pl.DataFrame({"a": X[:, 1], "town": town, "b": X[:, 2]})


@pytest.mark.parametrize("kind", ["Enum", "Categorical"])
@pytest.mark.parametrize("family", ["histogram", "xgboost"])
def test_polars_categories_in_any_order_or_form(family, kind):
    pl, frame = polars_frame(kind)
    options = {"enable_categorical": True} if family == "xgboost" else {}
    try:
        model = make(family, **options).fit(frame, SIGNAL)
    except ValueError as error:
        if "XGBoost does not support `polars.Categorical`" not in str(error):
            raise
        pytest.skip("this release of XGBoost takes only an Enum")
    reference = fit(model, frame, SIGNAL)
    chosen = reference.background_
    texts = chosen.rows.cast({"town": pl.String}).to_pandas()
    as_pandas = SimpleNamespace(rows=texts, weights=chosen.weights)

    def predict(mixed):
        return reference.predict(pl.from_pandas(mixed).cast(dict(frame.schema)))

    rows = frame[10:12]
    names = rows.cast({"town": pl.String})
    expected = [shapley(predict, as_pandas, names[i].to_pandas()) for i in range(2)]
    for same in (
        rows,
        names,
        names.cast({"town": pl.Enum(["Åre", "Ely", "Hove", "Rye", "York"])}),
        names.cast({"town": pl.Categorical}),
        rows.to_pandas(),
    ):
        explanation = reference.explain(same)
        assert explanation.route == "tree"
        assert_allclose(explanation.values, expected, atol=rounding(family))
    # XGBoost itself cannot predict from a Categorical that holds no value at all.
    position = 0 if (family, kind) == ("xgboost", "Categorical") else 1
    alone = reference.explain(rows.row(position, named=True))
    assert_allclose(alone.values[0], expected[position], atol=rounding(family))


def test_a_category_that_a_polars_enum_lacks_is_not_dropped():
    pl, frame = polars_frame("Enum")
    frame = frame.fill_null(strategy="forward")
    model = make("catboost", cat_features=("town",))
    reference = fit(model, frame, SIGNAL)
    row = frame[:1].with_columns(town=pl.lit("York"))
    explanation = reference.explain(row)
    assert explanation.display_data[0, 1] == "York"
    assert "CatBoost turns categories" in explanation.route_reason
    total = explanation.values.sum() + explanation.base_values
    assert_allclose(total, reference.predict(row))
