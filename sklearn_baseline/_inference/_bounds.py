"""Keeping the ends of a difference within what its two scores allow.

With few degrees of freedom, Student's t is vast in a far tail, and a ratio of losses
takes its exponential. Such an end is first cut at what the scores' intervals allow, and
then withheld if it still dwarfs them. Neither step moves an end across zero or the
margin, so neither changes a verdict or a p-value.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import _tuning
from .._results._note import Note
from .._results._values import Interval
from ._adjustments import Ends, Floats, HalfWidths
from ._estimates import Estimates
from ._intervals import Quantity, ends
from ._luck import with_luck


@dataclass(frozen=True, eq=False)
class BoundedDifference:
    """The `difference` of two predictors' scores, with the ends that results show."""

    estimates: Estimates
    model: int
    baseline: int
    difference: Quantity

    def interval(self, tail: Floats) -> Interval:
        """Return the estimate, with the `shown_ends` for one tail."""
        low, high = self.shown_ends(tail)
        # Adding zero turns -0.0 into 0.0.
        estimate = self.difference.estimate + 0.0
        return Interval(estimate, float(low) + 0.0, float(high) + 0.0)

    def shown_ends(self, tail: Floats) -> Ends:
        """Return the `cut_ends`, with infinity in place of any that is withheld."""
        low, high = self.cut_ends(tail)
        low = np.where(self._is_too_far(-low), -np.inf, low)
        high = np.where(self._is_too_far(high), np.inf, high)
        return Ends(low, high)

    def cut_ends(self, tail: Floats) -> Ends:
        """Return the ends, cut at those that the scores allow at the same `tail`.

        An end stays where the cut would make it show more. Otherwise the scores would
        be a second chance to win, and so add false wins.
        """
        own = ends(self.difference, tail)
        if not self._may_be_cut:
            return own
        allowed = self._allowed_ends(tail)
        margin = self.estimates.criterion.margin
        low = _raise_on_its_side(own.low, allowed.low, margin)
        high = -_raise_on_its_side(-own.high, -allowed.high, margin)
        return Ends(low, high)

    def withhold_skill(self, skill: Interval, difference: Interval) -> Interval:
        """Withhold the lower end of skill where that of a difference would be.

        It is not cut: if the baseline's loss may be near zero, the scores allow any
        ratio of losses. The upper end is at most 1.
        """
        if not self._may_be_cut and difference.low != -np.inf:
            return skill  # its end is a percentile, with no exponential to inflate it
        as_difference = skill.low * self.estimates.gap(self.baseline)
        if self._is_too_far(-as_difference):
            return replace(skill, low=-np.inf)
        return skill

    def exceeds_scores(self, tail: Floats) -> bool:
        """Return whether an end was left beyond what the scores allow."""
        if not self._may_be_cut:
            return False
        low, high = self.cut_ends(tail)
        allowed = self._allowed_ends(tail)
        return bool(low < allowed.low or high > allowed.high)

    @property
    def _may_be_cut(self) -> bool:
        """Whether the rows are ordered, or in very unequal groups.

        Elsewhere a difference has the scores' own kind of interval, and needs no cut.
        """
        replicates = self.estimates.replicates
        is_calibrated = self.difference.method == "auto"
        has_cosines = replicates.cosine_periods is not None
        return is_calibrated and (has_cosines or replicates.ratio_decides)

    def _allowed_ends(self, tail: Floats) -> Ends:
        """Return the least and the greatest difference within the scores' intervals."""
        model = ends(self.estimates.scores[self.model], tail)
        baseline = ends(self.estimates.scores[self.baseline], tail)
        allowed = Ends(model.low - baseline.high, model.high - baseline.low)
        lead = self.difference.estimate
        if self.difference.luck is not None:
            # Luck in fitting is in a difference's interval, but not in a score's.
            widths = HalfWidths(lead - allowed.low, allowed.high - lead)
            down, up = with_luck(widths, self.difference.luck, tail)
            allowed = Ends(lead - down, lead + up)
        # Rounding must not put an end past the estimate.
        return Ends(np.minimum(allowed.low, lead), np.maximum(allowed.high, lead))

    def _is_too_far(self, distance: Floats) -> np.ndarray:
        """Return whether an end at this `distance` from zero says nothing of use."""
        is_far = np.greater(distance, self._farthest_by_size)
        if self.difference.method != "auto" or not is_far.any():
            return np.zeros_like(is_far)
        # The scores are reported without any correction of the tail.
        allowed = self._allowed_ends(self.estimates.criterion.tail)
        reach = max(-allowed.low, allowed.high)
        return is_far & (distance > _tuning.FARTHEST_END_IN_REACHES * reach)

    @cached_property
    def _farthest_by_size(self) -> float:
        """The distance from zero within which no end is withheld."""
        sizes = []
        for predictor in (self.model, self.baseline):
            sizes.append(abs(self.estimates.scores[predictor].estimate))
            sizes.append(abs(self.estimates.gap(predictor)))
        largest = max(filter(np.isfinite, sizes), default=np.inf)
        farthest = _tuning.FARTHEST_END_IN_SCORES * largest
        return max(farthest, self.estimates.criterion.margin)


def _raise_on_its_side(low: Floats, allowed: Floats, margin: float) -> Floats:
    """Raise a lower end to the `allowed` one, unless it would pass zero or a margin."""
    is_raised = np.greater(allowed, low)
    for threshold in (-margin, 0.0, margin):
        is_raised = is_raised & (
            np.sign(low - threshold) == np.sign(allowed - threshold)
        )
    return np.where(is_raised, allowed, low)


def bound_notes(
    leads: Sequence[BoundedDifference], skill: Interval, tail: Floats
) -> list[Note]:
    """Return a note for the ends that are withheld, and for those beyond the scores."""
    differences = [lead.interval(tail) for lead in leads]
    notes = withheld_end_notes([skill, *differences])

    names = [
        lead.estimates.name(lead.baseline)
        for lead in leads
        if lead.exceeds_scores(tail)
    ]
    if names:
        text = (
            f"The difference from {' and '.join(names)} is less certain than the "
            "scores' own intervals suggest. The verdict rests on the difference."
        )
        notes.append(Note(text, "wider_than_scores"))
    return notes


def withheld_end_notes(intervals: Iterable[Interval]) -> list[Note]:
    """Return a note if an end of any of these differences or skills is withheld."""
    if not any(low == -np.inf or high == np.inf for _, low, high in intervals):
        return []
    text = (
        "An end of a difference or of skill would dwarf the scores, so it is given as "
        "infinite: these rows put no useful bound there."
    )
    return [Note(text, "end_withheld")]
