"""Models against one another: the winner's optimism, ties with it, and each pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import stdtrit

from .. import _streams, _tuning
from .._results._values import Interval
from ._adjustments import Floats
from ._estimates import Estimates
from ._family import Subfamily, finest_tail
from ._intervals import interval
from ._max_t import deviations
from ._notes import depends_on_seeds, is_withheld
from ._verdicts import lead_over, p_value

# The pairs grow with the square of the models, so only the leaders' are resampled.
N_LEADERS = 20
# A tie may need a simulation for each model, so each is a smaller one.
_TIE_SIMULATIONS = 500


class UnscoredCandidates(NamedTuple):
    """Candidates that were tried, but that have no predictions to resample."""

    n_candidates: int = 0
    # Where a search's own scores are comparable with ours: (candidates,) how far each
    # trailed the search's best, and the typical sampling variance of that shortfall.
    shortfalls: np.ndarray | None = None
    shortfall_variance: float = 0.0


def adjusted_score(
    observed: np.ndarray,
    resampled: np.ndarray,
    unscored: UnscoredCandidates,
    seed: int,
) -> float:
    """Return the winner's score, less the optimism of having picked the best.

    Pick a winner in each resample, and average its score on the rows left out. This is
    bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis,
    2018). To first order, the rows left out fall short of the observed score by as much
    as the resample exceeds it, so they need no scoring of their own.

    `observed` is (models,) and `resampled` is (models, resamples), the best first.
    """
    best_score = observed[0]
    errors = deviations(resampled)

    # A model that blows up on one row would win the resamples that lack it, and its
    # error on that row, however vast, would be charged to the winner.
    spreads = errors.std(axis=1, keepdims=True)
    greatest_spread = _tuning.GREATEST_SPREAD_RATIO * spreads[0]
    is_erratic = spreads[:, 0] > greatest_spread
    errors[is_erratic] *= greatest_spread / spreads[is_erratic]

    if unscored.shortfalls is not None:
        simulated = _simulate_errors(
            errors[0], len(unscored.shortfalls), unscored.shortfall_variance, seed
        )
        errors = np.vstack([errors, simulated])
        observed = np.concatenate([observed, best_score - unscored.shortfalls])

    winners = np.argmax(observed[:, np.newaxis] + errors, axis=0)
    winners_errors = errors[winners, np.arange(len(winners))]
    left_out_scores = observed[winners] - winners_errors
    # It cannot exceed the best score, except by rounding.
    return float(min(left_out_scores.mean(), best_score))


def _simulate_errors(
    best_errors: np.ndarray, n_candidates: int, shortfall_variance: float, seed: int
) -> np.ndarray:
    """Return (candidates, resamples) errors, as large as the best model's.

    Two errors of variance v and correlation r differ with variance ``2 v (1 - r)``. So
    `shortfall_variance` gives each candidate's correlation with the best.
    """
    variance = best_errors.var()
    correlation = 1.0
    if variance > 0:
        correlation = 1 - min(shortfall_variance / 2, variance) / variance
    rng = _streams.unscored_candidates(seed)
    noise = rng.standard_normal((n_candidates, len(best_errors)))
    return correlation * best_errors + np.sqrt(variance * (1 - correlation**2)) * noise


def tied_with_best(ranked: Subfamily) -> list[int]:
    """Return the models that the best does not clearly beat (Hsu, 1984).

    The models of `ranked` are in order, the best first.
    """
    best, *others = ranked.models
    return [best, *(model for model in others if not _is_beaten(ranked, model))]


def _is_beaten(ranked: Subfamily, model: int) -> bool:
    """Return whether the best model clearly beats this one.

    Were this one truly the best, any other could have overtaken it by chance. So the
    winner's lead over it is corrected for the leads of all the others over it.
    """
    estimates = ranked.estimates
    best = ranked.models[0]
    lead = lead_over(estimates, best, model)

    def wins_at(tails: Floats) -> np.ndarray:
        clears_margin = lead.deciding_ends(tails).low > estimates.criterion.margin
        return np.logical_and(clears_margin, tails >= finest_tail(estimates))

    # The corrected tail lies between Bonferroni's and the uncorrected one. Only where
    # those two disagree is a simulation needed.
    tail = estimates.criterion.tail
    bonferroni_tail = tail / (ranked.n_candidates - 1)
    wins, wins_uncorrected = wins_at(np.array([bonferroni_tail, tail]))
    if wins_uncorrected and not wins:
        p = p_value(wins_at, tail, n_resamples=int(1 / bonferroni_tail) + 1)
        others = [other for other in ranked.models if other != model]
        (n_tests,) = ranked.max_t.n_tests(others, model, [p], _TIE_SIMULATIONS)
        wins = p * (n_tests + ranked.n_unscored) < tail
    if not wins:
        return False
    return not (is_withheld(estimates, best) or is_withheld(estimates, model))


def beaten_by_seeds(
    estimates: Estimates, best: int, beaten: Sequence[int]
) -> list[int]:
    """Return those of the `beaten` models that other seeds might tie with the best."""
    if estimates.replicates.seed_trials is None:
        return []
    tail = estimates.criterion.tail
    return [
        model
        for model in beaten
        if depends_on_seeds(
            estimates, best, model, estimates.difference(best, model), tail
        )
    ]


def pair_intervals(
    estimates: Estimates, models: Sequence[int]
) -> tuple[tuple[Interval, ...], ...]:
    """Return, for each of the `models` in turn, its difference from each one before it.

    Below the leaders, only the difference from the best comes from the resamples.
    """
    tail = estimates.criterion.tail

    def resampled_interval(model: int, other: int) -> Interval:
        return lead_over(estimates, model, other).interval(tail)

    pairs = []
    for rank, model in enumerate(models[:N_LEADERS]):
        pairs.append(tuple(resampled_interval(model, other) for other in models[:rank]))
    if len(models) <= N_LEADERS:
        return tuple(pairs)

    approximate = _approximate_pairs(estimates, models)
    for rank in range(N_LEADERS, len(models)):
        from_best = resampled_interval(models[rank], models[0])
        from_others = [
            Interval(*values) for values in approximate[rank, 1:rank].tolist()
        ]
        pairs.append((from_best, *from_others))
    return tuple(pairs)


def _luck_of_pairs(
    estimates: Estimates, models: Sequence[int], errors: np.ndarray
) -> np.ndarray | None:
    """Return (models, models) the half-widths that luck in fitting adds, if it counts.

    This is `luck_error` for every pair at once, with the models taken to be unstable.
    `errors` are their (models, resamples) `deviations`.
    """
    between_folds = estimates.replicates.between_folds
    if between_folds is None:
        return None
    fold_errors = deviations(between_folds.without_folds[models])
    n_folds = fold_errors.shape[1]
    vb = squareform(pdist(fold_errors, "sqeuclidean")) * (n_folds - 1) / n_folds
    v = squareform(pdist(errors, "sqeuclidean")) / errors.shape[1]
    luck = np.sqrt(np.maximum(vb - between_folds.row_error_ratio**2 * v, 0))
    return -stdtrit(n_folds - 1, estimates.criterion.tail) * luck


def _approximate_pairs(estimates: Estimates, models: Sequence[int]) -> np.ndarray:
    """Return (models, models, 3) the estimate, low and high of every difference.

    They come from the scores' own intervals and their correlation r (Zou and Donner,
    2008). With the first score's half-width d downwards and the second's u upwards, the
    difference has ``sqrt(d**2 + u**2 - 2 r d u)`` downwards. That errs on the wide side
    for models that are nearly the same.
    """
    tail = estimates.criterion.tail
    intervals = [tuple(interval(estimates.scores[model], tail)) for model in models]
    scores, lows, highs = np.array(intervals).T

    errors = deviations(estimates.replicates.scores.resampled[models])
    lengths = np.linalg.norm(errors, axis=1, keepdims=True)
    directions = errors / np.where(lengths > 0, lengths, 1)
    r = np.minimum(directions @ directions.T, 1)

    d = (scores - lows)[:, np.newaxis]
    u = highs - scores
    down = np.sqrt(np.abs((d - u) ** 2 + 2 * (1 - r) * d * u))
    differences = scores[:, np.newaxis] - scores

    luck = _luck_of_pairs(estimates, models, errors)
    if luck is not None:
        down = np.hypot(down, luck)

    # Copies of one model differ by exactly nothing.
    same_score = np.isclose(scores[:, np.newaxis], scores, rtol=1e-12, atol=0)
    is_copy = same_score & (r > 1 - 1e-12)
    down[is_copy] = 0
    differences[is_copy] = 0

    # Upwards for a - b is downwards for b - a.
    pairs = np.stack([differences, differences - down, differences + down.T], axis=-1)
    widest = estimates.metric.best - estimates.metric.worst
    return np.clip(pairs, -widest, widest)
