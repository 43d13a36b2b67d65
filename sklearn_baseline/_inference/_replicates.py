"""What inference starts from: resampled scores, and the standard to judge them by.

Every score has scikit-learn's sign, so that higher is better. A predictor is known by
its position: the models come first, and then the baselines.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._results._note import Note
from ._effective_size import EffectiveSize
from ._treatments import Treatments


class Scores(NamedTuple):
    """Each predictor's score on the sample, on each resample, and without each part."""

    observed: np.ndarray  # (predictors,)
    resampled: np.ndarray  # (predictors, resamples)
    jackknifed: np.ndarray  # (predictors, parts)


@dataclass(frozen=True, kw_only=True)
class MetricTraits:
    """What an interval needs to know of a metric. The defaults suit any scorer.

    Attributes
    ----------
    name, label : Its key, and its name for people.
    is_loss : Whether its scores are a negated loss.
    perfect : The score of a model that is always right.
    worst, best : The lowest and the highest score that it is known to allow.
    chance : The score of knowing nothing, if that is not the worst.
    reads : "values", "labels", "probabilities", "scores" or "item scores", if known.
    is_heavy_tailed : Whether it is as skewed as a squared error is.
    is_smooth : Whether the jackknife can be trusted with it, unlike with a quantile.
    is_explained_share : Whether it is a share of the best constant's loss, as R² is.
    is_ranking : Whether it is an area under a curve.
    caveat : Why no interval for it can be trusted, if that is so.
    threshold : That of a net benefit, whose `perfect` score is the rate of positives.
    """

    name: str
    label: str
    is_loss: bool
    perfect: float
    worst: float = -np.inf
    best: float = np.inf
    chance: float | None = None
    reads: str | None = None
    is_heavy_tailed: bool = False
    is_smooth: bool = False
    is_explained_share: bool = False
    is_ranking: bool = False
    caveat: str | None = None
    threshold: float | None = None

    @property
    def is_unbounded(self) -> bool:
        """Whether one row can lower the score without limit."""
        return bool(np.isinf(self.worst))

    @property
    def is_of_items(self) -> bool:
        """Whether it is the mean of scores that the user gave."""
        return self.reads == "item scores"


@dataclass(frozen=True, kw_only=True)
class PredictorTraits:
    """What an interval needs to know of a model or a baseline.

    Attributes
    ----------
    is_trivial : Whether it ignores the features.
    is_constant : Whether it gave every row of every fold the same prediction.
    is_rival : Whether it is a baseline that is another model.
    is_recalibration : Whether it is the model's own probabilities, recalibrated.
    n_trials : The chances that it has had to show a rare mistake.
    fitted_on_test : For a baseline that has seen the scored rows, the note on that.
    notes : For a model, the notes on its predictions.
    """

    name: str
    is_trivial: bool
    is_constant: bool
    is_rival: bool
    n_trials: float
    fitted_on_test: Note | None
    notes: Sequence[Note]
    is_recalibration: bool = False


class Discordance(NamedTuple):
    """The units on which one predictor has more hits, or a higher item score."""

    n_units: int
    share: float  # the part of the hit rate that lies in those units


class FoldJackknife(NamedTuple):
    """The scores without each fold in turn, and so without that fold's fits."""

    without_folds: np.ndarray  # (predictors, folds)
    # The error that rows alone cause between the folds, over the bootstrap's error.
    row_error_ratio: float


class CrossJackknife(NamedTuple):
    """A backtest's scores without each of its cutoffs in turn, or each series."""

    without_parts: np.ndarray  # (predictors, parts)
    n_in_time: int | None  # the number of cutoffs; None for series, which have no order


class SeedTrials(NamedTuple):
    """How each score changed when a few fits were made again with other seeds."""

    observed: np.ndarray  # (predictors,)
    resampled: np.ndarray  # (predictors, resamples)
    without_folds: np.ndarray  # (predictors, fits)


