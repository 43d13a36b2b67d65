"""What a comparison, or a ranking, says of its segments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ._english import counted, first_few, listed
from ._horizons import has_only_horizons, horizons_in_words, horizons_of
from ._phrases import (
    LeadRow,
    baseline_in_words,
    curve_label,
    format_lead,
    format_score,
    interval_heading,
    lead_rows,
    losses_in_words,
    metric_heading,
    metric_label,
    rounding_of,
)
from ._report import Fold, Table

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._note import Note
    from .._results._ranking import Ranking


# With more segments than this, a table folds away those that show no loss.
_MOST_UNFOLDED = 12
# It still shows this many on each metric, filling up with the smallest leads.
_FEWEST_SHOWN = 5


class _NoteOnMetric(NamedTuple):
    note: Note
    metric_label: str


class _Noun(NamedTuple):
    """What a report calls its segments."""

    one: str
    many: str
    preposition: str

    def counted(self, number: int) -> str:
        return f"{number:,} {self.one if number == 1 else self.many}"


def _noun_for_segments(comparison: Comparison) -> _Noun:
    if not has_only_horizons(comparison):
        return _Noun("segment", "segments", "in")
    if any(horizon.is_range for horizon in horizons_of(comparison)):
        return _Noun("range of horizons", "ranges of horizons", "in")
    return _Noun("horizon", "horizons", "at")


# Sentences


def segments_sentence(comparison: Comparison) -> str:
    """Return the sentence that follows the answer: where the model loses, to what."""
    noun = _noun_for_segments(comparison)
    all_segments = noun.counted(len(comparison.segments))
    worse = comparison.worse_segments
    if worse:
        text = "It is worse"
        if len(comparison.results) > 1:
            labels = [
                metric_label(result, comparison.results)
                for result in comparison.results
                if comparison[result.metric].worse_segments
            ]
            text += f" on {' or '.join(labels)}"
        losses = _places_of_losses(comparison)
        text += f" {noun.preposition} {len(worse):,} of {all_segments}"
        text += f" ({first_few(losses)})"
    else:
        text = f"It is not shown to be worse {noun.preposition} any of {all_segments}"

    unjudged = _segments_without_verdict(comparison)
    if not worse and len(unjudged) == len(comparison.segments):
        return f"It could not be judged {noun.preposition} any of {all_segments}."
    if behind := _segments_clearly_behind(comparison):
        text += (
            f"; it clearly loses {noun.preposition} {len(behind):,} "
            f"({first_few(behind)}), though not clearly by more than the margin"
        )
    if unjudged:
        text += f"; {len(unjudged):,} could not be judged"
    return f"{text}."


def _places_of_losses(comparison: Comparison) -> list[str]:
    """Return "plan=pro, against old" for each segment that is worse, worst first.

    Horizons that lose to the same baselines are named together.
    """
    horizons = {horizon.name for horizon in horizons_of(comparison)}
    opponents = {
        name: losses_in_words(comparison.segments[name].results)
        for name in comparison.worse_segments
    }
    places = []
    for name, opponent in opponents.items():
        place = name
        if name in horizons:
            alike = [other for other in opponents if opponents[other] == opponent]
            place = horizons_in_words(alike, comparison)
        places.append(f"{place}, against {opponent}")
    return list(dict.fromkeys(places))


def ranking_segments_sentence(ranking: Ranking) -> str:
    """Return which models are worse in how many segments, and where the figures are.

    A table of every model in every segment would bury the ranking itself.
    """
    best_results = ranking.comparisons[0].results
    has_several_metrics = len(best_results) > 1
    noun = _noun_for_segments(ranking.comparisons[0])

    clauses = []
    for positions in ranking.comparisons[0]._metric_groups:
        tallies = _tallies_of_worse_segments(ranking, positions)
        if not tallies:
            continue
        verb = "is" if len(tallies) == 1 else "are"
        clause = f"{counted(len(tallies), 'model')} {verb} worse than a baseline"
        results = [best_results[position] for position in positions]
        if len(results) > 1:
            clause += f" on {curve_label(results)}, at some thresholds,"
        elif has_several_metrics:
            clause += f" on {metric_label(results[0], best_results)}"
        clause += f" {noun.preposition} some {noun.many}"
        clauses.append(f"{clause} ({first_few(tallies)})")

    if clauses:
        text = ", and ".join(clauses)
    else:
        text = "No ranked model is shown to be worse than a baseline"
        text += f" {noun.preposition} any {noun.one}"
        if has_several_metrics:
            text += ", on any metric"

    unjudged: set[str] = set()
    for comparison in ranking.comparisons:
        unjudged.update(_segments_without_verdict(comparison))
    if unjudged:
        text += f", and {noun.counted(len(unjudged))} could not be judged"
    return f"{text}; ranking[name].segments has the figures."


def _tallies_of_worse_segments(ranking: Ranking, positions: Sequence[int]) -> list[str]:
    """Return "Ridge in 1 of 6, against old" for each model that loses on them."""
    preposition = _noun_for_segments(ranking.comparisons[0]).preposition
    tallies = []
    for on_all_metrics in ranking.comparisons:
        comparison = on_all_metrics._on_metrics(positions)
        segments = comparison.segments
        worse = comparison.worse_segments
        results = [result for name in worse for result in segments[name].results]
        if worse:
            tallies.append(
                f"{comparison.model_name} {preposition} {len(worse):,} of "
                f"{len(segments):,}, against {losses_in_words(results)}"
            )
    return tallies


def _segments_clearly_behind(comparison: Comparison) -> list[str]:
    """Return the segments that are not worse, but have a clear loss on some metric."""
    worse = comparison.worse_segments
    return [
        name
        for name, segment in comparison.segments.items()
        if name not in worse
        and any(result._clearly_behind for result in segment.results)
    ]


def _segments_without_verdict(comparison: Comparison) -> list[str]:
    """Return the names of the segments whose verdict is withheld on any metric."""
    return [
        name
        for name, segment in comparison.segments.items()
        if any(result._is_withheld for result in segment.results)
    ]


# The table


def ordered_segments(comparison: Comparison, metric_position: int) -> list[str]:
    """Return the segments' names, with those that lose on this metric first.

    The others keep their own order, unless they are many: then the smallest leads come
    first, and those with no verdict last. Horizons are always in the order of time.
    """
    if has_only_horizons(comparison):
        return list(comparison.segments)

    worse = {}
    behind = {}
    judged = {}
    unjudged = []
    for name, segment in comparison.segments.items():
        result = segment.results[metric_position]
        if result._lost_to:
            worse[name] = result._lost_to[0].difference.estimate
        elif result._clearly_behind:
            behind[name] = result._clearly_behind[0].difference.estimate
        elif result._is_withheld:
            unjudged.append(name)
        else:
            judged[name] = result.strongest.difference.estimate

    losing = [*_smallest_first(worse), *_smallest_first(behind)]
    if _is_folded(comparison):
        return [*losing, *_smallest_first(judged), *unjudged]
    others = [name for name in comparison.segments if name not in losing]
    return [*losing, *others]


def _smallest_first(leads: Mapping[str, float]) -> list[str]:
    return sorted(leads, key=lambda name: leads[name])


def _is_folded(comparison: Comparison) -> bool:
    """Return whether the segments are too many to show all at once."""
    is_long = len(comparison.segments) > _MOST_UNFOLDED
    return is_long and not has_only_horizons(comparison)


def segments_table(comparison: Comparison) -> Table:
    """Return the segments that lose, and then the others, folded if they are many."""
    shown = []
    folded = []
    for metric_position in range(len(comparison.results)):
        names = ordered_segments(comparison, metric_position)
        n_shown = len(names)
        if _is_folded(comparison):
            results = [
                segment.results[metric_position]
                for segment in comparison.segments.values()
            ]
            n_losing = sum(
                bool(result._lost_to or result._clearly_behind) for result in results
            )
            n_shown = max(n_losing, _FEWEST_SHOWN)
        shown.append(names[:n_shown])
        folded.append(names[n_shown:])

    table = _table_of(comparison, shown)
    table = replace(table, footers=[_segments_footer(comparison)])
    n_folded = sum(len(names) for names in folded)
    if n_folded == 0:
        return table
    noun = "segment" if len(comparison.results) == 1 else "row"
    summary = f"{counted(n_folded, f'more {noun}')}, with no loss shown"
    return replace(table, fold=Fold(summary, _table_of(comparison, folded)))


def _table_of(comparison: Comparison, names_by_metric: Sequence[list[str]]) -> Table:
    """Return a row for each named segment, under each metric if there are several."""
    results = comparison.results
    has_several_metrics = len(results) > 1
    subject = "horizon" if has_only_horizons(comparison) else "segment"
    if has_several_metrics:
        title = subject.capitalize()
    else:
        title = f"{metric_heading(results[0], results[0].label)} by {subject}"
    interval = interval_heading(comparison.procedure)
    size = f"{comparison.procedure._row_noun.capitalize()}s"
    header = (title, size, "Model", "Baseline", "Better by", interval, "Verdict")

    rows: list[Sequence[str]] = []
    heading_rows = []
    for metric_position, result in enumerate(results):
        names = names_by_metric[metric_position]
        if has_several_metrics and names:
            heading = metric_heading(result, metric_label(result, results))
            blanks = [""] * (len(header) - 1)
            heading_rows.append(len(rows))
            rows.append((heading, *blanks))
        rows += _segment_rows(comparison.segments, names, metric_position)

    return Table(header=header, rows=rows, align="lrrrrll", heading_rows=heading_rows)


def _segment_rows(
    segments: Mapping[str, Comparison], names: Sequence[str], metric_position: int
) -> list[Sequence[str]]:
    """Return the named segments' figures on one metric, in the rows of `lead_rows`."""
    # The interval on all rows is narrower, and would ask for too many digits.
    largest = max(segments.values(), key=lambda segment: segment.procedure.n_rows)
    rounding = rounding_of(largest.results[metric_position])

    rows: list[Sequence[str]] = []
    for name in names:
        segment = segments[name]
        result = segment.results[metric_position]
        model_score = format_score(result.model, result, rounding)
        for row in lead_rows(name, result):
            baseline_score = format_score(row.baseline.score, result, rounding)
            lead = format_lead(row.baseline.difference, result, rounding)
            rows.append(
                (
                    _marked_label(row),
                    f"{segment.procedure.n_rows:,}",
                    model_score.estimate,
                    baseline_score.estimate,
                    lead.estimate,
                    lead.ends,
                    row.verdict,
                )
            )
    return rows


