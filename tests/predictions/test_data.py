"""The same data gives the same result however it is held, or a message on why not."""

import pickle
import tracemalloc
from datetime import date, timedelta
from hashlib import blake2b

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB

from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    compare_models,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline._predictions._label_coding import label_notes
from sklearn_baseline.exceptions import WeakEvidenceWarning

QUICK = {"n_resamples": 100, "random_state": 0}
N = 120
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
y = (X[:, 0] + rng.normal(size=N) > 0).astype(int)
proba, predicted = expit(X[:, 0]), (X[:, 0] > 0).astype(int)
words = np.array(["no", "yes"])
AUC = metrics.roc_auc_score(y, proba)


def run(*args, **options):
    return compare_predictions(*args, **QUICK, **options)


def codes(result):
    return {note.code for note in result.notes}


def figures(result):
    return np.array([[*result[m].model, *result[m].difference] for m in result.metrics])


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


def test_outputs_are_matched_by_name_for_scores_and_after_a_fit():
    true = pd.DataFrame(X[:, :2] > 0, columns=["a", "b"])
    scores = pd.DataFrame(expit(X[:, [1, 0]]), columns=["b", "a"])
    assert run(true, y_score=scores).model.estimate == 1
    target = pd.DataFrame(X[:, :2] * [1, 9], columns=["a", "b"])
    comparator = BaselineComparator(Ridge(), cv="skip", **QUICK).fit(
        X[:60], target[:60]
    )
    expected = comparator.compare(X[60:], target[60:])
    reordered = comparator.compare(X[60:], target[60:][["b", "a"]])
    assert figures(reordered) == pytest.approx(figures(expected))
    numbered = pd.DataFrame(target.to_numpy())
    assert run(numbered, numbered[[1, 0]]).model.estimate == 1
    assert run(target, numbered).model.estimate == 1


@pytest.mark.parametrize(
    ("true_names", "names"),
    [
        (["a", "b"], ["b", "c"]),
        (["a", "b"], ["a", "a"]),
        ([1, 0], [0, 1]),
        (["a", "b"], ["B_pred", "A_pred"]),
    ],
)
def test_names_that_contradict_the_positions_of_outputs_warn(true_names, names):
    values = X[:, :2] * [1, 9]
    true, other = (pd.DataFrame(values, columns=each) for each in (true_names, names))
    comparator = BaselineComparator(LinearRegression(), cv="skip", **QUICK)
    comparator.fit(X[:60], true[:60])
    for call in (
        lambda: run(true, other),
        lambda: run(true, values, y_train=other),
        lambda: run(true, values, baselines={"old": other}),
        lambda: comparator.compare(X[60:], other[60:]),
    ):
        with pytest.warns(WeakEvidenceWarning, match="paired by position"):
            result = call()
        assert "output_names_differ" in codes(result)
        assert result.model.estimate == pytest.approx(1)


@pytest.mark.parametrize(
    ("true", "headings"),
    [
        (words[y], ["Yes", " NO"]),
        (words[y], ["P(yes)", "P(no)"]),
        (y == 1, ["proba_1", "proba_0"]),
        (y == 1, ["is_True", "is_False"]),
        (y.astype(str), [1, 0]),
    ],
)
def test_headings_that_spell_the_classes_otherwise(true, headings):
    scores = pd.DataFrame(np.column_stack([proba, 1 - proba]), columns=headings)
    assert run(true, y_score=scores).model.estimate == pytest.approx(AUC)


def test_headings_that_name_only_some_classes():
    scores = pd.DataFrame({"yes": proba, "other": 1 - proba})
    for unclear in (scores, scores.set_axis([1, 0], axis=1)):
        with pytest.raises(ValueError, match="cannot be matched with the classes"):
            run(words[y], y_score=unclear)
    assert run(
        words[y], y_score=scores, labels=["yes", "no"]
    ).model.estimate == pytest.approx(AUC)


def test_whose_score_a_series_is():
    for name, pos_label in [("No", None), ("yes", "no")]:
        result = run(
            words[y], y_score=pd.Series(1 - proba, name=name), pos_label=pos_label
        )
        assert result.model.estimate == pytest.approx(AUC)
    assert "positive_class_assumed" in codes(run(y, y_score=pd.Series(proba, name=0)))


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


