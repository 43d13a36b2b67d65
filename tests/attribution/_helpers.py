"""Shapley values from their definition, and a table with every kind of column."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_baseline import ReferenceBackground

pd = pytest.importorskip("pandas")
pytest.importorskip("shap")

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * X[:, 3] + 0.3 * rng.normal(size=300)
TARGETS = {
    "number": np.exp(SIGNAL / 3),
    "two numbers": np.column_stack([SIGNAL, X[:, 1] ** 2]),
    "binary": (SIGNAL > 0.3).astype(int),
    "classes": np.digitize(SIGNAL, [-0.5, 0.7]),
}
HOLED = np.where(np.arange(X.size).reshape(X.shape) % 7, X, np.nan)
FRAME = pd.DataFrame(
    {
        "town": np.array(["Rye", "Ely", "Åre", "Hove"])[
            np.digitize(X[:, 0], [-1, 0, 1])
        ],
        "age": np.round(40 + 10 * HOLED[:, 1]),
        "kind": np.array(["own", "rent", "other"])[np.digitize(X[:, 2], [0, 1.5])],
        "debt": np.exp(X[:, 3]),
    },
    index=np.arange(300)[::-1] // 2,
)


def fit(model, X, y, **options):
    options = {"f0": "mean_score", "weighting": "calibrated", "size": 20} | options
    return ReferenceBackground(model, **options).fit(X, y)


def make(family, target="number", **options):
    kind = "Regressor" if "number" in target else "Classifier"
    module, prefix, defaults = {
        "forest": ("sklearn.ensemble", "RandomForest", {"n_estimators": 4}),
        "boosting": ("sklearn.ensemble", "GradientBoosting", {"n_estimators": 4}),
        "histogram": ("sklearn.ensemble", "HistGradientBoosting", {"max_iter": 6}),
        "lightgbm": (
            "lightgbm",
            "LGBM",
            {"n_estimators": 6, "verbose": -1, "n_jobs": 1},
        ),
        "xgboost": ("xgboost", "XGB", {"n_estimators": 6, "n_jobs": 1}),
        "catboost": (
            "catboost",
            "CatBoost",
            {
                "iterations": 6,
                "verbose": 0,
                "thread_count": 1,
                "allow_writing_files": False,
            },
        ),
    }[family]
    model = getattr(pytest.importorskip(module), prefix + kind)
    return model(random_state=0, **(defaults | options))


def shapley(score, background, row, owners=None):
    """Return the values for a table of one row, from every subset of the features."""
    rows, weights = background.rows, background.weights
    owners = np.arange(row.shape[1]) if owners is None else np.array(owners)
    n = owners.max() + 1
    subsets = list(itertools.product([False, True], repeat=n))
    taken = np.repeat(subsets, len(weights), axis=0)[:, owners]
    sources = np.where(taken, -1, np.tile(range(len(weights)), len(subsets))[:, None])
    if isinstance(rows, pd.DataFrame):
        both = pd.concat([rows, row])
        mixed = pd.DataFrame(
            {
                name: both[name].iloc[at].reset_index(drop=True)
                for name, at in zip(both, sources.T, strict=True)
            }
        )
    else:
        mixed = np.take_along_axis(np.vstack([rows, row]), sources, axis=0)
    outputs = np.split(np.asarray(score(mixed), dtype=float), len(subsets))
    worth = {s: weights @ output for s, output in zip(subsets, outputs, strict=True)}
    return np.array(
        [
            sum(
                (worth[(*s[:j], True, *s[j + 1 :])] - worth[s])
                / (n * math.comb(n - 1, sum(s)))
                for s in subsets
                if not s[j]
            )
            for j in range(n)
        ]
    )


def by_definition(reference, row, owners=None):
    row = row if row.ndim == 2 else row[None]
    return shapley(reference.model_output, reference.background_, row, owners)


def check(reference, rows, route, atol=1e-11, features=None, owners=None):
    """Check the route taken, the values, and that they add up."""
    explanation = reference.explain(rows, features=features)
    assert explanation.route == route, explanation.route_reason
    uses_structure = route in ("linear", "tree", "sum")
    assert (explanation.route_reason is None) == uses_structure
    expected = [
        by_definition(reference, rows[i : i + 1], owners) for i in range(len(rows))
    ]
    assert_allclose(explanation.values, expected, rtol=0, atol=atol)
    assert not explanation.error_std.any()
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, reference.model_output(rows), atol=1e-10)
    return explanation
