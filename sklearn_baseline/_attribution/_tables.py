"""Reading rows and columns from any container, and matching rows to a background's."""

from collections.abc import Hashable, Mapping, Sequence
from types import ModuleType, NoneType
from typing import Protocol

import numpy as np
from scipy import sparse

from .._utils._extras import import_extra
from .._utils._inputs import count_rows, take_rows
from .._utils._layers import comes_from
from .._utils._tables import column_names, is_pandas
from .._utils._types import Label, UserData
from .._utils._warn import brief


class _ColumnType(Protocol):
    """A dtype of NumPy or of pandas."""

    @property
    def name(self) -> str: ...

    @property
    def kind(self) -> str: ...


def is_numeric(dtype: _ColumnType) -> bool:
    """Return whether this is a dtype of booleans, integers or floats."""
    return dtype.kind in "biuf"


def is_categorical(dtype: _ColumnType) -> bool:
    """Return whether this is the dtype of a pandas categorical."""
    return dtype.name == "category"


def categories_by_column(X: UserData) -> dict[int, Sequence[Label]]:
    """Map the position of each categorical column of `X`, if any, to its categories."""
    if comes_from("polars", X):
        return {
            position: _polars_categories(column)
            for position, column in enumerate(X.get_columns())
            if _is_polars_categorical(column)
        }
    if not is_pandas(X):
        return {}
    return {
        position: dtype.categories
        for position, dtype in enumerate(X.dtypes)
        if is_categorical(dtype)
    }


def _is_polars_categorical(column: UserData) -> bool:
    """Return whether a polars series is an Enum or a Categorical."""
    return type(column.dtype).__name__ in ("Enum", "Categorical")


def _polars_categories(column: UserData) -> list[str]:
    """Return the categories of an Enum, or the sorted values of any other series."""
    if type(column.dtype).__name__ == "Enum":
        return column.dtype.categories.to_list()
    # A Categorical shares its categories with every other in the process.
    return sorted(column.drop_nulls().unique().cast(str).to_list())


def with_codes(X: UserData, categories: Mapping[int, Sequence[Label]]) -> UserData:
    """Return a frame with codes for the categorical columns at these positions.

    A value's code is its position among the given categories, and else is missing.
    """
    if comes_from("polars", X):
        for position, listed in categories.items():
            names = X.to_series(position).cast(str)
            code_of = {str(name): code for code, name in enumerate(listed)}
            codes = names.replace_strict(code_of, default=None, return_dtype=float)
            X = X.with_columns(codes)
        return X

    X = X.copy(deep=False)
    for position, listed in categories.items():
        recoded = X.iloc[:, position].cat.set_categories(listed)
        codes = recoded.cat.codes.to_numpy()
        X.isetitem(position, np.where(codes < 0, np.nan, codes))
    return X


def frame_library(rows: UserData) -> ModuleType | None:
    """Return the module of a pandas or polars frame, or None for anything else."""
    for name in ("pandas", "polars"):
        if comes_from(name, rows):
            return import_extra(name, extra="shap", needed_by="explain")
    return None


def column_labels(data: UserData) -> tuple[str, ...]:
    """Return the names of a frame's columns, or none for any other container."""
    if frame_library(data) is None or len(data.shape) < 2:
        return ()
    return tuple(str(name) for name in column_names(data))


def has_columns(rows: UserData) -> bool:
    """Return whether `rows` is a table, rather than texts or other single objects."""
    if hasattr(rows, "shape"):
        return len(rows.shape) == 2
    return np.ndim(rows[0]) == 1


def rows_of(X: UserData, indices: np.ndarray) -> UserData:
    """Return the rows at these positions, in the container and sparse format of X."""
    if not sparse.issparse(X):
        return take_rows(X, indices)
    can_be_indexed = X.format in ("csr", "csc", "lil", "dok")
    indexable = X if can_be_indexed else X.tocsr()
    return indexable[indices].asformat(X.format)


