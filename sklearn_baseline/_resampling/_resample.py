"""Scoring every model and baseline on the same resamples, for inference to judge."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from .._inference._effective_size import EffectiveSize
from .._inference._jackknife import influence
from .._inference._replicates import (
    Discordance,
    MetricTraits,
    PredictorTraits,
    Replicates,
    Scores,
    TimePart,
)
from .._inference._treatments import Treatments
from .._metrics._definition import Kind
from .._metrics._lookup import Metric
from .._metrics._responses import Guess
from .._metrics._target import Target
from .._predictions._design import Evaluation
from .._predictions._predictions import Predictions
from .._results._curves import group_by_curve
from .._results._values import Procedure
from .._utils._options import Options
from .._utils._version import __version__
from .._utils._warn import brief
from ._between_folds import jackknife_folds
from ._blocks import Blocks
from ._decisions import decision_notes, find_treatments
from ._folds import response_for
from ._layout import Layout, lay_out
from ._notes import is_one_constant, model_notes, previous_value_note
from ._other_orders import OrderCheck, check_order
from ._other_parts import cross_jackknives
from ._refits import score_seed_trials, score_thirds, with_same_models
from ._schemes import RatioChoice, Scheme
from ._scoring import (
    PreparedMetric,
    bootstrap_together,
    observed_scores,
    prepare_metric,
    row_losses,
)
from ._sizes import count_trials, discordance


class Resampling(NamedTuple):
    """Each metric's replicates, and the record of how they were obtained."""

    by_metric: list[Replicates]
    procedure: Procedure
    layout: Layout


def resample(predictions: Predictions, options: Options) -> Resampling:
    """Resample every metric, by one scheme."""
    layout = lay_out(predictions, options)
    metrics = predictions.metrics
    by_position: dict[int, Replicates] = {}
    for positions in group_by_curve(metric.curve_key for metric in metrics):
        together = [metrics[position] for position in positions]
        replicates = _resample_together(predictions, together, layout, options)
        by_position.update(zip(positions, replicates, strict=True))
    by_metric = [by_position[position] for position in range(len(metrics))]
    procedure = _procedure(predictions, layout.scheme, options)
    return Resampling(by_metric, procedure, layout)


def best_baseline_score(predictions: Predictions, options: Options) -> float:
    """Return the highest score of a baseline on the only metric, without resampling."""
    (metric,) = predictions.metrics
    prepared = prepare_metric(predictions, metric, lay_out(predictions, options))
    scores = observed_scores(prepared)[len(predictions.models) :]
    return float(np.fmax.reduce(scores))


def _resample_together(
    predictions: Predictions,
    metrics: Sequence[Metric],
    layout: Layout,
    options: Options,
) -> list[Replicates]:
    """Resample one metric, or a curve's thresholds, for all the predictors at once."""
    scheme = layout.scheme
    prepared = [prepare_metric(predictions, metric, layout) for metric in metrics]
    n_all_rows = len(predictions.data.target)
    order_checks = [
        check_order(of_metric, n_all_rows, options) for of_metric in prepared
    ]
    label = prepared[0].metric.label if len(metrics) == 1 else "net benefit"
    options.announce(f"Scoring {label} on {options.n_resamples:,} resamples")
    # The jackknife gives the skewness, and in time the course of the lead.
    wants_jackknife = options.method in ("auto", "bca") or scheme.needs_time_order
    scores = bootstrap_together(prepared, options, wants_jackknife=wants_jackknife)
    treatments = find_treatments(prepared)
    return [
        _replicates(predictions, *of_metric, scheme, options)
        for of_metric in zip(prepared, scores, order_checks, treatments, strict=True)
    ]


def _replicates(
    predictions: Predictions,
    prepared: PreparedMetric,
    scores: Scores,
    order_check: OrderCheck,
    treatments: Treatments | None,
    scheme: Scheme,
    options: Options,
) -> Replicates:
    """Join one metric's resampled scores with all that inference must know of them."""
    n_models = len(predictions.models)
    fold_factor = predictions.design.fold_factor
    effective_size = scheme.effective_size(prepared.metric)
    ratio = _choose_ratio(prepared, scheme, scores, n_models, order_check)
    # Luck in fitting counts only between two fitted models.
    n_fitted = n_models + len(predictions.rivals)
    between_folds = None
    if predictions.design.counts_luck and n_fitted > 1:
        between_folds = jackknife_folds(predictions, prepared)
    cosine_periods = _cosine_periods(scheme)
    across_periods = []
    if cosine_periods is not None and options.method == "auto":
        across_periods = cross_jackknives(predictions, prepared, cosine_periods)
    notes = [*predictions.notes, *scheme.notes(), *prepared.notes]
    if order_check.position_note is not None:
        notes.append(order_check.position_note)
    notes += ratio.notes
    return Replicates(
        metric=_metric_traits(prepared),
        predictors=_predictor_traits(predictions, prepared, effective_size, options),
        n_models=n_models,
        scores=scores,
        n_rows=len(scheme.target),
        n_draws=scheme.n_draws,
        effective_size=effective_size,
        discordance=_discordances(prepared, n_models),
        cosine_periods=cosine_periods,
        cross_jackknives=across_periods,
        ratio_decides=ratio.decides,
        fold_factor=fold_factor.value,
        fold_factor_assumption=fold_factor.assumption,
        thirds=score_thirds(predictions, prepared, options),
        between_folds=between_folds,
        seed_trials=score_seed_trials(predictions, prepared, options),
        time_parts=_time_parts(predictions, scheme, scores.jackknifed.shape[1]),
        notes=decision_notes(prepared, notes),
        treatments=treatments,
        other_orders=order_check.other_orders,
    )


