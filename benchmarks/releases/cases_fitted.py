"""Estimators: folds, held-out rows, rivals, rankings, searches and scorers."""

from functools import partial

import numpy as np
from sklearn import model_selection as selection
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_baseline as skb

from .cases_stored import MAE, OPTIONS, cubed_error, loss, two_scores
from .data import table

TREE = DecisionTreeRegressor(max_depth=3, random_state=0)
CLASS_TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
# For each kind of target: a model, a rival and some metrics.
PROBLEMS = {
    "values": (Ridge(), TREE, ["r2", MAE, "neg_median_absolute_error"]),
    "outputs": (Ridge(), TREE, ["r2", MAE]),
    "binary": (
        LogisticRegression(),
        CLASS_TREE,
        ["accuracy", "precision", "roc_auc", "neg_log_loss"],
    ),
    "classes": (LogisticRegression(), CLASS_TREE, ["f1_macro", "roc_auc_ovr"]),
    "labels": (
        CLASS_TREE,
        DecisionTreeClassifier(max_depth=1),
        ["f1_micro", "roc_auc"],
    ),
}


def settings(data, rival):
    """Return, by name, the options and the metadata of each way of comparing."""
    baselines = {"baselines": ["auto", rival]}
    return {
        "plain": ({}, {}),
        "rival": (baselines, {}),
        "weights": (baselines, {"sample_weight": data.weights}),
        "groups": (baselines, {"groups": data.groups}),
        "unequal groups": ({}, {"groups": data.unequal_groups}),
        "segments": (baselines, {"segments": data.segments}),
        "given factor": ({"fold_factor": 1.2}, {"segments": data.segments["new"]}),
        "textbook": ({"method": "bca"}, {}),
        "one split": ({"cv": 0.3}, {}),
        "one split of groups": ({"cv": 0.3}, {"groups": data.groups}),
        "repeated": ({"cv": selection.RepeatedKFold(n_splits=3, n_repeats=2)}, {}),
        "shuffled": ({"cv": selection.ShuffleSplit(4, test_size=0.3)}, {}),
        "forward": ({"cv": selection.TimeSeriesSplit(3), **baselines}, {}),
        "groups split": ({"cv": selection.KFold(3)}, {"groups": data.groups}),
        "ordered but shuffled": ({"cv": selection.KFold(3), "block_size": 5}, {}),
    }


def fit(kind, setting="plain", n_rows=150, **changes):
    model, rival, scoring = PROBLEMS[kind]
    data, new = table(n_rows), table(90, seed=1)
    options, metadata = settings(data, rival)[setting]
    options = OPTIONS | {"estimator": model, "scoring": scoring} | options | changes
    comparator = skb.BaselineComparator(**options)
    comparator.store_predictions = True  # the first release has no such argument
    comparator.fit(data.X, getattr(data, kind), **metadata)
    return {
        "comparison": getattr(comparator, "comparison_", None),
        "predictions": getattr(comparator, "cv_predictions_", None),
        "baselines": list(comparator.baselines_),
        "held out": comparator.compare(
            new.X, getattr(new, kind), **settings(new, rival)[setting][1]
        ),
    }


def rank(kind, setting="plain", **changes):
    model, rival, scoring = PROBLEMS[kind]
    data = table(150)
    options, metadata = settings(data, rival)[setting]
    metadata.pop("segments", None)
    models = {
        "plain": model,
        "scaled": make_pipeline(StandardScaler(), model),
        "tree": rival,
    }
    options = OPTIONS | {"models": models, "scoring": scoring[:2]} | options | changes
    return skb.compare_models(X=data.X, y=getattr(data, kind), **options, **metadata)


