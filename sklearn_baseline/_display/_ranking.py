"""What a ranking says: several models against the baselines and one another."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import chain

from ._comparison import claims
from ._numbers import format_exact, format_number
from ._phrases import (
    MOST_NAMED,
    Procedure,
    Result,
    attributed,
    by_margin,
    counted,
    digits_of,
    direction,
    heading,
    is_only_non_inferior,
    labels_of,
    lead_cells,
    level_of,
    listed,
    method_in_words,
    score_cells,
    scores_in_words,
    some_of,
    unbeatable_in_words,
)
from ._report import Report, Table

_LONGEST_ERROR = 160


def ranking_report(
    models: Mapping[str, Sequence[Result]],
    *,
    tied: Sequence[str],
    adjusted_score: float,
    n_candidates: int,
    failed: Mapping[str, str],
    notes: Sequence[str],
    procedure: Procedure,
) -> Report:
    """Return the report on `models`, best first, with a table for each metric."""
    labels = labels_of(next(iter(models.values())))
    by_metric = [
        {name: results[i] for name, results in models.items()}
        for i in range(len(labels))
    ]
    adjusted = adjusted_score if n_candidates > 1 else math.nan
    tables = [_table(by_metric[0], labels[0], procedure, tied, adjusted)]
    tables += [
        _table(results, label, procedure)
        for results, label in zip(by_metric[1:], labels[1:], strict=True)
    ]
    method = method_in_words(procedure, list(chain(*models.values())))
    if n_candidates > 1:
        method += (
            " Differences and verdicts allow for the choice among "
            f"{n_candidates:,} candidates."
        )
    first_with = {error: name for name, error in reversed(list(failed.items()))}
    failures = [
        f"{name} failed: {textwrap.shorten(error, _LONGEST_ERROR)}"
        for name, error in failed.items()
        if first_with[error] == name
    ][:MOST_NAMED]
    own_notes = [
        (
            name,
            [n for own in results for n in own.notes if n.code != "allows_for_choice"],
        )
        for name, results in models.items()
    ]
    every_note = dict.fromkeys([*notes, *failures, *attributed(own_notes)])
    answer = _answer(
        by_metric[0],
        tied,
        metric=labels[0] if len(labels) > 1 else None,
        complete=not failed and n_candidates == len(models),
    )
    best = next(iter(models.values()))
    if others := list(zip(labels, best, strict=True))[1:]:
        answer += f" The first {claims(others)}."
    answer = " ".join([answer, *unbeatable_in_words(best)])
    return Report(answer, tables, method, list(every_note))


def _answer(
    results: Mapping[str, Result],
    tied: Sequence[str],
    *,
    metric: str | None,
    complete: bool,
) -> str:
    """Claim nothing of the other metrics, nor of models that were not ranked."""
    (best, result), n = next(iter(results.items())), len(results)
    n_better = sum(own.verdict == "better" for own in results.values())
    trivial = ["the baseline"] * (len(result.against) > len(result.rivals))
    baseline = listed([*result.rivals, *trivial], "and")
    baseline += f"{f' on {metric}' if metric else ''}{by_margin(result)}"
    model, scores = "model" if complete else "ranked model", scores_in_words(result)
    if not n_better:
        return f"No {model} is shown to beat {baseline}; first is {best} ({scores})."
    if n == 1:
        return f"{best}, the only {model}, beats {baseline}: {scores}."
    rivals = "clearly ahead of the rest" + " of those ranked" * (not complete)
    if len(tied) > 1:
        rivals = f"tied with {counted(len(tied) - 1, 'other')}"
    share = f"{n_better} of {n} {model}s beat{'s' * (n_better == 1)} {baseline}"
    if result.verdict != "better":
        share += ", but the first is not shown to"
    return f"{best} ranks first ({scores}), {rivals}; {share}."


def _table(
    results: Mapping[str, Result],
    label: str,
    procedure: Procedure,
    tied: Sequence[str] = (),
    adjusted_score: float = math.nan,
) -> Table:
    best = next(iter(results.values()))
    digits, interval = digits_of(best), f"{level_of(procedure)} interval"
    rows = [
        (
            name + " *" * (name in tied and len(tied) > 1),
            *score_cells(result, result.model, digits),
            *lead_cells(result, result.against[0][2], digits),
            result.verdict,
        )
        for name, result in results.items()
    ]
    rows += [
        (name, *score_cells(best, score, digits), "", "", "(baseline)")
        for name, score, _ in best.against
    ]
    way = direction(best).capitalize()
    footer = f"Differences are from {best.against[0][0]}"
    footer += f"; the margin is {format_exact(best.margin)}." if best.margin else "."
    if len(tied) > 1:
        footer += " A * marks the models that tie for best."
    if safe := [name for name, own in results.items() if is_only_non_inferior(own)]:
        footer += f" Non-inferior, though not shown to be better: {some_of(safe)}."
    if not math.isnan(adjusted_score):
        value = -adjusted_score if best.is_loss else adjusted_score
        footer += (
            f" Without the luck of being picked, the winner's {label} is about "
            f"{format_number(value, digits.decimals)}."
        )
    score = "Loss" if best.is_loss else "Score"
    header = (heading(best, label), score, interval, f"{way} by", interval, "Verdict")
    return Table(header, rows, "lrlrll", [footer])
