"""Scoring by a scorer that has no kernel: on the sample, on resamples, and on trial."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Real
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn import config_context

from .. import _tuning
from .._utils._types import Scorer, UserData
from . import _trivial
from ._guess_draws import draws_of
from ._lookup import ROUTING_ADVICE, Metric
from ._quiet import quiet
from ._responses import StoredResponses, with_certainty
from ._stand_in import (
    GIVEN_Y,
    BoundScorer,
    ScorerInput,
    ScorerOutput,
    bind,
    call_on_model,
    scorer_input,
)
from ._target import Target

# One draw and its mirror image are enough, if their mean is the score of all the draws
# to within this share.
_ONE_PAIR_SUFFICES_WITHIN = 1e-9
# Mirror images cancel in a correlation, but for rounding. A mean over draws that is
# below this share of their scores is zero.
_DRAWS_CANCEL_BELOW = 1e-6
# A model and its stored responses must score alike within these relative and absolute
# tolerances, which allow for single precision.
_STORED_RTOL = 1e-5
_STORED_ATOL = 1e-9

Output = TypeVar("Output")


# Scoring the sample


def stored_score(
    metric: Metric, responses: StoredResponses, X: UserData | None, target: Target
) -> float:
    """Return the score of stored responses. That of a guess is a mean over draws."""
    rows = scorer_input(metric, X, target)
    outputs = []
    try:
        for draw in draws_of(responses, target):
            scorer = bind(metric, draw, target)
            outputs.append(scorer(rows))
    except (ValueError, IndexError, TypeError) as error:
        _suggest_routing(error, len(target))
        raise
    scores = [_as_number(metric, output) for output in outputs]
    return float(_mean_over_draws(scores))


def _suggest_routing(error: Exception, n_rows: int) -> None:
    """Add the likely cure to a scorer's error about a length or a missing argument."""
    message = str(error)
    if str(n_rows) in message or "required" in message:
        error.add_note(ROUTING_ADVICE)


def _as_number(metric: Metric, output: object) -> float:
    """Return what a scorer returned as a float, or refuse it."""
    if isinstance(output, float):
        return output
    array = np.asarray(output)
    if array.ndim > 0 or not isinstance(array.item(), Real):
        raise TypeError(
            f"The scorer {metric.name!r} returned a value of type "
            f"{type(output).__name__}. Make it return one number."
        )
    return float(array.item())


def _mean_over_draws(scores: Sequence[float]) -> float:
    """Return the mean of the scores, or exactly zero where mirror images cancel."""
    if len(scores) == 1:
        return scores[0]
    mean = sum(scores) / len(scores)
    largest = max(abs(score) for score in scores)
    return 0.0 if abs(mean) < _DRAWS_CANCEL_BELOW * largest else mean


def score_or_nan(score: Callable[..., Output], *arguments: object) -> Output | float:
    """Return ``score(*arguments)`` without warnings, or NaN if it is undefined."""
    with quiet():
        return _or_nan(score, *arguments)


def _or_nan(score: Callable[..., Output], *arguments: object) -> Output | float:
    """Return ``score(*arguments)``, or NaN for the errors of an undefined metric."""
    try:
        return score(*arguments)
    except (ValueError, ZeroDivisionError):
        return np.nan


# Scoring resamples


class _BoundPredictor(NamedTuple):
    """One predictor, whose score on any rows is its draws' mean plus an offset."""

    draws: list[BoundScorer]  # only one, unless it guesses
    offset: float  # from the mean of these few draws to that of all, on the sample


