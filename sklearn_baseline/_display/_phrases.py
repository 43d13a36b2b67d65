"""The wording and the figures that comparisons and rankings share.

A `Result` is any value with the fields of a `MetricResult`, and likewise a `Procedure`.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

from ._numbers import UNDEFINED, Digits, Triple, format_exact

Result = Any
Procedure = Any

MOST_NAMED = 3  # in a note; a search can have hundreds of candidates
_MOST_CLASSES = 12
_METHODS = {"auto": "calibrated", "bca": "BCa"}


def counted(n: int, noun: str) -> str:
    """Return "1 row" or "1,000 rows"."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(items: Sequence[str], joint: str) -> str:
    """Return "a", "a and b" or "a, b and c", with `joint` for "and"."""
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def subject_of(name: str) -> str:
    """Return the model's name as the start of a sentence."""
    return "The model" if name == "the model" else name


def has_note(result: Result, code: str) -> bool:
    """Return whether the result has a note with this code."""
    return any(note.code == code for note in result.notes)


def opponent_of(result: Result) -> str:
    """Return what the verdict is about: a rival by its name, or "the baseline"."""
    strongest = result.against[0][0]
    if has_note(result, "baseline_unbeaten"):
        return "every baseline"
    if strongest in result.rivals:
        return strongest
    beaten = result.rivals if result.verdict == "better" else ()
    return listed(["the baseline", *beaten], "and")


def is_only_non_inferior(result: Result) -> bool:
    """Return whether being non-inferior is worth saying, as a win implies it."""
    return result.margin > 0 and result.non_inferior and result.verdict != "better"


def is_unbeatable(result: Result) -> bool:
    """Return whether a trivial answer is perfect. A rival may be so by luck alone."""
    trivial = result.against[0][0] not in result.rivals
    perfect = has_note(result, "perfect_baseline") and not result._withholding_notes
    return trivial and perfect


def unbeatable_in_words(results: Sequence[Result]) -> list[str]:
    """Return a sentence for each metric on which a baseline is already perfect."""
    return [
        f"No model can beat {result.against[0][0]} on {label}, where it is already "
        "perfect."
        for label, result in zip(labels_of(results), results, strict=True)
        if is_unbeatable(result)
    ]


def labels_of(results: Sequence[Result]) -> list[str]:
    """Return each metric's name for people, with its key where two would clash."""
    labels = [result.label for result in results]
    return [
        label if labels.count(label) == 1 else f"{label} ({result.metric})"
        for label, result in zip(labels, results, strict=True)
    ]


def natural(result: Result, score: Triple) -> tuple[float, float, float]:
    """Return a score as people read it: a loss without scikit-learn's minus sign."""
    estimate, low, high = score
    return (-estimate, -high, -low) if result.is_loss else (estimate, low, high)


def heading(result: Result, label: str) -> str:
    """Return the metric's name, and its direction if that is downwards."""
    return label + " (lower is better)" * result.is_loss


def direction(result: Result) -> str:
    """Return which way a model that leads differs from its baseline."""
    return "lower" if result.is_loss else "higher"


def level_of(procedure: Procedure) -> str:
    """Return "95%"."""
    return f"{format_exact(100 * procedure.confidence_level)}%"


def digits_of(result: Result) -> Digits:
    """Return the rounding that suits the difference that decides the verdict."""
    _, score, lead = result.against[0]
    return Digits.following(lead, result.model, score)


def score_cells(result: Result, score: Triple, digits: Digits) -> tuple[str, str]:
    """Return the cells of a model's or a baseline's score."""
    return digits.cells(natural(result, score))


def lead_cells(result: Result, lead: Triple, digits: Digits) -> tuple[str, str]:
    """Return the cells of a lead, whose ends must not round across the margin."""
    return digits.cells(lead, (-result.margin, result.margin))


