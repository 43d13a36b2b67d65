"""What a report says of a decision curve: its ranges, and not each threshold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ._comparison import comparison_report
from ._english import MOST_NAMED, counted, first_few, listed
from ._numbers import format_exact
from ._phrases import (
    as_subject,
    curve_label,
    format_lead,
    format_score,
    interval_heading,
    is_only_non_inferior,
    losses_in_words,
    merge_notes,
    metric_label,
    rival_in_words,
    rounding_of,
    with_doubts_first,
)
from ._procedure import procedure_in_words
from ._report import Fold, Report, Table
from ._segments import segment_notes
from ._slices import search_in_words, slice_notes, with_slices

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._note import Note
    from .._results._values import MetricResult

# The results at each threshold, from the lowest to the highest.
Curve: TypeAlias = "Sequence[MetricResult]"

# A table shows this many thresholds or segments, and folds away the others.
_MOST_ROWS = 12
# A list names this many ranges of thresholds, and counts the thresholds of the others.
_MOST_RANGES = 4


def curve_of(comparison: Comparison, positions: Sequence[int] | None = None) -> Curve:
    """Return the results at these positions, or all, in the order of the thresholds."""
    results = list(comparison.results)
    if positions is not None:
        results = [results[position] for position in positions]
    return sorted(results, key=lambda result: result.threshold or 0.0)


def with_curves_cut(comparison: Comparison) -> Comparison:
    """Return the comparison on its first metric, and on those that lie on no curve."""
    first, *others = comparison._metric_groups
    alone = [positions[0] for positions in others if len(positions) == 1]
    return comparison._on_metrics([first[0], *alone])


# Ranges of thresholds


def ranges_in_words(thresholds: Sequence[float], is_chosen: Sequence[bool]) -> str:
    """Return "0.05 to 0.2 and 0.4" for those chosen among the rising `thresholds`."""
    runs = []
    pairs = zip(thresholds, is_chosen, strict=True)
    for run_is_chosen, neighbours in groupby(pairs, key=lambda pair: pair[1]):
        if run_is_chosen:
            runs.append([threshold for threshold, _ in neighbours])
    if not runs:
        return ""

    longest = sorted(runs, key=len, reverse=True)
    parts = [
        f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0])
        for run in sorted(longest[:_MOST_RANGES])
    ]
    n_unnamed = sum(len(run) for run in longest[_MOST_RANGES:])
    if n_unnamed:
        parts.append(counted(n_unnamed, "other"))
    return listed(parts)


def _where(curve: Curve, holds: Callable[[MetricResult], object]) -> str:
    """Return the thresholds at which something holds of the result; "" if at none."""
    thresholds = [result.threshold or 0.0 for result in curve]
    return ranges_in_words(thresholds, [bool(holds(result)) for result in curve])


def _is_better(result: MetricResult) -> bool:
    return result.verdict == "better"


def _loses(result: MetricResult) -> bool:
    return bool(result._lost_to)


def _losses(curve: Curve) -> list[str]:
    """Return "treat all at 0.05 to 0.1" for each baseline that clearly beats it."""
    names = [baseline.name for result in curve for baseline in result._lost_to]
    thresholds = [result.threshold or 0.0 for result in curve]
    losses = []
    for name in dict.fromkeys(names):
        is_lost = [name in [each.name for each in result._lost_to] for result in curve]
        ranges = ranges_in_words(thresholds, is_lost)
        losses.append(f"{rival_in_words(name)} at {ranges}")
    return losses


# Sentences


def curve_sentences(curve: Curve, subject: str) -> list[str]:
    """Return where the model is better, where it is worse, and where neither shows."""
    names = sorted(
        {baseline.name for result in curve for baseline in result.against},
        key=lambda name: (name not in curve[0].rivals, name),
    )
    names = [rival_in_words(name) for name in names]
    opponents = listed(names) if len(names) <= MOST_NAMED else "every baseline"
    if len(names) == 2:
        opponents = f"both {opponents}"
    claim = f"{opponents} on {curve_label(curve)}"
    margins = {result.margin for result in curve}
    margin = "the margin"
    if len(margins) == 1:
        margin += f" of {format_exact(curve[0].margin)}"
    beyond = f" by more than {margin}" if max(margins) > 0 else ""

    span = f"{len(curve)} thresholds from {curve[0].threshold} to {curve[-1].threshold}"
    n_better = sum(map(_is_better, curve))
    if n_better == len(curve):
        sentences = [f"{subject} beats {claim}{beyond} at each of {span}."]
    elif n_better == 0:
        sentences = [
            f"{subject} is not shown to beat {claim}{beyond} at any of {span}."
        ]
    else:
        sentences = [
            f"{subject} beats {claim}{beyond} at {_where(curve, _is_better)}: "
            f"{n_better} of {span}."
        ]

    if losses := _losses(curve):
        sentences.append(f"It is worse{beyond} than {', and than '.join(losses)}.")
    if ranges := _where(curve, lambda each: each._clearly_behind and not _loses(each)):
        sentences.append(
            f"It clearly loses at {ranges}, though not clearly by more than {margin}."
        )
    if ranges := _where(curve, lambda result: result.verdict == "equivalent"):
        sentences.append(f"It is equivalent at {ranges}, within {margin}.")
    if ranges := _where(curve, _is_non_inferior_alone):
        sentences.append(f"It is non-inferior at {ranges}, within {margin}.")
    if ranges := _where(curve, lambda result: result._is_withheld):
        sentences.append(f"No verdict can be given at {ranges}: see the notes.")
    return sentences


def _is_non_inferior_alone(result: MetricResult) -> bool:
    return result.verdict == "inconclusive" and is_only_non_inferior(result)


def _segments_sentence(comparison: Comparison) -> str:
    """Return the segments in which the model loses, at any threshold of its curve."""
    segments = comparison.segments
    all_segments = counted(len(segments), "segment")
    n_unjudged = sum(
        any(result._is_withheld for result in segment.results)
        for segment in segments.values()
    )
    places = [
        f"{name}, against {losses_in_words(segments[name].results)}"
        for name in comparison.worse_segments
    ]
    if places:
        text = f"At some thresholds it is worse in {len(places):,} of {all_segments}"
        text += f" ({first_few(places)})"
    elif n_unjudged == len(segments):
        return f"It could not be judged in any of {all_segments}."
    else:
        text = f"At no threshold is it shown to be worse in any of {all_segments}"
    if n_unjudged:
        text += f"; {n_unjudged:,} could not be judged"
    return f"{text}."


# Tables


def _thresholds_table(comparison: Comparison) -> Table:
    """Return the model against the strongest baseline, at a few of the thresholds."""
    curve = curve_of(comparison)
    rounding = rounding_of(curve[len(curve) // 2])
    rows = []
    for result in curve:
        # As in a table of segments, a clear loss is shown whichever baseline it is to.
        baseline = (result._lost_to or result.against)[0]
        verdict = "worse" if _loses(result) else result.verdict
        rows.append(
            (
                str(result.threshold),
                format_score(result.model, result, rounding).estimate,
                baseline.name,
                format_score(baseline.score, result, rounding).estimate,
                *format_lead(baseline.difference, result, rounding),
                "no verdict" if result._is_withheld else verdict,
            )
        )

    interval = interval_heading(comparison.procedure)
    header = (
        "Threshold",
        "Model",
        "Against",
        "Score",
        "Better by",
        interval,
        "Verdict",
    )
    footer = (
        f"Scores are {curve_label(curve)}: true positives for each row, net of the "
        "false ones. Each threshold shows its strongest baseline, or one that wins."
    )
    table = Table(header=header, rows=rows, align="lrlrrll", footers=[footer])
    return _folded(table, _telling_rows([row[-1] for row in rows]), "threshold")


def _telling_rows(verdicts: Sequence[str]) -> set[int]:
    """Return the rows to show: one of each verdict, and others evenly spaced."""
    shown = {verdicts.index(verdict) for verdict in verdicts}
    if len(verdicts) <= _MOST_ROWS:
        return set(range(len(verdicts)))
    spaced = np.linspace(0, len(verdicts) - 1, _MOST_ROWS - len(shown) + 1)
    return shown | {round(position) for position in spaced}


def _folded(table: Table, shown: set[int], noun: str) -> Table:
    """Return the table with all its rows but the `shown` ones folded away."""
    kept = [row for position, row in enumerate(table.rows) if position in shown]
    rest = [row for position, row in enumerate(table.rows) if position not in shown]
    if not rest:
        return table
    summary = counted(len(rest), f"more {noun}")
    fold = Fold(summary, replace(table, rows=rest, footers=()))
    return replace(table, rows=kept, fold=fold)


def ranges_table(noun: str, curves: Mapping[str, Curve], footer: str) -> Table:
    """Return a row for each named curve: the thresholds where it wins, and loses."""
    rows = []
    for name, curve in curves.items():
        better = _where(curve, _is_better) or "none"
        worse = "; ".join(_losses(curve)) or "none"
        if all(result._is_withheld for result in curve):
            better = worse = "no verdict"
        rows.append((name, better, worse))
    label = curve_label(next(iter(curves.values())))
    header = (f"{label} by {noun}", "Better at", "Worse than")
    return Table(header=header, rows=rows, align="lll", footers=[footer])


def models_table(curves: Mapping[str, Curve]) -> Table:
    """Return the ranges of each model of a ranking, and where its score is highest."""
    footer = "The last column compares the scores alone, and is no test."
    table = ranges_table("model", curves, footer)
    scores = np.array(
        [[result.model.estimate for result in curve] for curve in curves.values()]
    )
    is_highest = np.isclose(scores, np.fmax.reduce(scores), rtol=0, atol=1e-12)

    rows = []
    for row, curve, highest in zip(
        table.rows, curves.values(), is_highest, strict=True
    ):
        thresholds = [result.threshold or 0.0 for result in curve]
        rows.append((*row, ranges_in_words(thresholds, highest) or "none"))
    return replace(table, header=(*table.header, "Highest at"), rows=rows, align="llll")


def _parts_tables(comparison: Comparison) -> list[Table]:
    """Return the ranges in any segments and in any slices, those that lose first."""
    tables = []
    if comparison.segments:
        names = dict.fromkeys([*comparison.worse_segments, *comparison.segments])
        curves = {name: curve_of(comparison.segments[name]) for name in names}
        footer = "Verdicts allow for the number of segments, and of thresholds."
        n_shown = max(_MOST_ROWS, len(comparison.worse_segments))
        table = ranges_table("segment", curves, footer)
        tables.append(_folded(table, set(range(n_shown)), "segment"))
    if comparison.slices:
        rules = dict.fromkeys([*comparison.worse_slices, *comparison.slices])
        curves = {rule: curve_of(comparison.slices[rule].comparison) for rule in rules}
        footer = (
            "The rules were found on one half of the rows, and tested on the other. "
            "Only a loss is a finding."
        )
        tables.append(ranges_table("slice", curves, footer))
    return tables


# The report


def report_with_curves(comparison: Comparison) -> Report:
    """Return the report on the metrics, in which a decision curve counts as one."""
    groups = comparison._metric_groups
    alone = [positions[0] for positions in groups if len(positions) == 1]
    if len(alone) == len(groups):
        return with_slices(comparison_report(comparison), comparison)

    # Each part of the report is kept under the position of its first metric.
    answers = {}
    tables = {}
    if alone:
        others = comparison._on_metrics(alone)
        report = with_slices(comparison_report(others), others)
        answers[alone[0]] = report.answer
        tables[alone[0]] = list(report.tables)
    for positions in groups:
        if len(positions) > 1:
            on_curve = comparison._on_metrics(positions)
            answers[positions[0]] = _curve_answer(on_curve)
            tables[positions[0]] = [
                _thresholds_table(on_curve),
                *_parts_tables(on_curve),
            ]

    report = Report(
        answer=" ".join(answers[position] for position in sorted(answers)),
        tables=[table for position in sorted(tables) for table in tables[position]],
        method=procedure_in_words(comparison.procedure, comparison.results),
        notes=_notes(comparison),
    )
    return with_doubts_first(report, [comparison])


def _curve_answer(comparison: Comparison) -> str:
    """Return the sentences on a comparison whose metrics are one curve."""
    subject = as_subject(comparison.model_name)
    sentences = curve_sentences(curve_of(comparison), subject)
    if comparison.segments:
        sentences.append(_segments_sentence(comparison))
    if comparison.n_rules_searched is not None:
        search = search_in_words(comparison)
        sentences.append(f"{search[0].upper()}{search[1:]}")
    return " ".join(sentences)


def _notes(comparison: Comparison) -> list[str]:
    """Return each note once, after the metrics or the thresholds that have it."""
    notes_by_owner: dict[str, list[str]] = {}
    in_places = []  # the notes that only some of a curve's thresholds have
    for positions in comparison._metric_groups:
        curve = curve_of(comparison, positions)
        if len(curve) == 1:
            label = metric_label(curve[0], comparison.results)
            notes_by_owner[label] = list(curve[0].notes)
            continue
        label = curve_label(curve)
        shared = [
            note for note in curve[0].notes if all(note in each.notes for each in curve)
        ]
        notes_by_owner[label] = list(shared)
        in_places += _notes_at_thresholds(curve, shared)
    return [
        *merge_notes(notes_by_owner),
        *in_places,
        *segment_notes(comparison),
        *slice_notes(comparison),
    ]


def _notes_at_thresholds(curve: Curve, shared: Sequence[Note]) -> list[str]:
    """Return a line for each code of the notes that are not `shared` by all thresholds.

    Each threshold may word its own, so a line gives the first and names the others.
    """
    by_code: dict[str, dict[float, Note]] = {}
    thresholds = [result.threshold or 0.0 for result in curve]
    for threshold, result in zip(thresholds, curve, strict=True):
        for note in result.notes:
            if note not in shared:
                by_code.setdefault(note.code, {}).setdefault(threshold, note)

    lines = []
    for by_threshold in by_code.values():
        first = next(iter(by_threshold.values()))
        is_same = [by_threshold.get(each) == first for each in thresholds]
        is_alike = [by_threshold.get(each, first) != first for each in thresholds]
        line = (
            f"({curve_label(curve)} at {ranges_in_words(thresholds, is_same)}) {first}"
        )
        if any(is_alike):
            line += f" Likewise at {ranges_in_words(thresholds, is_alike)}."
        lines.append(line)
    return lines
