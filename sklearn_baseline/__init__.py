"""Compared with what? Baselines and reference predictions for scikit-learn models."""

from ._baselines._lagged import LaggedTarget
from ._baselines._simple import SimpleClassifier, SimpleRegressor
from ._comparison._comparator import BaselineComparator
from ._comparison._compare_predictions import compare_predictions
from ._comparison._compare_scores import compare_scores
from ._metrics._net_benefit import NetBenefit
from ._metrics._quantile_loss import QuantileLoss
from ._metrics._scaled import ScaledError
from ._reference._background import background
from ._reference._estimator import ReferenceBackground
from ._reference._f0 import Probability
from ._reference._result import Background, BackgroundDiagnostics
from ._results._calibration import Calibration
from ._results._comparison import Comparison
from ._results._features import FeatureComparison
from ._results._gate import Gate, GateCondition
from ._results._note import Note
from ._results._ranking import Ranking
from ._results._slice import Slice
from ._results._values import BaselineResult, Interval, MetricResult, Procedure
from ._selection._compare_features import compare_features
from ._selection._compare_models import compare_models
from ._selection._compare_search import compare_search
from ._selection._rank_predictions import rank_predictions
from ._selection._rank_scores import rank_scores
from ._selection._refit import OneStandardError, one_standard_error
from ._selection._scorer import BaselineScorer, make_baseline_scorer
from ._utils._version import __version__ as __version__

__all__ = [
    "Background",
    "BackgroundDiagnostics",
    "BaselineComparator",
    "BaselineResult",
    "BaselineScorer",
    "Calibration",
    "Comparison",
    "FeatureComparison",
    "Gate",
    "GateCondition",
    "Interval",
    "LaggedTarget",
    "MetricResult",
    "NetBenefit",
    "Note",
    "OneStandardError",
    "Probability",
    "Procedure",
    "QuantileLoss",
    "Ranking",
    "ReferenceBackground",
    "ScaledError",
    "SimpleClassifier",
    "SimpleRegressor",
    "Slice",
    "background",
    "compare_features",
    "compare_models",
    "compare_predictions",
    "compare_scores",
    "compare_search",
    "make_baseline_scorer",
    "one_standard_error",
    "rank_predictions",
    "rank_scores",
]

# A pickle names each class by its `__module__`. Naming the package itself lets pickles
# survive any move of a private module. The price is that `inspect.getsource`, which
# reads the same attribute, finds a class's methods but not the class.
for _name in __all__:
    _public_object = globals()[_name]
    if isinstance(_public_object, type):
        _public_object.__module__ = __name__
