"""Shapley values of any model, from its scores for mixtures of two rows.

SHAP's own model-agnostic explainers take no weights, and reseed NumPy's global
generator. These are the same interventional values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import comb

from .. import _streams
from ._features import rank_distinct
from ._tables import Table

MOST_ENUMERATED = 10
_CELLS_PER_BATCH = 1_000_000


class Game:
    """The model's scores as one row's features replace those of background rows.

    `owners` of shape (n_columns,) gives each column's feature. `weights` of shape
    (n_background, n_parts) weighs the table's first rows once for each part.
    """

    def __init__(
        self,
        score: Callable[[Any], np.ndarray],
        table: Table,
        owners: np.ndarray,
        weights: np.ndarray,
        row: int,
    ) -> None:
        self.score, self.table, self.weights, self.row = score, table, weights, row
        self.owners, self.n_features = owners, owners.max() + 1
        # The columns in play for each background row: in sparse rows, the few filled.
        self.columns = np.broadcast_to(
            np.arange(len(owners)), (len(weights), len(owners))
        )
        if table.is_sparse:
            is_empty = (table.cells[: len(weights)] == 0) & (table.cells[row] == 0)
            width = max(len(owners) - is_empty.sum(axis=1).min(), 1)
            self.columns = np.argsort(is_empty, axis=1, kind="stable")[:, :width]

    def _scores(
        self, bases: np.ndarray, replaced: Callable[[slice], np.ndarray]
    ) -> np.ndarray:
        """Score the background rows `bases`, with the `replaced` cells from the row."""
        size, scores = max(_CELLS_PER_BATCH // self.columns.shape[1], 1), []
        for start in range(0, len(bases), size):
            batch = slice(start, start + size)
            sources = np.where(replaced(batch), self.row, bases[batch, None])
            mixed = self.table.mix(sources, self.columns[bases[batch]])
            scores.append(self.score(mixed))
        return np.concatenate(scores)

    def enumerate(self) -> np.ndarray:
        """Return exact values (n_features, n_outputs, n_parts), from every subset."""
        n, n_bases = self.n_features, len(self.weights)
        subsets = np.arange(2**n)[:, None] >> np.arange(n) & 1 == 1
        subset, bases = np.divmod(np.arange(len(subsets) * n_bases), n_bases)
        owners = self.owners[self.columns]
        scores = self._scores(
            bases, lambda b: subsets[subset[b, None], owners[bases[b]]]
        )
        scores = scores.reshape(len(subsets), n_bases, -1)
        worth = (scores - scores[0]).transpose(0, 2, 1) @ self.weights
        # A subset counts for each member, and against each feature that is left out.
        others = subsets.sum(axis=1, keepdims=True) - subsets
        shares = np.where(subsets, 1, -1) / (n * comb(n - 1, others))
        return np.tensordot(shares.T, worth, axes=1)

    def sample(self, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Return estimates as `enumerate` does, and the errors of their totals.

        About `count` random orders of the features are each walked in both directions
        (Mitchell and others, JMLR 2022). Each background row gets orders of its own,
        at least two, so that their variance can be measured.
        """
        weights = self.weights.sum(axis=1)
        repeats = np.ceil(count * weights - 1e-9).astype(int).clip(min=2)
        bases, starts = (
            np.repeat(np.arange(len(repeats)), repeats),
            repeats.cumsum() - repeats,
        )
        slots, features = rank_distinct(self.owners[self.columns])
        differs = self._differences(slots, features.shape)[bases]
        draws = np.where(
            differs, _streams.feature_orders(seed).random(differs.shape), 2
        )
        places, lengths = draws.argsort(axis=1).argsort(axis=1), differs.sum(axis=1)
        reverse = np.where(differs, lengths[:, None] - 1 - places, places)
        gains = (
            sum(self._gains(bases, slots, p, lengths) for p in (places, reverse)) / 2
        )

        means = np.add.reduceat(gains, starts) / repeats[:, None, None]
        squares = np.add.reduceat((gains - means[bases]) ** 2, starts)
        values = np.zeros((self.n_features, means.shape[2], self.weights.shape[1]))
        np.add.at(values, features, means[..., None] * self.weights[:, None, None])
        variances = np.zeros(values.shape[:2])
        factors = weights**2 / (repeats * (repeats - 1))
        np.add.at(variances, features, squares * factors[:, None, None])
        return values, np.sqrt(variances)

    def _differences(self, slots: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Return which features in play may differ from each background row's."""
        cells, base = self.table.cells, np.arange(len(slots))[:, None]
        unequal = np.ones(slots.shape, dtype=bool)
        if cells.dtype.kind in "biuf":  # replacing a value by itself needs no step
            unequal = cells[base, self.columns] != cells[self.row, self.columns]
        differs = np.zeros(shape, dtype=bool)
        differs[np.nonzero(unequal)[0], slots[unequal]] = True
        return differs

    def _gains(
        self,
        bases: np.ndarray,
        slots: np.ndarray,
        places: np.ndarray,
        lengths: np.ndarray,
    ) -> np.ndarray:
        """Return each feature's effect when replaced at its place in each walk."""
        starts = np.cumsum(lengths + 1) - (lengths + 1)
        walk = np.repeat(np.arange(len(bases)), lengths + 1)
        step = np.arange(len(walk)) - starts[walk]
        by_column = np.take_along_axis(places, slots[bases], axis=1)
        scores = self._scores(bases[walk], lambda b: by_column[walk[b]] < step[b, None])
        before = starts[:, None] + np.minimum(places, lengths[:, None])
        after = starts[:, None] + np.minimum(places + 1, lengths[:, None])
        return scores[after] - scores[before]
