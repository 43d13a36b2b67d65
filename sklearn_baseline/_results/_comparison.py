"""`Comparison`: a model against its baselines, on one metric or several."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, NoReturn, Self

from .._display._calibration import calibration_tables, reliability_chart
from .._display._chart import Chart
from .._display._curves import report_with_curves
from .._display._decision_chart import decision_chart
from .._display._frames import comparison_frame
from .._display._gate import failure_message
from .._display._horizons import has_only_horizons
from .._display._matplotlib import draw
from .._display._outputs import ReportMixin
from .._display._report import Report, visible
from .._display._score_charts import comparison_charts
from .._utils._inputs import check_option
from .._utils._state import Migrations, Versioned
from .._utils._warn import brief, warn
from ..exceptions import RequirementError, WeakEvidenceWarning
from ._calibration import Calibration
from ._curves import group_by_curve
from ._gate import Gate
from ._json import check_loaded_comparison, dump, load
from ._migrations import complete_the_results, record_the_losses
from ._note import Note
from ._power import USUAL_POWER
from ._requirements import run_gate
from ._slice import Slice
from ._values import Interval, MetricResult, Procedure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

# For each plot that not every comparison has: what it lacks then, and how to get that.
_NEEDED_BY_PLOT = {
    "segments": "segments. Pass segments= to fit, compare or compare_predictions.",
    "horizons": "horizons. Pass cutoffs= to compare_predictions or rank_predictions.",
    "decision": "net benefit. Pass scoring=NetBenefit(thresholds).",
    "time": "periods. Pass periods= to fit, compare or compare_predictions.",
    "reliability": "scored probabilities. Add a metric such as 'neg_brier_score'.",
}


class _SegmentsByName(dict[str, "Comparison"]):
    """A dict whose error for an unknown segment gives the first few valid names."""

    def __missing__(self, name: str) -> NoReturn:
        if self:
            fix = f"Use one of {brief(list(self))}."
        else:
            fix = "Pass segments= to fit, compare or compare_predictions."
        raise KeyError(f"No segment {brief(name)} here. {fix}")


def _worst_first(parts: Mapping[str, "Comparison"], n_metrics: int) -> tuple[str, ...]:
    """Return the names of the parts that clearly lose, metric by metric."""
    names = []
    for metric_position in range(n_metrics):
        differences = {}
        for name, part in parts.items():
            lost_to = part.results[metric_position]._lost_to
            if lost_to:
                differences[name] = lost_to[0].difference.estimate
        names += sorted(differences, key=lambda name: (differences[name], name))
    # A part that is worse on several metrics keeps its first place.
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(ReportMixin, Versioned):
    """Whether a model beats its baselines, and by how much.

    A comparison is immutable. ``comparison["f1"]`` is the comparison on one metric;
    the attributes of the comparison itself are those of its first metric, except
    :attr:`non_inferior` and :attr:`worse_segments`, which cover every metric, as
    :meth:`require` does. Scores keep scikit-learn's sign, so a positive difference
    always favours the model.

    If the first metric is a :class:`NetBenefit` of several thresholds, :attr:`verdict`
    and :attr:`p_value` are about all of them. Scores and differences are still those of
    the first: for others, use ``comparison["net_benefit@0.2"]`` or :meth:`to_frame`.
    ``comparison["net_benefit"]`` is the whole curve.

    Attributes
    ----------
    model_name : str
        The name of the model.
    results : tuple of MetricResult
        The figures for each metric.
    procedure : Procedure
        How they were obtained: rows, splits, resampling and seed.
    segment_results : tuple of (str, Comparison)
        The name and the comparison of each segment; see :attr:`segments`.
    slice_results : tuple of Slice
        The slices that were tested; see :attr:`slices`.
    n_rules_searched : int or None
        How many rules the search for slices tried; None if none was asked for.
    calibrations : tuple of Calibration
        Empty unless a metric scores probabilities. Two classes have one, of the
        positive class. More classes have that of each row's likeliest class, and then
        that of the class whose mean probability is the most off. They belong to no one
        metric, and play no part in equality.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> y_true = [0, 0, 0, 1] * 25
    >>> y_pred = [0, 0, 0, 1] * 22 + [0, 1, 0, 0] * 3
    >>> comparison = compare_predictions(
    ...     y_true, y_pred, scoring=["accuracy", "f1"], random_state=0
    ... )
    >>> comparison.verdict, comparison.baseline_name
    ('better', 'always 0')
    >>> comparison["f1"].baseline_name
    'always 1'
    """

    model_name: str
    results: tuple[MetricResult, ...]
    procedure: Procedure
    segment_results: tuple[tuple[str, "Comparison"], ...] = ()
    slice_results: tuple[Slice, ...] = ()
    n_rules_searched: int | None = None
    calibrations: tuple[Calibration, ...] = field(default=(), compare=False)

    _migrations: ClassVar[Migrations] = {1: complete_the_results, 2: record_the_losses}

    def __getitem__(self, metric: str) -> "Comparison":
        if metric in self.metrics:
            return self._on_metrics([self.metrics.index(metric)])
        on_curve = [
            position
            for position, result in enumerate(self.results)
            if metric is not None and result._curve_key == metric
        ]
        if not on_curve:
            raise KeyError(
                f"No metric {metric!r} here. Use one of {list(self.metrics)}."
            )
        return self._on_metrics(on_curve)

    def _on_metrics(self, positions: Sequence[int]) -> "Comparison":
        """Return the comparison on the metrics at these positions."""
        segments = [
            (name, segment._on_metrics(positions))
            for name, segment in self.segment_results
        ]
        slices = [
            replace(each, comparison=each.comparison._on_metrics(positions))
            for each in self.slice_results
        ]
        return replace(
            self,
            results=tuple(self.results[position] for position in positions),
            segment_results=tuple(segments),
            slice_results=tuple(slices),
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> bool:
        # `assert comparison` would otherwise pass for a model that loses.
        raise TypeError("A Comparison is neither true nor false: use .beats_baseline.")

    @property
    def _metric_groups(self) -> list[list[int]]:
        """The positions of each curve's metrics. Any other metric stands alone."""
        return group_by_curve(result._curve_key for result in self.results)

    @property
    def _leading_results(self) -> list[MetricResult]:
        """The result of the first metric, or those at each threshold of its curve."""
        return [self.results[position] for position in self._metric_groups[0]]

    @property
    def _wins_anywhere(self) -> bool:
        """Whether it is better on the first metric, or anywhere on its curve."""
        return any(result.verdict == "better" for result in self._leading_results)

    @property
    def metrics(self) -> tuple[str, ...]:
        """The keys of the metrics, in order."""
        return tuple(result.metric for result in self.results)

    @property
    def metric(self) -> str:
        """The key of the first metric."""
        return self.results[0].metric

    @property
    def model(self) -> Interval:
        """The model's score."""
        return self.results[0].model

    @property
    def baseline_name(self) -> str:
        """The name of the strongest baseline."""
        return self.results[0].strongest.name

    @property
    def baseline(self) -> Interval:
        """The strongest baseline's score."""
        return self.results[0].strongest.score

    @property
    def difference(self) -> Interval:
        """The model's score minus the strongest baseline's."""
        return self.results[0].strongest.difference

    @property
    def baselines(self) -> Mapping[str, Interval]:
        """Every baseline's score, by name."""
        against = self.results[0].against
        scores = {baseline.name: baseline.score for baseline in against}
        return MappingProxyType(scores)

    @property
    def differences(self) -> Mapping[str, Interval]:
        """The model's score minus each baseline's, by name."""
        against = self.results[0].against
        differences = {baseline.name: baseline.difference for baseline in against}
        return MappingProxyType(differences)

    @property
    def skill(self) -> Interval:
        """The share of the gap from the baseline to a perfect score that is closed."""
        return self.results[0].skill

    @property
    def shares_below(self) -> Mapping[float, float]:
        """By level, the share of truths at or below the model's quantile.

        It is empty unless one of the metrics is a :class:`QuantileLoss`.
        """
        pairs = [pair for result in self.results for pair in result.shares_below]
        return MappingProxyType(dict(pairs))

    @property
    def calibration(self) -> Calibration | None:
        """The first of :attr:`calibrations`; None unless probabilities are scored."""
        return self.calibrations[0] if self.calibrations else None

    @property
    def margin(self) -> float:
        """The smallest difference that matters."""
        return self.results[0].margin

    @property
    def verdict(self) -> str:
        """``"better"``, ``"worse"``, ``"equivalent"`` or ``"inconclusive"``.

        On a decision curve it is the verdict that every threshold has, or else
        ``"inconclusive"``.
        """
        verdicts = {result.verdict for result in self._leading_results}
        return verdicts.pop() if len(verdicts) == 1 else "inconclusive"

    @property
    def beats_baseline(self) -> bool:
        """Whether the model beats every baseline by more than the margin."""
        return self.verdict == "better"

    @property
    def non_inferior(self) -> bool:
        """Whether, on every metric, the model is shown to lose less than the margin.

        The lower end of the difference must be above ``-margin`` against every
        baseline, and the verdict must not be withheld.
        With no margin, that takes a win.
        """
        return all(result.non_inferior for result in self.results)

    @property
    def p_value(self) -> float:
        """One-sided; below ``(1 - confidence_level) / 2`` exactly when "better"."""
        return max(result.p_value for result in self._leading_results)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Plain sentences on whatever limits the verdict, each with its code."""
        first, *others = self._leading_results
        further = [note for result in others for note in result.notes]
        unseen = [note for note in dict.fromkeys(further) if note not in first.notes]
        return (*first.notes, *unseen)

    @property
    def n_undefined(self) -> int:
        """The number of resamples left out because the metric was undefined."""
        return self.results[0].n_undefined

    @property
    def segments(self) -> Mapping[str, "Comparison"]:
        """Each segment's comparison by name, corrected for the number of segments."""
        return MappingProxyType(_SegmentsByName(self.segment_results))

    @property
    def worse_segments(self) -> tuple[str, ...]:
        """The segments that clearly lose to any baseline on any metric, worst first.

        A segment's verdict is about its strongest baseline, so it may yet be
        "inconclusive". ``MetricResult.worse_than`` names those that it loses to.

        Differences on two metrics cannot be compared, so those that are worse on the
        first metric come first, by their difference on it; then those of the next.
        """
        return _worst_first(self.segments, len(self.results))

    @property
    def slices(self) -> Mapping[str, Slice]:
        """Each slice that was tested, by its rule, whether or not it was confirmed."""
        return MappingProxyType({each.rule: each for each in self.slice_results})

    @property
    def worse_slices(self) -> tuple[str, ...]:
        """The rules of the confirmed slices, in the order of :attr:`worse_segments`.

        Each clearly loses to a baseline on some metric, on rows that did not choose it.
        """
        tested = {each.rule: each.comparison for each in self.slice_results}
        return _worst_first(tested, len(self.results))

    def check(
        self,
        requirement: str | Mapping[str, str] = "better",
        *,
        segments: str | None = None,
        at_least: Mapping[str, float] | None = None,
        allow: str | Iterable[str] = (),
    ) -> Gate:
        """Return whether the model meets every requirement, with the evidence on each.

        A withheld verdict never passes. Nor does a model whose training rows gave the
        scored rows away, unless `allow` accepts that. Every requirement must hold, so
        they are not corrected for their number. The segments' verdicts are, so the more
        segments there are, the clearer a loss must be to fail ``"not_worse"``.

        Parameters
        ----------
        requirement : {"better", "non_inferior"} or dict, default="better"
            What must be shown on every metric; or on those that a dict names. Each is
            judged with its own margin, against every baseline. The key of a decision
            curve, such as ``"net_benefit"``, names every one of its thresholds.
        segments : {"not_worse", "non_inferior", "better"}, default=None
            What must also hold in every segment, on the same metrics. ``"not_worse"``
            fails a segment that clearly loses to any baseline. It also fails one that
            is too small to be judged: merge that with another, or check
            :attr:`worse_segments` instead. Any of the three also fails each of
            :attr:`worse_slices`, and asks no more of slices than that.
        at_least : dict, default=None
            A floor for any of the metrics, which the lower end of the model's own score
            on all rows must be above. It is in the scorer's sign, so an MAE below 50 is
            ``{"neg_mean_absolute_error": -50}``. For floors alone, pass ``{}`` as the
            `requirement`.
        allow : str or list of str, default=()
            The codes of the notes to accept, among those that fail the gate:
            ``"rows_in_both_sets"``, ``"groups_in_both_sets"`` and
            ``"trained_on_future"``.

        Returns
        -------
        Gate
            It is true if the model passes. A miss raises nothing: for that, use
            :meth:`require`.

        Examples
        --------
        >>> from sklearn_baseline import compare_predictions
        >>> y_true = [0, 1] * 100
        >>> y_pred = [0, 1] * 90 + [1, 0] * 10
        >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
        >>> comparison.check("better", at_least={"accuracy": 0.8}).passed
        True
        """
        return run_gate(self, requirement, segments, at_least, allow)

    def require(
        self,
        requirement: str | Mapping[str, str] = "better",
        *,
        segments: str | None = None,
        at_least: Mapping[str, float] | None = None,
        allow: str | Iterable[str] = (),
    ) -> Self:
        """Raise unless the model passes :meth:`check`: a gate for a test or for CI.

        Parameters
        ----------
        requirement, segments, at_least, allow
            As in :meth:`check`.

        Returns
        -------
        Comparison
            This comparison.

        Raises
        ------
        RequirementError
            An ``AssertionError`` that lists every unmet requirement with its figures.
            Its ``gate`` is the :class:`Gate`.

        Warns
        -----
        WeakEvidenceWarning
            If the model passes, but a required metric has a note that casts doubt on
            that, such as ``"rival_uninformative"`` or ``"seed_luck"``. If it fails, the
            error includes those notes.

        Examples
        --------
        >>> from sklearn_baseline import compare_predictions
        >>> y_true = [0, 1] * 100
        >>> y_pred = [0, 1] * 90 + [1, 0] * 10
        >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
        >>> comparison.require("better").verdict
        'better'
        """
        __tracebackhide__ = True  # pytest then points at the user's line
        gate = self.check(
            requirement, segments=segments, at_least=at_least, allow=allow
        )
        if not gate.passed:
            raise RequirementError(failure_message(gate), gate=gate)
        for note in gate.notes:
            warn(visible(note), WeakEvidenceWarning)
        return self

    def rows_needed(
        self, difference: float | None = None, *, power: float = USUAL_POWER
    ) -> int:
        """Return the rows that would show a true difference on the first metric.

        The new rows are taken to be like these: the same mix of classes, sizes of
        groups and spread of the difference. The figure is for planning, and is no more
        precise than the width of today's interval.

        Parameters
        ----------
        difference : float, default=None
            The true difference from the strongest baseline, beyond the margin. If it is
            positive the rows are those for "better", and if negative for "worse". None
            is the observed difference, which is itself uncertain: prefer the smallest
            difference that you would not want to miss.
        power : float, default=0.8
            The chance of reaching that verdict.

        Returns
        -------
        int
            The number of rows to score in all.

        Raises
        ------
        ValueError
            If the difference is inside the margin, or the verdict is withheld.

        Examples
        --------
        >>> from sklearn_baseline import compare_predictions
        >>> y_true, y_pred = [0, 1] * 50, [0, 1] * 28 + [1, 0] * 22
        >>> comparison = compare_predictions(y_true, y_pred, random_state=0)
        >>> comparison.verdict, comparison.rows_needed(0.05) > 1000
        ('inconclusive', True)
        """
        return self.results[0].rows_needed(difference, power=power)

    def _report(self) -> Report:
        report = report_with_curves(self)
        return replace(report, tables=[*report.tables, *calibration_tables(self)])

    def _charts(self) -> list[Chart]:
        charts: list[Chart] = []
        for positions in self._metric_groups:
            if len(positions) > 1:
                charts.append(decision_chart(self._on_metrics(positions)))
                continue
            by_kind = comparison_charts(self, positions[0])
            if has_only_horizons(self):
                del by_kind["segments"]  # it would show the same leads again
            charts += by_kind.values()
        if self.calibrations:
            charts.append(reliability_chart(self))
        return charts

    def to_frame(self, *, all_baselines: bool = False) -> "DataFrame":
        """Return the figures with a row for each metric, in scikit-learn's sign.

        Parameters
        ----------
        all_baselines : bool, default=False
            Whether to add a row for each baseline after the strongest. Those rows have
            no skill, p-value or verdict of their own.

        Returns
        -------
        pandas.DataFrame
            The columns are ``model``, ``metric`` and ``baseline``; ``score``,
            ``baseline_score``, ``difference`` and ``skill``, each followed by its
            ``_low`` and ``_high``; then ``margin``, ``p_value`` and ``verdict``.
            With segments, their rows follow, and two more columns: ``segment``, which
            is missing on the rows of the whole, and ``n_rows``. A :class:`NetBenefit`
            has a row for each threshold, and adds the column ``threshold``.
        """
        return comparison_frame(self, all_baselines=all_baselines)

    def plot(self, ax: "Axes | None" = None, *, kind: str = "scores") -> "Axes":
        """Draw the first metric; ``comparison["f1"].plot()`` draws another.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default, those of a new figure.
        kind : {"scores", "difference", "segments", "horizons", "time", "decision", \
"reliability"}, default="scores"
            The model and the baselines with their intervals; the resampled
            difference from the strongest baseline, with zero and the margin; that
            difference in each segment; the scores and the difference at each horizon
            of a rolling backtest; or how it was gathered over ordered rows.
            ``"decision"`` draws the first :class:`NetBenefit` against its thresholds,
            above the corrected difference from the strongest baseline at each.
            ``"reliability"`` draws observed against predicted rates, above the spread
            of the predictions, if any metric scores probabilities.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on. ``"horizons"`` and ``"decision"`` draw the scores on
            them, and give the lower half of their place to new axes for the difference.
        """
        check_option("kind", kind, ("scores", "difference", *_NEEDED_BY_PLOT))
        charts = comparison_charts(self, metric_position=0)
        # These two are not about the first metric alone.
        curves = [
            positions
            for positions in self._metric_groups
            if self.results[positions[0]].threshold is not None
        ]
        if curves:
            charts["decision"] = decision_chart(self._on_metrics(curves[0]))
        if self.calibrations:
            charts["reliability"] = reliability_chart(self)
        if kind not in charts:
            raise ValueError(
                f"kind={kind!r} has nothing to draw, as this comparison holds no "
                f"{_NEEDED_BY_PLOT[kind]}"
            )
        return draw(charts[kind], ax)

    def to_json(self, *, indent: int | None = None) -> str:
        """Return strict, versioned JSON from which :meth:`from_json` rebuilds this.

        Parameters
        ----------
        indent : int, default=None
            The spaces to indent each level by. By default the text is one line.

        Returns
        -------
        str
            The JSON text.
        """
        return dump("Comparison", self, indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the comparison that :meth:`to_json` wrote.

        Parameters
        ----------
        text : str or bytes
            JSON from this release or from an earlier one.

        Returns
        -------
        Comparison
            Equal to the one that was written.
        """
        comparison = load("Comparison", text, cls)
        check_loaded_comparison(comparison, path="Comparison")
        return comparison
