"""Delegation, tags and metadata routing, shared by both estimators."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar

from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, TransformerTags, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._state import Versioned

_DELEGATED = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def routing_enabled() -> bool:
    """Return whether scikit-learn's metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def _inner_has(method: str) -> Callable[[Any], bool]:
    def check(self: Any) -> bool:
        getattr(getattr(self, "estimator_", self.estimator), method)
        return True

    return check


class Wrapper(Versioned, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """An estimator that predicts exactly as the estimator inside it does."""

    estimator: Any
    estimator_: Any

    # The inner model's request decides what becomes of these weights. But scikit-learn
    # 1.6 reads only ours, and would otherwise score without them in silence.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def _fitted_model(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def _delegate(self, method: str, *data: Any, **params: Any) -> Any:
        model = self._fitted_model()
        if params and routing_enabled():
            params = process_routing(self, method, **params)["inner"][method]
        return getattr(model, method)(*data, **params)

    @available_if(_inner_has("predict"))
    def predict(self, X: Any, **params: Any) -> Any:
        """Return the fitted model's predictions for `X`."""
        return self._delegate("predict", X, **params)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Return the fitted model's class probabilities for `X`."""
        return self._delegate("predict_proba", X, **params)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """Return the fitted model's log probabilities for `X`."""
        return self._delegate("predict_log_proba", X, **params)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Any:
        """Return the fitted model's decision values for `X`."""
        return self._delegate("decision_function", X, **params)

    @available_if(_inner_has("score"))
    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Return the fitted model's own score on `X` and `y`."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return self._delegate("score", X, y, **params)

    @property
    def classes_(self) -> Any:
        """The class labels of the fitted model."""
        return self._fitted_model().classes_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routes that metadata takes to this estimator and its model."""
        mapping = MethodMapping()
        for method in (*_DELEGATED, "score"):
            mapping.add(caller=method, callee=method)
        inner = self.estimator
        if isinstance(inner, FrozenEstimator):
            inner = inner.estimator
        else:
            mapping.add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(inner=inner, method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), deepcopy(get_tags(self.estimator))
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = inner.classifier_tags
        tags.regressor_tags = inner.regressor_tags
        tags.input_tags = inner.input_tags
        tags.target_tags = inner.target_tags
        tags.non_deterministic = inner.non_deterministic
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64"])
        return tags
