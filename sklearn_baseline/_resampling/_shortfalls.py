"""How far the model falls short of a baseline on each row: where to look for slices.

These values only guide a search. No interval or verdict rests on them.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from .._metrics._definition import Kind
from .._metrics._kernel import Kernel
from .._metrics._lookup import with_curve_margins
from .._metrics._responses import Guess, Response
from .._metrics._tally import Tally
from .._metrics._target import Target
from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._by_kernel import build_kernels
from ._folds import ScoredFold, pooled
from ._layout import lay_out
from ._scoring import PreparedMetric, observed_scores, prepare_metric

# The slopes of a kernel with more sums take too long, as the cost is their square.
_MOST_SUMS = 2000
# The step of a numerical derivative, as a share of a sum or of one row's part in it.
_STEP = 1e-6


def worst_shortfall(predictions: Predictions, options: Options) -> float:
    """Return the most that a baseline beats the model by, beyond the margin.

    The predictions have one metric and one model. It is NaN if there is no score.
    """
    prepared = _prepare(predictions, options)
    scores = observed_scores(prepared)
    best = np.fmax.reduce(scores[_opponents(predictions, prepared)])
    options = with_curve_margins(options, predictions.metrics)
    return float(best - scores[0] - options.margin_of(prepared.metric.name))


def row_shortfalls(predictions: Predictions, options: Options) -> list[np.ndarray]:
    """Return, for each baseline, (rows,) weighted values, positive where it leads.

    The predictions have one metric and one model. Each array has a root mean square of
    one. A row that several folds test has its mean, and one that none tests has zero.
    """
    prepared = _prepare(predictions, options)
    target = predictions.data.target
    fold = prepared.folds[0]
    if len(prepared.folds) > 1:
        fold = pooled(prepared.folds, target)
    losses = _kernel_losses(prepared, fold)
    times_tested = np.maximum(np.bincount(fold.rows, minlength=len(target)), 1)

    shortfalls = []
    for baseline in _opponents(predictions, prepared):
        if losses is not None:
            differences = [losses[0] - losses[baseline]]
        else:
            differences = _plain_differences(fold, baseline)
        for difference in differences:
            difference = np.where(np.isfinite(difference), difference, 0.0)
            # Where the model loses overall, as it may within a margin, the question is
            # where it loses most. Otherwise the widest rules would always lead.
            difference -= max(np.average(difference, weights=fold.target.weights), 0)
            if fold.target.weights is not None:
                difference = difference * fold.target.weights
            by_row = np.bincount(fold.rows, difference, len(target)) / times_tested
            if by_row.any():
                by_row /= np.abs(by_row).max()  # so that no square overflows
                shortfalls.append(by_row / np.sqrt(np.mean(by_row**2)))
    return shortfalls


def _prepare(predictions: Predictions, options: Options) -> PreparedMetric:
    (metric,) = predictions.metrics
    return prepare_metric(predictions, metric, lay_out(predictions, options))


def _opponents(predictions: Predictions, prepared: PreparedMetric) -> list[int]:
    """Return the positions of the baselines that can show the model to be worse."""
    baselines = list(range(1, len(prepared.predictors)))
    fair = [
        position
        for position in baselines
        if prepared.predictors[position].name not in predictions.fitted_on_test
    ]
    return fair or baselines


def _kernel_losses(
    prepared: PreparedMetric, fold: ScoredFold
) -> list[np.ndarray] | None:
    """Return each predictor's (rows,) losses, or else its influence, by its kernel."""
    metric = prepared.metric
    if metric.definition is None or metric.kind is Kind.QUANTILE:
        return None
    # In their large-sample form, areas under curves have few sums.
    target = replace(fold.target, is_large=True, has_many_models=True)
    built = build_kernels(metric, [replace(fold, target=target)], prepared.predictors)
    kernels = [kernel for (kernel,) in built.values()]
    if len(kernels) < len(prepared.predictors):
        return None

    own_losses = [kernel.losses for kernel in kernels if kernel.losses is not None]
    if len(own_losses) == len(kernels):
        return own_losses
    if any(sum(map(_width, kernel.terms)) > _MOST_SUMS for kernel in kernels):
        return None
    weights = target.weights_or_ones
    return [-metric.sign * pseudo_values(kernel, weights) for kernel in kernels]


