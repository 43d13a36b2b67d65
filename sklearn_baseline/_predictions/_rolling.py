"""The predictions of a rolling backtest, with their baselines, scales and horizons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .. import _tuning
from .._baselines._at_cutoffs import baselines_at_cutoffs, scales_at_cutoffs
from .._baselines._origins import Origins
from .._metrics._definition import ErrorScale
from .._metrics._scaled import SERIES
from .._metrics._target import Fold
from .._results._note import Note
from .._utils._lags import describe_lag
from ._period_notes import period_notes
from ._predictions import Predictions, keep_rows
from ._quantiles import few_error_notes
from ._task import Task

_HISTORY_DIFFERS = Note(
    "y_train reaches past scored rows, but has none of their periods. If the two date "
    "a period differently, as by a month's start and its end, the baselines and "
    "horizons are wrong. Date both alike.",
    "history_differs",
)
_ONE_WINDOW = Note(
    "The backtest is in effect a single window. It cannot show an error that lasts "
    "through a window and is shared by the series, so the intervals may be too narrow. "
    "Add earlier cutoffs.",
    "one_window",
)


def as_rolling_backtest(
    predictions: Predictions, task: Task, origins: Origins, has_weight: np.ndarray
) -> Predictions:
    """Add what needs the cutoffs, and keep the rows that can be scored.

    The predictions have all rows in one fold, and as yet no baselines but the rivals.
    """
    baselines = {}
    lacks_history = np.zeros_like(has_weight)
    is_too_early = np.zeros_like(has_weight)
    lacks_errors = np.zeros_like(has_weight)
    for metric in task.metrics:
        made = baselines_at_cutoffs(task.baselines, metric, origins)
        baselines[metric.name] = [*made.predictors, *predictions.baselines[metric.name]]
        lacks_history |= made.lacks_history
        is_too_early |= made.is_too_early
        lacks_errors |= made.lacks_errors

    is_scored = has_weight & ~is_too_early
    if not is_scored.any():
        raise ValueError(
            "The baselines have nothing to forecast from, as too little is known at "
            "the cutoffs. Pass the earlier values as y_train, with periods_train and "
            "any groups_train, or use a shorter lag."
        )
    has_one_window = _has_one_window(origins, is_scored)
    notes = [
        *predictions.notes,
        *_history_notes(has_weight & is_too_early, is_scored & lacks_history),
        *few_error_notes(is_scored & lacks_errors),
        *period_notes(task, origins.known),
    ]
    if task.baselines.auto or task.baselines.lagged:
        notes += _gap_notes(origins, is_scored)
    if origins.history_differs:
        notes.append(_HISTORY_DIFFERS)
    if task.baselines.auto and not task.lags:
        notes += _season_notes(task)
    if has_one_window:
        notes.append(_ONE_WINDOW)
    predictions = replace(
        predictions,
        design=replace(predictions.design, has_one_window=has_one_window),
        baselines=baselines,
        timeline=task.timeline,
        cutoff_of_row=origins.cutoff_of_forecast,
        segments=_with_horizons(task.segments, origins.horizons),
        notes=notes,
    )
    for error_scale in task.error_scales:
        predictions = _with_scales(predictions, error_scale, origins, is_scored)
    return keep_rows(predictions, is_scored)


def _has_one_window(origins: Origins, is_scored: np.ndarray) -> bool:
    """Return whether the last cutoff comes before the first one's window has ended."""
    cutoffs = origins.cutoffs[origins.of_forecast[is_scored]]
    in_first_window = origins.truths[is_scored][cutoffs == cutoffs.min()]
    return bool(cutoffs.max() < origins.known.periods[in_first_window].max())


def _season_notes(task: Task) -> list[Note]:
    """Return a note if a scaled error names a season, which "auto" does not repeat."""
    seasons = [scale.season for scale in task.error_scales if scale.season != 1]
    if not seasons:
        return []
    text = (
        f"The errors are scaled by a season of {describe_lag(seasons[0], 'periods')}, "
        "but no baseline repeats one. Add LaggedTarget with that lag to the baselines."
    )
    return [Note(text, "season_not_a_baseline")]


