"""Reading what `cross_validate` returned: fitted models, and the splits they share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from .._metrics._target import Split
from .._utils._types import Estimator, UserData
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
    splits = _splits_of(first_name, results[first_name], n_rows)
    for name in other_names:
        if not _are_same_splits(_splits_of(name, results[name], n_rows), splits):
            raise ValueError(
                f"{first_name!r} and {name!r} were cross-validated on different "
                "splits, so their scores cannot be paired. Give cross_validate the "
                "same cv for both, with an integer random_state if it shuffles."
            )
    if splits:
        _check_row_count(first_name, splits, n_rows)
    fitted = {name: list(result["estimator"]) for name, result in results.items()}
    return CrossValidated(splits, fitted)


def _splits_of(name: str, result: CrossValidateResult, n_rows: int) -> list[Split]:
    """Return the splits of one result, which must have a fitted model for each."""
    indices = result["indices"]
    splits = [
        Split(_as_positions(name, train, n_rows), _as_positions(name, test, n_rows))
        for train, test in zip(indices["train"], indices["test"], strict=True)
    ]
    n_models = len(result["estimator"])
    if n_models != len(splits):
        raise ValueError(
            f"{name!r} has {n_models} fitted models for {len(splits)} splits. Pass the "
            "result of cross_validate as it is."
        )
    return splits


def _as_positions(name: str, side: UserData, n_rows: int) -> np.ndarray:
    """Return one side of a split, which may be a boolean mask, as positions."""
    rows = np.asarray(side)
    if rows.dtype != bool:
        return rows
    if len(rows) != n_rows:
        _refuse_row_count(name, len(rows), n_rows)
    return np.flatnonzero(rows)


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


def _check_row_count(name: str, splits: Sequence[Split], n_rows: int) -> None:
    """Refuse splits that were evidently made for another number of rows.

    The last split of most splitters uses every row. One that skips some rows says
    nothing about their number, and a backtest may stop before the last of them.
    """
    rows = np.union1d(splits[-1].train, splits[-1].test)
    skips_none = np.array_equal(rows, np.arange(len(rows)))
    if not skips_none or len(rows) == n_rows:
        return
    if len(rows) > n_rows or not all(_goes_forward(split) for split in splits):
        _refuse_row_count(name, len(rows), n_rows)


def _goes_forward(split: Split) -> bool:
    """Return whether a split tests rows after all those that it trains on."""
    return bool(split.train.max(initial=-1) < split.test.min())


def _refuse_row_count(name: str, n_validated: int, n_rows: int) -> NoReturn:
    raise ValueError(
        f"{name!r} was cross-validated on {n_validated:,} rows, but X has "
        f"{n_rows:,}. Pass the same X and y as to cross_validate."
    )
