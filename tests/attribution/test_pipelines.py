"""Exact routes through preprocessing, and columns that are explained as one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline._attribution import _sums

from ._helpers import FRAME, HOLED, SIGNAL, TARGETS, X, by_definition, check, fit, pd

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)
WORDS, NUMBERS = ["town", "kind"], ["age", "debt"]


def numbers(*steps):
    return make_pipeline(SimpleImputer(), *steps), NUMBERS


def one_hot(**options):
    return pre.OneHotEncoder(**options), WORDS


ENCODINGS = {
    "one-hot": by_column(one_hot(), numbers(pre.StandardScaler())),
    "sparse": by_column(one_hot(drop="first"), numbers(), sparse_threshold=1),
    "rare": by_column(one_hot(max_categories=3, drop="first"), numbers()),
    "target": by_column((pre.TargetEncoder(), WORDS), numbers(pre.PowerTransformer())),
    "bins": by_column(
        one_hot(), numbers(pre.KBinsDiscretizer([3, 4], strategy="uniform"))
    ),
    "splines": by_column(one_hot(), numbers(pre.SplineTransformer(include_bias=False))),
    "ufunc": by_column(one_hot(), numbers(pre.FunctionTransformer(np.log1p))),
    "indicator": by_column(
        one_hot(), (SimpleImputer(add_indicator=True), NUMBERS[::-1])
    ),
    "union": by_column(
        one_hot(), (make_union(SimpleImputer(), MissingIndicator()), NUMBERS)
    ),
    "selectors": by_column(
        (pre.OrdinalEncoder(), make_column_selector(dtype_exclude="number")),
        (SimpleImputer(), [False, True, False, False]),
        remainder="passthrough",
    ),
    "slices": by_column(
        (pre.OneHotEncoder(), slice(0, 3, 2)), ("passthrough", slice("debt", "debt"))
    ),
    "one column each": by_column(
        (CountVectorizer(analyzer="char"), "town"), (pre.PolynomialFeatures(3), [-1])
    ),
    "nested": make_pipeline(
        by_column(one_hot(sparse_output=False), numbers()).set_output(
            transform="pandas"
        ),
        "passthrough",
        by_column((pre.MinMaxScaler(), ["pipeline__debt"]), remainder="passthrough"),
        SelectKBest(k=6),
    ),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("route", ["linear", "tree"])
def test_preprocessing_that_keeps_columns_apart(encoding, route):
    model = LogisticRegression(max_iter=2000)
    if route == "tree":
        model = GradientBoostingClassifier(n_estimators=3, random_state=0)
    reference = fit(
        make_pipeline(ENCODINGS[encoding], model), FRAME, TARGETS["classes"]
    )
    assert check(reference, FRAME[4:6], route).feature_names == list(FRAME)


class RowScaler(pre.StandardScaler):
    def transform(self, X):
        return pre.normalize(X)


class ClippedRidge(Ridge):
    def predict(self, X):
        return super().predict(X).clip(max=50)


@pytest.mark.parametrize(
    "steps",
    [
        (SimpleImputer(), PCA(), Ridge()),
        (KNNImputer(), Ridge()),
        (SimpleImputer(), pre.PolynomialFeatures(), Ridge()),
        (SimpleImputer(), pre.FunctionTransformer(np.fliplr), Ridge()),
        (SimpleImputer(), RowScaler(), Ridge()),
        (SimpleImputer(), ClippedRidge()),
    ],
)
def test_anything_else_takes_a_general_route(steps):
    check(fit(make_pipeline(*steps), HOLED, SIGNAL), HOLED[:2], "enumeration")


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_an_imputer_that_drops_an_empty_column():
    rows = HOLED * [1, np.nan, 1, 1]
    model = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
    check(fit(model, rows, SIGNAL), rows[:2], "linear")


def test_a_wrong_lineage_is_not_trusted(monkeypatch):
    monkeypatch.setattr(_sums, "trace_features", lambda _, features, __: features[::-1])
    reference = fit(make_pipeline(pre.StandardScaler(), Ridge()), X, SIGNAL)
    check(reference, X[:2], "enumeration")


def test_a_frozen_search_with_columns_in_another_order_than_in_training():
    model = make_pipeline(ENCODINGS["one-hot"], DecisionTreeRegressor(random_state=0))
    search = GridSearchCV(model, {"decisiontreeregressor__max_depth": [4]}, cv=2)
    frame = FRAME.iloc[:, ::-1].assign(extra=1.0)
    check(
        fit(FrozenEstimator(search.fit(FRAME, SIGNAL)), frame, None), frame[:2], "tree"
    )


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (Ridge(), "linear"),
        (DecisionTreeRegressor(random_state=0), "tree"),
        (SVR(), "enumeration"),
    ],
)
def test_grouped_dummies_equal_the_column_behind_an_encoder(model, route):
    frame = FRAME[["town", "debt"]]
    dummies = pd.get_dummies(frame, dtype=float)
    encoder = ColumnTransformer(
        [("debt", "passthrough", ["debt"]), ("town", pre.OneHotEncoder(), ["town"])]
    )
    expected = by_definition(
        fit(make_pipeline(encoder, model), frame, SIGNAL), frame[:1]
    )
    features = {"town": list(dummies.columns[1:])}
    explanation = fit(model, dummies, SIGNAL).explain(dummies[:1], features=features)
    assert (explanation.route, explanation.feature_names) == (route, ["debt", "town"])
    assert_allclose(explanation.values[0], expected[::-1], atol=1e-9)
    assert explanation.display_data[0, 1] == f"town_{frame['town'].iloc[0]}"


def test_a_step_may_mix_the_columns_of_one_group():
    encoder = by_column((PCA(1), [0, 3]), remainder="passthrough")
    reference = fit(make_pipeline(encoder, DecisionTreeRegressor()), X, SIGNAL)
    found = check(
        reference, X[:2], "tree", features={"ends": [3, "x0"]}, owners=[0, 1, 2, 0]
    )
    assert found.feature_names == ["ends", "x1", "x2"]
    assert found.display_data[0, 0] == f"{X[0, 0]:g}, {X[0, 3]:g}"


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("n_groups", "route"), [(5, "enumeration"), (11, "sampling")])
def test_groups_on_the_general_routes(container, n_groups, route):
    wide = np.random.default_rng(0).normal(size=(200, 22)).clip(min=0)
    owners = np.arange(22) % n_groups
    features = {g: np.flatnonzero(owners == g) for g in range(n_groups)}
    model, y = SVR(gamma=0.2), wide[:, 0] * wide[:, 1]
    expected = by_definition(fit(model, wide[:60], y[:60], size=4), wide[99], owners)
    reference = fit(model, container(wide[:60]), y[:60], size=4)
    found = reference.explain(container(wide[99:100]), features=features)
    assert found.route == route
    assert (np.abs(found.values[0] - expected) <= 4 * found.error_std[0] + 1e-9).all()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (["x0", "x1"], "must map a name"),
        ({"a": ["x9"]}, "'x9', which is not a column"),
        ({"a": [4]}, "positions below 4"),
        ({"a": []}, "is empty"),
        ({"a": [0, 1], "b": [1]}, "'x1' is in two groups"),
        ({"x3": [0, 1]}, "Rename the group"),
    ],
)
def test_unclear_groups_are_refused(features, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(Ridge(), X, SIGNAL).explain(X[:1], features=features)
