"""Stored predictions with their rows and splits: all that a verdict is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._baselines._constants import constant_predictors, fit_constants
from .._baselines._option import Baselines
from .._baselines._timeline import Timeline
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor
from .._metrics._target import Fold, Target
from .._results._note import Note
from .._utils._inputs import take_rows
from ._data import Data
from ._design import Design


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """What every model and baseline answered, on each split's test rows.

    Attributes
    ----------
    design : How the rows depend on each other, and how they were split.
    timeline : The rows in time, if they are ordered.
    rivals : The names of the baselines that are other models.
    fitted_on_test : By name, a note on each baseline that has seen the scored rows.
    whole : For one segment's predictions, those of all the rows.
    against_previous_value : The same rows, with that as the only baseline.
    thirds : Two more predictions of each row, by models fitted on separate thirds:
        the models and the baselines are each listed twice over.
    segments : The positions of each segment's rows, by name.
    """

    data: Data
    design: Design
    folds: Sequence[Fold]
    metrics: Sequence[Metric]
    models: Sequence[Predictor]
    baselines: Mapping[str, Sequence[Predictor]]  # for each metric
    timeline: Timeline | None = None
    rivals: Collection[str] = ()
    fitted_on_test: Mapping[str, Note] = field(default_factory=dict)
    against_previous_value: "Predictions | None" = None
    thirds: "Predictions | None" = None
    whole: "Predictions | None" = None
    segments: Mapping[str, np.ndarray] = field(default_factory=dict)
    notes: Sequence[Note] = ()

    def within(self, rows: np.ndarray) -> "Predictions | None":
        """Return the predictions in one segment; None if none of its `rows` is scored.

        Knowing the segment is not skill within it, so it has its own best constants.
        """
        wanted = np.zeros(len(self.data.target), dtype=bool)
        wanted[rows] = True
        if not any(wanted[fold.rows].any() for fold in self.folds):
            return None
        own = replace(
            self,
            design=self.design.within_segment(),
            against_previous_value=None,
            thirds=None,
            segments={},
            whole=self,
        ).keeping(wanted)
        scored = np.unique(np.concatenate([fold.rows for fold in own.folds]))
        target = self.data.target.take(scored)
        baselines = {}
        for metric in self.metrics:
            given = own.baselines[metric.name]
            kept = baselines[metric.name] = [
                p for p in given if p.follows_time or not (p.trivial and p.optional)
            ]
            if len(kept) < len(given):
                reads_x = metric.parts is None and self.data.X is not None
                X = take_rows(self.data.X, scored) if reads_x else None
                baselines[metric.name] = [
                    *_best_constants(
                        metric, target, X, own.folds, {p.name for p in kept}
                    ),
                    *kept,
                ]
        return replace(own, baselines=baselines)

    def keeping(self, wanted: np.ndarray) -> "Predictions":
        """Return the predictions on only the `wanted` rows of the data."""
        if wanted.all():
            return self
        kept = {
            split: inside
            for split, fold in enumerate(self.folds)
            if len(inside := np.flatnonzero(wanted[fold.rows]))
        }
        if not kept:
            raise ValueError(
                "No test row is left to score: each has zero weight or no earlier row "
                "to lag from. Check sample_weight, cv and the lag."
            )

        def cut(predictor: Predictor) -> Predictor:
            responses = [predictor.responses[k].take(rows) for k, rows in kept.items()]
            return predictor._replace(responses=responses)

        return replace(
            self,
            design=self.design.on_one_fold() if len(kept) == 1 else self.design,
            folds=[
                Fold(
                    self.folds[split].rows[inside],
                    self.folds[split].target.take(inside),
                )
                for split, inside in kept.items()
            ],
            models=list(map(cut, self.models)),
            baselines={
                key: list(map(cut, some)) for key, some in self.baselines.items()
            },
        )


def _best_constants(
    metric: Metric, target: Target, X: Any, folds: Sequence[Fold], taken: set[str]
) -> list[Predictor]:
    """Return the "auto" baselines of `target`, under names that are not `taken`."""
    auto = Baselines(True, {}, {}, {}, dict.fromkeys(taken))
    constants = fit_constants(auto, [metric], target, X, ordered=False)
    return constant_predictors([constants], folds, auto)[metric.name]


def segment_predictions(
    predictions: Predictions, rows: np.ndarray
) -> Predictions | None:
    """Return the predictions in one segment; None if none of its `rows` is scored."""
    return predictions.within(rows)
