"""The best trivial baseline of a metric: known for a kernel, and else searched for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from .. import _tuning
from .._metrics import _trivial
from .._metrics._lookup import Metric
from .._metrics._responses import StoredResponses
from .._metrics._row_order import can_score_ties
from .._metrics._scorers import can_score, score_or_nan, stored_score
from .._metrics._target import Target
from .._metrics._trivial import Trivial
from .._utils._types import UserData

# Scores within this share of the best differ by rounding alone, and count as a tie.
_TIE_TOLERANCE = 1e-9

_LEVELS = np.linspace(0, 1, _tuning.N_SEARCH_LEVELS)
_INNER_LEVELS = _LEVELS[1:-1]


class TrivialBaselines(NamedTuple):
    """The two trivial baselines that "auto" gives a metric. They may be the same."""

    best: Trivial  # the best answer that ignores the features
    standard: Trivial  # scikit-learn's default Dummy, or a random ranking in its place


def reads_only_predict(metric: Metric) -> bool:
    """Return whether the metric is known to read no response but `predict`."""
    return metric.scorer_parts is not None and metric.scorer_parts.methods == (
        "predict",
    )


def trivial_baselines(metric: Metric, target: Target, X: UserData) -> TrivialBaselines:
    """Fit the best trivial baseline for `metric` on `target`, and the standard one.

    Only a scorer that is a plain callable can read `X`.
    """
    if metric.levels:  # the standard Dummy has no quantiles
        quantiles = _trivial.Quantiles(metric.levels)(target)
        return TrivialBaselines(quantiles, quantiles)
    if metric.decision is not None:
        # Any constant probability comes to one of these, so the better is the best.
        # They keep this order on any rows, so that each fold's match by position.
        decision = metric.decision
        return TrivialBaselines(decision.treat_all(target), decision.treat_none(target))

    standard = _trivial.standard(target, labels=reads_only_predict(metric))
    if metric.definition:
        return TrivialBaselines(metric.definition.trivial(target), standard)
    if not can_score(metric, X, target):
        # The scorer needs values that these rows lack, so the search is left to the
        # rows that are scored.
        return TrivialBaselines(standard, standard)

    scorer = _TrivialScorer(metric, target, X)
    if not scorer.can_score_constants():
        at_random = _best_random_answer(scorer, standard)
        if at_random is not None:
            return TrivialBaselines(at_random, at_random)

    if target.classes:
        answers = _classification_answers(metric, target)
    else:
        answers = _regression_answers(scorer)
    return TrivialBaselines(scorer.best_of([standard, *answers]), standard)


@dataclass(frozen=True, eq=False)
class _TrivialScorer:
    """Scores trivial answers on some rows, by a metric that has no kernel."""

    metric: Metric
    target: Target
    X: UserData

    def score(self, answer: Trivial) -> float:
        """Return the score of `answer`, or minus infinity if it has none."""
        responses = self._responses(answer)
        score = score_or_nan(stored_score, self.metric, responses, self.X, self.target)
        return -np.inf if np.isnan(score) else score

    def best_of(self, answers: Sequence[Trivial]) -> Trivial:
        """Return the answer that scores best. An earlier, plainer one wins a tie."""
        scores = np.array([self.score(answer) for answer in answers])
        is_best = np.isclose(scores, scores.max(), rtol=_TIE_TOLERANCE, atol=0)
        return answers[int(np.argmax(is_best))]

    def can_score_constants(self) -> bool:
        """Return whether the score of any constant means something.

        A correlation gives it none. The precision of the top ten gives it that of
        whichever ten rows come first.
        """
        return any(
            can_score_ties(self.metric, self._responses(constant), self.X, self.target)
            for constant in _exact_constants(self.target)
        )

    def _responses(self, answer: Trivial) -> StoredResponses:
        by_method = _trivial.dummy_responses(answer.dummy, self.target)
        return StoredResponses(by_method, answer.dummy)


def _exact_constants(target: Target) -> Iterator[Trivial]:
    """Yield constants with so few digits that rounding cannot give them a variance."""
    if target.classes:
        if target.kind == "binary":
            yield _trivial.probability(target, 0.5)
        for codes in _trivial.candidate_constants(target):
            yield _trivial.always(target, codes)
        return

    for summary in (np.mean, np.min, np.max):
        # Keep the digits of a float32, but not its narrow range of exponents.
        mantissas, exponents = np.frexp(summary(target.y, axis=0))
        short_mantissas = mantissas.astype(np.float32).astype(float)
        values = np.ldexp(short_mantissas, exponents)
        yield _trivial.constant(target, values, "a constant")


def _best_random_answer(scorer: _TrivialScorer, standard: Trivial) -> Trivial | None:
    """Return the baseline of a metric that cannot score constants, if there is one."""
    target = scorer.target
    ranking = _trivial.random_ranking(target)
    chance_score = scorer.score(ranking)
    if not np.isfinite(chance_score):
        return None

    # Guessing classes may do better than a ranking. But not at a correlation, which is
    # zero for both. And if the metric gives the standard Dummy's tied answers a score,
    # a guess would win only by the luck of its own ties.
    if not target.classes or chance_score == 0 or scorer.score(standard) > -np.inf:
        return ranking
    return scorer.best_of([ranking, _trivial.guess(target, 1)])


def _classification_answers(metric: Metric, target: Target) -> list[Trivial]:
    """Return the constants and random guesses worth trying, the plainest first."""
    likely_codes = list(_trivial.candidate_constants(target))
    answers = [_trivial.always(target, codes) for codes in likely_codes]

    if target.y.ndim == 1:
        # Among many classes that are amounts or grades, a rare one can be the best.
        cumulative_shares = np.cumsum(target.frequencies)
        codes_at_quantiles = np.searchsorted(cumulative_shares, _INNER_LEVELS)
        for code in np.setdiff1d(codes_at_quantiles, likely_codes):
            answers.append(_trivial.always(target, code))

    may_read_probabilities = not reads_only_predict(metric)
    if may_read_probabilities and target.kind == "binary":
        for chance in _INNER_LEVELS:
            answers.append(_trivial.probability(target, chance))

    answers.append(_trivial.guess(target, 1))  # in proportion to the frequencies
    answers.append(_trivial.guess(target, 0))  # uniformly
    if may_read_probabilities:
        answers.append(_trivial.random_ranking(target))
    return answers


def _regression_answers(scorer: _TrivialScorer) -> list[Trivial]:
    """Return the constants worth trying, the plainest first.

    They are the median, the best on a grid of the target's quantiles, the best between
    that one's neighbours on the grid, and zero. Several outputs move along the grid
    together.
    """
    target = scorer.target
    median = _trivial.median(target)

    def constant(values: np.ndarray) -> Trivial:
        rule = f"best constant for {scorer.metric.name}"
        return _trivial.constant(target, values, rule)

    y = target.y if target.weights is None else target.y[target.weights > 0]
    grid = np.unique(np.quantile(y, _LEVELS, axis=0), axis=0)  # (points, outputs)
    grid_scores = [scorer.score(constant(values)) for values in grid]
    best = int(np.argmax(grid_scores))

    low = grid[max(best - 1, 0)]
    high = grid[min(best + 1, len(grid) - 1)]

    def between_neighbours(fraction: float) -> Trivial:
        return constant(low + fraction * (high - low))

    # A constant without a score has an infinite loss, which the optimiser subtracts.
    with np.errstate(invalid="ignore"):
        optimum = minimize_scalar(
            lambda fraction: -scorer.score(between_neighbours(fraction)),
            bounds=(0, 1),
            method="bounded",
            options={"maxiter": _tuning.MOST_REFINING_STEPS},
        )

    zero = constant(np.zeros(y.shape[1]))
    return [median, constant(grid[best]), between_neighbours(optimum.x), zero]
