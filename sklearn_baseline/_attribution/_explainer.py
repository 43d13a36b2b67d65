"""Choosing a route to the values, checking it against the model, and following it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import config_context, get_config

from .. import _streams
from .._utils._inputs import count_rows
from .._utils._layers import innermost, innermost_input, transformers
from .._utils._warn import warn
from ._features import Features
from ._games import MOST_ENUMERATED, Game
from ._lineage import is_unaltered, trace
from ._linear import LinearRoute, read_slopes
from ._readers import read_forest
from ._tables import Table, as_cells, column_labels, rows_of
from ._trees import TreeRoute

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_CELLS_PER_CHUNK = 2**22
_N_PROBES = 64
# With ten parts, 1.96 errors would cover only 92%: Student's t has heavy tails.
_N_PARTS = 20


class Scoring(NamedTuple):
    """How to read what is explained from a model, or from the model inside it.

    `read(model, X)` gives scores of shape (n_rows, n_outputs). If these may be linear
    in the innermost model's raw outputs, `link` maps those (n, n_raw) to them.
    `is_margin` says that they are read from a booster's raw scores.
    """

    read: Callable[[Any, Any], np.ndarray]
    link: Callable[[np.ndarray], np.ndarray] | None
    is_margin: bool


class Baseline(NamedTuple):
    """The background, with outputs (n_rows, n_outputs) and their usual spread."""

    rows: Any
    weights: np.ndarray
    outputs: np.ndarray
    spread: np.ndarray
    seed: int


class Attribution(NamedTuple):
    """Values and errors (n_rows, n_features, n_outputs), and the rows' own scores."""

    values: np.ndarray
    errors: np.ndarray
    scores: np.ndarray
    route: str


class _MisreadError(Exception):
    """An exact route does not reproduce the model's scores for the rows at hand."""