@pytest.mark.parametrize(
    ("true", "given"),
    [
        (words[y], {"y_pred": np.array(["no", "Yes"])[predicted]}),
        (words[y], {"y_pred": np.array(["N", "Y"])[predicted]}),
        (y + 1, {"y_pred": predicted}),
        (2 * y - 1, {"y_pred": predicted, "scoring": "f1"}),
        (words[y], {"y_pred": words[y], "y_train": np.array(["No", "Yes"])[y]}),
        (np.arange(N) % 4 + 1, {"y_pred": np.arange(N) % 4}),
        (np.arange(N) % 4 + 1, {"y_pred": np.arange(N) % 4 % 3}),
    ],
)
def test_labels_in_another_coding_are_refused(true, given):
    with pytest.raises(ValueError, match="another coding"):
        run(true, **given)


def test_training_labels_that_may_be_in_another_coding_warn():
    comparator = BaselineComparator(LogisticRegression(), cv="skip", **QUICK).fit(X, y)
    frozen = FrozenEstimator(comparator.estimator_)
    for call in (
        lambda: comparator.compare(X, y + 1),
        lambda: compare_models([frozen], X, 2 * y - 1, **QUICK)["LogisticRegression"],
        lambda: run(y + 1, predicted + 1, y_train=y),
    ):
        with pytest.warns(WeakEvidenceWarning, match="another coding"):
            assert "coding_differs" in codes(call())


@pytest.mark.parametrize(
    ("true", "given"),
    [
        (words[y], np.where(proba > 0.6, "yes", "unsure")),
        (words[y], np.where(proba < 0.4, "no", "unsure")),
        (words[y], np.full(N, "unsure")),
        (y, np.where(proba < 0.4, 0, -1)),
        (y, np.where(proba > 0.6, 1, 99)),
        (y, np.where(proba > 0.6, 1, -1)),
        (2 * y - 1, np.where(proba > 0.6, 1, 0)),
        (words[y], np.where(proba > 0.6, "skip", "unsure")),
        (np.arange(N) % 3, np.array([-1, 1, 2])[np.arange(N) % 3]),
    ],
)
def test_an_abstention_is_a_mistake_even_if_a_class_is_never_predicted(true, given):
    with pytest.warns(WeakEvidenceWarning, match="scored as different classes"):
        result = run(true, given)
    assert result.model.estimate == pytest.approx(metrics.accuracy_score(true, given))


@pytest.mark.parametrize(
    ("true", "headings"),
    [(y, [1, 2]), (y + 1, [2, 3]), (y + 1, ["2", "4"]), (y, [0, 0])],
)
def test_score_columns_may_keep_the_headings_of_their_source(true, headings):
    scores = pd.DataFrame(np.column_stack([1 - proba, proba]), columns=headings)
    assert run(true, y_score=scores).model.estimate == pytest.approx(AUC)


@pytest.mark.parametrize("dtype", [str, bytes, object])
def test_amounts_as_text_are_refused(dtype):
    true, given = (X[:, column].astype(str).astype(dtype) for column in (0, 1))
    with pytest.raises(ValueError, match="numbers as text"):
        run(true, given)


def test_a_scorer_may_read_amounts_as_text():
    def absolute(y, given):
        return -np.abs(y.astype(float) - given.astype(float)).mean()

    true, given = X[:, 0].astype(str), X[:, 1].astype(str)
    with pytest.warns(WeakEvidenceWarning, match="scored as different classes"):
        result = run(true, given, scoring=metrics.make_scorer(absolute))
    assert result.model.estimate == pytest.approx(absolute(true, given))


def test_outputs_with_a_suffix_in_the_same_order_need_no_note():
    true = pd.DataFrame(X[:, :2], columns=["a", "b"])
    assert "output_names_differ" not in codes(run(true, true.add_suffix("_pred")))


