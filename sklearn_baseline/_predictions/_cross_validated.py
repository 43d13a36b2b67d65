"""Reading what `cross_validate` returned: fitted models, and the splits they share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._metrics._target import Split
from .._utils._types import Estimator
from .._utils._warn import brief

# The dict that `cross_validate` returns, whose values are of several types.
CrossValidateResult: TypeAlias = Mapping[str, Any]


class CrossValidated(NamedTuple):
    """The shared splits, and by name each model as fitted on each of them."""

    splits: list[Split]
    fitted: dict[str, list[Estimator]]


def first_model(model: Estimator | CrossValidateResult) -> Estimator:
    """Return the first fitted model in a result of `cross_validate`, or `model`."""
    if not isinstance(model, Mapping):
        return model
    if "estimator" not in model or "indices" not in model:
        raise ValueError(
            f"A dict with the keys {brief(list(model))} is not a model. Call "
            "cross_validate with return_estimator=True and return_indices=True; for "
            "stored predictions, use rank_predictions."
        )
    return model["estimator"][0]


def read_cross_validated(
    results: Mapping[str, CrossValidateResult], n_rows: int
) -> CrossValidated:
    """Check that the results have a model for each split, and the same splits."""
    if not results:
        return CrossValidated([], {})

    first_name, *other_names = results
    splits = _splits_of(first_name, results[first_name])
    for name in other_names:
        if not _are_same_splits(_splits_of(name, results[name]), splits):
            raise ValueError(
                f"{first_name!r} and {name!r} were cross-validated on different "
                "splits, so their scores cannot be paired. Give cross_validate the "
                "same cv for both, with an integer random_state if it shuffles."
            )
    if splits:
        _check_row_count(first_name, splits[-1], n_rows)
    fitted = {name: list(result["estimator"]) for name, result in results.items()}
    return CrossValidated(splits, fitted)


def _splits_of(name: str, result: CrossValidateResult) -> list[Split]:
    """Return the splits of one result, which must have a fitted model for each."""
    indices = result["indices"]
    splits = [
        Split(train, test)
        for train, test in zip(indices["train"], indices["test"], strict=True)
    ]
    n_models = len(result["estimator"])
    if n_models != len(splits):
        raise ValueError(
            f"{name!r} has {n_models} fitted models for {len(splits)} splits. Pass the "
            "result of cross_validate as it is."
        )
    return splits


def _are_same_splits(first: Sequence[Split], second: Sequence[Split]) -> bool:
    """Return whether each split has the same rows in both, in whatever order."""
    if len(first) != len(second):
        return False
    for split, other in zip(first, second, strict=True):
        if not np.array_equal(np.sort(split.train), np.sort(other.train)):
            return False
        if not np.array_equal(np.sort(split.test), np.sort(other.test)):
            return False
    return True


def _check_row_count(name: str, last_split: Split, n_rows: int) -> None:
    """Refuse splits that were evidently made for another number of rows.

    The last split of most splitters, forward ones too, uses every row. One that skips
    some rows says nothing about their number.
    """
    rows = np.union1d(last_split.train, last_split.test)
    skips_none = len(rows) == rows[-1] + 1
    if skips_none and len(rows) != n_rows:
        raise ValueError(
            f"{name!r} was cross-validated on {len(rows):,} rows, but X has "
            f"{n_rows:,}. Pass the same X and y as to cross_validate."
        )
