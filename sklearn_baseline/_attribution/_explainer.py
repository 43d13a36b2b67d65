"""Explaining rows chunk by chunk, on an exact route or else by predicting mixtures."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import get_config

from .. import _streams
from .._utils._features import Features
from .._utils._inputs import count_rows
from .._utils._types import Estimator, UserData
from .._utils._warn import warn
from . import _tuning
from ._exact import CheckedRoute, MisreadError, find_exact_route
from ._games import explain_by_mixing
from ._obstacle import NoRouteError
from ._records import Attribution, BackgroundRows, ExplainedChunk, OutputReader
from ._tables import rows_of


class Explainer:
    """Finds contributions for one model, background and choice of features.

    The model is read and checked once, here, so that later calls reuse that work.

    Attributes
    ----------
    base_output : ndarray of shape (n_outputs,)
        The background's mean output. A row's contributions add up to its output
        minus this.
    exact : CheckedRoute or None
        The linear, tree or sum route, if one reproduces the model.
    obstacle : str or None
        Otherwise, which step prevents such a route, and what would give one.
    """

    def __init__(
        self,
        model: Estimator,
        reader: OutputReader,
        background: BackgroundRows,
        features: Features,
    ) -> None:
        self.model = model
        self.reader = reader
        self.background = background
        self.features = features
        self.base_output = background.mean_output
        self.exact: CheckedRoute | None = None
        self.obstacle: str | None = None
        try:
            self.exact = find_exact_route(model, reader, background, features)
        except NoRouteError as error:
            self.obstacle = str(error)

    def is_stale(self) -> bool:
        """Return whether the model has changed since it was read."""
        return self.exact is not None and self.exact.is_stale()

    def attribute(
        self,
        X: UserData,
        n_permutations: int,
        n_jobs: int | None,
        verbose: int,
        *,
        jackknife: bool = False,
    ) -> Attribution:
        """Return the contributions for the rows of `X`, with their standard errors.

        The errors are those of sampling orders of the features, and so zero on the
        other routes. With `jackknife` they include the choice of the background's rows.
        """
        if jackknife:
            weights = _deal_into_parts(self.background.weights, self.background.seed)
            part_totals = weights.sum(axis=0)
        else:
            weights = self.background.weights[:, None]
            part_totals = None
        n_rows = count_rows(X)
        n_parts = weights.shape[1]

        reason = self.obstacle
        if self.exact is not None:
            route = self.exact.name
            chunks = self._split_into_chunks(n_rows, n_parts)
            results = (self.exact.explain(rows_of(X, rows), weights) for rows in chunks)
            try:
                return self._assemble(chunks, results, part_totals, route)
            except MisreadError:
                reason = (
                    f"The {route} route does not reproduce the model's "
                    "outputs for these rows, so they are explained by predicting "
                    "mixtures of rows, which is much slower."
                )
                warn(reason)

        is_sampled = len(self.features.names) > _tuning.MOST_ENUMERATED_FEATURES
        route = "sampling" if is_sampled else "enumeration"
        n_orders = n_permutations if is_sampled else None
        if verbose:
            print(f"Explaining by {route}. {reason}")
        for_workers = _tuning.CHUNKS_PER_WORKER * effective_n_jobs(n_jobs)
        fewest_chunks = max(_tuning.FEWEST_SLOW_CHUNKS, for_workers)
        chunks = self._split_into_chunks(n_rows, n_parts, fewest_chunks)
        mixed = self._mix_in_parallel(X, chunks, weights, n_orders, n_jobs, verbose)
        return self._assemble(chunks, mixed, part_totals, route, reason)

    def _split_into_chunks(
        self, n_rows: int, n_parts: int, fewest_chunks: int = 1
    ) -> list[np.ndarray]:
        """Return runs of the rows' positions, short enough to work on at once."""
        # A chunk is held as the user's columns, as encoded ones, and as contributions.
        n_columns = len(self.features.columns)
        n_encoded = 0 if self.exact is None else self.exact.n_encoded
        n_contributions = len(self.features.names) * len(self.base_output) * n_parts
        n_entries = n_rows * max(n_columns, n_encoded, n_contributions)
        n_chunks = max(math.ceil(n_entries / _tuning.ENTRIES_PER_CHUNK), fewest_chunks)
        return np.array_split(np.arange(n_rows), min(n_chunks, n_rows))

    def _mix_in_parallel(
        self,
        X: UserData,
        chunks: list[np.ndarray],
        weights: np.ndarray,
        n_orders: int | None,
        n_jobs: int | None,
        verbose: int,
    ) -> Iterator[ExplainedChunk]:
        """Yield each chunk of `X`, explained by predicting mixtures of rows."""
        explain = partial(
            explain_by_mixing,
            predict=partial(self.reader.read, self.model),
            background=self.background,
            feature_of_column=np.array(self.features.feature_of_column),
            weights=weights,
            n_orders=n_orders,
            sklearn_config=get_config(),
        )
        tasks = (delayed(explain)(rows_of(X, rows)) for rows in chunks)
        results = Parallel(n_jobs, return_as="generator")(tasks)
        for rows, result in zip(chunks, results, strict=True):
            if verbose:
                print(f"Explained {rows[-1] + 1:,} of {count_rows(X):,} rows")
            yield result

    def _assemble(
        self,
        chunks: list[np.ndarray],
        results: Iterable[ExplainedChunk],
        part_totals: np.ndarray | None,
        route: str,
        route_reason: str | None = None,
    ) -> Attribution:
        """Add up each chunk's parts as it arrives, and put the chunks together.

        `part_totals` has the weight of each part, or is None for no jackknife.
        """
        n_rows = sum(len(rows) for rows in chunks)
        n_outputs = len(self.base_output)
        outputs = np.empty((n_rows, n_outputs))
        contributions = np.empty((n_rows, len(self.features.names), n_outputs))
        errors = np.zeros(contributions.shape)
        for rows, result in zip(chunks, results, strict=True):
            outputs[rows] = result.outputs
            totals = outputs[rows] - self.base_output
            contributions[rows] = _absorb_rounding(result.by_part.sum(axis=3), totals)
            if part_totals is not None:
                # Each background row has its own orders, so this covers sampling too.
                errors[rows] = _jackknife_errors(result.by_part, part_totals)
            elif result.sampling_errors is not None:
                errors[rows] = result.sampling_errors
        return Attribution(contributions, errors, outputs, route, route_reason)


