"""Models against one another: the difference of each pair, and ties with the best."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._comparison._verdict import Judge
from .._resampling._intervals import p_value
from .._results._values import Interval
from ._multiplicity import Family, deviations

# The pairs grow with the square of the models, so only the leaders' are resampled.
N_LEADERS = 20
_N_DRAWS = 500


def pair_intervals(
    judge: Judge, order: Sequence[int]
) -> tuple[tuple[Interval, ...], ...]:
    """Return, for each model in `order`, its difference from each one before it."""
    if len(order) > N_LEADERS:
        combined = _combined(judge, order)
    pairs = []
    for rank, i in enumerate(order):
        n_resampled = rank if rank < N_LEADERS else 1
        row = [judge.interval(judge.difference(i, j)) for j in order[:n_resampled]]
        if n_resampled < rank:
            row += map(Interval, *combined[:, rank, n_resampled:rank].tolist())
        pairs.append(tuple(row))
    return tuple(pairs)


def _combined(judge: Judge, order: Sequence[int]) -> np.ndarray:
    """Return the estimate, low and high of every difference, as (3, models, models).

    They are recovered from the scores' own intervals and their correlation (Zou and
    Donner, 2008), which errs on the wide side for models that are nearly the same.
    """
    score, low, high = np.array(
        [tuple(judge.interval(judge.score(i))) for i in order]
    ).T
    luck = deviations(judge.scores.draws.resampled[order])
    lengths = np.linalg.norm(luck, axis=1, keepdims=True)
    luck = luck / np.where(lengths > 0, lengths, 1)
    correlation = np.minimum(luck @ luck.T, 1)
    down, up = (score - low)[:, np.newaxis], high - score
    reach = np.sqrt(np.abs((down - up) ** 2 + 2 * (1 - correlation) * down * up))
    estimate = score[:, np.newaxis] - score
    same = np.isclose(score[:, np.newaxis], score, rtol=1e-12, atol=0)
    same &= correlation > 1 - 1e-12
    reach[same] = estimate[same] = 0
    return np.array([estimate, estimate - reach, estimate + reach.T])


def tied_with_best(
    judge: Judge, order: Sequence[int], family: Family, n_candidates: int
) -> list[int]:
    """Return the models that the best does not clearly beat (Hsu, 1984).

    Were a model truly the best, any other could have overtaken it by luck. So the
    winner's lead over it is corrected for the leads of all the others over it.
    """
    best, settings = order[0], judge.settings
    tied = [best]
    for i in order[1:]:
        clears = partial(_clears, judge, judge.difference(best, i), best, i)
        loosest, strictest = settings.tail, settings.tail / (n_candidates - 1)
        beaten, ahead = clears(np.array([strictest, loosest]))
        if ahead and not beaten:
            tail = p_value(clears, loosest, int(1 / strictest) + 1)
            others = [j for j in order if j != i]
            beaten = tail * family.n_tests(others, i, [tail], _N_DRAWS)[0] < loosest
        if not beaten or any(
            note.withholds for k in (best, i) for note in judge.notes(k)
        ):
            tied.append(i)
    return tied


def _clears(judge: Judge, lead: Any, best: int, i: int, tail: Any) -> Any:
    """Return whether the best model's lead over model `i` exceeds the margin."""
    if judge.settings.rule == "paired":
        low = lead.ends(tail)[0]
    else:
        low = judge.score(best).ends(tail)[0] - judge.score(i).ends(tail)[1]
    return (low > judge.margin) & (tail >= finest_tail(judge))


def finest_tail(judge: Judge) -> float:
    """Return the smallest tail that an interval can leave out."""
    # A textbook interval stops at the most extreme resample; "auto" extends beyond it.
    settings = judge.settings
    return 0.0 if settings.method == "auto" else 1 / (settings.n_resamples + 1)
