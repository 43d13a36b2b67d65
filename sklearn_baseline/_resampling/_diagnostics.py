"""Notes on the folds and the predictions that limit what an interval can mean."""

from collections.abc import Sequence

import numpy as np

from .._metrics._answers import Answer, Guess
from .._metrics._lookup import Metric
from .._metrics._target import Fold, Target
from .._results._note import Note

Losses = tuple[np.ndarray | None, np.ndarray | None]  # each row's loss, and its weight


def diagnose_rows(
    metric: Metric, folds: Sequence[Fold], scored: Target, is_pooled: bool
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
    if len(folds) > 1 and scored.y.ndim == 1:
        pure = np.mean([not np.ptp(fold.target.y) for fold in folds])
        if pure > 0.5 or (is_pooled and reads == "scores"):
            text = (
                "Holding out a class's rows tilts a model against that class, so these "
                "folds understate the score, and cannot show that the model is worse "
                "or equivalent. Use fewer folds, each with every class."
            )
            return [Note(text, "one_class_folds")]
    return []


def diagnose(
    metric: Metric, answers: Sequence[Answer], losses: Sequence[Losses]
) -> list[Note]:
    """Return the notes on one model, from its answers and losses on each split."""
    notes = []
    if _is_constant(answers):
        text = (
            "The model's predictions are constant: it gives every row the same answer."
        )
        notes.append(Note(text, "constant_predictions"))
    weighted = [
        loss if weights is None else loss * weights
        for loss, weights in losses
        if loss is not None
    ]
    if weighted:
        joined = weighted[0] if len(weighted) == 1 else np.concatenate(weighted)
        # A good classifier's loss always lies in few rows; a regressor's should not.
        regression = metric.definition and metric.definition.reads == "values"
        notes += _dominance(joined, 1 / 3 if regression and len(joined) >= 100 else 0.5)
    return notes


def _is_constant(answers: Sequence[Answer]) -> bool:
    arrays = [answer for answer in answers if not isinstance(answer, Guess)]
    if all(len(array) == 1 for array in arrays):
        arrays = [np.concatenate(arrays)]
    # The first few rows settle it for nearly every real model.
    return all(
        (array[:end] == array[0]).all() for end in (100, None) for array in arrays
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
