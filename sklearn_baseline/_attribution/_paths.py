"""Laying out the paths to a forest's leaves, so that many are followed at once.

A *test* is one step of a path: to go left at a split, or to go right. A leaf numbers
the distinct features on its path as *slots*. A row's *pattern* at the leaf has a bit
for each slot, which is set if the row fails a test on that feature. Slot s is bit
``s % 8`` of byte ``s // 8``. `_trees` explains how patterns give Shapley values.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from . import _tuning
from ._features import assign_slots
from ._forest import NO_NODE, Forest

BITS_PER_BYTE = 8


class LeafBatch(NamedTuple):
    """Leaves whose patterns have room for the same number of slots.

    Attributes
    ----------
    n_slots : int
        The most distinct features on the path to any of them.
    tests : ndarray of shape (n_leaves, n_bytes, n_tests)
        The tests that bear on each byte of a leaf's pattern, as rows of the section's
        failures. Shorter lists are padded.
    bits : ndarray of uint8, of the same shape
        The bit that each test sets in that byte: 1, 2, 4, ..., or 0 for padding.
    leaf_values : ndarray of shape (n_leaves, n_raw)
        What each leaf adds to each raw output.
    destinations : ndarray of shape (n_destinations,)
        The pairs of a feature and a raw output that these leaves contribute to, each
        as ``feature * n_raw + output``.
    to_destinations : sparse array of shape (n_destinations, n_slots * n_leaves)
        Multiplies each slot's share of a leaf by the leaf's value, and adds it to the
        destination that has the slot's feature.
    """

    n_slots: int
    tests: np.ndarray
    bits: np.ndarray
    leaf_values: np.ndarray
    destinations: np.ndarray
    to_destinations: sparse.csc_array

    def patterns(self, failures: np.ndarray) -> np.ndarray:
        """Return each row's pattern at each leaf, of shape (n_leaves, n_bytes, n_rows).

        `failures` of shape (2 * n_splits, n_rows) has a 1 where a row fails a test.
        """
        # Working in place, on bytes, saves about a tenth of the time of explaining.
        set_bits = failures.take(self.tests, axis=0)
        set_bits *= self.bits[..., None]
        return np.bitwise_or.reduce(set_bits, axis=2)

    def contributions(self, shares: np.ndarray) -> np.ndarray:
        """Return what these leaves add to each of their destinations.

        `shares` has shape (n_slots, n_leaves, n_rows, n_parts), and the result has
        (n_destinations, n_rows, n_parts).
        """
        n_slots, n_leaves, n_rows, n_parts = shares.shape
        flat_shares = shares.reshape(n_slots * n_leaves, n_rows * n_parts)
        return (self.to_destinations @ flat_shares).reshape(-1, n_rows, n_parts)


class ForestSection(NamedTuple):
    """Some of a forest's leaves, in batches, and all the splits on their paths.

    Test number t is to go left at ``splits[t]``, and test number ``n_splits + t`` is to
    go right there.
    """

    splits: np.ndarray
    batches: list[LeafBatch]


class _Paths(NamedTuple):
    """The steps from each leaf up to its root. Each array has shape (n_leaves, depth).

    A path that is shorter than the longest is padded with its first step again, which
    changes no pattern.
    """

    splits: np.ndarray
    goes_right: np.ndarray
    is_step: np.ndarray  # False for padding


def split_into_sections(
    forest: Forest, feature_of_encoded: np.ndarray
) -> list[ForestSection]:
    """Lay out every leaf that can contribute, a few thousand to a section."""
    is_leaf = forest.left == NO_NODE
    splits = np.flatnonzero(~is_leaf)
    parent = np.full(len(is_leaf), NO_NODE)
    parent[forest.left[splits]] = splits
    parent[forest.right[splits]] = splits

    # A leaf that is a whole tree, or whose value is zero, adds the same to every row.
    can_contribute = is_leaf & (parent != NO_NODE) & forest.value.any(axis=1)
    all_leaves = np.flatnonzero(can_contribute)

    sections = []
    for start in range(0, len(all_leaves), _tuning.LEAVES_PER_SECTION):
        leaves = all_leaves[start : start + _tuning.LEAVES_PER_SECTION]
        paths = _climb_to_roots(forest, parent, leaves)
        features = feature_of_encoded[forest.column[paths.splits]]
        sections.append(_make_section(paths, features, forest.value[leaves]))
    return sections


def _climb_to_roots(forest: Forest, parent: np.ndarray, leaves: np.ndarray) -> _Paths:
    """Return the paths to these leaves, given the `parent` of every node."""
    # All the leaves climb together, and one that has passed its root stays at NO_NODE.
    levels = [leaves]
    while True:
        above = np.where(levels[-1] == NO_NODE, NO_NODE, parent[levels[-1]])
        if (above == NO_NODE).all():
            break
        levels.append(above)
    ancestry = np.column_stack(levels)

    # A step leads from a child to its parent.
    is_step = ancestry[:, 1:] != NO_NODE
    children = np.where(is_step, ancestry[:, :-1], leaves[:, None])
    splits = parent[children]
    return _Paths(splits, forest.right[splits] == children, is_step)


def _make_section(
    paths: _Paths, features: np.ndarray, leaf_values: np.ndarray
) -> ForestSection:
    """Number the tests and slots of some leaves' paths, and put the leaves in batches.

    `features` of shape (n_leaves, depth) has the feature that each step tests.
    """
    splits, split_numbers = np.unique(paths.splits, return_inverse=True)
    tests = split_numbers.reshape(paths.splits.shape) + len(splits) * paths.goes_right
    slots, feature_of_slot = assign_slots(features)
    slots_per_leaf = slots.max(axis=1) + 1

    batches = []
    for leaves in _batch_similar_leaves(slots_per_leaf):
        n_slots = int(slots_per_leaf[leaves].max())
        tests_by_byte, bits = _sort_tests_into_bytes(
            tests[leaves], slots[leaves], paths.is_step[leaves]
        )
        values = leaf_values[leaves]
        destinations, to_destinations = _map_to_destinations(
            feature_of_slot[leaves, :n_slots], values
        )
        batch = LeafBatch(
            n_slots=n_slots,
            tests=tests_by_byte,
            bits=bits,
            leaf_values=values,
            destinations=destinations,
            to_destinations=to_destinations,
        )
        batches.append(batch)
    return ForestSection(splits, batches)


def _batch_similar_leaves(slots_per_leaf: np.ndarray) -> list[np.ndarray]:
    """Return the positions of the leaves in each batch.

    A table of all patterns doubles with each slot, so leaves with up to eight slots are
    batched only with their equals. Those with more get no table, and may be mixed.
    """
    fewest_first = np.argsort(slots_per_leaf, kind="stable")
    size_classes = np.minimum(slots_per_leaf[fewest_first], BITS_PER_BYTE + 1)
    batches = []
    for size_class in np.unique(size_classes):
        leaves = fewest_first[size_classes == size_class]
        median_slots = slots_per_leaf[leaves[len(leaves) // 2]]
        leaves_per_batch = max(_tuning.SHARES_PER_BATCH // median_slots, 1)
        n_batches = math.ceil(len(leaves) / leaves_per_batch)
        batches.extend(np.array_split(leaves, n_batches))
    return batches


def _sort_tests_into_bytes(
    tests: np.ndarray, slots: np.ndarray, is_step: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """List the tests that bear on each byte of a pattern, and the bit that each sets.

    The arguments have shape (n_leaves, depth), and the results (n_leaves, n_bytes,
    n_tests). Lists are padded with tests whose bit is 0.
    """
    byte_of_step = slots // BITS_PER_BYTE
    all_bytes = np.arange(byte_of_step.max() + 1)
    # Of shape (n_leaves, n_bytes, depth).
    is_in_byte = (byte_of_step[:, None] == all_bytes[:, None]) & is_step[:, None]

    # Move each byte's own steps to the front, and cut at the longest list.
    n_tests = is_in_byte.sum(axis=2).max()
    steps = np.argsort(~is_in_byte, axis=2, kind="stable")[..., :n_tests]
    is_listed = np.take_along_axis(is_in_byte, steps, axis=2)

    leaf = np.arange(len(tests))[:, None, None]
    bit_positions = slots[leaf, steps] % BITS_PER_BYTE
    bits = np.where(is_listed, 1 << bit_positions, 0)
    return tests[leaf, steps], bits.astype(np.uint8)


def _map_to_destinations(
    feature_of_slot: np.ndarray, leaf_values: np.ndarray
) -> tuple[np.ndarray, sparse.csc_array]:
    """Return the `destinations` and `to_destinations` of a `LeafBatch`.

    The arguments have the shapes (n_leaves, n_slots) and (n_leaves, n_raw).
    """
    n_leaves, n_slots = feature_of_slot.shape
    n_raw = leaf_values.shape[1]

    # The matrix has a column for each slot of each leaf, the leaves varying fastest.
    # That column has an entry for each output to which the leaf adds something.
    leaf, output = np.nonzero(leaf_values)
    entries = np.tile(leaf_values[leaf, output], n_slots)
    entries_per_column = np.tile(np.bincount(leaf), n_slots)
    column_starts = np.append(0, entries_per_column.cumsum())

    # It has a row only for each destination that occurs.
    destination_of_entry = feature_of_slot.T[:, leaf] * n_raw + output
    destinations, row_of_entry = np.unique(
        destination_of_entry.ravel(), return_inverse=True
    )

    shape = (len(destinations), n_slots * n_leaves)
    matrix = sparse.csc_array((entries, row_of_entry, column_starts), shape=shape)
    return destinations, matrix
