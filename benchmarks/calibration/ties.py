"""The hardest nulls: a model that has signal, but only ties its strongest baseline.

Each model has one setting. At one value its true score equals the baseline's: it
overshoots, is overconfident, or has a badly placed threshold. At another it wins.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from benchmarks.command import sized
from sklearn_baseline import BaselineComparator, compare_predictions

from .runs import Run, Verdict, draw_seed, options, verdicts
from .worlds import World

MSE = "neg_mean_squared_error"
MAE = "neg_mean_absolute_error"
_POPULATION = sized(1_000_000, tiny=20_000)


class Settings(NamedTuple):
    """The model's setting where it ties, and where it really wins."""

    tie: Any
    win: Any


class Runs(NamedTuple):
    """The three studies that are repeated for each tie."""

    tie: Run
    usual: Run  # the same tie, judged by the usual recipe
    win: Run


class BaseTie(ABC):
    """A situation in which a model can be set to tie, or to win."""

    metric: str

    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def run(self, setting: Any, usual: bool, rng: np.random.Generator) -> list[Verdict]:
        """Draw data and judge the model, by the usual recipe if `usual`."""

    def runs(self) -> Runs:
        settings = self.settings()
        return Runs(
            tie=partial(self.run, settings.tie, False),
            usual=partial(self.run, settings.tie, True),
            win=partial(self.run, settings.win, False),
        )

    def _judge(
        self,
        y: np.ndarray,
        world: World,
        usual: bool,
        rng: np.random.Generator,
        rival: np.ndarray | None = None,
        **data: Any,
    ) -> list[Verdict]:
        """Judge stored predictions, against the `rival`'s if there are any."""
        recipe = options(world, usual)
        if rival is not None:
            recipe["baselines"] = {"rival": rival}
        comparison = compare_predictions(
            y, scoring=self.metric, random_state=draw_seed(rng), **data, **recipe
        )
        return verdicts(comparison)


class Knob(NamedTuple):
    """The setting of a model of one feature, with what its baseline learns from."""

    value: float  # a threshold for labels, and otherwise a slope
    constant: float  # the best constant on the population
    y_train: np.ndarray


@dataclass(frozen=True)
class Tie(BaseTie):
    """A model of one feature, set on a large population to tie the best constant."""

    world: World
    n_rows: int
    metric: str

    def __str__(self) -> str:
        return f"{self.world}, {self.n_rows:,} rows"

    def _loss(self, y: np.ndarray, predicted: np.ndarray) -> float:
        if self.metric == "f1":
            return -metrics.f1_score(y, predicted)
        losses = {
            "accuracy": metrics.zero_one_loss,
            "neg_log_loss": metrics.log_loss,
            "neg_brier_score": metrics.brier_score_loss,
            MSE: metrics.mean_squared_error,
            MAE: metrics.mean_absolute_error,
        }
        return losses[self.metric](y, predicted)

    def _best_constant(self, y: np.ndarray) -> float:
        """Return the constant with the least loss, from first principles."""
        if self.metric == "accuracy":
            return 0
        if self.metric == "f1":
            return 1
        if self.metric == MAE:
            return np.median(y)
        return y.mean()

    def _winning_knob(self) -> float:
        """Return a threshold or a slope near the best one."""
        if self.metric == "accuracy":
            return 1.35
        if self.metric == "f1":
            return 1.5 if self.world.target == "5% positive" else 0.0
        return 1.0 if self.world.classifies else 0.5

    def _predict(self, x: np.ndarray, constant: float, knob: float) -> np.ndarray:
        if self.metric in ("accuracy", "f1"):
            return (x > knob).astype(int)
        if self.world.classifies:
            return expit(logit(constant) + knob * (x - 0.5))
        return constant + knob * x

    def settings(self) -> Settings:
        X, y, _, _ = self.world.draw(np.random.default_rng(0), _POPULATION, 1.0)
        constant = self._best_constant(y)
        baseline_loss = self._loss(y, np.full(len(y), constant))

        def excess_loss(knob: float) -> float:
            return self._loss(y, self._predict(X[:, 0], constant, knob)) - baseline_loss

        winning = self._winning_knob()
        losing = -3 if self.metric == "accuracy" else 5
        tying = brentq(excess_loss, winning, losing, xtol=1e-3)

        # Evenly spaced quantiles give the baseline the population's own constant.
        y_train = np.quantile(y, np.linspace(0, 1, 4001)[1::2], method="nearest")
        if self.metric == MSE:
            y_train = y_train + constant - y_train.mean()
        return Settings(
            tie=Knob(tying, constant, y_train), win=Knob(winning, constant, y_train)
        )

    def run(self, knob: Knob, usual: bool, rng: np.random.Generator) -> list[Verdict]:
        X, y, weights, groups = self.world.draw(rng, self.n_rows, 1.0)
        predicted = self._predict(X[:, 0], knob.constant, knob.value)
        data = {"y_train": knob.y_train, "sample_weight": weights, "groups": groups}
        if self.metric in ("neg_log_loss", "neg_brier_score"):
            data["y_score"] = predicted
        else:
            data["y_pred"] = predicted
        return self._judge(y, self.world, usual, rng, **data)


