"""Bringing weights, groups and other metadata to a model's `fit`.

With scikit-learn's metadata routing on, each estimator's requests decide what it gets.
With it off, which is the default, nothing is declared. Most of this module then works
out, from signatures and from what scikit-learn's wrappers are known to do, which
keywords a `fit` takes and how they must be spelt.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from inspect import Parameter, signature
from typing import NamedTuple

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

from ._layers import (
    LayerTest,
    is_frozen,
    is_search,
    layers,
    model_inside,
    searched_values,
)
from ._types import CvOption, Estimator, Metadata, UserData
from ._warn import warn
from ._wrapper import Wrapper, routing_enabled

_ENSEMBLES = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)
_MULTI_OUTPUT = (MultiOutputClassifier, MultiOutputRegressor)
# With routing off, these hand the keywords of `fit` to their model, as Pipelines and
# searches do. scikit-learn's other wrappers refuse them.
_FORWARDERS = (RFE, RegressorChain, TransformedTargetRegressor, *_MULTI_OUTPUT)


def fit_params(
    estimator: Estimator,
    metadata: Mapping[str, UserData],
    by_name: Collection[str] = (),
) -> Metadata:
    """Return the keywords that bring `estimator.fit` the `metadata` that it takes.

    With routing on, its own requests decide. With it off, weights go to the final
    model, groups to a splitter that may need them, the keywords in `by_name` to a
    `fit` that names them, and the rest to any that takes them.
    """
    if isinstance(estimator, FrozenEstimator):
        return {}
    given = _without_none(metadata)
    if routing_enabled():
        routed = _router([estimator]).route_params(caller="fit", params=given)
        return dict(routed["0"].fit)  # `add_fits` names estimators by position

    # The user passes these to us without a prefix, so we must find the layer for each.
    wanted_by: dict[str, LayerTest] = {}
    for name in by_name:
        wanted_by[name] = partial(_fit_names, name=name)
    wanted_by["groups"] = _takes_groups
    wanted_by["sample_weight"] = _takes_weights

    params = {}
    for name, value in given.items():
        if name not in wanted_by and _takes_keyword(estimator, name):
            params[name] = value
    for name, wants_it in wanted_by.items():
        if name not in given:
            continue
        destination = _find_destination(estimator, wants_it)
        if wants_it(destination.layer):
            # The user's own "step__sample_weight" comes before the general weights.
            params.setdefault(destination.prefix + name, given[name])
    return params


def check_taken(
    estimators: Sequence[Estimator], metadata: Mapping[str, UserData]
) -> None:
    """Refuse a keyword that no estimator takes, and warn of weights that one cannot."""
    keywords = _without_none(metadata)
    # Weights and groups serve the comparison even if no estimator takes them.
    weights = keywords.pop("sample_weight", None)
    keywords.pop("groups", None)
    if routing_enabled():
        _router(estimators).validate_metadata(method="fit", params=keywords)
        return

    # Where nothing is fitted, any keyword is ignored, as a frozen estimator's are.
    if not all(is_frozen(estimator) for estimator in estimators):
        for name in keywords:
            if not is_taken(estimators, name):
                raise TypeError(
                    f"No estimator's fit takes the keyword argument {name!r}. Check "
                    f"its spelling. For a step of a Pipeline, write 'step__{name}'; "
                    "for a scorer, switch on metadata routing."
                )
    if weights is not None:
        _warn_of_unweighted_fits(estimators)


def _warn_of_unweighted_fits(estimators: Sequence[Estimator]) -> None:
    """Warn once for each class of model that will be fitted without the weights."""
    models_by_class = {}
    for estimator in estimators:
        model = _find_destination(estimator, _takes_weights).layer
        models_by_class[type(model).__name__] = model

    for class_name, model in models_by_class.items():
        if _takes_weights(model) or isinstance(model, FrozenEstimator):
            continue
        # With routing on, a wrapper could hand the weights to the models inside it.
        wraps_one = model_inside(model, fitted=False) is not None
        is_wrapper = wraps_one or isinstance(model, _ENSEMBLES)
        condition = " with metadata routing off" if is_wrapper else ""
        warn(
            f"{class_name}.fit takes no sample_weight{condition}, so it is fitted "
            "without weights. They still apply to everything computed from its "
            "predictions."
        )


def is_taken(estimators: Sequence[Estimator], name: str) -> bool:
    """Return whether the keyword `name` would reach any of the estimators."""
    if routing_enabled():
        return bool(_router(estimators).consumes("fit", [name]))
    return any(_takes_keyword(estimator, name) for estimator in estimators)


def may_use_groups(splitter: CvOption) -> bool:
    """Return whether `splitter` is a splitter, and one that may read groups."""
    if not hasattr(splitter, "split"):
        return False
    # Only scikit-learn's own can be relied on to declare it.
    if not is_from_sklearn(type(splitter)):
        return True
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def is_from_sklearn(definition: object) -> bool:
    """Return whether a class or a function is scikit-learn's own."""
    return getattr(definition, "__module__", "").startswith("sklearn.")


