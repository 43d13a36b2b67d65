"""The reference rows: those in the subgroup, if any, that carry weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _streams
from .._utils._inputs import as_array, check_length


@dataclass(frozen=True)
class Population:
    """Positions in X (None for all of it), with their positive weights, if any."""

    n_rows: int
    rows: np.ndarray | None
    weights: np.ndarray | None
    contextual: bool

    @property
    def description(self) -> str:
        """The population in a few words."""
        rows = "rows" if self.weights is None else "weighted rows"
        if self.contextual:
            return f"the subgroup's {self.n_rows:,} {rows} (a contextual question)"
        return f"all {self.n_rows:,} {rows}"

    def select(self, values: np.ndarray) -> np.ndarray:
        """Return the population's share of `values`, which has one per row of X."""
        return values if self.rows is None else values[self.rows]

    def positions(self, members: np.ndarray) -> np.ndarray:
        """Return where these members of the population stand in X."""
        return members if self.rows is None else self.rows[members]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of `values`, which has one entry per member."""
        # Averaging the departures from one value keeps a constant exact.
        values = values.astype(float, copy=False)
        return values[0] + np.average(values - values[0], axis=0, weights=self.weights)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """Return up to `count` members that represent the population."""
        if self.weights is None and self.n_rows <= count:
            return np.arange(self.n_rows)
        chances = None if self.weights is None else self.weights / self.weights.sum()
        return _streams.population_sample(seed).choice(self.n_rows, count, p=chances)


def find_population(
    n_rows: int, weights: np.ndarray | None, subgroup: Any
) -> Population:
    """Return the rows that `subgroup` selects and that have a positive weight."""
    if subgroup is None and weights is None:
        return Population(n_rows, None, None, contextual=False)
    included = np.ones(n_rows, dtype=bool)
    if subgroup is not None:
        included = as_array("subgroup", subgroup)
        if included.dtype != bool or included.ndim != 1:
            raise ValueError(
                "subgroup must be a boolean mask with one entry for each row, such as "
                f"X['age'] > 60, got dtype {included.dtype} and shape {included.shape}."
            )
        check_length("subgroup", included, n_rows)
    rows = np.flatnonzero(included if weights is None else included & (weights > 0))
    if not len(rows):
        raise ValueError(
            "subgroup is empty: it selects no row with a positive weight. Pass a mask "
            "that is True for the reference rows."
        )
    if weights is not None:
        weights = weights[rows]
        if not 1e-150 <= weights.max() <= 1e150:
            raise ValueError(
                f"The largest sample_weight is {weights.max():.3g}. Rescale the "
                "weights, so that it lies between 1e-150 and 1e150."
            )
    return Population(len(rows), rows, weights, contextual=subgroup is not None)