class OtherOrders(NamedTuple):
    """How the sample's scores change when its rows are put in random orders."""

    changes: np.ndarray  # (predictors, orders)
    changes_if_tied: np.ndarray  # (orders,) for a probe whose predictions all tie


class TimePart(NamedTuple):
    """One part of the jackknife of ordered rows."""

    label: str  # its last period, as people read it
    share: float  # its share of the rows' weight


@dataclass(frozen=True, kw_only=True, eq=False)
class Replicates:
    """One metric's scores for every predictor, and all that is known about them.

    Attributes
    ----------
    n_rows : The distinct rows that were scored.
    n_draws : The rows, groups or blocks that make up a resample.
    discordance : For a hit rate or item scores, that of each model with each baseline.
    cosine_periods : The number of periods, if the cosine test takes the place of the
        resamples' percentiles.
    cross_jackknives : In a rolling backtest, those that the cosine test must heed too.
    ratio_decides : Whether a ratio of losses is steadier than their difference.
    fold_factor : The fold factor, wherever `thirds` do not give one.
    fold_factor_assumption : The note on that factor, if it is a guess.
    thirds : (2, predictors, resamples) the scores of two independent fits of each
        predictor, on the same resamples. They are NaN for one that was not so fitted.
    between_folds : What shows the luck of each fold's fits, if that counts.
    seed_trials : What shows the luck of fixed seeds, if others were tried.
    time_parts : The parts of the jackknife, if they follow one another in time.
    notes : Those on the rows and the splits, which hold for every model.
    treatments : For a net benefit, whom each predictor treats.
    other_orders : What shows the effect of the rows' order, if the scorer reads it.
    """

    metric: MetricTraits
    predictors: Sequence[PredictorTraits]
    n_models: int
    scores: Scores
    n_rows: int
    n_draws: int
    effective_size: EffectiveSize
    discordance: Mapping[tuple[int, int], Discordance]
    cosine_periods: int | None
    cross_jackknives: Sequence[CrossJackknife]
    ratio_decides: bool
    fold_factor: float
    fold_factor_assumption: Note | None
    thirds: np.ndarray | None
    between_folds: FoldJackknife | None
    seed_trials: SeedTrials | None
    time_parts: Sequence[TimePart]
    notes: Sequence[Note]
    treatments: Treatments | None = None
    other_orders: OtherOrders | None = None

    @property
    def n_resamples(self) -> int:
        """The number of resamples."""
        return self.scores.resampled.shape[1]

    def of_pair(self, model: int, baseline: int) -> "Replicates":
        """Return the replicates of one model and one baseline, as if of no others."""
        pair = [model, baseline]
        discordance = {}
        if (model, baseline) in self.discordance:
            discordance[0, 1] = self.discordance[model, baseline]
        between_folds = self.between_folds
        if between_folds is not None:
            without_folds = between_folds.without_folds[pair]
            between_folds = between_folds._replace(without_folds=without_folds)
        seed_trials = self.seed_trials
        if seed_trials is not None:
            seed_trials = SeedTrials(*(changes[pair] for changes in seed_trials))
        treatments = self.treatments
        if treatments is not None:
            treatments = treatments.of_pair(model, baseline)
        other_orders = self.other_orders
        if other_orders is not None:
            other_orders = other_orders._replace(changes=other_orders.changes[pair])
        return replace(
            self,
            predictors=[self.predictors[model], self.predictors[baseline]],
            n_models=1,
            scores=Scores(*(scores[pair] for scores in self.scores)),
            discordance=discordance,
            cross_jackknives=[
                jackknife._replace(without_parts=jackknife.without_parts[pair])
                for jackknife in self.cross_jackknives
            ],
            thirds=None if self.thirds is None else self.thirds[:, pair],
            between_folds=between_folds,
            seed_trials=seed_trials,
            treatments=treatments,
            other_orders=other_orders,
        )


class Criterion(NamedTuple):
    """The standard of a verdict; see `BaselineComparator` for the last three."""

    tail: float  # the probability that each end of an interval leaves out
    method: str
    rule: str
    margin: float
