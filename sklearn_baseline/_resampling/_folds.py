"""The rows to score: fold by fold, pooled or merged into cells; and their mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._metrics._lookup import Metric
from .._metrics._responses import (
    Guess,
    Response,
    StoredResponses,
    concatenate,
    is_repeated,
    take,
)
from .._metrics._target import Fold, Target
from .._results._note import Note

# Takes (units, resamples) counts; returns (scores, resamples).
Statistic = Callable[[np.ndarray], np.ndarray]
Losses = tuple[np.ndarray | None, np.ndarray | None]  # each row's loss, and its weight

_SMALLEST_FOLD = 5
# Drawing a cell costs about as much as drawing this many rows.
_ROWS_PER_CELL = 30
_CELLS_ABOVE = 1000


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Rows that are scored together, their units, and each predictor's answers."""

    rows: np.ndarray
    target: Target
    units: np.ndarray | None  # None where the rows are the scheme's units, in order
    responses: list[StoredResponses]
    total: float  # their weight in the sample

    @cached_property
    def span(self) -> tuple[Any, np.ndarray | None]:
        """The scheme's units that these rows use, and each row's place among those."""
        units = self.units
        if units is None:
            return slice(None), None
        low, high = int(units.min()), int(units.max()) + 1
        if high - low == len(units) and (np.diff(units) == 1).all():
            return slice(low, high), None
        if high - low <= len(units):
            return slice(low, high), units - low if low else units
        return np.unique(units, return_inverse=True)


def answer_for(metric: Metric, name: str, stored: StoredResponses) -> Response:
    """Return the response that the metric reads."""
    return stored.by_method[metric.methods_of(name, stored.by_method.__contains__)[0]]


def pooling_notes(
    metric: Metric, folds: Sequence[ScoredRows | Fold], scored: Target
) -> list[Note]:
    """Return the reason, if any, why the folds cannot be scored one by one."""
    is_mean = metric.definition and metric.definition.rests_on == "rows"
    if min(len(fold.rows) for fold in folds) < _SMALLEST_FOLD:
        reason = f"has fewer than {_SMALLEST_FOLD} rows"
    elif (
        scored.classes
        and not is_mean
        and any(
            ((fold.target.frequencies % 1 == 0) & (scored.frequencies % 1 > 0)).any()
            for fold in folds
        )
    ):
        reason = "lacks a class"
    else:
        return []
    text = (
        f"A fold {reason}, so the predictions of all folds were pooled and scored as "
        "one."
    )
    return [Note(text, "folds_pooled")]


def pooled(folds: Sequence[ScoredRows], target: Target) -> ScoredRows:
    """Return all the folds as one fold."""
    rows = np.concatenate([fold.rows for fold in folds])
    responses = []
    for own in zip(*(fold.responses for fold in folds), strict=True):
        methods = [m for m in own[0].by_method if all(m in r.by_method for r in own)]
        answers = {
            m: concatenate([r.by_method[m] for r in own], len(rows)) for m in methods
        }
        responses.append(
            StoredResponses(
                answers, own[0].model if own[0].model is own[-1].model else None
            )
        )
    units: list[Any] = [fold.units for fold in folds]
    target = target.take(rows)
    # Some values, such as the scale of an error, are each fold's own.
    added = {
        key: np.concatenate([fold.target.metadata[key] for fold in folds])
        for key in folds[0].target.metadata.keys() - target.metadata.keys()
    }
    target = replace(target, metadata={**target.metadata, **added})
    return ScoredRows(rows, target, np.concatenate(units), responses, target.total)


def as_large(folds: Sequence[ScoredRows], crowded: bool = False) -> list[ScoredRows]:
    """Return the folds, on which a kernel may now use its large-sample form."""
    return [
        replace(
            fold, target=replace(fold.target, is_large=True, has_many_models=crowded)
        )
        for fold in folds
    ]


def as_cells(
    metric: Metric, folds: Sequence[ScoredRows], n_rows: int
) -> tuple[list[ScoredRows], np.ndarray] | None:
    """Merge the rows that share a fold, a class and every prediction, if that pays.

    Also return the (cells,) number of rows in each.
    """
    target = folds[0].target
    if not (
        metric.definition
        and metric.definition.reads == "labels"
        and target.y.ndim == 1
        and target.weights is None
        and _CELLS_ABOVE < n_rows == sum(len(fold.rows) for fold in folds)
    ):
        return None
    merged, sizes, n_cells = [], [], 0
    for fold in folds:
        answers = [
            answer_for(metric, "a baseline", stored) for stored in fold.responses
        ]
        key, n_keys = fold.target.y, target.n_classes
        for answer in answers:
            if not (isinstance(answer, Guess) or is_repeated(answer)):
                key, n_keys = key * target.n_classes + answer, n_keys * target.n_classes
                if n_keys > len(key):
                    found, key = np.unique(key, return_inverse=True)
                    n_keys = len(found)
        counts = np.bincount(key)
        example = np.empty(len(counts), dtype=np.intp)
        example[key] = np.arange(len(key))
        rows = example[counts > 0]
        units = np.arange(n_cells, n_cells := n_cells + len(rows))
        if n_cells * _ROWS_PER_CELL > n_rows:
            return None
        responses = [
            StoredResponses({"predict": take(answer, rows)}) for answer in answers
        ]
        cells = fold.rows[rows], fold.target.take(rows), units
        merged.append(ScoredRows(*cells, responses, fold.total))
        sizes.append(counts[counts > 0])
    return merged, np.concatenate(sizes)


class Scoring(NamedTuple):
    """A statistic with one score for each of the `kept` predictors."""

    statistic: Statistic
    kept: list[int]
    perfect: float  # the score of a model that is always right
    losses: list[list[Losses]]  # for each kept predictor, on each fold


class FoldAverage:
    """The mean score over folds, each counted by how much of it a resample drew.

    Each of `statistics` gives one fold's total weight, then its scores. `observed` is
    the (units, 1) counts of the sample itself.
    """

    def __init__(
        self,
        folds: Sequence[ScoredRows],
        statistics: Sequence[Statistic],
        observed: np.ndarray,
        sign: int,
    ) -> None:
        self._spans = [fold.span[0] for fold in folds]
        self._statistics, self._sizes = statistics, [fold.total for fold in folds]
        self._sign: Any = sign
        if len(folds) > 1:
            # A resample may lose a fold's score, but the sample itself must have all.
            pairs = zip(self._spans, statistics, strict=True)
            scores = [statistic(observed[span])[1:] for span, statistic in pairs]
            self._sign = np.where(np.isnan(scores).any(axis=0), np.nan, sign)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        pairs = zip(self._spans, self._statistics, strict=True)
        if len(self._spans) == 1:
            scores = self._statistics[0](counts[self._spans[0]])
            return np.where(scores[0] > 0, self._sign * scores[1:], np.nan)
        summed = shares = np.zeros(1)
        for (span, statistic), size in zip(pairs, self._sizes, strict=True):
            scores = statistic(counts[span])
            share = ~np.isnan(scores[1:]) * (scores[0] / size)
            summed = summed + np.where(share > 0, scores[1:], 0) * share
            shares = shares + share
        return self._sign * summed / np.where(shares > 0, shares, np.nan)
