"""What a comparison says: one model against its baselines."""

import math
from collections.abc import Sequence
from typing import Any

from ._numbers import Digits, format_exact, format_p_value, format_rough
from ._phrases import (
    Procedure,
    Result,
    attributed,
    by_margin,
    digits_of,
    direction,
    heading,
    is_only_non_inferior,
    labels_of,
    lead_cells,
    level_of,
    listed,
    method_in_words,
    opponent_of,
    score_cells,
    scores_in_words,
    subject_of,
    unbeatable_in_words,
)
from ._report import Report, Table
from ._segments import segment_notes, segments_in_words, segments_table

_NON_INFERIOR = "is non-inferior to"
_CLAIMS = {
    "better": "beats",
    "worse": "is worse than",
    "equivalent": "is equivalent to",
    "inconclusive": "is not shown to beat",
}


def comparison_report(comparison: Any) -> Report:
    """Return the report on a `Comparison`: all its metrics, and then its segments."""
    name, results = comparison.model_name, comparison.results
    procedure, segments = comparison.procedure, comparison.segment_results
    labelled = list(zip(labels_of(results), results, strict=True))
    if len(results) == 1:
        claim, table = _one_claim(results[0]), _table(name, *labelled[0], procedure)
    else:
        claim, table = claims(labelled), _table_of_metrics(labelled, procedure)
    answer, tables = [f"{subject_of(name)} {claim}."], [table]
    notes = attributed([(label, result.notes) for label, result in labelled])
    if segments:
        answer.append(segments_in_words(segments, comparison.worse_segments))
        tables.append(segments_table(segments, results, procedure))
        notes += segment_notes(segments, results)
    unbeatable = unbeatable_in_words(results)
    # Where no model could have won at all, that is the first thing to know.
    all_lost = len(unbeatable) == len(results)
    answer = [*unbeatable, *answer] if all_lost else [*answer, *unbeatable]
    return Report(" ".join(answer), tables, method_in_words(procedure, results), notes)


def _verb(result: Result) -> str:
    if result.verdict == "inconclusive" and is_only_non_inferior(result):
        return _NON_INFERIOR
    return _CLAIMS[result.verdict]


def _one_claim(result: Result) -> str:
    verb, opponent = _verb(result), opponent_of(result)
    within = f", within the margin of {format_exact(result.margin)}"
    if verb == _NON_INFERIOR:
        how = f"{within}, but is not shown to beat it by more than that"
    elif result.verdict == "equivalent":
        how = within * (result.margin > 0)
    else:
        how = by_margin(result)
    return f"{verb} {opponent}{how}: {scores_in_words(result, opponent)}"


def claims(labelled: Sequence[tuple[str, Result]]) -> str:
    """Return "beats the baseline on MAE, but is worse than it on R²"."""
    groups: dict[tuple[str, str], list[str]] = {}
    for label, result in labelled:
        margin = f" (margin {format_exact(result.margin)})" * (result.margin > 0)
        key = (_verb(result), opponent_of(result))
        groups.setdefault(key, []).append(label + margin)
    clauses, previous = [], None
    for (verb, opponent), labels in groups.items():
        same = opponent == previous and " and " not in opponent
        metrics = listed(labels, "or" if verb == _CLAIMS["inconclusive"] else "and")
        clauses.append(f"{verb} {'it' if same else opponent} on {metrics}")
        previous = opponent
    good = [verb in (_CLAIMS["better"], _NON_INFERIOR) for verb, _ in groups]
    joint = ", and " if all(good) or not any(good) else ", but "
    return joint.join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def _baseline_rows(result: Result, prefix: str = "") -> list[tuple[str, ...]]:
    digits = digits_of(result)
    return [
        (
            prefix + name,
            *score_cells(result, score, digits),
            *lead_cells(result, lead, digits),
        )
        for name, score, lead in result.against
    ]


def _table(name: str, label: str, result: Result, procedure: Procedure) -> Table:
    interval = f"{level_of(procedure)} interval"
    header = (
        heading(result, label),
        "Loss" if result.is_loss else "Score",
        interval,
        f"Model {direction(result)} by",
        interval,
    )
    own = (name, *score_cells(result, result.model, digits_of(result)), "", "")
    footer = f"Verdict: {_verdict_in_words(result, procedure)}"
    return Table(header, [own, *_baseline_rows(result)], "lrlrl", [footer])


def _table_of_metrics(
    labelled: Sequence[tuple[str, Result]], procedure: Procedure
) -> Table:
    """Return the model's score on each metric, with the baselines beneath it."""
    rows: list[tuple[str, ...]] = []
    headings, footers = [], []
    for label, result in labelled:
        headings.append(len(rows))
        own = score_cells(result, result.model, digits_of(result))
        rows.append((heading(result, label), *own, "", "", result.verdict))
        status = "non-inferior" * is_only_non_inferior(result)
        # It is said of the closest contest.
        rows += [
            (*row, "" if i else status)
            for i, row in enumerate(_baseline_rows(result, "vs "))
        ]
        footers.append(f"{label}: {_verdict_in_words(result, procedure)}")
    interval = f"{level_of(procedure)} interval"
    header = ("Metric", "Score", interval, "Better by", interval, "Verdict")
    return Table(header, rows, "lrlrll", footers, headings)


def _verdict_in_words(result: Result, procedure: Procedure) -> str:
    tail = (1 - procedure.confidence_level) / 2
    p_value = format_p_value(result.p_value, tail, procedure.n_resamples)
    if result.verdict != "better":  # or p = 0.04 would look like a win
        p_value += f"; a win needs p < {format_exact(tail)}"
    text = f"{result.verdict} (one-sided {p_value})"
    text += ", and non-inferior." if is_only_non_inferior(result) else "."
    if not math.isnan(result.skill.estimate):
        skill = Digits.following(result.skill).cells(result.skill, [0.0])
        text += f" Skill: {' '.join(skill).strip()}."
    if result.verdict == "inconclusive" and math.isfinite(
        least := result.detectable_difference
    ):
        text += (
            " These rows could have shown a true difference of about "
            f"{format_rough(least, result.margin)} or more (80% power)."
        )
    return text


def comparison_records(
    name: str, results: Sequence[Result], all_baselines: bool = False
) -> list[dict[str, Any]]:
    """Return a record for each metric and baseline, in scikit-learn's sign."""
    records = []
    for result in results:
        against = result.against if all_baselines else result.against[:1]
        for i, (baseline, score, lead) in enumerate(against):
            record = {"model": name, "metric": result.metric, "baseline": baseline}
            for column, interval in {
                "score": result.model,
                "baseline_score": score,
                "difference": lead,
                "skill": [math.nan] * 3 if i else result.skill,
            }.items():
                columns = (column, f"{column}_low", f"{column}_high")
                record.update(zip(columns, interval, strict=True))
            record["margin"] = result.margin
            # On the row of a weaker baseline, "worse" would seem to be about that one.
            record["p_value"] = math.nan if i else result.p_value
            record["verdict"] = None if i else result.verdict
            records.append(record)
    return records
