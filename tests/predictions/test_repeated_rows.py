"""Stored predictions that test a row more than once."""

from inspect import signature

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
)

from sklearn_baseline import (
    BaselineComparator,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline._predictions._stored import predict_from_stored, read_arguments
from sklearn_baseline._utils._options import read_options
from sklearn_baseline.exceptions import WeakEvidenceWarning

N_ROWS = 150
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N_ROWS, 2))
Y = X[:, 0] + RNG.normal(size=N_ROWS)
LABELS = (Y > 0.3).astype(int)
REPEATED = RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)
OPTIONS = {"n_resamples": 200, "random_state": 0}
MAE = {"scoring": "neg_mean_absolute_error", **OPTIONS}


def stored(cv, y=Y, X=X):
    """Return the row, the split and the out-of-fold prediction of each entry."""
    rows, folds, predictions = [], [], []
    for number, (train, test) in enumerate(cv.split(X, y)):
        rows.append(test)
        folds.append(np.full(len(test), number))
        predictions.append(LinearRegression().fit(X[train], y[train]).predict(X[test]))
    return np.concatenate(rows), np.concatenate(folds), np.concatenate(predictions)


ROWS, FOLDS, PREDICTED = stored(REPEATED)


def codes(result):
    return [note.code for note in result.notes]


def numbers(comparison):
    return [*comparison.model, *comparison.difference, comparison.p_value]


def compare(order=slice(None), **given):
    given = {"folds": FOLDS[order], "row_ids": ROWS[order], **given}
    return compare_predictions(Y[ROWS][order], PREDICTED[order], **given, **MAE)


# With row_ids


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize(
    ("model", "y", "scoring", "splitter"),
    [
        (LinearRegression(), Y, "neg_mean_absolute_error", RepeatedKFold),
        (LogisticRegression(), LABELS, "roc_auc", RepeatedStratifiedKFold),
    ],
)
def test_stored_repeats_are_the_comparators(model, y, scoring, splitter, has_weights):
    weights = 1 + np.arange(N_ROWS) % 3 if has_weights else None
    options = {"scoring": scoring, "fold_factor": 1.2, **OPTIONS}
    cv = splitter(n_splits=5, n_repeats=3, random_state=0)
    comparator = BaselineComparator(model, cv=cv, store_predictions=True, **options)
    comparator.fit(X, y, sample_weight=weights)

    table = comparator.cv_predictions_
    comparison = compare_predictions(
        table["y_true"],
        table.get("y_pred"),
        y_score=table.get("y_score"),
        folds=table["split"],
        row_ids=table["row"],
        sample_weight=weights[table["row"]] if has_weights else None,
        **options,
    )
    assert numbers(comparison) == pytest.approx(numbers(comparator.comparison_))


def test_stage_one_records_the_splitters_own_folds():
    parameters = signature(compare_predictions).parameters
    given = {name: parameter.default for name, parameter in parameters.items()}
    given.update(y_true=Y[ROWS], folds=FOLDS, row_ids=ROWS)
    predictions = predict_from_stored(
        {"model": PREDICTED}, read_arguments(given), read_options(given)
    )
    assert np.array_equal(predictions.data.target.y.ravel(), Y)
    for fold, (_, test) in zip(predictions.folds, REPEATED.split(X), strict=True):
        assert np.array_equal(fold.rows, test)


def test_copies_of_one_repeat_add_no_evidence():
    once = np.flatnonzero(FOLDS < 5)
    four_times = np.tile(once, 4)
    assert numbers(compare(four_times)) == pytest.approx(numbers(compare(once)))


@pytest.mark.parametrize(
    "order",
    [slice(None), np.argsort(ROWS, kind="stable")],
    ids=["by repeat", "by row"],
)
def test_fold_numbers_may_start_again_in_each_repeat(order):
    comparison = compare(order, folds=FOLDS[order] % 5)
    assert numbers(comparison) == pytest.approx(numbers(compare()))


@pytest.mark.parametrize("name", [str, lambda row: ("site", row), lambda row: row / 2])
def test_any_ids_give_the_mean_of_the_splits_scores(name):
    rows, folds, predicted = stored(ShuffleSplit(8, test_size=0.3, random_state=0))
    ids = [name(row) for row in rows]
    comparison = compare_predictions(
        Y[rows], predicted, folds=folds, row_ids=ids, **MAE
    )
    errors = [
        mean_absolute_error(Y[rows][folds == fold], predicted[folds == fold])
        for fold in range(8)
    ]
    assert comparison.model.estimate == pytest.approx(-np.mean(errors))
    assert "repeated_rows" not in codes(comparison)


def test_a_ranking_and_segments_count_each_row_once():
    segments = {"sign": X[ROWS, 1] > 0}
    ranking = rank_predictions(
        Y[ROWS], {"a": PREDICTED}, folds=FOLDS, row_ids=ROWS, segments=segments, **MAE
    )
    comparison = compare(segments=segments)
    assert numbers(ranking["a"]) == pytest.approx(numbers(comparison))
    alone = compare(np.flatnonzero(segments["sign"]))
    segment = comparison.segments["sign=True"]
    assert segment.model.estimate == pytest.approx(alone.model.estimate)


