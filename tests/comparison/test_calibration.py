"""A small, seeded version of benchmarks/calibration."""

from functools import partial

import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics import cluster, get_scorer, get_scorer_names

from benchmarks.calibration.runs import fixed_model_run, repeat, study
from benchmarks.calibration.scenarios import HELD_OUT, OUT_OF_FOLD, Scenario
from benchmarks.calibration.ties import Tie
from benchmarks.calibration.verdicts import diabetes_run
from benchmarks.calibration.worlds import World


def share(run, n_runs):
    return repeat(run, "test", n_runs, 1)[:, 0].mean(axis=0)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(World("balanced"), 100, "tree", ("f1",)),
        Scenario(World("skewed"), 300, "linear", ("neg_mean_absolute_error",)),
        Scenario(World("balanced", "grouped"), 200, "linear", ("roc_auc",)),
        Scenario(
            World("5% positive"), 300, "linear", ("average_precision",), "5 folds"
        ),
    ],
    ids=str,
)
def test_useless_models_are_seldom_called_better(scenario):
    assert share(partial(study, scenario, 0.0, False), 80)[0] <= 5 / 80


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(World("balanced"), 100, "tree", ("f1",)),
        Scenario(World("balanced", "grouped"), 200, "linear", ("roc_auc",)),
    ],
    ids=str,
)
def test_the_usual_recipe_fails_these_simulations(scenario):
    assert share(partial(study, scenario, 0.0, True), 80)[0] > 5 / 80


def test_an_overconfident_model_that_only_ties():
    tie, _, real = Tie(World("balanced"), 200, "neg_log_loss").runs()
    assert share(tie, 150)[0] <= 0.05
    assert share(real, 30)[0] >= 0.7


def test_coverage():
    scenario = Scenario(World("5% positive"), 200, "linear", ("roc_auc",), signal=2.0)
    _, _, above, below, _ = share(fixed_model_run(scenario), 150)
    assert above + below <= 0.07


def test_power():
    run = partial(diabetes_run, load_diabetes(return_X_y=True))
    assert repeat(run, "test", 60, 1).mean() >= 0.9
    scenario = Scenario(World("balanced"), 200, "logistic", ("roc_auc",), "5 folds")
    # A power of 80%, less the standard error of so few runs.
    assert share(partial(study, scenario, 0.7, False), 60)[0] >= 0.75


def test_the_benchmark_covers_every_named_scorer():
    covered = {name for own in HELD_OUT + OUT_OF_FOLD for name in own.metrics}
    for name in set(get_scorer_names()) - covered:
        assert hasattr(cluster, name), f"{get_scorer(name)} is not simulated"
