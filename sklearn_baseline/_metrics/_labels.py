"""Classification metrics of predicted labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from .._utils._warn import brief
from . import _trivial
from ._definition import (
    Definition,
    Kind,
    NoKernel,
    defines,
    require,
    require_all_labels,
)
from ._kernel import Kernel, KernelStatistic, divide, mean_of
from ._responses import Guess, Response, is_repeated, repeat
from ._tally import Tally
from ._target import Target
from ._trivial import Trivial

# Takes hits, true and predicted weight, each (classes, resamples).
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# The best guess for a macro average lies in or very near this family.
_GUESS_POWERS = (1, 0, 0.5, 1.5, 2, 3, 5)


def _from_confusion(
    label: str,
    formula: Formula,
    best: float = 1.0,
    worst: float = 0.0,
    listed: np.ndarray | None = None,
    **traits: Any,
) -> Definition:
    """Define a metric by a formula; never a classes by classes table is built."""

    def kernel(target: Target, answer: Response) -> Kernel:
        if isinstance(answer, Guess):
            return _blind(target, answer.by_column, formula)
        hits: Any
        predicted: Any
        if target.y.ndim == 2:
            hits, predicted = target.y * answer, answer
        elif is_repeated(answer):
            return _blind(target, np.arange(target.n_classes) == answer[0], formula)
        else:
            hits = Tally(answer, target.n_classes, answer == target.y)
            predicted = Tally(answer, target.n_classes)
        terms = (hits, target.members, predicted)
        return Kernel(terms, lambda total, *sums: formula(*sums))

    def trivial(target: Target) -> Trivial:
        return _search_labels(target, kernel, np.sign(best - worst), listed)

    return Definition(
        label=label,
        kernel=kernel,
        trivial=trivial,
        best=best,
        worst=worst,
        kind=Kind.COUNT,
        reads="labels",
        scores_guesses=True,
        **traits,
    )


def _blind(target: Target, chances: np.ndarray, formula: Formula) -> Kernel:
    """Return the kernel of answering each class with a fixed chance."""
    column = chances[:, np.newaxis]

    def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
        return formula(column * true, true, column * total)

    return Kernel((target.members,), finish)


def _search_labels(
    target: Target,
    kernel: Callable[[Target, Any], Kernel],
    sign: float = 1.0,
    listed: np.ndarray | None = None,
) -> Trivial:
    """Return the constant or the random guess that scores best; constants win ties.

    Where only the classes at the `listed` positions are scored, they are tried too.
    """
    rows, views = target, {"": target}
    if target.y.ndim == 1:
        rows = Target(np.arange(target.n_classes), target.frequencies, target.classes)
        shares = target.frequencies * np.isin(
            rows.y, rows.y if listed is None else listed
        )
        if listed is not None and shares.any():
            views[" among the listed classes"] = replace(rows, weights=shares)
    constants = [c for own in views.values() for c in _trivial.candidate_constants(own)]
    guesses = list(product(views, _GUESS_POWERS)) if target.y.ndim == 1 else []
    unit = np.zeros(len(rows), dtype=np.intp)
    kernels = [kernel(rows, repeat(codes, len(rows))) for codes in constants]
    kernels += [
        kernel(rows, Guess((_trivial.guess_chances(views[among], power),)))
        for among, power in guesses
    ]
    score = KernelStatistic(kernels, len(rows), rows.weights, unit)
    scores = np.nan_to_num(sign * score(np.ones((1, 1)))[1:, 0], nan=-np.inf)
    winner = int(np.argmax(scores >= scores.max() - 1e-6))
    if winner < len(constants):
        return _trivial.always(target, constants[winner])
    among, power = guesses[winner - len(constants)]
    best = _trivial.guess(views[among], power)
    return best._replace(name=best.name + among)


# Takes hits, true and predicted weight; returns a numerator and a denominator.
Ratio = Callable[[Any, Any, Any], tuple[Any, Any]]
ONE_OUTPUT = ("binary", "multiclass")
_CLASSES = (*ONE_OUTPUT, "multilabel")


@defines("accuracy_score")
def _accuracy(target: Target, *, wrong: bool = False) -> Definition:
    label = "error rate" if wrong else "accuracy"
    require(target, label, (*_CLASSES, "multi-output"))

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        right = target.y == predicted
        return mean_of((right if right.ndim == 1 else right.all(axis=1)) != wrong)

    return Definition(
        label=label,
        kernel=kernel,
        trivial=_trivial.most_frequent,
        best=float(not wrong),
        worst=float(wrong),
        kind=Kind.HIT_RATE,
        reads="labels",
    )


@defines("zero_one_loss")
def _zero_one(target: Target) -> Definition:
    return _accuracy(target, wrong=True)


@defines("hamming_loss")
def _hamming(target: Target) -> Definition:
    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        return mean_of((target.y != predicted).reshape(len(target), -1).mean(axis=1))

    best = partial(_trivial.standard, labels=True)
    return replace(
        _zero_one(target),
        label="Hamming loss",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=best,
    )


@defines("balanced_accuracy_score")
def _balanced_accuracy(target: Target, adjusted: bool = False) -> Definition:
    label = "adjusted balanced accuracy" if adjusted else "balanced accuracy"
    require(target, label, ONE_OUTPUT)

    def formula(hits: Any, true: Any, predicted: Any) -> np.ndarray:
        n_present = np.count_nonzero(true, axis=0)
        recalls = divide(hits, true, 0.0).sum(axis=0)
        if adjusted:
            return divide(recalls - 1, n_present - 1, np.nan)
        return recalls / n_present

    n_classes = max(target.n_classes, 2)
    worst, chance = (1 / (1 - n_classes), 0.0) if adjusted else (0.0, 1 / n_classes)
    return _from_confusion(
        label, formula, worst=worst, chance=chance, rests_on="classes"
    )


def _unshared(total: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the weight of the pairs of rows whose classes differ."""
    pairs = total**2 - (a * b).sum(axis=0)
    return np.where(pairs > 1e-13 * total**2, pairs, 0.0)


