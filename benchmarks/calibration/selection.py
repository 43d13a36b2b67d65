"""Choosing among many models: false claims, power, ties, optimism and cost."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.command import sized
from benchmarks.page import table
from benchmarks.timing import cpu_seconds
from sklearn_baseline import BaselineComparator, compare_models, compare_search

from .runs import FEWEST_RUNS, draw_seed, repeat

N_ROWS = 200
N_CANDIDATES = sized(50, tiny=6)
N_CLOSE = sized(9, tiny=2)  # candidates that are nearly as good as the best
N_RESAMPLES = sized(500, tiny=250)
N_TIMED_ROWS = sized(10_000, tiny=200)
N_TIMED_MODELS = sized(100, tiny=3)
CORRELATIONS = {"independent": 0.0, "correlated": 0.9}


class OneColumn(ClassifierMixin, BaseEstimator):
    """Learns from the class means which way one column points."""

    n_fits = 0

    def __init__(self, column: int = 0) -> None:
        self.column = column

    def fit(self, X: np.ndarray, y: np.ndarray) -> "OneColumn":
        OneColumn.n_fits += 1
        x = X[:, self.column]
        low, high = np.bincount(y, x) / np.bincount(y)
        self.classes_, self.slope_, self.middle_ = np.arange(2), high - low, x.mean()
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.slope_ * (X[:, self.column] - self.middle_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        chance = ndtr(self.decision_function(X))
        return np.column_stack([1 - chance, chance])


class OneSlope(RegressorMixin, BaseEstimator):
    """Least squares on one column."""

    def __init__(self, column: int = 0) -> None:
        self.column = column

    def fit(self, X: np.ndarray, y: np.ndarray) -> "OneSlope":
        self.slope_, self.intercept_ = np.polyfit(X[:, self.column], y, 1)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.slope_ * X[:, self.column] + self.intercept_


def draw(
    rng: np.random.Generator, n_rows: int, aucs: np.ndarray, correlation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return equally correlated normal columns with these true AUCs, and labels."""
    y = rng.integers(2, size=n_rows)
    noise = np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    noise = noise + np.sqrt(1 - correlation) * rng.normal(size=(n_rows, len(aucs)))
    return noise + np.sqrt(2) * ndtri(aucs) * y[:, np.newaxis], y


class Outcome(NamedTuple):
    """What one contest showed, or an array of that for many.

    Each `usual_` field is the one before it by the uncorrected recipe.
    """

    false_win: float  # a useless candidate was called better
    usual_false_win: float
    real_win: float  # the truly best was called better
    usual_real_win: float
    best_is_tied: float  # the truly best was not told apart from the winner
    usual_best_is_tied: float
    n_tied: float
    optimism: float  # the winner's AUC less its true AUC
    usual_optimism: float


