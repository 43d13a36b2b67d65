"""One metric's statistic: the score of every predictor, on any batch of resamples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import _streams
from .._inference._replicates import Scores
from .._metrics._kernel import Kernel
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._predictions._predictions import Predictions
from .._results._note import Note
from .._utils._options import Options
from ._by_kernel import (
    FoldKernels,
    build_kernels,
    fold_kernels,
    kernel_agrees,
    weighted_losses,
)
from ._by_scorer import FoldScorers, set_up_scorer
from ._engine import Engine
from ._folds import ScoredFold, pooled, reason_to_pool
from ._layout import Layout
from ._notes import row_notes
from ._schemes import Scheme
from ._scorer_bootstrap import bootstrap_scorer
from ._shortcuts import shortcut


@dataclass(frozen=True, kw_only=True, eq=False)
class PreparedMetric:
    """A metric, ready to score the predictors on any resample.

    Attributes
    ----------
    metric : The metric, without its kernel if that proved wrong.
    statistic : Takes (units, resamples) counts, and returns (predictors, resamples).
    scheme : That whose counts the statistic takes, which may be a shortcut's.
    predictors : Those that it scores: the models, and the baselines that have a score.
    folds : The rows that are scored together, with those predictors' responses.
    kernels : For each predictor, its kernel on each fold; empty without a kernel.
    perfect : The score of a model that is always right.
    """

    metric: Metric
    statistic: FoldKernels | FoldScorers
    scheme: Scheme
    predictors: list[Predictor]
    folds: list[ScoredFold]
    kernels: list[list[Kernel]]
    perfect: float
    notes: list[Note]


def prepare_metric(
    predictions: Predictions, metric: Metric, layout: Layout
) -> PreparedMetric:
    """Return the statistic of the models, and of those baselines that have a score."""
    n_models = len(predictions.models)
    predictors = [*predictions.models, *predictions.baselines[metric.name]]
    scheme = layout.scheme
    notes = []

    folds = []
    for split, (rows, target) in enumerate(predictions.folds):
        responses = [predictor.responses[split] for predictor in predictors]
        units = layout.fold_units[split]
        folds.append(ScoredFold(rows, target, units, responses, target.total))

    if not kernel_agrees(metric, folds[0]):
        metric = replace(metric, definition=None)
        text = (
            "The fast form of this metric disagreed with the scorer, which ran instead."
        )
        notes.append(Note(text, "kernel_disagreed"))

    # The score is the mean over folds, unless one fold cannot give a sound one.
    if len(folds) > 1:
        if metric.definition is not None and metric.definition.pooled:
            folds = [pooled(folds, predictions.data.target)]
        elif reason := reason_to_pool(metric, folds, scheme.target):
            folds = [pooled(folds, predictions.data.target)]
            text = (
                f"A fold {reason}, so the predictions of all folds were pooled and "
                "scored as one."
            )
            notes.append(Note(text, "folds_pooled"))
    notes += row_notes(metric, predictions, scheme.target)

    statistic: FoldKernels | FoldScorers
    if metric.definition is None:
        X = predictions.data.X
        statistic, kept, perfect = set_up_scorer(metric, folds, predictors, n_models, X)
        kernels = []
    else:
        scheme, quick_folds = shortcut(metric, scheme, folds, n_models)
        kernels_by_position = build_kernels(metric, quick_folds, predictors)
        kept = list(kernels_by_position)
        kernels = list(kernels_by_position.values())
        statistic = fold_kernels(metric, scheme, quick_folds, kernels)
        perfect = metric.sign * metric.definition.best
        if metric.decision is not None:
            rates = [metric.decision.rate(fold.target) for fold in folds]
            perfect = float(np.mean(rates))

    for position, predictor in enumerate(predictors):
        if position not in kept:
            text = (
                f"The baseline {predictor.name} is left out: {metric.label} is "
                "undefined for it."
            )
            notes.append(Note(text, "baseline_undefined"))
    return PreparedMetric(
        metric=metric,
        statistic=statistic,
        scheme=scheme,
        predictors=[predictors[position] for position in kept],
        folds=[_with_predictors(fold, kept) for fold in folds],
        kernels=kernels,
        perfect=perfect,
        notes=notes,
    )


def _with_predictors(fold: ScoredFold, positions: list[int]) -> ScoredFold:
    return replace(fold, responses=[fold.responses[position] for position in positions])


def observed_scores(prepared: PreparedMetric) -> np.ndarray:
    """Return the (predictors,) scores of the sample itself."""
    return prepared.statistic(prepared.scheme.observed())[:, 0]


def bootstrap(
    prepared: PreparedMetric,
    options: Options,
    n_resamples: int,
    *,
    wants_jackknife: bool,
) -> Scores:
    """Score the sample, its resamples, and if wanted the sample without each part."""
    scheme = prepared.scheme
    statistic = prepared.statistic
    partition = scheme.partition(_streams.jackknife_parts(options.seed))
    engine = Engine(
        n_units=scheme.n_units,
        is_vectorised=isinstance(statistic, FoldKernels),
        wants_jackknife=wants_jackknife,
        seed=options.seed,
        n_jobs=options.n_jobs,
        verbose=options.verbose,
    )
    if isinstance(statistic, FoldScorers):
        return bootstrap_scorer(statistic, scheme, partition, n_resamples, engine)
    resampled, jackknifed = engine.run(statistic, scheme.draw, n_resamples, partition)
    return Scores(observed_scores(prepared), resampled, jackknifed)


def bootstrap_together(
    curve: Sequence[PreparedMetric], options: Options, *, wants_jackknife: bool
) -> list[Scores]:
    """Return the `bootstrap` of one metric, or of each threshold of a decision curve.

    The thresholds have the same folds and scheme, so each resample is drawn only once.
    """
    joint = curve[0]
    if len(curve) > 1:
        assert isinstance(joint.statistic, FoldKernels)
        kernels = [by_fold for prepared in curve for by_fold in prepared.kernels]
        folds = joint.statistic.folds
        statistic = fold_kernels(joint.metric, joint.scheme, folds, kernels)
        joint = replace(joint, statistic=statistic)
    scores = bootstrap(
        joint, options, options.n_resamples, wants_jackknife=wants_jackknife
    )

    by_metric = []
    start = 0
    for prepared in curve:
        stop = start + len(prepared.predictors)
        by_metric.append(Scores(*(of_all[start:stop] for of_all in scores)))
        start = stop
    return by_metric


def row_losses(prepared: PreparedMetric, predictor: int) -> np.ndarray | None:
    """Return a predictor's (rows,) weighted losses, if the metric has any for a row."""
    if not prepared.kernels:
        return None
    return weighted_losses(prepared.folds, prepared.kernels[predictor])
