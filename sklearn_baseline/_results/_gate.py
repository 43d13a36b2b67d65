"""A release gate: which requirements a comparison misses, and by how much."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._display._numbers import format_exact
from .._display._phrases import counted, digits_of, is_unbeatable, lead_cells
from .._display._report import visible
from .._utils._inputs import check_option
from ._note import UNDERSTATES, Note
from ._values import MetricResult

_WORDS = {
    "not_worse": "must not be worse",
    "non_inferior": "must be non-inferior",
    "better": "must be better",
}


def unmet_requirements(
    comparison: Any, requirement: str | Mapping[str, str], segments: str | None
) -> list[str]:
    """Return a line with the figures for each requirement that `comparison` misses."""
    wanted = _by_metric(requirement, comparison.metrics)
    unmet = list(_misses(comparison.results, wanted, ""))
    if segments is not None:
        check_option("segments", segments, _WORDS)
        if not comparison.segment_results:
            raise ValueError(
                f"segments={segments!r} has nothing to check, as this comparison has "
                "no segments. Pass segments= to fit, compare or compare_predictions."
            )
        for name, own in comparison.segment_results:
            where = f" in {name} ({counted(own.procedure.n_rows, 'row')})"
            unmet += _misses(own.results, dict.fromkeys(wanted, segments), where)
        unmet += [
            f"Every segment {_WORDS[segments]}, but {note}"
            for note in comparison.notes
            if note.code == "segments_unscored"
        ]
    return [visible(line) for line in unmet]


def _by_metric(requirement: Any, metrics: Sequence[str]) -> Mapping[str, str]:
    if not isinstance(requirement, Mapping):
        requirement = dict.fromkeys(metrics, requirement)
    if not requirement:
        raise ValueError(
            f"An empty dict would pass any model. Name one or more of {list(metrics)}."
        )
    for metric, wanted in requirement.items():
        check_option("metric", metric, metrics)
        check_option("requirement", wanted, ("better", "non_inferior"))
    return requirement


def _misses(
    results: Sequence[MetricResult], wanted: Mapping[str, str], where: str
) -> Iterator[str]:
    for result in results:
        if (own := wanted.get(result.metric)) and not _meets(result, own):
            text = f"{result.metric}{where} {_WORDS[own]}, but {_reason(result, own)}"
            yield " ".join([text, *([] if where else _advice(result, own))])


def _meets(result: MetricResult, wanted: str) -> bool:
    if _unjudged(result, wanted):
        return False
    if wanted == "not_worse":
        return result.verdict != "worse"
    return result.verdict == "better" if wanted == "better" else result.non_inferior


def _unjudged(result: MetricResult, wanted: str) -> list[Note]:
    """Return the notes that keep the verdict from answering this requirement."""
    notes = result._withholding_notes
    if wanted == "not_worse" and result.against[0][2].high < -result.margin:
        # These hold back the verdict "worse", which must not count as a pass.
        notes += [note for note in result.notes if note.code in UNDERSTATES]
    return notes


def _reason(result: MetricResult, wanted: str) -> str:
    """Return the verdict, and the figures against each baseline that is in the way."""
    if notes := _unjudged(result, wanted):
        return f"has no verdict. {notes[0]}"
    bar = result.margin if wanted == "better" else 0.0 - result.margin
    blocking = [own for own in result.against if not own[2].low > bar]
    if wanted == "not_worse":
        blocking = list(result.against[:1])
    figures = ", and ".join(
        f"over {name} is {' '.join(lead_cells(result, lead, digits_of(result)))}"
        for name, _, lead in blocking or result.against[:1]
    )
    text = f"the verdict is {result.verdict}: the lead {figures}"
    if wanted == "not_worse":
        return f"{text}, which is wholly below {format_exact(bar)}."
    if blocking:
        return f"{text}, and the lower end must be above {format_exact(bar)}."
    return (
        f"{text}, but the rule puts the lower end at {result._lowest_lead:.3g}, and it "
        f"must be above {format_exact(bar)}."
    )


def _advice(result: MetricResult, wanted: str) -> Iterator[str]:
    """Yield a sentence for each way in which the requirement itself may be amiss."""
    if wanted == "non_inferior" and not result.margin:
        yield "With no margin, that takes a win: set margin to the loss you accept."
    if is_unbeatable(result):
        yield (
            f"No model can beat {result.against[0][0]} here: to judge against a rival "
            'alone, leave "auto" out of baselines.'
        )
