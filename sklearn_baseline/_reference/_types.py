"""Names for the types that backgrounds take and return."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from .._utils._types import Estimator, Label, UserData

# The `f0` option: the name of a rule, a `Probability`, a Dummy estimator, a number, or
# an array or series of numbers.
F0Option: TypeAlias = Any
# ``scale(estimator, X)``, which returns the outputs to explain.
OutputFunction: TypeAlias = Callable[[Estimator, UserData], UserData]
# The `scale` option: the name of a scale, or such a function.
ScaleOption: TypeAlias = str | OutputFunction
# The `features` option: each feature's name, with its columns' names or positions.
FeaturesOption: TypeAlias = Mapping[Label, Label | Iterable[Label]] | None

# Classes of the optional packages, which are imported only when they are used.
MatplotlibAxes: TypeAlias = Any
PandasFrame: TypeAlias = Any
PandasIndex: TypeAlias = Any
ShapExplanation: TypeAlias = Any
ShapMasker: TypeAlias = Any
