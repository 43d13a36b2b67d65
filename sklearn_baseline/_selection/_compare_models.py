"""`compare_models`: several models at once, corrected for the choice among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from .._comparison._stages import warn_of
from .._predictions._cross_validated import read_cross_validated
from .._predictions._data import gather_metadata
from .._results._comparison import Comparison
from .._results._note import Note
from .._results._ranking import Ranking
from .._results._values import MetricResult
from .._utils._inputs import count_rows, is_integer, take_rows
from .._utils._options import read_options
from ._candidates import named_models, rank_candidates
from ._rank import count_unscored, is_outside, with_unscored_note


def compare_models(
    models: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    n_candidates: int | None = None,
    scoring: Any = None,
    baselines: Any = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    periods: Any = None,
    params: Mapping[str, Any] | None = None,
    resampling: str = "auto",
    block_size: int | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: str = "auto",
    rule: str = "paired",
    margin: float | Mapping[str, float] = 0.0,
    fold_factor: float | str = "auto",
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Any = None,
) -> Ranking:
    """Tell which models beat the baseline, which tie with the best, and how good it is.

    Each model is fitted once on each of the same splits and scored on the same
    resamples. Every verdict allows for the number of models, and for how alike they
    are. A model that cannot be fitted or scored is reported in ``failed``, with a
    :class:`~sklearn.exceptions.FitFailedWarning`, and the rest are ranked.

    Parameters
    ----------
    models : dict of str to estimator, or list of estimators
        Classifiers or regressors; those in a list are named by their class. If each is
        a :class:`~sklearn.frozen.FrozenEstimator`, the rows are their held-out set.
        The result of ``cross_validate(..., return_estimator=True,
        return_indices=True)`` on `X` and `y` may stand for a model. It is not fitted
        again, and it sets the splits.
    X : array-like, frame, sparse matrix or list of n_samples rows
        Whatever the estimators take.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    cv : int, float, splitter or iterable of splits, default=5
        As in :class:`BaselineComparator`.
    n_candidates : int, default=None
        How many models were tried on these rows in all, as by a tuning library. Each
        that is not in `models` counts as an independent try.
    scoring : str, callable, list, tuple, set or dict, default=None
        As in :func:`~sklearn.model_selection.cross_validate`. With several metrics,
        the first ranks. None is the models' own score, which must be the same for all.
    baselines : str, estimator, list or dict, default="auto"
        As in :class:`BaselineComparator`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for fitting and for scoring.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group stay together, in the folds and in the resamples.
    periods : array-like of shape (n_samples,), default=None
        As in :meth:`BaselineComparator.fit`.
    params : dict, default=None
        Passed on to each estimator whose ``fit`` takes them; with metadata routing, to
        whatever requests them, scorers too.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
fold_factor, n_jobs, verbose, random_state
        As in :class:`BaselineComparator`. `rule` and `margin` also decide whether the
        best model beats another.

    Returns
    -------
    Ranking
        The models, best first, with their verdicts and ties.

    See Also
    --------
    compare_search : The same for the candidates of a fitted search.

    References
    ----------
    .. [1] J. Hsu, "Constrained simultaneous confidence intervals for multiple
       comparisons with the best", Annals of Statistics 12, 1984.
    .. [2] I. Tsamardinos, E. Greasidou and G. Borboudakis, "Bootstrapping the
       out-of-sample predictions for efficient and accurate cross-validation", Machine
       Learning 107, 2018.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression, Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_baseline import compare_models
    >>> X, y = load_diabetes(return_X_y=True)
    >>> models = {
    ...     "linear": LinearRegression(),
    ...     "ridge": Ridge(alpha=0.1),
    ...     "tree": DecisionTreeRegressor(random_state=0),
    ... }
    >>> ranking = compare_models(models, X, y, random_state=0)
    >>> sorted(ranking.tied_with_best), ranking["tree"].beats_baseline
    (['linear', 'ridge'], False)
    """
    options, metadata = read_options(locals()), gather_metadata(locals())
    estimators, results = named_models(models)
    unseen = count_unscored(n_candidates, len(estimators))
    pairs, fitted = read_cross_validated(results, count_rows(X))
    if results and not (is_integer(cv) and cv == 5):
        raise ValueError(
            "The results of cross_validate bring their own splits. Leave cv out."
        )
    ranking = rank_candidates(
        estimators,
        X,
        y,
        metadata,
        scoring=scoring,
        baselines=baselines,
        cv=pairs or cv,
        options=options,
        unseen=unseen,
        fitted=fitted,
    )
    comparisons = [
        _checked(own, results[own.model_name], X, y)
        if own.model_name in results
        else own
        for own in ranking.comparisons
    ]
    return with_unscored_note(replace(ranking, comparisons=tuple(comparisons)), unseen)


def _checked(
    comparison: Comparison, result: Mapping[str, Any], X: Any, y: Any
) -> Comparison:
    """Add a note if the `result` of `cross_validate` had another score than ours."""

    def differs(key: str, own: MetricResult) -> bool:
        return is_outside(np.mean(result.get(key, np.nan)), own.model)

    results = comparison.results
    keys = [
        f"test_{own.metric}" for own in results if differs(f"test_{own.metric}", own)
    ]
    # A lone score does not say of which metric it is.
    lone = all(differs("test_score", own) for own in results)
    if lone and not _is_own_score(result, X, y):
        keys.append("test_score")
    if not keys:
        return comparison
    text = (
        f"cross_validate gave {comparison.model_name} a {keys[0]} outside its interval "
        "here. Unless that was another metric, check that X and y are the same rows, "
        "in the same order."
    )
    warn_of(notes := (Note(text, "cv_score_differs"),))
    noted = tuple(replace(own, notes=notes + own.notes) for own in results)
    return replace(comparison, results=noted)


def _is_own_score(result: Mapping[str, Any], X: Any, y: Any) -> bool:
    """Return whether the first split's score is its model's own, on these rows."""
    model, test = result["estimator"][0], result["indices"]["test"][0]
    if not hasattr(model, "score") or get_tags(model).input_tags.pairwise:
        return False
    score = model.score(take_rows(X, test), take_rows(y, test))
    return bool(np.isclose(score, result["test_score"][0], rtol=1e-9, atol=0))
