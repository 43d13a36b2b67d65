"""What a scorer without a kernel costs, and how good its interval is."""

import warnings
from functools import partial

import numpy as np
from scipy import stats
from sklearn import metrics, set_config
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict

from benchmarks.command import argument_parser, sized
from benchmarks.page import table, write_page
from benchmarks.timing import cpu_seconds
from sklearn_baseline import BaselineComparator, compare_predictions

N_ROWS = sized(2000, tiny=60)  # when a fit is timed
N_STUDY_ROWS = sized(300, tiny=60)  # when a scorer is set against its kernel
GROUP_SIZE = sized(20, tiny=4)
N_KERNEL_STUDIES = sized(50, tiny=2)
N_QUERY_STUDIES = sized(300, tiny=2)
N_CORRELATION_STUDIES = sized(200, tiny=2)
# The defaults, ours and SciPy's.
N_RESAMPLES = sized(2000, tiny=50)
N_SCIPY_RESAMPLES = sized(9999, tiny=50)


def absolute(y, predicted):
    return -np.abs(y - predicted).mean()


def median(y, predicted):
    return -np.median(np.abs(y - predicted))


def cubed(y, predicted):
    return -np.mean(np.abs(y - predicted) ** 3)


def macro_f1(y, labels):
    sizes = np.bincount(y, minlength=3) + np.bincount(labels, minlength=3)
    return np.mean(2 * np.bincount(y, y == labels, 3) / sizes)


def kappa(y, labels):
    return metrics.cohen_kappa_score(y, labels, weights="quadratic")


def spearman(y, predicted):
    return stats.spearmanr(y, predicted)[0]


def sample(seed, n_rows):
    """Return features, amounts and three classes."""
    rng = np.random.default_rng([1, seed])
    X = rng.normal(size=(n_rows, 2))
    y = X[:, 0] + rng.normal(size=n_rows)
    return X, y, np.digitize(y, [-1, 0.5])


def cost(name, function, classify=False, cv=5, **data):
    """Count the calls of one `fit`, and time it against SciPy."""
    X, amounts, classes = sample(0, N_ROWS)
    model, y = (LogisticRegression(), classes) if classify else (Ridge(), amounts)
    calls = []

    def counted(y, predicted):
        calls.append(None)
        return function(y, predicted)

    scorer = metrics.make_scorer(counted)
    comparator = BaselineComparator(
        model, scoring=scorer, cv=cv, n_resamples=N_RESAMPLES, random_state=0
    )
    our_time = cpu_seconds(lambda: comparator.fit(X, y, **data))
    pair = y, cross_val_predict(model, X, y)
    peer = partial(stats.bootstrap, pair, function, paired=True, vectorized=False)
    default_time = cpu_seconds(partial(peer, n_resamples=N_SCIPY_RESAMPLES))
    cheapest_time = cpu_seconds(
        partial(peer, n_resamples=N_RESAMPLES, method="percentile")
    )
    ratios = f"{our_time / default_time:.2f}", f"{our_time / cheapest_time:.1f}"
    return name, f"{len(calls):,}", f"{our_time:.2f}", *ratios


def kernel_time(name, scorer):
    X, _, classes = sample(0, N_ROWS)
    y = classes if "F1" in name else classes == 0
    comparator = BaselineComparator(LogisticRegression(), scoring=scorer)
    return name, f"{cpu_seconds(lambda: comparator.fit(X, y)):.2f}"


def summary(name, intervals, truth):
    """Return how often each end misses `truth`, and the width in true errors."""
    estimate, low, high = np.array([[*interval] for interval in intervals]).T
    width = np.median(high - low) / (2 * 1.96 * np.std(estimate - truth))
    return (
        name,
        f"{np.mean(low > truth):.1%}",
        f"{np.mean(high < truth):.1%}",
        f"{width:.2f}",
    )


def against_kernel(name, function, kernel, classify=False, **data):
    """Compare the interval of the difference with the kernel's, on the same studies."""
    ratios, agree = [], []
    scoring = {"custom": metrics.make_scorer(function), "kernel": kernel}
    for seed in range(N_KERNEL_STUDIES):
        X, amounts, classes = sample(seed, N_STUDY_ROWS)
        X[:, 0] += 3 * np.roll(X[:, 1], 1)  # so that the verdict is in doubt
        model, y = (LogisticRegression(), classes) if classify else (Ridge(), amounts)
        comparator = BaselineComparator(
            model,
            scoring=scoring,
            n_resamples=N_RESAMPLES,
            refit=False,
            random_state=seed,
        )
        result = comparator.fit(X, y, **data).comparison_
        custom, exact = result["custom"].difference, result["kernel"].difference
        ratios.append((custom.high - custom.low) / (exact.high - exact.low))
        agree.append(result["custom"].verdict == result["kernel"].verdict)
    low, middle, high = np.quantile(ratios, [0.1, 0.5, 0.9])
    return name, f"{middle:.2f}", f"{low:.2f} to {high:.2f}", f"{np.mean(agree):.0%}"


