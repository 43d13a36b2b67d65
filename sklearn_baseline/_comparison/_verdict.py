"""From intervals to a verdict, its p-value and the notes that limit it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._resampling._intervals import p_value
from .._results._comparison import Comparison
from .._results._values import MetricResult, Procedure
from .._utils._warn import warn
from ..exceptions import WeakEvidenceWarning
from ._design import Design, choose_design
from ._estimates import Estimates
from ._evaluation import Evaluation, Note
from ._scoring import Scores, score_metric
from ._settings import Settings

_KEPT_QUANTILES = 500


class Judge(Estimates):
    """Gives verdicts on one metric. It warns only of what is not yet in `warned`."""

    def __init__(
        self,
        scores: Scores,
        settings: Settings,
        notes: Sequence[Note],
        warned: set[str],
    ) -> None:
        super().__init__(scores, settings)
        self.margin = settings.margin_of(scores.metric.name)
        self._notes = [*scores.evidence.notes(), *notes, *scores.notes]
        self._warned = warned

    def result(
        self, i: int, correct: Callable[[Any], Any] = lambda tail: tail
    ) -> MetricResult:
        """Judge model `i`; `correct` shrinks a tail to allow for a search."""
        scores, tail, margin = self.scores, self.settings.tail, self.margin
        names = [contender.name for contender in scores.contenders]
        leads = {j: self.difference(i, j) for j in self.baselines}
        strongest = self.baselines[0]

        def bounds(j: int, tail: Any) -> tuple[Any, Any]:
            if self.settings.rule == "paired":
                return leads[j].ends(correct(tail))
            low, high = self.score(i).ends(correct(tail))
            other_low, other_high = self.score(j).ends(correct(tail))
            return low - other_high, high - other_low

        def clears(tail: Any) -> Any:
            return np.all([bounds(j, tail)[0] > margin for j in leads], axis=0)

        notes, verdict, p = self.notes(i), "inconclusive", 1.0
        if not any(note.withholds for note in notes):
            p = p_value(clears, tail, self.settings.n_resamples)
            low, high = bounds(strongest, tail)
            fair = not any(note.understates for note in notes)
            if p < tail:
                verdict = "better"
            elif fair and high < -margin:
                verdict = "worse"
            elif fair and -margin <= low and high <= margin:
                verdict = "equivalent"
            elif low > margin:
                rest = [names[j] for j in leads if bounds(j, tail)[0] <= margin]
                text = "The model beats the strongest baseline, but not clearly "
                notes.append(Note(f"{text}{' or '.join(rest)}."))
        for text in [note.text for note in notes if note.warns]:
            if text not in self._warned:
                self._warned.add(text)
                warn(text, WeakEvidenceWarning)

        ahead = {j: self.interval(lead, correct(tail)) for j, lead in leads.items()}
        return MetricResult(
            metric=scores.metric.name,
            label=scores.metric.label,
            is_loss=scores.metric.sign < 0,
            model=self.interval(self.score(i)),
            skill=self.skill(i, ahead[strongest], correct(tail)),
            against=tuple(
                (names[j], self.interval(self.score(j)), ahead[j]) for j in leads
            ),
            margin=margin,
            verdict=verdict,
            p_value=p,
            notes=tuple(note.text for note in notes),
            n_undefined=self._n_undefined(i),
            distribution=leads[strongest].thinned(_KEPT_QUANTILES),
        )

    def notes(self, i: int) -> list[Note]:
        """Return whatever limits the verdict on model `i`, the warnings first."""
        notes = [*self._limitations(i), *self._notes, *self.scores.model_notes[i]]
        return sorted(notes, key=lambda note: not note.warns)

    def _n_undefined(self, i: int) -> int:
        defined = np.isfinite(self.scores.draws.resampled[[i, *self.baselines]])
        return int(np.count_nonzero(~defined.all(axis=0)))

    def _limitations(self, i: int) -> list[Note]:
        """Return what the metric and the resamples leave unknown about model `i`."""
        scores, n_resamples = self.scores, self.settings.n_resamples
        label, definition, notes = scores.metric.label, scores.metric.definition, []
        positions = [i, *self.baselines]
        if names := [
            scores.contenders[k].name
            for k in positions
            if not np.isfinite(scores.draws.observed[k])
        ]:
            text = (
                f"There is no verdict, and some figures are NaN: {label} is undefined "
                f"for {' and '.join(names)} on these rows, or on one fold of them."
            )
            return [Note(text, warns=True, withholds=True)]
        if n_undefined := self._n_undefined(i):
            text = (
                f"{n_undefined:,} of {n_resamples:,} resamples were left out, as "
                f"{label} is undefined in them."
            )
            most = n_undefined > n_resamples / 2
            notes.append(
                Note(text + " That is too many for a verdict." * most, most, most)
            )
        if self.settings.tail <= 1 / (n_resamples + 1):
            text = (
                f"{n_resamples} resamples are too few for a verdict at this confidence "
                "level. Raise n_resamples."
            )
            notes.append(Note(text, warns=True, withholds=True))
        if definition and definition.caveat:
            notes.append(Note(definition.caveat))
        if self.gap == 0:
            name = scores.contenders[self.baselines[0]].name
            text = (
                f"The baseline {name} already has a perfect {label}: no model can beat "
                "it, and skill is undefined (NaN). Choose a metric that it cannot game."
            )
            notes.append(Note(text))
        elif not 0 < self.gap < np.inf:
            text = (
                f"Skill is undefined (NaN), as {label} has no known, finite perfect "
                "score."
            )
            notes.append(Note(text))
        return notes


def describe_procedure(
    evaluation: Evaluation, design: Design, settings: Settings
) -> Procedure:
    """Return the record of how a result was obtained."""
    return Procedure(
        evaluation="out of fold" if len(evaluation.parts) > 1 else "held out",
        n_rows=len(design.scored),
        n_splits=len(evaluation.parts),
        splitter=evaluation.splitter,
        resampling=design.name,
        n_units=design.n_draws,
        block_size=design.block_size,
        weighted=design.scored.weights is not None,
        n_resamples=int(settings.n_resamples),
        confidence_level=float(settings.confidence_level),
        method=settings.method,
        rule=settings.rule,
        seed=settings.seed,
    )


def judges(evaluation: Evaluation, settings: Settings) -> tuple[list[Judge], Procedure]:
    """Resample each metric: the one path from stored predictions to verdicts."""
    design = choose_design(evaluation, settings)
    notes = [*evaluation.notes, *design.notes]
    warned: set[str] = set()
    panel = [
        Judge(
            score_metric(evaluation, design, metric, settings), settings, notes, warned
        )
        for metric in evaluation.metrics
    ]
    return panel, describe_procedure(evaluation, design, settings)


def conclude(evaluation: Evaluation, settings: Settings) -> Comparison:
    """Return the comparison of an evaluation's only model with its baselines."""
    panel, procedure = judges(evaluation, settings)
    return Comparison(
        model_name=evaluation.models[0].name,
        results=tuple(judge.result(0) for judge in panel),
        procedure=procedure,
    )
