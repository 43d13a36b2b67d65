"""The figures of a result as a tidy frame, in scikit-learn's sign."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ._outputs import as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

    from .._results._comparison import Comparison
    from .._results._features import FeatureComparison
    from .._results._gate import Gate
    from .._results._ranking import Ranking
    from .._results._values import BaselineResult, Interval, MetricResult

# One row of a frame, by column.
_FrameRow = dict[str, object]
# No numeric column holds a longer whole number.
_MOST_INTEGER_BITS = 64


def comparison_frame(comparison: Comparison, *, all_baselines: bool) -> DataFrame:
    """Return the frame that `Comparison.to_frame` describes."""
    return as_frame(_rows_with_segments(comparison, all_baselines))


def ranking_frame(ranking: Ranking) -> DataFrame:
    """Return the frame that `Ranking.to_frame` describes."""
    rows = []
    for rank, comparison in enumerate(ranking.comparisons, start=1):
        name = comparison.model_name
        for row in _rows_with_segments(comparison, all_baselines=False):
            row["rank"] = rank
            row["tied_with_best"] = name in ranking.tied_with_best
            rows.append(row)
    frame = as_frame(rows)

    # The candidates of a search need not all have the same parameters.
    by_parameter: dict[str, dict[str, object]] = {}
    for name, params in ranking.params:
        for parameter, value in params:
            by_parameter.setdefault(parameter, {})[name] = value

    for parameter, by_model in by_parameter.items():
        column = f"param_{parameter}"
        values = [by_model.get(name, math.nan) for name in frame["model"]]
        dtype = object if any(_needs_object_dtype(value) for value in values) else None
        frame[column] = as_frame({column: values}, dtype)[column]
    return frame


def features_frame(features: FeatureComparison) -> DataFrame:
    """Return the frame that `FeatureComparison.to_frame` describes."""
    useful = set(features.useful)
    dispensable = set(features.dispensable)
    rows = []
    for name, comparison in features.feature_results:
        standing = {"useful": name in useful, "dispensable": name in dispensable}
        for row in _rows_with_segments(comparison, all_baselines=False):
            rows.append({"feature": name, **row, **standing})
    return as_frame(rows)


def gate_frame(gate: Gate) -> DataFrame:
    """Return the frame that `Gate.to_frame` describes."""
    rows = [
        {
            "model": gate.model_name,
            "requirement": condition.requirement,
            "metric": condition.metric,
            "segment": condition.segment,
            "n_rows": condition.n_rows,
            "passed": condition.passed,
            "baseline": condition.baseline,
            **_interval_columns("figure", condition.figure),
            "threshold": condition.threshold,
            "evidence": condition.evidence,
        }
        for condition in gate.conditions
    ]
    return as_frame(rows)


def _needs_object_dtype(value: object) -> bool:
    """Return whether a column of numbers would lose this value of a parameter."""
    # pandas would turn max_depth=None into a missing value.
    if value is None:
        return True
    return isinstance(value, int) and value.bit_length() > _MOST_INTEGER_BITS


def _rows_with_segments(comparison: Comparison, all_baselines: bool) -> list[_FrameRow]:
    """Return one model's rows: those of the whole, and then those of any segments."""
    model_name = comparison.model_name
    if not comparison.segments:
        return _frame_rows(model_name, comparison, all_baselines)

    # The whole comes first, and has no segment's name.
    rows = []
    for segment_name, segment in [(None, comparison), *comparison.segments.items()]:
        for row in _frame_rows(model_name, segment, all_baselines):
            row["segment"] = segment_name
            row["n_rows"] = segment.procedure.n_rows
            rows.append(row)
    return rows


def _frame_rows(
    model_name: str, comparison: Comparison, all_baselines: bool
) -> list[_FrameRow]:
    """Return a row for each metric's strongest baseline, or for all its baselines."""
    rows = []
    for result in comparison.results:
        rows.append(_frame_row(model_name, result, result.strongest, is_strongest=True))
        if all_baselines:
            for weaker in result.against[1:]:
                rows.append(_frame_row(model_name, result, weaker, is_strongest=False))
    return rows


def _frame_row(
    model_name: str,
    result: MetricResult,
    baseline: BaselineResult,
    *,
    is_strongest: bool,
) -> _FrameRow:
    """Return the model's figures on one metric, against one baseline."""
    row = {
        "model": model_name,
        "metric": result.metric,
        "baseline": baseline.name,
        **_interval_columns("score", result.model),
        **_interval_columns("baseline_score", baseline.score),
        **_interval_columns("difference", baseline.difference),
        **_interval_columns("skill", result.skill),
        "margin": result.margin,
        "p_value": result.p_value,
        "verdict": result.verdict,
    }
    if result.threshold is not None:
        row["threshold"] = result.threshold
    if not is_strongest:
        # On the row of a weaker baseline, "worse" would seem to be about that one.
        row["verdict"] = None
        for column in ("skill", "skill_low", "skill_high", "p_value"):
            row[column] = math.nan
    return row


def _interval_columns(name: str, interval: Interval) -> _FrameRow:
    return {
        name: interval.estimate,
        f"{name}_low": interval.low,
        f"{name}_high": interval.high,
    }
