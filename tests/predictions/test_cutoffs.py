"""A rolling backtest's baselines and scales use just what was known at each cutoff.

The truth is a plain loop over the rows, which sees a series only up to a row's cutoff.
Time is the whole number ``t``, until a test turns it into some kind of date.
"""

from datetime import timedelta
from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

from sklearn_baseline import (
    Comparison,
    LaggedTarget,
    Ranking,
    ScaledError,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline.exceptions import RequirementError, WeakEvidenceWarning

pd = pytest.importorskip("pandas")
# Most of these backtests are too short for a verdict, and are here for their scores.
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_baseline.exceptions.WeakEvidenceWarning"
)

MAE = "neg_mean_absolute_error"
MSE = "neg_mean_squared_error"
LAST = "each series' last known value"
CONSTANT = "each series' best constant"
SEASONAL = "seasonal"


def make_history(n_series=3, n_periods=40):
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(n_series, n_periods)).cumsum(axis=1)
    sizes = np.arange(1, n_series + 1)[:, np.newaxis]
    return pd.DataFrame(
        {
            "series": np.repeat(list("abcdefgh"[:n_series]), n_periods),
            "t": np.tile(np.arange(n_periods), n_series),
            "y": ((50 + walks) * sizes).ravel(),
        }
    )


def make_backtest(history, cutoffs=(20, 22, 24, 26, 28), n_ahead=3):
    windows = [
        history[history.t.between(cutoff + 1, cutoff + n_ahead)].assign(cutoff=cutoff)
        for cutoff in cutoffs
    ]
    table = pd.concat(windows, ignore_index=True)
    noise = np.random.default_rng(1).normal(size=len(table))
    return table.assign(forecast=table.y + noise)


HISTORY = make_history()
TABLE = make_backtest(HISTORY)


def arguments(table, history, as_time=np.asarray, **changes):
    given = {
        "groups": table.series,
        "periods": as_time(table.t.to_numpy()),
        "cutoffs": as_time(table.cutoff.to_numpy()),
        "scoring": MAE,
        "n_resamples": 40,
        "random_state": 0,
    }
    if history is not None:
        given["y_train"] = history.y
        given["groups_train"] = history.series
        given["periods_train"] = as_time(history.t.to_numpy())
    return given | changes


def compare(table=TABLE, history=HISTORY, **changes):
    given = arguments(table, history, **changes)
    return compare_predictions(table.y, table.forecast, **given)


def with_lag(lag):
    return {"auto": "auto", SEASONAL: LaggedTarget(lag)}


def codes(comparison):
    return {note.code for note in comparison.notes}


# The truth. Each rule gets a row's past as {t: y} in the order of time, and its own t.


def last(past, t):
    return past[max(past)]


def median(past, t):
    return np.median(list(past.values()))


def mean(past, t):
    return np.mean(list(past.values()))


def seasonal(past, t, lag):
    return past[max(earlier for earlier in past if (t - earlier) % lag == 0)]


def by_loop(rule, table, history, *, pooled=False):
    """Apply the rule to each row. A `pooled` past has all series, by (t, series)."""
    frames = [table] if history is None else [history, table]
    values = {(r.t, r.series): r.y for frame in frames for r in frame.itertuples()}
    answers = []
    for row in table.itertuples():
        past = {key: values[key] for key in sorted(values) if key[0] <= row.cutoff}
        if not pooled:
            past = {t: y for (t, series), y in past.items() if series == row.series}
        answers.append(rule(past, row.t))
    return np.array(answers)


def assert_scores(comparison, table, forecasts, loss=metrics.mean_absolute_error):
    """Check each baseline's loss on all rows, and at each horizon."""
    ahead = (table.t - table.cutoff).to_numpy()
    assert list(comparison.segments) == [f"horizon={h}" for h in np.unique(ahead)]
    parts = [(comparison, ahead > 0)]
    parts += [(comparison.segments[f"horizon={h}"], ahead == h) for h in set(ahead)]
    for part, rows in parts:
        assert part.procedure.n_rows == rows.sum()
        for name, forecast in forecasts.items():
            expected = loss(table.y[rows], forecast[rows])
            assert -part.baselines[name].estimate == approx(expected), name


