"""A model's probabilities, summed into the cells from which calibration is judged.

An *event* is something that a row has or lacks, such as a class. Its probabilities are
cut into narrow cells, and summed within each part of the jackknife. So the cost is a
few passes over the rows, and groups or periods stay together as they do in a resample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._inference._calibration import Cells
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor, least_probability, per_label
from .._metrics._target import ONE_OUTPUT_OR_MULTILABEL, Target
from .._predictions._design import Evaluation
from .._predictions._predictions import Predictions
from .._utils._options import Options
from .._utils._types import Label
from .._utils._warn import brief
from ._blocks import Blocks
from ._layout import Layout
from ._sizes import effective_count


class Event(NamedTuple):
    """Something that each entry has or lacks, with the model's probability of it."""

    name: str
    proba: np.ndarray  # (entries,)
    occurred: np.ndarray  # (entries,)
    n_candidates: int = 1  # the events among which it was picked for being most off


def probability_cells(
    predictions: Predictions, layout: Layout, options: Options
) -> list[list[Cells]]:
    """Return, for each model, the cells of each event; none unless a metric scores it.

    An entry is one prediction, so repeated folds have several entries for each row.
    """
    metrics = [metric for metric in predictions.metrics if metric.scores_probabilities]
    scheme = layout.scheme
    if not metrics or scheme.target.kind not in ONE_OUTPUT_OR_MULTILABEL:
        return [[] for _ in predictions.models]

    folds = predictions.folds
    target = folds[0].target
    if len(folds) > 1:
        rows = np.concatenate([fold.rows for fold in folds])
        target = predictions.data.target.take(rows)
    partition = scheme.partition(_streams.jackknife_parts(options.seed))
    part_of_unit = partition.parts.astype(np.int32)  # narrow, for speed
    part_of_entry = part_of_unit
    if layout.fold_units[0] is not None:
        part_of_entry = _joined([part_of_unit[units] for units in layout.fold_units])

    size = scheme.effective_size(metrics[0])
    n_rows = effective_count(scheme.target)
    by_model = []
    for model in predictions.models:
        cells = []
        for event in _events(model, target, metrics, options.pos_label):
            sums = _sum_cells(event, target.weights, part_of_entry, partition.n_parts)
            cells.append(
                Cells(
                    event=event.name,
                    n_candidates=event.n_candidates,
                    weights=sums.weights,
                    predicted=sums.predicted,
                    occurred=sums.occurred,
                    limits=sums.limits,
                    tilt=_tilt_of_folds(
                        event, target.weights, predictions, len(scheme.target)
                    ),
                    spread=_spread(event.proba, target.weights),
                    highest_prediction=float(event.proba.max()),
                    n_rows=n_rows,
                    n_units=size.overall,
                    n_periods=scheme.n_periods if isinstance(scheme, Blocks) else None,
                )
            )
        by_model.append(cells)
    return by_model


