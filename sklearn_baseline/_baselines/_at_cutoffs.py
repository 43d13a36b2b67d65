"""The baselines of a rolling backtest, each made of what was known at a row's cutoff.

They are those of `_naive.py` and `_constants.py`. But where a split has one set of
training rows, here every series has its own at every cutoff.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._metrics import _trivial
from .._metrics._lookup import Metric
from .._metrics._responses import (
    Predictor,
    Responses,
    StoredResponses,
    concatenate,
    take,
    with_certainty,
    with_decisions,
)
from .._metrics._target import Fold, Target
from .._utils._lags import Lag
from ._constants import constant_predictors, fit_constants
from ._known_errors import Repeats
from ._naive import (
    SERIES_CONSTANT,
    Forecast,
    bare_value_if_better,
    best_dummy,
    most_frequent_labels,
    name_in_reports,
    repeat_targets,
)
from ._option import Baselines
from ._origins import Origins
from ._running import Prefixes, running_means, running_quantiles
from ._timeline import Timeline


class BaselinesAtCutoffs(NamedTuple):
    """One metric's baselines, and the (forecasts,) rows that lacked a history."""

    predictors: list[Predictor]
    # Where other series had one, these rows got the constant of all series together.
    lacks_history: np.ndarray
    # Where none had, the rows cannot be scored.
    is_too_early: np.ndarray
    # These had too few known errors for a naive forecast's quantiles.
    lacks_errors: np.ndarray


def baselines_at_cutoffs(
    baselines: Baselines, metric: Metric, origins: Origins
) -> BaselinesAtCutoffs:
    """Return every baseline that ignores the features, as `metric` reads it."""
    n_forecasts = len(origins.truths)
    lacks_history = np.zeros(n_forecasts, dtype=bool)
    is_too_early = np.zeros(n_forecasts, dtype=bool)
    lacks_errors = np.zeros(n_forecasts, dtype=bool)

    predictors = _overall_constants(baselines, metric, origins)
    if predictors:
        is_too_early |= origins.cutoffs[origins.of_forecast] < 0

    for name, forecast in _naive_forecasts(baselines, metric, origins).items():
        if not forecast.has_history.all():
            _fill_with_overall_constant(forecast, metric, origins)
            lacks_history |= ~forecast.has_history
            is_too_early |= _no_series_has_history(forecast, origins)
        if forecast.lacks_errors is not None:
            lacks_errors |= forecast.lacks_errors
        predictor = Predictor(
            name_in_reports(name, baselines, origins.known),
            [StoredResponses(forecast.responses)],
            optional=name not in baselines.lagged,
        )
        predictors.append(predictor)
        predictors += bare_value_if_better(
            predictor.name, [forecast], [origins.truths], metric, origins.known
        )
    return BaselinesAtCutoffs(
        predictors, lacks_history & ~is_too_early, is_too_early, lacks_errors
    )


def _naive_forecasts(
    baselines: Baselines, metric: Metric, origins: Origins
) -> dict[str, Forecast]:
    """Return the forecasts that are made of a series' own known values, by name."""
    known = origins.known
    forecasts = {}
    if baselines.auto:
        last_name = (
            "each series' last known value" if known.is_panel else "last known value"
        )
        repeats = Repeats(origins.truths, origins.last_known, origins.last_known)
        forecasts[last_name] = repeat_targets(metric, known, repeats)

        constant_name = SERIES_CONSTANT if known.is_panel else "best known constant"
        by_origin = _best_constants(metric, known.target, origins.prefixes)
        responses = _of_each_forecast(by_origin, origins.of_forecast)
        forecasts[constant_name] = Forecast(responses, origins.last_known >= 0)

        if not _needs_searched_constants(metric, known) and _pooling_helps(origins):
            by_cutoff = _best_constants(metric, *origins.pooled)
            responses = _of_each_forecast(by_cutoff, origins.cutoff_of_forecast)
            has_history = origins.cutoffs[origins.of_forecast] >= 0
            forecasts["best constant of all series"] = Forecast(responses, has_history)

    for name, lagged in baselines.lagged.items():
        rows = known.earlier_by_multiple(lagged.lag, origins.truths, origins.last_known)
        repeats = Repeats(origins.truths, rows, origins.last_known, lagged.lag)
        forecasts[name] = repeat_targets(metric, known, repeats)
    return forecasts


def _pooling_helps(origins: Origins) -> bool:
    """Return whether the mean of all series forecasts about as well as each one's own.

    It does for short series that are alike. A model could then win by that mean alone.
    """
    if origins.known.n_series == 1:
        return False
    y = origins.known.target.y
    pooled_target, pooled_prefixes = origins.pooled
    of_series = running_means(y, origins.prefixes)[origins.of_forecast]
    of_all = running_means(pooled_target.y, pooled_prefixes)[origins.cutoff_of_forecast]

    has_history = origins.last_known >= 0
    truths = y[origins.truths]
    series_loss = np.abs(truths - of_series)[has_history].sum()
    pooled_loss = np.abs(truths - of_all)[has_history].sum()
    return bool(pooled_loss < _tuning.POOLED_LOSS_RATIO * series_loss)


