"""Baselines that ignore the features, as fitted Dummy estimators with plain names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.dummy import DummyClassifier, DummyRegressor

from .. import _tuning
from ._classes import locate
from ._kernel import WEIGHT_TOLERANCE
from ._levels import Levels
from ._responses import (
    METHODS,
    Guess,
    Responses,
    collect_responses,
    repeat,
    with_decisions,
)
from ._target import Target

# A constant's name shows it to this many digits on the scale of the target's range,
# which is judged from this many rows.
_NAME_DIGITS = 4
_ROWS_FOR_RANGE = 1000

Dummy: TypeAlias = DummyClassifier | DummyRegressor


class Trivial(NamedTuple):
    """A fitted trivial baseline."""

    name: str  # what it predicts, such as "median = 3.5"
    rule: str  # how it was chosen, such as "median", for where the folds chose apart
    dummy: Dummy


# Fitting a Dummy, and storing its responses


def _no_features(n_rows: int) -> np.ndarray:
    """Return an `X` for a Dummy, which reads nothing but its length."""
    return np.empty((n_rows, 0))


def fit_dummy(dummy: Dummy, target: Target) -> Dummy:
    """Fit `dummy` to the weighted target, in place, and return it."""
    if target.y.ndim == 1:
        return _fit_to_shares(dummy, target, target.frequencies)
    y = target.decode(target.y)
    dummy.fit(_no_features(len(target)), y, sample_weight=target.weights)
    if isinstance(dummy, DummyRegressor) and dummy.strategy != "constant":
        dummy.constant_ = exact_where_constant(target, dummy.constant_)
    return dummy


def _fit_to_shares(dummy: Dummy, target: Target, shares: np.ndarray) -> Dummy:
    """Fit `dummy` to one row of each class, weighted by these (classes,) shares."""
    X = _no_features(target.n_classes)
    return dummy.fit(X, target.classes[0], sample_weight=shares)


def dummy_responses(dummy: Dummy, target: Target) -> Responses:
    """Return a fitted Dummy's responses on the rows of `target`.

    Nothing is drawn: the response of a random Dummy is a `Guess`.
    """
    if getattr(dummy, "shuffles_", False):  # see `random_ranking`
        return {"predict": Guess((dummy.constant_.ravel(),), hedges=True)}
    if isinstance(dummy, DummyRegressor):
        # It has a value for each output, or for each level of a metric of quantiles.
        values = dummy.constant_[0].astype(float)
        return {"predict": repeat(values, len(target))}
    if dummy.strategy in ("stratified", "uniform"):
        return dict.fromkeys(METHODS, _as_guess(dummy, target))

    one_row = collect_responses(
        dummy, _no_features(1), ["predict", "predict_proba"], target
    )
    one_row = with_decisions(one_row, np.asarray(one_row["predict_proba"]), target)
    return resized(one_row, len(target))


def resized(responses: Responses, n_rows: int) -> Responses:
    """Return a Dummy's responses for another number of rows."""
    result: Responses = {}
    for method, response in responses.items():
        if isinstance(response, Guess):
            result[method] = response
        else:
            result[method] = repeat(response[0], n_rows)
    return result


def _as_guess(dummy: DummyClassifier, target: Target) -> Guess:
    """Return a random Dummy's chances of guessing each of the target's classes."""
    dummy_classes = dummy.classes_
    priors = dummy.class_prior_
    if dummy.n_outputs_ == 1:
        dummy_classes = [dummy_classes]
        priors = [priors]
    is_uniform = dummy.strategy == "uniform"

    chances_by_output = []
    for seen, prior, classes in zip(dummy_classes, priors, target.classes, strict=True):
        # A class that the Dummy has not seen is never guessed.
        chances = np.zeros(len(classes))
        codes = locate("the baseline", seen, classes)
        chances[codes] = 1 / len(prior) if is_uniform else prior
        chances_by_output.append(chances)
    # As in scikit-learn, only the uniform Dummy reports its chances as probabilities.
    return Guess(tuple(chances_by_output), hedges=is_uniform)


# For any target


def standard(target: Target, *, labels: bool) -> Trivial:
    """Return the baseline that predicts as scikit-learn's default Dummy does.

    `labels` says that the metric reads predicted labels, and not probabilities.
    """
    if not target.classes:
        return mean(target)
    if not labels:
        return frequencies(target)
    if target.y.ndim == 1:
        return most_frequent(target)
    modes = [np.bincount(codes, target.weights).argmax() for codes in target.y.T]
    return always(target, np.array(modes), "most frequent labels")


