"""The decision that net benefit scores: whom a predictor would treat."""

from typing import NamedTuple

import numpy as np

from . import _trivial
from ._responses import is_repeated, repeat
from ._target import Target
from ._trivial import Trivial


class Decision(NamedTuple):
    """Treat each row whose probability of the positive class reaches the threshold."""

    threshold: float
    positive: int  # the code of the class that treatment helps

    @property
    def harm(self) -> float:
        """The cost of a false positive, in true positives: the threshold's odds."""
        return self.threshold / (1 - self.threshold)

    def treated(self, response: np.ndarray) -> np.ndarray:
        """Return (rows,) who is treated, by (rows, 2) probabilities or (rows,) labels.

        Labels are the yes or no of a rule, which is the same at every threshold.
        """
        if is_repeated(response) and len(response) > 1:
            return repeat(self.treated(response[:1])[0], len(response))
        if response.ndim == 1:
            return response == self.positive
        return response[:, self.positive] >= self.threshold

    def treat_all(self, target: Target) -> Trivial:
        """Return the baseline that calls every row positive."""
        return _policy("treat all", target, self.positive)

    def treat_none(self, target: Target) -> Trivial:
        """Return the baseline that calls no row positive."""
        return _policy("treat none", target, 1 - self.positive)

    def best_policy(self, target: Target) -> Trivial:
        """Return the better of the two: to treat all, if their rate warrants that."""
        if self.rate(target) >= self.threshold:
            return self.treat_all(target)
        return self.treat_none(target)

    def rate(self, target: Target) -> float:
        """Return the share of positives: the net benefit of a perfect model."""
        return float(target.frequencies[self.positive])


def _policy(name: str, target: Target, code: int) -> Trivial:
    return Trivial(name, rule=name, dummy=_trivial.always(target, code).dummy)
