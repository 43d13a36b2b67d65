"""`compare_scores`: a verdict from one score for each item, with no truth."""

from collections.abc import Mapping

from .._predictions._items import System, predict_from_scores, read_item_arguments
from .._results._comparison import Comparison
from .._utils._options import read_options
from .._utils._types import Seed, UserData
from ._stages import compare


def compare_scores(
    scores: UserData,
    *,
    baselines: UserData,
    greater_is_better: bool = True,
    bounds: tuple[float, float] | None = None,
    sample_weight: UserData = None,
    groups: UserData = None,
    periods: UserData = None,
    segments: UserData = None,
    slices: UserData = None,
    name: str = "the model",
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
) -> Comparison:
    """Tell whether a system's mean score on some items beats the baselines.

    The metric's key is ``"mean_score"``, or ``"neg_mean_loss"`` for a loss, whose
    scores are negated as in scikit-learn.

    Parameters
    ----------
    scores : array-like of shape (n_items,) or (n_items, n_repeats)
        The score of each item, or one row of repeats, whose mean counts as one item.
        No score may be missing, and all pandas inputs must have the same index.
    baselines : array-like, float or dict
        Another system's scores on the same items, with any number of repeats; a number
        such as chance, which has no error of its own; or a dict of them by name.
    greater_is_better : bool, default=True
        False reads the scores as a loss, such as an error rate or a latency.
    bounds : (float, float), default=None
        The worst and the best possible score; for a loss, in either order. Either may
        be infinite. They limit the intervals, give the skill, and say how far items
        unlike these could move a mean. By default they are 0 and 1 if every score is
        0 or 1, and else there are none.
    sample_weight : array-like of shape (n_items,), default=None
        The weight of each item in the mean.
    groups : array-like of shape (n_items,), default=None
        Items of one group, such as a document or a speaker, are resampled together.
    periods, segments, slices
        As in :meth:`BaselineComparator.fit`, with a value for each item.
    name : str, default="the model"
        What to call the system in reports.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
n_jobs, verbose, random_state
        As in :class:`BaselineComparator`.

    Returns
    -------
    Comparison
        The mean scores, their intervals and the verdict.

    Examples
    --------
    >>> from sklearn_baseline import compare_scores
    >>> new = [1] * 80 + [0] * 20
    >>> old = [1] * 65 + [0] * 35
    >>> comparison = compare_scores(
    ...     new, baselines={"old": old, "chance": 0.25}, random_state=0
    ... )
    >>> comparison.model.estimate, comparison.baseline_name, comparison.verdict
    (0.8, 'old', 'better')
    """
    given = locals()  # read by name, so that every entry point takes options alike
    options = read_options(given)
    arguments = read_item_arguments(given)
    model = System(name, "scores", scores)
    return compare(predict_from_scores([model], arguments, options), options)
