"""Data and models as users hold them, and options that make no sense."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info

from sklearn_baseline import Probability, ReferenceBackground, background
from sklearn_baseline.exceptions import NeutralityWarning

from ._helpers import centred, data, fit

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.NeutralityWarning"
)
X = np.random.default_rng(0).normal(5, 2, size=(300, 3))
Y = X @ [1, 2, 3] + X[:, 0] * X[:, 1]


def codes(found):
    return [note.code for note in found.diagnostics.notes]


class ReusesItsBuffer(Ridge):
    def predict(self, X):
        if not hasattr(self, "buffer_"):
            self.buffer_ = np.empty(10**5)
        self.buffer_[: len(X)] = super().predict(X)
        return self.buffer_[: len(X)]


def scaled(model, copy):
    return make_pipeline(StandardScaler(copy=copy), model)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
@pytest.mark.parametrize(
    ("careless", "careful"),
    [
        (LinearRegression(copy_X=False), LinearRegression()),
        (ReusesItsBuffer(), Ridge()),
        *(
            (scaled(model, False), scaled(model, True))
            for model in (Ridge(), DecisionTreeRegressor(random_state=0), SVR())
        ),
    ],
)
def test_models_that_write_into_their_input_or_output(careless, careful, container):
    rows, y = container(X.copy()), Y.copy()
    ours, theirs = (
        ReferenceBackground(model, f0="mean_outcome", size=20).fit(rows, y)
        for model in (careless, careful)
    )
    first = ours.model_output(rows)
    for _ in range(2):
        found, expected = ours.reasons(rows[:3]), theirs.reasons(rows[:3])
        assert_allclose(found["contribution"], expected["contribution"], atol=1e-9)
    assert_allclose(first, theirs.model_output(rows))
    assert_allclose(ours.f0_, Y.mean())
    assert_array_equal(ours.background_.rows, X[theirs.background_.indices])
    assert_array_equal(rows, X)
    assert_array_equal(y, Y)


def test_a_function_that_writes_into_its_input():
    pytest.importorskip("shap")

    def doubled(X):
        X *= 2
        return X[:, 0]

    rows, found = X[:2].copy(), background(2 * X[:, 0], 10, X, weighting="calibrated")
    assert_allclose(found.explain(doubled, rows).values[:, 0], 2 * X[:2, 0] - 10)
    assert_array_equal(rows, X[:2])


@pytest.mark.parametrize("name", ["y", "sample_weight", "subgroup"])
def test_an_index_in_another_order_is_paired_by_position_with_a_warning(name):
    frame = pd.DataFrame(X)
    given = {
        "y": pd.Series(Y),
        "sample_weight": frame[0].abs(),
        "subgroup": frame[1] > 4,
    }
    reference = ReferenceBackground(Ridge(), f0="mean_score")
    expected = reference.fit(frame, **given).background_
    assert codes(expected) == []
    given[name] = given[name].set_axis(frame.index[::-1])
    with pytest.warns(UserWarning, match=f"{name} has the index labels of X"):
        found = reference.fit(frame, **given).background_
    assert codes(found) == ["index_order_differs"]
    assert_array_equal(found.indices, expected.indices)
    with pytest.warns(UserWarning, match="paired by position"):
        found = background(given.pop("y"), Y.mean(), frame, **given)
    assert codes(found) == ["index_order_differs"]


def test_named_outputs_and_columns_are_matched_by_name():
    pytest.importorskip("shap")
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    f0, model = pd.Series({"b": 6.0, "a": 4.0}), Ridge()
    reference = fit(model, frame, Y, f0=f0, scale=lambda _, X: X[["a", "b"]])
    assert_array_equal(reference.f0_, [4, 6])
    found = background(frame[["a", "b"]], f0, frame, weighting="calibrated")
    explanation = found.explain(lambda X: X[["b", "a"]], frame[:1])
    assert_allclose(explanation.values[0, :2], np.diag(X[0, :2] - [4, 6]), atol=1e-9)
    reference = fit(model, frame, Y, scale=lambda _, X: X.iloc[:, 0])
    assert_allclose(reference.model_output(frame.iloc[:, ::-1]), frame["a"])


def test_labels_from_cut():
    y = pd.cut(pd.Series(Y), [-99, 60, 999])
    reference = fit(LogisticRegression(), X, y, f0="mean_outcome")
    assert_allclose(reference.f0_, np.log((Y > 60).sum() / (Y <= 60).sum()))
    assert "chance of '(60, 999]'" in reference.background_.diagnostics.question


def third_party(name):
    if name == "catboost":
        options = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        return pytest.importorskip("catboost").CatBoostClassifier(5, **options)
    if name == "imblearn":
        pytest.importorskip("imblearn", exc_type=ImportError)
        sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
        steps = (StandardScaler(), sampler, LogisticRegression())
        return pytest.importorskip("imblearn.pipeline").make_pipeline(*steps)
    space = {"C": pytest.importorskip("optuna.distributions").FloatDistribution(1, 2)}
    model = LinearSVC() if name == "optuna margin" else LogisticRegression()
    search = pytest.importorskip("optuna_integration").OptunaSearchCV
    return search(model, space, cv=2, n_trials=1, random_state=0)


@pytest.mark.filterwarnings("ignore:OptunaSearchCV is experimental")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["catboost", "imblearn", "optuna", "optuna margin"])
def test_third_party_models(name, n_classes):
    pytest.importorskip("shap")
    X, y = data(n_classes)
    reference = fit(
        third_party(name), X, y, "threshold" if n_classes == 2 else "mean_score"
    )
    assert reference.scale_ == ("margin" if "margin" in name else "logit")
    if reference.scale_ == "logit":
        logs = np.log(reference.predict_proba(X))
        expected = logs[:, 1] - logs[:, 0] if n_classes == 2 else centred(logs)
        assert_allclose(reference.model_output(X), expected, atol=1e-8)
    assert reference.explain(X[:2]).route == (
        "tree" if name == "catboost" else "linear"
    )
    assert len(reference.reasons(X[:2])) == 8


@pytest.mark.parametrize("is_fitted", [False, True])
def test_an_interrupted_fit_changes_nothing(is_fitted, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    reference = ReferenceBackground(Ridge(), f0="mean_score")
    before = dict(vars(reference.fit(X, Y) if is_fitted else reference))
    monkeypatch.setattr("sklearn_baseline._reference._background.whiten", interrupt)
    with pytest.raises(KeyboardInterrupt):
        reference.fit(X[:, :2], -Y)
    assert vars(reference).keys() == before.keys()
    assert all(vars(reference)[name] is before[name] for name in before)


def test_threads_share_a_reference_and_change_no_global_state(monkeypatch):
    reference = fit(DecisionTreeRegressor(random_state=0), X, Y)
    expected = fit(DecisionTreeRegressor(random_state=0), X, Y).reasons(X)
    pools, entered = threadpool_info(), []
    enter = warnings.catch_warnings.__enter__

    # scikit-learn's own checks do use catch_warnings, so only our calls are counted.
    def watched(self):
        entered.append(sys._getframe(1).f_globals["__name__"])
        return enter(self)

    monkeypatch.setattr(warnings.catch_warnings, "__enter__", watched)
    fit(Ridge(), X, Y)
    with ThreadPoolExecutor(4) as pool:
        assert all(map(expected.equals, pool.map(reference.reasons, [X] * 4)))
    assert not [name for name in entered if name.startswith("sklearn_baseline")]
    assert threadpool_info() == pools


def test_two_hundred_outputs_get_a_background():
    outputs = np.random.default_rng(0).normal(size=(5000, 200))
    with pytest.warns(NeutralityWarning, match="'calibrated' meets it exactly"):
        background(outputs, 0, outputs)
    assert background(outputs, 0, outputs, weighting="calibrated").diagnostics.neutral


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 1e308}, "bandwidth must lie between"),
        ({"bandwidth": 1e-308}, "bandwidth must lie between"),
        ({"smoothing": 10**400}, "smoothing must lie between"),
        ({"size": 10**5000}, "size must be at most"),
        ({"size": list(range(9999))}, "size must be a positive integer"),
        ({"f0": 1e308}, "Check f0"),
        ({"f0": ["a"] * 9999}, "f0 must be one of"),
        ({"f0": np.full(9999, np.nan).tolist()}, "f0 must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_absurd_options_get_a_short_plain_error(options, message):
    options = {"f0": "mean_score", "weighting": "calibrated"} | options
    with pytest.raises(ValueError, match=message) as caught:
        ReferenceBackground(Ridge(), **options).fit(X, Y)
    assert len(str(caught.value)) < 300


def test_absurd_data_gets_a_plain_error():
    with pytest.raises(ValueError, match="Rescale the weights"):
        background(Y, 50, X, sample_weight=np.full(300, 1e308))
    with pytest.raises(ValueError, match="use other units"):
        background(1e300 * Y, 0, X)


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (Y > 50, ["hard_labels"]),
        (np.digitize(Y, [40, 60]), ["hard_labels"]),
        (np.eye(3)[np.digitize(Y, [40, 60])], ["hard_labels"]),
        (X - 5, ["uncentred_logits"]),
        (log_softmax(X, axis=1), ["uncentred_logits"]),
        (centred(X), []),
        (np.exp(log_softmax(X, axis=1)), []),
        (X + 99, []),
        (Y.round(), []),
    ],
)
def test_outputs_on_a_doubtful_scale_are_noted(outputs, expected):
    found = background(outputs, outputs.mean(axis=0), X, weighting="calibrated")
    assert [code for code in codes(found) if code != "background_thinned"] == expected


@pytest.mark.parametrize(
    ("f0", "words"),
    [
        (0.1, "logit of class 'b' rather than cases near a 10% chance of 'b' (-2.197"),
        (0.8, "an 80% chance"),
        (0.18, "an 18% chance"),
        ([0.5, 0.3, 0.2], "chances of 50% for 'a', 30% for 'b' and 20% for 'c'"),
    ],
)
def test_the_question_is_in_the_users_terms(f0, words):
    X, y = data(3 if np.ndim(f0) else 2)
    reference = fit(LogisticRegression(), X, y, Probability(f0))
    assert words in reference.background_.diagnostics.question


def test_a_probability_of_many_classes_prints_whole():
    assert repr(Probability([0.05] * 20)) == f"Probability({[0.05] * 20})"
