"""Finding a route that uses the model's structure, and checking it against the model.

Reading a model's slopes or trees only proposes a route. The explained scale may not be
linear in them, a library's format may have changed, or preprocessing may mix columns.
So a route is checked twice: once on *probes*, which are mixtures of background rows,
and then on every row that it explains.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .. import _streams
from .._utils._features import Features
from .._utils._inputs import count_rows
from .._utils._layers import innermost, innermost_input, transformers
from .._utils._types import Estimator, UserData
from . import _tuning
from ._lineage import is_unaltered, trace_features
from ._linear import LinearRoute, read_slopes
from ._mixing import RowMixer
from ._readers import read_forest
from ._records import BackgroundRows, ExplainedChunk, OutputReader
from ._tables import as_dense, column_labels, rows_of
from ._trees import TreeRoute

Route: TypeAlias = LinearRoute | TreeRoute

_OUTPUT_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class MisreadError(Exception):
    """An exact route does not reproduce the model's outputs for the rows at hand."""


@dataclass(frozen=True)
class CheckedRoute:
    """A route that has reproduced the model on the probes, with those probes."""

    route: Route
    model: Estimator
    reader: OutputReader
    background: BackgroundRows
    n_encoded: int  # the number of columns that the innermost model sees
    probes: UserData
    probe_outputs: np.ndarray  # (n_probes, n_outputs)
    is_flat: bool  # whether every output in that check was the same

    def is_stale(self) -> bool:
        """Return whether the model now gives other outputs for the probes."""
        changes = self.reader.read(self.model, self.probes) - self.probe_outputs
        return not _is_rounding(changes, 0.0, self.route, self.background)

    def explain(self, X: UserData, weights: np.ndarray) -> ExplainedChunk:
        """Explain the rows of `X`, or raise MisreadError if the results are wrong.

        `weights` of shape (n_background, n_parts) weighs the background in each part.
        """
        encoded = innermost_input(self.model, X)
        outputs = self.reader.read(innermost(self.model), encoded)
        by_part = self.route.contributions(self.route.read_inputs(encoded), weights)
        self._check_contributions(by_part, outputs)
        return ExplainedChunk(outputs, by_part)

    def _check_contributions(self, by_part: np.ndarray, outputs: np.ndarray) -> None:
        """Raise MisreadError unless each row's contributions add up to its output."""
        totals = by_part.sum(axis=(1, 3))
        absolute_totals = np.abs(by_part).sum(axis=(1, 3))
        row_sizes = (absolute_totals + np.abs(outputs)).max(axis=1, keepdims=True)

        def is_zero(amounts: np.ndarray) -> bool:
            return _is_rounding(amounts, row_sizes, self.route, self.background)

        if not is_zero(outputs - self.background.mean_output - totals):
            raise MisreadError

        # Outputs that never vary would agree with a reading on any scale. Contributions
        # that cancel each other then have nothing to vouch for their size.
        is_scale_untested = self.is_flat and is_zero(totals)
        if is_scale_untested and not is_zero(absolute_totals):
            raise MisreadError


