"""Deciding which class each column of a stored y_score is the score of.

A fitted model says so in `classes_`. For stored scores, the evidence is the names of
the columns, the arguments `labels` and `pos_label`, and the metrics' own `pos_label`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, signature
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from .._metrics._classes import locate
from .._metrics._lookup import Metric
from .._metrics._scorer_parts import scorer_parts
from .._metrics._target import Target
from .._results._note import Note
from .._utils._inputs import is_interval, is_text
from .._utils._tables import column_names, is_numbering, order_by_words
from .._utils._types import Label, Scorer, UserData
from .._utils._warn import brief
from ._label_coding import plain_spelling

# What takes the columns of a table in some order.
ColumnIndex: TypeAlias = np.ndarray | list[int] | slice


@dataclass(frozen=True, eq=False)
class ScoreContext:
    """All that bears on how a stored score is read, besides the score itself.

    Attributes
    ----------
    labels, pos_label, threshold : The user's arguments of those names, or None.
    order_in_doubt : Whether the classes are intervals whose text sorts unlike their
        values. There is then no order of the columns to assume.
    """

    target: Target
    metrics: Sequence[Metric]
    labels: np.ndarray | None
    pos_label: Label
    threshold: float | None
    order_in_doubt: bool


class ChosenClass(NamedTuple):
    """One of two classes, with a note if the choice rests on an assumption."""

    position: int
    notes: list[Note]


def is_order_in_doubt(
    given_y_true: UserData, y_true: np.ndarray, scorers: Mapping[str, Scorer]
) -> bool:
    """Return whether the classes are intervals whose text sorts unlike their values.

    `y_true` is `given_y_true` as it was read, with any intervals as text. If the order
    is in doubt, a metric that weighs a mistake by the classes' order is refused.
    """
    if not is_text(y_true):
        return False
    first_label = next(iter(given_y_true))
    if not is_interval(first_label):
        return False
    texts = [str(interval) for interval in sorted(set(given_y_true))]
    if texts == sorted(texts):
        return False

    for name, scorer in scorers.items():
        parts = scorer_parts(scorer)
        if parts is None:
            continue
        # As in a weighted kappa, unless it is told the order.
        if parts.keywords.get("weights") is not None and "labels" not in parts.keywords:
            raise ValueError(
                f"The metric {name!r} depends on the order of the classes, but "
                f"intervals are read as text: {brief(sorted(texts))}. Pass their "
                "codes, as from pandas.cut(..., labels=False)."
            )
    return True


def column_order(
    name: str, y_score: UserData, classes: np.ndarray, context: ScoreContext
) -> ColumnIndex:
    """Return the index that puts the columns of `y_score` in the order of `classes`.

    The first of these decides: headings that are the classes, unless they only count
    the columns; the argument `labels`; headings that contain the classes. Failing all,
    the columns are taken to be in order, unless something speaks against it.
    """
    headings = column_names(y_score)
    positions = list(range(len(classes)))
    if _only_count_columns(headings):
        headings = []

    class_of_column = _classes_named(headings, _with_readable_dates(classes))
    if len(headings) == len(classes) and set(class_of_column) == set(positions):
        return np.argsort(np.array(class_of_column))

    if context.labels is not None and len(context.target.classes) == 1:
        class_of_label = locate("labels", context.labels, classes)
        if sorted(class_of_label) != positions:
            raise ValueError(
                f"labels must list each of the {len(classes)} classes once."
            )
        return np.argsort(class_of_label)

    order = _order_by_pattern(headings, classes)
    if order is not None:
        return order

    if _are_leftover_headings(headings):
        headings = []
        class_of_column = []
    names_class_elsewhere = any(
        named is not None and named != column
        for column, named in enumerate(class_of_column)
    )
    are_shuffled_numbers = set(headings) == set(positions)
    if names_class_elsewhere or are_shuffled_numbers or context.order_in_doubt:
        shown = headings if headings else positions
        raise ValueError(
            f"The columns of {name}, {brief(shown)}, cannot be matched "
            f"with the classes {brief(classes.tolist())}. Name each column after "
            "its class, or give the class of each column in `labels`."
        )
    return slice(None)


def heading_notes(
    name: str, y_score: UserData, order: ColumnIndex, context: ScoreContext
) -> list[Note]:
    """Return a note if the headings suggest another `order` than `column_order`'s."""
    (classes,) = context.target.classes
    headings = column_names(y_score)
    if context.labels is not None and _only_count_columns(headings):
        return []
    suggested = order_by_words(headings, classes.tolist())
    used = np.arange(len(classes))[order]
    if suggested is None or suggested == used.tolist():
        return []
    as_read = classes[np.argsort(used)].tolist()
    text = (
        f"The columns of {name}, {brief(headings)}, were read as the scores of "
        f"{brief(as_read)}, though their names suggest another order. Give the class "
        "of each column in `labels`, or pass an array if this order is right."
    )
    return [Note(text, "score_headings_ignored")]


def _with_readable_dates(classes: np.ndarray) -> np.ndarray:
    """Return dates in nanoseconds, which list as whole numbers, in a coarser unit."""
    if classes.dtype == "datetime64[ns]":
        return classes.astype("datetime64[us]")
    return classes


def _only_count_columns(headings: Sequence[Label]) -> bool:
    """Return whether headings are 0, 1, 2 and so on, or 1, 2, 3."""
    counts_from_one = list(headings) == list(range(1, len(headings) + 1))
    return is_numbering(headings) or counts_from_one


