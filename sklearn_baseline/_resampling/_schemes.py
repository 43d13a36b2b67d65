"""Resampling schemes: what a resample draws, and how much evidence that is.

A resample is the count of each unit, so a batch of them is (units, resamples), as
bytes or floats.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .. import _streams
from .._inference._effective_size import EffectiveSize, kish_size
from .._inference._jackknife import (
    StandardError,
    jackknife_standard_error,
)
from .._metrics._lookup import Metric
from .._metrics._target import Target
from .._results._note import Note
from .._utils._groups import in_order_of_appearance
from ._counting import effective_count, limited_by_classes
from ._folds import ScoredRows, as_cells, as_large
from ._multinomial import multinomial

BUCKETS_ABOVE = 10_000
N_BUCKETS = 4096
UNEQUAL_NOTE_BELOW = 50
# The jackknife leaves out one of at most this many parts, so its cost is linear.
MAX_PARTS = 200
# With this many models, and rows of each class in a fold, curves enter by influence.
_CROWD, _CROWD_CLASS_SIZE = 20, 400


@dataclass(frozen=True, eq=False)
class Partition:
    """Each unit's part, or for units of many rows, their rows in each part."""

    parts: np.ndarray
    n_parts: int

    def without(self, start: int, stop: int) -> np.ndarray:
        """Return the counts with each of the parts `start` to `stop` left out."""
        if self.parts.ndim == 2:
            return self.parts.sum(axis=1, keepdims=True) - self.parts[:, start:stop]
        counts = np.ones((len(self.parts), stop - start), dtype=np.uint8)
        units = np.flatnonzero((start <= self.parts) & (self.parts < stop))
        counts[units, self.parts[units] - start] = 0
        return counts


@dataclass(eq=False)
class Scheme:
    """Draws as many units as there are, with replacement (Efron, 1979).

    Attributes
    ----------
    target : The target of each scored row, once.
    groups : (rows,) the group of each, if the data has groups.
    periods : (rows,) the rank of each in time, if the rows are ordered.
    block_size, seed : The options of those names.
    """

    name: ClassVar[str]
    needs_time_order: ClassVar[bool] = False

    target: Target
    groups: np.ndarray | None = None
    periods: np.ndarray | None = None
    block_size: int | None = None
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
    def n_periods(self) -> int | None:
        """The number of periods, if those are what is drawn."""
        return None

    @property
    def n_draws(self) -> int:
        """The number of random draws that make up a resample."""
        return self.n_units

    def observed(self) -> np.ndarray:
        """Return the (units, 1) counts of the sample itself."""
        return np.ones((self.n_units, 1))

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        """Return the (units, resamples) counts of some resamples."""
        return multinomial(rng, self.n_units, n_resamples)

    def partition(self, rng: np.random.Generator) -> Partition:
        """Divide the sample into the parts that the jackknife leaves out in turn."""
        n_parts = min(self.n_units, MAX_PARTS)
        return Partition(rng.permutation(self.n_units) % n_parts, n_parts)

    @property
    def standard_error(self) -> StandardError | None:
        """What takes the place of the resamples' percentiles, if anything does."""
        return None

    def ratio_error(
        self, units: Any, losses: np.ndarray
    ) -> tuple[StandardError | None, list[Note]]:
        """Return that of a log ratio of losses if it is to decide, and any note on why.

        `losses` are the strongest baseline's, and `units` says whose each is.
        """
        return self.standard_error, []

    def parts_in_time(self, n_parts: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the last period and the share of each part, if parts are in time."""
        return None

    def effective_size(self, metric: Metric) -> EffectiveSize:
        """Count the independent observations behind a score."""
        n_rows = effective_count(self.target)
        size = EffectiveSize(n_rows, "rows", n_rows, n_rows)
        return limited_by_classes(size, self.target, metric, "rows")

    def shortcut(
        self, metric: Metric, folds: list[ScoredRows], n_models: int
    ) -> tuple["Scheme", list[ScoredRows]]:
        """Return a scheme and folds on which a kernel gives the same, sooner."""
        return self, folds

    def notes(self) -> list[Note]:
        """Return what the scheme leaves out of the intervals."""
        if self.groups is not None:
            rows, code = "grouped", "groups_ignored"
        elif self.periods is not None:
            rows, code = "in time order", "order_ignored"
        else:
            return []
        text = (
            f"The rows are {rows}, but resampling={self.name!r} treats them as "
            "independent, so the intervals are probably too narrow."
        )
        return [Note(text, code)]


class Rows(Scheme):
    """Draws rows."""

    name = "rows"

    def shortcut(
        self, metric: Metric, folds: list[ScoredRows], n_models: int
    ) -> tuple[Scheme, list[ScoredRows]]:
        assert metric.definition is not None
        if cells := as_cells(metric, folds, self.n_units):
            return Cells(self.target, sizes=cells[1]), cells[0]
        if n_models >= _CROWD and metric.definition.reads == "scores":
            size = self.effective_size(metric).size
            smallest = min(len(fold.rows) for fold in folds)
            if size * smallest >= _CROWD_CLASS_SIZE * self.n_units:
                return self, as_large(folds, crowded=True)
        return self, folds


@dataclass(eq=False)
class Cells(Scheme):
    """Draws rows, where each unit stands for `sizes` rows that no score tells apart.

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
        return rng.multinomial(n_rows, self.sizes / n_rows, n_resamples).T.astype(float)

    def partition(self, rng: np.random.Generator) -> Partition:
        parts = rng.multinomial(self.sizes, np.full(MAX_PARTS, 1 / MAX_PARTS))
        return Partition(parts.astype(float), MAX_PARTS)


class Stratified(Scheme):
    """Draws rows within each class."""

    name = "stratified"

    @cached_property
    def _strata(self) -> list[np.ndarray]:
        order = np.argsort(self.target.y, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.target.y[order])) + 1)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        counts = np.empty((self.n_units, n_resamples), dtype=np.uint8)
        for rows in self._strata:
            counts[rows] = multinomial(rng, len(rows), n_resamples)
        return counts

    def notes(self) -> list[Note]:
        text = (
            "Stratified resampling fixes the class counts, so for a metric that "
            "depends on them, such as accuracy or F1, the intervals are too narrow."
        )
        return [*super().notes(), Note(text, "class_counts_fixed")]


