"""Responses that ignore the features, as fitted Dummy estimators with plain names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from ._classes import locate
from ._responses import METHODS, Guess, Responses, ask, repeat, with_decisions
from ._target import Target

_MAX_CONSTANTS = 20


class Trivial(NamedTuple):
    """A fitted baseline, with a name for it and one for the rule that chose it."""

    name: str
    rule: str
    dummy: DummyClassifier | DummyRegressor


def fit_dummy(dummy: Any, target: Target) -> Any:
    """Fit a Dummy estimator, which needs no features."""
    if target.y.ndim == 1:
        return _fit_to_shares(dummy, target, target.frequencies)
    X = np.empty((len(target), 0))
    return dummy.fit(X, target.decode(target.y), sample_weight=target.weights)


def _fit_to_shares(dummy: Any, target: Target, shares: np.ndarray) -> Any:
    X = np.empty((target.n_classes, 0))
    return dummy.fit(X, target.classes[0], sample_weight=shares)


def dummy_answers(dummy: Any, target: Target) -> Responses:
    """Return a fitted Dummy's answers on the rows of `target`, without drawing."""
    one_row = np.empty((1, 0))
    if getattr(dummy, "shuffles_", False):
        return {"predict": Guess((dummy.constant_.ravel(),), hedges=True)}
    if isinstance(dummy, DummyRegressor):
        answers = ask(dummy, one_row, ["predict"], target)
    elif dummy.strategy in ("stratified", "uniform"):
        return dict.fromkeys(METHODS, _as_guess(dummy, target))
    else:
        answers = ask(dummy, one_row, ["predict", "predict_proba"], target)
        answers = with_decisions(answers, np.asarray(answers["predict_proba"]), target)
    return resized(answers, len(target))


def resized(answers: Responses, n_rows: int) -> Responses:
    """Return a Dummy's answers for another number of rows."""
    return {
        method: answer if isinstance(answer, Guess) else repeat(answer[0], n_rows)
        for method, answer in answers.items()
    }


def _as_guess(dummy: DummyClassifier, target: Target) -> Guess:
    seen, priors = dummy.classes_, dummy.class_prior_
    if dummy.n_outputs_ == 1:
        seen, priors = [seen], [priors]
    uniform = dummy.strategy == "uniform"
    chances = tuple(np.zeros(len(classes)) for classes in target.classes)
    for out, labels, prior, classes in zip(
        chances, seen, priors, target.classes, strict=True
    ):
        out[locate("the baseline", labels, classes)] = (
            1 / len(prior) if uniform else prior
        )
    return Guess(chances, hedges=uniform)


def standard(target: Target, *, labels: bool) -> Trivial:
    """Return scikit-learn's default Dummy, as seen by a metric of `labels` or not."""
    if not target.classes:
        return mean(target)
    if not labels:
        return frequencies(target)
    if target.y.ndim == 1:
        return most_frequent(target)
    modes = [np.bincount(column, target.weights).argmax() for column in target.y.T]
    return always(target, np.array(modes), "most frequent labels")


def constant(target: Target, values: np.ndarray, rule: str) -> Trivial:
    """Return the regression baseline that always answers `values`."""
    dummy = DummyRegressor(strategy="constant", constant=values)
    dummy.fit(np.empty((1, 0)), target.decode(values[np.newaxis]))
    if len(values) > 1:
        return Trivial(f"{rule} of each output", rule, dummy)
    # Enough digits to tell constants apart on the scale of the targets.
    value, spread = float(values[0]), float(np.ptp(target.y[:1000]))
    digits = 4 + (int(np.log10(abs(value) / spread)) if abs(value) > spread > 0 else 0)
    return Trivial(f"{rule} = {float(f'{value:.{digits}g}'):.15g}", rule, dummy)


def mean(target: Target) -> Trivial:
    """Return the weighted mean, the best constant under any Bregman divergence."""
    return constant(
        target, np.average(target.y, axis=0, weights=target.weights), "mean"
    )


def quantile(target: Target, level: float = 0.5) -> Trivial:
    """Return the weighted quantile, the best constant under the pinball loss."""
    values = [weighted_quantile(y, target.weights, level) for y in target.y.T]
    rule = "median" if level == 0.5 else f"{100 * level:g}% quantile"
    return constant(target, np.array(values), rule)


