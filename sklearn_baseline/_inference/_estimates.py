"""Scores, differences and skill, each with the adjustments that it needs."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .. import _tuning
from .._results._values import Interval
from ._adjustments import (
    Ends,
    Floats,
    LeastSkewness,
    capped_lead,
    least_skewness,
    measure_fold_factor,
    within_limits,
)
from ._bias import Biases
from ._bootstrap import Bootstrap
from ._floors import (
    DifferenceFloor,
    McNemarFloor,
    SkillFloor,
    UnsharedFloor,
    WilsonFloor,
    ZeroFloor,
)
from ._intervals import Floor, LossRatio, Quantity, interval, skill_ends
from ._jackknife import (
    StandardError,
    block_standard_error,
    cosine_standard_error,
    jackknife_standard_error,
)
from ._luck import luck_error
from ._replicates import Criterion, Replicates

# Takes the (predictors, ...) scores, and returns the (...) values of one quantity. The
# same formula serves the sample, the resamples, the jackknife and the fits on thirds.
Formula = Callable[[np.ndarray], np.ndarray]


class Estimates:
    """The quantities of one metric on one set of rows.

    A model or a baseline is given by its position among `replicates.predictors`.

    Attributes
    ----------
    baselines : The positions of the baselines, the strongest first.
    biases : What the resamples show of the bias of the scores.
    scores : The score of each predictor.
    """

    def __init__(self, replicates: Replicates, criterion: Criterion) -> None:
        self.replicates = replicates
        self.criterion = criterion
        self.metric = replicates.metric
        predictors = range(len(replicates.predictors))
        self.baselines = self.best_first(predictors[replicates.n_models :])
        self.biases = Biases(replicates)
        self._is_fixed = [self._has_fixed_score(position) for position in predictors]
        self.scores = [self._score(position) for position in predictors]

    @property
    def strongest(self) -> int:
        """The position of the baseline with the best score."""
        return self.baselines[0]

    def name(self, predictor: int) -> str:
        """Return the name of a model or a baseline."""
        return self.replicates.predictors[predictor].name

    def is_fitted(self, predictor: int) -> bool:
        """Return whether a predictor is a model or a rival, whose fits can be lucky."""
        is_model = predictor < self.replicates.n_models
        return is_model or self.replicates.predictors[predictor].is_rival

    def gap(self, baseline: int) -> float:
        """Return the distance from a baseline's score to a perfect one."""
        return self.metric.perfect - self.scores[baseline].estimate

    def best_first(self, predictors: Iterable[int]) -> list[int]:
        """Sort predictors. Those that differ by rounding alone keep their order."""
        observed = np.nan_to_num(self.replicates.scores.observed, nan=-np.inf)

        def rounded_score(predictor: int) -> float:
            return float(f"{observed[predictor]:.12g}")

        return sorted(predictors, key=rounded_score, reverse=True)

    # The three quantities

    def _score(self, predictor: int) -> Quantity:
        """Return one predictor's score."""
        score = self._quantity(lambda scores: scores[predictor])

        # An outlier costs both sides of a difference, so only a single score gets the
        # larger multiplier, and the least skewness of any regression loss.
        if self.metric.is_unbounded and self.metric.is_heavy_tailed:
            score = replace(score, skew_multiplier=_tuning.SQUARED_SKEW_MULTIPLIER)
        if self.metric.reads == "values":
            downwards = least_skewness(self.replicates.effective_size.overall)
        else:
            downwards = self._log_loss_skewness(predictor)

        floor = None if self._is_fixed[predictor] else self._wilson_floor(predictor)
        return replace(
            score,
            bias=self.biases.in_score(predictor),
            least_skewness=LeastSkewness(down=downwards),
            floor=floor,
            limits=self._limits(predictor),
        )

    def difference(self, model: int, baseline: int) -> Quantity:
        """Return the model's score minus the baseline's, paired by resample.

        In a ranking, another model can take the place of the baseline.
        """
        model_limits = self.scores[model].limits
        baseline_limits = self.scores[baseline].limits
        difference = replace(
            self._quantity(
                lambda scores: self._subtract(scores, model, baseline), against=baseline
            ),
            least_skewness=self._least_skewness(model, baseline),
            floor=self._difference_floor(model, baseline),
            limits=Ends(
                low=model_limits.low - baseline_limits.high,
                high=model_limits.high - baseline_limits.low,
            ),
        )

        # The rest applies only to ordered rows and to very unequal groups.
        loss_ratio = self._loss_ratio(model, baseline)
        log_gap = None if loss_ratio is None else self._log_of_loss(baseline)
        if log_gap is not None:
            # The ratio decides, and it has no hidden skew to allow for.
            difference = replace(difference, skew_multiplier=1)
        return replace(
            difference,
            bias=self.biases.in_lead(model, baseline),
            loss_ratio=loss_ratio,
            log_gap=log_gap,
            capped=self._capped(difference, model, baseline),
        )

    def skill(self, model: int, difference: Interval, tail: Floats) -> Interval:
        """Return the share of the strongest baseline's gap that the model closes.

        `difference` is the interval of its lead over that baseline, at the same `tail`.
        """
        baseline = self.strongest
        gap = self.gap(baseline)
        if not 0 < gap < np.inf:
            return Interval(np.nan, np.nan, np.nan)
        if self.metric.threshold is not None:
            # A perfect net benefit is the rate of positives, which differs from one
            # resample to the next. So the gap is taken as the sample has it.
            return Interval(*(min(value / gap, 1.0) for value in difference))

        def formula(scores: np.ndarray) -> np.ndarray:
            gaps = self.metric.perfect - scores[baseline]
            return self._subtract(scores, model, baseline) / gaps

        model_floor = self.scores[model].floor
        skill = replace(
            self._quantity(formula, against=baseline),
            least_skewness=self._least_skewness(model, baseline),
            floor=None if model_floor is None else SkillFloor(model_floor, gap),
        )
        estimate, low, high = interval(skill, tail)
        loss_ratio = self._loss_ratio(model, baseline)
        if loss_ratio is not None:
            low, high = map(float, skill_ends(loss_ratio, tail))

        bias = self.biases.in_lead(model, baseline)
        low, high = low - float(bias.down) / gap, high + float(bias.up) / gap

        # Skill has the sign of the difference, so their ends must agree about zero.
        if np.sign(low) != np.sign(difference.low):
            low = difference.low / gap
        if np.sign(high) != np.sign(difference.high):
            high = difference.high / gap
        limited = within_limits(estimate, Ends(low, high), Ends(-np.inf, 1.0))
        return Interval(estimate, float(limited.low), float(limited.high))

    # What all quantities share

    def _quantity(self, formula: Formula, against: int | None = None) -> Quantity:
        """Apply `formula` to every replicate, and add the shared adjustments.

        `against` is the predictor with which the formula compares a model, if any.
        """
        replicates = self.replicates
        with np.errstate(divide="ignore", invalid="ignore"):
            estimate = float(formula(replicates.scores.observed))
            resampled = formula(replicates.scores.resampled)
            jackknifed = formula(replicates.scores.jackknifed)
            measured_factor = self._measured_fold_factor(formula)
        if replicates.n_draws < 2:  # every resample is the sample itself
            resampled = np.full_like(resampled, np.nan)
        bootstrap = Bootstrap(estimate, resampled, jackknifed)

        # Stage 1 has decided the fold factor, or else that thirds are to measure it.
        fold_factor = replicates.fold_factor
        if measured_factor is not None:
            fold_factor = measured_factor

        # A sample that lacks its worst rows also hides their skew (Hesterberg, 2015).
        skew_multiplier = 1
        if self.metric.is_unbounded:
            skew_multiplier = _tuning.UNBOUNDED_SKEW_MULTIPLIER

        quantity = Quantity(
            bootstrap=bootstrap,
            method=self.criterion.method,
            effective_size=replicates.effective_size.size,
            standard_error=self._cosine_error(bootstrap, formula),
            skew_multiplier=skew_multiplier,
            fold_factor=fold_factor,
            fold_factor_is_measured=measured_factor is not None,
        )
        if against is not None and self.is_fitted(against):
            return replace(quantity, luck=self._luck(formula, quantity))
        return quantity

    def _luck(self, formula: Formula, quantity: Quantity) -> StandardError | None:
        """Return the error that luck in fitting adds to a quantity, if any shows."""
        between_folds = self.replicates.between_folds
        if between_folds is None or not quantity.bootstrap.n_defined:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            without_folds = formula(between_folds.without_folds)
        if quantity.standard_error is None:
            row_error = quantity.bootstrap.standard_error
        else:
            row_error = quantity.standard_error.value
        row_error *= between_folds.row_error_ratio
        measured = quantity.fold_factor if quantity.fold_factor_is_measured else None
        return luck_error(without_folds, row_error, measured)

    def _measured_fold_factor(self, formula: Formula) -> float | None:
        """Return a quantity's fold factor from the fits on thirds, if they show it."""
        if self.replicates.thirds is None:
            return None
        first_fits, second_fits = self.replicates.thirds
        return measure_fold_factor(formula(first_fits), formula(second_fits))

    def _cosine_error(
        self, bootstrap: Bootstrap, formula: Formula
    ) -> StandardError | None:
        """Return the standard error of the cosine test, if the rows call for that."""
        n_periods = self.replicates.cosine_periods
        if n_periods is None or not bootstrap.n_defined:
            return None
        error = cosine_standard_error(bootstrap.jackknifed, n_periods)
        error = self._largest_error(error, formula)
        if self.metric.is_smooth:
            return error

        # The jackknife gets the scale of a quantile's error wrong, but not its pattern
        # in time (Shao and Wu, 1989). So it gives only the factor by which the cosine
        # test exceeds a block bootstrap, and the real block bootstrap gives the scale.
        by_blocks = block_standard_error(bootstrap.jackknifed, self.replicates.n_draws)
        if by_blocks == 0:
            return error._replace(value=bootstrap.standard_error)
        excess = error.value / by_blocks
        return error._replace(value=bootstrap.standard_error * excess)

    def _largest_error(self, error: StandardError, formula: Formula) -> StandardError:
        """Return the cosine test's `error`, or that by cutoffs or series if it is more.

        A date's rows share its shock, and a cutoff's rows share their start. Each way
        of grouping can miss what the other sees, so the largest error stands, with the
        degrees of freedom of the periods.
        """
        largest = error.value
        for jackknife in self.replicates.cross_jackknives:
            with np.errstate(divide="ignore", invalid="ignore"):
                jackknifed = formula(jackknife.without_parts)
            if jackknife.n_in_time is None:
                other = jackknife_standard_error(jackknifed)
            else:
                other = cosine_standard_error(jackknifed, jackknife.n_in_time)
            largest = max(largest, other.value)
        return error._replace(value=largest)

    def _subtract(self, scores: np.ndarray, first: int, second: int) -> np.ndarray:
        """Subtract two scores. Rounding error alone must never look like a win."""
        magnitude = np.abs(scores[second])
        if np.isfinite(self.metric.perfect):
            magnitude = magnitude + abs(self.metric.perfect)
        difference = scores[first] - scores[second]
        is_real = np.abs(difference) > 1e-13 * magnitude
        return difference * is_real  # unlike `np.where`, this keeps NaN

    # Limits and skewness

    def _has_fixed_score(self, predictor: int) -> bool:
        """Return whether a trivial baseline's score is the same on any rows."""
        if not self.replicates.predictors[predictor].is_trivial:
            return False
        if self.biases.order_correction(predictor):
            return False
        observed = self.replicates.scores.observed[predictor]
        deviations = np.abs(self.replicates.scores.resampled[predictor] - observed)
        return not (deviations > 1e-12 * abs(observed)).any()

    def _limits(self, predictor: int) -> Ends:
        """Return the lowest and the highest score that a predictor can have."""
        metric = self.metric
        traits = self.replicates.predictors[predictor]
        score = self.replicates.scores.observed[predictor]

        at_chance = metric.chance is not None and np.isclose(score, metric.chance)
        if self._is_fixed[predictor] or (traits.is_trivial and at_chance):
            return Ends(score, score)
        # An unknown scorer that gives a flawless model 0 or 1, and no resample more, is
        # taken to stop there.
        if metric.reads is None and metric.perfect in (0, 1):
            exceeds_perfect = self.replicates.scores.resampled > metric.perfect
            if not exceeds_perfect.any():
                return Ends(metric.worst, metric.perfect)
        # No constant explains more than the best one does.
        if metric.is_explained_share and traits.is_constant:
            return Ends(metric.worst, 0.0)
        return Ends(metric.worst, metric.best)

    def _log_loss_skewness(self, predictor: int) -> float:
        """Return the least skewness of a model's log loss, and zero for other scores.

        A log loss lies in rare, confident mistakes, which a sample may lack. A trivial
        baseline is never confident.
        """
        is_log_loss = self.metric.reads == "probabilities" and self.metric.is_unbounded
        if not is_log_loss or self.replicates.predictors[predictor].is_trivial:
            return 0.0
        return least_skewness(self.replicates.effective_size.overall)

    def _least_skewness(self, model: int, baseline: int) -> LeastSkewness:
        """Return a lead's: the model's rare mistakes lower it, the other's raise it."""
        return LeastSkewness(
            down=self._log_loss_skewness(model), up=self._log_loss_skewness(baseline)
        )

    # Floors

    def _wilson_floor(
        self, predictor: int, trials_per_unit: float = 1.0
    ) -> WilsonFloor | None:
        """Return how far rows unlike any in the sample could move a score, if known."""
        metric = self.metric
        traits = self.replicates.predictors[predictor]
        observed = self.replicates.scores.observed
        score = observed[predictor]

        worst = metric.worst if metric.chance is None else metric.chance
        if np.isinf(worst):
            # Errors of any size show their own spread, unless there are none at all.
            has_any_size = metric.reads in ("values", "item scores", None)
            if has_any_size and score != metric.perfect:
                return None
            # With no worst score, unseen rows may go as badly as the baseline's do.
            worst = np.fmin(observed[self.strongest], score)
        return WilsonFloor(
            score=score,
            worst=worst,
            best=score if np.isinf(metric.best) else metric.best,
            n_trials=traits.n_trials * trials_per_unit,
            ranks_rows=metric.reads == "scores" and not traits.is_trivial,
        )

    def _difference_floor(self, model: int, baseline: int) -> Floor:
        """Return how far rows unlike any in the sample could move a difference."""
        replicates = self.replicates
        if replicates.treatments is not None:
            is_trivial = replicates.predictors[baseline].is_trivial
            return replicates.treatments.floor(model, baseline, is_trivial=is_trivial)

        added = [self._unshared_floor(model, other=baseline)]
        subtracted = [self._unshared_floor(baseline, other=model)]

        # Two classifiers that agree on every row here may yet differ on others, so they
        # share nothing. Each row of a group has been a chance for them to differ.
        if self._may_hide_disagreements(model, baseline):
            rows_per_group = replicates.effective_size.rows_per_group
            model_floor = self._wilson_floor(model, rows_per_group)
            if model_floor is not None:
                added.append(model_floor)
            baseline_floor = self._wilson_floor(baseline, rows_per_group)
            if baseline_floor is not None:
                subtracted.append(baseline_floor)

        discordance = replicates.discordance.get((model, baseline))
        if discordance is not None:
            lead = self._subtract(replicates.scores.observed, model, baseline)
            added.append(McNemarFloor(float(lead), discordance))
        return DifferenceFloor(added, subtracted)

    def _may_hide_disagreements(self, model: int, baseline: int) -> bool:
        """Return whether two predictors may agree here only for want of more rows."""
        if self.replicates.predictors[baseline].is_trivial:
            return False
        if self.metric.is_of_items:
            n_discordant = self.replicates.discordance[model, baseline].n_units
            return n_discordant < _tuning.FEW_DISCORDANT_BELOW
        return self.metric.reads == "labels" and baseline in self.baselines

    def _unshared_floor(self, predictor: int, other: int) -> Floor:
        """Return the part of a predictor's floor that the `other` could not share."""
        floor = self.scores[predictor].floor
        if floor is None:
            return ZeroFloor()
        if self._is_fixed[other]:
            return floor
        return UnsharedFloor(floor, self.scores[other])

    # Ordered rows and very unequal groups

    def _loss_ratio(self, model: int, baseline: int) -> LossRatio | None:
        """Return the model's loss over the baseline's, where that ratio decides."""

        def formula(scores: np.ndarray) -> np.ndarray:
            baseline_loss = self.metric.perfect - scores[baseline]
            ratio_less_one = self._subtract(scores, baseline, model) / baseline_loss
            # A flawless model has a ratio of zero, which has no logarithm.
            return np.log1p(np.where(ratio_less_one == -1, 1e-12 - 1, ratio_less_one))

        log_ratio = self._on_log_scale(formula, against=baseline)
        if log_ratio is None:
            return None
        return LossRatio(log_ratio, self.scores[model].floor, self.gap(baseline))

    def _log_of_loss(self, baseline: int) -> Quantity | None:
        """Return the logarithm of a baseline's loss, where the ratio decides."""
        perfect = self.metric.perfect
        return self._on_log_scale(lambda scores: np.log(perfect - scores[baseline]))

    def _on_log_scale(
        self, formula: Formula, against: int | None = None
    ) -> Quantity | None:
        """Return a logarithm with a t interval; None if it is unwanted or undefined."""
        if not self.replicates.ratio_decides or self.criterion.method != "auto":
            return None
        quantity = self._quantity(formula, against)
        bootstrap = quantity.bootstrap
        if not np.isfinite(np.append(bootstrap.jackknifed, bootstrap.estimate)).all():
            return None
        if quantity.standard_error is not None:  # the cosine test's
            return quantity

        error = jackknife_standard_error(bootstrap.jackknifed)
        if not self.metric.is_smooth and bootstrap.n_defined:
            # The jackknife can understate the error of a quantile.
            error = error._replace(value=max(error.value, bootstrap.standard_error))
        return replace(quantity, standard_error=error, skew_multiplier=1)

    def _capped(
        self, difference: Quantity, model: int, baseline: int
    ) -> Quantity | None:
        """Return the `capped_lead` in time over any baseline but the strongest."""
        n_periods = self.replicates.cosine_periods
        if n_periods is None or baseline not in self.baselines[1:]:
            return None
        # A quantile is no sum over parts. An unknown scorer is taken to be one.
        if self.metric.reads is not None and not self.metric.is_smooth:
            return None
        observed, _, jackknifed = self.replicates.scores
        both = [baseline, self.strongest]
        if not np.isfinite(jackknifed[[model, *both]]).all():
            return None

        leads = observed[model] - observed[both]
        capped = capped_lead(leads, jackknifed[model] - jackknifed[both])
        error = self._largest_error(
            cosine_standard_error(capped.jackknifed, n_periods),
            lambda scores: capped_lead(leads, scores[model] - scores[both]).jackknifed,
        )
        resampled = difference.bootstrap.resampled
        return replace(
            difference,
            bootstrap=Bootstrap(capped.estimate, resampled, capped.jackknifed),
            standard_error=error,
        )
