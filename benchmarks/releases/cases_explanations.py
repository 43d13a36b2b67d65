"""Explanations: every route, library of trees, preprocessing step and container."""

import pickle
from functools import cache, partial
from importlib import import_module
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_baseline as skb

from .data import table

N_ROWS = 300
WORDS = ["town", "kind"]
NUMBERS = ["age", "debt"]
QUIET_CATBOOST = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
# The module, the start of the class's name, and options that keep the fit short.
ENSEMBLES = {
    "forest": ("sklearn.ensemble", "RandomForest", {"n_estimators": 4}),
    "boosting": ("sklearn.ensemble", "GradientBoosting", {"n_estimators": 4}),
    "histogram": ("sklearn.ensemble", "HistGradientBoosting", {"max_iter": 6}),
    "lightgbm": ("lightgbm", "LGBM", {"n_estimators": 6, "verbose": -1, "n_jobs": 1}),
    "xgboost": ("xgboost", "XGB", {"n_estimators": 6, "n_jobs": 1}),
    "catboost": ("catboost", "CatBoost", {"iterations": 6, **QUIET_CATBOOST}),
}
TREE_OPTIONS = [
    ("forest", "outputs", {}),
    ("boosting", "classes", {}),
    ("boosting", "binary", {"loss": "exponential"}),
    ("boosting", "values", {"init": Ridge()}),
    ("lightgbm", "values", {"zero_as_missing": True}),
    ("lightgbm", "values", {"boosting_type": "dart"}),
    ("lightgbm", "values", {"boosting_type": "rf", "colsample_bytree": 0.7}),
    ("lightgbm", "binary", {"boosting_type": "rf", "colsample_bytree": 0.7}),
    ("lightgbm", "values", {"min_child_samples": 999}),
    ("lightgbm", "values", {"linear_tree": True}),
    ("xgboost", "outputs", {}),
    ("xgboost", "outputs", {"multi_strategy": "multi_output_tree"}),
    ("xgboost", "values", {"missing": 0}),
    ("xgboost", "values", {"booster": "dart", "rate_drop": 0.5}),
    ("xgboost", "classes", {"num_parallel_tree": 2}),
    ("xgboost", "values", {"tree_method": "exact", "gamma": 0.3}),
    ("catboost", "classes", {"grow_policy": "Lossguide"}),
    ("catboost", "values", {"grow_policy": "Depthwise"}),
    ("catboost", "outputs", {"loss_function": "MultiRMSE"}),
]
NATIVE_CATEGORIES = {
    "histogram": {},
    "lightgbm": {"max_cat_to_onehot": 1, "min_data_per_group": 5},
    "xgboost": {"enable_categorical": True},
}
ROUTES = {
    "linear": Ridge(),
    "tree": DecisionTreeRegressor(max_depth=6, random_state=0),
    "general": SVR(gamma=0.1),
}


def target(name):
    return getattr(table(N_ROWS), name)


def ensemble(library, target_name, **options):
    module, prefix, defaults = ENSEMBLES[library]
    suffix = "Classifier" if target_name in ("binary", "classes") else "Regressor"
    model_class = getattr(import_module(module), prefix + suffix)
    return model_class(random_state=0, **(defaults | options))


@cache
def rows(form):
    """Return the four columns of `table` in one of the forms that users hold."""
    X = table(N_ROWS).X
    holed = np.where(np.arange(X.size).reshape(X.shape) % 7, X, np.nan)
    zeroed = np.where(np.abs(X) < 0.3, 0, X)
    towns = np.array(["Rye", "Ely", "Åre", "Hove"])
    kinds = np.array(["own", "rent", "other"])
    frame = pd.DataFrame(
        {
            "town": towns[np.digitize(X[:, 0], [-1, 0, 1])],
            "age": np.round(40 + 10 * holed[:, 1]),
            "kind": kinds[np.digitize(X[:, 2], [0, 1.5])],
            "debt": np.exp(X[:, 3]),
        },
        index=np.arange(N_ROWS)[::-1] // 2,
    )
    if form == "polars":
        return import_module("polars").DataFrame(frame.to_dict("list")).fill_nan(None)
    categories = frame.astype({"town": "category", "kind": "category"})
    categories.iloc[::11, 0] = np.nan
    return {
        "array": X,
        "float32": X.astype(np.float32),
        "integers": (10 * X).astype(int),
        "holed": holed,
        "zeroed": zeroed,
        "csr": sparse.csr_matrix(zeroed),
        "coo": sparse.coo_matrix(zeroed),
        "numeric frame": pd.DataFrame(X, columns=list("abcd")),
        "frame": frame,
        "nullable": frame.astype({"age": "Int64", "kind": "category"}),
        "categories": categories,
        "objects": frame.to_numpy(),
        "lists": frame.to_numpy().tolist(),
    }[form]


