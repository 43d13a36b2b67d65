"""Finding a route that uses the model's structure, and checking it against the model.

Reading a model's members, slopes or trees only proposes a route. The explained scale
may not be linear in them, a library's format may have changed, or preprocessing may mix
columns. So a route is checked twice: once on *probes*, which are mixtures of background
rows, and then on every row that it explains.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _streams
from .._utils._calls import call
from .._utils._features import Features
from .._utils._inputs import count_rows
from .._utils._layers import innermost, innermost_input, transformers
from .._utils._types import Estimator, UserData
from . import _tuning
from ._members import Member, not_a_sum, unchanged
from ._mixing import RowMixer
from ._obstacle import NoRouteError
from ._records import BackgroundRows, ExplainedChunk, OutputReader
from ._sums import (
    EncodedBackground,
    MemberRoute,
    apply_steps,
    mixing_error,
    propose_routes,
    read_structure,
)
from ._tables import as_dense, rows_of
from ._unwrap import models_inside, unwrap

_METHOD_OF_SCALE = {"response": "predict", "margin": "decision_function"}


class MisreadError(Exception):
    """An exact route does not reproduce the model's outputs for the rows at hand."""


class _Rounding(NamedTuple):
    """How far rounding may take a route's outputs from the model's.

    Attributes
    ----------
    precision : float
        The relative error of the least precise member.
    magnitude : float
        The size of the members' largest terms and of the background's largest output.
        Terms may cancel, so these count beside the size of a result.
    probability_step : float
        The spacing of floats near one, if the outputs are log-odds that were worked
        out from probabilities. Otherwise zero.
    """

    precision: float
    magnitude: float
    probability_step: float

    def of_sums(self, size: np.ndarray | float) -> np.ndarray | float:
        """Return the largest error of sums of about this `size`."""
        return self.precision * (size + self.magnitude)

    def of_reading(self, outputs: np.ndarray) -> np.ndarray:
        """Return the largest error that reading leaves in each of the model's outputs.

        A step in p changes log(p / (1 - p)) by step / (1 - p), if p is near one.
        """
        if not self.probability_step:
            return np.zeros_like(outputs)
        # Beyond this, 1 - p is zero, or else was not found by subtraction.
        largest = -np.log(self.probability_step)
        return self.probability_step * np.exp(np.minimum(outputs, largest))


class _Probes(NamedTuple):
    """Mixtures of two background rows each, their *parents*."""

    parents: np.ndarray  # (2 * n_probes,): all the first parents, then the second
    sources: np.ndarray  # (n_probes, n_features): the position there of each's source

    def check_encoding(
        self, steps: Sequence[Estimator], encoded: UserData, after: EncodedBackground
    ) -> None:
        """Refuse steps unless mixing and then encoding equals encoding and then mixing.

        `encoded` has the probes, and `after` the background, as they leave the steps.
        """
        if not steps:
            return
        parents = as_dense(rows_of(after.rows, self.parents))
        sources = self.sources[:, after.feature_of_column]
        mixed_after_encoding = np.take_along_axis(parents, sources, axis=0)
        if not _is_same_encoding(as_dense(encoded), mixed_after_encoding):
            raise mixing_error(steps)


