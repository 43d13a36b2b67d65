"""What a gate says: PASS or FAIL, and then each condition with its evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._curve_conditions import with_thresholds_joined
from ._english import counted
from ._numbers import format_exact
from ._phrases import as_subject
from ._procedure import procedure_in_words
from ._report import Finding, Report, visible

if TYPE_CHECKING:
    from .._results._gate import Gate, GateCondition

# Each requirement in words, after its subject.
DEMANDS = {
    "better": "must be better",
    "non_inferior": "must be non-inferior",
    "not_worse": "must not be worse",
    "no_worse_slice": "must not be worse in any slice",
    "at_least": "must be above",
    "no_leak": "must not give the scored rows away",
}
# If more segments than this pass on one metric, they share a line.
_MOST_PASSING_SEGMENTS = 5


def gate_report(gate: Gate) -> Report:
    """Return the report on a gate, with its failures first."""
    answer = _answer(gate)
    gate = with_thresholds_joined(gate)
    findings = [
        Finding(False, _demand(alike, gate), _as_sentence(alike[0].evidence))
        for alike in _failures(gate)
    ]
    findings += _passing_findings(gate)
    return Report(
        answer=answer,
        # Every note of a gate casts doubt on its answer.
        doubts=gate.notes,
        findings=findings,
        tables=[],
        method=procedure_in_words(gate.procedure, []),
        notes=[],
    )


def failure_message(gate: Gate) -> str:
    """Return the message of a `RequirementError`: a heading, the misses, any notes."""
    failures = _failures(with_thresholds_joined(gate))
    subject = as_subject(gate.model_name)
    lines = [f"{subject} misses {counted(len(failures), 'requirement')}:"]
    lines += [
        f"- {_demand(alike, gate)}, but {alike[0].evidence}" for alike in failures
    ]
    lines += [f"Note: {note}" for note in gate.notes]
    return "\n".join(visible(line) for line in lines)


def _answer(gate: Gate) -> str:
    """Return "FAIL: Ridge misses 1 of 3 conditions."."""
    n_conditions = len(gate.conditions)
    n_failed = sum(not condition.passed for condition in gate.conditions)
    if n_conditions == 1:
        tally = "its one condition"
    elif gate.passed:
        tally = f"{n_conditions:,} of {n_conditions:,} conditions"
    else:
        tally = f"{n_failed:,} of {n_conditions:,} conditions"

    if gate.passed:
        return f"PASS: {gate.model_name} meets {tally}."
    return f"FAIL: {gate.model_name} misses {tally}."


def _failures(gate: Gate) -> list[list[GateCondition]]:
    """Return the failed conditions, joining segments that miss in the same words."""
    by_words: dict[tuple[object, ...], list[GateCondition]] = {}
    for condition in gate.conditions:
        if not condition.passed:
            is_whole = condition.segment is None
            key = (
                is_whole,
                condition.metric,
                condition.requirement,
                condition.evidence,
            )
            by_words.setdefault(key, []).append(condition)
    return list(by_words.values())


def _passing_findings(gate: Gate) -> list[Finding]:
    """Return the conditions that hold: those on all rows, then those on segments."""
    findings = []
    segments_by_metric: dict[str | None, list[GateCondition]] = {}
    for condition in gate.conditions:
        if not condition.passed:
            continue
        if condition.segment is None:
            findings.append(_passing_finding(condition, gate))
        else:
            segments_by_metric.setdefault(condition.metric, []).append(condition)

    for conditions in segments_by_metric.values():
        if len(conditions) > _MOST_PASSING_SEGMENTS:
            findings.append(_finding_on_many_segments(conditions, gate))
        else:
            findings += [_passing_finding(condition, gate) for condition in conditions]
    return findings


def _passing_finding(condition: GateCondition, gate: Gate) -> Finding:
    return Finding(True, _demand([condition], gate), _as_sentence(condition.evidence))


def _finding_on_many_segments(
    conditions: Sequence[GateCondition], gate: Gate
) -> Finding:
    """Return one line for segments that pass, with the one nearest to failing."""
    first = conditions[0]
    if first.requirement == "not_worse":
        closest = min(conditions, key=lambda condition: condition.figure.high)
    else:
        closest = min(conditions, key=lambda condition: condition.figure.low)
    segments = counted(len(conditions), "segment")
    demand = f"{first.metric} in each of {segments} {DEMANDS[first.requirement]}"
    place = _place(closest, gate)
    evidence = f"The closest to failing is {place}, where {closest.evidence}"
    return Finding(True, demand, evidence)


def _demand(alike: Sequence[GateCondition], gate: Gate) -> str:
    """Return "recall in west (600 rows) must be better" for conditions of one kind."""
    first = alike[0]
    demand = DEMANDS[first.requirement]
    if first.requirement == "no_leak":
        return f"Training {demand}"
    if first.metric is None:
        return f"Every segment {demand}"
    if first.requirement == "at_least" and first.threshold is not None:
        return f"{first.metric} {demand} {format_exact(first.threshold)}"
    if first.segment is None:
        return f"{first.metric} {demand}"
    places = ", ".join(_place(condition, gate) for condition in alike)
    return f"{first.metric} in {places} {demand}"


def _place(condition: GateCondition, gate: Gate) -> str:
    """Return "west (600 rows)"."""
    size = counted(condition.n_rows or 0, gate.procedure._row_noun)
    return f"{condition.segment} ({size})"


def _as_sentence(evidence: str) -> str:
    """Return the evidence with a capital. It never starts with a user's words."""
    return evidence[:1].upper() + evidence[1:]
