"""The models, data and synthetic outputs that neutrality.py measures."""

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import datasets, ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from benchmarks.command import TINY, sized
from sklearn_baseline import Probability, ReferenceBackground

CANCER = datasets.load_breast_cancer(return_X_y=True)
DIABETES = datasets.load_diabetes(return_X_y=True)
DIGITS = datasets.load_digits(n_class=sized(10, tiny=3), return_X_y=True)
WINE = datasets.load_wine(return_X_y=True)
if TINY:  # an exact explanation of the SVR tries every subset of the features
    DIABETES = DIABETES[0][:, :4], DIABETES[1]

N_TREES = sized(30, tiny=3)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())
NETWORK = make_pipeline(
    StandardScaler(), MLPClassifier((30,), max_iter=sized(200, tiny=10), random_state=0)
)
FOREST = ensemble.RandomForestClassifier(sized(100, tiny=10), random_state=0)
XGBOOST = XGBClassifier(n_estimators=N_TREES, n_jobs=1)
LIGHTGBM = {"n_estimators": N_TREES, "n_jobs": 1, "verbose": -1}


def outputs_and_f0(model, data, f0="mean_score"):
    reference = ReferenceBackground(model, f0=f0, weighting="kernel").fit(*data)
    return reference.model_output(data[0]), reference.f0_


def continuous_cases():
    """Yield a name, the outputs, f0 and the background's size."""
    for name, model, data, f0, size in [
        ("Diabetes, ridge, 140", Ridge(), DIABETES, 140, 100),
        (
            "Diabetes, LightGBM, mean",
            LGBMRegressor(**LIGHTGBM),
            DIABETES,
            "mean_score",
            100,
        ),
        ("Cancer, logistic, threshold", LOGISTIC, CANCER, "threshold", 100),
        ("Cancer, XGBoost, 30%", XGBOOST, CANCER, Probability(0.3), 100),
        ("Wine, logistic, prior", LOGISTIC, WINE, "mean_outcome", 50),
        ("Digits, logistic, prior", LOGISTIC, DIGITS, "mean_outcome", 200),
        ("Digits, network, mean", NETWORK, DIGITS, "mean_score", 100),
        (
            "Digits, LightGBM, mean",
            LGBMClassifier(**LIGHTGBM),
            DIGITS,
            "mean_score",
            100,
        ),
    ]:
        yield name, *outputs_and_f0(model, data, f0), size
    rng = np.random.default_rng(0)
    for n_rows, n_outputs in [(10**6, 1), (20_000, 3), (100_000, 10), (5_000, 20)]:
        n_rows = sized(n_rows, tiny=1000)
        outputs = rng.normal(size=(n_rows, n_outputs))
        yield f"Normal, {n_rows:,} × {n_outputs}", outputs, np.full(n_outputs, 0.3), 100
    yield (
        "Log-normal, 20,000 × 5",
        rng.lognormal(size=(20_000, 5)),
        np.full(5, 2.0),
        100,
    )


def tied_cases():
    """Yield a name and the outputs."""
    for name, model, data in [
        ("Diabetes, stump", DecisionTreeRegressor(max_depth=1), DIABETES),
        ("Diabetes, tree of depth 2", DecisionTreeRegressor(max_depth=2), DIABETES),
        ("Diabetes, tree of depth 3", DecisionTreeRegressor(max_depth=3), DIABETES),
        ("Cancer, neighbours", KNeighborsClassifier(), CANCER),
        ("Cancer, forest", FOREST, CANCER),
        (
            "Wine, tree of depth 2",
            DecisionTreeClassifier(max_depth=2, random_state=0),
            WINE,
        ),
        (
            "Digits, tree of depth 3",
            DecisionTreeClassifier(max_depth=3, random_state=0),
            DIGITS,
        ),
        ("Digits, full tree", DecisionTreeClassifier(random_state=0), DIGITS),
        ("Digits, neighbours", KNeighborsClassifier(), DIGITS),
    ]:
        yield name, outputs_and_f0(model, data)[0]
    rng = np.random.default_rng(0)
    for share in (0.5, 0.1):
        outputs = (rng.random(20_000) < share) + 0.02 * rng.normal(size=20_000)
        yield f"Two modes, {share:.0%} in one", outputs


def random_problem(seed):
    """Return outputs, and an f0 that is a weighted mean of them."""
    rng = np.random.default_rng(seed)
    shape = n_rows, n_outputs = rng.integers(50, 2000), rng.integers(1, 21)
    outputs = [
        rng.normal(size=shape),
        rng.standard_t(2, size=shape),
        rng.lognormal(size=shape),
        rng.integers(3, size=shape),
        rng.normal(size=shape) + 20 * (rng.random((n_rows, 1)) < 0.2),
    ][seed % 5] @ rng.normal(size=(n_outputs, n_outputs))
    outputs *= 10 ** rng.uniform(-8, 8)
    return outputs, rng.dirichlet(np.full(n_rows, 10 ** rng.uniform(-3, 1))) @ outputs


def explained_models():
    """Yield a name, the model, X, y and f0."""
    boosting = ensemble.HistGradientBoostingRegressor(max_iter=N_TREES)
    yield "Diabetes, ridge", Ridge(), *DIABETES, 140
    yield "Diabetes, histogram boosting", boosting, *DIABETES, "mean_outcome"
    yield "Diabetes, SVR", SVR(), *DIABETES, "mean_score"
    yield "Cancer, forest", FOREST, *CANCER, "threshold"
    yield "Cancer, XGBoost", XGBOOST, *CANCER, Probability(0.3)
    yield "Cancer, network", NETWORK, *CANCER, "mean_outcome"
    yield "Cancer, SVC", make_pipeline(StandardScaler(), SVC()), *CANCER, "threshold"
    yield "Wine, LightGBM", LGBMClassifier(**LIGHTGBM), *WINE, "mean_score"
    yield "Digits, logistic", LOGISTIC, *DIGITS, "mean_outcome"
    yield "Digits, network", NETWORK, *DIGITS, "mean_score"
