"""The hardest nulls: a model that has signal, but only ties its strongest baseline.

Each model has one knob, set on a large population so that its true score equals the
baseline's: it overshoots, is overconfident, or has a badly placed threshold.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from sklearn_baseline import BaselineComparator, compare_predictions

from .runs import Run, options, verdicts
from .worlds import Sample, World

_POPULATION = 1_000_000


@dataclass(frozen=True)
class Tie:
    world: World
    n_rows: int
    metric: str

    def __str__(self) -> str:
        return f"{self.world}, {self.n_rows:,} rows"

    def _truth(self, y: np.ndarray) -> tuple[Any, float]:
        """Return the loss, and the best constant under it, from first principles."""
        return {
            "accuracy": (metrics.zero_one_loss, 0),
            "f1": (lambda *a, **k: -metrics.f1_score(*a, **k), 1),
            "neg_log_loss": (metrics.log_loss, y.mean()),
            "neg_brier_score": (metrics.brier_score_loss, y.mean()),
            "neg_mean_squared_error": (metrics.mean_squared_error, y.mean()),
            "neg_mean_absolute_error": (metrics.mean_absolute_error, np.median(y)),
        }[self.metric]

    def _predict(self, x: np.ndarray, constant: float, knob: float) -> np.ndarray:
        if self.metric in ("accuracy", "f1"):
            return (x > knob).astype(int)
        if self.world.classifies:
            return expit(logit(constant) + knob * (x - 0.5))
        return constant + knob * x

    def runs(self) -> tuple[Run, Run, Run]:
        """Return runs at the tie, the same by the usual recipe, and at a good knob."""
        if self.metric == "roc_auc":
            return tuple(
                partial(self._auc, shift, u) for shift, u in [(0, 0), (0, 1), (1, 0)]
            )
        X, y, _, _ = self.world.draw(np.random.default_rng(0), _POPULATION, 1.0)
        loss, constant = self._truth(y)
        level = loss(y, np.full(len(y), constant))

        def excess(knob: float) -> float:
            return loss(y, self._predict(X[:, 0], constant, knob)) - level

        rare = self.world.target == "5% positive"
        best = {"accuracy": 1.35, "f1": 1.5 if rare else 0.0}.get(
            self.metric, 1.0 if self.world.classifies else 0.5
        )
        knob = brentq(excess, best, -3 if self.metric == "accuracy" else 5, xtol=1e-3)
        train = np.quantile(y, np.linspace(0, 1, 4001)[1::2], method="nearest")
        if self.metric == "neg_mean_squared_error":
            train = train + constant - train.mean()
        settings = [(knob, False), (knob, True), (best, False)]
        return tuple(partial(self._run, train, constant, *own) for own in settings)

    def _judge(
        self, sample: Sample, usual: bool, rng: np.random.Generator, **given: Any
    ) -> Any:
        comparison = compare_predictions(
            sample.y,
            scoring=self.metric,
            sample_weight=sample.sample_weight,
            groups=sample.groups,
            random_state=int(rng.integers(2**31)),
            **given,
            **options(self.world, usual),
        )
        return verdicts(comparison)

    def _run(
        self,
        train: np.ndarray,
        constant: float,
        knob: float,
        usual: bool,
        rng: np.random.Generator,
    ) -> Any:
        sample = self.world.draw(rng, self.n_rows, 1.0)
        key = (
            "y_score"
            if self.metric in ("neg_log_loss", "neg_brier_score")
            else "y_pred"
        )
        predicted = {key: self._predict(sample.X[:, 0], constant, knob)}
        return self._judge(sample, usual, rng, y_train=train, **predicted)

    def _auc(self, shift: float, usual: bool, rng: np.random.Generator) -> Any:
        """Positives score more widely, which is signal, but at no `shift` no higher."""
        sample = self.world.draw(rng, self.n_rows, 0.0)
        scores = sample.X[:, 0] * (1 + sample.y) + 1.5 * shift * sample.y
        return self._judge(sample, usual, rng, y_score=scores)


@dataclass(frozen=True)
class FoldTie:
    """Least squares whose expected error on new rows equals the target's variance."""

    n_rows: int
    n_features: int
    metric: str = "neg_mean_squared_error"

    def __str__(self) -> str:
        return f"least squares, {self.n_features} features, {self.n_rows} rows, 5 folds"

    def runs(self) -> tuple[Run, Run, Run]:
        n = 0.8 * self.n_rows
        tie = (1 + 1 / n) * (n - 2) / (n - self.n_features - 2) - 1
        settings = [(tie, False), (tie, True), (2 * tie + 0.5, False)]
        return tuple(partial(self._run, *own) for own in settings)

    def _run(self, variance: float, usual: bool, rng: np.random.Generator) -> Any:
        X = rng.normal(size=(self.n_rows, self.n_features))
        y = np.sqrt(variance) * X[:, 0] + rng.normal(size=self.n_rows)
        comparator = BaselineComparator(
            LinearRegression(),
            scoring=self.metric,
            refit=False,
            random_state=int(rng.integers(2**31)),
            **options(World("normal"), usual),
        )
        return verdicts(comparator.fit(X, y).comparison_)


