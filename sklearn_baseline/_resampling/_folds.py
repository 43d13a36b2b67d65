"""The rows that are scored together: each fold, or all the folds pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._metrics._lookup import Metric
from .._metrics._responses import Response, StoredResponses, concatenate
from .._metrics._target import Fold, Target


class Span(NamedTuple):
    """The part of a resample's counts that one fold reads."""

    units: slice | np.ndarray  # among the scheme's
    # (rows,) each row's place among those units; None if they match one to one.
    place_of_row: np.ndarray | None


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """Rows that are scored together, their units, and each predictor's responses."""

    rows: np.ndarray
    target: Target
    units: np.ndarray | None  # None where the rows are the scheme's units, in order
    responses: list[StoredResponses]
    total_weight: float  # in the sample; more than the target's, if rows are cells

    @cached_property
    def span(self) -> Span:
        """The units that these rows use; if possible a slice, which needs no copy."""
        units = self.units
        if units is None:
            return Span(slice(None), None)
        first = int(units.min())
        stop = int(units.max()) + 1
        if stop - first == len(units) and (np.diff(units) == 1).all():
            return Span(slice(first, stop), None)
        if stop - first <= len(units):
            return Span(slice(first, stop), units if first == 0 else units - first)
        return Span(*np.unique(units, return_inverse=True))


def response_for(metric: Metric, name: str, stored: StoredResponses) -> Response:
    """Return the response that the metric reads. `name` is the predictor's."""
    methods = metric.methods_of(name, has=lambda method: method in stored.by_method)
    return stored.by_method[methods[0]]


def reason_to_pool(
    metric: Metric, folds: Sequence[ScoredFold | Fold], scored: Target
) -> str | None:
    """Return what is wrong with a fold, if they cannot be scored one by one.

    `scored` is the target of all their rows.
    """
    if min(len(fold.rows) for fold in folds) < _tuning.SMALLEST_FOLD:
        return f"has fewer than {_tuning.SMALLEST_FOLD} rows"
    is_mean_of_rows = metric.definition and metric.definition.rests_on == "rows"
    if not scored.classes or is_mean_of_rows:
        return None
    varies_overall = _is_mixed(scored)
    for fold in folds:
        if (varies_overall & ~_is_mixed(fold.target)).any():
            return "lacks a class"
    return None


def _is_mixed(target: Target) -> np.ndarray:
    """Return, for each class or label, whether some rows have it and others do not."""
    return target.frequencies % 1 > 0


def pooled(folds: Sequence[ScoredFold], whole_target: Target) -> ScoredFold:
    """Return several folds as one. `whole_target` is that of all the data."""
    rows = np.concatenate([fold.rows for fold in folds])
    units = np.concatenate([np.asarray(fold.units) for fold in folds])

    responses = []
    for predictor in range(len(folds[0].responses)):
        by_fold = [fold.responses[predictor] for fold in folds]
        responses.append(_pooled_responses(by_fold, len(rows)))

    # Some values, such as the scale of an error, come from each split's training rows,
    # so only the folds have them.
    target = whole_target.take(rows)
    metadata = dict(target.metadata)
    for key in folds[0].target.metadata:
        if key not in metadata:
            metadata[key] = np.concatenate(
                [fold.target.metadata[key] for fold in folds]
            )
    target = replace(target, metadata=metadata)
    return ScoredFold(rows, target, units, responses, target.total)


def _pooled_responses(
    by_fold: Sequence[StoredResponses], n_rows: int
) -> StoredResponses:
    """Join one predictor's responses, for the methods that every fold's fit has."""
    by_method = {}
    for method in by_fold[0].by_method:
        if all(method in stored.by_method for stored in by_fold):
            parts = [stored.by_method[method] for stored in by_fold]
            by_method[method] = concatenate(parts, n_rows)
    is_one_model = by_fold[0].model is by_fold[-1].model
    return StoredResponses(by_method, by_fold[0].model if is_one_model else None)
