"""Backgrounds from stored outputs and from models, and explanations against them."""

import pickle
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_softmax
from sklearn import ensemble
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    SGDClassifier,
)
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import sklearn_baseline as skb

from .data import table

WEIGHTINGS = ("equal", "kernel", "calibrated")
DATA = table(300)
FRAME = pd.DataFrame(DATA.X, columns=["a", "b", "c", "d"])
OUTPUT_FRAME = pd.DataFrame(DATA.outputs, columns=["u", "v", "w"])
TARGETS = {
    "binary": np.array(["no", "yes"])[DATA.binary],
    "coded": DATA.binary,
    "separable": (DATA.signal > 0).astype(int),
    "classes": DATA.classes,
    "seven": np.arange(300) % 7,
    "one class": np.zeros(300, dtype=int),
    "labels": DATA.labels,
    "intervals": pd.cut(pd.Series(DATA.values), [-99, 0, 99]),
    "values": DATA.values,
    "amounts": DATA.amounts,
    "outputs": DATA.outputs,
    "named outputs": OUTPUT_FRAME,
    "column": DATA.values[:, None],
    "none": None,
}


# From stored outputs


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def few_values(n_values, n_outputs):
    """Return outputs that repeat a few values, some of them rare."""
    rng = np.random.default_rng([n_values, n_outputs])
    counts = 1 + rng.multinomial(400, rng.dirichlet(np.full(n_values, 0.5)))
    return rng.standard_t(2, size=(n_values, n_outputs)).repeat(counts, axis=0)


def two_modes(share, width):
    return (np.arange(3000) < share * 3000) + width * normal(3000)


@cache
def problems():
    """Return, by name, outputs with their f0. None stands for the mean output."""
    single = (normal(1000, 4) + np.array([30, 0, 0, -30])).astype(np.float32)
    single -= single.mean(axis=1, keepdims=True)
    return {
        "scalar": (normal(1000), 0.3),
        "column": (normal(1000, 1), [0.3]),
        "tail": (normal(1000), np.sort(normal(1000))[-60:].mean()),
        "far tail": (normal(1000), np.sort(normal(1000))[-3:].mean()),
        "edge": (normal(500), normal(500).max()),
        "facet": (np.abs(normal(300, 2)) * (normal(300, 2) > -1), [0, 0.5]),
        "small": (normal(80), 0.5),
        "tiny": (np.array([1, 2, 3]), 2),
        "vector": (normal(2000, 3), [0.3, -0.2, 0.1]),
        "skewed": (np.exp(normal(2000, 2)) * [1e-6, 1e6], None),
        "nine": (normal(1500, 9), 0),
        "seventy": (normal(400, 70), None),
        "single precision": (single, [30, 0.1, -0.1, -30]),
        "constant": (np.tile([0.1, 0.7, -0.8], (500, 1)), None),
        "rounded": (normal(3000).round(), 0.305),
        "lattice": (normal(3000, 2).round(1), [0.123, 0.456]),
        "three values": (few_values(3, 1), None),
        "four points": (few_values(4, 2), None),
        "six points": (few_values(6, 4), None),
        "nine points": (few_values(9, 5), None),
        "hole": (two_modes(0.1, 0.02), None),
        "narrow modes": (two_modes(0.0349, 0.002), None),
        "rare mode": (two_modes(0.0053, 0.002), None),
        "large": (normal(300_000), 1.0),
        "large vector": (normal(60_000, 3), [0.5, 0, -1]),
        "large tied": (normal(100_000).round(), 0.2),
        "large numbers": (288_312 + 5e4 * normal(500), 288_312),
        "huge numbers": (1e12 * normal(500), 1e11),
        "labels": (DATA.binary, 0.3),
        "log probabilities": (log_softmax(DATA.outputs, axis=1), None),
    }


