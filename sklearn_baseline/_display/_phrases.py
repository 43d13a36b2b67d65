"""The wording and the figures of one metric, which comparisons and rankings share."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ._english import MOST_NAMED, counted, first_few, listed
from ._numbers import UNDEFINED, IntervalText, Rounding, format_exact
from ._report import Report

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._values import BaselineResult, Interval, MetricResult, Procedure

# The name of a regression baseline, such as "median = 140.5".
_MEAN_OR_MEDIAN = re.compile(r"^(mean|median) = [-+.\de]+$")


# Names


def as_subject(model_name: str) -> str:
    """Return the model's name as the start of a sentence."""
    return "The model" if model_name == "the model" else model_name


def baseline_in_words(name: str) -> str:
    """Return a baseline's name for a sentence: "the median" for "median = 140.5"."""
    # In a sentence, that number would read as another score.
    return _MEAN_OR_MEDIAN.sub(r"the \1", rival_in_words(name))


def rival_in_words(name: str) -> str:
    """Return a rival's name for a sentence. Only "recalibrated" is no noun."""
    return "its recalibration" if name == "recalibrated" else name


def metric_label(result: MetricResult, among: Sequence[MetricResult]) -> str:
    """Return the metric's name for people, with its key if another shares that name."""
    labels = [other.label for other in among]
    if labels.count(result.label) > 1:
        return f"{result.label} ({result.metric})"
    return result.label


def curve_label(curve: Sequence[MetricResult]) -> str:
    """Return "net benefit", with the curve's key if the user chose that."""
    key = curve[0]._curve_key
    return "net benefit" if key in (None, "net_benefit") else f"net benefit ({key})"


def metric_heading(result: MetricResult, label: str) -> str:
    """Return the metric's label, with "(lower is better)" for a loss."""
    return f"{label} (lower is better)" if result.is_loss else label


def score_heading(result: MetricResult) -> str:
    """Return the heading of a column of this metric's scores."""
    return "Loss" if result.is_loss else "Score"


def interval_heading(procedure: Procedure) -> str:
    """Return "95% interval"."""
    return f"{format_exact(100 * procedure.confidence_level)}% interval"


def better_direction(result: MetricResult) -> str:
    """Return which way a model that leads differs from its baseline."""
    return "lower" if result.is_loss else "higher"


def opponent_of(result: MetricResult) -> str:
    """Return what the verdict is about: a rival by its name, or "the baseline"."""
    if result._has_note("baseline_unbeaten"):
        return "every baseline"
    if result._strongest_is_rival:
        return rival_in_words(result.strongest.name)
    if result.verdict == "better":
        # A win is over the weaker rivals too, and their owners will want to know.
        return listed(["the baseline", *map(rival_in_words, result.rivals)])
    return "the baseline"


# Losses


def losses_to_report(result: MetricResult) -> list[BaselineResult]:
    """Return every rival that the model clearly loses to, and the best other baseline.

    A model that loses to one trivial baseline often loses to several, which is no news.
    """
    lost_to = result._lost_to
    trivial = [baseline for baseline in lost_to if baseline.name not in result.rivals]
    return [baseline for baseline in lost_to if baseline not in trivial[1:]]


def losses_in_words(results: Sequence[MetricResult]) -> str:
    """Return "old and the median": whatever any of the `results` clearly loses to."""
    rivals = []
    trivial = []
    for result in results:
        for baseline in losses_to_report(result):
            if baseline.name in result.rivals:
                rivals.append(baseline.name)
            else:
                trivial.append(baseline_in_words(baseline.name))

    # Each segment can have a constant of its own, and those must not crowd out a rival.
    names = list(dict.fromkeys(rivals + trivial))
    if len(names) > MOST_NAMED:
        names[MOST_NAMED:] = [counted(len(names) - MOST_NAMED, "other")]
    return listed(names)


def clear_loss_sentences(
    result: MetricResult, label: str, subject: str = "It"
) -> list[str]:
    """Return a sentence for each loss that is clear, but not clearly over the margin.

    The verdict is about the margin, so "inconclusive" alone would hide such a loss.
    """
    margin = format_exact(result.margin)
    sentences = []
    for baseline in result._clearly_behind:
        lead = baseline.difference
        loss = rounding_of(result).format(
            _negated(lead), thresholds=(0.0, result.margin)
        )
        if lead.low > -result.margin:
            size = f"that is within the margin of {margin}"
        else:
            size = f"only whether that exceeds the margin of {margin} is open"
        sentences.append(
            f"{subject} clearly loses to {baseline_in_words(baseline.name)} on "
            f"{label}, by {loss.estimate} {loss.ends}; {size}."
        )
    return sentences