def assert_naive_scores(comparison, table, history, lag=None):
    rules = {LAST: last, CONSTANT: median}
    if lag is not None:
        rules[SEASONAL] = partial(seasonal, lag=lag)
    forecasts = {name: by_loop(rule, table, history) for name, rule in rules.items()}
    assert set(comparison.baselines) == set(rules)
    assert_scores(comparison, table, forecasts)


# The baselines


@pytest.mark.parametrize("lag", [1, 2, 7])
def test_last_value_median_and_seasonal_naive(lag):
    assert_naive_scores(compare(baselines=with_lag(lag)), TABLE, HISTORY, lag)


def upper_quantile(past, t):
    return np.quantile(list(past.values()), 0.75, method="averaged_inverted_cdf")


def least_percentage_error(past, t):
    values = np.array(list(past.values()))
    return min(values, key=lambda constant: np.abs(1 - constant / values).sum())


@pytest.mark.parametrize(
    ("loss", "options", "rule"),
    [
        (metrics.mean_squared_error, {}, mean),
        (metrics.mean_pinball_loss, {"alpha": 0.75}, upper_quantile),
        (metrics.mean_absolute_percentage_error, {}, least_percentage_error),
    ],
)
def test_the_constant_is_the_best_for_the_metric(loss, options, rule):
    scorer = metrics.make_scorer(loss, greater_is_better=False, **options)
    forecasts = {CONSTANT: by_loop(rule, TABLE, HISTORY)}
    assert_scores(compare(scoring=scorer), TABLE, forecasts, partial(loss, **options))


def test_a_dummy_is_fitted_on_all_series_at_each_cutoff():
    dummies = {"mean": DummyRegressor(), "median": DummyRegressor(strategy="median")}
    forecasts = {
        "mean": by_loop(mean, TABLE, HISTORY, pooled=True),
        "median": by_loop(median, TABLE, HISTORY, pooled=True),
    }
    assert_scores(compare(baselines=dummies), TABLE, forecasts)


def test_classes_repeat_the_last_label_or_the_known_shares():
    is_wet = np.random.default_rng(0).random(len(HISTORY)) < 0.4
    history = HISTORY.assign(y=is_wet.astype(int))
    table = make_backtest(history)

    def named(frame):
        return frame.assign(y=np.where(frame.y, "wet", "dry"))

    given = arguments(
        table,
        named(history),
        scoring=["neg_brier_score", "accuracy"],
        baselines={"auto": "auto", "prior": DummyClassifier()},
        pos_label="wet",
    )
    score = 0.2 + 0.6 * table.y.to_numpy()
    truth = named(table).y
    comparison = compare_predictions(truth, truth, y_score=score, **given)

    shares = by_loop(mean, table, history)
    forecasts = {CONSTANT: shares, "prior": by_loop(mean, table, history, pooled=True)}
    assert_scores(comparison, table, forecasts, metrics.mean_squared_error)
    accuracies = comparison["accuracy"].baselines
    assert accuracies[LAST].estimate == approx(
        np.mean(by_loop(last, table, history) == table.y)
    )
    assert accuracies[CONSTANT].estimate == approx(np.mean((shares > 0.5) == table.y))


def test_weights_count_in_the_score_and_a_row_without_any_is_still_known():
    weights = np.random.default_rng(0).uniform(1, 3, len(TABLE)) * (TABLE.t != 22)
    start = HISTORY[HISTORY.t <= 20]
    comparison = compare(history=start, sample_weight=weights)
    for name, rule in {LAST: last, CONSTANT: median}.items():
        errors = np.abs(TABLE.y - by_loop(rule, TABLE, start))
        expected = np.average(errors, weights=weights)
        assert -comparison.baselines[name].estimate == approx(expected)


def test_several_outputs_each_have_their_own_baselines():
    def both(y):
        return np.column_stack([y, np.sin(y)])

    given = arguments(TABLE, HISTORY, y_train=both(HISTORY.y))
    comparison = compare_predictions(both(TABLE.y), both(TABLE.forecast), **given)
    sines = [frame.assign(y=np.sin(frame.y)) for frame in (TABLE, HISTORY)]
    for name, rule in {LAST: last, CONSTANT: median}.items():
        forecast = np.c_[by_loop(rule, TABLE, HISTORY), by_loop(rule, *sines)]
        expected = metrics.mean_absolute_error(both(TABLE.y), forecast)
        assert -comparison.baselines[name].estimate == approx(expected)