def _are_leftover_headings(headings: Sequence[Label]) -> bool:
    """Return whether headings only show where the columns came from.

    Columns that were cut from a wider table keep rising numbers, such as 2, 3 and 4.
    Those that were joined from several tables can all have one heading.
    """
    texts = [str(heading) for heading in headings]
    if len(set(texts)) == 1:
        return True
    if not all(text.isdecimal() for text in texts):
        return False
    return all(int(first) < int(second) for first, second in pairwise(texts))


def _classes_named(headings: Sequence[Label], classes: np.ndarray) -> list[int | None]:
    """Return the position of the class that each heading names, if it names one."""
    by_text = {str(label): position for position, label in enumerate(classes.tolist())}
    by_spelling = {plain_spelling(text): position for text, position in by_text.items()}
    if len(by_spelling) < len(by_text):
        by_spelling = {}  # two classes are spelt alike, so only the exact text counts

    positions: list[int | None] = []
    for heading in headings:
        if str(heading) in by_text:
            positions.append(by_text[str(heading)])
        else:
            positions.append(by_spelling.get(plain_spelling(heading)))
    return positions


def _order_by_pattern(
    headings: Sequence[Label], classes: np.ndarray
) -> list[int] | None:
    """Return each class's column, if the headings share a pattern like "P(class)"."""
    if not headings:
        return None
    texts = [str(heading).casefold() for heading in headings]
    plainly_spelt = [plain_spelling(label) for label in classes.tolist()]
    as_printed = [str(label).casefold() for label in classes.tolist()]
    for class_names in (plainly_spelt, as_printed):
        order = _match_pattern(texts, class_names)
        if order is not None:
            return order
    return None


def _match_pattern(headings: list[str], class_names: list[str]) -> list[int] | None:
    """Return each class's column, if all headings wrap a class in the same text."""
    first_heading = headings[0]
    for class_name in class_names:
        if not class_name:
            continue
        # The name may also occur in the text around it, as "a" does in "a_share".
        at_first = first_heading.partition(class_name)
        at_last = first_heading.rpartition(class_name)
        for prefix, _, suffix in (at_first, at_last):
            expected = [prefix + name + suffix for name in class_names]
            if set(expected) == set(headings) and len(set(headings)) == len(headings):
                return [headings.index(heading) for heading in expected]
    return None


def scored_class(y_score: UserData, context: ScoreContext) -> ChosenClass:
    """Return which of two classes a one-column score is the score of.

    The first of these decides: `pos_label`; the column's name, if it is a class; the
    positive class of the metrics. Failing all, it is the greater label.
    """
    target = context.target
    if context.pos_label is not None:
        return ChosenClass(target.position(context.pos_label), [])

    classes = target.classes[0].tolist()
    headings = column_names(y_score)
    named_class = None
    if len(headings) == 1:
        (named_class,) = _classes_named(headings, target.classes[0])
    # A column called 0 or 1 may just be the first or the second.
    if named_class is not None and str(headings[0]) not in ("0", "1"):
        return ChosenClass(named_class, [])
    if context.order_in_doubt:
        raise ValueError(
            f"Either of {classes} could be the positive class. Pass pos_label."
        )

    position = _positive_class_of_metrics(context)
    name_disagrees = named_class is not None and named_class != position
    is_conventional = classes in ([0, 1], [-1, 1])
    if is_conventional and not name_disagrees:
        return ChosenClass(position, [])

    text = (
        f"y_score was read as the score of {brief(classes[position])}. If it is that "
        "of the other class, pass pos_label."
    )
    # Of a frame of probabilities, column 1 is the greater label's.
    if name_disagrees and str(headings[0]) == "1":
        return ChosenClass(position, [Note(text, "score_name_ignored")])
    return ChosenClass(position, [Note(text, "positive_class_assumed")])


def _positive_class_of_metrics(context: ScoreContext) -> int:
    """Return the position of the class that the metrics take a score to be for."""
    positions = {
        context.target.position(_pos_label_of(metric))
        for metric in context.metrics
        if _bears_on_score(metric, context.threshold)
    }
    if len(positions) > 1:
        raise ValueError(
            "The metrics disagree on the positive class, so a one-column y_score "
            "is ambiguous. Pass pos_label, or one column for each class."
        )
    return positions.pop() if positions else 1


def _bears_on_score(metric: Metric, threshold: float | None) -> bool:
    """Return whether a metric's positive class says whose score y_score is."""
    if metric.scorer_parts is None or "predict" not in metric.scorer_parts.methods:
        return True  # it may read the score itself
    # It reads labels, which come from the score only by way of a threshold.
    return threshold is not None and "pos_label" in metric.scorer_parts.keywords


def _pos_label_of(metric: Metric) -> Label:
    """Return the `pos_label` that a metric was given or has by default, or None."""
    if metric.scorer_parts is None:
        return None
    if "pos_label" in metric.scorer_parts.keywords:
        return metric.scorer_parts.keywords["pos_label"]
    parameter = signature(metric.scorer_parts.function).parameters.get("pos_label")
    if parameter is None or parameter.default is Parameter.empty:
        return None
    return parameter.default


def thresholded_class(y_score: UserData, context: ScoreContext) -> ChosenClass:
    """Return which of two classes is predicted where its score reaches a threshold."""
    named_by_metrics = {
        context.target.position(metric.scorer_parts.keywords["pos_label"])
        for metric in context.metrics
        if metric.scorer_parts is not None
        and "pos_label" in metric.scorer_parts.keywords
    }
    # A series' name says whose score it is, and only failing all else, what counts.
    if context.pos_label is None and len(named_by_metrics) == 1:
        return ChosenClass(named_by_metrics.pop(), [])
    return scored_class(y_score, context)
