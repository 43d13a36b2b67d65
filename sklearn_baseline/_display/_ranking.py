"""What a ranking says: several models against the baselines and one another."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .._results._note import Note
from ._comparison import claims_in_words
from ._curves import curve_of, curve_sentences, models_table, with_curves_cut
from ._english import MOST_NAMED, counted, first_few, listed
from ._numbers import format_exact
from ._phrases import (
    better_direction,
    by_more_than_margin,
    clear_loss_sentences,
    format_lead,
    format_score,
    interval_heading,
    is_only_non_inferior,
    losses_in_words,
    merge_notes,
    metric_heading,
    metric_label,
    rounding_of,
    score_heading,
    scores_in_words,
    unbeatable_sentences,
    with_doubts_first,
)
from ._procedure import procedure_in_words
from ._quantiles import quantile_tables
from ._report import Report, Table
from ._segments import ranking_segments_sentence
from ._short_names import omitted_prefixes, with_short_names

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._ranking import Ranking
    from .._results._values import MetricResult

# In characters: about two lines. `Ranking.failed` has the whole of each error.
_LONGEST_ERROR = 160
_ALSO_MISCALIBRATED = Note(
    "The probabilities are off too: see ranking[name].calibration.", "miscalibrated"
)


def ranking_report(ranking: Ranking) -> Report:
    """Return the report on a ranking, with a table for each metric."""
    method = _method(ranking)
    ranking = with_short_names(ranking)
    # Of a decision curve, only a threshold that sets the order gets the usual table.
    cut = replace(ranking, comparisons=tuple(map(with_curves_cut, ranking.comparisons)))
    n_metrics = len(cut.comparisons[0].results)
    tables = [_table(cut, position) for position in range(n_metrics)]
    for positions in ranking.comparisons[0]._metric_groups:
        if len(positions) > 1:
            curves = {
                each.model_name: curve_of(each, positions)
                for each in ranking.comparisons
            }
            tables.append(models_table(curves))
    report = Report(
        answer=_answer(ranking, cut),
        tables=[*tables, *quantile_tables(ranking.comparisons)],
        method=method,
        notes=_notes(ranking),
    )
    return with_doubts_first(report, ranking.comparisons)


# The answer


def _answer(ranking: Ranking, cut: Ranking) -> str:
    """Return the sentences that open the report. `cut` is `with_curves_cut`."""
    best = ranking.comparisons[0]
    best_results = cut.comparisons[0].results
    sentences = [_ranking_sentence(cut)]
    if len(best._leading_results) > 1:
        sentences.insert(0, f"At the first threshold, {best.results[0].threshold}:")
    if len(best_results) > 1:
        claims = claims_in_words(best_results[1:], among=best_results)
        sentences.append(f"The first {claims}.")
    for result in best_results:
        label = metric_label(result, best_results)
        sentences += clear_loss_sentences(result, label, subject="The first")
    for positions in best._metric_groups:
        if len(positions) > 1:
            sentences += curve_sentences(curve_of(best, positions), "The first")
    if any(comparison.segments for comparison in ranking.comparisons):
        sentences.append(ranking_segments_sentence(ranking))
    sentences += unbeatable_sentences(best_results)
    return " ".join(sentences)


def _ranking_sentence(ranking: Ranking) -> str:
    """Return which model is first on the first metric, and how many beat the baseline.

    It claims nothing of the other metrics, nor of models that were not ranked.
    """
    best = ranking.comparisons[0]
    scores = scores_in_words(best.results[0])
    baselines = _baselines_to_beat(best)
    n_better = len(ranking.beating_baseline)
    all_are_ranked = not ranking.failed and ranking.n_candidates == len(ranking)
    noun = "model" if all_are_ranked else "ranked model"

    if n_better == 0:
        return (
            f"No {noun} is shown to beat {baselines}; "
            f"first is {ranking.best} ({scores})."
        )
    if len(ranking) == 1:
        return f"{ranking.best}, the only {noun}, beats {baselines}: {scores}."

    n_other_tied = len(ranking.tied_with_best) - 1
    if n_other_tied > 0:
        standing = f"tied with {counted(n_other_tied, 'other')}"
    elif any(note.code == "seed_luck" for note in ranking.notes):
        standing = "ahead of the rest with these seeds"
    elif all_are_ranked:
        standing = "clearly ahead of the rest"
    else:
        standing = "clearly ahead of the rest of those ranked"

    verb = "beats" if n_better == 1 else "beat"
    tally = f"{n_better} of {len(ranking)} {noun}s {verb} {baselines}"
    if not best.beats_baseline:
        tally += ", but the first is not shown to"
    return f"{ranking.best} ranks first ({scores}), {standing}; {tally}."


def _baselines_to_beat(comparison: Comparison) -> str:
    """Return "production and the baseline on MAE by more than the margin of 2"."""
    result = comparison.results[0]
    opponents = list(result.rivals)
    has_trivial_baseline = len(result.against) > len(result.rivals)
    if has_trivial_baseline:
        opponents.append("the baseline")

    text = listed(opponents)
    label = metric_label(result, comparison.results)
    if len(comparison.results) > 1 and label:  # a user's key for a metric may be ""
        text += f" on {label}"
    return text + by_more_than_margin(result)


# The tables


def _table(ranking: Ranking, metric_position: int) -> Table:
    """Return a row for each model on one metric, and then one for each baseline."""
    best_results = ranking.comparisons[0].results
    best = best_results[metric_position]
    rounding = rounding_of(best)
    starred = _starred_models(ranking, metric_position)

    rows = []
    for comparison in ranking.comparisons:
        name = comparison.model_name
        if name in starred:
            name += " *"
        result = comparison.results[metric_position]
        score = format_score(result.model, result, rounding)
        lead = format_lead(result.strongest.difference, result, rounding)
        gap = ""
        if comparison.model_name != ranking.best:
            gap = _distance_from_first(result, best)
        rows.append((name, *score, gap, *lead, result.verdict))
    for baseline in best.against:
        score = format_score(baseline.score, best, rounding)
        rows.append((baseline.name, *score, "", "", "", "(baseline)"))

    interval = interval_heading(ranking.procedure)
    header = (
        metric_heading(best, metric_label(best, best_results)),
        score_heading(best),
        interval,
        "Behind",
        f"{better_direction(best).capitalize()} by",
        interval,
        "Verdict",
    )
    footer = _footer(ranking, metric_position)
    return Table(header=header, rows=rows, align="lrlrrll", footers=[footer])


def _distance_from_first(result: MetricResult, best: MetricResult) -> str:
    """Return how far a model's score is behind that of the first model.

    It has no interval. That of one pair does not allow for the choice among models, so
    it could contradict the marks of the models that tie.
    """
    distance = best.model.estimate - result.model.estimate
    # The score's own interval sets the digits, so that the two columns agree.
    as_interval = replace(result.model, estimate=distance)
    return rounding_of(best).format(as_interval).estimate


def _starred_models(ranking: Ranking, metric_position: int) -> Sequence[str]:
    """Return the models to mark as tied. Ties are judged on the first metric alone."""
    if metric_position == 0 and len(ranking.tied_with_best) > 1:
        return ranking.tied_with_best
    return ()


def _footer(ranking: Ranking, metric_position: int) -> str:
    """Return the sentences beneath one metric's table."""
    best_results = ranking.comparisons[0].results
    best = best_results[metric_position]

    origin = f"Differences are from {best.strongest.name}"
    if best.margin > 0:
        origin += f"; the margin is {format_exact(best.margin)}"
    sentences = [f"{origin}."]

    if _starred_models(ranking, metric_position):
        sentences.append("A * marks the models that tie for best.")
    if len(ranking) > 1:
        sentences.append("Behind is the distance from the first model.")

    non_inferior = [
        comparison.model_name
        for comparison in ranking.comparisons
        if is_only_non_inferior(comparison.results[metric_position])
    ]
    if non_inferior:
        names = first_few(non_inferior)
        sentences.append(f"Non-inferior, though not shown to be better: {names}.")

    # Their verdicts, being about the strongest baseline, do not show these losses.
    losers = []
    for comparison in ranking.comparisons:
        result = comparison.results[metric_position]
        if result._lost_to and result.verdict != "worse":
            opponents = losses_in_words([result])
            losers.append(f"{comparison.model_name}, against {opponents}")
    if losers:
        sentences.append(f"Worse than a weaker baseline: {first_few(losers)}.")

    behind = [
        comparison.model_name
        for comparison in ranking.comparisons
        if comparison.results[metric_position]._clearly_behind
    ]
    if behind:
        sentences.append(
            "Clearly behind a baseline, though not clearly by more than the margin: "
            f"{first_few(behind)}."
        )

    # The winner was picked on the first metric, and only if there was a choice.
    was_picked = metric_position == 0 and ranking.n_candidates > 1
    adjusted_score = ranking.selection_adjusted_score
    if was_picked and not math.isnan(adjusted_score):
        adjusted = replace(best.model, estimate=adjusted_score)
        figure = format_score(adjusted, best, rounding_of(best)).estimate
        sentences.append(
            "Without the luck of being picked, the winner's "
            f"{metric_label(best, best_results)} is about {figure}."
        )
    return " ".join(sentences)


