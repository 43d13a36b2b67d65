"""Running any scorer on stored predictions, through an estimator that stands in."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags

from .._utils._inputs import take_rows
from . import _trivial
from ._answers import (
    METHODS,
    Guess,
    Responses,
    with_certainty,
    with_decisions,
)
from ._lookup import Metric
from ._target import Target

_N_DRAWS = 8


class _StandIn:
    """Answers for the rows `X` from storage, and for other rows as the model does."""

    def __init__(self, responses: Responses, target: Target, X: Any) -> None:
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
        if stored not in METHODS or stored not in self._responses.answers:
            raise AttributeError(
                f"The scorer reads the model's {name!r}, but a baseline has only "
                "predictions to be scored by. Use a scorer that calls nothing but "
                f"{', '.join(self._responses.answers)}."
            )

        def respond(X: Any) -> Any:
            self.consulted = True
            if X is not self._X:
                return self._predict_again(name, X)
            values = np.array(self._responses.answers[stored])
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
        return getattr(self._responses.model, method)(X)


def _draws(responses: Responses, target: Target) -> list[Responses]:
    """Return `responses` itself, or several draws if it guesses at random."""
    guess = next(iter(responses.answers.values()))
    if not isinstance(guess, Guess):
        return [responses]
    rng, draws = np.random.default_rng(0), []
    for _ in range(_N_DRAWS):
        answers = with_certainty(guess.draw(len(target), rng), target)
        if guess.hedges:
            # Noise too small for any loss to notice puts the rows in a random order.
            noisy = [
                p * rng.uniform(1, 1 + 1e-9, (len(target), len(p)))
                for p in guess.chances
            ]
            proba = np.hstack([p / p.sum(axis=1, keepdims=True) for p in noisy])
            answers = with_decisions(answers, proba, target)
        draws.append(Responses(answers, responses.model))
    return draws


def call_scorer(metric: Metric, model: Any, X: Any, target: Target) -> Any:
    """Call the scorer as scikit-learn would, on a real or a stand-in model."""
    weights = {} if target.weights is None else {"sample_weight": target.weights}
    return metric.scorer(model, X, target.decode(target.y), **weights)


def stored_output(metric: Metric, responses: Responses, X: Any, target: Target) -> Any:
    """Return whatever the scorer makes of stored answers that are not a guess."""
    X = np.arange(len(target)) if X is None else X
    stand_in = _StandIn(responses, target, X)
    score = call_scorer(metric, stand_in, X, target)
    if not stand_in.consulted:
        raise TypeError(
            f"The scorer {metric.name!r} never asked for predictions, so it cannot "
            "score a baseline. Pass a `scoring` that does, such as 'accuracy' or 'r2'."
        )
    return score


def _stored_number(
    metric: Metric, responses: Responses, X: Any, target: Target
) -> float:
    score = stored_output(metric, responses, X, target)
    if np.ndim(score) or not isinstance(np.asarray(score).item(), Real):
        raise TypeError(
            f"The scorer {metric.name!r} returned {score!r}. Make it return one number."
        )
    return float(score)


def stored_score(metric: Metric, responses: Responses, X: Any, target: Target) -> float:
    """Return the score of stored answers; that of a guess is a mean over draws."""
    draws = _draws(responses, target)
    return float(np.mean([_stored_number(metric, draw, X, target) for draw in draws]))


def tentative(score: Callable[..., float], *arguments: Any) -> float:
    """Return a score, or NaN if the metric is undefined for these arguments."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return score(*arguments)
        except (ValueError, ZeroDivisionError):
            return np.nan


class ScorerStatistic:
    """Scores several sets of stored answers on resamples, one scorer call at a time."""

    def __init__(
        self,
        metric: Metric,
        responses: Sequence[Responses],
        X: Any,
        target: Target,
        units: np.ndarray | None,
    ) -> None:
        self._metric, self._X, self._target, self._units = metric, X, target, units
        self._draws = [_draws(responses, target) for responses in responses]

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Return the total weight, then each score, for (units, resamples) counts."""
        with config_context(skip_parameter_validation=True):
            return np.column_stack([self._score(column) for column in counts.T])

    def _score(self, counts: np.ndarray) -> list[Any]:
        counts = counts if self._units is None else counts[self._units]
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
        if not len(rows):
            return [0.0] + [np.nan] * len(self._draws)
        target = self._target.take(rows)
        X = None if self._X is None else take_rows(self._X, rows)

        def score(draw: Responses) -> float:
            return tentative(_stored_number, self._metric, draw.take(rows), X, target)

        total = len(rows) if target.weights is None else target.weights.sum()
        return [total, *(np.mean([score(d) for d in draws]) for draws in self._draws)]


def perfect_responses(target: Target) -> Responses:
    """Return the answers of a model that is always right."""
    return Responses(with_certainty(target.y, target))


def unpack(metrics: Iterable[Metric], X: Any, target: Target) -> list[Metric]:
    """Try each callable once, and make a metric of each key if it returns a dict."""
    unpacked = []
    for metric in metrics:
        output: Any = None
        if metric.parts is None:
            # The Dummy answers if the scorer asks about other rows than X.
            dummy = _trivial.standard(target, labels=False).dummy
            responses = perfect_responses(target)._replace(model=dummy)
            output = tentative(stored_output, metric, responses, X, target)
        if isinstance(output, Mapping):
            unpacked += [
                replace(metric, name=key, scorer=partial(_entry, metric.scorer, key))
                for key in output
            ]
        else:
            unpacked.append(metric)
    return unpacked


def _entry(scorer: Callable[..., Any], key: str, /, *args: Any, **params: Any) -> Any:
    return scorer(*args, **params)[key]


def check_stored(metric: Metric, responses: Responses, X: Any, target: Target) -> None:
    """Refuse a callable that scores the real model unlike its stored predictions."""
    real = call_scorer(metric, responses.model, X, target)
    stored = stored_score(metric, responses, X, target)
    if not np.isclose(real, stored, rtol=1e-5, atol=1e-9, equal_nan=True):
        raise ValueError(
            f"The scorer {metric.name!r} gives {real} for the model but {stored} for "
            "its stored predictions, so it cannot be resampled. Pass a `scoring` that "
            "depends only on X, y and the predictions, with no randomness."
        )
