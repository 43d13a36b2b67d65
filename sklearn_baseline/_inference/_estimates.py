"""Scores, differences and skill, each with the adjustments that it needs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._results._values import Interval
from ._adjustments import (
    GREATEST_FOLD_FACTOR,
    Ends,
    HalfWidths,
    agree_with_ratio,
    capped_lead,
    fold_factor,
    least_skewness,
    mcnemar_floor,
    missed_outright,
    skewness_multiplier,
    unseen_outcomes,
    within_limits,
)
from ._intervals import Bootstrap, Floor
from ._jackknife import block_standard_error
from ._replicates import Criterion, Replicates

# Makes one quantity of (predictors, ...) scores.
Combine = Callable[[np.ndarray], Any]

_NEAR_ZERO = 1e-12


class Estimates:
    """The quantities of one metric. Predictors are known by their position."""

    def __init__(self, replicates: Replicates, criterion: Criterion) -> None:
        self.replicates, self.criterion = replicates, criterion
        self._metric, everyone = replicates.metric, range(len(replicates.names))
        self.baselines = self.best_first(everyone[replicates.n_models :])
        self._fixed = [self._is_fixed(i) for i in everyone]
        self.scores = [self._score(i) for i in everyone]

    def best_first(self, predictors: Iterable[int]) -> list[int]:
        """Sort predictors. Those that differ by rounding alone keep their order."""
        observed = np.nan_to_num(self.replicates.scores.observed, nan=-np.inf)
        return sorted(predictors, key=lambda i: -float(f"{observed[i]:.12g}"))

    @property
    def gap(self) -> float:
        """The distance from the strongest baseline to a perfect score."""
        return self._metric.perfect - self.scores[self.baselines[0]].estimate

    def _score(self, i: int) -> Bootstrap:
        metric = self._metric
        return self._bootstrap(
            lambda scores: scores[i],
            squared=metric.squared,
            floor=None if self._fixed[i] else self._unseen(i),
            least_skewness=(self._least_skewness(i, metric.reads == "values"), 0),
            limits=self._limits(i),
        )

    def difference(self, i: int, j: int) -> Bootstrap:
        """Return predictor `i`'s score minus predictor `j`'s, paired by resample."""
        (lowest, highest), (other_lowest, other_highest) = map(self._limits, (i, j))
        found = self._bootstrap(
            partial(self._subtract, i=i, j=j),
            floor=partial(self._difference_floor, i, j),
            least_skewness=(self._least_skewness(i), self._least_skewness(j)),
            limits=(lowest - other_highest, highest - other_lowest),
        )
        steps = []
        if (skill := self._skill_by_ratio(i, j)) and (log_gap := self._log_loss(j)):
            steps.append(partial(_by_ratio, skill, log_gap))
            found = replace(found, skewness_multiplier=1)  # the ratio has no such skew
        if capped := self._capped(found, i, j):
            steps.append(partial(_at_least, capped))
        return replace(found, last_steps=steps)

    def skill(self, i: int, difference: Interval, tail: Any) -> Interval:
        """Return the share of the gap that model `i` closes with its `difference`."""
        j, perfect, gap = self.baselines[0], self._metric.perfect, self.gap
        if not 0 < gap < np.inf:
            return Interval(np.nan, np.nan, np.nan)
        unseen = self.scores[i].floor
        estimate, *ends = self._bootstrap(
            lambda scores: self._subtract(scores, i, j) / (perfect - scores[j]),
            floor=unseen and (lambda tail: tuple(np.divide(unseen(tail), gap))),
            least_skewness=(self._least_skewness(i), self._least_skewness(j)),
        ).interval(tail)
        if by_ratio := self._skill_by_ratio(i, j):
            ends = list(by_ratio(tail))
        # Skill has the sign of the difference, so their ends must agree about zero.
        low, high = (
            end if np.sign(end) == np.sign(other) else other / gap
            for end, other in zip(ends, (difference.low, difference.high), strict=True)
        )
        low, high = within_limits(estimate, (low, high), (-np.inf, 1.0))
        return Interval(estimate, float(low), float(high))

    def assumes_fold_factor(self, i: int) -> bool:
        """Return whether model `i`'s factor for folds was wanted, but not measured."""
        difference = partial(self._subtract, i=i, j=self.baselines[0])
        return bool(np.isnan(self._fold_factor(difference)))

    def _fold_factor(self, combine: Combine) -> float:
        """Return the given factor or the measured one; NaN if there is neither."""
        given, refits = self.replicates.fold_factor, self.replicates.refits
        if given is not None:
            return given
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan if refits is None else fold_factor(*map(combine, refits))

    def _skill_by_ratio(self, i: int, j: int) -> Callable[[Any], Ends] | None:
        """Return what gives the ends of `i`'s skill over `j`, if a ratio decides."""
        if (log_ratio := self._log_loss(i, over=j)) is None:
            return None
        unseen, gap = (
            self.scores[i].floor,
            self._metric.perfect - self.scores[j].estimate,
        )

        def ends(tail: Any) -> Ends:
            most, least = -np.expm1(log_ratio.ends(tail))
            return least - (unseen(tail)[0] / gap if unseen else 0), most

        return ends

    def _capped(self, difference: Bootstrap, i: int, j: int) -> Bootstrap | None:
        """Return a lead in time over a weak baseline, capped at that over the best."""
        replicates, strongest = self.replicates, self.baselines[0]
        error, (observed, _, jackknifed) = replicates.standard_error, replicates.scores
        is_quantile = self._metric.reads is not None and not self._metric.smooth
        if error is None or is_quantile or j not in self.baselines[1:]:
            return None
        if not np.isfinite(jackknifed[[i, j, strongest]]).all():
            return None
        estimate, without = capped_lead(
            observed[i] - observed[[j, strongest]],
            jackknifed[i] - jackknifed[[j, strongest]],
        )
        return replace(
            difference, estimate=estimate, jackknifed=without, student=error(without)
        )

    def _log_loss(self, i: int, over: int | None = None) -> Bootstrap | None:
        """Return the log of a loss, or of its ratio to another, where that decides."""
        perfect, error = self._metric.perfect, self.replicates.ratio_error
        if error is None or self.criterion.method != "auto":
            return None

        def combine(scores: np.ndarray) -> Any:
            if over is None:
                return np.log(perfect - scores[i])
            change = self._subtract(scores, over, i) / (perfect - scores[over])
            # A flawless model has a ratio of zero.
            return np.log1p(np.where(change == -1, _NEAR_ZERO - 1, change))

        found = self._bootstrap(combine)
        if not np.isfinite([found.estimate, *found.jackknifed]).all():
            return None
        if found.student is None:
            spread, degrees_of_freedom = error(found.jackknifed)
            if not self._metric.smooth and len(found.distribution):
                spread = max(spread, found.standard_error)
            found = replace(
                found, student=(spread, degrees_of_freedom), skewness_multiplier=1
            )
        return found

    def _limits(self, i: int) -> tuple[float, float]:
        """Return the lowest and the highest score that predictor `i` can have."""
        metric, score = self._metric, self.replicates.scores.observed[i]
        at_chance = metric.chance is not None and np.isclose(score, metric.chance)
        if self._fixed[i] or (self.replicates.trivial[i] and at_chance):
            return score, score
        # No constant explains more than the best one does.
        is_constant = metric.explained and self.replicates.constant[i]
        # A scorer that gives a flawless model 0 or 1, and no other more, stops there.
        ends_there = metric.reads is None and metric.perfect in (0, 1)
        if ends_there and not (self.replicates.scores.resampled > metric.perfect).any():
            return metric.worst, metric.perfect
        return metric.worst, 0.0 if is_constant else metric.best

    def _bootstrap(
        self, combine: Combine, squared: bool = False, **own: Any
    ) -> Bootstrap:
        """Return the quantity that `combine` makes of (predictors, ...) scores."""
        replicates, factor = self.replicates, self._fold_factor(combine)
        with np.errstate(divide="ignore", invalid="ignore"):
            observed, resampled, jackknifed = map(combine, replicates.scores)
        if replicates.n_draws < 2:  # every resample is the sample
            resampled = np.full_like(resampled, np.nan)
        found = Bootstrap(
            float(observed),
            resampled,
            jackknifed,
            self.criterion.method,
            replicates.size.size,
            GREATEST_FOLD_FACTOR if np.isnan(factor) else factor,
            skewness_multiplier(
                unbounded=np.isinf(self._metric.worst), squared=squared
            ),
            **own,
        )
        if replicates.standard_error is None or not len(found.distribution):
            return found
        error, degrees_of_freedom = replicates.standard_error(jackknifed)
        if not self._metric.smooth:
            implied = block_standard_error(jackknifed, replicates.n_draws)
            error = found.standard_error * (error / implied if implied else 1.0)
        return replace(found, student=(error, degrees_of_freedom))

    def _subtract(self, scores: np.ndarray, i: int, j: int) -> np.ndarray:
        """Subtract two scores. Rounding error alone must never look like a win."""
        perfect = self._metric.perfect
        scale = np.abs(scores[j]) + (abs(perfect) if np.isfinite(perfect) else 0)
        difference = scores[i] - scores[j]
        return difference * (np.abs(difference) > 1e-13 * scale)

    def _is_fixed(self, i: int) -> bool:
        """Return whether a trivial baseline's score is the same on any rows."""
        if not self.replicates.trivial[i]:
            return False
        observed, resampled, _ = self.replicates.scores
        return not (np.abs(resampled[i] - observed[i]) > 1e-12 * abs(observed[i])).any()

    def _least_skewness(self, i: int, always: bool = False) -> float:
        """Return that of a model's log loss, whose worst rows are the rarest."""
        log_loss = self._metric.reads == "probabilities" and np.isinf(
            self._metric.worst
        )
        hidden = always or (log_loss and not self.replicates.trivial[i])
        return least_skewness(self.replicates.size.n_units) if hidden else 0

    def _unseen(self, i: int, rows_per_trial: float = 1.0) -> Floor | None:
        """Return how far rows unlike any in the sample could move score `i`."""
        metric, observed = self._metric, self.replicates.scores.observed
        score = observed[i]
        floor = metric.worst if metric.chance is None else metric.chance
        if np.isinf(floor):
            if metric.reads in ("values", None) and score != metric.perfect:
                return None
            floor = np.fmin(observed[self.baselines[0]], score)
        ceiling = score if np.isinf(metric.best) else metric.best
        n_trials = self.replicates.n_trials[i] * rows_per_trial

        def half_widths(tail: Any) -> HalfWidths:
            down, up = unseen_outcomes(tail, score, floor, ceiling, n_trials)
            if metric.reads == "scores" and not self.replicates.trivial[i]:
                down = np.maximum(down, missed_outright(tail, score, n_trials))
            return down, up

        return half_widths

    def _difference_floor(self, i: int, j: int, tail: Any) -> HalfWidths:
        """Return how far rows unlike any in the sample could move `i` minus `j`."""
        replicates = self.replicates
        floors = [self._unshared(i, j, tail), self._unshared(j, i, tail)[::-1]]
        is_rival = j in self.baselines and not replicates.trivial[j]
        if is_rival and self._metric.reads == "labels":
            # Two classifiers that agree on every row here may yet differ on others.
            for own, direction in [(i, 1), (j, -1)]:
                if apart := self._unseen(own, replicates.size.cluster_size):
                    floors.append(apart(tail)[::direction])
        if discordance := replicates.discordance.get((i, j)):
            observed = float(self._subtract(replicates.scores.observed, i, j))
            floors.append(mcnemar_floor(tail, observed, *discordance))
        down, up = np.max(floors, axis=0)
        return down, up

    def _unshared(self, i: int, j: int, tail: Any) -> Any:
        """Return what unseen rows can do to score `i` beyond what `j` could share."""
        unseen = self.scores[i].floor
        if unseen is None:
            return 0.0 * tail, 0.0 * tail
        if self._fixed[j]:
            return unseen(tail)
        return np.subtract(unseen(tail), self.scores[j].half_widths(tail))


def _by_ratio(
    skill: Callable[[Any], Ends], log_gap: Bootstrap, tail: Any, ends: Ends
) -> Ends:
    gap, least_gap = np.exp(log_gap.estimate), np.exp(log_gap.ends(tail)[0])
    return agree_with_ratio(ends, skill(tail), gap, least_gap)


def _at_least(smaller: Bootstrap, tail: Any, ends: Ends) -> Ends:
    """Raise the lower end to that of a quantity which is never greater."""
    return np.fmax(ends[0], smaller.ends(tail)[0]), ends[1]
