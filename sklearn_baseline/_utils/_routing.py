"""Bringing weights, groups and other metadata to a model's `fit`."""

from collections.abc import Callable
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
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from ._layers import innermost, is_search, layers, of_type
from ._warn import warn
from ._wrapper import routing_enabled

_COMMITTEES = (StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor)


def fit_params(estimator: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that bring `metadata` to `estimator.fit`.

    With routing on, the estimator's own requests decide. With it off, weights go to
    the final model, groups to a splitter that needs them, and the rest as given.
    """
    params = {name: value for name, value in metadata.items() if value is not None}
    if isinstance(estimator, FrozenEstimator):
        return {}
    if routing_enabled():
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner="sklearn_baseline").add(
            model=estimator, method_mapping=mapping
        )
        return dict(router.route_params(caller="fit", params=params).model.fit)
    if (groups := params.pop("groups", None)) is not None:
        prefix, model = _destination(estimator, of_type(Pipeline))
        if not isinstance(model, FrozenEstimator) and _takes_groups(model):
            params.setdefault(f"{prefix}groups", groups)
    if (weights := params.pop("sample_weight", None)) is not None:
        prefix, model = _destination(estimator, _passes_weights_on)
        if _takes_weights(model):
            params.setdefault(f"{prefix}sample_weight", weights)
        elif not isinstance(model, FrozenEstimator):
            routes = isinstance(model, _COMMITTEES) or _inner(model) is not model
            warn(
                f"{type(model).__name__}.fit takes no sample_weight"
                f"{' with metadata routing off' if routes else ''}, so it is fitted "
                "without weights. They still apply to everything computed from its "
                "predictions."
            )
    return params


def _destination(estimator: Any, through: Callable[[Any], bool]) -> tuple[str, Any]:
    """Return the prefix of a keyword that passes `through` layers, and its taker."""
    found = list(layers(estimator, through, fitted=False))
    names = [layer.steps[-1][0] for layer in found if isinstance(layer, Pipeline)]
    return "".join(f"{name}__" for name in names), found[-1]


def _inner(model: Any) -> Any:
    return innermost(model, lambda layer: layer is model, fitted=False)


def _takes_groups(model: Any) -> bool:
    splitter = get_routing_for_object(getattr(model, "cv", None))
    return splitter.consumes("split", ["groups"]) or has_fit_parameter(model, "groups")


def _takes_weights(model: Any) -> bool:
    if isinstance(model, _COMMITTEES):  # they hand the bare keyword to each member
        members = [member for _, member in model.estimators]
        members.append(getattr(model, "final_estimator", None))
        return all(_takes_weights(m) for m in members if m not in (None, "drop"))
    return has_fit_parameter(model, "sample_weight")


def _passes_weights_on(model: Any) -> bool:
    """Return whether `fit` leaves weights to the model inside, with routing off."""
    if isinstance(model, FrozenEstimator) or _takes_weights(model):
        return False
    if isinstance(model, Pipeline) or isinstance(_inner(model), FrozenEstimator):
        return True
    if type(model).__module__.startswith("sklearn."):  # most of them refuse to
        return is_search(model) or type(model) in (RFE, TransformedTargetRegressor)
    return any(has_fit_parameter(model, name) for name in ("params", "fit_params"))
