"""Reading the `baselines` option, and answering with those that ignore the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._baselines._lagged import LaggedTarget, check_lag
from .._metrics import _trivial
from .._metrics._answers import with_certainty
from .._metrics._lookup import Metric
from .._metrics._search import trivial_baselines
from .._metrics._stand_in import Replay
from .._metrics._target import Target
from .._metrics._trivial import Trivial, dummy_answers, fit_dummy
from .._utils._layers import innermost, of_type
from ._evaluation import Contender, Part

_STRATEGIES = {
    True: ("most_frequent", "prior", "stratified", "uniform"),
    False: ("mean", "median"),
}
_LAST = "last training value"


@dataclass(frozen=True)
class Baselines:
    """The baselines that were asked for, by what they need in order to answer."""

    auto: bool
    dummies: dict[str, Any]
    lagged: dict[str, LaggedTarget]
    models: dict[str, Any]  # these read X
    stored: dict[str, Any]  # these have answered already

    @property
    def names(self) -> set[str]:
        """The names that the user has given or implied."""
        return {*self.dummies, *self.lagged, *self.models, *self.stored}


def read_baselines(baselines: Any, *, classify: bool) -> Baselines:
    """Sort and name the entries of the `baselines` option."""
    if isinstance(baselines, Mapping):
        named = [(str(name), entry) for name, entry in baselines.items()]
    else:
        entries = baselines if isinstance(baselines, list | tuple) else [baselines]
        named = list(zip(distinct_names(entries), entries, strict=True))
    if not named:
        raise ValueError("baselines is empty. Pass 'auto', or at least one baseline.")
    auto = any(isinstance(entry, str) and entry == "auto" for _, entry in named)
    found = Baselines(auto, {}, {}, {}, {})
    dummy = DummyClassifier if classify else DummyRegressor
    for name, entry in named:
        if isinstance(entry, str):
            if entry in _STRATEGIES[classify]:
                found.dummies[name] = dummy(strategy=entry)
            elif entry != "auto":
                raise ValueError(
                    f"Unknown baseline {entry!r} in baselines. Use 'auto', one of "
                    f"{_STRATEGIES[classify]}, or an estimator such as "
                    f"{dummy.__name__}(strategy='constant', constant=...)."
                )
        elif isinstance(entry, LaggedTarget):
            check_lag(entry.lag)
            found.lagged[name] = entry
        elif type(entry) is dummy:
            found.dummies[name] = entry
        elif type(entry) in (DummyClassifier, DummyRegressor):
            raise ValueError(
                f"The baseline {name} cannot answer a "
                f"{'classification' if classify else 'regression'} target. Use "
                f"{dummy.__name__}."
            )
        elif hasattr(entry, "fit"):
            found.models[name] = entry
        elif isinstance(baselines, Mapping) and hasattr(entry, "__len__"):
            found.stored[name] = entry
        else:
            raise ValueError(
                f"baselines holds a {type(entry).__name__}. Use 'auto', a Dummy "
                "strategy, an estimator, or a list or dict of these; stored "
                "predictions need a name, as in baselines={'old': predictions}."
            )
    return found


def describe(entry: Any) -> str:
    """Return a short name for a model or a baseline."""
    entry = innermost(entry, of_type(Pipeline, FrozenEstimator))
    if isinstance(entry, str):
        return entry
    if isinstance(entry, LaggedTarget):
        return "previous value" if entry.lag == 1 else f"value {entry.lag} rows earlier"
    if isinstance(entry, DummyClassifier | DummyRegressor):
        values = {
            "constant": entry.constant,
            "quantile": getattr(entry, "quantile", None),
        }
        value = values.get(entry.strategy)
        detail = "" if value is None else f" {np.asarray(value).tolist()!r}"
        return f"{type(entry).__name__}({entry.strategy}{detail})"
    return type(entry).__name__


def distinct_names(entries: Sequence[Any]) -> list[str]:
    """Name each entry, numbering those that would share a name."""
    names = [describe(entry) for entry in entries]
    return [
        name if names.count(name) == 1 else f"{name} #{names[: i + 1].count(name)}"
        for i, name in enumerate(names)
    ]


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

    return {
        m.name: [
            *map(own_name, trivial_baselines(m, target, X)),
            *shared,
            *map(own_name, latest),
        ]
        for m in metrics
    }


def with_best_for(
    constants: Mapping[str, Sequence[Trivial]],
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
        if not (
            best.name.startswith("always") and best.name in (k.name for k in known)
        ):
            known.append(best._replace(name=f"{best.name} ({qualifier})"))
    return joined


def constant_contenders(
    fits: Sequence[Mapping[str, Sequence[Trivial]]],
    parts: Sequence[Part],
    given: Baselines,
) -> dict[str, list[Contender]]:
    """Return each metric's Dummy contenders, from one fit or from one for each part."""
    contenders: dict[str, list[Contender]] = {}
    by_name: dict[str, Contender] = {}
    for metric in fits[0]:
        own: dict[str, Contender] = {}
        for versions in zip(*(fit[metric] for fit in fits), strict=True):
            name, rule, _ = versions[0]
            if any(version.rule != rule for version in versions):
                rule = "best trivial answer"
            if any(version.name != name for version in versions):
                name = f"{rule} of each training fold"
            # One name can stand for two choices only where the folds chose apart.
            if name not in by_name or len(fits) > 1:
                replays = _replays([version.dummy for version in versions], parts)
                by_name[name] = Contender(
                    name, replays, True, name not in given.dummies
                )
            own.setdefault(name, by_name[name])
        contenders[metric] = list(own.values())
    return contenders


def _replays(dummies: Sequence[Any], parts: Sequence[Part]) -> list[Replay]:
    rows = [dummy_answers(dummy, parts[0].target) for dummy in dummies]
    return [
        Replay(
            _trivial.resized(rows[i % len(rows)], len(part.rows)),
            dummies[i % len(rows)],
        )
        for i, part in enumerate(parts)
    ]


def lagged_contender(
    name: str,
    lagged: LaggedTarget,
    target: Target,
    parts: Sequence[Part],
    labels_only: bool,
) -> tuple[Contender, int]:
    """Return the contender, and the number of leading rows that it cannot answer."""
    history = target.y[:0]
    if hasattr(lagged, "history_"):
        history = target.encode("the training targets", lagged.history_)
    series, n_blind = np.concatenate([history, target.y]), lagged.lag - len(history)
    replays = []
    for part in parts:
        earlier = series[np.maximum(part.rows - n_blind, 0)]
        replays.append(
            Replay(
                {"predict": earlier} if labels_only else with_certainty(earlier, target)
            )
        )
    return Contender(name, replays), n_blind
