"""Making sense of predictions that come without the model that made them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter, signature
from itertools import product
from typing import Any

import numpy as np

from .._metrics._classes import locate
from .._metrics._lookup import Metric
from .._metrics._responses import Predictor, Responses, StoredResponses, per_label
from .._metrics._target import Target
from .._results._note import Note
from .._utils._inputs import as_array, check_length
from .._utils._tables import column_names, is_numbering, output_order
from .._utils._warn import brief
from ._coding import spelling
from ._entries import Entry


@dataclass(eq=False)
class Reader:
    """Turns stored predictions into answers, and notes what it had to assume."""

    target: Target
    metrics: Sequence[Metric]
    labels: np.ndarray | None
    pos_label: Any
    threshold: float | None = None
    # Intervals whose text sorts unlike their values leave no order to assume.
    order_in_doubt: bool = False
    notes: list[Note] = field(default_factory=list)
    # The class and the scale of the first scores that met the threshold.
    _thresholded: tuple[int, bool] | None = None

    def predictor(self, name: str, entry: Entry) -> Predictor:
        """Return labels and scores as a model's answers, which the metrics can read."""
        whose, predicted, y_score = entry
        answers: Responses = {}
        if y_score is not None:
            answers |= self._read_scores(f"y_score{whose}", y_score)
        if predicted is not None:
            answers["predict"] = self.target.encode(f"y_pred{whose}", predicted)
        elif self.threshold is not None:
            answers["predict"] = self._cut(f"y_score{whose}", y_score, answers)
        for metric in self.metrics:
            metric.methods_of(name, answers.__contains__)
        return Predictor(name, [StoredResponses(answers)])

    def _cut(self, name: str, y_score: Any, answers: Mapping[str, Any]) -> np.ndarray:
        """Return encoded labels: positive where the score reaches the threshold."""
        target, is_proba = self.target, "predict_proba" in answers
        if target.kind not in ("binary", "multilabel"):
            raise ValueError(
                f"threshold divides two classes, but the target is {target.kind}. Pass "
                "labels as y_pred instead."
            )
        if is_proba and not 0 <= (self.threshold or 0) <= 1:
            raise ValueError(
                f"{name} holds probabilities, but threshold={self.threshold:g}. Use a "
                "threshold between 0 and 1."
            )
        positive = self._positive_class(y_score) if target.kind == "binary" else 1
        first, first_is_proba = self._thresholded = self._thresholded or (
            positive,
            is_proba,
        )
        if positive != first:
            raise ValueError(
                f"{name} is the score of another class than the first model's, so the "
                "threshold is ambiguous. Pass pos_label, and each model's score for it."
            )
        if is_proba != first_is_proba:
            raise ValueError(
                f"{name} {'holds' if is_proba else 'does not hold'} probabilities, "
                "unlike the first model's, so one threshold cannot serve both. Pass "
                "its labels as y_pred."
            )
        scores = answers["predict_proba" if is_proba else "decision_function"]
        if target.kind == "multilabel":
            scores = per_label(scores, target)
        elif is_proba:
            scores = scores[:, positive]
        elif not positive:
            scores = -scores
        return np.where(scores >= float(self.threshold or 0), positive, 1 - positive)

    def _positive_class(self, y_score: Any) -> int:
        """Return the position of the class whose score must reach the threshold."""
        keywords = (metric.parts.keywords for metric in self.metrics if metric.parts)
        named = {
            self.target.position(k["pos_label"]) for k in keywords if "pos_label" in k
        }
        # A series' name says whose score it is, and only failing all else, what counts.
        if self.pos_label is None and len(named) == 1:
            return named.pop()
        return self._scored_class(y_score)

    def _read_scores(self, name: str, y_score: Any) -> Responses:
        target, multi = self.target, len(self.target.classes) > 1
        if multi and isinstance(y_score, list) and np.ndim(y_score[0]) == 2:
            # As a multi-output predict_proba returns them.
            if len(y_score) != len(target.classes):
                raise ValueError(
                    f"{name} lists {len(y_score)} arrays, but there are "
                    f"{len(target.classes)} outputs. Give one for each."
                )
            parts = zip(y_score, target.classes, strict=True)
            y_score = np.hstack(
                [as_array(name, p)[:, self._column_order(name, p, c)] for p, c in parts]
            )
        scores = as_array(name, y_score)
        check_length(name, scores, len(target), "y_true")
        if scores.dtype.kind not in "biuf":
            raise ValueError(
                f"{name} must be numbers that score classes. Use y_pred for the rest."
            )
        scores = scores.astype(np.result_type(scores, 1.0), copy=False)
        scores = scores.reshape(len(scores), -1)
        width, n_classes = scores.shape[1], sum(map(len, target.classes))
        is_proba = bool(scores.min() >= 0 and scores.max() <= 1)
        if width == 1 and not multi and n_classes == 2:
            self._require_proba(name, is_proba, "has values outside 0 to 1")
            score, last = scores[:, 0], self._scored_class(y_score) == 1
            # Ranking reads the decision values: 1 - p would merge the smallest scores.
            answers: Responses = {"decision_function": score if last else -score}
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
        if multi:
            scores = scores[:, output_order(name, y_score, target.outputs)]
        else:
            scores = scores[:, self._column_order(name, y_score, target.classes[0])]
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

    def _column_order(self, name: str, y_score: Any, classes: np.ndarray) -> Any:
        """Return the index that puts the columns in the order of the `classes`."""
        headings, every = column_names(y_score), list(range(len(classes)))
        headings = [] if is_numbering(headings) else headings
        named = _classes_named(headings, classes)
        if set(named) == set(every) and len(named) == len(every):
            return np.argsort(np.array(named))
        if self.labels is not None and len(self.target.classes) == 1:
            positions = locate("labels", self.labels, classes)
            if sorted(positions) != every:
                raise ValueError(
                    f"labels must list each of the {len(classes)} classes once."
                )
            return np.argsort(positions)
        if order := _order_within_names(headings, classes):
            return order
        moved = any(k not in (None, i) for i, k in enumerate(named))
        renumbered = bool(headings) and set(headings) == set(every)
        if moved or renumbered or self.order_in_doubt:
            raise ValueError(
                f"The columns of {name}, {brief(headings or every)}, cannot be matched "
                f"with the classes {brief(classes.tolist())}. Name each column after "
                "its class, or give the class of each column in `labels`."
            )
        return slice(None)

    def _scored_class(self, y_score: Any) -> int:
        """Return the position of the class that a one-column score is for."""
        if self.pos_label is not None:
            return self.target.position(self.pos_label)
        classes, headings = self.target.classes[0], column_names(y_score)
        named = _classes_named(headings, classes)[0] if len(headings) == 1 else None
        # A column called 0 or 1 may just be the first or the second.
        if named is not None and str(headings[0]) not in ("0", "1"):
            return named
        if self.order_in_doubt:
            raise ValueError(
                f"Either of {classes.tolist()} could be the positive class. Pass "
                "pos_label."
            )
        wanted = {
            self.target.position(_pos_label_of(metric))
            for metric in self.metrics
            if not (metric.parts and "predict" in metric.parts.methods)
            or (self.threshold is not None and "pos_label" in metric.parts.keywords)
        }
        if len(wanted) > 1:
            raise ValueError(
                "The metrics disagree on the positive class, so a one-column y_score "
                "is ambiguous. Pass pos_label, or one column for each class."
            )
        position = wanted.pop() if wanted else 1
        if classes.tolist() not in ([0, 1], [-1, 1]) or named not in (None, position):
            label = classes.tolist()[position]
            text = (
                f"y_score was read as the score of {brief(label)}. If it is that of "
                "the other class, pass pos_label."
            )
            # Of a frame of probabilities, column 1 is the greater label's.
            contrary = named not in (None, position) and str(headings[0]) == "1"
            code = "score_name_ignored" if contrary else "positive_class_assumed"
            self.notes[:] = [Note(text, code)]
        return position


