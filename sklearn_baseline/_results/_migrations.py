"""The steps that bring a stored record from one version to the next.

JSON and pickles share them. A step takes one record's attributes and returns them as
the next version stores them. The records inside it are objects, and already current.
A new field that only needs its default needs no step. Each class lists its steps in
`_migrations`, and a step that builds one of the classes stands beside that class.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from .._utils._state import State
from ._note import UNDERSTATES, Note, has_any_code

if TYPE_CHECKING:
    from ._values import BaselineResult, MetricResult, Procedure

# Version 1 kept only a note's text. These patterns are its wording, so they never
# change, and a new code needs none. The first that matches at the start of the text
# gives the code.
_WORDING_IN_VERSION_1 = {
    "rows_in_both_sets": "The splitter puts some rows|These are the rows that the",
    "groups_in_both_sets": r"The splitter puts \d|The model was fitted on rows from",
    "trained_on_future": "The rows are in time order, but the splitter",
    "fewer_folds": r"There are only \d",
    "frozen_model": "The model is frozen, so",
    "baselines_fitted_on_test": "No training labels were given",
    "no_history": r"The first \d+ row\(s\) have no earlier target",
    "positive_class_assumed": "A one-column y_score was read",
    "long_memory": "The target stays correlated",
    "groups_ignored": "The rows are grouped, but",
    "order_ignored": "The rows are in time order, but resampling=",
    "shared_shocks_ignored": "Whole groups were resampled",
    "class_counts_fixed": "Stratified resampling fixes",
    "buckets": "The rows were dealt at random",
    "too_few_units": "The effective number of .* too few for a verdict",
    "few_units": "The effective number of .* wide and approximate",
    "few_groups": "Fewer than 30 effective groups",
    "kernel_disagreed": "The fast form of this metric",
    "folds_pooled": "A fold .* were pooled",
    "baseline_undefined": "The baseline .* is left out: ",
    "perfect_baseline": "The baseline .* already has a perfect",
    "no_variation": "There is no verdict: .* is a share of the target's",
    "one_class_folds": "Holding out a class's rows",
    "constant_predictions": "The model's predictions are constant",
    "heavy_tails": "A few rows dominate the loss",
    "undefined_score": "There is no verdict, and some figures are NaN",
    "mostly_undefined": r"\S+ of \S+ resamples were left out.* too many for a verdict",
    "undefined_resamples": r"\S+ of \S+ resamples were left out",
    "too_few_resamples": r"\d+ resamples are too few|There is no verdict, and the int",
    "unreliable_metric": "The maximum error rests on a single row",
    "skill_undefined": "Skill is undefined",
    "baseline_unbeaten": "The model beats the strongest baseline, but",
    "allows_for_choice": "Differences and verdicts allow for the choice",
    "failed_models": r"\S+ of \S+ models failed",
    "approximate_pairs": "For a model below the first",
    "search_score_differs": "The search gave the best candidate",
    "candidates_left_out": "`top` kept only",
    "optimism_remains": "The adjusted score allows only",
    "optimism_approximate": "For those left out, the adjusted score",
    "search_chose_another": "The search itself chose",
    "comparator_options_unused": "The comparator has .* does not use",
    "weight_collapsed": "Weight has collapsed onto",
    "few_background_rows": "With so few rows, explanations",
    "background_resized": r"The background has \d+ rows, as",
    "background_thinned": "The rows are a weighted draw",
    "f0_on_edge": "f0 lies on the edge",
    "not_neutral": r"(\d+ equally weighted rows|Kernel weights) miss f0 by",
    "partly_frozen": ".* is frozen, in whole or in part",
    "baseline_added": ".*, so the best trivial answer for the evaluated rows",
    "no_finite_logit": ".*, so its probabilities are explained",
}

# In version 2, one baseline could be too flattered by the scored rows to show a loss.
# Only these notes recorded that there were no earlier rows to fit it on.
_SERIES_CONSTANT_IN_VERSION_2 = "each series' best constant"
_NO_TRAINING_ROWS = frozenset({"baselines_fitted_on_test", "series_fitted_on_test"})


def as_notes(texts: Iterable[str]) -> tuple[Note, ...]:
    """Return the notes, giving each plain text the code that its wording has."""
    notes = []
    for text in texts:
        if isinstance(text, Note):
            notes.append(text)
        else:
            notes.append(Note(text, _code_from_wording(text)))
    return tuple(notes)


def _code_from_wording(text: str) -> str:
    """Return the code of a note of version 1, or "other" for any other text."""
    for code, pattern in _WORDING_IN_VERSION_1.items():
        if re.match(pattern, text, re.DOTALL):
            return code
    return "other"


def add_note_codes(state: State) -> State:
    """Migrate from version 1, whose notes had no codes."""
    return state | {"notes": as_notes(state["notes"])}


def record_the_release(state: State) -> State:
    """Migrate a `Procedure` from version 1, which only release 0.1.0 wrote."""
    return state | {"version": "0.1.0"}


def complete_the_results(state: State) -> State:
    """Migrate a `Comparison` from version 1, whose results lacked some fields."""
    procedure = state["procedure"]
    results = [_with_implied_fields(result, procedure) for result in state["results"]]
    return state | {"results": tuple(results)}


def _with_implied_fields(result: MetricResult, procedure: Procedure) -> MetricResult:
    """Return a result of version 1, with the fields that its procedure implies."""
    n_candidates = _n_candidates_in_notes(result.notes)
    # Bonferroni's bound stands in for a ranking's correction, which was not kept.
    tail = (1 - procedure.confidence_level) / 2 / n_candidates

    if procedure.rule != "overlap":
        lower_bound = None  # so it is read from the intervals of the differences
    elif n_candidates == 1:
        separations = [
            result.model.low - baseline.score.high for baseline in result.against
        ]
        lower_bound = float(np.min(separations)) if separations else math.nan
    else:
        # A ranking judged by wider intervals than it kept, so only a win is known.
        lower_bound = -math.inf

    # Release 0.1.0 had one factor for folds, whatever the model.
    is_widened = procedure.n_splits > 1 and procedure.method == "auto"
    fold_factor = math.sqrt(2) if is_widened else 1.0

    return replace(
        result,
        lower_bound=lower_bound,
        tail=tail,
        n_rows=procedure.n_rows,
        effective_size=float(procedure.n_units),
        fold_factor=fold_factor,
    )


def _n_candidates_in_notes(notes: Iterable[Note]) -> int:
    """Return how many candidates a verdict allowed for: only a note recorded it."""
    n_candidates = 1
    for note in notes:
        match = re.search(r"the choice among ([1-9][\d,]{,20}) candidates\.$", note)
        if match:
            n_candidates = int(match[1].replace(",", ""))
    return n_candidates


def record_the_losses(state: State) -> State:
    """Migrate a `Comparison` from version 2, whose results had no `worse_than`."""
    procedure = state["procedure"]
    results = [
        replace(result, worse_than=_implied_losses(result, procedure))
        for result in state["results"]
    ]
    return state | {"results": tuple(results)}


def _implied_losses(result: MetricResult, procedure: Procedure) -> tuple[str, ...]:
    """Return the baselines to which a result of version 2 shows a clear loss."""
    if result._is_withheld or has_any_code(result.notes, UNDERSTATES):
        return ()
    fair = list(result.against)
    if has_any_code(result.notes, _NO_TRAINING_ROWS):
        fair = [
            baseline
            for baseline in fair
            if baseline.name != _SERIES_CONSTANT_IN_VERSION_2
        ]

    # The verdict is about the first of them, and came from the exact ends.
    names = []
    if fair and result.verdict == "worse":
        names.append(fair[0].name)
    for baseline in fair[1:]:
        if _deciding_upper_end(result, baseline, procedure) < -result.margin:
            names.append(baseline.name)
    return tuple(names)


def _deciding_upper_end(
    result: MetricResult, baseline: BaselineResult, procedure: Procedure
) -> float:
    """Return the upper end of the lead over a baseline, by the procedure's rule.

    For "overlap" it is the model's upper end less the baseline's lower end. Those were
    kept without the correction for many segments or models. So their half-widths are
    stretched by ``z(corrected tail) / z(tail)``, where ``z`` is the normal quantile.
    """
    if procedure.rule != "overlap":
        return baseline.difference.high

    tail = (1 - procedure.confidence_level) / 2
    stretch = 1.0
    if result.tail is not None and 0 < result.tail < tail < 0.5:
        stretch = float(ndtri(result.tail) / ndtri(tail))
    model_up = result.model.high - result.model.estimate
    baseline_down = baseline.score.estimate - baseline.score.low
    return baseline.difference.estimate + stretch * (model_up + baseline_down)
