"""The immutable values that a comparison returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from .._display._numbers import format_interval
from .._utils._state import Migrations, State, Versioned
from ._curves import curve_key_of
from ._migrations import add_note_codes, as_notes, record_the_release
from ._note import SAW_SCORED_ROWS, UNDERSTATES, WITHHOLDS, Note, has_any_code
from ._power import USUAL_POWER, detectable_difference, rows_needed


@dataclass(frozen=True, eq=False)
class Interval:
    """An estimate with the two ends of its confidence interval.

    Attributes
    ----------
    estimate : float
        The value on the observed rows.
    low, high : float
        The ends of the interval. All three are NaN where the quantity is undefined,
        and the result's notes then say why.

    Examples
    --------
    >>> from sklearn_baseline import Interval
    >>> estimate, low, high = Interval(0.8, 0.7, 0.9)
    >>> low
    0.7
    >>> Interval(43.127, 38.911, 47.504)
    43.1 [38.9, 47.5]
    >>> f"{Interval(0.8, 0.7, 0.9):.0%}"
    '80% [70%, 90%]'
    """

    estimate: float
    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.estimate, self.low, self.high))

    def __repr__(self) -> str:
        return format_interval(self)

    def __format__(self, spec: str) -> str:
        return format_interval(self, spec)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interval):
            return NotImplemented
        # An undefined interval must equal its own copy, so NaN equals NaN here.
        return np.array_equal(tuple(self), tuple(other), equal_nan=True)

    def __hash__(self) -> int:
        # Two NaNs have different hashes, but equal intervals must share one.
        values = [None if np.isnan(value) else value for value in self]
        return hash(tuple(values))


class BaselineResult(NamedTuple):
    """One baseline's figures on one metric: an item of ``MetricResult.against``.

    Attributes
    ----------
    name : str
        The baseline's name, such as ``"always 0"``.
    score : Interval
        Its score, in scikit-learn's sign.
    difference : Interval
        The model's score minus this baseline's. It is positive where the model leads.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y = [0, 0, 0, 1] * 25
    >>> result = compare_predictions(y, y, random_state=0).results[0]
    >>> result.strongest.name, result.strongest.difference.estimate
    ('always 0', 0.25)
    >>> name, score, difference = result.strongest
    >>> score.estimate
    0.75
    """

    name: str
    score: Interval
    difference: Interval


def _as_baseline_results(
    triples: Iterable[tuple[str, Interval, Interval]],
) -> tuple[BaselineResult, ...]:
    """Return each ``(name, score, difference)`` as a record with those fields."""
    return tuple(BaselineResult(*triple) for triple in triples)


def _name_the_baseline_fields(state: State) -> State:
    """Migrate from version 2, which stored a plain triple for each baseline."""
    return state | {"against": _as_baseline_results(state["against"])}


@dataclass(frozen=True, kw_only=True)
class Procedure(Versioned):
    """How a result was obtained.

    Attributes
    ----------
    evaluation : {"out of fold", "held out", "item scores"}
        Whether the predictions came from several splits or from one set of rows, or
        each item's score was given. The rows are then the items.
    n_rows : int
        The number of distinct rows that were scored.
    n_splits : int
        The number of splits; 1 for held-out rows.
    splitter : str or None
        The name of the splitter, or None if the rows came already held out.
    resampling : {"rows", "stratified", "groups", "blocks", "buckets"}
        What was resampled, with ``"auto"`` resolved.
    n_units : int
        The number of rows, groups, blocks or buckets in one resample.
    block_size : int or None
        The rows in a block of time, or its periods if `n_periods` is set.
    weighted : bool
        Whether the rows had weights.
    n_resamples, confidence_level, method, rule
        The options of the same names.
    seed : int
        Pass it as ``random_state`` to get the same result again.
    n_periods : int or None
        The number of periods that were scored, if blocks count periods and not rows.
    cosine_test : bool
        Whether the intervals take their width from the cosine test for ordered rows.
    class_counts : tuple of (str, int)
        Each class as it is printed, with its number of scored rows.
    version : str or None
        The version of sklearn_baseline that gave the result.
    reseeded : bool
        Whether each fit on a fold had its own seed.
    fold_factor_given : bool
        Whether the user gave the factor for folds, so that it was not measured.
    n_cutoffs : int or None
        In a rolling backtest, the number of cutoffs that have a scored row.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y = [0, 1] * 30
    >>> procedure = compare_predictions(y, y, random_state=7).procedure
    >>> procedure.evaluation, procedure.resampling, procedure.seed
    ('held out', 'rows', 7)
    """

    evaluation: str
    n_rows: int
    n_splits: int
    splitter: str | None
    resampling: str
    n_units: int
    block_size: int | None
    weighted: bool
    n_resamples: int
    confidence_level: float
    method: str
    rule: str
    seed: int
    n_periods: int | None = None
    cosine_test: bool = False
    class_counts: tuple[tuple[str, int], ...] = ()
    version: str | None = None
    reseeded: bool = False
    fold_factor_given: bool = False
    n_cutoffs: int | None = None

    _migrations: ClassVar[Migrations] = {1: record_the_release}

    @property
    def _row_noun(self) -> str:
        """What reports call a row."""
        return "item" if self.evaluation == "item scores" else "row"


@dataclass(frozen=True, kw_only=True)
class MetricResult(Versioned):
    """The figures for one metric. Read them through :class:`Comparison`.

    Attributes
    ----------
    metric : str
        The metric's key, such as ``"neg_mean_absolute_error"``.
    label : str
        Its name for people, such as ``"MAE"``.
    is_loss : bool
        Whether the scores are a negated loss, which people read with the sign flipped.
    model, skill : Interval
        The model's score, and the share of the gap to a perfect score that it closes.
    against : tuple of BaselineResult
        Each baseline's name, its score, and the model's lead over it, strongest first.
        Plain ``(name, score, difference)`` triples are converted.
    margin, verdict, p_value, notes, n_undefined
        As in :class:`Comparison`.
    distribution : tuple of float
        Sorted, evenly spaced quantiles of the resampled difference, before widening.
    rivals : tuple of str
        The names of the baselines that are models, and not trivial answers.
    lower_bound : float or None
        The lowest end of a lead over any baseline, by the rule that gave the verdict.
        If None, it is read from `against`.
    tail : float or None
        The probability that a difference's interval leaves out on each side, after any
        correction for the number of models or segments.
    n_rows : int or None
        The number of distinct rows that were scored.
    effective_size : float or None
        The independent rows, groups, blocks or rows of a class that the score rests on.
    fold_factor : float
        How much the intervals were widened because folds share training rows.
    cumulative : tuple of (str, float)
        For ordered rows, evenly spaced periods, each with the lead over the strongest
        baseline that has been gathered by then. The last is the whole difference.
    worse_than : tuple of str
        The baselines to which the model clearly loses by more than the margin,
        strongest first. There can be some under an "inconclusive" verdict, which is
        about the strongest alone, but none where the verdict is withheld.
    shares_below : tuple of (float, float)
        For a :class:`QuantileLoss`, each level with the weighted share of the scored
        truths that lie at or below the model's quantile.
    perfect_score : float or None
        The best possible score, if it is known. Results from before it was recorded
        lack it, so it plays no part in equality.
    threshold : float or None
        For a :class:`NetBenefit`, the probability from which a row is treated.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y = [0, 1] * 30
    >>> compare_predictions(y, y, scoring="f1", random_state=0).results[0].label
    'F1'
    """

    metric: str
    label: str
    is_loss: bool
    model: Interval
    skill: Interval
    against: tuple[BaselineResult, ...]
    margin: float
    verdict: str
    p_value: float
    notes: tuple[Note, ...]
    n_undefined: int
    distribution: tuple[float, ...] = field(repr=False)
    rivals: tuple[str, ...] = ()
    lower_bound: float | None = None
    tail: float | None = None
    n_rows: int | None = None
    effective_size: float | None = None
    fold_factor: float = 1.0
    cumulative: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    worse_than: tuple[str, ...] = ()
    shares_below: tuple[tuple[float, float], ...] = ()
    perfect_score: float | None = field(default=None, compare=False)
    threshold: float | None = None

    _migrations: ClassVar[Migrations] = {
        1: add_note_codes,
        2: _name_the_baseline_fields,
    }

    def __post_init__(self) -> None:
        # A caller may pass plain triples and strings. The class is frozen, so ordinary
        # assignment would raise.
        object.__setattr__(self, "against", _as_baseline_results(self.against))
        object.__setattr__(self, "notes", as_notes(self.notes))

    @property
    def strongest(self) -> BaselineResult:
        """The figures of the baseline with the best score: the first of `against`."""
        return self.against[0]

    @property
    def non_inferior(self) -> bool:
        """Whether every lead's lower end is above ``-margin``, with a verdict given."""
        if self._is_withheld:
            return False
        if self.verdict == "better":
            return True
        return bool(self._deciding_lower_end > -self.margin)

    @property
    def detectable_difference(self) -> float:
        """The least true lead that as many rows would call "better" 80% of the time.

        It is NaN where :meth:`rows_needed` has no answer.
        """
        return detectable_difference(self, USUAL_POWER)

    def rows_needed(
        self, difference: float | None = None, *, power: float = USUAL_POWER
    ) -> int:
        """Return the rows that would show a true difference on this metric.

        Parameters
        ----------
        difference, power
            As in :meth:`Comparison.rows_needed`.

        Returns
        -------
        int
            The number of rows to score in all.
        """
        return rows_needed(self, difference, power)

    @property
    def _curve_key(self) -> str | None:
        """The key of the decision curve that it lies on, if there is one."""
        return curve_key_of(self.metric, self.threshold)

    def _has_note(self, code: str) -> bool:
        """Return whether one of the notes has this code."""
        return any(note.code == code for note in self.notes)

    @property
    def _withholding_notes(self) -> list[Note]:
        """The notes that keep any verdict from being given."""
        return [note for note in self.notes if note.code in WITHHOLDS]

    @property
    def _is_withheld(self) -> bool:
        """Whether "inconclusive" stands for no verdict at all."""
        return bool(self._withholding_notes)

    @property
    def _lost_to(self) -> list[BaselineResult]:
        """The figures of each baseline that clearly beats the model, best first."""
        named = [
            baseline for baseline in self.against if baseline.name in self.worse_than
        ]
        # A result that a user has built may have the verdict alone.
        if self.verdict == "worse" and not named:
            return [self.strongest]
        return named

    @property
    def _clearly_behind(self) -> list[BaselineResult]:
        """The baselines that clearly beat the model, if not clearly by the margin.

        Only rivals and the strongest baseline count, and only where they could have
        shown the model to be worse.
        """
        if self._is_withheld or has_any_code(self.notes, UNDERSTATES):
            return []
        names = set(self.rivals)
        if self.verdict != "worse" and not has_any_code(self.notes, SAW_SCORED_ROWS):
            names.add(self.strongest.name)
        return [
            baseline
            for baseline in self.against
            if baseline.name in names and -self.margin <= baseline.difference.high < 0
        ]

    @property
    def _leads_by_at_most_margin(self) -> bool:
        """Whether its lead over the strongest is shown not to pass the margin."""
        if self._is_withheld or has_any_code(self.notes, UNDERSTATES):
            return False
        return self.strongest.difference.high <= self.margin

    @property
    def _strongest_is_rival(self) -> bool:
        """Whether the strongest baseline is another model, and not a trivial answer."""
        return self.strongest.name in self.rivals

    @property
    def _is_unbeatable(self) -> bool:
        """Whether a trivial baseline is perfect, so that no model could win."""
        # A rival may be perfect on these rows by luck alone.
        if self._strongest_is_rival or self._is_withheld:
            return False
        return self._has_note("perfect_baseline")

    @property
    def _deciding_lower_end(self) -> float:
        """The lower end of a lead that the verdict's rule compares with the margin."""
        if self.lower_bound is not None:
            return self.lower_bound
        lower_ends = [baseline.difference.low for baseline in self.against]
        return float(np.min(lower_ends))
