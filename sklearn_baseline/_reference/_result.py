"""A background and the figures that say how good it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display._background import background_chart, background_report
from .._display._chart import Chart
from .._display._matplotlib import draw
from .._display._outputs import Outputs, as_frame
from .._display._report import Report
from .._display._text import as_text
from .._results._note import Note


@dataclass(frozen=True, kw_only=True, repr=False)
class BackgroundDiagnostics:
    """The question that a background answers, and how well it does so.

    Distances are in standard deviations of the reference rows' outputs. With several
    outputs they are whitened (Mahalanobis) distances.

    Attributes
    ----------
    question : str
        One sentence that names the population, the scale and the rule for `f0`.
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
        The kernel, or None for equal weights.
    bandwidth : float or None
        The kernel's final bandwidth, or None for equal weights.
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

    def __repr__(self) -> str:
        return as_text(background_report(**vars(self)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Background(Outputs):
    """Observed rows whose outputs lie near a reference prediction and average to it.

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

    rows: Any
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

    def _report(self) -> Report:
        return background_report(**vars(self.diagnostics))

    def _charts(self) -> list[Chart]:
        sample, names = self.output_sample, self.output_names
        return [background_chart(sample, self.outputs, self.weights, self.f0, names)]

    def to_frame(self) -> Any:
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

    def plot(self, ax: Any = None) -> Any:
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