def _absorb_rounding(contributions: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Adjust contributions (n_rows, n_features, n_outputs) to add up to `totals`.

    A model that works in float32 leaves a visible remainder of the totals, whose shape
    is (n_rows, n_outputs). Each contribution takes a share of it in proportion to its
    size, so that a zero stays zero.
    """
    remainders = totals - contributions.sum(axis=1)
    sizes = np.abs(contributions).sum(axis=1)
    rates = np.divide(remainders, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return contributions + np.abs(contributions) * rates[:, None]


def _deal_into_parts(weights: np.ndarray, seed: int) -> np.ndarray:
    """Deal the background's rows into parts of about equal weight, for the jackknife.

    Return an array of shape (n_background, n_parts), which has each row's weight in the
    column of its part, and zeros elsewhere.
    """
    n_rows = len(weights)
    n_parts = min(_tuning.N_PARTS, n_rows)
    # Dealing in order of weight balances the parts. The shuffle breaks the ties.
    shuffled = _streams.background_parts(seed).permutation(n_rows)
    lightest_first = shuffled[np.argsort(weights[shuffled], kind="stable")]
    parts = np.zeros((n_rows, n_parts))
    parts[lightest_first, np.arange(n_rows) % n_parts] = weights[lightest_first]
    return parts


def _jackknife_errors(by_part: np.ndarray, part_totals: np.ndarray) -> np.ndarray:
    """Return the standard errors of weighted means, by leaving out one part at a time.

    `by_part`, of shape (..., n_parts), has the weighted sum T_g over each part g, and
    `part_totals` has the parts' weights W_g, which add up to one. The mean is
    T = sum(T_g), and without part g it is (T - T_g) / (1 - W_g). For G parts,

        change_g = (T * W_g - T_g) / (1 - W_g)
        error = sqrt((G - 1) / G * sum(change_g ** 2))

    This is the delete-a-group jackknife (Kott, 2001). One part gives NaN.
    """
    n_parts = len(part_totals)
    if n_parts < 2:
        return np.full(by_part.shape[:-1], np.nan)
    means = by_part.sum(axis=-1, keepdims=True)
    changes = (means * part_totals - by_part) / (1 - part_totals)
    return np.sqrt((n_parts - 1) / n_parts * (changes**2).sum(axis=-1))
