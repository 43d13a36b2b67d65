"""Time as people hold it gives the scores of clean periods, or names the cause."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    ScaledError,
    compare_models,
    compare_predictions,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

QUICK = {"n_resamples": 100, "random_state": 0}
WEEK = timedelta(days=7)
N = 400
Y = np.random.default_rng(0).normal(size=N)
KEPT = np.delete(np.arange(N), [20, 21, 90, 130, 170, 260, 333])
DAYS = pd.date_range("2024-03-01", periods=N)
BUSINESS_DAYS = pd.bdate_range("2024-03-01", periods=N)
MONTHS = pd.period_range("1980-01", periods=N, freq="M")


def opening_hours(first, last, days=BUSINESS_DAYS, zone=None):
    times = [day + timedelta(hours=h) for day in days for h in range(first, last)]
    return pd.DatetimeIndex(times[:N]).tz_localize(zone)


def judge(periods, lag, y=Y[KEPT], n_train=195, **options):
    """Score a forecast that is off by one, after `n_train` rows of training."""
    return compare_predictions(
        y[n_train:],
        y[n_train:] + 1,
        periods=periods[n_train:],
        y_train=y[:n_train],
        periods_train=periods[:n_train],
        **{"baselines": LaggedTarget(lag), "scoring": ScaledError(lag)} | options,
        **QUICK,
    )


def scores(comparison):
    return [-comparison.model.estimate, -comparison.baseline.estimate]


def clean_scores(lag, kept=KEPT, n_train=195):
    """Return the MASE of the forecast and of the lag, by pandas."""
    whole = pd.Series(Y[kept], index=kept).reindex(range(N))
    first_test = kept[n_train]
    scale = whole[:first_test].diff(lag).abs().mean()
    lag_error = (whole - whole.ffill().shift(lag))[first_test:].abs().mean()
    return pytest.approx([1 / scale, lag_error / scale])


def codes(comparison):
    return {note.code for note in comparison.notes}


PARIS_HOURS = pd.date_range("2024-10-20", periods=N, freq="h", tz="Europe/Paris")
SIX_HOURS = pd.date_range("2024-02-01", periods=N, freq="6h")
CALENDARS = {
    "ISO text": (DAYS.strftime("%Y-%m-%d"), 7, WEEK),
    "compact text": (DAYS.strftime("%Y%m%d"), 7, pd.Timedelta("7D")),
    "text with offsets": (PARIS_HOURS.map(pd.Timestamp.isoformat), 24, timedelta(1)),
    "months as text": (MONTHS.astype(str), 12, timedelta(365)),
    "quarters as text": (
        pd.period_range("1900Q1", periods=N, freq="Q").astype(str),
        4,
        np.timedelta64(1, "Y"),
    ),
    "weeks as text": (
        pd.date_range("2015-01-05", periods=N, freq="7D").strftime("%G-W%V"),
        52,
        timedelta(weeks=52),
    ),
    "summer time": (DAYS.tz_localize("Europe/Paris"), 7, np.timedelta64(1, "W")),
    "six hours": (SIX_HOURS.tz_localize("Europe/Paris"), 4, timedelta(1)),
    "business days": (BUSINESS_DAYS, 5, WEEK),
    "durations": (DAYS - DAYS[0], 7, WEEK),
    "NumPy months": (np.datetime64("1980-01") + np.arange(N), 12, timedelta(365)),
    "NumPy years": (np.datetime64("1600") + np.arange(N), 2, timedelta(730)),
    "business month ends": (
        pd.date_range("1980", periods=N, freq="BME"),
        3,
        np.timedelta64(3, "M"),
    ),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_steps_and_durations_both_count_the_gaps(name):
    periods, n_steps, duration = CALENDARS[name]
    for lag in (n_steps, duration):
        found = judge(periods[KEPT], lag)
        assert scores(found) == clean_scores(n_steps)
        assert not codes(found) & {"uneven_periods", "closed_periods"}


def test_text_with_one_number_counts_its_gaps():
    assert scores(judge([f"day {t:03}" for t in KEPT], 7)) == clean_scores(7)


def test_text_that_is_not_all_months_is_still_taken():
    weeks = [f"{2020 + t // 52}-{t % 52 + 1:02}" for t in range(N)]
    found = judge(weeks, 2, Y, n_train=10)
    assert scores(found) == clean_scores(2, np.arange(N), 10)
    assert "uneven_periods" in codes(found)


@pytest.mark.parametrize("layout", ["%d%m%Y", "%m%d%Y", "%Y-%d-%m", "%d%m%y"])
def test_text_that_sorts_out_of_time_is_called_out(layout):
    texts = DAYS.strftime(layout)
    with pytest.warns(WeakEvidenceWarning, match="do not sort in time order"):
        compare_predictions(Y, Y + 1, periods=texts, **QUICK)
    with pytest.raises(ValueError, match="do not sort in time order"):
        judge(texts, 7, Y, n_train=350)


@pytest.mark.parametrize("n_missing", [40, 150])
def test_a_long_gap_in_months_is_counted(n_missing):
    kept = np.delete(np.arange(N), np.arange(100, 100 + n_missing + 1))
    found = judge(MONTHS[kept], 12, Y[kept], n_train=90)
    assert scores(found) == clean_scores(12, kept, 90)


@pytest.mark.parametrize("lag", [5, WEEK])
def test_a_stray_saturday_shifts_no_lag(lag):
    saturday = pd.Timestamp("2024-05-04")
    place = BUSINESS_DAYS[KEPT].searchsorted(saturday)
    dates = BUSINESS_DAYS[KEPT].insert(place, saturday)
    found = judge(dates, lag, np.insert(Y[KEPT], place, 99), n_train=196)
    assert scores(found) == clean_scores(5)
    assert ("closed_periods" in codes(found)) == (lag == 5)


def test_a_shop_that_begins_to_open_on_sundays_has_seven_days():
    kept = np.flatnonzero((DAYS.day_of_week < 6) | (np.arange(N) > N - 25))
    found = judge(DAYS[kept], 7, Y[kept])
    assert scores(found) == clean_scores(7, kept)
    assert any("a week as 7 periods" in note for note in found.notes)


@pytest.mark.parametrize("zone", [None, "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize(("days", "n_days"), [(DAYS, 7), (BUSINESS_DAYS, 5)])
def test_closed_hours_are_not_steps(zone, days, n_days):
    hours = opening_hours(9, 17, days, zone)[KEPT]
    found = judge(hours, 8)
    assert scores(found) == clean_scores(8)
    assert any(f"a week as {8 * n_days} periods" in note for note in found.notes)
    assert scores(judge(hours, WEEK)) == clean_scores(8 * n_days)


def test_a_few_closed_hours_are_steps_and_a_note_says_so():
    hours = opening_hours(5, 24, DAYS)
    found = judge(hours, 24, Y)
    assert scores(found) == clean_scores(19, np.arange(N))
    assert any("a day as 24 periods" in note for note in found.notes)


@pytest.mark.parametrize("weekdays", [[0, 3], range(7), [2, 2, 6]])
@pytest.mark.parametrize(("lag", "n_weeks"), [(1, 1), (4, 4), (4 * WEEK, 4)])
def test_each_weekly_series_counts_its_own_weeks(weekdays, lag, n_weeks):
    rng = np.random.default_rng(0)
    series, weeks = np.nonzero(rng.random((len(weekdays), 60)) < 0.9)
    dates = DAYS[0] + pd.to_timedelta(7 * weeks + np.array(weekdays)[series], "D")
    y = rng.normal(size=len(weeks))
    train, test = weeks < 40, weeks >= 40

    def compare(periods, lag):
        return compare_predictions(
            y[test],
            y[test] + 1,
            groups=series[test],
            periods=periods[test],
            y_train=y[train],
            groups_train=series[train],
            periods_train=periods[train],
            baselines=LaggedTarget(lag),
            scoring=ScaledError(lag),
            **QUICK,
        )

    assert scores(compare(dates, lag)) == pytest.approx(scores(compare(weeks, n_weeks)))


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_a_time_zone_on_one_side_only_is_called_out(container):
    zoned = pd.Series(DAYS.tz_localize("UTC"))
    if container == "polars":
        polars = pytest.importorskip("polars")
        zoned = polars.Series(DAYS.to_numpy()).dt.replace_time_zone("UTC")
    arguments = {"y_train": Y[:200], "periods_train": zoned[:200], **QUICK}
    with pytest.warns(WeakEvidenceWarning, match="training periods have a time zone"):
        compare_predictions(Y[200:], Y[200:] + 1, periods=DAYS[200:], **arguments)
    found = compare_predictions(Y[200:], Y[200:] + 1, periods=zoned[200:], **arguments)
    assert "time_zone_missing" not in codes(found)


def test_pandas_periods_in_arrow():
    arrow = pytest.importorskip("pyarrow")
    column = arrow.array(pd.Series(MONTHS[KEPT]))
    in_pandas = pd.Series(pd.arrays.ArrowExtensionArray(column))
    for periods in (column, arrow.chunked_array([column]), in_pandas):
        assert scores(judge(periods, timedelta(365))) == clean_scores(12)


@pytest.mark.parametrize(
    "texts", [DAYS.strftime("%Y-%m-%d"), DAYS.strftime("%Y-%m-%dT00:00+01:00")]
)
def test_a_history_of_text_from_an_older_pickle(texts):
    X, y, texts = Y[KEPT, np.newaxis], Y[KEPT], texts[KEPT]
    comparator = BaselineComparator(
        LinearRegression(), baselines=LaggedTarget(7), scoring=ScaledError(7), cv="skip"
    ).fit(X[:195], y[:195], periods=texts[:195])
    history = comparator._training["history"]
    history["periods"] = np.array(list(texts[:195]))
    del history["has_time_zone"]
    found = comparator.compare(X[195:] + 1, y[195:], periods=texts[195:])
    assert scores(found) == clean_scores(7)


def test_a_comparator_takes_durations():
    X, y, days = Y[KEPT, np.newaxis], Y[KEPT], DAYS[KEPT]
    results = []
    for lag in (7, WEEK):
        options = {"baselines": LaggedTarget(lag), "scoring": ScaledError(lag)}
        comparator = clone(BaselineComparator(LinearRegression(), **options, **QUICK))
        comparator.fit(X[:195], y[:195], periods=days[:195])
        comparator = pickle.loads(pickle.dumps(comparator))
        held_out = comparator.compare(X[195:] + 1, y[195:], periods=days[195:])
        results.append([*scores(held_out), comparator.comparison_.baseline.estimate])
    assert results[0] == pytest.approx(results[1])


@pytest.mark.parametrize(
    ("lag", "name"),
    [
        (np.timedelta64(1, "D"), "value 1 day earlier"),
        (pd.Timedelta(hours=36), "value 36 hours earlier"),
        (WEEK, "value 7 days earlier"),
    ],
)
def test_a_duration_has_a_readable_name(lag, name):
    assert judge(PARIS_HOURS[KEPT], lag).baseline_name == name


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: judge(KEPT, WEEK), "7 days needs periods that are dates"),
        (lambda: judge(MONTHS[KEPT], WEEK), "grid of 1 month"),
        (lambda: judge(DAYS[KEPT], timedelta(hours=36)), "grid of 1 day"),
        (lambda: judge(DAYS[KEPT], np.timedelta64(7, "M")), "grid of 1 day"),
        (
            lambda: compare_predictions(Y, Y, baselines=LaggedTarget(WEEK)),
            "needs periods",
        ),
        (lambda: LaggedTarget(WEEK).fit(None, Y).predict(Y), "sees no dates"),
        (lambda: ScaledError(-WEEK), "positive duration"),
        (lambda: ScaledError(timedelta(0)), "positive duration"),
        (lambda: ScaledError(np.timedelta64("NaT", "D")), "positive duration"),
        (lambda: ScaledError(np.timedelta64(5, "ns")), "whole microseconds"),
    ],
)
def test_a_duration_that_cannot_be_counted_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_each_series_counts_in_rmsse_by_its_total_weight():
    rng = np.random.default_rng(0)
    days, series = np.divmod(np.arange(N), 4)
    forecast = Y + (1 + series) * rng.normal(size=N)
    weights = np.array([10.0, 1, 3, 0.5])[series] * rng.uniform(0.5, 1.5, N)
    train, test = days < 50, days >= 50
    found = compare_predictions(
        Y[test],
        forecast[test],
        sample_weight=weights[test],
        groups=series[test],
        periods=days[test],
        y_train=Y[train],
        groups_train=series[train],
        periods_train=days[train],
        scoring=ScaledError(squared=True),
        **QUICK,
    )
    scales = (np.diff(Y[train].reshape(-1, 4), axis=0) ** 2).mean(axis=0)
    squares = ((Y - forecast)[test] ** 2).reshape(-1, 4)
    by_day = weights[test].reshape(-1, 4)
    rmsse = np.sqrt(np.average(squares, axis=0, weights=by_day) / scales)
    expected = np.average(rmsse, weights=by_day.sum(axis=0))
    assert -found.model.estimate == pytest.approx(expected)


@pytest.mark.parametrize("as_masks", [False, True])
def test_a_cross_validated_backtest_may_stop_early(as_masks):
    rows = np.arange(N)
    X = (Y + np.sin(rows))[:, np.newaxis]
    splits = [(rows < end, (rows >= end) & (rows < end + 50)) for end in (100, 150)]
    if not as_masks:
        splits = [(rows[train], rows[test]) for train, test in splits]
    result = cross_validate(
        LinearRegression(), X, Y, cv=splits, return_estimator=True, return_indices=True
    )
    options = {"scoring": "neg_mean_squared_error", **QUICK}
    found = compare_models({"linear": result}, X, Y, **options)
    expected = compare_models(
        {"linear": LinearRegression()}, X, Y, cv=splits, **options
    )
    assert found["linear"].model.estimate == expected["linear"].model.estimate
    with pytest.raises(ValueError, match="but X has 180"):
        compare_models({"linear": result}, X[:180], Y[:180])
