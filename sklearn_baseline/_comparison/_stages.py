"""The one path from stored predictions to a verdict."""

from collections.abc import Iterable
from dataclasses import replace

from .._inference._estimates import Estimates
from .._inference._multiplicity import decide_segments
from .._inference._replicates import Criterion
from .._inference._verdicts import decide
from .._predictions._predictions import Predictions, segment_predictions
from .._resampling._resample import resample
from .._results._comparison import Comparison
from .._results._note import WARNS, Note
from .._results._values import Procedure
from .._utils._options import Options
from .._utils._warn import brief, warn
from ..exceptions import WeakEvidenceWarning


def compare(predictions: Predictions, options: Options) -> Comparison:
    """Return the comparison of the only model with its baselines."""
    by_metric, procedure = estimate(predictions, options)
    results = tuple(map(decide, by_metric))
    warn_of(note for result in results for note in result.notes)
    name = predictions.models[0].name
    comparison = Comparison(model_name=name, results=results, procedure=procedure)
    return (
        _with_segments(comparison, predictions, options)
        if predictions.segments
        else comparison
    )


def estimate(
    predictions: Predictions, options: Options
) -> tuple[list[Estimates], Procedure]:
    """Resample each metric, for a verdict on one model or on many."""
    by_metric, procedure = resample(predictions, options)
    standard = (1 - options.confidence_level) / 2, options.method, options.rule
    return [
        Estimates(own, Criterion(*standard, options.margin_of(own.metric.name)))
        for own in by_metric
    ], procedure


def _with_segments(
    whole: Comparison, predictions: Predictions, options: Options
) -> Comparison:
    """Add a comparison within each segment, all corrected for their number."""
    estimated, unscored = {}, []
    for name, rows in predictions.segments.items():
        if (own := segment_predictions(predictions, rows)) is None:
            unscored.append(name)
        else:
            estimated[name] = estimate(own, options)
    columns = zip(*(by_metric for by_metric, _ in estimated.values()), strict=True)
    rows_of_results = zip(*map(decide_segments, columns), strict=True)
    segments = tuple(
        (name, replace(whole, results=results, procedure=procedure))
        for (name, (_, procedure)), results in zip(
            estimated.items(), rows_of_results, strict=True
        )
    )
    text = (
        f"{len(unscored):,} segment(s) have no scored row, and so no result: "
        f"{brief(unscored)}."
    )
    notes = (Note(text, "segments_unscored"),) * bool(unscored)
    results = tuple(replace(r, notes=r.notes + notes) for r in whole.results)
    return replace(whole, results=results, segment_results=segments)


def warn_of(notes: Iterable[Note]) -> None:
    """Raise each grave note as a warning, once."""
    for note in dict.fromkeys(note for note in notes if note.code in WARNS):
        warn(str(note), WeakEvidenceWarning)
