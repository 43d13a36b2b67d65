"""`make_baseline_scorer`: a model's lead over its baseline, as a scorer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from .._baselines._option import describe, read_baselines
from .._comparison._comparator import BaselineComparator
from .._comparison._stages import estimate, warn_of
from .._inference._intervals import interval
from .._inference._notes import limiting_notes
from .._metrics._lookup import check_requested, named_scorers, score_request
from .._metrics._responses import Predictor
from .._predictions._assembly import held_out
from .._predictions._data import classifies, read_data
from .._predictions._fitting import store_responses
from .._predictions._predictions import Predictions
from .._predictions._task import make_task, splits_in_time
from .._utils._inputs import check_option, is_integer
from .._utils._layers import innermost, innermost_input, is_search
from .._utils._options import Options, read_options
from .._utils._state import Versioned
from .._utils._warn import brief, warn
from ..exceptions import WeakEvidenceWarning
from ._candidates import scorer_identity
from ._rank import estimates_only


class BaselineScorer(Versioned):
    """The scorer that :func:`make_baseline_scorer` returns.

    Parameters
    ----------
    scoring, statistic
        As in :func:`make_baseline_scorer`.

    Examples
    --------
    >>> from sklearn_baseline import make_baseline_scorer
    >>> make_baseline_scorer("f1", statistic="low")
    make_baseline_scorer('f1', statistic='low')
    """

    def __init__(self, scoring: Any = None, *, statistic: str = "skill") -> None:
        check_option("statistic", statistic, ("skill", "difference", "low"))
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(
                f"scoring={brief(scoring)} is not one metric. Make a scorer for "
                "each metric, and pass them in a dict."
            )
        if scoring is not None:
            check_scoring(scoring=scoring)
        self.scoring, self.statistic = scoring, statistic
        self._requests: dict[str, Any] = {"sample_weight": True, "periods": True}
        if statistic == "low":
            self._requests["groups"] = True

    def __repr__(self) -> str:
        return f"make_baseline_scorer({self.scoring!r}, statistic={self.statistic!r})"

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        periods: Any = None,
        **params: Any,
    ) -> float:
        """Return the statistic of a fitted estimator on these rows."""
        comparator = _find_comparator(estimator)
        scoring = self._plain_scoring(estimator)
        if self.statistic == "low":
            options = _options(comparator)
        else:
            options = estimates_only(_options(None))
        check_requested(scoring, params)
        metadata = {"sample_weight": sample_weight, "groups": groups, **params}
        metadata["periods"] = periods
        if comparator is None:
            predictions = _against_constants(
                estimator, X, y, metadata, scoring, options
            )
        else:
            X = innermost_input(estimator, X, _leads_to_comparator)
            key = _fitted_as(comparator, scoring)
            scoring = scoring if key is None else {key: next(iter(scoring.values()))}
            predictions = comparator._held_out(
                X, y, metadata, scoring, options, foreign=key is None
            )
        if len(predictions.metrics) > 1:
            raise ValueError(
                "The scorer returns several metrics. Give make_baseline_scorer one."
            )
        return self._measure(predictions, options)

    def _measure(self, predictions: Predictions, options: Options) -> float:
        (estimates,), _ = estimate(predictions, options)
        strongest = estimates.baselines[0]
        if self.statistic == "low":
            warn_of(limiting_notes(estimates, 0))
            difference = estimates.difference(0, strongest)
            return interval(difference, estimates.criterion.tail).low
        warn_of(predictions.data.notes)
        model, baseline = estimates.replicates.scores.observed[[0, strongest]]
        if self.statistic == "difference":
            return float(model - baseline)
        if 0 < estimates.gap(strongest) < np.inf:
            return float((model - baseline) / estimates.gap(strongest))
        label = estimates.replicates.metric.label
        cause = f"{label} has no known, finite perfect score"
        if not np.isfinite(baseline):
            cause = f"the baseline's {label} is undefined on these rows"
        elif estimates.gap(strongest) <= 0:
            cause = f"the baseline's {label} is already perfect on these rows"
        warn(
            f"Skill is undefined (NaN), as {cause}. Use statistic='difference', or "
            "another metric.",
            WeakEvidenceWarning,
        )
        return np.nan

    def _plain_scoring(self, estimator: Any) -> dict[str, Any]:
        """Return the one metric that is measured against the baseline, by name."""
        scoring, comparator = self.scoring, _find_comparator(estimator)
        if comparator is not None:
            scoring = comparator.scoring if scoring is None else scoring
            estimator = getattr(comparator, "estimator_", comparator.estimator)
        return dict([next(iter(named_scorers(scoring, estimator).items()))])

    def set_score_request(self, **requests: Any) -> Self:
        """Choose the metadata that routing brings to this scorer.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight``, ``groups`` or ``periods``: True, False or an alias.
            By default weights and periods are requested, and for ``statistic="low"``
            groups too. A panel needs its groups for any statistic.

        Returns
        -------
        self : BaselineScorer
            This scorer.
        """
        for name in requests:
            check_option("metadata", name, ("sample_weight", "groups", "periods"))
        self._requests.update(requests)
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this scorer requests."""
        request = score_request(self.scoring)
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        # With routing off, scikit-learn asks this of every scorer in a dict.
        return True


