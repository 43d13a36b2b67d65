"""Finding the classes among labels, and each label's position among the classes."""

import numpy as np

from .._utils._inputs import is_text
from .._utils._warn import brief


def find_classes(*labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the sorted classes of each output, over all these arrays of labels.

    Each array is (rows,) or (rows, outputs), and they may differ in their rows.
    """
    tables = [array.reshape(len(array), -1) for array in labels]
    if len({is_text(table) for table in tables}) > 1:
        examples = [table.item(0) for table in tables]
        raise ValueError(
            f"The labels mix strings and numbers, as in {brief(examples)}. Use "
            "the same labels everywhere."
        )
    widths = [table.shape[1] for table in tables]
    if len(set(widths)) > 1:
        raise ValueError(
            f"The labels have {widths} columns. Give one column for each output; class "
            "probabilities belong in y_score."
        )

    classes_by_output = []
    for output in range(widths[0]):
        seen = [distinct(table[:, output]) for table in tables]
        classes = np.unique(np.concatenate(seen))
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise ValueError(
                "Unknown label type: continuous values cannot be class labels. Pass "
                "labels, or use a regression model and metric. In compare_predictions, "
                "probabilities belong in y_score."
            )
        classes_by_output.append(classes)

    # An indicator has two values, even where these rows show only one.
    if all(set(classes.tolist()) <= {0, 1} for classes in classes_by_output):
        return tuple(np.array([0, 1], classes.dtype) for classes in classes_by_output)
    return tuple(classes_by_output)


def distinct(labels: np.ndarray) -> np.ndarray:
    """Return ``np.unique(labels)`` of (rows,) labels, without sorting the usual ones.

    With `np.unique` itself, accuracy on a million rows takes 1.8 times as long.
    """
    if labels.dtype == object:
        return np.array(sorted(set(labels)), dtype=object)
    if labels.dtype.kind not in "biuf" or len(labels) == 0:
        return np.unique(labels)

    lowest, highest = labels.min(), labels.max()
    is_float = labels.dtype.kind == "f"
    if is_float:
        has_only_extremes = ((labels == lowest) | (labels == highest)).all()
    else:
        has_only_extremes = int(highest) - int(lowest) <= 1
    if has_only_extremes:
        return np.unique([lowest, highest])

    # Small whole numbers can be counted, in no more memory than the labels take.
    if not is_float and lowest >= 0 and highest < len(labels):
        counts = np.bincount(labels.astype(np.intp, copy=False))
        return np.flatnonzero(counts).astype(labels.dtype)
    return np.unique(labels)


def locate(name: str, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the position of each of the (rows,) `labels` in the sorted `classes`.

    A label that is not among them is an error, which calls the labels by `name`.
    """
    # Searching for these too, accuracy on a million rows takes 1.3 times as long.
    if _are_positions(labels, classes):
        return labels.astype(np.intp, copy=False)

    unknown = labels
    if is_text(labels) == is_text(classes):
        positions = np.searchsorted(classes, labels)
        is_known = classes.take(positions, mode="clip") == labels
        if is_known.all():
            return positions
        unknown = labels[~is_known]
    raise ValueError(
        f"{name} holds the label {brief(unknown[:1].tolist()[0])}, which is not one of "
        f"the classes {brief(classes.tolist())}. Use the same labels everywhere."
    )


def _are_positions(labels: np.ndarray, classes: np.ndarray) -> bool:
    """Return whether the classes are 0, 1, 2 and so on, and hold all the labels."""
    if labels.dtype.kind not in "biu" or classes.dtype.kind not in "biu":
        return False
    if classes[0] != 0 or classes[-1] != len(classes) - 1:
        return False
    return labels.min(initial=0) >= 0 and int(labels.max(initial=0)) < len(classes)
