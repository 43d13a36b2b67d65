"""Finding columns that carry the same information, and so hide each other's worth.

Three kinds are looked for, on a sample of the rows:

- numbers in nearly the same order, or its reverse: copies and monotone transforms;
- a column that a category settles, such as its code, or a city's country;
- a number that is a weighted sum of others, such as a total or one of several dummies.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from .. import _streams, _tuning
from .._display._english import listed
from .._predictions._removal import column_at, numbers_in, simple_values
from .._results._note import Note
from .._utils._features import Features
from .._utils._inputs import count_rows, take_rows
from .._utils._types import UserData

# The sample has fewer rows where the table is wide, to stay within this many cells.
_MOST_ROWS = 2000
_FEWEST_ROWS = 200
_MOST_CELLS = 4_000_000
# Correlations are computed for this many columns at a time, to bound their memory.
_BLOCK = 256
# Nearly every pair of columns is cleared by this many rows.
_ROWS_TRIED_FIRST = 32
# A column with no more values than this repeats them even among distinct things.
_FEW_VALUES = 50
# The search for sums grows with the cube of the number of columns.
_MOST_SUMMED_COLUMNS = 500
# This lets the correlations be inverted where some sum is exact.
_RIDGE = 1e-9
# A term of a sum must have a t statistic that chance gives to none of many columns.
_TERM_T = 6
# A note on more columns than this names the first, and does not spell out the option.
_MOST_NAMED = 12
# On fewer rows than this, two columns with gaps can agree by chance.
_FEWEST_SHARED_ROWS = 100


class _Column(NamedTuple):
    """One column, on the sampled rows."""

    position: int
    codes: np.ndarray  # (rows,) from zero, which stands for a missing value
    numbers: np.ndarray | None  # (rows,) NaN where missing; None if it holds no numbers


def find_overlaps(
    X: UserData, features: Features, suspects: Collection[str]
) -> list[tuple[str, ...]]:
    """Return the names in each set of overlapping features that has a suspect in it."""
    if not suspects:
        return []
    feature_of = np.array(features.feature_of_column)
    is_suspect = np.isin(features.names, list(suspects))
    columns = _sample_columns(X, n_columns=len(feature_of))
    suspect_positions = set(np.flatnonzero(is_suspect[feature_of]).tolist())

    pairs = [
        *_ordered_alike(columns, suspect_positions),
        *_settled_by_category(columns, suspect_positions),
        *_summed(columns),
    ]
    if not pairs:
        return []
    first, second = feature_of[np.transpose(pairs)]
    n_features = len(features.names)
    graph = sparse.coo_matrix((np.ones(len(pairs)), (first, second)), [n_features] * 2)
    _, set_of_feature = connected_components(graph, directed=False)

    overlaps = []
    for number in np.flatnonzero(np.bincount(set_of_feature) > 1):
        members = np.flatnonzero(set_of_feature == number)
        if is_suspect[members].any():
            overlaps.append(tuple(features.names[member] for member in members))
    return overlaps


def overlap_note(overlap: Sequence[str], features: Features) -> Note:
    """Return the note that names some overlapping features, and how to join them."""
    names = list(overlap)
    columns = [
        column
        for column, feature in zip(
            features.columns, features.feature_of_column, strict=True
        )
        if features.names[feature] in names
    ]
    option = "join them with features="
    if len(columns) <= _MOST_NAMED:
        joined = {" + ".join(names): columns}
        option = f"pass features={joined}"
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    every = "both" if len(overlap) == 2 else "them all"
    text = (
        f"{listed(names)} share information, so one can look worthless only because "
        f"the rest stand in for it. Do not drop {every} on this evidence. To judge "
        f"them as one, {option}."
    )
    return Note(text, "features_overlap")


def _sample_columns(X: UserData, n_columns: int) -> list[_Column]:
    """Return the columns that vary enough to show an overlap, on some distinct rows."""
    n_rows = count_rows(X)
    n_sampled = int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))
    if n_rows > n_sampled:
        rows = _streams.overlap_rows().choice(n_rows, n_sampled, replace=False)
        X = take_rows(X, np.sort(rows))

    positions: Sequence[int] = range(n_columns)
    if sparse.issparse(X):
        X = X.tocsc()
        n_entries = np.diff(X.indptr)
        positions = np.flatnonzero(n_entries >= _tuning.OVERLAP_FEWEST_ROWS).tolist()

    columns = []
    for position in positions:
        values = column_at(X, position)
        distinct = simple_values(values)
        if distinct is None:
            continue
        codes = distinct.codes
        column = _Column(
            position, (codes + 1).astype(np.int16), numbers_in(values, codes)
        )
        if np.count_nonzero(_is_unusual(column.codes)) >= _tuning.OVERLAP_FEWEST_ROWS:
            columns.append(column)
    return _on_distinct_rows(columns)


def _is_unusual(codes: np.ndarray) -> np.ndarray:
    """Return (rows,) whether each has another value than the commonest."""
    return codes != np.bincount(codes).argmax()


def _on_distinct_rows(columns: list[_Column]) -> list[_Column]:
    """Keep each row once, as among repeated rows any column would settle the others."""
    if not columns:
        return []
    table = np.column_stack([column.codes for column in columns])
    position_of_row = {row.tobytes(): position for position, row in enumerate(table)}
    # A few columns with few values repeat by themselves, and the repeats are evidence.
    most_values = table.max()
    if most_values <= max(len(position_of_row) / 2, _FEW_VALUES):
        return columns
    kept = list(position_of_row.values())
    return [
        _Column(position, codes[kept], None if numbers is None else numbers[kept])
        for position, codes, numbers in columns
    ]


def _standardised(table: np.ndarray) -> np.ndarray:
    """Centre (rows, columns) numbers and give each column the length 1, or else 0."""
    largest = np.abs(table).max(axis=0)
    table = table / np.where(largest > 0, largest, 1)  # squares can overflow
    centred = table - table.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-12, lengths, np.inf)


def _ordered_alike(
    columns: Sequence[_Column], suspects: Collection[int]
) -> Iterator[tuple[int, int]]:
    """Yield each pair of a suspect and another column with a high rank correlation."""
    positions = []
    ranks = []
    presence = []
    for position, _, numbers in columns:
        if numbers is not None:
            is_present = ~np.isnan(numbers)
            # A missing value gets the middle rank, which adds nothing to a correlation.
            ranked = np.full(len(numbers), (np.count_nonzero(is_present) + 1) / 2)
            ranked[is_present] = rankdata(numbers[is_present])
            positions.append(position)
            ranks.append(ranked)
            presence.append(is_present)
    if len(positions) < 2:
        return

    table = _standardised(np.column_stack(ranks)).astype(np.float32)
    present = np.column_stack(presence).astype(np.float32)
    tried = np.flatnonzero([position in suspects for position in positions])
    for start in range(0, len(tried), _BLOCK):
        block = tried[start : start + _BLOCK]
        correlations = np.abs(table[:, block].T @ table)
        if not present.all():
            correlations /= _dilution_by_gaps(present, block)
        for first, second in np.argwhere(correlations >= _tuning.OVERLAP_CORRELATION):
            if block[first] != second:
                yield positions[block[first]], positions[second]


def _dilution_by_gaps(present: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Return (block, columns) the factor by which missing values shrink a correlation.

    For columns with a and b values, in n rows both, it is ``n / sqrt(a b)``. `present`
    is (rows, columns), with ones for the values.
    """
    n_values = present.sum(axis=0)
    n_shared = present[:, block].T @ present
    factor = n_shared / np.sqrt(np.outer(n_values[block], n_values))
    return np.where(n_shared >= _FEWEST_SHARED_ROWS, factor, 1)


