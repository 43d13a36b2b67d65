"""Which of the user's features each preprocessed column comes from.

If every column comes from one feature, mixing two rows and then encoding them is the
same as encoding and then mixing. Exact values can then be found in the encoded columns.
"""

from collections import UserList
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

_ONE_TO_ONE = (
    preprocessing.Binarizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


def is_unaltered(estimator: Any, *methods: str) -> bool:
    """Return whether no subclass has replaced the library's own version of these."""
    libraries = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
    owners = [
        next((kind for kind in type(estimator).__mro__ if method in vars(kind)), None)
        for method in methods
    ]
    return all(o is None or o.__module__.split(".")[0] in libraries for o in owners)


def trace(
    steps: Sequence[Any], origins: np.ndarray, labels: Sequence[str] = ()
) -> np.ndarray | None:
    """Return the feature behind each column that the steps give, or None if they mix.

    `origins` of shape (n_columns,) has the feature behind each column that goes in,
    and `labels` has those columns' names, if any.
    """
    for step in steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        if (traced := _through(step, origins, labels)) is None:
            return None
        origins, labels = traced, ()
    return origins


def _through(step: Any, origins: np.ndarray, labels: Sequence[str]) -> Any:
    if isinstance(step, FrozenEstimator):
        return _through(step.estimator, origins, labels)
    if not is_unaltered(step, "transform"):
        return None
    if isinstance(step, Pipeline):
        return trace([inner for _, inner in step.steps], origins, labels)
    if isinstance(step, ColumnTransformer):
        return _through_columns(step, origins, labels)
    if isinstance(step, FeatureUnion):
        members = [member for _, member in step.transformer_list if member != "drop"]
        return _side_by_side([trace([member], origins, labels) for member in members])
    if getattr(step, "n_features_in_", len(origins)) != len(origins):
        return None
    sources = _sources(step, np.arange(len(origins)))
    return None if sources is None else origins[sources]


def _side_by_side(parts: list[Any]) -> np.ndarray | None:
    return None if any(part is None for part in parts) else np.concatenate(parts)


def _through_columns(
    step: ColumnTransformer, origins: np.ndarray, labels: Sequence[str]
) -> np.ndarray | None:
    names = list(getattr(step, "feature_names_in_", ()))
    if names and labels:  # it selects by name, and ignores the columns that it drops
        by_label = dict(zip(labels, origins, strict=True))
        origins = np.array([by_label.get(name, 0) for name in names])
    parts = []
    for name, transformer, columns in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            chosen = origins[_positions(columns, names)]
            # Whatever is made from one feature alone comes from that feature.
            alone = len(set(chosen)) == 1
            parts.append(chosen[[0] * width] if alone else trace([transformer], chosen))
    return _side_by_side(parts)


def _positions(columns: Any, names: list[str]) -> Any:
    """Return a ColumnTransformer's choice of columns as an index into an array."""
    if isinstance(columns, slice):
        start, stop = columns.start, columns.stop
        start = names.index(start) if isinstance(start, str) else start
        stop = names.index(stop) + 1 if isinstance(stop, str) else stop
        return slice(start, stop, columns.step)
    if isinstance(columns, UserList):  # scikit-learn 1.6 warns when it is read
        columns = columns.data
    places = {name: place for place, name in enumerate(names)}
    return [places.get(key, key) for key in np.atleast_1d(columns).tolist()]


def _sources(step: Any, columns: np.ndarray) -> np.ndarray | None:
    """Return the one of `columns` that each output of a simple step is made from."""
    if isinstance(step, _ONE_TO_ONE):
        return columns
    if isinstance(step, preprocessing.FunctionTransformer):
        by_cell = isinstance(step.func, np.ufunc) and step.func.signature is None
        return columns if step.func is None or by_cell else None
    if isinstance(step, SelectorMixin):
        return step.get_support(indices=True)
    if isinstance(step, MissingIndicator):
        return step.features_
    if isinstance(step, SimpleImputer):
        # It drops the columns that were empty, and adds any indicators at the end.
        flagged = step.indicator_.features_ if step.add_indicator else columns[:0]
        names = getattr(step, "feature_names_in_", [f"x{j}" for j in columns])
        kept = step.get_feature_names_out()
        return np.append(
            columns[np.isin(names, kept[: len(kept) - len(flagged)])], flagged
        )
    if isinstance(step, preprocessing.OneHotEncoder):
        return columns.repeat(_one_hot_widths(step))
    if isinstance(step, preprocessing.KBinsDiscretizer):
        return columns if step.encode == "ordinal" else columns.repeat(step.n_bins_)
    if isinstance(step, preprocessing.SplineTransformer | preprocessing.TargetEncoder):
        return columns.repeat(len(step.get_feature_names_out()) // len(columns))
    return None


def _one_hot_widths(encoder: preprocessing.OneHotEncoder) -> np.ndarray:
    widths = np.array([len(categories) for categories in encoder.categories_])
    for column, rare in enumerate(getattr(encoder, "infrequent_categories_", ())):
        widths[column] -= 0 if rare is None else len(rare) - 1
    if encoder.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in encoder.drop_idx_]
    return widths
