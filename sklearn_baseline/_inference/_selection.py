"""Models against one another: ties with the best, pairs, and the winner's optimism."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _streams
from .._results._note import WITHHOLDS, any_of
from .._results._values import Interval
from ._estimates import Estimates
from ._multiplicity import Family, deviations, finest_tail
from ._verdicts import deciding_ends, notes_on, p_value

_MOST_SPREAD = 2  # a rival's spread, in spreads of the winner


# The pairs grow with the square of the models, so only the leaders' are resampled.
N_LEADERS = 20
_N_DRAWS = 500


class Unseen(NamedTuple):
    """Candidates that a search tried, but that have no predictions to resample."""

    n_candidates: int = 0
    # Where the search's scores are comparable with ours: how far each trailed the
    # search's best, and the typical sampling variance of such a gap.
    gaps: np.ndarray | None = None
    gap_variance: float = 0.0


def adjusted_score(
    observed: np.ndarray, resampled: np.ndarray, unseen: Unseen, seed: int
) -> float:
    """Pick a winner in each resample, and average its score on the rows left out.

    This is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and
    Borboudakis, 2018). To first order the rows left out fall short of the observed
    score by as much as the resample exceeds it, so they need no scoring of their own.
    `observed` is (models,) and `resampled` is (models, resamples), the best first.
    """
    errors = deviations(resampled)
    # A rival that blows up on one row would win the resamples that lack it, and its
    # error on that row, however vast, would be charged to the winner.
    spread = errors.std(axis=1, keepdims=True)
    erratic = spread[:, 0] > _MOST_SPREAD * spread[0]
    errors[erratic] *= _MOST_SPREAD * spread[0] / spread[erratic]
    if unseen.gaps is not None:
        rng = _streams.unscored_candidates(seed)
        errors = np.vstack(
            [errors, _simulate(errors[0], len(unseen.gaps), unseen.gap_variance, rng)]
        )
        observed = np.r_[observed, observed[0] - unseen.gaps]
    winners = np.argmax(observed[:, np.newaxis] + errors, axis=0)
    left_out = observed[winners] - errors[winners, np.arange(len(winners))]
    # It cannot exceed the best score, except by rounding.
    return float(min(left_out.mean(), observed[0]))


def _simulate(
    best: np.ndarray, n_simulated: int, gap_variance: float, rng: np.random.Generator
) -> np.ndarray:
    """Return (unseen, resamples) errors, as large as the best's and partly shared."""
    variance = best.var()
    own = min(gap_variance / 2, variance)
    shared = 1 - own / variance if variance else 1.0
    noise = rng.standard_normal((n_simulated, len(best)))
    return shared * best + np.sqrt(variance * (1 - shared**2)) * noise


def tied_with_best(
    estimates: Estimates, order: Sequence[int], family: Family, n_candidates: int
) -> list[int]:
    """Return the models that the best does not clearly beat (Hsu, 1984).

    Were a model truly the best, any other could have overtaken it by chance. So the
    winner's lead over it is corrected for the leads of all the others over it.
    """
    best, loosest = order[0], estimates.criterion.tail

    def is_beaten(i: int) -> bool:
        difference, strictest = (
            estimates.difference(best, i),
            loosest / (n_candidates - 1),
        )

        def clears(tail: Any) -> Any:
            low, _ = deciding_ends(estimates, best, i, difference, tail)
            return (low > estimates.criterion.margin) & (tail >= finest_tail(estimates))

        beaten, ahead = clears(np.array([strictest, loosest]))
        if ahead and not beaten:
            tail = p_value(clears, loosest, int(1 / strictest) + 1)
            others = [j for j in order if j != i]
            beaten = tail * family.n_tests(others, i, [tail], _N_DRAWS)[0] < loosest
        return beaten and not any(
            any_of(notes_on(estimates, k), WITHHOLDS) for k in (best, i)
        )

    return [best, *(i for i in order[1:] if not is_beaten(i))]


def pair_intervals(
    estimates: Estimates, order: Sequence[int]
) -> tuple[tuple[Interval, ...], ...]:
    """Return, for each model in `order`, its difference from each one before it."""
    if len(order) > N_LEADERS:
        recovered = _recovered(estimates, order)
    pairs, tail = [], estimates.criterion.tail
    for rank, i in enumerate(order):
        n_resampled = rank if rank < N_LEADERS else 1
        row = [estimates.difference(i, j).interval(tail) for j in order[:n_resampled]]
        if n_resampled < rank:
            row += map(Interval, *recovered[:, rank, n_resampled:rank].tolist())
        pairs.append(tuple(row))
    return tuple(pairs)


def _recovered(estimates: Estimates, order: Sequence[int]) -> np.ndarray:
    """Return the estimate, low and high of every difference, as (3, models, models).

    They are recovered from the scores' own intervals and their correlation (Zou and
    Donner, 2008), which errs on the wide side for models that are nearly the same.
    """
    tail = estimates.criterion.tail
    score, low, high = np.array(
        [[*estimates.scores[i].interval(tail)] for i in order]
    ).T
    errors = deviations(estimates.replicates.scores.resampled[order])
    lengths = np.linalg.norm(errors, axis=1, keepdims=True)
    errors = errors / np.where(lengths > 0, lengths, 1)
    correlation = np.minimum(errors @ errors.T, 1)
    down, up = (score - low)[:, np.newaxis], high - score
    width = np.sqrt(np.abs((down - up) ** 2 + 2 * (1 - correlation) * down * up))
    estimate = score[:, np.newaxis] - score
    same = np.isclose(score[:, np.newaxis], score, rtol=1e-12, atol=0)
    same &= correlation > 1 - 1e-12
    width[same] = estimate[same] = 0
    span = estimates.replicates.metric.best - estimates.replicates.metric.worst
    return np.clip([estimate, estimate - width, estimate + width.T], -span, span)
