"""Effective sample sizes: how many independent observations a score rests on."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._results._note import Note

NO_VERDICT_BELOW = 5
NOTE_BELOW = 10
CLUSTERS_NOTE_BELOW = 30


class EffectiveSize(NamedTuple):
    """Effective counts, which are plain counts when weights and clusters are equal."""

    size: float  # the scarcest of the counts, which limits the estimate of a variance
    of: str  # what that one counts
    n_units: float  # the rows, clusters or blocks, whatever their class
    n_trials: float  # the chances that a rare mistake has had to show itself
    cluster_size: float = 1.0  # the rows in each of those chances

    def notes(self) -> list[Note]:
        """Return what a reader must be told about so small a count."""
        count, notes = round(self.size), []
        text = f"The effective number of {self.of} is only {count}"
        if count < NO_VERDICT_BELOW:
            text += f", too few for a verdict: that takes at least {NO_VERDICT_BELOW}."
            return [Note(text, "too_few_units")]
        if count < NOTE_BELOW:
            text += ", so the intervals are wide and approximate."
            notes.append(Note(text, "few_units"))
        if self.cluster_size > 1.1 and round(self.n_units) < CLUSTERS_NOTE_BELOW:
            text = (
                f"Fewer than {CLUSTERS_NOTE_BELOW} effective groups can easily miss a "
                "kind on which the model fails. The intervals are then too narrow."
            )
            notes.append(Note(text, "few_groups"))
        return notes


def kish_size(
    members: Any, weights: np.ndarray | None, clusters: np.ndarray | None
) -> Any:
    """Return ``sum(w)**2 / sum(w**2)`` over the rows or clusters of a set (Kish, 1965).

    `members` is (rows,) for one set or (rows, sets), with ones where a row belongs.
    """
    if weights is None and clusters is None:
        return np.count_nonzero(members) if members.ndim == 1 else members.sum(axis=0)
    n_rows = members.shape[0]
    weights = np.ones(n_rows) if weights is None else weights / weights.max()
    if clusters is None:
        total, squares = members.T @ weights, members.T @ weights**2
    else:
        mass = sparse.csr_array((weights, clusters, np.arange(n_rows + 1))).T @ members
        total, squares = mass.sum(axis=0), (mass * mass).sum(axis=0)
    return total**2 / np.where(squares > 0, squares, 1)


def satterthwaite_size(sizes: np.ndarray) -> float:
    """Return the count behind an equal average over classes of (classes,) `sizes`.

    It is ``sum(1 / n)**2 / sum(1 / n**3)`` (Satterthwaite, 1946).
    """
    sizes = sizes[sizes > 0]
    return float(np.sum(1 / sizes) ** 2 / np.sum(1 / sizes**3))


def autocorrelation_time(series: np.ndarray) -> float:
    """Return the sum of a (periods,) series' autocorrelations, in both directions."""
    spectrum = np.fft.rfft(series - series.mean(), 2 * len(series))
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: len(series)]
    if not covariances[0] > 0:
        return 1.0
    # Past the first lag with no positive correlation, the rest is mostly noise.
    end = np.argmax(np.r_[covariances, 0] <= 0)
    return float(2 * covariances[:end].sum() / covariances[0] - 1)


def design_effect(values: np.ndarray, periods: np.ndarray) -> float:
    """Return the variance of a sum of (rows,) `values`, over that of independent rows.

    Rows can be alike within one of their `periods`, and from one period to the next.
    """
    centred = values - values.mean()
    centred /= np.abs(centred).max() or 1.0  # squares can overflow
    totals = np.bincount(periods, centred)
    within = (totals @ totals) / (centred @ centred) if centred.any() else 1.0
    return max(float(within) * autocorrelation_time(totals), 1.0)
