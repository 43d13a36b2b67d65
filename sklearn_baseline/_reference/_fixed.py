"""Finding features that matter to the model, but that the background holds fixed.

If nearly every row near f0 has a monthly contract, and so has every row above f0, then
the contract is a reason for none of them, however much it drives the model. Its
contributions cannot show that, so the search has two steps of its own.

1. Without the model, find the columns that vary much less in the background than in
   the population.
2. Ask the model about those few. Take rows on one side of f0, and give each the
   column's value from a *donor* row. The column's *share* is the mean change in the
   output, over the mean distance from those rows to the donors. A column is hidden if
   its share is large with donors from the population, and much smaller with donors
   from the background.

A column that is fixed only because it all but decides the output is not hidden: the
rows on either side of f0 differ from the background in it, and it keeps its share.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _streams
from .._attribution._mixing import RowMixer
from .._attribution._tables import (
    column_labels,
    columns_of,
    has_columns,
    is_numeric,
    rows_of,
)
from .._results._note import Note
from .._utils._columns import distinct_values
from .._utils._types import UserData
from .._utils._warn import brief
from . import _tuning
from ._population import Population
from ._result import Background

# A number is described by its commonest value if this share of the rows have it.
_COMMON_SHARE = 0.5


class _Column(NamedTuple):
    """One column's values in a sample of the population, and of the background."""

    position: int
    in_population: np.ndarray
    in_background: np.ndarray


class _Side(NamedTuple):
    """Rows that lie on one side of f0 in one output, by their positions in X."""

    output: int
    rows: np.ndarray


def fixed_feature_notes(
    predict: Callable[[UserData], np.ndarray],
    X: UserData,
    outputs: np.ndarray,
    population: Population,
    background: Background,
) -> tuple[Note, ...]:
    """Return a note for each column of `X` that the background hides from reasons.

    ``predict(rows)`` gives the model's outputs, and `outputs` are those for all of `X`.
    """
    try:
        hidden = _hidden_columns(predict, X, outputs, population, background)
    except Exception:
        # Rows that cannot be mixed, or whose mixtures the model refuses, still make a
        # good background for other explainers. Ours would meet the same error, and so
        # give no reasons for a note to qualify.
        return ()

    labels = column_labels(X)
    is_whole_population = background.diagnostics.bandwidth == np.inf
    notes = []
    for column in hidden:
        name = labels[column.position] if labels else f"x{column.position}"
        notes.append(_note(name, column, is_whole_population))
    return tuple(notes)


def _hidden_columns(
    predict: Callable[[UserData], np.ndarray],
    X: UserData,
    outputs: np.ndarray,
    population: Population,
    background: Background,
) -> list[_Column]:
    """Return the columns that hardly vary in the background, and lose their share."""
    if not has_columns(background.rows):
        return []
    n_columns = np.shape(background.rows)[1]
    if not 1 < n_columns <= _tuning.FIXED_MOST_COLUMNS:
        return []

    rng = _streams.population_sample(background.diagnostics.seed)
    n_sampled = _tuning.FIXED_SAMPLE_SIZE
    members = _systematic_sample(population.weights, population.n_rows, n_sampled, rng)
    population_rows = population.positions_in_x(members)
    chosen = _systematic_sample(background.weights, len(background), n_sampled, rng)
    background_rows = background.indices[chosen]

    suspects = _least_varying_columns(X, population_rows, background_rows)
    if not suspects:
        return []

    outputs = outputs.reshape(len(outputs), -1)
    sides = _sides_of_f0(outputs - background.f0, population, rng)
    positions = [column.position for column in suspects]
    shares = partial(_shares, predict, X, outputs, sides, positions)
    in_population = shares(population_rows, _tuning.FIXED_CLEAR_OF_POPULATION)
    in_background = shares(background_rows, _tuning.FIXED_CLEAR_OF_BACKGROUND)
    matters = in_population >= _tuning.FIXED_LEAST_SHARE
    is_lost = in_background <= _tuning.FIXED_MOST_KEPT_SHARE * in_population
    is_hidden = (matters & is_lost).any(axis=1)
    return [suspects[suspect] for suspect in np.flatnonzero(is_hidden)]


