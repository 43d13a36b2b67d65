"""Slices: rules that one half of the rows finds, and the other half confirms."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    Gate,
    compare_models,
    compare_predictions,
)
from sklearn_baseline._comparison import _slice_search
from sklearn_baseline._predictions._slices import read_slices
from sklearn_baseline._utils._rules import rows_that_meet

N = 1200
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "plan": rng.choice(["basic", "pro", "team"], N),
        "tenure": rng.integers(1, 41, N),
        "spend": np.where(rng.random(N) < 0.2, np.nan, rng.lognormal(size=N)),
        "mobile": rng.random(N) < 0.3,
        "joined": pd.Timestamp("2020-01-01")
        + pd.to_timedelta(rng.integers(0, 900, N), "D"),
        "wait": pd.to_timedelta(rng.integers(0, 40, N), "D"),
        "tier": pd.Categorical(rng.choice([1, 2, 3], N)),
        "id": [f"user{number}" for number in range(N)],
    }
)
HARMED = ((TABLE["plan"] == "basic") & (TABLE["tenure"] <= 20)).to_numpy()
SIGNAL = 2 * rng.normal(size=N)
Y = SIGNAL + rng.normal(size=N)
LABELS = (Y > 0).astype(int)
OLD = SIGNAL + 0.3 * rng.normal(size=N)
SEEDED = {"n_resamples": 299, "random_state": 0}
MAE = "neg_mean_absolute_error"


def regression(harmed=HARMED, **options):
    options = {"slices": TABLE, "scoring": MAE, "baselines": {"old": OLD}} | options
    return compare_predictions(Y, SIGNAL + 3 * harmed, **SEEDED, **options)


def overlap(comparison, harmed=HARMED):
    found = comparison.slices[comparison.worse_slices[0]].select(TABLE)
    return (found & harmed).sum() / (found | harmed).sum()


@pytest.fixture(scope="module")
def found():
    return regression(scoring=[MAE, "r2"])


@pytest.fixture
def halves(monkeypatch):
    """Record the halves of each search."""
    made = []
    split = _slice_search.split_in_halves

    def recording(*arguments):
        made.append(split(*arguments))
        return made[-1]

    monkeypatch.setattr(_slice_search, "split_in_halves", recording)
    return made


def test_the_main_verdict_is_as_without_slices(found):
    plain = regression(scoring=[MAE, "r2"], slices=None)
    assert (found.results, found.procedure) == (plain.results, plain.procedure)
    assert (plain.worse_slices, plain.n_rules_searched) == ((), None)
    assert overlap(found) > 0.85


def test_a_slice_is_scored_on_the_other_half_against_the_baselines_as_they_are(halves):
    y_train = np.array([-1.0, 0.5, 2.0])
    comparison = regression(baselines="auto", y_train=y_train)
    worst = comparison.slices[comparison.worse_slices[0]]
    rows = worst.select(TABLE) & halves[0].confirming
    assert not (halves[0].searched & halves[0].confirming).any()
    assert worst.comparison.procedure.n_rows == rows.sum()
    error = np.abs(Y - SIGNAL - 3 * HARMED)[rows].mean()
    assert worst.comparison.model.estimate == pytest.approx(-error)
    assert worst.comparison.baseline.estimate == pytest.approx(
        -np.abs(Y[rows] - 0.5).mean()
    )
    tail = worst.comparison.results[0].tail
    assert tail == pytest.approx(0.025 / len(comparison.slices))


def test_ties_seldom_have_a_worse_slice():
    n_false = 0
    for seed in range(20):
        noise = np.random.default_rng(seed).standard_t(3, size=(2, N))
        comparison = compare_predictions(
            Y, Y + noise[0], baselines={"old": Y + noise[1]}, slices=TABLE, **SEEDED
        )
        n_false += bool(comparison.worse_slices)
    assert n_false <= 2


def test_a_small_slice_that_lacks_the_rare_wins_is_not_worse():
    # Both have a mean absolute error of 1. A quarter of such studies could be fooled.
    y = Y[:300]
    n_false = 0
    for seed in range(30):
        is_win = np.random.default_rng(seed).random(300) < 0.05
        baselines = {"old": y + 0.8 + 4 * is_win}
        comparison = compare_predictions(
            y, y + 1, baselines=baselines, scoring=MAE, slices=TABLE[:300], **SEEDED
        )
        n_false += bool(comparison.worse_slices)
    assert n_false <= 2


@pytest.mark.parametrize(
    ("harmed", "rule"),
    [
        (TABLE["mobile"], "mobile=True"),
        (TABLE["spend"].isna(), "spend is missing"),
        (TABLE["tier"] == 2, "tier=2"),
        (TABLE["joined"] > "2021-09-20", "joined>2021-"),
        (TABLE["wait"] <= pd.Timedelta(days=11), "wait<=1"),
        (TABLE["tenure"].between(13, 24), "tenure"),
    ],
)
def test_each_kind_of_column(harmed, rule):
    comparison = regression(harmed.to_numpy())
    assert comparison.worse_slices[0].startswith(rule)
    assert overlap(comparison, harmed.to_numpy()) > 0.75


def test_a_second_slice_is_not_crowded_out():
    second = ((TABLE["plan"] == "team") & TABLE["mobile"]).to_numpy()
    comparison = regression(HARMED + 0.6 * second)
    assert overlap(comparison) > 0.9
    assert comparison.worse_slices[1:] == ("plan=team & mobile=True",)


def test_a_loss_within_the_margin_does_not_hide_a_slice():
    harmed = ((TABLE["plan"] == "team") & TABLE["mobile"]).to_numpy()
    comparison = regression(0.7 + 0.7 * harmed, margin=2.0)
    assert comparison.non_inferior
    assert comparison.worse_slices == ("plan=team & mobile=True",)


def containers():
    yield TABLE
    yield TABLE.convert_dtypes()
    yield {name: column.tolist() for name, column in TABLE.items()}
    yield TABLE.to_numpy()
    yield TABLE["tenure"]
    yield sparse.csr_array(TABLE[["tenure", "mobile"]].to_numpy(float))
    yield {"odd": np.where(HARMED, np.inf, Y * 1e-9), "none": np.full(N, np.nan)}
    yield pytest.importorskip("pyarrow").table(TABLE)
    yield pytest.importorskip("polars").from_pandas(TABLE)


def test_select_gives_the_rows_that_were_searched_in_any_container():
    for table in containers():
        for column in read_slices(table, N):
            for position in (0, -1):
                selected = rows_that_meet((column.conditions[position],), table)
                assert np.array_equal(selected, column.rows_meeting(position))


def test_the_text_of_a_rule_is_exact():
    for column in read_slices(TABLE[["tenure", "spend", "joined"]], N):
        for position, text in enumerate(column.texts):
            name, operator, _ = column.conditions[position]
            if operator != "missing":
                value = text.removeprefix(name + operator)
                value = repr(value) if name == "joined" else value
                selected = TABLE.eval(f"{name} {operator} {value}")
                assert np.array_equal(selected, column.rows_meeting(position))


def f1_without_kernel(y_true, y_pred):
    return 2 * (y_true * y_pred).sum() / max(y_true.sum() + y_pred.sum(), 1)


def gap_without_kernel(y_true, y_score):
    if y_true.min() == y_true.max():
        raise ValueError("It takes two classes.")
    return y_score[y_true == 1].mean() - y_score[y_true == 0].mean()


@pytest.mark.parametrize(
    "scoring",
    [
        *("roc_auc", "average_precision", "f1", "accuracy", "matthews_corrcoef"),
        "neg_log_loss",
        make_scorer(f1_without_kernel),
        make_scorer(gap_without_kernel, response_method="predict_proba"),
    ],
)
@pytest.mark.parametrize("rival", [True, False])
def test_metrics_that_are_no_means(scoring, rival, halves):
    proba = 1 / (1 + np.exp(-np.where(HARMED, -SIGNAL, SIGNAL)))
    baselines = {"old": {"y_score": 1 / (1 + np.exp(-OLD))}} if rival else "auto"
    comparison = compare_predictions(
        LABELS,
        y_score=proba,
        threshold=0.5,
        scoring=scoring,
        baselines=baselines,
        slices=TABLE,
        **SEEDED,
    )
    assert overlap(comparison) > 0.7
    worst = comparison.slices[comparison.worse_slices[0]]
    rows = worst.select(TABLE) & halves[0].confirming
    expected = {
        "roc_auc": roc_auc_score(LABELS[rows], proba[rows]),
        "f1": f1_score(LABELS[rows], proba[rows] >= 0.5),
    }
    if scoring in ("roc_auc", "f1"):
        assert worst.comparison.model.estimate == pytest.approx(expected[scoring])


def test_a_scorer_that_refuses_half_of_the_rows_keeps_its_verdict():
    y = LABELS * (np.arange(N) > N // 2)
    scorer = make_scorer(gap_without_kernel, response_method="predict_proba")
    with pytest.warns(UserWarning, match="No slice was searched"):
        comparison = compare_predictions(
            y,
            y_score=0.1 + 0.8 * y,
            scoring=scorer,
            periods=np.arange(N),
            slices=TABLE,
            **SEEDED,
        )
    assert comparison.n_rules_searched == 0


def test_a_median_and_weights():
    weights = np.arange(N) % 4
    comparison = regression(scoring="neg_median_absolute_error", sample_weight=weights)
    assert overlap(comparison) > 0.7


@pytest.mark.parametrize("keyword", ["groups", "periods"])
def test_groups_and_periods_stay_whole(keyword, halves):
    units = np.arange(N) % 150
    assert overlap(regression(**{keyword: units})) > 0.7
    searched, confirming = units[halves[0].searched], units[halves[0].confirming]
    assert not set(searched) & set(confirming)
    if keyword == "periods":
        assert searched.max() < confirming.min()


def test_repeated_folds_count_a_row_once():
    ids = np.tile(np.arange(N), 2)
    folds = np.concatenate([np.arange(N) % 3, 3 + np.arange(N) // 400])
    comparison = compare_predictions(
        Y[ids],
        (SIGNAL + 3 * HARMED)[ids],
        baselines={"old": OLD[ids]},
        folds=folds,
        row_ids=ids,
        slices=TABLE.iloc[ids],
        **SEEDED,
    )
    assert overlap(comparison) > 0.85
    worst = comparison.slices[comparison.worse_slices[0]]
    assert worst.comparison.procedure.n_rows < 0.7 * HARMED.sum()


def test_a_rolling_backtest():
    periods = 10 + np.arange(N) // 10
    series = np.arange(N) % 10
    comparison = regression(
        periods=periods,
        groups=series,
        cutoffs=periods - 1 - periods % 3,
        baselines={"auto": "auto", "old": OLD},
    )
    assert overlap(comparison) > 0.7
    assert "horizon=1" in comparison.segments


def test_fit_and_compare():
    X = np.column_stack([SIGNAL, HARMED])
    y = np.where(HARMED, -Y, Y)
    comparator = BaselineComparator(make_pipeline(Ridge()), **SEEDED)
    plain = comparator.fit(X, y).comparison_
    comparison = comparator.fit(X, y, slices=X).comparison_
    assert comparison.results == plain.results
    assert "x1=1" in comparison.worse_slices[0]
    assert overlap(comparator.compare(X + 1e-6, y, slices=TABLE)) > 0.7
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(comparator).fit(X, y, slices=X)
    assert routed[0].comparison_ == comparison


class Slicing(Ridge):
    def fit(self, X, y, slices=None):
        self.slices_ = slices
        return super().fit(X, y)


@pytest.mark.parametrize("slices", [4, [slice(0, 1)], np.zeros((N, 2, 2)), HARMED])
def test_a_model_that_names_slices_receives_them(slices):
    comparator = BaselineComparator(Slicing(), **SEEDED)
    comparator.fit(SIGNAL[:, np.newaxis], Y, slices=slices)
    assert np.array_equal(comparator.estimator_.slices_, slices)
    is_searched = comparator.comparison_.n_rules_searched is not None
    assert is_searched == (slices is HARMED)


def test_a_ranking_does_not_ignore_slices():
    with pytest.raises(TypeError, match="slices"):
        compare_models([Ridge()], SIGNAL[:, np.newaxis], Y, params={"slices": TABLE})


def test_rules_survive_json_and_pickle(found):
    for copy in [
        Comparison.from_json(found.to_json()),
        pickle.loads(pickle.dumps(found)),
    ]:
        assert copy == found
        assert overlap(copy) == overlap(found)
    assert b"_utils" not in pickle.dumps(found)
    assert found["r2"].slices[found.worse_slices[0]].comparison.metrics == ("r2",)

    data = json.loads(found.to_json())
    data["slice_results"][0]["conditions"][0][1] = "~"
    with pytest.raises(ValueError, match="damaged"):
        Comparison.from_json(json.dumps(data))


def test_reports(found):
    assert found.worse_slices[0] in str(found)
    assert "&amp;" in found.to_html()
    for report in (found.to_markdown(), found.to_latex()):
        assert "one half of the rows" in report
    assert "confirmed no slice" in regression(np.zeros(N)).to_markdown()
    assert "No slice could be searched" in str(regression(slices=TABLE["id"]))


@pytest.mark.parametrize("segments", ["not_worse", "non_inferior", "better"])
def test_a_confirmed_slice_fails_the_gate(segments):
    comparison = regression(margin=1.0)
    assert comparison.check("non_inferior").passed
    gate = comparison.check("non_inferior", segments=segments)
    failed = [each.segment for each in gate.conditions if not each.passed]
    assert tuple(failed) == comparison.worse_slices != ()
    with pytest.raises(AssertionError, match="plan=basic & tenure"):
        comparison.require("non_inferior", segments=segments)


@pytest.mark.parametrize(("slices", "passed"), [(TABLE, True), (TABLE["id"], False)])
def test_the_gate_tells_no_finding_from_no_search(slices, passed):
    comparison = regression(np.zeros(N), margin=0.1, slices=slices)
    gate = comparison.check("non_inferior", segments="not_worse")
    assert gate.passed == passed
    assert "must not be worse in any slice" in gate.to_markdown()
    assert Gate.from_json(gate.to_json()) == gate


@pytest.mark.parametrize(
    ("slices", "message"),
    [
        (["plan", "tenure"], "not their names"),
        ("plan", "must be a table"),
        (True, "must be a table"),
        (TABLE[:10], "length 10"),
        (TABLE[["plan", "plan"]], "repeats"),
        ({"both": TABLE}, "one value for each row"),
    ],
)
def test_bad_slices(slices, message):
    with pytest.raises(ValueError, match=message):
        regression(slices=slices)


def test_select_refuses_another_table(found):
    worst = found.slices[found.worse_slices[0]]
    with pytest.raises(ValueError, match="tenure"):
        worst.select(TABLE[["plan"]])
    with pytest.raises(ValueError, match="other values"):
        worst.select(TABLE.assign(tenure="long"))
