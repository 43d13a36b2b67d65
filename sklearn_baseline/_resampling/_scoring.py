"""One metric's statistic: the score of every predictor, on any batch of resamples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inference._replicates import Draws
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._predictions._predictions import Predictions
from .._results._note import Note
from .._utils._options import Options
from ._diagnostics import diagnose_rows
from ._engine import bootstrap
from ._folds import ScoredRows, Scoring, pooled, pooling_notes
from ._schemes import Scheme
from ._statistics import by_kernel, by_scorer, kernel_agrees


class Scored(NamedTuple):
    """A statistic, with the scheme whose counts it takes and how it was arrived at."""

    metric: Metric  # without its kernel, if that proved wrong
    scoring: Scoring
    scheme: Scheme
    predictors: list[Predictor]  # those that it scores, the models first
    folds: list[ScoredRows]  # row by row, with every predictor's responses
    notes: list[Note]

    def draw(self, options: Options, n_resamples: int, *, jackknife: bool) -> Draws:
        """Score the sample, its resamples, and the sample without each part."""
        return bootstrap(
            self.scoring.statistic,
            self.scheme,
            n_resamples,
            seed=options.seed,
            jackknife=jackknife,
            vectorised=self.metric.definition is not None,
            n_jobs=options.n_jobs,
            verbose=options.verbose,
        )


def score(
    predictions: Predictions,
    metric: Metric,
    scheme: Scheme,
    units: Sequence[np.ndarray | None],
) -> Scored:
    """Return the statistic of the models and of those baselines that have a score."""
    models, notes = predictions.models, []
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
    definition = metric.definition
    if len(folds) > 1:
        always = definition is not None and definition.pooled
        reasons = [] if always else pooling_notes(metric, folds, scheme.target)
        if always or reasons:
            folds, notes = [pooled(folds, predictions.data.target)], notes + reasons
    notes += diagnose_rows(metric, predictions, scheme.target)
    if definition:
        scheme, merged = scheme.shortcut(metric, folds, len(models))
        scoring = by_kernel(metric, merged, predictors, scheme)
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
    kept = [predictors[i] for i in scoring.kept]
    return Scored(metric, scoring, scheme, kept, folds, notes)
