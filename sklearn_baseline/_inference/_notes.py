"""The notes that inference adds to a verdict, and the order of them all."""

import numpy as np

from .. import _tuning
from .._results._note import WARNS, WITHHOLDS, Note, has_any_code
from ._adjustments import Ends, Floats, HalfWidths
from ._effective_size import EffectiveSize
from ._estimates import Estimates
from ._intervals import Quantity, ends, without_luck
from ._jackknife import usual_cosines
from ._luck import seed_error, with_luck


def limiting_notes(estimates: Estimates, model: int) -> list[Note]:
    """Return the notes that are known before any interval, the warnings first."""
    replicates = estimates.replicates
    notes = [
        *_score_notes(estimates, model),
        *_size_notes(replicates.effective_size),
        *replicates.notes,
        *replicates.predictors[model].notes,
    ]
    return sorted(notes, key=lambda note: note.code not in WARNS)


def is_withheld(estimates: Estimates, model: int) -> bool:
    """Return whether some note leaves the model without a verdict."""
    return has_any_code(limiting_notes(estimates, model), WITHHOLDS)


def interval_notes(
    estimates: Estimates, model: int, difference: Quantity
) -> list[Note]:
    """Return what a model's intervals show, and what they had to assume.

    `difference` is its lead over the strongest baseline.
    """
    replicates = estimates.replicates
    metric = estimates.metric
    notes = []

    if metric.is_ranking and metric.chance == 0.5:
        score = ends(estimates.scores[model], estimates.criterion.tail)
        if score.high < 0.5:
            text = (
                f"The {metric.label} is clearly below a half, so the scores rank the "
                "classes in reverse. Check that they are those of the positive class."
            )
            notes.append(Note(text, "scores_reversed"))

    notes += _policy_notes(estimates, model)
    notes += _bias_notes(estimates, model)

    assumption = replicates.fold_factor_assumption
    if assumption is not None and not difference.fold_factor_is_measured:
        notes.append(assumption)

    if estimates.criterion.method == "auto" and difference.standard_error is not None:
        # A short series has few degrees of freedom, however fast its errors fade.
        usual_degrees = usual_cosines(replicates.effective_size.overall)
        few_degrees = min(usual_degrees, _tuning.FEW_DEGREES_BELOW)
        if difference.standard_error.degrees_of_freedom < few_degrees:
            text = (
                "The differences stay correlated for much of the scored time, which is "
                "worth only a few observations. The intervals are wide, and may yet be "
                "too narrow."
            )
            notes.append(Note(text, "long_memory"))
    return notes


def _bias_notes(estimates: Estimates, model: int) -> list[Note]:
    """Return a note on each bias for which a model's intervals were widened."""
    biases = estimates.biases
    label = estimates.metric.label
    notes = []

    biased = [
        estimates.name(predictor)
        for predictor in (model, *estimates.baselines)
        if predictor in biases.biased
    ]
    if biased:
        text = (
            f"The resampled {label} of {' and '.join(biased)} sits far from its "
            "estimate, so the statistic is biased on this many rows. The intervals "
            "allow for that. Score more rows, or use fewer bins or folds."
        )
        notes.append(Note(text, "biased_statistic"))

    order_corrections = [biases.order_correction(model)]
    for baseline in estimates.baselines:
        order_corrections.append(biases.order_correction(model, baseline))
    if any(order_corrections):
        text = (
            f"The order in which the rows were given changes the {label}, as when a "
            "scorer breaks ties by position in rows sorted by the truth. The intervals "
            "hold for random orders too. Shuffle the rows, or if recent ones should "
            "count for more, say so with sample_weight and not in the scorer."
        )
        notes.append(Note(text, "order_changes_score"))
    return notes


