"""The rows that a background is chosen from: those in the subgroup that have weight."""

from dataclasses import dataclass

import numpy as np

from .. import _streams
from .._utils._inputs import as_array, check_length
from .._utils._types import UserData

# Between these, the largest weight can be squared without overflow or underflow.
_SMALLEST_WEIGHT = 1e-150
_LARGEST_WEIGHT = 1e150


@dataclass(frozen=True)
class Population:
    """The rows of X that may enter a background, which are called its members.

    Attributes
    ----------
    n_rows : int
        The number of members.
    rows : ndarray of shape (n_rows,) or None
        Their positions in X. None stands for all of X, which spares a copy.
    weights : ndarray of shape (n_rows,) or None
        Their positive weights, if the user gave any.
    is_subgroup : bool
        Whether the user gave a subgroup.
    """

    n_rows: int
    rows: np.ndarray | None
    weights: np.ndarray | None
    is_subgroup: bool

    @property
    def description(self) -> str:
        """The population in a few words, such as "all 442 weighted rows"."""
        noun = "rows" if self.weights is None else "weighted rows"
        if self.is_subgroup:
            return f"the subgroup's {self.n_rows:,} {noun} (a contextual question)"
        return f"all {self.n_rows:,} {noun}"

    @property
    def total_weight(self) -> float:
        """The sum of the weights, or without any the number of members."""
        return self.n_rows if self.weights is None else self.weights.sum()

    def select(self, values: np.ndarray) -> np.ndarray:
        """Return the members' entries of `values`, which has one for each row of X."""
        return values if self.rows is None else values[self.rows]

    def positions_in_x(self, members: np.ndarray) -> np.ndarray:
        """Turn positions among the members into positions in X."""
        return members if self.rows is None else self.rows[members]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the members' weighted mean of `values`, given for each row of X."""
        values = self.select(values).astype(float, copy=False)
        # Averaging the departures from one value keeps a constant exact.
        departures = values - values[0]
        return values[0] + np.average(departures, axis=0, weights=self.weights)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """Return the positions among the members of up to `count` that stand for all.

        They are drawn by weight and with replacement, unless all of them will do.
        """
        if self.weights is None and self.n_rows <= count:
            return np.arange(self.n_rows)
        chances = None if self.weights is None else self.weights / self.weights.sum()
        return _streams.population_sample(seed).choice(self.n_rows, count, p=chances)


def find_population(
    n_rows: int, weights: np.ndarray | None, subgroup: UserData | None
) -> Population:
    """Return the rows that `subgroup` selects and that have a positive weight."""
    if subgroup is None and weights is None:
        return Population(n_rows, rows=None, weights=None, is_subgroup=False)

    if subgroup is None:
        is_member = np.ones(n_rows, dtype=bool)
    else:
        is_member = _as_mask(subgroup, n_rows)
    if weights is not None:
        is_member = is_member & (weights > 0)
    rows = np.flatnonzero(is_member)
    if len(rows) == 0:
        raise ValueError(
            "subgroup is empty: it selects no row with a positive weight. Pass a mask "
            "that is True for the reference rows."
        )

    if weights is not None:
        weights = weights[rows]
        if not _SMALLEST_WEIGHT <= weights.max() <= _LARGEST_WEIGHT:
            raise ValueError(
                f"The largest sample_weight is {weights.max():.3g}. Rescale the "
                "weights, so that it lies between 1e-150 and 1e150."
            )
    return Population(len(rows), rows, weights, is_subgroup=subgroup is not None)


def _as_mask(subgroup: UserData, n_rows: int) -> np.ndarray:
    """Return `subgroup` as an array with one boolean for each row."""
    mask = as_array("subgroup", subgroup)
    if mask.dtype != bool or mask.ndim != 1:
        raise ValueError(
            "subgroup must be a boolean mask with one entry for each row, such as "
            f"X['age'] > 60, got dtype {mask.dtype} and shape {mask.shape}."
        )
    check_length("subgroup", mask, n_rows)
    return mask
