"""`QuantileLoss`: the mean pinball loss of several quantiles at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.metrics import mean_pinball_loss
from sklearn.utils.metadata_routing import MetadataRequest

from .._utils._state import Versioned
from .._utils._types import Estimator, UserData
from .._utils._warn import warn
from . import _trivial
from ._definition import Definition, Kind, require
from ._kernel import Kernel, mean_of
from ._levels import Levels, describe_disorder, read_levels, read_quantiles
from ._registry import Compares, defines
from ._regression import pinball_loss
from ._scorer_parts import ScorerParts
from ._target import Target


@dataclass(frozen=True)
class QuantileLoss(Versioned):
    """A ``scoring`` for predicted quantiles: the mean pinball loss over their levels.

    The predictions of each model and rival have a column for each level. The target has
    one output. As for any loss, scores are negated; their key is
    ``"neg_quantile_loss"``. It is also a scorer for scikit-learn's own tools.

    The trivial baseline is the constant quantiles. A naive forecast's quantiles are the
    value that it repeats, plus the quantiles of its own known errors at that horizon.
    :attr:`Comparison.shares_below` has the share of truths at or below each quantile.

    Parameters
    ----------
    levels : sequence of float
        The levels of the quantiles, rising, and strictly between 0 and 1.

    References
    ----------
    .. [1] R. Hyndman and G. Athanasopoulos, Forecasting: Principles and Practice, third
       edition, 2021, section 5.9.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import QuantileLoss, compare_predictions
    >>> signal, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> quantiles = signal[:, np.newaxis] + [-1.28, 0, 1.28]
    >>> scoring = QuantileLoss([0.1, 0.5, 0.9])
    >>> comparison = compare_predictions(
    ...     signal + noise, quantiles, scoring=scoring, random_state=0
    ... )
    >>> comparison.verdict, comparison.baseline_name
    ('better', 'constant quantiles')
    """

    levels: Sequence[float]

    _key_in_results: ClassVar[str] = "neg_quantile_loss"

    def __post_init__(self) -> None:
        # The class is frozen, so ordinary assignment would raise.
        object.__setattr__(self, "levels", read_levels(self.levels))

    def __call__(
        self,
        estimator: Estimator,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
    ) -> float:
        """Return the negated loss of a fitted estimator on these rows."""
        levels = tuple(self.levels)
        name = f"the output of {type(estimator).__name__}.predict"
        quantiles = read_quantiles(name, estimator.predict(X), levels)
        disorder = describe_disorder(name, quantiles, levels)
        if disorder is not None:
            warn(disorder, UserWarning)
        return -quantile_loss(y, quantiles, levels, sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this scorer requests: any ``sample_weight``."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # With routing off, scikit-learn asks this of every scorer in a dict.
        return True

    def _scorer_parts(self) -> ScorerParts:
        """Describe this scorer to `scorer_parts`, as if `make_scorer` had made it."""
        return ScorerParts(
            quantile_loss,
            sign=-1,
            keywords={"levels": self.levels},
            methods=("predict",),
        )


def quantile_loss(
    y_true: UserData, y_pred: UserData, levels: Levels, sample_weight: UserData = None
) -> float:
    """Return the mean over `levels` of scikit-learn's pinball loss of each column."""
    columns = read_quantiles("y_pred", y_pred, levels).T
    losses = [
        mean_pinball_loss(y_true, column, alpha=level, sample_weight=sample_weight)
        for level, column in zip(levels, columns, strict=True)
    ]
    return float(np.mean(losses))


def quantile_losses(y: np.ndarray, quantiles: np.ndarray, levels: Levels) -> np.ndarray:
    """Return the (rows,) mean pinball losses of (rows, levels) for (rows, 1) truths."""
    return pinball_loss(y, quantiles, np.array(levels)).mean(axis=1)


@defines(quantile_loss, compares=Compares.VALUES)
def _quantile_loss(target: Target, levels: Levels) -> Definition:
    """Define the mean of ``max(level e, (level - 1) e)`` over rows and levels.

    Here ``e = y - quantile``, and the terms are each row's mean over the levels. Each
    level is scored by itself, so the best constants are the target's quantiles.
    """
    require(target, "QuantileLoss", ["regression"])
    if target.y.shape[1] > 1:
        raise ValueError(
            f"QuantileLoss scores one output, but y has {target.y.shape[1]} columns. "
            "Pass the truth once, as one column. Compare several outputs one by one."
        )

    def kernel(target: Target, quantiles: np.ndarray) -> Kernel:
        return mean_of(quantile_losses(target.y, quantiles, levels), unbounded=True)

    return Definition(
        label="quantile loss",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_trivial.Quantiles(levels),
        best=0.0,
        worst=np.inf,
        reads="values",
        levels=levels,
    )
