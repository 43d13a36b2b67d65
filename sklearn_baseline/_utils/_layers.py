"""Looking through Pipelines, searches and other wrappers to the model inside.

An estimator is a stack of *layers*. A search over a Pipeline that ends in a Ridge has
three: the search, the Pipeline and the Ridge. Functions here take a test, `through`,
that says whether to look inside a layer or to stop at it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ._calls import call
from ._types import Estimator, UserData
from ._wrapper import Wrapper

LayerTest: TypeAlias = Callable[[Estimator], bool]

THRESHOLD_CLASSIFIERS = (FixedThresholdClassifier, TunedThresholdClassifierCV)

# Where a wrapper keeps the copy that it fitted, and the model that it was given.
_FITTED_ATTRIBUTES = ("best_estimator_", "estimator_")
_TEMPLATE_ATTRIBUTES = ("estimator", "regressor", "base_estimator")
# What a Pipeline takes in place of a step that it is to skip.
_SKIPPED_STEPS = (None, "passthrough")


# Tests of one layer


def is_search(estimator: Estimator) -> bool:
    """Return whether `estimator` is a hyperparameter search."""
    # Their base class is not public, so they are known by their attributes.
    if hasattr(estimator, "return_train_score"):
        return True
    return hasattr(estimator, "best_estimator_")


def comes_from(package: str, model: object) -> bool:
    """Return whether `model` is of a class from `package`, without importing it."""
    modules = (base.__module__ for base in type(model).__mro__)
    return any(module.partition(".")[0] == package for module in modules)


def of_type(*classes: type) -> LayerTest:
    """Return a `through` that looks inside layers of these classes only."""
    return lambda layer: isinstance(layer, classes)


def _forwards_scores(layer: Estimator) -> bool:
    """Return whether `layer` gives the decision values of the model inside it."""
    wrappers = (Pipeline, FrozenEstimator, Wrapper, *THRESHOLD_CLASSIFIERS)
    return isinstance(layer, wrappers) or is_search(layer)


# Walking inwards


def model_inside(layer: Estimator, *, fitted: bool = True) -> Estimator | None:
    """Return the model directly inside `layer`, or None if it holds none.

    With `fitted`, that is the fitted copy where there is one. Otherwise it is the
    template that the layer was given.
    """
    if isinstance(layer, Pipeline):  # imbalanced-learn's is one too
        if not layer.steps:
            return None
        _, last_step = layer.steps[-1]
        return None if last_step in _SKIPPED_STEPS else last_step

    # A frozen estimator forwards other attributes, so reading those would skip a layer.
    if isinstance(layer, FrozenEstimator):
        return layer.estimator

    attributes: tuple[str, ...] = _TEMPLATE_ATTRIBUTES
    if fitted:
        attributes = _FITTED_ATTRIBUTES + _TEMPLATE_ATTRIBUTES
    for attribute in attributes:
        model = getattr(layer, attribute, None)
        if hasattr(model, "fit"):
            return model
    return None


def layers(
    model: Estimator, through: LayerTest = _forwards_scores, *, fitted: bool = True
) -> Iterator[Estimator]:
    """Yield `model`, then the model inside each layer that is to be looked `through`.

    `model` is yielded whatever it is, even None, so there is always a last layer. It is
    for the caller to refuse what is no estimator. `fitted` is as in `model_inside`.
    """
    layer = model
    yield layer
    while through(layer):
        layer = model_inside(layer, fitted=fitted)
        if layer is None:
            return
        yield layer


def innermost(
    model: Estimator, through: LayerTest = _forwards_scores, *, fitted: bool = True
) -> Estimator:
    """Return the last of the `layers`, which is `model` itself if it wraps nothing."""
    return list(layers(model, through, fitted=fitted))[-1]


def components(estimator: Estimator) -> Iterator[object]:
    """Yield `estimator` and the values of all of its parameters, at any depth."""
    parts = [estimator]
    if hasattr(estimator, "get_params"):
        parts.extend(estimator.get_params(deep=True).values())
    for part in parts:
        yield part
        if isinstance(part, FrozenEstimator):  # it lists no parameters of its model
            yield from components(part.estimator)


# The steps of Pipelines


def _earlier_steps(model: Estimator, through: LayerTest) -> list[Estimator]:
    """Return all steps but the last of each Pipeline among the layers, in order."""
    steps = []
    for layer in layers(model, through):
        if isinstance(layer, Pipeline):
            steps += [step for _, step in layer.steps[:-1]]
    return [step for step in steps if step not in _SKIPPED_STEPS]


def transformers(
    model: Estimator, through: LayerTest = _forwards_scores
) -> list[Estimator]:
    """Return the steps that X passes through on its way to the innermost model."""
    steps = _earlier_steps(model, through)
    # imbalanced-learn's samplers act only while fitting.
    return [step for step in steps if not hasattr(step, "fit_resample")]


def innermost_input(
    model: Estimator, X: UserData, through: LayerTest = _forwards_scores
) -> UserData:
    """Return `X` as the innermost model sees it."""
    for step in transformers(model, through):
        X = call(step, "transform", X)
    return X


def with_last_step(outer: Iterable[Estimator], model: Estimator) -> Estimator:
    """Rebuild the Pipelines among the `outer` layers so that they end in `model`.

    `outer` starts with the outermost. Layers that are not Pipelines are dropped.
    """
    pipelines = [layer for layer in outer if isinstance(layer, Pipeline)]
    for pipeline in reversed(pipelines):
        last_name, _ = pipeline.steps[-1]
        params = pipeline.get_params(deep=False)
        params["steps"] = [*pipeline.steps[:-1], (last_name, model)]
        model = type(pipeline)(**params)
    return model


# Questions about a whole estimator


def is_frozen(estimator: Estimator) -> bool:
    """Return whether fitting leaves all of `estimator` as it is."""
    through = of_type(Pipeline, Wrapper)
    final_model = innermost(estimator, through, fitted=False)
    if not isinstance(final_model, FrozenEstimator):
        return False
    return all(is_frozen(step) for step in _earlier_steps(estimator, through))


def estimator_type(estimator: Estimator) -> str | None:
    """Return "classifier", "regressor" or another type; None if no layer has one."""
    if estimator is None:
        return None
    # Some searches do not pass on the type of their model.
    for layer in layers(estimator, fitted=False):
        declared_type = get_tags(layer).estimator_type
        if declared_type:
            return declared_type

    # A search may leave the last step of its Pipeline open, for its candidates to fill.
    for layer in layers(estimator, fitted=False):
        if is_search(layer):
            return _type_of_last_steps(layer)
    return None


def _type_of_last_steps(search: Estimator) -> str | None:
    """Return the type of the models that a search tries as its last step, if one."""
    pipeline = model_inside(search, fitted=False)
    if not isinstance(pipeline, Pipeline) or not pipeline.steps:
        return None
    last_name, _ = pipeline.steps[-1]
    types = {
        estimator_type(step)
        for name, step in searched_values(search)
        if name == last_name and hasattr(step, "__sklearn_tags__")
    }
    return types.pop() if len(types) == 1 else None


def layer_with_methods(model: Estimator) -> Estimator:
    """Return the layer to ask whether `model` has a method such as `predict_proba`.

    That is `model` itself unless it holds a search, since Optuna's claims every method.
    """

    def through(layer: Estimator) -> bool:
        is_wrapper = isinstance(layer, Pipeline | FrozenEstimator | Wrapper)
        return is_wrapper or is_search(layer)

    stack = list(layers(model, through))
    if any(is_search(layer) for layer in stack):
        return stack[-1]
    return model


def searched_values(search: Estimator) -> Iterator[tuple[str, object]]:
    """Yield each parameter that a search varies, with each value or distribution."""
    if hasattr(search, "param_grid"):
        spaces = search.param_grid
    else:
        spaces = getattr(search, "param_distributions", [])
    if isinstance(spaces, Mapping):
        spaces = [spaces]

    for space in spaces:
        for name, values in space.items():
            values = getattr(values, "choices", values)  # Optuna's categories
            if not isinstance(values, Iterable):  # a distribution
                values = [values]
            for value in values:
                yield name, value
