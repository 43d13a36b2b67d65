"""`one_standard_error`: refit the simplest candidate that is nearly the best."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._utils._inputs import is_integer
from .._utils._state import Versioned
from .._utils._types import UserData
from .._utils._warn import brief, warn

# A search's `cv_results_`: columns by name, each with a row for every candidate.
CvResults: TypeAlias = Mapping[str, UserData]
# The value of an estimator's parameter, which may be anything.
ParamValue: TypeAlias = Any
# One candidate's parameters.
Params: TypeAlias = dict[str, ParamValue]
# The name of a parameter, or a function that gives a number or a tuple of numbers.
Complexity: TypeAlias = str | Callable[[Params], float | tuple[float, ...]]

# Parameters that make a model simpler as they grow.
_SIMPLIFYING = (
    "alpha",
    "ccp_alpha",
    "reg_alpha",
    "reg_lambda",
    "l2_regularization",
    "n_neighbors",
    "min_samples_leaf",
    "min_samples_split",
    "min_impurity_decrease",
    "min_child_samples",
    "min_child_weight",
)
# Parameters whose integers are counts, and whose floats are shares of a total.
_COUNT_OR_SHARE = (
    "max_features",
    "max_samples",
    "max_df",
    "min_samples_leaf",
    "min_samples_split",
    "min_df",
    "min_frequency",
    "n_components",
    "n_features_to_select",
)
# Limits that boosters lift at zero; any limit is lifted by a negative value.
_UNLIMITED_AT_ZERO = ("max_depth", "max_leaves", "max_delta_step")


def metrics_in(results: CvResults) -> list[str]:
    """Return the keys of the metrics in a search's `cv_results_`, in order."""
    prefix = "mean_test_"
    return [key.removeprefix(prefix) for key in results if key.startswith(prefix)]


def split_scores(results: CvResults, metric: str) -> np.ndarray:
    """Return one metric's test scores, as (candidates, splits)."""
    pattern = re.compile(rf"split\d+_test_{re.escape(metric)}")
    columns = [results[key] for key in results if pattern.fullmatch(key)]
    return np.column_stack(columns)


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

    complexity: Complexity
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
        if self.test_size is not None and not _is_between_0_and_1(self.test_size):
            raise ValueError(
                f"test_size={brief(self.test_size)} must be None or a share of the "
                "rows, such as 0.2."
            )

    def __call__(self, cv_results: CvResults) -> int:
        """Return the position of the chosen candidate in `cv_results`."""
        metrics = metrics_in(cv_results)
        metric = metrics[0] if self.metric is None else self.metric
        if metric not in metrics:
            raise ValueError(
                f"The search has no metric {brief(metric)}. Use one of {metrics}."
            )
        all_scores = split_scores(cv_results, metric)
        if all_scores.shape[1] < 2:
            raise ValueError(
                "One split gives no standard error. Give the search 2 or more splits."
            )
        rows = _comparable_rows(cv_results, all_scores)
        if len(rows) == 0:
            raise ValueError(
                f"No candidate has a finite {metric} on every split. Run the search "
                "with error_score='raise' to see why."
            )

        scores = all_scores[rows]
        means = scores.mean(axis=1)
        best = np.argmax(means)
        standard_error = _corrected_standard_error(scores[best], self.test_size)
        nearly_best = np.flatnonzero(means >= means[best] - standard_error)

        candidates = [cv_results["params"][row] for row in rows]
        complexities = _complexities(self.complexity, candidates)

        def simplest_then_best(candidate: np.intp) -> tuple[tuple[float, ...], float]:
            return complexities[candidate], -means[candidate]

        chosen = min(nearly_best, key=simplest_then_best)
        return int(rows[chosen])