def _marked_label(row: LeadRow) -> str:
    """Return a row's label, with whatever its verdict does not tell."""
    if row.result._is_withheld:
        return f"{row.label} *"
    behind = [baseline_in_words(each.name) for each in row.result._clearly_behind]
    if behind and row.verdict != "worse":
        return f"{row.label} (loses to {listed(behind)})"
    return row.label


def _segments_footer(comparison: Comparison) -> str:
    """Return how to read the table, and how many segments are non-inferior."""
    noun = _noun_for_segments(comparison)
    opponent = "its own strongest baseline"
    if comparison.worse_segments:
        opponent += ", or with the one named, to which the model clearly loses there"
    sentences = [
        f"Each {noun.one} is compared with {opponent}.",
        f"Intervals and verdicts allow for the number of {noun.many}.",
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
        sentences.append(
            f"The model is non-inferior {noun.preposition} {listed(tallies)}: there, a "
            "loss as large as the margin is ruled out, whatever the verdict."
        )
    return " ".join(sentences)


# Notes


def segment_notes(comparison: Comparison) -> list[str]:
    """Return a line for each code of note that segments have and the whole does not.

    Hundreds of segments may have the same code, each with its own figures. So a line
    gives the note of the first such segment, and only names the others. Horizons that
    have the very same note share its heading.
    """
    # For each code, the segments that have it, each with its notes of that code.
    by_code: dict[str, dict[str, list[_NoteOnMetric]]] = {}
    for name, segment in comparison.segments.items():
        for item in _notes_of_segment_alone(segment, whole=comparison):
            by_segment = by_code.setdefault(item.note.code, {})
            by_segment.setdefault(name, []).append(item)

    return [_note_line(by_segment, comparison) for by_segment in by_code.values()]


def _note_line(
    by_segment: Mapping[str, list[_NoteOnMetric]], comparison: Comparison
) -> str:
    """Return the first segment's note, with all the places that have its code."""
    first_name, *other_names = by_segment
    items = by_segment[first_name]
    note = items[0].note
    horizons = {horizon.name for horizon in horizons_of(comparison)}

    place = first_name
    if first_name in horizons:
        alike = [name for name in horizons if by_segment.get(name) == items]
        place = horizons_in_words(alike, comparison)
        other_names = [name for name in other_names if name not in alike]
    labels = [item.metric_label for item in items if item.note == note]
    if len(labels) < len(comparison.results):
        # A decision curve can have dozens of metrics.
        if len(labels) > _MOST_UNFOLDED:
            labels[1:] = [counted(len(labels) - 1, "other")]
        place += f", on {listed(labels)}"

    elsewhere = []
    if horizons.intersection(other_names):
        elsewhere.append(f"at {horizons_in_words(other_names, comparison)}")
    if own_names := [name for name in other_names if name not in horizons]:
        elsewhere.append(f"in {first_few(own_names)}")

    line = f"({place}) {note}"
    if elsewhere:
        line += f" Likewise {', and '.join(elsewhere)}."
    return line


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
