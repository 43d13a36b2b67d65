"""Scores of items that the user has stored, as `Predictions` on one held-out set.

An item is a row, and a system's score for it is that system's response. Other systems
are rivals, and a number is a trivial baseline that gives every item that score.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._baselines._option import Baselines
from .._metrics._item_scores import item_scorers
from .._metrics._responses import Predictor, StoredResponses, repeat
from .._results._note import Note
from .._utils._options import Options
from .._utils._tables import column_names, is_numbering
from .._utils._types import UserData
from .._utils._warn import brief
from ._assembly import assemble_held_out
from ._data import Data, make_data
from ._item_arrays import (
    check_items_are_distinct,
    check_same_items,
    is_number,
    read_bounds,
    read_fixed_score,
    read_item_scores,
)
from ._predictions import Predictions
from ._task import make_task


class ItemArguments(NamedTuple):
    """What comes with the scores; see `compare_scores` for each."""

    baselines: UserData
    greater_is_better: bool
    bounds: UserData
    sample_weight: UserData
    groups: UserData
    periods: UserData
    segments: UserData
    slices: UserData


class System(NamedTuple):
    """A model or a baseline, as the user gave it."""

    name: str  # in reports
    argument: str  # in errors
    given: UserData


def read_item_arguments(given: Mapping[str, UserData]) -> ItemArguments:
    """Pick these among the arguments of an entry point; any it lacks are None."""
    return ItemArguments._make(given.get(name) for name in ItemArguments._fields)


def predict_from_scores(
    models: list[System], arguments: ItemArguments, options: Options
) -> Predictions:
    """Check each model's scores and the baselines', and line them up by item."""
    if options.resampling == "stratified":
        raise ValueError(
            "resampling='stratified' needs classes, and item scores have none. Leave "
            "resampling out."
        )
    baselines = _named_baselines(arguments.baselines, models)
    numbers = [baseline for baseline in baselines if is_number(baseline.given)]
    rivals = [baseline for baseline in baselines if not is_number(baseline.given)]
    systems = [*models, *rivals]
    scores = [read_item_scores(system.argument, system.given) for system in systems]

    metadata = {
        "sample_weight": arguments.sample_weight,
        "groups": arguments.groups,
        "periods": arguments.periods,
        "segments": arguments.segments,
        "slices": arguments.slices,
    }
    check_same_items({system.argument: system.given for system in systems} | metadata)
    if arguments.groups is None and arguments.periods is None:
        for system_scores in scores:
            check_items_are_distinct(system_scores)
    bounds = read_bounds(arguments.bounds, arguments.greater_is_better, scores)

    # Repeats of an item are one unit, so only their mean goes on.
    means = [each.table.mean(axis=1, keepdims=True) for each in scores]
    predictors = [
        Predictor(system.name, [StoredResponses({"predict": mean})])
        for system, mean in zip(systems, means, strict=True)
    ]
    fixed = []
    for number in numbers:
        score = read_fixed_score(number.argument, number.given, bounds)
        responses = StoredResponses({"predict": repeat([score], len(means[0]))})
        fixed.append(Predictor(number.name, [responses], trivial=True))

    task = make_task(
        _data_of_items(means, metadata),
        item_scorers(bounds),
        Baselines(auto=False, dummies={}, lagged={}, models={}, stored={}),
        options,
        periods=arguments.periods,
        segments=arguments.segments,
        slices=arguments.slices,
    )
    model_predictors = predictors[: len(models)]
    rival_predictors = predictors[len(models) :]
    predictions = assemble_held_out(
        task,
        model_predictors,
        [*fixed, *rival_predictors],
        None,
        _repeat_notes(systems),
    )
    return replace(
        predictions,
        rivals=[rival.name for rival in rivals],  # a number is no rival
        against_previous_value=None,  # scores in time are not forecasts
    )


def _repeat_notes(systems: list[System]) -> list[Note]:
    """Return a note on each table whose named columns were averaged as repeats."""
    notes = []
    for system in systems:
        names = column_names(system.given)
        if len(names) > 1 and not is_numbering(names):
            text = (
                f"The columns {brief(names)} of {system.argument} were averaged, as "
                "repeats of one system. For several systems, use rank_scores."
            )
            notes.append(Note(text, "columns_averaged"))
    return notes


def _data_of_items(means: list[np.ndarray], metadata: dict[str, UserData]) -> Data:
    """Return the items, from each system's (items, 1) scores.

    There is no truth. The target is each item's mean over the systems, which shows how
    long ordered items stay alike.
    """
    typical = np.mean(means, axis=0)
    data = make_data(None, typical, typical, (), (), metadata)
    return replace(data, target=replace(data.target, holds_items=True))


def _named_baselines(option: UserData, models: list[System]) -> list[System]:
    """Return each entry of the `baselines` option, under a name of its own."""
    if option is None or isinstance(option, str):
        raise ValueError(
            f"baselines={brief(option)} needs a truth, and item scores have none. Pass "
            "another system's scores, a number such as chance, or a dict of them."
        )
    if isinstance(option, Mapping):
        baselines = [
            System(name, f"baselines[{brief(name)}]", given)
            for name, given in option.items()
        ]
    elif is_number(option):
        baselines = [System("the fixed score", "baselines", option)]
    else:
        _check_columns_are_repeats(option, models[0].given)
        baselines = [System("the baseline", "baselines", option)]

    if not baselines:
        raise ValueError("baselines is empty. Pass a system's scores, or a number.")
    for system in [*models, *baselines]:
        if not isinstance(system.name, str):
            raise TypeError(
                f"The name {brief(system.name)} is not a string. Use strings."
            )
    model_names = {model.name for model in models}
    for baseline in baselines:
        if baseline.name in model_names:
            raise ValueError(
                f"{brief(baseline.name)} names both a model and a baseline. Give each "
                "its own name."
            )
    return baselines


def _check_columns_are_repeats(baseline: UserData, model: UserData) -> None:
    """Refuse a table that may hold several systems, which must not be averaged."""
    names = column_names(baseline)
    if len(names) > 1 and not is_numbering(names) and names != column_names(model):
        raise ValueError(
            f"baselines has the columns {brief(names)}, which may be systems or "
            "repeats. Pass systems as a dict of columns, or one system's repeats as "
            "{'its name': table}."
        )