def wide_table(n_rows, n_columns):
    """Return rows in which half of the cells are zero, and a target that uses all."""
    rng = np.random.default_rng([n_rows, n_columns])
    X = rng.normal(size=(n_rows, n_columns)).clip(min=0)
    return X, np.sin(X).sum(axis=1) + X[:, 0] * X[:, 1] + rng.normal(size=n_rows)


def head(X, n_rows):
    if sparse.issparse(X):
        return X.tocsr()[:n_rows].asformat(X.format)
    return X[:n_rows]


def fit(model, X, y, **options):
    options = {"f0": "mean_score", "weighting": "calibrated", "size": 20} | options
    return skb.ReferenceBackground(model, **options).fit(X, y)


def contents(explanation):
    """Return what a `shap.Explanation` holds, as plain values."""
    names = [
        *("route", "values", "base_values", "error_std", "data", "display_data"),
        *("feature_names", "output_names", "instance_names"),
    ]
    return {name: getattr(explanation, name, None) for name in names}


def explained(reference, X, output=None, **options):
    values = {"explain": contents(reference.explain(X, **options))}
    if hasattr(reference, "reasons"):  # 0.1 has none
        values["reasons"] = reference.reasons(X, top=3, output=output, **options)
    return values


def fit_and_explain(model, X, y, n_explained=6, scale="auto", **options):
    reference = fit(model, X, y, scale=scale)
    output = 1 if np.ndim(y) == 2 else None
    return explained(reference, head(X, n_explained), output, **options)


def of_model(model, form, target_name, **options):
    return fit_and_explain(model, rows(form), target(target_name), **options)


def of_ensemble(library, form, target_name, options):
    return of_model(ensemble(library, target_name, **options), form, target_name)


def other_category_codes(library):
    """Explain rows whose categories are in another order than in training."""
    frame = rows("categories").copy()
    frame["town"] = frame["town"].cat.rename_categories({"Åre": "Are"})
    frame["kind"] = frame["kind"].cat.rename_categories([10, 20, 30])
    model = ensemble(library, "values", **NATIVE_CATEGORIES[library])
    model.fit(frame, target("values"))
    frame["town"] = frame["town"].cat.reorder_categories(["Rye", "Are", "Hove", "Ely"])
    return explained(fit(FrozenEstimator(model), frame, None), frame[:4])


def stopped_early(library):
    X, y = rows("array"), target("values")
    rounds = "iterations" if library == "catboost" else "n_estimators"
    options = {rounds: 50, "learning_rate": 0.9, "early_stopping_rounds": 3}
    model = ensemble(library, "values", **options)
    quiet = {"verbose": False} if library == "xgboost" else {}
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], **quiet)
    return explained(fit(FrozenEstimator(model), X, None), X[:4])


def bare_booster(library):
    X = rows("array")
    model = ensemble(library, "classes").fit(X, target("classes"))
    if library == "lightgbm":
        booster, margins = model.booster_, model.predict(X, raw_score=True)
    else:
        booster, margins = model.get_booster(), model.predict(X, output_margin=True)
    background = skb.background(margins, margins.mean(axis=0), X, size=20)
    return contents(background.explain(booster, X[:4]))


def large_ensemble(model, n_rows, n_explained):
    """Explain trees with long paths and thousands of leaves, then one row again."""
    X, y = wide_table(n_rows, 20)
    reference = fit(model, X, y, size=40)
    return {
        "many": contents(reference.explain(X[:n_explained])),
        "few": explained(reference, X[:5]),
        "one": explained(reference, X[:1]),
    }


def large_lightgbm():
    return large_ensemble(ensemble("lightgbm", "values", n_estimators=80), 1500, 1100)


