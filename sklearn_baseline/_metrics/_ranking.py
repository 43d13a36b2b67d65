"""Ranking metrics: ROC AUC and average precision, over classes, labels or pairs.

This module chooses the curves and the kernel. The kernels themselves are in
`_curves.py` and `_one_vs_one.py`, in `_tangents.py` for large data, and in
`_chance_areas.py` for trivial baselines.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike

from .._utils._types import Label
from . import _trivial
from ._chance_areas import (
    chance_kernel,
    chance_micro_precision_kernel,
    chance_micro_roc_kernel,
    chance_one_vs_one_kernel,
)
from ._curves import Area, BinnedCurve, bin_curve, curve_kernel, partial_roc_kernel
from ._definition import Definition, Kind, NoKernel, require, require_all_labels
from ._kernel import Kernel
from ._one_vs_one import one_vs_one_kernel, one_vs_one_tangent
from ._registry import Compares, defines
from ._responses import Guess, is_repeated, per_label
from ._tangents import large_curve_kernel
from ._target import ONE_OUTPUT_OR_MULTILABEL, Target
from ._trivial import Trivial


@defines("roc_auc_score", compares=Compares.CLASSES)
def _roc_auc(
    target: Target,
    average: str = "macro",
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
    max_fpr: float = 1,
) -> Definition:
    """Define ROC AUC: the chance that a positive outranks a negative, or half if tied.

    The terms tally the positives and the negatives by score. Within one class's column,
    every trivial baseline scores a half. A micro average also ranks the classes against
    each other, and there it is best to put the frequent ones first. So the class
    frequencies serve for all.
    """
    require_all_labels(target, labels)
    if max_fpr != 1:
        return _define_partial_roc_auc(target, max_fpr)

    one_vs_one = False
    if target.kind == "multiclass":
        if multi_class == "raise":
            raise ValueError(
                "ROC AUC needs a way to average over more than two classes. Use "
                "scoring='roc_auc_ovr' or scoring='roc_auc_ovo'."
            )
        if multi_class not in ("ovr", "ovo"):
            raise NoKernel
        one_vs_one = multi_class == "ovo"
        if one_vs_one and average == "micro":
            raise NoKernel
    return _define_area(target, roc=True, average=average, one_vs_one=one_vs_one)


def _define_partial_roc_auc(target: Target, max_fpr: float) -> Definition:
    """Define the standardised ROC area up to a false positive rate of `max_fpr`.

    A trivial baseline's curve is the diagonal, so it scores a half here too.
    """
    if target.kind != "binary" or not 0 < max_fpr < 1:
        raise NoKernel
    whole_curve = _define_area(target, roc=True, average="macro")

    def kernel(target: Target, scores: np.ndarray) -> Kernel:
        if is_repeated(scores):
            return whole_curve.kernel(target, scores)
        if scores.ndim == 2:
            scores = scores[:, -1]
        return partial_roc_kernel(scores, target.y == 1, max_fpr)

    return Definition(
        label=f"ROC AUC up to {100 * max_fpr:g}% false positives",
        kind=Kind.RANKING,
        kernel=kernel,
        guess_kernel=whole_curve.guess_kernel,
        trivial=_trivial.frequencies,
        best=1.0,
        worst=(1 - max_fpr) / (2 - max_fpr),  # an area of zero, standardised
        reads="scores",
        rests_on="classes",
        chance=0.5,
    )


@defines("average_precision_score", compares=Compares.CLASSES)
def _average_precision(
    target: Target, average: str = "macro", pos_label: Label = 1
) -> Definition:
    """Define the mean, over the positives, of the precision at their own score.

    The terms tally the positives and the negatives by score. A constant scores the
    share of positives. A random ranking scores more, as each positive counts towards
    its own precision, so it is the baseline.
    """
    return _define_area(target, roc=False, average=average, pos_label=pos_label)


class _Contrast(Enum):
    """Which rows are ranked against which."""

    BINARY = auto()  # one curve: the positive class against the other
    ONE_VS_REST = auto()  # a curve for each class or label, against all other rows
    ONE_VS_ONE = auto()  # a curve for each ordered pair of classes
    MICRO = auto()  # one curve, over every pair of a row and a class


def _define_area(
    target: Target,
    *,
    roc: bool,
    average: str,
    one_vs_one: bool = False,
    pos_label: Label | None = None,
) -> Definition:
    """Define ROC AUC or, if not `roc`, average precision."""
    name = "ROC AUC" if roc else "average precision"
    if not target.classes and np.isin(target.y, (0, 1)).all():
        raise NoKernel  # a regressor's predictions can rank two classes
    require(target, name, ONE_OUTPUT_OR_MULTILABEL)
    if average not in ("macro", "weighted", "micro"):
        raise NoKernel

    n_columns = len(target.frequencies)
    label = f"{average} {name}"
    if target.kind == "binary":
        label = name
        area = Area(roc, weighted=False, n_curves=1)
        metric = _AreaMetric(_Contrast.BINARY, area, target.position(pos_label))
    elif average == "micro":
        area = Area(roc, weighted=False, n_curves=1, copies=n_columns)
        metric = _AreaMetric(_Contrast.MICRO, area)
    else:
        area = Area(roc, weighted=average == "weighted", n_curves=n_columns)
        if one_vs_one:
            label += " (one-vs-one)"
            metric = _AreaMetric(_Contrast.ONE_VS_ONE, area)
        else:
            metric = _AreaMetric(_Contrast.ONE_VS_REST, area)

    needs_every_class = target.kind == "binary" or average == "macro"
    return Definition(
        label=label,
        kind=Kind.RANKING,
        kernel=metric.kernel,
        guess_kernel=metric.guess_kernel,
        trivial=metric.trivial,
        best=1.0,
        worst=0.0,
        reads="scores",
        rests_on="classes" if needs_every_class else "errors",
        chance=0.5 if roc else None,
    )


@dataclass(frozen=True)
class _AreaMetric:
    """The kernels and the best trivial baseline of one average of areas."""

    contrast: _Contrast
    area: Area
    positive: int | None = None  # the code of the positive class, if it is BINARY

    def kernel(self, target: Target, scores: np.ndarray) -> Kernel:
        """Return the kernel of one predictor's probabilities or decision values."""
        # A constant ties all the rows, but a micro average still ranks its classes.
        if is_repeated(scores) and self.contrast is not _Contrast.MICRO:
            return self._chance_kernel(target, shuffled=False)

        curves = self._curves(target, scores)
        if self.contrast is _Contrast.ONE_VS_ONE:
            if target.is_large:
                return one_vs_one_tangent(curves, target, weighted=self.area.weighted)
            return one_vs_one_kernel(list(curves), target, weighted=self.area.weighted)
        if target.is_large:
            return large_curve_kernel(curves, self.area, target)
        return curve_kernel(list(curves), self.area)

    def guess_kernel(self, target: Target, guess: Guess) -> Kernel:
        """Return the kernel of the expected area under a random guess's curves."""
        if self.contrast is not _Contrast.MICRO:
            return self._chance_kernel(target, shuffled=True)
        if self.area.roc:
            return chance_micro_roc_kernel(target, guess.by_column)
        return chance_micro_precision_kernel(target, guess.by_column)

    def trivial(self, target: Target) -> Trivial:
        """Return the best baseline that ignores the features."""
        if self.area.roc:
            return _trivial.frequencies(target)
        if self.contrast is not _Contrast.MICRO:
            return _trivial.random_ranking(target)
        # Micro averaging ranks classes against each other, where frequencies help.
        name = "random ranking, frequent classes first"
        return Trivial(name, name, _trivial.guess(target, power=1).dummy)

    def _chance_kernel(self, target: Target, *, shuffled: bool) -> Kernel:
        """Return the kernel of rows that are in a random order, or else all tied."""
        if self.contrast is _Contrast.ONE_VS_ONE:
            return chance_one_vs_one_kernel(target)
        return chance_kernel(
            target, self.area, positive=self.positive, shuffled=shuffled
        )

    def _curves(self, target: Target, scores: np.ndarray) -> Iterator[BinnedCurve]:
        """Yield the curves one by one. One-vs-one works from the one-vs-rest curves."""
        roc = self.area.roc
        y = target.y
        is_multilabel = y.ndim == 2
        if is_multilabel:
            scores = per_label(scores, target)

        if self.contrast is _Contrast.BINARY:
            if scores.ndim == 2:
                scores = scores[:, self.positive]
            elif self.positive == 0:  # a decision value speaks for the second class
                scores = -scores
            yield bin_curve(scores, y == self.positive, roc=roc)
        elif self.contrast is _Contrast.MICRO:
            n_columns = scores.shape[1]
            if is_multilabel:
                belongs = y == 1
            else:
                belongs = y[:, np.newaxis] == np.arange(n_columns)
            yield bin_curve(scores.ravel(), belongs.ravel(), roc=roc, copies=n_columns)
        else:
            for column in range(scores.shape[1]):
                belongs = y[:, column] == 1 if is_multilabel else y == column
                # Uncopied, ten classes of 300,000 rows take 1.25 times as long.
                class_scores = np.ascontiguousarray(scores[:, column])
                yield bin_curve(class_scores, belongs, roc=roc)
