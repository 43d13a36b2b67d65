"""Which metric an estimator's own `score` method computes.

With ``scoring=None``, the baselines must be scored as the model scores itself. An
estimator does not declare its metric, so it is recognised by the class in which its
`score` is written. A method that is not recognised is run on the baselines' responses.
"""

from copy import copy
from functools import partial

from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    GammaRegressor,
    LogisticRegressionCV,
    PoissonRegressor,
    RANSACRegressor,
    TweedieRegressor,
)
from sklearn.metrics import d2_tweedie_score, get_scorer_names, make_scorer, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._utils._layers import innermost, is_frozen, searched_values
from .._utils._types import Estimator, Scorer, ScoringOption, UserData
from .._utils._wrapper import Wrapper, routing_enabled
from ._responses import METHODS


def _score_author(cls: type) -> type | None:
    """Return the class in which the `score` method of `cls` is written, if any."""
    for base in cls.__mro__:
        if "score" in vars(base):
            return base
    return None


def _score_author_name(estimator: Estimator) -> str | None:
    """Return the name of that class, to know it without importing its library."""
    author = _score_author(type(estimator))
    return None if author is None else author.__name__


_ACCURACY_OR_R2_AUTHORS = {
    _score_author(cls)
    for cls in (
        ClassifierMixin,
        DummyClassifier,
        KNeighborsClassifier,
        RadiusNeighborsClassifier,
        MultiOutputClassifier,
        RegressorMixin,
        DummyRegressor,
    )
}
# Their `score` is accuracy or R² too, but it reads the trees and not `predict`.
_CATBOOST_AUTHORS = ("CatBoostClassifier", "CatBoostRegressor")
# The base classes of the searches and of the generalised linear models are private.
_SEARCH_AUTHOR = _score_author(GridSearchCV)
_GLM_AUTHOR = _score_author(PoissonRegressor)


def own_scoring(estimator: Estimator) -> ScoringOption:
    """Return a `scoring` that gives the same number as `estimator.score`."""
    estimator = innermost(estimator, _scores_as_inner_model)
    author = _score_author(type(estimator))
    author_name = _score_author_name(estimator)
    if author is None:
        raise ValueError(
            f"{type(estimator).__name__} has no score method. Pass `scoring`, such as "
            "'accuracy' or 'r2'."
        )

    is_catboost_regressor = author_name == "CatBoostRegressor"
    if is_catboost_regressor and get_tags(estimator).target_tags.multi_output:
        return make_scorer(r2_score, multioutput="variance_weighted")
    if author in _ACCURACY_OR_R2_AUTHORS or author_name in _CATBOOST_AUTHORS:
        return "accuracy" if is_classifier(estimator) else "r2"
    if author is RANSACRegressor:
        # It was given no model to look through to, so it wraps a linear regression.
        return "r2"
    if _scores_as_search(estimator):
        chosen = getattr(estimator, "best_estimator_", estimator.estimator)
        return plain_scoring(_search_scoring(estimator, chosen), chosen)
    if author is LogisticRegressionCV:
        if callable(estimator.scoring) or estimator.scoring in get_scorer_names():
            return estimator.scoring
        return "accuracy"
    if author is _GLM_AUTHOR:
        return make_scorer(d2_tweedie_score, power=_tweedie_power(estimator))
    return partial(_borrowed_score, estimator)


def own_weights_request(estimator: Estimator) -> bool | str | None:
    """Return how `estimator.score` requests weights: by a bool, None or an alias."""
    if not routing_enabled():
        return None
    model = innermost(estimator, _scores_as_inner_model)
    if _scores_as_search(model) and model.scoring is None:
        return own_weights_request(model.estimator)
    # A router, unlike a request, has no `score`.
    request = getattr(get_routing_for_object(model), "score", None)
    return getattr(request, "requests", {}).get("sample_weight")


def _scores_as_inner_model(model: Estimator) -> bool:
    """Return whether the `score` of `model` is that of the model inside it."""
    if isinstance(model, FrozenEstimator):
        return True
    if isinstance(model, Pipeline):
        # Libraries such as imbalanced-learn write the same method again.
        return _score_author_name(model) == "Pipeline"
    wrappers = (Wrapper, RFE, RANSACRegressor, SelfTrainingClassifier)
    return _score_author(type(model)) in wrappers


