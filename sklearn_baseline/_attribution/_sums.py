"""A linear or tree route for each member of a model, whose contributions add up.

A model that holds no others is its own only member.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .._utils._calls import call
from .._utils._types import Estimator, UserData
from . import _tuning
from ._forest import Forest, join_forests, read_as_float32
from ._lineage import ColumnSubset, trace_features
from ._linear import LinearRoute, PlainSlopes, read_slopes
from ._members import Member, not_a_sum
from ._obstacle import NoRouteError, name_of
from ._readers import read_forest
from ._tables import column_labels
from ._trees import TreeRoute

Route: TypeAlias = LinearRoute | TreeRoute


class EncodedBackground(NamedTuple):
    """The background as a model sees it, and the feature behind each column."""

    rows: UserData
    feature_of_column: np.ndarray

    def after(self, steps: Sequence[Estimator]) -> "EncodedBackground":
        """Return the background as it leaves these steps, unless they mix features."""
        labels = column_labels(self.rows)
        features = trace_features(steps, self.feature_of_column, labels)
        rows = apply_steps(steps, self.rows)
        if np.shape(rows)[1:] != features.shape:
            raise mixing_error(steps)
        return EncodedBackground(rows, features)


class MemberRoute(NamedTuple):
    """The route for one member, or for several that bagging averages.

    Attributes
    ----------
    member : Member
        The member, or the first of them.
    steps : tuple of transformers
        What the encoded columns pass through on their way to the route.
    background : EncodedBackground
        The background after those steps.
    route : LinearRoute or TreeRoute
        Gives the member's share of some of the explained outputs.
    outputs : slice
        Which outputs those are. Each member of a multi-output model serves only one.
    """

    member: Member
    steps: tuple[Estimator, ...]
    background: EncodedBackground
    route: Route
    outputs: slice


class _Reading(NamedTuple):
    """A member's trees or slopes, and the map from their raw outputs."""

    member: Member
    steps: tuple[Estimator, ...]
    structure: Forest | PlainSlopes
    link: np.ndarray  # (n_raw, n_outputs)


def apply_steps(steps: Sequence[Estimator], X: UserData) -> UserData:
    """Return `X` as it leaves these transformers."""
    for step in steps:
        X = call(step, "transform", X)
    return X


def mixing_error(steps: Sequence[Estimator]) -> NoRouteError:
    """Return the error for steps that do not treat each feature by itself after all."""
    names = ", ".join(name_of(step) for step in steps)
    return NoRouteError(
        f"The preprocessing ({names}) does not make each column from one feature "
        "alone. Explain the model on the columns that it makes."
    )


def propose_routes(
    members: Sequence[Member],
    encoded: EncodedBackground,
    *,
    reads_raw_outputs: bool,
    n_features: int,
    n_outputs: int,
) -> list[MemberRoute]:
    """Return the routes that the members' trees or slopes suggest, unchecked."""
    readings = [_read(member, reads_raw_outputs, n_outputs) for member in members]
    return [
        _route_for(reading, encoded, n_features) for reading in _join_bagged(readings)
    ]


def read_structure(member: Member, reads_raw_outputs: bool) -> Forest | PlainSlopes:
    """Return a member's slopes or trees, or else raise NoRouteError."""
    structure: Forest | PlainSlopes | None = read_slopes(member.model)
    if structure is None:
        is_raw = reads_raw_outputs or member.scale == "margin"
        structure = read_forest(member.model, is_raw)
    if structure is None:
        raise NoRouteError(
            f"{member.name} is not known to be a sum of trees or slopes. Use a linear "
            "model, a forest or gradient boosting in its place."
        )
    return structure


def _read(member: Member, reads_raw_outputs: bool, n_outputs: int) -> _Reading:
    """Read a member's slopes or trees, and the matrix of its link."""
    structure = read_structure(member, reads_raw_outputs)
    link = member.link(np.eye(structure.n_raw))
    if link.shape[1] != n_outputs:
        raise not_a_sum(member)
    return _Reading(member, member.steps, structure, link)


def _route_for(
    reading: _Reading, encoded: EncodedBackground, n_features: int
) -> MemberRoute:
    """Lay out the route for some trees or slopes."""
    background = encoded.after(reading.steps)
    features = background.feature_of_column
    served = np.flatnonzero(reading.link.any(axis=0))
    outputs = slice(served[0], served[-1] + 1) if len(served) else slice(None)
    link = reading.link[:, outputs]

    structure = reading.structure
    route: Route
    if isinstance(structure, Forest):
        route = TreeRoute(structure, link, features, n_features, background.rows)
    elif len(structure.slopes) == len(features):
        route = LinearRoute(structure, link, features, n_features, background.rows)
    else:  # as for a kernel's coefficients, or those of a model with its own basis
        raise not_a_sum(reading.member)
    return MemberRoute(reading.member, reading.steps, background, route, outputs)


def _join_bagged(readings: Sequence[_Reading]) -> list[_Reading]:
    """Make one forest of the trees that a bagging holds, and one set of its slopes.

    A route has a fixed cost, which hundreds of small members would each pay.
    """
    alone = []
    groups = defaultdict(list)
    for reading in readings:
        if _can_be_joined(reading):
            # Members of one bagging share all their steps but the last.
            bagging = reading.member.wrappers[-1]
            key = (id(bagging), type(reading.structure), *map(id, reading.steps[:-1]))
            groups[key].append(reading)
        else:
            alone.append(reading)
    return alone + [_join(group) for group in groups.values()]


def _can_be_joined(reading: _Reading) -> bool:
    """Return whether a member has its columns from bagging, and reads them plainly."""
    if not reading.steps or not isinstance(reading.steps[-1], ColumnSubset):
        return False
    if isinstance(reading.structure, Forest):
        return reading.structure.read_columns is read_as_float32
    return reading.structure.missing_marker is None


def _join(readings: Sequence[_Reading]) -> _Reading:
    """Return bagged members of one kind as a single member that sees every column."""
    first = readings[0]
    n_outputs = first.link.shape[1]
    n_columns = 1 + max(reading.steps[-1].columns.max() for reading in readings)

    forests = []
    slopes = np.zeros((n_columns, n_outputs))
    precision = _tuning.FLOAT64_ROUNDING
    for reading in readings:
        structure = reading.structure
        columns = reading.steps[-1].columns
        precision = max(precision, structure.precision)
        if isinstance(structure, Forest):
            values = structure.value @ reading.link
            column = columns[structure.column]
            forests.append(structure._replace(column=column, value=values))
        else:
            # A column that was drawn twice has two slopes.
            np.add.at(slopes, columns, structure.slopes @ reading.link)

    return _Reading(
        member=first.member,
        steps=(*first.steps[:-1], ColumnSubset(np.arange(n_columns))),
        structure=join_forests(forests) if forests else PlainSlopes(slopes, precision),
        link=np.eye(n_outputs),
    )
