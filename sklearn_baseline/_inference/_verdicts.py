"""From intervals to a verdict, its p-value and the notes that limit it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._results._note import UNDERSTATES, WARNS, WITHHOLDS, Note, any_of
from .._results._values import MetricResult
from ._estimates import Estimates
from ._intervals import Bootstrap
from ._jackknife import n_cosines

_KEPT_QUANTILES = 500
_FEW_DEGREES = 5
_STEPS = np.linspace(0, 1, 49)


def decide(
    estimates: Estimates, i: int = 0, correct: Callable[[Any], Any] = lambda tail: tail
) -> MetricResult:
    """Judge model `i`; `correct` shrinks a tail to allow for many tests.

    The model must beat every baseline, which needs no correction for their number
    (Berger, 1982).
    """
    replicates, (tail, method, _, margin) = estimates.replicates, estimates.criterion
    names, strongest = replicates.names, estimates.baselines[0]
    differences = {j: estimates.difference(i, j) for j in estimates.baselines}

    def ends(j: int, tail: Any) -> tuple[Any, Any]:
        return deciding_ends(estimates, i, j, differences[j], correct(tail))

    def clears(tail: Any) -> Any:
        return np.all([ends(j, tail)[0] > margin for j in differences], axis=0)

    notes, verdict, p = notes_on(estimates, i), "inconclusive", 1.0
    notes += _findings(estimates, i, differences[strongest])
    lower_bound = None
    if not any_of(notes, WITHHOLDS):
        lower_bound = float(min(ends(j, tail)[0] for j in differences))
        p = p_value(clears, tail, replicates.n_resamples)
        # A baseline that has seen these rows cannot show the model to be worse.
        judge = min(differences, key=lambda j: names[j] in replicates.flattered)
        low, high = ends(judge, tail)
        fair = not any_of(notes, UNDERSTATES)
        if p < tail:
            verdict = "better"
        elif fair and high < -margin:
            verdict = "worse"
        elif judge != strongest:
            notes.append(replicates.flattered[names[strongest]])
        elif fair and -margin <= low and high <= margin:
            verdict = "equivalent"
        elif low > margin:
            rest = [names[j] for j in differences if ends(j, tail)[0] <= margin]
            text = "The model beats the strongest baseline, but not clearly "
            notes.append(Note(f"{text}{' or '.join(rest)}.", "baseline_unbeaten"))

    against = tuple(
        (names[j], estimates.scores[j].interval(tail), own.interval(correct(tail)))
        for j, own in differences.items()
    )
    return MetricResult(
        metric=replicates.metric.name,
        label=replicates.metric.label,
        is_loss=replicates.metric.is_loss,
        model=estimates.scores[i].interval(tail),
        skill=estimates.skill(i, against[0][2], correct(tail)),
        against=against,
        margin=margin,
        verdict=verdict,
        p_value=p,
        notes=tuple(notes),
        n_undefined=_n_undefined(estimates, i),
        distribution=differences[strongest].thinned(_KEPT_QUANTILES),
        rivals=tuple(names[j] for j in differences if names[j] in replicates.rivals),
        lower_bound=lower_bound,
        tail=float(correct(tail)),
        n_rows=replicates.n_rows,
        effective_size=float(replicates.size.size),
        fold_factor=differences[strongest].fold_factor if method == "auto" else 1.0,
        cumulative=_cumulative(differences[strongest], replicates.parts),
    )


def deciding_ends(
    estimates: Estimates, i: int, j: int, difference: Bootstrap, tail: Any
) -> tuple[Any, Any]:
    """Return the ends of `i` minus `j` that the rule compares with the margin."""
    if estimates.criterion.rule == "paired":
        return difference.ends(tail)
    low, high = estimates.scores[i].ends(tail)
    other_low, other_high = estimates.scores[j].ends(tail)
    return low - other_high, high - other_low


def p_value(clears: Callable[[Any], Any], tail: float, n_resamples: int) -> float:
    """Return the smallest tail probability at which a lower end `clears` the margin.

    It is below `tail` exactly when the end at `tail` clears, so it cannot be at odds
    with the verdict. It is never below what this many resamples can show.
    """
    floor = 1 / (n_resamples + 1)
    if clears(tail):
        low, high = floor, tail
    else:
        low, high = tail, 1.0
    for _ in range(2):
        grid = low * (high / low) ** _STEPS
        first = int(np.argmax(np.append(clears(grid[:-1]), True)))
        if first == 0:
            return low
        low, high = grid[first - 1], grid[first]
    return 1.0 if high > 1 - 1e-9 else float(np.sqrt(low * high))


def notes_on(estimates: Estimates, i: int) -> list[Note]:
    """Return whatever limits the verdict on model `i`, the warnings first."""
    replicates = estimates.replicates
    notes = [
        *_limitations(estimates, i),
        *replicates.size.notes(),
        *replicates.notes,
        *replicates.model_notes[i],
    ]
    return sorted(notes, key=lambda note: note.code not in WARNS)


def _findings(estimates: Estimates, i: int, difference: Bootstrap) -> list[Note]:
    """Return what model `i`'s own intervals show, and what they had to assume."""
    replicates, (tail, method, *_) = estimates.replicates, estimates.criterion
    metric, notes = replicates.metric, []
    is_auc = (metric.reads, metric.chance) == ("scores", 0.5)
    if is_auc and estimates.scores[i].ends(tail)[1] < 0.5:
        text = (
            f"The {metric.label} is clearly below a half, so the scores rank the "
            "classes in reverse. Check that they are those of the positive class."
        )
        notes.append(Note(text, "scores_reversed"))
    if method != "auto":
        return notes
    if estimates.assumes_fold_factor(i):
        text = (
            "The model's stability could not be measured by fits on thirds of the "
            "rows, so the intervals have the widest factor for folds, 1.41."
        )
        notes.append(Note(text, "fold_factor_assumed"))
    # A short series has few degrees of freedom, whatever its memory.
    usual = n_cosines(replicates.size.n_units)
    if difference.student and difference.student[1] < min(usual, _FEW_DEGREES):
        text = (
            "The differences stay correlated for much of the scored time, which is "
            "worth only a few observations. The intervals are wide, and may yet be too "
            "narrow."
        )
        notes.append(Note(text, "long_memory"))
    return notes


