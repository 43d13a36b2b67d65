"""The best trivial answer for scored rows that are plainly unlike the training rows.

If those rows all have the class 1, a coin flip beats the trained "always 0".
So the answer that hindsight gives is a baseline too. A model must beat it to be
"better", but as nobody could have known it, it cannot show a model to be "worse".
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _tuning
from .._baselines._constants import constant_predictors, with_best_for
from .._baselines._option import Baselines
from .._metrics._definition import Kind
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Predictor, Response
from .._metrics._target import Fold, Target
from .._results._note import Note
from .._utils._inputs import take_rows
from .._utils._warn import brief
from ._predictions import Predictions


def with_hindsight(predictions: Predictions, baselines: Baselines) -> Predictions:
    """Add the best trivial answer for the scored rows, where "auto" lacks it."""
    folds = predictions.folds
    n_scored = sum(len(fold.rows) for fold in folds)
    if not baselines.auto or n_scored < _tuning.NO_VERDICT_BELOW:
        return predictions
    first = folds[0].target
    if first.y.ndim != 1 and not first.is_constant:
        return predictions
    rows = np.concatenate([fold.rows for fold in folds])
    data = predictions.data
    scored = first if len(folds) == 1 else data.target.take(rows)

    extended = {}
    for metric in predictions.metrics:
        present = predictions.baselines[metric.name]
        trivial = [baseline for baseline in present if baseline.trivial]
        if _may_be_outdated(metric, trivial, folds, scored):
            reads_features = metric.is_plain_callable and data.X is not None
            X = take_rows(data.X, rows) if reads_features else None
            fit = with_best_for({metric.name: []}, [metric], scored, X, "in hindsight")
            (best,) = constant_predictors([fit], folds, baselines)[metric.name]
            if not any(_answer_alike(metric, best, other) for other in trivial):
                extended[metric.name] = [*present, best]
    if not extended:
        return predictions

    text = (
        "The strongest baseline was chosen in hindsight, so it cannot show the model "
        "to be worse or equivalent. Score rows like the training rows, or compare with "
        "a rival alone."
    )
    limit = Note(text, "baseline_in_hindsight")
    added = {predictors[-1].name: limit for predictors in extended.values()}
    return replace(
        predictions,
        baselines={**predictions.baselines, **extended},
        fitted_on_test={**predictions.fitted_on_test, **added},
        notes=[*predictions.notes, _added_note(scored)],
    )


def without_hindsight(predictions: Predictions) -> Predictions:
    """Return the predictions without any baseline that `with_hindsight` added."""
    added = {
        name
        for name, note in predictions.fitted_on_test.items()
        if note.code == "baseline_in_hindsight"
    }
    baselines = {
        metric: [baseline for baseline in predictors if baseline.name not in added]
        for metric, predictors in predictions.baselines.items()
    }
    return replace(predictions, baselines=baselines)


def _may_be_outdated(
    metric: Metric, trivial: Sequence[Predictor], folds: Sequence[Fold], scored: Target
) -> bool:
    """Return whether another trivial answer may well beat all of the `trivial` ones."""
    has_chance_level = metric.definition and metric.definition.chance is not None
    if has_chance_level or metric.kind is Kind.RANKING:
        return False  # no class frequencies favour one trivial answer
    if scored.is_constant:
        return True
    if scored.y.ndim != 1:
        return False
    commonest = int(scored.frequencies.argmax())
    # A guess has no class of its own, so the constants beside it decide.
    constants = [baseline for baseline in trivial if not _guesses(baseline)]
    is_outnumbered = [_is_outnumbered(each, commonest, folds) for each in constants]
    return bool(constants) and all(is_outnumbered)


def _guesses(baseline: Predictor) -> bool:
    labels = [stored.by_method["predict"] for stored in baseline.responses]
    return any(isinstance(response, Guess) for response in labels)


def _is_outnumbered(baseline: Predictor, commonest: int, folds: Sequence[Fold]) -> bool:
    """Return whether the `commonest` class is plainly right more often than a baseline.

    This is a sign test on the weighted rows where just one of the two is right.
    """
    lead = 0.0
    variance = 0.0
    for (_, target), stored in zip(folds, baseline.responses, strict=True):
        labels = np.asarray(stored.by_method["predict"])
        if (labels == commonest).all():
            continue
        gains = (target.y == commonest).astype(float) - (target.y == labels)
        if target.weights is not None:
            gains *= target.weights
        lead += gains.sum()
        variance += gains @ gains
    return bool(lead > _tuning.OUTNUMBERED_BY_ERRORS * np.sqrt(variance))


def _answer_alike(metric: Metric, first: Predictor, second: Predictor) -> bool:
    """Return whether the responses that the metric reads are the same on every fold."""
    for ours, theirs in zip(first.responses, second.responses, strict=True):
        for method in metric.methods_of(first.name, ours.by_method.__contains__):
            if not _are_equal(ours.by_method[method], theirs.by_method.get(method)):
                return False
    return True


def _are_equal(first: Response, second: Response | None) -> bool:
    if isinstance(first, Guess) and isinstance(second, Guess):
        return np.array_equal(np.hstack(first.chances), np.hstack(second.chances))
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return False


def _added_note(scored: Target) -> Note:
    """Return the note that says how the scored rows differ from the training rows."""
    if scored.is_constant:
        cause = f"Every evaluated row has {scored.describe_first()}"
    else:
        commonest = brief(scored.classes[0].tolist()[scored.frequencies.argmax()])
        cause = f"The commonest class of the evaluated rows is {commonest}"
    text = (
        f"{cause}, unlike in training, so the best trivial answer in hindsight is a "
        "baseline too."
    )
    return Note(text, "baseline_added")