def _gap_notes(origins: Origins, is_scored: np.ndarray) -> list[Note]:
    """Return a note if the baselines often lack the value at the cutoff itself."""
    share = origins.is_stale[origins.of_forecast[is_scored]].mean()
    if share <= _tuning.MOST_STALE_SHARE:
        return []
    text = (
        f"For {share:.0%} of the rows, the value at the cutoff is in neither y_train "
        "nor y_true, so the baselines forecast from older ones. If the model knew "
        "more, that flatters it: pass the whole history as y_train."
    )
    return [Note(text, "history_has_gaps")]


def _history_notes(is_too_early: np.ndarray, lacks_history: np.ndarray) -> list[Note]:
    """Return the notes on rows whose baselines had no value of their own series."""
    notes = []
    if is_too_early.any():
        text = (
            f"{np.count_nonzero(is_too_early):,} row(s) are not scored, as the values "
            "that the baselines repeat are not known at their cutoff. Pass any earlier "
            "ones as y_train."
        )
        notes.append(Note(text, "no_history"))
    if lacks_history.any():
        text = (
            f"{np.count_nonzero(lacks_history):,} row(s) have no history in their "
            "series, so the naive baselines answer them with the overall constant."
        )
        notes.append(Note(text, "series_without_history"))
    return notes


def _with_scales(
    predictions: Predictions,
    error_scale: ErrorScale,
    origins: Origins,
    is_scored: np.ndarray,
) -> Predictions:
    """Give each row the scale of its series' changes, as known at its cutoff."""
    by_origin = scales_at_cutoffs(origins, error_scale.season, error_scale.power)
    scales = by_origin[origins.of_forecast]
    has_scale = scales > 0
    if not has_scale[is_scored].any(axis=0).all():
        season = describe_lag(error_scale.season, "period(s)")
        raise ValueError(
            f"{error_scale.asked_by} has no scale: no series has changed over {season} "
            "by any of its cutoffs. Use a shorter season, or a longer y_train."
        )

    notes = list(predictions.notes)
    n_unscaled = np.count_nonzero(is_scored & ~has_scale.all(axis=1))
    if n_unscaled:
        label = "RMSSE" if error_scale.power == 2 else "MASE"
        text = (
            f"{n_unscaled:,} row(s) are left out of {label}, as their series had not "
            "changed by their cutoff, or was too short."
        )
        notes.append(Note(text, "series_without_scale"))

    # RMSSE takes a root for each series, and here for each of its windows.
    ((rows, target),) = predictions.folds
    metadata = {**target.metadata, error_scale.key: scales, SERIES: origins.of_forecast}
    fold = Fold(rows, replace(target, metadata=metadata))
    return replace(predictions, folds=[fold], notes=notes)


def _with_horizons(
    segments: Mapping[str, np.ndarray], horizons: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a segment for each horizon or range of them, and then the user's own."""
    by_name = {}
    for in_range in _ranges(np.flatnonzero(np.bincount(horizons))):
        first, last = in_range[0], in_range[-1]
        name = f"horizon={first}" if first == last else f"horizon={first}-{last}"
        by_name[name] = np.flatnonzero((first <= horizons) & (horizons <= last))

    taken = [name for name in segments if name.startswith("horizon=")]
    if taken:
        raise ValueError(
            f"segments has {taken[0]!r}, but with cutoffs the horizons are segments "
            "already. Leave that column out, or give it another name."
        )
    return {**by_name, **segments}


def _ranges(horizons: np.ndarray) -> Sequence[np.ndarray]:
    """Cut the distinct horizons into a few runs of equal length, the last aside."""
    length = math.ceil(len(horizons) / _tuning.MOST_HORIZONS)
    return np.split(horizons, np.arange(length, len(horizons), length))
