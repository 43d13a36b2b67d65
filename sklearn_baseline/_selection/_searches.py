"""Reading a fitted search: its candidates, their names and their scores.

A *row* here is a row of the search's results. A candidate has one, or in a halving
search one for each round that it lasted.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import isroutine
from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._baselines._option import describe, number_repeats
from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._utils._layers import innermost, layers, of_type, with_last_step
from .._utils._routing import is_from_sklearn, may_use_groups
from .._utils._types import CvOption, Estimator, ScoringOption, UserData
from ._refit import (
    CvResults,
    OneStandardError,
    Params,
    ParamValue,
    metrics_in,
    split_scores,
)
from ._scorer import BaselineScorer

# In a candidate's name, a float that was drawn at random is rounded to the fewest
# digits in this range that keep the candidates apart. The most tell any floats apart.
_FEWEST_DIGITS = 4
_MOST_DIGITS = 17
# A float with no more digits than this was typed and not drawn, and is never rounded.
_MOST_TYPED_DIGITS = 8


@dataclass(frozen=True, eq=False)
class Search:
    """A fitted grid, randomised, halving or Optuna search, with what was around it."""

    fitted: Estimator  # the search itself
    outer_layers: list[Estimator]  # the wrappers around it, the outermost first
    comparator: BaselineComparator | None  # around the search or inside it

    @cached_property
    def results(self) -> CvResults:
        """Its `cv_results_`, with a row for every candidate tried, in every round."""
        search = self.fitted
        if hasattr(search, "trials_"):
            # Optuna keeps the scores in lists, and the parameters apart from them.
            columns = search.cv_results_
            arrays = {key: np.asarray(column) for key, column in columns.items()}
            return {**arrays, "params": [trial.params for trial in search.trials_]}
        # From scikit-learn 1.10, a halving search's cv_results_ is its last round only.
        return getattr(search, "all_cv_results_", search.cv_results_)

    @property
    def chosen(self) -> int | None:
        """The row of the candidate that the search chose, if it chose one."""
        if not hasattr(self.fitted, "best_index_"):
            return None
        # `best_index_` counts in `cv_results_`, which may lack the earlier rounds.
        n_reported = len(self.fitted.cv_results_[f"mean_test_{self.metric}"])
        n_history = len(self.results["params"]) - n_reported
        return n_history + int(self.fitted.best_index_)

    @property
    def is_halving(self) -> bool:
        """Whether it dropped candidates after trying them on few resources."""
        return "n_resources" in self.results

    @property
    def metric(self) -> str:
        """The key of the metric that the search chose by, or else of its first."""
        refit = self.fitted.refit
        named = refit.metric if isinstance(refit, OneStandardError) else refit
        metrics = metrics_in(self.results)
        return named if named in metrics else metrics[0]

    @property
    def _deciding_scorer(self) -> ScoringOption:
        """The entry of its `scoring` for `metric`; all of it, unless it is a dict."""
        scoring = self.fitted.scoring
        return scoring[self.metric] if isinstance(scoring, Mapping) else scoring

    @property
    def has_comparable_scores(self) -> bool:
        """Whether its scores are on all rows, and in the metric's own units."""
        is_subsampled = getattr(self.fitted, "subsample", 1.0) != 1.0  # by Optuna
        if self.is_halving or is_subsampled:
            return False
        return not isinstance(self._deciding_scorer, BaselineScorer)

    @property
    def scoring(self) -> ScoringOption:
        """The search's `scoring`; a dict starts with the metric that it chose by."""
        scoring = self.fitted.scoring
        if isinstance(scoring, Mapping):
            return {self.metric: self._deciding_scorer, **scoring}
        return scoring

    def splitter(self, y: UserData, groups: UserData) -> CvOption:
        """Return the search's splitter, or refuse it if it lacks its `groups`."""
        classify = is_classifier(self.fitted.estimator)
        splitter = check_cv(self.fitted.cv, y, classifier=classify)
        # Only scikit-learn's own splitters are known to need them.
        if (
            groups is None
            and is_from_sklearn(type(splitter))
            and may_use_groups(splitter)
        ):
            raise ValueError(
                f"The search splits by {type(splitter).__name__}, but it does not keep "
                "its groups. Pass them again, as groups=."
            )
        return splitter

    def candidates(self) -> dict[str, int]:
        """Return each candidate's last row, by name, best first.

        In a halving search, one that lasted longer is better, whatever its score.
        """
        params_by_row = [dict(params) for params in self.results["params"]]
        if self.is_halving:
            rounds = self.results["iter"]
            # The resource grows with each round, but the candidate stays the same.
            for params in params_by_row:
                params.pop(self.fitted.resource, None)
        else:
            rounds = np.zeros(len(params_by_row), dtype=int)

        labels = _shortest_labels(params_by_row, describe(self.fitted.estimator))
        last_rows = _last_rows(labels, params_by_row, rounds)
        scores = np.nan_to_num(self.results[f"mean_test_{self.metric}"], nan=-np.inf)

        def latest_round_then_best(name: str) -> tuple[int, float]:
            row = last_rows[name]
            return -rounds[row], -scores[row]

        names = sorted(last_rows, key=latest_round_then_best)
        return {name: last_rows[name] for name in names}

    def params(self, row: int) -> Params:
        """Return one row's parameters, with the resources of a halving's last round."""
        params = dict(self.results["params"][row])
        if self.is_halving and self.fitted.resource != "n_samples":
            params[self.fitted.resource] = self.fitted.n_resources_[-1]
        return params

    def build(self, row: int) -> Estimator:
        """Return one row's unfitted candidate, in any Pipeline that held the search."""
        # A parameter may itself be an estimator, which candidates must not share.
        params = clone(self.params(row), safe=False)
        model = clone(self.fitted.estimator).set_params(**params)
        return with_last_step(self.outer_layers, model)

    def unscored_candidates(
        self, best: int, rows: list[int], *, comparable: bool
    ) -> UnscoredCandidates:
        """Return what the search's scores say of the unscored candidates in `rows`.

        They get no predictions, but they add to the winner's optimism, since each might
        have won by luck. That chance depends on how far a candidate trails the row
        `best`, and on the sampling variance of that shortfall. With d the shortfall on
        each split, these are estimated as

            mean(d)    and    var(d) / n_folds, averaged over the candidates.

        If the search's scores are not `comparable` with ours, only the number of
        candidates is known.
        """
        scores = split_scores(self.results, self.metric)
        n_splits = scores.shape[1]
        if not comparable or n_splits < 2:
            return UnscoredCandidates(len(rows))

        shortfalls = scores[best] - scores[rows]  # (candidates, splits)
        # A candidate that failed on some split could not have won.
        shortfalls = shortfalls[np.isfinite(shortfalls).all(axis=1)]
        if len(shortfalls) == 0:
            return UnscoredCandidates(len(rows), np.empty(0))

        # Repeating the folds adds splits but no rows.
        n_folds = n_splits / getattr(self.fitted.cv, "n_repeats", 1)
        variance = shortfalls.var(axis=1, ddof=1).mean() / n_folds
        return UnscoredCandidates(len(rows), shortfalls.mean(axis=1), float(variance))


