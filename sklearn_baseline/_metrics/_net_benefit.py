"""`NetBenefit`: what acting on the probabilities gains, at one threshold or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from .._results._curves import curve_key_of, key_at
from .._utils._inputs import as_array, as_weights, check_length, to_numpy
from .._utils._state import Versioned
from .._utils._types import Estimator, Label, Scorer, ScoringOption, UserData
from .._utils._warn import brief
from ._classes import find_classes
from ._decision import Decision
from ._definition import Definition, Kind, require
from ._kernel import Kernel
from ._registry import Compares, defines
from ._responses import collect_responses, is_repeated
from ._scorer_parts import ScorerParts
from ._target import Target, make_target

_CURVE_KEY = "net_benefit"
# Thresholds are kept to this many digits, so that 0.05 * 3 is 0.15 and treats p = 0.15.
_DIGITS = 12
# Of these classes, the greater is positive by convention. Booleans equal the first.
_CONVENTIONAL_CLASSES = ([0, 1], [-1, 1])


@dataclass(frozen=True)
class NetBenefit(Versioned):
    """A ``scoring`` for acting on probabilities: the net benefit at each threshold.

    A row is treated if its probability ``p`` of the positive class is at least the
    threshold ``t``. The net benefit is ``TP / n - FP / n * t / (1 - t)`` [1]_. The
    baselines of ``"auto"`` are "treat all" and "treat none". A rival without
    probabilities, or a model that gives only labels, is a rule: it treats the same rows
    at every threshold.

    Each threshold is a metric, with a key such as ``"net_benefit@0.2"``. Their verdicts
    are corrected for their number, and :attr:`Comparison.verdict` is "better" only if
    it is at every one. The key ``"net_benefit"`` stands for them all. Entries of a dict
    of metrics are judged apart, like any other metrics. With one threshold, this is
    also a scorer for scikit-learn's own tools.

    Parameters
    ----------
    thresholds : float or sequence of float
        The risks from which one would act, strictly between 0 and 1. A ranking orders
        its models by the first.
    pos_label : label, default=None
        The class that treatment helps. By default it is the ``pos_label`` of the
        comparison, or else 1 or True. Any other classes need one to be named.

    References
    ----------
    .. [1] A. Vickers and E. Elkin, "Decision curve analysis: a novel method for
       evaluating prediction models", Medical Decision Making 26, 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import NetBenefit, compare_predictions
    >>> rng = np.random.default_rng(0)
    >>> risk = rng.beta(1, 3, 2000)
    >>> y = rng.random(2000) < risk
    >>> scoring = NetBenefit([0.01, 0.2, 0.4])
    >>> curve = compare_predictions(y, y_score=risk, scoring=scoring, random_state=0)
    >>> [curve[key].verdict for key in curve]
    ['inconclusive', 'better', 'better']
    >>> curve["net_benefit@0.2"].baseline_name
    'treat all'
    """

    thresholds: float | Sequence[float]
    pos_label: Label = None

    def __post_init__(self) -> None:
        # The class is frozen, so ordinary assignment would raise.
        object.__setattr__(self, "thresholds", _read_thresholds(self.thresholds))

    def __call__(
        self,
        estimator: Estimator,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
    ) -> float:
        """Return the net benefit of a fitted classifier on these rows."""
        threshold = self._only_threshold()
        if not hasattr(estimator, "classes_"):
            raise ValueError(
                f"NetBenefit needs a fitted classifier, but {type(estimator).__name__} "
                "has no classes_. Use a classifier of two classes."
            )
        check_scores_are_probabilities(estimator, type(estimator).__name__)
        labels = as_array("y", y)
        classes = find_classes(labels, as_array("classes_", estimator.classes_))
        target = make_target(labels, as_weights(sample_weight, len(labels)), classes)
        decision = _decision(target, threshold, self.pos_label)

        method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
        response = np.asarray(collect_responses(estimator, X, [method], target)[method])
        check_length("X", response, len(labels), "y")
        return net_benefit(
            target.y == decision.positive,
            _treated(decision, response),
            threshold,
            sample_weight=target.weights,
        )

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this scorer requests: any ``sample_weight``."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # With routing off, scikit-learn asks this of every scorer in a dict.
        return True

    @property
    def _each_threshold(self) -> tuple[float, ...]:
        return cast(tuple[float, ...], self.thresholds)

    def _only_threshold(self) -> float:
        first, *others = self._each_threshold
        if others:
            raise ValueError(
                f"A scorer gives one number, but this NetBenefit has {len(others) + 1} "
                f"thresholds. Pass one, as in NetBenefit({first}), or a dict of those."
            )
        return first

    def _scorer_parts(self) -> ScorerParts:
        """Describe this scorer to `scorer_parts`, as if `make_scorer` had made it."""
        keywords: dict[str, object] = {"threshold": self._only_threshold()}
        if self.pos_label is not None:
            keywords["pos_label"] = self.pos_label
        return ScorerParts(
            net_benefit,
            sign=1,
            keywords=keywords,
            methods=("predict_proba",),
            fallbacks=("predict",),
        )


def check_scores_are_probabilities(model: Estimator, name: str) -> None:
    """Refuse a model that scores rows, but whose scores no threshold can be applied to.

    Its labels would be taken for a rule, which is seldom what its owner means.
    """
    if hasattr(model, "decision_function") and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"NetBenefit needs probabilities, but {name} has no predict_proba: its "
            "scores are a bare margin. Wrap it in CalibratedClassifierCV. To judge its "
            "labels as a rule, pass them to compare_predictions as y_pred."
        )


def _read_thresholds(thresholds: UserData) -> tuple[float, ...]:
    """Check the user's thresholds, and return them in the order given."""
    given = np.atleast_1d(to_numpy(thresholds))
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iuf":
        raise ValueError(
            f"thresholds={brief(thresholds)} must be a number or a list of numbers, "
            "such as 0.2 or [0.05, 0.1, 0.2]."
        )
    # By way of its text, a float32 keeps the digits that it was written with.
    rounded = [float(f"{float(str(value)):.{_DIGITS}g}") for value in given]
    for threshold in rounded:
        if not 0 < threshold < 1:
            raise ValueError(
                f"The threshold {threshold:g} is not strictly between 0 and 1. Give "
                "the probability from which you would act, such as 0.2 for 20%."
            )
    if len(set(rounded)) < len(rounded):
        raise ValueError(
            f"thresholds={brief(rounded)} has a repeat. List each threshold once."
        )
    return tuple(rounded)


