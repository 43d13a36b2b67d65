"""Reading XGBoost's trees or slopes from its JSON format."""

import json
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._utils._types import Estimator, Label, UserData
from . import _tuning
from ._forest import (
    Forest,
    JsonObject,
    TreeNodes,
    join_trees,
    read_as_float64,
    tree_roots,
    values_by_output,
)
from ._obstacle import NoRouteError
from ._tables import categories_by_column


def read_linear_booster(model: Estimator) -> np.ndarray | None:
    """Return the slopes (n_encoded, n_raw) of "gblinear", or None for other boosters.

    The estimator's `coef_` will not do: it is rounded, and mixes up several classes.
    """
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    try:
        settings = json.loads(booster.save_config())["learner"]["gradient_booster"]
        if settings["name"] != "gblinear":
            return None
        learner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        weights = np.array(learner["model"]["weights"], dtype=np.float32)
        # There is a row for each column, and a last one for the intercepts.
        return weights.reshape(booster.num_features() + 1, -1)[:-1].astype(float)
    except (AttributeError, LookupError, ValueError):  # the format has changed
        return None


def read_xgboost(model: Estimator) -> Forest:
    """Return the trees of an estimator or a booster, unless its leaves are vectors."""
    booster = model
    missing_marker = np.nan
    if hasattr(model, "get_booster"):
        booster = model.get_booster()
        missing_marker = model.missing
        if hasattr(model, "best_iteration"):  # only the estimator stops there
            booster = booster[: model.best_iteration + 1]

    learner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = learner.get("gbtree", learner)["model"]  # DART wraps a "gbtree"
    trees = stored["trees"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise NoRouteError(
            "XGBoost's leaves hold a value for each output, and such trees are not "
            "read. Fit it with multi_strategy='one_output_per_tree'."
        )
    tree_sizes = [len(tree["left_children"]) for tree in trees]

    # At a split on categories the listed ones go right, so the sides are swapped.
    left = _numbers(trees, "left_children")
    right = _numbers(trees, "right_children")
    missing_left = _numbers(trees, "default_left").astype(bool)
    listed_codes = _listed_codes(trees, tree_sizes)
    swapped = list(listed_codes)
    left[swapped], right[swapped] = right[swapped], left[swapped]
    missing_left[swapped] = ~missing_left[swapped]

    # A node's "condition" is its threshold if it is a split, and its value if a leaf.
    conditions = _numbers(trees, "split_conditions", np.float32)
    # The test is ``x < condition`` in float32, or ``x <=`` the next float32 below it.
    thresholds = np.nextafter(conditions, np.float32(-np.inf))

    # DART weights its trees. Newer releases keep the weights with the trees.
    tree_weights = stored.get("weight_drop", learner.get("weight_drop"))
    if not tree_weights:
        tree_weights = np.ones(len(trees))
    values = conditions * np.repeat(tree_weights, tree_sizes)
    output_of_tree = np.array(stored["tree_info"])
    n_raw = output_of_tree.max() + 1

    encodings = stored.get("cats", {}).get("enc", [])

    def read_columns(X: UserData, columns: np.ndarray) -> np.ndarray:
        numbers = _read_columns(X, columns, encodings)
        return np.where(numbers == np.float32(missing_marker), np.nan, numbers)

    nodes = TreeNodes(
        left=left,
        right=right,
        column=_numbers(trees, "split_indices"),
        threshold=thresholds,
        missing_left=missing_left,
        value=values_by_output(values, tree_sizes, n_raw, output_of_tree),
    )
    return join_trees(
        nodes, tree_sizes, read_columns, listed_codes, _tuning.FLOAT32_ROUNDING
    )


def _numbers(trees: list[JsonObject], key: str, dtype: type = int) -> np.ndarray:
    """Return the numbers that all the trees list under `key`, end to end."""
    return np.array([number for tree in trees for number in tree[key]], dtype=dtype)


def _listed_codes(
    trees: list[JsonObject], tree_sizes: list[int]
) -> dict[int, np.ndarray]:
    """Map each split on categories, among all the nodes, to a mask of its codes."""
    masks = {}
    for root, tree in zip(tree_roots(tree_sizes), trees, strict=True):
        # A tree lists the codes of all its splits end to end.
        for node, start, size in zip(
            tree["categories_nodes"],
            tree["categories_segments"],
            tree["categories_sizes"],
            strict=True,
        ):
            codes = tree["categories"][start : start + size]
            masks[root + node] = np.bincount(codes, minlength=1) > 0
    return masks


def _read_columns(
    X: UserData, columns: np.ndarray, encodings: list[JsonObject]
) -> np.ndarray:
    """Return the float32 numbers that XGBoost sees in these columns of `X`."""
    if sparse.issparse(X):
        # An absent entry is missing, not zero.
        filled = X.tocsr()[:, columns].tocoo()
        numbers = np.full(filled.shape, np.nan, dtype=np.float32)
        numbers[filled.row, filled.col] = filled.data
        return numbers

    categories = {}
    for position, current in categories_by_column(X).items():
        # Only XGBoost 3.1 and later keep the categories. Earlier ones trust the codes.
        if encodings and encodings[position]["values"]:
            categories[position] = _training_categories(encodings[position], current)
        else:
            categories[position] = current
    return read_as_float64(X, columns, categories).astype(np.float32)


def _training_categories(
    encoding: JsonObject, current: Sequence[Label]
) -> Sequence[Label]:
    """Return a column's categories in training, given those that it has now."""
    if "offsets" not in encoding:  # the categories are numbers
        return encoding["values"]

    # Names are stored end to end as signed bytes of UTF-8, with offsets between them.
    stored = bytes(signed % 256 for signed in encoding["values"])
    offsets = encoding["offsets"]

    # XGBoost 3.2 cuts names that are not ASCII at the wrong places. So the current
    # names are trusted if there are as many, and they begin with the stored bytes.
    current_bytes = "".join(str(name) for name in current).encode()
    if len(current) == len(offsets) - 1 and current_bytes.startswith(stored):
        return current
    names = [stored[start:stop] for start, stop in pairwise(offsets)]
    return [name.decode(errors="surrogateescape") for name in names]
