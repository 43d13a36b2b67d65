"""The one path from stored predictions to verdicts, for one model or for many."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from .._inference._calibration import Assessment
from .._inference._estimates import Estimates
from .._inference._family import Subfamily, along_curve, decide_family
from .._inference._replicates import Criterion, Replicates
from .._inference._rounding import with_exact_perfect_scores
from .._metrics._lookup import with_curve_margins
from .._predictions._predictions import Predictions, segment_predictions
from .._predictions._quantiles import shares_below
from .._resampling._resample import resample
from .._results._comparison import Comparison
from .._results._curves import curve_key_of, group_by_curve
from .._results._note import WARNS, Note
from .._results._slice import Slice
from .._results._values import MetricResult, Procedure
from .._utils._options import Options
from .._utils._warn import brief, warn
from ..exceptions import WeakEvidenceWarning
from ._calibration import assess_calibration, with_calibration_note
from ._one_column import one_column_notes
from ._rivals import uninformative_rival_notes
from ._side_checks import at_rate_of_positives, metrics_to_search
from ._slice_search import Suspect, search_slices


class Evidence(NamedTuple):
    """Each metric's estimates on one set of rows, and how they were obtained."""

    by_metric: list[Estimates]
    procedure: Procedure
    # By metric and then by model, as `MetricResult.shares_below`.
    shares_below: list[list[tuple[tuple[float, float], ...]]]
    calibration: list[list[Assessment]]  # by model, and then by event


def compare(predictions: Predictions, options: Options) -> Comparison:
    """Return the comparison of the only model with its baselines, and any slices."""
    evidence = estimate(predictions, options)
    (comparison,) = judge(predictions, evidence, options, models=[0])
    if predictions.slices is None:
        return comparison
    searched = replace(predictions, metrics=metrics_to_search(predictions.metrics))
    search = search_slices(searched, predictions.slices, options)
    suspects = []
    for suspect in search.suspects:
        confirming = replace(suspect.confirming, metrics=predictions.metrics)
        suspects.append(suspect._replace(confirming=confirming))
    slices = _confirm(suspects, options)
    return replace(comparison, slice_results=slices, n_rules_searched=search.n_rules)


def _confirm(suspects: Sequence[Suspect], options: Options) -> tuple[Slice, ...]:
    """Test each suspect on its confirming rows. They are a family of their own."""
    tested = []
    row_sets = []
    for suspect in suspects:
        try:
            row_sets.append(estimate(suspect.confirming, options))
        except ValueError as error:
            # The user did not choose these rows, so they must not cost the verdict.
            warn(f"The slice {suspect.text} could not be scored: {error}")
        else:
            tested.append(suspect)
    if not tested:
        return ()

    subfamily_of = partial(Subfamily, models=[0], n_unscored=0, seed=options.seed)
    by_slice = _decide(row_sets, subfamily_of, "slices")
    slices = []
    for suspect, (comparison,) in zip(tested, by_slice, strict=True):
        # Plain tuples, as a pickle names no private class.
        conditions = tuple(condition[:] for condition in suspect.conditions)
        slices.append(
            Slice(rule=suspect.text, conditions=conditions, comparison=comparison)
        )
    return tuple(slices)


def estimate(predictions: Predictions, options: Options) -> Evidence:
    """Resample each metric, for all the models and baselines at once."""
    options = with_curve_margins(options, predictions.metrics)
    resampling = resample(predictions, options)
    by_metric = [estimates_of(each, options) for each in resampling.by_metric]
    shares = [
        [
            shares_below(model, predictions.folds, metric.levels)
            for model in predictions.models
        ]
        for metric in predictions.metrics
    ]
    calibration = assess_calibration(predictions, resampling.layout, options)
    return Evidence(by_metric, resampling.procedure, shares, calibration)


def estimates_of(replicates: Replicates, options: Options) -> Estimates:
    """Return one metric's estimates, to be judged by the user's criterion."""
    criterion = Criterion(
        tail=(1 - options.confidence_level) / 2,
        method=options.method,
        rule=options.rule,
        margin=options.margin_of(replicates.metric.name),
    )
    return Estimates(with_exact_perfect_scores(replicates), criterion)


def judge(
    predictions: Predictions,
    evidence: Evidence,
    options: Options,
    models: Sequence[int],
    n_unscored: int = 0,
    *,
    rivals_apart: bool = False,
) -> list[Comparison]:
    """Return the comparison of each of the `models`, with any segments.

    `evidence` is the `estimate` of the predictions, and `models` are positions among
    theirs. `n_unscored` more candidates were tried, but have no predictions. With
    `rivals_apart`, the only model instead gets a comparison with each rival.
    """
    subfamily_of = partial(
        Subfamily,
        models=models,
        n_unscored=n_unscored,
        seed=options.seed,
        rivals_apart=rivals_apart,
    )
    (comparisons,) = _decide([evidence], subfamily_of)
    if not rivals_apart:  # without its one good feature, a model is rightly no good
        comparisons = [
            with_calibration_note(comparison, evidence.calibration[model], predictions)
            for comparison, model in zip(comparisons, models, strict=True)
        ]
        comparisons = _with_rival_notes(
            comparisons, predictions, evidence, options, models
        )
    warn_of(
        note
        for comparison in comparisons
        for result in comparison.results
        for note in result.notes
    )
    if not predictions.segments:
        return comparisons

    segments = {}
    unscored_segments = []
    for name, rows in predictions.segments.items():
        segment = segment_predictions(predictions, rows)
        if segment is None:
            unscored_segments.append(name)
        else:
            segments[name] = estimate(segment, options)
    # The segments are a family of their own, so they cost the main verdict nothing.
    by_segment = _decide(list(segments.values()), subfamily_of)

    with_segments = []
    for place, comparison in enumerate(comparisons):
        parts = [segment_comparisons[place] for segment_comparisons in by_segment]
        segment_results = tuple(zip(segments, parts, strict=True))
        comparison = replace(comparison, segment_results=segment_results)
        if unscored_segments:
            comparison = _with_unscored_note(comparison, unscored_segments)
        with_segments.append(comparison)
    return with_segments


