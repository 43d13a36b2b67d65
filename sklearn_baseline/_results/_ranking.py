"""`Ranking`: several models against their baselines and against one another."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias, cast

import numpy as np

from .._display._chart import Chart
from .._display._frames import ranking_frame
from .._display._matplotlib import draw
from .._display._outputs import ReportMixin
from .._display._ranking import ranking_report
from .._display._report import Report
from .._display._score_charts import ranking_chart
from .._utils._state import Migrations, Versioned
from ._comparison import Comparison
from ._json import check_loaded_ranking, dump, load
from ._migrations import add_note_codes, as_notes
from ._note import Note
from ._values import Interval, Procedure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

# A value that JSON gives back unchanged.
PlainValue: TypeAlias = str | int | float | bool | None
# One candidate's parameters, as pairs of a name and a value.
CandidateParams: TypeAlias = tuple[tuple[str, PlainValue], ...]
# The parameters of a search's candidates, each after the candidate's name.
SearchParams: TypeAlias = tuple[tuple[str, CandidateParams], ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class Ranking(ReportMixin, Versioned):
    """Which models beat the baseline, which tie with the best, and how good it is.

    A ranking is immutable. ``ranking["name"]`` is one model's :class:`Comparison`,
    with its difference, verdict and p-value corrected for the number of models tried.
    Iterating gives the names, best first. With several metrics, the first ranks.
    Of a :class:`NetBenefit`'s thresholds, that is the first alone.

    Attributes
    ----------
    comparisons : tuple of Comparison
        One for each model that could be fitted, best first. Any segments of a model
        are in ``ranking[name].segments``.
    tied_with_best : tuple of str
        The models that cannot be told from the best, the best among them.
    selection_adjusted_score : float
        The winner's score, less the optimism of having picked it on these rows.
    n_candidates : int
        The number of candidates that the correction counts.
    notes : tuple of Note
        Plain sentences on whatever limits the ranking as a whole.
    pairs : tuple of tuple of Interval
        ``pairs[i][j]`` is model ``i`` minus model ``j < i``; see :meth:`difference`.
    errors : tuple of (str, str)
        The name and the error of each model that failed; see :attr:`failed`.
    params : tuple of (str, tuple of (str, object))
        For a search, each candidate's name and its parameters. A value that is not a
        string, a finite number, a bool or None is kept as its ``repr``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from sklearn_baseline import compare_models
    >>> X, y = load_diabetes(return_X_y=True)
    >>> models = {
    ...     "linear": LinearRegression(),
    ...     "tree": DecisionTreeRegressor(random_state=0),
    ... }
    >>> ranking = compare_models(models, X, y, random_state=0)
    >>> ranking.best, ranking.beating_baseline
    ('linear', ('linear',))
    >>> ranking.difference("linear", "tree").low > 0
    True
    """

    comparisons: tuple[Comparison, ...]
    tied_with_best: tuple[str, ...]
    selection_adjusted_score: float
    n_candidates: int
    notes: tuple[Note, ...]
    pairs: tuple[tuple[Interval, ...], ...]
    errors: tuple[tuple[str, str], ...]
    params: SearchParams = ()

    _migrations: ClassVar[Migrations] = {1: add_note_codes}

    def __post_init__(self) -> None:
        # A caller may pass plain strings. The class is frozen, so ordinary assignment
        # would raise.
        object.__setattr__(self, "notes", as_notes(self.notes))

    def __getitem__(self, name: str) -> Comparison:
        return self.comparisons[self._position(name)]

    def __iter__(self) -> Iterator[str]:
        return (comparison.model_name for comparison in self.comparisons)

    def __len__(self) -> int:
        return len(self.comparisons)

    def __bool__(self) -> bool:
        # `assert ranking` would otherwise pass when every model loses.
        raise TypeError("A Ranking is neither true nor false: use .beating_baseline.")

    def _position(self, name: str) -> int:
        """Return a model's place in `comparisons`, or explain why it has none."""
        if name in self.failed:
            raise KeyError(f"{name!r} failed, so it has no result: {self.failed[name]}")
        names = list(self)
        if name not in names:
            raise KeyError(f"No model {name!r} here. Use one of {names}.")
        return names.index(name)

    @property
    def best(self) -> str:
        """The name of the model with the highest score."""
        return self.comparisons[0].model_name

    @property
    def beating_baseline(self) -> tuple[str, ...]:
        """The names of the models that beat every baseline, best first.

        On a decision curve, they do so at every threshold.
        """
        return tuple(
            comparison.model_name
            for comparison in self.comparisons
            if comparison.beats_baseline
        )

    @property
    def failed(self) -> Mapping[str, str]:
        """The error of each model that could not be fitted or scored, by name."""
        return MappingProxyType(dict(self.errors))

    @property
    def procedure(self) -> Procedure:
        """How the ranking was obtained: rows, splits, resampling and seed."""
        return self.comparisons[0].procedure

    def difference(self, a: str, b: str) -> Interval:
        """Return the score of model `a` minus that of model `b`, on the first metric.

        The interval is for this one pair, chosen in advance. To ask which models
        the winner really beats, use :attr:`tied_with_best`. For a model below the
        first 20, its difference from any model but the best is approximate.

        Parameters
        ----------
        a, b : str
            The names of two models.

        Returns
        -------
        Interval
            Positive where `a` is the better model.
        """
        position_a = self._position(a)
        position_b = self._position(b)
        if position_a == position_b:
            return Interval(0.0, 0.0, 0.0)
        if position_a > position_b:
            return self.pairs[position_a][position_b]

        # Each pair is stored once, as the later model minus the earlier one. To negate
        # it, subtract from 0.0: a minus sign would turn 0.0 into -0.0.
        b_minus_a = self.pairs[position_b][position_a]
        return Interval(
            estimate=0.0 - b_minus_a.estimate,
            low=0.0 - b_minus_a.high,
            high=0.0 - b_minus_a.low,
        )

    def _report(self) -> Report:
        return ranking_report(self)

    def _charts(self) -> list[Chart]:
        return [ranking_chart(self)]

    def to_frame(self) -> "DataFrame":
        """Return the figures with a row for each model and metric, best model first.

        Returns
        -------
        pandas.DataFrame
            The columns of :meth:`Comparison.to_frame`, then ``rank`` (from 1) and
            ``tied_with_best``, which both follow the first metric. For a search, a
            column ``param_<name>`` follows for each parameter, as in ``cv_results_``.
            With segments, each model's rows are followed by those of its segments,
            with the columns ``segment`` and ``n_rows``. Their ``rank`` and
            ``tied_with_best`` are the model's on all rows.
        """
        return ranking_frame(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the scores on the first metric, marking the models tied with the best.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        return draw(ranking_chart(self), ax)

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
        return dump("Ranking", self, indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the ranking that :meth:`to_json` wrote.

        Parameters
        ----------
        text : str or bytes
            JSON from this release or from an earlier one.

        Returns
        -------
        Ranking
            Equal to the one that was written.
        """
        ranking = load("Ranking", text, cls, nested_classes=[Comparison])
        check_loaded_ranking(ranking)
        return ranking


def plain_params(candidates: Mapping[str, Mapping[str, object]]) -> SearchParams:
    """Return each candidate's parameters, in the form that `Ranking.params` holds."""
    search_params = []
    for name, params in candidates.items():
        pairs = [(key, _plain_value(value)) for key, value in params.items()]
        search_params.append((name, tuple(pairs)))
    return tuple(search_params)


def _plain_value(value: object) -> PlainValue:
    """Return `value` if JSON gives it back unchanged, or else its repr on one line."""
    if isinstance(value, np.generic):
        value = value.item()
    # The types must be exact: JSON would give an enum back as a bare string or number.
    if value is None or type(value) in (str, int, bool):
        return cast(PlainValue, value)
    if type(value) is float and math.isfinite(value):
        return value
    return " ".join(repr(value).split())
