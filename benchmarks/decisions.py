"""Error rates of the release gate, the power of `rows_needed`, and segments' speed.

python -m benchmarks.decisions        # writes the page, in six minutes of one core
python -m benchmarks.decisions power  # prints one section
"""

import warnings
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from fairlearn.metrics import MetricFrame
from sklearn.metrics import (
    accuracy_score,
    f1_score,
    mean_absolute_error,
    recall_score,
    roc_auc_score,
)
from threadpoolctl import threadpool_limits

from benchmarks.command import argument_parser, sized
from benchmarks.page import table, write_page
from benchmarks.timing import cpu_seconds
from sklearn_baseline import compare_predictions

MAE = "neg_mean_absolute_error"
TRUTH = {
    MAE: lambda y, p: -mean_absolute_error(y, p),
    "accuracy": accuracy_score,
    "f1": f1_score,
    "recall": recall_score,
    "roc_auc": roc_auc_score,
}
POPULATION = sized(400_000, tiny=40_000)
GROUP_SIZE = 8
N_RESAMPLES = 500


class World(NamedTuple):
    """A population that two models have answered, so that their difference is known.

    Each model sees the signal through noise of its own. In a grouped world, half of
    that noise's variance is shared by the rows of a group.
    """

    label: str
    metric: str
    noise: float  # the new model's
    groups: str = ""  # "equal" or "unequal"
    rival_noise: float = 1.0


