"""From estimators or their stored answers to an `Evaluation`, for every entry point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._metrics._callables import unpack
from .._metrics._lookup import Metric, find_metrics
from .._metrics._stand_in import Replay
from .._metrics._trivial import Trivial
from .._utils._inputs import take_rows
from .._utils._layers import is_frozen
from ._baselines import (
    Baselines,
    constant_contenders,
    fit_constants,
    lagged_contender,
    read_baselines,
    with_best_for,
)
from ._data import Data, classifies, read_data
from ._design import check_resampling
from ._evaluation import Contender, Evaluation, Note, Part
from ._fitting import (
    Failure,
    check_methods,
    cross_predict,
    has_frozen_part,
    store_answers,
)
from ._settings import Settings
from ._splits import Splits, check_cv, make_splits

Constants = Mapping[str, Sequence[Trivial]]

# Folds whose weights differ by more than this factor may favour another constant.
_UNEVEN_FOLDS = 2
REWEIGHTED = "The training rows were not weighted as these are"


@dataclass(frozen=True, eq=False)
class Study:
    """The rows, metrics, baselines and options of one comparison, all checked."""

    data: Data
    metrics: Sequence[Metric]
    baselines: Baselines
    settings: Settings

    @property
    def ordered(self) -> bool:
        """Whether the options declare the rows to be in time order."""
        return self.settings.wants_blocks or bool(self.baselines.lagged)

    def fit_constants(
        self, rows: np.ndarray | None = None, *, ordered: bool
    ) -> Constants:
        """Fit the Dummy baselines on these rows, or on all."""
        target, X = self.data.target, self.data.X
        if rows is not None:
            target = target.take(rows)
            if not target.total:
                raise ValueError(
                    "Every training row of a split has zero weight. Remove the rows "
                    "of zero weight, or use another cv."
                )
            # Only a plain callable can read X.
            X = (
                take_rows(X, rows)
                if any(m.parts is None for m in self.metrics)
                else None
            )
        return fit_constants(self.baselines, self.metrics, target, X, ordered=ordered)


def make_study(
    data: Data,
    scorers: Mapping[str, Any],
    baselines: Baselines,
    settings: Settings,
    pos_label: Any = None,
) -> Study:
    """Find the metrics, and refuse options that do not suit the data."""
    check_resampling(settings, data)
    if baselines.lagged and data.groups is not None:
        raise ValueError(
            "LaggedTarget cannot tell whether `groups` are separate series or periods. "
            "Lag the target yourself, and pass it to compare_predictions as "
            "baselines={'lagged': values}."
        )
    metrics = unpack(find_metrics(scorers, data.target, pos_label), data.X, data.target)
    settings.check_margins([metric.name for metric in metrics])
    return Study(data, metrics, baselines, settings)


def study_estimators(
    estimators: Sequence[Any],
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    *,
    scorers: Mapping[str, Any],
    baselines: Any,
    settings: Settings,
) -> Study:
    """Check everything that can be checked before an estimator is fitted."""
    classify = classifies(estimators)
    given = read_baselines(baselines, classify=classify)
    if given.stored:
        raise ValueError(
            f"The baselines {list(given.stored)} are stored predictions, which only "
            "compare_predictions takes. Here, pass estimators or Dummy strategies."
        )
    everyone = [*estimators, *given.models.values()]
    classifies(everyone)
    data = read_data(
        X, y, metadata, classify=classify, fitted=filter(is_frozen, everyone)
    )
    # A lagged baseline that was fitted elsewhere must not bring its history here.
    given = replace(
        given, lagged={key: clone(lag) for key, lag in given.lagged.items()}
    )
    return make_study(data, scorers, given, settings)


def evaluate(
    study: Study, models: Mapping[str, Any], cv: Any, *, may_fail: bool = False
) -> tuple[Evaluation, dict[str, Exception]]:
    """Cross-validate the models, or score frozen ones on the rows as they are.

    With `may_fail`, a model that raises is set aside and returned with its error.
    """
    check_cv(cv)
    data, rivals = study.data, study.baselines.models
    for name, estimator in [*rivals.items(), *({} if may_fail else models).items()]:
        check_methods(study.metrics, estimator, name)
    if any(map(is_frozen, models.values())):
        return _evaluate_frozen(study, models, may_fail)

    splits = make_splits(cv, data, ordered=study.ordered, seed=study.settings.seed)
    notes = list(splits.notes)
    for name, estimator in [*models.items(), *rivals.items()]:
        if has_frozen_part(estimator):
            text = (
                f"{name} is frozen, in whole or in part, and that part was not "
                "refitted on the folds. Its score is too high if it was trained on "
                "these rows."
            )
            notes.append(Note(text))
    parts = [Part(test, data.target.take(test)) for _, test in splits.pairs]
    constants = _constants_of_splits(study, splits, parts)  # any error comes early
    estimators = [*models.values(), *rivals.values()]
    answers = cross_predict(
        estimators,
        data,
        splits.pairs,
        study.metrics,
        study.settings,
        len(models) * may_fail,
    )
    contenders, errors = _sort_out(list(models), answers[: len(models)])
    fitted, _ = _sort_out(list(rivals), answers[len(models) :])
    evaluation = assemble(study, parts, contenders, fitted, constants, notes)
    ordered = evaluation.ordered or splits.forward
    return replace(evaluation, splitter=splits.name, ordered=ordered), errors


def _constants_of_splits(
    study: Study, splits: Splits, parts: Sequence[Part]
) -> list[Constants]:
    """Fit the Dummy baselines once for all of the splits, or once for each."""
    if splits.forward:  # the future must stay unseen
        trains = (np.sort(train) for train, _ in splits.pairs)
        return [study.fit_constants(rows, ordered=True) for rows in trains]
    if len(parts) == 1:
        return [study.fit_constants(splits.pairs[0][0], ordered=False)]
    # A constant from all of y can only flatter the baseline; one refitted on each fold
    # leans against that fold's test rows.
    constants, target = study.fit_constants(ordered=False), study.data.target
    folds = [part for part in parts if part.target.total]
    totals = [part.target.total for part in folds]
    if study.baselines.auto and folds and max(totals) > _UNEVEN_FOLDS * min(totals):
        # In a mean over folds, the rows of a small fold count for more.
        shares = np.zeros(len(target))
        for part in folds:
            shares[part.rows] += 1 / part.target.total
        weights = shares if target.weights is None else shares * target.weights
        averaged = [
            m for m in study.metrics if not (m.definition and m.definition.pooled)
        ]
        levelled = replace(target, weights=weights)
        best = with_best_for(
            constants, averaged, levelled, study.data.X, "folds weighted equally"
        )
        constants = {**constants, **best}
    return [constants]


def _evaluate_frozen(
    study: Study, models: Mapping[str, Any], may_fail: bool
) -> tuple[Evaluation, dict[str, Exception]]:
    data, rivals = study.data, study.baselines.models
    if thawed := [
        name for name, e in [*models.items(), *rivals.items()] if not is_frozen(e)
    ]:
        raise ValueError(
            f"A frozen model is scored on these rows as a held-out set, so {thawed} "
            "have no rows to be fitted on. Fit them on the training rows, and wrap "
            "each in FrozenEstimator too."
        )

    def answer(model: Any, may_fail: bool) -> list[Replay | Failure]:
        try:
            return [store_answers(model, data.X, data.target, study.metrics)]
        except Exception as error:
            if may_fail:
                return [Failure(error)]
            raise

    contenders, errors = _sort_out(
        list(models), [answer(m, may_fail) for m in models.values()]
    )
    fixed, _ = _sort_out(list(rivals), [answer(m, False) for m in rivals.values()])
    text = (
        "The model is frozen, so it was not cross-validated: these rows are its "
        "held-out set. The result holds only if it was not trained on them."
    )
    return held_out(study, contenders, fixed, None, [Note(text)]), errors


def _sort_out(
    names: Sequence[str], answers: Sequence[Sequence[Replay | Failure]]
) -> tuple[list[Contender], dict[str, Exception]]:
    contenders, errors = [], {}
    for name, results in zip(names, answers, strict=True):
        if failures := [result for result in results if isinstance(result, Failure)]:
            errors[name] = failures[0].error
        else:
            contenders.append(
                Contender(name, [r for r in results if isinstance(r, Replay)])
            )
    return contenders, errors


def held_out(
    study: Study,
    models: Sequence[Contender],
    rivals: Sequence[Contender],
    constants: Constants | None,
    notes: Sequence[Note] = (),
    *,
    mismatch: str | None = None,
) -> Evaluation:
    """Return the evaluation on all rows, fitting any missing `constants` on them.

    `mismatch` says why the `constants` may be too weak for these rows.
    """
    target = study.data.target
    if constants is None:
        constants = study.fit_constants(ordered=False)
        if any(constants.values()):
            text = (
                "No training labels were given, so the trivial baselines were fitted "
                "on the evaluated labels. That can only flatter them."
            )
            notes = [*notes, Note(text)]
    elif mismatch and study.baselines.auto:
        constants = with_best_for(
            constants, study.metrics, target, study.data.X, "evaluated rows"
        )
        text = (
            f"{mismatch}, so the best trivial answer for the evaluated rows is a "
            "baseline too."
        )
        notes = [*notes, Note(text)]
    parts = [Part(np.arange(len(target)), target)]
    return assemble(study, parts, models, rivals, [constants], notes)


def assemble(
    study: Study,
    parts: Sequence[Part],
    models: Sequence[Contender],
    rivals: Sequence[Contender],
    constants: Sequence[Constants],
    notes: Sequence[Note],
) -> Evaluation:
    """Add the baselines that ignore X, and keep the rows that all can be scored on."""
    target = study.data.target
    rivals, notes, n_blind = list(rivals), list(notes), 0
    for name, lagged in study.baselines.lagged.items():
        labels_only = all(
            m.parts and m.parts.methods == ("predict",) for m in study.metrics
        )
        contender, blind = lagged_contender(name, lagged, target, parts, labels_only)
        rivals.append(contender)
        n_blind = max(n_blind, blind)
    if any(n_blind and part.rows.min() < n_blind for part in parts):
        text = (
            f"The first {n_blind} row(s) have no earlier target to lag from, and are "
            "not scored."
        )
        notes.append(Note(text))
    dummies = constant_contenders(constants, parts, study.baselines)
    evaluation = Evaluation(
        data=study.data,
        parts=parts,
        metrics=study.metrics,
        models=models,
        baselines={metric: [*own, *rivals] for metric, own in dummies.items()},
        ordered=study.ordered,
        notes=notes,
    )
    wanted = (
        np.ones(len(target), bool) if target.weights is None else target.weights > 0
    )
    wanted[:n_blind] = False
    return evaluation.keeping(wanted)
