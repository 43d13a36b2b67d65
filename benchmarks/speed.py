"""Time and memory of whole public calls, against peers in the same run.

python -m benchmarks.speed              # everything, into docs/figures/speed.md
python -m benchmarks.speed peers large  # print these sections only
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.datasets import load_diabetes, make_classification
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import KFold, cross_validate, train_test_split

from benchmarks.page import table, write_page
from benchmarks.speed_buckets import buckets
from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    ScaledError,
    compare_predictions,
)

# For each scorer: its name for people, its scikit-learn function, and what it reads.
METRICS = {
    "roc_auc": ("ROC AUC", metrics.roc_auc_score, "scores"),
    "average_precision": (
        "average precision",
        metrics.average_precision_score,
        "scores",
    ),
    "neg_log_loss": ("log loss", metrics.log_loss, "scores"),
    "accuracy": ("accuracy", metrics.accuracy_score, "labels"),
    "f1": ("F1", metrics.f1_score, "labels"),
    "r2": ("R²", metrics.r2_score, "values"),
    "neg_mean_squared_error": ("squared error", metrics.mean_squared_error, "values"),
}
LARGE = {"roc_auc": 2, "neg_log_loss": 2, "r2": 10, "accuracy": 10}


def sample(scoring, n_rows):
    """Return targets, and a fair model's answers in the form that `scoring` reads."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=n_rows)
    values = signal + rng.normal(size=n_rows)
    if METRICS[scoring][2] == "values":
        return values, signal
    answers = expit(signal) if METRICS[scoring][2] == "scores" else (signal > 0) * 1
    return (values > 0) * 1, answers


def ours(scoring, y, answers, **options):
    """Return the whole public call, on all cores."""
    given = {
        "y_score"
        if answers.ndim == 2 or (y.dtype != answers.dtype)
        else "y_pred": answers
    }
    return partial(
        compare_predictions,
        y,
        scoring=scoring,
        n_jobs=-1,
        random_state=0,
        **given,
        **options,
    )


def seconds(*calls, rounds=20, patience=6):
    """Return each call's best time, taking turns until `patience` seconds have gone."""
    times, deadline = [], time.perf_counter() + patience
    while len(times) < rounds and (not times or time.perf_counter() < deadline):
        times.append([])
        for call in calls:
            start = time.perf_counter()
            call()
            times[-1].append(time.perf_counter() - start)
    return np.min(times, axis=0)


def megabytes(call):
    """Return the most memory that the call holds at once, beyond its inputs."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def show(time):
    return f"{time * 1000:.3g} ms" if time < 0.9995 else f"{time:.3g} s"


def faster(ratio, target=None):
    shown = f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
    if target is None:
        return [shown]
    return [shown, f"at least {target}×: {'met' if ratio >= target else '**missed**'}"]


def within(ratio, target):
    return [
        f"{ratio:.2f}×",
        f"at most {target}×: {'met' if ratio <= target else '**missed**'}",
    ]


def peers():
    import rapidstats
    import stambo

    rapid, others = [], []
    for scoring, method, n_timed, target in [
        ("roc_auc", "roc_auc", 1000, 20),
        ("average_precision", "average_precision", 250, 40),
        ("accuracy", "confusion_matrix", 1000, 20),
        ("f1", "confusion_matrix", 1000, 20),
        ("r2", "r2", 1000, 2),
        ("neg_mean_squared_error", "mean_squared_error", 1000, 2),
    ]:
        name, function, _ = METRICS[scoring]
        y, answers = sample(scoring, 100_000)
        call = ours(scoring, y, answers, resampling="rows", n_resamples=1000)
        native = [a if a.dtype == float else a.astype(bool) for a in (y, answers)]
        peer = partial(getattr(rapidstats.Bootstrap(n_timed, seed=0), method), *native)
        own, theirs = seconds(call, peer, patience=25) * [1, 1000 / n_timed]
        rapid.append([name, show(own), show(theirs), *faster(theirs / own, target)])

        scipy = partial(
            stats.bootstrap,
            (y, answers),
            function,
            n_resamples=50,
            batch=10,
            paired=True,
            vectorized=False,
            method="percentile",
        )
        constant = np.full_like(answers, np.median(answers))
        metric = stambo.metrics.Metric(function, int_input=False)
        paired = partial(
            stambo.compare_models,
            y,
            answers,
            constant,
            (metric,),
            n_bootstrap=50,
            seed=0,
            silent=True,
        )
        others.append([name])
        for theirs in seconds(scipy, paired, rounds=1) * 1000 / 50:
            others[-1] += [show(theirs), *faster(theirs / own)]
    header = ["Metric", "`scipy.stats.bootstrap`", "Speed-up", "stambo", "Speed-up"]
    return f"""## Against other bootstraps

