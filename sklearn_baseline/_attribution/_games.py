"""Shapley values of any model, from its outputs for mixtures of two rows.

SHAP's own model-agnostic explainers take no weights, and reseed NumPy's global
generator. These are the same interventional values.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import comb
from sklearn import config_context

from .. import _streams
from .._utils._types import UserData
from . import _tuning
from ._features import assign_slots
from ._mixing import RowMixer
from ._records import BackgroundRows, ExplainedChunk
from ._tables import is_numeric


def explain_by_mixing(
    X: UserData,
    *,
    predict: Callable[[UserData], np.ndarray],
    background: BackgroundRows,
    feature_of_column: np.ndarray,
    weights: np.ndarray,
    n_orders: int | None,
    sklearn_config: dict[str, object],
) -> ExplainedChunk:
    """Explain the rows of `X` from every subset, or from `n_orders` random orders.

    This may run in another process, which is why it is given scikit-learn's settings.
    `weights` of shape (n_background, n_parts) weighs the background in each part.
    """
    by_part = []
    errors = []
    with config_context(**sklearn_config):
        outputs = predict(X)
        mixer = RowMixer(background.rows, X)
        for position in range(len(outputs)):
            row = len(weights) + position
            game = Game(predict, mixer, row, feature_of_column, weights)
            if n_orders is None:
                by_part.append(game.enumerate_subsets())
            else:
                estimates, row_errors = game.sample_orders(n_orders, background.seed)
                by_part.append(estimates)
                errors.append(row_errors)

    sampling_errors = None if n_orders is None else np.array(errors)
    chunk = ExplainedChunk(outputs, np.array(by_part), sampling_errors)
    _check_additivity(chunk, background)
    return chunk


def _check_additivity(chunk: ExplainedChunk, background: BackgroundRows) -> None:
    """Refuse contributions that do not add up to the output minus the background's."""
    contributions = chunk.by_part.sum(axis=3)
    totals = chunk.outputs - background.mean_output
    size = np.abs(contributions).sum(axis=1) + np.abs(totals) + background.spread
    largest_output = np.abs(background.outputs).max(axis=0)
    tolerance = _tuning.ADDITIVITY_RTOL * size + _tuning.OUTPUT_RTOL * largest_output
    if (np.abs(totals - contributions.sum(axis=1)) > tolerance).any():
        raise ValueError(
            "The attributions do not add up, because the model scores the same row "
            "differently from one call to the next. Pass X as it was passed to fit, "
            "with its columns in the same order and sparse only if it was then. The "
            "model must not have been fitted again, and its predictions must not be "
            "random or depend on the other rows."
        )


class _Walks(NamedTuple):
    """Walks from background rows to the explained row, replacing a feature per step.

    A walk's *slots* number the features that are in play for its background row.
    """

    origin: np.ndarray  # (n_walks,): the background row at which each starts
    n_steps: np.ndarray  # (n_walks,)
    # (n_walks, n_slots): the step, from 0, that replaces the feature in each slot. It
    # is n_steps or more for a feature that needs no replacing.
    step_of_slot: np.ndarray

    def in_reverse(self) -> "_Walks":
        """Return the walks that replace the same features in the opposite order."""
        n_steps = self.n_steps[:, None]
        steps = self.step_of_slot
        mirrored = np.where(steps < n_steps, n_steps - 1 - steps, steps)
        return self._replace(step_of_slot=mirrored)


