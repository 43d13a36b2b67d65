"""Which of the user's features each preprocessed column comes from.

If every column comes from one feature, mixing two rows and then encoding them is the
same as encoding and then mixing. Exact values can then be found in the encoded columns.

Throughout, `features` of shape (n_columns,) has the feature behind each column that
goes into a step, and `labels` has those columns' names, if they are known. A step that
may mix features raises NoRouteError.
"""

from collections import UserList
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import check_array

from .._utils._types import Estimator, UserData
from ._obstacle import NoRouteError, name_of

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


class ColumnSubset(NamedTuple):
    """The step by which bagging hands a member its columns, some perhaps twice."""

    columns: np.ndarray

    def transform(self, X: UserData) -> UserData:
        """Return the columns, from `X` converted as bagging converts it."""
        table = check_array(
            X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False
        )
        return table[:, self.columns]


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
) -> np.ndarray:
    """Return the feature behind each column that comes out of these fitted steps."""
    for step in steps:
        if step is None or isinstance(step, str):  # "passthrough"
            continue
        features = _trace_step(step, features, labels)
        labels = ()  # they name the first step's columns only
    return features


def _trace_step(
    step: Estimator, features: np.ndarray, labels: Sequence[str]
) -> np.ndarray:
    """Return the feature behind each column of one step, which may hold others."""
    if isinstance(step, ColumnSubset):
        return features[step.columns]
    if isinstance(step, FrozenEstimator):
        return _trace_step(step.estimator, features, labels)
    if not is_unaltered(step, "transform"):
        raise _may_mix(step)
    if isinstance(step, Pipeline):
        return trace_features([inner for _, inner in step.steps], features, labels)
    if isinstance(step, ColumnTransformer):
        return _trace_column_transformer(step, features, labels)
    if isinstance(step, FeatureUnion):
        members = [member for _, member in step.transformer_list if member != "drop"]
        traced = [trace_features([member], features, labels) for member in members]
        return np.concatenate(traced)

    if getattr(step, "n_features_in_", len(features)) != len(features):
        raise _may_mix(step)
    sources = _source_columns(step, len(features))
    if sources is None:
        raise _may_mix(step)
    return features[sources]


def _may_mix(step: Estimator) -> NoRouteError:
    """Return the error for a step that is not known to keep the features apart."""
    return NoRouteError(
        f"{name_of(step)} may make a column from several features. Give it one column "
        "at a time in a ColumnTransformer, or its columns there as one group in "
        "`features`; or explain the model on the columns that it makes."
    )


def _trace_column_transformer(
    step: ColumnTransformer, features: np.ndarray, labels: Sequence[str]
) -> np.ndarray:
    """Return the feature behind each column that a ColumnTransformer gives."""
    fitted_names = list(getattr(step, "feature_names_in_", ()))
    if fitted_names and labels:
        # It selects by name, so the columns may now come in another order. One that it
        # drops may be absent, and then any feature can stand in for it.
        feature_of_label = dict(zip(labels, features, strict=True))
        features = np.array([feature_of_label.get(name, 0) for name in fitted_names])

    traced = []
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
    return np.concatenate(traced)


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
