"""Making sense of predictions that come without the model that made them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter, signature
from typing import Any

import numpy as np

from .._metrics._answers import Answers
from .._metrics._classes import locate
from .._metrics._lookup import Metric, scorer_parts
from .._metrics._target import Target
from .._results._note import Note
from .._utils._inputs import as_array, check_length

_MANY_CLASSES = 20


def _is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return True
    return all((part == np.rint(part)).all() for part in (values[:100], values))


def is_classification(
    true: np.ndarray, predicted: Any, scorers: Mapping[str, Any] | None
) -> bool:
    """Tell labels from values, by the metrics if they say and else by the data."""
    of_classes = []
    for scorer in (scorers or {}).values():
        if parts := scorer_parts(scorer):
            module = getattr(parts.function, "__module__", None) or ""
            if module.startswith("sklearn.metrics") or "predict" not in parts.methods:
                of_classes.append("regression" not in module)
    if of_classes:
        return any(of_classes)
    if not _is_whole(true):
        return False
    if not _is_whole(predicted):
        if scorers is None and np.isin(true, (0, 1)).all():
            raise ValueError(
                "y_true holds two classes but y_pred holds fractions. Pass "
                "probabilities as y_score, or name a regression metric, as in "
                "scoring='r2'."
            )
        return False
    if scorers is None and true.dtype.kind in "iuf":
        n_values = len(np.unique(true))
        if n_values > _MANY_CLASSES:
            raise ValueError(
                f"y_true holds {n_values} different whole numbers, which could be "
                "classes or amounts. Name a metric, as in scoring='accuracy' or "
                "scoring='r2'."
            )
    return True


@dataclass(eq=False)
class Reader:
    """Turns stored predictions into answers, and notes what it had to assume."""

    target: Target
    metrics: Sequence[Metric]
    labels: np.ndarray | None
    pos_label: Any
    notes: list[Note] = field(default_factory=list)

    def answers(self, predicted: Any, y_score: Any, whose: str = "") -> Answers:
        """Return labels and scores as a model's answers."""
        answers: Answers = {}
        if predicted is not None:
            check_length(f"y_pred{whose}", predicted, len(self.target), "y_true")
            answers["predict"] = self.target.encode(f"y_pred{whose}", predicted)
        if y_score is not None:
            answers |= self._read_scores(f"y_score{whose}", y_score)
        return answers

    def baseline(self, name: str, stored: Any) -> Answers:
        """Return a baseline's stored predictions as answers."""
        whose = f" of the baseline {name!r}"
        if not isinstance(stored, Mapping):
            are_scores = self._are_scores(as_array(f"the baseline {name!r}", stored))
            stored = {"y_score" if are_scores else "y_pred": stored}
        if not stored or set(stored) - {"y_pred", "y_score"}:
            raise ValueError(
                f"The baseline {name!r} has the keys {list(stored)}. Use 'y_pred', "
                "'y_score' or both."
            )
        return self.answers(stored.get("y_pred"), stored.get("y_score"), whose)

    def _are_scores(self, values: np.ndarray) -> bool:
        classes = self.target.classes
        if not classes or values.dtype.kind in "US":
            return False
        if not _is_whole(values) or values.size != len(values) * len(classes):
            return True
        # Whole numbers that are not the classes can be points on a scorecard.
        return not (
            any(m.parts is None or "predict" in m.parts.methods for m in self.metrics)
            or set(np.unique(values).tolist()) <= set(np.hstack(classes).tolist())
        )

    def _read_scores(self, name: str, y_score: Any) -> Answers:
        target, multi = self.target, len(self.target.classes) > 1
        if multi and isinstance(y_score, list) and np.ndim(y_score[0]) == 2:
            y_score = np.hstack(y_score)  # as a multi-output predict_proba returns them
        scores = as_array(name, y_score)
        check_length(name, scores, len(target), "y_true")
        if scores.dtype.kind not in "biuf":
            raise ValueError(
                f"{name} must be numbers that score classes. Use y_pred for the rest."
            )
        scores = scores.astype(np.result_type(scores, 1.0), copy=False)
        scores = scores.reshape(len(scores), -1)
        width, n_classes = scores.shape[1], sum(map(len, target.classes))
        is_proba = scores.min() >= 0 and scores.max() <= 1
        if width == 1 and not multi and n_classes == 2:
            self._require_proba(name, is_proba, "has values outside 0 to 1")
            score, last = scores[:, 0], self._scored_class(y_score) == 1
            # Ranking reads the decision values: 1 - p would merge the smallest scores.
            answers: Answers = {"decision_function": score if last else -score}
            if is_proba:
                columns = [1 - score, score] if last else [score, 1 - score]
                answers["predict_proba"] = np.stack(columns).T
            return answers
        by_label = target.kind == "multilabel" and width == len(target.classes)
        if not (by_label or width == n_classes > 1):
            raise ValueError(
                f"{name} has {width} column(s), but there are {n_classes} class(es). "
                "Give one column for each class, and list them in `labels` if some "
                "never appear."
            )
        if not multi:
            scores = scores[:, self._column_order(y_score)]
        self._require_proba(name, is_proba, "has values outside 0 to 1")
        is_proba &= multi or np.allclose(scores.sum(axis=1), 1, atol=1e-3)
        self._require_proba(name, is_proba, "has rows that do not sum to 1")
        if is_proba:
            return {"predict_proba": scores}
        if target.kind == "binary":
            return {"decision_function": scores[:, 1] - scores[:, 0]}
        return {"decision_function": scores}

    def _require_proba(self, name: str, holds: bool, fault: str) -> None:
        for metric in () if holds else self.metrics:
            if metric.parts and metric.parts.methods == ("predict_proba",):
                raise ValueError(
                    f"The metric {metric.name!r} needs predict_proba, but {name} "
                    f"{fault}. Pass probabilities, and if they were rounded, divide "
                    "each row by its sum."
                )

    def _column_order(self, y_score: Any) -> Any:
        """Return the index that puts the columns in the order of the classes."""
        classes = list(map(str, self.target.classes[0].tolist()))
        headings = _headings(y_score)
        unnamed = headings == list(map(str, range(len(headings))))
        if not unnamed and sorted(headings) == sorted(classes):
            return [headings.index(label) for label in classes]
        if self.labels is None:
            return slice(None)
        positions = locate("labels", self.labels, self.target.classes[0])
        if sorted(positions) != list(range(len(classes))):
            raise ValueError(
                f"labels must list each of the {len(classes)} classes once."
            )
        return np.argsort(positions)

    def _scored_class(self, y_score: Any) -> int:
        """Return the position of the class that a one-column score is for."""
        classes = self.target.classes[0].tolist()
        # Only a name in words counts: a column called 0 may just be the first.
        for heading in _headings(y_score):
            if heading in classes and not heading.isdigit():
                return classes.index(heading)
        if self.pos_label is not None:
            return self.target.position(self.pos_label)
        named = {
            self.target.position(_pos_label_of(metric))
            for metric in self.metrics
            if not (metric.parts and "predict" in metric.parts.methods)
        }
        if len(named) > 1:
            raise ValueError(
                "The metrics disagree on the positive class, so a one-column y_score "
                "is ambiguous. Pass pos_label, or one column for each class."
            )
        position = named.pop() if named else 1
        if classes not in ([0, 1], [-1, 1]):
            text = (
                f"A one-column y_score was read as the score of {classes[position]!r}. "
                "If it is that of the other class, pass pos_label."
            )
            self.notes[:] = [Note(text, "positive_class_assumed")]
        return position


def _headings(table: Any) -> list[str]:
    """Return the names of the columns of a frame, or the name of a series."""
    if np.ndim(table) == 1:
        return [str(table.name)] if hasattr(table, "name") else []
    return [str(name) for name in getattr(table, "columns", ())]


def _pos_label_of(metric: Metric) -> Any:
    if metric.parts is None:
        return None
    default = signature(metric.parts.function).parameters.get("pos_label")
    label = metric.parts.keywords.get("pos_label", default and default.default)
    return None if label is Parameter.empty else label
