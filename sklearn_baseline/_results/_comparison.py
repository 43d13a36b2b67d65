"""`Comparison`: a model against its baselines, on one metric or several."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from .._display._chart import Chart
from .._display._comparison import comparison_records, comparison_report
from .._display._matplotlib import draw
from .._display._outputs import Outputs, as_frame
from .._display._report import Report
from .._display._score_charts import comparison_charts
from .._utils._inputs import check_option
from .._utils._state import Versioned
from ._json import dump, expect, load
from ._note import Note
from ._values import Interval, MetricResult, Procedure

VERDICTS = ("better", "worse", "equivalent", "inconclusive")


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Outputs, Versioned):
    """Whether a model beats its baselines, and by how much.

    A comparison is immutable. ``comparison["f1"]`` is the comparison on one metric;
    the attributes of the comparison itself are those of its first metric. Scores keep
    scikit-learn's sign, so a positive difference always favours the model.

    Attributes
    ----------
    model_name : str
        The name of the model.
    results : tuple of MetricResult
        The figures for each metric.
    procedure : Procedure
        How they were obtained: rows, splits, resampling and seed.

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

    def __getitem__(self, metric: str) -> "Comparison":
        for result in self.results:
            if result.metric == metric:
                return replace(self, results=(result,))
        raise KeyError(f"No metric {metric!r} here. Use one of {list(self.metrics)}.")

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> bool:
        # `assert comparison` would otherwise pass for a model that loses.
        raise TypeError("A Comparison is neither true nor false: use .beats_baseline.")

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
        return self.results[0].against[0][0]

    @property
    def baseline(self) -> Interval:
        """The strongest baseline's score."""
        return self.results[0].against[0][1]

    @property
    def difference(self) -> Interval:
        """The model's score minus the strongest baseline's."""
        return self.results[0].against[0][2]

    @property
    def baselines(self) -> Mapping[str, Interval]:
        """Every baseline's score, by name."""
        against = self.results[0].against
        return MappingProxyType({name: score for name, score, _ in against})

    @property
    def differences(self) -> Mapping[str, Interval]:
        """The model's score minus each baseline's, by name."""
        against = self.results[0].against
        return MappingProxyType({name: lead for name, _, lead in against})

    @property
    def skill(self) -> Interval:
        """The share of the gap from the baseline to a perfect score that is closed."""
        return self.results[0].skill

    @property
    def margin(self) -> float:
        """The smallest difference that matters."""
        return self.results[0].margin

    @property
    def verdict(self) -> str:
        """``"better"``, ``"worse"``, ``"equivalent"`` or ``"inconclusive"``."""
        return self.results[0].verdict

    @property
    def beats_baseline(self) -> bool:
        """Whether the model beats every baseline by more than the margin."""
        return self.verdict == "better"

    @property
    def p_value(self) -> float:
        """One-sided; below ``(1 - confidence_level) / 2`` exactly when "better"."""
        return self.results[0].p_value

    @property
    def notes(self) -> tuple[Note, ...]:
        """Plain sentences on whatever limits the verdict, each with its code."""
        return self.results[0].notes

    @property
    def n_undefined(self) -> int:
        """The number of resamples left out because the metric was undefined."""
        return self.results[0].n_undefined

    def _report(self) -> Report:
        return comparison_report(self.model_name, self.results, self.procedure)

    def _charts(self) -> list[Chart]:
        return comparison_charts(self.model_name, self.results, self.procedure)

    def to_frame(self, *, all_baselines: bool = False) -> Any:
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
        """
        return as_frame(
            comparison_records(self.model_name, self.results, all_baselines)
        )

    def plot(self, ax: Any = None, *, kind: str = "scores") -> Any:
        """Draw the first metric; ``comparison["f1"].plot()`` draws another.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default, those of a new figure.
        kind : {"scores", "difference"}, default="scores"
            The model and the baselines with their intervals; or the resampled
            difference from the strongest baseline, with zero and the margin.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        kinds = ("scores", "difference")
        check_option("kind", kind, kinds)
        return draw(self._charts()[kinds.index(kind)], ax)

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
        comparison = load("Comparison", text, Comparison=cls)
        check_loaded(comparison, "Comparison")
        return comparison


def check_loaded(comparison: Comparison, path: str) -> None:
    """Refuse a comparison whose fields have the right types but make no sense."""
    procedure = comparison.procedure
    expect(comparison.results, f"{path}.results", "a list of one or more")
    expect(procedure.n_resamples > 0, f"{path}.procedure.n_resamples", "positive")
    level = f"{path}.procedure.confidence_level"
    expect(0 < procedure.confidence_level < 1, level, "between 0 and 1")
    for i, result in enumerate(comparison.results):
        own = f"{path}.results[{i}]"
        expect(result.against, f"{own}.against", "a list of one or more")
        expect(result.verdict in VERDICTS, f"{own}.verdict", f"one of {VERDICTS}")
        expect(0 <= result.p_value <= 1, f"{own}.p_value", "from 0 to 1")
        expect(0 <= result.margin < np.inf, f"{own}.margin", "zero or more")
        expect(np.isfinite(result.distribution).all(), f"{own}.distribution", "finite")
