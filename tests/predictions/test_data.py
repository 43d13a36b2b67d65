"""The same data gives the same result however it is held, or a message on why not."""

import pickle
import tracemalloc
from datetime import date, timedelta
from hashlib import blake2b

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB

from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    compare_models,
    rank_predictions,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

from ._helpers import AUC, QUICK, N, X, codes, figures, predicted, proba, run, words, y


def containers():
    """Return the ways to hold a column, and to hold a dict of columns."""
    shuffled = np.random.default_rng(1).permutation(N) + 1000
    columns = [
        np.asarray,
        np.ndarray.tolist,
        lambda values: values.astype(object),
        lambda values: values[:, np.newaxis],
        lambda values: pd.Series(values, index=shuffled),
        lambda values: pd.Series(values).convert_dtypes(),
        lambda values: pd.Series(values, dtype="category"),
        pl.Series,
    ]

    def as_text(table):
        return {str(name): values for name, values in table.items()}

    tables = [pd.DataFrame, lambda table: pl.DataFrame(as_text(table))]
    try:
        import pyarrow as pa
    except ImportError:
        return columns, tables
    return [*columns, pa.array], [*tables, lambda table: pa.table(as_text(table))]


# Each coding sorts as the first does. Within a line, the classes are the same.
CODINGS = {
    2: [
        [[0, 1], [0.0, 1.0], [False, True]],
        [[-1, 1], [-1.0, 1.0]],
        [["no", "yes"]],
        [["a", "b" * 99]],
    ],
    3: [[[0, 1, 2], [0.0, 1.0, 2.0]], [[2, 10, 11], [2.0, 10.0, 11.0]], [[*"abc"]]],
}