@defines("matthews_corrcoef")
def _matthews(target: Target) -> Definition:
    require(target, "MCC", ONE_OUTPUT)

    def formula(hits: Any, true: Any, predicted: Any) -> np.ndarray:
        total = true.sum(axis=0)
        covariance = (hits * total - true * predicted).sum(axis=0)
        spreads = _unshared(total, true, true) * _unshared(total, predicted, predicted)
        return divide(covariance, np.sqrt(spreads), 0.0)

    return _from_confusion("MCC", formula, worst=-1.0, chance=0.0, rests_on="errors")


@defines("cohen_kappa_score")
def _kappa(target: Target, labels: Any = None) -> Definition:
    require(target, "kappa", ONE_OUTPUT)
    require_all_labels(target, labels)

    def formula(hits: Any, true: Any, predicted: Any) -> np.ndarray:
        total = true.sum(axis=0)
        misses = total * (total - hits.sum(axis=0))
        return 1 - divide(misses, _unshared(total, true, predicted), np.nan)

    return _from_confusion("kappa", formula, worst=-1.0, chance=0.0, rests_on="errors")


def likelihood_ratio(target: Target, *, positive: bool) -> Definition:
    """Define the likelihood ratio of a positive, or of a negative, prediction."""
    label = f"{'positive' if positive else 'negative'} likelihood ratio"
    require(target, label, ["binary"])
    said = int(positive)

    def formula(hits: Any, true: Any, predicted: Any) -> np.ndarray:
        right, wrong = hits[said], predicted[said] - hits[said]
        wrong = np.where(wrong > 1e-13 * predicted[said], wrong, 0.0)
        ill, well = (right, wrong) if positive else (wrong, right)
        # An answer that is never given says nothing; an infinite ratio is undefined.
        ratio = divide(ill * true[0], well * true[1], np.where(ill > 0, np.nan, 1.0))
        return np.where(true.all(axis=0), ratio, np.nan)

    best, worst = (np.inf, 0.0) if positive else (0.0, np.inf)
    return _from_confusion(label, formula, best, worst, rests_on="classes", pooled=True)


