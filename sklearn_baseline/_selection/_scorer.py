"""`make_baseline_scorer`: a model's lead over its baseline, as a scorer."""

from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from .._baselines._option import describe, read_baselines
from .._comparison._comparator import BaselineComparator
from .._comparison._stages import estimates_of, warn_of
from .._inference._estimates import Estimates
from .._inference._notes import limiting_notes
from .._inference._verdicts import lead_over
from .._metrics._lookup import (
    check_requested,
    named_scorers,
    score_request,
    with_weights_alias,
)
from .._metrics._net_benefit import NetBenefit, check_is_no_curve
from .._metrics._responses import Predictor
from .._predictions._assembly import assemble_held_out
from .._predictions._data import are_classifiers, read_data
from .._predictions._fitting import store_responses
from .._predictions._hindsight import without_hindsight
from .._predictions._predictions import Predictions
from .._predictions._task import holds_forward_splitter, make_task
from .._resampling._resample import resample
from .._utils._inputs import check_option, is_integer
from .._utils._layers import innermost, innermost_input, is_search
from .._utils._options import Options, read_options
from .._utils._state import Versioned
from .._utils._types import (
    Estimator,
    Metadata,
    Scorer,
    ScoringOption,
    UserData,
)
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

    def __init__(
        self, scoring: ScoringOption = None, *, statistic: str = "skill"
    ) -> None:
        check_option("statistic", statistic, ("skill", "difference", "low"))
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(
                f"scoring={brief(scoring)} is not one metric. Make a scorer for "
                "each metric, and pass them in a dict."
            )
        if isinstance(scoring, NetBenefit):
            scoring._only_threshold()  # raises if it has several
        if scoring is not None:
            check_scoring(scoring=scoring)
        self.scoring = scoring
        self.statistic = statistic
        self._requests: dict[str, bool | str | None] = {
            "sample_weight": True,
            "periods": True,
        }
        if statistic == "low":
            self._requests["groups"] = True

    def __repr__(self) -> str:
        return f"make_baseline_scorer({self.scoring!r}, statistic={self.statistic!r})"

    def __call__(
        self,
        estimator: Estimator,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
        groups: UserData = None,
        periods: UserData = None,
        **params: object,
    ) -> float:
        """Return the statistic of a fitted estimator on these rows."""
        comparator = _find_comparator(estimator)
        ((name, scorer),) = self._plain_scoring(estimator).items()
        options = self._options(comparator)
        check_requested({name: scorer}, params)
        metadata = {
            "sample_weight": sample_weight,
            "groups": groups,
            **params,
            "periods": periods,
        }

        if comparator is None:
            scorers = {name: scorer}
            predictions = _against_constants(
                estimator, X, y, metadata, scorers, options
            )
        else:
            X = innermost_input(estimator, X, _leads_to_comparator)
            fitted_name = _fitted_name(comparator, scorer)
            scorers = {name if fitted_name is None else fitted_name: scorer}
            predictions = comparator._held_out(
                X, y, metadata, scorers, options, metrics_are_new=fitted_name is None
            )
        if len(predictions.metrics) > 1:
            raise ValueError(
                "The scorer returns several metrics. Give make_baseline_scorer one."
            )
        # A fold of one class still needs a skill, which a perfect baseline would undo.
        return self._measure(without_hindsight(predictions), options)

    def _plain_scoring(self, estimator: Estimator) -> dict[str, Scorer]:
        """Return, by its name, the one metric that the lead is measured in.

        A comparison that is given this scorer calls this, and scores that metric.
        """
        scoring = self.scoring
        comparator = _find_comparator(estimator)
        if comparator is not None:
            estimator = getattr(comparator, "estimator_", comparator.estimator)
            if scoring is None:
                scoring = comparator.scoring
        scorers = named_scorers(scoring, estimator)
        name, scorer = next(iter(scorers.items()))
        check_is_no_curve(name, scorers)
        return with_weights_alias({name: scorer}, self._requests["sample_weight"])

    def _options(self, comparator: BaselineComparator | None) -> Options:
        """Return the comparator's options or the defaults, with a fixed seed."""
        given = dict(vars(BaselineComparator(None)))
        if comparator is not None and self.statistic == "low":
            given = dict(vars(comparator))
        elif comparator is not None:  # the other options only shape an interval
            given["pos_label"] = comparator.pos_label
        if not is_integer(given["random_state"]):
            given["random_state"] = 0
        options = replace(read_options(given), margin=0.0, n_jobs=None, verbose=0)
        return options if self.statistic == "low" else estimates_only(options)

    def _measure(self, predictions: Predictions, options: Options) -> float:
        """Return the statistic of the only model, on the only metric."""
        (replicates,) = resample(predictions, options).by_metric
        estimates = estimates_of(replicates, options)
        model = 0
        baseline = estimates.strongest
        if self.statistic == "low":
            warn_of(limiting_notes(estimates, model))
            # No end is withheld, as a search cannot average infinite scores.
            lead = lead_over(estimates, model, baseline)
            return float(lead.cut_ends(estimates.criterion.tail).low) + 0.0

        warn_of(predictions.data.notes)
        difference = (
            estimates.scores[model].estimate - estimates.scores[baseline].estimate
        )
        if self.statistic == "difference":
            return difference
        gap = estimates.gap(baseline)
        if 0 < gap < np.inf:
            return float(difference / gap)
        _warn_of_undefined_skill(estimates)
        return np.nan

    def set_score_request(self, **requests: bool | str | None) -> Self:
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


