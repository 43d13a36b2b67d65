"""What a metric is comes from its declaration, and never from a name or a module."""

from dataclasses import dataclass
from functools import wraps
from inspect import isfunction, signature

import numpy as np
import pytest
from sklearn import metrics
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from sklearn_baseline import ScaledError, compare_predictions
from sklearn_baseline._metrics import _registry
from sklearn_baseline._metrics._definition import Kind
from sklearn_baseline._metrics._lookup import compared_by, find_metrics
from sklearn_baseline._metrics._registry import DECLARATIONS
from sklearn_baseline._metrics._scorer_parts import scorer_parts
from sklearn_baseline._metrics._target import Target

BINARY = Target(np.arange(10) % 2, None, (np.arange(2),))

# By the name of the metric function. Any other must be a mean over the rows.
KINDS = {
    Kind.HIT_RATE: "accuracy_score zero_one_loss",
    Kind.COUNT: (
        "balanced_accuracy_score matthews_corrcoef cohen_kappa_score precision_score "
        "recall_score f1_score fbeta_score jaccard_score positive_likelihood_ratio "
        "negative_likelihood_ratio"
    ),
    Kind.EXPLAINED: (
        "r2_score explained_variance_score d2_tweedie_score d2_pinball_score "
        "d2_absolute_error_score d2_log_loss_score d2_brier_score"
    ),
    Kind.QUANTILE: "median_absolute_error max_error",
    Kind.RANKING: "roc_auc_score average_precision_score",
    Kind.QUERIES: "ndcg_score",
}


def test_each_metric_declares_its_kind(case):
    expected = Kind.MEAN
    if case.keywords.get("average") != "samples":
        for kind, names in KINDS.items():
            if case.parts.function.__name__ in names.split():
                expected = kind
    target, _ = case.data(np.random.default_rng(0), 30)
    assert case.definition(target).kind is expected


def scikit_learns_metric_functions():
    """Return the public functions that take a target, and those of named scorers."""
    functions = {scorer_parts(get_scorer(name)).function for name in get_scorer_names()}
    for name in metrics.__all__:
        function = getattr(metrics, name)
        if not isfunction(function):
            continue
        if {"y_true", "labels_true", "y1"} & set(signature(function).parameters):
            functions.add(function)
    return sorted(functions, key=lambda function: function.__name__)


@pytest.mark.parametrize("function", scikit_learns_metric_functions())
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_every_metric_of_scikit_learn_declares_what_it_compares(function, method):
    """scikit-learn's own modules are the witness. A new metric needs a declaration."""
    if function in (metrics.ndcg_score, metrics.dcg_score) and method == "predict":
        expected = "items"
    elif function.__module__.startswith("sklearn.metrics.cluster"):
        expected = "clusters"
    elif "regression" in function.__module__:
        expected = "values"
    else:
        expected = "classes"
    scorer = make_scorer(function, response_method=method)
    assert compared_by({"score": scorer}) == {expected}


def test_no_function_is_declared_twice():
    functions = [declaration.function for declaration in DECLARATIONS]
    assert len(set(functions)) == len(functions)


@dataclass
class UnhashableMetric:
    def __call__(self, y_true, y_pred):
        return 0.0


@wraps(metrics.mean_absolute_error)
def doubled_error(y_true, y_pred):
    return 2 * metrics.mean_absolute_error(y_true, y_pred)


@pytest.mark.parametrize(
    ("scorer", "expected"),
    [
        (ScaledError(), "values"),
        (make_scorer(doubled_error), "values"),
        (make_scorer(UnhashableMetric()), "unknown"),
        (make_scorer(UnhashableMetric(), response_method="predict_proba"), "classes"),
        (lambda model, X, y: 0.0, "unknown"),
    ],
    ids=["scaled", "wrapped", "custom", "custom of probabilities", "callable"],
)
def test_what_other_scorers_compare(scorer, expected):
    assert compared_by({"score": scorer}) == {expected}


def test_a_wrapper_does_not_get_the_kernel_of_the_function_inside():
    target = Target(np.arange(10.0)[:, np.newaxis], None, ())
    scorer = make_scorer(doubled_error, greater_is_better=False)
    (metric,) = find_metrics({"score": scorer}, target)
    assert metric.kind is Kind.UNKNOWN


@pytest.mark.parametrize(
    ("name", "scorer", "is_stock"),
    [
        ("accuracy", get_scorer("accuracy"), True),
        ("mine", get_scorer("f1_macro"), True),
        ("f1", get_scorer("f1"), True),
        ("accuracy", make_scorer(metrics.fbeta_score, beta=2), False),
        ("f1", make_scorer(metrics.f1_score, labels=np.arange(2)), False),
        ("accuracy", lambda model, X, y: 0.0, False),
    ],
)
@pytest.mark.parametrize("pos_label", [None, 0])
def test_a_stock_scorer_is_known_by_its_parts(name, scorer, is_stock, pos_label):
    (metric,) = find_metrics({name: scorer}, BINARY, pos_label)
    assert metric.is_stock is is_stock


@pytest.mark.parametrize(
    "scoring", ["positive_likelihood_ratio", "neg_negative_likelihood_ratio"]
)
def test_a_likelihood_ratio_refuses_another_positive_class(scoring):
    scorers = {"mine": get_scorer(scoring)}
    assert find_metrics(scorers, BINARY, pos_label=1)[0].kind is Kind.COUNT
    with pytest.raises(ValueError, match="always takes the greater label"):
        find_metrics(scorers, BINARY, pos_label=0)


def test_a_scaled_error_is_not_taken_for_a_likelihood_ratio():
    y = np.arange(20) % 2
    with pytest.raises(ValueError, match="MASE cannot score a binary target"):
        compare_predictions(y, y, y_train=y, scoring=ScaledError(), pos_label=0)


def test_a_definition_takes_the_place_of_having_no_kernel(monkeypatch):
    monkeypatch.setattr(_registry, "DECLARATIONS", list(DECLARATIONS))
    declare = _registry.defines("hinge_loss", compares=_registry.Compares.CLASSES)
    builder = declare(lambda target: None)
    assert _registry.declaration_of(metrics.hinge_loss).builder is builder
    with pytest.raises(ValueError, match="has a definition already"):
        declare(lambda target: None)
