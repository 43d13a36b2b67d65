"""Turning each form of `f0` into a point on the model's scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from .._results._note import Note
from .._utils._calls import call
from .._utils._inputs import as_array, check_option
from .._utils._state import Versioned
from .._utils._types import Estimator, UserData
from .._utils._warn import brief
from . import _tuning
from ._outputs import Scale, centre_logits, class_labels, predicts_classes
from ._population import Population
from ._question import scale_noun
from ._threshold import output_at_threshold, uncalibrated_threshold
from ._types import F0Option, ScaleOption
from ._uncalibrated import CalibrationLink, plateau_notes

_RULES = ("mean_score", "mean_outcome", "mean_probability", "threshold")
# A Dummy never looks at X, so any one row gets its answer.
_BLANK_ROW = np.zeros((1, 1))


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

    value: UserData

    def __post_init__(self) -> None:
        by_label = dict(self.value.items()) if hasattr(self.value, "items") else {}
        if by_label:
            numbers = np.asarray(list(by_label.values()))
        else:
            numbers = np.asarray(self.value)

        are_numbers = numbers.dtype.kind in "iuf" and numbers.ndim <= 1
        if not are_numbers or not ((numbers >= 0) & (numbers <= 1)).all():
            raise ValueError(
                "A Probability is a number between 0 and 1, or one for each class, "
                f"got {brief(self.value)}."
            )
        if numbers.ndim == 1 and abs(numbers.sum() - 1) > _tuning.F0_SUM_TOLERANCE:
            raise ValueError(
                f"The probabilities must sum to one, but they sum to {numbers.sum():g}."
            )

        # A float, or a list or dict of them, prints, compares and pickles plainly.
        plain_value = numbers.astype(float).tolist()
        if by_label:
            plain_value = dict(zip(by_label, plain_value, strict=True))
        object.__setattr__(self, "value", plain_value)  # the class is frozen

    def __hash__(self) -> int:
        if isinstance(self.value, dict | list):
            return hash(frozenset(self.value))
        return hash(self.value)

    def __repr__(self) -> str:
        return f"Probability({self.value!r})"


def _in_class_order(probability: Probability, model: Estimator) -> np.ndarray:
    """Return one probability for each of the model's classes, in their order."""
    labels = class_labels(model)
    value = probability.value
    if isinstance(value, float):
        shares = [1 - value, value]
    elif isinstance(value, list):
        shares = value
    elif set(value) == set(labels):
        shares = [value[label] for label in labels]
    else:
        shares = []  # a dict with other labels, which is refused below

    if len(shares) != len(labels):
        raise ValueError(
            f"f0={brief(probability)} does not match the model's classes "
            f"{brief(labels)}. Give one probability for each class."
        )
    return np.array(shares) / sum(shares)


def _is_given_on_scale(f0: F0Option) -> bool:
    """Return whether `f0` is meant as numbers, and not as a way to find them."""
    return not isinstance(f0, str | Probability | DummyClassifier | DummyRegressor)


def _are_finite_numbers(values: np.ndarray) -> bool:
    """Return whether an array holds only finite numbers, which bools are not."""
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())


def check_f0(
    f0: F0Option, estimator: Estimator, scale: ScaleOption, has_y: bool
) -> None:
    """Refuse, before fitting, an `f0` that cannot apply to this estimator and scale."""
    # Numbers and the mean output apply to every model, on every scale.
    if _is_given_on_scale(f0):
        if not _are_finite_numbers(np.asarray(f0)):
            raise ValueError(
                f"f0 must be one of {', '.join(map(repr, _RULES))}, a Probability, a "
                "Dummy estimator, or finite numbers on the model's scale, got "
                f"{brief(f0)}."
            )
        return
    if isinstance(f0, str):
        check_option("f0", f0, _RULES)
    if f0 == "mean_score":
        return

    if callable(scale):
        raise ValueError(
            f"f0={brief(f0)} cannot be mapped to a callable scale. Use "
            "f0='mean_score', or give f0 as a number on that scale."
        )

    if predicts_classes(estimator):
        model_type = "classifier"
        applies = not isinstance(f0, DummyRegressor)
    else:
        model_type = "regressor"
        applies = f0 == "mean_outcome" or isinstance(f0, DummyRegressor)
    if not applies:
        raise ValueError(
            f"f0={brief(f0)} does not apply to a {model_type}. Use 'mean_score', "
            f"'mean_outcome', a Dummy{model_type.title()} or a number."
        )

    if isinstance(f0, DummyClassifier) and f0.strategy == "stratified":
        raise ValueError(
            "A stratified DummyClassifier answers at random, so it is no reference. "
            "Use strategy='prior', which is its average answer."
        )
    needs_y = f0 == "mean_outcome" or isinstance(f0, DummyClassifier | DummyRegressor)
    if needs_y and not has_y:
        raise ValueError(
            f"f0={brief(f0)} requires y to be passed, but the target y is None. Pass y "
            "to fit, or use f0='mean_score'."
        )


