"""Where a model should be and none is, the error says so."""

import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_baseline import (
    BaselineComparator,
    ReferenceBackground,
    compare_models,
    compare_search,
    make_baseline_scorer,
)
from sklearn_baseline._utils._layers import innermost, layers

X, y = make_regression(60, 3, noise=30, random_state=0)


def ending_in(last_step):
    return Pipeline([("scale", StandardScaler()), ("model", last_step)])


WITHOUT_MODEL = [ending_in(None), ending_in("passthrough"), Pipeline([])]
TAKE_A_MODEL = [
    lambda model: BaselineComparator(model).fit(X, y),
    lambda model: compare_models([Ridge(), model], X, y),
    lambda model: compare_models({"ridge": Ridge(), "other": model}, X, y),
    lambda model: make_baseline_scorer("r2")(model, X, y),
    lambda model: ReferenceBackground(model, f0="mean_outcome").fit(X, y),
]


@pytest.mark.parametrize("model", [None, *WITHOUT_MODEL])
def test_what_holds_no_model_is_its_own_last_layer(model):
    assert list(layers(model)) == [model]
    assert innermost(model) is model


@pytest.mark.parametrize("use", TAKE_A_MODEL)
def test_none_is_no_model(use):
    with pytest.raises(TypeError, match=r"None(Type)? is not a scikit-learn estimator"):
        use(None)


@pytest.mark.parametrize("pipeline", WITHOUT_MODEL)
@pytest.mark.parametrize("use", TAKE_A_MODEL)
def test_a_pipeline_without_a_model_is_refused(use, pipeline):
    with pytest.raises(ValueError, match="Pipeline is neither a classifier nor"):
        use(pipeline)


@pytest.mark.parametrize("pipeline", WITHOUT_MODEL)
def test_a_pipeline_without_a_model_is_no_baseline(pipeline):
    with pytest.raises(ValueError, match="Pipeline is neither a classifier nor"):
        BaselineComparator(Ridge(), baselines=pipeline).fit(X, y)


@pytest.mark.parametrize("model", [None, *WITHOUT_MODEL])
def test_what_holds_no_model_is_no_search(model):
    with pytest.raises(TypeError, match=r"(NoneType|Pipeline) is not a search"):
        compare_search(model, X, y)


@pytest.mark.parametrize("last_step", [None, "passthrough"])
def test_a_search_over_a_pipeline_without_a_model_has_no_type(last_step):
    search = GridSearchCV(ending_in(last_step), {"scale": [None]}, scoring="r2")
    with pytest.raises(ValueError, match="Pipeline is neither a classifier nor"):
        BaselineComparator(search).fit(X, y)


@pytest.mark.parametrize("last_step", [None, "passthrough"])
def test_such_a_pipeline_still_serves_as_a_step(last_step):
    nested, flat = (
        BaselineComparator(make_pipeline(step, Ridge()), random_state=0).fit(X, y)
        for step in (ending_in(last_step), StandardScaler())
    )
    assert nested.comparison_ == flat.comparison_
