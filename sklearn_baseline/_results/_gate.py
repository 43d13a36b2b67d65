"""A release gate: which requirements a comparison misses, and by how much."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._display._numbers import format_exact
from .._display._phrases import counted, digits_of, labels_of, lead_cells
from .._display._report import visible
from .._utils._inputs import check_option
from ._values import MetricResult

_WORDS = {"better": "better", "non_inferior": "non-inferior", "not_worse": "not worse"}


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
    for label, result in zip(labels_of(results), results, strict=True):
        if (own := wanted.get(result.metric)) and not _meets(result, own):
            name = label if f"({result.metric})" in label else result.metric
            yield f"{name}{where} must be {_WORDS[own]}, but {_reason(result, own)}"


def _meets(result: MetricResult, wanted: str) -> bool:
    if result._withholding_notes:
        return False
    if wanted == "not_worse":
        return result.verdict != "worse"
    return result.verdict == "better" if wanted == "better" else result.non_inferior


def _reason(result: MetricResult, wanted: str) -> str:
    """Return the verdict, and the figures against each baseline that is in the way."""
    if result._withholding_notes:
        return f"has no verdict. {result._withholding_notes[0]}"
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
        text += f", which is wholly below {format_exact(bar)}."
    elif blocking:
        text += f", and the lower end must be above {format_exact(bar)}."
    else:
        text += (
            f", but the rule puts the lower end at {result._lowest_lead:.3g}, and it "
            f"must be above {format_exact(bar)}."
        )
    if wanted == "non_inferior" and not result.margin:
        text += " With no margin, that takes a win: set margin to the loss you accept."
    unbeatable = [note for note in result.notes if note.code == "perfect_baseline"]
    return " ".join([text, *unbeatable])