def _metric_traits(prepared: PreparedMetric) -> MetricTraits:
    """Return what the metric declares, as plain values in the sign of a score."""
    metric = prepared.metric
    definition = metric.definition
    is_loss = metric.sign < 0
    if definition is None:
        return MetricTraits(
            name=metric.name,
            label=metric.label,
            is_loss=is_loss,
            perfect=prepared.perfect,
        )
    return MetricTraits(
        name=metric.name,
        label=metric.label,
        is_loss=is_loss,
        perfect=prepared.perfect,
        worst=metric.sign * definition.worst,
        best=metric.sign * definition.best,
        chance=None if definition.chance is None else metric.sign * definition.chance,
        reads=definition.reads,
        is_heavy_tailed=definition.heavy_tailed,
        is_smooth=definition.kind not in (Kind.QUANTILE, Kind.QUERIES),
        is_explained_share=definition.kind is Kind.EXPLAINED,
        is_ranking=definition.kind is Kind.RANKING,
        caveat=definition.caveat,
        threshold=metric.threshold,
    )


def _predictor_traits(
    predictions: Predictions,
    prepared: PreparedMetric,
    effective_size: EffectiveSize,
    options: Options,
) -> list[PredictorTraits]:
    """Describe each predictor that is scored, with the notes on each model."""
    metric = prepared.metric
    beaten_by_previous = _beaten_by_previous_value(predictions, metric, options)
    described = []
    for position, predictor in enumerate(prepared.predictors):
        name = predictor.name
        responses = [
            response_for(metric, name, stored) for stored in predictor.responses
        ]
        notes = []
        if position < len(predictions.models):
            losses = row_losses(prepared, position)
            notes = model_notes(metric, responses, losses, predictions.data.target)
            if name in beaten_by_previous:
                notes.append(previous_value_note(metric))
        traits = PredictorTraits(
            name=name,
            is_trivial=predictor.trivial,
            is_constant=is_one_constant(responses),
            is_rival=name in predictions.rivals,
            is_recalibration=predictor.is_recalibration,
            n_trials=count_trials(metric, predictor, effective_size),
            fitted_on_test=predictions.fitted_on_test.get(name),
            notes=notes,
        )
        described.append(traits)
    return described


def _beaten_by_previous_value(
    predictions: Predictions, metric: Metric, options: Options
) -> set[str]:
    """Return the names of the forecasts that score below the previous value."""
    if predictions.against_previous_value is None:
        return set()
    against = with_same_models(predictions.against_previous_value, predictions)
    try:
        prepared = prepare_metric(against, metric, lay_out(against, options))
    except ValueError:  # the metric cannot score it, as a deviance cannot score zero
        return set()
    *model_scores, previous_score = observed_scores(prepared)
    beaten = set()
    for model, score in zip(against.models, model_scores, strict=True):
        is_tie = np.isclose(score, previous_score, rtol=1e-9, atol=0)
        if score < previous_score and not is_tie:
            beaten.add(model.name)
    return beaten


def _discordances(
    prepared: PreparedMetric, n_models: int
) -> dict[tuple[int, int], Discordance]:
    """For a hit rate, return the discordance of each model with each baseline."""
    if prepared.scheme.target.holds_items:
        return _item_discordances(prepared)
    if prepared.metric.kind is not Kind.HIT_RATE:
        return {}
    hits = [_hits(prepared, position) for position in range(len(prepared.predictors))]
    discordances = {}
    for model, model_hits in enumerate(hits[:n_models]):
        for baseline, baseline_hits in enumerate(hits[n_models:], start=n_models):
            if model_hits is not None and baseline_hits is not None:
                pair = discordance(prepared.folds, model_hits, baseline_hits)
                discordances[model, baseline] = pair
    return discordances


def _item_discordances(prepared: PreparedMetric) -> dict[tuple[int, int], Discordance]:
    """Return the discordance of every two systems' item scores; a number has none."""
    (fold,) = prepared.folds
    scores = [
        np.asarray(stored.by_method["predict"])[:, 0] for stored in fold.responses
    ]
    systems = [
        position
        for position, predictor in enumerate(prepared.predictors)
        if not predictor.trivial
    ]
    discordances = {}
    for first, second in combinations_with_replacement(systems, 2):
        pair = discordance([fold], [scores[first]], [scores[second]])
        discordances[first, second] = pair
        discordances[second, first] = pair
    return discordances