100,000 rows, 1,000 resamples, `resampling="rows"`. rapidstats gives one percentile
interval, on all cores. Its accuracy and F1 both come from its confusion matrix. Its
average precision is timed on 250 resamples and scaled.

{table(["Metric", "sklearn_baseline", "rapidstats", "Speed-up", "Target"], rapid)}

SciPy gives one interval around the scikit-learn metric, and stambo compares the model
with a constant. Each runs on one core, and is timed on 50 resamples and scaled.

{table(header, others)}"""


def defaults():
    import rapidstats

    lines = []
    for scoring, n_timed, target in [("r2", 2000, 25), ("roc_auc", 500, 200)]:
        y, answers = sample(scoring, 100_000)
        native = [a if a.dtype == float else a.astype(bool) for a in (y, answers)]
        peer = partial(getattr(rapidstats.Bootstrap(n_timed, seed=0), scoring), *native)
        own, theirs = seconds(ours(scoring, y, answers), peer, patience=15) * [
            1,
            2000 / n_timed,
        ]
        lines.append(
            [
                METRICS[scoring][0],
                show(own),
                show(theirs),
                *faster(theirs / own, target),
            ]
        )
    return f"""## The default call

100,000 rows, and 2,000 resamples on both sides. Ours draws buckets. The peer's AUC is
timed on 500 resamples and scaled.

{table(["Metric", "sklearn_baseline", "rapidstats", "Speed-up", "Target"], lines)}"""


def _panel_calls(n_series, n_periods=1000):
    """Return our call with two lags, the same with "auto" too, and that of pandas."""
    rng = np.random.default_rng(0)
    period, store = np.divmod(np.arange(n_series * n_periods), n_series)
    day = pd.date_range("2020", periods=n_periods)[period]
    frame = pd.DataFrame({"store": store, "day": day, "y": rng.normal(store % 7)})
    train, test = frame[period < n_periods // 2], frame[period >= n_periods // 2]
    call = partial(
        compare_predictions,
        test.y,
        rng.normal(test.y, 0.5),
        groups=test.store,
        periods=test.day,
        y_train=train.y,
        groups_train=train.store,
        periods_train=train.day,
        scoring=ScaledError(7),
        random_state=0,
    )
    lags = [LaggedTarget(1), LaggedTarget(7)]
    return (
        partial(call, baselines=lags),
        partial(call, baselines=["auto", *lags]),
        lambda: (frame.y - frame.groupby("store").y.shift()).abs().mean(),
    )


def panels():
    lines = []
    for n_series in (300, 1000, 3000):
        calls = _panel_calls(n_series)
        own, with_auto, theirs = seconds(*calls)
        lines.append(
            [
                f"{n_series:,}",
                f"{show(own)}, {megabytes(calls[0]):,.0f} MB",
                show(theirs),
                *within(own / theirs, 20),
                f"{with_auto / theirs:.0f}×",
            ]
        )
    header = ["Series", "sklearn_baseline", "pandas", "Ratio", "Target", 'With "auto"']
    return f"""## Panels

1,000 days in time order, of which the last half are scored, by MASE against two lags.
pandas takes one `groupby().shift()` of all the rows, and its mean absolute error.

