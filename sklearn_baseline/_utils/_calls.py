"""Calling a user's estimator, which may write into its input or reuse its output."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ._tables import is_pandas


def private_copy(data: Any) -> Any:
    """Return arrays and frames, alone or in a list, in memory that nothing shares."""
    if isinstance(data, np.ndarray):
        # Nothing computes in place on text, which can be padded to a great size.
        return data if data.dtype.kind in "US" else data.copy(order="K")
    if sparse.issparse(data) or is_pandas(data):
        return data.copy()
    if type(data) is list and data and hasattr(data[0], "shape"):
        return list(map(private_copy, data))
    return data  # polars and Arrow are read-only, and other lists get converted


def fit_clone(estimator: Any, X: Any, y: Any, params: Mapping[str, Any]) -> Any:
    """Return a clone of `estimator`, fitted on copies of the data."""
    model = clone(estimator)
    copies = {name: private_copy(value) for name, value in params.items()}
    model.fit(private_copy(X), private_copy(y), **copies)
    return model


def call(model: Any, method: str, X: Any) -> Any:
    """Return the output of a fitted model's method, which later calls cannot change."""
    return private_copy(getattr(model, method)(private_copy(X)))