def stored(problem, *, weighted=False, in_subgroup=False, **options):
    outputs, f0 = problems()[problem]
    positions = np.arange(len(outputs))
    if f0 is None:
        f0 = outputs.mean(axis=0)
    if weighted:
        options["sample_weight"] = positions % 5 * (1 + np.sin(positions) ** 2)
    if in_subgroup:
        options["subgroup"] = positions % 3 > 0
    result = skb.background(outputs, f0, positions, **options)
    return result, str(result), repr(result.diagnostics), result.mean_output


def stored_cases():
    for problem, weighting in product(problems(), WEIGHTINGS):
        yield f"{problem}/{weighting}", partial(stored, problem, weighting=weighting)
    variations = {
        "weighted": {"weighted": True},
        "subgroup": {"in_subgroup": True},
        "weighted subgroup": {"weighted": True, "in_subgroup": True, "random_state": 7},
        "size 1": {"size": 1},
        "size 4": {"size": 4},
        "size 30": {"size": 30},
        "size 400": {"size": 400},
        "epanechnikov": {"kernel": "epanechnikov"},
        "uniform": {"kernel": "uniform"},
        "narrow": {"bandwidth": 1e-6},
        "wide": {"bandwidth": 0.7},
    }
    varied = ("scalar", "tail", "vector", "rounded", "hole")
    for problem, weighting, variation in product(varied, WEIGHTINGS, variations):
        call = partial(stored, problem, weighting=weighting, **variations[variation])
        yield f"{problem}/{weighting}/{variation}", call


def changed(**changes):
    arguments = {"outputs": DATA.signal, "f0": 0.1, "X": DATA.X} | changes
    result = skb.background(**arguments)
    return result.indices, repr(result.rows), result.diagnostics, result.to_frame()


def input_cases():
    by_label = pd.Series({"w": 0.3, "u": 0.1, "v": 0.2})
    flat = np.column_stack([DATA.signal, -DATA.signal])
    changes = {
        "frame": {"X": FRAME},
        "sparse": {"X": sparse.coo_matrix(DATA.X)},
        "lists": {"X": DATA.X.tolist(), "outputs": DATA.signal.tolist()},
        "by label": {"outputs": OUTPUT_FRAME, "f0": by_label},
        "other labels": {"outputs": OUTPUT_FRAME, "f0": by_label.rename({"w": "z"})},
        "index order": {"X": FRAME, "outputs": pd.Series(DATA.signal)[::-1]},
        "light rows": {"f0": 1, "sample_weight": np.where(DATA.signal < 0, 1000, 1)},
        "out of range": {"f0": 10},
        "barely out of range": {"f0": DATA.signal.max() + 1e-8},
        "off a constant": {"outputs": np.full(300, 2.0), "f0": 2 + 1e-10},
        "out of the hull": {"outputs": DATA.outputs, "f0": [4, 4, 4]},
        "many out of the hull": {"outputs": normal(300, 14), "f0": np.full(14, 2)},
        "off the span": {"outputs": flat, "f0": [0.1, 0.1]},
        "missing outputs": {"outputs": np.full(300, np.nan)},
        "text outputs": {"outputs": TARGETS["binary"]},
        "huge outputs": {"outputs": 1e300 * DATA.signal},
        "minute outputs": {"outputs": 1e-300 * DATA.signal},
        "short X": {"X": DATA.X[:9]},
        "rule as f0": {"f0": "mean_score"},
        "long f0": {"f0": [1, 2]},
        "unknown weighting": {"weighting": "even"},
        "unknown kernel": {"kernel": "box"},
        "large size": {"size": 301},
        "huge size": {"size": 10**30},
        "fractional size": {"size": 1.5},
        "zero bandwidth": {"weighting": "kernel", "bandwidth": 0},
        "huge bandwidth": {"weighting": "kernel", "bandwidth": 1e308},
        "huge weights": {"sample_weight": np.full(300, 1e308)},
        "numbers as subgroup": {"subgroup": DATA.binary},
        "empty subgroup": {"subgroup": DATA.signal > 99},
        "short subgroup": {"subgroup": [True]},
    }
    for name, arguments in changes.items():
        yield f"input/{name}", partial(changed, **arguments)


