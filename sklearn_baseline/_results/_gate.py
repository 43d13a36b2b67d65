"""`Gate`: whether a comparison meets the conditions for a release, and why."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from .._display._chart import Chart
from .._display._frames import gate_frame
from .._display._gate import gate_report
from .._display._outputs import ReportMixin
from .._display._report import Report
from .._utils._state import Versioned
from ._json import check_loaded_gate, dump, load
from ._note import Note
from ._values import Interval, Procedure

if TYPE_CHECKING:
    from pandas import DataFrame

_NO_FIGURE = Interval(math.nan, math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class GateCondition(Versioned):
    """One thing that a gate asked, and its outcome: an item of ``Gate.conditions``.

    Attributes
    ----------
    requirement : {"better", "non_inferior", "not_worse", "at_least", "no_leak", \
"no_worse_slice"}
        What was asked. There is a ``"no_leak"`` for each kind of leak that has a note,
        which passes only if ``allow`` names it. ``"no_worse_slice"`` stands for a
        search that confirmed no slice, and fails if it could try no rule.
    passed : bool
        Whether it holds.
    evidence : str
        Why, in words.
    metric : str or None
        The metric's key. It is None for a leak, and for segments with no scored row.
    segment : str or None
        The segment's name or the slice's rule, or None for all rows.
    n_rows : int or None
        The number of rows that were scored there.
    baseline : str or None
        The baseline that decides the outcome, if there is one.
    figure : Interval
        The lead over that baseline, or for ``"at_least"`` the model's own score. It is
        in scikit-learn's sign, and NaN where there is no metric.
    threshold : float or None
        What the figure is held to: the margin, minus the margin, or the floor.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y = [0, 1] * 30
    >>> (condition,) = compare_predictions(y, y, random_state=0).check().conditions
    >>> condition.metric, condition.requirement, condition.passed
    ('accuracy', 'better', True)
    """

    requirement: str
    passed: bool
    evidence: str
    metric: str | None = None
    segment: str | None = None
    n_rows: int | None = None
    baseline: str | None = None
    figure: Interval = _NO_FIGURE
    threshold: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Gate(ReportMixin, Versioned):
    """PASS or FAIL, with each condition and its evidence. See :meth:`Comparison.check`.

    A gate is immutable, and is true if it passed.

    Attributes
    ----------
    model_name : str
        The name of the model.
    conditions : tuple of GateCondition
        Everything that was asked, failures first.
    notes : tuple of Note
        The comparison's notes that cast doubt on a pass, though they fail nothing.
    procedure : Procedure
        How the figures were obtained: rows, splits, resampling and seed.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y_true = [0, 1] * 100
    >>> y_pred = [0, 1] * 90 + [1, 0] * 10
    >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
    >>> gate = comparison.check("better", at_least={"accuracy": 0.95})
    >>> gate.passed
    False
    >>> [(each.requirement, each.passed) for each in gate.conditions]
    [('at_least', False), ('better', True)]
    """

    model_name: str
    conditions: tuple[GateCondition, ...]
    notes: tuple[Note, ...]
    procedure: Procedure

    def __bool__(self) -> bool:
        return self.passed

    @property
    def passed(self) -> bool:
        """Whether every condition holds."""
        return all(condition.passed for condition in self.conditions)

    def _report(self) -> Report:
        return gate_report(self)

    def _charts(self) -> list[Chart]:
        return []

    def to_frame(self) -> "DataFrame":
        """Return a row for each condition, failures first, in scikit-learn's sign.

        Returns
        -------
        pandas.DataFrame
            The columns are ``model``, ``requirement``, ``metric``, ``segment``,
            ``n_rows``, ``passed`` and ``baseline``; ``figure``, ``figure_low`` and
            ``figure_high``; then ``threshold`` and ``evidence``.
        """
        return gate_frame(self)

    def to_json(self, *, indent: int | None = None) -> str:
        """Return strict, versioned JSON from which :meth:`from_json` rebuilds this.

        Parameters
        ----------
        indent : int, default=None
            The spaces to indent each level by. By default the text is one line.

        Returns
        -------
        str
            The JSON text. Its field ``passed`` is the outcome.
        """
        return dump("Gate", self, indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the gate that :meth:`to_json` wrote.

        Parameters
        ----------
        text : str or bytes
            JSON from this release or from an earlier one.

        Returns
        -------
        Gate
            Equal to the one that was written.
        """
        gate = load("Gate", text, cls, nested_classes=[GateCondition])
        check_loaded_gate(gate)
        return gate
