"""NDCG, where each row is a query and each output is the relevance of one item."""

import numpy as np
from scipy.stats import rankdata

from . import _trivial
from ._definition import Definition, Kind, NoKernel
from ._kernel import Kernel, divide, mean_of
from ._registry import Compares, defines
from ._target import Target
from ._trivial import Trivial


@defines("ndcg_score", compares=Compares.ITEMS)
def _ndcg(target: Target, k: int | None = None) -> Definition:
    """Define the mean over queries of their DCG, divided by that of the ideal order.

    The terms are the queries' ratios. Each is linear in the query's normalised gains,
    and the discounts fall from place to place. So the best fixed order sorts the items
    by their mean normalised gain.
    """
    is_valid_k = k is None or (isinstance(k, int) and k > 0)
    if target.classes or not is_valid_k:
        raise NoKernel
    n_items = target.y.shape[1]
    if n_items < 2 or target.y.min() < 0:
        raise ValueError(
            "NDCG needs a row for each query, with a relevance of zero or more for "
            "each of its items. For a row for each item, write a scorer that averages "
            "over the queries, and pass them as groups."
        )

    def kernel(target: Target, scores: np.ndarray) -> Kernel:
        gains = _normalised_gains(target.y, k)
        return mean_of(_discounted_cumulative_gain(gains, scores, k))

    def best_fixed_order(target: Target) -> Trivial:
        gains = _normalised_gains(target.y, k)
        mean_gains = np.average(gains, axis=0, weights=target.weights)
        name = "best fixed order"
        return _trivial.constant(target, mean_gains, name)._replace(name=name)

    return Definition(
        label="NDCG" if k is None else f"NDCG at {k}",
        kind=Kind.QUERIES,
        kernel=kernel,
        trivial=best_fixed_order,
        best=1.0,
        worst=0.0,
        reads="values",
    )


def _normalised_gains(relevance: np.ndarray, k: int | None) -> np.ndarray:
    """Divide (queries, items) relevances by the DCG of each query's ideal order.

    As in scikit-learn, a query with nothing relevant scores zero.
    """
    ideal = _discounted_cumulative_gain(relevance, relevance, k)
    return divide(relevance, ideal[:, np.newaxis], 0.0)


def _discounted_cumulative_gain(
    gains: np.ndarray, scores: np.ndarray, k: int | None
) -> np.ndarray:
    """Return the (queries,) DCG of ordering (queries, items) gains by their scores.

    That is ``sum(gain / log2(1 + place))`` over the places 1 to `k`, or over all. Tied
    items share the discounts of their places equally (McSherry and Najork, 2008).
    """
    places = np.arange(1, scores.shape[1] + 1)
    discounts = 1 / np.log2(1 + places)
    if k is not None:
        discounts[k:] = 0
    # Element n is the total discount of the first n places.
    cumulative = np.append(0.0, np.cumsum(discounts))

    n_ahead = rankdata(-scores, "min", axis=1).astype(np.intp) - 1
    n_ahead_or_tied = rankdata(-scores, "max", axis=1).astype(np.intp)
    discount_of_tie = cumulative[n_ahead_or_tied] - cumulative[n_ahead]
    item_discounts = discount_of_tie / (n_ahead_or_tied - n_ahead)
    return (gains * item_discounts).sum(axis=1)
