"""`compare_search`: the candidates of a fitted search, as a `Ranking`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._predictions._data import gather_metadata
from .._results._note import Note
from .._results._ranking import Ranking, plain_params
from .._utils._inputs import is_integer
from .._utils._options import Options, read_options
from .._utils._warn import brief
from ._candidates import rank_candidates
from ._rank import is_outside
from ._searches import read_search


def compare_search(
    search: Any,
    X: Any,
    y: Any,
    *,
    top: int | None = None,
    cv: Any = None,
    scoring: Any = None,
    baselines: Any = None,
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
    """Rank the candidates of a fitted search, allowing for the search itself.

    A search keeps no predictions, so its candidates are fitted again on each split.
    They are named by their parameters, as in ``"alpha=0.1, solver='svd'"``. Long
    floats are rounded, and candidates that would share a name are numbered.

    Parameters
    ----------
    search : estimator
        A fitted grid, randomised, halving or Optuna search; or a fitted
        :class:`BaselineComparator` or Pipeline that ends in one. It is not changed.
    X : array-like, frame, sparse matrix or list of n_samples rows
        The rows that the search was fitted on.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Their targets.
    top : int, default=None
        Fit only this many candidates again: the search's best, or for a halving
        search those that lasted longest. The rest are not ranked, but the correction
        counts each as an independent try, which can only make it stricter.
    cv : int, float, splitter or iterable of splits, default=None
        As in :class:`BaselineComparator`. None is the search's own splits.
    scoring : str, callable, list, tuple, set or dict, default=None
        As in :func:`compare_models`. None is the search's own metrics, with the one
        that it refits by first.
    baselines : str, estimator, list or dict, default=None
        As in :class:`BaselineComparator`. None is those of a comparator around or
        inside the search, or else ``"auto"``.
    sample_weight, groups, periods, params
        As in :func:`compare_models`. A search does not keep them: pass them again.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
fold_factor, n_jobs, verbose, random_state
        As in :func:`compare_models`. If `resampling` and `block_size` are left as
        they are, they are those of a comparator around or inside the search.

    Returns
    -------
    Ranking
        The candidates, best first, with their verdicts and ties.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_baseline import compare_search
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = GridSearchCV(Ridge(), {"alpha": [0.01, 0.1, 10.0]}).fit(X, y)
    >>> sorted(compare_search(search, X, y, random_state=0).tied_with_best)
    ['alpha=0.01', 'alpha=0.1']
    """
    options, metadata = read_options(locals()), gather_metadata(locals())
    if top is not None and (not is_integer(top) or top < 1):
        raise ValueError(f"top={brief(top)} must be None or a positive integer.")
    found = read_search(search)
    comparator, candidates = found.comparator, found.candidates()
    kept = dict(list(candidates.items())[:top])
    rows = list(candidates.values())
    comparable = scoring is None and found.scores_plainly
    unseen = found.unseen(rows[0], rows[len(kept) :], comparable=comparable)
    if baselines is None:
        baselines = "auto" if comparator is None else comparator.baselines
    if comparator is not None and (resampling, block_size) == ("auto", None):
        # These describe the rows, which are as dependent here as they were there.
        options = replace(
            options, resampling=comparator.resampling, block_size=comparator.block_size
        )
    ranking = rank_candidates(
        {name: found.build(row) for name, row in kept.items()},
        X,
        y,
        metadata,
        scoring=found.scoring if scoring is None else scoring,
        baselines=baselines,
        cv=found.splitter(y, groups) if cv is None else cv,
        options=options,
        unseen=unseen,
        first_metric=found.metric if scoring is None else None,
        search=found.fitted,
    )

    notes = [] if comparator is None else _unused_options(comparator, options)
    if comparable and cv is None:
        searched = found.results[f"mean_test_{found.metric}"][kept[ranking.best]]
        if is_outside(searched, ranking[ranking.best].model):
            text = (
                "The search gave the best candidate a score outside its interval here. "
                "Check that X, y, sample_weight and params are those of the search."
            )
            notes.append(Note(text, "search_score_differs"))
    if unseen.n_candidates:
        notes += _left_out(len(kept), unseen)
    for name, row in candidates.items():
        if row == found.chosen and name != ranking.best:
            text = f"The search itself chose {name}, which is not the best here."
            notes.append(Note(text, "search_chose_another"))
    tried = plain_params({name: found.params(row) for name, row in kept.items()})
    return replace(ranking, notes=(*ranking.notes, *notes), params=tried)


def _unused_options(comparator: BaselineComparator, options: Options) -> list[Note]:
    """Return a note if the comparator judges by a standard that this ranking lacks."""
    default = BaselineComparator(None)
    unused = [
        f"{name}={getattr(comparator, name)!r}"
        for name in ("margin", "confidence_level", "method", "rule", "fold_factor")
        if getattr(options, name) == getattr(default, name) != getattr(comparator, name)
    ]
    text = (
        f"The comparator has {', '.join(unused)}, which this ranking does not use. "
        "Pass the same to compare_search to judge by it."
    )
    return [Note(text, "comparator_options_unused")] if unused else []


def _left_out(n_kept: int, unseen: UnscoredCandidates) -> list[Note]:
    """Return what a ranking cannot know of the candidates that `top` left out."""
    text = (
        f"`top` kept only {n_kept:,} of the search's {n_kept + unseen.n_candidates:,} "
        "candidates. The verdicts and ties allow for all, but one that was left out "
        "may also tie with the best."
    )
    kept = Note(text, "candidates_left_out")
    if unseen.shortfalls is None:
        text = (
            "The adjusted score allows only for the candidates fitted again, as the "
            "search has no comparable scores for the rest, so it is still optimistic. "
            "Leave `top` out to correct it fully."
        )
        return [kept, Note(text, "optimism_remains")]
    text = (
        "For those left out, the adjusted score relies on the search's own scores, so "
        "it is approximate."
    )
    return [kept, Note(text, "optimism_approximate")]