def _policy_notes(estimates: Estimates, model: int) -> list[Note]:
    """Return a note if treating all or none is no baseline, but outscores the model."""
    threshold = estimates.metric.threshold
    predictors = estimates.replicates.predictors
    names = {predictors[baseline].name for baseline in estimates.baselines}
    if threshold is None or {"treat all", "treat none"} <= names:
        return []
    rate = estimates.metric.perfect
    of_treating_all = (rate - threshold) / (1 - threshold)
    score = estimates.scores[model].estimate
    if score >= max(of_treating_all, 0) or np.isclose(score, max(of_treating_all, 0)):
        return []
    text = (
        f"Treating {'all' if of_treating_all > 0 else 'none'} has a higher net benefit "
        "than the model, but is not among the baselines. Add 'auto' to them."
    )
    return [Note(text, "policy_scores_higher")]


def luck_notes(
    estimates: Estimates, model: int, baseline: int, difference: Quantity, tail: Floats
) -> list[Note]:
    """Return a note if luck in fitting has a say in what a lead over a rival shows."""
    rival = estimates.name(baseline)
    if depends_on_seeds(estimates, model, baseline, difference, tail):
        text = (
            f"The difference from {rival} is within what other seeds would change. It "
            "holds for these seeds, but perhaps not for the two recipes. To compare "
            "those, pass reseed=True."
        )
        return [Note(text, "seed_luck")]

    if estimates.replicates.between_folds is None or not estimates.is_fitted(baseline):
        return []
    margin = estimates.criterion.margin
    counting_luck = _conclusions(ends(difference, tail), margin)
    ignoring_luck = _conclusions(ends(without_luck(difference), tail), margin)
    if counting_luck == ignoring_luck:
        return []
    text = (
        f"The difference from {rival} varies from fold to fold by more than the rows "
        "explain, as when some fits are luckier than others, and its interval allows "
        "for that. More folds or repeats would narrow it, but more rows may not."
    )
    return [Note(text, "fit_luck")]


def depends_on_seeds(
    estimates: Estimates, model: int, baseline: int, difference: Quantity, tail: Floats
) -> bool:
    """Return whether a lead would show less, were the luck of fixed seeds counted."""
    trials = estimates.replicates.seed_trials
    if trials is None or not estimates.is_fitted(baseline):
        return False
    if estimates.replicates.predictors[baseline].is_recalibration:
        return False  # it has the model's own seeds
    error = seed_error(trials, model, baseline)
    if error is None:
        return False
    lead = difference.estimate
    reported = ends(difference, tail)
    down, up = with_luck(
        HalfWidths(lead - reported.low, reported.high - lead), error, tail
    )
    widened = Ends(lead - down, lead + up)
    margin = estimates.criterion.margin
    return _conclusions(widened, margin) != _conclusions(reported, margin)


def _conclusions(lead: Ends, margin: float) -> list[bool]:
    """Return whether a lead is shown to be above, and below, each end of the margin."""
    above = [bool(lead.low > limit) for limit in (margin, -margin)]
    below = [bool(lead.high < limit) for limit in (margin, -margin)]
    return above + below


def count_undefined(estimates: Estimates, model: int) -> int:
    """Count the resamples in which the model or any baseline has no score."""
    resampled = estimates.replicates.scores.resampled[[model, *estimates.baselines]]
    is_defined = np.isfinite(resampled).all(axis=0)
    return int(np.count_nonzero(~is_defined))


