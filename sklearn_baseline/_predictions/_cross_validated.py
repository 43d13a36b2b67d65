"""Reading what `cross_validate` returned: fitted models, and the splits they share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils._warn import brief


class CrossValidated(NamedTuple):
    """The (train, test) positions of each split, and each model as fitted on each."""

    pairs: list[tuple[Any, Any]]
    fitted: dict[str, list[Any]]


def first_model(model: Any) -> Any:
    """Return the first fitted model in a result of `cross_validate`, or `model`."""
    if not isinstance(model, Mapping):
        return model
    if not {"estimator", "indices"} <= model.keys():
        raise ValueError(
            f"A dict with the keys {brief(list(model))} is not a model. Call "
            "cross_validate with return_estimator=True and return_indices=True; for "
            "stored predictions, use rank_predictions."
        )
    return model["estimator"][0]


def read_cross_validated(
    results: Mapping[str, Mapping[str, Any]], n_rows: int
) -> CrossValidated:
    """Check that the results have a model for each split, and the same splits."""
    first, pairs = "", None
    for name, result in results.items():
        indices = result["indices"]
        own = list(zip(indices["train"], indices["test"], strict=True))
        if len(own) != len(result["estimator"]):
            raise ValueError(
                f"{name!r} has {len(result['estimator'])} fitted models for {len(own)} "
                "splits. Pass the result of cross_validate as it is."
            )
        if pairs is None:
            first, pairs = name, own
        elif len(own) != len(pairs) or not all(map(_same_split, own, pairs)):
            raise ValueError(
                f"{first!r} and {name!r} were cross-validated on different splits, so "
                "their scores cannot be paired. Give cross_validate the same cv for "
                "both, with an integer random_state if it shuffles."
            )
    for train, test in (pairs or [])[-1:]:
        rows = np.union1d(train, test)
        if len(rows) == rows[-1] + 1 != n_rows:
            raise ValueError(
                f"{first!r} was cross-validated on {len(rows):,} rows, but X has "
                f"{n_rows:,}. Pass the same X and y as to cross_validate."
            )
    fitted = {name: list(result["estimator"]) for name, result in results.items()}
    return CrossValidated(pairs or [], fitted)


def _same_split(first: tuple[Any, Any], second: tuple[Any, Any]) -> bool:
    return all(map(np.array_equal, map(np.sort, first), map(np.sort, second)))
