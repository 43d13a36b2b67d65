"""Notes on the folds and the predictions that limit what an interval can mean."""

from collections.abc import Sequence

import numpy as np

from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Response, is_repeated
from .._metrics._target import Target
from .._predictions._predictions import Predictions
from .._results._note import Note
from ._folds import Losses, pooling_notes


def diagnose_rows(
    metric: Metric, predictions: Predictions, scored: Target
) -> list[Note]:
    """Return the notes on the scored rows and their folds, whatever the model."""
    definition = metric.definition
    reads = definition.reads if definition else None
    if definition and (reads, definition.best) == ("values", 1):
        spread = np.ptp(scored.y, axis=0).max()
        if not 1e-150 < spread < 1e150:
            text = (
                f"There is no verdict: {metric.label} is a share of the target's "
                f"variation, and a range of {spread:.3g} cannot give one. Score the "
                "error itself, or rescale the target."
            )
            return [Note(text, "no_variation")]
    # What tilts a model is a whole fold that is held out, and not a segment's part of
    # it.
    whole = predictions.whole or predictions
    folds, target = whole.folds, whole.data.target if predictions.whole else scored
    if (
        len(folds) > 1
        and target.y.ndim == 1
        and np.ptp(target.y)
        and whole.design.evaluation.name != "FORWARD"
    ):
        pure = np.mean([not np.ptp(fold.target.y) for fold in folds])
        if pure > 0.5 or (reads == "scores" and pooling_notes(metric, folds, target)):
            text = (
                "Holding out a class's rows tilts a model against that class, so these "
                "folds understate the score, and cannot show that the model is worse "
                "or equivalent. Use fewer folds, each with every class."
            )
            return [Note(text, "one_class_folds")]
    return []


def diagnose(
    metric: Metric, answers: Sequence[Response], losses: Sequence[Losses]
) -> list[Note]:
    """Return the notes on one model, from its answers and losses on each fold."""
    notes = []
    if is_constant(answers):
        text = (
            "The model's predictions are constant: it gives every row the same answer."
        )
        notes.append(Note(text, "constant_predictions"))
    if (joined := weighted_losses(losses)) is not None:
        # A good classifier's loss always lies in few rows; a regressor's should not.
        regression = metric.definition and metric.definition.reads == "values"
        notes += _dominance(joined, 1 / 3 if regression and len(joined) >= 100 else 0.5)
    return notes


def weighted_losses(losses: Sequence[Losses]) -> np.ndarray | None:
    """Return the (rows,) losses of all folds times their weights, if rows have any."""
    weighted = [
        loss if weights is None else loss * weights
        for loss, weights in losses
        if loss is not None
    ]
    return np.concatenate(weighted) if len(weighted) > 1 else next(iter(weighted), None)


def previous_value_note(metric: Metric) -> Note:
    """Return the note on a model that the previous value beats."""
    text = (
        f"The previous value has a better {metric.label} than the model. If it is "
        "known when the forecast is made, add LaggedTarget(1) to the baselines; if "
        "not, add LaggedTarget with the forecast's horizon."
    )
    return Note(text, "previous_value_wins")


def is_one_constant(answers: Sequence[Response]) -> bool:
    """Return whether the folds' answers are all one and the same."""
    arrays = [answer for answer in answers if not isinstance(answer, Guess)]
    alike = all(np.array_equal(array[0], arrays[0][0]) for array in arrays)
    return len(arrays) == len(answers) and alike and is_constant(arrays)


def is_constant(answers: Sequence[Response]) -> bool:
    """Return whether, within each fold, every row has the same answer."""
    arrays = [answer for answer in answers if not isinstance(answer, Guess)]
    if all(len(array) == 1 for array in arrays):
        arrays = [np.concatenate(arrays)]
    # The first few rows settle it for nearly every real model.
    return all(
        is_repeated(array) or (array[:end] == array[0]).all()
        for end in (100, None)
        for array in arrays
    )


def _dominance(losses: np.ndarray, most: float) -> list[Note]:
    n_few, total = int(np.clip(len(losses) // 50, 1, 10)), losses.sum()
    if len(losses) < 20 or not n_few * losses.max() > most * total > 0:
        return []
    share = np.partition(losses, -n_few)[-n_few:].sum() / total
    text = (
        f"A few rows dominate the loss: {n_few} of {len(losses):,} make up {share:.0%} "
        "of it. With such heavy tails the intervals can be too narrow."
    )
    return [Note(text, "heavy_tails")] if share > most else []