@cache
def unit_sizes(world):
    """Return the rows in each of the population's independent units."""
    if world.groups != "unequal":
        size = GROUP_SIZE if world.groups else 1
        return np.full(POPULATION // size, size)
    sizes = np.random.default_rng(0).lognormal(1.8, 0.8, POPULATION // GROUP_SIZE)
    return np.ceil(sizes).astype(int)


@cache
def unit_starts(world):
    return np.cumsum(unit_sizes(world)) - unit_sizes(world)


@cache
def population(world):
    """Return the targets, the new model's answers and the rival's."""
    rng = np.random.default_rng(0)
    sizes = unit_sizes(world)
    signal, luck, *noises = rng.normal(size=(4, sizes.sum()))
    if world.groups:
        shared = rng.normal(size=(2, len(sizes))).repeat(sizes, axis=1)
        noises = (noises + shared) / np.sqrt(2)
    y = 2 * signal + luck
    new = 2 * signal + world.noise * noises[0]
    old = 2 * signal + world.rival_noise * noises[1]
    if world.metric == MAE:
        return y, new, old
    if world.metric == "roc_auc":
        return 1 * (y > 1.5), new, old
    return 1 * (y > 1.5), 1 * (new > 1.5), 1 * (old > 1.5)


@cache
def true_difference(world):
    y, new, old = population(world)
    return float(TRUTH[world.metric](y, new) - TRUTH[world.metric](y, old))


def study(world, n_rows, rng, *, tie=False, with_trivial=False, **options):
    """Compare the two models on rows, or whole groups, drawn from the population."""
    n_units = len(unit_sizes(world))
    mean_size = len(population(world)[0]) / n_units
    units = rng.integers(n_units, size=round(n_rows / mean_size))
    sizes = unit_sizes(world)[units]
    groups = np.arange(len(units)).repeat(sizes)
    offsets = unit_starts(world)[units] - (np.cumsum(sizes) - sizes)
    rows = np.arange(len(groups)) + offsets[groups]
    y, new, old = (values[rows] for values in population(world))
    if tie:  # a coin for each unit decides which model gives which answers
        swap = (rng.random(len(units)) < 0.5)[groups]
        new, old = np.where(swap, old, new), np.where(swap, new, old)
    key = "y_score" if world.metric == "roc_auc" else "y_pred"
    baselines = {"rival": {key: old}}
    if with_trivial:
        baselines["trivial"] = "auto"
    return compare_predictions(
        y,
        **{key: new},
        baselines=baselines,
        scoring=world.metric,
        groups=groups if world.groups else None,
        n_resamples=N_RESAMPLES,
        random_state=int(rng.integers(2**31)),
        **options,
    )


def rate(outcomes):
    """Return a share with its standard error."""
    share = np.mean(outcomes)
    return f"{share:.1%} ± {100 * np.sqrt(share * (1 - share) / len(outcomes)):.1f}"


def scaled(n_studies, effort):
    """Return how many studies to run, where the page has `n_studies`."""
    return sized(int(n_studies * effort), tiny=1)


def non_inferiority(effort):
    cells = [
        (World("MAE", MAE, 1.3), 100),
        (World("MAE", MAE, 1.3), 1000),
        (World("Accuracy", "accuracy", 1.4), 300),
        (World("Accuracy", "accuracy", 1.4), 2000),
        (World("F1", "f1", 1.4), 500),
        (World("Recall", "recall", 1.6), 500),
        (World("ROC AUC", "roc_auc", 1.3), 500),
        (World("MAE, groups of 8", MAE, 1.3, "equal"), 400),
    ]
    n_studies = scaled(1000, effort)
    rows, everything = [], []
    for number, (world, n_rows) in enumerate(cells):
        rng = np.random.default_rng([1, number])
        margin = -true_difference(world)
        passed = [
            study(world, n_rows, rng, margin=margin).non_inferior
            for _ in range(n_studies)
        ]
        rows.append((world.label, f"{n_rows:,}", f"{margin:.3f}", rate(passed)))
        everything += passed
    rows.append(("All", "", "", rate(everything)))
    return f"""
## A model that is worse by exactly the margin

The margin is set to the true loss against the rival, so every pass is an error. The
nominal rate is 2.5%. Each row is {n_studies:,} studies.

{table(["Metric", "Rows", "Margin", "Passes as non-inferior"], rows)}
"""


def tied_segments(effort):
    cells = [
        (World("MAE", MAE, 1.0), 20, 100, 200),
        (World("Accuracy", "accuracy", 1.0), 20, 300, 200),
        (World("ROC AUC", "roc_auc", 1.0), 20, 100, 100),
        (World("MAE, groups of 8", MAE, 1.0, "equal"), 20, 240, 100),
        (World("MAE", MAE, 1.0), 200, 50, 80),
    ]
    rows, everything = [], []
    for number, (world, n_segments, size, n_studies) in enumerate(cells):
        rng = np.random.default_rng([2, number])
        n_studies = scaled(n_studies, effort)
        n_segments = sized(n_segments, tiny=3)
        segments = np.arange(n_segments).repeat(size)
        flagged = []
        for _ in range(n_studies):
            comparison = study(world, len(segments), rng, tie=True, segments=segments)
            flagged.append(bool(comparison.worse_segments))
        rows.append((world.label, n_segments, size, f"{n_studies:,}", rate(flagged)))
        everything += flagged
    rows.append(("All", "", "", f"{len(everything):,}", rate(everything)))
    header = ["Metric", "Segments", "Rows in each", "Studies", "Any is called worse"]
    return f"""
## Tied segments

The two models are equally good in every segment. The nominal rate is 2.5%.

{table(header, rows)}
"""


def study_with_rivals(correlations, n_rows, rng, **options):
    """Compare a model with equally good rivals, whose errors correlate with its own."""
    y, error = rng.normal(size=(2, n_rows))
    rivals = {}
    for correlation in correlations:
        own_error = np.sqrt(1 - correlation**2) * rng.normal(size=n_rows)
        rivals[f"rival {correlation}"] = y + correlation * error + own_error
    return compare_predictions(
        y,
        y + error,
        baselines=rivals,
        scoring=MAE,
        n_resamples=N_RESAMPLES,
        random_state=int(rng.integers(2**31)),
        **options,
    )


def tied_with_several(effort):
    def with_trivial(metric, noise):
        world = World(metric, metric, noise, rival_noise=noise)
        return partial(study, world, tie=True, with_trivial=True)

    # With the larger noises, a model's true score is that of the best trivial answer.
    both = "a rival and the best trivial answer"
    cells = [
        ("MAE", "a rival", with_trivial(MAE, 1.0)),
        ("F1", "a rival", with_trivial("f1", 1.0)),
        ("MAE", both, with_trivial(MAE, 2.0)),
        ("Accuracy", both, with_trivial("accuracy", 2.24)),
        ("F1", both, with_trivial("f1", 7.61)),
        ("MAE", "2 rivals", partial(study_with_rivals, [0, 0.99])),
        ("MAE", "5 rivals", partial(study_with_rivals, [0, 0.5, 0.9, 0.99, 0.999])),
    ]
    n_studies = scaled(400, effort)
    n_segments = 3
    size = 200
    segments = np.arange(n_segments).repeat(size)

    rows = []
    for number, (label, tied_with, run_study) in enumerate(cells):
        rng = np.random.default_rng([5, number])
        has_worse_verdict = []
        has_loss = []
        for _ in range(n_studies):
            comparison = run_study(len(segments), rng, segments=segments)
            verdicts = [segment.verdict for segment in comparison.segments.values()]
            has_worse_verdict.append("worse" in verdicts)
            has_loss.append(bool(comparison.worse_segments))
        rows.append((label, tied_with, rate(has_worse_verdict), rate(has_loss)))
    header = ["Metric", "Tied with", "Any verdict is worse", "Any loses to a baseline"]
    return f"""
## Tied segments, with several baselines

The model ties with the same baselines in each of {n_segments} segments of {size} rows.
Where there is one rival, the trivial baselines are there too. Where there are several,
their errors have correlations from 0 to 0.999 with the model's. A verdict is about the
strongest baseline, while `worse_segments` and the gate count a loss to any. The nominal
rate is 2.5% for each baseline that the model ties with.
Each row is {n_studies:,} studies.

{table(header, rows)}
"""


def power(effort):
    cells = [
        (World("MAE", MAE, 0.8), 100),
        (World("MAE", MAE, 0.8), 2000),
        (World("ROC AUC", "roc_auc", 0.8), 300),
        (World("F1", "f1", 0.6), 300),
        (World("Accuracy", "accuracy", 0.6), 300),
        (World("MAE, groups of 8", MAE, 0.75, "equal"), 240),
        (World("MAE, groups of log-normal size", MAE, 0.8, "unequal"), 240),
    ]
    n_studies = scaled(400, effort)
    rows = []
    for number, (world, n_pilot) in enumerate(cells):
        rng = np.random.default_rng([3, number])
        difference = true_difference(world)
        needed = [
            study(world, n_pilot, rng).rows_needed(difference) for _ in range(n_studies)
        ]
        won = [study(world, n_rows, rng).beats_baseline for n_rows in needed]
        low, middle, high = np.quantile(needed, [0.1, 0.5, 0.9])
        asked = f"{middle:,.0f} ({low:,.0f} to {high:,.0f})"
        rows.append(
            (world.label, f"{difference:.3f}", f"{n_pilot:,}", asked, rate(won))
        )
    header = ["Metric", "True difference", "Pilot rows", "Rows needed", "Power reached"]
    return f"""
## Power at `rows_needed`

Each of {n_studies:,} pilots gives `rows_needed(true_difference, power=0.8)`, and a new
study of that size is run. The rows needed are the median over the pilots, with the 10%
and 90% quantiles.

{table(header, rows)}
"""


def speed(_effort):
    n_rows = sized(100_000, tiny=1000)
    n_segments = sized(50, tiny=3)
    n_resamples = 2000
    n_peer_resamples = sized(10, tiny=2)
    segments = np.random.default_rng(4).integers(n_segments, size=n_rows)

    rows = []
    for world, function in [
        (World("MAE", MAE, 1.0), mean_absolute_error),
        (World("ROC AUC", "roc_auc", 1.0), roc_auc_score),
        (World("Accuracy", "accuracy", 1.0), accuracy_score),
    ]:
        y, new, _ = (values[:n_rows] for values in population(world))
        key = "y_score" if world.metric == "roc_auc" else "y_pred"
        compare = partial(
            compare_predictions,
            y,
            **{key: new},
            scoring=world.metric,
            resampling="rows",
            n_resamples=n_resamples,
            random_state=0,
        )
        plain_time = cpu_seconds(compare, repeats=2)
        segments_time = cpu_seconds(partial(compare, segments=segments), repeats=2)

        # Only the peer's time for resamples is scaled up, and not that for its scores.
        frame = partial(
            MetricFrame,
            metrics=function,
            y_true=y,
            y_pred=new,
            sensitive_features=segments,
            random_state=0,
        )
        bootstrap = partial(frame, n_boot=n_peer_resamples, ci_quantiles=[0.025, 0.975])
        scores_time = cpu_seconds(frame)
        resample_time = (cpu_seconds(bootstrap) - scores_time) / n_peer_resamples
        peer_time = scores_time + n_resamples * resample_time
        rows.append(
            [
                world.label,
                f"{plain_time:.3f} s",
                f"{segments_time:.2f} s",
                f"{segments_time / plain_time:.1f}",
                f"{peer_time:,.0f} s",
                f"{peer_time / segments_time:,.0f}",
            ]
        )
    header = ["Metric", "Plain", f"{n_segments} segments", "Times as long", "fairlearn"]
    return f"""
## Speed of segments

CPU time on one thread, for {n_rows:,} rows, {n_resamples:,} resamples and
`resampling="rows"`. The time of fairlearn's `MetricFrame` is scaled up from
{n_peer_resamples} resamples, and it scores the model alone, with no baseline.

{table([*header, "Times faster"], rows)}
"""


SECTIONS = {
    "non_inferiority": non_inferiority,
    "tied_segments": tied_segments,
    "tied_with_several": tied_with_several,
    "power": power,
    "speed": speed,
}
INTRODUCTION = f"""
Studies are drawn from synthetic populations of about {POPULATION:,} rows, on which the
true difference between a model and its rival is known. They are held-out comparisons at
95% with {N_RESAMPLES} resamples. About a quarter of the rows are positive. ± is one
standard error, in points.
"""


def main():
    parser = argument_parser(__doc__, SECTIONS)
    parser.add_argument(
        "--effort", type=float, default=1, help="a factor on the number of studies"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        names = arguments.sections or SECTIONS
        body = "".join(SECTIONS[name](arguments.effort) for name in names)
    if arguments.sections:
        print(body)
        return
    command = "python -m benchmarks.decisions"
    if arguments.effort != 1:
        command += f" --effort {arguments.effort:g}"
    title = "Release decisions, measured"
    write_page("decisions", title, command, INTRODUCTION + body, ["fairlearn"])


if __name__ == "__main__":
    main()