class Buckets(Scheme):
    """Draws buckets into which the rows are dealt at random (Chamandy et al., 2012)."""

    name = "buckets"

    @property
    def n_units(self) -> int:
        return min(len(self.target), N_BUCKETS)

    @cached_property
    def units(self) -> np.ndarray | None:
        if len(self.target) <= N_BUCKETS:
            return None
        rng = _streams.buckets(self.seed)
        return rng.integers(N_BUCKETS, size=len(self.target))

    def shortcut(
        self, metric: Metric, folds: list[ScoredRows], n_models: int
    ) -> tuple[Scheme, list[ScoredRows]]:
        return self, folds if self.units is None else as_large(folds)

    def notes(self) -> list[Note]:
        text = (
            f"The rows were dealt at random into at most {N_BUCKETS:,} buckets, which "
            "were resampled in their place; resampling='rows' agrees but is slower."
        )
        return [*super().notes(), Note(text, "buckets")]


class Clusters(Scheme):
    """Draws whole groups (Field and Welsh, 2007)."""

    name = "groups"

    @cached_property
    def units(self) -> np.ndarray:
        assert self.groups is not None
        return in_order_of_appearance(self.groups)

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def ratio_error(
        self, units: Any, losses: np.ndarray
    ) -> tuple[StandardError | None, list[Note]]:
        size, n = kish_size(np.ones(len(losses), bool), losses, units), units.max() + 1
        if self.n_units == len(self.target):
            return None, []
        text = (
            f"The groups are of unequal size: the loss is spread as if over {size:.0f} "
            f"of the {self.n_units:,}. If the model fails on a rare, large kind of "
            "group, the intervals are too narrow."
        )
        noted = size < min(0.6 * n, UNEQUAL_NOTE_BELOW)
        return jackknife_standard_error if size < n / 2 else None, [
            Note(text, "unequal_groups")
        ] if noted else []

    def effective_size(self, metric: Metric) -> EffectiveSize:
        n_groups = effective_count(self.target, self.units)
        rows_in_each = effective_count(self.target) / n_groups
        size = EffectiveSize(n_groups, "groups", n_groups, n_groups, rows_in_each)
        return limited_by_classes(size, self.target, metric, "groups", self.units)

    def notes(self) -> list[Note]:
        text = (
            "Whole groups were resampled, not blocks of time, so the intervals leave "
            "out whatever the groups have in common from one period to the next."
        )
        return [Note(text, "shared_shocks_ignored")] * (self.periods is not None)
