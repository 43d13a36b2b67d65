"""Reading LightGBM's trees from its text format.

Each tree is a run of lines such as ``threshold=0.5 1.5``, with a number for each split
or for each leaf. The text stops at the best iteration, as `predict` does.
"""

import re
from itertools import pairwise

import numpy as np

from .._utils._types import Estimator, UserData
from ._forest import (
    NO_NODE,
    Forest,
    TreeNodes,
    bitset_as_mask,
    join_trees,
    read_as_float64,
    values_by_output,
)
from ._obstacle import NoRouteError
from ._tables import categories_by_column

# A split's `decision_type` has two flags, and above them two bits that say what counts
# as missing: nothing, zero, or (as 2) NaN.
_ON_CATEGORIES_FLAG = 0b01
_DEFAULT_LEFT_FLAG = 0b10
_NOTHING_IS_MISSING = 0
_ZERO_IS_MISSING = 1
# LightGBM reads any number up to this size as zero.
_LARGEST_ZERO = float(np.float32(1e-35))


def read_lightgbm(model: Estimator, reads_raw_outputs: bool) -> Forest:
    """Return the trees of an estimator or a booster, unless its leaves are linear.

    A random forest's trees are averaged, unless `reads_raw_outputs` asks for their sum.
    """
    booster: Estimator = getattr(model, "booster_", model)
    text, _, _ = booster.model_to_string().partition("\nend of trees")
    if "\nis_linear=1" in text:
        raise NoRouteError(
            "LightGBM's leaves hold linear models, and such trees are not read. Fit it "
            "with linear_tree=False."
        )

    # Each tree's nodes are laid out as its splits, followed by its leaves.
    n_leaves = _numbers(text, "num_leaves")
    n_splits = n_leaves - 1
    tree_sizes = (n_splits + n_leaves).tolist()
    run_lengths = np.column_stack([n_splits, n_leaves]).ravel()
    is_split = np.repeat(np.tile([True, False], len(tree_sizes)), run_lengths)

    def for_all_nodes(of_splits: np.ndarray, at_leaves: int = 0) -> np.ndarray:
        of_nodes = np.full(len(is_split), at_leaves, dtype=of_splits.dtype)
        of_nodes[is_split] = of_splits
        return of_nodes

    left = _children(text, "left_child", n_splits)
    right = _children(text, "right_child", n_splits)
    column = for_all_nodes(_numbers(text, "split_feature"))
    threshold = for_all_nodes(_numbers(text, "threshold", float))

    decision_type = for_all_nodes(_numbers(text, "decision_type"))
    on_categories = (decision_type & _ON_CATEGORIES_FLAG) > 0
    default_left = (decision_type & _DEFAULT_LEFT_FLAG) > 0
    missing_type = (decision_type >> 2) & 0b11
    # Where nothing counts as missing, NaN is read as zero.
    missing_left = np.where(
        missing_type == _NOTHING_IS_MISSING, threshold >= 0, default_left
    )
    missing_left[on_categories] = False
    columns_missing_zero = column[~on_categories & (missing_type == _ZERO_IS_MISSING)]

    n_raw = _numbers(text, "num_tree_per_iteration")[0]
    values = np.zeros(len(is_split))
    values[~is_split] = _numbers(text, "leaf_value", float)
    if "\naverage_output\n" in text and not reads_raw_outputs:
        n_rounds = len(tree_sizes) / n_raw
        values /= n_rounds

    def read_columns(X: UserData, columns: np.ndarray) -> np.ndarray:
        return _read_columns(X, columns, booster, columns_missing_zero)

    nodes = TreeNodes(
        left=for_all_nodes(left, at_leaves=NO_NODE),
        right=for_all_nodes(right, at_leaves=NO_NODE),
        column=column,
        threshold=threshold,
        missing_left=missing_left,
        value=values_by_output(values, tree_sizes, n_raw),
    )
    category_splits = np.flatnonzero(on_categories).tolist()
    left_codes = dict(zip(category_splits, _category_masks(text), strict=True))
    return join_trees(nodes, tree_sizes, read_columns, left_codes)


def _lines(text: str, key: str) -> list[str]:
    """Return what follows ``key=`` on each line that starts with it."""
    return re.findall(f"\n{key}=(.*)", text)


def _numbers(text: str, key: str, dtype: type = int) -> np.ndarray:
    """Return the numbers that all the trees list under `key`, end to end."""
    words = " ".join(_lines(text, key)).split()
    return np.array(words, dtype=dtype)


def _children(text: str, key: str, n_splits: np.ndarray) -> np.ndarray:
    """Return each split's child on one side, in a tree whose leaves follow its splits.

    `n_splits` has the number of splits in each tree.
    """
    children = _numbers(text, key)
    # LightGBM writes the leaves 0, 1, 2, ... as -1, -2, -3, ...
    leaf_numbers = -children - 1
    first_leaf = np.repeat(n_splits, n_splits)
    return np.where(children < 0, first_leaf + leaf_numbers, children)


def _category_masks(text: str) -> list[np.ndarray]:
    """Return a mask of the codes that go left, for each split on categories."""
    # A tree lists the words of all its bitsets, and the boundaries between the bitsets.
    word_lines = _lines(text, "cat_threshold")
    boundary_lines = _lines(text, "cat_boundaries")
    masks = []
    for word_line, boundary_line in zip(word_lines, boundary_lines, strict=True):
        words = np.array(word_line.split(), dtype=np.uint32)
        boundaries = [int(boundary) for boundary in boundary_line.split()]
        for start, stop in pairwise(boundaries):
            masks.append(bitset_as_mask(words[start:stop]))
    return masks


def _read_columns(
    X: UserData,
    columns: np.ndarray,
    booster: Estimator,
    columns_missing_zero: np.ndarray,
) -> np.ndarray:
    """Return the numbers that LightGBM sees in these columns of `X`.

    In the `columns_missing_zero`, a zero counts as missing.
    """
    in_training = booster.pandas_categorical or ()
    positions = list(categories_by_column(X))
    categories = dict(zip(positions, in_training, strict=False))
    numbers = read_as_float64(X, columns, categories)

    # LightGBM converts an array of integers to float32.
    dtype = getattr(X, "dtype", None)
    if getattr(dtype, "kind", None) in ("i", "u"):
        numbers = numbers.astype(np.float32).astype(float)

    zero_becomes = np.where(np.isin(columns, columns_missing_zero), np.nan, 0)
    return np.where(np.abs(numbers) <= _LARGEST_ZERO, zero_becomes, numbers)
