"""What the metrics of each class's hits and misses share: a kernel and a baseline.

Such a metric is a formula of three sums for each class: the diagonal of the confusion
matrix and its two margins. The classes by classes matrix itself is never built.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _tuning
from . import _trivial
from ._definition import Definition, Kind, RestsOn
from ._kernel import Kernel, KernelStatistic, Terms, subtract_or_zero
from ._responses import Guess, is_repeated, repeat
from ._tally import Tally
from ._target import Target
from ._trivial import Trivial

# Trivial baselines whose scores are this close are tied, and the first of them wins.
_TIED_WITHIN = 1e-6


class ClassCounts(NamedTuple):
    """The weight of three sets of rows, each as (classes or labels, resamples)."""

    hits: np.ndarray  # those of the class that are predicted to be of it
    true: np.ndarray  # all those of the class
    predicted: np.ndarray  # all those that are predicted to be of it


# Returns the (resamples,) values of a metric.
Formula: TypeAlias = Callable[[ClassCounts], np.ndarray]


def unlike_pairs(
    total: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Return ``total² - sum(first * second)``, for (classes, resamples) weights.

    That is the weight of the pairs of rows whose classes differ, if one row takes its
    class from the `first` labelling and the other from the `second`.
    """
    return subtract_or_zero(total**2, (first * second).sum(axis=0))


def define_from_counts(
    label: str,
    formula: Formula,
    *,
    best: float,
    worst: float,
    rests_on: RestsOn,
    chance: float | None = None,
    positive: int | None = None,
    among_predicted: int | None = None,
    pooled: bool = False,
    listed: np.ndarray | None = None,
) -> Definition:
    """Define a metric by its `formula`, with a trivial baseline found by search.

    `listed` holds the codes of the classes that the formula scores, if not all. The
    other arguments are fields of `Definition`.
    """
    metric = _CountMetric(formula, sign=np.sign(best - worst), listed=listed)
    return Definition(
        label=label,
        kind=Kind.COUNT,
        kernel=metric.kernel,
        guess_kernel=metric.guess_kernel,
        trivial=metric.trivial,
        best=best,
        worst=worst,
        reads="labels",
        rests_on=rests_on,
        chance=chance,
        positive=positive,
        among_predicted=among_predicted,
        pooled=pooled,
    )


class _GuessRule(NamedTuple):
    """A random guess to try: by the class frequencies of `source`, to `power`."""

    source: Target
    power: float
    suffix: str  # what its name says about the source


@dataclass(frozen=True, eq=False)
class _CountMetric:
    """The kernels and the best trivial baseline of one formula."""

    formula: Formula
    sign: float  # -1 if lower values are better, else 1
    listed: np.ndarray | None

    def kernel(self, target: Target, predicted: np.ndarray) -> Kernel:
        """Return the kernel whose three terms add up to the `ClassCounts`."""
        terms: tuple[Terms, ...]
        if target.y.ndim == 2:
            terms = (target.y * predicted, target.members, predicted)
        elif is_repeated(predicted):
            is_the_constant = np.arange(target.n_classes) == predicted[0]
            return self._kernel_of_chances(target, is_the_constant)
        else:
            hits = Tally(predicted, target.n_classes, values=predicted == target.y)
            terms = (hits, target.members, Tally(predicted, target.n_classes))
        return Kernel(terms, self._finish)

    def _finish(
        self,
        total: np.ndarray,
        hits: np.ndarray,
        true: np.ndarray,
        predicted: np.ndarray,
    ) -> np.ndarray:
        return self.formula(ClassCounts(hits, true, predicted))

    def guess_kernel(self, target: Target, guess: Guess) -> Kernel:
        """Return the kernel that applies the formula to a guess's expected counts."""
        return self._kernel_of_chances(target, guess.by_column)

    def _kernel_of_chances(self, target: Target, chances: np.ndarray) -> Kernel:
        """Return the kernel of predicting each class by these (classes,) chances.

        The predictions are independent of the rows, so the counts follow from the
        weights of the true classes alone.
        """
        chances = chances[:, np.newaxis]

        def finish(total: np.ndarray, true: np.ndarray) -> np.ndarray:
            expected = ClassCounts(
                hits=chances * true, true=true, predicted=chances * total
            )
            return self.formula(expected)

        return Kernel((target.members,), finish)

    def trivial(self, target: Target) -> Trivial:
        """Return the constant or the random guess that scores best on `target`.

        A constant wins a tie.
        """
        if target.y.ndim == 2:
            return best_constant_labels(target, self.kernel, self.sign)

        # Only the class frequencies matter, so one weighted row stands for each class.
        classes = Target(
            np.arange(target.n_classes), target.frequencies, target.classes
        )
        constants = []
        guesses = []
        for suffix, source in self._sources(target, classes).items():
            constants += list(_trivial.candidate_constants(source))
            guesses += [
                _GuessRule(source, power, suffix) for power in _tuning.GUESS_POWERS
            ]

        kernels = []
        for code in constants:
            kernels.append(self.kernel(classes, repeat(code, len(classes))))
        for rule in guesses:
            chances = _trivial.guess_chances(rule.source, rule.power)
            kernels.append(self._kernel_of_chances(classes, chances))

        winner = _first_best(kernels, classes, self.sign)
        if winner < len(constants):
            return _trivial.always(target, constants[winner])
        rule = guesses[winner - len(constants)]
        guess = _trivial.guess(rule.source, rule.power)
        return guess._replace(name=guess.name + rule.suffix)

    def _sources(self, target: Target, classes: Target) -> dict[str, Target]:
        """Return the targets whose frequencies suggest baselines, by a name's suffix.

        Where only some classes are scored, it can pay to predict none but those.
        """
        sources = {"": target}
        if self.listed is not None:
            shares = target.frequencies * np.isin(classes.y, self.listed)
            if shares.any():
                sources[" among the listed classes"] = replace(classes, weights=shares)
        return sources


def best_constant_labels(
    target: Target, kernel: Callable[[Target, np.ndarray], Kernel], sign: float = 1.0
) -> Trivial:
    """Return the set of the most frequent labels that scores best, by `kernel`."""
    constants = list(_trivial.candidate_constants(target))
    kernels = [kernel(target, repeat(codes, len(target))) for codes in constants]
    return _trivial.always(target, constants[_first_best(kernels, target, sign)])


def _first_best(kernels: Sequence[Kernel], target: Target, sign: float) -> int:
    """Return the position of the first kernel that has the best score on `target`."""
    # With all the rows in one unit, the resample that draws it once is the sample.
    one_unit = np.zeros(len(target), dtype=np.intp)
    statistic = KernelStatistic(kernels, len(target), target.weights, one_unit)
    values = statistic(np.ones((1, 1)))[1:, 0]  # the first row is the total weight

    scores = np.nan_to_num(sign * values, nan=-np.inf)
    is_best = scores >= scores.max() - _TIED_WITHIN
    return int(np.argmax(is_best))