def _is_between_0_and_1(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < 1


def _comparable_rows(cv_results: CvResults, scores: np.ndarray) -> np.ndarray:
    """Return the candidates that may be chosen, given (candidates, splits) scores."""
    is_comparable = np.isfinite(scores).all(axis=1)
    # A halving search gives each round more resources, so only the last one counts.
    if "iter" in cv_results:
        rounds = np.asarray(cv_results["iter"])
        is_comparable &= rounds == rounds.max()
    return np.flatnonzero(is_comparable)


def _corrected_standard_error(scores: np.ndarray, test_size: float | None) -> float:
    """Return the standard error of the mean of one candidate's (splits,) scores.

    Splits share training rows, so their mean varies more than it seems to. With J
    splits whose scores have the sample variance s², Nadeau and Bengio (2003) take

        sqrt(s² * (1 / J + n_test / n_train))

    where independent scores would have 1 / J alone. `test_size` is the share of the
    rows in each test set, and None is 1 / J, as in k-fold.
    """
    n_splits = len(scores)
    test_share = 1 / n_splits if test_size is None else test_size
    test_to_train = test_share / (1 - test_share)
    return np.sqrt(scores.var(ddof=1) * (1 / n_splits + test_to_train))


def _complexities(
    complexity: Complexity, candidates: Sequence[Params]
) -> list[tuple[float, ...]]:
    """Return each candidate's complexity, as numbers to compare in turn."""
    if callable(complexity):
        # The function gets a copy, so that it cannot change the search's results.
        values = [complexity(dict(params)) for params in candidates]
    else:
        values = _parameter_sizes(complexity, candidates)

    complexities = []
    for params, value in zip(candidates, values, strict=True):
        # A tuple from a function is an order of priority. A parameter that is a tuple,
        # such as the sizes of layers, has no evident order.
        if callable(complexity) and isinstance(value, tuple):
            numbers: tuple[ParamValue, ...] = value
        else:
            numbers = (value,)
        if not all(_can_be_ordered(number) for number in numbers):
            raise ValueError(
                f"The complexity of {brief(params)} is {brief(value)}, which is "
                "not a number. Pass a function of the parameters that returns one."
            )
        complexities.append(tuple(float(number) for number in numbers))
    return complexities


def _can_be_ordered(value: object) -> bool:
    """Return whether `value` is a number or a bool, and not NaN."""
    return isinstance(value, Real | np.bool_) and value == value


def _parameter_sizes(name: str, candidates: Sequence[Params]) -> list[ParamValue]:
    """Return each candidate's parameter `name`, with infinity for "no limit"."""
    for params in candidates:
        if name not in params:
            raise ValueError(
                f"A candidate has no parameter {brief(name)}, only {list(params)}. "
                "Name one of those, or pass a function of them."
            )
    values = [params[name] for params in candidates]

    bare_name = _without_step(name)
    if bare_name in _COUNT_OR_SHARE:
        values = _as_counts(name, values)
    return [np.inf if _is_no_limit(bare_name, value) else value for value in values]


def _without_step(name: str) -> str:
    """Return a parameter's own name: "alpha" for "ridge__alpha"."""
    return name.rpartition("__")[2]


def _as_counts(name: str, values: list[ParamValue]) -> list[ParamValue]:
    """Make the values of a parameter comparable, if they mix counts and shares.

    The share 1.0 is everything, and so becomes None. The total is not known here, so
    no other share can be placed among the counts.
    """

    def is_share(value: ParamValue) -> bool:
        return isinstance(value, Real) and not is_integer(value)

    counts = [value for value in values if is_integer(value)]
    if not counts:
        return values
    shares = [value for value in values if is_share(value)]
    if any(share != 1.0 for share in shares):
        raise ValueError(
            f"{name} is a count in some candidates, {brief(counts)}, and a share "
            f"in others, {brief(shares)}, so their order is in doubt. Pass a "
            "function of the parameters that returns the count."
        )
    return [None if is_share(value) else value for value in values]


def _is_no_limit(name: str, value: ParamValue) -> bool:
    """Return whether this `value` of the parameter `name` stands for "no limit"."""
    if value is None:
        return True
    if not (name.startswith("max_") and isinstance(value, Real)):
        return False
    return value < 0 or (value == 0 and name in _UNLIMITED_AT_ZERO)


def one_standard_error(
    complexity: Complexity,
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
    if isinstance(complexity, str) and _without_step(complexity) in _SIMPLIFYING:
        warn(
            f"This rule prefers the smallest {complexity}, which is usually the most "
            f"complex model. To prefer the largest, pass lambda p: -p[{complexity!r}]."
        )
    return OneStandardError(complexity, metric=metric, test_size=test_size)
