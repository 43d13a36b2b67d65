"""What a comparison, or a ranking, says of its segments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ._english import counted, first_few, listed
from ._phrases import (
    format_lead,
    format_score,
    interval_heading,
    metric_heading,
    metric_label,
    rounding_of,
)
from ._report import Table

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._note import Note
    from .._results._ranking import Ranking


class _NoteOnMetric(NamedTuple):
    note: Note
    metric_label: str


# Sentences


def segments_sentence(comparison: Comparison) -> str:
    """Return the sentence that follows the answer: where the model is worse."""
    all_segments = counted(len(comparison.segments), "segment")
    worse = comparison.worse_segments
    if worse:
        text = "It is worse"
        if len(comparison.results) > 1:
            text += " on some metric"
        text += f" in {len(worse):,} of {all_segments} ({first_few(worse)})"
    else:
        text = f"It is not shown to be worse in any of {all_segments}"

    unjudged = _segments_without_verdict(comparison)
    if unjudged:
        text += f"; {len(unjudged):,} could not be judged"
    return f"{text}."


def ranking_segments_sentence(ranking: Ranking) -> str:
    """Return which models are worse in how many segments, and where the figures are.

    A table of every model in every segment would bury the ranking itself.
    """
    tallies = []
    unjudged: set[str] = set()
    for comparison in ranking.comparisons:
        unjudged.update(_segments_without_verdict(comparison))
        n_worse = len(comparison.worse_segments)
        if n_worse:
            n_segments = len(comparison.segments)
            tallies.append(f"{comparison.model_name} in {n_worse:,} of {n_segments:,}")

    if tallies:
        verb = "is" if len(tallies) == 1 else "are"
        text = f"{counted(len(tallies), 'model')} {verb} worse than a baseline"
        if len(ranking.comparisons[0].results) > 1:
            text += " on some metric"
        text += f" in some segments ({first_few(tallies)})"
    else:
        text = "No ranked model is shown to be worse than a baseline in any segment"

    if unjudged:
        text += f", and {counted(len(unjudged), 'segment')} could not be judged"
    return f"{text}; ranking[name].segments has the figures."


def _segments_without_verdict(comparison: Comparison) -> list[str]:
    """Return the names of the segments whose verdict is withheld on any metric."""
    return [
        name
        for name, segment in comparison.segments.items()
        if any(result._is_withheld for result in segment.results)
    ]


# The table


def segments_table(comparison: Comparison) -> Table:
    """Return a row for each segment, under each metric if there are several."""
    results = comparison.results
    has_several_metrics = len(results) > 1
    if has_several_metrics:
        title = "Segment"
    else:
        title = f"{metric_heading(results[0], results[0].label)} by segment"
    interval = interval_heading(comparison.procedure)
    header = (title, "Rows", "Model", "Baseline", "Better by", interval, "Verdict")

    rows: list[Sequence[str]] = []
    heading_rows = []
    for metric_position, result in enumerate(results):
        if has_several_metrics:
            heading = metric_heading(result, metric_label(result, results))
            blanks = [""] * (len(header) - 1)
            heading_rows.append(len(rows))
            rows.append((heading, *blanks))
        rows += _segment_rows(comparison.segments, metric_position)

    return Table(
        header=header,
        rows=rows,
        align="lrrrrll",
        footers=[_segments_footer(comparison)],
        heading_rows=heading_rows,
    )


def _segment_rows(
    segments: Mapping[str, Comparison], metric_position: int
) -> list[Sequence[str]]:
    """Return each segment's figures on one metric, against its strongest baseline."""
    # The interval on all rows is narrower, and would ask for too many digits.
    largest = max(segments.values(), key=lambda segment: segment.procedure.n_rows)
    rounding = rounding_of(largest.results[metric_position])

    rows: list[Sequence[str]] = []
    for name, segment in segments.items():
        result = segment.results[metric_position]
        model_score = format_score(result.model, result, rounding)
        baseline_score = format_score(result.strongest.score, result, rounding)
        lead = format_lead(result.strongest.difference, result, rounding)
        rows.append(
            (
                f"{name} *" if result._is_withheld else name,
                f"{segment.procedure.n_rows:,}",
                model_score.estimate,
                baseline_score.estimate,
                lead.estimate,
                lead.ends,
                result.verdict,
            )
        )
    return rows


def _segments_footer(comparison: Comparison) -> str:
    """Return how to read the table, and how many segments are non-inferior."""
    sentences = [
        "Each segment is compared with its own strongest baseline. Intervals and "
        "verdicts allow for the number of segments."
    ]
    if _segments_without_verdict(comparison):
        sentences.append("A * marks those with no verdict.")

    segments = comparison.segments.values()
    tallies = []
    for metric_position, result in enumerate(comparison.results):
        if result.margin > 0:
            n_non_inferior = sum(
                segment.results[metric_position].non_inferior for segment in segments
            )
            label = metric_label(result, comparison.results)
            tallies.append(f"{n_non_inferior:,} of {len(segments):,} on {label}")
    if tallies:
        sentences.append(f"The model is non-inferior in {listed(tallies)}.")
    return " ".join(sentences)


# Notes


def segment_notes(comparison: Comparison) -> list[str]:
    """Return a line for each code of note that segments have and the whole does not.

    Hundreds of segments may have the same code, each with its own figures. So a line
    gives the note of the first such segment, and only names the others.
    """
    # For each code, the segments that have it, each with its notes of that code.
    by_code: dict[str, dict[str, list[_NoteOnMetric]]] = {}
    for name, segment in comparison.segments.items():
        for item in _notes_of_segment_alone(segment, whole=comparison):
            by_segment = by_code.setdefault(item.note.code, {})
            by_segment.setdefault(name, []).append(item)

    lines = []
    for by_segment in by_code.values():
        first_name, *other_names = by_segment
        items = by_segment[first_name]
        note = items[0].note

        place = first_name
        labels = [item.metric_label for item in items if item.note == note]
        if len(labels) < len(comparison.results):
            place += f", on {listed(labels)}"

        line = f"({place}) {note}"
        if other_names:
            line += f" Likewise in {first_few(other_names)}."
        lines.append(line)
    return lines


def _notes_of_segment_alone(
    segment: Comparison, whole: Comparison
) -> list[_NoteOnMetric]:
    """Return the segment's notes that the report does not already give."""
    items = []
    for result, whole_result in zip(segment.results, whole.results, strict=True):
        for note in result.notes:
            # The table's footer says that verdicts allow for the number of segments.
            if note in whole_result.notes or note.code == "allows_for_segments":
                continue
            items.append(_NoteOnMetric(note, metric_label(whole_result, whole.results)))
    return items