def _gaps_as_categories(columns: Sequence[_Column]) -> list[_Column]:
    """Return, for each column with missing values, a column of whether each is."""
    return [
        _Column(column.position, 1 + (column.codes == 0), numbers=None)
        for column in columns
        if not column.codes.all()
    ]


def _settled_by_category(
    columns: Sequence[_Column], suspects: Collection[int]
) -> Iterator[tuple[int, int]]:
    """Yield each category with any column that has one value for each of its own."""
    if not columns:
        return
    codes = np.column_stack([column.codes for column in columns])
    is_unusual = np.column_stack([_is_unusual(column.codes) for column in columns])
    last_unusual_row = len(codes) - 1 - is_unusual[::-1].argmax(axis=0)
    every_column = np.arange(len(columns))
    suspect_columns = np.flatnonzero(
        [column.position in suspects for column in columns]
    )

    for place, category in enumerate([*columns, *_gaps_as_categories(columns)]):
        if not _is_category(category):
            continue
        _, first_rows, value_of_row = np.unique(
            category.codes, return_index=True, return_inverse=True
        )
        # Only a row that repeats a value can show that the value settles anything.
        first_of_row = first_rows[value_of_row]
        repeats = np.flatnonzero(first_of_row != np.arange(len(codes)))

        settled = every_column if category.position in suspects else suspect_columns
        # A column that is mostly one value is cleared soonest by a row that is not.
        telling = last_unusual_row[settled]
        agrees = codes[telling, settled] == codes[first_of_row[telling], settled]
        settled = settled[agrees]
        for rows in (repeats[:_ROWS_TRIED_FIRST], repeats):
            agrees = (
                codes[np.ix_(rows, settled)]
                == codes[np.ix_(first_of_row[rows], settled)]
            )
            settled = settled[agrees.all(axis=0)]
        n_telling = is_unusual[np.ix_(repeats, settled)].sum(axis=0)
        for other in settled[n_telling >= _tuning.OVERLAP_FEWEST_ROWS]:
            if other != place:
                yield category.position, columns[other].position


