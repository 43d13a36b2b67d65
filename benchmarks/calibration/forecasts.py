"""Ties and wins between two forecasts, for one series and for panels."""

import sys
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import stats
from scipy.signal import lfilter
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import TimeSeriesSplit

from benchmarks.page import table
from sklearn_baseline import BaselineComparator, compare_predictions

from .runs import is_flagged, repeat

MAE, MSE = "neg_mean_absolute_error", "neg_mean_squared_error"
N_SERIES = 10
# The cosine test gives the intervals, so the resamples need only allow a verdict.
OPTIONS = {"n_resamples": 50}


class Column(RegressorMixin, BaseEstimator):
    """Forecasts with one column of X."""

    def __init__(self, column: int) -> None:
        self.column = column

    def fit(self, X: Any, y: Any) -> "Column":
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.column]


def diebold_mariano(differences: np.ndarray, horizon: int) -> float:
    """Return the one-sided p-value, after Harvey, Leybourne and Newbold (1997)."""
    n, centred = len(differences), differences - differences.mean()
    lags = [centred[k:] @ centred[: n - k] / n for k in range(horizon)]
    variance = lags[0] + 2 * sum(lags[1:])
    if variance <= 0:  # as R's forecast package does
        return diebold_mariano(differences, 1)
    correction = (n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n
    return stats.t.sf(differences.mean() * np.sqrt(correction * n / variance), n - 1)


@dataclass(frozen=True)
class Contest:
    """Two forecasts whose errors are independent, with this autocorrelation.

    In a panel, half of an error's variance is shared by all series. If `biased`, both
    forecasts are far too low, so the difference of absolute errors is itself AR(1).
    """

    n_periods: int
    autocorrelation: float
    kind: str  # "one series", "biased", "panel", "forward splits" or "undated panel"
    metric: str = MAE

    def __str__(self) -> str:
        return f"{self.kind}, {self.n_periods:,} periods, AR({self.autocorrelation})"

    @property
    def horizons(self) -> list[int]:
        n = self.n_periods
        return [
            1,
            int(n ** (1 / 3)) + 1,
            int(n**0.5) + 1,
            n // 4 + 1 if n < 2000 else 300,
        ]

    def _errors(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Return (periods, series, 2) standard normal errors."""
        rho, width = self.autocorrelation, N_SERIES if "panel" in self.kind else 1
        noise = rng.normal(size=(n, width, 2))
        if width > 1:
            noise = (noise + rng.normal(size=(n, 1, 2))) / np.sqrt(2)
        noise[1:] *= np.sqrt(1 - rho**2)
        return lfilter([1], [1, -rho], noise, axis=0) + 10 * (self.kind == "biased")

    def _gains(self, errors: np.ndarray) -> np.ndarray:
        losses = np.abs(errors) ** (2 if self.metric == MSE else 1)
        return (losses[..., 1] - losses[..., 0]).mean(axis=1)

    def shrink_for_a_win(self) -> float:
        """Return the factor on the model's errors that leads by 2.5 standard errors."""
        rng, power = np.random.default_rng(0), 2 if self.metric == MSE else 1
        errors = [self._errors(rng, self.n_periods) for _ in range(300)]
        error = np.std([self._gains(own).mean() for own in errors])
        return max(1 - 2.5 * error / np.mean(np.abs(errors) ** power), 0.05) ** (
            1 / power
        )

    def run(self, shrink: float, rng: np.random.Generator) -> list[float]:
        n, split = self.n_periods, self.kind in ("forward splits", "undated panel")
        errors = self._errors(rng, n + n // 5 * split) * [shrink, 1]
        periods, series = np.divmod(np.arange(errors.size // 2), errors.shape[1])
        y = rng.normal(size=len(periods))
        X = y[:, np.newaxis] - errors.reshape(-1, 2)
        groups = series if "panel" in self.kind else None
        options = {"scoring": self.metric, "random_state": 0, **OPTIONS}
        if split:
            comparator = BaselineComparator(
                Column(0),
                baselines=Column(1),
                cv=TimeSeriesSplit(),
                refit=False,
                **options,
            )
            found = comparator.fit(X, y, groups=groups).comparison_
        else:
            found = compare_predictions(
                y,
                X[:, 0],
                baselines={"rival": X[:, 1]},
                groups=groups,
                periods=periods,
                **options,
            )
        gains = self._gains(errors[-n:])
        peers = [diebold_mariano(gains, h) < 0.025 for h in self.horizons]
        return [found.beats_baseline, *found.difference, is_flagged(found), *peers]


LENGTHS, MEMORIES = (12, 50, 200, 1000, 10_000), (0.0, 0.5, 0.9)
CONTESTS = [
    *(Contest(n, r, "one series") for n, r in product(LENGTHS, MEMORIES)),
    *(Contest(n, r, "one series", MSE) for n, r in product((50, 200), MEMORIES)),
    *(Contest(n, r, "biased") for n, r in product(LENGTHS[:4], MEMORIES[1:])),
    *(Contest(n, r, "panel") for n, r in product(LENGTHS[:4], MEMORIES)),
    *(Contest(n, r, "forward splits") for n, r in product((200, 1000), MEMORIES)),
    Contest(200, 0.5, "undated panel"),
    Contest(200, 0.5, "one series", "neg_median_absolute_error"),
]


def measure(contest: Contest, runs: int, n_jobs: int) -> dict[str, Any]:
    name = f"{contest} {contest.metric}"
    print(name, file=sys.stderr, flush=True)
    better, estimate, low, high, flagged, *peers = repeat(
        partial(contest.run, 1.0), name, runs, n_jobs
    ).T
    wins = repeat(
        partial(contest.run, contest.shrink_for_a_win()),
        f"{name}, win",
        runs // 3,
        n_jobs,
    ).mean(axis=0)
    rates = np.mean(peers, axis=1)
    # The peer is given hindsight: the shortest horizon that keeps its error rate here.
    valid = np.flatnonzero(rates <= 0.04) if contest.metric in (MAE, MSE) else []
    return {
        "contest": contest,
        "false": better.mean(),
        "noted": flagged[better > 0].sum() / max(better.sum(), 1),
        "width": np.median(high - low) / 2 / (1.96 * estimate.std()),
        "wins": wins[0],
        "plain": rates[1],
        "peer": wins[5 + valid[0]] if len(valid) else np.nan,
    }


def report(runs: int, n_jobs: int) -> str:
    """Return the page's tables."""
    cells = [measure(contest, runs, n_jobs) for contest in CONTESTS]
    worst = max(cells, key=lambda cell: cell["false"])

    def false(key: str, how: Any) -> str:
        return f"{how([cell[key] for cell in cells]):.1%}"

    def widths(forward: bool) -> str:
        found = [
            c["width"]
            for c in cells
            if c["contest"].n_periods >= 200
            and (c["contest"].kind == "forward splits") == forward
        ]
        return f"{np.median(found):.2f}; {max(found):.2f}"

    def wins(least: int) -> list[str]:
        some = [
            c
            for c in cells
            if c["peer"] == c["peer"] and c["contest"].n_periods >= least
        ]
        return [f"{np.mean([c[key] for c in some]):.0%}" for key in ("wins", "peer")]

    summary = [
        [
            f'False "better", mean of {len(cells)} cells',
            "at most 3%",
            false("false", np.mean),
            false("plain", np.mean),
        ],
        [
            "The same, worst cell",
            "at most 5%",
            f"{worst['false']:.1%}: {worst['contest']}",
            false("plain", np.max),
        ],
        [
            "Width from 200 periods, held out: median; widest",
            "at most 1.2",
            widths(False),
            "",
        ],
        ["The same, with forward splits", "at most 1.2", widths(True), ""],
        [
            "Real wins found, where the peer can keep its error rate",
            "within 5 points",
            *wins(0),
        ],
        ["The same, from 200 periods", "within 5 points", *wins(200)],
    ]
    every = [
        [
            c["contest"],
            f"`{c['contest'].metric}`",
            f"{100 * c['false']:.1f}"
            + f" ({c['noted']:.0%} noted)" * bool(c["false"] > 0.04),
            f"{c['width']:.2f}",
            f"{100 * c['wins']:.0f}",
            f"{100 * c['peer']:.0f}".replace("nan", ""),
        ]
        for c in cells
    ]
    header = ["Situation", "Metric", 'False "better"', "Width", "Wins", "Peer's wins"]
    return f"""
Two forecasts have independent errors with the autocorrelation shown. They tie in
{runs:,} studies a cell, and in {runs // 3} more the model leads by about 2.5 standard
errors. A panel has {N_SERIES} series, which share half of their errors' variance; an
undated one has `groups` and a time splitter but no `periods`. "Biased" forecasts are
both far too low, so the differences are as persistent as the errors. **Width** is the
median half-width over 1.96 true standard errors.

The peer is the Diebold-Mariano test, with Harvey, Leybourne and Newbold's correction,
on each period's mean difference. Its error rates are for the usual horizon of `n ** (1
/ 3)`. For its wins it has hindsight: in each cell it gets the shortest of four horizons
that keeps its error rate within 4%, and the cell is left out if none does.

## Summary

{table(["Figure", "Target", "Ours", "Diebold-Mariano"], summary)}

## Every cell

All but the width are percentages.

{table(header, every)}
"""
