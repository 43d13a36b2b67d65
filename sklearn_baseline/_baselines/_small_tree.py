"""The baseline "tree": a decision tree that is small enough to read."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .. import _tuning
from .._utils._raw_table import read_column
from .._utils._types import UserData
from ._cells import (
    MISSING,
    Cells,
    Outcomes,
    cell_means,
    cell_of_rows,
    cell_totals,
    learn_cells,
    promising_columns,
)


class TreeColumn(TypedDict):
    """How one column becomes the features that the tree may split."""

    position: int
    cells: Cells
    features: np.ndarray  # (features, cells) the value of each in each cell


class SmallTree(TypedDict):
    """A fitted tree, and how it makes its features from a table."""

    columns: list[TreeColumn]
    tree: DecisionTreeRegressor
    means: np.ndarray  # (nodes, outputs)


def fit_tree(table: UserData, outcomes: Outcomes) -> SmallTree:
    """Fit a tree on the cells of each column, and take the mean of each leaf.

    It is a regression tree for classes too: the squared error of their indicators is
    the Gini impurity.
    """
    columns = []
    features = []
    for position in promising_columns(table, outcomes):
        column = read_column(table, position)
        cells = learn_cells(column, most_labels=_tuning.SIMPLE_TREE_LABELS)
        cell_of_row = cell_of_rows(column, cells)
        of_cells = _features_of_cells(cells, cell_of_row, outcomes)
        columns.append(TreeColumn(position=position, cells=cells, features=of_cells))
        features.append(of_cells[:, cell_of_row])
    matrix = np.vstack(features).T

    tree = DecisionTreeRegressor(
        max_depth=_tuning.SIMPLE_TREE_DEPTH,
        min_samples_leaf=_tuning.SIMPLE_LEAST_ROWS,
        random_state=0,  # it only breaks ties
    )
    tree.fit(matrix, _standardized(outcomes), sample_weight=outcomes.weights)
    totals = cell_totals(tree.apply(matrix), tree.tree_.node_count, outcomes)
    return SmallTree(columns=columns, tree=tree, means=cell_means(totals))


def predict_tree(
    fitted: SmallTree, table: UserData, positions: Sequence[int]
) -> np.ndarray:
    """Return the (rows, outputs) means. The trained columns are at `positions`."""
    features = []
    for trained in fitted["columns"]:
        column = read_column(table, positions[trained["position"]])
        cell_of_row = cell_of_rows(column, trained["cells"])
        features.append(trained["features"][:, cell_of_row])
    leaves = fitted["tree"].apply(np.vstack(features).T)
    return fitted["means"][leaves]


def _standardized(outcomes: Outcomes) -> np.ndarray:
    """Return outcomes of about unit size, as a tree takes a tiny variance for none."""
    centred = outcomes.values - outcomes.mean
    if outcomes.are_classes and centred.shape[1] == 2:
        centred = centred[:, 1:]  # the other class says the same
    return centred / (np.abs(centred).max() or 1.0)


def _features_of_cells(
    cells: Cells, cell_of_row: np.ndarray, outcomes: Outcomes
) -> np.ndarray:
    """Return the (features, cells) orders in which the tree may cut a column."""
    if cells["edges"] is not None:
        # Missing values come before all numbers, and in a second order after them.
        missing_first = np.arange(cells["count"], dtype=np.float32)
        if not np.any(cell_of_row == MISSING):
            return missing_first[np.newaxis]
        return np.array([missing_first, np.roll(missing_first, 1)])

    # Labels go in the order of their means, or of the first principal component of
    # several (Coppersmith, Hong and Hosking, 1999).
    totals = cell_totals(cell_of_row, cells["count"], outcomes)
    deviations = cell_means(totals) - outcomes.mean
    weighted = np.sqrt(totals[:, :1]) * deviations
    _, _, directions = np.linalg.svd(weighted, full_matrices=False)
    _, ranks = np.unique(deviations @ directions[0], return_inverse=True)
    return ranks[np.newaxis].astype(np.float32)
