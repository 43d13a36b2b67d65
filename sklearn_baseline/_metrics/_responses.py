"""Stored responses: what a model or a baseline returned on some rows.

They are kept by method:

- ``predict`` is in the encoding of `Target.y`. For a metric of quantiles it instead has
  a column for each level.
- ``predict_proba`` has a column for every class of every output. For a multilabel
  target it may instead have one column for each label.
- ``decision_function`` is (rows,) for two classes, and else has a column for each.

A constant response is a broadcast array, so it costs no memory. A random one is a
`Guess`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _tuning
from .._utils._calls import call
from .._utils._inputs import as_array, check_length, count_rows, read_targets
from .._utils._types import Estimator, UserData
from ._classes import locate
from ._levels import Levels, read_quantiles
from ._target import Target, stack_outputs

METHODS = ("predict", "predict_proba", "decision_function")

# The decision value of a class that a model has never seen: below any real one, and
# finite in single precision too.
_UNSEEN_CLASS_DECISION = np.finfo(np.float32).min


@dataclass(frozen=True, eq=False)
class Guess:
    """Random guessing, which is scored by its expectation and never by one lucky draw.

    Attributes
    ----------
    chances : For each output, the (classes,) chance of guessing each class. For a
        regression it holds one (outputs,) constant, whose ties are broken at random.
    hedges : Whether it reports the chances as its probabilities. Otherwise it gives
        each guessed class a probability of one.
    """

    chances: tuple[np.ndarray, ...]
    hedges: bool = False

    @property
    def by_column(self) -> np.ndarray:
        """The chance of each class of one output, or of each label among several."""
        if len(self.chances) == 1:
            return self.chances[0]
        return np.array([chances[-1] for chances in self.chances])

    def draw(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        """Return one set of guessed labels, in the encoding of `Target.y`."""
        return stack_outputs(
            [rng.choice(len(chances), n_rows, p=chances) for chances in self.chances]
        )


Response: TypeAlias = np.ndarray | Guess
Responses: TypeAlias = dict[str, Response]  # by the name of the method


class StoredResponses(NamedTuple):
    """Responses on some rows, and the fitted model that gave them if one model did."""

    by_method: Responses
    model: Estimator | None = None

    def take(self, rows: np.ndarray) -> "StoredResponses":
        """Return the responses on these rows."""
        by_method = {
            method: take(response, rows) for method, response in self.by_method.items()
        }
        return StoredResponses(by_method, self.model)


class Predictor(NamedTuple):
    """A model or a baseline, with its responses on the test rows of each split."""

    name: str
    responses: Sequence[StoredResponses]
    trivial: bool = False  # it responds the same, or at random, for all rows
    optional: bool = False  # we chose it, so we may set it aside where it is undefined
    follows_time: bool = False  # it repeats the last value before its split
    is_simple: bool = False  # it is one of the simple baselines
    is_recalibration: bool = False  # it is the model's own probabilities, recalibrated
    chosen_columns: tuple[str | int | None, ...] = ()  # by each fit of the best column
    unused_columns: tuple[str | int, ...] = ()  # those that a model is shown to ignore


def repeat(row: ArrayLike, n_rows: int) -> np.ndarray:
    """Return the constant response that is `row` for each of `n_rows` rows."""
    return np.broadcast_to(row, (n_rows, *np.shape(row)))


def is_repeated(response: Response) -> bool:
    """Return whether `response` is stored as a constant, as `repeat` stores it."""
    return isinstance(response, np.ndarray) and response.strides[0] == 0


def take(response: Response, rows: np.ndarray | slice) -> Response:
    """Return the response on these rows. A guess or a constant stays one."""
    if isinstance(response, Guess):
        return response
    # Indexing by an array, unlike slicing, would write the constant out in full.
    if is_repeated(response) and not isinstance(rows, slice) and len(response) > 0:
        return repeat(response[0], len(rows))
    return response[rows]


def concatenate(responses: Sequence[Response], n_rows: int) -> Response:
    """Join one predictor's responses on several folds, which have `n_rows` in all."""
    first = responses[0]
    if isinstance(first, Guess) or len(responses) == 1:
        return first

    arrays = [response for response in responses if not isinstance(response, Guess)]
    if len(arrays) < len(responses):
        # A trivial baseline guesses on some folds only, and a guess cannot be joined.
        # The first fold's constant serves for all, as it never looks ahead.
        return repeat(first[0], n_rows)
    if all(
        is_repeated(array) and np.array_equal(array[0], first[0]) for array in arrays
    ):
        return repeat(first[0], n_rows)
    return np.concatenate(arrays)


