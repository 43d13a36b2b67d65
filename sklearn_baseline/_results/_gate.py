"""A release gate: which requirements a comparison misses, and by how much."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .._display._english import counted
from .._display._numbers import format_exact
from .._display._phrases import as_subject, format_lead, rounding_of
from .._display._report import visible
from .._utils._inputs import check_option
from .._utils._warn import brief
from ._note import FAILS_GATE, SHOWN_BY_GATE, UNDERSTATES, Note
from ._values import BaselineResult, MetricResult

if TYPE_CHECKING:
    from ._comparison import Comparison

# Each requirement in words. Only segments may be asked to be "not_worse".
_DEMANDS = {
    "not_worse": "must not be worse",
    "non_inferior": "must be non-inferior",
    "better": "must be better",
}


class GateOutcome(NamedTuple):
    """What a gate has to say. The comparison passes if nothing is `unmet`."""

    unmet: list[str]  # a line with the figures for each requirement that is missed
    cautions: list[str]  # the notes to show, whether or not it passes


def run_gate(
    comparison: Comparison,
    requirement: str | Mapping[str, str],
    segments: str | None,
    allow: str | Iterable[str],
) -> GateOutcome:
    """Hold `comparison` to the arguments of `Comparison.require`."""
    requirements = _requirement_by_metric(requirement, comparison.metrics)
    metrics = list(requirements)

    unmet = _unmet_by_leaks(comparison, _allowed_codes(allow))
    unmet += _unmet_on_all_rows(comparison, requirements)
    cautions = _cautions(comparison, metrics)
    if segments is not None:
        unmet += _unmet_in_segments(comparison, segments, metrics)
    return GateOutcome(unmet, cautions)


def failure_message(model_name: str, outcome: GateOutcome) -> str:
    """Return the message of a `RequirementError`: a heading, the misses, any notes."""
    subject = visible(as_subject(model_name))
    lines = [f"{subject} misses {counted(len(outcome.unmet), 'requirement')}:"]
    lines += [f"- {visible(miss)}" for miss in outcome.unmet]
    lines += [f"Note: {visible(caution)}" for caution in outcome.cautions]
    return "\n".join(lines)


# The arguments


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


def _allowed_codes(allow: str | Iterable[str]) -> list[str]:
    """Check the user's `allow`, and return its codes."""
    # A dict is refused whole, as {"code": False} would otherwise allow that code.
    if isinstance(allow, str | Mapping) or not isinstance(allow, Iterable):
        given: list[object] = [allow]
    else:
        given = list(allow)
    for code in given:
        if not isinstance(code, str) or code not in FAILS_GATE:
            raise ValueError(
                f"Unknown code {brief(code)} in allow. Only the notes "
                f"{sorted(FAILS_GATE)} can be allowed: pass a list of any of those."
            )
    return [str(code) for code in given]


# The notes


def _unmet_by_leaks(comparison: Comparison, allowed: Sequence[str]) -> list[str]:
    """Return one line for each code of note that fails the gate and is not allowed."""
    # A leak is in the splits, so every metric and every segment repeats its note.
    leaks: dict[str, Note] = {}
    for part in (comparison, *comparison.segments.values()):
        for result in part.results:
            for note in result.notes:
                if note.code in FAILS_GATE and note.code not in allowed:
                    leaks.setdefault(note.code, note)

    # Each line gives the whole argument, so that it can be copied as it is.
    all_codes = [*allowed, *leaks]
    return [
        f"Training must not give the scored rows away, but there is the note {code}: "
        f"{note} If that is intended, pass allow={all_codes} to require."
        for code, note in leaks.items()
    ]


def _cautions(comparison: Comparison, metrics: Sequence[str]) -> list[str]:
    """Return a line for each distinct note to show, with the metrics that have it."""
    metrics_by_note: dict[Note, list[str]] = {}
    for metric in comparison.metrics:
        for note in comparison[metric].notes:
            # A misaligned rival spoils every metric, even one that cannot show it.
            matters = metric in metrics or note.code == "rival_uninformative"
            if matters and note.code in SHOWN_BY_GATE:
                metrics_by_note.setdefault(note, []).append(metric)
    return [f"({', '.join(names)}) {note}" for note, names in metrics_by_note.items()]


# The requirements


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
    # Segments that miss in the same words, as those too small do, share a line.
    names_by_miss: dict[tuple[str, str], list[str]] = {}
    for name, segment in comparison.segments.items():
        size = counted(segment.procedure.n_rows, segment.procedure._row_noun)
        for result in segment.results:
            if result.metric not in metrics or _meets(result, requirement):
                continue
            reason = _reason_for_miss(result, requirement)
            names = names_by_miss.setdefault((result.metric, reason), [])
            names.append(f"{name} ({size})")
    lines = [
        f"{metric} in {', '.join(names)} {demand}, but {reason}"
        for (metric, reason), names in names_by_miss.items()
    ]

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
    return not result._lost_to


def _note_preventing_answer(result: MetricResult, requirement: str) -> Note | None:
    """Return the first note that keeps the verdict from answering the requirement."""
    if result._is_withheld:
        return result._withholding_notes[0]

    # Where the model's score is understated, a clear loss is called "inconclusive" and
    # not "worse". That must not count as a pass.
    is_clear_loss = any(
        baseline.difference.high < -result.margin for baseline in result.against
    )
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
        lost_to = result._lost_to
        leads = _leads_in_words(result, lost_to)
        if result.verdict == "worse":
            finding = "the verdict is worse"
        else:
            finding = "it loses to a baseline other than the strongest"
        which = "which is" if len(lost_to) == 1 else "each of which is"
        return f"{finding}: {leads}, {which} wholly below {shown_threshold}."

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
    return f"the verdict is {result.verdict}: {_leads_in_words(result, baselines)}"


def _leads_in_words(result: MetricResult, baselines: Sequence[BaselineResult]) -> str:
    """Return "the lead over always 0 is -0.3 [-0.4, -0.2], and over old is ..."."""
    rounding = rounding_of(result)
    clauses = []
    for baseline in baselines:
        lead = format_lead(baseline.difference, result, rounding)
        clauses.append(f"over {baseline.name} is {lead.estimate} {lead.ends}")
    return f"the lead {', and '.join(clauses)}"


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
