"""Run every scenario, and set the rates out as tables."""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from benchmarks.page import table
from sklearn_baseline import BaselineComparator

from .runs import (
    FEW_RESAMPLES,
    HIGH_ERROR_RATE,
    N_RESAMPLES,
    POPULATION,
    USUAL_RESAMPLES,
    draw_seed,
    fewer,
    fixed_model_run,
    repeat,
    study,
)
from .scenarios import HELD_OUT, MODEST_SIGNAL, OUT_OF_FOLD, Scenario
from .ties import TIES, BaseTie

# The usual recipe and power are there for contrast, so they get fewer runs.
_CONTRAST_FACTOR = 5
# The page singles out a cell with less coverage than this. The nominal rate is 95%.
_LOW_COVERAGE = 0.93


@dataclass
class Cell:
    """One metric in one situation. Each array has an entry for each run."""

    situation: str
    metric: str
    false_win: np.ndarray  # a model with no advantage was called better
    flagged: np.ndarray  # that run carried a note
    usual_false_win: np.ndarray  # the same error, by the usual recipe
    real_win: np.ndarray  # a model with signal was called better
    covered: np.ndarray | None = None  # the model's interval held its true score
    uncovered_flagged: np.ndarray | None = None  # one that did not carried a note

    def __str__(self) -> str:
        return f"`{self.metric}` ({self.situation})"


def rate(events: np.ndarray) -> str:
    """Return a percentage with its Monte Carlo standard error."""
    share = events.mean()
    return f"{100 * share:.1f} ± {100 * np.sqrt(share * (1 - share) / len(events)):.1f}"


def mean_rate(events_by_cell: list[np.ndarray]) -> str:
    """Return the mean of the cells' percentages, each cell counting the same."""
    return f"{100 * np.mean([events.mean() for events in events_by_cell]):.1f}"


def scenario_cells(scenario: Scenario, runs: int, n_jobs: int) -> list[Cell]:
    name = str(scenario)
    print(name, file=sys.stderr, flush=True)
    runs = fewer(runs, scenario.slowness)
    few_runs = fewer(runs, _CONTRAST_FACTOR)

    # Each result has the shape (runs, metrics, outcomes).
    null = repeat(partial(study, scenario, 0.0, False), name, runs, n_jobs)
    usual_run = partial(study, scenario, 0.0, True)
    usual = repeat(usual_run, f"{name}, usual", few_runs, n_jobs)

    has_coverage = scenario.splits == "held out" and scenario.n_rows >= 100
    if has_coverage:
        signal_run = fixed_model_run(scenario)
    else:
        signal_run = partial(study, scenario, scenario.signal, False)
    signal_runs = runs if has_coverage or scenario == MODEST_SIGNAL else few_runs
    signal = repeat(signal_run, f"{name}, signal", signal_runs, n_jobs)

    cells = []
    for column, metric in enumerate(scenario.metrics):
        false_win, flagged = null[:, column].T
        cell = Cell(
            name,
            metric,
            false_win,
            flagged,
            usual_false_win=usual[:, column, 0],
            real_win=signal[:, column, 0],
        )
        # A population's maximum error is infinite, so there is nothing to cover.
        if has_coverage and metric != "neg_max_error":
            _, signal_flagged, above, below, undefined = signal[:, column].T
            uncovered = above + below > 0
            cell.covered = ~uncovered[undefined == 0]
            cell.uncovered_flagged = signal_flagged[uncovered]
        cells.append(cell)
    return cells


def tie_cell(tie: BaseTie, runs: int, n_jobs: int) -> Cell:
    name = f"{tie} {tie.metric}"
    print(name, file=sys.stderr, flush=True)
    few_runs = fewer(runs, _CONTRAST_FACTOR)
    studies = tie.runs()
    null = repeat(studies.tie, name, runs, n_jobs)
    usual = repeat(studies.usual, f"{name}, usual", few_runs, n_jobs)
    signal = repeat(studies.win, f"{name}, signal", few_runs, n_jobs)
    false_win, flagged = null[:, 0].T
    return Cell(
        str(tie),
        tie.metric,
        false_win,
        flagged,
        usual_false_win=usual[:, 0, 0],
        real_win=signal[:, 0, 0],
    )


def diabetes_run(data: tuple[np.ndarray, np.ndarray], rng: np.random.Generator) -> bool:
    seed = draw_seed(rng)
    X, X_test, y, y_test = train_test_split(*data, test_size=60, random_state=seed)
    comparator = BaselineComparator(
        LinearRegression(),
        scoring="neg_mean_squared_error",
        cv="skip",
        random_state=seed,
    )
    return comparator.fit(X, y).compare(X_test, y_test).beats_baseline


def _cells_table(cells: list[Cell]) -> str:
    header = ["Situation", "Metric", "Usual recipe", "Ours", "Power"]
    has_coverage = any(cell.covered is not None for cell in cells)
    if has_coverage:
        header.append("Coverage")
    rows = []
    last_situation = None
    for cell in cells:
        row = [
            "" if cell.situation == last_situation else cell.situation,
            f"`{cell.metric}`",
            rate(cell.usual_false_win),
            rate(cell.false_win),
            rate(cell.real_win),
        ]
        if has_coverage:
            row.append("" if cell.covered is None else rate(cell.covered))
        rows.append(row)
        last_situation = cell.situation
    return table(header, rows)


