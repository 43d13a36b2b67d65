"""A removed column is constant, and all else about the table is as it was."""

from collections import namedtuple
from copy import deepcopy

import numpy as np
import pytest
from scipy import sparse

from sklearn_baseline._predictions._removal import typical_row, with_constants

NUMBERS = np.array([[5, 1, 0], [9, 2, 0], [7, 3, 4], [1, 4, 0], [3, 5, 2]])


def without(X, columns):
    return with_constants(X, columns, typical_row(X, columns))


@pytest.mark.parametrize(
    ("dtype", "values", "constant"),
    [
        ("float32", [None, 9, None, 1, 3], 3),
        ("Int64", [None, 9, None, 1, 3], 3),
        ("boolean", [None, True, None, None, True], True),
        ("category", [None, "a", None, "b", "b"], "b"),
        (object, ["", "", "", "b", None], "b"),
        (object, [[1], [2], [3], [4], [5]], [1]),
        ("string", [None, "a", None, "b", "b"], "b"),
        ("int64[pyarrow]", [None, 9, None, 1, 3], 3),
        ("string[pyarrow]", [None, "a", None, "b", "b"], "b"),
        ("datetime64[ns, UTC]", [None, "2020", "2022", "2021", None], "2021"),
    ],
)
def test_pandas_keeps_its_dtypes_and_any_index(dtype, values, constant):
    pd = pytest.importorskip("pandas")
    if "pyarrow" in str(dtype):
        pytest.importorskip("pyarrow")
    X = pd.DataFrame({"kept": range(5), 7: pd.Series(values, dtype=dtype)})
    X.index = pd.MultiIndex.from_arrays([[3, 3, 1, 1, 0], list("aabbc")])
    before = X.copy()
    expected = X.copy()
    expected[7] = pd.Series([constant] * 5, dtype=X[7].dtype, index=X.index)
    pd.testing.assert_frame_equal(without(X, [1]), expected)
    pd.testing.assert_frame_equal(X, before)


def test_polars_and_arrow_keep_their_schemas():
    pl = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    X = pl.DataFrame(
        {"a": [None, 9, None, 1, 3], "b": [None, "x", "y", "y", None], "c": range(5)},
        schema={"a": pl.Int16, "b": pl.Enum(["x", "y"]), "c": pl.Int64},
    )
    for position, constant in enumerate([3, "y"]):
        expected = X.to_dict(as_series=False) | {"ab"[position]: [constant] * 5}
        frame = without(X, [position])
        assert (frame.schema, frame.to_dict(as_series=False)) == (X.schema, expected)
        table = without(X.to_arrow(), [position])
        assert (table.schema, table.to_pydict()) == (X.to_arrow().schema, expected)


def test_a_column_of_arrays_gets_one_of_them():
    X = pytest.importorskip("polars").DataFrame({"embedding": NUMBERS})
    assert without(X, [0])["embedding"].to_list() == [NUMBERS[0].tolist()] * 5


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix, sparse.csr_array])
def test_joined_columns_get_the_values_of_one_row(container):
    X = container(NUMBERS.astype(np.float32))
    removed = without(X, [0, 2])
    assert (type(removed), removed.dtype) == (type(X), X.dtype)
    if sparse.issparse(X):
        assert removed.indices.dtype == X.indices.dtype  # trees need 32 bits
        X, removed = X.toarray(), removed.toarray()
    assert removed.tolist() == [[5, row, 0] for row in range(1, 6)]
    assert (X == NUMBERS).all()


@pytest.mark.parametrize("row", [list, tuple, namedtuple("Row", "a b c")._make])
def test_the_rows_of_a_list_are_copied(row):
    X = [row(cells) for cells in NUMBERS.tolist()]
    before = deepcopy(X)
    removed = without(X, [0])
    assert removed == [row([5, *cells[1:]]) for cells in before]
    assert type(removed[0]) is type(X[0]) and before == X


def test_a_column_that_is_mostly_missing_gets_a_value():
    X = np.full((5000, 1), np.nan)
    X[1234] = 2
    assert (without(X, [0]) == 2).all()
