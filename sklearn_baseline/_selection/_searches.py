"""Reading a fitted search: its candidates, their names and their scores."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import isroutine
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._baselines._option import describe
from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._utils._layers import innermost, layers, of_type, with_last_step
from .._utils._routing import is_stock, may_use_groups
from ._refit import OneStandardError, metrics_in, split_scores
from ._scorer import BaselineScorer

_FEWEST_DIGITS = 4  # of a drawn parameter, in a candidate's name


@dataclass(frozen=True, eq=False)
class Search:
    """A fitted search, with whatever was around it."""

    fitted: Any
    around: list[Any]  # the layers outside it
    comparator: BaselineComparator | None  # around the search or inside it

    @cached_property
    def results(self) -> Mapping[str, Any]:
        """A row for every candidate tried, in every round."""
        if hasattr(self.fitted, "trials_"):  # Optuna keeps the parameters apart
            scores = {k: np.asarray(v) for k, v in self.fitted.cv_results_.items()}
            return {**scores, "params": [trial.params for trial in self.fitted.trials_]}
        # From scikit-learn 1.10, a halving search's cv_results_ is its last round only.
        return getattr(self.fitted, "all_cv_results_", self.fitted.cv_results_)

    @property
    def chosen(self) -> int | None:
        """The row of the candidate that the search chose, if it chose one."""
        if not hasattr(self.fitted, "best_index_"):
            return None
        last_round = self.fitted.cv_results_[f"mean_test_{self.metric}"]
        n_earlier = len(self.results["params"]) - len(last_round)
        return n_earlier + int(self.fitted.best_index_)

    @property
    def halves(self) -> bool:
        """Whether it dropped candidates after trying them on few resources."""
        return "n_resources" in self.results

    @property
    def metric(self) -> str:
        """The key of the metric that the search chose by."""
        refit, metrics = self.fitted.refit, metrics_in(self.results)
        named = refit.metric if isinstance(refit, OneStandardError) else refit
        return named if named in metrics else metrics[0]

    @property
    def _scorer(self) -> Any:
        scoring = self.fitted.scoring
        return scoring[self.metric] if isinstance(scoring, Mapping) else scoring

    @property
    def scores_plainly(self) -> bool:
        """Whether its scores are on all rows, and in the metric's own units."""
        subsampled = getattr(self.fitted, "subsample", 1.0) != 1.0
        return not (
            self.halves or subsampled or isinstance(self._scorer, BaselineScorer)
        )

    @property
    def scoring(self) -> Any:
        """The search's `scoring`, with the metric that it chose by first."""
        scoring = self.fitted.scoring
        if isinstance(scoring, Mapping):
            return {self.metric: self._scorer, **scoring}
        return scoring

    def splitter(self, y: Any, groups: Any) -> Any:
        """Return the search's splitter, which may need `groups`."""
        cv = check_cv(
            self.fitted.cv, y, classifier=is_classifier(self.fitted.estimator)
        )
        if groups is None and is_stock(type(cv)) and may_use_groups(cv):
            raise ValueError(
                f"The search splits by {type(cv).__name__}, but it does not keep its "
                "groups. Pass them again, as groups=."
            )
        return cv

    def _labels(self, tried: list[dict[str, Any]]) -> list[str]:
        """Name the candidates, with the fewest digits that keep them apart."""

        def labels(digits: int) -> list[str]:
            return [
                ", ".join(f"{k}={_show(v, digits)}" for k, v in params.items())
                or describe(self.fitted.estimator)
                for params in tried
            ]

        n_distinct = len(set(labels(17)))
        attempts = map(labels, range(_FEWEST_DIGITS, 18))
        return next(found for found in attempts if len(set(found)) == n_distinct)

    def candidates(self) -> dict[str, int]:
        """Return each candidate's last row of the results, by name, best first."""
        results = self.results
        resource = self.fitted.resource if self.halves else None
        tried = [
            {key: value for key, value in params.items() if key != resource}
            for params in results["params"]
        ]
        labels = self._labels(tried)
        rounds = results["iter"] if self.halves else np.zeros(len(labels), dtype=int)
        rows = _last_rows(labels, tried, rounds)
        scores = np.nan_to_num(results[f"mean_test_{self.metric}"], nan=-np.inf)
        return dict(
            sorted(rows.items(), key=lambda item: (-rounds[item[1]], -scores[item[1]]))
        )

    def params(self, row: int) -> dict[str, Any]:
        """Return the parameters of one row, with a full share of resources."""
        params = dict(self.results["params"][row])
        if self.halves and self.fitted.resource != "n_samples":
            params[self.fitted.resource] = self.fitted.n_resources_[-1]
        return params

    def build(self, row: int) -> Any:
        """Return the unfitted candidate of one row."""
        params = clone(self.params(row), safe=False)
        model = clone(self.fitted.estimator).set_params(**params)
        return with_last_step(self.around, model)

    def unseen(
        self, best: int, rows: list[int], *, comparable: bool
    ) -> UnscoredCandidates:
        """Return what the search knows of the candidates in `rows`, beside the best."""
        scores = split_scores(self.results, self.metric)
        gaps = scores[best] - scores[rows]
        gaps = gaps[np.isfinite(gaps).all(axis=1)]
        if not comparable or scores.shape[1] < 2:
            return UnscoredCandidates(len(rows))
        if not len(gaps):
            return UnscoredCandidates(
                len(rows), np.empty(0)
            )  # one that failed could not have won
        # Repeating the folds adds splits but no rows.
        n_folds = gaps.shape[1] / getattr(self.fitted.cv, "n_repeats", 1)
        variance = gaps.var(axis=1, ddof=1).mean() / n_folds
        return UnscoredCandidates(len(rows), gaps.mean(axis=1), float(variance))


