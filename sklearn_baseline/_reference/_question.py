"""The question that a background answers, in the user's terms.

For example: "Why this logit of class 1 rather than cases near a 30% chance of class 1
(-0.8473 on this scale), the logit of the chosen probability, among all 569 rows?"
"""

import re
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._attribution._tables import column_labels
from .._utils._types import Estimator, UserData
from ._outputs import Scale, class_labels, outputs_are_of_classes, probe_rows
from ._uncalibrated import CalibrationLink

# `exp` overflows a little above this.
LARGEST_EXPONENT = 700
# A longer list than the first number is cut to the second, with a count of the rest.
_LONGEST_LIST = 5
_SHORTENED_LIST = 3
# f0 is shown with this many significant digits, and in full if it is below a billion.
_FEWEST_DIGITS = 4
_MOST_DIGITS = 15
_LARGEST_IN_FULL = 1e9


class Question(NamedTuple):
    """The words that describe a background's outputs and its f0.

    Attributes
    ----------
    output_noun : str
        What one row's outputs are called, such as "logit of class 1".
    rule : str
        Where f0 came from, such as "the mean outcome".
    f0_meaning : str
        f0 in the user's terms, such as "a 30% chance of class 1". It is empty if the
        number speaks for itself.
    advice : str
        What to tell the user if f0 is out of reach. The message finishes its last
        sentence.
    """

    output_noun: str
    rule: str
    f0_meaning: str
    advice: str

    def sentence(
        self,
        f0: np.ndarray,
        inverse_spread: np.ndarray,
        population: str,
        is_whole_population: bool,
    ) -> str:
        """Return the question, with `f0` rounded to suit the outputs' spread."""
        reference = _format_f0(f0, inverse_spread)
        if self.f0_meaning:
            reference = f"{self.f0_meaning} ({reference} on this scale)"
        rows = "the population, weighted to" if is_whole_population else "cases near"
        return (
            f"Why this {self.output_noun} rather than {rows} {reference}, {self.rule}, "
            f"among {population}?"
        )


# Of stored outputs, nothing is known but their values.
QUESTION_OF_STORED_OUTPUTS = Question(
    output_noun="output",
    rule="the chosen value",
    f0_meaning="",
    advice="Choose a reachable f0 (the mean output always is)",
)


def question_of_model(
    model: Estimator,
    scale: Scale,
    outputs: np.ndarray,
    f0: float | np.ndarray,
    rule: str,
    link: CalibrationLink | None,
) -> Question:
    """Return the words for a model's question, given its population's `outputs`.

    `link` is the calibration, if the outputs are those of the model inside one.
    """
    if link is None:
        f0_meaning = _f0_meaning(model, scale, f0)
    else:
        f0_meaning = _calibrated_meaning(model, link, f0)
    return Question(
        output_noun=_output_noun(model, scale, outputs),
        rule=rule,
        f0_meaning=f0_meaning,
        advice=_advice_if_unreachable(scale, outputs, rule, f0_meaning),
    )


# Naming the outputs


def scale_noun(scale: Scale) -> str:
    """Return what one number on this scale is called, such as "prediction"."""
    if callable(scale.name):
        return "score"
    if scale.uncalibrated:
        return f"uncalibrated {scale.name}"
    nouns = {"response": "prediction", "log": "log prediction"}
    return nouns.get(scale.name, scale.name)


def _output_noun(model: Estimator, scale: Scale, outputs: np.ndarray) -> str:
    """Return what one row's outputs are called, such as "centred logit vector"."""
    noun = scale_noun(scale)
    if outputs.ndim > 1:
        if scale.name == "logit":
            return f"centred {noun} vector"
        return f"{noun} vector"
    if outputs_are_of_classes(model, scale):
        second_class = class_labels(model)[1]
        return f"{noun} of class {second_class!r}"
    return noun


def output_labels(
    model: Estimator, scale: Scale, outputs: np.ndarray, X: UserData, y: UserData
) -> tuple[str, ...]:
    """Return a label for each column of the model's `outputs`, or none if unknown."""
    if outputs.ndim == 1:
        return (_output_noun(model, scale, outputs),)

    if callable(scale.name):
        labels = column_labels(scale.name(model, probe_rows(X)))
    elif outputs_are_of_classes(model, scale):
        labels = tuple(map(str, model.classes_))
    else:
        labels = column_labels(y)
    return labels if len(labels) == outputs.shape[1] else ()


