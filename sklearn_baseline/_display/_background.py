"""What a background says, and its picture."""

from collections.abc import Sequence

import numpy as np

from ._chart import BLUE, GREY, ORANGE, Bars, Chart, Mark, VerticalLines, limits_around
from ._report import Report, Table

_WEIGHTINGS_IN_WORDS = {
    "equal": "equally weighted",
    "kernel": "kernel-weighted",
    "calibrated": "calibrated",
}

_N_BINS = 60
# Each output has a row, from 0.5 above its middle to 0.5 below. These are distances
# below the middle. The histograms fill most of the row, above a rug of the background.
_HISTOGRAM_BASE = 0.32
_HISTOGRAM_HEIGHT = 0.76
_RUG_TOP = 0.36
_RUG_BOTTOM = 0.44
_F0_LINE_REACH = 0.47


def background_report(
    *,
    question: str,
    contextual: bool,
    weighting: str,
    neutral: bool,
    residual: float,
    rms_distance: float,
    max_distance: float,
    n_rows: int,
    n_reference_rows: int,
    effective_size: float,
    max_weight: float,
    n_dimensions: int,
    kernel: str | None,
    bandwidth: float | None,
    widening: float,
    seed: int,
    notes: Sequence[str],
) -> Report:
    """Return the report on a background, from the fields of its diagnostics."""
    verdict = "a neutral background" if neutral else "not a neutral background"
    answer = (
        f"These {n_rows:,} {_WEIGHTINGS_IN_WORDS[weighting]} rows are {verdict} for "
        f"the question: {question}"
    )

    rows = [
        ("Residual (mean output to f0)", f"{residual:.2g} sd"),
        ("Distance of rows from f0", f"{rms_distance:.2g} sd (rms)"),
        ("Farthest row", f"{max_distance:.2g} sd"),
        ("Effective size", f"{effective_size:,.1f} rows"),
        ("Largest weight", f"{100 * max_weight:.3g}%"),
        ("Dimensions", f"{n_dimensions}"),
    ]
    table = Table(header=("Diagnostic", "Value"), rows=rows, align="ll")

    population = "subgroup rows" if contextual else "rows"
    method = f"Chosen from {n_reference_rows:,} {population}"
    if bandwidth == np.inf:
        method += "; the whole population, tilted to f0"
    elif kernel is not None:
        method += f"; {kernel} kernel, bandwidth {bandwidth:.2g} sd"
        if widening > 1:
            method += f", widened {widening:.3g} times"
        else:
            method += ", not widened"
    method += f"; seed {seed}. sd: standard deviations of the outputs."

    return Report(answer=answer, tables=[table], method=method, notes=notes)


def background_chart(
    population: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray,
    f0: float | np.ndarray,
    names: Sequence[str],
) -> Chart:
    """Return a row for each output, with the population, the background and f0.

    Parameters
    ----------
    population : ndarray of shape (n_sampled,) or (n_sampled, n_outputs)
        The outputs of a sample of the rows that the background was chosen from.
    outputs : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The outputs of the background's rows.
    weights : ndarray of shape (n_rows,)
        The weights of those rows.
    f0 : float or ndarray of shape (n_outputs,)
        The reference prediction.
    names : sequence of str
        The name of each output.
    """
    population = population.reshape(len(population), -1)
    outputs = outputs.reshape(len(outputs), -1)
    f0 = np.ravel(f0)
    has_one_output = len(names) == 1

    limits = limits_around(np.concatenate([population.ravel(), outputs.ravel(), f0]))
    edges = np.linspace(limits.low, limits.high, _N_BINS + 1)

    marks: list[Mark] = []
    for row, reference in enumerate(f0):
        population_bars = Bars(
            y=row + _HISTOGRAM_BASE,
            edges=edges,
            heights=_bar_heights(population[:, row], edges),
            color=GREY,
            legend="Reference rows",
        )
        background_bars = Bars(
            y=row + _HISTOGRAM_BASE,
            edges=edges,
            heights=_bar_heights(outputs[:, row], edges, weights),
            color=BLUE,
            legend="Background",
        )
        rug = VerticalLines(
            xs=outputs[:, row].tolist(),
            top=row + _RUG_TOP,
            bottom=row + _RUG_BOTTOM,
            color=BLUE,
        )
        f0_line = VerticalLines(
            xs=[reference],
            top=row - _F0_LINE_REACH,
            bottom=row + _F0_LINE_REACH,
            color=ORANGE,
            legend=f"f0 = {reference:.4g}" if has_one_output else "f0",
        )
        marks += [population_bars, background_bars, rug, f0_line]

    if has_one_output:
        return Chart(
            marks=marks, x_label=names[0], x_limits=limits, least_row_height=11
        )
    return Chart(
        marks=marks,
        x_label="Output",
        x_limits=limits,
        row_names=names,
        least_row_height=2.8,
    )


def _bar_heights(
    values: np.ndarray, edges: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the heights of a histogram of `values`, whose peak fills the row."""
    # On a shared scale, the narrow background would flatten the population.
    mass, _ = np.histogram(values, edges, weights=weights)
    return _HISTOGRAM_HEIGHT * mass / mass.max()
