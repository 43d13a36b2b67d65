"""What the jackknife says about an estimate: its skewness and its standard error.

Each function takes `jackknifed`, the (parts,) values of the estimate with each part of
the sample left out in turn.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.linalg import norm  # unlike NumPy's, it does not overflow

from .. import _tuning
from ._effective_size import autocorrelation_time


class StandardError(NamedTuple):
    """A standard error, with the degrees of freedom for Student's t."""

    value: float
    degrees_of_freedom: float


class Shape(NamedTuple):
    """How far the distribution of an estimate is from a normal one."""

    skewness: float
    degrees_of_freedom: float  # of its estimated variance; heavy tails leave few


def influence(jackknifed: np.ndarray) -> np.ndarray:
    """Return (parts,) how much each part adds to the estimate; zero where undefined.

    For n parts it is ``(mean(jackknifed) - jackknifed) (n - 1) / n``. For a mean, that
    is the part's sum of centred values, divided by the number of rows.
    """
    is_defined = np.isfinite(jackknifed)
    values = jackknifed[is_defined]
    influences = np.zeros(len(jackknifed))
    # Values that differ by rounding alone would give a shape to mere noise.
    if len(values) > 1 and np.ptp(values) > 1e-13 * np.abs(values).max():
        influences[is_defined] = (values.mean() - values) * (1 - 1 / len(values))
    return influences


def shape(jackknifed: np.ndarray) -> Shape:
    """Return the estimate's skewness, and the degrees of freedom of its variance.

    With n influences ``u`` scaled to unit length, the skewness is ``sum(u**3)`` (Efron,
    1987) and the degrees of freedom ``2 / (sum(u**4) - 1 / n)`` (Satterthwaite, 1946).
    """
    u = influence(jackknifed[np.isfinite(jackknifed)])
    if len(u) < 3 or not u.any():
        return Shape(skewness=0.0, degrees_of_freedom=np.inf)
    u /= norm(u)
    skewness = float(np.sum(u**3))
    relative_variance = max(np.sum(u**4) - 1 / len(u), 1e-12)
    return Shape(skewness, degrees_of_freedom=2 / relative_variance)


def jackknife_standard_error(jackknifed: np.ndarray) -> StandardError:
    """Return the standard error from n independent parts (Tukey, 1958).

    It is ``sqrt(sum(u**2) n / (n - 1))`` for the influences ``u``.
    """
    n = max(len(jackknifed), 2)
    error = norm(influence(jackknifed)) * np.sqrt(n / (n - 1))
    return StandardError(float(error), degrees_of_freedom=n - 1)


def usual_cosines(n_periods: float) -> int:
    """Return ``0.4 n ** (2 / 3)``: the cosines to use where errors do not persist."""
    return max(int(0.4 * n_periods ** (2 / 3)), _tuning.FEWEST_COSINES)


def cosine_standard_error(jackknifed: np.ndarray, n_periods: int) -> StandardError:
    """Return the standard error from consecutive parts, whose errors may persist.

    The slowest cosine waves in the parts' influence vary as much as their sum does, and
    are nearly independent. So the root mean square of the first v coefficients gives a
    standard error with v degrees of freedom (Lazarus, Lewis, Stock and Watson, 2018).
    """
    u = influence(jackknifed)
    if len(u) < 2 or not u.any():
        return StandardError(0.0, degrees_of_freedom=np.inf)

    # The longer errors persist, the fewer waves are slow enough.
    n_independent = len(u) / autocorrelation_time(u / norm(u))
    n_slow_enough = int(n_independent / _tuning.INDEPENDENT_PARTS_PER_COSINE)
    n_cosines = min(usual_cosines(n_periods), n_slow_enough)
    n_cosines = max(n_cosines, _tuning.FEWEST_COSINES)
    coefficients = dct(u, norm="ortho")[1 : n_cosines + 1]
    error = norm(coefficients) * np.sqrt(len(u) / len(coefficients))

    # Where even the fewest cosines are too many, a short series gets fewer degrees of
    # freedom than it has cosines.
    fewest_degrees = np.clip(
        n_periods / _tuning.PERIODS_PER_DEGREE,
        _tuning.FEWEST_DEGREES,
        _tuning.FEWEST_COSINES,
    )
    degrees = max(n_independent / _tuning.INDEPENDENT_PARTS_PER_DEGREE, fewest_degrees)
    degrees = min(degrees, len(coefficients))
    return StandardError(float(error), float(degrees))


def block_standard_error(jackknifed: np.ndarray, n_blocks: int) -> float:
    """Return the standard error that a circular block bootstrap would give a mean.

    It is ``sqrt(sum(s**2) / length)``, where ``s`` sums the influences over each run of
    `length` consecutive parts (Politis and Romano, 1992).
    """
    u = influence(jackknifed)
    length = max(round(len(u) / n_blocks), 1)
    wrapped = np.concatenate([u, u[: length - 1]])
    block_sums = np.convolve(wrapped, np.ones(length), "valid")
    return float(norm(block_sums) / np.sqrt(length))
