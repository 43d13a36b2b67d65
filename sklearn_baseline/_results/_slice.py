"""`Slice`: a rule that a search has found, with its test on other rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._utils._rules import Condition, rows_that_meet
from .._utils._state import Versioned
from .._utils._types import UserData

if TYPE_CHECKING:
    from ._comparison import Comparison


@dataclass(frozen=True, kw_only=True, repr=False)
class Slice(Versioned):
    """The rows that meet a rule, on which the model may lose to a baseline.

    The rule was found on one half of the scored rows, and tested on the other. It is
    confirmed only if it is among :attr:`Comparison.worse_slices`.

    Attributes
    ----------
    rule : str
        The rule as text, such as ``"plan=basic & tenure<=12"``.
    conditions : tuple of (str, str, str or float or None)
        The column, the operator and the value of each condition. The operator is
        ``"<="``, ``">"``, ``"="`` or ``"missing"``. A time is in seconds since 1970.
    comparison : Comparison
        The result on its rows in the confirming half, against the baselines as they
        are, and corrected for the number of slices tested.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_baseline import compare_predictions
    >>> y = np.tile([0, 1], 200)
    >>> plan = np.repeat(["basic", "pro", "team", "trial"], 100)
    >>> y_pred = np.where(plan == "trial", 1 - y, y)
    >>> comparison = compare_predictions(
    ...     y, y_pred, slices={"plan": plan}, random_state=0
    ... )
    >>> comparison.verdict, comparison.worse_slices
    ('better', ('plan=trial',))
    >>> comparison.slices["plan=trial"].select({"plan": ["pro", "trial"]})
    array([False,  True])
    """

    rule: str
    conditions: tuple[tuple[str, str, str | float | None], ...]
    comparison: Comparison

    def __repr__(self) -> str:
        n_rows = self.comparison.procedure.n_rows
        return f"<Slice {self.rule!r}, tested on {n_rows:,} rows>"

    def select(self, X: UserData) -> np.ndarray:
        """Return which rows of a table meet the rule.

        Parameters
        ----------
        X : table, dict of columns or column
            Any rows, with the rule's columns under the names that they had in `slices`.

        Returns
        -------
        ndarray of bool of shape (n_samples,)
            The mask. A missing value meets no condition but "is missing".
        """
        conditions = tuple(Condition(*condition) for condition in self.conditions)
        return rows_that_meet(conditions, X)