def _systematic_sample(
    weights: np.ndarray | None, n_rows: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `count` positions in a random order, each about as often as its weight.

    The rows are shuffled and laid end to end, each as long as its weight, and the line
    is cut at even steps (Madow, 1949). Few rows are thus represented almost exactly.
    """
    shuffled = rng.permutation(n_rows)
    lengths = np.ones(n_rows) if weights is None else weights[shuffled]
    ends = np.cumsum(lengths)
    cuts = (np.arange(count) + 0.5) / count * ends[-1]
    return rng.permutation(shuffled[np.searchsorted(ends, cuts)])


# Step 1: which columns hardly vary in the background


def _least_varying_columns(
    X: UserData, population_rows: np.ndarray, background_rows: np.ndarray
) -> list[_Column]:
    """Return the few columns that lose the most variation, if they keep little."""
    n_population = len(population_rows)
    both = rows_of(X, np.concatenate([population_rows, background_rows]))

    suspects = []
    losses = []
    for position, values in enumerate(columns_of(both)):
        in_population, in_background = _variations(values, n_population)
        if in_background < _tuning.FIXED_MOST_KEPT_VARIATION * in_population:
            suspects.append(_Column(position, *np.split(values, [n_population])))
            losses.append(in_population - in_background)

    largest_first = np.argsort(np.negative(losses), kind="stable")
    return [suspects[each] for each in largest_first[: _tuning.FIXED_MOST_SUSPECTS]]


def _variations(values: np.ndarray, n_population: int) -> tuple[float, float]:
    """Return how much the first `n_population` values vary, and how much the rest do.

    For labels it is the chance that two rows differ (Gini's impurity). For numbers it
    is 8 times the variance of their ranks in the population, scaled from 0 to 1. That
    ignores outliers, and is the same as the impurity if there are only two values.
    """
    if not is_numeric(values.dtype):
        codes = distinct_values(values).codes + 1  # a missing value is a label too
        in_population, in_background = np.split(codes, [n_population])
        return _impurity(in_population), _impurity(in_background)

    # Missing values sort last, and so rank as one value above all others.
    ordered = np.sort(values[:n_population])
    n_below = np.searchsorted(ordered, values, side="left")
    n_up_to = np.searchsorted(ordered, values, side="right")
    ranks = (n_below + n_up_to) / (2 * n_population)
    return 8 * ranks[:n_population].var(), 8 * ranks[n_population:].var()


def _impurity(codes: np.ndarray) -> float:
    """Return the chance that two of these codes, drawn at random, differ."""
    shares = np.bincount(codes) / len(codes)
    return float(1 - shares @ shares)


# Step 2: what those columns do to the model's output


def _sides_of_f0(
    departures: np.ndarray, population: Population, rng: np.random.Generator
) -> list[_Side]:
    """Return a sample of the population's rows on each side of f0.

    `departures` (n_rows, n_outputs) are the outputs minus f0. Of several outputs, a row
    belongs to that in which it lies farthest from f0, and the fullest sides are taken.
    """
    departures = population.select(departures)
    spread = departures.std(axis=0)
    distances = np.abs(departures) / np.where(spread > 0, spread, np.inf)
    output_of_row = distances.argmax(axis=1)
    is_above = departures[np.arange(len(departures)), output_of_row] > 0
    side_of_row = 2 * output_of_row + is_above

    counts = np.bincount(side_of_row)
    fullest = np.argsort(-counts, kind="stable")[: _tuning.FIXED_MOST_SIDES]
    sides = []
    for side in fullest[counts[fullest] > 0]:
        members = np.flatnonzero(side_of_row == side)
        weights = None if population.weights is None else population.weights[members]
        drawn = _systematic_sample(
            weights, len(members), _tuning.FIXED_ROWS_PER_SIDE, rng
        )
        sides.append(_Side(side // 2, population.positions_in_x(members[drawn])))
    return sides


def _shares(
    predict: Callable[[UserData], np.ndarray],
    X: UserData,
    outputs: np.ndarray,
    sides: list[_Side],
    columns: list[int],
    donors: np.ndarray,
    least_distance: float,
) -> np.ndarray:
    """Return each column's share of the way from each side's rows to the donors.

    With x a side's rows, and d the rows of `X` at the positions `donors`,

        share = mean(f(x) - f(x with the column from d)) / (mean f(x) - mean f(d)).

    The shares of an additive model sum to one. The result has shape (n_columns,
    n_sides), and is NaN for a side whose distance from the donors is under
    `least_distance` of their standard deviations.
    """
    rows = np.concatenate([side.rows for side in sides])
    n_rows = len(rows)
    mixer = RowMixer(rows_of(X, rows), rows_of(X, donors[:n_rows]))

    # One call predicts a copy of the rows for each column. In the mixer, the donor of
    # a row comes `n_rows` after it.
    shape = (len(columns), n_rows, mixer.dense.shape[1])
    sources = np.broadcast_to(np.arange(n_rows)[:, None], shape).copy()
    for copy, column in enumerate(columns):
        sources[copy, :, column] += n_rows
    mixed_outputs = predict(mixer.mix(sources.reshape(-1, shape[2])))
    changes = outputs[rows] - mixed_outputs.reshape(len(columns), n_rows, -1)

    shares = np.full((len(columns), len(sides)), np.nan)
    changes_by_side = np.split(changes, len(sides), axis=1)
    for number, side in enumerate(sides):
        donor_outputs = outputs[donors, side.output]
        distance = outputs[side.rows, side.output].mean() - donor_outputs.mean()
        if abs(distance) > least_distance * donor_outputs.std():
            mean_changes = changes_by_side[number][..., side.output].mean(axis=1)
            shares[:, number] = mean_changes / distance
    return shares


# The note


def _note(name: str, column: _Column, is_whole_population: bool) -> Note:
    """Return the note on a hidden column, with the remedy."""
    if is_whole_population:
        remedy = "Choose an f0 nearer the mean output"
    else:
        remedy = (
            "Compare with the whole population, by weighting='calibrated' and "
            "bandwidth=float('inf'). If this note remains, choose an f0 nearer the "
            "mean output"
        )
    text = (
        f"The feature {brief(name)} matters to the model, but hardly varies in the "
        f"background: {_describe_values(column)}. Reasons will understate it for rows "
        f"with such values. {remedy}."
    )
    return Note(text, "feature_fixed")


def _describe_values(column: _Column) -> str:
    """Return the column's commonest value or middle half, in both sets of rows."""
    values = np.concatenate([column.in_population, column.in_background])
    distinct = distinct_values(values)
    codes = distinct.codes + 1  # zero stands for a missing value
    in_population, in_background = np.split(codes, [len(column.in_population)])
    commonest = np.bincount(in_background).argmax()
    background_share = np.mean(in_background == commonest)

    if is_numeric(values.dtype) and background_share < _COMMON_SHARE:
        low, high = np.nanquantile(column.in_background.astype(float), [0.25, 0.75])
        wide_low, wide_high = np.nanquantile(
            column.in_population.astype(float), [0.25, 0.75]
        )
        return (
            f"its middle half is {low:.4g} to {high:.4g} there, against about "
            f"{wide_low:.4g} to {wide_high:.4g} in the population"
        )

    if commonest == 0:
        shown = "missing"
    else:
        value = distinct.values[commonest - 1]
        shown = brief(value.item() if isinstance(value, np.generic) else value)
    population_share = np.mean(in_population == commonest)
    return (
        f"it is {shown} in {background_share:.0%} of it, against about "
        f"{population_share:.0%} of the population"
    )
