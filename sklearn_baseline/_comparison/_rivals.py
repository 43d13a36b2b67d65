"""Checking that a rival is worth beating.

A file of predictions that is sorted differently from the truth scores as chance does,
and any model beats it. The user need not have asked for a trivial baseline, so each
rival is held against one here, by the same stages as any model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _tuning
from .._inference._estimates import Estimates
from .._inference._intervals import ends
from .._inference._notes import is_withheld
from .._metrics._lookup import Metric
from .._predictions._predictions import Predictions, against_constants
from .._resampling._resample import best_baseline_score, resample
from .._results._note import Note
from .._utils._options import Options


def uninformative_rival_notes(
    predictions: Predictions,
    metric: Metric,
    estimates: Estimates,
    models: Sequence[int],
    options: Options,
) -> dict[int, list[Note]]:
    """Return, by model, a note on each rival that shows no skill where the model does.

    `estimates` are those of the `predictions` on `metric`.
    """
    if estimates.metric.is_of_items:  # with no truth, there is no trivial answer
        return {}
    score = estimates.replicates.scores.observed
    # The simple baselines are fitted here, so they can be weak but not misaligned.
    baselines = predictions.baselines[metric.name]
    simple = {baseline.name for baseline in baselines if baseline.is_simple}
    rivals = [
        rival
        for rival in estimates.baselines
        if estimates.is_fitted(rival) and estimates.name(rival) not in simple
    ]
    pairs = [
        (model, rival)
        for model in models
        for rival in rivals
        if score[model] > score[rival]
    ]
    if not pairs:
        return {}
    try:
        trivial = against_constants(predictions, metric)
        trivial_score = best_baseline_score(trivial, options)
    except Exception:  # the scorer refuses a constant, so there is nothing to check
        return {}

    # Nearly every real rival is cleared by its score alone, with no more resampling.
    with np.errstate(invalid="ignore"):  # a score can be infinite
        lead = score - trivial_score
    suspect_pairs = [
        (model, rival)
        for model, rival in pairs
        if lead[model] > 0 and lead[rival] < _tuning.WEAK_RIVAL_SHARE * lead[model]
    ]
    if not suspect_pairs:
        return {}

    suspects = sorted({position for pair in suspect_pairs for position in pair})
    has_skill = shows_skill(predictions, trivial, estimates, suspects, options)
    notes: dict[int, list[Note]] = {}
    for model, rival in suspect_pairs:
        if has_skill[model] and not has_skill[rival]:
            notes.setdefault(model, []).append(_note(predictions, estimates, rival))
    return notes


def shows_skill(
    predictions: Predictions,
    trivial: Predictions,
    estimates: Estimates,
    positions: Sequence[int],
    options: Options,
) -> dict[int, bool]:
    """Return whether each of these predictors clearly beats the `trivial` baselines."""
    (metric,) = trivial.metrics
    baseline_by_name = {each.name: each for each in predictions.baselines[metric.name]}
    contenders = []
    for position in positions:
        if position < len(predictions.models):
            contenders.append(predictions.models[position])
        else:
            contenders.append(baseline_by_name[estimates.name(position)])

    n_resamples = _tuning.RIVAL_CHECK_RESAMPLES
    quick_options = replace(options, n_resamples=n_resamples, verbose=0)
    resampling = resample(replace(trivial, models=contenders), quick_options)
    checked = Estimates(resampling.by_metric[0], estimates.criterion)

    has_skill = {}
    for contender, position in enumerate(positions):
        is_rival = position >= len(predictions.models)
        tail = _tuning.RIVAL_CHECK_TAIL if is_rival else estimates.criterion.tail
        lead = ends(checked.difference(contender, checked.strongest), tail)
        has_skill[position] = bool(lead.low > 0) and not is_withheld(checked, contender)
    return has_skill


def _note(predictions: Predictions, estimates: Estimates, rival: int) -> Note:
    if estimates.replicates.predictors[rival].is_constant:
        cause = "It gives every row the same answer."
    elif predictions.data.X is None:
        cause = (
            "The likely cause is misalignment: check that its predictions are in the "
            "order of the truth."
        )
    else:
        cause = (
            "If it was fitted elsewhere, the likely cause is misalignment: check that "
            "these columns are the ones it was trained on."
        )
    text = (
        f"{estimates.name(rival)} is not clearly better than a trivial baseline, "
        f"though the model is, so beating it shows little. {cause}"
    )
    return Note(text, "rival_uninformative")
