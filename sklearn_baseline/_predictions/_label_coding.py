"""Telling when predictions and the truth do not write the classes alike.

Predictions of 0 and 1 for a truth of 1 and 2 would be scored without complaint, as a
model that is often wrong. Such a difference of coding is refused. But labels also
differ if a model abstains, or if a split parts the classes. Where that could be the
cause, the labels are scored as they are, with a warning.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from .. import _tuning
from .._metrics._classes import distinct, locate
from .._metrics._lookup import compared_by
from .._metrics._scorer_parts import scorer_parts
from .._results._note import Note, one_of_each_code
from .._utils._inputs import is_text
from .._utils._types import Label, Scorer
from .._utils._warn import brief
from ._target_type import has_fractions, look_like_probabilities


def value_notes(name: str, y_pred: np.ndarray, y_true: np.ndarray) -> list[Note]:
    """Return a note if probabilities are scored as values of classes like -1 and 1."""
    if not look_like_probabilities(y_pred, y_true) or np.isin(y_true, (0, 1)).all():
        return []
    low, high = distinct(y_true.ravel()).tolist()
    text = (
        f"{name} lies between 0 and 1, but y_true is always {low:g} or {high:g}. If "
        f"these are probabilities, compare them with y_true == {high:g}."
    )
    return [Note(text, "coding_differs")]


def label_notes(
    name: str,
    labels: np.ndarray,
    y_true: np.ndarray,
    scorers: Mapping[str, Scorer] | None,
    *,
    declared: Sequence[np.ndarray] = (),
    paired: bool = False,
) -> list[Note]:
    """Refuse labels in another coding than `y_true`, or note what is odd about them.

    Labels in the `declared` arrays are real classes. With `paired`, `labels` are the
    predictions for the rows of `y_true`. A metric that we do not know only gets a note.
    """
    compared = compared_by(scorers)
    if compared == {"clusters"}:
        return []  # these metrics ignore the names of the classes
    # With no scorers, `compared` is empty, and the default metric compares classes.
    compares_classes = not compared or "classes" in compared
    averages_classes = _averages_all_classes(scorers)

    tables = [array.reshape(len(array), -1) for array in (labels, y_true, *declared)]
    layouts = {(is_text(table), table.shape[1]) for table in tables}
    if len(layouts) > 1:
        return []  # `find_classes` refuses them

    notes = []
    for output in range(tables[0].shape[1]):
        given, true, *declared_columns = (table[:, output] for table in tables)
        notes += _notes_on_one_output(
            name,
            given,
            true,
            declared_columns,
            paired=paired,
            compares_classes=compares_classes,
            averages_classes=averages_classes,
        )
    return one_of_each_code(notes)


def _averages_all_classes(scorers: Mapping[str, Scorer] | None) -> bool:
    """Return whether a metric of labels is a plain mean over all that it meets."""
    for scorer in (scorers or {}).values():
        parts = scorer_parts(scorer)
        if parts is None or "predict" not in parts.methods:
            continue
        is_macro = parts.keywords.get("average") == "macro"
        if is_macro and parts.keywords.get("labels") is None:
            return True
    return False


def _notes_on_one_output(
    name: str,
    given: np.ndarray,
    true: np.ndarray,
    declared: Sequence[np.ndarray],
    *,
    paired: bool,
    compares_classes: bool,
    averages_classes: bool,
) -> list[Note]:
    """Refuse or note `given` labels of one output that are not among the real ones."""
    given_classes = distinct(given)
    true_classes = distinct(true)
    unknown = set(given_classes.tolist()) - set(true_classes.tolist())
    for column in declared:
        unknown -= set(distinct(column).tolist())
    if not unknown or has_fractions(given_classes):  # `find_classes` refuses fractions
        return []

    never_given = set(true_classes.tolist()) - set(given_classes.tolist())
    none_in_common = len(true_classes) > 1 and len(never_given) == len(true_classes)
    is_never_right = paired and compares_classes and none_in_common
    if is_never_right and _are_amounts_as_text(given_classes):
        raise ValueError(
            f"{name} holds numbers as text, such as {brief(given_classes.item(0))}, "
            "and none is a true label. Convert amounts with astype(float)."
        )

    finding = (
        f"{name} holds {brief(given_classes.tolist())} but the true labels are "
        f"{brief(true_classes.tolist())}"
    )
    advice = (
        "Use the same labels everywhere, or if all of these are different classes, "
        "list them as `labels` in compare_predictions."
    )

    agrees_when_decoded = paired and _agrees_when_decoded(
        given, true, given_classes, true_classes
    )
    is_recoded = _are_respelt(unknown, never_given)
    if agrees_when_decoded and not is_recoded:
        is_recoded = _abstaining_cannot_explain(given_classes, true_classes)
    if is_recoded and compares_classes:
        raise ValueError(
            f"{finding}, which looks like another coding of the same classes. {advice}"
        )

    are_both_binary = len(given_classes) == len(true_classes) == 2
    if is_recoded or agrees_when_decoded or none_in_common or are_both_binary:
        text = (
            f"{finding}. They are scored as different classes, which is wrong if this "
            f"is another coding of the same ones. {advice}"
        )
        return [Note(text, "coding_differs")]
    if paired and averages_classes:
        text = (
            f"{finding}. A macro average counts a label that is never true as a class "
            "that scores zero, however seldom it is predicted. To average the true "
            "classes alone, list them in make_scorer(..., labels=[...])."
        )
        return [Note(text, "unknown_label_averaged")]
    if paired and compares_classes and never_given:
        text = (
            f"{finding}. A label that is never true counts as a mistake. Check that "
            "both use the same coding."
        )
        return [Note(text, "unknown_labels")]
    return []


def _are_respelt(unknown: set[Label], never_given: set[Label]) -> bool:
    """Return whether one class is written in two ways, such as "Yes" and "yes".

    `unknown` are the given classes that are not real, and `never_given` are the true
    classes that are not among the given ones.
    """
    unknown_spellings = {plain_spelling(label) for label in unknown}
    return any(plain_spelling(label) in unknown_spellings for label in never_given)


def _abstaining_cannot_explain(
    predicted_classes: np.ndarray, true_classes: np.ndarray
) -> bool:
    """Return whether predictions that are right once decoded cannot be abstentions.

    A model that abstains adds a label, and uses the others as the truth does. So -1 and
    1 for a truth of 0 and 1 may mean "unsure" and 1.
    """
    predicted = predicted_classes.tolist()
    true = true_classes.tolist()
    if len(true) == 1:
        return False
    shared = set(predicted) & set(true)
    if not shared and len(predicted) > 1:
        return True
    # Text has no order to shift: "unsure" may sort anywhere among the classes.
    if is_text(predicted_classes):
        return False

    # Numbers are shifted if decoding them would change what a shared label means.
    if len(predicted) == len(true):
        return any(predicted.index(label) != true.index(label) for label in shared)
    # Otherwise each label was decoded as a position among the classes.
    return any(label != true.index(label) for label in shared)


def _are_amounts_as_text(classes: np.ndarray) -> bool:
    """Return whether the classes are several texts of fractions, such as "0.73"."""
    if not is_text(classes) or len(classes) == 1:
        return False
    try:
        return has_fractions(classes.astype(float))
    except ValueError:  # some of it is not a number
        return False


def _agrees_when_decoded(
    y_pred: np.ndarray,
    y_true: np.ndarray,
    predicted_classes: np.ndarray,
    true_classes: np.ndarray,
) -> bool:
    """Return whether many more predictions are right as positions among the classes."""
    true_positions = locate("y_true", y_true, true_classes)
    n_classes = len(true_classes)

    decodings = []
    if len(predicted_classes) == n_classes > 1:
        # The smallest predicted label may stand for the smallest true one, and so on.
        decodings.append(locate("y_pred", y_pred, predicted_classes))
    is_numeric = y_pred.dtype.kind in "iuf"
    if is_numeric and predicted_classes[0] >= 0 and predicted_classes[-1] < n_classes:
        # The predictions may be positions already, as from an argmax.
        decodings.append(y_pred)

    n_right = np.sum(y_pred == y_true)
    least_gain = max(
        _tuning.RECODING_GAIN_ROWS, len(y_true) / _tuning.RECODING_GAIN_ONE_ROW_IN
    )
    n_true = np.bincount(true_positions, minlength=n_classes)
    for positions in decodings:
        n_right_if_decoded = np.sum(positions == true_positions)
        # A decoding under which the model does worse than chance is not the real one.
        n_right_by_chance = n_true[positions.astype(int)].mean()
        gains = n_right_if_decoded > n_right + least_gain
        if gains and n_right_if_decoded >= n_right_by_chance:
            return True
    return False


def plain_spelling(label: Label) -> str:
    """Return one text for the ways to write a label, such as 1, "1.0" and True."""
    text = str(label).strip().casefold().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