class Game:
    """The model's outputs as one row's features replace those of the background rows.

    Parameters
    ----------
    predict : callable
        Returns the outputs for a table of rows, of shape (n_rows, n_outputs).
    mixer : RowMixer
        Holds the background's rows, followed by the rows to explain.
    row : int
        The position in `mixer` of the row that is explained.
    feature_of_column : ndarray of shape (n_columns,)
        The feature that each column belongs to.
    weights : ndarray of shape (n_background, n_parts)
        The weight of each background row in each part.
    """

    def __init__(
        self,
        predict: Callable[[UserData], np.ndarray],
        mixer: RowMixer,
        row: int,
        feature_of_column: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.predict = predict
        self.mixer = mixer
        self.row = row
        self.feature_of_column = feature_of_column
        self.n_features = feature_of_column.max() + 1
        self.weights = weights
        self.columns_in_play = self._find_columns_in_play()

    def _find_columns_in_play(self) -> np.ndarray:
        """Return the columns to mix for each background row: (n_background, n_in_play).

        For dense rows these are all. For sparse ones they are the few that are filled
        in the background row or the explained row, padded with empty columns.
        """
        n_background = len(self.weights)
        n_columns = len(self.feature_of_column)
        if not self.mixer.is_sparse:
            return np.broadcast_to(np.arange(n_columns), (n_background, n_columns))
        table = self.mixer.dense
        empty_in_both = (table[:n_background] == 0) & (table[self.row] == 0)
        most_filled = n_columns - empty_in_both.sum(axis=1).min()
        filled_first = np.argsort(empty_in_both, axis=1, kind="stable")
        return filled_first[:, : max(most_filled, 1)]

    def _predict_mixtures(
        self, origins: np.ndarray, is_replaced: Callable[[slice], np.ndarray]
    ) -> np.ndarray:
        """Return the outputs of mixtures, of shape (n_mixtures, n_outputs).

        Each mixture starts as the background row in `origins`. For a slice of them,
        `is_replaced` says which columns in play come from the explained row instead.
        It is a function so that the mask of all mixtures is never held at once.
        """
        n_in_play = self.columns_in_play.shape[1]
        batch_size = max(_tuning.ENTRIES_PER_PREDICTION // n_in_play, 1)
        outputs = []
        for start in range(0, len(origins), batch_size):
            batch = slice(start, start + batch_size)
            sources = np.where(is_replaced(batch), self.row, origins[batch, None])
            mixtures = self.mixer.mix(sources, self.columns_in_play[origins[batch]])
            outputs.append(self.predict(mixtures))
        return np.concatenate(outputs)

    def enumerate_subsets(self) -> np.ndarray:
        """Return exact contributions, of shape (n_features, n_outputs, n_parts).

        With n features, and v(S) the weighted mean output when the set S is replaced,
        feature j contributes (Shapley, 1953)

            sum over S without j of  (v(S + j) - v(S)) / (n * comb(n - 1, |S|)).
        """
        n = self.n_features
        n_background = len(self.weights)
        n_subsets = 2**n
        # Subset s has the features whose bits are set in s, so the first is empty.
        is_member = ((np.arange(n_subsets)[:, None] >> np.arange(n)) & 1) == 1

        # There is one mixture for each pair of a subset and a background row.
        subset, origin = np.divmod(np.arange(n_subsets * n_background), n_background)
        features_in_play = self.feature_of_column[self.columns_in_play]

        def is_replaced(batch: slice) -> np.ndarray:
            return is_member[subset[batch, None], features_in_play[origin[batch]]]

        outputs = self._predict_mixtures(origin, is_replaced)
        outputs = outputs.reshape(n_subsets, n_background, -1)
        # v(S) - v(empty set), of shape (n_subsets, n_outputs, n_parts)
        worth = (outputs - outputs[0]).transpose(0, 2, 1) @ self.weights

        # A subset counts for each member, and against each feature that is left out.
        n_others = is_member.sum(axis=1, keepdims=True) - is_member
        coefficients = np.where(is_member, 1, -1) / (n * comb(n - 1, n_others))
        return np.tensordot(coefficients.T, worth, axes=1)

    def sample_orders(self, n_orders: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the contributions from about `n_orders` random orders of features.

        A feature's effect in an order is the change in output when its turn comes to be
        replaced. Each order is walked in both directions and the two effects averaged,
        which is antithetic sampling (Mitchell and others, JMLR 2022).

        The sample is stratified: a background row of weight w gets m orders of its own,
        in proportion to w. If its effects have the mean e and the sample variance s2,

            estimate = sum(w * e)
            error = sqrt(sum(w ** 2 * s2 / m))

        Returns
        -------
        estimates : ndarray of shape (n_features, n_outputs, n_parts)
            The contributions, summed within each part of the background.
        errors : ndarray of shape (n_features, n_outputs)
            The standard errors of their totals over the parts.
        """
        row_weights = self.weights.sum(axis=1)
        quotas = n_orders * row_weights - _tuning.ORDER_COUNT_SLACK
        # A variance needs at least two orders.
        orders_per_row = np.ceil(quotas).astype(int).clip(min=2)

        features_in_play = self.feature_of_column[self.columns_in_play]
        slots, feature_of_slot = assign_slots(features_in_play)
        may_differ = self._slots_that_may_differ(slots, feature_of_slot.shape[1])
        walks = _draw_walks(may_differ, orders_per_row, seed)
        forwards = self._effects(walks, slots)
        backwards = self._effects(walks.in_reverse(), slots)
        effects = (forwards + backwards) / 2

        # Summarise each background row's walks: (n_background, n_slots, n_outputs).
        first_walks = orders_per_row.cumsum() - orders_per_row
        means = np.add.reduceat(effects, first_walks) / orders_per_row[:, None, None]
        deviations = effects - means[walks.origin]
        sums_of_squares = np.add.reduceat(deviations**2, first_walks)

        # Add each slot to its feature. Slots that are padding add zeros.
        n_outputs = means.shape[2]
        n_parts = self.weights.shape[1]
        estimates = np.zeros((self.n_features, n_outputs, n_parts))
        weighted_means = means[..., None] * self.weights[:, None, None]
        np.add.at(estimates, feature_of_slot, weighted_means)
        variances = np.zeros((self.n_features, n_outputs))
        factors = row_weights**2 / (orders_per_row * (orders_per_row - 1))
        np.add.at(variances, feature_of_slot, sums_of_squares * factors[:, None, None])
        return estimates, np.sqrt(variances)

    def _slots_that_may_differ(self, slots: np.ndarray, n_slots: int) -> np.ndarray:
        """Return where the row may differ from the background: (n_background, n_slots).

        Replacing a value by itself needs no step, and so no prediction. Only numbers
        are compared. `slots` has the slot of each column in play.
        """
        table = self.mixer.dense
        n_background = len(slots)
        if is_numeric(table.dtype):
            in_background = np.take_along_axis(
                table[:n_background], self.columns_in_play, axis=1
            )
            column_differs = in_background != table[self.row, self.columns_in_play]
        else:
            column_differs = np.ones(slots.shape, dtype=bool)

        may_differ = np.zeros((n_background, n_slots), dtype=bool)
        background_row, _ = np.nonzero(column_differs)
        may_differ[background_row, slots[column_differs]] = True
        return may_differ

    def _effects(self, walks: _Walks, slots: np.ndarray) -> np.ndarray:
        """Return the change in output at the step that replaces each slot's feature.

        `slots` of shape (n_background, n_in_play) has the slot of each column in play.
        The result has shape (n_walks, n_slots, n_outputs).
        """
        # The walks' mixtures are laid end to end: each one's start, and one per step.
        n_mixtures = walks.n_steps + 1
        first_mixture = np.cumsum(n_mixtures) - n_mixtures
        walk = np.repeat(np.arange(len(n_mixtures)), n_mixtures)
        steps_taken = np.arange(len(walk)) - first_mixture[walk]
        step_of_column = np.take_along_axis(
            walks.step_of_slot, slots[walks.origin], axis=1
        )

        def is_replaced(batch: slice) -> np.ndarray:
            return step_of_column[walk[batch]] < steps_taken[batch, None]

        outputs = self._predict_mixtures(walks.origin[walk], is_replaced)

        # A slot with no step compares the last mixture with itself, which gives zero.
        n_steps = walks.n_steps[:, None]
        before = first_mixture[:, None] + np.minimum(walks.step_of_slot, n_steps)
        after = first_mixture[:, None] + np.minimum(walks.step_of_slot + 1, n_steps)
        return outputs[after] - outputs[before]


def _draw_walks(may_differ: np.ndarray, walks_per_row: np.ndarray, seed: int) -> _Walks:
    """Draw walks from each background row, through a random order of its slots.

    Only the slots that `may_differ`, of shape (n_background, n_slots), get a step.
    """
    origin = np.repeat(np.arange(len(walks_per_row)), walks_per_row)
    needs_step = may_differ[origin]
    # The ranks of uniform draws are a random order. A key above 1 ranks the rest last.
    draws = _streams.feature_orders(seed).random(needs_step.shape)
    keys = np.where(needs_step, draws, 2)
    ranks = keys.argsort(axis=1).argsort(axis=1)
    return _Walks(origin, n_steps=needs_step.sum(axis=1), step_of_slot=ranks)
