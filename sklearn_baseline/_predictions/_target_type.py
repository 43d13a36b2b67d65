"""Telling whether stored predictions are of classes or of amounts."""

from collections.abc import Mapping, Sequence

import numpy as np

from .. import _tuning
from .._metrics._classes import distinct
from .._metrics._lookup import compared_by
from .._metrics._row_values import reads_ranks
from .._results._note import Note
from .._utils._inputs import TIMES_AS_NUMBERS
from .._utils._types import Scorer

_ROWS_CHECKED_FIRST = 100
_TIMES_EITHER_WAY = (
    f"{TIMES_AS_NUMBERS} If they are classes, name a metric, as in scoring='accuracy'."
)


def has_fractions(values: np.ndarray) -> bool:
    """Return whether some of the values are not whole numbers, and so not labels."""
    if values.dtype.kind != "f":
        return False
    # The first rows usually settle it, which saves 8% of a million-row regression.
    first_rows = values[:_ROWS_CHECKED_FIRST]
    if (first_rows != np.rint(first_rows)).any():
        return True
    return bool((values != np.rint(values)).any())


def is_classification(
    y_true: np.ndarray,
    y_preds: Sequence[np.ndarray],
    scorers: Mapping[str, Scorer] | None,
) -> bool:
    """Tell labels from amounts, by the metrics if they say and else by the data.

    Without `scorers`, data that could well be either are refused.
    """
    compared = compared_by(scorers) - {"unknown"}
    if compared:
        return "classes" in compared or "clusters" in compared

    if has_fractions(y_true):
        return False
    fractional = [y_pred for y_pred in y_preds if has_fractions(y_pred)]
    if fractional:
        if scorers is None:
            _check_not_probabilities(y_true, fractional)
        return False

    # Everything is text, whole numbers or times.
    if scorers is None:
        _check_few_classes(y_true)
        _check_few_times(y_true)
        return True
    has_one_output = y_true.size == len(y_true)
    if scorers and has_one_output:
        # A scorer that reads the order of the predictions takes them for amounts.
        y = y_true.ravel()
        return not all(reads_ranks(scorer, y) for scorer in scorers.values())
    return True


def _check_not_probabilities(
    y_true: np.ndarray, fractional: Sequence[np.ndarray]
) -> None:
    """Refuse fractional predictions of what seem to be two classes."""
    is_zero_or_one = np.isin(y_true, (0, 1)).all()
    if is_zero_or_one or any(
        look_like_probabilities(y_pred, y_true) for y_pred in fractional
    ):
        raise ValueError(
            "y_true holds two classes but y_pred holds fractions. Pass "
            "probabilities as y_score, or name a regression metric, as in "
            "scoring='r2'."
        )


def _check_few_classes(y_true: np.ndarray) -> None:
    """Refuse so many different whole numbers that they may well be amounts."""
    if y_true.dtype.kind not in "iuf":
        return
    n_values = len(np.unique(y_true))
    if n_values > _tuning.MOST_LIKELY_CLASSES:
        raise ValueError(
            f"y_true holds {n_values} different whole numbers, which could be "
            "classes or amounts. Name a metric, as in scoring='accuracy' or "
            "scoring='r2'."
        )


def _check_few_times(y_true: np.ndarray) -> None:
    """Refuse dates or durations that are likelier to be amounts than classes."""
    if y_true.dtype.kind not in "mM":
        return
    # Dates can name a few quarters or releases, but a duration is an amount by nature.
    are_dates = y_true.dtype.kind == "M"
    most_classes = _tuning.MOST_LIKELY_CLASSES if are_dates else 2
    if len(np.unique(y_true)) > most_classes:
        raise ValueError(f"y_true holds {y_true.dtype} values. {_TIMES_EITHER_WAY}")


def time_notes(y_true: np.ndarray) -> list[Note]:
    """Return a note if a truth that was guessed to be classes is dates or durations."""
    if y_true.dtype.kind not in "mM":
        return []
    text = (
        f"y_true holds {y_true.dtype} values, which were scored as classes, so a near "
        f"miss counts as a mistake. {_TIMES_EITHER_WAY}"
    )
    return [Note(text, "times_as_classes")]


def look_like_probabilities(y_pred: np.ndarray, y_true: np.ndarray) -> bool:
    """Return whether `y_pred` is fractions from 0 to 1, and `y_true` two integers."""
    if y_pred.dtype.kind != "f" or y_true.dtype.kind not in "iuf":
        return False
    if y_pred.min() < 0 or y_pred.max() > 1:
        return False
    if has_fractions(y_true) or not has_fractions(y_pred):
        return False
    return len(distinct(y_true.ravel())) == 2
