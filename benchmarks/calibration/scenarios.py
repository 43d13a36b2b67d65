"""The situations that are simulated. Each, with each of its metrics, is one cell."""

from dataclasses import dataclass
from typing import Any

from sklearn import model_selection as selection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer_names
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.command import TINY

from .worlds import World


def _named(*names: str) -> tuple[str, ...]:
    return tuple(name for name in names if name in get_scorer_names())


def _averages(*averages: str) -> list[str]:
    metrics = ("f1", "precision", "recall", "jaccard")
    return [f"{metric}_{average}" for metric in metrics for average in averages]


BINARY = ("accuracy", "f1", "roc_auc", "average_precision", "neg_log_loss")
ALL_BINARY = _named(
    *BINARY,
    *("balanced_accuracy", "matthews_corrcoef", "precision", "recall", "jaccard"),
    *("neg_brier_score", "d2_brier_score", "d2_log_loss_score"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
)
FEW_BINARY = ("accuracy", "roc_auc")
MULTICLASS = ("accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss")
ALL_MULTICLASS = (
    *("accuracy", "balanced_accuracy", "matthews_corrcoef", "top_k_accuracy"),
    *("roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
    *_averages("macro", "micro", "weighted"),
)
# These have no kernel, so every resample calls scikit-learn.
CLUSTERING = (
    *("mutual_info_score", "adjusted_mutual_info_score", "v_measure_score"),
    *("normalized_mutual_info_score", "homogeneity_score", "completeness_score"),
    *("rand_score", "adjusted_rand_score", "fowlkes_mallows_score"),
)
if TINY:
    CLUSTERING = CLUSTERING[:1]
MULTILABEL = ("accuracy", "f1_macro", "average_precision", *_averages("samples"))
VALUES = ("neg_mean_squared_error", "neg_mean_absolute_error")
ALL_VALUES = (
    *VALUES,
    *("r2", "explained_variance", "d2_absolute_error_score", "neg_max_error"),
    *("neg_root_mean_squared_error", "neg_median_absolute_error"),
)
SKEWED_VALUES = (
    *VALUES,
    *("neg_mean_squared_log_error", "neg_root_mean_squared_log_error"),
    *("neg_mean_poisson_deviance", "neg_mean_gamma_deviance"),
    *("neg_mean_absolute_percentage_error", "r2"),
)


@dataclass(frozen=True)
class Scenario:
    """A world, a size, a model and a way of evaluating it."""

    world: World
    n_rows: int
    model: str
    metrics: tuple[str, ...]
    splits: str = "held out"
    signal: float = 1.0  # of the runs that measure power and coverage

    def __str__(self) -> str:
        strong = ", strong signal" if self.signal > 2 else ""
        splits = "" if self.splits == "held out" else f", {self.splits}"
        return f"{self.world}, {self.n_rows:,} rows, {self.model}{splits}{strong}"

    @property
    def slowness(self) -> int:
        """The factor by which the runs are cut, where each takes long."""
        if self.metrics == CLUSTERING:
            return 10
        if self.splits in ("3 × 5 folds", "10 shuffles", "leave one out"):
            return 2
        return 1

    def estimator(self) -> Any:
        tree = {"min_samples_leaf": 10, "random_state": 0}
        classifier, regressor = {
            "linear": (LinearDiscriminantAnalysis(), LinearRegression()),
            "logistic": (LogisticRegression(), None),
            "tree": (DecisionTreeClassifier(**tree), DecisionTreeRegressor(**tree)),
            "neighbours": (KNeighborsClassifier(), KNeighborsRegressor()),
        }[self.model]
        return classifier if self.world.classifies else regressor

    def cv(self, seed: int) -> Any:
        return {
            "5 folds": 5,
            "one hold-out": 0.3,
            "3 × 5 folds": selection.RepeatedKFold(n_repeats=3, random_state=seed),
            "10 shuffles": selection.ShuffleSplit(
                10, test_size=0.25, random_state=seed
            ),
            "leave one out": selection.LeaveOneOut(),
            "leave one group out": selection.LeaveOneGroupOut(),
            "time series": selection.TimeSeriesSplit(),
        }[self.splits]


balanced, rare, three = World("balanced"), World("5% positive"), World("3 classes")
normal, skewed = World("normal"), World("skewed")

HELD_OUT = [
    Scenario(balanced, 50, "linear", BINARY),
    Scenario(
        balanced, 100, "linear", ("accuracy", "roc_auc", "neg_log_loss"), signal=3.0
    ),
    Scenario(balanced, 200, "neighbours", (*FEW_BINARY, "average_precision")),
    Scenario(balanced, 1000, "tree", FEW_BINARY),
    Scenario(rare, 100, "linear", ("f1", "roc_auc", "average_precision"), signal=2.0),
    Scenario(rare, 200, "linear", ALL_BINARY, signal=2.0),
    Scenario(rare, 1000, "tree", ("f1", "roc_auc", "average_precision"), signal=2.0),
    Scenario(three, 50, "tree", MULTICLASS),
    Scenario(three, 60, "tree", CLUSTERING, signal=2.0),
    Scenario(three, 200, "linear", ALL_MULTICLASS),
    Scenario(World("multilabel"), 200, "neighbours", MULTILABEL),
    Scenario(normal, 50, "linear", VALUES),
    Scenario(normal, 200, "linear", ALL_VALUES),
    Scenario(skewed, 50, "linear", VALUES),
    Scenario(skewed, 200, "tree", SKEWED_VALUES),
    Scenario(skewed, 1000, "linear", VALUES),
    Scenario(
        World("balanced", "weighted"), 200, "tree", (*FEW_BINARY, "average_precision")
    ),
    Scenario(World("normal", "weighted"), 200, "linear", VALUES),
    Scenario(World("balanced", "grouped"), 200, "linear", BINARY),
    Scenario(World("normal", "grouped"), 200, "linear", VALUES),
    Scenario(World("balanced", "AR(0.9)"), 200, "linear", FEW_BINARY),
    Scenario(World("balanced", "AR(0.9)"), 1000, "linear", ("roc_auc",)),
    Scenario(World("normal", "AR(0.9)"), 200, "linear", VALUES),
    Scenario(World("normal", "AR(0.9)"), 1000, "linear", VALUES[:1]),
]

# Its power is in the page's summary, so it is measured with all of the runs.
MODEST_SIGNAL = Scenario(balanced, 200, "logistic", (*FEW_BINARY, "f1"), "5 folds", 0.7)
OUT_OF_FOLD = [
    Scenario(balanced, 50, "linear", (*FEW_BINARY, "average_precision"), "5 folds"),
    MODEST_SIGNAL,
    Scenario(balanced, 200, "neighbours", FEW_BINARY, "5 folds"),
    Scenario(balanced, 1000, "tree", ("roc_auc",), "5 folds"),
    Scenario(rare, 200, "linear", BINARY[1:], "5 folds", 2.0),
    Scenario(
        rare, 1000, "neighbours", ("roc_auc", "average_precision"), "5 folds", 2.0
    ),
    Scenario(three, 200, "tree", (*MULTICLASS[:3], "precision_macro"), "5 folds"),
    Scenario(normal, 50, "neighbours", VALUES, "5 folds"),
    Scenario(skewed, 200, "linear", (*VALUES, "neg_median_absolute_error"), "5 folds"),
    Scenario(World("balanced", "weighted"), 200, "tree", FEW_BINARY, "5 folds"),
    Scenario(World("balanced", "grouped"), 200, "linear", FEW_BINARY, "5 folds"),
    Scenario(World("normal", "grouped"), 100, "linear", VALUES, "leave one group out"),
    Scenario(balanced, 200, "linear", FEW_BINARY, "one hold-out"),
    Scenario(balanced, 100, "tree", FEW_BINARY, "3 × 5 folds"),
    Scenario(balanced, 200, "tree", FEW_BINARY, "10 shuffles"),
    Scenario(balanced, 50, "tree", FEW_BINARY, "leave one out"),
    Scenario(World("balanced", "AR(0.9)"), 200, "linear", FEW_BINARY, "time series"),
    Scenario(World("normal", "AR(0.9)"), 1000, "linear", VALUES, "time series"),
]
