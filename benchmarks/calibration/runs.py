"""One simulated study at a time, through the public API."""

import os
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer

from sklearn_baseline import BaselineComparator, Comparison

from .scenarios import CLUSTERING, Scenario
from .worlds import Sample, World

POPULATION = 400_000
# Half the default, to save time. Fewer resamples only add noise to an interval's ends.
N_RESAMPLES = 1000
FEW_RESAMPLES = 100
# A run is flagged if a note tells the reader not to take its interval at face value.
FLAGS = {
    *("too_few_units", "undefined_score", "mostly_undefined", "no_variation"),
    *("few_units", "few_groups", "unequal_groups", "few_periods", "long_memory"),
    *("heavy_tails", "unreliable_metric"),
}

# Name a folder in this variable to keep finished cells, and resume an interrupted run.
_SAVED = Memory(os.environ.get("CALIBRATION_CACHE"), verbose=0)

Run = Callable[[np.random.Generator], Any]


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


def verdicts(comparison: Comparison) -> list[tuple[bool, bool]]:
    """For each metric: whether the model was called better, and whether flagged."""
    return [
        (comparison[m].beats_baseline, is_flagged(comparison[m])) for m in comparison
    ]


def options(world: World, usual: bool) -> dict[str, Any]:
    """Our options, or the usual recipe: the default Dummy and percentiles of rows."""
    if not usual:
        resampling = "blocks" if world.ordered else "auto"
        return {"resampling": resampling, "n_resamples": N_RESAMPLES}
    return {
        "baselines": DummyClassifier() if world.classifies else DummyRegressor(),
        "method": "percentile",
        "resampling": "rows",
        "n_resamples": 500,
    }


def _comparator(scenario: Scenario, seed: int, usual: bool) -> BaselineComparator:
    own = options(scenario.world, usual)
    if scenario.metrics == CLUSTERING:
        own["n_resamples"] = FEW_RESAMPLES
    return BaselineComparator(
        scenario.estimator(),
        scoring=list(scenario.metrics),
        cv="skip" if scenario.splits == "held out" else scenario.cv(seed),
        random_state=seed,
        **own,
    )


def study(
    scenario: Scenario, signal: float, usual: bool, rng: np.random.Generator
) -> Any:
    """Draw data, fit and judge. Held-out rows follow as many training rows."""
    comparator, n = (
        _comparator(scenario, int(rng.integers(2**31)), usual),
        scenario.n_rows,
    )
    if scenario.splits != "held out":
        sample = scenario.world.draw(rng, n, signal)
        return verdicts(comparator.set_params(refit=False).fit(*sample).comparison_)
    sample = scenario.world.draw(rng, 2 * n, signal)
    comparator.fit(*sample.rows(slice(n)))
    return verdicts(comparator.compare(*sample.rows(slice(n, None))))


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
    """For each metric: better, flagged, and whether the interval missed the truth."""
    comparator.set_params(random_state=int(rng.integers(2**31)))
    result = comparator.compare(
        *scenario.world.draw(rng, scenario.n_rows, scenario.signal)
    )
    return [
        (
            *verdict,
            result[m].model.low > truth,
            result[m].model.high < truth,
            np.isnan(result[m].model.low),
        )
        for m, verdict, truth in zip(result, verdicts(result), truths, strict=True)
    ]