def f0_as_numbers(
    f0: UserData, row_shape: tuple[int, ...], labels: tuple[str, ...]
) -> float | np.ndarray:
    """Return `f0` as one finite number for each output.

    `row_shape` is the shape of one row's outputs: () gives a float, and (n_outputs,) an
    array. If the outputs have `labels`, a pandas Series is put in their order.
    """
    numbers = np.asarray(f0)
    if not _are_finite_numbers(numbers):
        raise ValueError(
            f"f0 must be a finite number, or one for each output, got {brief(f0)}. "
            "Rules such as 'mean_score' and Probability need ReferenceBackground."
        )

    n_outputs = row_shape[0] if row_shape else 1
    if numbers.ndim == 0 and numbers == 0:
        numbers = np.zeros(n_outputs)  # zero alone may stand for all outputs
    if numbers.size != n_outputs or numbers.ndim > 1:
        raise ValueError(
            f"f0 has shape {numbers.shape}, but the number of outputs is {n_outputs}. "
            "Give one value for each output."
        )

    if len(labels) > 1 and hasattr(f0, "items"):
        f0_labels = [str(label) for label, _ in f0.items()]
        if sorted(f0_labels) != sorted(labels):
            raise ValueError(
                f"f0 has the labels {brief(f0_labels)}, but the outputs are "
                f"{brief(list(labels))}. Use the same labels, or pass an array in the "
                "order of the outputs."
            )
        if f0_labels != list(labels):
            numbers = numbers[[f0_labels.index(label) for label in labels]]

    if row_shape == ():
        return float(numbers.item())
    return numbers.astype(float).reshape(row_shape)


