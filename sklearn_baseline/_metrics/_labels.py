"""Classification metrics of predicted labels, but for precision, recall and kappa."""

from functools import partial

import numpy as np

from . import _trivial
from ._confusion import ClassCounts, define_from_counts, unlike_pairs
from ._definition import Definition, Kind, require
from ._kernel import Kernel, divide, mean_of, subtract_or_zero
from ._registry import Compares, defines
from ._scorer_parts import function_of_scorer
from ._target import ONE_OUTPUT, ONE_OUTPUT_OR_MULTILABEL, Target

_ANY_CLASSES = (*ONE_OUTPUT_OR_MULTILABEL, "multi-output")


# Means over the rows


def _is_right(target: Target, predicted: np.ndarray) -> np.ndarray:
    """Return (rows,) whether every output of a row is predicted rightly."""
    matches = target.y == predicted
    return matches if matches.ndim == 1 else matches.all(axis=1)


@defines("accuracy_score", compares=Compares.CLASSES)
def _accuracy(target: Target) -> Definition:
    """Define the share of the rows whose prediction is right in every output.

    The terms say whether each row is right. A constant is right on the rows that equal
    it, so the best is the most frequent class, or row of labels.
    """
    require(target, "accuracy", _ANY_CLASSES)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        return mean_of(_is_right(target, predicted))

    return Definition(
        label="accuracy",
        kind=Kind.HIT_RATE,
        kernel=kernel,
        trivial=_trivial.most_frequent,
        best=1.0,
        worst=0.0,
        reads="labels",
    )


@defines("zero_one_loss", compares=Compares.CLASSES)
def _error_rate(target: Target) -> Definition:
    """Define one minus the accuracy, which has the same best constant.

    The terms say whether each row is wrong.
    """
    require(target, "error rate", _ANY_CLASSES)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        return mean_of(~_is_right(target, predicted))

    return Definition(
        label="error rate",
        kind=Kind.HIT_RATE,
        kernel=kernel,
        trivial=_trivial.most_frequent,
        best=0.0,
        worst=1.0,
        reads="labels",
    )


@defines("hamming_loss", compares=Compares.CLASSES)
def _hamming_loss(target: Target) -> Definition:
    """Define the mean over the outputs of their error rates.

    The terms are each row's share of wrong outputs. The outputs count separately, so
    the best constant is the most frequent class of each.
    """
    require(target, "error rate", _ANY_CLASSES)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        is_wrong = (target.y != predicted).reshape(len(target), -1)
        return mean_of(is_wrong.mean(axis=1))

    return Definition(
        label="Hamming loss",
        kind=Kind.MEAN,  # and no HIT_RATE, as a row can be partly right
        kernel=kernel,
        trivial=partial(_trivial.standard, labels=True),
        best=0.0,
        worst=1.0,
        reads="labels",
    )


# Functions of each class's counts. The terms of all these are the `ClassCounts`.


@defines("balanced_accuracy_score", compares=Compares.CLASSES)
def _balanced_accuracy(target: Target, adjusted: bool = False) -> Definition:
    """Define the mean recall, ``mean(hits / true)``, of the K classes that are present.

    The recalls of any constant or guess add up to one, so they all score ``1 / K``. If
    `adjusted`, the score is rescaled so that they score 0.
    """
    label = "adjusted balanced accuracy" if adjusted else "balanced accuracy"
    require(target, label, ONE_OUTPUT)

    def formula(counts: ClassCounts) -> np.ndarray:
        n_present = np.count_nonzero(counts.true, axis=0)
        recall_sum = divide(counts.hits, counts.true, 0.0).sum(axis=0)
        if adjusted:
            return divide(recall_sum - 1, n_present - 1, np.nan)
        return recall_sum / n_present

    n_classes = max(target.n_classes, 2)
    if adjusted:
        worst = 1 / (1 - n_classes)
        chance = 0.0
    else:
        worst = 0.0
        chance = 1 / n_classes
    return define_from_counts(
        label, formula, best=1.0, worst=worst, chance=chance, rests_on="classes"
    )


@defines("matthews_corrcoef", compares=Compares.CLASSES)
def _matthews_correlation(target: Target) -> Definition:
    """Define MCC, the correlation between the one-hot true and predicted classes.

    For a total weight n, and with sums over the classes, it is

        sum(n * hits - true * predicted)
        / sqrt((n² - sum(true²)) * (n² - sum(predicted²))).

    Every constant and every guess is uncorrelated with the classes, and scores 0.
    """
    require(target, "MCC", ONE_OUTPUT)

    def formula(counts: ClassCounts) -> np.ndarray:
        hits, true, predicted = counts
        total = true.sum(axis=0)
        covariance = (hits * total - true * predicted).sum(axis=0)
        true_variance = unlike_pairs(total, true, true)
        predicted_variance = unlike_pairs(total, predicted, predicted)
        return divide(covariance, np.sqrt(true_variance * predicted_variance), 0.0)

    return define_from_counts(
        "MCC", formula, best=1.0, worst=-1.0, chance=0.0, rests_on="errors"
    )


# The functions of the two likelihood ratios have no public name but their scorers'.


@defines(
    function_of_scorer("positive_likelihood_ratio"),
    compares=Compares.CLASSES,
    fixes_positive_class=True,
)
def _positive_likelihood_ratio(target: Target) -> Definition:
    """Define ``P(predicted positive | positive) / P(predicted positive | negative)``.

    A constant or a guess treats both classes alike, so they all score 1.
    """
    label = "positive likelihood ratio"
    require(target, label, ["binary"])

    def formula(counts: ClassCounts) -> np.ndarray:
        true_positives = counts.hits[1]
        false_positives = subtract_or_zero(counts.predicted[1], true_positives)
        return _likelihood_ratio(true_positives, false_positives, counts.true)

    return define_from_counts(
        label, formula, best=np.inf, worst=0.0, rests_on="classes", pooled=True
    )


@defines(
    function_of_scorer("neg_negative_likelihood_ratio"),
    compares=Compares.CLASSES,
    fixes_positive_class=True,
)
def _negative_likelihood_ratio(target: Target) -> Definition:
    """Define ``P(predicted negative | positive) / P(predicted negative | negative)``.

    A constant or a guess treats both classes alike, so they all score 1.
    """
    label = "negative likelihood ratio"
    require(target, label, ["binary"])

    def formula(counts: ClassCounts) -> np.ndarray:
        true_negatives = counts.hits[0]
        false_negatives = subtract_or_zero(counts.predicted[0], true_negatives)
        return _likelihood_ratio(false_negatives, true_negatives, counts.true)

    return define_from_counts(
        label, formula, best=0.0, worst=np.inf, rests_on="classes", pooled=True
    )


def _likelihood_ratio(
    among_positives: np.ndarray, among_negatives: np.ndarray, true: np.ndarray
) -> np.ndarray:
    """Return how much likelier a prediction is for a positive than for a negative.

    The first two arguments are the (resamples,) weight of the rows of each class that
    get the prediction. `true` is the (2, resamples) weight of all the rows of each.
    """
    n_negatives, n_positives = true
    # An infinite ratio is undefined. A prediction that is never made says nothing.
    if_no_negative_gets_it = np.where(among_positives > 0, np.nan, 1.0)
    ratio = divide(
        among_positives * n_negatives,
        among_negatives * n_positives,
        otherwise=if_no_negative_gets_it,
    )
    has_both_classes = true.all(axis=0)
    return np.where(has_both_classes, ratio, np.nan)
