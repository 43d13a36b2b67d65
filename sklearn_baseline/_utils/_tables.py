"""What the names of columns and the labels of rows say about how tables line up."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .._results._note import Note
from ._types import Label, UserData
from ._warn import brief

_AS_THEY_ARE = slice(None)  # the index that leaves columns in their order


def is_pandas(data: object) -> bool:
    """Return whether `data` is a pandas frame or series, without importing pandas."""
    if not hasattr(data, "iloc"):
        return False
    index = getattr(data, "index", None)
    return hasattr(index, "factorize")


def column_names(table: UserData) -> list[Label]:
    """Return the names of a table's columns or the name of a series, if it has any."""
    n_axes = len(getattr(table, "shape", ()))
    if n_axes == 0:
        return []
    if n_axes == 1:
        name = getattr(table, "name", None)
        return [] if name is None else [name]
    if hasattr(type(table), "column_names"):  # Arrow, whose `columns` holds the values
        return list(getattr(table, "column_names", ()))
    return list(getattr(table, "columns", ()))


def is_numbering(names: Sequence[Label]) -> bool:
    """Return whether these names are only positions, as a new frame gives them.

    Those are 0, 1, ... in pandas, and "column_0", "column_1", ... in polars.
    """
    numbers = [str(name).removeprefix("column_") for name in names]
    return numbers == [str(position) for position in range(len(names))]


def output_names(*tables: UserData) -> tuple[str, ...]:
    """Return the names of the outputs, from the first table that names several columns.

    Names that are only positions, in any order, count only if no table has others.
    """
    numberings = []
    for table in tables:
        names = tuple(str(name) for name in column_names(table))
        if len(names) < 2:
            continue
        # Shorter texts come first, so that "10" follows "9".
        in_numeric_order = sorted(names, key=lambda name: (len(name), name))
        if not is_numbering(in_numeric_order):
            return names
        numberings.append(names)
    return numberings[0] if numberings else ()


def output_order(table: UserData, outputs: Sequence[Label]) -> list[int] | slice:
    """Return the index that puts the columns of `table` in the order of `outputs`.

    Columns are paired by name if both sides have the same names, and else by position.
    """
    given = _as_text(column_names(table))
    wanted = _as_text(outputs)
    if given != wanted and _pair_by_name(given, wanted):
        return [given.index(output) for output in wanted]
    return _AS_THEY_ARE


def output_notes(
    inputs: Mapping[str, UserData], outputs: Sequence[Label]
) -> list[Note]:
    """Return a note if a table is paired with `outputs` by position, despite names."""
    wanted = _as_text(outputs)
    for name, table in inputs.items():
        given = _as_text(column_names(table))
        if _names_contradict_positions(given, wanted):
            text = (
                f"{name} has the columns {brief(given)} but the target has "
                f"{brief(wanted)}, and they were paired by position. Give both the "
                "same column names, or pass an array if the positions are right."
            )
            return [Note(text, "output_names_differ")]
    return []


def _as_text(names: Sequence[Label]) -> list[str]:
    """Return names as text, because polars and Arrow have no other names."""
    return [str(name) for name in names]


def _pair_by_name(given: Sequence[str], wanted: Sequence[str]) -> bool:
    """Return whether `given` has each wanted name once, and is no mere numbering."""
    are_distinct = len(set(given)) == len(given)
    return are_distinct and sorted(given) == sorted(wanted) and not is_numbering(given)


def _names_contradict_positions(given: Sequence[str], wanted: Sequence[str]) -> bool:
    """Return whether names that cannot pair the columns still suggest another order."""
    if given == wanted or len(given) != len(wanted) or _pair_by_name(given, wanted):
        return False
    # Default numbers may mean either the outputs of those names or mere positions.
    if set(given) == set(wanted):
        return True
    if is_numbering(given) or is_numbering(wanted):
        return False
    by_words = order_by_words(given, wanted)
    if by_words is not None:
        return by_words != list(range(len(wanted)))
    # Names that match only in part are in doubt if one of them has moved.
    return any(
        column != output and column in wanted
        for column, output in zip(given, wanted, strict=True)
    )


def order_by_words(given: Sequence[Label], wanted: Sequence[Label]) -> list[int] | None:
    """Return each wanted name's position in `given`, if the names are loosely alike.

    Case, punctuation and words that all names of a side share are left out. So
    "BMI_pred" stands for "bmi". That is enough for a warning, but not to pair columns.
    """
    given_words = _telling_words(given)
    wanted_words = _telling_words(wanted)
    are_distinct = len(set(wanted_words)) == len(wanted_words)
    if not are_distinct or sorted(given_words) != sorted(wanted_words):
        return None
    return [given_words.index(words) for words in wanted_words]


def _telling_words(names: Sequence[Label]) -> list[tuple[str, ...]]:
    """Return the words of each name, in lower case, but for those that all have."""
    words_by_name = [re.findall(r"[^\W_]+", str(name).casefold()) for name in names]
    if not words_by_name:
        return []
    shared = set.intersection(*map(set, words_by_name))
    return [
        tuple(word for word in words if word not in shared) for words in words_by_name
    ]


def index_notes(inputs: Mapping[str, UserData]) -> list[Note]:
    """Return a note if two pandas inputs hold the same index labels in other orders.

    Indices with different labels say nothing: a series of predictions has a new one.
    """
    distinct_indices: dict[str, UserData] = {}
    for name, data in named_inputs(inputs):
        if not is_pandas(data):
            continue
        if any(data.index.equals(index) for index in distinct_indices.values()):
            continue
        for earlier_name, earlier_index in distinct_indices.items():
            if _is_reordering(data.index, earlier_index):
                text = (
                    f"{name} has the index labels of {earlier_name} in another order, "
                    "but rows are paired by position. If the labels identify the rows, "
                    "put them in one order first, with .loc or .sort_index()."
                )
                return [Note(text, "index_order_differs")]
        distinct_indices[name] = data.index
    return []


def named_inputs(inputs: Mapping[str, UserData]) -> Iterator[tuple[str, UserData]]:
    """Yield each input with its name; one inside a dict is named like ``y['a']``."""
    for name, data in inputs.items():
        if isinstance(data, list | tuple) and data and is_pandas(data[0]):
            data = dict(enumerate(data))
        if isinstance(data, Mapping):
            entries = {f"{name}[{brief(key)}]": value for key, value in data.items()}
            yield from named_inputs(entries)
        else:
            yield name, data


def _is_reordering(first: UserData, second: UserData) -> bool:
    """Return whether two pandas indices hold the same labels in different orders."""
    if len(first) != len(second) or len(first) == 0:
        return False
    # Labels may be of types that cannot be sorted, so their codes are compared.
    both = first.to_flat_index().append(second.to_flat_index())
    codes, _ = both.factorize()
    first_codes, second_codes = np.split(codes, 2)
    if np.array_equal(first_codes, second_codes):
        return False
    return np.array_equal(np.sort(first_codes), np.sort(second_codes))
