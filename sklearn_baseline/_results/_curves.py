"""Decision curves: the metrics that are one net benefit at several thresholds.

The key of such a metric is that of its curve, then "@" and the threshold, as in
"net_benefit@0.2". Each stage finds the curves by these keys.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Value = TypeVar("Value")


def key_at(curve_key: str, threshold: float) -> str:
    """Return the key of a curve's metric at one threshold."""
    return f"{curve_key}@{threshold!r}"


def curve_key_of(key: str, threshold: float | None) -> str | None:
    """Return the key of the curve that a metric lies on, if there is one."""
    if threshold is None:
        return None
    curve_key = key.rpartition("@")[0]
    return curve_key if key == key_at(curve_key, threshold) else None


def group_by_curve(curve_keys: Iterable[str | None]) -> list[list[int]]:
    """Return the positions of each curve's metrics. Any other metric stands alone."""
    groups: dict[str | int, list[int]] = {}
    for position, curve_key in enumerate(curve_keys):
        group = position if curve_key is None else curve_key
        groups.setdefault(group, []).append(position)
    return list(groups.values())


def spread_over_curves(
    by_key: Mapping[str, Value], keys: Sequence[str], curve_keys: Sequence[str | None]
) -> dict[str, Value]:
    """Return `by_key`, with what it gives a curve given to each of the curve's metrics.

    An entry for one threshold outranks that for its curve.
    """
    spread = {}
    for key, curve_key in zip(keys, curve_keys, strict=True):
        if curve_key is not None and curve_key in by_key and curve_key not in keys:
            spread[key] = by_key[curve_key]
    for key, value in by_key.items():
        if key in keys or key not in curve_keys:
            spread[key] = value
    return spread