def scores_in_words(result: Result, just_named: str = "") -> str:
    """Return "MAE 43.1 against 65.0 for the median", without a name `just_named`."""
    name, score, _ = result.against[0]
    own, other = (
        score_cells(result, s, digits_of(result))[0] for s in (result.model, score)
    )
    name = re.sub(r"^(mean|median) = [-+.\de]+$", r"the \1", name)
    if UNDEFINED in (own, other):
        whose = f" for {name}" * (not math.isnan(result.model.estimate))
        return f"{result.label} is undefined on these rows{whose}"
    return f"{result.label} {own} against {other}" + f" for {name}" * (
        name != just_named
    )


def by_margin(result: Result) -> str:
    """Return " by more than the margin of 2", or nothing without a margin."""
    return f" by more than the margin of {format_exact(result.margin)}" * (
        result.margin > 0
    )


def method_in_words(procedure: Procedure, results: Sequence[Result]) -> str:
    """Return how the rows were scored and resampled, and by which release."""
    p = procedure
    row, by = "weighted " * p.weighted + "row", f" by {p.splitter}" * bool(p.splitter)
    over = f" over {counted(p.n_periods, 'period')}" if p.n_periods else ""
    if p.evaluation == "held out":
        scored = f"Scored on {counted(p.n_rows, f'held-out {row}')}{over}"
        scored += f" (split{by})" * bool(by)
    else:
        scored = f"Scored out of fold on {counted(p.n_rows, row)}{over}"
        scored += f" ({counted(p.n_splits, 'split')}{by})"
    block = counted(p.block_size or 1, "period" if p.n_periods else "row")
    units = {
        "stratified": "rows within each class",
        "groups": counted(p.n_units, "group"),
        "buckets": f"{counted(p.n_units, 'bucket')} of rows",
        "blocks": f"{counted(p.n_units, 'block')} of {block}",
    }.get(p.resampling, p.resampling)
    source = f"{counted(p.n_resamples, 'resample')} of {units}"
    if p.cosine_test:
        source = f"the cosine test over {'periods' if p.n_periods else 'ordered rows'}"
    method = _METHODS.get(p.method, p.method)
    text = f"{scored}; {method} intervals from {source}; seed {p.seed}."
    factors = sorted(result.fold_factor for result in results)
    if factors[-1] > 1:
        ends = dict.fromkeys(f"{factor:.2f}" for factor in (factors[0], factors[-1]))
        text += f" The factor for folds is {' to '.join(ends)}."
    if p.rule == "overlap":
        text += " A verdict needs the scores' own intervals to be disjoint."
    if counts := [(label, n) for label, n in p.class_counts if n]:
        text += f" {_classes_in_words(counts)}"
    return text + f" Made by sklearn_baseline {p.version}." * bool(p.version)


def _classes_in_words(counts: Sequence[tuple[str, int]]) -> str:
    if len(counts) > _MOST_CLASSES:
        (rare, fewest), *_, (common, most) = sorted(counts, key=lambda pair: pair[1])
        return (
            f"The {len(counts):,} classes have from {counted(fewest, 'row')} "
            f"(class {rare}) to {most:,} (class {common})."
        )
    (first, n_first), *rest = counts
    if not rest:
        return f"Every row is of class {first}."
    others = [f"class {label} has {n:,}" for label, n in rest]
    return (
        f"{listed([f'Class {first} has ' + counted(n_first, 'row'), *others], 'and')}."
    )


def attributed(notes: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """Return each note once, after the names of its owners unless all share it."""
    owners: dict[str, dict[str, None]] = {}
    for name, texts in notes:
        for text in texts:
            owners.setdefault(text, {})[name] = None
    everyone = {name for name, _ in notes}
    return [
        text if set(names) == everyone else f"({some_of(list(names))}) {text}"
        for text, names in owners.items()
    ]


def some_of(names: Sequence[str]) -> str:
    """Return the first few names, and the number of the rest."""
    rest = [f"and {len(names) - MOST_NAMED:,} more"] * (len(names) > MOST_NAMED)
    return "; ".join([*names[:MOST_NAMED], *rest])
