"""`compare_predictions`: a verdict from stored predictions, with no estimator."""

from collections.abc import Mapping

from .._predictions._stored import predict_from_stored, read_arguments
from .._results._comparison import Comparison
from .._utils._options import read_options
from .._utils._types import (
    BaselinesOption,
    Label,
    ScoringOption,
    Seed,
    UserData,
)
from ._stages import compare


def compare_predictions(
    y_true: UserData,
    y_pred: UserData = None,
    *,
    y_score: UserData = None,
    folds: UserData = None,
    row_ids: UserData = None,
    threshold: float | None = None,
    y_train: UserData = None,
    baselines: BaselinesOption = "auto",
    scoring: ScoringOption = None,
    sample_weight: UserData = None,
    groups: UserData = None,
    periods: UserData = None,
    cutoffs: UserData = None,
    segments: UserData = None,
    slices: UserData = None,
    groups_train: UserData = None,
    periods_train: UserData = None,
    labels: UserData = None,
    pos_label: Label = None,
    params: Mapping[str, object] | None = None,
    name: str = "the model",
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
) -> Comparison:
    """Tell whether predictions on held-out rows beat the baselines.

    Out-of-fold predictions vary more than a held-out set does: pass their `folds`.
    If the folds were repeated, pass `row_ids` too.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true targets.
    y_pred : array-like of the same shape, default=None
        Predicted values or labels. For a :class:`QuantileLoss`, it has a column for
        each level.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        Probabilities or decision values: the positive class's, or a column for each
        class in sorted order. A frame or series whose columns are named after the
        classes is read by name. Give `y_pred`, `y_score` or both.
    folds : array-like of shape (n_samples,), default=None
        For out-of-fold predictions, the fold in which each row was tested. Ordered
        folds that follow one another are a backtest, which starts from `y_train`.
    row_ids : array-like of shape (n_samples,), default=None
        With `folds` that test a row more than once, as repeated or shuffled splits do,
        the row of each prediction: its position in X, or any other id. A row then
        counts once, however often it was tested. Its target, weight, group, period,
        segments, slices and `params` must be the same each time.
    threshold : float, default=None
        Label a row positive where the positive class's `y_score` is at least this, in
        place of `y_pred`. It also applies to each stored baseline that has scores and
        no labels.
    y_train : array-like, default=None
        The training targets, to fit the trivial baselines on. Without them they are
        fitted on `y_true`, and a note says so. With `sample_weight`, the best trivial
        answer for the weighted `y_true` is a baseline too. `cutoffs` changes all that.
    baselines : str, Dummy estimator, LaggedTarget, list or dict, default="auto"
        As in :class:`BaselineComparator`. A dict may also map a name to stored
        predictions: an array of labels, values or scores, or a dict with the keys
        ``"y_pred"`` and ``"y_score"``.
    scoring : str, callable, list, tuple, set or dict, default=None
        As in :func:`~sklearn.model_selection.cross_validate`. None is R² for values,
        accuracy for labels, and ROC AUC for scores alone.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights for scoring.
    groups : array-like of shape (n_samples,), default=None
        Rows of one group are resampled together.
    periods, segments, slices
        As in :meth:`BaselineComparator.fit`.
    cutoffs : array-like of shape (n_samples,), default=None
        For a rolling backtest, the last period that was known when each row was
        forecast. Windows may overlap. Each baseline and scale then uses the training
        and scored values up to the row's cutoff, so `y_train` may be the whole history
        or only its start. Weights then count in the scores alone. The horizons become
        segments, such as ``"horizon=1"``.
    groups_train, periods_train : array-like, default=None
        The series and the period of each row of `y_train`.
    labels : array-like, default=None
        All the classes, in the order of the columns of `y_score`. Needed only if some
        appear in no other argument, or if the columns are not sorted.
    pos_label : label, default=None
        The positive class, for metrics such as ``"f1"`` and for a one-column `y_score`.
        By default it is the one that the metrics name, or else the greater label.
    params : dict, default=None
        Values that the scorers request through metadata routing.
    name : str, default="the model"
        What to call the model in reports.
    fold_factor : "auto" or float, default="auto"
        With `folds`, how much the intervals widen because folds share training rows.
        Stored predictions cannot show that, so ``"auto"`` is the widest, 1.41, or 1 for
        a backtest. For a model known to be stable, pass a number nearer to 1.
    resampling, block_size, n_resamples, confidence_level, method, rule, margin, \
n_jobs, verbose, random_state
        As in :class:`BaselineComparator`.

    Returns
    -------
    Comparison
        The scores, their intervals and the verdict.

    References
    ----------
    .. [1] B. Efron and R. Tibshirani, An Introduction to the Bootstrap, 1993.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y_true = ["stay"] * 90 + ["churn"] * 10
    >>> y_pred = ["stay"] * 98 + ["churn"] * 2
    >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
    >>> comparison.model.estimate, comparison.baseline_name, comparison.verdict
    (0.92, "always 'stay'", 'inconclusive')
    """
    given = locals()  # read by name, so that every entry point takes options alike
    options = read_options(given)
    arguments = read_arguments(given)
    if y_pred is None and y_score is None:
        raise ValueError("There is nothing to compare. Pass y_pred, y_score or both.")
    stored = {name: {"y_pred": y_pred, "y_score": y_score}}
    predictions = predict_from_stored(stored, arguments, options)
    return compare(predictions, options)
