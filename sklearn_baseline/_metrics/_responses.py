"""Stored predictions: what a model or a baseline answered on some rows.

Answers are kept by response method. ``predict`` is in the target's encoding;
``predict_proba`` has a column for every class of every output (or one per label);
``decision_function`` is one column for two classes, else one per class. A constant
answer is a broadcast array, so it costs no memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._utils._calls import call
from .._utils._inputs import as_array, check_length, count_rows, read_labels
from ._classes import locate
from ._target import Target

METHODS = ("predict", "predict_proba", "decision_function")


@dataclass(frozen=True, eq=False)
class Guess:
    """Random guessing, scored by its expectation and never by one lucky draw."""

    chances: tuple[np.ndarray, ...]  # for each output, the chance of each class
    # Whether it reports the chances as its probabilities, or is sure of each guess.
    hedges: bool = False

    @property
    def by_column(self) -> np.ndarray:
        """The chance of each class of one output, or of each label among several."""
        if len(self.chances) == 1:
            return self.chances[0]
        return np.array([p[-1] for p in self.chances])

    def draw(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        """Return one set of guessed labels."""
        codes = [rng.choice(len(p), n_rows, p=p) for p in self.chances]
        return codes[0] if len(codes) == 1 else np.column_stack(codes)


Response: TypeAlias = np.ndarray | Guess
Responses: TypeAlias = dict[str, Response]


def repeat(row: Any, n_rows: int) -> np.ndarray:
    """Return the same answer for every row."""
    return np.broadcast_to(row, (n_rows, *np.shape(row)))


def is_repeated(answer: Response) -> bool:
    """Return whether `answer` is stored as a constant."""
    return isinstance(answer, np.ndarray) and answer.strides[0] == 0


def take(answer: Response, rows: np.ndarray | slice) -> Response:
    """Return the answer on these rows."""
    if isinstance(answer, Guess):
        return answer
    if is_repeated(answer) and not isinstance(rows, slice) and len(answer):
        return repeat(answer[0], len(rows))
    return answer[rows]


def concatenate(answers: Sequence[Response], n_rows: int) -> Response:
    """Return the answers of several splits as one, of `n_rows` rows."""
    first = answers[0]
    arrays = [answer for answer in answers if not isinstance(answer, Guess)]
    if isinstance(first, Guess) or len(answers) == 1:
        return first
    # Guesses cannot be joined; the first split's answer is one that never looks ahead.
    if len(arrays) < len(answers) or all(
        is_repeated(array) and np.array_equal(array[0], first[0]) for array in arrays
    ):
        return repeat(first[0], n_rows)
    return np.concatenate(arrays)


def with_certainty(labels: np.ndarray, target: Target) -> Responses:
    """Return the answers of a model that is sure of these encoded predictions."""
    if not target.classes:
        return {"predict": labels}
    columns = labels.reshape(len(labels), -1).T
    blocks = [
        (column[:, np.newaxis] == np.arange(len(classes))).astype(float)
        for column, classes in zip(columns, target.classes, strict=True)
    ]
    return with_decisions({"predict": labels}, np.hstack(blocks), target)


def with_decisions(answers: Responses, proba: np.ndarray, target: Target) -> Responses:
    """Add `proba`, and decision values that rank the rows as it does."""
    decisions = proba
    if target.kind == "binary":
        decisions = 2 * proba[:, -1] - 1
    elif target.kind == "multilabel":
        decisions = 2 * per_label(proba, target) - 1
    return {**answers, "predict_proba": proba, "decision_function": decisions}


def per_label(scores: np.ndarray, target: Target) -> np.ndarray:
    """Return one column of scores for each label of a multilabel target."""
    return scores if scores.shape[1] == len(target.classes) else scores[:, 1::2]


def ask(model: Any, X: Any, methods: Iterable[str], target: Target) -> Responses:
    """Call each of the fitted model's `methods` once, and check what comes back."""
    answers: Responses = {}
    for method in methods:
        name = f"the output of {type(model).__name__}.{method}"
        output = call(model, method, X)
        if method == "predict":
            values = target.encode(name, output)
        elif len(target.classes) == 1:
            values = _align(name, output, method, model.classes_, target.classes[0])
        elif isinstance(output, list):
            parts = zip(output, model.classes_, target.classes, strict=True)
            values = np.hstack([_align(name, o, method, *known) for o, *known in parts])
        else:
            values = read_labels(name, output, target.outputs)
        check_length(name, values, count_rows(X))
        answers[method] = values
    return answers


def _align(
    name: str, output: Any, method: str, seen: Any, classes: np.ndarray
) -> np.ndarray:
    """Give every class a column, though the model's training rows lacked some."""
    scores = as_array(name, output)
    positions = locate("the model's classes_", as_array("classes_", seen), classes)
    if len(positions) == 1:  # it has seen one class, so it can tell no rows apart
        if method == "decision_function" and len(classes) <= 2:
            return np.full(len(scores), 1.0 if positions[0] else -1.0)
        scores = np.ones((len(scores), 1))
    if scores.ndim == 1 and len(positions) == 2:
        if len(classes) == 2:
            return scores if positions[1] else -scores
        scores = np.column_stack([-scores, scores])
    if scores.shape[1:] != positions.shape:
        raise ValueError(
            f"{name} has shape {scores.shape}, not one column for each of the "
            f"{len(positions)} classes. For an SVC, use decision_function_shape='ovr'."
        )
    if np.array_equal(positions, np.arange(len(classes))):
        return scores
    unseen = 0.0 if method == "predict_proba" else np.finfo(np.float32).min
    aligned = np.full((len(scores), len(classes)), unseen, np.result_type(scores, 1.0))
    aligned[:, positions] = scores
    return aligned


class StoredResponses(NamedTuple):
    """Stored answers, and the fitted model that gave them if one model did."""

    by_method: Responses
    model: Any = None

    def take(self, rows: np.ndarray) -> "StoredResponses":
        """Return the answers on these rows."""
        answers = {
            method: take(answer, rows) for method, answer in self.by_method.items()
        }
        return StoredResponses(answers, self.model)


class Predictor(NamedTuple):
    """A model or a baseline, with its answers on the test rows of each split."""

    name: str
    responses: Sequence[StoredResponses]
    trivial: bool = False  # it answers the same, or at random, for all rows
    optional: bool = False  # we chose it, so we may set it aside where it is undefined
    follows_time: bool = False  # it repeats the last value before its split
