"""What inference starts from: resampled scores, and the standard to judge them by.

Every score has scikit-learn's sign, so that higher is better.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._results._note import Note
from ._effective_size import EffectiveSize


class Draws(NamedTuple):
    """Some scores on the sample, on each resample, and without each part of it."""

    observed: np.ndarray  # (scores,)
    resampled: np.ndarray  # (scores, resamples)
    jackknifed: np.ndarray  # (scores, parts)


class MetricTraits(NamedTuple):
    """What an interval needs to know of a metric. The defaults suit any scorer."""

    name: str
    label: str
    is_loss: bool
    perfect: float  # the score of a model that is always right
    reads: str | None = None  # "values", "labels", "probabilities" or "scores"
    worst: float = -np.inf
    best: float = np.inf
    chance: float | None = None  # the score of knowing nothing, if not the worst
    squared: bool = False  # whether it is as heavy-tailed as a squared error
    caveat: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Replicates:
    """One metric's bootstrap replicates, for the models and then the baselines."""

    metric: MetricTraits
    names: Sequence[str]
    trivial: Sequence[bool]  # whether each ignores the features
    n_models: int
    scores: Draws
    size: EffectiveSize
    n_trials: Sequence[float]  # the chances that each has had to show a rare mistake
    n_splits: int
    notes: Sequence[Note] = ()
    model_notes: Sequence[Sequence[Note]]

    @property
    def n_resamples(self) -> int:
        """The number of replicates of each score."""
        return self.scores.resampled.shape[1]


class Criterion(NamedTuple):
    """The standard of a verdict."""

    tail: float  # the probability that each end of an interval leaves out
    method: str = "auto"
    rule: str = "paired"
    margin: float = 0.0
