"""`FeatureComparison`: a model against the same recipe without each feature."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from .._display._chart import Chart
from .._display._features import features_report
from .._display._frames import features_frame
from .._display._matplotlib import draw
from .._display._outputs import ReportMixin
from .._display._report import Report
from .._display._score_charts import features_chart
from .._utils._state import Versioned
from .._utils._warn import brief
from ._comparison import Comparison
from ._json import check_loaded_features, dump, load
from ._migrations import as_notes
from ._note import Note
from ._values import Procedure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True, repr=False)
class FeatureComparison(ReportMixin, Versioned):
    """Which features help a model, and which of them it can do without.

    It is immutable. ``result["name"]`` is the :class:`Comparison` of the model with the
    same recipe, refitted without that feature. Its ``difference`` is the feature's
    gain, corrected for the number of features. Iterating gives the names, the largest
    gain first. With several metrics, the first gives that order.

    Attributes
    ----------
    feature_results : tuple of (str, Comparison)
        The name and the comparison of each feature, the largest gain first.
    overlaps : tuple of tuple of str
        Sets of features that share information, and so can hide each other's gains.
    notes : tuple of Note
        Plain sentences on whatever limits the result as a whole.
    errors : tuple of (str, str)
        Each feature without which the model failed, with the error; see :attr:`failed`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_baseline import compare_features
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = X[:, 0] + X[:, 2]
    >>> result = compare_features(
    ...     LinearRegression(), X[:, :2], y, margin=0.05, random_state=0
    ... )
    >>> result.useful, result.dispensable
    (('x0',), ('x1',))
    >>> result["x0"].baseline_name
    'the model without x0'
    """

    feature_results: tuple[tuple[str, Comparison], ...]
    overlaps: tuple[tuple[str, ...], ...] = ()
    notes: tuple[Note, ...] = ()
    errors: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        # A caller may pass plain strings. The class is frozen, so ordinary assignment
        # would raise.
        object.__setattr__(self, "notes", as_notes(self.notes))

    def __getitem__(self, name: str) -> Comparison:
        name = str(name)  # a frame's columns may be named by numbers
        for feature, comparison in self.feature_results:
            if feature == name:
                return comparison
        if name in self.failed:
            raise KeyError(
                f"The model failed without {brief(name)}, so that has no result: "
                f"{self.failed[name]}"
            )
        raise KeyError(
            f"No feature {brief(name)} was judged. Use one of {brief(list(self))}."
        )

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.feature_results)

    def __len__(self) -> int:
        return len(self.feature_results)

    def __bool__(self) -> bool:
        # `assert result` would otherwise pass when no feature helps.
        raise TypeError("A FeatureComparison is neither true nor false: use .useful.")

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        """The comparison of each feature, the largest gain first."""
        return tuple(comparison for _, comparison in self.feature_results)

    @property
    def useful(self) -> tuple[str, ...]:
        """The features shown to gain more than the margin, on the first metric.

        On a decision curve, a gain at any one of its thresholds counts.
        """
        return tuple(
            name
            for name, comparison in self.feature_results
            if comparison._wins_anywhere
        )

    @property
    def dispensable(self) -> tuple[str, ...]:
        """The features shown to gain no more than the margin, on every metric.

        Each can go while all of the others stay, which does not show that they can all
        go. With no margin, that needs the whole interval at or below zero.
        """
        return tuple(
            name
            for name, comparison in self.feature_results
            if all(result._leads_by_at_most_margin for result in comparison.results)
        )

    @property
    def undecided(self) -> tuple[str, ...]:
        """The features that are shown to be neither useful nor dispensable."""
        decided = {*self.useful, *self.dispensable}
        return tuple(name for name in self if name not in decided)

    @property
    def failed(self) -> Mapping[str, str]:
        """By name, the error of each feature without which the model failed."""
        return MappingProxyType(dict(self.errors))

    @property
    def procedure(self) -> Procedure:
        """How the result was obtained: rows, splits, resampling and seed."""
        return self.comparisons[0].procedure

    def _report(self) -> Report:
        return features_report(self)

    def _charts(self) -> list[Chart]:
        groups = self.comparisons[0]._metric_groups
        return [features_chart(self, positions[0]) for positions in groups]

    def to_frame(self) -> "DataFrame":
        """Return a row of figures for each feature and metric, largest gain first.

        Returns
        -------
        pandas.DataFrame
            ``feature``, then the columns of :meth:`Comparison.to_frame`, in which
            ``difference`` is the gain and ``baseline_score`` the score without the
            feature. Last come ``useful`` and ``dispensable``, which are the feature's
            as a whole. With segments, each feature's rows are followed by those of its
            segments, with the columns ``segment`` and ``n_rows``.
        """
        return features_frame(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each feature's gain on the first metric, with its interval.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        return draw(features_chart(self, metric_position=0), ax)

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
        return dump("FeatureComparison", self, indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the result that :meth:`to_json` wrote.

        Parameters
        ----------
        text : str or bytes
            JSON from this release or from an earlier one.

        Returns
        -------
        FeatureComparison
            Equal to the one that was written.
        """
        result = load("FeatureComparison", text, cls, nested_classes=[Comparison])
        check_loaded_features(result)
        return result
