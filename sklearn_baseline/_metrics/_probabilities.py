"""Classification metrics of each row's probabilities or class scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from .._utils._types import Label
from . import _trivial
from ._definition import Definition, Kind, NoKernel, require, require_all_labels
from ._kernel import CANCELLATION_TOLERANCE, Kernel, divide, mean_of
from ._registry import Compares, defines
from ._responses import per_label
from ._target import ONE_OUTPUT, ONE_OUTPUT_OR_MULTILABEL, Target
from ._trivial import Trivial


def _of_true_class(target: Target, scores: np.ndarray) -> np.ndarray:
    """Pick each row's score for its true class from (rows, classes) scores."""
    return np.take_along_axis(scores, target.y[:, np.newaxis], axis=1)[:, 0]


# Proper scoring rules


@defines("log_loss", compares=Compares.CLASSES)
def _log_loss(target: Target, labels: ArrayLike | None = None) -> Definition:
    """Define the log loss, ``mean(-log(probability of the true class))``.

    The terms are the rows' losses. It is a proper scoring rule, so the best constant is
    the class frequencies.

    For a multilabel target, scikit-learn adds up the losses of the labels that a row
    has, and of no others. To claim every label is then perfect.
    """
    require(target, "log loss", ONE_OUTPUT_OR_MULTILABEL)
    require_all_labels(target, labels)
    is_multilabel = target.y.ndim == 2
    return Definition(
        label="log loss",
        kind=Kind.MEAN,
        kernel=_log_loss_kernel,
        trivial=_every_label if is_multilabel else _trivial.frequencies,
        best=0.0,
        worst=np.inf,
        reads="probabilities",
    )


def _log_loss_kernel(target: Target, proba: np.ndarray) -> Kernel:
    # scikit-learn keeps probabilities off 0 and 1, by the precision of their own type.
    eps = np.finfo(np.result_type(proba, 1.0)).eps
    if target.y.ndim == 2:
        logs = np.log(np.maximum(per_label(proba, target), eps), dtype=float)
        losses = -np.einsum("ij,ij->i", target.y, logs)
        return mean_of(losses, unbounded=True)

    if target.n_classes == 2:
        # A scorer sees only the positive class's column.
        of_true_class = np.where(target.y, proba[:, 1], 1 - proba[:, 1])
    else:
        of_true_class = _of_true_class(target, proba)
    losses = -np.log(np.clip(of_true_class, eps, 1 - eps), dtype=float)
    return mean_of(losses, unbounded=True)


def _every_label(target: Target) -> Trivial:
    n_labels = target.y.shape[1]
    return _trivial.always(target, np.ones(n_labels, dtype=np.intp))