def test_the_naive_forecast_does_not_beat_itself():
    comparison = compare(TABLE.assign(forecast=by_loop(last, TABLE, HISTORY)))
    assert comparison.difference.estimate == 0
    assert not comparison.beats_baseline


def test_mae_mase_and_rmsse_equal_those_of_utilsforecast():
    losses = pytest.importorskip("utilsforecast.losses")
    table = TABLE.assign(naive=by_loop(last, TABLE, HISTORY))
    scoring = {
        "mae": MAE,
        "mase": ScaledError(4),
        "rmsse": ScaledError(4, squared=True),
    }
    comparison = compare(scoring=scoring)

    models = ["forecast", "naive"]
    for name in scoring:
        by_window = []
        for cutoff, window in table.groupby("cutoff"):
            options = {"id_col": "series"}
            if name != "mae":
                past = HISTORY[HISTORY.t <= cutoff].rename(columns={"t": "ds"})
                options |= {"seasonality": 4, "train_df": past}
            window = window.drop(columns="cutoff").rename(columns={"t": "ds"})
            by_window.append(getattr(losses, name)(window, models, **options))
        expected = pd.concat(by_window)[models].mean()
        assert -comparison[name].model.estimate == approx(expected["forecast"])
        assert -comparison[name].baselines[LAST].estimate == approx(expected["naive"])


# What is known


def test_the_start_of_the_history_is_as_good_as_all_of_it():
    options = {"scoring": {"mase": ScaledError(2)}, "baselines": with_lag(7)}
    start = HISTORY[HISTORY.t <= 20]
    assert compare(history=start, **options) == compare(**options)


def test_without_history_the_first_window_is_known_but_not_scored():
    comparison = compare(history=None)
    assert "no_history" in codes(comparison)
    first_window = TABLE[TABLE.cutoff == 20]
    assert_naive_scores(comparison, TABLE[TABLE.cutoff > 20], first_window)


def test_values_between_windows_are_known_only_from_the_history():
    table = make_backtest(HISTORY, cutoffs=(20, 25, 30), n_ahead=2)
    for history in (HISTORY, HISTORY[HISTORY.t <= 20]):
        comparison = compare(table, history, baselines=with_lag(3))
        assert_naive_scores(comparison, table, history, lag=3)


@pytest.mark.parametrize("cutoff", [20, 24])
def test_later_values_never_change_a_cutoffs_baselines(cutoff):
    def scores(history):
        table = make_backtest(history)
        comparison = compare(
            table,
            history,
            scoring={"mase": ScaledError(), "mse": MSE},
            baselines=with_lag(2) | {"dummy": DummyRegressor()},
            # The truths of this window's first step stay the same, and alone count.
            sample_weight=(table.cutoff == cutoff) & (table.t == cutoff + 1),
        )
        return [
            {name: score.estimate for name, score in comparison[key].baselines.items()}
            for key in comparison
        ]

    changed = HISTORY.assign(y=HISTORY.y.where(HISTORY.t <= cutoff + 1, -HISTORY.y))
    # Whether the constant of all series is listed does depend on the later values.
    for after, before in zip(scores(changed), scores(HISTORY), strict=True):
        assert after.items() >= before.items()


def test_a_windows_own_truths_never_reach_its_baselines():
    # All is zero up to the cutoff, so any forecast that is not zero has looked ahead.
    history = HISTORY.assign(y=HISTORY.y.where(HISTORY.t > 20, 0))
    table = make_backtest(history, cutoffs=[20], n_ahead=5)
    baselines = with_lag(2) | {"dummy": DummyRegressor()}
    comparison = compare(table, history, baselines=baselines)
    zeros = dict.fromkeys([LAST, CONSTANT, SEASONAL, "dummy"], np.zeros(len(table)))
    assert_scores(comparison, table, zeros)


def test_a_series_that_starts_late_gets_the_constant_of_all_until_it_is_known():
    history = HISTORY[(HISTORY.series != "b") | (HISTORY.t > 22)]
    table = make_backtest(history)
    comparison = compare(table, history)
    assert "series_without_history" in codes(comparison)

    own = by_loop(lambda past, t: last(past, t) if past else np.nan, table, history)
    overall = by_loop(median, table, history, pooled=True)
    assert_scores(comparison, table, {LAST: np.where(np.isnan(own), overall, own)})


