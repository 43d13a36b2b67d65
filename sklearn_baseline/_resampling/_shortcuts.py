"""Ways for a kernel to reach the same intervals sooner, on many rows or many models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._metrics._lookup import Metric
from .._metrics._responses import Guess, Response, StoredResponses, is_repeated, take
from ._blocks import Blocks
from ._folds import ScoredFold, response_for
from ._schemes import Buckets, Cells, Rows, Scheme

# Fewer rows are quick to draw as they are.
_CELLS_ABOVE = 1000
# Drawing a cell costs about as much as drawing this many rows.
_ROWS_PER_CELL = 30


class Shortcut(NamedTuple):
    """The scheme to draw from and the folds to score, in place of the given ones."""

    scheme: Scheme
    folds: list[ScoredFold]


def shortcut(
    metric: Metric, scheme: Scheme, folds: list[ScoredFold], n_models: int
) -> Shortcut:
    """Return the quickest scheme and folds for a metric with a kernel."""
    assert metric.definition is not None
    reads = metric.definition.reads
    n_rows = len(scheme.target)

    if isinstance(scheme, Buckets) and scheme.units is not None:
        return Shortcut(scheme, _as_large(folds))
    if isinstance(scheme, Blocks) and scheme.uses_cosine_test:
        if reads == "scores" and n_rows > _tuning.BUCKETS_ABOVE:
            return Shortcut(scheme, _as_large(folds))
    elif isinstance(scheme, Rows):
        if reads == "labels":
            return _as_cells(metric, scheme, folds) or Shortcut(scheme, folds)
        if reads == "scores" and _has_many_models(metric, scheme, folds, n_models):
            return Shortcut(scheme, _as_large(folds, has_many_models=True))
    return Shortcut(scheme, folds)


def _as_large(
    folds: Sequence[ScoredFold], has_many_models: bool = False
) -> list[ScoredFold]:
    """Return the folds, marked so that a kernel may use its large-sample form."""
    marked = []
    for fold in folds:
        target = replace(fold.target, is_large=True, has_many_models=has_many_models)
        marked.append(replace(fold, target=target))
    return marked


def _has_many_models(
    metric: Metric, scheme: Rows, folds: Sequence[ScoredFold], n_models: int
) -> bool:
    """Return whether exact curves are too slow, and the folds can do without them."""
    if n_models < _tuning.INFLUENCE_FEWEST_MODELS:
        return False
    n_scarcest = scheme.effective_size(metric).size
    smallest_fold = min(len(fold.rows) for fold in folds)
    n_scarcest_in_fold = n_scarcest * smallest_fold / scheme.n_units
    return n_scarcest_in_fold >= _tuning.INFLUENCE_FEWEST_CLASS_ROWS


def _as_cells(
    metric: Metric, scheme: Rows, folds: Sequence[ScoredFold]
) -> Shortcut | None:
    """Merge the rows that share a fold, a class and every prediction, if that pays.

    A million rows scored by one classifier of two classes are only four cells.
    """
    target = scheme.target
    n_rows = len(target)
    is_each_row_tested_once = n_rows == sum(len(fold.rows) for fold in folds)
    if n_rows <= _CELLS_ABOVE or not is_each_row_tested_once:
        return None
    if target.y.ndim != 1 or target.weights is not None:
        return None

    merged_folds = []
    cell_sizes = []
    n_cells = 0
    for fold in folds:
        labels = [
            response_for(metric, "a baseline", stored) for stored in fold.responses
        ]
        key_of_row = _cell_keys(fold.target.y, labels, target.n_classes)
        rows_per_key = np.bincount(key_of_row)
        # Any row of a cell can stand for it.
        example_of_key = np.empty(len(rows_per_key), dtype=np.intp)
        example_of_key[key_of_row] = np.arange(len(key_of_row))
        examples = example_of_key[rows_per_key > 0]

        units = n_cells + np.arange(len(examples))
        n_cells += len(examples)
        if n_cells * _ROWS_PER_CELL > n_rows:
            return None
        merged = ScoredFold(
            rows=fold.rows[examples],
            target=fold.target.take(examples),
            units=units,
            responses=[
                StoredResponses({"predict": take(predicted, examples)})
                for predicted in labels
            ],
            total_weight=fold.total_weight,
        )
        merged_folds.append(merged)
        cell_sizes.append(rows_per_key[rows_per_key > 0])
    return Shortcut(Cells(target, sizes=np.concatenate(cell_sizes)), merged_folds)


def _cell_keys(
    true: np.ndarray, labels: Sequence[Response], n_classes: int
) -> np.ndarray:
    """Return (rows,) numbers that are equal where the truth and all `labels` are.

    The truth and each label are the digits of the number, in base `n_classes`.
    """
    keys = true
    n_possible_keys = n_classes
    for predicted in labels:
        if isinstance(predicted, Guess) or is_repeated(predicted):
            continue  # it tells no rows apart
        keys = keys * n_classes + predicted
        n_possible_keys *= n_classes
        if n_possible_keys > len(keys):  # renumber, before the digits overflow
            distinct_keys, keys = np.unique(keys, return_inverse=True)
            n_possible_keys = len(distinct_keys)
    return keys
