"""Finding features that matter to the model, but that the background holds fixed.

If nearly every row near f0 has a monthly contract, and so has every row above f0, then
the contract is a reason for none of them, however much it drives the model. Its
contributions cannot show that, so the search has two steps of its own.

1. Without the model, find the columns that vary less in the background than in the
   population.
2. Ask the model about those few. Take rows on one side of f0, and give each the
   column's value from a *donor* row. The column's *share* is the mean change in the
   output, over the mean distance from those rows to the donors. A column is hidden if
   its share is large with donors from the population, and smaller with donors
   from the background.

A column that is fixed only because it all but decides the output is not hidden: the
rows on either side of f0 differ from the background in it, and it keeps its share.
"""

from collections.abc import Callable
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


class _Rows(NamedTuple):
    """Some rows by their positions in X, with their weights unless those are equal."""

    positions: np.ndarray
    weights: np.ndarray | None


class _Side(NamedTuple):
    """The rows that lie on one side of f0 in one output."""

    output: int
    rows: _Rows


class _Swap(NamedTuple):
    """Rows from one side of f0, and a donor for each, by their positions in X."""

    output: int
    rows: np.ndarray
    donors: np.ndarray


class _Shares(NamedTuple):
    """Each suspect column's share in one swap, and its standard error."""

    estimates: np.ndarray
    errors: np.ndarray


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
    """Return the columns that vary less in the background, and lose their share."""
    if not has_columns(background.rows):
        return []
    n_columns = np.shape(background.rows)[1]
    if not 1 < n_columns <= _tuning.FIXED_MOST_COLUMNS:
        return []

    seed = background.diagnostics.seed
    rng = _streams.population_sample(seed)
    outputs = outputs.reshape(len(outputs), -1)
    # Sorting a larger population would take a visible time, and add nothing.
    if population.n_rows > _tuning.FIXED_MOST_ROWS:
        members = population.sample(_tuning.FIXED_MOST_ROWS, seed)
        weights = None
    else:
        members, weights = np.arange(population.n_rows), population.weights
    everyone = _Rows(population.positions_in_x(members), weights)
    chosen = _Rows(background.indices, background.weights)

    population_rows, background_rows = (
        _systematic_sample(rows, outputs[:, 0], _tuning.FIXED_SAMPLE_SIZE, rng)
        for rows in (everyone, chosen)
    )
    suspects = _least_varying_columns(X, population_rows, background_rows)
    if not suspects:
        return []

    # Each side of f0 meets donors from the population, and then from the background.
    with_population = []
    with_background = []
    for side in _sides_of_f0(outputs, background.f0, everyone):
        values = outputs[:, side.output]
        rows, from_population, from_background = (
            _systematic_sample(source, values, _tuning.FIXED_ROWS_PER_SIDE, rng)
            for source in (side.rows, _Rows(population_rows, None), chosen)
        )
        to_population = values[rows].mean() - values[from_population].mean()
        to_background = values[rows].mean() - values[from_background].mean()
        least_distance = _tuning.FIXED_LEAST_DISTANCE * values[population_rows].std()
        if abs(to_population) > least_distance and to_background != 0:
            with_population.append(_Swap(side.output, rows, from_population))
            with_background.append(_Swap(side.output, rows, from_background))
    if not with_population:
        return []

    positions = [column.position for column in suspects]
    shares = _shares(predict, X, outputs, with_population + with_background, positions)
    n_sides = len(with_population)
    is_whole_population = background.diagnostics.bandwidth == np.inf
    is_hidden = np.zeros(len(suspects), dtype=bool)
    by_side = zip(shares[:n_sides], shares[n_sides:], with_background, strict=True)
    for in_population, in_background, swap in by_side:
        is_shared = _rows_share_value(X, swap, positions)
        is_hidden |= _is_hidden(
            in_population, in_background, is_shared, is_whole_population
        )
    return [suspects[suspect] for suspect in np.flatnonzero(is_hidden)]


def _is_hidden(
    in_population: _Shares,
    in_background: _Shares,
    is_shared: np.ndarray,
    is_whole_population: bool,
) -> np.ndarray:
    """Return which columns have a large share, and lose some of it in the background.

    Where the rows have the background's own value, `is_shared`, the cause is plain to
    see, and any loss counts. Elsewhere it must be large, and stand clear of its error.
    """
    matters = in_population.estimates >= _tuning.FIXED_LEAST_SHARE
    loss = in_population.estimates - in_background.estimates
    error_of_loss = np.hypot(in_population.errors, in_background.errors)
    is_clear = loss > _tuning.FIXED_LEAST_Z * error_of_loss
    is_large = loss >= _tuning.FIXED_LEAST_LOSS * in_population.estimates
    is_lost = np.where(is_shared, loss > 0, is_clear & is_large)
    if is_whole_population:
        is_lost &= loss >= _tuning.FIXED_LEAST_LOSS_OF_TILTED * in_population.estimates
    return matters & is_lost


