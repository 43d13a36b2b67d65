"""What is to be compared, checked before any model is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._baselines._constants import Constants, fit_constants
from .._baselines._option import Baselines, read_baselines
from .._metrics._lookup import Metric, find_metrics
from .._metrics._scorers import unpack
from .._utils._inputs import take_rows
from .._utils._layers import is_frozen
from .._utils._options import Options
from ._data import Data, classifies, read_data


@dataclass(frozen=True, eq=False)
class Task:
    """The rows, metrics, baselines and options of one comparison, all checked."""

    data: Data
    metrics: Sequence[Metric]
    baselines: Baselines
    options: Options

    @property
    def ordered(self) -> bool:
        """Whether the options declare the rows to be in time order."""
        return self.options.wants_blocks or bool(self.baselines.lagged)

    def fit_constants(
        self, rows: np.ndarray | None = None, *, ordered: bool
    ) -> Constants:
        """Fit the Dummy baselines on these rows, or on all."""
        target, X = self.data.target, self.data.X
        if rows is not None:
            target = target.take(rows)
            if not target.total:
                raise ValueError(
                    "Every training row of a split has zero weight. Remove the rows "
                    "of zero weight, or use another cv."
                )
            # Only a plain callable can read X.
            X = (
                take_rows(X, rows)
                if any(m.parts is None for m in self.metrics)
                else None
            )
        return fit_constants(self.baselines, self.metrics, target, X, ordered=ordered)


def make_task(
    data: Data,
    scorers: Mapping[str, Any],
    baselines: Baselines,
    options: Options,
    pos_label: Any = None,
) -> Task:
    """Find the metrics, and refuse options that do not suit the data."""
    _check_resampling(options, data)
    if baselines.lagged and data.groups is not None:
        raise ValueError(
            "LaggedTarget cannot tell whether `groups` are separate series or periods. "
            "Lag the target yourself, and pass it to compare_predictions as "
            "baselines={'lagged': values}."
        )
    metrics = unpack(find_metrics(scorers, data.target, pos_label), data.X, data.target)
    options.check_margins([metric.name for metric in metrics])
    return Task(data, metrics, baselines, options)


def task_of_estimators(
    estimators: Sequence[Any],
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    *,
    scorers: Mapping[str, Any],
    baselines: Any,
    options: Options,
) -> Task:
    """Check everything that can be checked before an estimator is fitted."""
    classify = classifies(estimators)
    given = read_baselines(baselines, classify=classify)
    if given.stored:
        raise ValueError(
            f"The baselines {list(given.stored)} are stored predictions, which only "
            "compare_predictions takes. Here, pass estimators or Dummy strategies."
        )
    everyone = [*estimators, *given.models.values()]
    classifies(everyone)
    data = read_data(
        X, y, metadata, classify=classify, fitted=filter(is_frozen, everyone)
    )
    # A lagged baseline that was fitted elsewhere must not bring its history here.
    given = replace(
        given, lagged={key: clone(lag) for key, lag in given.lagged.items()}
    )
    return make_task(data, scorers, given, options)


def _check_resampling(options: Options, data: Data) -> None:
    """Refuse a `resampling` that these data cannot give."""
    name, grouped = options.resampling, data.groups is not None
    if name == "groups" and not grouped:
        raise ValueError("resampling='groups' needs each row's group: pass groups=.")
    if grouped and (name == "buckets" or options.wants_blocks):
        raise ValueError(
            "Blocks and buckets would split the groups. Use resampling='groups' with "
            "no block_size, or leave groups out."
        )
    if name == "stratified" and data.target.y.ndim != 1:
        raise ValueError(
            f"resampling='stratified' needs one class for each row, but the target is "
            f"{data.target.kind}. Use resampling='rows'."
        )
    if (options.block_size or 0) > len(data.target):
        raise ValueError(
            f"block_size={options.block_size} is longer than the {len(data.target)} "
            "rows. Use a shorter block, or leave block_size out."
        )
