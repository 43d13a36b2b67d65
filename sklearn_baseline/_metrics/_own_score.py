"""Which metric an estimator's own `score` method computes."""

from copy import copy
from functools import partial
from typing import Any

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

from .._utils._layers import innermost, is_frozen, searched_values
from .._utils._wrapper import Wrapper
from ._responses import METHODS


def _author(kind: type) -> type | None:
    """Return the class in which `score` is written."""
    return next((base for base in kind.__mro__ if "score" in vars(base)), None)


_ACCURACY_OR_R2 = {
    _author(kind)
    for kind in (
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
_CATBOOST = ("CatBoostClassifier", "CatBoostRegressor")


def _scores_as_search(model: Any) -> bool:
    """Return whether the `score` of `model` is its `scoring` of the model it chose."""
    author = _author(type(model))
    is_optuna = author is not None and author.__name__ == "OptunaSearchCV"
    return is_optuna or author in (_author(GridSearchCV), RFECV)


def _scores_as_inner(model: Any) -> bool:
    """Return whether the `score` of `model` is that of the model inside it."""
    author = _author(type(model))
    if isinstance(model, Pipeline):
        # Libraries such as imbalanced-learn write the same method again.
        return author is not None and author.__name__ == "Pipeline"
    wrappers = (Wrapper, RFE, RANSACRegressor, SelfTrainingClassifier)
    return author in wrappers or isinstance(model, FrozenEstimator)


def own_scoring(estimator: Any) -> Any:
    """Return a `scoring` that gives the same number as `estimator.score`."""
    estimator = innermost(estimator, _scores_as_inner)
    author = _author(type(estimator))
    written_in = author.__name__ if author else None
    if (
        written_in == "CatBoostRegressor"
        and get_tags(estimator).target_tags.multi_output
    ):
        return make_scorer(r2_score, multioutput="variance_weighted")
    if author in _ACCURACY_OR_R2 or written_in in _CATBOOST:
        return "accuracy" if is_classifier(estimator) else "r2"
    if author is RANSACRegressor:  # around its default, a linear regression
        return "r2"
    if _scores_as_search(estimator):
        chosen = getattr(estimator, "best_estimator_", estimator.estimator)
        return plain_scoring(_search_scoring(estimator, chosen), chosen)
    if author is LogisticRegressionCV:
        scoring = estimator.scoring
        return (
            scoring
            if callable(scoring) or scoring in get_scorer_names()
            else "accuracy"
        )
    if author is _author(PoissonRegressor):
        powers = {PoissonRegressor: 1, GammaRegressor: 2}
        power = next(
            (p for kind, p in powers.items() if isinstance(estimator, kind)), 0
        )
        if isinstance(estimator, TweedieRegressor):
            power = estimator.power
        return make_scorer(d2_tweedie_score, power=power)
    if author is None:
        raise ValueError(
            f"{type(estimator).__name__} has no score method. Pass `scoring`, such as "
            "'accuracy' or 'r2'."
        )
    return partial(_borrowed_score, estimator)


def tunes_own_score(estimator: Any, scoring: Any) -> bool:
    """Return whether `scoring` has an own score that a search must fit to find."""
    if None not in (scoring.values() if isinstance(scoring, dict) else [scoring]):
        return False
    search = innermost(estimator, _scores_as_inner)
    if not _scores_as_search(search) or search.scoring or is_frozen(estimator):
        return False
    template = search.estimator
    for name, value in searched_values(search):
        if name.endswith("power") or (
            hasattr(value, "fit") and hasattr(value, "score")
        ):
            candidate = clone(template).set_params(**{name: value})
            if repr(own_scoring(candidate)) != repr(own_scoring(template)):
                return True
    return False


def require_fixed_score(name: str, estimator: Any, scoring: Any) -> None:
    """Refuse to score by a metric that would change from one fold to the next."""
    if tunes_own_score(estimator, scoring):
        raise ValueError(
            f"The search {name!r} has no one metric: its own score depends on the "
            "parameters that it chooses. Pass `scoring`, such as 'r2'."
        )


def plain_scoring(scoring: Any, estimator: Any) -> Any:
    """Return `scoring` with each `make_baseline_scorer` replaced by its metric."""
    if hasattr(scoring, "_plain_scoring"):
        return scoring._plain_scoring(estimator)
    if not isinstance(scoring, dict):
        return scoring
    plain: dict[str, Any] = {}
    for key, scorer in scoring.items():
        relative = hasattr(scorer, "_plain_scoring")
        plain |= scorer._plain_scoring(estimator) if relative else {key: scorer}
    return plain


def _search_scoring(search: Any, chosen: Any) -> Any:
    scoring, refit = search.scoring, getattr(search, "refit", None)
    if scoring is None:
        return own_scoring(chosen)
    if isinstance(scoring, str) or callable(scoring):
        return scoring
    if isinstance(refit, str):
        return {refit: scoring[refit]} if isinstance(scoring, dict) else refit
    return scoring


def _borrowed_score(
    owner: Any, model: Any, X: Any, y: Any, sample_weight: Any = None
) -> Any:
    """Run the `score` method of `owner` on the predictions of `model`."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if hasattr(model, "fit"):  # the real model, not a stand-in
        return model.score(X, y, **weights)
    scorer = copy(owner)
    borrowed = (*METHODS, "predict_log_proba", "classes_", "__sklearn_is_fitted__")
    vars(scorer).update({a: getattr(model, a) for a in borrowed if hasattr(model, a)})
    try:
        return scorer.score(X, y, **weights)
    except AttributeError as error:
        raise TypeError(
            f"{type(owner).__name__}.score needs more than predictions, so it cannot "
            "score a baseline. Pass `scoring`, such as 'accuracy' or 'r2'."
        ) from error
