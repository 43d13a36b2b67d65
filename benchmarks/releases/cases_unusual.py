"""Calls that are odd but legitimate, which a new check of the input could refuse.

They use only what the first release had, but for those that route metadata.
"""

from functools import partial

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse, stats
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sklearn_baseline as skb

from .data import table

OPTIONS = {"n_resamples": 49, "random_state": 0}
MAE = "neg_mean_absolute_error"
DATA = table(200)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
WORDS = np.array(["no", "yes", "unsure", "skip"])


def stored(y_true, y_pred=None, **options):
    result = skb.compare_predictions(y_true, y_pred, **OPTIONS | options)
    return result.model.estimate


def fitted(model, y, X=DATA.X, metadata=None, **options):
    comparator = skb.BaselineComparator(model, **OPTIONS | {"cv": 3} | options)
    return comparator.fit(X, y, **metadata or {}).comparison_.model.estimate


def held_out(model, y_train, y_test, **options):
    comparator = skb.BaselineComparator(model, cv="skip", **OPTIONS | options)
    return comparator.fit(DATA.X, y_train).compare(DATA.X + 0.1, y_test).model.estimate


def ranked(models, y, **options):
    ranking = skb.compare_models(models, DATA.X, y, **OPTIONS | {"cv": 3} | options)
    return [comparison.model.estimate for comparison in ranking.comparisons]


def routed(call):
    sklearn.set_config(enable_metadata_routing=True)  # `record` puts it back
    return call()


def cases():
    yield from scorer_cases()
    yield from label_cases()
    yield from unseen_class_cases()
    yield from container_cases()
    yield from option_cases()
    yield from estimator_cases()
    yield from routing_cases()


# Scorers that sort, and so break ties by position


