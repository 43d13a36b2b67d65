"""How far each tail must shrink when many models are tested at once (max-T)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from .. import _streams
from .._results._note import WITHHOLDS, Note, any_of
from .._results._values import MetricResult
from ._estimates import Estimates
from ._verdicts import decide, notes_on

_N_DRAWS = 2000
_TAILS = np.array([1e-9, 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.5, 0.8])


def deviations(resampled: np.ndarray) -> np.ndarray:
    """Return each score's resamples less their mean; zero where it is undefined."""
    defined = np.isfinite(resampled)
    values = np.where(defined, resampled, 0.0)
    counts = np.maximum(defined.sum(axis=1, keepdims=True), 1)
    return (values - values.sum(axis=1, keepdims=True) / counts) * defined


class Family:
    """Scores that are tested together, and how they move together over resamples.

    Only their correlation is taken from the resamples, which are too few to show a
    tail such as 0.025 / 1,000. Skew and small counts are left to each interval.

    `n_unseen` further candidates have no scores, and count as independent tests.
    """

    def __init__(self, resampled: np.ndarray, n_unseen: int, seed: int) -> None:
        spread = deviations(resampled) / np.sqrt(resampled.shape[1])
        # A short vector for each score, with the same lengths and angles.
        self._vectors = np.transpose(np.linalg.qr(spread.T, mode="r"))
        self._rounding = 1e-12 * np.abs(resampled).max(
            axis=1, keepdims=True, where=np.isfinite(resampled), initial=0
        )
        self._n_unseen = n_unseen
        rng = _streams.max_t(seed)
        shape = (self._vectors.shape[1], max(_N_DRAWS, 2 * len(resampled)))
        self._noise = rng.standard_normal(shape, dtype=np.float32)
        self._depth = 1 - rng.random(shape[1])

    def n_tests(
        self,
        members: Sequence[int],
        reference: int,
        tails: Sequence[float] | np.ndarray,
        n_draws: int = _N_DRAWS,
    ) -> np.ndarray:
        """Return how many tests the members' contrasts over `reference` amount to.

        That is the chance that any contrast falls in its own tail, over that tail. Each
        draw puts one contrast there, and counts how many follow it, which is as precise
        in a far tail as in a near one (Owen, Maximov and Chertkov, 2019).
        """
        contrasts = self._vectors[members] - self._vectors[reference]
        lengths = np.linalg.norm(contrasts, axis=1, keepdims=True)
        # A contrast that never varies has no direction, so it is a test of its own.
        rounding = np.maximum(self._rounding[members], self._rounding[reference])
        contrasts = contrasts / np.where(lengths > rounding, lengths, np.inf)
        contrasts = contrasts.astype(np.float32)
        turns = max(n_draws // len(contrasts), 1)
        pushed = np.tile(np.arange(len(contrasts)), turns)
        draws = contrasts @ self._noise[:, : len(pushed)]
        follow = np.tile(contrasts @ contrasts.T, turns)
        draws -= follow * draws[pushed, np.arange(len(pushed))]
        found = []
        for tail in tails:
            push = -ndtri(tail * self._depth[: len(pushed)]).astype(np.float32)
            beyond = draws + follow * push > np.float32(-ndtri(tail))
            beyond[pushed, np.arange(len(pushed))] = True
            found.append(len(contrasts) * np.mean(1 / beyond.sum(axis=0)))
        return np.array(found) + self._n_unseen

    def correction(
        self,
        members: Sequence[int],
        baselines: Sequence[int],
        *,
        either_sign: bool = False,
    ) -> Callable[[Any], Any]:
        """Return the map from a tail for the whole family to the tail of one member.

        A useless model can learn a chance pattern of `either_sign`. The strongest among
        many is in every third of the rows, so its model looks stable and gets a small
        factor for folds. Each test after the first then counts twice.
        """
        # False claims are made against the truly strongest baseline, whichever it is.
        counts = np.max([self.n_tests(members, j, _TAILS) for j in baselines], axis=0)
        counts = 2 * counts - 1 if either_sign else counts
        overall = np.log(np.maximum.accumulate(_TAILS * counts))
        return lambda tail: (
            tail / np.exp(np.interp(np.log(tail), overall, np.log(counts)))
        )


def finest_tail(estimates: Estimates) -> float:
    """Return the smallest tail that an interval can leave out."""
    # A textbook interval stops at the most extreme resample; "auto" extends beyond it.
    calibrated = estimates.criterion.method == "auto"
    return 0.0 if calibrated else 1 / (estimates.replicates.n_resamples + 1)


def decide_among(
    estimates: Estimates, i: int, shrink: Callable[[Any], Any]
) -> MetricResult:
    """Judge model `i` as one test of a family, whose `correction` is `shrink`."""
    tail, finest = estimates.criterion.tail, finest_tail(estimates)
    if not finest:
        return decide(estimates, i, shrink)

    def correct(nominal: Any) -> Any:
        # A sample quantile leaves out one resample more than asked. That is harmless
        # in one test, but not once for each of many.
        own = shrink(nominal)
        adjusted = np.maximum(own - (1 - own / nominal) * finest, 1e-12)
        # NaN clears nothing, so a p-value stops where the resamples do.
        return np.where((own < finest) & (nominal < tail), np.nan, adjusted)

    result = decide(estimates, i, correct)
    if not shrink(tail) < finest < tail:
        return result
    text = (
        "There is no verdict, and the intervals are too narrow: to allow for so many "
        f"tests, method={estimates.criterion.method!r} needs n_resamples of at least "
        f"{int(np.ceil(1.2 / shrink(tail)))}. Raise it, or use method='auto'."
    )
    notes = (Note(text, "too_few_resamples"), *result.notes)
    return replace(result, verdict="inconclusive", p_value=1.0, notes=notes)


def decide_segments(segments: Sequence[Estimates]) -> list[MetricResult]:
    """Judge one metric in each segment, sharing the tail among them (Bonferroni).

    Segments with no rows in common are independent, and then max-T would give each a
    tail only 1% larger. A segment whose verdict is withheld takes no share.
    """
    n_tests = sum(not any_of(notes_on(own, 0), WITHHOLDS) for own in segments)
    text = f"Differences and verdicts allow for testing {n_tests:,} segments."
    notes = (Note(text, "allows_for_segments"),) * (n_tests > 1)
    results = [
        decide_among(own, 0, lambda tail: tail / max(n_tests, 1)) for own in segments
    ]
    return [replace(result, notes=result.notes + notes) for result in results]