@dataclass(frozen=True)
class CheckedRoute:
    """A route that has reproduced the model on the probes, with those probes."""

    name: str  # "linear", "tree" or "sum"
    members: list[MemberRoute]
    is_flat: list[bool]  # for each: whether every output in that check was the same
    model: Estimator
    reader: OutputReader
    background: BackgroundRows
    rounding: _Rounding
    n_features: int
    n_encoded: int  # the most columns that the innermost model or a member sees
    probes: UserData
    probe_outputs: np.ndarray  # (n_probes, n_outputs)

    def is_stale(self) -> bool:
        """Return whether the model now gives other outputs for the probes."""
        changes = self.reader.read(self.model, self.probes) - self.probe_outputs
        return not _is_within(changes, self.rounding.of_sums(0.0))

    def explain(self, X: UserData, weights: np.ndarray) -> ExplainedChunk:
        """Explain the rows of `X`, or raise MisreadError if the results are wrong.

        `weights` of shape (n_background, n_parts) weighs the background in each part.
        """
        encoded = innermost_input(self.model, X)
        outputs = self.reader.read(innermost(self.model), encoded)

        n_rows, n_outputs = outputs.shape
        by_part = np.zeros((n_rows, self.n_features, n_outputs, weights.shape[1]))
        for member, is_flat in zip(self.members, self.is_flat, strict=True):
            inputs = member.route.read_inputs(apply_steps(member.steps, encoded))
            of_member = member.route.contributions(inputs, weights)
            if is_flat:
                self._check_scale_is_tested(of_member, outputs)
            by_part[:, :, member.outputs] += of_member

        self._check_totals(by_part, outputs)
        return ExplainedChunk(outputs, by_part)

    def _check_totals(self, by_part: np.ndarray, outputs: np.ndarray) -> None:
        """Raise MisreadError unless each row's contributions add up to its output."""
        background = self.background
        absolute_totals = np.abs(by_part).sum(axis=(1, 3))
        row_sizes = (absolute_totals + np.abs(outputs)).max(axis=1, keepdims=True)
        tolerance = (
            self.rounding.of_sums(row_sizes)
            + self.rounding.of_reading(outputs)
            + background.weights @ self.rounding.of_reading(background.outputs)
        )
        misses = outputs - background.mean_output - by_part.sum(axis=(1, 3))
        if not _is_within(misses, tolerance):
            raise MisreadError

    def _check_scale_is_tested(self, by_part: np.ndarray, outputs: np.ndarray) -> None:
        """Raise MisreadError if a member that was flat on the probes only cancels.

        Outputs that never vary would agree with a reading on any scale. So would
        contributions of +3 and -3, which could as well be +1 and -1. The check of the
        totals cannot tell, unless the member's total is not zero for some row.
        """
        absolute_totals = np.abs(by_part).sum(axis=(1, 3))
        row_sizes = absolute_totals.max(axis=1) + np.abs(outputs).max(axis=1)
        tolerance = self.rounding.of_sums(row_sizes[:, None])
        is_still_flat = _is_within(by_part.sum(axis=(1, 3)), tolerance)
        if is_still_flat and not _is_within(absolute_totals, tolerance):
            raise MisreadError


def find_exact_route(
    model: Estimator,
    reader: OutputReader,
    background: BackgroundRows,
    features: Features,
) -> CheckedRoute:
    """Return a route that reproduces the model, or else raise NoRouteError."""
    if reader.link is None:
        raise NoRouteError(
            "A function gives the outputs, which hides the model's structure. Pass "
            "the fitted model itself, and name its scale instead."
        )
    n_features = len(features.names)
    # The scale "output" is both columns of `predict_proba`, for two classes.
    scale = "probability" if reader.scale == "output" else reader.scale
    whole = Member(innermost(model), scale, reader.link)
    try:
        members = unwrap(whole)
    except NoRouteError:
        # No other scale or option helps with a model that has neither trees nor slopes,
        # so such a one is named first.
        for member in models_inside(whole):
            if member.wrappers:
                read_structure(member, reads_raw_outputs=True)
        raise

    # Each column that a member sees must come from one feature.
    feature_of_column = np.array(features.feature_of_column)
    steps = transformers(model)
    encoded = EncodedBackground(background.rows, feature_of_column).after(steps)
    routes = propose_routes(
        members,
        encoded,
        reads_raw_outputs=reader.source == "booster",
        n_features=n_features,
        n_outputs=background.outputs.shape[1],
    )

    probes = _draw_probes(count_rows(background.rows), n_features)
    first_parents, second_parents = np.split(probes.parents, 2)
    mixer = RowMixer(
        rows_of(background.rows, first_parents),
        rows_of(background.rows, second_parents),
    )
    probe_rows = mixer.mix(probes.sources[:, feature_of_column])
    encoded_probes = apply_steps(steps, probe_rows)
    probes.check_encoding(steps, encoded_probes, encoded)

    # The routes must give the probes' and their parents' outputs, up to a constant.
    probe_outputs = reader.read(model, probe_rows)
    by_model = np.vstack([probe_outputs, background.outputs[probes.parents]])
    by_member = [_outputs_on_probes(route, probes, encoded_probes) for route in routes]
    misses = by_model.copy()
    for route, outputs in zip(routes, by_member, strict=True):
        misses[:, route.outputs] -= outputs

    rounding = _rounding_of(routes, reader, background)
    tolerance = rounding.of_sums(np.abs(probe_outputs).max())
    if not _is_constant(misses, tolerance / 2 + rounding.of_reading(by_model)):
        raise not_a_sum(_member_at_fault(whole, members, encoded, n_features))

    is_all_flat = _is_constant(by_model, tolerance / 2)
    is_sum = len(members) != 1 or bool(members[0].wrappers)
    widths = [len(route.background.feature_of_column) for route in routes]
    return CheckedRoute(
        name="sum" if is_sum else routes[0].route.name,
        members=routes,
        is_flat=[is_all_flat or _is_constant(own, tolerance / 2) for own in by_member],
        model=model,
        reader=reader,
        background=background,
        rounding=rounding,
        n_features=n_features,
        n_encoded=max([len(encoded.feature_of_column), *widths]),
        probes=probe_rows,
        probe_outputs=probe_outputs,
    )


