"""Regression metrics that are the share of the best constant's loss that is removed.

Each is ``1 - loss / null loss``. The null loss is that of the best constant for the
very rows that are scored, so every resample has its own. The kernels therefore carry
terms of the target, from whose sums it follows. That constant scores 0 and no other
scores more, so it is the trivial baseline too.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from . import _trivial
from ._definition import Definition, Kind, NoKernel
from ._kernel import Kernel, Terms, divide, subtract_or_zero
from ._order_statistics import SortedValues
from ._registry import Compares, defines
from ._regression import (
    Multioutput,
    average_outputs,
    define_tweedie,
    output_shares,
    pinball_loss,
    squared_error,
    tweedie_deviance,
)
from ._target import Target, moments
from ._trivial import Trivial


def _define_explained(
    label: str,
    kernel: Callable[[Target, np.ndarray], Kernel],
    trivial: Callable[[Target], Trivial],
) -> Definition:
    return Definition(
        label=label,
        kind=Kind.EXPLAINED,
        kernel=kernel,
        trivial=trivial,
        best=1.0,
        worst=-np.inf,
        reads="values",
        # One fold's null loss can be near zero, and the ratio then has no bound.
        pooled=True,
        heavy_tailed=True,
    )


def _share_explained(loss: np.ndarray, null_loss: np.ndarray) -> np.ndarray:
    """Return ``1 - loss / null_loss``.

    Where there is no null loss, a flawless model scores 1 and any other 0, as in
    scikit-learn.
    """
    return 1 - divide(loss, null_loss, otherwise=loss != 0)


def _sum_of_squares(
    total: np.ndarray, sums: np.ndarray, square_sums: np.ndarray
) -> np.ndarray:
    """Return ``sum((x - mean(x))²)``, from the total weight and sums of x and x²."""
    return subtract_or_zero(square_sums, sums**2 / total)


# Squared errors


@defines("r2_score", compares=Compares.VALUES)
def _r2(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define R², ``1 - sum((y - prediction)²) / sum((y - mean(y))²)``.

    The terms are the centred target and its square, which give the denominator, and the
    squared errors. The best constant is the mean.
    """
    average = _OutputAverage(target, "R²", multioutput)

    def finish(
        total: np.ndarray,
        y_sums: np.ndarray,
        y_square_sums: np.ndarray,
        loss: np.ndarray,
    ) -> np.ndarray:
        null_loss = _sum_of_squares(total, y_sums, y_square_sums)
        return average.share_explained(loss, null_loss)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        losses = squared_error(target.y, predicted)
        terms = (target.moments.centred, target.moments.squared, losses)
        return Kernel(terms, finish, average_outputs(losses, average.shares))

    return _define_explained("R²", kernel, _trivial.mean)


@defines("explained_variance_score", compares=Compares.VALUES)
def _explained_variance(
    target: Target, multioutput: Multioutput = "uniform_average"
) -> Definition:
    """Define the explained variance, ``1 - var(y - prediction) / var(y)``.

    The terms are the centred target, the centred errors, and the squares of both.
    Unlike R² it forgives a constant bias, so every constant scores 0, as the mean does.
    """
    label = "explained variance"
    average = _OutputAverage(target, label, multioutput)

    def finish(
        total: np.ndarray,
        y_sums: np.ndarray,
        y_square_sums: np.ndarray,
        error_sums: np.ndarray,
        error_square_sums: np.ndarray,
    ) -> np.ndarray:
        loss = _sum_of_squares(total, error_sums, error_square_sums)
        null_loss = _sum_of_squares(total, y_sums, y_square_sums)
        return average.share_explained(loss, null_loss)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        y = target.moments
        errors = moments(target.y - predicted)
        terms = (y.centred, y.squared, errors.centred, errors.squared)
        return Kernel(terms, finish, average_outputs(errors.squared, average.shares))

    return _define_explained(label, kernel, _trivial.mean)


class _OutputAverage:
    """Averages over outputs by fixed shares or, if asked to, by their variances."""

    def __init__(self, target: Target, label: str, multioutput: Multioutput) -> None:
        self._by_variance = (
            isinstance(multioutput, str) and multioutput == "variance_weighted"
        )
        if self._by_variance:
            multioutput = "uniform_average"  # for a resample in which no output varies
        self.shares = output_shares(target, label, multioutput)

    def share_explained(self, loss: np.ndarray, null_loss: np.ndarray) -> np.ndarray:
        """Return the (resamples,) score, from (outputs, resamples) sums of squares."""
        by_output = _share_explained(loss, null_loss)
        by_shares = self.shares @ by_output
        if not self._by_variance:
            return by_shares
        weighted_sum = (null_loss * by_output).sum(axis=0)
        return divide(weighted_sum, null_loss.sum(axis=0), otherwise=by_shares)


