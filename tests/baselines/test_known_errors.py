"""A naive forecast's quantiles come from its own known errors."""

from datetime import timedelta

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    QuantileLoss,
    compare_predictions,
)

LEVELS = np.array([0.1, 0.5, 0.9])
QUICK = {"scoring": QuantileLoss(LEVELS), "random_state": 0, "n_resamples": 400}


def make_panel(n_series, n_periods, kind="walk"):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(n_series, n_periods))
    sizes = rng.uniform(1, 5, (n_series, 1))
    if kind == "walk":
        return sizes * noise.cumsum(axis=1)
    return sizes * (noise + 5 * np.sin(2 * np.pi * np.arange(n_periods) / 7))


def quantiles_of(values):
    known = values[~np.isnan(values)]
    return np.quantile(known, LEVELS, method="averaged_inverted_cdf")


def naive_quantiles(y, source, time, cutoff):
    """Repeat y[source] for `time`, with the errors of that distance up to `cutoff`."""
    known = y[: cutoff + 1]
    distance = time - source
    return y[source] + quantiles_of(known[distance:] - known[:-distance])


def loss(y, quantiles):
    errors = y[:, None] - np.array(quantiles)
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def forecasts(panel, cutoffs, horizon):
    """Return the series, period and cutoff of each forecast that has a truth."""
    rows = [
        (series, cutoff + step, cutoff)
        for series in range(len(panel))
        for cutoff in cutoffs
        for step in range(1, horizon + 1)
        if not np.isnan(panel[series, cutoff + step])
    ]
    return np.random.default_rng(1).permutation(rows)


def compare(panel, rows, y_pred, *, rolling, dates=None, **options):
    series, times, cutoffs = rows.T
    dates = np.arange(panel.shape[1]) if dates is None else dates
    train_series, train_times = np.nonzero(~np.isnan(panel[:, : cutoffs.min() + 1]))
    if len(panel) > 1:
        options |= {"groups": series, "groups_train": train_series}
    return compare_predictions(
        panel[series, times],
        y_pred,
        periods=dates[times],
        cutoffs=dates[cutoffs] if rolling else None,
        y_train=panel[train_series, train_times],
        periods_train=dates[train_times],
        **QUICK | options,
    )


def losses_of(comparison):
    return {name: -score.estimate for name, score in comparison.baselines.items()}


def codes_of(comparison):
    return [note.code for note in comparison.notes]


@pytest.mark.parametrize("lag", [7, timedelta(days=7)])
def test_quantiles_at_cutoffs(lag):
    panel = make_panel(3, 120)
    panel[1, [20, 21, 35]] = np.nan
    panel[2, :10] = np.nan
    rows = forecasts(panel, range(70, 111, 4), horizon=9)
    y = panel[rows[:, 0], rows[:, 1]]
    dates = np.datetime64("2024-01-01") + np.arange(120)
    baselines = {"auto": "auto", "week": LaggedTarget(lag)}
    comparison = compare(
        panel, rows, y[:, None] + LEVELS, rolling=True, dates=dates, baselines=baselines
    )

    last = [naive_quantiles(panel[s], c, t, c) for s, t, c in rows]
    week = [
        naive_quantiles(panel[s], t - (7 if t - c <= 7 else 14), t, c)
        for s, t, c in rows
    ]
    constant = [quantiles_of(panel[s, : c + 1]) for s, _, c in rows]
    assert losses_of(comparison) == pytest.approx(
        {
            "each series' last known value": loss(y, last),
            "week": loss(y, week),
            "each series' best constant": loss(y, constant),
        }
    )
    assert "few_known_errors" not in codes_of(comparison)