def read_search(outer: Estimator) -> Search:
    """Find the fitted search in `outer`, which may be a comparator or a Pipeline."""
    through = of_type(BaselineComparator, Pipeline, FrozenEstimator)
    *outer_layers, search = layers(outer, through)

    # Of several comparators, the one nearest to the search counts.
    comparator = None
    for layer in outer_layers:
        if isinstance(layer, BaselineComparator):
            layer._fitted_model()  # raises, with the reason, if it has fitted none
            comparator = layer

    if not all(hasattr(search, name) for name in ("estimator", "refit", "error_score")):
        raise TypeError(
            f"{type(search).__name__} is not a search. Pass a fitted GridSearchCV, "
            "RandomizedSearchCV or halving search, or use compare_models."
        )
    check_is_fitted(search, ["cv_results_", "study_"], all_or_any=any)

    searched_model = innermost(search.estimator, of_type(Pipeline))
    if comparator is None and isinstance(searched_model, BaselineComparator):
        comparator = searched_model
    return Search(search, outer_layers, comparator)


# Naming the candidates. A *label* lists a row's parameters. A *name* is a label, with a
# number if several candidates share it.


def _shortest_labels(params_by_row: Sequence[Params], model_name: str) -> list[str]:
    """Label each row, with the fewest digits that keep different values apart."""

    def labels_with(digits: int) -> list[str]:
        return [_label(params, model_name, digits) for params in params_by_row]

    exact_labels = labels_with(_MOST_DIGITS)
    n_distinct = len(set(exact_labels))
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS):
        labels = labels_with(digits)
        if len(set(labels)) == n_distinct:
            return labels
    return exact_labels


def _label(params: Params, model_name: str, digits: int) -> str:
    """Return a text such as "alpha=0.1, solver='svd'", or else the model's name."""
    if not params:
        return model_name
    return ", ".join(f"{key}={_show(value, digits)}" for key, value in params.items())


def _show(value: ParamValue, digits: int) -> str:
    """Return a parameter as one line, without NumPy's types or a function's address."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        was_typed = float(f"{value:.{_MOST_TYPED_DIGITS}g}") == value
        if not was_typed:
            value = float(f"{value:.{digits}g}")
    if isroutine(value) or isinstance(value, type | np.ufunc):
        return value.__name__
    return " ".join(repr(value).split())


class _Fingerprint(NamedTuple):
    """What the rows of one candidate have in common, from round to round."""

    label: str
    # Two lambdas share a label, so only their identity tells which one lasted.
    function_ids: tuple[int, ...]


def _last_rows(
    labels: Sequence[str], params_by_row: Sequence[Params], rounds: np.ndarray
) -> dict[str, int]:
    """Name the candidates of the first round, and follow each to its last row."""
    first_labels = [label for row, label in enumerate(labels) if rounds[row] == 0]
    first_names = iter(number_repeats(first_labels))

    # Candidates that were drawn twice share a fingerprint. In each round, the first of
    # their rows goes to the first of their names, and so on.
    names_of: dict[_Fingerprint, list[str]] = defaultdict(list)
    n_seen_in_round: Counter[tuple[_Fingerprint, int]] = Counter()
    last_rows = {}
    for row, params in enumerate(params_by_row):
        function_ids = tuple(id(value) for value in params.values() if callable(value))
        fingerprint = _Fingerprint(labels[row], function_ids)
        if rounds[row] == 0:
            names_of[fingerprint].append(next(first_names))

        n_seen = n_seen_in_round[fingerprint, rounds[row]]
        n_seen_in_round[fingerprint, rounds[row]] += 1
        name = names_of[fingerprint][n_seen]
        last_rows[name] = row
    return last_rows