@dataclass(frozen=True)
class EpisodeTie:
    """A drifting score, on a series whose positives come in a few long episodes."""

    n_episodes: int
    metric: str = "roc_auc"

    def __str__(self) -> str:
        return f"positives in {self.n_episodes} episodes of 30, AR(0.9), 1,000 rows"

    def runs(self) -> tuple[Run, Run, Run]:
        settings = [(0, False), (0, True), (2, False)]
        return tuple(partial(self._run, *own) for own in settings)

    def _run(self, shift: float, usual: bool, rng: np.random.Generator) -> Any:
        world = World("balanced", "AR(0.9)")
        starts = rng.choice(33, self.n_episodes, replace=False)
        y = np.isin(np.arange(1000) // 30, starts)
        comparison = compare_predictions(
            y,
            y_score=world.draw(rng, 1000, 0).X[:, 0] + shift * y,
            scoring=self.metric,
            random_state=int(rng.integers(2**31)),
            **options(world, usual),
        )
        return verdicts(comparison)


@dataclass(frozen=True)
class FailingGroupsTie:
    """A model that beats a rival on most groups, and only guesses on a tenth."""

    n_groups: int
    metric: str = "accuracy"

    def __str__(self) -> str:
        return f"a tenth of groups fail, {self.n_groups} groups of 100, against a rival"

    def runs(self) -> tuple[Run, Run, Run]:
        settings = [(0.905, False), (0.905, True), (0.8, False)]
        return tuple(partial(self._run, *own) for own in settings)

    def _run(self, rival: float, usual: bool, rng: np.random.Generator) -> Any:
        groups = np.arange(100 * self.n_groups) // 100
        y = rng.integers(2, size=len(groups))
        own = np.where(rng.random(self.n_groups) < 0.1, 0.5, 0.95)[groups]
        new, old = (y ^ (rng.random(len(y)) > right) for right in (own, rival))
        comparison = compare_predictions(
            y,
            new,
            scoring=self.metric,
            groups=groups,
            random_state=int(rng.integers(2**31)),
            **options(World("balanced"), usual) | {"baselines": {"rival": old}},
        )
        return verdicts(comparison)


@dataclass(frozen=True)
class UnequalGroupsTie:
    """Two models whose errors are in proportion to each group's log-normal scale."""

    n_groups: int
    metric: str
    uneven: bool = False  # whether the model is worse on the largest groups

    def __str__(self) -> str:
        worse = ", worse on the largest" * self.uneven
        return f"{self.n_groups} groups of log-normal scale{worse}, against a rival"

    def runs(self) -> tuple[Run, Run, Run]:
        settings = [(1.0, False), (1.0, True), (0.5, False)]
        return tuple(partial(self._run, *own) for own in settings)

    def _run(self, loss: float, usual: bool, rng: np.random.Generator) -> Any:
        groups, power = (
            np.arange(10 * self.n_groups) // 10,
            2 if self.metric == MSE else 1,
        )
        z = rng.normal(size=self.n_groups)
        # The tilt keeps the mean of exp(power * z) times the model's factor.
        tilt = np.exp(0.3 * z - 0.3 * power - 0.045) if self.uneven else 1.0
        factors = [(loss * tilt) ** (1 / power), 1.0]
        new, old = (
            (np.exp(z) * own * rng.lognormal(0, 0.3, len(z)))[groups]
            * rng.normal(size=len(groups))
            for own in factors
        )
        comparison = compare_predictions(
            np.zeros(len(groups)),
            new,
            scoring=self.metric,
            groups=groups,
            random_state=int(rng.integers(2**31)),
            **options(World("normal"), usual) | {"baselines": {"rival": old}},
        )
        return verdicts(comparison)


@dataclass(frozen=True)
class PassOrFailTie:
    """Two systems that pass the same share of items, whose truth is all 1."""

    n_items: int
    metric: str = "accuracy"

    def __str__(self) -> str:
        return f"{self.n_items} pass-or-fail items, against a rival"

    def runs(self) -> tuple[Run, Run, Run]:
        settings = [(0.0, False), (0.0, True), (0.5, False)]
        return tuple(partial(self._run, *own) for own in settings)

    def _run(self, lead: float, usual: bool, rng: np.random.Generator) -> Any:
        ease = (
            rng.normal(0.8, size=self.n_items) + rng.normal(size=(2, self.n_items)) / 2
        )
        comparison = compare_predictions(
            np.ones(self.n_items, int),
            (ease[0] + lead > 0) * 1,
            scoring=self.metric,
            random_state=int(rng.integers(2**31)),
            **options(World("balanced"), usual)
            | {"baselines": {"rival": (ease[1] > 0) * 1}},
        )
        return verdicts(comparison)


MSE, MAE = "neg_mean_squared_error", "neg_mean_absolute_error"
TIES = [
    *(Tie(World("balanced"), n, "neg_log_loss") for n in (50, 200)),
    *(Tie(World("balanced"), n, "f1") for n in (50, 200)),
    Tie(World("balanced"), 50, "neg_brier_score"),
    Tie(World("balanced"), 50, "roc_auc"),
    *(Tie(World("5% positive"), 200, m) for m in ("roc_auc", "f1", "neg_log_loss")),
    Tie(World("5% positive"), 1000, "f1"),
    Tie(World("70% negative"), 200, "accuracy"),
    *(
        Tie(World(y), n, m)
        for y in ("normal", "skewed")
        for n in (50, 200)
        for m in (MSE, MAE)
    ),
    *(Tie(World("heavy-tailed features"), n, MSE) for n in (50, 200)),
    Tie(World("balanced", "weighted"), 200, "neg_log_loss"),
    Tie(World("normal", "weighted"), 200, MSE),
    Tie(World("balanced", "grouped"), 200, "neg_log_loss"),
    Tie(World("normal", "grouped"), 200, MSE),
    *(Tie(World("normal", "AR(0.9)"), n, MSE) for n in (200, 1000)),
    Tie(World("balanced", "AR(0.9)"), 200, "roc_auc"),
    *(EpisodeTie(n) for n in (2, 10)),
    *(FailingGroupsTie(n) for n in (20, 40)),
    *(UnequalGroupsTie(n, m) for n in (15, 36, 100) for m in (MAE, MSE)),
    UnequalGroupsTie(36, MAE, uneven=True),
    *(PassOrFailTie(n) for n in (30, 300)),
    FoldTie(50, 20),
    FoldTie(200, 20),
]
