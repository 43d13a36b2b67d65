"""A gate's conditions on a decision curve, joined so that each outcome takes a line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ._curves import ranges_in_words
from ._english import MOST_NAMED

if TYPE_CHECKING:
    from .._results._gate import Gate, GateCondition

# A gate keeps no results, so only a metric's key shows its curve and its threshold.
_KEY = re.compile(r"(?P<curve>.*)@(?P<threshold>0\.\d+|[\d.]+e-\d+)")


def with_thresholds_joined(gate: Gate) -> Gate:
    """Return the gate to show: one condition for many thresholds that fare alike."""
    thresholds_by_curve: dict[str, set[float]] = {}
    groups: dict[object, list[GateCondition]] = {}
    for position, condition in enumerate(gate.conditions):
        key = _KEY.fullmatch(condition.metric or "")
        if key is None:
            groups[position] = [condition]
            continue
        thresholds_by_curve.setdefault(key["curve"], set()).add(_threshold(condition))
        demand = (condition.requirement, condition.threshold)
        place = (condition.segment, condition.n_rows)
        group = (key["curve"], demand, place, condition.passed)
        groups.setdefault(group, []).append(condition)

    conditions = []
    for alike in groups.values():
        if len(alike) <= MOST_NAMED:
            conditions += alike
        else:
            conditions.append(_joined(alike, thresholds_by_curve))
    return replace(gate, conditions=tuple(conditions))


def _threshold(condition: GateCondition) -> float:
    return float(str(condition.metric).rpartition("@")[2])


def _joined(
    alike: Sequence[GateCondition], thresholds_by_curve: dict[str, set[float]]
) -> GateCondition:
    """Return one condition for these, with the evidence on the one that fares worst."""
    curve = str(alike[0].metric).rpartition("@")[0]
    thresholds = sorted(thresholds_by_curve[curve])
    chosen = {_threshold(condition) for condition in alike}
    ranges = ranges_in_words(thresholds, [each in chosen for each in thresholds])

    if alike[0].requirement == "not_worse":
        worst = min(alike, key=lambda condition: condition.figure.high)
    else:
        worst = min(alike, key=lambda condition: condition.figure.low)
    evidence = worst.evidence
    if any(condition.evidence != evidence for condition in alike):
        evidence = f"at {_threshold(worst)}, where it fares worst, {evidence}"
    return replace(worst, metric=f"{curve} at {ranges}", evidence=evidence)
