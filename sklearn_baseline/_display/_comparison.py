"""What a comparison says: one model against its baselines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ._english import listed
from ._numbers import format_exact, format_interval, format_p_value, format_rough
from ._phrases import (
    as_subject,
    baseline_in_words,
    better_direction,
    by_more_than_margin,
    clear_loss_sentences,
    format_lead,
    format_score,
    interval_heading,
    is_only_non_inferior,
    losses_to_report,
    merge_notes,
    metric_heading,
    metric_label,
    opponent_of,
    rounding_of,
    score_heading,
    scores_in_words,
    unbeatable_sentences,
    with_doubts_first,
)
from ._procedure import procedure_in_words
from ._quantiles import quantile_tables
from ._report import Report, Table
from ._segments import segment_notes, segments_sentence, segments_table

if TYPE_CHECKING:
    from .._results._comparison import Comparison
    from .._results._values import MetricResult, Procedure

# What the model does to its opponent: each verdict, and being non-inferior, as a verb.
_VERBS = {
    "better": "beats",
    "worse": "is worse than",
    "equivalent": "is equivalent to",
    "inconclusive": "is not shown to beat",
    "non_inferior": "is non-inferior to",
}


class _Claim(NamedTuple):
    """What the answer says of the model on one metric."""

    outcome: str  # a key of `_VERBS`
    opponent: str

    @classmethod
    def of(cls, result: MetricResult) -> _Claim:
        outcome = result.verdict
        if outcome == "inconclusive" and is_only_non_inferior(result):
            outcome = "non_inferior"
        return cls(outcome, opponent_of(result))

    @property
    def is_good_news(self) -> bool:
        return self.outcome in ("better", "non_inferior")


def comparison_report(comparison: Comparison) -> Report:
    """Return the report on a comparison: all its metrics, and then its segments."""
    results = comparison.results
    if len(results) == 1:
        tables = [_one_metric_table(comparison)]
    else:
        tables = [_several_metrics_table(comparison)]
    tables += quantile_tables([comparison])

    notes_by_metric = {
        metric_label(result, results): result.notes for result in results
    }
    notes = merge_notes(notes_by_metric)

    if comparison.segments:
        tables.append(segments_table(comparison))
        notes += segment_notes(comparison)

    report = Report(
        answer=_answer(comparison),
        tables=tables,
        method=procedure_in_words(comparison.procedure, results),
        notes=notes,
    )
    return with_doubts_first(report, [comparison])


# The answer


def _answer(comparison: Comparison) -> str:
    """Return the sentences that open the report."""
    results = comparison.results
    if len(results) == 1:
        predicate = _claim_with_scores(results[0])
    else:
        predicate = claims_in_words(results, among=results)
    sentences = [f"{as_subject(comparison.model_name)} {predicate}."]
    sentences += _weaker_baseline_sentences(results)
    for result in results:
        sentences += clear_loss_sentences(result, metric_label(result, results))
    if comparison.segments:
        sentences.append(segments_sentence(comparison))

    unbeatable = unbeatable_sentences(results)
    if len(unbeatable) == len(results):
        # Where no model could have won at all, that is the first thing to know.
        return " ".join(unbeatable + sentences)
    return " ".join(sentences + unbeatable)


def _claim_with_scores(result: MetricResult) -> str:
    """Return "beats the baseline: MAE 43.1 against 65.0 for the median"."""
    claim = _Claim.of(result)
    within_margin = f", within the margin of {format_exact(result.margin)}"

    text = f"{_VERBS[claim.outcome]} {claim.opponent}"
    if claim.outcome == "non_inferior":
        text += f"{within_margin}, but is not shown to beat it by more than that"
    elif claim.outcome == "equivalent" and result.margin > 0:
        text += within_margin
    else:
        text += by_more_than_margin(result)
    return f"{text}: {scores_in_words(result, already_named=claim.opponent)}"


def _weaker_baseline_sentences(results: Sequence[MetricResult]) -> list[str]:
    """Return a sentence for each metric with a clear loss to a weaker baseline."""
    sentences = []
    for result in results:
        names = [
            baseline_in_words(baseline.name)
            for baseline in losses_to_report(result)
            if baseline.name != result.strongest.name
        ]
        if not names:
            continue
        text = "It is also worse" if result.verdict == "worse" else "It is worse"
        text += f" than {listed(names)}"
        if len(results) > 1:
            text += f" on {metric_label(result, results)}"
        sentences.append(f"{text}{by_more_than_margin(result)}.")
    return sentences


def claims_in_words(
    results: Sequence[MetricResult], among: Sequence[MetricResult]
) -> str:
    """Return "beats the baseline on MAE, but is worse than it on R²".

    It covers `results`, with labels that tell them from every other metric `among`.
    """
    labels_by_claim: dict[_Claim, list[str]] = {}
    for result in results:
        label = metric_label(result, among)
        if result.margin > 0:
            label += f" (margin {format_exact(result.margin)})"
        labels_by_claim.setdefault(_Claim.of(result), []).append(label)

    clauses = []
    previous_opponent = None
    for claim, labels in labels_by_claim.items():
        opponent = claim.opponent
        is_several = " and " in opponent
        if opponent == previous_opponent and not is_several:
            opponent = "it"
        previous_opponent = claim.opponent
        # "Is not shown to beat it on MAE or R²": a negative takes "or".
        metrics = listed(labels, "or" if claim.outcome == "inconclusive" else "and")
        clauses.append(f"{_VERBS[claim.outcome]} {opponent} on {metrics}")

    if len(clauses) == 1:
        return clauses[0]
    good_news = [claim.is_good_news for claim in labels_by_claim]
    is_mixed = any(good_news) and not all(good_news)
    conjunction = "but" if is_mixed else "and"
    return f"{', '.join(clauses[:-1])}, {conjunction} {clauses[-1]}"


# The tables


def _one_metric_table(comparison: Comparison) -> Table:
    """Return a row for the model and for each baseline, with the verdict beneath."""
    (result,) = comparison.results
    rounding = rounding_of(result)

    model_score = format_score(result.model, result, rounding)
    rows = [(comparison.model_name, *model_score, "", "")]
    for baseline in result.against:
        score = format_score(baseline.score, result, rounding)
        lead = format_lead(baseline.difference, result, rounding)
        rows.append((baseline.name, *score, *lead))

    interval = interval_heading(comparison.procedure)
    header = (
        metric_heading(result, result.label),
        score_heading(result),
        interval,
        f"Model {better_direction(result)} by",
        interval,
    )
    footer = f"Verdict: {_verdict_in_words(result, comparison.procedure)}"
    return Table(header=header, rows=rows, align="lrlrl", footers=[footer])


def _several_metrics_table(comparison: Comparison) -> Table:
    """Return the model's score on each metric, with the baselines beneath it."""
    rows: list[Sequence[str]] = []
    heading_rows = []
    footers = []
    for result in comparison.results:
        label = metric_label(result, comparison.results)
        heading_rows.append(len(rows))
        rows += _rows_of_metric(result, label)
        footers.append(f"{label}: {_verdict_in_words(result, comparison.procedure)}")

    interval = interval_heading(comparison.procedure)
    return Table(
        header=("Metric", "Score", interval, "Better by", interval, "Verdict"),
        rows=rows,
        align="lrlrll",
        footers=footers,
        heading_rows=heading_rows,
    )


