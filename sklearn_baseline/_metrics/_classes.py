"""Finding the classes among labels, and each label among the classes."""

import numpy as np

from .._utils._inputs import is_text
from .._utils._warn import brief


def find_classes(*labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the sorted classes of each output, over all these arrays of labels."""
    tables = [array.reshape(len(array), -1) for array in labels]
    if len({is_text(table) for table in tables}) > 1:
        raise ValueError(
            "The labels mix strings and numbers. Use the same labels everywhere."
        )
    if len({table.shape[1] for table in tables}) > 1:
        raise ValueError(
            f"The labels have {[table.shape[1] for table in tables]} columns. Give "
            "one column for each output; class probabilities belong in y_score."
        )
    found = [
        np.unique(np.concatenate([distinct(table[:, output]) for table in tables]))
        for output in range(tables[0].shape[1])
    ]
    for classes in found:
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise ValueError(
                "Unknown label type: continuous values cannot be class labels. Pass "
                "labels, or use a regression model and metric. In compare_predictions, "
                "probabilities belong in y_score."
            )
    if all(set(classes.tolist()) <= {0, 1} for classes in found):
        # An indicator has two values, even where these rows show only one.
        found = [np.array([0, 1], dtype=classes.dtype) for classes in found]
    return tuple(found)


def distinct(labels: np.ndarray) -> np.ndarray:
    """Return ``np.unique(labels)``, without sorting or hashing the usual labels."""
    if labels.dtype == object:
        return np.array(sorted(set(labels)), dtype=object)
    if labels.dtype.kind in "biuf" and len(labels):
        ends = np.array([labels.min(), labels.max()])
        if labels.dtype.kind == "f":
            if ((labels == ends[0]) | (labels == ends[1])).all():
                return np.unique(ends)
        elif int(ends[1]) - int(ends[0]) <= 1:
            return np.unique(ends)
        elif 0 <= ends[0] <= ends[1] < len(labels):
            counts = np.bincount(labels.astype(np.intp, copy=False))
            return np.flatnonzero(counts).astype(labels.dtype)
    return np.unique(labels)


def locate(name: str, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the position of each label in the sorted `classes`."""
    if (
        labels.dtype.kind in "biu"
        and classes.dtype.kind in "biu"
        and (classes[0], classes[-1]) == (0, len(classes) - 1)
        and 0 <= labels.min(initial=0) <= int(labels.max(initial=0)) < len(classes)
    ):
        return labels.astype(np.intp, copy=False)  # they are their own positions
    if is_text(labels) == is_text(classes):
        positions = np.searchsorted(classes, labels)
        known = classes.take(positions, mode="clip") == labels
        if known.all():
            return positions
        labels = labels[~known]
    raise ValueError(
        f"{name} holds the label {brief(labels[:1].tolist()[0])}, which is not one of "
        f"the classes {brief(classes.tolist())}. Use the same labels everywhere."
    )