def _rows_share_value(X: UserData, swap: _Swap, columns: list[int]) -> np.ndarray:
    """Return, for each column, whether most rows have just their donor's value."""
    both = columns_of(rows_of(X, np.concatenate([swap.rows, swap.donors])))
    is_shared = []
    for column in columns:
        of_rows, of_donors = np.split(distinct_values(both[column]).codes, 2)
        is_shared.append(np.mean(of_rows == of_donors) >= _tuning.FIXED_LEAST_MATCHES)
    return np.array(is_shared)


def _systematic_sample(
    rows: _Rows, values: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `count` positions in X, in a random order, that stand for these rows.

    The rows are laid end to end in the order of their `values`, given for all of X,
    each as long as its weight. The line is cut at even steps. So the sample has almost
    exactly the rows' distribution of values, which steadies the shares.
    """
    shuffled = rng.permutation(len(rows.positions))  # breaks the ties
    in_order = shuffled[np.argsort(values[rows.positions[shuffled]], kind="stable")]
    lengths = np.ones(len(in_order)) if rows.weights is None else rows.weights[in_order]
    ends = np.cumsum(lengths)
    cuts = (np.arange(count) + 0.5) / count * ends[-1]
    return rng.permutation(rows.positions[in_order[np.searchsorted(ends, cuts)]])


# Step 1: which columns vary less in the background


def _least_varying_columns(
    X: UserData, population_rows: np.ndarray, background_rows: np.ndarray
) -> list[_Column]:
    """Return the few columns that lose the most variation, if they lose enough."""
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
    is 8 times the variance of their ranks, as shares of the population. That ignores
    outliers, and is the same as the impurity if there are only two values.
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
    outputs: np.ndarray, f0: float | np.ndarray, rows: _Rows
) -> list[_Side]:
    """Divide `rows` by the side of f0 on which they lie.

    `outputs` (n_rows, n_outputs) are those for all of X. Of several, a row belongs to
    that in which it lies farthest from f0, and the fullest sides are taken.
    """
    departures = outputs[rows.positions] - f0
    spread = departures.std(axis=0)
    distances = np.abs(departures) / np.where(spread > 0, spread, np.inf)
    output_of_row = distances.argmax(axis=1)
    is_above = departures[np.arange(len(departures)), output_of_row] > 0
    side_of_row = 2 * output_of_row + is_above

    totals = np.bincount(side_of_row, rows.weights)
    fullest = np.argsort(-totals, kind="stable")[: _tuning.FIXED_MOST_SIDES]
    sides = []
    for side in fullest[totals[fullest] > 0]:
        is_on_side = side_of_row == side
        weights = None if rows.weights is None else rows.weights[is_on_side]
        sides.append(_Side(side // 2, _Rows(rows.positions[is_on_side], weights)))
    return sides


def _shares(
    predict: Callable[[UserData], np.ndarray],
    X: UserData,
    outputs: np.ndarray,
    swaps: list[_Swap],
    columns: list[int],
) -> list[_Shares]:
    """Return, for each swap, each column's share of the distance to the donors.

    With x the rows of a side, and d their donors,

        share = mean(f(x) - f(x with the column from d)) / mean(f(x) - f(d)).

    The shares of an additive model sum to one. Their errors are those of a ratio of
    means, by the delta method.
    """
    rows = np.concatenate([swap.rows for swap in swaps])
    donors = np.concatenate([swap.donors for swap in swaps])
    mixer = RowMixer(rows_of(X, rows), rows_of(X, donors))

    # One call predicts a copy of the rows for each column. In the mixer, the donor of
    # a row comes `n_rows` after it.
    n_rows, width = len(rows), mixer.dense.shape[1]
    sources = np.tile(np.arange(n_rows)[:, None], (len(columns), 1, width))
    for copy, column in enumerate(columns):
        sources[copy, :, column] += n_rows
    mixed_outputs = predict(mixer.mix(sources.reshape(-1, width)))
    changes = outputs[rows] - mixed_outputs.reshape(len(columns), n_rows, -1)

    shares = []
    changes_by_swap = np.split(changes, len(swaps), axis=1)
    for swap, its_changes in zip(swaps, changes_by_swap, strict=True):
        numerators = its_changes[..., swap.output]  # (n_columns, n_rows)
        distances = outputs[swap.rows, swap.output] - outputs[swap.donors, swap.output]
        estimates = numerators.mean(axis=1) / distances.mean()
        residuals = numerators - estimates[:, None] * distances
        errors = residuals.std(axis=1) / np.sqrt(len(distances)) / abs(distances.mean())
        shares.append(_Shares(estimates, errors))
    return shares


# The note


def _note(name: str, column: _Column, is_whole_population: bool) -> Note:
    """Return the note on a hidden column, with the remedy."""
    if is_whole_population:
        remedy = "Choose an f0 nearer the mean output"
    else:
        remedy = (
            "Compare with the whole population, by weighting='calibrated' and "
            "bandwidth=float('inf'). That too hides a little, the more so as f0 lies "
            "in a tail"
        )
    text = (
        f"The feature {brief(name)} matters to the model, but varies less in the "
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
        value = value.item() if isinstance(value, np.generic) else value
        shown = f"{value:.6g}" if isinstance(value, float) else brief(value)
    population_share = np.mean(in_population == commonest)
    return (
        f"it is {shown} in {background_share:.0%} of it, against about "
        f"{population_share:.0%} of the population"
    )
