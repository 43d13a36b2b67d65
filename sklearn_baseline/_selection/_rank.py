"""From the stored predictions of many models to their `Ranking`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._comparison._evaluation import Evaluation
from .._comparison._settings import Settings
from .._comparison._verdict import Judge, judges
from .._display._ranking import allowance
from .._results._comparison import Comparison
from .._results._ranking import Ranking
from .._results._values import MetricResult
from .._utils._warn import warn
from ..exceptions import WeakEvidenceWarning
from ._multiplicity import Family
from ._optimism import Unseen, adjusted_score
from ._pairs import N_LEADERS, finest_tail, pair_intervals, tied_with_best


def estimates_only(settings: Settings) -> Settings:
    """Return settings under which `judges` does little but score the observed rows."""
    return replace(settings, n_resamples=2, method="percentile", n_jobs=None, verbose=0)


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


def _refused(evaluation: Evaluation, settings: Settings) -> dict[str, Exception]:
    """Score each model alone, and return the errors of those that a metric refuses."""
    errors = {}
    for model in evaluation.models:
        try:
            judges(replace(evaluation, models=[model]), estimates_only(settings))
        except Exception as error:
            errors[model.name] = error
    return errors


def rank(
    evaluation: Evaluation,
    settings: Settings,
    errors: Mapping[str, Exception],
    unseen: Unseen,
) -> Ranking:
    """Judge the evaluation's models together; `errors` are those that have failed."""
    errors = dict(errors)
    require_survivor(len(evaluation.models), errors)
    try:
        panel, procedure = judges(evaluation, settings)
    except Exception:
        if not (refused := _refused(evaluation, settings)):
            raise
        models = [model for model in evaluation.models if model.name not in refused]
        evaluation = replace(evaluation, models=models)
        return rank(evaluation, settings, errors | refused, unseen)

    judge, names = panel[0], [model.name for model in evaluation.models]
    observed, resampled, _ = judge.scores.draws
    order = np.flatnonzero(np.isfinite(observed[: len(names)])).tolist()
    # Scores that differ by rounding alone keep the order they were given in.
    order.sort(key=lambda i: -float(f"{observed[i]:.12g}"))
    for i, name in enumerate(names):
        if not np.isfinite(observed[i]):
            errors[name] = ValueError(
                f"{judge.scores.metric.label} is undefined ({observed[i]}) for its "
                "predictions on these rows."
            )
    require_survivor(len(order), errors)

    families = [
        Family(own.scores.draws.resampled, unseen.n_candidates, settings.seed)
        for own in panel
    ]
    results = [_corrected(*pair, order) for pair in zip(panel, families, strict=True)]
    n_candidates = len(order) + unseen.n_candidates
    if n_candidates > 1:  # for a reader who sees one model's comparison alone
        results = [
            [replace(own, notes=(*own.notes, allowance(n_candidates))) for own in row]
            for row in results
        ]
    tied = tied_with_best(judge, order, families[0], n_candidates)
    return Ranking(
        comparisons=tuple(
            Comparison(model_name=names[i], results=tuple(own), procedure=procedure)
            for i, *own in zip(order, *results, strict=True)
        ),
        tied_with_best=tuple(names[i] for i in tied),
        selection_adjusted_score=adjusted_score(
            observed[order], resampled[order], unseen, settings.seed
        ),
        n_candidates=n_candidates,
        notes=_notes(len(order), errors),
        pairs=pair_intervals(judge, order),
        errors=tuple((name, _described(error)) for name, error in errors.items()),
    )


def _corrected(
    judge: Judge, family: Family, order: Sequence[int]
) -> list[MetricResult]:
    """Return each model's result on one metric, allowing for all of the others."""
    shrink = family.correction(order, judge.baselines)
    tail, finest = judge.settings.tail, finest_tail(judge)
    if not finest:
        return [judge.result(i, shrink) for i in order]

    def correct(nominal: Any) -> Any:
        # A sample quantile leaves out one resample more than asked. That is harmless
        # in one test, but not once for each of many.
        own = shrink(nominal)
        adjusted = np.maximum(own - (1 - own / nominal) * finest, 1e-12)
        # NaN clears nothing, so a p-value stops where the resamples do.
        return np.where((own < finest) & (nominal < tail), np.nan, adjusted)

    results = [judge.result(i, correct) for i in order]
    if not shrink(tail) < finest < tail:
        return results
    text = (
        f"There is no verdict, and the intervals are too narrow: to allow for so many "
        f"models, method={judge.settings.method!r} needs n_resamples of at least "
        f"{int(np.ceil(1.2 / shrink(tail)))}. Raise it, or use method='auto'."
    )
    warn(text, WeakEvidenceWarning)
    return [
        replace(own, verdict="inconclusive", p_value=1.0, notes=(text, *own.notes))
        for own in results
    ]


def _notes(n_ranked: int, errors: Mapping[str, Exception]) -> tuple[str, ...]:
    notes = []
    if errors:
        name, error = next(iter(errors.items()))
        notes.append(
            f"{len(errors):,} of {len(errors) + n_ranked:,} models failed and could "
            "not be ranked; `failed` has each error."
        )
        text = f"{notes[0]} The first was {name!r}, with {_described(error)}"
        warn(text, FitFailedWarning)
    if n_ranked > N_LEADERS:
        notes.append(
            f"For a model below the first {N_LEADERS}, its difference from any model "
            "but the best is approximate. Rank the two alone for a sharper interval."
        )
    return tuple(notes)
