"""Time and memory of whole public calls, against peers in the same run.

python -m benchmarks.speed              # everything, into docs/figures/speed.md
python -m benchmarks.speed peers large  # print these sections only
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import rapidstats
import stambo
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

from benchmarks.command import argument_parser, sized
from benchmarks.page import table, write_page
from benchmarks.speed_buckets import buckets
from benchmarks.timing import peak_bytes
from sklearn_baseline import (
    BaselineComparator,
    LaggedTarget,
    ScaledError,
    compare_predictions,
)

N_ROWS = sized(100_000, tiny=1000)
# Enough rows for the defaults to resample buckets.
N_BUCKETED_ROWS = sized(100_000, tiny=10_001)
N_LARGE_ROWS = sized(5_000_000, tiny=10_001)
DEFAULT_RESAMPLES = 2000


class Metric(NamedTuple):
    label: str
    function: Callable  # scikit-learn's
    reads: str  # "scores", "labels" or "values"
    rapidstats_method: str | None


METRICS = {
    "roc_auc": Metric("ROC AUC", metrics.roc_auc_score, "scores", "roc_auc"),
    "average_precision": Metric(
        "average precision",
        metrics.average_precision_score,
        "scores",
        "average_precision",
    ),
    "neg_log_loss": Metric("log loss", metrics.log_loss, "scores", None),
    "accuracy": Metric(
        "accuracy", metrics.accuracy_score, "labels", "confusion_matrix"
    ),
    "f1": Metric("F1", metrics.f1_score, "labels", "confusion_matrix"),
    "r2": Metric("R²", metrics.r2_score, "values", "r2"),
    "neg_mean_squared_error": Metric(
        "squared error", metrics.mean_squared_error, "values", "mean_squared_error"
    ),
}
# The metrics that are timed on very many rows.
LARGE = ("roc_auc", "neg_log_loss", "r2", "accuracy")


def sample(scoring, n_rows):
    """Return targets, and a fair model's answers in the form that `scoring` reads."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=n_rows)
    values = signal + rng.normal(size=n_rows)
    reads = METRICS[scoring].reads
    if reads == "values":
        return values, signal
    labels = (values > 0).astype(int)
    if reads == "scores":
        return labels, expit(signal)
    return labels, (signal > 0).astype(int)


def our_call(scoring, y, answers, **options):
    """Return the whole public call, on all cores."""
    # Labels and values have the type of the targets, and scores do not.
    if answers.dtype == y.dtype:
        options["y_pred"] = answers
    else:
        options["y_score"] = answers
    return partial(
        compare_predictions, y, scoring=scoring, n_jobs=-1, random_state=0, **options
    )


def rapidstats_call(scoring, y, answers, n_resamples):
    """Return the call for one interval by rapidstats, which wants labels as bools."""
    columns = [
        column if column.dtype == float else column.astype(bool)
        for column in (y, answers)
    ]
    bootstrap = rapidstats.Bootstrap(n_resamples, seed=0)
    return partial(getattr(bootstrap, METRICS[scoring].rapidstats_method), *columns)


def seconds(*calls, rounds=20, patience=6):
    """Return each call's best time, taking turns until `patience` seconds have gone."""
    deadline = time.perf_counter() + patience
    best = [np.inf] * len(calls)
    for _ in range(sized(rounds, tiny=1)):
        for position, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[position] = min(best[position], time.perf_counter() - start)
        if time.perf_counter() >= deadline:
            break
    return best


def megabytes(call):
    return peak_bytes(call) / 1e6


def show(duration):
    return f"{duration * 1000:.3g} ms" if duration < 0.9995 else f"{duration:.3g} s"


def speed_up(our_time, peer_time):
    ratio = peer_time / our_time
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


def multiple(ratio):
    return f"{ratio:.2f}×"


def defaults():
    n_auc_resamples = sized(500, tiny=10)
    lines = []
    for scoring, n_timed in [
        ("r2", sized(DEFAULT_RESAMPLES, tiny=10)),
        ("roc_auc", n_auc_resamples),
    ]:
        y, answers = sample(scoring, N_BUCKETED_ROWS)
        our_time, peer_time = seconds(
            our_call(scoring, y, answers),
            rapidstats_call(scoring, y, answers, n_timed),
            patience=15,
        )
        peer_time *= DEFAULT_RESAMPLES / n_timed
        lines.append(
            [
                METRICS[scoring].label,
                show(our_time),
                show(peer_time),
                speed_up(our_time, peer_time),
            ]
        )
    return f"""## The default call

{N_BUCKETED_ROWS:,} rows, and {DEFAULT_RESAMPLES:,} resamples on both sides. Ours
resamples buckets of rows, which is less work than the peer's resampling of rows; the
next section compares row for row. The peer's AUC is timed on {n_auc_resamples}
resamples and scaled.

{table(["Metric", "sklearn_baseline", "rapidstats", "Speed-up"], lines)}"""


