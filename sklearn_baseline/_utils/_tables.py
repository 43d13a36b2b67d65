"""What the names of columns and the labels of rows say about how tables line up."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._results._note import Note
from ._warn import brief


def is_pandas(data: Any) -> bool:
    """Return whether `data` is a pandas frame or series."""
    return hasattr(data, "iloc") and hasattr(getattr(data, "index", None), "factorize")


def column_names(table: Any) -> list[Any]:
    """Return the names of a table's columns or the name of a series, if it has any."""
    if len(shape := getattr(table, "shape", ())) == 1:
        return [] if getattr(table, "name", None) is None else [table.name]
    # In Arrow, `columns` holds the values.
    attribute = "column_names" if hasattr(type(table), "column_names") else "columns"
    return list(getattr(table, attribute, ())) if shape else []


def is_numbering(names: Sequence[Any]) -> bool:
    """Return whether these names are only positions, as a new frame gives them."""
    texts = [str(name).removeprefix("column_") for name in names]
    return texts == list(map(str, range(len(names))))


def output_names(*tables: Any) -> tuple[str, ...]:
    """Return the columns of the first table that names several; numbers come last."""
    named = [tuple(map(str, own)) for own in map(column_names, tables) if len(own) > 1]
    return min(
        named,
        key=lambda names: is_numbering(sorted(names, key=lambda n: (len(n), n))),
        default=(),
    )


def output_order(name: str, table: Any, outputs: Sequence[Any]) -> list[int] | slice:
    """Return the index that puts the columns of `table` in the order of `outputs`."""
    # As text, because polars and Arrow have no other names.
    given, wanted = list(map(str, column_names(table))), list(map(str, outputs))
    if given == wanted or len(given) != len(wanted):
        return slice(None)
    same = set(given) == set(wanted) and len(set(given)) == len(given)
    if same and not is_numbering(given):
        return [given.index(output) for output in wanted]
    moved = any(g != w and g in wanted for g, w in zip(given, wanted, strict=True))
    if same or (moved and not is_numbering(given) and not is_numbering(wanted)):
        raise ValueError(
            f"{name} has the columns {brief(given)} but the target has "
            f"{brief(wanted)}, so neither names nor positions pair them for certain. "
            "Give both the same columns in the same order, or pass an array."
        )
    return slice(None)


def index_notes(inputs: Mapping[str, Any]) -> list[Note]:
    """Return a note if two pandas inputs hold the same index labels in other orders.

    Indices with different labels say nothing: a series of predictions has a new one.
    """
    seen: dict[str, Any] = {}
    for name, data in _flattened(inputs):
        if not is_pandas(data) or any(map(data.index.equals, seen.values())):
            continue
        for other, index in seen.items():
            if _is_reordering(data.index, index):
                text = (
                    f"{name} has the index labels of {other} in another order, but "
                    "rows are paired by position. If the labels identify the rows, "
                    "put them in one order first, with .loc or .sort_index()."
                )
                return [Note(text, "index_order_differs")]
        seen[name] = data.index
    return []


def _flattened(inputs: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, data in inputs.items():
        if isinstance(data, Mapping):
            yield from _flattened({f"{name}[{brief(k)}]": v for k, v in data.items()})
        else:
            yield name, data


def _is_reordering(first: Any, second: Any) -> bool:
    if len(first) != len(second) or not len(first):
        return False
    codes = first.to_flat_index().append(second.to_flat_index()).factorize()[0]
    ours, theirs = codes.reshape(2, -1)
    return (ours != theirs).any() and np.array_equal(np.sort(ours), np.sort(theirs))
