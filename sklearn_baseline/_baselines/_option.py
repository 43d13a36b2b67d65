"""Reading the `baselines` option, and naming models and baselines."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._utils._lags import describe_lag, read_lag
from .._utils._layers import innermost, of_type
from .._utils._types import BaselinesOption, Estimator, UserData
from .._utils._warn import brief
from ._lagged import LaggedTarget
from ._simple import REPORT_NAMES, SimpleClassifier, SimpleModel, SimpleRegressor


class NamedBaseline(NamedTuple):
    """What builds a baseline's unfitted estimator; None for a target it cannot take."""

    classifier: Callable[[], Estimator] | None = None
    regressor: Callable[[], Estimator] | None = None


# The names that `baselines=` accepts besides "auto", "simple" and "recalibrated".
# What an entry builds is treated as if the user had passed it under that name: a Dummy
# is a trivial baseline, and any other estimator is a rival, fitted as the model is.
NAMED_BASELINES = {
    "most_frequent": NamedBaseline(
        classifier=lambda: DummyClassifier(strategy="most_frequent")
    ),
    "prior": NamedBaseline(classifier=lambda: DummyClassifier(strategy="prior")),
    "stratified": NamedBaseline(
        classifier=lambda: DummyClassifier(strategy="stratified")
    ),
    "uniform": NamedBaseline(classifier=lambda: DummyClassifier(strategy="uniform")),
    "mean": NamedBaseline(regressor=lambda: DummyRegressor(strategy="mean")),
    "median": NamedBaseline(regressor=lambda: DummyRegressor(strategy="median")),
    **{
        strategy: NamedBaseline(
            classifier=partial(SimpleClassifier, strategy),
            regressor=partial(SimpleRegressor, strategy),
        )
        for strategy in REPORT_NAMES
    },
}


@dataclass(frozen=True)
class Baselines:
    """The baselines that were asked for, by name, sorted by what they need."""

    auto: bool  # whether we are to add each metric's best trivial and naive ones
    dummies: dict[str, DummyClassifier | DummyRegressor]  # these read training targets
    lagged: dict[str, LaggedTarget]  # these read earlier targets
    models: dict[str, Estimator]  # rivals that read X
    stored: dict[str, UserData]  # rivals' predictions, which need nothing
    recalibrated: str | None = None  # the name of the model's own recalibration

    @property
    def names(self) -> set[str]:
        """The names that the user has given or implied."""
        names = {*self.dummies, *self.lagged, *self.models, *self.stored}
        if self.recalibrated is not None:
            names.add(self.recalibrated)
        return names


def read_baselines(baselines: BaselinesOption, *, classify: bool) -> Baselines:
    """Check, name and sort the entries of the `baselines` option.

    `classify` says whether the target holds classes, and not amounts.
    """
    named_entries = _name_entries(baselines)
    if not named_entries:
        raise ValueError("baselines is empty. Pass 'auto', or at least one baseline.")

    auto = False
    recalibrated = None
    dummies = {}
    lagged = {}
    models = {}
    stored = {}
    for name, entry in named_entries:
        if isinstance(entry, str):
            if entry == "auto":
                auto = True
                continue
            if entry == "recalibrated":
                _check_has_probabilities(classify=classify)
                recalibrated = name
                continue
            entry = _build_named(entry, classify=classify)

        if entry is None:
            raise ValueError(
                "None is not a baseline. For the default, pass baselines='auto'; "
                "otherwise pass a name such as 'median', an estimator, or a list or "
                "dict of these without None."
            )
        if isinstance(entry, type):
            raise TypeError(
                f"baselines holds the class {entry.__name__}, which is not an "
                f"estimator. Pass an instance, as in {entry.__name__}()."
            )
        if isinstance(entry, LaggedTarget):
            read_lag(entry.lag)  # raises if it is no lag
            lagged[name] = entry
        elif type(entry) in (DummyClassifier, DummyRegressor):  # a subclass may read X
            _check_dummy_suits_target(name, entry, classify=classify)
            dummies[name] = entry
        elif hasattr(entry, "fit"):
            models[name] = entry
        elif isinstance(baselines, Mapping) and hasattr(entry, "__len__"):
            stored[name] = entry
        else:
            raise ValueError(
                f"baselines holds a {type(entry).__name__}. Use 'auto', another "
                "name, an estimator, or a list or dict of these; stored "
                "predictions need a name, as in baselines={'old': predictions}."
            )
    return Baselines(auto, dummies, lagged, models, stored, recalibrated)


