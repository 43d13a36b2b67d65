"""What a comparison says of its search for slices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ._english import counted, first_few
from ._phrases import (
    format_lead,
    format_score,
    interval_heading,
    lead_rows,
    losses_in_words,
    metric_heading,
    metric_label,
    rounding_of,
)
from ._report import Report, Table

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._slice import Slice


def with_slices(report: Report, comparison: Comparison) -> Report:
    """Add to the report on a comparison whatever its search for slices has found."""
    if comparison.n_rules_searched is None:
        return report
    tables = list(report.tables)
    if comparison.slices:
        tables.append(_slices_table(comparison))
    search = search_in_words(comparison)
    return replace(
        report,
        answer=f"{report.answer} {search[0].upper()}{search[1:]}",
        tables=tables,
        notes=[*report.notes, *slice_notes(comparison)],
    )


def search_in_words(comparison: Comparison) -> str:
    """Return where the model loses and to what, as a sentence without its capital."""
    if not comparison.n_rules_searched:
        return (
            f"no slice could be searched, as the {comparison.procedure._row_noun}s, "
            "groups or periods are too few, or no column divides them."
        )
    search = f"a search of {counted(comparison.n_rules_searched, 'rule')}"
    losses = []
    for rule in comparison.worse_slices:
        opponents = losses_in_words(comparison.slices[rule].comparison.results)
        losses.append(f"{rule}, against {opponents}")
    if losses:
        where = f"{counted(len(losses), 'slice')} ({first_few(losses)})"
        return f"{search} confirmed that it is worse in {where}."

    text = f"{search} confirmed no slice in which it is worse"
    n_unjudged = sum(
        any(result._is_withheld for result in each.comparison.results)
        for each in comparison.slice_results
    )
    if n_unjudged:
        text += f"; {n_unjudged} could not be judged"
    return f"{text}."


def _worst_first(comparison: Comparison) -> list[Slice]:
    rules = dict.fromkeys([*comparison.worse_slices, *comparison.slices])
    return [comparison.slices[rule] for rule in rules]


def _slices_table(comparison: Comparison) -> Table:
    """Return a row for each tested slice, under each metric if there are several."""
    results = comparison.results
    title = "Slice"
    if len(results) == 1:
        title = f"{metric_heading(results[0], results[0].label)} by slice"
    interval = interval_heading(comparison.procedure)
    noun = f"{comparison.procedure._row_noun}s"
    size = noun.capitalize()
    header = (title, size, "Model", "Baseline", "Better by", interval, "Verdict")

    rows: list[Sequence[str]] = []
    heading_rows = []
    for result in results:
        if len(results) > 1:
            heading = metric_heading(result, metric_label(result, results))
            heading_rows.append(len(rows))
            rows.append((heading, *[""] * (len(header) - 1)))
        rows += _slice_rows(_worst_first(comparison), result.metric)

    footer = (
        f"The rules were found on one half of the {noun}. These figures are from the "
        'other half, and allow for the number tested. Only "worse" is a finding.'
    )
    return Table(
        header=header,
        rows=rows,
        align="lrrrrll",
        footers=[footer],
        heading_rows=heading_rows,
    )


def _slice_rows(slices: Sequence[Slice], metric: str) -> list[Sequence[str]]:
    """Return each slice's figures on one metric."""
    largest = max(slices, key=lambda each: each.comparison.procedure.n_rows)
    rounding = rounding_of(largest.comparison[metric].results[0])

    rows: list[Sequence[str]] = []
    for each in slices:
        (result,) = each.comparison[metric].results
        for row in lead_rows(each.rule, result):
            lead = format_lead(row.baseline.difference, result, rounding)
            rows.append(
                (
                    row.label,
                    f"{each.comparison.procedure.n_rows:,}",
                    format_score(result.model, result, rounding).estimate,
                    format_score(row.baseline.score, result, rounding).estimate,
                    lead.estimate,
                    lead.ends,
                    "no verdict" if result._is_withheld else row.verdict,
                )
            )
    return rows


def slice_notes(comparison: Comparison) -> list[str]:
    """Return the first note of each code that a slice has and the whole does not."""
    # The table's footer says that verdicts allow for the number of slices.
    known = {"allows_for_segments"}
    known.update(note.code for result in comparison.results for note in result.notes)
    lines = []
    for each in _worst_first(comparison):
        for result in each.comparison.results:
            for note in result.notes:
                if note.code not in known:
                    known.add(note.code)
                    lines.append(f"({each.rule}) {note}")
    return lines
