"""How many independent observations a target holds, overall and in its rare classes."""

from functools import partial

import numpy as np

from .._inference._effective_size import (
    EffectiveSize,
    autocorrelation_time,
    kish_size,
    satterthwaite_size,
)
from .._metrics._target import Target


def effective_count(target: Target, clusters: np.ndarray | None = None) -> float:
    """Return the effective number of rows, or of their (rows,) `clusters`."""
    return float(kish_size(np.ones(len(target), bool), target.weights, clusters))


def limited_by_classes(
    size: EffectiveSize,
    target: Target,
    rests_on: str,
    noun: str,
    clusters: np.ndarray | None = None,
    memory: float = 1.0,
) -> EffectiveSize:
    """Return `size`, cut to the count of the classes that limit a score."""
    count, which = _scarcest(target, clusters, rests_on)
    count /= memory  # one long outage is one piece of evidence
    if rests_on != "rows":
        size = size._replace(n_trials=min(size.n_trials, count))
    if count < size.n_units - 1e-6:
        size = size._replace(size=count, of=f"{noun} {which}")
    return size


def _scarcest(
    target: Target, clusters: np.ndarray | None, rests_on: str
) -> tuple[float, str]:
    """Count and name the units of the classes that limit a score."""
    count = partial(kish_size, weights=target.weights, clusters=clusters)
    if target.kind == "multilabel":
        sizes = np.minimum(count(target.y), count(1 - target.y))
        each = rests_on == "classes" and sizes.any()
        size = satterthwaite_size(sizes) if each else float(sizes.sum())
        return size, "with the rarest labels"
    if target.y.ndim != 1:
        return np.inf, ""
    if target.weights is None and clusters is None:
        sizes = target.frequencies * len(target)
    else:
        sizes = count(target.indicator)
    if target.n_classes == 2:
        rare = target.classes[0].tolist()[np.argmin(sizes)]
        return float(sizes.min()), f"of class {rare!r}"
    if rests_on == "classes" and np.count_nonzero(sizes) > 1:
        return satterthwaite_size(sizes), "in the rarest classes"
    others = target.y != target.frequencies.argmax()
    return float(count(others)), "outside the largest class"


def memory(target: Target) -> float:
    """Return how many successive rows are worth one independent row."""
    if target.y.ndim != 1:
        return autocorrelation_time(target.y.mean(axis=1))
    shares = target.frequencies
    ends = {shares.argmax(), np.where(shares > 0, shares, np.inf).argmin()}
    return max(autocorrelation_time(target.y == code) for code in ends)
