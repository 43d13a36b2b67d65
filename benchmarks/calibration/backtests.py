"""Ties and wins between two forecasters, in the table of a rolling backtest."""

import sys
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from benchmarks.command import sized
from benchmarks.page import table
from sklearn_baseline import compare_predictions

from .forecasts import MAE, OPTIONS, diebold_mariano
from .runs import HIGH_ERROR_RATE, fewer, is_flagged, repeat

N_PILOTS = sized(300, tiny=5)
WINS_FACTOR = 4
# Enough periods for the forecasters' own errors to forget their start.
BURN_IN = 10


class Windows(NamedTuple):
    """The horizons that are forecast from each of some evenly spaced cutoffs."""

    n_cutoffs: int
    spacing: int
    horizons: range

    def __str__(self) -> str:
        first, last = self.horizons[0], self.horizons[-1]
        horizons = f"horizon {last}" if first == last else f"horizons {first}-{last}"
        return f"{self.n_cutoffs} every {self.spacing}, {horizons}"


class Draw(NamedTuple):
    """One backtest. Each array is (cutoffs, horizons, series), or broadcasts to it."""

    truth: np.ndarray
    errors: list[np.ndarray]  # of the model and of its rival
    periods: np.ndarray
    cutoffs: np.ndarray


@dataclass(frozen=True)
class Backtest:
    """AR(1) series, and two forecasters who each misjudge the level at every cutoff.

    Each adds its own error to the best forecast. That error lasts through the window,
    has half the spread of the best forecast's, and is AR(0.5) from period to period.
    """

    n_series: int
    shared: float  # the share of all variance that the series have in common
    windows: Windows
    memory: float  # the series' autocorrelation; 1 is a random walk

    def _shocks(self, rng: np.random.Generator, n_periods: int) -> np.ndarray:
        own = rng.normal(size=(n_periods, self.n_series))
        common = rng.normal(size=(n_periods, 1))
        return np.sqrt(1 - self.shared) * own + np.sqrt(self.shared) * common

    def draw(self, rng: np.random.Generator) -> Draw:
        n_cutoffs, spacing, horizons = self.windows
        cutoffs = (BURN_IN + spacing * np.arange(n_cutoffs))[:, np.newaxis]
        horizons = np.array(horizons)
        periods = cutoffs + horizons
        n_periods = periods.max() + 1

        y = lfilter([1], [1, -self.memory], self._shocks(rng, n_periods), axis=0)
        best = self.memory ** horizons[:, np.newaxis] * y[cutoffs]
        variances = np.cumsum(self.memory ** (2 * np.arange(horizons[-1])))
        spread = np.sqrt(variances[horizons - 1])[:, np.newaxis]
        errors = []
        for _ in range(2):
            level = lfilter(
                [0.75**0.5], [1, -0.5], self._shocks(rng, n_periods), axis=0
            )
            errors.append(y[periods] - best - spread / 2 * level[cutoffs])
        return Draw(y[periods], errors, periods[..., None], cutoffs[..., None])

    def shrink_for_a_win(self) -> float:
        """Return the factor on the model's errors that leads by 3 standard errors."""
        rng = np.random.default_rng(0)
        losses = np.array(
            [
                np.abs(self.draw(rng).errors).mean(axis=(1, 2, 3))
                for _ in range(N_PILOTS)
            ]
        )
        standard_error = np.std(losses[:, 0] - losses[:, 1])
        return max(1 - 3 * standard_error / losses.mean(), 0.05)

    def run(self, shrink: float, rng: np.random.Generator) -> list[bool]:
        """Return the fields of `Rates`, for a model whose errors are so shrunk."""
        truth, (model_errors, rival_errors), periods, cutoffs = self.draw(rng)
        model_errors = shrink * model_errors

        def column(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, truth.shape).ravel()

        result = compare_predictions(
            column(truth),
            column(truth - model_errors),
            baselines={"rival": column(truth - rival_errors)},
            scoring=MAE,
            groups=column(np.arange(self.n_series)),
            periods=column(periods),
            cutoffs=column(cutoffs),
            random_state=0,
            **OPTIONS,
        )
        # The peer is told for how many cutoffs the windows overlap.
        gains = (np.abs(rival_errors) - np.abs(model_errors)).mean(axis=(1, 2))
        overlap = -(-self.windows.horizons[-1] // self.windows.spacing)
        has_peer = len(self.windows.horizons) == 1
        return [
            result.beats_baseline,
            result.beats_baseline and not is_flagged(result),
            bool(result.worse_segments),
            has_peer and diebold_mariano(gains, overlap) < 0.025,
        ]


class Rates(NamedTuple):
    """Shares of the studies in one cell."""

    better: float
    better_without_note: float
    any_horizon_worse: float
    peer_better: float


WHOLE_WINDOWS = [
    Windows(1, 28, range(1, 29)),
    Windows(4, 28, range(1, 29)),
    Windows(12, 7, range(1, 8)),
    Windows(12, 7, range(1, 29)),
    Windows(60, 1, range(1, 29)),
    Windows(100, 1, range(1, 8)),
]
ONE_HORIZON = [
    Windows(50, 1, range(1, 2)),
    Windows(200, 1, range(1, 2)),
    Windows(200, 1, range(7, 8)),
    Windows(50, 7, range(7, 8)),
    Windows(100, 7, range(28, 29)),
]
# The number of series, the variance that they share, and their autocorrelation.
PANELS = [(1, 0.0, 0.3), (1, 0.0, 1.0), (10, 0.5, 1.0), (sized(100, tiny=3), 0.1, 0.3)]
BACKTESTS = [
    Backtest(n_series, shared, windows, memory)
    for windows, (n_series, shared, memory) in product(
        WHOLE_WINDOWS + ONE_HORIZON, PANELS
    )
]


class Cell(NamedTuple):
    """The rates of one backtest, where the forecasters tie and where the model wins."""

    backtest: Backtest
    ties: Rates
    wins: Rates


def measure(backtest: Backtest, runs: int, n_jobs: int) -> Cell:
    print(backtest, file=sys.stderr, flush=True)
    ties = repeat(partial(backtest.run, 1.0), f"{backtest}", runs, n_jobs)
    winning_run = partial(backtest.run, backtest.shrink_for_a_win())
    wins = repeat(winning_run, f"{backtest}, win", fewer(runs, WINS_FACTOR), n_jobs)
    return Cell(backtest, Rates(*ties.mean(axis=0)), Rates(*wins.mean(axis=0)))


def _summary_table(cells: list[Cell]) -> str:
    ties = np.array([cell.ties for cell in cells])
    means, highest = Rates(*ties.mean(axis=0)), Rates(*ties.max(axis=0))
    fixed = [cell for cell in cells if cell.backtest.windows in ONE_HORIZON]
    fair = [cell for cell in fixed if cell.ties.peer_better <= HIGH_ERROR_RATE] or fixed
    fixed_ties = Rates(*np.mean([cell.ties for cell in fixed], axis=0))
    fair_wins = Rates(*np.mean([cell.wins for cell in fair], axis=0))

    def both(rates: Rates) -> str:
        return f"{rates.better:.1%}, against {rates.peer_better:.1%}"

    rows = [
        [f'False "better", mean of {len(cells)} cells', f"{means.better:.1%}"],
        ["The same, worst cell", f"{highest.better:.1%}"],
        ["The same with no note, worst cell", f"{highest.better_without_note:.1%}"],
        [
            "Any horizon is falsely worse: mean; worst cell",
            f"{means.any_horizon_worse:.1%}; {highest.any_horizon_worse:.1%}",
        ],
        ['At one horizon, false "better" against Diebold-Mariano', both(fixed_ties)],
        [
            f"Real wins found, in the {len(fair)} of those {len(fixed)} cells where "
            f"its error rate is within {HIGH_ERROR_RATE:.0%}",
            both(fair_wins),
        ],
    ]
    return table(["Figure", "Share of studies"], rows)


def _cells_table(cells: list[Cell]) -> str:
    rows = []
    for backtest, ties, wins in cells:
        shares = [*ties[:3], wins.better]
        if backtest.windows in ONE_HORIZON:
            shares += [ties.peer_better, wins.peer_better]
        figures = [f"{100 * share:.1f}" for share in shares]
        series = f"{backtest.n_series}, AR({backtest.memory})"
        rows.append([backtest.windows, series, *figures, *[""] * (6 - len(figures))])
    header = [
        *("Cutoffs", "Series", 'False "better"', "with no note", "A horizon is worse"),
        *("Wins", "Peer's false", "Peer's wins"),
    ]
    return table(header, rows)


def report(runs: int, n_jobs: int) -> str:
    """Return the page's tables."""
    cells = [measure(backtest, runs, n_jobs) for backtest in BACKTESTS]
    return f"""
Two forecasters each add an error of their own to the best forecast of AR(1) series.
That error lasts through a window, and partly into the next. Ten series share half of
all their variance, and a hundred share a tenth. The forecasters tie on MAE in {runs}
studies a cell, and in {fewer(runs, WINS_FACTOR)} more the model leads by about 3
standard errors.

At one horizon the peer is the Diebold-Mariano test, with Harvey, Leybourne and
Newbold's correction, on each cutoff's mean difference. It is given the true overlap of
the windows.

## Summary

The nominal rate of a false "better", and of any false "worse" among the horizons, is
2.5%.

{_summary_table(cells)}

## Every cell

The figures are percentages.

{_cells_table(cells)}
"""
