"""Do the intervals from buckets agree with those from rows? A section of speed.py."""

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit, softmax

from benchmarks.command import sized
from benchmarks.page import table
from sklearn_baseline import compare_predictions

N_ROWS = 12_000
N_SEEDS = sized(12, tiny=2)
N_RESAMPLES = sized(1000, tiny=50)


def binary(n_positive):
    rng = np.random.default_rng(0)
    y = (np.arange(N_ROWS) < n_positive) * 1  # sorted, which dealing must undo
    logits = 2.5 * (2.5 * y + rng.normal(size=N_ROWS) - 1.25)
    proba = expit(logits + np.log(n_positive / (N_ROWS - n_positive)))
    return {"y_true": y, "y_pred": (proba > 0.2) * 1, "y_score": proba}


def regression(degrees_of_freedom, weighted=False):
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=N_ROWS), rng.standard_t(degrees_of_freedom, N_ROWS)
    weights = rng.lognormal(0, 1.5, N_ROWS) if weighted else None
    return {"y_true": signal + noise, "y_pred": signal, "sample_weight": weights}


def multiclass():
    rng = np.random.default_rng(0)
    y = rng.choice(3, N_ROWS, p=[0.9, 0.099, 0.001])
    proba = softmax(np.eye(3)[y] + rng.normal(size=(N_ROWS, 3)), axis=1)
    return {"y_true": y, "y_score": proba}


SCENARIOS = [
    ("half positive", "roc_auc", binary, [N_ROWS // 2]),
    ("50 positives", "roc_auc", binary, [50]),
    ("50 positives", "average_precision", binary, [50]),
    ("50 positives", "f1", binary, [50]),
    ("50 positives", "neg_log_loss", binary, [50]),
    ("2,100 positives", "average_precision", binary, [2100]),
    ("half positive", "average_precision", binary, [N_ROWS // 2]),
    ("three classes, one of 0.1%", "roc_auc_ovo", multiclass, []),
    ("errors t(3)", "r2", regression, [3]),
    ("errors t(2.1)", "neg_mean_squared_error", regression, [2.1]),
    (
        "errors t(3), log-normal weights",
        "neg_mean_absolute_error",
        regression,
        [3, True],
    ),
    ("errors t(3)", "neg_median_absolute_error", regression, [3]),
]


def interval_ends(scoring, data, resampling):
    """Return each seed's ends of the model's interval, which rare classes limit."""

    def ends(seed):
        comparison = compare_predictions(
            **data,
            scoring=scoring,
            resampling=resampling,
            n_resamples=N_RESAMPLES,
            random_state=seed,
        )
        return comparison.model.low, comparison.model.high

    tasks = (delayed(ends)(seed) for seed in range(N_SEEDS))
    return np.array(Parallel(-1, prefer="threads")(tasks))


def buckets():
    lines = []
    for name, scoring, make, arguments in SCENARIOS:
        data = make(*arguments)
        by_row = interval_ends(scoring, data, "rows")
        by_bucket = interval_ends(scoring, data, "buckets")

        # For each end, as a share of the width.
        width = np.diff(by_row).mean()
        shifts = (by_bucket.mean(axis=0) - by_row.mean(axis=0)) / width
        row_variances = by_row.var(axis=0, ddof=1) / width**2
        bucket_variances = by_bucket.var(axis=0, ddof=1) / width**2
        errors = np.sqrt((row_variances + bucket_variances) / N_SEEDS)
        lines.append(
            [
                name,
                f"`{scoring}`",
                f"{shifts[0]:+.1%} ± {errors[0]:.1%}",
                f"{shifts[1]:+.1%} ± {errors[1]:.1%}",
                f"{np.sqrt(row_variances.mean()):.1%}",
                f"{np.sqrt(bucket_variances.mean()):.1%}",
            ]
        )
    header = [
        "Data",
        "Metric",
        "Lower end",
        "Upper end",
        "Noise, rows",
        "Noise, buckets",
    ]
    return f"""## Buckets against rows

How far each end of the model's interval moves when buckets replace rows, as a share of
the interval's width: the mean of {N_SEEDS} seeds, and its standard error. The noise is
the standard deviation of an end from seed to seed. {N_ROWS:,} rows,
{N_RESAMPLES:,} resamples.

{table(header, lines)}"""
