"""Deciding a family of verdicts, so that the chance of any false win is one tail.

Every verdict comes from `decide_family`. A family has a `Subfamily` for each set of
rows, and that has a verdict for each member:

    one comparison     one set of rows, one model
    a ranking          one set of rows, many models
    features           one set of rows, one model against each of many rivals apart
    segments           many sets of rows, with any of those on each
    slices             a few sets of rows, one model

The sets of rows share the tail equally (Bonferroni). The members on one set share its
part according to how alike they are (max-T). Where the fold factor is measured, which
it never is in a segment, n tests among models count as 2 n - 1. That can be stricter
than Bonferroni; `max_t_correction` gives the reason.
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
    """

    estimates: Estimates
    models: Sequence[int]
    n_unscored: int
    seed: int
    rivals_apart: bool = False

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
        correct = _correction(subfamily, max(n_segments, 1))
        notes = _allowance_notes(subfamily, n_segments, row_sets)
        subfamily_results = []
        for estimates, model in subfamily.members:
            result = _decide_member(estimates, model, correct)
            subfamily_results.append(replace(result, notes=(*result.notes, *notes)))
        results.append(subfamily_results)
    return results


def _has_a_verdict(subfamily: Subfamily) -> bool:
    return not all(is_withheld(*member) for member in subfamily.members)


def _correction(subfamily: Subfamily, n_segments: int) -> Correction:
    """Return the function from the whole family's tail to that of one model here."""
    if subfamily.n_candidates == 1:
        return lambda tail: tail / n_segments
    tested, shared = subfamily.models, subfamily.estimates.baselines
    if subfamily.rivals_apart:
        # The leads share the model, as a ranking's share the baseline. Changing all
        # their signs leaves their correlations as they are.
        tested, shared = sorted(shared), list(tested)
    among_models = max_t_correction(
        subfamily.max_t,
        tested,
        shared,
        subfamily.n_unscored,
        uses_thirds=subfamily.estimates.replicates.thirds is not None,
    )
    return lambda tail: among_models(tail / n_segments)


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
    # False wins are over the truly strongest baseline, whichever that is.
    by_baseline = [max_t.n_tests(models, baseline, _TAILS) for baseline in baselines]
    n_tests = np.max(by_baseline, axis=0) + n_unscored
    if uses_thirds:
        # A useless model wins by learning a chance correlation, whether positive or
        # negative: two ways to win, where a test counts one. Alone it pays for that
        # with a large fold factor. But the largest of many chance correlations shows
        # in every third, so the model that has it looks stable, and does not pay.
        n_tests = 2 * n_tests - 1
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
    if n_segments > 1:
        text = f"Differences and verdicts allow for testing {n_segments:,} {row_sets}."
        notes.append(Note(text, "allows_for_segments"))
    return notes