def random_ranking(target: Target) -> Trivial:
    """Return the baseline that puts the rows in a random order."""
    if target.classes:
        dummy = fit_dummy(DummyClassifier(strategy="uniform", random_state=0), target)
    else:
        # No DummyRegressor is random, so this is the mean with its ties broken.
        dummy = mean(target).dummy
        dummy.shuffles_ = True
    return Trivial("random ranking", "random ranking", dummy)


# For regression


def constant(target: Target, values: np.ndarray, rule: str) -> Trivial:
    """Return the baseline that always predicts these (outputs,) values."""
    dummy = DummyRegressor(strategy="constant", constant=values)
    dummy.fit(_no_features(1), target.decode(values[np.newaxis]))
    if len(values) > 1:
        return Trivial(f"{rule} of each output", rule, dummy)
    return Trivial(
        f"{rule} = {_format_constant(float(values[0]), target)}", rule, dummy
    )


def _format_constant(value: float, target: Target) -> str:
    """Write `value` with enough digits to tell constants apart on this target."""
    spread = float(np.ptp(target.y[:_ROWS_FOR_RANGE]))
    digits = _NAME_DIGITS
    if abs(value) > spread > 0:
        # The leading digits are the same for all the target's values.
        digits += int(np.log10(abs(value) / spread))
    rounded = float(f"{value:.{digits}g}")
    # Writing it again at full precision turns 1.235e+04 into 12350.
    return f"{rounded:.15g}"


def mean(target: Target) -> Trivial:
    """Return the weighted mean, the best constant under any Bregman divergence."""
    means = np.average(target.y, axis=0, weights=target.weights)
    return constant(target, exact_where_constant(target, means), "mean")


def exact_where_constant(target: Target, averages: np.ndarray) -> np.ndarray:
    """Return (outputs,) `averages`, with an output's own value if it never varies.

    The mean of many copies of 0.1 is not quite 0.1. That would leave a perfect baseline
    a loss of 1e-17, which no tolerance could tell from a real one on a tiny scale.
    """
    y = target.y if target.weights is None else target.y[target.weights > 0]
    return np.where((y == y[0]).all(axis=0), y[0], averages)


@dataclass(frozen=True)
class Quantile:
    """Fits the weighted quantile, the best constant under the pinball loss."""

    level: float

    def __call__(self, target: Target) -> Trivial:
        values = [weighted_quantile(y, target.weights, self.level) for y in target.y.T]
        rule = "median" if self.level == 0.5 else f"{100 * self.level:g}% quantile"
        return constant(target, np.array(values), rule)


median = Quantile(0.5)


@dataclass(frozen=True)
class Quantiles:
    """Fits one output's weighted quantiles, as a Dummy with a column for each level."""

    levels: Levels

    def __call__(self, target: Target) -> Trivial:
        y = target.y[:, 0]
        values = [weighted_quantile(y, target.weights, level) for level in self.levels]
        dummy = constant(target, np.array(values), "quantile").dummy
        return Trivial("constant quantiles", "constant quantiles", dummy)


def weighted_quantile(y: np.ndarray, weights: np.ndarray | None, level: float) -> float:
    """Return the least of the (rows,) values that has a share `level` at or below it.

    Where it has exactly that share, anything up to the next value minimises the pinball
    loss as well, and the result is halfway between the two.
    """
    if weights is None:
        return float(np.quantile(y, level, method="averaged_inverted_cdf"))

    has_weight = weights > 0
    y = y[has_weight]
    order = np.argsort(y)
    cumulative = np.cumsum(weights[has_weight][order])
    wanted = level * cumulative[-1]
    # These two find the same value, unless a cumulative weight is exactly as wanted.
    just_around = [wanted * (1 - WEIGHT_TOLERANCE), wanted * (1 + WEIGHT_TOLERANCE)]
    ranks = np.searchsorted(cumulative, just_around)
    return float(y[order.take(ranks, mode="clip")].mean())


# For classification


