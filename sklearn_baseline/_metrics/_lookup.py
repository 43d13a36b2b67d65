"""From whatever `scoring` a user gives to a list of metrics."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import (
    check_scoring,
    dcg_score,
    get_scorer,
    get_scorer_names,
    make_scorer,
    ndcg_score,
)
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from .._utils._warn import brief
from .._utils._wrapper import routing_enabled
from . import (  # noqa: F401
    _labels,
    _probabilities,
    _quantiles,
    _queries,
    _ranking,
    _regression,
)
from ._definition import BUILDERS, Definition, ErrorScale, Kind, NoKernel
from ._own_score import own_scoring, plain_scoring
from ._responses import METHODS
from ._scaled import ScaledError
from ._target import Target

ROUTE_IT = (
    "Values for each row must reach a scorer through metadata routing: call "
    "sklearn.set_config(enable_metadata_routing=True), use "
    "make_scorer(...).set_score_request(worth=True), and pass worth= with the rows."
)
_RANK_ITEMS = (ndcg_score, dcg_score)  # a row for each query, a column for each item
_READS = {
    "values": {"predict"},
    "labels": {"predict"},
    "probabilities": {"predict_proba"},
    "scores": {"predict_proba", "decision_function"},
}


class ScorerParts(NamedTuple):
    """The arguments that `make_scorer` was given."""

    function: Callable[..., Any]
    sign: int
    keywords: dict[str, Any]
    methods: tuple[str, ...]


@dataclass(frozen=True)
class Metric:
    """One entry of `scoring`: a scorer, and its kernel if we have one."""

    name: str
    scorer: Callable[..., Any]
    parts: ScorerParts | None  # None for a plain callable, which may do anything
    definition: Definition | None
    # The scorer's parameters that take row values, and their names in Target.metadata.
    routes: Mapping[str, str] = field(default_factory=dict)
    keywords: dict[str, Any] = field(default_factory=dict)  # routed, but not per row
    reads_given_y: bool = False  # whether it needs the user's series or frame

    @property
    def reads_row_values(self) -> bool:
        """Whether the score rests on values that come with the scored rows alone."""
        return self.definition is None and (self.reads_given_y or bool(self.routes))

    @property
    def label(self) -> str:
        """The name for people."""
        return self.definition.label if self.definition else self.name

    @property
    def kind(self) -> Kind:
        """The family that the metric declares."""
        return self.definition.kind if self.definition else Kind.UNKNOWN

    @property
    def error_scale(self) -> ErrorScale | None:
        """How its errors are scaled, if that takes the training rows in time."""
        return self.definition.error_scale if self.definition else None

    @property
    def is_stock(self) -> bool:
        """Whether the scorer is one of scikit-learn's, whose kernels are tested."""
        return self.name in get_scorer_names()

    @property
    def sign(self) -> int:
        """-1 if the scorer negates a loss, else 1."""
        return self.parts.sign if self.parts else 1

    def methods_of(self, name: str, has: Callable[[str], bool]) -> list[str]:
        """Return the responses that this metric reads from a model that `has` some."""
        wanted = self.parts.methods if self.parts else METHODS
        available = [method for method in wanted if has(method)]
        if not available:
            raise ValueError(
                f"The metric {self.name!r} needs {' or '.join(wanted)}, which {name} "
                "does not supply. Choose another `scoring`, or give it that output: "
                "CalibratedClassifierCV adds probabilities to a model, and "
                "compare_predictions takes labels as y_pred and scores as y_score."
            )
        return available[:1] if self.parts else available


def scorer_parts(scorer: Any) -> ScorerParts | None:
    """Take apart a scorer from `make_scorer`; return None for any other callable.

    This is the one place that reads scikit-learn's private attributes. Should they
    change, every scorer runs as a plain callable: slower, but as correct.
    """
    if isinstance(scorer, ScaledError):
        return ScorerParts(scorer.function, -1, {"season": scorer.season}, ("predict",))
    if type(scorer) is not type(get_scorer("accuracy")):
        return None
    try:
        function, sign = scorer._score_func, scorer._sign
        keywords, method = dict(scorer._kwargs), scorer._response_method
    except AttributeError:
        return None
    methods = (method,) if isinstance(method, str) else tuple(method)
    return ScorerParts(function, sign, keywords, methods)


def compared_by(scorers: Mapping[str, Any] | None) -> set[str]:
    """Return what the metrics compare: classes, values, items, clusters or unknown."""
    found = set()
    for scorer in (scorers or {}).values():
        parts = scorer_parts(scorer)
        module = getattr(parts and parts.function, "__module__", None) or ""
        if parts and parts.function in _RANK_ITEMS and parts.methods == ("predict",):
            found.add("items")
        elif module.startswith("sklearn.metrics.cluster"):
            found.add("clusters")
        elif module.startswith("sklearn.metrics"):
            found.add("values" if "regression" in module else "classes")
        elif module.startswith("sklearn_baseline"):  # ScaledError
            found.add("values")
        else:
            found.add(
                "classes" if parts and "predict" not in parts.methods else "unknown"
            )
    return found


