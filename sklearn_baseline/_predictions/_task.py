"""What is to be compared, checked before any model is fitted."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._baselines._constants import Constants, fit_constants
from .._baselines._option import Baselines, read_baselines
from .._baselines._timeline import Timeline
from .._metrics._lookup import Metric, find_metrics
from .._metrics._row_values import with_row_values
from .._metrics._scaled import ScaledError
from .._metrics._scorers import unpack
from .._utils._inputs import count_rows, take_rows
from .._utils._layers import is_frozen, layers
from .._utils._options import Options
from .._utils._wrapper import routing_enabled
from ._data import Data, classifies, read_data
from ._periods import History, Periods, make_timeline, read_periods
from ._segments import read_segments


@dataclass(frozen=True, eq=False)
class Task:
    """The rows, metrics, baselines and options of one comparison, all checked."""

    data: Data
    metrics: Sequence[Metric]
    baselines: Baselines
    options: Options
    periods: Periods | None = None
    history: History | None = None
    segments: Mapping[str, np.ndarray] = field(default_factory=dict)
    trained_in_order: bool = False

    @property
    def scaled_errors(self) -> list[ScaledError]:
        """The metrics that need each series' training rows."""
        return [m.scorer for m in self.metrics if isinstance(m.scorer, ScaledError)]

    @property
    def ordered(self) -> bool:
        """Whether the arguments declare the rows to be in time."""
        declared = self.options.wants_blocks or self.trained_in_order
        return bool(
            declared or self.periods or self.baselines.lagged or self.scaled_errors
        )

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in time, should they be ordered."""
        return make_timeline(self.data, self.periods, self.history)

    def fit_constants(
        self, rows: np.ndarray | None = None, *, ordered: bool
    ) -> Constants:
        """Fit the Dummy baselines on these rows, or on all."""
        target, X = self.data.target, self.data.X
        if self.periods and ordered:
            rows = np.arange(len(target)) if rows is None else rows
            rows, ordered = in_time_order(self.timeline, rows)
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


def in_time_order(timeline: Timeline, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """Sort these rows, and return whether the last is the one latest value."""
    if timeline.is_panel:
        return rows, False
    rows = rows[np.argsort(timeline.periods[rows], kind="stable")]
    return rows, len(rows) < 2 or timeline.periods[rows[-2]] < timeline.periods[
        rows[-1]
    ]


def make_task(
    data: Data,
    scorers: Mapping[str, Any],
    baselines: Baselines,
    options: Options,
    pos_label: Any = None,
    *,
    periods: Any = None,
    segments: Any = None,
    history: History | None = None,
) -> Task:
    """Find the metrics, and refuse options that do not suit the data."""
    n_rows = len(data.target)
    periods = read_periods("periods", periods, n_rows)
    _check_resampling(options, data, periods)
    metrics = find_metrics(scorers, data.target, pos_label)
    metrics, target = with_row_values(
        metrics, data.target, data.X, data.y, data.metadata
    )
    data, metrics = replace(data, target=target), unpack(metrics, data.X, target)
    options.check_margins([metric.name for metric in metrics])
    segments = read_segments(segments, n_rows)
    task = Task(data, metrics, baselines, options, periods, history, segments)
    if baselines.lagged or task.scaled_errors:
        name = "LaggedTarget" if baselines.lagged else "ScaledError"
        if data.groups is not None and periods is None:
            raise ValueError(
                f"{name} cannot tell whether `groups` are separate series or periods. "
                "Pass each row's series as groups=, and its date as periods=."
            )
        task.timeline.require_single_rows(name)
    return task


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
    metadata, ours = _take_ours(metadata, everyone, count_rows(X))
    data = read_data(
        X, y, metadata, classify=classify, fitted=filter(is_frozen, everyone)
    )
    # A lagged baseline that was fitted elsewhere must not bring its history here.
    given = replace(
        given, lagged={key: clone(lag) for key, lag in given.lagged.items()}
    )
    return make_task(data, scorers, given, options, **ours)


def _take_ours(
    metadata: dict[str, Any], estimators: Sequence[Any], n_rows: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Take out periods and segments, but leave them for a model whose `fit` names them.

    Such a model alone gets a value that is not one for each row, as in ``periods=12``.
    """
    metadata, ours = dict(metadata), {}
    for name in ("periods", "segments"):
        value = metadata.pop(name, None)
        if value is None:
            continue
        named = any(
            has_fit_parameter(m, name)
            for e in estimators
            for m in layers(e, fitted=False)
        )
        if named or routing_enabled():
            metadata[name] = value
        if not named or (isinstance(value, Sized) and len(value) == n_rows):
            ours[name] = value
    return metadata, ours


def _check_resampling(options: Options, data: Data, periods: Periods | None) -> None:
    """Refuse a `resampling` that these data cannot give."""
    name, grouped = options.resampling, data.groups is not None
    if name == "groups" and not grouped:
        raise ValueError("resampling='groups' needs each row's group: pass groups=.")
    if grouped and (name == "buckets" or (options.wants_blocks and not periods)):
        raise ValueError(
            "Blocks and buckets would split the groups. Use resampling='groups' with "
            "no block_size; or for series over time, pass each row's date as periods=."
        )
    if name == "stratified" and data.target.y.ndim != 1:
        raise ValueError(
            f"resampling='stratified' needs one class for each row, but the target is "
            f"{data.target.kind}. Use resampling='rows'."
        )
    n, units = (
        (len(periods.values), "periods") if periods else (len(data.target), "rows")
    )
    if (options.block_size or 0) > n:
        raise ValueError(
            f"block_size={options.block_size} is longer than the {n} {units}. Use a "
            "shorter block, or leave block_size out."
        )
