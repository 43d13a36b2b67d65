"""The floor of a difference in net benefit, from the rows that are treated unalike.

At a low threshold, a model may spare 30 rows that "treat all" treats, none of them
positive. Every resample then shows a gain, though a risk of 5% gives no positive among
30 rows one time in five. So the risk of such rows gets an exact binomial interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from ._adjustments import Floats, HalfWidths
from ._effective_size import autocorrelation_time


class RowSet(NamedTuple):
    """Some of the scored rows."""

    share: float  # of the weight of all
    risk: float  # the weighted share of them that is positive
    n_trials: float  # the independent rows that they are worth

    def risk_half_widths(self, tail: Floats) -> HalfWidths:
        """Return how far the true risk may be, by Clopper and Pearson (1934)."""
        n_positive = self.risk * self.n_trials
        n_negative = self.n_trials - n_positive
        down = up = 0.0 * tail
        if n_positive > 0:
            down = self.risk - betaincinv(n_positive, n_negative + 1, tail)
        if n_negative > 0:
            up = 1 - self.risk - betaincinv(n_negative, n_positive + 1, tail)
        return HalfWidths(down, up)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The truth of the scored entries, fold after fold, and how far they are alike.

    Attributes
    ----------
    is_positive : (entries,) whether each is of the class to treat.
    weights : (entries,) each one's part in the score. They sum to one.
    units : (entries,) each one's resampling unit; None if each is its own.
    is_ordered : Whether the units follow one another in time.
    """

    is_positive: np.ndarray
    weights: np.ndarray
    units: np.ndarray | None
    is_ordered: bool

    @cached_property
    def all_rows(self) -> RowSet:
        """The set of every entry."""
        return self.among(np.ones(len(self.weights), dtype=bool))

    def among(self, is_member: np.ndarray) -> RowSet:
        """Describe the entries in an (entries,) mask.

        With weights ``w``, units' total weights ``W`` and a correlation ``rho`` within
        a unit, they are worth ``sum(w)**2 / (rho sum(W**2) + (1 - rho) sum(w**2))``
        trials (Kish, 1965). The few rows of a set cannot show ``rho``, so all give it.
        """
        entries = np.flatnonzero(is_member)
        if not len(entries):
            return RowSet(share=0.0, risk=0.0, n_trials=0.0)
        weights = self.weights[entries]
        share = weights.sum()
        risk = weights[self.is_positive[entries]].sum() / share

        variance = weights @ weights
        if self.units is not None:
            unit_weights = np.bincount(self.units[entries], weights)
            rho = self._correlation_within_units
            variance = rho * (unit_weights @ unit_weights) + (1 - rho) * variance
        n_trials = share**2 / variance / self._units_per_trial
        return RowSet(float(share), min(float(risk), 1.0), float(n_trials))

    @cached_property
    def _residuals(self) -> np.ndarray:
        return self.is_positive - self.weights @ self.is_positive

    @cached_property
    def _correlation_within_units(self) -> float:
        """The mean product of two residuals of one unit, over their variance."""
        assert self.units is not None

        def sum_over_pairs(values: np.ndarray, units: np.ndarray) -> float:
            totals = np.bincount(units, values)
            return float(totals @ totals - values @ values)

        products = sum_over_pairs(self.weights * self._residuals, self.units)
        pair_weight = sum_over_pairs(self.weights, self.units)
        if_identical = pair_weight * (self.weights @ self._residuals**2)
        if not if_identical > 0:
            return 1.0
        return float(np.clip(products / if_identical, 0, 1))

    @cached_property
    def _units_per_trial(self) -> float:
        """How many successive units are worth one, as outcomes may come in spells."""
        if not self.is_ordered:
            return 1.0
        totals = self.weights * self._residuals
        if self.units is not None:
            totals = np.bincount(self.units, totals)
        return max(autocorrelation_time(totals), 1.0)


@dataclass(frozen=True, eq=False)
class TreatmentFloor:
    """The least half-widths of one predictor's net benefit minus another's.

    Treating a set with the share ``s`` of the rows and the risk ``r`` gains
    ``s (r - t) / (1 - t)``. The difference is that gain for the rows that only the
    first treats, less that for the rows that only the second does. The half-widths of
    their two risks are joined as a root sum of squares (Newcombe, 1998).

    They also reach as far as a share ``z**2 / (n + z**2)`` of new rows could move the
    difference (Wilson, 1927), so two that agree on every row here are not equal.
    """

    threshold: float
    only_first: RowSet
    only_second: RowSet
    n_trials: float  # of all the rows
    row_limits: HalfWidths  # the most that one row can take from it, and add to it

    def half_widths(self, tail: Floats) -> HalfWidths:
        first = self.only_first.risk_half_widths(tail)
        second = self.only_second.risk_half_widths(tail)
        first_slope = self.only_first.share / (1 - self.threshold)
        second_slope = self.only_second.share / (1 - self.threshold)
        down = np.hypot(first_slope * first.down, second_slope * second.up)
        up = np.hypot(first_slope * first.up, second_slope * second.down)

        z = np.maximum(-ndtri(tail), 0.0)
        unseen_share = z**2 / (self.n_trials + z**2)
        return HalfWidths(
            down=np.maximum(down, unseen_share * self.row_limits.down),
            up=np.maximum(up, unseen_share * self.row_limits.up),
        )


@dataclass(frozen=True, eq=False)
class Treatments:
    """Whom each predictor treats at one threshold.

    Attributes
    ----------
    treated : For each predictor, an (entries,) mask; None if it guesses at random.
    """

    threshold: float
    outcomes: Outcomes
    treated: Sequence[np.ndarray | None]

    def of_pair(self, model: int, baseline: int) -> "Treatments":
        """Return those of two predictors, as if of no others."""
        return replace(self, treated=[self.treated[model], self.treated[baseline]])

    def floor(self, model: int, baseline: int, *, is_trivial: bool) -> TreatmentFloor:
        """Return the floor of a lead over a baseline, which `is_trivial` or not."""
        first = self.treated[model]
        second = self.treated[baseline]
        harm = self.threshold / (1 - self.threshold)
        row_limits = HalfWidths(down=max(1.0, harm), up=max(1.0, harm))

        if first is None or second is None:
            # A guess differs from any model on many rows, which the resamples show.
            only_first = only_second = RowSet(share=0.0, risk=0.0, n_trials=0.0)
        else:
            only_first = self.outcomes.among(first & ~second)
            only_second = self.outcomes.among(second & ~first)
            if is_trivial and second.all():  # a model can only spare rows
                row_limits = HalfWidths(down=1.0, up=harm)
            elif is_trivial and not second.any():  # it can only treat some
                row_limits = HalfWidths(down=harm, up=1.0)
        n_trials = self.outcomes.all_rows.n_trials
        return TreatmentFloor(
            self.threshold, only_first, only_second, n_trials, row_limits
        )
