"""From whatever `scoring` a user gives to a list of metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from inspect import Parameter, signature

import numpy as np
from sklearn.metrics import check_scoring, get_scorer, make_scorer
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from .._results._curves import curve_key_of, spread_over_curves
from .._utils._options import Options
from .._utils._types import Estimator, Label, Metadata, Scorer, ScoringOption, UserData
from .._utils._warn import brief
from .._utils._wrapper import routing_enabled

# Importing a family of metrics runs its `@defines`.
from . import (  # noqa: F401
    _explained,
    _item_scores,
    _kappa,
    _labels,
    _precision_recall,
    _probabilities,
    _quantile_loss,
    _quantiles,
    _queries,
    _ranking,
    _regression,
    _scaled,
)
from ._decision import Decision
from ._definition import Definition, ErrorScale, Kind, NoKernel
from ._levels import Levels
from ._net_benefit import NetBenefit, with_each_threshold
from ._own_score import own_scoring, own_weights_request, plain_scoring
from ._registry import Compares, compared_by_function, declaration_of
from ._responses import METHODS
from ._scorer_parts import Keywords, ScorerParts, is_stock_scorer, scorer_parts
from ._target import Target

ROUTING_ADVICE = (
    "Values for each row must reach a scorer through metadata routing: call "
    "sklearn.set_config(enable_metadata_routing=True), use "
    "make_scorer(...).set_score_request(worth=True), and pass worth= to fit or "
    "compare, or params={'worth': ...} to a function."
)

# The methods whose responses a kernel can take, for each `Definition.reads`.
_READABLE_METHODS = {
    "values": {"predict"},
    "labels": {"predict"},
    "probabilities": {"predict_proba"},
    "scores": {"predict_proba", "decision_function"},
    "item scores": {"predict"},
}


@dataclass(frozen=True)
class Metric:
    """One entry of `scoring`: a scorer, and what the library knows about it.

    Attributes
    ----------
    name : Its key in `scoring` and in the results.
    scorer : The callable ``scorer(estimator, X, y)``.
    scorer_parts : What `make_scorer` was given. It is None for a plain callable, which
        may do anything with the estimator and with `X`.
    definition : Its kernel and its traits. It is None if the scorer itself must run.
    routes : For each parameter of the scorer that takes a value for each row, the key
        of those values in `Target.metadata`.
    keywords : What is routed to the scorer whole, and not row by row.
    reads_given_y : Whether the scorer needs `y` as the user's series or frame.
    is_stock : Whether the user gave a `NetBenefit`, or a scorer that scikit-learn has a
        name for. Their kernels are tested. The key that the user gave it plays no part.
    """

    name: str
    scorer: Scorer
    scorer_parts: ScorerParts | None
    definition: Definition | None
    routes: Mapping[str, str] = field(default_factory=dict)
    keywords: Metadata = field(default_factory=dict)
    reads_given_y: bool = False
    is_stock: bool = False

    @property
    def label(self) -> str:
        """The name in reports."""
        return self.definition.label if self.definition else self.name

    @property
    def is_plain_callable(self) -> bool:
        """Whether it is not from `make_scorer`, and so may read X or do anything."""
        return self.scorer_parts is None

    @property
    def scores_probabilities(self) -> bool:
        """Whether it reads probabilities, and is not known only to rank them."""
        if self.definition is not None:
            return self.definition.reads == "probabilities"
        parts = self.scorer_parts
        return parts is not None and parts.methods == ("predict_proba",)

    @property
    def kind(self) -> Kind:
        """The family that the metric declares."""
        return self.definition.kind if self.definition else Kind.UNKNOWN

    @property
    def error_scale(self) -> ErrorScale | None:
        """How its errors are scaled, if that takes the training rows in time."""
        return self.definition.error_scale if self.definition else None

    @property
    def levels(self) -> Levels:
        """The levels of the quantiles that it scores, if it does."""
        return self.definition.levels if self.definition else ()

    @property
    def decision(self) -> Decision | None:
        """Whom it treats, if it is a net benefit."""
        return self.definition.decision if self.definition else None

    @property
    def threshold(self) -> float | None:
        """The threshold of a net benefit."""
        return self.decision.threshold if self.decision else None

    @property
    def curve_key(self) -> str | None:
        """The key of the decision curve that it lies on, if there is one."""
        return curve_key_of(self.name, self.threshold)

    @property
    def sign(self) -> int:
        """-1 if the scorer negates a loss, else 1."""
        return self.scorer_parts.sign if self.scorer_parts else 1

    @property
    def reads_row_values(self) -> bool:
        """Whether the score rests on values that come with the scored rows alone."""
        if self.definition is not None:
            return False
        return self.reads_given_y or bool(self.routes)

    def methods_of(self, name: str, has: Callable[[str], bool]) -> list[str]:
        """Return the methods whose responses this metric reads from one predictor.

        ``has(method)`` says whether the predictor, called `name`, has that method.
        """
        wanted = self.scorer_parts.methods if self.scorer_parts else METHODS
        fallbacks = self.scorer_parts.fallbacks if self.scorer_parts else ()
        available = [method for method in (*wanted, *fallbacks) if has(method)]
        if not available:
            raise ValueError(
                f"The metric {self.name!r} needs {' or '.join(wanted)}, which {name} "
                "does not supply. Choose another `scoring`, or give it that output: "
                "CalibratedClassifierCV adds probabilities to a model, and "
                "compare_predictions takes labels as y_pred and scores as y_score."
            )
        # `make_scorer` reads the first, but a plain callable may read them all.
        return available[:1] if self.scorer_parts else available


def methods_needed(metrics: Iterable[Metric], model: Estimator, name: str) -> list[str]:
    """Return the methods to store the responses of. `model` need not be fitted yet."""
    needed = []
    for metric in metrics:
        for method in metric.methods_of(name, lambda method: hasattr(model, method)):
            if method not in needed:
                needed.append(method)
    return needed


def levels_of(metrics: Iterable[Metric]) -> Levels:
    """Return the levels that the columns of ``predict`` stand for, if there are any."""
    return next((metric.levels for metric in metrics if metric.levels), ())


def with_curve_margins(options: Options, metrics: Sequence[Metric]) -> Options:
    """Return the options, with any margin of a curve given to each of its metrics."""
    if not isinstance(options.margin, Mapping):
        return options
    keys = [metric.name for metric in metrics]
    curve_keys = [metric.curve_key for metric in metrics]
    return replace(options, margin=spread_over_curves(options.margin, keys, curve_keys))


# From `scoring` to scorers


def named_scorers(
    scoring: ScoringOption, estimator: Estimator | None = None
) -> dict[str, Scorer]:
    """Return the scorers in any form of `scoring` that `cross_validate` takes.

    None, alone or in a dict, stands for the `score` method of `estimator`.
    """
    if scoring is None:
        scorers = named_scorers(own_scoring(estimator), estimator)
        return with_weights_alias(scorers, own_weights_request(estimator))
    scoring = with_each_threshold(plain_scoring(scoring, estimator))
    if isinstance(scoring, str):
        return {scoring: get_scorer(scoring)}
    if callable(scoring):
        return {_name_of(scoring): check_scoring(scoring=scoring)}

    if isinstance(scoring, Mapping) and None in scoring.values():
        default = next(iter(named_scorers(None, estimator).values()))
        scoring = dict(scoring)
        for name, scorer in scoring.items():
            if scorer is None:
                scoring[name] = default
    _check_several_scorers(scoring)

    if isinstance(scoring, Mapping):
        return {name: get_scorer(scorer) for name, scorer in scoring.items()}
    # The order of a set of strings would change from one run to the next.
    names = sorted(scoring) if isinstance(scoring, set) else scoring
    return {name: get_scorer(name) for name in names}


def _name_of(scorer: Scorer) -> str:
    """Return the key for a scorer that came without one: the name of its function."""
    declared_key = getattr(type(scorer), "_key_in_results", None)
    if declared_key is not None:
        return declared_key
    parts = scorer_parts(scorer)
    function = parts.function if parts else scorer
    name = getattr(function, "__name__", "score")
    return "score" if name == "<lambda>" else name


def _check_several_scorers(scoring: ScoringOption) -> None:
    """Refuse anything but a valid collection of names, or of scorers by name."""
    is_collection = isinstance(scoring, Mapping | list | tuple | set)
    if not is_collection or not all(isinstance(name, str) for name in scoring):
        raise ValueError(
            f"scoring={brief(scoring)} is invalid. Pass a metric's name, a scorer, a "
            "list of names, or a dict of either by name."
        )
    check_scoring(scoring=scoring)


def compared_by(scorers: Mapping[str, Scorer] | None) -> set[str]:
    """Return what the scorers compare, as a set of the values of `Compares`."""
    if scorers is None:
        return set()
    return {_compared_by_scorer(scorer).value for scorer in scorers.values()}


def _compared_by_scorer(scorer: Scorer) -> Compares:
    parts = scorer_parts(scorer)
    if parts is None:
        return Compares.UNKNOWN
    compares = compared_by_function(parts.function)

    # Only a classifier has other methods than `predict`. So a scorer that reads them
    # has classes to compare, even if it ranks them as items.
    if compares is Compares.ITEMS and parts.methods != ("predict",):
        return Compares.CLASSES
    if compares is Compares.UNKNOWN and "predict" not in parts.methods:
        return Compares.CLASSES
    return compares


# From scorers to metrics


def find_metrics(
    scorers: Mapping[str, Scorer], target: Target, pos_label: Label | None = None
) -> list[Metric]:
    """Give each scorer its definition, and refuse one that cannot score this target.

    `pos_label` is the positive class of the scorers that name none themselves.
    """
    metrics = []
    for name, scorer in scorers.items():
        # Read these first, as a scorer that is remade for `pos_label` loses both.
        routes = _routes(scorer)
        is_stock = isinstance(scorer, NetBenefit) or is_stock_scorer(scorer)
        if pos_label is not None:
            scorer = _with_positive_class(name, scorer, target, pos_label)

        parts = scorer_parts(scorer)
        definition = _define(parts, target) if parts else None
        if definition is None and target.weights is not None:
            _check_takes_weights(name, parts.function if parts else scorer)
        metrics.append(
            Metric(name, scorer, parts, definition, routes, is_stock=is_stock)
        )
    _check_same_levels(metrics)
    return metrics


def _check_same_levels(metrics: Sequence[Metric]) -> None:
    """Refuse metrics that would read the columns of ``predict`` in different ways."""
    levels = levels_of(metrics)
    for metric in metrics:
        # A single quantile is one column, which any metric of values can read.
        reads_one_column = len(levels) == 1 and not metric.levels
        if metric.levels == levels or reads_one_column:
            continue
        if metric.levels:
            needs = f"the levels {brief(list(metric.levels))}"
        else:
            needs = "one prediction for each row"
        raise ValueError(
            f"QuantileLoss reads a column for each of the levels "
            f"{brief(list(levels))}, but {metric.name!r} needs {needs}. Make a "
            "comparison for each, with the columns that it scores."
        )


def _with_positive_class(
    name: str, scorer: Scorer, target: Target, pos_label: Label
) -> Scorer:
    """Return `scorer` with this positive class, if it takes one and names none."""
    positive = target.position(pos_label)  # refuses a label that is not a class
    parts = scorer_parts(scorer)
    if parts is None or "pos_label" in parts.keywords:
        return scorer
    if isinstance(scorer, NetBenefit):
        return replace(scorer, pos_label=pos_label)
    if "pos_label" in signature(parts.function).parameters:
        return make_scorer(
            parts.function,
            greater_is_better=parts.sign > 0,
            response_method=parts.methods,
            pos_label=pos_label,
            **parts.keywords,
        )

    declaration = declaration_of(parts.function)
    if declaration and declaration.fixes_positive_class and positive != 1:
        raise ValueError(
            f"The likelihood ratio {name!r} always takes the greater label as "
            f"positive. Compare booleans instead, as in y_true == {brief(pos_label)}."
        )
    return scorer


def _define(parts: ScorerParts, target: Target) -> Definition | None:
    """Return the definition of a scorer's metric, or None if no kernel covers it."""
    declaration = declaration_of(parts.function)
    if declaration is None or declaration.builder is None:
        return None
    keywords = _keywords_for_builder(parts)
    if keywords is None:
        return None
    try:
        signature(declaration.builder).bind(target, **keywords)
    except TypeError:  # the scorer sets a keyword that the builder does not cover
        return None
    try:
        definition = declaration.builder(target, **keywords)
    except NoKernel:
        return None

    if np.sign(definition.best - definition.worst) != parts.sign:
        if definition.may_be_reversed:
            return None
        raise ValueError(
            f"This scorer rewards a worse {definition.label}. Make it with "
            f"make_scorer(..., greater_is_better={parts.sign < 0})."
        )
    if not _READABLE_METHODS[definition.reads].issuperset(parts.methods):
        return None
    return definition


