"""`SimpleClassifier` and `SimpleRegressor`: the simple baselines, as estimators.

They have no seed among their parameters, as every fit on the same rows is the same.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils._groups import read_groups
from .._utils._inputs import (
    as_weights,
    check_length,
    check_option,
    read_targets,
    take_rows,
    to_numpy,
)
from .._utils._layers import innermost, of_type
from .._utils._raw_table import as_table, text_names
from .._utils._state import Versioned
from .._utils._types import Estimator, UserData
from .._utils._warn import brief
from ._best_column import fit_best_column, inner_splits, predict_best_column
from ._cells import Outcomes
from ._linear_model import fit_linear, predict_linear
from ._small_tree import fit_tree, predict_tree

# Each strategy, as `baselines=` accepts it, and its name in reports.
REPORT_NAMES = {
    "linear": "linear model",
    "tree": "small tree",
    "best_column": "best column",
}


class SimpleModel(Versioned, BaseEstimator):
    """What the simple classifier and regressor share: both predict mean outcomes."""

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["sample_weight", "groups", "periods"], True
    )
    _learnt: Any  # the plain dict that the strategy's own module fits and reads

    def __init__(self, strategy: str = "linear") -> None:
        self.strategy = strategy

    def fit(
        self,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
        groups: UserData = None,
        periods: UserData = None,
    ) -> Self:
        """Fit on a raw table.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            Columns of any kind, with or without missing values.
        y : array-like of shape (n_samples,)
            The targets. A regressor also takes several outputs.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's importance. Only their ratios matter.
        groups : array-like of shape (n_samples,), default=None
            The best column is the one that best predicts other groups.
        periods : array-like of shape (n_samples,), default=None
            Values that sort in time order. The best column is the one that best
            predicts later periods, with or without `groups`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_option("strategy", self.strategy, REPORT_NAMES)
        table = as_table(X)
        n_rows, n_columns = table.shape
        names = text_names(table)
        targets = read_targets("y", y)
        check_length("y", targets, n_rows)
        weights = as_weights(sample_weight, n_rows)
        if weights is None:
            weights = np.ones(n_rows)

        # A row without weight must not even shape the cells.
        rows = np.flatnonzero(weights > 0)
        if len(rows) < n_rows:
            table = as_table(take_rows(table, rows))
        outcomes = Outcomes(
            values=self._learn_outcomes(targets)[rows],
            weights=weights[rows] / weights[rows].mean(),
            are_classes=isinstance(self, ClassifierMixin),
        )

        if self.strategy == "linear":
            self._learnt = fit_linear(table, outcomes)
        elif self.strategy == "tree":
            self._learnt = fit_tree(table, outcomes)
        else:
            group_of_row = read_groups(groups, n_rows)
            splits = inner_splits(
                len(rows),
                groups=None if group_of_row is None else group_of_row[rows],
                times=None if periods is None else _ranks(periods, n_rows)[rows],
            )
            self._learnt = fit_best_column(table, outcomes, splits)
            position = self._learnt["position"]
            is_named = names and position is not None
            self.column_ = names[position] if is_named else position

        self.n_features_in_ = n_columns
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _learn_outcomes(self, targets: np.ndarray) -> np.ndarray:
        """Return the (rows, outputs) numbers whose means are to be predicted."""
        raise NotImplementedError

    def _predict_means(self, X: UserData) -> np.ndarray:
        """Return the (rows, outputs) predicted means."""
        check_is_fitted(self)
        table = as_table(X)
        positions = self._positions_in(table)
        if self.strategy == "linear":
            return predict_linear(self._learnt, table, positions)
        if self.strategy == "tree":
            return predict_tree(self._learnt, table, positions)
        return predict_best_column(self._learnt, table, positions)

    def _positions_in(self, table: UserData) -> Sequence[int]:
        """Return where each trained column is: by name, if both tables have names."""
        position_of = {name: place for place, name in enumerate(text_names(table))}
        if position_of and hasattr(self, "feature_names_in_"):
            absent = [
                name for name in self.feature_names_in_ if name not in position_of
            ]
            if absent:
                raise ValueError(
                    f"X lacks the columns {brief(absent)}, which the simple baselines "
                    "were fitted on. Pass them too, or fit without them."
                )
            return [position_of[name] for name in self.feature_names_in_]
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is "
                f"expecting {self.n_features_in_} features as input."
            )
        return range(self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags


def _ranks(periods: UserData, n_rows: int) -> np.ndarray:
    check_length("periods", periods, n_rows)
    _, ranks = np.unique(to_numpy(periods), return_inverse=True)
    return ranks.ravel()


class SimpleClassifier(ClassifierMixin, SimpleModel):
    """A simple classifier that takes a raw table, as ``baselines="simple"`` builds it.

    The columns may hold numbers, booleans, dates, durations, categories or text, with
    missing values. Name the strategy in ``baselines=``; use the class itself to fit one
    by hand, as beside a frozen model.

    Parameters
    ----------
    strategy : {"linear", "tree", "best_column"}, default="linear"
        A logistic regression, a tree of depth three, or the one column that best
        predicts held-out parts of the training rows.

    Attributes
    ----------
    column_ : str, int or None
        With ``"best_column"``, its name or else its position. None if no column beats
        a constant.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of columns seen by :meth:`fit`.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if they are distinct strings.

    Examples
    --------
    >>> from sklearn_baseline import SimpleClassifier
    >>> X = [["north", 3.5], ["north", None], ["south", 1.0], ["south", None]] * 10
    >>> y = ["left", "stayed", "left", "stayed"] * 10
    >>> model = SimpleClassifier("best_column").fit(X, y)
    >>> model.column_, model.predict([["east", None]]).tolist()
    (1, ['stayed'])
    """

    def _learn_outcomes(self, targets: np.ndarray) -> np.ndarray:
        if targets.size != len(targets):
            raise ValueError(
                "The simple baselines predict one class for each row, but y has "
                f"{targets.shape[1]} columns. Compare one column of y at a time, or "
                "pass an estimator for several as a baseline instead."
            )
        self.classes_, codes = np.unique(targets.ravel(), return_inverse=True)
        return (codes[:, np.newaxis] == np.arange(len(self.classes_))).astype(float)

    def predict_proba(self, X: UserData) -> np.ndarray:
        """Return the probability of each class.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            The columns that :meth:`fit` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._predict_means(X)

    def decision_function(self, X: UserData) -> np.ndarray:
        """Return the log odds of the second class, or the log probability of each.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            The columns that :meth:`fit` saw.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            One value for each row if there are two classes. All are finite.
        """
        logs = np.log(np.maximum(self._predict_means(X), np.finfo(float).tiny))
        if len(self.classes_) == 2:
            return logs[:, 1] - logs[:, 0]
        return logs

    def predict(self, X: UserData) -> np.ndarray:
        """Return the likeliest class.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            The columns that :meth:`fit` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The classes.
        """
        likeliest = self._predict_means(X).argmax(axis=1)
        return self.classes_[likeliest]


class SimpleRegressor(RegressorMixin, SimpleModel):
    """A simple regressor that takes a raw table, as ``baselines="simple"`` builds it.

    It takes the tables that :class:`SimpleClassifier` does, and predicts the mean of
    one output or several.

    Parameters
    ----------
    strategy : {"linear", "tree", "best_column"}, default="linear"
        A ridge regression, a tree of depth three, or the one column that best predicts
        held-out parts of the training rows.

    Attributes
    ----------
    column_ : str, int or None
        With ``"best_column"``, its name or else its position. None if no column beats
        a constant.
    n_features_in_ : int
        The number of columns seen by :meth:`fit`.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if they are distinct strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_baseline import SimpleRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(SimpleRegressor("linear").fit(X, y).score(X, y), 2)
    0.52
    """

    def _learn_outcomes(self, targets: np.ndarray) -> np.ndarray:
        self._output_shape = targets.shape[1:]
        return targets.astype(float).reshape(len(targets), -1)

    def predict(self, X: UserData) -> np.ndarray:
        """Return the predicted mean.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            The columns that :meth:`fit` saw.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        return self._predict_means(X).reshape(-1, *self._output_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def strategy_of(estimator: Estimator) -> str | None:
    """Return the strategy of a simple model, frozen or not; None for any other."""
    model = innermost(estimator, of_type(FrozenEstimator))
    return model.strategy if isinstance(model, SimpleModel) else None