@dataclass(frozen=True)
class Contest:
    """Candidates of known worth, of which the first is the best or shares the lead."""

    aucs: tuple[float, ...]
    correlation: float
    splits: str = "5 folds"

    def __call__(self, rng: np.random.Generator) -> Outcome:
        aucs = np.array(self.aucs)
        seed = draw_seed(rng)
        X, y = draw(rng, N_ROWS, aucs, self.correlation)
        models = [OneColumn(column) for column in range(len(aucs))]
        if self.splits == "held out":
            training = draw(rng, N_ROWS, aucs, self.correlation)
            models = [FrozenEstimator(model.fit(*training)) for model in models]
        names = [f"column={column}" for column in range(len(aucs))]
        named = dict(zip(names, models, strict=True))
        cv = StratifiedKFold(5, shuffle=True, random_state=seed)
        options = {"n_resamples": N_RESAMPLES, "random_state": seed}
        if self.splits == "search, top=5":
            grid = {"column": range(len(aucs))}
            search = GridSearchCV(OneColumn(), grid, scoring="roc_auc", cv=cv).fit(X, y)
            ranking = compare_search(search, X, y, top=5, **options)
        else:
            ranking = compare_models(named, X, y, scoring="roc_auc", cv=cv, **options)
        # The usual recipe: a percentile interval for the winner, as if it stood alone.
        options |= {"scoring": "roc_auc", "cv": cv, "method": "percentile"}
        winner = named[ranking.best]
        alone = BaselineComparator(winner, refit=False, **options).fit(X, y)
        pair = {"winner": winner, "truly best": models[0]}
        lead = compare_models(pair, X, y, **options).difference(*pair)
        truth = aucs[names.index(ranking.best)]
        useless = {name for name, auc in zip(names, aucs, strict=True) if auc == 0.5}
        winner_alone_is_better = alone.comparison_.beats_baseline
        is_tied = np.isin(names, ranking.tied_with_best)
        return Outcome(
            false_win=bool(useless & set(ranking.beating_baseline)),
            usual_false_win=ranking.best in useless and winner_alone_is_better,
            real_win=names[0] in ranking.beating_baseline,
            usual_real_win=ranking.best == names[0] and winner_alone_is_better,
            best_is_tied=is_tied[aucs == aucs[0]].mean(),
            usual_best_is_tied=lead.low <= 0,
            n_tied=len(ranking.tied_with_best),
            optimism=ranking.selection_adjusted_score - truth,
            usual_optimism=ranking[ranking.best].model.estimate - truth,
        )


def _share(hits: np.ndarray) -> str:
    # Two pseudo-counts a side, so that a count of zero does not claim an error of zero.
    middle = (hits.sum() + 2) / (len(hits) + 4)
    error = np.sqrt(middle * (1 - middle) / (len(hits) + 4))
    return f"{hits.mean():.1%} ± {100 * error:.1f}"


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():+.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def _cut(adjusted: np.ndarray, raw: np.ndarray) -> str:
    left = adjusted.mean() / raw.mean()
    error = (adjusted - left * raw).std(ddof=1) / np.sqrt(len(raw)) / raw.mean()
    return f"{1 - left:.0%} ± {100 * error:.0f}"


def simulate(runs: int, n_jobs: int) -> str:
    """Return the tables of error rates. Slow contests get a share of the `runs`."""
    all_useless = f"{N_CANDIDATES} useless"
    one_real = f"1 at 0.75, {N_CANDIDATES - 1} useless"
    all_close = f"1 at 0.75, {N_CLOSE} at 0.745"
    true_aucs = {
        all_useless: (0.5,) * N_CANDIDATES,
        one_real: (0.75,) + (0.5,) * (N_CANDIDATES - 1),
        all_close: (0.75,) + (0.745,) * N_CLOSE,
    }
    false_wins, real_wins, ties, optimism = [], [], [], []
    for field, splits, share_of_runs in [
        (all_useless, "5 folds", 0.15),
        (all_useless, "held out", 0.25),
        (all_useless, "search, top=5", 0.04),
        (one_real, "5 folds", 0.06),
        (all_close, "5 folds", 0.1),
        (all_close, "held out", 0.2),
    ]:
        n_runs = max(round(runs * share_of_runs), FEWEST_RUNS)
        for kind, correlation in CORRELATIONS.items():
            contest = Contest(true_aucs[field], correlation, splits)
            results = repeat(contest, f"{field} {kind} {splits}", n_runs, n_jobs)
            outcome = Outcome(*results.T)
            label = [field, kind, splits, n_runs]
            if field != all_close:
                shares = _share(outcome.false_win), _share(outcome.usual_false_win)
                false_wins.append([*label, *shares])
            if field == one_real:
                shares = _share(outcome.real_win), _share(outcome.usual_real_win)
                real_wins.append([*label, *shares])
            if "top" not in splits:
                shares = (
                    _share(outcome.best_is_tied),
                    _share(outcome.usual_best_is_tied),
                )
                ties.append([*label, *shares, f"{outcome.n_tied.mean():.1f}"])
            cut = ""
            if field == all_useless:
                cut = _cut(outcome.optimism, outcome.usual_optimism)
            means = _mean(outcome.optimism), _mean(outcome.usual_optimism)
            optimism.append([*label, *means, cut])

    header = ["True AUCs", "Candidates", "Splits", "Runs", "Corrected", "Uncorrected"]
    return "\n\n".join(
        [
            "## Any useless candidate is called better",
            "The nominal rate is 2.5%.",
            table(header, false_wins),
            "## The one real candidate is found",
            table(header, real_wins),
            "## The truly best is in `tied_with_best`",
            "Where all are equal, the hardest case, each counts as the truly best.",
            table([*header, "Mean number tied"], ties),
            "## The winner's AUC less its true AUC",
            table([*header, "Cut by"], optimism),
        ]
    )