def always(target: Target, codes: ArrayLike, rule: str = "best constant") -> Trivial:
    """Return the baseline that always predicts one class, or one row of labels.

    `codes` is one row of `Target.y`.
    """
    one_row = target.decode(np.array([codes]))
    prediction = one_row.tolist()[0]
    if target.y.ndim == 1:
        # A Dummy accepts a float or boolean constant only inside an array.
        dummy = DummyClassifier(strategy="constant", constant=one_row)
        return Trivial(f"always {prediction!r}", rule, fit_dummy(dummy, target))

    dummy = DummyClassifier(strategy="constant", constant=one_row[0])
    dummy.fit(_no_features(1), one_row)
    if target.kind != "multilabel":
        return Trivial(f"always {prediction}", rule, dummy)

    claimed = np.flatnonzero(codes).tolist()
    if not claimed:
        name = "always no label"
    elif len(claimed) == len(prediction):
        name = "always every label"
    else:
        name = f"always labels {claimed}"
    return Trivial(name, rule, dummy)


def most_frequent(target: Target) -> Trivial:
    """Return the most frequent class, or the most frequent whole row of labels."""
    if target.y.ndim == 1:
        return always(target, target.frequencies.argmax(), "most frequent class")
    return always(target, _most_frequent_row(target), "most frequent labels")


def _most_frequent_row(target: Target) -> np.ndarray:
    """Return the (outputs,) codes that the greatest weight of rows has in common."""
    distinct_rows, which = np.unique(target.y, axis=0, return_inverse=True)
    return distinct_rows[np.bincount(which.ravel(), target.weights).argmax()]


def frequencies(target: Target) -> Trivial:
    """Return the class frequencies, the best constant under any proper scoring rule."""
    dummy = fit_dummy(DummyClassifier(strategy="prior"), target)
    return Trivial("class frequencies", "class frequencies", dummy)


def probability(target: Target, chance: float) -> Trivial:
    """Return the baseline that gives the last of two classes this `chance`."""
    shares = np.array([1 - chance, chance])
    dummy = _fit_to_shares(DummyClassifier(strategy="prior"), target, shares)
    last_class = target.classes[0].tolist()[-1]
    return Trivial(f"P({last_class!r}) = {chance:g}", "best constant", dummy)


def guess(target: Target, power: float) -> Trivial:
    """Return random guessing, in proportion to the class frequencies to `power`.

    For several outputs, `power` must be 0 or 1.
    """
    if target.y.ndim == 1:
        dummy = DummyClassifier(strategy="stratified", random_state=0)
        _fit_to_shares(dummy, target, guess_chances(target, power))
    else:
        strategy = "uniform" if power == 0 else "stratified"
        dummy = fit_dummy(DummyClassifier(strategy=strategy, random_state=0), target)

    if power == 0:
        name = "uniform random guess"
    elif power == 1:
        name = "random guess by class frequency"
    else:
        name = f"random guess by class frequency^{power:g}"
    return Trivial(name, "best random guess", dummy)


def guess_chances(target: Target, power: float) -> np.ndarray:
    """Return (classes,) chances in proportion to the class frequencies to `power`."""
    # An absent class is never guessed, though 0 ** 0 is 1.
    shares = np.where(target.frequencies > 0, target.frequencies**power, 0)
    return shares / shares.sum()


def candidate_constants(target: Target) -> Iterator[np.ndarray]:
    """Yield the predictions worth trying as a constant, each as a row of `Target.y`."""
    if target.kind == "multi-output":
        yield _most_frequent_row(target)
        return

    by_frequency = np.argsort(-target.frequencies, kind="stable")
    if target.y.ndim == 1:
        # The most frequent classes, in that order, and then the rarest.
        yield from by_frequency[: _tuning.MOST_CONSTANTS]
        if len(by_frequency) > _tuning.MOST_CONSTANTS:
            yield by_frequency[-1]
        return

    # Sets of the most frequent labels, the largest first: every small size, and a
    # geometric series of sizes up to all the labels.
    n_labels = len(by_frequency)
    small_sizes = np.arange(min(_tuning.MOST_CONSTANTS, n_labels) + 1)
    larger_sizes = np.geomspace(1, n_labels, _tuning.MOST_CONSTANTS)
    sizes = np.union1d(small_sizes, np.rint(larger_sizes))
    frequency_ranks = np.argsort(by_frequency)
    for size in sizes[::-1]:
        yield (frequency_ranks < size).astype(np.intp)
