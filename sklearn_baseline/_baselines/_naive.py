"""The naive forecasts: a series' earlier values, its last one, and its own constant.

Each is a function that returns a `Forecast` for every split. Those that "auto" adds
are listed in `AUTO_FORECASTS`, so a new one is one function and one line there.

Reference: R. Hyndman and G. Athanasopoulos, Forecasting: Principles and Practice, third
edition, 2021, section 5.2.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor

from .. import _tuning
from .._metrics import _trivial
from .._metrics._kernel import KernelStatistic
from .._metrics._lookup import Metric
from .._metrics._quantile_loss import quantile_losses
from .._metrics._responses import (
    Predictor,
    Responses,
    StoredResponses,
    with_certainty,
    with_decisions,
)
from .._metrics._target import Split, Target
from .._utils._lags import Lag
from ._best_trivial import reads_only_predict
from ._constants import LAST_VALUE
from ._known_errors import Repeats, error_quantiles
from ._option import Baselines, describe
from ._timeline import Timeline

SERIES_CONSTANT = "each series' best constant"


@dataclass(frozen=True)
class Backtest:
    """The rows in time, and how they are split."""

    timeline: Timeline
    splits: Sequence[Split]  # as positions on the timeline
    forward: bool  # whether every split trains on the past and tests on the future

    @property
    def has_training_rows(self) -> bool:
        """Whether even the first split has any, which stored predictions may not."""
        return len(self.splits[0].train) > 0


class Forecast(NamedTuple):
    """A naive baseline's responses on the test rows of one split."""

    responses: Responses
    # (test rows,) false where the series has nothing to forecast from. The responses
    # there may be anything, and are overwritten with the overall constant.
    has_history: np.ndarray
    # For quantiles around a repeated value: that (test rows, 1) value, and the (test
    # rows,) that had too few known errors at their distance.
    repeated: np.ndarray | None = None
    lacks_errors: np.ndarray | None = None


# The forecasts


def _best_constants(metric: Metric, backtest: Backtest) -> list[Forecast] | None:
    """Forecast each series of a panel by the best constant for its training rows.

    Without training rows, the constants are fitted on the test rows.
    """
    timeline = backtest.timeline
    if not timeline.is_panel:
        return None
    # Fitted on a few of the rows that it is scored on, a constant all but repeats them.
    fewest_rows = _tuning.FEWEST_ROWS_PER_SERIES * timeline.n_series
    if not backtest.has_training_rows and len(timeline.periods) < fewest_rows:
        return None

    forecasts = []
    for train, test in backtest.splits:
        fitted_on = train if len(train) else test
        forecasts.append(_constant_of_each_series(metric, timeline, fitted_on, test))
    return forecasts


def _last_values(metric: Metric, backtest: Backtest) -> list[Forecast] | None:
    """Forecast each series of a panel by its last training value."""
    timeline = backtest.timeline
    if not (timeline.is_panel and backtest.forward and backtest.has_training_rows):
        return None
    if timeline.has_repeats:  # no one row is then the last
        return None

    return [
        _last_value_of_each_series(metric, timeline, split) for split in backtest.splits
    ]


def _last_value_quantiles(metric: Metric, backtest: Backtest) -> list[Forecast] | None:
    """Forecast the quantiles of a lone series around its last training value.

    For any other metric that value is a constant, which `_constants.py` fits.
    """
    timeline = backtest.timeline
    is_lone_series = timeline.series is None and not timeline.has_repeats
    has_past = any(len(split.train) for split in backtest.splits)
    if not (metric.levels and is_lone_series and backtest.forward and has_past):
        return None

    forecasts = []
    for split in backtest.splits:
        if len(split.train):
            forecast = _last_value_of_each_series(metric, timeline, split)
        else:  # a first stored fold, whose constants are all fitted on its own rows
            forecast = _constant_of_each_series(
                metric, timeline, split.test, split.test
            )
        forecasts.append(forecast)
    return forecasts


def _lagged_values(metric: Metric, backtest: Backtest, lag: Lag) -> list[Forecast]:
    """Forecast each row by its series' latest value `lag` or more before it."""
    timeline = backtest.timeline
    earlier_rows = timeline.earlier(lag)
    is_too_early = timeline.is_too_early(lag)
    forecasts = []
    for _, test in backtest.splits:
        sources = earlier_rows[test]
        repeats = Repeats(test, sources, last_known=sources, season=lag)
        forecast = repeat_targets(metric, timeline, repeats)
        # In the first steps no series has a history. Those rows are never scored, so
        # they need no constant in its place.
        has_history = forecast.has_history | is_too_early[test]
        forecasts.append(forecast._replace(has_history=has_history))
    return forecasts


# The naive forecasts that "auto" adds for ordered rows, by their names in reports.
# Each returns None if it does not suit the metric or the rows.
AUTO_FORECASTS: dict[str, Callable[[Metric, Backtest], list[Forecast] | None]] = {
    SERIES_CONSTANT: _best_constants,
    "each series' last training value": _last_values,
    LAST_VALUE: _last_value_quantiles,
}


# From forecasts to baselines


