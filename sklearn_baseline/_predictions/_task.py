"""What is to be compared, checked before any model is fitted."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

from .._baselines._constants import Constants, fit_constants
from .._baselines._option import Baselines, read_baselines
from .._baselines._timeline import Timeline
from .._metrics._definition import ErrorScale
from .._metrics._lookup import Metric, find_metrics, requested_metadata
from .._metrics._row_values import with_row_values
from .._metrics._scorers import unpack
from .._utils._inputs import is_per_row, take_rows
from .._utils._layers import components, is_frozen
from .._utils._options import Options
from .._utils._routing import check_taken, fit_params, is_stock, is_taken
from ._data import Data, classifies, read_data
from ._design import declares_time_order
from ._history import History, make_timeline
from ._periods import Periods, read_periods
from ._segments import read_segments

_OURS = ("periods", "segments")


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
    is_ordered: bool = False  # whether the arguments declare the rows to be in time

    @property
    def error_scales(self) -> list[ErrorScale]:
        """The scales of the metrics that need each series' training rows."""
        return [m.error_scale for m in self.metrics if m.error_scale is not None]

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in time, should they be ordered."""
        return make_timeline(self.data, self.periods, self.history)

    def fit_params(self, estimator: Any) -> dict[str, Any]:
        """Return the keywords for this estimator's `fit`."""
        ours = [name for name in _OURS if getattr(self, name)]
        return fit_params(estimator, self.data.metadata, by_name=ours)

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
    *,
    periods: Any = None,
    segments: Any = None,
    history: History | None = None,
    model_is_ordered: bool = False,
) -> Task:
    """Find the metrics, and refuse options that do not suit the data."""
    n_rows = len(data.target)
    periods = read_periods("periods", periods, n_rows)
    _check_resampling(options, data, periods)
    metrics = find_metrics(scorers, data.target, options.pos_label)
    metrics, target = with_row_values(
        metrics, data.target, data.X, data.y, data.metadata
    )
    data, metrics = replace(data, target=target), unpack(metrics, data.X, target)
    options.check_margins([metric.name for metric in metrics])
    segments = read_segments(segments, n_rows)
    is_ordered = declares_time_order(
        options,
        baselines,
        metrics,
        has_periods=periods is not None,
        model_is_ordered=model_is_ordered,
    )
    task = Task(
        data, metrics, baselines, options, periods, history, segments, is_ordered
    )
    if baselines.lagged or task.error_scales:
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
    trained: Sequence[Any] = (),
) -> Task:
    """Check everything that can be checked before the `estimators` are fitted.

    The `trained` ones have been fitted on these rows already.
    """
    classify = classifies([*estimators, *trained])
    given = read_baselines(baselines, classify=classify)
    if given.stored:
        raise ValueError(
            f"The baselines {list(given.stored)} are stored predictions, which only "
            "compare_predictions takes. Here, pass estimators or Dummy strategies."
        )
    to_fit = [*estimators, *given.models.values()]
    classifies([*to_fit, *trained])
    data = read_data(
        X, y, metadata, classify=classify, fitted=filter(is_frozen, to_fit)
    )
    ours = {name: metadata.get(name) for name in _OURS if _is_ours(name, data, to_fit)}
    elsewhere = {*ours, *requested_metadata(scorers)} - {"sample_weight"}
    check_taken(to_fit, {k: v for k, v in metadata.items() if k not in elsewhere})
    # A lagged baseline that was fitted elsewhere must not bring its history here.
    given = replace(
        given, lagged={key: clone(lag) for key, lag in given.lagged.items()}
    )
    model_is_ordered = splits_in_time([*to_fit, *trained], data)
    return make_task(
        data, scorers, given, options, model_is_ordered=model_is_ordered, **ours
    )


def _is_ours(name: str, data: Data, estimators: Sequence[Any]) -> bool:
    """Return whether a keyword describes the rows, unlike a model's ``periods=12``."""
    value = data.metadata.get(name)
    columns = value.values() if isinstance(value, Mapping) else [value]
    per_row = all(is_per_row(column, len(data.target)) for column in columns)
    return value is None or per_row or not is_taken(estimators, name)


def splits_in_time(estimators: Sequence[Any], data: Data) -> bool:
    """Return whether an estimator's own splitter says that the rows are in time."""
    parts = chain.from_iterable(map(components, estimators))
    splitters = {type(p): p for p in parts if hasattr(p, "get_n_splits")}.values()
    return any(_looks_forward(splitter, data) for splitter in splitters)


def _looks_forward(splitter: Any, data: Data) -> bool:
    if is_stock(type(splitter)):
        return isinstance(splitter, TimeSeriesSplit)
    try:
        splits = deepcopy(splitter).split(data.X, data.y, data.metadata.get("groups"))
        forward = [np.max(train) < np.min(test) for train, test in islice(splits, 5)]
    except Exception:  # it may need X as an earlier step leaves it
        return isinstance(splitter, TimeSeriesSplit)
    return len(forward) > 1 and all(forward)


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