def test_each_series_may_have_cutoffs_of_its_own():
    parts = [
        make_backtest(HISTORY[HISTORY.series == name], np.arange(20, 30, 3) + shift)
        for shift, name in enumerate("abc")
    ]
    table = pd.concat(parts, ignore_index=True)
    assert_naive_scores(compare(table, baselines=with_lag(2)), table, HISTORY, lag=2)


def test_one_series_needs_no_groups():
    history = make_history(n_series=1)
    table = make_backtest(history)
    comparison = compare(table, history, groups=None, groups_train=None)
    forecasts = {
        "last known value": by_loop(last, table, history),
        "best known constant": by_loop(median, table, history),
    }
    assert_scores(comparison, table, forecasts)


def test_a_series_that_has_not_yet_changed_is_left_out_of_mase():
    is_flat = (HISTORY.series == "a") & (HISTORY.t <= 22)
    history = HISTORY.assign(y=HISTORY.y.mask(is_flat, 50))
    table = make_backtest(history)
    comparison = compare(table, history, scoring=ScaledError())
    assert "series_without_scale" in codes(comparison)

    def mean_change(past, t):
        return np.abs(np.diff(list(past.values()))).mean()

    scales = by_loop(mean_change, table, history)
    scaled_errors = np.abs(table.y - table.forecast) / scales
    assert -comparison.model.estimate == approx(scaled_errors[scales > 0].mean())


# Time, and tables, as people hold them


def calendar(start, freq, **options):
    return pd.date_range(start, periods=40, freq=freq, **options).take


DAYS = calendar("2024-01-01", "D")
WEEK = timedelta(days=7)
# Each kind of time, with a lag and the number of steps in it.
TIMES = {
    "years": (lambda t: 1990 + t, 7, 7),
    "tens": (lambda t: 10.0 * t, 7, 7),
    "days": (DAYS, WEEK, 7),
    "text": (lambda t: DAYS(t).strftime("%Y-%m-%d"), 7, 7),
    "dates": (lambda t: DAYS(t).date, WEEK, 7),
    "month ends": (calendar("2020-01-31", "ME"), 12, 12),
    "pandas periods": (pd.period_range("2020-01", periods=40, freq="M").take, 12, 12),
    "business days": (calendar("2024-01-01", "B"), WEEK, 5),
    "business days by count": (calendar("2024-01-01", "B"), 5, 5),
    "clocks change": (calendar("2024-03-07", "D", tz="Europe/Paris"), WEEK, 7),
    "hours": (calendar("2024-03-30", "h", tz="Europe/Paris"), timedelta(hours=6), 6),
}


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("missing", [(), (5, 18, 24)], ids=["whole", "gaps"])
def test_every_kind_of_time_counts_alike(kind, missing):
    as_time, lag, n_steps = TIMES[kind]
    # With gaps, the cutoff 24 falls in one, and one series has another to itself.
    history = HISTORY[~HISTORY.t.isin(missing)]
    if missing:
        history = history[(history.series != "b") | (history.t != 26)]
    table = make_backtest(history)
    comparison = compare(table, history, as_time=as_time, baselines=with_lag(lag))
    assert_naive_scores(comparison, table, history, n_steps)


@pytest.mark.parametrize(
    ("as_time", "delay"),
    [
        (calendar("2024-01-01", "B"), "1D"),  # the cutoffs are Saturdays
        (calendar("2024-01-01", "B"), "2D"),
        (DAYS, "12h"),
        (DAYS, "86399s"),
        (calendar("2020-01-01", "MS"), "27D"),
    ],
)
def test_a_cutoff_off_the_grid_counts_from_the_period_before_it(as_time, delay):
    table = make_backtest(HISTORY, cutoffs=(14, 19, 24, 29))
    cutoffs = as_time(table.cutoff) + pd.Timedelta(delay)
    comparison = compare(table, as_time=as_time, cutoffs=cutoffs, baselines=with_lag(5))
    assert_naive_scores(comparison, table, HISTORY, lag=5)


@pytest.mark.parametrize("delay", ["0h", "12h"])
def test_a_horizon_counts_the_missing_periods_around_its_cutoff(delay):
    history = HISTORY[~HISTORY.t.isin([22, 23, 27])]
    table = make_backtest(history)
    cutoffs = DAYS(table.cutoff) + pd.Timedelta(delay)
    comparison = compare(table, history, as_time=DAYS, cutoffs=cutoffs)
    assert_naive_scores(comparison, table, history)


