"""Holding a comparison to the arguments of `check`: each condition, and its outcome."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

from .._display._numbers import Rounding, format_exact
from .._display._phrases import clear_loss_sentences, format_lead, rounding_of
from .._display._slices import search_in_words
from .._utils._inputs import check_option
from .._utils._warn import brief
from ._curves import spread_over_curves
from ._gate import Gate, GateCondition
from ._note import FAILS_GATE, SHOWN_BY_GATE, UNDERSTATES, Note
from ._values import BaselineResult, MetricResult

if TYPE_CHECKING:
    from ._comparison import Comparison

_REQUIREMENTS = ("better", "non_inferior")
_SEGMENT_REQUIREMENTS = ("not_worse", "non_inferior", "better")


def run_gate(
    comparison: Comparison,
    requirement: str | Mapping[str, str],
    segments: str | None,
    at_least: Mapping[str, float] | None,
    allow: str | Iterable[str],
) -> Gate:
    """Hold `comparison` to the arguments of `Comparison.check`."""
    keys = comparison.metrics
    curve_keys = [result._curve_key for result in comparison.results]
    if isinstance(requirement, Mapping):
        requirement = spread_over_curves(requirement, keys, curve_keys)
    if isinstance(at_least, Mapping):
        at_least = spread_over_curves(at_least, keys, curve_keys)

    floors = _floor_by_metric(at_least, comparison)
    requirements = _requirement_by_metric(requirement, comparison.metrics)
    # Floors can stand alone, but segments are held only on the required metrics.
    if not requirements and floors and segments is not None:
        raise ValueError(
            "segments= is held on the metrics that have a requirement, and none has. "
            f"Name one or more of {list(comparison.metrics)}, or leave segments out."
        )
    if not requirements and not floors:
        raise ValueError(
            "An empty dict would pass any model. Name one or more of "
            f"{list(comparison.metrics)}."
        )

    conditions = _leak_conditions(comparison, _allowed_codes(allow))
    for result in comparison.results:
        if result.metric in requirements:
            condition = _lead_condition(result, requirements[result.metric], comparison)
            conditions.append(_with_advice(condition, result))
        if result.metric in floors:
            floor = floors[result.metric]
            conditions.append(_floor_condition(result, floor, comparison))
    if segments is not None:
        conditions += _segment_conditions(comparison, segments, list(requirements))

    failures_first = sorted(conditions, key=lambda condition: condition.passed)
    return Gate(
        model_name=comparison.model_name,
        conditions=tuple(failures_first),
        notes=(
            *_cautions(comparison, [*requirements, *floors]),
            *_ungated_notes(comparison, segments),
        ),
        procedure=comparison.procedure,
    )


def _named_parts(comparison: Comparison) -> list[tuple[str, Comparison]]:
    """Return the comparisons on parts of the rows that `segments=` covers, by name."""
    return list(comparison.segments.items())


# The arguments


def _requirement_by_metric(
    requirement: str | Mapping[str, str], metrics: Sequence[str]
) -> Mapping[str, str]:
    """Check the user's requirement, and return it for each metric that it covers."""
    if not isinstance(requirement, Mapping):
        requirement = dict.fromkeys(metrics, requirement)
    for metric, value in requirement.items():
        check_option("metric", metric, metrics)
        check_option("requirement", value, _REQUIREMENTS)
    return requirement


def _floor_by_metric(
    at_least: Mapping[str, float] | None, comparison: Comparison
) -> dict[str, float]:
    """Check the user's `at_least`, and return its floors."""
    if at_least is None:
        return {}
    if not isinstance(at_least, Mapping):
        raise TypeError(
            f"at_least is {brief(at_least)}. Pass a dict with a floor for any of "
            f"{list(comparison.metrics)}."
        )

    floors = {}
    for metric, floor in at_least.items():
        check_option("metric", metric, comparison.metrics)
        if not _is_finite_number(floor):
            raise ValueError(
                f"at_least[{metric!r}] is {brief(floor)}. Pass a finite number."
            )
        floors[metric] = float(floor)
        _check_reachable(floors[metric], comparison[metric].results[0])
    return floors