def _leads_to_comparator(layer: Any) -> bool:
    return isinstance(layer, Pipeline | FrozenEstimator) or is_search(layer)


def _find_comparator(model: Any) -> BaselineComparator | None:
    """Return the comparator whose predictions are those of `model`, if there is one."""
    last = innermost(model, _leads_to_comparator)
    return last if isinstance(last, BaselineComparator) else None


def _options(comparator: BaselineComparator | None) -> Options:
    """Return the comparator's options or the defaults, with a fixed seed."""
    given = dict(vars(BaselineComparator(None) if comparator is None else comparator))
    if not is_integer(given["random_state"]):
        given["random_state"] = 0
    return replace(read_options(given), margin=0.0, n_jobs=None, verbose=0)


def _fitted_as(comparator: BaselineComparator, scoring: dict[str, Any]) -> str | None:
    """Return the name under which the comparator fitted baselines for this metric."""
    (wanted,) = map(scorer_identity, scoring.values())
    own = named_scorers(comparator.scoring, comparator._fitted_model())
    return next((k for k, v in own.items() if scorer_identity(v) == wanted), None)


def _against_constants(
    model: Any,
    X: Any,
    y: Any,
    metadata: dict[str, Any],
    scorers: dict[str, Any],
    options: Options,
) -> Predictions:
    classify = classifies([model])
    data = read_data(X, y, metadata, classify=classify, fitted=[model])
    baselines = read_baselines("auto", classify=classify)
    task = make_task(
        data,
        scorers,
        baselines,
        options,
        periods=metadata["periods"],
        model_is_ordered=splits_in_time([model], data),
    )
    answers = store_responses(model, X, task.data.target, task.metrics)
    return held_out(task, [Predictor(describe(model), [answers])], [], None, data.notes)


def make_baseline_scorer(
    scoring: Any = None, *, statistic: str = "skill"
) -> BaselineScorer:
    """Make a scorer that measures a model against its strongest baseline.

    For a :class:`BaselineComparator`, alone or at the end of a Pipeline, the baselines
    are those that it fitted on the training rows. For a plain estimator the baseline
    is the best constant for the scored rows, which can only flatter it; the same goes
    for the ``"auto"`` baseline of a metric that the comparator was not given.

    The scorer can be pickled, always gives the same number for the same rows, and takes
    ``sample_weight`` with metadata routing on or off.

    Parameters
    ----------
    scoring : str or callable, default=None
        One metric. None is a comparator's first metric, or the estimator's own score.
    statistic : {"skill", "difference", "low"}, default="skill"
        The share of the gap from the baseline to a perfect score that the model
        closes; its score minus the baseline's; or the lower end of the interval of
        that difference, with a comparator's resampling options or else the defaults.

    Returns
    -------
    BaselineScorer
        A callable ``scorer(estimator, X, y, sample_weight, groups, periods)``, for
        searches, :func:`~sklearn.model_selection.cross_validate` and the like.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_baseline import make_baseline_scorer
    >>> X, y = load_diabetes(return_X_y=True)
    >>> skill = make_baseline_scorer("neg_mean_absolute_error")
    >>> print(cross_val_score(LinearRegression(), X, y, scoring=skill).mean().round(1))
    0.3
    """
    return BaselineScorer(scoring, statistic=statistic)
