"""Reading a model's trees: choosing the reader, and reading scikit-learn's own.

A reader only proposes: its forest is used where it reproduces the model's own outputs.
"""

from collections.abc import Sequence

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .._utils._layers import comes_from
from .._utils._types import Estimator, UserData
from ._catboost import read_catboost
from ._forest import (
    NO_NODE,
    Forest,
    TreeNodes,
    bitset_as_mask,
    join_trees,
    read_as_float32,
    read_as_float64,
    tree_roots,
    values_by_output,
)
from ._lightgbm import read_lightgbm
from ._obstacle import NoRouteError, name_of
from ._xgboost import read_xgboost

_SINGLE_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
_AVERAGED_TREES = (
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM_BOOSTING = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)


def averages_trees(model: Estimator) -> bool:
    """Return whether `model` is a tree or a forest, whose leaves hold probabilities."""
    return isinstance(model, _SINGLE_TREES + _AVERAGED_TREES)


def read_forest(model: Estimator, reads_raw_outputs: bool) -> Forest | None:
    """Return the trees of `model`, or None if it is no sum of trees.

    `reads_raw_outputs` says that those of a booster are explained, not its predictions.
    For those, LightGBM's random forests do not divide by the number of trees.

    Trees that cannot be read raise NoRouteError.
    """
    if isinstance(model, _SINGLE_TREES):
        return _read_decision_trees([model], tree_weight=1.0)
    if isinstance(model, _AVERAGED_TREES):
        trees = model.estimators_
        return _read_decision_trees(trees, tree_weight=1 / len(trees))
    if isinstance(model, _BOOSTING):
        return _read_gradient_boosting(model)

    # These formats are not promised to stay. A changed one is a model we cannot read.
    try:
        if isinstance(model, _HISTOGRAM_BOOSTING):
            return _read_histogram_boosting(model)
        if comes_from("lightgbm", model):
            return read_lightgbm(model, reads_raw_outputs)
        if comes_from("xgboost", model):
            return read_xgboost(model)
        if comes_from("catboost", model):
            return read_catboost(model)
    except (AttributeError, LookupError, ValueError) as error:
        raise NoRouteError(
            f"The trees of {name_of(model)} are stored in a form that cannot be read. "
            "Another release of its library may store them in a known one."
        ) from error
    return None


def _read_gradient_boosting(model: Estimator) -> Forest:
    """Read scikit-learn's gradient boosting, unless it starts from another model."""
    starts_from_constant = isinstance(
        model.init_, str | DummyClassifier | DummyRegressor
    )
    if not starts_from_constant:
        raise NoRouteError(
            f"{name_of(model)} starts from the predictions of {name_of(model.init_)}, "
            "which are not read. Fit it with init=None."
        )
    return _read_decision_trees(
        model.estimators_.ravel(),
        tree_weight=model.learning_rate,
        trees_per_round=model.estimators_.shape[1],
    )


def _read_decision_trees(
    models: Sequence[Estimator], tree_weight: float, trees_per_round: int | None = None
) -> Forest:
    """Read scikit-learn's decision trees, which test their columns as float32.

    Each tree has a value for every output. With `trees_per_round`, as in boosting,
    there is instead one tree for each output in every round.
    """
    trees = [model.tree_ for model in models]
    tree_sizes = [tree.node_count for tree in trees]
    values = np.concatenate([tree.value for tree in trees])
    values = tree_weight * values.reshape(len(values), -1)
    if trees_per_round is not None:
        values = values_by_output(values[:, 0], tree_sizes, trees_per_round)

    nodes = TreeNodes(
        left=np.concatenate([tree.children_left for tree in trees]),
        right=np.concatenate([tree.children_right for tree in trees]),
        column=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        missing_left=np.concatenate([tree.missing_go_to_left for tree in trees]),
        value=values,
    )
    return join_trees(nodes, tree_sizes, read_as_float32)


def _read_histogram_boosting(model: Estimator) -> Forest:
    """Read the trees and the encoder, for which scikit-learn has no public access."""
    trees = [tree for boosting_round in model._predictors for tree in boosting_round]
    encoder = model._preprocessor
    tree_sizes = [len(tree.nodes) for tree in trees]
    stored = np.concatenate([tree.nodes for tree in trees])  # a record for each node

    left_codes = {}
    for root, tree in zip(tree_roots(tree_sizes), trees, strict=True):
        on_categories = tree.nodes["is_categorical"] & (tree.nodes["is_leaf"] == 0)
        for node in np.flatnonzero(on_categories):
            bitset = tree.raw_left_cat_bitsets[tree.nodes["bitset_idx"][node]]
            left_codes[root + node] = bitset_as_mask(bitset)

    # The encoder moves the categorical columns to the front, and the trees number the
    # columns as it leaves them.
    if encoder is None:
        column_at = np.arange(model.n_features_in_)
    else:
        column_at = np.argsort(~model.is_categorical_, kind="stable")
    position_of_column = np.argsort(column_at)

    def read_columns(X: UserData, columns: np.ndarray) -> np.ndarray:
        if encoder is not None:
            X = encoder.transform(X)
        return read_as_float64(X, position_of_column[columns])

    nodes = TreeNodes(
        left=np.where(stored["is_leaf"], NO_NODE, stored["left"].astype(int)),
        right=stored["right"].astype(int),
        column=column_at[stored["feature_idx"]],
        threshold=stored["num_threshold"],
        missing_left=stored["missing_go_to_left"],
        value=values_by_output(
            stored["value"], tree_sizes, model.n_trees_per_iteration_
        ),
    )
    return join_trees(nodes, tree_sizes, read_columns, left_codes)
