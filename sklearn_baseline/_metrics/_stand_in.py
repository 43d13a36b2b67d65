"""Calling any scorer on stored responses, in place of the model that gave them."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from sklearn.utils import Tags, get_tags

from .._utils._calls import call, private_copy
from .._utils._inputs import take_rows
from .._utils._types import Estimator, Metadata, UserData
from ._lookup import Metric
from ._registry import Compares, compared_by_function
from ._responses import METHODS, StoredResponses
from ._scorer_parts import Keywords, ScorerParts
from ._target import Target

# Where `Target.metadata` keeps `y` as the user holds it. No keyword has this name.
GIVEN_Y = "y as given"

# A response as scikit-learn returns it. Several outputs' probabilities are a list.
ModelResponse: TypeAlias = np.ndarray | list[np.ndarray]
# What a scorer is meant to return: a score, or several by name.
ScorerOutput: TypeAlias = float | Mapping[str, float]


class ScorerInput(NamedTuple):
    """Some rows as a scorer is given them."""

    positions: np.ndarray  # where each is in the stored responses
    X: UserData | None  # None if the scorer cannot read it
    y: UserData
    row_values: Metadata  # the weights and routed values, by the scorer's parameter

    def take(self, rows: np.ndarray) -> "ScorerInput":
        """Return these of the rows, which may repeat."""
        X = None if self.X is None else take_rows(self.X, rows)
        y = take_rows(self.y, rows)
        row_values = {
            parameter: take_rows(values, rows)
            for parameter, values in self.row_values.items()
        }
        return ScorerInput(self.positions[rows], X, y, row_values)


# A scorer that is bound to one predictor's stored responses.
BoundScorer: TypeAlias = Callable[[ScorerInput], ScorerOutput]


def scorer_input(metric: Metric, X: UserData | None, target: Target) -> ScorerInput:
    """Return all the rows, with the weights and whatever is routed to the scorer."""
    row_values = {}
    if target.weights is not None:
        row_values["sample_weight"] = target.weights
    for parameter, key in metric.routes.items():
        if key in target.metadata:
            row_values[parameter] = target.metadata[key]

    positions = np.arange(len(target))
    y = target.metadata[GIVEN_Y] if metric.reads_given_y else target.decode(target.y)
    if metric.scorer_parts is not None:
        # Only a plain callable can read the features.
        return ScorerInput(
            positions, None, _subtractable(metric.scorer_parts, y), row_values
        )
    if X is None:
        # Stored predictions have no features, but the scorer needs something to pass.
        X = positions
    return ScorerInput(positions, X, y, row_values)


def _subtractable(parts: ScorerParts, values: UserData) -> UserData:
    """Give a regression metric numbers for booleans, which NumPy cannot subtract."""
    is_boolean = getattr(values, "dtype", None) == np.bool_
    if is_boolean and compared_by_function(parts.function) is Compares.VALUES:
        return values.astype(float)
    return values


def bind(metric: Metric, responses: StoredResponses, target: Target) -> BoundScorer:
    """Return the function that scores any rows of these responses.

    The responses must be arrays: a `Guess` has to be drawn first.
    """
    if metric.scorer_parts is None:
        return partial(_call_on_stand_in, metric, responses, target)

    # scikit-learn's scorer takes longer than most metrics do. So it only picks the
    # response, once, and the metric function is called directly from then on.
    response = _picked_response(metric.scorer_parts, responses, target)
    keywords = metric.scorer_parts.keywords | metric.keywords
    return partial(_call_function, metric.scorer_parts, keywords, response)


def _picked_response(
    parts: ScorerParts, responses: StoredResponses, target: Target
) -> ModelResponse:
    """Return what `make_scorer` would pass to the metric function, on all the rows.

    That may be one column of the probabilities, or decision values with their sign
    changed. A scorer around a function that records its argument finds out.
    """
    recorded = []

    @wraps(parts.function)  # its signature can name the positive class
    def record(y: UserData, response: ModelResponse, **keywords: object) -> int:
        recorded.append(response)
        return 0

    scorer = make_scorer(record, response_method=parts.methods, **parts.keywords)
    X = np.arange(len(target))
    scorer(_StandIn(responses, target, X), X, None)
    return _subtractable(parts, recorded[0])


def _call_function(
    parts: ScorerParts, keywords: Keywords, response: ModelResponse, rows: ScorerInput
) -> float:
    """Score these rows of `response` by the function inside a `make_scorer`."""
    if isinstance(response, list):
        response = [of_output[rows.positions] for of_output in response]
    else:
        response = response[rows.positions]
    keywords = keywords | rows.row_values
    return parts.sign * parts.function(private_copy(rows.y), response, **keywords)


def call_on_model(metric: Metric, model: Estimator, rows: ScorerInput) -> ScorerOutput:
    """Call the scorer as scikit-learn does, but on a copy of `y` that it may change."""
    y = private_copy(rows.y)
    return metric.scorer(model, rows.X, y, **metric.keywords, **rows.row_values)


def _call_on_stand_in(
    metric: Metric, responses: StoredResponses, target: Target, rows: ScorerInput
) -> ScorerOutput:
    """Score these rows of the responses by a plain callable."""
    stand_in = _StandIn(responses.take(rows.positions), target, rows.X)
    score = call_on_model(metric, stand_in, rows)
    if not stand_in.was_asked:
        raise TypeError(
            f"The scorer {metric.name!r} never asked for predictions, so it cannot "
            "score a baseline. Pass a `scoring` that does, such as 'accuracy' or 'r2'."
        )
    return score


class _StandIn:
    """A fitted estimator, to a scorer, that has only the methods that were stored.

    For the very object `X` it returns the stored responses. For any other rows it asks
    the model that gave them.
    """

    def __init__(self, responses: StoredResponses, target: Target, X: UserData) -> None:
        self._responses = responses
        self._target = target
        self._X = X
        self.was_asked = False
        if len(target.classes) == 1:
            self.classes_: ModelResponse = target.classes[0]
        elif target.classes:
            self.classes_ = list(target.classes)

    def __sklearn_tags__(self) -> Tags:
        similar = DummyClassifier() if self._target.classes else DummyRegressor()
        return get_tags(similar)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def score(self, X: UserData, y: UserData, sample_weight: UserData = None) -> float:
        """Score as a scikit-learn classifier or regressor does by default."""
        function = accuracy_score if self._target.classes else r2_score
        return function(y, self.predict(X), sample_weight=sample_weight)

    def __getattr__(self, name: str) -> Callable[[UserData], ModelResponse]:
        """Return `predict` or one of its like, if its response is stored."""
        stored = _stored_as(name)
        if stored not in METHODS or stored not in self._responses.by_method:
            raise AttributeError(
                f"The scorer reads the model's {name!r}, but a baseline has only "
                "predictions to be scored by. Use a scorer that calls nothing but "
                f"{', '.join(self._responses.by_method)}."
            )

        def method(X: UserData) -> ModelResponse:
            self.was_asked = True
            if X is self._X:
                return self._stored_response(name)
            return self._ask_model(name, X)

        # scikit-learn tells the kind of response by the name of the method.
        method.__name__ = name
        return method

    def _stored_response(self, method: str) -> ModelResponse:
        """Return a copy of a stored response, in the form that a model returns."""
        response = np.array(self._responses.by_method[_stored_as(method)])
        if method == "predict":
            return self._target.decode(response)
        if method == "predict_log_proba":
            response = np.log(response)

        # The columns of several outputs are stored side by side, and returned apart.
        output_ends = np.cumsum([len(classes) for classes in self._target.classes])
        if len(output_ends) > 1 and response.shape[1] == output_ends[-1]:
            return np.split(response, output_ends[:-1], axis=1)
        return response

    def _ask_model(self, method: str, X: UserData) -> ModelResponse:
        if self._responses.model is None:
            raise ValueError(
                "The scorer changes X before it predicts, which stored predictions "
                "cannot follow. Predict on X as given, and select rows afterwards."
            )
        return call(self._responses.model, method, X)


def _stored_as(method: str) -> str:
    """Return the method whose stored response also serves for this one."""
    return "predict_proba" if method == "predict_log_proba" else method
