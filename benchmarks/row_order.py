"""What becomes of a scorer that depends on the order of the rows."""

import warnings
from collections import Counter

import numpy as np
from sklearn.metrics import make_scorer

from benchmarks.command import argument_parser, sized
from benchmarks.page import table, write_page
from sklearn_baseline import compare_predictions

N_ROWS = sized(400, tiny=60)
N_STUDIES = sized(400, tiny=2)
N_TRUTH_SAMPLES = sized(5000, tiny=20)
N_RESAMPLES = sized(500, tiny=50)


def top_tenth(values):
    return np.argsort(values, kind="stable")[-len(values) // 10 :]


def subsample(share):
    def error(y, predicted):
        is_drawn = np.random.default_rng(0).random(len(y)) < share
        return -np.abs(y - predicted)[is_drawn].mean()

    return error


def truth_of_top(y, predicted):
    return y[top_tenth(predicted)].mean()


def truth_of_rounded_top(y, predicted):
    return y[top_tenth(predicted.round())].mean()


def error_of_clipped_top(y, predicted):
    return -np.abs(y - predicted)[top_tenth(y.clip(max=0.5))].mean()


def recent_error(y, predicted):
    return -np.average(np.abs(y - predicted), weights=np.linspace(0, 1, len(y)))


def drawdown(y, predicted):
    wealth = np.cumsum(y * np.sign(predicted))
    return np.min(wealth - np.maximum.accumulate(wealth))


def direction(y, predicted):
    return np.mean(np.diff(y) * np.diff(predicted) > 0)


def sample(seed):
    """Return the truth, a model's whole-numbered predictions, and a rival's."""
    rng = np.random.default_rng([2, seed])
    signal = rng.normal(size=N_ROWS)
    y = signal + rng.normal(size=N_ROWS)
    ours, theirs = 0.5 * (signal + rng.normal(size=(2, N_ROWS)))
    return y, ours.round(), theirs


def holding(multiply):
    """Return what makes a scorer that holds each row's worth, given the truth."""

    def make(y):
        worth = np.maximum(y, 0)
        return lambda y, predicted: -np.mean(multiply(worth, np.abs(y - predicted)))

    return make


def by_zip(worth, errors):
    return [value * error for value, error in zip(worth, errors, strict=False)]


def study(name, function=None, make_function=None, blur=None):
    """Compare a model with a rival many times, and return a row of the table.

    With a `blur`, the rows are sorted by the truth plus noise of that size.
    """

    def function_for(y):
        return function or make_function(y)

    true_leads = []
    for seed in range(N_STUDIES, N_STUDIES + N_TRUTH_SAMPLES):
        y, ours, theirs = sample(seed)
        score = function_for(y)
        true_leads.append(score(y, ours) - score(y, theirs))
    truth = np.mean(true_leads)

    counts = Counter()
    widths = []
    for seed in range(N_STUDIES):
        y, ours, theirs = sample(seed)
        if blur is not None:
            noise = np.random.default_rng([3, seed]).normal(size=N_ROWS)
            order = np.argsort(y + blur * noise)
            y, ours, theirs = y[order], ours[order], theirs[order]
        try:
            result = compare_predictions(
                y,
                ours,
                baselines={"rival": theirs},
                scoring=make_scorer(function_for(y)),
                n_resamples=N_RESAMPLES,
                random_state=seed,
            )
        except ValueError:
            counts["refused"] += 1
            continue
        counts.update(note.code for note in result.notes)
        counts["too high"] += result.difference.low > truth
        counts["too low"] += result.difference.high < truth
        widths.append(result.difference.high - result.difference.low)

    events = ["scorer_reads_order", "order_changes_score", "too high", "too low"]
    refused = f"{counts['refused'] / N_STUDIES:.0%}"
    if not widths:
        return name, refused, *[""] * (len(events) + 1)
    shares = [f"{counts[event] / N_STUDIES:.1%}" for event in events]
    width = np.median(widths) / (2 * 1.96 * np.std(true_leads))
    return name, refused, *shares, f"{width:.2f}"


def main():
    argument_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    rows = [
        study("Truth of the top tenth", truth_of_top),
        study("The same, rows sorted by the truth", truth_of_top, blur=0),
        study("The same, order correlated 0.4 with it", truth_of_top, blur=3.2),
        study("The same, order correlated 0.15 with it", truth_of_top, blur=9.3),
        study("Truth of the rounded top tenth", truth_of_rounded_top),
        study("The same, rows sorted by the truth", truth_of_rounded_top, blur=0),
        study("Error of the top of a clipped truth", error_of_clipped_top),
        study("Error of a seeded 90%", subsample(0.9)),
        study("Error of a seeded 20%", subsample(0.2)),
        study("Error weighted by recency", recent_error),
        study("Largest drawdown", drawdown),
        study("Worth held in an array, by `zip`", make_function=holding(by_zip)),
        study("Worth held in an array, by `*`", make_function=holding(np.multiply)),
        study("Direction from row to row", direction),
    ]
    header = [
        "Scorer",
        "Refused",
        "Warned",
        "Widened",
        "Lower end too high",
        "Upper end too low",
        "Width",
    ]
    body = f"""
A model whose predictions tie is compared with a rival on {N_ROWS} held-out rows, in
{N_STUDIES} studies of {N_RESAMPLES} resamples. The true lead is the mean over
{N_TRUTH_SAMPLES:,} other samples, in random order. Each end of its 95% interval should
miss in 2.5% of studies. Width is the median, in units of 3.92 true standard errors.
"Warned" is the note `scorer_reads_order`, and "Widened" is `order_changes_score`.

{table(header, rows)}
"""
    command = "python -m benchmarks.row_order"
    write_page("row-order", "Scorers that depend on the order", command, body)


if __name__ == "__main__":
    main()
