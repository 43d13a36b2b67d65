"""A model's place in the explained one, and what to say if it is no sum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor

from .._utils._layers import innermost, transformers
from .._utils._types import Estimator
from ._obstacle import NoRouteError, name_of
from ._readers import averages_trees


class Member(NamedTuple):
    """A model, and its place in the explained one, which may be itself.

    Attributes
    ----------
    model : estimator
        The fitted model.
    scale : str
        Which of its outputs count: "response", "log", "probability", "logit" or
        "margin".
    link : callable
        Maps changes in those outputs, of shape (n, n_raw), to changes in the explained
        outputs, of shape (n, n_outputs).
    steps : tuple of transformers
        What the encoded columns pass through on their way to it.
    wrappers : tuple of estimators
        The models that it is a member of, the outermost first.
    """

    model: Estimator
    scale: str
    link: Callable[[np.ndarray], np.ndarray]
    steps: tuple[Estimator, ...] = ()
    wrappers: tuple[Estimator, ...] = ()

    @property
    def name(self) -> str:
        """What a message calls it, such as "SVR in VotingRegressor"."""
        return " in ".join(map(name_of, [self.model, *reversed(self.wrappers)]))

    def inner(
        self,
        model: Estimator,
        weight: float | np.ndarray = 1.0,
        *,
        scale: str | None = None,
        step: Estimator | None = None,
    ) -> "Member":
        """Return a model directly inside this one, behind `step` if one is given.

        Its outputs, on `scale` or else on this model's scale, add to this model's with
        a `weight`: a number, or a matrix of shape (n_inner_outputs, n_own_outputs).
        """

        def link(changes: np.ndarray) -> np.ndarray:
            # This runs later, when `member` below exists.
            if np.ndim(weight) == 2 and np.shape(weight)[0] != changes.shape[1]:
                raise not_a_sum(member)
            return self.link(np.dot(changes, weight))

        first_steps = () if step is None else (step,)
        member = Member(
            model=innermost(model),
            scale=scale or self.scale,
            link=link,
            steps=(*self.steps, *first_steps, *transformers(model)),
            wrappers=(*self.wrappers, self.model),
        )
        return member


def unchanged(changes: np.ndarray) -> np.ndarray:
    """The link of a member whose outputs are the explained ones."""
    return changes


def not_a_sum(member: Member) -> NoRouteError:
    """Return the error for a model whose trees or slopes do not give its outputs."""
    outputs = {
        "response": "predictions",
        "log": "log predictions",
        "logit": "logits",
        "margin": "margins",
    }.get(member.scale, "probabilities")
    return NoRouteError(
        f"The {outputs} of {member.name} are not a sum of trees or slopes. "
        f"{_remedy_for_scale(member)}"
    )


def _remedy_for_scale(member: Member) -> str:
    """Return what might make a member's outputs a sum."""
    # The nearest wrapper that chose the member's scale is the one to change.
    for wrapper in reversed(member.wrappers):
        if isinstance(wrapper, RFE | OneVsRestClassifier | MultiOutputRegressor):
            continue  # they hand on the scale that they are given
        is_outermost = wrapper is member.wrappers[0]
        if isinstance(wrapper, CalibratedClassifierCV) and is_outermost:
            return "Use scale='uncalibrated'."
        if member.scale != "probability":
            return "Replace it by a linear or tree model with no link function."
        if isinstance(wrapper, ensemble.StackingClassifier):
            return (
                "Fit the stack with stack_method='decision_function' if all its "
                "members have one, or else from trees and forests only."
            )
        if hasattr(wrapper, "decision_function"):
            return "Use scale='margin'."
        return (
            "Only those of trees and forests are. Average only such members. Or, if "
            "all have a decision_function, stack them with that as stack_method."
        )

    if member.scale == "response":
        return "If it has a log link, as for a Poisson loss, use scale='log'."
    if member.scale == "log":
        return "Unless it has a log link, use scale='response'."
    if member.scale == "logit" and averages_trees(member.model):
        return "Use scale='probability'."
    if member.scale == "logit":
        return "Use scale='margin'."
    if member.scale == "margin":
        return "If they count votes between pairs of classes, use OneVsRestClassifier."
    return "If it is a linear or boosted model, use scale='logit'."
