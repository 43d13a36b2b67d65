"""Telling when predictions and the truth do not write the classes alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _tuning
from .._metrics._classes import distinct, locate
from .._metrics._lookup import compared_by
from .._metrics._row_values import reads_ranks
from .._results._note import Note
from .._utils._inputs import TIMES_AS_NUMBERS, is_text
from .._utils._warn import brief


def is_whole(values: np.ndarray) -> bool:
    """Return whether the values could be labels."""
    if values.dtype.kind != "f":
        return True
    return all((part == np.rint(part)).all() for part in (values[:100], values))


def is_classification(
    true: np.ndarray, predicted: Sequence[np.ndarray], scorers: Mapping[str, Any] | None
) -> bool:
    """Tell labels from values, by the metrics if they say and else by the data."""
    if said := compared_by(scorers) - {"unknown"}:
        return not said <= {"values", "items"}
    if true.dtype.kind in "mM":
        raise ValueError(f"y_true holds {true.dtype} values. {TIMES_AS_NUMBERS}")
    if not is_whole(true):
        return False
    if fractional := [own for own in predicted if not is_whole(own)]:
        if scorers is None and (
            np.isin(true, (0, 1)).all()
            or any(_are_chances(p, true) for p in fractional)
        ):
            raise ValueError(
                "y_true holds two classes but y_pred holds fractions. Pass "
                "probabilities as y_score, or name a regression metric, as in "
                "scoring='r2'."
            )
        return False
    if scorers and true.size == len(true):
        return not all(reads_ranks(own, true.ravel()) for own in scorers.values())
    if scorers is None and true.dtype.kind in "iuf":
        n_values = len(np.unique(true))
        if n_values > _tuning.MOST_LIKELY_CLASSES:
            raise ValueError(
                f"y_true holds {n_values} different whole numbers, which could be "
                "classes or amounts. Name a metric, as in scoring='accuracy' or "
                "scoring='r2'."
            )
    return True


def _are_chances(predicted: np.ndarray, true: np.ndarray) -> bool:
    """Return whether these look like probabilities, for a truth of two classes."""
    if predicted.dtype.kind != "f" or true.dtype.kind not in "iuf":
        return False
    if not (0 <= predicted.min() <= predicted.max() <= 1 and is_whole(true)):
        return False
    return not is_whole(predicted) and len(distinct(true.ravel())) == 2


def value_notes(name: str, predicted: np.ndarray, true: np.ndarray) -> list[Note]:
    """Return a note if probabilities are scored as values of classes like -1 and 1."""
    if not _are_chances(predicted, true) or np.isin(true, (0, 1)).all():
        return []
    low, high = distinct(true.ravel()).tolist()
    text = (
        f"{name} lies between 0 and 1, but y_true is always {low:g} or {high:g}. If "
        f"these are probabilities, compare them with y_true == {high:g}."
    )
    return [Note(text, "coding_differs")]


def label_notes(
    name: str,
    labels: np.ndarray,
    true: np.ndarray,
    scorers: Mapping[str, Any] | None,
    *,
    declared: Sequence[np.ndarray] = (),
    paired: bool = False,
) -> list[Note]:
    """Refuse labels in another coding than `true`, or note what is odd about them.

    Labels in the `declared` arrays are real classes. With `paired`, `labels` are the
    predictions for the rows of `true`. A metric that we do not know only gets a note.
    """
    kinds = compared_by(scorers) or {"classes"}
    tables = [array.reshape(len(array), -1) for array in (labels, true, *declared)]
    if kinds == {"clusters"} or len({(is_text(t), t.shape[1]) for t in tables}) > 1:
        return []  # the first ignores the names, and `find_classes` refuses the second
    for theirs, ours, *others in zip(*(table.T for table in tables), strict=True):
        given, real = distinct(theirs), distinct(ours)
        strange = set(given.tolist()).difference(
            real.tolist(), *(distinct(other).tolist() for other in others)
        )
        if not strange:
            continue
        found = (
            f"{name} holds {brief(given.tolist())} but the true labels are "
            f"{brief(real.tolist())}"
        )
        recoded = _is_recoded(strange, given, real) or (
            paired and _agrees_recoded(theirs, ours, given, real)
        )
        if recoded:
            text = (
                f"{found}, which looks like another coding of the same classes. Use "
                "the same labels everywhere, or if all of these are different classes, "
                "list them as `labels` in compare_predictions."
            )
            if "classes" in kinds:
                raise ValueError(text)
            return [Note(text, "coding_differs")]
        if paired and "classes" in kinds and set(real.tolist()) - set(given.tolist()):
            text = f"{found}. A label that is never true counts as a mistake."
            return [Note(text, "unknown_labels")]
    return []


def _is_recoded(strange: set[Any], given: np.ndarray, real: np.ndarray) -> bool:
    """Return whether two sets of classes can hardly be parts of one coding."""
    if not is_whole(given):
        return False  # `find_classes` refuses them
    missing = set(real.tolist()) - set(given.tolist())
    if set(map(spelling, strange)) & set(map(spelling, missing)):
        return True
    return len(real) > 1 and (len(missing) == len(real) or len(given) == len(real) == 2)


def _agrees_recoded(
    predicted: np.ndarray, true: np.ndarray, given: np.ndarray, real: np.ndarray
) -> bool:
    """Return whether many more predictions are right as positions among the classes."""
    positions = locate("y_true", true, real)
    readings = (
        [locate("y_pred", predicted, given)] if len(given) == len(real) > 1 else []
    )
    if predicted.dtype.kind in "iuf" and 0 <= given[0] <= given[-1] < len(real):
        readings.append(predicted)
    enough = np.sum(predicted == true) + max(5, len(true) / 20)
    return any(np.sum(reading == positions) > enough for reading in readings)


def spelling(label: Any) -> str:
    """Return one text for the ways to write a label, such as 1, "1.0" and True."""
    text = str(label).strip().casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
