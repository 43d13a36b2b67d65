"""Turning each form of `f0` into a point on the model's scale."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import FixedThresholdClassifier

from .._utils._calls import call
from .._utils._inputs import as_array, check_option
from .._utils._layers import THRESHOLD_CLASSIFIERS, layers
from .._utils._state import Versioned
from .._utils._warn import brief
from ._background import as_point
from ._population import Population
from ._scales import Scale, centre, find_logit, predicts_classes

_RULES = ("mean_score", "mean_outcome", "mean_probability", "threshold")
_DUMMIES = (DummyClassifier, DummyRegressor)


@dataclass(frozen=True, repr=False)
class Probability(Versioned):
    """An `f0` given as class probabilities, to be mapped to the model's scale.

    Parameters
    ----------
    value : float, sequence or mapping
        For two classes, the probability of ``classes_[1]``. For any number of classes,
        one probability for each: in the order of ``classes_``, or by label in a dict
        or a pandas Series. They must sum to one.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn_baseline import Probability, ReferenceBackground
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> reference = ReferenceBackground(GaussianNB(), f0=Probability(0.3)).fit(X, y)
    >>> round(reference.f0_, 3)  # log(0.3 / 0.7)
    -0.847
    """

    value: Any

    def __post_init__(self) -> None:
        labelled = dict(self.value.items()) if hasattr(self.value, "items") else None
        numbers = np.asarray(list(labelled.values()) if labelled else self.value)
        if (
            numbers.dtype.kind not in "iuf"
            or numbers.ndim > 1
            or not ((numbers >= 0) & (numbers <= 1)).all()
        ):
            raise ValueError(
                "A Probability is a number between 0 and 1, or one for each class, "
                f"got {brief(self.value)}."
            )
        if numbers.ndim and abs(numbers.sum() - 1) > 1e-6:
            raise ValueError(
                f"The probabilities must sum to one, but they sum to {numbers.sum():g}."
            )
        plain = numbers.astype(float).tolist()
        if labelled:
            plain = dict(zip(labelled, plain, strict=True))
        object.__setattr__(self, "value", plain)

    def __hash__(self) -> int:
        value = self.value
        return hash(frozenset(value) if isinstance(value, dict | list) else value)

    def __repr__(self) -> str:
        return f"Probability({self.value!r})"


def _by_class(probability: Probability, classes: np.ndarray) -> np.ndarray:
    """Return one probability for each of `classes`, in their order."""
    value, labels = probability.value, np.asarray(classes).tolist()
    if isinstance(value, dict):
        value = [value[label] for label in labels] if set(value) == set(labels) else []
    elif isinstance(value, float):
        value = [1 - value, value]
    if len(value) != len(labels):
        raise ValueError(
            f"f0={brief(probability)} does not match the model's classes "
            f"{brief(labels)}. Give one probability for each class."
        )
    return np.array(value) / sum(value)


def check_f0(f0: Any, estimator: Any, scale: Any, has_y: bool) -> None:
    """Refuse, before fitting, an `f0` that cannot apply to this estimator and scale."""
    if isinstance(f0, str):
        check_option("f0", f0, _RULES)
        if f0 == "mean_score":
            return
    elif not isinstance(f0, (Probability, *_DUMMIES)):
        if np.asarray(f0).dtype.kind not in "iuf" or not np.isfinite(f0).all():
            raise ValueError(
                f"f0 must be one of {', '.join(map(repr, _RULES))}, a Probability, a "
                "Dummy estimator, or finite numbers on the model's scale, got "
                f"{brief(f0)}."
            )
        return
    if callable(scale):
        raise ValueError(
            f"f0={brief(f0)} cannot be mapped to a callable scale. Use "
            "f0='mean_score', or give f0 as a number on that scale."
        )
    by_class = predicts_classes(estimator)
    if f0 != "mean_outcome" and isinstance(f0, DummyRegressor) == by_class:
        kind = "classifier" if by_class else "regressor"
        raise ValueError(
            f"f0={brief(f0)} does not apply to a {kind}. Use 'mean_score', "
            f"'mean_outcome', a Dummy{kind.title()} or a number."
        )
    if isinstance(f0, DummyClassifier) and f0.strategy == "stratified":
        raise ValueError(
            "A stratified DummyClassifier answers at random, so it is no reference. "
            "Use strategy='prior', which is its average answer."
        )
    if not has_y and (f0 == "mean_outcome" or isinstance(f0, _DUMMIES)):
        raise ValueError(
            f"f0={brief(f0)} requires y to be passed, but the target y is None. Pass y "
            "to fit, or use f0='mean_score'."
        )


@dataclass(frozen=True)
class Question:
    """A fitted model with its data. `y` and `scores` cover all the rows of `X`."""

    model: Any
    scale: Scale
    X: Any
    y: Any
    scores: np.ndarray
    population: Population
    smoothing: float | None

    def resolve(
        self, f0: Any, labels: tuple[str, ...]
    ) -> tuple[float | np.ndarray, str]:
        """Return `f0` on the scale, and the rule that gave it in a few words."""
        value, rule = self._value_and_rule(f0)
        shape = self.scores.shape[1:]
        point = as_point(value, shape, labels)
        if self.scale.name == "logit" and shape:
            if abs(np.mean(point)) > 1e-6 * (1 + np.abs(point).max()):
                raise ValueError(
                    "Multiclass logits are centred, so f0 must sum to zero, not to "
                    f"{np.sum(point):.4g}. Subtract its mean, or pass a Probability."
                )
            point = centre(np.asarray(point))
        return point, rule

    def meaning(self, f0: Any) -> str:
        """Return a logit as chances, or a log as a prediction; else nothing."""
        if self.scale.name == "log" and np.ndim(f0) == 0 and f0 < 700:
            return f"a prediction of {np.exp(f0):,.6g}"
        if self.scale.name != "logit":
            return ""
        labels = [
            repr(label) if isinstance(label, str) else f"class {label}"
            for label in np.asarray(self.model.classes_).tolist()
        ]
        if np.ndim(f0) == 0:
            chance = _percent(expit(f0))
            article = "an" if re.match(r"8|1[18]\D", chance) else "a"
            return f"{article} {chance} chance of {labels[1]}"
        pairs = zip(map(_percent, softmax(f0)), labels, strict=True)
        chances = [f"{chance} for {label}" for chance, label in pairs]
        if len(chances) > 5:
            chances[3:] = [f"{len(chances) - 3} more"]
        return f"chances of {', '.join(chances[:-1])} and {chances[-1]}"

    def advice(self, rule: str, meaning: str) -> str:
        """Return what to tell someone whose f0, given by `rule`, is out of reach."""
        advice = f"Here f0 is {rule}, on the {scale_noun(self.scale)} scale"
        advice += f": {meaning}." if meaning else "."
        other = ""
        if self.scale.name == "logit" and self.scores.ndim == 1:
            scores = self.population.select(self.scores)
            low, high = expit([scores.min(), scores.max()])
            advice += f" As probabilities, the range is {low:.4g} to {high:.4g}."
        elif self.scale.name == "logit":
            # Logits can miss a prior that the mean probability comes close to.
            other = ", try scale='probability'"
        return f"{advice} Choose a reachable f0 ('mean_score' always is){other}"

    def _value_and_rule(self, f0: Any) -> tuple[Any, str]:
        if isinstance(f0, str) and f0 == "mean_score":
            return self._mean(self.scores), f"the mean {scale_noun(self.scale)}"
        if isinstance(f0, str) and f0 == "threshold":
            score = _threshold_score(self.model, self.X, self.scores, self.scale)
            return score, "the model's decision threshold"
        if not isinstance(f0, (str, Probability, *_DUMMIES)):
            return f0, "the chosen value"
        if predicts_classes(self.model):
            value, rule = self._from_probabilities(f0)
        else:
            value, rule = self._from_response(f0)
        if self.scale.name in ("logit", "log"):
            rule = f"the {self.scale.name} of {rule}"
        return value, rule

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return self.population.mean(self.population.select(values))

    def _dummy_answer(self, dummy: Any, y: np.ndarray, method: str) -> tuple[Any, Any]:
        # A Dummy never looks at X.
        y, blank = self.population.select(y), np.zeros((self.population.n_rows, 1))
        fitted = clone(dummy).fit(blank, y, sample_weight=self.population.weights)
        return fitted, getattr(fitted, method)(blank[:1])[0]

    def _from_response(self, f0: Any) -> tuple[np.ndarray, str]:
        if self.y.dtype.kind not in "biuf":
            raise ValueError(f"f0={brief(f0)} needs y as numbers, but y holds strings.")
        if isinstance(f0, DummyRegressor):
            _, value = self._dummy_answer(f0, self.y, "predict")
            level = f"{f0.quantile:g} " if f0.strategy == "quantile" else ""
            rule = f"the {level}{f0.strategy} Dummy's answer"
        else:
            value, rule = self._mean(self.y), "the mean outcome"
        if self.scale.name != "log":
            return value, rule
        if np.any(value <= 0):
            raise ValueError(
                f"scale='log' needs a positive reference, but {rule} is "
                f"{brief(value.tolist())}. Use scale='response'."
            )
        return np.log(value), rule

    def _from_probabilities(self, f0: Any) -> tuple[np.ndarray, str]:
        if self.scale.name == "margin":
            raise ValueError(
                f"f0={brief(f0)} is a probability, which means nothing on a bare "
                "margin. Use f0='threshold', 'mean_score' or a number, or explain a "
                "model with probabilities (see CalibratedClassifierCV) on "
                "scale='logit'."
            )
        classes = np.asarray(self.model.classes_)
        if isinstance(f0, Probability):
            shares, fix = _by_class(f0, classes), "Choose probabilities above zero"
            rule = f"the chosen probabilit{'y' if len(classes) == 2 else 'ies'}"
        else:
            shares, rule = self._estimated_probabilities(f0, classes)
            fix = "Set smoothing to add that many rows to each class"
            if self.smoothing is not None:
                weights = self.population.weights
                total = self.population.n_rows if weights is None else weights.sum()
                shares = total * shares + self.smoothing
                shares, rule = shares / shares.sum(), f"{rule} (smoothed)"
        if self.scale.name == "probability":
            return (shares[1] if len(classes) == 2 else shares), rule
        if not shares.all():
            raise ValueError(
                f"f0={brief(f0)} gives the classes "
                f"{brief(classes[shares == 0].tolist())} a probability of zero, which "
                f"has no finite logit. {fix}, or use scale='probability'."
            )
        return centre(np.log(shares)), rule

    def _estimated_probabilities(
        self, f0: Any, classes: np.ndarray
    ) -> tuple[np.ndarray, str]:
        if f0 == "mean_probability":
            probabilities = np.asarray(call(self.model, "predict_proba", self.X))
            return self._mean(probabilities), "the mean predicted probability"
        if self.y.size != len(self.y):
            raise ValueError(
                f"f0={brief(f0)} needs one label for each row, but y has shape "
                f"{self.y.shape}. Pass the labels that the model predicts."
            )
        y = self.y.ravel()
        known = as_array("classes_", classes).tolist()  # read as y has been
        positions = {label: i for i, label in enumerate(known)}
        labels = np.unique(self.population.select(y)).tolist()
        if unknown := [label for label in labels if label not in positions]:
            raise ValueError(
                f"y has the labels {brief(unknown)}, which are not among the model's "
                f"classes {brief(list(positions))}. Use the labels it was fitted on."
            )
        rule = "the class frequencies"
        if isinstance(f0, DummyClassifier):
            rule = f"the {f0.strategy} Dummy's answer"
            if f0.strategy == "uniform":
                return np.full(len(classes), 1 / len(classes)), rule
        else:
            f0 = DummyClassifier(strategy="prior")
        fitted, answer = self._dummy_answer(f0, y, "predict_proba")
        shares = np.zeros(len(classes))
        shares[[positions[label] for label in fitted.classes_.tolist()]] = answer
        return shares, rule


def _percent(chance: float) -> str:
    """Return a percentage with three digits, or more to keep it short of 100."""
    digits = 3 if chance < 0.999 else min(1 - int(np.log10(1 - chance + 1e-16)), 14) + 1
    return f"{100 * chance:.{digits}g}%"


def scale_noun(scale: Scale) -> str:
    """Return what one score on this scale is called."""
    if callable(scale.name):
        return "score"
    nouns = {"response": "prediction", "log": "log prediction"}
    return nouns.get(scale.name, scale.name)


def _threshold_score(model: Any, X: Any, scores: np.ndarray, scale: Scale) -> float:
    """Return the score at which the predicted class changes, checked on `X`."""
    if len(model.classes_) != 2:
        raise ValueError(
            f"f0='threshold' needs a binary classifier, but this one has "
            f"{len(model.classes_)} classes. For the point where all classes tie, use "
            "a Probability with equal shares."
        )
    thresholded = [m for m in layers(model) if isinstance(m, THRESHOLD_CLASSIFIERS)]
    if thresholded:
        score = _to_scale(*_own_threshold(thresholded[0]), model, X, scale)
    else:
        score = 0.5 if scale.name == "probability" else 0.0
    is_clear = np.abs(scores - score) > 1e-5 * (1 + abs(score))
    is_second = np.asarray(call(model, "predict", X)) == model.classes_[1]
    if not np.isfinite(score) or (is_second != (scores > score))[is_clear].any():
        raise ValueError(
            f"f0='threshold' would be {score:.4g} on the {scale.name} scale, but the "
            "model's predictions do not change class there. Use the scale on which the "
            "model decides, or give f0 as a number or a Probability."
        )
    return float(score)


def _own_threshold(classifier: Any) -> tuple[float, bool]:
    """Return the threshold for the second class, and whether it is a probability."""
    method = classifier.response_method
    is_probability = method == "predict_proba" or (
        method == "auto" and hasattr(classifier, "predict_proba")
    )
    if isinstance(classifier, FixedThresholdClassifier):
        threshold, positive = classifier.threshold, classifier.pos_label
        if threshold == "auto":
            threshold = 0.5 if is_probability else 0.0
    else:
        threshold, positive = classifier.best_threshold_, _tuned_pos_label(classifier)
    if positive is not None and positive == classifier.classes_[0]:
        threshold = 1 - threshold if is_probability else -threshold
    return float(threshold), is_probability


def _tuned_pos_label(classifier: Any) -> Any:
    # scikit-learn keeps this only on its private scorer.
    try:
        return classifier._curve_scorer._get_pos_label()
    except AttributeError as error:
        raise ValueError(
            "This version of scikit-learn does not say which class the tuned threshold "
            "refers to. Give f0 as a Probability or a number, from best_threshold_."
        ) from error


def _to_scale(
    threshold: float, is_probability: bool, model: Any, X: Any, scale: Scale
) -> float:
    if scale.name == ("probability" if is_probability else "margin"):
        return threshold
    if is_probability and scale.name == "logit":
        return logit(threshold)
    if not is_probability:
        link = scale if scale.name == "logit" else find_logit(model, X)
        if link is not None and link.source in ("decision_function", "booster"):
            log_odds = link.factor * threshold
            return log_odds if scale.name == "logit" else expit(log_odds)
    own = "probability" if is_probability else "margin"
    raise ValueError(
        f"The model's threshold is a {own}, which has no verified counterpart on the "
        f"{scale.name} scale. Use scale={own!r}."
    )
