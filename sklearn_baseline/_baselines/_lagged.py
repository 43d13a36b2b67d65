"""`LaggedTarget`: the naive and seasonal naive baselines for ordered rows.

A comparison never calls its `predict`, which cannot see the targets of earlier test
rows. It reads the lag, and `_naive.py` looks those targets up.
"""

from datetime import timedelta
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils._inputs import count_rows, read_targets
from .._utils._lags import Lag, read_lag
from .._utils._state import Versioned
from .._utils._types import UserData


class LaggedTarget(Versioned, BaseEstimator):
    """A baseline for ordered rows: the target `lag` rows earlier.

    In a comparison, each row is answered with the observed target `lag` rows before
    it, never a later one. Held-out rows are taken to follow the training rows
    directly. The first `lag` rows of all are left out for every model, with a note.

    With ``periods``, the lag counts periods, missing ones too. With ``groups``
    too, it reads the row's own series: `lag` periods earlier, or its latest value
    before that. A series with no such value gets the overall constant, with a note.

    With ``cutoffs``, it is the seasonal naive forecast: the latest value known at the
    cutoff that is a multiple of `lag` earlier. The lag may then be below the horizon.

    It serves for regression and for classification. As a baseline it also declares the
    rows ordered: an integer ``cv`` splits them in time, and blocks are resampled.

    Parameters
    ----------
    lag : int or timedelta, default=1
        How many rows or periods to look back: 1 for "the same as last time", or the
        length of a season. Choose a lag no shorter than the forecast horizon. A
        duration, of Python, pandas or NumPy, needs ``periods`` that are dates or
        durations.

    Attributes
    ----------
    history_ : ndarray of shape (lag,) or (lag, n_outputs)
        The last training targets. It is empty if `lag` is a duration.

    References
    ----------
    .. [1] R. Hyndman and G. Athanasopoulos, Forecasting: Principles and Practice, third
       edition, 2021, section 5.2.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import LaggedTarget, compare_predictions
    >>> y = np.tile([5.0, 5, 6, 6, 7, 12, 14], 30) + np.sin(np.arange(210))
    >>> forecast = np.full(140, y.mean())
    >>> comparison = compare_predictions(
    ...     y[70:], forecast, y_train=y[:70], baselines=LaggedTarget(7), random_state=0
    ... )
    >>> comparison.verdict, comparison.baseline_name
    ('worse', 'value 7 rows earlier')
    """

    def __init__(self, lag: Lag = 1) -> None:
        self.lag = lag

    def fit(self, X: UserData, y: UserData) -> Self:
        """Remember the last `lag` targets.

        Parameters
        ----------
        X : object
            Ignored.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The training targets, in order.

        Returns
        -------
        self : LaggedTarget
            The fitted baseline.
        """
        lag = read_lag(self.lag)
        targets = read_targets("y", y)
        # A duration is no number of rows. A comparison keeps the dated targets itself.
        first_kept = len(targets) if isinstance(lag, timedelta) else -lag
        # A copy, since a view would keep all of the user's targets alive.
        self.history_ = targets[first_kept:].copy()
        return self

    def predict(self, X: UserData) -> np.ndarray:
        """Forecast the rows after the training rows, by repeating the last season.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Only its length is used.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The forecast, made without seeing any new target.
        """
        check_is_fitted(self)
        lag = read_lag(self.lag)
        if isinstance(lag, timedelta):
            raise ValueError(
                "LaggedTarget cannot predict by itself with a duration as its lag, as "
                "it sees no dates. Give it as a baseline to a comparison with "
                "periods=, or use a whole number of rows."
            )
        if len(self.history_) < lag:
            raise ValueError(
                f"LaggedTarget(lag={self.lag}) saw only {len(self.history_)} rows. Fit "
                "it on more rows, or use a shorter lag."
            )
        place_in_season = np.arange(count_rows(X)) % lag
        return self.history_[place_in_season]