def _name_entries(baselines: BaselinesOption) -> list[tuple[str, BaselinesOption]]:
    """Return each entry with its name, from a dict, a list or a single baseline."""
    if isinstance(baselines, Mapping):
        names = [str(name) for name in baselines]
        entries = list(baselines.values())
    else:
        is_list = isinstance(baselines, list | tuple)
        entries = list(baselines) if is_list else [baselines]
        names = [describe(entry) for entry in entries]

    # "simple" stands for each of the simple baselines that is not listed by itself.
    listed = {entry for entry in entries if isinstance(entry, str)}
    named_entries = []
    for name, entry in zip(names, entries, strict=True):
        if isinstance(entry, str) and entry == "simple":
            implied = [strategy for strategy in REPORT_NAMES if strategy not in listed]
            named_entries += [(describe(strategy), strategy) for strategy in implied]
            listed.update(implied)
        else:
            named_entries.append((name, entry))
    distinct = number_repeats([name for name, _ in named_entries])
    return list(zip(distinct, [entry for _, entry in named_entries], strict=True))


def _build_named(name: str, *, classify: bool) -> Estimator:
    """Return a new estimator for one of the `NAMED_BASELINES`."""
    builders = {}
    for known_name, baseline in NAMED_BASELINES.items():
        builder = baseline.classifier if classify else baseline.regressor
        if builder is not None:
            builders[known_name] = builder

    if name not in builders:
        names = (*builders, "recalibrated") if classify else tuple(builders)
        dummy_class = DummyClassifier if classify else DummyRegressor
        raise ValueError(
            f"Unknown baseline {brief(name)} in baselines. Use 'auto', 'simple', "
            f"one of {names}, or an estimator such as "
            f"{dummy_class.__name__}(strategy='constant', constant=...)."
        )
    return builders[name]()


def _check_has_probabilities(*, classify: bool) -> None:
    if not classify:
        raise ValueError(
            "The baseline 'recalibrated' needs the probabilities of classes, but this "
            "is a regression. Use a classifier, or pass probabilities as y_score."
        )


def _check_dummy_suits_target(
    name: str, dummy: DummyClassifier | DummyRegressor, *, classify: bool
) -> None:
    needed_class = DummyClassifier if classify else DummyRegressor
    if not isinstance(dummy, needed_class):
        problem = "classification" if classify else "regression"
        raise ValueError(
            f"The baseline {name} cannot answer a {problem} target. Use "
            f"{needed_class.__name__}."
        )


def describe(entry: Estimator | str, steps: str = "rows") -> str:
    """Return a short name for a model or a baseline; a lag is counted in `steps`."""
    model = innermost(entry, of_type(Pipeline, FrozenEstimator))
    if isinstance(model, str):
        return REPORT_NAMES.get(model, model)
    if isinstance(model, SimpleModel):
        return describe(str(model.strategy))
    if isinstance(model, LaggedTarget):
        if read_lag(model.lag) == 1:
            return "previous value"
        return f"value {describe_lag(model.lag, steps)} earlier"
    if isinstance(model, DummyClassifier | DummyRegressor):
        return _describe_dummy(model)
    return type(model).__name__


def _describe_dummy(dummy: DummyClassifier | DummyRegressor) -> str:
    """Return a name such as "DummyRegressor(quantile 0.9)"."""
    parameter = None
    if dummy.strategy == "constant":
        parameter = dummy.constant
    elif dummy.strategy == "quantile":
        parameter = getattr(dummy, "quantile", None)  # a classifier has none

    class_name = type(dummy).__name__
    if parameter is None:
        return f"{class_name}({dummy.strategy})"
    without_numpy_types = np.asarray(parameter).tolist()
    return f"{class_name}({dummy.strategy} {without_numpy_types!r})"


def distinct_names(entries: Sequence[Estimator | str]) -> list[str]:
    """Name each model or baseline, numbering any that would share a name."""
    return number_repeats([describe(entry) for entry in entries])


def number_repeats(names: Sequence[str]) -> list[str]:
    """Number the names that occur more than once, as "Ridge #1" and "Ridge #2"."""
    totals = Counter(names)
    n_seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        n_seen[name] += 1
        if totals[name] == 1:
            numbered.append(name)
        else:
            numbered.append(f"{name} #{n_seen[name]}")
    return numbered
