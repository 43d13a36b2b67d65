"""Small seeded data sets for the cases."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


@cache
def table(n_rows, seed=0):
    """Return features, a target of each kind, two models' predictions and metadata."""
    rng = np.random.default_rng([seed, n_rows])
    X = rng.normal(size=(n_rows, 4))
    signal = X @ [1.0, 0.6, 0.3, 0.0]
    rough = X[:, 0] + rng.normal(size=n_rows) / 2
    class_scores = X[:, :3] * [1.5, 1.0, 0.5]
    outputs = X[:, :3] + rng.normal(size=(n_rows, 3))
    return SimpleNamespace(
        X=X,
        values=signal + rng.normal(size=n_rows),
        signal=signal,
        rough=rough,
        amounts=np.exp((signal + rng.normal(size=n_rows)) / 2),
        binary=(signal + rng.logistic(size=n_rows) > 0.8).astype(int),
        chance=expit(signal - 0.8),
        rough_chance=expit(rough - 0.8),
        classes=np.argmax(class_scores + rng.gumbel(size=(n_rows, 3)), axis=1),
        chances=softmax(class_scores, axis=1),
        outputs=outputs,
        labels=(outputs > 0.3).astype(int),
        label_chances=expit(X[:, :3] - 0.3),
        weights=rng.gamma(2.0, size=n_rows) * (rng.random(n_rows) > 0.05),
        groups=rng.integers(max(n_rows // 6, 3), size=n_rows),
        unequal_groups=(60 * rng.random(n_rows) ** 5).astype(int),
        folds=rng.permutation(n_rows) % 4,
        segments=pd.DataFrame(
            {
                "plan": rng.choice(
                    ["basic", "plus", "rare"], n_rows, p=[0.6, 0.39, 0.01]
                ),
                "new": rng.random(n_rows) < 0.4,
            }
        ),
    )


@cache
def panel(n_periods, n_series, persistence=0.6, seed=0):
    """Return series in time, each with a level, a weekly season and lasting errors."""
    rng = np.random.default_rng([seed, n_periods, n_series])
    errors = rng.normal(size=(n_periods, n_series))
    for period in range(1, n_periods):
        errors[period] += persistence * errors[period - 1]
    period, series = np.indices(errors.shape).reshape(2, -1)
    season = 2 * np.sin(2 * np.pi * period / 7)
    driver = rng.normal(size=len(period))
    forecast = 10 + 3 * series + season + driver
    return SimpleNamespace(
        X=np.column_stack([series, season, driver]),
        y=forecast + errors.ravel(),
        forecast=forecast,
        series=np.array([f"store {number}" for number in series]),
        period=period,
        dates=np.datetime64("2024-01-01") + period,
    )