def named_scorers(scoring: Any, estimator: Any = None) -> dict[str, Any]:
    """Return the scorers in any form of `scoring` that `cross_validate` takes."""
    if scoring is None:
        scoring = own_scoring(estimator)
    scoring = plain_scoring(scoring, estimator)
    if isinstance(scoring, str):
        return {scoring: get_scorer(scoring)}
    if callable(scoring):
        parts = scorer_parts(scoring)
        name = getattr(parts.function if parts else scoring, "__name__", "score")
        return {"score" if name == "<lambda>" else name: check_scoring(scoring=scoring)}
    if isinstance(scoring, Mapping) and None in scoring.values():
        own = next(iter(named_scorers(None, estimator).values()))
        scoring = {
            key: own if value is None else value for key, value in scoring.items()
        }
    listed = isinstance(scoring, Mapping | list | tuple | set)
    if not (listed and all(isinstance(name, str) for name in scoring)):
        raise ValueError(
            f"scoring={brief(scoring)} is invalid. Pass a metric's name, a scorer, a "
            "list of names, or a dict of either by name."
        )
    check_scoring(scoring=scoring)
    if isinstance(scoring, Mapping):
        return {name: get_scorer(scorer) for name, scorer in scoring.items()}
    names = sorted(scoring) if isinstance(scoring, set) else scoring
    return {name: get_scorer(name) for name in names}


def find_metrics(
    scorers: Mapping[str, Any], target: Target, pos_label: Any = None
) -> list[Metric]:
    """Give each scorer its kernel, and refuse one that cannot score this target."""
    metrics = []
    for name, scorer in scorers.items():
        routes = _routes(scorer)
        if pos_label is not None:
            scorer = _for_class(name, scorer, target, pos_label)
        parts = scorer_parts(scorer)
        definition = _define(parts, target) if parts else None
        if definition is None and target.weights is not None:
            _check_takes_weights(name, parts.function if parts else scorer)
        metrics.append(Metric(name, scorer, parts, definition, routes))
    return metrics


def _routes(scorer: Any) -> dict[str, str]:
    """Return the keyword that each of the scorer's parameters requests.

    Plain weights are left out, as every scorer receives those.
    """
    if not routing_enabled():
        return {}
    request = getattr(get_routing_for_object(scorer), "score", None)
    names = {
        parameter: parameter if alias is True else alias
        for parameter, alias in getattr(request, "requests", {}).items()
    }
    return {
        parameter: name
        for parameter, name in names.items()
        if isinstance(name, str)
        and name.isidentifier()
        and (parameter, name) != ("sample_weight", "sample_weight")
    }


def requested_metadata(scoring: Any) -> list[str]:
    """Return the keywords that the scorers in any form of `scoring` request."""
    scorers = scoring.values() if isinstance(scoring, Mapping) else [scoring]
    return sorted({name for scorer in scorers for name in _routes(scorer).values()})


def score_request(scoring: Any) -> MetadataRequest:
    """Return those keywords as a request, for a router around us to read."""
    request = MetadataRequest(owner="scoring")
    for name in requested_metadata(scoring):
        request.score.add_request(param=name, alias=True)
    return request


def check_requested(scoring: Any, params: Mapping[str, Any]) -> None:
    """Refuse a keyword that is meant for the scorers, but that none requests."""
    requested = requested_metadata(scoring)
    for name, value in params.items():
        if value is not None and name not in requested:
            raise TypeError(f"No scorer requests the keyword {name!r}. {ROUTE_IT}")


def _for_class(name: str, scorer: Any, target: Target, pos_label: Any) -> Any:
    """Return `scorer` with this positive class, if it takes one and names none."""
    parts, is_last = scorer_parts(scorer), target.position(pos_label) == 1
    if parts is None or "pos_label" in parts.keywords:
        return scorer
    if "pos_label" in signature(parts.function).parameters:
        return make_scorer(
            parts.function,
            greater_is_better=parts.sign > 0,
            response_method=parts.methods,
            pos_label=pos_label,
            **parts.keywords,
        )
    if not is_last and isinstance(_builder(parts.function), partial):
        raise ValueError(
            f"The likelihood ratio {name!r} always takes the greater label as "
            f"positive. Compare booleans instead, as in y_true == {brief(pos_label)}."
        )
    return scorer


def _builder(function: Any) -> Callable[..., Definition] | None:
    for name, positive in [
        ("positive_likelihood_ratio", True),
        ("neg_negative_likelihood_ratio", False),
    ]:
        # These two functions have no public name other than their scorers'.
        if getattr(function, "__name__", "") == name.removeprefix("neg_"):
            parts = scorer_parts(get_scorer(name))
            if parts and function is parts.function:
                return partial(_labels.likelihood_ratio, positive=positive)
    return next((build for known, build in BUILDERS.items() if known is function), None)


def _define(parts: ScorerParts, target: Target) -> Definition | None:
    builder = _builder(parts.function)
    if builder is None:
        return None
    accepted = signature(parts.function).parameters
    keywords = dict(parts.keywords)
    for key, value in parts.keywords.items():
        if key not in accepted or key == "sample_weight":
            return None
        if value is accepted[key].default and key != "pos_label":
            del keywords[key]
    try:
        signature(builder).bind(target, **keywords)
    except TypeError:
        return None
    try:
        definition = builder(target, **keywords)
    except NoKernel:
        return None
    if np.sign(definition.best - definition.worst) != parts.sign:
        raise ValueError(
            f"This scorer rewards a worse {definition.label}. Make it with "
            f"make_scorer(..., greater_is_better={parts.sign < 0})."
        )
    return definition if set(parts.methods) <= _READS[definition.reads] else None


def _check_takes_weights(name: str, function: Callable[..., Any]) -> None:
    parameters = signature(function).parameters.values()
    if not any(
        p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters
    ):
        raise ValueError(
            f"The rows have weights, but the scorer {name!r} takes no sample_weight. "
            "Add that argument to it, or leave the weights out."
        )


def methods_needed(metrics: Iterable[Metric], model: Any, name: str) -> list[str]:
    """Return the responses to store from `model`, which may not be fitted yet."""
    has = partial(hasattr, model)
    return list(
        dict.fromkeys(m for metric in metrics for m in metric.methods_of(name, has))
    )