def _leads_to_comparator(layer: Estimator) -> bool:
    return isinstance(layer, Pipeline | FrozenEstimator) or is_search(layer)


def _find_comparator(model: Estimator) -> BaselineComparator | None:
    """Return the comparator whose predictions are those of `model`, if there is one."""
    last = innermost(model, _leads_to_comparator)
    return last if isinstance(last, BaselineComparator) else None


def _fitted_name(comparator: BaselineComparator, scorer: Scorer) -> str | None:
    """Return the name under which the comparator fitted baselines for this scorer."""
    fitted_scorers = named_scorers(comparator.scoring, comparator._fitted_model())
    for name, fitted_scorer in fitted_scorers.items():
        if scorer_identity(fitted_scorer) == scorer_identity(scorer):
            return name
    return None


def _warn_of_undefined_skill(estimates: Estimates) -> None:
    label = estimates.metric.label
    if not np.isfinite(estimates.scores[estimates.strongest].estimate):
        cause = f"the baseline's {label} is undefined on these rows"
    elif estimates.gap(estimates.strongest) <= 0:
        cause = f"the baseline's {label} is already perfect on these rows"
    else:
        cause = f"{label} has no known, finite perfect score"
    warn(
        f"Skill is undefined (NaN), as {cause}. Use statistic='difference', or "
        "another metric.",
        WeakEvidenceWarning,
    )


def _against_constants(
    model: Estimator,
    X: UserData,
    y: UserData,
    metadata: Metadata,
    scorers: dict[str, Scorer],
    options: Options,
) -> Predictions:
    """Predict these rows with a plain model, and with the best constants for them."""
    classify = are_classifiers([model])
    data = read_data(X, y, metadata, classify=classify, fitted=[model])
    baselines = read_baselines("auto", classify=classify)
    task = make_task(
        data,
        scorers,
        baselines,
        options,
        periods=metadata["periods"],
        model_is_ordered=holds_forward_splitter([model], data),
    )
    responses = store_responses(model, X, task.data.target, task.metrics)
    predictor = Predictor(describe(model), [responses])
    return assemble_held_out(
        task, [predictor], rivals=[], constants=None, notes=data.notes
    )


def make_baseline_scorer(
    scoring: ScoringOption = None, *, statistic: str = "skill"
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
