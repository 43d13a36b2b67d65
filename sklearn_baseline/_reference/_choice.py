"""Choosing a background's rows by the wanted weighting, and judging the result.

`points` are whitened outputs of shape (n_rows, n_dimensions), with f0 at the origin.
"""

from dataclasses import replace

import numpy as np

from .. import _streams
from .._results._note import Note
from . import _tuning
from ._equal import equal_subset, subset_residual
from ._geometry import length
from ._options import BackgroundOptions
from ._weighted import Neighbourhoods, WeightedRows, effective_size, tilted_population


def choose_rows(
    points: np.ndarray, sample_weight: np.ndarray | None, options: BackgroundOptions
) -> WeightedRows:
    """Return a background's rows and weights, with any problems to warn of."""
    if options.weighting == "equal":
        return _choose_equal_rows(points, sample_weight, options)

    chosen = _choose_weighted_rows(points, sample_weight, options)
    return replace(chosen, problems=_problems_of_weights(points, chosen, options))


def _choose_weighted_rows(
    points: np.ndarray, sample_weight: np.ndarray | None, options: BackgroundOptions
) -> WeightedRows:
    """Return the whole population or a neighbourhood of f0, with its weights."""
    if options.takes_whole_population:
        rng = _streams.population_thinning(options.seed)
        return tilted_population(points, sample_weight, options.size, rng)

    neighbourhoods = Neighbourhoods(
        points, sample_weight, options.kernel, options.bandwidth
    )
    if options.weighting == "kernel":
        return neighbourhoods.kernel_weighted()
    rng = _streams.background_rows(options.seed)
    return neighbourhoods.calibrated(options.size, rng)


def _problems_of_weights(
    points: np.ndarray, chosen: WeightedRows, options: BackgroundOptions
) -> tuple[Note, ...]:
    """Return a note if the weights miss f0 widely, and one if few rows hold them."""
    problems = []
    residual = length(chosen.weights @ points[chosen.rows])
    if residual > _tuning.KERNEL_WARNING_RESIDUAL:
        text = (
            f"Kernel weights miss f0 by {residual:.2g} standard deviations. Use "
            "weighting='calibrated' to meet it exactly."
        )
        problems.append(Note(text, "not_neutral"))

    # Where only a few rows were wanted or exist, a small effective size is no collapse.
    most_rows = len(points) if options.size is None else options.size
    n_effective = effective_size(chosen.weights)
    if n_effective < min(_tuning.FEW_ROWS, most_rows / 2):
        remedy = "more rows, or a larger bandwidth or size"
        if options.takes_whole_population:
            is_thinned = any(note.code == "background_thinned" for note in chosen.notes)
            remedy = "or a larger size" if is_thinned else "or more rows"
        text = (
            "Weight has collapsed onto a few rows: the effective size is "
            f"{n_effective:.1f}, and one row holds {chosen.weights.max():.0%}. "
            "Explanations will reflect those rows' quirks. Use an f0 nearer the "
            f"bulk of the outputs, {remedy}."
        )
        problems.append(Note(text, "weight_collapsed"))
    return tuple(problems)


def _choose_equal_rows(
    points: np.ndarray, sample_weight: np.ndarray | None, options: BackgroundOptions
) -> WeightedRows:
    """Return equally weighted rows. If they miss f0, look for a size that does not."""
    if options.size is None:
        size = min(_tuning.DEFAULT_SIZE, len(points))
    else:
        size = int(options.size)
    chosen = _equal_rows(points, sample_weight, size, options.seed)
    residual = subset_residual(points, chosen.rows)
    if residual <= _tuning.NEUTRAL:
        return chosen

    remedy = "weighting='calibrated' meets it exactly"
    resized = _neutral_rows_of_another_size(points, sample_weight, size, options.seed)
    if resized is not None:
        other_size = len(resized.rows)
        if options.size is None and len(points) < _tuning.SMALL_POPULATION:
            text = f"The background has {other_size} rows, as {size} would miss f0."
            return replace(resized, notes=(Note(text, "background_resized"),))
        remedy = f"size={other_size} is neutral, and {remedy}"

    text = (
        f"{size} equally weighted rows miss f0 by {residual:.2g} standard "
        f"deviations, and so will an explanation's base value. Instead, {remedy}."
    )
    return replace(chosen, problems=(Note(text, "not_neutral"),))


def _neutral_rows_of_another_size(
    points: np.ndarray, sample_weight: np.ndarray | None, size: int, seed: int
) -> WeightedRows | None:
    """Return the first neutral subset among a few multiples of `size`, if any is."""
    n_rows, n_dimensions = points.shape
    if n_dimensions > _tuning.MOST_DIMENSIONS:
        return None
    for factor in _tuning.OTHER_SIZE_FACTORS:
        other_size = int(factor * size)
        if not _tuning.FEW_ROWS <= other_size <= n_rows:
            continue
        resized = _equal_rows(points, sample_weight, other_size, seed)
        if subset_residual(points, resized.rows) <= _tuning.NEUTRAL:
            return resized
    return None


def _equal_rows(
    points: np.ndarray, sample_weight: np.ndarray | None, size: int, seed: int
) -> WeightedRows:
    """Return the best subset of `size` rows that the search finds from this seed."""
    # The stream starts afresh, so a user who takes a suggested size gets these rows.
    rng = _streams.background_rows(seed)
    rows = equal_subset(points, sample_weight, size, rng)
    return WeightedRows(rows, np.full(size, 1 / size))