@pytest.mark.parametrize("has_value", [False, True])
def test_after_one_stray_saturday_tuesday_is_two_steps_ahead(has_value):
    as_time = calendar("2024-01-01", "B")
    saturday = as_time([24])[0] + pd.Timedelta("1D")
    given = arguments(TABLE, HISTORY, as_time)
    given["cutoffs"] = given["cutoffs"].where(TABLE.cutoff != 24, saturday)
    if has_value:
        given["y_train"] = [*HISTORY.y, 50, 100, 150]
        given["groups_train"] = [*HISTORY.series, *"abc"]
        given["periods_train"] = [*given["periods_train"], *[saturday] * 3]
    segments = compare_predictions(TABLE.y, TABLE.forecast, **given).segments
    assert [part.procedure.n_rows for part in segments.values()] == [15, 15, 15]


def test_forecasts_for_a_week_ahead_alone_keep_their_horizon():
    table = make_backtest(HISTORY, cutoffs=range(10, 30), n_ahead=7)
    table = table[table.t == table.cutoff + 7]
    history = HISTORY[HISTORY.t <= 10]
    assert_naive_scores(compare(table, history, as_time=DAYS), table, history)


def test_cutoffs_may_be_in_another_time_zone():
    in_paris = calendar("2024-01-01", "h", tz="Europe/Paris")
    cutoffs = in_paris(TABLE.cutoff).tz_convert("Asia/Tokyo")
    assert_naive_scores(compare(as_time=in_paris, cutoffs=cutoffs), TABLE, HISTORY)


def test_the_order_of_the_rows_does_not_matter():
    table = TABLE.sample(frac=1, random_state=0)
    shuffled = compare(table, HISTORY.sample(frac=1, random_state=1))
    assert_naive_scores(shuffled, table, HISTORY)
    assert list(shuffled.difference) == approx(list(compare().difference))


def test_polars_columns():
    pl = pytest.importorskip("polars")
    given = arguments(TABLE, HISTORY, as_time=lambda t: DAYS(t).date)
    columns = {
        name: pl.Series(values.tolist())
        for name, values in (
            given | {"y_true": TABLE.y, "y_pred": TABLE.forecast}
        ).items()
        if hasattr(values, "tolist")
    }
    comparison = compare_predictions(**given | columns, baselines=with_lag(WEEK))
    assert_naive_scores(comparison, TABLE, HISTORY, lag=7)


def test_a_truth_in_single_precision_is_the_same_value():
    comparison = compare(TABLE.astype({"y": "float32"}))
    expected = compare().baseline.estimate
    assert comparison.baseline.estimate == approx(expected, rel=1e-4)


# Horizons


@pytest.mark.parametrize(
    ("n_ahead", "labels"),
    [
        (12, "1 2 3 4 5 6 7 8 9 10 11 12"),
        (13, "1-2 3-4 5-6 7-8 9-10 11-12 13"),
        (27, "1-3 4-6 7-9 10-12 13-15 16-18 19-21 22-24 25-27"),
    ],
)
def test_many_horizons_are_joined_into_ranges(n_ahead, labels):
    table = make_backtest(HISTORY, cutoffs=(8, 10, 12), n_ahead=n_ahead)
    segments = compare(table).segments
    assert list(segments) == [f"horizon={label}" for label in labels.split()]
    for label in labels.split():
        ends = [int(end) for end in label.split("-")]
        rows = table[(table.t - table.cutoff).between(ends[0], ends[-1])]
        expected = metrics.mean_absolute_error(rows.y, rows.forecast)
        assert -segments[f"horizon={label}"].model.estimate == approx(expected)


@pytest.fixture(scope="module")
def long_backtest():
    history = make_history(n_series=4, n_periods=130)
    table = make_backtest(history, cutoffs=range(20, 120), n_ahead=4)
    return table.assign(forecast=table.y + 0.1 * (table.forecast - table.y)), history


def test_the_gate_stops_a_model_that_is_bad_only_one_step_ahead(long_backtest):
    table, history = long_backtest
    good = compare(table, history, n_resamples=400)
    good.require("better", segments="not_worse")

    forecast = table.forecast + 4 * (table.t == table.cutoff + 1)
    bad = compare(table.assign(forecast=forecast), history, n_resamples=400)
    assert bad.require("better").worse_segments == ("horizon=1",)
    with pytest.raises(RequirementError, match="horizon=1") as error:
        bad.require("better", segments="not_worse")
    assert "horizon=2" not in str(error.value)


