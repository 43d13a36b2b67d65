"""Reading the `baselines` option, and naming models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._baselines._lagged import LaggedTarget
from .._metrics._scaled import check_lag
from .._utils._layers import innermost, of_type
from .._utils._warn import brief

_STRATEGIES = {
    True: ("most_frequent", "prior", "stratified", "uniform"),
    False: ("mean", "median"),
}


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
                    f"Unknown baseline {brief(entry)} in baselines. Use 'auto', one of "
                    f"{_STRATEGIES[classify]}, or an estimator such as "
                    f"{dummy.__name__}(strategy='constant', constant=...)."
                )
        elif isinstance(entry, LaggedTarget):
            check_lag("lag", entry.lag)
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


def describe(entry: Any, steps: str = "rows") -> str:
    """Return a short name for a model or a baseline."""
    entry = innermost(entry, of_type(Pipeline, FrozenEstimator))
    if isinstance(entry, str):
        return entry
    if isinstance(entry, LaggedTarget):
        return (
            "previous value" if entry.lag == 1 else f"value {entry.lag} {steps} earlier"
        )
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
