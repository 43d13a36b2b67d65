"""Choosing, on one half of the rows, the slices to test on the other half.

The best of thousands of rules always looks bad on the rows that chose it. The other
half has had no part in the choice, so its intervals need only allow for the few tested.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from .. import _streams, _tuning
from .._predictions._design import Dependence
from .._predictions._predictions import Predictions, part_predictions
from .._predictions._slices import BinnedColumn
from .._resampling._shortfalls import row_shortfalls, worst_shortfall
from .._utils._options import Options
from .._utils._rules import Condition
from .._utils._warn import warn
from ._rule_search import Rule, discount, rank_rules


class Suspect(NamedTuple):
    """A rule on which the model lost in the searched half."""

    text: str
    conditions: tuple[Condition, ...]
    confirming: Predictions  # on its rows in the other half


class Search(NamedTuple):
    """What a search has found. It tries no rule if the rows are too few."""

    suspects: list[Suspect]
    n_rules: int


class Halves(NamedTuple):
    """(rows,) masks of the scored rows to search and to confirm on, and their units."""

    searched: np.ndarray
    confirming: np.ndarray
    unit_of_row: np.ndarray | None  # its group or period; None if the rows stand alone


def split_in_halves(predictions: Predictions, options: Options) -> Halves:
    """Halve the scored rows: ordered ones at the middle period, the others at random.

    Whatever is resampled as a whole stays whole. Periods are not dealt at random,
    because errors that last would carry the search's luck into the other half.
    """
    is_scored = np.zeros(len(predictions.data.target), dtype=bool)
    for fold in predictions.folds:
        is_scored[fold.rows] = True

    is_ordered = predictions.design.dependence is Dependence.ORDERED
    in_time = is_ordered and options.resampling != "groups"
    unit_of_row = predictions.data.groups
    if in_time:
        timeline = predictions.timeline
        assert timeline is not None
        unit_of_row = timeline.periods[timeline.n_history :]
    units = np.arange(len(is_scored)) if unit_of_row is None else unit_of_row

    scored_units = np.flatnonzero(np.bincount(units[is_scored]))
    if not in_time:
        scored_units = _streams.slice_halves(options.seed).permutation(scored_units)
    is_searched_unit = np.zeros(units.max() + 1, dtype=bool)
    is_searched_unit[scored_units[: len(scored_units) // 2]] = True
    is_searched = is_searched_unit[units]
    return Halves(is_scored & is_searched, is_scored & ~is_searched, unit_of_row)


def search_slices(
    predictions: Predictions, columns: Sequence[BinnedColumn], options: Options
) -> Search:
    """Return the few rules on which the only model loses most, for each metric."""
    halves = split_in_halves(predictions, options)
    if not halves.searched.any() or not _can_be_judged(halves.confirming, halves):
        return Search([], n_rules=0)
    options.announce("Searching for slices")
    searched = part_predictions(predictions, halves.searched)

    chosen: dict[Rule, np.ndarray] = {}
    n_rules = 0
    for metric in predictions.metrics:
        on_metric = replace(searched, metrics=[metric])
        try:
            shortfalls = row_shortfalls(on_metric, options)
        except ValueError as error:  # it must not cost the verdict on all rows
            warn(f"No slice was searched, as half of the rows have no score: {error}")
            return Search([], n_rules=0)
        rules, n_rules = rank_rules(
            columns, np.flatnonzero(halves.searched), shortfalls
        )
        eligible = _shortlist(rules, columns, halves, np.array(shortfalls))
        shortlist = islice(eligible, _tuning.SLICES_SHORTLISTED)
        chosen |= _worst_by_metric(dict(shortlist), on_metric, halves, options)

    suspects = []
    for rule, is_selected in chosen.items():
        texts = [columns[column].texts[place] for column, place in rule]
        conditions = [columns[column].conditions[place] for column, place in rule]
        confirming = part_predictions(predictions, is_selected & halves.confirming)
        suspects.append(Suspect(" & ".join(texts), tuple(conditions), confirming))
    return Search(suspects, n_rules)


def _can_be_judged(is_selected: np.ndarray, halves: Halves) -> bool:
    """Return whether a selection has enough confirming rows, and groups or periods."""
    is_confirming = is_selected & halves.confirming
    if np.count_nonzero(is_confirming) < _tuning.SLICE_FEWEST_ROWS:
        return False
    if halves.unit_of_row is None:
        return True
    n_units = np.count_nonzero(np.bincount(halves.unit_of_row[is_confirming]))
    return bool(n_units >= _tuning.NO_VERDICT_BELOW)


def _shortlist(
    rules: Sequence[Rule],
    columns: Sequence[BinnedColumn],
    halves: Halves,
    shortfalls: np.ndarray,
) -> Iterator[tuple[Rule, np.ndarray]]:
    """Yield each rule that is new and can be tested, with its (rows,) mask.

    `shortfalls` is (baselines, rows), and zero outside the searched half.
    """
    rare_wins = [_RareWins.among(each[halves.searched]) for each in shortfalls]
    earlier: list[np.ndarray] = []
    is_left = halves.searched.copy()
    for rule in rules[: _tuning.SLICE_MOST_INSPECTED]:
        masks = [columns[column].rows_meeting(place) for column, place in rule]
        is_selected = np.logical_and.reduce(masks)
        overlaps = (_jaccard(is_selected, other) for other in earlier)
        if any(overlap >= _tuning.SLICE_MOST_OVERLAP for overlap in overlaps):
            continue

        rows = np.flatnonzero(is_selected & halves.searched)
        means = shortfalls[:, rows].mean(axis=1)
        baseline = int(np.argmax(means))
        # A rule that loses only through the rows of worse ones adds nothing to them.
        own_rows = rows[is_left[rows]]
        own_score = shortfalls[baseline, own_rows].sum() / np.sqrt(
            max(len(own_rows), 1)
        )
        if own_score < _tuning.SLICE_OWN_SHARE * means[baseline] * np.sqrt(len(rows)):
            continue

        n_confirming = int(np.count_nonzero(is_selected & halves.confirming))
        if rare_wins[baseline].could_explain(means[baseline], n_confirming):
            continue
        if _can_be_judged(is_selected, halves):
            earlier.append(is_selected)
            is_left &= ~is_selected
            yield rule, is_selected


def _jaccard(first: np.ndarray, second: np.ndarray) -> float:
    """Return the rows in both masks, as a share of those in either."""
    return float(np.count_nonzero(first & second) / np.count_nonzero(first | second))


class _RareWins(NamedTuple):
    """How far a model's lead lies in rare rows, which a small slice may happen to lack.

    No interval on that slice could know of them, so it would show a loss on a tie.
    """

    rows_per_win: float
    mean_gain: float  # of all the wins, spread over every row

    @classmethod
    def among(cls, shortfalls: np.ndarray) -> "_RareWins":
        # An event of a small probability p has a squared skewness of about 1 / p.
        centred = shortfalls - shortfalls.mean()
        variance = np.mean(centred**2)
        skewness = np.mean(centred**3) / variance**1.5 if variance > 0 else 0.0
        return cls(min(skewness, 0) ** 2, np.maximum(-shortfalls, 0).mean())

    def could_explain(self, mean_shortfall: float, n_rows: int) -> bool:
        """Return whether so many rows may lack the wins, and lose this much by that."""
        may_lack_them = n_rows < _tuning.SLICE_FEWEST_WINS * self.rows_per_win
        is_slight = mean_shortfall < _tuning.SLICE_BEYOND_WINS * self.mean_gain
        return bool(may_lack_them and is_slight)


def _worst_by_metric(
    shortlist: dict[Rule, np.ndarray],
    searched: Predictions,
    halves: Halves,
    options: Options,
) -> dict[Rule, np.ndarray]:
    """Keep the few rules that lose most by the metric itself, times ``sqrt(rows)``.

    The rows' shortfalls only approximate a metric that is no mean, and have no margin.
    """
    scores = {}
    for rule, is_selected in shortlist.items():
        is_scored = is_selected & halves.searched
        try:
            shortfall = worst_shortfall(part_predictions(searched, is_scored), options)
        except ValueError:  # a scorer may refuse some rows, such as those of one class
            continue
        if shortfall > 0:
            size = np.count_nonzero(is_scored)
            scores[rule] = shortfall * np.sqrt(size) * discount(rule)
    worst = sorted(scores, key=lambda rule: -scores[rule])[: _tuning.SLICES_TESTED]
    return {rule: shortlist[rule] for rule in worst}