def flat_background():
    """Explain on the log scale against outputs that are all the same."""
    corners = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(50, axis=0)
    y = 2.0 + 5 * (corners[:, 0] > corners[:, 1])
    model = DecisionTreeRegressor(random_state=0).fit(corners, y)
    outputs = np.log(model.predict(corners[:50]))
    background = skb.background(outputs, np.log(2), corners[:50], size=5)
    crossing = background.explain(model, corners[-1:])
    leaving = background.explain(model, corners[100:101])
    return contents(crossing), contents(leaving)


def fitted_again():
    X, y = rows("array"), target("values")
    model = DecisionTreeRegressor(splitter="random", random_state=0).fit(X, y)
    reference = fit(FrozenEstimator(model), X, None)
    before = explained(reference, X[:2])
    model.set_params(random_state=1).fit(X, y)
    return before, explained(reference, X[:2])


def tree_cases():
    with_missing = [library for library in ENSEMBLES if library != "boosting"]
    for library, name in product(with_missing, ["values", "binary", "classes"]):
        yield f"{library}/{name}", partial(of_ensemble, library, "holed", name, {})
    for library, name, options in TREE_OPTIONS:
        call = partial(of_ensemble, library, "zeroed", name, options)
        yield f"{library}/{name}/{options}", call
    for library in ["forest", "lightgbm", "xgboost"]:
        for form in ["csr", "integers"]:
            yield f"{library}/{form}", partial(of_ensemble, library, form, "values", {})
    for library, options in NATIVE_CATEGORIES.items():
        call = partial(of_ensemble, library, "categories", "classes", options)
        yield f"{library}/categories", call
        yield f"{library}/other codes", partial(other_category_codes, library)
    for library in ["lightgbm", "xgboost", "catboost"]:
        yield f"{library}/stopped early", partial(stopped_early, library)
    for library in ["lightgbm", "xgboost"]:
        yield f"{library}/booster", partial(bare_booster, library)
    for form, options in [
        ("holed", {"nan_mode": "Max"}),
        ("frame", {"cat_features": tuple(WORDS)}),
    ]:
        call = partial(of_ensemble, "catboost", form, "values", options)
        yield f"catboost/{options}", call
    classifier = DecisionTreeClassifier(random_state=0)
    yield "one tree/classes", partial(of_model, classifier, "array", "classes")
    deep = ExtraTreesRegressor(4, random_state=0)
    yield "large/deep", partial(large_ensemble, deep, 700, 200)
    yield "large/lightgbm", large_lightgbm
    yield "flat background", flat_background
    yield "fitted again", fitted_again


def sampled(container, target_name, **options):
    X, y = wide_table(80, 22)
    model = SVR(gamma=0.1)
    if target_name == "classes":
        model, y = LogisticRegression(), np.digitize(y, np.quantile(y, [0.3, 0.6]))
        options["scale"] = "probability"
    return fit_and_explain(model, container(X), y, 2, n_permutations=60, **options)