def _is_finite_number(value: object) -> bool:
    """Return whether `value` is a number that a float can hold, and not a bool."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    if isinstance(value, int):
        return abs(value) <= sys.float_info.max
    return math.isfinite(value)


def _check_reachable(floor: float, result: MetricResult) -> None:
    """Refuse a floor that not even a perfect score is above."""
    perfect = result.perfect_score
    scores = [result.model, *(baseline.score for baseline in result.against)]
    is_any_positive = any(score.estimate > 0 for score in scores)
    if perfect is None and result.is_loss and not is_any_positive:
        perfect = 0.0  # that of any loss that is never negative
    if perfect is None or floor < perfect:
        return

    message = (
        f"No model can pass at_least={{{result.metric!r}: {floor:.12g}}}, as a perfect "
        f"score is {format_exact(perfect)}. Floors are in the scorer's sign and units, "
        "where higher is better"
    )
    if result.is_loss and floor > 0:
        fix = f"to keep {result.label} below {floor:.12g}, pass {-floor:.12g}."
    else:
        fix = f"pass a floor below {format_exact(perfect)}."
    raise ValueError(f"{message}: {fix}")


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


def _leak_conditions(
    comparison: Comparison, allowed: Sequence[str]
) -> list[GateCondition]:
    """Return a condition for each code of note that fails the gate unless allowed."""
    # A leak is in the splits, so every metric and every segment repeats its note.
    leaks: dict[str, Note] = {}
    parts = [part for _, part in _named_parts(comparison)]
    for part in (comparison, *parts):
        for result in part.results:
            for note in result.notes:
                if note.code in FAILS_GATE:
                    leaks.setdefault(note.code, note)

    # Each failure gives the whole argument, so that it can be copied as it is.
    all_codes = [*allowed, *(code for code in leaks if code not in allowed)]
    conditions = []
    for code, note in leaks.items():
        is_allowed = code in allowed
        if is_allowed:
            # A reviewer must see what the author has waived.
            evidence = f"this is waived, as allow names the note {code}: {note}"
        else:
            evidence = (
                f"there is the note {code}: {note} If that is intended, pass "
                f"allow={all_codes}."
            )
        conditions.append(
            GateCondition(requirement="no_leak", passed=is_allowed, evidence=evidence)
        )
    return conditions


def _cautions(comparison: Comparison, metrics: Sequence[str]) -> tuple[Note, ...]:
    """Return each distinct note to show, after the metrics that have it."""
    metrics_by_note: dict[Note, list[str]] = {}
    for metric in comparison.metrics:
        for note in comparison[metric].notes:
            # A misaligned rival spoils every metric, even one that cannot show it.
            matters = metric in metrics or note.code == "rival_uninformative"
            if matters and note.code in SHOWN_BY_GATE:
                metrics_by_note.setdefault(note, []).append(metric)
    return tuple(
        Note(f"({', '.join(_with_whole_curves(names, comparison))}) {note}", note.code)
        for note, names in metrics_by_note.items()
    )


def _with_whole_curves(metrics: Sequence[str], comparison: Comparison) -> list[str]:
    """Return the `metrics`, with a curve's key in place of all of its thresholds."""
    names = []
    for positions in comparison._metric_groups:
        results = [comparison.results[position] for position in positions]
        keys = [result.metric for result in results if result.metric in metrics]
        is_whole_curve = len(keys) == len(results) > 1
        names += [str(results[0]._curve_key)] if is_whole_curve else keys
    return names


def _ungated_notes(comparison: Comparison, segments: str | None) -> list[Note]:
    """Return a note on any part of the rows that looks bad, but fails no condition."""
    if segments is None:
        names = [*comparison.worse_segments, *comparison.worse_slices]
        text = (
            f"The model is worse in {brief(names)}, which this gate does not check. To "
            "fail on that, pass segments='not_worse'."
        )
    else:
        names = [
            name
            for name, tested in comparison.slices.items()
            if all(result._is_withheld for result in tested.comparison.results)
        ]
        text = (
            f"The model lost in {brief(names)} on the searched rows, but that could "
            "not be judged on the others. Check that slices holds no target."
        )
    return [Note(text, "parts_not_gated")] if names else []


# The floors


def _floor_condition(
    result: MetricResult, floor: float, comparison: Comparison
) -> GateCondition:
    """Hold the lower end of the model's own score to a floor."""
    passed = bool(result.model.low > floor) and not result._is_withheld
    rounding = Rounding.suited_to(result.model)
    score = rounding.format(result.model, thresholds=[floor])
    figures = f"the score is {score.estimate} {score.ends}".strip()

    if result._is_withheld:
        evidence = f"the score cannot be judged. {result._withholding_notes[0]}"
    elif passed:
        evidence = f"{figures}, and the lower end is above {format_exact(floor)}."
    else:
        evidence = f"{figures}, and the lower end must be above {format_exact(floor)}."
    if result._has_note("allows_for_choice"):
        evidence += " That interval does not allow for the choice among candidates."

    return GateCondition(
        requirement="at_least",
        passed=passed,
        evidence=evidence,
        metric=result.metric,
        n_rows=comparison.procedure.n_rows,
        figure=result.model,
        threshold=floor,
    )


# The requirements