# From models


def booster(name, **options):
    """Return a small classifier of a boosting library, which is imported on demand."""
    if name == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=4, n_jobs=1, **options)
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=4, n_jobs=1, verbose=-1, **options)


def fixed_threshold(model, **options):
    return FixedThresholdClassifier(model, **{"threshold": 0.3} | options)


def tuned_threshold():
    scorer = make_scorer(f1_score, pos_label="no")
    return TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scorer, cv=0.5, thresholds=9, random_state=0
    )


ON_MARGIN = {"response_method": "decision_function"}
MODELS = {
    "logistic": LogisticRegression,
    "saturated": partial(LogisticRegression, C=1e9),
    "discriminant": LinearDiscriminantAnalysis,
    "one against the rest": partial(SGDClassifier, loss="log_loss", random_state=0),
    "huber": partial(SGDClassifier, loss="modified_huber", random_state=0),
    "adaboost": partial(ensemble.AdaBoostClassifier, n_estimators=4, random_state=0),
    "forest": partial(ensemble.RandomForestClassifier, 4, random_state=0),
    "bagging": partial(ensemble.BaggingClassifier, n_estimators=3, random_state=0),
    "bayes": GaussianNB,
    "neighbours": KNeighborsClassifier,
    "network": partial(MLPClassifier, (5, 4), max_iter=5, random_state=0),
    "svm": partial(LinearSVC, random_state=0),
    "pairs": partial(SVC, decision_function_shape="ovo"),
    "one against one": lambda: OneVsOneClassifier(LinearSVC(random_state=0)),
    "stacked pairs": lambda: ensemble.StackingClassifier(
        [("bayes", GaussianNB())], SVC(decision_function_shape="ovo"), cv=2
    ),
    "xgboost": partial(booster, "xgboost"),
    "hinge": partial(booster, "xgboost", objective="binary:hinge"),
    "lightgbm": lambda: make_pipeline(StandardScaler(), booster("lightgbm", sigmoid=2)),
    "fixed": lambda: fixed_threshold(LogisticRegression()),
    "fixed auto": lambda: fixed_threshold(LogisticRegression(), threshold="auto"),
    "fixed first": lambda: fixed_threshold(LogisticRegression(), pos_label="no"),
    "fixed margin": lambda: fixed_threshold(
        LogisticRegression(), pos_label="no", **ON_MARGIN
    ),
    "fixed huber": lambda: fixed_threshold(MODELS["huber"](), **ON_MARGIN),
    "tuned": tuned_threshold,
    "frozen": lambda: FrozenEstimator(LogisticRegression().fit(DATA.X, DATA.binary)),
    "frozen ridge": lambda: FrozenEstimator(Ridge().fit(DATA.X, DATA.values)),
    "ridge": Ridge,
    "poisson": PoissonRegressor,
    "scaler": StandardScaler,
    "no estimator": object,
}


def fit(model, target, f0="mean_score", *, X=DATA.X, metadata=None, **options):
    options = {"f0": f0, "weighting": "calibrated"} | options
    reference = skb.ReferenceBackground(MODELS[model](), **options)
    return reference.fit(X, TARGETS[target], **metadata or {})


def fitted(*arguments, **options):
    reference = fit(*arguments, **options)
    return {
        "scale": "callable" if callable(reference.scale_) else reference.scale_,
        "f0": reference.f0_,
        "background": reference.background_,
        "differences": reference.transform(2 * reference.background_.rows),
        "names": reference.get_feature_names_out(),
    }


def first_columns(estimator, X):
    return X[["a", "b"]]


def first_column(estimator, X):
    return X[:, 0]


