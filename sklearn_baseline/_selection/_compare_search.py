"""`compare_search`: the candidates of a fitted search, as a `Ranking`."""

from collections.abc import Mapping
from dataclasses import replace

from .._comparison._comparator import BaselineComparator
from .._inference._ranking import UnscoredCandidates
from .._predictions._data import gather_metadata
from .._results._note import Note
from .._results._ranking import Ranking, plain_params
from .._utils._inputs import is_integer
from .._utils._options import Options, read_options
from .._utils._types import (
    BaselinesOption,
    CvOption,
    Estimator,
    Label,
    ScoringOption,
    Seed,
    UserData,
)
from .._utils._warn import brief
from ._candidates import rank_candidates
from ._rank import is_outside
from ._searches import Search, read_search


def compare_search(
    search: Estimator,
    X: UserData,
    y: UserData,
    *,
    top: int | None = None,
    cv: CvOption = None,
    scoring: ScoringOption = None,
    pos_label: Label = None,
    baselines: BaselinesOption = None,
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
    pos_label : label, default=None
        As in :class:`BaselineComparator`. None is that of a comparator around or
        inside the search, if there is one.
    baselines : str, estimator, list or dict, default=None
        As in :class:`BaselineComparator`. None is those of a comparator around or
        inside the search, or else ``"auto"``.
    sample_weight, groups, periods, segments, params
        As in :func:`compare_models`. A search does not keep them: pass them again.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
fold_factor, reseed, n_jobs, verbose, random_state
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
    given = locals()  # read by name, so that every entry point takes options alike
    metadata = gather_metadata(given)
    if top is not None and (not is_integer(top) or top < 1):
        raise ValueError(f"top={brief(top)} must be None or a positive integer.")
    fitted_search = read_search(search)
    comparator = fitted_search.comparator
    if comparator is not None:
        given = given | _inherited_options(given, comparator)
    options = read_options(given)
    if baselines is None:
        baselines = "auto" if comparator is None else comparator.baselines

    # Each candidate's row in the search's results, by name, the best first.
    candidates = fitted_search.candidates()
    kept = dict(list(candidates.items())[:top])
    rows = list(candidates.values())
    # The search's own scores can stand in for ours only if they measure the same.
    is_same_metric = scoring is None and options.pos_label is None
    is_comparable = is_same_metric and fitted_search.has_comparable_scores
    unscored = fitted_search.unscored_candidates(
        rows[0], rows[len(kept) :], comparable=is_comparable
    )

    ranking = rank_candidates(
        {name: fitted_search.build(row) for name, row in kept.items()},
        X,
        y,
        metadata,
        scoring=fitted_search.scoring if scoring is None else scoring,
        baselines=baselines,
        cv=fitted_search.splitter(y, groups) if cv is None else cv,
        options=options,
        unscored=unscored,
        first_metric=fitted_search.metric if scoring is None else None,
        search=fitted_search.fitted,
    )

    notes = list(ranking.notes)
    if comparator is not None:
        notes += _unused_option_notes(comparator, options)
    if is_comparable and cv is None and not reseed:
        notes += _search_score_notes(fitted_search, kept[ranking.best], ranking)
    if unscored.n_candidates:
        notes += _left_out_notes(len(kept), unscored)
    for name, row in candidates.items():
        if row == fitted_search.chosen and name != ranking.best:
            text = f"The search itself chose {name}, which is not the best here."
            notes.append(Note(text, "search_chose_another"))
    tried = {name: fitted_search.params(row) for name, row in kept.items()}
    return replace(ranking, notes=tuple(notes), params=plain_params(tried))


def _inherited_options(
    given: Mapping[str, object], comparator: BaselineComparator
) -> dict[str, object]:
    """Return the comparator's options that describe the rows, unless they were given.

    The rows are as dependent here as they were there, and have the same classes.
    """
    inherited: dict[str, object] = {}
    if given["resampling"] == "auto" and given["block_size"] is None:
        inherited["resampling"] = comparator.resampling
        inherited["block_size"] = comparator.block_size
    if given["pos_label"] is None:
        inherited["pos_label"] = comparator.pos_label
    return inherited


def _unused_option_notes(
    comparator: BaselineComparator, options: Options
) -> list[Note]:
    """Return a note if the comparator judges by a standard that this ranking lacks."""
    defaults = BaselineComparator(None)
    unused = []
    for name in (
        "margin",
        "confidence_level",
        "method",
        "rule",
        "fold_factor",
        "reseed",
    ):
        default = getattr(defaults, name)
        in_comparator = getattr(comparator, name)
        if getattr(options, name) == default and in_comparator != default:
            unused.append(f"{name}={in_comparator!r}")
    if not unused:
        return []
    text = (
        f"The comparator has {', '.join(unused)}, which this ranking does not use. "
        "Pass the same to compare_search to judge by it."
    )
    return [Note(text, "comparator_options_unused")]


def _search_score_notes(search: Search, best_row: int, ranking: Ranking) -> list[Note]:
    """Return a note if the search scored the best candidate unlike this ranking."""
    search_score = search.results[f"mean_test_{search.metric}"][best_row]
    if not is_outside(search_score, ranking[ranking.best].results[0].model):
        return []
    text = (
        "The search gave the best candidate a score outside its interval here. "
        "Check that X, y, sample_weight and params are those of the search."
    )
    return [Note(text, "search_score_differs")]


def _left_out_notes(n_kept: int, unscored: UnscoredCandidates) -> list[Note]:
    """Return what a ranking cannot know of the candidates that `top` left out."""
    n_tried = n_kept + unscored.n_candidates
    text = (
        f"`top` kept only {n_kept:,} of the search's {n_tried:,} candidates. The "
        "verdicts and ties allow for all, but one that was left out may also tie with "
        "the best."
    )
    notes = [Note(text, "candidates_left_out")]
    if unscored.shortfalls is None:
        text = (
            "The adjusted score allows only for the candidates fitted again, as the "
            "search has no comparable scores for the rest, so it is still optimistic. "
            "Leave `top` out to correct it fully."
        )
        notes.append(Note(text, "optimism_remains"))
    else:
        text = (
            "For those left out, the adjusted score relies on the search's own scores, "
            "so it is approximate."
        )
        notes.append(Note(text, "optimism_approximate"))
    return notes