# The method and the notes


def _method(ranking: Ranking) -> str:
    """Return how the ranking was obtained, and how many candidates it allows for."""
    results = [
        result for comparison in ranking.comparisons for result in comparison.results
    ]
    text = procedure_in_words(ranking.procedure, results)
    if ranking.n_candidates > 1:
        text += (
            " Differences and verdicts allow for the choice among "
            f"{ranking.n_candidates:,} candidates."
        )
    if prefixes := omitted_prefixes(ranking):
        text += f" Names are shown without {listed(prefixes)}; ranking[name] needs "
        text += "them in full."
    return text


def _notes(ranking: Ranking) -> list[str]:
    """Return the ranking's notes, some errors, and the models' notes, each once."""
    notes_by_model: dict[str, list[str]] = {}
    has_miscalibrated_model = False
    for comparison in ranking.comparisons:
        notes = [note for result in comparison.results for note in result.notes]
        # The method line says that verdicts allow for the choice.
        notes = [note for note in notes if note.code != "allows_for_choice"]
        # Each such note has figures of its own, so only the best model's is printed.
        if has_miscalibrated_model:
            notes = [
                _ALSO_MISCALIBRATED if note.code == "miscalibrated" else note
                for note in notes
            ]
        elif any(note.code == "miscalibrated" for note in notes):
            has_miscalibrated_model = True
        notes_by_model[comparison.model_name] = list(notes)

    lines = [
        *ranking.notes,
        *_failure_lines(ranking.failed),
        *merge_notes(notes_by_model),
    ]
    return list(dict.fromkeys(lines))


def _failure_lines(errors: Mapping[str, str]) -> list[str]:
    """Return the first few distinct errors, each with the first model to raise it."""
    first_model_by_error: dict[str, str] = {}
    for name, error in errors.items():
        first_model_by_error.setdefault(error, name)
    lines = [
        f"{name} failed: {textwrap.shorten(error, _LONGEST_ERROR)}"
        for error, name in first_model_by_error.items()
    ]
    return lines[:MOST_NAMED]
