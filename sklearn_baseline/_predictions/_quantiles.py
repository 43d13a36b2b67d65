"""What is told of predicted quantiles: the truths below them, and their notes."""

from collections.abc import Sequence

import numpy as np

from .._metrics._levels import Levels, describe_disorder
from .._metrics._responses import Predictor
from .._metrics._target import Fold
from .._results._note import Note


def shares_below(
    predictor: Predictor, folds: Sequence[Fold], levels: Levels
) -> tuple[tuple[float, float], ...]:
    """Return each level, with the weighted share of truths at or below its quantile."""
    if not levels:
        return ()
    y = np.concatenate([fold.target.y for fold in folds])
    weights = None
    if folds[0].target.weights is not None:
        weights = np.concatenate([np.asarray(fold.target.weights) for fold in folds])
    shares = np.average(y <= _on_all_folds(predictor), axis=0, weights=weights)
    return tuple(zip(levels, shares.tolist(), strict=True))


def disorder_notes(predictors: Sequence[Predictor], levels: Levels) -> list[Note]:
    """Return a note on each predictor whose columns seem not to follow the levels."""
    if not levels:
        return []
    notes = []
    for predictor in predictors:
        text = describe_disorder(repr(predictor.name), _on_all_folds(predictor), levels)
        if text is not None:
            notes.append(Note(text, "quantiles_out_of_order"))
    return notes


def few_error_notes(lacks_errors: np.ndarray) -> list[Note]:
    """Return a note on the (rows,) whose naive quantiles had too few errors to use."""
    if not lacks_errors.any():
        return []
    text = (
        f"For {np.count_nonzero(lacks_errors):,} row(s), a naive forecast had too few "
        "known errors at that horizon. Its quantiles there are widened from a shorter "
        "horizon, or else are the repeated value itself, which can weaken it."
    )
    return [Note(text, "few_known_errors")]


def _on_all_folds(predictor: Predictor) -> np.ndarray:
    """Return the (rows, levels) quantiles, fold after fold."""
    by_fold = [stored.by_method["predict"] for stored in predictor.responses]
    return np.concatenate([np.asarray(quantiles) for quantiles in by_fold])
