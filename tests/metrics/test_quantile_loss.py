"""`QuantileLoss` as a metric, as a scorer, and in reports."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    LaggedTarget,
    QuantileLoss,
    Ranking,
    compare_models,
    compare_predictions,
    compare_search,
    make_baseline_scorer,
    rank_predictions,
)
from sklearn_baseline.exceptions import WeakEvidenceWarning

LEVELS = [0.1, 0.5, 0.9]
LOSS = QuantileLoss(LEVELS)
QUICK = {"scoring": LOSS, "random_state": 0, "n_resamples": 400}

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 1))
Y = 2 * X[:, 0] + rng.normal(size=300)
QUANTILES = 2 * X + [-1.28, 0, 1.28]
WEIGHTS = rng.integers(0, 4, 300)


class LinearQuantiles(RegressorMixin, BaseEstimator):
    def __init__(self, spread=1.28):
        self.spread = spread

    def fit(self, X, y, sample_weight=None):
        self.line_ = LinearRegression().fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.line_.predict(X)[:, None] + self.spread * np.array([-1, 0, 1])


def pinball(y, quantiles, weights=None):
    columns = np.broadcast_to(quantiles, (len(y), 3)).T
    return np.mean(
        [
            mean_pinball_loss(y, column, alpha=level, sample_weight=weights)
            for level, column in zip(LEVELS, columns, strict=True)
        ]
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "design", [{}, {"groups": np.arange(300) // 5}, {"periods": np.arange(300)}]
)
def test_scores_and_shares_are_those_of_scikit_learn(weights, design):
    rival = QUANTILES + 1
    comparison = compare_predictions(
        Y,
        QUANTILES,
        baselines={"auto": "auto", "old": rival},
        sample_weight=weights,
        segments={"high": X[:, 0] > 0},
        **design,
        **QUICK,
    )
    repeated = Y if weights is None else Y.repeat(weights)
    constants = np.quantile(repeated, LEVELS, method="averaged_inverted_cdf")
    losses = {name: -score.estimate for name, score in comparison.baselines.items()}
    assert comparison.metric == "neg_quantile_loss"
    assert -comparison.model.estimate == pytest.approx(pinball(Y, QUANTILES, weights))
    assert losses == pytest.approx(
        {
            "old": pinball(Y, rival, weights),
            "constant quantiles": pinball(Y, constants, weights),
        }
    )
    assert "kernel_disagreed" not in [note.code for note in comparison.notes]

    is_below = Y[:, None] <= QUANTILES
    shares = np.average(is_below, axis=0, weights=weights)
    assert list(comparison.shares_below) == LEVELS
    assert list(comparison.shares_below.values()) == pytest.approx(shares)
    high_weights = (X[:, 0] > 0) * (1 if weights is None else weights)
    shares = np.average(is_below, axis=0, weights=high_weights)
    high = comparison.segments["high=True"]
    assert list(high.shares_below.values()) == pytest.approx(shares)


def test_frames_whole_numbers_and_folds():
    pd = pytest.importorskip("pandas")
    y = pd.Series(np.rint(Y).astype(int), name="y")
    frame = pd.DataFrame(np.rint(QUANTILES).astype(int), columns=["lo", "mid", "hi"])
    rival = (frame + 1).add_prefix("old ")
    comparison = compare_predictions(
        y, frame, baselines={"old": rival}, folds=np.arange(300) % 3, **QUICK
    )
    assert -comparison.model.estimate == pytest.approx(pinball(y, frame))
    assert -comparison.baseline.estimate == pytest.approx(pinball(y, rival))


def test_one_level_is_the_pinball_loss_and_mixes_with_other_metrics():
    scoring = {"q": QuantileLoss([0.9]), "mae": "neg_mean_absolute_error"}
    comparison = compare_predictions(
        Y[100:],
        QUANTILES[100:, 2],
        y_train=Y[:100],
        baselines=["auto", "median", LaggedTarget(1)],
        **QUICK | {"scoring": scoring},
    )
    expected = mean_pinball_loss(Y[100:], QUANTILES[100:, 2], alpha=0.9)
    assert -comparison.model.estimate == pytest.approx(expected)


def test_estimators():
    cv = KFold(3)
    scores = cross_validate(LinearQuantiles(), X, Y, scoring={"q": LOSS}, cv=cv)
    comparator = BaselineComparator(
        LinearQuantiles(), cv=cv, store_predictions=True, **QUICK
    ).fit(X, Y)
    assert comparator.comparison_.verdict == "better"
    assert comparator.comparison_.model.estimate == pytest.approx(
        scores["test_q"].mean()
    )
    assert comparator.cv_predictions_["y_pred"].shape == (300, 3)

    comparator = pickle.loads(pickle.dumps(comparator))
    held_out = comparator.compare(X + 0.1, Y)
    loss = pinball(Y, comparator.predict(X + 0.1))
    assert -held_out.model.estimate == pytest.approx(loss)
    skill = make_baseline_scorer(LOSS)(comparator, X + 0.1, Y)
    assert skill == pytest.approx(held_out.skill.estimate)

    models = {"point": LinearQuantiles(0), "spread": LinearQuantiles()}
    assert compare_models(models, X, Y, cv=cv, **QUICK).best == "spread"
    search = GridSearchCV(LinearQuantiles(), {"spread": [0, 1.28]}, scoring=LOSS, cv=cv)
    ranking = compare_search(search.fit(X, Y), X, Y, random_state=0)
    assert ranking.comparisons[0].model.estimate == pytest.approx(search.best_score_)


def test_a_plain_scorer_takes_weights():
    model = LinearQuantiles().fit(X, Y)
    loss = pinball(Y, model.predict(X), WEIGHTS)
    assert pickle.loads(pickle.dumps(LOSS)) == QuantileLoss(np.array(LEVELS))
    assert LOSS(model, X, Y, sample_weight=WEIGHTS) == pytest.approx(-loss)
    with config_context(enable_metadata_routing=True):
        rows = np.arange(300)
        scores = cross_validate(
            LinearQuantiles().set_fit_request(sample_weight=False),
            X,
            Y,
            scoring=LOSS,
            cv=[(rows, rows)],
            params={"sample_weight": WEIGHTS},
        )
    assert scores["test_score"] == pytest.approx([-loss])


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([], "one or more numbers"),
        ("0.5", "one or more numbers"),
        (None, "one or more numbers"),
        ([[0.1, 0.9]], "one or more numbers"),
        ([10, 50, 90], "between 0 and 1"),
        ([0.5, np.nan], "between 0 and 1"),
        ([0.9, 0.1], "must rise"),
        ([0.5, 0.5], "must rise"),
    ],
)
def test_bad_levels(levels, message):
    with pytest.raises(ValueError, match=message):
        QuantileLoss(levels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": QUANTILES[:, 1]}, "y_pred has shape .* a column for each level"),
        ({"baselines": {"old": QUANTILES[:, :2]}}, "baseline 'old' has shape"),
        ({"baselines": "median"}, "needs one for each level"),
        ({"y_true": QUANTILES}, "scores one output"),
        ({"scoring": {"r2": "r2", "q": LOSS}}, "'r2' needs one prediction"),
        ({"scoring": {"q": LOSS, "r": QuantileLoss([0.5])}}, "'r' needs the levels"),
        ({"scoring": "r2"}, "quantiles need scoring=QuantileLoss"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_predictions(**{"y_true": Y, "y_pred": QUANTILES} | QUICK | arguments)


def test_columns_out_of_order_warn_but_crossing_ones_do_not():
    with pytest.warns(WeakEvidenceWarning, match="'old' seem to be in reverse order"):
        compare_predictions(
            Y, QUANTILES, baselines={"old": QUANTILES[:, ::-1]}, **QUICK
        )
    with pytest.warns(WeakEvidenceWarning, match="out of order: that for level 0.1"):
        compare_predictions(Y, QUANTILES[:, [1, 0, 2]], **QUICK)
    with pytest.warns(UserWarning, match="reverse order"):
        LOSS(LinearQuantiles(-1).fit(X, Y), X, Y)

    crossing = QUANTILES + np.random.default_rng(1).normal(size=(300, 3))
    notes = compare_predictions(Y, crossing, **QUICK).notes
    assert "quantiles_out_of_order" not in [note.code for note in notes]


def test_every_format_shows_the_shares():
    comparison = compare_predictions(Y, QUANTILES, **QUICK)
    ranking = rank_predictions(Y, {"high": QUANTILES + 1, "right": QUANTILES}, **QUICK)
    assert ranking["right"].shares_below == comparison.shares_below
    share = f"{100 * np.mean(QUANTILES[:, 2] >= Y):.1f}"
    for result, cls in [(comparison, Comparison), (ranking, Ranking)]:
        assert cls.from_json(result.to_json()) == result
        assert pickle.loads(pickle.dumps(result)) == result
        texts = [str(result), result.to_markdown(), result.to_html(), result.to_latex()]
        for text in texts:
            assert "Truths below quantile" in text
            assert share in text


def test_a_report_shows_a_few_of_many_levels():
    levels = np.arange(1, 100) / 100
    scoring = QuantileLoss(levels)
    comparison = compare_predictions(Y, 2 * X + levels, **QUICK | {"scoring": scoring})
    assert len(comparison.shares_below) == 99
    assert "9 of 99" in " ".join(str(comparison).split())