@pytest.mark.parametrize("n_series", [1, 3])
def test_quantiles_without_cutoffs(n_series):
    panel = make_panel(n_series, 140)
    panel[0, 122] = np.nan  # so the lag of period 125 reaches one further
    rows = forecasts(panel, [119], horizon=20)
    y = panel[rows[:, 0], rows[:, 1]]
    baselines = {"auto": "auto", "lag": LaggedTarget(3)}
    comparison = compare(
        panel, rows, y[:, None] + LEVELS, rolling=False, baselines=baselines
    )

    losses = losses_of(comparison)
    lagged = []
    for s, t, _ in rows:
        source = t - 4 if np.isnan(panel[s, t - 3]) else t - 3
        lagged.append(naive_quantiles(panel[s], source, t, source))
    assert losses["lag"] == pytest.approx(loss(y, lagged))
    last = [naive_quantiles(panel[s], c, t, c) for s, t, c in rows]
    name = ("each series' " if n_series > 1 else "") + "last training value"
    assert losses[name] == pytest.approx(loss(y, last))
    if n_series > 1:
        constant = [quantiles_of(panel[s, :120]) for s in rows[:, 0]]
        assert losses["each series' best constant"] == pytest.approx(loss(y, constant))


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_too_few_errors_are_widened_from_a_shorter_horizon_or_left_out():
    panel = make_panel(50, 12)
    rows = forecasts(panel, [1, 4], horizon=4)
    y = panel[rows[:, 0], rows[:, 1]]
    comparison = compare(panel, rows, y[:, None] + LEVELS, rolling=True)

    expected = []
    for s, t, c in rows:
        one_step = quantiles_of(np.diff(panel[s, : c + 1])) if c == 4 else np.zeros(3)
        expected.append(panel[s, c] + np.sqrt(t - c) * one_step)
    last = losses_of(comparison)["each series' last known value"]
    assert last == pytest.approx(loss(y, expected))
    (note,) = [note for note in comparison.notes if note.code == "few_known_errors"]
    assert note.startswith("For 350 row(s)")


@pytest.mark.parametrize("levels", [LEVELS, [0.45, 0.55]])
@pytest.mark.parametrize(("n_series", "n_known"), [(1, 200), (60, 9), (60, 60)])
@pytest.mark.parametrize("rolling", [True, False])
@pytest.mark.parametrize("season", [1, 7])
def test_a_copied_point_forecast_does_not_win(
    season, rolling, n_series, n_known, levels
):
    panel = make_panel(n_series, n_known + 70, "walk" if season == 1 else "seasonal")
    if rolling:
        rows = forecasts(panel, range(n_known - 1, n_known + 60, 3), horizon=3)
    else:
        rows = forecasts(panel, [n_known - 1], horizon=70)
    series, times, cutoffs = rows.T
    sources = cutoffs if rolling and season == 1 else times - season
    copied = panel[series, sources][:, None].repeat(len(levels), axis=1)
    comparison = compare(
        panel,
        rows,
        copied,
        rolling=rolling,
        baselines=["auto", LaggedTarget(season)],
        scoring=QuantileLoss(levels),
    )
    assert comparison.difference.estimate <= 1e-12
    if len(levels) == 3 and n_known > 9:
        assert comparison.verdict == "worse"


class FirstFeature(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return X[:, :1].repeat(3, axis=1)


def test_a_comparator_keeps_the_history_for_later_rows():
    (y,) = make_panel(1, 300)
    X = np.roll(y, 1)[:, None]
    comparator = BaselineComparator(
        FirstFeature(), baselines=["auto", LaggedTarget(1)], **QUICK
    )
    comparator.fit(X[:260], y[:260])
    assert comparator.comparison_.verdict == "worse"

    losses = losses_of(comparator.compare(X[260:], y[260:]))
    previous = [naive_quantiles(y, t - 1, t, t - 1) for t in range(260, 300)]
    last = [naive_quantiles(y, 259, t, 259) for t in range(260, 300)]
    assert losses["previous value"] == pytest.approx(loss(y[260:], previous))
    assert losses["last training value"] == pytest.approx(loss(y[260:], last))


def test_stored_folds_and_long_horizons_have_a_last_value():
    (y,) = make_panel(1, 3000)
    folds = np.arange(3000) // 500
    copied = y[np.maximum(folds * 500 - 1, 0), None].repeat(3, axis=1)
    comparison = compare_predictions(
        y, copied, folds=folds, periods=np.arange(3000), **QUICK
    )
    assert "last training value" in comparison.baselines
    assert comparison.difference.estimate < 0
