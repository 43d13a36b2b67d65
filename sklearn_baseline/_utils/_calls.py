"""Calling a user's estimator, which may write into its input or reuse its output."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ._tables import is_pandas
from ._types import Estimator, UserData


def private_copy(data: UserData) -> UserData:
    """Return `data` in memory that nothing shares, if an estimator could change it."""
    if isinstance(data, np.ndarray):
        # Nothing computes in place on text, which can be padded to a great size.
        if data.dtype.kind in "US":
            return data
        return data.copy(order="K")
    if sparse.issparse(data) or is_pandas(data):
        return data.copy()
    # A list of arrays, as `predict_proba` returns for several outputs.
    if type(data) is list and data and hasattr(data[0], "shape"):
        return [private_copy(array) for array in data]
    # polars and Arrow are read-only, and an estimator converts any other list.
    return data


def fit_clone(
    estimator: Estimator, X: UserData, y: UserData, params: Mapping[str, UserData]
) -> Estimator:
    """Return a clone of `estimator`, fitted on copies of the data."""
    model = clone(estimator)
    copied_params = {name: private_copy(value) for name, value in params.items()}
    model.fit(private_copy(X), private_copy(y), **copied_params)
    return model


def call(model: Estimator, method: str, X: UserData) -> UserData:
    """Call a fitted model's method on a copy of `X`, and return a copy of the output.

    The model can then change neither `X` now, nor this output in a later call.
    """
    output = getattr(model, method)(private_copy(X))
    return private_copy(output)
