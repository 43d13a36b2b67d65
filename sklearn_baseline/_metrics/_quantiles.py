"""Regression metrics that are a quantile of the absolute errors."""

from functools import partial

import numpy as np

from . import _trivial
from ._definition import Definition, Kind, NoKernel
from ._kernel import Kernel
from ._order_statistics import SortedValues, rank_values
from ._registry import Compares, defines
from ._regression import Multioutput, output_shares
from ._tally import Tally
from ._target import Target
from ._trivial import Trivial


@defines("median_absolute_error", compares=Compares.VALUES)
def _median_absolute_error(
    target: Target, multioutput: Multioutput = "uniform_average"
) -> Definition:
    """Define ``median(|y - prediction|)``, averaged over the outputs.

    For each output, the terms tally the rows by the rank of their error. A constant's
    median error is the radius around it that holds half of the targets. So the best is
    the middle of the shortest range that holds half.
    """
    label = "median absolute error"
    shares = output_shares(target, label, multioutput)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        errors_by_output = np.abs(target.y - predicted).T
        outputs = [SortedValues(errors, target, 0.5) for errors in errors_by_output]
        terms = tuple(output.tally() for output in outputs)
        return Kernel(terms, partial(_finish_median, outputs=outputs, shares=shares))

    return Definition(
        label=label,
        kind=Kind.QUANTILE,
        kernel=kernel,
        trivial=_densest_half,
        best=0.0,
        worst=np.inf,
        reads="values",
    )


def _finish_median(
    total: np.ndarray,
    *weights_by_output: np.ndarray,
    outputs: list[SortedValues],
    shares: np.ndarray,
) -> np.ndarray:
    medians = [
        output.quantile(weights)
        for output, weights in zip(outputs, weights_by_output, strict=True)
    ]
    return shares @ medians


def _densest_half(target: Target) -> Trivial:
    middles = [_middle_of_shortest_half(y, target.weights) for y in target.y.T]
    return _trivial.constant(target, np.array(middles), "middle of the densest half")


def _middle_of_shortest_half(y: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the middle of the shortest range of `y` with over half of the weight."""
    order = np.argsort(y)
    y = y[order]
    weights = np.ones(len(y)) if weights is None else weights[order]
    weight_so_far = np.cumsum(weights)
    weight_before = weight_so_far - weights
    half = weight_so_far[-1] / 2

    # A range starts at each row, and ends at the first that takes it over a half.
    ends = np.searchsorted(weight_so_far, weight_before + half, side="right")
    ends = ends[ends < len(y)]  # those that start too late never get there
    lows = y[: len(ends)]
    highs = y[ends]
    shortest = np.argmin(highs - lows)
    return (lows[shortest] + highs[shortest]) / 2


@defines("max_error", compares=Compares.VALUES)
def _max_error(target: Target) -> Definition:
    """Define ``max(|y - prediction|)`` for one output.

    The terms tally the rows by the rank of their error. A constant's worst error is at
    the lowest or the highest target, so the best constant is halfway between them.
    """
    label = "maximum error"
    n_outputs = len(output_shares(target, label, "uniform_average"))
    if n_outputs > 1:
        raise NoKernel  # the scorer refuses them, in its own words
    return Definition(
        label=label,
        kind=Kind.QUANTILE,
        kernel=_max_error_kernel,
        trivial=_midrange,
        best=0.0,
        worst=np.inf,
        reads="values",
        caveat=(
            "The maximum error rests on a single row, and resampling cannot show the "
            "larger errors that new rows will bring: do not rely on its intervals."
        ),
    )


def _max_error_kernel(target: Target, predicted: np.ndarray) -> Kernel:
    errors = rank_values(np.abs(target.y - predicted)[:, 0], target, level=1)
    largest_first = errors.distinct[::-1]

    def finish(total: np.ndarray, weight_by_rank: np.ndarray) -> np.ndarray:
        is_drawn = weight_by_rank[::-1] > 0
        return largest_first[np.argmax(is_drawn, axis=0)]

    return Kernel((Tally(errors.ranks, len(errors.distinct)),), finish)


def _midrange(target: Target) -> Trivial:
    y = target.y if target.weights is None else target.y[target.weights > 0]
    middle = (y.min(axis=0) + y.max(axis=0)) / 2
    return _trivial.constant(target, middle, "midrange")