def _rows_of_metric(result: MetricResult, label: str) -> list[Sequence[str]]:
    """Return a row with the model's score and verdict, then one for each baseline."""
    rounding = rounding_of(result)
    model_score = format_score(result.model, result, rounding)
    rows: list[Sequence[str]] = [
        (metric_heading(result, label), *model_score, "", "", result.verdict)
    ]
    for position, baseline in enumerate(result.against):
        score = format_score(baseline.score, result, rounding)
        lead = format_lead(baseline.difference, result, rounding)
        # It is said once, of the closest contest.
        is_strongest = position == 0
        remark = "non-inferior" if is_strongest and is_only_non_inferior(result) else ""
        rows.append((f"vs {baseline.name}", *score, *lead, remark))
    return rows


def _verdict_in_words(result: MetricResult, procedure: Procedure) -> str:
    """Return the verdict with its p-value, the skill, and what the rows could show."""
    verdict = f"{result.verdict} ({_grounds_of_verdict(result, procedure)})"
    if is_only_non_inferior(result):
        verdict += (
            ", and non-inferior: a loss as large as the margin of "
            f"{format_exact(result.margin)} is ruled out, but a gain beyond it is not "
            "shown"
        )
    sentences = [f"{verdict}."]

    if not math.isnan(result.skill.estimate):
        sentences.append(f"Skill: {format_interval(result.skill, thresholds=[0.0])}.")

    if result.verdict == "inconclusive":
        detectable = result.detectable_difference
        if math.isfinite(detectable):
            sentences.append(
                f"These {procedure._row_noun}s could have shown a true difference of "
                "about "
                f"{format_rough(detectable, above=result.margin)} or more (80% power)."
            )
    return " ".join(sentences)


def _grounds_of_verdict(result: MetricResult, procedure: Procedure) -> str:
    """Return the p-value, or what stands in its place where it would mislead."""
    # The p-value tests for a win. Beside a loss, "p = 1" would read as no evidence.
    if result._is_withheld:
        return "no verdict can be given: see the notes"
    if result.verdict == "worse":
        beyond = by_more_than_margin(result)
        return f"the whole interval shows a loss{beyond}"
    if result._lost_to or result._clearly_behind:
        return "a loss is clear, as said above"
    if result.p_value == 1:
        return "no sign of a win"

    tail = (1 - procedure.confidence_level) / 2
    p_value = format_p_value(result.p_value, tail, procedure.n_resamples)
    if result.verdict != "better":  # or p = 0.04 would look like a win
        p_value += f"; a win needs p < {format_exact(tail)}"
    return f"one-sided {p_value}"
