"""The areas under the curves of baselines that know nothing about the rows.

They have closed forms in the weight of each class, so that is the only term of every
kernel here. A random ranking is scored by its expectation over all orders.
"""

import numpy as np
from scipy.special import digamma

from ._curves import Area
from ._kernel import WEIGHT_TOLERANCE, Kernel, divide
from ._target import Target


def chance_kernel(
    target: Target, area: Area, *, positive: int | None, shuffled: bool
) -> Kernel:
    """Return the kernel of a curve for each class, or for the `positive` one alone.

    The rows are in a random order if `shuffled`, and else all tied. Either way the ROC
    area is a half. The average precision of tied rows is the share of positives, and
    that of shuffled rows is a little more.
    """
    n_rows = _effective_rows(target)

    def finish(total: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        if positive is not None:
            class_weights = class_weights[[positive]]
        prevalence = class_weights / total

        is_defined = prevalence > 0
        if area.roc:
            is_defined &= prevalence < 1 - WEIGHT_TOLERANCE
            areas = np.full(prevalence.shape, 0.5)
        elif shuffled:
            areas = _shuffled_precision(prevalence, n_rows)
        else:
            areas = prevalence
        return area.average(np.where(is_defined, areas, area.if_undefined), prevalence)

    return Kernel((target.members,), finish)


def chance_one_vs_one_kernel(target: Target) -> Kernel:
    """Return the kernel of one-vs-one ROC AUC: a half, given two classes or more."""

    def finish(total: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        n_present = np.count_nonzero(class_weights, axis=0)
        return np.where(n_present > 1, 0.5, np.nan)

    return Kernel((target.members,), finish)


def chance_micro_roc_kernel(target: Target, chances: np.ndarray) -> Kernel:
    """Return the micro ROC AUC of claiming each class by these (classes,) chances.

    A guess scores each class 0 or 1, so its curve has one corner. The area is
    ``(1 + true positive rate - false positive rate) / 2``.
    """

    def finish(total: np.ndarray, positives: np.ndarray) -> np.ndarray:
        has_negatives = positives < total * (1 - WEIGHT_TOLERANCE)
        negatives = np.where(has_negatives, total - positives, 0.0)
        true_positive_rate = divide(chances @ positives, positives.sum(axis=0), np.nan)
        false_positive_rate = divide(chances @ negatives, negatives.sum(axis=0), np.nan)
        return (1 + true_positive_rate - false_positive_rate) / 2

    return Kernel((target.members,), finish)


def chance_micro_precision_kernel(target: Target, chances: np.ndarray) -> Kernel:
    """Return the micro average precision of ranking classes by (classes,) `chances`.

    A micro average ranks every pair of a row and a class. Classes with equal chances
    form a tier, and within a tier the pairs are in a random order. This beats the same
    chances as constant scores, whose ties count against them.
    """
    by_chance = np.argsort(-chances)
    _, tier_starts, classes_per_tier = np.unique(
        -chances[by_chance], return_index=True, return_counts=True
    )
    n_rows = _effective_rows(target)
    n_pairs = n_rows * classes_per_tier[:, np.newaxis]
    n_pairs_ahead = n_rows * tier_starts[:, np.newaxis]

    def finish(total: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        tier_weights = np.add.reduceat(class_weights[by_chance], tier_starts, axis=0)
        n_positives = tier_weights * (n_rows / total)
        n_positives_ahead = np.cumsum(n_positives, axis=0) - n_positives
        precision = _shuffled_precision(
            n_positives / n_pairs, n_pairs, n_pairs_ahead, n_positives_ahead
        )
        precision_sum = (n_positives * precision).sum(axis=0)
        return divide(precision_sum, n_positives.sum(axis=0), np.nan)

    return Kernel((target.members,), finish)


def _effective_rows(target: Target) -> float:
    """Return Kish's effective number of rows, ``sum(weights)² / sum(weights²)``."""
    if target.weights is None:
        return len(target)
    return target.total**2 / (target.weights**2).sum()


def _shuffled_precision(
    prevalence: np.ndarray,
    n: np.ndarray | float,
    n_ahead: np.ndarray | float = 0,
    n_positives_ahead: np.ndarray | float = 0,
) -> np.ndarray:
    """Return the expected precision at a positive among `n` rows in a random order.

    A share `prevalence` of them are positive. They all follow `n_ahead` other rows, of
    which `n_positives_ahead` are positive.

    The positive is equally likely to be at each place r from 1 to n. Each of the r - 1
    rows before it is positive with a chance q, so its expected precision there is

        (n_positives_ahead + 1 + q (r - 1)) / (n_ahead + r)
        = q + (n_positives_ahead + 1 - q (n_ahead + 1)) / (n_ahead + r).

    The mean of that over r needs only the harmonic sum of ``1 / (n_ahead + r)``.
    """
    q = divide(prevalence * n - 1, n - 1, 0.0)
    harmonic_sum = digamma(n_ahead + n + 1) - digamma(n_ahead + 1)
    return q + (n_positives_ahead + 1 - q * (n_ahead + 1)) * harmonic_sum / n
