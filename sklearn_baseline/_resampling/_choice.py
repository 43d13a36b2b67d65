"""Which scheme suits the data, and the unit of each scored row."""

import numpy as np

from .._predictions._predictions import Predictions
from .._utils._options import Options
from ._blocks import Blocks
from ._schemes import BUCKETS_ABOVE, Buckets, Clusters, Rows, Scheme, Stratified

SCHEMES = {kind.name: kind for kind in (Rows, Stratified, Buckets, Clusters, Blocks)}


def choose_scheme(
    predictions: Predictions, options: Options
) -> tuple[Scheme, list[np.ndarray | None]]:
    """Return the scheme, and each fold's units. A row has one unit in all splits."""
    data, folds, timeline = predictions.data, predictions.folds, predictions.timeline
    kind = SCHEMES.get(options.resampling)
    if kind is None and timeline is not None:
        kind = Blocks
    elif kind is None and data.groups is not None:
        kind = Clusters
    rows, target = folds[0]
    places: list[np.ndarray | None] = [None]
    if len(folds) > 1 or (rows[1:] <= rows[:-1]).any():
        tested = np.concatenate([fold.rows for fold in folds])
        rows, first = np.unique(tested, return_index=True)
        if not (kind and kind.needs_time_order):  # a fold's units then lie side by side
            rows = tested[np.sort(first)]
        positions = np.empty(len(data.target), dtype=np.intp)
        positions[rows] = np.arange(len(rows))
        target, places = data.target.take(rows), [positions[f.rows] for f in folds]
    kind = kind or (Buckets if len(rows) > BUCKETS_ABOVE else Rows)
    groups = None if data.groups is None else data.groups[rows]
    periods = None if timeline is None else timeline.periods[timeline.n_earlier + rows]
    scheme = kind(target, groups, periods, options.block_size, options.seed)
    if (units := scheme.units) is None:
        return scheme, places
    return scheme, [units if own is None else units[own] for own in places]
