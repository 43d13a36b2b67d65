"""The naive forecasts: a series' earlier values, its last one, and its own constant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context

from .. import _tuning
from .._metrics import _trivial
from .._metrics._kernel import KernelStatistic
from .._metrics._lookup import Metric
from .._metrics._responses import (
    Predictor,
    Responses,
    StoredResponses,
    with_certainty,
    with_decisions,
)
from .._metrics._target import Target
from .._metrics._trivial import dummy_answers
from ._option import Baselines, describe
from ._timeline import Timeline

OWN_CONSTANT = "each series' best constant"
OWN_LAST = "each series' last training value"

# The training rows and the test rows of a split, as positions on the timeline.
Pair = tuple[np.ndarray, np.ndarray]
# The answers on a split's test rows, and (rows,) whether each had a history to go by.
Forecast = tuple[Responses, np.ndarray]


def naive_predictors(
    baselines: Baselines,
    metric: Metric,
    timeline: Timeline,
    pairs: Sequence[Pair],
    forward: bool,
) -> tuple[list[Predictor], np.ndarray]:
    """Return one metric's naive baselines, and the rows where some had no history.

    Those rows get the overall constant. Without training rows, the series' constants
    are fitted on the test rows.
    """
    forecasts: dict[str, list[Forecast]] = {}
    if baselines.auto and timeline.is_panel:
        # Fitted on a few of its own rows, a series' constant all but repeats them.
        if (
            len(pairs[0][0])
            or len(timeline.periods)
            >= _tuning.FEWEST_ROWS_PER_SERIES * timeline.shape[1]
        ):
            forecasts[OWN_CONSTANT] = [
                _own_constants(metric, timeline, train if len(train) else test, test)
                for train, test in pairs
            ]
        if forward and len(pairs[0][0]) and not timeline.has_repeats:
            weights = timeline.target.weights
            counted = [t if weights is None else t[weights[t] > 0] for t, _ in pairs]
            forecasts[OWN_LAST] = [
                repeated(
                    metric, timeline, timeline.latest(t)[timeline.series_codes[test]]
                )
                for t, (_, test) in zip(counted, pairs, strict=True)
            ]
    for name, lagged in baselines.lagged.items():
        earlier = timeline.earlier(lagged.lag)
        forecasts[name] = [
            repeated(metric, timeline, earlier[test]) for _, test in pairs
        ]

    lacking = np.zeros(len(timeline.periods), dtype=bool)
    predictors = []
    for name, own in forecasts.items():
        responses = []
        for (answers, known), (train, test) in zip(own, pairs, strict=True):
            if name in baselines.lagged:  # no series has a history there: never scored
                known = known | (timeline.clock[test] < baselines.lagged[name].lag)
            if not known.all():
                lacking[test[~known]] = True
                past = train if len(train) else np.flatnonzero(timeline.periods == 0)
                constant = _overall(metric, timeline.target.take(past))
                for method, values in answers.items():
                    np.asarray(values)[~known] = np.asarray(constant[method])[0]
            responses.append(StoredResponses(answers))
        lag = baselines.lagged.get(name)
        if lag is not None and timeline.labels is not None and name == describe(lag):
            name = describe(lag, "periods")
        predictors.append(Predictor(name, responses, optional=lag is None))
    return predictors, lacking


def repeated(metric: Metric, timeline: Timeline, rows: np.ndarray) -> Forecast:
    """Return the forecast that repeats the target of these (rows,), where not -1."""
    values = timeline.target.y[rows]
    if _reads_labels(metric):
        return {"predict": values}, rows >= 0
    return with_certainty(values, timeline.target), rows >= 0


def _reads_labels(metric: Metric) -> bool:
    return metric.parts is not None and metric.parts.methods == ("predict",)


def _best(metric: Metric, target: Target) -> Any:
    """Return the best Dummy that does not guess, where the metric names one."""
    if metric.definition and not target.classes:
        return metric.definition.trivial(target).dummy
    return _trivial.standard(target, labels=False).dummy


def _overall(metric: Metric, target: Target) -> Responses:
    if not target.total:  # these rows are only there to be looked back at
        target = replace(target, weights=None)
    return dummy_answers(_best(metric, target), target)


def _own_constants(
    metric: Metric, timeline: Timeline, train: np.ndarray, test: np.ndarray
) -> Forecast:
    """Answer each test row with the best constant for its series' training rows."""
    target, series = timeline.target, timeline.series_codes
    if target.weights is not None:
        train = train[target.weights[train] > 0]
    train = train[np.argsort(series[train], kind="stable")]
    starts = np.flatnonzero(np.diff(series[train], prepend=-1))
    place = np.full(timeline.shape[1], -1)
    place[series[train[starts]]] = np.arange(len(starts))
    places, trained = place[series[test]], target.take(train)
    if not target.classes:
        parts = map(slice, starts, [*starts[1:], None])
        with config_context(skip_parameter_validation=True, assume_finite=True):
            table = [_best(metric, trained.take(part)).constant_[0] for part in parts]
        return {"predict": np.array(table)[places]}, places >= 0

    weights = np.ones(len(train)) if trained.weights is None else trained.weights
    ones = np.asarray(with_certainty(trained.y, target)["predict_proba"])
    shares = np.add.reduceat(ones * weights[:, np.newaxis], starts)
    shares /= np.add.reduceat(weights, starts)[:, np.newaxis]
    ends = np.cumsum([len(classes) for classes in target.classes])[:-1]
    labels = np.column_stack([s.argmax(axis=1) for s in np.split(shares, ends, axis=1)])
    labels = labels.reshape(-1, *target.y.shape[1:])
    if metric.definition and _reads_labels(metric) and target.kind == "binary":
        labels = _best_cut(metric, trained, shares[:, 1], place[series[train]])
    answers = with_decisions({"predict": labels[places]}, shares[places], target)
    return answers, places >= 0


def _best_cut(
    metric: Metric, target: Target, shares: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Return (series,) labels, by the cut of their positive `shares` that scores best.

    A half suits accuracy, but F1 or balanced accuracy gain from a lower cut.
    """
    assert metric.definition is not None
    cuts = np.r_[0.5, np.quantile(shares, np.linspace(0, 1, 21))]
    labels = (shares > cuts[:, np.newaxis]).astype(np.intp)
    kernels = [metric.definition.kernel_of(target, own[places]) for own in labels]
    statistic = KernelStatistic(
        kernels, len(target), target.weights, np.zeros_like(places)
    )
    scores = metric.sign * statistic(np.ones((1, 1)))[1:, 0]
    return labels[np.argmax(np.nan_to_num(scores, nan=-np.inf))]