def _averaged(
    target: Target,
    name: str,
    ratio: Ratio,
    average: str = "binary",
    pos_label: Any = 1,
    labels: Any = None,
    zero_division: Any = "warn",
) -> Definition:
    """Define a ratio for each class, averaged as precision and recall are."""
    if average not in ("binary", "micro", "macro", "weighted", "samples"):
        raise NoKernel
    if zero_division not in ("warn", 0, 1):
        raise NoKernel
    label = name if average == "binary" else f"{average} {name}"
    kinds = {"binary": ["binary"], "samples": ["multilabel"]}.get(average, _CLASSES)
    fix = "Choose an average that suits it, as in scoring='f1_macro'."
    require(target, label, kinds, fix if target.kind in _CLASSES else "")
    listed = None if average == "binary" else _listed(target, labels)
    positive = target.position(pos_label) if average == "binary" else None
    if listed is not None:
        label = f"{label} of {len(listed)} classes"
        if len(listed) == 1 and listed[0] >= 0 and target.y.ndim == 1:
            positive = int(listed[0])
            label = f"{name} of class {brief(target.classes[0].tolist()[positive])}"
    # Unless they are listed, classes that neither side mentions are left out.
    every_class = labels is not None or target.y.ndim == 2

    def score(hits: Any, true: Any, predicted: Any) -> np.ndarray:
        return divide(*ratio(hits, true, predicted), float(zero_division == 1))

    def scored(table: np.ndarray) -> np.ndarray:
        """Keep the listed classes of a (classes, ...) table; unknown ones are empty."""
        return table if listed is None else table[listed] * (listed >= 0)[:, np.newaxis]

    def formula(*sums: np.ndarray) -> np.ndarray:
        if positive is not None:
            return score(*(column[positive] for column in sums))
        sums = tuple(map(scored, sums))
        if average == "micro":
            return score(*(column.sum(axis=0) for column in sums))
        scores, true = score(*sums), sums[1]
        shares = true if average == "weighted" else (true + sums[2] > 0) | every_class
        plain = scores.mean(axis=0)
        return divide((shares * scores).sum(axis=0), shares.sum(axis=0), plain)

    def per_row(target: Target, predicted: np.ndarray) -> Kernel:
        sums = (target.y * predicted, target.y, predicted)
        return mean_of(score(*(scored(table.T).sum(axis=0) for table in sums)))

    if average == "samples":
        best = partial(_search_labels, kernel=per_row)
        return replace(
            _accuracy(target), label=label, kind=Kind.MEAN, kernel=per_row, trivial=best
        )
    rests_on = {"micro": "rows", "weighted": "errors"}.get(average, "classes")
    return _from_confusion(
        label,
        formula,
        listed=listed,
        rests_on=rests_on if listed is None else "classes",
        among_predicted=positive if name == "precision" else None,
        positive=positive,
    )


def _listed(target: Target, labels: Any) -> np.ndarray | None:
    """Return the position of each of `labels`, or -1; None if they are all classes."""
    if labels is None:
        return None
    known = (
        target.classes[0].tolist() if target.y.ndim == 1 else range(target.y.shape[1])
    )
    places = {label: i for i, label in enumerate(known)}
    listed = np.array([places.get(label, -1) for label in labels], dtype=np.intp)
    if not (listed >= 0).any() or (target.y.ndim == 2 and (listed < 0).any()):
        raise NoKernel
    return None if np.array_equal(np.sort(listed), range(len(known))) else listed


@defines("precision_score")
def _precision(target: Target, **averaging: Any) -> Definition:
    return _averaged(
        target, "precision", lambda hits, _, said: (hits, said), **averaging
    )


@defines("recall_score")
def _recall(target: Target, **averaging: Any) -> Definition:
    return _averaged(target, "recall", lambda hits, true, _: (hits, true), **averaging)


@defines("jaccard_score")
def _jaccard(target: Target, **averaging: Any) -> Definition:
    def ratio(hits: Any, true: Any, predicted: Any) -> tuple[Any, Any]:
        return hits, true + predicted - hits

    return _averaged(target, "Jaccard index", ratio, **averaging)


@defines("f1_score")
@defines("fbeta_score")
def _f_score(target: Target, beta: float = 1.0, **averaging: Any) -> Definition:
    if not 0 < beta < np.inf:
        raise NoKernel

    def ratio(hits: Any, true: Any, predicted: Any) -> tuple[Any, Any]:
        return (1 + beta**2) * hits, beta**2 * true + predicted

    return _averaged(target, f"F{beta:g}", ratio, **averaging)
