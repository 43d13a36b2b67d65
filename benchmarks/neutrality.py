"""Measure backgrounds and explanations, beside the package cbaseline.

Run `python -m benchmarks.neutrality`, which writes docs/figures/neutrality.md.
"""

import inspect
import time
import warnings
from functools import partial

import cbaseline
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.command import argument_parser, sized
from benchmarks.neutrality_cases import (
    continuous_cases,
    explained_models,
    random_problem,
    tied_cases,
)
from benchmarks.neutrality_truth import distance, least_residual, residual, whiten
from benchmarks.page import table, write_page
from benchmarks.timing import cpu_times, peak_bytes
from sklearn_baseline import ReferenceBackground, background
from sklearn_baseline.exceptions import InfeasibleReferenceError

# Above this residual, an exhaustive search finds the least that is possible.
LARGE_RESIDUAL = sized(0.01, tiny=0.005)
# Up to this residual, calibrated weights count as exact.
EXACT_RESIDUAL = 1e-10


def seconds(function, *arguments, repeats=1, **options):
    """Return the median processor time of a call."""
    return np.median(cpu_times(partial(function, *arguments, **options), repeats))


def blank(outputs):
    """Return features for the outputs, which neither package looks at."""
    return np.zeros((len(outputs), 5))


def both_equal(outputs, f0, size):
    """Return the whitened outputs of all rows, of our background and of the peer's."""
    points = whiten(outputs, f0)
    chosen = background(outputs, f0, blank(outputs), size=size)
    peer = cbaseline.background(outputs, f0, blank(outputs), size=size)
    return points, points[chosen.indices], points[peer.index]


def continuous():
    """Equal weights on continuous outputs

    The residual is the distance from a background's mean output to `f0`. The distance
    ratio is how far our rows lie from `f0` (root mean square), relative to cbaseline's.
    """
    rows = []
    for name, outputs, f0, size in continuous_cases():
        _, chosen, peer = both_equal(outputs, f0, size)
        rows.append(
            [
                name,
                size,
                f"{residual(chosen):.1e}",
                f"{residual(peer):.1e}",
                f"{distance(chosen) / distance(peer):.2f}",
            ]
        )
    return table(["Case", "Rows", "Residual", "cbaseline", "Distance ratio"], rows)


def tied():
    """Equal weights on tied and two-mode outputs

    100 rows, with `f0` the mean. Where the residual is above 0.01, an exhaustive
    search finds the best that any subset can do. Reaching `f0` across a gap takes
    distant rows, so these lie farther out than those of a background that misses it.
    """
    size = 100
    rows = []
    for name, outputs in tied_cases():
        points, chosen, peer = both_equal(outputs, outputs.mean(axis=0), size)
        best = ""
        if residual(chosen) > LARGE_RESIDUAL:
            best = f"{least_residual(points, size, residual(chosen)):.1e}"
        rows.append(
            [
                name,
                f"{residual(chosen):.1e}",
                best,
                f"{residual(peer):.1e}",
                f"{distance(chosen) / distance(peer):.2f}",
            ]
        )
    header = ["Case", "Residual", "Best possible", "cbaseline", "Distance ratio"]
    return table(header, rows)


def calibrated():
    """Calibrated weights

    Random feasible problems of 1 to 20 dimensions, with output sizes from 1e-8 to 1e8.
    Outputs are normal, heavy-tailed, skewed, tied or two-mode, and `f0` lies anywhere
    from their centre to their very edge.
    """
    n_problems = sized(1000, tiny=5)
    rows = []
    for name, size in [("Default", None), ("`size=50`", 50)]:
        residuals = []
        for seed in range(n_problems):
            outputs, f0 = random_problem(seed)
            result = background(
                outputs, f0, blank(outputs), weighting="calibrated", size=size
            )
            points = whiten(outputs, f0)[result.indices]
            residuals.append(residual(points, result.weights))
        n_exact = np.sum(np.array(residuals) <= EXACT_RESIDUAL)
        rows.append([name, f"{n_exact} of {n_problems}", f"{max(residuals):.1e}", 0])

    # A failure takes cbaseline seconds, so it gets only the first few problems.
    n_problems = sized(20, tiny=2)
    residuals = []
    for seed in range(n_problems):
        outputs, f0 = random_problem(seed)
        try:
            peer = cbaseline.background(
                outputs, f0, blank(outputs), weighting="calibrated"
            )
        except (ValueError, RuntimeError):
            continue
        residuals.append(residual(whiten(outputs, f0)[peer.index], peer.weights))
    n_exact = np.sum(np.array(residuals) <= EXACT_RESIDUAL)
    rows.append(
        [
            "cbaseline",
            f"{n_exact} of the first {n_problems}",
            f"{max(residuals):.1e}",
            n_problems - len(residuals),
        ]
    )
    return table(["Method", "Within 1e-10", "Worst residual", "Errors"], rows)


