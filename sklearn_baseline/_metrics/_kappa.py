"""Cohen's kappa, plain (Cohen, 1960) and weighted for ordered classes (Cohen, 1968)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _trivial
from ._confusion import ClassCounts, define_from_counts, unlike_pairs
from ._definition import Definition, Kind, NoKernel, require
from ._kernel import Kernel, divide
from ._registry import Compares, defines
from ._responses import Guess, is_repeated
from ._tally import Tally
from ._target import ONE_OUTPUT, Target
from ._trivial import Trivial


@defines("cohen_kappa_score", compares=Compares.CLASSES)
def _cohen_kappa(
    target: Target, labels: ArrayLike | None = None, weights: str | None = None
) -> Definition:
    """Define kappa, ``1 - disagreement / disagreement expected by chance``.

    The second is that of the same predictions in a random order. A constant or a guess
    has just that, so they all score 0.
    """
    if weights is not None:
        return _weighted_kappa(target, labels, weights)
    require(target, "kappa", ONE_OUTPUT)
    if labels is not None and (_places_in(labels, target) < 0).any():
        raise NoKernel

    def formula(counts: ClassCounts) -> np.ndarray:
        # Both are an error rate times the square of the total weight.
        total = counts.true.sum(axis=0)
        observed = total * (total - counts.hits.sum(axis=0))
        by_chance = unlike_pairs(total, counts.true, counts.predicted)
        return 1 - divide(observed, by_chance, np.nan)

    return define_from_counts(
        "kappa", formula, best=1.0, worst=-1.0, chance=0.0, rests_on="errors"
    )


def _places_in(labels: ArrayLike, target: Target) -> np.ndarray:
    """Return (classes,) each class's position in `labels`, or -1 if it has none."""
    if np.ndim(labels) != 1:
        raise NoKernel
    listed = np.asarray(labels).tolist()
    place_of = {label: place for place, label in enumerate(listed)}
    places = np.array([place_of.get(label, -1) for label in target.classes[0].tolist()])
    if len(place_of) < len(listed) or (places < 0).all():
        raise NoKernel  # the scorer says what is wrong with such labels
    return places


def _weighted_kappa(
    target: Target, labels: ArrayLike | None, weights: str
) -> Definition:
    """Define the kappa in which a mistake costs its distance, or the square of that."""
    # The scorer itself can score a regressor that rounds its predictions.
    if weights not in ("linear", "quadratic") or target.kind not in ONE_OUTPUT:
        raise NoKernel
    places = None if labels is None else _places_in(labels, target)
    kappa = _WeightedKappa(is_quadratic=weights == "quadratic", listed_places=places)
    return Definition(
        label=f"{weights} kappa",
        kind=Kind.COUNT,
        kernel=kappa.kernel,
        guess_kernel=kappa.guess_kernel,
        trivial=kappa.trivial,
        best=1.0,
        worst=-1.0,
        reads="labels",
        rests_on="errors",
        chance=0.0,
        may_be_reversed=True,
    )


