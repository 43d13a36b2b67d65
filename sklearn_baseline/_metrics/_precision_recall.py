"""Precision, recall, F-scores and the Jaccard index, with their ways of averaging.

Each is a ratio of one class's counts, and the kernel's terms are those `ClassCounts`.
With ``average="samples"`` it is a ratio of one row's counts of labels instead, and the
terms are the rows' ratios.

The best trivial baseline depends on the average. So it is found by search: over the
constants, and for one output over random guesses too.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._utils._types import Label
from .._utils._warn import brief
from ._confusion import ClassCounts, best_constant_labels, define_from_counts
from ._definition import Definition, Kind, NoKernel, RestsOn, require
from ._kernel import Kernel, divide, mean_of
from ._registry import Compares, defines
from ._target import ONE_OUTPUT_OR_MULTILABEL, Target

# The code of a listed label that is not among the classes.
_ABSENT = -1


class _Fraction(NamedTuple):
    numerator: np.ndarray
    denominator: np.ndarray


# Gives the metric of each element of the counts, whatever their shape.
Ratio: TypeAlias = Callable[[ClassCounts], _Fraction]


class _Averaging(NamedTuple):
    """The keywords that scikit-learn gives all four metrics."""

    average: str
    pos_label: Label
    labels: Iterable[Label] | None
    zero_division: str | float


@defines("precision_score", compares=Compares.CLASSES)
def _precision(
    target: Target,
    average: str = "binary",
    pos_label: Label = 1,
    labels: Iterable[Label] | None = None,
    zero_division: str | float = "warn",
) -> Definition:
    """Define precision, ``hits / predicted``.

    For one class, any baseline that ever predicts it scores that class's frequency.
    """

    def ratio(counts: ClassCounts) -> _Fraction:
        return _Fraction(counts.hits, counts.predicted)

    averaging = _Averaging(average, pos_label, labels, zero_division)
    return _define_ratio(target, "precision", ratio, averaging, among_predicted=True)


@defines("recall_score", compares=Compares.CLASSES)
def _recall(
    target: Target,
    average: str = "binary",
    pos_label: Label = 1,
    labels: Iterable[Label] | None = None,
    zero_division: str | float = "warn",
) -> Definition:
    """Define recall, ``hits / true``.

    For one class, always predicting it is perfect.
    """

    def ratio(counts: ClassCounts) -> _Fraction:
        return _Fraction(counts.hits, counts.true)

    averaging = _Averaging(average, pos_label, labels, zero_division)
    return _define_ratio(target, "recall", ratio, averaging)


@defines("jaccard_score", compares=Compares.CLASSES)
def _jaccard_index(
    target: Target,
    average: str = "binary",
    pos_label: Label = 1,
    labels: Iterable[Label] | None = None,
    zero_division: str | float = "warn",
) -> Definition:
    """Define the Jaccard index, ``hits / (true + predicted - hits)``.

    For one class, a guess scores more the more often it predicts that class. So the
    best baseline always predicts it.
    """

    def ratio(counts: ClassCounts) -> _Fraction:
        return _Fraction(counts.hits, counts.true + counts.predicted - counts.hits)

    averaging = _Averaging(average, pos_label, labels, zero_division)
    return _define_ratio(target, "Jaccard index", ratio, averaging)


@defines("f1_score", compares=Compares.CLASSES)
@defines("fbeta_score", compares=Compares.CLASSES)
def _f_score(
    target: Target,
    beta: float = 1.0,
    average: str = "binary",
    pos_label: Label = 1,
    labels: Iterable[Label] | None = None,
    zero_division: str | float = "warn",
) -> Definition:
    """Define the F-score, ``(1 + beta²) * hits / (beta² * true + predicted)``.

    For one class, a guess gains recall and loses no precision by predicting that class
    more often. So the best baseline always predicts it.
    """
    if not 0 < beta < np.inf:
        raise NoKernel

    def ratio(counts: ClassCounts) -> _Fraction:
        return _Fraction(
            (1 + beta**2) * counts.hits, beta**2 * counts.true + counts.predicted
        )

    averaging = _Averaging(average, pos_label, labels, zero_division)
    return _define_ratio(target, f"F{beta:g}", ratio, averaging)


def _define_ratio(
    target: Target,
    name: str,
    ratio: Ratio,
    averaging: _Averaging,
    *,
    among_predicted: bool = False,
) -> Definition:
    """Define the average of a `ratio` that is called `name`.

    `among_predicted` says that a class's ratio scores only the rows that are predicted
    to be of it.
    """
    average = averaging.average
    if average not in ("binary", "micro", "macro", "weighted", "samples"):
        raise NoKernel
    if averaging.zero_division not in ("warn", 0, 1):
        raise NoKernel
    label = name if average == "binary" else f"{average} {name}"
    _require_suitable_target(target, label, average)

    # Which classes are scored: one that is `positive`, several `listed`, or all.
    positive = None
    listed = None
    if average == "binary":
        positive = target.position(averaging.pos_label)
    elif averaging.labels is not None:
        listed = _listed_codes(target, averaging.labels)
    if listed is not None:
        if len(listed) == 1 and target.y.ndim == 1:
            positive = int(listed[0])
            label = f"{name} of class {brief(target.classes[0].tolist()[positive])}"
        else:
            label = f"{label} of {len(listed)} classes"

    averaged = _AveragedRatio(
        ratio,
        average,
        positive,
        listed,
        if_undefined=1.0 if averaging.zero_division == 1 else 0.0,
        counts_unused_classes=averaging.labels is not None or target.y.ndim == 2,
    )
    if average == "samples":
        return Definition(
            label=label,
            kind=Kind.MEAN,  # and no HIT_RATE, as a row can be partly right
            kernel=averaged.kernel_over_rows,
            trivial=partial(best_constant_labels, kernel=averaged.kernel_over_rows),
            best=1.0,
            worst=0.0,
            reads="labels",
        )
    return define_from_counts(
        label,
        averaged.over_classes,
        best=1.0,
        worst=0.0,
        rests_on=_rests_on(average, listed),
        positive=positive,
        among_predicted=positive if among_predicted else None,
        listed=listed,
    )


def _require_suitable_target(target: Target, label: str, average: str) -> None:
    """Refuse a target that no average suits, and then one that this one does not."""
    require(target, label, ONE_OUTPUT_OR_MULTILABEL)
    fix = "Choose an average that suits it, as in scoring='f1_macro'."
    if average == "binary":
        if_binary = (
            "If the truth has two classes, the predictions add a third. Recode them if "
            "they are in another coding. If the model abstains, name the positive "
            "class, as in make_scorer(f1_score, average='macro', labels=[1])."
        )
        require(target, label, ["binary"], f"{fix} {if_binary}")
    elif average == "samples":
        require(target, label, ["multilabel"], fix)


def _listed_codes(target: Target, labels: Iterable[Label]) -> np.ndarray | None:
    """Return the code of each of `labels`, or None if they are just all the classes.

    A multilabel target's labels are the positions of its columns.
    """
    if target.y.ndim == 1:
        known = target.classes[0].tolist()
    else:
        known = list(range(target.y.shape[1]))
    code_of = {label: code for code, label in enumerate(known)}
    listed = np.array([code_of.get(label, _ABSENT) for label in labels], dtype=np.intp)

    is_absent = listed == _ABSENT
    if is_absent.all() or (target.y.ndim == 2 and is_absent.any()):
        raise NoKernel
    if np.array_equal(np.sort(listed), np.arange(len(known))):
        return None
    return listed


def _rests_on(average: str, listed: np.ndarray | None) -> RestsOn:
    """Return what limits the evidence for an average: see `Definition.rests_on`."""
    if listed is None and average == "micro":
        return "rows"
    if listed is None and average == "weighted":
        return "errors"
    return "classes"


@dataclass(frozen=True, eq=False)
class _AveragedRatio:
    """A ratio of counts, and the classes or rows over which it is averaged.

    Attributes
    ----------
    positive : The code of the one class that is scored, if only one is.
    listed : The codes of the classes or labels that are scored, if not all are.
    if_undefined : The value of a ratio whose denominator is zero.
    counts_unused_classes : Whether a macro average includes a class that is neither
        true nor predicted on any row. scikit-learn leaves it out, unless `labels` lists
        it or it is a column of a multilabel target.
    """

    ratio: Ratio
    average: str
    positive: int | None
    listed: np.ndarray | None
    if_undefined: float
    counts_unused_classes: bool

    def over_classes(self, counts: ClassCounts) -> np.ndarray:
        """Return the (resamples,) average over the classes."""
        if self.positive is not None:
            of_positive = ClassCounts(*(count[self.positive] for count in counts))
            return self._score(of_positive)

        counts = self._only_listed(counts)
        if self.average == "micro":
            return self._score(_add_up_classes(counts))

        if self.average == "weighted":
            class_weights = counts.true
        else:
            is_used = counts.true + counts.predicted > 0
            class_weights = is_used | self.counts_unused_classes
        scores = self._score(counts)
        return divide(
            (class_weights * scores).sum(axis=0),
            class_weights.sum(axis=0),
            otherwise=scores.mean(axis=0),
        )

    def kernel_over_rows(self, target: Target, predicted: np.ndarray) -> Kernel:
        """Return the kernel of the mean over rows, for (rows, labels) predictions."""
        # Each row is scored as a resample of that row alone would be, micro-averaged.
        hits = target.y * predicted
        counts = self._only_listed(ClassCounts(hits.T, target.y.T, predicted.T))
        return mean_of(self._score(_add_up_classes(counts)))

    def _score(self, counts: ClassCounts) -> np.ndarray:
        fraction = self.ratio(counts)
        return divide(fraction.numerator, fraction.denominator, self.if_undefined)

    def _only_listed(self, counts: ClassCounts) -> ClassCounts:
        """Keep the counts of the listed classes. Those of an absent one are zero."""
        if self.listed is None:
            return counts
        is_present = (self.listed != _ABSENT)[:, np.newaxis]
        return ClassCounts(*(count[self.listed] * is_present for count in counts))


def _add_up_classes(counts: ClassCounts) -> ClassCounts:
    return ClassCounts(*(count.sum(axis=0) for count in counts))
