"""NDCG, where each row is a query and each output the relevance of one item."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from . import _trivial
from ._definition import Definition, Kind, NoKernel, defines
from ._kernel import Kernel, divide, mean_of
from ._target import Target


def _discounted_gain(relevance: np.ndarray, scores: np.ndarray, k: Any) -> np.ndarray:
    """Return the (queries,) DCG of (queries, items) scores.

    Tied items share the discounts of their places (McSherry and Najork, 2008).
    """
    discounts = 1 / np.log2(np.arange(scores.shape[1]) + 2)
    discounts[k or len(discounts) :] = 0
    so_far = np.append(0.0, np.cumsum(discounts))
    ahead = rankdata(-scores, "min", axis=1).astype(np.intp) - 1
    through = rankdata(-scores, "max", axis=1).astype(np.intp)
    shares = (so_far[through] - so_far[ahead]) / (through - ahead)
    return (relevance * shares).sum(axis=1)


@defines("ndcg_score")
def _ndcg(target: Target, k: Any = None) -> Definition:
    if target.classes or not (k is None or (isinstance(k, int) and k > 0)):
        raise NoKernel
    if target.y.shape[1] < 2 or target.y.min() < 0:
        raise ValueError(
            "NDCG needs a row for each query, with a relevance of zero or more for "
            "each of its items. For a row for each item, write a scorer that averages "
            "over the queries, and pass them as groups."
        )

    def gains(target: Target) -> np.ndarray:
        ideal = _discounted_gain(target.y, target.y, k)
        return divide(target.y, ideal[:, np.newaxis], 0.0)

    def kernel(target: Target, scores: np.ndarray) -> Kernel:
        return mean_of(_discounted_gain(gains(target), scores, k))

    def trivial(target: Target) -> _trivial.Trivial:
        order = np.average(gains(target), axis=0, weights=target.weights)
        name = "best fixed order"
        return _trivial.constant(target, order, name)._replace(name=name)

    return Definition(
        label="NDCG" if k is None else f"NDCG at {k}",
        kernel=kernel,
        trivial=trivial,
        best=1.0,
        worst=0.0,
        kind=Kind.QUERIES,
        reads="values",
    )
