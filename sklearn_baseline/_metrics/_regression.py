"""Regression metrics that are the mean of each row's loss, or the root of that mean.

All means are weighted. With several outputs, each is scored by itself and the scores
are averaged, as scikit-learn's `multioutput` says.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from . import _trivial
from ._definition import Definition, Kind, NoKernel, require
from ._kernel import Kernel
from ._registry import Compares, defines
from ._target import Target
from ._trivial import Trivial

_EPS = np.finfo(float).eps

# ``loss(y, predicted)`` returns the loss of each element of (rows, outputs) arrays.
Loss: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]
# scikit-learn's `multioutput`: a way of averaging, or a weight for each output.
Multioutput: TypeAlias = str | ArrayLike


def output_shares(target: Target, label: str, multioutput: Multioutput) -> np.ndarray:
    """Return each output's (outputs,) share of a regression metric called `label`.

    It also refuses a target that is not a regression's.
    """
    # Classes that are numbers, such as grades, have errors too. But the target holds
    # only their codes, so the scorer must run.
    if target.classes and all(each.dtype.kind in "biuf" for each in target.classes):
        raise NoKernel
    require(target, label, ["regression"])

    n_outputs = target.y.shape[1]
    if isinstance(multioutput, str) and multioutput == "uniform_average":
        return np.full(n_outputs, 1 / n_outputs)
    weights = np.asarray(multioutput)
    if weights.shape != (n_outputs,):
        raise NoKernel
    return weights / weights.sum()


def average_outputs(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the (rows,) average of (rows, outputs) values, by the outputs' shares."""
    return values[:, 0] if len(shares) == 1 else values @ shares


def mean_loss_kernel(
    losses: np.ndarray, shares: np.ndarray, *, root: bool = False
) -> Kernel:
    """Return the kernel of the mean of (rows, outputs) losses, or of its `root`.

    Each output's mean, or root, counts by its share.
    """

    def finish(total: np.ndarray, loss_sums: np.ndarray) -> np.ndarray:
        by_output = loss_sums / total
        if root:
            by_output = np.sqrt(by_output)
        return shares @ by_output

    return Kernel((losses,), finish, losses=average_outputs(losses, shares))


