"""The errors and warnings of sklearn_baseline."""

from typing import Any

__all__ = [
    "InfeasibleReferenceError",
    "NeutralityWarning",
    "RequirementError",
    "WeakEvidenceWarning",
]


class InfeasibleReferenceError(ValueError):
    """No weighting of the observed rows has the reference prediction as its mean.

    Examples
    --------
    >>> from sklearn_baseline import background
    >>> from sklearn_baseline.exceptions import InfeasibleReferenceError
    >>> try:
    ...     background([1.0, 2.0, 3.0], 10.0, [[1], [2], [3]])
    ... except InfeasibleReferenceError:
    ...     print("out of reach")
    out of reach
    """


class RequirementError(AssertionError):
    """A comparison misses what :meth:`~sklearn_baseline.Comparison.require` asked.

    Its message lists every unmet requirement, with the figures.

    Attributes
    ----------
    gate : Gate
        What :meth:`~sklearn_baseline.Comparison.check` returns for the same arguments.

    Examples
    --------
    >>> from sklearn_baseline import compare_predictions
    >>> from sklearn_baseline.exceptions import RequirementError
    >>> comparison = compare_predictions([0, 1] * 30, [0, 0, 1] * 20, random_state=0)
    >>> try:
    ...     comparison.require("better")
    ... except RequirementError as error:
    ...     print(error)
    The model misses 1 requirement:
    - accuracy must be better, but the verdict is inconclusive: ...
    """

    def __init__(self, *args: object, gate: Any = None) -> None:
        # Every module imports this one, so it cannot name the class `Gate`. The gate is
        # kept out of `args`, which are printed. A pickle restores it as an attribute.
        super().__init__(*args)
        self.gate = gate


class NeutralityWarning(UserWarning):
    """A background misses its reference prediction, or rests on very few rows.

    Examples
    --------
    >>> import warnings
    >>> from sklearn_baseline.exceptions import NeutralityWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", NeutralityWarning)  # stop instead of warning
    """


class WeakEvidenceWarning(UserWarning):
    """The data cannot support a trustworthy verdict; the result's notes say why.

    Examples
    --------
    >>> import warnings
    >>> from sklearn_baseline.exceptions import WeakEvidenceWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", WeakEvidenceWarning)  # stop, not warn
    """
