"""Trivial baselines: the strongest is known for a kernel, and else searched for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import clone

from .._metrics import _trivial
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Predictor, StoredResponses
from .._metrics._row_values import scores_ties
from .._metrics._scorers import can_score, stored_score, tentative
from .._metrics._target import Fold, Target
from .._metrics._trivial import Trivial, dummy_answers, fit_dummy
from ._option import Baselines

Constants = Mapping[str, Sequence[Trivial]]  # for each metric

_LAST = "last training value"
_LEVELS = np.linspace(0, 1, 41)


def trivial_baselines(
    metric: Metric, target: Target, X: Any
) -> tuple[Trivial, Trivial]:
    """Return the best answer that ignores the features, and the standard Dummy."""
    labels = metric.parts is not None and metric.parts.methods == ("predict",)
    standard = _trivial.standard(target, labels=labels)
    if metric.definition:
        return metric.definition.trivial(target), standard
    if not can_score(metric, X, target):
        return standard, standard  # the search is left to the rows that are scored

    def stored(candidate: Trivial) -> StoredResponses:
        return StoredResponses(dummy_answers(candidate.dummy, target), candidate.dummy)

    def score(candidate: Trivial) -> float:
        value = tentative(stored_score, metric, stored(candidate), X, target)
        return -np.inf if np.isnan(value) else value

    def best_of(candidates: Sequence[Trivial]) -> Trivial:
        scores = np.array([score(candidate) for candidate in candidates])
        # The earlier, plainer candidate wins a tie.
        return candidates[int(np.argmax(np.isclose(scores, scores.max(), 1e-9, 0)))]

    if not any(scores_ties(metric, stored(own), X, target) for own in _tied(target)):
        best = _trivial.random_ranking(target)
        if np.isfinite(chance := score(best)):
            # A guess may do better, unless at a correlation or by the luck of ties.
            if target.classes and chance and score(standard) == -np.inf:
                best = best_of([best, _trivial.guess(target, 1)])
            return best, best
    if target.classes:
        return best_of([standard, *_classifiers(target, labels)]), standard
    return best_of([standard, *_regressors(metric.name, target, score)]), standard


def _tied(target: Target) -> Iterator[Trivial]:
    """Yield constants with so few digits that rounding cannot give them a variance."""
    if target.classes:
        if target.kind == "binary":
            yield _trivial.probability(target, 0.5)
        for codes in _trivial.candidate_constants(target):
            yield _trivial.always(target, codes)
        return
    for summary in (np.mean, np.min, np.max):
        digits, exponents = np.frexp(summary(target.y, axis=0))
        values = np.ldexp(digits.astype(np.float32).astype(float), exponents)
        yield _trivial.constant(target, values, "a constant")


def _classifiers(target: Target, labels: bool) -> Iterator[Trivial]:
    tried = list(_trivial.candidate_constants(target))
    for codes in tried:
        yield _trivial.always(target, codes)
    if target.y.ndim == 1:
        # Among many classes that are amounts or grades, a rare one can be the best.
        spread = np.searchsorted(np.cumsum(target.frequencies), _LEVELS[1:-1])
        for code in np.setdiff1d(spread, tried):
            yield _trivial.always(target, code)
    if not labels and target.kind == "binary":
        for chance in _LEVELS[1:-1]:
            yield _trivial.probability(target, chance)
    yield _trivial.guess(target, 1)
    yield _trivial.guess(target, 0)
    if not labels:
        yield _trivial.random_ranking(target)


def _regressors(
    name: str, target: Target, score: Callable[[Trivial], float]
) -> Iterator[Trivial]:
    def constant(values: np.ndarray) -> Trivial:
        return _trivial.constant(target, values, f"best constant for {name}")

    yield _trivial.quantile(target)
    y = target.y if target.weights is None else target.y[target.weights > 0]
    grid = np.unique(np.quantile(y, _LEVELS, axis=0), axis=0)
    best = int(np.argmax([score(constant(values)) for values in grid]))
    yield constant(grid[best])
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    with np.errstate(invalid="ignore"):
        refined = minimize_scalar(
            lambda t: -score(constant(low + t * (high - low))),
            bounds=(0, 1),
            method="bounded",
            options={"maxiter": 20},
        )
    yield constant(low + refined.x * (high - low))
    yield constant(np.zeros(y.shape[1]))


def fit_constants(
    baselines: Baselines,
    metrics: Sequence[Metric],
    target: Target,
    X: Any,
    *,
    ordered: bool,
) -> dict[str, list[Trivial]]:
    """Fit each metric's Dummy baselines on these training targets."""
    shared = [
        Trivial(name, name, fit_dummy(clone(dummy), target))
        for name, dummy in baselines.dummies.items()
    ]
    if not baselines.auto:
        return {metric.name: shared for metric in metrics}
    latest = []
    if ordered:
        last = -1 if target.weights is None else np.flatnonzero(target.weights)[-1]
        make = _trivial.always if target.classes else _trivial.constant
        latest.append(make(target, target.y[last], _LAST)._replace(name=_LAST))

    def own_name(found: Trivial) -> Trivial:
        taken = found.name in baselines.names
        return found._replace(name=f"{found.name} (auto)") if taken else found

    constants = {}
    for metric in metrics:
        best, standard = map(own_name, trivial_baselines(metric, target, X))
        # Where no constant has a score, the last value has none either.
        ends = [
            standard if _is_random(standard, target) else own_name(c) for c in latest
        ]
        constants[metric.name] = [best, standard, *shared, *ends]
    return constants


