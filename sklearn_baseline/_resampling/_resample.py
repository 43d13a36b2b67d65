"""Scoring every model and baseline on the same resamples."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, zero_one_loss

from .._inference._adjustments import GREATEST_FOLD_FACTOR
from .._inference._effective_size import EffectiveSize
from .._inference._jackknife import StandardError, influence
from .._inference._replicates import Draws, MetricTraits, Replicates
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Predictor
from .._metrics._target import Target
from .._predictions._predictions import Predictions
from .._results._note import Note
from .._results._values import Procedure
from .._utils._options import Options
from .._utils._version import __version__
from .._utils._warn import brief
from ._choice import choose_scheme
from ._companions import beaten_by_previous, score_refits
from ._counting import discordance
from ._diagnostics import (
    diagnose,
    is_one_constant,
    previous_value_note,
    weighted_losses,
)
from ._folds import Scoring, answer_for
from ._schemes import Scheme
from ._scoring import Scored, score

_HIT_RATES = (accuracy_score, zero_one_loss)


def resample(
    predictions: Predictions, options: Options
) -> tuple[list[Replicates], Procedure]:
    """Return each metric's replicates, and the record of how they were obtained."""
    scheme, units = choose_scheme(predictions, options)
    n_splits, timeline = len(predictions.folds), predictions.timeline
    dated = timeline is not None and timeline.labels is not None
    in_periods = dated or scheme.n_periods != len(scheme.target)
    procedure = Procedure(
        evaluation="out of fold" if n_splits > 1 else "held out",
        n_rows=len(scheme.target),
        n_splits=n_splits,
        splitter=predictions.design.splitter,
        resampling=scheme.name,
        n_units=scheme.n_draws,
        block_size=scheme.block_size,
        weighted=scheme.target.weights is not None,
        n_resamples=int(options.n_resamples),
        confidence_level=float(options.confidence_level),
        method=options.method,
        rule=options.rule,
        seed=options.seed,
        n_periods=scheme.n_periods if in_periods else None,
        cosine_test=scheme.standard_error is not None and options.method == "auto",
        class_counts=_class_counts(scheme.target),
        version=__version__,
    )
    return [
        _replicates(predictions, metric, scheme, units, options)
        for metric in predictions.metrics
    ], procedure


def _class_counts(target: Target) -> tuple[tuple[str, int], ...]:
    if target.y.ndim != 1:
        return ()
    counts = np.bincount(target.y, minlength=target.n_classes).tolist()
    return tuple(zip(map(brief, target.classes[0].tolist()), counts, strict=True))


def _replicates(
    predictions: Predictions,
    metric: Metric,
    scheme: Scheme,
    units: Sequence[np.ndarray | None],
    options: Options,
) -> Replicates:
    """Resample one metric for all the predictors at once."""
    scored = score(predictions, metric, scheme, units)
    metric, predictors = scored.metric, scored.predictors
    n_models = len(predictions.models)
    options.announce(f"Scoring {metric.label} on {options.n_resamples:,} resamples")
    jackknife = options.method in ("auto", "bca") or scheme.needs_time_order
    draws = scored.draw(options, options.n_resamples, jackknife=jackknife)

    size = scheme.effective_size(metric)
    answers = [
        [answer_for(metric, p.name, own) for own in p.responses] for p in predictors
    ]
    ratio_error, unequal = _ratio_error(scored, scheme, draws, n_models)
    beaten = beaten_by_previous(predictions, metric, options)
    model_notes = [
        diagnose(metric, answers[i], scored.scoring.losses[i]) for i in range(n_models)
    ]
    for model, notes in zip(predictions.models, model_notes, strict=True):
        if model.name in beaten:
            notes.append(previous_value_note(metric))
    parts = []
    if predictions.timeline and (
        found := scheme.parts_in_time(draws.jackknifed.shape[1])
    ):
        parts = [
            (predictions.timeline.label(t), w) for t, w in zip(*found, strict=True)
        ]
    return Replicates(
        metric=_traits(metric, scored.scoring),
        names=[predictor.name for predictor in predictors],
        trivial=[predictor.trivial for predictor in predictors],
        constant=[is_one_constant(own) for own in answers],
        rivals=predictions.rivals,
        flattered=predictions.fitted_on_test,
        n_models=n_models,
        scores=draws,
        n_rows=len(scheme.target),
        n_draws=scheme.n_draws,
        size=size,
        n_trials=[_n_trials(metric, predictor, size) for predictor in predictors],
        discordance=_discordance(scored, n_models),
        standard_error=scheme.standard_error,
        ratio_error=ratio_error,
        fold_factor=_known_fold_factor(predictions, options),
        refits=score_refits(predictions, scored, options),
        parts=parts,
        notes=[*predictions.notes, *scheme.notes(), *scored.notes, *unequal],
        model_notes=model_notes,
    )


