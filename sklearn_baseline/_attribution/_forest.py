"""The one form into which every library's trees are read, and tools for the readers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from .._utils._types import Label, UserData
from . import _tuning
from ._tables import as_dense, with_codes

# ``read_columns(X, columns)`` returns the numbers that a library's trees see in these
# columns of X, of shape (n_rows, n_columns), with NaN for what they treat as missing.
ColumnReader: TypeAlias = Callable[[UserData, np.ndarray], np.ndarray]
# A part of a model that a library has saved as JSON.
JsonObject: TypeAlias = dict[str, Any]

NO_NODE = -1


class TreeNodes(NamedTuple):
    """The nodes of one tree, or of several end to end, as a reader finds them.

    The fields are those of `Forest`, except that each tree numbers its own nodes from
    zero. Of a leaf, only the negative `left` and the `value` count. Of a split, the
    `value` does not.
    """

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray


class CategorySplits(NamedTuple):
    """For each split on categories, a mask of the codes that go left.

    The masks differ in length, so they are stored end to end.
    """

    start: np.ndarray  # (n_nodes,): where each node's mask starts in `masks`
    n_codes: np.ndarray  # (n_nodes,): its length, which is zero at all other nodes
    masks: np.ndarray

    def goes_left(self, nodes: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return which `codes` (n_nodes, n_rows) go left. Unknown ones go right."""
        # Codes are floats that are cut to whole numbers, so -0.5 is the code 0.
        is_known = (codes > -1) & (codes < self.n_codes[nodes, None])
        known_codes = np.where(is_known, codes, 0).astype(int)
        return is_known & self.masks[self.start[nodes, None] + known_codes]