def top(values):
    return np.argsort(values)[-len(values) // 10 :]


def lorenz_area(y, by):
    return np.mean(np.cumsum(y[np.argsort(by)]) / np.sum(y)) - 0.5


SORTING = {
    "error of the true top": lambda y, p: -np.mean(np.abs(y - p)[top(y)]),
    "overlap of the tops": lambda y, p: np.isin(top(y), top(p)).mean(),
    "truth of the predicted top": lambda y, p: np.mean(y[top(p)]),
    "hits in the true top": lambda y, p: np.mean((y == np.round(p))[top(y)]),
    "hits in the predicted top": lambda y, p: np.mean((y == np.round(p))[top(p)]),
    "share of the top found": lambda y, p: np.mean(y[top(p)] == y.max()),
    "prediction at the peak": lambda y, p: -abs(p[np.argmax(y)] - y.max()),
    "gini": lambda y, p: lorenz_area(y, p) / lorenz_area(y, y),
    "ordinal ranks": lambda y, p: np.corrcoef(
        stats.rankdata(y, "ordinal"), stats.rankdata(p, "ordinal")
    )[0, 1],
    "worst of five bins": lambda y, p: (
        -max(np.abs(y - p)[rows].mean() for rows in np.array_split(np.argsort(y), 5))
    ),
    "rounded top": lambda y, p: np.mean(y[top(np.round(p))]),
    "top of the clipped truth": lambda y, p: -np.mean(np.abs(y - p)[top(y.clip(0, 1))]),
    "top error": lambda y, p: -np.mean(y[top(np.abs(y - p))]),
    "single precision": lambda y, p: float(np.sum((y - p).astype("f4"))),
    "seeded subsample": lambda y, p: (
        -np.abs(y - p)[np.random.default_rng(0).random(len(y)) < 0.9].mean()
    ),
    "every other row": lambda y, p: -np.abs(y - p)[::2].mean(),
    "recent error": lambda y, p: -np.average(np.abs(y - p), weights=np.arange(len(y))),
    "seeded jitter": lambda y, p: np.mean(
        y[top(p + 1e-9 * np.random.default_rng(0).random(len(y)))]
    ),
}


def scorer_cases():
    counts = np.round(DATA.amounts)
    inputs = {
        "counts": (counts, np.exp(DATA.signal / 2)),
        "whole": (counts.astype(int), np.round(np.exp(DATA.signal / 2)).astype(int)),
        "halves": (np.round(2 * DATA.amounts) / 2, np.exp(DATA.signal / 2)),
        "capped": (DATA.amounts.clip(0, 1.5), np.exp(DATA.signal / 2)),
        "labels": (DATA.binary, (DATA.chance > 0.5).astype(int)),
    }
    for name, function in SORTING.items():
        scorer = make_scorer(function)
        for kind, (y, predicted) in inputs.items():
            yield f"{name}/{kind}", partial(stored, y, predicted, scoring=scorer)
        yield f"{name}/fitted", partial(fitted, Ridge(), counts, scoring=scorer)
        yield f"{name}/tree", partial(fitted, TREE, DATA.classes, scoring=scorer)
        of_chances = make_scorer(function, response_method="predict_proba")
        yield (
            f"{name}/chances",
            partial(stored, DATA.binary, y_score=DATA.chance, scoring=of_chances),
        )

    def top_by_feature(model, X, y):
        return -np.mean(np.abs(y - model.predict(X))[top(X[:, 0])])

    def first_of_each(model, X, y):
        _, first = np.unique(X[:, 0], return_index=True)
        return -np.mean(np.abs(y - model.predict(X))[first])

    for scorer in (top_by_feature, first_of_each):
        yield (
            scorer.__name__,
            partial(fitted, Ridge(), DATA.values, DATA.X.round(), scoring=scorer),
        )
    words = make_scorer(lambda y, p: np.mean((y == p)[top(y)]))
    yield "top of words", partial(fitted, TREE, WORDS[DATA.binary], scoring=words)


# Labels that only one side has


def label_cases():
    y, sure = DATA.binary, DATA.chance > 0.6
    three = DATA.classes
    guessed = DATA.chances.argmax(axis=1)
    pairs = {
        "yes or unsure": (WORDS[y], np.where(sure, "yes", "unsure")),
        "no or unsure": (WORDS[y], np.where(sure, "unsure", "no")),
        "unsure alone": (WORDS[y], np.full(len(y), "unsure")),
        "unsure or skip": (WORDS[y], np.where(sure, "skip", "unsure")),
        "all or unsure": (WORDS[y], WORDS[np.where(DATA.folds == 0, 2, sure)]),
        "1 or -1": (y, np.where(sure, 1, -1)),
        "0 or -1": (y, np.where(sure, -1, 0)),
        "1 or 2": (y, np.where(sure, 1, 2)),
        "1 or 99": (y, np.where(sure, 1, 99)),
        "-1 alone": (y, np.full(len(y), -1)),
        "-1 for the first of three": (three, np.where(guessed == 0, -1, guessed)),
        "-1 for the last of three": (three, np.where(guessed == 2, -1, guessed)),
        "9 for the last of three": (three, np.where(guessed == 2, 9, guessed)),
        "other for the last of three": (
            np.array(["cat", "dog", "fox"])[three],
            np.array(["cat", "dog", "other"])[guessed],
        ),
        "one grade too low": (three + 1, np.where(sure, three + 1, three)),
        "one true class": (np.ones(len(y), int), sure.astype(int)),
        "booleans": (y, sure),
        "floats": (y, sure.astype(float)),
    }
    for name, (true, predicted) in pairs.items():
        for scoring in (None, "f1_macro", "adjusted_rand_score"):
            yield f"{name}/{scoring}", partial(stored, true, predicted, scoring=scoring)
        yield f"{name}/trained", partial(stored, true, predicted, y_train=true)
        yield f"{name}/as y_train", partial(stored, true, true, y_train=predicted)
        yield f"{name}/rival", partial(stored, true, true, baselines={"old": predicted})
        yield f"{name}/learnt", partial(held_out, TREE, predicted, true)


def iris_skill(splitter, statistic, wrap, names, scoring=None):
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=1000)
    if wrap:
        model = skb.BaselineComparator(model, cv="skip", scoring=scoring, **OPTIONS)
    scorer = skb.make_baseline_scorer(scoring, statistic=statistic)
    return selection.cross_val_score(
        model, X, names[y], scoring=scorer, cv=splitter, error_score="raise"
    ).tolist()


