"""Running any scorer on stored predictions, through an estimator that stands in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from sklearn.utils import Tags, get_tags

from .. import _streams
from .._utils._calls import call, private_copy
from .._utils._inputs import take_rows
from . import _trivial
from ._lookup import ROUTE_IT, Metric, ScorerParts
from ._quiet import quiet
from ._responses import METHODS, Guess, StoredResponses, with_certainty, with_decisions
from ._target import Target

# Where `Target.metadata` keeps `y` as the user holds it. No keyword has this name.
GIVEN_Y = "y as given"
# A guess is drawn twice at each shift. A resample needs only the first one or two.
_SHIFTS = np.array([0, 4, 2, 6, 1, 5, 3, 7]) / 8


class _StandIn:
    """Answers for the rows `X` from storage, and for other rows as the model does."""

    def __init__(self, responses: StoredResponses, target: Target, X: Any) -> None:
        self._responses, self._target, self._X = responses, target, X
        self.consulted = False
        if target.classes:
            classes = target.classes
            self.classes_ = classes[0] if len(classes) == 1 else list(classes)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(DummyClassifier() if self._target.classes else DummyRegressor())

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score as a scikit-learn classifier or regressor does by default."""
        metric = accuracy_score if self._target.classes else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    def __getattr__(self, name: str) -> Callable[[Any], Any]:
        stored = "predict_proba" if name == "predict_log_proba" else name
        if stored not in METHODS or stored not in self._responses.by_method:
            raise AttributeError(
                f"The scorer reads the model's {name!r}, but a baseline has only "
                "predictions to be scored by. Use a scorer that calls nothing but "
                f"{', '.join(self._responses.by_method)}."
            )

        def respond(X: Any) -> Any:
            self.consulted = True
            if X is not self._X:
                return self._predict_again(name, X)
            values = np.array(self._responses.by_method[stored])
            if stored == "predict":
                return self._target.decode(values)
            values = np.log(values) if name == "predict_log_proba" else values
            widths = np.cumsum([len(classes) for classes in self._target.classes])
            if len(widths) > 1 and values.shape[1] == widths[-1]:
                return np.split(values, widths[:-1], axis=1)
            return values

        respond.__name__ = name
        return respond

    def _predict_again(self, method: str, X: Any) -> Any:
        if self._responses.model is None:
            raise ValueError(
                "The scorer changes X before it predicts, which stored predictions "
                "cannot follow. Predict on X as given, and select rows afterwards."
            )
        return call(self._responses.model, method, X)


class Rows(NamedTuple):
    """Some rows as a scorer is given them, and their positions among the answers."""

    positions: np.ndarray
    X: Any
    y: Any
    values: dict[str, Any]

    def take(self, rows: np.ndarray) -> "Rows":
        """Return these of the rows, which may repeat."""
        return Rows(
            self.positions[rows],
            None if self.X is None else take_rows(self.X, rows),
            take_rows(self.y, rows),
            {name: take_rows(own, rows) for name, own in self.values.items()},
        )


def rows_of(metric: Metric, X: Any, target: Target) -> Rows:
    """Return all the rows, with the weights and whatever is routed to the scorer."""
    positions, known = np.arange(len(target)), target.metadata
    values = {} if target.weights is None else {"sample_weight": target.weights}
    values |= {p: known[name] for p, name in metric.routes.items() if name in known}
    y = known[GIVEN_Y] if metric.reads_given_y else target.decode(target.y)
    if metric.parts:  # only a plain callable can read the features
        return Rows(positions, None, _subtractable(metric.parts, y), values)
    return Rows(positions, positions if X is None else X, y, values)


def _subtractable(parts: ScorerParts, values: Any) -> Any:
    """Turn booleans into numbers for scikit-learn's regression metrics."""
    module = getattr(parts.function, "__module__", None)
    if module == r2_score.__module__ and getattr(values, "dtype", None) == np.bool_:
        return values.astype(float)
    return values


def bind(
    metric: Metric, responses: StoredResponses, target: Target
) -> Callable[[Rows], Any]:
    """Return the function that scores any rows of stored answers that are no guess."""
    if metric.parts is None:
        return partial(_call_on_stand_in, metric, responses, target)
    parts, seen = metric.parts, []

    @wraps(parts.function)  # its signature can name the positive class
    def record(y: Any, response: Any, **keywords: Any) -> int:
        seen.append(_subtractable(parts, response))
        return 0

    # scikit-learn picks the response once. Its scorer takes longer than most metrics.
    scorer = make_scorer(record, response_method=parts.methods, **parts.keywords)
    X = np.arange(len(target))
    scorer(_StandIn(responses, target, X), X, None)
    return partial(_call_function, parts, parts.keywords | metric.keywords, seen[0])


