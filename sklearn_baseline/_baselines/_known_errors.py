"""The quantiles of a naive forecast's own errors, as they were known when it was made.

A forecast that repeats the value ``d`` steps before its row has, in its series' past,
made the errors ``y[t] - y[t - d]``. Their quantiles, added to that value, are its own.
"""

from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._metrics._levels import Levels
from .._utils._lags import Lag
from ._running import running_quantiles
from ._timeline import Timeline


class Repeats(NamedTuple):
    """What some naive forecasts repeat. Each array holds rows of the timeline."""

    rows: np.ndarray  # (forecasts,) the row that is forecast
    sources: np.ndarray  # (forecasts,) the row that is repeated, or -1
    last_known: np.ndarray  # (forecasts,) the series' latest row that is known by then
    season: Lag = 1  # the shortest distance at which the rule repeats a value


class ErrorQuantiles(NamedTuple):
    """What to add to each repeated value, and where its distance had too few errors."""

    offsets: np.ndarray  # (forecasts, levels)
    lacks_errors: np.ndarray  # (forecasts,)


def error_quantiles(
    timeline: Timeline, repeats: Repeats, levels: Levels
) -> ErrorQuantiles:
    """Return the quantiles of each forecast's known errors at its distance.

    Where those are too few, the distance is halved, in whole seasons, until it has
    enough. Its quantiles are then stretched by ``sqrt(distance / shorter distance)``,
    as a random walk's errors grow (Hyndman and Athanasopoulos, 2021, section 5.5). If
    even one season has too few, or nothing is repeated, the offsets are zero.
    """
    season = timeline.steps_in(repeats.season)
    steps = timeline.row_steps
    # A stray day shares its step with the day after it.
    distances = np.maximum(steps[repeats.rows] - steps[repeats.sources], 1)
    # The distance at which each forecast is to look for errors next; 0 once it is done.
    to_try = np.where(repeats.sources >= 0, _thinned(distances, season), 0)

    offsets = np.zeros((len(distances), len(levels)))
    lacks_errors = np.zeros(len(distances), dtype=bool)
    while to_try.any():
        distance = int(to_try.max())
        forecasts = np.flatnonzero(to_try == distance)
        errors, known = timeline.known_errors(distance, repeats.last_known[forecasts])

        # Errors over several seasons overlap, so it takes as many times more of them.
        n_seasons = max(distance // season, 1)
        has_enough = known.lengths >= _tuning.FEWEST_KNOWN_ERRORS * n_seasons
        served = forecasts[has_enough]
        known = known.select(has_enough)
        quantiles = running_quantiles(errors, known, np.array(levels))
        stretch = np.sqrt(distances[served] / distance)
        offsets[served] = quantiles * stretch[:, np.newaxis]
        to_try[forecasts] = 0

        unserved = forecasts[~has_enough]
        lacks_errors[unserved] = True
        if distance > season:
            halved = np.array(max(n_seasons // 2, 1) * season)
            to_try[unserved] = _thinned(halved, season)
    return ErrorQuantiles(offsets, lacks_errors)


def _thinned(distances: np.ndarray, season: int) -> np.ndarray:
    """Round long distances down to a geometric grid of whole seasons."""
    longest_exact = _tuning.MOST_EXACT_DISTANCES
    ratio = _tuning.LONG_DISTANCE_RATIO
    excess = np.maximum(distances / season / longest_exact, 1)
    rungs = np.floor(np.log(excess) / np.log(ratio))
    n_seasons = (longest_exact * ratio**rungs).astype(np.int64)
    return np.where(excess > 1, n_seasons * season, distances)