def _keywords_for_builder(parts: ScorerParts) -> Keywords | None:
    """Return the scorer's keywords that matter, or None if it must run itself."""
    parameters = signature(parts.function).parameters
    keywords = {}
    for key, value in parts.keywords.items():
        # The scorer raises the error for an unknown keyword. Weights that it holds
        # itself would not follow the rows into a resample.
        if key not in parameters or key == "sample_weight":
            return None
        # A keyword at its default changes nothing, so the builder need not cover it.
        # But `pos_label` also picks the column of scores that the scorer passes on.
        if value is not parameters[key].default or key == "pos_label":
            keywords[key] = value
    return keywords


def _check_takes_weights(name: str, function: Callable[..., object]) -> None:
    """Refuse a scorer, or its function, that cannot be given `sample_weight`."""
    for parameter in signature(function).parameters.values():
        if parameter.name == "sample_weight" or parameter.kind is Parameter.VAR_KEYWORD:
            return
    raise ValueError(
        f"The rows have weights, but the scorer {name!r} takes no sample_weight. "
        "Add that argument to it, or leave the weights out."
    )


# The metadata that scorers request


def _routes(scorer: Scorer) -> dict[str, str]:
    """Return the user's keyword that each of the scorer's parameters requests.

    Plain weights are left out, as every scorer receives those.
    """
    if not routing_enabled():
        return {}
    # A router, unlike a request, has no `score`.
    request = getattr(get_routing_for_object(scorer), "score", None)
    routes = {}
    for parameter, alias in getattr(request, "requests", {}).items():
        keyword = parameter if alias is True else alias
        # False, None and markers such as "$UNUSED$" request nothing.
        is_requested = isinstance(keyword, str) and keyword.isidentifier()
        is_plain_weights = parameter == keyword == "sample_weight"
        if is_requested and not is_plain_weights:
            routes[parameter] = keyword
    return routes


