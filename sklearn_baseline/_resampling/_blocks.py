"""Resampling rows in time: blocks of successive periods."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import _tuning
from .._inference._effective_size import EffectiveSize
from .._metrics._lookup import Metric
from .._results._note import Note
from ._schemes import Partition, RatioChoice, Scheme
from ._sizes import effective_count, limited_by_classes, target_design_effect

# To bound the cost, the default blocks of a longer series start at only this many
# places: each unit is then a run of periods.
_MOST_UNITS = 20 * _tuning.MOST_PARTS


@dataclass(eq=False)
class Blocks(Scheme):
    """Draws runs of periods that wrap around the end (Politis and Romano, 1992).

    Unless the user has given a block size, intervals come from the cosine test, and the
    resamples only show their shape and how models move together.
    """

    name = "blocks"
    needs_time_order = True

    def __post_init__(self) -> None:
        n_rows = len(self.target)
        ranks = np.arange(n_rows) if self.periods is None else self.periods
        # Periods with no scored row are skipped, and the others numbered from zero.
        is_scored = np.bincount(ranks) > 0
        self._rank_of_period = np.flatnonzero(is_scored)
        self._period_of_row = (is_scored.cumsum() - 1)[ranks]
        self.n_periods = len(self._rank_of_period)
        self._design_effect = target_design_effect(self.target, self._period_of_row)

    @property
    def uses_cosine_test(self) -> bool:
        """Whether the cosine test takes the place of the resamples' percentiles."""
        return self.given_block_size is None

    @cached_property
    def block_size(self) -> int:
        """The periods in a block."""
        if self.given_block_size is not None:
            return int(min(self.given_block_size, self.n_periods))
        wanted_rows = _tuning.BLOCK_PER_DESIGN_EFFECT * self._design_effect
        wanted_periods = wanted_rows * self.n_periods / len(self.target)
        shortest = self.n_periods // _tuning.MOST_BLOCKS
        longest = self.n_periods // _tuning.FEWEST_BLOCKS
        return max(int(np.clip(wanted_periods, shortest, longest)), 1)

    @property
    def n_units(self) -> int:
        if self.uses_cosine_test:
            return min(self.n_periods, _MOST_UNITS)
        return self.n_periods

    @cached_property
    def units(self) -> np.ndarray | None:
        one_row_each = self.n_units == len(self.target)
        if one_row_each and (np.diff(self._period_of_row) > 0).all():
            return None
        return self._unit_of(self._period_of_row)

    def _unit_of(self, periods: np.ndarray) -> np.ndarray:
        return periods * self.n_units // self.n_periods

    @property
    def n_draws(self) -> int:
        return math.ceil(self.n_periods / self.block_size)

    def draw(self, rng: np.random.Generator, n_resamples: int) -> np.ndarray:
        n_units = self.n_units
        units_per_block = self.block_size * n_units // self.n_periods
        # The last block is cut short, so that a resample is as long as the sample.
        lengths = np.diff(np.arange(0, n_units, units_per_block), append=n_units)
        starts = rng.integers(n_units, size=(n_resamples, len(lengths)))
        wraps_around, ends = np.divmod(starts + lengths, n_units)

        # The count steps up where a block starts, and down where it ends. The steps of
        # all resamples are counted at once, each in its own stretch of one array.
        offsets = n_units * np.arange(n_resamples)[:, np.newaxis]
        steps = np.bincount((starts + offsets).ravel(), minlength=n_units * n_resamples)
        np.subtract.at(steps, (ends + offsets).ravel(), 1)
        steps = steps.reshape(n_resamples, n_units)
        steps[:, 0] += wraps_around.sum(axis=1)
        counts = np.cumsum(steps, axis=1, out=steps)
        return counts.T.astype(float, order="C")

    def partition(self, rng: np.random.Generator) -> Partition:
        """Cut the units into consecutive parts, no shorter than a given block."""
        if self.uses_cosine_test:
            n_parts = min(self.n_units, _tuning.MOST_PARTS)
        else:
            n_parts = min(self.n_units // self.block_size, _tuning.MOST_PARTS)
        return Partition(np.arange(self.n_units) * n_parts // self.n_units, n_parts)

    def last_periods(self, n_parts: int) -> np.ndarray:
        """Return (parts,) the rank in time of each part's last period."""
        periods_per_part = np.bincount(self._part_of_period(n_parts))
        return self._rank_of_period[periods_per_part.cumsum() - 1]

    def part_shares(self, n_parts: int) -> np.ndarray:
        """Return (parts,) each part's share of the rows' weight."""
        period_weights = np.bincount(self._period_of_row, self.target.weights)
        part_weights = np.bincount(self._part_of_period(n_parts), period_weights)
        return part_weights / part_weights.sum()

    def _part_of_period(self, n_parts: int) -> np.ndarray:
        return self._unit_of(np.arange(self.n_periods)) * n_parts // self.n_units

    def effective_size(self, metric: Metric) -> EffectiveSize:
        n_rows = effective_count(self.target)
        count, noun = n_rows, f"{self.target.row_noun}s"
        if self.n_periods < len(self.target):
            count, noun = effective_count(self.target, self._period_of_row), "periods"
        n_blocks = self.n_periods / self.block_size
        if not self.uses_cosine_test and n_blocks < count:
            count, noun = n_blocks, "blocks"
        n_trials = n_rows / self._design_effect
        size = EffectiveSize(count, noun, overall=count, n_trials=n_trials)
        return limited_by_classes(
            size, self.target, metric, "episodes", design_effect=self._design_effect
        )

    def choose_ratio(self, losses: np.ndarray, units: np.ndarray | None) -> RatioChoice:
        # A trend makes some periods' losses far larger than others', for every model.
        return RatioChoice(decides=self.uses_cosine_test)

    def notes(self) -> list[Note]:
        if self.uses_cosine_test:
            if self.n_periods >= _tuning.FEW_PERIODS_BELOW:
                return []
            text = (
                f"{self.n_periods} periods are too few to show how long errors last. "
                "If they last for many periods, the intervals are too narrow."
            )
            return [Note(text, "few_periods")]

        correlated_periods = self._design_effect * self.n_periods / len(self.target)
        # Noise alone can make independent periods look correlated for up to two.
        if correlated_periods <= max(self.block_size, 2):
            return []
        subject = "score" if self.target.holds_items else "target"
        text = (
            f"The {subject} stays correlated for longer than a block of "
            f"{self.block_size:,}. If the errors do too, the intervals are too narrow."
        )
        return [Note(text, "long_memory")]
