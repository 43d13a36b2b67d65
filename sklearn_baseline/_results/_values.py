"""The immutable values that a comparison returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from .._display._numbers import format_interval
from .._utils._state import Migrations, Versioned
from ._migrations import as_notes, code_the_notes
from ._note import Note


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
        return np.array_equal(tuple(self), tuple(other), equal_nan=True)

    def __hash__(self) -> int:
        return hash(tuple(None if np.isnan(value) else value for value in self))


@dataclass(frozen=True, kw_only=True)
class Procedure(Versioned):
    """How a result was obtained.

    Attributes
    ----------
    evaluation : {"out of fold", "held out"}
        Whether the predictions came from several splits or from one set of rows.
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
        The rows in a block, for block resampling.
    weighted : bool
        Whether the rows had weights.
    n_resamples, confidence_level, method, rule
        The options of the same names.
    seed : int
        Pass it as ``random_state`` to get the same result again.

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
    against : tuple of (str, Interval, Interval)
        Each baseline's name, its score, and the model's lead over it, strongest first.
    margin, verdict, p_value, notes, n_undefined
        As in :class:`Comparison`.
    distribution : tuple of float
        Sorted, evenly spaced quantiles of the resampled difference, before widening.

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
    against: tuple[tuple[str, Interval, Interval], ...]
    margin: float
    verdict: str
    p_value: float
    notes: tuple[Note, ...]
    n_undefined: int
    distribution: tuple[float, ...] = field(repr=False)

    _migrations: ClassVar[Migrations] = {1: code_the_notes}

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", as_notes(self.notes))
