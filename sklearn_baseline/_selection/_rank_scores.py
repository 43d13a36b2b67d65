"""`rank_scores`: several systems' scores of the same items, as a `Ranking`."""

from collections.abc import Mapping

from .._predictions._items import System, predict_from_scores, read_item_arguments
from .._results._ranking import Ranking
from .._utils._options import read_options
from .._utils._types import Seed, UserData
from ._rank import count_unscored, rank, with_unscored_note
from ._rank_predictions import by_model_name


def rank_scores(
    scores: Mapping[str, UserData],
    *,
    baselines: UserData,
    greater_is_better: bool = True,
    bounds: tuple[float, float] | None = None,
    n_candidates: int | None = None,
    sample_weight: UserData = None,
    groups: UserData = None,
    periods: UserData = None,
    segments: UserData = None,
    resampling: str = "auto",
    block_size: int | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: str = "auto",
    rule: str = "paired",
    margin: float | Mapping[str, float] = 0.0,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Seed = None,
) -> Ranking:
    """Rank systems by their mean scores on the same items.

    Every verdict allows for the number of systems, and for how alike they are.

    Parameters
    ----------
    scores : dict of str to array-like, or a table
        Each system's scores, as in :func:`compare_scores`. A table has a column for
        each system.
    baselines, greater_is_better, bounds, sample_weight, groups, periods, segments
        As in :func:`compare_scores`.
    n_candidates : int, default=None
        How many systems were tried on these items in all, as in :func:`compare_models`.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
n_jobs, verbose, random_state
        As in :func:`compare_models`.

    Returns
    -------
    Ranking
        The systems, best first, with their verdicts and ties.

    Examples
    --------
    >>> from sklearn_baseline import rank_scores
    >>> scores = {"short": [1] * 55 + [0] * 45, "long": [1] * 80 + [0] * 20}
    >>> ranking = rank_scores(scores, baselines=0.5, random_state=0)
    >>> ranking.best, ranking["short"].verdict
    ('long', 'inconclusive')
    """
    given = locals()  # read by name, so that every entry point takes options alike
    options = read_options(given)
    arguments = read_item_arguments(given)
    models = [
        System(name, f"scores[{name!r}]", of_model)
        for name, of_model in by_model_name("scores", scores).items()
    ]
    unscored = count_unscored(n_candidates, len(models))
    predictions = predict_from_scores(models, arguments, options)
    ranking = rank(predictions, options, errors={}, unscored=unscored)
    return with_unscored_note(ranking, unscored)
