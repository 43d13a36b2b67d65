"""Write the files that a release must leave readable for good.

Run it with the release on the path, once for each scikit-learn that the tests use:

    PYTHONPATH=<a checkout of the release> python tests/results/released/write.py

It adds to the folder named after the release, and overwrites nothing: users hold files
like these. Commit 97caa3e wrote the folder 0.1.0, and 368ad40 the folder 0.2.0. Start
with the oldest dependencies, as every later NumPy must open `results.pickle.gz`.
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

RELEASE = getattr(skb, "__version__", "0.1.0")
MAE = "neg_mean_absolute_error"
OPTIONS = {"n_resamples": 99, "random_state": 0}


def rows(seed):
    rng = np.random.RandomState(seed)
    X = rng.normal(size=(200, 3))
    y = X @ [2.0, 1.0, 0.0] + rng.normal(size=200)
    return X, y, np.where(y > 0.5, "yes", "no")


def panel(first_day, last_day):
    """Return the features, the sales and the metadata of three stores on these days."""
    rng = np.random.RandomState(first_day)
    day = np.arange(first_day, last_day + 1).repeat(3)
    store = np.tile([0, 1, 2], last_day + 1 - first_day)
    X = np.column_stack([store, rng.normal(size=len(day))])
    y = X @ [3.0, 2.0] + rng.normal(size=len(day)) / 2
    metadata = {
        "groups": np.array(["north", "south", "west"])[store],
        "periods": np.datetime64("2024-01-01") + day,
    }
    return X, y, metadata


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


def results_since_0_2():
    """Return results with segments, periods, stored predictions and parameters."""
    X, y, _ = rows(0)
    good = 2 * X[:, 0] + X[:, 1]
    is_new = X[:, 2] > 0.8
    (_, y_train, earlier), (X_later, y_later, later) = panel(0, 39), panel(40, 79)
    search = GridSearchCV(Ridge(), {"alpha": [1.0, 300], "max_iter": [None]}, cv=3)
    return {
        "segments": skb.compare_predictions(
            y,
            np.where(is_new, -good, good),
            segments=np.where(is_new, "new", "old"),
            scoring=MAE,
            **OPTIONS | {"n_resamples": 199},
        ),
        "panel": skb.compare_predictions(
            y_later,
            X_later @ [3.0, 2.0],
            y_train=y_train,
            groups_train=earlier["groups"],
            periods_train=earlier["periods"],
            scoring=skb.ScaledError(7),
            **later,
            **OPTIONS,
        ),
        "stored": skb.rank_predictions(
            y, {"good": good, "rough": X[:, 0]}, scoring=MAE, n_candidates=3, **OPTIONS
        ),
        "search": skb.compare_search(search.fit(X, y), X, y, **OPTIONS),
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
        saved[name] = {
            "estimator": estimator,
            "train": (X, train),
            "test": (X_new, test),
            "predictions": estimator.predict(X_new),
            "score": estimator.score(X_new, test),
        }
        if hasattr(estimator, "compare"):
            saved[name]["comparison"] = estimator.compare(X_new, test)
        if hasattr(estimator, "explain"):
            saved[name]["contributions"] = estimator.explain(X_new[:3]).values
    return saved


def estimators_since_0_2():
    """Return a comparator that was fitted on a panel, and keeps its history."""
    (X, y, earlier), (X_later, y_later, later) = panel(0, 39), panel(40, 79)
    comparator = skb.BaselineComparator(
        Ridge(),
        baselines=["auto", skb.LaggedTarget(7)],
        scoring={"mase": skb.ScaledError(7), "mae": MAE},
        cv=3,
        **OPTIONS,
    )
    comparator.fit(X, y, **earlier)
    saved = {
        "estimator": comparator,
        "train": (X, y),
        "train_metadata": earlier,
        "test": (X_later, y_later),
        "test_metadata": later,
        "predictions": comparator.predict(X_later),
        "score": comparator.score(X_later, y_later),
        "comparison": comparator.compare(X_later, y_later, **later),
    }
    return {"panel": saved}


def main():
    folder = Path(__file__).parent / RELEASE
    folder.mkdir(exist_ok=True)
    all_results, all_estimators = results(), estimators()
    if RELEASE != "0.1.0":
        all_results |= results_since_0_2()
        all_estimators |= estimators_since_0_2()

    files = {
        f"{name}.json": result.to_json().encode()
        for name, result in all_results.items()
        if hasattr(result, "to_json")
    }
    pickled = {
        "results": all_results,
        f"scikit-learn-{sklearn.__version__}": all_estimators,
    }
    for name, value in pickled.items():
        files[f"{name}.pickle.gz"] = gzip.compress(pickle.dumps(value), mtime=0)
    for name, contents in files.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(contents)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
