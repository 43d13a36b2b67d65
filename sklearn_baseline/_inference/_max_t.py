"""How many independent tests some correlated ones amount to (max-T)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .. import _streams

# Enough for the number of tests to within a few percent, in any tail.
N_SIMULATIONS = 2000


def deviations(resampled: np.ndarray) -> np.ndarray:
    """Return (predictors, resamples) scores less their mean; zero where undefined."""
    is_defined = np.isfinite(resampled)
    values = np.where(is_defined, resampled, 0.0)
    n_defined = np.maximum(is_defined.sum(axis=1, keepdims=True), 1)
    means = values.sum(axis=1, keepdims=True) / n_defined
    return (values - means) * is_defined


class MaxT:
    """A normal model of how (predictors, resamples) scores move together.

    Only their correlation is taken from the resamples, which are too few to show a tail
    such as 0.025 / 1,000. Skew and small counts are left to each interval.
    """

    def __init__(self, resampled: np.ndarray, seed: int) -> None:
        n_predictors, n_resamples = resampled.shape
        # A QR decomposition gives each score a short vector, whose lengths and angles
        # are the standard errors and correlations.
        scaled = deviations(resampled) / np.sqrt(n_resamples)
        self._vectors = np.transpose(np.linalg.qr(scaled.T, mode="r"))
        largest_scores = np.abs(resampled).max(
            axis=1, keepdims=True, where=np.isfinite(resampled), initial=0
        )
        self._rounding = 1e-12 * largest_scores

        # Every question is answered from the same random numbers, so that the answers
        # are smooth in the tail. Single precision is ample, and faster.
        rng = _streams.max_t(seed)
        n_simulations = max(N_SIMULATIONS, 2 * n_predictors)
        shape = (self._vectors.shape[1], n_simulations)
        self._normal = rng.standard_normal(shape, dtype=np.float32)
        self._uniform = 1 - rng.random(n_simulations)

    def n_tests(
        self,
        models: Sequence[int],
        baseline: int,
        tails: Sequence[float] | np.ndarray,
        n_simulations: int = N_SIMULATIONS,
    ) -> np.ndarray:
        """Return (tails,) how many tests the models' leads over a baseline amount to.

        That is the chance that any lead falls in its own upper tail, divided by that
        tail: 1 for copies of one model, and nearly their number for independent ones.

        Each simulation forces one of the n leads into the tail, and counts the leads
        that then lie there. The answer is ``n * mean(1 / count)``, which is as precise
        in a far tail as in a near one (Owen, Maximov and Chertkov, 2019).
        """
        directions = self._directions(models, baseline)
        n_leads = len(directions)
        n_rounds = max(n_simulations // n_leads, 1)
        forced = np.tile(np.arange(n_leads), n_rounds)  # the lead in each simulation
        simulations = np.arange(len(forced))

        # A standardised lead is its correlation with the forced one times that one,
        # plus a residual. Both arrays are (leads, simulations).
        free_leads = directions @ self._normal[:, : len(forced)]
        correlations = np.tile(directions @ directions.T, n_rounds)
        residuals = free_leads - correlations * free_leads[forced, simulations]

        n_tests = []
        for tail in tails:
            levels = tail * self._uniform[: len(forced)]
            forced_values = -ndtri(levels).astype(np.float32)
            leads = residuals + correlations * forced_values
            in_tail = leads > np.float32(-ndtri(tail))
            in_tail[forced, simulations] = True
            n_tests.append(n_leads * np.mean(1 / in_tail.sum(axis=0)))
        return np.array(n_tests)

    def _directions(self, models: Sequence[int], baseline: int) -> np.ndarray:
        """Return a unit vector for each model's lead; their products are correlations.

        A lead that never varies gets zeros, so it counts as a test of its own.
        """
        leads = self._vectors[models] - self._vectors[baseline]
        lengths = np.linalg.norm(leads, axis=1, keepdims=True)
        rounding = np.maximum(self._rounding[models], self._rounding[baseline])
        directions = leads / np.where(lengths > rounding, lengths, np.inf)
        return directions.astype(np.float32)
