"""How much evidence the rows hold: overall, in the rare classes, and for each model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._inference._effective_size import (
    EffectiveSize,
    design_effect,
    kish_size,
    satterthwaite_size,
)
from .._inference._replicates import Discordance
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._target import Target
from .._utils._warn import brief
from ._folds import ScoredFold


class ClassCount(NamedTuple):
    """The effective number of units in the classes that limit a score."""

    size: float
    description: str  # which units those are, such as "of class 1"


def effective_count(target: Target, groups: np.ndarray | None = None) -> float:
    """Return the effective number of rows, or of their (rows,) `groups`."""
    every_row = np.ones(len(target), dtype=bool)
    return float(kish_size(every_row, target.weights, groups))


def limited_by_classes(
    size: EffectiveSize,
    target: Target,
    metric: Metric,
    noun: str,
    groups: np.ndarray | None = None,
    design_effect: float = 1.0,
) -> EffectiveSize:
    """Return `size`, cut to the count of the classes that limit the metric.

    The recall of 10 positives rests on 10 rows, however many negatives there are. With
    `groups`, those are counted in place of rows, and `noun` says which it is. Ordered
    rows are divided by their `design_effect`: one long outage is one piece of evidence.
    """
    if not target.classes or _needs_no_class(metric, target):
        return size
    # A scorer that we know nothing about may need every class.
    rests_on = metric.definition.rests_on if metric.definition else "classes"
    positive = metric.definition.positive if metric.definition else None
    scarcest = _scarcest_classes(target, groups, rests_on, positive)
    count = scarcest.size / design_effect

    if rests_on != "rows":
        size = size._replace(n_trials=min(size.n_trials, count))
    if count < size.overall - 1e-6:  # smaller by more than rounding
        size = size._replace(size=count, noun=f"{noun} {scarcest.description}")
    return size


def _needs_no_class(metric: Metric, target: Target) -> bool:
    """Return whether a score is a share of hits among the rows of any class."""
    definition = metric.definition
    if definition is not None and definition.rests_on == "rows":
        # The loss of a probability, though, lies mostly in the rows of a rare class.
        return definition.reads != "probabilities"

    # Items that can only be passed or failed have one true class. A score that weighs
    # the classes by their size is then a share of hits, and an unknown one may be.
    has_one_class = target.y.ndim == 1 and not np.ptp(target.y)
    if definition is None or not has_one_class:
        return has_one_class
    return (
        definition.reads == "labels"
        and definition.rests_on == "errors"
        and definition.chance is None
    )


def _scarcest_classes(
    target: Target, groups: np.ndarray | None, rests_on: str, positive: int | None
) -> ClassCount:
    """Count the units of the classes that limit a score.

    `rests_on` and `positive` are as in the metric's `Definition`.
    """
    weights = target.weights
    if target.kind == "multilabel":
        with_label = kish_size(target.y, weights, groups)
        without_label = kish_size(1 - target.y, weights, groups)
        label_sizes = np.minimum(with_label, without_label)
        if rests_on == "classes" and label_sizes.any():
            size = satterthwaite_size(label_sizes)
        else:
            size = float(label_sizes.sum())
        return ClassCount(size, "with the rarest labels")
    if target.y.ndim != 1:  # several outputs are only scored as whole rows
        return ClassCount(np.inf, "")

    if weights is None and groups is None:
        class_sizes = target.frequencies * len(target)
    else:
        class_sizes = kish_size(target.indicator, weights, groups)
    if positive is not None or target.n_classes == 2:
        scarcest = int(np.argmin(class_sizes)) if positive is None else positive
        label = target.classes[0].tolist()[scarcest]
        return ClassCount(float(class_sizes[scarcest]), f"of class {brief(label)}")
    if rests_on == "classes" and np.count_nonzero(class_sizes) > 1:
        return ClassCount(satterthwaite_size(class_sizes), "in the rarest classes")
    outside_largest = target.y != target.frequencies.argmax()
    size = float(kish_size(outside_largest, weights, groups))
    return ClassCount(size, "outside the largest class")


def target_design_effect(target: Target, periods: np.ndarray) -> float:
    """Return how many rows of neighbouring (rows,) `periods` are worth one row.

    For classes, it is the greater of those of the commonest and of the rarest class.
    """
    if target.y.ndim != 1:
        return design_effect(target.y.mean(axis=1), periods)
    shares = target.frequencies
    commonest = shares.argmax()
    rarest = np.where(shares > 0, shares, np.inf).argmin()
    return max(design_effect(target.y == code, periods) for code in {commonest, rarest})


def count_trials(metric: Metric, predictor: Predictor, size: EffectiveSize) -> float:
    """Return how many chances a predictor has had to show a rare mistake."""
    predicted_class = metric.definition.among_predicted if metric.definition else None
    if predicted_class is None:
        return size.n_trials
    # Precision is tried only on the rows that are predicted to be of its class.
    if predictor.trivial:
        return size.overall
    labels = [np.asarray(stored.by_method["predict"]) for stored in predictor.responses]
    share_predicted = np.mean(np.hstack(labels) == predicted_class)
    return max(float(share_predicted * size.overall), 1.0)


def discordance(
    folds: Sequence[ScoredFold],
    first_hits: Sequence[np.ndarray],
    second_hits: Sequence[np.ndarray],
) -> Discordance:
    """Count the units on which two classifiers differ, and their share of the score.

    The hits say, for each fold, (rows,) whether each classifier was right. Item scores
    are hits that may be partial. A unit whose rows' wins and losses cancel is no
    evidence either way, so it is not counted.
    """
    units = []
    gains = []  # what each row adds to the first hit rate minus the second
    for fold, first, second in zip(folds, first_hits, second_hits, strict=True):
        rows = np.flatnonzero(first != second)
        lead = np.subtract(first[rows], second[rows], dtype=float)
        gain = lead / (fold.total_weight * len(folds))
        if fold.target.weights is not None:
            gain = gain * fold.target.weights[rows]
        gains.append(gain)
        units.append(rows if fold.units is None else fold.units[rows])

    net_gains = np.abs(np.bincount(np.concatenate(units), np.concatenate(gains)))
    rounding = 1e-9 * net_gains.max(initial=0)
    n_discordant = int(np.count_nonzero(net_gains > rounding))
    return Discordance(n_discordant, share=float(net_gains.sum()))