def scale_cases():
    classifiers = (
        *("logistic", "discriminant", "one against the rest", "huber", "adaboost"),
        *("forest", "bagging", "bayes", "network", "svm", "pairs", "stacked pairs"),
        *("one against one", "xgboost", "lightgbm"),
    )
    scales = ("auto", "logit", "probability", "margin")
    for model, target, scale in product(classifiers, ("coded", "classes"), scales):
        yield f"{model}/{target}/{scale}", partial(fitted, model, target, scale=scale)
    others = [
        ("saturated", "separable", "auto"),
        ("hinge", "coded", "auto"),
        ("neighbours", "labels", "auto"),
        ("bayes", "one class", "auto"),
        ("bayes", "binary", "response"),
        ("bayes", "binary", "odds"),
        ("logistic", "intervals", "auto"),
        ("logistic", "seven", "auto"),
        ("ridge", "values", "log"),
        ("ridge", "values", "logit"),
        ("ridge", "column", "auto"),
        ("scaler", "values", "auto"),
        ("no estimator", "values", "auto"),
    ]
    for model, target, scale in others:
        yield f"{model}/{target}/{scale}", partial(fitted, model, target, scale=scale)
    on_function = partial(fitted, "ridge", "values")
    yield "function/scalar", partial(on_function, scale=first_column)
    yield "function/vector", partial(on_function, scale=first_columns, X=FRAME)
    yield "function/with a rule", partial(on_function, "threshold", scale=first_column)
    yield "function/one argument", partial(on_function, scale=lambda X: X)


def f0_cases():
    references = {
        "outcome": "mean_outcome",
        "probability": "mean_probability",
        "threshold": "threshold",
        "18%": skb.Probability(0.18),
        "nearly sure": skb.Probability(0.99995),
        "shares": skb.Probability([0.2, 0.3, 0.5]),
        "by label": skb.Probability({"yes": 0.8, "no": 0.2}),
        "impossible class": skb.Probability([0, 0.5, 0.5]),
        "prior": DummyClassifier(),
        "uniform": DummyClassifier(strategy="uniform"),
        "commonest": DummyClassifier(strategy="most_frequent"),
        "stratified": DummyClassifier(strategy="stratified"),
        "median": DummyRegressor(strategy="median"),
        "quantile": DummyRegressor(strategy="quantile", quantile=0.25),
        "negative": DummyRegressor(strategy="constant", constant=-1),
        "number": 0.4,
        "centred": [0.2, 0.1, -0.3],
        "far": [20, 10, -30],
        "uncentred": [0.2, 0.3, 0.5],
        "unknown": "mean",
        "none": None,
    }
    settings = [
        ("logistic", "binary", "logit"),
        ("logistic", "binary", "probability"),
        ("logistic", "classes", "logit"),
        ("logistic", "classes", "probability"),
        ("svm", "binary", "margin"),
        ("poisson", "amounts", "log"),
        ("ridge", "named outputs", "response"),
    ]
    for (model, target, scale), name in product(settings, references):
        call = partial(fitted, model, target, references[name], scale=scale)
        yield f"f0/{name}/{model}/{target}/{scale}", call

    thresholded = [name for name in MODELS if name.startswith(("fixed", "tuned"))]
    for model, scale in product(thresholded, ("logit", "probability", "margin")):
        call = partial(fitted, model, "binary", "threshold", scale=scale)
        yield f"f0/threshold/{model}/{scale}", call

    populations = {
        "all": {},
        "weighted": {"sample_weight": DATA.weights},
        "subgroup": {"subgroup": DATA.classes != 1},
    }
    for name, smoothing in product(populations, (None, 20)):
        options = {"metadata": populations[name], "smoothing": smoothing, "size": 40}
        call = partial(fitted, "logistic", "classes", "mean_outcome", **options)
        yield f"f0/{name}/smoothing {smoothing}", call
    for target in ("none", "binary", "labels"):
        yield f"f0/frozen/{target}", partial(fitted, "frozen", target, "mean_outcome")
    yield "f0/text", partial(fitted, "frozen ridge", "binary", "mean_outcome")
    for value in (1.2, [0.2, 0.2], {}, [0.25, 0.75], {"a": 1}, 1):
        yield f"f0/Probability({value})", partial(probability, value)


