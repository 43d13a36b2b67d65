"""Write the files that a release must leave readable for good.

Run it with the release on the path, once for each scikit-learn that the tests use:

    PYTHONPATH=<a checkout of the release> python tests/released/write.py

It adds to the folder named after the release, and overwrites nothing: users hold files
like these. Commit 97caa3e wrote the folder 0.1.0.
"""

import gzip
import pickle
import warnings
from pathlib import Path

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

import sklearn_baseline as skb

MAE = "neg_mean_absolute_error"
OPTIONS = {"n_resamples": 99, "random_state": 0}


def rows(seed):
    rng = np.random.RandomState(seed)
    X = rng.normal(size=(200, 3))
    y = X @ [2.0, 1.0, 0.0] + rng.normal(size=200)
    return X, y, np.where(y > 0.5, "yes", "no")


def results():
    """Return results of each kind, with notes that warn, withhold and only inform."""
    X, y, labels = rows(0)
    models = {"ridge": Ridge(), "shrunk": Ridge(300), "broken": Ridge(-1)}
    return {
        "comparison": skb.BaselineComparator(
            LogisticRegression(), scoring=["accuracy", "roc_auc"], **OPTIONS
        )
        .fit(X, labels, groups=np.arange(200) % 20)
        .comparison_,
        "withheld": skb.compare_predictions(y[:4], y[:4] + 0.1, margin=9, **OPTIONS),
        "overlap": skb.compare_predictions(
            y,
            2 * X[:, 0] + X[:, 1],
            baselines={"production": 2 * X[:, 0] + 0.9 * X[:, 1]},
            scoring=MAE,
            rule="overlap",
            margin=0.1,
            **OPTIONS,
        ),
        "ranking": skb.compare_models(models, X, y, scoring=MAE, **OPTIONS),
        "background": skb.background(y, 0.0, X, size=5),
    }


def estimators():
    """Return fitted estimators, each with what it answered on other rows."""
    (X, y, labels), (X_new, y_new, labels_new) = rows(0), rows(1)
    tree = DecisionTreeRegressor(max_depth=1, random_state=0)
    fitted = {
        "forecaster": skb.BaselineComparator(
            Ridge(),
            baselines={"trivial": "auto", "lag": skb.LaggedTarget(), "stump": tree},
            scoring=MAE,
            cv=TimeSeriesSplit(3),
            **OPTIONS,
        ).fit(X, y),
        "classifier": skb.BaselineComparator(
            LogisticRegression(), scoring=["accuracy", "roc_auc"], **OPTIONS
        ).fit(X, labels),
        "reference": skb.ReferenceBackground(Ridge(), f0="mean_outcome", size=20).fit(
            X, y
        ),
        "logits": skb.ReferenceBackground(
            LogisticRegression(), f0=skb.Probability(0.5), weighting="calibrated"
        ).fit(X, labels),
        "search": GridSearchCV(
            tree,
            {"max_depth": [1, 3, 6]},
            scoring=skb.make_baseline_scorer(MAE),
            refit=skb.one_standard_error("max_depth"),
            cv=3,
        ).fit(X, y),
    }
    saved = {}
    for name, estimator in fitted.items():
        classifies = name in ("classifier", "logits")
        train, test = (labels, labels_new) if classifies else (y, y_new)
        own = saved[name] = {
            "estimator": estimator,
            "train": (X, train),
            "test": (X_new, test),
            "predictions": estimator.predict(X_new),
            "score": estimator.score(X_new, test),
        }
        if hasattr(estimator, "compare"):
            own["comparison"] = estimator.compare(X_new, test)
        if hasattr(estimator, "explain"):
            own["contributions"] = estimator.explain(X_new[:3]).values
    return saved


def main():
    folder = Path(__file__).parent / getattr(skb, "__version__", "0.1.0")
    folder.mkdir(exist_ok=True)
    found = results()
    files = {
        f"{name}.json": result.to_json().encode()
        for name, result in found.items()
        if hasattr(result, "to_json")
    }
    pickled = {"results": found, f"scikit-learn-{sklearn.__version__}": estimators()}
    for name, value in pickled.items():
        files[f"{name}.pickle.gz"] = gzip.compress(pickle.dumps(value), mtime=0)
    for name, contents in files.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(contents)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