def _cumulative(
    difference: Bootstrap, parts: Sequence[tuple[str, float]]
) -> tuple[tuple[str, float], ...]:
    """Return how much of the difference has been gathered by the end of each part."""
    if not parts or not np.isfinite(difference.estimate):
        return ()
    labels, shares = zip(*parts, strict=True)
    # For a mean, that is exactly the sum over the part's rows.
    rest = np.nan_to_num(
        difference.estimate - difference.jackknifed, posinf=0, neginf=0
    )
    own = np.subtract(1, shares) * rest
    gains = own + np.multiply(shares, difference.estimate - own.sum())
    return tuple(zip(labels, gains.cumsum().tolist(), strict=True))


def _n_undefined(estimates: Estimates, i: int) -> int:
    resampled = estimates.replicates.scores.resampled[[i, *estimates.baselines]]
    return int(np.count_nonzero(~np.isfinite(resampled).all(axis=0)))


def _limitations(estimates: Estimates, i: int) -> list[Note]:
    """Return what the metric and the resamples leave unknown about model `i`."""
    replicates, notes = estimates.replicates, []
    label, n_resamples = replicates.metric.label, replicates.n_resamples
    if names := [
        replicates.names[k]
        for k in (i, *estimates.baselines)
        if not np.isfinite(replicates.scores.observed[k])
    ]:
        text = (
            f"There is no verdict, and some figures are NaN: {label} is undefined "
            f"for {' and '.join(names)} on these rows, or on one fold of them."
        )
        return [Note(text, "undefined_score")]
    n_undefined = _n_undefined(estimates, i)
    text = (
        f"{n_undefined:,} of {n_resamples:,} resamples were left out, as {label} is "
        "undefined in them."
    )
    if n_undefined > n_resamples / 2:
        notes.append(
            Note(f"{text} That is too many for a verdict.", "mostly_undefined")
        )
    elif n_undefined:
        notes.append(Note(text, "undefined_resamples"))
    if estimates.criterion.tail <= 1 / (n_resamples + 1):
        text = (
            f"{n_resamples} resamples are too few for a verdict at this confidence "
            "level. Raise n_resamples."
        )
        notes.append(Note(text, "too_few_resamples"))
    if replicates.metric.caveat:
        notes.append(Note(replicates.metric.caveat, "unreliable_metric"))
    if estimates.gap == 0:
        text = (
            f"The baseline {replicates.names[estimates.baselines[0]]} already has a "
            f"perfect {label}: no model can beat it, and skill is undefined (NaN). "
            "Choose a metric that it cannot game."
        )
        notes.append(Note(text, "perfect_baseline"))
    elif not 0 < estimates.gap < np.inf:
        text = (
            f"Skill is undefined (NaN), as {label} has no known, finite perfect score."
        )
        notes.append(Note(text, "skill_undefined"))
    return notes