@dataclass(frozen=True, eq=False)
class _WeightedKappa:
    """The kernels and the trivial baseline of a weighted kappa.

    As in scikit-learn, two classes are as far apart as their places in `labels`, and a
    row counts only if both its class and its prediction are listed. Without `labels`,
    the places are the ranks among the classes that a resample holds or predicts. So the
    neighbours of an absent class move closer, and a row's cost is not fixed.
    """

    is_quadratic: bool
    listed_places: np.ndarray | None  # (classes,), and -1 for a class that is left out

    def kernel(self, target: Target, predicted: np.ndarray) -> Kernel:
        """Return the kernel whose terms sum to the confusion matrix and its margins."""
        n_classes = target.n_classes
        if is_repeated(predicted):
            return self._kernel_of_chance(target, np.arange(n_classes) == predicted[0])

        is_listed = self._is_listed(target)
        is_counted = is_listed[target.y] & is_listed[predicted]
        # Only the cells that occur get a column, as there may be many classes.
        cells, cell_of_row = np.unique(
            target.y * n_classes + predicted, return_inverse=True
        )
        true_of_cell, predicted_of_cell = np.divmod(cells, n_classes)
        terms = (
            Tally(cell_of_row, len(cells), values=is_counted),
            Tally(target.y, n_classes, values=is_counted),
            Tally(predicted, n_classes, values=is_counted),
        )

        def finish(
            total: np.ndarray,
            by_cell: np.ndarray,
            by_true: np.ndarray,
            by_predicted: np.ndarray,
        ) -> np.ndarray:
            is_present = by_true + by_predicted > 0
            places = self._places(is_present)
            counted = by_true.sum(axis=0)

            distances = np.abs(places[true_of_cell] - places[predicted_of_cell])
            costs = distances**2 if self.is_quadratic else distances
            observed = (by_cell * costs).sum(axis=0) / counted

            mean_cost = _mean_squared_distance if self.is_quadratic else _mean_distance
            by_chance = mean_cost(places, by_true / counted, by_predicted / counted)
            can_disagree = is_present.sum(axis=0) > 1
            return np.where(can_disagree, 1 - observed / by_chance, np.nan)

        return Kernel(terms, finish)

    def guess_kernel(self, target: Target, guess: Guess) -> Kernel:
        """Return the kernel of a guess's expected counts."""
        return self._kernel_of_chance(target, guess.by_column > 0)

    def _kernel_of_chance(self, target: Target, is_predicted: np.ndarray) -> Kernel:
        """Return the kernel of predicting these (classes,) whatever the row.

        That scores exactly 0, unless no row counts or no disagreement is possible.
        """
        is_listed = self._is_listed(target)
        is_predicted = is_predicted[is_listed, np.newaxis]

        def finish(total: np.ndarray, by_true: np.ndarray) -> np.ndarray:
            is_true = by_true[is_listed] > 0
            has_rows = is_true.any(axis=0) & is_predicted.any()
            can_disagree = (is_true | is_predicted).sum(axis=0) > 1
            return np.where(has_rows & can_disagree, 0.0, np.nan)

        return Kernel((target.members,), finish)

    def trivial(self, target: Target) -> Trivial:
        """Return the most frequent of the listed classes. Any of them scores 0."""
        shares = np.where(self._is_listed(target), target.frequencies, -1)
        return _trivial.always(target, shares.argmax(), "most frequent class")

    def _is_listed(self, target: Target) -> np.ndarray:
        if self.listed_places is None:
            return np.ones(target.n_classes, dtype=bool)
        return self.listed_places >= 0

    def _places(self, is_present: np.ndarray) -> np.ndarray:
        """Return the place of each class, given its (classes, resamples) presence."""
        if self.listed_places is None:
            return is_present.cumsum(axis=0)
        return self.listed_places[:, np.newaxis]


# The mean cost between two independent places. The arguments are the places of the
# classes, and each side's (classes, resamples) shares of them.


def _mean_squared_distance(
    places: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Return the sum of the two variances and the squared difference of the means."""
    first_mean = (first * places).sum(axis=0)
    second_mean = (second * places).sum(axis=0)
    first_variance = (first * (places - first_mean) ** 2).sum(axis=0)
    second_variance = (second * (places - second_mean) ** 2).sum(axis=0)
    return first_variance + second_variance + (first_mean - second_mean) ** 2


def _mean_distance(
    places: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Return the sum of each step's length, times the chance that it parts the two."""
    order = np.argsort(places[:, 0], kind="stable")  # the same in every resample
    steps = np.diff(places[order], axis=0)
    first_below = first[order].cumsum(axis=0)[:-1]
    second_below = second[order].cumsum(axis=0)[:-1]
    parted = first_below * (1 - second_below) + second_below * (1 - first_below)
    return (steps * parted).sum(axis=0)
