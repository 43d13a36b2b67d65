"""Rows in time: one series and panels, fitted and stored."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold

import sklearn_baseline as skb

from .cases_stored import MAE, OPTIONS, cubed_error, loss
from .data import panel

SHAPES = {
    "short": (24, 1, 0.9),
    "series": (160, 1),
    "persistent": (160, 1, 0.95),
    "panel": (70, 4),
    "long": (9000, 1),
}


def settings():
    lags = ["auto", skb.LaggedTarget(), skb.LaggedTarget(7)]
    scaled = {"mase": skb.ScaledError(7), "rmsse": skb.ScaledError(squared=True)}
    return {
        "plain": {"scoring": [MAE, "r2", "neg_median_absolute_error"]},
        "lags": {"scoring": MAE, "baselines": lags},
        "scaled": {"scoring": scaled},
        "cubed": {"scoring": loss(cubed_error)},
        "blocks": {"scoring": MAE, "block_size": 3},
        "textbook": {"scoring": MAE, "method": "percentile"},
        "as rows": {"scoring": MAE, "resampling": "rows"},
    }


def split(shape, gaps):
    """Return the data, its training rows and its later rows."""
    data = panel(*SHAPES[shape])
    present = data.period % 13 != 5 if gaps else data.period >= 0
    is_later = data.period >= SHAPES[shape][0] // 2
    return data, present & ~is_later, present & is_later


def metadata(data, rows, suffix=""):
    is_panel = len(set(data.series)) > 1
    groups = data.series[rows] if is_panel else None
    return {f"groups{suffix}": groups, f"periods{suffix}": data.dates[rows]}


def stored(shape, setting, *, history=True, backtest=False, gaps=False, **changes):
    data, train, test = split(shape, gaps)
    options = OPTIONS | settings()[setting] | metadata(data, test) | changes
    if history:
        options |= {"y_train": data.y[train], **metadata(data, train, "_train")}
    if backtest:
        options["folds"] = data.period[test] * 6 // SHAPES[shape][0]
    return skb.compare_predictions(data.y[test], data.forecast[test], **options)


def fitted(shape, setting, *, classify=False, weighted=False, **changes):
    data, train, test = split(shape, gaps=False)
    y = data.y > np.median(data.y) if classify else data.y
    weights = data.period % 5 * 1.0 if weighted else np.ones(len(y))
    model = LogisticRegression() if classify else Ridge()
    options = OPTIONS | {"cv": 3} | settings()[setting] | changes
    comparator = skb.BaselineComparator(model, **options)
    comparator.fit(data.X[train], y[train], weights[train], **metadata(data, train))
    later = comparator.compare(
        data.X[test],
        y[test],
        weights[test],
        segments=data.period[test] % 2,
        **metadata(data, test),
    )
    return comparator.comparison_, later


def ranked(shape):
    data, _, test = split(shape, gaps=False)
    models = [Ridge(), Ridge(30), Ridge(3000)]
    options = OPTIONS | settings()["lags"] | metadata(data, test)
    return skb.compare_models(models, data.X[test], data.y[test], cv=3, **options)


def cases():
    for shape, setting in product(SHAPES, settings()):
        name = f"{shape}/{setting}"
        yield f"{name}/stored", partial(stored, shape, setting)
        if shape in ("series", "panel"):
            yield f"{name}/fitted", partial(fitted, shape, setting)
            yield f"{name}/no history", partial(stored, shape, setting, history=False)
            yield f"{name}/backtest", partial(stored, shape, setting, backtest=True)
            yield f"{name}/gaps", partial(stored, shape, setting, gaps=True)
    for shape in ("series", "panel"):
        scoring = ["accuracy", "f1", "roc_auc"]
        yield (
            f"{shape}/classes",
            partial(fitted, shape, "lags", classify=True, scoring=scoring),
        )
        yield f"{shape}/weighted", partial(fitted, shape, "scaled", weighted=True)
        yield f"{shape}/future", partial(fitted, shape, "plain", cv=KFold(3))
        yield f"{shape}/one split", partial(fitted, shape, "plain", cv=0.4)
        yield f"{shape}/ranked", partial(ranked, shape)
        yield (
            f"{shape}/bare backtest",
            partial(stored, shape, "plain", history=False, backtest=True),
        )
    yield "panel/as groups", partial(stored, "panel", "plain", resampling="groups")
    yield (
        "series/no dates",
        partial(stored, "series", "lags", history=False, periods=None),
    )
