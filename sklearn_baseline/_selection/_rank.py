"""From the stored predictions of many models to their `Ranking`."""

from collections.abc import Mapping
from dataclasses import replace
from math import isclose
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._comparison._stages import estimate, warn_of
from .._inference._multiplicity import Family, decide_among
from .._inference._selection import (
    N_LEADERS,
    Unseen,
    adjusted_score,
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

_MOST_CANDIDATES = 1_000_000


def estimates_only(options: Options) -> Options:
    """Return options under which `estimate` does little but score the observed rows."""
    return replace(options, n_resamples=2, method="percentile", n_jobs=None, verbose=0)


def count_unseen(n_candidates: Any, n_given: int) -> Unseen:
    """Return the candidates that the user tried besides the models given."""
    if n_candidates is None:
        return Unseen()
    if not is_integer(n_candidates) or not n_given <= n_candidates <= _MOST_CANDIDATES:
        raise ValueError(
            f"n_candidates={brief(n_candidates)} must count every model tried: at "
            f"least the {n_given} given, and at most {_MOST_CANDIDATES:,}."
        )
    return Unseen(int(n_candidates) - n_given)


def with_unseen_note(ranking: Ranking, unseen: Unseen) -> Ranking:
    """Say what a ranking cannot know of candidates that it was only told of."""
    text = (
        f"The verdicts and ties allow for {unseen.n_candidates:,} more candidates than "
        "were given, but the adjusted score cannot, so it is still optimistic."
    )
    notes = [Note(text, "optimism_remains")] * bool(unseen.n_candidates)
    return replace(ranking, notes=(*ranking.notes, *notes))


def require_survivor(n_left: int, errors: Mapping[str, Exception]) -> None:
    """Refuse to go on when every model has failed."""
    if not n_left:
        name, error = next(iter(errors.items()))
        raise ValueError(
            f"All {len(errors)} model(s) failed, so there is nothing to rank. The "
            f"first was {name!r}, with {_described(error)}"
        ) from error


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _refused(predictions: Predictions, options: Options) -> dict[str, Exception]:
    """Score each model alone, and return the errors of those that a metric refuses."""
    errors = {}
    for model in predictions.models:
        try:
            estimate(replace(predictions, models=[model]), estimates_only(options))
        except Exception as error:
            errors[model.name] = error
    return errors


def rank(
    predictions: Predictions,
    options: Options,
    errors: Mapping[str, Exception],
    unseen: Unseen,
) -> Ranking:
    """Judge the predictions's models together; `errors` are those that have failed."""
    errors = dict(errors)
    require_survivor(len(predictions.models), errors)
    try:
        by_metric, procedure = estimate(predictions, options)
    except Exception:
        if not (refused := _refused(predictions, options)):
            raise
        models = [model for model in predictions.models if model.name not in refused]
        predictions = replace(predictions, models=models)
        return rank(predictions, options, errors | refused, unseen)

    first, names = by_metric[0], [model.name for model in predictions.models]
    observed, resampled, _ = first.replicates.scores
    order = first.best_first(i for i in range(len(names)) if np.isfinite(observed[i]))
    for i, name in enumerate(names):
        if not np.isfinite(observed[i]):
            errors[name] = ValueError(
                f"{first.replicates.metric.label} is undefined ({observed[i]}) for its "
                "predictions on these rows."
            )
    require_survivor(len(order), errors)

    families = [
        Family(own.replicates.scores.resampled, unseen.n_candidates, options.seed)
        for own in by_metric
    ]
    n_candidates, results = len(order) + unseen.n_candidates, []
    # For a reader who sees one model's comparison alone.
    text = (
        "Differences and verdicts allow for the choice among "
        f"{n_candidates:,} candidates."
    )
    allowance = (Note(text, "allows_for_choice"),) * (n_candidates > 1)
    for estimates, family in zip(by_metric, families, strict=True):
        measured = estimates.replicates.refits is not None
        shrink = family.correction(order, estimates.baselines, either_sign=measured)
        decided = [decide_among(estimates, i, shrink) for i in order]
        results.append([replace(r, notes=r.notes + allowance) for r in decided])
    warn_of(note for row in results for result in row for note in result.notes)
    tied = tied_with_best(first, order, families[0], n_candidates)
    return Ranking(
        comparisons=tuple(
            Comparison(model_name=names[i], results=tuple(own), procedure=procedure)
            for i, *own in zip(order, *results, strict=True)
        ),
        tied_with_best=tuple(names[i] for i in tied),
        selection_adjusted_score=adjusted_score(
            observed[order], resampled[order], unseen, options.seed
        ),
        n_candidates=n_candidates,
        notes=_notes(len(order), errors),
        pairs=pair_intervals(first, order),
        errors=tuple((name, _described(error)) for name, error in errors.items()),
    )


def _notes(n_ranked: int, errors: Mapping[str, Exception]) -> tuple[Note, ...]:
    notes = []
    if errors:
        name, error = next(iter(errors.items()))
        text = (
            f"{len(errors):,} of {len(errors) + n_ranked:,} models failed and could "
            "not be ranked; `failed` has each error."
        )
        notes.append(Note(text, "failed_models"))
        warn(
            f"{text} The first was {name!r}, with {_described(error)}", FitFailedWarning
        )
    if n_ranked > N_LEADERS:
        text = (
            f"For a model below the first {N_LEADERS}, its difference from any model "
            "but the best is approximate. Rank the two alone for a sharper interval."
        )
        notes.append(Note(text, "approximate_pairs"))
    return tuple(notes)


def is_outside(score: float, interval: Interval) -> bool:
    """Return whether a score from elsewhere is outside the `interval`; NaN is not."""
    _, low, high = interval
    # Rounding must not count where there is no width.
    return bool(score < low or score > high) and not isclose(score, low)