class Forest(NamedTuple):
    """Trees whose leaves add up to a model's raw outputs, less a constant.

    The nodes of all the trees are numbered in one sequence.

    Attributes
    ----------
    left, right : ndarray of shape (n_nodes,)
        The children of a split, or `NO_NODE` at a leaf.
    column : ndarray of shape (n_nodes,)
        The encoded column that a split tests, or zero at a leaf.
    threshold : ndarray of shape (n_nodes,)
        At a split on numbers, a row goes left if its number is at most this.
    missing_left : ndarray of shape (n_nodes,)
        Whether a row with a missing value goes left.
    value : ndarray of shape (n_nodes, n_raw)
        What a leaf adds to each raw output, or zeros at a split.
    categories : CategorySplits
        Which codes go left at the splits on categories.
    n_trees : int
        The number of trees.
    read_columns : callable
        Returns the numbers that the trees see in some columns of a table.
    precision : float
        The relative error that rounding may leave when the library adds a few leaves.
    """

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray
    categories: CategorySplits
    n_trees: int
    read_columns: ColumnReader
    precision: float

    @property
    def n_raw(self) -> int:
        return self.value.shape[1]

    def goes_left(self, splits: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return which `numbers` (n_splits, n_rows) go left at their split."""
        is_left = numbers <= self.threshold[splits, None]
        on_categories = np.flatnonzero(self.categories.n_codes[splits])
        if len(on_categories):
            is_left[on_categories] = self.categories.goes_left(
                splits[on_categories], numbers[on_categories]
            )
        is_left |= np.isnan(numbers) & self.missing_left[splits, None]
        return is_left


def join_trees(
    nodes: TreeNodes,
    tree_sizes: Sequence[int],
    read_columns: ColumnReader,
    left_codes: Mapping[int, np.ndarray] | None = None,
    precision: float = _tuning.FLOAT64_ROUNDING,
) -> Forest:
    """Return trees that lie end to end in `nodes` as one forest.

    `tree_sizes` has each tree's number of nodes. `left_codes` maps each split on
    categories, by its position in `nodes`, to a mask of the codes that go left.
    """
    is_leaf = nodes.left < 0
    root_of_node = np.repeat(tree_roots(tree_sizes), tree_sizes)
    return Forest(
        left=np.where(is_leaf, NO_NODE, nodes.left + root_of_node),
        right=np.where(is_leaf, NO_NODE, nodes.right + root_of_node),
        column=np.where(is_leaf, 0, nodes.column).astype(int),
        threshold=nodes.threshold.astype(float),
        missing_left=nodes.missing_left.astype(bool),
        value=np.where(is_leaf[:, None], nodes.value, 0.0),
        categories=_join_masks(left_codes or {}, len(is_leaf)),
        n_trees=len(tree_sizes),
        read_columns=read_columns,
        precision=precision,
    )


def join_forests(forests: Sequence[Forest]) -> Forest:
    """Return the sum of forests that read columns alike, and split on no categories."""
    nodes = TreeNodes(
        left=np.concatenate([forest.left for forest in forests]),
        right=np.concatenate([forest.right for forest in forests]),
        column=np.concatenate([forest.column for forest in forests]),
        threshold=np.concatenate([forest.threshold for forest in forests]),
        missing_left=np.concatenate([forest.missing_left for forest in forests]),
        value=np.concatenate([forest.value for forest in forests]),
    )
    # Each forest numbers its nodes from zero, as a single tree does.
    joined = join_trees(
        nodes,
        tree_sizes=[len(forest.left) for forest in forests],
        read_columns=forests[0].read_columns,
        precision=max(forest.precision for forest in forests),
    )
    return joined._replace(n_trees=sum(forest.n_trees for forest in forests))


def _join_masks(left_codes: Mapping[int, np.ndarray], n_nodes: int) -> CategorySplits:
    """Store the masks of the splits on categories end to end."""
    splits = list(left_codes)
    lengths = np.array([len(mask) for mask in left_codes.values()], dtype=int)
    n_codes = np.zeros(n_nodes, dtype=int)
    n_codes[splits] = lengths
    start = np.zeros(n_nodes, dtype=int)
    start[splits] = lengths.cumsum() - lengths
    no_mask = np.zeros(0, dtype=bool)  # np.concatenate refuses an empty list
    masks = np.concatenate([no_mask, *left_codes.values()])
    return CategorySplits(start, n_codes, masks)


def tree_roots(tree_sizes: Sequence[int]) -> np.ndarray:
    """Return the position of each tree's first node, when the trees lie end to end."""
    return np.cumsum(tree_sizes) - tree_sizes


def values_by_output(
    values: np.ndarray,
    tree_sizes: Sequence[int],
    n_raw: int,
    output_of_tree: np.ndarray | None = None,
) -> np.ndarray:
    """Return values (n_nodes,) as (n_nodes, n_raw), where each tree serves one output.

    By default the trees serve the outputs in turn, as in boosting with several classes.
    """
    if output_of_tree is None:
        output_of_tree = np.arange(len(tree_sizes)) % n_raw
    output_of_node = np.repeat(output_of_tree, tree_sizes)
    is_served = output_of_node[:, None] == np.arange(n_raw)
    return np.where(is_served, values[:, None], 0.0)


def bitset_as_mask(bitset: np.ndarray) -> np.ndarray:
    """Return 32-bit words as a mask of the codes whose bits are set, lowest first."""
    lowest_byte_first = bitset.astype("<u4").view(np.uint8)
    return np.unpackbits(lowest_byte_first, bitorder="little").astype(bool)


def read_as_float64(
    X: UserData,
    columns: np.ndarray,
    categories: Mapping[int, Sequence[Label]] | None = None,
) -> np.ndarray:
    """Return these columns of `X` as dense floats, of shape (n_rows, n_columns).

    `categories` maps the position of each categorical column to the categories that it
    had in training. Its values become their codes among those, or else NaN.
    """
    if sparse.issparse(X):
        return X.tocsr()[:, columns].toarray().astype(float)
    if categories:
        X = with_codes(X, categories)
    return as_dense(X)[:, columns].astype(float, copy=False)


def read_as_float32(X: UserData, columns: np.ndarray) -> np.ndarray:
    """Return these columns of `X` as the float32 numbers that some libraries test."""
    return read_as_float64(X, columns).astype(np.float32)
