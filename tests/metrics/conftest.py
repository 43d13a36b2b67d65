"""Every metric that has a kernel, and awkward data to score it on."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pytest
from sklearn import metrics
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from sklearn_baseline._metrics._kernel import KernelStatistic
from sklearn_baseline._metrics._lookup import find_metrics
from sklearn_baseline._metrics._scorer_parts import scorer_parts
from sklearn_baseline._metrics._target import Target

ONE_OUTPUT = ["binary", "multiclass"]
CLASSES = [*ONE_OUTPUT, "multilabel"]
VALUES = ["regression", "multi-output"]
# scikit-learn 1.7 extended the Brier score beyond two classes.
HAS_NEW_BRIER = hasattr(metrics, "d2_brier_score")


@dataclass
class Case:
    name: str
    kind: str
    keywords: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join(map(str, [self.name, self.kind, *self.keywords.values()]))

    @property
    def scorer(self):
        if self.name in get_scorer_names() and not self.keywords:
            return get_scorer(self.name)
        method = "predict"
        if any(
            word in self.name for word in ("auc", "average", "top", "log_loss", "brier")
        ):
            method = "predict_proba"
        is_loss = self.name.endswith(("loss", "error", "deviance"))
        return make_scorer(
            getattr(metrics, self.name),
            response_method=method,
            greater_is_better=not is_loss,
            **self.keywords,
        )

    @property
    def parts(self):
        return scorer_parts(self.scorer)

    def data(self, rng, n_rows, *, ties=False, weighted=False, offset=0.0):
        """Return a target, and a model's response in the form that the metric reads."""
        weights = rng.lognormal(size=n_rows) if weighted else None
        if self.kind in VALUES:
            y = 1 + rng.exponential(size=(n_rows, 1 + 2 * (self.kind != "regression")))
            response = y * rng.lognormal(0, 0.4, y.shape)
            if ties:
                y, response = np.ceil(y), np.ceil(response)
            return Target(y + offset, weights, ()), response + offset
        if self.kind == "multilabel":
            y = (rng.random((n_rows, 3)) < rng.uniform(0.1, 0.8, 3)).astype(np.intp)
            target = Target(y, weights, (np.arange(2),) * 3)
            proba = (y + 3 * rng.random(y.shape)) / 4
            proba = proba.round(1) if ties else proba
            labels = (proba > 0.5).astype(np.intp)
        else:
            width = 2 if self.kind == "binary" else 4
            y = rng.choice(width, n_rows, p=rng.dirichlet(np.full(width, 2.0)))
            target = Target(y, weights, (np.arange(width),))
            proba = np.eye(width)[y] + 3 * rng.random((n_rows, width))
            proba = np.ceil(proba) if ties else proba
            proba /= proba.sum(axis=1, keepdims=True)
            labels = proba.argmax(axis=1)
        return target, labels if self.parts.methods == ("predict",) else proba

    def definition(self, target):
        return find_metrics({"score": self.scorer}, target)[0].definition

    def kernel_scores(self, target, response, counts=None, units=None):
        """Return the kernel's score, in the metric's own sign, on each resample."""
        kernel = self.definition(target).kernel_of(target, response)
        counts = np.ones((len(target), 1)) if counts is None else counts
        return KernelStatistic([kernel], len(target), target.weights, units)(counts)[1]