def _score_notes(estimates: Estimates, model: int) -> list[Note]:
    """Return what the metric and the resamples leave unknown about a model."""
    metric = estimates.metric
    undefined = [
        estimates.name(predictor)
        for predictor in (model, *estimates.baselines)
        if not np.isfinite(estimates.scores[predictor].estimate)
    ]
    if undefined:
        text = (
            f"There is no verdict, and some figures are NaN: {metric.label} is "
            f"undefined for {' and '.join(undefined)} on these rows, or on one fold of "
            "them."
        )
        return [Note(text, "undefined_score")]

    notes = _resample_notes(estimates, model)
    margin = estimates.criterion.margin
    if margin > 0 and margin >= metric.best - metric.worst:
        text = (
            f"The margin of {margin:g} spans the whole range of {metric.label}, so any "
            "model is within it. Give it in the metric's units, such as 0.02 for two "
            "points in a hundred."
        )
        notes.append(Note(text, "margin_too_large"))
    if metric.caveat:
        notes.append(Note(metric.caveat, "unreliable_metric"))

    gap = estimates.gap(estimates.strongest)
    if gap == 0 and estimates.biases.order_correction(estimates.strongest):
        text = (
            f"Skill is undefined (NaN), as {estimates.name(estimates.strongest)} has a "
            f"perfect {metric.label} with the rows in this order."
        )
        notes.append(Note(text, "skill_undefined"))
    elif gap == 0 and estimates.is_fitted(estimates.strongest):
        text = (
            f"The {metric.label} of {estimates.name(estimates.strongest)} is perfect: "
            "no model can beat it, and skill is undefined (NaN). A perfect score is "
            "often the sign of a leak."
        )
        notes.append(Note(text, "perfect_baseline"))
    elif gap == 0 and metric.is_of_items:
        text = (
            "The fixed score is the best possible one: no model can beat it, and skill "
            "is undefined (NaN)."
        )
        notes.append(Note(text, "perfect_baseline"))
    elif gap == 0:
        text = (
            f"The baseline {estimates.name(estimates.strongest)} already has a perfect "
            f"{metric.label}: no model can beat it, and skill is undefined (NaN). "
            "Choose a metric that it cannot game."
        )
        notes.append(Note(text, "perfect_baseline"))
    elif not 0 < gap < np.inf:
        text = (
            f"Skill is undefined (NaN), as {metric.label} has no known, finite perfect "
            "score."
        )
        if metric.is_of_items:
            text += " If there is one, pass bounds=(worst, best)."
        notes.append(Note(text, "skill_undefined"))
    return notes


def _resample_notes(estimates: Estimates, model: int) -> list[Note]:
    """Return the notes on resamples that have no score, or that are too few."""
    n_resamples = estimates.replicates.n_resamples
    notes = []

    n_undefined = count_undefined(estimates, model)
    if n_undefined:
        text = (
            f"{n_undefined:,} of {n_resamples:,} resamples were left out, as "
            f"{estimates.metric.label} is undefined in them."
        )
        if n_undefined > n_resamples / 2:
            text += " That is too many for a verdict."
            notes.append(Note(text, "mostly_undefined"))
        else:
            notes.append(Note(text, "undefined_resamples"))

    if estimates.criterion.tail <= 1 / (n_resamples + 1):
        text = (
            f"{n_resamples} resamples are too few for a verdict at this confidence "
            "level. Raise n_resamples."
        )
        notes.append(Note(text, "too_few_resamples"))
    return notes


def _size_notes(effective_size: EffectiveSize) -> list[Note]:
    """Return what a reader must be told about a small effective size."""
    count = round(effective_size.size)
    opening = f"The effective number of {effective_size.noun} is only {count}"
    if count < _tuning.NO_VERDICT_BELOW:
        text = (
            f"{opening}, too few for a verdict: that takes at least "
            f"{_tuning.NO_VERDICT_BELOW}."
        )
        return [Note(text, "too_few_units")]

    notes = []
    if count < _tuning.FEW_UNITS_BELOW:
        text = f"{opening}, so the intervals are wide and approximate."
        notes.append(Note(text, "few_units"))
    # Groups that nearly all hold one row are as good as rows.
    is_grouped = effective_size.rows_per_group > 1.1
    if is_grouped and round(effective_size.overall) < _tuning.FEW_GROUPS_BELOW:
        text = (
            f"Fewer than {_tuning.FEW_GROUPS_BELOW} effective groups can easily miss a "
            "kind on which the model fails. The intervals are then too narrow."
        )
        notes.append(Note(text, "few_groups"))
    return notes