# Describing f0


def _f0_meaning(model: Estimator, scale: Scale, f0: float | np.ndarray) -> str:
    """Describe logits as chances and a log as a prediction, or else say nothing."""
    if scale.name == "logit":
        return _describe_chances(model, expit(f0) if np.ndim(f0) == 0 else softmax(f0))
    if scale.name == "log" and np.ndim(f0) == 0 and f0 < LARGEST_EXPONENT:
        return f"a prediction of {np.exp(f0):,.6g}"
    return ""


def _calibrated_meaning(
    model: Estimator, link: CalibrationLink, f0: float | np.ndarray
) -> str:
    """Describe an inner model's output as calibrated chances, if it determines them."""
    if not link.is_invertible:
        return ""
    (chances,) = link.probabilities(np.array([f0]))
    return f"{_describe_chances(model, chances)} after calibration"


def _describe_chances(model: Estimator, chances: float | np.ndarray) -> str:
    """Describe the chance of the second of two classes, or the chance of each class."""
    class_names = [
        repr(label) if isinstance(label, str) else f"class {label}"
        for label in class_labels(model)
    ]
    if np.ndim(chances) == 0:
        percent = _format_percent(float(chances))
        # Eight, eighty, eleven and eighteen start with a vowel.
        article = "an" if re.match(r"8|1[18]\D", percent) else "a"
        return f"{article} {percent} chance of {class_names[1]}"

    phrases = [
        f"{_format_percent(chance)} for {name}"
        for chance, name in zip(np.asarray(chances), class_names, strict=True)
    ]
    if len(phrases) > _LONGEST_LIST:
        n_left_out = len(phrases) - _SHORTENED_LIST
        phrases = [*phrases[:_SHORTENED_LIST], f"{n_left_out} more"]
    return f"chances of {', '.join(phrases[:-1])} and {phrases[-1]}"


def _format_percent(chance: float) -> str:
    """Return a percentage with three digits, or more to keep it short of 100."""
    if chance < 0.999:
        digits = 3
    else:
        # The small addition keeps the log finite for a chance of exactly one.
        n_nines = -int(np.log10(1 - chance + 1e-16))
        digits = min(n_nines + 2, _MOST_DIGITS)
    return f"{100 * chance:.{digits}g}%"


def _format_f0(f0: np.ndarray, inverse_spread: np.ndarray) -> str:
    """Return f0 (n_outputs,) as a number or a short list.

    Each value has enough digits for its whole part, and for a hundredth of its output's
    standard deviation.
    """
    magnitudes = np.abs(f0)
    in_ones = np.where(magnitudes < _LARGEST_IN_FULL, magnitudes, 0)
    in_hundredths_of_spread = magnitudes * (100 * inverse_spread)
    needed_digits = np.ceil(np.log10(np.maximum(in_ones, in_hundredths_of_spread) + 1))
    digits = needed_digits.clip(_FEWEST_DIGITS, _MOST_DIGITS).astype(int)

    texts = [
        f"{value:.{n_digits}g}" for value, n_digits in zip(f0, digits, strict=True)
    ]
    if len(texts) == 1:
        return texts[0]
    if len(texts) > _LONGEST_LIST:
        n_left_out = len(texts) - _SHORTENED_LIST
        texts = [*texts[:_SHORTENED_LIST], f"and {n_left_out} more"]
    return f"[{', '.join(texts)}]"


def _advice_if_unreachable(
    scale: Scale, outputs: np.ndarray, rule: str, f0_meaning: str
) -> str:
    """Return what to tell someone whose f0, given by `rule`, is out of reach."""
    context = f"Here f0 is {rule}, on the {scale_noun(scale)} scale"
    context += f": {f0_meaning}." if f0_meaning else "."
    remedy = "Choose a reachable f0 ('mean_score' always is)"

    if scale.uncalibrated:
        return f"{context} {remedy}"
    if scale.name == "logit" and outputs.ndim == 1:
        low, high = expit([outputs.min(), outputs.max()])
        context += f" As probabilities, the range is {low:.4g} to {high:.4g}."
    elif scale.name == "logit":
        # Logits can miss a prior that the mean probability comes close to.
        remedy += ", try scale='probability'"
    return f"{context} {remedy}"