def per_query(n_queries):
    """Score the worst error of each query of six rows, gathered by the query's name."""

    def worst(y, predicted, groups):
        errors = np.zeros(n_queries)
        np.maximum.at(errors, groups, np.abs(y - predicted))
        return -errors[errors > 0].mean()

    scorer = metrics.make_scorer(worst).set_score_request(groups=True)
    query = np.arange(n_queries).repeat(6)
    intervals = []
    for seed in range(N_QUERY_STUDIES):
        X, y, _ = sample(seed, len(query))
        result = compare_predictions(
            y,
            X[:, 0],
            scoring=scorer,
            groups=query,
            baselines="mean",
            n_resamples=500,
            random_state=seed,
        )
        intervals.append(result.model)
    errors = np.abs(np.random.default_rng(0).normal(size=(sized(10**6, tiny=1000), 6)))
    return summary(
        f"Worst error of each of {n_queries} queries",
        intervals,
        -errors.max(axis=1).mean(),
    )


def useless_correlation():
    scorer = metrics.make_scorer(lambda y, p: np.corrcoef(y, p)[0, 1])
    intervals = []
    for seed in range(N_CORRELATION_STUDIES):
        X, y, _ = sample(seed, 100)
        result = compare_predictions(
            y, X[:, 1], scoring=scorer, n_resamples=400, random_state=seed
        )
        intervals.append(result.difference)
    return summary("A useless model's correlation", intervals, 0.0)


def main():
    argument_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    set_config(enable_metadata_routing=True)
    costs = [
        cost("Cubed error", cubed),
        cost("Cubed error, 100 groups", cubed, groups=np.arange(N_ROWS) // GROUP_SIZE),
        cost("Cubed error, forward splits", cubed, cv=TimeSeriesSplit(5)),
        cost("Spearman's correlation", spearman),
        cost("Macro F1, against a random guess", macro_f1, True),
        cost("Weighted kappa", kappa, True),
    ]
    kernels = [
        kernel_time(
            "F1 of one class",
            metrics.make_scorer(metrics.f1_score, labels=[0], average="macro"),
        ),
        kernel_time(
            "Partial AUC",
            metrics.make_scorer(
                metrics.roc_auc_score, max_fpr=0.1, response_method="predict_proba"
            ),
        ),
    ]
    mae = "neg_mean_absolute_error"
    twins = [
        against_kernel("Absolute error", absolute, mae),
        against_kernel(
            "Absolute error, 15 groups",
            absolute,
            mae,
            groups=np.arange(N_STUDY_ROWS) // GROUP_SIZE,
        ),
        against_kernel("Median error", median, "neg_median_absolute_error"),
        against_kernel("Macro F1, against a random guess", macro_f1, "f1_macro", True),
    ]
    errors = [per_query(15), per_query(100), useless_correlation()]
    body = f"""
## Cost

One `fit` at the defaults, with five folds of {N_ROWS:,} rows in all, in CPU time. It
includes the model's fits and the search for a baseline. The peer is
`scipy.stats.bootstrap` for the model's score alone, on stored predictions: at its
defaults (BCa, 9,999 resamples), and at its cheapest (percentiles of 2,000 resamples).

{table(["Scorer", "Calls", "Seconds", "Over defaults", "Over cheapest"], costs)}

These have kernels:

{table(["Metric", "Seconds"], kernels)}

## Against a kernel

The same metric as a custom scorer and by its kernel, in {N_KERNEL_STUDIES} studies of
{N_STUDY_ROWS} rows with five folds and a weak model. Width is that of the scorer's
interval of the difference, as a share of the kernel's.

{table(["Metric", "Median width", "10th to 90th percentile", "Same verdict"], twins)}

## Against the truth

Held-out 95% intervals, so each end should miss in 2.5% of studies. Width is the median
half-width in units of 1.96 true standard errors. The queries have {N_QUERY_STUDIES}
studies each and 500 resamples; the correlation has {N_CORRELATION_STUDIES} studies of
100 rows and 400 resamples.

{table(["Score", "Lower end too high", "Upper end too low", "Width"], errors)}
"""
    write_page("scorers", "Custom scorers", "python -m benchmarks.scorers", body)


if __name__ == "__main__":
    main()
