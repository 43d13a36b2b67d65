"""The values that go into an explanation, and those that come out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._utils._types import Estimator, UserData


class OutputReader(NamedTuple):
    """How to read the explained outputs from a model, or from the model inside it.

    Attributes
    ----------
    read : callable
        ``read(model, X)`` returns the outputs, of shape (n_rows, n_outputs).
    link : callable or None
        Maps changes in the innermost model's raw outputs, of shape (n, n_raw), to
        changes in the explained outputs, supposing that they are linear in the raw
        ones. None if there is no such map to try.
    scale : str
        The name of the outputs' scale, such as "logit". It counts only with a `link`.
    source : str
        Where they are read from: a method of the model, such as "predict_proba", or
        "booster" for a booster's raw outputs.
    """

    read: Callable[[Estimator, UserData], np.ndarray]
    link: Callable[[np.ndarray], np.ndarray] | None
    scale: str
    source: str


class BackgroundRows(NamedTuple):
    """What an explanation needs of a background.

    Attributes
    ----------
    rows : table of shape (n_background, n_columns)
        The rows, as the model takes them.
    weights : ndarray of shape (n_background,)
        Their weights, which add up to one.
    outputs : ndarray of shape (n_background, n_outputs)
        The model's outputs for them.
    spread : ndarray of shape (n_outputs,)
        The outputs' standard deviation in the population.
    seed : int
        Seeds the orders of the features, and the parts of the jackknife.
    """

    rows: UserData
    weights: np.ndarray
    outputs: np.ndarray
    spread: np.ndarray
    seed: int

    @property
    def mean_output(self) -> np.ndarray:
        """The weighted mean of the outputs, from which contributions start."""
        return self.weights @ self.outputs


class ExplainedChunk(NamedTuple):
    """What a route returns for a run of rows.

    A contribution is a weighted sum over the background's rows. Routes return that sum
    for each part of the background, so that the jackknife can leave out one at a time.
    Without the jackknife, the whole background is one part.
    """

    outputs: np.ndarray  # (n_rows, n_outputs)
    by_part: np.ndarray  # (n_rows, n_features, n_outputs, n_parts)
    sampling_errors: np.ndarray | None = None  # (n_rows, n_features, n_outputs)


class Attribution(NamedTuple):
    """The contributions for all explained rows, and the route that found them."""

    contributions: np.ndarray  # (n_rows, n_features, n_outputs)
    errors: np.ndarray  # their standard errors, in the same shape
    outputs: np.ndarray  # (n_rows, n_outputs)
    route: str
    route_reason: str | None  # why the model's structure could not be used, if so