def _is_category(column: _Column) -> bool:
    """Return whether it has labels or whole numbers that repeat, unlike identifiers."""
    n_values = int(column.codes.max())
    if n_values > len(column.codes) / 2:
        return False
    if column.numbers is None:
        return True
    present = column.numbers[~np.isnan(column.numbers)]
    return bool((present == np.round(present)).all())


def _summed(columns: Sequence[_Column]) -> Iterator[tuple[int, int]]:
    """Yield each column that is nearly a weighted sum of others, with each of those.

    With ``P`` the inverse of the correlations, the others leave ``1 / P[j, j]`` of
    column j unexplained: one over its variance inflation factor. Its terms are those
    with a high squared partial correlation, ``P[j, k]**2 / (P[j, j] P[k, k])``.
    """
    positions = []
    numeric = []
    for position, _, numbers in columns:
        # The rows must be complete, so a column with many gaps would leave too few.
        if numbers is not None and np.isfinite(numbers).mean() >= 0.9:
            positions.append(position)
            numeric.append(numbers)
    if not 2 <= len(numeric) <= _MOST_SUMMED_COLUMNS:
        return
    table = np.column_stack(numeric)
    table = table[np.isfinite(table).all(axis=1)]
    degrees_of_freedom = len(table) - len(numeric)
    if degrees_of_freedom < len(numeric) + _tuning.OVERLAP_FEWEST_ROWS:
        return  # on so few rows, any column is nearly a sum of the others
    table = _standardised(table)
    correlations = table.T @ table
    np.fill_diagonal(correlations, 1 + _RIDGE)
    inverse = np.linalg.inv(correlations)

    inflation = inverse.diagonal()
    unexplained = len(table) / degrees_of_freedom / inflation
    is_sum = unexplained <= 1 - _tuning.OVERLAP_CORRELATION**2
    squared_partials = inverse**2 / np.outer(inflation, inflation)
    # This is the squared partial correlation of a term with that t statistic.
    by_chance = _TERM_T**2 / (_TERM_T**2 + degrees_of_freedom)
    is_term = squared_partials > max(_tuning.OVERLAP_TERM_SHARE, by_chance)
    for column, term in np.argwhere(is_sum[:, np.newaxis] & is_term):
        if column != term:
            yield positions[column], positions[term]
