"""A report's method line: how the rows were scored and resampled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ._english import counted, listed

if TYPE_CHECKING:
    from .._results._values import MetricResult, Procedure

# With more classes than this, only the rarest and the commonest are named.
_MOST_CLASSES_LISTED = 12
# Any other value of `method` is shown as it is.
_METHODS_IN_WORDS = {"auto": "calibrated", "bca": "BCa"}


class _ClassCount(NamedTuple):
    label: str
    n_rows: int


def procedure_in_words(procedure: Procedure, results: Sequence[MetricResult]) -> str:
    """Return how these results were obtained, and by which release."""
    method = _METHODS_IN_WORDS.get(procedure.method, procedure.method)
    sentences = [
        f"{_scored_rows(procedure)}; {method} intervals from "
        f"{_source_of_intervals(procedure)}; seed {procedure.seed}."
    ]

    if procedure.reseeded:
        sentences.append("Each fit on a fold had its own seed.")

    fold_factors = [result.fold_factor for result in results]
    if fold_factors:
        factor = f"The factor for folds is {_range_of(fold_factors)}"
        if procedure.fold_factor_given:
            sentences.append(f"{factor}; it was given, not measured.")
        elif max(fold_factors) > 1:
            sentences.append(f"{factor}.")
    elif procedure.fold_factor_given:  # a gate keeps no results
        sentences.append("The factor for folds was given, not measured.")

    if procedure.rule == "overlap":
        sentences.append("A verdict needs the scores' own intervals to be disjoint.")

    classes = [
        _ClassCount(label, n_rows) for label, n_rows in procedure.class_counts if n_rows
    ]
    if classes:
        sentences.append(_class_sizes(classes))

    if procedure.version:
        sentences.append(f"Made by sklearn_baseline {procedure.version}.")
    return " ".join(sentences)


def _scored_rows(procedure: Procedure) -> str:
    """Return "Scored out of fold on 442 rows (5 splits by KFold)", or the like."""
    noun = procedure._row_noun
    if procedure.weighted:
        noun = f"weighted {noun}"
    if procedure.evaluation == "held out":
        noun = f"held-out {noun}"
    rows = counted(procedure.n_rows, noun)
    if procedure.n_periods:
        rows += f" over {counted(procedure.n_periods, 'period')}"

    if procedure.n_cutoffs:
        rows += f", forecast from {counted(procedure.n_cutoffs, 'cutoff')}"

    if procedure.evaluation != "out of fold":
        if procedure.splitter:
            return f"Scored on {rows} (split by {procedure.splitter})"
        return f"Scored on {rows}"

    splits = counted(procedure.n_splits, "split")
    if procedure.splitter:
        splits += f" by {procedure.splitter}"
    return f"Scored out of fold on {rows} ({splits})"


def _source_of_intervals(procedure: Procedure) -> str:
    """Return "2,000 resamples of rows", or whatever else gave the intervals a width."""
    if procedure.cosine_test:
        units = "periods" if procedure.n_periods else f"ordered {procedure._row_noun}s"
        return f"the cosine test over {units}"
    resamples = counted(procedure.n_resamples, "resample")
    return f"{resamples} of {_resampled_units(procedure)}"


def _resampled_units(procedure: Procedure) -> str:
    """Return what the scheme draws, such as "rows" or "9 blocks of 4 periods"."""
    if procedure.resampling == "stratified":
        return "rows within each class"
    if procedure.resampling == "groups":
        return counted(procedure.n_units, "group")
    if procedure.resampling == "buckets":
        return f"{counted(procedure.n_units, 'bucket')} of {procedure._row_noun}s"
    if procedure.resampling == "blocks":
        step = "period" if procedure.n_periods else procedure._row_noun
        block_size = procedure.block_size or 1
        return f"{counted(procedure.n_units, 'block')} of {counted(block_size, step)}"
    return f"{procedure._row_noun}s"


def _range_of(factors: Sequence[float]) -> str:
    """Return "1.03 to 1.40", or "1.03" if the ends round alike."""
    lowest = f"{min(factors):.2f}"
    highest = f"{max(factors):.2f}"
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _class_sizes(classes: Sequence[_ClassCount]) -> str:
    """Return a sentence on how many of the scored rows each class has."""
    if len(classes) > _MOST_CLASSES_LISTED:
        by_size = sorted(classes, key=lambda count: count.n_rows)
        rarest = by_size[0]
        commonest = by_size[-1]
        return (
            f"The {len(classes):,} classes have from {counted(rarest.n_rows, 'row')} "
            f"(class {rarest.label}) to {commonest.n_rows:,} (class {commonest.label})."
        )

    first, *others = classes
    if not others:
        return f"Every row is of class {first.label}."
    clauses = [f"Class {first.label} has {counted(first.n_rows, 'row')}"]
    clauses += [f"class {other.label} has {other.n_rows:,}" for other in others]
    return f"{listed(clauses)}."
