"""Scoring every model and baseline on the same resamples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._inference._effective_size import EffectiveSize
from .._inference._replicates import MetricTraits, Replicates
from .._metrics._answers import Predictor
from .._metrics._lookup import Metric
from .._predictions._assembly import Predictions
from .._results._note import Note
from .._results._values import Procedure
from .._utils._options import Options
from ._diagnostics import diagnose, diagnose_rows
from ._engine import bootstrap
from ._folds import ScoredRows, answer_for, pooled, pooling_notes
from ._schemes import Scheme, choose_scheme
from ._statistics import by_kernel, by_scorer, kernel_agrees


def resample(
    predictions: Predictions, options: Options
) -> tuple[list[Replicates], Procedure]:
    """Return each metric's replicates, and the record of how they were obtained."""
    scheme, units = choose_scheme(predictions, options)
    n_splits = len(predictions.folds)
    procedure = Procedure(
        evaluation="out of fold" if n_splits > 1 else "held out",
        n_rows=len(scheme.target),
        n_splits=n_splits,
        splitter=predictions.splitter,
        resampling=scheme.name,
        n_units=scheme.n_draws,
        block_size=scheme.block_size,
        weighted=scheme.target.weights is not None,
        n_resamples=int(options.n_resamples),
        confidence_level=float(options.confidence_level),
        method=options.method,
        rule=options.rule,
        seed=options.seed,
    )
    return [
        _replicates(predictions, metric, scheme, units, options)
        for metric in predictions.metrics
    ], procedure


def _replicates(
    predictions: Predictions,
    metric: Metric,
    scheme: Scheme,
    units: Sequence[np.ndarray | None],
    options: Options,
) -> Replicates:
    """Resample one metric for all the predictors at once."""
    models, notes = predictions.models, [*predictions.notes, *scheme.notes()]
    predictors = [*models, *predictions.baselines[metric.name]]
    folds = [
        ScoredRows(*fold, own, [p.responses[k] for p in predictors], fold.target.total)
        for k, (fold, own) in enumerate(zip(predictions.folds, units, strict=True))
    ]
    if not kernel_agrees(metric, folds[0]):
        text = (
            "The fast form of this metric disagreed with the scorer, which ran instead."
        )
        metric = replace(metric, definition=None)
        notes.append(Note(text, "kernel_disagreed"))
    definition, is_pooled = metric.definition, False
    if len(folds) > 1:
        always = definition is not None and definition.pooled
        reasons = [] if always else pooling_notes(metric, folds, scheme.target)
        if is_pooled := always or bool(reasons):
            folds, notes = [pooled(folds, predictions.data.target)], notes + reasons
    notes += diagnose_rows(metric, predictions.folds, scheme.target, is_pooled)
    size = scheme.effective_size(definition.rests_on if definition else "classes")
    if definition:
        scheme, folds = scheme.shortcut(metric, folds, len(models))
        scoring = by_kernel(metric, folds, predictors, scheme)
    else:
        X = predictions.data.X
        scoring = by_scorer(metric, folds, predictors, scheme, X, len(models))
    for i, predictor in enumerate(predictors):
        if i not in scoring.kept:
            text = (
                f"The baseline {predictor.name} is left out: {metric.label} is "
                "undefined for it."
            )
            notes.append(Note(text, "baseline_undefined"))
    predictors = [predictors[i] for i in scoring.kept]
    options.announce(f"Scoring {metric.label} on {options.n_resamples:,} resamples")
    return Replicates(
        metric=_traits(metric, scoring.perfect),
        names=[predictor.name for predictor in predictors],
        trivial=[predictor.trivial for predictor in predictors],
        n_models=len(models),
        scores=bootstrap(
            scoring.statistic,
            scheme,
            options.n_resamples,
            seed=options.seed,
            jackknife=options.method in ("auto", "bca"),
            vectorised=definition is not None,
            n_jobs=options.n_jobs,
            verbose=options.verbose,
        ),
        size=size,
        n_trials=[_n_trials(metric, predictor, size) for predictor in predictors],
        n_splits=len(predictions.folds),
        notes=notes,
        model_notes=[
            diagnose(metric, [answer_for(metric, m.name, r) for r in m.responses], own)
            for m, own in zip(models, scoring.losses, strict=False)
        ],
    )


def _traits(metric: Metric, perfect: float) -> MetricTraits:
    traits = MetricTraits(metric.name, metric.label, metric.sign < 0, perfect)
    if (own := metric.definition) is None:
        return traits
    return traits._replace(
        reads=own.reads,
        worst=metric.sign * own.worst,
        best=metric.sign * own.best,
        chance=None if own.chance is None else metric.sign * own.chance,
        # The regression scores that are pooled over folds are the heavy-tailed ones.
        squared=own.pooled and own.reads == "values",
        caveat=own.caveat,
    )


def _n_trials(metric: Metric, predictor: Predictor, size: EffectiveSize) -> float:
    """Return how many chances a predictor has had to show a rare mistake."""
    if not metric.definition or metric.definition.among_predicted is None:
        return size.n_trials
    if predictor.trivial:
        return size.n_units
    labels: list[Any] = [own.answers["predict"] for own in predictor.responses]
    share = np.mean(np.hstack(labels) == metric.definition.among_predicted)
    return max(float(share * size.n_units), 1.0)