def _call_function(
    parts: ScorerParts, keywords: dict[str, Any], response: Any, rows: Rows
) -> Any:
    if isinstance(response, list):  # the probabilities of several outputs
        response = [own[rows.positions] for own in response]
    else:
        response = response[rows.positions]
    return parts.sign * parts.function(
        private_copy(rows.y), response, **keywords | rows.values
    )


def _call_on_model(metric: Metric, model: Any, rows: Rows) -> Any:
    return metric.scorer(
        model, rows.X, private_copy(rows.y), **metric.keywords, **rows.values
    )


def _call_on_stand_in(
    metric: Metric, responses: StoredResponses, target: Target, rows: Rows
) -> Any:
    stand_in = _StandIn(responses.take(rows.positions), target, rows.X)
    score = _call_on_model(metric, stand_in, rows)
    if not stand_in.consulted:
        raise TypeError(
            f"The scorer {metric.name!r} never asked for predictions, so it cannot "
            "score a baseline. Pass a `scoring` that does, such as 'accuracy' or 'r2'."
        )
    return score


def _draws(responses: StoredResponses, target: Target) -> Iterator[StoredResponses]:
    """Yield `responses` itself, or draws of it if it guesses at random.

    Each draw is followed by its mirror image, and the pairs are evenly spaced (Cranley
    and Patterson, 1976), so that the luck of each row cancels.
    """
    guess = next(iter(responses.by_method.values()))
    if not isinstance(guess, Guess):
        yield responses
        return
    widths = [len(chances) for chances in guess.chances]
    uniform = _streams.guess_levels().random((len(target), sum(widths)))
    for shift in _SHIFTS:
        levels = (uniform + shift) % 1
        for own in (levels, 1 - levels):
            blocks = np.split(own, np.cumsum(widths)[:-1], axis=1)
            yield responses._replace(by_method=_guessed(guess, blocks, target))


def _guessed(guess: Guess, levels: Sequence[np.ndarray], target: Target) -> Any:
    """Return the answers at each output's (rows, classes) `levels`, from 0 to 1."""
    pairs = list(zip(guess.chances, levels, strict=True))
    # Noise too small for any loss to notice puts the rows in a random order.
    if not target.classes:
        ((centre, level),) = pairs
        spread = 1e-6 * np.ptp(target.y, axis=0) + 1e-9 * np.abs(centre)
        return {"predict": centre + spread * (level - 0.5)}
    codes = [np.cumsum(p)[:-1].searchsorted(level[:, 0], "right") for p, level in pairs]
    labels = codes[0] if len(codes) == 1 else np.column_stack(codes)
    answers = with_certainty(labels, target)
    if not guess.hedges:
        return answers
    noisy = [p * (1 + 1e-9 * level) for p, level in pairs]
    proba = np.hstack([p / p.sum(axis=1, keepdims=True) for p in noisy])
    return with_decisions(answers, proba, target)


def _number(metric: Metric, score: Any) -> float:
    if isinstance(score, float):
        return score
    if np.ndim(score) or not isinstance(np.asarray(score).item(), Real):
        raise TypeError(
            f"The scorer {metric.name!r} returned a value of type "
            f"{type(score).__name__}. Make it return one number."
        )
    return float(score)


def _mean(scores: Sequence[float]) -> float:
    """Return the mean over draws; exactly zero where mirror images cancel."""
    if len(scores) == 1:
        return scores[0]
    mean = sum(scores) / len(scores)
    return 0.0 if abs(mean) < 1e-6 * max(map(abs, scores)) else mean


def stored_score(
    metric: Metric, responses: StoredResponses, X: Any, target: Target
) -> float:
    """Return the score of stored answers; that of a guess is a mean over draws."""
    rows = rows_of(metric, X, target)
    try:
        scores = [bind(metric, own, target)(rows) for own in _draws(responses, target)]
    except (ValueError, IndexError, TypeError) as error:
        _suggest_routing(error, len(target))
        raise
    return float(_mean([_number(metric, score) for score in scores]))


def _suggest_routing(error: Exception, n_rows: int) -> None:
    """Add the likely cure to a scorer's error about a length or a missing argument."""
    if str(n_rows) in str(error) or "required" in str(error):
        error.add_note(ROUTE_IT)


def tentative(score: Callable[..., float], *arguments: Any) -> float:
    """Return a score, or NaN if the metric is undefined for these arguments."""
    with quiet():
        return _or_nan(score, *arguments)


def _or_nan(score: Callable[..., float], *arguments: Any) -> float:
    try:
        return score(*arguments)
    except (ValueError, ZeroDivisionError):
        return np.nan


