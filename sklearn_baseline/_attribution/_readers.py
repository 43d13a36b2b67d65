"""Reading each library's trees into one form.

A reader only proposes: its forest is used where it reproduces the model's own outputs.
"""

import json
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.dummy import DummyClassifier, DummyRegressor

from .._utils._layers import comes_from
from .._utils._tables import is_pandas
from ._tables import as_cells, is_categorical

# The relative errors that a short sum can gather in each precision.
DOUBLE, SINGLE = 1e-12, 1e-6

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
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


class Forest(NamedTuple):
    """The nodes of trees whose leaves add up to a model's raw outputs, less a constant.

    Each array has one entry for each node. A leaf has the children -1, and a `value`
    for each output. A row goes left if its cell is at most the `threshold`, or, at a
    split on categories, if its code is among the `members` that start at `offset` and
    run for `width` codes. `cells(X, columns)` gives the numbers that the trees see.
    """

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray
    offset: np.ndarray
    width: np.ndarray
    members: np.ndarray
    n_trees: int
    cells: Callable[[Any, np.ndarray], np.ndarray]
    precision: float

    def goes_left(self, nodes: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return which `cells`, of shape (n_nodes, n_rows), go left at their node."""
        left = cells <= self.threshold[nodes, None]
        if len(sets := np.flatnonzero(self.width[nodes])):
            codes, at = cells[sets], nodes[sets, None]
            known = (codes > -1) & (codes < self.width[at])
            places = self.offset[at] + np.where(known, codes, 0).astype(int)
            left[sets] = known & self.members[places]
        left |= np.isnan(cells) & self.missing_left[nodes, None]
        return left


def _forest(
    sizes: Sequence[int],
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    cells: Callable[[Any, np.ndarray], np.ndarray],
    sets: dict[int, np.ndarray] | None = None,
    precision: float = DOUBLE,
) -> Forest:
    """Return trees of these `sizes`, each of which numbers its own nodes, as one.

    `sets` has a mask of the codes that go left for each split on categories.
    """
    sets, is_leaf = sets or {}, left < 0
    roots = np.repeat(np.cumsum(sizes) - sizes, sizes)
    width, offset = np.zeros((2, len(left)), dtype=int)
    widths = np.array([len(members) for members in sets.values()], dtype=int)
    width[list(sets)], offset[list(sets)] = widths, widths.cumsum() - widths
    return Forest(
        left=np.where(is_leaf, -1, left + roots),
        right=np.where(is_leaf, -1, right + roots),
        column=np.where(is_leaf, 0, column).astype(int),
        threshold=threshold.astype(float),
        missing_left=missing_left.astype(bool),
        value=np.where(is_leaf[:, None], value, 0.0),
        offset=offset,
        width=width,
        members=np.concatenate([np.zeros(0, dtype=bool), *sets.values()]),
        n_trees=len(sizes),
        cells=cells,
        precision=precision,
    )


def read_forest(model: Any, summed: bool) -> Forest | None:
    """Return the trees of `model`, or None if it is no sum of trees that we can read.

    `summed` says that its raw scores are read, for which LightGBM's forests do not
    divide by the number of trees.
    """
    if isinstance(model, _TREES):
        return _read_scikit_learn([model], 1.0)
    if isinstance(model, _FORESTS):
        return _read_scikit_learn(model.estimators_, 1 / len(model.estimators_))
    if isinstance(model, _BOOSTING):
        if not isinstance(model.init_, str | DummyClassifier | DummyRegressor):
            return None
        trees, n_outputs = model.estimators_.ravel(), model.estimators_.shape[1]
        return _read_scikit_learn(trees, model.learning_rate, n_outputs)
    # These formats are not promised to stay. A changed one is a model we cannot read.
    try:
        if isinstance(model, _HISTOGRAM_BOOSTING):
            return _read_histogram_boosting(model)
        if comes_from("lightgbm", model):
            return _read_lightgbm(getattr(model, "booster_", model), summed)
        if comes_from("xgboost", model):
            return _read_xgboost(model)
        if comes_from("catboost", model):
            return _read_catboost(model)
    except (AttributeError, LookupError, ValueError):
        return None
    return None


def _in_turn(value: np.ndarray, sizes: Sequence[int], n_outputs: int) -> np.ndarray:
    """Return values (n_nodes,) as (n_nodes, n_outputs), for trees that take turns."""
    output = np.repeat(np.arange(len(sizes)) % n_outputs, sizes)
    return value[:, None] * (output[:, None] == np.arange(n_outputs))


def _mask(bitset: np.ndarray) -> np.ndarray:
    """Return 32-bit words as a mask of the codes whose bits are set."""
    octets = bitset.astype("<u4").view(np.uint8)
    return np.unpackbits(octets, bitorder="little").astype(bool)


def _numbers(X: Any, columns: np.ndarray, categories: Any = None) -> np.ndarray:
    """Return these columns as floats, and categoricals as codes in `categories`."""
    if sparse.issparse(X):
        return X.tocsr()[:, columns].toarray().astype(float)
    if categories:
        X = X.copy(deep=False)
        for place, known in categories.items():
            codes = X.iloc[:, place].cat.set_categories(known).cat.codes.to_numpy()
            X.isetitem(place, np.where(codes < 0, np.nan, codes))
    return as_cells(X)[:, columns].astype(float, copy=False)


def _singles(X: Any, columns: np.ndarray) -> np.ndarray:
    return _numbers(X, columns).astype(np.float32)


def _categoricals(X: Any) -> list[int]:
    """Return the positions of a pandas frame's categorical columns."""
    dtypes = X.dtypes if is_pandas(X) else ()
    return [place for place, dtype in enumerate(dtypes) if is_categorical(dtype)]


def _read_scikit_learn(models: Any, factor: float, n_turns: int = 0) -> Forest:
    """Read trees that compare float32 cells with float64 thresholds."""
    trees = [model.tree_ for model in models]
    sizes = [tree.node_count for tree in trees]
    names = ("children_left", "children_right", "feature", "threshold")
    left, right, column, threshold, missing_left, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in (*names, "missing_go_to_left", "value")
    )
    value = factor * value.reshape(len(value), -1)
    if n_turns:
        value = _in_turn(value[:, 0], sizes, n_turns)
    return _forest(sizes, left, right, column, threshold, missing_left, value, _singles)