def _decide(
    row_sets: Sequence[Evidence],
    subfamily_of: Callable[[Estimates], Subfamily],
    noun: str = "segments",
) -> list[list[Comparison]]:
    """Return, for each set of rows, the comparison of each member of its subfamily.

    All of them are one family, and each metric is corrected by itself. The thresholds
    of a decision curve count as one metric.
    """
    subfamilies = [_subfamilies(evidence, subfamily_of) for evidence in row_sets]
    # results[row set][member's place] gathers a result for each metric.
    results: list[dict[int, list[MetricResult]]] = [{} for _ in row_sets]
    model_names = {}  # by the member's place
    model_positions = {}
    for metric in range(len(row_sets[0].by_metric)):
        family = [by_metric[metric] for by_metric in subfamilies]
        for row_set, by_member in enumerate(decide_family(family, noun)):
            shares_by_model = row_sets[row_set].shares_below[metric]
            for place, result in enumerate(by_member):
                estimates, model = family[row_set].members[place]
                model_names[place] = estimates.name(model)
                model_positions[place] = model
                result = replace(result, shares_below=shares_by_model[model])
                results[row_set].setdefault(place, []).append(result)

    comparisons: list[list[Comparison]] = [[] for _ in row_sets]
    for row_set, evidence in enumerate(row_sets):
        for place, model_name in model_names.items():
            assessments = evidence.calibration[model_positions[place]]
            comparison = Comparison(
                model_name=model_name,
                results=tuple(results[row_set][place]),
                procedure=evidence.procedure,
                calibrations=tuple(each.calibration for each in assessments),
            )
            comparisons[row_set].append(comparison)
    return comparisons


def _subfamilies(
    evidence: Evidence, subfamily_of: Callable[[Estimates], Subfamily]
) -> dict[int, Subfamily]:
    """Return the subfamily of each metric on one set of rows, by its position."""
    by_position: dict[int, Subfamily] = {}
    for positions in _curves(evidence):
        curve = [subfamily_of(evidence.by_metric[position]) for position in positions]
        by_position.update(zip(positions, along_curve(curve), strict=True))
    return by_position


def _curves(evidence: Evidence) -> list[list[int]]:
    """Return the positions of each curve's metrics. Any other metric stands alone."""
    metrics = [estimates.metric for estimates in evidence.by_metric]
    return group_by_curve(curve_key_of(each.name, each.threshold) for each in metrics)


def _with_rival_notes(
    comparisons: Sequence[Comparison],
    predictions: Predictions,
    evidence: Evidence,
    options: Options,
    models: Sequence[int],
) -> list[Comparison]:
    """Add to each result the notes on rivals that are too weak or too good."""
    notes_by_metric: dict[int, dict[int, list[Note]]] = {}
    for positions in _curves(evidence):
        metric = predictions.metrics[positions[0]]
        estimates = evidence.by_metric[positions[0]]
        if metric.decision is not None and predictions.rivals:
            at_rate = at_rate_of_positives(predictions, metric)
            (metric,) = at_rate.metrics
            quietly = with_curve_margins(
                replace(options, verbose=0), predictions.metrics
            )
            (replicates,) = resample(at_rate, quietly).by_metric
            estimates = estimates_of(replicates, quietly)
        arguments = (predictions, metric, estimates, models, options)
        notes = uninformative_rival_notes(*arguments)
        for model, note in one_column_notes(*arguments).items():
            notes.setdefault(model, []).append(note)
        notes_by_metric.update(dict.fromkeys(positions, notes))
    with_notes = []
    for model, comparison in zip(models, comparisons, strict=True):
        results = []
        for position, result in enumerate(comparison.results):
            notes = notes_by_metric[position]
            # They come first, as they can make the whole verdict meaningless.
            all_notes = (*notes.get(model, ()), *result.notes)
            results.append(replace(result, notes=all_notes))
        with_notes.append(replace(comparison, results=tuple(results)))
    return with_notes


def _with_unscored_note(comparison: Comparison, segments: list[str]) -> Comparison:
    """Add to every metric's result a note that names the segments with no result."""
    noun = comparison.procedure._row_noun
    text = (
        f"{len(segments):,} segment(s) have no scored {noun}, and so no result: "
        f"{brief(segments)}."
    )
    note = Note(text, "segments_unscored")
    results = [
        replace(result, notes=(*result.notes, note)) for result in comparison.results
    ]
    return replace(comparison, results=tuple(results))


def warn_of(notes: Iterable[Note]) -> None:
    """Raise each grave note as a warning, once."""
    grave = [note for note in notes if note.code in WARNS]
    for note in dict.fromkeys(grave):
        warn(str(note), WeakEvidenceWarning)