def cases():
    data = table(150)
    for kind in PROBLEMS:
        for setting in settings(data, None):
            if kind in ("values", "binary") or setting in (
                "rival",
                "groups",
                "forward",
            ):
                yield f"{kind}/{setting}", partial(fit, kind, setting)
                yield f"rank/{kind}/{setting}", partial(rank, kind, setting)
        yield f"{kind}/large", partial(fit, kind, "rival", 11_000)
        yield f"{kind}/tiny", partial(fit, kind, "plain", 12)
        yield (
            f"{kind}/leave one out",
            partial(fit, kind, "plain", 60, cv=selection.LeaveOneOut()),
        )
        yield f"{kind}/own score", partial(fit, kind, scoring=None)
        yield f"{kind}/skip", partial(fit, kind, cv="skip")
    frozen = FrozenEstimator(Ridge().fit(table(80, seed=2).X, table(80, seed=2).values))
    forest = RandomForestRegressor(5, random_state=0)
    in_time = selection.GridSearchCV(
        Ridge(), {"alpha": [1, 9]}, cv=selection.TimeSeriesSplit(2)
    )
    skill = skb.make_baseline_scorer(MAE)
    yield "scored by skill", partial(fit, "values", scoring=skill)
    yield "frozen", partial(fit, "values", estimator=frozen)
    yield "frozen rival", partial(fit, "values", baselines=[frozen])
    yield "forest", partial(fit, "values", "rival", estimator=forest)
    yield (
        "too big for thirds",
        partial(fit, "values", estimator=KNeighborsRegressor(70)),
    )
    yield "own splitter in time", partial(fit, "values", estimator=in_time)
    yield "cubed", partial(fit, "values", "rival", scoring=loss(cubed_error))
    yield (
        "cubed repeated",
        partial(fit, "values", "repeated", scoring=loss(cubed_error)),
    )
    yield (
        "cubed large",
        partial(fit, "values", "plain", 11_000, scoring=loss(cubed_error)),
    )
    yield "callable", partial(fit, "binary", "segments", scoring=two_scores)
    yield (
        "rank/failing",
        partial(rank, "values", models=[Ridge(), Ridge(-1), KNeighborsRegressor(70)]),
    )
    yield "rank/frozen", partial(rank, "values", models={"a": frozen, "b": frozen})
    yield "rank/cross_validate", cross_validated
    for top in (None, 2):
        for name in ("grid", "halving", "comparator"):
            yield f"search/{name}/top {top}", partial(search, name, top)
    for statistic in ("skill", "difference", "low"):
        for wrap in (False, True):
            yield f"scorer/{statistic}/{wrap}", partial(scores, statistic, wrap)


def cross_validated():
    data = table(150)
    run = partial(selection.cross_validate, return_estimator=True, return_indices=True)
    results = {"ridge": run(Ridge(), data.X, data.values), "tree": TREE}
    return skb.compare_models(results, data.X, data.values, **OPTIONS)


def search(name, top):
    data, grid = table(150), {"max_depth": [1, 2, 3, 5, None]}
    if name == "halving":
        fitted = selection.HalvingGridSearchCV(TREE, grid, cv=3, random_state=0)
    else:
        rule = skb.one_standard_error("max_depth")
        fitted = selection.GridSearchCV(TREE, grid, cv=3, scoring=MAE, refit=rule)
    if name == "comparator":
        fitted = skb.BaselineComparator(fitted, margin=0.1, **OPTIONS)
    fitted.fit(data.X, data.values)
    return skb.compare_search(fitted, data.X, data.values, top=top, **OPTIONS)


def scores(statistic, wrap):
    data, results = table(150), []
    for kind in ("values", "binary"):
        model, _, scoring = PROBLEMS[kind]
        if wrap:
            model = skb.BaselineComparator(
                model, scoring=scoring[0], cv="skip", **OPTIONS
            )
        for name in scoring[:2]:
            scorer = skb.make_baseline_scorer(name, statistic=statistic)
            y = getattr(data, kind)
            results.append(
                selection.cross_val_score(model, data.X, y, scoring=scorer, cv=3)
            )
    return np.array(results)