def _read_histogram_boosting(model: Any) -> Forest:
    """Read the trees and the encoder, for which scikit-learn has no public access."""
    trees = [tree for iteration in model._predictors for tree in iteration]
    encoder = model._preprocessor
    sizes = [len(tree.nodes) for tree in trees]
    nodes = np.concatenate([tree.nodes for tree in trees])
    owner = np.repeat(np.arange(len(trees)), sizes)
    sets = {
        node: _mask(trees[owner[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        for node in np.flatnonzero(
            nodes["is_categorical"] & (nodes["is_leaf"] == 0)
        ).tolist()
    }
    # The encoder moves the categorical columns to the front.
    order = np.arange(model.n_features_in_)
    if encoder is not None:
        order = np.argsort(~model.is_categorical_, kind="stable")

    def cells(X: Any, columns: np.ndarray) -> np.ndarray:
        X = X if encoder is None else encoder.transform(X)
        return _numbers(X, np.argsort(order)[columns])

    return _forest(
        sizes,
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        nodes["right"].astype(int),
        order[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        _in_turn(nodes["value"], sizes, model.n_trees_per_iteration_),
        cells,
        sets,
    )


def _read_lightgbm(booster: Any, summed: bool) -> Forest | None:
    """Read the text format, which stops at the best iteration as `predict` does."""
    text = booster.model_to_string().partition("\nend of trees")[0]
    if "\nis_linear=1" in text:
        return None

    def lines(key: str) -> list[str]:
        return re.findall(f"\n{key}=(.*)", text)

    def field(key: str, dtype: type = int) -> np.ndarray:
        return np.array(" ".join(lines(key)).split(), dtype=dtype)

    # Each tree lists its splits, then its leaves, which it numbers as ~0, ~1, ...
    n_splits = field("num_leaves") - 1
    sizes = (2 * n_splits + 1).tolist()
    is_split = np.repeat(
        [True, False] * len(sizes), np.c_[n_splits, n_splits + 1].ravel()
    )
    first_leaf = np.repeat(n_splits, n_splits)

    def at_splits(values: np.ndarray, fill: int = 0) -> np.ndarray:
        full = np.full(len(is_split), fill, dtype=values.dtype)
        full[is_split] = values
        return full

    left, right = (
        at_splits(np.where(child < 0, first_leaf + ~child, child), -1)
        for child in (field("left_child"), field("right_child"))
    )
    column, kind = at_splits(field("split_feature")), at_splits(field("decision_type"))
    threshold, is_set = at_splits(field("threshold", float)), kind & 1 == 1
    # What is missing: 0 for nothing, and then NaN is zero; 1 for zero; 2 for NaN.
    missing = kind >> 2 & 3
    missing_left = ~is_set & np.where(missing, kind & 2 > 0, threshold >= 0)
    zero_is_missing = column[~is_set & (missing == 1)]

    ends = [np.array(line.split(), dtype=int) for line in lines("cat_boundaries")]
    widths = 32 * np.concatenate([np.zeros(0, dtype=int), *map(np.diff, ends)])
    masks = np.split(_mask(field("cat_threshold", np.uint32)), widths.cumsum())[:-1]
    sets = dict(zip(np.flatnonzero(is_set).tolist(), masks, strict=True))

    n_outputs, value = field("num_tree_per_iteration")[0], np.zeros(len(is_split))
    value[~is_split] = field("leaf_value", float)
    if "\naverage_output\n" in text and not summed:
        value /= len(sizes) / n_outputs

    def cells(X: Any, columns: np.ndarray) -> np.ndarray:
        known = zip(_categoricals(X), booster.pandas_categorical or (), strict=False)
        numbers = _numbers(X, columns, dict(known))
        if getattr(getattr(X, "dtype", None), "kind", "f") in "iu":
            numbers = numbers.astype(np.float32).astype(float)
        zero = np.where(np.isin(columns, zero_is_missing), np.nan, 0)
        return np.where(np.abs(numbers) <= float(np.float32(1e-35)), zero, numbers)

    value = _in_turn(value, sizes, n_outputs)
    return _forest(
        sizes, left, right, column, threshold, missing_left, value, cells, sets
    )


def _read_xgboost(model: Any) -> Forest | None:
    """Read the JSON format, whose trees test ``cell < threshold`` in float32."""
    booster, missing = model, np.nan
    if hasattr(model, "get_booster"):
        booster, missing = model.get_booster(), model.missing
        if hasattr(model, "best_iteration"):  # only the estimator stops there
            booster = booster[: model.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = learner.get("gbtree", learner)["model"]
    trees = stored["trees"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        return None

    def field(key: str, dtype: type = int) -> np.ndarray:
        return np.array([entry for tree in trees for entry in tree[key]], dtype=dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    left, right = field("left_children"), field("right_children")
    condition, missing_left = (
        field("split_conditions", np.float32),
        field("default_left"),
    )
    sets = {}
    for root, one in zip(np.cumsum(sizes) - sizes, trees, strict=True):
        segments = one["categories_segments"], one["categories_sizes"]
        for node, start, size in zip(one["categories_nodes"], *segments, strict=True):
            codes = one["categories"][start : start + size]
            sets[root + node] = np.bincount(codes, minlength=1) > 0
    # The listed categories go right.
    flip = list(sets)
    left[flip], right[flip] = right[flip], left[flip]
    missing_left[flip] = 1 - missing_left[flip]

    output = np.repeat(stored["tree_info"], sizes)
    # Newer releases keep DART's weights with the trees.
    weights = (learner | stored).get("weight_drop") or [1.0] * len(sizes)
    value = condition * np.repeat(weights, sizes)
    encodings = stored.get("cats", {}).get("enc", [])

    def cells(X: Any, columns: np.ndarray) -> np.ndarray:
        if sparse.issparse(X):  # an absent cell is missing, not zero
            filled = X.tocsr()[:, columns].tocoo()
            numbers = np.full(filled.shape, np.nan, dtype=np.float32)
            numbers[filled.row, filled.col] = filled.data
        else:
            known = {
                place: _xgboost_categories(encodings, place, X)
                for place in _categoricals(X)
            }
            numbers = _numbers(X, columns, known).astype(np.float32)
        return np.where(numbers == np.float32(missing), np.nan, numbers)

    return _forest(
        sizes,
        left,
        right,
        field("split_indices"),
        np.nextafter(condition, np.float32(-np.inf)),
        missing_left,
        value[:, None] * (output[:, None] == np.arange(output.max() + 1)),
        cells,
        sets,
        SINGLE,
    )


def _xgboost_categories(encodings: list[Any], place: int, X: Any) -> Any:
    """Return a column's categories in training, which XGBoost 3.1 and later keep."""
    own = X.dtypes.iloc[place].categories
    if not encodings or not encodings[place]["values"]:
        return own
    stored = encodings[place]
    if "offsets" not in stored:
        return stored["values"]
    octets = bytes(octet % 256 for octet in stored["values"])
    # XGBoost 3.2 cuts names that are not ASCII at the wrong places.
    is_complete = len(own) == len(stored["offsets"]) - 1
    if is_complete and "".join(map(str, own)).encode().startswith(octets):
        return own
    names = [octets[start:stop] for start, stop in pairwise(stored["offsets"])]
    return [name.decode(errors="surrogateescape") for name in names]


def _read_catboost(model: Any) -> Forest | None:
    """Read the JSON format, whose trees test ``cell > border`` in float32."""
    # Categories and texts become statistics that may combine several columns.
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        return None
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        stored = json.loads(path.read_bytes())
    trees = [_symmetric(one) for one in stored.get("oblivious_trees", ())]
    trees += [_nested(one) for one in stored.get("trees", ())]
    left, right, column, border, value = map(np.concatenate, zip(*trees, strict=True))
    features = stored["features_info"]["float_features"]
    missing_left = np.array([f["nan_value_treatment"] != "AsTrue" for f in features])
    return _forest(
        [len(one[0]) for one in trees],
        left,
        right,
        column,
        border.astype(np.float32),
        missing_left[column],
        stored["scale_and_bias"][0] * value,
        _singles,
    )


def _symmetric(tree: dict[str, Any]) -> tuple[np.ndarray, ...]:
    """Return the nodes of a tree with one split for each level, the root's last."""
    splits = (tree["splits"] or [])[::-1]
    counts = 2 ** np.arange(len(splits) + 1)
    nodes = np.arange(counts.sum())
    left = np.where(nodes < counts[-1] - 1, 2 * nodes + 1, -1)
    column = np.repeat([split["float_feature_index"] for split in splits] + [0], counts)
    border = np.repeat([split["border"] for split in splits] + [0], counts)
    leaves = np.reshape(tree["leaf_values"], (counts[-1], -1))
    return left, left + 1, column, border, np.vstack([0 * leaves[1:], leaves])


def _nested(tree: dict[str, Any]) -> tuple[np.ndarray, ...]:
    """Return the nodes of a tree whose splits hold their children."""
    nodes, left = [tree], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    splits = [node.get("split", {}) for node in nodes]
    blank = 0 * np.atleast_1d(nodes[-1]["value"])
    return (
        np.array(left),
        np.array(left) + 1,
        np.array([split.get("float_feature_index", 0) for split in splits]),
        np.array([split.get("border", 0) for split in splits]),
        np.array([blank + node.get("value", 0) for node in nodes]),
    )
