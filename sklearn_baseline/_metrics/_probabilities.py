"""Classification metrics of each row's probabilities or class scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from . import _trivial
from ._definition import (
    Definition,
    Kind,
    NoKernel,
    defines,
    require,
    require_all_labels,
)
from ._kernel import Kernel, divide, mean_of
from ._labels import ONE_OUTPUT
from ._responses import is_repeated, per_label
from ._target import Target


def _of_true_class(target: Target, scores: np.ndarray) -> np.ndarray:
    if is_repeated(scores):
        return scores[0][target.y]
    return np.take_along_axis(scores, target.y[:, np.newaxis], axis=1)[:, 0]


def _proper_loss(
    target: Target, label: str, kernel: Callable[..., Kernel], worst: float, labels: Any
) -> Definition:
    require(target, label, (*ONE_OUTPUT, "multilabel"))
    require_all_labels(target, labels)
    return Definition(
        label=label,
        kernel=kernel,
        trivial=_trivial.frequencies,
        best=0.0,
        worst=worst,
        kind=Kind.MEAN,
        reads="probabilities",
    )


@defines("log_loss")
def _log_loss(target: Target, labels: Any = None) -> Definition:
    def kernel(target: Target, proba: np.ndarray) -> Kernel:
        # The metric's own definition keeps probabilities off 0 and 1.
        eps = np.finfo(np.result_type(proba, 1.0)).eps
        if target.y.ndim == 2:
            chances = np.maximum(per_label(proba, target), eps)
            losses = -np.einsum("ij,ij->i", target.y, np.log(chances, dtype=float))
            return mean_of(losses, unbounded=True)
        if target.n_classes == 2:  # a scorer sees only the positive class's column
            chance = np.where(target.y, proba[:, 1], 1 - proba[:, 1])
        else:
            chance = _of_true_class(target, proba)
        chance = np.clip(chance, eps, 1 - eps)
        return mean_of(-np.log(chance, dtype=float), unbounded=True)

    def every_label(target: Target) -> _trivial.Trivial:
        return _trivial.always(target, np.ones(target.y.shape[1], dtype=np.intp))

    loss = _proper_loss(target, "log loss", kernel, np.inf, labels)
    # scikit-learn scores only the labels that a row has, so claiming all is perfect.
    return replace(loss, trivial=every_label) if target.y.ndim == 2 else loss


@defines("brier_score_loss")
def _brier(
    target: Target,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: Any = "auto",
) -> Definition:
    width = len(target.frequencies) if target.classes else 0
    halve = width < 3 if scale_by_half == "auto" else scale_by_half
    scale = 0.5 if halve else 1.0

    def kernel(target: Target, proba: np.ndarray) -> Kernel:
        if target.kind == "binary":
            positive = target.position(pos_label)
            return mean_of(
                2 * scale * ((target.y == positive) - proba[:, positive]) ** 2
            )
        if target.y.ndim == 2:
            errors = target.y - per_label(proba, target)
            return mean_of(scale * np.einsum("ij,ij->i", errors, errors))
        squares = np.einsum("ij,ij->i", proba, proba, dtype=float)
        return mean_of(scale * (squares - 2.0 * _of_true_class(target, proba) + 1))

    worst = scale * (width if target.y.ndim == 2 else 2)
    return _proper_loss(target, "Brier score", kernel, worst, labels)


def _explained(
    loss: Definition, null_loss: Callable[[np.ndarray], np.ndarray]
) -> Definition:
    """Define the share of the loss of the class frequencies that a model removes."""

    def kernel(target: Target, proba: np.ndarray) -> Kernel:
        def finish(total: np.ndarray, sums: np.ndarray, true: np.ndarray) -> np.ndarray:
            shares = true / total
            null = null_loss(np.where(shares < 1 - 1e-13, shares, 1.0)).sum(axis=0)
            return 1 - divide(sums[0] / total, null, np.nan)

        own = loss.kernel(target, proba)
        return Kernel((*own.terms, target.members), finish, own.losses)

    return replace(
        loss,
        label=f"D² ({loss.label})",
        kernel=kernel,
        best=1.0,
        worst=-np.inf,
        kind=Kind.EXPLAINED,
        rests_on="errors",
        pooled=True,
    )


@defines("d2_log_loss_score")
def _d2_log_loss(target: Target, labels: Any = None) -> Definition:
    return _explained(_log_loss(target, labels), lambda p: -xlogy(p, p))


@defines("d2_brier_score")
def _d2_brier(target: Target, pos_label: Any = None, labels: Any = None) -> Definition:
    return _explained(_brier(target, pos_label, labels, False), lambda p: p * (1 - p))


@defines("top_k_accuracy_score")
def _top_k(target: Target, k: int = 2, labels: Any = None) -> Definition:
    label = f"top-{k} accuracy"
    require(target, label, ONE_OUTPUT)
    require_all_labels(target, labels)
    if target.kind == "binary" and k == 1:
        raise NoKernel

    def kernel(target: Target, scores: np.ndarray) -> Kernel:
        if k >= target.n_classes:
            return mean_of(np.ones(len(target)))
        own = _of_true_class(target, scores)[:, np.newaxis]
        # Among equal scores, the later class ranks first.
        later = np.arange(target.n_classes) > target.y[:, np.newaxis]
        ahead = (scores > own) | ((scores == own) & later)
        return mean_of(np.count_nonzero(ahead, axis=1) < k)

    return Definition(
        label=label,
        kernel=kernel,
        trivial=_trivial.frequencies,
        best=1.0,
        worst=0.0,
        kind=Kind.MEAN,
        reads="scores",
    )
