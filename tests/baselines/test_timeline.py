"""Looking up earlier rows, against loops over all of them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from sklearn_baseline._baselines._timeline import Timeline
from sklearn_baseline._metrics._target import Target
from sklearn_baseline._predictions._period_grid import find_grid

DAYS = pd.date_range("2024-01-01", periods=70).to_numpy()


def timeline_of(series, dates):
    values, ranks = np.unique(dates, return_inverse=True)
    y = np.random.default_rng(0).normal(size=(len(ranks), 2))
    grid = find_grid(values, ranks, series)
    return Timeline(Target(y, None, ()), series, ranks, values, grid=grid)


def shuffled_panel(kept):
    rng = np.random.default_rng(0)
    series, days = np.divmod(rng.permutation(3 * 70), 70)
    is_kept = (rng.random(len(days)) < kept) | (series == 1)
    return series[is_kept], days[is_kept]


def latest(days, is_allowed):
    rows = np.flatnonzero(is_allowed)
    return rows[days[rows].argmax()] if len(rows) else -1


@pytest.mark.parametrize("kept", [1, 0.8, 0.2])
@pytest.mark.parametrize("n_days", [1, 7, 30, 500])
@pytest.mark.parametrize("as_lag", [int, timedelta])
def test_the_seasonal_naive_row_is_the_latest_known_multiple(kept, n_days, as_lag):
    series, days = shuffled_panel(kept)
    rng = np.random.default_rng(1)
    rows = rng.integers(len(days), size=300)
    last_known, expected = [], []
    for row in rows:
        is_known = (series == series[row]) & (days <= days[row] - rng.integers(1, 20))
        last_known.append(latest(days, is_known))
        expected.append(latest(days, is_known & ((days[row] - days) % n_days == 0)))
    timeline = timeline_of(series, DAYS[days])
    found = timeline.earlier_by_multiple(as_lag(n_days), rows, np.array(last_known))
    assert found.tolist() == expected


@pytest.mark.parametrize("season", [7, timedelta(days=7)])
def test_changes_are_over_exactly_one_season(season):
    series, days = shuffled_panel(0.7)
    timeline = timeline_of(series, DAYS[days])
    y = pd.DataFrame(timeline.target.y, index=[series, days])
    before = y.reindex(pd.MultiIndex.from_arrays([series, days - 7])).to_numpy()
    changes, is_pair = timeline.changes(season, power=2)
    assert (is_pair == ~np.isnan(before[:, 0])).all()
    assert changes == pytest.approx(np.nan_to_num((y.to_numpy() - before) ** 2))


def test_a_stray_cutoff_does_not_reveal_the_monday_after():
    days = np.array([day for day in range(70) if day % 7 < 5 or day == 33])
    timeline = timeline_of(None, DAYS[days])
    friday, saturday, monday, tuesday = np.searchsorted(days, [32, 33, 35, 36])
    rows, last_known = np.array([monday, tuesday]), np.full(2, saturday)
    assert not timeline.has_repeats
    assert timeline.earlier_by_multiple(1, rows, last_known).tolist() == [friday] * 2


def test_a_duration_is_exact_on_irregular_times():
    rng = np.random.default_rng(0)
    seconds = rng.choice(10**6, size=200, replace=False)
    series = rng.integers(3, size=200)
    timeline = timeline_of(series, DAYS[0] + seconds.astype("timedelta64[s]"))
    expected = [
        latest(seconds, (series == own) & (seconds <= time - 86_400))
        for own, time in zip(series, seconds, strict=True)
    ]
    assert timeline.earlier(timedelta(days=1)).tolist() == expected


def test_sparse_daily_series_share_the_days():
    rng = np.random.default_rng(0)
    series, days = np.nonzero(rng.random((60, 70)) < 0.15)
    assert (timeline_of(series, DAYS[days]).row_steps == days).all()
