"""Names for the arguments that may be objects of any library.

scikit-learn recognises estimators, splitters and tables by their attributes, and ships
no types for them. These are `Any` to a type checker, but tell a reader what is meant.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

# Rows as the user holds them: an array, a list, a sparse matrix, or a series or frame
# of pandas, polars or Arrow.
UserData: TypeAlias = Any
# A classifier, regressor or transformer with scikit-learn's interface, fitted or not.
Estimator: TypeAlias = Any
# One class, group or period as the user wrote it, such as "churn", 1 or True.
Label: TypeAlias = Any
# ``scorer(estimator, X, y, **metadata)``, which returns a score or a dict of them.
Scorer: TypeAlias = Callable[..., Any]
# The `scoring` option: None, a name, a scorer, or a list, set or dict of those.
ScoringOption: TypeAlias = Any
# The `cv` option: a number of folds, a share of rows, a splitter or a list of splits.
CvOption: TypeAlias = Any
# The `baselines` option: a name or an estimator, or a list or dict of those.
BaselinesOption: TypeAlias = Any
# The keywords that come with the rows, such as `sample_weight` and `groups`.
Metadata: TypeAlias = dict[str, Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