@pytest.mark.parametrize("seed", range(40))
def test_any_container_dtype_and_column_order_of_classes(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed % 2
    true = rng.integers(n_classes, size=N)
    ours, theirs = softmax(
        rng.normal(size=(2, N, n_classes)) + np.eye(n_classes)[true], 2
    )
    groups, weights = rng.integers(40, size=N), rng.uniform(1, 2, N)
    scoring = ["neg_log_loss", "roc_auc_ovr", "balanced_accuracy"]
    columns, tables = containers()

    def pick(choices):
        return choices[rng.integers(len(choices))]

    spellings = pick(CODINGS[n_classes])

    def labels(positions):
        return pick(columns)(np.array(pick(spellings))[positions])

    def scores(values):
        names, order = pick(spellings), rng.permutation(n_classes)
        return pick(tables)({names[k]: values[:, k] for k in order})

    def compare(labels, scores, groups, weights):
        rival = {"y_pred": labels(theirs.argmax(1)), "y_score": scores(theirs)}
        return run(
            labels(true),
            labels(ours.argmax(1)),
            y_score=scores(ours),
            y_train=labels(true[::-1]),
            baselines={"rival": rival},
            scoring=scoring,
            groups=groups,
            sample_weight=weights,
        )

    clean = compare(np.asarray, np.asarray, groups, weights)
    names = pick([groups / 2, groups.astype(str), groups - 5])
    held = compare(
        labels, scores, pick(columns)(names), pick([list, pd.Series])(weights)
    )
    assert figures(held) == pytest.approx(figures(clean))
    assert clean.model.estimate == pytest.approx(
        -metrics.log_loss(true, ours, sample_weight=weights)
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_table_and_column_order_of_outputs(seed):
    rng, tables = np.random.default_rng(seed), containers()[1]
    true, train = rng.normal(size=(2, N, 3)) * [1, 5, 25] + [0, 10, 100]
    ours, theirs = true + rng.normal(size=(2, N, 3))
    names = [[*"abc"], [7, 14, 28]][seed % 2]

    def table(values):
        hold = tables[rng.integers(len(tables))]
        return hold({names[k]: values[:, k] for k in rng.permutation(3)})

    def compare(hold):
        baselines = {"rival": hold(theirs), "mean": "mean", "lag": LaggedTarget()}
        result = run(hold(true), hold(ours), y_train=hold(train), baselines=baselines)
        return [own.estimate for own in (result.model, *result.baselines.values())]

    assert compare(table) == pytest.approx(compare(np.asarray))


@pytest.mark.parametrize(
    "name",
    ["y_pred", "sample_weight", "groups", "folds", "segments", "periods", "baselines"],
)
def test_an_index_in_another_order_is_reported(name):
    values = {
        "y_pred": predicted,
        "baselines": predicted,
        "groups": np.arange(N),
        "periods": np.arange(N),
    }
    series = pd.Series(values.get(name, np.arange(N) % 2 + 1))

    def compare(index):
        given = series.set_axis(index)
        given = {"old": given} if name == "baselines" else given
        return run(pd.Series(y), **{"y_pred": predicted, name: given})

    with pytest.warns(WeakEvidenceWarning, match="in another order"):
        reordered = compare(np.arange(N)[::-1])
    innocent = compare(np.arange(N)[::-1] + 1)
    assert codes(reordered) - codes(innocent) == {"index_order_differs"}
    assert reordered.difference == innocent.difference


def test_an_index_in_another_order_is_reported_for_estimators():
    features, labels = pd.DataFrame(X), pd.Series(y).sort_values()
    comparator = BaselineComparator(LogisticRegression(), cv="skip", **QUICK)
    for call in (
        lambda: comparator.fit(features, labels),
        lambda: comparator.compare(features, labels.iloc[::-1]),
        lambda: compare_models([LogisticRegression()], features, labels, **QUICK),
        lambda: rank_predictions(labels, {"a": pd.Series(predicted)}, **QUICK),
    ):
        with pytest.warns(WeakEvidenceWarning, match="in another order"):
            call()


def test_intervals_are_classes():
    true, guess = (pd.cut(v, [-9, 0, 9]) for v in (2 * y - 1, X[:, 0]))
    result = run(
        true,
        guess,
        y_score=proba,
        scoring=["roc_auc", "f1"],
        pos_label=pd.Interval(0, 9),
    )
    assert figures(result) == pytest.approx(
        figures(run(y, predicted, y_score=proba, scoring=["roc_auc", "f1"]))
    )


def test_intervals_whose_text_sorts_otherwise_need_names():
    true = pd.cut(pd.Series(10 * y + 6), [5, 10, 20])
    named = pd.DataFrame(
        np.column_stack([1 - proba, proba]), columns=true.cat.categories
    )
    assert run(true, y_score=named).model.estimate == pytest.approx(AUC)
    assert run(true, true).model.estimate == 1
    kappa = metrics.make_scorer(metrics.cohen_kappa_score, weights="linear")
    for given in (
        {"y_score": proba},
        {"y_score": named.to_numpy()},
        {"y_pred": true, "scoring": kappa},
    ):
        with pytest.raises(ValueError, match=r"pos_label|`labels`|codes"):
            run(true, **given)


def test_booleans_have_squared_errors():
    scoring = "neg_mean_squared_error"
    assert run(y == 1, proba, scoring=scoring) == run(y, proba, scoring=scoring)
    comparator = BaselineComparator(
        LogisticRegression(), scoring=scoring, cv=2, **QUICK
    )
    expected = figures(comparator.fit(X, y).comparison_)
    assert figures(comparator.fit(X, y == 1).comparison_) == pytest.approx(expected)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_tuples_are_groups(cv):
    numbers = np.arange(N) // 3
    comparator = BaselineComparator(LogisticRegression(), cv=cv, **QUICK)
    expected = comparator.fit(X, y, groups=numbers).comparison_
    tuples = [("shop", number) for number in numbers]
    assert comparator.fit(X, y, groups=tuples).comparison_ == expected


ids = np.arange(N) // 3
days = np.datetime64("2020-01-01") + ids


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ids, ids.astype(float)),
        (ids.astype("float32"), pd.Series(ids, dtype="Int64")),
        (days, pd.Series(days).astype("datetime64[ns]")),
        (
            pd.Series(days).dt.tz_localize("UTC"),
            pd.Series(days).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        ),
        (
            days.astype("datetime64[ns]"),
            [date(2020, 1, 1) + timedelta(int(i)) for i in ids],
        ),
        ([("a", i) for i in ids], [("a", float(i)) for i in ids]),
    ],
)
@pytest.mark.parametrize("released", [False, True])
def test_a_leak_is_seen_whatever_the_types_of_the_groups(first, second, released):
    comparator = BaselineComparator(Ridge(), cv="skip", **QUICK)
    comparator.fit(X[:66], y[:66], groups=first[:66])
    if released and not isinstance(first, list):  # as version 0.1 hashed them
        texts = [str(name).encode() for name in np.asarray(first)[:66]]
        digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
        comparator._training["groups"] = np.frombuffer(digests, dtype="<u8")
    with pytest.warns(WeakEvidenceWarning, match="2 of these 20 groups"):
        pickle.loads(pickle.dumps(comparator)).compare(
            X[60:], y[60:], groups=second[60:]
        )


