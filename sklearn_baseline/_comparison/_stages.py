"""The one path from stored predictions to a verdict."""

from collections.abc import Iterable

from .._inference._estimates import Estimates
from .._inference._replicates import Criterion
from .._inference._verdicts import decide
from .._predictions._assembly import Predictions
from .._resampling._resample import resample
from .._results._comparison import Comparison
from .._results._note import WARNS, Note
from .._results._values import Procedure
from .._utils._options import Options
from .._utils._warn import warn
from ..exceptions import WeakEvidenceWarning


def compare(predictions: Predictions, options: Options) -> Comparison:
    """Return the comparison of the only model with its baselines."""
    by_metric, procedure = estimate(predictions, options)
    results = tuple(map(decide, by_metric))
    warn_of(note for result in results for note in result.notes)
    name = predictions.models[0].name
    return Comparison(model_name=name, results=results, procedure=procedure)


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


def warn_of(notes: Iterable[Note]) -> None:
    """Raise each grave note as a warning, once."""
    for note in dict.fromkeys(note for note in notes if note.code in WARNS):
        warn(str(note), WeakEvidenceWarning)