def test_own_segments_follow_the_horizons_and_json_keeps_all():
    comparison = compare(segments={"is_a": TABLE.series == "a"})
    horizons = ["horizon=1", "horizon=2", "horizon=3"]
    assert list(comparison.segments) == [*horizons, "is_a=False", "is_a=True"]
    assert comparison.procedure.n_cutoffs == 5
    assert Comparison.from_json(comparison.to_json()) == comparison


def test_a_ranking_has_the_same_baselines_and_horizons():
    models = {"far": TABLE.forecast + 9, "near": TABLE.forecast}
    ranking = rank_predictions(TABLE.y, models, **arguments(TABLE, HISTORY))
    assert [each.model_name for each in ranking.comparisons] == ["near", "far"]
    for name in models:
        assert_naive_scores(ranking[name], TABLE, HISTORY)
    assert Ranking.from_json(ranking.to_json()) == ranking


# Errors

START = HISTORY[HISTORY.t <= 20]
NO_HISTORY = dict.fromkeys(["y_train", "groups_train", "periods_train"])
MONTHS = pd.period_range("2020-01", periods=40, freq="M").take


def categories(t):
    return pd.Categorical([f"week {each:02}" for each in t], ordered=True)


ERRORS = {
    "pass periods= too": {"periods": None, **NO_HISTORY},
    "Pass periods_train=": {"periods_train": None},
    "Leave folds out": {"folds": TABLE.cutoff},
    "groups_train": {"groups_train": None},
    "cutoffs.* 44.* 45": {"cutoffs": TABLE.cutoff[1:]},
    "cutoffs.*missing": {"cutoffs": TABLE.cutoff.where(TABLE.index > 0)},
    r"15 row\(s\) are at or before.*Row 0 has the period 21 and the cutoff 21": {
        "cutoffs": TABLE.cutoff + 1
    },
    "periods holds.*one kind of value": {"cutoffs": DAYS(TABLE.cutoff)},
    "periods_train.*kind of value": {"periods_train": DAYS(HISTORY.t)},
    "time zone or neither": {
        "as_time": DAYS,
        "cutoffs": DAYS(TABLE.cutoff).tz_localize("UTC"),
    },
    "but cutoffs such as": {
        "as_time": MONTHS,
        "cutoffs": MONTHS(TABLE.cutoff).to_timestamp(),
    },
    "not of the same list": {"as_time": categories, **NO_HISTORY},
    r"y_train\[21\] and y_true\[0\] are of the same series": {"y_train": HISTORY.y + 1},
    r"y_true\[0\] and y_true\[3\].*pass groups=": {"groups": None, **NO_HISTORY},
    "Rows 0 and 45 have the same series, period and cutoff": {
        "table": pd.concat([TABLE, TABLE[:1]], ignore_index=True)
    },
    "nothing to forecast from": {"table": TABLE[TABLE.cutoff == 20], **NO_HISTORY},
    "use a shorter lag": {"baselines": LaggedTarget(35)},
    "no series has changed over 35": {"scoring": ScaledError(35)},
    "needs periods that are dates": {"baselines": LaggedTarget(WEEK)},
    "horizons are segments already": {"segments": {"horizon": TABLE.t - TABLE.cutoff}},
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors_name_their_cause(message):
    with pytest.raises(ValueError, match=message):
        compare(**ERRORS[message])


# Overlapping windows without `cutoffs`


def test_repeated_periods_warn_and_name_the_option():
    with pytest.warns(WeakEvidenceWarning, match="cutoffs="):
        comparison = compare(history=START, cutoffs=None)
    assert "repeated_periods" in codes(comparison)
    assert "repeated_periods" not in codes(compare())


def test_cutoffs_passed_as_folds_are_not_said_to_train_on_the_future():
    found = codes(compare(history=None, cutoffs=None, folds=TABLE.cutoff))
    assert "repeated_periods" in found
    assert "trained_on_future" not in found


@pytest.mark.parametrize("seed", range(3))
def test_random_folds_do_train_on_the_future(seed):
    folds = np.random.default_rng(seed).permutation(len(TABLE)) % 3
    found = codes(compare(history=None, cutoffs=None, folds=folds))
    assert {"repeated_periods", "trained_on_future"} <= found


def test_without_groups_only_copies_of_a_truth_are_repeats():
    def found(table):
        return codes(compare(table, None, cutoffs=None, groups=None))

    assert "repeated_periods" in found(TABLE[TABLE.series == "a"])
    assert "repeated_periods" not in found(TABLE.drop_duplicates(["series", "t"]))


def test_windows_that_do_not_overlap_are_no_repeats():
    table = make_backtest(HISTORY, n_ahead=2)
    assert "repeated_periods" not in codes(compare(table, START, cutoffs=None))


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
@pytest.mark.parametrize(("spacing", "horizon"), [(5, 3), (10, 9), (20, 2)])
@pytest.mark.parametrize("n_history", [20, 500])
def test_gaps_between_windows_need_the_whole_history(spacing, horizon, n_history):
    y = np.random.default_rng(0).normal(size=500).cumsum()
    cutoffs = np.arange(19, 450, spacing).repeat(horizon)
    periods = cutoffs + np.resize(np.arange(1, horizon + 1), len(cutoffs))
    comparison = compare_predictions(
        y[periods],
        y[cutoffs],
        periods=periods,
        cutoffs=cutoffs,
        y_train=y[:n_history],
        periods_train=np.arange(n_history),
        n_resamples=50,
    )
    is_noted = any(note.code == "history_has_gaps" for note in comparison.notes)
    assert is_noted == (n_history == 20)
    assert (comparison.difference.estimate == 0) == (n_history == 500)


@pytest.mark.parametrize("spread", [0, 5])
def test_short_series_that_are_alike_are_pooled(spread):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(200, 12)) + spread * rng.normal(size=(200, 1))
    series, periods = np.indices(y.shape)
    later = periods > 0
    comparison = compare_predictions(
        y[later],
        np.zeros(later.sum()),
        groups=series[later],
        periods=periods[later],
        cutoffs=periods[later] - 1,
        y_train=y.ravel(),
        groups_train=series.ravel(),
        periods_train=periods.ravel(),
        scoring="neg_mean_absolute_error",
        n_resamples=50,
    )
    pooled = comparison.baselines.get("best constant of all series")
    assert comparison.verdict != "better"
    if spread:
        assert pooled is None
    else:
        medians = [np.median(y[:, :period]) for period in range(1, 12)]
        assert -pooled.estimate == pytest.approx(np.abs(y[:, 1:] - medians).mean())


