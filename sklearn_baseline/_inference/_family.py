"""Deciding a family of verdicts, so that the chance of any false win is one tail.

Every verdict comes from `decide_family`. A family has a `Subfamily` for each set of
rows, and that has a verdict for each member:

    one comparison     one set of rows, one model
    a ranking          one set of rows, many models
    features           one set of rows, one model against each of many rivals apart
    segments           many sets of rows, with any of those on each
    slices             a few sets of rows, one model
    a decision curve   any of those, at each of several thresholds

The sets of rows share the tail equally (Bonferroni). The members on one set share its
part according to how alike they are (max-T). Where the fold factor is measured, which
it never is in a segment, n tests among models count as 2 n - 1. That can be stricter
than Bonferroni; `_count_tests` gives the reason. A member's thresholds count as
the tests that they amount to (max-T again), which multiplies the number of the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._results._note import Note
from .._results._values import MetricResult
from ._adjustments import Floats
from ._estimates import Estimates
from ._max_t import MaxT
from ._notes import is_withheld
from ._verdicts import Correction, decide

# The number of tests is simulated at these tails of one test, and interpolated between.
_TAILS = np.array([1e-9, 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.5, 0.8])
# Net benefits are shares of the rows, and within this they differ by rounding alone.
_SAME_NET_BENEFIT = 1e-12


class ThresholdTests(NamedTuple):
    """What the thresholds of a decision curve add to a family, on one set of rows."""

    n_thresholds: int
    by_member: Sequence[np.ndarray]  # the tests that they amount to, at each of _TAILS


class Member(NamedTuple):
    """What gets one verdict: a model, against all the baselines of `estimates`."""

    estimates: Estimates
    model: int


@dataclass(frozen=True, eq=False)
class Subfamily:
    """The models that are judged on one set of rows, by the same resamples.

    Attributes
    ----------
    models : Their positions among the predictors of `estimates`.
    n_unscored : The further candidates that were tried, but have no predictions. Each
        counts as an independent test.
    rivals_apart : Whether the only model gets a verdict against each baseline, in the
        order of the predictors, instead of one against them all.
    thresholds : On a decision curve, the tests that each member has along it.
    """

    estimates: Estimates
    models: Sequence[int]
    n_unscored: int
    seed: int
    rivals_apart: bool = False
    thresholds: ThresholdTests | None = None

    @cached_property
    def members(self) -> list[Member]:
        """What is judged, in the order of the results."""
        if not self.rivals_apart:
            return [Member(self.estimates, model) for model in self.models]
        (model,) = self.models
        members = []
        for rival in sorted(self.estimates.baselines):
            pair = self.estimates.replicates.of_pair(model, rival)
            members.append(Member(Estimates(pair, self.estimates.criterion), model=0))
        return members

    @property
    def n_candidates(self) -> int:
        """The number of models that were tried, or of rivals that are judged apart."""
        return len(self.members) + self.n_unscored

    @cached_property
    def max_t(self) -> MaxT:
        """How the scores move together."""
        return MaxT(self.estimates.replicates.scores.resampled, self.seed)


def decide_family(
    family: Sequence[Subfamily], row_sets: str = "segments"
) -> list[list[MetricResult]]:
    """Return the result of each member of each subfamily, corrected for them all.

    Segments with no rows in common are independent, and then max-T would give each a
    tail only 1% larger than Bonferroni does. One without a verdict takes no share.
    `row_sets` is what the notes call the sets of rows.
    """
    n_segments = sum(_has_a_verdict(subfamily) for subfamily in family)
    results = []
    for subfamily in family:
        corrections = _corrections(subfamily, max(n_segments, 1))
        notes = _allowance_notes(subfamily, n_segments, row_sets)
        subfamily_results = []
        for member, correct in zip(subfamily.members, corrections, strict=True):
            result = _decide_member(member.estimates, member.model, correct)
            subfamily_results.append(replace(result, notes=(*result.notes, *notes)))
        results.append(subfamily_results)
    return results


def along_curve(by_threshold: Sequence[Subfamily]) -> list[Subfamily]:
    """Return one set of rows' subfamily at each threshold, allowing for the others."""
    if len(by_threshold) == 1:
        return list(by_threshold)
    seed = by_threshold[0].seed
    by_member = []
    for place in range(len(by_threshold[0].members)):
        curve = [subfamily.members[place] for subfamily in by_threshold]
        by_member.append(_tests_among_thresholds(curve, seed))
    tests = ThresholdTests(len(by_threshold), by_member)
    return [replace(subfamily, thresholds=tests) for subfamily in by_threshold]


