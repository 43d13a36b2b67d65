"""What a comparison says of its segments."""

from collections.abc import Sequence
from typing import Any

from ._phrases import (
    Procedure,
    Result,
    counted,
    digits_of,
    heading,
    labels_of,
    lead_cells,
    level_of,
    listed,
    score_cells,
    some_of,
)
from ._report import Table

Segments = Sequence[tuple[str, Any]]  # the name and the Comparison of each


def segments_in_words(segments: Segments, worse: Sequence[str]) -> str:
    """Return the sentence on the segments that follows the answer."""
    total = counted(len(segments), "segment")
    text = f"It is not shown to be worse in any of {total}"
    if worse:
        on = " on some metric" * (len(segments[0][1].results) > 1)
        text = f"It is worse{on} in {len(worse):,} of {total} ({some_of(worse)})"
    n_withheld = sum(
        any(result._withholding_notes for result in own.results) for _, own in segments
    )
    if n_withheld:
        text += f"; {n_withheld:,} could not be judged"
    return f"{text}."


def segments_table(
    segments: Segments, results: Sequence[Result], procedure: Procedure
) -> Table:
    """Return a row for each segment, under each metric if there are several."""
    rows: list[tuple[str, ...]] = []
    headings, labels, any_withheld = [], labels_of(results), False
    non_inferior = []
    for i, (label, overall) in enumerate(zip(labels, results, strict=True)):
        if len(results) > 1:
            headings.append(len(rows))
            rows.append((heading(overall, label), *[""] * 6))
        own_results = [own.results[i] for _, own in segments]
        if overall.margin:
            n = sum(result.non_inferior for result in own_results)
            non_inferior.append(f"{n:,} of {len(segments):,} on {label}")
        # The overall interval is narrower, and would ask for too many digits.
        digits = digits_of(
            max(segments, key=lambda pair: pair[1].procedure.n_rows)[1].results[i]
        )
        for (name, own), result in zip(segments, own_results, strict=True):
            _, score, lead = result.against[0]
            any_withheld |= (withheld := bool(result._withholding_notes))
            rows.append(
                (
                    name + " *" * withheld,
                    f"{own.procedure.n_rows:,}",
                    score_cells(result, result.model, digits)[0],
                    score_cells(result, score, digits)[0],
                    *lead_cells(result, lead, digits),
                    result.verdict,
                )
            )
    footer = (
        "Each segment is compared with its own strongest baseline. Intervals and "
        "verdicts allow for the number of segments."
    )
    footer += " A * marks those with no verdict." * any_withheld
    if non_inferior:
        footer += f" The model is non-inferior in {listed(non_inferior, 'and')}."
    header = (
        "Segment" if headings else f"{heading(results[0], labels[0])} by segment",
        *("Rows", "Model", "Baseline", "Better by"),
        *(f"{level_of(procedure)} interval", "Verdict"),
    )
    return Table(header, rows, "lrrrrll", [footer], headings)


def segment_notes(segments: Segments, results: Sequence[Result]) -> list[str]:
    """Return one note of each kind that segments have and the whole does not."""
    labels, owners = labels_of(results), dict[str, dict[str, list[Any]]]()
    for name, own in segments:
        for label, result, overall in zip(labels, own.results, results, strict=True):
            for note in result.notes:
                if note not in overall.notes and note.code != "allows_for_segments":
                    found = owners.setdefault(note.code, {}).setdefault(name, [])
                    found.append((label, note))
    notes = []
    for by_segment in owners.values():
        (name, found), *rest = by_segment.items()
        text = found[0][1]
        on = [label for label, note in found if note == text]
        where = name + f", on {listed(on, 'and')}" * (len(on) < len(labels))
        likewise = f" Likewise in {some_of([other for other, _ in rest])}." * bool(rest)
        notes.append(f"({where}) {text}{likewise}")
    return notes
