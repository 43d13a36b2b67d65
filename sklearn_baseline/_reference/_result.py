"""A background and the figures that say how good it is."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from .._attribution._records import BackgroundRows
from .._display._background import background_chart, background_report
from .._display._chart import Chart
from .._display._matplotlib import draw
from .._display._outputs import ReportMixin, as_frame
from .._display._report import Report
from .._display._text import as_text
from .._results._migrations import add_note_codes
from .._results._note import Note
from .._utils._state import Migrations, State, Versioned
from .._utils._types import Estimator, UserData
from ._explain import ExplainedModel, matching_scale
from ._outputs import Scale
from ._types import FeaturesOption, MatplotlibAxes, PandasFrame, ShapExplanation

# The attribute in which a background keeps the model that it explained last.
_CACHE = "_last_explained"


@dataclass(frozen=True, kw_only=True, repr=False)
class BackgroundDiagnostics(Versioned):
    """The question that a background answers, and how well it does so.

    Distances are in standard deviations of the reference rows' outputs. With several
    outputs they are whitened (Mahalanobis) distances.

    Attributes
    ----------
    question : str
        One sentence that names the population, the scale and the rule for `f0`, and
        says whether the reference is the cases near `f0` or the whole population.
    contextual : bool
        Whether the rows and the target came from a subgroup.
    weighting : {"equal", "kernel", "calibrated"}
        How the rows are weighted.
    neutral : bool
        Whether `residual` is at most 0.01.
    residual : float
        The distance of the background's mean output from `f0`.
    rms_distance, max_distance : float
        The weighted root mean square and the largest of the rows' distances from `f0`.
    n_rows : int
        The number of rows in the background.
    n_reference_rows : int
        The number of rows it was chosen from.
    effective_size : float
        The number of equally weighted rows it is worth, ``1 / sum(weights**2)``.
    max_weight : float
        The largest weight.
    n_dimensions : int
        The number of directions in which the outputs vary.
    kernel : str or None
        The kernel, or None for equal weights and for the whole population.
    bandwidth : float or None
        The kernel's final bandwidth. It is infinite for the whole population, and None
        for equal weights.
    widening : float
        The final bandwidth over the first one tried; 1 if it was not widened.
    seed : int
        The `random_state` that reproduces the background.
    notes : tuple of Note
        Plain sentences on whatever limits the background.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import background
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> diagnostics = background(X.sum(axis=1), 1.0, X).diagnostics
    >>> diagnostics.neutral, round(diagnostics.effective_size)
    (True, 100)
    """

    question: str
    contextual: bool
    weighting: str
    neutral: bool
    residual: float
    rms_distance: float
    max_distance: float
    n_rows: int
    n_reference_rows: int
    effective_size: float
    max_weight: float
    n_dimensions: int
    kernel: str | None
    bandwidth: float | None
    widening: float
    seed: int
    notes: tuple[Note, ...]

    _migrations: ClassVar[Migrations] = {1: add_note_codes}

    def __repr__(self) -> str:
        return as_text(background_report(**vars(self)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Background(ReportMixin, Versioned):
    """Observed rows whose outputs average to a reference prediction.

    Made by :func:`background` and :class:`ReferenceBackground`. The packages
    ``unifiedig`` and ``treeig`` accept it as a baseline just as it is.

    Attributes
    ----------
    rows : array, frame, sparse matrix or list
        The chosen rows, in the container and dtypes of `X`.
    weights : ndarray of shape (n_rows,)
        Their weights, which are positive and sum to one.
    indices : ndarray of shape (n_rows,)
        Their positions in `X`, in ascending order.
    outputs : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The model's outputs for them.
    f0 : float or ndarray of shape (n_outputs,)
        The reference prediction.
    output_names : tuple of str
        A name for each output.
    output_sample : ndarray of shape (n_sampled,) or (n_sampled, n_outputs)
        The outputs of up to 2,000 reference rows, which `plot` draws for context.
    diagnostics : BackgroundDiagnostics
        The question asked, and how well the background answers it.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import background
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> result = background(X.sum(axis=1), 1.0, X, size=50)
    >>> result.rows.shape
    (50, 3)
    >>> print(f"{result.mean_output:.4f}")
    1.0000
    """

    rows: UserData
    weights: np.ndarray
    indices: np.ndarray
    outputs: np.ndarray
    f0: float | np.ndarray
    output_names: tuple[str, ...]
    output_sample: np.ndarray
    diagnostics: BackgroundDiagnostics

    @property
    def mean_output(self) -> float | np.ndarray:
        """The weighted mean of `outputs`: an explanation's base value."""
        return self.weights @ self.outputs

    def __len__(self) -> int:
        return len(self.indices)

    def __getstate__(self) -> State:
        state = super().__getstate__()
        state.pop(_CACHE, None)
        return state

    def explain(
        self,
        model: Estimator,
        X: UserData,
        *,
        features: FeaturesOption = None,
        n_permutations: int = 500,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> ShapExplanation:
        """Attribute each row's departure from this background to the columns of `X`.

        The model is read on whichever of its scales gives the stored `outputs`.
        Needs the extra ``shap``.

        Parameters
        ----------
        model : estimator, booster or callable
            The fitted model that gave the outputs: an estimator; a LightGBM, XGBoost or
            CatBoost booster; or a function ``model(X)``. A function hides the model's
            structure, and so takes the slow routes.
        X : array, frame, sparse matrix or list of length n_samples, or dict
            The rows to explain; a dict is one row. Texts are explained by the columns
            of the vectoriser that starts the pipeline.
        features : dict, default=None
            Columns to explain as one feature, by name or position, such as
            ``{"colour": ["colour_red", "colour_blue"]}``. The others stand alone.
        n_permutations : int, default=500
            The number of orders of the features, where values are sampled. Four times
            as many halve the error.
        n_jobs : int, default=None
            The number of processes for enumeration and sampling. It changes no value.
        verbose : int, default=0
            Above zero, those two routes print their progress.

        Returns
        -------
        shap.Explanation
            As from :meth:`ReferenceBackground.explain`.

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn_baseline import background
        >>> X = np.random.default_rng(0).normal(size=(1000, 3))
        >>> def product(X):
        ...     return X[:, 0] * X[:, 1]
        >>> explanation = background(product(X), 0, X).explain(product, X[:5])
        >>> explanation.route, explanation.values.shape
        ('enumeration', (5, 3))
        """
        return self._explained_model(model).explain(
            X, features, n_permutations=n_permutations, n_jobs=n_jobs, verbose=verbose
        )

    def _explained_model(
        self, model: Estimator, scale: Scale | None = None
    ) -> ExplainedModel:
        """Return `model`, prepared for explaining. Repeated calls reuse the work.

        Without a `scale`, the one that gives this background's outputs is searched for.
        """
        cached = vars(self).get(_CACHE)
        if cached is not None and cached.is_valid_for(model, scale):
            return cached

        background = self._for_attribution()
        if scale is None:
            scale = matching_scale(model, background, self.output_names)
        # Explanations of a single output have no axis for outputs, so it needs no name.
        output_names = self.output_names if self.outputs.ndim > 1 else ()
        explained = ExplainedModel(
            model,
            scale,
            background,
            self.f0,
            output_names,
            is_whole_population=self.diagnostics.bandwidth == np.inf,
        )
        vars(self)[_CACHE] = explained  # the class is frozen
        return explained

    def _with_notes(self, notes: tuple[Note, ...]) -> Self:
        """Return this background with further notes, after its own."""
        all_notes = self.diagnostics.notes + notes
        return replace(self, diagnostics=replace(self.diagnostics, notes=all_notes))

    def _for_attribution(self) -> BackgroundRows:
        """Return this background in the form that Shapley values are computed from."""
        return BackgroundRows(
            rows=self.rows,
            weights=self.weights,
            outputs=self.outputs.reshape(len(self), -1),
            spread=self.output_sample.std(axis=0),
            seed=self.diagnostics.seed,
        )

    def _report(self) -> Report:
        return background_report(**vars(self.diagnostics))

    def _charts(self) -> list[Chart]:
        chart = background_chart(
            self.output_sample, self.outputs, self.weights, self.f0, self.output_names
        )
        return [chart]

    def to_frame(self) -> PandasFrame:
        """Return a row for each of the background's rows and each output.

        Returns
        -------
        pandas.DataFrame
            The columns are ``position`` (in `X`), ``weight``, ``output_name``,
            ``output`` and ``f0``.
        """
        n_outputs = len(self.output_names)
        return as_frame(
            {
                "position": self.indices.repeat(n_outputs),
                "weight": self.weights.repeat(n_outputs),
                "output_name": list(self.output_names) * len(self),
                "output": self.outputs.ravel(),
                "f0": np.tile(self.f0, len(self)),
            }
        )

    def plot(self, ax: MatplotlibAxes | None = None) -> MatplotlibAxes:
        """Draw the reference rows' outputs, with `f0` and the background's rows.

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