def select_columns(X: UserData, labels: tuple[str, ...]) -> UserData:
    """Return the columns of `X` that have these labels, in the labels' order.

    If there are no labels, or `X` has none, it is returned as it is.
    """
    given = column_labels(X)
    if not labels or not given or given == labels:
        return X
    # Labels are strings, but the frame's own keys may be numbers or tuples.
    key_of_label = dict(zip(given, X.columns, strict=True))
    missing = [label for label in labels if label not in key_of_label]
    if missing:
        raise ValueError(
            f"X lacks the columns {brief(missing)}. Pass the same columns as to fit."
        )
    return X[[key_of_label[label] for label in labels]]


# Turning tables into arrays


def as_dense(rows: UserData) -> np.ndarray:
    """Return rows from any container as a dense array, of numbers if they all are."""
    if sparse.issparse(rows):
        return rows.toarray()
    if is_pandas(rows) and all(is_numeric(dtype) for dtype in rows.dtypes):
        return rows.to_numpy(dtype=float, na_value=np.nan)
    if frame_library(rows) is not None:
        return np.array(columns_of(rows)).T

    array = np.asarray(rows)
    if array.dtype.kind == "U" and not isinstance(rows, np.ndarray):
        # NumPy has turned any numbers in this list of mixed rows into strings.
        return np.asarray(rows, dtype=object)
    return array


def columns_of(rows: UserData) -> list[np.ndarray]:
    """Return each column as numbers, or else as objects, with NaN where missing."""
    if is_pandas(rows):
        columns = [_series_as_array(series) for _, series in rows.items()]
    elif comes_from("polars", rows):
        columns = [series.to_numpy() for series in rows.get_columns()]
    else:
        columns = list(as_dense(rows).T)
    return [_as_numbers_or_objects(column) for column in columns]


def _series_as_array(series: UserData) -> np.ndarray:
    """Return a pandas series as an array, with NaN for each kind of missing value."""
    if not is_numeric(series.dtype):
        return np.where(series.isna(), np.nan, series.to_numpy(dtype=object))
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    return series.to_numpy(dtype=float, na_value=np.nan)  # a nullable type, like Int64


def _as_numbers_or_objects(column: np.ndarray) -> np.ndarray:
    """Return a column as numbers if it holds nothing else, and with NaN for None."""
    if is_numeric(column.dtype):
        return column
    column = column.astype(object, copy=False)
    types = set(map(type, column))
    if all(issubclass(held, int | float | np.number | NoneType) for held in types):
        return column.astype(float)
    if NoneType in types:
        return np.where([value is None for value in column], np.nan, column)
    return column


# Matching the rows to explain with the background's


def conform(X: UserData, background: UserData) -> UserData:
    """Return the rows to explain in a form that can be mixed with the background's.

    They get the background's columns, in its order. If it is a frame, they become a
    frame of the same library, whose types of column suit both. A dict is one row.
    """
    if isinstance(X, Mapping):
        X = _dict_as_row(X, background)
    if isinstance(X, str) or not count_rows(X):
        raise ValueError("X has no rows. Pass a table or a list of at least one row.")
    if not has_columns(background):
        return X
    if not has_columns(X):
        raise ValueError(
            "X must be a table of rows, even to explain only one. Select it with "
            "X[[0]] or X.iloc[[0]], or pass a dict of its columns."
        )
    X = select_columns(X, column_labels(background))
    _check_width(X, background)

    library = frame_library(background)
    if library is None:
        return X.tocsr() if sparse.issparse(X) else X
    if comes_from("polars", background):
        if not comes_from("polars", X):
            X = _as_polars(library, X, background)
        X = _with_polars_categories(library, X, background)
        return stack_polars(library, background.head(0), X)
    if not is_pandas(X):
        X = library.DataFrame(as_dense(X), columns=background.columns).infer_objects()
    return _with_background_categories(X, background)


def unknown_categories(
    rows: UserData, background: UserData
) -> dict[Label, list[Label]]:
    """Return, by column, the values that the background's categorical type lacks.

    `rows` have been through `conform`, which lists such values after the known ones.
    """
    known = categories_by_column(background)
    listed = categories_by_column(rows) if known else {}
    unknown = {}
    for position, categories in known.items():
        further = list(listed.get(position, ()))[len(categories) :]
        # Unlike an Enum, a Categorical of polars does not list the values it may have.
        if (
            further
            and type(list(background.dtypes)[position]).__name__ != "Categorical"
        ):
            unknown[background.columns[position]] = further
    return unknown


