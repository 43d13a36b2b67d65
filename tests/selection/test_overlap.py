"""Columns that carry the same information are named, and others are not."""

import numpy as np
import pytest
from scipy import sparse

from sklearn_baseline._selection._overlap import find_overlaps
from sklearn_baseline._utils._features import define_features

rng = np.random.default_rng(0)
N = 400
A, B, C = rng.normal(size=(3, N))
CODE = rng.integers(4, size=N)
CITY = np.array(["Ely", "Bath", "York", "Cork"])[CODE]


def overlaps(X, joined=None):
    names = list(getattr(X, "columns", [f"x{i}" for i in range(X.shape[1])]))
    features = define_features(names, joined)
    return find_overlaps(X, features, features.names)


@pytest.mark.parametrize(
    "columns",
    [
        {"a": A, "b": 3 - 2 * A},
        {"a": A, "b": np.exp(4 * A)},
        {"a": A, "b": A + 0.2 * B},
        {"a": A, "b": np.where(B > 1.8, np.nan, A)},
        {"a": A, "b": np.datetime64("2020-01-01") + (100 * A).astype("m8[D]")},
        {"a": CITY, "b": CODE},
        {"a": CITY, "b": np.where(CITY == "Cork", "Ireland", "England")},
        {"a": CODE, "b": np.array([2, 0, 3, 1])[CODE]},
        {"total": A + B + 0.3 * C, "a": A, "b": B, "c": C},
        {"total": A + B + 0.3 * C, "a": A, "b": B},  # a small term is absent
        {f"is {code}": code == CODE for code in range(4)},
    ],
    ids=",".join,
)
def test_an_overlap_is_found_among_other_columns(columns):
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(1)
    others = {
        "noise": rng.normal(size=N),
        "colour": rng.choice(["red", "blue"], N),
        "constant": 1,
        "identifier": [f"id{row}" for row in range(N)],
        "row": range(N),
        "rare": np.arange(N) == 5,
        "lists": [[row] for row in range(N)],
    }
    assert overlaps(pd.DataFrame(others | columns)) == [tuple(columns)]


def test_joined_columns_do_not_overlap_each_other():
    X = np.column_stack([A, 2 * A, B, B + C])
    assert overlaps(X, {"a": [0, 1]}) == []
    assert overlaps(X, {"a": [0, 2]}) == [("a", "x1")]


def test_chance_makes_no_overlap_in_wide_or_repeated_tables():
    rng = np.random.default_rng(2)
    assert overlaps(rng.normal(size=(40, 1000))) == []
    assert overlaps(rng.integers(2, size=(60, 300))) == []
    assert overlaps(rng.integers(10**6, size=(100, 5)).repeat(3, axis=0)) == []
    words = sparse.csr_matrix(rng.random((1000, 500)) < 0.01)
    copied = sparse.csr_matrix(rng.random((1000, 1)) < 0.05)
    assert overlaps(sparse.hstack([copied, words, copied])) == [("x0", "x501")]


def test_missing_values_neither_hide_an_overlap_nor_make_one():
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 600))
    gaps = rng.random((3, 600)) < 0.4
    X = pd.DataFrame(
        {
            "a": a,
            "copy": np.where(gaps[0], np.nan, a),
            "b": np.where(gaps[1], np.nan, b),
            "flag": gaps[1].astype(float),
            "c": np.where(gaps[2], np.nan, c),
        }
    )
    assert overlaps(X) == [("a", "copy"), ("b", "flag")]
