"""Balancing a subset whose outputs take few values, by enumerating their counts.

Rows with equal outputs are interchangeable, so such a subset is just a count for each
distinct value. `points` are whitened outputs of shape (n_rows, n_dimensions), with f0
at the origin.
"""

import numpy as np

from . import _tuning
from ._geometry import fingerprints, length


def improve_by_counts(
    points: np.ndarray, subset: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a subset with a mean nearer to the origin, or else `subset` itself."""
    _, first_row_of_value, value_of_row, supply = np.unique(
        fingerprints(points), return_index=True, return_inverse=True, return_counts=True
    )
    if not 1 < len(supply) <= _tuning.MOST_ENUMERATED_VALUES:
        return subset

    # The rarest values have the fewest possible counts, and the last are settled first.
    commonest_first = np.argsort(-supply)
    counts = _best_counts(
        values=points[first_row_of_value[commonest_first]],
        supply=supply[commonest_first],
        size=len(subset),
        bound=length(points[subset].sum(axis=0)),
    )
    if counts is None:
        return subset

    drawn = []
    for value, count in zip(commonest_first, counts, strict=True):
        copies = np.flatnonzero(value_of_row == value)
        drawn.append(rng.choice(copies, count, replace=False))
    return np.concatenate(drawn)


def _best_counts(
    values: np.ndarray, supply: np.ndarray, size: int, bound: float
) -> np.ndarray | None:
    """Return the counts that minimise ``|counts @ values|``, if that is below `bound`.

    `values` has shape (n_values, n_dimensions). Each count is at most its `supply`, and
    together they are `size`. The first value takes whatever the others leave, so

        counts @ values = A @ [counts[1], ..., counts[-1], 1]

    where the columns of A are ``values[i] - values[0]``, and then ``size * values[0]``.
    With A = QR, the squared length is a sum with one term for each row of R. As R is
    triangular, each count, from the last to the first, settles one more term. So a
    partial choice that already exceeds the bound can be dropped (Fincke and Pohst,
    1985). The search is exhaustive unless too many partial choices remain at once.
    """
    n_values = len(values)
    A = np.column_stack([(values[1:] - values[0]).T, size * values[0]])
    # Rows of zeros make R square, even with fewer dimensions than values.
    R = np.linalg.qr(np.pad(A, ((0, n_values), (0, 0)))).R

    # Each row of `choices` holds the counts settled so far, which are those of the last
    # values. `partial_sums` holds the sum of its terms. The last term needs no count.
    choices = np.zeros((1, 0), dtype=int)
    partial_sums = R[-1:, -1] ** 2
    for value in range(n_values - 1, 0, -1):
        column = value - 1  # A has no column for the first value
        counts = np.arange(min(supply[value], size) + 1)

        # These tables have a row for each choice so far, and a column for each count.
        from_settled = choices @ R[column, column + 1 : -1] + R[column, -1]
        terms = (from_settled[:, None] + R[column, column] * counts) ** 2
        sums = partial_sums[:, None] + terms
        n_unfilled = size - choices.sum(axis=1, keepdims=True) - counts
        can_be_filled = (n_unfilled >= 0) & (n_unfilled <= supply[:value].sum())

        # Extend the choices that can still win, and follow the most promising first.
        extended, new_counts = np.nonzero((sums < bound**2) & can_be_filled)
        partial_sums = sums[extended, new_counts]
        best = np.argsort(partial_sums)[: _tuning.MOST_PARTIAL_CHOICES]
        choices = np.column_stack([new_counts[best], choices[extended[best]]])
        partial_sums = partial_sums[best]

    if len(choices) == 0:
        return None
    best_choice = choices[0]
    return np.append(size - best_choice.sum(), best_choice)