def _without_none(metadata: Mapping[str, UserData]) -> Metadata:
    return {name: value for name, value in metadata.items() if value is not None}


# With metadata routing on


def add_fits(router: MetadataRouter, estimators: Sequence[Estimator]) -> MetadataRouter:
    """Add a route from `fit` to each estimator's `fit`, named by its position."""
    to_fit = {
        str(position): estimator
        for position, estimator in enumerate(estimators)
        if not isinstance(estimator, FrozenEstimator)
    }
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    return router.add(method_mapping=fit_to_fit, **to_fit)


def _router(estimators: Sequence[Estimator]) -> MetadataRouter:
    """Return a router that leads to these estimators' `fit` and nowhere else."""
    return add_fits(MetadataRouter(owner="sklearn_baseline"), estimators)


# With metadata routing off


def _takes_keyword(model: Estimator, name: str) -> bool:
    """Return whether ``model.fit`` has a use for the keyword `name`, spelt as it is."""
    step_name, _, name_in_step = name.partition("__")
    if isinstance(model, Pipeline):
        if not name_in_step:
            return False
        return _takes_keyword(model.named_steps.get(step_name), name_in_step)
    if isinstance(model, FrozenEstimator):
        return False
    if not hasattr(model, "fit"):
        return model == "passthrough"  # a search may put any step in its place

    parameters = signature(model.fit).parameters
    if name in parameters:
        return True
    kinds = [parameter.kind for parameter in parameters.values()]
    if Parameter.VAR_KEYWORD not in kinds:
        return False

    # From here on `fit` has **kwargs, and what matters is where they go.
    if is_search(model):
        if _takes_keyword(model.estimator, name):
            return True
        # The search may try other estimators as that step of its Pipeline.
        return any(
            searched_name == step_name and _takes_keyword(step, name_in_step)
            for searched_name, step in searched_values(model)
        )
    if is_from_sklearn(model.fit) or isinstance(model, Wrapper):
        inner_model = model_inside(model, fitted=False)
        return inner_model is not None and _takes_keyword(inner_model, name)
    return True  # only its own code knows what it does with them


class _Destination(NamedTuple):
    """The layer at which a keyword of `fit` ends up."""

    layer: Estimator
    prefix: str  # what takes the keyword through the Pipelines, such as "ridge__"


def _find_destination(estimator: Estimator, wants_it: LayerTest) -> _Destination:
    """Follow a keyword inwards, until a layer wants it or will not forward it."""

    def through(layer: Estimator) -> bool:
        return not wants_it(layer) and _forwards_keywords(layer)

    stack = list(layers(estimator, through, fitted=False))
    prefix = ""
    for layer in stack:
        if isinstance(layer, Pipeline) and layer.steps:
            last_name, _ = layer.steps[-1]
            prefix += f"{last_name}__"
    return _Destination(stack[-1], prefix)


def _forwards_keywords(model: Estimator) -> bool:
    """Return whether ``model.fit`` leaves its keywords to the model inside."""
    if isinstance(model, FrozenEstimator):
        return False
    if isinstance(model, Pipeline):
        return True
    # A frozen model needs no keywords, so none is lost if its wrapper refuses them.
    if isinstance(model_inside(model, fitted=False), FrozenEstimator):
        return True
    if is_from_sklearn(type(model)):
        return is_search(model) or type(model) in _FORWARDERS
    # By convention, these are the names of **kwargs that a wrapper hands on.
    return has_fit_parameter(model, "params") or has_fit_parameter(model, "fit_params")


def _fit_names(model: Estimator, name: str) -> bool:
    """Return whether `model` is to be fitted, by a `fit` that has this parameter."""
    return not isinstance(model, FrozenEstimator) and has_fit_parameter(model, name)


def _takes_groups(model: Estimator) -> bool:
    """Return whether this layer's `fit`, or its splitter, should be given groups."""
    if isinstance(model, FrozenEstimator):
        return False
    # A search passes groups to any splitter. Other estimators may refuse them, so they
    # get them only for a splitter that is known to need them.
    splitter = getattr(model, "cv", None)
    if may_use_groups(splitter) and (
        is_search(model) or is_from_sklearn(type(splitter))
    ):
        return True
    return has_fit_parameter(model, "groups")


def _takes_weights(model: Estimator) -> bool:
    """Return whether this layer's `fit` succeeds with a plain `sample_weight`."""
    if isinstance(model, _ENSEMBLES):  # they hand the bare keyword to each member
        members = [member for _, member in model.estimators]
        members.append(getattr(model, "final_estimator", None))
        members = [member for member in members if member not in (None, "drop")]
        return all(_takes_weights(member) for member in members)
    if isinstance(model, _MULTI_OUTPUT):
        return has_fit_parameter(model.estimator, "sample_weight")
    if isinstance(model, TransformedTargetRegressor) and model.regressor is None:
        return True  # its default is a linear regression
    return has_fit_parameter(model, "sample_weight")