def _classes_named(headings: Sequence[Any], classes: np.ndarray) -> list[int | None]:
    """Return the position of the class that each heading names, if it names one."""
    exact = {str(label): i for i, label in enumerate(classes.tolist())}
    loose = {spelling(label): i for label, i in exact.items()}
    loose = loose if len(loose) == len(exact) else {}
    return [exact.get(str(name), loose.get(spelling(name))) for name in headings]


def _order_within_names(headings: Sequence[Any], classes: np.ndarray) -> list[int]:
    """Return each class's column, if the headings share a pattern like "P(class)"."""
    names = [str(heading).casefold() for heading in headings]
    for write in (spelling, lambda label: str(label).casefold()) if names else ():
        labels = list(map(write, classes.tolist()))
        for label, split in product(
            filter(None, labels), (str.partition, str.rpartition)
        ):
            before, _, after = split(names[0], label)
            expected = [before + own + after for own in labels]
            if len(set(expected)) == len(names) and set(expected) == set(names):
                return [names.index(own) for own in expected]
    return []


def _pos_label_of(metric: Metric) -> Any:
    if metric.parts is None:
        return None
    default = signature(metric.parts.function).parameters.get("pos_label")
    label = metric.parts.keywords.get("pos_label", default and default.default)
    return None if label is Parameter.empty else label
