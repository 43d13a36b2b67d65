"""Stored predictions with their rows and splits: all that a verdict is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._baselines._constants import Constants, constant_predictors, with_best_for
from .._baselines._lagged import lagged_predictor
from .._metrics._answers import Predictor
from .._metrics._lookup import Metric
from .._metrics._target import Fold
from .._results._note import Note
from ._data import Data
from ._task import Task

REWEIGHTED = "The training rows were not weighted as these are"


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """What every model and baseline answered, on each split's test rows."""

    data: Data
    folds: Sequence[Fold]
    metrics: Sequence[Metric]
    models: Sequence[Predictor]
    baselines: Mapping[str, Sequence[Predictor]]  # for each metric
    ordered: bool
    splitter: str | None = None
    notes: Sequence[Note] = ()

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


def held_out(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Constants | None,
    notes: Sequence[Note] = (),
    *,
    mismatch: str | None = None,
) -> Predictions:
    """Return the predictions on all rows, fitting any missing `constants` on them.

    `mismatch` says why the `constants` may be too weak for these rows.
    """
    target = task.data.target
    if constants is None:
        constants = task.fit_constants(ordered=False)
        if any(constants.values()):
            text = (
                "No training labels were given, so the trivial baselines were fitted "
                "on the evaluated labels. That can only flatter them."
            )
            notes = [*notes, Note(text, "baselines_fitted_on_test")]
    elif mismatch and task.baselines.auto:
        constants = with_best_for(
            constants, task.metrics, target, task.data.X, "evaluated rows"
        )
        text = (
            f"{mismatch}, so the best trivial answer for the evaluated rows is a "
            "baseline too."
        )
        notes = [*notes, Note(text, "baseline_added")]
    folds = [Fold(np.arange(len(target)), target)]
    return assemble(task, folds, models, rivals, [constants], notes)


def assemble(
    task: Task,
    folds: Sequence[Fold],
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    constants: Sequence[Constants],
    notes: Sequence[Note],
) -> Predictions:
    """Add the baselines that ignore X, and keep the rows that all can be scored on."""
    target = task.data.target
    rivals, notes, n_blind = list(rivals), list(notes), 0
    for name, lagged in task.baselines.lagged.items():
        labels_only = all(
            m.parts and m.parts.methods == ("predict",) for m in task.metrics
        )
        predictor, blind = lagged_predictor(name, lagged, target, folds, labels_only)
        rivals.append(predictor)
        n_blind = max(n_blind, blind)
    if any(n_blind and fold.rows.min() < n_blind for fold in folds):
        text = (
            f"The first {n_blind} row(s) have no earlier target to lag from, and are "
            "not scored."
        )
        notes.append(Note(text, "no_history"))
    dummies = constant_predictors(constants, folds, task.baselines)
    predictions = Predictions(
        data=task.data,
        folds=folds,
        metrics=task.metrics,
        models=models,
        baselines={metric: [*own, *rivals] for metric, own in dummies.items()},
        ordered=task.ordered,
        notes=notes,
    )
    wanted = (
        np.ones(len(target), bool) if target.weights is None else target.weights > 0
    )
    wanted[:n_blind] = False
    return predictions.keeping(wanted)
