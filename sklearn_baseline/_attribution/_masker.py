"""A SHAP masker that keeps the types of a frame's columns. Importing it needs shap."""

from typing import Any

from .._utils._extras import import_extra
from .._utils._types import UserData
from ._tables import is_categorical

shap = import_extra("shap", extra="shap", needed_by="masker")


class TypedMasker(shap.maskers.Independent):  # type: ignore[name-defined]
    """A `shap.maskers.Independent` whose mixtures are typed as the background is.

    SHAP mixes rows as floats. A model that was fitted on integer categories, say, would
    refuse those, or take them for other categories.

    `rows` is the background as a pandas frame, and `numbers` is the same as floats.
    """

    def __init__(self, numbers: UserData, rows: UserData) -> None:
        super().__init__(numbers, max_samples=len(numbers))
        self.dtypes = list(rows.dtypes)

    def __call__(self, mask: Any, x: Any) -> Any:
        """Mix as SHAP does, which returns the frame alone or in nested tuples."""
        mixed = super().__call__(mask, x)
        if not isinstance(mixed, tuple):
            return (self.with_types(mixed),)
        (numbers,), varying_rows = mixed
        return (self.with_types(numbers),), varying_rows

    def with_types(self, numbers: UserData) -> UserData:
        """Return a pandas frame of floats with the background's types of column."""
        typed = numbers.copy()
        for position, dtype in enumerate(self.dtypes):
            typed.isetitem(position, _as_type(numbers.iloc[:, position], dtype))
        return typed


def _as_type(column: UserData, dtype: Any) -> UserData:
    """Return a pandas series of floats in `dtype`, or raise if that alters a value."""
    if is_categorical(dtype):
        # Python's own numbers are equal across types, so 1.0 finds 1 and True.
        code_of = {value: code for code, value in enumerate(dtype.categories.tolist())}
        _check_held(column, column.isin(list(map(float, code_of))))
        codes = column.map(lambda value: code_of.get(value, -1))
        return dtype.construct_array_type().from_codes(codes, dtype=dtype)
    if dtype.kind == "b":
        _check_held(column, column.isin([0, 1]))
    elif dtype.kind in "iu":
        _check_held(column, column == column.round())
    return column.astype(dtype)


def _check_held(column: UserData, is_held: UserData) -> None:
    """Refuse a value that is neither missing nor one that the column's type holds."""
    others = column[~is_held].dropna()
    if len(others) > 0:
        raise ValueError(
            f"The column {column.name!r} has the value {others.iloc[0]:g}, which the "
            "background's type of column cannot hold. Use explain."
        )
