"""Regression metrics that are functions of the mean of each row's loss."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from . import _trivial
from ._definition import Definition, Kind, NoKernel, defines, require
from ._kernel import Kernel, divide
from ._target import Target, moments
from ._trivial import Trivial

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]
_EPS = np.finfo(float).eps


def output_weights(target: Target, label: str, multioutput: Any) -> np.ndarray:
    """Return each output's share of the score."""
    if target.classes and all(own.dtype.kind in "biuf" for own in target.classes):
        raise NoKernel  # classes that are numbers, such as grades, have errors too
    require(target, label, ["regression"])
    n_outputs = target.y.shape[1]
    if isinstance(multioutput, str) and multioutput == "uniform_average":
        return np.full(n_outputs, 1 / n_outputs)
    if np.shape(multioutput) != (n_outputs,):
        raise NoKernel
    return np.asarray(multioutput) / np.sum(multioutput)


def mix(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the average over outputs of (rows, outputs) values."""
    return values[:, 0] if len(shares) == 1 else values @ shares


def explained(loss: np.ndarray, null_loss: np.ndarray) -> np.ndarray:
    """Return the share of `null_loss` explained; of nothing, all or none is."""
    return 1 - divide(loss, null_loss, loss != 0)


def _mean_loss(
    target: Target,
    label: str,
    loss: Loss,
    trivial: Callable[[Target], Trivial],
    multioutput: Any = "uniform_average",
    *,
    root: bool = False,
    pooled: bool = False,
) -> Definition:
    shares = output_weights(target, label, multioutput)

    def finish(total: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return shares @ (np.sqrt(sums / total) if root else sums / total)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        losses = loss(target.y, predicted)
        return Kernel((losses,), finish, mix(losses, shares))

    return Definition(
        label=label,
        kernel=kernel,
        trivial=trivial,
        best=0.0,
        worst=np.inf,
        kind=Kind.MEAN,
        reads="values",
        heavy_tailed=pooled,
        pooled=pooled,
    )


def _squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    errors = y - predicted
    return np.square(errors, out=errors)


@defines("mean_squared_error")
def _mse(target: Target, multioutput: Any = "uniform_average") -> Definition:
    return _mean_loss(target, "MSE", _squared, _trivial.mean, multioutput, pooled=True)


@defines("root_mean_squared_error")
def _rmse(target: Target, multioutput: Any = "uniform_average") -> Definition:
    return _mean_loss(
        target, "RMSE", _squared, _trivial.mean, multioutput, root=True, pooled=True
    )


@defines("mean_absolute_error")
def _mae(target: Target, multioutput: Any = "uniform_average") -> Definition:
    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.abs(y - predicted)

    return _mean_loss(target, "MAE", loss, _trivial.quantile, multioutput)


def pinball(y: np.ndarray, predicted: np.ndarray, alpha: float) -> np.ndarray:
    """Return the pinball loss of each prediction of the `alpha` quantile."""
    errors = y - predicted
    return np.maximum(alpha * errors, (alpha - 1) * errors)


@defines("mean_pinball_loss")
def _pinball(
    target: Target, alpha: float = 0.5, multioutput: Any = "uniform_average"
) -> Definition:
    loss, best = partial(pinball, alpha=alpha), partial(_trivial.quantile, level=alpha)
    return _mean_loss(target, f"pinball loss at {alpha:g}", loss, best, multioutput)


@defines("mean_absolute_percentage_error")
def _mape(target: Target, multioutput: Any = "uniform_average") -> Definition:
    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.abs(y - predicted) / np.maximum(np.abs(y), _EPS)

    def best(target: Target) -> Trivial:
        weights = 1.0 if target.weights is None else target.weights
        values = [
            _trivial.weighted_quantile(y, weights / np.maximum(np.abs(y), _EPS), 0.5)
            for y in target.y.T
        ]
        return _trivial.constant(target, np.array(values), "median weighted by 1/|y|")

    return _mean_loss(target, "MAPE", loss, best, multioutput)


def _check_above(label: str, name: str, values: np.ndarray, floor: float) -> None:
    if values.min() <= floor:
        limit = "of zero or more" if floor == -_EPS else f"above {floor:g}"
        raise ValueError(
            f"{label} needs {name} {limit}, but the lowest is {values.min():g}. Use "
            f"another metric, or keep the {name} in that range."
        )


@defines("mean_squared_log_error")
def _msle(
    target: Target, multioutput: Any = "uniform_average", *, root: bool = False
) -> Definition:
    label = "RMSLE" if root else "MSLE"

    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        _check_above(label, "predictions", predicted, -1)
        return _squared(np.log1p(y), np.log1p(predicted))

    def best(target: Target) -> Trivial:
        logs = np.average(np.log1p(target.y), axis=0, weights=target.weights)
        return _trivial.constant(target, np.expm1(logs), "log-scale mean")

    metric = _mean_loss(target, label, loss, best, multioutput, root=root, pooled=True)
    _check_above(label, "targets", target.y, -1)
    return metric


@defines("root_mean_squared_log_error")
def _rmsle(target: Target, multioutput: Any = "uniform_average") -> Definition:
    return _msle(target, multioutput, root=True)


def _deviance(y: np.ndarray, mu: np.ndarray, power: float) -> np.ndarray:
    if power == 0:
        return _squared(y, mu)
    if power == 1:
        return 2 * (xlogy(y, y / mu) - y + mu)
    if power == 2:
        return 2 * (np.log(mu / y) + y / mu - 1)
    one, two = 1 - power, 2 - power
    return 2 * (
        np.maximum(y, 0) ** two / (one * two) - y * mu**one / one + mu**two / two
    )


@defines("mean_tweedie_deviance")
def _tweedie(target: Target, power: float = 0) -> Definition:
    families: dict[float, str] = {1: "Poisson", 2: "gamma"}
    label = f"{families.get(power, f'Tweedie({power:g})')} deviance"

    def loss(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if power:
            _check_above(label, "predictions", predicted, 0)
        return _deviance(y, predicted, power)

    metric = _mean_loss(target, label, loss, _trivial.mean, pooled=power == 0)
    if 0 < power < 1 or target.y.shape[1] > 1:
        raise NoKernel
    if power >= 1:
        _check_above(label, "targets", target.y, 0 if power >= 2 else -_EPS)
    return metric


@defines("mean_poisson_deviance")
def _poisson(target: Target) -> Definition:
    return _tweedie(target, 1)


@defines("mean_gamma_deviance")
def _gamma(target: Target) -> Definition:
    return _tweedie(target, 2)


def _less(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Return ``whole - part``, or exactly zero where only rounding error is left."""
    rest = whole - part
    return np.where(rest > 1e-13 * whole, rest, 0.0)


@defines("d2_tweedie_score")
def _d2_tweedie(target: Target, power: float = 0) -> Definition:
    if power < 0:
        raise NoKernel
    deviance = _tweedie(target, power)

    def normal(total: Any, loss: Any, *sums: Any) -> np.ndarray:
        return 1 - divide(loss, _spread(total, *sums), np.nan)[0]

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        own = deviance.kernel(target, predicted)
        if power == 0:  # centred sums keep the precision of large targets
            return Kernel((*own.terms, *target.moments), normal, own.losses)
        centre = target.y.mean(axis=0) if target.y.any() else np.ones(1)

        def finish(total: Any, loss: Any, y: Any, spread: Any) -> np.ndarray:
            # A Bregman divergence from `centre` splits at the resample's own mean.
            null = _less(spread, total * _deviance(y / total, centre, power))
            return 1 - divide(loss, null, np.nan)[0]

        terms = (*own.terms, target.y, _deviance(target.y, centre, power))
        return Kernel(terms, finish, own.losses)

    return replace(
        deviance,
        label=f"D² ({deviance.label})",
        kernel=kernel,
        best=1.0,
        worst=-np.inf,
        kind=Kind.EXPLAINED,
        heavy_tailed=True,
        pooled=True,
    )


def _spread(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _less(second, first**2 / total)


@defines("r2_score")
def _r2(
    target: Target, multioutput: Any = "uniform_average", *, forgive_bias: bool = False
) -> Definition:
    label = "explained variance" if forgive_bias else "R²"
    by_variance = isinstance(multioutput, str) and multioutput == "variance_weighted"
    shares = output_weights(
        target, label, "uniform_average" if by_variance else multioutput
    )

    def finish(total: Any, y: Any, y_squared: Any, *errors: Any) -> np.ndarray:
        null = _spread(total, y, y_squared)
        scores = explained(_spread(total, *errors) if forgive_bias else errors[0], null)
        if by_variance:
            return divide(
                (null * scores).sum(axis=0), null.sum(axis=0), shares @ scores
            )
        return shares @ scores

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        y = target.y
        errors = moments(y - predicted) if forgive_bias else (_squared(y, predicted),)
        return Kernel((*target.moments, *errors), finish, mix(errors[-1], shares))

    return Definition(
        label=label,
        kernel=kernel,
        trivial=_trivial.mean,
        best=1.0,
        worst=-np.inf,
        kind=Kind.EXPLAINED,
        heavy_tailed=True,
        reads="values",
        pooled=True,
    )


@defines("explained_variance_score")
def _explained_variance(
    target: Target, multioutput: Any = "uniform_average"
) -> Definition:
    return _r2(target, multioutput, forgive_bias=True)
