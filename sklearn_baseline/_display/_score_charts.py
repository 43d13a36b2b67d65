"""The pictures of a comparison and of a ranking."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._chart import (
    BLUE,
    GREY,
    ORANGE,
    Bars,
    Chart,
    Curve,
    Lines,
    Mark,
    Whisker,
    Words,
    limits_around,
)
from ._numbers import Digits, Triple, format_exact
from ._phrases import (
    Procedure,
    Result,
    direction,
    heading,
    labels_of,
    level_of,
    natural,
)

_VERDICT_STYLES = {
    "Better": (BLUE, True),
    "Worse": (ORANGE, True),
    "Equivalent": (GREY, True),
    "Inconclusive": (BLUE, False),
    "No verdict": (GREY, False),
}
_N_BINS = 30
_TICK_CHARACTERS = 56  # that fit side by side on an axis
_FARTHEST = 4  # in spans of the rows that matter most


def comparison_charts(comparison: Any, i: int) -> dict[str, Chart]:
    """Return each kind of picture that a `Comparison` has for its metric `i`."""
    name, procedure = comparison.model_name, comparison.procedure
    result, label = comparison.results[i], labels_of(comparison.results)[i]
    charts = {
        "scores": _scores({name: result}, [name], ("Model", ""), label, procedure),
        "difference": _difference(result, label, procedure),
    }
    if segments := [(k, own.results[i]) for k, own in comparison.segment_results]:
        charts["segments"] = _segments([("All rows", result), *segments], label)
    if result.cumulative:
        charts["time"] = _time(result, label)
    return charts


def ranking_chart(
    results: Mapping[str, Result], tied: Sequence[str], procedure: Procedure
) -> Chart:
    """Return the models' scores, with those that tie with the best marked."""
    first = "Tied with the best" if len(tied) > 1 else "Best"
    label = next(iter(results.values())).label
    return _scores(results, tied, (first, "Behind the best"), label, procedure)


def _scores(
    results: Mapping[str, Result],
    leaders: Sequence[str],
    legends: tuple[str, str],
    label: str,
    procedure: Procedure,
) -> Chart:
    first = next(iter(results.values()))
    names = [*results, *(name for name, _, _ in first.against)]
    models = [natural(first, result.model) for result in results.values()]
    baselines = [natural(first, score) for _, score, _ in first.against]
    # One diverged model must not squeeze all the others into a point.
    low, high = limits_around([*models[0], *baselines[0]])
    reach = _FARTHEST * (high - low)
    near = [s for s in models + baselines if low - reach <= s[0] <= high + reach]
    limits = limits_around(np.ravel(near))

    marks: list[Mark] = []
    for row, (name, score) in enumerate(zip(results, models, strict=True)):
        leads = name in leaders
        marks.append(_whisker(row, score, limits, BLUE, legends[not leads], leads))
    for row, score in enumerate(baselines, start=len(models)):
        marks.append(_whisker(row, score, limits, ORANGE, "Baseline"))
    if math.isfinite(strongest := baselines[0][0]):
        marks.insert(0, Lines([strongest], -0.5, len(names) - 0.5, True, color=ORANGE))
    axis = f"{heading(first, label)}, with {level_of(procedure)} intervals"
    return Chart(axis, names, marks, limits)


def _whisker(
    y: float,
    interval: Triple,
    limits: tuple[float, float],
    color: str,
    legend: str,
    filled: bool = True,
) -> Mark:
    """Return an interval's mark, or words if its estimate is off the axis."""
    estimate, *ends = interval
    if limits[0] <= estimate <= limits[1]:
        low, high = np.clip(np.nan_to_num(ends, nan=estimate), *limits)
        return Whisker(y, estimate, low, high, filled, color=color, legend=legend)
    text, right = Digits.following(interval).cells(interval)[0], estimate > limits[1]
    if not math.isnan(estimate):
        text = f"{text} →" if right else f"← {text}"
    return Words(y, text, right, color=color)


