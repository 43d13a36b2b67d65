"""`compare_models`: several models at once, corrected for the choice among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.utils import get_tags

from .._comparison._stages import warn_of
from .._predictions._cross_validated import CrossValidateResult, read_cross_validated
from .._predictions._data import gather_metadata
from .._results._comparison import Comparison
from .._results._note import Note
from .._results._ranking import Ranking
from .._results._values import MetricResult
from .._utils._inputs import count_rows, is_integer, take_rows
from .._utils._options import read_options
from .._utils._types import (
    BaselinesOption,
    CvOption,
    Estimator,
    Label,
    ScoringOption,
    Seed,
    UserData,
)
from ._candidates import named_models, rank_candidates
from ._rank import count_unscored, is_outside, with_unscored_note


def compare_models(
    models: Mapping[str, Estimator] | Sequence[Estimator],
    X: UserData,
    y: UserData,
    *,
    cv: CvOption = 5,
    n_candidates: int | None = None,
    scoring: ScoringOption = None,
    pos_label: Label = None,
    baselines: BaselinesOption = "auto",
    sample_weight: UserData = None,
    groups: UserData = None,
    periods: UserData = None,
    segments: UserData = None,
    params: Mapping[str, object] | None = None,
    resampling: str = "auto",
    block_size: int | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: str = "auto",
    rule: str = "paired",
    margin: float | Mapping[str, float] = 0.0,
    fold_factor: float | str = "auto",
    reseed: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Seed = None,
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
    pos_label : label, default=None
        As in :class:`BaselineComparator`.
    baselines : str, estimator, list or dict, default="auto"
        As in :class:`BaselineComparator`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for fitting and for scoring.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group stay together, in the folds and in the resamples.
    periods : array-like of shape (n_samples,), default=None
        As in :meth:`BaselineComparator.fit`.
    segments : column or table of n_samples rows, default=None
        Each model gets a verdict for each value of each column, in
        ``ranking[name].segments``. Those allow for the models and for the segments.
    params : dict, default=None
        Passed on to each estimator whose ``fit`` takes them; with metadata routing, to
        whatever requests them, scorers too.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
fold_factor, reseed, n_jobs, verbose, random_state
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
    given = locals()  # read by name, so that every entry point takes options alike
    options = read_options(given)
    metadata = gather_metadata(given)
    estimators, cv_results = named_models(models)
    unscored = count_unscored(n_candidates, len(estimators))

    splits, fitted_on_splits = read_cross_validated(cv_results, count_rows(X))
    if cv_results:
        is_default_cv = is_integer(cv) and cv == 5
        if not is_default_cv:
            raise ValueError(
                "The results of cross_validate bring their own splits. Leave cv out."
            )
        cv = splits
    ranking = rank_candidates(
        estimators,
        X,
        y,
        metadata,
        scoring=scoring,
        baselines=baselines,
        cv=cv,
        options=options,
        unscored=unscored,
        fitted_on_splits=fitted_on_splits,
    )

    comparisons = []
    for comparison in ranking.comparisons:
        if comparison.model_name in cv_results:
            cv_result = cv_results[comparison.model_name]
            comparison = _with_cv_score_note(comparison, cv_result, X, y)
        comparisons.append(comparison)
    ranking = replace(ranking, comparisons=tuple(comparisons))
    return with_unscored_note(ranking, unscored)


def _with_cv_score_note(
    comparison: Comparison, cv_result: CrossValidateResult, X: UserData, y: UserData
) -> Comparison:
    """Warn if `cross_validate` gave a score that is outside the interval here.

    The likely cause is that it was run on other rows.
    """
    key = _differing_key(comparison.results, cv_result, X, y)
    if key is None:
        return comparison
    text = (
        f"cross_validate gave {comparison.model_name} a {key} outside its interval "
        "here. Unless that was another metric, check that X and y are the same rows, "
        "in the same order."
    )
    note = Note(text, "cv_score_differs")
    warn_of([note])
    results = [
        replace(result, notes=(note, *result.notes)) for result in comparison.results
    ]
    return replace(comparison, results=tuple(results))


def _differing_key(
    results: Sequence[MetricResult],
    cv_result: CrossValidateResult,
    X: UserData,
    y: UserData,
) -> str | None:
    """Return the first key of `cv_result` whose mean disagrees with the `results`."""
    for result in results:
        key = f"test_{result.metric}"
        cv_score = float(np.mean(cv_result.get(key, np.nan)))
        if is_outside(cv_score, result.model):
            return key

    # A lone score does not say of which metric it is, so it must differ from them all.
    if "test_score" not in cv_result:
        return None
    lone_score = float(np.mean(cv_result["test_score"]))
    fits_no_metric = all(is_outside(lone_score, result.model) for result in results)
    if fits_no_metric and not _is_default_score(cv_result, X, y):
        return "test_score"
    return None


def _is_default_score(cv_result: CrossValidateResult, X: UserData, y: UserData) -> bool:
    """Return whether the first split's score is its model's `score`, on these rows."""
    model = cv_result["estimator"][0]
    test = cv_result["indices"]["test"][0]
    if not hasattr(model, "score") or get_tags(model).input_tags.pairwise:
        return False
    score = model.score(take_rows(X, test), take_rows(y, test))
    return bool(np.isclose(score, cv_result["test_score"][0], rtol=1e-9, atol=0))