def with_weights_alias(
    scorers: Mapping[str, Scorer], request: bool | str | None
) -> dict[str, Scorer]:
    """Return the scorers, made to request their weights under an alias if it is one.

    They stand in for what made the `request`: a model's `score`, or a baseline scorer.
    """
    is_alias = isinstance(request, str) and request.isidentifier()
    if not is_alias or request == "sample_weight" or not routing_enabled():
        return dict(scorers)

    aliased: dict[str, Scorer] = {}
    for name, scorer in scorers.items():
        routes = _routes(scorer) | {"sample_weight": str(request)}
        own_copy = copy(scorer)
        if scorer_parts(scorer) and hasattr(own_copy, "set_score_request"):
            aliased[name] = own_copy.set_score_request(**routes)
        else:
            aliased[name] = RequestingCallable(scorer, routes)
    return aliased


@dataclass(frozen=True)
class RequestingCallable:
    """A plain callable with requests, which it has no method of its own to set."""

    scorer: Scorer
    routes: Mapping[str, str]

    def __call__(self, *arguments: object, **keywords: object) -> float:
        return self.scorer(*arguments, **keywords)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="scoring")
        for parameter, keyword in self.routes.items():
            request.score.add_request(param=parameter, alias=keyword)
        return request


def requested_metadata(scoring: ScoringOption) -> list[str]:
    """Return the keywords that the scorers in any form of `scoring` request."""
    # Names, alone or in a list, request nothing.
    scorers = scoring.values() if isinstance(scoring, Mapping) else [scoring]
    keywords: set[str] = set()
    for scorer in scorers:
        for parameter, keyword in _routes(scorer).items():
            # A comparison scores only the metric of a baseline scorer, and has groups
            # and periods of its own. So it has no use for those under an alias.
            is_renamed = parameter in ("groups", "periods") and keyword != parameter
            if not (is_renamed and hasattr(scorer, "_plain_scoring")):
                keywords.add(keyword)
    return sorted(keywords)


def score_request(scoring: ScoringOption) -> MetadataRequest:
    """Return the scorers' requests as one, for a router around our estimator."""
    request = MetadataRequest(owner="scoring")
    for keyword in requested_metadata(scoring):
        request.score.add_request(param=keyword, alias=True)
    return request


def check_requested(scoring: ScoringOption, params: Mapping[str, UserData]) -> None:
    """Refuse a keyword that is meant for the scorers, but that none requests."""
    requested = requested_metadata(scoring)
    for keyword, value in params.items():
        if value is not None and keyword not in requested:
            raise TypeError(
                f"No scorer requests the keyword {keyword!r}. {ROUTING_ADVICE}"
            )