# From a `scoring` to one scorer for each threshold


def with_each_threshold(scoring: ScoringOption) -> ScoringOption:
    """Return `scoring` as a dict with an entry for each threshold of any `NetBenefit`.

    Those in one list lie on one curve. In a dict, each has a curve of its own.
    """
    if isinstance(scoring, str) and scoring == _CURVE_KEY:
        raise ValueError(
            "Net benefit needs a threshold, so it has no name as a scoring. Pass one, "
            "as in scoring=NetBenefit(0.2)."
        )
    if isinstance(scoring, NetBenefit):
        scoring = [scoring]
    if isinstance(scoring, Mapping):
        return _split_named(scoring)
    if not isinstance(scoring, list | tuple | set):
        return scoring
    curves = [entry for entry in scoring if isinstance(entry, NetBenefit)]
    names = [entry for entry in scoring if isinstance(entry, str)]
    if not curves or len(curves) + len(names) < len(scoring):
        return scoring
    if any(curve.pos_label != curves[0].pos_label for curve in curves):
        raise ValueError(
            "The NetBenefits in a list make one curve, but these differ in pos_label. "
            "Give each a name, in a dict."
        )

    # The order of a set would change from one run to the next.
    entries = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
    split: dict[str, Scorer | str] = {}
    for entry in entries:
        if isinstance(entry, NetBenefit):
            split.update(_at_each_threshold(_CURVE_KEY, entry))
        else:
            split[entry] = entry
    return split


def _split_named(scoring: Mapping[str, object]) -> ScoringOption:
    """Split each `NetBenefit` of several thresholds. One of one keeps its name."""
    split: dict[str, object] = {}
    for name, entry in scoring.items():
        entries: Mapping[str, object] = {name: entry}
        if isinstance(entry, NetBenefit) and len(entry._each_threshold) > 1:
            entries = _at_each_threshold(name, entry)
        for key in entries.keys() & split.keys():
            raise ValueError(f"Two metrics have the key {key!r}. Rename one of them.")
        split.update(entries)
    return split