def seasonal_walk(dates, train_dates=None, **options):
    """Return the codes of the notes on a naive one-step backtest over these dates."""
    y = np.random.default_rng(0).normal(size=len(dates)).cumsum()
    comparison = compare_predictions(
        y[30:],
        y[29:-1],
        periods=dates[30:],
        cutoffs=dates[29:-1],
        y_train=y,
        periods_train=dates if train_dates is None else train_dates,
        n_resamples=50,
        **options,
    )
    return {note.code for note in comparison.notes}


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_months_that_are_dated_differently_get_a_warning():
    starts = pd.date_range("2000-01-01", periods=60, freq="MS")
    assert "history_differs" not in seasonal_walk(starts)
    assert "history_differs" in seasonal_walk(starts, starts + pd.offsets.MonthEnd(0))


@pytest.mark.parametrize(("lag", "is_noted"), [(5, False), (7, True), (35, False)])
def test_a_lag_of_seven_on_business_days_is_noted(lag, is_noted):
    days = pd.bdate_range("2024-01-01", periods=80)
    codes = seasonal_walk(days, baselines=LaggedTarget(lag))
    assert ("closed_periods" in codes) == is_noted


def test_a_season_that_no_baseline_repeats_is_noted():
    options = {"dates": np.arange(80), "scoring": ScaledError(7)}
    assert "season_not_a_baseline" in seasonal_walk(**options)
    codes = seasonal_walk(baselines=["auto", LaggedTarget(7)], **options)
    assert "season_not_a_baseline" not in codes


def test_a_history_of_other_series_is_refused():
    with pytest.raises(ValueError, match="No name in groups occurs in groups_train"):
        seasonal_walk(np.arange(80), groups=["a"] * 50, groups_train=["A"] * 80)
