"""`ScaledError`: forecast errors in units of the naive forecast's training error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._utils._inputs import is_integer
from .._utils._state import Versioned
from .._utils._warn import brief
from . import _trivial
from ._definition import BUILDERS, Definition, ErrorScale, Kind, require
from ._kernel import Kernel, divide
from ._tally import Tally
from ._target import Target

MAX_LAG = 10**9
SERIES = "the series of each row"  # a key of `Target.metadata`, as is `scale_key`


def check_lag(name: str, lag: Any) -> None:
    """Refuse a lag that would read the row's own target, or a later one."""
    if not is_integer(lag) or not 1 <= lag <= MAX_LAG:
        raise ValueError(
            f"{name}={brief(lag)} would not look back at an earlier row. Use a "
            f"whole number of rows or periods, from 1 to {MAX_LAG:,}."
        )


@dataclass(frozen=True)
class ScaledError(Versioned):
    """A ``scoring`` for forecasts: MASE, or RMSSE.

    Each error is divided by its series' mean change over `season` periods in the
    training rows, so that series of any size count alike. MASE is the mean over rows,
    and RMSSE the mean over series. A series that never changes in its training rows,
    or has too few, is left out with a note. As for any loss, scores are negated.

    It declares the rows ordered. It needs the training rows, so it serves as the
    ``scoring`` of this library's comparisons, and not of scikit-learn's own tools.

    Parameters
    ----------
    season : int, default=1
        The periods between the two values of a change: 1, or the length of a season.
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

    season: int = 1
    squared: bool = False

    def __post_init__(self) -> None:
        check_lag("season", self.season)
        if not isinstance(self.squared, bool | np.bool_):
            raise ValueError("squared must be False for MASE, or True for RMSSE.")

    def __call__(self, estimator: Any, X: Any, y: Any, **params: Any) -> float:
        """Refuse to score, as a plain scorer is never shown the training rows."""
        return self.function(y, None, self.season)

    @property
    def function(self) -> Callable[..., float]:
        """The metric, under whose name the scores are filed."""
        return neg_rmsse if self.squared else neg_mase

    @property
    def scale_key(self) -> str:
        """The key in `Target.metadata` of each row's (rows, outputs) scale."""
        return f"the scale of {self!r}"


def neg_mase(y_true: Any, y_pred: Any, season: int, sample_weight: Any = None) -> float:
    """Stand for a metric that only its kernel can compute."""
    raise ValueError(
        "ScaledError needs the training rows, which a scorer never sees. Give it as "
        "`scoring` to BaselineComparator, compare_models or compare_predictions."
    )


def neg_rmsse(
    y_true: Any, y_pred: Any, season: int, sample_weight: Any = None
) -> float:
    """As `neg_mase`."""
    return neg_mase(y_true, y_pred, season)


def _scaled(target: Target, season: int = 1, *, squared: bool) -> Definition:
    label, key = "RMSSE" if squared else "MASE", ScaledError(season, squared).scale_key
    require(target, label, ["regression"])

    def mean(total: Any, errors: Any, weight: Any) -> np.ndarray:
        return divide(errors, weight, np.nan).mean(axis=0)

    def mean_of_roots(total: Any, *sums: Any) -> np.ndarray:
        pairs = zip(sums[::2], sums[1::2], strict=True)
        by_output = [
            divide(np.sqrt(divide(e, w, 0.0)).sum(axis=0), (w > 0).sum(axis=0), np.nan)
            for e, w in pairs
        ]
        return np.mean(by_output, axis=0)

    def kernel(target: Target, predicted: np.ndarray) -> Kernel:
        scales, errors = target.metadata[key], np.abs(target.y - predicted)
        counted = scales > 0
        errors = np.divide(
            errors**2 if squared else errors,
            scales,
            where=counted,
            out=np.zeros(scales.shape),
        )
        if not squared:
            return Kernel((errors, counted), mean, errors.mean(axis=1))
        series = target.metadata[SERIES]
        tally = partial(Tally, series, int(series.max()) + 1)
        columns = zip(errors.T, counted.T * 1.0, strict=True)
        return Kernel(
            tuple(tally(v) for pair in columns for v in pair),
            mean_of_roots,
            errors.mean(axis=1),
        )

    return Definition(
        label=label,
        kernel=kernel,
        trivial=_trivial.mean if squared else _trivial.quantile,
        best=0.0,
        worst=np.inf,
        kind=Kind.MEAN,
        reads="values",
        error_scale=ErrorScale(
            season, 2 if squared else 1, key, repr(ScaledError(season, squared))
        ),
    )


BUILDERS[neg_mase] = partial(_scaled, squared=False)
BUILDERS[neg_rmsse] = partial(_scaled, squared=True)
