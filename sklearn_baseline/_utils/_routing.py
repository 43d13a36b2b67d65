"""Bringing weights, groups and other metadata to a model's `fit`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import (
    MultiOutputClassifier,
    MultiOutputRegressor,
    RegressorChain,
)
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from ._layers import innermost, is_frozen, is_search, layers, searched_values
from ._warn import warn
from ._wrapper import Wrapper, routing_enabled

_COMMITTEES = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)
_PER_OUTPUT = (MultiOutputClassifier, MultiOutputRegressor)
# With routing off, scikit-learn's other wrappers refuse keywords for their model.
_FORWARDERS = (RFE, RegressorChain, TransformedTargetRegressor, *_PER_OUTPUT)


def fit_params(
    estimator: Any, metadata: Mapping[str, Any], by_name: Collection[str] = ()
) -> dict[str, Any]:
    """Return the keywords that bring `estimator.fit` the `metadata` that it takes.

    With routing on, its own requests decide. With it off, weights go to the final
    model, groups to a splitter that may need them, the keywords in `by_name` to a
    `fit` that names them, and the rest to any that takes them.
    """
    given = {name: value for name, value in metadata.items() if value is not None}
    if isinstance(estimator, FrozenEstimator):
        return {}
    if routing_enabled():
        routed = _router([estimator]).route_params(caller="fit", params=given)
        return dict(routed["0"].fit)
    takers: dict[str, Callable[[Any], bool]]
    takers = {name: partial(_names, name=name) for name in by_name}
    takers |= {"groups": _takes_groups, "sample_weight": _takes_weights}
    params = {
        k: v for k, v in given.items() if k not in takers and _takes(estimator, k)
    }
    for name in given.keys() & takers.keys():
        prefix, model = _destination(estimator, takers[name])
        if takers[name](model):
            params.setdefault(prefix + name, given[name])
    return params


def check_taken(estimators: Sequence[Any], metadata: Mapping[str, Any]) -> None:
    """Refuse a keyword that no estimator takes, and warn of weights that one cannot."""
    given = {name: value for name, value in metadata.items() if value is not None}
    weighted = given.pop("sample_weight", None) is not None
    given.pop("groups", None)
    if routing_enabled():
        _router(estimators).validate_metadata(method="fit", params=given)
        return
    for name in () if all(map(is_frozen, estimators)) else given:
        if not is_taken(estimators, name):
            raise TypeError(
                f"No estimator's fit takes the keyword argument {name!r}. Check its "
                f"spelling. For a step of a Pipeline, write 'step__{name}'; for a "
                "scorer, switch on metadata routing."
            )
    models = [_destination(own, _takes_weights)[1] for own in estimators if weighted]
    for name, model in {type(model).__name__: model for model in models}.items():
        if not (_takes_weights(model) or isinstance(model, FrozenEstimator)):
            routes = isinstance(model, _COMMITTEES) or _inner(model) is not model
            warn(
                f"{name}.fit takes no sample_weight"
                f"{' with metadata routing off' if routes else ''}, so it is fitted "
                "without weights. They still apply to everything computed from its "
                "predictions."
            )


def is_taken(estimators: Sequence[Any], name: str) -> bool:
    """Return whether the keyword `name` would reach any of the estimators."""
    if routing_enabled():
        return bool(_router(estimators).consumes("fit", [name]))
    return any(_takes(estimator, name) for estimator in estimators)


def _router(estimators: Sequence[Any]) -> MetadataRouter:
    return add_fits(MetadataRouter(owner="sklearn_baseline"), estimators)


def add_fits(router: MetadataRouter, estimators: Sequence[Any]) -> MetadataRouter:
    """Route metadata from `fit` to that of each estimator, known by its position."""
    return router.add(
        method_mapping=MethodMapping().add(caller="fit", callee="fit"),
        **{
            str(i): estimator
            for i, estimator in enumerate(estimators)
            if not isinstance(estimator, FrozenEstimator)
        },
    )


def _takes(model: Any, name: str) -> bool:
    """Return whether the keyword `name` of `fit` has a taker, with routing off."""
    if isinstance(model, Pipeline):
        step, _, rest = name.partition("__")
        return bool(rest) and _takes(model.named_steps.get(step), rest)
    if isinstance(model, FrozenEstimator) or not hasattr(model, "fit"):
        return model == "passthrough"  # a search may put any step in its place
    parameters = signature(model.fit).parameters
    if name in parameters:
        return True
    if not any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
        return False
    if is_search(model):
        step, _, rest = name.partition("__")
        swapped = [own for key, own in searched_values(model) if key == step]
        return _takes(model.estimator, name) or any(
            _takes(own, rest) for own in swapped
        )
    if is_stock(model.fit) or isinstance(model, Wrapper):
        return _inner(model) is not model and _takes(_inner(model), name)
    return True  # only its own code knows what it does with **kwargs


def may_use_groups(splitter: Any) -> bool:
    """Return whether a splitter may read groups; scikit-learn's own declare it."""
    return hasattr(splitter, "split") and (
        not is_stock(type(splitter))
        or bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    )


def is_stock(definition: Any) -> bool:
    """Return whether a class or a function is scikit-learn's own."""
    return getattr(definition, "__module__", "").startswith("sklearn.")


def _destination(estimator: Any, is_taker: Callable[[Any], bool]) -> tuple[str, Any]:
    """Return the prefix that brings a keyword as far in as it goes, and that layer."""

    def through(layer: Any) -> bool:
        return not is_taker(layer) and _forwards(layer)

    found = list(layers(estimator, through, fitted=False))
    names = [layer.steps[-1][0] for layer in found if isinstance(layer, Pipeline)]
    return "".join(f"{name}__" for name in names), found[-1]


def _inner(model: Any) -> Any:
    return innermost(model, lambda layer: layer is model, fitted=False)


def _names(model: Any, name: str) -> bool:
    return not isinstance(model, FrozenEstimator) and has_fit_parameter(model, name)


def _takes_groups(model: Any) -> bool:
    if isinstance(model, FrozenEstimator):
        return False
    splitter = getattr(model, "cv", None)
    # A search passes groups to any splitter. Others refuse them, so only a need counts.
    asks = may_use_groups(splitter) and (is_search(model) or is_stock(type(splitter)))
    return asks or has_fit_parameter(model, "groups")


def _takes_weights(model: Any) -> bool:
    if isinstance(model, _COMMITTEES):  # they hand the bare keyword to each member
        members = [member for _, member in model.estimators]
        members.append(getattr(model, "final_estimator", None))
        return all(_takes_weights(m) for m in members if m not in (None, "drop"))
    if isinstance(model, _PER_OUTPUT):
        return has_fit_parameter(model.estimator, "sample_weight")
    if isinstance(model, TransformedTargetRegressor) and model.regressor is None:
        return True  # its default is a linear regression
    return has_fit_parameter(model, "sample_weight")


def _forwards(model: Any) -> bool:
    """Return whether `fit` leaves keywords to the model inside, with routing off."""
    if isinstance(model, FrozenEstimator):
        return False
    if isinstance(model, Pipeline) or isinstance(_inner(model), FrozenEstimator):
        return True
    if is_stock(type(model)):
        return is_search(model) or type(model) in _FORWARDERS
    return any(has_fit_parameter(model, name) for name in ("params", "fit_params"))
