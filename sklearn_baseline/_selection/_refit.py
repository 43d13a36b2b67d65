"""`one_standard_error`: refit the simplest candidate that is nearly the best."""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from .._utils._inputs import is_integer
from .._utils._state import Versioned
from .._utils._warn import brief, warn

# Parameters that make a model simpler as they grow.
_SIMPLIFYING = re.compile(
    r"(.*__)?((ccp_|reg_)?alpha|reg_lambda|l2_regularization|n_neighbors"
    r"|min_(samples_(leaf|split)|impurity_decrease|child_(samples|weight)))"
)
# Limits that boosters lift at zero; any limit is lifted by a negative value.
_UNLIMITED_AT_ZERO = ("max_depth", "max_leaves", "max_delta_step")
# Parameters whose integers are counts, and whose floats are shares of a total.
_COUNT_OR_SHARE = re.compile(
    r"max_(features|samples|df)|min_(samples_(leaf|split)|df|frequency)"
    r"|n_(components|features_to_select)"
)


def metrics_in(results: Mapping[str, Any]) -> list[str]:
    """Return the keys of the metrics in a search's `cv_results_`, in order."""
    prefix = "mean_test_"
    return [key.removeprefix(prefix) for key in results if key.startswith(prefix)]


def split_scores(results: Mapping[str, Any], metric: str) -> np.ndarray:
    """Return one metric's test scores, as (candidates, splits)."""
    pattern = re.compile(rf"split\d+_test_{re.escape(metric)}")
    return np.column_stack([results[key] for key in filter(pattern.fullmatch, results)])


@dataclass(frozen=True)
class OneStandardError(Versioned):
    """The ``refit=`` rule that :func:`one_standard_error` returns.

    Attributes
    ----------
    complexity, metric, test_size
        As in :func:`one_standard_error`.

    Examples
    --------
    >>> from sklearn_baseline import one_standard_error
    >>> one_standard_error("max_depth")
    OneStandardError(complexity='max_depth', metric=None, test_size=None)
    """

    complexity: str | Callable[[dict[str, Any]], Any]
    _: KW_ONLY
    metric: str | None = None
    test_size: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.complexity, str) or callable(self.complexity)):
            raise TypeError(
                f"complexity={brief(self.complexity)} must be the name of a parameter, "
                "or a function that takes a candidate's parameters and returns a "
                "number."
            )
        size = self.test_size
        if size is not None and not (isinstance(size, Real) and 0 < float(size) < 1):
            raise ValueError(
                f"test_size={brief(size)} must be None or a share of the rows, such "
                "as 0.2."
            )

    def __call__(self, cv_results: Mapping[str, Any]) -> int:
        """Return the position of the chosen candidate in `cv_results`."""
        metrics = metrics_in(cv_results)
        metric = metrics[0] if self.metric is None else self.metric
        if metric not in metrics:
            raise ValueError(
                f"The search has no metric {brief(metric)}. Use one of {metrics}."
            )
        scores = split_scores(cv_results, metric)
        n_splits = scores.shape[1]
        if n_splits < 2:
            raise ValueError(
                "One split gives no standard error. Give the search 2 or more splits."
            )
        usable = np.isfinite(scores).all(axis=1)
        if "iter" in cv_results:  # a halving search's rounds are not comparable
            usable &= np.equal(cv_results["iter"], np.max(cv_results["iter"]))
        rows = np.flatnonzero(usable)
        if not len(rows):
            raise ValueError(
                f"No candidate has a finite {metric} on every split. Run the search "
                "with error_score='raise' to see why."
            )
        means = scores[rows].mean(axis=1)
        share = self.test_size or 1 / n_splits
        variance = scores[rows[np.argmax(means)]].var(ddof=1)
        # Folds share training rows, so their mean varies more than it seems to.
        error = np.sqrt(variance * (1 / n_splits + share / (1 - share)))
        tried = [cv_results["params"][row] for row in rows]
        choices = zip(self._complexities(tried), -means, rows, strict=True)
        floor = means.max() - error
        return int(min(choice for choice in choices if -choice[1] >= floor)[2])

    def _complexities(self, tried: list[dict[str, Any]]) -> list[tuple[float, ...]]:
        """Return each candidate's complexity, as numbers to compare in turn."""
        if callable(self.complexity):
            values = [self.complexity(dict(params)) for params in tried]
            # A tuple from a function is an order of priority.
            keys = [v if isinstance(v, tuple) else (v,) for v in values]
        else:
            values = _sizes(self.complexity, tried)
            keys = [(value,) for value in values]
        for params, value, key in zip(tried, values, keys, strict=True):
            if not all(isinstance(v, Real | np.bool_) and v == v for v in key):
                raise ValueError(
                    f"The complexity of {brief(params)} is {brief(value)}, which is "
                    "not a number. Pass a function of the parameters that returns one."
                )
        return [tuple(map(float, key)) for key in keys]