def _segment_conditions(
    comparison: Comparison, requirement: str, metrics: Sequence[str]
) -> list[GateCondition]:
    """Hold every segment to the requirement, and any slices, on each of `metrics`."""
    check_option("segments", requirement, _SEGMENT_REQUIREMENTS)
    parts = _named_parts(comparison)
    if not parts and comparison.n_rules_searched is None:
        raise ValueError(
            f"segments={requirement!r} has nothing to check, as this comparison has "
            "no segments. Pass segments= or slices= to fit, compare or "
            "compare_predictions."
        )

    conditions = []
    for name, part in parts:
        for result in part.results:
            if result.metric in metrics:
                condition = _lead_condition(result, requirement, part)
                conditions.append(replace(condition, segment=name))

    # A segment with no scored row has no result to miss with, and must not pass.
    for note in comparison.notes:
        if note.code == "segments_unscored":
            conditions.append(
                GateCondition(requirement=requirement, passed=False, evidence=str(note))
            )

    if comparison.n_rules_searched is not None:
        for metric in metrics:
            conditions += _slice_conditions(comparison[metric])
    return conditions


def _slice_conditions(comparison: Comparison) -> list[GateCondition]:
    """Return a failure for each confirmed slice, or else one on the whole search."""
    conditions = []
    for rule in comparison.worse_slices:
        part = comparison.slices[rule].comparison
        condition = _lead_condition(part.results[0], "not_worse", part)
        conditions.append(replace(condition, segment=rule))
    if conditions:
        return conditions

    # A search that could try no rule knows nothing, and must not pass.
    search = GateCondition(
        requirement="no_worse_slice",
        passed=bool(comparison.n_rules_searched),
        evidence=search_in_words(comparison),
        metric=comparison.metric,
        n_rows=comparison.procedure.n_rows,
    )
    return [search]


def _lead_condition(
    result: MetricResult, requirement: str, comparison: Comparison
) -> GateCondition:
    """Hold one of the results of `comparison` to a requirement on its leads."""
    passed = _meets(result, requirement)
    baseline = _deciding_baseline(result, requirement)
    if passed:
        reason = _reason_for_pass(result, requirement, baseline)
    else:
        reason = _reason_for_miss(result, requirement)
    return GateCondition(
        requirement=requirement,
        passed=passed,
        evidence=" ".join([reason, *clear_loss_sentences(result, result.label)]),
        metric=result.metric,
        n_rows=comparison.procedure.n_rows,
        baseline=baseline.name,
        figure=baseline.difference,
        threshold=_threshold(result, requirement),
    )


def _threshold(result: MetricResult, requirement: str) -> float:
    """Return the value that the requirement holds a lead's interval to."""
    if requirement == "better":
        return float(result.margin)
    return 0.0 - result.margin  # with no margin, a minus sign would print as "-0"


def _deciding_baseline(result: MetricResult, requirement: str) -> BaselineResult:
    """Return the baseline that the model misses against, or comes closest to that."""
    if requirement == "not_worse":
        return (result._lost_to or result._clearly_behind or result.against)[0]
    for baseline in result.against:
        if math.isnan(baseline.difference.low):
            return baseline
    return min(result.against, key=lambda baseline: baseline.difference.low)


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


def _reason_for_pass(
    result: MetricResult, requirement: str, baseline: BaselineResult
) -> str:
    """Return the figures against the `baseline` that comes closest to the model."""
    lead = _leads_in_words(result, [baseline])
    if requirement == "not_worse":
        beyond = " beyond the margin" if result.margin > 0 else ""
        return f"no loss{beyond} is shown: {lead}."

    shown_threshold = format_exact(_threshold(result, requirement))
    reason = f"{lead}, and the lower end is above {shown_threshold}"
    if len(result.against) > 1:
        reason += ", as it is against every baseline"
    return f"{reason}."


def _reason_for_miss(result: MetricResult, requirement: str) -> str:
    """Return the verdict, and the figures against each baseline that is in the way."""
    note = _note_preventing_answer(result, requirement)
    if note is not None:
        return f"it has no verdict. {note}"

    threshold = _threshold(result, requirement)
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


def _with_advice(condition: GateCondition, result: MetricResult) -> GateCondition:
    """Add to a miss a sentence for each way in which the requirement may be amiss."""
    if condition.passed:
        return condition
    sentences = [condition.evidence]
    if condition.requirement == "non_inferior" and result.margin == 0:
        sentences.append(
            "With no margin, that takes a win: set margin to the loss you accept."
        )
    if result._is_unbeatable:
        sentences.append(
            f"No model can beat {result.strongest.name} here: to judge against a rival "
            'alone, leave "auto" out of baselines.'
        )
    return replace(condition, evidence=" ".join(sentences))