def _difference(result: Result, label: str, procedure: Procedure) -> Chart:
    """Return the resampled lead over the strongest baseline, against zero."""
    lead, margin = result.against[0][2], result.margin
    values, marks = np.asarray(result.distribution), list[Mark]()
    limits = limits_around([*values, *lead, -margin, margin])
    if len(values) and np.ptp(values) > 1e-9 * np.ptp(limits):
        counts, edges = np.histogram(values, _bin_edges(values))
        heights = 0.78 * counts / counts.max()
        marks.append(Bars(0.32, edges, heights, color=GREY, legend="Resamples"))
        limits = limits_around([*edges, *lead, -margin, margin])
    elif len(values):
        marks.append(Lines([values[0]], -0.46, 0.32, color=GREY, legend="Resamples"))
    marks.append(_whisker(0.41, lead, limits, BLUE, f"{level_of(procedure)} interval"))
    marks += _zero_and_margin(margin, 1, ORANGE)
    return Chart(_lead_in_words(result, label), [""], marks, limits, row_height=9)


def _zero_and_margin(margin: float, n_rows: int, color: str) -> list[Mark]:
    span, name = (-0.5, n_rows - 0.5), f"Margin ±{format_exact(margin)}"
    zero = Lines([0.0], *span, color=color, legend="No difference")
    margins = Lines([-margin, margin], *span, True, color=color, legend=name)
    return [zero, margins] if margin else [zero]


def _lead_in_words(result: Result, label: str) -> str:
    strongest = result.against[0][0]
    other = f"that of {strongest}" if strongest in result.rivals else "the baseline's"
    return f"How much {direction(result)} the model's {label} is than {other}"


def _segments(rows: Sequence[tuple[str, Result]], label: str) -> Chart:
    """Return a forest plot of the leads in `rows`: the whole, then each segment."""
    whole, leads = rows[0][1], [result.against[0][2] for _, result in rows]
    # A segment with no verdict can have any interval, and must not set the axis.
    judged = [
        v
        for (_, r), lead in zip(rows, leads, strict=True)
        if not r._withholding_notes
        for v in lead
    ]
    limits = limits_around([*judged, *leads[0], -whole.margin, whole.margin])
    zero, *margins = _zero_and_margin(whole.margin, len(rows), GREY)
    marks = [replace(zero, legend=""), *margins]
    for row, ((_, result), lead) in enumerate(zip(rows, leads, strict=True)):
        legend = "No verdict" if result._withholding_notes else result.verdict.title()
        color, filled = _VERDICT_STYLES[legend]
        marks.append(_whisker(row, lead, limits, color, legend, filled))
    same = len({result.against[0][0] for _, result in rows}) == 1
    axis = _lead_in_words(whole if same else replace(whole, rivals=()), label)
    return Chart(axis, [name for name, _ in rows], marks, limits)


def _time(result: Result, label: str) -> Chart:
    """Return the lead as it was gathered: the model wins wherever the line rises."""
    periods = _short_times([period for period, _ in result.cumulative])
    totals = [total for _, total in result.cumulative]
    xs, last = np.flatnonzero(np.isfinite(totals)), len(periods) - 1
    marks = [
        Curve([0, max(last, 1)], [0, 0], color=ORANGE),
        Curve(xs.tolist(), np.take(totals, xs).tolist(), color=BLUE),
    ]
    n_ticks = np.clip(_TICK_CHARACTERS // (max(map(len, periods)) + 2), 2, 7)
    at = np.unique(np.linspace(0, last, n_ticks).round().astype(int)).tolist()
    name = result.against[0][0]
    return Chart(
        f"A rise is a win over {name if name in result.rivals else 'the baseline'}",
        [""],
        marks,
        (-0.02 * last, 1.02 * max(last, 1)),
        row_height=13,
        scale=(f"Cumulative lead in {label}", *limits_around([0, *totals])),
        ticks=[(i, periods[i]) for i in at],
    )


def _bin_edges(values: np.ndarray) -> np.ndarray:
    """Return equal bins; where the values lie on a grid, each holds as many points."""
    low, span = values.min(), np.ptp(values)
    shares, counts = np.unique(np.round((values - low) / span, 9), return_counts=True)
    repeated, step = shares[counts > 1], 1 / _N_BINS
    if len(repeated) > 1 and counts[counts > 1].sum() > len(values) / 2:
        step = np.diff(repeated).min()
    width = step * math.ceil(1 / _N_BINS / step)
    return low + span * np.arange(-step / 2, 1 + width, width)


def _short_times(labels: list[str]) -> list[str]:
    """Return timestamps without their zone, nor the zeros that they all end in."""
    if not all(re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:", label) for label in labels):
        return labels
    for ending in (r"([+-]\d\d:\d\d|Z)$", r"\.0+$", r":00$", r"[ T]00:00$"):
        if all(re.search(ending, label) for label in labels):
            labels = [re.sub(ending, "", label) for label in labels]
    return labels