def _highest_errors_table(cells: list[Cell]) -> str:
    rows = []
    for cell in cells:
        if cell.false_win.mean() > HIGH_ERROR_RATE:
            noted = cell.flagged[cell.false_win > 0].mean()
            rows.append([cell, 'false "better"', rate(cell.false_win), f"{noted:.0%}"])
    for cell in cells:
        if cell.covered is not None and cell.covered.mean() < _LOW_COVERAGE:
            noted = cell.uncovered_flagged.mean()
            rows.append([cell, "coverage", rate(cell.covered), f"{noted:.0%}"])
    header = ["Cell", "Figure", "Measured", "Errors that carried a note"]
    return table(header, rows) if rows else "None."


def _summary_table(cells: list[Cell], ties: list[Cell], diabetes: np.ndarray) -> str:
    worst = max(cells, key=lambda cell: cell.false_win.mean())
    worst_usual = max(cells, key=lambda cell: cell.usual_false_win.mean())
    with_coverage = [cell for cell in cells if cell.covered is not None]
    least_covered = min(with_coverage, key=lambda cell: cell.covered.mean())
    by_name = {(cell.situation, cell.metric): cell for cell in cells}
    modest_auc = by_name[str(MODEST_SIGNAL), "roc_auc"]
    rows = [
        [
            f'False "better", mean of {len(cells)} cells',
            mean_rate([cell.false_win for cell in cells]),
            mean_rate([cell.usual_false_win for cell in cells]),
        ],
        [
            f"The same, mean of the {len(ties)} exact ties",
            mean_rate([cell.false_win for cell in ties]),
            mean_rate([cell.usual_false_win for cell in ties]),
        ],
        [
            'False "better", worst cell',
            f"{rate(worst.false_win)}: {worst}",
            rate(worst_usual.usual_false_win),
        ],
        [
            f"Coverage, mean of {len(with_coverage)} cells",
            mean_rate([cell.covered for cell in with_coverage]),
            "",
        ],
        ["Coverage, worst cell", f"{rate(least_covered.covered)}: {least_covered}", ""],
        [
            "Power: least squares on diabetes, 60 test rows, squared error",
            rate(diabetes),
            "",
        ],
        [
            "Power: out-of-fold AUC, 200 rows, class means 0.7 deviations apart",
            rate(modest_auc.real_win),
            "",
        ],
    ]
    return table(["Figure (%)", "Ours", "Usual recipe"], rows)


def report(runs: int, n_jobs: int) -> str:
    """Return the page's tables."""
    held_out = []
    for scenario in HELD_OUT:
        held_out += scenario_cells(scenario, runs, n_jobs)
    out_of_fold = []
    for scenario in OUT_OF_FOLD:
        out_of_fold += scenario_cells(scenario, runs, n_jobs)
    ties = [tie_cell(tie, runs, n_jobs) for tie in TIES]
    cells = held_out + out_of_fold + ties
    diabetes_study = partial(diabetes_run, load_diabetes(return_X_y=True))
    diabetes = repeat(diabetes_study, "diabetes", runs, n_jobs)
    few_runs = fewer(runs, _CONTRAST_FACTOR)
    return f"""
Every figure is a percentage of simulated studies, ± its Monte Carlo standard error,
at 95% confidence.

- **Ours:** how often the defaults, with {N_RESAMPLES:,} resamples, call a model with no
  real advantage "better", in {runs:,} runs a cell. Repeated folds, shuffles and
  leave-one-out need many fits, and get half the runs in every column. The clustering
  scorers have no kernel, and get a tenth of the runs, with {FEW_RESAMPLES} resamples.
- **Usual recipe:** the same for the default Dummy, with percentiles of
  {USUAL_RESAMPLES} resamples of rows, in {few_runs:,} runs. It shares our folds, our
  allowance for biased scorers and our refusal to judge very small counts, which
  flatters it.
- **Power:** how often the defaults say "better" when the same model has real signal, in
  {few_runs:,} runs or more. It is near zero where the model, signal or not,
  does not beat that metric's strongest baseline: nothing beats "always positive" on
  recall, and a threshold of 0.5 seldom does on F1.

## Summary

The nominal rates are 2.5% for a false "better" and 95% for coverage. Most cells hold a
useless model, which often scores below its baseline, so the exact ties are the stricter
test.

{_summary_table(cells, ties, diabetes)}

## The situations with the highest error rates

These are all the cells where a false "better" is above {HIGH_ERROR_RATE:.0%}, or
coverage is below {_LOW_COVERAGE:.0%}.

{_highest_errors_table(cells)}

## Useless models, on held-out rows

The features are independent of the target, and the model is trained on as many rows as
it is tested on. "Coverage" is how often the interval of one fixed model with signal
holds its score on {POPULATION:,} rows, as scikit-learn's scorer gives it. Groups have
ten rows, weights are exponential, and a skewed target is log-normal.

{_cells_table(held_out)}

## Useless models, out of fold

{_cells_table(out_of_fold)}

## Models with signal that only tie the baseline

These are the hardest nulls: the true difference is exactly zero. Rows are held out
unless folds are named.

{_cells_table(ties)}
"""