def test_the_training_rows_are_recognised_in_another_container():
    comparator = BaselineComparator(Ridge(), cv="skip", **QUICK).fit(X, y)
    with pytest.warns(WeakEvidenceWarning, match="rows that the model was fitted on"):
        comparator.compare(X.tolist(), y)


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series])
def test_one_long_label_does_not_pad_the_rest(hold):
    labels = hold(["x" * 2000, *["a", "b"] * 5000])
    groups = hold(["x" * 2000, *map(str, np.arange(10_000) % 50)])
    tracemalloc.start()
    run(labels, labels, y_train=labels, groups=groups)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6  # one padded copy is 80 MB


@pytest.mark.parametrize(
    "option", ["scoring", "cv", "output", "random_state", "estimator"]
)
def test_no_error_prints_a_whole_object(option):
    value = {"cv": "x" * 10_000, "scoring": "f1"}.get(option, list(range(10_000)))
    comparator = BaselineComparator(LogisticRegression()).set_params(**{option: value})
    with pytest.raises((TypeError, ValueError)) as error:
        comparator.fit(X, np.array(["a", "b" * 10_000], dtype=object)[y])
    assert len(str(error.value)) < 600


def test_a_threshold_is_for_the_class_that_the_metric_names():
    scores = {"a": pd.Series(proba, name="yes"), "b": pd.Series(1 - proba, name="no")}
    f1 = metrics.make_scorer(metrics.f1_score, pos_label="yes")
    for given in (scores, dict(reversed(scores.items()))):
        ranking = rank_predictions(words[y], given, threshold=0.3, scoring=f1, **QUICK)
        found = [ranking[name].model.estimate for name in scores]
        assert found == pytest.approx([metrics.f1_score(y, proba >= 0.3)] * 2)
    with pytest.raises(ValueError, match="threshold is ambiguous"):
        rank_predictions(words[y], scores, threshold=0.3, scoring="accuracy", **QUICK)


def test_the_type_of_a_threshold_does_not_matter():
    rounded = proba.round(1).astype("float32")
    found = [
        run(y, y_score=rounded, threshold=t, scoring="f1")
        for t in (0.7, np.float64(0.7))
    ]
    assert found[0] == found[1]


def test_a_comparator_takes_the_labels_of_a_cut():
    cut = pd.cut(pd.Series(10 * y + 6), [5, 10, 20])
    found, expected = (
        BaselineComparator(GaussianNB(), **QUICK).fit(X, own).compare(X + 0.1, own)
        for own in (cut, cut.astype(str))
    )
    assert found == expected


def test_a_negative_margin_points_to_the_gate():
    with pytest.raises(ValueError, match="non_inferior"):
        run(y, predicted, margin=-0.1)


def test_segments_from_arrow():
    pa = pytest.importorskip("pyarrow")
    assert list(run(y, predicted, segments=pa.chunked_array([words[y]])).segments) == [
        *words
    ]
