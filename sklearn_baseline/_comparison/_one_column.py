"""Noting that one column does as well as the model: the usual sign of a leak."""

from collections.abc import Sequence

import numpy as np

from .. import _tuning
from .._inference._estimates import Estimates
from .._inference._intervals import ends
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._predictions._chosen_columns import favourite_column
from .._predictions._predictions import Predictions, against_constants
from .._resampling._resample import best_baseline_score
from .._results._note import Note
from .._utils._options import Options
from .._utils._warn import brief
from ._rivals import shows_skill


def one_column_notes(
    predictions: Predictions,
    metric: Metric,
    estimates: Estimates,
    models: Sequence[int],
    options: Options,
) -> dict[int, Note]:
    """Return, by model, a note if the best column has skill and is about as good.

    `estimates` are those of the `predictions` on `metric`.
    """
    best_columns = {
        baseline.name: baseline
        for baseline in predictions.baselines[metric.name]
        if favourite_column(baseline.chosen_columns) is not None
    }
    positions = [
        each for each in estimates.baselines if estimates.name(each) in best_columns
    ]
    if not positions:
        return {}
    column = positions[0]
    best_column = best_columns[estimates.name(column)]
    try:
        trivial = against_constants(predictions, metric)
        constant_score = best_baseline_score(trivial, options)
    except Exception:  # the scorer refuses a constant, so there is nothing to check
        return {}

    # A column that only repeats a naive forecast is no leak, so those count as trivial.
    score = estimates.replicates.scores.observed
    featureless = [
        each for each in estimates.baselines if not estimates.is_fitted(each)
    ]
    trivial_score = np.fmax.reduce([constant_score, *score[featureless]])
    if not np.isfinite(trivial_score) or not score[column] > trivial_score:
        return {}
    gap = estimates.metric.perfect - trivial_score
    lead = score - trivial_score
    # Without a perfect score, the test of skill below has to do alone.
    is_strong = not np.isfinite(gap) or lead[column] >= _tuning.ONE_COLUMN_SKILL * gap

    notes = {}
    favourite = favourite_column(best_column.chosen_columns)
    for model in models:
        if not _is_about_as_good(estimates, lead, column, model):
            continue
        if favourite in predictions.models[model].unused_columns:
            notes[model] = _unused_note(best_column)
        elif is_strong:
            notes[model] = _suffices_note(best_column)
    if (
        notes
        and shows_skill(predictions, trivial, estimates, [column], options)[column]
    ):
        return notes
    return {}


def _is_about_as_good(
    estimates: Estimates, lead: np.ndarray, column: int, model: int
) -> bool:
    """Return whether the column is at most a little worse than the model.

    `lead` is each predictor's score less the trivial one.
    """
    if lead[column] >= _tuning.ONE_COLUMN_SAME_SHARE * lead[model]:
        return True
    if not lead[column] >= _tuning.ONE_COLUMN_NEAR_SHARE * lead[model]:
        return False
    difference = ends(estimates.difference(model, column), estimates.criterion.tail)
    return not difference.low > 0


def _suffices_note(best_column: Predictor) -> Note:
    text = (
        f"{_name_choice(best_column)} alone predicts about as well as the model or "
        "better, and far better than a trivial baseline. It may be a leak: check that "
        "it is known before the outcome is."
    )
    return Note(text + _other_choices(best_column), "one_column_suffices")


def _unused_note(best_column: Predictor) -> Note:
    text = (
        f"{_name_choice(best_column)} alone predicts about as well as the model or "
        "better, but the model's predictions do not depend on it. If it is left out on "
        "purpose, drop it from X, and compare again: it can hide a column that leaks."
    )
    return Note(text + _other_choices(best_column), "column_unused")


def _name_choice(best_column: Predictor) -> str:
    favourite = favourite_column(best_column.chosen_columns)
    if isinstance(favourite, int):
        return f"The column at position {favourite}"
    return f"The column {favourite!r}"


def _other_choices(best_column: Predictor) -> str:
    """Return a sentence on the folds that chose otherwise, if any did."""
    chosen = best_column.chosen_columns
    favourite = favourite_column(chosen)
    n_agreeing = chosen.count(favourite)
    if n_agreeing == len(chosen):
        return ""
    others = [each for each in dict.fromkeys(chosen) if each not in (favourite, None)]
    return (
        f" It was the best column in {n_agreeing} of {len(chosen)} folds; the others "
        f"chose {brief(others) if others else 'none'}."
    )
