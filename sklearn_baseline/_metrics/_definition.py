"""What the rest of the library needs to know about a metric, and where it is filed."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from sklearn import metrics

from .. import _streams
from ._kernel import Kernel
from ._responses import Guess, Response, repeat, with_certainty
from ._target import Target
from ._trivial import Trivial

_N_DRAWS = 32


class Kind(Enum):
    """The family of a metric, which decides how it is resampled and judged."""

    MEAN = auto()  # the mean of one value for each row, or its root: MAE, log loss
    HIT_RATE = auto()  # the share of rows that are wholly right, or wrong: accuracy
    COUNT = auto()  # a function of each class's hits and misses: F1, kappa
    EXPLAINED = auto()  # the share of the best constant's loss that is removed: R²
    QUANTILE = auto()  # an order statistic of the errors: their median or maximum
    RANKING = auto()  # an area under a curve over all thresholds: ROC AUC
    QUERIES = auto()  # a mean over rows that each rank some items: NDCG
    UNKNOWN = auto()  # a scorer without a definition, which may compute anything


class ErrorScale(NamedTuple):
    """How a forecast metric scales its errors: by each series' earlier changes."""

    season: int  # the periods between the two values of a change
    power: int  # 1 for absolute changes, 2 for squared ones
    key: str  # where `Target.metadata` keeps each row's (rows, outputs) scale
    asked_by: str  # the user's `scoring`, for messages


@dataclass(frozen=True, kw_only=True)
class Definition:
    """A metric with its arguments fixed, in its own sign.

    Attributes
    ----------
    label : The name for people.
    kind : Its family.
    kernel : Builds the `Kernel` of one answer on one target.
    trivial : Finds the best answer that ignores the features.
    best, worst : The perfect value and the worst possible one.
    reads : What the prediction is: "values", "labels", "probabilities" or "scores".
    rests_on : What limits the evidence. "rows": it is a mean over rows. "errors": it
        weighs the classes by size. "classes": it needs every class, however rare.
    chance : The value for rows that the model knows nothing about, if not `worst`.
    among_predicted : The class whose predictions alone are scored, as in precision.
    positive : The position of the one class that the score rests on, if it is one.
    pooled : Whether folds are pooled before scoring, and not scored one by one.
    heavy_tailed : Whether it is as skewed as a squared error is.
    error_scale : How its errors are scaled, if that takes the training rows in time.
    scores_guesses : Whether `kernel` takes a `Guess` itself.
    caveat : Why no interval for this metric can be trusted, if that is so.
    """

    label: str
    kind: Kind
    kernel: Callable[[Target, Any], Kernel]
    trivial: Callable[[Target], Trivial]
    best: float
    worst: float
    reads: Literal["values", "labels", "probabilities", "scores"]
    rests_on: Literal["rows", "errors", "classes"] = "rows"
    chance: float | None = None
    among_predicted: int | None = None
    positive: int | None = None
    pooled: bool = False
    heavy_tailed: bool = False
    error_scale: ErrorScale | None = None
    scores_guesses: bool = False
    caveat: str | None = None

    def kernel_of(self, target: Target, answer: Response) -> Kernel:
        """Return the kernel of `answer`; that of a guess is its expectation."""
        if not isinstance(answer, Guess) or self.scores_guesses:
            return self.kernel(target, answer)
        if answer.hedges and self.reads != "labels":
            return self.kernel(target, repeat(np.hstack(answer.chances), len(target)))
        if target.y.ndim == 1:
            chances = answer.chances[0]
            draws = (repeat(code, len(target)) for code in range(len(chances)))
        else:
            chances, rng = np.full(_N_DRAWS, 1 / _N_DRAWS), _streams.guessed_labels()
            draws = (answer.draw(len(target), rng) for _ in chances)
        expected: list[Any] = []
        for chance, labels in zip(chances, draws, strict=True):
            drawn: Response = labels
            if self.reads != "labels":
                drawn = with_certainty(labels, target)["predict_proba"]
            kernel = self.kernel(target, drawn)
            # Terms of the target alone are the same in every draw.
            expected = [
                terms if terms is target.members else so_far + chance * terms
                for so_far, terms in zip(
                    expected or [0.0] * len(kernel.terms), kernel.terms, strict=True
                )
            ]
        return Kernel(tuple(expected), kernel.finish)


class NoKernel(Exception):
    """The kernel does not cover these arguments, so the scorer itself must run."""


Builder = TypeVar("Builder", bound=Callable[..., Definition])
BUILDERS: dict[Callable[..., Any], Callable[..., Definition]] = {}


def defines(name: str) -> Callable[[Builder], Builder]:
    """File a builder as the kernel of `sklearn.metrics.<name>`, if that exists.

    The builder takes the target, then those of the metric's keywords that it covers.
    """

    def register(builder: Builder) -> Builder:
        if hasattr(metrics, name):
            BUILDERS[getattr(metrics, name)] = builder
        return builder

    return register


def require(target: Target, label: str, kinds: Container[str], fix: str = "") -> None:
    """Refuse a target of a kind that the metric is not defined for."""
    if target.kind not in kinds:
        raise ValueError(
            f"{label} cannot score a {target.kind} target. "
            + (fix or "Choose a `scoring` that suits this target.")
        )


def require_all_labels(target: Target, labels: Any) -> None:
    """Leave a `labels` argument to the scorer, unless it lists every class."""
    if labels is not None and not (
        target.y.ndim == 1 and np.array_equal(labels, target.classes[0])
    ):
        raise NoKernel
