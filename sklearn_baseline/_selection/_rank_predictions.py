"""`rank_predictions`: several models' stored predictions, as a `Ranking`."""

from collections.abc import Mapping

from .._predictions._stored import predict_from_stored, read_arguments
from .._results._ranking import Ranking
from .._utils._options import read_options
from .._utils._tables import column_names
from .._utils._types import (
    BaselinesOption,
    Label,
    ScoringOption,
    Seed,
    UserData,
)
from ._candidates import check_names
from ._rank import count_unscored, rank, with_unscored_note


def rank_predictions(
    y_true: UserData,
    predictions: Mapping[str, UserData],
    *,
    folds: UserData = None,
    row_ids: UserData = None,
    n_candidates: int | None = None,
    threshold: float | None = None,
    y_train: UserData = None,
    baselines: BaselinesOption = "auto",
    scoring: ScoringOption = None,
    sample_weight: UserData = None,
    groups: UserData = None,
    periods: UserData = None,
    cutoffs: UserData = None,
    segments: UserData = None,
    groups_train: UserData = None,
    periods_train: UserData = None,
    labels: UserData = None,
    pos_label: Label = None,
    params: Mapping[str, object] | None = None,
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
    random_state: Seed = None,
) -> Ranking:
    """Rank models from any framework by their stored predictions on the same rows.

    This is :func:`compare_models` without the fitting: every verdict allows for the
    number of models, and for how alike they are.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true targets.
    predictions : dict of str to array-like or dict, or a table
        Each model's predicted values or labels, or a dict with the keys ``"y_pred"``,
        ``"y_score"`` or both, as in :func:`compare_predictions`. A table has a column
        for each model.
    folds : array-like of shape (n_samples,), default=None
        For out-of-fold predictions, the fold in which each row was tested. It must be
        the same for every model. None means that the rows are a held-out set.
    row_ids : array-like of shape (n_samples,), default=None
        With repeated or shuffled `folds`, the row of each prediction, as in
        :func:`compare_predictions`.
    n_candidates : int, default=None
        How many models were tried on these rows in all, as in :func:`compare_models`.
    threshold, y_train, baselines, scoring, sample_weight, groups, periods, \
cutoffs, groups_train, periods_train, labels, pos_label, params, fold_factor
        As in :func:`compare_predictions`. With several metrics, the first ranks.
    segments, resampling, block_size, n_resamples, confidence_level, method, rule, \
margin, n_jobs, verbose, random_state
        As in :func:`compare_models`.

    Returns
    -------
    Ranking
        The models, best first, with their verdicts and ties.

    References
    ----------
    .. [1] J. Hsu, "Constrained simultaneous confidence intervals for multiple
       comparisons with the best", Annals of Statistics 12, 1984.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import rank_predictions
    >>> y, a, b = np.random.default_rng(0).normal(size=(3, 200))
    >>> predictions = {"close": y + a / 2, "far": y + 2 * b}
    >>> ranking = rank_predictions(y, predictions, random_state=0)
    >>> ranking.best, ranking["far"].verdict
    ('close', 'worse')
    """
    given = locals()  # read by name, so that every entry point takes options alike
    options = read_options(given)
    arguments = read_arguments(given)
    by_name = by_model_name("predictions", predictions)
    unscored = count_unscored(n_candidates, len(by_name))
    stored = predict_from_stored(by_name, arguments, options)
    ranking = rank(stored, options, errors={}, unscored=unscored)
    return with_unscored_note(ranking, unscored)


def by_model_name(argument: str, given: UserData) -> Mapping[str, UserData]:
    """Return what each model gave by its name, from a dict or from a table."""
    is_table = len(getattr(given, "shape", ())) == 2
    names = column_names(given) if is_table else []
    if len(set(names)) < len(names):
        raise ValueError(f"{argument} repeats a column's name. Give each its own.")
    if names:
        given = {name: given[name] for name in names}
    if not isinstance(given, Mapping):
        raise TypeError(
            f"{argument} is a {type(given).__name__}. Pass a dict with each "
            f"model's {argument} by name, or a table with a column for each."
        )
    check_names(argument, given)
    return given
