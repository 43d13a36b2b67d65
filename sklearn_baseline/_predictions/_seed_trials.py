"""Fits with other seeds, from which a later stage learns what a fixed seed is worth.

A fixed seed gives every fold the same luck, such as the same sampled columns, so the
folds cannot show it. A few small fits are therefore made again with fresh seeds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._baselines._constants import Constants
from .._metrics._responses import Predictor
from .._metrics._target import Fold, Split
from .._streams import Fits
from .._utils._types import Estimator
from ._assembly import assemble
from ._fitting import EstimatorResponses, cross_predict
from ._predictions import Predictions
from ._seeds import has_fixed_seed
from ._splits import SplitPlan
from ._task import Task


def try_other_seeds(
    task: Task,
    models: Mapping[str, Estimator],
    splits: Sequence[Split],
    original: EstimatorResponses,
    constants: Sequence[Constants],
    plan: SplitPlan | None = None,
) -> Predictions | None:
    """Fit each model and rival that has a fixed seed again, on each of the `splits`.

    Those are the first that the `original` responses come from, and `plan` holds them
    if they are forward. Each estimator is listed twice in a row: with its own seeds,
    and with fresh ones. The result is None if there is nothing to learn.
    """
    # A recalibration shares its model's seeds, so they are no luck between the two.
    task = replace(task, baselines=replace(task.baselines, recalibrated=None))
    rivals = task.baselines.models
    if len(models) + len(rivals) < 2:  # luck counts only between fitted models
        return None
    seeded_models = _with_fixed_seeds(models)
    seeded_rivals = _with_fixed_seeds(rivals)
    if not seeded_models and not seeded_rivals:
        return None

    task.options.announce("Fitting again with other seeds, to measure their luck")
    with_seeded_rivals = replace(task.baselines, models=seeded_rivals)
    reseeded = cross_predict(
        replace(task, baselines=with_seeded_rivals),
        seeded_models,
        splits,
        reseed_as=Fits.SEED_TRIALS,
        models_may_fail=True,
        rivals_may_fail=True,
        check_scorers=False,
    )
    model_pairs = _paired(original.models, reseeded.models)
    rival_pairs = _paired(original.rivals, reseeded.rivals)
    if not model_pairs and not rival_pairs:
        return None
    folds = [Fold(split.test, task.data.target.take(split.test)) for split in splits]
    return assemble(task, folds, model_pairs, rival_pairs, constants, (), plan)


def _with_fixed_seeds(estimators: Mapping[str, Estimator]) -> dict[str, Estimator]:
    return {
        name: estimator
        for name, estimator in estimators.items()
        if has_fixed_seed(estimator)
    }


def _paired(
    originals: Sequence[Predictor], reseeded: Sequence[Predictor]
) -> list[Predictor]:
    """List each estimator that has both kinds of fit: the original, then the other."""
    original_by_name = {predictor.name: predictor for predictor in originals}
    pairs = []
    for predictor in reseeded:
        if predictor.name in original_by_name:
            n_splits = len(predictor.responses)
            responses = original_by_name[predictor.name].responses[:n_splits]
            pairs += [Predictor(predictor.name, responses), predictor]
    return pairs
