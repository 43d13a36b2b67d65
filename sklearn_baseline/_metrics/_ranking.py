"""Ranking metrics: ROC AUC and average precision, over classes, labels or pairs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import digamma

from . import _trivial
from ._curves import (
    Area,
    Curve,
    bin_curve,
    curve_kernel,
    large_curve_kernel,
    partial_roc_kernel,
)
from ._definition import (
    Definition,
    Kind,
    NoKernel,
    defines,
    require,
    require_all_labels,
)
from ._kernel import Kernel, divide
from ._one_vs_one import large_pairs_kernel, pairs_kernel
from ._responses import Guess, Response, is_repeated, per_label
from ._target import Target


def _curves(
    target: Target, scores: np.ndarray, layout: str, positive: int, roc: bool
) -> Iterator[Curve]:
    y = target.y
    scores = per_label(scores, target) if y.ndim == 2 else scores
    if layout == "binary":
        if scores.ndim == 2:
            yield bin_curve(scores[:, positive], y == positive, roc=roc)
        else:
            yield bin_curve(scores if positive else -scores, y == positive, roc=roc)
    elif layout == "micro":
        width = scores.shape[1]
        belongs = y == 1 if y.ndim == 2 else y[:, np.newaxis] == np.arange(width)
        yield bin_curve(scores.ravel(), belongs.ravel(), roc=roc, copies=width)
    else:
        for i, column in enumerate(scores.T):
            belongs = y[:, i] == 1 if y.ndim == 2 else y == i
            yield bin_curve(np.ascontiguousarray(column), belongs, roc=roc)


def _area(
    target: Target, *, roc: bool, layout: str, average: str, pos_label: Any = None
) -> Definition:
    label = "ROC AUC" if roc else "average precision"
    if not target.classes and np.isin(target.y, (0, 1)).all():
        raise NoKernel  # a regressor's predictions can rank two classes
    require(target, label, ("binary", "multiclass", "multilabel"))
    if average not in ("macro", "weighted", "micro"):
        raise NoKernel
    positive, width = 1, len(target.frequencies)
    area = Area(roc, average == "weighted", width)
    if target.kind == "binary":
        layout, positive = "binary", target.position(pos_label)
        area = Area(roc, False, 1)
    else:
        label = f"{average} {label}{' (one-vs-one)' if layout == 'ovo' else ''}"
        if average == "micro":
            layout, area = "micro", Area(roc, False, 1, copies=width)

    def kernel(target: Target, answer: Response) -> Kernel:
        if isinstance(answer, Guess) and layout == "micro":
            blind = _chance_micro_roc if roc else _chance_micro_precision
            return blind(target, answer.by_column)
        if isinstance(answer, Guess) or (is_repeated(answer) and layout != "micro"):
            if layout == "ovo":
                return _chance_by_pair(target)
            columns = [positive] if layout == "binary" else slice(None)
            shuffled = isinstance(answer, Guess)
            return _chance_by_class(target, columns, area, shuffled=shuffled)
        curves = _curves(target, answer, layout, positive, roc)
        if layout == "ovo" and target.is_large:
            return large_pairs_kernel(curves, target, area.weighted)
        if layout == "ovo":
            return pairs_kernel(list(curves), target, area.weighted)
        if target.is_large:
            return large_curve_kernel(curves, area, target)
        return curve_kernel(list(curves), area)

    def trivial(target: Target) -> _trivial.Trivial:
        if roc:
            return _trivial.frequencies(target)
        if layout != "micro":
            return _trivial.random_ranking(target)
        # Micro averaging ranks classes against each other, where frequencies help.
        name = "random ranking, frequent classes first"
        return _trivial.guess(target, 1)._replace(name=name, rule=name)

    return Definition(
        label=label,
        kernel=kernel,
        trivial=trivial,
        best=1.0,
        worst=0.0,
        chance=0.5 if roc else None,
        kind=Kind.RANKING,
        reads="scores",
        rests_on="classes" if layout == "binary" or average == "macro" else "errors",
        scores_guesses=True,
    )


@defines("roc_auc_score")
def _roc_auc(
    target: Target,
    average: str = "macro",
    multi_class: str = "raise",
    labels: Any = None,
    max_fpr: float = 1,
) -> Definition:
    require_all_labels(target, labels)
    if max_fpr != 1:
        return _partial_roc_auc(target, max_fpr)
    if target.kind != "multiclass":
        multi_class = "ovr"
    if multi_class == "raise":
        raise ValueError(
            "ROC AUC needs a way to average over more than two classes. Use "
            "scoring='roc_auc_ovr' or scoring='roc_auc_ovo'."
        )
    if multi_class not in ("ovr", "ovo") or (multi_class, average) == ("ovo", "micro"):
        raise NoKernel
    return _area(target, roc=True, layout=multi_class, average=average)


def _partial_roc_auc(target: Target, max_fpr: float) -> Definition:
    if target.kind != "binary" or not 0 < max_fpr < 1:
        raise NoKernel
    whole = _area(target, roc=True, layout="ovr", average="macro")

    def kernel(target: Target, answer: Response) -> Kernel:
        if isinstance(answer, Guess) or is_repeated(answer):
            return whole.kernel(target, answer)
        scores = answer[:, -1] if answer.ndim == 2 else answer
        return partial_roc_kernel(scores, target.y == 1, max_fpr)

    label = f"ROC AUC up to {100 * max_fpr:g}% false positives"
    return replace(
        whole, label=label, kernel=kernel, worst=(1 - max_fpr) / (2 - max_fpr)
    )


@defines("average_precision_score")
def _average_precision(
    target: Target, average: str = "macro", pos_label: Any = 1
) -> Definition:
    return _area(target, roc=False, layout="ovr", average=average, pos_label=pos_label)


# The areas of rankings that know nothing have closed forms.


def _effective_rows(target: Target) -> float:
    weights = target.weights
    return len(target) if weights is None else target.total**2 / (weights**2).sum()


def _shuffled_precision(share: Any, n: Any, ahead: Any = 0, hits: Any = 0) -> Any:
    """Return the expected precision at a positive among `n` rows in a random order.

    A `share` of them are positive. They follow `ahead` rows with `hits` positives.
    """
    others = divide(share * n - 1, n - 1, 0.0)
    harmonic = digamma(ahead + n + 1) - digamma(ahead + 1)
    return others + (hits + 1 - others * (ahead + 1)) * harmonic / n


def _chance_by_class(
    target: Target, columns: Any, area: Area, *, shuffled: bool
) -> Kernel:
    """Return the kernel of rows that are all tied, or `shuffled`, in each column."""
    n_rows = _effective_rows(target)

    def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
        share = true[columns] / total
        if area.roc:
            areas = np.where((share > 0) & (share < 1 - 1e-12), 0.5, np.nan)
        else:
            precision = _shuffled_precision(share, n_rows) if shuffled else share
            areas = np.where(share > 0, precision, area.empty)
        return area.average(areas, share)

    return Kernel((target.members,), finish)


def _chance_by_pair(target: Target) -> Kernel:
    """Return the kernel of one-vs-one ROC AUC, which needs two classes."""

    def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
        return np.where(np.count_nonzero(true, axis=0) > 1, 0.5, np.nan)

    return Kernel((target.members,), finish)


def _chance_micro_roc(target: Target, chances: np.ndarray) -> Kernel:
    """Return the kernel of claiming each class, with certainty, by these chances."""

    def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
        false = np.where(true < total * (1 - 1e-12), total - true, 0.0)
        hit, alarm = (divide(chances @ s, s.sum(axis=0), np.nan) for s in (true, false))
        return (1 + hit - alarm) / 2

    return Kernel((target.members,), finish)


def _chance_micro_precision(target: Target, chances: np.ndarray) -> Kernel:
    """Return the kernel of ranking classes by their chances, and rows at random.

    This beats the same chances as constant scores, whose ties count against them.
    """
    order = np.argsort(-chances)
    _, starts, widths = np.unique(
        -chances[order], return_index=True, return_counts=True
    )
    n_rows = _effective_rows(target)
    sizes, ahead = n_rows * widths[:, np.newaxis], n_rows * starts[:, np.newaxis]

    def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
        hits = np.add.reduceat(true[order], starts, axis=0) * (n_rows / total)
        earlier = np.cumsum(hits, axis=0) - hits
        precision = _shuffled_precision(hits / sizes, sizes, ahead, earlier)
        return divide((hits * precision).sum(axis=0), hits.sum(axis=0), np.nan)

    return Kernel((target.members,), finish)