{table(header, lines)}"""


def estimators():
    X, X_test, y, y_test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.4, random_state=0
    )
    comparator = BaselineComparator(
        RandomForestRegressor(random_state=0),
        cv="skip",
        n_resamples=500,
        random_state=0,
    ).fit(X, y)

    def loop():
        for rows in np.random.default_rng(0).integers(
            len(y_test), size=(500, len(y_test))
        ):
            comparator.estimator_.score(X_test[rows], y_test[rows])

    own, theirs = seconds(partial(comparator.compare, X_test, y_test), loop)
    rows = [
        [
            "`compare`, diabetes forest, 500 resamples",
            show(own),
            "a loop that predicts and scores each resample",
            show(theirs),
            *faster(theirs / own, 100),
        ]
    ]
    X, y = make_classification(10_000, random_state=0)
    options = {"cv": KFold(5, shuffle=True, random_state=0), "n_jobs": -1}
    models = {
        "a forest": RandomForestClassifier(50, random_state=0),
        "boosting": HistGradientBoostingClassifier(random_state=0),
    }
    for name, model in models.items():
        calls = [
            partial(
                BaselineComparator(
                    model, refit=False, fold_factor=factor, **options
                ).fit,
                X,
                y,
            )
            for factor in ("auto", 1.2)
        ]
        peer = partial(cross_validate, model, X, y, **options)
        *own, theirs = seconds(*calls, peer, rounds=4, patience=30)
        for time_taken, factor, target in zip(
            own, ("measured", "fixed"), (1.4, 1.05), strict=True
        ):
            work = f"`fit` without refit, {name}, 10,000 rows, {factor} factor"
            rows.append(
                [
                    work,
                    show(time_taken),
                    "`cross_validate`",
                    show(theirs),
                    *within(time_taken / theirs, target),
                ]
            )
    header = ["Work", "Time", "Against", "Its time", "Ratio", "Target"]
    return f"## Around an estimator\n\n{table(header, rows)}"


def large():
    times, memory = [], []
    for scoring, target in LARGE.items():
        name, function, _ = METRICS[scoring]
        y, answers = sample(scoring, 5_000_000)
        own, theirs = seconds(ours(scoring, y, answers), partial(function, y, answers))
        times.append([name, show(own), show(theirs), *within(own / theirs, target)])
        inputs = (y.nbytes + answers.nbytes) / 1e6
        peaks = [
            megabytes(ours(scoring, y, answers, n_resamples=n)) for n in (2000, 50_000)
        ]
        sizes = [f"{size:.0f} MB" for size in (inputs, *peaks)]
        memory.append([name, *sizes, *within(max(peaks) / inputs, 8)])
    header = [
        "Metric",
        "Inputs",
        "2,000 resamples",
        "50,000 resamples",
        "Ratio",
        "Target",
    ]
    return f"""## Five million rows

The defaults, which here mean 2,000 resamples of buckets, against one call of the
scikit-learn metric.

{table(["Metric", "sklearn_baseline", "One score", "Ratio", "Target"], times)}

Extra peak memory:

{table(header, memory)}"""


def cost(scoring, y, answers):
    """Return the time and the extra peak memory of a call with the defaults."""
    call = ours(scoring, y, answers)
    return f"{show(seconds(call, patience=1)[0])}, {megabytes(call):,.0f} MB"


def rows():
    lines = [
        [f"{n:,}", *(cost(scoring, *sample(scoring, n)) for scoring in LARGE)]
        for n in (100, 1000, 10_000, 20_000, 100_000, 200_000, 1_000_000, 10_000_000)
    ]
    return f"""## Growth with the rows

Time and extra peak memory with the defaults, which turn to buckets above 10,000 rows.

{table(["Rows", *(METRICS[scoring][0] for scoring in LARGE)], lines)}"""


def classes():
    names = {
        "f1_macro": "macro F1",
        "neg_log_loss": "log loss",
        "roc_auc_ovr": "one-vs-rest AUC",
        "roc_auc_ovo": "one-vs-one AUC",
    }
    lines = []
    for n_classes in (10, 100, 1000):
        y = np.arange(10_000) % n_classes
        logits = np.random.default_rng(0).normal(size=(len(y), n_classes))
        logits[np.arange(len(y)), y] += 2
        proba = softmax(logits, axis=1)
        labels = proba.argmax(axis=1)
        costs = [cost(s, y, labels if s == "f1_macro" else proba) for s in names]
        lines.append([f"{n_classes:,}", f"{proba.nbytes / 1e6:.0f} MB", *costs])
    return f"""## Growth with the classes

Time and extra peak memory with the defaults, on 10,000 rows. The model's AUC is about
0.92. A weaker model's AUC takes longer, as more rows outrank a positive.

{table(["Classes", "Probabilities", *names.values()], lines)}"""


SECTIONS = {
    f.__name__: f
    for f in (defaults, peers, panels, estimators, large, rows, classes, buckets)
}
INTRODUCTION = """
Each of our times is for the whole public call: checking the input, fitting and scoring
the baselines, the difference and the verdict. Calls use `n_jobs=-1`, except `compare`.
Times are the best of up to twenty runs, taken in turn with the peer's. On a shared
machine a ratio can move by a quarter from run to run. Memory is the peak that
`tracemalloc` sees."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    chosen = parser.parse_args().sections
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"unknown sections {sorted(unknown)}")
    warnings.simplefilter("ignore", UserWarning)
    if chosen:
        for name in chosen:
            print(SECTIONS[name](), end="\n\n")
        return
    body = "\n\n".join([INTRODUCTION, *(section() for section in SECTIONS.values())])
    write_page(
        "speed", "Speed", "python -m benchmarks.speed", body, ["rapidstats", "stambo"]
    )


if __name__ == "__main__":
    main()