def _tests_among_thresholds(curve: Sequence[Member], seed: int) -> np.ndarray:
    """Return how many tests one member's thresholds amount to, at each of `_TAILS`.

    A win at a threshold needs one over its strongest baseline, so those leads count.
    """
    leads = []
    for estimates, model in curve:
        resampled = estimates.replicates.scores.resampled
        lead = resampled[model] - resampled[estimates.strongest]
        # Where the two treat the same rows, there can be no win and no loss.
        if (np.abs(lead) > _SAME_NET_BENEFIT).any():
            leads.append(lead)
    if len(leads) <= 1:
        return np.ones(len(_TAILS))
    # The leads take the place of scores, against a baseline that always scores zero.
    max_t = MaxT(np.vstack([*leads, np.zeros_like(leads[0])]), seed)
    return max_t.n_tests(list(range(len(leads))), len(leads), _TAILS)


def _has_a_verdict(subfamily: Subfamily) -> bool:
    return not all(is_withheld(*member) for member in subfamily.members)


def _corrections(subfamily: Subfamily, n_segments: int) -> list[Correction]:
    """Return for each member the function from the whole family's tail to its own."""
    if subfamily.n_candidates == 1 and subfamily.thresholds is None:
        return [lambda tail: tail / n_segments]

    def divide_by(n_tests: np.ndarray) -> Correction:
        within_segment = _dividing_by(n_tests)
        return lambda tail: within_segment(tail / n_segments)

    among_members = _tests_among_members(subfamily)
    if subfamily.thresholds is None:
        return [divide_by(among_members)] * len(subfamily.members)
    return [
        divide_by(among_members * among_thresholds)
        for among_thresholds in subfamily.thresholds.by_member
    ]


def _tests_among_members(subfamily: Subfamily) -> np.ndarray:
    """Return how many tests the candidates amount to, at each of `_TAILS`."""
    if subfamily.n_candidates == 1:
        return np.ones(len(_TAILS))
    tested, shared = subfamily.models, subfamily.estimates.baselines
    if subfamily.rivals_apart:
        # The leads share the model, as a ranking's share the baseline. Changing all
        # their signs leaves their correlations as they are.
        tested, shared = sorted(shared), list(tested)
    return _count_tests(
        subfamily.max_t,
        tested,
        shared,
        subfamily.n_unscored,
        uses_thirds=subfamily.estimates.replicates.thirds is not None,
    )


def max_t_correction(
    max_t: MaxT,
    models: Sequence[int],
    baselines: Sequence[int],
    n_unscored: int = 0,
    *,
    uses_thirds: bool = False,
) -> Correction:
    """Return the function that divides a tail by the number of tests among the models.

    That number depends on the tail: correlated tests part ways in the far tails.
    """
    return _dividing_by(
        _count_tests(max_t, models, baselines, n_unscored, uses_thirds=uses_thirds)
    )