def _width(terms: np.ndarray | Tally) -> int:
    return terms.width if isinstance(terms, Tally) else terms[0].size


def pseudo_values(kernel: Kernel, weights: np.ndarray) -> np.ndarray:
    """Return (rows,) the metric's value plus each row's influence on it (Hampel, 1974).

    The influence is ``total weight * d(metric) / d(row's weight)``. By the chain rule,
    that is the row's terms times the slopes of `finish`, which are found numerically.
    For a mean of rows, the result is each row's own value.
    """
    n_rows = len(weights)
    all_terms = [np.ones(n_rows), *kernel.terms]  # the first sums to the total weight
    sums_by_term = [
        terms.column_sums(weights)
        if isinstance(terms, Tally)
        else weights @ terms.reshape(n_rows, -1)
        for terms in all_terms
    ]
    sums = np.concatenate(sums_by_term)
    starts = np.cumsum([len(each) for each in sums_by_term])[:-1]

    def metric_at(columns_of_sums: np.ndarray) -> np.ndarray:
        total, *of_terms = np.split(columns_of_sums, starts)
        return kernel.finish(total[0], *of_terms)

    sample = sums[:, np.newaxis]
    steps = _STEP * np.maximum(np.abs(sums), weights.mean())
    with np.errstate(divide="ignore", invalid="ignore"):
        (value,) = metric_at(sample)
        slopes = (metric_at(sample + np.diag(steps)) - value) / steps
        wider_slopes = (metric_at(sample + np.diag(2 * steps)) - value) / (2 * steps)
    # Some metrics have no slope at a constant prediction, where they are 0 / 0.
    tolerance = 0.01 * np.abs(slopes).max()
    if not np.abs(slopes - wider_slopes).max() <= tolerance:
        return np.full(n_rows, value)

    gradient = np.zeros(n_rows)
    for terms, term_slopes in zip(all_terms, np.split(slopes, starts), strict=True):
        if isinstance(terms, Tally):
            terms.add_to_rows(gradient, term_slopes)
        else:
            gradient += terms.reshape(n_rows, -1) @ term_slopes
    return value + weights.sum() * gradient


def _plain_differences(fold: ScoredFold, baseline: int) -> list[np.ndarray]:
    """Return the model's plain loss less a baseline's, for each response of both."""
    of_model = fold.responses[0].by_method
    of_baseline = fold.responses[baseline].by_method
    differences = []
    for method, response in of_model.items():
        if method not in of_baseline:
            continue
        loss = _plain_loss(method, response, fold.target)
        if isinstance(of_baseline[method], Guess):  # it is as good on every row
            differences.append(loss - loss.mean())
        else:
            other = _plain_loss(method, of_baseline[method], fold.target)
            differences.append(loss - other)
    return differences


def _plain_loss(method: str, response: Response, target: Target) -> np.ndarray:
    """Return (rows,) absolute errors, misses, or the squared errors of scores."""
    n_rows = len(target)
    if isinstance(response, Guess):
        return np.zeros(n_rows)
    predicted = response.reshape(n_rows, -1)
    truth = target.y.reshape(n_rows, -1)
    if not target.classes:
        return np.abs(predicted - truth).mean(axis=1)
    if method == "predict":
        return (predicted != truth).mean(axis=1)

    if method == "decision_function":  # ranks put any scale between 0 and 1
        predicted = rankdata(predicted, axis=0) / (n_rows + 1)
    if predicted.shape != truth.shape:  # there is a column for each class
        one_hot = [
            codes[:, np.newaxis] == np.arange(len(classes))
            for codes, classes in zip(truth.T, target.classes, strict=True)
        ]
        truth = np.hstack(one_hot)
    return ((predicted - truth) ** 2).mean(axis=1)