def _cases():
    def each(names, kinds, **grid):
        for name, kind, *values in product(names.split(), kinds, *grid.values()):
            if name in get_scorer_names() or hasattr(metrics, name):
                yield Case(name, kind, dict(zip(grid, values, strict=True)))

    averaged = "precision_score recall_score f1_score jaccard_score"
    yield from each("accuracy zero_one_loss hamming_loss", CLASSES)
    yield from each("balanced_accuracy matthews_corrcoef cohen_kappa_score", ONE_OUTPUT)
    ordinal = ["linear", "quadratic"]
    yield from each("cohen_kappa_score", ONE_OUTPUT, weights=ordinal)
    yield from each(
        "cohen_kappa_score",
        ["multiclass"],
        weights=[None, *ordinal],
        labels=[[2, 0, 7, 3, 1]],
    )
    yield from each("balanced_accuracy_score", ONE_OUTPUT, adjusted=[True])
    yield from each(
        "positive_likelihood_ratio neg_negative_likelihood_ratio", ["binary"]
    )
    yield from each("precision recall f1 jaccard", ["binary"])
    yield from each(averaged, CLASSES[1:], average=["micro", "macro", "weighted"])
    yield from each(averaged, ["multilabel"], average=["samples"])
    yield from each("fbeta_score", ["binary"], beta=[0.5, 2], pos_label=[0])
    yield from each("precision_score", CLASSES, average=["macro"], zero_division=[1])
    yield from each(
        "f1_score", ["multiclass"], average=["macro"], labels=[[0, 1, 2, 3]]
    )
    yield from each(
        "f1_score precision_score",
        ["multiclass"],
        average=["micro", "macro", "weighted"],
        labels=[[2], [3, 0, 7]],
    )
    yield from each(
        "f1_score", ["multilabel"], average=["macro", "samples"], labels=[[2, 0]]
    )
    yield from each("roc_auc_score", ["binary"], max_fpr=[0.1, 0.5])
    yield from each("ndcg_score", ["multi-output"], k=[None, 2])
    yield from each("roc_auc average_precision", ["binary", "multilabel"])
    yield from each("average_precision_score", ["binary"], pos_label=[0])
    yield from each("roc_auc_score", ["multilabel"], average=["micro", "weighted"])
    yield from each(
        "average_precision_score", CLASSES[1:], average=["micro", "weighted"]
    )
    yield from each(
        "roc_auc_ovr roc_auc_ovr_weighted roc_auc_ovo roc_auc_ovo_weighted "
        "average_precision top_k_accuracy",
        ["multiclass"],
    )
    yield from each(
        "roc_auc_score", ["multiclass"], multi_class=["ovr"], average=["micro"]
    )
    yield from each("top_k_accuracy_score", ["multiclass"], k=[1, 3])
    yield from each("neg_log_loss", CLASSES)
    yield from each("neg_brier_score", CLASSES if HAS_NEW_BRIER else ["binary"])
    yield from each("brier_score_loss", ["binary"], pos_label=[0])
    yield from each(
        "d2_log_loss_score d2_brier_score", CLASSES if HAS_NEW_BRIER else []
    )
    yield from each(
        "r2 explained_variance neg_mean_squared_error neg_root_mean_squared_error "
        "neg_mean_absolute_error neg_mean_absolute_percentage_error "
        "neg_mean_squared_log_error neg_root_mean_squared_log_error "
        "neg_median_absolute_error d2_absolute_error_score",
        VALUES,
    )
    yield from each(
        "r2_score explained_variance_score",
        ["multi-output"],
        multioutput=["variance_weighted", [1, 2, 3]],
    )
    yield from each(
        "root_mean_squared_error", ["multi-output"], multioutput=[[1, 2, 3]]
    )
    yield from each("mean_pinball_loss d2_pinball_score", VALUES, alpha=[0.8])
    yield from each(
        "neg_max_error neg_mean_poisson_deviance neg_mean_gamma_deviance",
        ["regression"],
    )
    yield from each("mean_tweedie_deviance", ["regression"], power=[-1, 1.5, 3])
    yield from each("d2_tweedie_score", ["regression"], power=[0, 1, 1.5, 2])


def pytest_generate_tests(metafunc):
    """Run a test on every case, or on those that its `cases` attribute accepts."""
    if "case" in metafunc.fixturenames:
        chosen = filter(getattr(metafunc.function, "cases", None), _cases())
        metafunc.parametrize("case", list(chosen), ids=str)


@pytest.fixture
def all_cases():
    return list(_cases())
