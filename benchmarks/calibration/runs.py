"""One simulated study at a time, through the public API."""

import os
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer

from benchmarks.command import sized
from sklearn_baseline import BaselineComparator, Comparison

from .scenarios import CLUSTERING, Scenario
from .worlds import Sample, World

POPULATION = sized(400_000, tiny=1000)
# Half the default, to save time. Fewer resamples only add noise to an interval's ends.
N_RESAMPLES = sized(1000, tiny=50)
FEW_RESAMPLES = sized(100, tiny=50)
USUAL_RESAMPLES = sized(500, tiny=50)
FEWEST_RUNS = 2  # that have a standard deviation
# The pages single out a cell with more false wins than this. The nominal rate is 2.5%.
HIGH_ERROR_RATE = 0.04
# A run is flagged if a note tells the reader not to take its interval at face value.
FLAGS = {
    *("too_few_units", "undefined_score", "mostly_undefined", "no_variation"),
    *("few_units", "few_groups", "unequal_groups", "few_periods", "long_memory"),
    *("heavy_tails", "unreliable_metric", "one_window"),
}

# Name a folder in this variable to keep finished cells, and resume an interrupted run.
_SAVED = Memory(sized(os.environ.get("CALIBRATION_CACHE"), tiny=None), verbose=0)

Run = Callable[[np.random.Generator], Any]


class Verdict(NamedTuple):
    """What one study concluded for one metric."""

    better: bool
    flagged: bool


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def fewer(n_runs: int, factor: int) -> int:
    """Return the number of runs cut by a factor, but still enough to summarise."""
    return max(n_runs // factor, FEWEST_RUNS)


@_SAVED.cache(ignore=["run", "n_jobs"])
def repeat(run: Run, name: str, n_runs: int, n_jobs: int) -> np.ndarray:
    """Stack the results of `n_runs` runs, each seeded by its name and number."""
    key = zlib.crc32(name.encode())
    shares = np.array_split(np.arange(n_runs), n_jobs)
    results = Parallel(n_jobs)(delayed(_runs)(run, key, share) for share in shares)
    return np.array([row for rows in results for row in rows], dtype=float)


def _runs(run: Run, key: int, numbers: np.ndarray) -> list[Any]:
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        return [run(np.random.default_rng([key, number])) for number in numbers]


def is_flagged(comparison: Comparison) -> bool:
    return any(note.code in FLAGS for note in comparison.notes)


def verdicts(comparison: Comparison) -> list[Verdict]:
    """Return the verdict for each metric."""
    by_metric = [comparison[metric] for metric in comparison]
    return [Verdict(result.beats_baseline, is_flagged(result)) for result in by_metric]


def options(world: World, usual: bool) -> dict[str, Any]:
    """Our options, or the usual recipe: the default Dummy and percentiles of rows."""
    if not usual:
        resampling = "blocks" if world.ordered else "auto"
        return {"resampling": resampling, "n_resamples": N_RESAMPLES}
    return {
        "baselines": DummyClassifier() if world.classifies else DummyRegressor(),
        "method": "percentile",
        "resampling": "rows",
        "n_resamples": USUAL_RESAMPLES,
    }


def _comparator(scenario: Scenario, seed: int, usual: bool) -> BaselineComparator:
    recipe = options(scenario.world, usual)
    if scenario.metrics == CLUSTERING:
        recipe["n_resamples"] = FEW_RESAMPLES
    return BaselineComparator(
        scenario.estimator(),
        scoring=list(scenario.metrics),
        cv="skip" if scenario.splits == "held out" else scenario.cv(seed),
        random_state=seed,
        **recipe,
    )


def study(
    scenario: Scenario, signal: float, usual: bool, rng: np.random.Generator
) -> list[Verdict]:
    """Draw data, fit and judge. Held-out rows follow as many training rows."""
    comparator = _comparator(scenario, draw_seed(rng), usual)
    n_rows = scenario.n_rows
    if scenario.splits != "held out":
        sample = scenario.world.draw(rng, n_rows, signal)
        return verdicts(comparator.set_params(refit=False).fit(*sample).comparison_)
    sample = scenario.world.draw(rng, 2 * n_rows, signal)
    comparator.fit(*sample.rows(slice(n_rows)))
    return verdicts(comparator.compare(*sample.rows(slice(n_rows, None))))


def fixed_model_run(scenario: Scenario) -> Run:
    """Fit one model with real signal, and return a run that tests it on new rows."""
    rng = np.random.default_rng(zlib.crc32(str(scenario).encode()))
    comparator = _comparator(scenario, 0, usual=False)
    comparator.fit(*scenario.world.draw(rng, 1000, scenario.signal))
    population = scenario.world.draw(rng, POPULATION, scenario.signal)
    return partial(_retest, scenario, comparator, _true_scores(comparator, population))


class _Remembered:
    """Spares the model from predicting the population once for each metric."""

    def __init__(self, model: Any, X: np.ndarray) -> None:
        self.classes_ = getattr(model, "classes_", None)
        self._model = model
        for name in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, name):
                method = partial(lambda answer, X: answer, getattr(model, name)(X))
                method.__name__ = name
                setattr(self, name, method)

    def __sklearn_tags__(self) -> Any:
        return self._model.__sklearn_tags__()


def _true_scores(comparator: BaselineComparator, population: Sample) -> list[float]:
    """Score the population with scikit-learn's own scorers."""
    X, y, weights, _ = population
    model = _Remembered(comparator.estimator_, X)
    options = {} if weights is None else {"sample_weight": weights}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [get_scorer(name)(model, X, y, **options) for name in comparator.scoring]


def _retest(
    scenario: Scenario,
    comparator: BaselineComparator,
    truths: list[float],
    rng: np.random.Generator,
) -> Any:
    """Judge a fitted model on new rows.

    Each metric gives its verdict, then whether the model's interval is above the
    truth, below it, or undefined.
    """
    comparator.set_params(random_state=draw_seed(rng))
    sample = scenario.world.draw(rng, scenario.n_rows, scenario.signal)
    comparison = comparator.compare(*sample)
    outcomes = []
    for metric, verdict, truth in zip(
        comparison, verdicts(comparison), truths, strict=True
    ):
        _, low, high = comparison[metric].model
        outcomes.append((*verdict, low > truth, high < truth, np.isnan(low)))
    return outcomes