def count_fits() -> str:
    """Return the fits of a search over a model, and over its comparator."""
    X, y = draw(np.random.default_rng(0), N_ROWS, np.full(10, 0.6), 0.0)
    rows = []
    for name, model, key in [
        ("the model", OneColumn(), "column"),
        (
            '`BaselineComparator(model, cv="skip")`',
            BaselineComparator(OneColumn(), cv="skip"),
            "estimator__column",
        ),
    ]:
        OneColumn.n_fits = 0
        GridSearchCV(model, {key: range(10)}, cv=5).fit(X, y)
        rows.append([name, OneColumn.n_fits])
    return table(["10 candidates and 5 folds, searching over", "Model fits"], rows)


def time_inference() -> str:
    """Return the cost of ranking many frozen models, as a multiple of that for one."""
    rng = np.random.default_rng(0)
    X, y = draw(rng, N_TIMED_ROWS, np.linspace(0.75, 0.6, N_TIMED_MODELS), 0.5)
    rows = []
    X = np.asfortranarray(X)
    for metric, kind, target in [
        ("roc_auc", OneColumn, y),
        ("neg_log_loss", OneColumn, y),
        ("accuracy", OneColumn, y),
        ("f1", OneColumn, y),
        ("r2", OneSlope, y + rng.normal(size=len(y))),
        ("neg_mean_absolute_error", OneSlope, y + rng.normal(size=len(y))),
    ]:
        models = {
            str(column): FrozenEstimator(kind(column).fit(X, target))
            for column in range(N_TIMED_MODELS)
        }
        rank = partial(compare_models, X=X, y=target, scoring=metric, random_state=0)
        one = cpu_seconds(partial(rank, {"0": models["0"]}), repeats=3)
        many = cpu_seconds(partial(rank, models), repeats=2)
        rows.append([f"`{metric}`", f"{one:.3f}", f"{many:.3f}", f"{many / one:.0f}"])
    header = ["Metric", "1 model (CPU s)", f"{N_TIMED_MODELS} models (CPU s)", "Ratio"]
    return table(header, rows)


def report(runs: int, n_jobs: int) -> str:
    """Return the page on model selection, as Markdown."""
    return "\n\n".join(
        [
            f"Each candidate classifies {N_ROWS} rows by one normal column, and is "
            f"scored by ROC AUC on {N_RESAMPLES} resamples. The columns are "
            f"independent, or correlated at {CORRELATIONS['correlated']}. The "
            "uncorrected recipe takes a percentile interval for the winner as though "
            "it were the only model. Each ± is one Monte Carlo standard error.",
            simulate(runs, n_jobs),
            "## Fits in a search",
            count_fits(),
            f"## Inference on {N_TIMED_ROWS:,} rows",
            "The models are frozen, so nothing is fitted. The times are for the whole "
            "call with default options, every pairwise interval included. For a "
            "metric of labels, one model's rows merge into a few cells, which is "
            f"impossible for {N_TIMED_MODELS}, so accuracy and F1 have the highest "
            "ratios.",
            time_inference(),
        ]
    )
