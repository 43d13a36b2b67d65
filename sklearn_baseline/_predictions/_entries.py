"""The labels among stored predictions: which they are, and what classes they make."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from .._metrics._classes import distinct, find_classes
from .._metrics._lookup import compared_by, named_scorers, scorer_parts
from .._metrics._target import Target
from .._results._note import Note
from .._utils._inputs import as_array, check_length, is_interval, is_text, read_labels
from .._utils._tables import output_names
from .._utils._warn import brief
from ._coding import is_classification, is_whole, label_notes, value_notes


class Entry(NamedTuple):
    """One model's stored predictions; `whose` names it in messages."""

    whose: str
    y_pred: np.ndarray | None
    y_score: Any  # as given, since the names of its columns are matched later


class Entries(NamedTuple):
    """The arguments that hold labels or values, with their columns in one order."""

    true: np.ndarray
    train: np.ndarray | None
    labels: np.ndarray | None
    models: list[Entry]
    rivals: list[Entry]
    classes: tuple[np.ndarray, ...]  # none for a regression
    outputs: tuple[str, ...]
    given: dict[str, Any]  # each array of predictions as it came, by name
    notes: list[Note]


def read_entries(
    y_true: Any,
    models: Mapping[str, Any],
    rivals: Mapping[str, Any],
    *,
    y_train: Any,
    labels: Any,
    pos_label: Any,
    threshold: Any,
    scorers: Mapping[str, Any] | None,
) -> Entries:
    """Read the truth and everyone's predictions, and find any classes among them."""
    stored = {f" of {k!r}" * (len(models) > 1): v for k, v in models.items()}
    stored |= {f" of the baseline {k!r}": v for k, v in rivals.items()}
    given = {
        k: v for whose, own in stored.items() for k, v in _keyed(own, whose).items()
    }
    predicted = [own for name, own in given.items() if name.startswith("y_pred")]
    outputs = output_names(y_true, *predicted, y_train)
    true = read_labels("y_true", y_true, outputs)
    train = None if y_train is None else read_labels("y_train", y_train, outputs)
    labels = None if labels is None else as_array("labels", labels)
    known = [array for array in (true, train, labels) if array is not None]

    entries = []
    # NDCG's own name for its predictions is y_score.
    ranks_items = compared_by(scorers) == {"items"} and true[0].size > 1
    for whose in stored:
        y_pred, y_score = given.get(f"y_pred{whose}"), given.get(f"y_score{whose}")
        if ranks_items and y_pred is None:
            y_pred, y_score = y_score, None
        if y_pred is not None:
            y_pred = read_labels(f"y_pred{whose}", y_pred, outputs)
            check_length(f"y_pred{whose}", y_pred, len(true), "y_true")
        entries.append(Entry(whose, y_pred, y_score))
    ours = entries[: len(models)]
    declared = [labels, pos_label, threshold, *(entry.y_score for entry in ours)]
    classify = any(own is not None for own in declared) or is_classification(
        true, [entry.y_pred for entry in ours if entry.y_pred is not None], scorers
    )
    classes: tuple[np.ndarray, ...] = ()
    if classify:
        by_label = threshold is None and _reads_labels(scorers, ours)
        for i, (whose, y_pred, _) in enumerate(entries):
            is_bare = y_pred is not None and not isinstance(stored[whose], Mapping)
            if is_bare and _are_scores(y_pred, known, by_label):
                entries[i] = Entry(whose, None, stored[whose])
    if threshold is not None:
        _check_threshold(threshold, entries, len(models))
    notes = _coding_notes(true, train, labels, entries, scorers, classify=classify)
    if classify:
        known += [entry.y_pred for entry in entries if entry.y_pred is not None]
        classes = find_classes(*known)
        if pos_label is not None and len(classes[0]) == 1:  # these rows may lack it
            classes = find_classes(*known, np.array([pos_label]))
    ours, theirs = entries[: len(models)], entries[len(models) :]
    return Entries(true, train, labels, ours, theirs, classes, outputs, given, notes)


