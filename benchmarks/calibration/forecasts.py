"""Ties and wins between two forecasts, for one series and for panels."""

import sys
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.signal import lfilter
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import TimeSeriesSplit

from benchmarks.command import sized
from benchmarks.page import table
from sklearn_baseline import BaselineComparator, compare_predictions

from .runs import HIGH_ERROR_RATE, fewer, is_flagged, repeat

MAE, MSE = "neg_mean_absolute_error", "neg_mean_squared_error"
N_SERIES = 10
# The cosine test gives the intervals, so the resamples need only allow a verdict.
OPTIONS = {"n_resamples": 50}
# The studies that find the standard error by which a winning model is to lead.
N_PILOTS = sized(300, tiny=5)
# The runs with a real win are cut by this factor.
WINS_FACTOR = 3
# The summary gives separate figures for series of at least this many periods.
LONG = 200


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
        rng = np.random.default_rng(0)
        power = 2 if self.metric == MSE else 1
        pilots = [self._errors(rng, self.n_periods) for _ in range(N_PILOTS)]
        standard_error = np.std([self._gains(errors).mean() for errors in pilots])
        mean_loss = np.mean(np.abs(pilots) ** power)
        loss_ratio = max(1 - 2.5 * standard_error / mean_loss, 0.05)
        return loss_ratio ** (1 / power)

    def run(self, shrink: float, rng: np.random.Generator) -> list[float]:
        """Judge a model whose errors are scaled by `shrink`.

        The outcomes are our verdict, the difference with its two ends, whether a note
        flags it, and the peer's verdict at each horizon.
        """
        has_splits = self.kind in ("forward splits", "undated panel")
        # Five forward splits only train on the first sixth of the periods.
        n_unscored = self.n_periods // 5 if has_splits else 0
        errors = self._errors(rng, n_unscored + self.n_periods) * [shrink, 1]
        periods, series = np.divmod(np.arange(errors.size // 2), errors.shape[1])
        y = rng.normal(size=len(periods))
        X = y[:, np.newaxis] - errors.reshape(-1, 2)
        groups = series if "panel" in self.kind else None
        options = {"scoring": self.metric, "random_state": 0, **OPTIONS}
        if has_splits:
            comparator = BaselineComparator(
                Column(0),
                baselines=Column(1),
                cv=TimeSeriesSplit(),
                refit=False,
                **options,
            )
            result = comparator.fit(X, y, groups=groups).comparison_
        else:
            result = compare_predictions(
                y,
                X[:, 0],
                baselines={"rival": X[:, 1]},
                groups=groups,
                periods=periods,
                **options,
            )
        gains = self._gains(errors[n_unscored:])
        peer = [diebold_mariano(gains, horizon) < 0.025 for horizon in self.horizons]
        return [result.beats_baseline, *result.difference, is_flagged(result), *peer]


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


class Cell(NamedTuple):
    """The rates of one contest, ours and the peer's."""

    contest: Contest
    false_wins: float
    noted: float  # the share of the false wins that carried a note
    width: float
    real_wins: float
    peer_false_wins: float  # at the usual horizon
    peer_real_wins: float | None  # None if no horizon keeps the peer's error rate


def measure(contest: Contest, runs: int, n_jobs: int) -> Cell:
    name = f"{contest} {contest.metric}"
    print(name, file=sys.stderr, flush=True)
    ties = repeat(partial(contest.run, 1.0), name, runs, n_jobs)
    better, estimate, low, high, flagged, *peer_better = ties.T
    peer_false_wins = np.mean(peer_better, axis=1)

    winning_run = partial(contest.run, contest.shrink_for_a_win())
    wins = repeat(winning_run, f"{name}, win", fewer(runs, WINS_FACTOR), n_jobs)
    real_wins, _, _, _, _, *peer_wins_by_horizon = wins.mean(axis=0)

    # The peer is given hindsight: the shortest horizon that keeps its error rate here.
    # It tests a mean, so it has no answer for the median.
    valid_horizons = np.flatnonzero(peer_false_wins <= HIGH_ERROR_RATE)
    peer_real_wins = None
    if contest.metric in (MAE, MSE) and len(valid_horizons):
        peer_real_wins = peer_wins_by_horizon[valid_horizons[0]]
    return Cell(
        contest,
        false_wins=better.mean(),
        noted=flagged[better > 0].sum() / max(better.sum(), 1),
        width=np.median(high - low) / 2 / (1.96 * estimate.std()),
        real_wins=real_wins,
        peer_false_wins=peer_false_wins[1],
        peer_real_wins=peer_real_wins,
    )


def _widths(cells: list[Cell]) -> str:
    widths = [cell.width for cell in cells]
    return f"{np.median(widths):.2f}; {max(widths):.2f}"


def _real_wins(cells: list[Cell]) -> list[str]:
    """Return our mean power and the peer's."""
    return [
        f"{np.mean([cell.real_wins for cell in cells]):.0%}",
        f"{np.mean([cell.peer_real_wins for cell in cells]):.0%}",
    ]


def _summary_table(cells: list[Cell]) -> str:
    worst = max(cells, key=lambda cell: cell.false_wins)
    peer_false_wins = [cell.peer_false_wins for cell in cells]
    long = [cell for cell in cells if cell.contest.n_periods >= LONG]
    forward = [cell for cell in long if cell.contest.kind == "forward splits"]
    held_out = [cell for cell in long if cell.contest.kind != "forward splits"]
    with_peer = [cell for cell in cells if cell.peer_real_wins is not None]
    long_with_peer = [cell for cell in with_peer if cell.contest.n_periods >= LONG]
    rows = [
        [
            f'False "better", mean of {len(cells)} cells',
            f"{np.mean([cell.false_wins for cell in cells]):.1%}",
            f"{np.mean(peer_false_wins):.1%}",
        ],
        [
            "The same, worst cell",
            f"{worst.false_wins:.1%}: {worst.contest}",
            f"{max(peer_false_wins):.1%}",
        ],
        [f"Width from {LONG} periods, held out: median; widest", _widths(held_out), ""],
        ["The same, with forward splits", _widths(forward), ""],
        [
            f"Real wins found, in the {len(with_peer)} cells where the peer can keep "
            "its error rate",
            *_real_wins(with_peer),
        ],
        [f"The same, from {LONG} periods", *_real_wins(long_with_peer)],
    ]
    return table(["Figure", "Ours", "Diebold-Mariano"], rows)


def _cells_table(cells: list[Cell]) -> str:
    rows = []
    for cell in cells:
        false_wins = f"{100 * cell.false_wins:.1f}"
        if cell.false_wins > HIGH_ERROR_RATE:
            false_wins += f" ({cell.noted:.0%} noted)"
        peer_wins = ""
        if cell.peer_real_wins is not None:
            peer_wins = f"{100 * cell.peer_real_wins:.0f}"
        rows.append(
            [
                cell.contest,
                f"`{cell.contest.metric}`",
                false_wins,
                f"{cell.width:.2f}",
                f"{100 * cell.real_wins:.0f}",
                peer_wins,
            ]
        )
    header = ["Situation", "Metric", 'False "better"', "Width", "Wins", "Peer's wins"]
    return table(header, rows)


def report(runs: int, n_jobs: int) -> str:
    """Return the page's tables."""
    cells = [measure(contest, runs, n_jobs) for contest in CONTESTS]
    win_runs = fewer(runs, WINS_FACTOR)
    return f"""
Two forecasts have independent errors with the autocorrelation shown. They tie in
{runs:,} studies a cell, and in {win_runs} more the model leads by about 2.5 standard
errors. A panel has {N_SERIES} series, which share half of their errors' variance; an
undated one has `groups` and a time splitter but no `periods`. "Biased" forecasts are
both far too low, so the differences are as persistent as the errors. **Width** is the
median half-width over 1.96 true standard errors.

The peer is the Diebold-Mariano test, with Harvey, Leybourne and Newbold's correction,
on each period's mean difference. Its error rates are for the usual horizon of
`n ** (1 / 3)`. For its wins it has hindsight: in each cell it gets the shortest of four
horizons that keeps its error rate within {HIGH_ERROR_RATE:.0%}, and the cell is left
out if none does.

## Summary

The nominal rate of a false "better" is 2.5%.

{_summary_table(cells)}

## Every cell

All but the width are percentages. Where a false "better" is above
{HIGH_ERROR_RATE:.0%}, "noted" is the share of those errors that carried a note.

{_cells_table(cells)}
"""
