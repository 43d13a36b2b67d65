"""From the ends of a model's leads to its verdict and p-value."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._results._note import UNDERSTATES, WITHHOLDS, Note, has_any_code
from .._results._values import BaselineResult, MetricResult
from ._adjustments import Ends, Floats
from ._bootstrap import Bootstrap
from ._bounds import BoundedDifference, bound_notes
from ._estimates import Estimates
from ._intervals import ends, interval
from ._notes import count_undefined, interval_notes, limiting_notes, luck_notes
from ._replicates import TimePart

# Takes the tail of a whole family of verdicts, and returns that of one of them.
Correction = Callable[[Floats], Floats]

# A result keeps this many quantiles of the difference, for its plot.
_KEPT_QUANTILES = 500
# Two rounds on a grid of this many steps find a p-value to about three digits.
_GRID = np.linspace(0, 1, 49)


class Lead(BoundedDifference):
    """A model's lead over one baseline, or over another model."""

    def deciding_ends(self, tail: Floats) -> Ends:
        """Return the ends that are compared with the margin, by the user's rule."""
        if self.estimates.criterion.rule == "paired":
            return self.shown_ends(tail)
        # "overlap" asks that the two scores' own intervals lie apart.
        model = ends(self.estimates.scores[self.model], tail)
        baseline = ends(self.estimates.scores[self.baseline], tail)
        apart = Ends(model.low - baseline.high, model.high - baseline.low)
        if self.difference.luck is None:
            return apart
        # Those leave out luck in fitting, which only the difference's interval has.
        paired = self.shown_ends(tail)
        return Ends(
            np.minimum(apart.low, paired.low), np.maximum(apart.high, paired.high)
        )


def lead_over(estimates: Estimates, model: int, baseline: int) -> Lead:
    """Return the lead of one predictor over another."""
    return Lead(estimates, model, baseline, estimates.difference(model, baseline))


class Judgement(NamedTuple):
    """A verdict, with what goes with it."""

    verdict: str
    p_value: float
    lower_bound: float | None = None  # the lowest end of a lead over any baseline
    notes: tuple[Note, ...] = ()
    worse_than: tuple[str, ...] = ()  # the baselines to which the model clearly loses


def decide(estimates: Estimates, model: int, correct: Correction) -> MetricResult:
    """Return a model's result on one metric: its intervals, verdict and notes.

    Differences and skill use the corrected tail. Scores are no tests, so they do not.
    """
    replicates = estimates.replicates
    tail = estimates.criterion.tail
    corrected_tail = correct(tail)
    leads = [lead_over(estimates, model, baseline) for baseline in estimates.baselines]
    main_difference = leads[0].difference  # that from the strongest baseline

    notes = limiting_notes(estimates, model)
    notes += interval_notes(estimates, model, main_difference)
    if has_any_code(notes, WITHHOLDS):
        judgement = Judgement("inconclusive", p_value=1.0)
    else:
        for lead in leads:
            notes += luck_notes(
                estimates, model, lead.baseline, lead.difference, corrected_tail
            )
        judgement = _judge(estimates, leads, correct, has_any_code(notes, UNDERSTATES))

    against = []
    rivals = []
    for lead in leads:
        baseline = replicates.predictors[lead.baseline]
        score = interval(estimates.scores[lead.baseline], tail)
        difference = lead.interval(corrected_tail)
        against.append(BaselineResult(baseline.name, score, difference))
        if baseline.is_rival:
            rivals.append(baseline.name)

    skill = estimates.skill(model, against[0].difference, corrected_tail)
    skill = leads[0].withhold_skill(skill, against[0].difference)
    notes += bound_notes(leads, skill, corrected_tail)

    best = estimates.metric.best
    return MetricResult(
        metric=estimates.metric.name,
        label=estimates.metric.label,
        is_loss=estimates.metric.is_loss,
        model=interval(estimates.scores[model], tail),
        skill=skill,
        against=tuple(against),
        margin=estimates.criterion.margin,
        verdict=judgement.verdict,
        p_value=judgement.p_value,
        notes=(*notes, *judgement.notes),
        n_undefined=count_undefined(estimates, model),
        distribution=main_difference.bootstrap.spaced_quantiles(_KEPT_QUANTILES),
        rivals=tuple(rivals),
        lower_bound=judgement.lower_bound,
        tail=float(corrected_tail),
        n_rows=replicates.n_rows,
        effective_size=float(replicates.effective_size.size),
        fold_factor=main_difference.fold_factor,
        cumulative=_cumulative_lead(main_difference.bootstrap, replicates.time_parts),
        worse_than=judgement.worse_than,
        perfect_score=float(best) if np.isfinite(best) else None,
        threshold=estimates.metric.threshold,
    )


