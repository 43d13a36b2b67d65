"""Floors: the least half-widths, for outcomes that the sample does not hold.

A resample only repeats the rows that were seen. Without a floor, 20 right out of 20
would get an interval of no width, and two models that agree on 20 rows would be
"equivalent". As everywhere, ``z`` is the upper normal quantile of `tail`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri

from ._adjustments import Floats, HalfWidths
from ._intervals import Floor, Quantity, half_widths
from ._replicates import Discordance


@dataclass(frozen=True)
class WilsonFloor:
    """How far a score moves if a share ``z**2 / (n + z**2)`` of rows goes to a limit.

    An outcome that never showed in n trials can be that common (Wilson, 1927).

    With `ranks_rows`, the score can also fall by the share ``1 - tail ** (1 / n)``:
    that many positives can be ranked last of all, though none of n in the sample was
    (Clopper and Pearson, 1934).
    """

    score: float
    worst: float  # the score of rows that go as badly as they can
    best: float  # and as well
    n_trials: float
    ranks_rows: bool

    def half_widths(self, tail: Floats) -> HalfWidths:
        z = np.maximum(-ndtri(tail), 0.0)
        share = z**2 / (self.n_trials + z**2)
        down = share * (self.score - self.worst)
        up = share * (self.best - self.score)
        if self.ranks_rows:
            share_ranked_last = 1 - tail ** (1 / max(self.n_trials, 1.0))
            down = np.maximum(down, self.score * share_ranked_last)
        return HalfWidths(down, up)


@dataclass(frozen=True)
class McNemarFloor:
    """The half-width that reaches zero wherever McNemar's exact test cannot reject it.

    A difference of hit rates rests on the n units where two classifiers disagree
    (McNemar, 1947). The leader's share ``p`` of those has Clopper and Pearson's (1934)
    lower end, and the lead is ``2 p - 1`` times the part of the score that they hold.
    """

    difference: float
    discordance: Discordance

    def half_widths(self, tail: Floats) -> HalfWidths:
        n_discordant, discordant_share = self.discordance
        no_floor = 0.0 * tail
        if not self.difference or not n_discordant:
            return HalfWidths(no_floor, no_floor)

        lead = abs(self.difference)
        n_wins = n_discordant * min(1 + lead / discordant_share, 2) / 2
        least_win_share = betaincinv(n_wins, n_discordant - n_wins + 1, tail)
        least_lead = discordant_share * (2 * least_win_share - 1)
        towards_zero = np.where(least_lead <= 0, lead - least_lead, 0.0)
        if self.difference > 0:
            return HalfWidths(down=towards_zero, up=no_floor)
        return HalfWidths(down=no_floor, up=towards_zero)


@dataclass(frozen=True)
class UnsharedFloor:
    """The part of one score's `floor` that another score could not share.

    Rows that were not seen may move both scores alike, and then leave their difference
    as it is. But they cannot move the `other` beyond its own interval. So on each side
    this is the `floor` minus the other score's half-width.
    """

    floor: Floor
    other: Quantity

    def half_widths(self, tail: Floats) -> HalfWidths:
        whole = self.floor.half_widths(tail)
        shared = half_widths(self.other, tail)
        return HalfWidths(whole.down - shared.down, whole.up - shared.up)


@dataclass(frozen=True)
class DifferenceFloor:
    """The widest of the floors of a difference, on each side.

    `added` are floors of the model's score, or of the difference itself. `subtracted`
    are floors of the baseline's score, whose rise is a fall of the difference.
    """

    added: Sequence[Floor]
    subtracted: Sequence[Floor]

    def half_widths(self, tail: Floats) -> HalfWidths:
        downs = []
        ups = []
        for floor in self.added:
            down, up = floor.half_widths(tail)
            downs.append(down)
            ups.append(up)
        for floor in self.subtracted:
            down, up = floor.half_widths(tail)
            downs.append(up)
            ups.append(down)
        return HalfWidths(np.array(downs).max(axis=0), np.array(ups).max(axis=0))


@dataclass(frozen=True)
class SkillFloor:
    """The `floor` of a model's score, as a share of the baseline's `gap`."""

    floor: Floor
    gap: float

    def half_widths(self, tail: Floats) -> HalfWidths:
        down, up = self.floor.half_widths(tail)
        return HalfWidths(down / self.gap, up / self.gap)


class ZeroFloor:
    """The floor of a score that unseen rows are not known to move."""

    def half_widths(self, tail: Floats) -> HalfWidths:
        return HalfWidths(0.0 * tail, 0.0 * tail)