def find_exact_route(
    model: Estimator,
    reader: OutputReader,
    background: BackgroundRows,
    features: Features,
) -> CheckedRoute | None:
    """Return a linear or tree route that reproduces the model, or None."""
    inner_model = innermost(model)
    if reader.link is None or not is_unaltered(inner_model, *_OUTPUT_METHODS):
        return None

    # Each column that the innermost model sees must come from one feature.
    feature_of_column = np.array(features.feature_of_column)
    labels = column_labels(background.rows)
    feature_of_encoded = trace_features(transformers(model), feature_of_column, labels)
    if feature_of_encoded is None:
        return None
    encoded = innermost_input(model, background.rows)
    if np.shape(encoded)[1:] != feature_of_encoded.shape:
        return None

    route = _propose_route(
        inner_model,
        encoded,
        feature_of_encoded,
        link=reader.link,
        reads_raw_outputs=reader.reads_raw_outputs,
        n_features=len(features.names),
        n_outputs=background.outputs.shape[1],
    )
    if route is None:
        return None

    # Mixing rows and then encoding them must equal encoding and then mixing them.
    parents, sources = _draw_probes(count_rows(background.rows), len(features.names))
    first_parents = rows_of(background.rows, parents[0])
    second_parents = rows_of(background.rows, parents[1])
    probes = RowMixer(first_parents, second_parents).mix(sources[:, feature_of_column])
    encoded_probes = innermost_input(model, probes)
    encoded_parents = rows_of(encoded, parents.ravel())
    mixed_after_encoding = np.take_along_axis(
        as_dense(encoded_parents), sources[:, feature_of_encoded], axis=0
    )
    if not _is_same_encoding(as_dense(encoded_probes), mixed_after_encoding):
        return None

    # The route must give the outputs of the probes and their parents, up to a constant.
    probe_outputs = reader.read(model, probes)
    by_model = np.vstack([probe_outputs, background.outputs[parents.ravel()]])
    by_route = np.vstack(
        [
            route.outputs(route.read_inputs(encoded_probes)),
            route.outputs(route.read_inputs(encoded_parents)),
        ]
    )
    size = np.abs(probe_outputs).max()
    if not _is_rounding(np.ptp(by_model - by_route, axis=0), size, route, background):
        return None

    return CheckedRoute(
        route=route,
        model=model,
        reader=reader,
        background=background,
        n_encoded=len(feature_of_encoded),
        probes=probes,
        probe_outputs=probe_outputs,
        is_flat=_is_rounding(np.ptp(by_model, axis=0), size, route, background),
    )


def _propose_route(
    model: Estimator,
    encoded: UserData,
    feature_of_encoded: np.ndarray,
    *,
    link: Callable[[np.ndarray], np.ndarray],
    reads_raw_outputs: bool,
    n_features: int,
    n_outputs: int,
) -> Route | None:
    """Return the route that an innermost model's trees or slopes suggest, unchecked.

    `encoded` is the background as that model sees it.
    """
    forest = read_forest(model, reads_raw_outputs)
    if forest is not None:
        n_raw = forest.value.shape[1]
        link_matrix = link(np.eye(n_raw))
        if link_matrix.shape[1] != n_outputs:
            return None
        return TreeRoute(forest, link_matrix, feature_of_encoded, n_features, encoded)

    raw_slopes = read_slopes(model)
    if raw_slopes is None:
        return None
    slopes = link(raw_slopes.astype(float))
    if slopes.shape != (len(feature_of_encoded), n_outputs):
        return None
    is_float32 = raw_slopes.dtype == np.float32
    precision = _tuning.FLOAT32_ROUNDING if is_float32 else _tuning.FLOAT64_ROUNDING
    return LinearRoute(slopes, feature_of_encoded, n_features, encoded, precision)


def _draw_probes(n_background: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw two background rows as each probe's parents, and one of them per feature.

    Return the parents, of shape (2, n_probes), and each feature's source, of shape
    (n_probes, n_features), as a position in ``parents.ravel()``.
    """
    n_probes = _tuning.N_PROBES
    rng = _streams.route_probes()
    parents = rng.integers(n_background, size=(2, n_probes))
    from_second = rng.integers(2, size=(n_probes, n_features))
    sources = np.arange(n_probes)[:, None] + n_probes * from_second
    return parents, sources


def _is_same_encoding(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two arrays are equal but for rounding, missing values included."""
    if first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(
            first,
            second,
            rtol=_tuning.ENCODING_RTOL,
            atol=_tuning.ENCODING_ATOL,
            equal_nan=True,
        )
    # np.isnan takes no objects, but only NaN differs from itself.
    both_missing = (first != first) & (second != second)
    return bool(((first == second) | both_missing).all())


def _is_rounding(
    misses: np.ndarray,
    size: np.ndarray | float,
    route: Route,
    background: BackgroundRows,
) -> bool:
    """Return whether every miss is within the rounding of sums of about this `size`.

    Terms may cancel, so the route's largest term and the largest output count too.
    """
    largest_sum = size + route.magnitude + np.abs(background.outputs).max()
    return bool((np.abs(misses) <= route.precision * largest_sum).all())
