"""Taking a scorer apart, into the metric function and its arguments."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from sklearn.metrics import get_scorer, get_scorer_names

from .._utils._types import Scorer

# ``function(y_true, response, **keywords)``, such as `sklearn.metrics.f1_score`.
MetricFunction: TypeAlias = Callable[..., float]
# Its arguments, such as ``average="macro"``. A user's function may take anything.
Keywords: TypeAlias = dict[str, Any]


class ScorerParts(NamedTuple):
    """The arguments that `make_scorer` was given."""

    function: MetricFunction
    sign: int  # -1 if the scorer negates a loss, else 1
    keywords: Keywords  # passed on to the function
    methods: tuple[str, ...]  # it reads the first of these that the model has
    fallbacks: tuple[str, ...] = ()  # what our own scorer reads if it has none of them


def scorer_parts(scorer: Scorer) -> ScorerParts | None:
    """Take apart a scorer from `make_scorer`. Return None for any other callable.

    A scorer class of this library declares its parts, in a `_scorer_parts` method.

    This is the one place that reads scikit-learn's private attributes. Should they
    change, every scorer runs as a plain callable: slower, but as correct.
    """
    declared_parts = getattr(type(scorer), "_scorer_parts", None)
    if declared_parts is not None:
        return declared_parts(scorer)

    # The class is private, and a subclass of it might score in another way.
    if type(scorer) is not type(get_scorer("accuracy")):
        return None
    try:
        function = scorer._score_func  # type: ignore[attr-defined]
        sign = scorer._sign  # type: ignore[attr-defined]
        keywords = dict(scorer._kwargs)  # type: ignore[attr-defined]
        method = scorer._response_method  # type: ignore[attr-defined]
    except AttributeError:
        return None
    methods = (method,) if isinstance(method, str) else tuple(method)
    return ScorerParts(function, sign, keywords, methods)


def function_of_scorer(name: str) -> MetricFunction | None:
    """Return the function inside ``get_scorer(name)``, if it can be read."""
    parts = scorer_parts(get_scorer(name))
    return None if parts is None else parts.function


def is_stock_scorer(scorer: Scorer) -> bool:
    """Return whether `scorer` has the same parts as one that `get_scorer` knows."""
    parts = scorer_parts(scorer)
    return parts is not None and parts in _stock_parts()


@cache
def _stock_parts() -> list[ScorerParts | None]:
    return [scorer_parts(get_scorer(name)) for name in get_scorer_names()]
