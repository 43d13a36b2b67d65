"""Which of the user's features each preprocessed column comes from.

If every column comes from one feature, mixing two rows and then encoding them is the
same as encoding and then mixing. Exact values can then be found in the encoded columns.

Throughout, `features` of shape (n_columns,) has the feature behind each column that
goes into a step, and `labels` has those columns' names, if they are known. A result of
None means that the step may mix features.
"""

from collections import UserList
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._utils._types import Estimator

# What a fitted ColumnTransformer holds as one transformer's columns.
_ColumnChoice: TypeAlias = int | str | slice | list | UserList | np.ndarray

_KNOWN_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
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


def is_unaltered(estimator: Estimator, *methods: str) -> bool:
    """Return whether each of these methods, if it exists, is a known library's own.

    A subclass that replaces one may compute anything, whatever its attributes say.
    """
    for method in methods:
        definers = [cls for cls in type(estimator).__mro__ if method in vars(cls)]
        if definers and definers[0].__module__.split(".")[0] not in _KNOWN_LIBRARIES:
            return False
    return True


def trace_features(
    steps: Sequence[Estimator], features: np.ndarray, labels: Sequence[str] = ()
) -> np.ndarray | None:
    """Return the feature behind each column that comes out of these fitted steps."""
    for step in steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        traced = _trace_step(step, features, labels)
        if traced is None:
            return None
        features = traced
        labels = ()  # they name the first step's columns only
    return features


def _trace_step(
    step: Estimator, features: np.ndarray, labels: Sequence[str]
) -> np.ndarray | None:
    """Return the feature behind each column of one step, which may hold others."""
    if isinstance(step, FrozenEstimator):
        return _trace_step(step.estimator, features, labels)
    if not is_unaltered(step, "transform"):
        return None
    if isinstance(step, Pipeline):
        return trace_features([inner for _, inner in step.steps], features, labels)
    if isinstance(step, ColumnTransformer):
        return _trace_column_transformer(step, features, labels)
    if isinstance(step, FeatureUnion):
        members = [member for _, member in step.transformer_list if member != "drop"]
        traced = [trace_features([member], features, labels) for member in members]
        return _side_by_side(traced)

    if getattr(step, "n_features_in_", len(features)) != len(features):
        return None
    sources = _source_columns(step, len(features))
    return None if sources is None else features[sources]


def _side_by_side(traced: list[np.ndarray | None]) -> np.ndarray | None:
    """Join the results of parallel transformers, or return None if any is None."""
    known = [features for features in traced if features is not None]
    return np.concatenate(known) if len(known) == len(traced) else None


def _trace_column_transformer(
    step: ColumnTransformer, features: np.ndarray, labels: Sequence[str]
) -> np.ndarray | None:
    """Return the feature behind each column that a ColumnTransformer gives."""
    fitted_names = list(getattr(step, "feature_names_in_", ()))
    if fitted_names and labels:
        # It selects by name, so the columns may now come in another order. One that it
        # drops may be absent, and then any feature can stand in for it.
        feature_of_label = dict(zip(labels, features, strict=True))
        features = np.array([feature_of_label.get(name, 0) for name in fitted_names])

    traced: list[np.ndarray | None] = []
    for name, transformer, columns in step.transformers_:
        span = step.output_indices_[name]
        n_made = span.stop - span.start
        if n_made == 0:
            continue
        given = features[_as_index(columns, fitted_names)]
        if len(set(given)) == 1:
            # Whatever is made from one feature alone comes from that feature.
            traced.append(np.repeat(given[0], n_made))
        else:
            traced.append(trace_features([transformer], given))
    return _side_by_side(traced)


def _as_index(columns: _ColumnChoice, names: list[str]) -> slice | list[int]:
    """Return a ColumnTransformer's choice of columns as an index into an array."""
    if isinstance(columns, slice):
        start, stop = columns.start, columns.stop
        if isinstance(start, str):
            start = names.index(start)
        if isinstance(stop, str):
            stop = names.index(stop) + 1  # a slice of names includes its end
        return slice(start, stop, columns.step)

    if isinstance(columns, UserList):  # scikit-learn 1.6 warns when it is read
        columns = columns.data
    # Names become positions. Positions and the booleans of a mask stay as they are.
    position_of = {name: position for position, name in enumerate(names)}
    return [position_of.get(key, key) for key in np.atleast_1d(columns).tolist()]


def _source_columns(step: Estimator, n_columns: int) -> np.ndarray | None:
    """Return the input column that each output of a simple transformer is made from."""
    columns = np.arange(n_columns)
    if isinstance(step, _ONE_TO_ONE):
        return columns
    if isinstance(step, preprocessing.FunctionTransformer):
        # A ufunc with a signature, such as matmul, works on whole rows.
        is_elementwise = isinstance(step.func, np.ufunc) and step.func.signature is None
        return columns if step.func is None or is_elementwise else None
    if isinstance(step, SelectorMixin):
        return step.get_support(indices=True)
    if isinstance(step, MissingIndicator):
        return step.features_
    if isinstance(step, SimpleImputer):
        return _imputer_sources(step, columns)
    if isinstance(step, preprocessing.OneHotEncoder):
        return columns.repeat(_one_hot_widths(step))
    if isinstance(step, preprocessing.KBinsDiscretizer):
        return columns if step.encode == "ordinal" else columns.repeat(step.n_bins_)
    if isinstance(step, preprocessing.SplineTransformer | preprocessing.TargetEncoder):
        outputs_per_column = len(step.get_feature_names_out()) // n_columns
        return columns.repeat(outputs_per_column)
    return None


def _imputer_sources(imputer: SimpleImputer, columns: np.ndarray) -> np.ndarray:
    """Return the one of `columns` that each output of an imputer is made from."""
    # It drops the columns that were empty, and adds any indicators at the end.
    indicated = imputer.indicator_.features_ if imputer.add_indicator else columns[:0]
    default_names = [f"x{column}" for column in columns]
    names_in = getattr(imputer, "feature_names_in_", default_names)
    names_out = imputer.get_feature_names_out()
    n_kept = len(names_out) - len(indicated)
    is_kept = np.isin(names_in, names_out[:n_kept])
    return np.append(columns[is_kept], indicated)


def _one_hot_widths(encoder: preprocessing.OneHotEncoder) -> np.ndarray:
    """Return how many columns a one-hot encoder makes from each of its inputs."""
    widths = np.array([len(categories) for categories in encoder.categories_])
    for column, rare in enumerate(getattr(encoder, "infrequent_categories_", ())):
        if rare is not None:
            widths[column] -= len(rare) - 1  # they share one column
    if encoder.drop_idx_ is not None:
        for column, dropped in enumerate(encoder.drop_idx_):
            if dropped is not None:
                widths[column] -= 1
    return widths
