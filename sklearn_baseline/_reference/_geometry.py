"""Whitened outputs with f0 at the origin, and basic operations on such points.

Throughout this folder, `points` are these whitened outputs, of shape
(n_rows, n_dimensions). A point's length is its row's distance from f0, and a background
is neutral when the mean of its points is the origin.
"""

from typing import NamedTuple

import numpy as np

from . import _tuning

# The square of this number, and of its inverse, is still a finite, non-zero float.
_LARGEST_OUTPUT = 1e150
# A slice of this many values stays in the processor's cache.
_VALUES_PER_SLICE = 2**15
# `kth_smallest` first looks at every 16th value, if it wants under a 64th of them.
_SAMPLE_STRIDE = 16
_SAMPLE_ABOVE_RATIO = 64
# Fingerprints are rounded to this, so that the rounding of a product splits no tie.
_FINGERPRINT_DECIMALS = 12


class WhitenedOutputs(NamedTuple):
    """The outputs as seen from f0, in units in which their covariance is the identity.

    Attributes
    ----------
    points : ndarray of shape (n_rows, n_dimensions)
        Directions in which the outputs do not vary are dropped.
    spans_f0 : bool
        Whether f0 agrees with the outputs in all of the dropped directions.
    inverse_spread : ndarray of shape (n_outputs,)
        One over each output's standard deviation, or zero for a constant output.
    """

    points: np.ndarray
    spans_f0: bool
    inverse_spread: np.ndarray


def whiten(
    outputs: np.ndarray, f0: np.ndarray, weights: np.ndarray | None, eps: float
) -> WhitenedOutputs:
    """Return the outputs as points whose lengths are Mahalanobis distances from f0.

    With D the outputs' standard deviations and V L V' the eigendecomposition of their
    correlations, a row's point is ``(output - f0) D^-1 V L^-1/2``. So nothing that
    follows depends on the outputs' units.

    Parameters
    ----------
    outputs : ndarray of shape (n_rows, n_outputs)
    f0 : ndarray of shape (n_outputs,)
    weights : ndarray of shape (n_rows,) or None
        The rows' weights in the mean and the covariance.
    eps : float
        The relative precision in which the outputs were computed. Variation that their
        rounding can explain is not a dimension.
    """
    _check_magnitudes(outputs, f0)

    # Subtracting an observed value first makes a constant output exactly zero, however
    # large it is. `centred` is transposed, with one contiguous row for each output:
    # for three outputs and a million rows, its moments are then 2.5 times as fast.
    first_row = outputs[0]
    centred = np.subtract(outputs.T, first_row[:, None], order="C")
    mean_from_first = np.average(centred, axis=1, weights=weights)
    centred -= mean_from_first[:, None]
    covariance = _covariance(centred, weights)

    spread = np.sqrt(np.diag(covariance))
    magnitude = np.abs(first_row + mean_from_first) + spread
    rounding = _tuning.OUTPUT_ROUNDINGS * eps * magnitude
    varies = spread > rounding
    inverse_spread = np.divide(1, spread, out=np.zeros_like(spread), where=varies)

    # The axes are those of the correlations, so that outputs in very different units
    # count alike. An axis is kept if the outputs vary along it by more than rounding.
    correlation = covariance * np.outer(inverse_spread, inverse_spread)
    variances, axes = np.linalg.eigh(correlation)
    rounding_along_axes = (rounding * inverse_spread) @ np.abs(axes)
    is_kept = variances > np.maximum(_tuning.FLAT_SPREAD, rounding_along_axes) ** 2
    axes = axes[:, is_kept]
    axis_spread = np.sqrt(variances[is_kept])
    whitening = inverse_spread[:, None] * axes / axis_spread
    unwhitening = (spread[:, None] * axes * axis_spread).T

    # What whitening and undoing it loses of f0 lies in the dropped directions.
    f0_from_mean = (f0 - first_row) - mean_from_first
    lost = f0_from_mean - f0_from_mean @ whitening @ unwhitening
    tolerance = np.where(
        varies,
        _tuning.FLAT_TOLERANCE * spread + rounding,
        _tuning.CONSTANT_TOLERANCE * np.abs(f0),
    )
    spans_f0 = bool((np.abs(lost) <= np.maximum(tolerance, rounding)).all())

    centred -= f0_from_mean[:, None]  # now centred on f0
    points = _multiply_in_place(whitening.T, centred).T
    return WhitenedOutputs(points, spans_f0, inverse_spread)


def _check_magnitudes(outputs: np.ndarray, f0: np.ndarray) -> None:
    """Refuse numbers whose squares would overflow, or would all be zero."""
    largest_output = max(outputs.max(), -outputs.min())
    largest_f0 = np.abs(f0).max()
    too_large = max(largest_output, largest_f0) > _LARGEST_OUTPUT
    too_small = 0 < largest_output < 1 / _LARGEST_OUTPUT
    if too_large or too_small:
        raise ValueError(
            f"The outputs reach {largest_output:.3g} and f0 {largest_f0:.3g}, but "
            "distances need sizes from 1e-150 to 1e150. Check f0, or use other units."
        )


def _covariance(centred: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the covariance matrix of centred outputs of shape (n_outputs, n_rows)."""
    if weights is None:
        return centred @ centred.T / centred.shape[1]
    return (centred * (weights / weights.sum())) @ centred.T


def _multiply_in_place(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return ``matrix @ columns``, written over the first rows of `columns`.

    That spares a copy of all the outputs. On a million rows it is also 6 times as fast
    as the plain product for one output, and 1.5 times for ten.
    """
    if matrix.shape == (1, 1):
        columns *= matrix
        return columns
    n_slices = columns.size // _VALUES_PER_SLICE + 1
    for piece in np.array_split(columns, n_slices, axis=1):
        piece[: len(matrix)] = matrix @ piece
    return columns[: len(matrix)]


def length(vector: np.ndarray) -> float:
    """Return the Euclidean length of one vector."""
    return float(np.linalg.norm(vector))


def squared_norms(points: np.ndarray) -> np.ndarray:
    """Return each point's squared distance from the origin."""
    return np.einsum("ij,ij->i", points, points)


def kth_smallest(values: np.ndarray, k: int) -> float:
    """Return the k-th smallest value, counted from one, or the largest of fewer."""
    k = min(k, len(values))
    if len(values) > _SAMPLE_ABOVE_RATIO * k:
        # The k-th smallest of any sample is an upper bound. Partitioning only what lies
        # below it is twice as fast on a million values.
        upper_bound = np.partition(values[::_SAMPLE_STRIDE], k - 1)[k - 1]
        values = values[values <= upper_bound]
    return float(np.partition(values, k - 1)[k - 1])


def positions_of_smallest(
    values: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the positions of the `count` smallest values, in a random order.

    Ties at the cut-off are drawn by lot, so that sorted data favours no rows.
    """
    if count >= len(values):
        return rng.permutation(len(values))
    cutoff = kth_smallest(values, count)
    within = np.flatnonzero(values <= cutoff)
    is_tied = values[within] == cutoff
    certain = within[~is_tied]
    drawn = rng.choice(within[is_tied], count - len(certain), replace=False)
    return rng.permutation(np.concatenate([certain, drawn]))


def fingerprints(points: np.ndarray) -> np.ndarray:
    """Return one number for each point, which in practice only equal points share.

    It is the point's projection on one direction, so ties are found by sorting numbers.
    """
    # The logarithms make a direction that no lattice of outputs is aligned with.
    direction = 1 / np.log(np.arange(points.shape[1]) + np.pi)
    return (points @ direction).round(_FINGERPRINT_DECIMALS)