class LeadRow(NamedTuple):
    """A lead over one baseline, as a row of the table or the plot of segments."""

    label: str
    result: MetricResult
    baseline: BaselineResult
    verdict: str


def lead_rows(name: str, result: MetricResult) -> list[LeadRow]:
    """Return a row for each loss to report, or else one for the strongest baseline."""
    losses = losses_to_report(result)
    if not losses:
        return [LeadRow(name, result, result.strongest, result.verdict)]
    return [
        LeadRow(
            f"{name} (vs {baseline_in_words(baseline.name)})", result, baseline, "worse"
        )
        for baseline in losses
    ]


# Figures


def as_shown(score: Interval, result: MetricResult) -> Interval:
    """Return a score as people read it: a loss without scikit-learn's minus sign."""
    if not result.is_loss:
        return score
    return _negated(score)


def _negated(interval: Interval) -> Interval:
    return replace(
        interval, estimate=-interval.estimate, low=-interval.high, high=-interval.low
    )


def rounding_of(result: MetricResult) -> Rounding:
    """Return the rounding that suits the difference that decides the verdict."""
    strongest = result.strongest
    return Rounding.suited_to(strongest.difference, result.model, strongest.score)


def format_score(
    score: Interval, result: MetricResult, rounding: Rounding
) -> IntervalText:
    """Return a model's or a baseline's score on the result's metric, as it is shown."""
    size = abs(score.estimate)
    if not result.is_loss:
        size = max(size, 1.0)  # an R² near zero needs no more decimals than any other
    return rounding.format(as_shown(score, result), size=size)


def format_lead(
    lead: Interval, result: MetricResult, rounding: Rounding
) -> IntervalText:
    """Return a lead, whose ends must not round across the result's margin."""
    return rounding.format(lead, thresholds=(-result.margin, result.margin))


# Parts of sentences


def is_only_non_inferior(result: MetricResult) -> bool:
    """Return whether being non-inferior is worth saying, as a win implies it."""
    return result.margin > 0 and result.non_inferior and result.verdict != "better"


def by_more_than_margin(result: MetricResult) -> str:
    """Return " by more than the margin of 2", or nothing without a margin."""
    if result.margin > 0:
        return f" by more than the margin of {format_exact(result.margin)}"
    return ""


def scores_in_words(result: MetricResult, already_named: str = "") -> str:
    """Return "MAE 43.1 against 65.0 for the median".

    The baseline's name is left out if the sentence has `already_named` it.
    """
    rounding = rounding_of(result)
    model_score = format_score(result.model, result, rounding).estimate
    baseline_score = format_score(result.strongest.score, result, rounding).estimate
    baseline_name = baseline_in_words(result.strongest.name)

    if math.isnan(result.model.estimate):
        return f"{result.label} is undefined on these rows"
    if baseline_score == UNDEFINED:
        return f"{result.label} is undefined on these rows for {baseline_name}"

    text = f"{result.label} {model_score} against {baseline_score}"
    if baseline_name != already_named:
        text += f" for {baseline_name}"
    return text


def unbeatable_sentences(results: Sequence[MetricResult]) -> list[str]:
    """Return a sentence for each metric on which a baseline is already perfect."""
    sentences = []
    for result in results:
        if result._is_unbeatable:
            label = metric_label(result, results)
            sentences.append(
                f"No model can beat {result.strongest.name} on {label}, where it is "
                "already perfect."
            )
    return sentences


def with_doubts_first(report: Report, comparisons: Sequence[Comparison]) -> Report:
    """Move up, beneath the answer, the notes of `comparisons` that cast doubt on it."""
    doubting_notes = {
        note
        for comparison in comparisons
        for result in comparison.results
        for note in result.notes
        if note._doubts_answer
    }
    doubts = []
    others = []
    for line in report.notes:
        # A line may start with the metrics or the models that have the note.
        if any(line.endswith(note) for note in doubting_notes):
            doubts.append(line)
        else:
            others.append(line)
    return replace(report, doubts=doubts, notes=others)


def merge_notes(notes_by_owner: Mapping[str, Sequence[str]]) -> list[str]:
    """Return each note once, after the names of its owners unless all share it.

    The owners are the metrics of a comparison, or the models of a ranking.
    """
    owners_by_note: dict[str, list[str]] = {}
    for owner, notes in notes_by_owner.items():
        for note in dict.fromkeys(notes):
            owners_by_note.setdefault(note, []).append(owner)

    merged = []
    for note, owners in owners_by_note.items():
        if len(owners) == len(notes_by_owner):
            merged.append(note)
        else:
            merged.append(f"({first_few(owners)}) {note}")
    return merged
