"""Unwrapping a model that is made of models into a weighted sum of its members.

Shapley values are linear in the model (Shapley, 1953). So if

    output(x) = constant + sum over members m of  link_m(member_m(steps_m(x))),

with linear maps link_m, the contributions are the same sum of the members' own.

Each kind of wrapper has a function here that says how its outputs, on a given scale,
are made from those of the models directly inside it. `unwrap` applies them in turn. As
with trees and slopes, the result is a proposal, which `_exact` checks.
"""

import numpy as np
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import RFE
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline

from .._utils._calibrated_folds import CalibratedFold, calibrated_folds
from .._utils._layers import innermost
from .._utils._types import Estimator
from ._lineage import ColumnSubset, is_unaltered
from ._linear import PlainSlopes, read_slopes
from ._members import Member, not_a_sum, unchanged
from ._obstacle import NoRouteError, name_of
from ._readers import averages_trees

_OUTPUT_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_SCALE_OF_METHOD = {"decision_function": "margin", "predict_proba": "probability"}
_STACKS = (ensemble.StackingClassifier, ensemble.StackingRegressor)
_AVERAGING_CLASSIFIERS = (ensemble.VotingClassifier, ensemble.BaggingClassifier)
_SCALERS_THAT_DIVIDE = (
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


def unwrap(member: Member) -> list[Member]:
    """Return the members, at any depth, that hold no other models.

    Those that cannot change the explained outputs are left out.
    """
    # A stack's predictions pass through its `transform`.
    is_stack = isinstance(member.model, _STACKS)
    methods = (*_OUTPUT_METHODS, "transform") if is_stack else _OUTPUT_METHODS
    if not is_unaltered(member.model, *methods):
        raise NoRouteError(
            f"{member.name} has its own code for predictions, which may compute "
            "anything. Use a class of scikit-learn, LightGBM, XGBoost or CatBoost."
        )
    for kinds, members_of in _WRAPPERS:
        if isinstance(member.model, kinds):
            innermost_members = []
            for inner in members_of(member):
                innermost_members += unwrap(inner)
            return innermost_members

    if member.wrappers and _is_constant(member.model):
        return []
    # A sigmoid can look straight beside larger members, so it is not left to the check.
    gives_probabilities = member.wrappers and member.scale == "probability"
    if gives_probabilities and not averages_trees(member.model):
        raise not_a_sum(member)
    return [member]


def models_inside(member: Member) -> list[Member]:
    """Return the members that hold no others, whether or not they make a sum.

    Their scales and links mean nothing.
    """
    model = member.model
    if not any(isinstance(model, kinds) for kinds, _ in _WRAPPERS):
        return [] if _is_constant(model) else [member]
    if isinstance(model, CalibratedClassifierCV):
        inner_models = [fold.estimator for fold in calibrated_folds(model) or ()]
    elif isinstance(model, RFE):
        inner_models = [model.estimator_]
    elif isinstance(model, TransformedTargetRegressor):
        inner_models = [model.regressor_]
    else:
        inner_models = model.estimators_
    innermost_members = []
    for inner in inner_models:
        innermost_members += models_inside(member.inner(inner))
    return innermost_members


def _is_constant(model: Estimator) -> bool:
    """Return whether a model gives every row the same outputs."""
    if isinstance(model, DummyClassifier):
        return model.strategy not in ("stratified", "uniform")
    return isinstance(model, DummyRegressor)


# Averages


def _members_of_vote(vote: Member) -> list[Member]:
    """Return the members of a vote: sum(w * output) / sum(w)."""
    model = vote.model
    _check_scale_of_average(vote)
    weights = np.ones(len(model.estimators_))
    if model.weights is not None:
        is_kept = [template != "drop" for _, template in model.estimators]
        weights = np.array(list(model.weights), dtype=float)[is_kept]
    shares = weights / weights.sum()
    pairs = zip(model.estimators_, shares, strict=True)
    return [vote.inner(inner, share) for inner, share in pairs if share != 0]


def _members_of_bagging(bagging: Member) -> list[Member]:
    """Return the members of a mean, each of which sees its own draw of the columns."""
    model = bagging.model
    _check_scale_of_average(bagging)
    share = 1 / len(model.estimators_)
    members = []
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    for inner, columns in pairs:
        weight: float | np.ndarray = share
        if bagging.scale == "probability":
            if not hasattr(inner, "predict_proba"):
                raise NoRouteError(
                    f"{bagging.name} counts its members' hard votes, which are no sum "
                    "of trees or slopes. Use scale='margin'."
                )
            # A member knows the classes by position, and may have missed some.
            weight = share * np.eye(len(model.classes_))[inner.classes_]
        members.append(bagging.inner(inner, weight, step=ColumnSubset(columns)))
    return members


def _check_scale_of_average(average: Member) -> None:
    """Refuse a scale that bends the average of a vote or of bagging."""
    if average.scale == "log":
        raise NoRouteError(
            f"{average.name} averages predictions, and the log of an average is no "
            "sum. Use scale='response'."
        )
    if average.scale == "response" and hasattr(average.model, "classes_"):
        raise NoRouteError(
            f"{average.name} predicts hard labels, which are no sum. Explain its "
            "probabilities or margins."
        )
    if average.scale != "logit":
        return

    obstacle = _obstacle_to_probabilities(average)
    if obstacle is None:
        remedy = "Use scale='probability'."
    elif hasattr(average.model, "decision_function"):
        remedy = "Use scale='margin', which averages the members' margins."
    else:
        remedy = f"Nor would scale='probability' help. {obstacle}"
    raise NoRouteError(
        f"{average.name} averages probabilities, and the logit of an average is no "
        f"sum. {remedy}"
    )


def _obstacle_to_probabilities(member: Member) -> str | None:
    """Return why a member's probabilities are no sum of trees, or None if they are."""
    try:
        unwrap(member._replace(scale="probability"))
    except NoRouteError as error:
        return str(error)
    return None


# Stacking


def _members_of_stack(stack: Member) -> list[Member]:
    """Return a stack's members, each weighted by the last step's slopes on its outputs.

    The last step's columns are the members' outputs in turn, and then the stack's own
    columns if it passes them through.
    """
    model = stack.model
    # The slopes are on the explained scale already, so no further link applies.
    slopes, precision = _slopes_of_last_step(stack)
    stack = stack._replace(link=unchanged)
    is_classifier = isinstance(model, ensemble.StackingClassifier)
    methods = [method for method in model.stack_method_ if method != "drop"]

    members = []
    for inner, method in zip(model.estimators_, methods, strict=True):
        n_columns = _count_stacked_columns(stack, method) if is_classifier else 1
        weight, slopes = slopes[:n_columns], slopes[n_columns:]
        if not weight.any():
            continue
        if method == "predict_proba" and n_columns == 1:
            # Of two classes' probabilities, the first is dropped.
            weight = np.vstack([np.zeros_like(weight), weight])
        scale = _SCALE_OF_METHOD.get(method, "response")
        members.append(stack.inner(inner, weight, scale=scale))
    if model.passthrough:
        members.append(stack.inner(PlainSlopes(slopes, precision)))
    return members


def _count_stacked_columns(stack: Member, method: str) -> int:
    """Return how many columns a classifier's `method` gives to a stack's last step."""
    if method == "predict":
        raise NoRouteError(
            f"{stack.name} stacks hard labels, which are no sum of trees or slopes. "
            "Fit it with stack_method='auto' if its members are trees or forests, or "
            "with 'decision_function' if they all have one."
        )
    n_classes = len(stack.model.classes_)
    return 1 if n_classes == 2 else n_classes


def _slopes_of_last_step(stack: Member) -> tuple[np.ndarray, float]:
    """Return the explained outputs' slopes on the stacked columns, and their precision.

    The last step may be any sum of linear models, each behind scalers.
    """
    last_step = stack._replace(steps=()).inner(stack.model.final_estimator_)
    not_linear = NoRouteError(
        f"The last step, {last_step.name}, is not linear in the members' outputs. "
        "Use a linear model, alone or behind a scaler, as final_estimator."
    )
    if averages_trees(last_step.model):
        raise not_linear
    if last_step.scale == "probability":
        raise NoRouteError(
            f"The last step, {last_step.name}, bends its inputs into probabilities. "
            "Use scale='logit', with a linear model as final_estimator."
        )

    all_slopes = []
    precisions = []
    for member in unwrap(last_step):
        linear = read_slopes(member.model)
        factors = _scaling_factors(member.steps)
        if linear is None or factors is None:
            raise not_linear
        all_slopes.append(member.link(factors[:, None] * linear.slopes))
        precisions.append(linear.precision)
    if not all_slopes:
        raise not_linear
    return np.sum(all_slopes, axis=0), max(precisions)


def _scaling_factors(steps: tuple[Estimator, ...]) -> np.ndarray | None:
    """Return what these steps multiply each column by, or None unless they only scale.

    They may shift the columns too. A single factor stands for all the columns.
    """
    factors = np.ones(1)
    for step in steps:
        if not is_unaltered(step, "transform", "inverse_transform"):
            return None
        if getattr(step, "clip", False):
            return None

        if isinstance(step, Pipeline):
            of_step = _scaling_factors(tuple(inner for _, inner in step.steps))
        elif isinstance(step, preprocessing.MinMaxScaler):
            of_step = step.scale_
        elif isinstance(step, _SCALERS_THAT_DIVIDE):
            of_step = np.ones(1) if step.scale_ is None else 1 / step.scale_
        elif isinstance(step, preprocessing.FunctionTransformer):
            # A function that is straight on the probes may still bend elsewhere.
            is_identity = step.func is None and step.inverse_func is None
            of_step = np.ones(1) if is_identity else None
        else:
            of_step = None

        if of_step is None:
            return None
        factors = factors * of_step
    return factors


# One model for each output


def _members_by_output(wrapper: Member) -> list[Member]:
    """Return members that each give one of the wrapper's outputs."""
    models = wrapper.model.estimators_
    to_own_output = np.eye(len(models))
    members = []
    for position, inner in enumerate(models):
        weight = to_own_output[[position]]
        if wrapper.scale == "probability":  # that of the second of two classes
            weight = np.vstack([np.zeros_like(weight), weight])
        members.append(wrapper.inner(inner, weight))
    return members


def _members_against_rest(wrapper: Member) -> list[Member]:
    """Return a model for each class or label, or the only one for two classes."""
    model = wrapper.model
    if len(model.estimators_) == 1:
        return [wrapper.inner(model.estimators_[0])]
    is_own_probability = wrapper.scale == "probability" and model.multilabel_
    if wrapper.scale == "margin" or is_own_probability:
        return _members_by_output(wrapper)

    remedy = "Fit the model inside it on all the classes at once."
    if hasattr(model, "decision_function"):
        remedy = "Use scale='margin'."
    raise NoRouteError(
        f"{wrapper.name} divides the classes' probabilities by their total, so that "
        f"they are no sum. {remedy}"
    )


# One model, with a step before or after it


def _member_after_elimination(wrapper: Member) -> list[Member]:
    """Return the model that was fitted on the columns that RFE kept."""
    return [wrapper.inner(wrapper.model.estimator_, step=wrapper.model)]


def _member_before_target(wrapper: Member) -> list[Member]:
    """Return the regressor whose predictions are mapped back to the target's units."""
    regressor = wrapper.model.regressor_
    transformer = wrapper.model.transformer_
    is_log_of_target = getattr(transformer, "inverse_func", None) is np.exp
    if is_log_of_target and wrapper.scale == "log":
        return [wrapper.inner(regressor, scale="response")]

    factors = _scaling_factors((transformer,))
    if factors is not None and wrapper.scale == "response":
        weight = 1 / factors[0] if len(factors) == 1 else np.diag(1 / factors)
        return [wrapper.inner(regressor, weight)]

    if is_log_of_target:
        remedy = "Use scale='log'."
    elif factors is not None:
        remedy = "Use scale='response'."
    else:
        remedy = "Explain its regressor_, with f0 and any y in the transformed units."
    raise NoRouteError(
        f"{wrapper.name} maps predictions back through {name_of(transformer)}, which "
        f"is not known to be linear on this scale. {remedy}"
    )


def _member_before_calibration(wrapper: Member) -> list[Member]:
    """Return the classifier whose score s a calibration turns into logits.

    A sigmoid gives the second of two classes the probability 1 / (1 + exp(a * s + b))
    (Platt, 1999), whose logit is -a * s - b. A temperature gives the logits beta * s
    (Guo and others, ICML 2017).
    """
    model = wrapper.model
    fold = _first_fold(wrapper)
    _check_calibration(wrapper, fold)

    if fold.reads == "probability":
        of_second_class = np.array([[0.0], [fold.factor]])
        return [wrapper.inner(fold.estimator, of_second_class, scale="probability")]
    slope = fold.factor
    is_binary = len(model.classes_) == 2
    if model.method == "temperature" and fold.reads == "margin" and is_binary:
        slope *= 2  # one margin s stands for the two logits -s and s
    return [wrapper.inner(fold.estimator, slope, scale=fold.reads)]


def _has_linear_logit(wrapper: Member, fold: CalibratedFold) -> bool:
    """Return whether a calibration's logits are linear in a score that may be a sum."""
    model = wrapper.model
    is_binary_sigmoid = model.method == "sigmoid" and len(model.classes_) == 2
    inner = wrapper.inner(fold.estimator, scale=fold.reads)
    if fold.reads == "probability":
        return is_binary_sigmoid and _obstacle_to_probabilities(inner) is None

    is_average = isinstance(inner.model, _AVERAGING_CLASSIFIERS)
    if fold.reads == "logit" and (is_average or averages_trees(inner.model)):
        return False  # the logit of an average is no sum
    return is_binary_sigmoid or model.method == "temperature"


def _check_calibration(wrapper: Member, fold: CalibratedFold) -> None:
    """Refuse a calibration unless the explained outputs are linear in one score."""
    model = wrapper.model
    n_copies = len(model.calibrated_classifiers_)
    has_linear_logit = _has_linear_logit(wrapper, fold)
    if n_copies > 1:
        cause = f"averages the probabilities of {n_copies} calibrated models"
    elif not has_linear_logit:
        cause = (
            f"applies {model.method} calibration to the "
            f"{'margins' if fold.reads == 'margin' else 'probabilities'} of "
            f"{name_of(innermost(fold.estimator))} for {len(model.classes_)} classes"
        )
    elif wrapper.scale != "logit":
        cause = "bends its scores into probabilities"
    else:
        return

    remedies = []
    if n_copies > 1:
        remedies.append("fit it with ensemble=False")
    if not has_linear_logit:
        remedies.append("use scale='uncalibrated'")
    elif wrapper.scale != "logit":
        remedies.append("use scale='logit' or scale='uncalibrated'")
    if wrapper.wrappers:  # the user's scale is that of the outermost model
        remedies = ["calibrate the whole model instead, with ensemble=False"]
    raise NoRouteError(
        f"{wrapper.name} {cause}, which gives no sum of trees or slopes. To get one, "
        f"{' and '.join(remedies)}."
    )


def _first_fold(wrapper: Member) -> CalibratedFold:
    """Return the first calibrated classifier, with its calibration."""
    folds = calibrated_folds(wrapper.model)
    if folds is None:
        raise NoRouteError(
            f"This release of scikit-learn stores {wrapper.name} in a form that cannot "
            "be read. Explain the model inside it."
        )
    return folds[0]


_WRAPPERS = (
    ((ensemble.VotingClassifier, ensemble.VotingRegressor), _members_of_vote),
    ((ensemble.BaggingClassifier, ensemble.BaggingRegressor), _members_of_bagging),
    (_STACKS, _members_of_stack),
    (MultiOutputRegressor, _members_by_output),
    (OneVsRestClassifier, _members_against_rest),
    (RFE, _member_after_elimination),  # RFECV is one too
    (TransformedTargetRegressor, _member_before_target),
    (CalibratedClassifierCV, _member_before_calibration),
)
