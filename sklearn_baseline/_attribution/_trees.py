"""Exact Shapley values of a sum of trees, leaf by leaf.

The idea is that of WOODELF (Nadel and Wettenstein, AAAI 2026).

The formula
-----------
A forest's output is a sum over its leaves: the leaf's value if the row reaches it, and
else zero. Shapley values add up in the same way, so take one leaf. Its path makes
*tests*, such as "goes left at this split", on a few distinct features. A row's
*pattern* is the set of those features on which it fails a test. All the encoded columns
that come from one feature count as that feature, which makes the values exact for the
user's own columns.

Take a row with pattern R and a background row with pattern B, of sizes r and b. A
mixture of the two reaches the leaf if it takes all of B from the row, and none of R.
If R and B overlap, no mixture does, and the leaf contributes nothing. Otherwise,
replace the background row's features in a random order. The leaf is reached on the way
if all of B come before all of R, which has the chance

    q = 1 / comb(r + b, b).

The last of B then enters the leaf, and the first of R leaves it. So a feature's *share*
of the leaf's value is

    q / b  if it is in B,        -q / r  if it is in R,        and else zero.

For example, a leaf asks for age > 40 and debt > 5. The row fails on debt alone, and the
background row on age alone. Then q = 1/2: age gains half of the leaf's value, and debt
loses half.

The background therefore enters only through the total weight of each of its patterns,
and a row only through its own pattern. Explaining it is a look-up for each leaf.

The layout
----------
`_paths` cuts the forest into *sections* of a few thousand leaves, and each section into
*batches* of leaves whose paths test about equally many features. A leaf numbers its
features as *slots*, so that a pattern has one bit for each slot, packed into bytes. For
each section, rows pass through these arrays:

    inputs          (n_tested_columns, n_rows)            `TreeRoute.read_inputs`
    failures        (2 * n_splits, n_rows)                `TreeRoute._failures`

and then, for each of its batches:

    patterns        (n_leaves, n_bytes, n_rows)           `LeafBatch.patterns`
    shares          (n_slots, n_leaves, n_rows, n_parts)  `_shares`
    contributions   (n_destinations, n_rows, n_parts)     `LeafBatch.contributions`

A *destination* is a pair of a feature and a raw output. Rows lie along a late axis, so
that NumPy's inner loops run over them.
"""

from collections.abc import Iterator

import numpy as np

from .._utils._types import UserData
from . import _tuning
from ._forest import Forest
from ._paths import ForestSection, split_into_sections
from ._shares import BackgroundSummary, summarise_background


