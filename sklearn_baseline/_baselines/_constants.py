"""Fitting each metric's trivial baselines, and storing their answers on the folds."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from sklearn.base import clone

from .._metrics import _trivial
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Predictor, StoredResponses
from .._metrics._target import Fold, Target
from .._metrics._trivial import Trivial
from .._utils._types import UserData
from ._best_trivial import TrivialBaselines, trivial_baselines
from ._option import Baselines

# The trivial baselines that were fitted on one set of rows, by the name of the metric.
Constants: TypeAlias = Mapping[str, Sequence[Trivial]]

LAST_VALUE = "last training value"


def fit_constants(
    baselines: Baselines,
    metrics: Sequence[Metric],
    target: Target,
    X: UserData,
    *,
    add_last_value: bool,
) -> dict[str, list[Trivial]]:
    """Fit each metric's trivial baselines on these training targets.

    Every metric gets the user's Dummies. "auto" adds its best trivial answer, the
    standard Dummy and, with `add_last_value`, the last of the targets.

    A list may hold one baseline twice. That keeps each baseline at the same position
    whatever the rows, which is how `constant_predictors` matches them across folds.
    """
    requested = []
    for name, dummy in baselines.dummies.items():
        fitted_dummy = _trivial.fit_dummy(clone(dummy), target)
        requested.append(Trivial(name=name, rule=name, dummy=fitted_dummy))
    if not baselines.auto:
        return {metric.name: requested for metric in metrics}

    last_value = None
    if add_last_value:
        last_value = _with_free_name(_fit_last_value(target), baselines)

    constants = {}
    # Treating all or none is the same at any threshold, so each class is fitted once.
    policies_by_class: dict[int, TrivialBaselines] = {}
    for metric in metrics:
        if metric.decision is None:
            automatic = trivial_baselines(metric, target, X)
        else:
            positive = metric.decision.positive
            if positive not in policies_by_class:
                policies_by_class[positive] = trivial_baselines(metric, target, X)
            automatic = policies_by_class[positive]
        best = _with_free_name(automatic.best, baselines)
        standard = _with_free_name(automatic.standard, baselines)
        fitted = [best, standard, *requested]
        # Its quantiles would widen with the horizon, so `_naive.py` makes those.
        # As a decision, it would only repeat "treat all" or "treat none".
        if last_value is not None and not metric.levels and metric.decision is None:
            # The standard baseline is random only where no constant has a score. The
            # last value then has none either.
            fitted.append(standard if _is_random(standard, target) else last_value)
        constants[metric.name] = fitted
    return constants


def _fit_last_value(target: Target) -> Trivial:
    """Return the baseline that always answers the last target that has any weight."""
    last_row = -1 if target.weights is None else np.flatnonzero(target.weights)[-1]
    if target.classes:
        baseline = _trivial.always(target, target.y[last_row], LAST_VALUE)
    else:
        baseline = _trivial.constant(target, target.y[last_row], LAST_VALUE)
    return baseline._replace(name=LAST_VALUE)


def _with_free_name(automatic: Trivial, baselines: Baselines) -> Trivial:
    """Rename a baseline of "auto" if one of the user's `baselines` has its name."""
    if automatic.name in baselines.names:
        return automatic._replace(name=f"{automatic.name} (auto)")
    return automatic


def _is_random(baseline: Trivial, target: Target) -> bool:
    responses = _trivial.dummy_responses(baseline.dummy, target)
    return isinstance(responses["predict"], Guess)


def with_best_for(
    constants: Constants,
    metrics: Sequence[Metric],
    target: Target,
    X: UserData,
    qualifier: str,
) -> dict[str, list[Trivial]]:
    """Return these metrics' `constants`, plus the best trivial answer for `target`.

    This serves where the constants were fitted on rows so unlike the scored ones that a
    mere constant could beat them. The new one's name ends in the `qualifier`.
    """
    extended = {}
    for metric in metrics:
        fitted = list(constants[metric.name])
        best = trivial_baselines(metric, target, X).best
        if metric.decision is not None:
            best = metric.decision.best_policy(target)
        # Unlike "class frequencies", a name such as "always 1" says all about the
        # baseline, so another of that name would only repeat it.
        is_one_class = bool(target.classes) and best.dummy.strategy == "constant"
        name_is_taken = any(baseline.name == best.name for baseline in fitted)
        if not (is_one_class and name_is_taken):
            fitted.append(best._replace(name=f"{best.name} ({qualifier})"))
        extended[metric.name] = fitted
    return extended


def constant_predictors(
    fits: Sequence[Constants],
    folds: Sequence[Fold],
    given: Baselines,
    fitted_on: str = "of each training fold",
) -> dict[str, list[Predictor]]:
    """Return each metric's trivial baselines, with their answers on each fold.

    `fits` holds either one fit that serves all the folds, or one for each fold.
    `fitted_on` ends the name of a baseline whose fits differ.
    """
    predictors = {}
    # With one fit, a name stands for one baseline, so metrics can share its answers.
    # With several, "best constant of each training fold" may differ between metrics.
    shared: dict[str, Predictor] = {}
    for metric_name in fits[0]:
        by_name: dict[str, Predictor] = {}
        fitted_by_fold = [fit[metric_name] for fit in fits]
        # The baselines at one position are versions of one another, one from each fit.
        for versions in zip(*fitted_by_fold, strict=True):
            rule = _common_rule(versions)
            name = _common_name(versions, fitted_on)
            if name in by_name:
                continue
            if name in shared:
                by_name[name] = shared[name]
                continue
            by_name[name] = Predictor(
                name,
                _responses_on_folds(versions, folds),
                trivial=True,
                optional=name not in given.dummies,
                follows_time=rule == LAST_VALUE,
            )
        if len(fits) == 1:
            shared.update(by_name)
        predictors[metric_name] = list(by_name.values())
    return predictors


def _common_rule(versions: Sequence[Trivial]) -> str:
    """Return the rule that chose every version of a baseline, such as "median"."""
    rules = {version.rule for version in versions}
    return rules.pop() if len(rules) == 1 else "best trivial answer"


def _common_name(versions: Sequence[Trivial], fitted_on: str) -> str:
    """Return one name for a baseline whose versions may be named by their values."""
    names = {version.name for version in versions}
    if len(names) == 1:
        return names.pop()
    return f"{_common_rule(versions)} {fitted_on}"


def _responses_on_folds(
    versions: Sequence[Trivial], folds: Sequence[Fold]
) -> list[StoredResponses]:
    """Return a baseline's responses on each fold, from one version or from one each."""
    # A Dummy answers all rows alike, so each is asked once and its answer is resized.
    any_target = folds[0].target
    dummies = [version.dummy for version in versions]
    by_version = [_trivial.dummy_responses(dummy, any_target) for dummy in dummies]

    responses = []
    for position, fold in enumerate(folds):
        version = 0 if len(versions) == 1 else position
        resized = _trivial.resized(by_version[version], len(fold.rows))
        responses.append(StoredResponses(resized, dummies[version]))
    return responses
