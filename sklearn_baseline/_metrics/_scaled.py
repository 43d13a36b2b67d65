"""`ScaledError`: forecast errors in units of the naive forecast's training error."""

from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from .._utils._lags import Lag, read_lag
from .._utils._state import Versioned
from .._utils._types import Estimator, UserData
from . import _trivial
from ._definition import Definition, ErrorScale, Kind, require
from ._kernel import Kernel, divide
from ._registry import Compares, defines
from ._scorer_parts import MetricFunction, ScorerParts
from ._tally import Tally
from ._target import Target

# The key in `Target.metadata` of each row's (rows,) series, numbered from zero.
SERIES = "the series of each row"


@dataclass(frozen=True)
class ScaledError(Versioned):
    """A ``scoring`` for forecasts: MASE, or RMSSE.

    Each error is divided by its series' mean change over `season` periods in the
    training rows, so that series of any size count alike. MASE is the mean over rows,
    and RMSSE the mean over series; if the rows' weights differ, each series counts by
    its total weight. A series that never changes in its training rows, or has too few,
    is left out with a note. As for any loss, scores are negated.

    It declares the rows ordered. It needs the training rows, so it serves as the
    ``scoring`` of this library's comparisons, and not of scikit-learn's own tools.

    Parameters
    ----------
    season : int or timedelta, default=1
        The periods between the two values of a change: 1, or the length of a season.
        A duration, of Python, pandas or NumPy, needs ``periods`` that are dates or
        durations.
    squared : bool, default=False
        False is the mean absolute scaled error. True is the root mean squared scaled
        error, whose scale is the mean squared change.

    References
    ----------
    .. [1] R. Hyndman and A. Koehler, "Another look at measures of forecast accuracy",
       International Journal of Forecasting 22, 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import ScaledError, compare_predictions
    >>> y = 2.0 * np.arange(60)
    >>> comparison = compare_predictions(
    ...     y[30:], y[30:] + 1, y_train=y[:30], scoring=ScaledError(), random_state=0
    ... )
    >>> comparison.results[0].label, comparison.model.estimate
    ('MASE', -0.5)
    """

    season: Lag = 1
    squared: bool = False

    def __post_init__(self) -> None:
        read_lag(self.season, "season")  # raises if it is no season
        if not isinstance(self.squared, bool | np.bool_):
            raise ValueError("squared must be False for MASE, or True for RMSSE.")

    def __call__(
        self, estimator: Estimator, X: UserData, y: UserData, **params: UserData
    ) -> float:
        """Refuse to score, as a plain scorer is never shown the training rows."""
        _refuse_to_score()

    @property
    def function(self) -> MetricFunction:
        """The metric, under whose name the scores are filed."""
        return neg_rmsse if self.squared else neg_mase

    @property
    def scale_key(self) -> str:
        """The key in `Target.metadata` of each row's (rows, outputs) scale."""
        return f"the scale of {self!r}"

    def _scorer_parts(self) -> ScorerParts:
        """Describe this scorer to `scorer_parts`, as if `make_scorer` had made it."""
        return ScorerParts(
            self.function,
            sign=-1,
            keywords={"season": self.season},
            methods=("predict",),
        )


def _refuse_to_score() -> NoReturn:
    raise ValueError(
        "ScaledError needs the training rows, which a scorer never sees. Give it as "
        "`scoring` to BaselineComparator, compare_models or compare_predictions."
    )


def neg_mase(
    y_true: UserData, y_pred: UserData, season: Lag, sample_weight: UserData = None
) -> float:
    """Give MASE a name and a signature. Only its kernel can compute it."""
    _refuse_to_score()


def neg_rmsse(
    y_true: UserData, y_pred: UserData, season: Lag, sample_weight: UserData = None
) -> float:
    """Give RMSSE a name and a signature. Only its kernel can compute it."""
    _refuse_to_score()


@defines(neg_mase, compares=Compares.VALUES)
def _mase(target: Target, season: Lag = 1) -> Definition:
    """Define MASE, ``mean(|y - prediction| / scale)`` over the rows that have a scale.

    A row's scale is its series' mean absolute change in the training rows. The terms
    are the scaled errors, and whether each row has a scale. Within a series this is the
    MAE times a constant, so the best constant for it is its median.
    """
    require(target, "MASE", ["regression"])
    scorer = ScaledError(season, squared=False)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        scales = target.metadata[scorer.scale_key]
        losses = _divide_by_scale(np.abs(target.y - predicted), scales)
        return Kernel((losses, scales > 0), _finish_mase, losses.mean(axis=1))

    return Definition(
        label="MASE",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_trivial.median,
        best=0.0,
        worst=np.inf,
        reads="values",
        error_scale=ErrorScale(
            read_lag(season), power=1, key=scorer.scale_key, asked_by=repr(scorer)
        ),
    )


def _finish_mase(
    total: np.ndarray, loss_sums: np.ndarray, weight_with_scale: np.ndarray
) -> np.ndarray:
    by_output = divide(loss_sums, weight_with_scale, np.nan)
    return by_output.mean(axis=0)


@defines(neg_rmsse, compares=Compares.VALUES)
def _rmsse(target: Target, season: Lag = 1) -> Definition:
    """Define RMSSE, the mean over series of ``sqrt(mean((y - prediction)² / scale))``.

    A row's scale is its series' mean squared change in the training rows. For each
    output, the terms tally by series the scaled squared errors, and the rows that have
    a scale. Within a series this is the RMSE times a constant, so the best constant for
    it is its mean.

    If the rows' weights differ, each series counts by its total weight, as in the M5
    competition's WRMSSE.
    """
    require(target, "RMSSE", ["regression"])
    scorer = ScaledError(season, squared=True)
    finish = partial(_finish_rmsse, weighs_series=target.is_weighted)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        scales = target.metadata[scorer.scale_key]
        losses = _divide_by_scale((target.y - predicted) ** 2, scales)
        has_scale = (scales > 0).astype(float)
        series = target.metadata[SERIES]
        n_series = int(series.max()) + 1
        terms = []
        for output in range(losses.shape[1]):
            terms.append(Tally(series, n_series, losses[:, output]))
            terms.append(Tally(series, n_series, has_scale[:, output]))
        return Kernel(tuple(terms), finish, losses.mean(axis=1))

    return Definition(
        label="RMSSE",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=_trivial.mean,
        best=0.0,
        worst=np.inf,
        reads="values",
        error_scale=ErrorScale(
            read_lag(season), power=2, key=scorer.scale_key, asked_by=repr(scorer)
        ),
    )


def _finish_rmsse(
    total: np.ndarray, *sums_by_series: np.ndarray, weighs_series: bool
) -> np.ndarray:
    # Each output has two (series, resamples) sums in turn.
    losses_by_output = sums_by_series[0::2]
    weights_by_output = sums_by_series[1::2]
    by_output = []
    for losses, weights in zip(losses_by_output, weights_by_output, strict=True):
        # A series that has no scale, or that the resample did not draw, is left out.
        roots = np.sqrt(divide(losses, weights, 0.0))
        series_weights = weights if weighs_series else weights > 0
        weighted_roots = (series_weights * roots).sum(axis=0)
        by_output.append(divide(weighted_roots, series_weights.sum(axis=0), np.nan))
    return np.mean(by_output, axis=0)


def _divide_by_scale(losses: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Divide (rows, outputs) losses by their scales. A row without one gets zero."""
    return np.divide(losses, scales, where=scales > 0, out=np.zeros(scales.shape))