def _ratio_error(
    scored: Scored, scheme: Scheme, draws: Draws, n_models: int
) -> tuple[StandardError | None, list[Note]]:
    """Ask the scheme whether the ratio of a regression's losses is to decide."""
    if scheme.target.classes:
        return None, []
    j = n_models + np.argmax(np.nan_to_num(draws.observed[n_models:], nan=-np.inf))
    units: Any = [fold.units for fold in scored.folds]
    units = units[0] if len(units) == 1 else np.concatenate(units)
    losses = weighted_losses(scored.scoring.losses[j])
    if losses is None:  # then the jackknife shows each part's share of the loss
        units = np.arange(draws.jackknifed.shape[1])
        mean = (scored.scoring.perfect - draws.observed[j]) / max(len(units), 1)
        losses = np.maximum(mean - influence(draws.jackknifed[j]), 0)
    if not 0 < losses.max(initial=0) < np.inf:
        return None, []
    return scheme.ratio_error(units, losses)


def _known_fold_factor(predictions: Predictions, options: Options) -> float | None:
    """Return the factor for folds, unless it has to be measured."""
    if len(predictions.folds) == 1:
        return 1.0
    if options.fold_factor != "auto":
        return float(options.fold_factor)
    if (
        predictions.design.evaluation.name == "FORWARD"
    ):  # no test row has trained a model that is scored before it
        return 1.0
    # A model that is stable overall need not be so within a segment.
    return GREATEST_FOLD_FACTOR if predictions.whole else None


def _discordance(
    scored: Scored, n_models: int
) -> dict[tuple[int, int], tuple[int, float]]:
    """Return the `discordance` of each model and baseline, for a share of hits."""
    metric, folds = scored.metric, scored.folds
    if not (metric.definition and metric.parts and metric.parts.function in _HIT_RATES):
        return {}
    hits = {}
    for i, kept in enumerate(scored.scoring.kept):
        labels: list[Any] = [
            fold.responses[kept].by_method["predict"] for fold in folds
        ]
        if not any(isinstance(own, Guess) for own in labels):
            right = [
                own == fold.target.y for own, fold in zip(labels, folds, strict=True)
            ]
            hits[i] = [own if own.ndim == 1 else own.all(axis=1) for own in right]
    return {
        (i, j): discordance(folds, hits[i], hits[j])
        for i, j in product(range(n_models), hits)
        if j >= n_models
    }


def _traits(metric: Metric, scoring: Scoring) -> MetricTraits:
    traits = MetricTraits(metric.name, metric.label, metric.sign < 0, scoring.perfect)
    if (own := metric.definition) is None:
        return traits
    return traits._replace(
        reads=own.reads,
        worst=metric.sign * own.worst,
        best=metric.sign * own.best,
        chance=None if own.chance is None else metric.sign * own.chance,
        # The regression scores that are pooled over folds are the heavy-tailed ones.
        squared=own.pooled and own.reads == "values",
        # Quantiles have no loss for each row.
        smooth=own.reads != "values" or scoring.losses[0][0][0] is not None,
        explained=own.best == 1 and np.isinf(own.worst),
        caveat=own.caveat,
    )


def _n_trials(metric: Metric, predictor: Predictor, size: EffectiveSize) -> float:
    """Return how many chances a predictor has had to show a rare mistake."""
    if not metric.definition or metric.definition.among_predicted is None:
        return size.n_trials
    if predictor.trivial:
        return size.n_units
    labels: list[Any] = [own.by_method["predict"] for own in predictor.responses]
    share = np.mean(np.hstack(labels) == metric.definition.among_predicted)
    return max(float(share * size.n_units), 1.0)
