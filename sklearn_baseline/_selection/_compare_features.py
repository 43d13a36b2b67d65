"""`compare_features`: the model against the same recipe without each feature."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from .._baselines._option import describe
from .._comparison._stages import estimate, judge
from .._metrics._lookup import named_scorers
from .._predictions._data import are_classifiers, gather_metadata
from .._predictions._out_of_fold import predict_out_of_fold
from .._predictions._predictions import Predictions, with_rivals
from .._predictions._removal import Removal
from .._predictions._task import task_of_estimators
from .._results._comparison import Comparison
from .._results._features import FeatureComparison
from .._results._note import Note
from .._utils._features import Features, define_features
from .._utils._inputs import is_integer
from .._utils._layers import components
from .._utils._options import Options, read_options
from .._utils._tables import column_names
from .._utils._types import CvOption, Estimator, Label, ScoringOption, Seed, UserData
from .._utils._warn import brief, warn
from ._candidates import without_comparator
from ._overlap import find_overlaps, overlap_note
from ._rank import describe_error, estimates_only


def compare_features(
    estimator: Estimator,
    X: UserData,
    y: UserData,
    *,
    features: Mapping[str, Sequence[str | int]] | None = None,
    only: str | int | Iterable[str | int] | None = None,
    cv: CvOption = 5,
    scoring: ScoringOption = None,
    pos_label: Label = None,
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
    margin: float | Mapping[str, float] = 0.0,
    fold_factor: float | str = "auto",
    reseed: bool = True,
    n_jobs: int | None = None,
    verbose: int = 0,
    random_state: Seed = None,
) -> FeatureComparison:
    """Tell which features help the model, and which of them it can do without.

    The estimator is cross-validated once as it is, and once without each feature, on
    the same splits. To remove a feature, its columns are set to the values of one
    training row, so a pipeline that picks columns by name needs no change. Every
    verdict allows for the number of features that are judged.

    A feature without which the model cannot be fitted or scored is reported in
    ``failed``, with a :class:`~sklearn.exceptions.FitFailedWarning`.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor, with any preprocessing in a Pipeline. It is cloned
        and refitted, so it cannot be frozen.
    X : array, frame, sparse matrix or list of shape (n_samples, n_columns)
        The table that the estimator takes. Columns without names are called "x0",
        "x1" and so on.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    features : dict of str to list, default=None
        Columns to remove together, by name or position, under a name for them all.
        Every other column is a feature by itself.
    only : str, int or list of them, default=None
        The features to judge, by name or by the position of a column. The others stay
        in every fit. None is all of them.
    cv, scoring, pos_label, sample_weight, groups, periods, params
        As in :func:`compare_models`. With several metrics, the first gives the order.
    segments : column or table of n_samples rows, default=None
        Each feature gets a verdict for each value of each column, in
        ``result[name].segments``. Those allow for the features and for the segments.
    resampling, block_size, n_resamples, confidence_level, method
        As in :class:`BaselineComparator`.
    margin : float or dict, default=0.0
        The smallest gain that matters, in the metric's units. A useful feature is shown
        to gain more, and a dispensable one no more.
    fold_factor : float or "auto", default="auto"
        As in :class:`BaselineComparator`. A number spares three small fits for each
        feature.
    reseed : bool, default=True
        Whether each fit gets its own seeds. With fixed seeds, a lucky draw of rows or
        columns can pass for a feature's worth.
    n_jobs, verbose, random_state
        As in :class:`BaselineComparator`.

    Returns
    -------
    FeatureComparison
        Each feature's gain and verdict, the largest gain first.

    See Also
    --------
    compare_models : Compare recipes, such as two with different sets of columns.

    References
    ----------
    .. [1] J. Lei, M. G'Sell, A. Rinaldo, R. Tibshirani and L. Wasserman,
       "Distribution-free predictive inference for regression", Journal of the American
       Statistical Association 113, 2018.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_baseline import compare_features
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = compare_features(
    ...     LinearRegression(), X, y, features={"blood": range(4, 10)}, random_state=0
    ... )
    >>> result.useful
    ('blood', 'x2')
    """
    # The two models share nearly all of their errors, so only a paired rule has power.
    given = locals() | {"rule": "paired"}
    options = read_options(given)
    metadata = gather_metadata(given)
    estimator = _read_estimator(estimator)
    defined = define_features(_name_columns(X), features)
    judged = _read_only(only, defined)

    task = task_of_estimators(
        [estimator],
        X,
        y,
        metadata,
        scorers=named_scorers(scoring, estimator),
        baselines="auto",
        options=options,
    )
    removals = {
        _rival_name(defined.names[feature]): Removal(feature, columns)
        for feature, columns in enumerate(defined.columns_of_features())
        if feature in judged
    }
    rivals = dict.fromkeys(removals, estimator)
    baselines = replace(task.baselines, auto=False, models=rivals)
    task = replace(task, baselines=baselines, removals=removals)

    predictions, errors = predict_out_of_fold(
        task, {describe(estimator): estimator}, cv
    )
    name_of = {rival: defined.names[each.feature] for rival, each in removals.items()}
    comparisons, errors = _judge_each_rival(predictions, options, errors)
    return _gather(
        {name_of[rival]: comparison for rival, comparison in comparisons.items()},
        {name_of[rival]: error for rival, error in errors.items()},
        predictions,
        defined,
    )


def _rival_name(feature: str) -> str:
    return f"the model without {feature}"


# Reading the arguments


def _read_estimator(estimator: Estimator) -> Estimator:
    """Return the recipe to refit, and refuse what cannot be fitted without a column."""
    if isinstance(estimator, Mapping) and "fit_time" in estimator:
        raise TypeError(
            "A result of cross_validate cannot be fitted again without a feature. Pass "
            "the estimator itself, and its splitter as cv=."
        )
    if isinstance(estimator, Mapping | list | tuple):
        raise TypeError(
            f"estimator is a {type(estimator).__name__}, but compare_features takes "
            "one estimator. Call it for each."
        )
    are_classifiers([estimator])  # raises if it is no classifier or regressor
    estimator = without_comparator(estimator)

    for part in components(estimator):
        if isinstance(part, FrozenEstimator) and hasattr(part, "predict"):
            raise ValueError(
                "A frozen model cannot be fitted again without a feature. Pass it "
                "without FrozenEstimator. For what a fitted model leans on, use "
                "ReferenceBackground.explain or permutation_importance."
            )
        # Older scikit-learn would fit it, and every feature would then seem useful.
        if isinstance(part, QuadraticDiscriminantAnalysis) and _is_unshrunk(part):
            raise ValueError(
                "A feature is removed by making it constant, which gives "
                "QuadraticDiscriminantAnalysis a singular covariance. Pass it a small "
                "reg_param, such as 0.01."
            )
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "The columns of a precomputed kernel or distance matrix are not features. "
            "Pass the table itself, and a model that computes its own kernel."
        )
    return estimator


def _is_unshrunk(model: QuadraticDiscriminantAnalysis) -> bool:
    return not model.reg_param and not getattr(model, "shrinkage", None)


def _name_columns(X: UserData) -> list[str]:
    """Return the names of a table's columns, and refuse anything but a table."""
    n_columns = _count_columns(X)
    if not n_columns:
        raise ValueError(
            f"X is a {type(X).__name__} that is not a table, so it has no columns to "
            "remove. Pass a frame, a 2-D array, a sparse matrix or a list of rows of "
            "one length."
        )
    names = [str(name) for name in column_names(X)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(
            f"X has several columns named {brief(repeated[0])}. Give each its own name."
        )
    return names or [f"x{position}" for position in range(n_columns)]


def _count_columns(X: UserData) -> int:
    """Return the number of a table's columns, or zero if `X` is no table."""
    if isinstance(X, list | tuple):
        are_rows = all(
            isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1 for row in X
        )
        lengths = {len(row) for row in X} if are_rows else set()
        return lengths.pop() if len(lengths) == 1 else 0
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return shape[1] if len(shape) == 2 else 0


def _read_only(only: object, features: Features) -> set[int]:
    """Return the positions of the features that the option `only` lists."""
    if only is None:
        return set(range(len(features.names)))
    entries = (
        only if isinstance(only, Iterable) and not isinstance(only, str) else [only]
    )
    position_of = {name: position for position, name in enumerate(features.names)}
    judged = set()
    for entry in entries:
        name = str(entry)
        is_position = is_integer(entry) and 0 <= int(name) < len(features.columns)
        if is_position and name not in position_of and name not in features.columns:
            name = features.columns[int(name)]
        if name in position_of:
            judged.add(position_of[name])
        elif name in features.columns:
            feature = features.feature_of_column[features.columns.index(name)]
            raise ValueError(
                f"only lists the column {brief(name)}, which is part of the feature "
                f"{brief(features.names[feature])}. List that instead."
            )
        else:
            raise ValueError(
                f"only lists {brief(entry)}, which is not a feature. Use the names "
                f"{brief(list(features.names))}."
            )
    if not judged:
        raise ValueError("only is empty. List the features to judge, or leave it out.")
    return judged


# Judging


def _judge_each_rival(
    predictions: Predictions, options: Options, errors: Mapping[str, Exception]
) -> tuple[dict[str, Comparison], dict[str, Exception]]:
    """Return the comparison with each rival, and the errors of those that have none.

    `errors` has the rivals that failed before they could predict.
    """
    errors = dict(errors)
    _require_a_rival(predictions, errors)
    try:
        evidence = estimate(predictions, options)
    except Exception:
        refused = _refused_rivals(predictions, options)
        # If no rival can be scored, the fault is likely the model's or the metric's.
        if len(refused) in (0, len(predictions.rivals)):
            raise
        others = [rival for rival in predictions.rivals if rival not in refused]
        return _judge_each_rival(
            with_rivals(predictions, others), options, errors | refused
        )
    comparisons = judge(predictions, evidence, options, [0], rivals_apart=True)
    return {each.results[0].strongest.name: each for each in comparisons}, errors


def _require_a_rival(predictions: Predictions, errors: Mapping[str, Exception]) -> None:
    """Refuse to go on when every fit without a feature has failed."""
    if predictions.rivals:
        return
    rival, error = next(iter(errors.items()))
    raise ValueError(
        "The model was fitted, but no feature could be judged. Each is removed by "
        "making it constant, so the pipeline must take a constant column. The first to "
        f"fail was {rival}, with {describe_error(error)}"
    ) from error


def _refused_rivals(predictions: Predictions, options: Options) -> dict[str, Exception]:
    """Score each rival alone, and return the errors of those that a metric refuses."""
    errors = {}
    for rival in predictions.rivals:
        try:
            estimate(with_rivals(predictions, [rival]), estimates_only(options))
        except Exception as error:
            errors[rival] = error
    return errors


# The result


def _gather(
    comparisons: Mapping[str, Comparison],
    errors: Mapping[str, Exception],
    predictions: Predictions,
    features: Features,
) -> FeatureComparison:
    """Order the features by their gains, and add the notes on them as a whole."""
    comparisons = dict(comparisons)
    notes = _failure_notes(errors)

    # Features that are each shown to help do not stand in for each other.
    in_doubt = [name for name, each in comparisons.items() if not each._wins_anywhere]
    overlaps = find_overlaps(predictions.data.X, features, in_doubt)
    for overlap in overlaps:
        note = overlap_note(overlap, features)
        notes.append(note)
        for name in overlap:
            if name in comparisons:
                comparisons[name] = _with_note(comparisons[name], note)

    if not predictions.design.counts_luck:
        text = (
            "Luck in fitting is counted only with several splits and method='auto'. If "
            "the model draws random numbers, one lucky fit can pass for a feature's "
            "worth here."
        )
        note = Note(text, "luck_uncounted")
        comparisons = {
            name: _with_note(comparison, note)
            for name, comparison in comparisons.items()
        }

    def gain(name: str) -> float:
        # On a decision curve, it is the mean over the thresholds.
        results = comparisons[name]._leading_results
        estimate = float(
            np.mean([each.strongest.difference.estimate for each in results])
        )
        return -np.inf if np.isnan(estimate) else estimate

    order = sorted(comparisons, key=gain, reverse=True)
    return FeatureComparison(
        feature_results=tuple((name, comparisons[name]) for name in order),
        overlaps=tuple(overlaps),
        notes=tuple(notes),
        errors=tuple((name, describe_error(error)) for name, error in errors.items()),
    )


def _with_note(comparison: Comparison, note: Note) -> Comparison:
    """Add a note to the result of every metric."""
    results = [
        replace(result, notes=(*result.notes, note)) for result in comparison.results
    ]
    return replace(comparison, results=tuple(results))


def _failure_notes(errors: Mapping[str, Exception]) -> list[Note]:
    """Return a note on the features that have no result, and warn of them."""
    if not errors:
        return []
    text = (
        f"{len(errors):,} feature(s) have no verdict, as the model failed without "
        "them; `failed` has each error."
    )
    name, error = next(iter(errors.items()))
    first = f"The first was {brief(name)}, with {describe_error(error)}"
    warn(f"{text} {first}", FitFailedWarning)
    return [Note(text, "failed_features")]