def stack_polars(polars: ModuleType, top: UserData, bottom: UserData) -> UserData:
    """Return one polars frame below another, with a common type for each column.

    The lower frame's Enums must list all the categories of the upper one's.
    """
    for upper, lower in zip(top.get_columns(), bottom.get_columns(), strict=True):
        # polars finds no common type for two different Enums.
        if _is_polars_categorical(upper) and upper.dtype != lower.dtype:
            top = top.with_columns(upper.cast(str).cast(lower.dtype))
    return polars.concat([top, bottom], how="vertical_relaxed")


def _with_polars_categories(
    polars: ModuleType, X: UserData, background: UserData
) -> UserData:
    """Return a polars frame whose columns are categorical where the background's are.

    An Enum starts with the background's categories, and new ones come after those.
    """
    for wanted, given in zip(background.get_columns(), X.get_columns(), strict=True):
        if given.dtype == wanted.dtype:
            continue
        if not _is_polars_categorical(wanted):
            if _is_polars_categorical(given):
                X = X.with_columns(given.cast(str))
            continue
        if given.dtype.is_float():  # a column in which every value is missing
            given = given.fill_nan(None)
        names = given.cast(str)
        dtype = wanted.dtype
        if isinstance(dtype, polars.Enum):
            listed = [*_polars_categories(wanted), *_polars_categories(names)]
            dtype = polars.Enum(list(dict.fromkeys(listed)))
        X = X.with_columns(names.cast(dtype))
    return X


def _check_width(X: UserData, background: UserData) -> None:
    """Refuse rows with another number of columns than the background has."""
    # np.shape would convert the whole of a list.
    sample: UserData = X[:1] if isinstance(X, list) else X
    width = np.shape(sample)[1]
    expected = np.shape(background)[1]
    if width != expected:
        raise ValueError(
            f"X has {width} features, but the background has {expected}. Pass the "
            "same columns as to fit."
        )


def _as_polars(polars: ModuleType, X: UserData, background: UserData) -> UserData:
    """Return the rows of any other container as a polars frame."""
    rows = as_dense(X).tolist()
    for position, dtype in enumerate(background.dtypes):
        if dtype.is_numeric():
            continue
        for row in rows:
            # Among texts, polars takes NaN for a word. Only NaN differs from itself.
            if row[position] != row[position]:
                row[position] = None
    return polars.DataFrame(rows, background.columns, orient="row")


def _dict_as_row(row: Mapping[Hashable, UserData], background: UserData) -> UserData:
    """Return a dict as a frame of one row, or as a list of one if rows are objects."""
    if not has_columns(background):
        return [row]
    library = frame_library(background)
    if library is None or any(np.ndim(value) > 0 for value in row.values()):
        raise ValueError(
            "A dict is read as one row, with one value for each named column of the "
            "frame that the background came from. Otherwise pass a table of rows."
        )
    X = library.DataFrame({name: [value] for name, value in row.items()})
    if is_pandas(background):
        # A lone missing value says nothing about the type of its column. Extending an
        # empty column of the background gives a missing value of the right type.
        missing = X.columns[X.isna().iloc[0]]
        for name in missing.intersection(background.columns):
            empty = background[name].iloc[:0].reset_index(drop=True)
            X[name] = empty.reindex([0])
    return X


def _with_background_categories(X: UserData, background: UserData) -> UserData:
    """Return a pandas frame whose categoricals start with the background's categories.

    A code then means the same in both frames. New categories come after those.
    """
    X = X.copy(deep=False)
    dtypes = zip(background.dtypes, X.dtypes, strict=True)
    for position, (wanted, given) in enumerate(dtypes):
        if not is_categorical(wanted):
            continue
        if is_categorical(given) and given.categories.equals(wanted.categories):
            continue
        column = X.iloc[:, position].astype(object)
        # A dict drops the repeats, and keeps the order.
        categories = dict.fromkeys([*wanted.categories, *column.dropna().unique()])
        if len(categories) > len(wanted.categories):
            wanted = type(wanted)(list(categories), wanted.ordered)
        X.isetitem(position, column.astype(wanted))
    return X
