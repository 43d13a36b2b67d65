"""Missing values stay missing in any container, and segments come in any shape."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from sklearn_baseline import BaselineComparator, compare_predictions

QUICK = {"n_resamples": 100, "random_state": 0}
N = 60
rng = np.random.default_rng(0)
y = rng.normal(size=N)
predicted = y + rng.normal(size=N)
VALUES = [number % 6 + 1 for number in range(N)]
WITH_NULL = [None, *VALUES[1:]]


def arrow_chunks(values, **options):
    """Return a dictionary column of two chunks, each with a dictionary of its own."""
    pa = pytest.importorskip("pyarrow")
    halves = values[:27], values[27:]
    return pa.chunked_array([pa.array(h).dictionary_encode(**options) for h in halves])


def in_pandas(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


CONTAINERS = {
    "chunks": arrow_chunks,
    "table": lambda v: pytest.importorskip("pyarrow").table({"a": arrow_chunks(v)}),
    "pandas": lambda v: in_pandas(arrow_chunks(v)),
    "null category": lambda v: in_pandas(
        pytest.importorskip("pyarrow").array(v).dictionary_encode("encode")
    ),
    "polars": lambda v: pl.Series(v).cast(pl.String).cast(pl.Categorical),
    "masked": lambda v: np.ma.masked_equal([value or 0 for value in v], 0),
}
ARGUMENTS = ["y_true", "y_pred", "groups", "periods", "folds", "sample_weight"]


def run(**given):
    arguments = {"y_true": y, "y_pred": predicted, "scoring": "r2", **given}
    return compare_predictions(**arguments, **QUICK)


@pytest.mark.parametrize("argument", ARGUMENTS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_null_is_refused(container, argument):
    with pytest.raises(ValueError, match=f"{argument} .*(missing|NaN|masked)"):
        run(**{argument: CONTAINERS[container](WITH_NULL)})


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_null_is_a_segment_of_its_own(container):
    segments = run(segments=CONTAINERS[container](WITH_NULL)).segments
    sizes = [segment.procedure.n_rows for segment in segments.values()]
    assert sizes == [9, 10, 10, 10, 10, 10, 1]
    assert list(segments)[-1].endswith("missing")


@pytest.mark.parametrize("argument", ARGUMENTS)
def test_chunks_with_different_dictionaries(argument):
    assert run(**{argument: arrow_chunks(VALUES)}) == run(**{argument: VALUES})


def test_arrow_columns_are_split_with_the_rows():
    pa = pytest.importorskip("pyarrow")

    class NeedsRows(DecisionTreeRegressor):
        def fit(self, X, y, extra):
            assert len(extra) == len(X)
            return super().fit(X, y)

    comparator = BaselineComparator(NeedsRows(), **QUICK)
    comparator.fit(predicted[:, np.newaxis], pa.array(y), extra=arrow_chunks(VALUES))
    with pytest.raises(ValueError, match="NaN"):
        BaselineComparator(Ridge()).fit(y[:, np.newaxis], arrow_chunks(WITH_NULL))


@pytest.mark.parametrize("hold", [lambda column: column, in_pandas])
def test_an_ordered_dictionary_gives_the_order_of_periods(hold):
    pa = pytest.importorskip("pyarrow")
    fiscal = pd.Categorical(VALUES, categories=[4, 5, 6, 1, 2, 3], ordered=True)
    assert run(periods=hold(pa.array(fiscal))) == run(periods=fiscal)
    assert run(periods=fiscal) != run(periods=VALUES)


REGION = rng.choice(["north", "south"], N)
PLAN = rng.integers(2, size=N)
TABLE = np.column_stack([PLAN, REGION == "north"])


@pytest.mark.parametrize(
    ("segments", "meaning"),
    [
        (list(TABLE), TABLE),
        (sparse.csr_array(TABLE), TABLE),
        ([REGION, PLAN], {"x0": REGION, "x1": PLAN}),
        (
            (pd.Series(REGION, name="region"), pl.Series("plan", PLAN)),
            {"region": REGION, "plan": PLAN},
        ),
        ({"plan": PLAN[:, np.newaxis]}, {"plan": PLAN}),
        (np.empty((N, 0)), None),
    ],
)
def test_segments_with_one_clear_meaning(segments, meaning):
    assert run(segments=segments) == run(segments=meaning)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ({"both": TABLE}, r"segments\['both'\] does not hold one plain value"),
        ({"both": pd.DataFrame(TABLE)}, "one plain value"),
        ({"both": TABLE.tolist()}, "one plain value"),
        ({"both": sparse.csr_array(TABLE)}, "one plain value"),
        (pl.DataFrame({"both": TABLE}), "one plain value"),
        (pd.Series(TABLE.tolist()), "one plain value"),
        ([[1], [1, 2]] * 30, r"different lengths, \[1, 2\]"),
        (np.zeros((N, 2, 2)), "has shape"),
        ({"plan": None}, "values for each row"),
        (["contract", "plan"], r"segments=X\[\['contract', 'plan'\]\]"),
        ([pd.Series(PLAN, name="plan")] * 2, "repeats a column's name"),
    ],
)
def test_segments_with_none(segments, message):
    with pytest.raises(ValueError, match=message):
        run(segments=segments)


def test_a_listed_column_in_another_order_is_reported():
    with pytest.warns(UserWarning, match="index labels"):
        run(y_true=pd.Series(y), segments=[pd.Series(PLAN)[::-1]])


@pytest.mark.parametrize(
    "baselines", [DummyClassifier, ["auto", DummyClassifier], {"a": DummyClassifier}]
)
def test_a_class_is_not_a_baseline(baselines):
    message = r"Pass an instance, as in DummyClassifier\(\)"
    with pytest.raises(TypeError, match=message):
        compare_predictions(PLAN, PLAN, baselines=baselines)
    with pytest.raises(TypeError, match=message):
        BaselineComparator(LogisticRegression(), baselines=baselines).fit(TABLE, PLAN)
