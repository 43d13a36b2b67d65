"""The data and the fit that the tests of scales and of `f0` share."""

import numpy as np
from sklearn import calibration
from sklearn.datasets import make_classification

from sklearn_baseline import ReferenceBackground

CALIBRATES_LOGITS = hasattr(calibration, "_ensure_logits")  # from scikit-learn 1.10


def data(n_classes=2, **options):
    shares = {2: [0.7], 3: [0.5, 0.3], 4: None}[n_classes]
    X, y = make_classification(
        300, 5, n_informative=4, n_redundant=0, n_classes=n_classes, weights=shares,
        random_state=0, **options,
    )  # fmt: skip
    return X, np.array(["a", "b", "c", "d"])[y]


def fit(model, X, y, f0="mean_score", **options):
    return ReferenceBackground(model, f0=f0, weighting="kernel", **options).fit(X, y)


def centred(logits):
    return logits - logits.mean(axis=-1, keepdims=True)