class ScorerStatistic:
    """Scores several predictors on resamples, one call of the scorer at a time.

    `responses` has an entry for each predictor, and `scores` has its `stored_score`.
    `units` gives each row's resampling unit, or is None when the rows are the units.

    Attributes
    ----------
    observed : The (1 + predictors,) total weight and scores of the sample itself.
    n_predictors, n_units : The number of predictors, and of units.
    """

    def __init__(
        self,
        metric: Metric,
        responses: Sequence[StoredResponses],
        scores: Sequence[float],
        X: UserData | None,
        target: Target,
        units: np.ndarray | None,
    ) -> None:
        self.observed = np.array([target.total, *scores])
        self.n_predictors = len(responses)
        self.n_units = len(target) if units is None else int(units.max()) + 1
        self._metric = metric
        self._weights = target.weights
        self._units = units
        self._all_rows = scorer_input(metric, X, target)
        self._predictors = [
            self._bind_predictor(stored, score, target)
            for stored, score in zip(responses, scores, strict=True)
        ]

    def _bind_predictor(
        self, responses: StoredResponses, score: float, target: Target
    ) -> _BoundPredictor:
        first_draws = islice(
            draws_of(responses, target), _tuning.GUESS_DRAWS_PER_RESAMPLE
        )
        draws = [bind(self._metric, draw, target) for draw in first_draws]
        if len(draws) == 1:
            return _BoundPredictor(draws, offset=0.0)

        with quiet():
            first_pair = draws[:2]
            pair_score = self._mean_score(first_pair, self._all_rows)
            if np.isclose(pair_score, score, rtol=_ONE_PAIR_SUFFICES_WITHIN, atol=0):
                draws = first_pair
            offset = score - self._mean_score(draws, self._all_rows)
        return _BoundPredictor(draws, offset)

    @property
    def most_calls(self) -> int:
        """The most calls of the scorer that one predictor takes on one resample."""
        return max(len(predictor.draws) for predictor in self._predictors)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """Score the resamples whose (units, resamples) `counts` are given.

        The result is (1 + predictors, resamples): the total weight of each resample,
        then each predictor's score.
        """
        counts_by_resample = counts.T.astype(np.intp, order="C")
        # A resample that draws every unit once is the sample, whose scores are known.
        results = np.tile(self.observed, (len(counts_by_resample), 1))
        differs_from_sample = (counts_by_resample != 1).any(axis=1)
        # The scorer's arguments were validated when it scored the sample.
        with config_context(skip_parameter_validation=True), quiet():
            for resample in np.flatnonzero(differs_from_sample):
                results[resample] = self._score_resample(counts_by_resample[resample])
        return results.T

    def _score_resample(self, counts: np.ndarray) -> list[float]:
        """Return the total weight and then each score, for these (units,) counts."""
        row_counts = counts if self._units is None else counts[self._units]
        drawn = self._all_rows.positions.repeat(row_counts)
        if len(drawn) == 0:
            return [0.0] + [np.nan] * len(self._predictors)

        total = len(drawn) if self._weights is None else self._weights[drawn].sum()
        return [total, *self.score_rows(drawn)]

    def score_rows(self, positions: np.ndarray) -> list[float]:
        """Return each predictor's score on the rows at these positions, in order."""
        rows = self._all_rows.take(positions)
        return [
            self._mean_score(predictor.draws, rows) + predictor.offset
            for predictor in self._predictors
        ]

    def _mean_score(self, draws: Sequence[BoundScorer], rows: ScorerInput) -> float:
        scores = [_as_number(self._metric, _or_nan(draw, rows)) for draw in draws]
        return _mean_over_draws(scores)


# Trying a scorer out


def perfect_responses(target: Target, *, anywhere: bool = False) -> StoredResponses:
    """Return the responses of a model that is always right.

    With `anywhere`, a Dummy responds if a scorer asks about other rows than these.
    """
    dummy = _trivial.standard(target, labels=False).dummy if anywhere else None
    return StoredResponses(with_certainty(target.y, target), dummy)


def check_stored(
    metric: Metric, responses: StoredResponses, X: UserData, target: Target
) -> None:
    """Refuse a callable that scores the real model unlike its stored responses."""
    stored = stored_score(metric, responses, X, target)
    real = call_on_model(metric, responses.model, scorer_input(metric, X, target))
    if not np.isclose(
        np.asarray(real), stored, rtol=_STORED_RTOL, atol=_STORED_ATOL, equal_nan=True
    ):
        raise ValueError(
            f"The scorer {metric.name!r} gives {real} for the model but {stored} for "
            "its stored predictions, so it cannot be resampled. Pass a `scoring` that "
            "depends only on X, y and the predictions, with no randomness."
        )


def _trial_output(metric: Metric, X: UserData | None, target: Target) -> ScorerOutput:
    """Return what the scorer gives a perfect model, which needs no fit."""
    scorer = bind(metric, perfect_responses(target, anywhere=True), target)
    return score_or_nan(scorer, scorer_input(metric, X, target))


def can_score(metric: Metric, X: UserData | None, target: Target) -> bool:
    """Return whether these rows come with all the values that the scorer needs."""
    if metric.reads_given_y and GIVEN_Y not in target.metadata:
        return False
    if all(key in target.metadata for key in metric.routes.values()):
        return True
    # It may have a default for the value that it requests and that these rows lack.
    try:
        _trial_output(metric, X, target)
    except TypeError:
        return False
    return True


def split_dict_scorers(
    metrics: Iterable[Metric], X: UserData | None, target: Target
) -> list[Metric]:
    """Try each plain callable once. If it gives a dict, make a metric of each key."""
    unpacked = []
    for metric in metrics:
        output = None
        if metric.is_plain_callable and can_score(metric, X, target):
            output = _trial_output(metric, X, target)

        if isinstance(output, Mapping):
            for key in output:
                scorer = partial(_score_of_key, metric.scorer, key)
                unpacked.append(replace(metric, name=key, scorer=scorer))
        else:
            unpacked.append(metric)
    return unpacked


def _score_of_key(
    scorer: Scorer, key: str, /, *arguments: object, **keywords: object
) -> float:
    """Call a scorer that returns a dict, and return one of its scores."""
    return scorer(*arguments, **keywords)[key]