def _sizes(name: str, tried: list[dict[str, Any]]) -> list[Any]:
    """Return one parameter of each candidate, with infinity for "no limit"."""
    for params in tried:
        if name not in params:
            raise ValueError(
                f"A candidate has no parameter {brief(name)}, only {list(params)}. "
                "Name one of those, or pass a function of them."
            )
    values, own = [params[name] for params in tried], name.rpartition("__")[2]
    counts = [v for v in values if is_integer(v)]
    if _COUNT_OR_SHARE.fullmatch(own) and counts:
        shares = [v for v in values if isinstance(v, Real) and not is_integer(v)]
        if set(shares) - {1.0}:
            raise ValueError(
                f"{name} is a count in some candidates, {brief(counts)}, and a share "
                f"in others, {brief(shares)}, so their order is in doubt. Pass a "
                "function of the parameters that returns the count."
            )
        values = [None if v == 1 and not is_integer(v) else v for v in values]

    def is_unlimited(value: Any) -> bool:
        if not (isinstance(value, Real) and own.startswith("max_")):
            return value is None
        return value < 0 or (value == 0 and own in _UNLIMITED_AT_ZERO)

    return [np.inf if is_unlimited(value) else value for value in values]


def one_standard_error(
    complexity: str | Callable[[dict[str, Any]], Any],
    *,
    metric: str | None = None,
    test_size: float | None = None,
) -> OneStandardError:
    """Make a rule to refit the simplest candidate within a standard error of best.

    The standard error is that of the best candidate's mean score, corrected for the
    training rows that folds share (Nadeau and Bengio, 2003). Candidates that failed on
    any split are passed over. Of equally simple candidates, the best is chosen.

    Parameters
    ----------
    complexity : str or callable
        The name of a parameter that is larger for a more complex model. "No limit"
        counts as the largest: None, a booster's ``max_depth=-1`` or ``max_leaves=0``,
        and ``max_features=1.0``. Other shares among counts are an error.
        Or a function that takes the dict of a candidate's parameters and returns a
        number, or a tuple of numbers to compare in turn. A penalty is simpler when
        larger: use ``lambda p: -p["alpha"]``, as its bare name gets a warning.
    metric : str, default=None
        In a search with several metrics, the one to choose by. None is the first.
    test_size : float, default=None
        The share of the rows in each test set. None is one over the number of splits,
        which is right for k-fold. A rule cannot see the splitter, so give it for
        repeated folds and shuffled splits, where the error is otherwise too small.

    Returns
    -------
    OneStandardError
        A callable to pass as ``refit`` to a grid or randomised search. A halving
        search never calls it: call it on that search's ``cv_results_`` yourself.

    References
    ----------
    .. [1] C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine
       Learning 52, 2003.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_baseline import one_standard_error
    >>> search = GridSearchCV(
    ...     DecisionTreeClassifier(random_state=0),
    ...     {"max_depth": [1, 3, 5, None]},
    ...     refit=one_standard_error("max_depth"),
    ... )
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 3}
    """
    if isinstance(complexity, str) and _SIMPLIFYING.fullmatch(complexity):
        warn(
            f"This rule prefers the smallest {complexity}, which is usually the most "
            f"complex model. To prefer the largest, pass lambda p: -p[{complexity!r}]."
        )
    return OneStandardError(complexity, metric=metric, test_size=test_size)