class NaiveBaselines(NamedTuple):
    """One metric's naive baselines."""

    predictors: list[Predictor]
    lacks_history: np.ndarray  # (rows,) where any of them gave the overall constant
    lacks_errors: np.ndarray  # (rows,) where any had too few errors for its quantiles


def naive_predictors(
    baselines: Baselines,
    metric: Metric,
    timeline: Timeline,
    splits: Sequence[Split],
    forward: bool,
) -> NaiveBaselines:
    """Return the naive forecasts that `baselines` asks for, as `metric` reads them.

    A row whose series has no history gets the best constant for all series together.
    """
    backtest = Backtest(timeline, splits, forward)
    forecasts_by_name = {}
    if baselines.auto:
        for name, make_forecasts in AUTO_FORECASTS.items():
            forecasts = make_forecasts(metric, backtest)
            if forecasts is not None:
                forecasts_by_name[name] = forecasts
    for name, lagged in baselines.lagged.items():
        forecasts_by_name[name] = _lagged_values(metric, backtest, lagged.lag)

    predictors = []
    lacks_history = np.zeros(len(timeline.periods), dtype=bool)
    lacks_errors = np.zeros_like(lacks_history)
    truths = [split.test for split in splits]
    for name, forecasts in forecasts_by_name.items():
        for forecast, (train, test) in zip(forecasts, splits, strict=True):
            if not forecast.has_history.all():
                _fill_with_overall_constant(forecast, metric, timeline, train)
                lacks_history[test[~forecast.has_history]] = True
            if forecast.lacks_errors is not None:
                lacks_errors[test[forecast.lacks_errors]] = True
        predictor = Predictor(
            name_in_reports(name, baselines, timeline),
            [StoredResponses(forecast.responses) for forecast in forecasts],
            optional=name not in baselines.lagged,
        )
        predictors.append(predictor)
        predictors += bare_value_if_better(
            predictor.name, forecasts, truths, metric, timeline
        )
    return NaiveBaselines(predictors, lacks_history, lacks_errors)


def bare_value_if_better(
    name: str,
    forecasts: Sequence[Forecast],
    truths: Sequence[np.ndarray],
    metric: Metric,
    timeline: Timeline,
) -> list[Predictor]:
    """Return the repeated value at every level, if it beats the quantiles around it.

    It can where few errors are known, or where all levels are near the median. A model
    that only copied that value would then win. `truths` are each forecast's rows.
    """
    if all(forecast.repeated is None for forecast in forecasts):
        return []
    responses = []
    lead = 0.0
    for forecast, rows in zip(forecasts, truths, strict=True):
        quantiles = np.asarray(forecast.responses["predict"])
        bare = quantiles
        if forecast.repeated is not None:
            has_history = forecast.has_history[:, np.newaxis]
            bare = np.where(has_history, forecast.repeated, quantiles)
        responses.append(StoredResponses({"predict": bare}))

        y = timeline.target.y[rows]
        lead += quantile_losses(y, quantiles, metric.levels).sum()
        lead -= quantile_losses(y, bare, metric.levels).sum()
    if lead <= 0:
        return []
    return [Predictor(f"{name}, at every level", responses, optional=True)]


def name_in_reports(name: str, baselines: Baselines, timeline: Timeline) -> str:
    """Return `name`; but a lag's default name says "periods" if the user gave some."""
    lagged = baselines.lagged.get(name)
    if lagged is None or timeline.labels is None:
        return name
    is_default_name = name == describe(lagged)
    return describe(lagged, steps="periods") if is_default_name else name


def _fill_with_overall_constant(
    forecast: Forecast, metric: Metric, timeline: Timeline, train: np.ndarray
) -> None:
    """Give the rows that lack a history the best constant for `train`."""
    if len(train) == 0:  # the first period is then the only past there is
        train = np.flatnonzero(timeline.periods == 0)
    past = timeline.target.take(train)
    if past.total == 0:  # these rows have no weight, and are there to be looked back at
        past = replace(past, weights=None)

    constant = _trivial.dummy_responses(best_dummy(metric, past), past)
    for method, response in forecast.responses.items():
        constant_answer = np.asarray(constant[method])[0]
        np.asarray(response)[~forecast.has_history] = constant_answer


# What the forecasts are made of


def repeat_targets(metric: Metric, timeline: Timeline, repeats: Repeats) -> Forecast:
    """Return the forecast that repeats earlier targets, as `metric` reads it."""
    values = timeline.target.y[repeats.sources]
    has_history = repeats.sources >= 0
    if metric.levels:
        offsets, lacks_errors = error_quantiles(timeline, repeats, metric.levels)
        return Forecast(
            {"predict": values + offsets}, has_history, values, lacks_errors
        )
    if reads_only_predict(metric):
        return Forecast({"predict": values}, has_history)
    return Forecast(with_certainty(values, timeline.target), has_history)