@pytest.mark.parametrize(
    ("classes", "headings"),
    [
        ([str(number) for number in range(12)], list(range(12))),
        (["low risk", "mid risk", "high risk"], ["low_risk", "mid_risk", "high_risk"]),
    ],
)
def test_headings_that_suggest_another_order_warn(classes, headings):
    positions = np.arange(N) % len(classes)
    true = np.array(classes)[positions]
    scores = pd.DataFrame(np.eye(len(classes))[positions], columns=headings)
    with pytest.warns(WeakEvidenceWarning, match="suggest another order"):
        run(true, y_score=scores)
    mended = run(true, y_score=scores, labels=classes)
    assert mended.model.estimate == 1
    assert "score_headings_ignored" not in codes(mended)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_headings_may_be_dates(unit):
    dates = np.array(["2020-01-01", "2021-01-01"], dtype=f"M8[{unit}]")
    scores = pd.DataFrame(np.column_stack([proba, 1 - proba]), columns=dates[::-1])
    assert run(dates[y], y_score=scores).model.estimate == pytest.approx(AUC)


def test_an_abstention_in_a_macro_average_warns():
    rival = np.r_[-1, y[1:]]
    with pytest.warns(WeakEvidenceWarning, match="class that scores zero"):
        result = run(y, predicted, baselines={"old": rival}, scoring="f1_macro")
    assert "unknown_label_averaged" in codes(result.check())
    scorer = metrics.make_scorer(metrics.f1_score, average="macro", labels=[0, 1])
    mended = run(y, predicted, baselines={"old": rival}, scoring=scorer)
    assert mended.verdict == "worse"
    assert "unknown_label_averaged" not in codes(mended)


def test_a_note_on_one_output_hides_no_fault_of_another():
    grades = np.arange(N) % 3
    true = np.column_stack([grades, grades + 1])
    given = np.column_stack([np.where(grades == 0, 9, grades), grades])
    with pytest.raises(ValueError, match="another coding"):
        run(true, given)


def test_classes_may_look_like_amounts():
    stars = np.array(["3.5", "4.5"])
    assert run(stars[y], stars[predicted]).model.estimate == np.mean(y == predicted)


def test_labels_that_are_only_rare_or_arbitrary_are_scored():
    rare = np.r_[2, predicted[1:]]
    assert run(y, rare).model.estimate == np.mean(y == rare)
    assert "unknown_labels" in codes(run(np.r_[3, y[1:]], rare))
    assert run(y + 1, predicted, labels=[0, 1, 2]).verdict == "worse"
    assert not label_notes(
        "y_pred", y + 5, y, {"ari": metrics.get_scorer("rand_score")}
    )


def test_probabilities_against_other_values_than_0_and_1():
    with pytest.raises(ValueError, match="probabilities as y_score"):
        run(2 * y - 1, proba)
    with pytest.warns(WeakEvidenceWarning, match="compare them with y_true == 1"):
        run(2 * y - 1, proba, scoring="neg_mean_squared_error")


@pytest.mark.parametrize("hold", [pd.Series, np.ndarray.tolist])
def test_durations_are_not_classes(hold):
    durations = hold((np.arange(N) % 9).astype("timedelta64[D]"))
    with pytest.raises(ValueError, match="Convert dates and durations"):
        run(durations, durations)


@pytest.mark.parametrize(("dtype", "n_values"), [("m8[D]", 2), ("M8[D]", 4)])
def test_a_few_times_are_classes_with_a_warning(dtype, n_values):
    true, given = np.arange(N) % n_values, np.arange(N) % 3 % n_values
    with pytest.warns(WeakEvidenceWarning, match="scored as classes"):
        result = run(true.astype(dtype), given.astype(dtype))
    assert result.model.estimate == np.mean(true == given)
    named = run(true.astype(dtype), given.astype(dtype), scoring="accuracy")
    assert "times_as_classes" not in codes(named)


def test_many_dates_need_a_scorer():
    dates = np.arange(N).astype("M8[D]")
    with pytest.raises(ValueError, match="Convert dates and durations"):
        run(dates, dates + 1)
    days_off = metrics.make_scorer(lambda y, p: -np.abs(y - p).astype(float).mean())
    swapped = dates[np.arange(N) ^ 1]  # each with its neighbour
    assert run(dates, swapped, scoring=days_off).model.estimate == -1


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


def test_a_series_named_after_a_class_that_is_a_number():
    assert run(
        y + 2, y_score=pd.Series(1 - proba, name=2)
    ).model.estimate == pytest.approx(AUC)
    with pytest.warns(WeakEvidenceWarning, match="read as the score of 2"):
        run(y + 1, y_score=pd.Series(proba, name=1))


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
