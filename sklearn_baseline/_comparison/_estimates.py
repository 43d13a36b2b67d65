"""Intervals for scores, differences and skill, from one metric's resampled scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._resampling._intervals import Arms, Bootstrap, unseen_share
from .._results._values import Interval
from ._scoring import Scores
from ._settings import Settings

# A loss with no ceiling is skewed even where a small sample happens to look symmetric.
_LEAST_SKEW = 1.5
# A sample that lacks its worst rows also understates their skew, most of all in one
# model's squared error: in a difference, an extreme target costs both sides. These
# three were set by simulation, and benchmarks/calibration checks them.
_UNBOUNDED_LEAN, _SQUARED_LEAN = 3, 5


class Estimates:
    """The contenders of one metric, by their position in `scores`."""

    def __init__(self, scores: Scores, settings: Settings) -> None:
        self.scores, self.settings = scores, settings
        observed = np.nan_to_num(scores.draws.observed, nan=-np.inf)
        baselines = range(scores.n_models, len(observed))
        # Strongest first; scores that differ by rounding alone keep their order.
        self.baselines = sorted(baselines, key=lambda i: -float(f"{observed[i]:.12g}"))
        definition, sign = scores.metric.definition, scores.metric.sign
        self._worst = sign * definition.worst if definition else -np.inf
        self._best = sign * definition.best if definition else np.inf
        self._reads = definition.reads if definition else None
        self._skew = _LEAST_SKEW / np.sqrt(scores.evidence.units)
        self._fixed = [self._is_fixed(i) for i in range(len(observed))]
        self._own = [self._score(i) for i in range(len(observed))]

    def _bootstrap(
        self,
        combine: Callable[[np.ndarray], Any],
        lean: float = _UNBOUNDED_LEAN,
        **options: Any,
    ) -> Bootstrap:
        with np.errstate(divide="ignore", invalid="ignore"):
            observed, resampled, jackknifed = map(combine, self.scores.draws)
        return Bootstrap(
            float(observed),
            resampled,
            jackknifed,
            self.settings.method,
            self.scores.evidence.size,
            self.scores.inflation,
            lean=lean if np.isinf(self._worst) else 1,
            **options,
        )

    def _is_fixed(self, i: int) -> bool:
        """Return whether a trivial baseline's score is the same on any rows."""
        if not self.scores.contenders[i].trivial:
            return False
        observed, resampled, _ = self.scores.draws
        return not (np.abs(resampled[i] - observed[i]) > 1e-12 * abs(observed[i])).any()

    def _hidden_skew(self, i: int) -> float:
        """Return the least skew of a log loss, whose worst rows are the rarest."""
        unbounded = self._reads == "probabilities" and np.isinf(self._worst)
        return self._skew if unbounded and not self.scores.contenders[i].trivial else 0

    def _score(self, i: int) -> Bootstrap:
        definition = self.scores.metric.definition
        # The regression scores that are pooled over folds are the heavy-tailed ones.
        squared = definition and definition.pooled and definition.reads == "values"
        return self._bootstrap(
            lambda scores: scores[i],
            _SQUARED_LEAN if squared else _UNBOUNDED_LEAN,
            least_arms=None if self._fixed[i] else self._unseen(i),
            least_skew=(
                self._skew if self._reads == "values" else self._hidden_skew(i),
                0,
            ),
            limits=(self._worst, self._best),
        )

    def _unseen(self, i: int, rows_per_trial: float = 1.0) -> Arms | None:
        """Return how far rows unlike any in the sample could move a score.

        A resample holds only the mistakes that were seen, so without this 20 right out
        of 20 would give an interval of no width.
        """
        scores, definition = self.scores, self.scores.metric.definition
        score, floor = scores.draws.observed[i], self._worst
        if definition and definition.chance is not None:
            floor = scores.metric.sign * definition.chance
        if np.isinf(floor):
            if self._reads in ("values", None) and score != scores.perfect:
                return None
            floor = np.fmin(scores.draws.observed[self.baselines[0]], score)
        ceiling = score if np.isinf(self._best) else self._best
        trials = self._trials(i) * rows_per_trial

        def arms(tail: Any) -> tuple[Any, Any]:
            share = unseen_share(tail, trials)
            return share * (score - floor), share * (ceiling - score)

        return arms

    def _trials(self, i: int) -> float:
        """Return how many chances contender `i` has had to show a rare mistake."""
        definition, evidence = self.scores.metric.definition, self.scores.evidence
        contender = self.scores.contenders[i]
        if not definition or definition.among_predicted is None:
            return evidence.trials
        if contender.trivial:
            return evidence.units
        answers: list[Any] = [replay.answers["predict"] for replay in contender.replays]
        share = np.mean(np.hstack(answers) == definition.among_predicted)
        return max(float(share * evidence.units), 1.0)

    def score(self, i: int) -> Bootstrap:
        """Return contender `i`'s score."""
        return self._own[i]

    def difference(self, i: int, j: int) -> Bootstrap:
        """Return contender `i`'s score minus contender `j`'s, paired by resample."""

        # Two classifiers that agree on every row here may yet differ on unseen rows.
        can_part = (
            self._reads == "labels"
            and j in self.baselines
            and not self.scores.contenders[j].trivial
        )
        size = self.scores.evidence.group_size
        apart = [self._unseen(k, size) if can_part else None for k in (i, j)]

        def reach(own: int, other: int, least: Arms | None, tail: Any) -> Any:
            unshared = self._unshared(own, other, tail)
            return np.maximum(unshared, least(tail)) if least else unshared

        def arms(tail: Any) -> tuple[Any, Any]:
            fall, rise = reach(i, j, apart[0], tail)
            other_fall, other_rise = reach(j, i, apart[1], tail)
            return np.maximum(fall, other_rise), np.maximum(rise, other_fall)

        lowest, highest = self._worst, self._best
        if self._fixed[j]:
            lowest = highest = self._own[j].estimate
        return self._bootstrap(
            lambda scores: self._lead(scores, i, j),
            least_arms=arms,
            least_skew=(self._hidden_skew(i), self._hidden_skew(j)),
            limits=(self._worst - highest, self._best - lowest),
        )

    def _unshared(self, i: int, j: int, tail: Any) -> Any:
        """Return what unseen rows can do to score `i` beyond what `j` could share."""
        unseen = self._own[i].least_arms
        if unseen is None:
            return 0.0 * tail, 0.0 * tail
        if self._fixed[j]:
            return unseen(tail)
        return np.subtract(unseen(tail), self._own[j].arms(tail))

    def _lead(self, scores: np.ndarray, i: int, j: int) -> np.ndarray:
        """Subtract two scores. Rounding error alone must never look like a lead."""
        perfect = self.scores.perfect
        scale = np.abs(scores[j]) + (abs(perfect) if np.isfinite(perfect) else 0)
        lead = scores[i] - scores[j]
        return lead * (np.abs(lead) > 1e-13 * scale)

    def interval(self, quantity: Bootstrap, tail: Any = None) -> Interval:
        """Return the interval at the chosen confidence, or with another `tail`."""
        low, high = quantity.ends(self.settings.tail if tail is None else tail)
        # Adding zero turns -0.0 into 0.0.
        return Interval(quantity.estimate + 0.0, float(low) + 0.0, float(high) + 0.0)

    @property
    def gap(self) -> float:
        """The distance from the strongest baseline to a perfect score."""
        return self.scores.perfect - self._own[self.baselines[0]].estimate

    def skill(self, i: int, difference: Interval, tail: Any) -> Interval:
        """Return the share of the gap that model `i` closes with its `difference`."""
        j, perfect, gap = self.baselines[0], self.scores.perfect, self.gap
        if not 0 < gap < np.inf:
            return Interval(np.nan, np.nan, np.nan)
        unseen = self._own[i].least_arms
        skill = self._bootstrap(
            lambda scores: self._lead(scores, i, j) / (perfect - scores[j]),
            least_arms=unseen and (lambda tail: tuple(np.divide(unseen(tail), gap))),
            least_skew=(self._hidden_skew(i), self._hidden_skew(j)),
            limits=(-np.inf, 1.0 if self.scores.metric.definition else np.inf),
        )
        estimate, *ends = self.interval(skill, tail)
        # Skill has the sign of the difference, so their ends must agree about zero.
        low, high = (
            end if np.sign(end) == np.sign(lead) else lead / gap
            for end, lead in zip(ends, (difference.low, difference.high), strict=True)
        )
        return Interval(estimate, low, high)
