"""What net benefit needs besides its scores: the outcomes, and who is treated."""

from collections.abc import Sequence

import numpy as np

from .._display._english import first_few
from .._inference._treatments import Outcomes, Treatments
from .._metrics._responses import Guess, concatenate
from .._results._note import Note
from ._folds import response_for
from ._scoring import PreparedMetric

# These say where constants were fitted, but treating all or none needs no fit.
_ON_FITTED_CONSTANTS = frozenset({"baselines_fitted_on_test", "baseline_added"})


def find_treatments(curve: Sequence[PreparedMetric]) -> list[Treatments | None]:
    """Return whom each predictor treats at each threshold; None for other metrics."""
    outcomes_by_class: dict[int, Outcomes] = {}  # the thresholds share them
    by_threshold: list[Treatments | None] = []
    for prepared in curve:
        decision = prepared.metric.decision
        if decision is None:
            by_threshold.append(None)
            continue
        if decision.positive not in outcomes_by_class:
            outcomes = _outcomes(prepared, decision.positive)
            outcomes_by_class[decision.positive] = outcomes
        outcomes = outcomes_by_class[decision.positive]
        predictors = range(len(prepared.predictors))
        treated = [_treated(prepared, position) for position in predictors]
        by_threshold.append(Treatments(decision.threshold, outcomes, treated))
    return by_threshold


def _outcomes(prepared: PreparedMetric, positive: int) -> Outcomes:
    """Return the truth of all folds, weighted as in the mean of the folds' scores."""
    folds = prepared.folds
    weights = []
    for fold in folds:
        own = fold.target.weights
        if own is None:
            own = np.ones(len(fold.rows))
        weights.append(own / (fold.total_weight * len(folds)))

    units = folds[0].units
    if len(folds) > 1:
        units = np.concatenate([np.asarray(fold.units) for fold in folds])
    return Outcomes(
        is_positive=np.concatenate([fold.target.y == positive for fold in folds]),
        weights=np.concatenate(weights),
        units=units,
        is_ordered=prepared.scheme.needs_time_order,
    )


def _treated(prepared: PreparedMetric, predictor: int) -> np.ndarray | None:
    """Return (entries,) whom one predictor treats; None if it guesses at random."""
    metric = prepared.metric
    assert metric.decision is not None
    name = prepared.predictors[predictor].name
    by_fold = []
    for fold in prepared.folds:
        response = response_for(metric, name, fold.responses[predictor])
        if isinstance(response, Guess):
            return None
        by_fold.append(metric.decision.treated(response))
    return np.asarray(concatenate(by_fold, sum(map(len, by_fold))))


def decision_notes(prepared: PreparedMetric, notes: Sequence[Note]) -> list[Note]:
    """Return the `notes` that hold for a net benefit, and one on any yes or no."""
    if prepared.metric.decision is None:
        return list(notes)
    has_own_dummy = any(
        predictor.trivial and not predictor.optional
        for predictor in prepared.predictors
    )
    kept = [
        note for note in notes if has_own_dummy or note.code not in _ON_FITTED_CONSTANTS
    ]

    rules = [
        predictor.name
        for predictor in prepared.predictors
        if "predict_proba" not in predictor.responses[0].by_method
    ]
    if rules:
        text = (
            f"There are no probabilities from {first_few(rules)}, so the labels decide "
            "who is treated, whatever the threshold."
        )
        kept.append(Note(text, "labels_as_decisions"))
    return kept