class ScorerStatistic:
    """Scores several sets of stored answers on resamples, one scorer call at a time.

    `scores` are their `stored_score`. `units` gives each row's resampling unit, or is
    None when rows are the units.
    """

    def __init__(
        self,
        metric: Metric,
        responses: Sequence[StoredResponses],
        scores: Sequence[float],
        X: Any,
        target: Target,
        units: np.ndarray | None,
    ) -> None:
        self.observed = np.array([target.total, *scores])
        self.n_units = len(target) if units is None else int(units.max()) + 1
        self._metric, self._weights, self._units = metric, target.weights, units
        self._rows = rows_of(metric, X, target)
        self._draws, self._offsets = [], []
        for own, score in zip(responses, scores, strict=True):
            draws = [bind(metric, d, target) for d in islice(_draws(own, target), 4)]
            offset = 0.0
            # A few draws show how a guess moves with the rows; all, where it lies.
            if len(draws) > 1:
                with quiet():
                    if np.isclose(self._mean(draws[:2], self._rows), score, 1e-9, 0):
                        draws = draws[:2]
                    offset = score - self._mean(draws, self._rows)
            self._draws.append(draws)
            self._offsets.append(offset)

    @property
    def most_calls(self) -> int:
        """The most calls that one score of one resample takes."""
        return max(map(len, self._draws))

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the total weight, then each score, for (units, resamples) counts."""
        counts = counts.T.astype(np.intp, order="C")
        changed = (counts != 1).any(axis=1)
        scores = np.tile(self.observed, (len(counts), 1))
        with config_context(skip_parameter_validation=True), quiet():
            for i in np.flatnonzero(changed):
                scores[i] = self._score(counts[i])
        return scores.T

    def _score(self, counts: np.ndarray) -> list[float]:
        counts = counts if self._units is None else counts[self._units]
        drawn = self._rows.positions.repeat(counts)
        if not len(drawn):
            return [0.0] + [np.nan] * len(self._draws)
        rows = self._rows.take(drawn)
        total = len(drawn) if self._weights is None else self._weights[drawn].sum()
        pairs = zip(self._draws, self._offsets, strict=True)
        return [total, *(self._mean(draws, rows) + offset for draws, offset in pairs)]

    def _mean(self, draws: Sequence[Callable[[Rows], Any]], rows: Rows) -> float:
        return _mean([_number(self._metric, _or_nan(draw, rows)) for draw in draws])


def perfect_responses(target: Target, *, anywhere: bool = False) -> StoredResponses:
    """Return the answers of a model that is always right.

    With `anywhere`, a Dummy answers if a scorer asks about other rows than these.
    """
    dummy = _trivial.standard(target, labels=False).dummy if anywhere else None
    return StoredResponses(with_certainty(target.y, target), dummy)


def check_stored(
    metric: Metric, responses: StoredResponses, X: Any, target: Target
) -> None:
    """Refuse a callable that scores the real model unlike its stored predictions."""
    stored = stored_score(metric, responses, X, target)
    real = _call_on_model(metric, responses.model, rows_of(metric, X, target))
    if not np.isclose(real, stored, rtol=1e-5, atol=1e-9, equal_nan=True):
        raise ValueError(
            f"The scorer {metric.name!r} gives {real} for the model but {stored} for "
            "its stored predictions, so it cannot be resampled. Pass a `scoring` that "
            "depends only on X, y and the predictions, with no randomness."
        )


def _perfect_output(metric: Metric, X: Any, target: Target) -> Any:
    score = bind(metric, perfect_responses(target, anywhere=True), target)
    return tentative(score, rows_of(metric, X, target))


def can_score(metric: Metric, X: Any, target: Target) -> bool:
    """Return whether these rows come with all the values that the scorer needs."""
    if metric.reads_given_y and GIVEN_Y not in target.metadata:
        return False
    if set(metric.routes.values()) - set(target.metadata):
        try:
            _perfect_output(metric, X, target)
        except TypeError:
            return False
    return True


def unpack(metrics: Iterable[Metric], X: Any, target: Target) -> list[Metric]:
    """Try each callable once, and make a metric of each key if it returns a dict."""
    unpacked = []
    for metric in metrics:
        tried = metric.parts is None and can_score(metric, X, target)
        if tried and isinstance(output := _perfect_output(metric, X, target), Mapping):
            unpacked += [
                replace(metric, name=key, scorer=partial(_entry, metric.scorer, key))
                for key in output
            ]
        else:
            unpacked.append(metric)
    return unpacked


def _entry(scorer: Callable[..., Any], key: str, /, *args: Any, **params: Any) -> Any:
    return scorer(*args, **params)[key]
