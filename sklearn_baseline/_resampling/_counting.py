"""How many independent observations a target holds, overall and in its rare classes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._inference._effective_size import (
    EffectiveSize,
    design_effect,
    kish_size,
    satterthwaite_size,
)
from .._metrics._lookup import Metric
from .._metrics._target import Target
from .._utils._warn import brief
from ._folds import ScoredRows


def effective_count(target: Target, clusters: np.ndarray | None = None) -> float:
    """Return the effective number of rows, or of their (rows,) `clusters`."""
    return float(kish_size(np.ones(len(target), bool), target.weights, clusters))


def limited_by_classes(
    size: EffectiveSize,
    target: Target,
    metric: Metric,
    noun: str,
    clusters: np.ndarray | None = None,
    memory: float = 1.0,
) -> EffectiveSize:
    """Return `size`, cut to the count of the classes that limit a score."""
    definition = metric.definition
    rests_on = definition.rests_on if definition else "classes"
    if not target.classes or _needs_no_class(metric, target):
        return size
    positive = definition.positive if definition else None
    count, which = _scarcest(target, clusters, rests_on, positive)
    count /= memory  # one long outage is one piece of evidence
    if rests_on != "rows":
        size = size._replace(n_trials=min(size.n_trials, count))
    if count < size.n_units - 1e-6:
        size = size._replace(size=count, of=f"{noun} {which}")
    return size


def _needs_no_class(metric: Metric, target: Target) -> bool:
    """Return whether a score is a share of hits among the rows of any class."""
    definition = metric.definition
    if definition and definition.rests_on == "rows":
        # The loss of a probability lies mostly in the rows of a rare class.
        return definition.reads != "probabilities"
    # Items that can only be passed or failed have one true class.
    weighs_by_size = definition is None or (
        (definition.reads, definition.rests_on, definition.chance)
        == ("labels", "errors", None)
    )
    return weighs_by_size and target.y.ndim == 1 and not np.ptp(target.y)


def _scarcest(
    target: Target, clusters: np.ndarray | None, rests_on: str, positive: int | None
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
    if positive is not None or target.n_classes == 2:
        code = np.argmin(sizes) if positive is None else positive
        return float(sizes[code]), f"of class {brief(target.classes[0].tolist()[code])}"
    if rests_on == "classes" and np.count_nonzero(sizes) > 1:
        return satterthwaite_size(sizes), "in the rarest classes"
    others = target.y != target.frequencies.argmax()
    return float(count(others)), "outside the largest class"


def memory(target: Target, periods: np.ndarray) -> float:
    """Return how many rows of neighbouring (rows,) `periods` are worth one row."""
    if target.y.ndim != 1:
        return design_effect(target.y.mean(axis=1), periods)
    shares = target.frequencies
    ends = {shares.argmax(), np.where(shares > 0, shares, np.inf).argmin()}
    return max(design_effect(target.y == code, periods) for code in ends)


def discordance(
    folds: Sequence[ScoredRows],
    hits: Sequence[np.ndarray],
    others: Sequence[np.ndarray],
) -> tuple[int, float]:
    """Count the units on which two classifiers differ, and their share of the score.

    `hits` and `others` hold, for each fold, (rows,) whether each was right.
    """
    units, gains = [], []
    for fold, own, other in zip(folds, hits, others, strict=True):
        rows, weights = np.flatnonzero(own != other), fold.target.weights
        gain = np.where(own[rows], 1, -1) / (fold.total * len(folds))
        gains.append(gain if weights is None else gain * weights[rows])
        units.append(rows if fold.units is None else fold.units[rows])
    net = np.abs(np.bincount(np.concatenate(units), np.concatenate(gains)))
    return int(np.count_nonzero(net > 1e-9 * net.max(initial=0))), float(net.sum())