def weighted_quantile(y: np.ndarray, weights: np.ndarray | None, level: float) -> float:
    """Return the quantile, halfway between two values where both minimise the loss."""
    if weights is None:
        return float(np.quantile(y, level, method="averaged_inverted_cdf"))
    y, weights = y[weights > 0], weights[weights > 0]
    order = np.argsort(y)
    below = np.cumsum(weights[order])
    ends = np.searchsorted(below, level * below[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    return float(y[order.take(ends, mode="clip")].mean())


def always(target: Target, codes: Any, rule: str = "best constant") -> Trivial:
    """Return the baseline that always answers one class, or one row of labels."""
    answer = target.decode(np.array([codes]))
    if target.y.ndim == 1:
        # A Dummy accepts a float or boolean constant only inside an array.
        dummy = DummyClassifier(strategy="constant", constant=answer)
        return Trivial(f"always {answer.tolist()[0]!r}", rule, fit_dummy(dummy, target))
    dummy = DummyClassifier(strategy="constant", constant=answer[0])
    dummy.fit(np.empty((1, 0)), answer)
    if target.kind != "multilabel":
        return Trivial(f"always {answer.tolist()[0]}", rule, dummy)
    chosen = np.flatnonzero(codes).tolist()
    words = {0: "no label", len(codes): "every label"}
    return Trivial(f"always {words.get(len(chosen), f'labels {chosen}')}", rule, dummy)


def most_frequent(target: Target) -> Trivial:
    """Return the most frequent class, or the most frequent whole row of labels."""
    if target.y.ndim == 1:
        return always(target, target.frequencies.argmax(), "most frequent class")
    rows, codes = np.unique(target.y, axis=0, return_inverse=True)
    row = rows[np.bincount(codes.ravel(), target.weights).argmax()]
    return always(target, row, "most frequent labels")


def frequencies(target: Target) -> Trivial:
    """Return the class frequencies, the best constant under any proper scoring rule."""
    dummy = fit_dummy(DummyClassifier(strategy="prior"), target)
    return Trivial("class frequencies", "class frequencies", dummy)


def probability(target: Target, chance: float) -> Trivial:
    """Return the baseline that gives the last of two classes this `chance`."""
    shares = np.array([1 - chance, chance])
    dummy = _fit_to_shares(DummyClassifier(strategy="prior"), target, shares)
    name = f"P({target.classes[0].tolist()[-1]!r}) = {chance:g}"
    return Trivial(name, "best constant", dummy)


def random_ranking(target: Target) -> Trivial:
    """Return the baseline that puts the rows in a random order."""
    if target.classes:
        dummy = fit_dummy(DummyClassifier(strategy="uniform", random_state=0), target)
    else:  # no DummyRegressor is random, so this is the mean with its ties broken
        dummy = mean(target).dummy
        dummy.shuffles_ = True
    return Trivial("random ranking", "random ranking", dummy)


def guess(target: Target, power: float) -> Trivial:
    """Return random guessing in proportion to the class frequencies to `power`."""
    dummy = DummyClassifier(strategy="stratified", random_state=0)
    if target.y.ndim == 1:
        _fit_to_shares(dummy, target, guess_chances(target, power))
    else:
        fit_dummy(
            dummy.set_params(strategy="stratified" if power else "uniform"), target
        )
    names = {0: "uniform random guess", 1: "random guess by class frequency"}
    name = names.get(power, f"random guess by class frequency^{power:g}")  # type: ignore[call-overload]
    return Trivial(name, "best random guess", dummy)


def guess_chances(target: Target, power: float) -> np.ndarray:
    """Return chances in proportion to the class frequencies to `power`."""
    shares = np.where(target.frequencies > 0, target.frequencies**power, 0)
    return shares / shares.sum()


def candidate_constants(target: Target) -> Iterator[Any]:
    """Yield the encoded labels worth trying as a constant, most frequent first."""
    if target.kind == "multi-output":
        yield target.encode("y", most_frequent(target).dummy.constant[np.newaxis])[0]
        return
    order = np.argsort(-target.frequencies, kind="stable")
    if target.y.ndim == 1:
        yield from order[:_MAX_CONSTANTS]
        yield from order[_MAX_CONSTANTS:][-1:]
        return
    ranks = np.argsort(order)
    sizes = np.r_[: _MAX_CONSTANTS + 1, np.geomspace(1, len(order), _MAX_CONSTANTS)]
    for size in np.unique(np.rint(sizes[sizes <= len(order)]))[::-1]:
        yield (ranks < size).astype(np.intp)