def unseen_class_cases():
    for n_splits in (2, 3):
        splitter = selection.KFold(n_splits)
        for wrap in (False, True):
            for names in (np.arange(3), WORDS):
                for scoring in (None, "neg_log_loss", "f1_macro"):
                    yield (
                        f"iris/{n_splits}/{wrap}/{names[0]}/{scoring}",
                        partial(iris_skill, splitter, "skill", wrap, names, scoring),
                    )
    X, y = load_iris(return_X_y=True)
    yield "iris/folds", partial(fitted, TREE, y, X, cv=selection.KFold(2))
    frozen = FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(X[:75], y[:75]))
    yield "iris/frozen", partial(fitted, frozen, y[75:], X[75:])
    yield "iris/frozen rival", partial(fitted, TREE, y[75:], X[75:], baselines=[frozen])


# Containers


def container_cases():
    y, predicted = DATA.values, DATA.signal
    labels, guessed = DATA.binary, (DATA.chance > 0.5).astype(int)
    holders = {
        "list": list,
        "tuple": tuple,
        "column": lambda values: values[:, None],
        "frame": pd.DataFrame,
        "objects": lambda values: values.astype(object),
        "half precision": lambda values: values.astype("f2"),
        "masked": np.ma.masked_array,
        "nullable": lambda values: pd.Series(values).convert_dtypes(),
        "repeated index": lambda values: pd.Series(values, np.zeros(len(values))),
        "category": lambda values: pd.Series(values, dtype="category"),
        "text": lambda values: values.astype(str),
        "bytes": lambda values: values.astype("S"),
        "dates": lambda values: np.datetime64("2024-01-01") + values.astype(int),
        "durations": lambda values: values.astype(int).astype("m8[D]"),
        "sparse": lambda values: pd.Series(pd.arrays.SparseArray(values)),
        "pairs": lambda values: [(value, "a") for value in values.tolist()],
    }
    for name, hold in holders.items():
        yield f"{name}/values", partial(stored, hold(y), hold(predicted))
        yield f"{name}/labels", partial(stored, hold(labels), hold(guessed))
        yield f"{name}/scores", partial(stored, labels, y_score=hold(DATA.chance))
        yield f"{name}/groups", partial(stored, y, predicted, groups=hold(DATA.groups))
        yield (
            f"{name}/weights",
            partial(stored, y, predicted, sample_weight=hold(DATA.weights)),
        )
        yield f"{name}/fit", partial(fitted, TREE, hold(labels))
    yield "sparse X", partial(fitted, Ridge(), y, sparse.coo_matrix(DATA.X))

    true = pd.DataFrame(DATA.outputs, columns=["a", "b", "c"])
    for columns in (["a", "b", "x"], ["b", "c", "d"], [2, 1, 0], ["a", "a", "a"]):
        given = pd.DataFrame(DATA.X[:, :3], columns=columns)
        yield f"outputs named {columns}", partial(stored, true, given)
    numbered = pd.DataFrame(DATA.X[:, :3])
    yield "outputs numbered", partial(stored, numbered[[2, 0, 1]], numbered)
    for columns in (
        ["p0", "p1", "p2"],
        [1, 2, 3],
        [2, 3, 4],
        [0, 0, 0],
        [0, 1, "rest"],
        ["a", "b", "c"],
    ):
        given = pd.DataFrame(DATA.chances, columns=columns)
        yield f"scores named {columns}", partial(stored, DATA.classes, y_score=given)
    both = np.column_stack([1 - DATA.chance, DATA.chance])
    for columns in (["neg", "pos"], ["p_no", "p_yes"], ["no", "p"], [0, 1], [1, 2]):
        given = pd.DataFrame(both, columns=columns)
        yield f"two scores {columns}", partial(stored, WORDS[labels], y_score=given)
    yield "one score of words", partial(stored, WORDS[labels], y_score=DATA.chance)
    yield "one score of 1, 2", partial(stored, labels + 1, y_score=DATA.chance)
    for scoring in (None, MAE, "r2", "roc_auc", "neg_brier_score"):
        for name, true in {"0, 1": labels, "-1, 1": 2 * labels - 1}.items():
            yield (
                f"chances as y_pred of {name}/{scoring}",
                partial(stored, true, DATA.chance, scoring=scoring),
            )
    yield "whole values", partial(stored, np.round(y) + 20, np.round(predicted) + 21)
    yield "two whole values", partial(stored, labels + 1, guessed, scoring=MAE)