def _at_each_threshold(curve_key: str, curve: NetBenefit) -> dict[str, NetBenefit]:
    return {
        key_at(curve_key, threshold): replace(curve, thresholds=threshold)
        for threshold in curve._each_threshold
    }


def check_is_no_curve(name: str, scorers: Mapping[str, Scorer]) -> None:
    """Refuse to let the scorer called `name` stand for a curve that it lies on."""
    curve_keys = {
        key: curve_key_of(key, scorer._only_threshold())
        for key, scorer in scorers.items()
        if isinstance(scorer, NetBenefit)
    }
    curve_key = curve_keys.get(name)
    n_thresholds = list(curve_keys.values()).count(curve_key)
    if curve_key is not None and n_thresholds > 1:
        raise ValueError(
            f"A scorer gives one number, but {curve_key!r} has {n_thresholds} "
            "thresholds. Pass a NetBenefit of one as the scorer's `scoring`."
        )


# The metric


def net_benefit(
    y_true: UserData,
    y_prob: UserData,
    threshold: float,
    pos_label: Label = None,
    sample_weight: UserData = None,
) -> float:
    """Return ``TP / n - FP / n * t / (1 - t)``, for the positive class's `y_prob`."""
    is_positive = np.asarray(y_true) == (1 if pos_label is None else pos_label)
    gains = np.where(is_positive, 1.0, -threshold / (1 - threshold))
    is_treated = np.asarray(y_prob) >= threshold
    return float(np.average(gains * is_treated, weights=sample_weight))


def _decision(target: Target, threshold: float, pos_label: Label) -> Decision:
    """Find the positive class, and refuse a target that has not two classes."""
    if target.classes:
        fix = "It decides between two classes: make the target y == label, for the "
        fix += "class on which you would act."
    else:
        fix = "It needs two classes, and the probability of one of them."
    require(target, "NetBenefit", ["binary"], fix)

    classes = target.classes[0].tolist()
    if len(classes) < 2:
        raise ValueError(
            f"NetBenefit needs two classes, but there is only {brief(classes[0])}. "
            "Score rows of both."
        )
    # To treat the wrong class would give a confident answer to another question.
    if pos_label is None and classes not in _CONVENTIONAL_CLASSES:
        rarest = brief(classes[np.argmin(target.frequencies)])
        raise ValueError(
            f"NetBenefit cannot tell which of {brief(classes)} is the class to treat. "
            f"Name it, as in NetBenefit({threshold}, pos_label={rarest})."
        )
    return Decision(threshold, target.position(pos_label))


def _treated(decision: Decision, response: np.ndarray) -> np.ndarray:
    """Return (rows,) who is treated, and refuse scores that are no probabilities."""
    distinct = response[:1] if is_repeated(response) else response
    if response.ndim == 2 and not 0 <= distinct.min() <= distinct.max() <= 1:
        raise ValueError(
            "NetBenefit needs probabilities, but predict_proba gave values outside 0 "
            "to 1. CalibratedClassifierCV turns a model's scores into probabilities."
        )
    return decision.treated(response)


@defines(net_benefit, compares=Compares.CLASSES)
def _net_benefit(
    target: Target, threshold: float, pos_label: Label = None
) -> Definition:
    """Define ``TP / n - FP / n * t / (1 - t)`` (Vickers and Elkin, 2006).

    The terms mark the treated rows of each class, so their sums are TP and FP.
    """
    decision = _decision(target, threshold, pos_label)

    def finish(total: np.ndarray, treated: np.ndarray, *, share: float) -> np.ndarray:
        true_positives = treated[decision.positive]
        false_positives = treated[1 - decision.positive]
        return share * (true_positives - decision.harm * false_positives) / total

    def kernel(target: Target, response: np.ndarray) -> Kernel:
        is_treated = _treated(decision, response)
        if is_repeated(is_treated):
            # It treats all or none, so the classes' sums serve for every threshold.
            share = float(is_treated[0])
            return Kernel((target.members,), partial(finish, share=share))
        by_class = [is_treated & (target.y == code) for code in (0, 1)]
        return Kernel((np.transpose(by_class),), partial(finish, share=1.0))

    return Definition(
        label=f"net benefit (at {threshold})",
        kind=Kind.MEAN,
        kernel=kernel,
        trivial=decision.best_policy,
        best=1.0,  # a limit; the perfect score is the rate of positives
        worst=-decision.harm,
        reads="probabilities",
        decision=decision,
    )
