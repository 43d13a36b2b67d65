"""From the stored predictions of many models to their `Ranking`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from math import isclose

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._comparison._stages import estimate, judge
from .._display._english import counted
from .._inference._bounds import withheld_end_notes
from .._inference._estimates import Estimates
from .._inference._family import Subfamily
from .._inference._ranking import (
    N_LEADERS,
    UnscoredCandidates,
    adjusted_score,
    beaten_by_seeds,
    pair_intervals,
    tied_with_best,
)
from .._predictions._predictions import Predictions
from .._results._comparison import Comparison
from .._results._note import Note
from .._results._ranking import Ranking
from .._results._values import Interval
from .._utils._inputs import is_integer
from .._utils._options import Options
from .._utils._warn import brief, warn
from ..exceptions import WeakEvidenceWarning

_MOST_CANDIDATES = 1_000_000


def rank(
    predictions: Predictions,
    options: Options,
    errors: Mapping[str, Exception],
    unscored: UnscoredCandidates,
) -> Ranking:
    """Judge the models together, and order them by the first metric.

    `errors` has those that failed before they could predict, by name. A model that
    cannot be scored joins them.
    """
    errors = dict(errors)
    require_survivor(len(predictions.models), errors)
    try:
        evidence = estimate(predictions, options)
    except Exception:
        refused = _refused_models(predictions, options)
        if not refused:
            raise
        others = [model for model in predictions.models if model.name not in refused]
        predictions = replace(predictions, models=others)
        return rank(predictions, options, errors | refused, unscored)

    estimates = evidence.by_metric[0]
    scores = estimates.replicates.scores
    scored = []
    for position, model in enumerate(predictions.models):
        score = scores.observed[position]
        if np.isfinite(score):
            scored.append(position)
        else:
            errors[model.name] = ValueError(
                f"{estimates.metric.label} is undefined ({score}) for its predictions "
                "on these rows."
            )
    require_survivor(len(scored), errors)

    order = estimates.best_first(scored)
    comparisons = judge(predictions, evidence, options, order, unscored.n_candidates)
    ranked = Subfamily(estimates, order, unscored.n_candidates, options.seed)
    tied = tied_with_best(ranked)
    beaten = [model for model in order if model not in tied]
    pairs = pair_intervals(estimates, order)
    notes = [
        *_threshold_notes(comparisons),
        *_ranking_notes(len(order), errors),
        *withheld_end_notes(chain.from_iterable(pairs)),
        *_seed_notes(estimates, order[0], beaten),
    ]
    return Ranking(
        comparisons=tuple(comparisons),
        tied_with_best=tuple(map(estimates.name, tied)),
        selection_adjusted_score=adjusted_score(
            scores.observed[order], scores.resampled[order], unscored, options.seed
        ),
        n_candidates=ranked.n_candidates,
        notes=tuple(notes),
        pairs=pairs,
        errors=tuple((name, describe_error(error)) for name, error in errors.items()),
    )


def _refused_models(predictions: Predictions, options: Options) -> dict[str, Exception]:
    """Score each model alone, and return the errors of those that a metric refuses."""
    errors = {}
    for model in predictions.models:
        try:
            estimate(replace(predictions, models=[model]), estimates_only(options))
        except Exception as error:
            errors[model.name] = error
    return errors


def _ranking_notes(n_ranked: int, errors: Mapping[str, Exception]) -> list[Note]:
    """Return the notes on the ranking as a whole, and warn of models that failed."""
    notes = []
    if errors:
        text = (
            f"{len(errors):,} of {len(errors) + n_ranked:,} models failed and could "
            "not be ranked; `failed` has each error."
        )
        notes.append(Note(text, "failed_models"))
        warn(f"{text} {_describe_first(errors)}", FitFailedWarning)
    if n_ranked > N_LEADERS:
        text = (
            f"For a model below the first {N_LEADERS}, its difference from any model "
            "but the best is approximate. Rank the two alone for a sharper interval."
        )
        notes.append(Note(text, "approximate_pairs"))
    return notes


def _threshold_notes(comparisons: Sequence[Comparison]) -> list[Note]:
    """Say that one threshold has set the order, and warn if another has a new best."""
    best = comparisons[0]
    first, *others = best._leading_results
    if not others or len(comparisons) == 1:
        return []
    text = (
        "The order, the ties and the adjusted score are those at the first threshold, "
        f"{first.threshold}. To rank by another, list it first."
    )
    scores = np.array(
        [
            [result.model.estimate for result in comparison._leading_results]
            for comparison in comparisons
        ]
    )
    is_outscored = (scores > scores[0]) & ~np.isclose(scores, scores[0], atol=1e-12)
    n_outscored = int(is_outscored.any(axis=0).sum())
    if n_outscored:
        text += (
            f" At {n_outscored} of the {len(others) + 1}, another model scores above "
            f"{best.model_name}."
        )
        warn(text, WeakEvidenceWarning)
    return [Note(text, "ranked_at_one_threshold")]


def _seed_notes(estimates: Estimates, best: int, beaten: list[int]) -> list[Note]:
    """Return a note if the best model may owe a win to the fixed seeds."""
    names = [
        estimates.name(model) for model in beaten_by_seeds(estimates, best, beaten)
    ]
    if not names:
        return []
    text = (
        f"The lead of {estimates.name(best)} over {brief(names)} is within what other "
        "seeds would change. To rank the recipes, and not these seeds, pass "
        "reseed=True."
    )
    return [Note(text, "seed_luck")]


def require_survivor(n_left: int, errors: Mapping[str, Exception]) -> None:
    """Refuse to go on when every model has failed."""
    if n_left == 0:
        raise ValueError(
            f"All {len(errors)} model(s) failed, so there is nothing to rank. "
            f"{_describe_first(errors)}"
        ) from next(iter(errors.values()))


def describe_error(error: Exception) -> str:
    """Return an error's class and message, as a result keeps them."""
    return f"{type(error).__name__}: {error}"


def _describe_first(errors: Mapping[str, Exception]) -> str:
    name, error = next(iter(errors.items()))
    return f"The first was {name!r}, with {describe_error(error)}"


def estimates_only(options: Options) -> Options:
    """Return options under which `estimate` does little but score the observed rows."""
    return replace(options, n_resamples=2, method="percentile", n_jobs=None, verbose=0)


def count_unscored(n_candidates: int | None, n_given: int) -> UnscoredCandidates:
    """Read the option `n_candidates`: those tried besides the `n_given` models."""
    if n_candidates is None:
        return UnscoredCandidates()
    if not is_integer(n_candidates) or not n_given <= n_candidates <= _MOST_CANDIDATES:
        raise ValueError(
            f"n_candidates={brief(n_candidates)} must count every model tried: at "
            f"least the {n_given} given, and at most {_MOST_CANDIDATES:,}."
        )
    return UnscoredCandidates(int(n_candidates) - n_given)


def with_unscored_note(ranking: Ranking, unscored: UnscoredCandidates) -> Ranking:
    """Say what a ranking cannot know of candidates that it was only told of."""
    if unscored.n_candidates == 0:
        return ranking
    more = counted(unscored.n_candidates, "more candidate")
    text = (
        f"The verdicts and ties allow for {more} than were given, but the adjusted "
        "score cannot, so it is still optimistic."
    )
    return replace(ranking, notes=(*ranking.notes, Note(text, "optimism_remains")))


def is_outside(score: float, interval: Interval) -> bool:
    """Return whether a score from elsewhere is outside the `interval`; NaN is not."""
    if isclose(score, interval.low):  # rounding must not count where there is no width
        return False
    return bool(score < interval.low or score > interval.high)