class TreeRoute:
    """The contributions under a sum of trees, against one background.

    Parameters
    ----------
    forest : Forest
        The trees.
    link : ndarray of shape (n_raw, n_outputs)
        Maps the forest's raw outputs to those explained.
    feature_of_encoded : ndarray of shape (n_encoded,)
        The feature that each encoded column comes from.
    n_features : int
        The number of features, some of which the model may not see.
    background : table of shape (n_background, n_encoded)
        The background's rows, encoded.

    Attributes
    ----------
    magnitude : float
        The largest absolute value of a leaf, on the explained scale.
    precision : float
        The relative error that rounding may leave in the model's own outputs.
    """

    name = "tree"

    def __init__(
        self,
        forest: Forest,
        link: np.ndarray,
        feature_of_encoded: np.ndarray,
        n_features: int,
        background: UserData,
    ) -> None:
        # A raw output may go unused, as does the first of two classes' probabilities.
        is_used = link.any(axis=1)
        self.forest = forest._replace(value=forest.value[:, is_used])
        self.link = link[is_used]
        self.n_features = n_features
        largest_leaf = np.abs(self.forest.value).max(initial=0)
        self.magnitude = largest_leaf * np.abs(link).max()
        # Rounding errors add up over the trees as a random walk does.
        self.precision = forest.precision * np.sqrt(forest.n_trees)

        self.tested_columns, self.input_of_node = np.unique(
            forest.column, return_inverse=True
        )
        self.sections = split_into_sections(self.forest, feature_of_encoded)
        self.background_inputs = self.read_inputs(background)
        # By the bytes of the background's weights, and the number of the section.
        self._kept_summaries: dict[tuple[bytes, int], list[BackgroundSummary]] = {}
        self._kept_bytes = 0

    def read_inputs(self, encoded: UserData) -> np.ndarray:
        """Return the numbers that the trees test: (n_tested_columns, n_rows)."""
        numbers = self.forest.read_columns(encoded, self.tested_columns)
        return np.array(numbers.T, dtype=float, order="C")

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs up to a constant, of shape (n_rows, n_outputs)."""
        raw_outputs = np.zeros((inputs.shape[1], len(self.link)))
        for section in self.sections:
            failures = self._failures(section, inputs)
            for batch in section.batches:
                # A row reaches the leaves at which its pattern is empty.
                reaches_leaf = ~batch.patterns(failures).any(axis=1)
                raw_outputs += reaches_leaf.T @ batch.leaf_values
        return raw_outputs @ self.link

    def contributions(self, inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return contributions of shape (n_rows, n_features, n_outputs, n_parts).

        `weights` of shape (n_background, n_parts) weighs the background in each part.
        """
        n_rows = inputs.shape[1]
        n_parts = weights.shape[1]
        n_raw, n_outputs = self.link.shape
        # The first axis is the destination: a feature and a raw output.
        totals = np.zeros((self.n_features * n_raw, n_rows, n_parts))

        all_summaries = self._summaries_by_section(weights)
        for section, summaries in zip(self.sections, all_summaries, strict=True):
            for start in range(0, n_rows, _tuning.ROWS_PER_PASS):
                rows = slice(start, start + _tuning.ROWS_PER_PASS)
                failures = self._failures(section, inputs[:, rows])
                for batch, summary in zip(section.batches, summaries, strict=True):
                    shares = summary.shares(batch.patterns(failures))
                    totals[batch.destinations, rows] += batch.contributions(shares)

        by_output = self.link.T @ totals.reshape(self.n_features, n_raw, -1)
        by_output = by_output.reshape(self.n_features, n_outputs, n_rows, n_parts)
        return by_output.transpose(2, 0, 1, 3)

    def _failures(self, section: ForestSection, inputs: np.ndarray) -> np.ndarray:
        """Return 1 where a row fails a test, and else 0: (2 * n_splits, n_rows).

        The tests are to go left at each of the section's splits, and then to go right.
        """
        n_splits = len(section.splits)
        n_rows = inputs.shape[1]
        failures = np.empty((2 * n_splits, n_rows), dtype=bool)
        # To fail the test of going left is to go right, and the other way round.
        goes_right = failures[:n_splits]
        goes_left = failures[n_splits:]

        splits_per_pass = max(_tuning.COMPARISONS_PER_PASS // n_rows, 1)
        for start in range(0, n_splits, splits_per_pass):
            span = slice(start, start + splits_per_pass)
            splits = section.splits[span]
            numbers = inputs[self.input_of_node[splits]]
            goes_left[span] = self.forest.goes_left(splits, numbers)
        np.logical_not(goes_left, out=goes_right)
        return failures.view(np.uint8)

    def _summaries_by_section(
        self, weights: np.ndarray
    ) -> Iterator[list[BackgroundSummary]]:
        """Yield, for each section, a summary of the background for each of its batches.

        They are kept for later calls while there is room, and else made again.
        """
        weights_key = weights.tobytes()
        for number, section in enumerate(self.sections):
            summaries = self._kept_summaries.get((weights_key, number))
            if summaries is None:
                summaries = self._summarise(section, weights)
                n_bytes = sum(summary.nbytes for summary in summaries)
                if self._kept_bytes + n_bytes <= _tuning.KEPT_BYTES:
                    self._kept_summaries[weights_key, number] = summaries
                    self._kept_bytes += n_bytes
            yield summaries

    def _summarise(
        self, section: ForestSection, weights: np.ndarray
    ) -> list[BackgroundSummary]:
        """Return a summary of the background's patterns for each batch of a section."""
        failures = self._failures(section, self.background_inputs)
        return [
            summarise_background(batch.patterns(failures), batch.n_slots, weights)
            for batch in section.batches
        ]