@defines("brier_score_loss", compares=Compares.CLASSES)
def _brier_score(
    target: Target,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> Definition:
    """Define the Brier score, ``mean(sum((indicator - probability)²))``.

    The sum is over the classes or labels, and by default it is halved if there are only
    two. The terms are the rows' sums. It is a proper scoring rule, so the best constant
    is the class frequencies.
    """
    require(target, "Brier score", ONE_OUTPUT_OR_MULTILABEL)
    require_all_labels(target, labels)
    n_columns = len(target.frequencies)
    if scale_by_half == "auto":
        scale_by_half = n_columns <= 2
    scale = 0.5 if scale_by_half else 1.0

    def kernel(target: Target, proba: np.ndarray) -> Kernel:
        if target.kind == "binary":
            # The errors of the two classes are equal and opposite.
            positive = target.position(pos_label)
            errors = (target.y == positive) - proba[:, positive]
            return mean_of(2 * scale * errors**2)
        if target.y.ndim == 2:
            errors = target.y - per_label(proba, target)
            return mean_of(scale * np.einsum("ij,ij->i", errors, errors))
        # Expanding the square needs no (rows, classes) indicator.
        sum_of_squares = np.einsum("ij,ij->i", proba, proba, dtype=float)
        losses = sum_of_squares - 2.0 * _of_true_class(target, proba) + 1
        return mean_of(scale * losses)

    # To be sure of a wrong class is to err by one in two columns. Labels can all err.
    most_wrong_columns = n_columns if target.y.ndim == 2 else 2
    return Definition(
        label="Brier score",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_trivial.frequencies,
        best=0.0,
        worst=scale * most_wrong_columns,
        reads="probabilities",
    )


# The share of their loss that a model removes


@defines("d2_log_loss_score", compares=Compares.CLASSES)
def _d2_log_loss(target: Target, labels: ArrayLike | None = None) -> Definition:
    """Define ``1 - log loss / sum(-p log p)``, for the class frequencies p.

    The denominator, their entropy, is the log loss of predicting those frequencies.
    """
    return _define_d2(_log_loss(target, labels), null_loss=lambda p: -xlogy(p, p))


@defines("d2_brier_score", compares=Compares.CLASSES)
def _d2_brier_score(
    target: Target, pos_label: Label | None = None, labels: ArrayLike | None = None
) -> Definition:
    """Define ``1 - Brier score / sum(p (1 - p))``, for the class frequencies p.

    The denominator, their Gini impurity, is the Brier score of predicting those
    frequencies. Neither is halved.
    """
    brier_score = _brier_score(target, pos_label, labels, scale_by_half=False)
    return _define_d2(brier_score, null_loss=lambda p: p * (1 - p))


def _define_d2(
    loss: Definition, null_loss: Callable[[np.ndarray], np.ndarray]
) -> Definition:
    """Define the share of the class frequencies' `loss` that a model removes.

    ``null_loss(p)`` is what a class of frequency p adds to the frequencies' loss. The
    terms are the rows' losses and their classes, which give each resample its own
    frequencies. The score falls as the loss rises, so both have the same best constant.
    """

    def kernel(target: Target, proba: np.ndarray) -> Kernel:
        of_model = loss.kernel(target, proba)
        finish = partial(_finish_d2, null_loss=null_loss)
        return Kernel((*of_model.terms, target.members), finish, of_model.losses)

    return Definition(
        label=f"D² ({loss.label})",
        kind=Kind.EXPLAINED,
        kernel=kernel,
        trivial=loss.trivial,
        best=1.0,
        worst=-np.inf,
        reads="probabilities",
        rests_on="errors",
        pooled=True,
    )


def _finish_d2(
    total: np.ndarray,
    loss_sums: np.ndarray,
    class_weights: np.ndarray,
    *,
    null_loss: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    frequencies = class_weights / total
    # A resample of one class must have no null loss, whatever the rounding.
    frequencies = np.where(frequencies < 1 - CANCELLATION_TOLERANCE, frequencies, 1.0)
    mean_null_loss = null_loss(frequencies).sum(axis=0)
    return 1 - divide(loss_sums[0] / total, mean_null_loss, np.nan)


# The order of one row's class scores


@defines("top_k_accuracy_score", compares=Compares.CLASSES)
def _top_k_accuracy(
    target: Target, k: int = 2, labels: ArrayLike | None = None
) -> Definition:
    """Define the share of the rows whose true class is among their `k` best scored.

    The terms say whether each row's is. The best constant puts the `k` most frequent
    classes first, as the class frequencies do.
    """
    label = f"top-{k} accuracy"
    require(target, label, ONE_OUTPUT)
    require_all_labels(target, labels)
    if target.kind == "binary" and k == 1:
        raise NoKernel  # scikit-learn then picks a threshold by the range of the scores

    def kernel(target: Target, scores: np.ndarray) -> Kernel:
        if k >= target.n_classes:
            return mean_of(np.ones(len(target)))
        true_score = _of_true_class(target, scores)[:, np.newaxis]
        # Among equal scores, the later class ranks first.
        is_later = np.arange(target.n_classes) > target.y[:, np.newaxis]
        is_ahead = (scores > true_score) | ((scores == true_score) & is_later)
        return mean_of(np.count_nonzero(is_ahead, axis=1) < k)

    return Definition(
        label=label,
        kind=Kind.MEAN,  # and no HIT_RATE, as a hit is not a right `predict`
        kernel=kernel,
        trivial=_trivial.frequencies,
        best=1.0,
        worst=0.0,
        reads="scores",
    )
