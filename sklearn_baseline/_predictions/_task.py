"""What is to be compared, checked before any model is fitted."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from itertools import islice

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import get_tags

from .. import _tuning
from .._baselines._option import Baselines, read_baselines
from .._baselines._origins import Origins
from .._baselines._simple import SimpleModel, strategy_of
from .._baselines._timeline import Timeline
from .._metrics._definition import ErrorScale
from .._metrics._lookup import (
    Metric,
    find_metrics,
    levels_of,
    requested_metadata,
    with_curve_margins,
)
from .._metrics._row_values import with_row_values
from .._metrics._scorers import split_dict_scorers
from .._results._note import Note
from .._utils._inputs import check_length, has_entries, is_per_row
from .._utils._lags import read_lag
from .._utils._layers import components, is_frozen
from .._utils._options import Options
from .._utils._raw_table import as_table
from .._utils._routing import check_taken, fit_params, is_from_sklearn, is_taken
from .._utils._types import (
    BaselinesOption,
    CvOption,
    Estimator,
    Metadata,
    Scorer,
    UserData,
)
from .._utils._warn import brief
from ._cutoffs import read_origins
from ._data import Data, are_classifiers, read_data
from ._design import declares_time_order
from ._history import History, make_timeline
from ._periods import Periods, read_periods
from ._removal import Removal
from ._segments import numeric_segment_notes, read_segments
from ._slices import BinnedColumn, read_slices


@dataclass(frozen=True, eq=False)
class Task:
    """The rows, metrics, baselines and options of one comparison, all checked.

    Attributes
    ----------
    periods : Each row's place in time, if the user gave it.
    history : The training rows that come before those of `data`, if they are known.
    origins : With cutoffs, what was known at each. That includes the history.
    segments : The positions of each segment's rows, by name.
    slices : The columns to search for slices; None if there is to be no search.
    segment_notes : What is amiss with the columns that the segments came from.
    declares_order : Whether the arguments say that the rows are in time order. The
        `Design` has the last word, since forward splits say so too.
    removals : By name, the rivals that are the model without a feature.
    """

    data: Data
    metrics: Sequence[Metric]
    baselines: Baselines
    options: Options
    periods: Periods | None = None
    history: History | None = None
    origins: Origins | None = None
    segments: Mapping[str, np.ndarray] = field(default_factory=dict)
    slices: Sequence[BinnedColumn] | None = None
    segment_notes: Sequence[Note] = ()
    declares_order: bool = False
    removals: Mapping[str, Removal] = field(default_factory=dict)

    @property
    def error_scales(self) -> list[ErrorScale]:
        """The scales of the metrics that need each series' training rows."""
        scales = [metric.error_scale for metric in self.metrics]
        return [scale for scale in scales if scale is not None]

    @property
    def lags(self) -> list[int | timedelta]:
        """The lags of the lagged baselines."""
        return [read_lag(baseline.lag) for baseline in self.baselines.lagged.values()]

    @property
    def lags_and_seasons(self) -> list[int | timedelta]:
        """Every distance at which a baseline or a scale looks back."""
        return [*self.lags, *(scale.season for scale in self.error_scales)]

    @property
    def time_of_rows(self) -> np.ndarray:
        """(rows,) the rank of each row's period or, without periods, its position."""
        if self.periods is None:
            return np.arange(len(self.data.target))
        return self.periods.ranks

    @cached_property
    def timeline(self) -> Timeline:
        """Any history and then the data, in time. Only ordered rows need it."""
        if self.origins is not None:  # the history may then overlap the data
            return make_timeline(self.data, self.periods, history=None)
        return make_timeline(self.data, self.periods, self.history)

    def fit_params(self, estimator: Estimator) -> Metadata:
        """Return the keywords for this estimator's `fit`."""
        if isinstance(estimator, SimpleModel):  # it takes the rows as we have read them
            return {
                "sample_weight": self.data.target.weights,
                "groups": self.data.groups,
                "periods": self.time_of_rows if self.declares_order else None,
            }

        # What the comparison itself reads goes only to a `fit` that names it.
        only_if_named = []
        if self.periods is not None:
            only_if_named.append("periods")
        if self.segments:
            only_if_named.append("segments")
        if self.slices is not None:
            only_if_named.append("slices")
        params = fit_params(estimator, self.data.metadata, by_name=only_if_named)

        # Weights under an alias come unchecked, and a fold would get all of them.
        weights = params.get("sample_weight")
        for keyword, value in self.data.metadata.items():
            if value is weights and has_entries(value):
                check_length(keyword, value, len(self.data.target))
        return params


