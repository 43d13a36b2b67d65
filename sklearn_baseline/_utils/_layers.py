"""Looking through Pipelines, searches and other wrappers to the model inside."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ._calls import call
from ._wrapper import Wrapper

THRESHOLD_CLASSIFIERS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_TEMPLATES = ("estimator", "regressor", "base_estimator")


def is_search(estimator: Any) -> bool:
    """Return whether `estimator` is a hyperparameter search."""
    # Their base class is not public.
    return hasattr(estimator, "return_train_score") or hasattr(
        estimator, "best_estimator_"
    )


def hands_on_scores(model: Any) -> bool:
    """Return whether the scores of `model` are those of the model inside it."""
    wrappers = (Pipeline, FrozenEstimator, Wrapper, *THRESHOLD_CLASSIFIERS)
    return isinstance(model, wrappers) or is_search(model)


def layers(
    model: Any, through: Callable[[Any], bool] = hands_on_scores, *, fitted: bool = True
) -> Iterator[Any]:
    """Yield `model`, then the model inside each layer that is to be looked `through`.

    With `fitted`, that is the fitted copy where there is one, and else the template.
    """
    names = ("best_estimator_", "estimator_") * fitted + _TEMPLATES
    while model is not None:
        yield model
        if not through(model):
            return
        if isinstance(model, Pipeline):  # imbalanced-learn's is one too
            model = model.steps[-1][1]
        elif isinstance(model, FrozenEstimator):  # it forwards the other names
            model = model.estimator
        else:
            inside = (getattr(model, name, None) for name in names)
            model = next((own for own in inside if hasattr(own, "fit")), None)


def innermost(
    model: Any, through: Callable[[Any], bool] = hands_on_scores, *, fitted: bool = True
) -> Any:
    """Return the last of the `layers`."""
    return list(layers(model, through, fitted=fitted))[-1]


def of_type(*kinds: type) -> Callable[[Any], bool]:
    """Return the test for looking through these kinds of layer only."""
    return lambda layer: isinstance(layer, kinds)


def _earlier_steps(model: Any, through: Callable[[Any], bool]) -> list[Any]:
    return [
        step
        for layer in layers(model, through)
        if isinstance(layer, Pipeline)
        for _, step in layer.steps[:-1]
        if step not in (None, "passthrough")
    ]


def transformers(
    model: Any, through: Callable[[Any], bool] = hands_on_scores
) -> list[Any]:
    """Return the steps that X passes through on its way to the innermost model."""
    # Samplers act only while fitting.
    return [s for s in _earlier_steps(model, through) if not hasattr(s, "fit_resample")]


def innermost_input(
    model: Any, X: Any, through: Callable[[Any], bool] = hands_on_scores
) -> Any:
    """Return `X` as the innermost model sees it."""
    for step in transformers(model, through):
        X = call(step, "transform", X)
    return X


def with_last_step(outer: Iterable[Any], model: Any) -> Any:
    """Return `model` behind the earlier steps of each Pipeline among these layers."""
    for pipeline in reversed([layer for layer in outer if isinstance(layer, Pipeline)]):
        steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], model)]
        model = type(pipeline)(**{**pipeline.get_params(deep=False), "steps": steps})
    return model


def is_frozen(estimator: Any) -> bool:
    """Return whether fitting leaves all of `estimator` as it is."""
    through = of_type(Pipeline, Wrapper)
    last = innermost(estimator, through, fitted=False)
    steps = _earlier_steps(estimator, through)
    return isinstance(last, FrozenEstimator) and all(map(is_frozen, steps))


def components(estimator: Any) -> Iterator[Any]:
    """Yield `estimator` and all of its parameters, at any depth."""
    params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    for part in [estimator, *params.values()]:
        yield part
        if isinstance(part, FrozenEstimator):  # it lists no parameters of its model
            yield from components(part.estimator)


def comes_from(package: str, model: Any) -> bool:
    """Return whether `model` is of a class from `package`, without importing it."""
    return any(kind.__module__.split(".")[0] == package for kind in type(model).__mro__)


def searched_values(search: Any) -> Iterator[tuple[str, Any]]:
    """Yield each parameter that a search varies, with each value or distribution."""
    spaces = getattr(search, "param_grid", getattr(search, "param_distributions", ()))
    for space in [spaces] if isinstance(spaces, Mapping) else spaces:
        for name, values in space.items():
            values = getattr(values, "choices", values)  # Optuna's categories
            for value in values if isinstance(values, Iterable) else [values]:
                yield name, value


def estimator_type(estimator: Any) -> str | None:
    """Return "classifier", "regressor" or another kind, which a search may not tell."""
    kinds = (
        get_tags(layer).estimator_type for layer in layers(estimator, fitted=False)
    )
    return next(filter(None, kinds), None)


def responder(model: Any) -> Any:
    """Return the layer whose methods `model` really has; Optuna's search claims all."""
    outer = of_type(Pipeline, FrozenEstimator, Wrapper)
    found = list(layers(model, lambda layer: outer(layer) or is_search(layer)))
    return found[-1] if any(map(is_search, found)) else model