def _is_random(baseline: Trivial, target: Target) -> bool:
    return isinstance(dummy_answers(baseline.dummy, target)["predict"], Guess)


def with_best_for(
    constants: Constants,
    metrics: Sequence[Metric],
    target: Target,
    X: Any,
    qualifier: str,
) -> dict[str, list[Trivial]]:
    """Add each metric's best trivial answer for another `target`, where it is new."""
    joined = {}
    for metric in metrics:
        known = joined[metric.name] = list(constants[metric.name])
        best, _ = trivial_baselines(metric, target, X)
        # Unlike "class frequencies", the name of a constant class says all about it.
        one_class = target.classes and best.dummy.strategy == "constant"
        if not (one_class and best.name in (other.name for other in known)):
            known.append(best._replace(name=f"{best.name} ({qualifier})"))
    return joined


def constant_predictors(
    fits: Sequence[Constants],
    folds: Sequence[Fold],
    given: Baselines,
) -> dict[str, list[Predictor]]:
    """Return each metric's Dummy predictors, from one fit or from one for each fold."""
    predictors: dict[str, list[Predictor]] = {}
    by_name: dict[str, Predictor] = {}
    for metric in fits[0]:
        own: dict[str, Predictor] = {}
        for versions in zip(*(fit[metric] for fit in fits), strict=True):
            name, rule, _ = versions[0]
            if any(version.rule != rule for version in versions):
                rule = "best trivial answer"
            if any(version.name != name for version in versions):
                name = f"{rule} of each training fold"
            # One name can stand for two choices only where the folds chose apart.
            if name not in by_name or len(fits) > 1:
                responses = _responses([version.dummy for version in versions], folds)
                by_name[name] = Predictor(
                    name, responses, True, name not in given.dummies, rule == _LAST
                )
            own.setdefault(name, by_name[name])
        predictors[metric] = list(own.values())
    return predictors


def _responses(dummies: Sequence[Any], folds: Sequence[Fold]) -> list[StoredResponses]:
    rows = [dummy_answers(dummy, folds[0].target) for dummy in dummies]
    return [
        StoredResponses(
            _trivial.resized(rows[i % len(rows)], len(fold.rows)),
            dummies[i % len(rows)],
        )
        for i, fold in enumerate(folds)
    ]