def make_task(
    data: Data,
    scorers: Mapping[str, Scorer],
    baselines: Baselines,
    options: Options,
    *,
    periods: UserData = None,
    cutoffs: UserData = None,
    segments: UserData = None,
    slices: UserData = None,
    history: History | None = None,
    model_is_ordered: bool = False,
) -> Task:
    """Find the metrics, and refuse options that do not suit the data.

    `model_is_ordered` says that the model was fitted on ordered rows, or that it holds
    a splitter for them.
    """
    n_rows = len(data.target)
    ranked_periods = read_periods("periods", periods, n_rows)
    _check_resampling(options, data, ranked_periods)
    _check_pos_label(options, data)

    metrics = find_metrics(scorers, data.target, options.pos_label)
    _check_baselines_have_quantiles(baselines, metrics)
    # Values that a scorer reads for each row travel with the target from here on.
    metrics, target = with_row_values(
        metrics, data.target, data.X, data.y, data.metadata
    )
    data = replace(data, target=target)
    # A scorer that returns a dict becomes a metric for each key.
    metrics = split_dict_scorers(metrics, data.X, target)
    options = with_curve_margins(options, metrics)
    options.check_margins([metric.name for metric in metrics])

    declares_order = declares_time_order(
        options,
        baselines,
        metrics,
        has_periods=ranked_periods is not None,
        model_is_ordered=model_is_ordered,
    )
    task = Task(
        data=data,
        metrics=metrics,
        baselines=baselines,
        options=options,
        periods=ranked_periods,
        history=history,
        origins=read_origins(cutoffs, data, ranked_periods, history),
        segments=read_segments(segments, n_rows),
        slices=read_slices(slices, n_rows),
        segment_notes=numeric_segment_notes(segments, n_rows),
        declares_order=declares_order,
    )
    if baselines.lagged:
        _check_can_look_back(task, "LaggedTarget")
    elif task.error_scales:
        _check_can_look_back(task, "ScaledError")
    return task


def _check_resampling(options: Options, data: Data, periods: Periods | None) -> None:
    """Refuse a `resampling` or a `block_size` that these data cannot give."""
    scheme = options.resampling
    has_groups = data.groups is not None
    if scheme == "groups" and not has_groups:
        raise ValueError("resampling='groups' needs each row's group: pass groups=.")
    has_blocks_of_rows = options.wants_blocks and periods is None
    if has_groups and (scheme == "buckets" or has_blocks_of_rows):
        raise ValueError(
            "Blocks and buckets would split the groups. Use resampling='groups' with "
            "no block_size; or for series over time, pass each row's date as periods=."
        )
    if scheme == "stratified" and data.target.y.ndim != 1:
        raise ValueError(
            "resampling='stratified' needs one class for each row, but the target is "
            f"{data.target.kind}. Use resampling='rows'."
        )

    if periods is None:
        units, n_units = "rows", len(data.target)
    else:
        units, n_units = "periods", len(periods.values)
    if options.block_size is not None and options.block_size > n_units:
        raise ValueError(
            f"block_size={options.block_size} is longer than the {n_units} {units}. "
            "Use a shorter block, or leave block_size out."
        )


def _check_pos_label(options: Options, data: Data) -> None:
    """Refuse a positive class where the target has no classes."""
    if options.pos_label is not None and not data.target.classes:
        raise ValueError(
            f"pos_label={brief(options.pos_label)} names a class, but this is a "
            "regression, which has none. Leave pos_label out, or use a classifier."
        )


def _check_baselines_have_quantiles(
    baselines: Baselines, metrics: Sequence[Metric]
) -> None:
    """Refuse a Dummy for several quantiles, as any spread at all would beat it."""
    if baselines.dummies and len(levels_of(metrics)) > 1:
        raise ValueError(
            f"The baselines {list(baselines.dummies)} give one value, but QuantileLoss "
            "needs one for each level. Use 'auto', which has the constant quantiles."
        )
    simple = [name for name, rival in baselines.models.items() if strategy_of(rival)]
    if simple and levels_of(metrics):
        raise ValueError(
            f"The baselines {simple} predict a mean, but QuantileLoss needs quantiles. "
            "Use 'auto', or pass an estimator of those quantiles as a baseline."
        )


def _check_can_look_back(task: Task, needed_by: str) -> None:
    """Refuse rows among which a series' earlier value would be ambiguous."""
    if task.origins is not None:  # each value is known once
        return
    if task.data.groups is not None and task.periods is None:
        raise ValueError(
            f"{needed_by} cannot tell whether `groups` are separate series or periods. "
            "Pass each row's series as groups=, and its date as periods=."
        )
    task.timeline.require_single_rows(needed_by)
    for lag in task.lags_and_seasons:
        task.timeline.check_lag(lag)


