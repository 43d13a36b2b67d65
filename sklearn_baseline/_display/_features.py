"""What a comparison of features says: which help, which can go, and which are open."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._curves import curve_of, ranges_table
from ._english import MOST_NAMED, counted, first_few, listed
from ._numbers import Rounding, format_exact
from ._phrases import (
    curve_label,
    format_lead,
    format_score,
    interval_heading,
    merge_notes,
    metric_heading,
    metric_label,
    score_heading,
    with_doubts_first,
)
from ._procedure import procedure_in_words
from ._report import Report, Table

if TYPE_CHECKING:
    from .._results._features import FeatureComparison
    from .._results._values import MetricResult

# In characters: about two lines. `FeatureComparison.failed` has the whole of each.
_LONGEST_ERROR = 160
# The most features that the answer names in one list, and the most notes on overlaps.
_MOST_LISTED = 6
# The report says these once, in its method line or among its own notes.
_SAID_ELSEWHERE = ("allows_for_features", "features_overlap")


def features_report(features: FeatureComparison) -> Report:
    """Return the report on the features, with a table for each metric."""
    tables = []
    for positions in features.comparisons[0]._metric_groups:
        if len(positions) == 1:
            tables.append(_table(features, positions[0]))
        else:
            tables.append(_curve_table(features, positions))
    report = Report(
        answer=_answer(features),
        tables=tables,
        method=_method(features),
        notes=_notes(features),
    )
    return with_doubts_first(report, features.comparisons)


def by_standing(features: FeatureComparison) -> dict[str, Sequence[str]]:
    """Return the names of the features under each heading, in the order shown."""
    return {
        "Useful": features.useful,
        "Undecided": features.undecided,
        "Dispensable": features.dispensable,
    }


def starred_names(features: FeatureComparison) -> dict[str, str]:
    """Return each feature's name as it is shown: with a star if it overlaps others."""
    overlapping = {name for overlap in features.overlaps for name in overlap}
    return {name: f"{name} *" if name in overlapping else name for name in features}


# The answer


def _answer(features: FeatureComparison) -> str:
    """Return the sentences that open the report."""
    sentences = [_useful_sentence(features)]

    # The table marks those that overlap. This sentence does not advise dropping them.
    overlapping = [name for overlap in features.overlaps for name in overlap]
    dispensable = [name for name in features.dispensable if name not in overlapping]
    if len(dispensable) == 1:
        sentences.append(f"It can do without {dispensable[0]}.")
    elif dispensable:
        names = _some_of(dispensable, "or")
        sentences.append(f"It can do without any one of {names}.")

    n_undecided = len(features.undecided)
    if n_undecided:
        verb = "is" if n_undecided == 1 else "are"
        sentences.append(f"{counted(n_undecided, 'feature')} {verb} undecided.")
    if features.failed:
        sentences.append(f"{len(features.failed):,} more could not be judged.")
    if overlapping:
        names = _some_of(overlapping, "and")
        sentences.append(f"Overlap can hide the gains of {names}.")
    if features.comparisons[0].segments:
        sentences.append(_segments_sentence(features))
    return " ".join(sentences)


def _useful_sentence(features: FeatureComparison) -> str:
    """Return "2 of 9 features improve the R² of Ridge: bmi and bp."."""
    first = features.comparisons[0]
    result = first.results[0]
    what = f"the {metric_label(result, first.results)} of {first.model_name}"
    if len(first._leading_results) > 1:
        what = f"the {curve_label(first._leading_results)} of {first.model_name}"
        what += f" at one or more of {len(first._leading_results)} thresholds"
    if result.margin > 0:
        what += f" by more than the margin of {format_exact(result.margin)}"

    useful = features.useful
    if len(features) == 1:
        (name,) = features
        verb = "improves" if useful else "is not shown to improve"
        return f"The feature {name} {verb} {what}."
    if not useful:
        return f"None of {len(features):,} features is shown to improve {what}."
    verb = "improves" if len(useful) == 1 else "improve"
    tally = f"{len(useful):,} of {len(features):,} features"
    return f"{tally} {verb} {what}: {_some_of(useful, 'and')}."


def _segments_sentence(features: FeatureComparison) -> str:
    """Return which features help in some segment, though not shown to on all rows."""
    useful = set(features.useful)
    helping = []
    for name, comparison in features.feature_results:
        segments = [
            segment_name
            for segment_name, segment in comparison.segment_results
            if segment._wins_anywhere
        ]
        if segments and name not in useful:
            helping.append(f"{name}, in {_some_of(segments, 'and')}")
    if not helping:
        return "No further feature is shown to help within a segment."
    return (
        f"Shown to help within segments, though not on all rows: {first_few(helping)}."
    )


