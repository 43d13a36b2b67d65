"""Series over time: periods, naive baselines and scaled errors, against pandas."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TimeSeriesSplit

from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    ScaledError,
    compare_models,
    compare_predictions,
)
from sklearn_baseline._baselines._timeline import Timeline
from sklearn_baseline.exceptions import WeakEvidenceWarning

MAE = "neg_mean_absolute_error"
QUICK = {"n_resamples": 100, "random_state": 0}
OWN, LAST = "each series' best constant", "each series' last training value"


def panel(n_series=6, n_periods=60, kept=0.85, seed=0):
    """Return an unbalanced panel with gaps, in no order."""
    rng = np.random.default_rng(seed)
    s, t = np.divmod(np.arange(n_series * n_periods), n_periods)
    frame = pd.DataFrame({"store": [f"s{i}" for i in s], "t": t})
    frame["x"] = 10 * s + 3 * np.sin(t) + rng.normal(size=len(t))
    frame["y"] = frame.x + (1 + s / 3) * rng.normal(size=len(t))
    return frame[(rng.random(len(t)) < kept) | (t < 2) | (s == 0)].sample(
        frac=1, random_state=0
    )


FRAME = panel()
TRAIN, TEST = FRAME[FRAME.t < 40], FRAME[FRAME.t >= 40]


def judge(train=TRAIN, test=TEST, as_period=lambda t: t, **options):
    return compare_predictions(
        test.y,
        test.x,
        groups=test.store,
        periods=as_period(test.t),
        y_train=train.y,
        groups_train=train.store,
        periods_train=as_period(train.t),
        **{"scoring": MAE, **QUICK, **options},
    )


def lagged(frame, rows, lag):
    asked = rows.assign(t=rows.t - lag).sort_values("t")
    found = pd.merge_asof(asked, frame.sort_values("t"), on="t", by="store")
    return (found.y_x - found.y_y).abs().mean()


def codes(comparison):
    return {note.code for note in comparison.notes}


def test_the_naive_baselines_are_those_of_each_series():
    found = judge(baselines=["auto", LaggedTarget(1), LaggedTarget(7)]).baselines
    by_store = TRAIN.sort_values("t").groupby("store").y
    expected = {
        OWN: (TEST.y - TEST.store.map(by_store.median())).abs().mean(),
        LAST: (TEST.y - TEST.store.map(by_store.last())).abs().mean(),
        "previous value": lagged(FRAME, TEST, 1),
        "value 7 periods earlier": lagged(FRAME, TEST, 7),
    }
    assert {k: -found[k].estimate for k in expected} == pytest.approx(expected)
    assert "last training value" not in found


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.sets(st.tuples(st.integers(0, 4), st.integers(0, 12)), min_size=1),
    st.integers(1, 15),
)
def test_a_lag_finds_the_latest_row_that_it_may_read(cells, lag):
    series, periods = np.array(list(cells)).T
    expected = []
    for s, t in zip(series, periods, strict=True):
        rows = np.flatnonzero((series == s) & (periods <= t - lag))
        expected.append(rows[periods[rows].argmax()] if len(rows) else -1)
    assert Timeline(None, series, periods, None).earlier(lag).tolist() == expected


DAYS = pd.date_range("2024-03-01", periods=60)


@pytest.mark.parametrize(
    "as_period",
    [
        lambda t: 5 * t.to_numpy() - 100,
        lambda t: (t / 12).tolist(),
        lambda t: t.astype("Int64"),
        lambda t: DAYS[t],
        lambda t: DAYS[t].to_numpy().astype("datetime64[D]"),
        lambda t: pd.Series(DAYS[t].tz_localize("Europe/Paris")),
        lambda t: pd.period_range("2020-01", periods=60, freq="M")[t],
        lambda t: [day.date() for day in DAYS[t]],
        lambda t: DAYS[t].strftime("%Y-%m-%d").tolist(),
        lambda t: DAYS[t] - DAYS[0],
        lambda t: [divmod(i, 12) for i in t],
        lambda t: pd.Categorical.from_codes(
            t, [f"w{-i}" for i in range(60)], ordered=True
        ),
    ],
)
def test_periods_of_any_kind_and_rows_in_any_order(as_period):
    options = {"baselines": ["auto", LaggedTarget(3)], "scoring": ScaledError(2)}
    expected = judge(
        TRAIN.sort_values("t"), TEST.sort_values(["store", "t"]), **options
    )
    found = judge(as_period=as_period, **options)
    for name, difference in expected.differences.items():
        assert [*found.differences[name]] == pytest.approx([*difference])


def test_no_baseline_sees_the_future():
    """Change the last periods, and score only earlier ones."""
    options = {
        "baselines": ["auto", LaggedTarget(3)],
        "scoring": {"mae": MAE, "mase": ScaledError()},
        "cv": TimeSeriesSplit(3, gap=2),
        **QUICK,
    }
    results = []
    for frame in (FRAME, FRAME.assign(y=FRAME.y + 1000 * (FRAME.t >= 50))):
        comparator = BaselineComparator(LinearRegression(), **options)
        comparator.fit(
            frame[["x"]], frame.y, 1.0 * (frame.t < 50), frame.store, periods=frame.t
        )
        results.append(comparator.comparison_)
    for metric in results[0]:
        first, second = (
            [s.estimate for s in r[metric].baselines.values()] for r in results
        )
        assert first == pytest.approx(second)


def test_a_lag_never_reads_a_later_value_than_its_own():
    frame = panel(kept=1)
    train, test = frame[frame.t < 40], frame[frame.t >= 40]
    shifted = test.assign(y=test.y + 1000 * (test.t >= 57))
    before, after = (
        judge(
            train,
            own,
            baselines=LaggedTarget(3),
            scoring="neg_mean_absolute_error",
            sample_weight=own.t < 57,
        )
        for own in (test, shifted)
    )
    assert before.baseline.estimate == after.baseline.estimate


@pytest.mark.parametrize("season", [1, 7])
def test_scaled_errors_equal_their_definitions(season):
    train, test = (f.assign(y=f.y.where(f.store != "s2", 5.0)) for f in (TRAIN, TEST))
    change = (
        train.pivot(index="t", columns="store", values="y")
        .diff(season)
        .drop(columns="s2")
    )
    errors = test.y - test.x
    mase = (errors.abs() / test.store.map(change.abs().mean())).mean()
    rmsse = np.sqrt((errors**2).groupby(test.store).mean() / (change**2).mean()).mean()
    scoring = {"a": ScaledError(season), "b": ScaledError(season, squared=True)}
    found = judge(train, test, scoring=scoring)
    assert [-found[k].model.estimate for k in "ab"] == pytest.approx([mase, rmsse])
    assert "series_without_scale" in codes(found)


def test_scaled_errors_equal_an_independent_library():
    losses = pytest.importorskip("utilsforecast.losses")
    frame = panel(kept=1).sort_values(["store", "t"]).rename(columns={"t": "ds"})
    train, test = (
        frame[side].assign(t=frame.ds) for side in (frame.ds < 40, frame.ds >= 40)
    )
    for loss, squared in [(losses.mase, False), (losses.rmsse, True)]:
        expected = loss(test, ["x"], seasonality=7, train_df=train, id_col="store")
        found = judge(train, test, scoring=ScaledError(7, squared))
        assert -found.model.estimate == pytest.approx(expected.x.mean())


def test_each_fold_has_the_scale_of_its_own_training_rows():
    y = np.arange(60.0) ** 2
    X = y[:, np.newaxis] + np.sin(np.arange(60))[:, np.newaxis]
    expected = [
        np.abs(y[b] - LinearRegression().fit(X[a], y[a]).predict(X[b])).mean()
        / np.diff(y[a]).mean()
        for a, b in TimeSeriesSplit().split(X)
    ]
    found = BaselineComparator(LinearRegression(), scoring=ScaledError(), **QUICK).fit(
        X, y
    )
    assert -found.comparison_.model.estimate == pytest.approx(np.mean(expected))


def test_fit_and_compare_agree_with_stored_predictions():
    options = {"baselines": ["auto", LaggedTarget(7)], "scoring": ScaledError(7)}
    comparator = BaselineComparator(LinearRegression(), **options, **QUICK)
    comparator.fit(TRAIN[["x"]], TRAIN.y, groups=TRAIN.store, periods=DAYS[TRAIN.t])
    comparator = pickle.loads(pickle.dumps(comparator))
    found = comparator.compare(
        TEST[["x"]], TEST.y, groups=TEST.store, periods=DAYS[TEST.t]
    )
    expected = judge(test=TEST.assign(x=comparator.predict(TEST[["x"]])), **options)
    assert dict(found.differences) == dict(expected.differences)
    label, gathered = found.results[0].cumulative[-1]
    assert (label, gathered) == ("2024-04-29", pytest.approx(found.difference.estimate))


def test_the_running_difference_is_that_of_the_rows():
    found = judge(baselines={"old": TEST.x + 1})
    gains = (TEST.y - TEST.x - 1).abs() - (TEST.y - TEST.x).abs()
    expected = gains.groupby(TEST.t).sum().cumsum() / len(TEST)
    assert [v for _, v in found.results[0].cumulative] == pytest.approx(
        expected.tolist()
    )


@pytest.mark.parametrize(
    ("cv", "first"), [(5, 10), (0.25, 45), (TimeSeriesSplit(2, test_size=7), 46)]
)
def test_splits_count_periods(cv, first):
    ranking = compare_models(
        [LinearRegression()],
        FRAME[["x"]],
        FRAME.y,
        groups=FRAME.store,
        periods=FRAME.t,
        cv=cv,
        **QUICK,
    )
    procedure, result = ranking.procedure, ranking[ranking.best].results[0]
    assert (procedure.n_rows, procedure.n_periods) == (
        (FRAME.t >= first).sum(),
        60 - first,
    )
    assert result.fold_factor == 1
    assert "groups_in_both_sets" not in codes(result)


def test_a_block_size_counts_periods():
    procedure = judge(block_size=4).procedure
    assert (procedure.n_units, procedure.block_size, procedure.cosine_test) == (
        5,
        4,
        False,
    )


def test_a_new_series_gets_the_overall_constant():
    train = TRAIN[TRAIN.store != "s3"]
    found = judge(train)
    own = TEST.store.map(train.groupby("store").y.median()).fillna(train.y.median())
    assert -found.baselines[OWN].estimate == pytest.approx((TEST.y - own).abs().mean())
    (note,) = [note for note in found.notes if note.code == "series_without_history"]
    assert note.startswith(f"{(TEST.store == 's3').sum()} row")


def test_knowing_the_series_is_not_skill_in_a_classifier():
    rng = np.random.default_rng(0)
    t, s = np.divmod(np.arange(2000), 10)
    y, X = rng.random(2000) < s / 12, np.eye(10)[s]
    scoring = ["roc_auc", "f1", "accuracy", "neg_log_loss"]
    comparator = BaselineComparator(LogisticRegression(), scoring=scoring, **QUICK)
    assert comparator.fit(X, y).comparison_.beats_baseline
    found = comparator.fit(X, y, groups=s, periods=t).comparison_
    assert not any(found[metric].beats_baseline for metric in found)


def test_constants_fitted_on_the_test_rows_cannot_make_a_model_worse():
    t, s = np.divmod(np.arange(3000), 300)
    y = s + np.random.default_rng(0).normal(size=3000)
    found = compare_predictions(y, s + 0.0, groups=s, periods=t, scoring=MAE, **QUICK)
    assert found.difference.high < 0 and found.verdict == "inconclusive"


def test_the_previous_value_is_noted_when_it_wins():
    rng = np.random.default_rng(0)
    y = rng.normal(size=600).cumsum()
    options = {"y_train": y[:300], "periods": np.arange(300), "scoring": MAE, **QUICK}
    for noise, noted in [(1.5, True), (0.3, False)]:
        found = compare_predictions(
            y[300:], y[300:] + noise * rng.normal(size=300), **options
        )
        assert ("previous_value_wins" in codes(found)) == noted
        assert found.beats_baseline


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: judge(as_period=lambda t: t.where(t != 45)), "periods is missing in"),
        (lambda: judge(as_period=lambda t: [None, *t[1:]]), "is missing in 1 row"),
        (lambda: judge(as_period=lambda t: ["a", *t[1:]]), "cannot be sorted"),
        (
            lambda: judge(as_period=lambda t: [dt.datetime.now(dt.UTC), *DAYS[t[1:]]]),
            "time zone",
        ),
        (
            lambda: judge(as_period=lambda t: DAYS[t].strftime("%d/%m/%Y")),
            "to_datetime",
        ),
        (lambda: judge(as_period=lambda t: 3), "one date or number for each row"),
        (lambda: judge(TEST, TRAIN), "precede"),
        (
            lambda: judge(test=pd.concat([TEST, TEST[:1]]), baselines=LaggedTarget()),
            "is repeated",
        ),
        (lambda: judge(scoring=ScaledError(50)), "shorter season"),
        (
            lambda: compare_predictions(
                TEST.y, TEST.x, periods=TEST.t, baselines=LaggedTarget()
            ),
            "as groups",
        ),
        (
            lambda: compare_predictions(
                TEST.y, TEST.x, groups=TEST.store, baselines=LaggedTarget()
            ),
            "periods=",
        ),
        (
            lambda: compare_predictions(
                TEST.y, TEST.x, groups=TEST.store, periods=TEST.t, y_train=TRAIN.y
            ),
            "groups_train",
        ),
        (lambda: compare_predictions(TEST.y, TEST.x, scoring=ScaledError()), "y_train"),
        (
            lambda: compare_predictions(TEST.y, TEST.x, baselines=LaggedTarget(10**30)),
            "whole number",
        ),
        (lambda: ScaledError(0), "season=0"),
        (lambda: ScaledError()(None, None, None), "training rows"),
    ],
)
def test_what_cannot_be_read_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_splitter_that_looks_ahead_is_called_out():
    comparator = BaselineComparator(LinearRegression(), cv=KFold(), **QUICK)
    with pytest.warns(WeakEvidenceWarning, match="trains on rows later"):
        comparator.fit(FRAME[["x"]], FRAME.y, groups=FRAME.store, periods=FRAME.t)


def test_sorted_groups_with_a_time_splitter_resample_their_periods():
    frame = panel(kept=1).sort_values(["t", "store"])
    comparator = BaselineComparator(
        LinearRegression(), cv=TimeSeriesSplit(), baselines="mean", **QUICK
    )
    implied, dated = (
        comparator.fit(frame[["x"]], frame.y, groups=frame.store, periods=t).comparison_
        for t in (None, frame.t)
    )
    assert implied.procedure == dated.procedure
    assert [*implied.difference] == pytest.approx([*dated.difference])


@pytest.mark.parametrize(
    ("dates", "lag"),
    [
        (np.arange(200) * 10, 7),
        (pd.date_range("2024-03-01", periods=200, tz="Europe/Paris"), 7),
        (pd.bdate_range("2024-03-01", periods=200), 5),
        (pd.date_range("2000-01-31", periods=200, freq="ME"), 12),
        (pd.period_range("1970Q1", periods=200, freq="Q"), 4),
    ],
)
def test_a_missing_date_does_not_put_a_season_out_of_step(dates, lag):
    y = pd.Series(np.random.default_rng(0).normal(size=200)).drop(
        [20, 21, 90, 130, 170]
    )
    train, test = y.loc[:99], y.loc[100:]
    found = compare_predictions(
        test,
        test + 1,
        periods=dates[test.index],
        y_train=train,
        periods_train=dates[train.index],
        baselines=LaggedTarget(lag),
        scoring=ScaledError(lag),
        **QUICK,
    )
    whole = y.reindex(range(200))
    scale = whole[:100].diff(lag).abs().mean()
    expected = (whole - whole.ffill().shift(lag))[100:].abs().mean() / scale
    assert -found.baseline.estimate == pytest.approx(expected)


def test_periods_on_no_grid_are_counted_with_a_note():
    months = [100 * (2000 + i // 12) + i % 12 + 1 for i in range(60)]
    coded, plain = (
        judge(as_period=f, baselines=LaggedTarget(12))
        for f in (np.array(months).take, np.array)
    )
    assert coded.difference == plain.difference
    assert codes(coded) - codes(plain) == {"uneven_periods"}


def test_a_polars_enum_keeps_its_order():
    pl, weeks = (
        pytest.importorskip("polars"),
        [f"w{(30 + i) % 60:02}" for i in range(60)],
    )
    found = judge(
        as_period=lambda t: pl.Series([weeks[i] for i in t], dtype=pl.Enum(weeks))
    )
    assert found.difference == judge().difference


def test_the_refitted_model_learns_in_time_order():
    class Last(LinearRegression):
        def fit(self, X, y):
            self.last_ = np.asarray(y)[-1]
            return super().fit(X, y)

    t = np.random.default_rng(0).permutation(60)
    comparator = BaselineComparator(Last(), cv="skip").fit(
        t[:, np.newaxis], t * 2.0, periods=t
    )
    assert comparator.estimator_.last_ == 118


def test_a_plain_loss_in_a_panel_needs_no_training_rows():
    found = compare_predictions(
        TEST.y, TEST.y + 100, groups=TEST.store, periods=TEST.t, **QUICK
    )
    assert found.verdict == "worse"


def test_customers_with_dates_are_not_their_own_baseline():
    found = compare_predictions(
        TEST.y, TEST.x, groups=np.arange(len(TEST)), periods=TEST.t, **QUICK
    )
    assert found.beats_baseline and OWN not in found.baselines


def test_a_lag_can_start_from_rows_of_no_weight():
    late = TEST[(TEST.store != "s1") | (TEST.t > 45)]
    options = {"groups": late.store, "periods": late.t, "baselines": LaggedTarget()}
    found, expected = (
        compare_predictions(late.y, late.x, sample_weight=w, **options, **QUICK)
        for w in (late.t > 40, None)
    )
    assert [*found.difference] == pytest.approx([*expected.difference])
