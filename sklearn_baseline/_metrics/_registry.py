"""What has been declared about each metric function.

A `Declaration` holds what is known before there is a target. It names the builder that
makes the metric's `Definition` once there is one.
"""

from collections.abc import Callable
from enum import StrEnum
from inspect import unwrap
from typing import NamedTuple, TypeAlias, TypeVar

from sklearn import metrics

from ._definition import Definition
from ._scorer_parts import MetricFunction

# ``builder(target, **keywords)``, where the keywords are the metric function's.
Builder: TypeAlias = Callable[..., Definition]
AnyBuilder = TypeVar("AnyBuilder", bound=Builder)


class Compares(StrEnum):
    """What a metric compares, which says how stored predictions are to be read."""

    CLASSES = "classes"  # class labels, with predicted labels or with class scores
    VALUES = "values"  # amounts, even if they are whole numbers
    ITEMS = "items"  # a row for each query, and a column for each item that it ranks
    CLUSTERS = "clusters"  # two partitions of the rows, whatever their parts are called
    UNKNOWN = "unknown"  # nothing is declared, so the data must tell


class Declaration(NamedTuple):
    """What is known of a metric function, whatever its arguments and the target."""

    function: MetricFunction
    compares: Compares
    builder: Builder | None = None  # None if it has no kernel
    # Whether it takes the greater label as positive, with no `pos_label` to change it.
    fixes_positive_class: bool = False


DECLARATIONS: list[Declaration] = []


def defines(
    metric: str | MetricFunction | None,
    *,
    compares: Compares,
    fixes_positive_class: bool = False,
) -> Callable[[AnyBuilder], AnyBuilder]:
    """Declare the decorated function as the builder of a metric's `Definition`.

    `metric` is the name of a function in `sklearn.metrics`, or the function itself.
    Nothing is declared for None, or for a name that the installed scikit-learn lacks.
    The other arguments are those of `Declaration`.

    The builder takes the target, and then those of the metric's keywords that it
    covers, with the same meaning. A scorer that sets any other keyword runs without the
    kernel, and so does one for which the builder raises `NoKernel`.
    """
    function = getattr(metrics, metric, None) if isinstance(metric, str) else metric

    def declare(builder: AnyBuilder) -> AnyBuilder:
        if function is None:
            return builder
        earlier = declaration_of(function)
        if earlier is not None:
            if earlier.builder is not None:
                raise ValueError(f"{metric} has a definition already.")
            DECLARATIONS.remove(earlier)  # it was listed as having no kernel
        DECLARATIONS.append(
            Declaration(function, compares, builder, fixes_positive_class)
        )
        return builder

    return declare


def declaration_of(function: MetricFunction) -> Declaration | None:
    """Return what is declared about this very function, if anything is."""
    # This is no dict, as a user's callable may not be hashable.
    for declaration in DECLARATIONS:
        if declaration.function is function:
            return declaration
    return None


def compared_by_function(function: MetricFunction) -> Compares:
    """Return what a metric function compares.

    A wrapper made by `functools.wraps` compares what the function inside it does. It
    does not get that function's kernel, as it may compute something else.
    """
    inner = unwrap(function, stop=lambda layer: declaration_of(layer) is not None)
    declaration = declaration_of(inner)
    return Compares.UNKNOWN if declaration is None else declaration.compares


# The functions of `sklearn.metrics` that have no kernel, by what they compare. A
# `defines` for one of them takes its place.
_WITHOUT_KERNEL = {
    Compares.CLASSES: [
        "auc",
        "class_likelihood_ratios",
        "classification_report",
        "confusion_matrix",
        "confusion_matrix_at_thresholds",
        "coverage_error",
        "det_curve",
        "hinge_loss",
        "label_ranking_average_precision_score",
        "label_ranking_loss",
        "metric_at_thresholds",
        "multilabel_confusion_matrix",
        "precision_recall_curve",
        "precision_recall_fscore_support",
        "roc_curve",
    ],
    Compares.ITEMS: ["dcg_score"],
    Compares.CLUSTERS: [
        "adjusted_mutual_info_score",
        "adjusted_rand_score",
        "calinski_harabasz_score",
        "completeness_score",
        "davies_bouldin_score",
        "fowlkes_mallows_score",
        "homogeneity_completeness_v_measure",
        "homogeneity_score",
        "mutual_info_score",
        "normalized_mutual_info_score",
        "pair_confusion_matrix",
        "rand_score",
        "silhouette_score",
        "v_measure_score",
    ],
}


def _declare_metrics_without_kernel() -> None:
    for compares, names in _WITHOUT_KERNEL.items():
        for name in names:
            if hasattr(metrics, name):  # older releases lack some
                DECLARATIONS.append(Declaration(getattr(metrics, name), compares))


_declare_metrics_without_kernel()