def test_repeated_folds_of_groups():
    groups = np.arange(N_ROWS) // 3
    tests = [
        test
        for seed in range(2)
        for _, test in GroupKFold(5, shuffle=True, random_state=seed).split(
            X, Y, groups
        )
    ]
    rows = np.concatenate(tests)
    folds = np.repeat(np.arange(10), [len(test) for test in tests])
    given = {"folds": folds, "groups": groups[rows], **MAE}

    comparison = compare_predictions(Y[rows], X[rows, 0], row_ids=rows, **given)
    assert "groups_in_both_sets" not in codes(comparison)
    with pytest.warns(WeakEvidenceWarning, match="row_ids"):
        compare_predictions(Y[rows], X[rows, 0], **given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"folds": None}, "there are no folds"),
        ({"row_ids": ROWS[:-1]}, "row_ids has"),
        ({"row_ids": "row"}, "one id for each prediction"),
        ({"row_ids": np.where(ROWS == 3, np.nan, ROWS)}, "row_ids is missing in 3"),
        ({"row_ids": np.arange(len(ROWS)) % N_ROWS}, "differ in y_true"),
        ({"sample_weight": 1 + FOLDS}, "differ in sample_weight"),
        ({"groups": FOLDS}, "differ in groups"),
        ({"segments": {"fold": FOLDS}}, r"differ in segments\['fold'\]"),
        ({"sample_weight": np.ones(N_ROWS)}, "sample_weight"),
    ],
)
def test_ids_that_contradict_the_rest_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        compare(**given)


def test_repeats_that_cannot_be_told_apart_are_refused():
    order = np.random.default_rng(0).permutation(len(ROWS))
    with pytest.raises(ValueError, match="a row twice in one fold"):
        compare(order, folds=FOLDS[order] % 5)


# Without them


@pytest.mark.parametrize(
    ("y", "cv"),
    [
        (Y, REPEATED),
        (Y, ShuffleSplit(10, test_size=0.3, random_state=0)),
        (LABELS, REPEATED),
        (LABELS, RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)),
    ],
)
def test_repeats_are_noticed(y, cv):
    rows, folds, predicted = stored(cv, y)
    given = {"y_score" if y is LABELS else "y_pred": predicted}
    scoring = "roc_auc" if y is LABELS else "r2"
    options = {"folds": folds, "scoring": scoring, **OPTIONS}

    with pytest.warns(WeakEvidenceWarning, match="row_ids="):
        assert "repeated_rows" in codes(
            compare_predictions(y[rows], **given, **options)
        )
    with pytest.warns(WeakEvidenceWarning, match="row_ids="):
        rank_predictions(y[rows], {"a": given, "b": given}, **options)
    declared = compare_predictions(
        y[rows], row_ids=range(len(rows)), **given, **options
    )
    assert "repeated_rows" not in codes(declared)


def test_labels_that_come_again_in_order_are_noticed():
    y = np.tile(LABELS, 2)
    with pytest.warns(WeakEvidenceWarning, match="in the same order"):
        compare_predictions(y, np.roll(y, 1), folds=np.arange(len(y)) // 30, **OPTIONS)


def test_a_repeated_index_is_noticed():
    pd = pytest.importorskip("pandas")
    y = pd.Series(LABELS).iloc[ROWS]
    with pytest.warns(WeakEvidenceWarning, match="index labels"):
        compare_predictions(y, (PREDICTED > 0).astype(int), folds=FOLDS, **OPTIONS)


@pytest.mark.parametrize("decimals", [0, 1, 8])
@pytest.mark.parametrize(
    "rows",
    [np.arange(N_ROWS), np.argsort(Y), np.r_[:N_ROWS, :N_ROWS:4]],
    ids=["as drawn", "sorted", "with duplicates"],
)
@pytest.mark.parametrize(
    ("y", "splitter"),
    [(Y, KFold), (Y.round(), KFold), (LABELS, KFold), (LABELS, StratifiedKFold)],
)
def test_separate_rows_get_no_note(y, splitter, rows, decimals):
    cv = splitter(10, shuffle=True, random_state=0)
    entries, folds, predicted = stored(cv, y[rows], X[rows])
    comparison = compare_predictions(
        y[rows][entries], predicted.round(decimals), folds=folds, **MAE
    )
    assert "repeated_rows" not in codes(comparison)


# Backtests


def test_overlapping_windows_are_a_backtest():
    rows = np.concatenate(
        [np.arange(start, start + 20) for start in range(30, 131, 10)]
    )
    comparison = compare_predictions(
        Y[rows],
        X[rows, 0],
        folds=np.arange(len(rows)) // 20,
        row_ids=rows,
        periods=rows,
        y_train=Y[:30],
        baselines="mean",
        **MAE,
    )
    errors = [
        np.abs(Y[window] - Y[: window[0]].mean()).mean()
        for window in rows.reshape(-1, 20)
    ]
    assert comparison.baseline.estimate == pytest.approx(-np.mean(errors))
    assert "trained_on_future" not in codes(comparison)


def test_ids_that_sort_unlike_ordered_rows_are_refused():
    with pytest.raises(ValueError, match="Pass periods="):
        compare(resampling="blocks")