class Explainer:
    """All that depends only on a model, its background and the choice of features."""

    def __init__(
        self, model: Any, scoring: Scoring, baseline: Baseline, features: Features
    ) -> None:
        self.model, self.scoring, self.baseline = model, scoring, baseline
        self.features, self.owners = features, np.array(features.owners)
        self.base = baseline.weights @ baseline.outputs
        self.width = len(self.owners)
        self.exact = self._verified_route()

    def is_stale(self) -> bool:
        """Return whether the model has changed since it was read."""
        if self.exact is None:
            return False
        scores = self.scoring.read(self.model, self.probes)
        return not self._agrees(self.exact, scores - self.probe_scores, 0)

    def attribute(
        self,
        X: Any,
        n_permutations: int,
        n_jobs: int | None,
        verbose: int,
        *,
        jackknife: bool = False,
    ) -> Attribution:
        """Return the values for `X`, with the standard errors from sampling orders.

        With `jackknife`, the errors include the choice of the background's rows.
        """
        weights = self.baseline.weights[:, None]
        if jackknife:
            weights = _parts(self.baseline.weights, self.baseline.seed)
        gather = partial(self._gather, count_rows(X), weights if jackknife else None)
        if self.exact is not None:
            try:
                return gather(self._exact_chunks(X, weights), self.exact.name)
            except _MisreadError:
                warn(
                    f"The {self.exact.name} route does not reproduce the model's "
                    "outputs for these rows, so they are explained by predicting "
                    "mixtures of rows, which is much slower."
                )
        count = n_permutations if len(self.features.names) > MOST_ENUMERATED else None
        chunks = self._general_chunks(X, weights, count, n_jobs, verbose)
        return gather(chunks, "enumeration" if count is None else "sampling")

    def _gather(
        self, n_rows: int, parts: np.ndarray | None, chunks: Iterator[Any], route: str
    ) -> Attribution:
        shape = (n_rows, len(self.features.names), len(self.base))
        values, errors = np.empty(shape), np.zeros(shape)
        scores = np.empty((n_rows, len(self.base)))
        for rows, scores[rows], by_part, sampling_errors in chunks:
            values[rows] = _without_rounding(by_part.sum(3), scores[rows] - self.base)
            if parts is not None:
                errors[rows] = _standard_errors(by_part, parts.sum(axis=0))
            elif sampling_errors is not None:
                errors[rows] = sampling_errors
        return Attribution(values, errors, scores, route)

    def _chunks(self, X: Any, n_parts: int, fewest: int = 1) -> list[np.ndarray]:
        """Return runs of positions in `X` that are short enough to work on at once."""
        n_rows = count_rows(X)
        width = max(self.width, len(self.features.names) * len(self.base) * n_parts)
        count = max(-(-n_rows * width // _CELLS_PER_CHUNK), fewest)
        return np.array_split(np.arange(n_rows), min(count, n_rows))

    def _verified_route(self) -> LinearRoute | TreeRoute | None:
        """Return an exact route, if one reproduces the model on mixtures of rows."""
        rows, inner = self.baseline.rows, innermost(self.model)
        if self.scoring.link is None or not is_unaltered(inner, *_METHODS):
            return None
        origins = trace(transformers(self.model), self.owners, column_labels(rows))
        if origins is None:
            return None
        encoded = innermost_input(self.model, rows)
        route = self._read(inner, self.scoring.link, origins, encoded)
        if route is None:
            return None

        rng = _streams.route_probes()
        pairs = rng.integers(count_rows(rows), size=(2, _N_PROBES))
        sides = rng.integers(2, size=(_N_PROBES, len(self.features.names)))
        sources = np.arange(_N_PROBES)[:, None] + _N_PROBES * sides
        table = Table(*(rows_of(rows, side) for side in pairs))
        columns = np.broadcast_to(np.arange(self.width), (_N_PROBES, self.width))
        self.probes = table.mix(sources[:, self.owners], columns)
        mixed = innermost_input(self.model, self.probes)
        unmixed = rows_of(encoded, pairs.ravel())
        expected = np.take_along_axis(as_cells(unmixed), sources[:, origins], axis=0)
        if not _same(as_cells(mixed), expected):
            return None

        self.probe_scores = self.scoring.read(self.model, self.probes)
        scores = np.vstack([self.probe_scores, self.baseline.outputs[pairs.ravel()]])
        ours = np.vstack([route.outputs(route.read(part)) for part in (mixed, unmixed)])
        size = np.abs(self.probe_scores).max()
        if not self._agrees(route, np.ptp(scores - ours, axis=0), size):
            return None
        self.width = max(self.width, len(origins))
        self.is_flat = self._agrees(route, np.ptp(scores, axis=0), size)
        return route

    def _read(
        self, inner: Any, link: Callable[..., Any], origins: np.ndarray, encoded: Any
    ) -> LinearRoute | TreeRoute | None:
        """Return the route that the innermost model's kind suggests, unchecked."""
        n_features, n_outputs = len(self.features.names), len(self.base)
        if np.shape(encoded)[1:] != origins.shape:
            return None
        if (forest := read_forest(inner, self.scoring.is_margin)) is not None:
            if (matrix := link(np.eye(forest.value.shape[1]))).shape[1] == n_outputs:
                return TreeRoute(forest, matrix, origins, n_features, encoded)
        elif (raw := read_slopes(inner)) is not None:
            slopes, is_single = link(raw.astype(float)), raw.dtype == np.float32
            if slopes.shape == (len(origins), n_outputs):
                return LinearRoute(slopes, origins, n_features, encoded, is_single)
        return None

    def _agrees(self, route: Any, misses: np.ndarray, size: Any) -> bool:
        """Return whether the misses are only rounding, in sums of about this size."""
        size = size + route.magnitude + np.abs(self.baseline.outputs).max()
        return bool((np.abs(misses) <= route.precision * size).all())

    def _exact_chunks(self, X: Any, weights: np.ndarray) -> Iterator[Any]:
        route: Any = self.exact
        for rows in self._chunks(X, weights.shape[1]):
            encoded = innermost_input(self.model, rows_of(X, rows))
            scores = self.scoring.read(innermost(self.model), encoded)
            by_part = route.values(route.read(encoded), weights)
            totals, sizes = by_part.sum(axis=(1, 3)), np.abs(by_part).sum(axis=(1, 3))
            size = (sizes + np.abs(scores)).max(axis=1, keepdims=True)
            if not self._agrees(route, scores - self.base - totals, size):
                raise _MisreadError
            # Scores that never vary would agree with a reading on any scale.
            is_untested = self.is_flat and self._agrees(route, totals, size)
            if is_untested and not self._agrees(route, sizes, size):
                raise _MisreadError
            yield rows, scores, by_part, None

    def _general_chunks(
        self,
        X: Any,
        weights: np.ndarray,
        count: int | None,
        n_jobs: int | None,
        verbose: int,
    ) -> Iterator[Any]:
        chunks = self._chunks(
            X, weights.shape[1], max(20, 4 * effective_n_jobs(n_jobs))
        )
        score, config = partial(self.scoring.read, self.model), get_config()
        play = partial(_play, score, self.baseline, self.owners, weights, count, config)
        results = Parallel(n_jobs, return_as="generator")(
            delayed(play)(rows_of(X, rows)) for rows in chunks
        )
        for rows, result in zip(chunks, results, strict=True):
            if verbose:
                print(f"Explained {rows[-1] + 1:,} of {count_rows(X):,} rows")
            yield rows, *result


def _play(
    score: Callable[[Any], np.ndarray],
    baseline: Baseline,
    owners: np.ndarray,
    weights: np.ndarray,
    n_permutations: int | None,
    config: dict[str, Any],
    X: Any,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the scores of `X`, its values for each part, and any sampling errors."""
    with config_context(**config):
        scores, table = score(X), Table(baseline.rows, X)
        games = (
            Game(score, table, owners, weights, len(weights) + row)
            for row in range(len(scores))
        )
        if n_permutations is None:
            by_part, errors = np.array([game.enumerate() for game in games]), None
        else:
            drawn = [game.sample(n_permutations, baseline.seed) for game in games]
            by_part, errors = map(np.array, zip(*drawn, strict=True))
    values, totals = by_part.sum(axis=3), scores - baseline.weights @ baseline.outputs
    size = np.abs(values).sum(axis=1) + np.abs(totals) + baseline.spread
    tolerance = 1e-4 * size + 2e-6 * np.abs(baseline.outputs).max(axis=0)
    if (np.abs(totals - values.sum(axis=1)) > tolerance).any():
        raise ValueError(
            "The attributions do not add up, because the model scores the same row "
            "differently from one call to the next. Pass X as it was passed to fit, "
            "with its columns in the same order and sparse only if it was then. The "
            "model must not have been fitted again, and its predictions must not be "
            "random or depend on the other rows."
        )
    return scores, by_part, errors


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two arrays of cells are equal, but for rounding."""
    if first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(first, second, rtol=1e-6, atol=1e-12, equal_nan=True)
    return bool(((first == second) | (first != first) & (second != second)).all())


def _without_rounding(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Share what rounding has left of `totals` (n, n_outputs) among the values."""
    left_over, sizes = totals - values.sum(axis=1), np.abs(values).sum(axis=1)
    shares = np.divide(left_over, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return values + np.abs(values) * shares[:, None]


def _parts(weights: np.ndarray, seed: int) -> np.ndarray:
    """Deal the rows into parts of about equal weight: shape (n_rows, n_parts)."""
    shuffled = _streams.background_parts(seed).permutation(len(weights))
    order = shuffled[np.argsort(weights[shuffled], kind="stable")]
    parts = np.zeros((len(weights), min(_N_PARTS, len(weights))))
    parts[order, np.arange(len(order)) % parts.shape[1]] = weights[order]
    return parts


def _standard_errors(by_part: np.ndarray, shares: np.ndarray) -> Any:
    """Return the errors of weighted means, from their sums over parts (the last axis).

    This is the jackknife that deletes a group (Kott, 2001). One part gives NaN.
    """
    if (count := len(shares)) < 2:
        return np.nan
    changes = (by_part.sum(axis=-1, keepdims=True) * shares - by_part) / (1 - shares)
    return np.sqrt((count - 1) / count * (changes**2).sum(axis=-1))
