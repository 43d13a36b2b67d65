"""Recording which column the best column chose, and whether each model uses it.

A pipeline may drop a column of X, in ways that only running it shows. So each model
predicts some rows once more, with that column shuffled.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.utils import shuffle

from .._baselines._simple import strategy_of
from .._metrics._responses import Predictor, StoredResponses
from .._utils._calls import call
from .._utils._inputs import take_rows
from .._utils._raw_table import (
    as_labels,
    as_table,
    read_column,
    text_names,
    with_column_reordered,
)
from .._utils._types import UserData
from ._task import Task

# Threads may add a forest's trees in any order, so equal predictions differ by this.
_ROUNDING = 1e-10


def has_best_column(task: Task) -> bool:
    """Return whether the best column is among the rivals."""
    return "best_column" in map(strategy_of, task.baselines.models.values())


def with_chosen_columns(
    task: Task,
    models: Sequence[Predictor],
    rivals: Sequence[Predictor],
    first_rows: np.ndarray,
) -> tuple[list[Predictor], list[Predictor]]:
    """Return the models and the rivals, with what the note on one column needs.

    If there is a best column, its responses must hold each of its fits, and those of a
    model its first fit, whose test rows are the `first_rows`.
    """
    marked_rivals = []
    favourites = []
    for rival in rivals:
        strategy = strategy_of(task.baselines.models[rival.name])
        rival = rival._replace(is_simple=strategy is not None)
        if strategy == "best_column":
            columns = [getattr(each.model, "column_", None) for each in rival.responses]
            rival = rival._replace(chosen_columns=tuple(columns))
            favourites.append(favourite_column(columns))
        marked_rivals.append(rival)

    marked_models = []
    for model in models:
        unused = [
            column
            for column in favourites
            if column is not None
            and _ignores(model.responses[0], take_rows(task.data.X, first_rows), column)
        ]
        marked_models.append(model._replace(unused_columns=tuple(unused)))
    return _without_fits(marked_models, task), _without_fits(marked_rivals, task)


def favourite_column(columns: Sequence[str | int | None]) -> str | int | None:
    """Return the column that the most fits chose; None if none chose any."""
    counts = Counter(column for column in columns if column is not None)
    return max(counts, key=counts.__getitem__, default=None)


def _ignores(stored: StoredResponses, X: UserData, column: str | int) -> bool:
    """Return whether shuffling a column is shown to leave a fit's answers alone."""
    if stored.model is None:
        return False
    try:
        table = as_table(X)
        position = column if isinstance(column, int) else text_names(X).index(column)
        order = shuffle(np.arange(table.shape[0]), random_state=0)
        codes = as_labels(read_column(table, position)).codes
        if np.array_equal(codes, codes[order]):
            return False
        shuffled = with_column_reordered(X, position, order)
        has_learnt = False  # a fit that answers all rows alike shows nothing of others
        for method in stored.by_method:
            answers = np.asarray(call(stored.model, method, X))
            if not _are_same(answers, call(stored.model, method, shuffled)):
                return False
            has_learnt |= bool((answers != answers[0]).any())
        return has_learnt
    except Exception:  # a model that refuses the shuffled column has read it
        return False


def _are_same(first: UserData, second: UserData) -> bool:
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "f":
        return np.allclose(first, second, rtol=_ROUNDING, atol=0)
    return np.array_equal(first, second)


def _without_fits(predictors: Sequence[Predictor], task: Task) -> list[Predictor]:
    """Let go of the fitted models, unless a scorer may need them again."""
    if any(metric.is_plain_callable for metric in task.metrics):
        return list(predictors)
    released = []
    for predictor in predictors:
        responses = [stored._replace(model=None) for stored in predictor.responses]
        released.append(predictor._replace(responses=responses))
    return released
