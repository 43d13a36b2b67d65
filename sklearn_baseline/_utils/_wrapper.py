"""The base of `BaselineComparator` and `ReferenceBackground`, which wrap one model."""

from collections.abc import Callable
from copy import deepcopy
from typing import ClassVar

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
from ._types import Estimator, UserData

_DELEGATED_METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
)


def routing_enabled() -> bool:
    """Return whether scikit-learn's metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def _model_has(method: str) -> Callable[["Wrapper"], bool]:
    """Return a check, for `available_if`, that the wrapped model has this method."""

    def check(wrapper: "Wrapper") -> bool:
        # A model can gain methods by fitting, so the fitted one is asked if it exists.
        model = getattr(wrapper, "estimator_", wrapper.estimator)
        # This raises the model's own AttributeError, which says why it has none.
        getattr(model, method)
        return True

    return check


class Wrapper(Versioned, TransformerMixin, MetaEstimatorMixin, BaseEstimator):
    """An estimator that predicts exactly as the estimator inside it does.

    A subclass takes `estimator` as a parameter, and its `fit` sets `estimator_`.
    """

    estimator: Estimator
    estimator_: Estimator

    # The inner model's request decides what becomes of these weights. But scikit-learn
    # 1.6 reads only ours, and would otherwise score without them in silence.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def _fitted_model(self) -> Estimator:
        """Return `estimator_`, or raise `NotFittedError`."""
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def _delegate(self, method: str, *data: UserData, **params: UserData) -> UserData:
        """Call the fitted model's method, with the `params` that are routed to it."""
        model = self._fitted_model()
        if params and routing_enabled():
            routed = process_routing(self, method, **params)
            params = routed["inner"][method]
        return getattr(model, method)(*data, **params)

    @available_if(_model_has("predict"))
    def predict(self, X: UserData, **params: UserData) -> UserData:
        """Return the fitted model's predictions for `X`."""
        return self._delegate("predict", X, **params)

    @available_if(_model_has("predict_proba"))
    def predict_proba(self, X: UserData, **params: UserData) -> UserData:
        """Return the fitted model's class probabilities for `X`."""
        return self._delegate("predict_proba", X, **params)

    @available_if(_model_has("predict_log_proba"))
    def predict_log_proba(self, X: UserData, **params: UserData) -> UserData:
        """Return the fitted model's log probabilities for `X`."""
        return self._delegate("predict_log_proba", X, **params)

    @available_if(_model_has("decision_function"))
    def decision_function(self, X: UserData, **params: UserData) -> UserData:
        """Return the fitted model's decision values for `X`."""
        return self._delegate("decision_function", X, **params)

    @available_if(_model_has("score"))
    def score(
        self,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
        **params: UserData,
    ) -> float:
        """Return the fitted model's own score on `X` and `y`."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return self._delegate("score", X, y, **params)

    @property
    def classes_(self) -> UserData:
        """The class labels of the fitted model."""
        return self._fitted_model().classes_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routes that metadata takes to this estimator and its model."""
        mapping = MethodMapping()
        for method in _DELEGATED_METHODS:
            mapping.add(caller=method, callee=method)

        # A frozen model is never fitted, and its requests are those of the one inside.
        if isinstance(self.estimator, FrozenEstimator):
            model = self.estimator.estimator
        else:
            model = self.estimator
            mapping.add(caller="fit", callee="fit")

        router = MetadataRouter(owner=type(self).__name__)
        router.add_self_request(self)
        router.add(inner=model, method_mapping=mapping)
        return router

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A copy, because subclasses change the tags that they inherit.
        model_tags = deepcopy(get_tags(self.estimator))
        tags.estimator_type = model_tags.estimator_type
        tags.classifier_tags = model_tags.classifier_tags
        tags.regressor_tags = model_tags.regressor_tags
        tags.input_tags = model_tags.input_tags
        tags.target_tags = model_tags.target_tags
        tags.non_deterministic = model_tags.non_deterministic
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64"])
        return tags
