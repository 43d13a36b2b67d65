"""The small sample and the calls that the tests of reading data share."""

import numpy as np
from scipy.special import expit
from sklearn import metrics

from sklearn_baseline import compare_predictions

QUICK = {"n_resamples": 100, "random_state": 0}
N = 120
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
y = (X[:, 0] + rng.normal(size=N) > 0).astype(int)
proba, predicted = expit(X[:, 0]), (X[:, 0] > 0).astype(int)
words = np.array(["no", "yes"])
AUC = metrics.roc_auc_score(y, proba)


def run(*args, **options):
    return compare_predictions(*args, **QUICK, **options)


def codes(result):
    return {note.code for note in result.notes}


def figures(result):
    return np.array([[*result[m].model, *result[m].difference] for m in result.metrics])