def _judge(
    estimates: Estimates,
    leads: Sequence[Lead],
    correct: Correction,
    is_understated: bool,
) -> Judgement:
    """Compare the ends of the `leads`, the strongest baseline's first, with the margin.

    "Better" needs a win over every baseline, which takes no correction for their number
    (Berger, 1982). The other verdicts are about the strongest. A lead over a weaker
    baseline can have a narrower interval, so a clear loss to any of them is recorded
    too. That is not corrected for their number either, or one more baseline could hide
    a loss to another. So each baseline that the model ties with adds at most one tail
    of false losses. Nothing but a win is given if the model's score `is_understated`.
    """
    tail = estimates.criterion.tail
    margin = estimates.criterion.margin
    predictors = estimates.replicates.predictors

    def beats_every_baseline(tails: Floats) -> np.ndarray:
        corrected_tails = correct(tails)
        lows = [lead.deciding_ends(corrected_tails).low for lead in leads]
        return np.all(np.array(lows) > margin, axis=0)

    ends_over = {lead.baseline: lead.deciding_ends(correct(tail)) for lead in leads}
    # Python's own `min` would pass over an undefined end, unless it came first.
    lower_bound = float(np.min([lead_ends.low for lead_ends in ends_over.values()]))
    p = p_value(beats_every_baseline, tail, estimates.replicates.n_resamples)
    if p < tail:
        return Judgement("better", p, lower_bound)

    # A baseline that has seen these rows cannot show the model to be worse.
    fair = [
        baseline
        for baseline in estimates.baselines
        if predictors[baseline].fitted_on_test is None
    ]
    opponents = fair or [estimates.strongest]
    lost_to = []
    if not is_understated:
        lost_to = [other for other in opponents if ends_over[other].high < -margin]
    worse_than = tuple(estimates.name(baseline) for baseline in lost_to)
    inconclusive = Judgement("inconclusive", p, lower_bound, worse_than=worse_than)

    yardstick = opponents[0]
    if yardstick in lost_to:
        return inconclusive._replace(verdict="worse")
    # Nor does matching a weaker one make it equivalent.
    fitted_on_test = predictors[estimates.strongest].fitted_on_test
    if fair and fitted_on_test is not None:
        return inconclusive._replace(notes=(fitted_on_test,))
    low, high = ends_over[yardstick]
    if -margin <= low and high <= margin and not is_understated:
        return inconclusive._replace(verdict="equivalent")

    if low > margin:
        unbeaten = [
            estimates.name(baseline)
            for baseline, lead_ends in ends_over.items()
            if lead_ends.low <= margin
        ]
        text = (
            "The model beats the strongest baseline, but not clearly "
            f"{' or '.join(unbeaten)}."
        )
        return inconclusive._replace(notes=(Note(text, "baseline_unbeaten"),))
    return inconclusive


def p_value(
    wins_at: Callable[[Floats], np.ndarray], tail: float, n_resamples: int
) -> float:
    """Return the smallest tail at which the model wins, by a search on a log scale.

    `wins_at` says for each of some tails whether the lower end clears the margin. The
    search stays on one side of `tail`, so the p-value is below it exactly when the
    verdict is a win. It is never below ``1 / (n_resamples + 1)``.
    """
    if wins_at(tail):
        low, high = 1 / (n_resamples + 1), tail
    else:
        low, high = tail, 1.0
    for _ in range(2):
        grid = low * (high / low) ** _GRID
        # The top of the grid is known to win, or else is a tail of 1.
        wins = np.append(wins_at(grid[:-1]), True)
        first_win = int(np.argmax(wins))
        if first_win == 0:
            return low
        low, high = grid[first_win - 1], grid[first_win]
    if high > 1 - 1e-9:
        return 1.0
    return float(np.sqrt(low * high))


def _cumulative_lead(
    difference: Bootstrap, parts: Sequence[TimePart]
) -> tuple[tuple[str, float], ...]:
    """Return each part's label, with the share of the lead gathered by its end.

    A part with the share ``w`` of the rows gains ``w`` times the lead, plus ``1 - w``
    times the fall of the lead without it. For a mean, that is the sum over its rows.
    """
    if not parts or not np.isfinite(difference.estimate):
        return ()
    shares = np.array([part.share for part in parts])
    falls = difference.estimate - difference.jackknifed
    excess = (1 - shares) * np.nan_to_num(falls, posinf=0, neginf=0)
    # For other metrics the excesses need not cancel, so the rest is shared out.
    gains = excess + shares * (difference.estimate - excess.sum())
    labels = [part.label for part in parts]
    return tuple(zip(labels, gains.cumsum().tolist(), strict=True))