def task_of_estimators(
    estimators: Sequence[Estimator],
    X: UserData,
    y: UserData,
    metadata: Metadata,
    *,
    scorers: Mapping[str, Scorer],
    baselines: BaselinesOption,
    options: Options,
    trained: Sequence[Estimator] = (),
    has_slices: bool = False,
) -> Task:
    """Check everything that can be checked before the `estimators` are fitted.

    The `trained` ones have been fitted on these rows already. `has_slices` says that
    the entry point has that argument, so that it is more than a model's keyword.
    """
    classify = are_classifiers([*estimators, *trained])
    requested = _read_baselines_to_fit(baselines, classify)
    to_fit = [*estimators, *requested.models.values()]
    are_classifiers([*to_fit, *trained])  # raises if a rival is of the other kind
    frozen = [estimator for estimator in to_fit if is_frozen(estimator)]
    data = read_data(X, y, metadata, classify=classify, fitted=frozen)
    if any(strategy_of(rival) for rival in requested.models.values()):
        _check_is_table(X, [*estimators, *trained])
    # The simple baselines take no keyword but those that the comparison has checked.
    to_fit = [each for each in to_fit if not isinstance(each, SimpleModel)]

    row_descriptions = {
        name: metadata.get(name)
        for name in ("periods", "segments")
        if _describes_rows(name, data, to_fit)
    }
    if has_slices and _is_to_search(data, to_fit):
        row_descriptions["slices"] = metadata.get("slices")
    # Weights, and any keyword that neither the comparison nor a scorer reads, are
    # meant for the estimators.
    read_elsewhere = {*row_descriptions, *requested_metadata(scorers)}
    read_elsewhere.discard("sample_weight")
    for_estimators = {
        name: value for name, value in metadata.items() if name not in read_elsewhere
    }
    check_taken(to_fit, for_estimators)

    return make_task(
        data,
        scorers,
        requested,
        options,
        periods=row_descriptions.get("periods"),
        segments=row_descriptions.get("segments"),
        slices=row_descriptions.get("slices"),
        model_is_ordered=holds_forward_splitter([*to_fit, *trained], data),
    )


def _check_is_table(X: UserData, models: Sequence[Estimator]) -> None:
    """Refuse, before any fit, an `X` that the simple baselines cannot read."""
    as_table(X)  # raises if it is none
    if any(get_tags(model).input_tags.pairwise for model in models):
        raise ValueError(
            "The simple baselines need X to be a table of features, but the model "
            "takes a precomputed kernel or distance matrix. Use other baselines."
        )


def _read_baselines_to_fit(baselines: BaselinesOption, classify: bool) -> Baselines:
    """Read the `baselines` option of a comparison that fits its own models."""
    requested = read_baselines(baselines, classify=classify)
    if requested.stored:
        raise ValueError(
            f"The baselines {list(requested.stored)} are stored predictions, which "
            "only compare_predictions and rank_predictions take. Here, pass "
            "estimators or the names of baselines."
        )
    # A lagged baseline that was fitted elsewhere must not bring its history here.
    lagged = {name: clone(baseline) for name, baseline in requested.lagged.items()}
    return replace(requested, lagged=lagged)


def _describes_rows(name: str, data: Data, estimators: Sequence[Estimator]) -> bool:
    """Return whether a keyword describes the rows, unlike a model's ``periods=12``."""
    value = data.metadata.get(name)
    if value is None:
        return True
    columns = value.values() if isinstance(value, Mapping) else [value]
    if all(is_per_row(column, len(data.target)) for column in columns):
        return True
    # If no model takes it, it is a faulty description, and is refused as one later.
    return not is_taken(estimators, name)


def _is_to_search(data: Data, estimators: Sequence[Estimator]) -> bool:
    """Return whether `slices` has columns to search, unlike a model's ``slices=4``."""
    slices = data.metadata.get("slices")
    if slices is None or not is_taken(estimators, "slices"):
        return True
    try:
        read_slices(slices, len(data.target))
    except ValueError:
        return False
    return True


def holds_forward_splitter(estimators: Sequence[Estimator], data: Data) -> bool:
    """Return whether an estimator holds a splitter, as a search does, for time series.

    That is one of the signs of order that `declares_time_order` weighs.
    """
    splitter_of_class = {}  # one of each class is enough to try
    for estimator in estimators:
        for part in components(estimator):
            if hasattr(part, "get_n_splits"):
                splitter_of_class[type(part)] = part
    return any(_goes_forward(splitter, data) for splitter in splitter_of_class.values())


def _goes_forward(splitter: CvOption, data: Data) -> bool:
    """Return whether a splitter makes several splits that train on earlier rows."""
    if is_from_sklearn(type(splitter)):
        return isinstance(splitter, TimeSeriesSplit)
    try:
        splits = deepcopy(splitter).split(data.X, data.y, data.metadata.get("groups"))
        is_forward = [
            np.max(train) < np.min(test)
            for train, test in islice(splits, _tuning.SPLITS_INSPECTED)
        ]
    except Exception:  # it may need X as an earlier step leaves it
        return isinstance(splitter, TimeSeriesSplit)
    return len(is_forward) > 1 and all(is_forward)
