"""Scoring every model and baseline on the same resamples."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, zero_one_loss

from .._inference._effective_size import EffectiveSize
from .._inference._replicates import MetricTraits, Replicates
from .._metrics._answers import Guess, Predictor
from .._metrics._lookup import Metric
from .._metrics._target import Target
from .._predictions._predictions import Predictions
from .._results._values import Procedure
from .._utils._options import Options
from .._utils._version import __version__
from .._utils._warn import brief
from ._choice import choose_scheme
from ._counting import discordance
from ._diagnostics import (
    diagnose,
    is_constant,
    is_one_constant,
    previous_value_note,
    weighted_losses,
)
from ._folds import Scoring, answer_for
from ._schemes import Scheme
from ._scoring import Scored, score

_HIT_RATES = (accuracy_score, zero_one_loss)
# The resamples that measure the factor for folds, without a kernel and with one.
_REFIT_RESAMPLES = (100, 500)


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
    metric, predictors, n_models = (
        scored.metric,
        scored.predictors,
        len(predictions.models),
    )
    options.announce(f"Scoring {metric.label} on {options.n_resamples:,} resamples")
    jackknife = options.method in ("auto", "bca") or scheme.needs_time_order
    draws = scored.draw(options, options.n_resamples, jackknife=jackknife)

    size = scheme.effective_size(metric)
    answers = [
        [answer_for(metric, p.name, own) for own in p.responses] for p in predictors
    ]
    notes = [*predictions.notes, *scheme.notes(), *scored.notes]
    strongest = n_models + np.argmax(
        np.nan_to_num(draws.observed[n_models:], nan=-np.inf)
    )
    notes += predictions.caveats.get(predictors[strongest].name, [])
    traits, ratio_error = _traits(metric, scored.scoring), None
    losses = (
        weighted_losses(scored.scoring.losses[strongest])
        if traits.reads == "values"
        else None
    )
    if losses is not None and 0 < losses.max() < np.inf:
        ratio_error, unequal = scheme.ratio_error(scored.folds, losses)
        notes += unequal
    beaten = _beaten_by_previous(predictions, metric, options)
    model_notes = [
        diagnose(metric, answers[i], scored.scoring.losses[i])
        + [previous_value_note(metric)] * (predictors[i].name in beaten)
        for i in range(n_models)
    ]
    fold_factor = options.fold_factor
    if len(predictions.folds) == 1 or (fold_factor == "auto" and predictions.forward):
        fold_factor = 1.0  # no test row has trained a model that is scored before it
    parts = scheme.parts_in_time(draws.jackknifed.shape[1])
    return Replicates(
        metric=traits,
        names=[predictor.name for predictor in predictors],
        trivial=[predictor.trivial for predictor in predictors],
        constant=[is_one_constant(own) for own in answers],
        rivals=predictions.rivals,
        n_models=n_models,
        scores=draws,
        n_rows=len(scheme.target),
        n_draws=scheme.n_draws,
        size=size,
        n_trials=[_n_trials(metric, predictor, size) for predictor in predictors],
        discordance=_discordance(scored, n_models),
        standard_error=scheme.standard_error,
        ratio_error=ratio_error,
        fold_factor=None if isinstance(fold_factor, str) else float(fold_factor),
        refits=_refits(predictions, scored, options),
        parts=[]
        if parts is None or predictions.timeline is None
        else list(
            zip(map(predictions.timeline.label, parts[0]), parts[1], strict=True)
        ),
        notes=notes,
        model_notes=model_notes,
    )


def _refits(
    predictions: Predictions, scored: Scored, options: Options
) -> np.ndarray | None:
    """Return (2, predictors, resamples) scores of the two predictions of each row.

    They are NaN for a predictor that has none, or that learnt nothing from a third.
    """
    if (refits := predictions.refits) is None:
        return None
    metric, n_models = scored.metric, len(predictions.models)
    n_resamples = _REFIT_RESAMPLES[metric.definition is not None]
    names = {model.name for model in predictions.models}  # less any that have failed
    refits = replace(refits, models=[m for m in refits.models if m.name in names])
    if not refits.models:
        return None
    try:
        again = score(refits, metric, *choose_scheme(refits, options))
        resampled = again.draw(options, n_resamples, jackknife=False).resampled
    except Exception:  # the metric refuses some of these predictions
        return None
    places = defaultdict(list)
    for i, predictor in enumerate(again.predictors):
        answers = [answer_for(metric, predictor.name, r) for r in predictor.responses]
        if predictor.trivial or not is_constant(answers):
            places[i < len(refits.models), predictor.name].append(i)
    found = np.full((2, len(scored.predictors), n_resamples), np.nan)
    for i, predictor in enumerate(scored.predictors):
        own = places[i < n_models, predictor.name]
        if len(own) == 2 - predictor.trivial:
            found[:, i] = resampled[own]
    return found


def _beaten_by_previous(
    predictions: Predictions, metric: Metric, options: Options
) -> set[str]:
    """Return the names of the models that score below the previous value."""
    if (against := predictions.previous) is None:
        return set()
    names = {model.name for model in predictions.models}
    against = replace(against, models=[m for m in against.models if m.name in names])
    try:
        scored = score(against, metric, *choose_scheme(against, options))
    except ValueError:  # the metric cannot score it, as a deviance cannot score zero
        return set()
    *models, previous = scored.scoring.statistic(scored.scheme.observed())[:, 0]
    lower = np.less(models, previous) & ~np.isclose(models, previous, 1e-9, 0)
    return {model.name for model in compress(against.models, lower)}


def _discordance(
    scored: Scored, n_models: int
) -> dict[tuple[int, int], tuple[int, float]]:
    """Return the `discordance` of each model and baseline, for a share of hits."""
    metric, folds = scored.metric, scored.folds
    if not (metric.definition and metric.parts and metric.parts.function in _HIT_RATES):
        return {}
    hits = {}
    for i, kept in enumerate(scored.scoring.kept):
        labels: list[Any] = [fold.responses[kept].answers["predict"] for fold in folds]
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
    labels: list[Any] = [own.answers["predict"] for own in predictor.responses]
    share = np.mean(np.hstack(labels) == metric.definition.among_predicted)
    return max(float(share * size.n_units), 1.0)
