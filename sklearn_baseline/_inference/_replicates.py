"""What inference starts from: resampled scores, and the standard to judge them by.

Every score has scikit-learn's sign, so that higher is better.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._results._note import Note
from ._effective_size import EffectiveSize
from ._jackknife import StandardError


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
    smooth: bool = False  # whether the jackknife can be trusted with it
    explained: bool = False  # whether it is a share of the best constant's loss, as R²
    caveat: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Replicates:
    """One metric's bootstrap replicates, for the models and then the baselines.

    Attributes
    ----------
    trivial, constant : Whether each ignores the features, and gave one answer only.
    rivals : The names of the baselines that are models.
    flattered : By name, why a baseline is too strong to call the model worse by.
    n_draws : The rows, groups or blocks that make up a resample.
    n_trials : The chances that each has had to show a rare mistake.
    discordance : For a share of hits: by pair of predictors, the number of units on
        which they differ, and the share of the score that those hold.
    standard_error : What takes the place of the percentiles, for dependent units.
    ratio_error : That of a log ratio of losses, where the ratio is to decide.
    fold_factor : None where it is to be measured, from `refits`.
    refits : (2, predictors, resamples) scores of independent fits of each predictor.
    parts : The label and the share of each part of the jackknife, if they are in time.
    """

    metric: MetricTraits
    names: Sequence[str]
    trivial: Sequence[bool]
    constant: Sequence[bool]
    rivals: Collection[str]
    flattered: Mapping[str, Note]
    n_models: int
    scores: Draws
    n_rows: int
    n_draws: int
    size: EffectiveSize
    n_trials: Sequence[float]
    discordance: Mapping[tuple[int, int], tuple[int, float]]
    standard_error: StandardError | None
    ratio_error: StandardError | None
    fold_factor: float | None
    refits: np.ndarray | None
    parts: Sequence[tuple[str, float]]
    notes: Sequence[Note]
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