def _draw_probes(n_background: int, n_features: int) -> _Probes:
    """Draw two background rows as each probe's parents, and one of them per feature."""
    n_probes = _tuning.N_PROBES
    rng = _streams.route_probes()
    parents = rng.integers(n_background, size=(2, n_probes))
    from_second = rng.integers(2, size=(n_probes, n_features))
    sources = np.arange(n_probes)[:, None] + n_probes * from_second
    return _Probes(parents.ravel(), sources)


def _outputs_on_probes(
    member: MemberRoute, probes: _Probes, encoded_probes: UserData
) -> np.ndarray:
    """Return a route's outputs for the probes, then their parents, less a constant."""
    mixtures = apply_steps(member.steps, encoded_probes)
    probes.check_encoding(member.steps, mixtures, member.background)
    parents = rows_of(member.background.rows, probes.parents)
    route = member.route
    outputs = [route.outputs(route.read_inputs(rows)) for rows in (mixtures, parents)]
    return np.vstack(outputs)


def _rounding_of(
    members: Sequence[MemberRoute], reader: OutputReader, background: BackgroundRows
) -> _Rounding:
    """Return how far rounding may take the sum of these routes from the model."""
    precisions = [member.route.precision for member in members]
    precision = max(precisions, default=_tuning.FLOAT64_ROUNDING)
    magnitude = sum(member.route.magnitude for member in members)

    probability_step = 0.0
    is_log_odds = reader.scale == "logit" and background.outputs.shape[1] == 1
    if is_log_odds and reader.source in ("predict_proba", "predict_log_proba"):
        is_float32 = precision >= _tuning.FLOAT32_ROUNDING
        spacing = np.finfo(np.float32 if is_float32 else np.float64).eps
        probability_step = _tuning.PROBABILITY_ROUNDINGS * float(spacing)
    largest_output = np.abs(background.outputs).max()
    return _Rounding(precision, magnitude + largest_output, probability_step)


def _member_at_fault(
    whole: Member,
    members: Sequence[Member],
    encoded: EncodedBackground,
    n_features: int,
) -> Member:
    """Return the first member whose route misses its own outputs, or else the `whole`.

    This only chooses whom a message names, once the sum has failed its check.
    """
    if len(members) == 1:
        return members[0]
    for member in members:
        method = _METHOD_OF_SCALE.get(member.scale, "")
        if not hasattr(member.model, method):
            continue
        outputs = call(member.model, method, apply_steps(member.steps, encoded.rows))
        outputs = np.reshape(outputs, (len(outputs), -1))
        (alone,) = propose_routes(
            [member._replace(link=unchanged)],
            encoded,
            reads_raw_outputs=False,
            n_features=n_features,
            n_outputs=outputs.shape[1],
        )
        route = alone.route
        misses = outputs - route.outputs(route.read_inputs(alone.background.rows))
        tolerance = route.precision * (route.magnitude + np.abs(outputs).max())
        if not _is_constant(misses, tolerance):
            return member
    return whole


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


def _is_within(misses: np.ndarray, tolerance: np.ndarray | float) -> bool:
    """Return whether every miss is within its tolerance, which NaN is not."""
    return bool((np.abs(misses) <= tolerance).all())


def _is_constant(values: np.ndarray, tolerance: np.ndarray | float) -> bool:
    """Return whether each column's values are all within `tolerance` of one number."""
    highest_floor = (values - tolerance).max(axis=0)
    lowest_ceiling = (values + tolerance).min(axis=0)
    return bool((highest_floor <= lowest_ceiling).all())