@dataclass(frozen=True)
class AucTie(BaseTie):
    """Positives score more widely, which is signal, but with no shift no higher."""

    world: World
    n_rows: int
    metric: str = "roc_auc"

    def __str__(self) -> str:
        return f"{self.world}, {self.n_rows:,} rows"

    def settings(self) -> Settings:
        return Settings(tie=0.0, win=1.5)

    def run(self, shift: float, usual: bool, rng: np.random.Generator) -> list[Verdict]:
        X, y, weights, groups = self.world.draw(rng, self.n_rows, 0.0)
        scores = X[:, 0] * (1 + y) + shift * y
        data = {"y_score": scores, "sample_weight": weights, "groups": groups}
        return self._judge(y, self.world, usual, rng, **data)


@dataclass(frozen=True)
class FoldTie(BaseTie):
    """Least squares whose expected error on new rows equals the target's variance."""

    n_rows: int
    n_features: int
    metric: str = MSE

    def __str__(self) -> str:
        return f"least squares, {self.n_features} features, {self.n_rows} rows, 5 folds"

    def settings(self) -> Settings:
        """Return variances of the signal, beside noise of variance 1."""
        n_train = 0.8 * self.n_rows
        error = (1 + 1 / n_train) * (n_train - 2) / (n_train - self.n_features - 2)
        tying = error - 1
        return Settings(tie=tying, win=2 * tying + 0.5)

    def run(
        self, variance: float, usual: bool, rng: np.random.Generator
    ) -> list[Verdict]:
        X = rng.normal(size=(self.n_rows, self.n_features))
        y = np.sqrt(variance) * X[:, 0] + rng.normal(size=self.n_rows)
        comparator = BaselineComparator(
            LinearRegression(),
            scoring=self.metric,
            refit=False,
            random_state=draw_seed(rng),
            **options(World("normal"), usual),
        )
        return verdicts(comparator.fit(X, y).comparison_)