def _last_value_of_each_series(
    metric: Metric, timeline: Timeline, split: Split
) -> Forecast:
    """Answer each test row with the latest training value of its series."""
    last_row_of_series = timeline.latest(_rows_with_weight(timeline, split.train))
    sources = last_row_of_series[timeline.series_codes[split.test]]
    repeats = Repeats(split.test, sources, last_known=sources)
    return repeat_targets(metric, timeline, repeats)


def _rows_with_weight(timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    weights = timeline.target.weights
    return rows if weights is None else rows[weights[rows] > 0]


def best_dummy(metric: Metric, target: Target) -> DummyClassifier | DummyRegressor:
    """Return a Dummy that does not guess, fitted on `target`.

    It is the metric's best constant for a regression, or the mean if that is not known.
    For a classification it is the class frequencies.
    """
    if metric.definition and not target.classes:
        return metric.definition.trivial(target).dummy
    return _trivial.standard(target, labels=False).dummy


def _constant_of_each_series(
    metric: Metric, timeline: Timeline, train: np.ndarray, test: np.ndarray
) -> Forecast:
    """Answer each test row with the best constant for its series' training rows."""
    # Sort the training rows by series, so that each series is one run of them.
    series = timeline.series_codes
    train = _rows_with_weight(timeline, train)
    train = train[np.argsort(series[train], kind="stable")]
    training = timeline.target.take(train)
    run_starts = np.flatnonzero(np.diff(series[train], prepend=-1))

    # Each run gets a constant. A series without training rows has no run.
    run_of_series = np.full(timeline.n_series, -1)
    run_of_series[series[train[run_starts]]] = np.arange(len(run_starts))
    test_runs = run_of_series[series[test]]
    has_history = test_runs >= 0

    if not training.classes:
        constants = _best_value_of_each_run(metric, training, run_starts)
        return Forecast({"predict": constants[test_runs]}, has_history)

    shares = _class_shares_of_each_run(training, run_starts)
    if metric.definition and reads_only_predict(metric) and training.kind == "binary":
        train_runs = run_of_series[series[train]]
        labels = _labels_at_best_threshold(metric, training, shares[:, 1], train_runs)
    else:
        labels = most_frequent_labels(training, shares)
    responses = with_decisions(
        {"predict": labels[test_runs]}, shares[test_runs], training
    )
    return Forecast(responses, has_history)


def _best_value_of_each_run(
    metric: Metric, training: Target, run_starts: np.ndarray
) -> np.ndarray:
    """Return (runs, outputs) the metric's best constant for each run of rows."""
    constants = []
    # The rows have been checked already. Checking again would add 40% for each series.
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for start, stop in pairwise([*run_starts, len(training)]):
            dummy = best_dummy(metric, training.take(slice(start, stop)))
            constants.append(dummy.constant_[0])
    return np.array(constants)


def _class_shares_of_each_run(training: Target, run_starts: np.ndarray) -> np.ndarray:
    """Return (runs, classes) the weighted share of each class in each run of rows.

    With several outputs, the classes of each follow those of the one before.
    """
    weights = training.weights_or_ones
    one_hot = np.asarray(with_certainty(training.y, training)["predict_proba"])
    class_weights = np.add.reduceat(one_hot * weights[:, np.newaxis], run_starts)
    run_weights = np.add.reduceat(weights, run_starts)
    return class_weights / run_weights[:, np.newaxis]


def most_frequent_labels(training: Target, shares: np.ndarray) -> np.ndarray:
    """Return (runs,) or (runs, outputs) the classes with the largest `shares`."""
    if training.y.ndim == 1:
        return shares.argmax(axis=1)
    output_ends = np.cumsum([len(classes) for classes in training.classes])
    shares_by_output = np.split(shares, output_ends[:-1], axis=1)
    return np.column_stack([output.argmax(axis=1) for output in shares_by_output])


def _labels_at_best_threshold(
    metric: Metric,
    training: Target,
    positive_shares: np.ndarray,
    train_runs: np.ndarray,
) -> np.ndarray:
    """Return (runs,) binary labels: 1 where the positive share exceeds a threshold.

    All runs share the threshold that scores best on the training rows. A half suits
    accuracy, but F1 or balanced accuracy gain from a lower one.

    `positive_shares` is (runs,), and `train_runs` is the run of each training row.
    """
    assert metric.definition is not None
    quantiles = np.quantile(
        positive_shares, np.linspace(0, 1, _tuning.N_SERIES_THRESHOLDS)
    )
    thresholds = np.concatenate([[0.5], quantiles])  # first, so that it wins a tie
    is_positive = positive_shares > thresholds[:, np.newaxis]  # (thresholds, runs)
    labels_by_threshold = is_positive.astype(np.intp)

    # Score every threshold at once, with all the rows as one unit that counts once.
    kernels = [
        metric.definition.kernel_of(training, labels[train_runs])
        for labels in labels_by_threshold
    ]
    one_unit = np.zeros_like(train_runs)
    statistic = KernelStatistic(kernels, len(training), training.weights, one_unit)
    weight_and_values = statistic(np.ones((1, 1)))[:, 0]
    scores = metric.sign * weight_and_values[1:]

    best = np.argmax(np.nan_to_num(scores, nan=-np.inf))
    return labels_by_threshold[best]