# Options and estimators


def option_cases():
    changes = [
        *({"verbose": value} for value in (None, False, 0.0)),
        *({"n_jobs": value} for value in (1.0, True, np.int8(1))),
        *({"margin": value} for value in (np.inf, np.float32(0.1), {}, np.array(0.1))),
        *({"baselines": value} for value in (None, ("mean",), {"mean"}, [None])),
        *({"scoring": value} for value in ({"r2"}, {"a": None}, np.array(["r2"]))),
        *({"scoring": value} for value in ({"r2": 0}.keys(), np.str_("r2"))),
        {"n_resamples": np.int16(49)},
        {"n_resamples": 49.0},
        {"confidence_level": np.float32(0.5)},
        {"random_state": 2**40},
        {"random_state": True},
        {"block_size": 200},
        {"block_size": 300},
        {"resampling": "blocks"},
        {"resampling": "stratified"},
    ]
    for change in changes:
        yield f"stored {change}", partial(stored, DATA.values, DATA.signal, **change)
        yield f"fitted {change}", partial(fitted, Ridge(), DATA.values, **change)
    for label in (1, 1.0, "yes"):
        yield (
            f"positive class of values/{label!r}",
            partial(stored, DATA.binary, DATA.chance, scoring=MAE, pos_label=label),
        )
    in_order = {"groups": np.arange(200) // 10}
    for name, change in {
        "rows": {"resampling": "rows"},
        "blocks": {"resampling": "blocks"},
        "lagged": {"baselines": [skb.LaggedTarget()]},
        "forward": {"cv": selection.TimeSeriesSplit(3)},
        "lagged forward": {
            "baselines": [skb.LaggedTarget()],
            "cv": selection.TimeSeriesSplit(3),
        },
    }.items():
        call = partial(fitted, Ridge(), DATA.values, metadata=in_order, **change)
        yield f"groups and {name}", call
    yield (
        "groups and lagged, stored",
        partial(
            stored, DATA.values, DATA.signal, baselines=[skb.LaggedTarget()], **in_order
        ),
    )


def searched(search, y):
    search.fit(DATA.X, y)
    ranking = skb.compare_search(search, DATA.X, y, **OPTIONS)
    return [comparison.model.estimate for comparison in ranking.comparisons]


def estimator_cases():
    y = DATA.values
    tree = DecisionTreeRegressor(max_depth=2, random_state=0)
    for placeholder in ("passthrough", None, Ridge()):
        pipeline = Pipeline([("scale", StandardScaler()), ("model", placeholder)])
        for scoring in (None, MAE):
            grid = {"model": [Ridge(), tree]}
            search = selection.GridSearchCV(pipeline, grid, cv=2, scoring=scoring)
            name = f"placeholder {placeholder}/{scoring}"
            yield f"{name}/fit", partial(fitted, search, y)
            yield f"{name}/scored", partial(fitted, search, y, scoring="r2")
            yield f"{name}/rank", partial(ranked, [search, Ridge()], y, scoring="r2")
            yield f"{name}/search", partial(searched, sklearn.clone(search), y)
    yield "frozen None", partial(fitted, FrozenEstimator(None), y)
    yield "search of None", partial(fitted, selection.GridSearchCV(None, {}), y)
    pipeline = make_pipeline(StandardScaler(), Ridge())
    for keyword in ("ridge__sample_weight", "standardscaler__sample_weight", "unused"):
        for name, value in {"weights": DATA.weights, "None": None}.items():
            metadata = {keyword: value}
            yield f"{keyword}={name}", partial(fitted, pipeline, y, metadata=metadata)
    constant = DummyClassifier(strategy="constant", constant=1)
    yield "constant model", partial(fitted, constant, DATA.binary)
    yield "one class", partial(fitted, TREE, np.ones(200, int))


# Metadata routing


def weighted_error(y, predicted, sample_weight=None, worth=1.0):
    return -np.average(np.abs(y - predicted) * worth, weights=sample_weight)


def routing_cases():
    y = DATA.values

    def scorer(function=weighted_error, **requests):
        return make_scorer(function).set_score_request(**requests)

    def skill(**requests):
        return skb.make_baseline_scorer(MAE).set_score_request(**requests)

    def ridge(request=False):
        return Ridge().set_fit_request(sample_weight=request)

    def cross_validated(model, scoring, params):
        return selection.cross_validate(
            model, DATA.X, y, scoring=scoring, params=params, error_score="raise"
        )["test_score"].tolist()

    scorers = {
        "own": lambda: scorer(sample_weight="alias"),
        "stock": lambda: scorer(metrics.r2_score, sample_weight="alias"),
        "named": lambda: metrics.get_scorer(MAE).set_score_request(
            sample_weight="alias"
        ),
        "worth": lambda: scorer(worth="alias"),
        "skill": lambda: skill(sample_weight="alias"),
        "skill of own": lambda: skb.make_baseline_scorer(scorer(sample_weight="alias")),
        "skill of worth": lambda: skb.make_baseline_scorer(scorer(worth="alias")),
        "skill by groups": lambda: skill(groups="alias"),
    }
    values = {"whole": DATA.weights, "short": DATA.weights[:-5], "absent": None}
    for name, make in scorers.items():
        for length, value in values.items():
            params = {} if value is None else {"alias": value}

            def wrapped(make=make):
                return skb.BaselineComparator(ridge(), scoring=make(), cv=2, **OPTIONS)

            calls = {
                "stored": lambda m, p: stored(y, DATA.signal, scoring=m(), params=p),
                "fit": lambda m, p: fitted(ridge(), y, metadata=p, scoring=m()),
                "rank": lambda m, p: ranked([ridge()], y, scoring=m(), params=p),
                "folds": lambda m, p: cross_validated(ridge(), m(), p),
                "nested": lambda m, p, w=wrapped: cross_validated(w(), m(), p),
            }
            for entry, call in calls.items():
                yield (
                    f"alias/{name}/{length}/{entry}",
                    partial(routed, partial(call, make, params)),
                )

    def model():
        return ridge().set_score_request(sample_weight="alias")

    def comparator():
        return skb.BaselineComparator(model(), cv=2, **OPTIONS)

    def search():
        return selection.GridSearchCV(ridge(), {"alpha": [1, 2]}, scoring=own())

    own = scorers["own"]
    params = {"alias": DATA.weights}
    calls = {
        "fit": lambda: fitted(model(), y, metadata=params),
        "score": lambda: comparator().fit(DATA.X, y).score(DATA.X, y, **params),
        "folds": lambda: cross_validated(comparator(), None, params),
        "search": lambda: fitted(search(), y, metadata=params),
        "short for fit": lambda: fitted(
            ridge("alias"), y, metadata={"alias": values["short"]}
        ),
    }
    for entry, call in calls.items():
        yield f"alias/model/{entry}", partial(routed, call)
