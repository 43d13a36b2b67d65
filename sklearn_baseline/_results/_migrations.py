"""The steps that bring a stored record from one version to the next.

JSON and pickles share them. A step takes one record's attributes and returns them as
the next version stores them. The records inside it are objects, and already current.
A new field that only needs its default needs no step.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .._utils._state import State
from ._note import Note

# Version 1 kept only a note's text. These patterns are its wording, so they never
# change. The first that matches at the start of the text gives the code.
_WORDING_1 = {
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


def as_notes(texts: Iterable[str]) -> tuple[Note, ...]:
    """Return the notes, giving each plain text the code that its wording has."""
    return tuple(
        text if isinstance(text, Note) else Note(text, _code_of(text)) for text in texts
    )


def _code_of(text: str) -> str:
    found = (c for c, words in _WORDING_1.items() if re.match(words, text, re.DOTALL))
    return next(found, "other")


def code_the_notes(state: State) -> State:
    """From version 1: give each note its code."""
    return state | {"notes": as_notes(state["notes"])}


def name_the_release(state: State) -> State:
    """From version 1: a procedure records the release, and only one wrote version 1."""
    return state | {"version": "0.1.0"}


def complete_the_results(state: State) -> State:
    """From version 1: give a comparison's results what its procedure implies."""
    results = tuple(_completed(own, state["procedure"]) for own in state["results"])
    return state | {"results": results}


def _completed(result: Any, procedure: Any) -> Any:
    n_candidates = 1
    for note in result.notes:
        if found := re.search(r"the choice among ([1-9][\d,]*) candidates\.$", note):
            n_candidates = int(found[1].replace(",", ""))
    lower_bound = None
    if procedure.rule == "overlap":
        gaps = (result.model.low - score.high for _, score, _ in result.against)
        # A ranking judged by wider intervals than it kept, so only a win is known.
        lower_bound = min(gaps, default=math.nan) if n_candidates == 1 else -math.inf
    widened = procedure.n_splits > 1 and procedure.method == "auto"
    return replace(
        result,
        lower_bound=lower_bound,
        # Bonferroni's bound stands in for a ranking's correction, which was not kept.
        tail=(1 - procedure.confidence_level) / 2 / n_candidates,
        n_rows=procedure.n_rows,
        effective_size=float(procedure.n_units),
        fold_factor=math.sqrt(2) if widened else 1.0,
    )