# Deviances


@defines("d2_tweedie_score", compares=Compares.VALUES)
def _d2_tweedie(target: Target, power: float = 0) -> Definition:
    """Define ``1 - sum(d(y, prediction)) / sum(d(y, mean(y)))``, for Tweedie's d.

    The best constant is the mean. The terms are the deviances, the target, and its
    deviance from a fixed centre c. The last two give any resample's denominator, since
    a Bregman divergence splits at the mean:

        sum(d(y, c)) = sum(d(y, mean(y))) + total * d(mean(y), c)
    """
    if power < 0:
        raise NoKernel  # a resample's mean may be negative, which has no deviance
    deviance = define_tweedie(target, power)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        of_model = deviance.kernel(target, predicted)
        if power == 0:
            # Centred sums keep the precision of large targets.
            terms = (*of_model.terms, target.moments.centred, target.moments.squared)
            return Kernel(terms, _finish_d2_normal, of_model.losses)

        # Any positive centre would do, and the mean loses little to rounding.
        centre = target.y.mean(axis=0) if target.y.any() else np.ones(1)
        terms = (*of_model.terms, target.y, tweedie_deviance(target.y, centre, power))
        finish = partial(_finish_d2_tweedie, centre=centre, power=power)
        return Kernel(terms, finish, of_model.losses)

    return _define_explained(f"D² ({deviance.label})", kernel, _trivial.mean)


def _finish_d2_normal(
    total: np.ndarray, loss: np.ndarray, y_sums: np.ndarray, y_square_sums: np.ndarray
) -> np.ndarray:
    null_loss = _sum_of_squares(total, y_sums, y_square_sums)
    return 1 - divide(loss, null_loss, np.nan)[0]


def _finish_d2_tweedie(
    total: np.ndarray,
    loss: np.ndarray,
    y_sums: np.ndarray,
    loss_of_centre: np.ndarray,
    *,
    centre: np.ndarray,
    power: float,
) -> np.ndarray:
    excess_over_mean = total * tweedie_deviance(y_sums / total, centre, power)
    null_loss = subtract_or_zero(loss_of_centre, excess_over_mean)
    return 1 - divide(loss, null_loss, np.nan)[0]


# Pinball losses


@defines("d2_pinball_score", compares=Compares.VALUES)
def _d2_pinball(
    target: Target, alpha: float = 0.5, multioutput: Multioutput = "uniform_average"
) -> Definition:
    """Define one minus the ratio of the pinball loss to that of the `alpha` quantile.

    That quantile is the best constant. The terms are the pinball losses and then, for
    each output, the weight and the sum of the targets at each distinct value. Those
    give any resample's own quantile, and its loss.
    """
    label = "D² (absolute error)" if alpha == 0.5 else f"D² (pinball at {alpha:g})"
    shares = output_shares(target, label, multioutput)
    if not 0 < alpha < 1:
        raise NoKernel

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        losses = pinball_loss(target.y, predicted, alpha)
        terms: list[Terms] = [losses]
        outputs = []
        # Centring changes no loss, and keeps the precision of large targets.
        for y in target.moments.centred.T:
            output = SortedValues(y, target, alpha)
            outputs.append(output)
            terms += [output.tally(), output.tally(y)]
        finish = partial(_finish_d2_pinball, outputs=outputs, shares=shares)
        return Kernel(tuple(terms), finish, average_outputs(losses, shares))

    return _define_explained(label, kernel, _trivial.Quantile(alpha))


def _finish_d2_pinball(
    total: np.ndarray,
    loss: np.ndarray,
    *sums_by_value: np.ndarray,
    outputs: list[SortedValues],
    shares: np.ndarray,
) -> np.ndarray:
    # Each output has two tallies in turn.
    weights_by_output = sums_by_value[0::2]
    sums_by_output = sums_by_value[1::2]
    null_losses = []
    for output, weights, sums in zip(
        outputs, weights_by_output, sums_by_output, strict=True
    ):
        null_losses.append(output.least_pinball_loss(weights, sums))
    return shares @ _share_explained(loss, np.array(null_losses))


@defines("d2_absolute_error_score", compares=Compares.VALUES)
def _d2_absolute_error(
    target: Target, multioutput: Multioutput = "uniform_average"
) -> Definition:
    """Define ``1 - sum(|y - prediction|) / sum(|y - median(y)|)``.

    The absolute error is twice the pinball loss at 0.5, so this is the D² of that.
    """
    return _d2_pinball(target, 0.5, multioutput)
