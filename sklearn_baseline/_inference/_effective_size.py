"""Effective sample sizes: how many independent observations a score is worth."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class EffectiveSize(NamedTuple):
    """Effective counts, which are plain counts when weights and groups are equal."""

    size: float  # the scarcest of the counts, which limits the estimate of a variance
    noun: str  # what that one counts, such as "groups of class 1"
    overall: float  # the rows, groups or periods, whatever their class
    n_trials: float  # the chances that a rare mistake has had to show itself
    rows_per_group: float = 1.0


def kish_size(
    members: np.ndarray | sparse.csr_array,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> np.ndarray:
    """Return the effective number of rows, or of groups, in each of some sets of rows.

    It is ``sum(w)**2 / sum(w**2)``, where ``w`` is the weight that each row or group
    has in the set (Kish, 1965). A mean with unequal weights varies as much as a plain
    mean of that many does.

    `members` is (rows,) for one set, or (rows, sets), with ones where a row belongs.
    `weights` and `groups` are (rows,). The result is a scalar, or (sets,).
    """
    if weights is None and groups is None:
        if members.ndim == 1:
            return np.asarray(np.count_nonzero(members))
        return members.sum(axis=0)

    n_rows = members.shape[0]
    weights = np.ones(n_rows) if weights is None else weights / weights.max()
    if groups is None:
        total = members.T @ weights
        squares = members.T @ weights**2
    else:
        row_in_group = sparse.csr_array((weights, groups, np.arange(n_rows + 1)))
        group_weights = row_in_group.T @ members
        total = group_weights.sum(axis=0)
        squares = (group_weights * group_weights).sum(axis=0)
    return total**2 / np.where(squares > 0, squares, 1)


def satterthwaite_size(class_sizes: np.ndarray) -> float:
    """Return the count behind an equal average over classes of these (classes,) sizes.

    It is ``sum(1 / n)**2 / sum(1 / n**3)`` (Satterthwaite, 1946): the total for equal
    classes, and little more than the rarest class otherwise.
    """
    n = class_sizes[class_sizes > 0]
    return float(np.sum(1 / n) ** 2 / np.sum(1 / n**3))


def autocorrelation_time(series: np.ndarray) -> float:
    """Return how many successive values of a (periods,) series are worth one.

    It is ``1 + 2 (rho_1 + rho_2 + ...)`` for the autocorrelations ``rho``: the variance
    of the series' mean, over that of a mean of independent values.
    """
    n_periods = len(series)
    # Padding to twice the length keeps the transform from wrapping around.
    spectrum = np.fft.rfft(series - series.mean(), 2 * n_periods)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[:n_periods]
    variance = covariances[0]
    if not variance > 0:
        return 1.0
    # Past the first lag with no positive correlation, the rest is mostly noise.
    n_positive = np.argmax(np.append(covariances, 0) <= 0)
    return float(2 * covariances[:n_positive].sum() / variance - 1)


def design_effect(values: np.ndarray, periods: np.ndarray) -> float:
    """Return the variance of a sum of (rows,) `values`, over that of independent rows.

    Rows can be alike within one of their (rows,) `periods`, and from one period to the
    next. The design effect (Kish, 1965) is the product of the two effects, at least 1.
    """
    centred = values - values.mean()
    if not centred.any():
        return 1.0
    centred /= np.abs(centred).max()  # squares can overflow
    period_totals = np.bincount(periods, centred)
    within_periods = (period_totals @ period_totals) / (centred @ centred)
    between_periods = autocorrelation_time(period_totals)
    return max(float(within_periods) * between_periods, 1.0)
