"""`Ranking`: several models against their baselines and against one another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from .._display._chart import Chart
from .._display._comparison import comparison_records
from .._display._matplotlib import draw
from .._display._outputs import Outputs, as_frame
from .._display._ranking import ranking_report
from .._display._report import Report
from .._display._score_charts import ranking_chart
from .._utils._state import Migrations, Versioned
from ._comparison import Comparison, check_loaded
from ._json import dump, expect, load
from ._migrations import as_notes, code_the_notes
from ._note import Note
from ._values import Interval, Procedure

Params = tuple[tuple[str, tuple[tuple[str, str | float | None], ...]], ...]


def plain_params(candidates: Mapping[str, Mapping[str, Any]]) -> Params:
    """Return each candidate's parameters, as values that JSON gives back unchanged."""

    def plain(value: Any) -> str | float | None:
        value = value.item() if isinstance(value, np.generic) else value
        finite = type(value) is float and np.isfinite(value)
        kept = finite or value is None or type(value) in (str, int, bool)
        return value if kept else " ".join(repr(value).split())

    return tuple(
        (name, tuple((key, plain(value)) for key, value in params.items()))
        for name, params in candidates.items()
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Ranking(Outputs, Versioned):
    """Which models beat the baseline, which tie with the best, and how good it is.

    A ranking is immutable. ``ranking["name"]`` is one model's :class:`Comparison`,
    with its difference, verdict and p-value corrected for the number of models tried.
    Iterating gives the names, best first. With several metrics, the first ranks.

    Attributes
    ----------
    comparisons : tuple of Comparison
        One for each model that could be fitted, best first.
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
    params: Params = ()

    _migrations: ClassVar[Migrations] = {1: code_the_notes}

    def __post_init__(self) -> None:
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
        """The names of the models that beat every baseline, best first."""
        return tuple(c.model_name for c in self.comparisons if c.beats_baseline)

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
        i, j = self._position(a), self._position(b)
        if i == j:
            return Interval(0.0, 0.0, 0.0)
        if i > j:
            return self.pairs[i][j]
        estimate, low, high = self.pairs[j][i]
        return Interval(0.0 - estimate, 0.0 - high, 0.0 - low)  # never -0.0

    def _report(self) -> Report:
        return ranking_report(
            {c.model_name: c.results for c in self.comparisons},
            tied=self.tied_with_best,
            adjusted_score=self.selection_adjusted_score,
            n_candidates=self.n_candidates,
            failed=self.failed,
            notes=self.notes,
            procedure=self.procedure,
        )

    def _charts(self) -> list[Chart]:
        results = {c.model_name: c.results[0] for c in self.comparisons}
        return [ranking_chart(results, self.tied_with_best, self.procedure)]

    def to_frame(self) -> Any:
        """Return the figures with a row for each model and metric, best model first.

        Returns
        -------
        pandas.DataFrame
            The columns of :meth:`Comparison.to_frame`, then ``rank`` (from 1) and
            ``tied_with_best``, which both follow the first metric. For a search, a
            column ``param_<name>`` follows for each parameter, as in ``cv_results_``.
        """
        frame = as_frame(
            [
                record | {"rank": rank, "tied_with_best": name in self.tied_with_best}
                for rank, (name, c) in enumerate(
                    zip(self, self.comparisons, strict=True), 1
                )
                for record in comparison_records(name, c.results)
            ]
        )
        params = {name: dict(own) for name, own in self.params}
        for key in dict.fromkeys(key for own in params.values() for key in own):
            values = [params.get(name, {}).get(key, np.nan) for name in frame["model"]]
            # Among numbers, pandas would turn max_depth=None into a missing value.
            dtype = object if None in values else None
            frame[f"param_{key}"] = as_frame({key: values}, dtype)[key]
        return frame

    def plot(self, ax: Any = None) -> Any:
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
        return draw(self._charts()[0], ax)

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
        ranking = load("Ranking", text, Ranking=cls, Comparison=Comparison)
        names = list(ranking)
        distinct = 0 < len(names) == len(set(names))
        expect(distinct, "Ranking.comparisons", "one or more, each with its own name")
        for i, comparison in enumerate(ranking.comparisons):
            path = f"Ranking.comparisons[{i}]"
            check_loaded(comparison, path)
            alike = comparison.metrics == ranking.comparisons[0].metrics
            expect(alike, path, "on the same metrics as the first")
        tied = {ranking.best} <= set(ranking.tied_with_best) <= set(names)
        expect(tied, "Ranking.tied_with_best", "ranked models, the best among them")
        triangle = [len(row) for row in ranking.pairs] == list(range(len(names)))
        expect(triangle, "Ranking.pairs", "an interval for each pair of models")
        return ranking
