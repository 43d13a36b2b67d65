"""Reading CatBoost's trees from its JSON format.

A row goes right if its number, as a float32, is above the split's "border".
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from .._utils._types import Estimator
from ._forest import NO_NODE, Forest, JsonObject, TreeNodes, join_trees, read_as_float32
from ._obstacle import NoRouteError


class _CatBoostTree(NamedTuple):
    """One tree's nodes, level by level, so that a right child follows the left one."""

    left: np.ndarray  # (n_nodes,)
    column: np.ndarray  # (n_nodes,)
    border: np.ndarray  # (n_nodes,)
    value: np.ndarray  # (n_nodes, n_raw)


def read_catboost(model: Estimator) -> Forest:
    """Return the trees of a model, if all its columns are numbers."""
    # Categories and texts become statistics that may combine several columns.
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        raise NoRouteError(
            "CatBoost turns categories, texts and embeddings into statistics that may "
            "combine several columns. Encode them as numbers before it, in a Pipeline."
        )

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        stored = json.loads(path.read_bytes())
    trees = [_read_symmetric_tree(tree) for tree in stored.get("oblivious_trees", ())]
    trees += [_read_nested_tree(tree) for tree in stored.get("trees", ())]

    # Missing values go to the same side at every split on a column.
    column_settings = stored["features_info"]["float_features"]
    treatments = [settings["nan_value_treatment"] for settings in column_settings]
    missing_left_in_column = np.array(treatments) != "AsTrue"

    left = np.concatenate([tree.left for tree in trees])
    column = np.concatenate([tree.column for tree in trees])
    leaf_factor = stored["scale_and_bias"][0]
    nodes = TreeNodes(
        left=left,
        right=left + 1,
        column=column,
        threshold=np.concatenate([tree.border for tree in trees]).astype(np.float32),
        missing_left=missing_left_in_column[column],
        value=leaf_factor * np.concatenate([tree.value for tree in trees]),
    )
    tree_sizes = [len(tree.left) for tree in trees]
    return join_trees(nodes, tree_sizes, read_as_float32)


def _read_symmetric_tree(tree: JsonObject) -> _CatBoostTree:
    """Read a tree in which all the nodes of a level make the same split."""
    # The root's split is listed last, and a tree of one leaf lists None.
    splits = list(reversed(tree["splits"] or []))
    level_sizes = 2 ** np.arange(len(splits) + 1)
    n_leaves = level_sizes[-1]
    n_splits = n_leaves - 1

    nodes = np.arange(n_splits + n_leaves)
    # The last level holds the leaves, which test nothing.
    column_of_level = [split["float_feature_index"] for split in splits] + [0]
    border_of_level = [split["border"] for split in splits] + [0]
    leaf_values = np.reshape(tree["leaf_values"], (n_leaves, -1))
    split_values = np.zeros((n_splits, leaf_values.shape[1]))
    return _CatBoostTree(
        left=np.where(nodes < n_splits, 2 * nodes + 1, NO_NODE),
        column=np.repeat(column_of_level, level_sizes),
        border=np.repeat(border_of_level, level_sizes),
        value=np.vstack([split_values, leaf_values]),
    )


def _read_nested_tree(root: JsonObject) -> _CatBoostTree:
    """Read a tree in which each split holds its two children."""
    # A breadth-first walk: the list grows as the loop goes through it.
    nodes = [root]
    left = []
    for node in nodes:
        if "split" in node:
            left.append(len(nodes))
            nodes.extend([node["left"], node["right"]])
        else:
            left.append(NO_NODE)

    n_raw = np.size(nodes[-1]["value"])  # the last node is always a leaf
    column = np.zeros(len(nodes), dtype=int)
    border = np.zeros(len(nodes))
    value = np.zeros((len(nodes), n_raw))
    for position, node in enumerate(nodes):
        if "split" in node:
            column[position] = node["split"].get("float_feature_index", 0)
            border[position] = node["split"].get("border", 0)
        else:
            value[position] = node.get("value", 0)
    return _CatBoostTree(np.array(left), column, border, value)
