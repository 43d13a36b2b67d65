"""Resampling schemes: what a resample draws, and how much evidence that is.

A resample is the count of each unit, so a batch of them is (units, resamples), as
bytes or floats.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._inference._effective_size import EffectiveSize, kish_size
from .._metrics._lookup import Metric
from .._metrics._target import Target
from .._results._note import Note
from .._utils._groups import in_order_of_appearance
from ._multinomial import multinomial
from ._sizes import effective_count, limited_by_classes


@dataclass(frozen=True, eq=False)
class Partition:
    """The parts that the jackknife leaves out in turn.

    `parts` is (units,) the part of each unit. Where a unit stands for many rows, it is
    (units, parts) the number of its rows in each part.
    """

    parts: np.ndarray
    n_parts: int

    def without(self, start: int, stop: int) -> np.ndarray:
        """Return (units, stop - start) counts, each without one part of that range."""
        if self.parts.ndim == 2:
            return self.parts.sum(axis=1, keepdims=True) - self.parts[:, start:stop]
        counts = np.ones((len(self.parts), stop - start), dtype=np.uint8)
        left_out = np.flatnonzero((start <= self.parts) & (self.parts < stop))
        counts[left_out, self.parts[left_out] - start] = 0
        return counts


class RatioChoice(NamedTuple):
    """Whether the ratio of two losses is to decide, and any notes on the reason."""

    decides: bool
    notes: tuple[Note, ...] = ()


@dataclass(eq=False)
class Scheme:
    """Draws as many units as there are, with replacement (Efron, 1979).

    Attributes
    ----------
    target : The target of each scored row, once.
    groups : (rows,) the group of each, if the data has groups.
    periods : (rows,) the rank of each in time, if the rows are ordered.
    given_block_size : The option `block_size`.
    seed : The seed of the comparison.
    """

    name: ClassVar[str]
    needs_time_order: ClassVar[bool] = False

    target: Target
    groups: np.ndarray | None = None
    periods: np.ndarray | None = None
    given_block_size: int | None = None
    seed: int = 0

    @property
    def units(self) -> np.ndarray | None:
        """(rows,) the unit of each row; None if each row is its own."""
        return None

    @property
    def n_units(self) -> int:
        """The number of units that a resample counts."""
        return len(self.target)

    @property
    def n_draws(self) -> int:
        """The number of random draws that make up a resample."""
        return self.n_units

    @property
    def has_dependent_rows(self) -> bool:
        """Whether the rows have groups or periods, whatever is drawn."""
        return self.groups is not None or self.periods is not None

    def observed(self) -> np.ndarray:
        """Return the (units, 1) counts of the sample itself."""
        return np.ones((self.n_units, 1))

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        """Return the (units, resamples) counts of some resamples."""
        return multinomial(rng, self.n_units, n_resamples)

    def partition(self, rng: np.random.Generator) -> Partition:
        """Deal the units at random into the parts of the jackknife."""
        n_parts = min(self.n_units, _tuning.MOST_PARTS)
        return Partition(rng.permutation(self.n_units) % n_parts, n_parts)

    def effective_size(self, metric: Metric) -> EffectiveSize:
        """Count the independent observations behind a score."""
        n_rows = effective_count(self.target)
        noun = f"{self.target.row_noun}s"
        size = EffectiveSize(n_rows, noun, overall=n_rows, n_trials=n_rows)
        return limited_by_classes(size, self.target, metric, noun)

    def choose_ratio(self, losses: np.ndarray, units: np.ndarray | None) -> RatioChoice:
        """Say whether a ratio of regression losses is steadier than their difference.

        `losses` are those of the strongest baseline, and `units` has the unit of each.
        """
        return RatioChoice(decides=False)

    def notes(self) -> list[Note]:
        """Return what the scheme leaves out of the intervals."""
        consequence = (
            f"but resampling={self.name!r} treats them as independent, so the "
            "intervals are probably too narrow."
        )
        subject = f"The {self.target.row_noun}s"
        if self.groups is not None:
            return [Note(f"{subject} are grouped, {consequence}", "groups_ignored")]
        if self.periods is not None:
            return [
                Note(f"{subject} are in time order, {consequence}", "order_ignored")
            ]
        return []


class Rows(Scheme):
    """Draws rows."""

    name = "rows"


@dataclass(eq=False)
class Cells(Scheme):
    """Draws rows, where each unit is a cell of `sizes` rows that no score tells apart.

    The counts are exactly those of drawing the rows, at the cost of the few cells.
    """

    sizes: np.ndarray = field(kw_only=True)

    @property
    def n_units(self) -> int:
        return len(self.sizes)

    def observed(self) -> np.ndarray:
        return self.sizes[:, np.newaxis].astype(float)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        n_rows = self.sizes.sum()
        counts = rng.multinomial(n_rows, self.sizes / n_rows, n_resamples)
        return counts.T.astype(float)

    def partition(self, rng: np.random.Generator) -> Partition:
        n_parts = _tuning.MOST_PARTS
        rows_in_parts = rng.multinomial(self.sizes, np.full(n_parts, 1 / n_parts))
        return Partition(rows_in_parts.astype(float), n_parts)


class Stratified(Scheme):
    """Draws rows within each class."""

    name = "stratified"

    @cached_property
    def _rows_by_class(self) -> list[np.ndarray]:
        order = np.argsort(self.target.y, kind="stable")
        class_starts = np.flatnonzero(np.diff(self.target.y[order])) + 1
        return np.split(order, class_starts)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        counts = np.empty((self.n_units, n_resamples), dtype=np.uint8)
        for rows in self._rows_by_class:
            counts[rows] = multinomial(rng, len(rows), n_resamples)
        return counts

    def notes(self) -> list[Note]:
        text = (
            "Stratified resampling fixes the class counts, so for a metric that "
            "depends on them, such as accuracy or F1, the intervals are too narrow."
        )
        return [*super().notes(), Note(text, "class_counts_fixed")]


class Buckets(Scheme):
    """Draws buckets into which the rows are dealt at random (Chamandy et al., 2012).

    Buckets are as independent as rows are, so the intervals are the same. The cost of a
    resample no longer grows with the rows.
    """

    name = "buckets"

    @property
    def n_units(self) -> int:
        return min(len(self.target), _tuning.N_BUCKETS)

    @cached_property
    def units(self) -> np.ndarray | None:
        if len(self.target) <= _tuning.N_BUCKETS:
            return None
        rng = _streams.buckets(self.seed)
        return rng.integers(_tuning.N_BUCKETS, size=len(self.target))

    def notes(self) -> list[Note]:
        text = (
            f"The {self.target.row_noun}s were dealt at random into at most "
            f"{_tuning.N_BUCKETS:,} buckets, which were resampled in their place; "
            "resampling='rows' agrees but is slower."
        )
        return [*super().notes(), Note(text, "buckets")]


class Groups(Scheme):
    """Draws whole groups: the cluster bootstrap (Field and Welsh, 2007)."""

    name = "groups"

    @cached_property
    def units(self) -> np.ndarray:
        assert self.groups is not None
        return in_order_of_appearance(self.groups)

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def effective_size(self, metric: Metric) -> EffectiveSize:
        n_groups = effective_count(self.target, self.units)
        size = EffectiveSize(
            n_groups,
            "groups",
            overall=n_groups,
            n_trials=n_groups,
            rows_per_group=effective_count(self.target) / n_groups,
        )
        return limited_by_classes(size, self.target, metric, "groups", self.units)

    def choose_ratio(self, losses: np.ndarray, units: np.ndarray | None) -> RatioChoice:
        # When a few groups hold most of the loss, a difference of losses mostly shows
        # how large those groups are, while the ratio of the losses is steady.
        assert units is not None
        if self.n_units == len(self.target):  # each group is one row
            return RatioChoice(decides=False)
        n_groups = units.max() + 1
        n_effective = float(kish_size(np.ones(len(losses), bool), losses, units))
        decides = bool(n_effective < _tuning.RATIO_DECIDES_BELOW * n_groups)

        few = min(_tuning.UNEQUAL_GROUPS_SHARE * n_groups, _tuning.UNEQUAL_GROUPS_BELOW)
        if not n_effective < few:
            return RatioChoice(decides)
        text = (
            "The groups are of unequal size: the loss is spread as if over "
            f"{n_effective:.0f} of the {self.n_units:,}. If the model fails on a rare, "
            "large kind of group, the intervals are too narrow."
        )
        return RatioChoice(decides, (Note(text, "unequal_groups"),))

    def notes(self) -> list[Note]:
        if self.periods is None:
            return []
        text = (
            "Whole groups were resampled, not blocks of time, so the intervals leave "
            "out whatever the groups have in common from one period to the next."
        )
        return [Note(text, "shared_shocks_ignored")]