class ResolvedF0(NamedTuple):
    """The value of f0, and the rule that gave it in a few words: "the mean outcome"."""

    value: float | np.ndarray
    rule: str
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class F0Resolver:
    """A fitted model with its data, from which any form of `f0` can be computed.

    `y` and `outputs` cover all the rows of `X`, but only the population's count towards
    f0. `smoothing` is the number of rows to add to each class, if any. `link` is the
    calibration, if the outputs are those of the model inside one.
    """

    model: Estimator
    scale: Scale
    X: UserData
    y: np.ndarray | None
    outputs: np.ndarray
    population: Population
    smoothing: float | None
    link: CalibrationLink | None

    def resolve(self, f0: F0Option, labels: tuple[str, ...]) -> ResolvedF0:
        """Return `f0` on the scale. `labels` name the outputs, if any are known."""
        resolved = self._apply_rule(f0)
        value = f0_as_numbers(resolved.value, self.outputs.shape[1:], labels)
        if self.scale.name == "logit" and isinstance(value, np.ndarray):
            tolerance = _tuning.F0_SUM_TOLERANCE * (1 + np.abs(value).max())
            if abs(value.mean()) > tolerance:
                raise ValueError(
                    "Multiclass logits are centred, so f0 must sum to zero, not to "
                    f"{value.sum():.4g}. Subtract its mean, or pass a Probability."
                )
            value = centre_logits(value)  # removes what the tolerance let through
        return resolved._replace(value=value)

    def _apply_rule(self, f0: F0Option) -> ResolvedF0:
        """Return `f0` on the scale, with its shape still unchecked."""
        if _is_given_on_scale(f0):
            return ResolvedF0(f0, "the chosen value")
        if f0 == "mean_score":
            mean_output = self.population.mean(self.outputs)
            return ResolvedF0(mean_output, f"the mean {scale_noun(self.scale)}")
        if f0 == "threshold":
            model, X, outputs = self.model, self.X, self.outputs
            if self.link is None:
                output = output_at_threshold(model, X, outputs, self.scale)
            else:
                output = uncalibrated_threshold(model, X, outputs, self.link)
            return ResolvedF0(output, "the model's decision threshold")
        if predicts_classes(self.model):
            return self._from_probabilities(f0)
        return self._from_response(f0)

    @property
    def _target(self) -> np.ndarray:
        """`y`, for the rules for which `check_f0` has made sure that it was given."""
        assert self.y is not None
        return self.y

    def _fit_dummy(self, dummy: Estimator, y: np.ndarray) -> Estimator:
        """Return a clone of `dummy`, fitted to the population's entries of `y`."""
        blank_rows = np.zeros((self.population.n_rows, 1))
        return clone(dummy).fit(
            blank_rows, self.population.select(y), sample_weight=self.population.weights
        )

    # Regressors

    def _from_response(self, f0: str | DummyRegressor) -> ResolvedF0:
        """Return the mean outcome, or a Dummy's answer, on a regressor's scale."""
        y = self._target
        if y.dtype.kind not in "biuf":
            raise ValueError(f"f0={brief(f0)} needs y as numbers, but y holds strings.")

        if isinstance(f0, DummyRegressor):
            response = self._fit_dummy(f0, y).predict(_BLANK_ROW)[0]
            if f0.strategy == "quantile":
                rule = f"the {f0.quantile:g} quantile Dummy's answer"
            else:
                rule = f"the {f0.strategy} Dummy's answer"
        else:
            response = self.population.mean(y)
            rule = "the mean outcome"

        if self.scale.name != "log":
            return ResolvedF0(response, rule)
        if np.any(response <= 0):
            raise ValueError(
                f"scale='log' needs a positive reference, but {rule} is "
                f"{brief(response.tolist())}. Use scale='response'."
            )
        return ResolvedF0(np.log(response), f"the log of {rule}")

    # Classifiers

    def _from_probabilities(
        self, f0: str | Probability | DummyClassifier
    ) -> ResolvedF0:
        """Return chosen or estimated class probabilities on a classifier's scale."""
        if self.scale.name == "margin" and self.link is None:
            raise ValueError(
                f"f0={brief(f0)} is a probability, which means nothing on a bare "
                "margin. Use f0='threshold', 'mean_score' or a number, or explain a "
                "model with probabilities (see CalibratedClassifierCV) on "
                "scale='logit'."
            )

        classes = np.asarray(self.model.classes_)
        is_binary = len(classes) == 2
        if isinstance(f0, Probability):
            shares = _in_class_order(f0, self.model)
            rule = "the chosen probability" if is_binary else "the chosen probabilities"
            remedy_for_zero = "Choose probabilities above zero"
        else:
            shares = self._estimate_probabilities(f0)
            rule = _name_of_estimate(f0)
            remedy_for_zero = "Set smoothing to add that many rows to each class"
            if self.smoothing is not None:
                counts = self.population.total_weight * shares + self.smoothing
                shares = counts / counts.sum()
                rule = f"{rule} (smoothed)"

        if self.link is not None:
            return _through_calibration(shares, rule, self.link)
        if self.scale.name == "probability":
            return ResolvedF0(shares[1] if is_binary else shares, rule)

        impossible_classes = classes[shares == 0].tolist()
        if impossible_classes:
            raise ValueError(
                f"f0={brief(f0)} gives the classes {brief(impossible_classes)} a "
                f"probability of zero, which has no finite logit. {remedy_for_zero}, "
                "or use scale='probability'."
            )
        return ResolvedF0(centre_logits(np.log(shares)), f"the logit of {rule}")

    def _estimate_probabilities(self, f0: str | DummyClassifier) -> np.ndarray:
        """Return a probability for each of the model's classes, from the population."""
        if f0 == "mean_probability":
            probabilities = np.asarray(call(self.model, "predict_proba", self.X))
            return self.population.mean(probabilities)

        y = self._target
        if y.size != len(y):
            raise ValueError(
                f"f0={brief(f0)} needs one label for each row, but y has shape "
                f"{y.shape}. Pass the labels that the model predicts."
            )
        y = y.ravel()

        # The classes are converted as y has been, so that equal labels compare equal.
        classes = as_array("classes_", np.asarray(self.model.classes_)).tolist()
        position_of = {label: position for position, label in enumerate(classes)}
        present = np.unique(self.population.select(y)).tolist()
        unknown = [label for label in present if label not in position_of]
        if unknown:
            raise ValueError(
                f"y has the labels {brief(unknown)}, which are not among the model's "
                f"classes {brief(list(position_of))}. Use the labels it was fitted on."
            )

        # The "mean_outcome" of classes is their frequencies, which this Dummy answers.
        dummy = DummyClassifier(strategy="prior") if isinstance(f0, str) else f0
        # A fitted Dummy knows only the classes that the population has.
        if dummy.strategy == "uniform":
            return np.full(len(classes), 1 / len(classes))
        fitted_dummy = self._fit_dummy(dummy, y)
        positions = [position_of[label] for label in class_labels(fitted_dummy)]
        shares = np.zeros(len(classes))
        shares[positions] = fitted_dummy.predict_proba(_BLANK_ROW)[0]
        return shares


def _through_calibration(
    shares: np.ndarray, rule: str, link: CalibrationLink
) -> ResolvedF0:
    """Return the inner model's output for each class's calibrated probability."""
    rule = f"the score behind {rule}"
    if len(shares) > 2:
        return ResolvedF0(link.output_for(shares), rule)
    plateau = link.plateau_at(shares[1])
    middle = (plateau.low + plateau.high) / 2
    return ResolvedF0(middle, rule, plateau_notes(plateau, middle))


def _name_of_estimate(f0: str | DummyClassifier) -> str:
    """Return a few words for the class probabilities that this `f0` estimates."""
    if isinstance(f0, DummyClassifier):
        return f"the {f0.strategy} Dummy's answer"
    if f0 == "mean_probability":
        return "the mean predicted probability"
    return "the class frequencies"
