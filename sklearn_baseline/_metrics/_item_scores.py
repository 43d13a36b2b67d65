"""The mean of scores that the user has given, one for each item.

A system's scores take the place of its predictions, and the target is never read.
"""

from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np
from sklearn.metrics import make_scorer

from .._utils._types import Scorer
from ._definition import Definition, Kind
from ._kernel import Kernel, mean_of
from ._registry import Compares, defines
from ._responses import is_repeated
from ._target import Target


class Bounds(NamedTuple):
    """The worst and the best possible score of an item. Either may be infinite."""

    worst: float
    best: float


def item_scorers(bounds: Bounds) -> dict[str, Scorer]:
    """Return the scorer of the mean, under its key in the results."""
    is_loss = bounds.best < bounds.worst
    scorer = make_scorer(mean_score, greater_is_better=not is_loss, bounds=bounds)
    return {"neg_mean_loss" if is_loss else "mean_score": scorer}


def mean_score(
    y_true: np.ndarray,
    scores: np.ndarray,
    bounds: Bounds,
    sample_weight: np.ndarray | None = None,
) -> float:
    """Return the weighted mean of the (items,) `scores`."""
    return float(np.average(scores, weights=sample_weight))


@defines(mean_score, compares=Compares.VALUES)
def _mean_score(target: Target, bounds: Bounds) -> Definition:
    """Define the mean of given scores. The terms are the scores themselves."""

    def kernel(target: Target, response: np.ndarray) -> Kernel:
        scores = response[:, 0]
        if is_repeated(response):  # a fixed score, which sums would only round
            return Kernel((scores,), partial(_finish_fixed, scores[0]))
        is_unbounded_loss = bounds.worst == np.inf and scores.min() >= 0
        return mean_of(scores, unbounded=bool(is_unbounded_loss))

    return Definition(
        label="mean loss" if bounds.best < bounds.worst else "mean score",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_no_trivial_answer,
        best=bounds.best,
        worst=bounds.worst,
        reads="item scores",
    )


def _finish_fixed(score: float, total: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.full(len(total), score)


def _no_trivial_answer(target: Target) -> NoReturn:
    raise ValueError("Item scores have no truth from which to find a trivial answer.")
