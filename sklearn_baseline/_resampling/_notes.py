"""Notes on the folds and the predictions that limit what an interval can mean."""

from collections.abc import Sequence

import numpy as np

from .. import _tuning
from .._metrics._definition import Kind
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Response, is_repeated
from .._metrics._target import Target
from .._predictions._design import Evaluation
from .._predictions._predictions import Predictions
from .._results._note import Note
from ._folds import reason_to_pool


def row_notes(metric: Metric, predictions: Predictions, scored: Target) -> list[Note]:
    """Return the notes on the `scored` rows and their folds, whatever the model."""
    if not scored.classes and metric.kind in (Kind.EXPLAINED, Kind.QUERIES):
        spread = np.ptp(scored.y, axis=0).max()
        if not 1e-150 < spread < 1e150:  # beyond these, squares leave a float's range
            text = (
                f"There is no verdict: {metric.label} is a share of the target's "
                f"variation, and a range of {spread:.3g} cannot give one. Score the "
                "error itself, or rescale the target."
            )
            return [Note(text, "no_variation")]

    notes = _constant_target_notes(metric, predictions, scored)

    # What tilts a model is the whole fold that is held out, not a segment's part of it.
    if predictions.whole is not None:
        predictions = predictions.whole
        scored = predictions.data.target
    if _folds_tilt_the_model(metric, predictions, scored):
        text = (
            "Holding out a class's rows tilts a model against that class, so these "
            "folds understate the score, and cannot show that the model is worse "
            "or equivalent. Use fewer folds, each with every class."
        )
        notes.append(Note(text, "one_class_folds"))
    return notes


def _constant_target_notes(
    metric: Metric, predictions: Predictions, scored: Target
) -> list[Note]:
    """Return a note if the target never varies, and "auto" is not there to show it."""
    has_auto = any(baseline.optional for baseline in predictions.baselines[metric.name])
    if has_auto or scored.holds_items or not scored.is_constant:
        return []
    text = (
        f"Every scored row has {scored.describe_first()}, so always giving that answer "
        "would be perfect. A win here does not show that the model tells rows apart."
    )
    return [Note(text, "constant_target")]


def _folds_tilt_the_model(
    metric: Metric, predictions: Predictions, scored: Target
) -> bool:
    """Return whether folds are so one-sided that holding them out lowers the score."""
    if predictions.design.evaluation is not Evaluation.FOLDS:
        return False
    if scored.y.ndim != 1 or not np.ptp(scored.y):  # it takes two classes or more
        return False
    folds = predictions.folds
    has_one_class = [not np.ptp(fold.target.y) for fold in folds]
    if np.mean(has_one_class) > 0.5:
        return True
    # Pooled scores are ranked across folds, so even a slight tilt reorders them.
    ranks_rows = metric.definition is not None and metric.definition.reads == "scores"
    return ranks_rows and reason_to_pool(metric, folds, scored) is not None


def model_notes(
    metric: Metric,
    responses: Sequence[Response],
    losses: np.ndarray | None,
    target: Target,
) -> list[Note]:
    """Return the notes on one model, from its responses and its rows' losses."""
    notes = []
    if is_constant(responses) and not target.holds_items:
        text = (
            "The model's predictions are constant: it gives every row the same answer."
        )
        notes.append(Note(text, "constant_predictions"))
    if losses is not None:
        notes += _heavy_tail_notes(metric, losses, target.row_noun)
    return notes


def _heavy_tail_notes(metric: Metric, losses: np.ndarray, noun: str) -> list[Note]:
    """Return a note if a fiftieth of the rows, or the worst ten, dominate the loss."""
    n_rows = len(losses)
    if n_rows < 20:  # among so few, one row may well hold half of the loss
        return []
    is_regression = metric.definition and metric.definition.reads == "values"
    if is_regression and n_rows >= 100:
        dominant_share = _tuning.DOMINANT_SHARE_IN_REGRESSION
    else:
        dominant_share = _tuning.DOMINANT_SHARE

    n_worst = min(max(n_rows // 50, 1), 10)
    total = losses.sum()
    # This bound spares nearly every model the search for its worst rows.
    if not n_worst * losses.max() > dominant_share * total > 0:
        return []
    share = np.partition(losses, -n_worst)[-n_worst:].sum() / total
    if not share > dominant_share:
        return []
    text = (
        f"A few {noun}s dominate the loss: {n_worst} of {n_rows:,} make up "
        f"{share:.0%} of it. With such heavy tails the intervals can be too narrow."
    )
    return [Note(text, "heavy_tails")]


def previous_value_note(metric: Metric) -> Note:
    """Return the note on a model that the previous value beats."""
    text = (
        f"The previous value has a better {metric.label} than the model. If it is "
        "known when the forecast is made, add LaggedTarget(1) to the baselines; if "
        "not, add LaggedTarget with the forecast's horizon."
    )
    return Note(text, "previous_value_wins")


def is_constant(responses: Sequence[Response]) -> bool:
    """Return whether, within each fold, every row has the same response."""
    arrays = [response for response in responses if not isinstance(response, Guess)]
    if all(len(array) == 1 for array in arrays):
        # In leave-one-out, only the folds together can show a change.
        arrays = [np.concatenate(arrays)]
    arrays = [array for array in arrays if not is_repeated(array)]
    # The first few rows settle it for nearly every real model.
    if any((array[:100] != array[0]).any() for array in arrays):
        return False
    return all((array == array[0]).all() for array in arrays)


def is_one_constant(responses: Sequence[Response]) -> bool:
    """Return whether every row of every fold has one and the same response."""
    arrays = [response for response in responses if not isinstance(response, Guess)]
    if len(arrays) < len(responses):
        return False
    starts_alike = all(np.array_equal(array[0], arrays[0][0]) for array in arrays)
    return starts_alike and is_constant(arrays)