@dataclass(frozen=True)
class EpisodeTie(BaseTie):
    """A drifting score, on a series whose positives come in a few long episodes."""

    n_episodes: int
    metric: str = "roc_auc"

    def __str__(self) -> str:
        return f"positives in {self.n_episodes} episodes of 30, AR(0.9), 1,000 rows"

    def settings(self) -> Settings:
        return Settings(tie=0, win=2)

    def run(self, shift: float, usual: bool, rng: np.random.Generator) -> list[Verdict]:
        world = World("balanced", "AR(0.9)")
        n_rows, length = 1000, 30
        episodes = rng.choice(n_rows // length, self.n_episodes, replace=False)
        y = np.isin(np.arange(n_rows) // length, episodes)
        drift = world.draw(rng, n_rows, 0).X[:, 0]
        return self._judge(y, world, usual, rng, y_score=drift + shift * y)


@dataclass(frozen=True)
class FailingGroupsTie(BaseTie):
    """A model that beats a rival on most groups, and only guesses on a tenth."""

    n_groups: int
    metric: str = "accuracy"

    def __str__(self) -> str:
        return f"a tenth of groups fail, {self.n_groups} groups of 100, against a rival"

    def settings(self) -> Settings:
        """Return accuracies of the rival. The model's is 0.1 × 0.5 + 0.9 × 0.95."""
        return Settings(tie=0.905, win=0.8)

    def run(
        self, rival_accuracy: float, usual: bool, rng: np.random.Generator
    ) -> list[Verdict]:
        groups = np.arange(self.n_groups).repeat(100)
        y = rng.integers(2, size=len(groups))
        fails = rng.random(self.n_groups) < 0.1
        accuracy = np.where(fails, 0.5, 0.95)[groups]
        y_pred = np.where(rng.random(len(y)) > accuracy, 1 - y, y)
        rival = np.where(rng.random(len(y)) > rival_accuracy, 1 - y, y)
        return self._judge(
            y, World("balanced"), usual, rng, rival, y_pred=y_pred, groups=groups
        )


@dataclass(frozen=True)
class UnequalGroupsTie(BaseTie):
    """Two models whose errors are in proportion to each group's log-normal scale."""

    n_groups: int
    metric: str
    uneven: bool = False  # whether the model is worse on the largest groups

    def __str__(self) -> str:
        worse = ", worse on the largest" if self.uneven else ""
        return f"{self.n_groups} groups of log-normal scale{worse}, against a rival"

    def settings(self) -> Settings:
        """Return ratios of the model's loss to the rival's."""
        return Settings(tie=1.0, win=0.5)

    def run(
        self, loss_ratio: float, usual: bool, rng: np.random.Generator
    ) -> list[Verdict]:
        groups = np.arange(self.n_groups).repeat(10)
        power = 2 if self.metric == MSE else 1
        log_scales = rng.normal(size=self.n_groups)
        tilt = 1.0
        if self.uneven:
            # The constants keep the mean of scale ** power * tilt as it is untilted.
            tilt = np.exp(0.3 * log_scales - 0.3 * power - 0.045)

        def draw_errors(factor: float | np.ndarray) -> np.ndarray:
            scales = np.exp(log_scales) * factor * rng.lognormal(0, 0.3, self.n_groups)
            return scales[groups] * rng.normal(size=len(groups))

        # The truth is zero, so a prediction is its own error.
        y = np.zeros(len(groups))
        y_pred = draw_errors((loss_ratio * tilt) ** (1 / power))
        rival = draw_errors(1.0)
        return self._judge(
            y, World("normal"), usual, rng, rival, y_pred=y_pred, groups=groups
        )


@dataclass(frozen=True)
class PassOrFailTie(BaseTie):
    """Two systems that pass the same share of items, whose truth is all 1."""

    n_items: int
    metric: str = "accuracy"

    def __str__(self) -> str:
        return f"{self.n_items} pass-or-fail items, against a rival"

    def settings(self) -> Settings:
        return Settings(tie=0.0, win=0.5)

    def run(self, shift: float, usual: bool, rng: np.random.Generator) -> list[Verdict]:
        ease = rng.normal(0.8, size=self.n_items)
        model_luck, rival_luck = rng.normal(size=(2, self.n_items)) / 2
        y = np.ones(self.n_items, int)
        y_pred = (ease + model_luck + shift > 0).astype(int)
        rival = (ease + rival_luck > 0).astype(int)
        return self._judge(y, World("balanced"), usual, rng, rival, y_pred=y_pred)


TIES = [
    Tie(World("balanced"), 50, "neg_log_loss"),
    Tie(World("balanced"), 200, "neg_log_loss"),
    Tie(World("balanced"), 50, "f1"),
    Tie(World("balanced"), 200, "f1"),
    Tie(World("balanced"), 50, "neg_brier_score"),
    AucTie(World("balanced"), 50),
    AucTie(World("5% positive"), 200),
    Tie(World("5% positive"), 200, "f1"),
    Tie(World("5% positive"), 200, "neg_log_loss"),
    Tie(World("5% positive"), 1000, "f1"),
    Tie(World("70% negative"), 200, "accuracy"),
    Tie(World("normal"), 50, MSE),
    Tie(World("normal"), 50, MAE),
    Tie(World("normal"), 200, MSE),
    Tie(World("normal"), 200, MAE),
    Tie(World("skewed"), 50, MSE),
    Tie(World("skewed"), 50, MAE),
    Tie(World("skewed"), 200, MSE),
    Tie(World("skewed"), 200, MAE),
    Tie(World("heavy-tailed features"), 50, MSE),
    Tie(World("heavy-tailed features"), 200, MSE),
    Tie(World("balanced", "weighted"), 200, "neg_log_loss"),
    Tie(World("normal", "weighted"), 200, MSE),
    Tie(World("balanced", "grouped"), 200, "neg_log_loss"),
    Tie(World("normal", "grouped"), 200, MSE),
    Tie(World("normal", "AR(0.9)"), 200, MSE),
    Tie(World("normal", "AR(0.9)"), 1000, MSE),
    AucTie(World("balanced", "AR(0.9)"), 200),
    EpisodeTie(2),
    EpisodeTie(10),
    FailingGroupsTie(20),
    FailingGroupsTie(40),
    UnequalGroupsTie(15, MAE),
    UnequalGroupsTie(15, MSE),
    UnequalGroupsTie(36, MAE),
    UnequalGroupsTie(36, MSE),
    UnequalGroupsTie(100, MAE),
    UnequalGroupsTie(100, MSE),
    UnequalGroupsTie(36, MAE, uneven=True),
    PassOrFailTie(30),
    PassOrFailTie(300),
    FoldTie(50, 20),
    FoldTie(200, 20),
]
