"""A segment's verdict is that of its rows alone, corrected for their number."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

from sklearn_baseline import BaselineComparator, LaggedTarget, compare_predictions

rng = np.random.default_rng(0)
N = 900
region = np.array(["north", "south", "west"])[np.arange(N) % 3]
x = rng.normal(size=N)
y = 5 * (region == "north") + x + rng.normal(size=N) / 2
OPTIONS = {"scoring": "neg_mean_absolute_error", "n_resamples": 300, "random_state": 0}


@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"groups": np.arange(N) // 6},
        {"sample_weight": rng.uniform(0.5, 2, N)},
        {"periods": np.arange(N) // 3},
    ],
)
def test_a_segment_is_judged_as_its_rows_alone_would_be(extra):
    predicted = y + rng.normal(size=N) / 2
    found = compare_predictions(y, predicted, segments=region, **extra, **OPTIONS)
    assert list(found.segments) == ["north", "south", "west"]
    for name, segment in found.segments.items():
        rows = region == name
        own = {key: values[rows] for key, values in extra.items()}
        alone = compare_predictions(
            y[rows], predicted[rows], confidence_level=1 - 0.05 / 3, **own, **OPTIONS
        )
        assert [*segment.difference] == pytest.approx([*alone.difference])
    assert (
        found.difference
        == compare_predictions(y, predicted, **extra, **OPTIONS).difference
    )


def test_knowing_the_segment_is_not_skill_within_it():
    found = compare_predictions(
        y, 5.0 * (region == "north"), segments=region, **OPTIONS
    )
    assert found.beats_baseline
    assert not any(own.beats_baseline for own in found.segments.values())


def test_a_rival_keeps_its_predictions_and_a_failure_is_found():
    old = y + rng.normal(size=N)
    new = y + np.where(region == "west", 2, 0.2) * rng.normal(size=N)
    found = compare_predictions(
        y, new, baselines={"old": old}, segments=region, **OPTIONS
    )
    assert list(found.worse_segments) == ["west"]
    expected = np.abs(y - old)[region == "west"].mean()
    assert -found.segments["west"].baseline.estimate == pytest.approx(expected)


def test_segments_out_of_fold_need_no_extra_fit():
    class Counted(LinearRegression):
        def fit(self, X, y):
            fits.append(len(X))
            return super().fit(X, y)

    X, cv, fits = x[:, np.newaxis], KFold(3), []
    comparator = BaselineComparator(
        Counted(), cv=cv, fold_factor=1.2, refit=False, **OPTIONS
    )
    found = comparator.fit(X, y, segments=region).comparison_
    assert fits == [600] * 3
    errors = np.abs(y - cross_val_predict(LinearRegression(), X, y, cv=cv))
    assert -found.segments["north"].model.estimate == pytest.approx(
        errors[region == "north"].mean()
    )


def test_the_series_of_a_panel_can_be_its_segments():
    options = {
        "groups": region,
        "periods": np.arange(N) // 3,
        "baselines": LaggedTarget(),
    }
    found = compare_predictions(y, x, segments=region, **options, **OPTIONS)
    expected = np.abs(np.diff(y[region == "south"])).mean()
    assert -found.segments["south"].baseline.estimate == pytest.approx(expected)


PLAN = [1, 2, None] * 300


@pytest.mark.parametrize(
    "table",
    [
        {"region": region, "plan": PLAN},
        pd.DataFrame({"region": region, "plan": PLAN}, index=rng.permutation(N)),
        pd.DataFrame(
            {"region": pd.Categorical(region), "plan": pd.array(PLAN, "Int8")}
        ),
        pl.DataFrame({"region": region, "plan": PLAN}),
    ],
)
def test_any_table_gives_the_same_segments(table):
    found = compare_predictions(y, x, segments=table, **OPTIONS).segments
    assert list(found) == [
        *(f"region={r}" for r in region[:3]),
        "plan=1",
        "plan=2",
        "plan=missing",
    ]
    assert found["plan=missing"].model == found["region=west"].model


def test_a_small_segment_is_inconclusive_and_takes_no_share(recwarn):
    names = np.where(np.arange(N) < 2, "tiny", "rest")
    scoring = OPTIONS | {"scoring": ["roc_auc", "accuracy"]}
    found = compare_predictions(y > 0, x > 0, y_score=x, segments=names, **scoring)
    assert {own.verdict for own in found.segments["tiny"].results} == {"inconclusive"}
    assert found.segments["rest"].results[0].tail == pytest.approx(0.025)
    assert not recwarn


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        (np.arange(1800) / 7, "Bin a continuous"),
        ("region", "values for each row"),
        ([1, 2], "length 2"),
        ([1, "1"] * 900, "Two segments"),
    ],
)
def test_bad_segments(segments, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(np.tile(y, 2), np.tile(x, 2), segments=segments)


def test_a_segment_keeps_the_last_training_value():
    walk = np.random.default_rng(1).normal(size=N).cumsum()
    comparator = BaselineComparator(LinearRegression(), **OPTIONS)
    found = comparator.fit(
        x[:, np.newaxis], walk, periods=np.arange(N), segments=["all"] * N
    ).comparison_
    last = "last training value"
    assert found.segments["all"].baselines[last] == found.baselines[last]


def test_rows_of_one_class_can_be_worse_out_of_fold():
    truth, folds = (np.arange(N) % 2 == 0) | (region == "west"), np.arange(N) % 5
    options = {"baselines": {"old": truth}, "folds": folds, "random_state": 0}
    found = compare_predictions(
        truth, truth & (region != "west"), segments=region, **options
    )
    assert list(found.worse_segments) == ["west"]
    options["baselines"] = {"old": np.ones(N, bool)}
    assert compare_predictions(np.ones(N, bool), truth, **options).verdict == "worse"