def scipy_and_stambo_calls(function, y, answers, n_resamples):
    """Return the calls of the two peers that wrap a scikit-learn metric."""
    scipy_call = partial(
        stats.bootstrap,
        (y, answers),
        function,
        n_resamples=n_resamples,
        batch=10,
        paired=True,
        vectorized=False,
        method="percentile",
    )
    constant = np.full_like(answers, np.median(answers))
    stambo_call = partial(
        stambo.compare_models,
        y,
        answers,
        constant,
        (stambo.metrics.Metric(function, int_input=False),),
        n_bootstrap=n_resamples,
        seed=0,
        silent=True,
    )
    return scipy_call, stambo_call


def peers():
    n_resamples = sized(1000, tiny=50)
    n_precision_resamples = sized(250, tiny=10)
    n_slow_resamples = sized(50, tiny=5)
    rapid_lines = []
    slow_lines = []
    for scoring, metric in METRICS.items():
        if metric.rapidstats_method is None:
            continue
        y, answers = sample(scoring, N_ROWS)
        n_timed = n_resamples
        if scoring == "average_precision":
            n_timed = n_precision_resamples
        our_time, rapid_time = seconds(
            our_call(scoring, y, answers, resampling="rows", n_resamples=n_resamples),
            rapidstats_call(scoring, y, answers, n_timed),
            patience=25,
        )
        rapid_time *= n_resamples / n_timed
        rapid_lines.append(
            [
                metric.label,
                show(our_time),
                show(rapid_time),
                speed_up(our_time, rapid_time),
            ]
        )

        line = [metric.label]
        calls = scipy_and_stambo_calls(metric.function, y, answers, n_slow_resamples)
        for peer_time in seconds(*calls, rounds=1):
            peer_time *= n_resamples / n_slow_resamples
            line += [show(peer_time), speed_up(our_time, peer_time)]
        slow_lines.append(line)
    header = ["Metric", "`scipy.stats.bootstrap`", "Speed-up", "stambo", "Speed-up"]
    return f"""## Row for row, against other bootstraps

{N_ROWS:,} rows, {n_resamples:,} resamples, `resampling="rows"`. rapidstats gives one
percentile interval, on all cores. Its accuracy and F1 both come from its confusion
matrix. Its average precision is timed on {n_precision_resamples} resamples and scaled.

{table(["Metric", "sklearn_baseline", "rapidstats", "Speed-up"], rapid_lines)}

SciPy gives one interval around the scikit-learn metric, and stambo compares the model
with a constant. Each runs on one core, and is timed on {n_slow_resamples} resamples and
scaled.

{table(header, slow_lines)}"""


def panel_calls(n_series, n_periods):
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
    n_periods = sized(1000, tiny=100)
    lines = []
    for n_series in sized((300, 1000, 3000), tiny=(10,)):
        lags_call, auto_call, pandas_call = panel_calls(n_series, n_periods)
        lags_time, auto_time, pandas_time = seconds(lags_call, auto_call, pandas_call)
        lines.append(
            [
                f"{n_series:,}",
                f"{show(lags_time)}, {megabytes(lags_call):,.0f} MB",
                show(pandas_time),
                multiple(lags_time / pandas_time),
                f"{auto_time / pandas_time:.0f}×",
            ]
        )
    header = ["Series", "sklearn_baseline", "pandas", "Ratio", 'With "auto"']
    return f"""## Panels

{n_periods:,} days in time order, of which the last half are scored, by MASE against two
lags. pandas takes one `groupby().shift()` of all the rows, and its mean absolute error.

{table(header, lines)}"""


def compare_line():
    """Time `compare` against a bootstrap that predicts every resample afresh."""
    n_resamples = sized(500, tiny=50)
    X, X_test, y, y_test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.4, random_state=0
    )
    forest = RandomForestRegressor(sized(100, tiny=3), random_state=0)
    comparator = BaselineComparator(
        forest, cv="skip", n_resamples=n_resamples, random_state=0
    ).fit(X, y)

    def loop():
        rng = np.random.default_rng(0)
        for rows in rng.integers(len(y_test), size=(n_resamples, len(y_test))):
            comparator.estimator_.score(X_test[rows], y_test[rows])

    our_time, loop_time = seconds(partial(comparator.compare, X_test, y_test), loop)
    return [
        f"`compare`, diabetes forest, {n_resamples} resamples",
        show(our_time),
        "a loop that predicts and scores each resample",
        show(loop_time),
        speed_up(our_time, loop_time),
    ]


def fit_lines(name, model):
    """Time `fit`, with a measured and a fixed fold factor, against `cross_validate`."""
    X, y = make_classification(sized(10_000, tiny=200), random_state=0)
    options = {"cv": KFold(5, shuffle=True, random_state=0), "n_jobs": -1}
    measured = BaselineComparator(model, refit=False, fold_factor="auto", **options)
    fixed = BaselineComparator(model, refit=False, fold_factor=1.2, **options)
    measured_time, fixed_time, peer_time = seconds(
        partial(measured.fit, X, y),
        partial(fixed.fit, X, y),
        partial(cross_validate, model, X, y, **options),
        rounds=4,
        patience=30,
    )
    return [
        [
            f"`fit` without refit, {name}, {len(y):,} rows, {factor} factor",
            show(our_time),
            "`cross_validate`",
            show(peer_time),
            multiple(our_time / peer_time),
        ]
        for factor, our_time in [("measured", measured_time), ("fixed", fixed_time)]
    ]


