"""Ties between two systems' scores of items, and between a system and a number."""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from benchmarks.command import sized
from benchmarks.page import table
from sklearn_baseline import compare_scores

from .runs import N_RESAMPLES, draw_seed, fewer, repeat

# For each number of items, the factor by which its cells have fewer runs.
SIZES = sized({30: 1, 300: 1, 3000: 3}, tiny={30: 1})
N_REPEATS = 5
GROUP_SIZE = 3
TAIL = 0.025


def _abilities(rng: np.random.Generator, n_items: int) -> np.ndarray:
    """Return two systems' (2, items) standard normal abilities, correlated by 0.5."""
    return (rng.normal(size=n_items) + rng.normal(size=(2, n_items))) / np.sqrt(2)


def binary(rng: np.random.Generator, n_items: int) -> np.ndarray:
    return _abilities(rng, n_items) > stats.norm.ppf(0.3)


def rarely_failed(rng: np.random.Generator, n_items: int) -> np.ndarray:
    return _abilities(rng, n_items) > stats.norm.ppf(0.05)


def ordinal(rng: np.random.Generator, n_items: int) -> np.ndarray:
    return 1 + np.digitize(_abilities(rng, n_items), [-1.5, -0.8, 0, 0.8])


def continuous(rng: np.random.Generator, n_items: int) -> np.ndarray:
    return _abilities(rng, n_items)


def skewed(rng: np.random.Generator, n_items: int) -> np.ndarray:
    return stats.expon.ppf(stats.norm.cdf(_abilities(rng, n_items)))


def with_repeats(rng: np.random.Generator, n_items: int) -> np.ndarray:
    chances = expit(2 * _abilities(rng, n_items))
    return rng.random((2, n_items, N_REPEATS)) < chances[..., np.newaxis]


def with_groups(rng: np.random.Generator, n_items: int) -> np.ndarray:
    of_groups = _abilities(rng, n_items // GROUP_SIZE).repeat(GROUP_SIZE, axis=1)
    return expit(of_groups + _abilities(rng, n_items))


class Kind(NamedTuple):
    """One kind of score, and how the user would describe it."""

    name: str
    draw: Callable[[np.random.Generator, int], np.ndarray]
    bounds: tuple[float, float] | None = None
    greater_is_better: bool = True
    true_mean: float | None = None  # if given, it is the baseline


PAIRS = [
    Kind("binary, 70% passed", binary),
    Kind("binary, 95% passed", rarely_failed),
    Kind("ordinal, 1 to 5", ordinal, (1, 5)),
    Kind("continuous", continuous),
    Kind("skewed loss", skewed, greater_is_better=False),
    Kind(f"binary, {N_REPEATS} repeats", with_repeats),
    Kind(f"groups of {GROUP_SIZE}", with_groups, (0, 1)),
]
NUMBERS = [
    Kind("binary, 70% passed", binary, true_mean=0.7),
    Kind("skewed loss", skewed, greater_is_better=False, true_mean=1.0),
]


class Outcome(NamedTuple):
    """What one study concluded, or the mean of that over a cell."""

    better: float
    worse: float
    width: float
    t_better: float
    t_width: float
    mcnemar_width: float


def _mcnemar_width(leads: np.ndarray) -> float:
    """Return the width of the interval that inverts McNemar's exact test."""
    n_discordant = np.count_nonzero(leads)
    if not n_discordant:
        return 0.0
    test = stats.binomtest(np.count_nonzero(leads > 0), n_discordant)
    low, high = test.proportion_ci()
    return 2 * (high - low) * n_discordant / len(leads)


def study(kind: Kind, n_items: int, rng: np.random.Generator) -> Outcome:
    """Draw a tie, and judge it with this library and with the textbook tests."""
    model, rival = kind.draw(rng, n_items).astype(float)
    baseline = rival if kind.true_mean is None else kind.true_mean
    is_grouped = kind.draw is with_groups
    comparison = compare_scores(
        model,
        baselines=baseline,
        greater_is_better=kind.greater_is_better,
        bounds=kind.bounds,
        groups=np.arange(n_items) // GROUP_SIZE if is_grouped else None,
        n_resamples=N_RESAMPLES,
        random_state=draw_seed(rng),
    )

    # The t-test is given each unit's mean, so it too allows for repeats and groups.
    n_units = n_items // GROUP_SIZE if is_grouped else n_items
    leads = (model - baseline).reshape(n_units, -1).mean(axis=1)
    if not kind.greater_is_better:
        leads = -leads
    half_width = stats.t.isf(TAIL, n_units - 1) * leads.std(ddof=1) / np.sqrt(n_units)
    has_mcnemar = kind.draw in (binary, rarely_failed) and kind.true_mean is None
    return Outcome(
        better=comparison.verdict == "better",
        worse=comparison.verdict == "worse",
        width=comparison.difference.high - comparison.difference.low,
        t_better=leads.mean() > half_width,
        t_width=2 * half_width,
        mcnemar_width=_mcnemar_width(leads) if has_mcnemar else np.nan,
    )


def _table(kinds: list[Kind], runs: int, n_jobs: int) -> str:
    rows = []
    totals = np.zeros(3)
    for kind in kinds:
        for n_items, factor in SIZES.items():
            name = f"{kind.name}, {kind.true_mean}, {n_items} items"
            print(name, file=sys.stderr, flush=True)
            n_runs = fewer(runs, factor)
            outcomes = repeat(partial(study, kind, n_items), name, n_runs, n_jobs)
            mean = Outcome(*outcomes.mean(axis=0))
            shares = np.array([mean.better, mean.worse, mean.t_better])
            totals += n_runs * shares
            ratios = mean.width / np.array([mean.t_width, mean.mcnemar_width])
            rows.append(
                [
                    *(kind.name, f"{n_items:,}", f"{n_runs:,}"),
                    *(f"{share:.1%}" for share in shares),
                    *("" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios),
                ]
            )
    n_studies = len(kinds) * sum(fewer(runs, factor) for factor in SIZES.values())
    overall = [f"{total / n_studies:.1%}" for total in totals]
    rows.append(["**all**", "", f"{n_studies:,}", *overall, "", ""])
    header = [
        *("Scores", "Items", "Studies", 'False "better"', 'False "worse"'),
        *('t-test\'s false "better"', "Width over t-test's", "Width over McNemar's"),
    ]
    return table(header, rows)


def report(runs: int, n_jobs: int) -> str:
    """Return the page's tables."""
    return f"""
In every study the true means are equal, so the nominal rate of each false verdict is
2.5%. A rate from 1,000 studies has a standard error of 0.5 points, and one from 333 of
0.9. Widths are ratios of the mean widths of 95% intervals for the difference. The
t-test is given the mean of each item's repeats, or of each group. The skewed loss is
exponential.

## Two systems

The abilities behind their scores share half of their variance. The peers are the
paired t-test, and the interval that inverts McNemar's exact test on the items that
differ. Both have no width where the systems agree on every item. Ours keeps a floor
there, as for accuracy, so it is wider when only a few items differ.

{_table(PAIRS, runs, n_jobs)}

## A system and a number

The peer is the one-sample t-test.

{_table(NUMBERS, runs, n_jobs)}
"""
