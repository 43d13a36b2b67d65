"""A release gate: which requirements a comparison misses, and by how much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .._display._english import counted
from .._display._numbers import format_exact
from .._display._phrases import as_subject, format_lead, rounding_of
from .._display._report import visible
from .._utils._inputs import check_option
from ._note import UNDERSTATES, Note
from ._values import BaselineResult, MetricResult

if TYPE_CHECKING:
    from ._comparison import Comparison

# Each requirement in words. Only segments may be asked to be "not_worse".
_DEMANDS = {
    "not_worse": "must not be worse",
    "non_inferior": "must be non-inferior",
    "better": "must be better",
}


def unmet_requirements(
    comparison: Comparison, requirement: str | Mapping[str, str], segments: str | None
) -> list[str]:
    """Return a line with the figures for each requirement that `comparison` misses.

    `requirement` and `segments` are the arguments of `Comparison.require`.
    """
    requirements = _requirement_by_metric(requirement, comparison.metrics)
    lines = _unmet_on_all_rows(comparison, requirements)
    if segments is not None:
        lines += _unmet_in_segments(comparison, segments, metrics=list(requirements))
    return [visible(line) for line in lines]


def failure_message(model_name: str, unmet: Sequence[str]) -> str:
    """Return the message of a `RequirementError`: a heading, then the `unmet` lines."""
    subject = visible(as_subject(model_name))
    heading = f"{subject} misses {counted(len(unmet), 'requirement')}:"
    bullets = [f"- {line}" for line in unmet]
    return "\n".join([heading, *bullets])


def _requirement_by_metric(
    requirement: str | Mapping[str, str], metrics: Sequence[str]
) -> Mapping[str, str]:
    """Check the user's requirement, and return it for each metric that it covers."""
    if not isinstance(requirement, Mapping):
        requirement = dict.fromkeys(metrics, requirement)
    if not requirement:
        raise ValueError(
            f"An empty dict would pass any model. Name one or more of {list(metrics)}."
        )
    for metric, value in requirement.items():
        check_option("metric", metric, metrics)
        check_option("requirement", value, ("better", "non_inferior"))
    return requirement


def _unmet_on_all_rows(
    comparison: Comparison, requirements: Mapping[str, str]
) -> list[str]:
    """Return a line for each metric that misses its requirement, with any advice."""
    lines = []
    for result in comparison.results:
        requirement = requirements.get(result.metric)
        if requirement is None or _meets(result, requirement):
            continue
        reason = _reason_for_miss(result, requirement)
        miss = f"{result.metric} {_DEMANDS[requirement]}, but {reason}"
        lines.append(" ".join([miss, *_advice(result, requirement)]))
    return lines


def _unmet_in_segments(
    comparison: Comparison, requirement: str, metrics: Sequence[str]
) -> list[str]:
    """Return a line for each miss of the requirement in a segment, on `metrics`."""
    check_option("segments", requirement, _DEMANDS)
    if not comparison.segments:
        raise ValueError(
            f"segments={requirement!r} has nothing to check, as this comparison has "
            "no segments. Pass segments= to fit, compare or compare_predictions."
        )

    demand = _DEMANDS[requirement]
    lines = []
    for name, segment in comparison.segments.items():
        size = counted(segment.procedure.n_rows, "row")
        for result in segment.results:
            if result.metric not in metrics or _meets(result, requirement):
                continue
            reason = _reason_for_miss(result, requirement)
            lines.append(f"{result.metric} in {name} ({size}) {demand}, but {reason}")

    # A segment with no scored row has no result to miss with, and must not pass.
    for note in comparison.notes:
        if note.code == "segments_unscored":
            lines.append(f"Every segment {demand}, but {note}")
    return lines


def _meets(result: MetricResult, requirement: str) -> bool:
    """Return whether the result shows what the requirement asks for."""
    if _note_preventing_answer(result, requirement) is not None:
        return False
    if requirement == "better":
        return result.verdict == "better"
    if requirement == "non_inferior":
        return result.non_inferior
    return result.verdict != "worse"


def _note_preventing_answer(result: MetricResult, requirement: str) -> Note | None:
    """Return the first note that keeps the verdict from answering the requirement."""
    if result._is_withheld:
        return result._withholding_notes[0]

    # Where the model's score is understated, a clear loss is called "inconclusive" and
    # not "worse". That must not count as a pass.
    is_clear_loss = result.strongest.difference.high < -result.margin
    if requirement == "not_worse" and is_clear_loss:
        for note in result.notes:
            if note.code in UNDERSTATES:
                return note
    return None


def _reason_for_miss(result: MetricResult, requirement: str) -> str:
    """Return the verdict, and the figures against each baseline that is in the way."""
    note = _note_preventing_answer(result, requirement)
    if note is not None:
        return f"has no verdict. {note}"

    # With no margin, a minus sign would print as "-0".
    threshold = result.margin if requirement == "better" else 0.0 - result.margin
    shown_threshold = format_exact(threshold)

    if requirement == "not_worse":
        figures = _verdict_with_leads(result, [result.strongest])
        return f"{figures}, which is wholly below {shown_threshold}."

    # An undefined lower end is in the way too, so this is not written with `<=`.
    in_the_way = [
        baseline
        for baseline in result.against
        if not baseline.difference.low > threshold
    ]
    if in_the_way:
        figures = _verdict_with_leads(result, in_the_way)
        return f"{figures}, and the lower end must be above {shown_threshold}."

    # Every lead clears the threshold, so the verdict came from the stricter rule.
    figures = _verdict_with_leads(result, [result.strongest])
    return (
        f"{figures}, but the rule puts the lower end at "
        f"{result._deciding_lower_end:.3g}, and it must be above {shown_threshold}."
    )


def _verdict_with_leads(
    result: MetricResult, baselines: Sequence[BaselineResult]
) -> str:
    """Return "the verdict is worse: the lead over always 0 is -0.3 [-0.4, -0.2]"."""
    rounding = rounding_of(result)
    clauses = []
    for baseline in baselines:
        lead = format_lead(baseline.difference, result, rounding)
        clauses.append(f"over {baseline.name} is {lead.estimate} {lead.ends}")
    return f"the verdict is {result.verdict}: the lead {', and '.join(clauses)}"


def _advice(result: MetricResult, requirement: str) -> list[str]:
    """Return a sentence for each way in which the requirement itself may be amiss."""
    sentences = []
    if requirement == "non_inferior" and result.margin == 0:
        sentences.append(
            "With no margin, that takes a win: set margin to the loss you accept."
        )
    if result._is_unbeatable:
        sentences.append(
            f"No model can beat {result.strongest.name} here: to judge against a rival "
            'alone, leave "auto" out of baselines.'
        )
    return sentences