def estimators():
    forest = RandomForestClassifier(sized(50, tiny=3), random_state=0)
    boosting = HistGradientBoostingClassifier(
        max_iter=sized(100, tiny=3), random_state=0
    )
    lines = [
        compare_line(),
        *fit_lines("a forest", forest),
        *fit_lines("boosting", boosting),
    ]
    return f"""## Around an estimator

For `compare`, the ratio is how many times faster it is. For `fit`, it is how many times
as long it takes.

{table(["Work", "Time", "Against", "Its time", "Ratio"], lines)}"""


def large():
    resample_counts = sized((DEFAULT_RESAMPLES, 50_000), tiny=(50, 100))
    time_lines = []
    memory_lines = []
    for scoring in LARGE:
        metric = METRICS[scoring]
        y, answers = sample(scoring, N_LARGE_ROWS)
        our_time, score_time = seconds(
            our_call(scoring, y, answers), partial(metric.function, y, answers)
        )
        time_lines.append(
            [
                metric.label,
                show(our_time),
                show(score_time),
                multiple(our_time / score_time),
            ]
        )
        inputs = (y.nbytes + answers.nbytes) / 1e6
        peaks = [
            megabytes(our_call(scoring, y, answers, n_resamples=n_resamples))
            for n_resamples in resample_counts
        ]
        sizes = [f"{size:.0f} MB" for size in (inputs, *peaks)]
        memory_lines.append([metric.label, *sizes, multiple(max(peaks) / inputs)])
    counts = [f"{n_resamples:,} resamples" for n_resamples in resample_counts]
    return f"""## Five million rows

The defaults, which here mean 2,000 resamples of buckets, against one call of the
scikit-learn metric.

{table(["Metric", "sklearn_baseline", "One score", "Ratio"], time_lines)}

Extra peak memory:

{table(["Metric", "Inputs", *counts, "Ratio"], memory_lines)}"""


def cost(scoring, y, answers):
    """Return the time and the extra peak memory of a call with the defaults."""
    call = our_call(scoring, y, answers)
    [duration] = seconds(call, patience=1)
    return f"{show(duration)}, {megabytes(call):,.0f} MB"


def rows():
    sizes = (100, 1000, 10_000, 20_000, 100_000, 200_000, 1_000_000, 10_000_000)
    lines = []
    for n_rows in sized(sizes, tiny=sizes[:1]):
        costs = [cost(scoring, *sample(scoring, n_rows)) for scoring in LARGE]
        lines.append([f"{n_rows:,}", *costs])
    return f"""## Growth with the rows

Time and extra peak memory with the defaults, which turn to buckets above 10,000 rows.

{table(["Rows", *(METRICS[scoring].label for scoring in LARGE)], lines)}"""


def classes():
    names = {
        "f1_macro": "macro F1",
        "neg_log_loss": "log loss",
        "roc_auc_ovr": "one-vs-rest AUC",
        "roc_auc_ovo": "one-vs-one AUC",
    }
    n_rows = sized(10_000, tiny=150)
    lines = []
    for n_classes in sized((10, 100, 1000), tiny=(3,)):
        y = np.arange(n_rows) % n_classes
        logits = np.random.default_rng(0).normal(size=(len(y), n_classes))
        logits[np.arange(len(y)), y] += 2
        proba = softmax(logits, axis=1)
        labels = proba.argmax(axis=1)
        costs = []
        for scoring in names:
            answers = labels if scoring == "f1_macro" else proba
            costs.append(cost(scoring, y, answers))
        lines.append([f"{n_classes:,}", f"{proba.nbytes / 1e6:.0f} MB", *costs])
    return f"""## Growth with the classes

Time and extra peak memory with the defaults, on {n_rows:,} rows. The model's AUC is
about 0.92. A weaker model's AUC takes longer, as more rows outrank a positive.

{table(["Classes", "Probabilities", *names.values()], lines)}"""


SECTIONS = {
    section.__name__: section
    for section in (defaults, peers, panels, estimators, large, rows, classes, buckets)
}
INTRODUCTION = """
Each of our times is for the whole public call: checking the input, fitting and scoring
the baselines, the difference and the verdict. Calls use `n_jobs=-1`, except `compare`.
Times are the best of up to twenty runs, taken in turn with the peer's. On a shared
machine a ratio can move by a quarter from run to run. Memory is the peak that
`tracemalloc` sees."""


def main():
    chosen = argument_parser(__doc__, SECTIONS).parse_args().sections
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