def _last_rows(
    labels: list[str], tried: list[dict[str, Any]], rounds: np.ndarray
) -> dict[str, int]:
    """Follow each candidate through the rounds, numbering those that share a label."""
    totals = Counter(labels[row] for row in np.flatnonzero(rounds == 0))
    numbers, copies = Counter[str](), Counter[Any]()
    names: dict[Any, list[str]] = {}
    rows = {}
    for row, (label, params) in enumerate(zip(labels, tried, strict=True)):
        # Two lambdas share a label, so only their identity tells which one lasted.
        key = label, *(id(value) for value in params.values() if callable(value))
        if rounds[row] == 0:
            numbers[label] += 1
            name = label if totals[label] == 1 else f"{label} #{numbers[label]}"
            names.setdefault(key, []).append(name)
        rows[names[key][copies[key, rounds[row]]]] = row
        copies[key, rounds[row]] += 1
    return rows


def _show(value: Any, digits: int) -> str:
    """Return a parameter as one line, without NumPy's types or a function's address."""
    if isinstance(value, np.generic):
        value = value.item()
    # A float that was typed stays as it is; one that was drawn has 17 digits.
    if isinstance(value, float) and float(f"{value:.8g}") != value:
        value = float(f"{value:.{digits}g}")
    if isroutine(value) or isinstance(value, type | np.ufunc):
        return value.__name__
    return " ".join(repr(value).split())


def read_search(outer: Any) -> Search:
    """Find the fitted search in `outer`, which may be a comparator or a Pipeline."""
    through = of_type(BaselineComparator, Pipeline, FrozenEstimator)
    *around, search = layers(outer, through)
    comparators = [layer for layer in around if isinstance(layer, BaselineComparator)]
    for comparator in comparators:
        comparator._fitted_model()  # says why, if there is none
    if not all(hasattr(search, name) for name in ("estimator", "refit", "error_score")):
        raise TypeError(
            f"{type(search).__name__} is not a search. Pass a fitted GridSearchCV, "
            "RandomizedSearchCV or halving search, or use compare_models."
        )
    check_is_fitted(search, ["cv_results_", "study_"], all_or_any=any)
    inner = innermost(search.estimator, of_type(Pipeline))
    fallback = inner if isinstance(inner, BaselineComparator) else None
    return Search(search, around, comparators[-1] if comparators else fallback)
