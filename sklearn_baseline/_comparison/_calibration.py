"""Giving a comparison its calibration, and the note on probabilities that are off.

`_resampling/_probability_cells.py` sums the rows, `_inference/_calibration.py` has the
statistics, `_results/_calibration.py` the record, and `_display/_calibration.py` words.
The baseline "recalibrated" is apart from all this, in `_predictions/_recalibrated.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from .._display._calibration import miscalibrated_text
from .._inference._calibration import Assessment, assess
from .._predictions._predictions import Predictions
from .._resampling._layout import Layout
from .._resampling._probability_cells import probability_cells
from .._results._comparison import Comparison
from .._results._note import Note
from .._utils._options import Options


def assess_calibration(
    predictions: Predictions, layout: Layout, options: Options
) -> list[list[Assessment]]:
    """Return the assessments of each model; none unless probabilities are scored."""
    tail = (1 - options.confidence_level) / 2
    baselines = predictions.baselines[predictions.metrics[0].name]
    rival = next((each.name for each in baselines if each.is_recalibration), None)
    return [
        assess(events, tail, rival)
        for events in probability_cells(predictions, layout, options)
    ]


def with_calibration_note(
    comparison: Comparison, assessments: Sequence[Assessment], predictions: Predictions
) -> Comparison:
    """Add a note on each event that is off, to the metrics that score probabilities."""
    notes = [
        Note(miscalibrated_text(assessment.calibration), "miscalibrated")
        for assessment in assessments
        if assessment.is_off
    ]
    results = []
    for result, metric in zip(comparison.results, predictions.metrics, strict=True):
        if notes and metric.scores_probabilities:
            result = replace(result, notes=(*notes, *result.notes))
        results.append(result)
    return replace(comparison, results=tuple(results))