@defines("mean_absolute_error", compares=Compares.VALUES)
def _mae(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define the mean absolute error, ``mean(|y - prediction|)``.

    The kernel's terms are the absolute errors. The best constant is the median: to move
    away from it is to move away from at least half of the rows.
    """
    shares = output_shares(target, "MAE", multioutput)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        absolute_errors = np.abs(target.y - predicted)
        return mean_loss_kernel(absolute_errors, shares)

    return Definition(
        label="MAE",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_trivial.median,
        best=0.0,
        worst=np.inf,
        reads="values",
    )


def _define_mean_loss(
    label: str,
    loss: Loss,
    shares: np.ndarray,
    *,
    trivial: Callable[[Target], Trivial],
    squared: bool = False,
    root: bool = False,
) -> Definition:
    """Define the mean of any `loss`, or its `root`, as `_mae` does for its own.

    `squared` says that the loss is the square of an error. A few rows then hold much of
    it, so it is heavy-tailed, and unstable on one fold.
    """

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        return mean_loss_kernel(loss(target.y, predicted), shares, root=root)

    return Definition(
        label=label,
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=trivial,
        best=0.0,
        worst=np.inf,
        reads="values",
        pooled=squared,
        heavy_tailed=squared,
    )


# Squared errors


def squared_error(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (y - predicted) ** 2


@defines("mean_squared_error", compares=Compares.VALUES)
def _mse(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define the mean squared error, ``mean((y - prediction)²)``.

    The terms are the squared errors. The best constant is the mean, as the MSE of any
    constant is the variance plus its squared distance from the mean.
    """
    shares = output_shares(target, "MSE", multioutput)
    return _define_mean_loss(
        "MSE", squared_error, shares, trivial=_trivial.mean, squared=True
    )


@defines("root_mean_squared_error", compares=Compares.VALUES)
def _rmse(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define the root of each output's MSE, which has its terms and best constant."""
    shares = output_shares(target, "RMSE", multioutput)
    return _define_mean_loss(
        "RMSE", squared_error, shares, trivial=_trivial.mean, squared=True, root=True
    )


@defines("mean_squared_log_error", compares=Compares.VALUES)
def _msle(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define MSLE, ``mean((log(1 + y) - log(1 + prediction))²)``.

    It is the MSE on the scale of ``log(1 + y)``. So the terms are the squared errors on
    that scale, and the best constant is the mean on that scale.
    """
    return _define_log_error(target, "MSLE", multioutput, root=False)


@defines("root_mean_squared_log_error", compares=Compares.VALUES)
def _rmsle(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define the root of each output's MSLE, which has its terms and best constant."""
    return _define_log_error(target, "RMSLE", multioutput, root=True)


def _define_log_error(
    target: Target, label: str, multioutput: Multioutput, *, root: bool
) -> Definition:
    shares = output_shares(target, label, multioutput)
    _check_above(label, "targets", target.y, -1)

    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        _check_above(label, "predictions", predicted, -1)
        return squared_error(np.log1p(y), np.log1p(predicted))

    return _define_mean_loss(
        label, loss, shares, trivial=_log_scale_mean, squared=True, root=root
    )


def _log_scale_mean(target: Target) -> Trivial:
    mean_log = np.average(np.log1p(target.y), axis=0, weights=target.weights)
    means = _trivial.exact_where_constant(target, np.expm1(mean_log))
    return _trivial.constant(target, means, "log-scale mean")


# Weighted absolute errors


def pinball_loss(
    y: np.ndarray, predicted: np.ndarray, alpha: float | np.ndarray
) -> np.ndarray:
    """Return `alpha` times each shortfall, or ``1 - alpha`` times each excess."""
    errors = y - predicted
    return np.maximum(alpha * errors, (alpha - 1) * errors)


@defines("mean_pinball_loss", compares=Compares.VALUES)
def _pinball(
    target: Target, alpha: float = 0.5, multioutput: Multioutput = "uniform_average"
) -> Definition:
    """Define the mean pinball loss, ``mean(max(alpha e, (alpha - 1) e))``.

    Here ``e = y - prediction``, and the terms are the rows' losses. The best constant
    is the `alpha` quantile: the loss falls as a constant rises, until a share `alpha`
    of the rows lies below it.
    """
    label = f"pinball loss at {alpha:g}"
    return _define_mean_loss(
        label,
        partial(pinball_loss, alpha=alpha),
        output_shares(target, label, multioutput),
        trivial=_trivial.Quantile(alpha),
    )


@defines("mean_absolute_percentage_error", compares=Compares.VALUES)
def _mape(target: Target, multioutput: Multioutput = "uniform_average") -> Definition:
    """Define MAPE, ``mean(|y - prediction| / |y|)``.

    The terms are those relative errors. They are absolute errors that weigh ``1 / |y|``
    each, so the best constant is the median with those weights.
    """
    shares = output_shares(target, "MAPE", multioutput)
    return _define_mean_loss("MAPE", _relative_error, shares, trivial=_relative_median)


def _magnitude(y: np.ndarray) -> np.ndarray:
    """Return ``|y|``, kept off zero as scikit-learn's MAPE keeps it."""
    return np.maximum(np.abs(y), _EPS)


def _relative_error(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted) / _magnitude(y)


def _relative_median(target: Target) -> Trivial:
    weights = 1.0 if target.weights is None else target.weights
    medians = [
        _trivial.weighted_quantile(y, weights / _magnitude(y), 0.5) for y in target.y.T
    ]
    return _trivial.constant(target, np.array(medians), "median weighted by 1/|y|")


# Deviances


def tweedie_deviance(y: np.ndarray, mu: np.ndarray, power: float) -> np.ndarray:
    """Return the unit deviance of each `y` from its predicted mean `mu`.

    The Tweedie distribution of this `power` has a variance in proportion to
    ``mu ** power``. Its deviance is twice the log-likelihood that `mu` loses against
    predicting `y` itself.
    """
    if power == 0:  # normal
        return squared_error(y, mu)
    if power == 1:  # Poisson
        return 2 * (xlogy(y, y / mu) - y + mu)
    if power == 2:  # gamma
        return 2 * (np.log(mu / y) + y / mu - 1)
    deviance = 2 * (
        np.maximum(y, 0) ** (2 - power) / ((1 - power) * (2 - power))
        - y * mu ** (1 - power) / (1 - power)
        + mu ** (2 - power) / (2 - power)
    )
    # For an exact prediction the three terms cancel, but for rounding.
    return np.where(y == mu, 0.0, deviance)


@defines("mean_tweedie_deviance", compares=Compares.VALUES)
def define_tweedie(target: Target, power: float = 0) -> Definition:
    """Define the mean `tweedie_deviance` of one output.

    The terms are the rows' deviances. Each is a Bregman divergence, so the best
    constant is the mean, whatever the power.
    """
    if power == 1:
        label = "Poisson deviance"
    elif power == 2:
        label = "gamma deviance"
    else:
        label = f"Tweedie({power:g}) deviance"
    shares = output_shares(target, label, "uniform_average")
    if 0 < power < 1 or len(shares) > 1:
        raise NoKernel  # the scorer refuses both, in its own words
    if power >= 2:
        _check_above(label, "targets", target.y, 0)
    elif power >= 1:
        _check_not_negative(label, "targets", target.y)

    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if power != 0:
            _check_above(label, "predictions", predicted, 0)
        return tweedie_deviance(y, predicted, power)

    return _define_mean_loss(
        label, loss, shares, trivial=_trivial.mean, squared=power == 0
    )


@defines("mean_poisson_deviance", compares=Compares.VALUES)
def _poisson(target: Target) -> Definition:
    """Define the mean Poisson deviance, which is Tweedie's of power 1."""
    return define_tweedie(target, power=1)


@defines("mean_gamma_deviance", compares=Compares.VALUES)
def _gamma(target: Target) -> Definition:
    """Define the mean gamma deviance, which is Tweedie's of power 2."""
    return define_tweedie(target, power=2)


# The values that a loss is defined for


def _check_above(label: str, name: str, values: np.ndarray, limit: float) -> None:
    if values.min() <= limit:
        raise _out_of_range(label, name, values, f"above {limit:g}")


def _check_not_negative(label: str, name: str, values: np.ndarray) -> None:
    if values.min() <= -_EPS:
        raise _out_of_range(label, name, values, "of zero or more")


def _out_of_range(label: str, name: str, values: np.ndarray, needed: str) -> ValueError:
    return ValueError(
        f"{label} needs {name} {needed}, but the lowest is {values.min():g}. Use "
        f"another metric, or keep the {name} in that range."
    )
