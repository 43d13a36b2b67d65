"""The two ends of an interval, at any level, step by step.

`ends` is the place to start. A `Quantity` holds all that it needs, and `_estimates.py`
says what goes into one for a score, a difference and a skill.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from .._results._values import Interval
from ._adjustments import (
    Ends,
    Floats,
    HalfWidths,
    LeastSkewness,
    agree_with_skill,
    far_tail,
    median_allowance,
    skew_allowance,
    small_sample_factor,
    student_factor,
    within_limits,
)
from ._bias import NO_BIAS
from ._bootstrap import Bootstrap
from ._jackknife import StandardError
from ._luck import with_luck

NO_LIMITS = Ends(-np.inf, np.inf)
_NO_LEAST_SKEWNESS = LeastSkewness()
_GREATEST_LOG_RATIO = 300


class Floor(Protocol):
    """The least half-widths, whatever the resamples show; see `_floors.py`."""

    def half_widths(self, tail: Floats) -> HalfWidths: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Quantity:
    """A score, a difference or a skill, with all that its interval depends on.

    Attributes
    ----------
    bootstrap : Its estimate, and its values in the resamples and the jackknife.
    method : "auto" for the calibrated interval, or the name of a textbook one.
    effective_size : The number of independent observations that it is worth.
    standard_error : For dependent units, what takes the place of the percentiles.
    skew_multiplier : How far the sample is taken to understate the skewness.
    least_skewness : The skewness to allow for, however symmetric the sample looks.
    fold_factor : How much to widen because folds share training rows.
    fold_factor_is_measured : Whether that came from the fits on thirds.
    luck : For a difference between fitted models, the error from luck in fitting.
    floor : The least half-widths.
    loss_ratio : For a difference of losses, their ratio, where that is to decide.
    log_gap : With `loss_ratio`, the log of the baseline's loss.
    capped : For a lead in time over a weak baseline, its `capped_lead`.
    bias : How far each end moves out, for the bias of the statistic.
    limits : The lowest and the highest value that it can take.
    """

    bootstrap: Bootstrap
    method: str
    effective_size: float
    standard_error: StandardError | None = None
    skew_multiplier: float = 1.0
    least_skewness: LeastSkewness = _NO_LEAST_SKEWNESS
    fold_factor: float = 1.0
    fold_factor_is_measured: bool = False
    luck: StandardError | None = None
    floor: Floor | None = None
    loss_ratio: "LossRatio | None" = None
    log_gap: "Quantity | None" = None
    capped: "Quantity | None" = None
    bias: HalfWidths = NO_BIAS
    limits: Ends = NO_LIMITS

    @property
    def estimate(self) -> float:
        """Its value on the sample."""
        return self.bootstrap.estimate


@dataclass(frozen=True, eq=False)
class LossRatio:
    """The ratio of a model's loss to a baseline's. Skill is one minus that ratio."""

    log_ratio: Quantity
    model_floor: Floor | None  # that of the model's own score
    gap: float  # the baseline's loss


def without_luck(quantity: Quantity) -> Quantity:
    """Return the quantity as it would be if luck in fitting were not counted."""
    quantity = replace(quantity, luck=None)
    if quantity.loss_ratio is not None:
        log_ratio = without_luck(quantity.loss_ratio.log_ratio)
        loss_ratio = replace(quantity.loss_ratio, log_ratio=log_ratio)
        quantity = replace(quantity, loss_ratio=loss_ratio)
    if quantity.capped is not None:
        quantity = replace(quantity, capped=without_luck(quantity.capped))
    return quantity


def interval(quantity: Quantity, tail: Floats) -> Interval:
    """Return the estimate, with the ends that each leave out one probability."""
    low, high = ends(quantity, tail)
    # Adding zero turns -0.0 into 0.0.
    return Interval(quantity.estimate + 0.0, float(low) + 0.0, float(high) + 0.0)


def ends(quantity: Quantity, tail: Floats) -> Ends:
    """Return the ends that each leave out `tail`: one probability, or several."""
    if not np.isfinite(quantity.estimate) or not quantity.bootstrap.n_defined:
        return Ends(np.nan * tail, np.nan * tail)
    if quantity.method == "auto":
        unlimited = _calibrated_ends(quantity, tail)
    else:
        unlimited = _textbook_ends(quantity.bootstrap, quantity.method, tail)
    widened = Ends(
        unlimited.low - quantity.bias.down, unlimited.high + quantity.bias.up
    )
    return within_limits(quantity.estimate, widened, quantity.limits)


def _calibrated_ends(quantity: Quantity, tail: Floats) -> Ends:
    """Return the ends of the default interval, before they are cut at the limits."""
    down, up = half_widths(quantity, tail)
    low = quantity.estimate - down
    high = quantity.estimate + up

    # The rest applies only to differences on ordered rows or very unequal groups.
    if quantity.loss_ratio is not None and quantity.log_gap is not None:
        skill = skill_ends(quantity.loss_ratio, tail)
        gap = np.exp(quantity.log_gap.estimate)
        least_gap = np.exp(ends(quantity.log_gap, tail).low)
        low, high = agree_with_skill(Ends(low, high), skill, gap, least_gap)
    if quantity.capped is not None:
        # The capped lead is never the greater, so its lower end holds here too.
        low = np.fmax(low, ends(quantity.capped, tail).low)
    return Ends(low, high)


def half_widths(quantity: Quantity, tail: Floats) -> HalfWidths:
    """Return the calibrated distances from the estimate to the two ends.

    Percentile intervals are too narrow on small samples, on skewed ones and out of
    fold. So on each side the half-width is::

        from rows = fold factor * small-sample factor * (plain half-width + skew)
        half-width = max(sqrt(from rows ** 2 + from luck in fitting ** 2), floor)
    """
    bootstrap = quantity.bootstrap
    if not bootstrap.n_defined:
        return HalfWidths(np.nan * tail, np.nan * tail)
    tail = np.where(tail == 0.5, 0.4999, tail)  # at 0.5, t / z is 0 / 0

    # 1. The plain half-widths, and the factor by which a small sample widens them.
    if quantity.standard_error is None:
        standard_error = bootstrap.standard_error
        plain = _percentile_half_widths(bootstrap, tail)
        small_sample = small_sample_factor(
            tail, quantity.effective_size, bootstrap.shape.degrees_of_freedom
        )
    else:
        standard_error = quantity.standard_error.value
        normal_half_width = -ndtri(tail) * standard_error
        plain = HalfWidths(normal_half_width, normal_half_width)
        degrees_of_freedom = min(
            quantity.standard_error.degrees_of_freedom,
            bootstrap.shape.degrees_of_freedom,
            quantity.effective_size - 1,
        )
        small_sample = student_factor(tail, degrees_of_freedom)

    # 2. More room on the side of the long tail.
    skew = skew_allowance(
        tail,
        standard_error * quantity.skew_multiplier,
        bootstrap.shape.skewness,
        quantity.least_skewness,
    )

    # 3. Both sides widen for a small sample, and for folds that share training rows.
    widening = quantity.fold_factor * small_sample
    down = widening * (plain.down + skew.down)
    up = widening * (plain.up + skew.up)

    # 4. No resample can show that one model's fits were luckier than another's.
    if quantity.luck is not None:
        down, up = with_luck(HalfWidths(down, up), quantity.luck, tail)

    # 5. No resample can show an outcome that the sample lacks, so there is a floor.
    # Past a tail of 0.5 the half-widths are negative, and have none.
    if quantity.floor is not None:
        floor = quantity.floor.half_widths(tail)
        down = np.where(tail < 0.5, np.maximum(down, floor.down), down)
        up = np.where(tail < 0.5, np.maximum(up, floor.up), up)
    return HalfWidths(down, up)


def _percentile_half_widths(bootstrap: Bootstrap, tail: Floats) -> HalfWidths:
    """Return the half-widths of the percentile interval, with room for a bias."""
    shown_tail, stretch = far_tail(tail, bootstrap.n_defined)
    percentiles = _percentiles(bootstrap, shown_tail)
    median = float(bootstrap.quantile(0.5))
    down, up = median_allowance(bootstrap.estimate, median, percentiles)
    return HalfWidths(down * stretch, up * stretch)


def skill_ends(loss_ratio: LossRatio, tail: Floats) -> Ends:
    """Return the ends of skill, ``1 - exp(log ratio)``, from those of the log ratio."""
    log_ratio = ends(loss_ratio.log_ratio, tail)
    # With few degrees of freedom, a far tail's ratio can be too large for a float.
    low = -np.expm1(np.minimum(log_ratio.high, _GREATEST_LOG_RATIO))
    high = -np.expm1(np.minimum(log_ratio.low, _GREATEST_LOG_RATIO))
    # A flawless model has a ratio of zero in every resample, but may yet err.
    if loss_ratio.model_floor is not None:
        low = low - loss_ratio.model_floor.half_widths(tail).down / loss_ratio.gap
    return Ends(low, high)


def _textbook_ends(bootstrap: Bootstrap, method: str, tail: Floats) -> Ends:
    """Return the percentile, basic or BCa interval (Efron and Tibshirani, 1993)."""
    if method == "bca":
        z = -ndtri(tail)
        return Ends(_bca_end(bootstrap, -z), _bca_end(bootstrap, z))
    percentiles = _percentiles(bootstrap, tail)
    if method == "percentile":
        return percentiles
    # The basic interval mirrors the percentiles about the estimate.
    twice_estimate = 2 * bootstrap.estimate
    return Ends(twice_estimate - percentiles.high, twice_estimate - percentiles.low)


def _percentiles(bootstrap: Bootstrap, tail: Floats) -> Ends:
    return Ends(bootstrap.quantile(tail), bootstrap.quantile(1 - tail))


def _bca_end(bootstrap: Bootstrap, z: Floats) -> Floats:
    """Return the quantile at ``Phi(z0 + (z0 + z) / (1 - a (z0 + z)))`` (Efron, 1987).

    The bias ``z0`` is the normal quantile of the share of resamples below the estimate.
    The acceleration ``a`` is a sixth of the skewness.
    """
    values = bootstrap.distribution
    estimate = bootstrap.estimate
    # Resamples that equal the estimate, up to rounding, count as half below it.
    rounding = 1e-12 * max(abs(estimate), np.ptp(values))
    n_below = np.searchsorted(values, [estimate - rounding, estimate + rounding]).mean()
    half_a_resample = 0.5 / len(values)
    share_below = np.clip(n_below / len(values), half_a_resample, 1 - half_a_resample)
    z0 = ndtri(share_below)

    acceleration = bootstrap.shape.skewness / 6
    denominator = np.maximum(1 - acceleration * (z0 + z), 1e-9)
    return bootstrap.quantile(ndtr(z0 + (z0 + z) / denominator))