def unreachable():
    """Unreachable f0

    The same random problems, with `f0` between 1e-6 and 1 standard deviations beyond
    the outermost row in a random direction.
    """

    def is_refused(outputs, f0, weighting):
        try:
            background(outputs, f0, blank(outputs), weighting=weighting)
        except InfeasibleReferenceError:
            return True
        return False

    n_problems = sized(200, tiny=2)
    rng = np.random.default_rng(0)
    large = rng.normal(size=(sized(100_000, tiny=2000), 10))
    rows = []
    for weighting in ("equal", "kernel", "calibrated"):
        n_refused = 0
        for seed in range(n_problems):
            outputs, _ = random_problem(seed)
            spread = outputs.std(axis=0)
            direction = rng.normal(size=outputs.shape[1]) / spread
            outermost = outputs[np.argmax(outputs @ direction)]
            outward = outermost - outputs.mean(axis=0)
            step = 10 ** rng.uniform(-6, 0) / np.linalg.norm(outward / spread)
            n_refused += is_refused(outputs, outermost + step * outward, weighting)
        refusal = seconds(is_refused, large, np.full(10, 2.0), weighting, repeats=5)
        fit = seconds(is_refused, large, np.full(10, 0.3), weighting, repeats=5)
        rows.append([weighting, f"{n_refused} of {n_problems}", f"{refusal / fit:.2f}"])
    header = ["Weighting", "Refused", f"Refusal time / fit time, {len(large):,} × 10"]
    return table(header, rows)


def speed():
    """Speed

    Normal outputs, `f0` at 0.3 in each, and each package's defaults. cbaseline's
    default neighbourhood for calibrated weights is the larger of the two.
    """
    rows = []
    for n_rows, n_outputs, weighting in [
        (1_000_000, 1, "equal"),
        (1_000_000, 1, "calibrated"),
        (100_000, 10, "equal"),
        (1_000, 1, "equal"),
        (2_000, 10, "equal"),
        (5_000, 20, "equal"),
    ]:
        n_rows = sized(n_rows, tiny=1000)
        outputs = np.random.default_rng(0).normal(size=(n_rows, n_outputs)).squeeze()
        arguments = (outputs, np.full(n_outputs, 0.3), blank(outputs))
        options = {"weighting": weighting, "repeats": 5}
        our_time = seconds(background, *arguments, **options)
        peer_time = seconds(cbaseline.background, *arguments, **options)
        rows.append(
            [
                f"{n_rows:,} × {n_outputs}",
                weighting,
                f"{1000 * our_time:.0f} ms",
                f"{1000 * peer_time:.0f} ms",
                f"{peer_time / our_time:.1f}",
            ]
        )
    return table(["Outputs", "Weighting", "Time", "cbaseline", "Ratio"], rows)


def growth():
    """Growth

    Time and peak memory for three outputs. X has 100 columns, or 800 bytes a row, so a
    copy of it would show.
    """
    rows = []
    for n_rows in sized((40_000, 400_000, 4_000_000), tiny=(1000,)):
        outputs = np.random.default_rng(0).normal(size=(n_rows, 3))
        arguments = (outputs, np.full(3, 0.3), np.broadcast_to(0.0, (n_rows, 100)))
        row = [f"{n_rows:,}"]
        for weighting in ("equal", "calibrated"):
            call = partial(background, *arguments, weighting=weighting)
            taken = seconds(call, repeats=3)
            row += [f"{1000 * taken:.0f} ms", f"{peak_bytes(call) / n_rows:.0f}"]
        rows.append(row)
    return table(["Rows", "Equal", "Bytes a row", "Calibrated", "Bytes a row"], rows)


def explanations():
    """Explanations

    Calibrated backgrounds and five explained rows. The base value is checked against
    `f0_`, and values plus base against `model_output`. Sampling error is the largest
    change in any value when 8,000 orders replace the default 500, as a share of the
    row's largest value.
    """
    n_explained = sized(5, tiny=1)
    n_finer_orders = sized(8000, tiny=100)
    rows = []
    for name, model, X, y, f0 in explained_models():
        reference = ReferenceBackground(model, f0=f0, weighting="calibrated").fit(X, y)
        reference.explain(X[:1])  # imports shap
        start = time.process_time()
        explanation = reference.explain(X[:n_explained])
        taken = (time.process_time() - start) / n_explained
        base = np.abs(explanation.base_values - reference.f0_).max()
        total = explanation.values.sum(axis=1) + explanation.base_values
        gap = np.abs(total - reference.model_output(X[:n_explained])).max()
        finer = reference.explain(X[:1], n_permutations=n_finer_orders).values[0]
        error = np.abs(explanation.values[0] - finer).max() / np.abs(finer).max()
        rows.append(
            [
                name,
                reference.scale_,
                len(reference.background_),
                f"{base:.0e}",
                f"{gap:.0e}",
                "exact" if error < 1e-9 else f"{error:.1%}",
                f"{1000 * taken:.0f} ms",
            ]
        )
    header = ["Model", "Scale", "Rows", "Base", "Sum", "Sampling", "Per row"]
    return table(header, rows)


def main():
    argument_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")  # they are about residuals, which the page gives
    parts = [
        "Times are on one core. Residuals and distances are in whitened standard "
        "deviations of the outputs."
    ]
    sections = (continuous, tied, calibrated, unreachable, speed, growth, explanations)
    with threadpool_limits(1):
        for section in sections:
            title, _, text = inspect.getdoc(section).partition("\n\n")
            print(f"Measuring: {title}", flush=True)
            parts.append(f"## {title}\n\n{text}\n\n{section()}")
    write_page(
        "neutrality",
        "Neutrality and speed of backgrounds",
        "python -m benchmarks.neutrality",
        "\n\n".join(parts),
        peers=("shap", "cbaseline"),
    )


if __name__ == "__main__":
    main()