def with_certainty(predicted: np.ndarray, target: Target) -> Responses:
    """Return all the responses of a model that is sure of these encoded predictions."""
    if not target.classes:
        return {"predict": predicted}
    codes_by_output = predicted.reshape(len(predicted), -1).T
    one_hot = []
    for codes, classes in zip(codes_by_output, target.classes, strict=True):
        is_predicted = codes[:, np.newaxis] == np.arange(len(classes))
        one_hot.append(is_predicted.astype(float))
    return with_decisions({"predict": predicted}, np.hstack(one_hot), target)


def with_decisions(
    responses: Responses, proba: np.ndarray, target: Target
) -> Responses:
    """Add the probabilities `proba`, and decision values that rank as they do."""
    # For a choice of two, the decision value changes sign at a probability of a half.
    if target.kind == "binary":
        decisions = 2 * proba[:, -1] - 1
    elif target.kind == "multilabel":
        decisions = 2 * per_label(proba, target) - 1
    else:
        decisions = proba
    return {**responses, "predict_proba": proba, "decision_function": decisions}


def per_label(scores: np.ndarray, target: Target) -> np.ndarray:
    """Return the (rows, labels) scores for having each label of a multilabel target."""
    if scores.shape[1] == len(target.classes):
        return scores
    # Each label has two columns: for lacking it, then for having it.
    return scores[:, 1::2]


def least_probability(proba: np.ndarray) -> float:
    """Return the floor that gives these probabilities finite logarithms.

    A forest of 100 trees says 0 where it means "less than 0.01". So where there are
    zeros, it is half of the least usual value: the first percentile of the others.
    """
    lowest, highest = _tuning.ZERO_PROBABILITY_LIMITS
    if proba.min() > 0:
        return lowest
    positive = proba[proba > 0]
    if not len(positive):
        return highest
    least_usual = float(np.quantile(positive, 0.01, method="higher"))
    return float(np.clip(least_usual / 2, lowest, highest))


def read_predicted(
    name: str, values: UserData, target: Target, levels: Levels
) -> np.ndarray:
    """Return what ``predict`` gave, as it is stored. Errors call it by `name`."""
    if levels:
        return read_quantiles(name, values, levels)
    return target.encode(name, values)


def collect_responses(
    model: Estimator,
    X: UserData,
    methods: Iterable[str],
    target: Target,
    levels: Levels = (),
) -> Responses:
    """Call each of the fitted model's `methods` once, and check what comes back."""
    responses: Responses = {}
    for method in methods:
        name = f"the output of {type(model).__name__}.{method}"
        returned = call(model, method, X)
        if method == "predict":
            response = read_predicted(name, returned, target, levels)
        else:
            response = _read_scores(name, returned, method, model, target)
        check_length(name, response, count_rows(X))
        responses[method] = response
    return responses


def _read_scores(
    name: str, returned: UserData, method: str, model: Estimator, target: Target
) -> np.ndarray:
    """Return what `predict_proba` or `decision_function` returned, as it is stored."""
    if len(target.classes) == 1:
        return _align(name, returned, method, model.classes_, target.classes[0])
    if not isinstance(returned, list):  # one column for each label
        return read_targets(name, returned, target.outputs)

    by_output = []
    for scores, model_classes, classes in zip(
        returned, model.classes_, target.classes, strict=True
    ):
        by_output.append(_align(name, scores, method, model_classes, classes))
    return np.hstack(by_output)


def _align(
    name: str,
    returned: UserData,
    method: str,
    model_classes: UserData,
    classes: np.ndarray,
) -> np.ndarray:
    """Return one output's scores with a column for each of the sorted `classes`.

    The model's own columns may be in another order, and lack the classes that its
    training rows lacked. The decision values of two classes stay (rows,).
    """
    scores = as_array(name, returned)
    n_rows = len(scores)
    codes = locate("the model's classes_", as_array("classes_", model_classes), classes)

    # A model that has seen one class can tell no rows apart.
    if len(codes) == 1:
        if method == "decision_function" and len(classes) <= 2:
            return np.full(n_rows, 1.0 if codes[0] == 1 else -1.0)
        scores = np.ones((n_rows, 1))

    # A model of two classes may give one column, which speaks for its second class.
    if scores.ndim == 1 and len(codes) == 2:
        if len(classes) == 2:
            return scores if codes[1] == 1 else -scores
        scores = np.column_stack([-scores, scores])

    if scores.shape[1:] != codes.shape:
        raise ValueError(
            f"{name} has shape {scores.shape}, not one column for each of the "
            f"{len(codes)} classes. For an SVC, use decision_function_shape='ovr'."
        )
    if np.array_equal(codes, np.arange(len(classes))):
        return scores

    unseen = 0.0 if method == "predict_proba" else _UNSEEN_CLASS_DECISION
    aligned = np.full((n_rows, len(classes)), unseen, np.result_type(scores, 1.0))
    aligned[:, codes] = scores
    return aligned
