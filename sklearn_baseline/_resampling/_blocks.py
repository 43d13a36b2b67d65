"""Resampling rows in time: blocks of successive periods."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from .._inference._effective_size import EffectiveSize
from .._inference._jackknife import StandardError, cosine_standard_error
from .._metrics._lookup import Metric
from .._results._note import Note
from ._counting import effective_count, limited_by_classes, memory
from ._folds import ScoredRows, as_large
from ._schemes import BUCKETS_ABOVE, MAX_PARTS, Partition, Scheme

MOST_BLOCKS, FEWEST_BLOCKS = 10, 6
PERIODS_NOTE_BELOW = 60
# The default blocks of a longer series start at only this many places.
_MOST_UNITS = 20 * MAX_PARTS


@dataclass(eq=False)
class Blocks(Scheme):
    """Draws runs of periods that wrap around the end (Politis and Romano, 1992).

    Unless the user has chosen the blocks, intervals come from the cosine test, and the
    resamples only show their shape and how models move together.
    """

    name = "blocks"
    needs_time_order = True

    def __post_init__(self) -> None:
        ranks = np.arange(len(self.target)) if self.periods is None else self.periods
        occurs = np.bincount(ranks) > 0
        self._ranks = np.flatnonzero(occurs)
        self._period = (occurs.cumsum() - 1)[ranks]  # of each row, among those scored
        self._chosen, n = self.block_size is not None, len(self._ranks)
        self._memory = memory(self.target, self._period)
        # Three times the target's memory, if enough such blocks fit.
        fitting = np.clip(
            3 * self._memory * n / len(ranks), n // MOST_BLOCKS, n // FEWEST_BLOCKS
        )
        self.block_size: int = int(np.clip(self.block_size or fitting, 1, n))

    @property
    def n_periods(self) -> int:
        return len(self._ranks)

    @property
    def n_units(self) -> int:
        return self.n_periods if self._chosen else min(self.n_periods, _MOST_UNITS)

    @cached_property
    def units(self) -> np.ndarray | None:
        if self.n_units == len(self.target) and (np.diff(self._period) > 0).all():
            return None
        return self._period * self.n_units // self.n_periods

    @property
    def n_draws(self) -> int:
        return -(-self.n_periods // self.block_size)

    @property
    def standard_error(self) -> StandardError | None:
        if self._chosen:
            return None
        return partial(cosine_standard_error, n_periods=self.n_periods)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        n = self.n_units
        size = self.block_size * n // self.n_periods
        lengths = np.diff(np.append(np.arange(0, n, size), n))
        starts = rng.integers(n, size=(n_resamples, len(lengths)))
        wraps, ends = np.divmod(starts + lengths, n)
        # The count steps up where a block starts, and down where it ends.
        offsets = n * np.arange(n_resamples)[:, np.newaxis]
        steps = np.bincount((starts + offsets).ravel(), minlength=n * n_resamples)
        np.subtract.at(steps, (ends + offsets).ravel(), 1)
        steps = steps.reshape(n_resamples, n)
        steps[:, 0] += wraps.sum(axis=1)
        return np.cumsum(steps, axis=1, out=steps).T.astype(float, order="C")

    def partition(self, rng: np.random.Generator) -> Partition:
        n_blocks = self.n_units // self.block_size if self._chosen else self.n_units
        n_parts = min(n_blocks, MAX_PARTS)
        return Partition(np.arange(self.n_units) * n_parts // self.n_units, n_parts)

    def parts_in_time(self, n_parts: int) -> tuple[np.ndarray, np.ndarray]:
        units = np.arange(self.n_periods) * self.n_units // self.n_periods
        parts = units * n_parts // self.n_units
        mass = np.bincount(parts, np.bincount(self._period, self.target.weights))
        return self._ranks[np.bincount(parts).cumsum() - 1], mass / mass.sum()

    def shortcut(
        self, metric: Metric, folds: list[ScoredRows], n_models: int
    ) -> tuple[Scheme, list[ScoredRows]]:
        is_long = not self._chosen and len(self.target) > BUCKETS_ABOVE
        reads_curves = metric.definition and metric.definition.reads == "scores"
        return self, as_large(folds) if is_long and reads_curves else folds

    def effective_size(self, metric: Metric) -> EffectiveSize:
        n_rows = n = effective_count(self.target)
        of = "rows"
        if self.n_periods < len(self.target):
            n, of = effective_count(self.target, self._period), "periods"
        if self._chosen and self.n_periods / self.block_size < n:
            n, of = self.n_periods / self.block_size, "blocks"
        size = EffectiveSize(n, of, n, n_rows / self._memory)
        return limited_by_classes(
            size, self.target, metric, "episodes", memory=self._memory
        )

    def notes(self) -> list[Note]:
        if not self._chosen:
            text = (
                f"{self.n_periods} periods are too few to show how long errors last. "
                "If they last for many periods, the intervals are too narrow."
            )
            return [Note(text, "few_periods")] * (self.n_periods < PERIODS_NOTE_BELOW)
        text = (
            "The target stays correlated for longer than a block of "
            f"{self.block_size:,}. If the errors do too, the intervals are too narrow."
        )
        in_periods = self._memory * self.n_periods / len(self.target)
        return [Note(text, "long_memory")] * (in_periods > max(self.block_size, 2))
