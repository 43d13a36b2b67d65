"""Fits on thirds of the rows, from which a later stage measures the fold factor.

Folds share most of their training rows, so they cannot show how much a model changes
with its training set. Models that are fitted on disjoint thirds can. Each of the three
fits predicts the two thirds that it did not see, in this order:

    fitted on    predicts first    and then
    third 0      third 2           third 1
    third 1      third 0           third 2
    third 2      third 1           third 0

So each row has two predictions, from independent fits that never saw it. They are kept
as two predictors of one name, whose folds are the thirds. The first answers each third
with the fit on the next third, and the second with the fit on the previous third.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._baselines._constants import Constants
from .._metrics._responses import Predictor
from .._metrics._target import Fold, Split
from .._utils._types import Estimator
from ._assembly import assemble
from ._data import Data
from ._fitting import EstimatorResponses, cross_predict
from ._predictions import Predictions
from ._task import Task

_N_THIRDS = 3


class ThirdFits(NamedTuple):
    """The fits on thirds, split by split, and the tested rows of each third."""

    splits: list[Split]
    predicted: EstimatorResponses
    tested: list[np.ndarray]


def fit_on_thirds(task: Task, models: Mapping[str, Estimator]) -> ThirdFits | None:
    """Fit each model and rival on each third alone, and predict the other two.

    One that cannot be fitted on a third is left out. The result is None if no model is
    left, or if a third is empty.
    """
    data = task.data
    thirds = _deal_into_thirds(data, task.options.seed)
    if any(len(rows) == 0 for rows in thirds):
        return None
    rng = _streams.rows_tested_in_thirds(task.options.seed)
    tested = [_rows_to_test(rows, data, rng) for rows in thirds]

    splits = []
    for third, train in enumerate(thirds):
        test = np.concatenate([tested[_previous(third)], tested[_next(third)]])
        splits.append(Split(train, test))
    task.options.announce("Fitting on each third of the rows, to measure stability")
    predicted = cross_predict(
        task,
        models,
        splits,
        reseed_as=_streams.Fits.THIRDS if task.options.reseed else None,
        models_may_fail=True,
        rivals_may_fail=True,
        check_scorers=False,
    )
    if not predicted.models:
        return None
    return ThirdFits(splits, predicted, tested)


def predictions_of_thirds(
    task: Task, fits: ThirdFits, constants: Constants
) -> Predictions:
    """Return the predictions with each model and rival listed twice in a row.

    The trivial baselines, `constants`, are not fitted again.
    """
    folds = [Fold(rows, task.data.target.take(rows)) for rows in fits.tested]
    model_pairs = _two_predictors_each(fits.predicted.models, folds)
    rival_pairs = _two_predictors_each(fits.predicted.rivals, folds)
    return assemble(task, folds, model_pairs, rival_pairs, [constants], notes=())


def _next(third: int) -> int:
    return (third + 1) % _N_THIRDS


def _previous(third: int) -> int:
    return (third - 1) % _N_THIRDS


def _two_predictors_each(
    predictors: Sequence[Predictor], folds: Sequence[Fold]
) -> list[Predictor]:
    """Regroup responses from the third that was fitted on to the one predicted."""
    regrouped = []
    for predictor in predictors:
        from_next_fit = []
        from_previous_fit = []
        for third, fold in enumerate(folds):
            # The next fit predicted this third first, and the previous fit last.
            first_rows = np.arange(len(fold.rows))
            last_rows = np.arange(-len(fold.rows), 0)
            next_fit = predictor.responses[_next(third)]
            previous_fit = predictor.responses[_previous(third)]
            from_next_fit.append(next_fit.take(first_rows))
            from_previous_fit.append(previous_fit.take(last_rows))
        regrouped.append(Predictor(predictor.name, from_next_fit))
        regrouped.append(Predictor(predictor.name, from_previous_fit))
    return regrouped


def _deal_into_thirds(data: Data, seed: int) -> list[np.ndarray]:
    """Return the rows of each third. Groups stay whole, and classes are spread evenly.

    The units, which are rows or groups, are sorted by class and at random within a
    class. They are then dealt out in turn, like cards.
    """
    y = data.target.y
    has_one_class_per_row = y.ndim == 1
    class_of_row = y if has_one_class_per_row else np.zeros(len(y), dtype=np.intp)
    if data.groups is None:
        unit_of_row = np.arange(len(y))
        class_of_unit = class_of_row
    else:
        # A group counts as the rounded mean of its classes: of two, the commoner.
        unit_of_row = data.groups
        class_sums = np.bincount(data.groups, weights=class_of_row)
        class_of_unit = np.rint(class_sums / np.bincount(data.groups))

    tie_breakers = _streams.thirds(seed).random(len(class_of_unit))
    dealing_order = np.lexsort([tie_breakers, class_of_unit])
    third_of_unit = np.argsort(dealing_order) % _N_THIRDS
    third_of_row = third_of_unit[unit_of_row]
    return [np.flatnonzero(third_of_row == third) for third in range(_N_THIRDS)]


def _rows_to_test(rows: np.ndarray, data: Data, rng: np.random.Generator) -> np.ndarray:
    """Return a random sample of a large third, with enough of even the rarest class.

    A few thousand predictions show the instability as well as all would. Grouped rows
    are all tested.
    """
    rarest_share = 1.0
    if data.target.classes:
        shares = data.target.frequencies
        rarest_share = shares[shares > 0].min(initial=1)
    n_needed = max(
        _tuning.THIRD_TEST_ROWS, _tuning.THIRD_TEST_ROWS_PER_CLASS / rarest_share
    )
    if len(rows) <= n_needed or data.groups is not None:
        return rows
    return np.sort(rng.choice(rows, int(n_needed), replace=False))
