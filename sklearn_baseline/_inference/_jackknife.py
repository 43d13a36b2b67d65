"""What the scores without each part of the sample say about an estimate."""

from collections.abc import Callable

import numpy as np
from scipy.fft import dct
from scipy.linalg import norm  # unlike NumPy's, it does not overflow

from ._effective_size import autocorrelation_time

# Takes (parts,) jackknife values; returns a standard error and its degrees of freedom.
StandardError = Callable[[np.ndarray], tuple[float, float]]

FEWEST_COSINES = 3
# Set by simulation, for errors with an autocorrelation of up to 0.9.
FEWEST_DEGREES, _PERIODS_PER_DEGREE = 1.5, 30


def influence(jackknifed: np.ndarray) -> np.ndarray:
    """Return how much each of (parts,) adds to the estimate; zero where undefined."""
    defined = np.isfinite(jackknifed)
    values, found = jackknifed[defined], np.zeros(len(jackknifed))
    if len(values) > 1 and np.ptp(values) > 1e-13 * np.abs(values).max():
        found[defined] = (values.mean() - values) * (1 - 1 / len(values))
    return found


def moments(jackknifed: np.ndarray) -> tuple[float, float]:
    """Return the estimate's skewness, and the degrees of freedom of its variance.

    With influences ``u`` of unit length, they are ``sum(u**3)`` and, by Satterthwaite
    (1946), ``2 / (sum(u**4) - 1 / n)``: heavy tails leave few.
    """
    u = influence(jackknifed[np.isfinite(jackknifed)])
    if len(u) < 3 or not u.any():
        return 0.0, np.inf
    u /= norm(u)
    return float(np.sum(u**3)), 2 / max(np.sum(u**4) - 1 / len(u), 1e-12)


def jackknife_standard_error(jackknifed: np.ndarray) -> tuple[float, float]:
    """Return the standard error from independent (parts,) (Tukey, 1958)."""
    n = max(len(jackknifed), 2)
    return float(norm(influence(jackknifed)) * np.sqrt(n / (n - 1))), n - 1


def n_cosines(n_periods: float) -> int:
    """Return the cosines that the test uses where errors do not persist."""
    return max(int(0.4 * n_periods ** (2 / 3)), FEWEST_COSINES)


def cosine_standard_error(
    jackknifed: np.ndarray, n_periods: int
) -> tuple[float, float]:
    """Return the standard error from consecutive (parts,), whose errors may persist.

    It is the root mean square of the first ``v = 0.4 n ** (2 / 3)`` cosine coefficients
    of their influence, with v degrees of freedom (Lazarus, Lewis, Stock and Watson,
    2018). For an autocorrelation time ``tau``, v is at most ``parts / (6 tau)``. Where
    even three cosines are too many for that, a short series has fewer degrees of
    freedom.
    """
    u = influence(jackknifed)
    if len(u) < 2 or not u.any():
        return 0.0, np.inf
    n_independent = len(u) / autocorrelation_time(u / norm(u))
    v = max(min(n_cosines(n_periods), int(n_independent / 6)), FEWEST_COSINES)
    cosines = dct(u, norm="ortho")[1 : v + 1]
    error = norm(cosines) * np.sqrt(len(u) / len(cosines))
    fewest = np.clip(n_periods / _PERIODS_PER_DEGREE, FEWEST_DEGREES, FEWEST_COSINES)
    return float(error), float(min(max(n_independent / 4, fewest), len(cosines)))


def block_standard_error(jackknifed: np.ndarray, n_blocks: int) -> float:
    """Return what a circular block bootstrap would give a mean of consecutive (parts,).

    The jackknife gets the scale of a quantile's error wrong, but not its pattern in
    time (Shao and Wu, 1989). Set beside the real bootstrap's, this gives the scale.
    """
    u = influence(jackknifed)
    length = max(round(len(u) / n_blocks), 1)
    sums = np.convolve(np.r_[u, u[: length - 1]], np.ones(length), "valid")
    return float(norm(sums) / np.sqrt(length))