def _count_tests(
    max_t: MaxT,
    models: Sequence[int],
    baselines: Sequence[int],
    n_unscored: int,
    *,
    uses_thirds: bool,
) -> np.ndarray:
    """Return how many tests the models amount to, at each of `_TAILS`."""
    # False wins are over the truly strongest baseline, whichever that is.
    by_baseline = [max_t.n_tests(models, baseline, _TAILS) for baseline in baselines]
    n_tests = np.max(by_baseline, axis=0) + n_unscored
    if uses_thirds:
        # A useless model wins by learning a chance correlation, whether positive or
        # negative: two ways to win, where a test counts one. Alone it pays for that
        # with a large fold factor. But the largest of many chance correlations shows
        # in every third, so the model that has it looks stable, and does not pay.
        n_tests = 2 * n_tests - 1
    return n_tests


def _dividing_by(n_tests: np.ndarray) -> Correction:
    """Return the correction for this number of tests at each of `_TAILS`."""
    # Noise in the simulation must not let a larger tail give a smaller one.
    family_tails = np.maximum.accumulate(_TAILS * n_tests)
    log_family_tails = np.log(family_tails)
    log_n_tests = np.log(n_tests)

    def correct(tail: Floats) -> Floats:
        return tail / np.exp(np.interp(np.log(tail), log_family_tails, log_n_tests))

    return correct


def finest_tail(estimates: Estimates) -> float:
    """Return the smallest tail that an interval can leave out.

    A textbook interval stops at the most extreme resample. "auto" extends beyond it.
    """
    if estimates.criterion.method == "auto":
        return 0.0
    return 1 / (estimates.replicates.n_resamples + 1)


def _decide_member(
    estimates: Estimates, model: int, correct: Correction
) -> MetricResult:
    """Judge one model of a family, within what its resamples can show."""
    finest = finest_tail(estimates)
    if finest == 0:
        return decide(estimates, model, correct)
    tail = estimates.criterion.tail

    def correct_textbook(family_tail: Floats) -> Floats:
        member_tail = correct(family_tail)
        # A sample quantile leaves out `finest` more than asked. In n tests that adds up
        # to n times as much, so each tail is cut by 1 - 1 / n of it.
        excess = (1 - member_tail / family_tail) * finest
        adjusted = np.maximum(member_tail - excess, 1e-12)
        # NaN clears no margin, so a p-value stops where the resamples do.
        is_too_fine = (member_tail < finest) & (family_tail < tail)
        return np.where(is_too_fine, np.nan, adjusted)

    result = decide(estimates, model, correct_textbook)
    if not correct(tail) < finest < tail:
        return result
    # A fifth more than the least, as the correction varies with the resamples.
    n_needed = int(np.ceil(1.2 / correct(tail)))
    text = (
        "There is no verdict, and the intervals are too narrow: to allow for so many "
        f"tests, method={estimates.criterion.method!r} needs n_resamples of at least "
        f"{n_needed}. Raise it, or use method='auto'."
    )
    notes = (Note(text, "too_few_resamples"), *result.notes)
    return replace(
        result, verdict="inconclusive", p_value=1.0, notes=notes, worse_than=()
    )


def _allowance_notes(
    subfamily: Subfamily, n_segments: int, row_sets: str
) -> list[Note]:
    """Say what a result is corrected for, to a reader who sees it alone."""
    notes = []
    n_candidates = subfamily.n_candidates
    if n_candidates > 1 and subfamily.rivals_apart:
        text = f"Differences and verdicts allow for testing {n_candidates:,} features."
        notes.append(Note(text, "allows_for_features"))
    elif n_candidates > 1:
        text = (
            "Differences and verdicts allow for the choice among "
            f"{n_candidates:,} candidates."
        )
        notes.append(Note(text, "allows_for_choice"))
    if subfamily.thresholds is not None:
        n_thresholds = subfamily.thresholds.n_thresholds
        text = f"Differences and verdicts allow for testing {n_thresholds} thresholds."
        notes.append(Note(text, "allows_for_thresholds"))
    if n_segments > 1:
        text = f"Differences and verdicts allow for testing {n_segments:,} {row_sets}."
        notes.append(Note(text, "allows_for_segments"))
    return notes