def _joined(by_fold: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate the folds' arrays, without copying an only one."""
    return by_fold[0] if len(by_fold) == 1 else np.concatenate(by_fold)


def _events(
    model: Predictor, target: Target, metrics: Sequence[Metric], pos_label: Label
) -> list[Event]:
    """Return the events to judge: one or two, however many classes there are."""
    by_fold = [stored.by_method.get("predict_proba") for stored in model.responses]
    if not all(isinstance(proba, np.ndarray) for proba in by_fold):
        return []
    proba = _joined([np.asarray(proba) for proba in by_fold])
    if not (proba.min() >= 0 and proba.max() <= 1):  # a user's scorer may take these
        return []

    if target.kind == "multilabel":
        proba = per_label(proba, target)
        label = _most_off(proba, target)
        name = target.outputs[label] if target.outputs else label
        occurred = target.y[:, label] == 1
        return [
            Event(f"label {brief(name)}", proba[:, label], occurred, proba.shape[1])
        ]

    def event_of_class(code: int, n_candidates: int = 1) -> Event:
        name = brief(target.classes[0].tolist()[code])
        return Event(f"class {name}", proba[:, code], target.y == code, n_candidates)

    if target.kind == "binary":
        return [event_of_class(_positive_class(metrics, target, pos_label))]

    # The first shows a model that is too sure, and the second one that favours a class.
    likeliest = proba.argmax(axis=1)
    confidence = proba[np.arange(len(proba)), likeliest]
    return [
        Event("the likeliest class", confidence, target.y == likeliest),
        event_of_class(_most_off(proba, target), n_candidates=target.n_classes),
    ]


def _positive_class(metrics: Sequence[Metric], target: Target, pos_label: Label) -> int:
    """Return the code of the class that is treated, or else of the positive class."""
    for metric in metrics:
        if metric.decision is not None:
            return metric.decision.positive
    return target.position(pos_label)


def _most_off(proba: np.ndarray, target: Target) -> int:
    """Return the column whose mean is the most standard errors from its rate."""
    weights = target.weights_or_ones
    means = np.clip(weights @ proba / weights.sum(), 0, 1)
    # The arcsine gives every proportion the same standard error.
    gaps = np.arcsin(np.sqrt(means)) - np.arcsin(np.sqrt(target.frequencies))
    return int(np.abs(gaps).argmax())


class _CellSums(NamedTuple):
    """The fields of `Cells` that have the same names."""

    weights: np.ndarray
    predicted: np.ndarray
    occurred: np.ndarray
    limits: tuple[float, float]


def _sum_cells(
    event: Event, weights: np.ndarray | None, part_of_entry: np.ndarray, n_parts: int
) -> _CellSums:
    """Sum an event's entries by part, and by equal steps of their logit."""
    proba = event.proba
    complement = 1 - proba
    least = least_probability(proba)
    least_complement = least_probability(complement)
    # Single precision is ample for choosing a cell, and its logarithm is far faster.
    odds = np.maximum(proba, least, dtype=np.float32)
    odds /= np.maximum(complement, least_complement, dtype=np.float32)
    logits = np.log(odds, out=odds)

    n_cells = _tuning.CALIBRATION_CELLS
    cell = _step_of(logits, logits.min(), logits.max(), n_cells)
    shape = (n_parts, n_cells, 2)  # the last is whether the event occurred
    place = (part_of_entry * n_cells + cell) * 2 + event.occurred

    def sum_by_place(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(place, values, minlength=np.prod(shape)).reshape(shape)

    counts = sum_by_place(weights)
    sums = sum_by_place(proba if weights is None else weights * proba)
    totals = counts[..., 0] + counts[..., 1]
    predicted = sums[..., 0] + sums[..., 1]
    is_used = totals.any(axis=0)
    return _CellSums(
        weights=totals[:, is_used],
        predicted=predicted[:, is_used],
        occurred=counts[:, is_used, 1],
        limits=(least, 1 - least_complement),
    )


def _tilt_of_folds(
    event: Event, weights: np.ndarray | None, predictions: Predictions, n_rows: int
) -> float:
    """Return how far cross-validation alone lowers ``sum((y - p) (z - mean(z)))``.

    A fold with a surplus R of events is predicted by a fit that lacked that surplus.
    So its logits z are lower by about R / I, where I is the other rows' sum of
    ``p (1 - p)``. That tilts the slope down, by ``sum(R**2 / I)`` in the score. It
    matters where folds are unlike groups, and the model has little else to go on.
    `n_rows` counts each scored row once.
    """
    if predictions.design.evaluation is not Evaluation.FOLDS:
        return 0.0
    if weights is None:
        weights = np.ones(len(event.proba))
    proba = event.proba.astype(float, copy=False)
    starts = np.cumsum([0, *(len(fold.rows) for fold in predictions.folds[:-1])])
    residuals = event.occurred - proba
    # An error that all the folds share is no tilt.
    residuals -= np.average(residuals, weights=weights)
    surpluses = np.add.reduceat(weights * residuals, starts)
    variances = np.add.reduceat(weights * proba * (1 - proba), starts)
    of_other_rows = variances.sum() * n_rows / len(proba) - variances
    is_defined = of_other_rows > 0
    return float(np.sum(surpluses[is_defined] ** 2 / of_other_rows[is_defined]))


def _step_of(values: np.ndarray, low: float, high: float, n_steps: int) -> np.ndarray:
    """Return the step of each value, among `n_steps` equal ones from low to high."""
    if low == high:
        return np.zeros(len(values), dtype=np.int16)
    steps = ((values - low) / (high - low) * n_steps).astype(np.int16)
    return np.minimum(steps, n_steps - 1, out=steps)


def _spread(proba: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the share of the weight in equal steps from 0 to the highest `proba`."""
    n_steps = _tuning.SPREAD_STEPS
    proba = proba.astype(np.float32)
    steps = _step_of(proba, 0.0, proba.max(), n_steps)
    sums = np.bincount(steps, weights, minlength=n_steps)
    return sums / sums.sum()