def _some_of(names: Sequence[str], conjunction: str) -> str:
    """Return "a, b and c", or the first few names and the number of the others."""
    shown = list(names)
    if len(shown) > _MOST_LISTED:
        shown[_MOST_LISTED - 1 :] = [counted(len(shown) - _MOST_LISTED + 1, "other")]
    return listed(shown, conjunction)


# The tables


def _table(features: FeatureComparison, metric_position: int) -> Table:
    """Return the model's score on one metric, then the features by their standing."""
    results = {
        name: comparison.results[metric_position]
        for name, comparison in features.feature_results
    }
    first = features.comparisons[0]
    whole = first.results[metric_position]
    rounding = _shared_rounding(list(results.values()))
    shown_names = starred_names(features)

    model_score = format_score(whole.model, whole, rounding).estimate
    rows = [("All features", model_score, "", "", "")]
    heading_rows = [0]
    for heading, names in by_standing(features).items():
        if names:
            heading_rows.append(len(rows))
            rows.append((heading, "", "", "", ""))
        for name in names:
            result = results[name]
            without = format_score(result.strongest.score, result, rounding).estimate
            gain = format_lead(result.strongest.difference, result, rounding)
            rows.append((shown_names[name], without, *gain, result.verdict))

    header = (
        metric_heading(whole, metric_label(whole, first.results)),
        f"{score_heading(whole)} without",
        "Gain",
        interval_heading(features.procedure),
        "Verdict",
    )
    return Table(
        header=header,
        rows=rows,
        align="lrrll",
        footers=[_footer(features, metric_position)],
        heading_rows=heading_rows,
    )


def _curve_table(features: FeatureComparison, positions: Sequence[int]) -> Table:
    """Return the thresholds of a curve at which each feature helps or harms."""
    shown_names = starred_names(features)
    curves = {
        shown_names[name]: curve_of(comparison, positions)
        for name, comparison in features.feature_results
    }
    footer = "The model is compared with itself, refitted without each feature."
    if features.overlaps:
        footer += " A * marks the features that overlap."
    return ranges_table("feature", curves, footer)


def _shared_rounding(results: Sequence[MetricResult]) -> Rounding:
    """Return the rounding that suits the gain in the middle of the order."""
    middle = len(results) // 2
    from_the_middle = [*results[middle::-1], *results[middle + 1 :]]
    gains = [result.strongest.difference for result in from_the_middle]
    return Rounding.suited_to(*gains, results[0].model)


def _footer(features: FeatureComparison, metric_position: int) -> str:
    """Return the sentences beneath one metric's table."""
    results = features.comparisons[0].results
    margin = results[metric_position].margin
    if metric_position > 0:
        headings = "The features are grouped as in the first table."
        return f"{headings} The margin is {format_exact(margin)}."

    sentences = ["A gain is what the model loses when refitted without that feature."]
    if margin > 0:
        sentences.append(f"The margin is {format_exact(margin)}.")
    elif features.undecided:
        sentences.append("To show that a feature adds little, pass a margin.")
    if len(results) > 1:
        sentences.append(
            "A useful feature gains on this metric, and a dispensable one on none."
        )
    if features.overlaps:
        sentences.append("A * marks the features that overlap.")
    return " ".join(sentences)


# The method and the notes


def _method(features: FeatureComparison) -> str:
    """Return how the result was obtained, and how many features it allows for."""
    results = [result for each in features.comparisons for result in each.results]
    text = procedure_in_words(features.procedure, results)
    if len(features) > 1:
        text += f" Gains and verdicts allow for testing {len(features):,} features."
    return text


def _notes(features: FeatureComparison) -> list[str]:
    """Return the notes on the whole, some errors, and each feature's notes, once."""
    overlaps = [note for note in features.notes if note.code == "features_overlap"]
    lines: list[str] = list(overlaps[:_MOST_LISTED])
    if len(overlaps) > _MOST_LISTED:
        n_more = len(overlaps) - _MOST_LISTED
        lines.append(f"`overlaps` has {counted(n_more, 'more set')} of such features.")
    lines += [note for note in features.notes if note.code != "features_overlap"]
    for name, error in features.errors[:MOST_NAMED]:
        lines.append(f"Without {name}: {textwrap.shorten(error, _LONGEST_ERROR)}")

    notes_by_feature = {}
    for name, comparison in features.feature_results:
        # Notes that differ only in the feature that they name are then merged.
        notes_by_feature[name] = [
            note.replace(result.strongest.name, "the model without the feature")
            for result in comparison.results
            for note in result.notes
            if note.code not in _SAID_ELSEWHERE
        ]
    return [*lines, *merge_notes(notes_by_feature)]