def _needs_searched_constants(metric: Metric, known: Timeline) -> bool:
    """Return whether a series' own constant may not be the metric's best answer.

    That is so for classes, as with F1, and for a scorer whose best one takes a search.
    """
    return bool(known.target.classes) or metric.definition is None


def _of_each_forecast(responses: Responses, positions: np.ndarray) -> Responses:
    return {method: take(response, positions) for method, response in responses.items()}


def _best_constants(metric: Metric, target: Target, prefixes: Prefixes) -> Responses:
    """Return the metric's best constant for each of the prefixes of `target`.

    For classes that is their frequencies. An empty prefix may get any answer.
    """
    if target.classes:
        one_hot = np.asarray(with_certainty(target.y, target)["predict_proba"])
        shares = running_means(one_hot, prefixes)
        labels = most_frequent_labels(target, shares)
        return with_decisions({"predict": labels}, shares, target)

    best = _trivial.mean if metric.definition is None else metric.definition.trivial
    if best is _trivial.mean:
        return {"predict": running_means(target.y, prefixes)}
    if isinstance(best, _trivial.Quantile):
        levels = np.array([best.level])
        by_output = [running_quantiles(y, prefixes, levels) for y in target.y.T]
        return {"predict": np.hstack(by_output)}
    if isinstance(best, _trivial.Quantiles):
        levels = np.array(best.levels)
        return {"predict": running_quantiles(target.y[:, 0], prefixes, levels)}

    # Other constants, such as that of MAPE, have no running form.
    constants = np.zeros((len(prefixes.starts), target.y.shape[1]))
    for prefix in np.flatnonzero(prefixes.lengths):
        rows = slice(prefixes.starts[prefix], prefixes.stops[prefix])
        constants[prefix] = best_dummy(metric, target.take(rows)).constant_[0]
    return {"predict": constants}


def _fill_with_overall_constant(
    forecast: Forecast, metric: Metric, origins: Origins
) -> None:
    """Give the rows that lack a history the best constant for all known series."""
    by_cutoff = _best_constants(metric, *origins.pooled)

    lacking = ~forecast.has_history
    cutoffs = origins.cutoff_of_forecast[lacking]
    for method, response in forecast.responses.items():
        np.asarray(response)[lacking] = np.asarray(by_cutoff[method])[cutoffs]


def _no_series_has_history(forecast: Forecast, origins: Origins) -> np.ndarray:
    """Return (forecasts,) whether all rows of the same cutoff and period lack one."""
    periods = origins.known.periods[origins.truths]
    pairs = origins.cutoff_of_forecast * (periods.max() + 1) + periods
    return ~np.isin(pairs, pairs[forecast.has_history])


def _overall_constants(
    baselines: Baselines, metric: Metric, origins: Origins
) -> list[Predictor]:
    """Fit the user's Dummies, and any that "auto" needs, at each cutoff."""
    known = origins.known
    needs_auto = _needs_searched_constants(metric, known)
    baselines = replace(baselines, auto=baselines.auto and needs_auto)
    if not baselines.auto and not baselines.dummies:
        return []

    fits = []
    for cutoff in origins.distinct_cutoffs:
        # The rows of a cutoff before all values are not scored, so any fit serves.
        last_period = max(cutoff, 0)
        past = known.target.take(np.flatnonzero(known.periods <= last_period))
        fits.append(
            fit_constants(baselines, [metric], past, None, add_last_value=False)
        )

    # Each fit answers one row, and each forecast then takes the answer of its cutoff.
    one_row = np.arange(1)
    folds = [Fold(one_row, known.target.take(one_row))] * len(fits)
    predictors = []
    for predictor in constant_predictors(fits, folds, baselines, "at each cutoff")[
        metric.name
    ]:
        by_cutoff = _joined(predictor.responses)
        responses = _of_each_forecast(by_cutoff, origins.cutoff_of_forecast)
        stored = [StoredResponses(responses)]
        predictors.append(predictor._replace(responses=stored, follows_time=True))
    return predictors


def _joined(answers: Sequence[StoredResponses]) -> Responses:
    """Return the answers of several fits, of one row each, as those of as many rows."""
    return {
        method: concatenate([each.by_method[method] for each in answers], len(answers))
        for method in answers[0].by_method
    }


def scales_at_cutoffs(origins: Origins, season: Lag, power: int) -> np.ndarray:
    """Return (origins, outputs) the mean of ``|y[t] - y[t - season]| ** power``.

    Each mean is over the pairs that are known at the origin, and is zero if none is.
    """
    changes, is_pair = origins.known.changes(season, power)
    return running_means(changes[is_pair], origins.prefixes.among(is_pair))