def probability(value):
    result = skb.Probability(value)
    return repr(result), hash(result) == hash(skb.Probability(value))


# Explanations


def shap_values(explanation):
    names = ("values", "base_values", "feature_names", "output_names", "route")
    return {name: getattr(explanation, name) for name in names}


def explained(model, target, **options):
    reference = fit(model, target, X=FRAME, size=12, **options)
    reference = pickle.loads(pickle.dumps(reference))
    groupings = [None, *({"pair": pair} for pair in product("ab", "cd")), None]
    results = [reference.explain(FRAME[5:7], features=group) for group in groupings]
    return list(map(shap_values, results))


def reasons(model, target, **options):
    return fit(model, target, size=12).reasons(DATA.X[:3], **options)


def explained_by_model(model, target, read):
    """Explain twice against the outputs that `read` takes from a fitted model."""
    model = MODELS[model]().fit(DATA.X, TARGETS[target])
    outputs = read(model)
    result = skb.background(
        outputs, outputs.mean(axis=0), DATA.X, weighting="calibrated", size=12
    )
    if hasattr(model, "get_booster"):
        model = model.get_booster()
    return [shap_values(result.explain(model, DATA.X[:2])) for _ in range(2)]


def explained_by_function(function):
    result = skb.background(FRAME[["a", "b"]], 0, FRAME, size=12)
    return shap_values(result.explain(function, FRAME[:2]))


def texts(*steps):
    words = np.random.default_rng(0).choice(["good", "bad", "so", "very"], (300, 6))
    rows = [" ".join(row) for row in words]
    liked = [row.count("good") > row.count("bad") for row in rows]
    model = make_pipeline(*steps, LogisticRegression())
    reference = skb.ReferenceBackground(model, f0="threshold", size=20)
    return reference.fit(rows, liked).reasons(rows[:2])


def masker(X):
    return fit("ridge", "values", X=X, weighting="equal").masker().data


def explanation_cases():
    for model, target in [
        ("ridge", "named outputs"),
        ("logistic", "binary"),
        ("logistic", "classes"),
        ("forest", "binary"),
        ("lightgbm", "coded"),
    ]:
        yield f"explain/{model}/{target}", partial(explained, model, target)
    yield "explain/function", partial(explained, "ridge", "values", scale=first_columns)

    settings = [
        ("logistic", "binary"),
        ("logistic", "classes"),
        ("ridge", "values"),
        ("ridge", "named outputs"),
    ]
    for (model, target), output in product(settings, (None, "no", "yes", "v", 0, 2, 7)):
        call = partial(reasons, model, target, output=output)
        yield f"reasons/{model}/{target}/{output}", call
    for option in ("top", "n_jobs", "n_permutations"):
        yield f"reasons/no {option}", partial(reasons, "ridge", "values", **{option: 0})

    readings = {
        "margin": ("logistic", "coded", lambda m: m.decision_function(DATA.X)),
        "probabilities": ("logistic", "coded", lambda m: m.predict_proba(DATA.X)),
        "log": ("poisson", "amounts", lambda m: np.log(m.predict(DATA.X))),
        "booster": ("xgboost", "coded", lambda m: m.predict_proba(DATA.X)[:, 1]),
        "unrelated": ("bayes", "binary", lambda m: DATA.signal),
    }
    for name, reading in readings.items():
        yield f"by model/{name}", partial(explained_by_model, *reading)
    yield "by function", partial(explained_by_function, lambda X: X[["b", "a"]])
    yield "by no model", partial(explained_by_function, 3)
    yield "texts", partial(texts, CountVectorizer())
    yield "masker/dense", partial(masker, DATA.X)
    yield "masker/sparse", partial(masker, sparse.csr_matrix(DATA.X))


def cases():
    yield from stored_cases()
    yield from input_cases()
    yield from scale_cases()
    yield from f0_cases()
    yield from explanation_cases()