def _hits(prepared: PreparedMetric, predictor: int) -> list[np.ndarray] | None:
    """Return each fold's (rows,) hits of one predictor; None if it guesses."""
    hits = []
    for fold in prepared.folds:
        labels = fold.responses[predictor].by_method["predict"]
        if isinstance(labels, Guess):
            return None
        is_right = labels == fold.target.y
        hits.append(is_right if is_right.ndim == 1 else is_right.all(axis=1))
    return hits


def _choose_ratio(
    prepared: PreparedMetric,
    scheme: Scheme,
    scores: Scores,
    n_models: int,
    order_check: OrderCheck,
) -> RatioChoice:
    """Return whether the model's loss over the baseline's is judged, not the lead.

    That ratio is the steadier in time, and where a few groups hold most of the loss.
    The scheme decides, once it is shown where the strongest baseline's loss lies.
    """
    is_regression = not scheme.target.classes and not scheme.target.holds_items
    if not is_regression or not scheme.has_dependent_rows:
        return RatioChoice(decides=False)
    baseline_scores = np.nan_to_num(scores.observed[n_models:], nan=-np.inf)
    strongest = n_models + int(np.argmax(baseline_scores))

    losses = row_losses(prepared, strongest)
    if order_check.position_note is not None:
        # Leaving out one part moves all later rows, so this scorer's jackknife is
        # mostly noise. The loss is taken to lie where the rows' weight does.
        weights_by_fold = [fold.target.weights_or_ones for fold in prepared.folds]
        losses = np.concatenate(weights_by_fold)
    units: np.ndarray | None
    if losses is None:
        # The jackknife shows how far each part's loss is above an equal share. So parts
        # stand for units, and one that is only large does not show.
        n_parts = scores.jackknifed.shape[1]
        mean_share = (prepared.perfect - scores.observed[strongest]) / max(n_parts, 1)
        losses = np.maximum(mean_share - influence(scores.jackknifed[strongest]), 0)
        units = np.arange(n_parts)
    elif len(prepared.folds) == 1:
        units = prepared.folds[0].units
    else:
        units = np.concatenate([np.asarray(fold.units) for fold in prepared.folds])

    if not 0 < losses.max(initial=0) < np.inf:
        return RatioChoice(decides=False)
    return scheme.choose_ratio(losses, units)


def _cosine_periods(scheme: Scheme) -> int | None:
    """Return the number of periods, if the cosine test is to give the intervals."""
    if isinstance(scheme, Blocks) and scheme.uses_cosine_test:
        return scheme.n_periods
    return None


def _time_parts(
    predictions: Predictions, scheme: Scheme, n_parts: int
) -> list[TimePart]:
    """Describe the parts of the jackknife, if they follow one another in time."""
    timeline = predictions.timeline
    if timeline is None or not isinstance(scheme, Blocks):
        return []
    labels = map(timeline.label, scheme.last_periods(n_parts))
    shares = scheme.part_shares(n_parts)
    return [TimePart(label, share) for label, share in zip(labels, shares, strict=True)]


def _procedure(predictions: Predictions, scheme: Scheme, options: Options) -> Procedure:
    """Return the record of how the rows were scored and resampled, for the reports."""
    block_size = None
    n_periods = None
    if isinstance(scheme, Blocks):
        block_size = scheme.block_size
        # Without dates, and with one row in each period, reports speak of rows.
        timeline = predictions.timeline
        has_dates = timeline is not None and timeline.labels is not None
        if has_dates or scheme.n_periods != len(scheme.target):
            n_periods = scheme.n_periods

    n_cutoffs = None
    if predictions.cutoff_of_row is not None:
        cutoffs = predictions.cutoff_of_row[predictions.folds[0].rows]
        n_cutoffs = int(np.count_nonzero(np.bincount(cutoffs)))

    if scheme.target.holds_items:
        evaluation = "item scores"
    elif predictions.design.evaluation is Evaluation.HELD_OUT:
        evaluation = "held out"
    else:
        evaluation = "out of fold"
    return Procedure(
        evaluation=evaluation,
        n_rows=len(scheme.target),
        n_splits=len(predictions.folds),
        splitter=predictions.design.splitter,
        resampling=scheme.name,
        n_units=scheme.n_draws,
        block_size=block_size,
        weighted=scheme.target.weights is not None,
        n_resamples=int(options.n_resamples),
        confidence_level=float(options.confidence_level),
        method=options.method,
        rule=options.rule,
        seed=options.seed,
        n_periods=n_periods,
        cosine_test=_cosine_periods(scheme) is not None and options.method == "auto",
        class_counts=_class_counts(scheme.target),
        version=__version__,
        n_cutoffs=n_cutoffs,
        reseeded=bool(options.reseed) and predictions.design.splitter is not None,
        fold_factor_given=predictions.design.fold_factor.is_given,
    )


def _class_counts(target: Target) -> tuple[tuple[str, int], ...]:
    """Return each class as it is printed, with its number of rows."""
    if target.y.ndim != 1:
        return ()
    names = [brief(label) for label in target.classes[0].tolist()]
    counts = np.bincount(target.y, minlength=target.n_classes).tolist()
    return tuple(zip(names, counts, strict=True))
