"""Stored predictions: every metric, under each way of resampling and of judging."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import sklearn
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import make_scorer

import sklearn_baseline as skb

from .data import table

MAE = "neg_mean_absolute_error"
OPTIONS = {"n_resamples": 199, "random_state": 0}
AVERAGED = [
    f"{name}_{average}"
    for name in ("f1", "precision", "recall", "jaccard")
    for average in ("macro", "micro", "weighted")
]
SCORING = {
    "values": [
        *("r2", "explained_variance", "d2_absolute_error_score", "neg_max_error", MAE),
        *("neg_mean_squared_error", "neg_root_mean_squared_error"),
        *("neg_median_absolute_error", "neg_mean_absolute_percentage_error"),
    ],
    "amounts": [
        *("neg_mean_poisson_deviance", "neg_mean_gamma_deviance"),
        *("neg_mean_squared_log_error", "neg_root_mean_squared_log_error"),
    ],
    "outputs": ["r2", MAE, "neg_median_absolute_error", "d2_absolute_error_score"],
    "binary": [
        *("accuracy", "balanced_accuracy", "f1", "precision", "recall", "jaccard"),
        *("matthews_corrcoef", "roc_auc", "average_precision", "neg_log_loss"),
        *("neg_brier_score", "positive_likelihood_ratio"),
        "neg_negative_likelihood_ratio",
    ],
    "classes": [
        *("accuracy", "balanced_accuracy", "matthews_corrcoef", "top_k_accuracy"),
        *("roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
        *("neg_log_loss", *AVERAGED),
    ],
    "labels": [
        *("accuracy", "f1_samples", "f1_macro", "precision_micro", "recall_weighted"),
        *("roc_auc", "average_precision"),
    ],
}


def loss(function, **keywords):
    return make_scorer(function, greater_is_better=False, **keywords)


def of_chances(function, **keywords):
    return make_scorer(function, response_method="predict_proba", **keywords)


def cubed_error(y_true, y_pred, sample_weight=None):
    return np.average(np.abs(y_true - y_pred) ** 3, weights=sample_weight)


def profit(y_true, y_pred):
    return np.sum(y_pred * (3 * y_true - 1))


def correlation(y_true, y_pred):
    return np.corrcoef(y_true, y_pred)[0, 1]


def top_share(y_true, y_score):
    return y_true[np.argsort(-y_score)[: len(y_true) // 5]].mean()


def two_scores(model, X, y):
    hits = model.predict(X) == y
    return {"hits": hits.mean(), "positive hits": hits[y == 1].mean()}


WITH_ARGUMENTS = {
    "values": {
        "pinball": loss(metrics.mean_pinball_loss, alpha=0.9),
        "d2 pinball": make_scorer(metrics.d2_pinball_score, alpha=0.2),
        "d2 normal": make_scorer(metrics.d2_tweedie_score),
        "normal deviance": loss(metrics.mean_tweedie_deviance),
    },
    "amounts": {
        "tweedie": loss(metrics.mean_tweedie_deviance, power=1.5),
        "d2 poisson": make_scorer(metrics.d2_tweedie_score, power=1),
    },
    "outputs": {
        "by variance": make_scorer(metrics.r2_score, multioutput="variance_weighted"),
        "by output": loss(metrics.mean_squared_error, multioutput=[1, 2, 3]),
    },
    "binary": {
        "f2": make_scorer(metrics.fbeta_score, beta=2),
        "negatives": make_scorer(metrics.precision_score, pos_label=0),
        "error rate": loss(metrics.zero_one_loss),
        "kappa": make_scorer(metrics.cohen_kappa_score),
        "partial auc": of_chances(metrics.roc_auc_score, max_fpr=0.3),
        "d2 log": of_chances(metrics.d2_log_loss_score),
    },
    "classes": {
        "listed": make_scorer(metrics.f1_score, average="macro", labels=[0, 2]),
        "one listed": make_scorer(metrics.recall_score, average="micro", labels=[2]),
        "adjusted": make_scorer(metrics.balanced_accuracy_score, adjusted=True),
        "hamming": loss(metrics.hamming_loss),
        "micro auc": of_chances(
            metrics.roc_auc_score, multi_class="ovr", average="micro"
        ),
        "ap": of_chances(metrics.average_precision_score),
    },
    "labels": {
        "hamming": loss(metrics.hamming_loss),
        "micro ap": of_chances(metrics.average_precision_score, average="micro"),
        "weighted auc": of_chances(metrics.roc_auc_score, average="weighted"),
    },
}
WITHOUT_KERNEL = {
    "cubed": ("values", loss(cubed_error)),
    "correlation": ("values", make_scorer(correlation)),
    "profit": ("binary", make_scorer(profit)),
    "top share": ("binary", of_chances(top_share)),
    "callable": ("binary", two_scores),
    "clusters": ("classes", "adjusted_rand_score"),
    "grades": ("classes", MAE),
    "coverage": ("labels", of_chances(metrics.coverage_error, greater_is_better=False)),
}


def predictions(data, kind, rough=False):
    """Return a good model's predictions of one kind of target, or a rough one's."""
    signal = data.rough if rough else data.signal
    if kind == "values":
        return {"y_pred": signal}
    if kind == "amounts":
        return {"y_pred": np.exp(signal / 2)}
    if kind == "outputs":
        return {"y_pred": data.X[:, :3] * (0.5 if rough else 1.0)}
    if kind == "classes":
        chances = data.chances[:, [0, 2, 1]] if rough else data.chances
        return {"y_pred": chances.argmax(axis=1), "y_score": chances}
    if kind == "binary":
        chances = data.rough_chance if rough else data.chance
    else:
        chances = data.label_chances ** (2 if rough else 1)
    return {"y_pred": (chances > 0.5).astype(int), "y_score": chances}


def settings(data, kind):
    """Return, by name, the options of each way of comparing."""
    rival = {"auto": "auto", "production": predictions(data, kind, rough=True)}
    return {
        "plain": {},
        "weights": {"sample_weight": data.weights},
        "groups": {"groups": data.groups},
        "unequal groups": {"groups": data.unequal_groups, "baselines": rival},
        "weighted groups": {"groups": data.groups, "sample_weight": data.weights},
        "trained": {"y_train": getattr(table(100, seed=1), kind)},
        "rival": {"baselines": rival, "margin": 0.02},
        "folds": {"folds": data.folds, "baselines": rival},
        "ordered": {"resampling": "blocks", "baselines": rival},
        "blocks": {"block_size": 7},
        "buckets": {"resampling": "buckets"},
        "overlap": {"rule": "overlap", "confidence_level": 0.8, "baselines": rival},
        "percentile": {"method": "percentile"},
        "basic": {"method": "basic", "folds": data.folds},
        "bca": {"method": "bca", "confidence_level": 0.99},
    }


def compare(n_rows, kind, scoring, setting="plain", **options):
    data = table(n_rows)
    options = (
        OPTIONS | predictions(data, kind) | settings(data, kind)[setting] | options
    )
    return skb.compare_predictions(getattr(data, kind), scoring=scoring, **options)


def cases():
    yield from every_metric()
    yield from scorers_without_kernels()
    yield from edges()
    yield from rankings()


def every_metric():
    for kind, names in SCORING.items():
        scoring = {name: name for name in names} | WITH_ARGUMENTS[kind]
        data = table(150)
        for setting in settings(data, kind):
            chosen = dict(scoring)
            if "weight" in setting:  # scikit-learn has no weighted form of these
                for name in ("neg_max_error", "roc_auc_ovo", "roc_auc_ovo_weighted"):
                    chosen.pop(name, None)
            yield f"{kind}/{setting}", partial(compare, 150, kind, chosen, setting)
        for n_rows in (4, 14, 40, 2500, 12_000):
            yield f"{kind}/{n_rows} rows", partial(compare, n_rows, kind, scoring)
        for setting in ("folds", "ordered"):
            call = partial(compare, 12_000, kind, names, setting)
            yield f"{kind}/large {setting}", call
        call = partial(
            compare, 400, kind, names[:4], "rival", segments=table(400).segments
        )
        yield f"{kind}/segments", call
    for setting in settings(table(300), "binary"):
        for kind, names in [
            ("binary", ["accuracy", "roc_auc"]),
            ("values", ["r2", MAE]),
        ]:
            call = partial(
                compare, 300, kind, names, setting, segments=table(300).segments
            )
            yield f"{kind}/segments/{setting}", call
    for name in ("f1", "roc_auc", "neg_log_loss"):
        yield (
            f"rows/{name}",
            partial(compare, 30_000, "binary", name, resampling="rows"),
        )
        yield (
            f"large weights/{name}",
            partial(compare, 30_000, "binary", name, "weights"),
        )
        yield (
            f"stratified/{name}",
            partial(compare, 90, "binary", name, resampling="stratified"),
        )
        yield (
            f"threads/{name}",
            partial(compare, 900, "binary", name, n_resamples=2000, n_jobs=2),
        )


def scorers_without_kernels():
    chosen = ["plain", "groups", "folds", "ordered", "trained"]
    for (name, (kind, scorer)), setting in product(WITHOUT_KERNEL.items(), chosen):
        if name in ("clusters", "coverage", "grades") and setting != "plain":
            continue  # scikit-learn's own checks make each call slow
        yield f"{name}/{setting}", partial(compare, 90, kind, scorer, setting)
    cubed = loss(cubed_error)
    yield "cubed/weights", partial(compare, 90, "values", cubed, "weights")
    yield "cubed/unequal", partial(compare, 300, "values", cubed, "unequal groups")
    yield "cubed/long folds", partial(compare, 900, "values", cubed, "folds")
    for setting in ("plain", "groups", "folds"):
        yield f"by query/{setting}", partial(by_query, setting)
    data = table(60)
    ndcg = make_scorer(metrics.ndcg_score, k=2)
    yield (
        "ndcg",
        lambda: skb.compare_predictions(
            data.labels, data.label_chances, scoring=ndcg, **OPTIONS
        ),
    )


def by_query(setting):
    def best_item(y_true, y_pred, query):
        order = np.lexsort([y_pred, query])
        return y_true[order][np.diff(query[order], append=-1) != 0].mean()

    sklearn.set_config(enable_metadata_routing=True)
    scorer = make_scorer(best_item).set_score_request(query=True)
    return compare(180, "values", scorer, setting, params={"query": table(180).groups})


def edges():
    data = table(120)
    y, names = data.binary, np.array(["stay", "churn"])
    labels = (data.chance > 0.5).astype(int)
    outlier = np.where(np.arange(120) == 7, 500.0, data.values)
    rare = (np.arange(120) < 6).astype(int)
    by_name = pd.DataFrame({"stay": 1 - data.chance, "churn": data.chance})
    guesses = [
        "stratified",
        "uniform",
        "prior",
        DummyClassifier(strategy="constant", constant=1),
    ]
    constants = ["median", DummyRegressor(strategy="quantile", quantile=0.9)]
    scoring = ["accuracy", "f1", "roc_auc", "neg_brier_score"]
    calls = {
        "perfect labels": (y, {"y_pred": y, "y_score": y * 1.0, "scoring": scoring}),
        "perfect values": (data.values, {"y_pred": data.values}),
        "perfect in time": (
            data.values,
            {"y_pred": data.values, "resampling": "blocks"},
        ),
        "constant labels": (y, {"y_pred": 0 * y, "scoring": ["accuracy", "recall"]}),
        "constant target": (np.full(120, 0.5), {"y_pred": data.signal}),
        "one class": (0 * y, {"y_pred": labels}),
        "reversed": (y, {"y_score": 1 - data.chance}),
        "twin": (y, {"y_pred": labels, "baselines": {"twin": labels}, "margin": 0.1}),
        "outlier": (outlier, {"y_pred": data.signal, "scoring": ["r2", MAE]}),
        "huge": (data.values * 1e120, {"y_pred": data.signal * 1e120, "scoring": "r2"}),
        "rare": (rare, {"y_score": data.chance, "folds": np.arange(120) // 10}),
        "tiny folds": (y, {"y_pred": labels, "folds": np.arange(120) // 2}),
        "one fold": (y, {"y_pred": labels, "folds": np.zeros(120, int)}),
        "uneven folds": (
            data.values,
            {"y_pred": data.signal, "folds": np.arange(120) // 100, "scoring": MAE},
        ),
        "segments are folds": (
            y,
            {"y_pred": labels, "folds": data.folds, "segments": data.folds},
        ),
        "unscored segment": (
            y,
            {"y_pred": labels, "sample_weight": data.folds > 0, "segments": data.folds},
        ),
        "guesses": (
            y,
            {
                "y_pred": labels,
                "y_score": data.chance,
                "baselines": guesses,
                "scoring": scoring,
            },
        ),
        "constants": (data.values, {"y_pred": data.signal, "baselines": constants}),
        "threshold": (y, {"y_score": data.chance, "threshold": 0.3, "scoring": "f1"}),
        "names": (
            names[y],
            {"y_pred": names[labels], "pos_label": "churn", "scoring": "f1"},
        ),
        "named columns": (names[y], {"y_score": by_name, "scoring": "neg_log_loss"}),
        "assumed class": (names[y], {"y_score": data.chance}),
        "decisions": (y, {"y_score": data.signal, "threshold": 0.8}),
        "reweighted": (
            y,
            {"y_pred": labels, "y_train": y[:50], "sample_weight": data.weights},
        ),
        "groups ignored": (
            y,
            {"y_pred": labels, "groups": data.groups, "resampling": "rows"},
        ),
        "few groups": (y, {"y_pred": labels, "groups": data.groups % 8}),
        "groups seen": (
            y,
            {
                "y_pred": labels,
                "groups": data.groups,
                "y_train": y,
                "groups_train": data.groups,
            },
        ),
        "few resamples": (y, {"y_pred": labels, "n_resamples": 20}),
        "far tail": (y, {"y_pred": labels, "confidence_level": 0.99}),
        "near tail": (y, {"y_pred": labels, "confidence_level": 0.05}),
        "bad shape": (y, {"y_pred": labels[:5]}),
        "bad coding": (y, {"y_pred": labels + 1}),
        "bad metric": (data.values, {"y_pred": data.signal, "scoring": "accuracy"}),
        "bad prediction": (
            data.amounts,
            {"y_pred": data.signal, "scoring": "neg_mean_gamma_deviance"},
        ),
    }
    for name, (truth, options) in calls.items():
        yield (
            f"edge/{name}",
            partial(skb.compare_predictions, truth, **OPTIONS | options),
        )


def rank(n_rows, n_models, kind, scoring, setting="plain", **options):
    data, rng = table(n_rows), np.random.default_rng(n_models)
    stored = {}
    for number in range(n_models):
        signal = data.signal + rng.normal(size=n_rows) * number / 6
        if kind == "values":
            stored[f"model {number}"] = signal
        else:
            stored[f"model {number}"] = {"y_pred": signal > 0.8, "y_score": signal}
    options = OPTIONS | settings(data, kind)[setting] | options
    return skb.rank_predictions(getattr(data, kind), stored, scoring=scoring, **options)


def rankings():
    for kind, scoring in [("values", [MAE, "r2"]), ("binary", ["roc_auc", "accuracy"])]:
        for setting in settings(table(200), kind):
            yield (
                f"rank/{kind}/{setting}",
                partial(rank, 200, 5, kind, scoring, setting),
            )
        yield f"rank/{kind}/one", partial(rank, 200, 1, kind, scoring)
        yield (
            f"rank/{kind}/more tried",
            partial(rank, 200, 3, kind, scoring, n_candidates=50),
        )
        yield f"rank/{kind}/many", partial(rank, 2000, 24, kind, scoring)
        yield (
            f"rank/{kind}/many textbook",
            partial(rank, 200, 24, kind, scoring, "percentile"),
        )
        yield f"rank/{kind}/tiny", partial(rank, 4, 3, kind, scoring)
    yield "rank/cubed", partial(rank, 80, 3, "values", loss(cubed_error))
    data = table(100)
    stored = {"fine": np.exp(data.signal / 2), "negative": data.signal}
    yield (
        "rank/refused",
        partial(
            skb.rank_predictions,
            data.amounts,
            stored,
            scoring="neg_mean_gamma_deviance",
            **OPTIONS,
        ),
    )
    stored = {"fine": data.signal, "constant": np.zeros(100)}
    yield (
        "rank/undefined",
        partial(
            skb.rank_predictions,
            data.values,
            stored,
            scoring=make_scorer(correlation),
            **OPTIONS,
        ),
    )
