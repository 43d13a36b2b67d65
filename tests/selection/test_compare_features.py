"""Each feature's gain is that of really dropping it, and no failure is a verdict."""

import json
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import ExtraTreeRegressor

from sklearn_baseline import FeatureComparison, Note, compare_features

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
Y = 1 + 0.5 * X[:, 0] + 0.75 * X[:, 1] + rng.normal(size=400)
CV = KFold(4, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"
QUICK = {"n_resamples": 499, "random_state": 0}
OPTIONS = {"cv": CV, **QUICK}


def dropping(columns, model, y=Y, **options):
    """Return the gain that scikit-learn finds when the columns are really dropped."""
    options = {"cv": CV, "scoring": MSE} | options
    whole = cross_val_score(model, X, y, **options)
    without = cross_val_score(model, np.delete(X, columns, axis=1), y, **options)
    return pytest.approx(np.mean(whole - without), abs=1e-5)


def codes(result):
    return [note.code for note in result.notes]


@pytest.fixture(scope="module")
def result():
    return compare_features(Ridge(), X, Y, scoring=MSE, margin=0.05, **OPTIONS)


def test_the_gains_and_their_verdicts(result):
    assert list(result) == ["x1", "x0", "x2"]
    assert (result.useful, result.dispensable) == (("x1", "x0"), ("x2",))
    for column in range(3):
        comparison = result[f"x{column}"]
        assert comparison.difference.estimate == dropping(column, Ridge())
        assert list(comparison.baselines) == [f"the model without x{column}"]
        assert codes(comparison) == ["allows_for_features"]
        # Three tests count as up to five where the fold factor is measured.
        assert 0.025 / 5 <= comparison.results[0].tail < 0.025 / 3


@pytest.mark.parametrize("container", [np.ndarray.tolist, sparse.coo_matrix])
def test_any_container_gives_that_gain(container):
    result = compare_features(Ridge(), container(X), Y, scoring=MSE, only=0, **OPTIONS)
    assert result["x0"].difference.estimate == dropping(0, Ridge())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_that_picks_columns_by_name(library):
    columns = {"size": np.exp(X[:, 0]), "kind": np.where(X[:, 1] > 0, "a", "b")}
    table = pytest.importorskip(library).DataFrame(columns)
    steps = {
        "size": (FunctionTransformer(np.log), ["size"]),
        "kind": (OneHotEncoder(), ["kind"]),
    }

    def pipeline(*names):
        chosen = [steps[name] for name in names]
        return make_pipeline(make_column_transformer(*chosen), Ridge())

    try:
        pipeline("size").fit(table, Y)
    except AttributeError:
        pytest.skip("this scikit-learn cannot pick the columns of this polars")
    result = compare_features(
        pipeline("size", "kind"), table, Y, scoring=MSE, **OPTIONS
    )
    for removed, kept in [("size", "kind"), ("kind", "size")]:
        expected = cross_val_score(pipeline(kept), table, Y, cv=CV, scoring=MSE).mean()
        assert result[removed].baseline.estimate == pytest.approx(expected)
    assert all((np.asarray(table[name]) == columns[name]).all() for name in columns)


@pytest.mark.parametrize(
    ("cv", "ours", "theirs"),
    [
        (GroupKFold(4), *[{"groups": np.arange(400) // 10}] * 2),
        (TimeSeriesSplit(3), {"periods": np.arange(400)}, {}),
    ],
)
def test_groups_periods_and_joined_columns(cv, ours, theirs):
    options = {"cv": cv, "scoring": MSE, "features": {"both": ["x0", 1]}}
    result = compare_features(Ridge(), X, Y, **options, **ours, **QUICK)
    assert (list(result), result.useful) == (["both", "x2"], ("both",))
    gain = result["both"].difference.estimate
    assert gain == dropping([0, 1], Ridge(), cv=cv, **theirs)
    assert result.procedure.resampling == ("groups" if theirs else "blocks")


def test_a_scorer_that_copies_x_cannot_show_the_feature_to_the_model():
    def scorer(model, X, y):
        return -np.mean((model.predict(X.copy()) - y) ** 2)

    def squared(X):
        return np.column_stack([X, X[:, 1] * X[:, 0]])

    # The product repeats x0 once x1 is constant, and must not bring x1 back.
    model = make_pipeline(FunctionTransformer(squared), LinearRegression())
    options = {"only": "x1", "cv": CV, "n_resamples": 49, "fold_factor": 1.2}
    result = compare_features(model, X, Y, scoring=scorer, **options)
    expected = cross_val_score(LinearRegression(), X[:, [0, 2]], Y, cv=CV, scoring=MSE)
    assert result["x1"].baseline.estimate == pytest.approx(expected.mean())


def test_dispensable_needs_a_margin_on_every_metric():
    scoring = ["neg_log_loss", "accuracy"]
    model = LogisticRegression()
    for margin, dispensable in [(0.1, ("x2",)), ({"neg_log_loss": 0.1}, ())]:
        result = compare_features(
            model, X, Y > 1, scoring=scoring, margin=margin, only="x2", **OPTIONS
        )
        assert result.dispensable == dispensable
    assert result.undecided == ("x2",)


@pytest.mark.parametrize("code", ["too_few_units", "one_class_folds"])
def test_a_verdict_in_doubt_is_not_dispensable(result, code):
    comparison = result["x2"]
    doubted = replace(comparison.results[0], notes=(Note("Doubt.", code),))
    in_doubt = ("x2", replace(comparison, results=(doubted,)))
    assert FeatureComparison(feature_results=(in_doubt,)).undecided == ("x2",)


def test_segments_share_the_family():
    region = np.repeat(["north", "south"], 200)
    y = Y + X[:, 2] * (region == "north")
    result = compare_features(Ridge(), X, y, segments=region, **OPTIONS)
    segments = result["x2"].segments
    assert segments["north"].beats_baseline and not segments["south"].beats_baseline
    assert segments["north"].baseline_name == "the model without x2"
    assert 0.025 / 6 <= segments["north"].results[0].tail < 0.025 / 4
    assert FeatureComparison.from_json(result.to_json()) == result


def test_seeds_depend_on_neither_the_workers_nor_the_other_features(capsys):
    joblib = pytest.importorskip("joblib")
    model = ExtraTreeRegressor(max_depth=4, random_state=0)
    result = compare_features(model, X, Y, **OPTIONS)
    with joblib.parallel_config("threading"):
        assert compare_features(model, X, Y, n_jobs=2, **OPTIONS) == result
    alone = compare_features(model, X, Y, only=["x2"], verbose=1, **OPTIONS)
    assert alone["x2"].difference.estimate == result["x2"].difference.estimate
    assert "Fitting 2 estimator(s)" in capsys.readouterr().out
    assert result.procedure.reseeded and model.random_state == 0

    seeded = compare_features(model, X, Y, only=2, scoring=MSE, reseed=False, **OPTIONS)
    expected = cross_val_score(model, X, Y, cv=CV, scoring=MSE).mean()
    assert seeded["x2"].model.estimate == pytest.approx(expected)


class Lucky(RegressorMixin, BaseEstimator):
    """Ignores the values, and errs by an amount that its seed decides."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        constant = np.flatnonzero(np.ptp(X, axis=0) == 0) + 1
        self.error_ = np.random.default_rng([self.random_state, *constant]).normal()
        return self

    def predict(self, X):
        return np.full(len(X), 1 + self.error_)


def test_luck_in_fitting_is_no_gain():
    wide = np.random.default_rng(1).normal(size=(400, 12))
    model = Lucky(random_state=1)
    assert compare_features(model, wide, Y, reseed=False, **OPTIONS).useful
    assert not compare_features(model, wide, Y, **OPTIONS).useful
    one_split = compare_features(model, wide, Y, cv=0.5, only=0, **QUICK)
    assert "luck_uncounted" in codes(one_split["x0"])


class Fussy(Ridge):
    """Misbehaves when its first column is constant, and counts its fits."""

    n_fits = 0
    fault = None

    def fit(self, X, y):
        type(self).n_fits += 1
        self.is_upset_ = np.ptp(X[:, 0]) == 0
        if self.is_upset_ and self.fault == "raises":
            raise ZeroDivisionError("no spread")
        return super().fit(X, y)

    def predict(self, X):
        if self.is_upset_ and self.fault:
            return np.full(len(X), self.fault)
        return super().predict(X)


@pytest.mark.parametrize("fault", ["raises", np.nan, -1.0])
def test_a_failure_is_no_verdict(monkeypatch, fault):
    monkeypatch.setattr(Fussy, "fault", fault)
    options = {"scoring": "neg_mean_poisson_deviance", **OPTIONS}
    with pytest.warns(FitFailedWarning, match="x0"):
        result = compare_features(Fussy(), X, Y + 10, **options)
    assert (list(result), list(result.failed)) == (["x1", "x2"], ["x0"])
    assert result.useful == ("x1",) and codes(result) == ["failed_features"]
    assert "1 more could not be judged" in " ".join(str(result).split())
    assert FeatureComparison.from_json(result.to_json()) == result
    with pytest.raises(KeyError, match="failed without 'x0'"):
        result["x0"]
    with pytest.raises(ValueError):
        compare_features(Fussy(), X, Y + 10, only="x0", **options)


def test_the_work_and_the_memory(monkeypatch):
    monkeypatch.setattr(Fussy, "n_fits", 0)
    compare_features(Fussy(), X, Y, **OPTIONS)
    assert Fussy.n_fits == (1 + 3) * (4 + 3)  # on the folds, and on thirds

    wide = np.random.default_rng(2).normal(size=(400, 400))
    peaks = []
    for n_features in (1, 12):
        tracemalloc.start()
        compare_features(Lucky(), wide, Y, only=range(n_features), **OPTIONS)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < wide.nbytes


def test_copies_are_named_and_joining_them_shows_their_worth():
    copied = np.column_stack([X, 2 * X[:, 1]])
    result = compare_features(Ridge(), copied, Y, margin=0.02, **OPTIONS)
    assert {"x1", "x3"} <= set(result.dispensable)
    assert result.overlaps == (("x1", "x3"),)
    (note,) = result.notes
    assert note.code == "features_overlap" and note in result["x3"].notes
    assert "features={'x1 + x3': ['x1', 'x3']}" in note
    assert "It can do without x2." in " ".join(str(result).split())

    joined = compare_features(Ridge(), copied, Y, features={"x": [1, 3]}, **OPTIONS)
    assert joined.useful == ("x", "x0") and not joined.notes
    assert compare_features(Ridge(), copied, Y, only="x1", **OPTIONS).overlaps


FITTED = LogisticRegression().fit(X, Y > 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": FrozenEstimator(FITTED)}, "A frozen model"),
        ({"estimator": CalibratedClassifierCV(FrozenEstimator(FITTED))}, "A frozen"),
        ({"estimator": cross_validate(Ridge(), X, Y)}, "result of cross_validate"),
        ({"estimator": [Ridge()]}, "takes one estimator"),
        ({"estimator": QuadraticDiscriminantAnalysis()}, "reg_param"),
        ({"estimator": SVR(kernel="precomputed")}, "precomputed"),
        ({"X": ["some text"] * 400}, "not a table"),
        ({"X": X[:, 0]}, "not a table"),
        ({"only": []}, "only is empty"),
        ({"only": ["x9"]}, "not a feature"),
        ({"only": 0, "features": {"a": [0, 1]}}, "part of the feature 'a'"),
        ({"features": ["x0"]}, "must map a name"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare_features(**{"estimator": Ridge(), "X": X, "y": Y > 1} | arguments)


def test_every_output(result):
    assert pickle.loads(pickle.dumps(result)) == result
    assert FeatureComparison.from_json(result.to_json()) == result
    with pytest.raises(TypeError, match="useful"):
        bool(result)
    pytest.importorskip("pandas")
    frame = result.to_frame().set_index("feature")
    assert frame.loc["x0", "difference_low"] == result["x0"].difference.low
    assert frame["dispensable"].tolist() == [False, False, True]

    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = result.plot(figure.subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == list(result)


@pytest.mark.parametrize("damage", [{"version": 2}, {"feature_results": []}])
def test_damaged_json_is_refused(result, damage):
    text = json.dumps(json.loads(result.to_json()) | damage)
    with pytest.raises(ValueError, match="damaged"):
        FeatureComparison.from_json(text)


def test_names_stay_text():
    name = "<b>50%|$x$_\n"
    copied = np.column_stack([X, X[:, 0]])
    result = compare_features(Ridge(), copied, Y, features={name: [0]}, **OPTIONS)
    assert name in result
    assert "<b>" not in result.to_html() and "<svg" in result.to_html()
    assert r"\<b\>50%\|\$x\$\_\\n" in result.to_markdown()
    assert r"50\%" in result.to_latex() and "50%" not in result.to_latex()
    assert r"<b>50%|$x$_\n" in str(result)
