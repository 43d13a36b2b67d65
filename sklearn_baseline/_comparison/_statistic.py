"""The function that scores every contender on a batch of resamples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer_names

from .._metrics._answers import take
from .._metrics._callables import perfect_replay
from .._metrics._lookup import Metric
from .._metrics._stand_in import Replay, ReplayedScores, replayed_score, tentative
from .._metrics._sums import Kernel, SummedScores
from .._resampling._engine import Statistic
from .._resampling._plans import Cells, Plan
from .._utils._inputs import take_rows
from ._diagnostics import Losses
from ._evaluation import Contender
from ._sheets import Sheet, answer_for


class Scoring(NamedTuple):
    """A statistic with one score for each of the `kept` contenders."""

    statistic: Statistic
    kept: list[int]
    perfect: float  # the score of a model that is always right
    losses: list[list[Losses]]  # for each kept contender, on each sheet


class _FoldAverage:
    """The mean score over folds, each counted by how much of it a resample drew."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        statistics: Sequence[Statistic],
        plan: Plan,
        sign: int,
    ) -> None:
        self._spans = [sheet.span[0] for sheet in sheets]
        self._statistics, self._sizes = statistics, _sizes(sheets, plan)
        self._sign: Any = sign
        if len(sheets) > 1:
            # A resample may lose a fold's score, but the sample itself must have all.
            observed = plan.observed()
            pairs = zip(self._spans, statistics, strict=True)
            scores = [statistic(observed[span])[1:] for span, statistic in pairs]
            self._sign = np.where(np.isnan(scores).any(axis=0), np.nan, sign)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        pairs = zip(self._spans, self._statistics, strict=True)
        if len(self._spans) == 1:
            scores = self._statistics[0](counts[self._spans[0]])
            return np.where(scores[0] > 0, self._sign * scores[1:], np.nan)
        summed = shares = np.zeros(1)
        for (span, statistic), size in zip(pairs, self._sizes, strict=True):
            scores = statistic(counts[span])
            share = ~np.isnan(scores[1:]) * (scores[0] / size)
            summed = summed + np.where(share > 0, scores[1:], 0) * share
            shares = shares + share
        return self._sign * summed / np.where(shares > 0, shares, np.nan)


def _sizes(sheets: Sequence[Sheet], plan: Plan) -> np.ndarray:
    """Return the total weight of each sheet in the sample itself."""
    if isinstance(plan, Cells):
        return np.array([plan.sizes[sheet.units].sum() for sheet in sheets])
    return np.array([sheet.target.total for sheet in sheets])


def by_kernel(
    metric: Metric,
    sheets: Sequence[Sheet],
    contenders: Sequence[Contender],
    plan: Plan,
    *,
    large: bool,
) -> Scoring:
    """Score with the metric's kernel, leaving out optional baselines that have none."""
    assert metric.definition is not None
    kernels: list[dict[int, Kernel]] = [{} for _ in sheets]
    aside = set()
    n_optional = sum(contender.optional for contender in contenders)
    for sheet, own in zip(sheets, kernels, strict=True):
        target = replace(sheet.target, large=True) if large else sheet.target
        for i, contender in enumerate(contenders):
            answer = answer_for(metric, contender.name, sheet.replays[i])
            try:
                own[i] = metric.definition.kernel_of(target, answer)
            except ValueError as error:
                aside.add(i)
                if not contender.optional or len(aside) == n_optional:
                    text = f"Cannot score {contender.name}. {error}"
                    raise ValueError(text) from None
    kept = [i for i in range(len(contenders)) if i not in aside]
    folds = list(zip(sheets, kernels, strict=True))
    statistics = [
        SummedScores([own[i] for i in kept], len(s.rows), s.target.weights, s.span[1])
        for s, own in folds
    ]
    return Scoring(
        _FoldAverage(sheets, statistics, plan, metric.sign),
        kept,
        metric.sign * metric.definition.best,
        [[(own[i].losses, s.target.weights) for s, own in folds] for i in kept],
    )


def by_scorer(
    metric: Metric,
    sheets: Sequence[Sheet],
    contenders: Sequence[Contender],
    plan: Plan,
    X: Any,
    n_models: int,
) -> Scoring:
    """Call the scorer itself, leaving out optional baselines that it cannot score."""
    # Only a plain callable can read the features.
    features = [
        None if X is None or metric.parts else take_rows(X, s.rows) for s in sheets
    ]
    aside = set()
    for sheet, rows in zip(sheets, features, strict=True):
        for i, contender in enumerate(contenders):
            arguments = metric, sheet.replays[i], rows, sheet.target
            if not contender.optional:
                replayed_score(*arguments)  # so that its error reaches the user
            elif not np.isfinite(tentative(replayed_score, *arguments)):
                aside.add(i)
    if len(aside) == len(contenders) - n_models:
        aside = set()
    kept = [i for i in range(len(contenders)) if i not in aside]

    def average(replays: Sequence[Sequence[Replay]]) -> Statistic:
        statistics = [
            ReplayedScores(metric, own, rows, sheet.target, sheet.span[1])
            for sheet, own, rows in zip(sheets, replays, features, strict=True)
        ]
        return _FoldAverage(sheets, statistics, plan, 1)

    flawless = average([[perfect_replay(sheet.target)] for sheet in sheets])
    return Scoring(
        average([[sheet.replays[i] for i in kept] for sheet in sheets]),
        kept,
        float(flawless(plan.observed())[0, 0]),
        [[] for _ in kept],
    )


def kernel_agrees(metric: Metric, sheet: Sheet) -> bool:
    """Confirm the kernel of a user's own `make_scorer` against it, on a few rows."""
    if metric.definition is None or metric.name in get_scorer_names():
        return True
    rows = np.unique(np.linspace(0, len(sheet.rows) - 1, 500).astype(np.intp))
    target = sheet.target.take(rows)
    replay = Replay({m: take(a, rows) for m, a in sheet.replays[0].answers.items()})
    real = tentative(replayed_score, metric, replay, None, target)
    if np.isnan(real):
        return True
    kernel = metric.definition.kernel_of(
        target, answer_for(metric, "the model", replay)
    )
    ours = SummedScores([kernel], len(rows), target.weights, None)(
        np.ones((len(rows), 1))
    )
    return not abs(metric.sign * ours[1, 0] - real) > 1e-4 * max(abs(real), 1e-6)