def default_scorers(
    models: Sequence[Entry], target: Target, threshold: float | None
) -> dict[str, Any]:
    """Return R² for values, accuracy for labels, and ROC AUC for scores alone."""
    if threshold is not None or _reads_labels(None, models):
        return named_scorers("accuracy" if target.classes else "r2")
    if any(entry.y_score is None for entry in models):
        raise ValueError(
            "Some models have only labels and others only scores, so no metric suits "
            "them all. Pass `threshold` to turn the scores into labels."
        )
    return named_scorers("roc_auc_ovr" if target.kind == "multiclass" else "roc_auc")


def _reads_labels(scorers: Mapping[str, Any] | None, models: Sequence[Entry]) -> bool:
    """Return whether any metric, or else the default one, may read labels."""
    if scorers is None:
        return all(entry.y_pred is not None for entry in models)
    parts = map(scorer_parts, scorers.values())
    return any(own is None or "predict" in own.methods for own in parts)


def _check_threshold(threshold: Any, entries: Sequence[Entry], n_models: int) -> None:
    if not (isinstance(threshold, Real) and -1e300 < cast(float, threshold) < 1e300):
        raise ValueError(f"threshold={brief(threshold)} must be a finite number.")
    for whose, y_pred, y_score in entries[:n_models]:
        if y_pred is not None and y_score is not None:
            raise ValueError(
                f"y_score{whose} has labels already, in y_pred. Leave out either those "
                "or the threshold."
            )
    if all(entry.y_pred is not None for entry in entries):
        raise ValueError("threshold has no y_score to cut. Pass one, or leave it out.")


def _keyed(stored: Any, whose: str) -> dict[str, Any]:
    """Return each array that `stored` holds, under the name that messages give it."""
    stored = stored if isinstance(stored, Mapping) else {"y_pred": stored}
    given = {f"{key}{whose}": own for key, own in stored.items() if own is not None}
    if not given or set(stored) - {"y_pred", "y_score"}:
        raise ValueError(
            f"The predictions{whose} have the keys {brief(list(stored))}. Pass an "
            "array that is not None as 'y_pred', as 'y_score' or as both."
        )
    return given


def _are_scores(values: Any, known: Sequence[np.ndarray], by_label: bool) -> bool:
    """Return whether an array with no key holds scores, given `known` labels."""
    if is_text(values):
        return False
    if not is_whole(values) or values[0].size != known[0][0].size:
        return True
    if by_label:
        return False
    # Whole numbers that are not the classes can be points on a scorecard.
    classes = np.hstack(find_classes(*known))
    return not set(distinct(values.ravel()).tolist()) <= set(classes.tolist())


def _coding_notes(
    true: np.ndarray,
    train: np.ndarray | None,
    labels: np.ndarray | None,
    entries: Sequence[Entry],
    scorers: Mapping[str, Any] | None,
    *,
    classify: bool,
) -> list[Note]:
    """Check that everything is coded as `true` is; return a note of each kind."""
    notes, declared = [], [] if labels is None else [labels]
    if classify and train is not None:
        notes += label_notes("y_train", train, true, scorers, declared=declared)
        declared.append(train)
    for whose, predicted, _ in entries:
        if predicted is None:
            continue
        name = f"y_pred{whose}"
        if classify:
            notes += label_notes(
                name, predicted, true, scorers, declared=declared, paired=True
            )
        else:
            notes += value_notes(name, predicted, true)
    return list({note.code: note for note in reversed(notes)}.values())


def order_in_doubt(y_true: Any, true: np.ndarray, scorers: Mapping[str, Any]) -> bool:
    """Return whether the classes are intervals whose text sorts unlike their values.

    A metric that weighs a mistake by the classes' order is then refused.
    """
    if not (is_text(true) and is_interval(next(iter(y_true)))):
        return False
    texts = list(map(str, sorted(set(y_true))))
    if texts == sorted(texts):
        return False
    for name, scorer in scorers.items():
        keywords = parts.keywords if (parts := scorer_parts(scorer)) else {}
        if keywords.get("weights") is not None and "labels" not in keywords:
            raise ValueError(
                f"The metric {name!r} depends on the order of the classes, but "
                f"intervals are read as text: {brief(sorted(texts))}. Pass their "
                "codes, as from pandas.cut(..., labels=False)."
            )
    return True