def _scores_as_search(model: Estimator) -> bool:
    """Return whether the `score` of `model` is its `scoring` of the model it chose."""
    if _score_author(type(model)) in (_SEARCH_AUTHOR, RFECV):
        return True
    return _score_author_name(model) == "OptunaSearchCV"


def _search_scoring(search: Estimator, chosen: Estimator) -> ScoringOption:
    """Return the `scoring` by which a search scores the model that it has `chosen`."""
    scoring = search.scoring
    if scoring is None:
        return own_scoring(chosen)
    if isinstance(scoring, str) or callable(scoring):
        return scoring

    # Of several metrics, it scores by the one that `refit` names.
    refit = getattr(search, "refit", None)
    if not isinstance(refit, str):
        return scoring
    if isinstance(scoring, dict):
        return {refit: scoring[refit]}
    return refit


def _tweedie_power(glm: Estimator) -> float:
    """Return the power of the deviance whose D² a generalised linear model scores."""
    if isinstance(glm, TweedieRegressor):
        return glm.power
    if isinstance(glm, PoissonRegressor):
        return 1
    if isinstance(glm, GammaRegressor):
        return 2
    return 0


def _borrowed_score(
    owner: Estimator,
    model: Estimator,
    X: UserData,
    y: UserData,
    sample_weight: UserData = None,
) -> float:
    """Run the `score` method of `owner` on the responses of `model`."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if hasattr(model, "fit"):  # the real model, and not a stand-in for stored responses
        return model.score(X, y, **weights)

    # In a copy of the owner, the stand-in's methods take the place of its own.
    hybrid = copy(owner)
    for name in (*METHODS, "predict_log_proba", "classes_", "__sklearn_is_fitted__"):
        if hasattr(model, name):
            vars(hybrid)[name] = getattr(model, name)
    try:
        return hybrid.score(X, y, **weights)
    except AttributeError as error:
        raise TypeError(
            f"{type(owner).__name__}.score needs more than predictions, so it cannot "
            "score a baseline. Pass `scoring`, such as 'accuracy' or 'r2'."
        ) from error


def plain_scoring(scoring: ScoringOption, estimator: Estimator) -> ScoringOption:
    """Return `scoring` with each `make_baseline_scorer` replaced by its metric.

    Such a scorer declares that metric, by name, in its `_plain_scoring` method.
    """
    if hasattr(scoring, "_plain_scoring"):
        return scoring._plain_scoring(estimator)
    if not isinstance(scoring, dict):
        return scoring

    plain: dict[str, Scorer | str | None] = {}
    for name, scorer in scoring.items():
        if hasattr(scorer, "_plain_scoring"):
            plain.update(scorer._plain_scoring(estimator))
        else:
            plain[name] = scorer
    return plain


def tunes_own_score(estimator: Estimator, scoring: ScoringOption) -> bool:
    """Return whether `scoring` asks for an own score that a search has yet to choose.

    A search without a `scoring` scores as the model that it chooses does. That metric
    can depend on the parameters that it searches.
    """
    scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
    if None not in scorers:
        return False
    search = innermost(estimator, _scores_as_inner_model)
    if not _scores_as_search(search) or search.scoring or is_frozen(estimator):
        return False

    template = search.estimator
    for parameter, value in searched_values(search):
        # Only a Tweedie power, or a whole model as a step, can change the metric.
        is_model = hasattr(value, "fit") and hasattr(value, "score")
        if parameter.endswith("power") or is_model:
            candidate = clone(template).set_params(**{parameter: value})
            # Scorers define no equality, but their text shows all their parts.
            if repr(own_scoring(candidate)) != repr(own_scoring(template)):
                return True
    return False


def require_fixed_score(
    name: str, estimator: Estimator, scoring: ScoringOption
) -> None:
    """Refuse to score by a metric that would change from one fold to the next."""
    if tunes_own_score(estimator, scoring):
        raise ValueError(
            f"The search {name!r} has no one metric: its own score depends on the "
            "parameters that it chooses. Pass `scoring`, such as 'r2'."
        )