def sampled_with_strings():
    X, y = wide_table(N_ROWS, 11)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=rows("objects")[:, 0])
    encoder = by_column(
        (preprocessing.OneHotEncoder(), ["town"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, SVR())
    return fit_and_explain(model, frame, y, 1, n_permutations=30)


def ten_features():
    X, y = wide_table(N_ROWS, 10)
    model = make_pipeline(preprocessing.Normalizer(), Ridge())
    return explained(fit(model, X, y, weighting="equal", size=110), X[:1])


def texts(vectoriser, model):
    words = [f"word{number:02}" for number in range(30)]
    drawn = np.random.default_rng(0).choice(words, (N_ROWS, 4))
    documents = [" ".join(row) for row in drawn]
    pipeline = make_pipeline(vectoriser, model)
    return fit_and_explain(pipeline, documents, drawn[:, 0] < "word15", 2)


def one_background_row():
    X = rows("array")
    frozen = FrozenEstimator(Ridge().fit(X, target("values")))
    return explained(fit(frozen, X[:1], None), X[1:3])


def other_model_cases():
    for model, form, name, scale in [
        (Ridge(), "array", "outputs", "auto"),
        (Ridge(), "float32", "values", "auto"),
        (LogisticRegression(), "array", "binary", "auto"),
        (LogisticRegression(), "csr", "classes", "auto"),
        (LogisticRegression(), "array", "binary", "probability"),
        (PoissonRegressor(), "array", "amounts", "log"),
        (PoissonRegressor(), "array", "amounts", "auto"),
        (SVC(kernel="linear"), "csr", "binary", "auto"),
        (SVC(kernel="linear"), "array", "classes", "auto"),
        (GaussianNB(), "array", "classes", "auto"),
    ]:
        call = partial(of_model, model, form, name, scale=scale)
        yield f"{model}/{form}/{name}/{scale}", call
    containers = {"dense": np.asarray, "sparse": sparse.csr_matrix}
    pairs = {f"pair {first}": [first, first + 11] for first in range(11)}
    for form, container in containers.items():
        for name in ["values", "classes"]:
            yield f"sampled/{form}/{name}", partial(sampled, container, name)
        call = partial(sampled, container, "values", features=pairs)
        yield f"sampled/{form}/pairs", call
    yield "sampled/strings", sampled_with_strings
    yield "ten features", ten_features
    yield "texts/counts", partial(texts, CountVectorizer(), MultinomialNB())
    yield "texts/tf-idf", partial(texts, TfidfVectorizer(), LogisticRegression())
    yield "texts/sampled", partial(texts, CountVectorizer(), SVC())
    yield "one background row", one_background_row


def imputed(*steps):
    return make_pipeline(SimpleImputer(), *steps), NUMBERS


def one_hot(**options):
    return preprocessing.OneHotEncoder(**options), WORDS


class RowScaler(preprocessing.StandardScaler):
    """A scaler by its class, which mixes the columns all the same."""

    def transform(self, X):
        return preprocessing.normalize(X)


def encoders():
    """Return, by name, ways of preprocessing the frame. The last four mix columns."""
    bins = preprocessing.KBinsDiscretizer([3, 4], strategy="uniform")
    words = make_column_selector(dtype_exclude="number")
    to_frame = by_column(one_hot(sparse_output=False), imputed())
    by_new_name = (preprocessing.MinMaxScaler(), ["pipeline__debt"])
    return {
        "scaled": by_column(one_hot(), imputed(preprocessing.StandardScaler())),
        "sparse": by_column(one_hot(drop="first"), imputed(), sparse_threshold=1),
        "rare": by_column(one_hot(max_categories=3, drop="if_binary"), imputed()),
        "bins": by_column(one_hot(), imputed(bins)),
        "splines": by_column(one_hot(), imputed(preprocessing.SplineTransformer())),
        "ufunc": by_column(imputed(preprocessing.FunctionTransformer(np.log1p))),
        "indicator": by_column((SimpleImputer(add_indicator=True), NUMBERS[::-1])),
        "union": by_column((make_union(SimpleImputer(), MissingIndicator()), NUMBERS)),
        "selectors": by_column(
            (preprocessing.OrdinalEncoder(), words),
            (SimpleImputer(), [False, True, False, False]),
            remainder="passthrough",
        ),
        "slices": by_column(
            (preprocessing.OneHotEncoder(), slice(0, 3, 2)),
            ("passthrough", slice("debt", "debt")),
        ),
        "one column each": by_column(
            (CountVectorizer(analyzer="char"), "town"),
            (preprocessing.PolynomialFeatures(2), [-1]),
        ),
        "nested": make_pipeline(
            to_frame.set_output(transform="pandas"),
            "passthrough",
            by_column(by_new_name, remainder="passthrough"),
            SelectKBest(k=6),
        ),
        "components": by_column(imputed(PCA())),
        "neighbours": by_column((KNNImputer(), NUMBERS)),
        "function": by_column(imputed(preprocessing.FunctionTransformer(np.fliplr))),
        "subclass": by_column(imputed(RowScaler())),
    }


def frozen_encoder():
    encoder = FrozenEstimator(encoders()["scaled"].fit(rows("frame")))
    return of_model(make_pipeline(encoder, Ridge()), "frame", "values")


def behind_encoder(model):
    """Return a pipeline that takes the table with strings in any container."""
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = by_column((one_hot, [0, 2]), (SimpleImputer(), [1, 3]))
    return make_pipeline(encoder, clone(model))


def row_in_other_forms(form, route):
    reference = fit(behind_encoder(ROUTES[route]), rows(form), target("values"))
    row = {"debt": 1.5, "age": None, "kind": "let", "town": "Ely", "id": 7}
    listed = [["Ely", np.nan, "own", 1.5]]
    reordered = rows(form)[["debt", "kind", "age", "town"]][:2]
    return [contents(reference.explain(X)) for X in (row, listed, reordered)]


def joined_dummies(route):
    dummies = pd.get_dummies(rows("frame").drop(columns="age"), dtype=float)
    features = {"town": list(dummies.columns[1:4]), "other": [0, 5], "alone": 6}
    return fit_and_explain(ROUTES[route], dummies, target("values"), features=features)


def preprocessing_cases():
    boosting = GradientBoostingClassifier(n_estimators=3, random_state=0)
    for name, encoder in encoders().items():
        for route, model in {"linear": LogisticRegression(), "tree": boosting}.items():
            pipeline = make_pipeline(encoder, model)
            call = partial(of_model, pipeline, "frame", "binary", n_explained=2)
            yield f"{name}/{route}", call
    yield "frozen encoder", frozen_encoder
    for route, model in ROUTES.items():
        pipeline = behind_encoder(model)
        for form in ["nullable", "categories", "polars", "objects", "lists"]:
            call = partial(of_model, pipeline, form, "values", n_explained=2)
            yield f"{form}/{route}", call
        yield f"coo/{route}", partial(of_model, model, "coo", "values")
        yield f"joined dummies/{route}", partial(joined_dummies, route)
        features = {"home": WORDS, "money": NUMBERS}
        call = partial(of_model, pipeline, "frame", "values", features=features)
        yield f"joined strings/{route}", call
    for form, route in product(["nullable", "polars"], ["linear", "general"]):
        yield f"one row/{form}/{route}", partial(row_in_other_forms, form, route)


def slices():
    X = rows("frame")
    explanation = fit(behind_encoder(Ridge()), X, target("values")).explain(X[:5])
    parts = [
        *(explanation[1], explanation[1][2], explanation[1:4], explanation[[0, 3]]),
        *(explanation[:, "age"], explanation[..., 0], explanation.abs),
        pickle.loads(pickle.dumps(explanation)),
    ]
    return [contents(part) for part in parts]


def masker(make_model, form, weighting="equal"):
    reference = fit(make_model(), rows(form), target("values"), weighting=weighting)
    held = reference.masker()
    return held.data, list(getattr(held, "feature_names", ()))


def on_numeric_frame(X=None, form="numeric frame", **options):
    reference = fit(Ridge(), rows(form), target("values"))
    return explained(reference, rows(form)[:2] if X is None else X, **options)


def random_model():
    noise = np.random.default_rng(0)

    def scale(_, X):
        return noise.normal(size=len(X))

    return of_model(Ridge(), "array", "values", scale=scale)


def handover_cases():
    yield "slices", slices
    for form in ["array", "numeric frame", "csr"]:
        yield f"masker/{form}", partial(masker, Ridge, form)
    yield "masker/weights", partial(masker, Ridge, "array", "calibrated")
    yield "masker/strings", partial(masker, partial(behind_encoder, Ridge()), "frame")
    xgboost = partial(ensemble, "xgboost", "values")
    yield "masker/sparse xgboost", partial(masker, xgboost, "csr")


def bad_input_cases():
    frame = rows("numeric frame")
    for name, X in {
        "series": frame.iloc[0],
        "no rows": frame[:0],
        "string": "a row",
        "too narrow": frame.to_numpy()[:, :3],
        "dict of lists": frame[:2].to_dict("list"),
        "column lacking": frame.drop(columns="c"),
    }.items():
        yield f"bad rows/{name}", partial(on_numeric_frame, X)
    yield "bad rows/dict for an array", partial(on_numeric_frame, {"a": 1}, "array")
    for features in [
        ["a", "b"],
        {"group": ["z"]},
        {"group": [4]},
        {"group": []},
        {"first": [0, 1], "second": [1]},
        {"d": [0, 1]},
    ]:
        yield f"bad features/{features}", partial(on_numeric_frame, features=features)
    yield "random model", random_model


def cases():
    yield from tree_cases()
    yield from other_model_cases()
    yield from preprocessing_cases()
    yield from handover_cases()
    yield from bad_input_cases()
